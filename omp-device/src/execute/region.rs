//! The representation of a directive that every backend executes.

use crate::abi::mapping::Mapper;
use crate::capture::{Capture, CaptureRequirements, View};
use crate::iter::space::{Items, IterationSpace, OuterLoops, Row};
use crate::iter::{IndexedIterator, IterationIndex};
use crate::iteration::{Checked, InputVisitor, Point};
use crate::schedule::directive::{Directive, RegionKind};
use crate::schedule::plan::{LinearSchedule, Plan, Tuning};
use crate::team::tags::TaggingMapper;
use core::marker::PhantomData;
use std::vec::Vec;

/// The return type of a body. A `return` hidden in a macro then fails to compile, instead of acting
/// as `continue`.
pub struct EndOfIteration;

/// The closure that runs one iteration, given its items and the views of its captures.
pub trait Body<O: OuterLoops, S: IndexedIterator, A: Capture>:
    for<'v> Fn(Items<O, S>, View<'v, A>) -> EndOfIteration + Sync
{
    /// Calls the closure.
    ///
    /// rustc puts this method in the codegen unit of the closure's module, and those of [`Region`]
    /// in one unit for the whole crate. So a debug build does not recompile that unit after an edit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn call_closure(&self, items: Items<O, S>, views: View<'_, A>) {
        self(items, views);
    }
}

impl<
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: for<'v> Fn(Items<O, S>, View<'v, A>) -> EndOfIteration + Sync,
> Body<O, S, A> for B
{
}

/// A loop nest with its captures and body.
pub struct Region<D, O, S, A, B> {
    /// The iterations.
    pub space: IterationSpace<O, S>,
    /// The captures, as nested pairs.
    pub captures: A,
    pub(crate) body: B,
    pub(crate) plan: Plan,
    directive: PhantomData<D>,
}

impl<D: Directive, O: OuterLoops, S: IndexedIterator, A: Capture, B> Region<D, O, S, A, B> {
    /// Creates a region. The bound on `B` is written out so that the closure's parameter types are
    /// inferred from it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(_: D, space: IterationSpace<O, S>, captures: A, body: B) -> Self
    where
        B: for<'v> Fn(Items<O, S>, View<'v, A>) -> EndOfIteration + Sync,
    {
        Self { space, captures, body, plan: Plan::default(), directive: PhantomData }
    }
}

impl<D: Directive, O: OuterLoops, S: IndexedIterator, A: Capture, B: Body<O, S, A>>
    Region<D, O, S, A, B>
{
    /// The combined requirements of the captures and the iterators.
    pub const REQUIREMENTS: CaptureRequirements =
        A::REQUIREMENTS.union(CaptureRequirements::for_element_size(S::ELEMENT_BYTES));

    /// How a kernel vectorizes and unrolls the loop.
    pub const TUNING: Tuning =
        Tuning::new(D::INFO, Self::REQUIREMENTS, O::RANK > 0, S::CONSECUTIVE);

    /// Whether bounds and alignment are checked once before the loop, so that the vectorized loop
    /// has no bounds checks and uses wide accesses.
    pub(crate) const USES_HOISTED_CHECKS: bool =
        O::RANK == 0 && matches!(D::INFO.kind, RegionKind::Threads);

    /// Fixes the iteration space, and checks that the iterations' writes do not overlap. A block
    /// directive gets `thread_count` iterations.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn prepare(&mut self, thread_count: u64) {
        if D::INFO.is_block {
            self.space.columns.narrow(0..thread_count);
        }
        self.captures.prepare(&self.space.get_axes());
    }

    /// Maps the arrays of the captures and iterators to the memory where the loop will run.
    pub fn map(&mut self, mapper: &mut dyn Mapper) {
        let mut tagging;
        let mapper: &mut dyn Mapper = if const { A::REQUIREMENTS.has_inner_tags } {
            tagging = TaggingMapper { inner: mapper, table: Vec::new() };
            &mut tagging
        } else {
            mapper
        };
        // The captures' table of tags covers the header's arrays. Otherwise the header comes last, and
        // can share a capture's copy.
        if const { A::REQUIREMENTS.has_inner_tags } {
            self.space.columns.map(mapper);
        }
        self.captures.map(mapper, &self.space.get_axes());
        if const { !A::REQUIREMENTS.has_inner_tags } {
            self.space.columns.map(mapper);
        }
    }

    /// Checks the bounds and alignment of the arrays that the loop variable indexes directly.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn check_direct_access(&self) -> Checked {
        if Self::USES_HOISTED_CHECKS {
            self.captures.check_direct_access(self.space.columns.get_axis())
        } else {
            Checked::Nothing
        }
    }

    /// Visits the elements that iteration `number` reads, in the arrays in which consecutive iterations
    /// of a kernel's flat loop read consecutive elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn visit_inputs(&self, number: u64, visit: &impl InputVisitor) {
        if const { Self::USES_HOISTED_CHECKS && S::CONSECUTIVE } {
            let (columns, index) = (&self.space.columns, IterationIndex::new(number));
            columns.visit_inputs(index, visit);
            self.captures.visit_inputs(columns.get_coordinate(index) as usize, visit);
        }
    }

    /// Schedules the mapped loop for `thread_count` device threads. `chunk_size` is from the
    /// `schedule` clause.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn plan_loop(&mut self, thread_count: u64, chunk_size: Option<u64>) {
        let checked =
            if Self::USES_HOISTED_CHECKS { self.check_direct_access() } else { Checked::Alignment };
        self.plan = Plan::new(&self.space, Self::TUNING, checked, thread_count, chunk_size);
    }

    /// Returns the schedule that [`Self::plan_loop`] gives a loop that is not a nest.
    pub fn get_linear_schedule(
        &self,
        thread_count: u64,
        chunk_size: Option<u64>,
    ) -> LinearSchedule {
        let Plan { chunk_size, head, .. } =
            Plan::new(&self.space, Self::TUNING, Checked::Nothing, thread_count, chunk_size);
        LinearSchedule { chunk_size, head }
    }

    /// Plans a scalar reduction that is narrowed to the part of `schedule` from `position`, so that
    /// each iteration runs on the same thread as in a single launch. The part starts at a multiple
    /// of the chunk size, or lies within one chunk.
    pub fn plan_resumed_loop(
        &mut self,
        thread_count: u64,
        schedule: LinearSchedule,
        position: u64,
    ) {
        self.plan_loop(thread_count, Some(schedule.chunk_size));
        let first_thread = position / schedule.chunk_size % thread_count;
        self.plan.rotation = (thread_count - first_thread) % thread_count;
    }

    /// Adds the reduction results of `launched`, a mapped copy of `self`, to the variables.
    ///
    /// # Safety
    /// The kernel that executed `launched` has finished without a panic.
    pub unsafe fn collect_results(&self, launched: &Self) {
        // SAFETY: the kernel has finished, so its results are complete.
        unsafe { self.captures.collect_results(&launched.captures) }
    }

    /// Runs one iteration of `space`, which is `self.space` or an annotated copy of it.
    ///
    /// # Safety
    /// The region is mapped, this iteration is in `space` and is run only once, and `checked`
    /// holds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn run_iteration(
        &self,
        space: &IterationSpace<O, S>,
        state: &mut A::State,
        (row, column): (Row, IterationIndex),
        checked: Checked,
    ) {
        // SAFETY: the iteration runs once, so its items and views are unique, and `checked` holds.
        unsafe {
            let (items, coordinates) = space.get_items(row, column);
            let index = space.get_linear_index(row, column);
            let views = self.captures.get_view(state, Point { coordinates, index, checked });
            self.body.call_closure(items, views);
        }
    }
}
