//! Loops from applications, written from the manual alone, in which each team reduces a short inner loop.

use crate::harness::{Harness, Row};
use crate::inputs::Element;
use crate::rows::{check_samples, generate_uniform, hash_index};
use omp::Buffer;
use std::f64::consts::PI;
use std::hint::black_box;

#[derive(Clone, Copy)]
struct Point {
    x: f64,
    y: f64,
}

/// Cadastral GIS: the Polsby-Popper compactness of polygons with 4 to 20 vertices.
#[omp::offload]
fn compute_compactness(
    vertices: &Buffer<Point>,
    offsets: &Buffer<u32>,
    compactness: &mut Buffer<f64>,
) {
    #[omp::target_teams_distribute]
    for parcel in 0..compactness.len() {
        let ring = &vertices[offsets[parcel] as usize..offsets[parcel + 1] as usize];
        let origin = ring[0];
        let (mut area, mut perimeter) = (0.0, 0.0);
        #[omp::parallel_for(reduction(+: area, perimeter))]
        for k in 0..ring.len() {
            let (a, b) = (ring[k], ring[(k + 1) % ring.len()]);
            area +=
                0.5 * ((a.x - origin.x) * (b.y - origin.y) - (b.x - origin.x) * (a.y - origin.y));
            perimeter += ((b.x - a.x).powi(2) + (b.y - a.y).powi(2)).sqrt();
        }
        compactness[parcel] = 4.0 * PI * area / (perimeter * perimeter);
    }
}

const SAMPLE_INTERVAL: f32 = 0.004;

#[derive(Clone, Copy)]
struct Survey {
    gather_count: usize,
    velocity_count: usize,
    sample_count: usize,
    trace_count: usize,
}

/// Interpolates `trace` at the moveout time of `sample`. Times beyond the trace give 0.
fn interpolate_moveout(trace: &[f32], sample: usize, offset: f32, velocity: f32) -> f32 {
    let delay = offset / (velocity * SAMPLE_INTERVAL);
    let position = (sample as f32 * sample as f32 + delay * delay).sqrt();
    let index = position as usize;
    if index + 1 >= trace.len() {
        return 0.0;
    }
    trace[index] + (position - index as f32) * (trace[index + 1] - trace[index])
}

/// Reflection seismology: semblance along normal-moveout hyperbolas, over the traces of each gather.
#[omp::offload]
fn compute_semblance(
    survey: Survey,
    traces: &Buffer<f32>,
    offsets: &Buffer<f32>,
    semblance: &mut Buffer<f32>,
) {
    let Survey { gather_count, velocity_count, sample_count, trace_count } = survey;
    #[omp::target_teams_distribute(collapse(3))]
    for gather in 0..gather_count {
        for velocity_index in 0..velocity_count {
            for sample in 0..sample_count {
                let velocity = 1500.0 + 50.0 * velocity_index as f32;
                let (mut stack, mut energy) = (0.0f32, 0.0f32);
                #[omp::parallel_for(reduction(+: stack, energy))]
                for trace in 0..trace_count {
                    let start = (gather * trace_count + trace) * sample_count;
                    let amplitude = interpolate_moveout(
                        &traces[start..start + sample_count],
                        sample,
                        offsets[trace],
                        velocity,
                    );
                    stack += amplitude;
                    energy += amplitude * amplitude;
                }
                semblance[(gather * velocity_count + velocity_index) * sample_count + sample] =
                    stack * stack / (trace_count as f32 * energy + 1e-6);
            }
        }
    }
}

/// Returns the vertices of `parcel_count` star-shaped polygons, and each polygon's offset in them.
fn generate_parcels(parcel_count: usize) -> (Buffer<Point>, Buffer<u32>) {
    let (mut vertices, mut offsets) = (Vec::new(), vec![0]);
    for parcel in 0..parcel_count {
        let vertex_count = 4 + hash_index(3 * parcel) % 17;
        let [x, y] = [1, 2].map(|k| 1e5 * f64::from(generate_uniform(3 * parcel + k)));
        for k in 0..vertex_count {
            let (sine, cosine) = (2.0 * PI * f64::from(k) / f64::from(vertex_count)).sin_cos();
            let radius =
                20.0 + 15.0 * f64::from(generate_uniform(3 * parcel_count + vertices.len()));
            vertices.push(Point { x: x + radius * cosine, y: y + radius * sine });
        }
        offsets.push(vertices.len() as u32);
    }
    (Buffer::from(vertices), Buffer::from(offsets))
}

/// The expected area is computed with the trapezoid formula.
fn time_parcel_compactness(harness: &mut Harness) {
    let n = black_box(600_000);
    harness.time_steps(
        Row::new::<f64>("parcel_compactness", n, 0),
        || (generate_parcels(n), Buffer::filled(0.0, n)),
        |((vertices, offsets), compactness)| compute_compactness(vertices, offsets, compactness),
        |((vertices, offsets), compactness), _| {
            let (vertices, offsets, compactness): (&[Point], &[u32], &[f64]) =
                (vertices, offsets, compactness);
            check_samples(n, |parcel| {
                let ring = &vertices[offsets[parcel] as usize..offsets[parcel + 1] as usize];
                let (mut area, mut perimeter) = (0.0, 0.0);
                for (a, b) in ring.iter().zip(ring.iter().cycle().skip(1)) {
                    area += 0.5 * (a.x - b.x) * ((a.y - ring[0].y) + (b.y - ring[0].y));
                    perimeter += (b.x - a.x).hypot(b.y - a.y);
                }
                compactness[parcel].is_near(4.0 * PI * area / (perimeter * perimeter))
            })
        },
    );
}

/// The amplitudes cancel and a semblance is in [0, 1], so the tolerance of 10⁻⁴ is absolute.
fn time_seismic_semblance(harness: &mut Harness) {
    let survey = black_box(Survey {
        gather_count: 12,
        velocity_count: 64,
        sample_count: 1250,
        trace_count: 60,
    });
    let Survey { gather_count, velocity_count, sample_count, trace_count } = survey;
    let (n, gather_length) =
        (gather_count * velocity_count * sample_count, trace_count * sample_count);
    let get_amplitude = |i: usize| generate_uniform(trace_count + i) - 0.4;
    let get_offset = |trace: usize| (100 + 40 * trace) as f32 + generate_uniform(trace);
    harness.time_steps(
        Row::new::<f32>("seismic_semblance", n, 0),
        || {
            let traces = (0..gather_count * gather_length).map(get_amplitude).collect();
            (traces, (0..trace_count).map(get_offset).collect(), Buffer::filled(0.0, n))
        },
        |(traces, offsets, semblance)| compute_semblance(survey, traces, offsets, semblance),
        |(traces, offsets, semblance), _| {
            let (traces, offsets, semblance): (&[f32], &[f32], &[f32]) =
                (traces, offsets, semblance);
            check_samples(n, |index| {
                let gather = &traces[index / sample_count / velocity_count * gather_length..];
                let velocity = 1500.0 + 50.0 * (index / sample_count % velocity_count) as f32;
                let (mut stack, mut energy) = (0.0, 0.0);
                for (trace, &offset) in gather.chunks(sample_count).zip(offsets) {
                    let amplitude = f64::from(interpolate_moveout(
                        trace,
                        index % sample_count,
                        offset,
                        velocity,
                    ));
                    stack += amplitude;
                    energy += amplitude * amplitude;
                }
                let expected = stack * stack / (trace_count as f64 * energy + 1e-6);
                (f64::from(semblance[index]) - expected).abs() <= 1e-4
            })
        },
    );
}

pub fn run(harness: &mut Harness) {
    time_parcel_compactness(harness);
    time_seismic_semblance(harness);
}
