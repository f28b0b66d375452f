//! Block level: warps exchange their results through shared memory.

use super::scope::{Column, Combine, Scope};
use super::warp::{self, WARP};
use super::words::Words;
use crate::abi::launch::WARP_SIZE;
use crate::gpu::primitives::{self, sync_threads, sync_threads_unchecked};
use crate::strided;
use core::mem::MaybeUninit;

// The IDs of the collectives' static shared memory. Team-local arrays count up from 1.
const EXCHANGE_ID: u64 = 0;
pub(super) const IS_LAST_BLOCK_ID: u64 = u64::MAX;
const WARP_TOTALS_ID: u64 = u64::MAX - 1;
const TOTAL_ID: u64 = u64::MAX - 2;

/// The calling thread's block.
#[derive(Clone, Copy)]
pub(crate) struct Block;

impl Scope for Block {
    #[inline(always)]
    fn get_rank(self) -> u32 {
        primitives::get_thread_index()
    }

    #[inline(always)]
    fn get_size(self) -> u32 {
        primitives::get_block_size()
    }

    #[inline(always)]
    fn get_group_index(self) -> u32 {
        primitives::get_block_index()
    }

    #[inline(always)]
    fn get_group_count(self) -> u32 {
        primitives::get_grid_size()
    }

    #[inline(always)]
    fn sync(self) {
        sync_threads();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn all_reduce<P: Combine>(self, value: P) -> P {
        self.all_reduce_with(value, |block_total| block_total)
    }
}

impl Block {
    /// Runs `compute` on the leader and returns its result on every thread.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn broadcast<T: Copy>(self, compute: impl FnOnce() -> T) -> T {
        let value =
            if self.is_leader() { MaybeUninit::new(compute()) } else { MaybeUninit::uninit() };
        let value = exchange::<T, 1, 8>(value, self.is_leader().then_some(0), Some(0), false);
        // SAFETY: every thread read slot 0, to which the leader wrote an initialized `T`.
        unsafe { value.assume_init() }
    }

    /// Reduces `value` across the block. The result is defined only on the leader.
    ///
    /// After a panic in the block, a `P` that [accepts any bits](Combine::accepts_any_bit_pattern)
    /// has an undefined value, so [`Self::sync`] must precede any use that relies on it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn reduce<P: Combine>(self, value: P) -> P {
        let warp_total = WARP.reduce(value, WARP_SIZE);
        let (lane_index, warp_count) = (warp::get_lane_index(), self.get_size() / WARP_SIZE);
        if warp_count == 1 {
            return warp_total;
        }
        let warp_total = exchange::<P, 32, 8>(
            MaybeUninit::new(warp_total),
            (lane_index == 0).then_some(self.get_rank() / WARP_SIZE),
            (lane_index < warp_count).then_some(lane_index),
            P::accepts_any_bit_pattern(),
        );
        // SAFETY: a lane keeps its own value or reads a slot that a warp wrote. If that warp has
        // exited, the read is reached only for a primitive, and GPU memory always holds some bits.
        WARP.reduce(unsafe { warp_total.assume_init() }, warp_count)
    }

    /// Like [`Scope::all_reduce`], but returns `finish(block_total)`. Only the first warp calls
    /// `finish`, between the two barriers, and only the leader's argument and result are defined.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn all_reduce_with<P: Combine>(self, value: P, finish: impl Fn(P) -> P) -> P {
        let (rank, warp_count) = (self.get_rank(), self.get_size() / WARP_SIZE);
        // The barrier of each exchange orders the reads of the other's buffer before its next use.
        let mut total = exchange_through::<P, 32, 4>(
            WARP_TOTALS_ID,
            MaybeUninit::new(WARP.reduce(value, WARP_SIZE)),
            (warp::get_lane_index() == 0).then_some(rank / WARP_SIZE),
            (rank < warp_count).then_some(rank),
            false,
        );
        // SAFETY: a thread keeps its own value or reads a slot that another wrote. No thread has
        // exited, since the barriers check that.
        unsafe {
            if rank < WARP_SIZE {
                total.write(finish(WARP.reduce(total.assume_init(), warp_count)));
            }
            let write_slot = self.is_leader().then_some(0);
            exchange_through::<P, 1, 4>(TOTAL_ID, total, write_slot, Some(0), false).assume_init()
        }
    }

    /// Reduces each column separately, and returns its result on its lowest rank only. `value` must
    /// be `Some` on all threads of a column or on none.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn reduce_columns<P: Combine>(
        self,
        mut value: Option<P>,
        column: Column,
    ) -> Option<P> {
        let (row, mut row_count) = (self.get_rank() / column.thread_stride, column.thread_count);
        while row_count > 1 {
            let half = row_count.div_ceil(2);
            let peer =
                (row + half < row_count).then(|| self.get_rank() + half * column.thread_stride);
            let own = value.map_or(MaybeUninit::uninit(), MaybeUninit::new);
            let other = exchange::<P, 1024, 1>(own, Some(self.get_rank()), peer, false);
            if peer.is_some() {
                // SAFETY: `peer` is in this thread's column, so its `value` is also `Some`.
                value = value.map(|value| value.combine(unsafe { other.assume_init() }));
            }
            row_count = half;
        }
        value.filter(|_| row == 0)
    }
}

/// Like [`exchange_through`], with a buffer that any collective may have used last.
#[cfg_attr(not(debug_assertions), inline(always))]
fn exchange<T: Copy, const SLOTS: usize, const WORDS: usize>(
    value: MaybeUninit<T>,
    write_slot: Option<u32>,
    read_slot: Option<u32>,
    accepts_any_bit_pattern: bool,
) -> MaybeUninit<T> {
    // Orders the previous reads of the buffer before the writes.
    sync_threads_unchecked();
    exchange_through::<T, SLOTS, WORDS>(
        EXCHANGE_ID,
        value,
        write_slot,
        read_slot,
        accepts_any_bit_pattern,
    )
}

/// Writes `value` to `write_slot`, and returns the contents of `read_slot`, or else `value`.
///
/// The shared memory `buffer_id` has `SLOTS` slots of `WORDS` 64-bit words, and a larger `T` takes
/// several passes. A barrier must have followed the previous reads of it.
///
/// The slot of a thread that has panicked is undefined. Unless `accepts_any_bit_pattern`, the block
/// exits before it reads one.
#[cfg_attr(not(debug_assertions), inline(always))]
fn exchange_through<T: Copy, const SLOTS: usize, const WORDS: usize>(
    buffer_id: u64,
    value: MaybeUninit<T>,
    write_slot: Option<u32>,
    read_slot: Option<u32>,
    accepts_any_bit_pattern: bool,
) -> MaybeUninit<T> {
    let buffer = primitives::get_static_shared_memory(buffer_id, SLOTS * WORDS * 8, 8)
        .cast::<MaybeUninit<u64>>();
    let get_address =
        |slot: u32, word: usize| buffer.wrapping_add(word % WORDS * SLOTS + slot as usize);
    let (mut words, word_count) = (Words(value), size_of::<T>().div_ceil(8));
    for first_word in strided(0, word_count, WORDS) {
        let pass = first_word..word_count.min(first_word + WORDS);
        if first_word > 0 {
            // Orders the previous pass's reads of `buffer` before this pass's writes.
            sync_threads_unchecked();
        }
        if let Some(slot) = write_slot {
            // SAFETY: `slot < SLOTS`, and no other thread writes this slot.
            pass.clone().for_each(|word| unsafe {
                get_address(slot, word).write(*words.get_word_mut(word))
            });
        }
        // Orders those writes before the reads.
        if accepts_any_bit_pattern {
            sync_threads_unchecked()
        } else {
            sync_threads()
        }
        if let Some(slot) = read_slot {
            pass.for_each(|word| {
                // SAFETY: `slot < SLOTS`, and no thread writes `buffer` before the next barrier.
                *words.get_word_mut(word) = unsafe { get_address(slot, word).read() }
            });
        }
    }
    words.0
}
