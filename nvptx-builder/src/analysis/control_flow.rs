//! The dominator tree and the natural loops of a function.

use crate::llvm::{Block, Value};
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::iter::successors;

pub struct ControlFlow {
    /// The reachable blocks, in reverse postorder.
    pub blocks: Vec<Block>,
    positions: HashMap<Block, usize>,
    /// The position of each block's immediate dominator. The entry block has its own.
    dominators: Vec<usize>,
    /// The blocks of each loop, by header.
    loops: HashMap<Block, HashSet<Block>>,
}

impl ControlFlow {
    /// Returns `None` if a cycle of `function` has more than one entry.
    pub fn new(function: Value) -> Option<Self> {
        let blocks = sort_in_reverse_postorder(function.blocks()[0], Block::successors);
        let positions: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let mut flow = Self { blocks, positions, dominators: vec![0], loops: HashMap::new() };
        // In a reducible graph the back edges do not affect dominance, so one pass is enough.
        for position in 1..flow.blocks.len() {
            let predecessors = flow.list_predecessors(flow.blocks[position]).into_iter();
            let earlier = predecessors.map(|b| flow.positions[&b]).filter(|&p| p < position);
            let dominator = earlier.reduce(|a, b| find_common_ancestor(&flow.dominators, a, b))?;
            flow.dominators.push(dominator);
        }
        for header in flow.blocks.clone() {
            let mut worklist = flow.list_predecessors(header);
            worklist.retain(|&latch| flow.is_back_edge(latch, header));
            if worklist.is_empty() {
                continue;
            }
            if !worklist.iter().all(|&latch| flow.dominates(header, latch)) {
                return None;
            }
            let mut body = HashSet::from([header]);
            while let Some(block) = worklist.pop() {
                if body.insert(block) {
                    worklist.extend(flow.list_predecessors(block));
                }
            }
            flow.loops.insert(header, body);
        }
        Some(flow)
    }

    /// Returns the reachable source block of each edge into `block`.
    pub fn list_predecessors(&self, block: Block) -> Vec<Block> {
        let mut predecessors = block.predecessors();
        predecessors.retain(|&predecessor| self.is_reachable(predecessor));
        predecessors
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions.contains_key(&block)
    }

    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.positions[&from] >= self.positions[&to]
    }

    pub fn get_immediate_dominator(&self, block: Block) -> Option<Block> {
        let position = self.positions[&block];
        (position > 0).then(|| self.blocks[self.dominators[position]])
    }

    /// Iterates over `block` and then the blocks that dominate it, nearest first.
    pub fn iterate_dominators(&self, block: Block) -> impl Iterator<Item = Block> {
        successors(Some(block), |&block| self.get_immediate_dominator(block))
    }

    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.iterate_dominators(block).any(|other| other == dominator)
    }

    /// Returns the one of two `instructions` that dominates the other, if both are reachable.
    pub fn find_dominating(&self, instructions: [Value; 2]) -> Option<Value> {
        let [first, second] = instructions.map(Value::block);
        if !self.is_reachable(first) || !self.is_reachable(second) {
            return None;
        }
        let mut blocks = [(first, second), (second, first)].into_iter();
        let (dominator, _) = blocks.find(|&(dominator, block)| self.dominates(dominator, block))?;
        dominator.instructions().into_iter().find(|other| instructions.contains(other))
    }

    /// Returns the blocks of the loop whose header is `block`, if it is a header.
    pub fn get_loop(&self, block: Block) -> Option<&HashSet<Block>> {
        self.loops.get(&block)
    }

    /// Iterates over the header and the blocks of each loop that contains `block`, innermost first.
    pub fn iterate_enclosing_loops(
        &self,
        block: Block,
    ) -> impl Iterator<Item = (Block, &HashSet<Block>)> {
        self.iterate_dominators(block).filter_map(move |header| {
            Some((header, self.get_loop(header).filter(|blocks| blocks.contains(&block))?))
        })
    }

    /// Returns the blocks of each loop, excluding those of its inner loops.
    pub fn list_loop_bodies(&self) -> Vec<Vec<Block>> {
        let mut loops =
            Vec::from_iter(self.blocks.iter().filter_map(|block| self.loops.get(block)));
        loops.sort_by_key(|body| body.len());
        let mut assigned = HashSet::new();
        let take_unassigned = |body: &HashSet<Block>| {
            let mut blocks = Vec::from_iter(body.iter().copied().filter(|&b| assigned.insert(b)));
            blocks.sort_by_key(|block| self.positions[block]);
            blocks
        };
        loops.into_iter().map(take_unassigned).collect()
    }

    /// Returns the number of loops that contain `block` and not `outer`.
    pub fn count_inner_loops(&self, block: Block, outer: Block) -> u32 {
        let is_inner = |body: &&HashSet<Block>| body.contains(&block) && !body.contains(&outer);
        self.loops.values().filter(is_inner).count() as u32
    }
}

/// Returns the nearest common ancestor in a tree whose nodes are numbered after their `parents`.
pub(super) fn find_common_ancestor(parents: &[usize], mut left: usize, mut right: usize) -> usize {
    while left != right {
        let later = if left > right { &mut left } else { &mut right };
        *later = parents[*later];
    }
    left
}

/// Returns the nodes that `entry` reaches, in reverse postorder.
pub(super) fn sort_in_reverse_postorder<N: Copy + Eq + Hash>(
    entry: N,
    list_successors: impl Fn(N) -> Vec<N>,
) -> Vec<N> {
    let (mut postorder, mut visited) = (Vec::new(), HashSet::from([entry]));
    let mut stack = vec![(entry, list_successors(entry))];
    while let Some((node, remaining)) = stack.last_mut() {
        match remaining.pop() {
            Some(next) if visited.insert(next) => stack.push((next, list_successors(next))),
            Some(_) => {}
            None => {
                postorder.push(*node);
                stack.pop();
            }
        }
    }
    postorder.reverse();
    postorder
}
