//! Moves directive statements into the tree.

use super::*;
use crate::parse::closures::make_typecheck_copy;
use crate::parse::desugar::{check_team_items, move_item_adaptors, split_capture};
use crate::parse::{directive::parse_directive, scan, triangular::split_nest};
use std::mem::{replace, take};
use syn::parse_quote;

impl Resolver {
    /// Moves `expr`, which had the directive `attributes`, into the tree.
    pub(super) fn add_directive(&mut self, attributes: &[Attribute], expr: &mut Expr) {
        let mut parsed = parse_directive(attributes, expr);
        if let Ok(directive @ Directive { clauses: Clauses { capture: Some(_), .. }, .. }) =
            &mut parsed
        {
            match split_capture(expr, RegionId(self.tree.regions.len()).to_placeholder()) {
                Ok((mut update, captured)) => {
                    directive.clauses.capture = Some(captured);
                    self.add_region(parsed, &mut update);
                    return self.visit_expr_mut(expr);
                }
                Err(error) => parsed = Err(error),
            }
        }
        let is_outermost = self.find_outlined_region().is_none();
        if !is_outermost || self.closures.is_empty() {
            return self.add_region(parsed, expr);
        }
        let original = expr.clone();
        self.run_scoped(|resolver| {
            let signatures = resolver.closures.iter().map(BorrowingClosure::get_signature_ident);
            for mut signature in Vec::from_iter(signatures) {
                resolver.declare_binding(&mut signature, false);
            }
            resolver.add_region(parsed, expr);
        });
        let copied = take(&mut self.copied_closures);
        if !copied.is_empty() {
            let mut copy = make_typecheck_copy(original);
            self.visit_expr_mut(&mut copy);
            let closures = self.closures.iter().filter(|closure| copied.contains(&closure.binding));
            let mut stmts = vec![Stmt::Expr(copy, None)];
            stmts.extend(closures.map(BorrowingClosure::declare_signature));
            stmts.push(Stmt::Expr(expr.clone(), None));
            let block = Block { brace_token: Default::default(), stmts };
            *expr = Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block });
        }
    }

    /// Replaces the statement `expr` by the placeholder of a new region.
    fn add_region(&mut self, parsed: syn::Result<Directive>, expr: &mut Expr) {
        let mut error = parsed.as_ref().err().cloned();
        let (kind, name) = (DirectiveKind::Parallel, parse_quote!(invalid));
        let mut directive = parsed.unwrap_or(Directive { kind, name, clauses: Clauses::default() });
        let is_split_nest = self.splits_nests && split_nest(&mut directive, expr).is_some();
        let id = RegionId(self.tree.regions.len());
        let parent = self.find_outlined_region();
        let kind = match (directive.kind, parent) {
            (DirectiveKind::Atomic, _) => RegionKind::Atomic,
            (DirectiveKind::TargetData, _) => RegionKind::Data,
            (DirectiveKind::TargetParallelFor, _) => RegionKind::Threads,
            (kind, _) if kind.has_serial_code() => RegionKind::SingleThreadTeams,
            (_, None) => RegionKind::Host,
            (_, Some(parent)) if self.tree[parent].directive.kind.has_serial_code() => {
                self.tree.regions[parent.0].kind = RegionKind::Teams;
                RegionKind::Inner
            }
            (_, Some(_)) => RegionKind::Serialized,
        };
        let has_item_adaptors = kind.is_outlined() && move_item_adaptors(expr).is_some();
        if has_item_adaptors && !directive.clauses.has_scan() {
            // Only ranges are joined.
            directive.clauses.collapse = None;
        }
        if kind.is_outlined() {
            error = error.or(scan::extract_scan_phase(&mut directive.clauses, expr).err());
        }
        let mut clauses = directive.clauses.clone();
        let mut statement = replace(expr, id.to_placeholder());
        let first_binding = BindingId(self.tree.bindings.len());
        self.tree.regions.push(Region {
            directive,
            kind,
            parent,
            attributes: take_attributes(&mut statement),
            statement: Expr::PLACEHOLDER,
            bindings: first_binding..first_binding,
            descendants: 0..0,
            is_async: self.is_async,
            is_split_nest,
            has_item_adaptors,
            error,
        });

        self.enclosing.push(id);
        clauses.get_operands_mut().for_each(|operand| self.visit_expr_mut(operand));
        for item in clauses.get_items_mut() {
            item.place.binding = self.scope.resolve_name(&item.place.root);
            self.tag_ident(&mut item.place.root, item.place.binding);
            item.section.iter_mut().for_each(|section| self.visit_expr_mut(section));
        }
        self.visit_expr_mut(&mut statement);
        if has_item_adaptors && self.tree[id].kind == RegionKind::Teams {
            check_team_items(&statement).unwrap_or_else(|error| self.report_error(error));
        }
        self.enclosing.pop();

        let region_count = self.tree.regions.len();
        let region = &mut self.tree.regions[id.0];
        (region.statement, region.directive.clauses) = (statement, clauses);
        region.bindings.end = BindingId(self.tree.bindings.len());
        region.descendants = id.0 + 1..region_count;
    }
}
