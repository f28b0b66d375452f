//! Classifies the updates of a reduction variable under its operator.

use super::{Application, Invariants, Update, UpdateForm, Use, as_bool, strip_borrow};
use crate::hygiene::*;
use crate::ir::*;
use quote::quote_spanned;
use std::borrow::Cow;
use std::rc::Rc;
use syn::{BinOp, Block, Expr, parse_quote, spanned::Spanned};

/// The function by which partial results are combined, where the body does not use the operator.
#[derive(Clone, PartialEq)]
pub enum Combiner {
    /// `if operand > accumulator { .. }`, with any of the four comparisons, or of their field `key`.
    Comparison { is_max: bool, is_strict: bool, key: Option<syn::Member> },
    /// `body` is in terms of [`get_combiner_parameters`] and of what is outside the region.
    /// `is_standard` holds for std's function for the operator, with no other argument or tail.
    Call { body: Box<Expr>, is_standard: bool },
}

/// Returns the names of the accumulator and the operand in the body of a combiner.
pub fn get_combiner_parameters() -> [syn::Ident; 2] {
    ["accumulator", "operand"].map(make_hygienic_ident)
}

/// What one or more steps of an update do to the accumulator `v`.
pub enum Operation<'e> {
    /// `v op= operand`.
    Compound { operator: &'e BinOp, operand: &'e Expr },
    /// `v = v op operand`, or `v = operand op v`.
    Binary { operator: &'e BinOp, operand: &'e Expr, is_operand_first: bool },
    /// `v = value`, with `v` in place of `input`.
    Assign { value: &'e Expr, input: Option<&'e Expr> },
    /// A call that mutates `v`.
    Mutate(&'e Expr),
    /// `v = combiner(v, operand)`.
    Combine { combiner: Combiner, operand: Box<Cow<'e, Expr>>, is_operand_first: bool },
}

/// A reduction variable, for its region and the inner loops that inherit it.
pub struct ReductionVariable<'t> {
    pub clause: Reduction,
    /// The region that creates the accumulators.
    pub owner: RegionId,
    /// How many subscripts select what is reduced as one value.
    pub subscript_count: usize,
    /// The distinct combiners, each with the first use that applies it.
    pub combiners: Vec<(Combiner, &'t Use<'t>)>,
    /// Whether an update applies the clause's operator itself.
    pub has_operator_updates: bool,
    /// Whether an update is a call, which may wrap around on purpose.
    pub has_calls: bool,
    invariants: Rc<Invariants<'t>>,
}

impl<'t> ReductionVariable<'t> {
    /// Analyses the `uses` of the variable in the region of `invariants`.
    pub fn new(invariants: Rc<Invariants<'t>>, clause: Reduction, uses: &[&'t Use<'t>]) -> Self {
        let accesses = uses.iter().filter(|usage| !usage.is_size());
        let mut variable = Self {
            clause,
            owner: invariants.id,
            subscript_count: accesses.map(|usage| usage.path.subscripts.len()).min().unwrap_or(1),
            combiners: Vec::new(),
            has_operator_updates: false,
            has_calls: false,
            invariants,
        };
        for &usage in uses {
            let Some(update) = &usage.update else { continue };
            for operation in variable.classify_update(update).into_iter().flatten() {
                use Operation::*;
                variable.has_calls |=
                    matches!(operation, Assign { input: Some(_), .. } | Mutate(_) | Combine { .. });
                variable.has_operator_updates |= !matches!(operation, Combine { .. });
                let Combine { combiner, .. } = operation else { continue };
                let is_new = variable.find_combiner(&combiner).is_none();
                variable.combiners.extend(is_new.then_some((combiner, usage)));
            }
        }
        variable
    }

    pub fn is_custom(&self) -> bool {
        matches!(self.clause.operator, ReductionOperator::Custom(_))
    }

    pub fn find_combiner(&self, combiner: &Combiner) -> Option<usize> {
        self.combiners.iter().position(|(other, _)| other == combiner)
    }

    /// Returns the operations of `update`, or `None` if the reduction does not allow it.
    pub fn classify_update<'e>(&self, update: &Update<'e>) -> Option<Vec<Operation<'e>>> {
        let (is_allowed, operation) = match update.form {
            UpdateForm::Compound(operator, operand) => {
                let symbol = get_operator_symbol(operator);
                (self.allows_symbol(&symbol), Operation::Compound { operator, operand })
            }
            UpdateForm::Assign(value) => {
                let symbol = if as_bool(value)? { "||" } else { "&&" };
                (self.allows_symbol(symbol), Operation::Assign { value, input: None })
            }
            UpdateForm::Compare { is_max, is_strict, operand, key } => {
                let expected = if is_max { ReductionOperator::Max } else { ReductionOperator::Min };
                let combiner = Combiner::Comparison { is_max, is_strict, key: key.cloned() };
                let operand = Box::new(Cow::Borrowed(operand));
                let operation = Operation::Combine { combiner, operand, is_operand_first: false };
                (self.clause.operator == expected, operation)
            }
            UpdateForm::Mutate(call) => (self.is_custom(), Operation::Mutate(call)),
            UpdateForm::Apply(ref steps) => return self.classify_steps(steps),
        };
        is_allowed.then(|| vec![operation])
    }

    fn classify_steps<'e>(&self, mut steps: &[Application<'e>]) -> Option<Vec<Operation<'e>>> {
        let build_assignment = |steps: &[Application<'e>]| Operation::Assign {
            value: steps[steps.len() - 1].expr,
            input: Some(steps[0].get_input()),
        };
        if self.is_custom() && steps.iter().any(|step| step.as_binary().is_none()) {
            return (steps[0].operands.len() > 1).then(|| vec![build_assignment(steps)]);
        }
        let mut operations = Vec::new();
        while let [head, rest @ ..] = steps {
            let is_tail = |step: &&Application<'_>| {
                step.name != head.name
                    && !self.is_operator_step(step)
                    && self.find_varying_operands(step).is_empty()
            };
            // `(v + a + b) % m` is one update by `a + b`.
            let is_term = |step: &&Application<'_>| {
                step.name == head.name && step.input_index == 0 && self.is_operator_step(step)
            };
            let term_count = 1 + rest.iter().take_while(is_term).count();
            let additive_count = steps.iter().take_while(|step| self.is_addition(step)).count();
            let tail_len = steps[term_count..].iter().take_while(is_tail).count();
            let combined_len = if tail_len == 0 { 1 } else { term_count + tail_len };
            let (group, remainder) = steps.split_at(additive_count.max(combined_len));
            operations.push(match (head.as_binary(), group) {
                _ if additive_count == group.len() => build_assignment(group),
                (Some((operator, operand)), [_]) if self.is_operator_step(head) => {
                    Operation::Binary { operator, operand, is_operand_first: head.input_index == 1 }
                }
                _ => self.build_combine(
                    &group[..term_count.min(group.len())],
                    group[group.len() - 1].expr,
                )?,
            });
            steps = remainder;
        }
        Some(operations)
    }

    /// Builds the operation for `terms`, which apply one function, and the tail that leads to `result`.
    fn build_combine<'e>(
        &self,
        terms: &[Application<'e>],
        result: &'e Expr,
    ) -> Option<Operation<'e>> {
        let (head, earlier_terms) = terms.split_last()?;
        let is_last = head.input_index + 1 == head.operands.len();
        let follows_operand = head.input_index == 1 && !matches!(head.expr, Expr::MethodCall(_));
        let operand_index = match self.find_varying_operands(head)[..] {
            [index] => index,
            [] if is_last || follows_operand => head.input_index.checked_sub(1)?,
            [] => head.input_index + 1,
            _ => return None,
        };
        let (operand, mut body) = (strip_borrow(head.operands[operand_index]), result.clone());
        let [accumulator, parameter] = get_combiner_parameters();
        replace_subexpr(&mut body, head.get_input(), parse_quote!(#accumulator));
        replace_subexpr(&mut body, operand, parse_quote!(#parameter));
        let is_plain = std::ptr::eq(head.expr, result) && head.operands.len() == 2;
        let mut body = self.invariants.hoist_variables(&body).filter(|_| self.may_combine(head))?;
        if let Some((operator @ (BinOp::Add(_) | BinOp::Mul(_)), _)) = head.as_binary() {
            let is_product = matches!(operator, BinOp::Mul(_));
            let check = quote_spanned!(operator.span()=> ::omp::__private::check_combiner_overflow(#accumulator, #parameter, #is_product));
            body = parse_quote!({ #check; #body });
        }
        let is_standard = is_plain && STANDARD_COMBINERS.contains(&head.name);
        let combiner = Combiner::Call { body: Box::new(body), is_standard };
        let is_operand_first = operand_index < head.input_index;
        let operand = match head.as_binary().filter(|_| !earlier_terms.is_empty()) {
            Some((operator, _)) => {
                let earlier = earlier_terms.iter().filter_map(Application::as_binary);
                let earlier = earlier.map(|(_, operand)| operand);
                Cow::Owned(parse_quote!(#((#earlier) #operator)* (#operand)))
            }
            None => Cow::Borrowed(operand),
        };
        Some(Operation::Combine { combiner, operand: Box::new(operand), is_operand_first })
    }

    fn find_varying_operands(&self, step: &Application<'_>) -> Vec<usize> {
        let others = (0..step.operands.len()).filter(|&index| index != step.input_index);
        others.filter(|&i| self.invariants.hoist_variables(step.operands[i]).is_none()).collect()
    }

    fn allows_symbol(&self, symbol: &str) -> bool {
        self.is_custom()
            || ReductionOperator::from_symbol(symbol).as_ref() == Some(&self.clause.operator)
    }

    /// Whether `step` applies the clause's operator.
    fn is_operator_step(&self, step: &Application<'_>) -> bool {
        let is_subtrahend = step.name == "-" && step.input_index == 1;
        step.as_binary().is_some() && self.allows_symbol(&step.name) && !is_subtrahend
    }

    /// Whether `step` is one of std's calls that add a term to the accumulator of a sum.
    fn is_addition(&self, step: &Application<'_>) -> bool {
        let call = (&*step.name, step.input_index);
        self.clause.operator == ReductionOperator::Sum
            && matches!(call, ("wrapping_sub" | "sub", 0) | ("mul_add", 2))
    }

    /// Whether the name of `step` leaves it possible that it combines partial results.
    fn may_combine(&self, step: &Application<'_>) -> bool {
        let operator = &self.clause.operator;
        match &step.name {
            name if SUM_FUNCTIONS.contains(name) => *operator == ReductionOperator::Sum,
            name if PRODUCT_FUNCTIONS.contains(name) => *operator == ReductionOperator::Product,
            name if MIN_FUNCTIONS.contains(name) => *operator == ReductionOperator::Min,
            name if MAX_FUNCTIONS.contains(name) => *operator == ReductionOperator::Max,
            name if step.as_binary().is_some() => name != "-" && self.allows_symbol(name),
            name => !NON_COMBINERS.contains(name),
        }
    }
}

/// Returns the items of `block` that a combiner may name, and that can be declared a second time.
pub fn get_copyable_items(block: &Block) -> impl Iterator<Item = &syn::Item> {
    use syn::Item::{Const, Fn, Macro, Use};
    block.stmts.iter().filter_map(|statement| match statement {
        syn::Stmt::Item(item @ (Const(_) | Fn(_) | Macro(_) | Use(_))) => Some(item),
        _ => None,
    })
}
