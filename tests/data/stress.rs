//! Many threads run many regions at once, some of which panic.

use crate::child::ChildProcess;
use crate::common::{assert_panics, has_fast_launches};
use crate::helpers::{add_to_each, enqueue_panic, make_sequence, sum_buffer, sum_slice};
use omp::__private::take_transfer_stats;
use omp::Buffer;

crate::test_on_all_backends!(concurrent_regions_match_serial_and_leak_nothing);

/// Runs at least `region_count` regions, and returns how many allocations the pools could not
/// serve.
#[omp::offload]
fn run_random_regions(seed: u64, region_count: usize, shared: &Buffer<u64>) -> usize {
    let (mut random, max_length) = (fastrand::Rng::with_seed(seed), shared.len());
    let (mut own, mut added) = (Buffer::filled(0, max_length), 0);
    let numbers: Vec<u64> = make_sequence(max_length);
    for _ in 0..region_count {
        let n = random.usize(1..=max_length);
        match random.u8(..100) {
            0 => assert_panics(&format!("the len is {n} but the index is {n}"), || {
                let (x, mut total) = (&numbers[..n], 0);
                #[omp::target_parallel_for(reduction(+: total))]
                for i in 0..=n {
                    total += x[i];
                }
                total
            }),
            1 => assert_panics("planned panic", || {
                enqueue_panic(&mut Buffer::filled(0, n));
                omp::taskwait();
            }),
            2..20 => assert_eq!(sum_slice(&numbers[..n]), (n * (n - 1) / 2) as u64),
            20..35 => assert_eq!(sum_buffer(shared), 3 * max_length as u64),
            35..50 => {
                assert_eq!((sum_buffer(&own), own[n - 1]), (added * max_length as u64, added))
            }
            50..65 => {
                #[omp::target_parallel_for(nowait)]
                for i in 0..max_length {
                    own[i] += shared[i];
                }
                added += 3;
            }
            65..80 => {
                let mut bins = [0; 3];
                #[omp::target_parallel_for(reduction(+: bins))]
                for i in 0..n {
                    bins[i % 3] += 1;
                }
                assert_eq!(bins, [2, 1, 0].map(|offset| (n + offset) / 3));
            }
            _ => {
                let mut copy = numbers[..n].to_vec();
                #[omp::target_data(map(to: numbers) map(tofrom: copy))]
                {
                    add_to_each(&mut copy, sum_slice(&numbers[..2]));
                }
                assert_eq!((copy[0], copy[n - 1]), (1, n as u64));
            }
        }
    }
    omp::taskwait();
    take_transfer_stats().allocation_count
}

/// Returns this process's resident set size.
fn get_resident_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    1024 * line.trim().trim_end_matches(" kB").parse::<usize>().unwrap()
}

fn concurrent_regions_match_serial_and_leak_nothing() {
    let child = ChildProcess::new(|| {
        let default_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let message = panic.to_string();
            let is_planned =
                ["planned panic", "but the index is"].iter().any(|text| message.contains(text));
            if !is_planned || message.contains("does not contain") {
                default_hook(panic);
            }
        }));
        let (thread_count, region_count, len) =
            if has_fast_launches() { (16, 1_000_000, 4000) } else { (4, 3000, 60) };
        let (shared, device) = (&Buffer::filled(3, len), omp::get_default_device());
        let run_round = |first_seed: u64, region_count: usize| {
            let run_thread = move |thread| {
                omp::set_default_device(device);
                run_random_regions(first_seed + thread as u64, region_count / thread_count, shared)
            };
            std::thread::scope(|scope| {
                let running: Vec<_> =
                    (0..thread_count).map(|index| scope.spawn(move || run_thread(index))).collect();
                running.into_iter().map(|thread| thread.join().unwrap()).sum::<usize>()
            })
        };
        run_round(0, region_count / 5);
        let before = get_resident_bytes();
        let allocations = run_round(100, region_count);
        let growth = get_resident_bytes().saturating_sub(before);
        // The pools may still reach a new peak, but a leak would cost an allocation
        // for each of thousands of regions.
        assert!(allocations < 40 + region_count / 1000, "{allocations} allocations on the device");
        assert!(growth < 32 << 20, "{growth} bytes more on the host");
    });
    child.assert_succeeds(&[]);
}
