//! Finds the branches that decide whether a block executes.

use super::control_flow::{find_common_ancestor, sort_in_reverse_postorder};
use crate::llvm::Block;
use std::collections::{HashMap, HashSet};

/// Maps each of `blocks` to those whose branches it directly depends on. Edges to other blocks are
/// ignored. Returns `None` if a block is in an infinite loop.
pub fn find_control_dependences(blocks: &[Block]) -> Option<HashMap<Block, Vec<Block>>> {
    let members: HashSet<_> = blocks.iter().copied().collect();
    let keep_members =
        |list: Vec<Block>| Vec::from_iter(list.into_iter().filter(|block| members.contains(block)));
    // `None` is a virtual block that follows every exit.
    let list_successors = |block: Block| match &keep_members(block.successors())[..] {
        [] => vec![None],
        successors => successors.iter().copied().map(Some).collect(),
    };
    let order = sort_in_reverse_postorder(None, |node: Option<Block>| {
        let predecessors = match node {
            Some(block) => keep_members(block.predecessors()),
            None => blocks.iter().copied().filter(|&b| list_successors(b) == [None]).collect(),
        };
        predecessors.into_iter().map(Some).collect()
    });
    if order.len() <= blocks.len() {
        return None;
    }
    let positions: HashMap<_, _> = order.iter().copied().zip(0..).collect();
    let to_positions =
        |block| Vec::from_iter(list_successors(block).iter().map(|next| positions[next]));
    let successors: Vec<Vec<usize>> =
        order.iter().map(|node| node.map_or_else(Vec::new, to_positions)).collect();
    let post_dominators = find_immediate_post_dominators(&successors);

    let mut dependences = HashMap::<_, Vec<_>>::new();
    for (position, branch) in order.iter().enumerate() {
        for mut dependent in successors[position].iter().copied() {
            while dependent != post_dominators[position] {
                dependences.entry(order[dependent]?).or_default().push((*branch)?);
                dependent = post_dominators[dependent];
            }
        }
    }
    Some(dependences)
}

/// The nodes are in reverse postorder from the exit, which is node 0.
fn find_immediate_post_dominators(successors: &[Vec<usize>]) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let mut post_dominators = vec![UNKNOWN; successors.len()];
    post_dominators[0] = 0;
    let mut is_changed = true;
    while std::mem::take(&mut is_changed) {
        for node in 1..successors.len() {
            let known =
                successors[node].iter().copied().filter(|&next| post_dominators[next] != UNKNOWN);
            let common =
                known.reduce(|left, right| find_common_ancestor(&post_dominators, left, right));
            let common = common.expect("a successor precedes each node");
            is_changed |= std::mem::replace(&mut post_dominators[node], common) != common;
        }
    }
    post_dominators
}
