//! Pairs a conditional write with an earlier read of the same elements, as in a Metropolis update.
//!
//! Whether such a write executes may differ between launches. So the read *reserves* the elements, and
//! a launch reports if another iteration reads them. If none does, the write can never conflict.

use crate::analysis::control_flow::ControlFlow;
use crate::llvm::{Module, Value};
use crate::markers::NEEDS_CLAIM;
use std::collections::HashMap;

/// The operands of [`NEEDS_CLAIM`] that follow those which identify the elements and the iteration.
pub const IS_WRITE_OPERAND: u32 = 4;
const IS_PAIRED_OPERAND: u32 = 5;

/// The most reads of the same elements that are tried for one write.
const MAX_READ_COUNT: usize = 8;

/// Marks each write, and the first read of the same elements that dominates it from an earlier block.
pub fn pair_claims(module: &Module, kernel: Value) {
    let mut claims = module.calls_of(NEEDS_CLAIM);
    claims.retain(|claim| claim.block().function() == kernel);
    let Some(flow) = claims.first().and_then(|_| ControlFlow::new(kernel)) else { return };
    let get_key = |claim: Value| [0, 1, 2, 3].map(|index| claim.operand(index));
    let list_claims = |is_write: bool| {
        let is_write = Some(is_write.into());
        claims.iter().filter(move |claim| claim.operand(IS_WRITE_OPERAND).as_integer() == is_write)
    };
    let dominates = |first: Value, second: Value| {
        first.block() != second.block() && flow.find_dominating([first, second]) == Some(first)
    };
    let mut reads = HashMap::<_, Vec<_>>::new();
    list_claims(false).for_each(|&read| reads.entry(get_key(read)).or_default().push(read));
    for &write in list_claims(true) {
        let candidates = reads.get(&get_key(write)).into_iter().flatten().take(MAX_READ_COUNT);
        let dominating = candidates.copied().filter(|&read| dominates(read, write));
        let first =
            dominating.reduce(|first, read| if dominates(read, first) { read } else { first });
        for claim in first.into_iter().flat_map(|read| [read, write]) {
            claim.set_operand(IS_PAIRED_OPERAND, module.context.int_type(1).const_int(1));
        }
    }
    // The update may read the elements again under its condition, which needs no second claim.
    for reads in reads.values() {
        let reserving = Vec::from_iter(reads.iter().copied().filter(|&read| is_reserving(read)));
        let is_repeated = |&&read: &&Value| {
            !reserving.contains(&read) && reserving.iter().any(|&first| dominates(first, read))
        };
        for read in Vec::from_iter(reads.iter().filter(is_repeated)) {
            read.replace_with(read.ty().const_int(0));
        }
    }
}

/// Whether `claim` is a read that reserves its elements.
pub fn is_reserving(claim: Value) -> bool {
    is_paired(claim, false)
}

/// Whether `claim` is a write of elements that its iteration has reserved.
pub fn is_reserved(claim: Value) -> bool {
    is_paired(claim, true)
}

fn is_paired(claim: Value, is_write: bool) -> bool {
    claim.operand(IS_PAIRED_OPERAND).as_integer() == Some(1)
        && claim.operand(IS_WRITE_OPERAND).as_integer() == Some(is_write.into())
}
