use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[omp::offload]
fn one(y: &mut [u32]) {
    #[omp::target_teams_distribute]
    for i in 0..100 {
        let count = &AtomicU32::new(0);
        #[omp::parallel_for]
        for j in 0..8 {
            count.fetch_add(j, Relaxed);
        }
        y[i] = count.load(Relaxed);
    }
}

#[omp::offload]
fn several(y: &mut [u32]) {
    #[omp::target_teams_distribute]
    for i in 0..100 {
        let counts = &[AtomicU32::new(0), AtomicU32::new(0)];
        let last = &counts[1..];
        #[omp::parallel_for]
        for j in 0..8 {
            counts[0].fetch_add(j, Relaxed);
            last[0].fetch_add(j, Relaxed);
        }
        y[i] = counts[0].load(Relaxed);
    }
}

fn main() {}
