//! The LLVM that rustc has already loaded, through its C API.
//!
//! [`Context`] and [`Module`] own what they point to. The other types are plain handles, as in
//! LLVM, with one rule: a handle is invalid once it is erased, or once a pass that may erase it has
//! run. Only the child process calls LLVM, so a violation cannot corrupt the user's compilation.

mod builder;
mod enums;
mod ffi;
mod global;
mod handle;
mod instruction;
#[cfg(all(test, target_os = "linux"))]
mod jit;
mod metadata;
mod module;
mod value;

pub use builder::Builder;
pub use enums::{
    BinaryOperator, FloatPredicate, Linkage, NodeKind, Opcode, Ordering, Predicate, ValueKind,
};
pub use ffi::{Version, get_version, load as load_functions};
pub use handle::{Block, Type, Value};
#[cfg(all(test, target_os = "linux"))]
pub use jit::Jit;
pub use metadata::{Frame, Node};
pub use module::{Context, Module};

use crate::error::{Error, Result};
use handle::to_c_string;

/// Loads the C API, initializes the NVPTX back end, and sets LLVM's `options` for the whole process.
pub fn initialize(options: &[&str]) -> Result<()> {
    ffi::load().map_err(|name| Error::new(format!("LLVM does not export {name}")))?;
    enums::load()?;
    ffi::InitializeNVPTXTargetInfo();
    ffi::InitializeNVPTXTarget();
    ffi::InitializeNVPTXTargetMC();
    ffi::InitializeNVPTXAsmPrinter();
    let options: Vec<_> = ["nvptx-builder"].iter().chain(options).map(|o| to_c_string(o)).collect();
    let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    ffi::ParseCommandLineOptions(pointers.len() as i32, pointers.as_ptr(), c"".as_ptr());
    Ok(())
}
