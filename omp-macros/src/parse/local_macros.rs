//! A `macro_rules!` in a function can name that function's variables. Hygiene resolves such a name
//! to the original variable, so a target region cannot capture it.

use super::scope::Scope;
use crate::ir::{find_idents, flatten_tokens};
use proc_macro2::TokenStream;
use syn::{Ident, ItemMacro};

/// Returns a variable of `scope` that the rules of `definition` use. A name that the rules might
/// declare or use as a field is left to rustc.
pub fn find_used_variable(definition: &ItemMacro, scope: &Scope) -> Option<Ident> {
    let tokens = flatten_tokens(definition.mac.tokens.clone());
    let words = Vec::from_iter(tokens.iter().map(ToString::to_string));
    let is_use = |index: usize| {
        !["$", ".", "let", "mut", "for", "|"].contains(&&*words[index - 1])
            && words.get(index + 1).is_none_or(|next| ![":", "!", "=", "in"].contains(&&**next))
    };
    let names = find_idents(&TokenStream::from_iter(tokens.into_iter().skip(1)));
    let mut variables = names.into_iter().filter(|name| scope.resolve_name(name).is_some());
    variables.find(|name| (1..words.len()).filter(|&index| name == &words[index]).all(is_use))
}
