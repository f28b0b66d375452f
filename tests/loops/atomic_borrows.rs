//! Atomic updates through `let p = &mut a[k]`.

use crate::common::assert_panics;

crate::test_on_all_backends!(
    atomic_fields_through_borrow_match_serial,
    borrow_keeps_the_indices_of_its_declaration,
    borrow_out_of_bounds_panics_without_an_update,
    borrow_with_other_uses_stays_exclusive,
    borrow_keeps_its_type_annotation,
    borrow_keeps_its_element_if_the_slice_is_reassigned,
);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Statistics {
    count: u32,
    maximum: usize,
    digits: [u32; 2],
}

#[omp::offload]
fn atomic_fields_through_borrow_match_serial() {
    fn tally(stations: &mut [Statistics], count: usize) {
        #[omp::target_parallel_for]
        for i in 0..count {
            let entry = &mut stations[i % 3];
            #[omp::atomic]
            entry.count += 1;
            if i < 50 {
                #[omp::atomic]
                entry.maximum = entry.maximum.max(i);
            }
            #[omp::atomic]
            entry.digits[i % 2] += 1;
        }
    }

    let mut stations = [Statistics::default(); 3];
    tally(&mut stations, 300);
    assert_eq!(
        stations,
        [48, 49, 47].map(|maximum| Statistics { count: 100, maximum, digits: [50; 2] })
    );
    assert_panics("the len is 2 but the index is 2", || tally(&mut stations[..2], 3));
}

#[omp::offload]
fn borrow_keeps_the_indices_of_its_declaration() {
    let mut counts = [[0; 2]; 2];
    #[omp::target_parallel_for]
    for i in 0..100usize {
        let mut row = i % 2;
        let counts = &mut counts[row][usize::from(i < 10)];
        row += 1;
        #[omp::atomic]
        *counts += row;
    }
    assert_eq!(counts, [[45, 5], [90, 10]]);
}

#[omp::offload]
fn borrow_out_of_bounds_panics_without_an_update() {
    fn count_first_two(indices: &[[usize; 3]]) -> ([u32; 2], [[u32; 3]; 2], u32) {
        let (mut counts, mut rows, mut total) = ([0; 2], [[0; 3]; 2], 0);
        #[omp::target_parallel_for(reduction(+: total))]
        for (i, &[index, column, own_index]) in indices.iter().enumerate() {
            let mut locals = [0; 4];
            let count = &mut counts[index];
            let cell = &mut rows[1][column];
            let local = &mut locals[own_index];
            if i < 2 {
                #[omp::atomic]
                *count += 1;
                #[omp::atomic]
                *cell += 1;
                #[omp::atomic]
                *local += 1;
            }
            total += locals[0];
        }
        (counts, rows, total)
    }

    let run = |last| count_first_two(&[[0, 1, 0], [1, 1, 0], last]);
    assert_eq!(run([1, 2, 3]), ([1, 1], [[0; 3], [0, 2, 0]], 2));
    assert_panics("the len is 2 but the index is 2", || run([2, 0, 0]));
    assert_panics("the len is 3 but the index is 3", || run([0, 3, 0]));
    assert_panics("the len is 4 but the index is 4", || run([0, 0, 4]));
}

#[omp::offload]
fn borrow_with_other_uses_stays_exclusive() {
    let mut values = [1, 2, 3];
    #[omp::target_parallel_for]
    for i in 0..3 {
        let value = &mut values[i];
        #[omp::atomic]
        *value += 1;
        *value *= 2;
    }
    assert_eq!(values, [4, 6, 8]);
}

#[omp::offload]
fn borrow_keeps_its_type_annotation() {
    let (mut sums, mass) = (vec![0], [1u8; 2]);
    #[omp::target_parallel_for]
    for i in 0..2 {
        let m: &mut u8 = &mut sums[i / 2];
        // The macro's text contains the borrow's name, but does not use it.
        assert!(mass[i] > 0);
        #[omp::atomic]
        *m |= !0;
    }
    assert_eq!(format!("{sums:?}"), "[255]");
}

#[omp::offload]
fn borrow_keeps_its_element_if_the_slice_is_reassigned() {
    let mut y = [[0; 2]];
    #[omp::target_parallel_for]
    for i in 0..1 {
        let (mut first, mut second) = ([0; 2], [0; 2]);
        let mut current = &mut first[..];
        let element = &mut current[0];
        current = &mut second[..];
        #[omp::atomic]
        *element += 5;
        current[1] = 1;
        y[i] = [first[0], second[0]];
    }
    assert_eq!(y, [[5, 0]]);
}
