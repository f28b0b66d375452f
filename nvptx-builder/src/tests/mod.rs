//! Tests of the passes, on the LLVM that `rustc` uses or on a preloaded one.

mod claims;
mod execute;
mod filetests;
mod random;
mod random_guards;
mod row_accesses;

use crate::llvm::{self, Context, Module, Value};
use crate::markers::LOAD_IF_PREFIX;
use crate::{lower, optimize};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
use std::path::Path;
use std::process::Command;
use std::sync::Once;

/// The declarations that every test kernel may use.
const PRELUDE: &str = include_str!("prelude.ll");
/// Replaces `$LOAD_PARAMS` in a test kernel. It loads the fields of `execute::Params`.
const LOAD_PARAMS: &str = include_str!("load_params.ll");

fn create_context() -> Context {
    static INITIALIZE: Once = Once::new();
    INITIALIZE.call_once(|| {
        if llvm::get_version().is_none() {
            load_rustc_llvm();
        }
        llvm::initialize(&optimize::get_llvm_options()).unwrap();
    });
    Context::new().unwrap()
}

fn load_rustc_llvm() {
    let sysroot = Command::new("rustc").arg("--print=sysroot").output().unwrap().stdout;
    let directory = Path::new(str::from_utf8(&sysroot).unwrap().trim_end()).join("lib");
    let is_llvm = |file: &_| Path::to_string_lossy(file).contains("/libLLVM.so.");
    let files = crate::session::files::list_directory(&directory);
    let file = files.iter().find(|file| is_llvm(file)).expect("the sysroot has `libLLVM.so.*`");
    // SAFETY: LLVM's initializers have no preconditions, and the library is never unloaded.
    std::mem::forget(unsafe { Library::open(Some(file), RTLD_LAZY | RTLD_GLOBAL) }.unwrap());
}

/// Returns the module of `source`, and its function `@kernel`.
fn parse_kernel<'c>(context: &'c Context, source: &str) -> (Module<'c>, Value) {
    let source = source.replace("$LOAD_PARAMS", LOAD_PARAMS) + PRELUDE;
    let module = context.parse_ir(&source).unwrap_or_else(|error| panic!("{error}"));
    module.verify().unwrap_or_else(|error| panic!("{error}\n{source}"));
    let kernel = module.builtin("kernel");
    (module, kernel)
}

#[test]
fn self_test_passes() {
    let _context = create_context();
    crate::driver::self_test::check_llvm().unwrap();
}

#[test]
fn predicated_load_of_any_width_becomes_one_instruction() {
    let context = create_context();
    for bits in [8, 16, 32, 64] {
        let load = format!("i{bits} @{LOAD_IF_PREFIX}{bits}");
        let source = format!(
            "declare {load}(ptr, i1)
             define void @kernel(ptr %source, ptr %destination, i32 %index) {{
               %is_inside = icmp ult i32 %index, 7
               %element = call {load}(ptr %source, i1 %is_inside)
               store i{bits} %element, ptr %destination
               ret void
             }}"
        );
        let (module, _) = parse_kernel(&context, &source);
        lower::link_support_functions(&module).unwrap();
        module.run_passes("always-inline").unwrap();
        optimize::internalize(&module, &["kernel".into()]).unwrap();
        let ptx = module.into_ptx().unwrap();
        let is_predicated = |line: &str| {
            line.trim_start().starts_with("@%p") && line.contains(&format!("ld.global.nc.u{bits} "))
        };
        assert!(ptx.lines().any(is_predicated), "{ptx}");
    }
}
