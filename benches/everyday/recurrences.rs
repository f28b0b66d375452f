//! Loops from applications, written from the manual alone, in which each iteration runs a recurrence.

#![allow(clippy::needless_range_loop, reason = "the loops stay as they were first written")]

use crate::harness::{Harness, Row};
use crate::rows::{check_samples, generate_uniform};
use omp::Buffer;
use std::hint::black_box;

/// Robotics: the minimum obstacle clearance of each arm configuration, by Denavit-Hartenberg kinematics.
/// A link is `[a, d, cos(alpha), sin(alpha), radius]`; an obstacle is `[x, y, z, radius]`.
#[omp::offload]
fn compute_arm_clearance(
    joint_angles: &Buffer<f32>,
    links: &Buffer<[f32; 5]>,
    obstacles: &Buffer<[f32; 4]>,
    clearances: &mut Buffer<f32>,
) {
    let joint_count = links.len();
    #[omp::target_parallel_for]
    for configuration in 0..clearances.len() {
        let mut rotation = [[1.0f32, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        let mut position = [0.0f32; 3];
        let mut clearance = f32::INFINITY;
        for joint in 0..joint_count {
            let [a, d, cos_alpha, sin_alpha, link_radius] = links[joint];
            let (sine, cosine) = joint_angles[configuration * joint_count + joint].sin_cos();
            for axis in 0..3 {
                let [r0, r1, r2] = rotation[axis];
                let (u, v) = (r0 * cosine + r1 * sine, r1 * cosine - r0 * sine);
                position[axis] += a * u + d * r2;
                rotation[axis] =
                    [u, v * cos_alpha + r2 * sin_alpha, r2 * cos_alpha - v * sin_alpha];
            }
            for &[x, y, z, radius] in obstacles.iter() {
                let (dx, dy, dz) = (position[0] - x, position[1] - y, position[2] - z);
                clearance =
                    clearance.min((dx * dx + dy * dy + dz * dz).sqrt() - radius - link_radius);
            }
        }
        clearances[configuration] = clearance;
    }
}

const MAX_LAYER_COUNT: usize = 32;

/// Returns Johansen's thermal conductivity in W/(m K) for a `saturation` in (0, 1].
fn compute_conductivity(saturation: f64) -> f64 {
    0.25 + 1.75 * (saturation.log10() + 1.0).max(0.0)
}

/// Soil physics: one implicit heat conduction step in each column, by the Thomas algorithm. Arrays are layer-major.
#[omp::offload]
fn solve_soil_temperature(
    temperatures: &Buffer<f64>,
    saturations: &Buffer<f64>,
    surface_fluxes: &Buffer<f64>,
    thicknesses: &Buffer<f64>,
    next_temperatures: &mut Buffer<f64>,
    dt: f64,
) {
    let (column_count, layer_count) = (surface_fluxes.len(), thicknesses.len());
    #[omp::target_parallel_for]
    for column in 0..column_count {
        let mut upper = [0.0; MAX_LAYER_COUNT];
        let mut rhs = [0.0; MAX_LAYER_COUNT];
        let mut conductance_above = 0.0;
        let mut resistance = 0.5 * thicknesses[0] / compute_conductivity(saturations[column]);
        for layer in 0..layer_count {
            let index = layer * column_count + column;
            let mut conductance_below = 0.0;
            if layer + 1 < layer_count {
                let resistance_below = 0.5 * thicknesses[layer + 1]
                    / compute_conductivity(saturations[index + column_count]);
                conductance_below = 1.0 / (resistance + resistance_below);
                resistance = resistance_below;
            }
            let capacity = (1.2e6 + 1.7e6 * saturations[index]) * thicknesses[layer] / dt;
            let mut diagonal = capacity + conductance_above + conductance_below;
            let mut source = capacity * temperatures[index];
            if layer == 0 {
                source += surface_fluxes[column];
            } else {
                diagonal -= conductance_above * upper[layer - 1];
                source += conductance_above * rhs[layer - 1];
            }
            upper[layer] = conductance_below / diagonal;
            rhs[layer] = source / diagonal;
            conductance_above = conductance_below;
        }
        let mut temperature = 0.0;
        for layer in (0..layer_count).rev() {
            temperature = rhs[layer] + upper[layer] * temperature;
            next_temperatures[layer * column_count + column] = temperature;
        }
    }
}

/// The joints' axes are parallel, so a link's direction is the sum of the angles before it.
fn time_arm_clearance(harness: &mut Harness) {
    let (n, joint_count, obstacle_count) = black_box((1_000_000, 7, 40));
    let get_angle = |index: usize| 5.8 * generate_uniform(index) - 2.9;
    let get_obstacle = |i: usize| {
        let [x, y, z] = [0, 1, 2].map(|axis| 3.0 * generate_uniform(3 * i + axis) - 1.5);
        [x, y, z, 0.1]
    };
    harness.time_steps(
        Row::new::<f32>("arm_clearance", n, 0),
        || {
            let (angles, obstacles) =
                ((0..n * joint_count).map(get_angle), (0..obstacle_count).map(get_obstacle));
            let links = Buffer::filled([0.1, 0.2, 1.0, 0.0, 0.06], joint_count);
            (angles.collect(), links, obstacles.collect(), Buffer::filled(0.0, n))
        },
        |(angles, links, obstacles, clearances)| {
            compute_arm_clearance(angles, links, obstacles, clearances)
        },
        |(.., clearances), _| {
            let clearances: &[f32] = clearances;
            check_samples(n, |index| {
                let ([mut angle, mut x, mut y, mut z], mut distance) = ([0f32; 4], f32::INFINITY);
                for joint in 0..joint_count {
                    angle += get_angle(index * joint_count + joint);
                    (x, y, z) = (x + 0.1 * angle.cos(), y + 0.1 * angle.sin(), z + 0.2);
                    let get_distance = |[a, b, c, _]: [f32; 4]| (x - a).hypot(y - b).hypot(z - c);
                    distance = (0..obstacle_count)
                        .map(get_obstacle)
                        .map(get_distance)
                        .fold(distance, f32::min);
                }
                (clearances[index] + 0.16 - distance).abs() < 1e-4
            })
        },
    );
}

/// A column gains the heat that enters its surface.
fn time_soil_temperature(harness: &mut Harness) {
    let (n, layer_count, dt) = black_box((400_000, 20, 1800.0));
    let len = n * layer_count;
    let get_temperature = |index| 30.0 * f64::from(generate_uniform(index)) - 5.0;
    let get_saturation = |index| 0.95 * f64::from(generate_uniform(len + index)) + 0.05;
    let get_flux = |column| 200.0 * f64::from(generate_uniform(2 * len + column)) - 50.0;
    let get_thickness = |layer| 0.02 * (layer + 1) as f64;
    harness.time_steps(
        Row::new::<f64>("soil_temperature", n, 0),
        || {
            let (temperatures, saturations) =
                ((0..len).map(get_temperature).collect(), (0..len).map(get_saturation).collect());
            let (fluxes, thicknesses) =
                ((0..n).map(get_flux).collect(), (0..layer_count).map(get_thickness).collect());
            (temperatures, saturations, fluxes, thicknesses, Buffer::filled(0.0, len))
        },
        |(temperatures, saturations, fluxes, thicknesses, next)| {
            solve_soil_temperature(temperatures, saturations, fluxes, thicknesses, next, dt)
        },
        |(.., next), _| {
            let next: &[f64] = next;
            check_samples(n, |column| {
                let get_heat = |layer: usize| {
                    let index = layer * n + column;
                    (1.2e6 + 1.7e6 * get_saturation(index))
                        * get_thickness(layer)
                        * (next[index] - get_temperature(index))
                };
                ((0..layer_count).map(get_heat).sum::<f64>() / dt - get_flux(column)).abs() < 1e-6
            })
        },
    );
}

pub fn run(harness: &mut Harness) {
    time_arm_clearance(harness);
    time_soil_temperature(harness);
}
