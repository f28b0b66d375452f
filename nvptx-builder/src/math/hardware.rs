//! The GPU instructions that Rust cannot express. `link/math.ll` defines them, and
//! `tests/hardware.rs` models them. The approximations flush subnormals to zero unless they say
//! otherwise.

unsafe extern "C" {
    /// Returns `x * y + z`, clamped to `0.0..=1.0`. NaN becomes 0.
    #[link_name = "nvptx.mul_add_saturating"]
    pub safe fn mul_add_saturating(x: f32, y: f32, z: f32) -> f32;

    /// Returns `x * y`. Under `fp(contract)`, it may be fused with the caller's addition.
    #[link_name = "nvptx.multiply_fusible"]
    pub safe fn multiply_fusible(x: f32, y: f32) -> f32;

    /// Returns `2^x` within 2 ulps.
    #[link_name = "nvptx.approximate_exp2"]
    pub safe fn approximate_exp2(x: f32) -> f32;

    /// Like `approximate_exp2`, and supports subnormal results.
    #[link_name = "nvptx.approximate_exp2_subnormal"]
    pub safe fn approximate_exp2_subnormal(x: f32) -> f32;

    /// Returns `log2(x)` to about 22 bits after the binary point.
    #[link_name = "nvptx.approximate_log2"]
    pub safe fn approximate_log2(x: f32) -> f32;

    /// Returns `1 / sqrt(x)` within 2 ulps.
    #[link_name = "nvptx.approximate_inverse_root"]
    pub safe fn approximate_inverse_root(x: f32) -> f32;

    /// Returns `1 / x` within 1 ulp.
    #[link_name = "nvptx.approximate_reciprocal_f32"]
    pub safe fn approximate_reciprocal_f32(x: f32) -> f32;

    /// Returns `1 / x` to about 19 bits.
    #[link_name = "nvptx.approximate_reciprocal_f64"]
    pub safe fn approximate_reciprocal_f64(x: f64) -> f64;
}
