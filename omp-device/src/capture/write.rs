//! Captures of arrays that a loop writes.

use super::{Capture, CaptureRequirements, CaptureView, ReductionHooks, View};
use crate::abi::mapping::{Access, Mapper};
use crate::abi::portable::{Element, Portable};
use crate::array::elements::Elements;
use crate::array::storage::ArrayStorage;
use crate::iteration::{Axes, Axis, Checked, ExecutionMode, InputVisitor, Point};
use crate::ownership::{
    CheckedStorage, Footprint, Ownership, PartitionCheck, PartitionHash, WritePattern,
};
use crate::slot::Slot;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

/// The capture of a written array, in which each access is checked against the iteration's
/// [ownership](crate::ownership).
pub struct CheckedWrite<S, P, const WRITES: usize, const STEPS: usize, const PARTIAL_RANK: usize> {
    storage: S,
    footprint: Footprint<WRITES, STEPS>,
    /// Initialized by `prepare`.
    ownership: MaybeUninit<Ownership<PARTIAL_RANK>>,
    pattern: PhantomData<P>,
}

impl<
    S: ArrayStorage<Item: Send + Sync>,
    P: WritePattern,
    const W: usize,
    const N: usize,
    const R: usize,
> CheckedWrite<S, P, W, N, R>
{
    /// Captures `storage`, which must be borrowed exclusively.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(storage: S, footprint: Footprint<W, N>) -> Self {
        Self { storage, footprint, ownership: MaybeUninit::uninit(), pattern: PhantomData }
    }
}

impl<S, P: WritePattern, const W: usize, const N: usize, const R: usize>
    CheckedWrite<S, P, W, N, R>
{
    const DIRECT: bool = P::FOOTPRINT.is_direct();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_ownership(&self) -> &Ownership<R> {
        // SAFETY: `prepare` initializes `ownership`, and precedes every other `Capture` method.
        unsafe { self.ownership.assume_init_ref() }
    }
}

impl<S: ArrayStorage<Item: Element>, P, const W: usize, const N: usize, const R: usize> Portable
    for CheckedWrite<S, P, W, N, R>
{
}

impl<'v, S, P, const W: usize, const N: usize, const R: usize> CaptureView<'v>
    for CheckedWrite<S, P, W, N, R>
{
    type View = Slot<Elements<CheckedStorage<S, PartitionCheck<'v, P, R>>>>;
}

impl<S, P, const W: usize, const N: usize, const R: usize> ReductionHooks<S>
    for CheckedWrite<S, P, W, N, R>
{
}

// SAFETY: `Ownership` assigns each element to at most one iteration, and the view checks every
// access against it.
unsafe impl<S: ArrayStorage, P: WritePattern, const W: usize, const N: usize, const R: usize>
    Capture for CheckedWrite<S, P, W, N, R>
{
    type State = S;
    type StackStorage = ();
    const REQUIREMENTS: CaptureRequirements = CaptureRequirements {
        has_partitioned_writes: true,
        ..CaptureRequirements::for_array::<S::Item>(Self::DIRECT)
    };

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prepare(&mut self, axes: &Axes) {
        let is_empty = self.storage.count() == 0;
        self.ownership.write(Ownership::new(P::FOOTPRINT, &self.footprint, axes, is_empty));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn claim_partition(&self, partition: PartitionHash) {
        let partition = self.get_ownership().append_to_hash(partition);
        self.storage.get_partition_record().claim(partition.append([size_of::<S::Item>() as u64]));
    }

    fn map(&mut self, mapper: &mut dyn Mapper, axes: &Axes) {
        let (ownership, count) = (*self.get_ownership(), self.storage.count());
        let (start, end) = ownership.get_bounding_range(P::FOOTPRINT, axes);
        let clamp = |index: i64| usize::try_from(index).unwrap_or(0).min(count);
        let mut access = Access::update(clamp(start)..clamp(end));
        if P::FOOTPRINT.reads_elsewhere {
            access.range = 0..count;
        } else {
            access.overwrites = P::FOOTPRINT.overwrites && ownership.is_dense(P::FOOTPRINT);
            access.is_iteration_local = P::FOOTPRINT.rank == 1 && ownership.is_contiguous();
        }
        // SAFETY: `new` requires an exclusive borrow of the storage.
        unsafe { self.storage.map(mapper, access) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_direct_access(&self, axis: Axis) -> Checked {
        if Self::DIRECT { self.storage.check_direct_access(axis) } else { Checked::Alignment }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_inputs(&self, index: usize, visit: &impl InputVisitor) {
        if Self::DIRECT && !P::FOOTPRINT.overwrites {
            self.storage.visit_element(index, visit);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn begin_thread(&self, mode: ExecutionMode, _: *mut ()) -> S {
        // SAFETY: the storage is borrowed exclusively, and views access it only through the
        // returned state.
        unsafe { self.storage.annotate_access(mode) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_view<'v>(&'v self, storage: &'v mut S, point: Point) -> View<'v, Self> {
        let storage = if Self::DIRECT {
            // SAFETY: `check_direct_access` established `point.checked`.
            unsafe { storage.assume_checked(point) }
        } else {
            *storage
        };
        let ownership = self.get_ownership();
        let owned_range = ownership.get_owned_range(P::FOOTPRINT, point.coordinates);
        let check = PartitionCheck { ownership, owned_range, pattern: PhantomData };
        Slot { variable: Elements(CheckedStorage { storage, check }) }
    }
}

/// The capture of a written array, in which accesses are only bounds-checked.
pub struct UncheckedWrite<S>(pub(super) S);

impl<S: ArrayStorage<Item: Send + Sync>> UncheckedWrite<S> {
    /// Captures `storage`, which must be borrowed exclusively. Data races must be excluded by the
    /// user's `unsafe` clause, or by there being one iteration.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(storage: S) -> Self {
        Self(storage)
    }
}

impl<S: ArrayStorage<Item: Element>> Portable for UncheckedWrite<S> {}

impl<S> CaptureView<'_> for UncheckedWrite<S> {
    type View = Slot<Elements<S>>;
}

impl<S> ReductionHooks<S> for UncheckedWrite<S> {}

// SAFETY: `new` requires that data races are excluded by other means.
unsafe impl<S: ArrayStorage> Capture for UncheckedWrite<S> {
    type State = S;
    type StackStorage = ();
    const REQUIREMENTS: CaptureRequirements =
        CaptureRequirements { has_unchecked_writes: true, ..CaptureRequirements::NONE };

    fn map(&mut self, mapper: &mut dyn Mapper, _: &Axes) {
        // SAFETY: `new` requires an exclusive borrow of the storage.
        unsafe { self.0.map(mapper, Access::update(0..self.0.count())) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn begin_thread(&self, mode: ExecutionMode, _: *mut ()) -> S {
        // SAFETY: the storage is borrowed exclusively, and views access it only through the
        // returned state.
        unsafe { self.0.annotate_access(mode) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_view<'v>(&'v self, storage: &'v mut S, _: Point) -> View<'v, Self> {
        Slot { variable: Elements(*storage) }
    }
}

/// Does nothing. `unsafe(shared(..))` expands to a call of it, so that lints see an unsafe
/// operation.
///
/// # Safety
/// No two iterations of the loop race on an element of the arrays in the clause.
#[inline(always)]
pub unsafe fn assume_no_races() {}
