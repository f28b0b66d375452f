//! Rewrites the arrays of a team. A local that an inner loop writes moves to shared memory, and in
//! serial code `&mut a[range]` becomes a view whose stores take effect once for the team.

use super::*;
use syn::{Local, Pat, Type};

/// Returns the variables that hold the storage of team local `index`, and a `[(); N]` of its length.
pub fn get_team_local_idents(index: usize) -> [Ident; 2] {
    ["team_local", "shape"].map(|name| make_hygienic_ident(format_args!("{name}{index}")))
}

/// Emits a `mut` copy of each variable of `pattern`: in serial code a `&mut` is a view that is held by
/// value. A `mut` in the pattern itself would change how it matches a reference.
pub fn emit_mutable_bindings(pattern: &Pat) -> TokenStream {
    let names = get_pattern_idents(pattern);
    quote!(#(#[allow(unused_mut, unused_variables, non_snake_case, clippy::redundant_locals)] let mut #names = #names;)*)
}

/// Returns the type of the elements of `array`, which may be an alias.
fn get_element_type(array: &Type) -> Option<Type> {
    match array {
        Type::Array(array) => Some((*array.elem).clone()),
        Type::Infer(_) => None,
        _ => Some(parse_quote!(<#array as ::core::iter::IntoIterator>::Item)),
    }
}

impl Rewriter<'_> {
    pub(super) fn is_in_serial_code(&self) -> bool {
        self.get_plan().is_some_and(|plan| plan.region.kind == RegionKind::Teams)
    }

    /// Makes a print macro in serial code print once for the team. Every thread evaluates its
    /// arguments, which may contain barriers.
    pub(super) fn rewrite_print(&self, invocation: &syn::Macro) -> Option<TokenStream> {
        (self.is_in_serial_code() && macro_call::is_std_macro(invocation, &PRINT_MACROS)).then(|| {
            let syn::Macro { path, tokens, .. } = invocation;
            let arguments = if tokens.is_empty() { &quote!("") } else { tokens };
            quote_generated! {path.span()=> {
                ::omp::__private::print_once(::core::format_args!(#arguments), |text| #path!("{}", text));
            }}
        })
    }

    /// Returns the enclosing teams region. Target regions do not nest, so there is at most one.
    fn get_team(&self) -> Option<&Plan<'_>> {
        self.get_plans().find(|plan| plan.region.kind == RegionKind::Teams)
    }

    /// Returns the team local that `place` is, with its index.
    pub(super) fn get_team_local(&self, place: &Place) -> Option<(usize, TeamLocal)> {
        let binding = place.binding.filter(|_| place.fields.is_empty())?;
        let mut locals = self.get_team()?.team_locals.iter().copied().enumerate();
        locals.find(|(_, local)| local.binding == binding)
    }

    /// Whether `place` is a variable that the team declares as an array, or as a view of one.
    pub(super) fn is_team_array(&self, place: &Place) -> bool {
        let items = self.get_team().map_or(&[][..], |team| &team.nest.variables);
        let is_view = |binding| self.team_views.contains(&binding) || items.contains(&binding);
        self.get_team_local(place).is_some_and(|(_, local)| !local.is_scalar)
            || place.fields.is_empty() && place.binding.is_some_and(is_view)
    }

    /// Returns the place of `array`, if this is serial code and it holds a writable view of it.
    fn find_team_view(&self, array: &Expr) -> Option<Place> {
        let place = Place::from_deref_expr(array).filter(|_| self.is_in_serial_code())?;
        let is_writable = match self.get_captures(&place).next() {
            Some((_, capture)) => capture.is_writable_view() && !capture.is_scalar,
            None => self.is_team_array(&place),
        };
        is_writable.then_some(place)
    }

    /// Returns the view that replaces `&mut expr` in serial code, if `expr` is a section of one of
    /// the team's arrays or, if `allows_whole`, all of one.
    fn rewrite_section(&mut self, expr: &Expr, allows_whole: bool) -> Option<TokenStream> {
        let (array, range) = split_section(expr);
        let (inner_array, inner_range) = split_section(array);
        let start = range.and(inner_range).and_then(as_open_range);
        let place = self.find_team_view(if start.is_some() { inner_array } else { array })?;
        let range = match (start, range) {
            (Some(start), Some(range)) => self.join_subscripts(start, range),
            (_, Some(range)) => self.emit_expr(range),
            (_, None) => Place::from_expr(array).filter(|_| allows_whole).map(|_| quote!(..))?,
        };
        let array = self.rewrite_array(&place.to_expr());
        Some(quote_spanned!(expr.span()=> #array.slice_mut(#range)))
    }

    /// Returns the variable that holds the length of `array`, if that is a team local.
    fn find_shape(&self, array: &Expr) -> Option<Ident> {
        let (index, local) = self.get_team_local(&Place::from_expr(array)?)?;
        let [_, shape] = get_team_local_idents(index);
        (!local.is_scalar).then_some(shape)
    }

    /// Rewrites a use of an array that the team declares, or a slice method in serial code. Where
    /// the code needs the array's own type and not the view's, it is cast back.
    pub(super) fn rewrite_team_access(&mut self, expr: &Expr) -> Option<TokenStream> {
        match expr {
            Expr::Index(index) => {
                self.find_shape(&index.expr)?;
                let (array, subscript) = (&index.expr, self.rewrite_expr(&index.index));
                Some(quote_spanned!(index.bracket_token.span.join()=> #array[#subscript]))
            }
            Expr::MethodCall(call) => {
                let receiver = match self.find_shape(&call.receiver) {
                    Some(shape) if call.method == "len" => quote!(#shape),
                    Some(_) => call.receiver.to_token_stream(),
                    None if TEAM_SLICE_METHODS.contains(&call.method) => {
                        self.rewrite_section(&call.receiver, false)?
                    }
                    None => return None,
                };
                let mut call = call.clone();
                *call.receiver = Expr::Verbatim(receiver);
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
                Some(call.into_token_stream())
            }
            Expr::Reference(reference) if reference.mutability.is_some() => {
                self.find_shape(&reference.expr)?;
                self.rewrite_access(expr).or(Some(expr.to_token_stream()))
            }
            Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                self.find_shape(left)?;
                let value = self.rewrite_expr(right);
                Some(quote_generated!(left.span()=> #left.copy_from_slice(&{ #value })))
            }
            Expr::Path(array) => {
                let (shape, span) = (self.find_shape(expr)?, make_generated_span(array.span()));
                Some(quote_spanned!(span=> (*::omp::__private::as_fixed_array(&#array, #shape))))
            }
            _ => None,
        }
    }

    /// Has rustc reject a reference to a checked array that is live across `omp::barrier()`.
    pub(super) fn rewrite_barrier(&self, expr: &Expr) -> Option<TokenStream> {
        let plan =
            self.get_plan().filter(|plan| plan.region.directive.kind == DirectiveKind::Parallel)?;
        let [] = as_arguments_of(expr, "barrier")?;
        let arrays = plan
            .captures
            .iter()
            .filter(|capture| capture.has_tags())
            .map(|capture| make_proxy_ident(&capture.place));
        let arrays = arrays
            .map(|array| Ident::new(&array.to_string(), array.span().located_at(expr.span())));
        Some(quote_generated! {expr.span()=>
            (#expr, #(#arrays.end_borrows_at_barrier(|| ::omp::__private::confirm_barrier()),)*).0
        })
    }

    /// In serial code the items of `iter_mut` are views, which only a `mut` binding can write.
    pub(super) fn adapt_team_loop(&self, expr: &mut Expr) {
        let Expr::ForLoop(for_loop) = expr else { return };
        let iterator = IteratorExpr::from_expr(&for_loop.expr);
        let mut slices = iterator.get_slices(None).into_iter();
        if slices.any(|(slice, _)| slice.is_mutable && self.find_team_view(slice.array).is_some()) {
            let bindings = Expr::Verbatim(emit_mutable_bindings(&for_loop.pat));
            for_loop.body.stmts.insert(0, syn::Stmt::Expr(bindings, None));
            for_loop.attrs.push(parse_quote!(#[allow(unused_mut)]));
        }
    }

    pub(super) fn rewrite_local(&mut self, local: &mut Local) {
        let Some(init) = &mut local.init else { return };
        init.diverge.iter_mut().for_each(|(_, expr)| self.visit_expr_mut(expr));
        if !self.is_in_serial_code() {
            self.visit_expr_mut(&mut init.expr);
        } else if self.rewrite_definition(&mut local.pat, &mut init.expr) {
            local.attrs.push(parse_quote!(#[allow(unused_mut)]));
        }
    }

    /// Rewrites `let pattern = value` in serial code, and returns whether it declares a view.
    fn rewrite_definition(&mut self, pattern: &mut Pat, value: &mut Expr) -> bool {
        if let Pat::Tuple(syn::PatTuple { elems: patterns, .. }) = pattern
            && let Expr::Tuple(syn::ExprTuple { elems: values, .. }) = strip_parens_mut(value)
            && patterns.len() == values.len()
        {
            let pairs = patterns.iter_mut().zip(values);
            let views = pairs.map(|(pattern, value)| self.rewrite_definition(pattern, value));
            return views.fold(false, |any, is_view| any | is_view);
        }
        let storage = self.initialize_team_local(pattern, value);
        let binding = BindingId::from_pattern(pattern).filter(|_| storage.is_none());
        let view = storage.or_else(|| {
            let view = self.rewrite_section(as_mutable_borrow(value)?, true)?;
            Some(match as_ident_pattern(pattern) {
                Some((_, None | Some(Type::Infer(_)))) | None => view,
                Some((_, Some(ty))) => quote_spanned!(ty.span()=> #view.ascribe_type::<#ty>()),
            })
        });
        let Some(view) = view else {
            self.visit_expr_mut(value);
            return false;
        };
        *value = Expr::Verbatim(view);
        self.team_views.extend(binding);
        if let Some((syn::PatIdent { ident, .. }, _)) = as_ident_pattern(pattern) {
            *pattern = parse_quote!(mut #ident);
        }
        true
    }

    /// Emits the initialization of the storage, if `let pattern = value` declares a team local.
    fn initialize_team_local(&mut self, pattern: &Pat, value: &Expr) -> Option<TokenStream> {
        let (name, ty) = as_ident_pattern(pattern)?;
        let (index, local) = self.get_team_local(&Place::from_ident(&name.ident))?;
        let ([storage, _], span) = (get_team_local_idents(index), value.span());
        if local.is_scalar || matches!(strip_parens(value), Expr::Repeat(_)) {
            let array = match local.is_scalar {
                true => {
                    let element = self.rewrite_repeated_element(value, ty);
                    quote_generated!(span=> #element.repeat([()]))
                }
                false => self.rewrite_repeat(value, ty),
            };
            Some(quote_generated!(span=> #storage.init_repeated(#array)))
        } else {
            let array = ascribe_type(self.rewrite_expr(value), ty);
            Some(quote_spanned!(span=> #storage.init_from(#array)))
        }
    }

    /// Emits `value`, which has type `ty`, as a `Repeated` of its innermost element.
    fn rewrite_repeat(&mut self, value: &Expr, ty: Option<&Type>) -> TokenStream {
        let Expr::Repeat(syn::ExprRepeat { expr, len, .. }) = strip_parens(value) else {
            return self.rewrite_repeated_element(value, ty);
        };
        let element = self.rewrite_repeat(expr, ty.and_then(get_element_type).as_ref());
        let len = self.rewrite_expr(len);
        quote_generated!(value.span()=> #element.repeat([(); #len]))
    }

    fn rewrite_repeated_element(&mut self, value: &Expr, ty: Option<&Type>) -> TokenStream {
        let element = ascribe_type(self.rewrite_expr(value), ty);
        quote_generated!(value.span()=> ::omp::__private::Repeated::new(#element))
    }
}
