//! Grid level: the last block to finish combines the results that all blocks left in global memory,
//! as in CUDA's `threadFenceReduction` sample. No block waits for another.

use super::block::{Block, IS_LAST_BLOCK_ID};
use super::scope::{Combine, Scope};
use super::thread;
use crate::gpu::get_header;
use crate::gpu::primitives::{self, sync_threads_unchecked};

/// Marks the calling block as finished, and returns whether it is the last one. If so, the writes
/// of all other blocks are visible to it. Every thread of the grid must call it, at most once.
#[inline(always)]
pub(crate) fn finish_block() -> bool {
    // Orders the block's writes before the leader's increment, which releases them.
    Block.sync();
    let last_index = Block.get_group_count() - 1;
    if last_index == 0 {
        return true;
    }
    let is_last = primitives::get_static_shared_memory(IS_LAST_BLOCK_ID, 1, 1).cast::<bool>();
    // SAFETY: `finished_blocks` belongs to this launch and is only accessed here. Only the leader
    // writes `is_last`, before the barrier.
    unsafe {
        if Block.is_leader() {
            let counter = &raw mut (*get_header().counters).finished_blocks;
            is_last.write(primitives::atomic_increment_wrapping(counter, last_index) == last_index);
        }
        // Orders the leader's increment and its write of `is_last` before the other threads' reads.
        sync_threads_unchecked();
        is_last.read()
    }
}

/// Tells the host that the calling block has finished, in a kernel that leaves nothing for a last block to
/// do. The stream orders every later access of its arrays, so no fence is needed.
///
/// # Safety
/// Every thread of the grid calls this at its end, and none calls [`finish_block`].
#[inline(always)]
pub(crate) unsafe fn signal_block() {
    // A block in which a thread has panicked does not pass this barrier.
    Block.sync();
    if !Block.is_leader() {
        return;
    }
    let (header, last_index) = (get_header(), Block.get_group_count() - 1);
    // SAFETY: the header's pointers are valid during the launch, and the host has set
    // `has_block_flags` only if each block has a flag.
    unsafe {
        let (flags, counter) =
            (&(*header.status).flags, &raw mut (*header.counters).finished_blocks);
        if header.has_block_flags {
            let flag = flags.finished_blocks.get_unchecked(Block.get_group_index() as usize);
            flag.as_ptr().write_volatile(1);
        } else if primitives::atomic_increment_relaxed(counter, last_index) == last_index {
            flags.done.as_ptr().write_volatile(1);
        }
    }
}

/// Reduces `load(index)` for `index` in `0..count` with all threads of the last block. The result is
/// defined only on its leader. A thread with no index contributes `get_identity()`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn reduce_in_last_block<P: Combine>(
    count: usize,
    load: impl Fn(usize) -> P,
    // With `FnOnce`, rustc duplicates the collective below for each state of the drop flag.
    get_identity: impl Fn() -> P,
) -> P {
    let thread_total = match Block.get_rank() as usize {
        rank if rank < count => {
            thread::reduce_strided(rank, count, Block.get_size() as usize, load)
        }
        _ => get_identity(),
    };
    Block.reduce(thread_total)
}
