//! Keeps a thread's element of a team-local array in a register during a serial loop.
//!
//! Only such an array carries a value from one inner loop to the next, as the accumulator of a tiled
//! product does. If each thread stores to the same address in every pass of the serial loop, the write
//! rule gives it that element for the whole loop. LLVM sees only the barriers.

use crate::analysis::checks::find_panic_blocks;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::effects::depends_only_on_parameter;
use crate::error::Result;
use crate::llvm::{Block, Builder, Module, Opcode, Value, ValueKind};
use crate::markers::{BARRIERS, COUNT_ARRIVALS};
use std::collections::{BTreeMap, HashSet};

/// The most bytes of one array that a thread keeps in registers.
const MAX_ELEMENT_BYTES: u64 = 64;

/// A loop that all threads of a block run together, with one way in and, but for panics, one way out.
struct SerialLoop<'a> {
    blocks: &'a HashSet<Block>,
    latch: Block,
    entry_edge: [Block; 2],
    exit_edge: [Block; 2],
    /// One of its barriers.
    barrier: Value,
}

/// The accesses of one thread's element, which are in one block of a loop.
struct Element {
    /// The edges with loop-invariant conditions that lead to that block, innermost first.
    guards: Vec<[Block; 2]>,
    base: Value,
    /// The accesses at each offset from `base`.
    fields: BTreeMap<u64, Vec<Value>>,
}

pub fn promote_team_elements(module: &Module, kernel: Value) -> Result<()> {
    // Threads may meet at `omp::barrier` from different loops.
    if !module.calls_of(COUNT_ARRIVALS).is_empty() {
        return Ok(());
    }
    let variables = module.variables().into_iter().filter(|variable| variable.is_shared());
    let arrays = Vec::from_iter(variables.filter_map(|array| list_accesses(array, kernel)));
    let analyze_kernel = || Some((ControlFlow::new(kernel)?, find_panic_blocks(kernel, kernel)));
    let (mut analysis, mut has_changed) = (None, false);
    for accesses in arrays.iter().filter(|accesses| !accesses.is_empty()) {
        let Some((flow, panic_blocks)) = analysis.take().or_else(analyze_kernel) else { break };
        // An outer loop comes before its inner ones.
        let promotion = flow.blocks.iter().find_map(|&header| {
            let serial_loop = SerialLoop::find(&flow, header, &panic_blocks)?;
            let mut accesses = accesses.clone();
            accesses.retain(|access| serial_loop.blocks.contains(&access.block()));
            let mut blocks =
                flow.blocks.iter().filter(|&&block| accesses.iter().any(|i| i.block() == block));
            let element = blocks
                .find_map(|&block| serial_loop.find_element(module, &flow, &accesses, block))?;
            Some((element, serial_loop))
        });
        if let Some((element, serial_loop)) = promotion {
            serial_loop.promote_element(&element);
            has_changed = true;
        } else {
            analysis = Some((flow, panic_blocks));
        }
    }
    if has_changed { module.run_function_passes(kernel, "sroa") } else { Ok(()) }
}

/// Returns the loads and stores of `array`, unless it has another use or one outside `kernel`.
fn list_accesses(array: Value, kernel: Value) -> Option<Vec<Value>> {
    let (mut pointers, mut accesses) = (vec![array], Vec::new());
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            match user.opcode() {
                Opcode::GetElementPtr | Opcode::AddressSpaceCast => pointers.push(user),
                Opcode::Store if user.operand(0) == pointer => return None,
                _ if user.enclosing_function() == Some(kernel) && user.is_simple_access() => {
                    accesses.push(user);
                }
                _ => return None,
            }
        }
    }
    Some(accesses)
}

fn is_barrier(instruction: &Value) -> bool {
    instruction.callee_name().is_some_and(|name| BARRIERS.contains(&&*name))
}

fn get_accessed_value(access: Value) -> Value {
    if access.opcode() == Opcode::Load { access } else { access.operand(0) }
}

impl<'a> SerialLoop<'a> {
    fn find(flow: &'a ControlFlow, header: Block, panic_blocks: &HashSet<Block>) -> Option<Self> {
        let blocks = flow.get_loop(header)?;
        let (latches, entries): (Vec<_>, Vec<_>) =
            header.predecessors().into_iter().partition(|block| blocks.contains(block));
        let (&[latch], &[entry]) = (&latches[..], &entries[..]) else { return None };
        let edges =
            blocks.iter().flat_map(|&from| from.successors().into_iter().map(move |to| [from, to]));
        let exits = edges.filter(|[_, to]| !blocks.contains(to) && !panic_blocks.contains(to));
        let [exit_edge] = Vec::from_iter(exits)[..] else { return None };
        let unconditional =
            flow.iterate_dominators(latch).take_while(|block| blocks.contains(block));
        let barrier = unconditional.flat_map(Block::instructions).find(is_barrier)?;
        (exit_edge[0] == latch).then_some(Self {
            blocks,
            latch,
            entry_edge: [entry, header],
            exit_edge,
            barrier,
        })
    }

    fn is_invariant(&self, value: Value) -> bool {
        value.kind() != ValueKind::Instruction || !self.blocks.contains(&value.block())
    }

    /// Returns the edges that decide whether a pass runs `block`, if they decide alike in every pass.
    fn list_guards(&self, flow: &ControlFlow, mut block: Block) -> Option<Vec<[Block; 2]>> {
        let mut guards = Vec::new();
        while !flow.dominates(block, self.latch) {
            let [source] = block.predecessors()[..] else { return None };
            if source.successors().len() > 1 {
                source
                    .terminator()
                    .condition()
                    .filter(|&condition| self.is_invariant(condition))?;
                guards.push([source, block]);
            }
            block = source;
        }
        Some(guards)
    }

    /// Returns the element that `block` updates, if that is the same one in every pass, and the block's
    /// threads then make no other of `accesses`.
    fn find_element(
        &self,
        module: &Module,
        flow: &ControlFlow,
        accesses: &[Value],
        block: Block,
    ) -> Option<Element> {
        let guards = self.list_guards(flow, block)?;
        // An inner loop has other code for a team that is smaller than its trip count.
        let is_excluded = |access: &Value| {
            guards.iter().any(|&[source, taken]| {
                let condition = source.terminator().condition().expect("a guard has a condition");
                depends_only_on_parameter(condition, block.function())
                    && source.successors().into_iter().any(|other| {
                        other != taken
                            && other.predecessors() == [source]
                            && flow.dominates(other, access.block())
                    })
            })
        };
        let (own, others): (Vec<Value>, Vec<_>) = accesses.iter().partition(|i| i.block() == block);
        others.iter().all(is_excluded).then_some(())?;
        let (base, mut fields) =
            (own[0].address()?.base_and_offset().0, BTreeMap::<_, Vec<_>>::new());
        for access in own {
            let (own_base, offset) = access.address()?.base_and_offset();
            (own_base == base).then_some(())?;
            fields.entry(offset).or_default().push(access);
        }
        let mut end = 0;
        for (&offset, accesses) in &fields {
            let ty = get_accessed_value(accesses[0]).ty();
            let is_owned = accesses.iter().any(|access| access.opcode() == Opcode::Store);
            let has_one_type = accesses.iter().all(|&access| get_accessed_value(access).ty() == ty);
            (is_owned && has_one_type && offset >= end).then_some(())?;
            end = offset.checked_add(module.context.size_of(ty))?;
        }
        let is_valid = self.is_invariant(base)
            && end - fields.keys().next()? <= MAX_ELEMENT_BYTES
            && !block.instructions().iter().any(is_barrier);
        is_valid.then_some(Element { guards, base, fields })
    }

    /// Redirects the accesses of `element` to variables, which are loaded before the loop and stored after it.
    fn promote_element(&self, element: &Element) {
        let [load_block, store_block] = [self.entry_edge, self.exit_edge]
            .map(|edge| insert_guarded_block(edge, &element.guards));
        // The loop's own barriers order the other threads' earlier and later accesses against its own.
        let first = load_block.predecessors()[0].terminator();
        let last = store_block.successors()[0].terminator();
        for position in [first, last] {
            Builder::before(position).copy_instruction(self.barrier);
        }
        let [loads, stores] =
            [load_block, store_block].map(|block| Builder::before(block.terminator()));
        for (&offset, accesses) in &element.fields {
            let (ty, align) =
                (get_accessed_value(accesses[0]).ty(), accesses[0].alignment().into());
            let variable =
                Builder::before(self.latch.function().blocks()[0].first_non_phi()).alloca(ty);
            loads.store(
                loads.load(ty, loads.ptr_add_const(element.base, offset), align),
                variable,
                1,
            );
            stores.store(
                stores.load(ty, variable, 1),
                stores.ptr_add_const(element.base, offset),
                align,
            );
            for access in accesses {
                access.set_operand(u32::from(access.opcode() == Opcode::Store), variable);
                access.set_alignment(1);
            }
        }
    }
}

/// Returns a new block on the edge, which runs if all `guards` would be taken, between two other new blocks.
fn insert_guarded_block([from, to]: [Block; 2], guards: &[[Block; 2]]) -> Block {
    let [head, body, tail] = [(); 3].map(|()| from.function().append_block());
    from.redirect_edges(to, head);
    to.list_phis()
        .into_iter()
        .for_each(|phi| phi.merge_incoming(&[from], tail, |edges| edges[0].0));
    let builder = Builder::at_end(head);
    let to_constant = |value| builder.int_type(1).const_int(value);
    // Unlike `and`, `select` ignores an inner condition that is poison while an outer one fails.
    let condition = guards.iter().fold(to_constant(1), |inner, &[source, taken]| {
        let outer = source.terminator().condition().expect("a guard has a condition");
        match source.successors()[0] == taken {
            true => builder.select(outer, inner, to_constant(0)),
            false => builder.select(outer, to_constant(0), inner),
        }
    });
    builder.branch_if(condition, body, tail);
    Builder::at_end(body).branch(tail);
    Builder::at_end(tail).branch(to);
    body
}
