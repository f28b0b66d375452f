//! Gives LLVM the trip count of a loop over a range whose start varies, such as `x - 1..=x + 1`.
//!
//! LLVM finds none, because either end may have wrapped around.

use super::conditions::is_supported;
use super::graph::{Graph, NodeId};
use super::prediction::{NON_NEGATIVE, Prediction};
use super::range_loop::RangeLoop;
use super::ranges::{KernelInfo, RangeAnalysis};
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::expander::{ExpressionExpander, Polynomial};
use crate::llvm::{Block, Builder, Predicate, Value};
use nvptx_guard::Interval;
use std::collections::HashSet;

/// LLVM unrolls a loop by its maximum trip count if it runs its header at most eight times.
const MAX_UNROLLED_LENGTH: i64 = 7;
/// The distance between two such integers, plus one, fits in an `i32`.
const MAX_BOUND: i64 = (1 << 30) - 1;

/// What the rewritten code requires of a launch.
#[derive(Default)]
pub struct Assumptions {
    pub graph: Graph,
    pub requirements: Vec<(NodeId, Interval)>,
}

/// A loop whose range differs between the iterations of the parallel loop.
struct Window<'a> {
    range: RangeLoop<'a>,
    expander: ExpressionExpander,
    length: Polynomial,
    has_invariant_length: bool,
    /// The start and the end.
    bounds: [NodeId; 2],
}

/// Rewrites each loop that starts in one of `blocks`, if its length or a small maximum of that is the
/// same in all iterations of the parallel loop. Returns `None` if it changes nothing.
pub fn count_windows(info: KernelInfo, blocks: &[Block]) -> Option<Assumptions> {
    let loops = blocks.iter().filter_map(|&header| RangeLoop::find(info.flow, header));
    let loops = Vec::from_iter(loops.filter(|range| range.start.as_integer().is_none()));
    // The end of an inclusive section, such as `x[i - 1..=i + 1]`, saturates.
    let mut sums = Vec::from_iter(blocks.iter().flat_map(|block| block.instructions()));
    sums.retain(|sum| sum.callee_name().is_some_and(|name| name == "llvm.uadd.sat.i64"));
    if loops.is_empty() && sums.is_empty() {
        return None;
    }
    let mut analysis = RangeAnalysis::new(info, Graph::default(), HashSet::new());
    let windows =
        Vec::from_iter(loops.into_iter().filter_map(|range| Window::new(range, &mut analysis)));
    let get_operands = |sum: &Value| [0, 1].map(|i| analysis.get_node(sum.operand(i), sum.block()));
    let operands = Vec::from_iter(sums.iter().map(get_operands));

    let (prediction, mut requirements) = (Prediction::new(&analysis.graph), Vec::new());
    let mut replacements = Vec::new();
    for mut window in windows {
        let variable = window.range.variable;
        replacements.extend(
            window.add_counter(&prediction, &mut requirements).map(|value| (variable, value)),
        );
    }
    for (sum, operands) in sums.into_iter().zip(operands) {
        if operands.iter().all(|&operand| prediction.is_small(operand, true)) {
            requirements.extend(operands.map(|operand| (operand, NON_NEGATIVE)));
            replacements.push((sum, Builder::before(sum).add(sum.operand(0), sum.operand(1))));
        }
    }
    let is_changed = !replacements.is_empty();
    // This comes last, because the bounds of an inner loop may be the variable of an outer one.
    replacements.into_iter().for_each(|(old, new)| old.replace_with(new));
    is_changed.then_some(Assumptions { graph: analysis.graph, requirements })
}

impl<'a> Window<'a> {
    fn new(range: RangeLoop<'a>, analysis: &mut RangeAnalysis) -> Option<Self> {
        let (mut expander, entry) = (range.create_expander(), range.simple_loop.entry);
        let length = range.expand_length(&mut expander);
        let bounds = [range.start, range.test.end].map(|bound| analysis.get_node(bound, entry));
        let has_invariant_length = length.get_factors().all(|leaf| {
            let value = expander.get_value(leaf);
            let node = is_supported(value).then(|| analysis.get_node(value, entry));
            node.is_some_and(|node| analysis.graph.is_invariant(node))
        });
        let is_varying = bounds.iter().any(|&bound| !analysis.graph.is_invariant(bound));
        is_varying.then_some(Self { range, expander, length, has_invariant_length, bounds })
    }

    /// Makes the loop test a counter, and returns its variable as a function of that.
    fn add_counter(
        &mut self,
        prediction: &Prediction,
        requirements: &mut Vec<(NodeId, Interval)>,
    ) -> Option<Value> {
        let Self { range, expander, length, has_invariant_length, bounds } = self;
        let (simple_loop, ty) = (&range.simple_loop, range.variable.ty());
        let is_unsigned = !range.test.is_signed();
        let is_counted = *has_invariant_length
            && ty.bit_width() >= Some(32)
            && bounds.iter().all(|&bound| prediction.is_small(bound, is_unsigned));
        let builder = Builder::before(simple_loop.header.terminator());
        let (limit, other_test) = if is_counted {
            let allowed =
                Interval { min: if is_unsigned { 0 } else { -MAX_BOUND }, max: MAX_BOUND };
            requirements.extend(bounds.map(|bound| (bound, allowed)));
            (expander.emit(&Builder::before(simple_loop.entry.terminator()), length, ty), None)
        } else {
            let max_length = range.find_max_length(length, expander);
            let max_length =
                max_length.filter(|length| (1..=MAX_UNROLLED_LENGTH).contains(length))?;
            let passes = match length.as_literal() {
                Some(_) => range.emit_first_test(),
                None => range.emit_passes(&builder, simple_loop.condition),
            };
            (ty.const_int(max_length as u64), Some(passes))
        };
        let counter = simple_loop.add_counter(ty);
        let is_below = builder.compare(counter, Predicate::SignedLess, limit);
        simple_loop.set_condition(other_test.map_or(is_below, |test| builder.and(is_below, test)));
        let apply_step = if range.step > 0 { Builder::add } else { Builder::subtract };
        Some(apply_step(&Builder::before(simple_loop.header.first_non_phi()), range.start, counter))
    }
}

/// An inclusive range tests its flag and its variable. Only the first test of the variable can fail, so
/// this makes it the flag's initial value. A later [`RangeAnalysis`] would find no bound.
pub fn hoist_first_tests(flow: &ControlFlow) {
    for range in flow.blocks.iter().filter_map(|&header| RangeLoop::find(flow, header)) {
        let (Some(flag), simple_loop) = (range.flag, &range.simple_loop) else { continue };
        let builder = Builder::before(simple_loop.header.first_non_phi());
        let is_exhausted = builder.phi(builder.int_type(1));
        let (is_nonempty, next_flag) = (range.emit_first_test(), simple_loop.get_values(flag)[1]);
        let is_empty = Builder::before(simple_loop.entry.terminator()).not(is_nonempty);
        let latch = Builder::before(simple_loop.latch.terminator());
        let is_last = latch.compare(next_flag, Predicate::NotEqual, flag.ty().const_int(0));
        is_exhausted.add_incoming(is_empty, simple_loop.entry);
        is_exhausted.add_incoming(is_last, simple_loop.latch);
        simple_loop.set_condition(builder.not(is_exhausted));
    }
}
