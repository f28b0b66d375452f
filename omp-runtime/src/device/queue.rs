//! Pending `nowait` regions. Each thread has one queue for each device.

use super::completion::Completion;
use crate::backend::cuda;
use crate::{lock, run_cleanup};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::Write;
use std::panic::Location;
use std::sync::{Arc, Mutex, Once};

/// A kernel that has been launched, and that nothing has waited for.
pub(crate) struct Task {
    pub(crate) completion: Completion,
    /// See [`Completion::wait_for_kernel`].
    pub(crate) kernel_signals: bool,
    pub(crate) call_site: &'static Location<'static>,
}

/// A queue of this many tasks waits for the oldest before it accepts another.
const MAX_PENDING_TASKS: usize = 1024;

/// One thread's tasks on one device, oldest first. Each `Buffer` that they write also refers to it.
#[derive(Default)]
pub(crate) struct Queue {
    tasks: Mutex<VecDeque<Task>>,
    /// The messages of the tasks' panics that have not been raised on the host.
    unreported_panics: Mutex<Vec<String>>,
}

/// The queues of running threads, and those of finished threads that hold an unreported panic.
static REGISTERED_QUEUES: Mutex<Vec<Arc<Queue>>> = Mutex::new(Vec::new());

/// A thread's queues, by device index.
struct ThreadQueues(Vec<Arc<Queue>>);

thread_local! {
    static THREAD_QUEUES: RefCell<ThreadQueues> = const { RefCell::new(ThreadQueues(Vec::new())) };
}

impl Drop for ThreadQueues {
    fn drop(&mut self) {
        for queue in self.0.iter().filter(|_| !cuda::is_forked()) {
            // The device may have failed, and a panic cannot leave a thread-local's destructor.
            let _ = std::panic::catch_unwind(|| queue.retire_while(|_| true));
            if lock(&queue.unreported_panics).is_empty() {
                lock(&REGISTERED_QUEUES).retain(|other| !Arc::ptr_eq(other, queue));
            }
        }
    }
}

/// Waits for every thread's tasks, and exits with a panic's status if one's panic is unreported.
extern "C" fn report_panics_at_exit() {
    if cuda::is_forked() {
        return;
    }
    let queues = lock(&REGISTERED_QUEUES).clone();
    // The device may have failed, and a panic cannot leave this function.
    let _ =
        std::panic::catch_unwind(|| queues.iter().for_each(|queue| queue.retire_while(|_| true)));
    let messages: Vec<_> =
        queues.iter().flat_map(|queue| lock(&queue.unreported_panics).clone()).collect();
    if !messages.is_empty() {
        let _ = writeln!(
            std::io::stderr(),
            "omp: nothing waited for a loop that panicked:\n{}",
            messages.join("\n")
        );
        // SAFETY: unlike `exit`, `_exit` may be called from an exit handler.
        unsafe { libc::_exit(101) }
    }
}

impl Queue {
    fn create_registered() -> Arc<Self> {
        static AT_EXIT: Once = Once::new();
        // SAFETY: `report_panics_at_exit` takes no arguments and does not unwind.
        AT_EXIT.call_once(|| _ = unsafe { libc::atexit(report_panics_at_exit) });
        let queue = Arc::default();
        lock(&REGISTERED_QUEUES).push(Arc::clone(&queue));
        queue
    }

    /// Returns the calling thread's queue for `device_index`, if it has one.
    pub(crate) fn find_for_thread(device_index: usize) -> Option<Arc<Self>> {
        THREAD_QUEUES.try_with(|queues| queues.borrow().0.get(device_index).cloned()).ok().flatten()
    }

    /// Returns the calling thread's queue for `device_index`, and creates it if necessary.
    pub(crate) fn get_for_thread(device_index: usize) -> Arc<Self> {
        let queue = THREAD_QUEUES.try_with(|queues| {
            let ThreadQueues(queues) = &mut *queues.borrow_mut();
            queues.resize_with(queues.len().max(device_index + 1), Self::create_registered);
            Arc::clone(&queues[device_index])
        });
        // Another thread-local's destructor may queue a task after `THREAD_QUEUES` is destroyed.
        queue.unwrap_or_else(|_| Self::create_registered())
    }

    pub(crate) fn push(&self, task: Task) {
        self.retire_while(|tasks| {
            tasks.len() >= MAX_PENDING_TASKS || tasks[0].completion.has_succeeded()
        });
        lock(&self.tasks).push_back(task);
    }

    /// Waits for and removes the oldest task, as long as there is one and `condition` holds.
    fn retire_while(&self, condition: impl Fn(&VecDeque<Task>) -> bool) {
        let mut tasks = lock(&self.tasks);
        while !tasks.is_empty() && condition(&tasks) {
            let Some(Task { completion, kernel_signals, call_site }) = tasks.pop_front() else {
                break;
            };
            if let Err(message) = completion.wait_for_kernel(kernel_signals) {
                lock(&self.unreported_panics)
                    .push(format!("{message}\n  in the `nowait` loop at {call_site}"));
            }
            completion.recycle();
        }
    }

    /// Waits for every task, and raises their panics.
    #[track_caller]
    pub(crate) fn wait_for_tasks(self: &Arc<Self>) {
        wait_for_queues(std::slice::from_ref(self));
    }
}

/// Waits for the calling thread's tasks on `device_index`, and raises their panics.
#[track_caller]
pub(crate) fn wait_for_device_tasks(device_index: usize) {
    if let Some(queue) = Queue::find_for_thread(device_index) {
        queue.wait_for_tasks();
    }
}

#[track_caller]
fn wait_for_queues(queues: &[Arc<Queue>]) {
    run_cleanup(|| queues.iter().for_each(|queue| queue.retire_while(|_| true)));
    // A panic during unwinding would abort, so then the messages stay for the next wait.
    if !std::thread::panicking() {
        let take_panics = |queue: &Arc<Queue>| std::mem::take(&mut *lock(&queue.unreported_panics));
        let messages: Vec<_> = queues.iter().flat_map(take_panics).collect();
        assert!(messages.is_empty(), "{}", messages.join("\n"));
    }
}

/// Returns when the calling thread's kernels have finished, on each device.
///
/// # Panics
/// If a queued loop panicked, with its message.
#[track_caller]
pub fn taskwait() {
    wait_for_thread_tasks();
    super::wait_for_backlogs();
}

/// Waits for the calling thread's tasks on each device, and raises their panics.
#[track_caller]
pub(crate) fn wait_for_thread_tasks() {
    let queues = THREAD_QUEUES.try_with(|queues| queues.borrow().0.clone()).unwrap_or_default();
    wait_for_queues(&queues);
}
