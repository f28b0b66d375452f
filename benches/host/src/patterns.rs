//! Array reductions, an arg-min and nested loops, compared with idiomatic rayon.

#![allow(clippy::needless_range_loop, reason = "the loops are written as users write them")]

use crate::harness::{Harness, Row};
use crate::inputs::{Series, hash};
use rayon::prelude::*;

const LEN: usize = 1 << 20;
const BIN_COUNT: usize = 256;
const ROW_LEN: usize = 8;

type Compute = fn(&[f64]) -> Vec<f64>;

fn add_elements(mut sums: Vec<f64>, terms: &[f64]) -> Vec<f64> {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    sums
}

#[omp::offload]
fn sum_vectors(x: &[f64]) -> Vec<f64> {
    let mut sum = [0.0; 4];
    #[omp::parallel_for(reduction(+: sum))]
    for vector in x.chunks_exact(4) {
        for axis in 0..4 {
            sum[axis] += vector[axis];
        }
    }
    sum.into()
}

fn sum_vectors_with_rayon(x: &[f64]) -> Vec<f64> {
    let vectors = x.par_chunks_exact(4).map(|vector| std::array::from_fn(|axis| vector[axis]));
    vectors.reduce(|| [0.0; 4], |a, b| std::array::from_fn(|axis| a[axis] + b[axis])).into()
}

#[omp::offload]
fn sum_bins(x: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; BIN_COUNT];
    #[omp::parallel_for(reduction(+: sums))]
    for &value in x {
        sums[value as usize] += value;
    }
    sums
}

fn sum_bins_with_rayon(x: &[f64]) -> Vec<f64> {
    let create_bins = || vec![0.0; BIN_COUNT];
    let add_value = |mut sums: Vec<f64>, &value: &f64| {
        sums[value as usize] += value;
        sums
    };
    x.par_iter().fold(create_bins, add_value).reduce(create_bins, |a, b| add_elements(a, &b))
}

#[omp::offload]
fn sum_columns(x: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; BIN_COUNT];
    #[omp::parallel_for(reduction(+: sums))]
    for i in 0..x.len() / BIN_COUNT {
        for j in 0..BIN_COUNT {
            sums[j] += x[i * BIN_COUNT + j];
        }
    }
    sums
}

fn sum_columns_with_rayon(x: &[f64]) -> Vec<f64> {
    let create_sums = || vec![0.0; BIN_COUNT];
    let partial_sums = x.par_chunks(BIN_COUNT).fold(create_sums, add_elements);
    partial_sums.reduce(create_sums, |a, b| add_elements(a, &b))
}

#[omp::offload]
fn find_minimum(x: &[f64]) -> Vec<f64> {
    let mut minimum = (f64::INFINITY, 0);
    #[omp::parallel_for(reduction(min: minimum))]
    for (i, &value) in x.iter().enumerate() {
        if value < minimum.0 {
            minimum = (value, i);
        }
    }
    vec![minimum.0, minimum.1 as f64]
}

fn find_minimum_with_rayon(x: &[f64]) -> Vec<f64> {
    let select = |a: (usize, f64), b: (usize, f64)| if b.1 < a.1 { b } else { a };
    let (index, value) = x.par_iter().copied().enumerate().reduce(|| (0, f64::INFINITY), select);
    vec![value, index as f64]
}

#[omp::offload]
fn sum_rows(x: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; x.len() / ROW_LEN];
    #[omp::target_teams_distribute(if(target: false))]
    for i in 0..sums.len() {
        let mut sum = 0.0;
        #[omp::parallel_for(reduction(+: sum))]
        for j in 0..ROW_LEN {
            sum += x[i * ROW_LEN + j];
        }
        sums[i] = sum;
    }
    sums
}

fn sum_rows_with_rayon(x: &[f64]) -> Vec<f64> {
    x.par_chunks(ROW_LEN).map(|row| row.iter().sum()).collect()
}

pub fn run(harness: &mut Harness) {
    // Sums of small integers are exact in any order.
    let x = Vec::from_iter((0..LEN).map(|i| (hash(Series::X, i) as usize % BIN_COUNT) as f64));
    let patterns: [(&str, Compute, Compute); 5] = [
        ("pattern_vector_sum", sum_vectors, sum_vectors_with_rayon),
        ("pattern_bins", sum_bins, sum_bins_with_rayon),
        ("pattern_column_sums", sum_columns, sum_columns_with_rayon),
        ("pattern_argmin", find_minimum, find_minimum_with_rayon),
        ("pattern_short_rows", sum_rows, sum_rows_with_rayon),
    ];
    for (workload, omp, rayon) in patterns {
        for (peer, compute, other) in [("omp", omp, rayon), ("rayon", rayon, omp)] {
            let row = Row { peer, ..Row::new::<f64>(workload, LEN, 1).location("cpu") };
            harness.time(row, || compute(&x), |actual| actual == other(&x));
        }
    }
}
