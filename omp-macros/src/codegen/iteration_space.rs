//! Emits what a region iterates over.

use super::{probes::emit_queueable_check, *};

/// Emits `run` with `omp_space` bound to the iterations, unless there are none. As in the serial
/// loop, an inner range is evaluated only if the outer ones are not empty.
pub fn emit_space(rewriter: &mut Rewriter<'_>, plan: &Plan<'_>, run: TokenStream) -> TokenStream {
    let mut iterators = Vec::new();
    for level @ Level { depth, for_loop, .. } in &plan.nest.levels {
        iterators.push((*depth, for_loop.expr.span(), emit_level(rewriter, plan, level)));
    }
    if plan.nest.is_block() {
        // The launch narrows the range to the number of teams or threads.
        let (span, end) = (plan.region.directive.name.span(), i64::MAX as usize);
        iterators.push((0, span, quote_spanned!(span=> ::omp::__private::IntoIndexedIterator::into_indexed_iter(0usize..#end))));
    }
    let get_name = |depth: usize| make_hygienic_ident(format_args!("iterator{depth}"));
    let nest = iterators.iter().fold(quote!(()), |outer, &(depth, span, _)| {
        let name = get_name(depth);
        quote_spanned!(span=> ::omp::__private::IterationSpace::new(#outer, #name))
    });
    iterators.sort_by_key(|(depth, ..)| std::cmp::Reverse(*depth));
    let space = make_hygienic_ident("space");
    let mut code = quote!(let #space = #nest; #run);
    for (depth, span, mut iterator) in iterators {
        if plan.region.kind == RegionKind::Teams {
            iterator = quote_spanned!(span=> ::omp::__private::adaptors::for_team(#iterator));
        }
        if plan.region.kind.is_target() {
            iterator = quote_spanned!(span=> ::omp::__private::require_portable(#iterator));
        }
        // A `match` keeps the temporaries of the header alive, as `for` does.
        let name = get_name(depth);
        code = quote_generated! {span=>
            match #iterator {
                #name if ::omp::__private::IndexedIterator::count(&#name) == 0 => {}
                #name => { #code }
            }
        };
    }
    code
}

/// Emits the closure parameter that receives an iteration's items.
pub fn emit_loop_pattern(plan: &Plan<'_>) -> TokenStream {
    let patterns = plan.nest.levels.iter().map(|level| &level.for_loop.pat);
    let pattern = patterns.fold(quote!(()), |outer, pattern| quote!((#outer, #pattern)));
    let allow = (plan.region.kind == RegionKind::Teams).then(|| quote!(#[allow(unused_mut)]));
    if plan.nest.is_block() { quote!(_) } else { quote!(#allow #pattern) }
}

/// Has rustc reject an array in the header that a `nowait` loop cannot write, a user's adaptor, and the
/// bounds of a collapsed loop that mutate a variable, since they are evaluated only once.
pub fn emit_header_checks(rewriter: &mut Rewriter<'_>, plan: &Plan<'_>) -> TokenStream {
    let mut checks = TokenStream::new();
    for level in &plan.nest.levels {
        for (slice, _) in level.iterator.get_slices(None) {
            if slice.is_mutable && plan.clauses.nowait {
                checks.extend(emit_queueable_check(rewriter, slice.array));
            }
        }
        let is_adapted = level.depth == 0 && plan.region.has_item_adaptors;
        if let Some(source) = find_adapted_variable(&level.for_loop.expr, is_adapted) {
            let (span, source) = (source.span(), rewriter.rewrite_expr(source));
            let check = quote_spanned!(span=> ::omp::__private::require_iterator(&(#source)););
            checks.extend(emit_typecheck_only(span, check));
        }
        if level.depth > 0 {
            let (span, iterator) = (level.for_loop.expr.span(), emit_level(rewriter, plan, level));
            let check =
                quote_generated!(span=> let _: &dyn ::core::ops::Fn() = &|| { #iterator; };);
            checks.extend(emit_typecheck_only(span, check));
        }
    }
    checks
}

/// Returns the variable that `header` calls an adaptor on, or that it is if it `is_adapted`. Unless that
/// is an iterator, the method is the user's own.
fn find_adapted_variable(header: &Expr, is_adapted: bool) -> Option<&Expr> {
    use IteratorExpr::*;
    match (strip_parens(header), IteratorExpr::from_expr(header)) {
        (Expr::MethodCall(call), Enumerate(_) | Zip(..) | Adaptor(..)) => {
            find_adapted_variable(&call.receiver, call.method != "into_iter")
        }
        (Expr::Reference(borrow), _) => is_adapted.then_some(&borrow.expr),
        (source, _) => (is_adapted && AccessPath::from_expr(source).is_some()).then_some(source),
    }
}

/// Whether `expr` is arithmetic on literals and on names that are not variables.
fn is_constant(tree: &Tree, expr: &Expr) -> bool {
    match strip_parens(expr) {
        Expr::Lit(_) => true,
        Expr::Path(_) => Place::from_expr(expr).is_none_or(|place| !tree.is_variable(&place)),
        Expr::Cast(cast) => is_constant(tree, &cast.expr),
        Expr::Binary(binary) => is_constant(tree, &binary.left) && is_constant(tree, &binary.right),
        _ => false,
    }
}

fn emit_level(rewriter: &mut Rewriter<'_>, plan: &Plan<'_>, level: &Level<'_>) -> TokenStream {
    IteratorEmitter { rewriter, plan, level }.emit_iterator(&level.iterator)
}

struct IteratorEmitter<'r, 'a> {
    rewriter: &'r mut Rewriter<'a>,
    plan: &'r Plan<'r>,
    level: &'r Level<'r>,
}

impl IteratorEmitter<'_, '_> {
    fn emit_iterator(&mut self, iterator: &IteratorExpr<'_>) -> TokenStream {
        let span = self.level.for_loop.expr.span();
        match iterator {
            IteratorExpr::Range(range) => self.emit_iterable(range),
            IteratorExpr::Opaque(iterable) => {
                let mut iterator = self.emit_iterable(iterable);
                // The probe names the value a second time.
                if Place::from_expr(iterable).is_some() {
                    let source = self.rewriter.emit_expr(iterable);
                    iterator = self.apply_mapping(iterable.span(), &source, iterator);
                }
                self.restrict_team_local(iterable, iterator)
            }
            IteratorExpr::Slice(slice) => {
                let mut iterator = self.emit_slice(slice);
                iterator.extend(slice.is_indexed().then(|| quote_spanned!(span=> .with_indices())));
                self.restrict_team_local(slice.array, iterator)
            }
            IteratorExpr::Enumerate(inner) => {
                let inner = self.emit_iterator(inner);
                quote_spanned!(span=> ::omp::__private::adaptors::enumerate(#inner))
            }
            IteratorExpr::Zip(left, right, function) => {
                let (left, right) = (self.emit_iterator(left), self.emit_iterator(right));
                let zipped = quote_spanned!(span=> ::omp::__private::adaptors::zip(#left, #right));
                let Some(function) = function else { return zipped };
                let (span, range) = (function.span(), quote!(::core::ops::Range<u8>));
                let is_std = quote_generated!(span=> let _: ::core::iter::Zip<#range, #range> = #function(0..1, 0..1););
                let is_std = emit_typecheck_only(span, is_std);
                quote_generated!(span=> (#is_std, #zipped).1)
            }
            IteratorExpr::Adaptor(inner, name, argument) => {
                let inner = self.emit_iterator(inner);
                let argument = argument.map(|count| self.rewriter.rewrite_expr(count));
                quote_spanned!(name.span()=> ::omp::__private::adaptors::#name(#inner, #argument))
            }
        }
    }

    fn emit_iterable(&mut self, iterable: &Expr) -> TokenStream {
        let span = iterable.span();
        let mut iterable =
            self.emit_subviews(iterable).unwrap_or_else(|| self.rewriter.emit_expr(iterable));
        if self.plan.region.kind == RegionKind::Inner {
            iterable = quote_spanned!(span=> ::omp::__private::require_team_uniform(#iterable));
        }
        quote_spanned!(span=> ::omp::__private::IntoIndexedIterator::into_indexed_iter(#iterable))
    }

    /// Emits `iterable` if it is a call like `a.rows()`, which for an ndarray goes to its storage.
    fn emit_subviews(&mut self, iterable: &Expr) -> Option<TokenStream> {
        let Expr::MethodCall(call) = iterable else { return None };
        let (span, method, name) = (call.receiver.span(), &call.method, call.method.to_string());
        let stem = name.strip_suffix("_mut");
        (SUBVIEW_ITERATORS.contains(stem.unwrap_or(&name)) && call.turbofish.is_none())
            .then_some(())?;
        let arguments = Vec::from_iter(call.args.iter().map(|expr| self.rewriter.emit_expr(expr)));
        let receiver = emit_receiver(&self.rewriter.rewrite_expr(&call.receiver));
        let (borrow, storage) = match stem {
            Some(_) => {
                (quote_spanned!(span=> #receiver.omp_reborrow::<false>().0), "as_mut_array_for_omp")
            }
            None => (quote_spanned!(span=> &#receiver), "as_array_for_omp"),
        };
        let (storage, reference) = (Ident::new(storage, span), make_hygienic_ident("receiver"));
        let source = quote_generated! {span=>
            match #borrow {
                #reference => (&&::omp::__private::ReceiverProbe(&#reference))
                    .omp_select_receiver()
                    .wrap_receiver(#reference)
                    .#storage()
            }
        };
        Some(quote_spanned!(span=> ::core::convert::identity(#source).#method(#(#arguments),*)))
    }

    /// Makes a target region copy the arrays in the elements of `source`, if they have any.
    fn apply_mapping(
        &self,
        span: Span,
        source: &dyn ToTokens,
        iterator: TokenStream,
    ) -> TokenStream {
        if !self.plan.region.kind.is_target() {
            return iterator;
        }
        let mapping = quote_generated!(span=> (&&::omp::__private::MappingProbe(&#source)).omp_select_mapping());
        quote_spanned!(span=> ::core::convert::identity(#mapping.apply_mapping(#iterator)))
    }

    /// Each thread has its own copy of the team's variables, so items from those must be immutable.
    fn restrict_team_local(&self, source: &Expr, iterator: TokenStream) -> TokenStream {
        let variables = Effects::from_expr(self.rewriter.tree, source).variables;
        let team = self.rewriter.get_plan().filter(|_| self.plan.region.kind == RegionKind::Inner);
        if !team.is_some_and(|team| variables.iter().any(|place| team.region.declares(place))) {
            return iterator;
        }
        quote_spanned!(source.span()=> ::omp::__private::require_immutable_items(#iterator))
    }

    fn emit_slice(&mut self, slice: &SliceIterator<'_>) -> TokenStream {
        let (span, section) = (slice.array.span(), self.rewriter.emit_range(slice.section));
        let method = Vec::from_iter(slice.chunks.iter().map(|(method, _)| method));
        let size = slice.chunks.as_ref().map(|(_, size)| self.rewriter.emit_expr(size)).into_iter();
        let constant =
            slice.chunks.iter().filter(|(_, size)| is_constant(self.rewriter.tree, size));
        let constant = TokenStream::from_iter(
            constant.map(|(_, size)| quote_generated!(span=> .with_constant_size(|| #size))),
        );
        if !slice.is_mutable {
            let array = emit_receiver(&self.rewriter.rewrite_array(slice.array));
            let (storage, borrow) =
                (Ident::new("omp_storage", span), quote_spanned!(span=> #array.as_array_for_omp()));
            let elements = quote_spanned! {span=>
                ::omp::__private::IterateElements::iterate_elements(#storage, #section, ::omp::__private::Shared)
            };
            let elements = self.apply_mapping(span, &storage, elements);
            let matched = quote_generated!(span=> match #borrow { #storage => #elements #(.#method(#size))* #constant });
            return quote_spanned!(span=> ::core::convert::identity(#matched));
        }
        // None of the user's code can see these names, and an error about one belongs at the array.
        let [range, storage, chunk_size] =
            ["omp_range", "omp_storage", "omp_size"].map(|name| Ident::new(name, span));
        let items = self.level.iterator.get_slices(Some(&self.level.for_loop.pat)).into_iter();
        let items = items.filter(|(other, _)| std::ptr::eq(other.array, slice.array));
        let mut items = items.filter_map(|(_, item)| item);
        let overwrites = items.any(|item| self.plan.overwritten_items.contains(&item));
        let iterator = quote_spanned! {span=>
            ::omp::__private::IterateElements::iterate_elements(#storage, #range, ::omp::__private::Mutable::<#overwrites>) #(.#method(#chunk_size))* #constant
        };
        let mut operands = vec![(range, section)];
        operands.extend(size.map(|size| (chunk_size.clone(), size)));
        // The range and the size may use the array, so they come first unless it has a call.
        let has_call = Effects::from_expr(self.rewriter.tree, slice.array).calls_unknown_code();
        let array = emit_writable_array(self.rewriter, self.plan, slice.array);
        let borrow = quote_spanned!(span=> #array.as_mut_array_for_omp());
        operands.insert(if has_call { 0 } else { operands.len() }, (storage, borrow));
        let (names, values): (Vec<_>, Vec<_>) = operands.into_iter().unzip();
        // Unlike a block, a `match` keeps a temporary such as a lock's guard alive.
        let matched = quote_generated!(span=> match (#(#values),*) { (#(#names),*) => #iterator });
        // An error about a wholly generated argument would point at the function's attribute.
        quote_spanned!(span=> ::core::convert::identity(#matched))
    }
}
