//! Executes one device thread's iterations of a worksharing loop.

// Every unsafe call relies on the preconditions of `run_worksharing_loop`, and on the plan
// assigning each iteration to exactly one thread.
#![allow(unsafe_op_in_unsafe_fn)]

use super::region::{Body, Region};
use crate::capture::Capture;
use crate::collective::{Column, Scope};
use crate::gpu::primitives::{self, assume_below};
use crate::iter::space::{IterationSpace, OuterLoops, Row, div_rem};
use crate::iter::{IndexedIterator, IterationIndex};
use crate::iteration::{Checked, ExecutionMode};
use crate::schedule::directive::{Directive, RegionKind};
use crate::schedule::tiling::{COLUMN_STRIDE, Tiling};
use crate::strided;
use crate::team::postpone;
use crate::team::state::TeamState;
use core::mem::MaybeUninit;

/// About twice the iterations that are in flight on a large GPU.
const PREFETCH_DISTANCE: u64 = 1 << 19;

/// The threads that execute a loop, and the caller's position among them.
#[derive(Clone, Copy)]
pub(crate) struct ThreadGroup {
    /// The caller's team, in `0..team_count`.
    pub(crate) team_index: u32,
    pub(crate) team_count: u32,
    /// The caller's index in its team. A thread at or above `thread_count` only pads a warp, and
    /// runs no iteration.
    pub(crate) thread_index: u32,
    pub(crate) thread_count: u32,
}

impl ThreadGroup {
    /// Returns the group of the first `thread_count` threads of every team. The caller is in `team`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn for_league(team: impl Scope, thread_count: u32) -> Self {
        let (team_index, team_count) = (team.get_group_index(), team.get_group_count());
        Self { team_index, team_count, thread_index: team.get_rank(), thread_count }
    }

    #[inline(always)]
    pub(crate) fn count_threads(self) -> u64 {
        u64::from(self.team_count) * u64::from(self.thread_count)
    }
}

impl<D: Directive, O: OuterLoops, S: IndexedIterator, A: Capture, B: Body<O, S, A>>
    Region<D, O, S, A, B>
{
    /// Whether every plan's chunks are single iterations, none of which wraps around.
    const HAS_UNIT_CHUNKS: bool =
        !D::INFO.has_chunk_size && (O::RANK > 0 || Self::TUNING.vector_width == 1);

    /// Whether a large body may run one iteration at a time, whatever the plan. A flat reduction has
    /// few threads, which need several loads in flight, and a streamed one resumes its plan.
    const MAY_STAY_ROLLED: bool = matches!(D::INFO.kind, RegionKind::Threads)
        && !D::INFO.has_chunk_size
        && (O::RANK > 0 || !A::REQUIREMENTS.has_reduction);

    /// Whether a launch without tiles normally has one thread or team for each iteration.
    const EXPECTS_SINGLE_PASS: bool = D::INFO.has_block_per_iteration(A::REQUIREMENTS)
        || Self::TUNING.allows_tiles
            && !(D::INFO.has_num_teams || A::REQUIREMENTS.has_atomics || A::REQUIREMENTS.has_tags);

    /// Runs the calling thread's iterations.
    ///
    /// # Safety
    /// The region is prepared, mapped and planned for `group`. Every thread of the team calls this
    /// once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn run_worksharing_loop(&self, mode: ExecutionMode, group: ThreadGroup) {
        let space = IterationSpace {
            rows: self.space.rows,
            columns: self.space.columns.annotate_access(mode),
        };
        let mut stack_storage = MaybeUninit::uninit();
        let mut state = self.captures.begin_thread(mode, stack_storage.as_mut_ptr());
        if const { matches!(D::INFO.kind, RegionKind::Teams) && A::REQUIREMENTS.has_reduction } {
            // Orders the team's loads of its saved accumulators before the leader's stores.
            TeamState::get().sync();
        }
        if const { D::INFO.is_column_reduction } {
            self.run_columns(&space, &mut state, group);
        } else if const { matches!(D::INFO.kind, RegionKind::Teams) && D::INFO.is_block } {
            self.run_linear_index(&space, &mut state, group.team_index.into());
        } else if group.thread_index < group.thread_count {
            // The copies' location is only known at run time. A version of the loop for shared
            // memory has no branches on it.
            if const { A::REQUIREMENTS.array_reduction_element_bytes > 0 }
                && const { Self::USES_HOISTED_CHECKS }
                && A::updates_shared_copies(&state)
            {
                primitives::prevent_branch_merging();
                self.run_grid_stride_loop(&space, &mut state, group);
                primitives::prevent_branch_merging();
            } else {
                self.run_grid_stride_loop(&space, &mut state, group);
            }
        }
        self.captures.end_thread(state, mode);
    }

    /// Runs this thread's chunks: first the vectorized ones, then the remainder.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_grid_stride_loop(
        &self,
        space: &IterationSpace<O, S>,
        state: &mut A::State,
        group: ThreadGroup,
    ) {
        let (plan, total_threads) = (self.plan, group.count_threads());
        let mut chunk_index = u64::from(group.team_index) * u64::from(group.thread_count)
            + u64::from(group.thread_index);
        let is_rolled = Self::MAY_STAY_ROLLED && primitives::is_body_large();
        // A debug build has no specialized kernels, and so does not pay for compiling tiles.
        if const { Self::TUNING.allows_tiles && !cfg!(debug_assertions) }
            && primitives::get_tile_extent(0) > 0
        {
            return self.run_tiles(space, state, chunk_index, total_threads);
        } else if const { O::RANK > 0 && Self::TUNING.vector_width > 1 } && !is_rolled {
            self.run_strips(space, state, chunk_index, total_threads);
        } else if const { Self::TUNING.vector_width * Self::TUNING.unroll_factor > 1 } && !is_rolled
        {
            self.run_vectorized(space, state, &mut chunk_index, total_threads);
        }
        // A resumed loop has no vectors, so `chunk_index` is still this thread's rank.
        if const { O::RANK == 0 && A::REQUIREMENTS.scalar_reduction_bytes > 0 } && plan.rotation > 0
        {
            chunk_index = chunk_index.wrapping_add(plan.rotation);
            chunk_index = chunk_index.checked_sub(total_threads).unwrap_or(chunk_index);
        }
        let count = space.count();
        let head = if const { Self::TUNING.vector_width > 1 } { plan.head } else { 0 };
        let (head, chunk_count) = if is_rolled { (0, count) } else { (head, plan.chunk_count) };
        let resumed = if const { D::INFO.allows_postponement(A::REQUIREMENTS) } {
            postpone::get_resumed_iterations()
        } else {
            None
        };
        let chunk_count = resumed.map_or(chunk_count, |iterations| iterations.len() as u64);
        // Values that are hoisted out of this loop would take registers, and save nothing.
        let is_single_pass = const { Self::EXPECTS_SINGLE_PASS && !cfg!(debug_assertions) }
            && primitives::is_guaranteed(chunk_count <= total_threads);
        while chunk_index < chunk_count {
            if is_rolled || Self::HAS_UNIT_CHUNKS {
                if const { A::REQUIREMENTS.has_tags && D::INFO.has_no_inner_loop } {
                    self.prefetch_later_iteration(chunk_index);
                }
                let linear_index = match resumed {
                    Some(iterations) => (*iterations.get_unchecked(chunk_index as usize)).into(),
                    None => chunk_index.wrapping_add(head),
                };
                self.run_linear_index(space, state, linear_index);
            } else {
                let first = chunk_index.wrapping_mul(plan.chunk_size);
                for slot in first..count.min(first.wrapping_add(plan.chunk_size)) {
                    let index = slot.wrapping_add(head);
                    let wrapped = if index < count { index } else { index - count };
                    self.run_linear_index(space, state, wrapped);
                }
            }
            if is_single_pass {
                break;
            }
            chunk_index = chunk_index.wrapping_add(total_threads);
        }
    }

    /// Starts moving the inputs of an iteration after `linear_index` into the L2 cache. A claim waits for
    /// its index and a store for its claim, so this hides one of two consecutive latencies of memory.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefetch_later_iteration(&self, linear_index: u64) {
        let index = linear_index.wrapping_add(PREFETCH_DISTANCE);
        if index < self.space.count() {
            self.visit_inputs(index, &|element: *const u8, _| primitives::prefetch_line(element));
        }
    }

    /// Runs this thread's tiles, and then its share of the iterations outside all tiles.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_tiles(
        &self,
        space: &IterationSpace<O, S>,
        state: &mut A::State,
        rank: u64,
        total_threads: u64,
    ) {
        let shape = [primitives::get_tile_extent(0), primitives::get_tile_extent(1)];
        primitives::declare_launch_flag((&raw const self.plan.has_tiles).cast());
        let tiling = Tiling::new(space, shape, self.plan.has_tiles);
        let mut tile = rank;
        while tile < tiling.tile_count {
            if let Some((row, column)) = tiling.locate_tile(tile) {
                let outer =
                    assume_below(row.outer, tiling.outer_count.saturating_sub(shape[0] - 1));
                let last_offset = (shape[1] - 1) * COLUMN_STRIDE;
                let base = assume_below(column, space.columns.count().saturating_sub(last_offset));
                primitives::begin_tile();
                let row = Row { outer, offset: primitives::get_tile_offset(0), ..row };
                let offset = primitives::get_tile_offset(1) * COLUMN_STRIDE;
                let column = IterationIndex { base, offset, aligned_width: None };
                self.run_iteration(space, state, (row, column), Checked::Nothing);
                primitives::end_tile();
            }
            tile = tile.wrapping_add(total_threads);
        }
        // The last threads have the fewest tiles, so they take the first of these iterations.
        let mut number = rank;
        if self.plan.has_tiles {
            number = assume_below(total_threads.wrapping_sub(rank + 1), total_threads);
        }
        while number < tiling.remainder_count {
            self.run_linear_index(space, state, tiling.locate_remainder(number));
            number = number.wrapping_add(total_threads);
        }
    }

    /// Runs the iteration `linear_index` with all of its bounds checks.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn run_linear_index(
        &self,
        space: &IterationSpace<O, S>,
        state: &mut A::State,
        linear_index: u64,
    ) {
        if const { matches!(D::INFO.kind, RegionKind::Teams) } {
            TeamState::get().begin_iteration();
        }
        let linear_index = assume_below(linear_index, space.count());
        if const { matches!(D::INFO.kind, RegionKind::Inner) } {
            // Removes the check of `row[j]` from a loop over `0..row.len()`, which no guard can.
            core::hint::assert_unchecked(linear_index < space.count());
        }
        let (row, column) = space.split_index(linear_index);
        self.run_iteration(
            space,
            state,
            (space.get_row(row), IterationIndex::new(column)),
            Checked::Nothing,
        );
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_vectorized(
        &self,
        space: &IterationSpace<O, S>,
        state: &mut A::State,
        chunk_index: &mut u64,
        total_threads: u64,
    ) {
        let (plan, mut vectorized) = (self.plan, *space);
        vectorized.columns.narrow(plan.head..space.count());
        let checked = if Self::USES_HOISTED_CHECKS { Checked::Alignment } else { Checked::Nothing };
        if !Self::USES_HOISTED_CHECKS || plan.is_aligned {
            while chunk_index
                .wrapping_add(total_threads.wrapping_mul(Self::TUNING.unroll_factor - 1))
                < plan.vector_count
            {
                for _ in 0..Self::TUNING.unroll_factor {
                    self.run_vector(&vectorized, state, chunk_index, total_threads, checked);
                }
            }
            while const { Self::TUNING.unroll_factor > 1 && Self::TUNING.vector_width > 1 }
                && *chunk_index < plan.vector_count
            {
                self.run_vector(&vectorized, state, chunk_index, total_threads, checked);
            }
        } else if const { Self::TUNING.vector_width > 2 } {
            while *chunk_index < plan.vector_count {
                self.run_vector(&vectorized, state, chunk_index, total_threads, Checked::Bounds);
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_vector(
        &self,
        space: &IterationSpace<O, S>,
        state: &mut A::State,
        chunk_index: &mut u64,
        total_threads: u64,
        checked: Checked,
    ) {
        let aligned = matches!(checked, Checked::Alignment).then_some(Self::TUNING.vector_width);
        for offset in 0..Self::TUNING.vector_width {
            let base = assume_below(*chunk_index, self.plan.vector_count)
                .wrapping_mul(Self::TUNING.vector_width);
            self.run_iteration(
                space,
                state,
                (Row::default(), IterationIndex { base, offset, aligned_width: aligned }),
                checked,
            );
        }
        *chunk_index = chunk_index.wrapping_add(total_threads);
    }

    /// Runs this thread's strips. Consecutive outer iterations in one thread let a stencil reuse
    /// cached loads.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_strips(
        &self,
        space: &IterationSpace<O, S>,
        state: &mut A::State,
        mut strip: u64,
        total_threads: u64,
    ) {
        let strips = self.plan.strips;
        while strip < strips.count {
            let (rest, column) = div_rem(strip, strips.tile_width);
            let (rest, middle) = if O::RANK > 1 {
                div_rem(rest, space.rows.count_middle_iterations())
            } else {
                (rest, 0)
            };
            let (rest, tile) =
                if O::RANK > 1 { div_rem(rest, strips.tile_count) } else { (rest, 0) };
            let (column, mut outer) = (
                tile.wrapping_mul(strips.tile_width)
                    .wrapping_add(column)
                    .wrapping_sub(strips.margin),
                rest.wrapping_mul(strips.depth),
            );
            let end = if column < space.columns.count() {
                strips.outer_count.min(outer.wrapping_add(strips.depth))
            } else {
                0
            };
            while outer < end {
                let width = Self::TUNING.vector_width;
                for offset in 0..width {
                    let outer = assume_below(outer, strips.outer_count.saturating_sub(width - 1));
                    let column = IterationIndex::new(assume_below(column, space.columns.count()));
                    self.run_iteration(
                        space,
                        state,
                        (Row { outer, offset, middle }, column),
                        Checked::Nothing,
                    );
                }
                outer = outer.wrapping_add(width);
            }
            strip = strip.wrapping_add(total_threads);
        }
    }

    /// Assigns each thread to one column at a time, so that an array reduction needs only one
    /// accumulator per thread.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn run_columns(
        &self,
        space: &IterationSpace<O, S>,
        state: &mut A::State,
        group: ThreadGroup,
    ) {
        let (rows, columns) = (space.rows.count(), space.columns.count());
        for first in strided(0, columns as usize, group.thread_count as usize) {
            let thread_stride = (columns - first as u64).min(group.thread_count.into()) as u32;
            // A team with no rows would only contend for the array to add the identity.
            if u64::from(group.team_index) * u64::from(group.thread_count / thread_stride) >= rows {
                continue;
            }
            let (rank_in_column, column_index) = (
                group.thread_index / thread_stride,
                first as u64 + u64::from(group.thread_index % thread_stride),
            );
            let column_index = IterationIndex::new(column_index);
            let index = space.columns.get_coordinate(column_index) as usize;
            let column =
                Column { index, thread_stride, thread_count: group.thread_count / thread_stride };
            self.captures.begin_column(state, column);
            if rank_in_column < column.thread_count {
                let total_threads = u64::from(group.team_count) * u64::from(column.thread_count);
                let mut row = u64::from(group.team_index) * u64::from(column.thread_count)
                    + u64::from(rank_in_column);
                while row.wrapping_add(total_threads.wrapping_mul(Self::TUNING.unroll_factor - 1))
                    < rows
                {
                    for _ in 0..Self::TUNING.unroll_factor {
                        self.run_iteration(
                            space,
                            state,
                            (space.get_row(row), column_index),
                            Checked::Nothing,
                        );
                        row = row.wrapping_add(total_threads);
                    }
                }
                while const { Self::TUNING.unroll_factor > 1 } && row < rows {
                    self.run_iteration(
                        space,
                        state,
                        (space.get_row(row), column_index),
                        Checked::Nothing,
                    );
                    row = row.wrapping_add(total_threads);
                }
            }
            self.captures.end_column(state, column);
        }
    }
}
