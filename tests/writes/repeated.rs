//! A release build omits the write check of indices that have passed it. Each test runs a
//! loop until that happens, and then changes one input.

use crate::common::{assert_panics, is_on_gpu, is_on_host};
use omp::__private::take_transfer_stats;
use omp::Buffer;

crate::test_on_all_backends!(
    changed_scalar_or_trip_count_is_checked_again,
    index_array_after_any_write_is_checked_again,
    index_that_depends_on_device_is_checked_on_host,
    conditional_write_is_checked_while_another_iteration_reads_its_element,
);

const CONFLICT: &str = "two iterations access element";

#[omp::offload]
fn add_to_multiples(y: &mut [u32], iteration_count: usize, stride: usize) {
    #[omp::target_parallel_for]
    for i in 0..iteration_count {
        y[i * stride % 64] += i as u32;
    }
}

fn changed_scalar_or_trip_count_is_checked_again() {
    let mut y = vec![0; 64];
    take_transfer_stats();
    (0..3).for_each(|_| add_to_multiples(&mut y, 64, 63));
    let omits_checks = (is_on_gpu() || is_on_host()) && !cfg!(debug_assertions);
    assert_eq!(take_transfer_stats().unchecked_launch_count, if omits_checks { 2 } else { 0 });
    assert_eq!(y, Vec::from_iter((0..64).map(|index| 3 * ((64 - index) % 64))));
    // A failed run must not count as a pass.
    for _ in 0..2 {
        assert_panics(CONFLICT, || add_to_multiples(&mut y, 65, 63));
        assert_panics(CONFLICT, || add_to_multiples(&mut y, 64, 62));
    }
}

#[omp::offload]
fn increment_at(y: &mut [u32], indices: &Buffer<u32>) {
    #[omp::target_parallel_for]
    for &index in indices {
        y[index as usize] += 1;
    }
}

#[omp::offload]
fn halve_elements(x: &mut Buffer<u32>) {
    #[omp::target_parallel_for]
    for element in x.iter_mut() {
        *element /= 2;
    }
}

fn index_array_after_any_write_is_checked_again() {
    let writes: [fn(&mut Buffer<u32>); 8] = [
        |indices| indices[5] = 0,
        |indices| indices.iter_mut().for_each(|index| *index /= 2),
        |indices| indices.fill(7),
        |indices| indices.write(1..2, &[0]),
        |indices| indices.clone_from(&Buffer::from(vec![7; 64])),
        |indices| *indices = Buffer::filled(7, 64),
        |indices| {
            indices.truncate(63);
            indices.push(0);
        },
        halve_elements,
    ];
    for write_duplicate in writes {
        let (mut y, mut indices) = (vec![0; 64], Buffer::from_iter(0..64));
        (0..3).for_each(|_| increment_at(&mut y, &indices));
        assert_eq!(y, [3; 64]);
        write_duplicate(&mut indices);
        assert_panics(CONFLICT, || increment_at(&mut y, &indices));
    }
}

#[omp::offload]
fn index_that_depends_on_device_is_checked_on_host() {
    let mut y = vec![0; 64];
    let mut fill_permuted = |host_stride: usize| {
        #[omp::target_parallel_for]
        for i in 0..64 {
            let stride = if omp::is_initial_device() { host_stride } else { 63 };
            y[i * stride % 64] = 1;
        }
    };
    (0..3).for_each(|_| fill_permuted(63));
    if is_on_host() {
        assert_panics(CONFLICT, || fill_permuted(62));
    } else {
        fill_permuted(62);
        assert_eq!(y, [1; 64]);
    }
}

/// Lowers each even element to the one that is `distance` after it, if that is smaller.
#[omp::offload]
fn lower_even_elements(y: &mut [u32], distance: usize) {
    let len = y.len();
    #[omp::target_parallel_for]
    for i in 0..len / 2 {
        let (index, neighbor) = (2 * i % len, y[(2 * i + distance) % len]);
        if neighbor < y[index] {
            y[index] = y[index].min(neighbor);
        }
    }
}

fn conditional_write_is_checked_while_another_iteration_reads_its_element() {
    for len in [64, 6000] {
        take_transfer_stats();
        let mut y = vec![9; len];
        for (round, odd_value) in [9, 7, 8].into_iter().enumerate() {
            y.iter_mut().skip(1).step_by(2).for_each(|element| *element = odd_value);
            lower_even_elements(&mut y, 1);
            assert!(y.iter().step_by(2).all(|&element| element == [9, 7, 7][round]));
        }
        let omits_checks = is_on_gpu() && !cfg!(debug_assertions);
        assert_eq!(take_transfer_stats().unchecked_launch_count, if omits_checks { 2 } else { 0 });
        // These runs write nothing, which does not prove the next one.
        (0..3).for_each(|_| lower_even_elements(&mut y, 2));
        y[10] = 1;
        assert_panics(CONFLICT, || lower_even_elements(&mut y, 2));
        assert_eq!(take_transfer_stats().unchecked_launch_count, 0);
    }
}
