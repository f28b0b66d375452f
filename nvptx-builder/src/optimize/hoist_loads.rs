//! Hoists a loop's invariant loads above the slow arithmetic that precedes them.
//!
//! ptxas moves no load across a branch, and it expands each division and square root into one. In
//! an unrolled loop the latency of each load would then be exposed separately. The same holds for loads
//! from selected addresses, each of which it moves to its use to save predicate registers.

use crate::analysis::cfg_region::CfgRegion;
use crate::analysis::{cost, effects, origins};
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::markers::PREVENT_LOAD_SINKING;
use std::collections::HashSet;

/// The maximum size of one batch of loads, which stays in registers until it is used.
const MAX_BATCH_BYTES: u64 = 128;

pub fn hoist_loads(module: &Module, kernel: Value) {
    for function in module.functions() {
        let mut loads = function.instructions();
        loads.retain(|&load| effects::is_invariant_load(load));
        // A constant table, such as that of `sin`, stays in the cache.
        loads.retain(|load| !origins::is_outside_arrays(load.operand(0), kernel));
        let mut batches: Vec<Vec<Value>> = Vec::new();
        for load in loads {
            let count_bytes = |load: &Value| module.context.size_of(load.ty()).max(4);
            match batches.last_mut() {
                Some(batch)
                    if batch.iter().chain([&load]).map(count_bytes).sum::<u64>()
                        <= MAX_BATCH_BYTES
                        && try_hoist(load, batch[batch.len() - 1]) =>
                {
                    batch.push(load)
                }
                _ => batches.push(vec![load]),
            }
        }
        for batch in batches {
            let selected =
                Vec::from_iter(batch.into_iter().filter(|&load| has_selected_address(load)));
            if let [_, .., last] = selected[..] {
                let fence =
                    module.declare(PREVENT_LOAD_SINKING, module.context.void_function_type(&[]));
                Builder::before(last.next_instruction().expect("a load is no terminator"))
                    .call(fence, &[]);
            }
        }
    }
}

fn has_selected_address(load: Value) -> bool {
    load.operand(0).opcode() == Opcode::Select
}

/// Moves `load` to just after `previous` if ptxas would not. Returns whether they now start together.
fn try_hoist(load: Value, previous: Value) -> bool {
    let region = CfgRegion::between(previous, load).filter(CfgRegion::is_guaranteed_to_execute);
    let Some(region) = region else { return false };
    let mut between: HashSet<_> = region.instructions().into_iter().collect();
    if !has_selected_address(load)
        && !between.iter().any(|&instruction| expands_to_branch(instruction))
    {
        return true;
    }
    let mut hoisted = Vec::new();
    if !collect_with_operands(load, has_selected_address(load), &mut between, &mut hoisted) {
        return false;
    }
    let insertion_point =
        std::iter::successors(previous.next_instruction(), |i| i.next_instruction())
            .find(|instruction| !hoisted.contains(instruction));
    let builder = Builder::before(insertion_point.expect("a terminator is never hoisted"));
    hoisted.into_iter().for_each(|instruction| builder.move_instruction(instruction));
    true
}

fn expands_to_branch(instruction: Value) -> bool {
    instruction.opcode() == Opcode::Branch
        || instruction.opcode().is_division()
        || cost::is_float_division_or_root(instruction)
}

/// Appends to `hoisted` the transitive operands of `instruction` that are in `between`, and then
/// `instruction`. Returns false if one of those operands is not cheap integer arithmetic or, with
/// `moves_selections`, a comparison or a selection.
pub(super) fn collect_with_operands(
    instruction: Value,
    moves_selections: bool,
    between: &mut HashSet<Value>,
    hoisted: &mut Vec<Value>,
) -> bool {
    use Opcode::*;
    for operand in instruction.operands() {
        let is_cheap = matches!(
            operand.opcode(),
            Add | Subtract
                | Multiply
                | ShiftLeft
                | And
                | Or
                | Truncate
                | ZeroExtend
                | SignExtend
                | GetElementPtr
                | AddressSpaceCast
        ) || moves_selections && matches!(operand.opcode(), Compare | Select);
        if between.remove(&operand)
            && !(is_cheap && collect_with_operands(operand, moves_selections, between, hoisted))
        {
            return false;
        }
    }
    hoisted.push(instruction);
    true
}
