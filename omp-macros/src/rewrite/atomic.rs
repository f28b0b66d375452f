//! Rewrites an `atomic` statement as a closure that the runtime applies to one element.

use super::*;

impl Rewriter<'_> {
    /// Emits the `statement` of a region as serial code, with the value that it has `captured`.
    pub fn emit_serial_statement(
        &mut self,
        statement: &Expr,
        captured: Option<CapturedValue>,
    ) -> TokenStream {
        if let Some((element, ty)) = as_bounds_check(statement) {
            let element = self.emit_expr(element);
            return quote!({ let _: #ty = &mut #element; });
        }
        let (code, value) = (self.emit_expr(statement), make_hygienic_ident("value"));
        let (Some(captured), Some([left, _])) = (captured, as_assignment(statement)) else {
            return code;
        };
        let target = self.emit_expr(left);
        match captured {
            CapturedValue::Before => quote!({ let #value = #target; #code; #value }),
            CapturedValue::After => quote!({ #code; #target }),
        }
    }

    /// Rewrites `statement`, unless no other thread can reach its target.
    pub fn rewrite_atomic(
        &mut self,
        statement: &Expr,
        captured: Option<CapturedValue>,
    ) -> Option<TokenStream> {
        let mut update = Update::from_atomic(statement)?;
        // The assignment of the captured value has the same indices.
        update.repeats.extend(captured.map(|_| update.target));
        let (path, span) = (update.get_path(), make_generated_span(statement.span()));
        let capture = self.get_plan()?.find_capture(&path.place)?;
        let Capture { place, role: Role::Atomic, is_scalar, .. } = capture else { return None };
        let is_exact = path.place == *place;
        let [value, element, target] = ["value", "element", "target"].map(make_hygienic_ident);

        // The statement may run more than once, so its operand and indices are evaluated before.
        let mut part = update.target.clone();
        let slot = Expr::Verbatim(quote_spanned!(statement.span()=> #element.variable));
        let index = if let Some(index) = path.subscripts.first().filter(|_| !is_scalar) {
            *get_prefix_mut(&mut part, 1) = slot;
            self.emit_expr(index)
        } else {
            let base = if is_exact { path.base } else { &place.to_expr() };
            replace_subexpr(&mut part, base, slot);
            quote!(0usize)
        };
        let array = make_proxy_ident(&Place { root: path.place.root.clone(), ..place.clone() });
        let reference = quote_spanned!(update.target.span()=> #array.element_at(#index));
        let mut bindings = vec![(target.clone(), reference)];
        self.hoist_indices(&mut part, &mut bindings);
        let leader = self.is_in_serial_code().then(|| quote!(.only_on_leader()));
        let (names, values): (Vec<_>, Vec<_>) = bindings.into_iter().unzip();
        if let Some((_, ty)) = as_bounds_check(statement) {
            // `element_at` checks the first index, and any other needs the element's value.
            let borrow = quote!(let _: #ty = &mut #part;);
            let check = match path.subscripts.len() > 1 {
                true => quote!(#target #leader.update(|#element| { #borrow });),
                false => emit_typecheck_only(
                    span,
                    quote!(let mut #element = #target.to_unreachable_slot(); #borrow),
                ),
            };
            return Some(quote_spanned!(span=> { #(let #names = #values;)* #check }));
        }
        let (operand, operator, right) = match &update.form {
            UpdateForm::Compound(operator, operand) => {
                (*operand, quote!(#operator), quote!(#value))
            }
            UpdateForm::Apply(steps) => {
                let step = &steps[0];
                let (operand, mut right) = (step.operands[1 - step.input_index], step.expr.clone());
                replace_subexpr(&mut right, step.get_input(), part.clone());
                replace_subexpr(&mut right, operand, parse_quote!(#value));
                (operand, quote!(=), quote!(#right))
            }
            UpdateForm::Assign(operand) => (*operand, quote!(=), quote!(#value)),
            UpdateForm::Compare { .. } | UpdateForm::Mutate(_) => return None,
        };
        let (assignment, symbol) = (quote!(#part #operator #right), operator.to_string());
        let is_order_observable = symbol != "=" && self.may_interact(update.target, operand);
        // An effect of the operand would precede the assignment of the captured value.
        let captured_operand = (captured == Some(CapturedValue::Before)).then_some(operand);
        let operand = self.rewrite_expr(operand);
        let (evaluate_operand, evaluate_target) =
            (quote!(#value = #operand;), quote!(#(#names = #values;)*));
        let mut evaluation = quote!(#evaluate_operand #evaluate_target);
        if is_order_observable {
            // Rust evaluates `p op= v` from right to left for primitives only.
            let types = make_hygienic_ident("types");
            let probe = quote_spanned! {span=>
                #evaluation
                let #element = #target.to_unreachable_slot();
                #types = ::core::option::Option::Some((#part, #value));
            };
            let probe = emit_typecheck_only(span, probe);
            evaluation = quote_spanned! {span=>
                #[allow(unused_mut)]
                let mut #types = ::core::option::Option::None;
                #probe
                if (&&::omp::__private::OperandsProbe(&#types)).omp_are_primitive() {
                    #evaluation
                } else {
                    #evaluate_target #evaluate_operand
                }
            };
        }

        let is_element = path.is_whole_element && is_exact && path.subscripts.len() <= 1;
        let subtract = (is_element && matches!(&*symbol, "+=" | "-=")).then_some(symbol == "-=");
        let mut checks = self.emit_purity_checks(&update);
        let call = match (captured, subtract) {
            (Some(captured), _) => {
                checks.extend(captured_operand.and_then(|operand| self.emit_purity_check(operand)));
                let (is_after, subtract) =
                    (captured == CapturedValue::After, emit_option(subtract));
                quote!(capture(#is_after, #subtract, |#element| #assignment))
            }
            (None, Some(subtract)) => quote!(add(#subtract, |#element| #assignment)),
            (None, None) => quote!(update(|#element| #assignment)),
        };
        let (binding, result) = captured.map(|_| (quote!(let #element =), &part)).unzip();
        Some(quote_spanned! {span=> {
            #checks
            let (#value, #(#names),*);
            #evaluation
            #[allow(clippy::assign_op_pattern)]
            #binding #target #leader.#call;
            #result
        }})
    }

    /// Whether evaluating one of `target` and `operand` could change the value of the other.
    fn may_interact(&self, target: &Expr, operand: &Expr) -> bool {
        let effects = [target, operand].map(|expr| Effects::from_expr(self.tree, expr));
        let Some(plan) = self.get_plan() else { return false };
        let is_mutable = |place| match plan.find_capture(place) {
            Some(capture) => capture.is_writable_view(),
            None => plan.nest.levels.iter().all(|level| level.counter != place.binding),
        };
        effects.iter().all(|effects| effects.variables.iter().any(is_mutable))
            && effects.iter().any(|effects| effects.calls_unknown_code() || effects.is_volatile())
    }

    /// Moves each computed index of `part` to `bindings`, from left to right.
    fn hoist_indices(&mut self, part: &mut Expr, bindings: &mut Vec<(Ident, TokenStream)>) {
        match strip_parens_mut(part) {
            Expr::Index(syn::ExprIndex { expr, index, .. }) => {
                self.hoist_indices(expr, bindings);
                if matches!(strip_parens(index), Expr::Lit(_) | Expr::Path(_)) {
                    return self.visit_expr_mut(index);
                }
                let name = make_hygienic_ident(format_args!("index{}", bindings.len()));
                let value = self.emit_expr(index);
                let copy = quote_generated!(value.span()=> ::core::clone::Clone::clone(&#name));
                **index = Expr::Verbatim(copy);
                bindings.push((name, value));
            }
            Expr::Field(field) => self.hoist_indices(&mut field.base, bindings),
            Expr::Unary(unary) => self.hoist_indices(&mut unary.expr, bindings),
            _ => {}
        }
    }
}
