//! The collective steps of an array reduction: from private copies, to the team's copy, to the array.

use super::capture::ArrayReduction;
use super::section::StaticLength;
use crate::abi::launch::WARP_SIZE;
use crate::abi::portable::Plain;
use crate::collective::block::Block;
use crate::collective::{Column, Combine, Scope, thread, warp};
use crate::gpu::panic::panic_at;
use crate::gpu::primitives;
use crate::iteration::ExecutionMode;
use crate::reduce::accumulator::AccumulatorArray;
use crate::reduce::operator::{MULTIPLY_OVERFLOW, Operator};
use crate::strided;

impl<T: Plain, Op: Operator<T>, L: StaticLength, const COLUMNS: bool>
    ArrayReduction<'_, T, Op, L, COLUMNS>
{
    /// Returns the block's copy in shared memory with index `copy_index % copy_count`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn get_shared_copy(&self, copy_index: usize) -> AccumulatorArray<T, Op> {
        let (offset, copy_count) = (self.shared_offset, usize::from(self.shared_count));
        let first = primitives::get_dynamic_shared_memory().wrapping_add(offset).cast::<T>();
        let first = first.wrapping_add(copy_index & copy_count.wrapping_sub(1));
        self.accumulator.copy_at(first, copy_count, true)
    }

    /// Initializes the team's copies, if any, and returns the array that this thread reduces into.
    ///
    /// # Safety
    /// `self` is mapped, and every thread of the block calls this at the start of the kernel.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn begin_team(&self) -> AccumulatorArray<T, Op> {
        primitives::assert_no_host_pointers::<(T, Op)>();
        let len = self.section.len();
        // SAFETY: `map` reserved the copies, and exactly one thread initializes each element.
        let accumulator = unsafe {
            if self.has_team_copies() {
                let first = self.team_copies.add(Block.get_group_index() as usize * len);
                let copy = self.accumulator.copy_at(first, 1, false);
                for index in Block.distribute_indices(len) {
                    copy.get_element(index).write(self.accumulator.get_identity(index));
                }
                copy
            } else if self.has_shared_copies() {
                // The copies are interleaved, and their count is `1 << shift`.
                let first = self.get_shared_copy(0).get_element(0);
                let shift = self.shared_count.trailing_zeros();
                for offset in Block.distribute_indices(len << shift) {
                    first
                        .add(offset)
                        .write(self.accumulator.to_contended().get_identity(offset >> shift));
                }
                self.get_shared_copy(Block.get_rank() as usize)
            } else {
                self.accumulator.to_contended()
            }
        };
        // Orders the initialization before the first update.
        Block.sync();
        accumulator
    }

    /// Reduces the threads' private copies into `destination`, 32 elements at a time: each warp
    /// leaves one element's total in each lane, and the team then combines its warps.
    ///
    /// # Safety
    /// Every thread of the team calls this, with the `private_copy` that `begin_thread` initialized.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn reduce_private_copies(
        &self,
        mode: ExecutionMode,
        private_copy: AccumulatorArray<T, Op>,
        destination: AccumulatorArray<T, Op>,
    ) {
        let (len, lane_index) = (self.section.len(), warp::get_lane_index());
        let first_lane_copy = self.get_private_copy_in_shared(mode, Block.get_rank() - lane_index);
        if first_lane_copy.is_some() {
            // Orders each thread's updates of its copy before other lanes' reads of it.
            Block.sync();
        }
        for start in strided(0, len, WARP_SIZE as usize) {
            let (index, mut warp_total) = (start + lane_index as usize, None);
            // SAFETY: `element` is in a private copy, all of which `begin_thread` initialized.
            let load = |element: *mut T| self.accumulator.make_partial(unsafe { *element });
            match first_lane_copy {
                // The copies are interleaved. Each lane starts at its own to avoid bank conflicts.
                Some(copy) if index < len => {
                    let load_lane = |step| {
                        let lane = (lane_index + step) % WARP_SIZE;
                        load(copy.get_element(index).wrapping_add(lane as usize))
                    };
                    let others = (1..WARP_SIZE).map(load_lane);
                    warp_total = Some(others.fold(load_lane(0), Combine::combine));
                }
                Some(_) => {}
                None => {
                    for element_index in start..len.min(start + WARP_SIZE as usize) {
                        let total =
                            warp::WARP.all_reduce(load(private_copy.get_element(element_index)));
                        warp_total = if element_index == index { Some(total) } else { warp_total };
                    }
                }
            }
            let thread_count = Block.get_size() / WARP_SIZE;
            let column = Column { index, thread_stride: WARP_SIZE, thread_count };
            if let Some(team_total) = Block.reduce_columns(warp_total, column) {
                // SAFETY: `index < len`, and only one thread of the team gets its total.
                unsafe { destination.accumulate(index, team_total) };
            }
        }
        if first_lane_copy.is_some() && mode == ExecutionMode::Inner {
            // Orders those reads before the next inner loop initializes the copies.
            Block.sync();
        }
    }

    /// Reduces the block's copies in shared memory into the array, atomically.
    ///
    /// # Safety
    /// Every thread of the block calls this, after [`Self::begin_team`] initialized the copies.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn reduce_shared_copies(&self) {
        // Orders all updates of the copies before the reads below.
        Block.sync();
        for index in Block.distribute_indices(self.section.len()) {
            // Each lane starts at a different copy to avoid bank conflicts.
            let get_element = |copy: usize| self.get_shared_copy(index + copy).get_element(index);
            // SAFETY: `index` is in the section, and the copies are initialized.
            unsafe {
                let load = |copy| self.accumulator.make_partial(*get_element(copy));
                let block_total =
                    (1..self.shared_count.into()).map(load).fold(load(0), Combine::combine);
                self.accumulator.to_contended().accumulate(index, block_total);
            }
        }
    }

    /// Reduces the teams' copies in global memory into the array.
    ///
    /// # Safety
    /// Every thread of the last block calls this, after all teams have finished their copies.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn reduce_team_copies(&self) {
        let (len, team_count) = (self.section.len(), Block.get_group_count());
        for start in strided(0, len, Block.get_size() as usize) {
            let thread_stride = (len - start).min(Block.get_size() as usize) as u32;
            let index = start + (Block.get_rank() % thread_stride) as usize;
            let thread_count = (Block.get_size() / thread_stride).min(team_count);
            let column = Column { index, thread_stride, thread_count };
            let first_team = Block.get_rank() / thread_stride;
            // SAFETY: `index < len`, `team < team_count`, and one thread gets each element's total.
            unsafe {
                let load = |team: usize| {
                    self.accumulator.make_partial(*self.team_copies.add(team * len + index))
                };
                let (end, step) = (team_count as usize, thread_count as usize);
                let thread_total = (first_team < thread_count)
                    .then(|| thread::reduce_strided(first_team as usize, end, step, load));
                if let Some(grid_total) = Block.reduce_columns(thread_total, column) {
                    self.accumulator.accumulate(index, grid_total);
                }
            }
        }
    }

    /// Panics if the overflow flags of any element show that its product does not fit in `T`.
    ///
    /// # Safety
    /// Every thread of the last block calls this, and `map` allocated flags for each element.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn check_overflow_flags(&self) {
        // Orders the flag updates of `reduce_team_copies` before the reads below.
        Block.sync();
        let mut indices = Block.distribute_indices(self.section.len());
        // SAFETY: `index` is in the section, so it has flags.
        if indices.any(|index| unsafe { self.accumulator.has_overflowed(index) }) {
            panic_at(None, MULTIPLY_OVERFLOW, [0; 2]);
        }
    }
}
