//! An array reduction variable outside the loop: borrowed before it, and checked for overflow after
//! it.

use super::capture::ArrayReduction;
use super::section::{Flattened, Section, SectionBounds, StaticLength, WholeArray};
use super::view::HostVec;
use crate::abi::portable::Plain;
use crate::array::Array;
use crate::array::storage::{AsArrayStorage, ContiguousStorage, resolve_range};
use crate::context;
use crate::gpu::panic::{panic_at, panic_with_values};
use crate::gpu::{get_header, primitives};
use crate::reduce::accumulator::AccumulatorArray;
use crate::reduce::combiner::Combined;
use crate::reduce::operator::{
    ADD_OVERFLOW, Elementwise, MULTIPLY_OVERFLOW, Operator, is_product_overflow,
};
use crate::reduce::{LoopKind, ReductionLoop};
use core::marker::PhantomData;
use core::ops::RangeBounds;
use core::sync::atomic::{AtomicU64, Ordering};

/// An array that a loop reduces into.
pub struct ArrayTotal<'a, T, Op, L> {
    array: Array<'a, T>,
    section: SectionBounds<L>,
    /// Whether each thread of a team has its own `array`.
    is_replicated: bool,
    carries: AtomicU64,
    /// The overflow flags of each element, for an integer product on the host.
    overflow_flags: HostVec<AtomicU64>,
    pub(super) operator: Op,
}

/// A container whose elements can be reduced. Method syntax auto-dereferences to it. The container
/// is borrowed for `'s` and its elements for `'a`, which is longer for a team's view.
pub trait AsReducedArray<'s, 'a, T> {
    /// Borrows the whole array for a reduction.
    fn as_array_to_reduce<Op>(
        &'s mut self,
        operator: Op,
    ) -> ArrayTotal<'a, T, Op, WholeArray<Self>>;

    /// Borrows the section `range` for a reduction.
    #[track_caller]
    fn as_section_to_reduce<Op>(
        &'s mut self,
        operator: Op,
        range: impl RangeBounds<usize>,
    ) -> ArrayTotal<'a, T, Op, Section>;
}

impl<'s, 'a, T, C: AsArrayStorage<Storage<'s>: ContiguousStorage<'a, Item = T>> + ?Sized + 's>
    AsReducedArray<'s, 'a, T> for C
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_array_to_reduce<Op>(&'s mut self, operator: Op) -> ArrayTotal<'a, T, Op, WholeArray<C>> {
        ArrayTotal::new(self.is_replicated_for_omp(), self.as_mut_array_for_omp(), operator, ..)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_section_to_reduce<Op>(
        &'s mut self,
        operator: Op,
        range: impl RangeBounds<usize>,
    ) -> ArrayTotal<'a, T, Op, Section> {
        ArrayTotal::new(self.is_replicated_for_omp(), self.as_mut_array_for_omp(), operator, range)
    }
}

impl<'a, T, Op, L> ArrayTotal<'a, T, Op, L> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn new(
        is_replicated: bool,
        storage: impl ContiguousStorage<'a, Item = T>,
        operator: Op,
        range: impl RangeBounds<usize>,
    ) -> Self {
        let array_len = storage.count();
        let section = storage.resolve_index(resolve_range(range, array_len), true).elements;
        let section = SectionBounds {
            start: section.start,
            len: section.len(),
            array_len,
            length: PhantomData,
        };
        let (carries, overflow_flags) = (AtomicU64::new(0), HostVec::new());
        Self {
            array: storage.into_array(),
            section,
            is_replicated,
            carries,
            overflow_flags,
            operator,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn map_operator<New>(self, map: impl FnOnce(Op) -> New) -> ArrayTotal<'a, T, New, L> {
        let Self { array, section, is_replicated, carries, overflow_flags, operator } = self;
        ArrayTotal {
            array,
            section,
            is_replicated,
            carries,
            overflow_flags,
            operator: map(operator),
        }
    }

    /// Makes `combiners` combine the partial results. `_element` infers their parameter type.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn combine_by<const HAS_OPERATOR_UPDATES: bool, C>(
        self,
        _element: PhantomData<T>,
        combiners: C,
    ) -> ArrayTotal<'a, T, Combined<Op, C, HAS_OPERATOR_UPDATES>, L> {
        self.map_operator(|operator| Combined { operator, combiners })
    }
}

impl<'a, T, const N: usize, Op, L> ArrayTotal<'a, [T; N], Op, L> {
    /// Flattens the rows, for a body that updates `array[i][j]`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn flattened(self) -> ArrayTotal<'a, T, Op, Flattened<L, N>> {
        let SectionBounds { start, len, array_len, .. } = self.section;
        let section = SectionBounds {
            start: start * N,
            len: len * N,
            array_len: array_len * N,
            length: PhantomData,
        };
        let array = self.array.flatten_rows();
        ArrayTotal {
            array,
            section,
            is_replicated: self.is_replicated,
            carries: self.carries,
            overflow_flags: self.overflow_flags,
            operator: self.operator,
        }
    }

    /// Applies the operator to each element of a row, for a body that passes `array[i]` to
    /// functions.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn omp_rows_by_element(self) -> ArrayTotal<'a, [T; N], Elementwise<Op>, L> {
        self.map_operator(Elementwise)
    }
}

/// The fallback of `omp_rows_by_element` for elements that are not arrays.
pub trait WithoutRows: Sized {
    /// Returns `self` unchanged.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn omp_rows_by_element(self) -> Self {
        self
    }
}

impl<T, Op, L> WithoutRows for ArrayTotal<'_, T, Op, L> {}

impl<T: Plain, Op: Operator<T>, L: StaticLength> ArrayTotal<'_, T, Op, L> {
    /// Returns the capture for a loop that reduces into the array. `COLUMNS` is set if that loop or
    /// a nested one is a column reduction.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn as_capture<const COLUMNS: bool>(
        &mut self,
        reduction_loop: ReductionLoop,
    ) -> ArrayReduction<'_, T, Op, L, COLUMNS> {
        let is_inner = matches!(reduction_loop.kind, LoopKind::Inner | LoopKind::Distributed);
        let overflow_state = if AccumulatorArray::<T, Op>::needs_overflow_flags() {
            self.allocate_overflow_flags()
        } else if is_inner && context::is_on_device() {
            // Each thread has its own `self`, so the team uses the launch's counter.
            // SAFETY: `counters` is valid during the launch.
            unsafe { &raw const (*get_header().counters).carries }
        } else {
            &raw const self.carries
        };
        let accumulator = AccumulatorArray::new(
            self.array.data.wrapping_add(self.section.start),
            self.operator,
            overflow_state,
        );
        let mut capture = ArrayReduction::new(Some(self.array), accumulator, self.section);
        capture.is_replicated = self.is_replicated;
        capture
    }

    /// Returns zeroed flags for each element, or null in a kernel, which cannot allocate.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn allocate_overflow_flags(&mut self) -> *const AtomicU64 {
        if primitives::is_gpu() || context::is_on_device() {
            return core::ptr::null();
        }
        self.overflow_flags.0.resize_with(self.section.len(), AtomicU64::default);
        self.overflow_flags.0.as_ptr()
    }

    /// Panics if the overflow state shows that the total of an element does not fit in `T`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn check_overflow(&self) {
        if self.carries.load(Ordering::Relaxed) != 0 {
            panic_with_values(ADD_OVERFLOW, [0; 2]);
        }
        let overflows =
            |flags: &AtomicU64| is_product_overflow(flags.load(Ordering::Relaxed) as i64);
        if AccumulatorArray::<T, Op>::needs_overflow_flags()
            && self.overflow_flags.0.iter().any(overflows)
        {
            panic_with_values(MULTIPLY_OVERFLOW, [0; 2]);
        }
    }

    /// Does nothing, because the loop has already updated the array.
    #[inline(always)]
    pub fn commit(self) {}
}

/// Panics if an integer array sum in this kernel has overflowed.
///
/// # Safety
/// Only in a kernel, after every team has finished.
#[inline]
pub(crate) unsafe fn check_carries() {
    // SAFETY: `counters` is valid during the launch.
    if unsafe { &(*get_header().counters).carries }.load(Ordering::Relaxed) != 0 {
        panic_at(None, ADD_OVERFLOW, [0; 2]);
    }
}
