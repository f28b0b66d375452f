//! Checks the loops that scan or append.

use super::*;
use syn::Block;

const PHASES: &str = "update a scanned variable before `scan!(inclusive(..))` and read it after, \
    or read it before `scan!(exclusive(..))` and update it after";

/// Checks the `inscan` and `append` clauses of `plan`, and the uses of their variables.
pub fn check_scan<'t>(
    info: &'t FunctionInfo<'t>,
    plan: &Plan<'t>,
    parent: Option<&Plan<'_>>,
) -> Result<()> {
    let mut clauses =
        plan.region.directive.clauses.reductions.iter().filter(|clause| clause.is_ordered());
    clauses.clone().try_for_each(|clause| check_clause(plan, parent, clause))?;
    if let Some((index, phase, shadows)) = find_scan_phase(plan.nest.body) {
        let is_update = |usage: &&Use<'_>| {
            usage.is_write() && usage.path.place.binding.is_some_and(|id| shadows.contains(&id))
        };
        if let Some(usage) = info.get_block_uses(phase).iter().find(is_update) {
            return Err(Error::new(usage.span(), PHASES));
        }
        check_phase_order(info, plan, phase, index)?;
    }
    let unused = clauses.find(|clause| plan.find_capture(&clause.item.place).is_none());
    unused.map_or(Ok(()), |Reduction { item: ListItem { place, .. }, .. }| {
        Err(Error::new(place.span(), format!("the loop never updates `{place}`")))
    })
}

fn check_clause(plan: &Plan<'_>, parent: Option<&Plan<'_>>, clause: &Reduction) -> Result<()> {
    let Directive { kind, clauses, .. } = &plan.region.directive;
    let (place, is_inscan) = (&clause.item.place, clause.is_inscan);
    let name = if is_inscan { "inscan" } else { "append" };
    let counts = [&clauses.num_teams, &clauses.num_threads, &clauses.thread_limit];
    let mut uses = plan.find_capture(place).into_iter().flat_map(|capture| &capture.uses);
    let problem = if !matches!(kind, DirectiveKind::TargetParallelFor | DirectiveKind::ParallelFor)
    {
        format!("`{name}` goes on `target_parallel_for` or `parallel_for`")
    } else if clauses.nowait
        || clauses.static_schedule.is_some()
        || counts.iter().any(|count| count.is_some())
    {
        format!(
            "`{name}` chooses its own threads, and waits for its result: remove `num_teams`, \
             `num_threads`, `thread_limit`, `schedule` and `nowait`"
        )
    } else if clauses
        .reductions
        .iter()
        .any(|other| other.is_ordered() && other.is_inscan != is_inscan)
    {
        "one loop cannot have both `inscan` and `append`: split it in two".into()
    } else if clauses.collapse.is_some_and(|(rank, _)| plan.nest.levels.len() < rank) {
        format!(
            "with `{name}`, `collapse` needs at most four plain ranges whose bounds use no outer \
             counter: loop over a rectangle, and skip iterations with an `if`"
        )
    } else if !is_inscan && plan.region.kind == RegionKind::Inner {
        "a team's inner loop cannot `append`: count with `reduction(inscan, +: count)`".into()
    } else if !is_inscan {
        let message = format!("under `append` the body can only call `{place}.push(e)`");
        let other = uses.find(|usage| usage.path.place != *place || !usage.is_push());
        return other.map_or(Ok(()), |usage| Err(Error::new(usage.span(), message)));
    } else if parent.is_some_and(|parent| parent.clauses.find_reduction(place).is_some()) {
        format!("the region reduces `{place}`, so this loop cannot scan it")
    } else if !place.fields.is_empty()
        || clause.item.section.is_some()
        || uses.any(|usage| usage.is_element())
    {
        "`inscan` takes a variable that is updated as one value: copy a field to a local variable, \
         and give an array an `omp::Reduction`"
            .into()
    } else if find_scan_phase(plan.nest.body).is_none() {
        format!(
            "`inscan` needs `omp::scan!(inclusive({place}));` or `exclusive({place})` as a \
             statement of the body that the threads share"
        )
    } else {
        return Ok(());
    };
    Err(Error::new(place.span(), problem))
}

/// Checks that what follows the scan phase, statement `index` of the body, can run before it.
fn check_phase_order<'t>(
    info: &'t FunctionInfo<'t>,
    plan: &Plan<'t>,
    phase: &'t Block,
    index: usize,
) -> Result<()> {
    let effects = Effects::from_block(info.tree, phase);
    let is_atomic = |usage: &Use<'_>| matches!(usage.context, UseContext::Receiver(call) if is_atomic_method(call));
    let is_dependent = |later: &&Use<'_>| {
        let place = &later.path.place;
        let is_conflict = |usage: &Use<'_>| {
            let is_written = [usage, later].iter().any(|own| own.is_write() || is_atomic(own))
                || place.overlaps_any(&plan.modified);
            usage.path.place.overlaps(place)
                && is_written
                && plan.clauses.find_reduction(place).is_none()
                && !usage.is_size()
                && !later.is_size()
        };
        !effects.exits.is_empty() || info.get_block_uses(phase).iter().any(is_conflict)
    };
    let prints = |later: &&syn::Stmt| Effects::from_statement(info.tree, later).prints;
    let mut later_statements = plan.nest.body.stmts[index + 1..].iter();
    if let Some(later) = later_statements.find(prints).filter(|_| effects.prints) {
        return Err(Error::new_spanned(later, DEPENDS_ON_SCAN_PHASE));
    }
    let dependent = info.get_later_uses(plan.nest.body, phase).iter().find(is_dependent);
    dependent.map_or(Ok(()), |usage| Err(Error::new(usage.span(), DEPENDS_ON_SCAN_PHASE)))
}
