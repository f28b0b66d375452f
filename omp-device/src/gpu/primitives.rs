//! The GPU intrinsics.
//!
//! The device pass binds these functions by path to the definitions in nvptx-builder's
//! `primitives.ll`, so a rename must change both. The bodies here run on a CPU, through the current
//! [`ThreadEmulation`].

use super::emulation::{self, ThreadEmulation};
use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::panic::Location;
use core::sync::atomic::{AtomicU32, Ordering};

fn call_emulation<R>(call: impl FnOnce(&dyn ThreadEmulation) -> R) -> R {
    emulation::with_current_thread(call).expect("a device primitive was called outside a kernel")
}

/// Handles every panic on a GPU. The first `values` (0, 1 or 2) of `first` and `second` are the
/// arguments for the message's `{}`s. `location` is null if it is unknown.
pub type PanicHandler = unsafe extern "C" fn(
    location: *const Location<'static>,
    message: *const u8,
    message_len: usize,
    values: u32,
    first: u64,
    second: u64,
) -> !;

/// One iteration of a kernel's loop, whose size the device pass measures. It is never called.
pub type SampleIteration =
    unsafe extern "C-unwind" fn(region: *const u8, state: *mut u8, number: u64);

/// Marks the calling function, an `unsafe extern "C-unwind" fn(*const u8)`, as a kernel. That
/// function's argument points to `bytes` bytes of parameters. All arguments of this call must
/// constant-fold.
#[inline(never)]
#[allow(clippy::too_many_arguments, reason = "the pass reads them as scalars")]
pub fn declare_kernel(
    _type_id: u64,
    _type_name: &'static str,
    _line: u32,
    _bytes: usize,
    _align: usize,
    _contract: bool,
    _body_has_barriers: bool,
    _sample_iteration: Option<SampleIteration>,
    _on_panic: PanicHandler,
) {
}

/// Fails the build if a kernel reaches this call and `T` has a destructor, or fails
/// [`assert_no_host_pointers`].
#[inline(always)]
pub fn assert_element_is_portable<T>() {
    if const { core::mem::needs_drop::<T>() } {
        reject_destructor::<T>()
    } else {
        assert_no_host_pointers::<T>()
    }
}

#[inline(always)]
#[allow(clippy::extra_unused_type_parameters, reason = "the pass reads it")]
fn reject_destructor<T>() {
    // Not generic, for the same reason as in `assert_no_host_pointers`. Only the emulator runs it,
    // in a build that has no device pass.
    #[inline(never)]
    fn reject_destructor() {
        panic!("a device cannot use an array whose elements have a destructor");
    }
    reject_destructor();
}

/// Fails the build if a kernel reaches this call and `T` contains a pointer or an `UnsafeCell`.
#[inline(always)]
pub fn assert_no_host_pointers<T>() {
    // rustc may reuse another crate's instance of an out-of-line generic function, whose debug
    // information would not describe `T` here.
    #[inline(never)]
    fn assert_no_host_pointers() {}
    assert_no_host_pointers();
}

/// Fails the build if a kernel reaches this call and a `&T` allows mutation. Each thread has its
/// own `T`, and the copies must stay equal.
#[inline(always)]
pub fn assert_no_interior_mutability<T>() {
    // Not generic, for the same reason as in `assert_no_host_pointers`.
    #[inline(never)]
    fn assert_no_interior_mutability() {}
    assert_no_interior_mutability();
}

/// It is mutable so that no compiler folds it before the device pass does. On the host, a load is
/// much cheaper than the call of a function that must not be inlined.
static mut IS_GPU: bool = false;

/// Whether this code runs on a GPU. The device pass folds it to `true` and removes the dead branches.
#[inline(always)]
pub fn is_gpu() -> bool {
    // SAFETY: nothing writes the static.
    unsafe { IS_GPU }
}

/// Returns the address of the running kernel's parameters.
#[inline(never)]
pub fn get_kernel_params() -> *const u8 {
    call_emulation(|thread| thread.get_kernel_params())
}

/// Returns `threadIdx.x`.
#[inline(never)]
pub fn get_thread_index() -> u32 {
    call_emulation(|thread| thread.get_position().thread_index)
}

/// Returns `blockDim.x`, which is a multiple of 32 and at most 1024.
#[inline(never)]
pub fn get_block_size() -> u32 {
    call_emulation(|thread| thread.get_position().block_size)
}

/// Returns `blockIdx.x`.
#[inline(never)]
pub fn get_block_index() -> u32 {
    call_emulation(|thread| thread.get_position().block_index)
}

/// Returns `gridDim.x`.
#[inline(never)]
pub fn get_grid_size() -> u32 {
    call_emulation(|thread| thread.get_position().grid_size)
}

/// A block-wide barrier that orders memory accesses, like `__syncthreads`. If a thread of the block
/// has exited, which only a panic causes, the caller exits too.
#[inline(never)]
pub fn sync_threads() {
    call_emulation(|thread| thread.sync_threads());
}

/// Like [`sync_threads`] and faster, but may return although a thread has exited.
#[inline(never)]
pub fn sync_threads_unchecked() {
    call_emulation(|thread| thread.sync_threads());
}

/// Like [`sync_threads_unchecked`], and returns how many threads passed `true`. They may meet at
/// different calls of this function.
#[inline(never)]
pub fn count_arrivals(is_counted: bool) -> u32 {
    call_emulation(|thread| thread.count_arrivals(is_counted))
}

/// Whether the kernel may pass `true` to [`count_arrivals`].
#[inline(never)]
pub fn has_counted_arrivals() -> bool {
    true
}

/// Like [`sync_threads_unchecked`], for the lanes of the caller's warp that are in `lane_mask`.
#[inline(never)]
pub fn sync_lanes(lane_mask: u32) {
    call_emulation(|thread| thread.shuffle_word(lane_mask, MaybeUninit::uninit(), 0));
}

/// Returns the `word` of lane `source_lane % 32`, like `__shfl_sync`. All lanes in `lane_mask` must
/// call it.
#[inline(never)]
pub fn shuffle_word(lane_mask: u32, word: MaybeUninit<u32>, source_lane: u32) -> MaybeUninit<u32> {
    call_emulation(|thread| thread.shuffle_word(lane_mask, word, source_lane))
}

/// Like [`shuffle_word`] from lane `own_lane ^ distance`, without a register for that index.
#[inline(never)]
pub fn shuffle_word_xor(lane_mask: u32, word: MaybeUninit<u32>, distance: u32) -> MaybeUninit<u32> {
    shuffle_word(lane_mask, word, get_thread_index() ^ distance)
}

/// Returns the lanes of the warp whose `word` has the same low byte as the caller's. All 32 must
/// call it.
#[inline(never)]
pub fn match_byte(word: u32) -> u32 {
    call_emulation(|thread| thread.match_byte(word))
}

/// Returns the lanes of the warp whose `predicate` holds, like `__ballot_sync`. All 32 must call
/// it.
#[inline(never)]
pub fn ballot(predicate: bool) -> u32 {
    let lanes = match_byte(predicate.into());
    if predicate { lanes } else { !lanes }
}

/// Whether all 32 lanes of the warp are executing this call together. It may always be `false`.
#[inline(never)]
pub fn is_warp_converged() -> bool {
    false
}

/// Exits the calling thread if a lane in `lane_mask` has exited, which only a panic causes. All
/// those lanes must call it.
#[inline(never)]
pub fn exit_if_lane_exited(_lane_mask: u32) {
    // In the emulator, a panic stops the whole block at once.
}

/// Suspends the calling thread for about `nanoseconds`. A loop that polls for another thread must
/// call this, with a nonzero argument, or the emulator never runs that thread.
#[inline(never)]
pub fn sleep_nanoseconds(nanoseconds: u32) {
    if emulation::with_current_thread(|thread| thread.sleep_nanoseconds(nanoseconds)).is_none() {
        // The host has few threads, so a short spin resolves contention.
        (0..nanoseconds.min(4096) / 32).for_each(|_| core::hint::spin_loop());
    }
}

/// Returns uninitialized static shared memory. Equal arguments give the same memory, and all of
/// them must constant-fold.
#[inline(never)]
pub fn get_static_shared_memory(id: u64, bytes: usize, align: usize) -> *mut u8 {
    let layout =
        Layout::from_size_align(bytes, align).expect("`bytes` and `align` come from a type");
    call_emulation(|thread| thread.get_static_shared_memory(id, layout))
}

/// Returns the launch's dynamic shared memory, which is uninitialized and 128-byte aligned.
#[inline(never)]
pub fn get_dynamic_shared_memory() -> *mut u8 {
    call_emulation(|thread| thread.get_dynamic_shared_memory())
}

/// Returns the value that this thread last passed to [`set_nesting_state`].
#[inline(never)]
pub fn get_nesting_state() -> u32 {
    call_emulation(|thread| thread.get_nesting_state().get())
}

/// Stores one word for this thread. The store is eliminated from a kernel that never calls
/// [`get_nesting_state`].
#[inline(never)]
pub fn set_nesting_state(state: u32) {
    call_emulation(|thread| thread.get_nesting_state().set(state));
}

/// Returns the address that this thread passed to [`set_team_state`].
#[inline(never)]
pub fn get_team_state() -> *const u8 {
    call_emulation(|thread| thread.get_team_state().get())
}

/// Records the address of a local variable of the kernel's entry function. Every thread must call
/// it, once. The variable stays in registers if all calls of [`get_team_state`] are inlined.
#[inline(never)]
pub fn set_team_state(state: *const u8) {
    call_emulation(|thread| thread.get_team_state().set(state));
}

/// Increments `counter` with release ordering at device scope, and does not wait for the result.
///
/// # Safety
/// `counter` points to device memory that is only accessed atomically.
#[inline(never)]
pub unsafe fn increment_release(counter: *mut u32) {
    // SAFETY: `counter` is valid, and is only accessed atomically.
    unsafe { AtomicU32::from_ptr(counter) }.fetch_add(1, Ordering::Release);
}

/// Increments `counter` with relaxed ordering, and returns the previous value. Unlike an
/// `AtomicU32`, it does not make the kernel's barriers out of line.
///
/// # Safety
/// `counter` points to device memory that is only accessed atomically.
#[inline(never)]
pub unsafe fn increment_relaxed(counter: *mut u32) -> u32 {
    // SAFETY: `counter` is valid, and is only accessed atomically.
    unsafe { AtomicU32::from_ptr(counter) }.fetch_add(1, Ordering::Relaxed)
}

/// Loads `counter` with acquire ordering at device scope. An `AtomicU32` would need a full fence.
///
/// # Safety
/// `counter` points to device memory that is only accessed atomically.
#[inline(never)]
pub unsafe fn load_acquire(counter: *mut u32) -> u32 {
    // SAFETY: `counter` is valid, and is only accessed atomically.
    unsafe { AtomicU32::from_ptr(counter) }.load(Ordering::Acquire)
}

/// Increments `counter`, wrapping to 0 after `max`, and returns the previous value, like
/// `atomicInc`. It has acquire-release ordering at device scope.
///
/// # Safety
/// `counter` points to device memory that is only accessed atomically.
#[inline(never)]
pub unsafe fn atomic_increment_wrapping(counter: *mut u32, max: u32) -> u32 {
    // SAFETY: `counter` is valid, and is only accessed atomically.
    let counter = unsafe { AtomicU32::from_ptr(counter) };
    let next = |count| Some(if count >= max { 0 } else { count + 1 });
    let (Ok(count) | Err(count)) = counter.fetch_update(Ordering::AcqRel, Ordering::Acquire, next);
    count
}

/// Like [`atomic_increment_wrapping`], with relaxed ordering.
///
/// # Safety
/// As for that function.
#[inline(never)]
pub unsafe fn atomic_increment_relaxed(counter: *mut u32, max: u32) -> u32 {
    // SAFETY: the preconditions are the same.
    unsafe { atomic_increment_wrapping(counter, max) }
}

/// Makes the caller's earlier writes visible to the host before any later one.
#[inline(never)]
pub fn fence_system() {
    core::sync::atomic::fence(Ordering::AcqRel);
}

/// Stores `value` to `flag` with release ordering at system scope.
///
/// # Safety
/// `flag` points to host memory that is mapped for the device and is only accessed atomically.
#[inline(never)]
pub unsafe fn signal_host(flag: *mut u32, value: u32) {
    // SAFETY: `flag` is valid, and is only accessed atomically.
    unsafe { AtomicU32::from_ptr(flag) }.store(value, Ordering::Release);
}

/// Whether `address` is in a GPU's shared memory.
#[inline(never)]
pub fn is_in_shared_memory(_address: *const u8) -> bool {
    false
}

/// Adds `term` to `target` atomically, with relaxed ordering. In global memory it flushes subnormals to zero.
///
/// # Safety
/// Only on a GPU. `target` is valid, and is only accessed atomically.
#[inline(never)]
pub unsafe fn atomic_add_f32(_target: *mut f32, _term: f32) {
    unreachable!("only a GPU adds floats atomically")
}

/// Adds `term` to `target` atomically, with relaxed ordering.
///
/// # Safety
/// Only on a GPU. `target` is valid, and is only accessed atomically.
#[inline(never)]
pub unsafe fn atomic_add_f64(_target: *mut f64, _term: f64) {
    unreachable!("only a GPU adds floats atomically")
}

/// Applies operation `code` with `operand` to the `bytes` bytes at `field`, atomically.
pub type UpdateField =
    unsafe extern "C-unwind" fn(field: *mut u8, code: u32, bytes: u32, operand: u64);

/// Calls `function(target, closure)` with each of its field updates replaced by `update_field`, and
/// returns `true`, if that is atomic with respect to all calls that have the same `group`.
/// Otherwise it only returns `false`. `is_lock_free` says that the caller then uses
/// compare-and-swap, and not a lock. All arguments but `target` and `closure` must constant-fold.
///
/// # Safety
/// `function` is a `fn(&mut T, &F)`, `target` is a valid `T` of `bytes` bytes, and `closure` an
/// `F`.
#[inline(never)]
pub unsafe fn try_split_update(
    _group: &'static str,
    _bytes: usize,
    _is_lock_free: bool,
    _function: *const (),
    _target: *mut u8,
    _closure: *const u8,
    _update_field: UpdateField,
) -> bool {
    false
}

/// Returns the operation of `group` on each field, or 0 unless all its updates are split and
/// commute. `group` must constant-fold.
#[inline(never)]
pub fn get_field_operations(_group: &'static str) -> u64 {
    0
}

/// Keeps LLVM from hoisting or sinking code that two branches have in common past this call. A
/// merged access to shared or global memory would use a generic address, for which atomics are
/// slow.
#[inline(never)]
pub fn prevent_branch_merging() {}

/// Starts loading the line of global memory at `address` into the L2 cache. It never faults.
#[inline(never)]
pub fn prefetch_line(_address: *const u8) {}

/// Keeps ptxas from moving earlier loads past this call, so that they are in flight together.
#[inline(never)]
pub fn prevent_load_sinking() {}

/// Returns `array`, and marks loads through the result as invariant.
///
/// # Safety
/// `array` is in global memory, and nothing writes it while the kernel runs.
#[inline(never)]
pub unsafe fn assume_read_only(array: *const u8) -> *const u8 {
    array
}

/// Returns `array`, and marks the result as `noalias`.
///
/// # Safety
/// `array` is in global memory, and the kernel accesses it only through the result.
#[inline(never)]
pub unsafe fn assume_no_alias(array: *mut u8) -> *mut u8 {
    array
}

/// Returns `array`, and marks the result as `noalias` within one inner loop.
///
/// # Safety
/// A barrier separates each access through the result from every conflicting one that is not.
/// Unless `is_written`, nothing is stored through the result.
#[inline(never)]
pub unsafe fn assume_no_alias_in_loop(array: *mut u8, _is_written: bool) -> *mut u8 {
    array
}

/// Separates two iterations that one thread runs in a row.
///
/// # Safety
/// Between the team's barriers around this call, no later access of an array conflicts with an earlier
/// store.
#[inline(never)]
pub unsafe fn separate_iterations() {}

/// Returns `array`, and marks the result as 16-byte aligned.
///
/// # Safety
/// `array` is 16-byte aligned.
#[inline(never)]
pub unsafe fn assume_aligned(array: *const u8) -> *const u8 {
    array
}

/// Returns `index`, and gives the device pass's range analysis its bound.
///
/// # Safety
/// `index < limit <= i64::MAX`.
#[inline(never)]
pub unsafe fn assume_below(index: u64, _limit: u64) -> u64 {
    index
}

/// Whether `value` is known when the kernel is compiled. It only selects between equivalent code.
#[inline(never)]
pub fn is_constant(_value: u64) -> bool {
    true
}

/// What an access does to the tags of its elements.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum ClaimMode {
    /// Nothing, in the kernel for launches whose claims are known to succeed.
    Skip,
    /// It claims them.
    Claim,
    /// It is a read, and also reserves them for a write that may follow.
    Reserve,
}

/// Returns the mode for an access by `iteration` of elements `start..end` of an array, at `address`.
#[inline(never)]
pub fn get_claim_mode(
    _address: *const u8,
    _start: usize,
    _end: usize,
    _iteration: u32,
    _is_write: bool,
) -> ClaimMode {
    ClaimMode::Claim
}

/// Marks the kernel as one in which [`has_checked_buffers`] is `true`.
#[inline(never)]
pub fn declare_checked_buffers() {}

/// Marks the kernel as one whose body can observe which thread or device executes it.
#[inline(never)]
pub fn declare_context_query() {}

/// Whether a `Buffer` may have a write check. It is `false` in a kernel that writes no struct.
#[inline(never)]
pub fn has_checked_buffers() -> bool {
    true
}

/// Marks a byte of the kernel's parameter that selects among costly code, and has few values. A large
/// launch runs a compilation for its own value.
#[inline(never)]
pub fn declare_launch_flag(_flag: *const u8) {}

/// Whether the kernel's [`SampleIteration`] has too much arithmetic to gain from unrolling.
#[inline(never)]
pub fn is_body_large() -> bool {
    false
}

/// Returns whether this kernel runs only if `condition` holds. The device pass makes a specialized
/// kernel require it, if the parameters and dimensions of a launch decide it.
#[inline(never)]
pub fn is_guaranteed(_condition: bool) -> bool {
    false
}

/// Returns the number of iterations that a tile has along `axis`: 0 for rows and 1 for columns.
/// The device pass chooses it. It is 0 if the kernel has no tiles.
#[inline(never)]
pub fn get_tile_extent(_axis: u32) -> u64 {
    0
}

/// Starts a tile. The code from here to [`end_tile`] runs once for each of the tile's iterations,
/// interleaved in any order.
///
/// # Safety
/// [`get_tile_extent`] is not 0, and the iterations could run on different threads.
#[inline(never)]
pub unsafe fn begin_tile() {}

/// Returns the current iteration's position along `axis` of the tile that [`begin_tile`] started.
#[inline(never)]
pub fn get_tile_offset(_axis: u32) -> u64 {
    0
}

/// Ends the tile that [`begin_tile`] started.
#[inline(never)]
pub fn end_tile() {}

/// Exits the calling thread without a trap, so that the CUDA context stays usable.
///
/// # Safety
/// Only in a kernel. Either a panic has been reported to the host, or no other thread will wait for this one.
#[inline(never)]
pub unsafe fn exit_thread() -> ! {
    emulation::with_current_thread(|thread| thread.exit_thread());
    unreachable!("only a thread of a kernel can exit")
}
