//! The backend for NVIDIA GPUs, on the driver API and the device's primary context.

mod cached_guard;
mod compile;
mod driver;
mod launch_constants;
mod library;
mod staging;
mod upload_ring;
mod versions;

use super::{Backend, CopyRange, Kernel, MemoryKind, Stream};
use crate::lock;
use crate::trace::Direction;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use driver::{Context, check_result, query_value, to_result};
use library::call_driver;
use omp_device::abi::launch::LaunchConfig;
use omp_device::execute::kernel::Signature;
use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;
use versions::Selection;

pub(crate) use driver::{count_devices, is_forked};

/// One GPU.
pub(crate) struct Gpu {
    name: String,
    multiprocessor_count: u32,
    memory_bytes: usize,
    /// The shared memory limit of a block, chosen so that two blocks fit on a multiprocessor.
    max_shared_bytes: i32,
    context: Context,
    compute_stream: sys::CUstream,
    upload_stream: sys::CUstream,
    download_stream: sys::CUstream,
    /// Makes one stream wait for another.
    dependency_event: Mutex<sys::CUevent>,
    staging: staging::Staging,
    upload_rings: upload_ring::UploadRings,
}

// SAFETY: the driver's handles may be used from any thread, and each ring is behind a mutex.
unsafe impl Send for Gpu {}
// SAFETY: as for `Send`.
unsafe impl Sync for Gpu {}

impl Gpu {
    /// Opens the driver's device `ordinal`, or returns why it cannot be used.
    pub(crate) fn open(ordinal: usize) -> Result<Self, String> {
        // SAFETY: `count_devices` has initialised the driver, each query writes its output on
        // success, and the last byte of `name` stays zero.
        unsafe {
            let device = query_value(|out| call_driver!(cuDeviceGet(out, ordinal as i32)))?;
            let get_attribute = |attribute| {
                query_value(|out| call_driver!(cuDeviceGetAttribute(out, attribute, device)))
            };
            let mut name = [0u8; 256];
            to_result(call_driver!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, device)))?;
            let name = CStr::from_ptr(name.as_ptr().cast()).to_string_lossy().into_owned();
            if get_attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? < 7 {
                return Err(format!("{name} is older than compute capability 7.0"));
            }
            let context = Context::retain(device)?;
            let _guard = context.make_current();
            let multiprocessor_count =
                get_attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32;
            let shared_bytes =
                get_attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
            Ok(Self {
                name,
                multiprocessor_count,
                memory_bytes: query_value(|out| call_driver!(cuDeviceTotalMem_v2(out, device)))?,
                max_shared_bytes: (shared_bytes / 2).max(48 << 10),
                context,
                compute_stream: driver::create_stream()?,
                upload_stream: driver::create_stream()?,
                download_stream: driver::create_stream()?,
                dependency_event: Mutex::new(driver::create_event()?),
                staging: staging::Staging::default(),
                upload_rings: upload_ring::UploadRings::default(),
            })
        }
    }

    fn get_handle(&self, stream: Stream) -> sys::CUstream {
        match stream {
            Stream::Compute => self.compute_stream,
            Stream::Upload => self.upload_stream,
            Stream::Download => self.download_stream,
        }
    }

    /// Calls `operation` with the handle of `stream`, and orders it against the compute stream.
    fn enqueue_operation(
        &self,
        stream: Stream,
        operation: impl FnOnce(sys::CUstream) -> sys::CUresult,
    ) {
        let _guard = self.context.make_current();
        let add_dependency = |producer, consumer| {
            let event = lock(&self.dependency_event);
            // SAFETY: the handles belong to the current context. A wait captures the preceding
            // record, so the event can be reused.
            unsafe {
                check_result(call_driver!(cuEventRecord(*event, producer)));
                check_result(call_driver!(cuStreamWaitEvent(consumer, *event, 0)));
            }
        };
        if stream == Stream::Download {
            add_dependency(self.compute_stream, self.download_stream);
        }
        check_result(operation(self.get_handle(stream)));
        if stream == Stream::Upload {
            add_dependency(self.upload_stream, self.compute_stream);
        }
    }

    fn wait_for_compute_stream(&self) {
        // SAFETY: the stream is never destroyed.
        check_result(unsafe { call_driver!(cuStreamSynchronize(self.compute_stream)) });
    }
}

// Each driver call requires valid pointers, which `Backend` requires of its caller, and a current
// context, which `make_current` provides.
#[allow(unsafe_op_in_unsafe_fn)]
impl Backend for Gpu {
    fn get_name(&self) -> &str {
        &self.name
    }

    fn get_multiprocessor_count(&self) -> u32 {
        self.multiprocessor_count
    }

    fn get_memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    fn allocate(&self, kind: MemoryKind, byte_count: usize) -> Option<NonNull<u8>> {
        let _guard = self.context.make_current();
        driver::allocate(kind, byte_count)
    }

    unsafe fn free(&self, kind: MemoryKind, block: NonNull<u8>, _: usize) {
        // A forked child does not own its parent's allocations.
        if is_forked() {
            return;
        }
        let _guard = self.context.make_current();
        self.wait_for_compute_stream();
        check_result(match kind {
            MemoryKind::Device => call_driver!(cuMemFree_v2(block.as_ptr() as u64)),
            MemoryKind::Pinned => call_driver!(cuMemFreeHost(block.as_ptr().cast())),
        });
    }

    unsafe fn upload(&self, destination: *mut u8, source: *const u8, byte_count: usize) {
        let (_guard, stream) = (self.context.make_current(), self.compute_stream);
        let is_buffered = match byte_count < staging::MIN_STAGED_BYTES {
            true => self.upload_rings.upload(stream, destination, source, byte_count),
            false => {
                let range = CopyRange { host: source.cast_mut(), device: destination, byte_count };
                self.try_copy_together(&[range], Direction::Upload)
            }
        };
        if !is_buffered {
            let destination = destination as u64;
            check_result(call_driver!(cuMemcpyHtoDAsync_v2(
                destination,
                source.cast(),
                byte_count,
                stream
            )));
            self.wait_for_compute_stream();
        }
    }

    unsafe fn try_copy_together(&self, ranges: &[CopyRange], direction: Direction) -> bool {
        let (context, stream) = (self.context, self.compute_stream);
        self.staging.copy(staging::CopyRequest { context, stream, direction }, ranges)
    }

    unsafe fn download(&self, destination: *mut u8, source: *const u8, byte_count: usize) {
        let (_guard, stream) = (self.context.make_current(), self.compute_stream);
        let range = CopyRange { host: destination, device: source.cast_mut(), byte_count };
        if !self.try_copy_together(&[range], Direction::Download) {
            let source = source as u64;
            check_result(call_driver!(cuMemcpyDtoHAsync_v2(
                destination.cast(),
                source,
                byte_count,
                stream
            )));
            self.wait_for_compute_stream();
        }
    }

    unsafe fn copy(
        &self,
        destination: *mut u8,
        source: *const u8,
        byte_count: usize,
        stream: Stream,
    ) {
        self.enqueue_operation(stream, |stream| {
            call_driver!(cuMemcpyAsync(destination as u64, source as u64, byte_count, stream))
        });
    }

    unsafe fn write_zeros(&self, destination: *mut u8, byte_count: usize) {
        self.enqueue_operation(Stream::Compute, |stream| {
            call_driver!(cuMemsetD8Async(destination as u64, 0, byte_count, stream))
        });
    }

    fn load_kernel(&self, signature: &Signature, min_block_size: u32) -> Result<Kernel, String> {
        let _guard = self.context.make_current();
        versions::load_kernel(signature, min_block_size, self.max_shared_bytes)
    }

    unsafe fn identify_infallible_launch(
        &self,
        kernel: Kernel,
        config: LaunchConfig,
        params: *const u8,
    ) -> Option<u64> {
        Selection::new(kernel, config, params).identify_if_infallible()
    }

    unsafe fn launch_kernel(
        &self,
        kernel: Kernel,
        config: LaunchConfig,
        dynamic_shared_bytes: usize,
        params: *const u8,
    ) {
        let _guard = self.context.make_current();
        let (function, mut parameter) = Selection::new(kernel, config, params).load_kernel();
        let mut params = [parameter.as_mut_ptr().cast::<c_void>()];
        let (function, params) = (function as sys::CUfunction, params.as_mut_ptr());
        let (grid_size, block_size) = (config.get_grid_size(), config.get_block_size());
        let (shared_bytes, stream) = (dynamic_shared_bytes as u32, self.compute_stream);
        #[rustfmt::skip]
        check_result(match config.is_cooperative() {
            true => call_driver!(cuLaunchCooperativeKernel(
                function, grid_size, 1, 1, block_size, 1, 1, shared_bytes, stream, params,
            )),
            false => call_driver!(cuLaunchKernel(
                function, grid_size, 1, 1, block_size, 1, 1, shared_bytes, stream, params, null_mut(),
            )),
        });
    }

    unsafe fn set_flag(&self, flag: *mut u32, stream: Stream) {
        self.enqueue_operation(stream, |stream| driver::write_value(stream, flag, 1));
    }

    fn poll_stream(&self, stream: Stream) {
        let _guard = self.context.make_current();
        // SAFETY: the stream is never destroyed.
        driver::is_complete(unsafe { call_driver!(cuStreamQuery(self.get_handle(stream))) });
    }

    fn wait_for_kernels(&self) {
        let _guard = self.context.make_current();
        self.wait_for_compute_stream();
    }

    fn synchronize(&self) {
        let _guard = self.context.make_current();
        // SAFETY: the context is current.
        check_result(unsafe { call_driver!(cuCtxSynchronize()) });
    }
}
