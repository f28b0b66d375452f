//! Splits a branch's condition into the comparisons that it combines, with the guard's predicates.

use crate::llvm::{self, Opcode, Value};
use nvptx_guard::{Operation, Predicate};

/// The most operands of `&&` and `||` that are visited in one condition.
const MAX_OPERAND_COUNT: usize = 32;

/// Returns `And` or `Or` and the second operand, if `value` is that operation on booleans. LLVM
/// writes a short-circuiting one as a `select`.
pub fn match_logical(value: Value) -> Option<(Opcode, Value)> {
    value.ty().bit_width().filter(|&bits| bits == 1)?;
    match value.opcode() {
        opcode @ (Opcode::And | Opcode::Or) => Some((opcode, value.operand(1))),
        Opcode::Select if value.operand(2).as_integer() == Some(0) => {
            Some((Opcode::And, value.operand(1)))
        }
        Opcode::Select if value.operand(1).as_integer() == Some(1) => {
            Some((Opcode::Or, value.operand(2)))
        }
        _ => None,
    }
}

/// Returns the booleans whose values follow from `condition` having the value `holds`.
pub fn list_implied_conditions(condition: Value, holds: bool) -> Vec<(Value, bool)> {
    let (mut implied, mut worklist) = (Vec::new(), vec![condition]);
    for _ in 0..2 * MAX_OPERAND_COUNT {
        let Some(value) = worklist.pop() else { break };
        match match_logical(value) {
            Some((opcode, other)) if holds == (opcode == Opcode::And) => {
                worklist.extend([value.operand(0), other]);
            }
            Some(_) => {}
            None => implied.push((value, holds)),
        }
    }
    implied
}

/// Whether `value` is an integer that a node can represent.
pub fn is_supported(value: Value) -> bool {
    value.ty().bit_width().is_some_and(|bits| bits <= 64)
}

/// If `sum` adds a term to `value` or subtracts one, returns the operation that undoes that, and the term.
pub fn match_offset(sum: Value, value: Value) -> Option<(Operation, Value)> {
    let operands =
        matches!(sum.opcode(), Opcode::Add | Opcode::Subtract).then(|| sum.operands())?;
    match (sum.opcode(), &operands[..]) {
        (Opcode::Add, &[left, term] | &[term, left]) if left == value => {
            Some((Operation::Subtract, term))
        }
        (Opcode::Subtract, &[left, term]) if left == value => Some((Operation::Add, term)),
        _ => None,
    }
}

/// Returns the comparisons of integers that follow from `condition` having the value `holds`.
pub fn list_facts(condition: Value, holds: bool) -> Vec<(Value, Predicate, Value)> {
    let to_facts = |(comparison, holds): (Value, bool)| {
        let predicate =
            get_predicate(comparison).filter(|_| is_supported(comparison.operand(0)))?;
        let predicate = if holds { predicate } else { predicate.invert() };
        let (left, right) = (comparison.operand(0), comparison.operand(1));
        let mut facts = vec![(left, predicate, right), (right, predicate.swap_operands(), left)];
        // LLVM tests the signs of several integers in one `or`.
        let is_non_negative = match predicate {
            Predicate::SignedGreater => right.as_signed_integer() == Some(-1),
            _ => predicate == Predicate::SignedGreaterOrEqual && right.is_null(),
        };
        let mut worklist = Vec::from_iter(is_non_negative.then_some(left));
        while let Some(value) = worklist.pop().filter(|_| facts.len() < MAX_OPERAND_COUNT) {
            if value.opcode() == Opcode::Or {
                facts.extend(
                    value.operands().into_iter().map(|operand| (operand, predicate, right)),
                );
                worklist.extend(value.operands());
            }
        }
        Some(facts)
    };
    list_implied_conditions(condition, holds).into_iter().filter_map(to_facts).flatten().collect()
}

pub fn get_predicate(comparison: Value) -> Option<Predicate> {
    Some(match comparison.predicate()? {
        llvm::Predicate::Equal => Predicate::Equal,
        llvm::Predicate::NotEqual => Predicate::NotEqual,
        llvm::Predicate::SignedLess => Predicate::SignedLess,
        llvm::Predicate::SignedLessOrEqual => Predicate::SignedLessOrEqual,
        llvm::Predicate::SignedGreater => Predicate::SignedGreater,
        llvm::Predicate::SignedGreaterOrEqual => Predicate::SignedGreaterOrEqual,
        llvm::Predicate::UnsignedLess => Predicate::UnsignedLess,
        llvm::Predicate::UnsignedLessOrEqual => Predicate::UnsignedLessOrEqual,
        llvm::Predicate::UnsignedGreater => Predicate::UnsignedGreater,
        llvm::Predicate::UnsignedGreaterOrEqual => Predicate::UnsignedGreaterOrEqual,
    })
}
