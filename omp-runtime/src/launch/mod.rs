//! Runs a region on a device: loads its kernel, maps its captures, and launches it.
//!
//! A loop runs as one launch, unless `pipeline` overlaps its transfers with its kernel, or its
//! arrays do not fit and `streaming` runs it in chunks.

mod allocator;
mod arrays;
mod atomics;
mod config;
mod execute;
pub(crate) mod flexible_teams;
mod job;
mod packed;
mod pipeline;
mod postponed;
pub(crate) mod scan;
pub(crate) mod sequence;
mod streaming;
mod submit;
pub(crate) mod team_size;
mod upload_batch;

pub(crate) use job::Job;

use crate::device::Device;
use crate::device::pool::OutOfMemory;
use allocator::LaunchResources;
use config::LaunchSetup;
use omp_device::abi::launch::TeamScope;
use omp_device::schedule::clauses::Clauses;

/// Runs `job` on `device`, or returns why its kernel cannot be loaded there.
///
/// # Panics
/// If the region panics, or its arrays do not fit on the device.
#[track_caller]
pub(crate) fn run_on_device(
    job: &mut dyn Job,
    device: &'static Device,
    clauses: &Clauses,
) -> Result<(), String> {
    let loop_info = job.get_loop_info();
    let team = flexible_teams::select_shape(
        &loop_info,
        clauses,
        device.backend.get_multiprocessor_count(),
    );
    let signature = job.get_signature(team.map_or(TeamScope::Block, |team| team.scope));
    let kernel = team_size::load_kernel(device, &signature, &loop_info, clauses, team)?;
    let setup = LaunchSetup::new(device, kernel, loop_info, *clauses, team);
    job.prepare(setup.config.team_count.into());
    if loop_info.iteration_count > 0
        && let Err(error) = run_whole_or_streamed(job, setup)
    {
        let advice = match job.is_collapsed() {
            true => {
                "A loop with `collapse` never runs in chunks, but one that writes a row \
                 per iteration can"
            }
            false => {
                "A loop runs in chunks only over slices that it writes, iterates over or reads \
                 as `x[i]`"
            }
        };
        panic!("the region's arrays do not fit on device {}: {error}. {advice}", device.index)
    }
    Ok(())
}

#[track_caller]
fn run_whole_or_streamed(job: &dyn Job, setup: LaunchSetup) -> Result<(), OutOfMemory> {
    let mut resources = LaunchResources::new(setup)?;
    let is_divisible = !setup.loop_info.directive.is_block && setup.loop_info.iteration_count > 1;
    match job.launch(None, &mut resources) {
        Err(_) if is_divisible && resources.arrays.can_stream => {
            streaming::run_in_chunks(job, resources)
        }
        outcome => outcome,
    }
}
