//! Records the closures that borrow, and copies them to their uses in target regions.

use super::*;
use crate::parse::closures::as_copyable_closure;

impl Resolver {
    fn is_in_target(&self) -> bool {
        self.enclosing.iter().any(|&id| self.tree[id].kind.is_target())
    }

    /// Visits the value of `local`, and records it if it is a closure that a region must copy.
    pub(super) fn visit_initializer(&mut self, local: &mut syn::Local) {
        let source = as_copyable_closure(local).filter(|_| !self.is_in_target());
        let source = source.map(|(name, closure)| (name.clone(), closure.clone()));
        let (first_binding, first_use) =
            (BindingId(self.tree.bindings.len()), self.name_uses.len());
        let was_in_closure = self.is_in_copyable_closure;
        self.is_in_copyable_closure |= source.is_some();
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
        self.is_in_copyable_closure = was_in_closure;
        let Some((name, source)) = source else { return };
        let mut free_names = self.name_uses[first_use..].to_vec();
        free_names.retain(|(_, binding)| binding.is_none_or(|binding| binding < first_binding));
        if free_names.iter().any(|(_, binding)| binding.is_some()) {
            let binding = BindingId(self.tree.bindings.len());
            let item_count = self.scope.items.len();
            self.closures.push(BorrowingClosure { name, binding, source, free_names, item_count });
        }
    }

    /// Resolves the name `ident`, or returns the copy of a closure that replaces it.
    pub(super) fn resolve_use(&mut self, ident: &mut Ident) -> Option<Expr> {
        let binding = self.scope.resolve_name(ident);
        self.name_uses.push((ident.clone(), binding));
        let closure = self.closures.iter().find(|closure| Some(closure.binding) == binding);
        match closure
            .filter(|_| self.is_in_target())
            .map(|closure| closure.copy_for_use(ident, &self.scope))
        {
            Some(Ok(mut copy)) => {
                self.copied_closures.extend(binding);
                self.visit_expr_mut(&mut copy);
                return Some(copy);
            }
            Some(Err(error)) => self.report_error(error),
            None => {}
        }
        self.tag_ident(ident, binding);
        None
    }
}
