//! Chooses the loops that a region distributes.

use super::{Effects, FunctionInfo, Invariants, Use};
use crate::ir::*;
use syn::{Block, Expr, ExprForLoop, Label};

/// The most loops that are collapsed. `omp_device::MAX_RANK` is the length of the stride arrays
/// that an expansion fills, so a mismatch does not compile.
pub const MAX_RANK: usize = 4;

/// One loop of a nest.
#[derive(Clone)]
pub struct Level<'t> {
    pub for_loop: &'t ExprForLoop,
    pub iterator: IteratorExpr<'t>,
    pub counter: Option<BindingId>,
    /// The number of loops of the nest around it in the source.
    pub depth: usize,
}

/// The distributed loops, outermost first, and the body inside them.
pub struct Nest<'t> {
    /// Empty if the directive is on a block, which has one iteration for each team or thread.
    pub levels: Vec<Level<'t>>,
    pub body: &'t Block,
    /// The bindings that the patterns of the levels declare.
    pub variables: Vec<BindingId>,
    /// Whether the innermost loop was collapsed because its counter indexes the reduced arrays.
    pub is_column_reduction: bool,
    /// Whether `collapse` names more loops than are perfectly nested.
    pub is_imperfect: bool,
    pub effects: Effects<'t>,
}

/// Returns `statement` and the loops that are perfectly nested in it.
pub fn get_perfect_nest(statement: &Expr) -> impl Iterator<Item = &ExprForLoop> {
    fn as_for_loop(expr: &Expr) -> Option<&ExprForLoop> {
        if let Expr::ForLoop(for_loop) = expr { Some(for_loop) } else { None }
    }
    std::iter::successors(as_for_loop(statement), |outer| {
        as_for_loop(as_only_expr(&outer.body)?).filter(|inner| inner.attrs.is_empty())
    })
}

impl<'t> Nest<'t> {
    /// Builds the nest of a region. `is_hoisted` holds for the uses that are evaluated before it.
    pub fn new(invariants: &Invariants<'t>, is_hoisted: &dyn Fn(&Use<'_>) -> bool) -> Self {
        let &Invariants { info, id, region, ref modified, .. } = invariants;
        let mut levels = Vec::new();
        for (depth, for_loop) in get_perfect_nest(&region.statement).enumerate() {
            let iterator = IteratorExpr::from_expr(&for_loop.expr);
            let counter = iterator.find_counter(&for_loop.pat);
            levels.push(Level { for_loop, iterator, counter, depth });
        }
        // The bounds of a collapsed loop are evaluated once, before the nest.
        let is_varying = |usage: &Use<'_>| {
            region.declares(&usage.path.place)
                || usage.path.place.overlaps_any(modified) && !usage.is_size() && !is_hoisted(usage)
        };
        let is_collapsible = |depth: usize| {
            levels.get(..=depth).is_some_and(|loops| can_collapse(info, loops))
                && !info.get_header_uses(levels[depth].for_loop).iter().any(is_varying)
        };
        let max_rank = info.clauses[id.0].collapse.map_or(1, |(rank, _)| rank);
        let rank = (1..max_rank).find(|&depth| !is_collapsible(depth)).unwrap_or(max_rank);
        let is_imperfect = rank < max_rank && rank == levels.len();
        let is_column_reduction = is_collapsible(rank) && reduces_columns(info, id, &levels[rank]);
        levels.truncate(rank + usize::from(is_column_reduction));

        let body = match (levels.last(), &region.statement) {
            (Some(level), _) => &level.for_loop.body,
            (None, Expr::Block(block)) => &block.block,
            _ => unreachable!("an outlined region is a `for` loop or a block"),
        };
        let effects = Effects::from_block(info.tree, body);
        let names = levels.iter().flat_map(|level| get_pattern_idents(&level.for_loop.pat));
        let variables = names.filter_map(|name| BindingId::from_ident(&name)).collect();
        Self { levels, body, variables, is_column_reduction, is_imperfect, effects }
    }

    pub fn get_rank(&self) -> usize {
        self.levels.len().max(1)
    }

    pub fn is_block(&self) -> bool {
        self.levels.is_empty()
    }

    /// Returns the label of the loop that is innermost in the source.
    pub fn get_label(&self) -> Option<&'t Label> {
        self.levels.iter().max_by_key(|level| level.depth)?.for_loop.label.as_ref()
    }

    /// Whether every iteration executes each of the body's own statements.
    pub fn executes_every_statement(&self) -> bool {
        self.effects.exits.is_empty() && !self.effects.has_cfg
    }
}

/// Whether the last of `loops` can be collapsed with those around it, if its bounds are invariant.
fn can_collapse<'t>(info: &'t FunctionInfo<'t>, loops: &[Level<'t>]) -> bool {
    let Some((inner, outer)) = loops.split_last() else { return false };
    let mut iterables = loops.iter().map(|level| level.iterator.get_iterable());
    let get_name = |level: &Level<'_>| {
        BindingId::from_pattern(&level.for_loop.pat).map(|binding| &info.tree[binding].name)
    };
    let shadows = outer.iter().filter_map(get_name).any(|name| Some(name) == get_name(inner));
    let bounds = Effects::from_expr(info.tree, &inner.for_loop.expr);
    let continues_outer_loop = |exit: &&Expr| {
        matches!(exit, Expr::Continue(_)) && !is_own_continue(exit, inner.for_loop.label.as_ref())
    };
    loops.len() <= MAX_RANK
        && iterables.all(|expr| matches!(expr, Some(Expr::Range(range)) if range.end.is_some()))
        && !(shadows || bounds.accesses_atomic || bounds.queries_thread)
        && !Effects::from_block(info.tree, &inner.for_loop.body)
            .exits
            .iter()
            .any(continues_outer_loop)
}

/// Whether `inner` only updates `sums[j]` for its own counter `j`. Each thread can then keep to one
/// column, and needs no copy of the whole array.
fn reduces_columns<'t>(info: &'t FunctionInfo<'t>, id: RegionId, inner: &Level<'t>) -> bool {
    let (region, clauses, for_loop) = (&info.tree[id], &info.clauses[id.0], inner.for_loop);
    let may_reorder = matches!(region.kind, RegionKind::Threads | RegionKind::Inner)
        && !clauses.fixes_order()
        && clauses.shared.is_empty()
        && clauses.maps.iter().all(|(map_type, _)| *map_type == MapType::To);
    // No clause asked for this, so the user must not be able to observe it.
    let body = Effects::from_block(info.tree, &for_loop.body);
    let is_observable = Effects::from_expr(info.tree, &for_loop.expr).calls_function
        || body.calls_unknown_macro
        || body.queries_thread
        || !body.exits.iter().all(|exit| is_own_continue(exit, for_loop.label.as_ref()));
    // A thread of a distributed loop must keep the elements that its other loops give it.
    let is_distributed = |place: &Place| {
        let team_uses = region.parent.map_or(&[][..], |parent| info.get_region_uses(parent));
        region.directive.kind == DirectiveKind::DistributeParallelFor
            && team_uses.iter().any(|usage| usage.is_write() && usage.path.place == *place)
    };
    let uses = info.get_block_uses(&for_loop.body).iter();
    let uses = uses.filter(|usage| !region.declares(&usage.path.place));
    let (reduced, others): (Vec<_>, Vec<_>) =
        uses.partition(|usage| clauses.find_reduction(&usage.path.place).is_some());
    let is_own_column = |usage: &&Use<'_>| match usage.path.subscripts[..] {
        [] => true,
        [index] => inner.counter.is_some() && info.resolve_copy(index) == inner.counter,
        _ => false,
    };
    may_reorder
        && !is_observable
        && reduced.iter().any(|usage| usage.is_element())
        && reduced.iter().all(is_own_column)
        && others.iter().all(|usage| !usage.is_write() && !is_distributed(&usage.path.place))
}
