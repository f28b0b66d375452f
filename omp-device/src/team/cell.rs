//! The proxy for one element that a team's threads share, and the iterator that yields it.

use super::array::{Sharing, TeamArray};
use crate::array::Array;
use crate::array::storage::AsArrayStorage;
use crate::array::unwrapped::Unwrapped;
use core::ops::{Deref, DerefMut, Range};

/// The proxy for a `&mut T` in a team's serial code.
pub struct TeamCell<'a, T>(pub(crate) TeamArray<Array<'a, T>>);

impl<T> Deref for TeamCell<'_, T> {
    type Target = T;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &T {
        &self.0[0]
    }
}

impl<T> DerefMut for TeamCell<'_, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0[0]
    }
}

#[diagnostic::do_not_recommend]
impl<T, const N: usize> Unwrapped for TeamCell<'_, [T; N]> {}

impl<T, const N: usize> AsArrayStorage for TeamCell<'_, [T; N]> {
    type Storage<'a>
        = Array<'a, T>
    where
        Self: 'a;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_array_for_omp(&self) -> Array<'_, T> {
        // SAFETY: the cell's single element is a `[T; N]`, and the result borrows `self`.
        unsafe { Array::new(self.0.storage.data.cast(), N, None) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_mut_array_for_omp(&mut self) -> Array<'_, T> {
        self.as_array_for_omp()
    }
}

impl<T> TeamArray<Array<'_, T>> {
    /// Like `slice::iter_mut`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn iter_mut(&mut self) -> Cells<'_, T> {
        Cells { array: self.storage, sharing: self.sharing, indices: 0..self.len() }
    }
}

impl<'a, T> IntoIterator for &'a mut TeamArray<Array<'_, T>> {
    type Item = TeamCell<'a, T>;
    type IntoIter = Cells<'a, T>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn into_iter(self) -> Cells<'a, T> {
        self.iter_mut()
    }
}

/// The proxy for `slice::IterMut` in a team's serial code.
pub struct Cells<'a, T> {
    array: Array<'a, T>,
    sharing: Sharing,
    indices: Range<usize>,
}

impl<'a, T> Iterator for Cells<'a, T> {
    type Item = TeamCell<'a, T>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn next(&mut self) -> Option<TeamCell<'a, T>> {
        let element = self.array.data.wrapping_add(self.indices.next()?);
        // SAFETY: the array is borrowed exclusively, and each element is yielded once.
        Some(TeamCell(TeamArray::with_sharing(
            unsafe { Array::new(element, 1, None) },
            self.sharing,
        )))
    }
}
