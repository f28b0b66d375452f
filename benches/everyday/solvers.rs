//! Solvers whose steps are short: from the host, and with the whole time loop in a `target` block.

use crate::harness::{Harness, Row};
use crate::rows::generate_value;
use omp::Buffer;
use std::cell::LazyCell;
use std::hint::black_box;

const STEPS: usize = 200;

#[omp::offload]
fn jacobi(u: &mut Buffer<f64>, next: &mut Buffer<f64>, n: usize) -> f64 {
    let mut change = 0f64;
    for _ in 0..STEPS {
        change = 0.0;
        #[omp::target_parallel_for(collapse(2) reduction(max: change))]
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                let at = i * n + j;
                let value = 0.25 * (u[at - n] + u[at - 1] + u[at + 1] + u[at + n]);
                next[at] = value;
                change = change.max((value - u[at]).abs());
            }
        }
        std::mem::swap(u, next);
        if change < 1e-30 {
            break;
        }
    }
    change
}

#[omp::offload]
fn jacobi_block(u: &mut Buffer<f64>, next: &mut Buffer<f64>, n: usize) -> f64 {
    let mut last = 0f64;
    #[omp::target]
    {
        let mut u = &mut u[..];
        let mut next = &mut next[..];
        for _ in 0..STEPS {
            let mut change = 0f64;
            #[omp::parallel_for(collapse(2) reduction(max: change))]
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    let at = i * n + j;
                    let value = 0.25 * (u[at - n] + u[at - 1] + u[at + 1] + u[at + n]);
                    next[at] = value;
                    change = change.max((value - u[at]).abs());
                }
            }
            std::mem::swap(&mut u, &mut next);
            last = change;
            if change < 1e-30 {
                break;
            }
        }
    }
    last
}

type Vectors = [Buffer<f64>; 4];

/// Conjugate gradients on a shifted five-point Laplacian, with a margin of `side` zeros at each end.
#[omp::offload]
fn cg([x, r, p, q]: &mut Vectors, b: &Buffer<f64>, side: usize) -> f64 {
    let (end, mut rr) = (b.len() - side, 0.0);
    #[omp::target_parallel_for(reduction(+: rr))]
    for i in side..end {
        (x[i], r[i], p[i]) = (0.0, b[i], b[i]);
        rr += b[i] * b[i];
    }
    for _ in 0..STEPS {
        let (mut pq, mut next) = (0.0, 0.0);
        #[omp::target_parallel_for(reduction(+: pq) fp(contract))]
        for i in side..end {
            q[i] = 4.001 * p[i] - p[i - 1] - p[i + 1] - p[i - side] - p[i + side];
            pq += p[i] * q[i];
        }
        let alpha = rr / pq;
        #[omp::target_parallel_for(reduction(+: next) fp(contract))]
        for i in side..end {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
            next += r[i] * r[i];
        }
        let beta = next / rr;
        #[omp::target_parallel_for(fp(contract))]
        for i in side..end {
            p[i] = r[i] + beta * p[i];
        }
        rr = next;
        if rr < 1e-200 {
            break;
        }
    }
    x[end / 2]
}

#[omp::offload]
fn cg_block([x, r, p, q]: &mut Vectors, b: &Buffer<f64>, side: usize) -> f64 {
    let end = b.len() - side;
    #[omp::target(fp(contract))]
    {
        let mut rr = 0.0;
        #[omp::parallel_for(reduction(+: rr))]
        for i in side..end {
            (x[i], r[i], p[i]) = (0.0, b[i], b[i]);
            rr += b[i] * b[i];
        }
        for _ in 0..STEPS {
            let (mut pq, mut next) = (0.0, 0.0);
            #[omp::parallel_for(reduction(+: pq))]
            for i in side..end {
                q[i] = 4.001 * p[i] - p[i - 1] - p[i + 1] - p[i - side] - p[i + side];
                pq += p[i] * q[i];
            }
            let alpha = rr / pq;
            #[omp::parallel_for(reduction(+: next))]
            for i in side..end {
                x[i] += alpha * p[i];
                r[i] -= alpha * q[i];
                next += r[i] * r[i];
            }
            let beta = next / rr;
            #[omp::parallel_for]
            for i in side..end {
                p[i] = r[i] + beta * p[i];
            }
            rr = next;
            if rr < 1e-200 {
                break;
            }
        }
    }
    x[end / 2]
}

/// Returns the result of [`jacobi`], computed serially.
fn compute_expected_change(grid: &[f64], n: usize) -> f64 {
    let (mut u, mut next, mut change) = (grid.to_vec(), grid.to_vec(), 0.0);
    for _ in 0..STEPS {
        change = 0f64;
        for at in (1..n - 1).flat_map(|i| i * n + 1..(i + 1) * n - 1) {
            next[at] = 0.25 * (u[at - n] + u[at - 1] + u[at + 1] + u[at + n]);
            change = change.max((next[at] - u[at]).abs());
        }
        std::mem::swap(&mut u, &mut next);
    }
    change
}

/// Returns the norm of `b - A x` relative to that of `b`, which 200 steps bring below 0.05.
fn compute_relative_residual(x: &[f64], b: &[f64], side: usize) -> f64 {
    let apply = |i: usize| 4.001 * x[i] - x[i - 1] - x[i + 1] - x[i - side] - x[i + side];
    let get_norm = |term: &dyn Fn(usize) -> f64| {
        (side..b.len() - side).map(|i| term(i).powi(2)).sum::<f64>().sqrt()
    };
    get_norm(&|i| b[i] - apply(i)) / get_norm(&|i| b[i])
}

pub fn run(harness: &mut Harness) {
    for side in black_box([64, 256, 1024, 2048]) {
        let grid =
            LazyCell::new(|| Vec::from_iter((0..side * side).map(|i| generate_value(i).into())));
        let make_grid = || Buffer::from(grid.clone());
        let expected_change = LazyCell::new(|| compute_expected_change(&grid, side));
        for (form, solve) in
            [("host", jacobi as fn(&mut _, &mut _, _) -> f64), ("block", jacobi_block)]
        {
            harness.time_steps(
                Row::new::<f64>(&format!("jacobi_{side}_{form}"), side * side, 0),
                || (make_grid(), make_grid()),
                |(u, next)| _ = solve(u, next, side),
                // The timed calls continue from each other, so one more starts from the input.
                |_, _| solve(&mut make_grid(), &mut make_grid(), side) == *expected_change,
            );
        }
        for (form, solve) in [("host", cg as fn(&mut _, &_, _) -> f64), ("block", cg_block)] {
            harness.time_steps(
                Row::new::<f64>(&format!("cg_{side}_{form}"), side * side, 0),
                || ([0; 4].map(|_| Buffer::filled(0.0, side * side)), make_grid()),
                |(vectors, b)| _ = solve(vectors, b, side),
                |([x, ..], _), _| compute_relative_residual(x, &grid, side) < 0.05,
            );
        }
    }
}
