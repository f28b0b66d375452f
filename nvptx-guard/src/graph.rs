//! The data-flow graph of a kernel's integers, and its abstract interpretation on intervals.

use crate::Dimensions;
use crate::interval::{Interval, Predicate};

/// What a node computes from its two operands. Arithmetic wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the others are LLVM's instructions")]
pub enum Operation {
    /// Any value from the first operand to the second, which are numbers and not nodes.
    Range,
    /// The integer in the kernel's parameter whose byte offset is the first operand.
    Parameter,
    GridSize,
    BlockSize,
    /// A loop variable: the first operand on entry, and the second after each iteration.
    Phi,
    /// Either operand.
    Union,
    /// The first operand, where the second is true.
    Filter,
    /// The first operand, where the predicate holds between the operands.
    Assume(Predicate),
    Compare(Predicate),
    /// The first operand, truncated or sign-extended.
    Convert,
    ZeroExtend,
    Add,
    Subtract,
    Multiply,
    UnsignedDivide,
    UnsignedRemainder,
    SignedDivide,
    SignedRemainder,
    ShiftLeft,
    LogicalShiftRight,
    ArithmeticShiftRight,
    And,
    Or,
    Xor,
}

/// One integer of the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// What it computes.
    pub operation: Operation,
    /// Its width, from 1 to 64.
    pub bits: u32,
    /// Unless it is a leaf, the indices of two nodes. Only the second of a phi may be a later node.
    pub operands: [i64; 2],
}

impl Node {
    /// Whether its operands are not nodes.
    pub fn is_leaf(&self) -> bool {
        self.is_input() || self.operation == Operation::Range
    }

    /// Whether its value is read from a launch.
    pub fn is_input(&self) -> bool {
        matches!(self.operation, Operation::Parameter | Operation::GridSize | Operation::BlockSize)
    }

    pub(crate) fn read_input(&self, parameter: &[u8], dimensions: Dimensions) -> Option<i64> {
        match self.operation {
            Operation::Parameter => {
                let bytes = &parameter[self.operands[0] as usize..][..self.bits as usize / 8];
                let value = bytes.iter().rfold(0, |value, &byte| value << 8 | i64::from(byte));
                Some(value << (64 - self.bits) >> (64 - self.bits))
            }
            Operation::GridSize => Some(dimensions.grid_size.into()),
            Operation::BlockSize => Some(dimensions.block_size.into()),
            _ => None,
        }
    }
}

/// How far a phi's interval extends beyond that of its initial value.
#[derive(Clone, Copy, Default, PartialEq)]
struct Widening {
    /// A loop that counts down may stop at a test for zero, which bounds no lower interval.
    reaches_zero: bool,
    reaches_min: bool,
    reaches_max: bool,
}

/// Each pass carries a loop's bound into one more loop that follows it.
const NARROWING_PASSES: usize = 2;

/// Returns, for each of `nodes`, an interval that contains all of its values. A node has the
/// interval in `overrides` if there is one, as each input must.
pub fn compute_intervals(nodes: &[Node], overrides: &[Option<Interval>]) -> Vec<Interval> {
    let mut intervals = vec![Interval::EMPTY; nodes.len()];
    let mut widenings = vec![Widening::default(); nodes.len()];
    let phis: Vec<_> = (0..nodes.len()).filter(|&i| nodes[i].operation == Operation::Phi).collect();
    // Widens the phis until each contains its next value. The intervals are then invariants.
    let mut is_changed = true;
    while is_changed {
        run_pass(nodes, overrides, &mut intervals, |index, mut interval, _| {
            let (widening, full) = (widenings[index], Interval::full(nodes[index].bits));
            interval.min = if widening.reaches_zero { interval.min.min(0) } else { interval.min };
            interval.min = if widening.reaches_min { full.min } else { interval.min };
            interval.max = if widening.reaches_max { full.max } else { interval.max };
            interval
        });
        is_changed = false;
        for &index in phis.iter().filter(|&&index| !intervals[index].is_empty()) {
            let (current, next) = (intervals[index], intervals[nodes[index].operands[1] as usize]);
            let previous = widenings[index];
            widenings[index] = Widening {
                reaches_zero: previous.reaches_zero || next.min < current.min,
                reaches_min: previous.reaches_min || next.min < current.min.min(0),
                reaches_max: previous.reaches_max || next.max > current.max,
            };
            is_changed |= widenings[index] != previous;
        }
    }
    for _ in 0..NARROWING_PASSES {
        run_pass(nodes, overrides, &mut intervals, |_, initial, next| initial.unite(next));
    }
    intervals
}

/// Updates `intervals` in order. `merge` takes a phi's index and the intervals of its operands.
fn run_pass(
    nodes: &[Node],
    overrides: &[Option<Interval>],
    intervals: &mut [Interval],
    merge: impl Fn(usize, Interval, Interval) -> Interval,
) {
    for (index, node) in nodes.iter().enumerate() {
        intervals[index] = overrides[index].unwrap_or_else(|| {
            if node.is_leaf() {
                assert!(!node.is_input(), "input node {index} has no interval");
                return Interval { min: node.operands[0], max: node.operands[1] };
            }
            let [left, right] = node.operands.map(|operand| intervals[operand as usize]);
            match node.operation {
                Operation::Union => left.unite(right),
                Operation::Phi if !left.is_empty() => merge(index, left, right),
                _ if left.is_empty() || right.is_empty() => Interval::EMPTY,
                _ => apply_operation(node, nodes[node.operands[0] as usize].bits, left, right),
            }
        });
    }
}

/// Applies the operation of `node` to non-empty intervals. `left` has `operand_bits` bits.
fn apply_operation(node: &Node, operand_bits: u32, left: Interval, right: Interval) -> Interval {
    let (bits, full) = (node.bits, Interval::full(node.bits));
    let wrap = |min, max| Interval::wrap(min, max, bits);
    let [(a, b), (c, d)] = [left, right].map(|x| (i128::from(x.min), i128::from(x.max)));
    // The operation must be monotonic in each operand.
    let wrap_corners = |operation: fn(i128, i128) -> i128| {
        let corners = [operation(a, c), operation(a, d), operation(b, c), operation(b, d)];
        wrap(
            corners.into_iter().fold(i128::MAX, i128::min),
            corners.into_iter().fold(i128::MIN, i128::max),
        )
    };
    let (low, high) = left.to_unsigned(operand_bits);
    let is_valid_shift = c >= 0 && d < bits.into();
    let is_exact = a == b && c == d;
    match node.operation {
        Operation::Filter if c < 0 => left,
        Operation::Filter => Interval::EMPTY,
        Operation::Assume(predicate) => left.assume(predicate, right, bits),
        Operation::Compare(predicate) => {
            let is_possible = |predicate| !left.assume(predicate, right, operand_bits).is_empty();
            let [can_hold, can_fail] = [predicate, predicate.invert()].map(is_possible);
            Interval { min: -i64::from(can_hold), max: -i64::from(!can_fail) }
        }
        Operation::Convert => wrap(a, b),
        Operation::ZeroExtend => wrap(low, high),
        Operation::Add => wrap(a + c, b + d),
        Operation::Subtract => wrap(a - d, b - c),
        Operation::Multiply => wrap_corners(|x, y| x * y),
        // A division by zero is undefined, so no thread executes one.
        Operation::UnsignedDivide if c >= 0 && d > 0 => wrap(low / d, high / c.max(1)),
        Operation::UnsignedRemainder if c > 0 && c == d && low / c == high / c => {
            wrap(low % c, high % c)
        }
        Operation::UnsignedRemainder if c >= 0 && d > 0 => wrap(0, high.min(d - 1)),
        Operation::SignedDivide if c > 0 => wrap_corners(|x, y| x / y),
        Operation::SignedRemainder if c > 0 && is_exact => wrap(a % c, a % c),
        Operation::SignedRemainder if c > 0 => wrap(a.clamp(1 - d, 0), b.clamp(0, d - 1)),
        Operation::ShiftLeft if is_valid_shift => wrap_corners(|x, y| x << y),
        Operation::LogicalShiftRight if is_valid_shift => wrap(low >> d, high >> c),
        Operation::ArithmeticShiftRight if is_valid_shift => wrap_corners(|x, y| x >> y),
        // These are monotonic on booleans, and so is clearing the low bits.
        Operation::And if is_exact || bits == 1 || c == d && (-c).count_ones() == 1 && c < 0 => {
            wrap(a & c, b & d)
        }
        Operation::And if a >= 0 && c >= 0 => wrap(0, b.min(d)),
        Operation::And if a >= 0 => wrap(0, b),
        Operation::And if c >= 0 => wrap(0, d),
        Operation::Or if is_exact || bits == 1 => wrap(a | c, b | d),
        Operation::Or if a >= 0 && c >= 0 => wrap(a.max(c), bound_bitwise(b, d)),
        Operation::Xor if is_exact => wrap(a ^ c, a ^ c),
        Operation::Xor if (c, d) == (-1, -1) => wrap(!b, !a),
        Operation::Xor if a >= 0 && c >= 0 => wrap(0, bound_bitwise(b, d)),
        _ => full,
    }
}

/// Returns an upper bound of `x | y` and `x ^ y`, for `x` in `0..=left` and `y` in `0..=right`.
fn bound_bitwise(left: i128, right: i128) -> i128 {
    let bit_count = i128::BITS - left.max(right).leading_zeros();
    (left + right).min((1 << bit_count) - 1)
}

#[cfg(test)]
mod tests;
