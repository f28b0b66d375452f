//! Derives a faster kernel that is valid only for some launches, and the guard that selects those.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `simple_loop`, `evaluate`, `counted_loops` | Give each inner loop a counter with a bound |
//! | `range_loop`, `windows` | Give a trip count to a range whose start varies |
//! | `ranges`, `graph` | Translate the kernel's integers to the guard's data-flow graph |
//! | `conditions`, `float_limits` | Find what a branch implies, also for an integer made from a float |
//! | `plan`, `prediction` | Chooses the changes, and the requirements that make them valid |
//! | `narrow` | Computes indices in 32 bits |
//! | `division` | Divides by multiplication |
//! | `repeatable_checks` | Finds the checks that a launch may omit once an equal launch has passed them |
//! | `claims` | Does the same for the run-time write check |
//! | `reservations` | Extends that to a write whose condition does not repeat |
//! | `predication` | Replaces short conditional code by predicated loads |
//! | `tiles` | Fuses the inner loops of several iterations |
//! | `row_accesses` | Finds whether the lanes of a team access neighboring elements |
//! | `alignment` | Lets neighboring accesses become vectors |
//!
//! All but the last run before `-O3`, while loops still test their condition in the header.

mod alignment;
mod claims;
mod conditions;
mod counted_loops;
mod division;
mod evaluate;
mod float_limits;
mod graph;
mod narrow;
mod plan;
mod predication;
mod prediction;
mod range_loop;
mod ranges;
mod repeatable_checks;
mod reservations;
mod row_accesses;
mod simple_loop;
mod tiles;
mod windows;

pub use alignment::align_accesses;
pub use claims::{find_claim_inputs, resolve_buffer_checks, resolve_claims, take_context_queries};
pub use reservations::pair_claims;
pub use row_accesses::has_only_strided_rows;

use crate::analysis::checks::{find_panic_blocks, get_check};
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::effects::is_invariant_load;
use crate::error::Result;
use crate::llvm::{Block, Builder, Module, Opcode, Predicate, Value};
use crate::markers::{
    ASSUME_BELOW, BEGIN_TILE, END_TILE, IS_GUARANTEED, NO_ALIAS_IN_LOOP, TILE_EXTENT, TILE_OFFSET,
    fold_calls,
};
use crate::optimize::unroll::{unroll_remainders, unroll_short_loops};
use nvptx_guard::{CheckInputs, Guard};
use ranges::KernelInfo;
use std::collections::HashSet;
use tiles::{Shape, TileBody};

/// The host evaluates a guard whenever a launch's sizes change, in time proportional to its nodes.
const MAX_NODE_COUNT: usize = 4000;

/// The instructions that may run in vain, to save a branch.
const MAX_ARM_COST: u64 = 32;

/// Merges an iterator's test for its end with the loop's test for `None`. Jump threading needs a
/// block between an inner loop's exit and the outer loop's header.
const THREAD_ITERATORS: &str = "loop-simplify,jump-threading";
const SIMPLIFY: &str = "simplifycfg,instcombine<no-verify-fixpoint>,simplifycfg,early-cse,adce";

/// What [`specialize_kernel`] has made of a kernel.
pub enum Outcome {
    Specialized(Specialization),
    /// No specialization is profitable. The general kernel cannot panic if the guard holds.
    Unchanged {
        no_panic_guard: Option<Guard>,
    },
}

pub struct Specialization {
    pub guard: Guard,
    /// Whether checks remain that `check_inputs` would remove.
    pub has_repeatable_checks: bool,
    /// Whether an iteration has a loop that is too long to unroll.
    pub has_inner_loop: bool,
}

impl Outcome {
    const NONE: Self = Self::Unchanged { no_panic_guard: None };
}

/// Transforms `kernel`, whose parameter has `argument_bytes`. With `check_inputs`, it also removes the
/// repeatable checks, and adds their inputs. Unless the kernel is specialized, `module` must be discarded.
pub fn specialize_kernel(
    module: &Module,
    kernel: Value,
    argument_bytes: usize,
    check_inputs: Option<CheckInputs>,
) -> Result<Outcome> {
    let omits_checks = check_inputs.is_some();
    let Some(flow) = ControlFlow::new(kernel) else { return Ok(Outcome::NONE) };
    counted_loops::merge_back_edges(kernel, &flow);
    // LLVM skips jump threading on a GPU.
    module.run_generic_passes(kernel, THREAD_ITERATORS)?;
    module.run_function_passes(kernel, SIMPLIFY)?;
    let Some(flow) = ControlFlow::new(kernel) else { return Ok(Outcome::NONE) };
    counted_loops::assume_loop_conditions(kernel, &flow);
    // This leaves the blocks, and so `flow`, as they are.
    module.run_function_passes(kernel, "instcombine<no-verify-fixpoint>")?;
    counted_loops::rewrite_loops(module, kernel, &flow);
    module.run_function_passes(kernel, SIMPLIFY)?;

    let Some(flow) = ControlFlow::new(kernel) else { return Ok(Outcome::NONE) };
    let blocks = Vec::from_iter(list_iteration_blocks(module, &flow).map(|(block, _)| block));
    let info = KernelInfo { kernel, flow: &flow, argument_bytes, tile_shape: tiles::MAX_SHAPE };
    let assumptions = windows::count_windows(info, &blocks);
    if assumptions.is_some() {
        module.run_function_passes(kernel, SIMPLIFY)?;
    }
    let flow = if assumptions.is_some() { ControlFlow::new(kernel) } else { Some(flow) };
    let Some(flow) = flow else { return Ok(Outcome::NONE) };
    let panic_blocks = find_panic_blocks(kernel, kernel);
    let has_inner_checks = list_iteration_blocks(module, &flow)
        .any(|(block, depth)| depth > 0 && get_check(block, &panic_blocks).is_some());
    if list_iteration_blocks(module, &flow).any(|(_, depth)| depth > 0) {
        unroll_short_loops(module, kernel)?;
        module.run_function_passes(kernel, SIMPLIFY)?;
    }
    let shape = choose_tile_shape(module, kernel)?;
    set_tile_shape(module, shape.unwrap_or_default());
    module.run_function_passes(kernel, SIMPLIFY)?;

    let Some(flow) = ControlFlow::new(kernel) else { return Ok(Outcome::NONE) };
    let tile_shape = shape.unwrap_or_default();
    let has_only_strided_rows = has_only_strided_rows(&flow);
    let mut plan = plan::create_plan(
        KernelInfo { kernel, flow: &flow, argument_bytes, tile_shape },
        assumptions.unwrap_or_default(),
        omits_checks,
    );
    plan.guard.has_only_strided_rows = has_only_strided_rows;
    let has_inner_loop = list_iteration_blocks(module, &flow).any(|(_, depth)| depth > 0);
    // An unrolled loop that had no checks, as over a struct's array, leaves nothing to gain.
    let is_profitable = omits_checks
        || has_inner_checks
        || shape.is_some()
        || has_inner_loop
        || has_costly_division(module, &flow, &plan.division_blocks);
    if plan.guard.nodes.len() > MAX_NODE_COUNT {
        return Ok(Outcome::NONE);
    } else if !is_profitable {
        let no_panic_guard = plan.excludes_panics(module)?.then_some(plan.guard);
        return Ok(Outcome::Unchanged { no_panic_guard });
    }
    let depths = Vec::from_iter(list_iteration_blocks(module, &flow));
    let iteration_blocks: HashSet<_> = depths.iter().map(|&(block, _)| block).collect();
    // Predication and unrolled remainders have not been shown to pay in a team's inner loops.
    let has_team_loops = !module.calls_of(NO_ALIAS_IN_LOOP).is_empty();
    if !has_team_loops {
        let latches = depths.iter().copied().filter(|&(block, depth)| {
            depth > 0 && block.successors().iter().any(|&next| flow.is_back_edge(block, next))
        });
        unroll_remainders(module, latches.map(|(block, _)| block).collect())?;
    }
    plan.remaining_checks.retain(|(branch, _)| iteration_blocks.contains(&branch.block()));
    let (repeatable_checks, inputs) =
        repeatable_checks::find_repeatable_checks(module, &plan.blocks, &plan.remaining_checks);
    let has_repeatable_checks = !repeatable_checks.is_empty() && !omits_checks;
    if let Some(mut check_inputs) = check_inputs {
        plan.checks.extend(repeatable_checks);
        check_inputs.fields.extend(inputs.fields);
        check_inputs.arrays.extend(inputs.arrays);
        plan.guard.check_inputs = Some(check_inputs);
    }
    windows::hoist_first_tests(&flow);
    module.set_native_int64(false);
    plan.guarantees.iter().for_each(|call| call.replace_with(call.ty().const_int(1)));
    plan.remove_checks(module);
    plan.narrowings.iter().for_each(|narrowing| narrowing.apply(module));
    plan.divisions.iter().for_each(|division| division.apply(module, argument_bytes));
    plan.checked_indices
        .iter()
        .for_each(|&(address, position)| narrow::narrow_index(address, position));
    division::hoist_reciprocals(module, &flow, &depths);
    if !has_team_loops {
        module.run_function_passes(kernel, SIMPLIFY)?;
        // The plan may have lengthened the arms that `choose_tile_shape` converted.
        let max_cost = MAX_ARM_COST + if shape.is_some() { 16 } else { 0 };
        convert_branches(module, kernel, max_cost, shape.is_some())?;
    }
    if let Some(shape) = shape {
        let body = TileBody::find(module, kernel).filter(|body| body.allows_shape(shape));
        let Some(body) = body else { return Ok(Outcome::NONE) };
        body.fuse_iterations(shape);
        plan.guard.tile_shape = shape;
    }
    remove_markers(module);
    Ok(Outcome::Specialized(Specialization {
        guard: plan.guard,
        has_repeatable_checks,
        has_inner_loop,
    }))
}

/// Divides by multiplication in each inner loop that does not change the divisor. This needs no guard.
pub fn hoist_reciprocals(module: &Module, kernel: Value) {
    let has_divisions = kernel.instructions().into_iter().any(division::is_wide_unsigned_division);
    let Some(flow) = has_divisions.then(|| ControlFlow::new(kernel)).flatten() else { return };
    let depths = Vec::from_iter(list_iteration_blocks(module, &flow));
    division::hoist_reciprocals(module, &flow, &depths);
}

/// Whether an iteration loses a division that costs it time. A nest divides to find its coordinates,
/// in an iteration's first block. If the nest only copies, as a transpose does, the cache limits it,
/// and the specialized kernel's many resident threads make it 8% slower.
fn has_costly_division(module: &Module, flow: &ControlFlow, division_blocks: &[Block]) -> bool {
    let blocks: Vec<_> = list_iteration_blocks(module, flow).map(|(block, _)| block).collect();
    let instructions = blocks.iter().flat_map(|block| block.instructions());
    let stores: Vec<_> = instructions.filter(|i| i.opcode() == Opcode::Store).collect();
    let is_copy =
        !stores.is_empty() && stores.iter().all(|store| is_invariant_load(store.operand(0)));
    let first_blocks = find_iteration_starts(module);
    let is_costly = |block: &Block| !(is_copy && first_blocks.contains(block));
    blocks.iter().any(|block| division_blocks.contains(block) && is_costly(block))
}

fn find_iteration_starts(module: &Module) -> HashSet<Block> {
    module.calls_of(ASSUME_BELOW).into_iter().map(Value::block).collect()
}

/// Chooses on a copy of `kernel`, because the plan needs the facts that its branches give.
fn choose_tile_shape(module: &Module, kernel: Value) -> Result<Option<Shape>> {
    if module.calls_of(BEGIN_TILE).is_empty() {
        return Ok(None);
    }
    let copy = module.clone();
    let kernel = copy.builtin(&kernel.name());
    convert_branches(&copy, kernel, MAX_ARM_COST, true)?;
    Ok(TileBody::find(&copy, kernel).and_then(|body| body.choose_shape(&copy)))
}

fn convert_branches(module: &Module, kernel: Value, max_cost: u64, is_tiled: bool) -> Result<()> {
    predication::convert_branches(module, kernel, max_cost, is_tiled);
    module.run_function_passes(kernel, "simplifycfg")
}

/// Iterates over the blocks in the iterations of parallel loops, each with the number of loops around
/// it in its outermost iteration.
fn list_iteration_blocks(
    module: &Module,
    flow: &ControlFlow,
) -> impl Iterator<Item = (Block, u32)> {
    let starts = find_iteration_starts(module);
    flow.blocks.iter().filter_map(move |&block| {
        let start = flow.iterate_dominators(block).filter(|block| starts.contains(block)).last()?;
        Some((block, flow.count_inner_loops(block, start)))
    })
}

fn set_tile_shape(module: &Module, shape: Shape) {
    for call in module.calls_of(TILE_EXTENT) {
        let (builder, axis) = (Builder::before(call), call.operand(0));
        let is_row = builder.compare(axis, Predicate::Equal, axis.ty().const_int(0));
        let [rows, columns] = shape.map(|extent| call.ty().const_int(extent));
        call.replace_with(builder.select(is_row, rows, columns));
    }
}

/// Removes the markers that only this module reads. Unless the kernel has been given a tile shape,
/// its tiles become unreachable.
pub fn remove_markers(module: &Module) {
    set_tile_shape(module, [0; 2]);
    fold_calls(module, IS_GUARANTEED, false);
    module.calls_of(ASSUME_BELOW).into_iter().for_each(|call| call.replace_with(call.operand(0)));
    module
        .calls_of(TILE_OFFSET)
        .into_iter()
        .for_each(|call| call.replace_with(call.ty().const_int(0)));
    [BEGIN_TILE, END_TILE]
        .into_iter()
        .flat_map(|name| module.calls_of(name))
        .for_each(Value::erase);
}
