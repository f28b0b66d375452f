//! OpenMP's runtime library routines. Those that query the current region also work in any function
//! that the region calls.

use omp_device::context;
use omp_runtime::{device, dispatch, settings};
use std::sync::LazyLock;
use std::time::Instant;

/// Returns the calling thread's number in the innermost parallel region, starting at 0.
///
/// ```
/// #[omp::offload]
/// fn record_thread_nums(thread_nums: &mut [usize]) {
///     #[omp::parallel_for(num_threads(2), schedule(static, 1))]
///     for i in 0..thread_nums.len() {
///         thread_nums[i] = omp::get_thread_num();
///     }
/// }
///
/// let mut thread_nums = [0; 4];
/// record_thread_nums(&mut thread_nums);
/// assert_eq!(thread_nums, [0, 1, 0, 1]);
/// ```
#[inline]
pub fn get_thread_num() -> usize {
    context::query_current().thread_num
}

/// Returns the number of threads in the innermost parallel region. It is 1 outside parallel regions
/// and in nested ones.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     assert_eq!(omp::get_num_threads(), 1);
///     #[omp::parallel(num_threads(2))]
///     {
///         assert_eq!(omp::get_num_threads(), 2);
///     }
/// }
/// ```
#[inline]
pub fn get_num_threads() -> usize {
    context::query_current().num_threads
}

/// Returns the number of the calling thread's team, starting at 0.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let mut sum = 0;
///     #[omp::target_teams(num_teams(3) reduction(+: sum))]
///     {
///         sum += omp::get_team_num();
///     }
///     assert_eq!(sum, 0 + 1 + 2);
/// }
/// ```
#[inline]
pub fn get_team_num() -> usize {
    context::query_current().team_num
}

/// Returns the number of teams in the current target region, or 1 outside target regions.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     assert_eq!(omp::get_num_teams(), 1);
///     #[omp::target_teams(num_teams(3))]
///     {
///         assert_eq!(omp::get_num_teams(), 3);
///     }
/// }
/// ```
#[inline]
pub fn get_num_teams() -> usize {
    context::query_current().num_teams
}

/// Returns the number of enclosing parallel regions, up to the innermost target region. `target`
/// and `teams` do not add a level.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     assert_eq!(omp::get_level(), 0);
///     #[omp::target_parallel_for]
///     for _ in 0..4 {
///         assert_eq!(omp::get_level(), 1);
///     }
/// }
/// ```
#[inline]
pub fn get_level() -> usize {
    context::query_current().level
}

/// Returns how many of the regions that [`get_level`] counts have more than one thread.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     #[omp::parallel(num_threads(1))]
///     {
///         assert_eq!((omp::get_level(), omp::get_active_level()), (1, 0));
///     }
/// }
/// ```
#[inline]
pub fn get_active_level() -> usize {
    context::query_current().active_level
}

/// Whether an enclosing parallel region has more than one thread.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     assert!(!omp::in_parallel());
///     #[omp::parallel(num_threads(2))]
///     {
///         assert!(omp::in_parallel());
///     }
/// }
/// ```
#[inline]
pub fn in_parallel() -> bool {
    get_active_level() > 0
}

/// Waits until every thread of the innermost `parallel` block has called this function. Each of them
/// then sees what the others wrote before. Outside parallel regions it does nothing.
///
/// ```
/// use std::sync::atomic::{AtomicUsize, Ordering};
///
/// #[omp::offload]
/// fn main() {
///     let arrived = AtomicUsize::new(0);
///     #[omp::parallel(num_threads(4))]
///     {
///         arrived.fetch_add(1, Ordering::Relaxed);
///         omp::barrier();
///         assert_eq!(arrived.load(Ordering::Relaxed), omp::get_num_threads());
///     }
/// }
/// ```
///
/// # Panics
/// If a thread finishes the block without calling it, or the innermost parallel region is a loop.
#[inline]
#[track_caller]
pub fn barrier() {
    dispatch::wait_at_barrier();
}

/// Whether the caller runs on the host.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let mut is_offloaded = false;
///     #[omp::target]
///     {
///         is_offloaded = !omp::is_initial_device();
///     }
///     println!("the region ran on a device: {is_offloaded}");
///     assert!(omp::is_initial_device());
/// }
/// ```
#[inline]
pub fn is_initial_device() -> bool {
    context::declare_query();
    !context::is_on_device()
}

/// Returns the number of threads that a parallel loop without `num_threads` would use here: the
/// team size in a target region, and otherwise `OMP_NUM_THREADS` or the number of cores.
///
/// ```
/// let chunk_size = 1000usize.div_ceil(omp::get_max_threads());
/// assert!((1..=1000).contains(&chunk_size));
/// ```
#[inline]
pub fn get_max_threads() -> usize {
    context::query_current().team_size.unwrap_or_else(settings::get_max_threads)
}

/// Returns the number of devices, excluding the host.
///
/// ```
/// if omp::get_num_devices() == 0 {
///     println!("target regions run on the host");
/// }
/// ```
pub fn get_num_devices() -> usize {
    device::count_devices().unwrap_or(0)
}

/// Returns the name of device `number`, such as `NVIDIA H100 80GB HBM3`, or the reason why that
/// device is unavailable.
///
/// ```
/// for device in 0..omp::get_num_devices() {
///     println!("{device}: {:?}", omp::get_device_name(device));
/// }
/// ```
pub fn get_device_name(number: usize) -> Result<&'static str, &'static str> {
    device::open_device(number).map(device::Device::get_name)
}

/// Returns the device that the calling thread's regions use if they have no `device` clause.
///
/// ```
/// println!("regions use {:?}", omp::get_device_name(omp::get_default_device()));
/// ```
pub fn get_default_device() -> usize {
    device::get_default_index()
}

/// Sets the calling thread's default device. As in OpenMP, the value of [`get_num_devices`] selects
/// the host.
///
/// The threads of a parallel loop or block inherit the default device of the thread that started
/// it. A value that they set is guaranteed to last only for the current iteration or block, and
/// never outlasts the loop.
///
/// ```
/// let host = omp::get_num_devices();
/// omp::set_default_device(host);
/// assert_eq!(omp::get_default_device(), host);
/// ```
pub fn set_default_device(device: usize) {
    context::set_default_device(device);
}

/// Returns the seconds elapsed since a fixed point in the past, from a monotonic clock.
///
/// It first waits for any short kernel whose region has returned, unless that has `nowait`.
///
/// ```
/// let start = omp::get_wtime();
/// let elapsed_seconds = omp::get_wtime() - start;
/// assert!(elapsed_seconds >= 0.0);
/// ```
pub fn get_wtime() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    if !omp_device::context::is_on_device() {
        omp_runtime::device::wait_for_backlogs();
    }
    START.elapsed().as_secs_f64()
}

#[cfg(test)]
mod tests {
    #[test]
    fn get_wtime_after_sleep_advances_in_seconds() {
        let (start, before) = (std::time::Instant::now(), super::get_wtime());
        std::thread::sleep(std::time::Duration::from_millis(5));
        let elapsed = super::get_wtime() - before;
        assert!((0.005..=start.elapsed().as_secs_f64()).contains(&elapsed), "{elapsed}");
    }
}
