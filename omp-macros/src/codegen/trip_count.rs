//! Estimates the trip counts of a team's loops before its region, for the choice of a team size.
//!
//! The emitted expressions are `f64`, so they cannot panic, and NaN stands for an unknown value.

use super::*;
use syn::{BinOp, RangeLimits};

/// The most definitions that are followed from one bound. Each may double the emitted code.
const MAX_DEPTH: u32 = 6;

/// Emits the `InnerLoops` of a teams region.
pub fn emit_inner_loops(rewriter: &mut Rewriter<'_>, plan: &Plan<'_>) -> TokenStream {
    let mut code = quote!(::omp::__private::InnerLoops::NONE);
    for Plan { nest, .. } in rewriter.plans.get_inner_plans(plan.id) {
        let mut estimator = Estimator { rewriter, plan, depth: 0 };
        let counts = nest.levels.iter().map(|level| estimator.count_items(&level.iterator));
        let is_long = nest.effects.has_loop || nest.effects.calls_function;
        code.extend(quote!(.add_loop(1.0 #(* #counts)*, #is_long)));
    }
    code
}

struct Estimator<'r, 'a> {
    rewriter: &'r mut Rewriter<'a>,
    plan: &'r Plan<'r>,
    depth: u32,
}

impl<'r> Estimator<'r, '_> {
    fn count_items(&mut self, iterator: &IteratorExpr<'_>) -> TokenStream {
        let (source, divisor) = match iterator {
            IteratorExpr::Range(range) => return self.count_range(range, None),
            IteratorExpr::Opaque(_) => return emit_unknown(),
            IteratorExpr::Enumerate(inner) => return self.count_items(inner),
            IteratorExpr::Zip(left, right, _) => {
                let (left, right) = (self.count_items(left), self.count_items(right));
                return quote!(#left.min(#right));
            }
            IteratorExpr::Adaptor(inner, name, step) => {
                (self.count_items(inner), step.filter(|_| name == "step_by"))
            }
            IteratorExpr::Slice(SliceIterator { array, section, chunks, .. }) => {
                let chunks = chunks.as_ref().filter(|(method, _)| method != "windows");
                (self.count_elements(array, *section), chunks.map(|(_, size)| *size))
            }
        };
        let divisor = divisor.map(|divisor| self.evaluate(divisor)).into_iter();
        quote!((#source #(/ #divisor)*))
    }

    /// Emits the length of `range`, which may be a section of `array`.
    fn count_range(&mut self, range: &Expr, array: Option<&Expr>) -> TokenStream {
        let Expr::Range(range) = strip_parens(range) else { return emit_unknown() };
        let start = range.start.as_ref().map(|start| self.evaluate(start)).into_iter();
        let end = match (&range.end, array) {
            (Some(end), _) => self.evaluate(end),
            (_, array) => array.map_or_else(emit_unknown, |array| self.count_elements(array, None)),
        };
        let last = matches!(range.limits, RangeLimits::Closed(_)).then(|| quote!(+ 1.0));
        quote!((#end #(- #start)* #last))
    }

    fn count_elements(&mut self, array: &Expr, section: Option<&Expr>) -> TokenStream {
        let (array, section) =
            if section.is_some() { (array, section) } else { split_section(array) };
        match (section, strip_parens(array)) {
            (Some(section), _) => self.count_range(section, Some(array)),
            (_, Expr::Reference(borrow)) => self.count_elements(&borrow.expr, None),
            _ => self.follow_definition(array, &parse_quote!((#array).len()), true),
        }
    }

    fn evaluate(&mut self, expr: &Expr) -> TokenStream {
        match strip_parens(expr) {
            Expr::Cast(cast) => self.evaluate(&cast.expr),
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) => {
                let (left, right) = (self.evaluate(left), self.evaluate(right));
                match op {
                    BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_) => {
                        quote!((#left #op #right))
                    }
                    BinOp::Shl(_) => quote!((#left * #right.exp2())),
                    _ => emit_unknown(),
                }
            }
            Expr::MethodCall(call) => match (&*call.method.to_string(), call.args.first()) {
                ("len", None) => self.count_elements(&call.receiver, None),
                ("nrows" | "ncols", None) => self.follow_definition(&call.receiver, expr, true),
                ("min" | "max", Some(other)) => {
                    let (left, right) = (self.evaluate(&call.receiver), self.evaluate(other));
                    let method = &call.method;
                    quote!(#left.#method(#right))
                }
                _ => emit_unknown(),
            },
            _ => match as_integer(expr) {
                Some(value) => quote!((#value as f64)),
                None => self.follow_definition(expr, expr, false),
            },
        }
    }

    /// Emits `operand`, which is `variable` or, if `is_length`, its length.
    fn follow_definition(
        &mut self,
        variable: &Expr,
        operand: &Expr,
        is_length: bool,
    ) -> TokenStream {
        let Some(place) = Place::from_deref_expr(variable) else { return emit_unknown() };
        if !self.plan.region.declares(&place) {
            let Some((operand, true)) = self.plan.team.hoist_expr(operand) else {
                return emit_unknown();
            };
            let operand = self.rewriter.rewrite_expr(&operand);
            return quote!((&&::omp::__private::BoundProbe(&#operand)).omp_estimate());
        }
        let binding = BindingId::from_expr(variable).filter(|_| self.depth < MAX_DEPTH);
        self.depth += 1;
        let estimate = match binding.and_then(|id| self.rewriter.plans.info.get_definition(id)) {
            Some(Definition::Value { value, .. }) if is_length => {
                Some(self.count_elements(value, None))
            }
            Some(Definition::Value { value, is_immutable: true, .. }) => Some(self.evaluate(value)),
            _ if is_length => self.find_chunk_size(binding).map(|size| self.evaluate(size)),
            // A counter is estimated by its mean.
            Some(Definition::LoopVariable(for_loop)) => {
                match IteratorExpr::from_expr(&for_loop.expr).get_iterable() {
                    Some(Expr::Range(syn::ExprRange {
                        start: Some(start),
                        end: Some(end),
                        ..
                    })) => Some(self.evaluate(&parse_quote!(((#start) + (#end)) / 2))),
                    _ => None,
                }
            }
            _ => None,
        };
        self.depth -= 1;
        estimate.unwrap_or_else(emit_unknown)
    }

    /// Returns the size of `item`, if the region's own loop yields it from `chunks` or `windows`.
    fn find_chunk_size(&self, item: Option<BindingId>) -> Option<&'r Expr> {
        let level = self.plan.nest.levels.first()?;
        let mut slices = level.iterator.get_slices(Some(&level.for_loop.pat)).into_iter();
        Some(slices.find(|(_, own)| own.is_some() && *own == item)?.0.chunks.as_ref()?.1)
    }
}

fn emit_unknown() -> TokenStream {
    quote!(f64::NAN)
}
