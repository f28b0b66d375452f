//! Moves an iteration from a team of lanes to a larger team, if its inner loop turns out to be long.
//!
//! The team abandons the iteration before that has any effect, and a second launch runs it again from
//! its start. So the size of a team depends only on its own trip count, and results are reproducible.

use super::state::TeamState;
use crate::abi::launch::TeamScope;
use crate::collective::Scope;
use crate::gpu::{get_header, primitives};
use core::sync::atomic::Ordering;

/// The number of iterations for each lane from which a team would outlast many others.
pub const MIN_POSTPONED_ITERATIONS_PER_LANE: u64 = 256;

/// Ends the calling team if it postpones its iteration, whose next inner loop has `trip_count`.
#[inline(always)]
pub(crate) fn postpone_if_long(state: &TeamState, trip_count: u64) {
    let (team, header) = (state.team, get_header());
    if matches!(team.scope, TeamScope::Lanes)
        && !state.has_effects.get()
        && trip_count >= MIN_POSTPONED_ITERATIONS_PER_LANE * u64::from(team.get_size())
        && !header.postponed_iterations.is_null()
    {
        // SAFETY: a launch with a list has one team for each iteration, so the list has room, and the
        // team has no other iteration. Its block neither reduces nor signals, so no thread waits for it.
        unsafe {
            if team.is_leader() {
                let position = (*header.counters).postponed_count.fetch_add(1, Ordering::Relaxed);
                header.postponed_iterations.add(position as usize).write(team.get_group_index());
                if position == 0 {
                    (*header.status).flags.postponed.as_ptr().write_volatile(1);
                }
            }
            primitives::exit_thread();
        }
    }
}

/// Returns the iterations that the previous launch has postponed, if this launch runs only those.
#[inline(always)]
pub(crate) fn get_resumed_iterations<'launch>() -> Option<&'launch [u32]> {
    let header = get_header();
    let is_resumed = matches!(TeamState::get().team.scope, TeamScope::Block)
        && !header.postponed_iterations.is_null();
    // SAFETY: the previous launch has written the count and that many elements, and this one writes neither.
    is_resumed.then(|| unsafe {
        let count = (*header.counters).postponed_count.as_ptr().read();
        core::slice::from_raw_parts(header.postponed_iterations, count as usize)
    })
}
