//! Integer expressions in a normal form, which shows when two differ by a loop invariant.
//!
//! The device pass expands LLVM values into these, and the calling macro expands syntax.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Add, Mul, Sub};

/// An operand that a [`Polynomial`] does not expand.
pub trait Factor: Copy + Ord {
    /// Whether it may change from one iteration to the next.
    fn is_variable(&self) -> bool;
}

/// A sum of products of factors, modulo `2^bits`. The result of an operation has the width of its
/// narrower operand, and a conversion gives 64 bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Polynomial<F> {
    bits: u32,
    /// From the sorted factors of a product to its coefficient, which is not zero.
    terms: BTreeMap<Vec<F>, i64>,
}

impl<F: Factor> Polynomial<F> {
    fn from_terms(bits: u32, parts: impl IntoIterator<Item = (Vec<F>, i64)>) -> Self {
        let mut terms = BTreeMap::new();
        for (mut factors, coefficient) in parts {
            factors.sort_unstable();
            let sum: &mut i64 = terms.entry(factors).or_default();
            *sum = sum.wrapping_add(coefficient) << (64 - bits) >> (64 - bits);
        }
        terms.retain(|_, coefficient| *coefficient != 0);
        Self { bits, terms }
    }

    fn filter_terms(&self, filter: impl Fn(&[F]) -> bool) -> Self {
        let mut part = self.clone();
        part.terms.retain(|factors, _| filter(factors));
        part
    }

    /// Returns the low `bits` of the polynomial.
    pub fn truncate(self, bits: u32) -> Self {
        Self::from_terms(bits, self.terms)
    }

    /// Returns the polynomial multiplied by `literal`.
    pub fn scale(&self, literal: i64) -> Self {
        self * &literal.into()
    }

    /// Returns the factors and the coefficient of each term.
    pub fn get_terms(&self) -> impl DoubleEndedIterator<Item = (&[F], i64)> {
        self.terms.iter().map(|(factors, &coefficient)| (&factors[..], coefficient))
    }

    /// Returns the products of factors, without their coefficients.
    pub fn get_products(&self) -> impl Iterator<Item = Self> {
        let products = self.terms.keys().filter(|factors| !factors.is_empty());
        products.map(|factors| Self::from_terms(self.bits, [(factors.clone(), 1)]))
    }

    /// Returns each occurrence of a factor.
    pub fn get_factors(&self) -> impl Iterator<Item = F> {
        self.terms.keys().flatten().copied()
    }

    /// Returns the factors that are variable.
    pub fn get_variables(&self) -> BTreeSet<F> {
        self.get_factors().filter(F::is_variable).collect()
    }

    /// Returns the term that has no factor.
    pub fn get_literal_term(&self) -> i64 {
        self.terms.get(&Vec::new()).copied().unwrap_or(0)
    }

    /// Returns the terms that have a variable.
    pub fn get_variable_part(&self) -> Self {
        self.filter_terms(|factors| factors.iter().any(F::is_variable))
    }

    /// Returns the terms that have no variable.
    pub fn get_invariant_part(&self) -> Self {
        self.filter_terms(|factors| !factors.iter().any(F::is_variable))
    }

    /// Returns the terms that have `variable`, without it.
    pub fn get_coefficient(&self, variable: F) -> Self {
        let terms = self.terms.clone().into_iter().filter_map(|(mut factors, coefficient)| {
            let count = factors.extract_if(.., |factor| *factor == variable).count();
            (count > 0).then_some((factors, coefficient))
        });
        Self::from_terms(self.bits, terms)
    }

    /// Returns the value, if no term has a factor.
    pub fn as_literal(&self) -> Option<i64> {
        self.terms.keys().all(Vec::is_empty).then(|| self.get_literal_term())
    }

    /// Whether it has no term.
    pub fn is_zero(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether it is 1 or -1.
    pub fn is_unit(&self) -> bool {
        matches!(self.as_literal(), Some(1 | -1))
    }

    /// Whether no factor is variable.
    pub fn is_invariant(&self) -> bool {
        !self.get_factors().any(|factor| factor.is_variable())
    }

    /// Whether the term of the highest degree is negative.
    pub fn is_negative(&self) -> bool {
        let leading = self.get_terms().max_by_key(|(factors, _)| factors.len());
        leading.is_some_and(|(_, coefficient)| coefficient < 0)
    }
}

impl<F: Factor> From<i64> for Polynomial<F> {
    fn from(literal: i64) -> Self {
        Self::from_terms(64, [(Vec::new(), literal)])
    }
}

impl<F: Factor> From<F> for Polynomial<F> {
    fn from(factor: F) -> Self {
        Self::from_terms(64, [(vec![factor], 1)])
    }
}

impl<F: Factor> Add for &Polynomial<F> {
    type Output = Polynomial<F>;

    fn add(self, other: Self) -> Polynomial<F> {
        let terms = self.terms.clone().into_iter().chain(other.terms.clone());
        Polynomial::from_terms(self.bits.min(other.bits), terms)
    }
}

impl<F: Factor> Sub for &Polynomial<F> {
    type Output = Polynomial<F>;

    fn sub(self, other: Self) -> Polynomial<F> {
        self + &other.scale(-1)
    }
}

impl<F: Factor> Mul for &Polynomial<F> {
    type Output = Polynomial<F>;

    fn mul(self, other: Self) -> Polynomial<F> {
        let products = self.get_terms().flat_map(|(left, a)| {
            other.get_terms().map(move |(right, b)| ([left, right].concat(), a.wrapping_mul(b)))
        });
        Polynomial::from_terms(self.bits.min(other.bits), products)
    }
}

#[cfg(test)]
mod tests {
    use super::{Factor, Polynomial};

    impl Factor for usize {
        fn is_variable(&self) -> bool {
            *self == 0
        }
    }

    #[test]
    fn polynomial_arithmetic_wraps() {
        let evaluate = |polynomial: &Polynomial<usize>, values: [u8; 2]| {
            polynomial.get_terms().fold(0u8, |sum, (factors, coefficient)| {
                let product =
                    factors.iter().fold(coefficient as u8, |p, &f| p.wrapping_mul(values[f]));
                sum.wrapping_add(product)
            })
        };
        let [x, y] = [0usize, 1].map(|factor| Polynomial::from(factor).truncate(8));
        let left = &(&x.scale(200) + &77i64.into()) - &y;
        let polynomial = &(&left * &(&x + &y)) * &left;
        for (x, y) in (0..=255u8).flat_map(|x| (0..=255).map(move |y| (x, y))) {
            let left = x.wrapping_mul(200).wrapping_add(77).wrapping_sub(y);
            assert_eq!(
                evaluate(&polynomial, [x, y]),
                left.wrapping_mul(x.wrapping_add(y)).wrapping_mul(left)
            );
        }
        assert!((&(&x * &y).scale(128) + &(&y * &x).scale(128)).is_zero());
    }

    #[test]
    fn index_splits_into_stride_and_offset() {
        let [i, n] = [0usize, 1].map(Polynomial::from);
        let offset = &n - &3i64.into();
        let index = &(&i * &n).scale(2) + &offset;
        assert_eq!(index.get_coefficient(0), n.scale(2));
        assert_eq!(index.get_invariant_part(), offset);
        assert_eq!(index.get_variable_part(), (&i * &n).scale(2));
        assert_eq!((index.get_literal_term(), index.as_literal()), (-3, None));
    }
}
