//! `collapse` of a loop whose bounds are affine in an outer variable.

use crate::common::is_on_host;

crate::test_on_all_backends!(
    triangular_nests_match_serial,
    triangular_nest_with_one_outer_iteration_uses_many_threads,
    dependent_loop_that_cannot_be_parallel_stays_serial,
    triangular_nest_writes_vec_rows_and_structs,
);

#[omp::offload]
fn triangular_nests_match_serial() {
    for n in [0, 1, 2, 37, 150] {
        let (mut upper, mut bins, mut count, mut band_sum) = (vec![0; n * n], [0; 4], 0, 0);
        #[omp::target_parallel_for(collapse(2) reduction(+: bins))]
        for i in 0..n {
            for j in i + 1..n {
                if j % 7 == 0 {
                    continue;
                }
                upper[i * n + j] = i + j;
                bins[(j - i) % 4] += 1;
            }
        }
        #[omp::target_parallel_for(collapse(3) reduction(+: count))]
        for i in 0..n.min(40) {
            for j in 0..=i {
                for _ in j..i {
                    count += 1;
                }
            }
        }
        #[omp::target_parallel_for(collapse(3) reduction(+: band_sum))]
        for layer in 0..3i32 {
            for i in 0..n as i32 {
                for j in i - layer..=i + layer {
                    band_sum += j;
                }
            }
        }
        let is_written = |i: usize, j: usize| j > i && !j.is_multiple_of(7);
        let pairs = (0..n * n).map(|index| (index / n, index % n));
        let mut expected_bins = [0; 4];
        pairs
            .clone()
            .filter(|&(i, j)| is_written(i, j))
            .for_each(|(i, j)| expected_bins[(j - i) % 4] += 1);
        assert!(pairs.map(|(i, j)| if is_written(i, j) { i + j } else { 0 }).eq(upper));
        assert_eq!(bins, expected_bins);
        assert_eq!(count, (0..n.min(40)).map(|i| i * (i + 1) / 2).sum::<usize>());
        assert_eq!(band_sum, 9 * (0..n as i32).sum::<i32>());
    }
}

#[omp::offload]
fn triangular_nest_with_one_outer_iteration_uses_many_threads() {
    let mut last_thread = 0;
    #[omp::target_parallel_for(collapse(2) reduction(max: last_thread))]
    for i in 500..501 {
        for _ in 0..i {
            last_thread = last_thread.max(omp::get_thread_num());
        }
    }
    // On the host, a team is one thread.
    assert!(is_on_host() || last_thread > 100, "{last_thread}");
}

#[omp::offload]
fn dependent_loop_that_cannot_be_parallel_stays_serial() {
    let mut y = [0; 20];
    #[omp::target_parallel_for(collapse(2))]
    for i in 0..20 {
        for j in 0..i {
            if j == 5 {
                break;
            }
            y[i] = 2 * y[i] + j;
        }
    }
    assert_eq!(y, std::array::from_fn(|i| (0..i.min(5)).fold(0, |y, j| 2 * y + j)));
}

#[derive(omp::Map)]
struct Image {
    width: usize,
    pixels: omp::Buffer<usize>,
}

impl Image {
    fn set_pixel(&mut self, x: usize, y: usize, value: usize) {
        self.pixels[y * self.width + x] = value;
    }
}

#[omp::offload]
fn fill_lower_triangle(image: &mut Image) {
    #[omp::target_parallel_for(collapse(2))]
    for y in 0..2 {
        for x in 0..y {
            image.set_pixel(x, y, 7);
        }
    }
}

#[omp::offload]
fn triangular_nest_writes_vec_rows_and_structs() {
    let mut rows = vec![vec![], vec![0], vec![0; 2]];
    #[omp::target_parallel_for(collapse(2))]
    for i in 0..3 {
        for j in 0..i {
            rows[i][j] = i + j;
        }
    }
    assert_eq!(rows, [&[][..], &[1], &[2, 3]]);
    let mut image = Image { width: 2, pixels: omp::Buffer::filled(0, 4) };
    fill_lower_triangle(&mut image);
    assert_eq!(image.pixels, [0, 0, 7, 0]);
}
