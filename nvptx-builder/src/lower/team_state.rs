//! Lowers the markers through which any function reaches one local variable of the kernel.

use crate::llvm::{Module, Value};
use crate::markers::{GET_TEAM_STATE, SET_TEAM_STATE};

/// Replaces the markers in `kernel` itself by the variable. Unless an out-of-line function needs its
/// address, it then no longer escapes, and is promoted to registers.
pub fn forward_team_state(module: &Module, kernel: Value) {
    let is_in_kernel = |call: &Value| call.block().function() == kernel;
    let Some(setter) = module.calls_of(SET_TEAM_STATE).into_iter().find(is_in_kernel) else {
        return;
    };
    let (inlined, out_of_line): (Vec<_>, Vec<_>) =
        module.calls_of(GET_TEAM_STATE).into_iter().partition(is_in_kernel);
    inlined.into_iter().for_each(|call| call.replace_with(setter.operand(0)));
    if out_of_line.is_empty() {
        setter.erase();
    }
}

/// Replaces the remaining markers by accesses to shared memory.
pub fn lower_team_state(module: &Module) {
    for (marker, definition) in
        [(SET_TEAM_STATE, "store_team_state_address"), (GET_TEAM_STATE, "load_team_state_address")]
    {
        if let Some(marker) = module.function(marker) {
            marker.replace_uses_with(module.builtin(definition));
        }
    }
}
