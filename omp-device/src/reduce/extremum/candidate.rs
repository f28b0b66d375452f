//! Partial results that carry their serial positions, so that ties resolve as in the serial loop.
//!
//! A combiner `f` keeps either the first or the last of several tied values. If the updates behind
//! `y` all lie between two updates behind `x`, the serial loop computes `f(f(x, y), x)`, and
//! otherwise `f(x, y)` with the earlier one first. That holds under either rule, so neither needs to
//! be known, and it makes the combination commutative.

use super::position::Position;
use crate::reduce::combiner::{Combiners, Comparable, INCONSISTENT, NOT_COMMUTATIVE, NOT_NEUTRAL};
use crate::reduce::operator::Operator;
use core::mem::MaybeUninit;

/// The result of some updates by one combiner, applied to the variable's initial value.
#[derive(Clone, Copy)]
#[repr(C)]
struct Candidate<T: Copy> {
    /// The first position at which `value` or a tie occurred, or `Position::NONE`.
    first: Position,
    /// The last such position. Only the one that the combiner's tie rule needs is exact.
    last: Position,
    /// Initialized unless `first` is `Position::NONE`.
    value: MaybeUninit<T>,
}

impl<T: Copy> Candidate<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new(value: T, first: Position, last: Position) -> Self {
        Self { first, last, value: MaybeUninit::new(value) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_value(self) -> Option<T> {
        // SAFETY: only `Candidate::new` sets a position, together with the value.
        (self.first != Position::NONE).then(|| unsafe { self.value.assume_init() })
    }
}

/// One candidate for each of a variable's `K` combiners, whose tie rules may differ. Zeroed memory
/// is [`Self::EMPTY`].
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Candidates<T: Copy, const K: usize>([Candidate<T>; K]);

impl<T: Copy, const K: usize> Candidates<T, K> {
    /// The result of no updates.
    pub(crate) const EMPTY: Self = Self(
        [Candidate { first: Position::NONE, last: Position::NONE, value: MaybeUninit::uninit() };
            K],
    );
}

/// What a combiner makes of two values.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    /// It selects the left one in either order.
    Left,
    Right,
    /// It selects one by their order, or they are equal.
    Tie,
    /// It computes a third value in either order, as a componentwise maximum does.
    Merged,
}

/// The operator on [`Candidates`] for the combiners `C`.
#[derive(Clone, Copy)]
pub struct ByPosition<C>(pub(crate) C);

impl<C: Copy> ByPosition<C> {
    /// Applies the update of combiner `index` with `operand` at `position` to `candidates`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn update<T: Comparable, const K: usize>(
        self,
        candidates: &mut Candidates<T, K>,
        index: usize,
        (operand, position): (T, Position),
        initial_value: impl FnOnce() -> T,
    ) where
        C: Combiners<T>,
    {
        let previous = candidates.0[index];
        // Most updates select the current value. A comparison selects one of its operands.
        if let Some(current) = previous.get_value()
            && (self.0.prefers_current(index, current, operand)
                || const { C::IS_COMPARISON }
                    && !self.0.apply(index, current, operand).is_same(operand))
        {
            return;
        }
        let (current, mut first, mut last) = match previous.get_value() {
            Some(value) if previous.last <= position => (value, previous.first, previous.last),
            _ => (initial_value(), Position::INITIAL, Position::INITIAL),
        };
        let value = self.0.apply(index, current, operand);
        if !self.0.is_tie(index, value, current) {
            (first, last) = (position, position);
        } else if self.0.is_tie(index, value, operand) {
            last = position;
        }
        let updated = Candidate::new(value, first, last);
        // A thread does not always run its iterations in order.
        if previous.last <= position {
            candidates.0[index] = updated;
        } else {
            // The call gets the address of copies, so the originals stay in registers.
            let mut pair = [previous, updated];
            self.merge_pair(index, &mut pair);
            candidates.0[index] = pair[0];
        }
    }

    /// Replaces the first of `pair` by the combination of both.
    #[cold]
    #[inline]
    fn merge_pair<T: Comparable>(self, index: usize, pair: &mut [Candidate<T>; 2])
    where
        C: Combiners<T>,
    {
        pair[0] = self.merge(index, pair[0], pair[1]);
    }

    /// Returns the variable's final value: that of replaying the candidates in serial order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn resolve<T: Comparable, const K: usize>(
        self,
        candidates: Candidates<T, K>,
        initial_value: T,
    ) -> T
    where
        C: Combiners<T>,
    {
        if const { K == 1 } {
            return candidates.0[0].get_value().unwrap_or(initial_value);
        }
        let (mut result, mut replayed) = (initial_value, (Position::NONE, K));
        loop {
            let mut next = None;
            for (index, candidate) in candidates.0.iter().enumerate() {
                for event in [(candidate.first, index), (candidate.last, index)] {
                    if event > replayed && next.is_none_or(|(earliest, _)| event < earliest) {
                        next = candidate.get_value().map(|value| (event, value));
                    }
                }
            }
            let Some((event, value)) = next else { return result };
            (result, replayed) = (self.apply_checked(event.1, result, value).0, event);
        }
    }

    /// Combines two candidates of combiner `index`. If they start together, `a` is the earlier.
    #[cold]
    #[inline]
    fn merge<T: Comparable>(self, index: usize, a: Candidate<T>, b: Candidate<T>) -> Candidate<T>
    where
        C: Combiners<T>,
    {
        let (earlier, later) = if b.first < a.first { (b, a) } else { (a, b) };
        // An empty candidate sorts first.
        let (Some(x), Some(y)) = (earlier.get_value(), later.get_value()) else { return later };
        let (value, outcome) = self.apply_checked(index, x, y);
        match outcome {
            Outcome::Left => Candidate::new(value, earlier.first, earlier.last),
            Outcome::Right => Candidate::new(value, later.first, later.last),
            _ if later.last < earlier.last => {
                Candidate::new(self.0.apply(index, value, x), earlier.first, earlier.last)
            }
            _ => Candidate::new(value, earlier.first, later.last),
        }
    }

    /// Applies combiner `index` to `x` and `y`, and panics unless all combiners agree up to ties.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply_checked<T: Comparable>(self, index: usize, x: T, y: T) -> (T, Outcome)
    where
        C: Combiners<T>,
    {
        let (result, outcome) = self.classify(index, x, y);
        if const { C::COUNT > 1 } {
            for other in (0..C::COUNT).filter(|&other| other != index) {
                let (other_result, other_outcome) = self.classify(other, x, y);
                if other_outcome != outcome
                    || outcome != Outcome::Tie && !other_result.is_same(result)
                {
                    self.0.reject(index, INCONSISTENT);
                }
            }
        }
        (result, outcome)
    }

    /// Applies combiner `index` to `x` and `y`, and panics unless it is idempotent, and commutative
    /// up to ties.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn classify<T: Comparable>(self, index: usize, x: T, y: T) -> (T, Outcome)
    where
        C: Combiners<T>,
    {
        let combiners = self.0;
        if const { !C::IS_COMPARISON }
            && !(combiners.apply(index, x, x).is_same(x) && combiners.apply(index, y, y).is_same(y))
        {
            combiners.reject(index, NOT_NEUTRAL);
        }
        let (forward, backward) = (combiners.apply(index, x, y), combiners.apply(index, y, x));
        let is_tie = |a, b| combiners.is_tie(index, a, b);
        let outcome = match (is_tie(forward, x), is_tie(forward, y)) {
            (true, _) if is_tie(backward, y) => Outcome::Tie,
            (_, true) if is_tie(backward, x) => Outcome::Tie,
            _ if !is_tie(forward, backward) => combiners.reject(index, NOT_COMMUTATIVE),
            (true, _) => Outcome::Left,
            (_, true) => Outcome::Right,
            _ => Outcome::Merged,
        };
        (forward, outcome)
    }
}

impl<T: Comparable, C: Combiners<T>, const K: usize> Operator<Candidates<T, K>> for ByPosition<C> {
    type OverflowState = ();
    const IS_IDEMPOTENT: bool = true;
    const IS_USER_DEFINED: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_identity(self, _: impl FnOnce() -> Candidates<T, K>) -> Candidates<T, K> {
        Candidates::EMPTY
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn combine(self, mut a: Candidates<T, K>, b: Candidates<T, K>) -> Candidates<T, K> {
        for index in 0..K {
            a.0[index] = self.merge(index, a.0[index], b.0[index]);
        }
        a
    }
}
