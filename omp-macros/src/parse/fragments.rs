//! Keeps the precedence of the fragments of a `macro_rules!` that generates an item.
//!
//! A fragment arrives in a group with no delimiters, which rustc ignores in any token stream that a
//! procedural macro has rebuilt. So `$e * 2` with `1 + 2` would become `1 + 2 * 2`.

use super::macro_arguments::{is_group, is_punctuation};
use crate::ir::{replace_contents, strip_parens};
use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{Parse, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprUnary, MetaList, Pat, Type, UnOp};

/// Parses an item, with parentheses in place of the groups. `visit` is the visitor's method for `T`.
pub fn parse_item<T: Parse + ToTokens>(
    mut tokens: TokenStream,
    visit: fn(&mut FragmentUnwrapper, &mut T),
) -> syn::Result<T> {
    // syn has no node for the group of a pattern.
    parenthesize_fragments(&mut tokens, Grammar::Item);
    let (mut item, mut unwrapper) = (syn::parse2(tokens)?, FragmentUnwrapper::default());
    visit(&mut unwrapper, &mut item);
    // The rewrites expect the tree to have the parentheses that precedence requires.
    if unwrapper.has_fragments { syn::parse2(item.into_token_stream()) } else { Ok(item) }
}

/// Removes the groups from a syntax tree. syn then prints the parentheses that precedence requires.
#[derive(Default)]
pub struct FragmentUnwrapper {
    has_fragments: bool,
}

impl VisitMut for FragmentUnwrapper {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        while let Expr::Group(group) = expr
            && group.attrs.is_empty()
        {
            *expr = std::mem::replace(&mut *group.expr, Expr::PLACEHOLDER);
            self.has_fragments = true;
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        let Type::Group(syn::TypeGroup { elem, .. }) = ty else { return };
        // syn prints no parentheses around `dyn A + B`.
        let has_bounds = matches!(**elem, Type::TraitObject(_) | Type::ImplTrait(_));
        *ty = if has_bounds { syn::parse_quote!((#elem)) } else { (**elem).clone() };
        self.has_fragments = true;
    }

    fn visit_meta_list_mut(&mut self, attribute: &mut MetaList) {
        parenthesize_fragments(&mut attribute.tokens, Grammar::ExpressionList);
    }
}

/// What a token stream is parsed as.
#[derive(Clone, Copy, PartialEq)]
pub enum Grammar {
    /// An item, whose expressions and types [`FragmentUnwrapper`] handles.
    Item,
    ExpressionList,
    /// The arguments of a macro that may put an operator beside any fragment.
    Unknown,
}

/// Puts parentheses around the fragments in `stream` that need them, and returns whether there were any.
pub fn parenthesize_fragments(stream: &mut TokenStream, grammar: Grammar) -> bool {
    let (mut tokens, mut is_changed) = (Vec::from_iter(stream.clone()), false);
    for index in 0..tokens.len() {
        let TokenTree::Group(group) = &tokens[index] else { continue };
        let (mut contents, next) = (group.stream(), tokens.get(index + 1));
        let previous = tokens[..index].last();
        let has_changed_contents = match (ends_with_macro_name(&tokens[..index]), grammar) {
            // Only a stream that is not rebuilt keeps its other fragments whole.
            (true, Grammar::Item) => false,
            (true, _) => parenthesize_fragments(&mut contents, Grammar::Unknown),
            (false, _) => parenthesize_fragments(&mut contents, grammar),
        };
        let is_separated = grammar == Grammar::ExpressionList
            && previous.into_iter().chain(next).all(is_separator);
        if group.delimiter() == Delimiter::None
            && !is_separated
            && (can_split_pattern(&contents, previous)
                || grammar != Grammar::Item && can_split_expr(&contents, next))
        {
            tokens[index] = Group::new(Delimiter::Parenthesis, contents).into();
        } else if has_changed_contents {
            tokens[index] = replace_contents(group, contents);
        } else {
            continue;
        }
        is_changed = true;
    }
    if is_changed {
        *stream = TokenStream::from_iter(tokens);
    }
    is_changed
}

/// Whether a group after `tokens` holds the arguments or the rules of a macro.
fn ends_with_macro_name(tokens: &[TokenTree]) -> bool {
    match tokens {
        [.., TokenTree::Ident(keyword), _, _] if keyword == "macro_rules" => true,
        [.., name, bang] if is_punctuation(Some(bang), '!') => {
            syn::parse2::<syn::Path>(name.clone().into()).is_ok()
        }
        _ => false,
    }
}

/// Whether the tokens around `fragment`, of which `previous` precedes it, could bind to a part of it
/// as a pattern: `n @ 1 | 3` is `(n @ 1) | 3`, and `&mut n` has no mutable binding.
fn can_split_pattern(fragment: &TokenStream, previous: Option<&TokenTree>) -> bool {
    let is_referent = is_punctuation(previous, '&')
        || matches!(previous, Some(TokenTree::Ident(keyword)) if keyword == "mut");
    match Pat::parse_multi_with_leading_vert.parse2(fragment.clone()) {
        Ok(Pat::Or(_)) => true,
        Ok(Pat::Range(_) | Pat::Ident(syn::PatIdent { mutability: Some(_), .. })) => is_referent,
        _ => false,
    }
}

fn is_separator(token: &TokenTree) -> bool {
    [',', ';', ':'].into_iter().any(|symbol| is_punctuation(Some(token), symbol))
}

/// Whether the tokens around `fragment`, of which `next` follows it, could bind to a part of it.
fn can_split_expr(fragment: &TokenStream, next: Option<&TokenTree>) -> bool {
    use Expr::*;
    syn::parse2(fragment.clone()).is_ok_and(|expr| match strip_parens(&expr) {
        // A negative literal may be a range pattern's bound or a const argument, which take none.
        Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) if matches!(**expr, Lit(_)) => matches!(
            next,
            Some(TokenTree::Punct(dot)) if dot.as_char() == '.' && dot.spacing() == Spacing::Alone
        ),
        // A call of a field would become a method call.
        Field(_) => is_group(next, Delimiter::Parenthesis),
        Binary(_) | Cast(_) | Closure(_) | Range(_) | Reference(_) | Struct(_) | Unary(_) => true,
        _ => false,
    })
}
