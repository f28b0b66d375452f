//! Rewrites the body of a `target_data` block, in which `Buffer`s replace the mapped arrays.

use super::*;

/// Returns the variable through which a swap of `Buffer`s also swaps the user's variable `place`.
pub fn get_swap_ident(place: &Place) -> Ident {
    make_place_ident("swapped_", place)
}

impl Rewriter<'_> {
    /// Returns the `statement` of a `target_data` block that holds `staged` in `Buffer`s.
    pub fn rewrite_data_block(&mut self, statement: &Expr, staged: Vec<Place>) -> Expr {
        self.frames.push(Frame::Data(staged));
        let statement = self.rewrite_expr(statement);
        self.frames.pop();
        statement
    }

    /// Returns the index of the `target_data` frame that holds `place` in a `Buffer`.
    pub fn find_staging_frame(&self, place: &Place) -> Option<usize> {
        let Proxy::Staged { frame_index, is_exact } = self.find_proxy(place)? else { return None };
        is_exact.then_some(frame_index)
    }

    /// Rewrites `swap(&mut a, &mut b)`, or a permutation such as `(a, b, c) = (b, c, a)`, of staged
    /// variables. If they are references, the user's variables must change too.
    pub(super) fn rewrite_staged_swap(&mut self, expr: &Expr) -> Option<TokenStream> {
        let swaps = find_swaps(expr)?;
        let frame = self.find_staging_frame(&swaps.first()?[0])?;
        if swaps.iter().flatten().any(|place| self.find_staging_frame(place) != Some(frame)) {
            return None;
        }
        let (span, result) = (make_generated_span(expr.span()), make_hygienic_ident("result"));
        // A function called `swap` may be the user's own.
        let call = as_function_call(expr).map(|_| {
            let mut call = expr.clone();
            visit_mut::visit_expr_mut(self, &mut call);
            call.into_token_stream()
        });
        let steps = swaps.iter().map(|pair| {
            let [first, second] = pair.each_ref().map(make_proxy_ident);
            let variables = pair.each_ref().map(get_swap_ident);
            let swap = call.clone().unwrap_or(quote_spanned!(span=> ::core::mem::swap(&mut #first.variable, &mut #second.variable)));
            quote_spanned! {span=> {
                let #result = #swap;
                #first.follow_swap(&mut #second, [#(&#variables),*]);
                #result
            }}
        });
        Some(quote_spanned!(span=> { #(#steps)* }))
    }
}

/// Returns the swaps that are equivalent to `expr`, if it only permutes places.
fn find_swaps(expr: &Expr) -> Option<Vec<[Place; 2]>> {
    if let Some([first, second]) = as_arguments_of(expr, "swap") {
        let get_place = |argument| Place::from_expr(as_mutable_borrow(argument)?);
        return Some(vec![[get_place(first)?, get_place(second)?]]);
    }
    let Expr::Assign(assign) = expr else { return None };
    let get_places =
        |side| as_elements(side)?.into_iter().map(Place::from_expr).collect::<Option<Vec<_>>>();
    let (targets, sources) = (get_places(&assign.left)?, get_places(&assign.right)?);
    let (mut values, mut swaps) = (targets.clone(), Vec::new());
    for (index, source) in sources.iter().enumerate() {
        let position = (index..values.len()).find(|&position| values[position] == *source)?;
        if position != index {
            values.swap(index, position);
            swaps.push([targets[index].clone(), targets[position].clone()]);
        }
    }
    (sources.len() == targets.len()).then_some(swaps)
}
