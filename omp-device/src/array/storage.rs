//! The storage of arrays that several threads write. An index becomes a pointer through a stack of
//! wrappers, each of which performs one check.

use super::unwrapped::Unwrapped;
use super::{Array, Container};
use crate::abi::mapping::{Access, Mapper};
use crate::gpu::panic::panic_with_values;
use crate::iteration::{Axis, Checked, ExecutionMode, InputVisitor, Point};
use crate::ownership::PartitionRecord;
use core::ops::{self, Bound, Range, RangeBounds};
use core::ptr::slice_from_raw_parts_mut;

/// A mappable array whose elements are numbered in row-major order.
pub trait ArrayStorage: Copy {
    /// The element type.
    type Item;

    /// Returns the length of `axis`, where 0 is the outermost.
    fn get_extent(&self, axis: usize) -> usize;

    /// Returns what `len` returns for the user's array type.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_user_len(&self) -> usize {
        self.get_extent(0)
    }

    /// The number of axes.
    const AXES: usize = 1;

    /// Returns the number of elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count(&self) -> usize {
        (0..Self::AXES).map(|axis| self.get_extent(axis)).product()
    }

    /// Returns the record that a team's inner loop must claim before it accesses the elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_partition_record(&self) -> PartitionRecord {
        PartitionRecord::NONE
    }

    /// Returns the address of element 0, if the elements are known to be contiguous and in order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_contiguous_data(&self) -> Option<*mut Self::Item> {
        None
    }

    /// See [`Array::map`].
    ///
    /// # Safety
    /// If `access` writes, the storage is borrowed exclusively.
    unsafe fn map(&mut self, mapper: &mut dyn Mapper, access: Access);

    /// See [`Array::annotate_access`], for an array that is written.
    ///
    /// # Safety
    /// The kernel accesses the elements only through the result.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn annotate_access(self, _mode: ExecutionMode) -> Self {
        self
    }

    /// See [`Array::annotate_access`], for a team's array that an inner loop only reads.
    ///
    /// # Safety
    /// The loop does not write the elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn annotate_inner_reads(self) -> Self {
        self
    }

    /// Checks the bounds and alignment for indexing by a loop variable on `axis`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_direct_access(&self, _axis: Axis) -> Checked {
        Checked::Alignment
    }

    /// Visits element `index`, if the elements are contiguous.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_element(&self, _index: usize, _visit: &impl InputVisitor) {}

    /// Passes `point.checked` to the optimizer as assumptions about the returned storage.
    ///
    /// # Safety
    /// [`Self::check_direct_access`] returned at least `point.checked` for the loop's axis.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn assume_checked(self, _point: Point) -> Self {
        self
    }
}

/// The storage of an ndarray, whose views forward its shape methods.
#[cfg(feature = "ndarray")]
pub trait Shaped: ArrayStorage {
    /// The return type of `dim`.
    type Pattern;

    /// Returns the length of each axis.
    fn shape(&self) -> &[usize];

    /// Returns the shape as a number or a tuple.
    fn dim(&self) -> Self::Pattern;
}

/// The elements that an index selects.
pub struct ResolvedIndex<T: ?Sized> {
    /// The address of the elements.
    pub pointer: *mut T,
    /// Their row-major indices.
    pub elements: Range<usize>,
}

/// Storage that can be indexed by `Idx`.
///
/// # Safety
/// The returned `pointer` addresses exactly the returned `elements`, which are in bounds.
#[diagnostic::on_unimplemented(
    message = "an array that a region writes cannot be indexed by `{Idx}`"
)]
pub unsafe trait CheckedIndex<Idx>: ArrayStorage {
    /// The element or slice type that `Idx` selects.
    type Output: ?Sized;

    /// Resolves `index`. Panics if the caller may not read the elements or, if `write`, write them.
    #[track_caller]
    fn resolve_index(&self, index: Idx, write: bool) -> ResolvedIndex<Self::Output>;
}

/// Storage whose elements are contiguous and in order.
#[diagnostic::on_unimplemented(
    message = "a region cannot reduce into an ndarray",
    label = "take its slice with `as_slice_mut`"
)]
pub trait ContiguousStorage<'a>: CheckedIndex<Range<usize>> {
    /// Returns the underlying array, without any ownership checks.
    fn into_array(self) -> Array<'a, Self::Item>;
}

/// Panics with the message of slice indexing unless `index < len`.
#[inline(always)]
#[track_caller]
pub fn check_index(index: usize, len: usize) {
    if index >= len {
        out_of_bounds(index, len);
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn out_of_bounds(index: usize, len: usize) -> ! {
    panic_with_values(
        "index out of bounds: the len is {} but the index is {}",
        [len as u64, index as u64],
    )
}

/// Resolves `range` against `len`, and panics where slice indexing would.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn resolve_range(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if end > len {
        panic_with_values(
            "range end index {} out of range for slice of length {}",
            [end as u64, len as u64],
        );
    }
    if start > end {
        panic_with_values("slice index starts at {} but ends at {}", [start as u64, end as u64]);
    }
    start..end
}

impl<T> ArrayStorage for Array<'_, T> {
    type Item = T;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_extent(&self, _: usize) -> usize {
        self.len
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_contiguous_data(&self) -> Option<*mut T> {
        Some(self.data)
    }

    unsafe fn map(&mut self, mapper: &mut dyn Mapper, access: Access) {
        // SAFETY: the array is borrowed exclusively if `access` writes.
        unsafe { Array::map(self, mapper, access) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn annotate_access(self, mode: ExecutionMode) -> Self {
        // SAFETY: the kernel accesses the array only through the result.
        unsafe { Array::annotate_access(self, mode, true) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn annotate_inner_reads(self) -> Self {
        // SAFETY: the loop does not write the array.
        unsafe { Array::annotate_access(self, ExecutionMode::Inner, false) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_direct_access(&self, axis: Axis) -> Checked {
        Array::check_direct_access(*self, axis)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_element(&self, index: usize, visit: &impl InputVisitor) {
        Array::visit_element(*self, index, visit);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn assume_checked(self, point: Point) -> Self {
        // SAFETY: `check_direct_access` established `point.checked`.
        unsafe { Array::assume_checked(self, point) }
    }
}

impl<'a, T> ContiguousStorage<'a> for Array<'a, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn into_array(self) -> Self {
        self
    }
}

// SAFETY: `check_index` verifies that the element is in bounds.
unsafe impl<T> CheckedIndex<usize> for Array<'_, T> {
    type Output = T;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn resolve_index(&self, index: usize, _: bool) -> ResolvedIndex<T> {
        check_index(index, self.len);
        ResolvedIndex {
            pointer: self.data.wrapping_add(index),
            elements: index..index.wrapping_add(1),
        }
    }
}

macro_rules! impl_range_indices {
    ($($Range:ty),*) => {$(
        // SAFETY: `resolve_range` verifies that the elements are in bounds.
        unsafe impl<T> CheckedIndex<$Range> for Array<'_, T> {
            type Output = [T];

            #[inline(always)]
            fn resolve_index(&self, range: $Range, _: bool) -> ResolvedIndex<[T]> {
                let elements = resolve_range(range, self.len);
                let first = self.data.wrapping_add(elements.start);
                ResolvedIndex { pointer: slice_from_raw_parts_mut(first, elements.len()), elements }
            }
        }
    )*};
}
impl_range_indices!(
    Range<usize>,
    ops::RangeInclusive<usize>,
    ops::RangeFrom<usize>,
    ops::RangeTo<usize>,
    ops::RangeToInclusive<usize>,
    ops::RangeFull
);

/// A container that a region can write or iterate over. Method syntax auto-dereferences to it, and
/// rustc prints the method names to the user when it is not implemented.
pub trait AsArrayStorage: Unwrapped {
    /// The borrowed storage.
    type Storage<'a>: ArrayStorage
    where
        Self: 'a;
    /// The length, if the type determines it.
    const LEN: Option<usize> = None;

    /// Borrows the storage for reading.
    fn as_array_for_omp(&self) -> Self::Storage<'_>;

    /// Borrows the storage for writing.
    fn as_mut_array_for_omp(&mut self) -> Self::Storage<'_>;

    /// Whether each thread of a team has its own copy of the elements.
    #[inline(always)]
    fn is_replicated_for_omp(&self) -> bool {
        false
    }
}

impl<C: Container + ?Sized> AsArrayStorage for C {
    type Storage<'a>
        = Array<'a, C::Item>
    where
        C: 'a;
    const LEN: Option<usize> = C::LEN;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_array_for_omp(&self) -> Array<'_, C::Item> {
        self.borrow_array()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_mut_array_for_omp(&mut self) -> Array<'_, C::Item> {
        self.borrow_array_mut()
    }
}
