//! Tests that a plan assigns each iteration to exactly one thread: exhaustively for short loops,
//! and by arithmetic for long ones.

use super::region::{EndOfIteration, Region};
use super::worksharing::ThreadGroup;
use crate::capture::{Capture, CaptureRequirements, CaptureView, ReductionHooks};
use crate::iter::range::MAX_TRIP_COUNT;
use crate::iter::space::{IterationSpace, OuterLoops};
use crate::iter::{IndexedIterator, IntoIndexedIterator};
use crate::iteration::{Axis, Checked, ExecutionMode, Point};
use crate::schedule::directive::{Directive, DirectiveInfo, RegionKind};
use fastrand::Rng;
use std::format;
use std::sync::Mutex;
use std::vec::Vec;

/// A directive with no inner loop. `COLUMNS` makes it a column reduction, and `CHUNKS` allows a
/// chunk size.
struct TestDirective<const COLUMNS: bool, const CHUNKS: bool = true>;

impl<const COLUMNS: bool, const CHUNKS: bool> Directive for TestDirective<COLUMNS, CHUNKS> {
    const INFO: DirectiveInfo = DirectiveInfo {
        line: 0,
        kind: RegionKind::Threads,
        is_block: false,
        has_no_inner_loop: true,
        is_column_reduction: COLUMNS,
        has_chunk_size: CHUNKS,
        has_num_teams: false,
        has_flexible_teams: false,
        fp_contract: false,
        checks_overflow: false,
    };
}

/// Mocks arrays of `BYTES`-byte elements. Its view is the current iteration's `Point`.
struct PointCapture<const BYTES: usize, const REDUCES: bool>(Checked);

impl<const BYTES: usize, const REDUCES: bool> CaptureView<'_> for PointCapture<BYTES, REDUCES> {
    type View = Point;
}

impl<const BYTES: usize, const REDUCES: bool> ReductionHooks<()> for PointCapture<BYTES, REDUCES> {}

// SAFETY: the view refers to no memory.
unsafe impl<const BYTES: usize, const REDUCES: bool> Capture for PointCapture<BYTES, REDUCES> {
    type State = ();
    type StackStorage = ();
    const REQUIREMENTS: CaptureRequirements = CaptureRequirements {
        has_reduction: REDUCES,
        scalar_reduction_bytes: if REDUCES { BYTES } else { 0 },
        ..CaptureRequirements::for_element_size(BYTES)
    };

    fn check_direct_access(&self, _: Axis) -> Checked {
        self.0
    }

    unsafe fn begin_thread(&self, _: ExecutionMode, _: *mut ()) {}

    unsafe fn get_view(&self, (): &mut (), point: Point) -> Point {
        point
    }
}

/// Returns a number in `1..=max`, roughly log-uniformly distributed.
fn pick_up_to(random: &mut Rng, max: u64) -> u64 {
    let max = max >> random.u32(..=max.ilog2());
    if random.bool() { max } else { random.u64(1..=max) }
}

/// Plans `space` for a random launch configuration, and checks which iterations its threads run.
fn check_plan<D: Directive, const BYTES: usize, const REDUCES: bool>(
    random: &mut Rng,
    directive: D,
    space: IterationSpace<impl OuterLoops, impl IndexedIterator>,
) {
    let (count, axes) = (space.count(), space.get_axes());
    let is_small = count <= MAX_EXHAUSTIVE_COUNT;
    let (teams, threads) = match is_small {
        true => (pick_up_to(random, 5) as u32, pick_up_to(random, 70) as u32),
        false => (pick_up_to(random, i32::MAX as u64) as u32, pick_up_to(random, 1024) as u32),
    };
    let total_threads = u64::from(teams) * u64::from(threads);
    let chunk = (D::INFO.has_chunk_size && random.u8(..4) == 0)
        .then(|| pick_up_to(random, u64::MAX) >> random.u32(..64) | 1);
    let checked = random.choice([Checked::Nothing, Checked::Bounds, Checked::Alignment]).unwrap();

    let executed = Mutex::new(Vec::new());
    let mut region =
        Region::new(directive, space, PointCapture::<BYTES, REDUCES>(checked), |_, point| {
            assert!(
                point.checked <= checked,
                "the body assumes {:?}, which was not checked",
                point.checked
            );
            let number =
                axes.iter().zip(point.coordinates).fold(0, |number, (axis, coordinate)| {
                    let position = coordinate.wrapping_sub(axis.first) as u64;
                    assert!(position < axis.count, "{coordinate} is not on {axis:?}");
                    number * axis.count + position
                });
            executed.lock().unwrap().push(number);
            EndOfIteration
        });
    region.plan_loop(total_threads, chunk);
    let plan = region.plan;
    let case = format!("{axes:?} on {teams} x {threads} in chunks of {chunk:?}: {plan:?}");
    let run = |team, thread| {
        // SAFETY: the region is planned for this group. Its captures and ranges access no memory
        // and use no barrier.
        unsafe {
            region.run_worksharing_loop(
                ExecutionMode::League,
                ThreadGroup {
                    team_index: team,
                    team_count: teams,
                    thread_index: thread,
                    thread_count: threads,
                },
            )
        }
    };

    if is_small {
        let block_size = threads.next_multiple_of(32);
        (0..teams).for_each(|team| (0..block_size).for_each(|thread| run(team, thread)));
        let mut executed = executed.lock().unwrap();
        executed.sort_unstable();
        return assert!(executed.iter().copied().eq(0..count), "{case}");
    }

    let (in_chunks, strips) = (count - plan.head * u64::from(plan.strips.count > 0), plan.strips);
    assert_eq!(plan.chunk_count, in_chunks.div_ceil(plan.chunk_size), "{case}");
    assert!(plan.head + plan.vector_count * plan.chunk_size <= count, "{case}");
    assert!(plan.chunk_count.max(strips.count).checked_add(16 * total_threads).is_some(), "{case}");
    if strips.count > 0 {
        let (middle_count, columns) = (space.rows.count_middle_iterations(), space.columns.count());
        let padded_columns = strips.tile_width * strips.tile_count;
        assert!((columns..2 * columns).contains(&padded_columns), "{case}");
        assert_eq!(strips.outer_count * middle_count * columns, plan.head, "{case}");
        assert_eq!(
            strips.outer_count.div_ceil(strips.depth) * middle_count * padded_columns,
            strips.count,
            "{case}"
        );
    }
    // If each thread has few iterations, run the first and last threads.
    if count / total_threads < MAX_EXHAUSTIVE_COUNT
        && plan.chunk_size < MAX_EXHAUSTIVE_COUNT
        && !D::INFO.is_column_reduction
    {
        // Threads below `margin` have no column.
        let first = strips.margin % total_threads;
        let mut ranks = [
            0,
            1 % total_threads,
            first,
            (plan.chunk_count + total_threads - 1) % total_threads,
            total_threads - 1,
        ]
        .to_vec();
        ranks.sort_unstable();
        ranks.dedup();
        let team_size = u64::from(threads);
        ranks.iter().for_each(|rank| run((rank / team_size) as u32, (rank % team_size) as u32));
        let mut executed = executed.lock().unwrap();
        executed.sort_unstable();
        assert!(
            !executed.is_empty() && executed.windows(2).all(|pair| pair[0] < pair[1]),
            "{case}"
        );
    }
}

/// The longest loop that is run exhaustively.
const MAX_EXHAUSTIVE_COUNT: u64 = 3000;

/// Checks loops and nests of up to `max` iterations, under each kind of tuning.
fn check_loops(seed: u64, rounds: usize, max: u64) {
    let random = &mut Rng::with_seed(seed);
    for _ in 0..rounds {
        let mut sides = [0; 4];
        let (rank, mut remaining) = (random.usize(1..=4), max);
        for (axis, side) in sides[..rank].iter_mut().enumerate() {
            let is_last = axis + 1 == rank && random.bool();
            *side = if is_last {
                random.u64(remaining.div_ceil(2)..=remaining)
            } else {
                pick_up_to(random, remaining)
            };
            remaining /= *side;
        }
        random.shuffle(&mut sides[..rank]);
        let [a, b, c, d] = sides.map(|side| {
            let first = random.u64(..20);
            (first..first + side).into_indexed_iter()
        });
        macro_rules! check_tunings {
            ($space:expr) => {{
                check_plan::<_, 1, false>(random, TestDirective::<false>, $space);
                check_plan::<_, 4, true>(random, TestDirective::<false>, $space);
                check_plan::<_, 8, false>(random, TestDirective::<false>, $space);
                check_plan::<_, 16, true>(random, TestDirective::<false>, $space);
                check_plan::<_, 0, false>(random, TestDirective::<false>, $space);
                check_plan::<_, 8, false>(random, TestDirective::<false, false>, $space);
                check_plan::<_, 16, true>(random, TestDirective::<false, false>, $space);
                check_plan::<_, 4, true>(random, TestDirective::<true>, $space);
            }};
        }
        match rank {
            1 => check_tunings!(IterationSpace::new((), a)),
            2 => check_tunings!(IterationSpace::new(IterationSpace::new((), a), b)),
            3 => {
                check_tunings!(IterationSpace::new(
                    IterationSpace::new(IterationSpace::new((), a), b),
                    c
                ))
            }
            _ => check_tunings!(IterationSpace::new(
                IterationSpace::new(IterationSpace::new(IterationSpace::new((), a), b), c),
                d
            )),
        }
    }
}

#[test]
fn plan_short_loop_runs_each_iteration_once() {
    check_loops(1, 600, MAX_EXHAUSTIVE_COUNT);
}

#[test]
fn plan_long_loop_covers_trip_count() {
    check_loops(2, 1000, 1 << 40);
    check_loops(3, 3000, MAX_TRIP_COUNT);
}
