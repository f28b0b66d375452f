//! `asin`, `acos`, `atan` and `atan2`.

use super::constants::{ASIN, ATAN, HALF_PI_FACTORS};
use super::float::{IS_F32, compute_reciprocal, evaluate_odd_polynomial};
use super::{Float, hardware};
use std::hint::select_unpredictable;

/// Returns `quadrant_count * pi/2 + angle`, rounded once. `quadrant_count` is 1 or 2.
fn add_quadrants(quadrant_count: Float, angle: Float) -> Float {
    (quadrant_count * HALF_PI_FACTORS[0]).mul_add(HALF_PI_FACTORS[1], angle)
}

/// Returns the square root of `x`, with no branch. `|x|` is 0, infinite, NaN or above `2^-70`.
fn compute_root(x: f32) -> f32 {
    // The addition only keeps the inverse of 0 finite.
    let inverse = hardware::approximate_inverse_root(x + 1e-30);
    let estimate = x * inverse;
    estimate.mul_add(-estimate, x).mul_add(0.5 * inverse, estimate)
}

/// Returns `(asin(|x|), false)`, or `(acos(|x|), true)` if `|x|` is too large for the polynomial.
fn compute_asin_or_acos(x: Float) -> (Float, bool) {
    let is_acos = x.abs() > 0.5625;
    // acos(x) = 2 asin(sqrt((1 - x) / 2))
    let square = x.abs().mul_add(-0.5, 0.5);
    let sine = match IS_F32 {
        true => select_unpredictable(is_acos, compute_root(square as _) as _, x.abs()),
        false if is_acos => square.sqrt(),
        false => x.abs(),
    };
    let angle = evaluate_odd_polynomial(sine, &ASIN);
    (if is_acos { angle + angle } else { angle }, is_acos)
}

pub fn asin(x: Float) -> Float {
    let (angle, is_acos) = compute_asin_or_acos(x);
    (if is_acos { add_quadrants(1.0, -angle) } else { angle }).copysign(x)
}

pub fn acos(x: Float) -> Float {
    let (angle, is_acos) = compute_asin_or_acos(x);
    let reflected = add_quadrants(
        if is_acos { 2.0 } else { 1.0 },
        angle.copysign(if is_acos { -1.0 } else { -x }),
    );
    select_unpredictable(is_acos & (x >= 0.0), angle, reflected)
}

pub fn atan(x: Float) -> Float {
    let is_steep = x.abs() > 1.0;
    // The result for 1e20 already rounds to pi/2, and its reciprocal is normal.
    let reciprocal = compute_reciprocal(if IS_F32 { x.abs() } else { x.abs().min(1e20) });
    let angle = evaluate_odd_polynomial(select_unpredictable(is_steep, reciprocal, x.abs()), &ATAN);
    select_unpredictable(is_steep, add_quadrants(1.0, -angle), angle).copysign(x)
}

pub fn atan2(y: Float, x: Float) -> Float {
    let (width, height) = (x.abs(), y.abs());
    let is_steep = height > width;
    let (numerator, denominator) = if is_steep { (width, height) } else { (height, width) };
    let quotient = numerator / denominator;
    // The quotient of two zeros or two infinities is NaN.
    let diagonal_slope = if width == 0.0 { 0.0 } else { 1.0 };
    let slope = if width == height { diagonal_slope } else { quotient };
    let angle = evaluate_odd_polynomial(slope, &ATAN);
    let angle = if is_steep { add_quadrants(1.0, -angle) } else { angle };
    (if x.is_sign_negative() { add_quadrants(2.0, -angle) } else { angle }).copysign(y)
}
