//! Lowers host IR and the device pass's markers to what the NVPTX back end compiles.

pub mod barriers;
pub mod constant_pool;
pub mod emit;
pub mod entry;
pub mod float_division;
pub mod intrinsics;
mod kernel_name;
pub mod legalize;
pub mod memory;
pub mod panic_handler;
pub mod panic_messages;
pub mod parameter_fields;
pub mod stack_guard;
pub mod team_state;

use crate::error::Result;
use crate::llvm::Module;

/// Links `support.ll`, which the passes that follow optimization insert calls to.
pub fn link_support_functions(module: &Module) -> Result<()> {
    module.link(module.context.parse_ir(include_str!("support.ll"))?)
}
