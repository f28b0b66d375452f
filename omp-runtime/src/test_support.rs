//! Generates seeded directives for the property tests of launch and partition arithmetic.

use fastrand::Rng;
use omp_device::abi::launch::{MAX_TEAMS, MAX_THREADS};
use omp_device::schedule::clauses::Clauses;
use omp_device::schedule::directive::{DirectiveInfo, RegionKind};

/// Returns a number in `1..=max`, with every order of magnitude equally likely.
pub(crate) fn generate_count(random: &mut Rng, max: u64) -> u64 {
    let max = max >> random.u32(..=max.ilog2());
    if random.bool() { max } else { random.u64(1..=max) }
}

/// Returns a loop directive, with clauses that are within a device's limits.
pub(crate) fn generate_directive(random: &mut Rng) -> (DirectiveInfo, Clauses) {
    let kinds = [
        RegionKind::Threads,
        RegionKind::Threads,
        RegionKind::Teams,
        RegionKind::SingleThreadTeams,
    ];
    let directive = DirectiveInfo {
        line: 0,
        kind: kinds[random.usize(..kinds.len())],
        is_block: false,
        has_no_inner_loop: random.bool(),
        is_column_reduction: false,
        has_chunk_size: false,
        has_num_teams: false,
        has_flexible_teams: false,
        fp_contract: false,
        checks_overflow: false,
    };
    let mut generate_clause = |max| random.bool().then(|| generate_count(random, max));
    let clauses = Clauses {
        num_teams: generate_clause(MAX_TEAMS.into()),
        num_threads: generate_clause(MAX_THREADS.into()),
        thread_limit: generate_clause(MAX_THREADS.into()),
        max_inner_threads: generate_clause(MAX_THREADS.into())
            .filter(|_| directive.kind == RegionKind::Teams),
        chunk_size: generate_clause(u64::MAX),
        inner_may_use_more_threads: random.bool(),
        is_static: random.bool(),
        ..Clauses::NONE
    };
    (directive, clauses)
}
