//! Loops from applications, written from the manual alone, whose iterations each traverse a slice.

use crate::harness::{Harness, Row};
use crate::rows::{check_samples, generate_uniform, hash_index};
use omp::Buffer;
use std::f32::consts::PI;
use std::hint::black_box;

#[derive(Clone, Copy)]
struct Segment {
    start: [f32; 3],
    end: [f32; 3],
    circulation: f32,
}

fn subtract_vectors(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

fn compute_dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn compute_cross(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// Aerodynamics: the Biot-Savart velocity that straight vortex segments induce at each point.
#[omp::offload]
fn compute_velocities(
    points: &Buffer<[f32; 3]>,
    segments: &Buffer<Segment>,
    regularization: f32,
    velocities: &mut Buffer<[f32; 3]>,
) {
    #[omp::target_parallel_for(fp(contract))]
    for i in 0..points.len() {
        let mut velocity = [0.0f32; 3];
        for segment in segments.iter() {
            let r1 = subtract_vectors(points[i], segment.start);
            let r2 = subtract_vectors(points[i], segment.end);
            let (length1, length2) = (compute_dot(r1, r1).sqrt(), compute_dot(r2, r2).sqrt());
            let product = length1 * length2;
            let factor = segment.circulation * (length1 + length2)
                / (product * (product + compute_dot(r1, r2)) + regularization);
            let normal = compute_cross(r1, r2);
            for axis in 0..3 {
                velocity[axis] += factor * normal[axis];
            }
        }
        velocities[i] = velocity.map(|component| component / (4.0 * PI));
    }
}

fn generate_point(index: usize) -> [f32; 3] {
    [0, 1, 2].map(|axis| 4.0 * generate_uniform(4 * index + axis) - 2.0)
}

/// A segment of a helix.
fn generate_segment(index: usize) -> Segment {
    let [start, end] = [index, index + 1].map(|vertex| {
        let angle = 0.1 * vertex as f64;
        [angle.cos(), angle.sin(), 0.01 * angle - 1.0].map(|coordinate| coordinate as f32)
    });
    Segment { start, end, circulation: 0.5 + generate_uniform(4 * index + 3) }
}

/// Whether `velocity` is that at `point`, within a fraction of the terms' magnitudes.
fn is_velocity(velocity: [f32; 3], point: [f32; 3], segments: &[Segment]) -> bool {
    let (mut expected, mut magnitude) = ([0.0; 3], 0.0);
    for segment in segments {
        let [r1, r2] = [segment.start, segment.end].map(|end| subtract_vectors(point, end));
        let [length1, length2] = [r1, r2].map(|r| compute_dot(r, r).sqrt());
        let denominator =
            length1 * length2 * (length1 * length2 + compute_dot(r1, r2)) + REGULARIZATION;
        let factor = segment.circulation * (length1 + length2) / denominator / (4.0 * PI);
        for (sum, component) in expected.iter_mut().zip(compute_cross(r1, r2)) {
            *sum += factor * component;
            magnitude += (factor * component).abs();
        }
    }
    subtract_vectors(velocity, expected).iter().all(|error| error.abs() <= 1e-4 * magnitude)
}

const REGULARIZATION: f32 = 1e-5;

fn time_vortex_wake(harness: &mut Harness) {
    let (n, segment_count) = black_box((131_072, 2048));
    harness.time_steps(
        Row::new::<f32>("vortex_wake", n, 0),
        || {
            (
                (0..n).map(generate_point).collect(),
                (0..segment_count).map(generate_segment).collect(),
                Buffer::filled([0.0; 3], n),
            )
        },
        |(points, segments, velocities)| {
            compute_velocities(points, segments, REGULARIZATION, velocities)
        },
        |(_, segments, velocities), _| {
            let (segments, velocities): (&[_], &[_]) = (segments, velocities);
            check_samples(n, |i| is_velocity(velocities[i], generate_point(i), segments))
        },
    );
}

/// Text deduplication: MinHash signatures, by multiply-shift hashing of token pairs.
#[omp::offload]
fn compute_signatures(
    offsets: &Buffer<usize>,
    tokens: &Buffer<u32>,
    multipliers: &Buffer<u64>,
    increments: &Buffer<u64>,
    signatures: &mut Buffer<u32>,
) {
    let (document_count, hash_count) = (offsets.len() - 1, multipliers.len());
    #[omp::target_parallel_for(collapse(2))]
    for document in 0..document_count {
        for hash in 0..hash_count {
            let (multiplier, increment) = (multipliers[hash], increments[hash]);
            signatures[document * hash_count + hash] = tokens
                [offsets[document]..offsets[document + 1]]
                .windows(2)
                .map(|pair| pair[0].wrapping_mul(65_599).wrapping_add(pair[1]))
                .map(|shingle| {
                    (multiplier.wrapping_mul(shingle as u64).wrapping_add(increment) >> 32) as u32
                })
                .min()
                .unwrap_or(u32::MAX);
        }
    }
}

fn generate_token(index: usize) -> u32 {
    hash_index(index) % 50_000
}

/// The multiplier and the increment of hash function `index`.
fn generate_coefficients(index: usize) -> [u64; 2] {
    [0, 2].map(|word| {
        u64::from(hash_index(4 * index + word)) << 32
            | u64::from(hash_index(4 * index + word + 1))
            | 1
    })
}

fn time_minhash(harness: &mut Harness) {
    let (document_count, hash_count) = black_box((40_000, 128));
    let (n, mut offsets) = (document_count * hash_count, vec![0]);
    for document in 0..document_count {
        offsets.push(offsets[document] + 20 + hash_index(document) as usize % 400);
    }
    let compute_signature = |index: usize| {
        let (document, [multiplier, increment]) =
            (index / hash_count, generate_coefficients(index % hash_count));
        let hash_pair = |token: usize| {
            let shingle = generate_token(token) * 65_599 + generate_token(token + 1);
            (multiplier.wrapping_mul(shingle.into()).wrapping_add(increment) >> 32) as u32
        };
        (offsets[document]..offsets[document + 1] - 1).map(hash_pair).min()
    };
    harness.time_steps(
        Row::new::<u32>("minhash", n, 0),
        || {
            (
                Buffer::from(offsets.clone()),
                (0..offsets[document_count]).map(generate_token).collect(),
                [0, 1].map(|part| {
                    Buffer::from_iter((0..hash_count).map(|hash| generate_coefficients(hash)[part]))
                }),
                Buffer::filled(0, n),
            )
        },
        |(offsets, tokens, [multipliers, increments], signatures)| {
            compute_signatures(offsets, tokens, multipliers, increments, signatures);
        },
        |(.., signatures), _| {
            let signatures: &[u32] = signatures;
            check_samples(n, |index| Some(signatures[index]) == compute_signature(index))
        },
    );
}

pub fn run(harness: &mut Harness) {
    time_vortex_wake(harness);
    time_minhash(harness);
}
