//! What each thread of a team tracks to skip the barriers that would order nothing.
//!
//! A barrier is placed before the access that needs it, and not after each inner loop. The flags are
//! the same in every thread, because serial code is uniform. They mostly constant-fold.

use crate::collective::{Scope, Team};
use crate::gpu::primitives;
use core::cell::Cell;

/// One thread's state in a kernel whose teams have serial code.
pub(crate) struct TeamState {
    pub(crate) team: Team,
    /// Whether a thread may have written memory since the last barrier, other than by a reference.
    has_pending_writes: Cell<bool>,
    /// Whether serial code has borrowed an element. It may use the reference after any later barrier,
    /// so this lasts for the rest of the iteration.
    has_borrow: Cell<bool>,
    /// Whether one of those borrows is mutable.
    has_mutable_borrow: Cell<bool>,
    /// Whether the only accesses since the last barrier have initialized team-local arrays.
    is_initializing: Cell<bool>,
    /// Whether the iteration may have had a side effect, and so cannot start again.
    pub(super) has_effects: Cell<bool>,
    is_reversed: Cell<bool>,
    /// The number of barriers across blocks that this thread has taken part in.
    pub(crate) barrier_count: Cell<u32>,
    /// The number of calls of `omp::barrier` that the running `parallel` block has passed.
    pub(crate) user_barrier_count: Cell<u32>,
}

impl TeamState {
    #[inline(always)]
    pub(crate) fn new(team: Team) -> Self {
        Self {
            team,
            has_pending_writes: Cell::new(false),
            has_borrow: Cell::new(false),
            has_mutable_borrow: Cell::new(false),
            is_initializing: Cell::new(false),
            has_effects: Cell::new(false),
            is_reversed: Cell::new(false),
            barrier_count: Cell::new(0),
            user_barrier_count: Cell::new(0),
        }
    }

    /// Makes `self` the result of [`Self::get`].
    ///
    /// # Safety
    /// `self` outlives the thread's last call of that function.
    #[inline(always)]
    pub(crate) unsafe fn install(&self) {
        primitives::set_team_state(core::ptr::from_ref(self).cast());
    }

    /// Returns the calling thread's state. Only valid in the kernel of a teams region.
    #[inline(always)]
    pub(crate) fn get<'kernel>() -> &'kernel Self {
        // SAFETY: such a kernel installs its state before it runs the region.
        unsafe { &*primitives::get_team_state().cast() }
    }

    /// Forgets the previous iteration of the region. Iterations have no order.
    #[inline(always)]
    pub(crate) fn begin_iteration(&self) {
        self.set_pending_writes(false);
        self.has_borrow.set(false);
        self.has_mutable_borrow.set(false);
        self.has_effects.set(false);
        self.is_reversed.set(false);
    }

    /// Whether a loop across several blocks runs from its end.
    #[inline(always)]
    pub(crate) fn is_reversed(&self) -> bool {
        self.is_reversed.get()
    }

    /// Makes the next loop start with the elements that the previous one has left in the L2 cache.
    #[inline(always)]
    pub(crate) fn reverse_direction(&self) {
        self.is_reversed.set(!self.is_reversed.get());
    }

    /// Records whether the next access needs a barrier to follow the team's writes.
    #[inline(always)]
    pub(crate) fn set_pending_writes(&self, is_pending: bool) {
        self.has_pending_writes.set(is_pending);
        self.is_initializing.set(false);
    }

    /// Orders all earlier accesses of the team before its later ones.
    #[inline(always)]
    pub(crate) fn sync(&self) {
        self.team.sync();
        self.set_pending_writes(false);
        self.has_effects.set(true);
    }

    /// Orders the team's earlier writes before the uses of a new shared reference.
    #[inline(always)]
    pub(crate) fn begin_borrow(&self) {
        if self.has_pending_writes.get() | self.has_mutable_borrow.get() {
            self.sync();
        }
        self.has_borrow.set(true);
    }

    /// Orders the team's earlier accesses before the uses of a new mutable reference.
    #[inline(always)]
    pub(crate) fn begin_mutable_borrow(&self) {
        self.sync();
        self.has_borrow.set(true);
        self.has_mutable_borrow.set(true);
    }

    /// Like [`Self::begin_writes`], also if the previous iteration has used the same memory.
    #[inline(always)]
    pub(crate) fn begin_fill(&self) {
        self.sync();
        self.set_pending_writes(true);
    }

    /// Like [`Self::begin_fill`], for a new team-local array. Consecutive ones share a barrier.
    #[inline(always)]
    pub(crate) fn begin_initialization(&self) {
        if !self.is_initializing.get() | self.has_borrow.get() {
            self.begin_fill();
        }
        self.is_initializing.set(true);
    }

    /// Orders the team's earlier accesses before writes that end before its next access.
    #[inline(always)]
    pub(crate) fn begin_writes(&self) {
        if self.has_pending_writes.get() | self.has_borrow.get() {
            self.sync();
        }
        self.set_pending_writes(true);
        self.has_effects.set(true);
    }
}

/// Calls `update` with the calling thread's state, unless it is on the host. There one thread runs
/// a team's serial code.
#[inline(always)]
pub(crate) fn update_state(update: impl FnOnce(&TeamState)) {
    if crate::context::is_on_device() {
        update(TeamState::get());
    }
}
