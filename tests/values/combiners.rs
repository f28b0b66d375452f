//! Reductions whose update calls a function, which then also combines the partial results.

use crate::LAUNCH_CONFIGS;
use crate::common::assert_panics;

crate::test_on_all_backends!(
    componentwise_max_method_gives_bounding_box,
    nan_propagating_max_keeps_nan,
    checked_add_on_overflow_panics,
    modular_update_with_captured_modulus_matches_serial,
    modular_update_with_several_terms_matches_serial,
    operand_as_receiver_infers_variable_type,
    equivalent_updates_of_one_variable_match_serial,
    inconsistent_updates_of_one_variable_panic,
    update_without_neutral_identity_panics,
    order_dependent_update_panics,
    array_update_by_call_matches_serial,
    inner_loop_update_by_call_matches_serial,
    update_under_false_cfg_is_no_combiner,
    modular_product_whose_partial_results_overflow_panics,
);

/// The advice in the message for each broken law. Which is detected first depends on the launch.
const UNLAWFUL_UPDATE: &str = "implement `omp::Reduction` and name it in the clause";

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
struct Point(f32, f32);

impl Point {
    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.max(other.1))
    }
}

fn add_modulo(a: u64, b: u64, modulus: u64) -> u64 {
    (a + b) % modulus
}

#[omp::offload]
fn componentwise_max_method_gives_bounding_box() {
    for (teams, threads) in LAUNCH_CONFIGS {
        let (mut upper, mut cells) = (Point(0.0, 0.0), [Point(0.0, 0.0); 2]);
        #[omp::target_parallel_for(num_teams(teams) num_threads(threads) reduction(max: upper, cells))]
        for i in 0..1000 {
            let point = Point(i as f32, (1000 - i) as f32);
            upper = upper.max(point).max(Point(-1.0, -1.0));
            cells[i % 2] = point.max(cells[i % 2]);
        }
        assert_eq!(upper, Point(999.0, 1000.0));
        assert_eq!(cells, [Point(998.0, 1000.0), Point(999.0, 999.0)]);
    }
}

#[omp::offload]
fn nan_propagating_max_keeps_nan() {
    // It has the name of the standard function, which must not decide the result.
    fn max(a: f64, b: f64) -> f64 {
        if a.is_nan() || b.is_nan() { f64::NAN } else { a.max(b) }
    }
    for nan_index in [0, 777, 1000] {
        let (mut standard_name, mut other_name, max_or_nan) = (0.0, 0.0, max);
        #[omp::target_parallel_for(reduction(max: standard_name, other_name))]
        for i in 0..1000 {
            let value = if i == nan_index { f64::NAN } else { f64::from(i) };
            standard_name = max(standard_name, value);
            other_name = max_or_nan(other_name, value);
        }
        for result in [standard_name, other_name] {
            assert!(if nan_index < 1000 { result.is_nan() } else { result == 999.0 }, "{result}");
        }
    }
}

#[omp::offload]
fn checked_add_on_overflow_panics() {
    let compute_sum = |term_count: u32| {
        let mut sum = 5u32;
        #[omp::target_parallel_for(num_teams(3) num_threads(40) reduction(+: sum))]
        for _ in 0..term_count {
            sum = sum.checked_add(5_000_000).expect("the sum overflows");
        }
        sum
    };
    assert_eq!(compute_sum(800), 4_000_000_005);
    assert_panics("the sum overflows", || compute_sum(900));
}

#[omp::offload]
fn modular_update_with_captured_modulus_matches_serial() {
    struct Field {
        modulus: u64,
    }
    let field = &Field { modulus: 1_000_003 };
    for (teams, threads) in LAUNCH_CONFIGS {
        let (mut sum, mut product, mut squares) = (2_000_000, 1u64, 0i64);
        #[omp::target_parallel_for(
            num_teams(teams) num_threads(threads) reduction(+: sum, squares) reduction(*: product)
        )]
        for i in 1..=2000 {
            sum = add_modulo(sum, i, field.modulus);
            product = product * i % field.modulus;
            squares = (squares + -((i * i) as i64)).rem_euclid(97);
        }
        assert_eq!(sum, (2_000_000 + 2_001_000) % field.modulus);
        assert_eq!(product, (1..=2000).fold(1, |product, i| product * i % field.modulus));
        assert_eq!(squares, (1..=2000i64).map(|i| -i * i).sum::<i64>().rem_euclid(97));
    }
}

#[omp::offload]
fn modular_update_with_several_terms_matches_serial() {
    let (modulus, mut sum, mut product) = (1009, 5u64, 3u64);
    #[omp::target_parallel_for(reduction(+: sum) reduction(*: product))]
    for i in 1..500 {
        sum = (i + sum + i * i + 1) % modulus;
        product = product * i * (i + 1) % modulus;
    }
    assert_eq!(sum, (1..500).fold(5, |sum, i| (i + sum + i * i + 1) % modulus));
    assert_eq!(product, (1..500).fold(3, |product, i| product * i * (i + 1) % modulus));
}

#[omp::offload]
fn operand_as_receiver_infers_variable_type() {
    let (values, mut maximum) = ([1.5f32, 7.0, 3.0], 0.0);
    #[omp::target_parallel_for(reduction(max: maximum))]
    for i in 0..values.len() {
        maximum = values[i].max(maximum);
    }
    assert_eq!(maximum, 7.0);
}

#[omp::offload]
fn equivalent_updates_of_one_variable_match_serial() {
    let add = |a: i64, b: i64| a + b;
    let (mut sum, mut maximum, mut longest) = (1, 0i64, std::time::Duration::ZERO);
    #[omp::target_teams(num_teams(3) num_threads(40) reduction(+: sum) reduction(max: maximum, longest))]
    {
        #[omp::distribute_parallel_for]
        for i in 0..500 {
            sum = add(sum, i);
            maximum = maximum.max(i);
            longest = longest.max(std::time::Duration::from_secs(i as u64 % 7));
        }
        #[omp::distribute_parallel_for]
        for i in 0..500 {
            sum -= 2 * i;
            if 3 * i > maximum {
                maximum = 3 * i;
            }
            let duration = std::time::Duration::from_secs(i as u64 % 7);
            if duration > longest {
                longest = duration;
            }
        }
    }
    assert_eq!((sum, maximum, longest.as_secs()), (1 - 124_750, 1497, 6));
}

#[omp::offload]
fn inconsistent_updates_of_one_variable_panic() {
    assert_panics("disagrees with another", || {
        let mut sum = 5;
        #[omp::target_parallel_for(num_teams(2) num_threads(4) reduction(+: sum))]
        for i in 0..100 {
            sum += i;
            sum = add_modulo(sum, 1, 7);
        }
    });
    assert_panics("disagrees with another", || {
        let mut upper = Point(0.0, 0.0);
        #[omp::target_parallel_for(num_teams(2) num_threads(4) reduction(max: upper))]
        for i in 0..100 {
            upper = upper.max(Point(0.0, i as f32));
            if Point(i as f32, 0.0) > upper {
                upper = Point(i as f32, 0.0);
            }
        }
    });
}

#[omp::offload]
fn update_without_neutral_identity_panics() {
    fn add_square(sum: f64, value: f64) -> f64 {
        sum + value * value
    }
    assert_panics(UNLAWFUL_UPDATE, || {
        let mut sum = 0.0;
        #[omp::target_parallel_for(num_teams(2) num_threads(4) reduction(+: sum))]
        for i in 0..100 {
            sum = add_square(sum, f64::from(i));
        }
    });
    assert_panics(UNLAWFUL_UPDATE, || {
        let mut maximum = 0.0;
        #[omp::target_parallel_for(num_teams(2) num_threads(4) reduction(max: maximum))]
        for i in 0..100 {
            maximum = add_square(maximum, f64::from(i));
        }
    });
}

#[omp::offload]
fn order_dependent_update_panics() {
    fn append_to_hash(hash: u32, value: u32) -> u32 {
        hash.wrapping_mul(31).wrapping_add(value)
    }
    assert_panics(UNLAWFUL_UPDATE, || {
        let mut hash = 0;
        #[omp::target_parallel_for(num_teams(2) num_threads(4) reduction(+: hash))]
        for i in 0..100 {
            hash = append_to_hash(hash, i);
        }
    });
}

#[omp::offload]
fn array_update_by_call_matches_serial() {
    for (len, modulus) in [(3, 11), (700, 13), (100_000, 17)] {
        let (mut bins, mut expected) = (vec![1; len], vec![1; len]);
        #[omp::target_parallel_for(num_teams(3) num_threads(40) reduction(+: bins))]
        for i in 0..2000 {
            bins[i * i % len] = add_modulo(bins[i * i % len], i as u64, modulus);
        }
        for i in 0..2000 {
            expected[i * i % len] = add_modulo(expected[i * i % len], i as u64, modulus);
        }
        assert!(bins == expected, "{len} bins");
    }
}

#[omp::offload]
fn inner_loop_update_by_call_matches_serial() {
    let mut sums = [0; 4];
    #[omp::target_teams_distribute(num_teams(2) num_threads(33))]
    for row in 0..4 {
        let (mut sum, modulus) = (0, 100 + row as u64);
        #[omp::parallel_for(reduction(+: sum))]
        for column in 0..100 {
            sum = add_modulo(sum, column, modulus);
        }
        sums[row] = sum;
    }
    assert_eq!(sums, [100, 101, 102, 103].map(|modulus| 4950 % modulus));
}

#[omp::offload]
fn update_under_false_cfg_is_no_combiner() {
    let mut sum = 0;
    #[omp::target_parallel_for(num_teams(3) num_threads(40) reduction(+: sum))]
    for i in 0..2000 {
        #[cfg(any())]
        {
            sum = add_modulo(sum, i, 7);
        }
        match i % 2 {
            #[cfg(any())]
            0 => sum = undefined_function(sum, i),
            #[cfg(not(any()))]
            0 => sum = add_modulo(sum, i, 1009),
            _ => {}
        }
    }
    assert_eq!(sum, (0..2000).step_by(2).sum::<u64>() % 1009);
}

#[omp::offload]
fn modular_product_whose_partial_results_overflow_panics() {
    let modulus = 1_000_000_000_039;
    assert_panics("a wider type", || {
        let mut product = 1u64;
        #[omp::target_parallel_for(reduction(*: product))]
        for i in 1..100_000 {
            product = product * i % modulus;
        }
        product
    });
    let mut product = 1u128;
    #[omp::target_parallel_for(reduction(*: product))]
    for i in 1..100_000 {
        product = product * i % u128::from(modulus);
    }
    assert_eq!(product, 498_354_276_735);
}
