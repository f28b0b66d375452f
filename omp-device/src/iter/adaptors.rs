//! Iterator adaptors. Each function implements the `Iterator` method of the same name.

// Each unsafe method maps a valid, unique index to a valid, unique index of the inner iterator,
// which is that iterator's precondition.
#![allow(unsafe_op_in_unsafe_fn, missing_docs)]

use super::range::{Counter, UNBOUNDED_COUNT, check_trip_count, count_iterations};
use super::{IndexedIterator, IterationIndex};
use crate::abi::mapping::Mapper;
use crate::abi::portable::Portable;
use crate::iteration::{ExecutionMode, InputVisitor};
use crate::ownership::PartitionHash;
use core::ops::Range;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn skip<S: IndexedIterator>(mut iter: S, count: usize) -> S {
    if iter.count() == UNBOUNDED_COUNT {
        // Panics if the new first value overflows the range's type.
        take(iter, count.saturating_add(1));
    }
    iter.narrow(iter.count().min(count as u64)..iter.count());
    iter
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn take<S: IndexedIterator>(mut iter: S, count: usize) -> S {
    iter.check_unbounded_count(count as u64);
    iter.narrow(0..iter.count().min(count as u64));
    iter
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn zip<A: IndexedIterator, B: IndexedIterator>(a: A, b: B) -> Zip<A, B> {
    let (mut zipped, count) = (Zip(a, b), a.count().min(b.count()));
    if count != UNBOUNDED_COUNT {
        zipped.check_unbounded_count(count);
    }
    zipped.narrow(0..count);
    zipped
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn enumerate<S: IndexedIterator>(iter: S) -> Zip<Counter<usize>, S> {
    Zip(Counter::new(0, iter.count()), iter)
}

#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn rev<S: IndexedIterator>(iter: S) -> Stepped<S, true> {
    check_trip_count(iter.count().into());
    Stepped { iter, step: 1, count: iter.count() }
}

#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn step_by<S: IndexedIterator>(iter: S, step: usize) -> Stepped<S, false> {
    assert!(step != 0, "assertion failed: step != 0");
    let (step, count) = (step as u64, iter.count());
    Stepped {
        iter,
        step,
        count: if count == UNBOUNDED_COUNT { count } else { count.div_ceil(step) },
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn copied<'a, T: Copy + 'a, S: IndexedIterator<Item = &'a T>>(iter: S) -> Converted<S, Copied> {
    Converted(iter, Copied)
}

/// Converts the items to their [`IndexedIterator::TeamItem`] form.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn for_team<S: IndexedIterator>(iter: S) -> Converted<S, ForTeam> {
    Converted(iter, ForTeam)
}

/// A pair of iterators of equal length.
#[derive(Clone, Copy)]
pub struct Zip<A, B>(A, B);

impl<A: Portable, B: Portable> Portable for Zip<A, B> {}

// SAFETY: each item is a pair of the two iterators' items for the same iteration.
unsafe impl<A: IndexedIterator, B: IndexedIterator> IndexedIterator for Zip<A, B> {
    type Item = (A::Item, B::Item);
    type TeamItem = (A::TeamItem, B::TeamItem);
    const HAS_COUNTER: bool = A::HAS_COUNTER || B::HAS_COUNTER;
    const CONSECUTIVE: bool = A::CONSECUTIVE && B::CONSECUTIVE;
    const ELEMENT_BYTES: usize =
        if A::ELEMENT_BYTES > B::ELEMENT_BYTES { A::ELEMENT_BYTES } else { B::ELEMENT_BYTES };

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count(&self) -> u64 {
        self.0.count()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_unbounded_count(&self, count: u64) {
        self.0.check_unbounded_count(count);
        self.1.check_unbounded_count(count);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn narrow(&mut self, iterations: Range<u64>) {
        self.0.narrow(iterations.clone());
        self.1.narrow(iterations);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_coordinate(&self, index: IterationIndex) -> i64 {
        if B::HAS_COUNTER && !A::HAS_COUNTER {
            self.1.get_coordinate(index)
        } else {
            self.0.get_coordinate(index)
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_aligned(&self, head: u64, width: u64) -> bool {
        self.0.is_aligned(head, width) && self.1.is_aligned(head, width)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_inputs(&self, index: IterationIndex, visit: &impl InputVisitor) {
        self.0.visit_inputs(index, visit);
        self.1.visit_inputs(index, visit);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn claim_partition(&self, partition: PartitionHash) {
        self.0.claim_partition(partition);
        self.1.claim_partition(partition);
    }

    fn map(&mut self, mapper: &mut dyn Mapper) {
        self.0.map(mapper);
        self.1.map(mapper);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn annotate_access(self, mode: ExecutionMode) -> Self {
        Self(self.0.annotate_access(mode), self.1.annotate_access(mode))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_item(&self, index: IterationIndex) -> Self::Item {
        (self.0.get_item(index), self.1.get_item(index))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_team_item(&self, index: IterationIndex) -> Self::TeamItem {
        (self.0.get_team_item(index), self.1.get_team_item(index))
    }
}

/// Every `step`th item of an iterator or, if `REVERSED`, its items in reverse order.
#[derive(Clone, Copy)]
pub struct Stepped<S, const REVERSED: bool> {
    iter: S,
    step: u64,
    count: u64,
}

impl<S: IndexedIterator, const REVERSED: bool> Stepped<S, REVERSED> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_inner_index(&self, index: IterationIndex) -> IterationIndex {
        let number = index.to_linear();
        IterationIndex::new(if REVERSED {
            self.count.wrapping_sub(1).wrapping_sub(number)
        } else {
            number.wrapping_mul(self.step)
        })
    }
}

impl<S: Portable, const REVERSED: bool> Portable for Stepped<S, REVERSED> {}

// SAFETY: distinct iterations map to distinct iterations of `iter`.
unsafe impl<S: IndexedIterator, const REVERSED: bool> IndexedIterator for Stepped<S, REVERSED> {
    type Item = S::Item;
    type TeamItem = S::TeamItem;
    const HAS_COUNTER: bool = S::HAS_COUNTER;
    const CONSECUTIVE: bool = false;
    const ELEMENT_BYTES: usize = S::ELEMENT_BYTES;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count(&self) -> u64 {
        self.count
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_unbounded_count(&self, count: u64) {
        if let Some(last) = count.checked_sub(1) {
            self.iter.check_unbounded_count(last.saturating_mul(self.step).saturating_add(1));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn narrow(&mut self, Range { start, end }: Range<u64>) {
        if end == UNBOUNDED_COUNT {
            self.iter
                .narrow(self.get_inner_index(IterationIndex::new(start)).base..UNBOUNDED_COUNT);
        } else if start < end {
            let [first, last] = [start, end - 1]
                .map(|number| self.get_inner_index(IterationIndex::new(number)).base);
            self.iter.narrow(first.min(last)..first.max(last) + 1);
        }
        self.count = count_iterations(start..end);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_coordinate(&self, index: IterationIndex) -> i64 {
        self.iter.get_coordinate(self.get_inner_index(index))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_aligned(&self, _: u64, _: u64) -> bool {
        true
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn claim_partition(&self, partition: PartitionHash) {
        self.iter.claim_partition(partition.append([self.step, self.count, REVERSED.into()]));
    }

    fn map(&mut self, mapper: &mut dyn Mapper) {
        self.iter.map(mapper);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn annotate_access(self, mode: ExecutionMode) -> Self {
        Self { iter: self.iter.annotate_access(mode), ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_item(&self, index: IterationIndex) -> S::Item {
        self.iter.get_item(self.get_inner_index(index))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_team_item(&self, index: IterationIndex) -> S::TeamItem {
        self.iter.get_team_item(self.get_inner_index(index))
    }
}

/// A conversion of the items of `S`.
pub trait Conversion<S>: Copy {
    type Item;

    /// Returns the converted item of `iter` at `index`.
    ///
    /// # Safety
    /// The preconditions of [`IndexedIterator::get_item`] hold.
    unsafe fn get_item(iter: &S, index: IterationIndex) -> Self::Item;
}

#[derive(Clone, Copy)]
pub struct Copied;

impl<'a, T: Copy + 'a, S: IndexedIterator<Item = &'a T>> Conversion<S> for Copied {
    type Item = T;

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_item(iter: &S, index: IterationIndex) -> T {
        *iter.get_item(index)
    }
}

#[derive(Clone, Copy)]
pub struct ForTeam;

impl<S: IndexedIterator> Conversion<S> for ForTeam {
    type Item = S::TeamItem;

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_item(iter: &S, index: IterationIndex) -> S::TeamItem {
        iter.get_team_item(index)
    }
}

/// An iterator with a [`Conversion`] applied to its items.
#[derive(Clone, Copy)]
pub struct Converted<S, C>(pub(crate) S, pub(crate) C);

impl<S: Portable, C> Portable for Converted<S, C> {}

// SAFETY: each item is converted from the inner iterator's item for the same iteration.
unsafe impl<S: IndexedIterator, C: Conversion<S>> IndexedIterator for Converted<S, C> {
    type Item = C::Item;
    type TeamItem = C::Item;
    const HAS_COUNTER: bool = S::HAS_COUNTER;
    const CONSECUTIVE: bool = S::CONSECUTIVE;
    const ELEMENT_BYTES: usize = S::ELEMENT_BYTES;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count(&self) -> u64 {
        self.0.count()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn narrow(&mut self, iterations: Range<u64>) {
        self.0.narrow(iterations);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_coordinate(&self, index: IterationIndex) -> i64 {
        self.0.get_coordinate(index)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_aligned(&self, head: u64, width: u64) -> bool {
        self.0.is_aligned(head, width)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_inputs(&self, index: IterationIndex, visit: &impl InputVisitor) {
        self.0.visit_inputs(index, visit);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn claim_partition(&self, partition: PartitionHash) {
        self.0.claim_partition(partition);
    }

    fn map(&mut self, mapper: &mut dyn Mapper) {
        self.0.map(mapper);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn annotate_access(self, mode: ExecutionMode) -> Self {
        Self(self.0.annotate_access(mode), self.1)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_item(&self, index: IterationIndex) -> C::Item {
        C::get_item(&self.0, index)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_team_item(&self, index: IterationIndex) -> C::Item {
        C::get_item(&self.0, index)
    }
}
