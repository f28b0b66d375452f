//! Turns the statements that a scan's marker separates into its two phases.

use super::{macro_arguments::mentions_any, reject};
use crate::ir::*;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, Macro, Result, Stmt, Token, spanned::Spanned};

pub const MISPLACED_MARKER: &str = "`scan!` must be a statement of the body itself, once, in a \
    loop that has `reduction(inscan, ..)`";

/// Whether `invocation` is `omp::scan!(..)`.
pub fn is_marker(invocation: &Macro) -> bool {
    let path = invocation.path.to_token_stream().to_string().replace(' ', "");
    matches!(&*path, "scan" | "omp::scan" | "::omp::scan")
}

/// Returns whether the marker is inclusive, and its variables.
fn parse_marker(input: ParseStream<'_>) -> Result<(bool, Vec<Ident>)> {
    let (kind, variables) = (input.parse::<Ident>()?, &super::clause::parse_parenthesized(input)?);
    let variables = Punctuated::<_, Token![,]>::parse_terminated(variables)?;
    match &*kind.to_string() {
        name @ ("inclusive" | "exclusive") => Ok((name == "inclusive", Vec::from_iter(variables))),
        _ => Err(input.error("")),
    }
}

/// Replaces the marker in the loop `statement`, and the statements of the scan phase, by
/// [one block](build_scan_phase). A loop with no marker, or that scans a field, is left to the
/// checks.
pub fn extract_scan_phase(clauses: &mut Clauses, mut statement: &mut Expr) -> Result<()> {
    let scanned = clauses.reductions.iter().filter(|reduction| reduction.is_inscan);
    let has_field = scanned.clone().any(|reduction| !reduction.item.place.fields.is_empty());
    let variables = Vec::from_iter(scanned.map(|reduction| reduction.item.place.root.clone()));
    let statements = loop {
        let Expr::ForLoop(for_loop) = statement else { return Ok(()) };
        let is_outer = matches!(as_only_expr(&for_loop.body), Some(Expr::ForLoop(_)));
        if !is_outer || clauses.collapse.is_none() {
            break &mut for_loop.body.stmts;
        }
        let [Stmt::Expr(inner, _)] = &mut for_loop.body.stmts[..] else { return Ok(()) };
        statement = inner;
    };
    let mut markers =
        statements.iter().enumerate().filter_map(|(index, statement)| match statement {
            Stmt::Macro(call) if is_marker(&call.mac) => Some((index, call.mac.clone())),
            _ => None,
        });
    let Some((index, marker)) = markers.next().filter(|_| !variables.is_empty()) else {
        return Ok(());
    };
    statements.remove(index);
    if has_field {
        return Ok(());
    }
    let list = quote!(#(#variables),*).to_string().replace(" ,", ",");
    let names_all = |(_, named): &(bool, Vec<Ident>)| {
        named.len() == variables.len() && variables.iter().all(|name| named.contains(name))
    };
    let Some((is_inclusive, _)) = marker.parse_body_with(parse_marker).ok().filter(names_all)
    else {
        let message = format!("write `omp::scan!(inclusive({list}))` or `exclusive({list})`");
        return reject(marker.tokens.span(), message);
    };
    clauses.is_exclusive_scan = !is_inclusive;

    let first_read =
        statements[..index].iter().position(|earlier| mentions_any(earlier, &variables));
    let range =
        if is_inclusive { index..statements.len() } else { first_read.unwrap_or(index)..index };
    let (items, phase): (Vec<_>, Vec<_>) =
        statements.drain(range.clone()).partition(|statement| matches!(statement, Stmt::Item(_)));
    let mut declared = Vec::new();
    for statement in &phase {
        if let Stmt::Local(local) = statement {
            declared.extend(get_pattern_idents(&local.pat));
        }
    }
    let dependent = statements[range.start..].iter().find(|later| mentions_any(later, &declared));
    let dependent_span = dependent.map(Spanned::span);
    // After an error, the statements keep their scope.
    let phase =
        if dependent_span.is_some() { phase } else { vec![build_scan_phase(&variables, phase)] };
    statements.splice(range.start..range.start, items.into_iter().chain(phase));
    dependent_span.map_or(Ok(()), |span| reject(span, DEPENDS_ON_SCAN_PHASE))
}
