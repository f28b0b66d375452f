use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[omp::offload]
fn field_of_a_local(y: &mut [f64]) {
    #[omp::target_teams_distribute]
    for i in 0..100 {
        let mut pair = ([0.0; 8], 0);
        #[omp::parallel_for]
        for j in 0..8 {
            pair.0[j] = 1.0;
        }
        y[i] = pair.0[0];
    }
}

#[omp::offload]
fn cell(y: &mut [u32]) {
    #[omp::target_teams_distribute]
    for i in 0..100 {
        let count = AtomicU32::new(0);
        #[omp::parallel_for]
        for j in 0..8 {
            count.fetch_add(j, Relaxed);
        }
        y[i] = count.into_inner();
    }
}

#[omp::offload]
fn atomic_in_serial_code(count: &AtomicU32) {
    #[omp::target_teams_distribute]
    for i in 0..100 {
        count.fetch_add(i, Relaxed);
        #[omp::parallel_for]
        for j in 0..8 {
            count.fetch_add(j, Relaxed);
        }
    }
}

fn claim(next: &AtomicU32) -> usize {
    next.fetch_add(1, Relaxed) as usize
}

#[omp::offload]
fn atomics_ahead_of_an_inner_loop(y: &mut [u32], [rows, columns, offset]: &[AtomicU32; 3]) {
    #[omp::target]
    {
        #[omp::parallel_for(collapse(2))]
        for i in claim(rows)..8 {
            for j in 0..claim(columns) {
                y[claim(offset) + 8 * i + j] = 1;
            }
        }
    }
}

fn main() {}
