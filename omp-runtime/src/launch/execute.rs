//! Executes a launch whose memory is allocated: uploads, launches, waits and downloads.

use super::allocator::LaunchResources;
use super::config::LaunchSetup;
use super::pipeline::{ChunkableRegion, Pipeline};
use super::postponed::run_postponed_iterations;
use super::submit::{Launch, complete_kernel, queue_kernel};
use crate::backend::Kernel;
use crate::device::output::DeviceOutput;
use crate::device::pool::OutOfMemory;
use crate::device::queue;
use crate::settings::get_settings;
use crate::trace::{self, Direction};
use omp_device::abi::launch::{LaunchConfig, LaunchHeader};
use omp_device::abi::mapping::LaunchAllocator;
use omp_device::execute::kernel::Signature;
use omp_device::schedule::clauses::Clauses;
use std::alloc::Layout;
use std::panic::Location;
use std::time::Instant;

/// Returns the kernel's header. `always_signals` is whether the kernel counts its finished teams
/// in any case, and `iteration_count` is that of this launch.
pub(super) fn make_header(
    resources: &mut LaunchResources,
    always_signals: bool,
    iteration_count: u64,
) -> LaunchHeader {
    let LaunchSetup { device, config, .. } = resources.setup;
    let postpones = resources.setup.postpones_iterations();
    let postponed_iterations = match postpones {
        true => {
            let layout = Layout::array::<u32>(iteration_count as usize);
            resources.allocate_scratch(layout.expect("few enough teams postpone")).cast()
        }
        false => std::ptr::null_mut(),
    };
    // An atomic increment by each block is quicker than the stream's signal, unless blocks are many.
    // A cooperative launch has few, and relies on the last one to reset its barriers.
    let has_few_blocks = config.get_grid_size() <= 8 * device.backend.get_multiprocessor_count();
    let header = LaunchHeader {
        postponed_iterations,
        writeback: resources.arrays.writeback,
        writeback_words: resources.arrays.writeback_words,
        signals_completion: always_signals || has_few_blocks && !postpones,
        writes_host_memory: resources.arrays.writes_pinned_memory(),
        ..resources.get_completion().make_header(config)
    };
    match always_signals {
        true => header,
        false => resources.get_completion().assign_block_flags(header, config.get_grid_size()),
    }
}

/// Runs the kernel. Unless it is queued or joins the device's backlog, waits for it and raises its panic.
/// `get_block_signature` is for the iterations that it postpones.
///
/// # Safety
/// `params` points to the kernel's parameter, with a header from [`make_header`], and the mapped
/// arrays are still borrowed.
#[track_caller]
pub(super) unsafe fn run_kernel(
    resources: &mut LaunchResources,
    params: *mut u8,
    get_block_signature: fn() -> Signature,
) -> Result<(), OutOfMemory> {
    resources.allocation_error.map_or(Ok(()), Err)?;
    assert!(
        !resources.atomics_overlap,
        "two variables of the region overlap in an array of atomics: name only the whole array"
    );
    let LaunchSetup { device, kernel, config, clauses, .. } = resources.setup;
    let output = kernel.prints.then(|| DeviceOutput::new(device)).transpose()?;
    output.iter().for_each(|output| resources.get_completion().set_output(output));
    let has_results =
        resources.arrays.has_downloads() || kernel.prints || !resources.atomics.is_empty();
    let (is_queued, call_site) = (clauses.nowait && !has_results, Location::caller());
    // SAFETY: `params` starts with a header and matches `kernel`, and the arrays are borrowed, by
    // the precondition. `finish_launch` runs only after the kernel has finished, or if it has no results.
    unsafe {
        let has_block_flags = (*params.cast::<LaunchHeader>()).has_block_flags;
        resources.arrays.upload_arrays();
        let checks = kernel.check_history.and_then(|history| {
            let get_version = |address| resources.arrays.get_version(address);
            let sizes = [config.get_grid_size(), config.get_block_size()].map(u64::from);
            Some((history, history.read_key(params, &sizes, get_version)?))
        });
        let omits_checks = checks.as_ref().is_some_and(|(history, key)| history.has_passed(key));
        if omits_checks {
            trace::trace_omitted_checks();
        }
        if let Some(history) = kernel.check_history {
            history
                .list_unwritten_arrays(params)
                .for_each(|array| resources.arrays.mark_unwritten(array));
        }
        // With block flags, the host waits for each block of `config`.
        let allows_tuning = !is_queued && !has_block_flags && resources.setup.allows_fewer_teams();
        let tuned = checks.as_ref().filter(|_| allows_tuning);
        let tuner = tuned.and_then(|(history, key)| history.with_tuner(key, |tuner| *tuner));
        let team_count = tuner.map_or(config.team_count, |tuner| {
            tuner.limit_blocks(config.team_count, resources.setup.count_resident_blocks())
        });
        let launch = Launch {
            kernel: Kernel { omits_checks, ..kernel },
            config: LaunchConfig { team_count, ..config },
            params,
        };
        if is_queued {
            queue_kernel(resources, launch, call_site);
            return Ok(());
        }
        let is_sampled = tuner.is_some_and(|tuner| tuner.is_sampling());
        let start = is_sampled.then(|| {
            device.wait_for_backlog();
            Instant::now()
        });
        let mut outcome = complete_kernel(resources, launch, !has_results && !is_sampled);
        if let Some(((history, key), start)) = tuned.zip(start) {
            history.with_tuner(key, |tuner| tuner.record_duration(start.elapsed()));
        }
        let report = outcome.as_ref().copied().unwrap_or_default();
        if report.has_postponed_iterations {
            outcome = run_postponed_iterations(resources, &get_block_signature(), params)
                .map(|()| report);
        }
        output.into_iter().for_each(|output| output.print_text(call_site));
        finish_launch(resources, outcome.map(drop));
        if let Some((history, key)) = checks.filter(|_| !omits_checks)
            && !(history.needs_reservations() && report.has_lost_reservation)
        {
            history.record_pass(key);
        }
    }
    Ok(())
}

/// Plans a pipeline for the loop that `resources` has mapped, unless one launch is better.
#[track_caller]
pub(super) fn plan_pipeline(
    resources: &LaunchResources,
    region: &dyn ChunkableRegion,
) -> Option<Pipeline> {
    let Clauses { is_static, chunk_size, nowait, .. } = resources.setup.clauses;
    // A schedule assigns iterations to threads, and `OMP_INFO` times each step separately.
    let requires_one_launch = is_static || chunk_size.is_some() || nowait || get_settings().info;
    let will_fail = resources.atomics_overlap || resources.allocation_error.is_some();
    if requires_one_launch
        || resources.prevents_pipeline
        || resources.setup.postpones_iterations()
        || resources.setup.kernel.prints
        || will_fail
    {
        return None;
    }
    let transfers = resources.arrays.get_local_transfers();
    Pipeline::new(region, &resources.setup, resources.dynamic_shared_bytes, &transfers)
}

/// Runs `mapped_region` through `pipeline`, and raises its panic.
///
/// # Safety
/// The mapped arrays are still borrowed.
#[track_caller]
pub(super) unsafe fn run_pipeline(
    resources: &mut LaunchResources,
    pipeline: Pipeline,
    mapped_region: &dyn ChunkableRegion,
) {
    resources.arrays.mark_local_transfers_pipelined();
    // SAFETY: the arrays are borrowed, the unpipelined ones are uploaded before `run_chunks`, and
    // every kernel has finished before `finish_launch`.
    unsafe {
        resources.arrays.upload_arrays();
        let outcome = pipeline.run_chunks(mapped_region);
        resources.arrays.enqueue_writeback_copy(Direction::Download);
        resources.get_completion().wait_for_compute_stream();
        finish_launch(resources, outcome);
    }
}

/// Raises the loop's panic, or else downloads what it wrote.
///
/// # Safety
/// The mapped arrays are still borrowed, and the loop has finished or has nothing to download.
#[track_caller]
unsafe fn finish_launch(resources: &LaunchResources, outcome: Result<(), String>) {
    let device = resources.setup.device;
    // SAFETY: the arrays are borrowed, and any that is downloaded is complete, by the precondition.
    unsafe {
        resources.arrays.record_buffer_writes(outcome.is_ok(), None);
        // An earlier loop's panic may have caused this one's, and invalidates its results.
        queue::wait_for_device_tasks(device.index);
        if let Err(message) = outcome {
            panic!("{message}");
        }
        resources.arrays.download_arrays();
        resources.atomics.iter().for_each(|snapshot| snapshot.store_changes(device));
    }
}
