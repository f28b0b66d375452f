//! Compares device arithmetic, including that of third-party crates, with the host's.

#[path = "../common/mod.rs"]
mod common;

mod accuracy;
mod division;

use num_complex::Complex;
use std::fmt::Debug;

test_on_all_backends!(
    f32_methods_on_device_meet_ulp_bounds,
    f64_methods_on_device_meet_ulp_bounds,
    numeric_casts_on_device_match_host,
    int128_arithmetic_on_device_matches_host,
    slice_comparisons_on_device_match_host,
    multiply_add_without_fp_contract_is_not_fused,
    num_complex_on_device_matches_host,
    nalgebra_on_device_matches_host,
    rand_on_device_matches_host,
    libm_on_device_matches_host,
    glam_on_device_matches_host,
);

/// Applies `function` to each element of `x` on the default device.
#[omp::offload]
fn map_on_device<X: omp::Plain, Y: omp::Plain>(
    x: &[X],
    function: impl Fn(X) -> Y + omp::Plain,
) -> Vec<Y> {
    let mut y = vec![None; x.len()];
    #[omp::target_parallel_for]
    for i in 0..x.len() {
        y[i] = Some(function(x[i]));
    }
    y.into_iter().map(Option::unwrap).collect()
}

/// Asserts that `function` returns the same results on the device and the host. Results are
/// compared as `Debug` text, so NaN equals NaN and `0.0` differs from `-0.0`.
#[track_caller]
fn assert_exact<X, Y>(inputs: &[X], function: impl Fn(X) -> Y + omp::Plain)
where
    X: omp::Plain + Debug,
    Y: omp::Plain + Debug,
{
    for (&x, y) in inputs.iter().zip(map_on_device(inputs, function)) {
        assert_eq!(format!("{y:?}"), format!("{:?}", function(x)), "input {x:?}");
    }
}

/// The error of the host's math library in ulps, which is added to the device's bound.
const HOST_ULPS: u64 = 2;

/// Defines the test for float type `$F`. Each row is an expression and CUDA's documented error
/// bound in ulps, for `f32` and for `f64`; 0 is exact.
macro_rules! define_method_test {
    ($test:ident, $F:ident, $column:literal) => {
        define_method_test! { $test, $F, $column, |x, y|
            x + y, [0, 0]; x - y, [0, 0]; x * y, [0, 0]; x / y, [0, 0]; x % y, [0, 0]; -x, [0, 0];
            x.abs(), [0, 0]; x.signum(), [0, 0]; x.copysign(y), [0, 0]; x.recip(), [0, 0];
            x.floor(), [0, 0]; x.ceil(), [0, 0]; x.trunc(), [0, 0]; x.fract(), [0, 0];
            x.round(), [0, 0]; x.round_ties_even(), [0, 0];
            x.sqrt(), [0, 0]; x.mul_add(y, -(x * y)), [0, 0]; x.mul_add(x, y), [0, 0];
            x.div_euclid(y), [0, 0]; x.rem_euclid(y), [0, 0]; x.midpoint(y), [0, 0];
            // The sign of a zero result is unspecified for these, so `+ 0.0` normalizes it.
            x.min(y) + 0.0, [0, 0]; x.max(y) + 0.0, [0, 0];
            x.clamp(-1.0, 2.5), [0, 0]; x.next_up(), [0, 0]; x.next_down(), [0, 0];
            x.to_degrees(), [0, 0]; x.to_radians(), [0, 0];
            $F::from(x.classify() as u8), [0, 0]; $F::from(x.total_cmp(&y) as i8), [0, 0];
            x.partial_cmp(&y).map_or(9.0, |order| $F::from(order as i8)), [0, 0];
            $F::from(u8::from(x.is_nan()) + 2 * u8::from(x.is_finite())), [0, 0];
            $F::from(u8::from(x.is_normal()) + 2 * u8::from(x.is_subnormal())), [0, 0];
            $F::from(u8::from(x.is_infinite()) + 2 * u8::from(x.is_sign_negative())), [0, 0];
            x.powi(y as i32 % 6), [2, 2]; x.powi(3), [2, 2]; x.powf(y), [4, 2]; x.powf(2.0), [4, 2];
            x.exp(), [2, 1]; x.exp2(), [2, 1]; x.exp_m1(), [1, 1];
            x.ln(), [1, 1]; x.log2(), [1, 1]; x.log10(), [2, 1]; x.ln_1p(), [1, 1];
            // A quotient of two logarithms.
            x.log(y), [4, 4];
            x.cbrt(), [1, 1]; x.hypot(y), [3, 2];
            x.sin(), [2, 2]; x.cos(), [2, 2]; x.tan(), [4, 2];
            x.sin_cos().0, [2, 2]; x.sin_cos().1, [2, 2];
            x.asin(), [2, 2]; x.acos(), [2, 2]; x.atan(), [2, 2]; x.atan2(y), [3, 2];
            x.sinh(), [3, 2]; x.cosh(), [2, 1]; x.tanh(), [2, 1];
            x.asinh(), [3, 3]; x.acosh(), [4, 3]; x.atanh(), [3, 2];
        }
    };
    ($test:ident, $F:ident, $column:literal, |$x:ident, $y:ident| $($row:expr, $ulps:expr;)*) => {
        fn $test() {
            let special = [
                0.0, $F::from_bits(1), $F::MIN_POSITIVE / 3.0, $F::MIN_POSITIVE, $F::EPSILON, 0.1,
                $F::next_down(0.5), 0.5, $F::next_down(1.0), 1.0, 1.5, std::$F::consts::FRAC_PI_2,
                2.0, 2.5, 3.0, std::$F::consts::PI, 88.0, 709.0, 1.0 / $F::EPSILON + 1.0, 1e22,
                $F::MAX, $F::INFINITY, $F::NAN,
            ];
            let special: Vec<_> = special.into_iter().flat_map(|x| [x, -x]).collect();
            let mut inputs: Vec<_> =
                special.iter().flat_map(|&x| special.iter().map(move |&y| (x, y))).collect();
            let mut rng = fastrand::Rng::with_seed(1);
            for scale in [1.0, 10.0, 1e3, 1e9] {
                let mut draw_scaled = || (rng.$F() * 2.0 - 1.0) * scale;
                inputs.extend((0..500).map(|_| (draw_scaled(), draw_scaled())));
            }
            let mut draw_bits = || Some($F::from_bits(rng.u64(..) as _)).filter(|x| !x.is_nan());
            inputs.extend((0..1000).filter_map(|_| draw_bits().zip(draw_bits())));

            let evaluate_rows = |($x, $y): ($F, $F)| [$($row),*];
            let rows = [$((stringify!($row), $ulps[$column])),*];
            let mut failures = std::collections::BTreeMap::new();
            for (&input, results) in inputs.iter().zip(map_on_device(&inputs, evaluate_rows)) {
                let pairs = results.into_iter().zip(evaluate_rows(input));
                for ((actual, expected), (row, ulps)) in pairs.zip(rows) {
                    let tolerance = if ulps == 0 { 0 } else { ulps + HOST_ULPS };
                    let error = u64::from(actual.to_bits().abs_diff(expected.to_bits()));
                    let is_nan = actual.is_nan();
                    if is_nan != expected.is_nan() || !is_nan && error > tolerance {
                        let failure = format!("{input:?} gives {actual:?}, expected {expected:?}");
                        failures.insert(row, failure);
                    }
                }
            }
            assert!(failures.is_empty(), "{failures:#?}");
        }
    };
}

define_method_test!(f32_methods_on_device_meet_ulp_bounds, f32, 0);
define_method_test!(f64_methods_on_device_meet_ulp_bounds, f64, 1);

/// Integers around every power of two, and random ones of every bit width.
fn generate_u128_inputs() -> Vec<u128> {
    let mut rng = fastrand::Rng::with_seed(2);
    let values_near_bit =
        |bit: u32| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1, rng.u128(..) >> bit];
    (0..128).flat_map(values_near_bit).flat_map(|x: u128| [x, x.wrapping_neg()]).collect()
}

fn numeric_casts_on_device_match_host() {
    let mut floats = vec![f64::NAN, f64::INFINITY, f64::MAX, 0.0, 0.9, 1e-40, 1e-310];
    floats.extend(generate_u128_inputs().into_iter().map(|x| x as f64 + 0.5));
    floats.extend(floats.clone().into_iter().map(|x| -x));
    macro_rules! cast_to_each_integer {
        ($x:expr) => {
            (
                ($x as u8, $x as u16, $x as u32, $x as u64, $x as u128),
                ($x as i8, $x as i16, $x as i32, $x as i64, $x as i128),
            )
        };
    }
    assert_exact(&floats, |x| {
        (cast_to_each_integer!(x), cast_to_each_integer!(x as f32), f64::from(x as f32))
    });
    assert_exact(&generate_u128_inputs(), |x| {
        let as_f32 =
            [x as f32, x as i128 as f32, x as u64 as f32, x as i64 as f32, x as u32 as f32];
        (as_f32, [x as f64, x as i128 as f64, x as u64 as f64, x as i64 as f64])
    });
}

fn int128_arithmetic_on_device_matches_host() {
    let values = generate_u128_inputs();
    let pairs: Vec<_> = (0..4000).map(|i| (values[i % 1024], values[i * 389 % 1021])).collect();
    assert_exact(&pairs, |(a, b)| {
        let (x, y, bits) = (a as i128, b as i128, b as u32 % 128);
        let unsigned = [a.checked_div(b), a.checked_rem(b), a.checked_mul(b), a.checked_add(b)];
        let signed = [x.checked_div(y), x.checked_rem(y), x.checked_mul(y), x.checked_sub(y)];
        let shifted = [a << bits, a >> bits, (x >> bits) as u128, a.rotate_left(bits), a.isqrt()];
        let bit_counts = [a.leading_zeros(), a.trailing_zeros(), a.count_ones()];
        (
            unsigned,
            signed,
            shifted,
            bit_counts,
            a.wrapping_mul(b),
            a.swap_bytes(),
            x.cmp(&y),
            a / 10,
        )
    });
}

fn slice_comparisons_on_device_match_host() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut draw_bytes =
        || ([0; 9].map(|_| if rng.u8(..8) == 0 { 200 } else { 7u8 }), rng.usize(..10));
    let pairs: Vec<_> = (0..2000).map(|_| (draw_bytes(), draw_bytes())).collect();
    assert_exact(&pairs, |((a, m), (b, n))| {
        let words_equal = a.map(u32::from)[..m] == b.map(u32::from)[..m];
        let (arrays_equal, a, b) = (a == b, &a[..m], &b[..n]);
        (arrays_equal, words_equal, a == b, a.cmp(b), a.starts_with(b), a.contains(&200))
    });
}

#[omp::offload]
fn multiply_add_without_fp_contract_is_not_fused() {
    let x = [1.0 + f64::EPSILON, 1.0 - f64::EPSILON, -1.0];
    let fused = x[0].mul_add(x[1], x[2]);
    assert_exact(&[x], |[a, b, c]| (a * b + c, a as f32 * 0.1 - 0.1));
    let mut y = [1.0];
    #[omp::target_parallel_for(fp(contract))]
    for y in &mut y {
        *y = x[0] * x[1] + x[2];
    }
    assert_eq!(y, [if common::is_on_gpu() { fused } else { 0.0 }]);
    assert_ne!(fused, 0.0);
}

fn generate_samples() -> Vec<f64> {
    (1..200).map(|i| f64::from(i) * 0.037).collect()
}

fn num_complex_on_device_matches_host() {
    let points: Vec<_> = generate_samples().into_iter().map(|x| Complex::new(x, 3.0 - x)).collect();
    assert_exact(&points, |z| (z * z.conj() + 1.0) / z.powu(3));
    let transcendental = |z: Complex<f64>| z.exp().sqrt() * Complex::from_polar(z.norm(), z.arg());
    for (&z, actual) in points.iter().zip(map_on_device(&points, transcendental)) {
        assert!((actual / transcendental(z) - 1.0).norm() < 1e-14, "input {z}");
    }
}

fn nalgebra_on_device_matches_host() {
    use nalgebra::{Matrix3, Vector3};
    assert_exact(&generate_samples(), |x| {
        let v = Vector3::new(x, 1.0, 2.0 - x);
        let m = Matrix3::identity() + v * v.cross(&Vector3::x()).transpose() * 0.1;
        let solved = m.lu().solve(&v).unwrap();
        (m.try_inverse().unwrap() * v.normalize(), solved, m.determinant())
    });
}

fn rand_on_device_matches_host() {
    use rand::{Rng, SeedableRng, rngs::SmallRng};
    assert_exact(&Vec::from_iter(0..200), |seed| {
        let mut rng = SmallRng::seed_from_u64(seed);
        (rng.random::<f64>(), rng.random_range(-5..500), rng.random_range(0f32..2.0))
    });
}

fn libm_on_device_matches_host() {
    assert_exact(&generate_samples(), |x| {
        let as_f32 = [libm::sinf(x as f32), libm::expf(x as f32)];
        (as_f32, [libm::erf(x), libm::lgamma(x), libm::sin(x), libm::pow(x, 1.5), libm::sqrt(x)])
    });
}

fn glam_on_device_matches_host() {
    use glam::{DVec3, Mat3, Vec3, Vec4};
    assert_exact(&generate_samples(), |x| {
        let v = Vec3::new(x as f32, 1.0, -2.0);
        let transformed = Mat3::from_diagonal(v) * v.cross(Vec3::Y).normalize();
        let extended = v.extend(0.5).max(Vec4::ZERO) * 2.0;
        (transformed, extended.dot(Vec4::ONE), DVec3::splat(x).length())
    });
}
