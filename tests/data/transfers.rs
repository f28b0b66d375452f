//! Solvers upload each array once, and download only what the host reads.

use crate::helpers::{add_to_each, assert_transferred, make_sequence, sum_buffer};
use omp::__private::take_transfer_stats;
use omp::Buffer;

crate::test_on_emulator_and_gpu!(
    jacobi_iterations_transfer_nothing,
    conjugate_gradient_iterations_transfer_nothing,
    halo_exchange_transfers_one_row,
    temporary_buffers_reuse_pooled_memory,
    arrays_of_mixed_sizes_are_transferred_together,
);

#[omp::offload]
fn jacobi_iterations_transfer_nothing() {
    const N: usize = 10;
    fn relax(u: &[f64], f: &[f64], index: usize) -> f64 {
        0.25 * (u[index - N] + u[index + N] + u[index - 1] + u[index + 1] + f[index])
    }

    let f: Vec<f64> = (0..N * N).map(|index| index as f64).collect();
    let (mut u, mut next) = (vec![0.0; N * N], vec![0.0; N * N]);
    let mut changes = Vec::new();
    #[omp::target_data(map(to: f) map(tofrom: u) map(alloc: next))]
    {
        for _ in 0..100 {
            let mut change = 0.0f64;
            #[omp::target_parallel_for(collapse(2) reduction(max: change))]
            for i in 1..N - 1 {
                for j in 1..N - 1 {
                    next[i * N + j] = relax(&u, &f, i * N + j);
                    change = change.max(next[i * N + j] - u[i * N + j]);
                }
            }
            std::mem::swap(&mut u, &mut next);
            changes.push(change);
        }
        assert_transferred(3 * N * N, 0);
    }
    // From the first element inside the edge to the last.
    assert_transferred(0, N * N - 2 * (N + 1));

    let mut serial = vec![0.0; N * N];
    for change in changes {
        let old = serial.clone();
        for index in (1..N - 1).flat_map(|i| (1..N - 1).map(move |j| i * N + j)) {
            serial[index] = relax(&old, &f, index);
        }
        assert_eq!(serial.iter().zip(old).map(|(new, old)| new - old).fold(0.0, f64::max), change);
    }
    assert_eq!(u, serial);
}

#[omp::offload]
fn conjugate_gradient_iterations_transfer_nothing() {
    const N: usize = 30;

    #[derive(omp::Map)]
    struct Tridiagonal {
        diagonal: Vec<f64>,
    }

    impl Tridiagonal {
        fn row_dot(&self, i: usize, x: &[f64]) -> f64 {
            let get_neighbor = |j: usize| x.get(j).unwrap_or(&0.0);
            self.diagonal[i] * x[i] - get_neighbor(i.wrapping_sub(1)) - get_neighbor(i + 1)
        }
    }

    let a = Tridiagonal { diagonal: (0..N).map(|i| 2.0 + i as f64 / 10.0).collect() };
    let mut r: Buffer<f64> = (0..N).map(|i| a.row_dot(i, &[1.0; N])).collect();
    let dot = |x: &Buffer<f64>, y: &Buffer<f64>| {
        omp::transform_reduce((x, y), 0.0, |a, b| a + b, |(x, y)| x * y)
    };
    let mut norm = dot(&r, &r);
    let (mut x, mut p, mut ap) = (Buffer::filled(0.0, N), r.clone(), Buffer::filled(0.0, N));
    #[omp::target_data(map(to: a))]
    {
        while norm > 1e-20 {
            #[omp::target_parallel_for]
            for i in 0..N {
                ap[i] = a.row_dot(i, &p);
            }
            let alpha = norm / dot(&p, &ap);
            #[omp::target_parallel_for(nowait)]
            for i in 0..N {
                x[i] += alpha * p[i];
                r[i] -= alpha * ap[i];
            }
            let old_norm = std::mem::replace(&mut norm, dot(&r, &r));
            #[omp::target_parallel_for(nowait)]
            for i in 0..N {
                p[i] = r[i] + norm / old_norm * p[i];
            }
        }
    }
    assert_transferred(2 * N, 0);
    assert!(x.iter().all(|x| (x - 1.0).abs() < 1e-8));
    assert_transferred(0, N);
}

fn halo_exchange_transfers_one_row() {
    const N: usize = 16;
    let mut grid = Buffer::filled(0, N * N);
    // Many more partial reads than would trigger a whole download, were there no region between.
    for step in 1..=40 {
        add_to_each(&mut grid, 1);
        assert_transferred(if step == 1 { 0 } else { N }, 0);
        let row = grid[N..2 * N].to_vec();
        assert_eq!(row, [step; N]);
        grid.write(..N, &row);
        assert_transferred(0, N);
    }
}

fn temporary_buffers_reuse_pooled_memory() {
    // In a child process, because other tests would take allocations from the pools.
    let child = crate::child::ChildProcess::new(|| {
        let round = || assert_eq!(sum_buffer(&make_sequence::<Buffer<u64>>(100).clone()), 4950);
        round();
        take_transfer_stats();
        (0..50).for_each(|_| round());
        let stats = take_transfer_stats();
        assert_eq!((stats.launch_count, stats.allocation_count), (50, 0));
    });
    child.assert_succeeds(&[]);
}

#[omp::offload]
fn arrays_of_mixed_sizes_are_transferred_together() {
    let lengths = [5000, 70_001, 0, 16_384, 3, 600_000, 32_768, 9000, 40_000, 4097, 131_073];
    let rows = Vec::from_iter(lengths.map(make_sequence::<Vec<u64>>));
    let (mut short, mut long) = (vec![1; 20_011], vec![2; 90_001]);
    #[omp::target_parallel_for]
    for i in 0..short.len() {
        // Neither array is accessed only at `i`, which would pipeline the loop.
        short[20_010 - i] +=
            rows.iter().filter_map(|row| row.get(30 * i % row.len().max(1))).sum::<u64>();
        long[4 * i + 7] += i as u64;
    }
    let get_sum = |i: usize| lengths.iter().map(|&len| (30 * i % len.max(1)) as u64).sum::<u64>();
    assert!(short.into_iter().rev().eq((0..20_011).map(|i| 1 + get_sum(i))));
    let mut expected = vec![2; long.len()];
    (0..20_011).for_each(|i| expected[4 * i + 7] += i as u64);
    assert!(long == expected);
}
