//! Teams that are part of a warp, a warp, a block or several blocks.

use crate::common::{assert_panics, has_fast_launches};
use omp::Buffer;

crate::test_on_all_backends!(
    consecutive_inner_loops_reduce_float_bins_of_the_region,
    row_reductions_in_every_scope_match_serial,
    element_reductions_in_every_scope_match_serial,
    serial_accesses_between_loops_in_every_scope_match_serial,
    rows_of_uneven_length_with_divergent_serial_code_match_serial,
    large_reduction_type_in_every_scope_matches_serial,
    ties_in_every_scope_keep_serial_result,
    array_reductions_in_every_scope_match_serial,
    atomics_between_loops_in_every_scope_match_serial,
    inner_clauses_in_every_scope_are_honored,
    borrow_across_reduction_reads_value_before_later_write,
    panic_in_every_scope_ends_region_and_leaves_device_usable,
    float_sums_in_every_scope_repeat_their_bits,
);

/// Row counts and lengths for which a team is one lane, part of a warp, a warp, a block, and several
/// blocks with one and with several rows for each team.
pub fn list_shapes() -> Vec<(usize, usize)> {
    let mut shapes = vec![(3, 0), (70, 1), (131, 7), (37, 19), (9, 50), (3, 333), (1, 20_011)];
    shapes.push((3, 40_003));
    if has_fast_launches() {
        shapes.extend([(50_001, 48), (5001, 1025), (8, 300_007), (67, 100_003)]);
    }
    shapes
}

pub fn generate_values(count: usize) -> Vec<u64> {
    (0..count as u64).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54).collect()
}

/// Returns row `i` of `x`, whose rows have `length` elements.
fn get_row<T>(x: &[T], length: usize, i: usize) -> &[T] {
    &x[i * length..][..length]
}

#[omp::offload]
fn row_reductions_in_every_scope_match_serial() {
    for (row_count, length) in list_shapes() {
        let x = generate_values(row_count * length);
        let (mut results, mut total) = (vec![(0, 0); row_count], 5);
        #[omp::target_teams_distribute(reduction(+: total))]
        for i in 0..row_count {
            let (mut sum, mut maximum) = (1, 0);
            #[omp::parallel_for(reduction(+: sum, total) reduction(max: maximum))]
            for j in 0..length {
                sum += x[i * length + j];
                maximum = maximum.max(x[i * length + j]);
                total += 1;
            }
            total += sum;
            results[i] = (sum, maximum);
        }
        let reduce_row =
            |row: &[u64]| (1 + row.iter().sum::<u64>(), *row.iter().max().unwrap_or(&0));
        let expected = Vec::from_iter((0..row_count).map(|i| reduce_row(get_row(&x, length, i))));
        assert!(results == expected, "{row_count} rows of {length}");
        assert_eq!(total, 5 + (row_count + x.len()) as u64 + x.iter().sum::<u64>());
    }
}

#[omp::offload]
fn element_reductions_in_every_scope_match_serial() {
    for (row_count, length) in list_shapes() {
        let x = generate_values(row_count * length);
        let (mut sums, mut maxima) = (vec![1; row_count], vec![[3, 4]; row_count]);
        #[omp::target_teams_distribute]
        for i in 0..row_count {
            #[omp::parallel_for(reduction(+: sums[i]) reduction(max: maxima[i][1]))]
            for j in 0..x.len() / sums.len() {
                sums[i] += x[i * length + j];
                maxima[i][1] = maxima[i][1].max(x[i * length + j]);
            }
        }
        for i in 0..row_count {
            let row = get_row(&x, length, i).iter().copied();
            let expected = (1 + row.clone().sum::<u64>(), [3, row.fold(4, u64::max)]);
            assert_eq!((sums[i], maxima[i]), expected, "{row_count} rows of {length}");
        }
    }
}

/// Defines a function that passes values between a row's loops and its serial code. With no
/// attributes it is the serial form.
macro_rules! define_row_updates {
    ($name:ident, $(#[$teams:meta] #[$threads:meta] #[$reduces:meta])?) => {
        #[omp::offload]
        fn $name(y: &mut [u64], z: &mut [u64], length: usize) {
            $(#[$teams])?
            for (y, z) in y.chunks_mut(length).zip(z.chunks_mut(length)) {
                for round in 0..2 {
                    y[length / 2] += round + 1;
                    $(#[$threads])?
                    for j in 0..length {
                        z[j] = y[length - 1 - j] + 1;
                    }
                    let mut sum = 0;
                    $(#[$reduces])?
                    for j in 0..length {
                        y[j] = z[(j + 40) % length];
                        sum += y[j];
                    }
                    let last = y[length - 1];
                    $(#[$threads])?
                    for j in 0..length {
                        y[j] += last + sum % 7;
                    }
                    z[0] = y[length / 3];
                }
            }
        }
    };
}
define_row_updates!(update_rows_serially,);
define_row_updates!(
    update_rows,
    #[omp::target_teams_distribute]
    #[omp::parallel_for]
    #[omp::parallel_for(reduction(+: sum))]
);

fn serial_accesses_between_loops_in_every_scope_match_serial() {
    for (row_count, length) in list_shapes().into_iter().filter(|&(_, length)| length > 0) {
        let [actual, expected] = [update_rows, update_rows_serially].map(|update| {
            let (mut y, mut z) = (generate_values(row_count * length), vec![0; row_count * length]);
            update(&mut y, &mut z, length);
            (y, z)
        });
        assert!(actual == expected, "{row_count} rows of {length}");
    }
}

#[omp::offload]
fn rows_of_uneven_length_with_divergent_serial_code_match_serial() {
    let (row_count, max_length) = (300, 12);
    let lengths = Vec::from_iter((0..row_count).map(|i| if i % 97 == 5 { 700 } else { i % 9 }));
    let (mut sums, mut lane_sums) = (vec![0; row_count], vec![0; row_count]);
    #[omp::target_teams_distribute]
    for i in 0..row_count {
        let mut sum = 0;
        #[omp::parallel_for(reduction(+: sum))]
        for j in 0..lengths[i] {
            sum += j;
        }
        sums[i] = sum;
    }
    assert!((0..row_count).all(|i| sums[i] == (0..lengths[i]).sum()));

    // The teams of one warp take different branches, and reach different numbers of reductions.
    #[omp::target_teams_distribute]
    for i in 0..row_count {
        let mut sum = 0;
        for _ in 0..i % 3 {
            #[omp::parallel_for(reduction(+: sum))]
            for j in 0..lengths[i].min(max_length) {
                sum += j;
            }
        }
        if i % 2 == 0 {
            #[omp::parallel_for(reduction(+: sum))]
            for _ in 0..max_length {
                sum += 100;
            }
        }
        lane_sums[i] = sum;
    }
    let get_expected =
        |i: usize| i % 3 * (0..lengths[i].min(12)).sum::<usize>() + (1 - i % 2) * 1200;
    assert!((0..row_count).all(|i| lane_sums[i] == get_expected(i)));
}

/// It is larger than the slots through which warps and blocks exchange values.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Bins([u64; 9]);

impl Bins {
    fn add_term(&mut self, index: usize, term: u64) {
        self.0[index] += term;
    }
}

impl omp::Reduction<Bins> for Bins {
    fn identity() -> Self {
        Self([0; 9])
    }

    fn combine(a: Self, b: Self) -> Self {
        Self(std::array::from_fn(|k| a.0[k] + b.0[k]))
    }
}

#[omp::offload]
fn large_reduction_type_in_every_scope_matches_serial() {
    for (row_count, length) in list_shapes() {
        let mut results = vec![Bins([0; 9]); row_count];
        #[omp::target_teams_distribute]
        for i in 0..row_count {
            let mut bins = Bins([0; 9]);
            #[omp::parallel_for(reduction(Bins: bins))]
            for j in 0..length {
                bins.add_term((i + j) % 9, j as u64);
            }
            results[i] = bins;
        }
        for (i, actual) in results.into_iter().enumerate() {
            let mut expected = Bins([0; 9]);
            (0..length).for_each(|j| expected.0[(i + j) % 9] += j as u64);
            assert_eq!(actual, expected, "row {i} of {row_count} rows of {length}");
        }
    }
}

#[omp::offload]
fn ties_in_every_scope_keep_serial_result() {
    for (row_count, length) in list_shapes() {
        let x = generate_values(row_count * length);
        let (mut firsts, mut overall) = (vec![(0, 0); row_count], (u64::MAX, 0));
        #[omp::target_teams_distribute(reduction(min: overall))]
        for i in 0..row_count {
            let mut first = (u64::MAX, 0);
            #[omp::parallel_for(reduction(min: first))]
            for j in 0..length {
                first = std::cmp::min_by_key(first, (x[i * length + j] / 300, j), |pair| pair.0);
            }
            firsts[i] = first;
            overall = std::cmp::min_by_key(overall, (first.0, i), |pair| pair.0);
        }
        let find_first =
            |row: &[u64]| row.iter().map(|x| x / 300).zip(0..).min().unwrap_or((u64::MAX, 0));
        assert!((0..row_count).all(|i| firsts[i] == find_first(get_row(&x, length, i))));
        assert_eq!(Some(overall), firsts.iter().map(|first| first.0).zip(0..).min());
    }
}

#[omp::offload]
fn array_reductions_in_every_scope_match_serial() {
    for (row_count, length) in list_shapes() {
        let x = generate_values(row_count * length);
        let (mut counts, mut weights, mut columns) = ([0u64; 5], [0.0f64; 5], [0u64; 3]);
        #[omp::target_teams_distribute]
        for i in 0..row_count {
            #[omp::parallel_for(reduction(+: counts, weights))]
            for j in 0..length {
                counts[x[i * length + j] as usize % 5] += 1;
                weights[x[i * length + j] as usize % 5] += 0.5;
            }
            #[omp::parallel_for(reduction(+: columns) if(i != 1))]
            for j in 0..length / 3 {
                for k in 0..3 {
                    columns[k] += x[i * length + 3 * j + k];
                }
            }
        }
        let (mut expected_counts, mut expected_columns) = ([0; 5], [0; 3]);
        for (index, &value) in x.iter().enumerate() {
            expected_counts[value as usize % 5] += 1;
            expected_columns[index % length % 3] +=
                if index % length < length / 3 * 3 { value } else { 0 };
        }
        assert_eq!((counts, columns), (expected_counts, expected_columns), "rows of {length}");
        assert_eq!(weights, expected_counts.map(|count| count as f64 / 2.0));
    }
}

#[omp::offload]
fn atomics_between_loops_in_every_scope_match_serial() {
    for (row_count, length) in list_shapes() {
        let mut counts = vec![1; row_count];
        #[omp::target_teams_distribute]
        for i in 0..row_count {
            for _ in 0..2 {
                #[omp::atomic]
                counts[i] *= 2;
                #[omp::parallel_for]
                for _ in 0..length {
                    #[omp::atomic]
                    counts[i] += 1;
                }
            }
        }
        assert!(counts == vec![4 + 3 * length; row_count], "{row_count} rows of {length}");
    }
}

#[omp::offload]
fn inner_clauses_in_every_scope_are_honored() {
    for (row_count, length) in list_shapes().into_iter().filter(|&(_, length)| length > 0) {
        let mut is_correct = vec![true; row_count];
        #[omp::target_teams_distribute]
        for i in 0..row_count {
            let (mut match_count, mut single_count) = (0, 0);
            #[omp::parallel_for(schedule(static, 3) reduction(+: match_count))]
            for j in 0..length {
                match_count += usize::from(omp::get_thread_num() == j / 3 % omp::get_num_threads());
            }
            #[omp::parallel_for(if(false) reduction(+: single_count))]
            for _ in 0..length.min(100) {
                single_count += omp::get_num_threads() + omp::get_thread_num();
            }
            is_correct[i] = (match_count, single_count) == (length, length.min(100));
        }
        assert!(is_correct == vec![true; row_count], "{row_count} rows of {length}");
    }
}

#[omp::offload]
fn borrow_across_reduction_reads_value_before_later_write() {
    for (row_count, length) in list_shapes().into_iter().filter(|&(_, length)| length > 0) {
        let mut y = vec![3; row_count * length];
        #[omp::target_teams_distribute]
        for row in y.chunks_mut(length) {
            let (first, mut count) = (&row[0], 0);
            #[omp::parallel_for(reduction(+: count))]
            for _ in 0..length {
                count += 1;
            }
            let value = *first + count;
            #[omp::parallel_for]
            for j in 0..length {
                row[j] = value;
            }
        }
        assert!(y == vec![3 + length; row_count * length], "{row_count} rows of {length}");
    }
}

#[omp::offload]
fn panic_in_every_scope_ends_region_and_leaves_device_usable() {
    for (row_count, length) in list_shapes().into_iter().filter(|&(_, length)| length > 0) {
        let run = |invalid_index: usize| {
            let mut sums = vec![0; row_count];
            #[omp::target_teams_distribute]
            for i in 0..row_count {
                let mut sum = 0;
                while sum < 3 * length {
                    #[omp::parallel_for(reduction(+: sum))]
                    for j in 0..length {
                        assert!(i * length + j != invalid_index, "invalid element");
                        sum += 1;
                    }
                }
                sums[i] = sum;
            }
            sums
        };
        for invalid_index in [0, row_count * length - 1] {
            assert_panics("invalid element", || run(invalid_index));
        }
        assert!(run(usize::MAX) == vec![3 * length; row_count]);
    }
}

#[omp::offload]
fn float_sums_in_every_scope_repeat_their_bits() {
    for (row_count, length) in list_shapes() {
        let values = generate_values(row_count * length).into_iter();
        let x = Buffer::from_iter(values.map(|value| 1.0 / (value + 1) as f32));
        let sum_rows = || {
            let mut bits = vec![0; row_count];
            #[omp::target_teams_distribute]
            for i in 0..row_count {
                let mut sum = 0f32;
                #[omp::parallel_for(reduction(+: sum))]
                for j in 0..length {
                    sum += x[i * length + j];
                }
                bits[i] = sum.to_bits();
            }
            bits
        };
        let expected = sum_rows();
        assert!((0..if has_fast_launches() { 20 } else { 2 }).all(|_| sum_rows() == expected));
    }
}

#[omp::offload]
fn consecutive_inner_loops_reduce_float_bins_of_the_region() {
    for (row_count, length) in [(3, 70), (40, 300)] {
        let (mut bins, mut expected) = ([0.0f64; 40], [0.0; 40]);
        #[omp::target_teams_distribute(reduction(+: bins))]
        for i in 0..row_count {
            #[omp::parallel_for(reduction(+: bins))]
            for j in 0..length {
                bins[(i + j) % 40] += j as f64;
            }
            bins[i % 40] += 0.5;
            #[omp::parallel_for(reduction(+: bins) num_threads(32))]
            for j in 0..length {
                bins[i * j % 40] += 1.0;
            }
        }
        for i in 0..row_count {
            expected[i % 40] += 0.5;
            for j in 0..length {
                expected[(i + j) % 40] += j as f64;
                expected[i * j % 40] += 1.0;
            }
        }
        assert_eq!(bins, expected);
    }
}
