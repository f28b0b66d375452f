//! Resolves `cfg` and `cfg_attr` in function bodies, so that a region has only the code that is
//! compiled.
//!
//! A macro cannot evaluate a predicate. So it emits a copy of its item for each value, and rustc
//! expands only the one that it keeps.

use super::macro_arguments::is_punctuation;
use crate::ir::is_cfg;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, Item, Token, punctuated::Punctuated};

/// Returns a copy of `item` under `attribute` for each value of its first predicate, if it has one.
pub fn split_on_predicate(item: &Item, attribute: TokenStream) -> Option<TokenStream> {
    // This only saves time: the visitor prints each node to find its attributes.
    item.to_token_stream().to_string().contains("cfg").then_some(())?;
    let assume = |is_true| {
        let mut assumed = AssumedPredicate { predicate: None, is_true, is_in_block: false };
        let mut copy = item.clone();
        assumed.visit_item_mut(&mut copy);
        // An attribute in a node that syn keeps as tokens would be found again in the copy.
        Some((assumed.predicate?, copy)).filter(|(_, copy)| copy != item)
    };
    let ((predicate, if_true), (_, if_false)) = (assume(true)?, assume(false)?);
    Some(quote! {
        #[cfg(#predicate)] #attribute #if_true
        #[cfg(not(#predicate))] #attribute #if_false
    })
}

/// Returns the arguments of a `cfg` or `cfg_attr`: the predicate, and then any attributes.
fn split_arguments(attribute: &Attribute) -> Option<Vec<TokenStream>> {
    let list = attribute.meta.require_list().ok().filter(|_| is_cfg(attribute))?;
    let tokens = Vec::from_iter(list.tokens.clone());
    let parts = tokens.split(|token| is_punctuation(Some(token), ','));
    let parts = parts.filter(|part| !part.is_empty()).map(|part| part.iter().cloned().collect());
    Some(Vec::from_iter(parts)).filter(|parts| !parts.is_empty())
}

/// Applies or removes the code that is under the first predicate that it finds.
struct AssumedPredicate {
    predicate: Option<TokenStream>,
    is_true: bool,
    is_in_block: bool,
}

impl AssumedPredicate {
    fn is_assumed(&mut self, predicate: &TokenStream) -> bool {
        predicate.to_string() == self.predicate.get_or_insert_with(|| predicate.clone()).to_string()
    }

    /// Whether `node` remains under the `cfg` attributes that it starts with.
    fn keeps_node(&mut self, node: &impl ToTokens) -> bool {
        let parse_attributes = |input: ParseStream<'_>| {
            let attributes = Attribute::parse_outer(input)?;
            input.parse::<TokenStream>().map(|_| attributes)
        };
        let attributes = parse_attributes.parse2(node.to_token_stream()).unwrap_or_default();
        let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        !conditions.filter_map(split_arguments).any(|parts| self.is_assumed(&parts[0]))
            || self.is_true
    }

    /// Keeps each element's comma, which a struct literal needs before `..base`.
    fn retain_elements(&mut self, list: &mut Punctuated<impl ToTokens, Token![,]>) {
        let pairs = std::mem::take(list).into_pairs();
        *list = pairs.filter(|pair| self.keeps_node(pair.value())).collect();
    }
}

impl VisitMut for AssumedPredicate {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        for attribute in std::mem::take(attributes) {
            // A `cfg` that is left is on a node that `keeps_node` has kept, or has not been given.
            let is_condition = attribute.path().is_ident("cfg");
            let is_resolvable = !is_condition || self.is_true && self.predicate.is_some();
            match split_arguments(&attribute).filter(|_| self.is_in_block && is_resolvable) {
                // Lints such as `unused_braces` skip a node only if it has an attribute.
                Some(parts) if is_condition && self.is_assumed(&parts[0]) => {
                    attributes.push(syn::parse_quote!(#[cfg(true)]));
                }
                Some(parts) if self.is_assumed(&parts[0]) => {
                    let applied = parts.into_iter().skip(1).filter(|_| self.is_true);
                    let metas = applied.filter_map(|tokens| syn::parse2(tokens).ok());
                    attributes.extend(metas.map(|meta| Attribute { meta, ..attribute.clone() }));
                }
                _ => attributes.push(attribute),
            }
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            _ if !self.is_in_block => {}
            Expr::Match(selection) => selection.arms.retain(|arm| self.keeps_node(arm)),
            Expr::Struct(literal) => self.retain_elements(&mut literal.fields),
            Expr::Array(syn::ExprArray { elems: list, .. })
            | Expr::Tuple(syn::ExprTuple { elems: list, .. })
            | Expr::Call(syn::ExprCall { args: list, .. })
            | Expr::MethodCall(syn::ExprMethodCall { args: list, .. }) => {
                self.retain_elements(list)
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let was_in_block = std::mem::replace(&mut self.is_in_block, true);
        block.stmts.retain(|statement| self.keeps_node(statement));
        visit_mut::visit_block_mut(self, block);
        self.is_in_block = was_in_block;
    }
}
