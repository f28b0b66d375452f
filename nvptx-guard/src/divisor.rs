//! Division by a launch-invariant value as a multiplication.

/// The reciprocal of a divisor, as a kernel's parameter holds it.
///
/// If `n` and the divisor are below 2³¹, the quotient is the high word of `2 * n * multiplier`,
/// shifted right by `shift`. For any `n` it is the high word of `n * reciprocal`, or one more.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Divisor {
    /// `(2^64 - 1) / divisor`, rounded down.
    pub reciprocal: u64,
    /// `2^(31 + shift) / divisor`, rounded up.
    pub multiplier: u32,
    /// The base-2 logarithm of the divisor, rounded up.
    pub shift: u32,
    /// The negated divisor, with which a remainder takes one multiply-add.
    pub negated: u32,
}

impl Divisor {
    /// Returns `None` unless `divisor` is positive.
    pub fn new(divisor: i64) -> Option<Self> {
        let divisor = u64::try_from(divisor).ok().filter(|&divisor| divisor > 0)?;
        let shift = divisor.next_power_of_two().ilog2();
        Some(Self {
            reciprocal: u64::MAX / divisor,
            multiplier: (1u128 << (31 + shift)).div_ceil(divisor.into()) as u32,
            shift,
            negated: (divisor as u32).wrapping_neg(),
        })
    }

    /// Returns the offset of divisor `index` in the parameter of a specialized kernel, whose
    /// general kernel has a parameter of `argument_bytes`.
    pub fn get_offset(argument_bytes: usize, index: usize) -> usize {
        argument_bytes.next_multiple_of(align_of::<Self>()) + index * size_of::<Self>()
    }

    /// Appends `divisors` to `parameter`, the parameter of a general kernel.
    pub fn append_all(divisors: &[Self], parameter: &mut Vec<u8>) {
        parameter.resize(Self::get_offset(parameter.len(), 0), 0);
        for &Self { reciprocal, multiplier, shift, negated } in divisors {
            parameter.extend(reciprocal.to_le_bytes());
            parameter
                .extend([multiplier, shift, negated, 0].into_iter().flat_map(u32::to_le_bytes));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Divisor;

    /// Returns pairs of a dividend and a divisor up to `max`, where an error would be largest.
    fn list_cases(max: u64) -> impl Iterator<Item = (u64, u64)> {
        let near_powers = (1..63).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]);
        let divisors = (1..5000).chain(near_powers).filter(move |&divisor| divisor <= max);
        divisors.flat_map(move |divisor| {
            let last_multiple = max / divisor * divisor;
            [0, divisor - 1, divisor, last_multiple - 1, last_multiple, max].map(|n| (n, divisor))
        })
    }

    #[test]
    fn multiplier_gives_the_exact_quotient() {
        for (n, divisor) in list_cases(i32::MAX as u64) {
            let Divisor { multiplier, shift, .. } = Divisor::new(divisor as i64).unwrap();
            let quotient = (2 * n * u64::from(multiplier)) >> 32 >> shift;
            assert_eq!(quotient, n / divisor, "{n} / {divisor}");
        }
    }

    #[test]
    fn reciprocal_gives_the_quotient_or_one_less() {
        for (n, divisor) in list_cases(u64::MAX) {
            let reciprocal = Divisor::new(divisor as i64).unwrap().reciprocal;
            let estimate = ((u128::from(n) * u128::from(reciprocal)) >> 64) as u64;
            assert!(matches!((n / divisor).checked_sub(estimate), Some(0 | 1)), "{n} / {divisor}");
        }
    }

    #[test]
    fn divisor_that_is_not_positive_is_rejected() {
        assert_eq!([-1, 0].map(Divisor::new), [None; 2]);
    }
}
