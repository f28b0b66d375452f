//! Warp level: reductions by shuffle.

use super::scope::Combine;
use super::words::Words;
use crate::abi::launch::WARP_SIZE;
use crate::gpu::primitives;
use core::mem::MaybeUninit;

/// Returns the calling thread's index in its warp.
#[inline(always)]
pub(crate) fn get_lane_index() -> u32 {
    primitives::get_thread_index() % WARP_SIZE
}

/// The aligned group of lanes that contains the caller. All of them must reach each call.
#[derive(Clone, Copy)]
pub(crate) struct Lanes {
    /// A power of two up to [`WARP_SIZE`].
    size: u32,
    /// The lanes that make each call: this group's, or the whole warp.
    mask: u32,
}

/// The calling thread's warp.
pub(crate) const WARP: Lanes = Lanes { size: WARP_SIZE, mask: u32::MAX };

impl Lanes {
    /// Runs `collective` on the caller's group of `size` lanes, after a barrier like
    /// [`Scope::sync`](super::Scope::sync). The warp's other groups need not be here.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn sync_and_run<R>(size: u32, collective: impl Fn(Self) -> R) -> R {
        // A mask that is not a constant costs a slow `MATCH` instruction at each use. A dev build
        // saves the time to compile both forms.
        if !cfg!(debug_assertions) && primitives::is_warp_converged() {
            primitives::sync_lanes(u32::MAX);
            let result = collective(Self { size, ..WARP });
            primitives::prevent_branch_merging();
            return result;
        }
        let first_lane = Self { size, ..WARP }.get_first_lane();
        let mask = u32::MAX.wrapping_shr(size.wrapping_neg()).wrapping_shl(first_lane);
        primitives::sync_lanes(mask);
        primitives::exit_if_lane_exited(mask);
        collective(Self { size, mask })
    }

    #[inline(always)]
    fn get_first_lane(self) -> u32 {
        get_lane_index() & self.size.wrapping_neg()
    }

    /// Returns another lane's `value`, which `shuffle_word` moves in 32-bit words.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn shuffle<P: Combine>(
        self,
        value: P,
        shuffle_word: impl Fn(MaybeUninit<u32>) -> MaybeUninit<u32>,
    ) -> P {
        // A lane that has panicked supplies an undefined value, which must not reach user code. Its
        // group exits here, and the rest of its block at the next barrier.
        if !P::accepts_any_bit_pattern() {
            primitives::exit_if_lane_exited(self.mask);
        }
        let mut words = Words(MaybeUninit::new(value));
        for index in 0..size_of::<P>().div_ceil(4) {
            let word = words.get_word_mut::<u32>(index);
            *word = shuffle_word(*word);
        }
        // SAFETY: every word comes from the same offset of the source lane's initialized `P`.
        unsafe { words.0.assume_init() }
    }

    /// Reduces `value` over the first `lane_count` lanes as a tree. The result is defined only on
    /// the first.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn reduce<P: Combine>(self, mut value: P, lane_count: u32) -> P {
        let rank = get_lane_index() - self.get_first_lane();
        // A constant trip count has the loop unrolled whatever `lane_count` is. A dev build hides the
        // constant, because the copies would be almost half of a small kernel's compile time.
        let mut distance = match cfg!(debug_assertions) {
            true => primitives::get_block_size().min(WARP_SIZE),
            false => WARP_SIZE,
        };
        while distance > 1 {
            distance /= 2;
            if distance >= lane_count {
                continue;
            }
            let other =
                self.shuffle(value, |word| primitives::shuffle_word_xor(self.mask, word, distance));
            // The other lanes' results are unused. For a primitive, computing them saves a branch.
            let is_needed = rank < distance && rank + distance < lane_count;
            if is_needed || (lane_count.is_power_of_two() && P::accepts_any_bit_pattern()) {
                value = value.combine(other);
            }
        }
        value
    }

    /// Reduces `value` over the group, and returns the result on every lane.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn all_reduce<P: Combine>(self, value: P) -> P {
        let total = self.reduce(value, self.size);
        self.shuffle(total, |word| primitives::shuffle_word(self.mask, word, self.get_first_lane()))
    }
}
