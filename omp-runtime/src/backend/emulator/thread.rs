//! Runs one GPU thread as a coroutine, which suspends at each barrier, shuffle and sleep.

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use omp_device::abi::launch::{LaunchConfig, WARP_SIZE};
use omp_device::gpu::emulation::{self, ThreadEmulation, ThreadPosition};
use rustc_hash::FxHashMap;
use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;
use std::rc::Rc;

/// Fills new memory, so that a read of uninitialised bytes gives a wrong result.
pub(super) const POISON: u8 = 0xa5;

/// A kernel's host-compiled entry point.
pub(super) type Entry = unsafe extern "C-unwind" fn(*const u8);

/// The arguments of one launch.
#[derive(Clone, Copy)]
pub(super) struct Launch {
    pub(super) entry: Entry,
    pub(super) config: LaunchConfig,
    pub(super) dynamic_shared_bytes: usize,
    pub(super) params: *const u8,
}

/// Where a thread is suspended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ThreadState {
    /// Not yet started, released from a barrier or a shuffle, or sleeping.
    Runnable,
    AtBarrier,
    /// At a shuffle among the lanes in this mask.
    AtShuffle(u32),
    Exited,
}

/// What the threads of one block share.
pub(super) struct BlockContext {
    launch: Launch,
    block_index: u32,
    shared_memory: RefCell<FxHashMap<(u64, Layout), Vec<u8>>>,
    /// For each thread, the word that it passed to its warp's last completed shuffle.
    shuffled_words: Vec<Cell<MaybeUninit<u32>>>,
    /// The wrapping total of all counted arrivals at barriers.
    arrival_count: Cell<u32>,
}

impl BlockContext {
    pub(super) fn new(launch: Launch, block_index: u32) -> Rc<Self> {
        let block_size = launch.config.get_block_size() as usize;
        let shuffled_words = vec![Cell::new(MaybeUninit::uninit()); block_size];
        let (shared_memory, arrival_count) = Default::default();
        Rc::new(Self { launch, block_index, shared_memory, shuffled_words, arrival_count })
    }
}

/// A thread's implementation of the device primitives.
struct ThreadContext {
    thread_index: u32,
    block: Rc<BlockContext>,
    yielder: Cell<*const Yielder<(), ThreadState>>,
    /// The argument of the shuffle that the thread is suspended at.
    pending_word: Cell<MaybeUninit<u32>>,
    nesting_state: Cell<u32>,
    team_state: Cell<*const u8>,
}

impl ThreadContext {
    fn suspend(&self, state: ThreadState) {
        // SAFETY: the coroutine sets `yielder` before it runs the kernel, and only it calls this.
        unsafe { &*self.yielder.get() }.suspend(state);
    }
}

// SAFETY: a thread leaves a barrier or a shuffle only after its whole block or all lanes in the mask have arrived,
// and shared memory lives as long as the `BlockContext`.
unsafe impl ThreadEmulation for ThreadContext {
    fn get_position(&self) -> ThreadPosition {
        let config = self.block.launch.config;
        ThreadPosition {
            thread_index: self.thread_index,
            block_size: config.get_block_size(),
            block_index: self.block.block_index,
            grid_size: config.get_grid_size(),
        }
    }

    fn get_kernel_params(&self) -> *const u8 {
        self.block.launch.params
    }

    fn sync_threads(&self) {
        self.suspend(ThreadState::AtBarrier);
    }

    fn count_arrivals(&self, is_counted: bool) -> u32 {
        let total = &self.block.arrival_count;
        let previous_total = total.get();
        // The two barriers order every thread's reads of `total` against the increments.
        self.sync_threads();
        total.set(total.get().wrapping_add(is_counted.into()));
        self.sync_threads();
        total.get().wrapping_sub(previous_total)
    }

    fn shuffle_word(
        &self,
        lane_mask: u32,
        word: MaybeUninit<u32>,
        source_lane: u32,
    ) -> MaybeUninit<u32> {
        self.pending_word.set(word);
        self.suspend(ThreadState::AtShuffle(lane_mask));
        let source = self.thread_index / WARP_SIZE * WARP_SIZE + source_lane % WARP_SIZE;
        self.block.shuffled_words[source as usize].get()
    }

    fn match_byte(&self, word: u32) -> u32 {
        self.shuffle_word(u32::MAX, MaybeUninit::new(word), 0);
        let first_thread = (self.thread_index / WARP_SIZE * WARP_SIZE) as usize;
        let words = &self.block.shuffled_words[first_thread..][..WARP_SIZE as usize];
        // SAFETY: every lane passed an initialized word to the shuffle.
        let is_equal = |other: &Cell<MaybeUninit<u32>>| unsafe { other.get().assume_init() } as u8 == word as u8;
        words.iter().rev().fold(0, |lanes, word| lanes << 1 | u32::from(is_equal(word)))
    }

    fn sleep_nanoseconds(&self, nanoseconds: u32) {
        if nanoseconds > 0 {
            self.suspend(ThreadState::Runnable);
        }
    }

    fn exit_thread(&self) {
        self.suspend(ThreadState::Exited);
    }

    fn get_static_shared_memory(&self, id: u64, layout: Layout) -> *mut u8 {
        let mut shared_memory = self.block.shared_memory.borrow_mut();
        let bytes = shared_memory
            .entry((id, layout))
            .or_insert_with(|| vec![POISON; layout.size() + layout.align()]);
        bytes.as_mut_ptr().map_addr(|address| address.next_multiple_of(layout.align()))
    }

    fn get_dynamic_shared_memory(&self) -> *mut u8 {
        let layout = Layout::from_size_align(self.block.launch.dynamic_shared_bytes, 128);
        self.get_static_shared_memory(u64::MAX, layout.expect("shared memory is at most 48 KiB"))
    }

    fn get_nesting_state(&self) -> &Cell<u32> {
        &self.nesting_state
    }

    fn get_team_state(&self) -> &Cell<*const u8> {
        &self.team_state
    }
}

/// One thread of a running block.
pub(super) struct Thread {
    /// Dropped before `context`, which it refers to.
    coroutine: Coroutine<(), ThreadState, (), DefaultStack>,
    context: Rc<ThreadContext>,
    pub(super) state: ThreadState,
}

impl Thread {
    /// # Safety
    /// The block's `params` is the parameter of its `entry`, and outlives the thread.
    pub(super) unsafe fn new(
        block: &Rc<BlockContext>,
        thread_index: u32,
        stack: DefaultStack,
    ) -> Self {
        let context = Rc::new(ThreadContext {
            thread_index,
            block: Rc::clone(block),
            yielder: Cell::new(std::ptr::null()),
            pending_word: Cell::new(MaybeUninit::uninit()),
            nesting_state: Cell::new(0),
            team_state: Cell::new(std::ptr::null()),
        });
        // The stack of a thread that exits early is discarded, so it must own nothing.
        let own_context = Rc::as_ptr(&context);
        let coroutine = Coroutine::with_stack(stack, move |yielder, ()| {
            // SAFETY: the `Thread` keeps the context alive while its coroutine runs. `params` is the
            // parameter of `entry`, by the precondition of `Thread::new`.
            unsafe {
                (*own_context).yielder.set(yielder);
                let Launch { entry, params, .. } = (&*own_context).block.launch;
                entry(params)
            }
        });
        Self { context, coroutine, state: ThreadState::Runnable }
    }

    /// Runs the thread until it next suspends or exits.
    pub(super) fn resume(&mut self) {
        self.state = match emulation::run_as_thread(&*self.context, || self.coroutine.resume(())) {
            CoroutineResult::Yield(state) => state,
            CoroutineResult::Return(()) => ThreadState::Exited,
        };
    }

    /// Publishes the thread's word to the lanes of its shuffle, all of which have arrived.
    pub(super) fn complete_shuffle(&mut self) {
        let ThreadContext { thread_index, block, pending_word, .. } = &*self.context;
        block.shuffled_words[*thread_index as usize].set(pending_word.get());
        self.state = ThreadState::Runnable;
    }

    /// Returns the stack for reuse. A thread that another's panic interrupted is unwound first.
    pub(super) fn into_stack(mut self) -> DefaultStack {
        if self.state == ThreadState::Exited {
            // SAFETY: as on a GPU, a thread that exits early runs no destructor.
            unsafe { self.coroutine.force_reset() };
        } else if cfg!(panic = "unwind") {
            emulation::run_as_thread(&*self.context, || self.coroutine.force_unwind());
        }
        self.coroutine.into_stack()
    }
}
