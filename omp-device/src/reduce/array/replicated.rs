//! The end of an inner loop's reduction into an array of which each thread has its own copy.

use super::capture::{ArrayReduction, StackStorage};
use super::section::StaticLength;
use crate::abi::launch::BlockSlot;
use crate::abi::portable::Plain;
use crate::collective::{Combine, Scope};
use crate::reduce::accumulator::AccumulatorArray;
use crate::reduce::operator::Operator;
use crate::reduce::partial::Partial;
use crate::team::state::TeamState;
use core::mem::MaybeUninit;

impl<P: Combine, const N: usize> Combine for [P; N] {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn combine(mut self, other: Self) -> Self {
        (0..N).for_each(|index| self[index] = self[index].combine(other[index]));
        self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn accepts_any_bit_pattern() -> bool {
        P::accepts_any_bit_pattern()
    }
}

// Each method requires that every thread of the team calls it, with its initialized `private_copy`.
#[allow(unsafe_op_in_unsafe_fn)]
impl<T: Plain, Op: Operator<T>, L: StaticLength, const COLUMNS: bool>
    ArrayReduction<'_, T, Op, L, COLUMNS>
{
    /// Combines the team's total of each element of `private_copy` into the thread's own array.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn reduce_replicated_copies(&self, private_copy: AccumulatorArray<T, Op>) {
        // The loops below may be too long to unroll. Their indices must not keep `private_copy` out of registers.
        let mut storage = MaybeUninit::<StackStorage<T>>::uninit();
        let copy = private_copy.copy_at(storage.as_mut_ptr().cast(), 1, false);
        copy.copy_from(private_copy, self.section.len());
        let mut start = 0;
        self.reduce_batches::<8>(copy, &mut start);
        self.reduce_batches::<4>(copy, &mut start);
        self.reduce_batches::<3>(copy, &mut start);
        self.reduce_batches::<2>(copy, &mut start);
        self.reduce_batches::<1>(copy, &mut start);
    }

    /// Reduces `N` elements from `start` at a time, if those share their barriers, until fewer remain.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn reduce_batches<const N: usize>(
        &self,
        private_copy: AccumulatorArray<T, Op>,
        start: &mut usize,
    ) {
        // A debug build saves the time to compile each size.
        if const {
            N == 1
                || !cfg!(debug_assertions)
                    && N * size_of::<Partial<T, Op>>() <= size_of::<BlockSlot>()
        } {
            let team = TeamState::get().team;
            for _ in 0..(self.section.len() - *start) / N {
                let load =
                    |offset| private_copy.make_partial(*private_copy.get_element(*start + offset));
                let totals: [_; N] = team.all_reduce(core::array::from_fn(load));
                for (offset, &total) in totals.iter().enumerate() {
                    // The launch must count each overflow once.
                    self.accumulator.accumulate_exclusively(
                        *start + offset,
                        total,
                        team.is_leader(),
                    );
                }
                *start += N;
            }
        }
    }
}
