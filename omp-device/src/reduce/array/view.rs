//! The loop body's view of a reduced array.

use super::capture::ArrayReduction;
use super::section::{SectionBounds, StaticLength};
use crate::abi::portable::Plain;
use crate::array::storage::check_index;
use crate::collective::Scope;
use crate::collective::block::Block;
use crate::gpu::panic::panic_with_values;
use crate::gpu::primitives;
use crate::number;
use crate::reduce::accumulator::AccumulatorArray;
use crate::reduce::combiner::{Combined, Combiners};
use crate::reduce::operator::Operator;
use crate::reduce::partial::{Partial, Term, get_term_start};
use crate::reduce::{Accumulator, ReductionLoop};
use core::mem::{ManuallyDrop, MaybeUninit};
use std::vec::Vec;

/// Where a thread applies its updates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UpdateTarget {
    Accumulator,
    /// The accumulator, but only on the leader, because every thread runs a team's serial code.
    AccumulatorFromLeader,
    Private,
    /// The accumulator, if it is known to be in shared memory.
    Shared,
    Column,
}

/// The body's view of a reduced array, which is also the thread's state.
pub struct ReductionView<T: Plain, Op: Operator<T>, L> {
    pub(super) target: UpdateTarget,
    pub(super) accumulator: AccumulatorArray<T, Op>,
    pub(super) private_copy: AccumulatorArray<T, Op>,
    /// `accumulator` for the target `Shared`, with an address that LLVM knows to be in shared memory.
    pub(super) shared_copy: AccumulatorArray<T, Op>,
    /// The shared memory that a team's serial code lends to its inner loops' private copies.
    pub(super) private_copies_offset: Option<usize>,
    /// The thread's accumulator in a column reduction. Initialized if its column is in the section.
    pub(super) column: MaybeUninit<Partial<T, Op>>,
    pub(super) section: SectionBounds<L>,
    /// The storage of `accumulator` on a host thread.
    pub(super) host_copy: HostVec<T>,
}

/// A `Vec` that stays empty on a GPU. Its `Drop` lets the device pass remove the deallocation.
pub(super) struct HostVec<T>(pub(super) ManuallyDrop<Vec<T>>);

impl<T> HostVec<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new() -> Self {
        Self(ManuallyDrop::new(Vec::new()))
    }
}

impl<T> Drop for HostVec<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        if !primitives::is_gpu() {
            drop(core::mem::take(&mut *self.0));
        }
    }
}

impl<T: Plain, Op: Operator<T>, L: StaticLength> ReductionView<T, Op, L> {
    /// Returns the length of the array.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn len(&self) -> usize {
        L::LEN.unwrap_or(self.section.array_len) / L::ROW_LEN.max(1)
    }

    /// Returns the row-major index for `indices`, with bounds checks.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn flatten_index<const D: usize>(&self, indices: [usize; D]) -> usize {
        L::flatten_index(&indices, self.len())
    }

    /// Whether the array is empty.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the element's address if only this thread accesses it and the body can update it in
    /// place.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_exclusive_element(&self, offset: usize) -> Option<*mut T> {
        match self.target {
            _ if number::is_integer::<T>() => None,
            UpdateTarget::Private => Some(self.private_copy.get_element(offset)),
            UpdateTarget::Accumulator if !self.accumulator.is_contended => {
                Some(self.accumulator.get_element(offset))
            }
            _ => None,
        }
    }

    /// Returns the offset of element `index` in the section, or panics if it is outside.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn get_checked_offset(&self, index: usize) -> usize {
        let offset = self.section.get_offset(index);
        if offset >= self.section.len() {
            let row = index / L::ROW_LEN.max(1);
            check_index(row, self.len());
            panic_with_values(
                "element {} is outside the section that the loop reduces",
                [row as u64, 0],
            );
        }
        offset
    }

    /// Returns the capture for a team's inner loop that reduces into the same array.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn as_capture<const COLUMNS: bool>(
        &mut self,
        _: ReductionLoop,
    ) -> ArrayReduction<'_, T, Op, L, COLUMNS> {
        let mut capture = ArrayReduction::new(None, self.accumulator, self.section);
        capture.private_copies_offset = self.private_copies_offset;
        capture
    }

    /// Returns the temporary for an update of element `index`. `subtract` is set for `-=`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn begin_update(&mut self, index: usize, subtract: bool) -> Term<T> {
        let offset = self.get_checked_offset(index);
        // SAFETY: `offset` is in the section, so the element exists and `begin_column` initialized
        // `column`.
        let value = unsafe {
            match (
                self.target,
                self.get_exclusive_element(offset),
                get_term_start(self.accumulator.operator, subtract),
            ) {
                (UpdateTarget::Column, ..) => {
                    return self.column.assume_init_ref().begin_update(subtract);
                }
                (_, Some(element), _) => *element,
                (_, _, Some(start)) => start,
                (UpdateTarget::AccumulatorFromLeader, ..) => {
                    Block.broadcast(|| self.accumulator.get_identity(offset))
                }
                _ => self.accumulator.get_identity(offset),
            }
        };
        Term { value, subtract }
    }

    /// Applies `term`, which [`Self::begin_update`] returned for `index`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn end_update(&mut self, index: usize, term: Term<T>) {
        let offset = self.section.get_offset(index);
        // SAFETY: `begin_update` checked that `offset` is in the section.
        unsafe {
            match (self.target, self.get_exclusive_element(offset)) {
                (UpdateTarget::Column, _) => self.column.assume_init_mut().end_update(term),
                (_, Some(element)) => *element = term.value,
                (UpdateTarget::AccumulatorFromLeader, _) if !Block.is_leader() => {}
                (UpdateTarget::Shared, _) if AccumulatorArray::<T, Op>::is_lock_free() => {
                    let partial = Partial::from_term(term, self.accumulator.operator);
                    self.shared_copy.accumulate_in_shared_memory(offset, partial);
                    primitives::prevent_branch_merging();
                }
                _ => self
                    .accumulator
                    .accumulate(offset, Partial::from_term(term, self.accumulator.operator)),
            }
        }
    }
}

impl<T: Plain, Op: Copy, C: Combiners<T>, L: StaticLength, const HAS_OPERATOR_UPDATES: bool>
    ReductionView<T, Combined<Op, C, HAS_OPERATOR_UPDATES>, L>
where
    Combined<Op, C, HAS_OPERATOR_UPDATES>: Operator<T>,
{
    /// Updates element `index` by combiner number `combiner`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn apply_combiner(&mut self, combiner: usize, index: usize, operand: T) {
        let combiners = self.accumulator.operator.combiners;
        self.update(index, |value| *value = combiners.apply(combiner, *value, operand));
    }
}

impl<T: Plain, Op: Operator<T>, L: StaticLength> Accumulator<T> for ReductionView<T, Op, L> {
    type Capture<'a, const COLUMNS: bool>
        = ArrayReduction<'a, T, Op, L, COLUMNS>
    where
        L: 'a;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn capture_for_inner_loop<const COLUMNS: bool>(
        &mut self,
        reduction_loop: ReductionLoop,
    ) -> Self::Capture<'_, COLUMNS> {
        self.as_capture(reduction_loop)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn update(&mut self, index: usize, update: impl FnOnce(&mut T)) {
        let mut term = self.begin_update(index, false);
        update(&mut term.value);
        self.end_update(index, term);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_element(&mut self, index: usize) -> *mut T {
        self.accumulator.get_element(self.get_checked_offset(index))
    }
}
