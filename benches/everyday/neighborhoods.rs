//! Loops from applications, written from the manual alone, that visit the neighbors of each cell
//! of a grid.

use crate::harness::{Harness, Row};
use crate::inputs::{Element, all_indices};
use crate::rows::{self, check_samples, generate_uniform};
use omp::Buffer;
use std::hint::black_box;

/// The 5 × 5 census transform of a stereo pair, then the disparity of minimum Hamming cost over a
/// 3 × 3 window.
#[omp::offload]
fn compute_disparities(
    images: &Buffer<u8>,
    width: usize,
    height: usize,
    disparity_count: usize,
    census: &mut Buffer<u32>,
    disparities: &mut Buffer<u8>,
) {
    #[omp::target_parallel_for(collapse(3))]
    for camera in 0..2 {
        for y in 0..height {
            for x in 0..width {
                let center = images[(camera * height + y) * width + x];
                let mut signature = 0u32;
                for offset_y in -2..=2 {
                    for offset_x in -2..=2 {
                        let row = (y as i32 + offset_y).clamp(0, height as i32 - 1) as usize;
                        let column = (x as i32 + offset_x).clamp(0, width as i32 - 1) as usize;
                        signature = (signature << 1)
                            | (images[(camera * height + row) * width + column] < center) as u32;
                    }
                }
                census[(camera * height + y) * width + x] = signature;
            }
        }
    }
    #[omp::target_parallel_for(collapse(2))]
    for y in 1..height - 1 {
        for x in 1..width - 1 {
            let (mut best_cost, mut best_disparity) = (u32::MAX, 0);
            for disparity in 0..disparity_count.min(x) {
                let mut cost = 0;
                for row in y - 1..=y + 1 {
                    for column in x - 1..=x + 1 {
                        cost += (census[row * width + column]
                            ^ census[(height + row) * width + column - disparity])
                            .count_ones();
                    }
                }
                if cost < best_cost {
                    (best_cost, best_disparity) = (cost, disparity);
                }
            }
            disparities[y * width + x] = best_disparity as u8;
        }
    }
}

fn time_stereo_matching(harness: &mut Harness) {
    let (width, height, disparity_count) = black_box((1920, 1080, 64));
    let n = width * height;
    // The right image is the left image, shifted by a disparity that depends on the row.
    let generate_pixel = |index: usize| {
        let (camera, pixel) = (index / n, index % n);
        rows::hash_index(pixel + camera * (pixel / width * disparity_count / height)) as u8
    };
    let compute_signature = |index: usize| {
        let (camera, y, x) = (index / n, index % n / width, index % width);
        (0..25).fold(0, |signature, k| {
            let row = (y + k / 5).saturating_sub(2).min(height - 1);
            let column = (x + k % 5).saturating_sub(2).min(width - 1);
            let neighbor = generate_pixel(camera * n + row * width + column);
            (signature << 1) | u32::from(neighbor < generate_pixel(index))
        })
    };
    harness.time_steps(
        Row::new::<u32>("stereo_matching", n, 0),
        || {
            (
                (0..2 * n).map(generate_pixel).collect(),
                Buffer::filled(0, 2 * n),
                Buffer::filled(0, n),
            )
        },
        |(images, census, disparities)| {
            compute_disparities(images, width, height, disparity_count, census, disparities)
        },
        |(_, census, disparities), _| {
            let (census, disparities): (&[u32], &[u8]) = (census, disparities);
            let find_disparity = |y: usize, x: usize| {
                if !(1..height - 1).contains(&y) || !(1..width - 1).contains(&x) {
                    return Some(0);
                }
                (0..disparity_count.min(x)).min_by_key(|disparity| {
                    let window = (0..9).map(|k| (y + k / 3 - 1) * width + x + k % 3 - 1);
                    window
                        .map(|i| (census[i] ^ census[n + i - disparity]).count_ones())
                        .sum::<u32>()
                })
            };
            check_samples(2 * n, |i| census[i] == compute_signature(i))
                && check_samples(n, |i| {
                    find_disparity(i / width, i % width) == Some(disparities[i].into())
                })
        },
    );
}

fn hash_index(seed: u32, index: usize) -> u32 {
    let mut state = (index as u32).wrapping_add(seed.wrapping_mul(0x9e37_79b9));
    state = (state ^ (state >> 16)).wrapping_mul(0x7feb_352d);
    state = (state ^ (state >> 15)).wrapping_mul(0x846c_a68b);
    state ^ (state >> 16)
}

/// One in-place checkerboard Metropolis sweep of a periodic three-dimensional Ising model.
#[omp::offload]
fn sweep_lattice(spins: &mut omp::Buffer<i8>, side: usize, beta: f32, seed: u32) {
    for parity in 0..2 {
        #[omp::target_parallel_for(collapse(3))]
        for z in 0..side {
            for y in 0..side {
                for half_x in 0..side / 2 {
                    let x = 2 * half_x + (y + z + parity) % 2;
                    let site = (z * side + y) * side + x;
                    let field = spins[(z * side + y) * side + (x + 1) % side]
                        + spins[(z * side + y) * side + (x + side - 1) % side]
                        + spins[(z * side + (y + 1) % side) * side + x]
                        + spins[(z * side + (y + side - 1) % side) * side + x]
                        + spins[((z + 1) % side * side + y) * side + x]
                        + spins[((z + side - 1) % side * side + y) * side + x];
                    let energy_change = (2 * spins[site] * field) as f32;
                    let uniform = (hash_index(seed, site) >> 8) as f32 / 16_777_216.0;
                    if uniform < (-beta * energy_change).exp() {
                        spins[site] = -spins[site];
                    }
                }
            }
        }
    }
}

/// Whether `after` is the result of one sweep of `before` with `beta` and `seed`.
fn check_sweep(before: &[i8], after: &[i8], side: usize, beta: f32, seed: u32) -> bool {
    all_indices(before.len(), |site| {
        let (z, y, x) = (site / (side * side), site / side % side, site % side);
        // Sites of parity 1 read neighbors that the sweep has already updated.
        let spins = if (x + y + z) % 2 == 0 { before } else { after };
        let get_spin =
            |z: usize, y: usize, x: usize| spins[(z % side * side + y % side) * side + x % side];
        let sum_neighbors = |offset: usize| {
            get_spin(z + offset, y, x) + get_spin(z, y + offset, x) + get_spin(z, y, x + offset)
        };
        let field = sum_neighbors(1) + sum_neighbors(side - 1);
        let probability = (-beta * f32::from(2 * before[site] * field)).exp();
        let uniform = (hash_index(seed, site) >> 8) as f32 / 16_777_216.0;
        // The margin of 1e-6 covers the rounding difference between the host's and the device's `exp`.
        (after[site] == -before[site] && uniform < probability + 1e-6)
            || (after[site] == before[site] && uniform >= probability - 1e-6)
    })
}

fn time_ising_3d(harness: &mut Harness) {
    let (side, beta) = black_box((240, 0.2));
    let n = side * side * side;
    let generate_spin = |site| if generate_uniform(site) < 0.5 { 1 } else { -1 };
    harness.time_steps(
        Row::new::<u32>("ising_3d", n, 0),
        || ((0..n).map(generate_spin).collect::<Buffer<i8>>(), 2),
        |(spins, seed)| {
            sweep_lattice(spins, side, beta, *seed);
            *seed += 1;
        },
        // Replaying every timed sweep on the host is too slow, so this checks one additional sweep.
        |(before, seed), _| {
            let mut after = Buffer::from(before.to_vec());
            sweep_lattice(&mut after, side, beta, *seed);
            check_sweep(before, &after, side, beta, *seed)
        },
    );
}

const NEIGHBORS: [(isize, isize); 8] =
    [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)];

/// One step of multiple-flow-direction routing on an elevation model.
#[omp::offload]
fn route_runoff(
    elevations: &Buffer<f32>,
    runoff: &Buffer<f32>,
    height: usize,
    width: usize,
    inflow: &mut Buffer<f32>,
) {
    inflow.fill(0.0);
    #[omp::target_parallel_for(collapse(2))]
    for row in 0..height {
        for column in 0..width {
            let cell = row * width + column;
            let mut weights = [0.0f32; 8];
            for (k, &(dy, dx)) in NEIGHBORS.iter().enumerate() {
                let (y, x) = (row as isize + dy, column as isize + dx);
                if y < 0 || y >= height as isize || x < 0 || x >= width as isize {
                    continue;
                }
                let distance = if dx != 0 && dy != 0 { std::f32::consts::SQRT_2 } else { 1.0 };
                let slope =
                    (elevations[cell] - elevations[y as usize * width + x as usize]) / distance;
                if slope > 0.0 {
                    weights[k] = slope.powf(1.1);
                }
            }
            let total: f32 = weights.iter().sum();
            if total == 0.0 {
                #[omp::atomic]
                inflow[cell] += runoff[cell];
                continue;
            }
            for (k, &(dy, dx)) in NEIGHBORS.iter().enumerate() {
                if weights[k] > 0.0 {
                    let neighbor =
                        (row as isize + dy) as usize * width + (column as isize + dx) as usize;
                    #[omp::atomic]
                    inflow[neighbor] += runoff[cell] * weights[k] / total;
                }
            }
        }
    }
}

fn generate_elevation(cell: usize) -> f32 {
    100.0 + 20.0 * generate_uniform(2 * cell)
}

fn generate_runoff(cell: usize) -> f32 {
    5.0 * generate_uniform(2 * cell + 1)
}

/// The inflow of `cell`, gathered from its neighbors.
fn compute_inflow(height: usize, width: usize, cell: usize) -> f32 {
    let list_neighbors = |cell: usize| {
        NEIGHBORS.iter().filter_map(move |&(dy, dx)| {
            let y = (cell / width).checked_add_signed(dy).filter(|&y| y < height)?;
            let x = (cell % width).checked_add_signed(dx).filter(|&x| x < width)?;
            Some((y * width + x, ((dy * dy + dx * dx) as f32).sqrt()))
        })
    };
    let compute_weight = |source: usize, (target, distance): (usize, f32)| {
        ((generate_elevation(source) - generate_elevation(target)) / distance).max(0.0).powf(1.1)
    };
    let sum_weights = |source: usize| -> f32 {
        list_neighbors(source).map(|neighbor| compute_weight(source, neighbor)).sum()
    };
    let mut inflow = if sum_weights(cell) == 0.0 { generate_runoff(cell) } else { 0.0 };
    for (source, distance) in list_neighbors(cell) {
        let weight = compute_weight(source, (cell, distance));
        if weight > 0.0 {
            inflow += generate_runoff(source) * weight / sum_weights(source);
        }
    }
    inflow
}

fn time_flow_routing(harness: &mut Harness) {
    let (height, width) = black_box((3601, 3601));
    let n = height * width;
    harness.time_steps(
        Row::new::<f32>("flow_routing", n, 0),
        || {
            (
                (0..n).map(generate_elevation).collect(),
                (0..n).map(generate_runoff).collect(),
                Buffer::filled(0.0, n),
            )
        },
        |(elevations, runoff, inflow)| route_runoff(elevations, runoff, height, width, inflow),
        |(_, _, inflow), _| {
            let inflow: &[f32] = inflow;
            check_samples(n, |cell| inflow[cell].is_near(compute_inflow(height, width, cell)))
        },
    );
}

pub fn run(harness: &mut Harness) {
    time_stereo_matching(harness);
    time_ising_3d(harness);
    time_flow_routing(harness);
}
