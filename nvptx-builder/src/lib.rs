//! Compiles the kernels of the crate being built to PTX, from inside a procedural macro.
//!
//! A macro sees no types, so [`process_item`] has rustc compile the crate a second time, to
//! bitcode, and takes the kernels from that. Host and device code come from one front end, so their
//! layouts agree. LLVM runs in a child process, so that a crash in it is an ordinary build error.
//!
//! Each module depends only on those below it:
//!
//! | Module | Responsibility |
//! |---|---|
//! | `driver` | Starts the bitcode build and the child process, and runs each kernel's pipeline |
//! | `link` | Links the code that the kernels reach, with GPU definitions of the primitives |
//! | `lower` | Legalizes host IR, replaces markers by their definitions, and emits PTX |
//! | `specialize` | Derives a faster kernel, and the guard that selects the launches that may run it |
//! | `optimize` | LLVM pipelines, and the passes that LLVM lacks |
//! | `validate` | Finds code that a GPU cannot run, and reports its call chain |
//! | `analysis` | Control flow, side effects, pointer origins and index polynomials |
//! | `session` | rustc's command line, the settings, files and the job limit |
//! | `llvm` | Bindings to the LLVM that rustc has loaded |
//!
//! `math` is GPU code: `link` embeds its source, and compiles it for the kernels that call it.

mod analysis;
mod config;
mod driver;
mod error;
mod link;
mod llvm;
mod loader;
mod lower;
mod markers;
#[cfg(test)]
mod math;
mod optimize;
mod output;
mod polynomial;
mod session;
mod specialize;
mod symbol;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod validate;

pub use config::Config;
pub use driver::{Build, LineRange, is_bitcode_build, process_item, run_child};
pub use output::{Diagnostic, Kernel, Location};
pub use polynomial::{Factor, Polynomial};
use session::files::hash_to_hex;
use session::invocation::Invocation;
use std::sync::LazyLock;

/// Whether the crate being compiled checks for integer overflow; true if that is not known.
pub fn has_overflow_checks() -> bool {
    static HAS_CHECKS: LazyLock<bool> = LazyLock::new(|| {
        Invocation::current().is_none_or(|invocation| invocation.overflow_checks())
    });
    *HAS_CHECKS
}

/// Whether a device pass may take kernels from this compilation: it is the bitcode build, or another
/// crate may instantiate its generic functions. True if that is not known.
pub fn may_provide_kernels() -> bool {
    static IS_EXECUTABLE: LazyLock<bool> = LazyLock::new(|| {
        Invocation::current().is_some_and(|invocation| invocation.is_executable())
    });
    is_bitcode_build() || !*IS_EXECUTABLE
}

/// Returns a name that no other crate in the program has, and that the bitcode build shares.
pub fn get_crate_key() -> String {
    let to_key = |invocation: Invocation| {
        let crate_types: Vec<_> = invocation.option_values("--crate-type").collect();
        let metadata = invocation.codegen_option("metadata");
        let hash = hash_to_hex((metadata, invocation.input(), crate_types));
        format!("{}_{hash}", symbol::to_identifier(&invocation.crate_name()))
    };
    Invocation::current().map(to_key).unwrap_or_default()
}

/// Whether rustc's command line gives the crate a dependency called `name`, or the crate's root
/// declares one with `extern crate .. as name`; true if that is not known.
pub fn has_dependency(name: &str) -> bool {
    Invocation::current().is_none_or(|invocation| {
        let root = invocation.input().and_then(|file| std::fs::read_to_string(file).ok());
        let names = invocation.extern_names();
        names.is_empty()
            || names.contains(&name)
            || root.is_none_or(|source| source.contains(&format!(" as {name};")))
    })
}
