//! Finds the captures that may be structs whose `Buffer`s the region writes. Their types decide.

use super::{Access, FunctionInfo, HeaderPart, Plan, Use, UseContext};
use crate::ir::*;

#[derive(Clone, Copy, PartialEq)]
pub enum StructWrite {
    /// The body writes it and uses all of it, which only a struct allows.
    Certain,
    /// A method may take `&mut self`. Any other type than a writable struct is only read.
    Possible,
}

impl Plan<'_> {
    /// Whether the region can write a struct. A team's serial code would repeat each store.
    pub fn allows_struct_writes(&self) -> bool {
        self.region.parent.is_none() && self.region.kind != RegionKind::Teams
    }

    /// Returns how `uses` would write `place`, if the region allowed it.
    pub fn classify_struct(
        &self,
        info: &FunctionInfo<'_>,
        place: &Place,
        uses: &[&Use<'_>],
    ) -> Option<StructWrite> {
        let is_excluded = |usage: &&Use<'_>| {
            let is_scalar_write =
                usage.is_write() && usage.is_whole() && matches!(usage.context, UseContext::Value);
            is_scalar_write
                || usage.access == Access::Atomic
                || self.clauses.find_reduction(&usage.path.place).is_some()
        };
        let is_unchecked = self.clauses.is_shared(place)
            || self.region.directive.kind == DirectiveKind::Target && self.modified.contains(place);
        // An array has no fields, so beside one, `get(index)` is the struct's own method.
        let has_field = uses.iter().any(|usage| usage.path.place != *place);
        let is_used_whole =
            uses.iter().any(|usage| usage.is_whole() && (has_field || !usage.is_lookup()));
        if is_unchecked || !is_used_whole || uses.iter().any(is_excluded) {
            return None;
        }
        let is_named = self.modified.iter().any(|modified| place.contains(modified));
        if uses.iter().any(|usage| usage.is_write() || is_named && usage.is_element()) {
            return Some(StructWrite::Certain);
        }
        // The expansion borrows it mutably, which must not break a region that only reads it.
        let mut maps = info.tree.regions.iter().flat_map(|region| &region.directive.clauses.maps);
        let is_mapped_to =
            maps.any(|(map_type, item)| *map_type == MapType::To && item.place.overlaps(place));
        let is_iterated = info.get_region_uses(self.id).iter().any(|usage| {
            usage.header == Some(HeaderPart::Source)
                && usage.path.place.overlaps(place)
                && !uses.iter().any(|own| std::ptr::eq(*own, usage))
        });
        let is_mutable =
            place.fields.len() <= 1 && place.binding.is_some_and(|id| info.tree[id].is_mutable);
        let is_called = uses.iter().any(|usage| {
            usage.is_statement
                && !usage.is_push()
                && usage.get_method().is_some_and(|call| !is_atomic_method(call))
        });
        (is_mutable && !is_mapped_to && !is_iterated && (is_named || is_called))
            .then_some(StructWrite::Possible)
    }
}
