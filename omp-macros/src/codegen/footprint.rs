//! Emits the capture of an array that is written under the write rule.

use super::{captures::*, *};

fn emit_tagged_write(
    capture: &Capture<'_>,
    array: impl ToTokens,
    tags: TokenStream,
) -> TokenStream {
    let name = capture.place.to_string();
    quote_generated!(capture.place.span()=> ::omp::__private::TaggedWrite::new(#array, #tags, || ::omp::__private::label_array!(#name)))
}

impl CaptureEmitter<'_, '_> {
    /// The emulator can warn of a race in an outermost loop that uses single elements.
    pub fn emit_unchecked_write(&mut self, array: TokenStream) -> TokenStream {
        let is_element = |usage: &&Use<'_>| {
            usage.is_size()
                || usage.path.is_whole_element
                    && matches!(usage.path.subscripts[..], [index] if !is_range(index))
        };
        if self.plan.region.kind == RegionKind::Threads && self.capture.uses.iter().all(is_element)
        {
            return emit_tagged_write(
                self.capture,
                array,
                quote!(::omp::__private::SharedTags::NONE),
            );
        }
        quote_spanned!(self.span=> ::omp::__private::UncheckedWrite::new(#array))
    }

    pub fn emit_checked_write(
        &mut self,
        footprint: &Footprint<'_>,
        mut array: TokenStream,
    ) -> TokenStream {
        let Self { ref mut rewriter, plan, capture, span, ref storage, ref mut code } = *self;
        for _ in rewriter.get_index_depth(&capture.place)..footprint.depth {
            array = quote_spanned!(span=> ::omp::__private::add_row_axis(#array));
        }
        code.setup.extend(quote!(let #storage = #array;));
        if footprint.has_tags() {
            let [table, serial_code] = ["tags", "serial_code"].map(make_hygienic_ident);
            let mut tags = match plan.region.kind {
                RegionKind::Inner => {
                    quote!(::omp::__private::InnerTags::new(#table, &#serial_code))
                }
                _ => quote!(::omp::__private::TagArray::NONE),
            };
            if plan.region.directive.kind == DirectiveKind::Parallel {
                let is_borrowed = plan.nest.effects.has_hidden_borrow
                    || capture.uses.iter().any(|usage| usage.may_borrow());
                tags = quote!(::omp::__private::BlockTags::<_, #is_borrowed>::new(#tags));
            }
            return emit_tagged_write(capture, storage, tags);
        }
        let emit_value = |polynomial: &Polynomial| emit_polynomial(polynomial, storage);
        let emit_optional = |value: Option<&Polynomial>| emit_option(value.map(emit_value));
        for index in footprint.get_required_invariants() {
            let name = get_invariant_ident(storage, index);
            let value = rewriter.rewrite_expr(&footprint.invariants[index]);
            code.operands.extend(quote_spanned! {span=>
                #[allow(unused_parens)]
                let #name = ::omp::__private::IndexOperand::to_index_operand(&(#value));
            });
        }

        let zero = Polynomial::from(0);
        let strides = footprint.strides.iter().chain(std::iter::repeat(&zero)).take(MAX_RANK);
        let literal_strides =
            footprint.strides.iter().map(|stride| emit_literal(stride.as_literal()));
        let (strides, steps) = (strides.map(emit_value), footprint.steps.iter().map(emit_value));
        let min_offsets = footprint.offsets.iter().map(|(min, _)| emit_value(min));
        let max_offsets = footprint.offsets.iter().map(|(_, max)| emit_optional(max.as_ref()));
        let Footprint { run_length, reads_elsewhere, .. } = *footprint;
        let (rank, step_count) = (footprint.strides.len(), footprint.steps.len());
        let (base, periodic) = (emit_literal(footprint.get_base()), step_count > 0);
        let is_column = |stride| !footprint.steps.iter().any(|step| is_multiple(stride, step));
        let column_levels = footprint
            .strides
            .iter()
            .rfold(0u8, |bits, stride| 2 * bits + u8::from(is_column(stride)));
        let overwrites = plan.overwrites_array(capture);
        let tile_rank = if run_length == 0 { rank } else { 0 };
        let counts = [footprint.offsets.len(), step_count, tile_rank];
        let pattern = quote! {
            ::omp::__private::Writes<
                #rank, #base, #run_length, #periodic, #reads_elsewhere, #overwrites,
                #(#literal_strides),*
            >
        };
        quote_spanned! {span=>
            ::omp::__private::CheckedWrite::<_, #pattern, #(#counts),*>::new(#storage, ::omp::__private::Footprint {
                strides: [#(#strides),*],
                offsets: [#((#min_offsets, #max_offsets)),*],
                steps: [#(#steps),*],
                column_levels: #column_levels,
            })
        }
    }
}

/// Adds to `code` the tags that the inner loops of the teams region `plan` need, and emits the
/// statements that collect them in a table. A view may be of any array.
pub fn emit_tag_table(plans: &FunctionPlans<'_>, plan: &Plan<'_>, code: &mut CaptureCode) {
    let captures = plans.get_inner_captures(plan.id).filter(|capture| capture.has_tags());
    let tagged = Vec::from_iter(captures.map(|capture| &capture.place));
    let is_named =
        |local: &TeamLocal| tagged.iter().any(|place| place.binding == Some(local.binding));
    let is_local = |place: &&Place| plan.is_team_local(place);
    let has_view = tagged.iter().any(|place| plan.region.declares(place) && !is_local(place))
        || plan.nest.effects.calls_any(&SWAPS) && tagged.iter().any(is_local);
    let (table, mut entries) = (make_hygienic_ident("tags"), Vec::new());
    let locals = plan.team_locals.iter().enumerate();
    for (index, _) in locals.filter(|(_, local)| !local.is_scalar && (has_view || is_named(local)))
    {
        let ([storage, _], tags) =
            (get_team_local_idents(index), make_hygienic_ident(format_args!("tags{index}")));
        code.prologue.extend(quote!(let #tags = #storage.create_tags();));
        entries.push(quote!(#tags.memory));
    }
    if !tagged.iter().all(is_local) {
        code.arguments.push(quote!(::omp::__private::MappedTags::default()));
        code.views.push(quote!(#table));
        entries.push(quote!(#table));
    }
    let entries = (!tagged.is_empty()).then(|| emit_list(&entries)).into_iter();
    code.prologue.extend(quote!(#(let #table = #entries;)*));
}

fn emit_literal(value: Option<i64>) -> TokenStream {
    value.map_or(quote!({ ::omp::__private::NOT_LITERAL }), |value| quote!(#value))
}

fn get_invariant_ident(storage: &Ident, index: usize) -> Ident {
    make_hygienic_ident(format_args!("invariant{index}_of_{storage}"))
}

/// Emits an invariant polynomial as an `i64`.
fn emit_polynomial(polynomial: &Polynomial, storage: &Ident) -> TokenStream {
    if let Some(literal) = polynomial.as_literal() {
        return quote!(#literal);
    }
    let terms = polynomial.get_terms().map(|(symbols, coefficient)| {
        let factors = symbols.iter().map(|&symbol| match symbol {
            Symbol::Extent(axis) => {
                quote!(::omp::__private::ArrayStorage::get_extent(&#storage, #axis) as ::core::primitive::i64)
            }
            Symbol::Invariant(index) => get_invariant_ident(storage, index).into_token_stream(),
            _ => unreachable!("a footprint's polynomials are invariant"),
        });
        quote!((#coefficient) #(.wrapping_mul(#factors))*)
    });
    quote!(0i64 #(.wrapping_add(#terms))*)
}
