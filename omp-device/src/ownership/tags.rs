//! The run-time write check, for indices that are not affine.
//!
//! Each element has a tag: unclaimed, read by one iteration, read by several, or written by one. An
//! iteration claims the tag before it accesses the element, and panics on a conflict, so no race
//! executes. Each loop has a range of tag values of its own, and any other value means unclaimed. So
//! tags are reused without being cleared.
//!
//! | Tag, from the start of the range | Meaning |
//! |---|---|
//! | `4 * i` | Only iteration `i` has read the element. |
//! | `4 * i + 1` | Iteration `i` has written it. |
//! | `4 * i + 2` | Only iteration `i` has read it, and has reserved it for a write that may follow. |
//! | 3 | Several iterations have read it. |

use super::AccessCheck;
use crate::abi::mapping::RawArray;
use crate::gpu::get_header;
use crate::gpu::panic::panic_with_values;
use crate::gpu::primitives::{self, ClaimMode};
use core::ops::Range;
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// The smallest start of a range. Zeroed tags are then unclaimed.
pub const FIRST_TAG: u64 = 2;

/// The most iterations that a checked loop can have, since its tags have 32 bits.
pub const MAX_CHECKED_ITERATIONS: u64 = (1 << 30) - 1;

const WRITTEN: u8 = 1;
const RESERVED: u8 = 2;
const SHARED: u8 = 3;

/// The name of a checked array. [`label_array!`](crate::label_array) creates it.
#[derive(Debug)]
pub struct ArrayLabel {
    /// The array as the user's code spells it.
    pub name: &'static str,
    /// The panic message, with `{}` for the element's index.
    pub conflict_message: &'static str,
}

/// Returns the `&'static ArrayLabel` of the array `$name`.
#[macro_export]
macro_rules! label_array {
    ($name:literal) => {
        &$crate::ownership::tags::ArrayLabel {
            name: $name,
            conflict_message: ::core::concat!(
                "two iterations access element {} of `",
                $name,
                "`, and one of them writes it: use a second array, `#[omp::atomic]` or a `reduction`"
            ),
        }
    };
}

/// The tag values of one loop.
#[derive(Clone, Copy, Debug, Default)]
pub struct TagRange {
    /// The first value.
    pub start: u64,
    /// The number of values.
    pub len: u64,
}

impl TagRange {
    /// Returns the length of the range that a loop of `iteration_count` iterations needs.
    ///
    /// # Panics
    /// If that exceeds [`MAX_CHECKED_ITERATIONS`].
    #[inline]
    #[track_caller]
    pub fn count_values(iteration_count: u64) -> u64 {
        if iteration_count > MAX_CHECKED_ITERATIONS {
            panic_with_values(
                "a loop whose writes are checked can have {} iterations, and this one has {}: \
                 split the loop",
                [MAX_CHECKED_ITERATIONS, iteration_count],
            );
        }
        4 * iteration_count.max(1)
    }
}

/// One iteration of a checked loop.
#[derive(Clone, Copy, Debug)]
pub struct Claimant {
    /// The loop's tag values.
    pub range: TagRange,
    /// The iteration's linear index.
    pub iteration: u64,
    /// Whether several threads execute the iteration.
    pub is_team: bool,
    /// Whether a read also reserves the element.
    pub reserves: bool,
}

impl Claimant {
    /// Returns the claimant for an `iteration` that one thread executes, and that reserves nothing.
    #[inline(always)]
    pub fn new(range: TagRange, iteration: u64) -> Self {
        Self { range, iteration, is_team: false, reserves: false }
    }
}

/// The outcome of a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimResult {
    /// The access may proceed.
    Granted,
    /// The read may proceed, but several iterations read an element that one of them has reserved.
    ReservationLost,
    /// The access would race.
    Conflict,
}

/// The atomic integer that holds a tag.
///
/// All accesses are relaxed. An element that passes the check is accessed by one iteration or only
/// read, so a tag publishes nothing.
pub trait Tag {
    /// Claims the element for reading or, if `write`, for writing.
    fn try_claim(&self, claimant: Claimant, write: bool) -> ClaimResult;
}

macro_rules! impl_tag {
    ($($Atomic:ty: $Word:ty),*) => {$(
        impl Tag for $Atomic {
            #[inline(always)]
            fn try_claim(&self, claimant: Claimant, write: bool) -> ClaimResult {
                let Claimant { range, iteration, is_team, reserves } = claimant;
                let (start, len) = (range.start as $Word, range.len as $Word);
                let [written, reserved, shared] = [WRITTEN as $Word, RESERVED as $Word, SHARED as $Word];
                // These values are relative to `start`.
                let own = (iteration as $Word).wrapping_mul(4);
                let is_own = |value: $Word| value.wrapping_sub(own) < shared;
                // A failed swap would let the iteration's other threads pass, or its next attempt.
                if write && !is_team && primitives::is_gpu() {
                    // Otherwise the value to store would be loaded only after the swap has returned.
                    primitives::prevent_load_sinking();
                    let previous = self.swap(start.wrapping_add(own | written), Relaxed);
                    let value = previous.wrapping_sub(start);
                    let is_free = (value >= len) | is_own(value);
                    return if is_free { ClaimResult::Granted } else { ClaimResult::Conflict };
                }
                let mut tag = self.load(Relaxed);
                loop {
                    let value = tag.wrapping_sub(start);
                    // Most reads of a stencil end here.
                    if !write && !reserves && value == shared {
                        return ClaimResult::Granted;
                    }
                    let state = if write { written } else if reserves { reserved } else { 0 };
                    let claimed = if value >= len {
                        own | state
                    } else if is_own(value) {
                        if write || value == own { own | state } else { value }
                    } else if !write && value % 4 != written {
                        shared
                    } else {
                        return ClaimResult::Conflict;
                    };
                    if claimed != value
                        && let Err(current) =
                            self.compare_exchange(tag, start.wrapping_add(claimed), Relaxed, Relaxed)
                    {
                        tag = current;
                    } else if claimed == shared && (reserves || value % 4 == reserved) {
                        return ClaimResult::ReservationLost;
                    } else {
                        return ClaimResult::Granted;
                    }
                }
            }
        }
    )*};
}
impl_tag!(AtomicU32: u32, AtomicU64: u64);

/// Claims `elements` of the array `label`, whose tags are `stride` apart from `first_tag`.
///
/// # Safety
/// Those tags are valid, and hold no value in the claimant's range that its loop did not store.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) unsafe fn claim_elements<T: Tag>(
    (first_tag, stride): (*const T, usize),
    elements: Range<usize>,
    (claimant, write): (Claimant, bool),
    label: &ArrayLabel,
) {
    for offset in 0..elements.end.wrapping_sub(elements.start) {
        // SAFETY: the tag of each element is valid.
        match unsafe { &*first_tag.add(offset.wrapping_mul(stride)) }.try_claim(claimant, write) {
            ClaimResult::Granted => {}
            ClaimResult::ReservationLost => report_lost_reservation(),
            ClaimResult::Conflict => {
                let element = elements.start.wrapping_add(offset);
                panic_with_values(label.conflict_message, [element as u64, 0]);
            }
        }
    }
}

/// Tells the host that this launch does not prove the writes of later ones.
#[inline(always)]
fn report_lost_reservation() {
    if !primitives::is_gpu() {
        return;
    }
    // SAFETY: the header's pointers are valid during the launch.
    let (is_reported, flags) =
        unsafe { (&(*get_header().counters).has_lost_reservation, &(*get_header().status).flags) };
    if is_reported.load(Relaxed) == 0 && is_reported.swap(1, Relaxed) == 0 {
        // SAFETY: the flag is in pinned memory, and is only accessed atomically.
        unsafe { primitives::signal_host(flags.lost_reservation.as_ptr(), 1) };
        // Orders that store before the signal of completion.
        primitives::fence_system();
    }
}

/// One tag for each element of an array, for one loop.
#[derive(Clone, Copy, Debug)]
pub struct TagArray {
    /// The tag of element 0. It is null if the loop is not checked, because it runs serially inside
    /// another.
    pub tags: *const AtomicU32,
    /// The loop's tag values.
    pub range: TagRange,
}

impl TagArray {
    /// The tags of a loop that is not checked.
    pub const NONE: Self = Self { tags: core::ptr::null(), range: TagRange { start: 0, len: 0 } };
}

/// Claims the tags of a [`TagArray`] for one iteration of an outermost loop.
#[derive(Clone, Copy, Debug)]
pub struct TagCheck {
    pub(crate) array: TagArray,
    pub(crate) iteration: u32,
    /// [`Claimant::is_team`], as a word so that the struct has no padding.
    pub(crate) is_team: u32,
    /// `None` if accesses are not checked.
    pub(crate) label: Option<&'static ArrayLabel>,
}

impl TagCheck {
    /// The check that accepts every access.
    pub const NONE: Self = Self { array: TagArray::NONE, iteration: 0, is_team: 0, label: None };

    /// Like [`AccessCheck::check_access`], for the check of a `Buffer` whose elements are at `data`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn check_buffer_access<T>(&self, data: *const T, elements: Range<usize>, write: bool) {
        // On the host, the marker would be a call for each access.
        if self.label.is_some() && (!primitives::is_gpu() || primitives::has_checked_buffers()) {
            self.check_access(data, elements, write);
        }
    }
}

/// Receives each `Buffer` of a struct: its name, its elements and its write check.
pub trait BufferVisitor: FnMut(&'static ArrayLabel, RawArray, &mut TagCheck) {}

impl<F: FnMut(&'static ArrayLabel, RawArray, &mut TagCheck)> BufferVisitor for F {}

impl AccessCheck for TagCheck {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_access<T>(&self, address: *const T, elements: Range<usize>, write: bool) {
        let Self { array: TagArray { tags, range }, iteration, is_team, label: Some(label) } =
            *self
        else {
            return;
        };
        let mode = match primitives::is_gpu() {
            true => primitives::get_claim_mode(
                address.cast(),
                elements.start,
                elements.end,
                iteration,
                write,
            ),
            false => ClaimMode::Claim,
        };
        if mode != ClaimMode::Skip {
            let (first_tag, reserves) =
                (tags.wrapping_add(elements.start), mode == ClaimMode::Reserve);
            let claimant =
                Claimant { range, iteration: iteration.into(), is_team: is_team != 0, reserves };
            // SAFETY: the array has a tag for each element, and `range` is reserved for this loop.
            unsafe { claim_elements((first_tag, 1), elements, (claimant, write), label) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::vec::Vec;

    #[test]
    fn random_claims_fail_exactly_at_first_conflict() {
        let (random, tag) = (&mut fastrand::Rng::with_seed(1), AtomicU32::new(0));
        let mut range = TagRange { start: FIRST_TAG, len: TagRange::count_values(3) };
        for _ in 0..5000 {
            let (mut accesses, mut is_lost) = (Vec::<(u64, bool, bool)>::new(), false);
            for _ in 0..6 {
                let (iteration, kind) = (random.u64(..3), random.u8(..6));
                let (write, reserves) = (kind == 0, kind == 1);
                let conflicts =
                    |&(other, wrote, _): &(u64, bool, bool)| other != iteration && (write || wrote);
                let has_conflict = accesses.iter().any(conflicts);
                accesses.push((iteration, write, reserves));
                let claimant = Claimant { reserves, ..Claimant::new(range, iteration) };
                let result = tag.try_claim(claimant, write);
                assert_eq!(result == ClaimResult::Conflict, has_conflict, "{accesses:?}");
                if has_conflict {
                    assert_eq!(tag.try_claim(claimant, write), result, "a retry of {accesses:?}");
                    break;
                }
                is_lost |= result == ClaimResult::ReservationLost;
                let is_shared = accesses.iter().any(|&(other, ..)| other != iteration);
                let is_reserved = accesses.iter().any(|&(.., reserves)| reserves);
                assert_eq!(is_lost, is_shared && is_reserved, "{accesses:?}");
            }
            range.start += range.len;
        }
    }
}
