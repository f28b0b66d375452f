//! The loop body's view of an array that it writes.

use super::Array;
use super::storage::{ArrayStorage, CheckedIndex};
use crate::ownership::{AccessCheck, CheckedStorage};
use core::ops::{self, Index, IndexMut};
use core::slice::{self, SliceIndex};

/// The proxy that the body indexes instead of an array that the loop writes.
pub struct Elements<S>(pub(crate) S);

/// Implements `len` and the other size queries for a view.
macro_rules! impl_size_methods {
    ($View:ident, $storage:tt $(, $NAME:ident)?) => {
        impl<S: ArrayStorage $(, const $NAME: u64)?> $View<S $(, $NAME)?> {
            /// Returns the length of the array.
            #[inline(always)]
            pub fn len(&self) -> usize {
                self.$storage.get_user_len()
            }

            /// Whether the array is empty.
            #[inline(always)]
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }

        #[cfg(feature = "ndarray")]
        impl<S: $crate::array::storage::Shaped $(, const $NAME: u64)?> $View<S $(, $NAME)?> {
            /// Returns the length of each axis.
            #[inline(always)]
            pub fn shape(&self) -> &[usize] {
                self.$storage.shape()
            }

            /// Returns the shape as a number or a tuple.
            #[inline(always)]
            pub fn dim(&self) -> S::Pattern {
                self.$storage.dim()
            }

            /// Returns the number of axes.
            #[inline(always)]
            pub fn ndim(&self) -> usize {
                S::AXES
            }
        }

        #[cfg(feature = "ndarray")]
        impl<S: $crate::array::storage::Shaped<Pattern = (usize, usize)> $(, const $NAME: u64)?> $View<S $(, $NAME)?> {
            /// Returns the number of rows.
            #[inline(always)]
            pub fn nrows(&self) -> usize {
                self.dim().0
            }

            /// Returns the number of columns.
            #[inline(always)]
            pub fn ncols(&self) -> usize {
                self.dim().1
            }
        }
    };
}
pub(crate) use impl_size_methods;
impl_size_methods!(Elements, 0);

impl<S: CheckedIndex<usize, Output: Sized>> Elements<S> {
    /// Like `slice::swap`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn swap(&mut self, a: usize, b: usize) {
        // SAFETY: both indices are checked for writing, and `ptr::swap` allows them to be equal.
        unsafe {
            core::ptr::swap(
                self.0.resolve_index(a, true).pointer,
                self.0.resolve_index(b, true).pointer,
            )
        }
    }
}

impl<S: ArrayStorage, C: AccessCheck> Elements<CheckedStorage<S, C>> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_in_bounds(&self, index: impl SliceIndex<[()]>) -> bool {
        // SAFETY: a slice of `()` needs no memory.
        unsafe { slice::from_raw_parts(core::ptr::dangling(), self.len()) }.get(index).is_some()
    }

    /// Like `slice::get`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn get<Idx: SliceIndex<[()]> + Clone>(&self, index: Idx) -> Option<&S::Output>
    where
        S: CheckedIndex<Idx>,
    {
        if self.is_in_bounds(index.clone()) { Some(&self[index]) } else { None }
    }

    /// Like `slice::get_mut`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn get_mut<Idx: SliceIndex<[()]> + Clone>(&mut self, index: Idx) -> Option<&mut S::Output>
    where
        S: CheckedIndex<Idx>,
    {
        if self.is_in_bounds(index.clone()) { Some(&mut self[index]) } else { None }
    }
}

impl<S: CheckedIndex<Idx>, Idx> Index<Idx> for Elements<S> {
    type Output = S::Output;

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn index(&self, index: Idx) -> &S::Output {
        // SAFETY: the index is in bounds. Either `resolve_index` checks, or the capture's
        // precondition guarantees, that no other thread writes the element.
        unsafe { &*self.0.resolve_index(index, false).pointer }
    }
}

impl<S: CheckedIndex<Idx>, Idx> IndexMut<Idx> for Elements<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn index_mut(&mut self, index: Idx) -> &mut S::Output {
        // SAFETY: the index is in bounds. Either `resolve_index` checks, or the capture's
        // precondition guarantees, that no other thread accesses the element.
        unsafe { &mut *self.0.resolve_index(index, true).pointer }
    }
}

// A view with no ownership checks can expose the whole slice.
impl<T> ops::Deref for Elements<Array<'_, T>> {
    type Target = [T];

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &[T] {
        &self[..]
    }
}

impl<T> ops::DerefMut for Elements<Array<'_, T>> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self[..]
    }
}

impl<'a, T> IntoIterator for &'a Elements<Array<'_, T>> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut Elements<Array<'_, T>> {
    type Item = &'a mut T;
    type IntoIter = slice::IterMut<'a, T>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
