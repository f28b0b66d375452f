//! Evaluates integers and null pointers from the assumed values of others.

use crate::llvm::{Builder, Opcode, Value};
use std::collections::HashMap;

/// The integers that have been assumed or evaluated. `None` marks one that does not follow from the others.
pub type KnownValues = HashMap<Value, Option<u64>>;

/// Returns the value of an integer, if it follows from the value `known.0` being `known.1`.
pub fn fold(value: Value, known: (Value, u64)) -> Option<u64> {
    evaluate(value, &mut HashMap::from([(known.0, Some(known.1))]))
}

pub fn evaluate(value: Value, known: &mut KnownValues) -> Option<u64> {
    if let Some(&result) = known.get(&value) {
        return result;
    }
    let result = evaluate_operation(value, known);
    known.insert(value, result);
    result
}

fn evaluate_operation(value: Value, known: &mut KnownValues) -> Option<u64> {
    if value.ty().bit_width().is_none() && value.opcode() != Opcode::Select {
        return value.is_null().then_some(0);
    }
    let get_width = |value: Value| value.ty().bit_width().unwrap_or(64);
    let mask = u64::MAX >> 64u32.checked_sub(get_width(value))?;
    let mut operand = |index| evaluate(value.operand(index), known);
    let result = match value.opcode() {
        Opcode::Truncate | Opcode::ZeroExtend => operand(0)?,
        Opcode::SignExtend if value.operand(0).ty().bit_width() == Some(1) => {
            operand(0)?.wrapping_neg()
        }
        Opcode::Select => {
            let arm = if operand(0)? == 1 { 1 } else { 2 };
            operand(arm)?
        }
        Opcode::Add => operand(0)?.wrapping_add(operand(1)?),
        Opcode::Compare => {
            let [left, right] = [operand(0)?, operand(1)?];
            // The builder folds constants, and so inserts nothing.
            let builder = Builder::before(value);
            let ty = builder.int_type(get_width(value.operand(0)));
            builder
                .compare(ty.const_int(left), value.predicate()?, ty.const_int(right))
                .as_integer()?
        }
        Opcode::Xor => operand(0)? ^ operand(1)?,
        opcode @ (Opcode::Or | Opcode::And) => {
            let absorbing = if opcode == Opcode::Or { mask } else { 0 };
            match [operand(0), operand(1)] {
                operands if operands.contains(&Some(absorbing)) => absorbing,
                [left, right] if opcode == Opcode::Or => left? | right?,
                [left, right] => left? & right?,
            }
        }
        _ => value.as_integer()?,
    };
    Some(result & mask)
}

/// Returns the comparison that `value` selects by, extends or negates.
pub fn find_comparison(value: Value) -> Option<Value> {
    match value.opcode() {
        Opcode::Compare => Some(value),
        Opcode::Select | Opcode::ZeroExtend | Opcode::Xor => find_comparison(value.operand(0)),
        _ => None,
    }
}
