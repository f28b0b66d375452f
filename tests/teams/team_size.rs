//! The size that the runtime chooses for a team.

use crate::common::is_on_gpu;

crate::test_on_all_backends!(trip_count_of_unreached_loop_is_not_evaluated_as_integer);

crate::test_on_emulator_and_gpu!(
    team_size_follows_trip_count,
    trip_count_in_other_forms_is_recognized,
    clause_or_team_memory_keeps_team_within_one_block,
);

#[omp::offload]
fn trip_count_of_unreached_loop_is_not_evaluated_as_integer() {
    let (count, mut y) = (std::hint::black_box(0usize), [0; 2]);
    #[omp::target_teams_distribute]
    for i in 0..2 {
        let mut sum = 7;
        if count > 0 {
            #[omp::parallel_for(reduction(+: sum))]
            for j in count - 1..100 / count {
                sum += j;
            }
        }
        y[i] = sum;
    }
    assert_eq!(y, [7; 2]);
}

#[omp::offload]
fn team_size_follows_trip_count() {
    let get_team_size = |row_count: usize, length: usize| {
        let mut size = 0;
        #[omp::target_teams_distribute(reduction(max: size))]
        for _ in 0..row_count {
            #[omp::parallel_for]
            for _ in 0..length {
                size = size.max(omp::get_num_threads());
            }
        }
        size
    };
    let sizes =
        [(70, 1), (37, 13), (9, 25), (3, 200)].map(|(count, length)| get_team_size(count, length));
    assert_eq!(sizes, [1, 16, 32, 256]);
    assert!(get_team_size(1, 1 << 16) > 1024);
    // With enough rows to fill the device, a smaller team is faster.
    assert_eq!(get_team_size(if is_on_gpu() { 100_000 } else { 600 }, 48), 8);
}

#[omp::offload]
fn trip_count_in_other_forms_is_recognized() {
    const WIDTH: usize = 16;
    let (x, mut sizes) = (vec![1u8; 4 * WIDTH], [0; 4]);
    #[omp::target_teams_distribute]
    for (size, row) in sizes.iter_mut().zip(x.chunks(WIDTH)) {
        let (tail, half) = (&x[3 * WIDTH..], row.len() as u32 / 2);
        let mut count = 0;
        #[omp::parallel_for(reduction(+: count))]
        for (a, b) in row.iter().zip(tail) {
            count += a + b;
        }
        for k in 0..2 {
            #[omp::parallel_for(collapse(2) reduction(+: count))]
            for _ in k * half..(k + 1) * half {
                for _ in (1..=4).step_by(2) {
                    count += 1;
                }
            }
        }
        *size = omp::get_max_threads() + usize::from(count != 64);
    }
    // An unknown trip count would give at least a warp.
    assert_eq!(sizes, [WIDTH / 2; 4]);
}

#[omp::offload]
fn clause_or_team_memory_keeps_team_within_one_block() {
    let (length, mut sizes) = (1 << 15, [0; 2]);
    #[omp::target(thread_limit(96))]
    {
        let mut size = 0;
        #[omp::parallel_for(reduction(max: size))]
        for _ in 0..length {
            size = size.max(omp::get_num_threads());
        }
        sizes[0] = size;
    }
    #[omp::target]
    {
        let mut tile = [0; 8];
        #[omp::parallel_for]
        for _ in 0..length {
            #[omp::atomic]
            tile[0] += 1;
        }
        sizes[1] = omp::get_max_threads() + tile[0] - length;
    }
    assert!(sizes[0] == 96 && (32..=1024).contains(&sizes[1]), "{sizes:?}");
}
