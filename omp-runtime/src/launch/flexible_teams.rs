//! Chooses the scope and the size of a team from trip counts, if nothing ties it to one block.
//!
//! The choice depends only on sizes, so the bits of a reduction are the same in every run.

use super::team_size::LoopInfo;
use omp_device::abi::launch::{
    BlockSlot, MAX_COOPERATIVE_BLOCKS, MAX_THREADS, TeamScope, WARP_SIZE,
};
use omp_device::schedule::clauses::{Clauses, InnerLoops};
use omp_device::schedule::directive::DirectiveInfo;

/// The trip count that is assumed for an unknown one, if teams would leave multiprocessors idle.
const ASSUMED_TRIP_COUNT: u64 = 1 << 17;
/// The size of a team that is worth having if threads would be idle, for an unknown trip count.
pub(super) const DEFAULT_SIZE: u64 = 256;
/// The resident threads of a multiprocessor that saturate its memory bandwidth.
const SATURATING_THREADS: u64 = 2048;
/// The smallest team that covers a cache sector with each access, in a loop of unknown length.
const MIN_POSTPONING_SIZE: u32 = 8;
/// Each iteration of a launch that postpones has a team, and their number is rounded up in a `u32`.
const MAX_POSTPONING_TEAMS: u64 = 1 << 30;
/// Teams whose accesses do not coalesce shrink only while the device has this many waves of them.
const STRIDED_WAVE_COUNT: u64 = 4;

// Times, in units of one short iteration by each thread of a full block.
/// An iteration that has a loop.
pub(super) const LONG_ITERATION_TIME: f64 = 32.0;
/// A barrier across blocks.
const BARRIER_TIME: f64 = 4.0;
/// What each block adds to that barrier.
const BARRIER_TIME_PER_BLOCK: f64 = 1.0 / 256.0;
/// What each block adds to the gap between two iterations of its team, which waits for the slowest.
const RESTART_TIME_PER_BLOCK: f64 = 1.0;

/// With one warp on each of its four schedulers, a block gains nothing from having fewer threads or
/// short iterations.
pub(super) const MIN_BLOCK_SIZE: u32 = 4 * WARP_SIZE;

/// The threads of a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TeamShape {
    pub(super) scope: TeamScope,
    /// The preferred number of threads in a team or, if it has several blocks, in each of those.
    pub(super) size: u32,
    /// Whether the teams leave the iterations with long inner loops to a second launch.
    pub(super) postpones: bool,
}

/// Whether the region and its `clauses` leave the scope and the size of a team to the runtime.
pub(crate) fn has_flexible_teams(directive: DirectiveInfo, clauses: &Clauses) -> bool {
    directive.has_flexible_teams
        && clauses.num_threads.or(clauses.thread_limit).is_none()
        && (directive.is_block || clauses.num_teams.is_none())
}

/// Returns the size limit of a cooperative launch. Every kernel can have one resident block on each
/// multiprocessor, whichever of its versions the launch selects.
pub(super) fn count_cooperative_blocks(multiprocessor_count: u32) -> u32 {
    multiprocessor_count.min(MAX_COOPERATIVE_BLOCKS as u32)
}

/// Returns the fastest shape of a team, or `None` if the region's teams are not flexible.
pub(super) fn select_shape(
    loop_info: &LoopInfo,
    clauses: &Clauses,
    multiprocessor_count: u32,
) -> Option<TeamShape> {
    let LoopInfo { directive, requirements, .. } = *loop_info;
    if !(has_flexible_teams(directive, clauses) && directive.allows_any_scope(requirements)) {
        return None;
    }
    let mut loops = clauses.inner_loops;
    let iteration_count = loop_info.count_team_iterations();
    // Too large a team costs microseconds, and too small a one has no bound.
    if loops.has_unknown_trip_count && iteration_count <= multiprocessor_count.into() {
        loops.max_trip_count = loops.max_trip_count.max(ASSUMED_TRIP_COUNT);
    }
    // A reduction across blocks takes a barrier for each slot that it fills.
    let barrier_count = requirements.reduced_local_bytes.div_ceil(size_of::<BlockSlot>()).max(1);
    let block_count =
        select_block_count(loops, barrier_count, iteration_count, multiprocessor_count);
    // A second short iteration costs a thread less than twice the warps cost a reduction.
    let useful_threads = loops.max_trip_count / if loops.has_long_iterations { 1 } else { 2 };
    let round_size = |size: u64| size.clamp(1, MAX_THREADS.into()).next_power_of_two() as u32;
    if block_count > 1 {
        let size =
            round_size(useful_threads / u64::from(block_count)).max(get_min_block_size(loops));
        return Some(TeamShape { scope: TeamScope::Blocks(block_count), size, postpones: false });
    }

    // With few iterations, larger teams use the threads that would be idle.
    let useful_threads =
        useful_threads.max(if loops.has_unknown_trip_count { DEFAULT_SIZE } else { 1 });
    let available_threads = u64::from(multiprocessor_count) * SATURATING_THREADS / iteration_count;
    // A `nowait` region cannot wait for the list of postponed iterations.
    let postpones = loops.has_unknown_trip_count
        && directive.allows_postponement(requirements)
        && !clauses.nowait
        && iteration_count <= MAX_POSTPONING_TEAMS;
    let min_size = match (loops.has_unknown_trip_count, postpones) {
        (false, _) => 1,
        // A warp waits for its slowest team, and inner loops multiply the teams' differences.
        (true, true) if loops.has_long_iterations => WARP_SIZE,
        // Two waves of teams balance their unequal loops.
        (true, true) => round_size(2 * available_threads).clamp(MIN_POSTPONING_SIZE, WARP_SIZE),
        // A warp is within a small factor of the best size for both short and long loops.
        (true, false) => WARP_SIZE,
    };
    let size = get_efficient_size(loops, min_size)
        .max(round_size(useful_threads.min(available_threads / 2)));
    if size <= WARP_SIZE && directive.allows_lane_teams(requirements) {
        return Some(TeamShape { scope: TeamScope::Lanes, size, postpones });
    }
    // Each block has copies of a reduced array, and the last one reduces all of them.
    let min_size =
        if requirements.array_reduction_element_bytes > 0 { 4 * WARP_SIZE } else { WARP_SIZE };
    Some(TeamShape { scope: TeamScope::Block, size: size.max(min_size), postpones: false })
}

/// Returns the team size with the highest throughput, if there are enough iterations to fill the
/// device. A small team amortizes its reductions over more iterations, but its accesses must still
/// cover whole cache sectors.
fn get_efficient_size(loops: InnerLoops, min_size: u32) -> u32 {
    let size = (loops.max_trip_count / 4).clamp(1, 8).max(loops.max_trip_count / 32);
    min_size.max(1 << size.min(DEFAULT_SIZE).ilog2())
}

/// Returns the size of a team of lanes whose accesses do not coalesce, in place of `size`. Smaller teams
/// repeat less serial code, and neighboring teams often access neighboring elements.
pub(super) fn shrink_lane_team(size: u32, iteration_count: u64, multiprocessor_count: u32) -> u32 {
    let thread_count = STRIDED_WAVE_COUNT * u64::from(multiprocessor_count) * SATURATING_THREADS;
    1 << (thread_count / iteration_count).clamp(1, size.into()).ilog2()
}

/// Returns the smallest block of a team that has several. The accesses of long iterations often do not
/// coalesce, so that one warp occupies a multiprocessor's cache.
fn get_min_block_size(loops: InnerLoops) -> u32 {
    if loops.has_long_iterations { WARP_SIZE } else { MIN_BLOCK_SIZE }
}

/// Returns the number of blocks per team with which `iteration_count` iterations take the least time.
fn select_block_count(
    loops: InnerLoops,
    barrier_count: usize,
    iteration_count: u64,
    multiprocessor_count: u32,
) -> u32 {
    let max_count = count_cooperative_blocks(multiprocessor_count);
    let iteration_time = if loops.has_long_iterations { LONG_ITERATION_TIME } else { 1.0 };
    let loop_time = loops.max_trip_count as f64 * iteration_time / f64::from(MAX_THREADS);
    let get_pass_time = |size: u32| iteration_time * f64::from(size) / f64::from(MAX_THREADS);
    // A call may be short, so smaller blocks alone do not justify a barrier across blocks. With more
    // iterations, the last wave of single blocks is a small part of the time.
    if loop_time <= BARRIER_TIME + get_pass_time(MIN_BLOCK_SIZE)
        || iteration_count >= 4 * u64::from(max_count)
    {
        return 1;
    }
    let min_block_time = get_pass_time(get_min_block_size(loops));
    let estimate_time = |block_count: u32| {
        let wave_count = iteration_count.div_ceil((max_count / block_count).into());
        let barrier_time = match block_count {
            1 => 0.0,
            _ => {
                (BARRIER_TIME + BARRIER_TIME_PER_BLOCK * f64::from(block_count))
                    * barrier_count as f64
            }
        };
        let restart_time = RESTART_TIME_PER_BLOCK * f64::from(block_count - 1);
        let block_time = (loop_time / f64::from(block_count)).max(min_block_time);
        (wave_count as f64 * (block_time + barrier_time + restart_time) - restart_time, block_count)
    };
    let fastest = (1..=max_count).map(estimate_time).min_by(|a, b| a.0.total_cmp(&b.0));
    fastest.map_or(1, |(_, block_count)| block_count)
}
