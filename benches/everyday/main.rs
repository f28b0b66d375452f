//! Everyday loops, as people first write them: do not change one to make it faster.
//! `../peers/everyday.cu` has the baselines.
//!
//! The only argument is a regular expression that selects rows by their first six fields.

mod aggregations;
mod algorithms;
mod all_pairs;
mod applications;
mod atomics;
#[allow(dead_code, reason = "shared with the other benchmarks")]
#[path = "../omp/harness.rs"]
mod harness;
#[allow(dead_code, reason = "shared with the other benchmarks")]
#[path = "../omp/inputs.rs"]
mod inputs;
mod long_reductions;
mod lookups;
mod math;
mod neighborhoods;
mod nests;
mod recurrences;
mod row_lengths;
mod rows;
mod solvers;
mod team_applications;
mod teams;
mod traversals;

use omp::Buffer;
use rayon::prelude::*;
use rows::{generate_value, hash_index};

fn main() -> std::process::ExitCode {
    let mut harness = harness::Harness::from_arguments();
    let indices = (0..1 << 26).into_par_iter();
    let x = Buffer::from(indices.clone().map(generate_value).collect::<Vec<_>>());
    let keys = Buffer::from(indices.map(hash_index).collect::<Vec<_>>());
    nests::run(&mut harness, &x);
    applications::run(&mut harness);
    lookups::run(&mut harness);
    recurrences::run(&mut harness);
    team_applications::run(&mut harness);
    long_reductions::run(&mut harness);
    all_pairs::run(&mut harness);
    neighborhoods::run(&mut harness);
    traversals::run(&mut harness);
    aggregations::run(&mut harness);
    atomics::run(&mut harness, &x, &keys);
    math::run(&mut harness, &x);
    teams::run(&mut harness, &x, &keys);
    row_lengths::run(&mut harness, &x);
    solvers::run(&mut harness);
    algorithms::run(&mut harness);
    harness.exit_code()
}
