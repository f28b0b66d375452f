//! Bindings, and the identifiers that carry their IDs.

use super::{as_ident, as_ident_pattern};
use proc_macro2::{Group, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::{Expr, Ident, Pat, PatIdent};

/// Separates an identifier from its binding ID.
const SEPARATOR: &str = "__omp_binding_";

/// The index of a binding in its tree. Bindings are numbered in declaration order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BindingId(pub usize);

/// A variable of the function, or an item that a region declares.
pub struct Binding {
    /// The identifier in the declaration.
    pub name: Ident,
    pub is_item: bool,
    /// Whether its declaration shows that it is `mut`, or a mutable reference.
    pub is_mutable: bool,
    /// A macro receives the name and could declare it again, or a `cfg` could remove the
    /// declaration. Only rustc then knows what a use resolves to.
    pub may_be_shadowed: bool,
    /// Whether its `let` calls a constructor of `Vec`, so that its element type may be inferred later.
    pub is_new_vec: bool,
}

impl BindingId {
    /// Returns `ident` with this ID attached.
    pub fn tag_ident(self, ident: &Ident) -> Ident {
        Ident::new(&format!("{}{SEPARATOR}{}", ident.unraw(), self.0), ident.span())
    }

    pub fn from_ident(ident: &Ident) -> Option<Self> {
        ident.to_string().rsplit_once(SEPARATOR)?.1.parse().ok().map(Self)
    }

    /// Returns the binding that `expr` names, if it is a single identifier.
    pub fn from_expr(expr: &Expr) -> Option<Self> {
        Self::from_ident(as_ident(expr)?)
    }

    /// Returns the binding that `pattern` declares, if it is a single identifier.
    pub fn from_pattern(pattern: &Pat) -> Option<Self> {
        Self::from_ident(&as_ident_pattern(pattern)?.0.ident)
    }

    /// As [`Self::from_pattern`], for a binding that is neither `mut` nor `ref`.
    pub fn from_immutable_pattern(pattern: &Pat) -> Option<Self> {
        let (PatIdent { mutability, by_ref, subpat, ident, .. }, _) = as_ident_pattern(pattern)?;
        (mutability.is_none() && by_ref.is_none() && subpat.is_none())
            .then(|| Self::from_ident(ident))?
    }
}

/// Returns the spelling of `ident` without its binding ID.
pub fn get_spelling(ident: &Ident) -> String {
    let text = ident.unraw().to_string();
    text.rsplit_once(SEPARATOR).map_or(&*text, |(spelling, _)| spelling).into()
}

/// Removes the binding IDs from `tokens`, and returns whether there were any. Each identifier keeps its
/// span, and so its hygiene. A group with none is not rebuilt, and so keeps its fragments whole.
pub fn untag_idents(tokens: &mut TokenStream, bindings: &[Binding]) -> bool {
    let mut is_changed = false;
    let untag = |token| {
        let untagged = match &token {
            TokenTree::Ident(ident) => BindingId::from_ident(ident).map(|id| {
                let mut name = bindings[id.0].name.clone();
                name.set_span(ident.span());
                name.into()
            }),
            TokenTree::Group(group) => {
                let mut contents = group.stream();
                untag_idents(&mut contents, bindings).then(|| replace_contents(group, contents))
            }
            _ => None,
        };
        is_changed |= untagged.is_some();
        untagged.unwrap_or(token)
    };
    *tokens = std::mem::take(tokens).into_iter().map(untag).collect();
    is_changed
}

/// Returns `contents` with the delimiter and the span of `group`.
pub fn replace_contents(group: &Group, contents: TokenStream) -> TokenTree {
    let mut replaced = Group::new(group.delimiter(), contents);
    replaced.set_span(group.span());
    replaced.into()
}
