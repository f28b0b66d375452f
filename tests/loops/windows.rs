//! Inner loops over a range around an index, and chunks of constant size. A release build gives them
//! trip counts, which must hold where the range is clipped, is empty or wraps around.

use crate::common::{assert_panics, has_fast_launches};
use crate::test_on_all_backends;

test_on_all_backends!(
    windows_of_constant_length_match_serial,
    windows_of_variable_length_match_serial,
    clipped_windows_match_serial,
    windows_at_the_limits_of_their_type_match_serial,
    slice_iterators_with_counters_match_serial,
    remainder_by_a_divisor_of_each_iteration_matches_serial,
    window_past_the_end_panics_at_its_first_index,
    chunks_of_constant_size_match_serial,
);

fn generate_values(count: usize) -> Vec<u32> {
    (0..count as u32).map(|i| i.wrapping_mul(0x9E37_79B9)).collect()
}

/// Unlike a sum, the result depends on the order of the elements.
fn append_hash(hash: u32, element: u32) -> u32 {
    hash.wrapping_mul(31) ^ element
}

/// Asserts that a region's `compute(x, i, radius)` is the serial one, for each index of `x`.
#[omp::offload]
fn assert_matches_serial(compute: impl Fn(&[u32], usize, usize) -> u32 + omp::Plain) {
    let large = has_fast_launches().then_some((1_200_003, 3));
    for (len, radius) in [(1, 0), (2, 5), (70, 1), (301, 20)].into_iter().chain(large) {
        let (x, mut y) = (generate_values(len), vec![0; len]);
        #[omp::target_parallel_for]
        for i in 0..len {
            y[i] = compute(&x, i, radius);
        }
        let mismatch = (0..len).find(|&i| y[i] != compute(&x, i, radius));
        assert_eq!(mismatch, None, "len = {len}, radius = {radius}");
    }
}

/// Hashes the elements of `x` at `indices`, in a `for` loop.
fn hash_elements(x: &[u32], indices: impl Iterator<Item = usize>) -> u32 {
    let mut hash = 1;
    for index in indices {
        hash = append_hash(hash, x[index]);
    }
    hash
}

fn windows_of_constant_length_match_serial() {
    assert_matches_serial(|x, i, _| {
        if i >= 1 && i + 1 < x.len() { hash_elements(x, i - 1..=i + 1) } else { 0 }
    });
    assert_matches_serial(|x, i, _| {
        let (mut hash, center) = (1, i as i32);
        for j in center - 2..=center + 2 {
            if j >= 0 && j < x.len() as i32 {
                hash = append_hash(hash, x[j as usize]);
            }
        }
        hash
    });
    // The range is empty where its start wraps around.
    assert_matches_serial(|x, i, _| hash_elements(x, i.wrapping_sub(2)..i + 1));
}

fn windows_of_variable_length_match_serial() {
    assert_matches_serial(|x, i, radius| {
        if i + radius < x.len() { hash_elements(x, (i..=i + radius).rev()) } else { 0 }
    });
    // The length is negative for a small radius.
    assert_matches_serial(|x, i, radius| {
        if i + radius <= x.len() { hash_elements(x, i + 4..i + radius) } else { 0 }
    });
    assert_matches_serial(|x, i, radius| hash_elements(x, i - i % (radius + 1)..=i));
}

fn clipped_windows_match_serial() {
    assert_matches_serial(|x, i, _| {
        hash_elements(x, i.saturating_sub(2)..=(i + 2).min(x.len() - 1))
    });
    assert_matches_serial(|x, i, _| {
        let (center, len) = (i as i32, x.len() as i32);
        hash_elements(x, ((center - 1).max(0)..(center + 2).min(len)).map(|j| j as usize))
    });
}

fn windows_at_the_limits_of_their_type_match_serial() {
    assert_matches_serial(|x, i, _| {
        let (mut hash, center) = (1, i32::MAX.wrapping_add((x[i] >> 29) as i32).wrapping_sub(4));
        for j in center.wrapping_sub(1)..=center.wrapping_add(1) {
            hash = append_hash(hash, j as u32);
        }
        hash
    });
    assert_matches_serial(|_, i, radius| {
        let (mut hash, first) = (1, i as u8);
        for j in first..=first.wrapping_add(radius as u8) {
            hash = append_hash(hash, j.into());
        }
        hash
    });
}

fn slice_iterators_with_counters_match_serial() {
    assert_matches_serial(|x, i, radius| {
        let mut hash = 1;
        for (k, &weight) in x[..radius.min(x.len())].iter().rev().enumerate() {
            if let Some(j) = i.checked_sub(k) {
                hash = append_hash(hash, weight ^ x[j]);
            }
        }
        hash
    });
}

fn remainder_by_a_divisor_of_each_iteration_matches_serial() {
    assert_matches_serial(|x, i, radius| {
        // Some divisors have their highest bit set, and some are 0.
        let divisor = (u64::from(x[i]) << 32 | 1).unbounded_shr(i as u32 % 66);
        let mut state = u64::MAX - i as u64 % 2;
        for _ in 0..radius {
            if divisor != 0 {
                state = ((state % divisor) ^ (state / divisor)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            }
        }
        ((state >> 32) ^ state) as u32
    });
}

#[omp::offload]
#[allow(clippy::needless_range_loop, reason = "the test is of that loop")]
fn window_past_the_end_panics_at_its_first_index() {
    let (x, mut y) = (generate_values(100), vec![0; 99]);
    let mut hash_windows = |count: usize| {
        #[omp::target_parallel_for]
        for i in 0..count {
            for j in i..=i + 2 {
                y[i] = append_hash(y[i], x[j]);
            }
        }
    };
    hash_windows(98);
    assert_panics("the len is 100 but the index is 100", || hash_windows(99));
}

#[omp::offload]
fn check_constant_chunks<const SIZE: usize>() {
    let x = generate_values(103 * SIZE + 2);
    let (mut hashes, mut expected) = (x.clone(), x.clone());
    #[omp::target_parallel_for]
    for (chunk, window) in hashes.chunks_mut(2 * SIZE).zip(x.windows(SIZE + 1)) {
        chunk[chunk.len() - 1] = window.iter().copied().fold(0, append_hash);
    }
    for (chunk, window) in expected.chunks_mut(2 * SIZE).zip(x.windows(SIZE + 1)) {
        chunk[chunk.len() - 1] = window.iter().copied().fold(0, append_hash);
    }
    assert_eq!(hashes, expected, "SIZE = {SIZE}");
}

#[omp::offload]
fn chunks_of_constant_size_match_serial() {
    check_constant_chunks::<1>();
    check_constant_chunks::<4>();
    // The macro does not see this variable's declaration.
    macro_rules! declare_size {
        ($name:ident) => {
            let $name = std::hint::black_box(3);
        };
    }
    declare_size!(size);
    let (x, mut sum) = (generate_values(20), 0);
    #[omp::target_parallel_for(reduction(+: sum))]
    for (first, second) in x.chunks_exact(size).zip(x.chunks_exact(4)) {
        sum += first.len() + 10 * second.len();
    }
    assert_eq!(sum, 5 * 43);
}
