//! Assigns a loop's iterations to device threads, and chooses the vector width and unroll factor.

use super::directive::{DirectiveInfo, RegionKind};
use crate::abi::launch::WARP_SIZE;
use crate::capture::CaptureRequirements;
use crate::iter::IndexedIterator;
use crate::iter::space::{IterationSpace, OuterLoops};
use crate::iteration::Checked;

/// How a kernel vectorizes and unrolls a loop.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The iterations in a vector: consecutive ones that share 16-byte accesses or, in a nest,
    /// consecutive outer iterations that share a stencil's loads.
    pub vector_width: u64,
    /// The vectors that a thread has in flight or, in a nest, the vectors in a strip.
    pub unroll_factor: u64,
    /// If a vector takes several loads, the bytes per thread that must stay cached from the first
    /// load to the last. Otherwise 0.
    pub cached_bytes: u64,
    /// Whether the device pass may fuse the inner loops of several iterations.
    pub allows_tiles: bool,
}

impl Tuning {
    pub(crate) const fn new(
        info: DirectiveInfo,
        requirements: CaptureRequirements,
        nested: bool,
        consecutive: bool,
    ) -> Self {
        let bytes = if info.is_column_reduction {
            requirements.array_reduction_element_bytes
        } else {
            requirements.element_bytes
        };
        let (width, unroll) = match info.kind {
            _ if !info.has_no_inner_loop => (1, 1),
            RegionKind::Teams | RegionKind::SingleThreadTeams => (1, 1),
            _ if info.is_column_reduction => (1, count_loads_in_flight(32, bytes, 8)),
            // A term has about the accumulators' size, but several of those often share its loads.
            RegionKind::Inner if requirements.has_reduction && !nested => {
                match requirements.scalar_reduction_bytes {
                    9..=64 => (1, 4),
                    bytes => (1, count_loads_in_flight(32, bytes, 8)),
                }
            }
            RegionKind::Inner => (1, if nested { 2 } else { 4 }),
            _ if nested => (4, 4),
            // A warp's claims of neighbouring tags are one transaction only with no vectors.
            // Unrolling would take registers, and so lower the number of claims in flight.
            RegionKind::Threads if requirements.has_tags => (1, 1),
            RegionKind::Threads if consecutive && bytes > 0 => {
                let width =
                    16 >> if bytes.trailing_zeros() < 4 { bytes.trailing_zeros() } else { 4 };
                // Each thread would write its long vector in many partial sectors.
                let width =
                    if width * bytes > 64 && !requirements.has_reduction { 1 } else { width };
                // With no reduction to amortize, more blocks are faster than more unrolling.
                (
                    width,
                    if requirements.has_reduction {
                        count_loads_in_flight(64, width * bytes, 4)
                    } else {
                        1
                    },
                )
            }
            _ => (1, 4),
        };
        let cached = if !nested && width * bytes > 16 {
            width * unroll * requirements.iteration_bytes
        } else {
            0
        };
        Self {
            vector_width: width as u64,
            unroll_factor: unroll as u64,
            cached_bytes: cached as u64,
            allows_tiles: matches!(info.kind, RegionKind::Threads)
                && !(info.has_no_inner_loop || info.is_block || info.has_chunk_size)
                && !requirements.has_reduction,
        }
    }
}

/// Returns `target_bytes / bytes`, clamped to `2..=max_loads`.
const fn count_loads_in_flight(target_bytes: usize, bytes: usize, max_loads: usize) -> usize {
    match target_bytes.checked_div(bytes) {
        Some(0 | 1) => 2,
        Some(loads) if loads < max_loads => loads,
        _ => max_loads,
    }
}

/// The maximum tile width in a nest of three or more loops. A block's other threads take the next
/// middle iterations, whose elements a stencil also reads.
const TILE_COLUMNS: u64 = 64;

/// The unrolled part of a nest. A strip is one thread's run of consecutive iterations of the
/// outermost loop, with all other loop variables fixed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Strips {
    /// The number of strips, including those in a tile's padding.
    pub(crate) count: u64,
    /// The outer iterations per strip. This and `outer_count`, the outer iterations that all strips
    /// cover, are multiples of the vector width.
    pub(crate) depth: u64,
    pub(crate) outer_count: u64,
    /// The columns per tile. `tile_count` tiles cover a row.
    pub(crate) tile_width: u64,
    pub(crate) tile_count: u64,
    /// The padding columns at the start of the first tile.
    pub(crate) margin: u64,
}

/// The schedule of a loop: any strips, then a grid-stride loop over chunks of `chunk_size`
/// iterations.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Plan {
    pub(crate) strips: Strips,
    pub(crate) chunk_size: u64,
    /// The number of chunks.
    pub(crate) chunk_count: u64,
    /// The number of leading chunks that are full vectors with their direct indices in bounds.
    pub(crate) vector_count: u64,
    /// Whether the arrays that those vectors access are 16-byte aligned.
    pub(crate) is_aligned: bool,
    /// The first iteration of chunk 0. Earlier ones are in strips, or wrap around to the last
    /// chunks.
    pub(crate) head: u64,
    /// The chunk that thread 0 starts at. It is 0 unless a launch resumes a [`LinearSchedule`].
    pub(crate) rotation: u64,
    /// Whether a kernel that has tiles uses them.
    pub(crate) has_tiles: bool,
}

/// How a single launch distributes a loop that is not a nest. Position `p` is iteration
/// `(p + head) % trip_count`, and thread `p / chunk_size % thread_count` executes it.
#[derive(Clone, Copy, Debug)]
pub struct LinearSchedule {
    /// The number of consecutive positions that one thread executes.
    pub chunk_size: u64,
    /// The iteration at position 0.
    pub head: u64,
}

impl Plan {
    /// Plans `space` for `thread_count` threads. The assignment does not depend on `checked`, so
    /// that a floating-point sum does not depend on an array's address.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new<O: OuterLoops, S: IndexedIterator>(
        space: &IterationSpace<O, S>,
        tuning: Tuning,
        checked: Checked,
        thread_count: u64,
        chunk_size: Option<u64>,
    ) -> Self {
        let (count, width) = (space.count(), tuning.vector_width);
        let scalar_plan = |width: u64| Self {
            chunk_size: width,
            chunk_count: count.div_ceil(width),
            ..Self::default()
        };
        // In a short loop, vectors would leave threads idle.
        if chunk_size.is_some() || (width > 1 && count / width < thread_count) {
            return scalar_plan(chunk_size.unwrap_or(1).min(count));
        }
        if tuning.allows_tiles {
            // With fewer iterations than this, tiles would leave threads idle.
            return Self { has_tiles: count / 2 >= thread_count, ..scalar_plan(1) };
        }
        if O::RANK == 0 {
            let head = (space.columns.get_axis().first as u64).wrapping_neg() % width;
            let vector_count = if checked == Checked::Nothing { 0 } else { (count - head) / width };
            let is_aligned = checked == Checked::Alignment && space.columns.is_aligned(head, width);
            return Self { vector_count, is_aligned, head, ..scalar_plan(width) };
        }
        if width == 1 {
            return scalar_plan(1);
        }
        let (middle_count, columns) = (space.rows.count_middle_iterations(), space.columns.count());
        let outer_count = space.rows.count() / middle_count / width * width;
        let depth = (count / width / thread_count).min(tuning.unroll_factor) * width;
        // In long rows, each warp starts at a multiple of 32 columns, to align with cache lines.
        let (axis, warp) = (space.columns.get_axis(), u64::from(WARP_SIZE));
        let align = if axis.step == 1 && columns >= 8 * warp { warp } else { 1 };
        let margin = axis.first as u64 % align;
        let tile_count = if O::RANK > 1 { (margin + columns).div_ceil(TILE_COLUMNS) } else { 1 };
        let tile_width = (margin + columns).div_ceil(tile_count).next_multiple_of(align);
        let strips = Strips {
            count: outer_count.div_ceil(depth) * tile_count * middle_count * tile_width,
            depth,
            outer_count,
            tile_width,
            tile_count,
            margin,
        };
        let head = outer_count * middle_count * columns;
        Self { strips, head, chunk_count: count - head, ..scalar_plan(1) }
    }
}
