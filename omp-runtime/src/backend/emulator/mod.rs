//! A device on the CPU. It runs a GPU's kernel source, thread by thread, in separate memory.

mod scheduler;
mod thread;

use super::{ALIGNMENT, Backend, Kernel, MemoryKind, Stream};
use crate::settings::{TargetOffload, get_settings};
use crate::{image, lock};
use omp_device::abi::launch::{LaunchConfig, LaunchHeader, MAX_THREADS};
use omp_device::execute::kernel::Signature;
use scheduler::{MULTIPROCESSOR_COUNT, Scheduler, THREADS_PER_MULTIPROCESSOR};
use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use thread::{Entry, Launch, POISON};

/// One emulated device. Each operation finishes before it returns.
pub(crate) struct Emulator {
    /// Locked during each operation, which serialises them as a stream does.
    scheduler: Mutex<Scheduler>,
}

impl Emulator {
    /// Creates a device whose order of blocks and threads follows from `seed`.
    pub(crate) fn new(seed: u64) -> Self {
        Self { scheduler: Mutex::new(Scheduler::new(seed)) }
    }
}

fn make_layout(byte_count: usize) -> Option<Layout> {
    Layout::from_size_align(byte_count, ALIGNMENT).ok()
}

// Each unsafe operation requires valid pointers, which `Backend` requires of its caller.
#[allow(unsafe_op_in_unsafe_fn)]
impl Backend for Emulator {
    fn get_name(&self) -> &str {
        "emulator"
    }

    fn get_multiprocessor_count(&self) -> u32 {
        MULTIPROCESSOR_COUNT
    }

    fn starts_blocks_in_order(&self) -> bool {
        false
    }

    fn get_memory_bytes(&self) -> usize {
        8 << 30
    }

    fn allocate(&self, _: MemoryKind, byte_count: usize) -> Option<NonNull<u8>> {
        // SAFETY: `Backend` requires a nonzero size, and the allocation has that size.
        unsafe {
            let memory = NonNull::new(alloc::alloc(make_layout(byte_count)?))?;
            memory.write_bytes(POISON, byte_count);
            Some(memory)
        }
    }

    unsafe fn free(&self, _: MemoryKind, memory: NonNull<u8>, byte_count: usize) {
        let _guard = lock(&self.scheduler);
        let layout = make_layout(byte_count).expect("`allocate` accepted this size");
        alloc::dealloc(memory.as_ptr(), layout);
    }

    unsafe fn upload(&self, destination: *mut u8, source: *const u8, byte_count: usize) {
        self.copy(destination, source, byte_count, Stream::Compute);
    }

    unsafe fn download(&self, destination: *mut u8, source: *const u8, byte_count: usize) {
        self.copy(destination, source, byte_count, Stream::Compute);
    }

    unsafe fn copy(&self, destination: *mut u8, source: *const u8, byte_count: usize, _: Stream) {
        let _guard = lock(&self.scheduler);
        destination.copy_from_nonoverlapping(source, byte_count);
    }

    unsafe fn write_zeros(&self, destination: *mut u8, byte_count: usize) {
        let _guard = lock(&self.scheduler);
        destination.write_bytes(0, byte_count);
    }

    fn load_kernel(&self, signature: &Signature, _: u32) -> Result<Kernel, String> {
        // The emulator executes no PTX, but a program that requires a GPU must have it.
        if get_settings().target_offload == TargetOffload::Mandatory {
            image::find_kernel(signature)?;
        }
        Ok(Kernel {
            handle: signature.entry.expect("the emulator's kernels are instantiated") as usize,
            max_block_size: MAX_THREADS,
            max_dynamic_shared_bytes: 48 << 10,
            resident_threads: THREADS_PER_MULTIPROCESSOR,
            has_few_instructions: false,
            has_inner_loop: false,
            prints: false,
            tile_iterations: 0,
            has_only_strided_rows: false,
            check_history: None,
            omits_checks: false,
        })
    }

    unsafe fn launch_kernel(
        &self,
        kernel: Kernel,
        config: LaunchConfig,
        dynamic_shared_bytes: usize,
        params: *const u8,
    ) {
        let entry = std::mem::transmute::<usize, Entry>(kernel.handle);
        let launch = Launch { entry, config, dynamic_shared_bytes, params };
        let Err(message) = lock(&self.scheduler).run_grid(launch) else { return };
        // The panic hook has already printed the source location.
        let header = &*params.cast::<LaunchHeader>();
        (*header.counters).panicking.store(1, Ordering::Relaxed);
        let status = &mut *header.status;
        status.panic.file.set(b"");
        status.panic.message.set(message.as_bytes());
        status.panic.value_count = 0;
        status.flags.panicked.store(1, Ordering::Release);
    }

    unsafe fn set_flag(&self, flag: *mut u32, _: Stream) {
        AtomicU32::from_ptr(flag).store(1, Ordering::Release);
    }
}
