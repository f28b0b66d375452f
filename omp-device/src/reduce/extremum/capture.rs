//! The capture and the view of a `min` or `max` reduction variable, scalar or array.

// Each unsafe method forwards to the selected reduction, which has the same preconditions.
#![allow(unsafe_op_in_unsafe_fn)]

use super::position::{Numbering, Position, TOO_MANY_POSITIONS};
use super::{ByPosition, Candidates, is_tracked};
use crate::abi::mapping::Mapper;
use crate::abi::portable::Portable;
use crate::capture::{
    Capture, CaptureRequirements, CaptureView, ReductionHooks, TeamReduction, View,
};
use crate::collective::{Column, Combine};
use crate::gpu::primitives;
use crate::iteration::{Axes, ExecutionMode, Point};
use crate::reduce::combiner::{Combiners, Comparable};
use crate::reduce::{Accumulator, ReductionLoop};
use crate::slot::Slot;
use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::ops::Deref;

/// The maximum number of updates in one iteration of an inner loop, with several combiners.
const UPDATE_CAPACITY: u64 = 1 << 20;

/// The memory of the tracked reduction `B`, whose result belongs in the variable of the direct
/// reduction `A`. `()` stands for a reduction that manages its own.
pub trait CandidateStorage<A, B: Capture>: Copy {
    /// Whether there is none, so that the loop must update the variable in the serial order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_missing(self) -> bool {
        false
    }

    /// Maps what the tracked reduction needs.
    fn map(self, _direct: &mut A, tracked: &mut B, mapper: &mut dyn Mapper, axes: &Axes) {
        tracked.map(mapper, axes);
    }

    /// Stores the result of a kernel in the variable.
    ///
    /// # Safety
    /// Every thread of the last block calls this, after `end_league` of `tracked`.
    #[inline(always)]
    unsafe fn store_result(self, _direct: &A, _tracked: &B) {}
}

impl<A, B: Capture> CandidateStorage<A, B> for () {}

/// The capture that selects between the direct reduction `A` of `T` and the tracked reduction `B`
/// in the storage `S`, for `K` combiners `C`.
pub struct ExtremumReduction<A, B, S, T, C, const K: usize> {
    direct: A,
    tracked: B,
    storage: S,
    combiners: C,
    numbering: Numbering,
    element: PhantomData<T>,
}

impl<A, B, S, T, C, const K: usize> ExtremumReduction<A, B, S, T, C, K> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(
        direct: A,
        tracked: B,
        storage: S,
        combiners: C,
        reduction_loop: ReductionLoop,
    ) -> Self {
        let numbering = Numbering::new(reduction_loop, core::ptr::null_mut());
        Self { direct, tracked, storage, combiners, numbering, element: PhantomData }
    }
}

/// The body's view of the variable, which is also the thread's state.
pub struct ExtremumView<A, B, T, C, const K: usize> {
    /// If the reduction is tracked, this only gives access to the variable's initial value.
    direct: A,
    tracked: B,
    combiners: C,
    /// Whether updates go straight to the variable, because the loop runs in the serial order.
    is_serial: bool,
    position: Position,
    minor_limit: u64,
    element: PhantomData<T>,
}

impl<A, B, T, C, const K: usize> ExtremumView<A, B, T, C, K>
where
    A: Accumulator<T>,
    B: Accumulator<Candidates<T, K>>,
    T: Comparable,
    C: Combiners<T>,
{
    /// Updates element `index`, which is 0 for a scalar, by combiner number `combiner`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn apply_combiner(&mut self, combiner: usize, index: usize, operand: T) {
        let combiners = self.combiners;
        if !is_tracked::<T, C>() {
            return self
                .direct
                .update(index, |value| *value = combiners.apply(combiner, *value, operand));
        }
        let (element, position) = (self.direct.get_element(index), self.position);
        if self.is_serial {
            // SAFETY: `element` is in bounds, and barriers separate the team's iterations.
            return unsafe { *element = combiners.apply(combiner, *element, operand) };
        }
        // SAFETY: `element` is in bounds, and is not written until all updates have ended.
        let initial_value = || unsafe { *element };
        self.tracked.update(
            index,
            #[inline(always)]
            |candidates| {
                ByPosition(combiners).update(
                    candidates,
                    combiner,
                    (operand, position),
                    initial_value,
                );
            },
        );
        // One combiner's updates at one position are ordered by their thread's program order.
        if const { K > 1 } {
            self.position.minor = position.minor.wrapping_add(1);
            if self.position.minor == self.minor_limit {
                combiners.reject(combiner, TOO_MANY_POSITIONS);
            }
        }
    }

    /// Returns the capture for a team's inner loop that reduces into the same variable.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn as_capture<const COLUMNS: bool>(
        &mut self,
        reduction_loop: ReductionLoop,
    ) -> ExtremumReduction<A::Capture<'_, COLUMNS>, B::Capture<'_, COLUMNS>, (), T, C, K> {
        ExtremumReduction {
            direct: self.direct.capture_for_inner_loop(reduction_loop),
            tracked: self.tracked.capture_for_inner_loop(reduction_loop),
            storage: (),
            combiners: self.combiners,
            numbering: Numbering::new(reduction_loop, &raw mut self.position),
            element: PhantomData,
        }
    }
}

// For an array's `len`, `is_empty` and `flatten_index`.
impl<A, B, T, C, const K: usize> Deref for ExtremumView<A, B, T, C, K> {
    type Target = A;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &A {
        &self.direct
    }
}

/// Stack memory for whichever reduction is selected.
#[repr(C)]
pub union StackStorage<A, B> {
    _direct: ManuallyDrop<A>,
    _tracked: ManuallyDrop<B>,
}

impl<A: Portable, B, S, T, C, const K: usize> Portable for ExtremumReduction<A, B, S, T, C, K> {}

impl<'v, A: Capture, B: Capture, S, T, C, const K: usize> CaptureView<'v>
    for ExtremumReduction<A, B, S, T, C, K>
{
    type View = &'v mut Slot<ExtremumView<A::State, B::State, T, C, K>>;
}

// SAFETY: the view updates only through the state of `A` or `B`, or else in the serial order.
unsafe impl<A: Capture, B: Capture, S, T, C, const K: usize> Capture
    for ExtremumReduction<A, B, S, T, C, K>
where
    S: CandidateStorage<A, B>,
    T: Comparable,
    C: Combiners<T>,
{
    type State = ExtremumView<A::State, B::State, T, C, K>;
    type StackStorage = StackStorage<A::StackStorage, B::StackStorage>;
    const REQUIREMENTS: CaptureRequirements = A::REQUIREMENTS;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prepare(&mut self, axes: &Axes) {
        if is_tracked::<T, C>() {
            // SAFETY: the capture exclusively borrows the view that holds the enclosing position.
            unsafe { self.numbering.prepare(axes, if K > 1 { UPDATE_CAPACITY } else { 1 }) };
        }
    }

    fn map(&mut self, mapper: &mut dyn Mapper, axes: &Axes) {
        if is_tracked::<T, C>() {
            self.storage.map(&mut self.direct, &mut self.tracked, mapper, axes);
        } else {
            self.direct.map(mapper, axes);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn begin_thread(
        &self,
        mode: ExecutionMode,
        stack_storage: *mut Self::StackStorage,
    ) -> Self::State {
        if mode.is_kernel() {
            primitives::assert_no_host_pointers::<(T, C)>();
        }
        let is_serial = mode == ExecutionMode::Inner && self.requires_serial_order();
        // In `Serial` mode, a state is created without side effects and needs no `end_thread`.
        let (direct, tracked) = if !is_tracked::<T, C>() {
            let direct = self.direct.begin_thread(mode, stack_storage.cast());
            (direct, self.tracked.begin_thread(ExecutionMode::Serial, stack_storage.cast()))
        } else {
            let mode = if is_serial { ExecutionMode::Serial } else { mode };
            let direct = self.direct.begin_thread(ExecutionMode::Serial, stack_storage.cast());
            (direct, self.tracked.begin_thread(mode, stack_storage.cast()))
        };
        ExtremumView {
            direct,
            tracked,
            combiners: self.combiners,
            is_serial,
            position: Position::START,
            minor_limit: u64::MAX,
            element: PhantomData,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn begin_range(state: &mut Self::State, stack_storage: *mut Self::StackStorage) {
        match is_tracked::<T, C>() {
            true => B::begin_range(&mut state.tracked, stack_storage.cast()),
            false => A::begin_range(&mut state.direct, stack_storage.cast()),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_range(state: &mut Self::State) {
        match is_tracked::<T, C>() {
            true => B::end_range(&mut state.tracked),
            false => A::end_range(&mut state.direct),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_view<'v>(&'v self, state: &'v mut Self::State, point: Point) -> View<'v, Self> {
        if is_tracked::<T, C>() {
            state.position = self.numbering.get_position(point);
            state.minor_limit = self.numbering.get_minor_limit(state.position);
        }
        Slot::from_mut(state)
    }

    // Only the selected state is replicated, so that the host's loop can vectorize. It is a field
    // of the view, so `arrays` has sufficient size and alignment for it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn store_accumulators<const LEN: usize>(
        state: &Self::State,
        arrays: *mut Self::State,
        index: usize,
    ) {
        match is_tracked::<T, C>() {
            true => B::store_accumulators::<LEN>(&state.tracked, arrays.cast(), index),
            false => A::store_accumulators::<LEN>(&state.direct, arrays.cast(), index),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn load_accumulators<const LEN: usize>(
        state: &mut Self::State,
        arrays: *mut Self::State,
        index: usize,
    ) {
        match is_tracked::<T, C>() {
            true => B::load_accumulators::<LEN>(&mut state.tracked, arrays.cast(), index),
            false => A::load_accumulators::<LEN>(&mut state.direct, arrays.cast(), index),
        }
    }
}

impl<A, B, S, T, C, StateA, StateB, const K: usize>
    ReductionHooks<ExtremumView<StateA, StateB, T, C, K>> for ExtremumReduction<A, B, S, T, C, K>
where
    A: ReductionHooks<StateA>,
    B: Capture<State = StateB> + ReductionHooks<StateB>,
    S: CandidateStorage<A, B>,
    T: Comparable,
    C: Combiners<T>,
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_order_independent() -> bool {
        is_tracked::<T, C>() || A::is_order_independent()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn requires_serial_order(&self) -> bool {
        is_tracked::<T, C>() && self.storage.is_missing()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reduces_team_memory(&self) -> bool {
        self.direct.reduces_team_memory()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_column(&self, state: &mut ExtremumView<StateA, StateB, T, C, K>, column: Column) {
        match is_tracked::<T, C>() {
            true => self.tracked.begin_column(&mut state.tracked, column),
            false => self.direct.begin_column(&mut state.direct, column),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn end_column(&self, state: &mut ExtremumView<StateA, StateB, T, C, K>, column: Column) {
        match is_tracked::<T, C>() {
            true => self.tracked.end_column(&mut state.tracked, column),
            false => self.direct.end_column(&mut state.direct, column),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn merge_states(
        state: &mut ExtremumView<StateA, StateB, T, C, K>,
        other: &ExtremumView<StateA, StateB, T, C, K>,
    ) {
        match is_tracked::<T, C>() {
            true => B::merge_states(&mut state.tracked, &other.tracked),
            false => A::merge_states(&mut state.direct, &other.direct),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_thread(&self, state: ExtremumView<StateA, StateB, T, C, K>, mode: ExecutionMode) {
        match is_tracked::<T, C>() {
            true if state.is_serial => {}
            true => self.tracked.end_thread(state.tracked, mode),
            false => self.direct.end_thread(state.direct, mode),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_inner_thread<P: Combine>(
        &self,
        state: &ExtremumView<StateA, StateB, T, C, K>,
        earlier: P,
        rest: impl TeamReduction,
    ) -> P {
        // With `rest` in each arm, the code would double for each such variable.
        match is_tracked::<T, C>() {
            true if state.is_serial => {}
            true => self.tracked.end_inner_thread(&state.tracked, (), ()),
            false => self.direct.end_inner_thread(&state.direct, (), ()),
        }
        rest.reduce_values(earlier)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_league(&self) {
        if !is_tracked::<T, C>() {
            return self.direct.end_league();
        }
        self.tracked.end_league();
        self.storage.store_result(&self.direct, &self.tracked);
    }

    unsafe fn collect_results(&self, launched: &Self) {
        match is_tracked::<T, C>() {
            true => self.tracked.collect_results(&launched.tracked),
            false => self.direct.collect_results(&launched.direct),
        }
    }
}
