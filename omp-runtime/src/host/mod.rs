//! Runs a region on the host's threads.

mod mapper;
pub(crate) mod parallel_block;
mod repeated_checks;
mod schedule;

pub(crate) use mapper::{HostMapper, run_nested_loop};
pub(crate) use repeated_checks::find_check_history;

use crate::backend::check_history::CheckHistory;
use crate::device::queue;
use crate::settings::get_settings;
use crate::thread_pool::{self, JobHandle};
use omp_device::capture::Capture;
use omp_device::context::{Context, ContextGuard};
use omp_device::execute::region::{Body, Region};
use omp_device::iter::IndexedIterator;
use omp_device::iter::space::OuterLoops;
use omp_device::iteration::ExecutionMode;
use omp_device::schedule::clauses::Clauses;
use omp_device::schedule::directive::{Directive, RegionKind};
use omp_device::schedule::static_schedule::StaticSchedule;
use schedule::{HostLoop, HostSchedule, HostThreads};
use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// A shorter loop finishes before a worker could start on it.
const MIN_PARALLEL_DURATION: Duration = Duration::from_micros(4);

/// The statistics of one directive. The macro declares it as a static.
#[derive(Default)]
pub struct CallSiteStats {
    /// The last measured seconds per iteration on the host, as an `f32`; 0 before the first run.
    iteration_seconds: AtomicU32,
    /// See `image::record_host_fallback`.
    pub(crate) recorded_type_id: AtomicU64,
}

impl CallSiteStats {
    /// The statistics of a directive that has not run.
    pub const fn new() -> Self {
        Self { iteration_seconds: AtomicU32::new(0), recorded_type_id: AtomicU64::new(0) }
    }

    fn predicts_short_loop(&self, iteration_count: u64) -> bool {
        let seconds = f32::from_bits(self.iteration_seconds.load(Ordering::Relaxed));
        seconds > 0.0 && seconds * (iteration_count as f32) < MIN_PARALLEL_DURATION.as_secs_f32()
    }

    fn record_duration(&self, duration: Duration, iteration_count: f32) {
        let seconds = duration.as_secs_f32() / iteration_count;
        self.iteration_seconds.store(seconds.to_bits(), Ordering::Relaxed);
    }
}

/// The tasks that one thread starts on, on cache lines of their own.
#[repr(align(128))]
struct TaskQueue {
    next: AtomicU64,
    end: u64,
}

/// Calls `run_block` once for each block, with the pool index of the executing thread. `stats`
/// affects only which thread that is.
fn run_tasks(
    schedule: &HostSchedule,
    stats: &CallSiteStats,
    run_block: &(dyn Fn(u64, usize) + Sync),
) {
    let run_task = |task, pool_index| {
        schedule.get_task_blocks(task).for_each(|block| run_block(block, pool_index))
    };
    let (start, mut finished_count) = (Instant::now(), 0);
    let iterations_per_task = schedule.iteration_count as f32 / schedule.task_count as f32;
    if stats.predicts_short_loop(schedule.iteration_count) {
        while finished_count < schedule.task_count
            && (!finished_count.is_power_of_two() || start.elapsed() < 2 * MIN_PARALLEL_DURATION)
        {
            run_task(finished_count, 0);
            finished_count += 1;
        }
        stats.record_duration(start.elapsed(), iterations_per_task * finished_count as f32);
    }
    let remaining_count = schedule.task_count - finished_count;
    if remaining_count == 0 {
        return;
    }

    // Each thread starts on its own tasks, whose data its cache may still hold, and then steals.
    let thread_count = thread_pool::get_pool_size().min(remaining_count as usize);
    let distribution = StaticSchedule {
        iteration_count: remaining_count,
        worker_count: thread_count as u64,
        chunk_size: None,
    };
    let queues: Vec<_> = (0..distribution.worker_count)
        .flat_map(|thread| distribution.get_ranges(thread))
        .map(|tasks| TaskQueue {
            next: AtomicU64::new(finished_count + tasks.start),
            end: finished_count + tasks.end,
        })
        .collect();
    let run_thread = |pool_index, job: Option<&JobHandle<'_>>| {
        let mut is_timed = pool_index == 0;
        // With one task each, only an absent worker's is left to steal, and the caller does that.
        let steals = pool_index == 0 || remaining_count > thread_count as u64;
        let queue_count = if steals { thread_count } else { 1 };
        for TaskQueue { next, end } in queues.iter().cycle().skip(pool_index).take(queue_count) {
            while next.load(Ordering::Relaxed) < *end {
                let task = next.fetch_add(1, Ordering::Relaxed);
                if task < *end {
                    job.inspect(|job| job.publish_job());
                    let start = std::mem::take(&mut is_timed).then(Instant::now);
                    run_task(task, pool_index);
                    start.inspect(|start| {
                        stats.record_duration(start.elapsed(), iterations_per_task)
                    });
                }
            }
        }
    };
    run_on_pool(thread_count, &run_thread);
}

/// Like [`thread_pool::broadcast`], for a `run_thread` that calls the user's code.
pub(crate) fn run_on_pool(thread_count: usize, run_thread: &thread_pool::JobFunction<'_>) {
    let run_and_wait = |pool_index, job: Option<&JobHandle<'_>>| {
        run_thread(pool_index, job);
        // The caller has no other way to wait for a worker's `nowait` regions.
        if pool_index > 0 {
            queue::wait_for_thread_tasks();
        }
    };
    thread_pool::broadcast(thread_count, &run_and_wait, || {});
}

/// Shares a region and its blocks' states with the workers.
pub(crate) struct AssertSync<T>(pub(crate) T);

// SAFETY: the body is `Sync`, each capture requires `Send` or `Sync` as its views need, and only
// the thread that runs a block accesses that block's state.
unsafe impl<T> Sync for AssertSync<T> {}

/// Returns `count` empty slots. It is apart from its caller so that regions share its instances.
fn allocate_states<State>(count: u64) -> Vec<Cell<Option<State>>> {
    (0..count).map(|_| Cell::new(None)).collect()
}

/// Runs `region`: a target region, or a `parallel_for` that was reached in the context `outer`.
/// `history` is from [`find_check_history`].
#[track_caller]
pub(crate) fn run_on_host<
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A>,
>(
    mut region: Region<D, O, S, A, B>,
    clauses: &Clauses,
    outer: Option<Context>,
    stats: &CallSiteStats,
    history: Option<&CheckHistory>,
) {
    let host_loop = HostLoop {
        directive: D::INFO,
        requirements: A::REQUIREMENTS,
        is_order_dependent: !A::is_order_independent(),
        iteration_count: region.space.count(),
    };
    let pool = HostThreads {
        count: thread_pool::get_pool_size() as u64,
        limit: get_settings().thread_limit as u64,
    };
    let schedule = HostSchedule::new(host_loop, clauses, outer, pool);
    region.prepare(schedule.iteration_count);
    let (_mapper, key) = repeated_checks::map_region(&mut region, history);

    let mode = if schedule.block_count == 1 { ExecutionMode::Serial } else { ExecutionMode::Host };
    // SAFETY: the region is prepared and mapped, and the schedule has each iteration in one block.
    unsafe {
        if const { D::INFO.is_block && matches!(D::INFO.kind, RegionKind::Threads) } {
            let outer = outer.expect("a `parallel` block is not a target region");
            return run_block_threads(&region, outer, thread_pool::get_pool_size());
        }
        run_parts(&region, schedule.block_count, mode, &|run_part| {
            run_tasks(&schedule, stats, &|block, pool_index| {
                run_part(block, &|run_range| schedule.run_block(block, pool_index, run_range));
            });
        });
    }
    if let Some((history, key)) = history.zip(key) {
        history.record_pass(key);
    }
}

/// Runs each thread of a `parallel` block that was reached in the context `outer`, on at most
/// `max_executors` threads of the pool.
///
/// # Safety
/// The region is prepared for its number of threads, and mapped.
pub(crate) unsafe fn run_block_threads<
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A>,
>(
    region: &Region<D, O, S, A, B>,
    outer: Context,
    max_executors: usize,
) {
    let thread_count = region.space.count() as usize;
    let executor_count = max_executors.min(thread_count);
    let mode = if executor_count == 1 { ExecutionMode::Serial } else { ExecutionMode::Host };
    let run_threads = |run_part: &RunPart<'_>| {
        parallel_block::run_threads(thread_count, executor_count, &|thread| {
            let _context = ContextGuard::new(outer.with_parallel_block(thread, thread_count));
            let index = thread as u64;
            run_part(index, &|run_range| run_range(index..index + 1));
        });
    };
    // SAFETY: the region is prepared and mapped, each thread runs its own iteration, and one
    // executor runs one thread at a time.
    unsafe { run_parts(region, thread_count as u64, mode, &run_threads) }
}

/// Passes each iteration range of one part to its argument.
type VisitRanges<'a> = dyn Fn(&mut dyn FnMut(Range<u64>)) + 'a;
/// Runs the part that has this index and these ranges.
type RunPart<'a> = dyn Fn(u64, &VisitRanges<'_>) + Sync + 'a;

/// Runs `region` in `part_count` parts that each have a partial result, and combines those in order.
///
/// # Safety
/// The region is prepared and mapped. `schedule_parts` runs each part once, and the parts cover each
/// iteration once. `mode` is `Host`, or `Serial` if no two parts execute at the same time.
unsafe fn run_parts<
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A>,
>(
    region: &Region<D, O, S, A, B>,
    part_count: u64,
    mode: ExecutionMode,
    schedule_parts: &dyn Fn(&RunPart<'_>),
) {
    let states = allocate_states(if A::REQUIREMENTS.has_reduction { part_count } else { 0 });
    let shared = &AssertSync((region, &states));
    schedule_parts(&|part, visit_ranges| {
        let AssertSync((region, states)) = *{ shared };
        // SAFETY: the region is mapped, and `mode` is `Serial` or `Host`.
        let mut state = unsafe { region.begin_thread(mode) };
        // SAFETY: the region is prepared and mapped, and each iteration is in one part.
        visit_ranges(&mut |range| unsafe { region.run_range(&mut state, range) });
        if let Some(slot) = states.get(part as usize) {
            slot.set(Some(state));
        }
    });
    for state in states.into_iter().filter_map(Cell::into_inner) {
        // SAFETY: the workers have finished, so the states end one at a time.
        unsafe { region.end_thread(state, mode) };
    }
}
