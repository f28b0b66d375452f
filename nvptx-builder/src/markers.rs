//! The names of the marker functions and attributes that carry information between passes.
//!
//! `link/primitives.ll` and `link/panics.ll` declare the marker functions.

use crate::config::Config;
use crate::llvm::{Builder, Module, Value};
use crate::symbol;

/// The primitive that a kernel's entry function calls, and the marker that replaces it.
pub const KERNEL_PRIMITIVE: &str = "declare_kernel";
pub const KERNEL: &str = "nvptx.kernel";
/// Returns the address of the kernel's parameter.
pub const KERNEL_PARAMS: &str = "nvptx.kernel_params";
/// Record and return the address of a local variable of the kernel.
pub const SET_TEAM_STATE: &str = "nvptx.set_team_state";
pub const GET_TEAM_STATE: &str = "nvptx.get_team_state";
pub const STATIC_SHARED_MEMORY: &str = "nvptx.static_shared_memory";
/// Replaces the panic handler during optimization.
pub const PANIC: &str = "nvptx.panic";
/// An atomic update that may be split into one operation for each field.
pub const SPLIT_UPDATE: &str = "nvptx.split_update";
/// Returns the operations that a group of those updates applies to each field.
pub const FIELD_OPERATIONS: &str = "nvptx.field_operations";

// These return their pointer argument, and assert a property of it.
pub const READ_ONLY: &str = "nvptx.read_only";
pub const NO_ALIAS: &str = "nvptx.no_alias";
pub const NO_ALIAS_IN_LOOP: &str = "nvptx.no_alias_in_loop";
pub const ALIGNED: &str = "nvptx.aligned";

/// Separates two independent iterations of a team's inner loop. It may access any memory, so that LLVM
/// moves no access from one iteration into the other.
pub const ITERATION_BOUNDARY: &str = "nvptx.iteration_boundary";

/// Returns its first argument, and asserts that it is below the second.
pub const ASSUME_BELOW: &str = "nvptx.assume_below";

/// Returns whether the kernel's guard requires its argument to be true.
pub const IS_GUARANTEED: &str = "nvptx.is_guaranteed";

/// Returns 0 if an access needs no claim of its tags, 1 if it needs one, and 2 if that must also reserve
/// them. Its operands are the address, the first index, the end index, the iteration, whether it writes,
/// and whether `specialize/reservations.rs` has paired it with another.
pub const NEEDS_CLAIM: &str = "nvptx.needs_claim";

/// The second returns whether the kernel calls the first.
pub const DECLARE_CHECKED_BUFFERS: &str = "nvptx.declare_checked_buffers";
pub const HAS_CHECKED_BUFFERS: &str = "nvptx.has_checked_buffers";

/// Marks a query of the executing thread or device.
pub const DECLARE_CONTEXT_QUERY: &str = "nvptx.declare_context_query";

/// Marks a byte of the parameter that the runtime may make a constant.
pub const DECLARE_LAUNCH_FLAG: &str = "nvptx.declare_launch_flag";

/// Stands for the primitive `is_body_large`, until the body has been measured.
pub const IS_BODY_LARGE: &str = "nvptx.is_body_large";

/// The barriers of a block: the one after which it exits if a thread has, and the one without that test.
pub const BARRIERS: [&str; 2] = ["nvptx.barrier", "nvptx.unchecked_barrier"];
/// A barrier that returns how many threads passed `true`.
pub const COUNT_ARRIVALS: &str = "nvptx.count_arrivals";
/// Stands for the primitive `has_counted_arrivals`, until the kernel's calls are known.
pub const HAS_COUNTED_ARRIVALS: &str = "nvptx.has_counted_arrivals";

/// Returns the high half of an unsigned product of `i32`s. `lower/support.ll` defines it.
pub const MULTIPLY_HIGH: &str = "nvptx.multiply_high";
/// Like [`MULTIPLY_HIGH`], for `i64`s.
pub const MULTIPLY_HIGH_WIDE: &str = "nvptx.multiply_high_wide";

/// The primitives `prefetch_line` and `prevent_load_sinking`. `lower/support.ll` defines them.
pub const PREFETCH: &str = "nvptx.prefetch";
pub const PREVENT_LOAD_SINKING: &str = "nvptx.prevent_load_sinking";

/// With a number of bits as its suffix: loads an element of a read-only array if its second argument is
/// true. Otherwise the result is of no use. `lower/support.ll` defines these.
pub const LOAD_IF_PREFIX: &str = "nvptx.load_if.i";

// `specialize/tiles.rs` describes these.
pub const TILE_EXTENT: &str = "nvptx.tile_extent";
pub const TILE_OFFSET: &str = "nvptx.tile_offset";
pub const BEGIN_TILE: &str = "nvptx.begin_tile";
pub const END_TILE: &str = "nvptx.end_tile";

/// The attribute of a math library's functions.
pub const MATH_ATTRIBUTE: &str = "nvptx-math";
/// The attribute of the functions that replace std's printing. They are never inlined.
pub const PRINT_ATTRIBUTE: &str = "nvptx-print";
/// The name prefix of a function whose calls are errors. The rest of the name is the error's
/// description, a newline and the help text.
pub const UNSUPPORTED_PREFIX: &str = "nvptx.unsupported:";
/// The name prefix of a mutable static.
pub const MUTABLE_PREFIX: &str = "nvptx.mutable:";

/// Makes `message` a compile error, unless optimization finds that `instruction` is unreachable.
pub fn mark_unsupported(module: &Module, instruction: Value, message: &str) {
    let name = format!("{UNSUPPORTED_PREFIX}{message}");
    let marker = module.declare(&name, module.context.void_function_type(&[]));
    Builder::before(instruction).call(marker, &[]);
}

/// Returns the instances in `module` of the primitive `name`.
pub fn find_primitives(config: &Config, module: &Module, name: &str) -> Vec<Value> {
    select_primitives(config, module.functions(), name)
}

/// Returns those of `globals` that are instances of the primitive `name`.
pub fn select_primitives(config: &Config, mut globals: Vec<Value>, name: &str) -> Vec<Value> {
    let path = format!("{}::{name}", config.primitives);
    // Demangling is slow, and both manglings contain the last segment verbatim.
    let last_segment = name.rsplit(':').next().unwrap_or(name);
    globals.retain(|global| {
        let symbol = global.name();
        symbol.contains(last_segment) && symbol::demangle_path(&symbol) == path
    });
    globals
}

/// Whether the kernel of an optimized `module` may print.
pub fn has_print_handler(module: &Module) -> bool {
    module.functions().into_iter().any(|function| function.has_attribute(PRINT_ATTRIBUTE))
}

/// Replaces each call of the boolean `marker` by `result`.
pub fn fold_calls(module: &Module, marker: &str, result: bool) {
    for call in module.calls_of(marker) {
        call.replace_with(call.ty().const_int(result.into()));
    }
}
