//! The clauses whose values are known only at run time.

use crate::gpu::panic::panic_with_values;
use crate::iter::range::{IndexOperand, Integer};
use crate::specialize;

/// The evaluated clauses of one directive.
#[derive(Clone, Copy, Debug)]
pub struct Clauses {
    /// `num_teams`.
    pub num_teams: Option<u64>,
    /// `num_threads`.
    pub num_threads: Option<u64>,
    /// `thread_limit`.
    pub thread_limit: Option<u64>,
    /// The largest `num_threads` of the directives nested in the region.
    pub max_inner_threads: Option<u64>,
    /// Whether a nested loop may use more than `max_inner_threads` threads.
    pub inner_may_use_more_threads: bool,
    /// The sizes of the loops nested in the region.
    pub inner_loops: InnerLoops,
    /// `device`.
    pub device: Option<u64>,
    /// `if`.
    pub parallel_if: bool,
    /// `if(target: ..)`.
    pub target_if: bool,
    /// Whether `schedule(static)` fixes the assignment of iterations to threads.
    pub is_static: bool,
    /// The chunk size of `schedule`.
    pub chunk_size: Option<u64>,
    /// `nowait`.
    pub nowait: bool,
}

impl Clauses {
    /// The values for a directive with no clauses.
    pub const NONE: Self = Self {
        num_teams: None,
        num_threads: None,
        thread_limit: None,
        max_inner_threads: None,
        inner_may_use_more_threads: false,
        inner_loops: InnerLoops::NONE,
        device: None,
        parallel_if: true,
        target_if: true,
        is_static: false,
        chunk_size: None,
        nowait: false,
    };

    /// Returns the number of threads that `num_threads` and `if` request.
    #[inline(always)]
    pub fn get_requested_threads(&self) -> Option<u64> {
        if self.parallel_if { self.num_threads } else { Some(1) }
    }
}

/// An estimate of the parallel loops in a team's serial code, made before the region starts.
#[derive(Clone, Copy, Debug)]
pub struct InnerLoops {
    /// The largest trip count that is known.
    pub max_trip_count: u64,
    /// The largest known trip count of a loop with long iterations, or 0.
    pub max_long_trip_count: u64,
    /// Whether a trip count depends on data, or on an expression that the macro does not evaluate.
    pub has_unknown_trip_count: bool,
    /// Whether an iteration has a loop, or calls a function that may have one.
    pub has_long_iterations: bool,
}

impl InnerLoops {
    /// The estimate for no loops.
    pub const NONE: Self = Self {
        max_trip_count: 0,
        max_long_trip_count: 0,
        has_unknown_trip_count: false,
        has_long_iterations: false,
    };

    /// Includes a loop. `trip_count` is NaN if it is unknown.
    #[inline]
    #[must_use]
    pub fn add_loop(self, trip_count: f64, has_long_iterations: bool) -> Self {
        let rounded = (trip_count + 0.5) as u64;
        Self {
            max_trip_count: self.max_trip_count.max(rounded),
            max_long_trip_count: self.max_long_trip_count.max(if has_long_iterations {
                rounded
            } else {
                0
            }),
            has_unknown_trip_count: self.has_unknown_trip_count || trip_count.is_nan(),
            has_long_iterations: self.has_long_iterations || has_long_iterations,
        }
    }
}

/// Converts an operand of a loop's bounds to `f64`, in which arithmetic cannot panic.
pub struct BoundProbe<'a, T: ?Sized>(pub &'a T);

specialize!(IntegerBound: [T: IndexOperand] &BoundProbe<'_, T>,
    omp_estimate(self) -> f64 { self.0.to_index_operand() as f64 });
specialize!(OtherBound: [T: ?Sized] BoundProbe<'_, T>, omp_estimate(self) -> f64 { f64::NAN });

/// Converts a clause's `value` to `u64`, saturating. Panics with `message` if `value < min`.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn check_clause_minimum<T: Integer>(value: T, min: u8, message: &'static str) -> Option<u64> {
    if value < T::truncate(min.into()) {
        panic_with_values(message, [0; 2]);
    }
    Some(u64::try_from(value.widen()).unwrap_or(u64::MAX))
}
