//! Atomic updates that a GPU splits by field or accumulates in shared memory, and those that it
//! must not. Float terms are small integers, so that every order gives the same sum.

use crate::common::{assert_panics, is_on_gpu};
use nalgebra::Vector3;
use num_complex::Complex;
use std::ops::{Add, AddAssign};

crate::test_on_all_backends!(
    atomic_scalars_with_commuting_operators_match_serial,
    atomic_arrays_of_each_size_match_serial,
    atomic_structs_with_fieldwise_operators_match_serial,
    atomic_rows_with_computed_indices_match_serial,
    atomic_float_extrema_with_special_values_match_serial,
    atomic_subnormal_terms_in_long_loop_are_exact,
    atomic_operator_that_mixes_fields_is_not_split,
    atomic_updates_that_do_not_commute_are_not_torn,
    atomic_updates_of_one_iteration_keep_their_order,
    atomic_struct_in_team_loops_matches_serial,
    atomic_in_long_loop_propagates_panics,
    atomic_with_pipelined_input_matches_serial,
    array_reduction_of_structs_matches_serial,
    array_reduction_starting_from_contended_elements_matches_serial,
    array_reduction_with_each_operator_matches_serial,
);

/// Returns a trip count at which a GPU accumulates an array of a few KiB in shared memory.
fn get_trip_count() -> usize {
    if is_on_gpu() { 1_000_003 } else { 3001 }
}

fn hash_index(index: usize) -> u32 {
    ((index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// Returns `initial` after `update` has run for each index below `count`.
fn fold_serially<T>(mut initial: T, count: usize, update: impl Fn(&mut T, usize)) -> T {
    (0..count).for_each(|index| update(&mut initial, index));
    initial
}

/// A sum with a carry between its fields.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Decimal {
    units: u32,
    tens: u32,
}

impl Add for Decimal {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let units = self.units + other.units;
        Self { units: units % 10, tens: self.tens + other.tens + units / 10 }
    }
}

impl num_traits::Zero for Decimal {
    fn zero() -> Self {
        Self { units: 0, tens: 0 }
    }

    fn is_zero(&self) -> bool {
        *self == Self::zero()
    }
}

impl AddAssign for Decimal {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// A struct with another operation for each field, and a field that no update writes.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Statistics {
    sum: f64,
    count: u32,
    minimum: i32,
    maximum: f32,
    label: u8,
}

impl Statistics {
    fn from_index(index: usize) -> Self {
        let value = hash_index(index) as i32 >> 12;
        Self { sum: value.into(), count: 1, minimum: value, maximum: value as f32, label: 0 }
    }
}

impl AddAssign for Statistics {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.count = self.count.wrapping_add(other.count);
        self.minimum = self.minimum.min(other.minimum);
        self.maximum = self.maximum.max(other.maximum);
    }
}

#[omp::offload]
fn atomic_scalars_with_commuting_operators_match_serial() {
    let n = get_trip_count();
    let (mut count, mut balance, mut sum, mut and, mut or, mut xor) =
        (5u32, 7i64, 0.5f64, !0u64, 0u32, 9u32);
    let (mut low, mut high, mut signed_low, mut signed_high) = (!0u32, 0u64, 0i64, i32::MIN);
    #[omp::target_parallel_for]
    for i in 0..n {
        let key = hash_index(i);
        if key.is_multiple_of(3) {
            #[omp::atomic]
            count += 1;
        }
        #[omp::atomic]
        balance -= i64::from(key);
        #[omp::atomic]
        balance += 2;
        #[omp::atomic]
        sum -= f64::from(key % 100);
        #[omp::atomic]
        and &= !(1 << (key % 50));
        #[omp::atomic]
        or |= 1 << (key % 20);
        #[omp::atomic]
        xor ^= key;
        #[omp::atomic]
        low = low.min(key);
        #[omp::atomic]
        high = high.max(u64::from(key) << 32);
        #[omp::atomic]
        signed_low = signed_low.min(i64::from(key as i32));
        #[omp::atomic]
        signed_high = signed_high.max(key as i32 | i32::MIN);
    }
    let keys = || (0..n).map(hash_index);
    assert_eq!(count, 5 + keys().filter(|key| key % 3 == 0).count() as u32);
    assert_eq!(balance, 7 + keys().map(|key| 2 - i64::from(key)).sum::<i64>());
    assert_eq!(sum, 0.5 - keys().map(|key| f64::from(key % 100)).sum::<f64>());
    assert_eq!((and, or, xor), (!0 << 50, (1 << 20) - 1, keys().fold(9, |xor, key| xor ^ key)));
    assert_eq!(Some(low), keys().min());
    assert_eq!(Some(high), keys().map(|key| u64::from(key) << 32).max());
    assert_eq!(Some(signed_low), keys().map(|key| i64::from(key as i32)).min());
    assert_eq!(Some(signed_high), keys().map(|key| key as i32 | i32::MIN).max());
}

#[omp::offload]
fn atomic_arrays_of_each_size_match_serial() {
    let n = get_trip_count();
    for (len, threads) in [(1, 256), (3, 7), (257, 1024), (1500, 100), (40_000, 256)] {
        let (mut counts, mut weights) = (vec![1u32; len], vec![2f32; len]);
        #[omp::target_parallel_for(num_threads(threads))]
        for i in 0..n {
            let bin = hash_index(i) as usize % len;
            #[omp::atomic]
            counts[bin] += 1;
            #[omp::atomic]
            weights[bin] += 2.0;
        }
        let expected =
            fold_serially(vec![1; len], n, |counts, i| counts[hash_index(i) as usize % len] += 1);
        assert_eq!(counts, expected, "len = {len}");
        assert!(weights.into_iter().eq(expected.into_iter().map(|count| 2.0 * count as f32)));
    }
}

#[omp::offload]
fn atomic_structs_with_fieldwise_operators_match_serial() {
    let n = get_trip_count();
    for len in [61, 20_000] {
        let initial = Statistics { label: 7, ..Statistics::from_index(n) };
        let mut statistics = vec![initial; len];
        let mut grid = vec![Complex::new(1f64, -1.0); len];
        let mut forces = vec![Vector3::new(1f32, 2.0, 3.0); len];
        let mut expected = (statistics.clone(), grid.clone(), forces.clone());
        #[omp::target_parallel_for]
        for i in 0..n {
            let bin = hash_index(i) as usize % len;
            #[omp::atomic]
            statistics[bin] += Statistics::from_index(i);
            #[omp::atomic]
            grid[bin] += Complex::new(i as f64, 1.0);
            #[omp::atomic]
            grid[bin].im -= 3.0;
            #[omp::atomic]
            forces[bin] -= Vector3::new(1.0, 0.0, (i % 5) as f32);
        }
        for i in 0..n {
            let bin = hash_index(i) as usize % len;
            expected.0[bin] += Statistics::from_index(i);
            expected.1[bin] += Complex::new(i as f64, -2.0);
            expected.2[bin] -= Vector3::new(1.0, 0.0, (i % 5) as f32);
        }
        assert!((statistics, grid, forces) == expected, "len = {len}");
    }
}

#[omp::offload]
fn atomic_rows_with_computed_indices_match_serial() {
    let n = get_trip_count();
    let (mut maxima, mut sums) = (vec![[3u32; 25]; 40], vec![(9u32, [0.5f64; 3]); 50]);
    let mut expected = (maxima.clone(), sums.clone());
    #[omp::target_parallel_for]
    for i in 0..n {
        let (row, column) = (hash_index(i) as usize, i % 25);
        #[omp::atomic]
        maxima[row % 40][column] = maxima[row % 40][column].max(i as u32);
        #[omp::atomic]
        sums[row % 50].1[i % 3] += 1.0;
    }
    for i in 0..n {
        let row = hash_index(i) as usize;
        expected.0[row % 40][i % 25] = expected.0[row % 40][i % 25].max(i as u32);
        expected.1[row % 50].1[i % 3] += 1.0;
    }
    assert_eq!((maxima, sums), expected);
}

#[omp::offload]
fn atomic_float_extrema_with_special_values_match_serial() {
    let magnitudes = [f32::NAN, f32::from_bits(1), 2.5, f32::INFINITY];
    let values: Vec<_> = magnitudes.into_iter().flat_map(|value| [value, -value]).collect();
    // Each element starts at one value, and is updated by another.
    for n in [64, get_trip_count()] {
        let mut minima: Vec<_> = (0..64).map(|bin| values[bin / 8]).collect();
        let mut maxima: Vec<_> = minima.iter().copied().map(f64::from).collect();
        #[omp::target_parallel_for]
        for i in 0..n {
            let (bin, value) = (i % 64, values[i % 8]);
            #[omp::atomic]
            minima[bin] = minima[bin].min(value);
            #[omp::atomic]
            maxima[bin] = maxima[bin].max(f64::from(value));
        }
        for bin in 0..64 {
            let (initial, value) = (values[bin / 8], values[bin % 8]);
            let actual = [f64::from(minima[bin]), maxima[bin]];
            let expected = [initial.min(value), initial.max(value)].map(f64::from);
            assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "{initial} and {value}");
        }
    }
}

#[omp::offload]
fn atomic_subnormal_terms_in_long_loop_are_exact() {
    let n = get_trip_count();
    let (mut sum, mut zero) = (Complex::new(0f32, -0.0), -0f32);
    #[omp::target_parallel_for]
    for _ in 0..n {
        #[omp::atomic]
        sum += Complex::new(f32::from_bits(1), -0.0);
        #[omp::atomic]
        zero += 0.0;
    }
    assert_eq!([sum.re, sum.im, zero].map(f32::to_bits), [n as u32, 1 << 31, 0]);
}

#[omp::offload]
fn atomic_operator_that_mixes_fields_is_not_split() {
    let (mut total, mut rotation) = (Decimal { units: 0, tens: 0 }, Complex::new(1f64, 0.0));
    let mut saturated = u32::MAX - 5;
    #[omp::target_parallel_for]
    for _ in 0..2001 {
        #[omp::atomic]
        total += Decimal { units: 7, tens: 0 };
        #[omp::atomic]
        rotation *= Complex::new(0.0, 1.0);
        #[omp::atomic]
        saturated = saturated.saturating_add(1);
    }
    assert_eq!(total, Decimal { units: 7, tens: 1400 });
    assert_eq!((rotation, saturated), (Complex::new(0.0, 1.0), u32::MAX));
}

#[omp::offload]
fn atomic_updates_that_do_not_commute_are_not_torn() {
    // Every statement keeps the two fields equal, if it is atomic.
    let (mut stored, mut scaled) =
        (vec![Complex::new(0f64, 0.0); 64], vec![Complex::new(0f64, 0.0); 64]);
    #[omp::target_parallel_for]
    for i in 0..20_000 {
        let bin = hash_index(i) as usize % 64;
        #[omp::atomic]
        stored[bin] += Complex::new(1.0, 1.0);
        #[omp::atomic]
        scaled[bin] += Complex::new(1.0, 1.0);
        if i % 4 == 0 {
            #[omp::atomic]
            stored[bin] = Complex::new(i as f64, i as f64);
            #[omp::atomic]
            scaled[bin] *= -1.0;
        }
    }
    assert!(stored.iter().chain(&scaled).all(|value| value.re == value.im));
}

#[omp::offload]
fn atomic_updates_of_one_iteration_keep_their_order() {
    let n = get_trip_count();
    let (mut values, mut fields) = (vec![1u32; 100], vec![(1u32, 0f32); 100]);
    #[omp::target_parallel_for]
    for i in 0..n {
        if i < 100 {
            #[omp::atomic]
            values[i] += 5;
            #[omp::atomic]
            values[i] ^= 2;
            #[omp::atomic]
            fields[i].0 |= 8;
            #[omp::atomic]
            fields[i].0 = 3;
            #[omp::atomic]
            fields[i].1 -= 1.5;
        }
    }
    assert_eq!((values, fields), (vec![4; 100], vec![(3, -1.5); 100]));
}

#[omp::offload]
fn atomic_struct_in_team_loops_matches_serial() {
    let mut sums = vec![Complex::new(0f64, 0.0); 5];
    #[omp::target_teams_distribute]
    for row in 0..20 {
        #[omp::atomic]
        sums[row % 5] += Complex::new(1.0, 0.0);
        #[omp::parallel_for]
        for column in 0..100 {
            #[omp::atomic]
            sums[column % 5] += Complex::new(0.0, 1.0);
        }
    }
    assert_eq!(sums, [Complex::new(4.0, 400.0); 5]);
}

#[omp::offload]
fn atomic_in_long_loop_propagates_panics() {
    let n = get_trip_count();
    let count = |last_index: usize, initial: u32| {
        let mut bins = [(initial, 0f32); 16];
        #[omp::target_parallel_for]
        for i in 0..n {
            if i % 1000 == 0 {
                #[omp::atomic]
                bins[if i == 2000 { last_index } else { 0 }].0 += 1;
            }
        }
        bins[0].0
    };
    assert_eq!(count(0, 0), n.div_ceil(1000) as u32);
    assert_panics("the len is 16 but the index is 16", || count(16, 0));
    if cfg!(debug_assertions) {
        assert_panics("attempt to add with overflow", || count(0, u32::MAX));
    } else {
        assert_eq!(count(0, u32::MAX), n as u32 / 1000);
    }
}

#[omp::offload]
fn atomic_with_pipelined_input_matches_serial() {
    let keys: Vec<_> = (0..if is_on_gpu() { 1 << 25 } else { 3001 }).map(hash_index).collect();
    let mut bins = [0u32; 100];
    #[omp::target_parallel_for]
    for i in 0..keys.len() {
        #[omp::atomic]
        bins[keys[i] as usize % 100] += 1;
    }
    assert_eq!(
        bins,
        fold_serially([0; 100], keys.len(), |bins, i| bins[keys[i] as usize % 100] += 1)
    );
}

#[omp::offload]
fn array_reduction_of_structs_matches_serial() {
    let n = get_trip_count().min(100_000);
    for len in [200, 1000, 9000, 30_000] {
        let mut sums = vec![Complex::new(1f64, 2.0); len];
        let mut decimals = vec![Decimal { units: 3, tens: 0 }; len];
        let mut expected = (sums.clone(), decimals.clone());
        #[omp::target_parallel_for(reduction(+: sums, decimals))]
        for i in 0..n {
            let bin = hash_index(i) as usize % len;
            sums[bin] += Complex::new(i as f64, 1.0);
            decimals[bin] += Decimal { units: 7, tens: 1 };
        }
        for i in 0..n {
            let bin = hash_index(i) as usize % len;
            expected.0[bin] += Complex::new(i as f64, 1.0);
            expected.1[bin] += Decimal { units: 7, tens: 1 };
        }
        assert!((sums, decimals) == expected, "len = {len}");
    }
}

/// An operator with no constant identity reads each element while other threads update it.
#[omp::offload]
fn array_reduction_starting_from_contended_elements_matches_serial() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    struct Flags {
        narrow: u32,
        wide: u64,
    }
    impl std::ops::BitOr for Flags {
        type Output = Self;
        fn bitor(self, other: Self) -> Self {
            Self { narrow: self.narrow | other.narrow, wide: self.wide | other.wide }
        }
    }
    fn intersect_rows(a: [u32; 3], b: [u32; 3]) -> [u32; 3] {
        [a[0] & b[0], a[1] & b[1], a[2] & b[2]]
    }
    let make_flags = |i: usize| Flags { narrow: 1 << (i % 29), wide: 1 << (i % 61) };
    let make_row = |i: usize| [23, 29, 31].map(|period| !(1u32 << (i % period)));
    for len in [200, 30_000] {
        let mut flags = vec![Flags { narrow: 1 << 31, wide: 1 << 63 }; len];
        let mut rows = vec![[u32::MAX >> 1; 3]; len];
        let mut expected = (flags.clone(), rows.clone());
        #[omp::target_parallel_for(reduction(|: flags) reduction(&: rows))]
        for i in 0..2000 {
            flags[i / 10] = flags[i / 10] | make_flags(i);
            rows[i / 10] = intersect_rows(rows[i / 10], make_row(i));
        }
        for i in 0..2000 {
            expected.0[i / 10] = expected.0[i / 10] | make_flags(i);
            expected.1[i / 10] = intersect_rows(expected.1[i / 10], make_row(i));
        }
        assert!((flags, rows) == expected, "len = {len}");
    }
}

#[omp::offload]
fn array_reduction_with_each_operator_matches_serial() {
    let n = get_trip_count();
    for len in [300, 100_000] {
        let (mut sums, mut maxima) = (vec![0.5f64; len], vec![f32::NEG_INFINITY; len]);
        let (mut minima, mut masks, mut parities) =
            (vec![0i64; len], vec![0u32; len], vec![5u64; len]);
        let mut expected =
            (sums.clone(), maxima.clone(), minima.clone(), masks.clone(), parities.clone());
        #[omp::target_parallel_for(reduction(+: sums) reduction(max: maxima) reduction(min: minima)
            reduction(|: masks) reduction(^: parities))]
        for i in 0..n {
            let (bin, value) = (hash_index(i) as usize % len, hash_index(n + i) as i32);
            sums[bin] += f64::from(value);
            maxima[bin] = maxima[bin].max(value as f32);
            minima[bin] = minima[bin].min(value.into());
            masks[bin] |= 1 << (value & 15);
            parities[bin] ^= value as u64;
        }
        for i in 0..n {
            let (bin, value) = (hash_index(i) as usize % len, hash_index(n + i) as i32);
            expected.0[bin] += f64::from(value);
            expected.1[bin] = expected.1[bin].max(value as f32);
            expected.2[bin] = expected.2[bin].min(value.into());
            expected.3[bin] |= 1 << (value & 15);
            expected.4[bin] ^= value as u64;
        }
        assert!((sums, maxima, minima, masks, parities) == expected, "len = {len}");
    }
}
