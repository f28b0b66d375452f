//! How the host learns that a kernel has finished, and whether it panicked.

use super::Device;
use super::output::DeviceOutput;
use super::pool::{Allocation, OutOfMemory};
use crate::backend::Stream;
use crate::{lock, wait};
use omp_device::abi::launch::{
    LaunchConfig, LaunchCounters, LaunchHeader, LaunchStatus, MAX_FLAGGED_BLOCKS, StatusFlags,
    WritebackBuffer,
};
use omp_device::gpu::panic::FormattedMessage;
use std::alloc::Layout;
use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};

/// The [`LaunchStatus`] in pinned memory, and the [`LaunchCounters`] on the device, of one launch.
pub(crate) struct Completion {
    device: &'static Device,
    status: Allocation,
    counters: Allocation,
    /// The stream that sets the `done` flag.
    stream: Cell<Stream>,
    /// The number of blocks that each set a flag of their own, or 0.
    flagged_block_count: Cell<usize>,
}

/// What a kernel that has not panicked reports.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct KernelReport {
    /// See [`StatusFlags::lost_reservation`].
    pub(crate) has_lost_reservation: bool,
    /// See [`StatusFlags::postponed`].
    pub(crate) has_postponed_iterations: bool,
}

fn is_set(flag: &AtomicU32) -> bool {
    flag.load(Ordering::Acquire) != 0
}

impl Completion {
    pub(crate) fn new(device: &'static Device) -> Result<Self, OutOfMemory> {
        let from_memory = |status, counters| {
            let (stream, flagged_block_count) = (Cell::new(Stream::Compute), Cell::new(0));
            Self { device, status, counters, stream, flagged_block_count }
        };
        let idle = lock(&device.idle_completions).pop();
        if let Some((status, counters)) = idle {
            return Ok(from_memory(status, counters));
        }
        let status = device.pinned_pool.allocate(Layout::new::<LaunchStatus>())?;
        // SAFETY: the allocation has that size, and all zeros is a valid `LaunchStatus`.
        unsafe { status.as_ptr().write_bytes(0, size_of::<LaunchStatus>()) };
        let counters = device.device_pool.allocate(Layout::new::<LaunchCounters>())?;
        let completion = from_memory(status, counters);
        completion.reset_counters();
        Ok(completion)
    }

    fn get_flags(&self) -> &StatusFlags {
        // SAFETY: `status` holds a `LaunchStatus`, whose flags are only accessed atomically.
        unsafe { &(*self.status.as_ptr().cast::<LaunchStatus>()).flags }
    }

    pub(crate) fn reset_counters(&self) {
        // SAFETY: `counters` is device memory of that size.
        unsafe {
            self.device.backend.write_zeros(self.counters.as_ptr(), size_of::<LaunchCounters>())
        };
    }

    /// Returns the header of a kernel that reports a panic here, but does not set the `done` flag.
    pub(crate) fn make_header(&self, config: LaunchConfig) -> LaunchHeader {
        LaunchHeader {
            status: self.status.as_ptr().cast(),
            counters: self.get_counters(),
            locks: self.device.locks_address as *const _,
            block_slots: self.device.block_slots_address as *mut _,
            postponed_iterations: std::ptr::null_mut(),
            writeback: WritebackBuffer::NONE,
            team_scope: config.team_scope,
            thread_count: config.thread_count,
            writeback_words: 0,
            signals_completion: false,
            writes_host_memory: false,
            has_block_flags: false,
        }
    }

    /// Gives each of `block_count` blocks a flag of its own, if `header` allows that and there are few.
    /// The kernel must have no reduction.
    pub(crate) fn assign_block_flags(
        &self,
        header: LaunchHeader,
        block_count: u32,
    ) -> LaunchHeader {
        let has_block_flags = header.signals_completion
            && !header.needs_last_block()
            && block_count as usize <= MAX_FLAGGED_BLOCKS;
        self.flagged_block_count.set(if has_block_flags { block_count as usize } else { 0 });
        LaunchHeader { has_block_flags, ..header }
    }

    /// Tells the next kernel that reports here where to print.
    pub(crate) fn set_output(&self, output: &DeviceOutput) {
        // SAFETY: `status` holds a `LaunchStatus`, which no kernel is using.
        unsafe { (*self.status.as_ptr().cast::<LaunchStatus>()).output = output.as_ptr() };
    }

    /// Returns the device address of the launch's counters.
    pub(crate) fn get_counters(&self) -> *mut LaunchCounters {
        self.counters.as_ptr().cast()
    }

    /// Enqueues a store of the `done` flag on `stream`, for a kernel that does not set it.
    pub(crate) fn enqueue_signal(&self, stream: Stream) {
        self.stream.set(stream);
        // SAFETY: the flag is in pinned memory, and the owner waits for it before it drops `self`.
        unsafe { self.device.backend.set_flag(self.get_flags().done.as_ptr(), stream) };
    }

    /// Waits for the operations on the compute stream, none of which may use this completion.
    pub(crate) fn wait_for_compute_stream(&self) {
        self.enqueue_signal(Stream::Compute);
        self.wait_for_kernel(false).expect("no kernel reports a panic to this completion");
    }

    fn has_panicked(&self) -> bool {
        is_set(&self.get_flags().panicked)
    }

    fn is_done(&self) -> bool {
        let block_flags = self.get_block_flags();
        is_set(&self.get_flags().done) || !block_flags.is_empty() && block_flags.iter().all(is_set)
    }

    fn get_block_flags(&self) -> &[AtomicU32] {
        &self.get_flags().finished_blocks[..self.flagged_block_count.get()]
    }

    /// Whether the kernel is known to have finished without a panic.
    pub(crate) fn has_succeeded(&self) -> bool {
        self.is_done() && !self.has_panicked()
    }

    /// Waits for the kernel, and returns its report or the message of its panic. It resets the completion,
    /// but for the count of postponed iterations. `kernel_signals` is whether the kernel itself sets `done`.
    pub(crate) fn wait_for_kernel(&self, kernel_signals: bool) -> Result<KernelReport, String> {
        self.wait_until(|| self.is_done() || self.has_panicked());
        let (flags, has_panicked) = (self.get_flags(), self.has_panicked());
        if has_panicked {
            // The panicking team never counts as finished, so no team will set the flag.
            if kernel_signals {
                self.enqueue_signal(Stream::Compute);
            }
            self.wait_until(|| is_set(&flags.done));
        }
        let report = KernelReport {
            has_lost_reservation: is_set(&flags.lost_reservation),
            has_postponed_iterations: is_set(&flags.postponed),
        };
        if has_panicked || report.has_lost_reservation {
            self.reset_counters();
        }
        let others = [&flags.done, &flags.panicked, &flags.lost_reservation, &flags.postponed];
        for flag in self.get_block_flags().iter().chain(others) {
            flag.store(0, Ordering::Relaxed);
        }
        self.flagged_block_count.set(0);
        if has_panicked { Err(self.format_panic()) } else { Ok(report) }
    }

    /// Returns the completion to its device for reuse. No kernel may be using it.
    pub(crate) fn recycle(self) {
        lock(&self.device.idle_completions).push((self.status, self.counters));
    }

    fn wait_until(&self, condition: impl Fn() -> bool) {
        wait::wait_until(condition, || self.device.backend.poll_stream(self.stream.get()));
    }

    fn format_panic(&self) -> String {
        // SAFETY: `status` holds a `LaunchStatus`, and the kernel that wrote it has finished.
        let record = unsafe { &(*self.status.as_ptr().cast::<LaunchStatus>()).panic };
        let [message, file] =
            [&record.message, &record.file].map(|text| String::from_utf8_lossy(text.as_bytes()));
        let message =
            FormattedMessage(&message, &record.values[..record.value_count.min(2) as usize]);
        match self.device.index {
            index if file.is_empty() => format!("{message}\n  on device {index}"),
            index => {
                format!(
                    "{message}\n  on device {index}, at {file}:{}:{}",
                    record.line, record.column
                )
            }
        }
    }
}
