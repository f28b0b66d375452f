//! `map`, `filter` and `filter_map` in a loop's header, and closures that borrow.

crate::test_on_all_backends!(
    filter_on_a_counter_keeps_writes_affine,
    adaptors_in_any_order_match_serial,
    adaptors_on_team_and_host_loops_match_serial,
    closure_that_borrows_is_called_on_the_device,
    closure_in_method_and_team_borrows_fields,
    closure_in_region_has_the_types_of_the_original,
    closure_passes_its_captures_to_a_macro,
);

#[omp::offload]
fn filter_on_a_counter_keeps_writes_affine() {
    let (x, mut y) = (vec![3, -1, 4, -1, 5], [0; 5]);
    #[omp::target_parallel_for]
    for i in (0..5).rev().filter(|&i| x[i] > 0) {
        y[i] = x[i];
    }
    // The closure's `x` is the vector, and not the loop's variable.
    #[omp::target_parallel_for]
    for (i, &x) in x.iter().enumerate().filter(|&(i, _)| x[i] != 4) {
        y[i] += 10 * x;
    }
    #[omp::target_parallel_for]
    for y in y.iter_mut().filter(|y| **y < 0) {
        *y = 0;
    }
    assert_eq!(y, [33, 0, 4, 0, 55]);
}

fn halve_if_even(value: u64) -> Option<u64> {
    value.is_multiple_of(2).then_some(value / 2)
}

#[omp::offload]
fn adaptors_in_any_order_match_serial() {
    let (x, limit) = (Vec::from_iter(0..300u64), 100);
    let (mut sum, mut count) = (0, 0);
    #[omp::target_parallel_for(reduction(+: sum, count))]
    for (a, b) in x
        .iter()
        .map(|x| 3 * x)
        .filter_map(halve_if_even)
        .filter(move |&half| half > limit)
        .filter_map(|half| Some((half, half.checked_sub(200)?)))
    {
        if b == 1 {
            continue;
        }
        sum += a * b;
        count += 1;
    }
    let kept = (204..450).step_by(3);
    assert_eq!((sum, count), (kept.clone().map(|a| a * (a - 200)).sum(), kept.count()));
}

#[omp::offload]
fn adaptors_on_team_and_host_loops_match_serial() {
    let (matrix, mut sums) = (Vec::from_iter(0..12), [0; 3]);
    #[omp::target_teams_distribute]
    for (i, row) in matrix.chunks(4).enumerate().filter(|(_, row)| row[0] > 0) {
        let mut sum = 0;
        #[omp::parallel_for(reduction(+: sum))]
        for square in row.iter().map(|x| x * x).filter(|square| square % 2 == 1) {
            sum += square;
        }
        sums[i] = sum;
    }
    #[omp::parallel_for(collapse(2))]
    for i in (0..3).filter(|i| i % 2 == 0) {
        for _ in 0..2 {
            sums[i] += 1;
        }
    }
    assert_eq!(sums, [2, 74, 204]);
}

#[omp::offload]
fn closure_that_borrows_is_called_on_the_device() {
    let (x, mut scale, mut y) = (vec![1.0, 2.0, 4.0], 0.5, vec![0.0; 3]);
    scale += 0.5f32;
    // Only the region's use determines the type of `i`.
    let get_scaled = |i| scale * x[i];
    let add_next = |i: usize| {
        if i + 1 == x.len() {
            return 0.0;
        }
        get_scaled(i) + x[i + 1]
    };
    let is_small = |i: &usize| x[*i] < 3.0;
    let check_index = |i: usize| assert!(i < x.len());
    let mut total = 0.0;
    #[omp::target_data(map(tofrom: y))]
    {
        #[omp::target_parallel_for(reduction(+: total))]
        for i in (0..3).filter(is_small) {
            check_index(i);
            y[i] = add_next(i);
            total += (0..=i).map(add_next).sum::<f32>();
        }
    }
    assert_eq!((y, total, add_next(0)), (vec![3.0, 6.0, 0.0], 12.0, 3.0));
}

struct Table {
    values: Vec<usize>,
    row_sums: Vec<usize>,
    columns: usize,
}

#[omp::offload]
impl Table {
    fn sum_rows(&mut self) {
        let get_value = |i: usize, j: usize| self.values[i * self.columns + j];
        #[omp::target_teams_distribute]
        for i in 0..self.row_sums.len() {
            let mut sum = get_value(i, 0);
            #[omp::parallel_for(reduction(+: sum))]
            for j in 1..self.columns {
                sum += get_value(i, j);
            }
            self.row_sums[i] = sum;
        }
    }
}

fn closure_in_method_and_team_borrows_fields() {
    let mut table = Table { values: (0..6).collect(), row_sums: vec![0; 2], columns: 3 };
    table.sum_rows();
    assert_eq!(table.row_sums, [3, 12]);
}

#[omp::offload]
fn closure_in_region_has_the_types_of_the_original() {
    let (bit_index, shift_count, rows) = (31u32, 4, [[1, 2], [3, 4]]);
    let get_bit = || 1 << bit_index;
    let shift_left = |value| value << shift_count;
    let sum_row = |row| <[u32]>::iter(row).sum::<u32>() + bit_index;
    let count_bytes = |row: &[u32]| row.len() * shift_count;
    assert_eq!((get_bit(), shift_left(1u8), sum_row(&rows[0])), (1u64 << 31, 16, 34));
    let mut y = [(0.0, 0, 0, 0)];
    #[omp::target_parallel_for]
    for i in 0..1 {
        let byte_count = count_bytes(&[1, 2, 3].map(|value| value + i as u32));
        y[i] = (get_bit() as f64, shift_left(200) as u32, sum_row(&rows[1]), byte_count);
    }
    assert_eq!(y, [(2147483648.0, 128, 38, 12)]);
}

macro_rules! square_value {
    ($value:expr) => {
        $value * $value
    };
}

#[omp::offload]
fn closure_passes_its_captures_to_a_macro() {
    let (x, mut y) = (vec![2, 3], [0; 2]);
    let get_square = |i: usize| square_value!(x[i]);
    #[omp::target_parallel_for]
    for i in 0..2 {
        y[i] = get_square(i);
    }
    assert_eq!(y, [4, 9]);
}
