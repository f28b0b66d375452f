//! The description of a loop that iterators, arrays and captures share.

/// The maximum number of loops that `collapse` merges. Deeper loops stay serial.
pub const MAX_RANK: usize = 4;

/// The values of one loop variable.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// The first value.
    pub first: i64,
    /// The difference between consecutive values.
    pub step: i64,
    /// The number of values.
    pub count: u64,
    /// Whether the loop has an integer counter. If not, the values only number the items of a
    /// slice.
    pub has_counter: bool,
}

impl Axis {
    /// The axis of an unused nesting level, which has one value.
    pub const POINT: Self = Self { first: 0, step: 0, count: 1, has_counter: false };

    /// Returns the last value.
    #[inline]
    pub fn get_last(self) -> i64 {
        self.first.wrapping_add(self.step.wrapping_mul(self.count as i64 - 1))
    }

    /// Returns the minimum and the maximum value.
    #[inline]
    pub fn get_min_max(self) -> (i64, i64) {
        (self.first.min(self.get_last()), self.first.max(self.get_last()))
    }
}

/// The axes of a loop nest, outermost first.
pub type Axes = [Axis; MAX_RANK];

/// Returns the number of iterations of a loop nest.
#[inline(always)]
pub fn count_iterations(axes: &Axes) -> u64 {
    axes.iter().fold(1, |count, axis| count.wrapping_mul(axis.count))
}

/// Receives the address and the size of an array element that an iteration reads.
pub trait InputVisitor: Fn(*const u8, usize) {}

impl<F: Fn(*const u8, usize)> InputVisitor for F {}

/// Which threads execute a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecutionMode {
    /// A single thread, on the host or on a device.
    Serial,
    /// The host's thread pool.
    Host,
    /// All threads of a kernel.
    League,
    /// All teams of a kernel. The threads of a team run the same iteration redundantly.
    Teams,
    /// The threads of one team, in a loop nested in its serial code.
    Inner,
}

impl ExecutionMode {
    /// Whether the loop is the outermost one of a kernel.
    #[inline(always)]
    pub fn is_kernel(self) -> bool {
        matches!(self, Self::League | Self::Teams)
    }
}

/// What was verified before the loop about the arrays that the loop variable indexes directly, as
/// in `x[i]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Checked {
    /// Each access needs its own bounds check.
    Nothing,
    /// Every index is in bounds.
    Bounds,
    /// Every index is in bounds, and every array is 16-byte aligned.
    Alignment,
}

/// A point of the iteration space.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// The values of the loop variables, outermost first.
    pub coordinates: [i64; MAX_RANK],
    /// The linear index, which is below the number of iterations.
    pub index: u64,
    /// What the compiler may assume in this iteration.
    pub checked: Checked,
}
