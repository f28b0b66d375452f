//! The short kernels that may still be running after their regions have returned.
//!
//! A kernel that cannot panic and writes only `Buffer`s has nothing to tell the host, and the stream
//! orders every later access of its arrays. Only a clock can show that its region has not waited for it.

use rustc_hash::FxHashMap;
use std::time::Duration;

/// The most work that is not waited for, which bounds the error of a user's timing.
const MAX_BACKLOG: Duration = Duration::from_micros(100);
/// Launches whose sizes never repeat must not accumulate.
const MAX_HISTORY_LEN: usize = 4096;

/// The kernels of one device that nothing has waited for.
#[derive(Default)]
pub(crate) struct Backlog {
    /// The sum of their expected durations.
    pending: Duration,
    /// How long each infallible launch has taken, by its hash.
    durations: FxHashMap<u64, Duration>,
}

impl Backlog {
    /// Adds launch `hash` and returns `true`, if it is known to be short enough.
    pub(crate) fn try_add_launch(&mut self, hash: u64) -> bool {
        let total = self.durations.get(&hash).map(|&duration| self.pending + duration);
        total.filter(|&total| total <= MAX_BACKLOG).inspect(|&total| self.pending = total).is_some()
    }

    /// Empties the backlog for a caller that will wait for the stream, and returns whether it was empty.
    pub(crate) fn clear(&mut self) -> bool {
        std::mem::take(&mut self.pending).is_zero()
    }

    /// Records that launch `hash` was waited for. Unless the backlog `was_empty`, `elapsed` is only a bound.
    pub(crate) fn record_duration(&mut self, hash: u64, elapsed: Duration, was_empty: bool) {
        if self.durations.len() >= MAX_HISTORY_LEN {
            self.durations.clear();
        }
        let duration = self.durations.entry(hash).or_insert(elapsed);
        *duration = if was_empty { elapsed } else { elapsed.min(*duration) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launch_joins_a_backlog_only_if_it_is_known_to_fit() {
        let (mut backlog, micros) = (Backlog::default(), Duration::from_micros);
        assert!(!backlog.try_add_launch(1));
        backlog.record_duration(1, micros(5000), true);
        assert!(!backlog.try_add_launch(1));
        backlog.record_duration(1, micros(40), false);
        backlog.record_duration(1, micros(90), false);
        assert_eq!([(); 3].map(|()| backlog.try_add_launch(1)), [true, true, false]);
        assert_eq!([(); 2].map(|()| backlog.clear()), [false, true]);
        backlog.record_duration(1, micros(200), true);
        assert!(!backlog.try_add_launch(1));
    }
}
