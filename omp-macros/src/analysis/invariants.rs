//! Rewrites expressions of a region's body so that they can be evaluated before the region.

use super::{Effects, FunctionInfo};
use crate::ir::*;
use std::cell::RefCell;
use std::collections::HashMap;
use syn::{Expr, parse_quote};

/// The most nodes in a substituted definition. Definitions that each use the previous one twice
/// would otherwise grow exponentially.
const MAX_NODE_COUNT: usize = 400;

/// The context that the analyses of region `id` share.
pub struct Invariants<'t> {
    pub info: &'t FunctionInfo<'t>,
    pub id: RegionId,
    pub region: &'t Region,
    /// The captured places that the body or a clause says the region modifies.
    pub modified: Vec<Place>,
    definitions: RefCell<HashMap<BindingId, Option<Expr>>>,
}

impl<'t> Invariants<'t> {
    pub fn new(info: &'t FunctionInfo<'t>, id: RegionId, modified: Vec<Place>) -> Self {
        Self { info, id, region: &info.tree[id], modified, definitions: RefCell::default() }
    }

    /// Returns the binding that `expr` names, if the region declares it.
    pub fn as_local(&self, expr: &Expr) -> Option<BindingId> {
        BindingId::from_expr(expr).filter(|binding| self.region.bindings.contains(binding))
    }

    /// Returns `expr` in terms of what is outside the region, if it is a simple expression that
    /// appears to have the same value in every iteration.
    pub fn hoist_expr(&self, expr: &Expr) -> Option<Expr> {
        let effects = Effects::from_expr(self.info.tree, expr);
        let may_vary = effects.accesses_atomic || effects.queries_thread;
        (!may_vary && !effects.has_control_flow).then(|| self.substitute(expr, &|_| true))?
    }

    /// As [`Self::hoist_expr`] for any expression that uses nothing that the region modifies. The
    /// result still names the region's items.
    pub fn hoist_variables(&self, expr: &Expr) -> Option<Expr> {
        let effects = Effects::from_expr(self.info.tree, expr);
        let is_outer = |id| effects.variables.iter().any(|place| place.binding == Some(id));
        let hoisted = (!effects.is_volatile()).then(|| self.substitute(expr, &is_outer))??;
        let variables = Effects::from_expr(self.info.tree, &hoisted).variables;
        let may_vary = |place: &Place| {
            place.overlaps_any(&self.modified)
                || self.info.tree.may_be_shadowed(place) && self.calls_unknown_macro()
        };
        (!variables.iter().any(may_vary)).then_some(hoisted)
    }

    fn calls_unknown_macro(&self) -> bool {
        Effects::from_expr(self.info.tree, &self.region.statement).calls_unknown_macro
    }

    /// Replaces each of the region's bindings for which `filter` holds by its definition.
    fn substitute(&self, expr: &Expr, filter: &dyn Fn(BindingId) -> bool) -> Option<Expr> {
        let (mut expr, mut is_complete) = (expr.clone(), true);
        replace_exprs(&mut expr, |part| {
            let binding = self.as_local(part).filter(|&binding| is_complete && filter(binding))?;
            let definition = self.hoist_definition(binding);
            is_complete = definition.is_some();
            definition
        });
        is_complete.then_some(expr)
    }

    fn hoist_definition(&self, binding: BindingId) -> Option<Expr> {
        if let Some(cached) = self.definitions.borrow().get(&binding) {
            return cached.clone();
        }
        let hoisted = self.info.get_constant(binding).and_then(|(value, ty)| {
            let value = self.hoist_expr(value)?;
            let nodes = self.info.tree.collect_exprs(|visitor| visitor.visit_expr(&value));
            (nodes.len() <= MAX_NODE_COUNT).then(|| ascribe_type(parse_quote!((#value)), ty))
        });
        self.definitions.borrow_mut().insert(binding, hoisted.clone());
        hoisted
    }
}
