//! The benchmarks of loops on the host's threads. They print the CSV rows of `../../peers`.
//!
//! The only argument is a regular expression that selects rows by their first six fields.

mod cached;
mod cpu;
#[allow(dead_code, reason = "shared with the other benchmarks")]
#[path = "../../omp/harness.rs"]
mod harness;
#[allow(dead_code, reason = "shared with the other benchmarks")]
#[path = "../../omp/inputs.rs"]
mod inputs;
mod patterns;
mod sort;

fn main() -> std::process::ExitCode {
    let mut harness = harness::Harness::from_arguments();
    cpu::run(&mut harness);
    cached::run(&mut harness);
    patterns::run(&mut harness);
    sort::run(&mut harness);
    harness.exit_code()
}
