//! Runs the threads of a `parallel` block on the host, so that they can wait at a barrier.
//!
//! An *executor* is a thread of the pool. It runs one OpenMP thread after another on its own stack.
//! Only if that thread waits at a barrier does the executor start further ones, as coroutines. So a
//! block may have more threads than executors, and one with no barrier needs no coroutine.

use crate::settings::get_settings;
use crate::wait::wait_until;
use crate::{lock, thread_pool};
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};
use omp_device::context::{self, ContextGuard};
use omp_device::team::barrier::{INCOMPLETE_BARRIER, MISMATCHED_BARRIER};
use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

/// How long an executor waits for the others to start, before it takes more than its share of threads.
const START_TIMEOUT: Duration = Duration::from_millis(2);

/// The threads of one execution of a block.
struct Team<'a> {
    run_thread: &'a (dyn Fn(usize) + Sync),
    thread_count: usize,
    threads_per_executor: usize,
    next_thread: AtomicUsize,
    waiting_count: AtomicUsize,
    /// How many of the waiting threads are confirming the previous barrier.
    confirming_count: AtomicUsize,
    /// The number of barriers that all threads have reached.
    generation: AtomicUsize,
    has_finished_thread: AtomicBool,
    first_panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Suspends an OpenMP thread until a condition holds.
type Suspend<'a> = dyn Fn(&dyn Fn() -> bool) + 'a;

/// One OpenMP thread that has started.
struct RunningThread<'a> {
    team: &'a Team<'a>,
    suspend: &'a Suspend<'a>,
}

thread_local! {
    /// The [`RunningThread`] of the innermost block, or null.
    static CURRENT: Cell<*const ()> = const { Cell::new(std::ptr::null()) };
    /// The stacks of finished coroutines. Mapping a new one takes several system calls.
    static IDLE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// Calls `run_thread` for each index below `thread_count`, on at most `executor_count` threads of the
/// pool, and raises the first panic.
pub(super) fn run_threads(
    thread_count: usize,
    executor_count: usize,
    run_thread: &(dyn Fn(usize) + Sync),
) {
    let team = Team {
        run_thread,
        thread_count,
        threads_per_executor: thread_count.div_ceil(executor_count),
        next_thread: AtomicUsize::new(0),
        waiting_count: AtomicUsize::new(0),
        confirming_count: AtomicUsize::new(0),
        generation: AtomicUsize::new(0),
        has_finished_thread: AtomicBool::new(false),
        first_panic: Mutex::default(),
    };
    let run_executor = |_, _: Option<&thread_pool::JobHandle<'_>>| {
        Executor { team: &team, coroutines: RefCell::default(), first_wait: OnceCell::new() }
            .run_threads();
    };
    super::run_on_pool(executor_count, &run_executor);
    if let Some(payload) = lock(&team.first_panic).take() {
        resume_unwind(payload);
    }
}

/// Waits for the other threads of the innermost block that [`run_threads`] is running. All of them
/// must pass the same `is_confirmation`.
#[track_caller]
pub fn wait_at_barrier(is_confirmation: bool) {
    let current = CURRENT.get();
    // SAFETY: `Team::run_thread` sets the pointer while its variable lives, and a thread that has
    // waited restores it below.
    let thread = unsafe { current.cast::<RunningThread<'_>>().as_ref() };
    let RunningThread { team, suspend } = thread.expect("the caller is in a `parallel` block");
    let generation = team.generation.load(Relaxed);
    let is_released = || team.generation.load(Acquire) != generation;
    if is_confirmation {
        team.confirming_count.fetch_add(1, Relaxed);
    }
    // The last thread acquires the others' accesses here, and releases them by `generation`.
    if team.waiting_count.fetch_add(1, AcqRel) + 1 == team.thread_count {
        let confirming_count = team.confirming_count.swap(0, Relaxed);
        assert!(confirming_count % team.thread_count == 0, "{MISMATCHED_BARRIER}");
        team.waiting_count.store(0, Relaxed);
        team.generation.fetch_add(1, Release);
    }
    context::pass_host_barrier(!is_confirmation, || {
        suspend(&|| is_released() || team.has_finished_thread.load(Acquire));
    });
    CURRENT.set(current);
    // A thread that passed this barrier has finished only after `generation` changed.
    if !is_released() {
        // The panic that caused this one has been printed.
        if lock(&team.first_panic).is_some() {
            resume_unwind(Box::new(()));
        }
        panic!("{INCOMPLETE_BARRIER}");
    }
}

impl Team<'_> {
    fn claim_thread(&self) -> Option<usize> {
        let increment = |next| (next < self.thread_count).then_some(next + 1);
        self.next_thread.fetch_update(Relaxed, Relaxed, increment).ok()
    }

    fn run_thread(&self, thread_index: usize, suspend: &Suspend<'_>) {
        let thread = RunningThread { team: self, suspend };
        CURRENT.set(std::ptr::from_ref(&thread).cast());
        self.finish_thread(catch_unwind(AssertUnwindSafe(|| (self.run_thread)(thread_index))));
    }

    fn finish_thread(&self, outcome: std::thread::Result<()>) {
        if let Err(payload) = outcome {
            self.next_thread.store(self.thread_count, Relaxed);
            lock(&self.first_panic).get_or_insert(payload);
        }
        self.has_finished_thread.store(true, Release);
    }
}

/// One pool thread's share of a team.
struct Executor<'a> {
    team: &'a Team<'a>,
    /// The threads that are suspended at a barrier.
    coroutines: RefCell<Vec<Option<Coroutine<(), (), ()>>>>,
    first_wait: OnceCell<Instant>,
}

impl Executor<'_> {
    fn run_threads(&self) {
        // Coroutines change the context and `CURRENT`, and do not finish in the reverse order.
        let (_context, outer) = (ContextGuard::new(context::get_current()), CURRENT.get());
        while let Some(thread_index) = self.team.claim_thread() {
            self.team.run_thread(thread_index, &|condition| self.run_others_until(condition));
        }
        self.run_others_until(&|| self.coroutines.borrow().is_empty());
        CURRENT.set(outer);
    }

    fn run_others_until(&self, condition: &dyn Fn() -> bool) {
        let run_others = || {
            self.start_coroutines();
            self.resume_coroutines();
            condition()
        };
        wait_until(|| condition() || run_others(), || {});
    }

    fn start_coroutines(&self) {
        let (team, mut coroutines) = (self.team, self.coroutines.borrow_mut());
        let has_timed_out = || self.first_wait.get_or_init(Instant::now).elapsed() > START_TIMEOUT;
        while (coroutines.len() + 1 < team.threads_per_executor || has_timed_out())
            && let Some(thread_index) = team.claim_thread()
        {
            let stack = match catch_unwind(take_stack) {
                Ok(stack) => stack,
                Err(payload) => return team.finish_thread(Err(payload)),
            };
            // SAFETY: `run_threads` returns only when every coroutine has finished.
            let team = unsafe { &*std::ptr::from_ref(team).cast::<Team<'static>>() };
            coroutines.push(Some(Coroutine::with_stack(stack, move |yielder, ()| {
                team.run_thread(thread_index, &|condition| {
                    while !condition() {
                        yielder.suspend(());
                    }
                });
            })));
        }
    }

    /// Runs each coroutine until it has to wait or has finished.
    fn resume_coroutines(&self) {
        self.coroutines.borrow_mut().retain_mut(|slot| {
            let finished = slot.take_if(|thread| thread.resume(()) == CoroutineResult::Return(()));
            if let Some(thread) = finished {
                IDLE_STACKS.with_borrow_mut(|stacks| stacks.push(thread.into_stack()));
            }
            slot.is_some()
        });
    }
}

fn take_stack() -> DefaultStack {
    let (idle_stack, byte_count) =
        (IDLE_STACKS.with_borrow_mut(Vec::pop), get_settings().stack_size);
    idle_stack.unwrap_or_else(|| {
        DefaultStack::new(byte_count).unwrap_or_else(|error| {
            panic!(
                "cannot allocate a stack of {byte_count} bytes (OMP_STACKSIZE) for a thread that \
                 waits at `omp::barrier()`: {error}"
            )
        })
    })
}
