//! A CPU model of `hardware.rs`. Each approximation has a pseudorandom error of about the size that
//! the PTX manual allows.

/// Returns a number in `-1.0..1.0` that depends only on `x`.
fn hash_to_noise(x: f32) -> f64 {
    f64::from(x.to_bits().wrapping_mul(0x9e37_79b9) as i32) / -f64::from(i32::MIN)
}

fn flush_subnormal(x: f32) -> f32 {
    if x.is_subnormal() { 0f32.copysign(x) } else { x }
}

/// Rounds `exact`, the result for `x`, after adding a relative error of at most `2^-bit_count`.
fn perturb_result(x: f32, exact: f64, bit_count: i32) -> f32 {
    (exact * (1.0 + hash_to_noise(x) * 0.5f64.powi(bit_count))) as f32
}

pub fn mul_add_saturating(x: f32, y: f32, z: f32) -> f32 {
    let result = x.mul_add(y, z);
    if result.is_nan() { 0.0 } else { result.clamp(0.0, 1.0) }
}

pub fn multiply_fusible(x: f32, y: f32) -> f32 {
    x * y
}

pub fn approximate_exp2(x: f32) -> f32 {
    flush_subnormal(approximate_exp2_subnormal(x))
}

pub fn approximate_exp2_subnormal(x: f32) -> f32 {
    let exact = f64::from(x).exp2();
    if flush_subnormal(x).fract() == 0.0 { exact as f32 } else { perturb_result(x, exact, 24) }
}

pub fn approximate_log2(x: f32) -> f32 {
    (f64::from(flush_subnormal(x)).log2() + hash_to_noise(x) * 0.5f64.powi(22)) as f32
}

pub fn approximate_inverse_root(x: f32) -> f32 {
    perturb_result(x, 1.0 / f64::from(flush_subnormal(x)).sqrt(), 23)
}

pub fn approximate_reciprocal_f32(x: f32) -> f32 {
    flush_subnormal(perturb_result(x, 1.0 / f64::from(flush_subnormal(x)), 25))
}

pub fn approximate_reciprocal_f64(x: f64) -> f64 {
    // The instruction reads and writes only the high word.
    let truncate = |value: f64| {
        let mask = if value.is_subnormal() { 1 << 63 } else { u64::MAX << 32 };
        f64::from_bits(value.to_bits() & mask)
    };
    truncate(1.0 / truncate(x))
}
