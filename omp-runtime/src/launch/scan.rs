//! Runs a loop that scans on a device: in one launch or, if that does not fit, in consecutive ones.

use super::Job;
use super::allocator::LaunchResources;
use super::config::LaunchSetup;
use super::job::StreamChunk;
use super::team_size::LoopInfo;
use crate::device::Device;
use crate::device::pool::OutOfMemory;
use omp_device::abi::launch::{LaunchConfig, TeamScope};
use omp_device::algorithm::scan::kernel::{BLOCK_SIZE, MAX_LAUNCH_ITERATIONS, ScanKernel};
use omp_device::algorithm::scan::{ScanCapture, ScanRegion, ScanVariables};
use omp_device::capture::Capture;
use omp_device::execute::kernel::Signature;
use omp_device::execute::region::Body;
use omp_device::iter::IndexedIterator;
use omp_device::iter::space::OuterLoops;
use omp_device::schedule::clauses::Clauses;
use omp_device::schedule::directive::Directive;
use std::ops::Range;

/// The most memory that a launch reserves for what it may append. It also takes at most a sixteenth
/// of the device's.
const MAX_RESERVED_BYTES: usize = 1 << 30;

/// A loop that scans, of any type.
pub(crate) trait ScanJob {
    fn get_scan_signature(&self) -> Signature;

    /// Returns the number of threads that the registers of a multiprocessor must suffice for.
    fn count_min_resident_threads(&self) -> u32;

    /// Prepares the loop. Returns its description, and the most bytes that an iteration appends.
    #[track_caller]
    fn prepare_scan(&mut self) -> (LoopInfo, usize);

    /// Runs `iterations`, or returns why their memory cannot be allocated.
    #[track_caller]
    fn launch_part(&mut self, setup: LaunchSetup, iterations: Range<u64>) -> Result<(), String>;
}

impl<D: Directive, O: OuterLoops, S: IndexedIterator, V: ScanVariables, L, A: Capture, B> ScanJob
    for ScanRegion<D, O, S, V, L, A, B>
where
    B: Body<O, S, (ScanCapture<V, L>, A)> + 'static,
{
    fn get_scan_signature(&self) -> Signature {
        Self::get_variant_signature::<ScanKernel>().expect("the variant is applicable")
    }

    fn count_min_resident_threads(&self) -> u32 {
        // Other blocks must load while one waits for its prefix.
        if D::INFO.has_no_inner_loop { 3 * BLOCK_SIZE } else { BLOCK_SIZE }
    }

    fn prepare_scan(&mut self) -> (LoopInfo, usize) {
        self.prepare(1);
        (self.get_loop_info(), V::APPENDED_BYTES.unwrap_or(0))
    }

    fn launch_part(
        &mut self,
        mut setup: LaunchSetup,
        iterations: Range<u64>,
    ) -> Result<(), String> {
        let (device, count) = (setup.device, iterations.end - iterations.start);
        let describe_error = |error: OutOfMemory| error.to_string();
        let tiles = self.plan_tiles(count as u32);
        setup.config.team_count = setup.config.team_count.min(tiles.total);
        let status = device.reserve_status_slots(Self::count_status_words(tiles));
        let (status, _memory) = status.map_err(describe_error)?;
        (self.captures.0.tiles, self.captures.0.status) = (tiles, status);
        self.captures.0.variables.reserve_output(device.index, count as usize)?;

        let mut resources = LaunchResources::new(setup).map_err(describe_error)?;
        // Only the innermost loop can be narrowed, so a nest runs whole.
        let iterations = if O::RANK > 0 { 0..self.space.columns.count() } else { iterations };
        let chunk = StreamChunk { iterations, position: None };
        self.launch(Some(chunk), &mut resources).map_err(describe_error)?;
        // SAFETY: the launch has finished without a panic.
        unsafe { Job::collect_results(self, &resources.take_results()) };
        Ok(())
    }
}

/// Runs `job` on `device`, or returns why its kernel cannot be loaded there. A loop that `is_nest`
/// runs in one launch.
///
/// # Panics
/// If the loop panics, or does not fit on the device.
#[track_caller]
pub(crate) fn run_scan_on_device(
    job: &mut dyn ScanJob,
    device: &'static Device,
    clauses: &Clauses,
    is_nest: bool,
) -> Result<(), String> {
    let kernel = device.get_kernel(&job.get_scan_signature(), job.count_min_resident_threads())?;
    let (loop_info, appended_bytes) = job.prepare_scan();
    // A block waits for those before it, so it must not hold a multiprocessor that they need.
    let team_count = match device.backend.starts_blocks_in_order() {
        true => u32::MAX,
        false => device.backend.get_multiprocessor_count() * (kernel.resident_threads / BLOCK_SIZE),
    };
    let config =
        LaunchConfig { team_count, thread_count: BLOCK_SIZE, team_scope: TeamScope::Block };
    let setup =
        LaunchSetup { device, kernel, loop_info, clauses: *clauses, flexible_team: None, config };

    let (count, mut start) = (loop_info.iteration_count, 0);
    assert!(
        !is_nest || count <= MAX_LAUNCH_ITERATIONS,
        "a loop with `collapse` can scan or append in at most 2^30 iterations, not {count}"
    );
    let reserved_bytes = MAX_RESERVED_BYTES.min(device.device_pool.limit_bytes / 16);
    let max_len = reserved_bytes.checked_div(appended_bytes).filter(|_| !is_nest);
    let mut max_len = max_len.map_or(u64::MAX, |len| len as u64).clamp(1, MAX_LAUNCH_ITERATIONS);
    while start < count {
        let len = max_len.min(count - start);
        match job.launch_part(setup, start..start + len) {
            Ok(()) => start += len,
            Err(_) if len > 1 && !is_nest => max_len = len / 2,
            Err(error) => {
                panic!("the region's arrays do not fit on device {}: {error}", device.index)
            }
        }
    }
    Ok(())
}
