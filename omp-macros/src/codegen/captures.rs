//! Emits the argument of each capture, and the binding of its proxy.

use super::probes::{emit_deref_probe, emit_queueable_check};
use super::*;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The parts of an expansion that belong to the captures, in the order in which they run.
#[derive(Default)]
pub struct CaptureCode {
    /// For a reduction: the variables of its element type and its combiners, and their list.
    pub combiners: Vec<(Ident, Ident, TokenStream)>,
    /// Evaluates what may name any variable, before one is borrowed.
    pub operands: TokenStream,
    pub setup: TokenStream,
    pub arguments: Vec<TokenStream>,
    /// The closure's parameters.
    pub views: Vec<TokenStream>,
    /// The same two for the variables that are scanned or appended to.
    pub scanned: (Vec<TokenStream>, Vec<TokenStream>),
    /// Precedes the body in each iteration.
    pub prologue: TokenStream,
    /// Follows the body in each iteration.
    pub epilogue: TokenStream,
    pub overflow_checks: TokenStream,
    pub commits: TokenStream,
}

/// Appends the parts of one capture to `code`.
pub struct CaptureEmitter<'r, 'a> {
    pub rewriter: &'r mut Rewriter<'a>,
    pub plan: &'r Plan<'r>,
    pub capture: &'r Capture<'r>,
    /// The generated span of the captured place.
    pub span: Span,
    /// The variable that holds a written array, or a reduction's result so far.
    pub storage: Ident,
    pub code: &'r mut CaptureCode,
}

pub fn emit_captures(rewriter: &mut Rewriter<'_>, plan: &Plan<'_>) -> CaptureCode {
    let mut code = CaptureCode::default();
    for (index, capture) in plan.captures.iter().enumerate() {
        let span = make_generated_span(capture.place.span());
        let storage = format_ident!("omp_storage{index}", span = span);
        CaptureEmitter { rewriter, plan, capture, span, storage, code: &mut code }.emit_capture();
    }
    if plan.clauses.has_scan() {
        let (variables, terms) = (emit_list(&code.scanned.0), emit_list(&code.scanned.1));
        let locals = scan::get_locals_ident();
        let ty = if find_scan_phase(plan.nest.body).is_some() { quote!(_) } else { quote!(()) };
        code.arguments.insert(0, quote!(::omp::__private::ScanCapture::<_, #ty>::new(#variables)));
        code.views.insert(0, quote!((#terms, #locals)));
    }
    for index in 0..plan.team_locals.len() {
        let ([storage, shape], id) = (get_team_local_idents(index), index as u64 + 1);
        let mut replication = quote!(());
        if rewriter.plans.has_flexible_teams(plan) {
            let is_block = plan.nest.is_block();
            code.arguments.push(quote!(::omp::__private::ReducedLocal::<_, #is_block>::NEW));
            replication = quote!(#storage);
            code.views.push(quote!(#storage));
        }
        code.prologue.extend(quote! {
            let (mut #storage, #shape) = ::omp::__private::TeamLocal::new(::omp::__private::TeamLocalId::<#id>, #replication);
        });
    }
    super::footprint::emit_tag_table(rewriter.plans, plan, &mut code);
    code
}

impl CaptureEmitter<'_, '_> {
    fn emit_capture(&mut self) {
        let Self { plan, capture, span, .. } = *self;
        let is_read = matches!(capture.role, Role::Read(_));
        if !is_read && plan.clauses.nowait {
            self.code.operands.extend(emit_queueable_check(self.rewriter, &capture.get_base()));
        }
        let mut argument = match &capture.role {
            Role::Read(_) if capture.struct_write.is_some() => self.emit_struct_write(),
            Role::Read(indexing) => self.emit_read(*indexing, None),
            Role::Written(footprint) => self.emit_array_or_struct(|emitter, array| {
                emitter.emit_checked_write(footprint, array)
            }),
            Role::Distributed => {
                let array = self.emit_borrow();
                quote_spanned!(span=> ::omp::__private::DistributedWrite::new(#array))
            }
            Role::Unchecked => self.emit_array_or_struct(Self::emit_unchecked_write),
            Role::Atomic => {
                let (name, array) = (self.emit_atomic_group(), self.emit_borrow());
                quote_spanned!(span=> ::omp::__private::AtomicCapture::<_, #name>::new(#array))
            }
            Role::Reduced(variable) => self.emit_reduction(variable),
        };
        if plan.region.kind.is_target() {
            argument = quote_spanned!(span=> ::omp::__private::require_portable(#argument));
        }
        if plan.region.kind == RegionKind::Teams && is_read && self.is_used_by_serial_code() {
            argument = quote_spanned!(span=> ::omp::__private::require_repeatable(#argument));
        }
        self.emit_proxy_binding();
        let CaptureCode { arguments, views, scanned, .. } = &mut *self.code;
        let (arguments, views) = match capture.as_reduction() {
            Some(variable) if variable.clause.is_ordered() => (&mut scanned.0, &mut scanned.1),
            _ => (arguments, views),
        };
        arguments.push(argument);
        views.push(get_view_ident(capture, &capture.place).into_token_stream());
    }

    /// Emits the statements that turn the closure's parameter into the proxy that the body uses.
    fn emit_proxy_binding(&mut self) {
        let Self { plan, capture, span, ref mut code, .. } = *self;
        let name = make_proxy_ident(&capture.place);
        let allow = quote!(#[allow(unused_mut, unused_variables, non_snake_case)]);
        let is_serial_assignment = |usage: &&Use<'_>| {
            usage.is_size()
                || usage.access == Access::Assign
                    && usage.is_element()
                    && usage.region == Some(plan.id)
        };
        let convert = match plan.region.kind {
            RegionKind::Teams
                if capture.uses.iter().all(is_serial_assignment)
                    && !plan.nest.effects.calls_unknown_macro =>
            {
                quote_spanned!(span=> ::omp::__private::TeamArray::from_assigned_view)
            }
            RegionKind::Teams => quote_spanned!(span=> ::omp::__private::TeamArray::from_view),
            _ => quote_spanned!(span=> ::core::convert::identity),
        };
        let proxy = match &capture.role {
            _ if capture.is_read_only() => return,
            Role::Read(_) => {
                let storage = &self.storage;
                code.prologue.extend(quote_spanned!(span=> #allow let mut #storage = #name;));
                quote_spanned!(span=> #storage.omp_variable())
            }
            Role::Reduced(_) => quote_spanned!(span=> &mut #name.variable),
            Role::Written(footprint) if plan.overwrites_array(capture) => {
                let run_length = footprint.run_length;
                code.epilogue.extend(quote_spanned!(span=> #name.check_assigned(#run_length);));
                quote_spanned!(span=> #name.omp_write_only(#convert))
            }
            Role::Atomic | Role::Distributed => quote_spanned!(span=> #name.variable),
            _ if plan.region.kind != RegionKind::Teams => quote_spanned!(span=> #name.variable),
            Role::Unchecked if capture.is_scalar => {
                let storage = &self.storage;
                code.prologue
                    .extend(quote_spanned!(span=> let mut #storage = #convert(#name).variable;));
                code.epilogue.extend(quote_spanned!(span=> #storage.store_scalar(#name);));
                quote_spanned!(span=> #storage.replicate_scalar())
            }
            _ => quote_spanned!(span=> #convert(#name).variable),
        };
        let length = get_length_ident(self.rewriter.tree, plan, capture).into_iter();
        code.prologue.extend(quote_spanned! {span=>
            #(#allow let #length = #name.variable.len();)*
            #allow let mut #name = #proxy;
        });
    }

    /// Emits the constant that names the atomic updates of the capture, in every loop of a region.
    fn emit_atomic_group(&self) -> TokenStream {
        let place = &self.capture.place;
        let regions = self.rewriter.tree.regions.iter();
        let mut captured = regions
            .filter(|region| region.directive.clauses.capture.is_some())
            .filter_map(|region| Update::from_atomic(&region.statement));
        if captured.any(|update| update.get_path().place.overlaps(place)) {
            return quote!({ ::omp::__private::CAPTURED_GROUP });
        }
        BuildHasherDefault::<DefaultHasher>::new().hash_one(place.to_string()).into_token_stream()
    }

    /// Emits the mutable borrow of the captured place as an array.
    pub fn emit_borrow(&mut self) -> TokenStream {
        let Self { ref mut rewriter, plan, capture, span, .. } = *self;
        let array = if !capture.is_shared_scalar() || rewriter.is_shared_scalar(&capture.place) {
            emit_writable_array(rewriter, plan, &capture.get_base())
        } else if plan.region.kind == RegionKind::Inner {
            let cell = rewriter.rewrite_expr(&capture.place.to_expr());
            quote_spanned!(span=> ::omp::__private::InTeamCell::as_team_array(&mut #cell))
        } else {
            let value = rewriter.rewrite_expr(&capture.get_base());
            quote_spanned!(span=> ::core::slice::from_mut(&mut #value))
        };
        quote_spanned!(span=> #array.as_mut_array_for_omp())
    }

    /// Emits the capture of the place, or of the `value` that it has been borrowed as.
    pub fn emit_read(&mut self, indexing: Indexing, value: Option<Expr>) -> TokenStream {
        let Self { ref mut rewriter, plan, capture: Capture { place, uses, .. }, span, .. } = *self;
        let value = value.unwrap_or_else(|| match rewriter.is_shared_scalar(place) {
            true => rewriter.rewrite_expr(&place.to_expr()),
            false => rewriter.rewrite_array(&place.to_expr()),
        });
        if plan.region.kind == RegionKind::Inner {
            let outer = rewriter.get_plan().and_then(|team| team.find_capture(place));
            if outer.is_some_and(Capture::is_read_only) {
                return quote_spanned!(span=> (&&&::omp::__private::MappedProbe(&#value)).omp_capture());
            }
            let is_local = rewriter.get_plan().is_some_and(|team| team.region.declares(place));
            let probe =
                quote_spanned!(span=> ::omp::__private::InnerProbe::<_, #is_local>(&#value));
            // An array that the loop passes by name is a reference in the user's code.
            let is_used_by_name = |usage: &&Use<'_>| {
                usage.is_whole()
                    && usage.header.is_none()
                    && matches!(usage.context, UseContext::Value)
            };
            let indirection = match uses.iter().any(is_used_by_name) {
                true => quote_spanned!(span=> (&&#probe).omp_indirection()),
                false => quote_spanned!(span=> ::omp::__private::ByValue),
            };
            return quote_spanned!(span=> ::omp::__private::ReadCapture::new((&&#probe).omp_capture(), #indirection));
        }
        let indexing = match indexing {
            Indexing::Anywhere => quote!(INDEXED_ANYWHERE),
            Indexing::Directly => quote!(INDEXED_DIRECTLY),
            Indexing::OnlyDirectly => quote!(INDEXED_ONLY_DIRECTLY),
            Indexing::OnlyDirectlyWithLen => quote!(INDEXED_ONLY_DIRECTLY_WITH_LEN),
        };
        let queries_strides = plan.nest.effects.calls_any(&STRIDE_QUERIES);
        let strides = queries_strides.then(|| quote!(| ::omp::__private::QUERIES_STRIDES));
        let compares_addresses = plan.nest.effects.compares_addresses;
        let addresses = compares_addresses.then(|| quote!(| ::omp::__private::COMPARES_ADDRESSES));
        let is_used_whole = uses.iter().any(|usage| usage.is_whole());
        let whole = is_used_whole.then(|| quote!(| ::omp::__private::USED_WHOLE #strides));
        let is_target = plan.region.kind.is_target();
        let [target, indirection] =
            ["target", "indirection"].map(|name| format_ident!("omp_{name}", span = span));
        let dereferenced = emit_deref_probe(&value, is_target);
        // The host borrows what must keep its address, and a closure, whose `Copy` is inferred too late
        // to probe.
        let is_borrowed =
            !is_target && (compares_addresses || uses.iter().any(|usage| usage.is_callee()));
        // A `push` has its own error. With no element type yet, a deep copy would add several more.
        let is_pushed_vec = place.binding.is_some_and(|binding| rewriter.tree[binding].is_new_vec)
            && uses.iter().any(|usage| usage.is_push());
        let references = (!is_borrowed).then(|| match is_pushed_vec {
            true => quote_spanned!(span=> &&&),
            false => quote_spanned!(span=> &&&&&&&&),
        });
        let probe = quote_spanned!(span=> ::omp::__private::OuterProbe::<_, { ::omp::__private::#indexing #whole #addresses }, #is_target>(#target));
        quote_spanned! {span=> {
            let (#target, #indirection) = #dereferenced;
            ::omp::__private::ReadCapture::new((#references #probe).omp_capture(), #indirection)
        }}
    }

    /// Whether the serial code of the teams region uses the capture. That includes what an inner
    /// loop evaluates before it starts: its headers, and the invariants of its written indices.
    fn is_used_by_serial_code(&self) -> bool {
        let (plans, Capture { place, uses, .. }) = (self.rewriter.plans, self.capture);
        let is_in_header = |inner: &Plan<'_>| {
            let loops = get_perfect_nest(&inner.region.statement).take(inner.nest.levels.len());
            let mut uses = loops.flat_map(|for_loop| plans.info.get_header_uses(for_loop));
            uses.any(|usage| {
                let is_operand = usage.header == Some(HeaderPart::Operand) && !usage.is_length();
                is_operand && place.contains(&usage.path.place)
            })
        };
        let is_in_invariant = |footprint: &Footprint<'_>| {
            footprint.get_required_invariants().into_iter().any(|index| {
                let effects = Effects::from_expr(plans.info.tree, &footprint.invariants[index]);
                effects.variables.iter().any(|variable| place.contains(variable))
            })
        };
        let inner_captures = plans.get_inner_captures(self.plan.id);
        uses.iter().any(|usage| usage.region == Some(self.plan.id))
            || plans.get_inner_plans(self.plan.id).any(is_in_header)
            || inner_captures.filter_map(Capture::as_footprint).any(is_in_invariant)
    }
}
