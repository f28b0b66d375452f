//! Loops from applications, written from the manual alone, whose accesses depend on float arithmetic.

use crate::harness::{Harness, Row};
use crate::inputs::{Element, all_indices};
use crate::rows::{check_samples, generate_value, hash_index};
use omp::Buffer;
use std::hint::black_box;

#[derive(Clone, Copy)]
struct ScanGeometry {
    side: usize,
    slice_count: usize,
    detector_width: usize,
    detector_height: usize,
    source_distance: f32,
    focal_length: f32,
}

/// Medical imaging: voxel-driven cone-beam (FDK) backprojection with bilinear interpolation.
#[omp::offload]
fn backproject_views(
    geometry: ScanGeometry,
    cosines: &Buffer<f32>,
    sines: &Buffer<f32>,
    projections: &Buffer<f32>,
    volume: &mut Buffer<f32>,
) {
    let ScanGeometry {
        side,
        slice_count,
        detector_width,
        detector_height,
        source_distance,
        focal_length,
    } = geometry;
    #[omp::target_parallel_for(collapse(3))]
    for k in 0..slice_count {
        for j in 0..side {
            for i in 0..side {
                let x = i as f32 - 0.5 * (side - 1) as f32;
                let y = j as f32 - 0.5 * (side - 1) as f32;
                let z = k as f32 - 0.5 * (slice_count - 1) as f32;
                let (u_max, v_max) = ((detector_width - 1) as f32, (detector_height - 1) as f32);
                let mut sum = 0.0;
                for view in 0..cosines.len() {
                    let (c, s) = (cosines[view], sines[view]);
                    let inverse_depth = 1.0 / (source_distance - x * c - y * s);
                    let u = focal_length * inverse_depth * (y * c - x * s) + 0.5 * u_max;
                    let v = focal_length * inverse_depth * z + 0.5 * v_max;
                    if u >= 0.0 && u < u_max && v >= 0.0 && v < v_max {
                        let (column, row) = (u as usize, v as usize);
                        let (du, dv) = (u - column as f32, v - row as f32);
                        let index = (view * detector_height + row) * detector_width + column;
                        let lower = (1.0 - du) * projections[index] + du * projections[index + 1];
                        let upper = (1.0 - du) * projections[index + detector_width]
                            + du * projections[index + detector_width + 1];
                        let weight = source_distance * inverse_depth;
                        sum += weight * weight * ((1.0 - dv) * lower + dv * upper);
                    }
                }
                volume[(k * side + j) * side + i] = sum;
            }
        }
    }
}

/// Returns a uniform variate in [0, 1) with 24 random bits.
fn sample_uniform(seed: u32, index: u32) -> f32 {
    let mut x = index.wrapping_add(seed.wrapping_mul(0x9e37_79b9));
    x = (x ^ (x >> 16)).wrapping_mul(0x7feb_352d);
    x = (x ^ (x >> 15)).wrapping_mul(0x846c_a68b);
    ((x ^ (x >> 16)) >> 8) as f32 * (1.0 / 16_777_216.0)
}

/// Statistical physics: one checkerboard Metropolis sweep of the periodic 2D Ising model. `side` is even.
#[omp::offload]
fn sweep_spins(side: usize, beta: f32, seed: u32, spins: &mut Buffer<i8>) {
    for parity in 0..2 {
        #[omp::target_parallel_for(collapse(2))]
        for row in 0..side {
            for pair in 0..side / 2 {
                let column = 2 * pair + (row + parity) % 2;
                let up = if row == 0 { side - 1 } else { row - 1 };
                let down = if row == side - 1 { 0 } else { row + 1 };
                let left = if column == 0 { side - 1 } else { column - 1 };
                let right = if column == side - 1 { 0 } else { column + 1 };
                let site = row * side + column;
                let field = spins[up * side + column]
                    + spins[down * side + column]
                    + spins[row * side + left]
                    + spins[row * side + right];
                let spin = spins[site];
                let energy_change = 2 * spin * field;
                if energy_change <= 0
                    || sample_uniform(seed, site as u32) < (-beta * energy_change as f32).exp()
                {
                    spins[site] = -spin;
                }
            }
        }
    }
}

/// Each view is uniform, so a voxel that every view sees is a weighted sum of their values.
fn time_backprojection(harness: &mut Harness) {
    let (side, slice_count, view_count) = black_box((256, 128, 48));
    let (detector_width, detector_height) = (side * 3 / 2, slice_count * 3 / 2);
    let [source_distance, focal_length] = [3.0, 3.6].map(|factor| factor * side as f32);
    let geometry = ScanGeometry {
        side,
        slice_count,
        detector_width,
        detector_height,
        source_distance,
        focal_length,
    };
    let (n, pixel_count) = (side * side * slice_count, detector_width * detector_height);
    let get_angle = |view: usize| std::f32::consts::TAU * view as f32 / view_count as f32;
    harness.time_steps(
        Row::new::<f32>("backprojection", n, 0),
        || {
            let [cosines, sines] = [f32::cos, f32::sin]
                .map(|function| (0..view_count).map(get_angle).map(function).collect());
            let projections =
                (0..view_count * pixel_count).map(|i| generate_value(i / pixel_count));
            (cosines, sines, projections.collect(), Buffer::filled(0.0, n))
        },
        |(cosines, sines, projections, volume)| {
            backproject_views(geometry, cosines, sines, projections, volume)
        },
        |(.., volume), _| {
            let volume: &[f32] = volume;
            check_samples(n, |index| {
                let [x, y] =
                    [index % side, index / side % side].map(|i| i as f32 - 0.5 * (side - 1) as f32);
                let get_term = |view| {
                    let (sine, cosine) = get_angle(view).sin_cos();
                    generate_value(view)
                        * (source_distance / (source_distance - x * cosine - y * sine)).powi(2)
                };
                x.hypot(y) > 100.0 || volume[index].is_near((0..view_count).map(get_term).sum())
            })
        },
    );
}

/// At a temperature near zero, one more sweep must flip exactly the spins whose flip costs no energy.
fn time_ising_sweep(harness: &mut Harness) {
    let side = black_box(6000);
    let initial_spins = || (0..side * side).map(|site| (hash_index(site) % 2) as i8 * 2 - 1);
    harness.time_steps(
        Row::new::<u8>("ising_sweep", side * side, 0),
        || (initial_spins().collect(), 0),
        |(spins, seed)| {
            *seed += 1;
            sweep_spins(side, 0.4, *seed, spins);
        },
        |(spins, _), _| {
            let mut swept = spins.clone();
            sweep_spins(side, 1e3, 0, &mut swept);
            let (before, after): (&[i8], &[i8]) = (spins, &swept);
            all_indices(side * side, |site| {
                let (row, column) = (site / side, site % side);
                let neighbours = if (row + column) % 2 == 0 { before } else { after };
                let get_pair = |step| {
                    neighbours[(row + step) % side * side + column]
                        + neighbours[row * side + (column + step) % side]
                };
                (after[site] != before[site])
                    == (before[site] * (get_pair(1) + get_pair(side - 1)) <= 0)
            })
        },
    );
}

pub fn run(harness: &mut Harness) {
    time_backprojection(harness);
    time_ising_sweep(harness);
}
