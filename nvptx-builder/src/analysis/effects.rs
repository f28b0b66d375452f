//! The side effects of instructions, which limit how they may move.

use super::origins::{self, Array};
use crate::llvm::{Opcode, Value, ValueKind};
use crate::markers::{ITERATION_BOUNDARY, MATH_ATTRIBUTE};
use std::collections::HashSet;

/// The metadata of a load from memory that nothing writes while the kernel runs.
pub const INVARIANT_LOAD: &str = "invariant.load";

/// How an instruction may move relative to a check.
#[derive(PartialEq)]
pub enum Mobility {
    /// It may move anywhere between its operands and its users.
    Free,
    /// It may move, but must keep its order with the other memory accesses.
    Ordered,
    /// It cannot move, and other instructions may cross it.
    Pinned,
    /// It cannot move, and no instruction may cross it.
    Barrier,
}

pub fn get_mobility(instruction: Value, kernel: Value) -> Mobility {
    match instruction.opcode() {
        Opcode::Load if instruction.is_simple_access() => {
            let is_constant =
                is_invariant_load(instruction) || is_parameter_load(instruction, kernel);
            if is_constant { Mobility::Free } else { Mobility::Ordered }
        }
        // A panic leaves the contents of written arrays unspecified, but of no other memory.
        Opcode::Store if instruction.is_simple_access() => {
            match origins::find_array(instruction.operand(1), kernel) {
                Some(Array::NoAlias(_)) => Mobility::Ordered,
                _ => Mobility::Barrier,
            }
        }
        Opcode::Call => match get_direct_callee(instruction) {
            Some(callee) if callee.is_pure() || is_assume(instruction) => Mobility::Free,
            None if instruction.callee().is_some_and(is_side_effect_free) => Mobility::Free,
            Some(callee) if callee.name() == ITERATION_BOUNDARY => Mobility::Ordered,
            _ if is_scope_declaration(instruction) => Mobility::Pinned,
            _ => Mobility::Barrier,
        },
        Opcode::Phi => Mobility::Pinned,
        Opcode::Load
        | Opcode::Store
        | Opcode::Alloca
        | Opcode::Fence
        | Opcode::CompareExchange
        | Opcode::ReadModifyWrite
        | Opcode::Branch
        | Opcode::Unreachable
        | Opcode::Other => Mobility::Barrier,
        _ => Mobility::Free,
    }
}

/// Whether `instruction` neither writes memory nor reads memory that may change.
pub fn is_memory_independent(instruction: Value, kernel: Value) -> bool {
    matches!(get_mobility(instruction, kernel), Mobility::Free | Mobility::Pinned)
}

/// Whether `instruction` has no side effect and no undefined behavior, whatever its operands are.
pub fn is_speculatable(instruction: Value, kernel: Value) -> bool {
    match instruction.opcode() {
        Opcode::Load => instruction.is_simple_access() && is_parameter_load(instruction, kernel),
        Opcode::Call => {
            is_scope_declaration(instruction)
                || get_direct_callee(instruction)
                    .is_some_and(|callee| callee.is_pure() && callee.has_attribute("speculatable"))
        }
        // Division by zero is undefined, and signed division by -1 may be.
        opcode if opcode.is_division() => {
            let divisor = instruction.operand(1);
            let constant = divisor.as_integer().zip(divisor.ty().bit_width());
            constant.is_some_and(|(value, bits)| value > 0 && value >> (bits - 1) == 0)
        }
        Opcode::Phi
        | Opcode::Store
        | Opcode::Alloca
        | Opcode::Fence
        | Opcode::CompareExchange
        | Opcode::ReadModifyWrite
        | Opcode::Other => false,
        _ => true,
    }
}

/// Whether `value` is the same in all threads of a block, because it uses neither memory nor their index.
pub fn depends_only_on_parameter(value: Value, kernel: Value) -> bool {
    let (mut worklist, mut visited) = (vec![value], HashSet::new());
    while let Some(value) = worklist.pop() {
        if value.kind() == ValueKind::Instruction && visited.insert(value) {
            let is_thread_index = value.callee_name().is_some_and(|name| name.ends_with(".tid.x"));
            if is_thread_index || !is_speculatable(value, kernel) {
                return false;
            }
            worklist.extend(value.operands());
        }
    }
    true
}

/// Whether a call of `callee` returns, and accesses no array.
pub fn is_side_effect_free(callee: Value) -> bool {
    const HINTS: [&str; 3] = ["llvm.assume", "llvm.lifetime.", "llvm.experimental.noalias."];
    match callee.kind() {
        // The user's inline assembly has been rejected, and the math library's only computes.
        ValueKind::Assembly => !callee.has_side_effects(),
        ValueKind::Function => {
            let name = callee.name();
            callee.is_pure() && callee.has_attribute("willreturn")
                || callee.has_attribute(MATH_ATTRIBUTE)
                || HINTS.iter().any(|prefix| name.starts_with(prefix))
        }
        _ => false,
    }
}

pub fn is_invariant_load(instruction: Value) -> bool {
    instruction.opcode() == Opcode::Load && instruction.metadata(INVARIANT_LOAD).is_some()
}

pub fn is_assume(instruction: Value) -> bool {
    instruction.callee_name().as_deref() == Some("llvm.assume")
}

pub fn is_scope_declaration(instruction: Value) -> bool {
    instruction.callee_name().is_some_and(|name| name.ends_with("noalias.scope.decl"))
}

fn is_parameter_load(load: Value, kernel: Value) -> bool {
    origins::is_parameter(load.operand(0).base_and_offset().0, kernel)
}

fn get_direct_callee(call: Value) -> Option<Value> {
    call.callee().filter(|callee| callee.kind() == ValueKind::Function)
}
