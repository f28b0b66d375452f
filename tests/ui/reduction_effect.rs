use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn raise(y: &mut i32) -> bool {
    *y += 1;
    *y > 0
}

#[omp::offload]
fn compared(y: &mut [i32], top: &mut i32) {
    #[omp::target_parallel_for(reduction(max: top))]
    for i in 0..100 {
        if { y[i] += 1; y[i] } > *top {
            *top = { y[i] += 1; y[i] };
        }
    }
}

#[omp::offload]
fn skipped(y: &mut [i32], any: &mut bool) {
    #[omp::target_parallel_for(reduction(||: any))]
    for i in 0..100 {
        *any = *any || raise(&mut y[i]);
    }
}

#[omp::offload]
fn counted(count: &AtomicUsize, all: &mut bool) {
    #[omp::target_parallel_for(reduction(&&: all))]
    for i in 0..100 {
        *all = *all && count.fetch_add(1, Relaxed) < i;
    }
}

#[omp::offload]
fn index_written_twice(count: &AtomicUsize, bins: &mut [usize]) {
    #[omp::target_parallel_for(reduction(+: bins))]
    for i in 0..100 {
        bins[count.fetch_add(1, Relaxed)] = bins[count.fetch_add(1, Relaxed)] + i;
    }
}

fn main() {}
