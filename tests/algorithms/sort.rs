//! The sorts.

use crate::common::{assert_panics, catch_panic_message, is_on_gpu, is_on_host};
use crate::{generate_vec, list_lengths, select_len};
use omp::__private::take_transfer_stats;
use omp::Buffer;
use std::cmp::Ordering;
use std::panic::{AssertUnwindSafe, catch_unwind};

crate::test_on_all_backends!(
    sort_pairs_at_each_tile_edge_is_stable,
    sort_with_any_varying_bytes_matches_std,
    sort_of_floats_follows_total_cmp,
    sort_by_key_with_large_elements_is_stable,
    sort_pairs_with_large_values_of_each_alignment_is_stable,
    sort_by_at_each_tile_edge_is_stable,
    sort_pairs_with_compound_keys_and_large_values_is_stable,
    inconsistent_or_panicking_order_loses_no_element,
    short_sort_of_a_buffer_takes_one_launch_and_no_download,
    sort_of_zero_sized_elements_keeps_them,
);

/// Returns a length that is sorted by radix, and has several tiles.
fn get_radix_len() -> usize {
    if is_on_gpu() { select_len(50_000, 1_000_000) } else { 9000 }
}

#[omp::offload]
fn sort_pairs_at_each_tile_edge_is_stable() {
    let edges = if is_on_gpu() { [132 * 256, 5 * 7680, 5 * 8192] } else { [512, 7680, 8192] };
    for len in list_lengths(&[2, 256]).chain(list_lengths(&edges)).chain([2 * get_radix_len()]) {
        let mut keys = generate_vec(len, |random| random.i16(..) / 7 * 7);
        let mut values = Vec::from_iter(0..len as u32);
        let mut expected = Vec::from_iter(keys.iter().copied().zip(0..));
        expected.sort_by_key(|&(key, _)| key);
        omp::sort_pairs(&mut keys, &mut values);
        assert!(keys.into_iter().zip(values).eq(expected), "length {len}");
    }
    let sort = || omp::sort_pairs(&mut vec![1i16, 2], &mut vec![1u32]);
    assert_panics("`sort_pairs` has 2 keys and 1 values", sort);
}

fn sort_with_any_varying_bytes_matches_std() {
    for mask in [0, 0xff, 0xff00_0000_ff00, 0x0101_0001_0000, u64::MAX] {
        let mut x = generate_vec(get_radix_len(), |random| random.u64(..) | !mask);
        let mut expected = x.clone();
        expected.sort();
        omp::sort(&mut x[..]);
        assert!(x == expected, "mask {mask:x}");
    }
}

fn sort_of_floats_follows_total_cmp() {
    let special = [f32::NAN, -f32::NAN, f32::from_bits(u32::MAX >> 1), f32::INFINITY, 0.0, -0.0];
    for len in [300, get_radix_len()] {
        let mut expected = generate_vec(len, |random| match special.get(random.usize(..20)) {
            Some(&value) => value,
            None => f32::from_bits(random.u32(..)),
        });
        let mut x = Buffer::from(expected.clone());
        expected.sort_by(f32::total_cmp);
        omp::sort(&mut x);
        assert!(x.iter().map(|x| x.to_bits()).eq(expected.iter().map(|x| x.to_bits())));
    }
}

fn sort_by_key_with_large_elements_is_stable() {
    for len in [500, get_radix_len()] {
        let mut expected = generate_vec(len, |random| [(); 3].map(|()| random.u64(..)));
        let (mut x, shift) = (Buffer::from(expected.clone()), 9);
        let get_key = move |row: &[u64; 3]| {
            assert!(row[0] != 0, "zero key");
            (row[0] >> shift) as u8
        };
        expected.sort_by_key(get_key);
        omp::sort_by_key(&mut x, get_key);
        assert!(x == expected, "length {len}");
        x.reverse();
        x[len / 2][0] = 0;
        let mut original = x.to_vec();
        assert_panics("zero key", || omp::sort_by_key(&mut x, get_key));
        x.sort();
        original.sort();
        assert!(x == original);
    }
}

fn sort_pairs_with_large_values_of_each_alignment_is_stable() {
    macro_rules! check_pairs {
        ($key:ident, $element:ident) => {
            let mut keys = generate_vec(get_radix_len() + 1, |random| random.$key(..));
            let mut values =
                generate_vec(keys.len(), |random| [(); 9].map(|()| random.$element(..)));
            let mut expected = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()));
            expected.sort_by_key(|&(key, _)| key);
            omp::sort_pairs(&mut keys, &mut values);
            assert!(keys.into_iter().zip(values).eq(expected), stringify!($element));
        };
    }
    check_pairs!(u8, u8);
    check_pairs!(i16, u32);
}

fn sort_by_at_each_tile_edge_is_stable() {
    for len in list_lengths(&[2, 15, 3840, 2 * 3840]).chain([select_len(5 * 3840 + 7, 3_000_000)]) {
        let mut x = generate_vec(len, |random| (random.u16(..300), random.u16(..)));
        let (mut expected, compare) = (x.clone(), |a: &(u16, u16), b: &(u16, u16)| b.0.cmp(&a.0));
        expected.sort_by(compare);
        omp::sort_by(&mut x, compare);
        assert!(x == expected, "length {len}");
    }
}

fn sort_pairs_with_compound_keys_and_large_values_is_stable() {
    // The largest rows that are held by value, and rows that are held by index.
    check_compound_keys::<13>();
    check_compound_keys::<25>();
}

fn check_compound_keys<const N: usize>() {
    for len in [100, 3841, 9000] {
        let mut keys = generate_vec(len, |random| (random.bool(), random.u8(..9)));
        let mut values = Buffer::from(generate_vec(len, |random| [random.u32(..); N]));
        let mut expected = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()));
        expected.sort_by_key(|&(key, _)| key);
        omp::sort_pairs(&mut keys, &mut values);
        assert!(keys.into_iter().zip(values).eq(expected), "length {len}");
    }
}

fn inconsistent_or_panicking_order_loses_no_element() {
    const LEN: u32 = 4 * 3840;
    // Elements that are at least `distance` apart first meet in the step that merges such runs.
    let sort = |x: &mut Buffer<u32>, distance: u32, panics: bool| {
        omp::sort_by(x, move |&a, &b| match a.abs_diff(b) >= distance {
            true if panics => panic!("far apart"),
            true if (a ^ b).wrapping_mul(2_654_435_761) >> 31 == 0 => Ordering::Less,
            _ => (a % 1000).cmp(&(b % 1000)),
        })
    };
    for distance in [1, 3840, 2 * 3840] {
        for panics in [true, false] {
            let mut x = Buffer::from_iter(0..LEN);
            if panics {
                assert_panics("far apart", || sort(&mut x, distance, true));
            } else if let Err(payload) =
                catch_unwind(AssertUnwindSafe(|| sort(&mut x, distance, false)))
            {
                assert!(
                    catch_panic_message(|| std::panic::resume_unwind(payload))
                        .contains("total order")
                );
            }
            x.sort();
            assert!(x.into_iter().eq(0..LEN), "distance {distance}");
        }
    }
}

fn short_sort_of_a_buffer_takes_one_launch_and_no_download() {
    let mut x = Buffer::from(generate_vec(400, |random| random.f32()));
    take_transfer_stats();
    omp::sort(&mut x);
    let stats = take_transfer_stats();
    assert_eq!((stats.launch_count, stats.downloaded_bytes), (usize::from(!is_on_host()), 0));
    assert!(x.is_sorted());
}

#[omp::offload]
fn sort_of_zero_sized_elements_keeps_them() {
    let (mut keys, mut values) = (vec![(); 3], vec![3, 1, 2]);
    omp::sort(&mut keys);
    omp::sort_pairs(&mut keys, &mut values);
    assert_eq!((keys.len(), values), (3, vec![3, 1, 2]));
}
