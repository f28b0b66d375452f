//! Closures that borrow the function's variables. A device cannot follow those references, so each
//! use in a target region becomes a copy of the closure's code, which borrows the region's captures.
//! The variables cannot change while the original lives, so the copy sees the same values.

use super::{
    directive::is_directive,
    macro_arguments::{is_punctuation, mentions_any},
    scope::{DeclaredItem, Scope},
};
use crate::{hygiene::*, ir::*};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, Expr, ExprClosure, Ident, Local, Pat, Result, Stmt, parse_quote, parse_quote_spanned,
};

/// A name in an expression, and the variable that it resolved to.
pub type NameUse = (Ident, Option<BindingId>);

pub struct BorrowingClosure {
    pub name: Ident,
    pub binding: BindingId,
    /// The closure, with no name resolved.
    pub source: ExprClosure,
    /// The names that it uses and does not declare.
    pub free_names: Vec<NameUse>,
    /// The length of [`Scope::items`] at its declaration.
    pub item_count: usize,
}

/// Returns the name and the value of `local`, if that is a closure that borrows and cannot mutate what it uses.
pub fn as_copyable_closure(local: &Local) -> Option<(&Ident, &ExprClosure)> {
    let Pat::Ident(syn::PatIdent { mutability: None, by_ref: None, ident, .. }) = &local.pat else {
        return None;
    };
    let Expr::Closure(closure) = strip_parens(&local.init.as_ref()?.expr) else { return None };
    // A copy would repeat a directive, or have a static of its own. A `cfg` could remove the original.
    let is_unique = |token: &proc_macro2::TokenTree| {
        is_punctuation(Some(token), '#') || token.to_string() == "static"
    };
    let is_copyable = closure.capture.is_none()
        && !local.attrs.iter().any(is_cfg)
        && !flatten_tokens(closure.to_token_stream()).iter().any(is_unique);
    is_copyable.then_some((ident, closure))
}

impl BorrowingClosure {
    /// Returns the variable that passes the closure's types to a region.
    pub fn get_signature_ident(&self) -> Ident {
        make_hygienic_ident(format_args!("signature{}", self.binding.0))
    }

    /// Returns the statement that declares that variable.
    pub fn declare_signature(&self) -> Stmt {
        let (name, signature) = (&self.name, self.get_signature_ident());
        let parameters = self.source.inputs.iter().map(|_| quote!(_));
        parse_quote!(let #signature = ::omp::__private::Signature::<(#(#parameters,)*), _>::from_closure(&#name);)
    }

    /// Returns the code that replaces `name`, a use of the closure where `scope` applies.
    pub fn copy_for_use(&self, name: &Ident, scope: &Scope) -> Result<Expr> {
        let (source, mut names) = (&self.source, self.free_names.iter());
        let variable = names.find(|(free, binding)| scope.resolve_name(free) != *binding);
        let items = &scope.items[self.item_count..];
        let is_used = |item: &&Ident| mentions_any(source, std::slice::from_ref(item));
        let item = items.iter().flat_map(|item| &item.names).find(is_used);
        let message = if let Some(hidden) = variable.map(|(name, _)| name).or(item) {
            format!(
                "`{name}` uses `{hidden}`, which a later declaration hides here: rename one of them"
            )
        } else if let Some(hidden) = self.find_redeclared_name(items) {
            format!(
                "a macro after the closure `{name}` may declare `{hidden}` again: move the closure \
                 below that macro, or put the macro in a block"
            )
        } else if items.iter().any(|item| item.may_shadow_any(source)) {
            format!(
                "a later `use` or trait could change the meaning of `{name}` here: move that above the closure"
            )
        } else {
            // The tuple keeps rustc from deducing the copy's signature, which would fix its lifetimes.
            let (span, signature) = (make_generated_span(name.span()), self.get_signature_ident());
            return Ok(
                parse_quote_spanned!(span=> ::omp::__private::Signature::apply_to(#signature, (#source,).0)),
            );
        };
        Err(Error::new(name.span(), message))
    }

    /// Returns the closure's name or one that it uses, if a macro among `items` may declare that.
    fn find_redeclared_name(&self, items: &[DeclaredItem]) -> Option<&Ident> {
        let names = self.free_names.iter().map(|(name, binding)| (name, *binding));
        names.chain([(&self.name, Some(self.binding))]).find_map(|(name, binding)| {
            let binding = binding?;
            items.iter().any(|item| item.variables.contains(&binding)).then_some(name)
        })
    }
}

/// Returns `statement` without its directives, as code that never runs. Its uses of the original
/// closures infer their types, and keep their variables borrowed.
pub fn make_typecheck_copy(mut statement: Expr) -> Expr {
    struct DirectiveRemover;

    impl VisitMut for DirectiveRemover {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            if let Some(attributes) = get_attributes_mut(expr) {
                attributes.retain(|attribute| !is_directive(attribute));
            }
            visit_mut::visit_expr_mut(self, expr);
        }
    }

    DirectiveRemover.visit_expr_mut(&mut statement);
    let copy = emit_typecheck_only(proc_macro2::Span::call_site(), quote!(#statement;));
    parse_quote!(#[allow(unused_assignments, unused_variables, clippy::all)] #copy)
}
