//! Builds the data-flow graph of a guard, and predicts which of its nodes a launch will bound.

use nvptx_guard::{Guard, Interval, Node, Operation, compute_intervals};
use std::collections::{BTreeMap, HashMap, HashSet};

/// The index of a node.
pub type NodeId = usize;

/// A sum of nodes that vary, each with a launch-invariant coefficient. `None` is the constant 1.
type LinearForm = BTreeMap<Option<NodeId>, NodeId>;

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// For each node, a bit for each independent variable that it depends on. Variables may share a
    /// bit. A node with none is launch-invariant.
    variables: Vec<u128>,
    variable_count: u32,
    ids: HashMap<Node, NodeId>,
}

impl Graph {
    /// Adds a node that is distinct from all others, and is an independent variable.
    pub fn add_variable(&mut self, operation: Operation, bits: u32, operands: [i64; 2]) -> NodeId {
        self.nodes.push(Node { operation, bits, operands });
        self.variables.push(1 << (self.variable_count % u128::BITS));
        self.variable_count += 1;
        self.nodes.len() - 1
    }

    pub fn add_unknown(&mut self, bits: u32) -> NodeId {
        let Interval { min, max } = Interval::full(bits);
        self.add_variable(Operation::Range, bits, [min, max])
    }

    /// Returns the node for a constant or for an input of the launch.
    pub fn add_invariant(&mut self, operation: Operation, bits: u32, operand: i64) -> NodeId {
        self.intern(Node { operation, bits, operands: [operand; 2] }, 0)
    }

    pub fn add_constant(&mut self, bits: u32, value: i64) -> NodeId {
        self.add_invariant(Operation::Range, bits, value << (64 - bits) >> (64 - bits))
    }

    /// Returns the node for `operation`, with the width of `left`.
    pub fn apply(&mut self, operation: Operation, left: NodeId, right: NodeId) -> NodeId {
        let bits = if let Operation::Compare(_) = operation { 1 } else { self.nodes[left].bits };
        let node = Node { operation, bits, operands: [left as i64, right as i64] };
        self.intern(node, self.variables[left] | self.variables[right])
    }

    pub fn convert(&mut self, operation: Operation, bits: u32, source: NodeId) -> NodeId {
        self.intern(Node { operation, bits, operands: [source as i64; 2] }, self.variables[source])
    }

    fn intern(&mut self, node: Node, variables: u128) -> NodeId {
        *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.variables.push(variables);
            self.nodes.len() - 1
        })
    }

    pub fn get_operands(&self, id: NodeId) -> [NodeId; 2] {
        self.nodes[id].operands.map(|operand| operand as NodeId)
    }

    pub fn is_invariant(&self, id: NodeId) -> bool {
        self.variables[id] == 0
    }

    /// Whether the interval of `id` may differ between launches.
    pub fn depends_on_launch(&self, id: NodeId) -> bool {
        let (mut visited, mut worklist) = (HashSet::new(), vec![id]);
        while let Some(id) = worklist.pop() {
            if self.nodes[id].is_input() {
                return true;
            } else if visited.insert(id) && !self.nodes[id].is_leaf() {
                worklist.extend(self.get_operands(id));
            }
        }
        false
    }

    /// Whether the nodes depend on a common variable. Intervals cannot show how such nodes relate.
    pub fn are_correlated(&self, left: NodeId, right: NodeId) -> bool {
        self.variables[left] & self.variables[right] != 0
    }

    /// Returns the node for `left - right`, in which the terms that both have cancel. So the offset
    /// of `y[i * n + j]` from `y[i * stride]` is `i * (n - stride) + j`.
    pub fn subtract(&mut self, left: NodeId, right: NodeId) -> NodeId {
        if !self.are_correlated(left, right) {
            return self.apply(Operation::Subtract, left, right);
        }
        let bits = self.nodes[left].bits;
        let [minuend, subtrahend] = [left, right].map(|id| self.expand(id, 0));
        let is_cancelled =
            |&term: &NodeId| minuend.contains_key(&Some(term)) || !self.are_correlated(term, left);
        if !subtrahend.keys().flatten().all(is_cancelled) {
            return self.add_unknown(bits);
        }
        let mut sum = self.add_constant(bits, 0);
        for (term, coefficient) in self.combine(Operation::Subtract, minuend, subtrahend) {
            let multiply = |term| self.apply(Operation::Multiply, term, coefficient);
            let product = term.map_or(coefficient, multiply);
            sum = self.apply(Operation::Add, sum, product);
        }
        sum
    }

    fn expand(&mut self, id: NodeId, depth: u32) -> LinearForm {
        const MAX_DEPTH: u32 = 8;
        if self.is_invariant(id) {
            return LinearForm::from([(None, id)]);
        }
        let ([left, right], Node { operation, bits, .. }) = (self.get_operands(id), self.nodes[id]);
        let one = self.add_constant(bits, 1);
        let (term, factor) = match operation {
            Operation::Add | Operation::Subtract if depth < MAX_DEPTH => {
                let [left, right] = [left, right].map(|id| self.expand(id, depth + 1));
                return self.combine(operation, left, right);
            }
            Operation::Multiply if self.is_invariant(right) => (left, right),
            Operation::Multiply if self.is_invariant(left) => (right, left),
            Operation::ShiftLeft if self.is_invariant(right) => {
                (left, self.apply(Operation::ShiftLeft, one, right))
            }
            _ => return LinearForm::from([(Some(id), one)]),
        };
        let mut form = self.expand(term, depth + 1);
        form.values_mut().for_each(|c| *c = self.apply(Operation::Multiply, *c, factor));
        form
    }

    fn combine(
        &mut self,
        operation: Operation,
        mut sum: LinearForm,
        other: LinearForm,
    ) -> LinearForm {
        for (term, coefficient) in other {
            let zero = self.add_constant(self.nodes[coefficient].bits, 0);
            let total = sum.entry(term).or_insert(zero);
            *total = self.apply(operation, *total, coefficient);
        }
        sum
    }

    /// Returns each node's interval if every launch-invariant integer is in `sample`.
    pub fn predict_intervals(&self, sample: Interval) -> Vec<Interval> {
        let get_sample = |(id, node): (NodeId, &Node)| {
            let is_sampled = self.is_invariant(id) && node.operation != Operation::Range;
            is_sampled.then(|| if node.bits < 8 { Interval::full(node.bits) } else { sample })
        };
        let overrides: Vec<_> = self.nodes.iter().enumerate().map(get_sample).collect();
        compute_intervals(&self.nodes, &overrides)
    }

    /// Gives `guard` the nodes that its requirements and divisors depend on, and renumbers those.
    pub fn export_nodes(&self, guard: &mut Guard) {
        let mut is_used = vec![false; self.nodes.len()];
        let mut worklist = guard.divisors.clone();
        worklist.extend(guard.requirements.iter().map(|&(id, _)| id));
        while let Some(id) = worklist.pop() {
            if !std::mem::replace(&mut is_used[id], true) && !self.nodes[id].is_leaf() {
                worklist.extend(self.get_operands(id));
            }
        }
        let mut used: Vec<_> = (0..self.nodes.len()).filter(|&id| is_used[id]).collect();
        used.sort_by_key(|&id| !self.nodes[id].is_input());
        let positions: HashMap<_, _> = used.iter().copied().zip(0..).collect();
        let renumber = |id| -> usize { positions[&id] };
        for &id in &used {
            let mut node = self.nodes[id];
            if !node.is_leaf() {
                node.operands = self.get_operands(id).map(|operand| renumber(operand) as i64);
            }
            guard.nodes.push(node);
        }
        let required = guard.requirements.iter_mut().map(|(id, _)| id);
        required.chain(&mut guard.divisors).for_each(|id| *id = renumber(*id));
    }
}
