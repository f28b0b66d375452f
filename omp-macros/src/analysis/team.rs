//! What a teams region needs to know about its inner loops.

use super::{Access, Definition, Effects, HeaderPart, Invariants, Use, UseContext};
use crate::ir::*;
use std::rc::Rc;
use syn::Expr;

/// A variable of the serial code that an inner loop writes, and that is therefore in shared memory.
#[derive(Clone, Copy)]
pub struct TeamLocal {
    pub binding: BindingId,
    pub is_scalar: bool,
}

/// The analysis of a teams region.
pub struct Team<'t> {
    invariants: Rc<Invariants<'t>>,
    /// The captured places that may change while the region runs.
    varying: Vec<Place>,
}

impl<'t> Team<'t> {
    pub fn new(invariants: Rc<Invariants<'t>>) -> Self {
        // A `map` of a scalar, as C programs have, hides no write.
        let uses = invariants.info.get_region_uses(invariants.id).iter();
        let changes = uses.filter(|usage| usage.is_write() || usage.is_element());
        let mut varying = invariants.modified.clone();
        varying.retain(|place| changes.clone().any(|usage| usage.path.place == *place));
        Self { invariants, varying }
    }

    /// Returns `expr` in terms of what is outside the region, with whether all teams agree on it.
    pub fn hoist_expr(&self, expr: &Expr) -> Option<(Expr, bool)> {
        self.invariants.hoist_expr(expr).map(|hoisted| (hoisted.clone(), self.is_uniform(&hoisted)))
    }

    /// Whether `expr` has one value for all teams, before the region and throughout it.
    pub fn is_uniform(&self, expr: &Expr) -> bool {
        let Invariants { info, region, .. } = *self.invariants;
        let effects = Effects::from_expr(info.tree, expr);
        // The user's code could query the calling team.
        !effects.calls_unknown_code()
            && !effects.is_volatile()
            && !info.tree.find_places(expr).any(|place| region.declares(&place))
            && !effects.variables.iter().any(|variable| variable.overlaps_any(&self.varying))
    }

    /// Whether the iterations of a distributed loop make `usage`. Serial code evaluates its bounds.
    pub fn is_in_distributed_loop(&self, usage: &Use<'_>) -> bool {
        let info = self.invariants.info;
        let Some(region) = usage.region.map(|id| &info.tree[id]) else { return false };
        let Expr::ForLoop(for_loop) = &region.statement else { return false };
        let is_bound = usage.header == Some(HeaderPart::Operand)
            && info.get_header_uses(for_loop).iter().any(|own| std::ptr::eq(own, usage));
        region.directive.kind == DirectiveKind::DistributeParallelFor && !is_bound
    }

    /// Whether the region can reduce only `section` of `array`: its own clause says so, or an inner
    /// loop's section covers all that the whole region updates.
    pub fn keeps_section(&self, array: &Place, section: &Expr, uses: &[&Use<'_>]) -> bool {
        let Invariants { info, id, .. } = *self.invariants;
        let find_own = |id: RegionId| info.tree[id].directive.clauses.find_reduction(array);
        let is_covered = |usage: &&Use<'_>| {
            let clause = usage.region.and_then(find_own);
            usage.is_length()
                || clause.is_some_and(|own| own.item.section.as_ref() == Some(section))
        };
        find_own(id).is_some() || self.is_uniform(section) && uses.iter().all(is_covered)
    }

    pub fn find_team_locals(&self) -> Vec<TeamLocal> {
        let Invariants { info, id, region, .. } = *self.invariants;
        let uses = if region.kind == RegionKind::Teams { info.get_region_uses(id) } else { &[] };
        let uses = uses.iter().filter(|usage| usage.path.place.fields.is_empty());
        let mut locals: Vec<TeamLocal> = Vec::new();
        let add_local = |locals: &mut Vec<TeamLocal>, binding, is_scalar| {
            let is_new = locals.iter().all(|local| local.binding != binding);
            locals.extend(is_new.then_some(TeamLocal { binding, is_scalar }));
        };
        for usage in uses.clone() {
            let is_inner = |inner: &RegionId| info.tree[*inner].kind == RegionKind::Inner;
            let Some(inner) = usage.region.filter(is_inner) else { continue };
            let is_reduced = info.clauses[inner.0].find_reduction(&usage.path.place).is_some();
            let is_scalar = !usage.is_element() && usage.access == Access::Atomic;
            // Of the whole variable's uses, only `&mut` and slice methods show that it is an array.
            let is_array_write = match (usage.is_element(), usage.context) {
                (true, _) => usage.is_write() || is_reduced,
                (false, UseContext::Value) => false,
                (false, _) => usage.access == Access::Update && !is_reduced,
            };
            let owner = usage.path.place.binding.and_then(|binding| self.find_owner(binding));
            if let Some(owner) = owner.filter(|_| is_scalar || is_array_write) {
                add_local(&mut locals, owner, is_scalar);
            }
        }
        // An array that is swapped with one in shared memory must have the same type.
        let swaps = Vec::from_iter(uses.filter_map(|usage| match usage.context {
            UseContext::Swap(Some(other)) if !usage.is_element() => {
                self.find_owner(usage.path.place.binding?).zip(self.find_owner(other))
            }
            _ => None,
        }));
        let mut index = 0;
        while let Some(&TeamLocal { binding, is_scalar }) = locals.get(index) {
            for &(_, partner) in swaps.iter().filter(|(own, _)| *own == binding) {
                add_local(&mut locals, partner, is_scalar);
            }
            index += 1;
        }
        locals
    }

    /// Whether serial code passes `&mut place` to a function, which could exchange it for another array.
    pub fn is_lent(&self, place: &Place) -> bool {
        let uses = self.invariants.info.get_region_uses(self.invariants.id).iter();
        uses.filter(|usage| usage.path.place == *place && usage.is_write() && usage.is_whole()).any(
            |usage| {
                matches!(usage.context, UseContext::Borrow | UseContext::Swap(_))
                    && usage.header.is_none()
            },
        )
    }

    /// Whether `place` is outside the region, is one of its loop's `items`, or mutably borrows either.
    pub fn is_captured_memory(&self, place: &Place, items: &[BindingId]) -> bool {
        let Invariants { info, region, .. } = *self.invariants;
        let Some(binding) = place.binding.filter(|_| region.declares(place)) else { return true };
        let source = info.get_constant(binding).and_then(|(value, _)| as_mutable_borrow(value));
        let source = source.and_then(AccessPath::from_expr);
        items.contains(&binding)
            || source.is_some_and(|path| self.is_captured_memory(&path.place, items))
    }

    /// Returns the serial code's variable whose memory `binding` is or mutably borrows.
    fn find_owner(&self, binding: BindingId) -> Option<BindingId> {
        let Invariants { info, id, .. } = *self.invariants;
        let Definition::Value { value, region, .. } = info.get_definition(binding)? else {
            return None;
        };
        match as_mutable_borrow(value).and_then(AccessPath::from_expr) {
            _ if region != Some(id) => None,
            Some(path) => self.find_owner(path.place.binding?),
            None => Some(binding),
        }
    }
}
