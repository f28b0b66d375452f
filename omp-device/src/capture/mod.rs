//! Captured variables: how each kind is mapped, and what the loop body sees of it.

pub mod atomic;
pub mod deep_copy;
pub mod distributed;
pub mod field;
pub mod probe;
pub mod read;
pub mod signature;
#[cfg(feature = "ndarray")]
pub mod strided;
pub mod tagged;
pub mod text;
pub mod transfer_checks;
pub mod write;
pub mod written_struct;

mod atomic_copies;
mod reduction;
mod requirements;

pub use reduction::{ReductionHooks, SharedArray, TeamReduction};
pub use requirements::CaptureRequirements;

use crate::abi::mapping::Mapper;
use crate::iteration::{Axes, Axis, Checked, ExecutionMode, InputVisitor, Point};
use crate::ownership::PartitionHash;
use core::mem::offset_of;

/// Names the view that a [`Capture`] gives to one iteration. `Outlives` implies `Self: 'v`; a
/// generic associated type would require `'static`.
pub trait CaptureView<'v, Outlives = &'v Self> {
    /// The type that the body receives.
    type View;
}

/// The view type of the capture `A`.
pub type View<'v, A> = <A as CaptureView<'v>>::View;

/// A variable that a loop captures.
///
/// The methods are declared in call order, and [`ReductionHooks`] adds the steps of a reduction. A
/// capture owns nothing, because a launch maps and uploads a bitwise copy of it.
///
/// # Safety
/// Views that different iterations hold at the same time must not allow a data race.
pub unsafe trait Capture: for<'v> CaptureView<'v> + ReductionHooks<Self::State> {
    /// The per-thread state, which lives for all of the thread's iterations. They do not change
    /// what it owns.
    type State;
    /// Per-thread stack memory. It is separate from `State` because dynamic indexing would force
    /// all of `State` out of registers.
    type StackStorage;
    /// The capture's effect on scheduling.
    const REQUIREMENTS: CaptureRequirements = CaptureRequirements::NONE;

    /// Initializes the capture for a loop over `axes`, before any subrange of it is mapped.
    ///
    /// # Panics
    /// If two iterations would write the same element.
    #[inline(always)]
    #[track_caller]
    fn prepare(&mut self, _axes: &Axes) {}

    /// In a team's inner loop, claims the partition of a distributed array. `partition` hashes how
    /// iterations are assigned to threads.
    #[inline(always)]
    #[track_caller]
    fn claim_partition(&self, _partition: PartitionHash) {}

    /// Maps the memory that the iterations of `axes` access, and updates the capture's pointers.
    fn map(&mut self, _mapper: &mut dyn Mapper, _axes: &Axes) {}

    /// Checks the bounds and alignment of the arrays that a loop variable on `axis` indexes
    /// directly.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_direct_access(&self, _axis: Axis) -> Checked {
        Checked::Alignment
    }

    /// Visits element `index` of each array that the loop variable indexes directly and that is read.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_inputs(&self, _index: usize, _visit: &impl InputVisitor) {}

    /// Creates a thread's state.
    ///
    /// # Safety
    /// The capture is mapped, the caller runs in `mode`, and `stack_storage` outlives the state. On
    /// a device, every thread of the team calls this, unless `mode` is `Serial`.
    unsafe fn begin_thread(
        &self,
        mode: ExecutionMode,
        stack_storage: *mut Self::StackStorage,
    ) -> Self::State;

    /// Adapts a host thread's `state` to a range of iterations, in the function that runs them. That
    /// shows the compiler what [`Self::begin_thread`] chose.
    ///
    /// # Safety
    /// `state` was created for `Serial` or `Host`. `stack_storage` outlives the call of
    /// [`Self::end_range`], which precedes any use of `state` but for a view.
    #[inline(always)]
    unsafe fn begin_range(_state: &mut Self::State, _stack_storage: *mut Self::StackStorage) {}

    /// Reverts [`Self::begin_range`].
    ///
    /// # Safety
    /// That function was last called with `state`.
    #[inline(always)]
    unsafe fn end_range(_state: &mut Self::State) {}

    /// Returns the view for the iteration `point`.
    ///
    /// # Safety
    /// `state` is from [`Self::begin_thread`], no other thread runs the iteration, and
    /// `point.checked` is at most what [`Self::check_direct_access`] returned.
    unsafe fn get_view<'v>(&'v self, state: &'v mut Self::State, point: Point) -> View<'v, Self>;

    /// Copies the partial result of each reduction in `state` to element `index` of that
    /// reduction's array in `arrays`, which has a structure-of-arrays layout.
    ///
    /// # Safety
    /// `arrays` is valid for `[Self::State; LEN]`, and `index < LEN`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn store_accumulators<const LEN: usize>(
        state: &Self::State,
        arrays: *mut Self::State,
        index: usize,
    ) {
        if const { Self::REQUIREMENTS.has_reduction } {
            // SAFETY: element `index` is within `arrays`.
            unsafe { arrays.add(index).copy_from_nonoverlapping(state, 1) }
        }
    }

    /// The inverse of [`Self::store_accumulators`].
    ///
    /// # Safety
    /// That function was last called with the same `LEN` for this `arrays` and `index`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn load_accumulators<const LEN: usize>(
        state: &mut Self::State,
        arrays: *mut Self::State,
        index: usize,
    ) {
        if const { Self::REQUIREMENTS.has_reduction } {
            // SAFETY: element `index` is initialized.
            unsafe { arrays.add(index).copy_to_nonoverlapping(state, 1) }
        }
    }
}

impl CaptureView<'_> for () {
    type View = ();
}

// SAFETY: the view is `()`.
unsafe impl Capture for () {
    type State = ();
    type StackStorage = ();

    #[inline(always)]
    unsafe fn begin_thread(&self, _: ExecutionMode, _: *mut ()) {}

    #[inline(always)]
    unsafe fn get_view(&self, (): &mut (), _: Point) {}
}

impl<'v, A: CaptureView<'v>, B: CaptureView<'v>> CaptureView<'v> for (A, B) {
    type View = (A::View, B::View);
}

// SAFETY: the view is a pair of the two captures' views. Each unsafe method forwards to both
// elements, whose preconditions are the pair's.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl<A: Capture, B: Capture> Capture for (A, B) {
    type State = (A::State, B::State);
    type StackStorage = (A::StackStorage, B::StackStorage);
    const REQUIREMENTS: CaptureRequirements = A::REQUIREMENTS.union(B::REQUIREMENTS);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prepare(&mut self, axes: &Axes) {
        self.0.prepare(axes);
        self.1.prepare(axes);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn claim_partition(&self, partition: PartitionHash) {
        self.0.claim_partition(partition);
        self.1.claim_partition(partition);
    }

    fn map(&mut self, mapper: &mut dyn Mapper, axes: &Axes) {
        self.0.map(mapper, axes);
        self.1.map(mapper, axes);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_direct_access(&self, axis: Axis) -> Checked {
        self.0.check_direct_access(axis).min(self.1.check_direct_access(axis))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_inputs(&self, index: usize, visit: &impl InputVisitor) {
        self.0.visit_inputs(index, visit);
        self.1.visit_inputs(index, visit);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn begin_thread(
        &self,
        mode: ExecutionMode,
        stack_storage: *mut Self::StackStorage,
    ) -> Self::State {
        (
            self.0.begin_thread(mode, &raw mut (*stack_storage).0),
            self.1.begin_thread(mode, &raw mut (*stack_storage).1),
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn begin_range(state: &mut Self::State, stack_storage: *mut Self::StackStorage) {
        A::begin_range(&mut state.0, &raw mut (*stack_storage).0);
        B::begin_range(&mut state.1, &raw mut (*stack_storage).1);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_range(state: &mut Self::State) {
        A::end_range(&mut state.0);
        B::end_range(&mut state.1);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_view<'v>(&'v self, state: &'v mut Self::State, point: Point) -> View<'v, Self> {
        (self.0.get_view(&mut state.0, point), self.1.get_view(&mut state.1, point))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn store_accumulators<const LEN: usize>(
        state: &Self::State,
        arrays: *mut Self::State,
        index: usize,
    ) {
        let (first, second) = split_arrays(arrays, LEN);
        A::store_accumulators::<LEN>(&state.0, first, index);
        B::store_accumulators::<LEN>(&state.1, second, index);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn load_accumulators<const LEN: usize>(
        state: &mut Self::State,
        arrays: *mut Self::State,
        index: usize,
    ) {
        let (first, second) = split_arrays(arrays, LEN);
        A::load_accumulators::<LEN>(&mut state.0, first, index);
        B::load_accumulators::<LEN>(&mut state.1, second, index);
    }
}

/// Divides the memory of `len` pairs into `len` values of `A` and `len` values of `B`. Scaling the
/// fields' offsets by `len` keeps the two arrays aligned, disjoint and within that memory.
#[cfg_attr(not(debug_assertions), inline(always))]
fn split_arrays<A, B>(pairs: *mut (A, B), len: usize) -> (*mut A, *mut B) {
    (
        pairs.wrapping_byte_add(len * offset_of!((A, B), 0)).cast(),
        pairs.wrapping_byte_add(len * offset_of!((A, B), 1)).cast(),
    )
}
