//! Solves Poisson's equation on the unit square by Jacobi sweeps. All sweeps and their convergence
//! tests are one kernel, which uses the whole device.

use std::f64::consts::PI;

/// Solves `-Δu = f` on an `n` by `n` grid with a fixed boundary, and returns the sweep count.
#[omp::offload]
fn solve(f: &[f64], u: &mut [f64], n: usize, tolerance: f64) -> usize {
    let h = 1.0 / (n - 1) as f64;
    let mut next = u.to_vec();
    let (mut residual, mut sweeps) = (f64::INFINITY, 0);
    #[omp::target]
    {
        let (mut now, mut next) = (&mut u[..], &mut next[..]);
        while residual > tolerance {
            residual = 0.0;
            #[omp::parallel_for(collapse(2) reduction(max: residual))]
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    let index = i * n + j;
                    let neighbors =
                        now[index - n] + now[index + n] + now[index - 1] + now[index + 1];
                    let value = 0.25 * (neighbors + h * h * f[index]);
                    next[index] = value;
                    residual = residual.max((value - now[index]).abs());
                }
            }
            std::mem::swap(&mut now, &mut next);
            sweeps += 1;
        }
    }
    if sweeps % 2 == 1 {
        u.copy_from_slice(&next);
    }
    sweeps
}

fn main() {
    let n = 33;
    let sine = |k: usize| (PI * k as f64 / (n - 1) as f64).sin();
    let exact: Vec<f64> = (0..n * n).map(|index| sine(index / n) * sine(index % n)).collect();
    let f: Vec<f64> = exact.iter().map(|u| 2.0 * PI * PI * u).collect();

    let mut u = vec![0.0; n * n];
    let sweeps = solve(&f, &mut u, n, 1e-5);

    let error = u.iter().zip(&exact).map(|(u, exact)| (u - exact).abs()).fold(0.0, f64::max);
    println!("{sweeps} sweeps, largest error {error:.1e}");
    assert!(error < 2e-3);
}
