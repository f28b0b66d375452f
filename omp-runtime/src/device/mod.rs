//! The devices of this process, each opened on first use.

pub(crate) mod backlog;
pub(crate) mod completion;
pub(crate) mod output;
pub(crate) mod pool;
pub mod queue;
mod status;

use crate::backend::{self, Backend, CopyRange, Kernel, MemoryKind, cuda};
use crate::lock;
use crate::settings::{TargetOffload, get_settings};
use crate::trace::{self, Direction};
use backlog::Backlog;
use omp_device::abi::launch::{BlockSlots, LOCK_COUNT};
use omp_device::context;
use omp_device::execute::kernel::Signature;
use omp_device::schedule::clauses::Clauses;
use pool::{Allocation, OutOfMemory, Pool};
use rustc_hash::FxHashMap;
use std::alloc::Layout;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, OnceLock};

pub use crate::backend::NoDeviceError;

/// The limit of a device's pinned pool. With the backend's rings, the total is under 256 MiB.
const MAX_PINNED_BYTES: usize = 192 << 20;

/// A signature's type ID, the address of its type name, and the minimum block size.
type KernelKey = (u64, usize, u32);

/// An open device.
pub struct Device {
    pub(crate) index: usize,
    pub(crate) backend: &'static dyn Backend,
    pub(crate) device_pool: Pool,
    pub(crate) pinned_pool: Pool,
    /// The pinned memory of the transfer pipeline, allocated on first use.
    pub(crate) pipeline_slots: Mutex<Option<Allocation>>,
    /// The device address of the [`LOCK_COUNT`] locks.
    locks_address: usize,
    /// The device address of the [`BlockSlots`].
    block_slots_address: usize,
    /// The status and the zeroed counters of each idle `Completion`.
    idle_completions: Mutex<Vec<(Allocation, Allocation)>>,
    pub(crate) backlog: Mutex<Backlog>,
    status_memory: Mutex<Option<status::StatusMemory>>,
    kernels: Mutex<FxHashMap<KernelKey, Result<Kernel, String>>>,
}

type LazyDevice = OnceLock<Result<Device, String>>;

static DEVICES: LazyLock<Result<Vec<LazyDevice>, NoDeviceError>> = LazyLock::new(|| {
    let count = match get_settings() {
        settings if settings.target_offload == TargetOffload::Disabled => {
            return Err(NoDeviceError::silent("OMP_TARGET_OFFLOAD is disabled"));
        }
        settings if settings.emulated_devices > 0 => settings.emulated_devices,
        _ => cuda::count_devices()?,
    };
    Ok((0..count).map(|_| LazyDevice::new()).collect())
});

/// Until this is set, a wait must not initialize [`DEVICES`], which loads the driver.
static IS_ANY_OPEN: AtomicBool = AtomicBool::new(false);

/// Returns the index of the device that the caller's regions use unless they name one.
pub fn get_default_index() -> usize {
    context::get_current().default_device.unwrap_or_else(|| get_settings().default_device)
}

/// Returns the index of the device that `clauses` select, or `None` for the host. If there are no
/// devices, index 0 counts as a device.
///
/// # Panics
/// If the index is greater than the host's.
#[track_caller]
pub(crate) fn select_device(clauses: &Clauses) -> Option<usize> {
    let is_disabled = || get_settings().target_offload == TargetOffload::Disabled;
    if !clauses.parallel_if || !clauses.target_if || is_disabled() {
        return None;
    }
    let explicit_index =
        clauses.device.or(context::get_current().default_device.map(|index| index as u64));
    let index = explicit_index.unwrap_or(get_settings().default_device as u64);
    let reason = match count_devices() {
        // As in OpenMP, the index after the last device is the host's.
        Ok(count) if index <= count as u64 => {
            return Some(index as usize).filter(|&index| index < count);
        }
        Ok(count) => &format!("expected 0..{count}, or {count} for the host"),
        Err(_) if index == 0 => return Some(0),
        Err(error) => &error.reason,
    };
    let origin = if explicit_index.is_some() { "" } else { " in OMP_DEFAULT_DEVICE" };
    panic!("invalid device index {index}{origin}: {reason}")
}

/// Returns the number of devices, or why there are none.
#[track_caller]
pub fn count_devices() -> Result<usize, &'static NoDeviceError> {
    static FORKED: LazyLock<NoDeviceError> = LazyLock::new(|| {
        NoDeviceError::with_warning("this process was forked from one that had used the GPU")
    });
    // An invalid setting must panic on each call, and must not poison `DEVICES`.
    get_settings();
    if cuda::is_forked() { Err(&FORKED) } else { DEVICES.as_ref().map(Vec::len) }
}

/// Returns the device at `index`, or why it cannot be used.
#[track_caller]
pub fn open_device(index: usize) -> Result<&'static Device, &'static str> {
    count_devices().map_err(|error| &*error.reason)?;
    let device = DEVICES.iter().flatten().nth(index).ok_or("there is no such device")?;
    IS_ANY_OPEN.store(true, Ordering::Relaxed);
    device.get_or_init(|| Device::open(index)).as_ref().map_err(String::as_str)
}

/// Waits for the short kernels that have outlasted their regions, on each device.
pub fn wait_for_backlogs() {
    if IS_ANY_OPEN.load(Ordering::Relaxed) && !cuda::is_forked() {
        let devices = DEVICES.iter().flatten().filter_map(OnceLock::get).flatten();
        devices.for_each(Device::wait_for_backlog);
    }
}

fn open_backend(index: usize) -> Result<Box<dyn Backend>, String> {
    #[cfg(feature = "emulator")]
    if get_settings().emulated_devices > 0 {
        return Ok(Box::new(backend::emulator::Emulator::new(get_settings().emulator_seed)));
    }
    Ok(Box::new(backend::cuda::Gpu::open(index)?))
}

impl Device {
    fn open(index: usize) -> Result<Self, String> {
        let backend: &dyn Backend = Box::leak(open_backend(index)?);
        let allocate_zeroed = |byte_count| {
            let memory = backend.allocate(MemoryKind::Device, byte_count);
            let memory = memory.ok_or("the device is out of memory")?.as_ptr();
            // SAFETY: `memory` is device memory of that size, and is never freed.
            unsafe { backend.write_zeros(memory, byte_count) };
            Ok::<_, String>(memory.expose_provenance())
        };
        let limit_bytes = get_settings()
            .device_memory_limit
            .unwrap_or(usize::MAX)
            .min(backend.get_memory_bytes());
        Ok(Self {
            index,
            backend,
            device_pool: Pool::new(backend, MemoryKind::Device, limit_bytes),
            pinned_pool: Pool::new(backend, MemoryKind::Pinned, MAX_PINNED_BYTES),
            pipeline_slots: Mutex::default(),
            locks_address: allocate_zeroed(LOCK_COUNT * size_of::<u32>())?,
            block_slots_address: allocate_zeroed(size_of::<BlockSlots>())?,
            idle_completions: Mutex::default(),
            backlog: Mutex::default(),
            status_memory: Mutex::default(),
            kernels: Mutex::default(),
        })
    }

    /// Returns the device's model name.
    pub fn get_name(&self) -> &str {
        self.backend.get_name()
    }

    /// Waits for the kernels that may still be running after their regions have returned.
    pub(crate) fn wait_for_backlog(&self) {
        let is_empty = lock(&self.backlog).clear();
        if !is_empty {
            self.backend.wait_for_kernels();
        }
    }

    /// Like [`Backend::load_kernel`], but caches the result.
    pub(crate) fn get_kernel(
        &self,
        signature: &Signature,
        min_block_size: u32,
    ) -> Result<Kernel, String> {
        let key = (signature.type_id, signature.type_name.as_ptr().addr(), min_block_size);
        if let Some(kernel) = lock(&self.kernels).get(&key) {
            return kernel.clone();
        }
        let kernel = self.backend.load_kernel(signature, min_block_size);
        lock(&self.kernels).entry(key).or_insert(kernel).clone()
    }

    /// Allocates `byte_count` bytes of device memory that is aligned to `align`.
    pub(crate) fn allocate(
        &'static self,
        byte_count: usize,
        align: usize,
    ) -> Result<Allocation, OutOfMemory> {
        let layout = Layout::from_size_align(byte_count, align);
        self.device_pool.allocate(layout.expect("the array's size overflows `isize`"))
    }

    /// Uploads a user's data, and traces the transfer.
    ///
    /// # Safety
    /// `source` on the host and `destination` on this device are valid for `byte_count` bytes.
    pub(crate) unsafe fn upload(&self, destination: *mut u8, source: *const u8, byte_count: usize) {
        let range = CopyRange { host: source.cast_mut(), device: destination, byte_count };
        // SAFETY: both ranges are valid, by this function's precondition.
        unsafe { self.copy_ranges(&[range], Direction::Upload) }
    }

    /// Uploads or downloads each of `ranges` of a user's data, and traces the transfers.
    ///
    /// # Safety
    /// Each range is valid at both addresses, and no destination overlaps another range.
    pub(crate) unsafe fn copy_ranges(&self, ranges: &[CopyRange], direction: Direction) {
        // `OMP_INFO` times each transfer separately, and the back end stages a single one itself.
        // SAFETY: the precondition is the same.
        let is_copied = ranges.len() > 1
            && !get_settings().info
            && unsafe { self.backend.try_copy_together(ranges, direction) };
        for &CopyRange { host, device, byte_count } in ranges {
            // SAFETY: the range is valid at both addresses.
            trace::trace_transfer(direction, self.index, host, byte_count, || unsafe {
                match direction {
                    _ if is_copied => {}
                    Direction::Download => self.backend.download(host, device, byte_count),
                    _ => self.backend.upload(device, host, byte_count),
                }
            });
        }
    }

    /// Downloads a user's data, and traces the transfer.
    ///
    /// # Safety
    /// `source` on this device and `destination` on the host are valid for `byte_count` bytes.
    pub(crate) unsafe fn download(
        &self,
        destination: *mut u8,
        source: *const u8,
        byte_count: usize,
    ) {
        let range = CopyRange { host: destination, device: source.cast_mut(), byte_count };
        // SAFETY: both ranges are valid, by this function's precondition.
        unsafe { self.copy_ranges(&[range], Direction::Download) }
    }
}
