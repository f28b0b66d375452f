//! LLVM's options and pipelines, and the optimizations that LLVM lacks.

pub mod alias_scopes;
pub mod expand_copies;
pub mod flatten_switches;
pub mod group_accesses;
pub mod hoist_loads;
pub mod math;
pub mod merge_checks;
pub mod opaque_checks;
pub mod prefetch_loads;
pub mod promote_team_elements;
pub mod select_loads;
pub mod sink;
pub mod sink_team_stores;
pub mod split_updates;
pub mod unroll;
pub mod widen_loads;

use crate::error::Result;
use crate::llvm::{self, Linkage, Module, Value};
use std::collections::HashSet;

/// Inlines and folds, without the transformations that would hide a constant or a pointer's origin.
pub const INLINE_AND_SIMPLIFY: &str = "function(sroa,early-cse,simplifycfg),\
    cgscc(devirt<4>(inline,function(sroa,early-cse<memssa>,simplifycfg,\
    instcombine<no-verify-fixpoint>,sroa,simplifycfg),function-attrs)),globaldce";

pub const CLEANUP: &str = "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,\
    lower-constant-intrinsics,simplifycfg)";

/// `-O3` leaves the check of `x[i]` in a loop over `j`, where it keeps the load in the loop too and
/// the loop from being unrolled.
pub const UNSWITCH_AND_UNROLL: &str =
    "function(loop-mssa(simple-loop-unswitch,licm),loop-unroll<O3>)";

pub const FINAL_CLEANUP: &str = "function(infer-address-spaces,early-cse,dce)";

/// Returns the command-line options for the LLVM in this process.
pub fn get_llvm_options() -> Vec<&'static str> {
    let mut options = vec![
        // A call costs a GPU far more than a CPU.
        "-inline-threshold=2000",
        "-inlinehint-threshold=2000",
        "-inlinecold-threshold=200",
        "-inline-cold-callsite-threshold=2000",
        // An array stays in registers only if the loops over it are unrolled.
        "-unroll-threshold=1200",
        // A long loop is unrolled to have several loads in flight.
        "-unroll-partial-threshold=300",
        // A loop is not unrolled if its trip count costs more. The default is two 64-bit operations,
        // and 16 would admit the division of a block's strided loops.
        "-scev-cheap-expansion-budget=8",
        // Strength reduction would keep a register for every address in a loop.
        "-disable-lsr",
    ];
    // PTX's `atom.add.f32` flushes subnormals, so LLVM 23 would emit a compare-and-swap loop.
    if llvm::get_version().is_some_and(|version| version.major >= 23) {
        options.push("-nvptx-allow-ftz-atomics");
    }
    options
}

/// Inlines the `alwaysinline` functions that have one call site, which cannot grow the code. That
/// saves [`INLINE_AND_SIMPLIFY`] from simplifying the loop body again at each level of a call chain.
pub fn inline_single_call_functions(module: &Module) -> Result<()> {
    let mut deferred = module.functions();
    deferred.retain(|f| f.has_attribute("alwaysinline") && f.users().len() > 1);
    deferred.iter().for_each(|function| function.remove_attribute("alwaysinline"));
    let names: Vec<_> = deferred.into_iter().map(Value::name).collect();
    module.run_passes("function(sroa,simplifycfg),always-inline")?;
    let deferred = names.iter().filter_map(|name| module.function(name));
    deferred.for_each(|function| function.add_attribute("alwaysinline"));
    Ok(())
}

/// Gives every definition but `roots` internal linkage, and removes those that `roots` do not reach.
pub fn internalize(module: &Module, roots: &[String]) -> Result<()> {
    let roots: HashSet<_> = roots.iter().filter_map(|root| module.function(root)).collect();
    for global in module.globals() {
        if !global.is_local() && !global.is_declaration() && !roots.contains(&global) {
            global.set_linkage(Linkage::Internal);
        }
    }
    module.run_passes("globaldce")
}
