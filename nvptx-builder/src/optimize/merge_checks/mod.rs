//! Adds a fast path on which a few range checks replace a long sequence of bounds checks.
//!
//! The indices of a stencil or of an unrolled loop differ by loop invariants. So one range,
//! computed before the loop, tells whether all of them are in bounds. A thread that passes every
//! range check skips the original checks. Any other executes them, and so panics as it would have.

mod addresses;
mod groups;
mod range_check;

use crate::analysis::cfg::find_reachable;
use crate::analysis::checks::{find_panic_blocks, find_superblocks};
use crate::analysis::effects::{is_assume, is_scope_declaration, is_speculatable};
use crate::analysis::expander::ExpressionExpander;
use crate::error::Result;
use crate::llvm::{Block, Builder, Module, Opcode, Value, ValueKind};
use groups::Check;
use std::collections::HashSet;

pub fn merge_checks(module: &Module, kernel: Value) -> Result<()> {
    for function in module.functions() {
        let panic_blocks = find_panic_blocks(function, kernel);
        let sequences: Vec<_> = find_superblocks(function, &panic_blocks)
            .iter()
            .flat_map(|superblock| find_sequences(superblock, &panic_blocks, kernel))
            .collect();
        let mut is_changed = false;
        for sequence in sequences {
            is_changed |= sequence.add_fast_path(module, kernel);
        }
        if is_changed {
            // Hoists the ranges and the address differences out of their loops.
            module.run_function_passes(function, "early-cse,loop-mssa(licm),early-cse,dce")?;
        }
    }
    Ok(())
}

/// Consecutive blocks that each end in a check, with only speculatable code between the checks.
struct CheckSequence {
    blocks: Vec<Block>,
    checks: Vec<Check>,
    /// The block that follows the last check.
    continuation: Block,
}

/// Returns the check sequences of `superblock`, in order.
fn find_sequences(
    superblock: &[Block],
    panic_blocks: &HashSet<Block>,
    kernel: Value,
) -> Vec<CheckSequence> {
    let mut sequences: Vec<CheckSequence> = Vec::new();
    for (&block, &next) in superblock.iter().zip(&superblock[1..]) {
        let Some(condition) = block.terminator().condition() else { continue };
        if panic_blocks.contains(&block) || next.instructions()[0].opcode() == Opcode::Phi {
            continue;
        }
        let check = Check { condition, passes_if: block.successors()[0] == next };
        let is_skippable =
            || block.body().into_iter().all(|i| is_assume(i) || is_speculatable(i, kernel));
        match sequences.last_mut().filter(|last| last.continuation == block && is_skippable()) {
            Some(sequence) => {
                sequence.blocks.push(block);
                sequence.checks.push(check);
                sequence.continuation = next;
            }
            None => sequences.push(CheckSequence {
                blocks: vec![block],
                checks: vec![check],
                continuation: next,
            }),
        }
    }
    sequences
}

impl CheckSequence {
    /// Adds a branch around the checks if that is profitable, and returns whether it is.
    fn add_fast_path(&self, module: &Module, kernel: Value) -> bool {
        let mut expander = ExpressionExpander::new(self.blocks[0]);
        let groups = groups::group_checks(&mut expander, &self.checks);
        // A check with no group is evaluated early, and its result then occupies a register.
        if groups.len() * 2 > self.checks.len() {
            return false;
        }
        addresses::rebase_addresses(module, &mut expander, self.continuation);

        let builder = Builder::before(self.blocks[0].terminator());
        let conditions = groups.iter().map(|group| group.emit_condition(&builder, &expander));
        let all_pass = conditions.reduce(|a, b| builder.and(a, b)).expect("a sequence has a check");
        let head = self.blocks[0].terminator().split_block();
        let branch = Builder::at_end(head).branch_if(all_pass, self.continuation, self.blocks[0]);
        module.context.set_likely_successor(branch, 0);
        self.hoist_live_values(head, kernel);
        true
    }

    /// Moves to `head` the values of the check blocks that `head` or the continuation uses.
    fn hoist_live_values(&self, head: Block, kernel: Value) {
        for user in head.body().into_iter().filter(|i| i.opcode() != Opcode::Phi) {
            user.operands().into_iter().for_each(|operand| self.hoist_before(operand, user));
        }
        let mut later_blocks = find_reachable(self.continuation, head);
        later_blocks.insert(self.continuation);
        // The computation of the old addresses is dead, and must not keep its operands live.
        for instruction in self.continuation.body().into_iter().rev() {
            let is_dead = !instruction.is_used() && instruction.opcode() != Opcode::Call;
            if is_assume(instruction) || is_dead && is_speculatable(instruction, kernel) {
                instruction.erase();
            }
        }
        let instructions: Vec<_> = self.blocks.iter().flat_map(|block| block.body()).collect();
        for instruction in instructions {
            let users = instruction.users().into_iter();
            let mut use_blocks = users.flat_map(|user| instruction.find_use_blocks(user));
            if is_scope_declaration(instruction) || use_blocks.any(|b| later_blocks.contains(&b)) {
                self.hoist_before(instruction, head.terminator());
            }
        }
    }

    /// Moves `value` and its transitive operands before `user`, if they are in the check blocks.
    fn hoist_before(&self, value: Value, user: Value) {
        if value.kind() == ValueKind::Instruction && self.blocks.contains(&value.block()) {
            value.operands().into_iter().for_each(|operand| self.hoist_before(operand, user));
            value.drop_ub_implying_attributes();
            Builder::before(user).move_instruction(value);
        }
    }
}
