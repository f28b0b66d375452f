//! The scan phase of a loop's body: the statements that read its `inscan` variables.
//!
//! It is a block that starts by shadowing them, so its reads are those of local variables.

use super::{BindingId, get_pattern_idents};
use quote::quote;
use syn::{Block, Expr, Ident, Stmt, parse_quote};

pub const DEPENDS_ON_SCAN_PHASE: &str = "the statements after `scan!(exclusive(..))` run before \
    those that read the scanned variable, so they cannot depend on them: compute the term in a \
    `let` above the first read";

/// Returns the block that holds the `statements` of the scan phase of `variables`.
pub fn build_scan_phase(variables: &[Ident], statements: Vec<Stmt>) -> Stmt {
    // The initializer is opaque to later stages, and is valid if the loop stays serial.
    let mut block: syn::ExprBlock =
        parse_quote!({ #[allow(unused)] let (#(mut #variables,)*) = (); });
    if let [Stmt::Local(syn::Local { init: Some(init), .. })] = &mut block.block.stmts[..] {
        *init.expr = Expr::Verbatim(quote!((#(#variables,)*)));
    }
    block.block.stmts.extend(statements);
    Stmt::Expr(block.into(), Some(Default::default()))
}

/// Returns the index of the scan phase in `body`, its block, and the bindings that it starts with.
pub fn find_scan_phase(body: &Block) -> Option<(usize, &Block, Vec<BindingId>)> {
    body.stmts.iter().enumerate().find_map(|(index, statement)| {
        let Stmt::Expr(Expr::Block(phase), _) = statement else { return None };
        let Stmt::Local(shadow) = phase.block.stmts.first()? else { return None };
        let Expr::Verbatim(tokens) = &*shadow.init.as_ref()?.expr else { return None };
        let names = get_pattern_idents(&shadow.pat);
        let bindings = names.iter().filter_map(BindingId::from_ident).collect();
        tokens.to_string().starts_with('(').then_some((index, &phase.block, bindings))
    })
}
