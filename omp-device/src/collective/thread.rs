//! Thread level: a sequential reduction of values in memory.

use super::scope::Combine;
use crate::strided;

/// Reduces `load(index)` for `index` in `(start..end).step_by(step)`. Requires `start < end`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn reduce_strided<P: Combine>(
    start: usize,
    end: usize,
    step: usize,
    load: impl Fn(usize) -> P,
) -> P {
    let (mut total, mut next) = (load(start), start + step);
    // Batches of 8 independent loads overlap their latencies. A dev build saves the time to compile them.
    while const { size_of::<P>() <= 16 && !cfg!(debug_assertions) } && next + 7 * step < end {
        let batch: [P; 8] = core::array::from_fn(|index| load(next + index * step));
        total = batch.into_iter().fold(total, P::combine);
        next += 8 * step;
    }
    strided(next, end, step).map(load).fold(total, P::combine)
}
