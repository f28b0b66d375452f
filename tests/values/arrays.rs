//! Element-wise array reductions, at sizes that select each reduction strategy.

use crate::LAUNCH_CONFIGS;
use crate::common::{assert_panics, is_on_gpu};
use crate::types::{Merge, Moments};
use num_complex::Complex;
use omp::Buffer;
use std::fmt::Debug;

crate::test_on_all_backends!(
    histogram_of_each_length_and_type_matches_serial,
    histogram_with_runtime_length_matches_serial,
    large_histogram_with_many_threads_fits_in_memory,
    histogram_with_fixed_length_matches_serial,
    section_reduction_leaves_other_elements_unchanged,
    index_outside_array_or_section_panics,
    array_reduction_with_each_operator_matches_serial,
    array_reduction_with_user_defined_operator_matches_serial,
    array_reduction_of_nested_arrays_matches_serial,
    column_sum_of_each_width_matches_serial,
    column_reduction_over_strided_range_matches_serial,
    column_reduction_with_continue_in_macro_skips_column,
    array_sum_overflow_depends_only_on_final_value,
    array_product_overflow_depends_only_on_final_value,
    column_product_with_overflow_checks_detects_overflow,
    short_float_array_sum_when_repeated_is_bitwise_identical,
    several_and_deferred_elements_are_reduced,
    sum_of_64_bit_elements_carries_between_their_halves,
);

crate::test_on_emulator_and_gpu!(array_reduction_into_buffer_downloads_nothing);

trait Bin: omp::Plain + num_traits::NumAssign + num_traits::FromPrimitive + Debug {}
impl<T: omp::Plain + num_traits::NumAssign + num_traits::FromPrimitive + Debug> Bin for T {}

#[omp::offload]
fn histogram_of_each_length_and_type_matches_serial() {
    fn check_histogram<T: Bin>() {
        for len in [1, 33, 576, 20_001] {
            for (teams, threads) in LAUNCH_CONFIGS {
                let (mut bins, mut expected) = (vec![T::one(); len], vec![T::one(); len]);
                #[omp::target_parallel_for(num_teams(teams) num_threads(threads) reduction(+: bins))]
                for i in 0..250 {
                    bins[i * i * 31 % bins.len()] += T::one();
                }
                (0..250).for_each(|i| expected[i * i * 31 % len] += T::one());
                assert!(bins == expected, "{len} bins, {teams} teams, {threads} threads");
            }
        }
    }
    check_histogram::<u8>();
    check_histogram::<i32>();
    check_histogram::<u128>();
    check_histogram::<f32>();
    check_histogram::<Complex<f64>>();
}

#[omp::offload]
fn histogram_with_runtime_length_matches_serial() {
    let mut bins = vec![0u32; 576];
    #[omp::target_parallel_for(reduction(+: bins))]
    for i in 0..1_000_000 {
        bins[i % 576] += 1;
    }
    assert_eq!(bins, [vec![1737; 64], vec![1736; 512]].concat());
}

/// A private copy per thread would take a terabyte on the emulator, and far more on a GPU.
#[omp::offload]
fn large_histogram_with_many_threads_fits_in_memory() {
    let (n, teams) = (1 << 20, if is_on_gpu() { 10_000 } else { 64 });
    let (mut counts, mut pairs) = (vec![1u64; n], vec![Complex::new(1.0, 0.0); n]);
    #[omp::target_parallel_for(num_teams(teams) num_threads(1024) reduction(+: counts, pairs))]
    for i in 0..n / 4 {
        counts[i * 8 % n] += 1;
        pairs[i * 8 % n] += Complex::new(0.0, 1.0);
    }
    let expected_hits = |i: usize| if i.is_multiple_of(8) { 2u8 } else { 0 };
    assert!((0..n).all(|i| counts[i] == 1 + u64::from(expected_hits(i))));
    assert!((0..n).all(|i| pairs[i] == Complex::new(1.0, expected_hits(i).into())));
}

#[omp::offload]
fn histogram_with_fixed_length_matches_serial() {
    let (mut counts, mut sums, mut large) = ([0u16; 4], [0.5; 3], [0.0f32; 1000]);
    #[omp::target_parallel_for(reduction(+: counts, sums, large))]
    for i in 0..4000 {
        counts[i % 4] = counts[i % 4] + 1;
        sums[0] += 1.0;
        sums[2] -= 2.0;
        large[i / 4] += 0.25;
    }
    assert_eq!((counts, sums, large), ([1000; 4], [4000.5, 0.5, -7999.5], [1.0; 1000]));
}

#[omp::offload]
fn section_reduction_leaves_other_elements_unchanged() {
    fn reduce_sections(counts: &mut [u32], sums: &mut Vec<f64>, k: usize) {
        #[omp::target_parallel_for(reduction(+: counts[..k], sums[2..=k]))]
        for i in 0..600 {
            counts[i % k] += 1;
            sums[2 + i % (k - 1)] += 1.0;
        }
    }
    let (mut counts, mut sums) = ([1; 5], vec![1.0; 5]);
    reduce_sections(&mut counts, &mut sums, 3);
    assert_eq!((counts, sums), ([201, 201, 201, 1, 1], vec![1.0, 1.0, 301.0, 301.0, 1.0]));
}

#[omp::offload]
fn index_outside_array_or_section_panics() {
    let count = |end: usize, index: usize| {
        let mut bins = vec![0; 8];
        #[omp::target_parallel_for(reduction(+: bins[2..end]))]
        for _ in 0..10 {
            bins[index] += 1;
        }
        bins[index]
    };
    assert_eq!(count(4, 3), 10);
    assert_panics("element 1 is outside the section", || count(4, 1));
    assert_panics("element 4 is outside the section", || count(4, 4));
    assert_panics("the len is 8 but the index is 8", || count(8, 8));
    assert_panics("range end index 9 out of range", || count(9, 3));
}

#[omp::offload]
fn array_reduction_with_each_operator_matches_serial() {
    for len in [8, 500, 15_000] {
        let make_arrays = || {
            let ordered = (vec![100.0f64; len], vec![-100i16; len], vec![(0.0f32, 0usize); len]);
            (ordered, vec![3u64; len], vec![false; len], vec![!0u32; len], vec![1u8; len])
        };
        let ((mut minima, mut maxima, mut best), mut product, mut seen, mut and, mut xor) =
            make_arrays();
        let mut expected = make_arrays();
        #[omp::target_parallel_for(
            num_teams(3) num_threads(40)
            reduction(min: minima) reduction(max: maxima, best) reduction(*: product)
            reduction(||: seen) reduction(&: and) reduction(^: xor)
        )]
        for i in 0..200 {
            let k = i * i % 7 * (len / 7);
            minima[k] = minima[k].min(i as f64 - 50.0);
            if i as i16 - 150 > maxima[k + 1] {
                maxima[k + 1] = i as i16 - 150;
            }
            best[k] = select_greater(best[k], ((i % 10) as f32, i));
            product[k] *= 1 + u64::from(i % 9 == 0);
            seen[k] |= i == 3;
            and[k] &= !(1 << (i % 29));
            xor[k] ^= i as u8;
        }
        for i in 0..200 {
            let (k, ((minima, maxima, best), product, seen, and, xor)) =
                (i * i % 7 * (len / 7), &mut expected);
            minima[k] = minima[k].min(i as f64 - 50.0);
            maxima[k + 1] = maxima[k + 1].max(i as i16 - 150);
            best[k] = select_greater(best[k], ((i % 10) as f32, i));
            product[k] *= 1 + u64::from(i % 9 == 0);
            seen[k] |= i == 3;
            and[k] &= !(1 << (i % 29));
            xor[k] ^= i as u8;
        }
        assert!(((minima, maxima, best), product, seen, and, xor) == expected, "{len} bins");
    }
}

fn select_greater<T: PartialOrd>(old: T, new: T) -> T {
    if new > old { new } else { old }
}

#[omp::offload]
fn array_reduction_with_user_defined_operator_matches_serial() {
    for len in [4, 400, 4000] {
        let mut groups = vec![Moments::default(); len];
        #[omp::target_parallel_for(reduction(Merge: groups))]
        for i in 0..5 * len {
            groups[i % len].push((i / len) as f64);
        }
        let has_expected_moments = |group: &Moments| {
            (group.mean - 2.0).abs() + (group.squared_deviations - 10.0).abs() < 1e-12
        };
        assert!(
            groups.iter().all(|group| group.count == 5 && has_expected_moments(group)),
            "{len} bins"
        );
    }
}

#[omp::offload]
fn array_reduction_of_nested_arrays_matches_serial() {
    let (mut joint, mut forces, mut maxima) = ([[1; 3]; 2], vec![[0.0; 3]; 100], [[0; 2]; 2]);
    #[omp::target_parallel_for(reduction(+: joint, forces) reduction(max: maxima))]
    for i in 0..600 {
        joint[i % 2][i % 3] += 1;
        maxima[i / 300][i % 2] = maxima[i / 300][i % 2].max(i);
        for axis in 0..3 {
            forces[i % 100][axis] -= axis as f64;
        }
    }
    assert_eq!((joint, maxima), ([[101; 3]; 2], [[298, 299], [598, 599]]));
    assert_eq!(forces, [[0.0, -6.0, -12.0]; 100]);

    let decrement_column = |column: usize| {
        let mut remaining = Buffer::filled([[1000u32; 2]; 2], 3);
        #[omp::target_parallel_for(reduction(+: remaining[1..]))]
        for i in 0..400 {
            remaining[remaining.len() - 1 - i % 2][i / 200][column] -= 1;
        }
        remaining.into_vec()
    };
    assert_eq!(decrement_column(1), [[[1000; 2]; 2], [[1000, 900]; 2], [[1000, 900]; 2]]);
    assert_panics("the len is 2 but the index is 2", || decrement_column(2));
}

#[omp::offload]
fn column_sum_of_each_width_matches_serial() {
    fn check_column_sums<T: Bin>() {
        for (height, width) in [(0, 3), (3, 0), (1, 1), (300, 3), (70, 32), (9, 100), (3, 2500)] {
            let x: Vec<T> =
                (0..height * width).map(|index| T::from_usize(index % 11).unwrap()).collect();
            let mut expected = vec![T::one(); width];
            (0..x.len()).for_each(|index| expected[index % width] += x[index]);
            for (teams, threads) in LAUNCH_CONFIGS {
                let (mut sums, mut count) = (vec![T::one(); width], 0);
                #[omp::target_parallel_for(num_teams(teams) num_threads(threads) reduction(+: sums))]
                for i in 0..height {
                    for j in 0..width {
                        sums[j] += x[i * width + j];
                    }
                }
                #[omp::target_parallel_for(num_threads(threads) reduction(+: sums, count))]
                for _ in 0..height {
                    for j in 0..width {
                        sums[j] -= T::zero();
                        count += 1;
                    }
                }
                assert!(
                    sums == expected && count == x.len(),
                    "{height} by {width}, {threads} threads"
                );
            }
        }
    }
    check_column_sums::<u32>();
    check_column_sums::<f64>();
    check_column_sums::<Complex<f32>>();
}

#[omp::offload]
fn column_reduction_over_strided_range_matches_serial() {
    let x: Vec<[i32; 10]> =
        (0..77).map(|i| std::array::from_fn(|j| (i - j as i32).abs() - 5)).collect();
    let (mut minima, mut odd_row_counts) = ([0; 10], vec![0; 10]);
    #[omp::target_parallel_for(reduction(min: minima) reduction(+: odd_row_counts[3..]))]
    for i in 5..x.len() {
        for j in (3..10).step_by(2).rev() {
            minima[j] = minima[j].min(x[i][j]);
            if i % 2 == 0 {
                continue;
            }
            odd_row_counts[j] += 1;
        }
    }
    assert_eq!(minima, [0, 0, 0, -3, 0, -5, 0, -5, 0, -5]);
    assert_eq!(odd_row_counts, [0, 0, 0, 36, 0, 36, 0, 36, 0, 36]);
}

#[omp::offload]
fn array_sum_overflow_depends_only_on_final_value() {
    let run = |len: usize, start: u8| {
        let mut bins = vec![start; len];
        #[omp::target_parallel_for(num_teams(2) num_threads(4) reduction(+: bins))]
        for i in 0..1000 {
            match i % 2 {
                0 => bins[len - 1] -= 100,
                _ => bins[len - 1] += 100,
            }
            bins[0] += u8::from(i < 100);
        }
        (bins[0], bins[len - 1])
    };
    let product = |factor_count: u32| {
        let mut bins = vec![1u8; 2];
        #[omp::target_parallel_for(num_teams(2) num_threads(4) reduction(*: bins))]
        for _ in 0..factor_count {
            bins[1] *= 3;
        }
        bins[1]
    };
    assert_eq!(product(5), 243);
    for len in [2, 1 << 20] {
        assert_eq!(run(len, 155), (255, 155));
        if cfg!(debug_assertions) {
            assert_panics("attempt to add with overflow", || run(len, 156));
        } else {
            assert_eq!(run(len, 156), (0, 156));
        }
    }
}

#[omp::offload]
fn array_product_overflow_depends_only_on_final_value() {
    let run = |len: usize, start: i8, factors: &[i8]| {
        let mut bins = vec![start; len];
        #[omp::target_parallel_for(num_teams(2) num_threads(4) reduction(*: bins))]
        for &factor in factors {
            // Another element's zero must not hide an overflow.
            bins[0] *= 0;
            bins[len - 1] *= factor;
        }
        bins[len - 1]
    };
    let zero_first = [&[0][..], &[3; 40]].concat();
    for len in [2, 1 << 20] {
        assert_eq!(run(len, 1, &zero_first), 0);
        assert_eq!(run(len, 0, &[3; 40]), 0);
        assert_eq!(run(len, -1, &[2; 7]), i8::MIN);
        assert_eq!(run(len, -1, &[-1, i8::MIN]), i8::MIN);
        for (factors, wrapped) in [(&[3; 20][..], -111), (&[2; 40], 0), (&[2; 7], i8::MIN)] {
            if cfg!(debug_assertions) {
                assert_panics("attempt to multiply with overflow", || run(len, 1, factors));
            } else {
                assert_eq!(run(len, 1, factors), wrapped);
            }
        }
    }
}

#[omp::offload]
fn column_product_with_overflow_checks_detects_overflow() {
    let run = |rows: u32| {
        let mut products = [1u128; 3];
        #[omp::target_parallel_for(num_teams(2) reduction(*: products))]
        for _ in 0..rows {
            for j in 0..3 {
                products[j] *= j as u128;
            }
        }
        products
    };
    assert_eq!(run(127), [0, 1, 1 << 127]);
    if cfg!(debug_assertions) {
        assert_panics("attempt to multiply with overflow", || run(128));
    }
}

#[omp::offload]
fn short_float_array_sum_when_repeated_is_bitwise_identical() {
    let mut rng = fastrand::Rng::with_seed(1);
    let x: Buffer<f32> = (0..32_000).map(|_| rng.f32() * 1e3 - 300.0).collect();
    let compute_sums = || {
        let (mut bins, mut columns) = (vec![0f32; 256], vec![0f32; 32]);
        #[omp::target_parallel_for(reduction(+: bins))]
        for i in 0..x.len() {
            bins[i * i % 256] += x[i];
        }
        #[omp::target_parallel_for(reduction(+: columns))]
        for i in 0..1000 {
            for j in 0..32 {
                columns[j] += x[i * 32 + j];
            }
        }
        (bins, columns)
    };
    let first = compute_sums();
    assert!(
        (0..if crate::common::has_fast_launches() { 200 } else { 3 })
            .all(|_| compute_sums() == first)
    );
}

#[omp::offload]
fn array_reduction_into_buffer_downloads_nothing() {
    let mut bins = Buffer::filled(0u32, 100);
    for _ in 0..3 {
        #[omp::target_parallel_for(reduction(+: bins))]
        for i in 0..1000 {
            bins[i % 100] += 1;
        }
    }
    assert_eq!(omp::__private::take_transfer_stats().downloaded_bytes, 0);
    assert_eq!(bins.into_vec(), [30; 100]);
}

#[omp::offload]
fn column_reduction_with_continue_in_macro_skips_column() {
    macro_rules! skip_if {
        ($condition:expr) => {
            if $condition {
                continue;
            }
        };
    }
    let mut sums = [0; 3];
    #[omp::target_parallel_for(reduction(+: sums))]
    for i in 0..3 {
        for j in 0..3 {
            skip_if!(j > i);
            sums[j] += 1;
        }
    }
    assert_eq!(sums, [3, 2, 1]);
}

#[omp::offload]
fn several_and_deferred_elements_are_reduced() {
    let (mut bounds, mut pairs) = ([5, 5], [(0, 0)]);
    #[omp::target_parallel_for(
        reduction(min: bounds[0]) reduction(max: bounds[1]) reduction(+: pairs[0].0, pairs[0].1)
    )]
    for i in 0..9 {
        bounds[0] = bounds[0].min(i);
        bounds[1] = bounds[1].max(i);
        pairs[0].0 += i;
        pairs[0].1 += 1;
    }
    assert_eq!((bounds, pairs), ([0, 8], [(36, 9)]));

    let mut totals = omp::Buffer::filled(5, 3);
    #[omp::target_teams(num_teams(4))]
    {
        #[omp::distribute_parallel_for(reduction(+: totals[1]))]
        for i in 0..100 {
            totals[1] += i;
        }
    }
    #[omp::target_parallel_for(nowait reduction(+: totals[2]))]
    for i in 0..20 {
        totals[2] += i;
    }
    assert_eq!(totals, [5, 4955, 195]);
}

#[omp::offload]
fn sum_of_64_bit_elements_carries_between_their_halves() {
    let (n, bin_count) = (if is_on_gpu() { 3_000_000 } else { 3000 }, 200);
    let mut random = fastrand::Rng::with_seed(1);
    let terms = Vec::from_iter((0..n).map(|_| random.i64(-1 << 33..1 << 33)));
    let (mut sums, mut expected) = (vec![5; bin_count], vec![5; bin_count]);
    #[omp::target_parallel_for(reduction(+: sums))]
    for i in 0..n {
        sums[i / 7 % bin_count] += terms[i];
    }
    (0..n).for_each(|i| expected[i / 7 % bin_count] += terms[i]);
    assert_eq!(sums, expected);
}
