//! Splits the tokens of a macro invocation, whose grammar is unknown, into a template and
//! expressions.

use crate::hygiene::make_generated_span;
use crate::ir::macro_call::make_placeholder;
use crate::ir::*;
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, Lit, Pat, Token, parse_quote, parse_quote_spanned};

/// Parses the arguments of `matches!`: the value, the pattern and the guard.
pub fn parse_matches(input: ParseStream<'_>) -> syn::Result<(Expr, Pat, Option<Expr>)> {
    let (value, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
    input.parse::<Option<Token![,]>>().map(|_| (value, pattern, guard))
}

/// Returns the template and the arguments of the macro `name`. It tries a function's arguments,
/// then those of `vec![a; n]`, and otherwise takes each place in `tokens` as an argument.
pub fn split_arguments(name: &str, tokens: TokenStream) -> (TokenStream, Vec<Expr>) {
    let mut arguments = Vec::new();
    let mut extract = |expr: &mut Expr| {
        let placeholder = Expr::Verbatim(make_placeholder().into_token_stream());
        arguments.push(std::mem::replace(expr, placeholder));
    };
    if let Ok(mut list) = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens.clone()) {
        if matches!(name, "assert" | "debug_assert") && list.len() == 1 {
            // The default message would quote the rewritten condition.
            let message = format!("assertion failed: {}", get_source_text(&list[0]));
            let message = message.replace('{', "{{").replace('}', "}}");
            list.push(parse_quote!(#message));
        }
        if PRINT_MACROS.contains(name) {
            pass_formatted_names(&mut list);
        }
        let mut formatted_names = Vec::new();
        for argument in &mut list {
            match argument {
                Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => {
                    formatted_names.extend(find_formatted_names(text));
                }
                // `name = value` is a named argument or a binding, and not an assignment.
                Expr::Assign(named) if as_ident(&named.left).is_some() => extract(&mut named.right),
                _ => extract(argument),
            }
        }
        arguments.extend(formatted_names.iter().map(|name| -> Expr { parse_quote!(&#name) }));
        return (list.into_token_stream(), arguments);
    }
    if let Ok(mut list) = Punctuated::<Expr, Token![;]>::parse_terminated.parse2(tokens.clone()) {
        list.iter_mut().for_each(extract);
        return (list.into_token_stream(), arguments);
    }
    (extract_places(tokens, &mut arguments), arguments)
}

/// Adds an argument for each variable that the format string names. Only an argument can be rewritten,
/// as the use of a scalar that the region writes must be.
fn pass_formatted_names(arguments: &mut Punctuated<Expr, Token![,]>) {
    let Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. })) = arguments.first() else {
        return;
    };
    for name in find_formatted_names(text) {
        let is_passed = |argument: &Expr| matches!(argument, Expr::Assign(named) if as_ident(&named.left) == Some(&name));
        if !arguments.iter().any(is_passed) {
            let span = make_generated_span(name.span());
            let label = Ident::new(&name.to_string(), span);
            arguments.push(parse_quote_spanned!(span=> #label = *&#name));
        }
    }
}

/// Moves each name in `tokens`, with the fields that follow it, to `arguments`.
fn extract_places(tokens: TokenStream, arguments: &mut Vec<Expr>) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let is_punct = |index: usize, symbol: char| is_punctuation(tokens.get(index), symbol);
    let is_joint = |index: usize| match tokens.get(index) {
        Some(TokenTree::Punct(punct)) => punct.spacing() == Spacing::Joint,
        _ => false,
    };
    let is_field = |index: usize| {
        is_punct(index, '.')
            && matches!(tokens.get(index + 1), Some(TokenTree::Ident(_) | TokenTree::Literal(_)))
            && !is_group(tokens.get(index + 2), Delimiter::Parenthesis)
    };
    let (mut template, mut start) = (TokenStream::new(), 0);
    while let Some(token) = tokens.get(start) {
        let (previous, mut end) = (start.wrapping_sub(1), start + 1);
        let is_member = is_punct(previous, '.') && !is_punct(previous.wrapping_sub(1), '.')
            || is_punct(previous, ':') && is_joint(previous.wrapping_sub(1));
        let is_key_or_macro = is_punct(end, ':') || is_punct(end, '!') && !is_joint(end);
        template.extend(match token {
            TokenTree::Group(group) => {
                replace_contents(group, extract_places(group.stream(), arguments)).into()
            }
            TokenTree::Ident(_) if !is_member && !is_key_or_macro && !is_punct(previous, '\'') => {
                while is_field(end) {
                    end += 2;
                }
                let place = TokenStream::from_iter(tokens[start..end].iter().cloned());
                syn::parse2(place.clone()).map_or(place, |expr| {
                    arguments.push(expr);
                    make_placeholder().into_token_stream()
                })
            }
            other => quote!(#other),
        });
        start = end;
    }
    template
}

/// As [`find_bindable_idents`] for arguments of `invocation`, unless that is known to declare nothing.
pub fn find_declarable_idents(invocation: &syn::Macro, tokens: TokenStream) -> Vec<Ident> {
    let name = macro_call::get_name(invocation);
    let is_known = EXPRESSION_MACROS.contains(&name) || LITERAL_MACROS.contains(&name);
    if is_known { Vec::new() } else { find_bindable_idents(tokens) }
}

/// Returns the identifiers in `tokens` that a macro could declare: those that no `.` or `[`
/// follows, and no `.` precedes.
pub fn find_bindable_idents(tokens: TokenStream) -> Vec<Ident> {
    let (tokens, mut idents) = (Vec::from_iter(tokens), Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let is_dot = |offset| is_punctuation(tokens.get(index.wrapping_add_signed(offset)), '.');
        let is_projection = is_dot(-1) && !is_dot(-2)
            || is_dot(1) && !is_dot(2)
            || is_group(tokens.get(index + 1), Delimiter::Bracket);
        match token {
            TokenTree::Group(group) => idents.extend(find_bindable_idents(group.stream())),
            TokenTree::Ident(ident) if !is_projection => idents.push(ident.clone()),
            _ => {}
        }
    }
    idents
}

pub fn is_punctuation(token: Option<&TokenTree>, symbol: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == symbol)
}

pub fn is_group(token: Option<&TokenTree>, delimiter: Delimiter) -> bool {
    matches!(token, Some(TokenTree::Group(group)) if group.delimiter() == delimiter)
}

/// Whether `code` has one of `names`, also in a format string.
pub fn mentions_any(code: &impl ToTokens, names: &[Ident]) -> bool {
    flatten_tokens(code.to_token_stream()).into_iter().any(|token| match token {
        TokenTree::Ident(ident) => names.contains(&ident),
        TokenTree::Literal(literal) => matches!(Lit::new(literal), Lit::Str(text)
            if find_formatted_names(&text).iter().any(|name| names.contains(name))),
        _ => false,
    })
}

/// Returns the variables that a format string names as a value, a width or a precision.
fn find_formatted_names(text: &syn::LitStr) -> Vec<Ident> {
    let mut names = Vec::new();
    for field in text.value().replace("{{", "").split('{').skip(1) {
        let field = field.split('}').next().unwrap_or_default();
        let (value, specification) = field.split_once(':').unwrap_or((field, ""));
        let counts = specification.split_inclusive('$').filter_map(|part| {
            let is_delimiter = |symbol: char| !symbol.is_alphanumeric() && symbol != '_';
            Some(part.strip_suffix('$')?.rsplit(is_delimiter).next()?.trim_start_matches('0'))
        });
        names.extend(counts.chain([value]).filter_map(|name| syn::parse_str::<Ident>(name).ok()));
    }
    names.iter_mut().for_each(|name| name.set_span(text.span()));
    names
}

/// Returns `expr` with the spacing that it has in the source.
pub fn get_source_text(expr: &Expr) -> String {
    let (tokens, mut text) = (Vec::from_iter(expr.to_token_stream()), String::new());
    for (index, token) in tokens.iter().enumerate() {
        if index > 0 && tokens[index - 1].span().end() != token.span().start() {
            text.push(' ');
        }
        let source = token.span().source_text().filter(|_| matches!(token, TokenTree::Group(_)));
        text += &source.unwrap_or_else(|| token.to_string());
    }
    text
}
