//! Counts launches and transfers, and prints them under `OMP_INFO`.

use crate::lock;
use crate::settings::get_settings;
use omp_device::abi::launch::LaunchConfig;
use omp_device::ownership::tags::ArrayLabel;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Write;
use std::panic::Location;
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

/// The device operations that one thread has requested.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TransferStats {
    /// The bytes of arrays copied to a device.
    pub uploaded_bytes: usize,
    /// The bytes of arrays copied from a device.
    pub downloaded_bytes: usize,
    /// The number of kernel launches.
    pub launch_count: usize,
    /// The number of launches, or runs on the host, that repeat indices that have passed their checks.
    pub unchecked_launch_count: usize,
    /// The number of allocations that missed the memory pools.
    pub allocation_count: usize,
}

type CallSite = &'static Location<'static>;

thread_local! {
    static TRANSFER_STATS: Cell<TransferStats> = Cell::default();
    /// The user's code that this thread's operations are attributed to.
    static CALL_SITE: Cell<Option<CallSite>> = const { Cell::new(None) };
}

/// Returns the calling thread's statistics, and resets them.
pub fn take_transfer_stats() -> TransferStats {
    TRANSFER_STATS.take()
}

pub(crate) fn update_stats(update: impl FnOnce(&mut TransferStats)) {
    let mut stats = TRANSFER_STATS.get();
    update(&mut stats);
    TRANSFER_STATS.set(stats);
}

/// Attributes this thread's next operations to `call_site`.
pub(crate) fn set_call_site(call_site: CallSite) {
    CALL_SITE.set(Some(call_site));
}

/// The totals of one source line.
#[derive(Default)]
struct LineTotals {
    launch_count: usize,
    kernel_time: Duration,
    /// The longest launch that had a single thread.
    max_serial_time: Duration,
    uploaded_bytes: usize,
    downloaded_bytes: usize,
    /// How often each recent host array was uploaded, by address and size.
    upload_counts: BTreeMap<(usize, usize), usize>,
}

impl LineTotals {
    fn add_launch(&mut self, duration: Duration) {
        self.launch_count += 1;
        self.kernel_time += duration;
    }
}

/// The summary reports an array that was uploaded at least this many times.
const MIN_REPORTED_UPLOADS: usize = 10;

/// The summary reports a launch of one thread that took at least this long.
const MIN_REPORTED_SERIAL_TIME: Duration = Duration::from_millis(5);

/// A file name and a line number.
type SourceLine = (&'static str, u32);

static LINE_TOTALS: Mutex<BTreeMap<SourceLine, LineTotals>> = Mutex::new(BTreeMap::new());

/// Prints `message` for the current call site, and applies `update` to that line's totals.
fn log_event(message: std::fmt::Arguments<'_>, update: impl FnOnce(&mut LineTotals)) {
    static AT_EXIT: Once = Once::new();
    // SAFETY: `print_summary` takes no arguments and does not unwind.
    AT_EXIT.call_once(|| _ = unsafe { libc::atexit(print_summary) });
    let call_site = CALL_SITE.get().unwrap_or(Location::caller());
    let line = (call_site.file(), call_site.line());
    let _ = writeln!(std::io::stderr(), "omp: {}: {message}", format_line(line));
    update(lock(&LINE_TOTALS).entry(line).or_default());
}

fn format_line((file, line): SourceLine) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_default().collect() } else { String::from(c) };
    format!("{}:{line}", file.chars().map(escape).collect::<String>())
}

extern "C" fn print_summary() {
    // A thread that has locked stderr may be about to log, so never hold both locks.
    let lines = std::mem::take(&mut *lock(&LINE_TOTALS));
    let mut stderr = std::io::stderr().lock();
    let _ = writeln!(
        stderr,
        "omp: {:>9} {:>12} {:>15} {:>15}  line",
        "launches", "kernel time", "bytes sent", "bytes fetched"
    );
    for (&line, totals) in &lines {
        let LineTotals { launch_count, kernel_time, uploaded_bytes, downloaded_bytes, .. } = totals;
        let _ = writeln!(
            stderr,
            "omp: {launch_count:>9} {kernel_time:>12.1?} {uploaded_bytes:>15} \
             {downloaded_bytes:>15}  {}",
            format_line(line)
        );
    }
    for (&line, totals) in &lines {
        if totals.max_serial_time >= MIN_REPORTED_SERIAL_TIME {
            let _ = writeln!(
                stderr,
                "omp: {}: the region ran for {:.1?} on one thread; put `parallel_for` on its loops, \
                 and sort with `omp::sort`",
                format_line(line),
                totals.max_serial_time
            );
        }
        let repeated = totals.upload_counts.iter();
        for ((_, byte_count), count) in repeated.filter(|(_, n)| **n >= MIN_REPORTED_UPLOADS) {
            let _ = writeln!(
                stderr,
                "omp: {}: the same {byte_count} bytes were sent {count} times. Unless the host \
                 changes them, an `omp::Buffer` keeps them on the device, as does `target_data`, if \
                 functions take them as `&Buffer<T>` or `&mut Buffer<T>` and not as a slice",
                format_line(line)
            );
        }
    }
}

/// The direction of a transfer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Upload,
    /// An upload to a device that holds the rest of the array. It is not reported as repeated.
    PartialUpload,
    Download,
}

/// Runs `copy`, and records it as a transfer of `byte_count` bytes at the address `host`.
pub(crate) fn trace_transfer<R>(
    direction: Direction,
    device_index: usize,
    host: *const u8,
    byte_count: usize,
    copy: impl FnOnce() -> R,
) -> R {
    let (uploaded_bytes, downloaded_bytes, preposition) = match direction {
        Direction::Download => (0, byte_count, "from"),
        Direction::Upload | Direction::PartialUpload => (byte_count, 0, "to"),
    };
    update_stats(|stats| {
        stats.uploaded_bytes += uploaded_bytes;
        stats.downloaded_bytes += downloaded_bytes;
    });
    if !get_settings().info {
        return copy();
    }
    let (start, result) = (Instant::now(), copy());
    let duration = start.elapsed();
    log_event(
        format_args!("{byte_count} bytes {preposition} device {device_index} in {duration:.1?}"),
        |totals| {
            totals.uploaded_bytes += uploaded_bytes;
            totals.downloaded_bytes += downloaded_bytes;
            if totals.upload_counts.len() > 64 {
                totals.upload_counts.retain(|_, &mut count| count > 2);
            }
            if direction == Direction::Upload {
                *totals.upload_counts.entry((host.addr(), byte_count)).or_default() += 1;
            }
        },
    );
    result
}

/// Records that the next loop checks its accesses of the array `label` while it runs.
pub(crate) fn trace_write_check(label: &ArrayLabel, element_count: usize) {
    if get_settings().info {
        let (name, byte_count) = (label.name, element_count * size_of::<u32>());
        log_event(
            format_args!("writes of `{name}` are checked, with {byte_count} bytes of tags"),
            |_| {},
        );
    }
}

/// Records that the next launch repeats indices that have passed their checks.
pub(crate) fn trace_omitted_checks() {
    update_stats(|stats| stats.unchecked_launch_count += 1);
    if get_settings().info {
        log_event(
            format_args!("these indices have passed their checks, which are omitted"),
            |_| {},
        );
    }
}

/// Runs and records `launch`, which starts a kernel and, unless `is_queued`, waits for it.
pub(crate) fn trace_launch<R>(
    device_index: usize,
    LaunchConfig { team_count, thread_count, .. }: LaunchConfig,
    is_queued: bool,
    launch: impl FnOnce() -> R,
) -> R {
    update_stats(|stats| stats.launch_count += 1);
    if !get_settings().info {
        return launch();
    }
    let (start, result) = (Instant::now(), launch());
    let (duration, verb) = (start.elapsed(), if is_queued { "queued" } else { "ran" });
    log_event(
        format_args!(
            "{team_count} teams of {thread_count} threads {verb} on device {device_index} in \
             {duration:.1?}"
        ),
        |totals| {
            totals.add_launch(duration);
            if (team_count, thread_count, is_queued) == (1, 1, false) {
                totals.max_serial_time = totals.max_serial_time.max(duration);
            }
        },
    );
    result
}

/// Records a target region that runs on the host. It takes no closure, so it is not compiled for
/// each region.
pub(crate) struct HostRegionTimer(Option<(Instant, Option<CallSite>)>);

impl HostRegionTimer {
    pub(crate) fn start() -> Self {
        Self(get_settings().info.then(|| (Instant::now(), CALL_SITE.get())))
    }

    pub(crate) fn finish(self) {
        let Some((start, call_site)) = self.0 else { return };
        let duration = start.elapsed();
        CALL_SITE.set(call_site);
        log_event(format_args!("ran on the host in {duration:.1?}"), |totals| {
            totals.add_launch(duration)
        });
    }
}
