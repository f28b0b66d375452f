//! The storage of ndarray's arrays.
//!
//! The host accesses an array in place. On a device, an array that is only indexed is packed in
//! row-major order, so that it is indexed like a slice. Any other keeps its layout, on which the
//! order of ndarray's `sum`, `dot` and `fold` depends.

mod views;

pub use views::ViewLayout;

use super::Array;
use super::storage::{
    ArrayStorage, AsArrayStorage, CheckedIndex, ResolvedIndex, Shaped, check_index,
};
use crate::abi::mapping::{Access, BufferHandle, Mapper, RawStridedArray};
use crate::iteration::{Axis, Checked, ExecutionMode, Point};
use core::alloc::Layout;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ptr;
use ndarray::{ArrayBase, ArrayRef, ArrayView, Data, Dim, Dimension, ShapeBuilder};
use std::boxed::Box;

/// The shape of an array with `N` axes.
pub type Ix<const N: usize> = Dim<[usize; N]>;

/// A strided array with `N` axes, borrowed for `'a`.
pub struct StridedArray<'a, T, const N: usize> {
    origin: *mut T,
    shape: [usize; N],
    strides: [isize; N],
    /// Set if the elements are all those of a `Buffer`, in row-major order.
    buffer_handle: BufferHandle,
    borrow: PhantomData<&'a ()>,
}

impl<T, const N: usize> Clone for StridedArray<'_, T, N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for StridedArray<'_, T, N> {}

impl<'a, T, const N: usize> StridedArray<'a, T, N> {
    /// Describes the elements of `array`, which the caller must keep alive for `'a`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn from_array(array: &ArrayRef<T, Ix<N>>) -> Self
    where
        Ix<N>: Dimension,
    {
        Self {
            origin: array.as_ptr().cast_mut(),
            shape: core::array::from_fn(|axis| array.shape()[axis]),
            strides: core::array::from_fn(|axis| array.strides()[axis]),
            buffer_handle: None,
            borrow: PhantomData,
        }
    }

    /// Makes a mapping use the `Buffer` of `buffer_handle`, if there is one.
    ///
    /// # Safety
    /// The array is row-major, and is all of that buffer's host memory. The buffer outlives `'a`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn with_buffer(self, buffer_handle: BufferHandle) -> Self {
        Self { buffer_handle, ..self }
    }

    /// Returns an array of the same shape, packed in row-major order at `origin`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_packed_layout(self, origin: *mut T) -> Self {
        let stride = |axis: usize| self.shape[axis + 1..].iter().product::<usize>() as isize;
        Self { origin, strides: core::array::from_fn(stride), ..self }
    }

    fn is_packed(self) -> bool {
        let packed = self.with_packed_layout(self.origin).strides;
        self.count() == 0
            || (0..N).all(|axis| self.shape[axis] == 1 || self.strides[axis] == packed[axis])
    }

    /// Returns `count()` elements from `origin`. They may be accessed only if the layout is packed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn to_flat_array(self) -> Array<'a, T> {
        // SAFETY: the elements are borrowed, and callers access them through the result only if
        // packed.
        unsafe { Array::new(self.origin, self.count(), self.buffer_handle) }
    }

    /// See [`Array::annotate_access`], whose preconditions apply. In a kernel the array must be
    /// packed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn annotate_kernel_access(self, mode: ExecutionMode, written: bool) -> Self {
        if !mode.is_kernel() {
            return self;
        }
        // SAFETY: the kernel accesses the array as `written` states.
        self.with_packed_layout(
            unsafe { self.to_flat_array().annotate_access(mode, written) }.as_mut_ptr(),
        )
    }

    /// Overwrites the pointer and strides of `device_copy` with those of `self`. ndarray cannot
    /// construct an owning array without checks that allocate, but every array type contains an
    /// `ArrayRef` with these fields.
    ///
    /// # Safety
    /// `device_copy` is a bitwise copy that is never dropped or used to write. `self` has its
    /// shape, and no negative stride.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn write_to_array<S: Data<Elem = T>>(
        self,
        device_copy: &mut ArrayBase<S, Ix<N>>,
    ) where
        Ix<N>: Dimension,
    {
        // ndarray's default strides are 0 for an empty array, which would hide from the optimizer
        // that the last stride is 1.
        let mut strides = device_copy.raw_dim();
        (0..N).for_each(|axis| strides[axis] = self.strides[axis] as usize);
        // SAFETY: `from` and `to` have the same type, and `to` lies within `device_copy`.
        unsafe {
            let view =
                ArrayView::from_shape_ptr(device_copy.raw_dim().strides(strides), self.origin);
            let (from, to): (&ArrayRef<T, _>, &ArrayRef<T, _>) = (&view, device_copy);
            let offset = ptr::from_ref(to).byte_offset_from(device_copy);
            let to = ptr::from_mut(device_copy).cast::<u8>().offset(offset);
            to.copy_from_nonoverlapping(ptr::from_ref(from).cast(), size_of_val(from));
        }
    }
}

impl<T, const N: usize> StridedArray<'_, T, N> {
    /// Returns the same elements, with each axis of negative stride reversed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_positive_strides(self) -> Self {
        let origin = self.origin.wrapping_sub(self.count_elements_before_origin());
        Self { origin, strides: self.strides.map(isize::wrapping_abs), ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count_elements_before_origin(self) -> usize {
        let get_negative_stride = |axis: usize| self.strides[axis].min(0).unsigned_abs();
        (0..N).map(|axis| self.shape[axis].saturating_sub(1) * get_negative_stride(axis)).sum()
    }

    /// Maps the array for reading, and preserves the order and direction of its axes. On a device,
    /// each gap between elements shrinks to one element, unless `keeps_strides`.
    pub(crate) fn map_preserving_layout(&mut self, mapper: &mut dyn Mapper, keeps_strides: bool) {
        if self.count() == 0 {
            let strides = self.strides;
            // SAFETY: the access is read-only, so a shared borrow suffices.
            unsafe { self.map(mapper, Access::read(0..0)) };
            if keeps_strides {
                self.strides = strides;
            }
            return;
        }
        let from = self.with_positive_strides();
        let mut axes: [usize; N] = core::array::from_fn(|axis| axis);
        axes.sort_by_key(|&axis| from.strides[axis]);
        let (mut strides, mut span, mut source_span, mut has_gaps) = (from.strides, 1, 1, false);
        for axis in axes.into_iter().filter(|&axis| from.shape[axis] > 1 && from.strides[axis] != 0)
        {
            let (len, has_gap) = (from.shape[axis] as isize, from.strides[axis] != source_span);
            strides[axis] = span + isize::from(has_gap);
            (span, source_span) = (strides[axis] * len, from.strides[axis].saturating_mul(len));
            has_gaps |= has_gap;
        }
        if keeps_strides {
            let get_reach = |axis: usize| (from.shape[axis] as isize - 1) * from.strides[axis];
            (strides, span) = (from.strides, (0..N).map(get_reach).sum::<isize>() + 1);
        }
        let span = span as usize;
        let min_address = if !has_gaps {
            // SAFETY: with no gaps, all `span` elements belong to the array, and the access is
            // read-only.
            unsafe {
                let elements = Array::new(from.origin, span, self.buffer_handle);
                mapper.map_array(elements.to_raw(), Access::read(0..span))
            }
        } else if let Some(allocator) = mapper.get_allocator() {
            let mut copy: Box<[MaybeUninit<T>]> = Box::new_uninit_slice(span);
            let layout = Layout::for_value(&*copy)
                .align_to(16)
                .expect("an allocated size fits in a `Layout`");
            // SAFETY: `copy` has `span` elements, which covers `strides`, and is valid for
            // `layout`.
            unsafe {
                from.copy_to(copy.as_mut_ptr().cast(), &strides, &axes);
                allocator.upload_constant(copy.as_ptr().cast(), layout)
            }
        } else {
            return;
        };
        self.strides = core::array::from_fn(|axis| strides[axis] * self.strides[axis].signum());
        self.origin = min_address.cast::<T>().wrapping_add(self.count_elements_before_origin());
    }

    /// Copies the elements along `axes`, which are listed innermost first. The gaps are not read,
    /// because another thread may be writing them.
    ///
    /// # Safety
    /// `to` is valid for writes of every element at `strides`.
    unsafe fn copy_to(self, to: *mut T, strides: &[isize; N], axes: &[usize]) {
        // SAFETY: each index is within its axis, and `to` is valid at `strides`.
        unsafe {
            match *axes {
                [] => to.copy_from_nonoverlapping(self.origin, 1),
                [axis] if strides[axis] == 1 => {
                    to.copy_from_nonoverlapping(self.origin, self.shape[axis])
                }
                [ref inner @ .., axis] => {
                    let len = if strides[axis] == 0 { 1 } else { self.shape[axis] as isize };
                    for index in 0..len {
                        let origin = self.origin.offset(index * self.strides[axis]);
                        Self { origin, ..self }.copy_to(
                            to.offset(index * strides[axis]),
                            strides,
                            inner,
                        );
                    }
                }
            }
        }
    }

    /// Like [`Self::write_to_array`], but allows negative strides, and applies
    /// [`Array::annotate_access`] for a read in `mode`. The preconditions of both apply.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn write_to_array_preserving_layout<S: Data<Elem = T>>(
        self,
        device_copy: &mut ArrayBase<S, Ix<N>>,
        mode: ExecutionMode,
    ) where
        Ix<N>: Dimension,
    {
        // SAFETY: the array is only read, and `device_copy` is never dropped. The strides of a
        // fixed number of axes lie within `device_copy`, and `self.strides` are valid at `origin`.
        unsafe {
            let origin = Array::new(self.origin, 0, None).annotate_access(mode, false).as_mut_ptr();
            // ndarray cannot construct a view with a negative stride. `invert_axis` would put the
            // header in local memory, where the device pass cannot follow the shape.
            Self { origin, strides: [0; N], ..self }.write_to_array(device_copy);
            let offset = device_copy.strides().as_ptr().byte_offset_from(device_copy);
            ptr::from_mut(device_copy).byte_offset(offset).cast::<[isize; N]>().write(self.strides);
        }
    }
}

impl<T, const N: usize> ArrayStorage for StridedArray<'_, T, N> {
    type Item = T;
    const AXES: usize = N;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_extent(&self, axis: usize) -> usize {
        self.shape[axis]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_user_len(&self) -> usize {
        self.count()
    }

    unsafe fn map(&mut self, mapper: &mut dyn Mapper, access: Access) {
        let is_written = !access.write_range.is_empty();
        if self.is_packed() {
            // SAFETY: the array is packed, and is borrowed exclusively if `access` writes.
            *self = self.with_packed_layout(
                unsafe { mapper.map_array(self.to_flat_array().to_raw(), access) }.cast(),
            );
            self.buffer_handle = None;
        } else if let Some(allocator) = mapper.get_allocator() {
            let (mut shape, mut strides) = ([1; RawStridedArray::AXES], [0; RawStridedArray::AXES]);
            shape[..N].copy_from_slice(&self.shape);
            strides[..N].copy_from_slice(&self.strides);
            let (origin, element) = (self.origin.cast(), Layout::new::<T>());
            let raw = RawStridedArray { origin, element, shape, strides };
            // SAFETY: the array stays borrowed, and exclusively if `access` writes.
            *self = self.with_packed_layout(unsafe { allocator.map_packed(raw, access) }.cast());
            if is_written {
                let start = self.origin.addr();
                mapper
                    .record_unmapped_writes(start..start + self.count() * size_of::<T>(), element);
            }
        } else if is_written {
            let Self { origin, shape, strides, .. } = self.with_positive_strides();
            let last: usize = (0..N).map(|axis| (shape[axis] - 1) * strides[axis] as usize).sum();
            let bytes = origin.addr()..origin.wrapping_add(last + 1).addr();
            mapper.record_unmapped_writes(bytes, Layout::new::<T>());
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn annotate_access(self, mode: ExecutionMode) -> Self {
        // SAFETY: the kernel accesses the array only through the result.
        unsafe { self.annotate_kernel_access(mode, true) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_direct_access(&self, axis: Axis) -> Checked {
        self.to_flat_array().check_direct_access(axis)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn assume_checked(self, point: Point) -> Self {
        // SAFETY: `check_direct_access` established `point.checked` for the same flat array.
        Self { origin: unsafe { self.to_flat_array().assume_checked(point) }.as_mut_ptr(), ..self }
    }
}

// SAFETY: `check_index` verifies the index on each axis.
unsafe impl<T, const N: usize> CheckedIndex<[usize; N]> for StridedArray<'_, T, N> {
    type Output = T;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn resolve_index(&self, index: [usize; N], _: bool) -> ResolvedIndex<T> {
        let (mut linear_index, mut offset) = (0usize, 0isize);
        for (axis, &index) in index.iter().enumerate() {
            check_index(index, self.shape[axis]);
            linear_index = linear_index.wrapping_mul(self.shape[axis]).wrapping_add(index);
            offset = offset.wrapping_add((index as isize).wrapping_mul(self.strides[axis]));
        }
        let pointer = self.origin.wrapping_offset(offset);
        ResolvedIndex { pointer, elements: linear_index..linear_index.wrapping_add(1) }
    }
}

macro_rules! impl_tuple_indices {
    ($($axes:literal: $Idx:ty, |$index:ident| $indices:expr;)*) => {$(
        // SAFETY: this forwards to the implementation for `[usize; N]`.
        unsafe impl<T> CheckedIndex<$Idx> for StridedArray<'_, T, $axes> {
            type Output = T;

            #[inline(always)]
            fn resolve_index(&self, $index: $Idx, write: bool) -> ResolvedIndex<T> {
                self.resolve_index($indices, write)
            }
        }
    )*};
}
impl_tuple_indices! {
    1: usize, |index| [index];
    2: (usize, usize), |index| <[usize; 2]>::from(index);
    3: (usize, usize, usize), |index| <[usize; 3]>::from(index);
    4: (usize, usize, usize, usize), |index| <[usize; 4]>::from(index);
}

// Every ndarray type dereferences to `ArrayRef`. A shared one is copied on a mutable dereference.
impl<T, const N: usize> AsArrayStorage for ArrayRef<T, Ix<N>>
where
    Ix<N>: Dimension,
{
    type Storage<'a>
        = StridedArray<'a, T, N>
    where
        T: 'a;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_array_for_omp(&self) -> StridedArray<'_, T, N> {
        StridedArray::from_array(self)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_mut_array_for_omp(&mut self) -> StridedArray<'_, T, N> {
        StridedArray::from_array(self)
    }
}

impl<T, const N: usize> Shaped for StridedArray<'_, T, N>
where
    Ix<N>: Dimension,
{
    type Pattern = <Ix<N> as Dimension>::Pattern;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shape(&self) -> &[usize] {
        &self.shape
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dim(&self) -> Self::Pattern {
        let mut dim = Ix::<N>::default();
        (0..N).for_each(|axis| dim[axis] = self.shape[axis]);
        dim.into_pattern()
    }
}
