//! Resolves the arguments of macro invocations.

use super::*;
use crate::parse::{
    Grammar, desugar::expand_dbg, macro_arguments::*, parenthesize_fragments, scan,
};
use quote::quote;
use std::mem::take;
use syn::{Macro, parse::Parser, parse_quote};

impl Resolver {
    pub(super) fn resolve_macro(
        &mut self,
        attributes: &mut Vec<Attribute>,
        invocation: &mut Macro,
    ) -> Expr {
        if !self.needs_arguments(invocation) {
            return macro_call::build_call(take(attributes), invocation.clone(), Vec::new());
        }
        let is_known = EXPRESSION_MACROS.contains(&macro_call::get_name(invocation));
        let grammar = if is_known { Grammar::ExpressionList } else { Grammar::Unknown };
        parenthesize_fragments(&mut invocation.tokens, grammar);
        let is_plain = attributes.is_empty() && !self.enclosing.is_empty();
        if let Some(mut expansion) = is_plain.then(|| expand_dbg(invocation)).flatten() {
            self.visit_expr_mut(&mut expansion);
            return expansion;
        }
        let arguments = self.extract_arguments(invocation);
        macro_call::build_call(take(attributes), invocation.clone(), arguments)
    }

    /// Whether the arguments of `invocation` may have to be rewritten.
    fn needs_arguments(&self, invocation: &Macro) -> bool {
        let is_pound = |token: &_| is_punctuation(Some(token), '#');
        let has_attribute = || flatten_tokens(invocation.tokens.clone()).iter().any(is_pound);
        !LITERAL_MACROS.contains(&macro_call::get_name(invocation))
            && (!self.enclosing.is_empty() || self.is_in_copyable_closure || has_attribute())
    }

    /// Turns `invocation` into a template, and returns its resolved arguments.
    fn extract_arguments(&mut self, invocation: &mut Macro) -> Vec<Expr> {
        let (name, tokens) = (macro_call::get_name(invocation), invocation.tokens.clone());
        self.check_capturing_macro(invocation);
        let scan = self
            .enclosing
            .iter()
            .map(|&id| &self.tree[id])
            .rfind(|region| region.directive.clauses.has_scan());
        // Outside a scan, a plain `scan!` may be the user's.
        let is_ours =
            scan.is_some() || invocation.path.get_ident().is_none() && !self.enclosing.is_empty();
        if is_ours && scan::is_marker(invocation) {
            if scan.is_none_or(|region| region.kind != RegionKind::Serialized) {
                self.report_error(Error::new_spanned(&invocation.path, scan::MISPLACED_MARKER));
            }
            return Vec::new();
        }
        if name == "matches"
            && let Ok((mut value, mut pattern, mut guard)) = parse_matches.parse2(tokens.clone())
        {
            self.visit_expr_mut(&mut value);
            self.run_scoped(|resolver| {
                resolver.declare_pattern(&mut pattern, true);
                guard.iter_mut().for_each(|guard| resolver.visit_expr_mut(guard));
            });
            let argument = macro_call::make_placeholder();
            let condition = guard.as_ref().map(|_| quote!(if #argument));
            invocation.tokens = quote!(#argument, #pattern #condition);
            return [value].into_iter().chain(guard).collect();
        }

        let (template, mut arguments) = split_arguments(&name, tokens.clone());
        if !EXPRESSION_MACROS.contains(&name) {
            // If the macro declares `p`, then `p.dt` must not be captured and renamed on its own.
            // A use of the whole variable prevents that, and leaves the resolution to rustc.
            let places = arguments.iter().flat_map(|argument| self.tree.find_places(argument));
            let roots = Vec::from_iter(places.map(|place| place.root));
            for ident in find_bindable_idents(template.clone()) {
                arguments.extend(roots.contains(&ident).then(|| parse_quote!(&#ident)));
            }
            for ident in find_bindable_idents(tokens) {
                if let Some(binding) = self.scope.resolve_name(&ident) {
                    self.tree.bindings[binding.0].may_be_shadowed = true;
                }
            }
        }
        invocation.tokens = template;
        arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        arguments
    }

    fn check_capturing_macro(&mut self, invocation: &Macro) {
        let is_called = |(name, _): &&(Ident, Ident)| invocation.path.is_ident(name);
        // A loop's header is evaluated on the host, before the body's block is entered.
        let is_in_target_body =
            |id: &RegionId| self.tree[*id].kind.is_target() && self.entered_region >= Some(id.0);
        if let Some((name, variable)) = self.capturing_macros.iter().find(is_called)
            && self.enclosing.iter().any(is_in_target_body)
        {
            let message = format!(
                "`{name}!` uses `{variable}`, which the region cannot see through a macro: pass it \
                 as an argument"
            );
            self.report_error(Error::new_spanned(&invocation.path, message));
        }
    }
}
