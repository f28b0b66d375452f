use std::ops::{Deref, DerefMut, Index, IndexMut};

/// Its first element is a ghost.
struct Halo(Vec<u64>);

impl Deref for Halo {
    type Target = Vec<u64>;
    fn deref(&self) -> &Vec<u64> {
        &self.0
    }
}

impl DerefMut for Halo {
    fn deref_mut(&mut self) -> &mut Vec<u64> {
        &mut self.0
    }
}

impl Index<usize> for Halo {
    type Output = u64;
    fn index(&self, i: usize) -> &u64 {
        &self.0[i + 1]
    }
}

impl IndexMut<usize> for Halo {
    fn index_mut(&mut self, i: usize) -> &mut u64 {
        &mut self.0[i + 1]
    }
}

impl Halo {
    fn iter(&self) -> std::slice::Iter<'_, u64> {
        self.0[1..].iter()
    }

    fn fill(&mut self, value: impl Into<u64>) {
        self.0[1..].fill(value.into());
    }
}

impl<'a> IntoIterator for &'a Halo {
    type Item = &'a u64;
    type IntoIter = std::slice::Iter<'a, u64>;
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

trait Used {
    fn len(&self) -> usize {
        2
    }
}

impl Used for [usize; 4] {}

#[omp::offload]
fn overrides(a: &mut Halo, mut b: Halo, mut c: [usize; 4]) {
    #[omp::target_parallel_for]
    for i in 0..3 {
        a[i] = 1;
    }
    #[omp::parallel_for(reduction(+: b))]
    for i in 0..3 {
        b[i] += 1;
    }
    #[omp::target_parallel_for]
    for _ in a.iter() {}
    #[omp::target_parallel_for]
    for _ in &b {}
    #[omp::target]
    {
        a.fill(1);
    }
    #[omp::target_data(map(tofrom: b))]
    {
        b[0] = 1;
    }
    #[omp::target_parallel_for]
    for i in 0..4 {
        c[i] = c.len();
    }
}

#[omp::offload]
fn two_wrappers(a: std::cell::Ref<'_, Halo>) {
    #[omp::target_parallel_for]
    for _ in a.iter() {}
}

fn main() {}
