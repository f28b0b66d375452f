#[omp::offload]
fn carried(y: &mut [f64]) {
    #[omp::target_parallel_for]
    for i in 1..100 {
        y[i] = y[i - 1];
    }
}

#[omp::offload]
fn same_element(x: &[f64], y: &mut [f64]) {
    #[omp::target_parallel_for]
    for i in 0..100 {
        y[0] += x[i];
    }
}

#[omp::offload]
fn sliding(y: &mut [f64]) {
    #[omp::target_parallel_for]
    for i in 0..100 {
        for j in 0..3 {
            y[i + j] += 1.0;
        }
    }
}

#[omp::offload]
fn whole(y: &mut [f64]) {
    #[omp::target_parallel_for]
    for i in 0..100 {
        y[i] = y.iter().sum();
    }
}

#[omp::offload]
fn borrowed_across_barrier(y: &mut [usize]) {
    #[omp::parallel]
    {
        let element = &mut y[omp::get_thread_num() ^ 1];
        omp::barrier();
        *element = 1;
    }
}

#[omp::offload]
fn atomic_through_borrow(stations: &[usize], totals: &mut [(u32, f64)]) {
    #[omp::target_parallel_for]
    for i in 0..100 {
        let entry = &mut totals[stations[i]];
        #[omp::atomic]
        entry.0 += 1;
        entry.1 = 1.0;
    }
}

fn main() {}

#[omp::offload]
fn fill_sections_of_one_row(y: &mut [[usize; 4]]) {
    #[omp::target_parallel_for]
    for j in 0..2 {
        y[0][2 * j..2 * j + 2].fill(j);
    }
}
