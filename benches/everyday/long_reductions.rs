//! Loops from applications, written from the manual alone, in which few teams reduce long inner loops.

use crate::harness::{Harness, Row};
use crate::inputs::Element;
use crate::rows::generate_uniform;
use omp::Buffer;
use std::hint::black_box;

struct Organs {
    offsets: Buffer<u32>,
    voxels: Buffer<u32>,
    exponents: Buffer<f32>,
}

/// Radiotherapy planning: each organ's generalised equivalent uniform dose, and its gradient by voxel.
#[omp::offload]
fn evaluate_plan(
    organs: &Organs,
    dose: &Buffer<f32>,
    uniform_doses: &mut Buffer<f32>,
    gradient: &mut Buffer<f32>,
) {
    #[omp::target_teams_distribute]
    for organ in 0..organs.exponents.len() {
        let (start, end) = (organs.offsets[organ] as usize, organs.offsets[organ + 1] as usize);
        let exponent = organs.exponents[organ];
        let mut power_sum = 0f64;
        #[omp::parallel_for(reduction(+: power_sum))]
        for entry in start..end {
            power_sum += dose[organs.voxels[entry] as usize].powf(exponent) as f64;
        }
        let voxel_count = (end - start) as f64;
        let uniform_dose = (power_sum / voxel_count).powf(1.0 / exponent as f64) as f32;
        uniform_doses[organ] = uniform_dose;
        let factor = (uniform_dose as f64 / power_sum) as f32;
        #[omp::parallel_for]
        for entry in start..end {
            gradient[entry] = factor * dose[organs.voxels[entry] as usize].powf(exponent - 1.0);
        }
    }
}

/// Each organ covers 90 adjacent voxels of consecutive grid rows.
fn generate_organs(organ_count: usize, grid_size: usize) -> Organs {
    let (mut offsets, mut voxels) = (vec![0], Vec::new());
    for organ in 0..organ_count {
        let [extent, origin] = [0, 1].map(|k| f64::from(generate_uniform(3 * organ + k)));
        let voxel_count = 200 + (1.2e6 * extent * extent * extent) as usize;
        let origin = (origin * grid_size as f64) as usize;
        voxels.extend(
            (0..voxel_count).map(|k| ((origin + k / 90 * 256 + k % 90) % grid_size) as u32),
        );
        offsets.push(voxels.len() as u32);
    }
    let exponents = (0..organ_count).map(|organ| 1.0 + 9.0 * generate_uniform(3 * organ + 2));
    Organs { offsets: offsets.into(), voxels: voxels.into(), exponents: exponents.collect() }
}

fn time_radiotherapy_dose(harness: &mut Harness) {
    let (organ_count, grid_size) = black_box((24, 1 << 23));
    harness.time_steps(
        Row::new::<f32>("radiotherapy_dose", organ_count, 0),
        || {
            let organs = generate_organs(organ_count, grid_size);
            let dose = (0..grid_size).map(|i| 2.0 + 68.0 * generate_uniform(i)).collect();
            let gradient = Buffer::filled(0.0, organs.voxels.len());
            (organs, dose, Buffer::filled(0.0, organ_count), gradient)
        },
        |(organs, dose, uniform_doses, gradient)| {
            evaluate_plan(organs, dose, uniform_doses, gradient)
        },
        |(organs, dose, uniform_doses, gradient), _| {
            let (voxels, dose, gradient): (&[u32], &[f32], &[f32]) =
                (&organs.voxels, dose, gradient);
            (0..organ_count).all(|organ| {
                let entries = organs.offsets[organ] as usize..organs.offsets[organ + 1] as usize;
                let (exponent, count) = (f64::from(organs.exponents[organ]), entries.len() as f64);
                let get_dose = |entry: usize| f64::from(dose[voxels[entry] as usize]);
                let sum: f64 = entries.clone().map(|entry| get_dose(entry).powf(exponent)).sum();
                let expected = (sum / count).powf(1.0 / exponent);
                let get_gradient =
                    |entry| (get_dose(entry) / expected).powf(exponent - 1.0) / count;
                uniform_doses[organ].is_near(expected as f32)
                    && entries
                        .step_by(97)
                        .all(|entry| gradient[entry].is_near(get_gradient(entry) as f32))
            })
        },
    );
}

const POPULATION_COUNT: usize = 4;
const TOLERANCE: f64 = 1e-7;
const MAX_ITERATIONS: usize = 200;

#[derive(Clone, Copy)]
struct Population {
    weight: f64,
    mean: [f64; 2],
    precision: [f64; 2],
    amplitude: f64,
}

impl Population {
    fn new(weight: f64, mean: [f64; 2], variance: [f64; 2]) -> Self {
        let amplitude = weight / (std::f64::consts::TAU * (variance[0] * variance[1]).sqrt());
        Population { weight, mean, precision: [1.0 / variance[0], 1.0 / variance[1]], amplitude }
    }

    /// `moments` holds the responsibility-weighted sums of 1, x, y, x² and y².
    fn from_moments(moments: [f64; 5], event_count: usize) -> Self {
        let mean = [moments[1] / moments[0], moments[2] / moments[0]];
        let variance = [
            moments[3] / moments[0] - mean[0] * mean[0],
            moments[4] / moments[0] - mean[1] * mean[1],
        ];
        Population::new(moments[0] / event_count as f64, mean, variance)
    }

    fn evaluate_density(&self, x: f64, y: f64) -> f64 {
        let (dx, dy) = (x - self.mean[0], y - self.mean[1]);
        self.amplitude * (-0.5 * (dx * dx * self.precision[0] + dy * dy * self.precision[1])).exp()
    }

    fn list_parameters(&self) -> [f64; 5] {
        [self.weight, self.mean[0], self.mean[1], self.precision[0], self.precision[1]]
    }
}

fn initialise_populations() -> [Population; POPULATION_COUNT] {
    std::array::from_fn(|k| {
        Population::new(0.25, [1.0 + 4.0 * (k % 2) as f64, 1.0 + 4.0 * (k / 2) as f64], [1.0, 1.0])
    })
}

/// Flow cytometry: expectation-maximisation for four Gaussian populations in two channels.
/// Returns the fitted populations and the iteration count.
#[omp::offload]
#[allow(clippy::needless_range_loop)]
fn fit_mixture(events: &Buffer<[f32; 2]>) -> ([Population; POPULATION_COUNT], usize) {
    let event_count = events.len();
    let (mut populations, mut iteration_count) = (initialise_populations(), 0);
    #[omp::target]
    {
        let mut previous_likelihood = f64::NEG_INFINITY;
        while iteration_count < MAX_ITERATIONS {
            let mut moments = [[0f64; 5]; POPULATION_COUNT];
            let mut log_likelihood = 0f64;
            #[omp::parallel_for(reduction(+: moments, log_likelihood))]
            for event in 0..event_count {
                let (x, y) = (events[event][0] as f64, events[event][1] as f64);
                let mut densities = [0f64; POPULATION_COUNT];
                for k in 0..POPULATION_COUNT {
                    densities[k] = populations[k].evaluate_density(x, y);
                }
                let total: f64 = densities.iter().sum();
                log_likelihood += total.ln();
                for k in 0..POPULATION_COUNT {
                    let responsibility = densities[k] / total;
                    moments[k][0] += responsibility;
                    moments[k][1] += responsibility * x;
                    moments[k][2] += responsibility * y;
                    moments[k][3] += responsibility * x * x;
                    moments[k][4] += responsibility * y * y;
                }
            }
            for k in 0..POPULATION_COUNT {
                populations[k] = Population::from_moments(moments[k], event_count);
            }
            iteration_count += 1;
            if log_likelihood - previous_likelihood < TOLERANCE * event_count as f64 {
                break;
            }
            previous_likelihood = log_likelihood;
        }
    }
    (populations, iteration_count)
}

fn fit_serially(events: &[[f32; 2]]) -> [Population; POPULATION_COUNT] {
    let (mut populations, mut previous_likelihood) = (initialise_populations(), f64::NEG_INFINITY);
    for _ in 0..MAX_ITERATIONS {
        let (mut moments, mut log_likelihood) = ([[0.0; 5]; POPULATION_COUNT], 0.0);
        for event in events {
            let [x, y] = event.map(f64::from);
            let densities = populations.map(|population| population.evaluate_density(x, y));
            let total: f64 = densities.iter().sum();
            log_likelihood += total.ln();
            for (sums, density) in moments.iter_mut().zip(densities) {
                sums.iter_mut()
                    .zip([1.0, x, y, x * x, y * y])
                    .for_each(|(sum, term)| *sum += density / total * term);
            }
        }
        populations = moments.map(|sums| Population::from_moments(sums, events.len()));
        if log_likelihood - previous_likelihood < TOLERANCE * events.len() as f64 {
            break;
        }
        previous_likelihood = log_likelihood;
    }
    populations
}

fn generate_event(event: usize) -> [f32; 2] {
    let selector = generate_uniform(9 * event);
    let population = [0.4, 0.7, 0.9].iter().filter(|&&threshold| selector >= threshold).count();
    [0, 1].map(|channel| {
        let terms = (1..5).map(|k| f64::from(generate_uniform(9 * event + 4 * channel + k)));
        let center = 2.0 + 2.0 * ((population >> channel) & 1) as f64;
        (center + (1.0 + 0.1 * population as f64) * (terms.sum::<f64>() - 2.0)) as f32
    })
}

fn time_cytometry_mixture(harness: &mut Harness) {
    let n = black_box(500_000);
    harness.time_steps(
        Row::new::<f64>("cytometry_mixture", n, 0),
        || ((0..n).map(generate_event).collect::<Buffer<_>>(), initialise_populations()),
        |(events, populations)| *populations = fit_mixture(events).0,
        |(events, populations), _| {
            let [actual, expected] = [*populations, fit_serially(events)]
                .map(|populations| populations.into_iter().flat_map(|p| p.list_parameters()));
            actual.zip(expected).all(|(actual, expected)| (actual - expected).abs() <= 1e-6)
        },
    );
}

pub fn run(harness: &mut Harness) {
    time_radiotherapy_dose(harness);
    time_cytometry_mixture(harness);
}
