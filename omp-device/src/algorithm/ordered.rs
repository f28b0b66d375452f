//! Warp collectives that combine values in lane order, and so need no commutativity.

use crate::abi::launch::WARP_SIZE;
use crate::collective::Combine;
use crate::collective::warp::{WARP, get_lane_index};
use crate::gpu::primitives;

/// Returns the `value` of lane `source_lane % 32`. The whole warp must call it.
#[cfg_attr(not(debug_assertions), inline(always))]
fn read_lane<P: Combine>(value: P, source_lane: u32) -> P {
    WARP.shuffle(value, |word| primitives::shuffle_word(u32::MAX, word, source_lane))
}

/// Returns the combination of the values of lanes 0 to the caller's. The whole warp must call it.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn scan_lanes_inclusively<P: Combine>(mut value: P) -> P {
    let lane_index = get_lane_index();
    for step in 0..WARP_SIZE.ilog2() {
        let earlier = read_lane(value, lane_index.wrapping_sub(1 << step));
        if lane_index >= 1 << step {
            value = earlier.combine(value);
        }
    }
    value
}

/// The combination of consecutive terms of a scan. [`Combine::combine`] takes the later one second,
/// and need only be associative unless [`Combine::accepts_any_bit_pattern`].
pub(crate) trait Prefix: Combine {
    /// Whether [`Self::scan_lanes`] needs the prefix of one term from each lane.
    const SCANS_SINGLE_TERMS: bool = false;

    /// Returns the combination of `carry` with the earlier lanes' values, and with those of all
    /// lanes. The whole warp must call it, with the same `carry`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scan_lanes(self, carry: Self) -> [Self; 2] {
        let (inclusive, lane_index) =
            (carry.combine(scan_lanes_inclusively(self)), get_lane_index());
        let previous = read_lane(inclusive, lane_index.wrapping_sub(1));
        [if lane_index == 0 { carry } else { previous }, read_lane(inclusive, WARP_SIZE - 1)]
    }
}

impl Prefix for () {}

impl<A: Prefix, B: Prefix> Prefix for (A, B) {
    const SCANS_SINGLE_TERMS: bool = A::SCANS_SINGLE_TERMS || B::SCANS_SINGLE_TERMS;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scan_lanes(self, carry: Self) -> [Self; 2] {
        let (first, second) = (self.0.scan_lanes(carry.0), self.1.scan_lanes(carry.1));
        [(first[0], second[0]), (first[1], second[1])]
    }
}
