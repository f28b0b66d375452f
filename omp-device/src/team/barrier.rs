//! `omp::barrier` in a kernel.
//!
//! The threads that wait at it are counted. All others, which have finished the `parallel` block or
//! never ran it, meet them at the same hardware barrier uncounted. So no thread waits forever, and a
//! count below the block's thread count shows that one has not called the barrier.

use super::state::TeamState;
use crate::gpu::panic::panic_with_values;
use crate::gpu::primitives;

/// The message of the panic at a barrier that some threads do not reach.
pub const INCOMPLETE_BARRIER: &str =
    "a thread has finished the `parallel` block without reaching this `omp::barrier()`";

/// The message of the panic of [`confirm_barrier`].
pub const MISMATCHED_BARRIER: &str = "some threads wait at this `omp::barrier()`, and others at one \
    in a callee or have finished the `parallel` block: make all threads reach the same barrier";

/// Waits for the `thread_count` threads of the team's running `parallel` block.
#[inline]
#[track_caller]
pub fn wait_for_block(thread_count: usize) {
    // Orders the earlier accesses of the team before its later ones.
    if primitives::count_arrivals(true) as usize != thread_count {
        panic_with_values(INCOMPLETE_BARRIER, [0; 2]);
    }
    let count = &TeamState::get().user_barrier_count;
    count.set(count.get().wrapping_add(1));
}

/// Panics unless all threads of the block call this, and none of them [`wait_for_block`]. The exception
/// is that the block's other threads may have finished, or panic themselves.
#[inline]
#[track_caller]
pub fn confirm_barrier(thread_index: usize) {
    // A count of 0 would release the threads in `finish_block`.
    if primitives::count_arrivals(thread_index == 0) != 1 {
        panic_with_values(MISMATCHED_BARRIER, [0; 2]);
    }
}

/// Meets the threads that still call [`wait_for_block`], until none does. Every thread of the team
/// calls this at the end of a `parallel` block.
#[inline(always)]
pub(crate) fn finish_block() {
    while primitives::has_counted_arrivals() && primitives::count_arrivals(false) > 0 {}
    TeamState::get().user_barrier_count.set(0);
}
