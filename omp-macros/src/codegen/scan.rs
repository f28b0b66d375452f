//! Emits the body of a loop that scans, as a branch between its two phases.

use super::*;

/// Returns the variable that holds an iteration's `Locals`.
pub fn get_locals_ident() -> Ident {
    make_hygienic_ident("locals")
}

/// Returns the variable of `statement`, if that only borrows a part of a captured array that the
/// loop's counters select. Such a borrow cannot outlive a phase, so each phase makes its own.
fn as_repeatable_borrow(tree: &Tree, plan: &Plan<'_>, statement: &Stmt) -> Option<BindingId> {
    let Stmt::Local(syn::Local { pat, init: Some(init), .. }) = statement else { return None };
    let Expr::Reference(borrow) = &*init.expr else { return None };
    let path =
        AccessPath::from_expr(&borrow.expr).filter(|path| !plan.region.declares(&path.place))?;
    let is_fixed = |place: &Place| match plan.region.declares(place) {
        true => plan.nest.levels.iter().any(|level| level.counter == place.binding),
        false => !place.overlaps_any(&plan.modified),
    };
    let mut indices = path.get_indices().map(|index| Effects::from_expr(tree, index));
    indices
        .all(|index| !index.calls_unknown_code() && index.variables.iter().all(is_fixed))
        .then(|| BindingId::from_immutable_pattern(pat))?
}

/// Splits the rewritten `body` of `plan` into its phases, if it has a scan phase.
pub fn emit_phases(rewriter: &Rewriter<'_>, plan: &Plan<'_>, mut body: Block) -> Block {
    let (Rewriter { tree, plans, .. }, locals) = (rewriter, get_locals_ident());
    let Some((index, phase, _)) = find_scan_phase(plan.nest.body) else { return body };
    let [phase_uses, later_uses] =
        [plans.info.get_block_uses(phase), plans.info.get_later_uses(plan.nest.body, phase)];
    let is_in =
        |uses: &[Use<'_>], id| uses.iter().any(|usage| usage.path.place.binding == Some(id));

    // The body gets the counters and the overwritten items again. Other variables are passed on, if
    // the scan phase uses them.
    let mut passed = plan.nest.variables.clone();
    passed.retain(|&id| plan.nest.levels.iter().all(|level| level.counter != Some(id)));
    passed.retain(|id| !plan.overwritten_items.contains(id));
    let mut borrows = Vec::new();
    for (original, rewritten) in plan.nest.body.stmts[..index].iter().zip(&body.stmts) {
        match (as_repeatable_borrow(tree, plan, original), original) {
            (Some(id), _) => borrows.extend(is_in(phase_uses, id).then(|| rewritten.clone())),
            (_, Stmt::Local(local)) => passed
                .extend(get_pattern_idents(&local.pat).iter().filter_map(BindingId::from_ident)),
            _ => {}
        }
    }
    // A variable with no use is a guard, which the end of the input phase would drop too early.
    let body_uses = plans.info.get_block_uses(plan.nest.body);
    let is_guard = |&&id: &&BindingId| {
        !is_in(body_uses, id)
            && !tree[id].may_be_shadowed
            && plans.info.get_definition(id).is_some()
    };
    let guards = passed.iter().filter(is_guard).map(|&id| &tree[id].name);
    let guards = Vec::from_iter(guards.map(
        |name| quote_spanned!(name.span()=> ::omp::__private::require_no_destructor(&#name);),
    ));
    passed.retain(|&id| is_in(phase_uses, id));
    let names = Vec::from_iter(passed.iter().map(|&id| &tree[id].name));
    // rustc then rejects a hidden mutation that the input phase would miss.
    let mutability = passed.iter().map(|&id| (!is_in(later_uses, id)).then(|| quote!(mut)));

    let store = parse_quote!({ #(#guards)* #locals.store_values((#(#names,)*)); });
    let Stmt::Expr(Expr::Block(phase), _) = std::mem::replace(&mut body.stmts[index], store) else {
        unreachable!("the rewrite keeps a block")
    };
    let (items, input): (Vec<_>, Vec<_>) =
        body.stmts.into_iter().partition(|statement| matches!(statement, Stmt::Item(_)));
    let scanned = plan.clauses.reductions.iter().filter(|clause| clause.is_inscan);
    let scanned = Vec::from_iter(scanned.map(|clause| &clause.item.place.root));
    let reads = &phase.block.stmts[1..];
    let phases = quote_generated! {plan.region.directive.name.span()=>
        #(#items)*
        if #locals.is_input_phase() {
            #[allow(unused_mut, unused_variables, unused_assignments)]
            let () = { #(#input)* };
            #[allow(unreachable_code)]
            return ::omp::__private::EndOfIteration;
        } else {
            #(#[allow(unused_variables, non_snake_case)] let #scanned = #scanned.value;)*
            #(#borrows)*
            #[allow(unused_mut, non_snake_case)]
            let (#(#mutability #names,)*) = #locals.take_values();
            let () = { #(#reads)* };
        }
    };
    Block { stmts: vec![Stmt::Expr(Expr::Verbatim(phases), None)], ..body }
}
