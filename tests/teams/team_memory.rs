//! Team-shared arrays: declared in a team's serial code and written by its inner loops.

use crate::TEAM_SIZES;
use crate::common::assert_panics;

crate::test_on_all_backends!(
    matmul_with_shared_tiles_matches_serial,
    accumulator_that_other_threads_read_after_its_loop_matches_serial,
    scan_with_double_buffering_matches_serial,
    shared_array_in_each_iteration_is_reinitialized,
    shared_array_in_serial_code_behaves_as_array,
    shared_array_with_data_race_panics,
    shared_array_product_overflow_matches_serial,
    private_array_product_overflow_matches_serial,
    shared_array_and_view_keep_their_type_annotations,
);

#[omp::offload]
fn matmul_with_shared_tiles_matches_serial() {
    const TILE: usize = 8;
    let n = 24;
    let (a, b): (Vec<_>, Vec<_>) = (0..n * n).map(|index| (index % 7, index % 11)).unzip();
    for threads in TEAM_SIZES {
        let mut c = vec![0; n * n];
        #[omp::target_teams_distribute(collapse(2) num_teams(4) thread_limit(threads))]
        for row in (0..n).step_by(TILE) {
            for column in (0..n).step_by(TILE) {
                let (mut left, mut right) = ([[0; TILE]; TILE], [0; TILE * TILE]);
                for k_start in (0..n).step_by(TILE) {
                    #[omp::parallel_for(collapse(2))]
                    for i in 0..TILE {
                        for j in 0..TILE {
                            left[i][j] = a[(row + i) * n + k_start + j];
                            right[i * TILE + j] = b[(k_start + i) * n + column + j];
                        }
                    }
                    #[omp::parallel_for(collapse(2))]
                    for i in 0..TILE {
                        for j in 0..TILE {
                            let terms = (0..TILE).map(|k| left[i][k] * right[k * TILE + j]);
                            c[(row + i) * n + column + j] += terms.sum::<usize>();
                        }
                    }
                }
            }
        }
        let dot = |i, j| (0..n).map(|k| a[i * n + k] * b[k * n + j]).sum::<usize>();
        assert!((0..n * n).all(|index| c[index] == dot(index / n, index % n)));
    }
}

#[omp::offload]
fn accumulator_that_other_threads_read_after_its_loop_matches_serial() {
    for (threads, step_count) in [(33, 3), (64, 0), (64, 5), (1024, 4)] {
        let mut y = vec![(0, 0); 3 * 64];
        #[omp::target_teams_distribute(thread_limit(threads))]
        for team in 0..3 {
            let (mut sums, mut terms) = ([(team, 1); 64], [0; 64]);
            for step in 0..step_count {
                #[omp::parallel_for]
                for i in 0..64 {
                    terms[i] = step * i;
                }
                #[omp::parallel_for]
                for i in 0..64 {
                    sums[i] = (sums[i].0 + terms[63 - i], 2 * sums[i].1);
                }
            }
            #[omp::parallel_for]
            for i in 0..64 {
                y[team * 64 + i] = sums[63 - i];
            }
        }
        let get_sum = |index: usize| (0..step_count).map(|step| step * (index % 64)).sum::<usize>();
        let expected = (0..y.len()).map(|index| (index / 64 + get_sum(index), 1 << step_count));
        assert_eq!(y, Vec::from_iter(expected), "{threads} threads, {step_count} steps");
    }
}

#[omp::offload]
fn scan_with_double_buffering_matches_serial() {
    for threads in TEAM_SIZES {
        let mut y = vec![1; 128];
        #[omp::target_teams_distribute(thread_limit(threads))]
        for block in y.chunks_exact_mut(64) {
            let mut current = [0; 64];
            let mut next = [0; 64];
            current.copy_from_slice(&block);
            for distance in [1, 2, 4, 8, 16, 32] {
                #[omp::parallel_for]
                for i in 0..64 {
                    next[i] = current[i] + if i >= distance { current[i - distance] } else { 0 };
                }
                std::mem::swap(&mut current, &mut next);
            }
            #[omp::parallel_for]
            for (y, sum) in block.iter_mut().zip(&current) {
                *y = *sum;
            }
        }
        assert_eq!(y, Vec::from_iter(1..=64).repeat(2));
    }
}

#[omp::offload]
fn shared_array_in_each_iteration_is_reinitialized() {
    let mut sums = [0; 9];
    #[omp::target_teams_distribute(num_teams(2) thread_limit(33))]
    for i in 0..9 {
        let mut cells: [usize; 40] = std::array::from_fn(|j| i * j);
        let mut counts = [0; 2];
        #[omp::parallel_for]
        for (j, cell) in cells.iter_mut().enumerate() {
            *cell += 1;
            #[omp::atomic]
            counts[j % 2] += 1;
        }
        sums[i] = cells.iter().sum::<usize>() + counts[1];
    }
    assert_eq!(sums, std::array::from_fn(|i| 780 * i + 60));
}

#[omp::offload]
fn shared_array_in_serial_code_behaves_as_array() {
    fn sum_endpoints(values: &[usize; 8]) -> usize {
        values[0] + values[7]
    }
    let (mut copies, mut sums) = ([[0; 8]; 3], [0; 3]);
    #[omp::target_teams_distribute(thread_limit(33))]
    for i in 0..3 {
        let mut tile = [0; 8];
        #[omp::parallel_for]
        for j in 0..8 {
            tile[j] = 10 * i + j;
        }
        let before = tile;
        (0..4).for_each(|j| tile.swap(j, 7 - j));
        tile[tile.len() - 1] += 100;
        for value in &mut tile {
            *value += 1;
        }
        copies[i] = tile;
        tile = [1; 8];
        let mut sum = sum_endpoints(&before) + sum_endpoints(&tile);
        #[omp::parallel_for(reduction(+: sum))]
        for j in 0..8 {
            sum += tile[j] * sum_endpoints(&tile) * tile.iter().count();
        }
        sums[i] = sum;
    }
    assert_eq!(copies[1], [18, 17, 16, 15, 14, 13, 12, 111]);
    assert_eq!(sums, [137, 157, 177]);
}

#[omp::offload]
fn shared_array_with_data_race_panics() {
    let reduce_halves = |half: usize| {
        let mut first = [0];
        #[omp::target_teams_distribute]
        for i in 0..1 {
            let mut tile = [1; 16];
            #[omp::parallel_for]
            for j in 0..8 {
                tile[j] += tile[j + half];
            }
            first[i] = tile[0];
        }
        first[0]
    };
    assert_eq!(reduce_halves(8), 2);
    assert_panics("element 7 may be written by another iteration", || reduce_halves(7));
}

/// Checks `product` on factors that fit an `i8` only in serial order, and on factors that overflow.
fn check_products(product: impl Fn(&[i8]) -> i8) {
    let zero_before_overflow: Vec<_> =
        (0..300).map(|index| if index == 4 { 0 } else { 3 }).collect();
    assert_eq!(product(&zero_before_overflow), 0);
    assert_eq!(product(&[-1, 2, 2, 2, 2, 2, 2, 2]), i8::MIN);
    for (factors, wrapped) in [(&[3; 20][..], -111), (&[2; 40], 0), (&[-128, -1], i8::MIN)] {
        if cfg!(debug_assertions) {
            assert_panics("attempt to multiply with overflow", || product(factors));
        } else {
            assert_eq!(product(factors), wrapped);
        }
    }
}

#[omp::offload]
fn shared_array_product_overflow_matches_serial() {
    for threads in TEAM_SIZES {
        check_products(|factors| {
            let mut y = [0; 2];
            #[omp::target_teams_distribute(thread_limit(threads))]
            for team in 0..2 {
                let mut products = [1i8; 2];
                #[omp::parallel_for(reduction(*: products))]
                for i in 0..factors.len() {
                    products[team] *= factors[i];
                }
                y[team] = products[team];
            }
            y[1]
        });
        check_products(|factors| {
            let mut y = [0; 2];
            #[omp::target_teams_distribute(thread_limit(threads))]
            for team in 0..2 {
                let mut products = [1i8; 2];
                #[omp::parallel_for(reduction(*: products))]
                for i in 0..factors.len() {
                    for j in 0..2 {
                        products[j] *= factors[i];
                    }
                }
                y[team] = products[team];
            }
            y[1]
        });
    }
}

#[omp::offload]
fn private_array_product_overflow_matches_serial() {
    fn product(factors: &[i8], index: usize) -> i8 {
        let mut products = [1i8; 2];
        #[omp::parallel_for(reduction(*: products))]
        for i in 0..factors.len() {
            products[index] *= factors[i];
        }
        products[index]
    }
    check_products(|factors| {
        let mut y = [0; 2];
        #[omp::target_parallel_for]
        for i in 0..2 {
            y[i] = product(factors, i);
        }
        y[1]
    });
}

#[omp::offload]
fn shared_array_and_view_keep_their_type_annotations() {
    type Tile = [u8; 2];
    let (mut output, mut bytes) = ([0u64], vec![0; 2]);
    #[omp::target]
    {
        let mut tile: Tile = [0; 2];
        let view: &mut [u8] = &mut bytes[..];
        #[omp::parallel_for]
        for i in 0..2 {
            (tile[i], view[i]) = (!0, !0);
        }
        output[0] = tile[0] as u64;
    }
    assert_eq!(format!("{output:?} {bytes:?}"), "[255] [255, 255]");
}
