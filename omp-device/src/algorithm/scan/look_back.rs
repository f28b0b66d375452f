//! Combines the totals of the tiles before a block's own.
//!
//! The totals form a tree with 32 children for each node, and a later tile publishes each node. A
//! tile's prefix has a *part* for each warp to read. The first few are the latest groups of 32 tiles,
//! whose nodes would arrive late, and the others are levels of the tree before those. Unlike a
//! look-back that stops at the first complete prefix, the order does not depend on timing.

use crate::abi::launch::WARP_SIZE;
use crate::algorithm::ordered::scan_lanes_inclusively;
use crate::algorithm::status::StatusSlots;
use crate::collective::Combine;
use crate::collective::warp::get_lane_index;
use crate::gpu::primitives;

/// The number of parts of a prefix. A tree of 2²⁵ tiles needs four for its upper levels.
pub(super) const PART_COUNT: usize = 8;

const LEVEL_BITS: u32 = WARP_SIZE.ilog2();

/// The first `node_count` children of node `parent` of the level above `level`.
struct Part {
    level: u32,
    parent: u32,
    node_count: u32,
    /// Whether the reader also reads the last child, and publishes `parent`.
    completes_parent: bool,
}

/// The tree of one launch.
#[derive(Clone, Copy)]
pub(super) struct TileTree {
    /// [`Self::count_slots`] slots.
    pub(super) status: StatusSlots,
    pub(super) tile_count: u32,
}

impl TileTree {
    #[inline(always)]
    pub(super) fn count_slots(tile_count: u32) -> u32 {
        tile_count.wrapping_mul(2)
    }

    /// Returns the slot of node `index` of `level`. Each level has half the slots of the one below.
    #[inline(always)]
    fn locate_node(self, level: u32, index: u32) -> usize {
        let slot_count = Self::count_slots(self.tile_count);
        (slot_count - (slot_count >> level) + index) as usize
    }

    /// Publishes the `total` of `tile`.
    ///
    /// # Safety
    /// One thread calls this for each tile, always with the same `P`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn publish_total<P: Combine>(self, tile: u32, total: P) {
        // SAFETY: level 0 has a slot for each tile.
        unsafe { self.status.publish(tile as usize, total) }
    }

    /// Returns the nodes in part `number` of the prefix of `tile`, unless it has none.
    #[inline(always)]
    fn locate_part(self, tile: u32, number: u32) -> Option<Part> {
        let top_level = (self.tile_count | 1).ilog2() / LEVEL_BITS;
        let group_count = PART_COUNT as u32 - 1 - top_level;
        let level = number.saturating_sub(group_count);
        // The upper levels are those of the tile at the same position in the earliest of the groups.
        let position = tile.checked_sub(number.min(group_count) * WARP_SIZE)?;
        let (index, is_whole_group) =
            (position.checked_shr(level * LEVEL_BITS)?, level == 0 && number > 0);
        let node_count = if is_whole_group { WARP_SIZE } else { index % WARP_SIZE };
        let completes_parent =
            !is_whole_group && (position + 1).trailing_zeros() >= (level + 1) * LEVEL_BITS;
        (node_count > 0).then_some(Part {
            level,
            parent: index / WARP_SIZE,
            node_count,
            completes_parent,
        })
    }

    /// Returns part `number` of the prefix of `tile`. It is `Some` on one lane. Later parts cover earlier tiles.
    ///
    /// # Safety
    /// One whole warp calls this for each part and tile. The blocks of the earlier tiles have
    /// started.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn combine_part<P: Combine>(
        self,
        tile: u32,
        number: u32,
        identity: P,
    ) -> Option<P> {
        let lane_index = get_lane_index();
        let Some(Part { level, parent, node_count, completes_parent }) =
            self.locate_part(tile, number)
        else {
            return (lane_index == 0).then_some(identity);
        };
        // SAFETY: `tile` or an earlier one publishes each node that is read, and its block is running.
        // Only `tile` completes `parent`.
        unsafe {
            let node = match lane_index < node_count || completes_parent {
                true => self
                    .status
                    .wait_for_value(self.locate_node(level, parent * WARP_SIZE + lane_index)),
                false => identity,
            };
            // A lane that has seen a panic has exited, and would leave the total undefined.
            primitives::exit_if_lane_exited(u32::MAX);
            let total = scan_lanes_inclusively(node);
            if completes_parent && lane_index == WARP_SIZE - 1 {
                self.status.publish(self.locate_node(level + 1, parent), total);
            }
            (lane_index + 1 == node_count).then_some(total)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_the_earlier_tiles_with_published_nodes() {
        for tile_count in [1, 31, 32, 225, 1023, 1024, 1300, 32_767, 33_000, (1 << 20) + 200] {
            let tree = TileTree { status: StatusSlots::NONE, tile_count };
            let mut is_published = std::vec![false; TileTree::count_slots(tile_count) as usize];
            for tile in 0..tile_count {
                is_published[tile as usize] = true;
                let mut end = tile;
                for part in
                    (0..PART_COUNT as u32).filter_map(|number| tree.locate_part(tile, number))
                {
                    let (first, shift) = (part.parent * WARP_SIZE, part.level * LEVEL_BITS);
                    assert_eq!((first + part.node_count) << shift, end, "{tile} of {tile_count}");
                    end = first << shift;
                    let last = first + part.node_count - u32::from(!part.completes_parent);
                    assert!(
                        is_published[tree.locate_node(part.level, last)],
                        "{tile} of {tile_count}"
                    );
                    if part.completes_parent {
                        let slot = tree.locate_node(part.level + 1, part.parent);
                        assert!(!core::mem::replace(&mut is_published[slot], true));
                    }
                }
                assert_eq!(end, 0, "{tile} of {tile_count}");
            }
        }
    }
}
