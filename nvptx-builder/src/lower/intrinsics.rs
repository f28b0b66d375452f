//! Replaces the intrinsics that `intrinsics.ll` defines. That follows optimization, because LLVM can
//! fold an intrinsic and not inline assembly.

use crate::error::Result;
use crate::llvm::Module;

const DEFINITIONS: &str = include_str!("intrinsics.ll");

pub fn replace_intrinsics(module: &Module) -> Result<()> {
    let mut intrinsics = module.functions();
    intrinsics.retain(|function| {
        function.is_declaration() && DEFINITIONS.contains(&format!("@\"as:{}\"", function.name()))
    });
    if !intrinsics.is_empty() {
        module.link(module.context.parse_ir(DEFINITIONS)?)?;
    }
    for intrinsic in intrinsics {
        intrinsic.replace_uses_with(module.builtin(&format!("as:{}", intrinsic.name())));
    }
    Ok(())
}
