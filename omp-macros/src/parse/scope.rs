//! The names that are in scope at a point of a function.

use super::macro_arguments::find_declarable_idents;
use crate::ir::*;
use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::{Expr, ExprClosure, Ident, Item, UseTree};

pub struct Entry {
    spelling: String,
    span: Span,
    /// `None` for an item outside every region, which only hides variables.
    binding: Option<BindingId>,
}

#[derive(Default)]
pub struct Scope {
    /// The innermost is last.
    pub entries: Vec<Entry>,
    /// The items of the enclosing blocks, innermost last.
    pub items: Vec<DeclaredItem>,
}

/// What an item adds to the scope.
#[derive(Default)]
pub struct DeclaredItem {
    pub names: Vec<Ident>,
    /// The variables that a macro invocation may declare again.
    pub variables: Vec<BindingId>,
    is_glob: bool,
    may_be_trait: bool,
}

impl DeclaredItem {
    pub fn from_names(names: impl IntoIterator<Item = Ident>) -> Self {
        Self { names: Vec::from_iter(names), ..Self::default() }
    }

    /// A macro that takes a format string is assumed to declare none of that string's arguments.
    pub fn from_invocation(invocation: &syn::Macro, scope: &Scope) -> Self {
        let tokens = invocation.tokens.clone().into_iter();
        let tokens = tokens.take_while(|token| !token.to_string().starts_with('"'));
        let names = find_declarable_idents(invocation, tokens.collect());
        let variables = names.iter().filter_map(|name| scope.resolve_name(name)).collect();
        Self { variables, ..Self::default() }
    }

    /// A `macro_rules!` is not among them, since it applies only to later statements.
    pub fn new(item: &Item) -> Self {
        let mut declared =
            Self::from_names(get_item_name(item).filter(|&name| name != "_").cloned());
        match item {
            Item::Use(import) => declared.add_imports(&import.tree),
            _ => declared.may_be_trait = matches!(item, Item::Trait(_)),
        }
        declared
    }

    fn add_imports(&mut self, tree: &UseTree) {
        match tree {
            UseTree::Path(path) => self.add_imports(&path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_imports(tree)),
            UseTree::Glob(_) => self.is_glob = true,
            UseTree::Name(syn::UseName { ident: original @ name })
            | UseTree::Rename(syn::UseRename { ident: original, rename: name, .. }) => {
                let spelling = original.to_string();
                self.may_be_trait |= spelling.starts_with(char::is_uppercase)
                    && spelling.contains(char::is_lowercase);
                self.names.extend((name != "_" && name != "self").then(|| name.clone()));
            }
        }
    }

    /// Whether it may hide something that `closure` uses and that is not one of its names.
    pub fn may_shadow_any(&self, closure: &ExprClosure) -> bool {
        let (tree, body) = (Tree::default(), &closure.body);
        let mut parts = tree.collect_exprs(|visitor| visitor.visit_expr(body)).into_iter();
        self.is_glob || self.may_be_trait && parts.any(|part| matches!(part, Expr::MethodCall(_)))
    }
}

impl Scope {
    pub fn declare_name(&mut self, name: &Ident, binding: Option<BindingId>) {
        self.entries.push(Entry { spelling: name.unraw().to_string(), span: name.span(), binding });
    }

    /// Returns the innermost binding of `name`, and prefers one with the same hygiene.
    pub fn resolve_name(&self, name: &Ident) -> Option<BindingId> {
        let spelling = name.unraw().to_string();
        let mut candidates = self.entries.iter().rev().filter(|entry| entry.spelling == spelling);
        let innermost = candidates.clone().next()?;
        // Items are not hygienic.
        innermost.binding?;
        let context = get_syntax_context(name.span());
        let same_context = candidates.find(|entry| get_syntax_context(entry.span) == context);
        same_context.unwrap_or(innermost).binding
    }
}

/// Returns a key that is equal for spans with the same hygiene. Stable Rust cannot compare spans,
/// but two at one location differ in their debug output only by their syntax context.
fn get_syntax_context(span: Span) -> String {
    format!("{:?}", span.located_at(Span::call_site()))
}
