//! Checks the updates of reduction variables and of `atomic` targets.

use super::*;

/// Checks the `reduction` clauses of `plan` against those of the enclosing region.
pub fn check_reduction_clauses(plan: &Plan<'_>, parent: Option<&Plan<'_>>) -> Result<()> {
    for own in &plan.region.directive.clauses.reductions {
        let place = &own.item.place;
        let message = match parent.and_then(|parent| parent.clauses.find_reduction(place)) {
            Some(_) if plan.region.kind != RegionKind::Inner => format!(
                "the loop around this one reduces `{place}`: reduce into a variable declared inside \
                 that loop, and update `{place}` from it"
            ),
            Some(Reduction { operator, spelling, .. }) if *operator != own.operator => {
                format!("the region reduces `{place}` with `{spelling}`, so this loop must too")
            }
            _ => continue,
        };
        return Err(Error::new(place.span(), message));
    }
    Ok(())
}

pub fn check_updates(tree: &Tree, plan: &Plan<'_>, capture: &Capture<'_>) -> Result<()> {
    for usage in capture.uses.iter().filter(|usage| usage.region == Some(plan.id)) {
        match &capture.role {
            Role::Reduced(variable) => check_reduction_use(variable, usage)?,
            Role::Atomic => {}
            _ => return Ok(()),
        }
        usage.update.iter().try_for_each(|update| check_effects(tree, update))?;
    }
    Ok(())
}

fn check_reduction_use(variable: &ReductionVariable<'_>, usage: &Use<'_>) -> Result<()> {
    let place = &variable.clause.item.place;
    let is_append = variable.clause.operator == ReductionOperator::Append;
    if is_append || usage.is_length() && variable.subscript_count > 0 {
        return Ok(());
    }
    let is_whole = usage.path.is_whole_element && usage.path.place == *place;
    let update = usage.update.as_ref().filter(|_| is_whole);
    let Some(operations) = update.and_then(|update| variable.classify_update(update)) else {
        let is_call = update.is_some_and(|update| match &update.form {
            UpdateForm::Apply(steps) => steps.iter().any(|step| step.as_binary().is_none()),
            other => matches!(other, UpdateForm::Mutate(_)),
        });
        let mut message = describe_updates(variable, is_call);
        if !usage.is_write() && variable.subscript_count == 0 {
            let operator = &variable.clause.spelling;
            message += &match variable.clause.is_inscan {
                true => ". It can read it on the other side of `omp::scan!`".into(),
                false => format!(
                    ". To read the running total, write `reduction(inscan, {operator}: {place})` and `omp::scan!`"
                ),
            };
        }
        return Err(Error::new_spanned(usage.path.base, message));
    };
    for operation in &operations {
        if let Operation::Combine { combiner: Combiner::Call { body, .. }, .. } = operation
            && let Some(name) = find_hidden_item(body, &usage.item_scopes)
        {
            let message = format!(
                "this update also combines partial results, outside the block that declares `{name}`: \
                 declare that before the region"
            );
            return Err(Error::new(usage.span(), message));
        }
    }
    let has_combiner = operations.iter().any(|step| matches!(step, Operation::Combine { .. }));
    if has_combiner && usage.path.subscripts.len() > variable.subscript_count {
        let message = format!(
            "this updates an element of an array that another update of `{place}` takes as one \
             value: update only elements, or reduce two variables"
        );
        return Err(Error::new(usage.span(), message));
    }
    Ok(())
}

/// Returns an item of `scopes` whose name has another meaning in the combiner `body`: one that is not
/// copied there, or a constant that hides the one of a substituted definition.
fn find_hidden_item(body: &Expr, scopes: &[&syn::Block]) -> Option<String> {
    let names = find_idents(body);
    let mut items =
        scopes.iter().flat_map(|block| &block.stmts).filter_map(|statement| match statement {
            syn::Stmt::Item(item) => Some((item, get_item_name(item)?)),
            _ => None,
        });
    items.find_map(|(item, own)| {
        let spelling = get_spelling(own);
        let is_hidden = |name: &syn::Ident| match item {
            syn::Item::Const(_) | syn::Item::Fn(_) => *name == spelling,
            _ => get_spelling(name) == spelling,
        };
        names.iter().any(is_hidden).then_some(spelling)
    })
}

/// Returns the error message for a use that is not an update. `is_call` is whether a call takes it.
fn describe_updates(variable: &ReductionVariable<'_>, is_call: bool) -> String {
    let (place, operator) = (&variable.clause.item.place, &variable.clause.spelling);
    let v = format!("{place}{}", ["", "[k]", "[i][j]"][variable.subscript_count.min(2)]);
    let forms = match variable.clause.operator {
        ReductionOperator::Min => format!("`{v} = {v}.min(e)` or `if e < {v} {{ {v} = e }}`"),
        ReductionOperator::Max => format!("`{v} = {v}.max(e)` or `if e > {v} {{ {v} = e }}`"),
        ReductionOperator::Custom(_) => format!("`{v} = f({v}, e)` or `{v}.push(e)`"),
        _ if operator.len() == 2 => format!("`{v} = {v} {operator} e`"),
        _ => format!("`{v} {operator}= e` or `{v} = {v} {operator} e`"),
    };
    let message = format!(
        "under `reduction({operator}: {place})` each thread has only a partial result, so the body \
         can only update `{place}`: {forms}"
    );
    if !is_call || variable.is_custom() {
        return message;
    }
    format!(
        "{message}. A call must have the form `{v} = f({v}, e)`, where `f` also combines two \
         partial results. For any other call, declare the reduction and write \
         `reduction(Merge: {place})`:\n\
         struct Merge;\n\
         impl omp::Reduction<T> for Merge {{\n    \
             fn identity() -> T {{ .. }}\n    \
             fn combine(a: T, b: T) -> T {{ .. }}\n\
         }}"
    )
}

/// Rejects a visible effect in what `update` does not evaluate as often as the serial loop does.
/// The rewrite has rustc reject the effects that calls hide.
fn check_effects(tree: &Tree, update: &Update<'_>) -> Result<()> {
    let reject_effect = |expr: &Expr, message: &str| {
        let Some(write) = Effects::from_expr(tree, expr).write else { return Ok(()) };
        Err(Error::new_spanned(write, format!("this has a side effect, and {message}")))
    };
    if !update.repeats.is_empty() {
        let message = "the update evaluates its index once however often it is written: put the \
                       index in a `let` first";
        reject_effect(update.target, message)?;
    }
    let message = "the update would not evaluate it as often as the serial loop does: put the \
                   operand in a `let` first";
    update
        .get_conditional_operands()
        .into_iter()
        .try_for_each(|operand| reject_effect(operand, message))
}
