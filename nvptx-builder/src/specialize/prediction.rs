//! Predicts which requirements a launch will meet. A wrong prediction costs speed, and never
//! correctness.

use super::graph::{Graph, NodeId};
use nvptx_guard::{Interval, Operation, Predicate};

pub const NON_NEGATIVE: Interval = Interval { min: 0, max: i32::MAX as i64 };
/// The 32-bit integers that can be negated.
pub const SYMMETRIC: Interval = Interval { min: -NON_NEGATIVE.max, max: NON_NEGATIVE.max };
pub const UNSIGNED: Interval = Interval { min: 0, max: u32::MAX as i64 };

/// A node that is large even with sizes this small is a hash or depends on loaded data, and a requirement
/// on it would always fail.
const SMALL_SIZES: Interval = Interval { min: 8, max: 64 };
/// A bound that is the same with these sizes does not depend on the launch.
const OTHER_SIZES: Interval = Interval { min: 100, max: 200 };

pub struct Prediction<'a> {
    pub graph: &'a Graph,
    intervals: Vec<Interval>,
    /// Whether only the type of a loaded value bounds each node. Data seldom fills that range.
    is_type_bounded: Vec<bool>,
    /// Whether the interval of each node has a negative value in every launch.
    reaches_negative: Vec<bool>,
}

impl<'a> Prediction<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut is_type_bounded = Vec::new();
        for (id, node) in graph.nodes.iter().enumerate() {
            use Operation::*;
            let depends_on_data = |position: usize| {
                let operand = graph.get_operands(id)[position];
                operand < id && is_type_bounded[operand]
            };
            is_type_bounded.push(match node.operation {
                Range => node.bits > 1 && !graph.is_invariant(id),
                Parameter | GridSize | BlockSize | Compare(_) => false,
                UnsignedRemainder | SignedRemainder => false,
                // A constant mask may only be how LLVM extracts a narrow field from a loaded word.
                And => {
                    let mask = graph.get_operands(id)[1];
                    depends_on_data(0) && graph.nodes[mask].operation == Range
                }
                Assume(Predicate::SignedLess | Predicate::SignedLessOrEqual)
                | Assume(Predicate::UnsignedLess | Predicate::UnsignedLessOrEqual)
                | Assume(Predicate::Equal) => depends_on_data(0) && depends_on_data(1),
                Assume(_) | Filter => depends_on_data(0),
                _ => depends_on_data(0) || depends_on_data(1),
            });
        }
        let intervals = graph.predict_intervals(SMALL_SIZES);
        let reaches_negative = find_negative_bounds(graph, &intervals);
        Self { graph, intervals, is_type_bounded, reaches_negative }
    }

    /// A node that is bounded may be negative in the sample launch and not in real ones.
    pub fn is_within(&self, id: NodeId, allowed: Interval) -> bool {
        let interval = self.intervals[id];
        let is_constant = self.graph.nodes[id].operation == Operation::Range;
        let allowed = if allowed == NON_NEGATIVE && !is_constant { SYMMETRIC } else { allowed };
        !interval.is_empty() && allowed.contains(interval)
    }

    fn is_bounded(&self, id: NodeId) -> bool {
        let is_narrow = self.intervals[id] != Interval::full(self.graph.nodes[id].bits);
        self.graph.is_invariant(id)
            || is_narrow && !self.is_type_bounded[id] && self.is_within(id, SYMMETRIC)
    }

    /// Whether `id` is about as large as a launch's sizes and, if it `is_unsigned`, has not wrapped around.
    pub fn is_small(&self, id: NodeId, is_unsigned: bool) -> bool {
        self.is_bounded(id)
            && self.is_within(id, SYMMETRIC)
            && !(is_unsigned && self.reaches_negative[id])
    }

    /// Whether the boolean `id` is `expected` unless a launch-invariant value is -1. That is how a
    /// signed division tests for overflow, and a divisor must be positive anyway.
    fn is_decided_by_sign(&self, id: NodeId, expected: bool) -> bool {
        let predicate = if expected { Predicate::NotEqual } else { Predicate::Equal };
        self.graph.is_invariant(id)
            && self.graph.nodes[id].operation == Operation::Compare(predicate)
            && self.intervals[self.graph.get_operands(id)[1]] == Interval::exact(-1)
    }

    /// Whether intervals can show that the boolean `id` is `expected`, in a launch where it is.
    pub fn is_provable(&self, id: NodeId, expected: bool) -> bool {
        let ([left, right], operation) =
            (self.graph.get_operands(id), self.graph.nodes[id].operation);
        let is_constant = |id: NodeId| {
            self.graph.is_invariant(id) && self.graph.nodes[id].operation == Operation::Range
        };
        let is_provable = |id| self.is_provable(id, expected);
        let equal = if expected { Predicate::Equal } else { Predicate::NotEqual };
        let is_equality = |id: NodeId| self.graph.nodes[id].operation == Operation::Compare(equal);
        // The remainder of a multiple of the divisor is 0, and its interval does not show that.
        let is_remainder = |id: NodeId| match self.graph.nodes[id].operation {
            Operation::UnsignedRemainder => true,
            Operation::SignedRemainder | Operation::And => {
                matches!(operation, Operation::Compare(Predicate::Equal | Predicate::NotEqual))
            }
            _ => false,
        };
        match operation {
            _ if self.graph.is_invariant(id) => true,
            // The sample launch decides it as any other would.
            Operation::Compare(_) if !self.graph.depends_on_launch(id) => {
                Interval::exact(-i64::from(expected)).contains(self.intervals[id])
            }
            Operation::Compare(_)
                if self.intervals[id] == Interval::exact(-i64::from(expected))
                    && is_constant(right) =>
            {
                true
            }
            // Two values that vary over the same interval may still differ in every thread.
            Operation::Compare(predicate)
                if predicate == if expected { Predicate::NotEqual } else { Predicate::Equal } =>
            {
                false
            }
            // A condition that intervals do not follow, as that of `checked_add_signed`, protects this index.
            Operation::Compare(Predicate::UnsignedLess | Predicate::UnsignedLessOrEqual)
                if expected && self.reaches_negative[left] =>
            {
                false
            }
            Operation::Compare(Predicate::UnsignedGreater | Predicate::UnsignedGreaterOrEqual)
                if !expected && self.reaches_negative[left] =>
            {
                false
            }
            Operation::Compare(_) => {
                self.is_bounded(left)
                    && self.is_bounded(right)
                    && !self.graph.are_correlated(left, right)
                    && !is_remainder(left)
            }
            Operation::And | Operation::Or if expected == (operation == Operation::And) => {
                is_provable(left) && is_provable(right)
            }
            // An invariant operand may be the one that is not `expected`. An equality, such as that of
            // a length with zero, is the exception that a check allows.
            Operation::And | Operation::Or => {
                is_provable(left) && is_provable(right)
                    || [left, right].into_iter().any(|id| {
                        !self.graph.is_invariant(id) && !is_equality(id) && is_provable(id)
                            || self.is_decided_by_sign(id, expected)
                    })
            }
            Operation::Xor if self.intervals[right] == Interval::exact(-1) => {
                self.is_provable(left, !expected)
            }
            _ => false,
        }
    }
}

/// Returns whether each node has a negative minimum that the sizes of a launch do not change, or adds or
/// scales such a node. `intervals` are those for [`SMALL_SIZES`].
fn find_negative_bounds(graph: &Graph, intervals: &[Interval]) -> Vec<bool> {
    let (others, mut is_negative) = (graph.predict_intervals(OTHER_SIZES), Vec::new());
    for (id, node) in graph.nodes.iter().enumerate() {
        use Operation::*;
        let is_inherited = matches!(node.operation, Add | Multiply | ShiftLeft | Union | Convert)
            && graph
                .get_operands(id)
                .into_iter()
                .any(|operand| operand < id && is_negative[operand]);
        let [min, other_min] = [intervals[id].min, others[id].min];
        is_negative.push(
            !graph.is_invariant(id)
                && min < 0
                && other_min < 0
                && (min == other_min || is_inherited),
        );
    }
    is_negative
}
