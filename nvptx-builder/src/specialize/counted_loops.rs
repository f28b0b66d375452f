//! Rewrites the loops of `..=`, `step_by` and slice iterators as loops with one counter.

use super::conditions::match_logical;
use super::evaluate::{KnownValues, evaluate, find_comparison, fold};
use super::simple_loop::Loop;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::effects::{is_scope_declaration, is_speculatable};
use crate::llvm::{Builder, Module, Opcode, Predicate, Value, ValueKind};
use std::collections::HashMap;

/// A loop with more iterations is too long to be unrolled whole.
const MAX_EVALUATED_TRIP_COUNT: usize = 64;

/// Gives each loop a single back edge. LLVM would split a loop with `continue` into two nested ones,
/// neither of which has a trip count.
pub fn merge_back_edges(kernel: Value, flow: &ControlFlow) {
    for &header in &flow.blocks {
        let mut sources = flow.list_predecessors(header);
        sources.retain(|&source| flow.is_back_edge(source, header));
        if sources.len() < 2 {
            continue;
        }
        let latch = kernel.append_block();
        Builder::at_end(latch).branch(header);
        for phi in header.list_phis() {
            phi.merge_incoming(&sources, latch, |edges| {
                let merged = Builder::before(latch.terminator()).phi(phi.ty());
                edges.iter().for_each(|&(value, source)| merged.add_incoming(value, source));
                merged
            });
        }
        sources.iter().for_each(|source| source.redirect_edges(header, latch));
    }
}

/// Simplifies what each loop's header computes for its iterations.
pub fn assume_loop_conditions(kernel: Value, flow: &ControlFlow) {
    for simple_loop in flow.blocks.iter().filter_map(|&header| Loop::new(flow, header)) {
        simple_loop.assume_condition(kernel);
    }
}

pub fn rewrite_loops(module: &Module, kernel: Value, flow: &ControlFlow) {
    for simple_loop in flow.blocks.iter().filter_map(|&header| Loop::new(flow, header)) {
        for flag in simple_loop.header.list_phis() {
            simple_loop.remove_saturation(flag, kernel);
        }
        simple_loop.simplify_constant_condition();
        simple_loop.insert_counter(module);
    }
}

impl Loop<'_> {
    /// An iterator that has no branches computes its item and its next state in the header, from the
    /// loop's condition. Only the iterations use them, so the condition is known to hold.
    fn assume_condition(&self, kernel: Value) {
        let body = self.header.successors()[usize::from(!self.continues_if)];
        if body == self.header || body.predecessors() != [self.header] {
            return;
        }
        let exit_value = Some(u64::from(!self.continues_if));
        let find_implied_value = |boolean: Value| {
            boolean.ty().bit_width().filter(|&bits| bits == 1)?;
            let exits_on = |&value: &u64| fold(self.condition, (boolean, value)) == exit_value;
            Some((boolean, boolean.ty().const_int(1 - (0..2).find(exits_on)?)))
        };
        let implied: HashMap<_, _> =
            self.header.instructions().into_iter().filter_map(find_implied_value).collect();
        if !implied.keys().any(|boolean| boolean.users() != [self.header.terminator()]) {
            return;
        }
        for instruction in self.header.instructions().into_iter().rev().skip(1) {
            let is_in_iteration = |&user: &Value| match user.opcode() {
                Opcode::Phi if user.block() == body => false,
                Opcode::Phi => self.is_inside(user),
                _ => self.is_inside(user) && user.block() != self.header,
            };
            if is_speculatable(instruction, kernel)
                && !is_scope_declaration(instruction)
                && instruction.users().iter().all(is_in_iteration)
            {
                Builder::before(body.first_non_phi()).move_instruction(instruction);
                instruction.map_operands(|operand| implied.get(&operand).copied());
            }
        }
    }

    /// If constants decide the trip count through several variables, as the index and the flag of
    /// `-1..=1` do, tests one of them alone. LLVM evaluates only a condition of one variable.
    fn simplify_constant_condition(&self) -> Option<()> {
        (self.condition.opcode() != Opcode::Compare).then_some(())?;
        let phis = self.header.list_phis();
        let list_values = |get_value: &mut dyn FnMut([Value; 2]) -> Option<u64>| -> KnownValues {
            phis.iter().map(|&phi| (phi, get_value(self.get_values(phi)))).collect()
        };
        let (mut known, mut history) = (list_values(&mut |[start, _]| start.as_integer()), vec![]);
        while evaluate(self.condition, &mut known)? == u64::from(self.continues_if) {
            (history.len() < MAX_EVALUATED_TRIP_COUNT).then_some(())?;
            let next = list_values(&mut |[_, next]| evaluate(next, &mut known));
            history.push(std::mem::replace(&mut known, next));
        }
        let builder = Builder::before(self.header.first_non_phi());
        let predicates = [Predicate::SignedLess, Predicate::SignedGreater];
        let mut tests = phis.iter().flat_map(|&phi| predicates.map(|predicate| (phi, predicate)));
        let continues = tests.find_map(|(phi, predicate)| {
            let get_value = |known: &KnownValues| Some(phi.ty().const_int(known[&phi]?));
            let end = get_value(&known).filter(|_| phi.ty().bit_width() > Some(1))?;
            let holds = |known| {
                get_value(known).is_some_and(|v| !builder.compare(v, predicate, end).is_null())
            };
            history.iter().all(holds).then(|| builder.compare(phi, predicate, end))
        })?;
        self.set_condition(continues);
        Some(())
    }

    /// An inclusive range stops stepping at its end, and sets `flag` to exit at the next test. That
    /// last value is never used, so the step can be unconditional, which gives LLVM a trip count.
    fn remove_saturation(&self, flag: Value, kernel: Value) -> Option<()> {
        let [initial, next_flag] = self.get_values(flag);
        let test = find_comparison(next_flag).filter(|&test| self.is_inside(test))?;
        let exits_after = |outcome: &bool| {
            let value = fold(next_flag, (test, u64::from(*outcome)));
            value.and_then(|value| fold(self.condition, (flag, value)))
                == Some(u64::from(!self.continues_if))
        };
        let known = (test, u64::from(![true, false].into_iter().find(exits_after)?));
        // The flag stays 0 until the loop exits.
        if next_flag.opcode() == Opcode::Select
            && initial.is_null()
            && self.is_inside(next_flag)
            && next_flag.users() == [flag]
        {
            next_flag.map_operands(|operand| (operand == flag).then_some(initial));
        }
        for phi in self
            .header
            .list_phis()
            .into_iter()
            .filter(|&phi| phi != flag && test.operands().contains(&phi))
        {
            if let Some(step) = find_step(phi, self.get_values(phi)[1], known)
                .filter(|step| step.as_integer().is_some())
                && phi.ty() == step.ty()
                && self.is_dead_on_exit(phi, kernel)
            {
                self.set_next(phi, Builder::before(self.latch.terminator()).add(phi, step));
            }
        }
        Some(())
    }

    /// If the loop ends when a variable equals a value, gives it a counter and an upper bound, and
    /// computes the variables that start at a constant from that counter.
    fn insert_counter(&self, module: &Module) -> Option<()> {
        let expected = if self.continues_if { Predicate::NotEqual } else { Predicate::Equal };
        // An iterator whose item is a reference also ends on a null pointer.
        let (comparison, null_test) = match match_logical(self.condition) {
            Some((opcode, other)) if self.continues_if == (opcode == Opcode::And) => {
                (self.condition.operand(0), Some(other))
            }
            _ => (self.condition, None),
        };
        let mut tests = [comparison].into_iter().chain(null_test);
        tests.all(|test| test.predicate() == Some(expected)).then_some(())?;
        let known = (comparison, u64::from(self.continues_if));
        let get_step = |phi| {
            find_step(phi, self.get_values(phi)[1], known).filter(|&step| !self.is_inside(step))
        };
        let phis = self.header.list_phis();
        let mut operands = comparison.operands();
        operands.sort_by_key(|operand| !phis.contains(operand));
        let (variable, end) = (*phis.iter().find(|&&phi| phi == operands[0])?, operands[1]);
        let (start, step) = (self.get_values(variable)[0], get_step(variable)?.as_integer()?);
        let int64 = module.context.int_type(64);
        // A slice does not wrap around the address space.
        let get_length = |first: Value, end: Value, element_bytes: u64| {
            let is_slice_end = end.opcode() == Opcode::GetElementPtr
                && end.is_in_bounds()
                && element_bytes > 0
                && module.context.size_of(end.indexed_type()) == element_bytes;
            let [base, len] = is_slice_end.then(|| end.operands())?[..] else { return None };
            (base == first && len.ty() == int64).then_some(len)
        };
        (!self.is_inside(end)).then_some(())?;
        let trip_count = match end.is_null() && end.ty() == int64 && step == u64::MAX {
            true => start,
            false => {
                get_length(start, end, step).or(get_length(end, start, step.wrapping_neg()))?
            }
        };
        let is_null_test = |test: Value| {
            variable.ty() != int64 && test.operand(0) == variable && test.operand(1).is_null()
        };
        null_test.is_none_or(is_null_test).then_some(())?;
        let is_derived = |&phi: &Value| {
            phi != variable && phi.ty() == int64 && self.get_values(phi)[0].as_integer().is_some()
        };
        let derived: Vec<_> = phis
            .into_iter()
            .filter(is_derived)
            .filter_map(|phi| Some((phi, get_step(phi)?)))
            .collect();
        // LLVM does not unroll a loop whose trip count takes a division.
        let has_cheap_count = variable.ty() == int64 || step.is_power_of_two();
        if derived.is_empty() && has_cheap_count && null_test.is_none() {
            return None;
        }
        // No pointer into a slice is null, unless it is the first.
        let trip_count = null_test.map_or(trip_count, |test| {
            let builder = Builder::before(self.entry.terminator());
            let is_null = builder.compare(start, Predicate::Equal, test.operand(1));
            builder.select(is_null, int64.const_int(0), trip_count)
        });
        let counter = self.add_counter(int64);
        let builder = Builder::before(self.header.first_non_phi());
        let predicate = if self.continues_if {
            Predicate::UnsignedLess
        } else {
            Predicate::UnsignedGreaterOrEqual
        };
        self.condition.replace_uses_with(builder.compare(counter, predicate, trip_count));
        for (phi, step) in derived {
            phi.replace_with(builder.add(self.get_values(phi)[0], builder.multiply(counter, step)));
        }
        if variable.ty() != int64 {
            variable.replace_with(
                builder.ptr_add(start, builder.multiply(counter, int64.const_int(step))),
            );
        }
        Some(())
    }
}

/// Returns `next - phi`, in bytes for a pointer, when the value `known.0` is `known.1`.
fn find_step(phi: Value, next: Value, known: (Value, u64)) -> Option<Value> {
    let step = match (
        next.opcode(),
        &(next.kind() == ValueKind::Instruction).then(|| next.operands())?[..],
    ) {
        (Opcode::Select, &[condition, first, second]) => {
            return find_step(
                phi,
                if fold(condition, known)? == 1 { first } else { second },
                known,
            );
        }
        (Opcode::Add, &[left, step] | &[step, left]) if left == phi => step,
        (Opcode::GetElementPtr, &[base, step])
            if base == phi && next.indexed_type().bit_width() == Some(8) =>
        {
            step
        }
        _ => return None,
    };
    Some(fold(step, known).map_or(step, |constant| step.ty().const_int(constant)))
}
