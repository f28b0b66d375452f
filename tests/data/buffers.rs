//! `Buffer`: its `Vec`-like interface, and the transfers of each method.

use crate::common::assert_panics;
use crate::helpers::{add_to_each, assert_transferred, make_sequence, sum_buffer, sum_slice};
use omp::Buffer;
use std::collections::HashSet;

crate::test_on_all_backends!(
    buffer_across_regions_stays_on_the_device,
    buffer_range_access_transfers_only_the_range,
    buffer_write_skips_the_download,
    buffer_elementwise_reads_switch_to_one_transfer,
    buffer_elementwise_writes_switch_to_one_transfer,
    buffer_scattered_host_writes_reach_the_device,
    buffer_partial_loop_transfers_only_its_range,
    buffer_clone_fill_and_copy_from_stay_on_the_device,
    buffer_clone_merges_host_and_device_ranges,
    buffer_filled_is_never_uploaded,
    buffer_as_slice_has_the_device_values,
    buffer_into_vec_reuses_the_allocation,
    buffer_standard_traits_match_vec,
    buffer_in_generic_struct_needs_no_bounds,
    buffer_of_zero_bytes_is_supported,
    buffer_of_odd_or_overaligned_elements_is_supported,
    buffer_shared_by_threads_stays_coherent,
    buffer_in_host_loop_has_the_device_values,
    buffer_in_iterators_and_reductions_stays_on_the_device,
    buffer_after_panic_has_valid_values,
    buffer_with_invalid_arguments_panics_like_a_slice,
);

crate::test_on_emulator_and_gpu!(buffer_sparse_access_transfers_single_elements);

fn buffer_across_regions_stays_on_the_device() {
    let mut a: Buffer<u64> = make_sequence(100);
    (0..10).for_each(|_| add_to_each(&mut a, 1));
    assert_eq!((sum_buffer(&a), a.len(), a.is_empty()), (5950, 100, false));
    assert_transferred(100, 0);
    assert!(a.iter().copied().eq(10..110));
    assert_transferred(0, 100);
    assert_eq!((sum_buffer(&a), a[99]), (5950, 109));
    assert_transferred(0, 0);
}

fn buffer_range_access_transfers_only_the_range() {
    let mut a: Buffer<u64> = make_sequence(100);
    add_to_each(&mut a, 1);
    assert_transferred(100, 0);
    assert_eq!(a[10..13], [11, 12, 13]);
    assert_transferred(0, 3);
    assert_eq!((a[11], a[50], &a[98..], &a[..=0]), (12, 51, &[99, 100][..], &[1][..]));
    assert_transferred(0, 4);
    a[11..15].iter_mut().for_each(|element| *element += 100);
    assert_transferred(0, 2);
    assert_eq!(sum_buffer(&a), 5450);
    assert_transferred(4, 0);
}

fn buffer_write_skips_the_download() {
    let mut a = Buffer::filled(1, 100);
    add_to_each(&mut a, 1);
    a.write(10..13, &[7, 8, 9]);
    assert_eq!(sum_buffer(&a), 97 * 2 + 24);
    assert_transferred(3, 0);
    assert_eq!(a[9..14], [2, 7, 8, 9, 2]);
    assert_transferred(0, 2);
    a.copy_from_slice(&[5; 100]);
    assert_eq!((sum_buffer(&a), a[0]), (500, 5));
    assert_transferred(100, 0);
}

fn buffer_elementwise_reads_switch_to_one_transfer() {
    let mut a: Buffer<u64> = make_sequence(1000);
    add_to_each(&mut a, 1);
    assert!((0..50).all(|i| a[2 * i] == 2 * i as u64 + 1));
    assert_transferred(1000, 1000);
}

fn buffer_elementwise_writes_switch_to_one_transfer() {
    let mut a: Buffer<u64> = make_sequence(1000);
    assert_eq!(sum_buffer(&a), 499_500);
    (0..100).for_each(|i| a[i] = 0);
    assert_eq!(sum_buffer(&a), 499_500 - 4950);
    assert_transferred(2000, 0);
}

fn buffer_sparse_access_transfers_single_elements() {
    let mut a = Buffer::filled(1u64, 1 << 20);
    drop(a.lend_mut(0));
    (0..40).for_each(|i| a[i * 26_000] += 1);
    drop(a.lend_mut(0));
    assert_transferred(40, 40);
    assert_eq!(a[25_999..26_002], [1, 2, 1]);
}

fn buffer_scattered_host_writes_reach_the_device() {
    let mut a: Buffer<u64> = make_sequence(200);
    for writes in [3, 100] {
        add_to_each(&mut a, 1);
        let before = sum_buffer(&a);
        (0..writes).for_each(|i| a[2 * i] += 10);
        assert_eq!(sum_buffer(&a), before + 10 * writes as u64);
    }
}

#[omp::offload]
fn buffer_partial_loop_transfers_only_its_range() {
    let (x, mut y): (Buffer<u64>, Buffer<u64>) = (make_sequence(100), make_sequence(100));
    #[omp::target_parallel_for]
    for i in 20..30 {
        y[i] = 2 * x[i];
    }
    assert!((0..100).map(|i| if (20..30).contains(&i) { 2 * i } else { i }).eq(y));
    assert_transferred(10, 10);
}

fn buffer_clone_fill_and_copy_from_stay_on_the_device() {
    let mut a: Buffer<u64> = make_sequence(100);
    add_to_each(&mut a, 1);
    assert_transferred(100, 0);
    let (mut b, mut c) = (a.clone(), Buffer::from(vec![0; 100]));
    add_to_each(&mut b, 1);
    c.copy_from(&b);
    b.clone_from(&a);
    a.fill(3);
    assert_eq!([sum_buffer(&a), sum_buffer(&b), sum_buffer(&c)], [300, 5050, 5150]);
    assert_transferred(0, 0);
    let initial: Buffer<u64> = make_sequence(100);
    for upload_count in [100, 0] {
        c.copy_from(&initial);
        assert_eq!(sum_buffer(&c), 4950);
        assert_transferred(upload_count, 0);
    }
    b.clone_from(&Buffer::from([1, 2]));
    assert_eq!(b, [1, 2]);
}

fn buffer_clone_merges_host_and_device_ranges() {
    let mut a = Buffer::filled(1, 6);
    a[0] = 5;
    assert_eq!(a.clone(), [5, 1, 1, 1, 1, 1]);
    add_to_each(&mut a, 1);
    a[5] = 9;
    assert_eq!(a.clone(), [6, 2, 2, 2, 2, 9]);
}

fn buffer_filled_is_never_uploaded() {
    // Longer than the pattern that the device doubles, and not a power of two.
    let a = Buffer::filled(3, 20_001);
    assert_eq!((sum_buffer(&a), sum_buffer(&a.clone()), a[20_000]), (60_003, 60_003, 3));
    assert_transferred(0, 1);
}

#[test]
fn buffer_filled_allocates_on_first_use() {
    let mut larger_than_any_memory = Buffer::filled(0u64, 1 << 55);
    larger_than_any_memory.fill(1);
    assert_eq!(larger_than_any_memory.clone().len(), 1 << 55);
}

fn buffer_as_slice_has_the_device_values() {
    let mut a: Buffer<u64> = make_sequence(10);
    add_to_each(&mut a, 1);
    assert_eq!(sum_slice(&a), 55);
    a.reverse();
    add_to_each(&mut a, 1);
    assert!(a.into_iter().eq((2..12).rev()));
}

fn buffer_into_vec_reuses_the_allocation() {
    let mut vec = Vec::with_capacity(50);
    vec.extend([1, 2, 3]);
    let (address, capacity) = (vec.as_ptr(), vec.capacity());
    let mut a = Buffer::from(vec);
    add_to_each(&mut a, 1);
    let vec = a.into_vec();
    assert_eq!((vec.as_ptr(), vec.capacity(), &vec[..]), (address, capacity, &[2, 3, 4][..]));
    assert_eq!(Vec::from(Buffer::filled(7u8, 3)), [7, 7, 7]);
}

fn buffer_standard_traits_match_vec() {
    let mut a = Buffer::from(&[0, 1, 2][..]);
    add_to_each(&mut a, 1);
    assert_eq!(format!("{a:?}"), "[1, 2, 3]");
    for element in &mut a {
        *element *= 2;
    }
    add_to_each(&mut a, 1);
    assert_eq!(a, vec![3, 5, 7]);
    assert_eq!(vec![3, 5, 7], a);
    assert_ne!(a, Buffer::default());
    assert!(HashSet::from([a.clone()]).contains(&Buffer::from(Box::<[u64]>::from([3, 5, 7]))));
    assert_eq!((a.first(), a.get(3), a.as_ref().len()), (Some(&3), None, 3));
}

#[omp::offload]
fn buffer_of_zero_bytes_is_supported() {
    for mut empty in [Buffer::default(), Buffer::filled(1, 0)] {
        add_to_each(&mut empty, 1);
        assert_eq!((sum_buffer(&empty.clone()), empty.into_vec()), (0, vec![]));
    }
    let mut units = Buffer::filled((), 5);
    #[omp::target_parallel_for]
    for i in 0..units.len() {
        units[i] = ();
    }
    assert_eq!(units.clone().into_vec(), [(); 5]);
}

#[omp::offload]
fn buffer_of_odd_or_overaligned_elements_is_supported() {
    #[derive(Clone, Copy)]
    #[repr(align(1024))]
    struct Page(usize);

    let (mut pages, mut triples) = (Buffer::filled(Page(1), 3), Buffer::filled([1u8, 2, 3], 3));
    #[omp::target_parallel_for]
    for i in 0..3 {
        pages[i].0 += (&raw const pages[i]).addr() % 1024 + i;
        triples[i][0] += i as u8;
    }
    assert!(pages.iter().map(|page| page.0).eq(1..4));
    assert_eq!(triples, [[1, 2, 3], [2, 2, 3], [3, 2, 3]]);
}

fn buffer_shared_by_threads_stays_coherent() {
    let (mut a, device): (Buffer<u64>, _) = (make_sequence(400), omp::get_default_device());
    for round in 1..=10 {
        add_to_each(&mut a, 1);
        std::thread::scope(|scope| {
            for thread_index in 0..4 {
                let a = &a;
                scope.spawn(move || {
                    omp::set_default_device(device);
                    let borrowed = &a[100 * thread_index..100 * thread_index + 50];
                    assert_eq!(sum_buffer(a), 79_800 + 400 * round);
                    assert!(a.iter().copied().eq(round..400 + round));
                    assert_eq!(borrowed[0], 100 * thread_index as u64 + round);
                });
            }
        });
    }
}

#[omp::offload]
fn buffer_in_host_loop_has_the_device_values() {
    let mut a: Buffer<u64> = make_sequence(100);
    add_to_each(&mut a, 1);
    #[omp::parallel_for]
    for i in 0..50 {
        a[i] *= 2;
    }
    add_to_each(&mut a, 1);
    #[omp::target_parallel_for(if(target: false))]
    for element in &mut a {
        *element += 1;
    }
    assert_eq!(sum_buffer(&a), 5050 + 1275 + 200);
}

#[omp::offload]
fn buffer_in_iterators_and_reductions_stays_on_the_device() {
    let x: Buffer<u64> = make_sequence(64);
    let (mut y, mut bins) = (Buffer::filled(1u64, 64), Buffer::filled(10u64, 4));
    for _ in 0..3 {
        #[omp::target_parallel_for(reduction(+: bins))]
        for (y, x) in y.iter_mut().zip(&x) {
            *y += x;
            bins[*x as usize % 4] += 1;
        }
        #[omp::target_parallel_for]
        for pair in y.chunks_mut(2) {
            pair[0] += 1;
        }
    }
    let total = omp::transform_reduce(&y, 0, |a, b| a + b, |y| y);
    assert_eq!((total, sum_buffer(&bins)), (64 + 3 * 2016 + 96, 40 + 3 * 64));
    assert_transferred(64, 0);
}

#[omp::offload]
fn buffer_after_panic_has_valid_values() {
    let mut a = Buffer::from(vec![1u64; 100]);
    assert_panics("stop", || {
        #[omp::target_parallel_for]
        for i in 0..100 {
            assert!(i != 50, "stop");
            a[i] = 2;
        }
    });
    assert!(a.iter().all(|element| [1, 2].contains(element)));
    assert_eq!(sum_buffer(&a), a.iter().sum());
}

fn buffer_with_invalid_arguments_panics_like_a_slice() {
    let mut a: Buffer<u64> = make_sequence(3);
    add_to_each(&mut a, 1);
    assert_panics("the len is 3 but the index is 3", || a[3]);
    assert_panics("range end index 4 out of range", || a[1..4].len());
    assert_panics("range end index 4 out of range", || a.write(3..4, &[0]));
    assert_panics("cannot copy 1 elements over 3", || a.copy_from_slice(&[0]));
    assert_panics("cannot copy 2 elements into", || a.copy_from(&make_sequence(2)));
    assert_panics("too large", || Buffer::filled(0u64, usize::MAX));
    assert_eq!(a, [1, 2, 3]);
}

#[derive(Debug, Default, PartialEq, omp::Map)]
struct Grid<T> {
    width: usize,
    cells: Buffer<T>,
}

impl<T> Grid<T> {
    fn new(width: usize, cells: Vec<T>) -> Self {
        Self { width, cells: cells.into() }
    }

    fn get_cell(&self, row: usize, column: usize) -> &T {
        &self.cells[row * self.width + column]
    }

    fn set_cell(&mut self, row: usize, column: usize, value: T) {
        self.cells[row * self.width + column] = value;
    }
}

#[omp::offload]
fn buffer_in_generic_struct_needs_no_bounds() {
    let source = Grid::new(2, vec![1, 2, 3, 4]);
    let mut transposed = Grid::new(2, vec![0; 4]);
    #[omp::target_parallel_for]
    for i in 0..4 {
        transposed.set_cell(i % 2, i / 2, *source.get_cell(i / 2, i % 2));
    }
    assert_eq!(transposed, Grid::new(2, vec![1, 3, 2, 4]));
}
