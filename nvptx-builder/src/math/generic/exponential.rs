//! The exponentials and the hyperbolic functions.

use super::constants::{EXP, EXP_M1, LN_2, LN_2_SHORT, LOG2_E, SINH, TANH};
use super::float::{
    EXPONENT_BIAS, IS_F32, ROUNDING_OFFSET, add_to_exponent, compute_reciprocal,
    evaluate_odd_polynomial, evaluate_polynomial, get_high_word, make_power_of_two, round_product,
};
use super::{Float, hardware};
use std::hint::select_unpredictable;

/// `2^x` is normal if `|x|` is below this.
const NORMAL_LIMIT: Float = (EXPONENT_BIAS - 2) as Float;

/// An exponential after argument reduction: `mantissa * 2^exponent`.
pub struct Exponential {
    mantissa: Float,
    /// Only the low bits are significant.
    exponent: i32,
    /// The argument before the reduction.
    argument: Float,
    /// The result is normal if `|argument|` is below this.
    normal_limit: Float,
}

impl Exponential {
    /// Returns `exp(argument)`, given `argument = exponent * ln(2) + remainder`.
    pub fn new(argument: Float, exponent: i32, remainder: Float) -> Self {
        let slope = evaluate_polynomial(remainder, &EXP).mul_add(remainder, 1.0);
        let mantissa = slope.mul_add(remainder, 1.0);
        Self { mantissa, exponent, argument, normal_limit: NORMAL_LIMIT * LN_2[0] }
    }

    pub fn is_normal(&self) -> bool {
        // An `f32` comparison of the high words takes the absolute value at no cost.
        let get_high_float = |x| f32::from_bits(get_high_word(x) as u32);
        get_high_float(self.argument).abs() < get_high_float(self.normal_limit)
    }

    /// Returns the value, which must be normal.
    pub fn compose_normal(&self) -> Float {
        add_to_exponent(self.mantissa, self.exponent)
    }

    /// Returns the value, which may overflow or underflow.
    pub fn compose(&self) -> Float {
        if self.is_normal() {
            self.compose_normal()
        } else {
            compose_extreme(self.mantissa, self.exponent, self.argument, 1.5 * self.normal_limit)
        }
    }
}

/// Returns `mantissa * 2^exponent`. Both are meaningless unless `|argument|` is below `limit`.
#[cold]
#[inline(never)]
fn compose_extreme(mantissa: Float, exponent: i32, argument: Float, limit: Float) -> Float {
    if argument.abs() < limit {
        let half = exponent >> 1;
        add_to_exponent(mantissa, half) * make_power_of_two(exponent - half)
    } else if argument < 0.0 {
        0.0
    } else {
        // The sum propagates NaN.
        argument + Float::INFINITY
    }
}

fn reduce_exp(x: Float) -> Exponential {
    let (multiple, exponent) = round_product(x, LOG2_E[0]);
    Exponential::new(x, exponent, multiple.mul_add(-LN_2[1], multiple.mul_add(-LN_2[0], x)))
}

pub fn exp(x: Float) -> Float {
    if !IS_F32 {
        return reduce_exp(x).compose();
    }
    // `exponent` is `floor(x * log2(e))`, saturated to the 254 normal exponents. Beyond those the
    // remainder leaves `0.0..1.0`, and the product overflows or underflows as it should.
    let position = hardware::mul_add_saturating(x as _, (LOG2_E[0] / 253.0) as _, 125.5 / 253.0);
    let biased = (position as Float).mul_add(253.0, ROUNDING_OFFSET + 1.0);
    let exponent = biased - (ROUNDING_OFFSET + 127.0);
    let remainder = x.mul_add(LOG2_E[1], x.mul_add(LOG2_E[0], -exponent));
    let scale = add_to_exponent(0.0, get_high_word(biased));
    hardware::multiply_fusible(hardware::approximate_exp2(remainder as _), scale as _) as Float
}

pub fn exp2(x: Float) -> Float {
    if IS_F32 {
        return hardware::approximate_exp2_subnormal(x as _) as Float;
    }
    let (integer, exponent) = round_product(x, 1.0);
    let fraction = x - integer;
    let remainder = fraction.mul_add(LN_2[0], fraction * LN_2[1]);
    Exponential { normal_limit: NORMAL_LIMIT, ..Exponential::new(x, exponent, remainder) }.compose()
}

pub fn expm1(x: Float) -> Float {
    // The result is -1 at the lower bound, and overflows at the upper one.
    let clamped = x.clamp(-64.0, (Float::MAX_EXP as Float + 0.25) * LN_2[0]);
    let (multiple, exponent) = round_product(clamped, LOG2_E[0]);
    let (high, low) = (multiple.mul_add(-LN_2_SHORT[0], clamped), multiple * -LN_2_SHORT[1]);
    let remainder = high + low;
    let tail = (remainder * remainder).mul_add(evaluate_polynomial(remainder, &EXP_M1), low);
    // This computes half of the result, because `2^exponent` may overflow.
    let scale = make_power_of_two(exponent - 1);
    let half = scale.mul_add(tail, scale.mul_add(high, scale - 0.5));
    select_unpredictable(x.abs() < Float::EPSILON / 4.0, x, half + half)
}

/// Returns `exp(magnitude) / 2` and `exp(-magnitude) * 2`. The first may overflow.
fn compute_hyperbolic_terms(magnitude: Float) -> (Float, Float) {
    let exponential = reduce_exp(magnitude);
    let half =
        Exponential { exponent: exponential.exponent.wrapping_sub(1), ..exponential }.compose();
    // Beyond this limit the second term does not change the sum.
    (half, compute_reciprocal(half.min(1.0 / Float::EPSILON)))
}

pub fn cosh(x: Float) -> Float {
    let (half, reciprocal) = compute_hyperbolic_terms(x.abs());
    reciprocal.mul_add(0.25, half)
}

pub fn sinh(x: Float) -> Float {
    let magnitude = x.abs();
    let result = if magnitude < 1.0 {
        evaluate_odd_polynomial(magnitude, &SINH)
    } else {
        let (half, reciprocal) = compute_hyperbolic_terms(magnitude);
        reciprocal.mul_add(-0.25, half)
    };
    result.copysign(x)
}

pub fn tanh(x: Float) -> Float {
    let magnitude = x.abs();
    let compute_large = || {
        let exponential = if IS_F32 {
            hardware::approximate_exp2((magnitude * (2.0 * LOG2_E[0])) as _) as Float
        } else {
            reduce_exp(2.0 * magnitude.min(32.0)).compose_normal()
        };
        compute_reciprocal(exponential + 1.0).mul_add(-2.0, 1.0)
    };
    // For `f32`, computing both results is cheaper than a branch.
    let eager_result = IS_F32.then(compute_large);
    let result = if magnitude >= 0.75 {
        eager_result.unwrap_or_else(compute_large)
    } else {
        evaluate_odd_polynomial(magnitude, &TANH)
    };
    result.copysign(x)
}
