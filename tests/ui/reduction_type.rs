use std::time::Duration;

#[omp::offload]
fn no_zero(mut sum: Duration) -> Duration {
    #[omp::target_parallel_for(reduction(+: sum))]
    for i in 0..100 {
        sum += Duration::from_secs(i);
    }
    sum
}

#[omp::offload]
fn not_plain(mut last: String) -> String {
    #[omp::target_parallel_for(reduction(max: last))]
    for i in 0..100 {
        last = last.max(i.to_string());
    }
    last
}

#[omp::offload]
fn elements(times: &mut [Duration]) {
    #[omp::target_parallel_for(reduction(+: times))]
    for i in 0..100 {
        times[i % 2] += Duration::ZERO;
    }
}

#[omp::offload]
fn immutable(x: &[f64], sum: f64) -> f64 {
    #[omp::target_parallel_for(reduction(+: sum))]
    for i in 0..100 {
        sum += x[i];
    }
    sum
}

#[omp::offload]
fn row_in_a_call(rows: &mut [[u32; 2]], better: fn([u32; 2], u32) -> [u32; 2]) {
    #[omp::parallel_for(reduction(max: rows))]
    for i in 0..100 {
        rows[0] = better(rows[0], i);
    }
}

fn main() {}
