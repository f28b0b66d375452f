//! Checked writes in the inner loops of teams.

use crate::common::assert_panics;

crate::test_on_all_backends!(
    global_thread_index_is_checked_across_teams,
    tree_reduction_in_team_memory_matches_serial,
    red_black_solver_in_target_block_matches_serial,
    distributed_scatter_is_checked_across_teams,
    conflict_in_team_memory_panics,
    barrier_separates_accesses_of_one_element,
    reference_across_barrier_in_callee_conflicts,
    barrier_paired_with_one_in_callee_panics,
);

#[omp::offload]
fn global_thread_index_is_checked_across_teams() {
    let fill = |overlap: usize| {
        let mut output = vec![0; 64];
        #[omp::target_teams(num_teams(4))]
        {
            #[omp::parallel(num_threads(16))]
            {
                let stride = omp::get_num_threads() - overlap;
                let index = omp::get_team_num() * stride + omp::get_thread_num();
                output[index] = index;
            }
        }
        output
    };
    assert_eq!(fill(0), Vec::from_iter(0..64));
    assert_panics("of `output`", || fill(1));
}

#[omp::offload]
fn tree_reduction_in_team_memory_matches_serial() {
    let (input, mut totals) = (Vec::from_iter(0..80u32), [0; 5]);
    #[omp::target_teams_distribute(thread_limit(16))]
    for team in 0..5 {
        let mut partial = [0; 16];
        partial.copy_from_slice(&input[16 * team..16 * (team + 1)]);
        for stride in [8, 4, 2, 1] {
            #[omp::parallel(num_threads(16))]
            {
                let thread = omp::get_thread_num();
                if thread < stride {
                    partial[thread] += partial[thread + stride];
                }
            }
        }
        totals[team] = partial[0];
    }
    assert_eq!(totals, [120, 376, 632, 888, 1144]);
}

#[omp::offload]
fn red_black_solver_in_target_block_matches_serial() {
    let mut u = Vec::from_iter((0..100u64).map(|index| index * index % 17));
    let mut expected = u.clone();
    #[omp::target]
    {
        for step in 0..6 {
            #[omp::parallel_for]
            for i in 1..99 {
                if i % 2 == step % 2 {
                    u[i] = u[i - 1] + u[i + 1];
                }
            }
        }
    }
    for step in 0..6 {
        (2 - step % 2..99).step_by(2).for_each(|i| expected[i] = expected[i - 1] + expected[i + 1]);
    }
    assert_eq!(u, expected);
}

#[omp::offload]
fn distributed_scatter_is_checked_across_teams() {
    let scatter = |factor: usize| {
        let mut y = vec![0; 200];
        #[omp::target_teams(num_teams(3) thread_limit(32))]
        {
            #[omp::distribute_parallel_for]
            for i in 0..200 {
                y[i * factor % 200] = i;
            }
        }
        y
    };
    assert!(scatter(7).iter().enumerate().all(|(index, i)| i * 7 % 200 == index));
    assert_panics("of `y`", || scatter(2));
}

#[omp::offload]
fn conflict_in_team_memory_panics() {
    let permute = |factor: usize| {
        let mut firsts = [0; 2];
        #[omp::target_teams_distribute]
        for team in 0..2 {
            let (mut current, mut next) = ([[0; 4]; 2], [[0; 4]; 2]);
            for step in 0..3 {
                #[omp::parallel_for]
                for i in 0..8 {
                    let target = (i * factor + 1) % 8;
                    next[target / 4][target % 4] = i + step + team;
                }
                std::mem::swap(&mut current, &mut next);
            }
            firsts[team] = current[0][0];
        }
        firsts
    };
    assert_eq!(permute(3), [7, 8]);
    assert_panics("of `next`", || permute(2));
}

#[omp::offload]
fn barrier_separates_accesses_of_one_element() {
    let rotate = |has_barrier: bool| {
        let mut sums = [0; 40];
        #[omp::target_teams(num_teams(1) thread_limit(40))]
        {
            let mut tile = [0; 40];
            #[omp::parallel(num_threads(40))]
            {
                let thread = omp::get_thread_num();
                for step in 0..3 {
                    tile[(thread + step) % 40] = thread;
                    if has_barrier {
                        omp::barrier();
                    }
                    sums[thread] += tile[..=thread].iter().sum::<usize>();
                    omp::barrier();
                }
            }
        }
        sums
    };
    assert_eq!(rotate(true)[..2], [39 + 38, 1 + 39 + 38 + 39]);
    assert_panics("of `tile`", || rotate(false));
}

#[test]
#[omp::offload]
fn barrier_in_host_block_separates_accesses() {
    let shift = |wait: fn()| {
        let mut y = [0, 1, 2, 3, 4];
        #[omp::parallel(num_threads(5))]
        {
            let thread = omp::get_thread_num();
            let next = y[(thread + 1) % 5];
            wait();
            y[thread] = next;
        }
        y
    };
    assert_eq!(shift(omp::barrier), [1, 2, 3, 4, 0]);
    assert_panics("of `y`", || shift(|| {}));
}

fn wait_once() {
    omp::barrier();
}

fn wait_twice() {
    omp::barrier();
    omp::barrier();
}

macro_rules! borrow_value {
    ($place:expr) => {
        &$place
    };
}

/// Its `==` holds both references across two barriers.
#[derive(Clone, Copy)]
struct Waiting(u32);

impl PartialEq for Waiting {
    fn eq(&self, other: &Self) -> bool {
        wait_twice();
        self.0 == other.0
    }
}

/// Thread 0 runs `$read`, and thread 1 assigns `$y[0]` between the two barriers in that.
macro_rules! assert_read_conflicts {
    ($y:ident = $value:expr, $read:expr) => {{
        #[omp::offload]
        fn run_block() {
            let mut $y = [$value; 2];
            #[omp::target]
            {
                #[omp::parallel(num_threads(2))]
                {
                    if omp::get_thread_num() == 0 {
                        let is_unchanged = $read;
                        assert!(is_unchanged);
                    } else {
                        wait_once();
                        $y[0] = $value;
                        wait_once();
                    }
                }
            }
        }
        assert_panics("of `y`", run_block);
    }};
}

#[expect(clippy::toplevel_ref_arg, reason = "the pattern is the subject of the test")]
fn reference_across_barrier_in_callee_conflicts() {
    assert_read_conflicts!(y = 1u32, {
        let ref value = y[0];
        wait_twice();
        *value == 1
    });
    assert_read_conflicts!(y = 1u32, {
        let value = borrow_value!(y[0]);
        wait_twice();
        *value == 1
    });
    assert_read_conflicts!(y = Waiting(1), y[0] == Waiting(1));
}

#[omp::offload]
fn barrier_paired_with_one_in_callee_panics() {
    let run_block = |reader: usize| {
        let mut y = [1u32; 2];
        #[omp::target]
        {
            #[omp::parallel(num_threads(3))]
            {
                let thread = omp::get_thread_num();
                if thread == reader {
                    let value = &y[0];
                    wait_twice();
                    assert!(*value == 1, "another thread wrote the borrowed element");
                } else {
                    omp::barrier();
                    if thread == 1 {
                        y[0] = 2;
                    }
                    omp::barrier();
                }
            }
        }
        y
    };
    assert_eq!(run_block(3), [2, 1]);
    for reader in [0, 2] {
        assert_panics("`omp::barrier()`", || run_block(reader));
    }
}
