//! Sums the rows of one array for each row length, to show that no team size has a gap.

use crate::harness::Harness;
use crate::rows::{generate_value, sum_accurately, time_outputs};
use omp::Buffer;
use std::hint::black_box;

#[omp::offload]
pub fn run(harness: &mut Harness, x: &Buffer<f32>) {
    for length in black_box(1..=24).map(|exponent| 1usize << exponent) {
        let row_count = x.len() / length;
        time_outputs(
            harness,
            &format!("rows_of_{length}"),
            row_count,
            |y| {
                #[omp::target_teams_distribute]
                for i in 0..row_count {
                    let mut sum = 0.0;
                    #[omp::parallel_for(reduction(+: sum))]
                    for j in 0..length {
                        sum += x[i * length + j];
                    }
                    y[i] = sum;
                }
            },
            |i| sum_accurately((i * length..(i + 1) * length).map(generate_value)),
        );
    }
}
