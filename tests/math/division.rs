//! Checks that grouped divisions and square roots, and reused reciprocals, are correctly rounded.

use crate::accuracy::hash_seed;
use crate::common;

crate::test_on_all_backends!(
    f32_quotients_are_correctly_rounded,
    f64_quotients_are_correctly_rounded,
    f32_square_roots_are_correctly_rounded,
);

fn count_samples() -> u64 {
    if common::is_on_gpu() { 1 << 28 } else { 1 << 10 }
}

/// Returns the mantissas of a dividend and a divisor whose quotient is almost halfway between two floats.
fn generate_hard_mantissas(random: u64, precision: u32) -> [u64; 2] {
    let divisor = random >> (64 - precision) | 1 << (precision - 1) | 1;
    // Each Newton step doubles the correct bits of the inverse modulo 2^64.
    let refine = |x: u64, _| x.wrapping_mul(2u64.wrapping_sub(divisor.wrapping_mul(x)));
    let residual = [1, 3, -1, -3][random as usize % 4];
    let midpoint = (0..5).fold(divisor, refine).wrapping_mul(residual as u64) % (2 << precision);
    [((i128::from(midpoint) * i128::from(divisor) - residual) >> (precision + 1)) as u64, divisor]
}

macro_rules! define_quotient_test {
    ($test:ident, $F:ident) => {
        #[omp::offload]
        fn $test() {
            const PRECISION: u32 = $F::MANTISSA_DIGITS;
            const CONSTANTS: [$F; 4] = [3.0, -0.05, $F::next_down(2.0), 1e30];

            /// The device pass expands only the divisions in the kernel's own function.
            #[inline(never)]
            fn is_quotient(quotient: $F, dividend: $F, divisor: $F) -> bool {
                let expected = dividend / divisor;
                quotient.to_bits() == expected.to_bits() || quotient.is_nan() && expected.is_nan()
            }

            fn generate_operands(seed: u64) -> [$F; 2] {
                let special =
                    [0.0, -0.0, 1.0, $F::MIN_POSITIVE, $F::MAX, $F::INFINITY, $F::NAN, -1.5];
                let hard = generate_hard_mantissas(hash_seed(3 * seed), PRECISION);
                [0, 1].map(|index| {
                    let bits = hash_seed(3 * seed + 1 + index as u64);
                    let random = $F::from_bits(bits as _);
                    let fraction_mask = (1 << (PRECISION - 1)) - 1;
                    let power_of_two = $F::from_bits(random.to_bits() & !fraction_mask);
                    match (seed % 4, bits >> 61) {
                        (0 | 1, _) => hard[index] as $F * $F::EPSILON * power_of_two,
                        (2, 0..3) => special[(bits >> 40) as usize % special.len()],
                        (2, 3..6) => $F::from_bits(random.to_bits() | fraction_mask),
                        _ => random,
                    }
                })
            }

            let mut first_failure = u64::MAX;
            #[omp::target_parallel_for(reduction(min: first_failure))]
            for seed in 0..count_samples() {
                let ([a, b], [c, d]) =
                    (generate_operands(2 * seed), generate_operands(2 * seed + 1));
                let quotients = [a / b, c / d, c / b, 1.0 / d];
                let by_constants = CONSTANTS.map(|constant| a / constant);
                let operands = [(a, b), (c, d), (c, b), (1.0, d)];
                if (0..4).any(|k| {
                    !is_quotient(quotients[k], operands[k].0, operands[k].1)
                        || !is_quotient(by_constants[k], a, CONSTANTS[k])
                }) {
                    first_failure = first_failure.min(seed);
                }
            }
            let operands = [0, 1].map(|k| generate_operands(first_failure % (1 << 32) * 2 + k));
            assert_eq!(first_failure, u64::MAX, "operands {operands:?}");
        }
    };
}

define_quotient_test!(f32_quotients_are_correctly_rounded, f32);
define_quotient_test!(f64_quotients_are_correctly_rounded, f64);

/// On a GPU, this covers every `f32`.
#[omp::offload]
fn f32_square_roots_are_correctly_rounded() {
    let (stride, mut failure_count) = ((1 << 28) / count_samples(), 0u64);
    #[omp::target_parallel_for(reduction(+: failure_count))]
    for sample in 0..count_samples() {
        let inputs: [f32; 16] =
            std::array::from_fn(|k| f32::from_bits((sample * stride) as u32 | (k as u32) << 28));
        let roots = inputs.map(f32::sqrt);
        failure_count += (0..16).filter(|&k| !is_square_root(roots[k], inputs[k])).count() as u64;
    }
    assert_eq!(failure_count, 0);
}

#[inline(never)]
fn is_square_root(root: f32, x: f32) -> bool {
    root.to_bits() == x.sqrt().to_bits() || root.is_nan() && x.sqrt().is_nan()
}
