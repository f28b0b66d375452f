//! The proxies through which a team's serial code accesses arrays that the team writes.
//!
//! Every thread runs the serial code redundantly, so control flow is uniform and there are no
//! worker threads to dispatch to. To perform a store once, the leader gets the element and every
//! other thread a scratch copy. Barriers order each access after the previous ones.

pub mod barrier;
pub mod barrier_tags;
pub mod postpone;
pub(crate) mod state;
pub mod tags;

mod array;
mod bounds;
mod cell;
mod local;
mod replicated;

pub use array::TeamArray;
pub use bounds::{InTeamCell, InTeamMemory, Replicated, require_team_memory};
pub use cell::{Cells, TeamCell};
pub use local::{Repeated, TeamLocal, TeamLocalId, as_fixed_array};
pub use replicated::ReducedLocal;

use crate::collective::{Combine, Scope};
use crate::context::is_on_device;
use crate::ownership::tags::FIRST_TAG;
use core::cell::Cell;
use core::marker::PhantomData;
use state::TeamState;

/// Whether the calling thread performs the next side effect of its team's serial code.
#[inline(always)]
pub fn is_leader() -> bool {
    state::update_state(|state| state.has_effects.set(true));
    !is_on_device() || TeamState::get().team.is_leader()
}

/// Returns the leader's `value` on every thread of the team. The other threads must pass `None`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn broadcast_from_leader<T: Copy>(value: Option<T>) -> Option<T> {
    #[derive(Clone, Copy)]
    struct LeaderValue<T>(Option<T>);

    impl<T: Copy> Combine for LeaderValue<T> {
        #[inline(always)]
        fn combine(self, other: Self) -> Self {
            Self(self.0.or(other.0))
        }

        #[inline(always)]
        fn accepts_any_bit_pattern() -> bool {
            false
        }
    }

    if is_on_device() { TeamState::get().team.all_reduce(LeaderValue(value)).0 } else { value }
}

/// A token that each of a team's parallel loops borrows. It makes a closure that contains such a
/// loop `!Sync`, so another loop cannot call that closure from only some of the team's threads.
#[derive(Default)]
pub struct SerialCode {
    /// The number of tag values that the team's loops have reserved.
    tag_count: Cell<u64>,
    not_send: PhantomData<*mut ()>,
}

impl SerialCode {
    /// Returns the first of `count` tag values for an inner loop.
    #[inline(always)]
    fn reserve_tags(&self, count: u64) -> u64 {
        FIRST_TAG.wrapping_add(self.tag_count.replace(self.tag_count.get().wrapping_add(count)))
    }
}
