//! Rows of unknown length, of which a few are too long for a team of lanes.

use crate::common::{assert_panics, is_on_gpu};
use omp::Buffer;

crate::test_on_all_backends!(
    long_rows_among_short_ones_match_serial,
    effects_before_long_loop_happen_once,
    panic_in_any_row_ends_region_and_leaves_device_usable,
    float_sums_of_long_rows_repeat_their_bits,
);

crate::test_on_emulator_and_gpu!(only_long_rows_get_a_block);

const LONG_LENGTH: usize = 9001;

/// Returns enough rows to fill the device with teams of lanes.
fn generate_lengths() -> Vec<usize> {
    let row_count = if is_on_gpu() { 20_003 } else { 603 };
    let is_long = |i: usize| i < 2 || i % 251 == 7 || i == row_count - 1;
    Vec::from_iter((0..row_count).map(|i| if is_long(i) { LONG_LENGTH + i % 5 } else { i % 11 }))
}

fn get_triangular_number(length: usize) -> usize {
    (0..length).sum()
}

#[omp::offload]
fn only_long_rows_get_a_block() {
    let lengths = generate_lengths();
    let mut sizes = vec![0; lengths.len()];
    #[omp::target_teams_distribute]
    for i in 0..lengths.len() {
        let mut size = 0;
        #[omp::parallel_for(reduction(max: size))]
        for _ in 0..lengths[i] {
            size = size.max(omp::get_num_threads());
        }
        sizes[i] = size;
    }
    for (length, size) in lengths.into_iter().zip(sizes) {
        assert_eq!(size > 32, length >= LONG_LENGTH, "{size} threads for {length} iterations");
    }
}

#[omp::offload]
fn long_rows_among_short_ones_match_serial() {
    let lengths = generate_lengths();
    let (mut sums, mut totals) = (vec![1; lengths.len()], Buffer::from(vec![2; lengths.len()]));
    // Each launch must start with an empty list of long rows.
    for round in 1..=3 {
        #[omp::target_teams_distribute]
        for i in 0..lengths.len() {
            let (mut count, mut sum) = (0, 0);
            #[omp::parallel_for(reduction(+: count))]
            for _ in 0..lengths[i] % 7 {
                count += 1;
            }
            #[omp::parallel_for(reduction(+: sum))]
            for j in 0..lengths[i] {
                sum += j;
            }
            sums[i] += sum;
            totals[i] += count;
        }
        let get_expected =
            |length| (1 + round * get_triangular_number(length), 2 + round * (length % 7));
        assert!((0..lengths.len()).all(|i| (sums[i], totals[i]) == get_expected(lengths[i])));
    }
}

#[omp::offload]
fn effects_before_long_loop_happen_once() {
    let lengths = generate_lengths();
    let row_count = lengths.len();
    let (mut serial, mut rows) = (vec![0; row_count], vec![0; 4 * row_count]);
    let (mut reduced, mut atomic, mut sums) = (vec![0; row_count], [0; 2], vec![0; row_count]);
    #[omp::target_teams_distribute]
    for i in 0..row_count {
        match i % 5 {
            0 => serial[i] += 1,
            1 => {
                #[omp::atomic]
                atomic[0] += 1;
            }
            2 =>
            {
                #[omp::parallel_for]
                for j in 0..4 {
                    rows[4 * i + j] += 1;
                }
            }
            3 =>
            {
                #[omp::parallel_for(reduction(+: reduced[i]))]
                for _ in 0..3 {
                    reduced[i] += 1;
                }
            }
            _ =>
            {
                #[omp::parallel_for]
                for _ in 0..2 {
                    #[omp::atomic]
                    atomic[1] += 1;
                }
            }
        }
        let mut sum = 0;
        #[omp::parallel_for(reduction(+: sum))]
        for j in 0..lengths[i] {
            sum += j;
        }
        sums[i] = sum;
    }
    let count_rows = |kind| (0..row_count).filter(|i| i % 5 == kind).count();
    assert_eq!(atomic, [count_rows(1), 2 * count_rows(4)]);
    for i in 0..row_count {
        let expected = [i % 5 == 0, i % 5 == 2, i % 5 == 3].map(usize::from);
        assert_eq!([serial[i], rows[4 * i + 3], reduced[i] / 3], expected, "row {i}");
        assert_eq!(sums[i], get_triangular_number(lengths[i]), "row {i}");
    }
}

#[omp::offload]
fn panic_in_any_row_ends_region_and_leaves_device_usable() {
    let lengths = generate_lengths();
    let count_elements = |invalid_row: usize| {
        let mut counts = vec![0; lengths.len()];
        #[omp::target_teams_distribute]
        for i in 0..lengths.len() {
            let mut count = 0;
            #[omp::parallel_for(reduction(+: count))]
            for j in 0..lengths[i] {
                assert!((i, j) != (invalid_row, 2), "invalid element");
                count += 1;
            }
            counts[i] += count;
        }
        counts
    };
    for invalid_row in [7, 8, lengths.len() - 1] {
        assert_panics("invalid element", || count_elements(invalid_row));
        assert!(count_elements(usize::MAX) == lengths);
    }
}

#[omp::offload]
fn float_sums_of_long_rows_repeat_their_bits() {
    let lengths = generate_lengths();
    let [first, second] = [(); 2].map(|()| {
        let mut sums = vec![0.0f32; lengths.len()];
        #[omp::target_teams_distribute]
        for i in 0..lengths.len() {
            let mut sum = 0.0;
            #[omp::parallel_for(reduction(+: sum))]
            for j in 0..lengths[i] {
                sum += 1.0 / (i + j + 1) as f32;
            }
            sums[i] = sum;
        }
        sums
    });
    assert!(first == second && first[0] > 9.0);
}
