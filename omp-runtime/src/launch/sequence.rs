//! Runs the kernels of a library algorithm one after another, with one wait at the end.

use super::arrays::MappedArrays;
use crate::backend::{self, Stream};
use crate::device::completion::Completion;
use crate::device::output::DeviceOutput;
use crate::device::pool::{Allocation, OutOfMemory};
use crate::device::{Device, queue};
use crate::settings::get_settings;
use crate::trace::{self, Direction};
use omp_device::abi::launch::{LaunchConfig, LaunchHeader, TeamScope};
use omp_device::abi::mapping::Access;
use omp_device::algorithm::kernel::{self, Kernel};
use omp_device::algorithm::status::StatusSlots;
use omp_device::array::Array;
use omp_device::execute::kernel::KernelParams;
use std::alloc::Layout;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

/// Why a sequence cannot start. Nothing has been modified.
pub(crate) enum SetupError {
    /// A kernel cannot be loaded, for this reason.
    MissingKernel(String),
    OutOfMemory(OutOfMemory),
}

impl From<OutOfMemory> for SetupError {
    fn from(error: OutOfMemory) -> Self {
        Self::OutOfMemory(error)
    }
}

/// A kernel of type `K` that a device has loaded.
pub(crate) struct LoadedKernel<K>(backend::Kernel, PhantomData<K>);

/// The memory and the launch status of some kernels. `'a` is the borrow of their arrays.
pub(crate) struct Sequence<'a> {
    pub(crate) device: &'static Device,
    /// `None` only during the drop.
    completion: Option<Completion>,
    arrays: MappedArrays,
    status_memory: Option<Arc<Allocation>>,
    output: Option<DeviceOutput>,
    is_uploaded: bool,
    /// Whether the last kernel that was launched signals its completion.
    kernel_signals: bool,
    /// The message of the first panic that a wait has found.
    panic_message: Option<String>,
    borrow: PhantomData<&'a ()>,
}

impl<'a> Sequence<'a> {
    pub(crate) fn new(device: &'static Device) -> Result<Self, OutOfMemory> {
        Ok(Self {
            device,
            completion: Some(Completion::new(device)?),
            arrays: MappedArrays::new(device, false),
            status_memory: None,
            output: None,
            is_uploaded: false,
            kernel_signals: false,
            panic_message: None,
            borrow: PhantomData,
        })
    }

    pub(crate) fn load_kernel<K: Kernel>(&mut self) -> Result<LoadedKernel<K>, SetupError> {
        let kernel = self.device.get_kernel(&kernel::get_signature::<K>(), K::MIN_RESIDENT_THREADS);
        let kernel = kernel.map_err(SetupError::MissingKernel)?;
        if kernel.prints && self.output.is_none() {
            let output = DeviceOutput::new(self.device)?;
            self.get_completion().set_output(&output);
            self.output = Some(output);
        }
        Ok(LoadedKernel(kernel, PhantomData))
    }

    /// Returns the device address of `array`, all of which the kernels may read and write.
    ///
    /// # Safety
    /// `array` is borrowed exclusively, and no kernel has been launched.
    #[track_caller]
    pub(crate) unsafe fn map_array<T>(
        &mut self,
        array: Array<'a, T>,
    ) -> Result<*mut T, OutOfMemory> {
        let array = array.to_raw();
        // SAFETY: the exclusive borrow lasts as long as `self`.
        unsafe { self.arrays.map_array(array, Access::update(0..array.len)) }.map(<*mut u8>::cast)
    }

    /// Allocates uninitialized device memory for `len` elements.
    pub(crate) fn allocate_array<T>(&mut self, len: usize) -> Result<*mut T, OutOfMemory> {
        let layout = Layout::array::<T>(len).expect("the scratch array's size overflows `isize`");
        match layout.size() {
            0 => Ok(std::ptr::dangling_mut()),
            _ => self.arrays.allocate(&self.device.device_pool, layout).map(<*mut u8>::cast),
        }
    }

    /// Returns status slots of `word_count` words in all, for one kernel.
    pub(crate) fn reserve_status_slots(
        &mut self,
        word_count: usize,
    ) -> Result<StatusSlots, OutOfMemory> {
        let (slots, allocation) = self.device.reserve_status_slots(word_count)?;
        self.status_memory = Some(allocation);
        Ok(slots)
    }

    fn get_completion(&self) -> &Completion {
        self.completion.as_ref().expect("the sequence has not been dropped")
    }

    /// Launches `block_count` blocks. `is_last` is whether [`Self::wait_for_kernels`] comes next.
    ///
    /// # Safety
    /// `params` and `block_count` meet the preconditions of `K`, with memory from `self`.
    pub(crate) unsafe fn launch_kernel<K: Kernel>(
        &mut self,
        kernel: &LoadedKernel<K>,
        block_count: usize,
        params: K,
        is_last: bool,
    ) {
        let team_count = block_count.try_into().expect("a device has memory for under 2³¹ tiles");
        let config =
            LaunchConfig { team_count, thread_count: K::BLOCK_SIZE, team_scope: TeamScope::Block };
        let params = KernelParams { header: self.prepare_launch(config, is_last), region: params };
        // SAFETY: this is the parameter of `K`, whose preconditions hold.
        unsafe { self.enqueue_kernel(kernel.0, config, (&raw const params).cast()) }
    }

    fn prepare_launch(&mut self, config: LaunchConfig, is_last: bool) -> LaunchHeader {
        if !std::mem::replace(&mut self.is_uploaded, true) {
            // SAFETY: the arrays are borrowed for `'a`, and no kernel has been launched.
            unsafe { self.arrays.upload_arrays() };
        }
        self.kernel_signals = is_last
            && !self.arrays.has_downloads()
            && config.get_grid_size() <= 2 * self.device.backend.get_multiprocessor_count();
        let header = self.get_completion().make_header(config);
        let header = LaunchHeader { signals_completion: self.kernel_signals, ..header };
        self.get_completion().assign_block_flags(header, config.get_grid_size())
    }

    /// # Safety
    /// `params` is a valid parameter of `kernel`.
    unsafe fn enqueue_kernel(
        &mut self,
        kernel: backend::Kernel,
        config: LaunchConfig,
        params: *const u8,
    ) {
        if self.panic_message.is_none() {
            trace::trace_launch(self.device.index, config, false, || {
                // SAFETY: `params` is valid, and `self` keeps the memory that it points to.
                unsafe { self.device.backend.launch_kernel(kernel, config, 0, params) };
                // `OMP_INFO` times each kernel.
                if get_settings().info {
                    self.wait_for_kernels();
                }
            });
        }
    }

    /// Enqueues a copy of `len` elements within the device.
    ///
    /// # Safety
    /// Both arrays are memory from `self` of that length.
    pub(crate) unsafe fn copy_array<T>(&self, destination: *mut T, source: *const T, len: usize) {
        if let byte_count @ 1.. = len * size_of::<T>() {
            // SAFETY: both arrays have that size, and live until `self` has waited for the copy.
            unsafe {
                self.device.backend.copy(
                    destination.cast(),
                    source.cast(),
                    byte_count,
                    Stream::Compute,
                )
            };
        }
    }

    /// Waits for all that has been enqueued. Returns whether no kernel has panicked.
    pub(crate) fn wait_for_kernels(&mut self) -> bool {
        let kernel_signals = std::mem::take(&mut self.kernel_signals);
        if !kernel_signals {
            self.arrays.enqueue_writeback_copy(Direction::Download);
            self.get_completion().enqueue_signal(Stream::Compute);
        }
        if let Err(message) = self.get_completion().wait_for_kernel(kernel_signals) {
            self.panic_message.get_or_insert(message);
        }
        self.panic_message.is_none()
    }

    /// Raises a kernel's panic, or else downloads the arrays that are not `Buffer`s.
    ///
    /// # Safety
    /// Nothing has been enqueued since [`Self::wait_for_kernels`].
    #[track_caller]
    pub(crate) unsafe fn finish(mut self) {
        let call_site = Location::caller();
        let outcome = self.panic_message.take().map_or(Ok(()), Err);
        // SAFETY: the arrays are borrowed for `'a`, and the kernels have finished.
        unsafe {
            self.output.take().into_iter().for_each(|output| output.print_text(call_site));
            self.arrays.record_buffer_writes(true, None);
            queue::wait_for_device_tasks(self.device.index);
            match outcome {
                Ok(()) => self.arrays.download_arrays(),
                Err(message) => panic!("{message}"),
            }
        }
    }
}

impl Drop for Sequence<'_> {
    fn drop(&mut self) {
        self.completion.take().into_iter().for_each(Completion::recycle);
    }
}
