//! The capture of an array that a region's `distribute_parallel_for` loops write.

use super::{Capture, CaptureRequirements, CaptureView, ReductionHooks, View};
use crate::abi::mapping::{Access, Mapper};
use crate::abi::portable::{Element, Portable};
use crate::array::Array;
use crate::array::elements::impl_size_methods;
#[cfg(feature = "ndarray")]
use crate::array::storage::Shaped;
use crate::array::storage::{
    ArrayStorage, AsArrayStorage, CheckedIndex, ContiguousStorage, ResolvedIndex,
};
use crate::array::unwrapped::Unwrapped;
use crate::collective::Scope;
use crate::collective::block::Block;
use crate::iter::slice::{Iter, Mutable};
use crate::iter::{IntoIndexedIterator, TeamUniform};
use crate::iteration::{Axes, ExecutionMode, Point};
use crate::ownership::PartitionRecord;
use crate::slot::Slot;
use crate::team::InTeamMemory;
use crate::team::state::update_state;
use core::sync::atomic::{AtomicU64, Ordering};

/// The region's capture of a distributed array.
pub struct DistributedWrite<S> {
    storage: S,
    /// The word of the [`PartitionRecord`] on the host, where all teams share `self`.
    host_word: AtomicU64,
    /// The word on a device.
    device_word: *const AtomicU64,
}

impl<S: ArrayStorage<Item: Send + Sync>> DistributedWrite<S> {
    /// Captures `storage`, which must be borrowed exclusively.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(storage: S) -> Self {
        Self { storage, host_word: AtomicU64::new(0), device_word: core::ptr::null() }
    }
}

impl<S: ArrayStorage<Item: Element>> Portable for DistributedWrite<S> {}

impl<S> CaptureView<'_> for DistributedWrite<S> {
    type View = Slot<DistributedArray<S>>;
}

// SAFETY: the view gives no access to elements. An inner loop gets it only after claiming the
// partition record, so each element is accessed by one thread or only read.
unsafe impl<S: ArrayStorage> Capture for DistributedWrite<S> {
    type State = (S, bool);
    type StackStorage = ();
    const REQUIREMENTS: CaptureRequirements =
        CaptureRequirements { has_distributed_writes: true, ..CaptureRequirements::NONE };

    fn map(&mut self, mapper: &mut dyn Mapper, _: &Axes) {
        // SAFETY: `new` requires an exclusive borrow of the storage.
        unsafe { self.storage.map(mapper, Access::update(0..self.storage.count())) };
        if let Some(allocator) = mapper.get_allocator() {
            self.device_word = allocator.allocate_partition_word();
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn begin_thread(&self, mode: ExecutionMode, _: *mut ()) -> (S, bool) {
        // SAFETY: the storage is borrowed exclusively, and views access it only through the
        // returned state.
        (unsafe { self.storage.annotate_access(mode) }, mode.is_kernel())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_view<'v>(&'v self, state: &'v mut (S, bool), _: Point) -> View<'v, Self> {
        let (storage, is_kernel) = *state;
        let word = if is_kernel { self.device_word } else { &raw const self.host_word };
        // SAFETY: all teams share either word, and it outlives the region.
        let record = unsafe { PartitionRecord::new(word) };
        Slot { variable: DistributedArray { storage, record } }
    }
}

impl<S> ReductionHooks<(S, bool)> for DistributedWrite<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_league(&self) {
        if Block.is_leader() {
            // SAFETY: `map` allocated the word, which the next launch expects to be zero.
            unsafe { (*self.device_word).store(0, Ordering::Relaxed) };
        }
    }
}

/// The proxy for a distributed array in a team's serial code, which can only query its size.
pub struct DistributedArray<S> {
    storage: S,
    record: PartitionRecord,
}

impl_size_methods!(DistributedArray, storage);

// SAFETY: a shared reference gives access to the sizes, and to elements only through a claim.
unsafe impl<S> Sync for DistributedArray<S> {}

#[diagnostic::do_not_recommend]
impl<S> InTeamMemory for DistributedArray<S> {}
impl<S> TeamUniform for DistributedArray<S> {}

#[diagnostic::do_not_recommend]
impl<S> Unwrapped for DistributedArray<S> {}

impl<S: ArrayStorage> AsArrayStorage for DistributedArray<S> {
    type Storage<'a>
        = DistributedStorage<S>
    where
        S: 'a;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_array_for_omp(&self) -> DistributedStorage<S> {
        // The loop's first barrier must order the leader's claim before any access.
        update_state(|state| state.set_pending_writes(true));
        DistributedStorage(self.storage, self.record)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_mut_array_for_omp(&mut self) -> DistributedStorage<S> {
        self.as_array_for_omp()
    }
}

impl<'a, T: Send + 'a> IntoIndexedIterator for DistributedArray<Array<'a, T>> {
    type Iter = Iter<'a, T, Mutable<false>>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn into_indexed_iter(self) -> Self::Iter {
        Iter::new(self.as_array_for_omp(), .., Mutable)
    }
}

/// The storage of a distributed array, as an inner loop captures it or iterates over it.
#[derive(Clone, Copy)]
pub struct DistributedStorage<S>(S, PartitionRecord);

impl<S: ArrayStorage> ArrayStorage for DistributedStorage<S> {
    type Item = S::Item;
    const AXES: usize = S::AXES;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_extent(&self, axis: usize) -> usize {
        self.0.get_extent(axis)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_user_len(&self) -> usize {
        self.0.get_user_len()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_partition_record(&self) -> PartitionRecord {
        self.1
    }

    // This wrapper exists only inside a running region, so its storage is already mapped.
    unsafe fn map(&mut self, _: &mut dyn Mapper, _: Access) {}
}

#[cfg(feature = "ndarray")]
impl<S: Shaped> Shaped for DistributedStorage<S> {
    type Pattern = S::Pattern;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dim(&self) -> S::Pattern {
        self.0.dim()
    }
}

impl<'a, S: ContiguousStorage<'a>> ContiguousStorage<'a> for DistributedStorage<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn into_array(self) -> Array<'a, S::Item> {
        self.0.into_array()
    }
}

// SAFETY: the result is the inner storage's, unchanged.
unsafe impl<S: CheckedIndex<Idx>, Idx> CheckedIndex<Idx> for DistributedStorage<S> {
    type Output = S::Output;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn resolve_index(&self, index: Idx, write: bool) -> ResolvedIndex<S::Output> {
        self.0.resolve_index(index, write)
    }
}
