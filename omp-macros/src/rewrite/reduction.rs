//! Rewrites the updates of reduction variables as operations on their accumulators.

use super::*;
use crate::ir::ReductionOperator::{Product, Sum};
use syn::BinOp;

/// Emits the operations of one update.
struct UpdateEmitter<'r, 'a> {
    rewriter: &'r mut Rewriter<'a>,
    variable: &'a ReductionVariable<'a>,
    view: Ident,
    /// The target, with the variable or its element replaced by the current term.
    target: Expr,
    /// The statement that evaluates the element's index, until an operation has emitted it.
    index_statement: Option<TokenStream>,
}

impl UpdateEmitter<'_, '_> {
    /// Emits the evaluation of the index, the start of the update, and its end. With an
    /// `operator`, the term starts from a neutral value if it could overflow.
    fn emit_term(&mut self, operator: Option<&BinOp>) -> [TokenStream; 3] {
        let ([term, index], view) = (["term", "index"].map(make_hygienic_ident), &self.view);
        let is_arithmetic = matches!(self.variable.clause.operator, Sum | Product);
        let symbol = operator.filter(|_| is_arithmetic).map(get_operator_symbol);
        let index = Vec::from_iter((self.variable.subscript_count > 0).then_some(index));
        let evaluation = self.index_statement.take().unwrap_or_default();
        if index.is_empty() && symbol.is_none() {
            return [evaluation, quote!(#term = &mut *#view;), quote!()];
        }
        let is_subtraction = symbol.as_deref() == Some("-");
        let begin = quote_spanned!(view.span()=> #view.begin_update(#(#index,)* #is_subtraction));
        [evaluation, quote!(#term = #begin;), quote!(#view.end_update(#(#index,)* #term);)]
    }

    /// Emits `statement`, which updates `self.target`.
    fn emit_update(&mut self, operator: Option<&BinOp>, statement: TokenStream) -> TokenStream {
        let ([index, begin, end], term) = (self.emit_term(operator), make_hygienic_ident("term"));
        quote!(#index #[allow(unused_mut)] let mut #term; #begin #statement; #end)
    }

    /// Emits the operand of `operation`, with whether it precedes the target, unless the operation
    /// evaluates it.
    fn emit_operand(&mut self, operation: &Operation<'_>) -> Option<(TokenStream, bool)> {
        match *operation {
            Operation::Binary { operator, operand, is_operand_first } => {
                let is_lazy = !is_operand_first && matches!(operator, BinOp::And(_) | BinOp::Or(_));
                (!is_lazy).then(|| (self.rewriter.emit_expr(operand), is_operand_first))
            }
            Operation::Combine { ref operand, is_operand_first, .. } => {
                let operand = self.rewriter.rewrite_expr(operand);
                let value = quote_spanned!(operand.span()=> ::omp::__private::Operand(#operand).into_value());
                Some((value, is_operand_first))
            }
            _ => None,
        }
    }

    /// `evaluated` is the variable that holds the operand, if it has been evaluated.
    fn emit_operation(
        &mut self,
        operation: &Operation<'_>,
        evaluated: Option<TokenStream>,
        (update, is_tail): (&Update<'_>, bool),
    ) -> TokenStream {
        let target = self.target.to_token_stream();
        let mut substitute_target = |expr: &Expr, input: Option<&Expr>| {
            let (mut expr, target) = (expr.clone(), Expr::Verbatim(target.clone()));
            input.inspect(|input| replace_subexpr(&mut expr, input, target));
            self.rewriter.emit_expr(&expr)
        };
        match *operation {
            Operation::Compound { operator, operand } => self.emit_compound(operator, operand),
            Operation::Binary { operator, operand, is_operand_first } => {
                let operand = evaluated.unwrap_or_else(|| self.rewriter.emit_expr(operand));
                let (left, right) =
                    if is_operand_first { (&operand, &target) } else { (&target, &operand) };
                self.emit_update(Some(operator), quote!(#target = #left #operator #right))
            }
            Operation::Assign { value, input } => {
                let value = substitute_target(value, input);
                self.emit_update(None, quote!(#target = #value))
            }
            Operation::Mutate(call) => {
                let call = substitute_target(call, Some(update.target));
                let unit = is_tail.then(|| quote_generated!(call.span()=> let () =));
                self.emit_update(None, quote!(#unit #call))
            }
            Operation::Combine { ref combiner, .. } => {
                let (number, view) = (self.variable.find_combiner(combiner), &self.view);
                let index = match self.variable.subscript_count {
                    0 => quote!(0),
                    _ => make_hygienic_ident("index").into_token_stream(),
                };
                let evaluation = self.index_statement.take();
                quote_spanned!(view.span()=> #evaluation #view.apply_combiner(#number, #index, #evaluated);)
            }
        }
    }

    /// Rust evaluates `v[index] += operand` from right to left for primitives only. With the index
    /// inside the left operand of the same operator, rustc chooses the order of the serial loop.
    fn emit_compound(&mut self, operator: &BinOp, operand: &Expr) -> TokenStream {
        let [term, name] = ["term", "operand"].map(make_hygienic_ident);
        let effects = Effects::from_expr(self.rewriter.tree, operand);
        let is_nested = effects.variables.contains(&self.variable.clause.item.place);
        let (target, operand) = (self.target.clone(), self.rewriter.rewrite_expr(operand));
        if self.index_statement.is_none() || is_nested {
            let update = self.emit_update(Some(operator), quote!(#target #operator #name));
            return quote!(let #name = #operand; #update);
        }
        let [index, begin, end] = self.emit_term(Some(operator));
        let left = quote_spanned!(target.span()=> *{ #index #begin &mut #target });
        quote!(let mut #term; #left #operator #operand; #end)
    }
}

impl<'a> Rewriter<'a> {
    fn find_reduction(&self, path: &AccessPath<'_>) -> Option<&'a ReductionVariable<'a>> {
        let variable = self.get_plan()?.find_capture(&path.place)?.as_reduction()?;
        path.is_whole_element.then_some(variable)
    }

    pub(super) fn rewrite_reduction_update(&mut self, expr: &Expr) -> Option<TokenStream> {
        self.get_plan().filter(|plan| !plan.clauses.reductions.is_empty())?;
        self.emit_reduction(&Update::from_expr(expr)?, false)
    }

    /// Rewrites a statement such as `v.push(e)`.
    pub(super) fn rewrite_mutation(&mut self, call: &Expr, is_tail: bool) -> Option<TokenStream> {
        let update = Update::from_call(call, |path| self.find_reduction(path).is_some())?;
        self.emit_reduction(&update, is_tail)
    }

    /// If `is_tail`, the update ends a block, whose value would be that of a partial result.
    fn emit_reduction(&mut self, update: &Update<'_>, is_tail: bool) -> Option<TokenStream> {
        let path = update.get_path();
        let variable = self.find_reduction(&path)?;
        let operations = variable.classify_update(update)?;
        let (span, view) = (path.place.root.span(), make_proxy_ident(&path.place));
        let [term, index] = ["term", "index"].map(make_hygienic_ident);

        let subscripts = path.subscripts.iter().take(variable.subscript_count);
        let value = match &Vec::from_iter(subscripts.map(|index| self.emit_expr(index)))[..] {
            [] => None,
            [subscript] => Some(subscript.clone()),
            subscripts => Some(quote_spanned!(span=> #view.flatten_index([#(#subscripts),*]))),
        };
        let declaration = value.as_ref().map(|_| quote!(let #index: ::core::primitive::usize;));
        let index_statement = value.map(|value| quote!(#index = #value;));
        let mut target = update.target.clone();
        *get_prefix_mut(&mut target, variable.subscript_count) =
            Expr::Verbatim(quote_spanned!(span=> #term.value));
        self.visit_expr_mut(&mut target);
        let mut emitter = UpdateEmitter { rewriter: self, variable, view, target, index_statement };

        // Operands are evaluated from left to right: those before the target from the outside in.
        let mut statements = Vec::new();
        for (number, operation) in operations.iter().enumerate() {
            let name = make_hygienic_ident(format_args!("operand{number}"));
            let evaluated = emitter.emit_operand(operation).map(|(operand, is_first)| {
                let position = if is_first { 0 } else { statements.len() };
                statements.insert(position, quote!(let #name = #operand;));
                quote!(#name)
            });
            statements.push(emitter.emit_operation(operation, evaluated, (update, is_tail)));
        }
        let checks = self.emit_purity_checks(update);
        let block = quote_generated! {span=> {
            #[allow(clippy::assign_op_pattern)]
            { #checks #declaration #(#statements)* }
        }};
        let guard = update.guard.map(|guard| self.rewrite_expr(guard)).into_iter();
        Some(quote!(#(if #guard)* #block))
    }
}
