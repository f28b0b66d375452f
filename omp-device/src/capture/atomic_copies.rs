//! Privatizes a small array that a loop only updates atomically: each block accumulates its updates
//! in shared memory, and applies them to the array when it ends.
//!
//! The loop cannot read the array, so it cannot observe the delay if all its updates commute.

use crate::collective::Scope;
use crate::collective::block::Block;
use crate::gpu::atomic_fields::FieldOperations;
use crate::gpu::primitives;
use core::marker::PhantomData;

/// A block's copies of an array of `T`, interleaved by element so that lanes use distinct banks.
pub(super) struct BlockCopies<T> {
    /// The byte offset of the first element in dynamic shared memory.
    offset: u32,
    /// The number of copies: a power of two up to 32, or zero.
    count: u8,
    element: PhantomData<fn() -> T>,
}

impl<T> Clone for BlockCopies<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for BlockCopies<T> {}

impl<T> BlockCopies<T> {
    pub(super) const NONE: Self = Self { offset: 0, count: 0, element: PhantomData };

    const PERIOD_BYTES: usize = FieldOperations::get_period_bytes::<T>();
    const PERIODS_PER_ELEMENT: usize = size_of::<T>() / Self::PERIOD_BYTES;

    pub(super) fn new((offset, count): (usize, usize)) -> Self {
        Self { offset: offset as u32, count: count as u8, element: PhantomData }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn is_empty(self) -> bool {
        self.count == 0
    }

    /// Lets a launch that has no copies omit their code. `self` is in the kernel's parameter.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn declare_launch_flag(&self) {
        primitives::declare_launch_flag(&raw const self.count);
    }

    /// Returns element `index` of copy `copy_index % count`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn get_element(self, index: usize, copy_index: u32) -> *mut T {
        let count = u32::from(self.count);
        let position =
            (index as u32).wrapping_mul(count).wrapping_add(copy_index & count.wrapping_sub(1));
        let offset = position.wrapping_mul(size_of::<T>() as u32).wrapping_add(self.offset);
        primitives::get_dynamic_shared_memory().wrapping_add(offset as usize).cast()
    }

    /// Fills the copies of `len` elements with the identities of `operations`.
    ///
    /// # Safety
    /// The launch has reserved the copies, and every thread of the block calls this.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn initialize(self, len: usize, operations: FieldOperations) {
        let first = self.get_element(0, 0).cast::<u8>();
        let period_count = len * self.count as usize * Self::PERIODS_PER_ELEMENT;
        for period in Block.distribute_indices(period_count) {
            // SAFETY: the period is within the copies, and only this thread writes it.
            operations.visit_fields::<T>(|offset, field| unsafe {
                field.write_identity(first.add(period * Self::PERIOD_BYTES + offset));
            });
        }
        // Orders the initialization before the first update.
        Block.sync();
    }

    /// Applies the accumulated updates to the `len` elements at `array`.
    ///
    /// # Safety
    /// Every thread of the block calls this, after [`Self::initialize`] with the same arguments.
    /// `array` is valid, and is only accessed atomically.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn merge_into(self, array: *mut T, len: usize, operations: FieldOperations) {
        // Orders all updates of the copies before the reads below.
        Block.sync();
        for period in Block.distribute_indices(len * Self::PERIODS_PER_ELEMENT) {
            let index = period / Self::PERIODS_PER_ELEMENT;
            let start = period % Self::PERIODS_PER_ELEMENT * Self::PERIOD_BYTES;
            operations.visit_fields::<T>(|offset, field| {
                let locate_field =
                    |element: *mut T| element.cast::<u8>().wrapping_add(start + offset);
                // Each lane starts at a different copy to avoid bank conflicts.
                let copies = (0..u32::from(self.count))
                    .map(|copy| self.get_element(index, index as u32 + copy));
                // SAFETY: `index < len`, and no thread writes the copies after the barrier.
                unsafe {
                    field.merge_copies(copies.map(locate_field), locate_field(array.add(index)))
                };
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::emulation::{ThreadEmulation, ThreadPosition, run_as_thread};
    use core::alloc::Layout;
    use core::cell::{Cell, UnsafeCell};
    use core::mem::MaybeUninit;

    /// The only thread of a block, with its dynamic shared memory.
    struct SingleThread(UnsafeCell<[u64; 512]>);

    // SAFETY: a barrier of one thread does nothing, and the other primitives are not called.
    unsafe impl ThreadEmulation for SingleThread {
        fn get_position(&self) -> ThreadPosition {
            ThreadPosition { thread_index: 0, block_size: 1, block_index: 0, grid_size: 1 }
        }
        fn sync_threads(&self) {}
        fn sleep_nanoseconds(&self, _: u32) {}
        fn get_dynamic_shared_memory(&self) -> *mut u8 {
            self.0.get().cast()
        }
        fn exit_thread(&self) {
            unreachable!()
        }
        fn count_arrivals(&self, _: bool) -> u32 {
            unreachable!()
        }
        fn match_byte(&self, _: u32) -> u32 {
            unreachable!()
        }
        fn get_kernel_params(&self) -> *const u8 {
            unreachable!()
        }
        fn shuffle_word(&self, _: u32, _: MaybeUninit<u32>, _: u32) -> MaybeUninit<u32> {
            unreachable!()
        }
        fn get_static_shared_memory(&self, _: u64, _: Layout) -> *mut u8 {
            unreachable!()
        }
        fn get_nesting_state(&self) -> &Cell<u32> {
            unreachable!()
        }
        fn get_team_state(&self) -> &Cell<*const u8> {
            unreachable!()
        }
    }

    /// Asserts that 50 calls of `update` on four copies change `array` as direct calls do.
    fn assert_matches_direct_updates<T: Copy + PartialEq + core::fmt::Debug>(
        mut array: [T; 3],
        operations: FieldOperations,
        update: impl Fn(&mut T, u32),
    ) {
        let (copies, mut expected) = (BlockCopies::<T>::new((16, 4)), array);
        // SAFETY: the copies fit in the shared memory, and this is the block's only thread.
        run_as_thread(&SingleThread(UnsafeCell::new([0x5555_5555_5555_5555; 512])), || unsafe {
            copies.initialize(array.len(), operations);
            for lane in 0..50 {
                update(&mut *copies.get_element(lane as usize % 3, lane), lane);
                update(&mut expected[lane as usize % 3], lane);
            }
            copies.merge_into(array.as_mut_ptr(), array.len(), operations);
        });
        assert_eq!(array, expected);
    }

    #[test]
    fn merge_of_struct_updates_only_its_listed_fields() {
        // An 8-byte addition, no operation, and an 8-byte unsigned minimum.
        assert_matches_direct_updates(
            [[9u64; 3]; 3],
            FieldOperations(0xf7_00f1),
            |fields, lane| {
                fields[0] += u64::from(lane) << 32;
                fields[2] = fields[2].min(lane.into());
            },
        );
    }

    #[test]
    fn merge_of_large_element_repeats_one_field() {
        let additions = FieldOperations(0x1111_1111_1111_1111);
        assert_matches_direct_updates([[9u32; 25]; 3], additions, |row, lane| {
            row[lane as usize % 25] += lane;
        });
    }
}
