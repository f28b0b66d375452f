//! Loops from applications, written from the manual alone, that visit every pair of points.

use crate::harness::{Harness, Row};
use crate::inputs::Element;
use crate::rows::generate_uniform;
use omp::Buffer;
use std::hint::black_box;

const TOLERANCE: f64 = 1e-8;
const MAX_ITERATIONS: usize = 200;

/// Entropic optimal transport between two uniformly weighted point sets, by Sinkhorn scaling.
#[omp::offload]
fn solve_transport(
    gibbs: &Buffer<f64>,
    row_scales: &mut Buffer<f64>,
    column_scales: &mut Buffer<f64>,
) {
    let n = row_scales.len();
    let mass = 1.0 / n as f64;
    column_scales.fill(1.0);
    #[omp::target(fp(contract))]
    {
        for _ in 0..MAX_ITERATIONS {
            #[omp::parallel_for]
            for i in 0..n {
                let sum: f64 = (0..n).map(|j| gibbs[i * n + j] * column_scales[j]).sum();
                row_scales[i] = mass / sum;
            }
            let mut error = 0.0;
            #[omp::parallel_for(reduction(+: error))]
            for j in 0..n {
                let mut sum = 0.0;
                for i in 0..n {
                    sum += gibbs[i * n + j] * row_scales[i];
                }
                error += (sum * column_scales[j] - mass).abs();
                column_scales[j] = mass / sum;
            }
            if error < TOLERANCE {
                break;
            }
        }
    }
}

fn generate_coordinate(point: usize, axis: usize) -> f64 {
    generate_uniform(4 * point + axis).into()
}

fn time_sinkhorn(harness: &mut Harness) {
    let n = black_box(1536);
    let generate_gibbs = |index: usize| {
        let dx = generate_coordinate(index / n, 0) - generate_coordinate(index % n, 1) - 0.2;
        let dy = generate_coordinate(index / n, 2) - generate_coordinate(index % n, 3);
        (-(dx * dx + dy * dy) / 0.05).exp()
    };
    harness.time_steps(
        Row::new::<f64>("sinkhorn", n, 0),
        || {
            (
                (0..n * n).map(generate_gibbs).collect(),
                Buffer::filled(0.0, n),
                Buffer::filled(0.0, n),
            )
        },
        |(gibbs, row_scales, column_scales)| solve_transport(gibbs, row_scales, column_scales),
        // The transport plan has the same mass in every row and column.
        |(gibbs, rows, columns), _| {
            let get_mass = |i: usize, j: usize| rows[i] * gibbs[i * n + j] * columns[j] * n as f64;
            (0..n).all(|k| {
                let sums: [f64; 2] =
                    [(0..n).map(|j| get_mass(k, j)).sum(), (0..n).map(|i| get_mass(i, k)).sum()];
                sums.iter().all(|sum| (sum - 1.0).abs() <= 1e-6)
            })
        },
    );
}

const BIN_COUNT: usize = 32;
const LAG_WIDTH: f64 = 10.0;

#[derive(Clone, Copy)]
struct Borehole {
    x: f64,
    y: f64,
    grade: f64,
}

fn compute_lag_bin(first: &Borehole, second: &Borehole) -> usize {
    let (dx, dy) = (first.x - second.x, first.y - second.y);
    ((dx * dx + dy * dy).sqrt() / LAG_WIDTH) as usize
}

/// The empirical semivariogram of ore grades over all pairs of boreholes.
#[omp::offload]
fn compute_variogram(boreholes: &Buffer<Borehole>) -> [f64; BIN_COUNT] {
    let (mut sums, mut counts) = ([0.0f64; BIN_COUNT], [0u32; BIN_COUNT]);
    #[omp::target_parallel_for(collapse(2) reduction(+: sums, counts) fp(contract))]
    for i in 0..boreholes.len() {
        for j in 0..i {
            let bin = compute_lag_bin(&boreholes[i], &boreholes[j]);
            if bin < BIN_COUNT {
                sums[bin] += (boreholes[i].grade - boreholes[j].grade).powi(2);
                counts[bin] += 1;
            }
        }
    }
    std::array::from_fn(|bin| 0.5 * sums[bin] / counts[bin].max(1) as f64)
}

fn generate_borehole(index: usize) -> Borehole {
    let [x, y] = [0, 1].map(|axis| 1000.0 * generate_coordinate(index, axis));
    let grade = (0.01 * x).sin() + (0.013 * y).cos() + 2.0 + 0.5 * generate_coordinate(index, 2);
    Borehole { x, y, grade }
}

fn time_variogram(harness: &mut Harness) {
    let n = black_box(12_000);
    harness.time_steps(
        Row::new::<f64>("variogram", n, 0),
        || ((0..n).map(generate_borehole).collect::<Buffer<_>>(), [0.0; BIN_COUNT]),
        |(boreholes, semivariances)| *semivariances = compute_variogram(boreholes),
        |(boreholes, semivariances), _| {
            let mut bins = [(0.0, 0.0); BIN_COUNT];
            for (i, first) in boreholes.iter().enumerate() {
                for second in &boreholes[..i] {
                    if let Some((sum, count)) = bins.get_mut(compute_lag_bin(first, second)) {
                        *sum += (first.grade - second.grade).powi(2);
                        *count += 1.0;
                    }
                }
            }
            semivariances
                .iter()
                .zip(bins)
                .all(|(actual, (sum, count))| actual.is_near(0.5 * sum / count))
        },
    );
}

pub fn run(harness: &mut Harness) {
    time_sinkhorn(harness);
    time_variogram(harness);
}
