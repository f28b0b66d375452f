//! An array that partial results are combined into.

use super::operator::{
    MULTIPLY_OVERFLOW, Operator, OverflowState, SIGN_INVERTED, is_product_overflow,
};
use super::partial::Partial;
use crate::abi::portable::Plain;
use crate::collective::Combine;
use crate::gpu::atomic::{self, Atomic};
use crate::gpu::atomic_fields::{FieldOperations, try_update_fields};
use crate::gpu::panic::panic_at;
use crate::number;
use core::sync::atomic::{AtomicU64, Ordering};

/// The elements of a reduced section, or of a copy of it, indexed from the section's start.
#[derive(Clone, Copy)]
pub(super) struct AccumulatorArray<T, Op> {
    first: *mut T,
    /// The distance between elements, which exceeds 1 in interleaved copies.
    stride: usize,
    /// Whether other threads may access the elements concurrently.
    pub(super) is_contended: bool,
    /// For a sum, one counter of each carry times a hash of its index, which is zero if the carries
    /// of every element cancel. For a product, the flags of each element, or null.
    overflow_states: *const AtomicU64,
    pub(super) operator: Op,
}

impl<T: Plain, Op: Operator<T>> AccumulatorArray<T, Op> {
    /// Whether each element needs its own overflow flags. A zero factor cancels only the overflow of
    /// its own element, so products cannot share a counter as sums do.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn needs_overflow_flags() -> bool {
        Op::OverflowState::IS_ENABLED && !Op::IS_SUM && number::is_integer::<T>()
    }

    /// Whether a contended update needs no lock. For a struct, only a kernel knows that.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn is_lock_free() -> bool {
        atomic::is_lock_free::<T>() || FieldOperations::for_group::<Op, T>().is_some()
    }

    /// Whether it needs overflow flags but has none. An overflow then panics immediately, so an
    /// element's factors must arrive in the serial order or as one partial result.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn lacks_overflow_flags(self) -> bool {
        Self::needs_overflow_flags() && self.overflow_states.is_null()
    }

    /// Creates an uncontended array of consecutive elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(first: *mut T, operator: Op, overflow_states: *const AtomicU64) -> Self {
        Self { first, stride: 1, is_contended: false, overflow_states, operator }
    }

    /// Returns the copy at `first`, which shares the overflow states of `self`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn copy_at(self, first: *mut T, stride: usize, is_contended: bool) -> Self {
        Self { first, stride, is_contended, ..self }
    }

    /// Returns the same elements for concurrent access.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn to_contended(self) -> Self {
        Self { is_contended: true, ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn get_element(self, index: usize) -> *mut T {
        self.first.wrapping_add(index.wrapping_mul(self.stride))
    }

    /// Overwrites the first `len` elements with those of `source`.
    ///
    /// # Safety
    /// Both have `len` consecutive elements, which are distinct and accessed by no other thread.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn copy_from(self, source: Self, len: usize) {
        // SAFETY: the two ranges are valid and do not overlap.
        unsafe { self.first.copy_from_nonoverlapping(source.first, len) }
    }

    /// Returns `value` as a partial result of this array's operator.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn make_partial(self, value: T) -> Partial<T, Op> {
        Partial::new(value, self.operator)
    }

    /// Returns the identity for a partial result of element `index`.
    ///
    /// # Safety
    /// `index` is in bounds, and `self` is contended if another thread may be writing the element.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn get_identity(self, index: usize) -> T {
        let element = self.get_element(index);
        // SAFETY: `element` is in bounds, and is read atomically if other threads write it.
        self.operator.get_identity(|| unsafe {
            match (self.is_contended, FieldOperations::for_group::<Op, T>()) {
                (false, _) => *element,
                // An operator that updates each field alone also finds each field's identity alone.
                (true, Some(operations)) => operations.load_fields(element),
                (true, None) => Atomic::new(element).load(),
            }
        })
    }

    /// Combines `partial` into element `index`.
    ///
    /// # Safety
    /// `index` is in bounds, and `self` is contended if another thread may be accessing the element.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn accumulate(self, index: usize, partial: Partial<T, Op>) {
        if !self.is_contended {
            // SAFETY: `index` is in bounds, and only this thread accesses the element.
            return unsafe { self.accumulate_exclusively(index, partial, true) };
        }
        let element = self.get_element(index);
        // SAFETY: `element` is in bounds, and all threads access a contended array atomically.
        let (atomic, term) = (unsafe { Atomic::new(element) }, partial.value);
        let is_addition = Op::IS_SUM && !Op::IS_USER_DEFINED;
        if is_addition && atomic.add_float(term) {
            return;
        }
        let previous = if is_addition { atomic.add_integer(term) } else { None };
        // An integer's overflow check needs the previous value.
        if previous.is_none() && !(Op::OverflowState::IS_ENABLED && number::is_integer::<T>()) {
            let operator = self.operator;
            let update = move |value: &mut T| *value = operator.combine(*value, term);
            // SAFETY: every concurrent update of `element` is a call of this function.
            if unsafe { try_update_fields::<Op, _, _>(element, &update) } {
                return;
            }
        }
        let previous =
            previous.unwrap_or_else(|| atomic.update(|value| self.operator.combine(value, term)));
        if Op::OverflowState::IS_ENABLED {
            let total = self.make_partial(previous).combine(partial);
            // SAFETY: `index` is in bounds.
            unsafe { self.record_overflow(index, total.get_overflow_state()) };
        }
    }

    /// Like [`Self::accumulate`], but ignores an overflow unless `records_overflow`.
    ///
    /// # Safety
    /// `index` is in bounds, and no other thread accesses the element.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn accumulate_exclusively(
        self,
        index: usize,
        partial: Partial<T, Op>,
        records_overflow: bool,
    ) {
        let element = self.get_element(index);
        // SAFETY: `element` is in bounds, and only this thread accesses it.
        unsafe {
            let total = self.make_partial(*element).combine(partial);
            if records_overflow {
                self.record_overflow(index, total.get_overflow_state());
            }
            *element = total.value;
        }
    }

    /// Like [`Self::accumulate`], for a copy in shared memory that is not read before a barrier.
    ///
    /// # Safety
    /// As for that method.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn accumulate_in_shared_memory(self, index: usize, partial: Partial<T, Op>) {
        let is_sum = Op::IS_SUM && !Op::IS_USER_DEFINED && self.is_contended;
        // SAFETY: the preconditions are the same, and all threads access a contended array atomically.
        unsafe {
            let (atomic, term) = (Atomic::new(self.get_element(index)), partial.value);
            let is_added = is_sum
                && (atomic.add_float_natively(term)
                    || !Op::OverflowState::IS_ENABLED && atomic.add_halves(term));
            if !is_added {
                self.accumulate(index, partial);
            }
        }
    }

    /// Whether the overflow flags of element `index` show that its total does not fit in `T`.
    ///
    /// # Safety
    /// `index` is in bounds, and each element has overflow flags.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn has_overflowed(self, index: usize) -> bool {
        // SAFETY: `overflow_states` has one entry per element.
        let flags = unsafe { &*self.overflow_states.add(index) };
        is_product_overflow(flags.load(Ordering::Relaxed) as i64)
    }

    /// Adds `state` to the overflow state of element `index`.
    ///
    /// # Safety
    /// `index` is in bounds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn record_overflow(self, index: usize, state: i64) {
        if !Op::OverflowState::IS_ENABLED || !number::is_integer::<T>() || state == 0 {
            return;
        }
        if Op::IS_SUM {
            let mixed = (index as u64).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let hash = (mixed ^ mixed >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9) | 1;
            // SAFETY: the counter outlives the loop.
            let carries = unsafe { &*self.overflow_states };
            carries.fetch_add(hash.wrapping_mul(state as u64), Ordering::Relaxed);
        } else if self.lacks_overflow_flags() {
            if is_product_overflow(state) {
                panic_at(None, MULTIPLY_OVERFLOW, [0; 2]);
            }
        } else {
            // SAFETY: each element has flags, which outlive the loop.
            let flags = unsafe { &*self.overflow_states.add(index) };
            flags.fetch_or((state & !SIGN_INVERTED) as u64, Ordering::Relaxed);
            flags.fetch_xor((state & SIGN_INVERTED) as u64, Ordering::Relaxed);
        }
    }
}
