fn zip(a: &[u32], b: &[u32]) -> Vec<(u32, u32)> {
    a.iter().copied().zip(b.iter().rev().copied()).collect()
}

#[omp::offload]
fn own_zip(x: &[u32]) {
    #[omp::target_parallel_for]
    for _ in zip(x, x) {}
}

fn main() {}

trait SelectIndices {
    fn filter(self, predicate: impl Fn(&&usize) -> bool) -> Vec<usize>;
    fn skip(self, count: usize) -> Vec<usize>;
}

impl SelectIndices for &[usize] {
    fn filter(self, predicate: impl Fn(&&usize) -> bool) -> Vec<usize> {
        (0..self.len()).filter(|&i| predicate(&&self[i])).collect()
    }

    fn skip(self, count: usize) -> Vec<usize> {
        (count..self.len()).collect()
    }
}

#[omp::offload]
fn call_own_adaptors(x: &[usize], mut sum: usize) {
    #[omp::target_parallel_for(reduction(+: sum))]
    for index in x.filter(|value| **value > 0) {
        sum += index;
    }
    #[omp::target_parallel_for(reduction(+: sum))]
    for index in x.skip(1) {
        sum += index;
    }
}
