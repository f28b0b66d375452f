//! Turns a collapsed nest that is not rectangular into teams: the teams share the outer loops, and a
//! team's threads share those from the first whose bounds are affine in an outer variable.

use crate::ir::*;
use syn::{BinOp, Expr, Ident, Stmt, parse_quote_spanned};

/// Rewrites `directive` and `statement` if they are such a nest. Otherwise it returns `None`.
pub fn split_nest(directive: &mut Directive, statement: &mut Expr) -> Option<()> {
    let Directive { kind: kind @ DirectiveKind::TargetParallelFor, clauses, .. } = directive else {
        return None;
    };
    // An inner loop does not inherit these clauses.
    let (rank, span) = clauses.collapse.filter(|_| !clauses.fixes_order())?;
    clauses.maps.iter().all(|(map_type, _)| *map_type == MapType::To).then_some(())?;
    let (mut current, mut counters) = (statement, Vec::new());
    for depth in 0..rank {
        let Expr::ForLoop(for_loop) = current else { return None };
        if uses_counter(&for_loop.expr, &counters)? {
            let inner_rank = proc_macro2::Literal::usize_unsuffixed(rank - depth);
            for_loop
                .attrs
                .push(parse_quote_spanned!(span=> #[omp::parallel_for(collapse(#inner_rank))]));
            (*kind, clauses.collapse) = (DirectiveKind::TargetTeamsDistribute, Some((depth, span)));
            return Some(());
        }
        counters.extend(as_ident_pattern(&for_loop.pat).map(|(name, _)| name.ident.clone()));
        let [Stmt::Expr(inner, _)] = &mut for_loop.body.stmts[..] else { return None };
        current = inner;
    }
    None
}

/// Returns whether `expr` names one of `counters`, or `None` if it is not a range of sums and
/// products. The outermost loop may have any bounds.
fn uses_counter(expr: &Expr, counters: &[Ident]) -> Option<bool> {
    match strip_parens(expr) {
        Expr::Range(syn::ExprRange { start: Some(left), end: Some(right), .. })
        | Expr::Binary(syn::ExprBinary {
            left,
            op: BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_),
            right,
            ..
        }) => Some(uses_counter(left, counters)? | uses_counter(right, counters)?),
        Expr::Cast(cast) => uses_counter(&cast.expr, counters),
        Expr::MethodCall(call) if is_size_method(call) => Some(false),
        Expr::Lit(_) | Expr::Field(_) => Some(false),
        Expr::Path(path) => Some(counters.iter().any(|counter| path.path.is_ident(counter))),
        _ => counters.is_empty().then_some(false),
    }
}
