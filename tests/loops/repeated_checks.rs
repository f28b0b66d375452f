//! A release build omits the check of a loaded index once a launch with the same inputs has passed
//! it. Each test runs a loop until that happens, and then changes one input.

use crate::common::assert_panics;
use crate::test_on_all_backends;
use omp::Buffer;

test_on_all_backends!(
    gather_after_host_writes_an_index_panics,
    gather_after_device_writes_an_index_panics,
    gather_after_indices_are_refilled_or_replaced_panics,
    gather_from_shorter_array_or_with_larger_offset_panics,
    gather_after_its_condition_changes_panics,
);

const ROW_COUNT: usize = 300;
const ROW_LENGTH: usize = 7;

struct Gather {
    values: Buffer<u32>,
    indices: Buffer<u32>,
    is_active: Buffer<bool>,
    offset: usize,
}

impl Gather {
    /// Returns a loop that has run several times. Its last row is inactive and out of bounds.
    fn new_after_valid_runs() -> Self {
        let get_index = |k| if k / ROW_LENGTH + 1 < ROW_COUNT { k as u32 * 13 % 100 } else { 500 };
        let gather = Self {
            values: (0..100).collect(),
            indices: (0..ROW_COUNT * ROW_LENGTH).map(get_index).collect(),
            is_active: (0..ROW_COUNT).map(|row| row + 1 < ROW_COUNT).collect(),
            offset: 0,
        };
        let expected: u32 = (0..(ROW_COUNT - 1) * ROW_LENGTH).map(get_index).sum();
        (0..3).for_each(|_| assert_eq!(gather.sum_rows(), expected));
        gather
    }

    #[omp::offload]
    fn sum_rows(&self) -> u32 {
        let Self { values, indices, is_active, offset } = self;
        let (row_length, offset) = (indices.len() / is_active.len(), *offset);
        let mut total = 0;
        #[omp::target_parallel_for(reduction(+: total))]
        for row in 0..is_active.len() {
            if is_active[row] {
                for k in 0..row_length {
                    total += values[indices[row * row_length + k] as usize + offset];
                }
            }
        }
        total
    }

    /// A failed run must not count as a pass either.
    fn assert_out_of_bounds(&self, index: usize) {
        for _ in 0..2 {
            assert_panics(&format!("but the index is {index}"), || _ = self.sum_rows());
        }
    }
}

fn gather_after_host_writes_an_index_panics() {
    let mut gather = Gather::new_after_valid_runs();
    gather.indices[17] = 100;
    gather.assert_out_of_bounds(100);
}

#[omp::offload]
fn gather_after_device_writes_an_index_panics() {
    let mut gather = Gather::new_after_valid_runs();
    let indices = &mut gather.indices;
    #[omp::target_parallel_for(nowait)]
    for k in 17..18 {
        indices[k] = 101;
    }
    gather.assert_out_of_bounds(101);
}

fn gather_after_indices_are_refilled_or_replaced_panics() {
    let mut gather = Gather::new_after_valid_runs();
    gather.indices.fill(102);
    gather.assert_out_of_bounds(102);

    // The new buffer gets the device memory of the old one.
    let mut gather = Gather::new_after_valid_runs();
    gather.indices = Buffer::filled(103, ROW_COUNT * ROW_LENGTH);
    gather.assert_out_of_bounds(103);
}

fn gather_from_shorter_array_or_with_larger_offset_panics() {
    let mut gather = Gather::new_after_valid_runs();
    gather.offset = 1;
    gather.assert_out_of_bounds(100);
    (gather.offset, gather.values) = (0, (0..99).collect());
    gather.assert_out_of_bounds(99);
}

fn gather_after_its_condition_changes_panics() {
    let mut gather = Gather::new_after_valid_runs();
    gather.is_active[ROW_COUNT - 1] = true;
    gather.assert_out_of_bounds(500);
}
