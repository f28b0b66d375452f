#![allow(unused)]

static MODULUS: u64 = 1009;
const FACTOR: u64 = 1009;

#[omp::offload]
fn hide_static(mut sum: u64) {
    #[omp::target_parallel_for(reduction(+: sum))]
    for i in 0..100 {
        static MODULUS: u64 = 7;
        sum = (sum + i) % MODULUS;
    }
}

#[omp::offload]
fn hide_constant(mut sum: u64) {
    #[omp::target_parallel_for(reduction(+: sum))]
    for i in 0..100 {
        let modulus = FACTOR;
        {
            const FACTOR: u64 = 7;
            sum = (sum + i * FACTOR) % modulus;
        }
    }
}

#[omp::offload]
fn swap_index(y: &mut [u32], mut index: usize, mut other: usize) {
    #[omp::target(reduction(+: y[index]))]
    {
        std::mem::swap(&mut index, &mut other);
        y[index] += 1;
    }
}

#[omp::offload]
fn format_array(y: &mut [u32]) {
    #[omp::parallel_for(reduction(+: y[0]))]
    for _ in 0..2 {
        y[0] += 1;
        println!("{y:?}");
    }
}

macro_rules! declare {
    ($name:ident, $value:expr) => { let $name = $value; };
}

#[omp::offload]
fn declare_index(y: &mut [usize], index: usize) {
    #[omp::target_parallel_for(reduction(+: y[index]))]
    for i in 0..20 {
        declare!(index, 1);
        y[index] += i;
    }
}

#[omp::offload]
fn declare_modulus(mut sum: u64, modulus: u64) {
    #[omp::target_parallel_for(reduction(+: sum))]
    for i in 0..100 {
        declare!(modulus, 7);
        sum = (sum + i) % modulus;
    }
}

fn main() {}
