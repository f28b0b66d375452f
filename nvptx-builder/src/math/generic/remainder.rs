//! The remainder of a division, which is exact.

use super::Float;

/// A quotient below this is rounded to the right integer part, or to the next integer.
const MAX_QUOTIENT: Float = 0.25 / Float::EPSILON;

pub fn fmod(x: Float, y: Float) -> Float {
    let (dividend, divisor) = (x.abs(), y.abs());
    let is_one_step = dividend < divisor * MAX_QUOTIENT && divisor < Float::INFINITY;
    let reduce = if is_one_step { subtract_multiple } else { subtract_scaled_multiples };
    reduce(dividend, divisor).copysign(x)
}

/// Returns `dividend % divisor`, for a quotient in `0.0..MAX_QUOTIENT` and a finite divisor.
fn subtract_multiple(dividend: Float, divisor: Float) -> Float {
    // The difference is below `divisor` in magnitude, and so is representable.
    let difference = (dividend / divisor).trunc().mul_add(-divisor, dividend);
    if difference < 0.0 { difference + divisor } else { difference }
}

/// Returns `dividend % divisor`, for operands that are not negative.
#[cold]
#[inline(never)]
fn subtract_scaled_multiples(mut dividend: Float, divisor: Float) -> Float {
    if !(dividend.is_finite() && divisor > 0.0) {
        return Float::NAN;
    }
    while dividend >= divisor {
        let mut scaled = divisor;
        while scaled * MAX_QUOTIENT <= dividend {
            scaled *= MAX_QUOTIENT;
        }
        dividend = subtract_multiple(dividend, scaled);
    }
    dividend
}
