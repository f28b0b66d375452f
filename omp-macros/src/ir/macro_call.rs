//! Macro invocations. The tree holds one as a call whose callee is the macro, with a placeholder
//! for each argument in its tokens, so that visitors reach the arguments like any others.

use super::{EXPRESSION_MACROS, NameSet, replace_contents};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Attribute, Expr, ExprCall, ExprMacro, Ident, Macro};

const PLACEHOLDER: &str = "__omp_macro_argument";

/// Returns the token that marks the position of the next argument in a template.
pub fn make_placeholder() -> Ident {
    Ident::new(PLACEHOLDER, Span::call_site())
}

/// Builds the node for a macro. The `arguments` that outnumber the placeholders in `template` are
/// the variables that a format string names.
pub fn build_call(attrs: Vec<Attribute>, template: Macro, arguments: Vec<Expr>) -> Expr {
    let func = Box::new(Expr::Macro(ExprMacro { attrs: Vec::new(), mac: template }));
    let args = arguments.into_iter().collect();
    Expr::Call(ExprCall { attrs, func, paren_token: Default::default(), args })
}

/// Returns the template of `call`, if it is a macro invocation.
pub fn get_template(call: &ExprCall) -> Option<&Macro> {
    if let Expr::Macro(callee) = &*call.func { Some(&callee.mac) } else { None }
}

/// Returns the last segment of the macro's path.
pub fn get_name(invocation: &Macro) -> String {
    invocation.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

/// Whether `invocation` has one of `names`, with no path or with that of `std`.
pub fn is_std_macro(invocation: &Macro, names: &NameSet) -> bool {
    let segments = &invocation.path.segments;
    names.contains(&get_name(invocation)) && (segments.len() == 1 || segments[0].ident == "std")
}

/// Whether `call` invokes a macro whose meaning is not known.
pub fn is_unknown(call: &ExprCall) -> bool {
    get_template(call).is_some_and(|template| !EXPRESSION_MACROS.contains(&get_name(template)))
}

/// Returns the invocation of `template` with `arguments` in place of its placeholders.
pub fn fill_template<'e>(template: &Macro, arguments: impl Iterator<Item = &'e Expr>) -> Macro {
    fn fill(tokens: TokenStream, arguments: &mut dyn Iterator<Item = &Expr>) -> TokenStream {
        let fill_token = |token| match token {
            TokenTree::Ident(ident) if ident == PLACEHOLDER => arguments.next().to_token_stream(),
            TokenTree::Group(group) => {
                replace_contents(&group, fill(group.stream(), arguments)).into()
            }
            other => other.into(),
        };
        tokens.into_iter().map(fill_token).collect()
    }
    // Only a stream that is not rebuilt keeps its `macro_rules!` fragments whole.
    let mut arguments = arguments.peekable();
    if arguments.peek().is_none() {
        return template.clone();
    }
    Macro { tokens: fill(template.tokens.clone(), &mut arguments), ..template.clone() }
}
