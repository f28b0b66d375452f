//! Turns `reduction(+: y[i])` into the reduction of a new variable, which is loaded from the element
//! before the directive's statement and stored to it afterwards.

use super::directive::is_directive;
use super::macro_arguments::{find_declarable_idents, is_group, is_punctuation, mentions_any};
use crate::hygiene::{make_generated_span, make_hygienic_ident};
use crate::ir::*;
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Error, Expr, Ident, Result, Token};

/// Returns the block that replaces `statement`, if a directive on it reduces an element. `id`
/// distinguishes the new variable from all others in scope.
pub fn rewrite_reduced_element(statement: &mut Expr, id: usize) -> Option<Result<Expr>> {
    let directive = get_attributes_mut(statement)?.iter_mut().find(|a| is_directive(a))?;
    let elements = find_reduced_elements(directive);
    let (element, others) = elements.split_first()?;
    if others.is_empty() && reduce_as_section(directive, element).is_some() {
        return None;
    }
    let path = AccessPath::from_expr(element)?;
    let (array, indices) = (&path.place, path.get_indices());
    let variable = make_hygienic_ident(format_args!("element{id}"));
    let substitution = Substitution {
        element: list_words(element),
        others: others
            .iter()
            .filter(|other| are_disjoint(element, other))
            .map(list_words)
            .collect(),
        length_query: list_words(&quote!(#array.len)),
        emit_replacement: &|span| {
            Ident::new(&variable.to_string(), make_generated_span(span)).into_token_stream()
        },
    };
    let is_formatted = |tokens: &TokenStream| {
        let literals = flatten_tokens(tokens.clone())
            .into_iter()
            .filter(|token| matches!(token, TokenTree::Literal(_)));
        mentions_any(&TokenStream::from_iter(literals), std::slice::from_ref(&array.root))
    };
    let substituted =
        substitution.apply(statement.to_token_stream()).filter(|tokens| !is_formatted(tokens));
    let mut substituted = substituted.and_then(|tokens| syn::parse2::<Expr>(tokens).ok());
    let mut changed = ChangedNames(Vec::new());
    changed.visit_expr_mut(substituted.as_mut().unwrap_or(statement));
    let names = find_idents(&quote!(#(#indices)*));
    let changed_name = changed.0.iter().find(|name| names.contains(name));
    let reason = match (substituted, changed_name) {
        (Some(statement), None) => {
            let block = quote!({ let mut #variable = #element; #statement #element = #variable; });
            return Some(syn::parse2(block));
        }
        (_, Some(name)) => format!("may declare or change `{name}`"),
        (None, _) => format!("uses `{array}` in another way"),
    };
    let message = format!(
        "this element cannot be reduced, because the region {reason}: reduce a local variable and \
         assign it afterwards, or reduce all of `{array}`"
    );
    Some(Err(Error::new_spanned(element, message)))
}

/// Replaces `element` in `directive` by a section, if its total is not complete after the statement.
fn reduce_as_section(directive: &mut Attribute, element: &Expr) -> Option<()> {
    let (Expr::Index(access), syn::Meta::List(list)) = (element, &mut directive.meta) else {
        return None;
    };
    let is_deferred = list.path.segments.last()?.ident == "distribute_parallel_for"
        || list_words(&list.tokens).contains(&"nowait".into());
    let (array, index) = (Place::from_expr(&access.expr).filter(|_| is_deferred)?, &access.index);
    let substitution = Substitution {
        element: list_words(element),
        others: Vec::new(),
        length_query: Vec::new(),
        emit_replacement: &|_| quote!(#array[(#index)..(#index) + 1]),
    };
    list.tokens = substitution.apply(list.tokens.clone())?;
    Some(())
}

fn find_reduced_elements(attribute: &Attribute) -> Vec<Expr> {
    let tokens = Vec::from_iter(
        attribute.meta.require_list().into_iter().flat_map(|list| list.tokens.clone()),
    );
    let lists = tokens.windows(2).filter_map(|pair| {
        let [TokenTree::Ident(name), TokenTree::Group(arguments)] = pair else { return None };
        let arguments =
            Vec::from_iter(arguments.stream().into_iter().filter(|_| name == "reduction"));
        let items = arguments.rsplit(|token| is_punctuation(Some(token), ':')).next()?;
        Punctuated::<Expr, Token![,]>::parse_terminated.parse2(items.iter().cloned().collect()).ok()
    });
    let is_element = |item: &Expr| {
        let path = AccessPath::from_expr(item).filter(|path| !path.subscripts.is_empty());
        path.is_some_and(|path| !path.get_indices().any(is_range))
    };
    lists.flatten().filter(is_element).collect()
}

/// Whether two elements differ in a field, or in a literal index.
fn are_disjoint(left: &Expr, right: &Expr) -> bool {
    match (strip_parens(left), strip_parens(right)) {
        (Expr::Field(left), Expr::Field(right)) => {
            left.base == right.base && left.member != right.member
                || are_disjoint(&left.base, &right.base)
        }
        (Expr::Index(left), Expr::Index(right)) => {
            let literals = as_integer(&left.index).zip(as_integer(&right.index));
            left.expr == right.expr && literals.is_some_and(|(a, b)| a != b)
                || are_disjoint(&left.expr, &right.expr)
        }
        _ => false,
    }
}

fn list_words(tokens: &impl ToTokens) -> Vec<String> {
    tokens.to_token_stream().into_iter().map(|token| token.to_string()).collect()
}

struct Substitution<'a> {
    element: Vec<String>,
    /// The directive's other elements, which are apart from `element`.
    others: Vec<Vec<String>>,
    /// The words of `array.len`.
    length_query: Vec<String>,
    emit_replacement: &'a dyn Fn(Span) -> TokenStream,
}

impl Substitution<'_> {
    /// Replaces the element in `stream`, or returns `None` if that may access the array otherwise.
    fn apply(&self, stream: TokenStream) -> Option<TokenStream> {
        let (words, tokens) = (list_words(&stream), Vec::from_iter(stream));
        let (mut result, mut index) = (TokenStream::new(), 0);
        while let Some(mut token) = tokens.get(index).cloned() {
            let is_dot = |distance| index >= distance && words[index - distance] == ".";
            let is_field = is_dot(1) && !is_dot(2);
            let pairs = words[index..].iter().zip(&self.length_query);
            let common_len = pairs.take_while(|(word, other)| word == other).count();
            if !is_field && words[index..].starts_with(&self.element) {
                result.extend((self.emit_replacement)(token.span()));
                index += self.element.len();
                continue;
            } else if !is_field
                && (1..self.length_query.len()).contains(&common_len)
                && !self.others.iter().any(|other| words[index..].starts_with(other))
            {
                // Only another field of a struct around the array is known to be apart from it.
                let is_method =
                    is_group(tokens.get(index + common_len + 1), Delimiter::Parenthesis);
                (common_len % 2 == 0 && common_len + 2 < self.length_query.len() && !is_method)
                    .then_some(())?;
            } else if let TokenTree::Group(group) = &token {
                token = replace_contents(group, self.apply(group.stream())?);
            }
            result.extend([token]);
            index += 1;
        }
        Some(result)
    }
}

/// Collects the variables that a statement declares or assigns.
struct ChangedNames(Vec<Ident>);

impl VisitMut for ChangedNames {
    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.0.push(pattern.ident.clone());
    }

    fn visit_macro_mut(&mut self, invocation: &mut syn::Macro) {
        self.0.extend(find_declarable_idents(invocation, invocation.tokens.clone()));
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let target = as_assignment(expr).map(|[target, _]| target).or(as_mutable_borrow(expr));
        let place = target.and_then(AccessPath::from_expr).map(|path| path.place);
        self.0.extend(place.map(|place| match place.fields.last() {
            Some(syn::Member::Named(field)) => field.clone(),
            _ => place.root,
        }));
        visit_mut::visit_expr_mut(self, expr);
    }
}
