//! Reduction of a single value.

use super::combiner::{Combined, Combiners};
use super::operator::Operator;
use super::partial::Partial;
use super::result_slot::ResultSlot;
use super::{Accumulator, ReductionLoop};
use crate::abi::launch::BlockSlot;
use crate::abi::mapping::{Mapper, SavedAccumulators};
use crate::abi::portable::{Plain, Portable};
use crate::capture::{
    Capture, CaptureRequirements, CaptureView, ReductionHooks, TeamReduction, View,
};
use crate::collective::block::Block;
use crate::collective::{Combine, Scope, grid};
use crate::gpu::panic::panic_with_values;
use crate::gpu::{get_header, primitives};
use crate::iteration::{Axes, ExecutionMode, Point};
use crate::number;
use crate::slot::Slot;
use crate::team::state::TeamState;
use core::alloc::Layout;
use core::marker::PhantomData;

/// A reduction variable and its running total. The variable is modified only if the loop completes
/// without a panic.
pub struct ScalarTotal<'a, T: Plain, Op: Operator<T>> {
    pub(super) variable: &'a mut T,
    pub(crate) partial: Partial<T, Op>,
}

impl<'a, T: Plain, Op: Operator<T>> ScalarTotal<'a, T, Op> {
    /// Starts the total at the value of `variable`, which is thereby included exactly once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(variable: &'a mut T, operator: Op) -> Self {
        Self { partial: Partial::new(*variable, operator), variable }
    }

    /// Makes `combiners` combine the partial results. `_element` infers their parameter type.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn combine_by<const HAS_OPERATOR_UPDATES: bool, C>(
        self,
        _element: PhantomData<T>,
        combiners: C,
    ) -> ScalarTotal<'a, T, Combined<Op, C, HAS_OPERATOR_UPDATES>>
    where
        Combined<Op, C, HAS_OPERATOR_UPDATES>: Operator<T>,
    {
        ScalarTotal::new(self.variable, Combined { operator: self.partial.operator, combiners })
    }

    /// Returns the capture for a loop that reduces into this total.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn as_capture<const COLUMNS: bool>(
        &mut self,
        reduction_loop: ReductionLoop,
    ) -> ScalarReduction<'_, T, Op> {
        self.partial.as_capture::<COLUMNS>(reduction_loop)
    }

    /// Panics if the overflow state shows that the total does not fit in `T`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn check_overflow(&self) {
        if let Some(message) = Op::get_overflow_message(self.partial.get_overflow_state()) {
            panic_with_values(message, [0; 2]);
        }
    }

    /// Stores the total in the variable. Called after all of the loop's totals have been checked.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn commit(self) {
        *self.variable = self.partial.value;
    }
}

impl<T: Plain, Op: Operator<T>> Partial<T, Op> {
    /// Returns the capture for a loop that reduces into this partial result.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn as_capture<const COLUMNS: bool>(
        &mut self,
        _: ReductionLoop,
    ) -> ScalarReduction<'_, T, Op> {
        ScalarReduction {
            initial_value: self.value,
            operator: self.operator,
            total: self,
            result: ResultSlot::NONE,
            block_totals: core::ptr::null_mut(),
            saved: SavedAccumulators::NONE,
            borrow: PhantomData,
        }
    }
}

impl<T: Plain, Op: Copy, C: Combiners<T>, const HAS_OPERATOR_UPDATES: bool>
    Partial<T, Combined<Op, C, HAS_OPERATOR_UPDATES>>
where
    Combined<Op, C, HAS_OPERATOR_UPDATES>: Operator<T>,
{
    /// Updates the value by combiner number `combiner`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn apply_combiner(&mut self, combiner: usize, _index: usize, operand: T) {
        self.value = self.operator.combiners.apply(combiner, self.value, operand);
    }
}

impl<T: Plain, Op: Operator<T>> Accumulator<T> for Partial<T, Op> {
    type Capture<'a, const COLUMNS: bool> = ScalarReduction<'a, T, Op>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn capture_for_inner_loop<const COLUMNS: bool>(
        &mut self,
        reduction_loop: ReductionLoop,
    ) -> ScalarReduction<'_, T, Op> {
        self.as_capture::<COLUMNS>(reduction_loop)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn update(&mut self, _: usize, update: impl FnOnce(&mut T)) {
        update(&mut self.value);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_element(&mut self, _: usize) -> *mut T {
        &raw mut self.value
    }
}

/// The capture of a scalar reduction variable.
pub struct ScalarReduction<'a, T: Plain, Op: Operator<T>> {
    initial_value: T,
    operator: Op,
    /// The running total. In a kernel's outermost loop it is a host pointer, and is not accessed.
    total: *mut Partial<T, Op>,
    /// Where the kernel stores its result for the host.
    result: ResultSlot<Partial<T, Op>>,
    /// One partial result per block, in global memory.
    block_totals: *mut Partial<T, Op>,
    saved: SavedAccumulators,
    borrow: PhantomData<&'a mut ()>,
}

impl<T: Plain, Op: Operator<T>> ScalarReduction<'_, T, Op> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_identity(&self) -> Partial<T, Op> {
        Partial::new(self.operator.get_identity(|| self.initial_value), self.operator)
    }

    /// Whether grouping the terms by launch could change the result's bits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn saves_accumulators() -> bool {
        !Op::IS_IDEMPOTENT && !number::is_integer::<T>()
    }

    /// Returns this thread's saved accumulator, unless the thread only pads its warp.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn locate_saved_accumulator(&self, mode: ExecutionMode) -> Option<*mut Partial<T, Op>> {
        let (team, thread, thread_count) = match mode {
            ExecutionMode::Teams => (TeamState::get().team.get_group_index(), 0, 1),
            _ => (Block.get_group_index(), Block.get_rank(), get_header().thread_count),
        };
        let rank = team as usize * thread_count as usize + thread as usize;
        let accumulators = self.saved.memory.cast::<Partial<T, Op>>();
        (thread < thread_count).then_some(accumulators.wrapping_add(rank))
    }

    /// Combines `partial` into `total`.
    ///
    /// # Safety
    /// `total` is in the caller's address space, and no other thread is accessing it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn add_to_total(&self, partial: Partial<T, Op>) {
        // SAFETY: `total` is borrowed for the capture's lifetime, and only this thread accesses it.
        unsafe { *self.total = (*self.total).combine(partial) };
    }

    /// Reduces `thread_total` across the block, and stores the result for the last block or, with
    /// only one block, for the host.
    ///
    /// # Safety
    /// `self` is mapped for a device, and each thread of the grid calls this once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn store_block_total(&self, thread_total: Partial<T, Op>) {
        let block_total = Block.reduce(thread_total);
        // SAFETY: `map` allocated `result` and one element of `block_totals` per block. Only the
        // block's leader writes.
        unsafe {
            match (Block.get_rank(), Block.get_group_count()) {
                (0, 1) => self.result.send(block_total),
                (0, _) => {
                    self.block_totals.add(Block.get_group_index() as usize).write(block_total)
                }
                _ => {}
            }
        }
    }
}

impl<T: Plain, Op: Operator<T>> Portable for ScalarReduction<'_, T, Op> {}

impl<'v, T: Plain, Op: Operator<T>> CaptureView<'v> for ScalarReduction<'_, T, Op> {
    type View = &'v mut Slot<Partial<T, Op>>;
}

// SAFETY: the view is the calling thread's own accumulator.
unsafe impl<T: Plain, Op: Operator<T>> Capture for ScalarReduction<'_, T, Op> {
    type State = Partial<T, Op>;
    type StackStorage = ();
    const REQUIREMENTS: CaptureRequirements = CaptureRequirements {
        scalar_reduction_bytes: size_of::<T>(),
        has_reduction: true,
        ..CaptureRequirements::NONE
    };

    fn map(&mut self, mapper: &mut dyn Mapper, _: &Axes) {
        if let Some(allocator) = mapper.get_allocator() {
            let block_totals = Layout::array::<Self::State>(
                allocator.get_launch_config().get_grid_size() as usize,
            );
            self.block_totals = allocator
                .allocate_scratch(
                    block_totals.expect("one partial result per block exceeds the address space"),
                )
                .cast();
            self.result = ResultSlot::new(|layout| allocator.allocate_result(layout));
            if Self::saves_accumulators() {
                self.saved = allocator.get_saved_accumulators(Layout::new::<Self::State>());
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn begin_thread(&self, mode: ExecutionMode, _: *mut ()) -> Self::State {
        if mode.is_kernel() {
            primitives::assert_no_host_pointers::<(T, Op)>();
            if Self::saves_accumulators()
                && self.saved.loads
                && let Some(accumulator) = self.locate_saved_accumulator(mode)
            {
                // SAFETY: the previous launch stored an accumulator for each rank.
                return unsafe { accumulator.read() };
            }
        }
        self.get_identity()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_view<'v>(&'v self, state: &'v mut Self::State, _: Point) -> View<'v, Self> {
        Slot::from_mut(state)
    }
}

impl<T: Plain, Op: Operator<T>> ReductionHooks<Partial<T, Op>> for ScalarReduction<'_, T, Op> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_order_independent() -> bool {
        number::is_integer::<T>()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn merge_states(state: &mut Partial<T, Op>, other: &Partial<T, Op>) {
        *state = state.combine(*other);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_thread(&self, thread_total: Partial<T, Op>, mode: ExecutionMode) {
        // Every thread of a team ran its serial code, so each has the team's total.
        let is_duplicate = mode == ExecutionMode::Teams && !TeamState::get().team.is_leader();
        if Self::saves_accumulators()
            && mode.is_kernel()
            && self.saved.stores
            && !is_duplicate
            && let Some(accumulator) = self.locate_saved_accumulator(mode)
        {
            // SAFETY: the array has an element for each rank, and one thread of a rank stores it.
            unsafe { accumulator.write(thread_total) };
        }
        // SAFETY: on the host, calls do not overlap. In a kernel's outermost loop, `map` has run and
        // each thread calls this once.
        unsafe {
            match mode.is_kernel() {
                true => self.store_block_total(if is_duplicate {
                    self.get_identity()
                } else {
                    thread_total
                }),
                false => self.add_to_total(thread_total),
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_inner_thread<P: Combine>(
        &self,
        state: &Partial<T, Op>,
        earlier: P,
        rest: impl TeamReduction,
    ) -> P {
        // SAFETY: the preconditions of `rest` are the same, and each thread has its own `total`.
        unsafe {
            // A larger value takes several barriers in any case.
            let (own, earlier) = if const { size_of::<(Partial<T, Op>, P)>() <= size_of::<BlockSlot>() }
            {
                rest.reduce_values((*state, earlier))
            } else {
                (TeamState::get().team.all_reduce(*state), rest.reduce_values(earlier))
            };
            self.add_to_total(own);
            earlier
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_league(&self) {
        let block_count = Block.get_group_count() as usize;
        if block_count == 1 {
            return;
        }
        // SAFETY: every block has written its element of `block_totals`, and only the last block's
        // leader writes `result`.
        unsafe {
            let load = |block_index| self.block_totals.add(block_index).read();
            let grid_total = grid::reduce_in_last_block(block_count, load, || self.get_identity());
            if Block.is_leader() {
                self.result.send(grid_total);
            }
        }
    }

    unsafe fn collect_results(&self, launched: &Self) {
        if !launched.saved.stores {
            // SAFETY: the kernel has finished, so `result` is ready, and only the launching thread
            // accesses `total`.
            unsafe { self.add_to_total(launched.result.receive()) }
        }
    }
}
