//! Runs each `filetests/PASS/*.ll` through its pass, and matches the output against the file's
//! `check:`, `nextln:`, `sameln:` and `not:` directives, which the `filecheck` crate defines.
//!
//! A file with `; execute: ELEMENT_BYTES ALIGNMENT` is also executed before and after the pass.
//! An instruction that a pass creates or moves has no name in the output.

use super::execute::{ARGUMENT_BYTES, ArrayLayout, assert_equivalent};
use super::{create_context, parse_kernel};
use crate::config::Config;
use crate::driver::presimplify;
use crate::error::Result;
use crate::llvm::{Module, Value};
use crate::lower::panic_handler::PanicHandler;
use crate::lower::{self, barriers, legalize, memory, panic_messages, stack_guard};
use crate::optimize::math::DeferredMath;
use crate::session::files::list_directory;
use crate::{link, optimize, specialize};
use nvptx_guard::{Guard, GuardKind};
use std::fs;
use std::path::Path;

const CONFIG: Config = Config {
    primitives: "device::primitives",
    print_module: "",
    child_macro: "",
    support_crates: &["device"],
    keep_ptx_variable: "",
    export_hint: "",
};

fn run_filetests(pass_name: &str, pass: fn(&Module, Value) -> Result<Option<Guard>>) {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("filetests").join(pass_name);
    let files = list_directory(&directory);
    assert!(!files.is_empty(), "{} has no filetests", directory.display());
    for file in files {
        let (source, context) = (fs::read_to_string(&file).unwrap(), create_context());
        let (module, kernel) = parse_kernel(&context, &source);
        let input = module.to_text();
        let result = pass(&module, kernel).and_then(|guard| module.verify().map(|()| guard));
        let guard = result.unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let output = guard.map_or(module.to_text(), |guard| {
            guard.prepend_to(&module.to_text(), GuardKind::Validity)
        });

        let checker = filecheck::CheckerBuilder::new().text(&source).unwrap().finish();
        assert!(!checker.is_empty(), "{} has no directives", file.display());
        let (is_match, explanation) = checker.explain(&output, filecheck::NO_VARIABLES).unwrap();
        assert!(is_match, "{}:\n{explanation}", file.display());

        if let Some(layout) = parse_execute_directive(&source) {
            let coverage = assert_equivalent(&input, &output, layout);
            let is_covered = coverage.returned > 0 && coverage.panicked + coverage.rejected > 0;
            assert!(is_covered, "{}: {coverage:?}", file.display());
        }
    }
}

fn parse_execute_directive(source: &str) -> Option<ArrayLayout> {
    let directive = source.lines().find_map(|line| line.strip_prefix("; execute: "))?;
    let numbers: Vec<_> = directive.split(' ').map(|number| number.parse().unwrap()).collect();
    Some(ArrayLayout { element_bytes: numbers[0], alignment: numbers[1] })
}

fn annotate(module: &Module, kernel: Value) {
    optimize::alias_scopes::annotate_accesses(module, kernel, "test");
}

fn run_specialization(module: &Module, kernel: Value, omits_checks: bool) -> Result<Option<Guard>> {
    annotate(module, kernel);
    let result = specialize::specialize_kernel(
        module,
        kernel,
        ARGUMENT_BYTES,
        omits_checks.then(Default::default),
    )?;
    module.run_passes("function(simplifycfg,instcombine<no-verify-fixpoint>)")?;
    Ok(match result {
        specialize::Outcome::Specialized(specialization) => Some(specialization.guard),
        specialize::Outcome::Unchanged { .. } => None,
    })
}

#[test]
fn specialize() {
    run_filetests("specialize", |module, kernel| run_specialization(module, kernel, false));
}

#[test]
fn repeatable_checks() {
    run_filetests("repeatable_checks", |module, kernel| run_specialization(module, kernel, true));
}

#[test]
fn alignment() {
    run_filetests("alignment", |module, kernel| {
        let mut guard = Guard::default();
        specialize::align_accesses(module, kernel, &mut guard);
        Ok(Some(guard))
    });
}

macro_rules! filetests {
    ($($pass:ident($module:ident, $kernel:pat) $body:block)*) => {$(
        #[test]
        fn $pass() {
            run_filetests(stringify!($pass), |$module, $kernel| {
                $body
                Ok(None)
            });
        }
    )*};
}

filetests! {
    alias_scopes(module, kernel) {
        annotate(module, kernel);
        optimize::alias_scopes::remove_markers(module);
    }
    expand_copies(module, kernel) {
        optimize::expand_copies::expand_copies(module, kernel);
    }
    flatten_switches(_module, kernel) {
        optimize::flatten_switches::flatten_switches(kernel);
    }
    group_accesses(module, kernel) {
        annotate(module, kernel);
        optimize::group_accesses::group_accesses(module, kernel)?;
    }
    select_loads(module, kernel) {
        annotate(module, kernel);
        optimize::select_loads::select_loads(module, kernel)?;
    }
    sink(module, kernel) {
        annotate(module, kernel);
        optimize::sink::sink_below_checks(module, kernel);
    }
    sink_team_stores(module, kernel) {
        optimize::sink_team_stores::sink_team_stores(module, kernel);
    }
    promote_team_elements(module, kernel) {
        optimize::promote_team_elements::promote_team_elements(module, kernel)?;
    }
    team_state(module, kernel) {
        lower::team_state::forward_team_state(module, kernel);
        lower::link_support_functions(module)?;
        lower::team_state::lower_team_state(module);
    }
    merge_checks(module, kernel) {
        optimize::merge_checks::merge_checks(module, kernel)?;
    }
    widen_loads(module, kernel) {
        annotate(module, kernel);
        optimize::widen_loads::widen_loads(module)?;
    }
    hoist_loads(module, kernel) {
        annotate(module, kernel);
        optimize::hoist_loads::hoist_loads(module, kernel);
    }
    prefetch_loads(module, kernel) {
        annotate(module, kernel);
        optimize::prefetch_loads::prefetch_loads(module, kernel);
    }
    split_updates(module, _) {
        optimize::split_updates::split_updates(module)?;
    }
    math(module, _) {
        let math = DeferredMath::defer_inlining(module);
        module.run_passes("always-inline")?;
        math.allow_inlining(module, true);
    }
    inline_single_calls(module, _) {
        optimize::inline_single_call_functions(module)?;
    }
    presimplify(module, _) {
        presimplify::simplify_shared_functions(module, &["kernel".into(), "other_kernel".into()])?;
    }
    legalize(module, _) {
        module.link(link::parse_builtins(module.context)?)?;
        legalize::legalize_new_functions(&CONFIG, module)?;
    }
    memory(module, kernel) {
        lower::link_support_functions(module)?;
        memory::allocate_shared_memory(module);
        memory::lower_kernel_params(module, kernel)?;
    }
    barriers(module, kernel) {
        lower::link_support_functions(module)?;
        let panic_handler = module.builtin("nvptx.panic");
        let context = barriers::BarrierContext {
            kernel, panic_handler, body_has_barriers: true, has_overflow_checks: false,
        };
        barriers::define_barriers(module, context);
    }
    parameter_fields(module, kernel) {
        lower::link_support_functions(module)?;
        let flag_offsets = lower::parameter_fields::take_flag_offsets(module, kernel);
        lower::parameter_fields::label_flags(module, kernel, &flag_offsets);
        lower::parameter_fields::label_fields(module, kernel);
    }
    float_division(module, kernel) {
        annotate(module, kernel);
        lower::float_division::expand_divisions(module, kernel)?;
    }
    intrinsics(module, _) {
        lower::intrinsics::replace_intrinsics(module)?;
    }
    constant_pool(module, _) {
        lower::constant_pool::pool_constants(module);
    }
    stack_guard(module, kernel) {
        stack_guard::insert_guards(module, kernel)?;
    }
    panic_messages(module, kernel) {
        panic_messages::resolve_messages(module, &PanicHandler::detach(module, kernel)?);
    }
    panic_handler(module, kernel) {
        let handler = PanicHandler::detach(module, kernel)?;
        lower::link_support_functions(module)?;
        handler.attach(module)?;
    }
}
