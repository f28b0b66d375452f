//! Race-free loops whose indices or conditions the macro cannot prove anything about.

use crate::common::assert_panics;
use omp::Buffer;

crate::test_on_all_backends!(
    computed_and_loaded_indices_match_serial,
    sparse_rows_and_running_offsets_match_serial,
    conditions_that_separate_iterations_match_serial,
    tiles_and_padded_loops_of_any_form_match_serial,
    tiles_that_read_neighbors_match_serial,
    arrays_of_arrays_are_written_by_element,
    reads_of_unwritten_columns_in_written_rows_match_serial,
    rows_of_any_length_are_written_by_one_iteration_each,
    conflict_panics_with_array_name_and_element,
    conditional_and_optional_sections_match_serial,
);

/// Runs the loop `$nest` serially and under `$directive`, on copies of `$array`, and compares them.
macro_rules! assert_matches_serial {
    ($array:ident, ($($variable:ident),*), #[$($directive:tt)*] $($nest:tt)*) => {{
        #[omp::offload]
        fn run_both<const IS_PARALLEL: bool>($array: &mut [usize], $($variable: usize),*) {
            if IS_PARALLEL { #[$($directive)*] $($nest)* } else { $($nest)* }
        }
        let mut actual = Vec::from_iter((0..400).map(|index| index * index % 23));
        let mut expected = actual.clone();
        run_both::<true>(&mut actual, $($variable),*);
        run_both::<false>(&mut expected, $($variable),*);
        assert_eq!(actual, expected, "{}", stringify!($($nest)*));
    }};
}

fn get_index(row: usize, column: usize) -> usize {
    row * 20 + column
}

fn computed_and_loaded_indices_match_serial() {
    let (n, stride) = (13, 4);
    assert_matches_serial!(
        y,
        (n),
        #[omp::target_parallel_for(collapse(2))]
        for i in 0..n {
            for j in 0..n {
                y[get_index(i, j)] += i + j;
            }
        }
    );
    assert_matches_serial!(
        y,
        (n),
        #[omp::target_parallel_for]
        for flat in 0..n * n {
            y[flat % n * n + flat / n] = flat;
        }
    );
    assert_matches_serial!(
        y,
        (),
        #[omp::target_parallel_for]
        for i in 0..500 {
            if let Some(element) = y.get_mut(i) {
                *element += i;
            }
        }
    );
    assert_matches_serial!(
        y,
        (stride),
        #[omp::target_parallel_for]
        for i in 0..64 {
            if i & stride == 0 {
                y.swap(i, i ^ stride);
            }
        }
    );
    assert_matches_serial!(
        y,
        (n),
        #[omp::target_parallel_for]
        for i in 0..n / 2 {
            y.swap(i, n - 1 - i);
        }
    );
}

#[omp::offload]
fn sparse_rows_and_running_offsets_match_serial() {
    let starts = [0, 3, 3, 10, 11, 20];
    let (mut values, mut packed) = (vec![1; 20], vec![0; 20]);
    #[omp::target_parallel_for]
    for row in 0..5 {
        let entries = &mut values[starts[row]..starts[row + 1]];
        let len = entries.len();
        entries.iter_mut().for_each(|value| *value *= len);
        let mut offset = starts[row];
        while offset < starts[row + 1] {
            packed[offset] = row;
            offset += 1;
        }
    }
    let expand = |values: [usize; 5]| {
        Vec::from_iter((0..5).flat_map(|row| vec![values[row]; starts[row + 1] - starts[row]]))
    };
    assert_eq!((values, packed), (expand([3, 0, 7, 1, 9]), expand([0, 1, 2, 3, 4])));
}

fn conditions_that_separate_iterations_match_serial() {
    let (n, k, stride) = (11, 4, 8);
    assert_matches_serial!(
        u,
        (n),
        #[omp::target_parallel_for(collapse(2))]
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                if (i + j) % 2 == 1 {
                    u[i * n + j] = u[(i - 1) * n + j] + u[i * n + j + 1];
                }
            }
        }
    );
    assert_matches_serial!(
        u,
        (n),
        #[omp::target_parallel_for]
        for i in 1..n - 1 {
            for j in (1 + i % 2..n - 1).step_by(2) {
                u[i * n + j] = u[(i + 1) * n + j] + u[i * n + j - 1];
            }
        }
    );
    assert_matches_serial!(
        d,
        (n, k),
        #[omp::target_parallel_for]
        for i in 0..n {
            if i == k {
                continue;
            }
            for j in 0..n {
                d[i * n + j] = d[i * n + j].min(d[i * n + k] + d[k * n + j]);
            }
        }
    );
    assert_matches_serial!(
        d,
        (n),
        #[omp::target_parallel_for]
        for i in 0..n {
            for j in 0..i {
                d[i * n + j] = d[j * n + i];
            }
        }
    );
    assert_matches_serial!(
        y,
        (stride),
        #[omp::target_parallel_for]
        for i in 0..64 {
            if i & stride == 0 {
                (y[i], y[i + stride]) = (y[i + stride], y[i]);
            }
        }
    );
    assert_matches_serial!(
        y,
        (k),
        #[omp::target_parallel_for]
        for i in 0..64 {
            if i == k {
                y[0] = i;
            }
        }
    );
}

fn tiles_and_padded_loops_of_any_form_match_serial() {
    for (n, t) in [(7, 3), (4, 4), (6, 2)] {
        assert_matches_serial!(
            c,
            (n, t),
            #[omp::target_parallel_for(collapse(3))]
            for bz in (0..n).step_by(t) {
                for by in (0..n).step_by(t) {
                    for bx in (0..n).step_by(t) {
                        for z in bz..(bz + t).min(n) {
                            for y in by..(by + t).min(n) {
                                for x in bx..(bx + t).min(n) {
                                    c[(z * n + y) * n + x] += 1;
                                }
                            }
                        }
                    }
                }
            }
        );
        assert_matches_serial!(
            c,
            (n, t),
            #[omp::target_parallel_for(collapse(2))]
            for bi in 0..n / t + 1 {
                for bj in 0..n / t + 1 {
                    for i in bi * t..(bi * t + t).min(n) {
                        for j in bj * t..(bj * t + t).min(n) {
                            c[i * n + j] += 1;
                        }
                    }
                }
            }
        );
        let width = n;
        assert_matches_serial!(
            c,
            (n, width),
            #[omp::target_parallel_for(collapse(2))]
            for i in 0..n {
                for j in 0..8 {
                    if j < width {
                        c[i * n + j] += 1;
                    }
                }
            }
        );
        assert_matches_serial!(
            c,
            (n),
            #[omp::target_parallel_for(collapse(2))]
            for i in 0..n {
                for j in 0..8 {
                    if j < n {
                        c[i * n + n - 1 - j] += j;
                    }
                }
            }
        );
    }
}

fn tiles_that_read_neighbors_match_serial() {
    let (n, t, k) = (11, 3, 2);
    assert_matches_serial!(
        c,
        (n, t),
        #[omp::target_parallel_for(collapse(2))]
        for bi in (0..n).step_by(t) {
            for bj in (1..n).step_by(t + 1) {
                let end = if bj + t < n { bj + t } else { n };
                for i in bi..(bi + t).min(n) {
                    for j in bj..end {
                        c[i * n + j] += c[i * n + bj - 1];
                    }
                }
            }
        }
    );
    assert_matches_serial!(
        c,
        (n, t),
        #[omp::target_parallel_for(collapse(2))]
        for bi in (0..n).step_by(t) {
            for bj in (1..n).step_by(t + 1) {
                for i in bi..(bi + t).min(n) {
                    for j in bj..(bj + t).min(n) {
                        c[i * n + j] += c[i * n + j - 1];
                    }
                }
            }
        }
    );
    assert_matches_serial!(
        c,
        (n, t, k),
        #[omp::target_parallel_for(collapse(2))]
        for bi in (k + 1..n).step_by(t) {
            for bj in (k + 1..n).step_by(t) {
                for i in bi..(bi + t).min(n) {
                    for j in bj..(bj + t).min(n) {
                        c[i * n + j] += c[i * n + k] * c[k * n + j];
                    }
                }
            }
        }
    );
}

#[omp::offload]
fn arrays_of_arrays_are_written_by_element() {
    let n = 40;
    let mut fields: [Buffer<usize>; 3] = std::array::from_fn(|q| Buffer::filled(q, n));
    let mut rows = vec![vec![0; 7], vec![0; 2], vec![0; 5]];
    let mut grid = [[1; 6]; 6];
    #[omp::target_parallel_for]
    for i in 0..n {
        let density: usize = (0..3).map(|q| fields[q][i]).sum();
        for q in 0..3 {
            fields[q][i] += density * i;
        }
    }
    let cells = [(0, 6), (2, 4), (1, 0), (0, 0), (2, 1)];
    #[omp::target_parallel_for]
    for (value, &(row, column)) in cells.iter().enumerate() {
        rows[row][column] = value + 1;
    }
    #[omp::target_parallel_for]
    for i in 1..5 {
        for j in (1 + i % 2..5).step_by(2) {
            grid[i][j] = grid[i - 1][j] + grid[i + 1][j];
        }
    }
    assert!((0..3).all(|q| (0..n).all(|i| fields[q][i] == q + 3 * i)));
    assert_eq!(rows, [vec![4, 0, 0, 0, 0, 0, 1], vec![3, 0], vec![0, 5, 0, 0, 2]]);
    assert_eq!(grid[1..3], [[1, 1, 2, 1, 2, 1], [1, 2, 1, 2, 1, 1]]);
    assert_panics("the len is 2 but the index is 2", || {
        #[omp::target_parallel_for]
        for i in 0..3 {
            rows[1][i] = 0;
        }
    });
}

#[omp::offload]
fn rows_of_any_length_are_written_by_one_iteration_each() {
    let mut rows = vec![vec![9; 3], vec![], vec![1; 2], vec![2; 4]];
    let mut buffers = [0, 5].map(|len| Buffer::filled(1, len));
    #[omp::target_parallel_for]
    for i in 1..4 {
        for j in 0..rows[i].len() {
            rows[i][j] += 10 * j + rows[0][2];
        }
    }
    #[omp::target_parallel_for]
    for i in 0..2 {
        buffers[i].fill(7);
    }
    assert_eq!(rows, [vec![9; 3], vec![], vec![10, 20], vec![11, 21, 31, 41]]);
    assert_eq!(buffers[1], [7; 5]);
}

#[omp::offload]
fn conflict_panics_with_array_name_and_element() {
    let (order, mut y) = ([4, 7, 1, 7, 0], vec![0; 8]);
    assert_panics("two iterations access element 7 of `y`", || {
        #[omp::target_parallel_for]
        for i in 0..5 {
            y[order[i]] = i;
        }
    });
    assert_panics("two iterations access element 1 of `y`", || {
        #[omp::target_parallel_for]
        for i in 0..3 {
            y[order[i]] = y[i];
        }
    });
    assert_panics("can have 1073741823 iterations", || {
        #[omp::target_parallel_for]
        for i in 0..1usize << 31 {
            y[order[i]] = i;
        }
    });
}

#[omp::offload]
fn conditional_and_optional_sections_match_serial() {
    let (width, mut y, mut z, mut pairs) = (4, [1; 8], [1; 8], [1, 2, 3]);
    #[omp::target_parallel_for]
    for i in 0..8 {
        if i % 4 == 0 {
            y[i..i + 4].fill(i);
            z[i..i + width].fill(i);
        }
        if let Some(pair) = pairs.get_mut(2 * i..2 * i + 2) {
            pair.reverse();
        }
    }
    assert_eq!((y, z, pairs), ([0, 0, 0, 0, 4, 4, 4, 4], y, [2, 1, 3]));
}

#[omp::offload]
fn reads_of_unwritten_columns_in_written_rows_match_serial() {
    const N: usize = 9;
    let initial: [[usize; N]; N] = std::array::from_fn(|i| std::array::from_fn(|j| 7 * i + j));
    let (mut matrix, mut expected, mut team_result) = (initial, initial, [[0; N]; N]);
    #[omp::target_parallel_for]
    for i in 1..N {
        for j in 1..=i {
            matrix[i][j] += matrix[i][0] * matrix[j][0];
        }
    }
    #[omp::target]
    {
        let mut tile = initial;
        #[omp::parallel_for]
        for i in 1..N {
            for j in 1..=i {
                tile[i][j] += tile[i][0] * tile[j][0];
            }
        }
        team_result.copy_from_slice(&tile);
    }
    for (i, row) in expected.iter_mut().enumerate() {
        (1..=i).for_each(|j| row[j] += 49 * i * j);
    }
    assert_eq!([matrix, team_result], [expected; 2]);

    let next_rows = Vec::from_iter((0..N).map(|i| (4 * i + 1) % N));
    #[omp::target_parallel_for]
    for i in 0..N - 1 {
        matrix[i][1] = matrix[i + 1][0];
    }
    #[omp::target_parallel_for]
    for i in 0..N {
        matrix[i][2] = matrix[next_rows[i]][0];
    }
    (0..N - 1).for_each(|i| expected[i][1] = 7 * (i + 1));
    (0..N).for_each(|i| expected[i][2] = 7 * next_rows[i]);
    assert_eq!(matrix, expected);
}
