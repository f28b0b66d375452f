use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn raise(y: &mut i32) -> bool {
    *y += 1;
    *y > 0
}

#[omp::offload]
fn skipped(y: &mut [i32], any: &mut bool) {
    #[omp::target_parallel_for]
    for i in 0..100 {
        #[omp::atomic]
        *any = *any || raise(&mut y[i]);
    }
}

#[omp::offload]
fn index_written_twice(count: &AtomicUsize, bins: &mut [usize]) {
    #[omp::target_parallel_for]
    for i in 0..100 {
        #[omp::atomic]
        bins[count.fetch_add(1, Relaxed)] = bins[count.fetch_add(1, Relaxed)].max(i);
    }
}

fn main() {}
