//! Rewrites the user's code in one walk, so that it runs against the proxies of its captures.
//!
//! A captured variable's proxy is bound under the user's own identifier, so rustc resolves each
//! use and most need no change. What this stage replaces becomes verbatim tokens.

mod atomic;
mod data;
mod places;
mod purity;
mod reduction;
mod team;

use crate::{analysis::*, hygiene::*, ir::*};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Stmt, parse_quote, spanned::Spanned};

pub use {data::*, places::*, team::*};

/// The result of analysing and checking a function.
pub struct FunctionPlans<'t> {
    pub info: &'t FunctionInfo<'t>,
    /// The plan of each outlined region that has no error.
    pub outlined: Vec<Option<Plan<'t>>>,
    /// Whether each region is emitted as its plain statement, because of an error.
    pub is_serial: Vec<bool>,
}

impl<'t> FunctionPlans<'t> {
    /// Returns the plans of the team's parallel loops and blocks in region `id`.
    pub fn get_inner_plans(&self, id: RegionId) -> impl Iterator<Item = &Plan<'t>> {
        self.info.tree.get_inner_regions(id).filter_map(|inner| self.outlined[inner.0].as_ref())
    }

    /// Returns the captures of those plans.
    pub fn get_inner_captures(&self, id: RegionId) -> impl Iterator<Item = &Capture<'t>> {
        self.get_inner_plans(id).flat_map(|inner| &inner.captures)
    }

    /// Whether `plan` is a teams region whose team size may follow from its inner loops. The threads
    /// of a `parallel` block or a distributed loop have no trip count of their own.
    pub fn has_only_plain_loops(&self, plan: &Plan<'_>) -> bool {
        let mut inner_kinds =
            self.get_inner_plans(plan.id).map(|inner| inner.region.directive.kind);
        plan.region.kind == RegionKind::Teams
            && plan.region.directive.kind != DirectiveKind::TargetTeams
            && inner_kinds.all(|kind| kind == DirectiveKind::ParallelFor)
    }

    /// Whether `plan` is a teams region whose teams need not be blocks.
    pub fn has_flexible_teams(&self, plan: &Plan<'_>) -> bool {
        let is_reduced_array = |capture: &&Capture<'_>| {
            capture.as_reduction().is_some_and(|variable| variable.subscript_count > 0)
        };
        // Each block reduces into its own copy of a captured array, which only inner loops may then
        // update. Each thread has its own copy of a team local.
        let is_flexible = |inner: &Plan<'_>| {
            let mut arrays = inner.captures.iter().filter(is_reduced_array);
            inner.clauses.num_threads.is_none()
                && !inner.clauses.has_scan()
                && arrays.all(|array| {
                    plan.find_capture(&array.place).is_some_and(|outer| is_reduced_array(&outer))
                        || plan.is_team_local(&array.place)
                })
                && (plan.team_locals.is_empty() || plan.allows_replicated_locals(inner))
        };
        let mut array_uses =
            plan.captures.iter().filter(is_reduced_array).flat_map(|array| &array.uses);
        self.has_only_plain_loops(plan)
            && self.get_inner_plans(plan.id).all(is_flexible)
            && !array_uses.any(|usage| usage.region == Some(plan.id) && usage.is_write())
    }
}

/// An enclosing region that replaces variables.
enum Frame<'a> {
    Outlined(&'a Plan<'a>),
    /// A `target_data` block, with the places that it holds in `Buffer`s.
    Data(Vec<Place>),
}

/// What replaces a place.
enum Proxy<'a> {
    /// The view of a region's capture.
    Capture(&'a Plan<'a>, &'a Capture<'a>),
    /// The `Buffer` of a `target_data` frame, for the place itself if `is_exact`.
    Staged { frame_index: usize, is_exact: bool },
}

/// Generates the code that replaces a nested region.
type RegionExpander<'a> = fn(&mut Rewriter<'a>, RegionId) -> TokenStream;

pub struct Rewriter<'a> {
    pub plans: &'a FunctionPlans<'a>,
    pub tree: &'a Tree,
    /// The row lengths that are available in variables.
    pub row_lengths: &'a [RowLength],
    expand: RegionExpander<'a>,
    frames: Vec<Frame<'a>>,
    jump_targets: JumpTargets,
    /// The variables of serial code that hold a view of a team's array.
    team_views: Vec<BindingId>,
    /// Whether the next place is the root of a method's receiver.
    is_receiver: bool,
}

impl<'a> Rewriter<'a> {
    pub fn new(plans: &'a FunctionPlans<'a>, expand: RegionExpander<'a>) -> Self {
        let (row_lengths, frames, jump_targets, team_views, is_receiver) = Default::default();
        let tree = plans.info.tree;
        Self { plans, tree, row_lengths, expand, frames, jump_targets, team_views, is_receiver }
    }

    /// Returns `expr` as it is evaluated at the current point.
    pub fn rewrite_expr(&mut self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        self.visit_expr_mut(&mut expr);
        expr
    }

    /// As [`Self::rewrite_expr`], but returns tokens.
    pub fn emit_expr(&mut self, expr: &Expr) -> TokenStream {
        self.rewrite_expr(expr).into_token_stream()
    }

    /// Emits the range of `section`, or `..` if there is none.
    pub fn emit_range(&mut self, section: Option<&Expr>) -> TokenStream {
        section.map_or(quote!(..), |section| self.emit_expr(section))
    }

    /// Returns the body of the outlined region `plan`.
    pub fn rewrite_body(&mut self, plan: &'a Plan<'a>) -> Block {
        let mut body = plan.nest.body.clone();
        let outer_targets = std::mem::take(&mut self.jump_targets);
        self.frames.push(Frame::Outlined(plan));
        self.visit_block_mut(&mut body);
        self.frames.pop();
        self.jump_targets = outer_targets;
        body
    }

    /// Returns the outlined regions around the current point, innermost first.
    fn get_plans(&self) -> impl Iterator<Item = &'a Plan<'a>> {
        self.frames.iter().rev().filter_map(|frame| match frame {
            Frame::Outlined(plan) => Some(*plan),
            Frame::Data(_) => None,
        })
    }

    /// Returns the innermost outlined region around the current point.
    pub fn get_plan(&self) -> Option<&'a Plan<'a>> {
        self.get_plans().next()
    }

    /// Returns the innermost proxy that contains `place`.
    fn find_proxy(&self, place: &Place) -> Option<Proxy<'a>> {
        self.frames.iter().enumerate().rev().find_map(|(frame_index, frame)| match frame {
            Frame::Outlined(plan) => Some(Proxy::Capture(plan, plan.find_capture(place)?)),
            Frame::Data(staged) => {
                let staged = staged.iter().find(|staged| staged.contains(place))?;
                Some(Proxy::Staged { frame_index, is_exact: staged == place })
            }
        })
    }

    /// Returns the enclosing regions' captures of exactly `place`, innermost first.
    fn get_captures(&self, place: &Place) -> impl Iterator<Item = (&'a Plan<'a>, &'a Capture<'a>)> {
        let captures = self.get_plans().filter_map(|plan| Some((plan, plan.find_capture(place)?)));
        captures.filter(move |(_, capture)| capture.place == *place)
    }

    /// Returns the tokens that replace all of `expr`, unless only its operands change.
    fn replace_expr(&mut self, expr: &Expr) -> Option<TokenStream> {
        if let Some(id) = RegionId::from_placeholder(expr) {
            let (attributes, expansion) = (&self.tree[id].attributes, (self.expand)(self, id));
            return Some(quote!(#(#attributes)* #expansion));
        }
        if let Expr::Call(call) = expr
            && let Some(template) = macro_call::get_template(call)
        {
            let arguments = Vec::from_iter(call.args.iter().map(|expr| self.rewrite_expr(expr)));
            let invocation = macro_call::fill_template(template, arguments.iter());
            return Some(self.rewrite_print(&invocation).unwrap_or(invocation.into_token_stream()));
        }
        match expr {
            _ if self.frames.is_empty() && self.row_lengths.is_empty() => None,
            Expr::Continue(jump) => {
                self.get_plan().filter(|_| self.jump_targets.is_exit(expr))?;
                let span = jump.continue_token.span;
                Some(quote_generated!(span=> return ::omp::__private::EndOfIteration))
            }
            _ => self
                .rewrite_reduction_update(expr)
                .or_else(|| self.rewrite_barrier(expr))
                .or_else(|| self.rewrite_staged_swap(expr))
                .or_else(|| self.rewrite_team_access(expr))
                .or_else(|| self.rewrite_access(expr)),
        }
    }

    /// Runs `rewrite` on `expr` without its attributes, which then precede the result.
    fn preserve_attributes(&mut self, expr: &mut Expr, rewrite: impl FnOnce(&mut Self, &mut Expr)) {
        let attributes = take_attributes(expr);
        rewrite(self, expr);
        if !attributes.is_empty() {
            *expr = Expr::Verbatim(quote!(#(#attributes)* #expr));
        }
    }
}

impl VisitMut for Rewriter<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.preserve_attributes(expr, |rewriter, expr| {
            let depth = rewriter.jump_targets.enter_expr(expr);
            if let Some(tokens) = rewriter.replace_expr(expr) {
                *expr = Expr::Verbatim(tokens);
            } else {
                rewriter.adapt_team_loop(expr);
                visit_mut::visit_expr_mut(rewriter, expr);
            }
            rewriter.jump_targets.leave_expr(depth);
        });
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Local(local) => self.rewrite_local(local),
            Stmt::Item(syn::Item::Const(constant)) => self.visit_expr_mut(&mut constant.expr),
            Stmt::Expr(expr, semicolon) => self.preserve_attributes(expr, |rewriter, expr| {
                match rewriter.rewrite_mutation(expr, semicolon.is_none()) {
                    Some(tokens) => *expr = Expr::Verbatim(tokens),
                    None => rewriter.visit_expr_mut(expr),
                }
            }),
            _ => {}
        }
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        self.visit_expr_mut(&mut field.expr);
        if !matches!(field.expr, Expr::Path(_)) {
            field.colon_token.get_or_insert_default();
        }
    }
}
