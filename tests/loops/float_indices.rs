//! Indices that are converted from floats, whose checks a specialized kernel may omit.

use crate::common::assert_panics;

crate::test_on_all_backends!(index_from_limited_float_matches_serial_or_panics);

/// Looks `position` up in the first `count` elements of `table`, with each kind of limit.
fn look_up_position(table: &[u32], count: usize, position: f32) -> u32 {
    let limit = count as f32;
    let compared = if position < limit { table[position as usize] } else { 0 };
    let clamped = table[position.clamp(0.0, (count - 1) as f32).floor() as isize as usize];
    let lowered = table[f64::from(position).min((count - 1) as f64) as u32 as usize];
    compared + 3 * clamped + 7 * lowered
}

#[omp::offload]
fn look_up_positions(table: &[u32], count: usize, positions: &[f32]) -> Vec<u32> {
    let mut totals = vec![0; positions.len()];
    #[omp::target_parallel_for]
    for i in 0..positions.len() {
        for step in 0..count {
            totals[i] += look_up_position(table, count, positions[i] + step as f32);
        }
    }
    totals
}

fn index_from_limited_float_matches_serial_or_panics() {
    let table = [3, 1, 4, 15, 9, 2, 6];
    let positions = [-1e30, -3.5, -0.0, 0.5, 6.999_999_5, 7.0, 5e9, 1e30, f32::INFINITY, f32::NAN];
    for count in [1, 4, 7] {
        let get_total = |position: f32| -> u32 {
            (0..count).map(|step| look_up_position(&table, count, position + step as f32)).sum()
        };
        assert_eq!(look_up_positions(&table, count, &positions), positions.map(get_total));
    }
    assert_panics("the len is 7 but the index is 7", || look_up_positions(&table, 8, &[0.0]));
}
