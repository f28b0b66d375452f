//! Decides how many teams a launch has, given the scope and the size of a team.

use super::flexible_teams::{self, TeamShape};
use super::team_size::{self, LoopInfo};
use crate::backend::Kernel;
use crate::device::Device;
use omp_device::abi::launch::{
    LANE_TEAMS_BLOCK_SIZE, LaunchConfig, MAX_TEAMS, TeamScope, WARP_SIZE,
};
use omp_device::schedule::clauses::Clauses;
use omp_device::schedule::directive::RegionKind;

/// How many bytes of in-flight loads a multiprocessor's L1 cache holds without evictions.
const L1_CACHE_BYTES: u64 = 96 << 10;

/// A thread of a flat scalar reduction needs this many unrolled passes to amortise its team's
/// reduction.
const PASSES_PER_REDUCTION: u64 = 16;

/// With fewer tiles than this, single iterations would keep more of a multiprocessor busy.
const MIN_TILES_PER_MULTIPROCESSOR: u64 = 256;
/// A small tile has few independent instructions, so it needs more threads to hide their latency.
const MIN_TILED_ITERATIONS_PER_MULTIPROCESSOR: u64 = 4096;

/// With fewer waves of resident teams, the last one's idle multiprocessors cost more than unrolling saves.
const MIN_WAVES_OF_LONG_ITERATIONS: u64 = 8;

/// What every launch of one execution of a loop has in common.
#[derive(Clone, Copy)]
pub(crate) struct LaunchSetup {
    pub(super) device: &'static Device,
    pub(super) kernel: Kernel,
    pub(super) loop_info: LoopInfo,
    pub(super) clauses: Clauses,
    pub(super) flexible_team: Option<TeamShape>,
    pub(super) config: LaunchConfig,
}

impl LaunchSetup {
    pub(super) fn new(
        device: &'static Device,
        kernel: Kernel,
        loop_info: LoopInfo,
        clauses: Clauses,
        flexible_team: Option<TeamShape>,
    ) -> Self {
        let multiprocessor_count = device.backend.get_multiprocessor_count();
        let config = match flexible_team {
            Some(team) => {
                select_flexible_config(&loop_info, &clauses, &kernel, multiprocessor_count, team)
            }
            None => select_config(&loop_info, &clauses, &kernel, multiprocessor_count),
        };
        Self { device, kernel, loop_info, clauses, flexible_team, config }
    }

    /// Whether the teams leave the iterations with long inner loops to a second launch.
    pub(super) fn postpones_iterations(&self) -> bool {
        self.flexible_team.is_some_and(|team| team.postpones)
    }

    fn is_shared_by_teams(&self) -> bool {
        self.loop_info.directive.kind == RegionKind::Teams
    }

    /// Returns the number of threads that share the iterations, or of teams if those share them.
    pub(super) fn count_workers(&self) -> u64 {
        let workers_per_team = if self.is_shared_by_teams() { 1 } else { self.config.thread_count };
        u64::from(self.config.team_count) * u64::from(workers_per_team)
    }

    /// Whether the planned loop gives the same results with fewer teams, unless it queries them.
    pub(super) fn allows_fewer_teams(&self) -> bool {
        let LoopInfo { directive, requirements, .. } = self.loop_info;
        directive.kind == RegionKind::Threads
            && !requirements.has_reduction
            && self.clauses.num_teams.is_none()
    }

    pub(super) fn count_resident_blocks(&self) -> u32 {
        let blocks_per_multiprocessor = self.kernel.resident_threads / self.config.get_block_size();
        self.device.backend.get_multiprocessor_count() * blocks_per_multiprocessor
    }

    /// Whether the loop has work for every thread that can be resident on the device.
    pub(super) fn saturates_device(&self) -> bool {
        let threads_per_iteration =
            if self.is_shared_by_teams() { self.config.thread_count } else { 1 };
        self.loop_info.iteration_count.saturating_mul(threads_per_iteration.into())
            >= u64::from(
                self.device.backend.get_multiprocessor_count() * self.kernel.resident_threads,
            )
    }
}

fn select_config(
    loop_info: &LoopInfo,
    clauses: &Clauses,
    kernel: &Kernel,
    multiprocessor_count: u32,
) -> LaunchConfig {
    let thread_count = team_size::select_size(loop_info, clauses, kernel, multiprocessor_count);
    let team_count = clauses.num_teams.unwrap_or_else(|| {
        get_default_team_count(
            loop_info,
            clauses,
            kernel,
            multiprocessor_count.into(),
            thread_count,
        )
    });
    let team_count = team_count.clamp(1, MAX_TEAMS.into()) as u32;
    LaunchConfig { team_count, thread_count, team_scope: TeamScope::Block }
}

fn select_flexible_config(
    loop_info: &LoopInfo,
    clauses: &Clauses,
    kernel: &Kernel,
    multiprocessor_count: u32,
    TeamShape { scope, size, postpones }: TeamShape,
) -> LaunchConfig {
    let iteration_count = loop_info.count_team_iterations();
    let is_strided = kernel.has_only_strided_rows && !clauses.inner_loops.has_unknown_trip_count;
    let size = match scope {
        TeamScope::Lanes if is_strided => {
            flexible_teams::shrink_lane_team(size, iteration_count, multiprocessor_count)
        }
        _ => size.min(kernel.max_block_size),
    };
    let count_teams = |teams_per_block: u32| {
        let blocks = LoopInfo {
            iteration_count: iteration_count.div_ceil(teams_per_block.into()),
            ..*loop_info
        };
        let block_size = size * teams_per_block;
        get_default_team_count(&blocks, clauses, kernel, multiprocessor_count.into(), block_size)
            as u32
            * teams_per_block
    };
    let (team_count, thread_count) = match scope {
        TeamScope::Lanes if postpones => {
            ((iteration_count as u32).next_multiple_of(LANE_TEAMS_BLOCK_SIZE / size), size)
        }
        TeamScope::Lanes => (count_teams(LANE_TEAMS_BLOCK_SIZE / size), size),
        TeamScope::Block => (count_teams(1), size),
        TeamScope::Blocks(block_count) => {
            let max_count =
                flexible_teams::count_cooperative_blocks(multiprocessor_count) / block_count;
            (iteration_count.min(max_count.into()) as u32, block_count * size)
        }
    };
    LaunchConfig { team_count, thread_count, team_scope: scope }
}

fn get_default_team_count(
    loop_info: &LoopInfo,
    clauses: &Clauses,
    kernel: &Kernel,
    multiprocessor_count: u64,
    thread_count: u32,
) -> u64 {
    let LoopInfo { directive, tuning, requirements, iteration_count } = *loop_info;
    let cached_threads = L1_CACHE_BYTES.checked_div(tuning.cached_bytes).unwrap_or(u64::MAX);
    let resident_threads = cached_threads.min(kernel.resident_threads.into());
    let block_size = u64::from(thread_count.next_multiple_of(WARP_SIZE));
    let resident_teams = multiprocessor_count * (resident_threads / block_size).clamp(1, 32);

    // The team counts at which each thread would run one chunk, and one unrolled pass.
    let teams_for_one_chunk =
        iteration_count.div_ceil(clauses.chunk_size.unwrap_or(1)).div_ceil(thread_count.into());
    let teams_for_one_pass = teams_for_one_chunk / loop_info.get_unrolled_iterations(clauses);
    let tile_count = iteration_count.checked_div(kernel.tile_iterations).unwrap_or(0);
    let has_tiles = tile_count >= multiprocessor_count * MIN_TILES_PER_MULTIPROCESSOR
        && iteration_count >= multiprocessor_count * MIN_TILED_ITERATIONS_PER_MULTIPROCESSOR;
    let useful_teams = match directive.kind {
        // The additional threads take the tiles that pad the loop, and its remaining iterations.
        RegionKind::Threads if has_tiles => {
            (tile_count + tile_count / 8).div_ceil(thread_count.into())
        }
        // A second unrolled pass costs a short reduction less than more teams would.
        RegionKind::Threads if kernel.has_few_instructions && requirements.has_reduction => {
            (teams_for_one_pass / 2).max(teams_for_one_chunk.min(multiprocessor_count))
        }
        RegionKind::Threads => {
            // The loops of an atomic update or a claim are short.
            let has_long_iterations = kernel.has_inner_loop
                && !(requirements.has_reduction
                    || requirements.has_atomics
                    || requirements.has_tags);
            let wave_count = if has_long_iterations { MIN_WAVES_OF_LONG_ITERATIONS } else { 1 };
            teams_for_one_pass.max(teams_for_one_chunk.min(resident_teams * wave_count))
        }
        _ => iteration_count,
    };

    // More waves of resident teams balance unequal iterations, but each team pays for a reduction.
    let reduces_arrays = requirements.array_reduction_element_bytes > 0;
    let max_waves = match (directive.kind, requirements.has_reduction, directive.has_no_inner_loop)
    {
        (RegionKind::SingleThreadTeams, ..) => 8,
        (RegionKind::Teams, ..) if directive.is_block => 1,
        // Flexible teams may have small blocks, of which a wave has many.
        (RegionKind::Teams, true, _) if directive.has_flexible_teams => {
            if reduces_arrays {
                2
            } else {
                4
            }
        }
        _ if directive.has_block_per_iteration(requirements) => u64::MAX,
        (RegionKind::Teams, ..) => 16,
        (_, true, true) if reduces_arrays => 1,
        (_, true, true) => (teams_for_one_pass / resident_teams / PASSES_PER_REDUCTION).clamp(1, 4),
        (_, true, false) if reduces_arrays => 2,
        (_, true, false) => 8,
        (_, false, _) => u64::MAX,
    };
    useful_teams.min(resident_teams.saturating_mul(max_waves))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::{generate_count, generate_directive};
    use omp_device::abi::launch::MAX_COOPERATIVE_BLOCKS;
    use omp_device::capture::CaptureRequirements;
    use omp_device::iter::range::MAX_TRIP_COUNT;
    use omp_device::schedule::clauses::InnerLoops;
    use omp_device::schedule::directive::DirectiveInfo;
    use omp_device::schedule::plan::Tuning;

    fn create_kernel(max_block_size: u32) -> Kernel {
        Kernel {
            handle: 0,
            max_block_size,
            max_dynamic_shared_bytes: 0,
            resident_threads: max_block_size,
            has_few_instructions: false,
            has_inner_loop: false,
            prints: false,
            tile_iterations: 0,
            has_only_strided_rows: false,
            check_history: None,
            omits_checks: false,
        }
    }

    #[test]
    fn config_for_any_loop_satisfies_the_clauses_and_the_kernel() {
        let (random, mut inner_clause_count) = (&mut fastrand::Rng::with_seed(1), 0);
        for _ in 0..50_000 {
            let (directive, clauses) = generate_directive(random);
            let tuning = Tuning {
                vector_width: 1 << random.u8(..5),
                unroll_factor: 1 << random.u8(..4),
                cached_bytes: generate_count(random, 1 << 20) - 1,
                allows_tiles: random.bool(),
            };
            let has_reduction = random.bool();
            let requirements = CaptureRequirements {
                has_reduction,
                array_reduction_element_bytes: usize::from(has_reduction) * random.usize(..3) * 8,
                ..CaptureRequirements::NONE
            };
            let iteration_count = generate_count(random, MAX_TRIP_COUNT);
            let loop_info = LoopInfo { directive, tuning, requirements, iteration_count };
            let min_size = team_size::get_required_size(&loop_info, &clauses).unwrap_or(1);
            let max_block_size = random.u32(min_size..=1024).next_multiple_of(WARP_SIZE);
            let kernel = Kernel {
                resident_threads: random.u32(max_block_size..=2048).next_multiple_of(WARP_SIZE),
                has_few_instructions: random.bool(),
                has_inner_loop: random.bool(),
                tile_iterations: [0, 4, 32][random.usize(..3)],
                ..create_kernel(max_block_size)
            };

            let multiprocessor_count = random.u32(1..200);
            let config = select_config(&loop_info, &clauses, &kernel, multiprocessor_count);
            let case = || format!("{config:?} for {loop_info:?} with {clauses:?} on {kernel:?}");
            let (teams, threads) = (u64::from(config.team_count), u64::from(config.thread_count));
            let limit = clauses.thread_limit.unwrap_or(u64::MAX);
            assert!((1..=MAX_TEAMS).contains(&config.team_count), "{}", case());
            assert_eq!(
                teams,
                clauses.num_teams.unwrap_or(teams.min(iteration_count)),
                "{}",
                case()
            );
            assert!((1..=max_block_size).contains(&config.get_block_size()), "{}", case());
            assert!(threads <= limit, "{}", case());
            let expected = match (clauses.num_threads, clauses.max_inner_threads) {
                _ if directive.kind == RegionKind::SingleThreadTeams => 1,
                (Some(requested), _) => requested.min(limit),
                (None, Some(requested)) if clauses.inner_may_use_more_threads => {
                    inner_clause_count += 1;
                    // An inner clause must not shrink the team for the region's other loops.
                    let others = Clauses { max_inner_threads: None, ..clauses };
                    let default = select_config(&loop_info, &others, &kernel, multiprocessor_count);
                    requested.min(limit).max(default.thread_count.into())
                }
                (None, Some(requested)) => requested.min(limit),
                (None, None) => continue,
            };
            assert_eq!(threads, expected, "{}", case());
        }
        assert!(inner_clause_count > 1000, "only {inner_clause_count} cases had an inner clause");
    }

    #[test]
    fn few_long_iterations_get_one_thread_each() {
        let directive = DirectiveInfo {
            kind: RegionKind::Threads,
            is_block: false,
            has_no_inner_loop: true,
            is_column_reduction: false,
            ..generate_directive(&mut fastrand::Rng::with_seed(3)).0
        };
        let tuning =
            Tuning { vector_width: 1, unroll_factor: 4, cached_bytes: 0, allows_tiles: false };
        let requirements = CaptureRequirements::NONE;
        let loop_info = LoopInfo { directive, tuning, requirements, iteration_count: 1 << 20 };
        let thread_counts = [false, true].map(|has_inner_loop| {
            let kernel = Kernel { has_inner_loop, ..create_kernel(1024) };
            let config = select_config(&loop_info, &Clauses::NONE, &kernel, 132);
            config.team_count * config.thread_count
        });
        assert_eq!(thread_counts, [1 << 18, 1 << 20]);
    }

    #[test]
    fn flexible_config_for_any_trip_counts_fits_the_device() {
        let (random, mut scope_counts) = (&mut fastrand::Rng::with_seed(2), [0; 3]);
        for _ in 0..50_000 {
            let directive = DirectiveInfo {
                kind: RegionKind::Teams,
                is_block: random.u8(..4) == 0,
                has_flexible_teams: true,
                ..generate_directive(random).0
            };
            let inner_loops = InnerLoops {
                max_trip_count: generate_count(random, 1 << 24).saturating_pow(random.u32(..4))
                    - random.u64(..2),
                max_long_trip_count: 0,
                has_unknown_trip_count: random.u8(..4) == 0,
                has_long_iterations: random.bool(),
            };
            let clauses = Clauses { inner_loops, ..Clauses::NONE };
            let array_reduction_element_bytes = usize::from(random.u8(..4) == 0);
            let max_iterations = if random.bool() { 1000 } else { MAX_TRIP_COUNT };
            let loop_info = LoopInfo {
                directive,
                tuning: Tuning {
                    vector_width: 1,
                    unroll_factor: 1,
                    cached_bytes: 0,
                    allows_tiles: false,
                },
                requirements: CaptureRequirements {
                    array_reduction_element_bytes,
                    ..CaptureRequirements::NONE
                },
                iteration_count: generate_count(random, max_iterations),
            };
            let max_block_size = random.u32(8..=32) * WARP_SIZE;
            let kernel = create_kernel(max_block_size);

            let multiprocessor_count = random.u32(1..300);
            let team =
                flexible_teams::select_shape(&loop_info, &clauses, multiprocessor_count).unwrap();
            let config =
                select_flexible_config(&loop_info, &clauses, &kernel, multiprocessor_count, team);
            let (block_size, grid_size) = (config.get_block_size(), config.get_grid_size());
            let (index, is_valid) = match config.team_scope {
                TeamScope::Lanes => (
                    0,
                    WARP_SIZE.is_multiple_of(config.thread_count)
                        && array_reduction_element_bytes == 0,
                ),
                TeamScope::Block => (1, true),
                TeamScope::Blocks(count) => (
                    2,
                    count > 1
                        && grid_size <= multiprocessor_count.min(MAX_COOPERATIVE_BLOCKS as u32),
                ),
            };
            scope_counts[index] += 1;
            assert!(
                is_valid
                    && grid_size > 0
                    && block_size.is_multiple_of(WARP_SIZE)
                    && (1..=max_block_size).contains(&block_size)
                    && u64::from(grid_size) * u64::from(block_size)
                        == u64::from(config.team_count) * u64::from(config.thread_count)
                    && (config.team_count == 1 || !directive.is_block),
                "{config:?} for {loop_info:?} with {inner_loops:?} on {multiprocessor_count}"
            );
        }
        assert!(scope_counts.iter().all(|&count| count > 1000), "{scope_counts:?}");
    }
}
