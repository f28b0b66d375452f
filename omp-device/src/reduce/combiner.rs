//! Reductions whose partial results are combined by the body's own update expressions.
//!
//! A *combiner* is one such expression, `v = f(v, e)` or `if e > v { v = e }`, as a function of `v`
//! and `e`. Its associativity is assumed. The other laws are checked wherever partial results meet.

use super::operator::Operator;
use crate::abi::portable::Plain;
use crate::gpu::panic::{panic_at, panic_with_values};
use crate::number;
use core::marker::PhantomData;

pub(super) const NOT_NEUTRAL: &str = "the value that each thread starts from is not neutral for \
    this update of a reduction variable: implement `omp::Reduction` and name it in the clause";
pub(super) const NOT_COMMUTATIVE: &str = "this update of a reduction variable depends on the order \
    of its operands: implement `omp::Reduction` and name it in the clause";
pub(super) const INCONSISTENT: &str = "this update of a reduction variable disagrees with another \
    one of the same variable: use one operation, or reduce two variables";
const NOT_COMPARABLE: &str = "a `min` or `max` reduction met values that do not compare";

/// A type whose combiner can be checked.
#[diagnostic::on_unimplemented(
    message = "a reduction that calls a function needs `{Self}: PartialEq` to check its result",
    note = "derive `PartialEq`, or implement `omp::Reduction` and name it in the clause"
)]
pub trait Comparable: Plain {
    /// Like `==`, but values that differ from themselves, such as NaN, equal each other.
    fn is_same(self, other: Self) -> bool;
}

#[diagnostic::do_not_recommend]
impl<T: Plain + PartialEq> Comparable for T {
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[expect(clippy::eq_op, reason = "it detects NaN")]
    fn is_same(self, other: Self) -> bool {
        self == other || (self != self && other != other)
    }
}

/// One combiner, or the list `(first, rest)` of a variable's combiners that ends with `()`.
pub trait Combiners<T>: Plain {
    /// The number of combiners.
    const COUNT: usize = 1;
    /// Whether each is a comparison or has the name of a standard function for the clause's
    /// operator. It only selects faster paths for primitives.
    const IS_STANDARD: bool;
    /// Whether each is a comparison, which needs no checks on primitives.
    const IS_COMPARISON: bool;
    /// Whether partial results may meet in either order.
    const MUST_COMMUTE: bool = true;

    /// Returns the variable's value after combiner `index` has updated `current` with `operand`.
    fn apply(self, index: usize, current: T, operand: T) -> T;

    /// Whether combiner `index` is known to select `current` over `operand` in either order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefers_current(self, _index: usize, _current: T, _operand: T) -> bool {
        false
    }

    /// Whether combiner `index` can tell `a` from `b` only by their order, as far as that is known.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_tie(self, _index: usize, a: T, b: T) -> bool
    where
        T: Comparable,
    {
        a.is_same(b)
    }

    /// Panics with `message` at the source location of combiner `index`.
    fn reject(self, index: usize, message: &'static str) -> !;
}

impl<T> Combiners<T> for () {
    const COUNT: usize = 0;
    const IS_STANDARD: bool = true;
    const IS_COMPARISON: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply(self, _: usize, current: T, _: T) -> T {
        current
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reject(self, _: usize, message: &'static str) -> ! {
        panic_at(None, message, [0; 2])
    }
}

impl<T, First: Combiners<T>, Rest: Combiners<T>> Combiners<T> for (First, Rest) {
    const COUNT: usize = 1 + Rest::COUNT;
    const IS_STANDARD: bool = First::IS_STANDARD && Rest::IS_STANDARD;
    const IS_COMPARISON: bool = First::IS_COMPARISON && Rest::IS_COMPARISON;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply(self, index: usize, current: T, operand: T) -> T {
        if const { Rest::COUNT > 0 } && index > 0 {
            return self.1.apply(index - 1, current, operand);
        }
        self.0.apply(0, current, operand)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefers_current(self, index: usize, current: T, operand: T) -> bool {
        if const { Rest::COUNT > 0 } && index > 0 {
            return self.1.prefers_current(index - 1, current, operand);
        }
        self.0.prefers_current(0, current, operand)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_tie(self, index: usize, a: T, b: T) -> bool
    where
        T: Comparable,
    {
        if const { Rest::COUNT > 0 } && index > 0 {
            return self.1.is_tie(index - 1, a, b);
        }
        self.0.is_tie(0, a, b)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reject(self, index: usize, message: &'static str) -> ! {
        if const { Rest::COUNT > 0 } && index > 0 {
            self.1.reject(index - 1, message)
        }
        self.0.reject(0, message)
    }
}

/// The combiners `C` of a scan, which keeps the order of its terms.
#[derive(Clone, Copy)]
pub struct InOrder<C>(pub C);

impl<T, C: Combiners<T>> Combiners<T> for InOrder<C> {
    const COUNT: usize = C::COUNT;
    const IS_STANDARD: bool = C::IS_STANDARD;
    const IS_COMPARISON: bool = C::IS_COMPARISON;
    const MUST_COMMUTE: bool = false;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply(self, index: usize, current: T, operand: T) -> T {
        self.0.apply(index, current, operand)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reject(self, index: usize, message: &'static str) -> ! {
        self.0.reject(index, message)
    }
}

/// The combiner `if e > v { v = e }`, with `<` unless `IS_MAX` and `>=` unless `IS_STRICT`.
#[derive(Clone, Copy)]
pub struct Comparison<const IS_MAX: bool, const IS_STRICT: bool>;

impl<const IS_MAX: bool, const IS_STRICT: bool> Comparison<IS_MAX, IS_STRICT> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_replaced<T: PartialOrd>(current: &T, operand: &T) -> bool {
        match (IS_MAX, IS_STRICT) {
            (true, true) => operand > current,
            (true, false) => operand >= current,
            (false, true) => operand < current,
            (false, false) => operand <= current,
        }
    }
}

impl<T: Plain + PartialOrd, const IS_MAX: bool, const IS_STRICT: bool> Combiners<T>
    for Comparison<IS_MAX, IS_STRICT>
{
    const IS_STANDARD: bool = true;
    const IS_COMPARISON: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply(self, _: usize, current: T, operand: T) -> T {
        if Self::is_replaced(&current, &operand) {
            return operand;
        }
        // Under a partial order the update is not associative. Skipping a NaN is harmless.
        if !number::is_primitive_key::<T>()
            && operand.partial_cmp(&current).is_none()
            && operand.partial_cmp(&operand).is_some()
        {
            panic_at(None, NOT_COMPARABLE, [0; 2]);
        }
        current
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reject(self, _: usize, message: &'static str) -> ! {
        panic_at(None, message, [0; 2])
    }
}

/// Like [`Comparison`], for the field that `get_key` returns.
#[derive(Clone, Copy)]
pub struct KeyComparison<T, F, R, const IS_MAX: bool, const IS_STRICT: bool> {
    get_key: F,
    reject: R,
    element: PhantomData<T>,
}

impl<T, F, R, const IS_MAX: bool, const IS_STRICT: bool> KeyComparison<T, F, R, IS_MAX, IS_STRICT> {
    /// Like [`Call::new`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new<Key>(element: PhantomData<T>, get_key: F, reject: R) -> Self
    where
        F: Fn(T) -> Key,
        R: Fn(&'static str) -> Rejected,
    {
        Self { get_key, reject, element }
    }
}

impl<T: Plain, F, R, Key: Plain + PartialOrd, const IS_MAX: bool, const IS_STRICT: bool>
    Combiners<T> for KeyComparison<T, F, R, IS_MAX, IS_STRICT>
where
    F: Fn(T) -> Key + Plain,
    R: Fn(&'static str) -> Rejected + Plain,
{
    const IS_STANDARD: bool = false;
    const IS_COMPARISON: bool = false;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply(self, _: usize, current: T, operand: T) -> T {
        let keys = ((self.get_key)(current), (self.get_key)(operand));
        if Comparison::<IS_MAX, IS_STRICT>::is_replaced(&keys.0, &keys.1) {
            operand
        } else {
            current
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefers_current(self, _: usize, current: T, operand: T) -> bool {
        Comparison::<IS_MAX, true>::is_replaced(&(self.get_key)(operand), &(self.get_key)(current))
    }

    // A NaN in another field must not make two values tie.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_tie(self, _: usize, a: T, b: T) -> bool {
        (self.get_key)(a).is_same((self.get_key)(b))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[allow(unreachable_code, reason = "Rust 1.88 reports the empty `match` that converts to `!`")]
    fn reject(self, _: usize, message: &'static str) -> ! {
        match (self.reject)(message) {}
    }
}

/// The combiner `v = function(v, e)`.
#[derive(Clone, Copy)]
pub struct Call<T, F, R, const IS_STANDARD: bool> {
    function: F,
    reject: R,
    element: PhantomData<T>,
}

impl<T, F, R, const IS_STANDARD: bool> Call<T, F, R, IS_STANDARD> {
    /// Creates the combiner. `element` gives `function` its parameter types, and `reject` calls
    /// [`reject_update`] at the update's source location.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(element: PhantomData<T>, function: F, reject: R) -> Self
    where
        F: Fn(T, T) -> T,
        R: Fn(&'static str) -> Rejected,
    {
        Self { function, reject, element }
    }
}

impl<T: Plain, F, R, const IS_STANDARD: bool> Combiners<T> for Call<T, F, R, IS_STANDARD>
where
    F: Fn(T, T) -> T + Plain,
    R: Fn(&'static str) -> Rejected + Plain,
{
    const IS_STANDARD: bool = IS_STANDARD;
    const IS_COMPARISON: bool = false;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply(self, _: usize, current: T, operand: T) -> T {
        (self.function)(current, operand)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[allow(unreachable_code, reason = "Rust 1.88 reports the empty `match` that converts to `!`")]
    fn reject(self, _: usize, message: &'static str) -> ! {
        match (self.reject)(message) {}
    }
}

/// The never type, which a closure's bound cannot name.
pub enum Rejected {}

/// Panics with `message` at the caller's location.
#[inline(always)]
#[track_caller]
pub fn reject_update(message: &'static str) -> Rejected {
    panic_with_values(message, [0; 2])
}

/// Panics if the sum or the product that starts a combiner overflows, as in `v * e % m`. Two partial
/// results may be larger than any operands of the serial loop.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn check_combiner_overflow<T: Plain>(current: T, operand: T, is_product: bool) {
    if number::overflows(current, operand, is_product) {
        panic_with_values(
            "this update overflows when it combines two partial results: give the variable a wider type",
            [0; 2],
        );
    }
}

/// The operand `e` of a combiner, before its type is checked.
pub struct Operand<E>(pub E);

/// Implemented only for `E = Self`, to give a mismatch its own error message.
#[diagnostic::on_unimplemented(
    message = "this update takes a `{E}`, so it cannot combine two partial results of type `{Self}`",
    label = "expected `{Self}`",
    note = "convert the operand first, or write `impl omp::Reduction<{Self}> for Name` with \
            `identity` and `combine`, and `reduction(Name: ..)`"
)]
pub trait FromOperand<E> {
    /// Returns `operand`.
    fn from_operand(operand: E) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T> FromOperand<T> for T {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from_operand(operand: T) -> T {
        operand
    }
}

impl<E> Operand<E> {
    /// Returns the operand, which must have the variable's type `T`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_value<T: FromOperand<E>>(self) -> T {
        T::from_operand(self.0)
    }
}

/// The operator that takes its identity from the clause's operator `Op`, and combines by `C`.
/// `HAS_OPERATOR_UPDATES` is set if the body also applies `Op` itself, as in `v += e`.
#[derive(Clone, Copy)]
pub struct Combined<Op, C, const HAS_OPERATOR_UPDATES: bool> {
    pub(super) operator: Op,
    pub(super) combiners: C,
}

impl<Op, C, const HAS_OPERATOR_UPDATES: bool> Combined<Op, C, HAS_OPERATOR_UPDATES> {
    /// Panics unless combiner `index` is lawful for `a` and `b`, and combines them to `result`.
    /// The optimizer removes these checks for the standard functions on primitives.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_laws<T: Comparable>(self, index: usize, a: T, b: T, result: T)
    where
        Op: Operator<T>,
        C: Combiners<T>,
    {
        let Self { operator, combiners } = self;
        if index > 0 && !combiners.apply(index, a, b).is_same(result)
            || HAS_OPERATOR_UPDATES && !operator.combine(a, b).is_same(result)
        {
            combiners.reject(index, INCONSISTENT);
        }
        let identity = operator.get_identity(|| b);
        let is_neutral_for_a = if Op::IS_IDEMPOTENT {
            combiners.apply(index, a, a).is_same(a)
        } else {
            // `a` may be the variable's initial value, which an update may normalize, as `% m`
            // does. That is only wrong if `b` stands for no update at all.
            !b.is_same(identity) || combiners.apply(index, a, identity).is_same(a)
        };
        if !is_neutral_for_a || !combiners.apply(index, identity, b).is_same(b) {
            combiners.reject(index, NOT_NEUTRAL);
        }
        if C::MUST_COMMUTE && !combiners.apply(index, b, a).is_same(result) {
            combiners.reject(index, NOT_COMMUTATIVE);
        }
    }
}

impl<T: Comparable, Op: Operator<T>, C: Combiners<T>, const HAS_OPERATOR_UPDATES: bool> Operator<T>
    for Combined<Op, C, HAS_OPERATOR_UPDATES>
{
    type OverflowState = ();
    const IS_SUM: bool = Op::IS_SUM;
    const IS_IDEMPOTENT: bool = Op::IS_IDEMPOTENT;
    const IS_USER_DEFINED: bool = !C::IS_STANDARD;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_identity(self, initial_value: impl FnOnce() -> T) -> T {
        self.operator.get_identity(initial_value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn combine(self, a: T, b: T) -> T {
        let result = self.combiners.apply(0, a, b);
        if const { !C::IS_COMPARISON } {
            for index in 0..C::COUNT {
                self.check_laws(index, a, b, result);
            }
        }
        result
    }
}
