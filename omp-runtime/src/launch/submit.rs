//! Submits one kernel, and decides who waits for it: the caller, its queue, or the device's backlog.

use super::allocator::LaunchResources;
use crate::backend::{Kernel, Stream};
use crate::device::completion::KernelReport;
use crate::device::pool::Allocation;
use crate::device::queue::{Queue, Task};
use crate::lock;
use crate::settings::get_settings;
use crate::trace::{self, Direction};
use crate::wait::wait_until;
use omp_device::abi::launch::{LaunchConfig, LaunchHeader};
use omp_device::reduce::result_slot::is_result_ready;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::panic::Location;
use std::time::Instant;

/// A kernel whose arrays are mapped and uploaded.
#[derive(Clone, Copy)]
pub(super) struct Launch {
    pub(super) kernel: Kernel,
    pub(super) config: LaunchConfig,
    /// The kernel's parameter, which starts with its header.
    pub(super) params: *mut u8,
}

// Each method requires that `params` is valid, and that the arrays of `resources` are still borrowed.
#[allow(unsafe_op_in_unsafe_fn)]
impl Launch {
    /// Enqueues the kernel, and returns whether it signals its own completion.
    unsafe fn enqueue_kernel(self, resources: &LaunchResources) -> bool {
        let backend = resources.setup.device.backend;
        backend.launch_kernel(
            self.kernel,
            self.config,
            resources.dynamic_shared_bytes,
            self.params,
        );
        (*self.params.cast::<LaunchHeader>()).signals_completion
    }

    /// Like [`Self::enqueue_kernel`], but has the stream signal if the kernel does not.
    pub(super) unsafe fn enqueue_with_signal(self, resources: &LaunchResources) -> bool {
        let kernel_signals = self.enqueue_kernel(resources);
        if !kernel_signals {
            resources.arrays.enqueue_writeback_copy(Direction::Download);
            resources.get_completion().enqueue_signal(Stream::Compute);
        }
        kernel_signals
    }

    /// Returns the launch's key in the device's durations, if the host need not wait for it.
    unsafe fn identify_if_unobserved(self, resources: &LaunchResources) -> Option<u64> {
        let setup = &resources.setup;
        // The host may reuse pinned memory at once, and `OMP_INFO` times each step separately.
        // A cooperative launch resets its barriers only if it signals.
        let is_observed = self.config.is_cooperative()
            || !resources.result_slots.is_empty()
            || resources.arrays.uses_pinned_memory()
            || setup.postpones_iterations()
            || get_settings().info;
        let backend = (!is_observed).then_some(setup.device.backend)?;
        let hash = backend.identify_infallible_launch(self.kernel, self.config, self.params)?;
        Some(FxBuildHasher.hash_one((hash, setup.loop_info.iteration_count)))
    }
}

/// Launches the kernel of a `nowait` region at `call_site`, and adds it to the calling thread's queue.
///
/// # Safety
/// `launch.params` is valid, and the arrays of `resources` are still borrowed.
#[track_caller]
pub(super) unsafe fn queue_kernel(
    resources: &mut LaunchResources,
    launch: Launch,
    call_site: &'static Location<'static>,
) {
    let device = resources.setup.device;
    // SAFETY: the preconditions are the same.
    trace::trace_launch(device.index, launch.config, true, || unsafe {
        let kernel_signals = launch.enqueue_with_signal(resources);
        let completion = resources.completion.take().expect("a launch runs once");
        let queue = Queue::get_for_thread(device.index);
        queue.push(Task { completion, kernel_signals, call_site });
        resources.arrays.record_buffer_writes(true, Some(&queue));
    });
}

/// Launches the kernel, and returns its report or its panic. With `allows_backlog`, a short kernel that
/// cannot panic may still be running.
///
/// # Safety
/// As for [`queue_kernel`].
#[track_caller]
pub(super) unsafe fn complete_kernel(
    resources: &LaunchResources,
    launch: Launch,
    allows_backlog: bool,
) -> Result<KernelReport, String> {
    let device = resources.setup.device;
    // SAFETY: the preconditions are the same.
    trace::trace_launch(device.index, launch.config, false, || unsafe {
        let key = allows_backlog.then(|| launch.identify_if_unobserved(resources)).flatten();
        if key.is_some_and(|key| lock(&device.backlog).try_add_launch(key)) {
            let header = &mut *launch.params.cast::<LaunchHeader>();
            (header.signals_completion, header.has_block_flags) = (false, false);
            launch.enqueue_kernel(resources);
            return Ok(KernelReport::default());
        }

        let (was_empty, timed) =
            (lock(&device.backlog).clear(), key.map(|key| (key, Instant::now())));
        let kernel_signals = launch.enqueue_with_signal(resources);
        let report = resources.get_completion().wait_for_kernel(kernel_signals)?;
        wait_for_results(resources);
        if let Some((key, start)) = timed {
            lock(&device.backlog).record_duration(key, start.elapsed(), was_empty);
        }
        Ok(report)
    })
}

/// Waits for the reductions' results, which no fence orders before the kernel's signal.
fn wait_for_results(resources: &LaunchResources) {
    let is_ready = |(slot, layout): &(Allocation, _)| {
        // SAFETY: `allocate_result` returned `slot` for `layout`, and it is still allocated.
        unsafe { is_result_ready(slot.as_ptr(), *layout) }
    };
    wait_until(
        || resources.result_slots.iter().all(is_ready),
        || resources.setup.device.backend.poll_stream(Stream::Compute),
    );
}
