//! Short kernels that may still be running after their regions have returned.

use crate::common::assert_panics;
use omp::Buffer;

crate::test_on_all_backends!(
    host_access_after_short_kernels_sees_all_of_them,
    repeated_short_kernel_still_panics_in_its_region,
    memory_of_dropped_buffer_is_not_reused_early,
    short_kernels_of_another_thread_are_visible_after_join,
);

const LEN: usize = 50_000;
const ROUND_COUNT: u32 = 20;

#[omp::offload]
fn add_prefix(y: &mut Buffer<u32>, x: &Buffer<u32>, count: usize) {
    #[omp::target_parallel_for]
    for i in 0..count {
        y[i] += x[i];
    }
}

fn host_access_after_short_kernels_sees_all_of_them() {
    let (mut x, mut y) = (Buffer::from(vec![1; LEN]), Buffer::from(vec![0; LEN]));
    let mut expected = 0;
    for value in 1..4 {
        (0..ROUND_COUNT).for_each(|_| add_prefix(&mut y, &x, LEN));
        expected += ROUND_COUNT * value;
        x.fill(value + 1);
        assert!(y.iter().all(|&element| element == expected));
    }
}

fn repeated_short_kernel_still_panics_in_its_region() {
    let (x, mut y) = (Buffer::from(vec![1; LEN]), Buffer::from(vec![0; LEN + 1]));
    for _ in 0..3 {
        (0..ROUND_COUNT).for_each(|_| add_prefix(&mut y, &x, LEN));
        assert_panics("index out of bounds", || add_prefix(&mut y, &x, LEN + 1));
    }
}

fn memory_of_dropped_buffer_is_not_reused_early() {
    let mut y = Buffer::from(vec![0; LEN]);
    for value in 0..ROUND_COUNT {
        let x = Buffer::from(vec![value; LEN]);
        (0..3).for_each(|_| add_prefix(&mut y, &x, LEN));
    }
    let expected = 3 * (0..ROUND_COUNT).sum::<u32>();
    assert!(y.iter().all(|&element| element == expected));
}

fn short_kernels_of_another_thread_are_visible_after_join() {
    let (x, mut y) = (Buffer::from(vec![1; LEN]), Buffer::from(vec![0; LEN]));
    let device = omp::get_default_device();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            omp::set_default_device(device);
            (0..ROUND_COUNT).for_each(|_| add_prefix(&mut y, &x, LEN));
        });
    });
    assert!(y.iter().all(|&element| element == ROUND_COUNT));
}
