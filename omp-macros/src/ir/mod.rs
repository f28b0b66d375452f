//! The region tree: the directives of one function, with every variable resolved.
//!
//! The tree reuses syn's expression nodes, with three conventions that let later stages use plain
//! visitors and `==`, and track no scopes:
//!
//! - In a region, the identifier of a variable carries its [`BindingId`].
//! - A nested region is a placeholder expression that carries its [`RegionId`].
//! - A macro invocation is a call whose arguments are parsed: see [`macro_call`].

mod binding;
mod directive;
mod iterator;
mod jumps;
mod known_names;
pub mod macro_call;
mod place;
mod scan;
mod syntax;

pub use {binding::*, directive::*, iterator::*, jumps::*, known_names::*, place::*};
pub use {scan::*, syntax::*};

use quote::ToTokens;
use std::ops::{Index, Range};
use syn::visit::{self, Visit};
use syn::{Attribute, Error, Expr};

/// The index of a region in its [`Tree`]. Regions are numbered in source order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegionId(pub usize);

impl RegionId {
    /// Returns the expression that marks the region's position in its parent.
    pub fn to_placeholder(self) -> Expr {
        Expr::Verbatim(proc_macro2::Literal::usize_unsuffixed(self.0).into_token_stream())
    }

    pub fn from_placeholder(expr: &Expr) -> Option<Self> {
        let Expr::Verbatim(tokens) = expr else { return None };
        tokens.to_string().parse().ok().map(Self)
    }
}

/// How a region executes, which follows from its directive and its nesting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RegionKind {
    /// A parallel loop or block on the host's threads.
    Host,
    /// A target loop whose iterations are distributed over all threads of all teams.
    Threads,
    /// A target region whose body is serial code with parallel loops in it.
    Teams,
    /// A target region whose body is serial code with no parallel loop.
    SingleThreadTeams,
    /// A parallel loop or block in the serial code of a team.
    Inner,
    /// A parallel loop or block inside another, which the encountering thread executes.
    Serialized,
    /// A `target_data` block.
    Data,
    /// An `atomic` statement.
    Atomic,
}

impl RegionKind {
    pub fn is_target(self) -> bool {
        matches!(self, Self::Threads | Self::Teams | Self::SingleThreadTeams)
    }

    /// Whether the body becomes a closure that receives its captures as arguments.
    pub fn is_outlined(self) -> bool {
        self.is_target() || matches!(self, Self::Host | Self::Inner)
    }
}

/// A statement and its directive.
pub struct Region {
    pub directive: Directive,
    pub kind: RegionKind,
    /// The innermost outlined region around this one.
    pub parent: Option<RegionId>,
    /// The statement's attributes other than the directive.
    pub attributes: Vec<Attribute>,
    pub statement: Expr,
    /// The bindings that the statement declares.
    pub bindings: Range<BindingId>,
    /// The indices of the regions nested in the statement.
    pub descendants: Range<usize>,
    pub is_async: bool,
    /// Whether it is a collapsed nest that has become a teams region with an inner loop.
    pub is_split_nest: bool,
    /// Whether a `map` or a filter has been moved from the loop's header into its body.
    pub has_item_adaptors: bool,
    /// The first syntax error in the directive or the statement.
    pub error: Option<Error>,
}

impl Region {
    /// Whether `place` is rooted at a variable that the statement declares.
    pub fn declares(&self, place: &Place) -> bool {
        place.binding.is_some_and(|binding| self.bindings.contains(&binding))
    }
}

/// The regions and bindings of one function.
#[derive(Default)]
pub struct Tree {
    pub regions: Vec<Region>,
    pub bindings: Vec<Binding>,
}

impl Index<RegionId> for Tree {
    type Output = Region;

    fn index(&self, id: RegionId) -> &Region {
        &self.regions[id.0]
    }
}

impl Index<BindingId> for Tree {
    type Output = Binding;

    fn index(&self, id: BindingId) -> &Binding {
        &self.bindings[id.0]
    }
}

impl Tree {
    /// Returns the team's parallel loops and blocks that are nested in region `id`.
    pub fn get_inner_regions(&self, id: RegionId) -> impl Iterator<Item = RegionId> {
        self[id].descendants.clone().map(RegionId).filter(move |&inner| {
            self[inner].kind == RegionKind::Inner && self[inner].parent == Some(id)
        })
    }

    /// Whether `place` is rooted at a variable, and not at an item.
    pub fn is_variable(&self, place: &Place) -> bool {
        place.binding.is_some_and(|binding| !self[binding].is_item)
    }

    /// Whether rustc may resolve some uses of `place` to a binding that the tree does not have.
    pub fn may_be_shadowed(&self, place: &Place) -> bool {
        place.binding.is_some_and(|binding| self[binding].may_be_shadowed)
    }

    /// Returns the statement of the region whose placeholder `expr` is, or else `expr`.
    pub fn resolve_placeholder<'t>(&'t self, expr: &'t Expr) -> &'t Expr {
        RegionId::from_placeholder(expr).map_or(expr, |id| &self[id].statement)
    }

    /// Returns the expressions that `walk` reaches in pre-order, nested regions included.
    pub fn collect_exprs<'t>(&'t self, walk: impl FnOnce(&mut dyn Visit<'t>)) -> Vec<&'t Expr> {
        struct Visitor<'t>(&'t Tree, Vec<&'t Expr>);
        impl<'t> Visit<'t> for Visitor<'t> {
            fn visit_expr(&mut self, expr: &'t Expr) {
                let expr = self.0.resolve_placeholder(expr);
                self.1.push(expr);
                visit::visit_expr(self, expr);
            }

            fn visit_item(&mut self, _: &'t syn::Item) {}
        }
        let mut visitor = Visitor(self, Vec::new());
        walk(&mut visitor);
        visitor.1
    }

    /// Returns each place in `expr`, nested regions included.
    pub fn find_places<'t>(&'t self, expr: &'t Expr) -> impl Iterator<Item = Place> {
        let parts = self.collect_exprs(|visitor| visitor.visit_expr(expr));
        parts.into_iter().filter_map(Place::from_expr)
    }
}
