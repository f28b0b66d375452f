//! A loop as it is before `-O3`, which tests its condition in the header.

use crate::analysis::cfg::find_reachable;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::effects::is_speculatable;
use crate::llvm::{Block, Builder, Opcode, Type, Value, ValueKind};
use std::collections::HashSet;

/// A loop with one entry edge and one back edge, whose header tests whether to exit.
pub struct Loop<'a> {
    pub blocks: &'a HashSet<Block>,
    pub header: Block,
    pub entry: Block,
    pub latch: Block,
    pub condition: Value,
    pub continues_if: bool,
}

impl<'a> Loop<'a> {
    pub fn new(flow: &'a ControlFlow, header: Block) -> Option<Self> {
        let (blocks, condition) = (flow.get_loop(header)?, header.terminator().condition()?);
        let [first, second] = header.predecessors()[..] else { return None };
        let (entry, latch) =
            if blocks.contains(&first) { (second, first) } else { (first, second) };
        let [continues_if, continues_unless] =
            [0, 1].map(|i| blocks.contains(&header.successors()[i]));
        (continues_if != continues_unless).then_some(Self {
            blocks,
            header,
            entry,
            latch,
            condition,
            continues_if,
        })
    }

    /// Returns the values of `phi` on entry and on the back edge.
    pub fn get_values(&self, phi: Value) -> [Value; 2] {
        let latch_edge = u32::from(phi.incoming()[1].1 == self.latch);
        [phi.operand(1 - latch_edge), phi.operand(latch_edge)]
    }

    pub fn set_next(&self, phi: Value, next: Value) {
        phi.set_operand(u32::from(phi.incoming()[1].1 == self.latch), next);
    }

    pub fn is_inside(&self, value: Value) -> bool {
        value.kind() == ValueKind::Instruction && self.blocks.contains(&value.block())
    }

    /// Whether `value` has no effect in the last execution of the header, but on its branch.
    pub fn is_dead_on_exit(&self, value: Value, kernel: Value) -> bool {
        let body = self.header.successors()[usize::from(!self.continues_if)];
        let exit = self.header.successors()[usize::from(self.continues_if)];
        let after_exit = find_reachable(exit, self.header);
        let mut worklist = vec![value];
        let mut visited = HashSet::new();
        while let Some(value) = worklist.pop() {
            for user in value.users().into_iter().filter(|&user| user != self.header.terminator()) {
                if user.block() == exit || after_exit.contains(&user.block()) {
                    return false;
                }
                if user.block() == self.header
                    && user.opcode() != Opcode::Phi
                    && visited.insert(user)
                {
                    // Such an `or` would be poison, and not true, if its other operand overflowed.
                    let may_be_poison = user.opcode() != Opcode::Compare
                        && user.users().iter().any(|u| u.block() == self.header);
                    if !is_speculatable(user, kernel) || may_be_poison && user != self.condition {
                        return false;
                    }
                    worklist.push(user);
                }
            }
        }
        body != self.header
    }

    /// Adds a variable of type `ty` that counts the iterations from 0.
    pub fn add_counter(&self, ty: Type) -> Value {
        let counter = Builder::before(self.header.first_non_phi()).phi(ty);
        let next = Builder::before(self.latch.terminator()).add(counter, ty.const_int(1));
        counter.add_incoming(ty.const_int(0), self.entry);
        counter.add_incoming(next, self.latch);
        counter
    }

    /// Makes the header start an iteration if `continues` holds.
    pub fn set_condition(&self, continues: Value) {
        let branch = self.header.terminator();
        let builder = Builder::before(branch);
        branch.set_condition(if self.continues_if { continues } else { builder.not(continues) });
    }
}
