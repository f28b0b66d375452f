//! Timing and output, as in `../peers/common.h`.

use crate::inputs::Element;
use regex_lite::Regex;
use std::cell::RefCell;
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// The key and byte count of one CSV row.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub peer: &'a str,
    pub workload: &'a str,
    pub element: &'a str,
    pub n: usize,
    /// The launch configuration, or the form in which the loop is written.
    pub variant: &'a str,
    /// The CSV's `residence` column: `device`, `host` or `cpu`.
    pub location: &'a str,
    /// The total size of the inputs and outputs, each counted once.
    pub bytes: usize,
}

impl<'a> Row<'a> {
    /// An `omp` row with no launch clauses, over `array_count` device arrays of `n` elements.
    pub fn new<T: Element>(workload: &'a str, n: usize, array_count: usize) -> Self {
        let bytes = array_count * n * size_of::<T>();
        Self {
            peer: "omp",
            workload,
            element: T::NAME,
            n,
            variant: "default",
            location: "device",
            bytes,
        }
    }

    pub fn variant(self, variant: &'a str) -> Self {
        Self { variant, ..self }
    }

    pub fn location(self, location: &'a str) -> Self {
        Self { location, ..self }
    }

    fn format_key(&self) -> String {
        let Self { peer, workload, element, n, variant, location, .. } = self;
        format!("{peer},{workload},{element},{n},{variant},{location}")
    }
}

pub struct Harness {
    filter: Regex,
    failure_count: usize,
}

impl Harness {
    pub fn from_arguments() -> Self {
        let filter =
            std::env::args().skip(1).find(|argument| argument != "--bench").unwrap_or_default();
        println!("peer,workload,type,n,teams,residence,median_us,gb_per_s,ok");
        Self {
            filter: Regex::new(&filter).expect("the argument must be a regular expression"),
            failure_count: 0,
        }
    }

    pub fn is_selected(&self, row: Row<'_>) -> bool {
        self.filter.is_match(&row.format_key())
    }

    /// Times `step` on the state from `initialize`. `check` validates the final state, and also
    /// receives the number of calls of `step`.
    pub fn time_steps<S>(
        &mut self,
        row: Row<'_>,
        initialize: impl FnOnce() -> S,
        mut step: impl FnMut(&mut S),
        check: impl FnOnce(&S, f64) -> bool,
    ) {
        if self.is_selected(row) {
            let (state, mut call_count) = (RefCell::new(initialize()), 0.0);
            let run = || {
                step(&mut state.borrow_mut());
                call_count += 1.0;
                call_count
            };
            self.time(row, run, |call_count| check(&state.borrow(), call_count));
        }
    }

    /// Times `run`, and validates its last result with `check`. After a 30 ms warm-up, it reports
    /// the median over at least 200 ms and 11 calls, or fewer calls if they take 2 s.
    pub fn time<R>(&mut self, row: Row<'_>, run: impl FnMut() -> R, check: impl FnOnce(R) -> bool) {
        self.time_restored(row, || {}, run, check);
    }

    /// Like [`Self::time`], with an untimed call of `restore` before each call of `run` but the first.
    pub fn time_restored<R>(
        &mut self,
        row: Row<'_>,
        restore: impl Fn(),
        mut run: impl FnMut() -> R,
        check: impl FnOnce(R) -> bool,
    ) {
        if !self.is_selected(row) {
            return;
        }
        let mut last_result = run();
        let mut collect_samples = |is_done: fn(Duration, usize) -> bool| {
            let (mut elapsed, mut times) = (Duration::ZERO, Vec::new());
            while !is_done(elapsed, times.len()) {
                restore();
                omp::taskwait();
                let start = Instant::now();
                let result = std::hint::black_box(run());
                // A short kernel may outlast its region.
                omp::taskwait();
                times.push(start.elapsed());
                (elapsed, last_result) = (elapsed + times[times.len() - 1], result);
            }
            times
        };
        collect_samples(|elapsed, _| elapsed.as_millis() >= 30);
        let times = collect_samples(|elapsed, call_count| {
            elapsed.as_millis() >= 200 && (call_count >= 11 || elapsed.as_secs() >= 2)
        });
        self.report(row, times, check(last_result));
    }

    /// Prints the median of `times`.
    pub fn report(&mut self, row: Row<'_>, mut times: Vec<Duration>, ok: bool) {
        times.sort();
        let median = times[times.len() / 2].as_secs_f64() * 1e6;
        println!(
            "{},{median:.2},{:.2},{}",
            row.format_key(),
            row.bytes as f64 / median / 1e3,
            u8::from(ok)
        );
        self.failure_count += usize::from(!ok);
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.failure_count == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
