use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[omp::offload]
fn capture_after_atomic(counts: &mut [u32], mut total: u32) {
    #[omp::target_parallel_for(reduction(inscan, +: total))]
    for i in 0..3 {
        #[omp::atomic]
        counts[i] += total;
        omp::scan!(exclusive(total));
        let previous;
        #[omp::atomic(capture)]
        {
            previous = counts[i];
            counts[i] += 1;
        }
        total += previous;
    }
}

#[omp::offload]
fn load_after_store(cells: &[AtomicU32], mut total: u32) {
    #[omp::target_parallel_for(reduction(inscan, +: total))]
    for i in 0..3 {
        cells[i].store(total, Relaxed);
        omp::scan!(exclusive(total));
        total += cells[i].load(Relaxed);
    }
}

#[omp::offload]
fn print_on_both_sides(mut total: u32) {
    #[omp::target_parallel_for(reduction(inscan, +: total))]
    for i in 0..3 {
        println!("{total}");
        omp::scan!(exclusive(total));
        println!("{i}");
        total += 1;
    }
}

#[omp::offload]
fn format_shadowed_name(position: u32, mut total: u32) {
    #[omp::target_parallel_for(reduction(inscan, +: total))]
    for _ in 0..position {
        let position = total + 1;
        omp::scan!(exclusive(total));
        assert!(total < 9, "{position}");
        total += 1;
    }
}

#[omp::offload]
fn append_triangle(pairs: &mut Vec<(u32, u32)>) {
    #[omp::target_parallel_for(collapse(2) reduction(append: pairs))]
    for i in 0..3 {
        for j in 0..i {
            pairs.push((i, j));
        }
    }
}

fn main() {}
