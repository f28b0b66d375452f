//! Directs LLVM's unrolling of inner loops.

use crate::error::Result;
use crate::llvm::{Block, Module, Value};
use crate::markers::{ASSUME_BELOW, MATH_ATTRIBUTE};

const UNROLL: &str = "loop(loop-unroll-full),\
    loop-unroll<O3;no-partial;no-runtime;no-peeling;upperbound>,instcombine<no-verify-fixpoint>,sroa";

/// Asks LLVM to unroll by two the remainder of each loop that ends in one of `latches`, if it unrolls
/// that loop. A window's three to seven iterations all run in the remainder.
pub fn unroll_remainders(module: &Module, latches: Vec<Block>) -> Result<()> {
    // Only textual IR can create a node that refers to itself.
    let template = module.context.parse_ir(
        r#"define void @template() { ret void, !llvm.loop !0 }
           !0 = distinct !{!0, !{!"llvm.loop.unroll.followup_remainder", !1}}
           !1 = !{!"llvm.loop.unroll.count", i32 2}"#,
    )?;
    let attributes = template.instructions()[0].metadata("llvm.loop");
    latches.into_iter().for_each(|latch| latch.terminator().set_metadata("llvm.loop", attributes));
    Ok(())
}

/// Unrolls the inner loops that have a small constant trip count or maximum, ahead of `-O3`. Their local arrays
/// and constant tables then become values, which the device pass's analyses can follow.
pub fn unroll_short_loops(module: &Module, function: Value) -> Result<()> {
    // LLVM would underestimate a call of a math function. A loop over whole iterations is not inner.
    let mut callees = module.functions();
    callees.retain(|f| f.has_attribute(MATH_ATTRIBUTE) || f.name() == ASSUME_BELOW);
    callees.iter().for_each(|callee| callee.add_attribute("noduplicate"));
    module.run_function_passes(function, UNROLL)?;
    callees.iter().for_each(|callee| callee.remove_attribute("noduplicate"));
    Ok(())
}
