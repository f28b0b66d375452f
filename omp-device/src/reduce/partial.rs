//! A partial result: the value that threads update and collectives combine.

use super::operator::{Operator, OverflowState, compute_carry};
use crate::abi::portable::Plain;
use crate::collective::Combine;
use crate::number;

/// A partial result, with its overflow state and its operator.
#[derive(Clone, Copy)]
pub struct Partial<T: Plain, Op: Operator<T>> {
    /// The value that the body updates.
    pub value: T,
    overflow_state: Op::OverflowState,
    /// The operator, which is zero-sized unless it holds a closure that captures.
    pub operator: Op,
}

/// The temporary that one update statement of the body modifies.
pub struct Term<T> {
    /// The value that replaces the reduction variable in the statement.
    pub value: T,
    pub(super) subtract: bool,
}

impl<T: Plain, Op: Operator<T>> Partial<T, Op> {
    /// Wraps a `value` that has not overflowed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(value: T, operator: Op) -> Self {
        Self { value, overflow_state: OverflowState::new(0), operator }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn get_overflow_state(self) -> i64 {
        self.overflow_state.get()
    }

    /// Returns the partial result that `term` contributes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn from_term(Term { value, subtract }: Term<T>, operator: Op) -> Self {
        // A subtraction started from all ones, so its result is the complement of the subtrahend.
        let subtrahend = number::apply_wrapping(value, value, |bits, _| !bits).filter(|_| subtract);
        let Some(subtrahend) = subtrahend else { return Self::new(value, operator) };
        let value = number::apply_wrapping(subtrahend, subtrahend, |bits, _| bits.wrapping_neg())
            .unwrap_or(value);
        let overflow_state = OverflowState::new(-compute_carry(value, subtrahend));
        Self { value, overflow_state, operator }
    }

    /// Returns the temporary for a `+=`, a `*=` or, if `subtract`, a `-=`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn begin_update(&self, subtract: bool) -> Term<T> {
        Term { value: get_term_start(self.operator, subtract).unwrap_or(self.value), subtract }
    }

    /// Combines the temporary from [`Self::begin_update`] into `self`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn end_update(&mut self, term: Term<T>) {
        match get_term_start(self.operator, term.subtract) {
            Some(_) => *self = self.combine(Self::from_term(term, self.operator)),
            None => self.value = term.value,
        }
    }
}

/// Returns the value to which the body applies an update of an integer so that it cannot overflow,
/// or `None` if the body can update the partial result itself.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn get_term_start<T: Plain, Op: Operator<T>>(operator: Op, subtract: bool) -> Option<T> {
    let neutral = number::get_neutral::<T>(subtract)
        .filter(|_| number::is_integer::<T>() && !Op::IS_IDEMPOTENT)?;
    Some(if Op::IS_SUM { neutral } else { operator.get_identity(|| neutral) })
}

impl<T: Plain, Op: Operator<T>> Combine for Partial<T, Op> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn combine(self, other: Self) -> Self {
        let is_checked = Op::OverflowState::IS_ENABLED;
        let state = if is_checked { Op::combine_overflow_states(self, other) } else { 0 };
        Self {
            value: self.operator.combine(self.value, other.value),
            overflow_state: OverflowState::new(state),
            operator: self.operator,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn accepts_any_bit_pattern() -> bool {
        !Op::IS_USER_DEFINED && size_of::<Op>() == 0 && number::get_kind::<T>().is_some()
    }
}
