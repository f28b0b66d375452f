//! Measures the built-in math functions on a GPU against the `libm` crate's `f64` functions, which
//! run in the same kernel.

use crate::{HOST_ULPS, common, map_on_device};

crate::test_on_gpu!(
    f32_unary_functions_on_all_inputs_meet_ulp_bounds,
    f32_binary_functions_on_samples_meet_ulp_bounds,
    f64_functions_on_samples_meet_ulp_bounds,
);

/// One call of a function, converted to `f64`.
#[derive(Clone, Copy)]
struct Sample {
    arguments: [f64; 2],
    actual: f64,
    expected: f64,
    /// In ulps. It is infinite if the sign is wrong, or if only one result is NaN.
    error: f32,
}

/// Returns 64 pseudorandom bits that depend only on `seed`.
pub fn hash_seed(seed: u64) -> u64 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(seed + 1))).rotate_left(32)
}

/// Defines the module `$module` for `$F`. Each row has an expression, its reference, and CUDA's
/// documented error bound in ulps for `f32` and for `f64`.
macro_rules! define_functions {
    ($module:ident, $F:ident, $column:literal) => {
        define_functions! { $module, $F, $column, |x, y|
            x.exp(), libm::exp(x), [2, 1];
            x.exp2(), libm::exp2(x), [2, 1];
            x.exp_m1(), libm::expm1(x), [1, 1];
            x.sinh(), libm::sinh(x), [3, 2];
            x.cosh(), libm::cosh(x), [2, 1];
            x.tanh(), libm::tanh(x), [2, 1];
            x.ln(), libm::log(x), [1, 1];
            x.log2(), libm::log2(x), [1, 1];
            x.log10(), libm::log10(x), [2, 1];
            x.ln_1p(), libm::log1p(x), [1, 1];
            x.sin(), libm::sin(x), [2, 2];
            x.cos(), libm::cos(x), [2, 2];
            x.tan(), libm::tan(x), [4, 2];
            x.asin(), libm::asin(x), [2, 2];
            x.acos(), libm::acos(x), [2, 2];
            x.atan(), libm::atan(x), [2, 2];
            x.cbrt(), libm::cbrt(x), [1, 1];
            x.powf(y), libm::pow(x, y), [4, 2];
            x.atan2(y), libm::atan2(x, y), [3, 2];
            x.hypot(y), libm::hypot(x, y), [3, 2];
        }
    };
    ($module:ident, $F:ident, $column:literal, |$x:ident, $y:ident|
     $($actual:expr, $expected:expr, $bounds:expr;)*) => {
        mod $module {
            use super::{Sample, hash_seed};

            /// The text and the error bound of each row.
            pub const ROWS: &[(&str, u64)] = &[$((stringify!($actual), $bounds[$column])),*];

            /// Evaluates row `row_index`. Selecting it at run time saves compiling many kernels.
            pub fn evaluate_row(row_index: usize, [$x, $y]: [$F; 2]) -> Sample {
                let arguments = [$x, $y].map(f64::from);
                let mut row_indices = 0..;
                $(if row_indices.next() == Some(row_index) {
                    let actual = $actual;
                    #[allow(unused_variables, reason = "most functions have one parameter")]
                    let [$x, $y] = arguments;
                    let expected = $expected;
                    let error = measure_error(actual, expected);
                    return Sample { arguments, actual: actual.into(), expected, error };
                })*
                unreachable!("`row_index` is out of range")
            }

            fn measure_error(actual: $F, expected: f64) -> f32 {
                let rounded = expected as $F;
                if actual.is_nan() || expected.is_nan() {
                    return if actual.is_nan() == expected.is_nan() { 0.0 } else { f32::INFINITY };
                }
                if actual.is_sign_negative() != expected.is_sign_negative() {
                    return f32::INFINITY;
                }
                if actual.is_infinite() || rounded.is_infinite() {
                    return actual.to_bits().abs_diff(rounded.to_bits()) as f32;
                }
                let binade = f64::from_bits(expected.to_bits() & f64::INFINITY.to_bits());
                let ulp = binade.max($F::MIN_POSITIVE.into()) * f64::from($F::EPSILON);
                ((f64::from(actual) - expected).abs() / ulp) as f32
            }

            fn draw_argument(seed: u64) -> $F {
                const SPECIAL: [$F; 8] =
                    [0.0, $F::from_bits(1), 0.5, 1.0, 3.0, $F::MAX, $F::INFINITY, $F::NAN];
                let (choice, bits) = (hash_seed(2 * seed), hash_seed(2 * seed + 1));
                let uniform = bits as i64 as $F / i64::MAX as $F;
                let scale = (1u32 << (choice >> 8 & 31)) as $F;
                match choice % 8 {
                    0 => SPECIAL[(bits % 8) as usize].copysign(uniform),
                    1 => $F::from_bits(bits as _),
                    2 => 1.0 + uniform / scale,
                    3 => (uniform * scale).round(),
                    4 => (uniform * scale).round() * std::$F::consts::FRAC_PI_2,
                    5 => uniform * 1.2 * $F::MAX_EXP as $F,
                    _ => uniform * 2.0,
                }
            }

            /// Returns the pseudorandom arguments of sample `index`.
            pub fn draw_arguments(index: u64) -> [$F; 2] {
                let (x, y) = (draw_argument(2 * index), draw_argument(2 * index + 1));
                // With the second pair `x.powf(y)` covers the range of finite results.
                let [x, y] = if index % 4 != 0 { [x, y] } else { [x.abs(), y / x.abs().log2()] };
                // `libm::pow` is off by hundreds of ulps if `|y| > 2^31` and `|x|` is close to 1.
                let is_close_to_one = x.abs() != 1.0 && (x.abs() - 1.0).abs() < 1e-5;
                [x, if is_close_to_one { y.clamp(-2e9, 2e9) } else { y }]
            }
        }
    };
}

define_functions!(single, f32, 0);
define_functions!(double, f64, 1);

/// The number of rows with one argument. They come first.
const UNARY_ROW_COUNT: usize = 15;

/// Returns the sample with the largest error among `evaluate(0..sample_count)`.
#[omp::offload]
fn find_worst_sample(sample_count: u64, evaluate: impl Fn(u64) -> Sample + omp::Plain) -> Sample {
    // The error is in the high half, and the index in the low half.
    let mut worst = 0u64;
    #[omp::target_parallel_for(reduction(max: worst))]
    for index in 0..sample_count {
        worst = worst.max(u64::from(evaluate(index).error.to_bits()) << 32 | index);
    }
    map_on_device(&[worst & u64::from(u32::MAX)], evaluate)[0]
}

/// Prints the maximum error of each of `rows`, and asserts that it is at most the row's bound plus
/// `tolerance`. `evaluate` takes the index of a row and of a sample.
fn assert_bounds(
    rows: &[(&str, u64)],
    tolerance: f32,
    sample_count: u64,
    evaluate: impl Fn(usize, u64) -> Sample + omp::Plain,
) {
    let sample_count = if common::has_fast_launches() { sample_count } else { 1 << 14 };
    let mut failed_rows = Vec::new();
    for (row_index, &(text, bound)) in rows.iter().enumerate() {
        let Sample { arguments: [x, y], actual, expected, error } =
            find_worst_sample(sample_count, move |index| evaluate(row_index, index));
        println!("{text}: {error} ulps at x = {x:e}, y = {y:e}: {actual:e}, expected {expected:e}");
        if error > bound as f32 + tolerance {
            failed_rows.push((text, error, bound));
        }
    }
    assert!(failed_rows.is_empty(), "(function, error, bound): {failed_rows:?}");
}

/// CUDA's bounds are relative to the correctly rounded result, which has this error itself.
const ROUNDING_ULPS: f32 = 0.5;

fn f32_unary_functions_on_all_inputs_meet_ulp_bounds() {
    // An odd stride makes a small number of samples cover all exponents.
    let stride = if common::has_fast_launches() { 1 } else { (1 << 18) + 1 };
    assert_bounds(&single::ROWS[..UNARY_ROW_COUNT], ROUNDING_ULPS, 1 << 32, move |row, index| {
        single::evaluate_row(row, [f32::from_bits((index * stride) as u32), 0.0])
    });
}

fn f32_binary_functions_on_samples_meet_ulp_bounds() {
    assert_bounds(&single::ROWS[UNARY_ROW_COUNT..], ROUNDING_ULPS, 1 << 28, |row, index| {
        single::evaluate_row(UNARY_ROW_COUNT + row, single::draw_arguments(index))
    });
}

fn f64_functions_on_samples_meet_ulp_bounds() {
    assert_bounds(double::ROWS, HOST_ULPS as f32, 1 << 26, |row, index| {
        double::evaluate_row(row, double::draw_arguments(index))
    });
}
