//! The write check of a `parallel` block, where each barrier starts a new range of tag values.

use crate::abi::mapping::Mapper;
use crate::array::elements::Elements;
use crate::array::storage::ArrayStorage;
use crate::capture::tagged::TagSource;
use crate::context::get_barrier_count;
use crate::iteration::ExecutionMode;
use crate::number;
use crate::ownership::tags::{ArrayLabel, TagRange};
use crate::ownership::{AccessCheck, CheckedStorage};
use core::ops::Range;

/// Divides the tag values of `T` among the intervals between barriers.
///
/// A reference to an element must not outlive its interval. If `IS_BORROWED`, the block takes
/// references, so only those barriers count at which the borrow checker has seen that none is live.
/// The same holds unless the elements are numbers, since other types' operators take references.
#[derive(Clone, Copy)]
pub struct BlockTags<T, const IS_BORROWED: bool> {
    tags: T,
    /// The number of values in each interval.
    value_count: u64,
}

impl<T, const IS_BORROWED: bool> BlockTags<T, IS_BORROWED> {
    /// Wraps the tags of the whole block.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(tags: T) -> Self {
        Self { tags, value_count: 0 }
    }
}

// SAFETY: the threads of a block use the same values at any time, and a barrier orders the accesses
// of one interval before those of the next.
unsafe impl<T: TagSource, const IS_BORROWED: bool> TagSource for BlockTags<T, IS_BORROWED> {
    type Check = BlockCheck<T, IS_BORROWED>;
    const MAX_VALUE_COUNT: u64 = T::MAX_VALUE_COUNT;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reserve_values(&mut self, thread_count: u64) {
        self.value_count = TagRange::count_values(thread_count).next_power_of_two();
        self.tags.get_range_mut().len = T::MAX_VALUE_COUNT;
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_range_mut(&mut self) -> &mut TagRange {
        self.tags.get_range_mut()
    }

    fn map(&mut self, mapper: &mut dyn Mapper, label: &'static ArrayLabel, element_count: usize) {
        self.tags.map(mapper, label, element_count);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_check(
        &self,
        label: &'static ArrayLabel,
        thread: u64,
        mode: ExecutionMode,
    ) -> Self::Check {
        BlockCheck { block: *self, label, thread, mode, barrier_count: 0 }
    }
}

/// Claims the tags of a [`BlockTags`] for one thread.
#[derive(Clone, Copy)]
pub struct BlockCheck<T, const IS_BORROWED: bool> {
    block: BlockTags<T, IS_BORROWED>,
    label: &'static ArrayLabel,
    thread: u64,
    mode: ExecutionMode,
    /// The count at the last barrier that the macro saw.
    barrier_count: u32,
}

impl<T: TagSource, const IS_BORROWED: bool> BlockCheck<T, IS_BORROWED> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_borrowed<Item>(&self) -> bool {
        IS_BORROWED || !number::is_primitive::<Item>()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn read_barrier_count(&self) -> u32 {
        // A block of one thread may be nested in a kernel that counts no barriers.
        if self.block.value_count > TagRange::count_values(1) { get_barrier_count() } else { 0 }
    }
}

impl<T: TagSource, const IS_BORROWED: bool> AccessCheck for BlockCheck<T, IS_BORROWED> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_access<Item>(&self, address: *const Item, elements: Range<usize>, write: bool) {
        let interval =
            if self.is_borrowed::<Item>() { self.barrier_count } else { self.read_barrier_count() };
        let BlockTags { mut tags, value_count: len } = self.block;
        let range = tags.get_range_mut();
        let offset = u64::from(interval).wrapping_mul(len) % T::MAX_VALUE_COUNT;
        *range = TagRange { start: range.start.wrapping_add(offset), len };
        tags.get_check(self.label, self.thread, self.mode).check_access(address, elements, write);
    }
}

impl<S: ArrayStorage, T: TagSource, const IS_BORROWED: bool>
    Elements<CheckedStorage<S, BlockCheck<T, IS_BORROWED>>>
{
    /// Starts the interval after a barrier. rustc prints this name if a reference is live across it.
    ///
    /// A thread that has passed the barrier in a callee would stay in the previous interval, and keep
    /// its references. `confirm_barrier` must panic if there is one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn end_borrows_at_barrier(&mut self, confirm_barrier: impl FnOnce()) {
        let check = &mut self.0.check;
        if check.is_borrowed::<S::Item>() && check.barrier_count != check.read_barrier_count() {
            confirm_barrier();
            check.barrier_count = check.read_barrier_count();
        }
    }
}
