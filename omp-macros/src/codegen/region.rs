//! Emits the call that an outlined region becomes.

use super::captures::{CaptureCode, emit_captures};
use super::iteration_space::{emit_header_checks, emit_loop_pattern, emit_space};
use super::{clauses::emit_region_clauses, probes::emit_region_probes, *};
use proc_macro2::LineColumn;

pub fn emit_outlined_region<'a>(rewriter: &mut Rewriter<'a>, plan: &'a Plan<'a>) -> TokenStream {
    let span = plan.region.directive.name.span();
    let [clauses, space, region] = ["clauses", "space", "region"].map(make_hygienic_ident);
    let LineColumn { line, column } = span.start();
    let marker = format_ident!("OmpLine{line}Column{}", column + 1, span = span);
    // rustc hashes a generated span with the byte offset of the function. At the user's span, an
    // edit earlier in the file does not invalidate the instances that name the marker.
    let declaration = quote_spanned!(span=> struct #marker;);

    let outer_rows = rewriter.row_lengths;
    let new_rows = plan.row_lengths.iter().filter(|row| !outer_rows.contains(row));
    let row_lengths = Vec::from_iter(new_rows.map(|row| emit_row_length(rewriter, row)));
    rewriter.row_lengths = &plan.row_lengths;
    let checks = emit_checks(rewriter, plan);
    let clause_values = emit_region_clauses(rewriter, plan);
    let captures = emit_captures(rewriter, plan);
    let CaptureCode { operands, setup, overflow_checks, commits, .. } = &captures;
    let (arguments, views) = (emit_list(&captures.arguments), emit_list(&captures.views));
    let body = rewriter.rewrite_body(plan);
    let body = emit_body(rewriter.tree, plan, &captures, scan::emit_phases(rewriter, plan, body));
    let anchor = plan.region.kind.is_target().then(device_pass::emit_anchor);
    let (pattern, launch) =
        (emit_loop_pattern(plan), emit_launch(rewriter, plan, &region, &clauses));
    let run = quote_generated! {span=>
        #operands
        #setup
        let #region = ::omp::__private::Region::new(
            #marker,
            #space,
            #arguments,
            #[inline(always)]
            |#pattern, #[allow(unused_variables, non_snake_case)] #views| { #body },
        );
        #anchor
        #launch;
        #overflow_checks
        #commits
    };
    let loops = emit_space(rewriter, plan, reduction::bind_combiners(captures, run, span));
    rewriter.row_lengths = outer_rows;

    let (imports, info) = (emit_imports(), emit_directive_info(plan, rewriter.plans, span));
    let provides_kernels = nvptx_builder::may_provide_kernels();
    quote_generated! {span=> {
        #imports
        #declaration
        impl ::omp::__private::Directive for #marker {
            const INFO: ::omp::__private::DirectiveInfo = #info;
            const INSTANTIATES_KERNELS: bool = #provides_kernels | ::omp::__private::HAS_EMULATOR;
        }
        #(#row_lengths)*
        #checks
        let #clauses = #clause_values;
        #loops
    }}
}

fn emit_directive_info(plan: &Plan<'_>, plans: &FunctionPlans<'_>, span: Span) -> TokenStream {
    let kind = match plan.region.kind {
        RegionKind::Teams => quote!(Teams),
        RegionKind::SingleThreadTeams => quote!(SingleThreadTeams),
        RegionKind::Inner => quote!(Inner),
        _ => quote!(Threads),
    };
    let has_flexible_teams = plans.has_flexible_teams(plan);
    let (nest, is_teams) = (&plan.nest, plan.region.kind == RegionKind::Teams);
    let (is_block, is_column_reduction) = (nest.is_block(), nest.is_column_reduction);
    let has_no_inner_loop = !(nest.effects.has_loop || is_teams || is_block);
    let (line, fp_contract) = (span.start().line as u32, plan.clauses.fp_contract);
    let has_chunk_size = plan.clauses.chunk_size.is_some();
    let has_num_teams = plan.clauses.num_teams.is_some();
    let checks_overflow = nvptx_builder::has_overflow_checks();
    quote! {
        ::omp::__private::DirectiveInfo {
            line: #line,
            kind: ::omp::__private::RegionKind::#kind,
            is_block: #is_block,
            has_no_inner_loop: #has_no_inner_loop,
            is_column_reduction: #is_column_reduction,
            has_chunk_size: #has_chunk_size,
            has_num_teams: #has_num_teams,
            has_flexible_teams: #has_flexible_teams,
            fp_contract: #fp_contract,
            checks_overflow: #checks_overflow,
        }
    }
}

/// The call has the directive's span, so that a panic is reported at its line.
fn emit_launch(
    rewriter: &Rewriter<'_>,
    plan: &Plan<'_>,
    region: &Ident,
    clauses: &Ident,
) -> TokenStream {
    let Directive { kind, name, .. } = &plan.region.directive;
    let (span, serial_code) = (name.span(), make_hygienic_ident("serial_code"));
    let stats = quote! {{
        static STATS: ::omp::__private::CallSiteStats = ::omp::__private::CallSiteStats::new();
        &STATS
    }};
    let is_flexible_block =
        |team: &Plan<'_>| team.nest.is_block() && rewriter.plans.has_flexible_teams(team);
    let scan = plan.clauses.has_scan().then(|| quote_spanned!(span=> scan::));
    match plan.region.kind {
        RegionKind::Inner if scan.is_some() => {
            quote_spanned!(span=> #region.scan_in_team(&#serial_code, #clauses))
        }
        RegionKind::Inner if rewriter.get_plan().is_some_and(is_flexible_block) => {
            quote_spanned!(span=> ::omp::__private::run_in_target_block(#region, &#serial_code, #clauses, #stats))
        }
        RegionKind::Inner if plan.nest.is_block() => {
            quote_spanned!(span=> ::omp::__private::run_inner_block(#region, &#serial_code, #clauses))
        }
        RegionKind::Inner => {
            let is_distributed = *kind == DirectiveKind::DistributeParallelFor;
            quote_spanned!(span=> #region.run_inner(&#serial_code, #clauses, #is_distributed))
        }
        RegionKind::Host => {
            quote_spanned!(span=> ::omp::__private::#scan run_parallel_for(#region, #clauses, #stats))
        }
        _ if nvptx_builder::is_bitcode_build() => {
            quote_spanned!(span=> ::omp::__private::#scan instantiate_target(#region, #clauses, #stats))
        }
        _ => quote_spanned!(span=> ::omp::__private::#scan run_target(#region, #clauses, #stats)),
    }
}

/// Emits the statements that only make rustc check something.
fn emit_checks(rewriter: &mut Rewriter<'_>, plan: &Plan<'_>) -> TokenStream {
    let mut checks = emit_region_probes(rewriter, plan);
    checks.extend(emit_header_checks(rewriter, plan));
    let own_clauses = &plan.region.directive.clauses;
    checks.extend(own_clauses.shared.first().map(|&(span, _)| {
        quote_spanned!(span=> #[allow(unused_unsafe)] unsafe { ::omp::__private::assume_no_races() };)
    }));
    // A reduction variable that the body never names still counts as used.
    for place in own_clauses.reductions.iter().map(|reduction| &reduction.item.place) {
        let is_in_scope = rewriter.get_plan().is_none_or(|parent| parent.region.declares(place));
        if is_in_scope && plan.find_capture(place).is_none() {
            let variable = rewriter.rewrite_array(&place.to_expr());
            checks.extend(quote!(let _ = &#variable;));
        }
    }
    checks
}

fn emit_row_length(rewriter: &mut Rewriter<'_>, row: &RowLength) -> TokenStream {
    let (span, variable) = (make_generated_span(row.array.span()), row.to_variable());
    let array = rewriter.rewrite_array(&row.array.to_expr());
    let steps = row.indices.iter().enumerate().map(|(depth, index)| {
        let prefix = &row.indices[..=depth];
        quote_spanned!(span=> .index_row(#index, || &#array #([#prefix])*))
    });
    quote_spanned! {span=>
        #[allow(non_snake_case)]
        let #variable = ::omp::__private::RowLength::new(#array.len()) #(#steps)*;
    }
}

/// Emits the statements of the closure: the bindings of the proxies, and the user's body.
fn emit_body(tree: &Tree, plan: &Plan<'_>, code: &CaptureCode, body: Block) -> TokenStream {
    let span = make_generated_span(plan.region.directive.name.span());
    let (mut prologue, mut epilogue) = (code.prologue.clone(), code.epilogue.clone());
    if plan.region.kind == RegionKind::Teams {
        let serial_code = make_hygienic_ident("serial_code");
        prologue.extend(quote!(let #serial_code = ::omp::__private::SerialCode::default();));
        let loops = plan.nest.levels.iter().filter(|_| !plan.nest.is_block());
        prologue.extend(loops.map(|level| emit_mutable_bindings(&level.for_loop.pat)));
    }
    let get_name = |binding: BindingId| &tree[binding].name;
    if plan.captures.iter().any(|capture| capture.role.is_only_indexed_by_counter()) {
        let (value, counter) = (get_counter_ident(plan), plan.nest.levels[0].counter.map(get_name));
        let probe = quote!(::omp::__private::IndexProbe(&#counter));
        prologue.extend(quote!(let #value = (&&#probe).omp_index_value();));
    }
    for item in plan.overwritten_items.iter().copied().map(get_name) {
        prologue.extend(quote_spanned! {span=>
            #[allow(non_snake_case)]
            let mut #item = ::omp::__private::WriteOnlyItem::new(#item);
        });
        epilogue.extend(quote_spanned!(span=> #item.check_assigned();));
    }

    let mut code = quote_spanned! {span=>
        let () = #body;
        #[allow(unreachable_code)]
        { #epilogue return ::omp::__private::EndOfIteration; }
    };
    // In a match guard, a by-value binding has the scrutinee's own type, but is neither a copy nor
    // a move of it. The guard never finishes, so the move into the arm is unreachable.
    for capture in plan.captures.iter().filter(|capture| is_bound_by_value(capture)) {
        let (name, view) = (&capture.place.root, get_view_ident(capture, &capture.place));
        let has_capitals = capture.place.to_string().contains(char::is_uppercase);
        let allow = has_capitals.then(|| quote!(#[allow(non_snake_case)]));
        code = quote_spanned! {span=>
            match #view.read_only_without_map_tofrom {
                #allow #name if { let _ = &#name; #code #[allow(unreachable_code)] false } => loop {},
                _ => loop {},
            }
        };
    }
    quote!(#prologue #code)
}
