//! The complete analysis of one outlined region.

use super::index::IndexEvaluator;
use super::*;
use crate::ir::*;
use std::rc::Rc;
use syn::Expr;

pub struct Plan<'t> {
    pub id: RegionId,
    pub region: &'t Region,
    /// With the inherited ones.
    pub clauses: &'t Clauses,
    pub nest: Nest<'t>,
    /// The captured places that the body or a clause says the region modifies.
    pub modified: Vec<Place>,
    pub captures: Vec<Capture<'t>>,
    /// The row lengths that this region or an enclosing one evaluates before it starts.
    pub row_lengths: Vec<RowLength>,
    pub team: Team<'t>,
    pub team_locals: Vec<TeamLocal>,
    /// The `iter_mut` items that every iteration assigns and never reads.
    pub overwritten_items: Vec<BindingId>,
    invariants: Rc<Invariants<'t>>,
}

impl<'t> Plan<'t> {
    /// Analyses region `id`, which is nested in `parent`.
    pub fn new(info: &'t FunctionInfo<'t>, id: RegionId, parent: Option<&Self>) -> Self {
        let (region, clauses) = (&info.tree[id], &info.clauses[id.0]);
        let outer_rows = parent.into_iter().flat_map(|parent| parent.row_lengths.clone());
        let row_lengths = collect_distinct(outer_rows.chain(find_row_lengths(info, id)));
        let is_hoisted = |usage: &Use<'_>| {
            RowLength::from_use(usage).is_some_and(|row| row_lengths.contains(&row))
        };

        let body_uses = match &region.statement {
            Expr::ForLoop(outermost) => info.get_block_uses(&outermost.body),
            _ => info.get_region_uses(id),
        };
        let writes = body_uses.iter().filter(|usage| usage.is_write());
        let own = clauses.get_modified_places().chain(writes.map(|usage| &usage.path.place));
        // Even a read of an array that a distributed loop writes is checked for ownership.
        let outer_captures = parent.into_iter().flat_map(|parent| &parent.captures);
        let distributed = outer_captures.filter(|outer| matches!(outer.role, Role::Distributed));
        let places = own.chain(distributed.map(|outer| &outer.place));
        let modified = collect_distinct(places.filter(|place| !region.declares(place)).cloned());

        let invariants = Rc::new(Invariants::new(info, id, modified.clone()));
        let (nest, team) = (Nest::new(&invariants, &is_hoisted), Team::new(invariants.clone()));
        let mut uses = Vec::from_iter(info.get_block_uses(nest.body));
        uses.retain(|usage| !region.declares(&usage.path.place) && !is_hoisted(usage));
        let mut plan = Self {
            id,
            region,
            clauses,
            overwritten_items: find_overwritten_items(&invariants, &nest).unwrap_or_default(),
            nest,
            captures: Vec::new(),
            row_lengths,
            team_locals: team.find_team_locals(),
            team,
            modified,
            invariants,
        };
        // A product's overflow check in a team's inner loop needs the serial order.
        let is_product = |clause: &Reduction| clause.operator == ReductionOperator::Product;
        if !(clauses.reductions.iter().any(is_product) && nvptx_builder::has_overflow_checks()) {
            plan.interchange_for_coalescing(&uses);
        }
        let row_variables = plan.row_lengths.iter().map(|row| (row.to_variable(), Vec::new()));
        let groups = group_uses(&uses, &plan.modified).into_iter().chain(row_variables);
        plan.captures = groups.map(|group| plan.build_capture(group, parent)).collect();
        plan
    }

    pub fn find_capture(&self, place: &Place) -> Option<&Capture<'t>> {
        self.captures.iter().find(|capture| capture.place.contains(place))
    }

    pub fn is_team_local(&self, place: &Place) -> bool {
        self.team_locals.iter().any(|local| place.binding == Some(local.binding))
    }

    /// Whether the loop `inner` writes the team locals only by reductions that need no serial order,
    /// and through no other variable.
    pub fn allows_replicated_locals(&self, inner: &Self) -> bool {
        inner.captures.iter().filter(|capture| capture.is_modified).all(|capture| {
            let is_unordered = |variable: &Rc<ReductionVariable<'_>>| match variable.clause.operator
            {
                _ if variable.subscript_count == 0 || inner.nest.is_column_reduction => false,
                ReductionOperator::Min | ReductionOperator::Max => false,
                ReductionOperator::Product => !nvptx_builder::has_overflow_checks(),
                _ => true,
            };
            match self.is_team_local(&capture.place) {
                true => {
                    capture.as_reduction().is_some_and(is_unordered)
                        && !self.team.is_lent(&capture.place)
                }
                false => {
                    capture.is_modified_scalar() && capture.as_reduction().is_some()
                        || self.team.is_captured_memory(&capture.place, &self.nest.variables)
                }
            }
        })
    }

    /// Whether the region does not transfer the old values of `capture`, since it overwrites them.
    pub fn overwrites_array(&self, capture: &Capture<'_>) -> bool {
        self.region.kind != RegionKind::Inner
            && capture.as_footprint().is_some_and(|footprint| footprint.overwrites)
    }

    /// Makes innermost the loop that steps through neighbouring elements of the first written
    /// array. Scattered stores cost far more than scattered loads.
    fn interchange_for_coalescing(&mut self, uses: &[&'t Use<'t>]) {
        let may_reorder = self.nest.get_rank() > 1
            && !self.nest.is_column_reduction
            && !self.clauses.fixes_order()
            && !self.region.directive.kind.has_serial_code();
        let write = uses.iter().find(|usage| may_reorder && usage.is_write() && usage.is_element());
        let mut evaluator = IndexEvaluator::new(&self.invariants, &self.nest);
        let mut subscripts = write.into_iter().flat_map(|usage| &usage.path.subscripts).rev();
        let last_index = subscripts.find_map(|subscript| {
            let value = evaluator.evaluate_subscript(subscript);
            value.as_point()?.iter().rfind(|index| has_parallel(index)).cloned()
        });
        let Some(index) = last_index else { return };
        let has_unit_stride = |level: &usize| get_stride(&index, *level).is_unit();
        if let Some(level) = (0..self.nest.levels.len()).rfind(has_unit_stride) {
            self.nest.levels[level..].rotate_left(1);
        }
    }

    fn build_capture(&self, (place, uses): UseGroup<'t>, parent: Option<&Self>) -> Capture<'t> {
        let outer = parent.and_then(|parent| parent.find_capture(&place));
        let is_shared = self.clauses.is_shared(&place);
        let is_value = |usage: &&Use<'_>| usage.is_whole() && !usage.is_slice_write();
        let is_scalar = !is_shared && uses.iter().all(is_value);
        let struct_write = self
            .classify_struct(self.invariants.info, &place, &uses)
            .filter(|_| self.allows_struct_writes());
        let is_modified = self.modified.contains(&place) && struct_write.is_none();
        // If only a clause says that the array is written, any access may write it.
        let is_write_hidden = !uses.iter().any(|usage| usage.is_write());
        let is_distributed_write = |usage: &&Use<'_>| {
            self.region.kind == RegionKind::Teams
                && self.team.is_in_distributed_loop(usage)
                && (usage.is_write() || is_write_hidden && !usage.is_size())
        };
        let is_distributed = !is_scalar && uses.iter().any(is_distributed_write);
        let is_unchecked = is_shared || self.region.directive.kind == DirectiveKind::Target;
        let role = match self.clauses.find_reduction(&place) {
            _ if struct_write.is_some() => Role::Read(Indexing::Anywhere),
            _ if !is_modified => Role::Read(self.classify_indexing(&place, &uses)),
            Some(clause) => Role::Reduced(match outer.and_then(Capture::as_reduction) {
                Some(inherited) if self.region.kind == RegionKind::Inner => inherited.clone(),
                _ => {
                    let mut clause = clause.clone();
                    clause
                        .item
                        .section
                        .take_if(|range| !self.team.keeps_section(&place, range, &uses));
                    Rc::new(ReductionVariable::new(self.invariants.clone(), clause, &uses))
                }
            }),
            None if uses.iter().any(|usage| usage.access == Access::Atomic) => Role::Atomic,
            None if is_unchecked => Role::Unchecked,
            None if is_distributed && !self.has_tagged_loop(&place, &uses) => Role::Distributed,
            None if !is_scalar
                && uses.iter().any(|usage| usage.is_element() || usage.is_lookup()) =>
            {
                // The enclosing region's view has already joined that many subscripts.
                let depth = outer.and_then(Capture::as_footprint).map_or(1, |outer| outer.depth);
                let evaluator = IndexEvaluator::new(&self.invariants, &self.nest);
                Role::Written(Box::new(Footprint::new(&uses, depth, is_distributed, evaluator)))
            }
            None => Role::Read(Indexing::Anywhere),
        };
        let is_partially_mapped = role.is_only_indexed_by_counter()
            || outer.is_some_and(|outer| outer.is_partially_mapped);
        Capture { place, uses, role, struct_write, is_modified, is_scalar, is_partially_mapped }
    }

    /// Whether an inner loop needs tags for its `uses` of `place`. Teams cannot then agree on a
    /// partition, so the region checks them against each other.
    fn has_tagged_loop(&self, place: &Place, uses: &[&'t Use<'t>]) -> bool {
        let info = self.invariants.info;
        info.tree.get_inner_regions(self.id).any(|id| {
            let invariants = Invariants::new(info, id, self.modified.clone());
            let nest = Nest::new(&invariants, &|_| false);
            let own = Vec::from_iter(
                uses.iter()
                    .copied()
                    .filter(|usage| usage.region == Some(id) && usage.path.place == *place),
            );
            own.iter().any(|usage| usage.is_element())
                && Footprint::new(&own, 1, false, IndexEvaluator::new(&invariants, &nest))
                    .has_tags()
        })
    }

    fn classify_indexing(&self, place: &Place, uses: &[&Use<'_>]) -> Indexing {
        let [level] = &self.nest.levels[..] else { return Indexing::Anywhere };
        let (info, is_inner) = (self.invariants.info, self.region.kind == RegionKind::Inner);
        let is_direct = |Use { path, .. }: &&Use<'_>| {
            let index = path.subscripts.first().and_then(|index| info.resolve_copy(index));
            path.place == *place && index.is_some() && index == level.counter
        };
        let mut others = uses.iter().filter(|usage| !is_direct(usage));
        match others.clone().count() {
            count if is_inner || count == uses.len() => Indexing::Anywhere,
            _ if !level.iterator.has_unambiguous_counter() => Indexing::Directly,
            0 => Indexing::OnlyDirectly,
            _ if others.all(|usage| usage.is_length()) => Indexing::OnlyDirectlyWithLen,
            _ => Indexing::Directly,
        }
    }
}

/// Returns the `iter_mut` items whose only use is an unconditional `*item = ..`.
fn find_overwritten_items(invariants: &Invariants<'_>, nest: &Nest<'_>) -> Option<Vec<BindingId>> {
    let Invariants { info, region, .. } = invariants;
    let [level] = &nest.levels[..] else { return None };
    let is_overwritten = |item: &BindingId| {
        let uses = info.get_block_uses(nest.body).iter();
        let uses = Vec::from_iter(uses.filter(|usage| usage.path.place.binding == Some(*item)));
        let [usage] = uses[..] else { return false };
        usage.is_assigned_by(nest.body)
            && !usage.is_element()
            && matches!(usage.path.base, Expr::Unary(deref) if as_ident(&deref.expr).is_some())
            && !info.tree[*item].may_be_shadowed
    };
    let slices = level.iterator.get_slices(Some(&level.for_loop.pat)).into_iter();
    let items = slices.filter(|(slice, _)| slice.is_mutable && slice.chunks.is_none());
    let may_overwrite = region.kind != RegionKind::Inner && nest.executes_every_statement();
    may_overwrite.then(|| items.filter_map(|(_, item)| item).filter(is_overwritten).collect())
}
