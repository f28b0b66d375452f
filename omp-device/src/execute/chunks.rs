//! Assigns the iterations of a team's inner loop to its threads.

use super::worksharing::ThreadGroup;
use crate::abi::launch::WARP_SIZE;
use crate::collective::block::Block;
use crate::collective::{Scope, Team};

/// The chunks that a thread has yet to run: `(next..end).step_by(stride)`.
#[derive(Clone, Copy)]
pub(super) struct Chunks {
    pub(super) next: u64,
    pub(super) end: u64,
    pub(super) stride: u64,
    pub(super) size: u64,
}

impl Chunks {
    /// Distributes `trip_count` iterations over `group` in round-robin order.
    #[inline(always)]
    pub(super) fn distribute_cyclically(
        trip_count: u64,
        chunk_size: u64,
        group: ThreadGroup,
    ) -> Self {
        let size = chunk_size.min(trip_count).max(1);
        let end = trip_count.div_ceil(size);
        let rank = u64::from(group.team_index) * u64::from(group.thread_count)
            + u64::from(group.thread_index);
        let next = if group.thread_index < group.thread_count { rank } else { end };
        Self { next, end, stride: group.count_threads(), size }
    }

    /// Gives each block of `team` one range of the iterations. A stencil then finds its neighbors in
    /// that block's cache, and a short loop still uses every block.
    #[inline(always)]
    pub(super) fn distribute_to_blocks(trip_count: u64, team: Team) -> Self {
        let (block_rank, block_count) = team.locate_block();
        let len = trip_count.div_ceil(u64::from(WARP_SIZE) * u64::from(block_count.max(1)))
            * u64::from(WARP_SIZE);
        let start = len * u64::from(block_rank);
        Self {
            next: start + u64::from(Block.get_rank()),
            end: trip_count.min(start + len),
            stride: Block.get_size().into(),
            size: 1,
        }
    }
}

/// The whole batches of a thread's chunks, in either direction.
pub(super) struct Batches {
    /// Starts with the batch to run. Running that moves its start to the following batch.
    pub(super) current: Chunks,
    /// Set if the direction is reversed.
    reversal: Option<Reversal>,
}

#[derive(Clone, Copy)]
struct Reversal {
    batch_stride: u64,
    first_chunk: u64,
    /// The first chunk after all batches.
    remainder: u64,
}

impl Batches {
    #[inline(always)]
    pub(super) fn new(chunks: Chunks, factor: u64, is_reversed: bool) -> Self {
        let (Chunks { next, end, stride, .. }, batch_stride) = (chunks, chunks.stride * factor);
        if !is_reversed || next + 2 * batch_stride - stride >= end {
            return Self { current: chunks, reversal: None };
        }
        let remainder = next + (end - next + stride - 1) / batch_stride.max(1) * batch_stride;
        let reversal = Some(Reversal { batch_stride, first_chunk: next, remainder });
        Self { current: Chunks { next: remainder - batch_stride, ..chunks }, reversal }
    }

    /// Selects the next batch, after one has run.
    #[inline(always)]
    pub(super) fn advance(&mut self) {
        if let Some(Reversal { batch_stride, first_chunk, remainder }) = self.reversal {
            let finished = self.current.next - batch_stride;
            self.current.next =
                if finished == first_chunk { remainder } else { finished - batch_stride };
        }
    }
}
