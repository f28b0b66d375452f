//! Decides whether each thread has its own copy of an array that a team declares and only reduces.
//!
//! Such an array is reduced as scalars are, so it needs no shared memory, and the team may have any scope.

use crate::abi::portable::Portable;
use crate::capture::{Capture, CaptureRequirements, CaptureView, ReductionHooks};
use crate::iteration::{ExecutionMode, Point};
use crate::reduce::array::PRIVATE_BYTES;
use core::marker::PhantomData;

/// The size of the largest copy if the region has many teams. For a larger array, such as a histogram,
/// atomics in shared memory take less time than a reduction of each element.
const MAX_BYTES_IN_LOOP: usize = 96;

/// The capture that shows a launch the type `A` of such an array, which only the body can infer.
/// `IS_BLOCK` is set in a `target` block, which would otherwise have one multiprocessor.
pub struct ReducedLocal<A, const IS_BLOCK: bool>(PhantomData<fn() -> A>);

impl<A, const IS_BLOCK: bool> ReducedLocal<A, IS_BLOCK> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

/// Says whether each thread has its own copy of a team-local array of type `A`.
pub trait Replication<A> {
    /// If not, the array is in shared memory.
    const IS_REPLICATED: bool;
}

impl<A> Replication<A> for () {
    const IS_REPLICATED: bool = false;
}

impl<A, const IS_BLOCK: bool> Replication<A> for ReducedLocal<A, IS_BLOCK> {
    const IS_REPLICATED: bool =
        size_of::<A>() <= if IS_BLOCK { PRIVATE_BYTES } else { MAX_BYTES_IN_LOOP };
}

impl<A, const IS_BLOCK: bool> Portable for ReducedLocal<A, IS_BLOCK> {}
impl<A, const IS_BLOCK: bool> ReductionHooks<()> for ReducedLocal<A, IS_BLOCK> {}

impl<A, const IS_BLOCK: bool> CaptureView<'_> for ReducedLocal<A, IS_BLOCK> {
    type View = Self;
}

// SAFETY: the view holds no data.
unsafe impl<A, const IS_BLOCK: bool> Capture for ReducedLocal<A, IS_BLOCK> {
    type State = ();
    type StackStorage = ();
    const REQUIREMENTS: CaptureRequirements = CaptureRequirements {
        reduced_local_bytes: size_of::<A>(),
        has_shared_locals: !Self::IS_REPLICATED,
        ..CaptureRequirements::NONE
    };

    #[inline(always)]
    unsafe fn begin_thread(&self, _: ExecutionMode, _: *mut ()) {}

    #[inline(always)]
    unsafe fn get_view(&self, (): &mut (), _: Point) -> Self {
        Self::NEW
    }
}
