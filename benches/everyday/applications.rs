//! Loops from applications, written from the manual alone, that were the slowest of their set.

#![allow(clippy::needless_range_loop, reason = "the loops stay as they were first written")]

use crate::harness::{Harness, Row};
use crate::inputs::Element;
use crate::rows::{check_samples, generate_uniform, generate_value, hash_index, sum_accurately};
use omp::Buffer;
use std::hint::black_box;

fn compute_cubic_weights(t: f64) -> [f64; 4] {
    [
        ((-0.5 * t + 1.0) * t - 0.5) * t,
        (1.5 * t - 2.5) * t * t + 1.0,
        ((-1.5 * t + 2.0) * t + 0.5) * t,
        (0.5 * t - 0.5) * t * t,
    ]
}

/// Weather forecasting: bicubic semi-Lagrangian advection, periodic in longitude and clamped in latitude.
#[omp::offload]
fn advect_tracer(
    tracer: &Buffer<f64>,
    u: &Buffer<f64>,
    v: &Buffer<f64>,
    advected: &mut Buffer<f64>,
    [longitude_count, latitude_count, level_count]: [usize; 3],
    dt: f64,
) {
    #[omp::target_parallel_for(collapse(3) fp(contract))]
    for k in 0..level_count {
        for j in 0..latitude_count {
            for i in 0..longitude_count {
                let index = (k * latitude_count + j) * longitude_count + i;
                let x = i as f64 - dt * u[index];
                let y = j as f64 - dt * v[index];
                let (x0, y0) = (x.floor(), y.floor());
                let wx = compute_cubic_weights(x - x0);
                let wy = compute_cubic_weights(y - y0);
                let mut value = 0.0;
                for b in 0..4 {
                    let row = (y0 as isize + b as isize - 1).clamp(0, latitude_count as isize - 1)
                        as usize;
                    for a in 0..4 {
                        let column = (x0 as isize + a as isize - 1)
                            .rem_euclid(longitude_count as isize)
                            as usize;
                        value += wy[b]
                            * wx[a]
                            * tracer[(k * latitude_count + row) * longitude_count + column];
                    }
                }
                advected[index] = value;
            }
        }
    }
}

const VELOCITY_X: [isize; 9] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
const VELOCITY_Y: [isize; 9] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
const OPPOSITE_DIRECTION: [usize; 9] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
const LATTICE_WEIGHTS: [f32; 9] = [
    4.0 / 9.0,
    1.0 / 9.0,
    1.0 / 9.0,
    1.0 / 9.0,
    1.0 / 9.0,
    1.0 / 36.0,
    1.0 / 36.0,
    1.0 / 36.0,
    1.0 / 36.0,
];

/// Fluid dynamics: one periodic D2Q9 lattice Boltzmann step with bounce-back at solid cells.
#[omp::offload]
fn step_lattice_boltzmann(
    source: &Buffer<f32>,
    solid: &Buffer<bool>,
    destination: &mut Buffer<f32>,
    nx: usize,
    ny: usize,
    omega: f32,
) {
    let cell_count = nx * ny;
    #[omp::target_parallel_for(collapse(2) fp(contract))]
    for y in 0..ny {
        for x in 0..nx {
            let cell = y * nx + x;
            let mut f = [0.0f32; 9];
            let (mut density, mut ux, mut uy) = (0.0, 0.0, 0.0);
            for q in 0..9 {
                let source_x = ((x + nx) as isize - VELOCITY_X[q]) as usize % nx;
                let source_y = ((y + ny) as isize - VELOCITY_Y[q]) as usize % ny;
                f[q] = source[q * cell_count + source_y * nx + source_x];
                density += f[q];
                ux += VELOCITY_X[q] as f32 * f[q];
                uy += VELOCITY_Y[q] as f32 * f[q];
            }
            ux /= density;
            uy /= density;
            let is_solid = solid[cell];
            for q in 0..9 {
                let cu = VELOCITY_X[q] as f32 * ux + VELOCITY_Y[q] as f32 * uy;
                let equilibrium = LATTICE_WEIGHTS[q]
                    * density
                    * (1.0 + 3.0 * cu + 4.5 * cu * cu - 1.5 * (ux * ux + uy * uy));
                destination[q * cell_count + cell] = if is_solid {
                    f[OPPOSITE_DIRECTION[q]]
                } else {
                    f[q] + omega * (equilibrium - f[q])
                };
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Atom {
    position: [f32; 3],
    electron_count: f32,
    b_factor: f32,
}

/// Crystallography: the intensity of each reflection `h, k, l` in `0..side` of a cubic cell.
#[omp::offload]
fn compute_intensities(
    atoms: &Buffer<Atom>,
    intensity: &mut Buffer<f32>,
    side: usize,
    cell_length: f32,
) {
    #[omp::target_parallel_for(collapse(3))]
    for h in 0..side {
        for k in 0..side {
            for l in 0..side {
                let (hf, kf, lf) = (h as f32, k as f32, l as f32);
                let s2 = (hf * hf + kf * kf + lf * lf) / (4.0 * cell_length * cell_length);
                let (mut real, mut imaginary) = (0.0f32, 0.0f32);
                for atom in atoms.iter() {
                    let [x, y, z] = atom.position;
                    let factor = atom.electron_count * (-atom.b_factor * s2).exp();
                    let (sine, cosine) =
                        (std::f32::consts::TAU * (hf * x + kf * y + lf * z)).sin_cos();
                    real += factor * cosine;
                    imaginary += factor * sine;
                }
                intensity[(h * side + k) * side + l] = real * real + imaginary * imaginary;
            }
        }
    }
}

/// Hydrology: adds each cell's `runoff` to the `inflow` of its steepest-descent (D8) neighbour.
#[omp::offload]
fn route_runoff(
    elevation: &Buffer<f32>,
    runoff: &Buffer<f32>,
    inflow: &mut Buffer<f32>,
    rows: usize,
    columns: usize,
) {
    inflow.fill(0.0);
    #[omp::target_parallel_for(collapse(2))]
    for row in 1..rows - 1 {
        for column in 1..columns - 1 {
            let cell = row * columns + column;
            let (mut steepest_slope, mut receiver) = (0.0, cell);
            for dy in -1isize..=1 {
                for dx in -1isize..=1 {
                    let neighbour =
                        (row as isize + dy) as usize * columns + (column as isize + dx) as usize;
                    let weight =
                        if dx != 0 && dy != 0 { std::f32::consts::FRAC_1_SQRT_2 } else { 1.0 };
                    let slope = (elevation[cell] - elevation[neighbour]) * weight;
                    if slope > steepest_slope {
                        steepest_slope = slope;
                        receiver = neighbour;
                    }
                }
            }
            #[omp::atomic]
            inflow[receiver] += runoff[cell];
        }
    }
}

/// The tracer is linear, so away from the edges its interpolation is exact.
fn time_advection(harness: &mut Harness) {
    let (shape, dt) = black_box(([1440, 721, 19], 3.0));
    let n = shape.iter().product();
    let get_position = |index: usize| (index % shape[0], index / shape[0] % shape[1]);
    let get_tracer = |index| (get_position(index).0 + 2 * get_position(index).1) as f64;
    let get_velocity = |index: usize| f64::from(generate_value(index / 256));
    harness.time_steps(
        Row::new::<f64>("advection", n, 0),
        || {
            let [u, v] = [0, n].map(|offset| (offset..offset + n).map(get_velocity).collect());
            ((0..n).map(get_tracer).collect(), u, v, Buffer::filled(0.0, n))
        },
        |(tracer, u, v, advected)| advect_tracer(tracer, u, v, advected, shape, dt),
        |(.., advected), _| {
            let advected: &[f64] = advected;
            check_samples(n, |index| {
                let shift = dt * (get_velocity(index) + 2.0 * get_velocity(n + index));
                let (i, j) = get_position(index);
                i.min(j) < 8
                    || i + 2 >= shape[0]
                    || j + 2 >= shape[1]
                    || advected[index].is_near(get_tracer(index) - shift)
            })
        },
    );
}

/// A collision conserves the mass that has streamed into its cell.
fn time_lattice(harness: &mut Harness) {
    let (nx, ny) = black_box((3600, 2200));
    let n = nx * ny;
    harness.time_steps(
        Row::new::<f32>("lattice_boltzmann", n, 0),
        || {
            let solid = (0..n).map(|cell| hash_index(cell / 20).is_multiple_of(10)).collect();
            ((0..9 * n).map(generate_value).collect(), solid, Buffer::filled(0.0, 9 * n))
        },
        |(source, solid, destination)| {
            step_lattice_boltzmann(source, solid, destination, nx, ny, 1.7)
        },
        |(.., destination), _| {
            let destination: &[f32] = destination;
            check_samples(n, |cell| {
                let get_inflow = |q: usize| {
                    let x = (cell % nx + nx).wrapping_add_signed(-VELOCITY_X[q]) % nx;
                    let y = (cell / nx + ny).wrapping_add_signed(-VELOCITY_Y[q]) % ny;
                    generate_value(q * n + y * nx + x)
                };
                let mass = sum_accurately((0..9).map(|q| destination[q * n + cell]));
                mass.is_near(sum_accurately((0..9).map(get_inflow)))
            })
        },
    );
}

/// The terms cancel, so the amplitude's tolerance is 10⁻³ of the Euclidean norm of the terms.
fn time_structure_factors(harness: &mut Harness) {
    let (side, atom_count, cell_length) = black_box((56, 1500, 90.0));
    let n = side * side * side;
    let generate_atom = |i: usize| Atom {
        position: [0, 1, 2].map(|axis| generate_uniform(5 * i + axis)),
        electron_count: (6 + hash_index(5 * i + 3) % 3) as f32,
        b_factor: 10.0 + 30.0 * generate_uniform(5 * i + 4),
    };
    harness.time_steps(
        Row::new::<f32>("structure_factors", n, 0),
        || ((0..atom_count).map(generate_atom).collect(), Buffer::filled(0.0, n)),
        |(atoms, intensity)| compute_intensities(atoms, intensity, side, cell_length),
        |(atoms, intensity), _| {
            let (atoms, intensity): (&[Atom], &[f32]) = (atoms, intensity);
            check_samples(n, |index| {
                let [h, k, l] = [side * side, side, 1].map(|stride| (index / stride % side) as f64);
                let s2 = (h * h + k * k + l * l) / (2.0 * f64::from(cell_length)).powi(2);
                let (mut real, mut imaginary, mut squared_norm) = (0.0, 0.0, 0.0);
                for atom in atoms {
                    let [x, y, z] = atom.position.map(f64::from);
                    let factor =
                        f64::from(atom.electron_count) * (-f64::from(atom.b_factor) * s2).exp();
                    let (sine, cosine) =
                        (std::f64::consts::TAU * (h * x + k * y + l * z)).sin_cos();
                    real += factor * cosine;
                    imaginary += factor * sine;
                    squared_norm += factor * factor;
                }
                let error = f64::from(intensity[index]).sqrt() - real.hypot(imaginary);
                error.abs() <= 1e-3 * squared_norm.sqrt()
            })
        },
    );
}

/// The D8 receiver of `cell`, an interior cell of a grid with `column_count` columns.
fn find_receiver(elevation: &[f32], column_count: usize, cell: usize) -> usize {
    let (mut steepest_slope, mut receiver) = (0.0, cell);
    for k in 0..9 {
        let neighbour = cell + k / 3 * column_count + k % 3 - column_count - 1;
        let weight = if k % 2 == 0 { std::f32::consts::FRAC_1_SQRT_2 } else { 1.0 };
        let slope = (elevation[cell] - elevation[neighbour]) * weight;
        if slope > steepest_slope {
            (steepest_slope, receiver) = (slope, neighbour);
        }
    }
    receiver
}

/// The elevation is an inclined plane plus noise. The time includes zeroing `inflow`.
fn time_runoff_routing(harness: &mut Harness) {
    let (rows, columns) = black_box((3601, 3601));
    let n = rows * columns;
    let get_elevation = |cell: usize| {
        0.25 * (cell / columns) as f32 + 0.125 * (cell % columns) as f32 + generate_uniform(cell)
    };
    let get_runoff = |cell: usize| 5.0 * generate_uniform(n + cell);
    harness.time_steps(
        Row::new::<f32>("runoff_routing", n, 0),
        || {
            (
                (0..n).map(get_elevation).collect(),
                (0..n).map(get_runoff).collect(),
                Buffer::filled(0.0, n),
            )
        },
        |(elevation, runoff, inflow)| route_runoff(elevation, runoff, inflow, rows, columns),
        |(elevation, _, inflow), _| {
            let (elevation, inflow): (&[f32], &[f32]) = (elevation, inflow);
            let mut expected = vec![0.0; n];
            for row in 1..rows - 1 {
                for cell in row * columns + 1..(row + 1) * columns - 1 {
                    expected[find_receiver(elevation, columns, cell)] += get_runoff(cell);
                }
            }
            check_samples(n, |cell| inflow[cell].is_near(expected[cell]))
        },
    );
}

pub fn run(harness: &mut Harness) {
    time_advection(harness);
    time_lattice(harness);
    time_structure_factors(harness);
    time_runoff_routing(harness);
}
