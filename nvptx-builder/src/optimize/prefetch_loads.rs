//! Prefetches the loads that follow the check of a loaded index.
//!
//! In an unrolled `y[keys[i]]` each check depends on a load, and no later load can move above the
//! check. So every load would expose the latency of device memory. A prefetch cannot fault, and may
//! cross the check and any update.

use super::hoist_loads::collect_with_operands;
use crate::analysis::cfg::list_in_preorder;
use crate::analysis::cfg_region::CfgRegion;
use crate::analysis::checks::find_panic_blocks;
use crate::analysis::{effects, origins};
use crate::llvm::{Block, Builder, Module, Opcode, Value};
use crate::markers::PREFETCH;
use std::collections::HashSet;

const VECTOR_BYTES: u32 = 16;
/// The most instructions between a loaded index and its check.
const MAX_INDEX_DEPTH: usize = 5;

pub fn prefetch_loads(module: &Module, kernel: Value) {
    let is_shared_atomic = |instruction: &Value| {
        matches!(instruction.opcode(), Opcode::ReadModifyWrite | Opcode::CompareExchange)
            && origins::is_outside_arrays(instruction.operand(0), kernel)
    };
    // The distance is the number of loads by which a prefetch may precede its own. Its address occupies
    // registers meanwhile, and a kernel with atomics in shared memory needs those for vectors.
    let has_shared_atomics = kernel.instructions().iter().any(is_shared_atomic);
    let (min_alignment, distance) = if has_shared_atomics { (VECTOR_BYTES, 2) } else { (1, 7) };
    let panic_blocks = find_panic_blocks(kernel, kernel);
    let blocks = list_in_preorder(kernel.blocks()[0]);
    let mut loads: Vec<_> = blocks.into_iter().flat_map(Block::instructions).collect();
    loads.retain(|&load| {
        effects::is_invariant_load(load)
            && load.alignment() >= min_alignment
            && load.operand(0).ty() == module.context.pointer_type()
            && !origins::is_outside_arrays(load.operand(0), kernel)
    });
    // A prefetch between the loads of a block would keep them from becoming a vector, and a vector of
    // indices already exposes only one latency.
    let first_loads =
        loads.chunk_by(|a, b| a.block() == b.block()).map(|block_loads| block_loads[0]);
    let first_loads: HashSet<_> =
        first_loads.filter(|load| load.alignment() < VECTOR_BYTES).collect();
    let mut prefetches = Vec::new();
    for (index, &load) in loads.iter().enumerate() {
        let mut earlier_loads = loads[index.saturating_sub(distance)..index].iter().copied();
        let earlier = earlier_loads.find(|&earlier| {
            (has_shared_atomics
                || first_loads.contains(&earlier)
                    && is_checked(earlier, &panic_blocks, MAX_INDEX_DEPTH))
                && try_hoist_address(load, earlier, &panic_blocks)
        });
        prefetches.extend(earlier.map(|earlier| (earlier, load.operand(0))));
    }
    let signature = module.context.void_function_type(&[module.context.pointer_type()]);
    for (earlier, address) in prefetches {
        Builder::before(earlier).call(module.declare(PREFETCH, signature), &[address]);
    }
}

/// Whether a check depends on `value`, through at most `depth` instructions.
fn is_checked(value: Value, panic_blocks: &HashSet<Block>, depth: usize) -> bool {
    value.users().into_iter().any(|user| match user.opcode() {
        Opcode::Branch => {
            user.block().successors().iter().any(|block| panic_blocks.contains(block))
        }
        Opcode::Phi | Opcode::Load => false,
        _ => depth > 0 && is_checked(user, panic_blocks, depth - 1),
    })
}

/// Computes the address of `load` before `earlier` and returns `true`, if a check separates the two
/// loads and only a panic can skip `load`.
fn try_hoist_address(load: Value, earlier: Value, panic_blocks: &HashSet<Block>) -> bool {
    let Some(region) = CfgRegion::between(earlier, load) else { return false };
    let (mut between, mut hoisted) = (HashSet::from_iter(region.instructions()), Vec::new());
    between.insert(earlier);
    if region.has_no_exit()
        || !region.exits_only_to(panic_blocks)
        || !collect_with_operands(load, false, &mut between, &mut hoisted)
    {
        return false;
    }
    let builder = Builder::before(earlier);
    hoisted.into_iter().filter(|&i| i != load).for_each(|i| builder.move_instruction(i));
    true
}
