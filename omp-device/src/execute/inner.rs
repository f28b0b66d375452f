//! Executes the parallel loops and blocks nested in a team's serial code.

// The unsafe calls of the private functions rely on those functions' preconditions.
#![allow(unsafe_op_in_unsafe_fn)]

use super::chunks::{Batches, Chunks};
use super::region::{Body, Region};
use super::worksharing::ThreadGroup;
use crate::abi::launch::TeamScope;
use crate::capture::Capture;
use crate::collective::block::Block;
use crate::collective::{Scope, Team};
use crate::context::{self, LoopGuard};
use crate::gpu::get_header;
use crate::gpu::primitives::{self, assume_below};
use crate::iter::IndexedIterator;
use crate::iter::space::OuterLoops;
use crate::iteration::ExecutionMode;
use crate::ownership::PartitionHash;
use crate::schedule::clauses::Clauses;
use crate::schedule::directive::Directive;
use crate::schedule::static_schedule::StaticSchedule;
use crate::team::state::TeamState;
use crate::team::{SerialCode, barrier, postpone};
use core::mem::{ManuallyDrop, MaybeUninit};

/// On the host, a shorter inner loop runs inline, with one accumulator.
const MIN_OUTLINED_ITERATIONS: u64 = 64;

impl<D: Directive, O: OuterLoops, S: IndexedIterator, A: Capture, B: Body<O, S, A>>
    Region<D, O, S, A, B>
{
    /// Runs the loop on this team's threads or, if `distribute`, on the threads of all teams.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn run_inner(self, _: &SerialCode, clauses: Clauses, distribute: bool) {
        if context::is_on_device() {
            self.run_on_device(clauses.get_requested_threads(), clauses.chunk_size, distribute);
        } else {
            self.run_on_host(&clauses, distribute);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn run_on_device(
        mut self,
        requested_threads: Option<u64>,
        chunk_size: Option<u64>,
        distribute: bool,
    ) {
        let team_state = TeamState::get();
        postpone::postpone_if_long(team_state, self.space.count());
        let team = team_state.team;
        let threads =
            requested_threads.unwrap_or(u64::MAX).min(get_header().thread_count.into()) as u32;
        let mut group = ThreadGroup::for_league(team, threads);
        if !distribute {
            (group.team_index, group.team_count) = (0, 1);
        }
        self.prepare(group.count_threads());
        if team.is_leader() {
            let schedule =
                [threads.into(), chunk_size.unwrap_or(1), D::INFO.is_column_reduction.into()];
            let only_team = (!distribute).then_some(team.get_group_index().into());
            self.claim_partition(PartitionHash::default().append(schedule), only_team);
        }
        // `team_state` does not track serial code's updates of a reduced array.
        let reduces_arrays = self.captures.reduces_team_memory();
        if reduces_arrays {
            team_state.sync()
        } else {
            team_state.begin_writes()
        }

        context::set_parallel_region(threads, !D::INFO.is_block);
        // SAFETY: control flow in serial code is uniform, so every thread of the team is here. The
        // enclosing region mapped the arrays, and the loop is prepared above.
        unsafe {
            let mut stack_storage = MaybeUninit::uninit();
            let mut state =
                self.captures.begin_thread(ExecutionMode::Inner, stack_storage.as_mut_ptr());
            self.run_share(&mut state, team, group, chunk_size);
            if const { D::INFO.is_block } {
                barrier::finish_block();
            }
            self.captures.end_inner_thread(&ManuallyDrop::new(state), (), ());
        }
        context::set_serial_code();
        team_state.reverse_direction();

        // A scalar reduction ends with a barrier.
        team_state.set_pending_writes(A::REQUIREMENTS.scalar_reduction_bytes == 0);
        if reduces_arrays {
            team_state.sync();
        }
    }

    /// Runs the calling thread's iterations.
    ///
    /// # Safety
    /// The loop is prepared and mapped. Every thread of `team` calls this once, with the same `group`
    /// but for its own index.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_share(
        &self,
        state: &mut A::State,
        team: Team,
        group: ThreadGroup,
        chunk_size: Option<u64>,
    ) {
        let (block_rank, block_count) = team.locate_block();
        let spans_blocks =
            matches!(team.scope, TeamScope::Blocks(_)) && group.thread_count == team.get_size();
        if const { D::INFO.is_column_reduction } {
            // Each block reduces its own columns.
            if spans_blocks || block_rank == 0 {
                let blocks = ThreadGroup {
                    team_index: block_rank,
                    team_count: block_count,
                    ..ThreadGroup::for_league(Block, Block.get_size())
                };
                self.run_columns(&self.space, state, if spans_blocks { blocks } else { group });
            }
            return;
        }
        if const { A::REQUIREMENTS.array_reduction_element_bytes > 0 }
            && self.captures.requires_serial_order()
        {
            return self.run_in_order(state, team, group, chunk_size.unwrap_or(1));
        }
        let mut chunks = if spans_blocks && chunk_size.is_none() {
            Chunks::distribute_to_blocks(self.space.count(), team)
        } else {
            Chunks::distribute_cyclically(self.space.count(), chunk_size.unwrap_or(1), group)
        };
        if const { D::INFO.is_block } {
            self.try_run_unrolled::<1>(state, &mut chunks);
            return;
        }
        // In a tile, each thread has one iteration, whose addresses serial loops do not change.
        if !cfg!(debug_assertions)
            && primitives::is_constant(chunks.end)
            && chunks.end <= chunks.stride
        {
            self.try_run_unrolled::<1>(state, &mut chunks);
            return;
        }
        // A debug build saves the time to compile most factors. A cooperative launch has half of the
        // usual resident threads, so each needs more loads.
        if const { !cfg!(debug_assertions) && Self::TUNING.unroll_factor >= 8 } && spans_blocks {
            self.run_longest_batches::<16>(state, &mut chunks, true);
            self.try_run_unrolled::<8>(state, &mut chunks);
        } else {
            self.run_with_factor::<8>(state, &mut chunks, spans_blocks);
        }
        // Halving the factor keeps several loads in flight in the remainder, which is most of a
        // short loop.
        self.run_with_factor::<4>(state, &mut chunks, spans_blocks);
        self.run_with_factor::<2>(state, &mut chunks, spans_blocks);
        self.run_with_factor::<1>(state, &mut chunks, spans_blocks);
    }

    /// Runs `FACTOR` of `chunks` at a time until fewer remain, if the loop is unrolled that often.
    ///
    /// # Safety
    /// As for [`Self::try_run_unrolled`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_with_factor<const FACTOR: u64>(
        &self,
        state: &mut A::State,
        chunks: &mut Chunks,
        spans_blocks: bool,
    ) {
        if const {
            FACTOR > Self::TUNING.unroll_factor
                || cfg!(debug_assertions) && FACTOR != 1 && FACTOR != 4
        } {
        } else if const { cfg!(debug_assertions) || 2 * FACTOR > Self::TUNING.unroll_factor } {
            self.run_longest_batches::<FACTOR>(state, chunks, spans_blocks);
        } else {
            // A factor that follows its double runs at most once.
            self.try_run_unrolled::<FACTOR>(state, chunks);
        }
    }

    /// Runs `FACTOR` of `chunks` at a time until fewer remain. Consecutive loops that span blocks run
    /// in opposite directions.
    ///
    /// # Safety
    /// As for [`Self::try_run_unrolled`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_longest_batches<const FACTOR: u64>(
        &self,
        state: &mut A::State,
        chunks: &mut Chunks,
        spans_blocks: bool,
    ) {
        let mut batches =
            Batches::new(*chunks, FACTOR, spans_blocks && TeamState::get().is_reversed());
        while self.try_run_unrolled::<FACTOR>(state, &mut batches.current) {
            batches.advance();
        }
        chunks.next = batches.current.next;
    }

    /// Runs the next `FACTOR` of `chunks`, or returns `false` if fewer remain.
    ///
    /// # Safety
    /// The loop is prepared and mapped, and no other thread has any of `chunks`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn try_run_unrolled<const FACTOR: u64>(
        &self,
        state: &mut A::State,
        chunks: &mut Chunks,
    ) -> bool {
        let count = self.space.count();
        if chunks.next.wrapping_add(chunks.stride.wrapping_mul(FACTOR - 1)) >= chunks.end {
            return false;
        }
        // Tells the device pass that the counter fits in 32 bits if `count` does.
        let base = assume_below(chunks.next, count);
        for step in 0..FACTOR {
            if const { !cfg!(debug_assertions) && A::REQUIREMENTS.has_independent_writes() }
                && step > 0
            {
                primitives::separate_iterations();
            }
            let first =
                base.wrapping_add(chunks.stride.wrapping_mul(step)).wrapping_mul(chunks.size);
            let len = if chunks.size == 1 { 1 } else { chunks.size.min(count - first) };
            for offset in 0..len {
                self.run_linear_index(&self.space, state, first.wrapping_add(offset));
            }
        }
        chunks.next = base.wrapping_add(chunks.stride.wrapping_mul(FACTOR));
        true
    }

    /// Runs the team's chunks one at a time, in the serial order.
    ///
    /// # Safety
    /// As for [`Self::run_share`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_in_order(
        &self,
        state: &mut A::State,
        team: Team,
        group: ThreadGroup,
        chunk_size: u64,
    ) {
        // Like a loop's iterations, these threads cannot wait for each other.
        context::set_parallel_region(group.thread_count, true);
        let mut chunks = Chunks::distribute_cyclically(
            self.space.count(),
            chunk_size,
            ThreadGroup { thread_index: 0, ..group },
        );
        while chunks.next < chunks.end {
            for thread_index in 0..(chunks.end - chunks.next).min(group.thread_count.into()) {
                if thread_index == u64::from(group.thread_index) {
                    let next = chunks.next + thread_index;
                    self.try_run_unrolled::<1>(state, &mut Chunks { next, ..chunks });
                }
                // Orders this chunk's updates before the next chunk's.
                team.sync();
            }
            chunks.next += chunks.stride;
        }
    }

    /// Prepares the region in a team on the host. Returns the number of threads that each team gives
    /// it, and the number of teams that share it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn prepare_in_host_team(&mut self, clauses: &Clauses, distribute: bool) -> (u64, u64) {
        let outer = context::get_host_context();
        let threads = match clauses.get_requested_threads() {
            Some(count) => count.min(outer.thread_limit as u64),
            None => outer.team_size.unwrap_or(1) as u64,
        };
        let teams = if distribute { outer.num_teams as u64 } else { 1 };
        self.prepare(teams * threads);
        self.claim_partition(
            PartitionHash::default().append([threads, clauses.chunk_size.unwrap_or(0)]),
            (!distribute).then_some(outer.team_num as u64),
        );
        (threads, teams)
    }

    /// On the host a team is one OS thread, which runs the iterations of each OpenMP thread in
    /// sequence.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn run_on_host(mut self, clauses: &Clauses, distribute: bool) {
        let (threads, teams) = self.prepare_in_host_team(clauses, distribute);
        let schedule = StaticSchedule {
            iteration_count: self.space.count(),
            worker_count: teams * threads,
            chunk_size: clauses.chunk_size,
        };
        // SAFETY: the enclosing region mapped the arrays, and the loop is prepared above.
        unsafe {
            // A call and a schedule would take longer than such a loop.
            if schedule.worker_count == 1 && schedule.iteration_count < MIN_OUTLINED_ITERATIONS {
                let _context = LoopGuard::enter(0, 1);
                return self.run_serially();
            }
            self.run_host_threads(schedule, threads, distribute);
        }
    }

    /// Runs the iterations that `schedule` assigns to the `threads` threads of this team.
    ///
    /// # Safety
    /// The loop is prepared and mapped, and each team calls this once.
    #[inline]
    unsafe fn run_host_threads(self, schedule: StaticSchedule, threads: u64, distribute: bool) {
        let outer = context::get_host_context();
        let first_worker = if distribute { outer.team_num as u64 * threads } else { 0 };
        let mut state = self.begin_thread(ExecutionMode::Serial);
        for thread in 0..threads.min(schedule.count_active_workers().saturating_sub(first_worker)) {
            let _context = LoopGuard::enter(thread as usize, threads as usize);
            schedule
                .get_ranges(first_worker + thread)
                .for_each(|range| self.run_range(&mut state, range));
        }
        self.captures.end_thread(state, ExecutionMode::Serial);
    }

    /// Panics unless this loop divides each distributed array as the region's other loops do.
    /// `only_team` is set if one team runs all iterations.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn claim_partition(&self, schedule: PartitionHash, only_team: Option<u64>) {
        let mut partition = schedule.append([only_team.unwrap_or(u64::MAX)]);
        for axis in &self.space.get_axes()[..=O::RANK] {
            partition = partition.append([axis.first as u64, axis.step as u64, axis.count]);
        }
        self.space.columns.claim_partition(partition);
        self.captures.claim_partition(partition);
    }
}
