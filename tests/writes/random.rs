//! Random index patterns: a loop gives the serial result, or panics exactly if it has a conflict.

use crate::common::{catch_panic_message, has_fast_launches, is_on_gpu, is_on_host};
use crate::structs::Vector;
use omp::__private::take_transfer_stats;
use omp::Buffer;

crate::test_on_all_backends!(random_pattern_panics_exactly_on_conflict);

const LEN: usize = 96;
const ITERATION_COUNT: usize = 32;

/// What an iteration does: it adds the first element to the second, and then doubles the third.
type Accesses = [u32; 3];

#[omp::offload]
fn run_on_array(y: &mut Buffer<u32>, pattern: &Buffer<Accesses>) {
    #[omp::target_parallel_for]
    for i in 0..pattern.len() {
        let [source, target, doubled] = pattern[i];
        y[target as usize] += y[source as usize];
        y[doubled as usize] *= 2;
    }
}

#[omp::offload]
fn run_on_struct(y: &mut Buffer<u32>, pattern: &Buffer<Accesses>) {
    let mut vector = Vector { values: y.clone() };
    #[omp::target_parallel_for]
    for i in 0..pattern.len() {
        let [source, target, doubled] = pattern[i];
        vector[target as usize] += vector[source as usize];
        vector[doubled as usize] *= 2;
    }
    *y = vector.values;
}

#[omp::offload]
fn run_in_team(y: &mut Buffer<u32>, pattern: &Buffer<Accesses>) {
    #[omp::target_teams_distribute]
    for row in y.chunks_mut(LEN) {
        #[omp::parallel_for]
        for i in 0..pattern.len() {
            let [source, target, doubled] = pattern[i];
            row[target as usize] += row[source as usize];
            row[doubled as usize] *= 2;
        }
    }
}

/// Returns a pattern with no conflict. Iterations read their own elements, or ones that none writes.
fn generate_pattern(random: &mut fastrand::Rng) -> Vec<Accesses> {
    let mut elements = Vec::from_iter(0..LEN as u32);
    random.shuffle(&mut elements);
    let (owned, unowned) = elements.split_at(2 * ITERATION_COUNT);
    let generate = |own: &[u32]| {
        let sources = if random.bool() { own } else { &unowned[..4] };
        [sources[random.usize(..sources.len())], own[0], own[random.usize(..2)]]
    };
    owned.chunks(2).map(generate).collect()
}

fn list_conflicts(pattern: &[Accesses]) -> Vec<u32> {
    let is_shared =
        |&element: &u32| pattern.iter().filter(|own| own.contains(&element)).count() > 1;
    pattern.iter().flat_map(|own| [own[1], own[2]]).filter(is_shared).collect()
}

fn random_pattern_panics_exactly_on_conflict() {
    let random = &mut fastrand::Rng::with_seed(17);
    let trial_count = if has_fast_launches() { 300 } else { 40 };
    for (run, checks_once) in
        [(run_on_array as fn(&mut _, &_), true), (run_on_struct, true), (run_in_team, false)]
    {
        let (mut indices, mut conflict_count) = (Buffer::filled([0; 3], ITERATION_COUNT), 0);
        take_transfer_stats();
        for trial in 0..trial_count {
            let mut pattern = generate_pattern(random);
            while trial % 2 == 1 && list_conflicts(&pattern).is_empty() {
                pattern[random.usize(..ITERATION_COUNT)][random.usize(..3)] =
                    random.u32(..LEN as u32);
            }
            indices.copy_from_slice(&pattern);
            let conflicts = list_conflicts(&pattern);
            conflict_count += usize::from(!conflicts.is_empty());
            // The second run repeats the indices, so it may omit the check only if the first passed.
            for _ in 0..2 {
                let mut expected = Vec::from_iter((0..LEN).map(|_| random.u32(..1000)));
                let mut y = Buffer::from(expected.clone());
                if conflicts.is_empty() {
                    run(&mut y, &indices);
                    for [source, target, doubled] in
                        pattern.iter().map(|own| own.map(|index| index as usize))
                    {
                        expected[target] += expected[source];
                        expected[doubled] *= 2;
                    }
                    assert_eq!(y, expected, "{pattern:?}");
                } else {
                    let message = catch_panic_message(|| run(&mut y, &indices));
                    let is_named =
                        |element| message.contains(&format!("access element {element} of"));
                    assert!(conflicts.iter().any(is_named), "{message}: {pattern:?}");
                }
            }
        }
        assert_eq!(conflict_count, trial_count / 2);
        let omits_checks = checks_once && (is_on_gpu() || is_on_host()) && !cfg!(debug_assertions);
        assert_eq!(
            take_transfer_stats().unchecked_launch_count,
            if omits_checks { trial_count / 2 } else { 0 }
        );
    }
}
