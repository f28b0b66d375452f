//! Runs the device pass once for each crate, and embeds what it makes.

use crate::hygiene::emit_option;
use nvptx_builder::{Build, Config, Diagnostic, Kernel, LineRange, Location};
use proc_macro2::{LineColumn, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use syn::visit_mut::VisitMut;

const CONFIG: Config = Config {
    primitives: "omp_device::gpu::primitives",
    print_module: "omp_device::print",
    child_macro: "__lower",
    support_crates: &["omp", "omp_device", "omp_runtime"],
    keep_ptx_variable: "OMP_KEEP_PTX",
    export_hint: "put `#[omp::declare_target]` or `#[inline]` on it",
};

/// No path leads to the image from the rest of the crate, so the linker makes the connection.
static ANCHOR_SYMBOL: LazyLock<String> =
    LazyLock::new(|| format!("__omp_image_{}", nvptx_builder::get_crate_key()));

/// The items to put beside the expansion of `item`: the crate's image if this is its first
/// `#[omp::offload]`, and the device pass's errors that belong here.
pub fn embed_kernels(item: &TokenStream) -> TokenStream {
    let ranges = Vec::from_iter(item.clone().into_iter().map(|token| get_lines(&token)));
    let (build, errors) = nvptx_builder::process_item(&CONFIG, &ranges);
    let mut output = build.map(emit_registration).unwrap_or_default();
    for Diagnostic { location, message } in errors {
        let span = location.and_then(|location| find_token(item, &location));
        let span = span.unwrap_or_else(Span::call_site);
        output.extend(quote_spanned!(span=> ::core::compile_error! { #message }));
    }
    output
}

fn get_lines(token: &TokenTree) -> LineRange {
    let span = token.span();
    LineRange { file: span.file(), first: span.start().line, last: span.end().line }
}

/// The token at a location, or failing that the first on its line, or the group around it.
fn find_token(tokens: &TokenStream, location: &Location) -> Option<Span> {
    let is_on_line = |token: &TokenTree| get_lines(token).contains(location);
    let candidates = tokens.clone().into_iter().filter(is_on_line).map(|tree| match &tree {
        TokenTree::Group(group) => find_token(&group.stream(), location).unwrap_or(group.span()),
        _ => tree.span(),
    });
    let (line, column) = (location.line as usize, location.column as usize);
    let get_distance = |start: LineColumn| (start.line != line, column.abs_diff(start.column + 1));
    candidates.min_by_key(|span| get_distance(span.start()))
}

/// If the crate cannot name `::omp`, which every expansion does, returns what replaces a macro's
/// output: an error the first time, and `item` with no function bodies, to cause no further errors.
pub fn reject_renamed_dependency(item: TokenStream) -> Option<TokenStream> {
    struct BodyRemover;

    impl VisitMut for BodyRemover {
        fn visit_block_mut(&mut self, block: &mut syn::Block) {
            *block = syn::parse_quote!({ ::core::unreachable!() });
        }
    }

    static HAS_DEPENDENCY: LazyLock<bool> = LazyLock::new(|| nvptx_builder::has_dependency("omp"));
    static IS_REPORTED: AtomicBool = AtomicBool::new(false);
    if *HAS_DEPENDENCY {
        return None;
    }
    let message = "this crate has no dependency called `omp`, which the macros' expansions name\n\
        help: depend on `omp-offload` directly, without renaming it by `package = ..` in Cargo.toml";
    let error = (!IS_REPORTED.swap(true, Ordering::Relaxed))
        .then(|| quote!(::core::compile_error! { #message }));
    let item = syn::parse2(item).ok().map(|mut item| {
        BodyRemover.visit_item_mut(&mut item);
        quote!(#[allow(unused)] #item)
    });
    Some(quote!(#error #item))
}

/// Emits a statement for launching code, which keeps the crate's image in the binary.
pub fn emit_anchor() -> TokenStream {
    let symbol = &*ANCHOR_SYMBOL;
    quote!(::omp::__private::keep_image!(#symbol);)
}

/// The body of the hidden macro that the device pass's child process expands.
pub fn run_child() -> TokenStream {
    nvptx_builder::run_child(&CONFIG);
    quote!(::core::compile_error! { "only the device pass calls this macro" })
}

fn emit_registration(Build { kernels, skipped, .. }: Build) -> TokenStream {
    let kernels = kernels.iter().map(|kernel| {
        let Kernel { type_id, type_name, entry, ptx, .. } = kernel;
        let Kernel { argument_bytes, stack_bytes, has_few_instructions, has_inner_loop, prints, .. } = kernel;
        quote!([#type_id, #type_name, #argument_bytes, #stack_bytes, #has_few_instructions, #has_inner_loop, #prints, #entry, #ptx])
    });
    let (symbol, variable, skipped) =
        (&*ANCHOR_SYMBOL, CONFIG.keep_ptx_variable, emit_option(skipped));
    quote!(::omp::__private::register_image!(#symbol, #variable, #skipped, #(#kernels)*);)
}
