//! Accessors for syn's expressions.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, BinOp, Block, Expr, ExprLit, Ident, Item, Lit, Pat, PatIdent, Stmt, Type};

pub fn strip_parens(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => strip_parens(&inner.expr),
        Expr::Group(inner) => strip_parens(&inner.expr),
        _ => expr,
    }
}

pub fn strip_parens_mut(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Paren(inner) => strip_parens_mut(&mut inner.expr),
        Expr::Group(inner) => strip_parens_mut(&mut inner.expr),
        _ => expr,
    }
}

/// Whether `left` and `right` are equal but for their outer parentheses.
pub fn is_same_expr(left: &Expr, right: &Expr) -> bool {
    strip_parens(left) == strip_parens(right)
}

pub fn is_range(expr: &Expr) -> bool {
    matches!(strip_parens(expr), Expr::Range(_))
}

pub fn as_ident(expr: &Expr) -> Option<&Ident> {
    let Expr::Path(path) = strip_parens(expr) else { return None };
    path.path.get_ident().filter(|_| path.qself.is_none())
}

pub fn as_integer(expr: &Expr) -> Option<i64> {
    let Expr::Lit(ExprLit { lit: Lit::Int(value), .. }) = strip_parens(expr) else { return None };
    value.base10_parse().ok()
}

/// Returns the last segment of the path that `expr` calls, and the arguments.
pub fn as_function_call(expr: &Expr) -> Option<(String, Vec<&Expr>)> {
    let Expr::Call(call) = strip_parens(expr) else { return None };
    let Expr::Path(path) = strip_parens(&call.func) else { return None };
    Some((path.path.segments.last()?.ident.to_string(), call.args.iter().collect()))
}

/// Returns the arguments of `expr`, if it calls a function `name` with `N` of them.
pub fn as_arguments_of<'t, const N: usize>(expr: &'t Expr, name: &str) -> Option<[&'t Expr; N]> {
    as_function_call(expr).filter(|(callee, _)| callee == name)?.1.try_into().ok()
}

/// As [`as_function_call`], also for a method, whose receiver is its first argument.
pub fn as_call(expr: &Expr) -> Option<(String, Vec<&Expr>)> {
    let Expr::MethodCall(call) = strip_parens(expr) else { return as_function_call(expr) };
    Some((call.method.to_string(), std::iter::once(&*call.receiver).chain(&call.args).collect()))
}

/// Returns the two sides of `left = right` or `left op= right`.
pub fn as_assignment(expr: &Expr) -> Option<[&Expr; 2]> {
    match strip_parens(expr) {
        Expr::Assign(assign) => Some([&assign.left, &assign.right]),
        Expr::Binary(binary) if is_compound_assignment(&binary.op) => {
            Some([&binary.left, &binary.right])
        }
        _ => None,
    }
}

/// Returns the operand of `&mut operand`.
pub fn as_mutable_borrow(expr: &Expr) -> Option<&Expr> {
    let Expr::Reference(reference) = strip_parens(expr) else { return None };
    reference.mutability.map(|_| &*reference.expr)
}

/// Returns the elements of a tuple or array expression.
pub fn as_elements(expr: &Expr) -> Option<Vec<&Expr>> {
    match strip_parens(expr) {
        Expr::Tuple(tuple) => Some(tuple.elems.iter().collect()),
        Expr::Array(array) => Some(array.elems.iter().collect()),
        _ => None,
    }
}

/// Returns the expression of a block that has no other statement.
pub fn as_only_expr(block: &Block) -> Option<&Expr> {
    if let [Stmt::Expr(expr, _)] = &block.stmts[..] { Some(expr) } else { None }
}

/// Replaces each outermost subexpression of `expr` for which `replace` returns a replacement.
pub fn replace_exprs(expr: &mut Expr, replace: impl FnMut(&Expr) -> Option<Expr>) {
    struct Visitor<F>(F);
    impl<F: FnMut(&Expr) -> Option<Expr>> VisitMut for Visitor<F> {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            match self.0(expr) {
                Some(replacement) => *expr = replacement,
                None => visit_mut::visit_expr_mut(self, expr),
            }
        }
    }
    Visitor(replace).visit_expr_mut(expr);
}

/// Replaces the first subexpression of `expr` that equals `pattern`.
pub fn replace_subexpr(expr: &mut Expr, pattern: &Expr, replacement: Expr) {
    let mut replacement = Some(replacement);
    replace_exprs(expr, |part| replacement.take_if(|_| part == pattern));
}

/// Calls `visit` with each identifier pattern in `pattern`.
pub fn visit_pattern_idents(pattern: &mut Pat, visit: impl FnMut(&mut PatIdent)) {
    struct Visitor<F>(F);
    impl<F: FnMut(&mut PatIdent)> VisitMut for Visitor<F> {
        fn visit_pat_ident_mut(&mut self, pattern: &mut PatIdent) {
            self.0(pattern);
            visit_mut::visit_pat_ident_mut(self, pattern);
        }
    }
    Visitor(visit).visit_pat_mut(pattern);
}

/// Returns the identifiers that `pattern` may declare.
pub fn get_pattern_idents(pattern: &Pat) -> Vec<Ident> {
    let mut idents = Vec::new();
    visit_pattern_idents(&mut pattern.clone(), |name| idents.push(name.ident.clone()));
    idents
}

/// Returns the identifier pattern that `pattern` is, with its type if it has one.
pub fn as_ident_pattern(pattern: &Pat) -> Option<(&PatIdent, Option<&Type>)> {
    match pattern {
        Pat::Type(typed) => Some((as_ident_pattern(&typed.pat)?.0, Some(&typed.ty))),
        Pat::Ident(ident) => Some((ident, None)),
        _ => None,
    }
}

/// Returns `value` with the type that a `let` gives it.
pub fn ascribe_type(value: Expr, ty: Option<&Type>) -> Expr {
    let Some(ty) = ty else { return value };
    let value = strip_parens(&value);
    syn::parse_quote!(::core::convert::identity::<#ty>(#value))
}

/// Returns the spelling of `operator`, without the `=` of a compound assignment.
pub fn get_operator_symbol(operator: &BinOp) -> String {
    let symbol = operator.to_token_stream().to_string();
    symbol.strip_suffix('=').filter(|_| is_compound_assignment(operator)).unwrap_or(&symbol).into()
}

pub fn is_compound_assignment(operator: &BinOp) -> bool {
    let symbol = operator.to_token_stream().to_string();
    symbol.ends_with('=') && !matches!(&*symbol, "==" | "!=" | "<=" | ">=")
}

/// Splits `array[start..end]` into the array and the range.
pub fn split_section(expr: &Expr) -> (&Expr, Option<&Expr>) {
    match strip_parens(expr) {
        Expr::Index(index) if is_range(&index.index) => (&index.expr, Some(&index.index)),
        _ => (expr, None),
    }
}

/// Removes and returns the attributes of `expr`. syn puts those of `a[i] += 1` on `a[i]`.
pub fn take_attributes(expr: &mut Expr) -> Vec<Attribute> {
    get_attributes_mut(expr).map(std::mem::take).unwrap_or_default()
}

pub fn get_attributes_mut(expr: &mut Expr) -> Option<&mut Vec<Attribute>> {
    macro_rules! match_variants {
        ($($Variant:ident)*) => {
            match expr {
                Expr::Assign(assign) => get_attributes_mut(&mut assign.left),
                Expr::Binary(binary) => get_attributes_mut(&mut binary.left),
                $(Expr::$Variant(node) => Some(&mut node.attrs),)*
                _ => None,
            }
        };
    }
    match_variants! {
        ForLoop Block Index Field Path Unary Paren While Loop If Match MethodCall Call Unsafe Macro
        Closure Continue Tuple
    }
}

/// Whether `attribute` has a predicate that may be false.
pub fn is_cfg(attribute: &Attribute) -> bool {
    let Ok(list) = attribute.meta.require_list() else { return false };
    list.path.is_ident("cfg_attr") || list.path.is_ident("cfg") && list.tokens.to_string() != "true"
}

/// Returns the right side of an `atomic` assignment that only checks the indices of its left side, and
/// that a `&mut` of it has the type `ty`.
pub fn make_bounds_check_marker(ty: Option<&Type>) -> Expr {
    let ty = ty.map_or(quote::quote!(_), ToTokens::to_token_stream);
    syn::parse_quote!(::omp::__private::BoundsCheck as #ty)
}

/// Returns the left side of `statement` and the type, if it assigns [`make_bounds_check_marker`].
pub fn as_bounds_check(statement: &Expr) -> Option<(&Expr, &Type)> {
    let [left, right @ Expr::Cast(cast)] = as_assignment(statement)? else { return None };
    is_same_expr(right, &make_bounds_check_marker(Some(&cast.ty))).then_some((left, &cast.ty))
}

/// Returns `tokens` without their delimiters.
pub fn flatten_tokens(tokens: TokenStream) -> Vec<TokenTree> {
    let flatten_token = |token| match token {
        TokenTree::Group(group) => flatten_tokens(group.stream()),
        leaf => vec![leaf],
    };
    tokens.into_iter().flat_map(flatten_token).collect()
}

/// Returns the identifiers among the tokens of `code`.
pub fn find_idents(code: &impl ToTokens) -> Vec<Ident> {
    let as_ident = |token| if let TokenTree::Ident(ident) = token { Some(ident) } else { None };
    flatten_tokens(code.to_token_stream()).into_iter().filter_map(as_ident).collect()
}

/// Returns the name that `item` declares, unless it is a macro.
pub fn get_item_name(item: &Item) -> Option<&Ident> {
    match item {
        Item::Const(syn::ItemConst { ident, .. })
        | Item::Enum(syn::ItemEnum { ident, .. })
        | Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. })
        | Item::Mod(syn::ItemMod { ident, .. })
        | Item::Static(syn::ItemStatic { ident, .. })
        | Item::Struct(syn::ItemStruct { ident, .. })
        | Item::Trait(syn::ItemTrait { ident, .. })
        | Item::Type(syn::ItemType { ident, .. })
        | Item::Union(syn::ItemUnion { ident, .. }) => Some(ident),
        _ => None,
    }
}
