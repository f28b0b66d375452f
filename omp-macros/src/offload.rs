//! `#[omp::offload]`: runs the stages on each function of an item.

use crate::{analysis::*, check, codegen, device_pass, ir::*, parse, rewrite::FunctionPlans};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, Item, Result, Signature, Stmt};

pub fn expand_item(arguments: TokenStream, tokens: TokenStream) -> TokenStream {
    // rustc reports a syntax error better than this macro would.
    let Ok(mut item) = parse::parse_item(tokens.clone(), VisitMut::visit_item_mut) else {
        return tokens;
    };
    if let Some(copies) = parse::split_on_predicate(&item, quote!(#[::omp::offload(#arguments)])) {
        return copies;
    }
    let mut expander = FunctionExpander { errors: Vec::new() };
    if !arguments.is_empty() {
        let message = "`offload` takes no clauses: put them on the directive above the loop";
        expander.errors.push(Error::new_spanned(arguments, message));
    }
    let is_inline_module = matches!(item, Item::Mod(syn::ItemMod { content: Some(_), .. }));
    if !is_inline_module && !matches!(item, Item::Fn(_) | Item::Impl(_) | Item::Trait(_)) {
        let message = "`offload` goes on a `fn`, an `impl`, a `trait` or an inline `mod`";
        expander.errors.push(Error::new(Span::call_site(), message));
    }
    expander.visit_item_mut(&mut item);

    let mut extra_items = device_pass::embed_kernels(&tokens);
    extra_items.extend(expander.errors.into_iter().map(Error::into_compile_error));
    if let Item::Fn(function) = &mut item {
        // A function may be marked only for the kernels of the generic regions that it calls.
        if function.sig.abi.is_none() {
            insert_anchor(&function.sig, &mut function.block);
        }
        // A method can have no item beside it. A test is no method, and may be compiled out.
        let is_test = |attribute: &syn::Attribute| {
            attribute.path().segments.last().is_some_and(|last| last.ident == "test")
        };
        if !function.attrs.iter().any(is_test) {
            let items = Item::Verbatim(std::mem::take(&mut extra_items));
            function.block.stmts.insert(0, Stmt::Item(items));
        }
    }
    quote!(#item #extra_items)
}

fn insert_anchor(signature: &Signature, body: &mut Block) {
    if signature.constness.is_none() {
        body.stmts.insert(0, Stmt::Expr(Expr::Verbatim(device_pass::emit_anchor()), None));
    }
}

/// Expands every function in an item, the nested ones first.
struct FunctionExpander {
    errors: Vec<Error>,
}

impl FunctionExpander {
    fn expand_function(&mut self, signature: &Signature, body: &mut Block) {
        visit_mut::visit_block_mut(self, body);
        // A loop that cannot be parallel stays serial in its nest, as when it has a `break`.
        for splits_nests in [true, false] {
            let mut parsed_body = body.clone();
            let (tree, mut errors) =
                parse::parse_function(signature, &mut parsed_body, splits_nests);
            if !tree.regions.is_empty() || !errors.is_empty() {
                let info = FunctionInfo::new(&tree);
                let plans = plan_regions(&info, &mut errors);
                if tree.regions.iter().any(|region| region.is_split_nest)
                    && (!errors.is_empty() || needs_serial_nests(&plans))
                {
                    continue;
                }
                codegen::emit_function(&plans, &mut parsed_body);
                *body = parsed_body;
            }
            self.errors.append(&mut errors);
            break;
        }
        // C code calls these. An anchor in every small method of an `impl` would slow it down.
        if signature.abi.is_some() {
            insert_anchor(signature, body);
        }
    }
}

impl VisitMut for FunctionExpander {
    fn visit_item_fn_mut(&mut self, function: &mut syn::ItemFn) {
        self.expand_function(&function.sig, &mut function.block);
    }

    fn visit_impl_item_fn_mut(&mut self, function: &mut syn::ImplItemFn) {
        self.expand_function(&function.sig, &mut function.block);
    }

    fn visit_trait_item_fn_mut(&mut self, function: &mut syn::TraitItemFn) {
        function.default.iter_mut().for_each(|body| self.expand_function(&function.sig, body));
    }
}

/// Whether teams would write what only a flat loop can write, or would need tags that it does not.
fn needs_serial_nests(plans: &FunctionPlans<'_>) -> bool {
    let mut teams = plans.outlined.iter().flatten().filter(|plan| plan.region.is_split_nest);
    let mut inner =
        plans.outlined.iter().flatten().filter(|plan| plan.region.kind == RegionKind::Inner);
    inner.any(|plan| plan.captures.iter().any(Capture::has_tags))
        || teams.any(|team| {
            let mut footprints =
                plans.get_inner_captures(team.id).filter_map(Capture::as_footprint);
            // The rows may be `Vec`s.
            footprints.any(|footprint| footprint.depth > 1)
                || team.captures.iter().any(|Capture { place, uses, .. }| {
                    team.classify_struct(plans.info, place, uses).is_some()
                })
        })
}

/// Analyses and checks each region. After an error, the outermost outlined region around it stays
/// serial, so that it gives one message.
fn plan_regions<'t>(info: &'t FunctionInfo<'t>, errors: &mut Vec<Error>) -> FunctionPlans<'t> {
    let is_serial = vec![false; info.tree.regions.len()];
    let mut plans = FunctionPlans { info, outlined: Vec::new(), is_serial };
    while let Some(root) = info.tree.regions.get(plans.outlined.len()) {
        let start = plans.outlined.len();
        // The regions in a `target_data` block are independent of each other.
        let end = if root.kind == RegionKind::Data { start + 1 } else { root.descendants.end };
        if let Err(error) = plan_subtree(&mut plans, start..end) {
            errors.push(error);
            plans.outlined.resize_with(root.descendants.end, || None);
            plans.is_serial[start..root.descendants.end].fill(true);
        }
    }
    plans
}

fn plan_subtree(plans: &mut FunctionPlans<'_>, ids: std::ops::Range<usize>) -> Result<()> {
    let info = plans.info;
    ids.clone().try_for_each(|id| check::check_directive(info.tree, RegionId(id)))?;
    for id in ids.map(RegionId) {
        let parent = info.tree[id].parent.and_then(|parent| plans.outlined[parent.0].as_ref());
        let plan = info.tree[id].kind.is_outlined().then(|| Plan::new(info, id, parent));
        plan.iter().try_for_each(|plan| check::check_plan(info, plan, parent))?;
        plans.outlined.push(plan);
    }
    Ok(())
}
