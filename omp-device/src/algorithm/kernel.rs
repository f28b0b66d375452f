//! The entry point of a kernel that is written out, and not generated from a region.

use crate::collective::grid;
use crate::context;
use crate::execute::kernel::{KernelParams, Signature, hash_type_id};
use crate::gpu::{get_header, panic, primitives};
use core::any::{TypeId, type_name};
use core::sync::atomic::Ordering;

/// A kernel's parameters and code. It is compiled in each crate that instantiates
/// [`get_signature`], so the type must be generic.
///
/// The kernels of one algorithm share their launch status. After a panic, the later ones do
/// nothing.
pub trait Kernel: Copy + 'static {
    /// The number of threads in a block.
    const BLOCK_SIZE: u32;
    /// The number of threads, up to 1024, that the registers of a multiprocessor must suffice for.
    const MIN_RESIDENT_THREADS: u32 = Self::BLOCK_SIZE;
    /// Whether a kernel that calls the user's code may precede this one.
    const MAY_FOLLOW_PANIC: bool;
    /// Whether part of a warp may panic while the rest waits at a barrier.
    const MAY_PANIC_BEFORE_BARRIER: bool = false;

    /// Whether these type arguments are ever launched. If not, the compiled kernel is empty.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_applicable() -> bool {
        true
    }

    /// Runs the calling thread.
    ///
    /// # Safety
    /// The fields and the grid are as the type describes them, and every thread makes this call.
    unsafe fn run_thread(&self);
}

/// Returns the signature of `K`.
pub fn get_signature<K: Kernel>() -> Signature {
    const {
        assert!(size_of::<KernelParams<K>>() <= 4096, "the closure captures more than about 4 kB");
        assert!(align_of::<K>() <= 16, "the closure captures a value aligned to over 16 bytes");
    }
    Signature {
        type_id: hash_type_id(TypeId::of::<K>()),
        type_name: type_name::<K>(),
        argument_bytes: size_of::<KernelParams<K>>(),
        entry: Some(run_entry::<K>),
    }
}

#[inline(never)]
unsafe extern "C-unwind" fn run_entry<K: Kernel>(params: *const u8) {
    let (id, bytes) = (hash_type_id(TypeId::of::<K>()), size_of::<KernelParams<K>>());
    let name = type_name::<K>();
    primitives::declare_kernel(
        id,
        name,
        0,
        bytes,
        16,
        false,
        K::MAY_PANIC_BEFORE_BARRIER,
        None,
        panic::report_panic,
    );
    let header = get_header();
    // SAFETY: the runtime launches this entry with a `KernelParams<K>` that meets the preconditions
    // of `K`. The header's pointers are valid during the launch.
    unsafe {
        if !K::is_applicable()
            || K::MAY_FOLLOW_PANIC && (*header.counters).panicking.load(Ordering::Relaxed) != 0
        {
            return;
        }
        context::set_parallel_region(K::BLOCK_SIZE, true);
        (*params.cast::<KernelParams<K>>()).region.run_thread();
        if header.signals_completion {
            grid::signal_block();
        }
    }
}
