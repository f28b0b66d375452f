//! Rewrites IR that rustc generated for the host into IR that the NVPTX back end compiles correctly.

use crate::config::Config;
use crate::error::Result;
use crate::llvm::{Builder, Module, Opcode, Ordering, Value};
use crate::markers::{self, MATH_ATTRIBUTE, MUTABLE_PREFIX, find_primitives, select_primitives};
use crate::symbol;
use crate::validate::captured_types;
use std::collections::HashSet;

/// The attribute of a function that is already legal.
const LEGALIZED_ATTRIBUTE: &str = "nvptx-legalized";

const HOST_ATTRIBUTES: &[&str] = &[
    "frame-pointer",
    "minsize",
    "nonlazybind",
    "optsize",
    "probe-stack",
    "ssp",
    "sspreq",
    "sspstrong",
    "target-cpu",
    "target-features",
    "tune-cpu",
    "uwtable",
];

/// Prepares a function from the device pass's own `.ll` files.
pub fn prepare_builtin(function: Value) {
    if !function.is_declaration() {
        function.add_attribute(LEGALIZED_ATTRIBUTE);
        function.add_attribute("alwaysinline");
    }
}

/// Legalizes the functions that have been linked since the last call.
pub fn legalize_new_functions(config: &Config, module: &Module) -> Result<()> {
    for alias in module.aliases() {
        alias.replace_uses_with(alias.aliasee());
    }
    // Nothing unwinds on a GPU.
    module.run_passes("function(lower-invoke,lower-expect,simplifycfg)")?;
    fold_is_gpu(config, module)?;
    remove_pointer_precondition_checks(module);
    captured_types::evaluate_assertions(config, module);
    externalize_mutable_statics(module);
    module.run_passes("globaldce")?;
    for function in module.functions() {
        if !function.is_declaration() && !function.has_attribute(LEGALIZED_ATTRIBUTE) {
            legalize_function(config, module, function);
        }
    }
    Ok(())
}

fn fold_is_gpu(config: &Config, module: &Module) -> Result<()> {
    let constant_true = module.context.int_type(1).const_int(1);
    let mut callers = HashSet::new();
    for call in find_primitives(config, module, "is_gpu").into_iter().flat_map(Value::calls) {
        callers.insert(call.block().function());
        call.replace_with(constant_true);
    }
    // Where rustc has inlined that call, a load of its static remains.
    for variable in select_primitives(config, module.variables(), "IS_GPU") {
        callers.extend(variable.users().into_iter().filter_map(Value::enclosing_function));
        variable.replace_uses_with(module.add_constant(&[1], 1));
    }
    callers
        .into_iter()
        .try_for_each(|caller| module.run_function_passes(caller, "sroa,sccp,simplifycfg"))
}

/// With debug assertions `core` checks the pointers given to its unsafe functions. Comparing two
/// addresses keeps both variables out of registers, and even stops a `TypeId` from folding. It also
/// checks `assert_unchecked`, whose whole purpose is to remove a check.
fn remove_pointer_precondition_checks(module: &Module) {
    for function in module.functions() {
        let symbol = function.name();
        if symbol.contains("precondition_check") {
            let name = symbol::demangle(&symbol);
            let modules = [
                "core::ptr::",
                "core::intrinsics::",
                "core::slice::raw::",
                "*",
                "core::hint::assert_unchecked",
            ];
            if modules.iter().any(|module| symbol::is_in_module(&name, module)) {
                function.calls().into_iter().for_each(Value::erase);
            }
        }
    }
}

/// Makes mutable statics declarations. LLVM would otherwise fold them, as only the kernel uses them.
fn externalize_mutable_statics(module: &Module) {
    for variable in module.variables() {
        if variable.is_generic() && !variable.is_constant() && !variable.is_declaration() {
            let name = format!("{MUTABLE_PREFIX}{}", variable.name());
            // A function that is linked later brings another copy of a static that was renamed.
            match module.variables().into_iter().find(|other| other.name() == name) {
                Some(renamed) => variable.replace_uses_with(renamed),
                None => variable.set_name(&name),
            }
            variable.remove_initializer();
        }
    }
}

fn legalize_function(config: &Config, module: &Module, function: Value) {
    HOST_ATTRIBUTES.iter().for_each(|attribute| function.remove_attribute(attribute));
    function.clear_personality();
    function.add_attribute(LEGALIZED_ATTRIBUTE);
    function.add_attribute("nounwind");
    // Any of them may reach a barrier. LLVM removes the attribute from those that do not.
    function.add_attribute("convergent");

    // The inliner skips cold paths to a panic, but their messages must fold to constants.
    let is_inline = function.has_attribute("inlinehint") || function.has_attribute("alwaysinline");
    let prepares_a_panic =
        function.has_attribute("noreturn") || is_inline && function.name().contains("4core3fmt");
    if prepares_a_panic && !function.has_attribute(MATH_ATTRIBUTE) {
        function.remove_attribute("noinline");
        function.add_attribute("alwaysinline");
    } else if !is_inline && symbol::is_in_formatting_module(&function.name()) {
        // Inlined and unrolled, the code that prints a float takes the driver many seconds to compile.
        ["noinline", "minsize", "optsize"]
            .into_iter()
            .for_each(|name| function.add_attribute(name));
    }
    if is_unannotated_support_function(config, function) {
        function.add_attribute("alwaysinline");
    }
    function
        .instructions()
        .into_iter()
        .for_each(|instruction| legalize_instruction(module, instruction));
}

/// In a debug build the support crates omit `#[inline(always)]` from some functions, to save the
/// host's compile time. Kernels need them inlined all the same.
fn is_unannotated_support_function(config: &Config, function: Value) -> bool {
    let is_annotated = |name: &&str| function.has_attribute(name);
    let crate_name = || function.subprogram()?.crate_name();
    !["alwaysinline", "inlinehint", "noinline", "cold"].iter().any(is_annotated)
        && crate_name().is_some_and(|name| config.support_crates.contains(&&*name))
}

fn legalize_instruction(module: &Module, instruction: Value) {
    match instruction.opcode() {
        // The back end would compute `x - y * trunc(x / y)`, which is not exact.
        Opcode::FloatRemainder => {
            let ty = instruction.ty().scalar_type();
            let name =
                if ty.intrinsic_suffix().as_deref() == Some("f32") { "fmodf" } else { "fmod" };
            replace_with_call(instruction, module.declare(name, ty.function_type(&[ty, ty])));
        }
        Opcode::UnsignedToFloat => legalize_conversion(module, instruction, "uitofp"),
        Opcode::SignedToFloat => legalize_conversion(module, instruction, "sitofp"),
        Opcode::FloatToUnsigned => legalize_conversion(module, instruction, "as:llvm.fptoui.sat"),
        Opcode::FloatToSigned => legalize_conversion(module, instruction, "as:llvm.fptosi.sat"),
        Opcode::Call => legalize_call(module, instruction),
        _ => {
            if let Some(ordering) = instruction.ordering() {
                legalize_atomic(module, instruction, ordering);
            }
        }
    }
}

fn replace_with_call(instruction: Value, function: Value) {
    let builder = Builder::before(instruction);
    let call = builder.call_elementwise(function, &instruction.operands(), instruction.ty());
    instruction.replace_with(call);
}

/// Uses the definition of a conversion, where there is one: to and from 128 bits.
fn legalize_conversion(module: &Module, instruction: Value, operation: &str) {
    if let (Some(to), Some(from)) =
        (instruction.ty().intrinsic_suffix(), instruction.operand(0).ty().intrinsic_suffix())
        && let Some(function) = module.function(&format!("{operation}.{to}.{from}"))
    {
        replace_with_call(instruction, function);
    }
}

fn legalize_call(module: &Module, call: Value) {
    let Some(assembly) = call.callee().and_then(Value::as_assembly) else {
        return call.remove_call_attribute("noinline");
    };
    // This is `black_box`, which is only a hint.
    if assembly.is_empty() && !call.is_used() {
        return call.erase();
    }
    // The `libm` crate takes square roots this way.
    let is_sqrt = ["sqrtss ", "sqrtsd ", "fsqrt "].iter().any(|name| assembly.starts_with(name));
    if let (true, Some(suffix), &[operand]) =
        (is_sqrt, call.ty().intrinsic_suffix(), &call.arguments()[..])
        && assembly.matches('$').count() == 2
        && !assembly.contains(['\n', ';'])
    {
        let sqrt =
            module.declare(&format!("llvm.sqrt.{suffix}"), call.ty().function_type(&[call.ty()]));
        return call.replace_with(Builder::before(call).call(sqrt, &[operand]));
    }
    let message = "reaches inline assembly, which a GPU cannot run\nwrite it in portable Rust";
    markers::mark_unsupported(module, call, message);
    if call.is_used() {
        call.replace_uses_with(call.ty().undef());
    }
    call.erase();
}

/// Expresses `ordering` as fences around a relaxed access, because LLVM 20 ignores most orderings. The
/// host never races with a kernel, so device scope is sufficient.
fn legalize_atomic(module: &Module, atomic: Value, ordering: Ordering) {
    use Ordering::{AcqRel, Acquire, Release, SeqCst};
    let insert_fence = |name, position| {
        Builder::before(position).call(module.builtin(name), &[]);
    };
    let leading = if ordering == SeqCst { "fence.sc" } else { "fence.acq_rel" };
    if atomic.opcode() == Opcode::Fence {
        insert_fence(if atomic.is_single_threaded() { "fence.compiler" } else { leading }, atomic);
        return atomic.erase();
    }
    atomic.set_relaxed("device");
    if matches!(ordering, Release | AcqRel | SeqCst) {
        insert_fence(leading, atomic);
    }
    if matches!(ordering, Acquire | AcqRel | SeqCst) && atomic.opcode() != Opcode::Store {
        insert_fence(
            "fence.acq_rel",
            atomic.next_instruction().expect("an atomic access is not a terminator"),
        );
    }
}
