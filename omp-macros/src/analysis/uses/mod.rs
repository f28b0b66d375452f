//! Every use and definition of a variable in the regions of a function.

mod collect;

use super::{Update, clauses::inherit_clauses};
use crate::ir::*;
use proc_macro2::Span;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use syn::spanned::Spanned;
use syn::{Block, Expr, ExprForLoop, ExprMethodCall, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Read,
    /// `place = ..`
    Assign,
    /// `op=`, `&mut`, or a method that is known to write.
    Update,
    Atomic,
}

/// The expression directly around a use.
#[derive(Clone, Copy)]
pub enum UseContext<'t> {
    /// An operand, or the target of an assignment.
    Value,
    Borrow,
    /// A `&mut` that a `let` binds.
    NamedBorrow,
    /// A `&mut` that is passed to a function called `swap`, with the other argument's variable.
    Swap(Option<BindingId>),
    Receiver(&'t ExprMethodCall),
    Callee,
}

/// The part of a `for` loop's header that a use is in.
#[derive(Clone, Copy, PartialEq)]
pub enum HeaderPart {
    /// The array or the range variable that is iterated over.
    Source,
    /// A bound, a size or another operand.
    Operand,
}

pub struct Use<'t> {
    pub path: AccessPath<'t>,
    pub access: Access,
    pub context: UseContext<'t>,
    /// The innermost outlined region around it.
    pub region: Option<RegionId>,
    /// The innermost outlined region around the innermost branch or closure that it is in.
    pub branch_region: Option<RegionId>,
    /// Its part in the header of any `for` loop.
    pub header: Option<HeaderPart>,
    /// The update that it is the target of.
    pub update: Option<Update<'t>>,
    /// The block that assigns the whole element in one of its own statements.
    pub assigning_block: Option<&'t Block>,
    /// For an update, the enclosing blocks that declare items.
    pub item_scopes: Vec<&'t Block>,
    /// Whether it is the receiver of a call whose result is discarded.
    pub is_statement: bool,
    pub is_in_move_closure: bool,
    pub is_in_unknown_macro: bool,
}

impl<'t> Use<'t> {
    pub fn span(&self) -> Span {
        self.path.base.span()
    }

    pub fn is_write(&self) -> bool {
        self.access != Access::Read
    }

    pub fn is_element(&self) -> bool {
        !self.path.subscripts.is_empty()
    }

    /// Whether it uses the value itself, and not an element or its size.
    pub fn is_whole(&self) -> bool {
        !self.is_element() && !self.is_size()
    }

    /// Returns the method that is called on the place itself.
    pub fn get_method(&self) -> Option<&'t ExprMethodCall> {
        let UseContext::Receiver(call) = self.context else { return None };
        (!self.is_element()).then_some(call)
    }

    pub fn is_push(&self) -> bool {
        self.get_method().is_some_and(|call| call.method == "push")
    }

    /// Whether it is `get(index)`, `row_mut(index)` or the like.
    pub fn is_lookup(&self) -> bool {
        self.get_method().is_some_and(|call| LOOKUPS.contains(&call.method) && call.args.len() == 1)
    }

    /// Whether it may create a reference that is live while other code runs.
    pub fn may_borrow(&self) -> bool {
        match self.context {
            _ if self.is_in_unknown_macro || self.path.get_indices().any(is_range) => true,
            UseContext::Receiver(call) => !is_size_method(call) && !is_arithmetic_method(call),
            other => matches!(other, UseContext::Borrow | UseContext::NamedBorrow),
        }
    }

    pub fn is_callee(&self) -> bool {
        matches!(self.context, UseContext::Callee)
    }

    pub fn is_size(&self) -> bool {
        self.get_method().is_some_and(is_size_method)
    }

    /// Whether it is `len()` or `is_empty()`. Another size may be a user's method of a slice.
    pub fn is_length(&self) -> bool {
        self.get_method().is_some_and(is_length_method)
    }

    /// Whether it writes the place as only a slice can be written.
    pub fn is_slice_write(&self) -> bool {
        let is_iterated = matches!(self.context, UseContext::Borrow) && self.header.is_some();
        self.access == Access::Update
            && (is_iterated || matches!(self.context, UseContext::Receiver(_)))
    }

    /// Whether a statement of `block` itself assigns it or, if it has a scan phase, one of that.
    pub fn is_assigned_by(&self, block: &Block) -> bool {
        let last_phase = find_scan_phase(block).map_or(block, |(_, phase, _)| phase);
        self.assigning_block.is_some_and(|own| std::ptr::eq(own, last_phase))
    }
}

/// Where a binding gets its value.
#[derive(Clone, Copy)]
pub enum Definition<'t> {
    /// A `let` or a `const`, in the outlined `region`.
    Value { value: &'t Expr, ty: Option<&'t Type>, is_immutable: bool, region: Option<RegionId> },
    /// The counter of this loop.
    LoopVariable(&'t ExprForLoop),
}

/// The facts that hold for a whole function.
pub struct FunctionInfo<'t> {
    pub tree: &'t Tree,
    /// The clauses of each region, with the inherited ones.
    pub clauses: Vec<Clauses>,
    /// In source order.
    uses: Vec<Use<'t>>,
    /// The part of `uses` that is in each region's statement, each loop's header and each block.
    expr_ranges: HashMap<*const Expr, Range<usize>>,
    block_ranges: HashMap<*const Block, Range<usize>>,
    definitions: HashMap<BindingId, Definition<'t>>,
}

impl<'t> FunctionInfo<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        let clauses = inherit_clauses(tree);
        let (uses, expr_ranges, block_ranges, definitions) = Default::default();
        let mut info = Self { tree, clauses, uses, expr_ranges, block_ranges, definitions };
        collect::collect_uses(&mut info);
        info
    }

    pub fn get_region_uses(&self, id: RegionId) -> &[Use<'t>] {
        &self.uses[self.expr_ranges[&std::ptr::from_ref(&self.tree[id].statement)].clone()]
    }

    pub fn get_header_uses(&self, for_loop: &ExprForLoop) -> &[Use<'t>] {
        &self.uses[self.expr_ranges[&std::ptr::from_ref(&*for_loop.expr)].clone()]
    }

    pub fn get_block_uses(&self, block: &Block) -> &[Use<'t>] {
        &self.uses[self.block_ranges[&std::ptr::from_ref(block)].clone()]
    }

    /// Returns the uses in `outer` that follow its part `inner`.
    pub fn get_later_uses(&self, outer: &Block, inner: &Block) -> &[Use<'t>] {
        let [start, end] =
            [inner, outer].map(|block| self.block_ranges[&std::ptr::from_ref(block)].end);
        &self.uses[start..end]
    }

    pub fn get_definition(&self, binding: BindingId) -> Option<Definition<'t>> {
        self.definitions.get(&binding).copied()
    }

    /// Returns the value and the type of `binding`, if it is certain to be an immutable `let` or a `const`.
    pub fn get_constant(&self, binding: BindingId) -> Option<(&'t Expr, Option<&'t Type>)> {
        match self.get_definition(binding)? {
            _ if self.tree[binding].may_be_shadowed => None,
            Definition::Value { value, ty, is_immutable: true, .. } => Some((value, ty)),
            _ => None,
        }
    }

    /// Whether `expr` names `binding`, directly or through constants.
    fn depends_on(&self, expr: &'t Expr, binding: BindingId) -> bool {
        let (mut pending, mut reached) = (vec![expr], HashSet::new());
        while let Some(expr) = pending.pop() {
            let named = self.tree.find_places(expr).filter_map(|place| place.binding);
            let new = named.filter(|&id| reached.insert(id));
            pending.extend(new.filter_map(|id| self.get_constant(id)).map(|(value, _)| value));
        }
        reached.contains(&binding)
    }

    /// Returns the variable that `expr` is certain to be a copy of, through `let` and `as usize`.
    pub fn resolve_copy(&self, expr: &Expr) -> Option<BindingId> {
        if let Expr::Cast(cast) = strip_parens(expr) {
            let is_usize = matches!(&*cast.ty, Type::Path(ty) if ty.path.is_ident("usize"));
            return is_usize.then(|| self.resolve_copy(&cast.expr))?;
        }
        let binding = BindingId::from_expr(expr)?;
        let original = self.get_constant(binding).and_then(|(value, _)| self.resolve_copy(value));
        (!self.tree[binding].may_be_shadowed).then_some(original.unwrap_or(binding))
    }
}
