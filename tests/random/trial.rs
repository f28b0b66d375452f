//! One run of a generated function: the sizes and data that it draws, and its results.

use crate::common::catch_panic_message;
use crate::values::{Number, ToBits};
use fastrand::Rng;
use std::cell::OnceCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;

/// The maximum trip count of a loop, excluding halo cells.
const MAX_ITERATIONS: usize = 12_000;
/// The maximum trip count of a nest whose iterations have inner loops.
const MAX_NEST_ITERATIONS: usize = 1_200;

/// The factor on [`MAX_NEST_ITERATIONS`] for a scalable nest.
static SCALE: LazyLock<usize> = LazyLock::new(|| {
    let parse = |value: String| value.parse().expect("OMP_RANDOM_SCALE must be a usize");
    std::env::var("OMP_RANDOM_SCALE").map_or(1, parse)
});

/// Two trials with the same seed return the same values for the same sequence of calls.
pub struct Trial {
    rng: Rng,
    /// Whether some arrays are too short, some offsets are not 0 and some divisors are 0.
    injects_faults: bool,
    /// The panic that ends the serial form. If this is `None`, any panic does.
    pub expected_panic: Option<String>,
    /// The first panic that [`Self::run_iteration`] has suppressed.
    pub suppressed_panic: OnceCell<String>,
    /// The sizes that were drawn, for the failure message.
    pub sizes: Vec<(&'static str, usize)>,
    /// The bits of each result, by name.
    pub results: Vec<(&'static str, Vec<u128>)>,
}

impl Trial {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            injects_faults: rng.u8(..4) == 0,
            rng,
            expected_panic: None,
            suppressed_panic: OnceCell::new(),
            sizes: Vec::new(),
            results: Vec::new(),
        }
    }

    /// Runs one parallel iteration of the serial form, and suppresses its panic if another is
    /// expected. A region may raise the first panic of any iteration, so the search continues.
    pub fn run_iteration(&self, iteration: &mut dyn FnMut()) {
        let Some(message) = catch_panic(iteration) else { return };
        if self.expected_panic.as_ref().is_none_or(|expected| *expected == message) {
            panic::resume_unwind(Box::new(message));
        }
        self.suppressed_panic.get_or_init(|| message);
    }

    fn draw_fault(&mut self) -> bool {
        self.injects_faults && self.rng.bool()
    }

    fn record_size(&mut self, name: &'static str, size: usize) -> usize {
        self.sizes.push((name, size));
        size
    }

    pub fn draw_below(&mut self, end: usize) -> usize {
        let size = self.rng.usize(..end);
        self.record_size("below", size)
    }

    /// Draws a size up to `max`, biased toward small values and neighbors of powers of two.
    pub fn draw_extent(&mut self, max: usize) -> usize {
        let size = match self.rng.u8(..8) {
            0 => self.rng.usize(..4),
            1 => self.rng.usize(..70),
            2 | 3 => (1 << self.rng.u32(..=max.ilog2())) + self.rng.usize(..3) - 1,
            _ => self.rng.usize(1..=max),
        };
        self.record_size("extent", size.min(max))
    }

    /// Draws the extents of a loop nest.
    pub fn draw_extents<const RANK: usize>(&mut self) -> [usize; RANK] {
        self.draw_extents_up_to(MAX_ITERATIONS >> (RANK - 1))
    }

    /// Draws the number and the length of rows: a few long ones, many short ones, or neither.
    pub fn draw_rows(&mut self) -> (usize, usize) {
        let row_count = self.rng.choice([3, 9, 150]).map_or(0, |end| self.draw_below(end));
        (row_count, self.draw_extent(MAX_ITERATIONS / row_count.max(1)))
    }

    /// Draws the extents of a nest with inner loops. One with a float sum is not `scalable`,
    /// because the sum would no longer be exact.
    pub fn draw_nest_extents<const RANK: usize>(&mut self, scalable: bool) -> [usize; RANK] {
        self.draw_extents_up_to(MAX_NEST_ITERATIONS * if scalable { *SCALE } else { 1 })
    }

    /// Draws extents whose product is at most `max_product`. Any axis may be the longest.
    fn draw_extents_up_to<const RANK: usize>(&mut self, max_product: usize) -> [usize; RANK] {
        let (mut extents, mut remaining) = ([0; RANK], max_product);
        for (axis, extent) in extents.iter_mut().enumerate() {
            *extent = self.draw_extent(if axis + 1 < RANK { remaining.isqrt() } else { remaining });
            remaining /= (*extent).max(1);
        }
        self.rng.shuffle(&mut extents);
        extents
    }

    /// Draws a displacement of an index. The large ones vanish or change sign in 32 bits.
    pub fn draw_offset(&mut self) -> isize {
        let offsets = [1isize, 1, 2, 37, 1 << 31, 1 << 32, 1 << 62];
        let magnitude = if self.draw_fault() { self.rng.choice(offsets).unwrap() } else { 0 };
        let offset = if self.rng.bool() { magnitude } else { -magnitude };
        self.record_size("offset", offset as usize) as isize
    }

    /// Draws an integer of `bit_count` bits, biased toward small values and neighbors of powers of
    /// two, of either sign.
    pub fn draw_edge_value(&mut self, bit_count: u32) -> u64 {
        let exponent = match self.rng.u8(..3) {
            0 => self.rng.u32(..bit_count),
            1 => bit_count / 2,
            _ => bit_count - 1,
        };
        let magnitude = match self.rng.u8(..4) {
            0 => self.rng.u64(..12),
            1 => self.rng.u64(..) >> self.rng.u32(..64),
            _ => (1 << exponent) - 1 + self.rng.u64(..3),
        };
        let value = if self.rng.u8(..3) == 0 { magnitude.wrapping_neg() } else { magnitude };
        self.record_size("edge", (value & u64::MAX >> (64 - bit_count)) as usize) as u64
    }

    /// Like [`Self::draw_edge_value`], but 0 only as a fault.
    pub fn draw_divisor(&mut self, bit_count: u32) -> u64 {
        let divisor = if self.draw_fault() { 0 } else { self.draw_edge_value(bit_count).max(1) };
        self.record_size("divisor", divisor as usize) as u64
    }

    pub fn draw_team_count(&mut self) -> usize {
        let teams = self.rng.choice([1, 1, 2, 2, 3, 4, 7, 33]).unwrap();
        self.record_size("teams", teams)
    }

    pub fn draw_thread_count(&mut self) -> usize {
        let threads = self.rng.choice([1, 2, 7, 31, 32, 32, 33, 64, 96, 128, 257]).unwrap();
        self.record_size("threads", threads)
    }

    pub fn draw_value<T: Number>(&mut self) -> T {
        T::from_seed(self.rng.u8(..100))
    }

    pub fn draw_values<T: Number>(&mut self, len: usize) -> Vec<T> {
        let missing = if self.draw_fault() { self.rng.choice([1, 1, 40]).unwrap() } else { 0 };
        let len = self.record_size("len", len.saturating_sub(missing));
        (0..len).map(|_| self.draw_value()).collect()
    }

    pub fn draw_permutation(&mut self, len: usize) -> Vec<u32> {
        let mut indices = Vec::from_iter(0..len as u32);
        self.rng.shuffle(&mut indices);
        indices
    }

    pub fn record<T: ToBits>(&mut self, name: &'static str, values: &[T]) {
        let mut bits = Vec::new();
        values.iter().for_each(|value| value.append_bits(&mut bits));
        self.results.push((name, bits));
    }
}

/// Calls `run`, and returns the message of its panic without the source position that a GPU adds.
pub fn catch_panic(run: impl FnOnce()) -> Option<String> {
    let payload = panic::catch_unwind(AssertUnwindSafe(run)).err()?;
    catch_panic_message(|| panic::resume_unwind(payload)).lines().next().map(String::from)
}

/// Prepends `start` elements to `values`, to change their alignment.
pub fn pad_front<T: Number>(values: Vec<T>, start: usize) -> (Vec<T>, usize) {
    ([vec![T::from_seed(9); start], values].concat(), start)
}
