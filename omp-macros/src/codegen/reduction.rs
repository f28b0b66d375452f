//! Emits the capture of a reduction variable, with its operator and its combiners.

use super::{captures::*, *};
use ReductionOperator::*;

impl CaptureEmitter<'_, '_> {
    /// Emits the argument of a reduction.
    pub fn emit_reduction(&mut self, variable: &ReductionVariable<'_>) -> TokenStream {
        let Self { plan, capture, span, .. } = *self;
        let kind = match (plan.region.kind, plan.region.directive.kind) {
            (_, DirectiveKind::DistributeParallelFor) => quote!(Distributed),
            (RegionKind::Inner, _) => quote!(Inner),
            (_, DirectiveKind::Target | DirectiveKind::TargetTeams) => quote!(TeamsBlock),
            _ => quote!(Outer),
        };
        let levels = &plan.nest.levels;
        let depths = levels.iter().map(|level| level.depth).chain(levels.len()..MAX_RANK);
        let is_by_column = |plan: &Plan<'_>| {
            plan.nest.is_column_reduction && plan.find_capture(&capture.place).is_some()
        };
        let mut plans = self.rewriter.plans.get_inner_plans(plan.id).chain([plan]);
        let has_columns = variable.subscript_count > 0 && plans.any(is_by_column);
        let call = quote_spanned! {span=>
            as_capture::<#has_columns>(::omp::__private::ReductionLoop {
                kind: ::omp::__private::LoopKind::#kind,
                source_depths: [#(#depths),*],
            })
        };
        let is_inclusive = !plan.clauses.is_exclusive_scan;
        let call = match variable.clause.operator {
            Append => quote_spanned!(span=> as_variable()),
            _ if variable.clause.is_inscan => {
                quote_spanned!(span=> as_scan_variable::<#is_inclusive>())
            }
            _ => call,
        };
        if variable.owner != plan.id {
            let view = make_proxy_ident(&capture.place);
            return quote_spanned!(span=> #view.#call);
        }
        let (value, total, code) = (self.emit_total(variable), &self.storage, &mut *self.code);
        code.setup.extend(quote_spanned!(span=> let mut #total = #value;));
        let check = quote_spanned!(capture.place.span()=> #total.check_overflow(););
        code.overflow_checks.extend((!variable.clause.is_ordered()).then_some(check));
        code.commits.extend(quote_spanned!(span=> #total.commit();));
        quote_spanned!(span=> #total.#call)
    }

    fn emit_total(&mut self, variable: &ReductionVariable<'_>) -> TokenStream {
        let with_combiners = self.emit_combiners(variable);
        let Self { ref mut rewriter, plan, capture, ref mut code, .. } = *self;
        let ReductionVariable { ref clause, subscript_count, .. } = *variable;
        let (span, base) = (make_generated_span(clause.item.place.span()), capture.get_base());
        let checks_overflow = nvptx_builder::has_overflow_checks() && !variable.has_calls;
        let state = if checks_overflow { quote!(::core::primitive::i64) } else { quote!(()) };
        let phantom = quote!(::core::marker::PhantomData);
        let operator = match &clause.operator {
            Sum => quote!(Sum::<#state>(#phantom)),
            Product => quote!(Product::<#state>(#phantom)),
            Min | Max => quote!(Extremum),
            And => quote!(And),
            Or => quote!(Or),
            Xor => quote!(Xor),
            Custom(path) => quote!(Custom::<#path>(#phantom)),
            Append => {
                let array = emit_receiver(&rewriter.rewrite_array(&base));
                return quote_spanned!(span=> #array.as_array_to_append());
            }
        };
        let mut operator = quote_spanned!(span=> ::omp::__private::operator::#operator);
        let is_elementwise = !matches!(clause.operator, Min | Max | Custom(_));

        if subscript_count == 0 {
            let value = rewriter.rewrite_expr(&base);
            if is_elementwise {
                let name = format_ident!("omp_operator", span = span);
                let probe = quote_spanned!(span=> ::omp::__private::operator::OperatorProbe(&#value, #operator));
                code.setup.extend(quote_spanned!(span=> let #name = (&&#probe).omp_operator();));
                operator = quote!(#name);
            }
            return quote_spanned!(span=> ::omp::__private::reduce_value(&mut #value, #operator) #with_combiners);
        }
        let array = emit_writable_array(rewriter, plan, &base);
        let mut total = match &clause.item.section {
            None => quote_spanned!(span=> #array.as_array_to_reduce(#operator)),
            Some(section) => {
                let (range, value) =
                    (make_place_ident("range_", &capture.place), rewriter.rewrite_expr(section));
                code.operands.extend(quote!(#[allow(non_snake_case)] let #range = #value;));
                quote_spanned!(section.span()=> #array.as_section_to_reduce(#operator, #range))
            }
        };
        total.extend((1..subscript_count).map(|_| quote_spanned!(span=> .flattened())));
        if with_combiners.is_some() && is_elementwise {
            total.extend(quote_spanned!(span=> .omp_rows_by_element()));
        }
        quote_spanned!(span=> ::omp::__private::reduce_elements(#total) #with_combiners)
    }

    /// Adds the combiners of `variable`, if it has any, and emits the call that passes them on.
    fn emit_combiners(&mut self, variable: &ReductionVariable<'_>) -> Option<TokenStream> {
        let ReductionVariable { clause, combiners, has_operator_updates, .. } = variable;
        if combiners.is_empty() {
            return None;
        }
        let (span, count, place) = (clause.item.place.span(), combiners.len(), &self.capture.place);
        let [element, name] = ["element_", "combiners_"].map(|role| make_place_ident(role, place));
        let emit = |(combiner, usage): &(_, &_)| self.emit_combiner(combiner, usage, &element);
        let list = emit_list(&Vec::from_iter(combiners.iter().map(emit)));
        let call = match clause.operator {
            _ if clause.is_inscan => {
                let ordered = quote!(::omp::__private::InOrder(#name));
                quote_generated!(span=> .combine_by::<#has_operator_updates, _>(#element, #ordered))
            }
            Min | Max => quote_generated!(span=> .select_by::<#count, _>(#element, #name)),
            _ => quote_generated!(span=> .combine_by::<#has_operator_updates, _>(#element, #name)),
        };
        self.code.combiners.push((element, name, list));
        Some(call)
    }

    fn emit_combiner(&mut self, combiner: &Combiner, usage: &Use<'_>, ty: &Ident) -> TokenStream {
        let (mut body, is_standard) = match combiner {
            Combiner::Comparison { is_max, is_strict, key: None } => {
                return quote!(::omp::__private::Comparison::<#is_max, #is_strict>);
            }
            Combiner::Comparison { is_max, is_strict, key: Some(key) } => {
                let (span, reject) = (usage.span(), emit_rejection(usage.span()));
                let get_key = quote_generated!(span=> |value| value.#key);
                return quote_generated!(span=> ::omp::__private::KeyComparison::<_, _, _, #is_max, #is_strict>::new(#ty, #get_key, #reject));
            }
            Combiner::Call { body, is_standard } => ((**body).clone(), is_standard),
        };
        // The closure gets a copy of each variable, so that it holds no reference.
        let (Self { rewriter, plan, .. }, mut copies) = (self, Vec::new());
        replace_exprs(&mut body, |expr| {
            let is_outer =
                |place: &Place| rewriter.tree.is_variable(place) && !plan.region.declares(place);
            Place::from_deref_expr(expr).filter(is_outer)?;
            let name = make_hygienic_ident(format_args!("copy{}", copies.len()));
            let value = rewriter.rewrite_expr(expr);
            copies.push(quote!(let #name = #value;));
            Some(parse_quote!(#name))
        });
        let body = rewriter.rewrite_expr(&body);
        let (span, [accumulator, operand]) = (usage.span(), get_combiner_parameters());
        let mut closure =
            quote_generated!(span=> { #(#copies)* move |#accumulator, #operand| #body });
        for items in usage.item_scopes.iter().rev().map(|block| get_copyable_items(block)) {
            closure = quote_generated!(span=> { #(#[allow(unused)] #items)* #closure });
        }
        let reject = emit_rejection(span);
        quote_generated!(span=> ::omp::__private::Call::<_, _, _, #is_standard>::new(#ty, #closure, #reject))
    }
}

/// Emits the closure that panics at the line of the update at `span`.
fn emit_rejection(span: Span) -> TokenStream {
    let message = make_hygienic_ident("message");
    let reject = quote_spanned!(span=> ::omp::__private::reject_update(#message));
    quote_generated!(span=> |#message| #reject)
}

/// Emits `run` with the combiners of `code` in scope. They are created before `run` but stand after
/// it, so that the body has fixed their parameter types when rustc checks them.
pub fn bind_combiners(code: CaptureCode, run: TokenStream, span: Span) -> TokenStream {
    let (elements, names, lists): (Vec<_>, Vec<_>, Vec<_>) = code.combiners.into_iter().collect();
    if names.is_empty() {
        return run;
    }
    let all = make_hygienic_ident("combiners");
    quote_generated! {span=>
        #(#[allow(non_snake_case)] let #elements = ::core::marker::PhantomData;)*
        let mut #all = ::core::option::Option::None;
        loop {
            #[allow(non_snake_case)]
            if let ::core::option::Option::Some((#(#names,)*)) = #all { #run break; }
            #all = ::core::option::Option::Some((#(#lists,)*));
        }
    }
}
