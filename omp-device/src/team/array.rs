//! The proxy for an array that a team's threads share.

use super::is_leader;
use super::state::{TeamState, update_state};
use crate::array::Array;
use crate::array::elements::{Elements, impl_size_methods};
use crate::array::storage::{
    ArrayStorage, AsArrayStorage, CheckedIndex, ContiguousStorage, resolve_range,
};
use crate::array::unwrapped::Unwrapped;
use crate::collective::Scope;
use crate::context::is_on_device;
use crate::slot::Slot;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::{Deref, Index, IndexMut, RangeBounds};

/// Which of a team's threads use the elements of a [`TeamArray`].
#[derive(Clone, Copy)]
pub(super) enum Sharing {
    /// All of them, with barriers between their accesses.
    Team,
    /// Only the leader, because serial code assigns the elements and nothing reads them.
    Leader,
    /// Each has an equal copy of its own.
    Replicated,
}

/// The proxy for an array in a team's serial code.
pub struct TeamArray<S: ArrayStorage> {
    pub(super) storage: S,
    pub(super) sharing: Sharing,
    scratch_copy: MaybeUninit<S::Item>,
    /// An inner loop must capture the array through the macro, because this type's barriers would
    /// deadlock there.
    not_sync: PhantomData<*mut ()>,
}

impl_size_methods!(TeamArray, storage);

impl<S: ArrayStorage> TeamArray<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(storage: S) -> Self {
        Self::with_sharing(storage, Sharing::Team)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn with_sharing(storage: S, sharing: Sharing) -> Self {
        Self { storage, sharing, scratch_copy: MaybeUninit::uninit(), not_sync: PhantomData }
    }

    /// Converts the view that the region gave to one iteration.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_view(view: Slot<Elements<S>>) -> Slot<Self> {
        Slot { variable: Self::new(view.variable.0) }
    }

    /// Like [`Self::from_view`], for an array whose only uses are assignments in serial code.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_assigned_view(view: Slot<Elements<S>>) -> Slot<Self> {
        Slot { variable: Self::with_sharing(view.variable.0, Sharing::Leader) }
    }

    /// Calls `update` with the thread's state, if barriers must order the accesses of this array.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn order_access(&self, update: impl FnOnce(&TeamState)) {
        if matches!(self.sharing, Sharing::Team) {
            update_state(update);
        }
    }

    /// Runs `write` for each index in `0..len`, distributed over the threads that share the array.
    /// `begin` must order it after their earlier accesses.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn write_indices(
        &self,
        len: usize,
        begin: impl FnOnce(&TeamState),
        write: impl FnMut(usize),
    ) {
        if !is_on_device() || self.is_replicated_for_omp() {
            return (0..len).for_each(write);
        }
        let state = TeamState::get();
        begin(state);
        state.team.distribute_indices(len).for_each(write);
    }

    /// Infers the element type from `Reference`, the type that a `let` declares for this view.
    #[inline(always)]
    pub fn ascribe_type<Reference: Deref<Target: Index<usize, Output = S::Item>>>(self) -> Self {
        self
    }

    /// Implements `&mut array[range]`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn slice_mut<'a>(&mut self, range: impl RangeBounds<usize>) -> TeamArray<Array<'_, S::Item>>
    where
        S: ContiguousStorage<'a>,
    {
        let range = resolve_range(range, self.len());
        let first = self.storage.resolve_index(range.clone(), true).pointer.cast();
        // SAFETY: `resolve_index` verified write access to the elements, and the result borrows
        // `self`.
        TeamArray::with_sharing(unsafe { Array::new(first, range.len(), None) }, self.sharing)
    }
}

impl<T: Copy, S: CheckedIndex<usize, Item = T, Output = T>> TeamArray<S> {
    /// Like `slice::swap`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn swap(&mut self, a: usize, b: usize) {
        (self[a], self[b]) = (self[b], self[a]);
    }
}

impl<T: Copy> TeamArray<Array<'_, T>> {
    /// Like `slice::fill`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fill(&mut self, value: T) {
        // SAFETY: each index is in bounds, and only one thread writes it.
        self.write_indices(self.len(), TeamState::begin_fill, |index| unsafe {
            self.storage.data.add(index).write(value)
        });
    }

    /// Returns the calling thread's own copy of a scalar that a `target` block writes. Serial code
    /// is uniform, so the copies stay equal with no barrier.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn replicate_scalar(&self) -> [T; 1] {
        assert!(self.len() == 1);
        // SAFETY: the element exists, and only `store_scalar` writes it, after a barrier.
        [unsafe { self.storage.data.read() }]
    }

    /// Stores the final value of a copy from [`Self::replicate_scalar`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn store_scalar(&mut self, [value]: [T; 1]) {
        self.fill(value);
    }

    /// Like `slice::copy_from_slice`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn copy_from_slice(&mut self, source: &[T]) {
        assert!(source.len() == self.len(), "source and destination slices have different lengths");
        // SAFETY: each index is in bounds, and only one thread writes it.
        self.write_indices(self.len(), TeamState::begin_fill, |index| unsafe {
            self.storage.data.add(index).write(source[index])
        });
    }
}

impl<S: CheckedIndex<Idx>, Idx> Index<Idx> for TeamArray<S> {
    type Output = S::Output;

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn index(&self, index: Idx) -> &S::Output {
        let resolved = self.storage.resolve_index(index, false);
        self.order_access(TeamState::begin_borrow);
        // SAFETY: `begin_borrow` orders the previous write before this read. The next write needs
        // `&mut self`, and then starts with a barrier.
        unsafe { &*resolved.pointer }
    }
}

impl<S: CheckedIndex<Idx, Output = <S as ArrayStorage>::Item>, Idx> IndexMut<Idx> for TeamArray<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn index_mut(&mut self, index: Idx) -> &mut S::Item {
        let element = self.storage.resolve_index(index, true).pointer;
        self.order_access(TeamState::begin_borrow);
        // SAFETY: the first call orders the previous write before the reads, and the second
        // orders the reads before the leader's write. A kernel's elements have no destructor, and
        // the host never uses the scratch copy.
        unsafe {
            self.scratch_copy.write(element.read());
            self.order_access(TeamState::begin_mutable_borrow);
            // One selection of the address lets LLVM keep `self` in registers.
            let is_writer = is_leader() | self.is_replicated_for_omp();
            if is_writer { &mut *element } else { self.scratch_copy.assume_init_mut() }
        }
    }
}

impl<T> Deref for TeamArray<Array<'_, T>> {
    type Target = [T];

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &[T] {
        &self[..]
    }
}

#[diagnostic::do_not_recommend]
impl<S: ArrayStorage> Unwrapped for TeamArray<S> {}

impl<S: ArrayStorage> AsArrayStorage for TeamArray<S> {
    type Storage<'a>
        = S
    where
        S: 'a;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_array_for_omp(&self) -> S {
        self.storage
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_mut_array_for_omp(&mut self) -> S {
        self.storage
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_replicated_for_omp(&self) -> bool {
        matches!(self.sharing, Sharing::Replicated)
    }
}

impl<'a, T> IntoIterator for &'a TeamArray<Array<'_, T>> {
    type Item = &'a T;
    type IntoIter = core::slice::Iter<'a, T>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
