//! Runs the iterations that teams of lanes have [postponed](omp_device::team::postpone), with a block for each.

use super::allocator::LaunchResources;
use super::submit::Launch;
use crate::trace;
use omp_device::abi::launch::{LaunchConfig, LaunchHeader, TeamScope};
use omp_device::execute::kernel::Signature;

/// Each thread has at least a few iterations of a postponed loop, whatever the size of the first team.
const BLOCK_SIZE: u32 = 256;
/// The host does not know the length of the list. Blocks past its end return at once.
const BLOCKS_PER_MULTIPROCESSOR: u32 = 32;

/// Launches the kernel of `signature`, which is for teams of one block, and returns its panic.
///
/// # Safety
/// `params` points to the parameter of a launch that has finished and has postponed iterations, and the
/// mapped arrays are still borrowed.
#[track_caller]
pub(super) unsafe fn run_postponed_iterations(
    resources: &LaunchResources,
    signature: &Signature,
    params: *mut u8,
) -> Result<(), String> {
    let (device, completion) = (resources.setup.device, resources.get_completion());
    let kernel =
        device.get_kernel(signature, BLOCK_SIZE).inspect_err(|_| completion.reset_counters())?;
    let team_count = device.backend.get_multiprocessor_count() * BLOCKS_PER_MULTIPROCESSOR;
    let config =
        LaunchConfig { team_count, thread_count: BLOCK_SIZE, team_scope: TeamScope::Block };
    // SAFETY: all variants of a kernel have the same parameter, which starts with the header.
    unsafe {
        let header = &mut *params.cast::<LaunchHeader>();
        (header.team_scope, header.thread_count) = (config.team_scope, config.thread_count);
        trace::trace_launch(device.index, config, false, || {
            let kernel_signals = Launch { kernel, config, params }.enqueue_with_signal(resources);
            completion.reset_counters();
            completion.wait_for_kernel(kernel_signals).map(drop)
        })
    }
}
