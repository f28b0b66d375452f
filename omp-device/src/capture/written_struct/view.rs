//! One iteration's shallow copy of a written struct.

use crate::abi::mapping::RawArray;
use crate::capture::deep_copy::{Map, copy_bytes};
use crate::capture::read::{ByReference, ByValue};
use crate::gpu::panic::panic_at;
use crate::gpu::primitives;
use crate::slot::{ReadOnly, Slot};
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::{Deref, DerefMut, IndexMut};
use std::vec::Vec;

const CHANGED_FIELD: &str = "an iteration changed a field of a struct that all iterations share: a loop \
    may write only the elements of its `Buffer`s. For a total, use a `reduction` of a variable";

/// The proxy for a written struct. When dropped, it panics if a field has changed.
pub struct StructView<T: Map, I> {
    copy: MaybeUninit<T>,
    original: MaybeUninit<T>,
    indirection: PhantomData<I>,
}

impl<T: Map, I> StructView<T, I> {
    /// # Safety
    /// `copy` is initialized, and its arrays outlive the view.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn new(copy: MaybeUninit<T>) -> Self {
        // SAFETY: `copy` is initialized.
        let original = copy_bytes(unsafe { copy.assume_init_ref() });
        Self { original, copy, indirection: PhantomData }
    }

    /// Does nothing: a struct is checked across all barriers of a block.
    #[inline(always)]
    pub fn end_borrows_at_barrier(&mut self, _: impl FnOnce()) {}

    /// Compares the bytes of the two copies. Both descend from one that opaque code has written, so
    /// their padding is fixed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_unchanged(&self) -> bool {
        let [copy, original] = [self.copy.as_ptr(), self.original.as_ptr()];
        let (mut is_equal, mut start) = (true, 0);
        // With constant offsets and no integer casts, an unchanged copy stays in registers.
        macro_rules! compare_words {
            ($($index:literal)*) => {$(
                if const { ($index + 1) * size_of::<usize>() <= size_of::<T>() } {
                    // SAFETY: the word is within both copies.
                    let read = |value: *const T| unsafe { value.cast::<*const ()>().add($index).read_unaligned() };
                    (is_equal, start) = (is_equal & (read(copy) == read(original)), start + size_of::<usize>());
                }
            )*};
        }
        compare_words!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
        compare_words!(32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63);
        // SAFETY: each byte is within both copies.
        let read = |value: *const T, offset| unsafe { value.cast::<u8>().add(offset).read() };
        (start..size_of::<T>()).fold(is_equal, |is_equal, offset| {
            is_equal & (read(copy, offset) == read(original, offset))
        })
    }

    /// Aborts if a `Buffer` has left the copy. It could outlive its elements, or race with the host.
    #[cold]
    fn abort_if_buffer_escaped(&mut self) {
        let [copy, original] = [&mut self.copy, &mut self.original].map(|value| {
            let mut addresses = Vec::new();
            // SAFETY: both copies are initialized.
            T::visit_buffers(
                unsafe { value.assume_init_mut() },
                &mut |_, array: RawArray, _: &mut _| addresses.push(array.data),
            );
            addresses.sort_unstable();
            addresses
        });
        if copy != original {
            std::eprintln!(
                "omp: a loop replaced a `Buffer` of its `{}`, and may write only the elements",
                core::any::type_name::<T>()
            );
            std::process::abort();
        }
    }
}

impl<T: Map, I> Drop for StructView<T, I> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        if self.is_unchanged() {
            return;
        }
        if !primitives::is_gpu() {
            self.abort_if_buffer_escaped();
        }
        if primitives::is_gpu() || !std::thread::panicking() {
            panic_at(None, CHANGED_FIELD, [0; 2]);
        }
    }
}

impl<T: Map, I> Deref for StructView<T, I> {
    type Target = T;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &T {
        // SAFETY: `new` requires an initialized copy.
        unsafe { self.copy.assume_init_ref() }
    }
}

impl<T: Map, I> DerefMut for StructView<T, I> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: `new` requires an initialized copy.
        unsafe { self.copy.assume_init_mut() }
    }
}

impl<T: Map> Slot<StructView<T, ByValue>> {
    /// Returns the struct with the type of the user's variable.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn omp_variable(&mut self) -> &mut ReadOnly<T> {
        // SAFETY: `ReadOnly<T>` is `repr(transparent)` over `T`.
        unsafe { &mut *core::ptr::from_mut::<T>(&mut self.variable).cast() }
    }
}

impl<T: Map> Slot<StructView<T, ByReference>> {
    /// Returns the struct with the type of the user's variable.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn omp_variable(&mut self) -> ReadOnly<&mut T> {
        ReadOnly { read_only_without_map_tofrom: &mut self.variable }
    }
}

impl<T: Map, I> Slot<StructView<T, I>> {
    /// Replaces `omp_write_only` of an array. A struct's arrays are always uploaded.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn omp_write_only(self, _: fn(())) -> AssignedStruct<T, I> {
        AssignedStruct { omp_view: self.variable }
    }
}

/// The proxy for a struct whose elements the body only assigns.
pub struct AssignedStruct<T: Map, I> {
    /// The struct.
    pub omp_view: StructView<T, I>,
}

impl<T: Map, I> AssignedStruct<T, I> {
    /// Returns the element at `index`, for the left side of an assignment.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn omp_assign<Index>(&mut self, index: Index) -> &mut T::Output
    where
        T: IndexMut<Index>,
    {
        &mut self.omp_view[index]
    }

    /// Does nothing, since no element is uninitialised.
    #[inline(always)]
    pub fn check_assigned(self, _run_length: u64) {}
}
