//! The host side of omp-offload. Use it through that crate.
//!
//! Each module imports only those below it:
//!
//! | Module | Job |
//! |---|---|
//! | [`algorithm`] | Runs the sorts, and the loops that scan or append. |
//! | [`dispatch`] | Decides where a region runs. |
//! | `launch`, [`host`] | Run a region on a device, or on the host's threads. |
//! | [`data`] | `Buffer` and `target_data`, which keep arrays on a device between regions. |
//! | `memory` | Tracks which memory holds the valid bytes of those arrays. |
//! | [`device`] | Open devices, with their memory pools, loaded kernels and `nowait` queues. |
//! | `backend` | The CUDA driver and the emulator. |
//! | [`image`], `thread_pool`, [`trace`], [`settings`], `wait` | Process-wide services. |

pub mod algorithm;
mod backend;
pub mod data;
pub mod device;
pub mod dispatch;
pub mod host;
pub mod image;
mod launch;
mod memory;
pub mod settings;
pub mod shared_tags;
mod tags;
#[cfg(test)]
mod test_support;
mod thread_pool;
pub mod trace;
mod wait;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Whether the `emulator` feature is enabled.
pub const HAS_EMULATOR: bool = cfg!(feature = "emulator");

/// Locks `mutex` and ignores poisoning: a region's panic leaves the protected data consistent.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `cleanup`, which panics if a device has failed. That panic is discarded if the thread is
/// already unwinding, because it would abort the process.
fn run_cleanup(cleanup: impl FnOnce()) {
    if std::thread::panicking() { _ = catch_unwind(AssertUnwindSafe(cleanup)) } else { cleanup() }
}

/// Appends the `byte_count` bytes at `source` to `bytes`. Padding becomes initialized bytes.
///
/// # Safety
/// Those bytes are readable.
unsafe fn append_bytes(bytes: &mut Vec<u8>, source: *const u8, byte_count: usize) {
    bytes.reserve(byte_count);
    let copy_bytes: unsafe extern "C" fn(_, _, _) -> _ = libc::memcpy;
    // SAFETY: the capacity is reserved, and what foreign code writes is initialized.
    unsafe {
        std::hint::black_box(copy_bytes)(
            bytes.spare_capacity_mut().as_mut_ptr().cast(),
            source.cast(),
            byte_count,
        );
        bytes.set_len(bytes.len() + byte_count);
    }
}
