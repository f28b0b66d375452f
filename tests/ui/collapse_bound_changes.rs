#[omp::offload]
fn drawn(mut lengths: std::ops::Range<usize>, sums: &mut [u32]) {
    #[omp::target_parallel_for(reduction(+: sums))]
    for _ in 0..100 {
        for j in 0..lengths.next().unwrap() {
            sums[j] += 1;
        }
    }
}

#[omp::offload]
fn reduced(mut n: usize) {
    #[omp::target_parallel_for(collapse(2) reduction(+: n))]
    for _ in 0..3 {
        for _ in 0..n {
            std::ops::AddAssign::add_assign(&mut n, 1);
        }
    }
}

fn main() {}
