//! Replaces `let p = &mut a[k];` by its indices and a bounds check, if only `atomic` statements use `p`.
//! The borrow would be an exclusive access of an element that those statements share.

use super::{directive::is_directive, macro_arguments::mentions_any};
use crate::{hygiene::*, ir::*};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Local, Stmt, UnOp, parse_quote};

/// Rewrites each such `let` among the `statements` of a block, and its uses. `id` distinguishes the
/// new variables from those of enclosing blocks.
pub fn inline_atomic_borrows(statements: &mut Vec<Stmt>, id: usize) {
    let mut index = 0;
    while let Some((first, later)) = statements[index..].split_first_mut() {
        index += 1;
        if let Stmt::Local(local) = first
            && let Some(check) = inline_borrow(local, later, &format!("index{id}_{index}"))
        {
            statements.insert(index, check);
        }
    }
}

/// Returns the check of the element's bounds and type, if `local` has been replaced and needs one.
fn inline_borrow(local: &mut Local, later: &mut [Stmt], prefix: &str) -> Option<Stmt> {
    let (pattern, ty) = as_ident_pattern(&local.pat).filter(|_| local.attrs.is_empty())?;
    let mut element = as_mutable_borrow(&local.init.as_ref()?.expr)?.clone();
    let path = AccessPath::from_expr(&element)?;
    (!path.subscripts.is_empty() && !path.get_indices().any(is_range)).then_some(())?;
    (!may_change_prefix(&path, later)).then_some(())?;
    let (root, mut names, mut indices) = (path.place.root.clone(), Vec::new(), Vec::new());
    let mut part = &mut element;
    loop {
        part = match strip_parens_mut(part) {
            Expr::Index(access) => {
                let name = make_hygienic_ident(format_args!("{prefix}_{}", names.len()));
                indices.insert(0, std::mem::replace(&mut *access.index, parse_quote!(#name)));
                names.insert(0, name);
                &mut access.expr
            }
            Expr::Field(access) => &mut access.base,
            _ => break,
        };
    }

    let (name, mut rewritten) = (&pattern.ident, later.to_vec());
    let mut inliner = Inliner { name, root, element, is_atomic: None, is_valid: None };
    rewritten.iter_mut().for_each(|statement| inliner.visit_stmt_mut(statement));
    // An update in the next statement checks the same indices.
    let needs_check = ty.is_some() || get_first_target(later) == get_first_target(&rewritten);
    inliner.is_valid?.then(|| later.clone_from_slice(&rewritten))?;
    let Stmt::Local(hoisted) = parse_quote!(let (#(#names,)*) = (#(#indices,)*);) else {
        unreachable!("that is a `let`")
    };
    let (element, marker) = (inliner.element, make_bounds_check_marker(ty));
    *local = hoisted;
    needs_check.then(|| parse_quote!(#[omp::atomic] #element = #marker;))
}

/// Whether `statements` may make `element` name other memory, as by assigning the slice that it indexes.
fn may_change_prefix(element: &AccessPath<'_>, statements: &[Stmt]) -> bool {
    let tree = Tree::default();
    let parts =
        tree.collect_exprs(|visitor| statements.iter().for_each(|own| visitor.visit_stmt(own)));
    let targets = parts.into_iter().filter_map(|part| match part {
        Expr::MethodCall(call) => (!is_size_method(call)).then_some(&*call.receiver),
        Expr::Assign(assign) => Some(&*assign.left),
        _ => as_mutable_borrow(part),
    });
    let targets = targets.flat_map(|target| as_elements(target).unwrap_or(vec![target]));
    targets.filter_map(AccessPath::from_expr).any(|target| {
        target.place.overlaps(&element.place)
            && target.get_indices().count() < element.get_indices().count()
    })
}

/// Returns the left side of the first of `statements`, if that is an assignment.
fn get_first_target(statements: &[Stmt]) -> Option<&Expr> {
    let Stmt::Expr(first, _) = statements.first()? else { return None };
    as_assignment(first).map(|[target, _]| target)
}

struct Inliner<'a> {
    name: &'a Ident,
    /// The variable that `element` starts with.
    root: Ident,
    element: Expr,
    /// Whether the outermost directive around the current point is `atomic`. Any other is an inner
    /// loop, whose threads share the borrow itself.
    is_atomic: Option<bool>,
    /// `None` until a use is replaced. It is `false` if a use remains, or either name is declared again.
    is_valid: Option<bool>,
}

impl Inliner<'_> {
    fn replace_use(&mut self, expr: &mut Expr) {
        // A statement's attributes are on its first operand.
        let attributes = take_attributes(expr);
        *expr = self.element.clone();
        get_attributes_mut(expr).into_iter().for_each(|own| own.clone_from(&attributes));
        self.is_valid = Some(self.is_valid != Some(false) && self.is_atomic == Some(true));
    }
}

impl VisitMut for Inliner<'_> {
    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        if pattern.ident == self.root || pattern.ident == *self.name {
            self.is_valid = Some(false);
        }
    }

    fn visit_macro_mut(&mut self, invocation: &mut syn::Macro) {
        if mentions_any(&invocation.tokens, std::slice::from_ref(self.name)) {
            self.is_valid = Some(false);
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let outer = self.is_atomic;
        let own = get_attributes_mut(expr).into_iter().flatten().find(|other| is_directive(other));
        let own = own.and_then(|directive| directive.path().segments.last());
        self.is_atomic = outer.or(own.map(|last| last.ident == "atomic"));
        let is_borrow = |expr: &Expr| as_ident(expr) == Some(self.name);
        match expr {
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: operand, .. })
                if is_borrow(operand) =>
            {
                self.replace_use(expr)
            }
            Expr::Field(field) if is_borrow(&field.base) => self.replace_use(&mut field.base),
            Expr::Index(access) if is_borrow(&access.expr) => {
                self.replace_use(&mut access.expr);
                self.visit_expr_mut(&mut access.index);
            }
            _ if is_borrow(expr) => self.is_valid = Some(false),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        self.is_atomic = outer;
    }
}
