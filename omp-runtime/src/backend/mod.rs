//! The interface to a device. It has no generics, so none of it is compiled into users' crates.

pub(crate) mod check_history;
pub(crate) mod cuda;
#[cfg(feature = "emulator")]
pub(crate) mod emulator;
pub(crate) mod grid_tuner;
pub(crate) mod host_copy;

use crate::trace::Direction;
use check_history::CheckHistory;
use omp_device::abi::launch::LaunchConfig;
use omp_device::execute::kernel::Signature;
use std::ptr::NonNull;

/// The alignment of every allocation.
pub(crate) const ALIGNMENT: usize = 256;

/// Why there is no device.
#[derive(Debug)]
pub struct NoDeviceError {
    /// The reason, as a clause.
    pub reason: String,
    /// Whether the machine appears to have a GPU, so that running on the host deserves a warning.
    pub should_warn: bool,
}

impl NoDeviceError {
    pub(crate) fn silent(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), should_warn: false }
    }

    pub(crate) fn with_warning(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), should_warn: true }
    }
}

/// The kinds of memory that a backend allocates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemoryKind {
    /// The device's global memory.
    Device,
    /// Page-locked host memory that is mapped into the device's address space.
    Pinned,
}

/// A device's streams. Operations on one stream execute in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    /// Kernels, and every operation that names no stream.
    Compute,
    /// An operation here precedes later ones on `Compute`, but may overtake earlier ones.
    Upload,
    /// An operation here follows earlier ones on `Compute`, but later ones may overtake it.
    Download,
}

/// A range of host memory, and the range of device memory that it is copied to or from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CopyRange {
    pub(crate) host: *mut u8,
    pub(crate) device: *mut u8,
    pub(crate) byte_count: usize,
}

/// A loaded kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel {
    /// The backend's function handle.
    pub(crate) handle: usize,
    /// The largest block that the kernel's register usage allows.
    pub(crate) max_block_size: u32,
    /// The most dynamic shared memory that a launch may request.
    pub(crate) max_dynamic_shared_bytes: usize,
    /// How many of the kernel's threads are resident on one multiprocessor.
    pub(crate) resident_threads: u32,
    /// Whether an iteration is known to be a few instructions.
    pub(crate) has_few_instructions: bool,
    /// Whether an iteration is known to have a long loop, also in a callee.
    pub(crate) has_inner_loop: bool,
    /// Whether a launch needs an output buffer.
    pub(crate) prints: bool,
    /// The number of iterations that a thread runs together, or 0 if the kernel has no tiles.
    pub(crate) tile_iterations: u64,
    /// See [`nvptx_guard::Guard::has_only_strided_rows`].
    pub(crate) has_only_strided_rows: bool,
    /// Set if the kernel has a version without the checks that repeat from one launch to the next.
    pub(crate) check_history: Option<&'static CheckHistory>,
    /// Whether a launch may use that version.
    pub(crate) omits_checks: bool,
}

/// One device. Operations are enqueued on a [`Stream`], and may finish after the method returns.
///
/// A method panics if the device has failed. In an unsafe method, each pointer must be valid for
/// `byte_count` bytes until the operation has executed, unless the method says otherwise.
pub(crate) trait Backend: Send + Sync {
    /// Returns the device's model name.
    fn get_name(&self) -> &str;

    /// Returns the number of multiprocessors.
    fn get_multiprocessor_count(&self) -> u32;

    /// Whether no block of a launch starts before those with lower indices. NVIDIA's own device-wide
    /// scan relies on that.
    fn starts_blocks_in_order(&self) -> bool {
        true
    }

    /// Returns the size of the device's memory.
    fn get_memory_bytes(&self) -> usize;

    /// Allocates a nonzero `byte_count` of uninitialised memory, or returns `None` if out of
    /// memory.
    fn allocate(&self, kind: MemoryKind, byte_count: usize) -> Option<NonNull<u8>>;

    /// Frees a `block` that [`Self::allocate`] returned, after the earlier operations.
    unsafe fn free(&self, kind: MemoryKind, block: NonNull<u8>, byte_count: usize);

    /// Copies from any host memory. `source` need be valid only until this returns.
    unsafe fn upload(&self, destination: *mut u8, source: *const u8, byte_count: usize);

    /// Performs all of `ranges` as [`Self::upload`] or [`Self::download`] would, and returns `true`, if
    /// that is faster than one at a time. No destination may overlap another range.
    unsafe fn try_copy_together(&self, _ranges: &[CopyRange], _direction: Direction) -> bool {
        false
    }

    /// Copies to any host memory, and returns when the copy has finished.
    unsafe fn download(&self, destination: *mut u8, source: *const u8, byte_count: usize);

    /// Copies within device memory, or between it and pinned memory.
    unsafe fn copy(
        &self,
        destination: *mut u8,
        source: *const u8,
        byte_count: usize,
        stream: Stream,
    );

    /// Fills device memory with zeros.
    unsafe fn write_zeros(&self, destination: *mut u8, byte_count: usize);

    /// Loads a kernel so that it supports blocks of `min_block_size`, or returns why it cannot.
    fn load_kernel(&self, signature: &Signature, min_block_size: u32) -> Result<Kernel, String>;

    /// Returns a hash of the kernel and the sizes of a launch, if that cannot panic.
    unsafe fn identify_infallible_launch(
        &self,
        _kernel: Kernel,
        _config: LaunchConfig,
        _params: *const u8,
    ) -> Option<u64> {
        None
    }

    /// Launches `kernel`. `params` points to its parameter, and is copied before this returns.
    unsafe fn launch_kernel(
        &self,
        kernel: Kernel,
        config: LaunchConfig,
        dynamic_shared_bytes: usize,
        params: *const u8,
    );

    /// Stores 1 to `flag`, which is in pinned memory.
    unsafe fn set_flag(&self, flag: *mut u32, stream: Stream);

    /// Submits the pending operations of `stream`, which the driver may batch under WSL2, without
    /// waiting for them. Panics if the device has failed.
    fn poll_stream(&self, _stream: Stream) {}

    /// Waits for the operations on [`Stream::Compute`].
    fn wait_for_kernels(&self) {}

    /// Waits for all operations on the device, including those of other libraries.
    fn synchronize(&self) {}
}
