//! Finds the limit that comparisons and clamping put on a float that is converted to an integer.
//!
//! Each statement about a float also allows NaN, which converts to 0.

use super::conditions::list_implied_conditions;
use crate::llvm::{FloatPredicate, Opcode, Value};

const MAX_DEPTH: u32 = 4;

/// An upper limit. It also allows any value up to zero.
#[derive(Clone, Copy, PartialEq)]
pub struct Limit {
    /// A constant, or the conversion of an integer.
    pub value: Value,
    pub is_strict: bool,
}

/// The statement `left < right`, or `left <= right`.
#[derive(Clone, Copy)]
struct Fact {
    left: Value,
    right: Value,
    is_strict: bool,
}

/// Whether `value` converts a float to an integer, with saturation.
pub fn is_conversion(value: Value) -> bool {
    matches!(get_intrinsic(value).as_deref(), Some("fptoui.sat" | "fptosi.sat"))
}

/// Returns the limit of the operand of `conversion`, if its result cannot be negative. Each of
/// `conditions` has the boolean value that it is paired with.
pub fn find_limit(conversion: Value, conditions: &[(Value, bool)]) -> Option<Limit> {
    let facts = conditions
        .iter()
        .fold(Vec::new(), |facts, &(condition, holds)| extend_facts(&facts, condition, holds));
    let operand = conversion.operand(0);
    let is_unsigned = get_intrinsic(conversion)? == "fptoui.sat";
    find_upper_limit(operand, &facts, MAX_DEPTH)
        .filter(|_| is_unsigned || is_non_negative(operand, &facts, MAX_DEPTH))
}

/// Returns the name of the intrinsic that `value` calls, without its prefix and its types.
fn get_intrinsic(value: Value) -> Option<String> {
    let name = value.callee_name()?;
    let parts = name.strip_prefix("llvm.")?.split('.');
    Some(Vec::from_iter(parts.take_while(|part| !part.ends_with(char::is_numeric))).join("."))
}

fn extend_facts(facts: &[Fact], condition: Value, holds: bool) -> Vec<Fact> {
    let to_fact = |(comparison, holds): (Value, bool)| {
        let (is_less, is_strict) = match comparison.float_predicate()? {
            FloatPredicate::Less => (true, true),
            FloatPredicate::LessOrEqual => (true, false),
            FloatPredicate::Greater => (false, true),
            FloatPredicate::GreaterOrEqual => (false, false),
        };
        let [left, right] = if is_less == holds { [0, 1] } else { [1, 0] };
        let (left, right) = (comparison.operand(left), comparison.operand(right));
        Some(Fact { left, right, is_strict: is_strict == holds })
    };
    let implied = list_implied_conditions(condition, holds).into_iter().filter_map(to_fact);
    facts.iter().copied().chain(implied).collect()
}

/// Whether `value` can be a [`Limit`]. A comparison with it is unordered only if the other operand is NaN.
fn is_limit(value: Value) -> bool {
    value.as_float().is_some_and(f64::is_finite)
        || matches!(value.opcode(), Opcode::UnsignedToFloat | Opcode::SignedToFloat)
}

fn find_upper_limit(value: Value, facts: &[Fact], depth: u32) -> Option<Limit> {
    if let Some(fact) = facts.iter().find(|fact| fact.left == value && is_limit(fact.right)) {
        return Some(Limit { value: fact.right, is_strict: fact.is_strict });
    } else if is_limit(value) {
        return Some(Limit { value, is_strict: false });
    }
    let depth = depth.checked_sub(1)?;
    let find_for_operand = |index| find_upper_limit(value.operand(index), facts, depth);
    let limits = match get_intrinsic(value).as_deref() {
        Some("floor" | "trunc") => return find_for_operand(0),
        // If the operand with a limit is NaN, the result is the other one.
        Some("minnum" | "minimumnum") => {
            let limit = (0..2).map(|index| value.operand(index)).find(|&other| is_limit(other));
            return limit.map(|value| Limit { value, is_strict: false });
        }
        Some("maxnum" | "maximumnum") => [find_for_operand(0)?, find_for_operand(1)?],
        None if value.opcode() == Opcode::Select => {
            let [first, second] = [1, 2].map(|arm| {
                let facts = extend_facts(facts, value.operand(0), arm == 1);
                find_upper_limit(value.operand(arm), &facts, depth)
            });
            [first?, second?]
        }
        _ => return None,
    };
    let is_zero = |limit: Limit| limit.value.as_float().is_some_and(|value| value <= 0.0);
    match limits {
        [zero, other] | [other, zero] if is_zero(zero) => Some(other),
        [first, second] => (first.value == second.value)
            .then_some(Limit { is_strict: first.is_strict && second.is_strict, ..first }),
    }
}

fn is_non_negative(value: Value, facts: &[Fact], depth: u32) -> bool {
    let is_constant = |value: Value| value.as_float().is_some_and(|value| value >= 0.0);
    if is_constant(value)
        || value.opcode() == Opcode::UnsignedToFloat
        || facts.iter().any(|fact| fact.right == value && is_constant(fact.left))
    {
        return true;
    }
    let Some(depth) = depth.checked_sub(1) else { return false };
    let holds_for_operand = |index| is_non_negative(value.operand(index), facts, depth);
    match get_intrinsic(value).as_deref() {
        Some("floor" | "trunc") => holds_for_operand(0),
        Some("minnum" | "minimumnum") => (0..2).all(holds_for_operand),
        Some("maxnum" | "maximumnum") => (0..2).any(|index| is_constant(value.operand(index))),
        None if value.opcode() == Opcode::Select => [1, 2].into_iter().all(|arm| {
            let facts = extend_facts(facts, value.operand(0), arm == 1);
            is_non_negative(value.operand(arm), &facts, depth)
        }),
        _ => false,
    }
}
