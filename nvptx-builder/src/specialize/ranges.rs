//! Translates a kernel's integers to nodes of a [`Graph`], under the branch conditions that hold
//! where they are used.
//!
//! The translation ignores `nsw` and `nuw`.

use super::conditions::{get_predicate, is_supported, list_facts, match_logical, match_offset};
use super::float_limits::{Limit, find_limit, is_conversion};
use super::graph::{Graph, NodeId};
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::origins::get_parameter_offset;
use crate::llvm::{Block, Opcode, Value, ValueKind};
use crate::markers::{ASSUME_BELOW, TILE_OFFSET};
use nvptx_guard::{Operation, Predicate};
use std::collections::{HashMap, HashSet};

/// Beyond these limits a value is unknown, which bounds the time and the stack of the translation.
const MAX_VALUE_COUNT: usize = 50_000;
const MAX_DEPTH: u32 = 200;
/// The branches above a conversion that are searched for the limit of its float.
const MAX_DOMINATOR_COUNT: usize = 32;
/// Each `select` doubles the scopes in which its operands are translated.
const MAX_SELECT_DEPTH: u32 = 2;

/// The index of a [`Scope`].
type ScopeId = usize;

/// The comparisons that are known to hold, in addition to those of `parent`.
struct Scope {
    parent: Option<ScopeId>,
    facts: Vec<(Value, Predicate, Value)>,
    select_depth: u32,
}

/// The kernel to analyze.
#[derive(Clone, Copy)]
pub struct KernelInfo<'a> {
    pub kernel: Value,
    pub flow: &'a ControlFlow,
    pub argument_bytes: usize,
    pub tile_shape: [u64; 2],
}

pub struct RangeAnalysis<'a> {
    pub graph: Graph,
    info: KernelInfo<'a>,
    /// The blocks whose branches give no facts.
    ignored_branches: HashSet<Block>,
    scopes: Vec<Scope>,
    block_scopes: HashMap<Block, ScopeId>,
    values: HashMap<(Value, ScopeId), NodeId>,
    /// The nodes that are independent variables, and so are the same in every scope.
    variables: HashMap<Value, NodeId>,
    /// The loop variables whose back edges are not yet translated.
    open_phis: Vec<(Value, NodeId)>,
    depth: u32,
}

impl<'a> RangeAnalysis<'a> {
    /// Creates an analysis that adds its nodes to `graph`.
    pub fn new(info: KernelInfo<'a>, graph: Graph, ignored_branches: HashSet<Block>) -> Self {
        let (flow, (block_scopes, values, variables, open_phis)) = (info.flow, Default::default());
        let mut analysis = Self {
            graph,
            info,
            ignored_branches,
            scopes: vec![Scope { parent: None, facts: Vec::new(), select_depth: 0 }],
            block_scopes,
            values,
            variables,
            open_phis,
            depth: 0,
        };
        for &block in &flow.blocks {
            let mut entries = flow.list_predecessors(block);
            entries.retain(|&from| !flow.is_back_edge(from, block));
            let scope = match (&entries[..], flow.get_immediate_dominator(block)) {
                (&[from], _) => analysis.get_edge_scope(from, block),
                (_, Some(dominator)) => analysis.block_scopes[&dominator],
                (_, None) => 0,
            };
            analysis.block_scopes.insert(block, scope);
        }
        analysis
    }

    /// Returns the node for `value`, an integer of at most 64 bits, as `block` sees it.
    pub fn get_node(&mut self, value: Value, block: Block) -> NodeId {
        let node = self.translate(value, self.block_scopes[&block]);
        while let Some((phi, phi_node)) = self.open_phis.pop() {
            let next = self.translate_edges(phi, true).expect("a header has a back edge");
            self.graph.nodes[phi_node].operands[1] = next as i64;
        }
        node
    }

    fn get_edge_scope(&mut self, from: Block, to: Block) -> ScopeId {
        let scope = self.block_scopes[&from];
        let condition = self.get_edge_condition(from, to);
        condition.map_or(scope, |(condition, holds)| self.add_scope(scope, condition, holds, 0))
    }

    /// Returns the condition that decides whether `from` branches to `to`, and its value if so.
    fn get_edge_condition(&self, from: Block, to: Block) -> Option<(Value, bool)> {
        let (condition, successors) = (from.terminator().condition()?, from.successors());
        (successors[0] != successors[1] && !self.ignored_branches.contains(&from))
            .then_some((condition, successors[0] == to))
    }

    fn add_scope(
        &mut self,
        parent: ScopeId,
        condition: Value,
        holds: bool,
        select_depth: u32,
    ) -> ScopeId {
        let facts = list_facts(condition, holds);
        if facts.is_empty() {
            return parent;
        }
        self.scopes.push(Scope { parent: Some(parent), facts, select_depth });
        self.scopes.len() - 1
    }

    fn translate(&mut self, value: Value, scope: ScopeId) -> NodeId {
        let bits = value.ty().bit_width().expect("the value is an integer");
        if let Some(constant) = value.as_integer() {
            return self.graph.add_constant(bits, constant as i64);
        }
        if let Some(&node) = self.values.get(&(value, scope)) {
            return node;
        }
        if self.depth > MAX_DEPTH || self.values.len() > MAX_VALUE_COUNT {
            return self.graph.add_unknown(bits);
        }
        self.depth += 1;
        let known = self.variables.get(&value).copied();
        let mut node =
            known.or_else(|| self.translate_operation(value, bits, scope)).unwrap_or_else(|| {
                let node = self
                    .translate_variable(value, bits)
                    .unwrap_or_else(|| self.graph.add_unknown(bits));
                *self.variables.entry(value).or_insert(node)
            });
        let mut current = scope;
        while let Some(parent) = self.scopes[current].parent {
            for index in 0..self.scopes[current].facts.len() {
                let (subject, predicate, other) = self.scopes[current].facts[index];
                if subject == value {
                    let other = self.translate(other, parent);
                    if !self.graph.is_invariant(node) || self.graph.is_invariant(other) {
                        node = self.graph.apply(Operation::Assume(predicate), node, other);
                    }
                } else if let Some((inverse, term)) = match_offset(subject, value) {
                    let [term, other] = [term, other].map(|value| self.translate(value, parent));
                    if [node, term, other].map(|id| self.graph.is_invariant(id))
                        == [false, true, true]
                    {
                        let sum = self.translate(subject, parent);
                        let sum = self.graph.apply(Operation::Assume(predicate), sum, other);
                        let solved = self.graph.apply(inverse, sum, term);
                        node = self.graph.apply(Operation::Assume(Predicate::Equal), node, solved);
                    }
                }
            }
            current = parent;
        }
        self.depth -= 1;
        self.values.insert((value, scope), node);
        node
    }

    /// Translates an instruction that is a function of its operands and of the launch.
    fn translate_operation(&mut self, value: Value, bits: u32, scope: ScopeId) -> Option<NodeId> {
        if value.kind() != ValueKind::Instruction {
            return None;
        }
        let operation = match value.opcode() {
            Opcode::Load => return self.translate_parameter(value, bits),
            Opcode::Call => return self.translate_call(value, bits, scope),
            Opcode::Select => return Some(self.translate_select(value, scope)),
            Opcode::Truncate | Opcode::SignExtend => Operation::Convert,
            Opcode::ZeroExtend => Operation::ZeroExtend,
            Opcode::Compare => Operation::Compare(get_predicate(value)?),
            Opcode::Add => Operation::Add,
            Opcode::Or if value.is_disjoint() && bits > 1 => Operation::Add,
            Opcode::Subtract => Operation::Subtract,
            Opcode::Multiply => Operation::Multiply,
            Opcode::UnsignedDivide => Operation::UnsignedDivide,
            Opcode::UnsignedRemainder => Operation::UnsignedRemainder,
            Opcode::SignedDivide => Operation::SignedDivide,
            Opcode::SignedRemainder => Operation::SignedRemainder,
            Opcode::ShiftLeft => Operation::ShiftLeft,
            Opcode::LogicalShiftRight => Operation::LogicalShiftRight,
            Opcode::ArithmeticShiftRight => Operation::ArithmeticShiftRight,
            Opcode::And => Operation::And,
            Opcode::Or => Operation::Or,
            Opcode::Xor => Operation::Xor,
            _ => return None,
        };
        let left =
            is_supported(value.operand(0)).then(|| self.translate(value.operand(0), scope))?;
        if matches!(operation, Operation::Convert | Operation::ZeroExtend) {
            return Some(self.graph.convert(operation, bits, left));
        }
        if let Some(node) = self.distribute_select(value, operation, scope) {
            return Some(node);
        }
        let right = self.translate(value.operand(1), scope);
        Some(match operation {
            Operation::Subtract if self.is_at_least(value.operand(0), value.operand(1), scope) => {
                let difference = self.graph.subtract(left, right);
                self.bound_difference(difference, left)
            }
            Operation::Subtract => self.graph.subtract(left, right),
            _ => self.graph.apply(operation, left, right),
        })
    }

    /// Whether `scope` has the fact that `left` is at least `right`, as the end of a slice is its start.
    fn is_at_least(&self, left: Value, right: Value, scope: ScopeId) -> bool {
        let scopes = std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent);
        let predicates = [Predicate::UnsignedGreater, Predicate::UnsignedGreaterOrEqual];
        scopes.flat_map(|scope| &self.scopes[scope].facts).any(|&(subject, predicate, other)| {
            (subject, other) == (left, right) && predicates.contains(&predicate)
        })
    }

    /// Records that an unsigned `difference` does not wrap, which the intervals of its operands do not show.
    fn bound_difference(&mut self, difference: NodeId, minuend: NodeId) -> NodeId {
        match self.graph.is_invariant(difference) {
            true => difference,
            false => self.graph.apply(
                Operation::Assume(Predicate::UnsignedLessOrEqual),
                difference,
                minuend,
            ),
        }
    }

    fn translate_parameter(&mut self, load: Value, bits: u32) -> Option<NodeId> {
        let offset = get_parameter_offset(load, self.info.kernel)?;
        let end = offset.checked_add(bits as usize / 8)?;
        (bits.is_multiple_of(8) && end <= self.info.argument_bytes)
            .then(|| self.graph.add_invariant(Operation::Parameter, bits, offset as i64))
    }

    fn translate_call(&mut self, call: Value, bits: u32, scope: ScopeId) -> Option<NodeId> {
        let name = call.callee_name()?;
        let predicate = match name.rsplit_once('.')? {
            ("llvm.nvvm.read.ptx.sreg.nctaid", "x") => {
                return Some(self.graph.add_invariant(Operation::GridSize, bits, 0));
            }
            ("llvm.nvvm.read.ptx.sreg.ntid", "x") => {
                return Some(self.graph.add_invariant(Operation::BlockSize, bits, 0));
            }
            ("llvm.usub.sat", _) => {
                let [left, right] = [0, 1].map(|i| self.translate(call.operand(i), scope));
                let larger = self.choose(Predicate::UnsignedGreater, left, right);
                let difference = self.graph.apply(Operation::Subtract, larger, right);
                return Some(self.bound_difference(difference, left));
            }
            ("llvm.abs", _) => {
                let (operand, zero) =
                    (self.translate(call.operand(0), scope), self.graph.add_constant(bits, 0));
                let [positive, negative] = [Predicate::SignedGreaterOrEqual, Predicate::SignedLess]
                    .map(|predicate| self.graph.apply(Operation::Assume(predicate), operand, zero));
                let negated = self.graph.apply(Operation::Subtract, zero, negative);
                return Some(self.graph.apply(Operation::Union, positive, negated));
            }
            ("llvm.smin", _) => Predicate::SignedLess,
            ("llvm.smax", _) => Predicate::SignedGreater,
            ("llvm.umin", _) => Predicate::UnsignedLess,
            ("llvm.umax", _) => Predicate::UnsignedGreater,
            _ => return None,
        };
        let [left, right] = [0, 1].map(|i| self.translate(call.operand(i), scope));
        Some(self.choose(predicate, left, right))
    }

    /// Returns the node for `if predicate(left, right) { left } else { right }`.
    fn choose(&mut self, predicate: Predicate, left: NodeId, right: NodeId) -> NodeId {
        let first = self.graph.apply(Operation::Assume(predicate), left, right);
        let otherwise = Operation::Assume(predicate.invert().swap_operands());
        let second = self.graph.apply(otherwise, right, left);
        self.graph.apply(Operation::Union, first, second)
    }

    fn translate_select(&mut self, select: Value, scope: ScopeId) -> NodeId {
        if let Some((opcode, other)) = match_logical(select) {
            let operation = if opcode == Opcode::And { Operation::And } else { Operation::Or };
            let [left, right] =
                [select.operand(0), other].map(|operand| self.translate(operand, scope));
            return self.graph.apply(operation, left, right);
        }
        self.translate_arms(select, scope, |analysis, arm, scope| analysis.translate(arm, scope))
    }

    /// Translates `x + if x < 0 { n } else { 0 }`, which is how LLVM writes a conditional addition,
    /// with the condition applied to `x` too.
    fn distribute_select(
        &mut self,
        value: Value,
        operation: Operation,
        scope: ScopeId,
    ) -> Option<NodeId> {
        let operands = value.operands();
        let is_conditional = |&index: &usize| {
            let condition =
                (operands[index].opcode() == Opcode::Select).then(|| operands[index].operand(0));
            condition.is_some_and(|c| {
                c.opcode() == Opcode::Compare && c.operands().contains(&operands[1 - index])
            })
        };
        let index = (0..2)
            .find(is_conditional)
            .filter(|_| matches!(operation, Operation::Add | Operation::Subtract))?;
        Some(self.translate_arms(operands[index], scope, |analysis, arm, scope| {
            let [left, right] = [0, 1]
                .map(|i| analysis.translate(if i == index { arm } else { operands[i] }, scope));
            analysis.graph.apply(operation, left, right)
        }))
    }

    /// Returns the union of `translate_arm` for each arm of `select`, in the scope where it is selected.
    fn translate_arms(
        &mut self,
        select: Value,
        scope: ScopeId,
        translate_arm: impl Fn(&mut Self, Value, ScopeId) -> NodeId,
    ) -> NodeId {
        let (condition, depth) = (select.operand(0), self.scopes[scope].select_depth);
        let is_true = self.translate(condition, scope);
        let all_ones = self.graph.add_constant(1, -1);
        let is_false = self.graph.apply(Operation::Xor, is_true, all_ones);
        let [first, second] = [(1, is_true), (2, is_false)].map(|(index, is_selected)| {
            let scope = match depth < MAX_SELECT_DEPTH {
                true => self.add_scope(scope, condition, index == 1, depth + 1),
                false => scope,
            };
            let arm = translate_arm(self, select.operand(index), scope);
            self.graph.apply(Operation::Filter, arm, is_selected)
        });
        self.graph.apply(Operation::Union, first, second)
    }

    /// Translates a phi, or a call whose result is only known to be below a limit.
    fn translate_variable(&mut self, value: Value, bits: u32) -> Option<NodeId> {
        if value.opcode() == Opcode::Phi {
            let entry = self.translate_edges(value, false)? as i64;
            if self.info.flow.get_loop(value.block()).is_none() {
                return Some(self.graph.add_variable(Operation::Union, bits, [entry; 2]));
            }
            let node = self.graph.add_variable(Operation::Phi, bits, [entry; 2]);
            self.open_phis.push((value, node));
            return Some(node);
        } else if is_conversion(value) {
            return self.translate_conversion(value, bits);
        }
        let limit = match &*value.callee_name()? {
            "llvm.nvvm.read.ptx.sreg.tid.x" => {
                self.graph.add_invariant(Operation::BlockSize, bits, 0)
            }
            "llvm.nvvm.read.ptx.sreg.ctaid.x" => {
                self.graph.add_invariant(Operation::GridSize, bits, 0)
            }
            ASSUME_BELOW => self.translate(value.operand(1), self.block_scopes[&value.block()]),
            TILE_OFFSET => {
                let extent = self.info.tile_shape[value.operand(0).as_integer()? as usize];
                self.graph.add_constant(bits, extent as i64)
            }
            _ => return None,
        };
        let unknown = self.graph.add_unknown(bits);
        Some(self.graph.apply(Operation::Assume(Predicate::UnsignedLess), unknown, limit))
    }

    /// Translates the conversion of a float that has a limit.
    fn translate_conversion(&mut self, conversion: Value, bits: u32) -> Option<NodeId> {
        let flow = self.info.flow;
        let get_condition = |block: Block| {
            let [from] = flow.list_predecessors(block)[..] else { return None };
            self.get_edge_condition(from, block)
        };
        let dominators = flow.iterate_dominators(conversion.block()).take(MAX_DOMINATOR_COUNT);
        let conditions = Vec::from_iter(dominators.filter_map(get_condition));
        let limit = find_limit(conversion, &conditions)?;
        let maximum = self.translate_limit(limit, self.block_scopes[&conversion.block()])?;
        let (unknown, at_most) =
            (self.graph.add_unknown(64), Operation::Assume(Predicate::UnsignedLessOrEqual));
        let node = self.graph.apply(at_most, unknown, maximum);
        Some(if bits < 64 { self.graph.convert(Operation::Convert, bits, node) } else { node })
    }

    /// Returns an unsigned maximum for the integer part of a float that is within `limit`.
    fn translate_limit(&mut self, limit: Limit, scope: ScopeId) -> Option<NodeId> {
        if let Some(constant) = limit.value.as_float() {
            let maximum = if limit.is_strict { constant.ceil() - 1.0 } else { constant };
            return (maximum < f64::from(i32::MAX))
                .then(|| self.graph.add_constant(64, maximum.max(0.0) as i64));
        }
        let integer = limit.value.operand(0);
        let mut node = is_supported(integer).then(|| self.translate(integer, scope))?;
        let is_signed = limit.value.opcode() == Opcode::SignedToFloat;
        if integer.ty().bit_width()? < 64 {
            let extension = if is_signed { Operation::Convert } else { Operation::ZeroExtend };
            node = self.graph.convert(extension, 64, node);
        }
        let one = self.graph.add_constant(64, 1);
        let minimum = self.graph.add_constant(64, limit.is_strict.into());
        let is_greater =
            if is_signed { Predicate::SignedGreater } else { Predicate::UnsignedGreater };
        let node = self.choose(is_greater, node, minimum);
        // A float that is below a rounded integer is below that integer too.
        if limit.is_strict {
            return Some(self.graph.apply(Operation::Subtract, node, one));
        }
        // An integer that is too large for the mantissa may be rounded up, and gives no maximum.
        let mantissa_bits = match limit.value.ty().intrinsic_suffix()?.as_str() {
            "f32" => f32::MANTISSA_DIGITS,
            "f64" => f64::MANTISSA_DIGITS,
            _ => return None,
        };
        let largest = self.graph.add_constant(64, 1 << mantissa_bits);
        let is_rounded =
            self.graph.apply(Operation::Compare(Predicate::UnsignedGreater), node, largest);
        let mask = self.graph.convert(Operation::Convert, 64, is_rounded);
        Some(self.graph.apply(Operation::Or, node, mask))
    }

    /// Returns the union of the values of `phi` on its back edges, or on its other edges.
    fn translate_edges(&mut self, phi: Value, is_back_edge: bool) -> Option<NodeId> {
        let mut union = None;
        for (value, from) in phi.incoming() {
            if self.info.flow.is_reachable(from)
                && self.info.flow.is_back_edge(from, phi.block()) == is_back_edge
            {
                let scope = self.get_edge_scope(from, phi.block());
                let node = self.translate(value, scope);
                union = Some(
                    union.map_or(node, |other| self.graph.apply(Operation::Union, other, node)),
                );
            }
        }
        union
    }
}
