//! The part of the capture contract that only reductions implement.

use crate::collective::{Column, Combine, Scope};
use crate::iteration::ExecutionMode;
use crate::team::state::TeamState;

/// An array that each block may copy to shared memory, with its size in bytes.
#[derive(Clone, Copy, Debug)]
pub enum SharedArray {
    /// A reduction variable.
    Reduced(usize),
    /// An array that the loop updates with `atomic`.
    Atomic(usize),
}

/// The steps of [`ReductionHooks::end_inner_thread`] that follow one capture's.
pub trait TeamReduction {
    /// Runs the steps, and returns the team's total of `values`.
    ///
    /// # Safety
    /// As for that function.
    unsafe fn reduce_values<P: Combine>(self, values: P) -> P;
}

/// The last step.
impl TeamReduction for () {
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn reduce_values<P: Combine>(self, values: P) -> P {
        if const { size_of::<P>() == 0 } {
            values
        } else {
            TeamState::get().team.all_reduce(values)
        }
    }
}

/// A capture, its state, and the steps that follow its own.
impl<State, C: ReductionHooks<State>, Rest: TeamReduction> TeamReduction for (&C, &State, Rest) {
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn reduce_values<P: Combine>(self, values: P) -> P {
        // SAFETY: the preconditions are the same.
        unsafe { self.0.end_inner_thread(self.1, values, self.2) }
    }
}

/// The steps that combine each thread's `State` into the reduction variables, in call order.
///
/// A capture that reduces nothing keeps every default.
pub trait ReductionHooks<State> {
    /// Whether every order of updates gives the same bits, so that the compiler may reorder them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_order_independent() -> bool {
        true
    }

    /// Whether a team's inner loop must run its iterations one at a time, in the serial order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn requires_serial_order(&self) -> bool {
        false
    }

    /// Whether a team's inner loop reduces into an array that its threads share.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reduces_team_memory(&self) -> bool {
        false
    }

    /// Calls `visit` for each array that a block may copy to shared memory.
    fn visit_shared_arrays(&self, _visit: &mut dyn FnMut(SharedArray)) {}

    /// Whether the updates of every reduced array in `state` go to copies in shared memory.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn updates_shared_copies(_state: &State) -> bool {
        true
    }

    /// Initializes the calling thread's accumulator for `column`, before it runs that column.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_column(&self, _state: &mut State, _column: Column) {}

    /// Reduces `column` across the team. Every thread of the team must call it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn end_column(&self, _state: &mut State, _column: Column) {}

    /// Combines `other` into `state`, both of one thread. Not called if the loop reduces an array.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn merge_states(_state: &mut State, _other: &State) {}

    /// Combines a thread's final `state` into its team's result or, on the host, into the total.
    ///
    /// # Safety
    /// `state` was created for `mode`. On the host, calls must not overlap in time. On a device,
    /// every thread of the team must call it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_thread(&self, _state: State, _mode: ExecutionMode) {}

    /// Replaces [`Self::end_thread`] in an inner loop on a device, so that other kernels do not
    /// compile a team's collectives. With a scalar reduction, it is also a barrier for the team.
    ///
    /// `earlier` holds the thread's totals of the preceding captures. The result holds the team's, from
    /// `rest`, which ends the remaining captures. So all scalars share one collective.
    ///
    /// # Safety
    /// `state` was created for [`ExecutionMode::Inner`], and is neither used nor dropped afterwards.
    /// Every thread of the team calls this.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_inner_thread<P: Combine>(
        &self,
        state: &State,
        earlier: P,
        rest: impl TeamReduction,
    ) -> P {
        // SAFETY: the preconditions are the same, and let this function take `state`.
        unsafe {
            self.end_thread(core::ptr::read(state), ExecutionMode::Inner);
            rest.reduce_values(earlier)
        }
    }

    /// Combines the results of all teams.
    ///
    /// # Safety
    /// Every thread of the last block must call it, after all teams have called
    /// [`Self::end_thread`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_league(&self) {}

    /// On the host, combines the result of `launched`, a mapped copy of `self`, into the total.
    ///
    /// # Safety
    /// The kernel that executed `launched` has finished without a panic.
    unsafe fn collect_results(&self, _launched: &Self) {}
}

impl ReductionHooks<()> for () {}

// Each unsafe method forwards to both elements, whose preconditions are the pair's.
#[allow(unsafe_op_in_unsafe_fn)]
impl<A: ReductionHooks<StateA>, B: ReductionHooks<StateB>, StateA, StateB>
    ReductionHooks<(StateA, StateB)> for (A, B)
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_order_independent() -> bool {
        A::is_order_independent() && B::is_order_independent()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn requires_serial_order(&self) -> bool {
        self.0.requires_serial_order() || self.1.requires_serial_order()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reduces_team_memory(&self) -> bool {
        self.0.reduces_team_memory() || self.1.reduces_team_memory()
    }

    fn visit_shared_arrays(&self, visit: &mut dyn FnMut(SharedArray)) {
        self.0.visit_shared_arrays(visit);
        self.1.visit_shared_arrays(visit);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn updates_shared_copies(state: &(StateA, StateB)) -> bool {
        A::updates_shared_copies(&state.0) && B::updates_shared_copies(&state.1)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_column(&self, state: &mut (StateA, StateB), column: Column) {
        self.0.begin_column(&mut state.0, column);
        self.1.begin_column(&mut state.1, column);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn end_column(&self, state: &mut (StateA, StateB), column: Column) {
        self.0.end_column(&mut state.0, column);
        self.1.end_column(&mut state.1, column);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn merge_states(state: &mut (StateA, StateB), other: &(StateA, StateB)) {
        A::merge_states(&mut state.0, &other.0);
        B::merge_states(&mut state.1, &other.1);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_thread(&self, state: (StateA, StateB), mode: ExecutionMode) {
        self.0.end_thread(state.0, mode);
        self.1.end_thread(state.1, mode);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_inner_thread<P: Combine>(
        &self,
        state: &(StateA, StateB),
        earlier: P,
        rest: impl TeamReduction,
    ) -> P {
        self.0.end_inner_thread(&state.0, earlier, (&self.1, &state.1, rest))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_league(&self) {
        self.0.end_league();
        self.1.end_league();
    }

    unsafe fn collect_results(&self, launched: &Self) {
        self.0.collect_results(&launched.0);
        self.1.collect_results(&launched.1);
    }
}
