//! Conjugate gradients on a sparse matrix. All iterations are one kernel, which uses the whole device.
//! Run it with `OMP_INFO=1` to see that.

use omp::Buffer;

/// A square matrix in compressed sparse rows.
#[derive(omp::Map)]
struct Csr {
    row_starts: Buffer<usize>,
    columns: Buffer<u32>,
    values: Buffer<f64>,
}

impl Csr {
    /// The five-point Laplacian of an `n` by `n` grid.
    fn laplacian(n: usize) -> Self {
        let (mut row_starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in 0..n * n {
            let (i, j) = (row / n, row % n);
            let lower = [(i > 0).then(|| row - n), (j > 0).then(|| row - 1)];
            let upper = [(j + 1 < n).then(|| row + 1), (i + 1 < n).then(|| row + n)];
            for column in lower.into_iter().chain([Some(row)]).chain(upper).flatten() {
                columns.push(column as u32);
                values.push(if column == row { 4.0 } else { -1.0 });
            }
            row_starts.push(columns.len());
        }
        Self { row_starts: row_starts.into(), columns: columns.into(), values: values.into() }
    }

    fn row_dot(&self, row: usize, x: &[f64]) -> f64 {
        let entries = self.row_starts[row]..self.row_starts[row + 1];
        entries.map(|k| self.values[k] * x[self.columns[k] as usize]).sum()
    }
}

/// Solves `a * x = b`, and returns `x` with the iteration count.
#[omp::offload]
fn solve(a: &Csr, b: Buffer<f64>, tolerance: f64) -> (Buffer<f64>, usize) {
    let n = b.len();
    let mut norm = omp::transform_reduce(&b, 0.0, |sum, term| sum + term, |b| b * b);
    let (mut x, mut ap) = (Buffer::filled(0.0, n), Buffer::filled(0.0, n));
    let (mut p, mut r) = (b.clone(), b);
    let mut iterations = 0;
    #[omp::target]
    {
        while norm > tolerance * tolerance {
            let mut curvature = 0.0;
            #[omp::parallel_for(reduction(+: curvature))]
            for i in 0..n {
                let product = a.row_dot(i, &p);
                ap[i] = product;
                curvature += p[i] * product;
            }

            let (alpha, mut next_norm) = (norm / curvature, 0.0);
            #[omp::parallel_for(reduction(+: next_norm))]
            for i in 0..n {
                x[i] += alpha * p[i];
                r[i] -= alpha * ap[i];
                next_norm += r[i] * r[i];
            }

            let beta = next_norm / norm;
            #[omp::parallel_for]
            for i in 0..n {
                p[i] = r[i] + beta * p[i];
            }
            (norm, iterations) = (next_norm, iterations + 1);
        }
    }
    (x, iterations)
}

fn main() {
    let n = 32;
    let a = Csr::laplacian(n);
    let exact: Vec<f64> = (0..n * n).map(|i| (i % 17) as f64).collect();
    let b = (0..n * n).map(|row| a.row_dot(row, &exact)).collect();

    let (x, iterations) = solve(&a, b, 1e-9);

    println!("{} unknowns in {iterations} iterations", x.len());
    assert!(x.iter().zip(&exact).all(|(x, exact)| (x - exact).abs() < 1e-6));
}
