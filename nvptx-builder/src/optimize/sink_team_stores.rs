//! Sinks the stores of a team's inner loops below the later loads of other arrays and other iterations.
//!
//! ptxas knows of neither, so it starts no load before an earlier store. A
//! team of several blocks has too few threads to hide the latency of each load separately.

use crate::analysis::effects::is_memory_independent;
use crate::analysis::origins::{Array, find_array};
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::markers::{ITERATION_BOUNDARY, NO_ALIAS_IN_LOOP};
use std::collections::HashSet;
use std::iter::successors;

pub fn sink_team_stores(module: &Module, kernel: Value) {
    let boundaries = module.calls_of(ITERATION_BOUNDARY);
    if !boundaries.is_empty() || !module.calls_of(NO_ALIAS_IN_LOOP).is_empty() {
        sink_stores(kernel, &HashSet::from_iter(boundaries.iter().copied()));
    }
    boundaries.into_iter().for_each(Value::erase);
}

fn sink_stores(kernel: Value, boundaries: &HashSet<Value>) {
    let get_array =
        |access: Value| find_array(access.address().filter(|_| access.is_simple_access())?, kernel);
    // Later stores move first, since one of the same array would stop an earlier one.
    for store in kernel.instructions().into_iter().rev().filter(|i| i.opcode() == Opcode::Store) {
        let array @ Some(Array::NoAlias(_)) = get_array(store) else { continue };
        let mut is_later_iteration = false;
        let commutes = |&other: &Value| match get_array(other) {
            None if boundaries.contains(&other) => {
                is_later_iteration = true;
                true
            }
            None => is_memory_independent(other, kernel),
            // A store that has sunk may belong to this iteration.
            other_array => {
                other_array != array || is_later_iteration && other.opcode() == Opcode::Load
            }
        };
        let crossed =
            successors(store.next_instruction(), |i| i.next_instruction()).take_while(commutes);
        let last_load = crossed.filter(|other| other.opcode() == Opcode::Load).last();
        if let Some(position) = last_load.and_then(Value::next_instruction) {
            Builder::before(position).move_instruction(store);
        }
    }
}
