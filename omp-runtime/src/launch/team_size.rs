//! Decides how many threads a team has if it must be one block, and loads a kernel that supports it.

use super::flexible_teams::{DEFAULT_SIZE, LONG_ITERATION_TIME, MIN_BLOCK_SIZE, TeamShape};
use crate::backend::Kernel;
use crate::device::Device;
use crate::settings::get_settings;
use omp_device::abi::launch::{MAX_THREADS, WARP_SIZE};
use omp_device::capture::{CaptureRequirements, SharedArray};
use omp_device::execute::kernel::Signature;
use omp_device::schedule::clauses::Clauses;
use omp_device::schedule::directive::{DirectiveInfo, RegionKind};
use omp_device::schedule::plan::Tuning;

/// The size of the largest atomically updated array that a block copies to shared memory.
const MAX_PRIVATIZED_BYTES: usize = 64 << 10;
/// With fewer updates, the teams' copies would receive about one for each element.
const UPDATES_PER_PRIVATIZED_BYTE: u64 = 128;
/// A privatized array up to this size costs a team as little as a scalar reduction.
const MAX_SCALAR_BYTES: usize = 256;

/// The shared memory of an H100's multiprocessor, which the sizes of teams are tuned for.
const SHARED_BYTES_PER_MULTIPROCESSOR: usize = 227 << 10;
/// About the number of threads that can be resident on a large GPU.
const DEVICE_THREADS: u64 = 1 << 18;

/// A kernel that supports this block size has at most 96 registers, and a full block allows 64.
const MIN_BLOCK_SIZE_TO_SPILL: u32 = 640;

/// What is known of a loop before its launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LoopInfo {
    pub(super) directive: DirectiveInfo,
    pub(super) tuning: Tuning,
    pub(super) requirements: CaptureRequirements,
    pub(super) iteration_count: u64,
}

impl LoopInfo {
    /// Returns the order of magnitude of the number of times that a statement of the body runs.
    pub(super) fn estimate_update_count(&self) -> u64 {
        self.iteration_count.saturating_mul(if self.directive.has_no_inner_loop { 1 } else { 64 })
    }

    /// Returns the number of iterations that the teams of a flexible region share.
    pub(super) fn count_team_iterations(&self) -> u64 {
        if self.directive.is_block { 1 } else { self.iteration_count.max(1) }
    }

    /// Whether each block accumulates the atomic updates of an array of `bytes` in shared memory.
    pub(super) fn privatizes_atomics(&self, bytes: usize) -> bool {
        self.directive.kind == RegionKind::Threads
            && bytes <= MAX_PRIVATIZED_BYTES
            && self.estimate_update_count() >= UPDATES_PER_PRIVATIZED_BYTE * bytes.max(8) as u64
    }

    /// Accounts for `array`, if blocks copy it to shared memory. Such a launch has few teams, as
    /// that of any reduction does.
    pub(super) fn add_shared_array(&mut self, array: SharedArray) {
        let bytes = match array {
            SharedArray::Atomic(bytes) if self.privatizes_atomics(bytes) => bytes,
            SharedArray::Reduced(bytes) if bytes <= SHARED_BYTES_PER_MULTIPROCESSOR => bytes,
            _ => return,
        };
        self.requirements = self.requirements.union(CaptureRequirements {
            has_reduction: true,
            array_reduction_element_bytes: usize::from(bytes > MAX_SCALAR_BYTES),
            shared_copy_bytes: bytes,
            ..CaptureRequirements::NONE
        });
    }

    /// Returns the team size at which the teams' copies in shared memory do not limit occupancy, if
    /// they are large and the loop can fill the device.
    fn get_size_for_copies(&self) -> Option<u32> {
        let bytes = self.requirements.shared_copy_bytes;
        let is_relevant = self.directive.kind == RegionKind::Threads
            && self.iteration_count >= DEVICE_THREADS
            && bytes > SHARED_BYTES_PER_MULTIPROCESSOR / 32;
        is_relevant.then_some(if bytes > SHARED_BYTES_PER_MULTIPROCESSOR / 5 { 1024 } else { 512 })
    }

    /// Returns the number of iterations in one pass of a thread's unrolled loop.
    pub(super) fn get_unrolled_iterations(&self, clauses: &Clauses) -> u64 {
        match clauses.chunk_size {
            Some(_) => 1,
            None => self.tuning.vector_width * self.tuning.unroll_factor,
        }
    }
}

/// Applies `OMP_TEAMS_THREAD_LIMIT` to a target region's `clauses`, and caps each thread count at
/// [`MAX_THREADS`], as OpenMP does for a request that exceeds the device's limit.
#[track_caller]
pub(crate) fn apply_limits(clauses: &mut Clauses) {
    clauses.thread_limit = clauses.thread_limit.or(get_settings().teams_thread_limit);
    for request in
        [&mut clauses.num_threads, &mut clauses.max_inner_threads, &mut clauses.thread_limit]
    {
        *request = request.map(|thread_count| thread_count.min(MAX_THREADS.into()));
    }
}

/// Returns the team size that a `num_threads` on or inside the region requires, if there is one.
pub(super) fn get_required_size(loop_info: &LoopInfo, clauses: &Clauses) -> Option<u32> {
    let requested = clauses.num_threads.or(clauses.max_inner_threads)?;
    let size = requested.min(clauses.thread_limit.unwrap_or(u64::MAX)) as u32;
    (loop_info.directive.kind != RegionKind::SingleThreadTeams).then_some(size)
}

/// Loads the kernel of `signature` so that it supports the team size that `clauses` require.
///
/// A compilation with fewer registers is used only if that size needs it. So the default size, and
/// with it the bits of a float sum, does not depend on earlier launches.
pub(super) fn load_kernel(
    device: &Device,
    signature: &Signature,
    loop_info: &LoopInfo,
    clauses: &Clauses,
    flexible_team: Option<TeamShape>,
) -> Result<Kernel, String> {
    let block_size = get_required_size(loop_info, clauses).unwrap_or(1).next_multiple_of(WARP_SIZE);
    let kernel = device.get_kernel(signature, 1)?;
    // Only many resident threads hide the latency of atomics in shared memory, or that of memory with
    // one block on a multiprocessor. That is worth spilling a few registers.
    let is_block_too_small = flexible_team.is_some_and(|team| team.size > kernel.max_block_size);
    let needs_occupancy = (loop_info.get_size_for_copies().is_some() || is_block_too_small)
        && kernel.max_block_size >= MIN_BLOCK_SIZE_TO_SPILL;
    match if needs_occupancy { MAX_THREADS } else { block_size } {
        block_size if kernel.max_block_size >= block_size => Ok(kernel),
        block_size => device.get_kernel(signature, block_size),
    }
}

/// Returns the team size for a `kernel` that [`load_kernel`] returned.
pub(super) fn select_size(
    loop_info: &LoopInfo,
    clauses: &Clauses,
    kernel: &Kernel,
    multiprocessor_count: u32,
) -> u32 {
    let preferred_size = match (loop_info.directive.kind, clauses.thread_limit) {
        (RegionKind::SingleThreadTeams, _) => 1,
        (_, Some(limit)) => limit as u32,
        (_, None) => get_default_size(loop_info, clauses, kernel, multiprocessor_count),
    }
    .min(kernel.max_block_size);
    match get_required_size(loop_info, clauses) {
        Some(min_size) if clauses.num_threads.is_none() && clauses.inner_may_use_more_threads => {
            min_size.max(preferred_size)
        }
        required_size => required_size.unwrap_or(preferred_size),
    }
}

/// Returns the size of a team that must be one block, if the lengths of its loops have been estimated.
/// A small team repeats less serial code and waits less at barriers, so it is only as large as it must be to
/// fill a multiprocessor.
fn get_size_for_inner_loops(
    loop_info: &LoopInfo,
    clauses: &Clauses,
    kernel: &Kernel,
    multiprocessor_count: u32,
) -> Option<u32> {
    let loops = clauses.inner_loops;
    let team_count = loop_info.count_team_iterations().div_ceil(multiprocessor_count.into());
    // If teams of one warp fill a multiprocessor, the loops that take most of the time set the size.
    let trip_count = match loops.max_long_trip_count {
        count @ 1.. if team_count >= u64::from(MAX_THREADS / WARP_SIZE) => {
            count.max(loops.max_trip_count / LONG_ITERATION_TIME as u64)
        }
        _ => loops.max_trip_count,
    };
    let useful_threads =
        trip_count.max(if loops.has_unknown_trip_count { DEFAULT_SIZE } else { 0 });
    let resident_teams = u64::from(kernel.resident_threads / MIN_BLOCK_SIZE).min(team_count);
    let size = (u64::from(MAX_THREADS) / resident_teams.max(1)).max(u64::from(MIN_BLOCK_SIZE));
    // `num_teams` may leave multiprocessors idle.
    (useful_threads > 0 && clauses.num_teams.is_none_or(|_| loop_info.directive.is_block))
        .then(|| (size.min(useful_threads).next_power_of_two() as u32).max(WARP_SIZE))
}

/// Returns the fastest team size for a loop with no clause that sets it.
fn get_default_size(
    loop_info: &LoopInfo,
    clauses: &Clauses,
    kernel: &Kernel,
    multiprocessor_count: u32,
) -> u32 {
    if let Some(size) = loop_info.get_size_for_copies() {
        return size;
    }
    let LoopInfo { directive, requirements, iteration_count, .. } = *loop_info;
    if let Some(size) = get_size_for_inner_loops(loop_info, clauses, kernel, multiprocessor_count) {
        return size;
    }
    let is_flat_reduction = directive.kind != RegionKind::Teams
        && requirements.has_reduction
        && directive.has_no_inner_loop;
    // Long iterations leave multiprocessors idle at the end for less time in smaller blocks.
    // If their loops are unrolled, more blocks would take longer to start than to run.
    let has_long_iterations = directive.kind == RegionKind::Threads
        && (kernel.has_inner_loop || kernel.resident_threads < MAX_THREADS)
        && !(directive.is_block || directive.has_no_inner_loop || requirements.has_reduction);
    let mut size = match (is_flat_reduction, has_long_iterations) {
        (true, _) => 512,
        (_, true) => 128,
        _ => 256,
    };
    // Smaller blocks reach a higher occupancy if these leave many resident threads unused.
    while size > 128 && kernel.resident_threads % size > kernel.resident_threads / 8 {
        size /= 2;
    }
    // Starting and reducing many warps is much of the time of a short reduction.
    if kernel.has_few_instructions
        && requirements.has_reduction
        && iteration_count / loop_info.get_unrolled_iterations(clauses)
            < u64::from(multiprocessor_count * kernel.resident_threads)
    {
        size = size.min(256);
    }
    if directive.kind != RegionKind::Threads || clauses.num_teams.is_some() {
        return size;
    }
    // A short loop of long iterations needs every multiprocessor. One of short iterations needs no
    // thread that would only lengthen the reduction.
    let per_multiprocessor = iteration_count.div_ceil(multiprocessor_count.into());
    let useful_threads = match (kernel.has_few_instructions, directive.has_no_inner_loop) {
        (true, _) => iteration_count,
        (false, true) => per_multiprocessor.max(iteration_count.min(u64::from(MIN_BLOCK_SIZE))),
        (false, false) => per_multiprocessor,
    };
    size.min((useful_threads.min(size.into()).next_power_of_two() as u32).max(WARP_SIZE))
}
