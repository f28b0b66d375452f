//! The walk that resolves identifiers to bindings and moves directive statements into the tree.

mod closure_uses;
mod macro_calls;
mod regions;

use super::atomic_borrow::inline_atomic_borrows;
use super::closures::{BorrowingClosure, NameUse};
use super::directive::is_directive;
use super::reduced_element::rewrite_reduced_element;
use super::{
    local_macros::find_used_variable,
    scope::{DeclaredItem, Scope},
};
use crate::ir::*;
use std::collections::HashSet;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Error, Expr, Ident, Item, Pat, Signature, Stmt};

/// Replaces each outermost directive statement in `body` by its placeholder, and returns the tree
/// with the errors that belong to no region. `splits_nests` enables
/// [`split_nest`](super::triangular::split_nest).
pub fn parse_function(
    signature: &Signature,
    body: &mut Block,
    splits_nests: bool,
) -> (Tree, Vec<Error>) {
    let mut resolver =
        Resolver { is_async: signature.asyncness.is_some(), splits_nests, ..Resolver::default() };
    for input in signature.inputs.clone() {
        match input {
            syn::FnArg::Receiver(receiver) => {
                let is_mutable = receiver.mutability.is_some();
                resolver.declare_binding(&mut receiver.self_token.into(), false).is_mutable =
                    is_mutable;
            }
            syn::FnArg::Typed(typed) => resolver.declare_pattern(&mut Pat::Type(typed), false),
        }
    }
    resolver.visit_block_mut(body);
    (resolver.tree, resolver.errors)
}

fn take_directives(attributes: &mut Vec<Attribute>) -> Vec<Attribute> {
    attributes.extract_if(.., |attribute| is_directive(attribute)).collect()
}

#[derive(Default)]
struct Resolver {
    tree: Tree,
    scope: Scope,
    /// The regions around the current point, outermost first.
    enclosing: Vec<RegionId>,
    /// The index of the last region in which a block was entered.
    entered_region: Option<usize>,
    is_async: bool,
    splits_nests: bool,
    /// The function's macros that use one of its variables, each with such a variable.
    capturing_macros: Vec<(Ident, Ident)>,
    closures: Vec<BorrowingClosure>,
    name_uses: Vec<NameUse>,
    /// Whether the current point is in a closure that may become one of `closures`.
    is_in_copyable_closure: bool,
    /// Those of `closures` that the current target region has a copy of.
    copied_closures: HashSet<BindingId>,
    errors: Vec<Error>,
}

impl Resolver {
    fn run_scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let (entry_count, item_count) = (self.scope.entries.len(), self.scope.items.len());
        walk(self);
        self.scope.entries.truncate(entry_count);
        self.scope.items.truncate(item_count);
    }

    /// Returns the innermost outlined region around the current point.
    fn find_outlined_region(&self) -> Option<RegionId> {
        self.enclosing.iter().copied().rfind(|&id| self.tree[id].kind.is_outlined())
    }

    /// Attaches `binding` to `ident`. Code outside every region is left as it is.
    fn tag_ident(&self, ident: &mut Ident, binding: Option<BindingId>) {
        if let Some(binding) = binding.filter(|_| !self.enclosing.is_empty()) {
            *ident = binding.tag_ident(ident);
        }
    }

    fn declare_binding(&mut self, name: &mut Ident, is_item: bool) -> &mut Binding {
        let binding = Some(BindingId(self.tree.bindings.len()));
        self.tree.bindings.push(Binding {
            name: name.clone(),
            is_item,
            is_mutable: false,
            may_be_shadowed: false,
            is_new_vec: false,
        });
        self.scope.declare_name(name, binding);
        self.tag_ident(name, binding);
        self.tree.bindings.last_mut().expect("the binding was just added")
    }

    fn declare_pattern(&mut self, pattern: &mut Pat, is_refutable: bool) {
        let first_binding = BindingId(self.tree.bindings.len());
        let ty = as_ident_pattern(pattern).and_then(|(_, ty)| ty);
        let is_reference = matches!(ty, Some(syn::Type::Reference(ty)) if ty.mutability.is_some());
        visit_pattern_idents(pattern, |syn::PatIdent { ident, mutability, .. }| {
            match self.scope.resolve_name(ident) {
                // Another alternative of the pattern has declared it.
                Some(binding) if binding >= first_binding => self.tag_ident(ident, Some(binding)),
                // A constant or a variant, since no variable has the name.
                None if is_refutable && ident.to_string().starts_with(char::is_uppercase) => {}
                _ => {
                    self.declare_binding(ident, false).is_mutable =
                        is_reference || mutability.is_some()
                }
            }
        });
    }

    fn declare_item(&mut self, item: &mut Item) {
        self.scope.items.push(DeclaredItem::new(item));
        match item {
            Item::Const(constant) if !self.enclosing.is_empty() => {
                self.declare_binding(&mut constant.ident, true);
            }
            Item::Fn(syn::ItemFn { sig: Signature { ident, .. }, .. })
            | Item::Const(syn::ItemConst { ident, .. })
            | Item::Static(syn::ItemStatic { ident, .. }) => match self.enclosing[..] {
                [] => self.scope.declare_name(ident, None),
                _ => _ = self.declare_binding(&mut ident.clone(), true),
            },
            _ => {}
        }
    }

    /// Records `error` on the innermost region, whose tree is then emitted as serial code.
    fn report_error(&mut self, error: Error) {
        match self.enclosing.last() {
            Some(region) => _ = self.tree.regions[region.0].error.get_or_insert(error),
            None => self.errors.push(error),
        }
    }

    fn reject_directives(&mut self, attributes: &mut Vec<Attribute>) {
        if let Some(attribute) = take_directives(attributes).pop() {
            let message = "a directive goes on a `for` loop, a block `{ .. }` or, for `atomic`, an assignment";
            self.report_error(Error::new_spanned(attribute, message));
        }
    }
}

impl VisitMut for Resolver {
    fn visit_block_mut(&mut self, block: &mut Block) {
        self.entered_region = self.entered_region.max(self.enclosing.last().map(|region| region.0));
        if self.find_outlined_region().is_some() {
            inline_atomic_borrows(&mut block.stmts, self.tree.bindings.len());
        }
        self.run_scoped(|resolver| {
            for statement in &mut block.stmts {
                if let Stmt::Item(item) = statement {
                    resolver.declare_item(item);
                }
            }
            block.stmts.iter_mut().for_each(|statement| resolver.visit_stmt_mut(statement));
        });
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Local(local) => {
                self.reject_directives(&mut local.attrs);
                self.visit_initializer(local);
                let first_binding = self.tree.bindings.len();
                let is_refutable = local.init.as_ref().is_some_and(|init| init.diverge.is_some());
                self.declare_pattern(&mut local.pat, is_refutable);
                for binding in &mut self.tree.bindings[first_binding..] {
                    binding.is_mutable |=
                        local.init.iter().any(|init| as_mutable_borrow(&init.expr).is_some());
                    binding.may_be_shadowed = local.attrs.iter().any(is_cfg);
                    binding.is_new_vec =
                        local.init.as_ref().is_some_and(|init| is_vec_constructor(&init.expr));
                }
            }
            Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) => {
                self.reject_directives(attrs);
                let declared = DeclaredItem::from_invocation(mac, &self.scope);
                *statement = Stmt::Expr(self.resolve_macro(attrs, mac), *semi_token);
                self.scope.items.extend((!declared.variables.is_empty()).then_some(declared));
            }
            Stmt::Item(Item::Macro(definition @ syn::ItemMacro { ident: Some(_), .. })) => {
                let name = definition.ident.clone();
                self.scope.items.push(DeclaredItem::from_names(name.clone()));
                self.capturing_macros.retain(|(earlier, _)| Some(earlier) != name.as_ref());
                self.capturing_macros.extend(name.zip(find_used_variable(definition, &self.scope)));
            }
            Stmt::Item(Item::Const(constant)) => self.visit_expr_mut(&mut constant.expr),
            Stmt::Item(_) => {}
            Stmt::Expr(expr, _) => self.visit_expr_mut(expr),
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match rewrite_reduced_element(expr, self.tree.bindings.len()) {
            Some(Ok(block)) => *expr = block,
            Some(Err(error)) => {
                self.report_error(error);
                get_attributes_mut(expr).map(take_directives);
            }
            None => {}
        }
        let directives = get_attributes_mut(expr).map_or(Vec::new(), take_directives);
        if !directives.is_empty() {
            return self.add_directive(&directives, expr);
        }
        let was_async = self.is_async;
        self.is_async |= matches!(expr, Expr::Async(_));
        match expr {
            Expr::Path(syn::ExprPath { qself: None, path, .. }) if path.get_ident().is_some() => {
                if let Some(copy) = self.resolve_use(&mut path.segments[0].ident) {
                    *expr = copy;
                }
            }
            Expr::Macro(call) => *expr = self.resolve_macro(&mut call.attrs, &mut call.mac),
            Expr::Closure(closure) => self.run_scoped(|resolver| {
                resolver.is_async |= closure.asyncness.is_some();
                closure.inputs.iter_mut().for_each(|input| resolver.declare_pattern(input, false));
                resolver.visit_expr_mut(&mut closure.body);
            }),
            Expr::ForLoop(for_loop) => {
                self.visit_expr_mut(&mut for_loop.expr);
                self.run_scoped(|resolver| {
                    resolver.declare_pattern(&mut for_loop.pat, false);
                    resolver.visit_block_mut(&mut for_loop.body);
                });
            }
            Expr::If(branch) => {
                self.run_scoped(|resolver| {
                    resolver.visit_expr_mut(&mut branch.cond);
                    resolver.visit_block_mut(&mut branch.then_branch);
                });
                branch.else_branch.iter_mut().for_each(|(_, expr)| self.visit_expr_mut(expr));
            }
            Expr::While(_) => self.run_scoped(|resolver| visit_mut::visit_expr_mut(resolver, expr)),
            Expr::Let(binding) => {
                self.visit_expr_mut(&mut binding.expr);
                self.declare_pattern(&mut binding.pat, true);
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        self.is_async = was_async;
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.run_scoped(|resolver| {
            resolver.declare_pattern(&mut arm.pat, true);
            arm.guard.iter_mut().for_each(|(_, guard)| resolver.visit_expr_mut(guard));
            resolver.visit_expr_mut(&mut arm.body);
        });
    }

    // None of these can name a variable.
    fn visit_attribute_mut(&mut self, _: &mut Attribute) {}
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_path_mut(&mut self, _: &mut syn::Path) {}
}
