//! Replaces a `switch` over a few cheap arms by selections.
//!
//! A warp runs each arm that one of its threads takes, and ptxas moves no load across the branches.
//! LLVM does this only for two arms.

use crate::analysis::cost::count_instructions;
use crate::analysis::effects::is_speculatable;
use crate::llvm::{Block, Builder, Opcode, Predicate, Value};

/// The limit on the instructions of all arms, the comparisons and the selections.
const MAX_COST: u64 = 32;

pub fn flatten_switches(kernel: Value) {
    for block in kernel.blocks() {
        flatten_switch(block, kernel);
    }
}

/// Returns `None` unless `source` ends in such a `switch`. The arms stay as unreachable blocks.
fn flatten_switch(source: Block, kernel: Value) -> Option<()> {
    let (cases, switch) = (source.list_switch_cases()?, source.terminator());
    // Each edge has its case, or `None` for the default. That of an exhaustive `match` is never taken.
    let cases = [None].into_iter().chain(cases.into_iter().map(Some));
    let mut edges: Vec<_> = cases.zip(source.successors()).collect();
    edges.retain(|(_, to)| to.instructions()[0].opcode() != Opcode::Unreachable);
    let is_arm = |block: Block| {
        block.predecessors().iter().all(|&from| from == source)
            && block.terminator().opcode() == Opcode::Branch
            && block.successors().len() == 1
    };
    let get_join = |to: Block| if is_arm(to) { to.successors()[0] } else { to };
    let join = get_join(edges.first()?.1);
    let mut arms = Vec::new();
    for &(_, to) in &edges {
        (get_join(to) == join).then_some(())?;
        if to != join && !arms.contains(&to) {
            arms.push(to);
        }
    }
    let instructions: Vec<_> = arms.iter().flat_map(|arm| arm.body()).collect();
    let get_cost = |&i: &Value| is_speculatable(i, kernel).then(|| count_instructions(i));
    let phis = join.list_phis();
    let selection_cost = (edges.len() - 1) * (1 + phis.len());
    let cost = instructions.iter().map(get_cost).sum::<Option<u64>>()? + selection_cost as u64;
    (cost <= MAX_COST && join != source).then_some(())?;

    let builder = Builder::before(switch);
    for instruction in instructions {
        instruction.drop_ub_implying_attributes();
        builder.move_instruction(instruction);
    }
    let sources = [&arms[..], &[source]].concat();
    for phi in phis {
        phi.merge_incoming(&sources, source, |incoming| {
            let get_value = |to: Block| {
                let from = if to == join { source } else { to };
                incoming.iter().find(|edge| edge.1 == from).expect("the phi has each edge").0
            };
            edges[1..].iter().fold(get_value(edges[0].1), |otherwise, &(case, to)| {
                let case = case.expect("only the first edge can be the default");
                let is_taken = builder.compare(switch.operand(0), Predicate::Equal, case);
                builder.select(is_taken, get_value(to), otherwise)
            })
        });
    }
    builder.branch(join);
    switch.erase();
    for branch in arms.into_iter().map(Block::terminator) {
        Builder::before(branch).unreachable();
        branch.erase();
    }
    Some(())
}
