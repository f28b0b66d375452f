//! Random-access iterators for parallel loops: ranges, slice iterators and their adaptors.

pub mod adaptors;
pub mod item;
pub mod nested;
pub mod range;
pub mod receiver;
pub mod slice;
pub mod space;
#[cfg(feature = "ndarray")]
pub mod strided;
#[cfg(feature = "ndarray")]
pub mod subviews;

use crate::abi::mapping::Mapper;
use crate::iteration::{Axis, ExecutionMode, InputVisitor};
use crate::ownership::PartitionHash;
use core::ops::Range;

/// The index of an iteration, `base + offset`.
#[derive(Clone, Copy, Debug)]
pub struct IterationIndex {
    /// The first iteration of a vector.
    pub base: u64,
    /// The position in the vector.
    pub offset: u64,
    /// If `Some(width)`, `base` is a multiple of `width` and `is_aligned(0, width)` holds.
    pub aligned_width: Option<u64>,
}

impl IterationIndex {
    /// Returns the index of iteration `number`, outside any vector.
    #[inline(always)]
    pub fn new(number: u64) -> Self {
        Self { base: number, offset: 0, aligned_width: None }
    }

    #[inline(always)]
    fn to_linear(self) -> u64 {
        self.base.wrapping_add(self.offset)
    }
}

/// An iterator whose items can be produced in any order and on any thread, like rayon's
/// `IndexedParallelIterator`.
///
/// # Safety
/// The items of different iterations may be used concurrently.
pub unsafe trait IndexedIterator: Copy {
    /// The item type.
    type Item;
    /// The item type in a team's serial code.
    type TeamItem;
    /// Whether the item includes an integer counter. [`Self::get_coordinate`] returns the first
    /// one.
    const HAS_COUNTER: bool;
    /// Whether consecutive iterations have consecutive counter values and adjacent elements.
    const CONSECUTIVE: bool;
    /// The size of the largest array element in an item, or 0 if there is none.
    const ELEMENT_BYTES: usize;

    /// Returns the number of iterations.
    fn count(&self) -> u64;

    /// Panics if the iterator is unbounded and `count` iterations would advance its range by more
    /// than the maximum trip count.
    #[inline(always)]
    fn check_unbounded_count(&self, _count: u64) {}

    /// Restricts the iterator to `iterations`, which must be within `0..count()`.
    fn narrow(&mut self, iterations: Range<u64>);

    /// Returns the counter's value at `index` or, with no counter, the index of the element.
    fn get_coordinate(&self, index: IterationIndex) -> i64;

    /// Whether, for vectors of `width` starting at iteration `head`, every counter and element
    /// index starts at a multiple of `width`, and every array is 16-byte aligned.
    fn is_aligned(&self, head: u64, width: u64) -> bool;

    /// If [`Self::CONSECUTIVE`], visits the elements that the item at `index` may read.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_inputs(&self, _index: IterationIndex, _visit: &impl InputVisitor) {}

    /// See [`crate::capture::Capture::map`].
    fn map(&mut self, mapper: &mut dyn Mapper);

    /// See [`crate::capture::Capture::claim_partition`]. An adaptor appends how it maps iterations.
    #[track_caller]
    fn claim_partition(&self, partition: PartitionHash);

    /// Applies [`crate::array::Array::annotate_access`] to the iterator's arrays.
    fn annotate_access(self, mode: ExecutionMode) -> Self;

    /// Returns the item at `index`.
    ///
    /// # Safety
    /// The iterator is mapped, `index` is below `count()`, and no other item is produced for
    /// `index`.
    unsafe fn get_item(&self, index: IterationIndex) -> Self::Item;

    /// Returns the item at `index` for a team's serial code.
    ///
    /// # Safety
    /// The iterator is mapped, `index` is below `count()`, and only the threads of one team produce
    /// an item for `index`.
    unsafe fn get_team_item(&self, index: IterationIndex) -> Self::TeamItem;

    /// Returns the values of [`Self::get_coordinate`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_axis(&self) -> Axis {
        let [first, second] = [0, 1].map(|number| self.get_coordinate(IterationIndex::new(number)));
        Axis {
            first,
            step: second.wrapping_sub(first),
            count: self.count(),
            has_counter: Self::HAS_COUNTER,
        }
    }
}

/// A value that a parallel loop can iterate over.
#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot iterate over `{Self}`",
    note = "write an integer range or a borrowed slice, with any of `iter`, `iter_mut`, `copied`, \
            `zip`, `enumerate`, `chunks`, `chunks_mut`, `chunks_exact`, `chunks_exact_mut`, \
            `windows`, `step_by`, `rev`, `skip` and `take` in the loop's own header",
    note = "`map`, `filter` and `filter_map` must come last, each with a closure or a name",
    note = "an ndarray has `iter`, `indexed_iter`, `rows`, `columns`, `lanes`, `outer_iter`, `axis_iter` \
            and their `_mut` forms"
)]
pub trait IntoIndexedIterator {
    /// The iterator type.
    type Iter: IndexedIterator;

    /// Converts `self` to its iterator.
    #[track_caller]
    fn into_indexed_iter(self) -> Self::Iter;
}

/// An iterable that is the same on every thread of a team, unlike a thread's own copy of an array.
#[diagnostic::on_unimplemented(
    message = "a team's parallel loop cannot iterate over `{Self}`",
    note = "call the method in the loop's header: `array.iter_mut()`"
)]
pub trait TeamUniform {}

/// Returns `iter`, which borrows team-local variables. Fails the build if an item could mutate
/// them.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn require_immutable_items<S: IndexedIterator>(iter: S) -> S {
    crate::gpu::primitives::assert_no_interior_mutability::<S::Item>();
    iter
}

/// Returns `iterable`. Fails to compile unless it is [`TeamUniform`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn require_team_uniform<I: TeamUniform>(iterable: I) -> I {
    iterable
}
