//! Groups a region's uses by the place that is captured, and gives each capture its role.

use super::{Footprint, ReductionVariable, StructWrite, Use};
use crate::ir::*;
use std::rc::Rc;
use syn::Expr;

/// How the loop counter indexes an array that is only read.
#[derive(Clone, Copy, PartialEq)]
pub enum Indexing {
    Anywhere,
    /// The counter is the index of some uses.
    Directly,
    /// The counter is the index of every use, so only those elements are transferred.
    OnlyDirectly,
    /// The same, but for calls of `len` or `is_empty`. The type decides whether those are sizes.
    OnlyDirectlyWithLen,
}

pub enum Role<'t> {
    Read(Indexing),
    /// Written under the write rule.
    Written(Box<Footprint<'t>>),
    /// Written with only its bounds checked: in a `target` block or under `unsafe(shared(..))`.
    Unchecked,
    /// Written by `distribute_parallel_for` loops, which check the write rule themselves.
    Distributed,
    Atomic,
    Reduced(Rc<ReductionVariable<'t>>),
}

impl Role<'_> {
    /// Whether only the elements at this region's counter may be transferred.
    pub fn is_only_indexed_by_counter(&self) -> bool {
        matches!(self, Self::Read(Indexing::OnlyDirectly | Indexing::OnlyDirectlyWithLen))
    }
}

pub struct Capture<'t> {
    pub place: Place,
    pub uses: Vec<&'t Use<'t>>,
    pub role: Role<'t>,
    /// If it is set, the role is `Read`.
    pub struct_write: Option<StructWrite>,
    /// Whether the body or a clause says that the region modifies it.
    pub is_modified: bool,
    /// Whether no use and no clause shows that it is an array.
    pub is_scalar: bool,
    /// Whether this region or an enclosing one may transfer only the elements at its counter.
    pub is_partially_mapped: bool,
}

impl<'t> Capture<'t> {
    /// Returns the place as the body writes it, with any leading `*`.
    pub fn get_base(&self) -> Expr {
        let exact = self.uses.iter().find(|usage| usage.path.place == self.place);
        exact.map_or_else(|| self.place.to_expr(), |usage| usage.path.base.clone())
    }

    /// Whether it is one value that the region accesses as an array of one element.
    pub fn is_shared_scalar(&self) -> bool {
        self.is_scalar && matches!(self.role, Role::Atomic | Role::Unchecked)
    }

    /// Whether the region only reads it, whatever its type is.
    pub fn is_read_only(&self) -> bool {
        matches!(self.role, Role::Read(_)) && self.struct_write.is_none()
    }

    /// Whether its proxy is a view that the body indexes to read and write.
    pub fn is_writable_view(&self) -> bool {
        matches!(self.role, Role::Written(_) | Role::Unchecked)
    }

    pub fn as_footprint(&self) -> Option<&Footprint<'t>> {
        if let Role::Written(footprint) = &self.role { Some(footprint) } else { None }
    }

    pub fn has_tags(&self) -> bool {
        self.as_footprint().is_some_and(Footprint::has_tags)
    }

    pub fn as_reduction(&self) -> Option<&Rc<ReductionVariable<'t>>> {
        if let Role::Reduced(variable) = &self.role { Some(variable) } else { None }
    }

    /// Whether it is one value that the region modifies.
    pub fn is_modified_scalar(&self) -> bool {
        self.is_shared_scalar()
            || self.as_reduction().is_some_and(|variable| variable.subscript_count == 0)
    }
}

pub type UseGroup<'t> = (Place, Vec<&'t Use<'t>>);

/// Returns each captured place with its uses, in the order of the first use. A use belongs to the
/// widest place around it that is used or `modified`.
pub fn group_uses<'t>(uses: &[&'t Use<'t>], modified: &[Place]) -> Vec<UseGroup<'t>> {
    let mut places: Vec<&Place> = Vec::new();
    for place in uses.iter().map(|usage| &usage.path.place).chain(modified) {
        if !places.iter().any(|other| other.contains(place)) {
            places.retain(|other| !place.contains(other));
            places.push(place);
        }
    }
    let mut groups: Vec<(Place, Vec<_>)> = Vec::new();
    for &usage in uses {
        let widest = places.iter().find(|place| place.contains(&usage.path.place));
        match groups.iter_mut().find(|(place, _)| place.contains(&usage.path.place)) {
            Some((_, group)) => group.push(usage),
            None => groups.extend(widest.map(|&place| (place.clone(), vec![usage]))),
        }
    }
    groups
}
