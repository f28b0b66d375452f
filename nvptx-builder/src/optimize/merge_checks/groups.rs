//! Groups the checks whose indices differ by loop invariants.

use super::range_check::{self, Arithmetic, RangeCheck};
use crate::analysis::expander::{ExpressionExpander, Polynomial};
use crate::llvm::{Builder, Opcode, Predicate, Type, Value};
use std::collections::HashSet;

/// A condition, and the value that it must have.
#[derive(Clone, Copy)]
pub struct Check {
    pub condition: Value,
    pub passes_if: bool,
}

/// A check that passes if `index` is below `limit` and below `narrow_limit`.
#[derive(Clone, Copy)]
struct BoundsCheck {
    index: Value,
    limit: Value,
    /// If the check extends `index`: a limit below which the extension preserves its value.
    narrow_limit: Option<u64>,
}

impl BoundsCheck {
    fn from_check(Check { condition, passes_if }: Check) -> Option<Self> {
        if condition.opcode() == Opcode::Or && passes_if {
            // An ownership check compares with a constant length, and then with one that is no
            // smaller. Either comparison implies the condition.
            let mut sides = condition.operands();
            sides.retain(|&side| !Self::has_constant_limit(side));
            let [condition] = sides[..] else { return None };
            return Self::from_check(Check { condition, passes_if });
        }
        let (index, limit) = match (condition.predicate()?, passes_if) {
            (Predicate::UnsignedLess, true) | (Predicate::UnsignedGreaterOrEqual, false) => (0, 1),
            (Predicate::UnsignedGreater, true) | (Predicate::UnsignedLessOrEqual, false) => (1, 0),
            _ => return None,
        };
        let (index, limit) = (condition.operand(index), condition.operand(limit));
        index.ty().bit_width().filter(|&bits| bits <= 64)?;
        let bits = || index.operand(0).ty().bit_width();
        Some(match index.opcode() {
            Opcode::SignExtend => Self::from_extended_index(index, limit, 1 << (bits()? - 1)),
            Opcode::ZeroExtend => Self::from_extended_index(index, limit, (1 << bits()?) - 1),
            _ => Self { index, limit, narrow_limit: None },
        })
    }

    fn from_extended_index(widened: Value, limit: Value, narrow_limit: u64) -> Self {
        Self { index: widened.operand(0), limit, narrow_limit: Some(narrow_limit) }
    }

    fn has_constant_limit(condition: Value) -> bool {
        match condition.predicate() {
            Some(Predicate::Equal) => true,
            Some(Predicate::UnsignedLess) => condition.operand(1).as_integer().is_some(),
            _ => false,
        }
    }
}

/// Checks of one limit, whose indices differ by loop invariants.
pub struct CheckGroup {
    first: Check,
    indices: Option<IndexSet>,
}

struct IndexSet {
    /// The group's first check, and its index.
    bounds_check: BoundsCheck,
    index: Polynomial,
    /// The difference between each index of the group and `index`.
    offsets: Vec<Polynomial>,
}

pub fn group_checks(expander: &mut ExpressionExpander, checks: &[Check]) -> Vec<CheckGroup> {
    let mut groups: Vec<CheckGroup> = Vec::new();
    for &check in checks {
        let Some(bounds_check) = BoundsCheck::from_check(check)
            .filter(|bounds_check| expander.is_invariant(bounds_check.limit))
        else {
            groups.push(CheckGroup { first: check, indices: None });
            continue;
        };
        let index = expander.expand(
            bounds_check.index,
            bounds_check.index.ty().bit_width().expect("an index is an integer"),
        );
        let has_same_base = |indices: &&mut IndexSet| {
            (indices.bounds_check.limit, indices.bounds_check.narrow_limit)
                == (bounds_check.limit, bounds_check.narrow_limit)
                && indices.index.get_variable_part() == index.get_variable_part()
        };
        match groups.iter_mut().filter_map(|group| group.indices.as_mut()).find(has_same_base) {
            Some(indices) => indices.offsets.push(&index - &indices.index),
            None => {
                let offsets = vec![index.scale(0)];
                groups.push(CheckGroup {
                    first: check,
                    indices: Some(IndexSet { bounds_check, index, offsets }),
                });
            }
        }
    }
    groups
}

impl CheckGroup {
    /// A condition under which each of the checks passes, if those before it have.
    ///
    /// A value may be poison until the checks before its own have passed. So all that belongs to a
    /// later check is frozen, and cannot hide the failure of an earlier one.
    pub fn emit_condition(&self, builder: &Builder, expander: &ExpressionExpander) -> Value {
        let Some(IndexSet { bounds_check, offsets, .. }) =
            self.indices.as_ref().filter(|indices| indices.offsets.len() > 1)
        else {
            let condition = builder.freeze(self.first.condition);
            return if self.first.passes_if { condition } else { builder.not(condition) };
        };
        let (ty, limit) = (bounds_check.index.ty(), bounds_check.limit);
        let limit = bounds_check.narrow_limit.map_or(limit, |narrow_limit| {
            builder.truncate(builder.unsigned_min(limit, limit.ty().const_int(narrow_limit)), ty)
        });
        let range =
            emit_narrow_range_check(builder, expander, offsets, limit).unwrap_or_else(|| {
                RangeCheck::new(builder, emit_min_max(builder, expander, offsets, ty), limit)
            });
        let shifted = builder.add(bounds_check.index, range.low);
        builder.freeze(builder.compare(shifted, Predicate::UnsignedLess, range.span))
    }
}

fn emit_min_max(
    builder: &Builder,
    expander: &ExpressionExpander,
    offsets: &[Polynomial],
    ty: Type,
) -> [Value; 2] {
    let offset = |offset| builder.freeze(expander.emit(builder, offset, ty));
    range_check::find_min_max(builder, &offsets.iter().map(offset).collect::<Vec<_>>())
}

/// Emits a 64-bit range from offsets computed in 32 bits; it is empty unless they fit. Each thread
/// computes its ranges, possibly for few iterations, and this takes a fifth of the instructions.
fn emit_narrow_range_check(
    builder: &Builder,
    expander: &ExpressionExpander,
    offsets: &[Polynomial],
    limit: Value,
) -> Option<RangeCheck<Value>> {
    let wide = limit.ty();
    let max_product = offsets.iter().map(|offset| offset.get_max_product(i32::MAX as u64)).min()?;
    if wide.bit_width() != Some(64) || max_product == 0 {
        return None;
    }
    let mut seen = HashSet::new();
    let products = offsets.iter().flat_map(Polynomial::get_products);
    let limit = products.filter(|product| seen.insert(product.clone())).fold(limit, |limit, p| {
        let shifted = builder
            .add(builder.freeze(expander.emit(builder, &p, wide)), wide.const_int(max_product));
        let fits = builder.compare(
            shifted,
            Predicate::UnsignedLessOrEqual,
            wide.const_int(2 * max_product),
        );
        builder.select(fits, limit, wide.const_int(0))
    });
    let min_max = emit_min_max(builder, expander, offsets, builder.int_type(32));
    Some(RangeCheck::new(builder, min_max.map(|end| builder.extend_sign(end, wide)), limit))
}

impl Arithmetic for Builder {
    type Word = Value;

    fn difference(&self, left: Value, right: Value) -> Value {
        self.subtract(left, right)
    }

    fn signed_min(&self, left: Value, right: Value) -> Value {
        self.select(self.compare(left, Predicate::SignedLess, right), left, right)
    }

    fn signed_max(&self, left: Value, right: Value) -> Value {
        self.select(self.compare(left, Predicate::SignedLess, right), right, left)
    }

    fn unsigned_min(&self, left: Value, right: Value) -> Value {
        self.select(self.compare(left, Predicate::UnsignedLess, right), left, right)
    }
}
