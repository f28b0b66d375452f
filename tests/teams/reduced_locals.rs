//! Arrays that a team declares and only reduces, of which each thread may have a copy.

use crate::common::assert_panics;
use crate::scopes::{generate_values, list_shapes};

crate::test_on_all_backends!(
    reduced_locals_in_every_scope_match_serial,
    reduced_locals_of_each_size_in_target_block_match_serial,
    reduced_local_that_a_loop_writes_through_a_view_is_shared,
    overflow_of_reduced_local_depends_only_on_its_total,
);

crate::test_on_emulator_and_gpu!(team_with_small_reduced_local_has_any_scope);

#[omp::offload]
fn reduced_locals_in_every_scope_match_serial() {
    for (row_count, length) in list_shapes() {
        let x = generate_values(row_count * length);
        let mut results = vec![([0u32; 11], [[0.0f64; 2]; 2], 0); row_count];
        #[omp::target_teams_distribute]
        for i in 0..row_count {
            let (mut counts, mut moments) = ([1u32; 11], [[0.5; 2]; 2]);
            counts[i % 11] += 2;
            #[omp::parallel_for(reduction(+: counts, moments))]
            for j in 0..length {
                let value = x[i * length + j];
                counts[value as usize % 11] += 1;
                moments[j % 2][0] += value as f64;
                moments[j % 2][1] += 1.0;
            }
            for count in counts.iter_mut() {
                *count *= 2;
            }
            let mut weight = 0;
            #[omp::parallel_for(reduction(+: weight))]
            for j in 0..length {
                weight += u64::from(counts[j % 11]);
            }
            results[i] = (counts, moments, weight);
        }
        for (i, result) in results.into_iter().enumerate() {
            let (mut counts, mut moments) = ([2; 11], [[0.5; 2]; 2]);
            counts[i % 11] += 4;
            for (j, &value) in x[i * length..][..length].iter().enumerate() {
                counts[value as usize % 11] += 2;
                moments[j % 2] = [moments[j % 2][0] + value as f64, moments[j % 2][1] + 1.0];
            }
            let weight = (0..length).map(|j| u64::from(counts[j % 11])).sum();
            assert_eq!(
                result,
                (counts, moments, weight),
                "row {i} of {row_count}, length {length}"
            );
        }
    }
}

#[omp::offload]
fn check_target_block<const N: usize>() {
    let (x, mut totals) = (generate_values(9001), [0; N]);
    #[omp::target]
    {
        let mut sums = [0u64; N];
        for round in 0..2 {
            #[omp::parallel_for(reduction(+: sums[round..]))]
            for j in 0..x.len() {
                sums[1 + j % (N - 1)] += x[j] + u64::from(x[j].count_ones());
            }
            sums[0] += sums[N - 1];
        }
        totals.copy_from_slice(&sums);
    }
    let mut expected = [0; N];
    for (j, value) in x.iter().enumerate() {
        expected[1 + j % (N - 1)] += 2 * (value + u64::from(value.count_ones()));
    }
    expected[0] = expected[N - 1] / 2 * 3;
    assert_eq!(totals, expected);
}

fn reduced_locals_of_each_size_in_target_block_match_serial() {
    check_target_block::<7>();
    // The largest array that each thread copies, and one in shared memory.
    check_target_block::<128>();
    check_target_block::<129>();
}

#[omp::offload]
fn reduced_local_that_a_loop_writes_through_a_view_is_shared() {
    let mut results = vec![[[0; 3]; 2]; 70];
    #[omp::target_teams_distribute]
    for i in 0..results.len() {
        let mut sums = [[0; 3]; 2];
        #[omp::parallel_for(reduction(+: sums))]
        for j in 0..48 {
            sums[j % 2][j % 3] += i;
        }
        for row in sums.iter_mut() {
            #[omp::parallel_for]
            for k in 0..3 {
                row[k] += k;
            }
        }
        results[i] = sums;
    }
    assert_eq!(results, Vec::from_iter((0..70).map(|i| [[8 * i, 8 * i + 1, 8 * i + 2]; 2])));
}

/// Adds 100 terms of 100 and then `subtracted_count` of -100, to 27.
#[omp::offload]
fn sum_bytes(subtracted_count: usize) -> Vec<i8> {
    let mut results = vec![0; 5];
    #[omp::target_teams_distribute]
    for i in 0..results.len() {
        let mut sums = [27i8; 2];
        #[omp::parallel_for(reduction(+: sums))]
        for j in 0..100 + subtracted_count {
            sums[i % 2] += if j < 100 { 100 } else { -100 };
        }
        results[i] = sums[i % 2];
    }
    results
}

fn overflow_of_reduced_local_depends_only_on_its_total() {
    assert_eq!(sum_bytes(99), [127; 5]);
    if cfg!(debug_assertions) {
        assert_panics("overflow", || drop(sum_bytes(98)));
    }
}

#[omp::offload]
fn team_with_small_reduced_local_has_any_scope() {
    let (mut row_sizes, mut block_size) = (vec![0; 3000], 0);
    #[omp::target_teams_distribute]
    for i in 0..row_sizes.len() {
        let mut sizes = [0; 2];
        #[omp::parallel_for(reduction(|: sizes))]
        for _ in 0..4 {
            sizes[i % 2] |= omp::get_num_threads();
        }
        row_sizes[i] = sizes[i % 2];
    }
    #[omp::target]
    {
        let mut sizes = [0; 2];
        #[omp::parallel_for(reduction(|: sizes))]
        for j in 0..1 << 16 {
            sizes[j % 2] |= omp::get_num_threads();
        }
        block_size = sizes[1];
    }
    assert!(row_sizes[0] < 32 && block_size > 1024, "{} and {block_size}", row_sizes[0]);
}
