//! The inputs of the everyday loops, and the timing and checking of a row.

use crate::harness::{Harness, Row};
use crate::inputs::{Element, all_indices};
use omp::Buffer;

pub fn hash_index(i: usize) -> u32 {
    let mut h = (i as u32).wrapping_mul(0x9E37_79B9);
    h ^= h >> 15;
    h = h.wrapping_mul(0x85EB_CA6B);
    h ^ (h >> 13)
}

/// Element `i` of the input array, in [0.5, 1.5).
pub fn generate_value(i: usize) -> f32 {
    0.5 + (hash_index(i) >> 8) as f32 / 16_777_216.0
}

/// Element `i` of the input array, shifted to [0, 1].
pub fn generate_uniform(i: usize) -> f32 {
    generate_value(i) - 0.5
}

/// The sum of `terms`, accumulated in `f64`.
pub fn sum_accurately(terms: impl Iterator<Item = f32>) -> f32 {
    terms.map(f64::from).sum::<f64>() as f32
}

/// Element `index` of the product of the input's first two `m` × `m` matrices.
pub fn compute_matrix_product(m: usize, index: usize) -> f32 {
    let (i, j) = (index / m, index % m);
    sum_accurately((0..m).map(|k| generate_value(i * m + k) * generate_value((m + k) * m + j)))
}

/// Element `i` of the product of the input's first `side` × `side` matrix and its first row.
pub fn compute_vector_product(side: usize, i: usize) -> f32 {
    sum_accurately((0..side).map(|j| generate_value(i * side + j) * generate_value(j)))
}

/// Whether `predicate` holds for each index below `n`, or for every 97th from the last if `n` is
/// above 2²¹.
pub fn check_samples(n: usize, predicate: impl Fn(usize) -> bool + Sync + Send) -> bool {
    let step = if n > 1 << 21 { 97 } else { 1 };
    all_indices(n.div_ceil(step), |k| predicate(n - 1 - k * step))
}

/// Times `step`, which writes `n` outputs, and compares output `i` with `expected(i)`.
pub fn time_outputs(
    harness: &mut Harness,
    workload: &str,
    n: usize,
    step: impl FnMut(&mut Buffer<f32>),
    expected: impl Fn(usize) -> f32 + Sync,
) {
    let row = Row::new::<f32>(workload, n, 0);
    harness.time_steps(
        row,
        || Buffer::filled(0.0, n),
        step,
        |y, _| {
            let y: &[f32] = y;
            check_samples(n, |i| y[i].is_near(expected(i)))
        },
    );
}
