//! Finds what a kernel's claims of tags depend on. Once a launch has made them without a conflict, a
//! launch with the same inputs would too, and may omit them.

use super::repeatable_checks::find_inputs;
use super::reservations::{IS_WRITE_OPERAND, is_reserved, is_reserving};
use super::{SIMPLIFY, THREAD_ITERATORS, counted_loops, remove_markers};
use crate::analysis::checks::find_panic_blocks;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::origins::{find_underlying_objects, get_parameter_offset};
use crate::error::Result;
use crate::llvm::{Module, Value};
use crate::markers::{
    DECLARE_CHECKED_BUFFERS, DECLARE_CONTEXT_QUERY, HAS_CHECKED_BUFFERS, NEEDS_CLAIM, NO_ALIAS,
    fold_calls,
};
use crate::optimize::unroll::unroll_short_loops;
use nvptx_guard::CheckInputs;
use std::collections::BTreeSet;

/// Removes the checks of `Buffer`s from a kernel that writes no struct.
pub fn resolve_buffer_checks(module: &Module) {
    let declarations = module.calls_of(DECLARE_CHECKED_BUFFERS);
    fold_calls(module, HAS_CHECKED_BUFFERS, !declarations.is_empty());
    declarations.into_iter().for_each(Value::erase);
}

/// Removes the markers of context queries, and returns whether there were any.
pub fn take_context_queries(module: &Module) -> bool {
    module.calls_of(DECLARE_CONTEXT_QUERY).into_iter().map(Value::erase).count() > 0
}

/// Makes the kernel claim all of its tags, or none.
pub fn resolve_claims(module: &Module, claims_tags: bool) {
    for call in module.calls_of(NEEDS_CLAIM) {
        let mode = if claims_tags { 1 + u64::from(is_reserving(call)) } else { 0 };
        call.replace_with(call.ty().const_int(mode));
    }
}

/// Returns the inputs of the claims of `kernel`, if all of them repeat. `module` must then be discarded.
pub fn find_claim_inputs(module: &Module, kernel: Value) -> Result<Option<CheckInputs>> {
    remove_markers(module);
    // The calls stay, to mark each access.
    for call in module.calls_of(NEEDS_CLAIM) {
        call.replace_uses_with(call.ty().const_int(0));
    }
    module.run_generic_passes(kernel, THREAD_ITERATORS)?;
    module.run_function_passes(kernel, SIMPLIFY)?;
    let Some(flow) = ControlFlow::new(kernel) else { return Ok(None) };
    counted_loops::rewrite_loops(module, kernel, &flow);
    module.run_function_passes(kernel, SIMPLIFY)?;
    unroll_short_loops(module, kernel)?;
    module.run_function_passes(kernel, SIMPLIFY)?;

    let (claims, panic_blocks) = (module.calls_of(NEEDS_CLAIM), find_panic_blocks(kernel, kernel));
    let flow = ControlFlow::new(kernel)
        .filter(|_| claims.iter().all(|call| call.block().function() == kernel));
    let Some(ControlFlow { mut blocks, .. }) = flow else { return Ok(None) };
    blocks.retain(|block| !panic_blocks.contains(block));
    let inputs = find_inputs(module, &blocks, &claims).or_else(|| {
        let unreserved = Vec::from_iter(claims.iter().copied().filter(|&c| !is_reserved(c)));
        let inputs = find_inputs(module, &blocks, &unreserved)?;
        Some(CheckInputs { needs_reservations: true, ..inputs })
    });
    Ok(inputs.map(|inputs| CheckInputs {
        unwritten_arrays: find_unwritten_arrays(kernel, &claims),
        ..inputs
    }))
}

/// Returns the offset of each pointer in the parameter through which `claims` only read. A struct's
/// `Buffer` claims each element that it writes.
fn find_unwritten_arrays(kernel: Value, claims: &[Value]) -> BTreeSet<usize> {
    let (mut read, mut written) = (BTreeSet::new(), BTreeSet::new());
    for claim in claims {
        let is_read = claim.operand(IS_WRITE_OPERAND).as_integer() == Some(0);
        for object in find_underlying_objects(claim.operand(0)) {
            match get_parameter_offset(object, kernel) {
                Some(offset) if is_read => _ = read.insert(offset),
                Some(offset) => _ = written.insert(offset),
                None if is_read || object.callee_name().as_deref() == Some(NO_ALIAS) => {}
                None => return BTreeSet::new(),
            }
        }
    }
    &read - &written
}
