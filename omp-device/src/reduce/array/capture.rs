//! The capture of a reduced array, which selects where partial results are stored.

use super::section::{SectionBounds, StaticLength};
use super::view::{HostVec, ReductionView, UpdateTarget};
use crate::abi::launch::WARP_SIZE;
use crate::abi::mapping::{Access, LaunchAllocator, Mapper, may_have_padding};
use crate::abi::portable::{Plain, Portable};
use crate::array::Array;
use crate::capture::{
    Capture, CaptureRequirements, CaptureView, ReductionHooks, SharedArray, View,
};
use crate::collective::block::Block;
use crate::collective::{Column, Scope};
use crate::gpu::atomic;
use crate::gpu::primitives;
use crate::iteration::{Axes, ExecutionMode, Point};
use crate::number;
use crate::reduce::accumulator::AccumulatorArray;
use crate::reduce::operator::Operator;
use crate::slot::Slot;
use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ptr::null_mut;
use core::sync::atomic::AtomicU64;

/// The maximum size of a device thread's private copy. The driver reserves this much stack anyway.
pub(crate) const PRIVATE_BYTES: usize = 1024;
/// A private copy up to this size stays on the stack, and so in registers if its indices are
/// constant.
const REGISTER_BYTES: usize = 64;
/// The maximum size of a host thread's private copy.
const HOST_COPY_BYTES: usize = 512 << 10;
/// The maximum size of a copy on a host thread's stack. It is at most `PRIVATE_BYTES`.
const HOST_STACK_BYTES: usize = 256;
/// Above this array size, teams rarely contend for the same lock.
const CONTENDED_BYTES: usize = 64 << 10;
/// The maximum total size of the per-team copies of an array above `PRIVATE_BYTES`.
const TEAM_COPIES_BYTES: usize = 64 << 20;

/// The capture of an array reduction variable. `COLUMNS` is set for a column reduction.
pub struct ArrayReduction<'a, T, Op, L, const COLUMNS: bool> {
    /// `None` if `accumulator` needs no mapping.
    array: Option<Array<'a, T>>,
    /// The destination of the loop's result.
    pub(super) accumulator: AccumulatorArray<T, Op>,
    pub(super) section: SectionBounds<L>,
    /// Whether each thread of a team has its own `accumulator`, of at most `PRIVATE_BYTES`.
    pub(super) is_replicated: bool,
    /// One copy per team in global memory, or null.
    pub(super) team_copies: *mut T,
    /// Whether the section has at most `PRIVATE_BYTES`, as a launch flag.
    is_short: bool,
    /// The byte offset of a block's interleaved copies in dynamic shared memory.
    pub(super) shared_offset: usize,
    /// The number of those copies, which is a launch flag too.
    pub(super) shared_count: u8,
    /// The byte offset of the private copies in dynamic shared memory, or `None` if they are on the
    /// stack.
    pub(super) private_copies_offset: Option<usize>,
}

impl<'a, T: Plain, Op: Operator<T>, L: StaticLength, const COLUMNS: bool>
    ArrayReduction<'a, T, Op, L, COLUMNS>
{
    /// The length of an array that a host thread keeps on its stack, and so in registers if its
    /// indices are constant.
    const HOST_STACK_LEN: Option<usize> = match L::LEN {
        Some(len) if len * size_of::<T>() <= HOST_STACK_BYTES => Some(len),
        _ => None,
    };

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(
        array: Option<Array<'a, T>>,
        accumulator: AccumulatorArray<T, Op>,
        section: SectionBounds<L>,
    ) -> Self {
        Self {
            array,
            accumulator,
            section,
            is_replicated: false,
            team_copies: null_mut(),
            is_short: section.len().saturating_mul(size_of::<T>()) <= PRIVATE_BYTES,
            shared_offset: 0,
            shared_count: 0,
            private_copies_offset: None,
        }
    }

    /// Whether each thread has a private copy, which fixes the order of operations. Integer results
    /// do not depend on the order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has_private_copies(&self) -> bool {
        !number::is_integer::<T>()
            && L::LEN.map_or(self.is_short, |len| len * size_of::<T>() <= PRIVATE_BYTES)
    }

    /// Whether each team has a copy in global memory.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn has_team_copies(&self) -> bool {
        self.has_private_copies()
            || !atomic::is_lock_free::<T>()
                && !self.team_copies.is_null()
                && !self.has_shared_copies()
    }

    /// Whether each block has atomically updated copies in shared memory.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn has_shared_copies(&self) -> bool {
        AccumulatorArray::<T, Op>::is_lock_free()
            && !self.has_private_copies()
            && self.shared_count > 0
    }

    /// Returns the private copy of thread `thread_index`, if private copies are in shared memory.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn get_private_copy_in_shared(
        &self,
        mode: ExecutionMode,
        thread_index: u32,
    ) -> Option<AccumulatorArray<T, Op>> {
        let is_long = self.section.len() * size_of::<T>() > REGISTER_BYTES;
        let is_parallel = matches!(mode, ExecutionMode::League | ExecutionMode::Inner);
        let offset = self.private_copies_offset.filter(|_| is_parallel && is_long)?;
        let first = primitives::get_dynamic_shared_memory().wrapping_add(offset).cast::<T>();
        Some(self.accumulator.copy_at(
            first.wrapping_add(thread_index as usize),
            Block.get_size() as usize,
            false,
        ))
    }

    /// Returns the layout of a copy in shared memory, if a block may use those. The host does not
    /// know whether a struct needs a lock, so it provides both these and the teams' copies.
    fn get_shared_copy_layout(&self) -> Option<Layout> {
        let may_be_lock_free = atomic::is_lock_free::<T>() || align_of::<T>() >= 4;
        let layout = Layout::array::<T>(self.section.len).ok();
        layout.filter(|_| !COLUMNS && !self.has_private_copies() && may_be_lock_free)
    }

    /// Maps the array, and makes its section the destination of the result.
    pub(super) fn map_array(&mut self, mapper: &mut dyn Mapper) {
        let SectionBounds { start, len, .. } = self.section;
        let Some(array) = &mut self.array else { return };
        // SAFETY: `ArrayTotal` borrowed the array exclusively.
        unsafe { array.map(mapper, Access::update(start..start + len)) };
        let first = array.data.wrapping_add(start);
        self.accumulator = self.accumulator.copy_at(first, 1, false);
    }

    /// Allocates the overflow state and the copies that a launch needs.
    pub(super) fn allocate_copies(&mut self, allocator: &mut dyn LaunchAllocator) {
        let (first, len) = (self.accumulator.get_element(0), self.section.len);
        let overflow_state = if AccumulatorArray::<T, Op>::needs_overflow_flags() {
            let overflow_state = Layout::array::<AtomicU64>(len)
                .expect("the array's overflow flags exceed the address space");
            allocator.allocate_zeroed(overflow_state).cast()
        } else {
            allocator.get_carry_counter()
        };
        self.accumulator = AccumulatorArray::new(first, self.accumulator.operator, overflow_state);

        let copies = Layout::array::<T>(
            len.saturating_mul(allocator.get_launch_config().get_grid_size() as usize),
        );
        let is_within_limit =
            copies.as_ref().is_ok_and(|copies| copies.size() <= TEAM_COPIES_BYTES);
        let is_contended = COLUMNS || len * size_of::<T>() <= CONTENDED_BYTES;
        if self.has_private_copies()
            || !atomic::is_lock_free::<T>() && is_contended && is_within_limit
        {
            let copies = copies.expect("one copy of the array per team exceeds the address space");
            // Collectives copy whole words, so padding bytes must be initialized.
            self.team_copies = match may_have_padding(Layout::new::<T>()) {
                true => allocator.allocate_zeroed(copies).cast(),
                false => allocator.allocate_scratch(copies).cast(),
            };
            let is_long =
                !COLUMNS && self.has_private_copies() && len * size_of::<T>() > REGISTER_BYTES;
            self.private_copies_offset = Layout::array::<T>(len)
                .ok()
                .filter(|_| is_long)
                .and_then(|copy| allocator.reserve_per_thread_copies(copy));
        }
        if let Some(copy) = self.get_shared_copy_layout() {
            // One copy per lane avoids bank conflicts within a warp.
            let (offset, count) = allocator.reserve_shared_copies(copy, WARP_SIZE as usize);
            (self.shared_offset, self.shared_count) = (offset, count as u8);
        }
    }
}

/// Stack memory for a thread's private copy, aligned for `T`.
#[repr(C)]
pub struct StackStorage<T>([T; 0], [MaybeUninit<u8>; PRIVATE_BYTES]);

impl<T: Plain, Op, L, const COLUMNS: bool> Portable for ArrayReduction<'_, T, Op, L, COLUMNS> {}

impl<'v, T: Plain, Op: Operator<T>, L, const COLUMNS: bool> CaptureView<'v>
    for ArrayReduction<'_, T, Op, L, COLUMNS>
{
    type View = &'v mut Slot<ReductionView<T, Op, L>>;
}

// SAFETY: a view updates either the thread's own copy or, atomically, a shared one.
unsafe impl<T: Plain, Op: Operator<T>, L: StaticLength, const COLUMNS: bool> Capture
    for ArrayReduction<'_, T, Op, L, COLUMNS>
{
    type State = ReductionView<T, Op, L>;
    type StackStorage = StackStorage<T>;
    const REQUIREMENTS: CaptureRequirements = CaptureRequirements {
        array_reduction_element_bytes: size_of::<T>(),
        has_reduction: true,
        ..CaptureRequirements::NONE
    };

    fn map(&mut self, mapper: &mut dyn Mapper, _: &Axes) {
        self.map_array(mapper);
        if let Some(allocator) = mapper.get_allocator() {
            self.allocate_copies(allocator);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn begin_thread(
        &self,
        mode: ExecutionMode,
        stack_storage: *mut StackStorage<T>,
    ) -> Self::State {
        let (len, mut host_copy) = (self.section.len(), HostVec::new());
        if mode == ExecutionMode::League {
            primitives::declare_launch_flag((&raw const self.is_short).cast());
            primitives::declare_launch_flag(&raw const self.shared_count);
        }
        // SAFETY: every index is in the section, and `has_private_copies` guarantees that a copy
        // fits in `stack_storage`. In a kernel, every thread of the block calls this.
        unsafe {
            let mut accumulator = match mode {
                ExecutionMode::League | ExecutionMode::Teams => self.begin_team(),
                ExecutionMode::Host
                    if !primitives::is_gpu() && len * size_of::<T>() <= HOST_COPY_BYTES =>
                {
                    host_copy.0.extend((0..len).map(|index| self.accumulator.get_identity(index)));
                    self.accumulator.copy_at(host_copy.0.as_mut_ptr(), 1, false)
                }
                ExecutionMode::Host => self.accumulator.to_contended(),
                ExecutionMode::Serial | ExecutionMode::Inner => self.accumulator,
            };
            let target = match mode {
                ExecutionMode::Serial | ExecutionMode::Host => UpdateTarget::Accumulator,
                ExecutionMode::Teams => UpdateTarget::AccumulatorFromLeader,
                ExecutionMode::Inner if self.is_replicated => UpdateTarget::Private,
                _ if COLUMNS => UpdateTarget::Column,
                _ if self.has_private_copies() => UpdateTarget::Private,
                ExecutionMode::League if self.has_shared_copies() => UpdateTarget::Shared,
                _ => {
                    accumulator = accumulator.to_contended();
                    UpdateTarget::Accumulator
                }
            };
            let in_shared = (target == UpdateTarget::Private)
                .then(|| self.get_private_copy_in_shared(mode, Block.get_rank()));
            let private_copy =
                in_shared.flatten().unwrap_or(accumulator.copy_at(stack_storage.cast(), 1, false));
            if target == UpdateTarget::Private {
                (0..len).for_each(|index| {
                    private_copy.get_element(index).write(accumulator.get_identity(index))
                });
            }
            if mode == ExecutionMode::Inner && self.is_replicated {
                // An update of an integer goes through the accumulator, which records its overflow.
                accumulator = private_copy;
            }
            ReductionView {
                target,
                accumulator,
                private_copy,
                shared_copy: match mode {
                    ExecutionMode::League => self.get_shared_copy(Block.get_rank() as usize),
                    _ => accumulator,
                },
                private_copies_offset: self
                    .private_copies_offset
                    .filter(|_| mode == ExecutionMode::Teams),
                column: MaybeUninit::uninit(),
                section: self.section,
                host_copy,
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn begin_range(state: &mut Self::State, stack_storage: *mut StackStorage<T>) {
        let accumulator = state.accumulator;
        state.target = UpdateTarget::Accumulator;
        state.accumulator =
            accumulator.copy_at(accumulator.get_element(0), 1, accumulator.is_contended);
        if let Some(len) = Self::HOST_STACK_LEN {
            assert!(!accumulator.is_contended, "a host thread has its own copy of a short array");
            state.private_copy = accumulator;
            state.accumulator = accumulator.copy_at(stack_storage.cast(), 1, false);
            // SAFETY: only this thread accesses the `len` elements, which fit in `stack_storage`.
            unsafe { state.accumulator.copy_from(accumulator, len) };
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_range(state: &mut Self::State) {
        if let Some(len) = Self::HOST_STACK_LEN {
            // SAFETY: `begin_range` saved the accumulator, and copied its `len` elements.
            unsafe { state.private_copy.copy_from(state.accumulator, len) };
            state.accumulator = state.private_copy;
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_view<'v>(&'v self, state: &'v mut Self::State, _: Point) -> View<'v, Self> {
        Slot::from_mut(state)
    }
}

impl<T: Plain, Op: Operator<T>, L: StaticLength, const COLUMNS: bool>
    ReductionHooks<ReductionView<T, Op, L>> for ArrayReduction<'_, T, Op, L, COLUMNS>
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn requires_serial_order(&self) -> bool {
        self.accumulator.lacks_overflow_flags()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reduces_team_memory(&self) -> bool {
        !self.is_replicated
    }

    fn visit_shared_arrays(&self, visit: &mut dyn FnMut(SharedArray)) {
        if let Some(layout) = self.get_shared_copy_layout() {
            visit(SharedArray::Reduced(layout.size()));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn updates_shared_copies(state: &ReductionView<T, Op, L>) -> bool {
        state.target == UpdateTarget::Shared
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_column(&self, state: &mut ReductionView<T, Op, L>, column: Column) {
        let offset = self.section.get_offset(column.index);
        if offset < self.section.len() {
            // SAFETY: `offset` is in the section, and the team writes the element only after a
            // barrier.
            state.column.write(
                state.accumulator.make_partial(unsafe { state.accumulator.get_identity(offset) }),
            );
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn end_column(&self, state: &mut ReductionView<T, Op, L>, column: Column) {
        let offset = self.section.get_offset(column.index);
        // Orders the reads in `begin_column`, including those of idle threads, before the writes
        // below.
        Block.sync();
        // SAFETY: `begin_column` initialized `column` for an `offset` in the section, and only one
        // thread gets the column's total.
        unsafe {
            let thread_total = (offset < self.section.len()).then(|| state.column.assume_init());
            if let Some(team_total) = Block.reduce_columns(thread_total, column) {
                state.accumulator.accumulate(offset, team_total);
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_thread(&self, state: ReductionView<T, Op, L>, mode: ExecutionMode) {
        // SAFETY: every index is in the section. Host calls do not overlap, and on a device every
        // thread of the team calls this.
        unsafe {
            if mode == ExecutionMode::Host {
                (0..).zip(&*state.host_copy.0).for_each(|(index, &value)| {
                    self.accumulator.accumulate(index, state.accumulator.make_partial(value))
                });
            }
            if mode == ExecutionMode::Inner && self.is_replicated {
                self.reduce_replicated_copies(state.private_copy);
            } else if state.target == UpdateTarget::Private {
                self.reduce_private_copies(mode, state.private_copy, state.accumulator);
            }
            if mode.is_kernel() && self.has_shared_copies() {
                self.reduce_shared_copies();
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_league(&self) {
        if self.has_team_copies() {
            // SAFETY: every thread of the last block is here, after all teams have finished.
            unsafe { self.reduce_team_copies() };
        }
        if AccumulatorArray::<T, Op>::needs_overflow_flags() {
            // SAFETY: every thread of the last block is here, and `map` allocated the flags.
            unsafe { self.check_overflow_flags() };
        }
    }
}
