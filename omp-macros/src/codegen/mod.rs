//! Generates the calls of library code that replace the directives of a function.

mod captures;
mod clauses;
pub mod data;
pub mod derive;
mod footprint;
mod iteration_space;
mod probes;
mod reduction;
mod region;
mod scan;
mod trip_count;
mod written_struct;

use crate::{analysis::*, device_pass, hygiene::*, ir::*, rewrite::*};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Ident, Stmt, parse_quote, spanned::Spanned};

/// Replaces the placeholders in `body` by the code of their regions.
pub fn emit_function(plans: &FunctionPlans<'_>, body: &mut Block) {
    Rewriter::new(plans, emit_region).visit_block_mut(body);
    let mut statements = body.stmts.iter().map(ToTokens::to_token_stream).collect();
    untag_idents(&mut statements, &plans.info.tree.bindings);
    body.stmts = vec![Stmt::Expr(Expr::Verbatim(statements), None)];
}

fn emit_region(rewriter: &mut Rewriter<'_>, id: RegionId) -> TokenStream {
    let Region { kind, statement, directive, .. } = &rewriter.tree[id];
    let captured = directive.clauses.capture;
    let expansion = match (kind, &rewriter.plans.outlined[id.0]) {
        _ if rewriter.plans.is_serial[id.0] => None,
        (_, Some(plan)) => Some(region::emit_outlined_region(rewriter, plan)),
        (RegionKind::Data, _) => Some(data::emit_data_block(rewriter, id)),
        (RegionKind::Atomic, _) => rewriter.rewrite_atomic(statement, captured),
        _ => {
            let is_loop = matches!(statement, Expr::ForLoop(_));
            let (guard, statement) = (make_hygienic_ident("guard"), rewriter.emit_expr(statement));
            let enter = quote!(::omp::__private::SerializedRegionGuard::enter(#is_loop));
            Some(quote!({ let #guard = #enter; #statement }))
        }
    };
    expansion.unwrap_or_else(|| rewriter.emit_serial_statement(statement, captured))
}

/// Emits the import of the traits whose methods dispatch on the types of the user's variables.
fn emit_imports() -> TokenStream {
    quote! {
        #[allow(unused_imports)]
        use ::omp::__private::specializations::*;
    }
}

/// Emits `(first, (second, ()))`, the form of a heterogeneous list.
fn emit_list(elements: &[TokenStream]) -> TokenStream {
    elements.iter().rev().fold(quote!(()), |rest, first| quote!((#first, #rest)))
}

/// Emits `expr` so that a method call can follow it.
fn emit_receiver(expr: &Expr) -> TokenStream {
    use Expr::*;
    match strip_parens(expr) {
        inner @ (Path(_) | Field(_) | Index(_) | MethodCall(_) | Call(_) | Verbatim(_)) => {
            quote!(#inner)
        }
        inner => quote_generated!(expr.span()=> (#inner)),
    }
}

/// Emits the receiver that borrows `array`, which the region `plan` writes.
fn emit_writable_array(rewriter: &mut Rewriter<'_>, plan: &Plan<'_>, array: &Expr) -> TokenStream {
    let (span, array) = (array.span(), rewriter.rewrite_array(array));
    if plan.region.kind != RegionKind::Inner {
        return emit_receiver(&array);
    }
    quote_generated!(span=> ::omp::__private::require_team_memory(&mut #array))
}
