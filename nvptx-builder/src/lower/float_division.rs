//! Expands float divisions and square roots, so that several share one branch for special operands.
//!
//! ptxas gives each its own branch, which keeps it from overlapping their latencies. It also computes a
//! divisor's reciprocal again at each division. The results have the same bits either way.

use crate::analysis::control_flow::ControlFlow;
use crate::analysis::cost::is_float_division_or_root;
use crate::analysis::effects::{Mobility, get_mobility, is_speculatable};
use crate::error::Result;
use crate::llvm::{Block, Builder, Module, Opcode, Value, ValueKind};
use std::collections::{HashMap, HashSet};

/// Each operation of a group keeps its operands and its predicate in registers.
const MAX_GROUP_SIZE: usize = 4;
/// The instructions after a group's first operation that are searched for the others.
const MAX_DISTANCE: usize = 250;
/// A constant divisor within this factor of 1 has a normal reciprocal.
const MAX_CONSTANT: f64 = 1e37;

/// For each division that may reuse a reciprocal, the instruction before which to compute that.
type ReciprocalPoints = HashMap<Value, Value>;

pub fn expand_divisions(module: &Module, kernel: Value) -> Result<()> {
    let mut operations = kernel.instructions();
    operations.retain(|&instruction| is_float_division_or_root(instruction));
    let Some(flow) = operations.first().and_then(|_| ControlFlow::new(kernel)) else {
        return Ok(());
    };
    operations.retain(|&operation| {
        flow.is_reachable(operation.block()) && !has_extreme_divisor(operation)
    });
    let points = ReciprocalPoints::from_iter(
        operations
            .iter()
            .filter_map(|&division| Some((division, find_reciprocal_point(division, &flow)?))),
    );
    // The rate of arithmetic limits an `f64` operation, which gains nothing from a group.
    operations.retain(|operation| match operation.ty().intrinsic_suffix().as_deref() {
        Some("f64") => points.contains_key(operation),
        suffix => suffix == Some("f32"),
    });
    let (mut ungrouped, mut groups) = (HashSet::from_iter(operations.clone()), Vec::new());
    for first in operations {
        if ungrouped.remove(&first) {
            groups.push(form_group(first, &mut ungrouped, kernel));
        }
    }
    groups.retain(|group| group.len() > 1 || points.contains_key(&group[0]));
    if !groups.is_empty() {
        module.link(module.context.parse_ir(include_str!("float_division.ll"))?)?;
    }
    groups.iter().for_each(|group| expand_group(module, group, &points));
    Ok(())
}

fn has_extreme_divisor(operation: Value) -> bool {
    let constant = get_divisor(operation).and_then(Value::as_float);
    constant.is_some_and(|value| !(MAX_CONSTANT.recip()..MAX_CONSTANT).contains(&value.abs()))
}

fn get_divisor(instruction: Value) -> Option<Value> {
    (instruction.opcode() == Opcode::FloatDivision).then(|| instruction.operand(1))
}

/// Returns the branch into the innermost loop around `division`, if that does not change the divisor.
/// Otherwise returns `division`, if the divisor is a constant or that of another division.
fn find_reciprocal_point(division: Value, flow: &ControlFlow) -> Option<Value> {
    let divisor = get_divisor(division)?;
    if divisor.kind() != ValueKind::Instruction {
        return Some(division);
    }
    match flow.iterate_enclosing_loops(division.block()).next() {
        Some((header, blocks)) if !blocks.contains(&divisor.block()) => {
            flow.get_immediate_dominator(header).map(Block::terminator)
        }
        _ => {
            let is_other = |&user: &Value| user != division && get_divisor(user) == Some(divisor);
            divisor.users().iter().any(is_other).then_some(division)
        }
    }
}

/// Takes from `ungrouped` the operations that follow `first` in its block, and depend on no other
/// operation there. Moves them to just before `first`, and returns them all in order.
fn form_group(first: Value, ungrouped: &mut HashSet<Value>, kernel: Value) -> Vec<Value> {
    let (mut group, mut has_barrier) = (Vec::new(), false);
    // The instructions after `first` that may move above it, and those that may not.
    let (mut movable, mut fixed) = (HashSet::new(), HashSet::from([first]));
    let following = std::iter::successors(first.next_instruction(), |i| i.next_instruction());
    for instruction in Vec::from_iter(following.take(MAX_DISTANCE)) {
        let is_ready = !instruction.operands().iter().any(|operand| fixed.contains(operand));
        if is_ready && group.len() + 1 < MAX_GROUP_SIZE && ungrouped.remove(&instruction) {
            hoist_with_operands(instruction, &mut movable, &Builder::before(first));
            group.push(instruction);
        }
        let mobility = get_mobility(instruction, kernel);
        has_barrier |= mobility == Mobility::Barrier;
        let can_move = mobility == Mobility::Free
            && (!has_barrier || is_speculatable(instruction, kernel))
            && !is_float_division_or_root(instruction);
        match is_ready && can_move {
            true => movable.insert(instruction),
            false => fixed.insert(instruction),
        };
    }
    // The operands of one operation have moved below the operation before it.
    group.iter().for_each(|&operation| Builder::before(first).move_instruction(operation));
    group.push(first);
    group
}

/// Moves `instruction`, after its transitive operands that are in `movable`, to `builder`.
fn hoist_with_operands(instruction: Value, movable: &mut HashSet<Value>, builder: &Builder) {
    for operand in instruction.operands() {
        if movable.remove(&operand) {
            hoist_with_operands(operand, movable, builder);
        }
    }
    builder.move_instruction(instruction);
}

/// Replaces the adjacent operations of `group` by estimates, and a branch to their corrections.
fn expand_group(module: &Module, group: &[Value], points: &ReciprocalPoints) {
    let (tail, head) = (group[0].block(), group[0].split_block());
    let corrections = tail.function().append_block();
    let branch =
        Builder::at_end(head).branch_if(module.context.int_type(1).undef(), corrections, tail);
    Builder::at_end(corrections).branch(tail);
    let (builder, mut flags) = (Builder::before(branch), Vec::new());
    for &operation in group {
        let suffix = operation.ty().intrinsic_suffix().expect("the type is a float");
        let call = |builder: &Builder, name: &str, arguments: &[Value]| {
            builder.call(module.builtin(&format!("{name}.{suffix}")), arguments)
        };
        let (mut arguments, divisor) = (vec![operation.operand(0)], get_divisor(operation));
        if let Some(divisor) = divisor {
            let reciprocal = match divisor.as_float() {
                Some(_) => {
                    builder.binary(Opcode::FloatDivision, divisor.ty().const_float(1.0), divisor)
                }
                None => {
                    let point = points.get(&operation).filter(|&&point| point != operation);
                    let point = point.copied().unwrap_or(branch);
                    call(&Builder::before(point), "compute_reciprocal", &[divisor])
                }
            };
            arguments.extend([divisor, reciprocal]);
        }
        let name = if divisor.is_some() { "quotient" } else { "root" };
        let pair = call(&builder, &format!("estimate_{name}"), &arguments);
        let [estimate, is_doubtful] = [0, 1].map(|index| builder.extract_value(pair, index));
        arguments.extend([estimate, is_doubtful]);
        flags.push(is_doubtful);
        let corrected = call(
            &Builder::before(corrections.terminator()),
            &format!("correct_{name}"),
            &arguments,
        );
        let result = Builder::before(tail.first_non_phi()).phi(operation.ty());
        result.add_incoming(estimate, head);
        result.add_incoming(corrected, corrections);
        operation.replace_with(result);
    }
    let is_any_doubtful =
        flags.into_iter().reduce(|left, right| builder.binary(Opcode::Or, left, right));
    branch.set_condition(is_any_doubtful.expect("a group is not empty"));
    module.context.set_likely_successor(branch, 1);
}
