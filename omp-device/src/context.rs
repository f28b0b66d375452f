//! The state behind `get_thread_num`, `get_level` and OpenMP's other query functions.
//!
//! A host thread keeps it in a thread-local. A device thread derives it from its position in the
//! grid and from its nesting state: one word with the nesting level, the kind of the innermost
//! parallel region and the size of the outermost.

use crate::abi::launch::{MAX_COOPERATIVE_BLOCKS, MAX_THREADS};
use crate::collective::{Scope, Team};
use crate::gpu::{emulation, get_header, primitives};
use crate::team::state::TeamState;
use core::cell::Cell;

/// A thread's position in OpenMP's hierarchy of teams and parallel regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context {
    /// The thread's number in the innermost parallel region.
    pub thread_num: usize,
    /// The number of threads in that region.
    pub num_threads: usize,
    /// The team's number.
    pub team_num: usize,
    /// The number of teams.
    pub num_teams: usize,
    /// The number of enclosing parallel regions.
    pub level: usize,
    /// The number of enclosing parallel regions that have more than one thread.
    pub active_level: usize,
    /// Whether the innermost parallel region is a loop, and not a block.
    pub is_in_loop: bool,
    /// The default number of threads per team, or `None` outside target regions.
    pub team_size: Option<usize>,
    /// Whether the team is the host's thread pool, and not a single thread of it.
    pub team_uses_pool: bool,
    /// The upper limit for `num_threads`.
    pub thread_limit: usize,
    /// The device that [`set_default_device`] selected in this context or an enclosing one.
    pub default_device: Option<usize>,
    /// [`get_barrier_count`] on the host.
    pub barrier_count: u32,
}

impl Context {
    /// The context outside all regions.
    pub const INITIAL: Self = Self {
        thread_num: 0,
        num_threads: 1,
        team_num: 0,
        num_teams: 1,
        level: 0,
        active_level: 0,
        is_in_loop: false,
        team_size: None,
        team_uses_pool: false,
        thread_limit: usize::MAX,
        default_device: None,
        barrier_count: 0,
    };

    /// Returns the context of thread `thread` in a nested `parallel` block of `threads` threads.
    #[inline]
    pub fn with_parallel_block(self, thread: usize, threads: usize) -> Self {
        Self { is_in_loop: false, barrier_count: 0, ..self.with_parallel_loop(thread, threads) }
    }

    /// Returns the context of thread `thread` in a nested parallel loop of `threads` threads.
    #[inline]
    pub fn with_parallel_loop(self, thread: usize, threads: usize) -> Self {
        let active_level = self.active_level + usize::from(threads > 1);
        Self {
            thread_num: thread,
            num_threads: threads,
            level: self.level + 1,
            active_level,
            is_in_loop: true,
            ..self
        }
    }
}

std::thread_local! {
    static HOST: Cell<Context> = const { Cell::new(Context::INITIAL) };
}

/// The nesting state is `level << LEVEL_SHIFT | thread_count`, plus [`IN_LOOP`].
const LEVEL_SHIFT: u32 = 19;
const IN_LOOP: u32 = 1 << (LEVEL_SHIFT - 1);
const _: () = assert!(MAX_COOPERATIVE_BLOCKS as u32 * MAX_THREADS < IN_LOOP);

/// Whether the caller runs in a kernel, on a GPU or in the emulator.
#[inline]
pub fn is_on_device() -> bool {
    primitives::is_gpu() || emulation::with_current_thread(|_| ()).is_some()
}

/// Like [`get_current`], for a caller that is not on a device.
#[inline(always)]
pub(crate) fn get_host_context() -> Context {
    HOST.get()
}

/// Returns the calling thread's context.
#[inline]
pub fn get_current() -> Context {
    if !is_on_device() {
        return get_host_context();
    }
    let state = primitives::get_nesting_state();
    let (level, outermost) = ((state >> LEVEL_SHIFT) as usize, (state % IN_LOOP) as usize);
    let team = Team::locate(get_header().team_scope);
    let active = level == 1 && outermost > 1;
    Context {
        thread_num: if active { team.get_rank() as usize } else { 0 },
        num_threads: if active { outermost } else { 1 },
        team_num: team.get_group_index() as usize,
        num_teams: team.get_group_count() as usize,
        level,
        active_level: usize::from(outermost > 1),
        is_in_loop: state & IN_LOOP != 0,
        team_size: Some(get_header().thread_count as usize),
        team_uses_pool: false,
        thread_limit: get_header().thread_count as usize,
        ..Context::INITIAL
    }
}

/// Tells the device pass that the user's code depends on where it runs.
#[inline(always)]
pub fn declare_query() {
    if primitives::is_gpu() {
        primitives::declare_context_query();
    }
}

/// Like [`get_current`], for the user's code.
#[inline(always)]
pub fn query_current() -> Context {
    declare_query();
    get_current()
}

/// Whether this device thread is in its team's serial code, or in a serialized region there.
#[inline]
pub(crate) fn is_in_serial_code() -> bool {
    primitives::get_nesting_state().is_multiple_of(IN_LOOP)
}

/// Sets a host thread's default device, until the thread leaves its current context.
pub fn set_default_device(device: usize) {
    HOST.set(Context { default_device: Some(device), ..HOST.get() });
}

/// Returns how many calls of `omp::barrier` the caller has passed in its `parallel` block, if that has
/// several threads. On a device, only a teams region may call this.
#[inline]
pub fn get_barrier_count() -> u32 {
    match is_on_device() {
        true => TeamState::get().user_barrier_count.get(),
        false => HOST.get().barrier_count,
    }
}

/// Calls `wait`, which may run other OpenMP threads on this host thread, and counts a barrier if
/// `is_counted`.
pub fn pass_host_barrier(is_counted: bool, wait: impl FnOnce()) {
    let context = HOST.get();
    let barrier_count = context.barrier_count.wrapping_add(is_counted.into());
    let _restore = ContextGuard(Context { barrier_count, ..context });
    wait();
}

/// Records that this device thread is in its team's serial code.
#[inline]
pub(crate) fn set_serial_code() {
    primitives::set_nesting_state(0);
}

/// Records that this device thread is in a parallel region of `threads` threads.
#[inline]
pub(crate) fn set_parallel_region(threads: u32, is_loop: bool) {
    primitives::set_nesting_state(deepen_nesting_state(threads, is_loop));
}

#[inline]
fn deepen_nesting_state(state: u32, is_loop: bool) -> u32 {
    state.wrapping_add(1 << LEVEL_SHIFT) & !IN_LOOP | if is_loop { IN_LOOP } else { 0 }
}

/// Replaces a host thread's context, and restores the previous one when dropped.
pub struct ContextGuard(Context);

impl ContextGuard {
    /// Enters `context`.
    #[inline]
    pub fn new(context: Context) -> Self {
        Self(HOST.replace(context))
    }
}

impl Drop for ContextGuard {
    #[inline]
    fn drop(&mut self) {
        HOST.set(self.0);
    }
}

/// The fields of a [`Context`] that a nested parallel loop may change.
#[derive(Clone, Copy)]
struct LoopFields([usize; 4], bool, Option<usize>);

impl LoopFields {
    #[inline(always)]
    fn get(context: &Context) -> Self {
        let Context { thread_num, num_threads, level, active_level, .. } = *context;
        let counts = [thread_num, num_threads, level, active_level];
        Self(counts, context.is_in_loop, context.default_device)
    }

    /// Writes them to the calling host thread's context.
    #[inline(always)]
    fn store(self) {
        // SAFETY: no other reference to this thread's context exists.
        let host = unsafe { &mut *HOST.with(Cell::as_ptr) };
        let counts;
        Self(counts, host.is_in_loop, host.default_device) = self;
        [host.thread_num, host.num_threads, host.level, host.active_level] = counts;
    }
}

/// Like a [`ContextGuard`] for a nested parallel loop. Copying a whole context would take longer than
/// a short loop.
pub(crate) struct LoopGuard(LoopFields);

impl LoopGuard {
    /// Makes the caller thread `thread` of a loop of `threads` threads.
    #[inline(always)]
    pub(crate) fn enter(thread: usize, threads: usize) -> Self {
        let outer = HOST.get();
        LoopFields::get(&outer.with_parallel_loop(thread, threads)).store();
        Self(LoopFields::get(&outer))
    }
}

impl Drop for LoopGuard {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store();
    }
}

/// A serialized parallel region: until the guard is dropped, the caller is thread 0 of 1, one
/// nesting level deeper.
pub struct SerializedRegionGuard {
    host_context: Option<ContextGuard>,
    outer_nesting_state: u32,
}

impl SerializedRegionGuard {
    /// Enters the region.
    #[inline]
    pub fn enter(is_loop: bool) -> Self {
        if is_on_device() {
            let outer_nesting_state = primitives::get_nesting_state();
            primitives::set_nesting_state(deepen_nesting_state(outer_nesting_state, is_loop));
            return Self { host_context: None, outer_nesting_state };
        }
        let context = Context { is_in_loop: is_loop, ..HOST.get().with_parallel_loop(0, 1) };
        Self { host_context: Some(ContextGuard::new(context)), outer_nesting_state: 0 }
    }
}

impl Drop for SerializedRegionGuard {
    #[inline]
    fn drop(&mut self) {
        if primitives::is_gpu() {
            core::mem::forget(self.host_context.take());
        }
        if self.host_context.is_none() {
            primitives::set_nesting_state(self.outer_nesting_state);
        }
    }
}
