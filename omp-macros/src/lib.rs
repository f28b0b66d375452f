//! The macros of omp-offload. Use them through that crate, whose re-exports have each macro's
//! summary and example.
//!
//! They see syntax and no types. Each function goes through these stages once:
//!
//! | Module | Job |
//! |---|---|
//! | `parse` | Builds the region tree of `ir`, with each variable resolved to a binding ID. |
//! | `analysis` | Collects the uses, and plans each region: its loops, captures and footprints. |
//! | `check` | Rejects what would race or differ from the serial result. |
//! | `rewrite` | Adapts the user's code to the proxies of its captures. |
//! | `codegen` | Emits the calls of `omp-runtime` and `omp-device`. |
//!
//! `device_pass` compiles the crate's kernels and embeds them.

mod analysis;
mod check;
mod codegen;
mod device_pass;
mod hygiene;
mod ir;
mod offload;
mod parse;
mod rewrite;

use proc_macro::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Error, parse_macro_input};

/// Stable Rust allows no attribute macro on a statement, so this one stands outside. The first use
/// in a crate also compiles that crate's kernels. A crate that only calls another's generic or
/// inline regions puts it on any one of its functions.
#[proc_macro_attribute]
pub fn offload(arguments: TokenStream, item: TokenStream) -> TokenStream {
    device_pass::reject_renamed_dependency(item.clone().into())
        .unwrap_or_else(|| offload::expand_item(arguments.into(), item.into()))
        .into()
}

/// The library's functions that it calls need the attribute too, unless they are generic or
/// `#[inline]`. A region can call any function of its own crate.
#[proc_macro_attribute]
pub fn declare_target(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as syn::parse::Nothing);
    let mut function = match parse::parse_item(item.into(), VisitMut::visit_item_fn_mut) {
        Ok(function) => function,
        Err(error) => return error.into_compile_error().into(),
    };
    // An inline function is compiled by each crate that uses it, and so by its device pass.
    let is_inline = |attribute: &syn::Attribute| attribute.path().is_ident("inline");
    function.attrs.retain(|attribute| {
        !is_inline(attribute)
            || attribute.parse_args::<syn::Ident>().is_ok_and(|mode| mode == "always")
    });
    let inline = (!function.attrs.iter().any(is_inline)).then(|| quote!(#[inline]));
    quote!(#inline #function).into()
}

/// The trait `Map` states what a region can do with the type.
#[proc_macro_derive(Map)]
pub fn derive_map(item: TokenStream) -> TokenStream {
    if let Some(error) = device_pass::reject_renamed_dependency(quote!()) {
        return error.into();
    }
    let item = parse::parse_item(item.into(), VisitMut::visit_derive_input_mut);
    item.and_then(codegen::derive::emit_map_impl).unwrap_or_else(Error::into_compile_error).into()
}

/// No result depends on it, since an array is always valid where it is used.
#[proc_macro]
pub fn target_update(clauses: TokenStream) -> TokenStream {
    if let Some(error) = device_pass::reject_renamed_dependency(quote!()) {
        return quote!({ #error }).into();
    }
    let mut clauses = clauses.into();
    parse::parenthesize_fragments(&mut clauses, parse::Grammar::ExpressionList);
    let clauses = TokenStream::from(clauses);
    let clauses = parse_macro_input!(clauses with parse::clause::parse_target_update);
    codegen::data::emit_target_update(&clauses).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn __lower(_: TokenStream) -> TokenStream {
    device_pass::run_child().into()
}

macro_rules! directives {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        /// It works only inside [`macro@offload`].
        #[proc_macro_attribute]
        pub fn $name(_: TokenStream, item: TokenStream) -> TokenStream {
            let message = concat!("`", stringify!($name), "` goes on a statement of a function that has `#[omp::offload]`");
            let item = proc_macro2::TokenStream::from(item);
            quote!({ ::core::compile_error!(#message); #item }).into()
        }
    )*};
}

directives! {
    target_parallel_for
    target_teams_distribute_parallel_for
    parallel_for
    target_teams_distribute
    target_teams
    distribute_parallel_for
    parallel
    target
    target_data
    atomic
}
