//! The interface through which a CPU emulates [`crate::gpu::primitives`].

use core::alloc::Layout;
use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

/// A thread's position in its grid.
#[derive(Clone, Copy, Debug)]
pub struct ThreadPosition {
    /// `threadIdx.x`.
    pub thread_index: u32,
    /// `blockDim.x`.
    pub block_size: u32,
    /// `blockIdx.x`.
    pub block_index: u32,
    /// `gridDim.x`.
    pub grid_size: u32,
}

/// One GPU thread, emulated on a CPU. Each method implements the primitive of the same name.
///
/// # Safety
/// Each method meets its primitive's contract, and returned memory outlives the thread's block.
#[allow(missing_docs)]
pub unsafe trait ThreadEmulation {
    fn get_position(&self) -> ThreadPosition;
    fn get_kernel_params(&self) -> *const u8;
    fn sync_threads(&self);
    fn count_arrivals(&self, is_counted: bool) -> u32;
    fn shuffle_word(&self, lane_mask: u32, word: MaybeUninit<u32>, from: u32) -> MaybeUninit<u32>;
    fn match_byte(&self, word: u32) -> u32;
    fn sleep_nanoseconds(&self, nanoseconds: u32);
    fn exit_thread(&self);
    fn get_static_shared_memory(&self, id: u64, layout: Layout) -> *mut u8;
    fn get_dynamic_shared_memory(&self) -> *mut u8;
    fn get_nesting_state(&self) -> &Cell<u32>;
    fn get_team_state(&self) -> &Cell<*const u8>;
}

std::thread_local! {
    static CURRENT: Cell<Option<NonNull<dyn ThreadEmulation>>> = const { Cell::new(None) };
}

/// Runs `body` with `thread` as the implementation of the primitives.
pub fn run_as_thread<R>(thread: &(dyn ThreadEmulation + 'static), body: impl FnOnce() -> R) -> R {
    struct Restore(Option<NonNull<dyn ThreadEmulation>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let _restore = Restore(CURRENT.replace(Some(thread.into())));
    body()
}

/// Applies `call` to the emulated thread that is running, or returns `None` if there is none.
#[inline]
pub(crate) fn with_current_thread<R>(call: impl FnOnce(&dyn ThreadEmulation) -> R) -> Option<R> {
    // SAFETY: `run_as_thread` removes the pointer from `CURRENT` before its borrow ends.
    CURRENT.get().map(|thread| call(unsafe { thread.as_ref() }))
}
