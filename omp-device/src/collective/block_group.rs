//! Groups of blocks that wait for each other, which a cooperative launch makes resident together.
//!
//! Only the first warp of each block takes part. Block barriers before and after extend the
//! ordering to the other warps.

use super::block::Block;
use super::scope::{Combine, Scope};
use super::warp::{self, WARP};
use super::words::Words;
use crate::abi::launch::{BlockSlot, MAX_COOPERATIVE_BLOCKS, WARP_SIZE};
use crate::gpu::{get_header, primitives};
use crate::strided;
use crate::team::state::TeamState;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering;

/// The number of blocks whose totals one lane combines, at most.
const MAX_BLOCKS_PER_LANE: usize = MAX_COOPERATIVE_BLOCKS / WARP_SIZE as usize;

/// The consecutive blocks that form the caller's team. The first warp of each must reach each call.
#[derive(Clone, Copy)]
pub(super) struct BlockGroup {
    pub(super) group_index: u32,
    pub(super) block_count: u32,
}

impl BlockGroup {
    /// A barrier that orders the earlier memory accesses of each block's leader before the later
    /// ones of every first warp. The warp exits if any thread of the grid has panicked.
    #[inline(always)]
    pub(super) fn sync_warps(self) {
        let barrier_count = &TeamState::get().barrier_count;
        barrier_count.set(barrier_count.get().wrapping_add(1));
        let expected_count = barrier_count.get().wrapping_mul(self.block_count);
        let counters = get_header().counters;
        // SAFETY: the counters belong to this launch, which has an element of `barrier_arrivals`
        // for each group. Until every block has finished, it is only accessed here.
        unsafe {
            let arrivals = (&raw mut (*counters).barrier_arrivals)
                .cast::<u32>()
                .add(self.group_index as usize);
            if Block.is_leader() {
                primitives::increment_release(arrivals);
            }
            loop {
                // Loaded first, so that the two latencies overlap.
                let is_panicking = (*counters).panicking.load(Ordering::Relaxed) != 0;
                if primitives::load_acquire(arrivals).wrapping_sub(expected_count) as i32 >= 0 {
                    return;
                } else if !primitives::is_gpu() {
                    primitives::sleep_nanoseconds(1);
                } else if is_panicking {
                    primitives::exit_thread();
                }
            }
        }
    }

    /// Reduces the leaders' `block_total`s, and returns the result on every leader. It includes
    /// [`Self::sync_warps`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn reduce_totals<P: Combine>(self, block_total: P) -> P {
        let lane_index = warp::get_lane_index();
        let get_block_rank = |round: usize| lane_index + round as u32 * WARP_SIZE;
        let has_block = |round| get_block_rank(round) < self.block_count;
        let mut lane_total = block_total;
        let mut add_total = |round: usize, words: &Words<P>| {
            // SAFETY: each caller has loaded every word of a block's `P`.
            let other = unsafe { words.0.assume_init() };
            lane_total = if round == 0 { other } else { lane_total.combine(other) };
        };
        if const { size_of::<P>() <= size_of::<BlockSlot>() } {
            let slots = self.publish_words(block_total, 0).wrapping_add(lane_index as usize);
            // All loads start before the first is used. ptxas would keep an undefined element in a
            // register throughout the kernel.
            let mut totals = [const { Words(MaybeUninit::zeroed()) }; MAX_BLOCKS_PER_LANE];
            for (round, words) in totals.iter_mut().enumerate() {
                if has_block(round) {
                    // SAFETY: the slot belongs to a block of the group.
                    unsafe { load_words(words, 0, slots.add(round * WARP_SIZE as usize)) };
                }
            }
            for (round, words) in totals.iter().enumerate() {
                if has_block(round) {
                    add_total(round, words);
                }
            }
        } else {
            for round in 0..self.block_count.div_ceil(WARP_SIZE) as usize {
                let source = get_block_rank(round).min(self.block_count - 1);
                let words = self.exchange_in_passes(block_total, source);
                if has_block(round) {
                    add_total(round, &words);
                }
            }
        }
        WARP.reduce(lane_total, self.block_count.min(WARP_SIZE))
    }

    /// Returns the `value` of the leader of block `source`, which is larger than a slot.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn exchange_in_passes<P: Combine>(self, value: P, source: u32) -> Words<P> {
        let mut words = Words(MaybeUninit::<P>::uninit());
        for first_word in strided(0, size_of::<P>().div_ceil(8), size_of::<BlockSlot>() / 8) {
            let slots = self.publish_words(value, first_word);
            // SAFETY: the source block has published these words.
            unsafe { load_words(&mut words, first_word, slots.add(source as usize)) };
            // Orders the warp's loads before its leader's next arrival.
            primitives::sync_lanes(u32::MAX);
        }
        words
    }

    /// Stores the words of the leader's `value` from `first_word` in its block's slot, and waits for
    /// the other blocks. Returns the group's slots, which are valid until the next barrier.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn publish_words<P: Combine>(self, value: P, first_word: usize) -> *const BlockSlot {
        // A block that is one barrier ahead writes the other set of slots.
        let parity = TeamState::get().barrier_count.get() as usize % 2;
        let slots = get_header().block_slots.cast::<BlockSlot>();
        let slots = slots.wrapping_add(parity * MAX_COOPERATIVE_BLOCKS);
        if Block.is_leader() {
            let mut words = Words(MaybeUninit::new(value));
            for offset in 0..count_slot_words::<P>(first_word) {
                // SAFETY: each block has its own slot, and all blocks read its previous contents
                // before the last barrier.
                unsafe {
                    (*slots.add(Block.get_group_index() as usize))[offset] =
                        *words.get_word_mut(first_word + offset);
                }
            }
        }
        self.sync_warps();
        slots.wrapping_add((self.group_index * self.block_count) as usize)
    }
}

/// Returns how many words of a `P` from `first_word` fit in a slot.
#[cfg_attr(not(debug_assertions), inline(always))]
fn count_slot_words<P>(first_word: usize) -> usize {
    (size_of::<P>().div_ceil(8) - first_word).min(size_of::<BlockSlot>() / 8)
}

/// Copies `slot` to `words`, from `first_word`.
///
/// # Safety
/// `slot` is one of those that [`BlockGroup::publish_words`] last returned.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn load_words<P>(words: &mut Words<P>, first_word: usize, slot: *const BlockSlot) {
    for offset in 0..count_slot_words::<P>(first_word) {
        // SAFETY: no block writes `slot` before this one arrives at the next barrier.
        *words.get_word_mut(first_word + offset) = unsafe { (*slot)[offset] };
    }
}

/// Zeroes the barriers' counters for the next launch.
///
/// # Safety
/// The launch has `group_count` groups, and every thread of its last block to finish calls this.
#[inline(always)]
pub(crate) unsafe fn reset_barriers(group_count: u32) {
    for index in Block.distribute_indices(group_count as usize) {
        // SAFETY: each group has a counter, which no other block accesses any more.
        unsafe {
            (&raw mut (*get_header().counters).barrier_arrivals).cast::<u32>().add(index).write(0)
        };
    }
}
