//! Interleaves the blocks, warps and threads of a launch, in a seeded random order.
//!
//! A warp runs as far as it can before the next starts, so a missing barrier gives a wrong result.
//! The scheduler switches between resident blocks at each barrier and sleep. So a block can wait
//! for another, as in a grid barrier or a look-back, provided that its polling loop sleeps.

use super::thread::{BlockContext, Launch, Thread, ThreadState};
use corosensei::stack::DefaultStack;
use omp_device::abi::launch::WARP_SIZE;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub(super) const MULTIPROCESSOR_COUNT: u32 = 2;
pub(super) const THREADS_PER_MULTIPROCESSOR: u32 = 1024;

/// The blocks that are resident until one sleeps. Each has its threads' stacks, so more of them
/// would cost page faults and cache misses in every launch.
const INITIAL_RESIDENT_BLOCKS: usize = 2;

/// Unoptimised code and the panic hook need this much. Untouched pages cost nothing.
const STACK_BYTES: usize = 4 << 20;

/// Runs one kernel at a time.
pub(super) struct Scheduler {
    random_state: u64,
    idle_stacks: Vec<DefaultStack>,
}

// SAFETY: no coroutine uses the stacks between launches.
unsafe impl Send for Scheduler {}

impl Scheduler {
    pub(super) fn new(seed: u64) -> Self {
        Self { random_state: seed, idle_stacks: Vec::new() }
    }

    /// Returns 32 random bits, from a linear congruential generator.
    fn generate_random(&mut self) -> usize {
        self.random_state = self
            .random_state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.random_state >> 32) as usize
    }

    /// Returns `0..count`, rotated to a random start and possibly reversed.
    fn generate_order(&mut self, count: usize) -> impl Iterator<Item = usize> + use<> {
        let random = self.generate_random();
        let (start, is_reversed) = (random >> 1, random & 1 == 1);
        (0..count).map(move |step| (start + if is_reversed { count - step } else { step }) % count)
    }

    /// Runs a kernel to completion, or returns the message of its first panic.
    ///
    /// # Safety
    /// `launch.params` is the parameter of `launch.entry`.
    pub(super) unsafe fn run_grid(&mut self, launch: Launch) -> Result<(), String> {
        let block_size = launch.config.get_block_size();
        let max_resident =
            (MULTIPROCESSOR_COUNT * (THREADS_PER_MULTIPROCESSOR / block_size)) as usize;
        let mut pending_indices = self.generate_order(launch.config.get_grid_size() as usize);
        let mut blocks = Vec::<Vec<Thread>>::new();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut resident_count = INITIAL_RESIDENT_BLOCKS;
            loop {
                for block_index in pending_indices.by_ref().take(resident_count - blocks.len()) {
                    let context = BlockContext::new(launch, block_index as u32);
                    // SAFETY: `params` matches `entry`, and every thread is dropped before return.
                    let create_thread =
                        |index| unsafe { Thread::new(&context, index, self.take_stack()) };
                    blocks.push((0..block_size).map(create_thread).collect());
                }
                if blocks.is_empty() {
                    return;
                }
                let index = self.generate_random() % blocks.len();
                match self.advance_block(&mut blocks[index]) {
                    ThreadState::Exited => self.recycle_stacks(blocks.swap_remove(index)),
                    // The block may be waiting for one that has not started.
                    ThreadState::Runnable => resident_count = max_resident.min(resident_count + 1),
                    _ => blocks[index]
                        .iter_mut()
                        .for_each(|thread| thread.state = ThreadState::Runnable),
                }
            }
        }));
        blocks.into_iter().for_each(|block| self.recycle_stacks(block));
        outcome.map_err(extract_message)
    }

    fn take_stack(&mut self) -> DefaultStack {
        self.idle_stacks.pop().unwrap_or_else(|| {
            DefaultStack::new(STACK_BYTES).expect("cannot allocate an emulated thread's stack")
        })
    }

    fn recycle_stacks(&mut self, block: Vec<Thread>) {
        self.idle_stacks.extend(block.into_iter().map(Thread::into_stack));
    }

    /// Runs each warp of `block` as far as it can. Returns `Runnable` if a thread is sleeping.
    fn advance_block(&mut self, block: &mut [Thread]) -> ThreadState {
        let warp_size = WARP_SIZE as usize;
        for warp_index in self.generate_order(block.len() / warp_size) {
            self.advance_warp(&mut block[warp_index * warp_size..][..warp_size]);
        }
        let state = get_common_state(block);
        assert!(!matches!(state, ThreadState::AtShuffle(_)), "a lane is not in its shuffle's mask");
        state
    }

    /// Runs `warp` through its shuffles, until it reaches a barrier, exits or sleeps.
    fn advance_warp(&mut self, warp: &mut [Thread]) {
        loop {
            for lane in self.generate_order(warp.len()) {
                if warp[lane].state == ThreadState::Runnable {
                    warp[lane].resume();
                }
            }
            let mut has_released_lanes = false;
            for first_lane in 0..warp.len() {
                let state @ ThreadState::AtShuffle(mask) = warp[first_lane].state else { continue };
                let lanes = (0..warp.len()).filter(|lane| mask >> lane & 1 == 1);
                if mask.trailing_zeros() as usize == first_lane
                    && lanes.clone().all(|lane| warp[lane].state == state)
                {
                    lanes.for_each(|lane| warp[lane].complete_shuffle());
                    has_released_lanes = true;
                }
            }
            if !has_released_lanes {
                return;
            }
        }
    }
}

/// Returns `Runnable` if any of `threads` is, and otherwise the state that all of them are in.
///
/// # Panics
/// If their states differ, which on a GPU is a deadlock or undefined behaviour.
fn get_common_state(threads: &[Thread]) -> ThreadState {
    let (first, mut states) = (threads[0].state, threads.iter().map(|thread| thread.state));
    match states.clone().find(|&state| state != first) {
        None => first,
        Some(_) if states.any(|state| state == ThreadState::Runnable) => ThreadState::Runnable,
        Some(other) => {
            panic!("not every thread reaches a barrier or a shuffle: found {first:?} and {other:?}")
        }
    }
}

fn extract_message(payload: Box<dyn Any + Send>) -> String {
    let message = payload.downcast_ref::<String>().map(String::as_str);
    message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("explicit panic").into()
}

#[cfg(test)]
mod tests {
    use super::super::thread::Entry;
    use super::*;
    use omp_device::abi::launch::{LaunchConfig, TeamScope};
    use omp_device::gpu::primitives::*;
    use std::cell::{Cell, RefCell};
    use std::mem::MaybeUninit;

    /// Runs `entry` with `team_count` blocks of 96 threads.
    ///
    /// # Safety
    /// `entry` takes a parameter of type `P`.
    unsafe fn run_kernel<P>(
        entry: Entry,
        team_count: u32,
        seed: u64,
        params: &P,
    ) -> Result<(), String> {
        let config = LaunchConfig { team_count, thread_count: 96, team_scope: TeamScope::Block };
        let params = std::ptr::from_ref(params).cast();
        // SAFETY: `params` points to a `P`.
        unsafe {
            Scheduler::new(seed).run_grid(Launch { entry, config, dynamic_shared_bytes: 0, params })
        }
    }

    /// Sleeps until `condition` holds, and panics instead of hanging.
    fn poll_until(condition: impl Fn() -> bool) {
        for _ in 0..10_000 {
            if condition() {
                return;
            }
            sleep_nanoseconds(100);
        }
        panic!("timeout");
    }

    #[test]
    fn shared_memory_without_barrier_gives_a_wrong_result() {
        /// Each thread reads what the thread at the other end of its block wrote.
        unsafe extern "C-unwind" fn reverse_block(params: *const u8) {
            let elements = get_static_shared_memory(1, 4 * 96, 4).cast::<u32>();
            let (index, other) = (get_thread_index(), get_block_size() - 1 - get_thread_index());
            let base = 1000 * get_block_index();
            // SAFETY: the parameter is a `bool`, and there is an element for each thread.
            unsafe {
                elements.add(index as usize).write(base + index);
                if *params.cast::<bool>() {
                    sync_threads();
                }
                assert!(elements.add(other as usize).read() == base + other, "stale element");
            }
        }
        // SAFETY: the kernel takes a `bool`.
        let outcomes =
            [true, false].map(|syncs| unsafe { run_kernel(reverse_block, 9, 7, &syncs) });
        assert_eq!(outcomes, [Ok(()), Err("stale element".into())]);
    }

    #[test]
    fn barrier_or_shuffle_that_one_thread_skips_is_an_error() {
        unsafe extern "C-unwind" fn diverge(params: *const u8) {
            // SAFETY: the parameter is a `bool`.
            match (get_thread_index(), unsafe { *params.cast::<bool>() }) {
                (40, _) => {}
                (_, true) => sync_threads(),
                (_, false) => _ = shuffle_word(u32::MAX, MaybeUninit::new(0), 0),
            }
        }
        for uses_barrier in [true, false] {
            // SAFETY: the kernel takes a `bool`.
            let outcome = unsafe { run_kernel(diverge, 2, 7, &uses_barrier) };
            assert!(outcome.unwrap_err().starts_with("not every thread reaches"));
        }
    }

    #[test]
    fn blocks_that_never_sleep_interleave_at_barriers() {
        unsafe extern "C-unwind" fn log_phases(params: *const u8) {
            // SAFETY: the parameter has this type.
            let log = unsafe { &*params.cast::<RefCell<Vec<u32>>>() };
            for _ in 0..8 {
                log.borrow_mut().push(get_block_index());
                sync_threads();
            }
        }
        let log = RefCell::new(Vec::<u32>::new());
        // SAFETY: the kernel takes the type of `log`.
        assert_eq!(unsafe { run_kernel(log_phases, 4, 7, &log) }, Ok(()));
        let mut block_indices = log.into_inner();
        assert_eq!(block_indices.len(), 4 * 8 * 96);
        block_indices.dedup();
        assert!(block_indices.len() > 4, "the blocks ran one after another: {block_indices:?}");
    }

    #[test]
    fn grid_barrier_completes_only_if_all_blocks_are_resident() {
        unsafe extern "C-unwind" fn sync_grid_repeatedly(params: *const u8) {
            // SAFETY: the parameter has this type.
            let arrival_count = unsafe { &*params.cast::<Cell<u32>>() };
            for round in 1..=3 {
                if get_thread_index() == 0 {
                    arrival_count.set(arrival_count.get() + 1);
                    poll_until(|| arrival_count.get() >= round * get_grid_size());
                }
                // The other lanes wait in a shuffle, and the other warps at the barrier.
                shuffle_word(u32::MAX, MaybeUninit::new(0), 0);
                sync_threads();
                assert!(arrival_count.get() >= round * get_grid_size());
            }
        }
        let max_resident = MULTIPROCESSOR_COUNT * (THREADS_PER_MULTIPROCESSOR / 96);
        let outcomes = [max_resident, max_resident + 1].map(|team_count| {
            // SAFETY: the kernel takes a `Cell<u32>`.
            unsafe { run_kernel(sync_grid_repeatedly, team_count, 7, &Cell::new(0u32)) }
        });
        assert_eq!(outcomes, [Ok(()), Err("timeout".into())]);
    }

    #[test]
    fn look_back_over_more_blocks_than_are_resident_completes() {
        /// The next ticket, and the inclusive prefix sum of each ticket.
        type ScanState = (Cell<usize>, [Cell<Option<usize>>; 50]);

        unsafe extern "C-unwind" fn scan_tickets(params: *const u8) {
            // SAFETY: the parameter has this type.
            let (next_ticket, prefixes) = unsafe { &*params.cast::<ScanState>() };
            let is_leader = get_thread_index() == 0;
            let ticket = is_leader.then(|| next_ticket.replace(next_ticket.get() + 1));
            sync_threads();
            if let Some(ticket) = ticket {
                let load_prefix =
                    || ticket.checked_sub(1).map_or(Some(0), |last| prefixes[last].get());
                poll_until(|| load_prefix().is_some());
                prefixes[ticket].set(load_prefix().map(|prefix| prefix + ticket));
            }
            sync_threads();
        }
        for seed in 0..4 {
            let state: ScanState = (Cell::new(0), [const { Cell::new(None) }; 50]);
            // SAFETY: the kernel takes a `ScanState`.
            assert_eq!(unsafe { run_kernel(scan_tickets, 50, seed, &state) }, Ok(()));
            assert_eq!(state.1[49].get(), Some(49 * 50 / 2));
        }
    }
}
