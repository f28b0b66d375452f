//! `#[omp::atomic]`, and std's atomics.

use crate::common::{assert_panics, is_on_host};
use num_complex::Complex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize};

crate::test_on_all_backends!(
    atomic_with_nested_indices_evaluates_them_once_in_order,
    atomic_scalar_with_each_operator_matches_serial,
    atomic_histogram_of_each_width_matches_serial,
    atomic_min_max_of_floats_matches_serial,
    atomic_on_lock_based_types_matches_serial,
    atomic_on_fields_and_nested_elements_matches_serial,
    atomic_add_of_subnormals_does_not_flush_to_zero,
    array_reduction_of_subnormals_does_not_flush_to_zero,
    atomic_with_side_effects_evaluates_operand_and_index_once,
    atomic_out_of_bounds_or_overflowing_panics,
    std_atomics_in_region_support_fetch_and_exchange,
    atomic_subslice_of_captured_array_aliases_it,
    inner_bound_with_side_effect_is_evaluated_per_row,
);

#[omp::offload]
fn atomic_with_nested_indices_evaluates_them_once_in_order() {
    let (mut rows, mut fields) = (vec![[0u32; 2]; 1], vec![(0u8, [[0u32; 2]; 2]); 1]);
    let (evaluations, n) = (AtomicUsize::new(0), if is_on_host() { 200_000 } else { 200 });
    #[omp::target_parallel_for]
    for _ in 0..n {
        #[omp::atomic]
        rows[0][evaluations.fetch_add(1, Relaxed) % 2] += 1;
        let mut indices = [0, 1, 0].into_iter();
        #[omp::atomic]
        fields[indices.next().unwrap()].1[indices.next().unwrap()][indices.next().unwrap()] += 1;
    }
    assert_eq!((rows[0], fields[0].1), ([n / 2; 2], [[0, 0], [n, 0]]));
    assert_eq!(evaluations.into_inner(), n as usize);
}

#[omp::offload]
fn atomic_scalar_with_each_operator_matches_serial() {
    let (mut sum, mut remaining, mut product, mut quotient) = (1i64, 500u16, 1u64, 1u64 << 60);
    let (mut and, mut or, mut xor, mut shifted, mut flag) = (!0u64, 0u64, 0u8, 1u64, false);
    #[omp::target_parallel_for]
    for i in 0..50 {
        #[omp::atomic]
        sum += i;
        #[omp::atomic]
        sum = sum + 1;
        #[omp::atomic]
        sum = 1 + sum;
        #[omp::atomic]
        remaining -= 10;
        #[omp::atomic]
        product *= 2;
        #[omp::atomic]
        quotient /= 2;
        #[omp::atomic]
        and &= !(1 << i);
        #[omp::atomic]
        or |= 1 << i;
        #[omp::atomic]
        xor ^= i as u8;
        #[omp::atomic]
        shifted <<= 1;
        if i == 17 {
            #[omp::atomic]
            flag = true;
        }
    }
    assert_eq!((sum, remaining, product, quotient), (1326, 0, 1 << 50, 1 << 10));
    assert_eq!((and, or, xor, shifted, flag), (!0 << 50, (1 << 50) - 1, 1, 1 << 50, true));
}

#[omp::offload]
fn atomic_histogram_of_each_width_matches_serial() {
    fn check_histogram<T: omp::Plain + num_traits::NumAssign + From<u8> + std::fmt::Debug>() {
        let mut bins = vec![T::one(); 7];
        #[omp::target_parallel_for]
        for i in 0..1400 {
            #[omp::atomic]
            bins[i * 3 % bins.len()] += T::one();
        }
        assert_eq!(bins, [T::from(201); 7]);
    }
    check_histogram::<u8>();
    check_histogram::<i16>();
    check_histogram::<u32>();
    check_histogram::<i64>();
    check_histogram::<u128>();
    check_histogram::<f32>();
    check_histogram::<f64>();
}

#[omp::offload]
fn atomic_min_max_of_floats_matches_serial() {
    let (mut minimum, mut maxima) = (f32::INFINITY, [f64::NAN; 2]);
    #[omp::target_parallel_for]
    for i in -500..500i16 {
        #[omp::atomic]
        minimum = minimum.min(f32::from(i));
        let sign_index = usize::from(i >= 0);
        #[omp::atomic]
        maxima[sign_index] = maxima[sign_index].max(f64::from(i));
    }
    assert_eq!((minimum, maxima), (-500.0, [-1.0, 499.0]));
}

#[omp::offload]
fn atomic_on_lock_based_types_matches_serial() {
    let (mut sum, mut best) = (Complex::new(0.0, 0.0), (0, 0));
    #[omp::target_parallel_for]
    for i in 0..1000 {
        #[omp::atomic]
        sum += Complex::new(1.0, f64::from(i));
        #[omp::atomic]
        best = best.max((i * 7 % 1000, i));
    }
    assert_eq!((sum, best), (Complex::new(1000.0, 499_500.0), (999, 857)));
}

#[omp::offload]
fn atomic_on_fields_and_nested_elements_matches_serial() {
    struct Totals {
        forces: Vec<(f64, u32)>,
        grid: [[u32; 3]; 2],
        calls: u32,
    }
    fn accumulate(totals: &mut Totals, count: &mut u32) {
        #[omp::target_parallel_for]
        for i in 0..600 {
            #[omp::atomic]
            totals.forces[i % 2].0 += 0.5;
            #[omp::atomic]
            totals.forces[i % 2].1 += 1;
            #[omp::atomic]
            totals.grid[i % 2][i % 3] += 1;
            #[omp::atomic]
            totals.calls += 1;
            #[omp::atomic]
            *count += 2;
        }
    }
    let mut totals = Totals { forces: vec![(0.0, 0); 2], grid: [[0; 3]; 2], calls: 0 };
    let mut count = 0;
    accumulate(&mut totals, &mut count);
    assert_eq!((totals.forces, totals.grid), (vec![(150.0, 300); 2], [[100; 3]; 2]));
    assert_eq!((totals.calls, count), (600, 1200));
}

#[omp::offload]
fn atomic_add_of_subnormals_does_not_flush_to_zero() {
    let (mut sum, mut zero, subnormal) = (0f32, -0f64, f32::from_bits(1));
    #[omp::target_parallel_for]
    for _ in 0..100 {
        #[omp::atomic]
        sum += subnormal;
        #[omp::atomic]
        zero -= 0.0;
    }
    assert_eq!((sum.to_bits(), zero.to_bits()), (100, (-0f64).to_bits()));
}

#[omp::offload]
fn array_reduction_of_subnormals_does_not_flush_to_zero() {
    // The first array has copies in shared memory, and the second is too large for that.
    for len in [1000, 100_000] {
        let mut sums = vec![0f32; len];
        #[omp::target_parallel_for(reduction(+: sums))]
        for i in 0..3000 {
            sums[i % 1000] += f32::from_bits(1);
        }
        assert!(sums[..1000].iter().all(|sum| sum.to_bits() == 3), "len = {len}");
    }
}

#[omp::offload]
fn atomic_with_side_effects_evaluates_operand_and_index_once() {
    let (mut y, mut calls) = ([1u64; 2], [0; 40]);
    #[omp::target_parallel_for]
    for i in 0..40 {
        let mut count = 0;
        let mut count_call = |value: usize| {
            count += 1;
            value
        };
        #[omp::atomic]
        y[count_call(i % 2)] *= count_call(2) as u64;
        calls[i] = count;
    }
    assert_eq!((y, calls), ([1 << 20; 2], [2; 40]));
}

#[omp::offload]
fn atomic_out_of_bounds_or_overflowing_panics() {
    let count = |index: usize, repetitions: u32| {
        let mut bins = [0u8; 3];
        #[omp::target_parallel_for]
        for _ in 0..repetitions {
            #[omp::atomic]
            bins[index] += 1;
        }
        bins
    };
    assert_eq!(count(1, 255), [0, 255, 0]);
    assert_panics("the len is 3 but the index is 3", || count(3, 1));
    if cfg!(debug_assertions) {
        assert_panics("attempt to add with overflow", || count(1, 256));
    } else {
        assert_eq!(count(1, 257), [0, 1, 0]);
    }
}

#[omp::offload]
fn std_atomics_in_region_support_fetch_and_exchange() {
    let (next_index, any_selected) = (AtomicUsize::new(0), AtomicBool::new(false));
    let selected: Vec<_> = (0..100).map(|_| AtomicU32::new(0)).collect();
    let flags = [const { AtomicU8::new(0) }; 5];
    let mut exchanges = 0;
    #[omp::target_parallel_for(reduction(+: exchanges))]
    for i in 0..300 {
        if i % 3 == 0 {
            selected[next_index.fetch_add(1, Relaxed)].swap(i, Relaxed);
            any_selected.store(true, Relaxed);
        }
        if flags[i as usize % 5].compare_exchange(0, 1, Relaxed, Relaxed).is_ok() {
            exchanges += 1;
        }
    }
    let mut selected: Vec<_> = selected.into_iter().map(AtomicU32::into_inner).collect();
    selected.sort_unstable();
    assert_eq!(selected, Vec::from_iter((0..300).step_by(3)));
    assert_eq!((next_index.into_inner(), any_selected.into_inner(), exchanges), (100, true, 5));
}

#[omp::offload]
fn atomic_subslice_of_captured_array_aliases_it() {
    let array: Vec<_> = (0..10).map(AtomicU32::new).collect();
    let (head, tail) = (&array[..9], &array[1..]);
    #[omp::target_parallel_for]
    for i in 0..9 {
        array[i + 1].store(20, Relaxed);
        tail[i].fetch_add(1, Relaxed);
    }
    assert!(tail.iter().all(|element| element.load(Relaxed) == 21));
    if !is_on_host() {
        assert_panics("overlap in an array of atomics", || {
            #[omp::target_parallel_for]
            for i in 0..9 {
                head[i].fetch_add(tail[i].load(Relaxed), Relaxed);
            }
        });
    }
}

#[omp::offload]
fn inner_bound_with_side_effect_is_evaluated_per_row() {
    fn increment(count: &AtomicUsize) -> usize {
        count.fetch_add(1, Relaxed)
    }
    let (count, mut columns, mut cells) = (AtomicUsize::new(0), [0; 4], 0);
    #[omp::target_parallel_for(reduction(+: columns))]
    for _ in 0..4 {
        for j in 0..increment(&count) {
            columns[j] += 1;
        }
    }
    #[omp::target_parallel_for(collapse(2) reduction(+: cells))]
    for _ in 0..2 {
        for _ in 0..count.fetch_add(1, Relaxed) {
            cells += 1;
        }
    }
    assert_eq!((columns, cells, count.into_inner()), ([3, 2, 1, 0], 4 + 5, 6));
}
