//! Builds the region tree of a function. This is the only stage that tracks scopes.

mod atomic_borrow;
pub mod clause;
mod closures;
mod conditional;
mod desugar;
mod directive;
mod fragments;
mod local_macros;
mod macro_arguments;
mod reduced_element;
mod resolver;
mod scan;
mod scope;
mod triangular;

pub use conditional::split_on_predicate;
pub use fragments::{Grammar, parenthesize_fragments, parse_item};
pub use resolver::parse_function;

fn reject<T>(span: proc_macro2::Span, message: impl std::fmt::Display) -> syn::Result<T> {
    Err(syn::Error::new(span, message))
}

/// Returns the one of `known_names` that `word` is most likely a misspelling of.
fn find_similar_name<'a>(word: &str, known_names: &[&'a str]) -> Option<&'a str> {
    let word = word.to_lowercase();
    let distances = known_names.iter().map(|name| (strsim::damerau_levenshtein(&word, name), name));
    distances.min().filter(|(distance, name)| *distance <= name.len() / 3).map(|(_, name)| *name)
}
