//! Borrowed arrays that can be mapped to another address space, and the views that index them.

pub mod elements;
pub mod jagged;
pub mod row_length;
pub mod rows;
pub mod storage;
#[cfg(feature = "ndarray")]
pub mod strided;
pub mod unwrapped;

mod container;

pub use container::Container;

use crate::abi::mapping::{Access, BufferHandle, Mapper, RawArray};
use crate::gpu::primitives;
use crate::iteration::{Axis, Checked, ExecutionMode, InputVisitor, Point};
use core::alloc::Layout;
use core::marker::PhantomData;
use core::ops::Range;
use core::ptr::slice_from_raw_parts_mut;

/// The elements of a container, borrowed for `'a`.
pub struct Array<'a, T> {
    pub(crate) data: *mut T,
    pub(crate) len: usize,
    buffer_handle: BufferHandle,
    borrow: PhantomData<&'a ()>,
}

impl<T> Clone for Array<'_, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Array<'_, T> {}

impl<T> Array<'_, T> {
    /// Creates an array from its raw parts.
    ///
    /// # Safety
    /// For the array's lifetime, `data` points to `len` elements, or `buffer_handle` identifies a
    /// `Buffer` of that length.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn new(data: *mut T, len: usize, buffer_handle: BufferHandle) -> Self {
        Self { data, len, buffer_handle, borrow: PhantomData }
    }

    /// Returns the address of element 0.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn as_mut_ptr(self) -> *mut T {
        self.data
    }

    /// Returns the elements as a raw slice.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn as_raw_slice(self) -> *mut [T] {
        slice_from_raw_parts_mut(self.data, self.len)
    }

    /// Erases the element type.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn to_raw(self) -> RawArray {
        RawArray {
            data: self.data.cast(),
            len: self.len,
            element: Layout::new::<T>(),
            buffer_handle: self.buffer_handle,
        }
    }

    /// Maps the array with `mapper`, and replaces its pointer with the mapped address.
    ///
    /// # Safety
    /// If `access` writes, the array is borrowed exclusively.
    pub unsafe fn map(&mut self, mapper: &mut dyn Mapper, access: Access) {
        // SAFETY: the array stays borrowed for its lifetime, and exclusively if `access` writes.
        self.data = unsafe { mapper.map_array(self.to_raw(), access) }.cast();
        self.buffer_handle = None;
    }

    /// Returns the in-bounds range that a loop variable on `axis` indexes.
    pub(crate) fn get_indexed_range(self, axis: Axis) -> Range<usize> {
        // A `u64` variable that crosses 2^63 wraps as an `i64`, so its endpoints do not bound it.
        let span = axis.step.checked_mul(axis.count as i64 - 1);
        if span.and_then(|span| axis.first.checked_add(span)).is_none() {
            return 0..self.len;
        }
        let (min, max) = axis.get_min_max();
        self.clamp_range(min, max.saturating_add(1))
    }

    /// Returns the intersection of `start..end` with `0..len`.
    pub(crate) fn clamp_range(self, start: i64, end: i64) -> Range<usize> {
        let clamp = |index: i64| usize::try_from(index).unwrap_or(0).min(self.len);
        clamp(start)..clamp(end.max(start))
    }

    /// Checks the array's bounds and alignment for indexing by a loop variable on `axis`.
    #[inline]
    pub(crate) fn check_direct_access(self, axis: Axis) -> Checked {
        let (min, max) = axis.get_min_max();
        if min < 0 || max as u64 >= self.len as u64 {
            Checked::Nothing
        } else if self.data.addr().is_multiple_of(16) {
            Checked::Alignment
        } else {
            Checked::Bounds
        }
    }

    /// Visits element `index`, which need not be in bounds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn visit_element(self, index: usize, visit: &impl InputVisitor) {
        visit(self.data.wrapping_add(index).cast(), size_of::<T>());
    }

    /// In a kernel's outermost loop, marks the pointer `noalias` if `written`, and invariant
    /// otherwise. In an inner loop, marks it `noalias` for that loop.
    ///
    /// # Safety
    /// If `written`, the kernel accesses the array only through the result. Otherwise it never
    /// writes it. For an inner loop, the same holds of that loop.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn annotate_access(mut self, mode: ExecutionMode, written: bool) -> Self {
        if mode.is_kernel() {
            primitives::assert_element_is_portable::<T>();
            let data = self.data.cast();
            // SAFETY: a kernel's mapped arrays are in global memory, and are accessed as `written`
            // states.
            self.data = unsafe {
                if written {
                    primitives::assume_no_alias(data)
                } else {
                    primitives::assume_read_only(data).cast_mut()
                }
            }
            .cast();
            if const { size_of::<T>().is_multiple_of(16) && size_of::<T>() > 0 } {
                // SAFETY: `Mapper::map_array` aligns such elements to 16 bytes.
                self.data =
                    unsafe { primitives::assume_aligned(self.data.cast()) }.cast_mut().cast();
            }
        } else if mode == ExecutionMode::Inner {
            // SAFETY: the team's barriers separate the loop from other conflicting accesses.
            self.data =
                unsafe { primitives::assume_no_alias_in_loop(self.data.cast(), written) }.cast();
        }
        self
    }

    /// Passes `point.checked` to the optimizer as assumptions about the returned array.
    ///
    /// # Safety
    /// [`Self::check_direct_access`] returned at least `point.checked` for the loop's axis.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn assume_checked(mut self, point: Point) -> Self {
        // SAFETY: `check_direct_access` verified the bounds and the alignment that `point.checked`
        // claims.
        unsafe {
            if !matches!(point.checked, Checked::Nothing) {
                core::hint::assert_unchecked((point.coordinates[0] as usize) < self.len);
            }
            if matches!(point.checked, Checked::Alignment) {
                self.data = primitives::assume_aligned(self.data.cast()).cast_mut().cast();
            }
        }
        self
    }
}

impl<'a, T, const N: usize> Array<'a, [T; N]> {
    /// Reinterprets `len` rows as `len * N` elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn flatten_rows(self) -> Array<'a, T> {
        Array {
            data: self.data.cast(),
            len: self.len * N,
            buffer_handle: self.buffer_handle,
            borrow: PhantomData,
        }
    }
}
