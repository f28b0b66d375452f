//! Binds the barrier markers to their definitions.
//!
//! No barrier has PTX's `.aligned` modifier. The PTX manual leaves an aligned barrier undefined in
//! conditional code unless all threads of the block evaluate the condition identically, and rustc
//! may duplicate a call into both arms of a divergent branch.
//!
//! A warp may reach a barrier diverged: after a loop that retries an atomic operation, while one thread
//! reports a panic, or with overflow checks, where ptxas reconverges a loop at the panic handler. It then
//! executes ptxas's second copy of an inline barrier, which is valid, but which compute-sanitizer reports.
//! Where that is likely, the kernel calls one out-of-line barrier, which is slower.
//!
//! That function must then hold the kernel's only barrier instruction, and a kernel with recursion or
//! indirect calls never uses it. Otherwise ptxas makes the second copy inside the function too, and on
//! Hopper that copy has raised an illegal instruction error, and has returned a wrong count.

use crate::analysis::call_graph;
use crate::analysis::checks::{find_panic_blocks, get_check};
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::effects::depends_only_on_parameter;
use crate::analysis::origins::find_underlying_objects;
use crate::llvm::{Block, Module, Opcode, Value, ValueKind};
use crate::markers::{BARRIERS, COUNT_ARRIVALS, HAS_COUNTED_ARRIVALS, PANIC, fold_calls};
use std::collections::HashSet;

/// The properties of a kernel that decide the form of its barriers.
pub struct BarrierContext {
    pub kernel: Value,
    /// Its atomic operation does not count, because the thread then exits.
    pub panic_handler: Value,
    pub body_has_barriers: bool,
    pub has_overflow_checks: bool,
}

/// Replaces the calls of the primitive `has_counted_arrivals`.
pub fn fold_counted_arrivals(module: &Module) {
    let is_counted = |call: &Value| call.operand(0).as_integer() != Some(0);
    let has_any = module.calls_of(COUNT_ARRIVALS).iter().any(is_counted);
    fold_calls(module, HAS_COUNTED_ARRIVALS, has_any);
}

pub fn define_barriers(module: &Module, context: BarrierContext) {
    let BarrierContext { kernel, panic_handler, body_has_barriers, has_overflow_checks } = context;
    // ptxas lets a warp leave a loop diverged if an atomic operation may be retried. It assumes so of
    // every one ahead of a call, such as that of the out-of-line barrier, which then slows the loop.
    let can_panic = !module.calls_of(PANIC).is_empty();
    let causes_divergence = |instruction: Value| match instruction.opcode() {
        Opcode::ReadModifyWrite => can_panic || !is_single_instruction(instruction),
        opcode => opcode == Opcode::CompareExchange,
    };
    let functions = module.functions().into_iter().filter(|&function| function != panic_handler);
    let may_diverge =
        has_overflow_checks || functions.flat_map(Value::instructions).any(causes_divergence);
    let may_diverge = may_diverge
        || !module.calls_of(COUNT_ARRIVALS).is_empty()
        || body_has_barriers && has_panic_before_hot_barrier(module, kernel);
    let is_out_of_line = may_diverge && !call_graph::has_recursive_or_indirect_calls(module);
    let definitions = match is_out_of_line {
        true => ["out_of_line_barrier", "out_of_line_barrier", "out_of_line_count_arrivals"],
        false => ["barrier", "unchecked_barrier", "count_arrivals"],
    };
    for (name, definition) in BARRIERS.into_iter().chain([COUNT_ARRIVALS]).zip(definitions) {
        if let Some(marker) = module.function(name) {
            marker.replace_uses_with(module.builtin(definition));
        }
    }
}

/// Whether the atomic `update` is of an integer in one array, whose address space is then known, and
/// nothing waits for its result.
fn is_single_instruction(update: Value) -> bool {
    update.ty().bit_width().is_some()
        && find_underlying_objects(update.operand(0)).len() == 1
        && !update.is_used()
}

/// Whether a thread may panic just before one of the most deeply nested barriers. If not, those are
/// worth a report of another barrier in a launch that panics.
fn has_panic_before_hot_barrier(module: &Module, kernel: Value) -> bool {
    let barriers = BARRIERS.map(|name| module.calls_of(name)).concat();
    let are_all_inlined = barriers.iter().all(|call| call.block().function() == kernel);
    let Some(flow) = ControlFlow::new(kernel).filter(|_| are_all_inlined) else { return true };
    let get_depth = |call: &Value| flow.count_inner_loops(call.block(), flow.blocks[0]);
    let max_depth = barriers.iter().map(get_depth).max();
    let panic_blocks = find_panic_blocks(kernel, kernel);
    let mut hot_barriers = barriers.iter().filter(|call| Some(get_depth(call)) == max_depth);
    hot_barriers.any(|&call| follows_divergent_panic(call, kernel, &panic_blocks))
}

/// Whether only some threads of a warp may have panicked since the barrier before `barrier`.
fn follows_divergent_panic(barrier: Value, kernel: Value, panic_blocks: &HashSet<Block>) -> bool {
    let (mut worklist, mut visited) = (vec![barrier], HashSet::new());
    'paths: while let Some(end) = worklist.pop() {
        let earlier = end.block().instructions().into_iter().rev().skip_while(|&i| i != end);
        for callee in earlier.skip(1).filter_map(Value::callee) {
            if BARRIERS.contains(&&*callee.name()) {
                continue 'paths;
            } else if callee.kind() == ValueKind::Function
                && !callee.is_declaration()
                && !callee.has_attribute("alwaysinline")
            {
                return true;
            }
        }
        for block in end.block().predecessors().into_iter().filter(|&block| visited.insert(block)) {
            let check = get_check(block, panic_blocks);
            if check.is_some_and(|(condition, _)| !depends_only_on_parameter(condition, kernel)) {
                return true;
            }
            worklist.push(block.terminator());
        }
    }
    false
}
