//! Turns the read-only and no-alias markers of an array into metadata on each of its accesses.

use crate::analysis::effects::INVARIANT_LOAD;
use crate::analysis::origins::{Array, find_array};
use crate::llvm::{Module, Node, Opcode, Value};
use crate::markers::{ALIGNED, NO_ALIAS, NO_ALIAS_IN_LOOP, READ_ONLY};
use std::collections::BTreeSet;

/// Marks invariant loads, and gives each array an alias scope in the domain `domain_name`. Each
/// call for a module needs a distinct `domain_name`.
pub fn annotate_accesses(module: &Module, kernel: Value, domain_name: &str) {
    let context = module.context;
    let accesses = module.instructions().into_iter().filter(|access| access.is_simple_access());
    let accesses: Vec<_> = accesses
        .filter_map(|access| Some((access, find_array(access.address()?, kernel)?)))
        .collect();

    let domain = context.tuple(&[context.string(domain_name)]);
    let arrays: BTreeSet<_> = accesses.iter().map(|(_, array)| array).collect();
    let create_scope =
        |index| context.tuple(&[context.string(&format!("{domain_name}.{index}")), domain]);
    let scopes: Vec<_> = arrays.into_iter().zip((0..).map(create_scope)).collect();

    for (access, array) in &accesses {
        for (kind, is_same_array) in [("alias.scope", true), ("noalias", false)] {
            let mut list = access.metadata(kind).map_or_else(Vec::new, Node::operands);
            let added = scopes.iter().filter(|(other, _)| (*other == array) == is_same_array);
            list.extend(added.map(|&(_, scope)| scope));
            access.set_metadata(kind, Some(context.tuple(&list)));
        }
        if *array == Array::ReadOnly && access.opcode() == Opcode::Load {
            access.set_metadata(INVARIANT_LOAD, Some(context.tuple(&[])));
        }
    }
}

/// Removes the markers, once each access has its own alignment and alias scopes.
pub fn remove_markers(module: &Module) {
    for call in [READ_ONLY, NO_ALIAS, NO_ALIAS_IN_LOOP, ALIGNED]
        .into_iter()
        .flat_map(|name| module.calls_of(name))
    {
        call.replace_with(call.operand(0));
    }
}
