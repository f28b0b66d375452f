//! Executes a range of a region's iterations on one CPU thread.

// The private functions have the preconditions of `run_range`, which every unsafe call relies on.
#![allow(unsafe_op_in_unsafe_fn)]

use super::region::{Body, Region};
use crate::capture::Capture;
use crate::iter::space::{IterationSpace, OuterLoops, Row};
use crate::iter::{IndexedIterator, IterationIndex};
use crate::iteration::{Checked, ExecutionMode};
use crate::schedule::directive::{Directive, RegionKind};
use core::mem::{ManuallyDrop, MaybeUninit};
use core::ops::Range;

/// A larger state would take longer to copy than a short range takes to run.
const MAX_LOCAL_STATE_BYTES: usize = 4096;

impl<D: Directive, O: OuterLoops, S: IndexedIterator, A: Capture, B: Body<O, S, A>>
    Region<D, O, S, A, B>
{
    /// Whether to compile the loop once for each SIMD width. A debug build saves that time.
    const VECTORISES: bool = cfg!(any(test, not(debug_assertions)))
        && !matches!(D::INFO.kind, RegionKind::Teams | RegionKind::SingleThreadTeams);

    /// The number of accumulators that a thread interleaves. The compiler may not reassociate a
    /// floating-point sum, so independent accumulators are needed to fill the SIMD units. The count
    /// is the same on every CPU, so results are too.
    const ACCUMULATORS: usize = match A::REQUIREMENTS.scalar_reduction_bytes {
        _ if !D::INFO.has_no_inner_loop || A::REQUIREMENTS.array_reduction_element_bytes > 0 => 1,
        1..=16 => 16,
        17..=32 => 4,
        _ => 1,
    };

    /// Creates a thread's state.
    ///
    /// # Safety
    /// The region is mapped, and `mode` is `Serial` or `Host`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn begin_thread(&self, mode: ExecutionMode) -> A::State {
        // These modes do not use the stack storage.
        self.captures.begin_thread(mode, MaybeUninit::uninit().as_mut_ptr())
    }

    /// Combines `state` into the reduction variables.
    ///
    /// # Safety
    /// [`Self::begin_thread`] returned `state` for `mode`, and calls do not overlap in time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn end_thread(&self, state: A::State, mode: ExecutionMode) {
        self.captures.end_thread(state, mode);
    }

    /// Runs the whole loop on the calling thread, which may be a device thread.
    ///
    /// # Safety
    /// The region is prepared and mapped, and is run only once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn run_serially(&self) {
        let mut state = self.begin_thread(ExecutionMode::Serial);
        self.run_interleaved::<1>(&mut state, 0..self.space.count(), Checked::Nothing);
        self.captures.end_thread(state, ExecutionMode::Serial);
    }

    /// Runs `iterations` with the widest SIMD instructions that this CPU has.
    ///
    /// # Safety
    /// The region is prepared and mapped, and each iteration is run only once.
    #[inline]
    pub unsafe fn run_range(&self, state: &mut A::State, iterations: Range<u64>) {
        #[cfg(target_arch = "x86_64")]
        if const { Self::VECTORISES } {
            if std::is_x86_feature_detected!("avx512vl")
                && std::is_x86_feature_detected!("avx512bw")
            {
                return self.run_with_avx512(state, iterations);
            }
            if std::is_x86_feature_detected!("avx2") && std::is_x86_feature_detected!("fma") {
                return self.run_with_avx2(state, iterations);
            }
        }
        self.run_with_baseline_features(state, iterations);
    }

    #[cfg(target_arch = "x86_64")]
    #[rustversion::attr(since(1.89), target_feature(enable = "avx512vl,avx512bw"))]
    #[target_feature(enable = "avx2,fma")]
    unsafe fn run_with_avx512(&self, state: &mut A::State, iterations: Range<u64>) {
        self.run_range_inlined(state, iterations);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    unsafe fn run_with_avx2(&self, state: &mut A::State, iterations: Range<u64>) {
        self.run_range_inlined(state, iterations);
    }

    // Out of line, `self` and `state` are `noalias` with respect to the body's writes.
    #[inline(never)]
    unsafe fn run_with_baseline_features(&self, state: &mut A::State, iterations: Range<u64>) {
        self.run_range_inlined(state, iterations);
    }

    #[cfg_attr(any(test, not(debug_assertions)), inline(always))]
    unsafe fn run_range_inlined(&self, state: &mut A::State, iterations: Range<u64>) {
        if const { size_of::<A::State>() > MAX_LOCAL_STATE_BYTES } {
            return self.run_with_hoisted_checks(state, iterations);
        }
        // A panic could observe `state`, so each iteration would store to it. A local copy stays in
        // registers, and a panic discards it.
        let mut local_state = ManuallyDrop::new(core::ptr::read(state));
        let mut stack_storage = MaybeUninit::uninit();
        A::begin_range(&mut local_state, stack_storage.as_mut_ptr());
        self.run_with_hoisted_checks(&mut local_state, iterations);
        A::end_range(&mut local_state);
        core::ptr::write(state, ManuallyDrop::into_inner(local_state));
    }

    #[cfg_attr(any(test, not(debug_assertions)), inline(always))]
    unsafe fn run_with_hoisted_checks(&self, state: &mut A::State, iterations: Range<u64>) {
        if const {
            !Self::USES_HOISTED_CHECKS
                || !D::INFO.has_no_inner_loop
                || A::REQUIREMENTS.element_bytes == 0
        } {
            self.run_with_accumulators(state, iterations, Checked::Nothing);
        } else if self.check_direct_access() == Checked::Nothing {
            // An index may be out of bounds: the loop either panics or guards the access itself.
            self.run_interleaved::<1>(state, iterations, Checked::Nothing);
        } else {
            self.run_with_accumulators(state, iterations, Checked::Bounds);
        }
    }

    #[cfg_attr(any(test, not(debug_assertions)), inline(always))]
    unsafe fn run_with_accumulators(
        &self,
        state: &mut A::State,
        iterations: Range<u64>,
        checked: Checked,
    ) {
        if const { Self::ACCUMULATORS == 16 } && !A::is_order_independent() {
            self.run_interleaved::<16>(state, iterations, checked);
        } else if const { Self::ACCUMULATORS == 4 } && !A::is_order_independent() {
            self.run_interleaved::<4>(state, iterations, checked);
        } else {
            self.run_interleaved::<1>(state, iterations, checked);
        }
    }

    #[cfg_attr(any(test, not(debug_assertions)), inline(always))]
    unsafe fn run_interleaved<const ACCUMULATORS: usize>(
        &self,
        state: &mut A::State,
        iterations: Range<u64>,
        checked: Checked,
    ) {
        let space = self.space;
        let (mut row, mut column) = space.split_index(iterations.start);
        let mut remaining = iterations.end - iterations.start;
        while remaining > 0 {
            let (row_index, end) =
                (space.get_row(row), space.columns.count().min(column + remaining));
            remaining -= end - column;
            if const { ACCUMULATORS > 1 } && end - column >= 2 * ACCUMULATORS as u64 {
                let group_count = (end - column) / ACCUMULATORS as u64;
                self.run_groups::<ACCUMULATORS>(
                    &space,
                    state,
                    (row_index, column),
                    group_count,
                    checked,
                );
                column += group_count * ACCUMULATORS as u64;
            }
            for column in column..end {
                self.run_iteration(
                    &space,
                    state,
                    (row_index, IterationIndex::new(column)),
                    checked,
                );
            }
            (row, column) = (row + 1, 0);
        }
    }

    /// Runs `group_count` groups of `SIZE` consecutive iterations from `column`, with one
    /// accumulator for each position in a group, and combines the accumulators into `state`.
    ///
    /// Only the reduction variables are replicated, each in an array of its own, and no call
    /// receives their address. So the loop over a group vectorizes whether or not LLVM unrolls it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_groups<const SIZE: usize>(
        &self,
        space: &IterationSpace<O, S>,
        state: &mut A::State,
        (row, mut column): (Row, u64),
        group_count: u64,
        checked: Checked,
    ) {
        let mut storage = MaybeUninit::<[A::State; SIZE]>::uninit();
        let accumulators = storage.as_mut_ptr().cast();
        let mut current = self.begin_thread(ExecutionMode::Serial);
        for position in 0..SIZE {
            A::store_accumulators::<SIZE>(&current, accumulators, position);
        }
        for _ in 0..group_count {
            for position in 0..SIZE {
                let index =
                    IterationIndex { base: column, offset: position as u64, aligned_width: None };
                A::load_accumulators::<SIZE>(&mut current, accumulators, position);
                self.run_iteration(space, &mut current, (row, index), checked);
                A::store_accumulators::<SIZE>(&current, accumulators, position);
            }
            column = column.wrapping_add(SIZE as u64);
        }
        for position in 0..SIZE {
            A::load_accumulators::<SIZE>(&mut current, accumulators, position);
            A::merge_states(state, &current);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::execute::region::EndOfIteration;
    use crate::iter::IntoIndexedIterator;
    use crate::iter::space::IterationSpace;
    use crate::reduce::operator::Sum;
    use crate::reduce::scalar::ScalarTotal;
    use crate::reduce::{LoopKind, ReductionLoop};
    use crate::schedule::directive::DirectiveInfo;
    use core::marker::PhantomData;
    use std::vec::Vec;

    struct FlatLoop;

    impl Directive for FlatLoop {
        const INFO: DirectiveInfo = DirectiveInfo {
            line: 0,
            kind: RegionKind::Threads,
            is_block: false,
            has_no_inner_loop: true,
            is_column_reduction: false,
            has_chunk_size: false,
            has_num_teams: false,
            has_flexible_teams: false,
            fp_contract: false,
            checks_overflow: false,
        };
    }

    #[derive(Clone, Copy, Debug)]
    enum CodePath {
        Detected,
        Baseline,
        #[cfg(target_arch = "x86_64")]
        Avx2,
    }

    /// The dot product of `iterations`. A fused multiply-add would change its bits.
    fn compute_dot(pairs: &[(f32, f32)], iterations: Range<u64>, path: CodePath) -> f32 {
        let mut sum = 0.0;
        let mut total = ScalarTotal::new(&mut sum, Sum::<()>(PhantomData));
        let capture = total.as_capture::<false>(ReductionLoop {
            kind: LoopKind::Outer,
            source_depths: [0, 1, 2, 3],
        });
        let space = IterationSpace::new((), (0..pairs.len()).into_indexed_iter());
        let region = Region::new(FlatLoop, space, capture, |((), index), total| {
            total.variable.value += pairs[index].0 * pairs[index].1;
            EndOfIteration
        });
        // SAFETY: the region has no arrays to map, each iteration runs once, and the caller has
        // detected the features of `path`.
        unsafe {
            let mut state = region.begin_thread(ExecutionMode::Serial);
            match path {
                CodePath::Detected => region.run_range(&mut state, iterations),
                CodePath::Baseline => region.run_with_baseline_features(&mut state, iterations),
                #[cfg(target_arch = "x86_64")]
                CodePath::Avx2 => region.run_with_avx2(&mut state, iterations),
            }
            region.end_thread(state, ExecutionMode::Serial);
        }
        total.commit();
        sum
    }

    /// The same sum in scalar code: 16 interleaved accumulators, and then the remainder.
    fn compute_expected_dot(pairs: &[(f32, f32)]) -> f32 {
        let interleaved_len = if pairs.len() < 32 { 0 } else { pairs.len() / 16 * 16 };
        let (interleaved, remainder) = pairs.split_at(interleaved_len);
        let mut accumulators = [0.0; 16];
        for (index, (x, y)) in interleaved.iter().enumerate() {
            accumulators[index % 16] += x * y;
        }
        accumulators.into_iter().chain(remainder.iter().map(|(x, y)| x * y)).sum()
    }

    #[test]
    fn float_sum_with_any_instruction_set_has_the_same_bits() {
        let mut random = fastrand::Rng::with_seed(1);
        let pairs: Vec<_> = (0..1100).map(|_| (random.f32() - 0.5, random.f32() * 1e3)).collect();
        // `Detected` takes the AVX-512 path on a CPU that has it.
        let mut paths = Vec::from([CodePath::Detected, CodePath::Baseline]);
        #[cfg(target_arch = "x86_64")]
        if std::is_x86_feature_detected!("avx2") && std::is_x86_feature_detected!("fma") {
            paths.push(CodePath::Avx2);
        }
        for path in paths {
            for (start, length) in [(0, 1), (3, 31), (0, 32), (5, 47), (1, 64), (7, 1003)] {
                let expected = compute_expected_dot(&pairs[start..start + length]);
                let actual = compute_dot(&pairs, start as u64..(start + length) as u64, path);
                assert_eq!(actual.to_bits(), expected.to_bits(), "{path:?}, length {length}");
            }
        }
    }
}
