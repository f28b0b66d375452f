//! Runs the device pass, in three processes.
//!
//! | Process | Modules | Work |
//! |---|---|---|
//! | The real compilation | `toolchain`, `items` | Decides whether it can have kernels, and distributes the errors |
//! | A second rustc | `bitcode_build` | Compiles the crate to bitcode |
//! | The child | `self_test`, `presimplify`, `partition`, `cache`, `pipeline` | Compiles each kernel to PTX |
//!
//! The child is a third rustc, started only for the LLVM that it loads. It expands a macro that
//! calls [`run_child`].

mod bitcode_build;
mod cache;
mod child;
mod items;
mod partition;
pub mod pipeline;
pub mod presimplify;
pub mod self_test;
mod toolchain;

pub use bitcode_build::is_bitcode_build;
pub use child::run_child;
pub use items::{LineRange, process_item};

use crate::config::Config;
use crate::error::Result;
use crate::output::{Diagnostic, Kernel};
use crate::session::invocation::Invocation;
use crate::session::settings;
use crate::session::{Session, rustc};
use bitcode_build::Outcome;

/// The result of the device pass for one crate.
#[derive(Debug, Default)]
pub struct Build {
    /// The kernels that the crate instantiates.
    pub kernels: Vec<Kernel>,
    /// The errors to report.
    diagnostics: Vec<Diagnostic>,
    /// Why the pass did not run, if it did not. That is not an error.
    pub skipped: Option<String>,
    /// The lines that the bitcode build passed to [`bitcode_build::record_note`], in order.
    notes: Vec<String>,
}

impl Build {
    fn skipped(reason: impl Into<String>) -> Self {
        Self { skipped: Some(reason.into()), ..Self::default() }
    }
}

/// Runs the device pass on the crate that this process is compiling.
fn build_kernels(config: &Config) -> Build {
    let invocation = match get_eligible_invocation() {
        Ok(invocation) => invocation,
        Err(reason) => return Build::skipped(reason),
    };
    if let Some(reason) = toolchain::find_limitation(&invocation) {
        // Stable Rust gives a macro no warnings. Cargo shows what rustc prints, for dependencies too.
        let crate_name = invocation.crate_name();
        eprintln!("warning: `{crate_name}` has no GPU kernels and will run on the CPU: {reason}");
        return Build::skipped(reason);
    }
    run_subprocesses(config, invocation).unwrap_or_else(|error| {
        let diagnostic = Diagnostic { location: None, message: error.to_string() };
        Build { diagnostics: vec![diagnostic], ..Build::default() }
    })
}

/// Returns rustc's command line, or why this process is not expected to make kernels.
fn get_eligible_invocation() -> Result<Invocation, &'static str> {
    if is_bitcode_build() {
        return Err("this is the device pass's own compilation");
    }
    if !cfg!(target_os = "linux") {
        return Err("kernels are only built on Linux");
    }
    let invocation = Invocation::current().ok_or("the crate was not compiled by rustc")?;
    toolchain::check_eligibility(&rustc::get_path().unwrap_or_default(), &invocation)?;
    Ok(invocation)
}

fn run_subprocesses(config: &Config, invocation: Invocation) -> Result<Build> {
    let session = Session::new(config, invocation)?;
    let notes = match bitcode_build::compile_crate(&session).map_err(child::create_failure)? {
        Outcome::Success { notes } => notes,
        // The real compilation is about to report the same error.
        Outcome::SourceError(error) => {
            return Ok(Build::skipped(format!("its second compilation failed: {error}")));
        }
    };
    let (kernels, diagnostics) = child::spawn_and_wait(&session)?;
    settings::write_ptx_files(config, &kernels)?;
    Ok(Build { kernels, diagnostics, skipped: None, notes })
}
