//! Chooses the checks to remove and the arithmetic to narrow, and collects what that requires.
//!
//! A launch that fails one requirement runs the general kernel. So a change is made only where its
//! requirement is predicted to hold.

use super::conditions::is_supported;
use super::division::{Division, NarrowOperands};
use super::graph::NodeId;
use super::narrow::{Narrowing, OperandRange, classify, is_modular};
use super::prediction::{NON_NEGATIVE, Prediction, SYMMETRIC, UNSIGNED};
use super::ranges::{KernelInfo, RangeAnalysis};
use super::windows::Assumptions;
use crate::analysis::checks::{find_panic_blocks, get_check};
use crate::error::Result;
use crate::llvm::{Block, Module, Opcode, Value, ValueKind};
use crate::markers::{IS_GUARANTEED, PANIC};
use nvptx_guard::{Divisor, Guard, Interval, MAX_PARAMETER_BYTES};
use std::collections::HashSet;

#[derive(Default)]
pub struct Plan {
    pub guard: Guard,
    /// Each branch that cannot fail, and the value of its condition.
    pub checks: Vec<(Value, bool)>,
    /// The calls of [`IS_GUARANTEED`] whose conditions the guard requires.
    pub guarantees: Vec<Value>,
    pub narrowings: Vec<Narrowing>,
    pub divisions: Vec<Division>,
    /// Each address whose operand at that position fits in an `i32` only because of a check.
    pub checked_indices: Vec<(Value, u32)>,
    /// The reachable blocks that raise no panic.
    pub blocks: Vec<Block>,
    /// Like `checks`, for the checks that may fail.
    pub remaining_checks: Vec<(Value, bool)>,
    /// The blocks that lose a division whose result varies.
    pub division_blocks: Vec<Block>,
}

/// An instruction that has a form in 32 bits.
struct Candidate {
    instruction: Value,
    /// `None` for a float.
    result: Option<NodeId>,
    operands: Vec<NodeId>,
    range: OperandRange,
}

/// `omits_checks` is whether the caller will remove some of the remaining checks too.
pub fn create_plan(info: KernelInfo, assumptions: Assumptions, omits_checks: bool) -> Plan {
    let panic_blocks = find_panic_blocks(info.kernel, info.kernel);
    let mut blocks = info.flow.blocks.clone();
    blocks.retain(|block| !panic_blocks.contains(block));
    let checks = blocks.iter().filter_map(|&block| Some((block, get_check(block, &panic_blocks)?)));
    let checks: Vec<_> = checks.collect();

    // No check helps to prove another, or a loop that only a check stops would look bounded.
    let all_checks = checks.iter().map(|&(block, _)| block).collect();
    let mut analysis = RangeAnalysis::new(info, assumptions.graph, all_checks);
    let conditions =
        checks.iter().map(|&(block, (condition, _))| analysis.get_node(condition, block));
    let conditions: Vec<_> = conditions.collect();
    let (mut plan, prediction) = (Plan::default(), Prediction::new(&analysis.graph));
    plan.guard.requirements = assumptions.requirements;
    for (&(block, (_, passes_if)), condition) in checks.iter().zip(conditions) {
        if prediction.is_provable(condition, passes_if) {
            plan.guard.requirements.push((condition, Interval::exact(-i64::from(passes_if))));
            plan.checks.push((block.terminator(), passes_if));
        } else {
            plan.remaining_checks.push((block.terminator(), passes_if));
        }
    }

    let instructions = blocks.iter().flat_map(|block| block.instructions());
    for call in instructions.filter(|i| i.callee_name().as_deref() == Some(IS_GUARANTEED)) {
        let condition = analysis.get_node(call.operand(0), call.block());
        if analysis.graph.is_invariant(condition) {
            plan.guard.requirements.push((condition, Interval::exact(-1)));
            plan.guarantees.push(call);
        }
    }

    // The checks that remain bound the indices that were loaded.
    if !plan.remaining_checks.is_empty() {
        let removed_checks = plan.checks.iter().map(|(branch, _)| branch.block()).collect();
        analysis = RangeAnalysis::new(info, analysis.graph, removed_checks);
    }
    let indices = find_index_arithmetic(&blocks);
    let is_relevant = |instruction: &Value| {
        indices.contains(instruction)
            || instruction.opcode().is_division()
            || instruction.opcode() == Opcode::UnsignedToFloat
                && indices.contains(&instruction.operand(0))
    };
    let instructions = blocks.iter().flat_map(|block| block.instructions()).filter(is_relevant);
    let candidates = instructions.filter_map(|instruction| {
        let (operands, range) = classify(instruction)?;
        let mut get_node = |value| analysis.get_node(value, instruction.block());
        let result = is_supported(instruction).then(|| get_node(instruction));
        let operands = operands.into_iter().map(get_node).collect();
        Some(Candidate { instruction, result, operands, range })
    });
    let candidates: Vec<_> = candidates.collect();
    let addresses = blocks.iter().flat_map(|block| block.instructions());
    let addresses = addresses.filter(|i| omits_checks && i.opcode() == Opcode::GetElementPtr);
    let operands = addresses.flat_map(|address| {
        (0..).zip(address.operands()).map(move |(position, index)| (address, position, index))
    });
    let address_indices: Vec<_> = operands
        .filter(|(.., index)| index.ty().bit_width() == Some(64) && is_modular(*index))
        .map(|(address, position, index)| {
            (address, position, analysis.get_node(index, address.block()))
        })
        .collect();
    let prediction = Prediction::new(&analysis.graph);
    for candidate in candidates {
        let instruction = candidate.instruction;
        // Other values, such as a square or a product modulo `n`, may be large in a large launch.
        let is_index = indices.contains(&instruction) || indices.contains(&instruction.operand(0));
        if !plan.try_add_division(&prediction, &candidate, is_index, info.argument_bytes)
            && is_index
        {
            plan.try_add_narrowing(&prediction, &candidate);
        }
    }
    let narrowed: HashSet<_> = plan.narrowings.iter().map(|n| n.instruction).collect();
    for (address, position, id) in address_indices {
        if !narrowed.contains(&address.operand(position))
            && !prediction.graph.is_invariant(id)
            && prediction.is_within(id, SYMMETRIC)
        {
            plan.guard.requirements.push((id, SYMMETRIC));
            plan.checked_indices.push((address, position));
        }
    }
    plan.blocks = blocks;
    let mut seen = HashSet::new();
    plan.guard.requirements.retain(|&requirement| seen.insert(requirement));
    analysis.graph.export_nodes(&mut plan.guard);
    plan
}

impl Plan {
    pub fn remove_checks(&self, module: &Module) {
        for &(branch, passes_if) in &self.checks {
            branch.set_condition(module.context.int_type(1).const_int(passes_if.into()));
        }
    }

    /// Whether the guard proves that the kernel cannot panic. It leaves `module` without its checks.
    pub fn excludes_panics(&self, module: &Module) -> Result<bool> {
        if !self.remaining_checks.is_empty() {
            return Ok(false);
        }
        self.remove_checks(module);
        module.run_passes("function(simplifycfg),globaldce")?;
        Ok(module.calls_of(PANIC).is_empty())
    }

    /// Returns whether `candidate` divides by an invariant that the kernel's parameter has room for.
    fn try_add_division(
        &mut self,
        prediction: &Prediction,
        &Candidate { instruction, ref operands, range, .. }: &Candidate,
        is_index: bool,
        argument_bytes: usize,
    ) -> bool {
        let Guard { requirements, divisors, .. } = &mut self.guard;
        let &[dividend, divisor] = &operands[..] else { return false };
        let divisor_index = divisors.iter().position(|&id| id == divisor).unwrap_or(divisors.len());
        if !instruction.opcode().is_division()
            || !prediction.graph.is_invariant(divisor)
            || instruction.operand(1).as_integer().is_some()
            || Divisor::get_offset(argument_bytes, divisor_index + 1) > MAX_PARAMETER_BYTES
        {
            return false;
        }
        if divisor_index == divisors.len() {
            divisors.push(divisor);
        }
        let allowed = get_allowed_interval(range);
        let narrow_operands = if is_index && prediction.is_within(dividend, allowed) {
            requirements.extend([(dividend, allowed), (divisor, NON_NEGATIVE)]);
            NarrowOperands::Both
        } else if is_index || instruction.ty().bit_width() == Some(32) {
            requirements.push((divisor, NON_NEGATIVE));
            NarrowOperands::Divisor
        } else {
            NarrowOperands::Neither
        };
        self.divisions.push(Division { instruction, divisor_index, narrow_operands });
        if !prediction.graph.is_invariant(dividend) {
            self.division_blocks.push(instruction.block());
        }
        true
    }

    fn try_add_narrowing(&mut self, prediction: &Prediction, candidate: &Candidate) {
        let &Candidate { instruction, result, ref operands, range } = candidate;
        let opcode = instruction.opcode();
        // LLVM moves invariant arithmetic out of loops, and its values may be of any size.
        if result.is_some_and(|id| prediction.graph.is_invariant(id)) && !opcode.is_division() {
            return;
        }
        let allows_unsigned = range == OperandRange::Any || opcode == Opcode::Compare;
        for is_unsigned in [false, true] {
            let [result_interval, operand_interval] =
                if is_unsigned { [UNSIGNED; 2] } else { [SYMMETRIC, get_allowed_interval(range)] };
            let result = result.filter(|_| opcode != Opcode::Compare);
            let operands_fit =
                operands.iter().all(|&id| prediction.is_within(id, operand_interval));
            if (allows_unsigned || !is_unsigned)
                && result.is_none_or(|id| prediction.is_within(id, result_interval))
                && (operands_fit || range == OperandRange::Any)
            {
                let requirements = &mut self.guard.requirements;
                requirements.extend(result.map(|id| (id, result_interval)));
                // Only a flag would depend on the operands of unsigned arithmetic.
                if operands_fit && !(is_unsigned && range == OperandRange::Any) {
                    requirements.extend(operands.iter().map(|&id| (id, operand_interval)));
                }
                return self.narrowings.push(Narrowing { instruction, operands_fit, is_unsigned });
            }
        }
    }
}

fn get_allowed_interval(range: OperandRange) -> Interval {
    if range == OperandRange::NonNegative { NON_NEGATIVE } else { SYMMETRIC }
}

/// Returns the instructions of `blocks` that addresses and branches depend on.
fn find_index_arithmetic(blocks: &[Block]) -> HashSet<Value> {
    let instructions: Vec<_> = blocks.iter().flat_map(|block| block.instructions()).collect();
    let is_root = |i: &&Value| matches!(i.opcode(), Opcode::GetElementPtr | Opcode::Branch);
    let mut worklist: Vec<_> =
        instructions.iter().filter(is_root).flat_map(|i| i.operands()).collect();
    let mut found = HashSet::new();
    while let Some(value) = worklist.pop() {
        if value.kind() == ValueKind::Instruction && is_supported(value) && found.insert(value) {
            worklist.extend(value.operands());
        }
    }
    found
}
