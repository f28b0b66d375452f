//! Iterators over the elements of a slice.

mod chunks;

use super::range::Counter;
use super::{IndexedIterator, IntoIndexedIterator, IterationIndex, TeamUniform};
use crate::abi::mapping::{Access, Mapper};
use crate::abi::portable::{Element, Portable};
use crate::array::storage::{ContiguousStorage, resolve_range};
use crate::array::{Array, Container};
use crate::gpu::primitives;
use crate::iteration::{ExecutionMode, InputVisitor};
use crate::ownership::{PartitionHash, PartitionRecord};
use crate::team::{TeamArray, TeamCell};
use core::marker::PhantomData;
use core::ops::{Range, RangeBounds};

/// How an iterator borrows its elements: [`Shared`] or [`Mutable`].
pub trait Mutability<'a, T: 'a>: Copy {
    /// A reference to an element or a subslice.
    type Ref<X: ?Sized + 'a>;
    /// The proxy for an element in a team's serial code.
    type TeamElement;
    /// The proxy for a subslice in a team's serial code.
    type TeamSlice;

    /// Returns the loop's access to the elements in `range`.
    fn get_access(range: Range<usize>) -> Access;

    /// Whether the loop may write the elements.
    const WRITES: bool;

    /// Maps `range` of `array`.
    ///
    /// # Safety
    /// If `WRITES`, the array is borrowed exclusively.
    unsafe fn map_elements(array: &mut Array<'a, T>, range: Range<usize>, mapper: &mut dyn Mapper) {
        // SAFETY: the access writes only if `WRITES`.
        unsafe { array.map(mapper, Access { is_iteration_local: true, ..Self::get_access(range) }) }
    }

    /// See [`Array::annotate_access`].
    ///
    /// # Safety
    /// The loop accesses the array only through the result, and writes it only if `WRITES`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn annotate_elements(array: Array<'a, T>, mode: ExecutionMode) -> Array<'a, T> {
        // SAFETY: the preconditions are the same.
        unsafe { array.annotate_access(mode, Self::WRITES) }
    }

    /// Converts `target` to a reference. The next two methods convert it to a team's proxy.
    ///
    /// # Safety
    /// `target` is valid for `'a` and, if `WRITES`, is not aliased outside the calling thread or
    /// team.
    unsafe fn make_ref<X: ?Sized>(target: *mut X) -> Self::Ref<X>;
    #[allow(missing_docs, clippy::missing_safety_doc)]
    unsafe fn make_team_element(target: *mut T) -> Self::TeamElement;
    #[allow(missing_docs, clippy::missing_safety_doc)]
    unsafe fn make_team_slice(target: *mut [T]) -> Self::TeamSlice;
}

/// Borrows elements by shared reference.
#[derive(Clone, Copy)]
pub struct Shared;

// Each dereference relies on `target` being valid for reads for `'a`.
#[allow(unsafe_op_in_unsafe_fn)]
impl<'a, T: Sync + 'a> Mutability<'a, T> for Shared {
    type Ref<X: ?Sized + 'a> = &'a X;
    type TeamElement = &'a T;
    type TeamSlice = &'a [T];
    const WRITES: bool = false;

    fn get_access(range: Range<usize>) -> Access {
        Access::read(range)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn make_ref<X: ?Sized>(target: *mut X) -> &'a X {
        &*target
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn make_team_element(target: *mut T) -> &'a T {
        &*target
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn make_team_slice(target: *mut [T]) -> &'a [T] {
        &*target
    }
}

/// Borrows elements by mutable reference. If `OVERWRITES`, each iteration assigns its item without
/// reading it.
#[derive(Clone, Copy)]
pub struct Mutable<const OVERWRITES: bool>;

// Each unsafe operation relies on `target` being valid and unaliased for `'a`.
#[allow(unsafe_op_in_unsafe_fn)]
impl<'a, T: Send + 'a, const OVERWRITES: bool> Mutability<'a, T> for Mutable<OVERWRITES> {
    type Ref<X: ?Sized + 'a> = &'a mut X;
    type TeamElement = TeamCell<'a, T>;
    type TeamSlice = TeamArray<Array<'a, T>>;
    const WRITES: bool = true;

    fn get_access(range: Range<usize>) -> Access {
        Access { overwrites: OVERWRITES, ..Access::update(range) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn make_ref<X: ?Sized>(target: *mut X) -> &'a mut X {
        &mut *target
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn make_team_element(target: *mut T) -> TeamCell<'a, T> {
        TeamCell(TeamArray::new(Array::new(target, 1, None)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn make_team_slice(target: *mut [T]) -> Self::TeamSlice {
        TeamArray::new(Array::new(target.cast(), target.len(), None))
    }
}

/// The equivalent of `slice::iter` and `slice::iter_mut`.
pub struct Iter<'a, T, L> {
    array: Array<'a, T>,
    indices: Counter<usize>,
    partition_record: PartitionRecord,
    mutability: PhantomData<L>,
}

impl<T, L> Clone for Iter<'_, T, L> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, L> Copy for Iter<'_, T, L> {}

impl<'a, T: 'a, L: Mutability<'a, T>> Iter<'a, T, L> {
    /// Iterates over `range` of `storage`, which must be borrowed exclusively if `L` writes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn new(
        storage: impl ContiguousStorage<'a, Item = T>,
        range: impl RangeBounds<usize>,
        _: L,
    ) -> Self {
        let elements =
            storage.resolve_index(resolve_range(range, storage.count()), L::WRITES).elements;
        let indices = Counter::new(elements.start, elements.len() as u64);
        let partition_record = storage.get_partition_record();
        Self { array: storage.into_array(), indices, partition_record, mutability: PhantomData }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_element_ptr(&self, index: IterationIndex) -> *mut T {
        let mut data = self.array.data;
        if index.aligned_width.is_some() {
            // SAFETY: `aligned_width` is only set after `is_aligned` has verified the array's
            // address.
            data = unsafe { primitives::assume_aligned(data.cast()) }.cast_mut().cast();
        }
        data.wrapping_add(self.indices.get_value(index))
    }
}

impl<'a, T: Sync + 'a> Iter<'a, T, Shared> {
    /// Returns the same iterator with `M`, which must not write, in place of [`Shared`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn with_mutability<M>(self) -> Iter<'a, T, M> {
        let Self { array, indices, partition_record, .. } = self;
        Iter { array, indices, partition_record, mutability: PhantomData }
    }
}

impl<T: Element, L> Portable for Iter<'_, T, L> {}

/// Storage whose elements a loop's header can iterate over.
#[diagnostic::on_unimplemented(
    message = "an inner loop cannot iterate over an ndarray that teams share",
    label = "loop over its indices"
)]
pub trait IterateElements<'a, L> {
    /// The iterator type.
    type Iter;

    /// Iterates over `range` of the storage, which must be borrowed exclusively if `L` writes.
    #[track_caller]
    fn iterate_elements(self, range: impl RangeBounds<usize>, mutability: L) -> Self::Iter;
}

#[diagnostic::do_not_recommend]
impl<'a, S: ContiguousStorage<'a, Item: 'a>, L: Mutability<'a, S::Item>> IterateElements<'a, L>
    for S
{
    type Iter = Iter<'a, S::Item, L>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn iterate_elements(self, range: impl RangeBounds<usize>, mutability: L) -> Self::Iter {
        Iter::new(self, range, mutability)
    }
}

// SAFETY: each iteration gets a different element, and `Mutability` requires `Send` or `Sync`.
unsafe impl<'a, T: 'a, L: Mutability<'a, T>> IndexedIterator for Iter<'a, T, L> {
    type Item = L::Ref<T>;
    type TeamItem = L::TeamElement;
    const HAS_COUNTER: bool = false;
    const CONSECUTIVE: bool = true;
    const ELEMENT_BYTES: usize = size_of::<T>();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count(&self) -> u64 {
        self.indices.count()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn narrow(&mut self, iterations: Range<u64>) {
        self.indices.narrow(iterations);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_coordinate(&self, index: IterationIndex) -> i64 {
        self.indices.get_coordinate(index)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_aligned(&self, head: u64, width: u64) -> bool {
        self.indices.is_aligned(head, width) && self.array.data.addr().is_multiple_of(16)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_inputs(&self, index: IterationIndex, visit: &impl InputVisitor) {
        if !L::get_access(0..0).overwrites {
            self.array.visit_element(self.indices.get_value(index), visit);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn claim_partition(&self, partition: PartitionHash) {
        let start = self.indices.get_value(IterationIndex::new(0));
        self.partition_record.claim(partition.append([start as u64, self.count()]));
    }

    fn map(&mut self, mapper: &mut dyn Mapper) {
        let start = self.indices.get_value(IterationIndex::new(0));
        let range = start..start + self.count() as usize;
        // SAFETY: `new` requires an exclusive borrow if `L` writes.
        unsafe { L::map_elements(&mut self.array, range, mapper) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn annotate_access(self, mode: ExecutionMode) -> Self {
        // SAFETY: the borrow matches `L::WRITES`, and items are produced only from the result.
        Self { array: unsafe { L::annotate_elements(self.array, mode) }, ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_item(&self, index: IterationIndex) -> Self::Item {
        // SAFETY: the array is mapped, `index` is in bounds, and its item is produced only once.
        unsafe { L::make_ref(self.get_element_ptr(index)) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_team_item(&self, index: IterationIndex) -> Self::TeamItem {
        // SAFETY: the array is mapped, `index` is in bounds, and only one team produces its item.
        unsafe { L::make_team_element(self.get_element_ptr(index)) }
    }
}

impl<'a, C: Container<Item: Sync> + ?Sized> IntoIndexedIterator for &'a C {
    type Iter = Iter<'a, C::Item, Shared>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn into_indexed_iter(self) -> Self::Iter {
        Iter::new(self.borrow_array(), .., Shared)
    }
}

impl<'a, C: Container<Item: Send> + ?Sized> IntoIndexedIterator for &'a mut C {
    type Iter = Iter<'a, C::Item, Mutable<false>>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn into_indexed_iter(self) -> Self::Iter {
        Iter::new(self.borrow_array_mut(), .., Mutable)
    }
}

impl<C: ?Sized> TeamUniform for &C {}
impl<T> TeamUniform for TeamArray<Array<'_, T>> {}

impl<'a, T: Send + 'a> IntoIndexedIterator for TeamArray<Array<'a, T>> {
    type Iter = Iter<'a, T, Mutable<false>>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn into_indexed_iter(mut self) -> Self::Iter {
        Iter::new(
            crate::array::storage::AsArrayStorage::as_mut_array_for_omp(&mut self),
            ..,
            Mutable,
        )
    }
}
