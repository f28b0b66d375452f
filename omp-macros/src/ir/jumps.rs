//! The targets of `break` and `continue`.

use super::macro_call;
use syn::{Expr, Label, Lifetime};

/// Whether `exit` is a `continue` of the innermost enclosing loop, which has `label`.
pub fn is_own_continue(exit: &Expr, label: Option<&Label>) -> bool {
    let Expr::Continue(jump) = exit else { return false };
    jump.label.is_none() || jump.label.as_ref() == label.map(|label| &label.name)
}

/// The loops and labelled blocks around a point, each with whether it is a loop.
#[derive(Default)]
pub struct JumpTargets(Vec<(Option<Lifetime>, bool)>);

impl JumpTargets {
    /// Enters `expr`, and returns the depth to pass to [`Self::leave_expr`].
    pub fn enter_expr(&mut self, expr: &Expr) -> usize {
        let depth = self.0.len();
        let (label, is_loop) = match expr {
            Expr::ForLoop(syn::ExprForLoop { label, .. })
            | Expr::While(syn::ExprWhile { label, .. })
            | Expr::Loop(syn::ExprLoop { label, .. }) => (label, true),
            Expr::Block(block) => (&block.label, false),
            // The macro may put its arguments in a loop.
            Expr::Call(call) if macro_call::get_template(call).is_some() => (&None, true),
            _ => return depth,
        };
        self.0.push((label.as_ref().map(|label| label.name.clone()), is_loop));
        depth
    }

    pub fn leave_expr(&mut self, depth: usize) {
        self.0.truncate(depth);
    }

    /// Whether `expr` transfers control to none of them, but out of them.
    pub fn is_exit(&self, expr: &Expr) -> bool {
        let (Expr::Break(syn::ExprBreak { label, .. })
        | Expr::Continue(syn::ExprContinue { label, .. })) = expr
        else {
            return matches!(expr, Expr::Return(_) | Expr::Try(_) | Expr::Await(_));
        };
        !self.0.iter().any(|(own, is_loop)| if label.is_some() { own == label } else { *is_loop })
    }
}
