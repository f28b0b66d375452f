//! Device-wide algorithms: [`scan`], on which appending is built, and [`sort`].

/// Runs `$body` for each index below the constant `$count`, which is at most 32, with no loop. An
/// array that it indexes then stays in registers. A debug build saves the time to compile that.
macro_rules! unroll {
    (@calls $run:ident, $count:expr, $($index:literal)*) => {$(
        if const { $index < $count } {
            $run($index);
        }
    )*};
    ($count:expr, |$index:pat_param| $body:expr) => {{
        #[allow(unused_mut)]
        let mut run = crate::algorithm::annotate_closure(
            #[cfg_attr(not(debug_assertions), inline(always))]
            |$index| $body,
        );
        if const { !cfg!(debug_assertions) } {
            unroll!(@calls run, $count, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22
                23 24 25 26 27 28 29 30 31);
        } else {
            for index in 0..const { $count } {
                run(index);
            }
        }
    }};
}

pub mod kernel;
pub mod scan;
pub mod sort;
pub mod status;

mod ordered;

use crate::collective::words::Words;
use crate::gpu::primitives;
use core::hint::select_unpredictable;
use core::mem::MaybeUninit;

/// Returns `closure`. Only a closure that is an argument can have an attribute.
#[cfg_attr(not(debug_assertions), inline(always))]
fn annotate_closure<F: FnMut(usize)>(closure: F) -> F {
    closure
}

/// The algorithms' arrays in static shared memory.
#[derive(Clone, Copy)]
enum SharedId {
    Tile,
    Counters,
    Offsets,
    WarpTotals,
    Broadcast,
}

/// Returns the block's uninitialized array `id` of `len` elements. `len` must constant-fold.
#[cfg_attr(not(debug_assertions), inline(always))]
fn get_shared_array<T>(id: SharedId, len: usize) -> *mut T {
    // Team-local arrays count up from 1, and the collectives' buffers down from `u64::MAX`.
    let id = 1 << 63 | id as u64;
    // ptxas may load a whole vector, which must not overlap an array that another thread writes.
    let bytes = len.wrapping_mul(size_of::<T>()).wrapping_add(15) & !15;
    primitives::get_static_shared_memory(id, bytes, align_of::<(T, u128)>()).cast()
}

/// Returns `a` if `condition` holds, and else `b`. For a struct, `if` would select between their
/// addresses, and keep both out of registers.
#[cfg_attr(not(debug_assertions), inline(always))]
fn select_words<T: Copy>(condition: bool, a: MaybeUninit<T>, b: MaybeUninit<T>) -> MaybeUninit<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn select_each<T, Word: Copy>(condition: bool, mut a: Words<T>, mut b: Words<T>) -> Words<T> {
        for index in 0..size_of::<T>().div_ceil(size_of::<Word>()) {
            let (first, second) = (*a.get_word_mut::<Word>(index), b.get_word_mut::<Word>(index));
            *second = select_unpredictable(condition, first, *second);
        }
        b
    }
    if const { size_of::<T>() <= align_of::<T>() } {
        select_unpredictable(condition, a, b)
    } else if const { align_of::<T>() >= 8 } {
        select_each::<T, u64>(condition, Words(a), Words(b)).0
    } else {
        select_each::<T, u32>(condition, Words(a), Words(b)).0
    }
}

/// Returns `value`, limited to `min..=max`.
const fn clamp(value: usize, min: usize, max: usize) -> usize {
    if value < min {
        min
    } else if value > max {
        max
    } else {
        value
    }
}
