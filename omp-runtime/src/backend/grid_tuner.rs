//! Finds by timing how many threads a launch that repeats a passed write check should keep resident.
//!
//! If each thread reuses cache lines of its own, as in a row of a sparse matrix, all resident threads
//! together can overflow the L1 cache. That depends on the data, so no analysis of the kernel shows it.

use std::time::Duration;

/// A shorter launch cannot be timed reliably, and has little to gain.
const MIN_DURATION: Duration = Duration::from_micros(100);
/// The launches that are timed with each limit. The fastest one counts.
const SAMPLE_COUNT: u32 = 2;
/// The lowest limit is the kernel's own, halved this many times.
const MAX_HALVING_COUNT: u32 = 3;

/// Halves the resident threads of one repeated launch until that makes it slower, and keeps the fastest limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GridTuner {
    halving_count: u32,
    duration: Duration,
    /// The launches that remain to be timed with this limit. It stays 0 once the limit is final.
    pending_sample_count: u32,
    /// The fastest of the earlier limits.
    best_halving_count: u32,
    best_duration: Duration,
}

impl GridTuner {
    pub(crate) const NEW: Self = Self {
        halving_count: 0,
        duration: Duration::MAX,
        pending_sample_count: SAMPLE_COUNT,
        best_halving_count: 0,
        best_duration: Duration::MAX,
    };

    /// Returns the number of blocks to launch in place of `block_count`, of which the device can hold
    /// `resident_count`.
    pub(crate) fn limit_blocks(&self, block_count: u32, resident_count: u32) -> u32 {
        if self.halving_count == 0 {
            return block_count;
        }
        // Each block then makes the same number of passes.
        let pass_count = block_count.div_ceil((resident_count >> self.halving_count).max(1));
        block_count.div_ceil(pass_count)
    }

    /// Whether the limit is not yet final.
    pub(crate) fn is_sampling(&self) -> bool {
        self.pending_sample_count > 0
    }

    /// Records the `duration` of a launch with the current limit.
    pub(crate) fn record_duration(&mut self, duration: Duration) {
        let Some(pending_sample_count) = self.pending_sample_count.checked_sub(1) else { return };
        let duration = duration.min(self.duration);
        *self = Self { duration, pending_sample_count, ..*self };
        if pending_sample_count > 0 {
            return;
        }
        // A smaller difference may be noise.
        let margin = duration / 40;
        if duration + margin < self.best_duration {
            (self.best_halving_count, self.best_duration) = (self.halving_count, duration);
        }
        let is_slower = duration - margin > self.best_duration;
        if is_slower || duration < MIN_DURATION || self.halving_count == MAX_HALVING_COUNT {
            self.halving_count = self.best_halving_count;
        } else {
            self.halving_count += 1;
            (self.duration, self.pending_sample_count) = (Duration::MAX, SAMPLE_COUNT);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the final block count, given the microseconds that each number of halvings takes.
    fn tune_block_count(microseconds: [u64; 4]) -> u32 {
        let mut tuner = GridTuner::NEW;
        for launch in 0..20 {
            let outlier = if launch % 2 == 0 { 5000 } else { 0 };
            let time = microseconds[tuner.halving_count as usize] + outlier;
            tuner.record_duration(Duration::from_micros(time));
        }
        tuner.limit_blocks(2200, 1000)
    }

    #[test]
    fn long_launch_keeps_the_fastest_limit_before_a_slower_one() {
        assert_eq!(tune_block_count([600, 590, 595, 900]), 2200);
        assert_eq!(tune_block_count([600, 700, 100, 100]), 2200);
        assert_eq!(tune_block_count([60, 20, 10, 10]), 2200);
        assert_eq!(tune_block_count([600, 200, 300, 100]), 440);
        assert_eq!(tune_block_count([600, 590, 200, 200]), 245);
        assert_eq!(tune_block_count([600, 400, 300, 200]), 123);
    }
}
