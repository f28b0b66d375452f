//! An OpenMP team: the collectives of whichever threads the launch chose to form one.

use super::block::Block;
use super::block_group::BlockGroup;
use super::scope::{Combine, Scope};
use super::warp::Lanes;
use crate::abi::launch::{LANE_TEAMS_BLOCK_SIZE, TeamScope, WARP_SIZE};
use crate::gpu::get_header;

/// The calling thread's team.
#[derive(Clone, Copy)]
pub(crate) struct Team {
    pub(crate) scope: TeamScope,
    rank: u32,
    size: u32,
    index: u32,
    count: u32,
}

impl Team {
    /// Returns the caller's team in a launch with `scope`. If that is a constant, the kernel has no
    /// code for the other scopes.
    #[inline(always)]
    pub(crate) fn locate(scope: TeamScope) -> Self {
        let (rank, index, count) =
            (Block.get_rank(), Block.get_group_index(), Block.get_group_count());
        let size = get_header().thread_count;
        match scope {
            TeamScope::Lanes => {
                let shift = size.trailing_zeros() % u32::BITS;
                let teams_per_block = LANE_TEAMS_BLOCK_SIZE >> shift;
                let index = index.wrapping_mul(teams_per_block).wrapping_add(rank >> shift);
                let count = count.wrapping_mul(teams_per_block);
                Self { scope, rank: rank & size.wrapping_sub(1), size, index, count }
            }
            TeamScope::Block => Self { scope, rank, size: Block.get_size(), index, count },
            TeamScope::Blocks(block_count) => {
                let block_count = block_count.max(1);
                let rank = (index % block_count).wrapping_mul(Block.get_size()).wrapping_add(rank);
                Self { scope, rank, size, index: index / block_count, count: count / block_count }
            }
        }
    }

    /// Returns the index of the caller's block among those of its team, and their number.
    #[inline(always)]
    pub(crate) fn locate_block(self) -> (u32, u32) {
        match self.scope {
            TeamScope::Blocks(count) => (Block.get_group_index() - self.index * count, count),
            _ => (0, 1),
        }
    }

    #[inline(always)]
    fn as_block_group(self) -> Option<BlockGroup> {
        let TeamScope::Blocks(block_count) = self.scope else { return None };
        Some(BlockGroup { group_index: self.index, block_count })
    }
}

impl Scope for Team {
    #[inline(always)]
    fn get_rank(self) -> u32 {
        self.rank
    }

    #[inline(always)]
    fn get_size(self) -> u32 {
        self.size
    }

    #[inline(always)]
    fn get_group_index(self) -> u32 {
        self.index
    }

    #[inline(always)]
    fn get_group_count(self) -> u32 {
        self.count
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[cfg_attr(debug_assertions, inline)]
    fn sync(self) {
        if matches!(self.scope, TeamScope::Lanes) {
            return Lanes::sync_and_run(self.size, |_| {});
        }
        Block.sync();
        if let Some(group) = self.as_block_group() {
            if Block.get_rank() < WARP_SIZE {
                group.sync_warps();
            }
            // Orders the other blocks' accesses, which the first warp has acquired, before those of
            // the other warps.
            Block.sync();
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn all_reduce<P: Combine>(self, value: P) -> P {
        if matches!(self.scope, TeamScope::Lanes) {
            return Lanes::sync_and_run(
                self.size,
                #[inline(always)]
                |lanes| lanes.all_reduce(value),
            );
        }
        Block.all_reduce_with(
            value,
            #[inline(always)]
            |block_total| match self.as_block_group() {
                Some(group) => group.reduce_totals(block_total),
                None => block_total,
            },
        )
    }
}
