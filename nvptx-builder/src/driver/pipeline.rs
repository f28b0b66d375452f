//! The order of the passes that compile one kernel.

use crate::error::{Error, Result};
use crate::llvm::{Context, Module, Value};
use crate::lower::entry::Entry;
use crate::lower::panic_handler::PanicHandler;
use crate::lower::{
    self, barriers, constant_pool, emit, float_division, intrinsics, memory, panic_messages,
    parameter_fields, stack_guard, team_state,
};
use crate::markers;
use crate::markers::{NEEDS_CLAIM, PANIC};
use crate::optimize::math::DeferredMath;
use crate::optimize::{
    self, alias_scopes, expand_copies, flatten_switches, group_accesses, hoist_loads, merge_checks,
    opaque_checks, prefetch_loads, promote_team_elements, select_loads, sink, sink_team_stores,
    split_updates, widen_loads,
};
use crate::output::{Diagnostic, Kernel};
use crate::session::Session;
use crate::specialize::{self, Outcome, Specialization};
use crate::validate::{self, DiagnosticContext};
use nvptx_guard::{CheckInputs, Divisor, Guard, GuardKind};

pub enum CompileResult {
    /// The general kernel, and then any specialized ones.
    Compiled(Vec<Kernel>),
    Rejected(Vec<Diagnostic>),
}

/// What all versions of a kernel have in common.
struct KernelSource<'a> {
    /// The symbol of the entry function.
    root: &'a str,
    entry: Entry,
    handler: PanicHandler,
    has_overflow_checks: bool,
    has_context_queries: bool,
    /// The offset in the parameter of each launch flag.
    flag_offsets: Vec<usize>,
}

/// Compiles the kernel whose entry function is `root`. `bitcode` holds the code that it reaches.
pub fn compile_kernel(session: &Session, root: &str, bitcode: &[u8]) -> Result<CompileResult> {
    let context = Context::new()?;
    let module = context.load_bitcode(bitcode)?;
    let kernel = find_kernel(&module, root)?;
    let handler = PanicHandler::detach(&module, kernel)?;
    specialize::resolve_buffer_checks(&module);
    let has_context_queries = specialize::take_context_queries(&module);
    // In an optimized build rustc has already inlined most of these.
    if !session.invocation.is_optimized() {
        optimize::inline_single_call_functions(&module)?;
    }
    let entry = inline_and_simplify(&module, kernel, &handler)?;
    let has_overflow_checks = session.invocation.overflow_checks();
    let flag_offsets = parameter_fields::take_flag_offsets(&module, kernel);
    let source = KernelSource {
        root,
        entry,
        handler,
        has_overflow_checks,
        has_context_queries,
        flag_offsets,
    };
    // A specialized kernel would double the time of a dev build.
    if !has_overflow_checks && !source.entry.body_has_barriers {
        specialize::pair_claims(&module, kernel);
    }
    let copy = (!has_overflow_checks).then(|| module.clone());

    if !has_overflow_checks {
        specialize::hoist_reciprocals(&module, kernel);
    }
    specialize::remove_markers(&module);
    specialize::resolve_claims(&module, true);
    run_optimizations(&module, kernel)?;
    let violations = validate::find_violations(&module);
    if !violations.is_empty() {
        let original = context.load_bitcode(bitcode)?;
        let context = DiagnosticContext { session, root, line: source.entry.line, original };
        return Ok(CompileResult::Rejected(context.create_diagnostics(violations)));
    }
    let mut kernels = vec![lower_kernel(module, kernel, &source)?];
    // Printing takes longer than any check, and the iterations of a tile would mix their lines.
    if let Some(module) = copy.filter(|_| !kernels[0].prints) {
        add_specialized_kernels(module, &source, &mut kernels)?;
    }
    Ok(CompileResult::Compiled(kernels))
}

/// Adds to `kernels`, which holds the general one, the specialized kernel of the inlined `module` if
/// it has one, and then any unchecked one.
fn add_specialized_kernels(
    module: Module,
    source: &KernelSource,
    kernels: &mut Vec<Kernel>,
) -> Result<()> {
    if !module.calls_of(NEEDS_CLAIM).is_empty() && !source.entry.body_has_barriers {
        let copy = module.clone();
        if let Some(inputs) =
            specialize::find_claim_inputs(&copy, find_kernel(&copy, source.root)?)?
        {
            // The general kernel makes the claims, which only the first launch needs.
            specialize::resolve_claims(&module, false);
            let inputs =
                CheckInputs { are_thread_independent: !source.has_context_queries, ..inputs };
            return add_guarded_kernel(module, source, Some(inputs), kernels).map(drop);
        }
    }
    specialize::resolve_claims(&module, true);
    let has_repeatable_checks = add_guarded_kernel(module.clone(), source, None, kernels)?;
    // A region of teams keeps its checks, for two reasons. Its launch may be cooperative, with a
    // grid that is known to be resident only for the kernel that configured it. And without checks
    // the driver issues fewer of a team's loads together, which has cost 50%.
    if has_repeatable_checks && !source.entry.body_has_barriers {
        add_guarded_kernel(module, source, Some(CheckInputs::default()), kernels)?;
    }
    Ok(())
}

/// Adds to `kernels` one that starts with its guard, if that is profitable, and returns whether it has
/// repeatable checks. With `check_inputs`, it omits those, and is only for launches that repeat these
/// inputs too.
fn add_guarded_kernel(
    module: Module,
    source: &KernelSource,
    check_inputs: Option<CheckInputs>,
    kernels: &mut Vec<Kernel>,
) -> Result<bool> {
    let (kernel, argument_bytes) =
        (find_kernel(&module, source.root)?, source.entry.argument_bytes);
    let Specialization { mut guard, has_repeatable_checks, has_inner_loop } =
        match specialize::specialize_kernel(&module, kernel, argument_bytes, check_inputs)? {
            Outcome::Specialized(specialization) => specialization,
            Outcome::Unchanged { no_panic_guard } => {
                add_no_panic_guard(&mut kernels[0], no_panic_guard);
                return Ok(false);
            }
        };
    let parameter_bytes = Divisor::get_offset(argument_bytes, guard.divisors.len());
    module.set_parameter_size(kernel, parameter_bytes as u64);
    run_optimizations(&module, kernel)?;
    if !validate::find_violations(&module).is_empty() {
        return Ok(false);
    }
    // A team's inner loops have not been measured with this pass.
    if !source.entry.body_has_barriers {
        select_loads::select_loads(&module, kernel)?;
    }
    guard.has_teams = source.entry.body_has_barriers;
    specialize::align_accesses(&module, kernel, &mut guard);
    let compiled = lower_kernel(module, kernel, source)?;
    let ptx = guard.prepend_to(&compiled.ptx, GuardKind::Validity);
    kernels.push(Kernel { ptx, has_inner_loop, ..compiled });
    Ok(has_repeatable_checks)
}

/// Records that `kernel` cannot panic if `guard` holds, unless it has such a guard already, or checks
/// its stack.
fn add_no_panic_guard(kernel: &mut Kernel, guard: Option<Guard>) {
    let is_needed = kernel.stack_bytes == 0 && GuardKind::NoPanic.find_line(&kernel.ptx).is_none();
    if let Some(guard) = guard.filter(|_| is_needed) {
        kernel.ptx = guard.prepend_to(&kernel.ptx, GuardKind::NoPanic);
    }
}

fn find_kernel(module: &Module, root: &str) -> Result<Value> {
    module
        .function(root)
        .ok_or_else(|| Error::new(format!("the module of kernel `{root}` does not define it")))
}

/// Inlines, and lowers the markers whose arguments have then become constant.
fn inline_and_simplify(module: &Module, kernel: Value, handler: &PanicHandler) -> Result<Entry> {
    let math = DeferredMath::defer_inlining(module);
    module.run_passes(optimize::INLINE_AND_SIMPLIFY)?;
    let entry = Entry::extract(module, kernel)?;
    split_updates::split_updates(module)?;
    math.allow_inlining(module, entry.fp_contract);
    panic_messages::resolve_messages(module, handler);
    memory::forward_kernel_params(module, kernel);
    team_state::forward_team_state(module, kernel);
    flatten_switches::flatten_switches(kernel);
    module.run_passes(optimize::CLEANUP)?;
    memory::allocate_shared_memory(module);
    expand_copies::expand_copies(module, kernel);
    alias_scopes::annotate_accesses(module, kernel, "inlined");
    handler.disable_optimization(module);
    Ok(entry)
}

/// Runs LLVM's `-O3` pipeline.
fn run_optimizations(module: &Module, kernel: Value) -> Result<()> {
    opaque_checks::hide_checks(module, kernel)?;
    module.run_passes("default<O3>")?;
    module.run_passes(optimize::UNSWITCH_AND_UNROLL)?;
    opaque_checks::restore_checks(module)?;
    memory::forward_kernel_params(module, kernel);
    memory::allocate_shared_memory(module);
    alias_scopes::annotate_accesses(module, kernel, "unrolled");
    Ok(())
}

/// Lowers the remaining markers of an optimized and validated module, and emits it.
fn lower_kernel(module: Module, kernel: Value, source: &KernelSource) -> Result<Kernel> {
    let &KernelSource { ref entry, handler, has_overflow_checks, .. } = source;
    let no_panic_guard = module.calls_of(PANIC).is_empty().then(Guard::default);
    optimize_accesses(&module, kernel)?;
    if !has_overflow_checks {
        float_division::expand_divisions(&module, kernel)?;
    }
    lower::link_support_functions(&module)?;
    intrinsics::replace_intrinsics(&module)?;
    let barrier_context = barriers::BarrierContext {
        kernel,
        panic_handler: handler.function(&module),
        body_has_barriers: entry.body_has_barriers,
        has_overflow_checks,
    };
    barriers::define_barriers(&module, barrier_context);
    let stack_bytes = stack_guard::insert_guards(&module, kernel)?;
    handler.attach(&module)?;
    team_state::lower_team_state(&module);
    memory::lower_kernel_params(&module, kernel)?;
    if entry.body_has_barriers {
        parameter_fields::label_fields(&module, kernel);
    }
    // A dev build saves the driver a second compilation.
    if !has_overflow_checks {
        parameter_fields::label_flags(&module, kernel, &source.flag_offsets);
    }
    module.run_passes("always-inline")?;
    optimize::internalize(&module, &[kernel.name()])?;
    module.run_passes(optimize::FINAL_CLEANUP)?;
    constant_pool::pool_constants(&module);
    memory::hide_parameter_addresses(kernel);
    let mut compiled = Kernel {
        type_id: entry.type_id,
        type_name: entry.type_name.clone(),
        argument_bytes: entry.argument_bytes,
        stack_bytes,
        has_few_instructions: entry.has_few_instructions,
        has_inner_loop: false,
        prints: markers::has_print_handler(&module),
        entry: entry.name.clone(),
        ptx: emit::emit_ptx(module, kernel, &entry.name)?,
    };
    add_no_panic_guard(&mut compiled, no_panic_guard);
    Ok(compiled)
}

/// Runs the device pass's own code motion.
pub fn optimize_accesses(module: &Module, kernel: Value) -> Result<()> {
    group_accesses::group_accesses(module, kernel)?;
    sink::sink_below_checks(module, kernel);
    sink_team_stores::sink_team_stores(module, kernel);
    alias_scopes::remove_markers(module);
    promote_team_elements::promote_team_elements(module, kernel)?;
    merge_checks::merge_checks(module, kernel)?;
    widen_loads::widen_loads(module)?;
    hoist_loads::hoist_loads(module, kernel);
    prefetch_loads::prefetch_loads(module, kernel);
    Ok(())
}
