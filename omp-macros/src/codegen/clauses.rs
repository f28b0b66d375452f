//! Emits the clauses that the runtime evaluates.

use super::*;

/// Emits the runtime's `Clauses`, with `fields` before those that `clauses` gives.
pub fn emit_clauses(
    clauses: &Clauses,
    mut fields: TokenStream,
    mut rewrite: impl FnMut(&Expr) -> Expr,
) -> TokenStream {
    for (field, value, min, clause) in [
        (quote!(num_teams), &clauses.num_teams, 1, "num_teams"),
        (quote!(num_threads), &clauses.num_threads, 1, "num_threads"),
        (quote!(thread_limit), &clauses.thread_limit, 1, "thread_limit"),
        (quote!(device), &clauses.device, 0, "device"),
        (quote!(chunk_size), &clauses.chunk_size, 1, "schedule"),
    ] {
        let value = value.as_ref().map(|value| emit_count(&rewrite(value), min, clause));
        fields.extend(value.map(|value| quote!(#field: #value,)));
    }
    let conditions = [&clauses.parallel_if, &clauses.target_if];
    let [parallel_if, target_if] = conditions.map(|value| value.as_ref().map(&mut rewrite));
    fields.extend(parallel_if.map(|condition| quote!(parallel_if: #condition,)));
    fields.extend(target_if.map(|condition| quote!(target_if: #condition,)));
    let (is_static, nowait) = (clauses.static_schedule == Some(true), clauses.nowait);
    quote! {
        ::omp::__private::Clauses {
            #fields
            is_static: #is_static,
            nowait: #nowait,
            ..::omp::__private::Clauses::NONE
        }
    }
}

/// Emits the clauses of an outlined region, with what its inner loops request of the team's size.
pub fn emit_region_clauses(rewriter: &mut Rewriter<'_>, plan: &Plan<'_>) -> TokenStream {
    let (mut counts, mut may_use_more) = (Vec::new(), false);
    for inner in rewriter.tree.get_inner_regions(plan.id) {
        let count = rewriter.plans.info.clauses[inner.0].num_threads.as_ref();
        let count = count.and_then(|count| plan.team.hoist_expr(count));
        may_use_more |= !matches!(count, Some((_, true)));
        let Some(count) = count.map(|(count, _)| rewriter.rewrite_expr(&count)) else { continue };
        // The loop itself rejects a count of 0, if it is reached.
        let count = quote_spanned!(count.span()=> ::core::cmp::Ord::max(#count, 1));
        counts.push(emit_count(&count, 1, "num_threads"));
    }
    let mut fields = quote! {
        max_inner_threads: ::core::option::Option::None #(.max(#counts))*,
        inner_may_use_more_threads: #may_use_more,
    };
    if rewriter.plans.has_only_plain_loops(plan) {
        let inner_loops = super::trip_count::emit_inner_loops(rewriter, plan);
        fields.extend(quote!(inner_loops: #inner_loops,));
    }
    if plan.region.directive.kind == DirectiveKind::Target {
        fields.extend(quote!(num_teams: ::core::option::Option::Some(1),));
    }
    emit_clauses(plan.clauses, fields, |operand| rewriter.rewrite_expr(operand))
}

fn emit_count(value: &impl ToTokens, min: u8, clause: &str) -> TokenStream {
    let message = format!("the value of `{clause}` must be at least {min}");
    quote_spanned!(value.span()=> ::omp::__private::check_clause_minimum(#value, #min, #message))
}
