//! Rewrites the accesses of captured places.

use super::*;
use syn::{ExprIndex, ExprMethodCall};

/// Whether the body sees `capture` as a variable of the original name and type. Otherwise the
/// proxy is a `ReadOnly` or a view, so that a use that the macro missed does not compile.
pub fn is_bound_by_value(capture: &Capture<'_>) -> bool {
    capture.is_read_only() && is_rebindable(&capture.place) && !capture.is_partially_mapped
}

/// Returns the variable that holds the `ReadOnly` of `place`, which `capture` captures.
pub fn get_view_ident(capture: &Capture<'_>, place: &Place) -> Ident {
    match is_bound_by_value(capture) {
        true => make_place_ident("captured_", place),
        false => make_proxy_ident(place),
    }
}

/// Returns the variable that holds the length of a written array, if the body needs one:
/// `y[y.len() - 1 - i] = ..` cannot borrow a view twice.
pub fn get_length_ident(tree: &Tree, plan: &Plan<'_>, capture: &Capture<'_>) -> Option<Ident> {
    let Capture { place, uses, .. } = capture;
    let is_ambiguous = plan.nest.effects.calls_unknown_macro && tree.may_be_shadowed(place);
    let is_needed = capture.is_writable_view() && uses.iter().any(|usage| usage.is_length());
    (is_needed && !is_ambiguous).then(|| make_place_ident("len_", place))
}

/// Returns the variable that holds the value of the counter of `plan`.
pub fn get_counter_ident(plan: &Plan<'_>) -> Ident {
    make_hygienic_ident(format_args!("counter{}", plan.id.0))
}

/// Returns the `start` of `start..`.
pub(super) fn as_open_range(range: &Expr) -> Option<&Expr> {
    let Expr::Range(range) = strip_parens(range) else { return None };
    range.start.as_deref().filter(|_| range.end.is_none())
}

impl Rewriter<'_> {
    /// Returns the array that `expr` names, as a proxy or a team's view holds it. Any other
    /// expression is rewritten as usual.
    pub fn rewrite_array(&mut self, expr: &Expr) -> Expr {
        let is_view =
            |place: &_| self.get_team_local(place).is_some() || self.is_shared_scalar(place);
        match Place::from_deref_expr(expr).filter(is_view) {
            Some(place) => Expr::Verbatim(make_proxy_ident(&place).into_token_stream()),
            None => self.rewrite_expr(expr),
        }
    }

    /// Whether `place` is one value that is held as an array of one element.
    pub fn is_shared_scalar(&self, place: &Place) -> bool {
        let Some(Proxy::Capture(_, capture)) = self.find_proxy(place) else {
            return self.get_team_local(place).is_some_and(|(_, local)| local.is_scalar);
        };
        capture.place == *place && capture.is_shared_scalar()
    }

    /// Returns how many subscripts the view of `array` takes as one index.
    pub fn get_index_depth(&self, array: &Place) -> usize {
        let footprint = self.get_captures(array).find_map(|(_, capture)| capture.as_footprint());
        footprint.map_or(1, |footprint| footprint.depth)
    }

    pub(super) fn rewrite_access(&mut self, expr: &Expr) -> Option<TokenStream> {
        match expr {
            Expr::Path(_) | Expr::Field(_) | Expr::Unary(_) => self.rewrite_place(expr),
            Expr::Index(index) => {
                let span = index.bracket_token.span.join();
                self.rewrite_section_of_section(index).or_else(|| self.rewrite_element(expr, span))
            }
            Expr::MethodCall(call) => self.rewrite_method_call(call),
            // A slice cannot be exchanged for another array's view.
            Expr::Reference(syn::ExprReference { mutability: Some(_), expr: array, .. }) => {
                let (plan, capture) = self.get_captures(&Place::from_deref_expr(array)?).next()?;
                let is_array = capture.is_writable_view() && !capture.is_scalar;
                let is_view = is_array && plan.region.kind != RegionKind::Teams;
                let array = is_view.then(|| self.rewrite_expr(array))?;
                Some(quote_spanned!(array.span()=> &mut *#array))
            }
            _ => None,
        }
    }

    fn rewrite_place(&mut self, expr: &Expr) -> Option<TokenStream> {
        let place = Place::from_deref_expr(expr)?;
        let (span, name) = (place.root.span(), make_proxy_ident(&place));
        let is_deref = matches!(expr, Expr::Unary(_));
        if self.is_shared_scalar(&place) {
            return Some(quote_spanned!(place.span()=> #name[0usize]));
        }
        let overwritten = self.get_plan().map_or(&[][..], |plan| &plan.overwritten_items);
        match self.find_proxy(&place) {
            None if is_deref && place.binding.is_some_and(|item| overwritten.contains(&item)) => {
                Some(quote_spanned!(span=> *#name.omp_assign()))
            }
            Some(Proxy::Staged { is_exact: true, .. }) if !is_deref => {
                Some(quote_spanned!(span=> #name.variable))
            }
            Some(Proxy::Capture(_, capture)) if capture.place == place => match capture.role {
                // An inner loop captures the value behind a reference that its team writes.
                Role::Read(_) if is_deref => {
                    self.get_captures(&place).find(|(_, outer)| outer.is_shared_scalar())?;
                    Some(self.emit_expr(&place.to_expr()))
                }
                // The field's name tells the user what to do if the method takes `&mut self`.
                Role::Read(_) if self.is_receiver || !is_bound_by_value(capture) => {
                    let view = get_view_ident(capture, &place);
                    Some(quote_spanned!(span=> #view.read_only_without_map_tofrom))
                }
                Role::Read(_) => None,
                _ => Some(name.into_token_stream()),
            },
            _ => None,
        }
    }

    fn rewrite_method_call(&mut self, call: &ExprMethodCall) -> Option<TokenStream> {
        if let Some(row) = RowLength::from_call(call).filter(|row| self.row_lengths.contains(row)) {
            let variable = row.to_variable();
            return Some(quote_spanned!(variable.span()=> #variable.get()));
        }
        let path = AccessPath::from_expr(&call.receiver)?;
        let Proxy::Capture(plan, capture) = self.find_proxy(&path.place)? else { return None };
        let is_size =
            is_size_method(call) && path.subscripts.is_empty() && path.place == capture.place;
        let mut call = call.clone();
        if is_size && call.method == "len" && get_length_ident(self.tree, plan, capture).is_some() {
            return Some(make_place_ident("len_", &path.place).into_token_stream());
        } else if is_size && plan.overwrites_array(capture) {
            let name = make_proxy_ident(&path.place);
            *call.receiver = Expr::Verbatim(quote_spanned!(name.span()=> #name.omp_view));
        } else {
            let may_mutate = !is_size && !self.tree.may_be_shadowed(&path.place);
            let was_receiver = std::mem::replace(&mut self.is_receiver, may_mutate);
            self.visit_expr_mut(&mut call.receiver);
            self.is_receiver = was_receiver;
        }
        call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        Some(call.into_token_stream())
    }

    /// Rewrites `a[i][j]` if a view takes the subscripts as one index, or checks the index.
    fn rewrite_element(&mut self, expr: &Expr, span: proc_macro2::Span) -> Option<TokenStream> {
        let path = AccessPath::from_expr(expr).filter(|path| path.is_whole_element)?;
        let captures = Vec::from_iter(self.get_captures(&path.place));
        let (depth, innermost) = (self.get_index_depth(&path.place), captures.first());
        let is_overwritten = innermost.is_some_and(|(plan, array)| plan.overwrites_array(array));
        let mapped =
            captures.iter().filter(|(_, capture)| capture.role.is_only_indexed_by_counter());
        let counters = Vec::from_iter(mapped.map(|(plan, _)| get_counter_ident(plan)));
        if path.subscripts.len() != depth || depth == 1 && !is_overwritten && counters.is_empty() {
            return None;
        }
        let (array, first) = (self.rewrite_array(path.base), self.rewrite_expr(path.subscripts[0]));
        let mut index = path.subscripts[1..].iter().fold(quote!(#first), |index, subscript| {
            let subscript = self.rewrite_expr(subscript);
            quote_generated!(subscript.span()=> (#index, #subscript))
        });
        for counter in counters {
            let value = quote_generated!(span=> (&&::omp::__private::IndexProbe(&(#first))).omp_index_value());
            index =
                quote_spanned!(span=> ::omp::__private::check_counter(#value, #counter, #index));
        }
        Some(match is_overwritten {
            true => quote_spanned!(span=> *#array.omp_assign(#index)),
            false if matches!(array, Expr::Unary(_)) => quote_spanned!(span=> (#array)[#index]),
            false => quote_spanned!(span=> #array[#index]),
        })
    }

    /// Turns `a[start..][..len]`, which would borrow other iterations' elements, into
    /// `a[start..start + len]`.
    fn rewrite_section_of_section(&mut self, outer: &ExprIndex) -> Option<TokenStream> {
        let Expr::Index(inner) = strip_parens(&outer.expr) else { return None };
        let start = as_open_range(&inner.index)?;
        let place = Place::from_deref_expr(&inner.expr)?;
        let is_view = self.get_captures(&place).any(|(_, capture)| capture.is_writable_view());
        let array =
            (is_view || self.is_team_array(&place)).then(|| self.rewrite_array(&inner.expr))?;
        let index = self.join_subscripts(start, &outer.index);
        Some(quote_spanned!(outer.bracket_token.span.join()=> #array[#index]))
    }

    /// Returns the index or the range that `[start..][index]` selects.
    pub(super) fn join_subscripts(&mut self, start: &Expr, index: &Expr) -> TokenStream {
        let (span, offset) = (make_generated_span(start.span()), make_hygienic_ident("offset"));
        let start = self.rewrite_expr(start);
        // A sum that wrapped around would be in bounds.
        let mut add_offset = |index: &Expr| {
            let index = self.rewrite_expr(index);
            quote_spanned!(span=> #offset.checked_add(#index).expect("index out of bounds"))
        };
        let index = match strip_parens(index) {
            Expr::Range(syn::ExprRange { start: first, limits, end, .. }) => {
                let first = first.as_deref().map_or(quote!(#offset), &mut add_offset);
                let end = end.as_deref().map(add_offset);
                quote!(#first #limits #end)
            }
            index => add_offset(index),
        };
        quote_spanned!(span=> { let #offset: ::core::primitive::usize = #start; #index })
    }
}
