//! The segmented scan of `reduce_by_key`. The last iteration of each run appends its key and total.

use super::ScanVariables;
use super::append::{AppendTarget, AppendVariable, PushCount};
use crate::Plain;
use crate::algorithm::ordered::Prefix;
use crate::algorithm::select_words;
use crate::collective::Combine;
use crate::iter::adaptors::{Conversion, Converted};
use crate::iter::range::Counter;
use crate::iter::{IndexedIterator, IntoIndexedIterator, IterationIndex};
use core::mem::MaybeUninit;
use std::string::String;

/// Pairs each index with whether the next one is known at compile time to be in the loop.
#[derive(Clone, Copy)]
pub struct WithSuccessor;

impl<S: IndexedIterator> Conversion<S> for WithSuccessor {
    type Item = (S::Item, bool);

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_item(iter: &S, index: IterationIndex) -> Self::Item {
        // An aligned vector is complete.
        let has_successor = index.aligned_width.is_some_and(|width| index.offset + 1 < width);
        // SAFETY: the preconditions are the same.
        (unsafe { iter.get_item(index) }, has_successor)
    }
}

/// Returns the indices `0..count`, each [`WithSuccessor`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn iterate_indices(count: usize) -> Converted<Counter<usize>, WithSuccessor> {
    Converted((0..count).into_indexed_iter(), WithSuccessor)
}

/// What one element contributes.
pub struct RunTerm<K, V> {
    /// The key, if the element ends its run.
    pub last_key: Option<K>,
    /// The value.
    pub value: Option<V>,
}

/// The summary of some consecutive elements. It is packed, as a warp shuffles it word by word.
#[derive(Clone, Copy)]
pub struct RunPrefix<V: Copy, F> {
    /// Twice the number of runs that end among the elements, plus 1 if elements follow those runs.
    state: u32,
    /// The total of those last elements, if there are any.
    open_total: MaybeUninit<V>,
    combine: F,
}

impl<V: Plain, F: Fn(V, V) -> V + Plain> RunPrefix<V, F> {
    /// Returns the prefix of no elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(combine: F) -> Self {
        Self { state: 0, open_total: MaybeUninit::uninit(), combine }
    }

    /// Returns the prefix of at most one element, which does not end its run.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_value(value: Option<V>, combine: F) -> Self {
        let open_total = value.map_or(MaybeUninit::uninit(), MaybeUninit::new);
        Self { state: value.is_some().into(), open_total, combine }
    }
}

impl<V: Plain, F: Fn(V, V) -> V + Plain> Combine for RunPrefix<V, F> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn combine(self, other: Self) -> Self {
        let is_continued = (self.state % 2 == 1) & (other.state < 2);
        let mut open_total = select_words(is_continued, self.open_total, other.open_total);
        if is_continued & (other.state == 1) {
            // SAFETY: both states are odd, so both totals are initialized.
            let (a, b) = unsafe { (self.open_total.assume_init(), other.open_total.assume_init()) };
            open_total.write((self.combine)(a, b));
        }
        let state = (self.state & !1).wrapping_add(other.state) | u32::from(is_continued);
        Self { state, open_total, ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn accepts_any_bit_pattern() -> bool {
        false
    }
}

impl<V: Plain, F: Fn(V, V) -> V + Plain> Prefix for RunPrefix<V, F> {}

/// The outputs of `reduce_by_key`.
pub struct RunVariables<'a, Keys: AppendTarget, Totals: AppendTarget<Item: Copy>, F> {
    outputs: (AppendVariable<'a, Keys>, AppendVariable<'a, Totals>),
    combine: F,
    /// The run that the previous launch left open, on the host.
    total: *mut RunPrefix<Totals::Item, F>,
}

impl<'a, Keys: AppendTarget<Item: Plain>, Totals: AppendTarget<Item: Plain>, F: Copy>
    RunVariables<'a, Keys, Totals, F>
{
    /// Borrows the outputs, and a new `total`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(
        keys: &'a mut Keys,
        totals: &'a mut Totals,
        total: &'a mut RunPrefix<Totals::Item, F>,
    ) -> Self {
        let outputs = (AppendVariable::new(keys), AppendVariable::new(totals));
        Self { outputs, combine: total.combine, total }
    }
}

// SAFETY: on a device, each run is stored at its own index. Each unsafe method forwards to the
// outputs, which have the same preconditions, `total` is borrowed, and a run with a value is open.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl<Keys, Totals, V: Plain, F> ScanVariables for RunVariables<'_, Keys, Totals, F>
where
    Keys: AppendTarget,
    Totals: AppendTarget<Item = V>,
    F: Fn(V, V) -> V + Plain,
{
    type Prefix = RunPrefix<V, F>;
    type Term = RunTerm<Keys::Item, V>;
    const TERM_BYTES: usize = size_of::<(Keys::Item, V)>();
    const APPENDED_BYTES: Option<usize> = Some(size_of::<Keys::Item>() + size_of::<V>());

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_identity(&self) -> Self::Prefix {
        RunPrefix::new(self.combine)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_term(&self) -> Self::Term {
        RunTerm { last_key: None, value: None }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn to_prefix(&self, term: &Self::Term) -> Self::Prefix {
        let prefix = RunPrefix::from_value(term.value, self.combine);
        RunPrefix { state: if Self::has_effect(term) { 2 } else { prefix.state }, ..prefix }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has_effect(term: &Self::Term) -> bool {
        term.last_key.is_some()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn end_term(&self, term: &mut Self::Term, [before, _]: [Self::Prefix; 2]) {
        if let Some(key) = term.last_key.take() {
            let value = term.value.expect("the last element of a run has a value");
            let run = before.combine(RunPrefix::from_value(Some(value), self.combine));
            self.outputs.0.store_item(run.state / 2, key);
            self.outputs.1.store_item(run.state / 2, run.open_total.assume_init());
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_total(&self) -> Self::Prefix {
        *self.total
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn set_total(&self, total: Self::Prefix) {
        self.outputs.set_total((PushCount(total.state / 2), PushCount(total.state / 2)));
        *self.total = RunPrefix { state: total.state % 2, ..total };
    }

    fn reserve_output(
        &mut self,
        device_index: usize,
        iteration_count: usize,
    ) -> Result<(), String> {
        self.outputs.reserve_output(device_index, iteration_count)
    }
}
