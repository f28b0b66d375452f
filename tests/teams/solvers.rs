//! A solver's time loop in a `target` block, whose loops use the whole device.

use crate::common::{assert_panics, has_fast_launches, is_on_host};
use omp::Buffer;

crate::test_on_all_backends!(
    jacobi_with_swap_and_break_matches_serial,
    inner_loop_passes_written_array_as_a_slice,
    elimination_with_serial_reads_and_calls_matches_serial,
    loops_of_target_block_use_more_than_one_block_or_host_thread,
    captured_scalar_that_serial_code_reads_is_reduced_by_each_loop,
    panic_in_late_step_ends_every_block,
    target_blocks_from_several_threads_and_queues_complete,
    closure_that_is_not_inlined_shares_barriers_with_its_caller,
    scalars_of_target_block_are_read_by_later_loops,
    consecutive_loops_run_each_iteration_once,
    iterations_of_one_thread_see_its_unchecked_writes,
);

/// Defines Jacobi sweeps until convergence. With no attributes it is the serial form.
macro_rules! define_jacobi {
    ($name:ident, $(#[$target:meta] #[$threads:meta])?) => {
        /// Returns the sweep count and each sweep's largest change.
        #[omp::offload]
        fn $name(u: &mut [f64], next: &mut [f64], n: usize) -> (usize, [f64; 8]) {
            let (mut sweep_count, mut changes) = (0, [0.0; 8]);
            $(#[$target])?
            {
                let mut u = &mut u[..];
                let mut next = &mut next[..];
                loop {
                    let mut change = 0f64;
                    $(#[$threads])?
                    for i in 1..n - 1 {
                        for j in 1..n - 1 {
                            let at = i * n + j;
                            let value = 0.25 * (u[at - n] + u[at - 1] + u[at + 1] + u[at + n]);
                            next[at] = value;
                            change = change.max((value - u[at]).abs());
                        }
                    }
                    std::mem::swap(&mut u, &mut next);
                    changes[sweep_count] = change;
                    sweep_count += 1;
                    if change < 2.0 || sweep_count == 8 {
                        break;
                    }
                }
            }
            (sweep_count, changes)
        }
    };
}
define_jacobi!(solve_serially,);
define_jacobi!(solve, #[omp::target] #[omp::parallel_for(collapse(2) reduction(max: change))]);

fn jacobi_with_swap_and_break_matches_serial() {
    for n in [3, 20, 131].into_iter().chain(has_fast_launches().then_some(1030)) {
        let [actual, expected] = [solve, solve_serially].map(|solve| {
            let mut u = Vec::from_iter((0..n * n).map(|at| (at * at % 11) as f64));
            let mut next = u.clone();
            (solve(&mut u, &mut next, n), u, next)
        });
        assert!(actual == expected, "{:?} and {:?} for {n}", actual.0, expected.0);
    }
}

#[omp::offload]
fn elimination_with_serial_reads_and_calls_matches_serial() {
    fn select_pivot(y: &[u64], step: usize) -> u64 {
        y[y.len() - 1 - step] + y[step * 1000]
    }
    let (mut y, step_count) = (Vec::from_iter(0..12_000u64), 4);
    let mut expected = y.clone();
    #[omp::target]
    {
        for step in 0..step_count {
            let (pivot, start) = (select_pivot(&y, step), y[step] as usize % 5);
            #[omp::parallel_for]
            for i in start..y.len() {
                y[i] = (y[i] + pivot) % 1009;
            }
        }
    }
    for step in 0..step_count {
        let (pivot, start) = (select_pivot(&expected, step), expected[step] as usize % 5);
        expected[start..].iter_mut().for_each(|y| *y = (*y + pivot) % 1009);
    }
    assert!(y == expected);
}

#[omp::offload]
fn loops_of_target_block_use_more_than_one_block_or_host_thread() {
    let (mut observed, mut team) = (vec![(0, 0); 1 << 16], (9, 9, 0));
    #[omp::target]
    {
        #[omp::parallel_for(schedule(static))]
        for slot in &mut observed {
            *slot = (omp::get_thread_num(), omp::get_num_threads());
        }
        team = (omp::get_team_num(), omp::get_num_teams(), omp::get_max_threads());
    }
    let size = team.2;
    assert_eq!((team.0, team.1), (0, 1));
    assert!(if is_on_host() { size == omp::get_max_threads() } else { size > 1024 }, "{size}");
    assert!(observed.iter().all(|&(thread, count)| thread < size && count == size));
    assert!(observed.iter().any(|&(thread, _)| thread >= size / 2));
}

#[omp::offload]
fn captured_scalar_that_serial_code_reads_is_reduced_by_each_loop() {
    let (mut y, mut largest, mut total, mut step_count) =
        (Vec::from_iter(0..LENGTH), usize::MAX, 1, 0);
    #[omp::target]
    {
        while largest > 5000 {
            largest = 0;
            #[omp::parallel_for(reduction(max: largest) reduction(+: total))]
            for i in 0..LENGTH {
                y[i] /= 2;
                largest = largest.max(y[i]);
                total += 1;
            }
            #[omp::parallel_for]
            for i in 0..1 {
                y[i] = largest;
            }
            step_count += 1;
        }
    }
    assert_eq!((largest, y[0], total, step_count), (3749, 3749, 1 + 3 * LENGTH, 3));
}

/// Rotates `y` left by `2 * step_count`. It panics in `invalid_step`, at `invalid_index` or, if that
/// is `None`, in serial code.
#[omp::offload]
fn rotate_elements(
    y: &mut Buffer<usize>,
    step_count: usize,
    invalid_step: usize,
    invalid_index: Option<usize>,
) {
    let (n, mut z) = (y.len(), Buffer::filled(0, y.len()));
    #[omp::target]
    {
        for step in 0..step_count {
            assert!(step != invalid_step || invalid_index.is_some(), "invalid step");
            #[omp::parallel_for]
            for i in 0..n {
                assert!(step != invalid_step || Some(i) != invalid_index, "invalid index");
                z[i] = y[(i + 1) % n];
            }
            #[omp::parallel_for]
            for i in 0..n {
                y[i] = z[(i + 1) % n];
            }
        }
    }
}

const LENGTH: usize = 30_000;

fn is_rotated(y: &[usize], distance: usize) -> bool {
    (0..LENGTH).all(|i| y[i] == (i + distance) % LENGTH)
}

fn panic_in_late_step_ends_every_block() {
    for invalid_index in [None, Some(0), Some(40), Some(LENGTH - 1)] {
        let mut y = Buffer::from_iter(0..LENGTH);
        let expected = if invalid_index.is_some() { "invalid index" } else { "invalid step" };
        // A block that missed the panic would wait for ever, or run all these steps.
        assert_panics(expected, || rotate_elements(&mut y, usize::MAX, 1, invalid_index));
        let mut y = Buffer::from_iter(0..LENGTH);
        rotate_elements(&mut y, 2, 2, None);
        assert!(is_rotated(&y, 4));
    }
}

#[omp::offload]
fn target_blocks_from_several_threads_and_queues_complete() {
    let (device, round_count) =
        (omp::get_default_device(), if has_fast_launches() { 20 } else { 1 });
    let run_rounds = || {
        omp::set_default_device(device);
        let (mut y, mut z) = (Buffer::from_iter(0..LENGTH), Buffer::filled(0, LENGTH));
        for _ in 0..round_count {
            #[omp::target(nowait)]
            {
                #[omp::parallel_for]
                for i in 0..LENGTH {
                    z[i] = y[(i + 1) % LENGTH];
                }
                #[omp::parallel_for]
                for i in 0..LENGTH {
                    y[i] = z[i];
                }
            }
            rotate_elements(&mut y, 1, 1, None);
        }
        omp::taskwait();
        assert!(is_rotated(&y, 3 * round_count));
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(run_rounds)));
}

#[omp::offload]
fn closure_that_is_not_inlined_shares_barriers_with_its_caller() {
    #[inline(never)]
    fn call_twice(mut function: impl FnMut()) {
        function();
        function();
    }
    let (mut y, mut total) = (vec![1; LENGTH], 0);
    #[omp::target]
    {
        let mut sum = 0;
        call_twice(|| y[LENGTH - 1] += y[0]);
        #[omp::parallel_for(reduction(+: sum))]
        for i in 0..LENGTH {
            y[i] *= 2;
            sum += y[i];
        }
        call_twice(|| y[0] += y[LENGTH - 1]);
        total = sum;
    }
    assert_eq!((y[0], y[LENGTH - 1], total), (14, 6, 2 * LENGTH + 4));
}

#[omp::offload]
fn scalars_of_target_block_are_read_by_later_loops() {
    let (mut u, mut step_count, mut count, mut sum) = ([0usize; 4], 4, 0, 0);
    let step = &mut step_count;
    #[omp::target]
    {
        *step += 1;
        #[omp::parallel_for(reduction(+: count, sum))]
        for i in 0..3 {
            count += 1;
            sum += 10 * i;
        }
        #[omp::parallel_for]
        for i in 0..count {
            u[i] = *step + sum;
        }
    }
    assert_eq!((u, step_count, count, sum), ([35, 35, 35, 0], 5, 3, 30));
}

/// Consecutive loops that span blocks run their unrolled batches in opposite directions.
#[omp::offload]
fn consecutive_loops_run_each_iteration_once() {
    let large = [1_081_344, 2_162_687, 5_000_011].into_iter().filter(|_| has_fast_launches());
    for len in [16_384, 65_537, 150_001].into_iter().chain(large) {
        let (mut y, mut sums) = (vec![0u32; len], [(0, 0); 2]);
        #[omp::target]
        {
            for round in 0..2 {
                #[omp::parallel_for]
                for i in 0..len {
                    y[i] = 2 * y[i] + i as u32 % 3;
                }
                let (mut sum, mut count) = (0, 0);
                #[omp::parallel_for(reduction(+: sum, count))]
                for i in 0..len {
                    y[i] += 1;
                    sum += y[i];
                    count += 1;
                }
                sums[round] = (sum, count);
                #[omp::parallel_for]
                for i in 0..len {
                    y[i] += 1;
                }
            }
        }
        let expected = Vec::from_iter((0..len as u32).map(|i| 3 * (i % 3) + 6));
        let total = expected.iter().sum::<u32>() - len as u32;
        assert!(y == expected, "{len} elements");
        assert_eq!(sums[1], (total, len), "{len} elements");
    }
}

#[omp::offload]
fn iterations_of_one_thread_see_its_unchecked_writes() {
    let (len, slot_count) = (1000, 16);
    let (x, mut counts) = (vec![1u32; len], [vec![0; slot_count], vec![0; slot_count]]);
    let [outer, inner] = &mut counts;
    // SAFETY: each thread has its own element.
    #[omp::target(thread_limit(slot_count) unsafe(shared(outer)))]
    {
        #[omp::parallel_for]
        for i in 0..len {
            outer[omp::get_thread_num()] += x[i];
        }
        // SAFETY: each thread has its own element.
        #[omp::parallel_for(unsafe(shared(inner)))]
        for i in 0..len {
            inner[omp::get_thread_num()] += x[i];
        }
    }
    assert_eq!(counts.map(|counts| counts.iter().sum::<u32>()), [len as u32; 2]);
}

#[omp::offload]
fn inner_loop_passes_written_array_as_a_slice() {
    fn get_next(values: &[usize], index: usize) -> usize {
        values[(index + 1) % values.len()]
    }
    let (mut first, mut second, mut weights) = (vec![1, 2, 3], vec![0; 3], vec![0, 0]);
    #[omp::target]
    {
        let (mut current, mut next) = (&mut first[..], &mut second[..]);
        for step in 0..2 {
            weights[step] = 10;
            #[omp::parallel_for]
            for i in 0..3 {
                next[i] = get_next(current, i) + get_next(&weights, 0);
                for weight in &weights {
                    next[i] += weight;
                }
            }
            std::mem::swap(&mut current, &mut next);
        }
    }
    assert_eq!(first, [43, 41, 42]);
}
