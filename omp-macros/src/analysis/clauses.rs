//! The clauses that a teams region and its inner loops inherit from each other.

use crate::ir::*;

/// Returns the clauses of each region, with the inherited ones.
///
/// A clause of an inner loop that names a captured variable holds for the whole teams region. The
/// region's reductions and `unsafe(shared(..))` in turn hold for each of its inner loops.
pub fn inherit_clauses(tree: &Tree) -> Vec<Clauses> {
    let own_clauses = tree.regions.iter().map(|region| region.directive.clauses.clone());
    let mut all = Vec::from_iter(own_clauses);
    for (index, region) in tree.regions.iter().enumerate() {
        let mut outer = all[index].clone();
        let is_captured = |item: &ListItem| !region.declares(&item.place);
        for inner in tree.get_inner_regions(RegionId(index)) {
            let Clauses { reductions, shared, mut maps, .. } = all[inner.0].clone();
            outer.add_reductions(reductions.iter().filter(|Reduction { item, .. }| {
                is_captured(item) && !is_serial_scalar(tree, RegionId(index), &item.place)
            }));
            outer.shared.extend(shared.into_iter().filter(|(_, item)| is_captured(item)));
            maps.retain(|(map, item)| *map != MapType::To && is_captured(item));
            outer.maps.append(&mut maps);
        }
        for inner in tree.get_inner_regions(RegionId(index)) {
            all[inner.0].add_reductions(outer.reductions.iter());
            all[inner.0].shared.extend(outer.shared.iter().cloned());
        }
        all[index] = outer;
    }
    all
}

/// Whether region `id` is a `target` block whose serial code uses `place`, and nothing indexes it.
/// An inner loop's reduction into it is then complete when that loop ends.
fn is_serial_scalar(tree: &Tree, id: RegionId, place: &Place) -> bool {
    let count_uses =
        |id: RegionId| tree.find_places(&tree[id].statement).filter(|used| used == place).count();
    // A loop that only reads it needs its total too.
    let updates = |&inner: &RegionId| {
        let parts = tree.collect_exprs(|visitor| visitor.visit_expr(&tree[inner].statement));
        let mut targets = parts.into_iter().filter_map(as_assignment);
        tree[inner].directive.clauses.find_reduction(place).is_some()
            || targets.any(|[target, _]| Place::from_deref_expr(target).as_ref() == Some(place))
    };
    let exprs = tree.collect_exprs(|visitor| visitor.visit_expr(&tree[id].statement));
    let mut paths = exprs.into_iter().filter_map(AccessPath::from_expr);
    tree[id].directive.kind == DirectiveKind::Target
        && count_uses(id) > tree.get_inner_regions(id).filter(updates).map(count_uses).sum()
        && !paths.any(|path| path.place == *place && !path.subscripts.is_empty())
}
