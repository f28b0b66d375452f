//! Summarises what evaluating an expression or a block may do, as far as its syntax shows.

use crate::ir::*;
use std::collections::HashSet;
use syn::visit::{self, Visit};
use syn::{Block, Expr};

/// The largest literal end of a range that LLVM unrolls completely, such as a vector's axes.
const MAX_UNROLLED_END: i64 = 4;

#[derive(Default)]
pub struct Effects<'t> {
    /// The first expression that writes a variable from outside, or one of std's atomics.
    pub write: Option<&'t Expr>,
    /// The variables from outside that it uses, other than for their sizes or those of their rows.
    pub variables: Vec<Place>,
    /// Each `break`, `continue`, `return`, `?` and `.await` that leaves it.
    pub exits: Vec<&'t Expr>,
    /// The names of the functions and methods that it calls.
    callees: HashSet<String>,
    pub accesses_atomic: bool,
    pub queries_thread: bool,
    pub calls_function: bool,
    /// It calls a method that is not one of std's sizes or arithmetic.
    pub calls_unknown_method: bool,
    /// It invokes a macro that is not one of std's.
    pub calls_unknown_macro: bool,
    /// It has a branch, a block, an assignment, a closure or a macro.
    pub has_control_flow: bool,
    /// It has a loop that is not unrolled, also in an iterator method.
    pub has_loop: bool,
    /// It has a `break` or a `continue`.
    pub has_jump: bool,
    pub has_cfg: bool,
    /// It has a construct that can hold a reference with no `&`, while other code runs: a `ref`
    /// pattern, a guard, or a macro with a call in its arguments.
    pub has_hidden_borrow: bool,
    pub prints: bool,
    /// It calls `ptr::eq`, or casts to a pointer.
    pub compares_addresses: bool,
}

impl<'t> Effects<'t> {
    pub fn from_expr(tree: &'t Tree, expr: &'t Expr) -> Self {
        Self::collect(tree, |visitor| visitor.visit_expr(expr))
    }

    pub fn from_block(tree: &'t Tree, block: &'t Block) -> Self {
        Self::collect(tree, |visitor| visitor.visit_block(block))
    }

    pub fn from_statement(tree: &'t Tree, statement: &'t syn::Stmt) -> Self {
        Self::collect(tree, |visitor| visitor.visit_stmt(statement))
    }

    fn collect(tree: &'t Tree, walk: impl FnOnce(&mut Visitor<'t>)) -> Self {
        let (declared, targets, effects) = Default::default();
        let mut visitor = Visitor { tree, declared, targets, effects };
        walk(&mut visitor);
        visitor.effects
    }

    pub fn calls_any(&self, names: &NameSet) -> bool {
        self.callees.iter().any(|name| names.contains(name))
    }

    /// Whether it runs code that the macro cannot see, which may have any effect.
    pub fn calls_unknown_code(&self) -> bool {
        self.calls_function || self.calls_unknown_method || self.calls_unknown_macro
    }

    /// Whether two evaluations with the same variables visibly may give different values.
    pub fn is_volatile(&self) -> bool {
        self.write.is_some() || self.accesses_atomic || self.queries_thread
    }
}

struct Visitor<'t> {
    tree: &'t Tree,
    /// The bindings that the visited code declares.
    declared: HashSet<BindingId>,
    targets: JumpTargets,
    effects: Effects<'t>,
}

impl Visitor<'_> {
    fn is_outer_variable(&self, place: &Place) -> bool {
        self.tree.is_variable(place) && place.binding.is_some_and(|id| !self.declared.contains(&id))
    }

    /// Whether writing `target`, which may destructure a value, changes a variable from outside.
    fn is_outer_target(&self, target: &Expr) -> bool {
        match (as_elements(target), AccessPath::from_expr(target)) {
            (Some(parts), _) => parts.into_iter().any(|part| self.is_outer_target(part)),
            (_, path) => path.is_some_and(|path| self.is_outer_variable(&path.place)),
        }
    }

    fn is_write(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Assign(_) | Expr::Binary(_) => {
                as_assignment(expr).is_some_and(|[target, _]| self.is_outer_target(target))
            }
            Expr::MethodCall(call) => {
                is_atomic_method(call) && ATOMIC_WRITERS.contains(&call.method)
                    || is_writing_method(call) && self.is_outer_target(&call.receiver)
            }
            _ => as_mutable_borrow(expr).is_some_and(|operand| self.is_outer_target(operand)),
        }
    }
}

impl<'t> Visit<'t> for Visitor<'t> {
    fn visit_expr(&mut self, expr: &'t Expr) {
        if let Some(id) = RegionId::from_placeholder(expr) {
            self.effects.has_cfg |= self.tree[id].attributes.iter().any(is_cfg);
            return self.visit_expr(&self.tree[id].statement);
        }
        if let Some(place) = Place::from_expr(expr) {
            let is_outer = self.is_outer_variable(&place);
            return self.effects.variables.extend(is_outer.then_some(place));
        }
        if self.effects.write.is_none() && self.is_write(expr) {
            self.effects.write = Some(expr);
        }
        let (effects, callee) = (&mut self.effects, as_call(expr).map(|(name, _)| name));
        effects.callees.extend(callee.clone());
        effects.has_loop |= is_rolled_loop(expr);
        effects.has_jump |= matches!(expr, Expr::Break(_) | Expr::Continue(_));
        match expr {
            Expr::Call(call) if macro_call::get_template(call).is_some() => {
                let has_call =
                    |argument| Effects::from_expr(self.tree, argument).calls_unknown_code();
                effects.has_hidden_borrow |= call.args.len() > 1 && call.args.iter().any(has_call);
                effects.prints |= macro_call::get_template(call)
                    .is_some_and(|template| macro_call::is_std_macro(template, &PRINT_MACROS));
                effects.calls_unknown_macro |= macro_call::is_unknown(call);
            }
            Expr::Call(_) => {
                let name = callee.unwrap_or_default();
                effects.queries_thread |= THREAD_QUERIES.contains(&name);
                effects.compares_addresses |= ADDRESS_COMPARISONS.contains(&name);
                effects.calls_function = true;
            }
            Expr::MethodCall(call) if is_fixed_size(call) => return,
            Expr::MethodCall(call) => {
                let is_known = is_size_method(call) || is_arithmetic_method(call);
                effects.accesses_atomic |= is_atomic_method(call);
                effects.has_loop |= ITERATOR_CONSUMERS.contains(&call.method)
                    || call.args.is_empty() && EXTREMUM_METHODS.contains(&call.method);
                effects.calls_unknown_method |= !is_known;
            }
            Expr::Cast(cast) => effects.compares_addresses |= matches!(*cast.ty, syn::Type::Ptr(_)),
            Expr::Lit(_) | Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => {}
            Expr::Binary(binary) => effects.has_control_flow |= is_compound_assignment(&binary.op),
            Expr::Unary(_) | Expr::Reference(_) | Expr::Range(_) => {}
            Expr::Paren(_) | Expr::Group(_) => {}
            _ => effects.has_control_flow = true,
        }
        let (exit_count, depth) = (effects.exits.len(), self.targets.enter_expr(expr));
        visit::visit_expr(self, expr);
        self.targets.leave_expr(depth);
        match expr {
            Expr::Closure(_) | Expr::Async(_) => self.effects.exits.truncate(exit_count),
            _ => self.effects.exits.extend(self.targets.is_exit(expr).then_some(expr)),
        }
    }

    fn visit_arm(&mut self, arm: &'t syn::Arm) {
        self.effects.has_hidden_borrow |= arm.guard.is_some();
        visit::visit_arm(self, arm);
    }

    fn visit_pat(&mut self, pattern: &'t syn::Pat) {
        self.effects.has_hidden_borrow |= matches!(pattern, syn::Pat::Macro(_));
        visit::visit_pat(self, pattern);
    }

    fn visit_pat_ident(&mut self, pattern: &'t syn::PatIdent) {
        self.effects.has_hidden_borrow |= pattern.by_ref.is_some();
        self.declared.extend(BindingId::from_ident(&pattern.ident));
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_attribute(&mut self, attribute: &'t syn::Attribute) {
        self.effects.has_cfg |= is_cfg(attribute);
    }

    fn visit_item(&mut self, _: &'t syn::Item) {}
}

/// Whether `call` queries the size of an array, or of a row of it at literal indices.
fn is_fixed_size(call: &syn::ExprMethodCall) -> bool {
    let path = is_size_method(call).then(|| AccessPath::from_expr(&call.receiver)).flatten();
    path.is_some_and(|path| path.get_indices().all(|index| as_integer(index).is_some()))
}

fn is_rolled_loop(expr: &Expr) -> bool {
    let Expr::ForLoop(for_loop) = expr else {
        return matches!(expr, Expr::While(_) | Expr::Loop(_));
    };
    let Expr::Range(range) = &*for_loop.expr else { return true };
    let end = range.start.as_ref().and(range.end.as_deref()).and_then(as_integer);
    end.is_none_or(|end| end > MAX_UNROLLED_END)
}
