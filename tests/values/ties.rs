//! `min` and `max` of values that tie but differ, which must resolve as in the serial loop.

use crate::LAUNCH_CONFIGS;
use crate::common::{assert_panics, is_on_host};
use omp::Buffer;
use std::cmp::{Ordering, max_by_key, min_by};

crate::test_on_all_backends!(
    tie_in_flat_loop_matches_serial,
    tie_under_comparator_or_option_matches_serial,
    tie_beside_float_sum_matches_serial,
    tie_in_interchanged_nest_matches_serial,
    tie_between_first_and_last_wins_updates_matches_serial,
    tie_across_inner_loops_matches_serial,
    tie_across_distributed_loops_matches_serial,
    tie_in_array_of_any_length_matches_serial,
    tie_in_column_reduction_matches_serial,
    tie_in_team_local_array_matches_serial_or_panics,
    nan_beside_the_key_does_not_tie,
);

/// Ordered and compared by `score` alone, so `==` cannot tell tied values apart.
#[derive(Clone, Copy, Debug, Eq)]
struct Entry {
    score: usize,
    index: usize,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.score == other.score
    }
}

impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        self.score.cmp(&other.score)
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

const INITIAL: Entry = Entry { score: 0, index: usize::MAX };

/// Returns an entry with one of 11 scores, in no regular pattern.
fn make_entry(index: usize) -> Entry {
    Entry { score: (index.wrapping_mul(0x9e37_79b9) >> 13) % 11, index }
}

/// Returns the indices of the first and of the last maximum of `INITIAL` and those entries.
fn find_maxima(indices: impl IntoIterator<Item = usize>) -> [usize; 2] {
    let keep_first = |best: Entry, entry: Entry| if entry > best { entry } else { best };
    let entries = indices.into_iter().map(make_entry);
    let (first, last) = entries.fold((INITIAL, INITIAL), |(first, last), entry| {
        (keep_first(first, entry), last.max(entry))
    });
    [first.index, last.index]
}

#[omp::offload]
fn tie_in_flat_loop_matches_serial() {
    let indices: Vec<u32> = (0..5000).collect();
    for (teams, threads) in LAUNCH_CONFIGS {
        // An unaligned start makes a device run the first iterations last.
        for start in [0, 1, 5, 13] {
            let ([mut first, mut last], mut unchanged) =
                ([INITIAL; 2], Entry { score: 10, ..INITIAL });
            #[omp::target_parallel_for(
                num_teams(teams) num_threads(threads) reduction(max: first, last, unchanged)
            )]
            for i in start..indices.len() {
                let entry = make_entry(indices[i] as usize);
                if entry > first {
                    first = entry;
                }
                last = last.max(entry);
                if unchanged < entry {
                    unchanged = entry;
                }
            }
            assert_eq!([first.index, last.index], find_maxima(start..5000));
            assert_eq!(unchanged.index, INITIAL.index);
        }
        let [mut first, mut last] = [INITIAL; 2];
        #[omp::target_parallel_for(
            num_teams(teams) num_threads(threads) schedule(static, 3) reduction(max: first, last)
        )]
        for &index in indices.iter().rev().step_by(3) {
            let entry = make_entry(index as usize);
            first = entry.max(first);
            if entry >= last {
                last = entry;
            }
        }
        assert_eq!([first.index, last.index], find_maxima((0..5000).rev().step_by(3)));
    }
}

#[omp::offload]
fn tie_under_comparator_or_option_matches_serial() {
    let get_value = |i: i32| (i * 37 % 21 - 10) * if i % 5 == 0 { -1 } else { 1 };
    for (teams, threads) in LAUNCH_CONFIGS {
        let (mut first_match, mut last_match, mut farthest, mut zero) = (None, None, 0i32, 1.0f32);
        #[omp::target_parallel_for(
            num_teams(teams) num_threads(threads)
            reduction(min: first_match, zero) reduction(max: last_match, farthest)
        )]
        for i in 1..3000 {
            let matching = (i % 70 == 69).then_some(i);
            first_match = first_match.or(matching);
            last_match = matching.or(last_match);
            farthest = max_by_key(farthest, get_value(i), |value| value.abs());
            zero = min_by(zero, if i == 1500 { -0.0 } else { 0.0 }, f32::total_cmp);
        }
        assert_eq!((first_match, last_match), (Some(69), Some(2939)));
        assert_eq!(Some(farthest), (1..3000).map(get_value).max_by_key(|value| value.abs()));
        assert_eq!(zero.to_bits(), (-0.0f32).to_bits());
    }
}

/// The host interleaves several accumulators for a float sum, and so for every variable of its loop.
#[omp::offload]
fn tie_beside_float_sum_matches_serial() {
    let (mut sum, [mut first, mut last]) = (0.0f32, [INITIAL; 2]);
    #[omp::target_parallel_for(reduction(+: sum) reduction(max: first))]
    for i in 0..3000 {
        sum += 1.0;
        first = make_entry(i).max(first);
    }
    #[omp::target_parallel_for(reduction(+: sum) reduction(max: last))]
    for i in 0..3000 {
        sum += 1.0;
        last = last.max(make_entry(i));
    }
    assert_eq!((sum, [first.index, last.index]), (6000.0, find_maxima(0..3000)));
}

#[omp::offload]
fn tie_in_interchanged_nest_matches_serial() {
    let (mut transposed, [mut first, mut last]) = (vec![0; 50 * 70], [INITIAL; 2]);
    #[omp::target_parallel_for(num_teams(2) num_threads(7) collapse(2) reduction(max: first, last))]
    for row in 0..50 {
        for column in 2..70 {
            let entry = make_entry(row * 70 + column);
            transposed[column * 50 + row] = entry.score;
            first = entry.max(first);
            last = last.max(entry);
        }
    }
    assert_eq!([first.index, last.index], find_maxima((0..3500).filter(|i| i % 70 >= 2)));
}

#[omp::offload]
fn tie_between_first_and_last_wins_updates_matches_serial() {
    for (len, (teams, threads)) in [40, 300, 301, 2000].into_iter().zip(LAUNCH_CONFIGS) {
        let (mut best, mut expected) = (INITIAL, INITIAL);
        #[omp::target_parallel_for(num_teams(teams) num_threads(threads) reduction(max: best))]
        for i in 0..len {
            let entry = make_entry(i);
            if i % 7 == 3 {
                best = best.max(Entry { index: len + i, ..entry });
            }
            if entry > best {
                best = entry;
            }
        }
        for entry in (0..len).map(make_entry) {
            if entry.index % 7 == 3 {
                expected = expected.max(Entry { index: len + entry.index, ..entry });
            }
            expected = entry.max(expected);
        }
        assert_eq!(best.index, expected.index);
    }
}

#[omp::offload]
fn tie_across_inner_loops_matches_serial() {
    for (row_count, (teams, threads)) in (3..).zip(LAUNCH_CONFIGS) {
        let ([mut first, mut last], mut row_maxima) = ([INITIAL; 2], vec![0; row_count]);
        #[omp::target_teams_distribute(num_teams(teams) num_threads(threads) reduction(max: first, last))]
        for row in 0..row_count {
            for start in [row * 82, row * 82 + 41] {
                #[omp::parallel_for]
                for column in 0..40 {
                    first = make_entry(start + column).max(first);
                    last = last.max(make_entry(start + column));
                }
                first = make_entry(start + 40).max(first);
                last = last.max(make_entry(start + 40));
            }
            let mut row_maximum = INITIAL;
            #[omp::parallel_for(reduction(max: row_maximum))]
            for index in row * 82..(row + 1) * 82 {
                row_maximum = row_maximum.max(make_entry(index));
            }
            row_maxima[row] = row_maximum.index;
        }
        assert_eq!([first.index, last.index], find_maxima(0..row_count * 82));
        let expected = (0..row_count).map(|row| find_maxima(row * 82..(row + 1) * 82)[1]);
        assert_eq!(row_maxima, Vec::from_iter(expected));
    }
}

#[omp::offload]
fn tie_across_distributed_loops_matches_serial() {
    for (teams, threads) in LAUNCH_CONFIGS {
        let (mut first, mut last) = (INITIAL, [INITIAL; 1]);
        #[omp::target_teams(num_teams(teams) num_threads(threads) reduction(max: first, last))]
        {
            for start in [0, 150] {
                #[omp::distribute_parallel_for]
                for i in 0..150 {
                    first = make_entry(start + i).max(first);
                    last[0] = last[0].max(make_entry(start + i));
                }
            }
        }
        assert_eq!([first.index, last[0].index], find_maxima(0..300));
    }
}

#[omp::offload]
fn tie_in_array_of_any_length_matches_serial() {
    for len in [3, 20, 500, 20_000] {
        let (mut first, mut last) = (vec![INITIAL; len], Buffer::filled(INITIAL, len + 1));
        let get_bin = move |i: usize| i % 3 * (len / 3);
        #[omp::target_parallel_for(num_teams(3) num_threads(40) reduction(max: first, last[1..]))]
        for i in 0..900 {
            let (bin, entry) = (get_bin(i), make_entry(i));
            if entry > first[bin] {
                first[bin] = entry;
            }
            last[bin + 1] = last[bin + 1].max(entry);
        }
        let last = last.into_vec();
        assert_eq!(last[0].index, INITIAL.index);
        for bin in (0..3).map(get_bin).chain([len - 1]) {
            let expected = find_maxima((0..900).filter(|&i| get_bin(i) == bin));
            assert_eq!([first[bin].index, last[bin + 1].index], expected, "{len} bins");
        }
    }
}

#[omp::offload]
fn tie_in_column_reduction_matches_serial() {
    let (mut first, mut last) = ([INITIAL; 5], [INITIAL; 5]);
    #[omp::target_parallel_for(num_teams(3) num_threads(40) reduction(max: first, last))]
    for row in 0..200 {
        for column in 0..5 {
            first[column] = make_entry(row * 5 + column).max(first[column]);
            last[column] = last[column].max(make_entry(row * 5 + column));
        }
    }
    for column in 0..5 {
        let expected = find_maxima((column..1000).step_by(5));
        assert_eq!([first[column].index, last[column].index], expected);
    }
}

#[omp::offload]
fn tie_in_team_local_array_matches_serial_or_panics() {
    let mut indices = [0; 2];
    #[omp::target(num_threads(7))]
    {
        let mut last = [INITIAL; 2];
        #[omp::parallel_for(schedule(static, 2) reduction(max: last))]
        for i in 0..200 {
            last[i % 2] = last[i % 2].max(make_entry(i));
        }
        indices[0] = last[0].index;
        indices[1] = last[1].index;
    }
    let expected = [0, 1].map(|start| find_maxima((start..200).step_by(2))[1]);
    assert_eq!(indices, expected);

    let mut reduce_columns = || {
        #[omp::target(num_threads(7))]
        {
            let mut last = [INITIAL; 2];
            #[omp::parallel_for(reduction(max: last))]
            for row in 0..100 {
                for column in 0..2 {
                    last[column] = last[column].max(make_entry(row * 2 + column));
                }
            }
            indices[0] = last[1].index;
        }
        indices[0]
    };
    if is_on_host() {
        assert_eq!(reduce_columns(), expected[1]);
    } else {
        assert_panics("add `schedule(static)`", reduce_columns);
    }
}

#[omp::offload]
fn nan_beside_the_key_does_not_tie() {
    let x = Vec::from_iter((0..3000).map(|i| f64::from((i * 37 + 11) % 23)));
    let mut best = (f64::MIN, 0, 0.0);
    #[omp::target_parallel_for(reduction(max: best))]
    for i in 0..x.len() {
        if x[i] > best.0 {
            best = (x[i], i, f64::NAN);
        }
    }
    assert_eq!((best.0, best.1), (22.0, 9));
}
