//! Computes each iteration's owned range from a footprint.

use super::claim::PartitionHash;
use super::footprint::{Footprint, StaticFootprint, UNBOUNDED};
use crate::gpu::panic::panic_with_values;
use crate::iteration::{Axes, MAX_RANK};

/// `count` positions in an array, `stride` elements apart.
#[derive(Clone, Copy, Debug)]
struct Dimension {
    stride: u64,
    count: u64,
}

impl Dimension {
    const UNUSED: Self = Self { stride: u64::MAX, count: 1 };

    #[inline(always)]
    fn get_span(self) -> u64 {
        self.stride.saturating_mul(self.count.saturating_sub(1))
    }
}

/// The loop variable that a [`Dimension`] belongs to.
#[derive(Clone, Copy, Debug)]
struct Variable {
    level: usize,
    /// The minimum of `variable · stride`.
    min_term: i64,
}

/// The elements that one iteration owns.
#[derive(Clone, Copy, Debug)]
pub struct OwnedRange {
    /// The index of the first element of the first run.
    pub origin: i64,
    run_length: u64,
    /// The distance from `origin` to the end of the last run.
    extent: u64,
}

const _: () = assert!(MAX_RANK == 4, "`get_terms` and `sort_dimensions` assume rank 4");

/// A partition of an array among the iterations of a loop. `PARTIAL_RANK` is the loop's rank if
/// there may be partial tiles. Otherwise it is 0, and a kernel computes no clipping.
#[derive(Clone, Copy, Debug)]
pub struct Ownership<const PARTIAL_RANK: usize> {
    strides: [i64; MAX_RANK],
    base: i64,
    run_length: u64,
    /// The distance from an origin to the end of the last run, before clipping.
    extent: u64,
    repeat: Dimension,
    /// The loop variables' dimensions, by increasing stride.
    dimensions: [Dimension; MAX_RANK],
    /// The minimum origin of any iteration.
    min_origin: i64,
    /// The loop variable of each of the first `PARTIAL_RANK` dimensions.
    variables: [Variable; PARTIAL_RANK],
    /// Whether any owned range is clipped. As an array, it has size 0 if there are no partial
    /// tiles.
    is_clipped: [bool; PARTIAL_RANK],
    /// Whether the first dimension advances along a row, although its stride equals the period.
    has_empty_tiles: [bool; PARTIAL_RANK],
}

impl<const PARTIAL_RANK: usize> Ownership<PARTIAL_RANK> {
    const HAS_PARTIAL_TILES: bool = PARTIAL_RANK > 0;

    /// Returns the partition that `footprint` describes, for a non-empty loop over `axes`.
    ///
    /// # Panics
    /// If two iterations would own the same element or, with partial tiles, if a stride is 0. There
    /// is no panic if the array `is_empty`, as when its rows have length 0 and so all start at the
    /// same index.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn new<const W: usize, const S: usize>(
        known: StaticFootprint,
        footprint: &Footprint<W, S>,
        axes: &Axes,
        is_empty: bool,
    ) -> Self {
        assert!(PARTIAL_RANK == if known.run_length == 0 { known.rank } else { 0 });
        let strides = core::array::from_fn(|d| known.strides[d].unwrap_or(footprint.strides[d]));
        let min_offset = footprint.offsets.iter().map(|offset| offset.0).min();
        let base = known.base.or(min_offset).unwrap_or(0);
        let extent =
            footprint.offsets.iter().fold(
                known.run_length.saturating_sub(1),
                |extent, &(_, max_offset)| {
                    extent.max(max_offset.map_or(UNBOUNDED, |max_offset| {
                        max_offset.saturating_sub(base).max(0) as u64
                    }))
                },
            );
        let (dimensions, levels, spans) = sort_dimensions(&strides, axes, Self::HAS_PARTIAL_TILES);

        // Each variable's stride minus the span of all smaller strides, which limits the run
        // length.
        let (mut inner_span, mut has_overlap, mut overlap) = (0u64, false, [0; 2]);
        let mut gaps = [UNBOUNDED; MAX_RANK];
        for (d, dimension) in dimensions.iter().enumerate() {
            let gap = dimension.stride.saturating_sub(inner_span);
            let overlaps = (gap < known.run_length) | (dimension.stride == 0);
            if !has_overlap {
                overlap = [dimension.stride, inner_span.saturating_add(known.run_length.max(1))];
            }
            has_overlap |= (dimension.count > 1) & overlaps | (spans[d] >= UNBOUNDED);
            inner_span = inner_span.saturating_add(spans[d]);
            gaps[d] = if dimension.count == 1 { UNBOUNDED } else { gap };
        }
        // With no earlier branch, all of the above moves out of a serial loop around an inner loop.
        if has_overlap & !is_empty {
            panic_with_values(
                "two iterations would write the same element: the index stride is {}, but each \
                 iteration spans {} elements. If a condition prevents the overlap, move it into \
                 the loop's range. Otherwise use `#[omp::atomic]` or a `reduction`",
                overlap,
            );
        }
        let extent = extent.min(UNBOUNDED);

        let variables = core::array::from_fn(|d| Variable { level: levels[d], min_term: 0 });
        let (repeat, is_clipped) = (Dimension::UNUSED, [true; PARTIAL_RANK]);
        let mut partition = Self {
            strides,
            base,
            run_length: 0,
            extent: 0,
            repeat,
            dimensions,
            min_origin: 0,
            variables,
            is_clipped,
            has_empty_tiles: [false; PARTIAL_RANK],
        };
        let corner = partition.find_corner(axes, false);
        partition.min_origin = partition.get_origin(known, corner);
        let terms = partition.get_terms(known, corner);
        partition
            .variables
            .iter_mut()
            .for_each(|variable| variable.min_term = variable.select_term(terms));
        let steps = footprint.steps.iter().map(|step| step.unsigned_abs());
        let period = steps.filter(|&step| step >= dimensions[0].stride.max(1)).min();
        // In `0..n / t + 1` with `n == t`, the second tile of each row is empty.
        let is_column = footprint.column_levels >> levels[0] & 1 == 1;
        partition.has_empty_tiles =
            [is_column && period == Some(dimensions[0].stride); PARTIAL_RANK];
        // A tile of one row does not repeat, but is still clipped at the end of that row.
        let is_row = |period: u64| {
            period <= extent || Self::HAS_PARTIAL_TILES && partition.get_gap_in(period) > 0
        };
        let period = period.filter(|&period| known.periodic && is_row(period));

        let limits = if Self::HAS_PARTIAL_TILES { dimensions.map(|own| own.stride) } else { gaps };
        partition = partition.with_longest_runs(limits, period, extent, known.run_length);
        if Self::HAS_PARTIAL_TILES {
            // The iteration with the maximum origin is clipped whenever any iteration is.
            let last = partition.get_owned_range(known, partition.find_corner(axes, true));
            partition.is_clipped = [last.run_length < partition.run_length
                || last.extent < partition.extent; PARTIAL_RANK];
        }
        partition
    }

    /// Whether dimension `d` advances along a row of `period` elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_within_row(&self, d: usize, period: u64) -> bool {
        self.dimensions[d].stride < period || d == 0 && self.has_empty_tiles.first() == Some(&true)
    }

    /// Returns `period` minus the span of all dimensions within a row.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_gap_in(&self, period: u64) -> u64 {
        let below = (0..MAX_RANK).filter(|&d| self.is_within_row(d, period));
        below.fold(period, |gap, d| gap.saturating_sub(self.dimensions[d].get_span()))
    }

    /// Sets `run_length` to the minimum of `last + 1` and `gaps`. If `period` exceeds the span of
    /// all smaller strides, sets `repeat` to the number of runs that fit. A `min_run_length` of 0
    /// allows runs to be clipped.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_longest_runs(
        mut self,
        gaps: [u64; MAX_RANK],
        period: Option<u64>,
        last: u64,
        min_run_length: u64,
    ) -> Self {
        self.run_length = gaps.into_iter().fold(last + 1, u64::min);
        self.extent = self.run_length;
        let Some(period) = period else { return self };
        let gap = self.get_gap_in(period);
        if gap < min_run_length {
            return self;
        }
        // The last run must fit entirely, unless it can be clipped.
        self.run_length = self.run_length.min(if min_run_length == 0 { period } else { gap });
        let required_length = if min_run_length == 0 { 1 } else { self.run_length };
        let above = (0..MAX_RANK).filter(|&d| !self.is_within_row(d, period));
        let last = above.fold(last, |last, d| last.min(gaps[d] - required_length));
        self.repeat = Dimension { stride: period, count: last / period + 1 };
        self.extent = self.repeat.get_span() + self.run_length;
        self
    }

    /// Returns `variable · stride` for each loop variable at `coordinates`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_terms(&self, known: StaticFootprint, coordinates: [i64; MAX_RANK]) -> [i64; MAX_RANK] {
        let term = |d: usize| match known.strides[d] {
            _ if d >= known.rank => 0,
            Some(stride) => stride.wrapping_mul(coordinates[d]),
            None => self.strides[d].wrapping_mul(coordinates[d]),
        };
        [term(0), term(1), term(2), term(3)]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_origin(&self, known: StaticFootprint, coordinates: [i64; MAX_RANK]) -> i64 {
        let [a, b, c, d] = self.get_terms(known, coordinates);
        let base = known.base.unwrap_or(self.base);
        base.wrapping_add(a).wrapping_add(b).wrapping_add(c).wrapping_add(d)
    }

    /// Appends what, besides the loop's axes, determines the elements that each iteration owns.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn append_to_hash(&self, hash: PartitionHash) -> PartitionHash {
        let Self { base, run_length, extent, repeat, .. } = *self;
        hash.append(self.strides.map(|stride| stride as u64))
            .append([base as u64, run_length, extent, repeat.stride, repeat.count])
            .append(self.is_clipped.map(u64::from))
    }

    /// Returns the elements that the iteration at `coordinates` owns.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get_owned_range(
        &self,
        known: StaticFootprint,
        coordinates: [i64; MAX_RANK],
    ) -> OwnedRange {
        let mut range = OwnedRange {
            origin: self.get_origin(known, coordinates),
            run_length: self.run_length,
            extent: self.extent,
        };
        if self.is_clipped.first() != Some(&true) {
            return range;
        }
        let period = self.repeat.stride;
        // The origin's offset within the current stride, which is the sum of the smaller
        // dimensions' terms.
        let mut depth = 0u64;
        for d in 0..PARTIAL_RANK {
            let (stride, variable) = (self.dimensions[d].stride, self.variables[d]);
            let gap = stride.saturating_sub(depth);
            let term = variable.select_term(self.get_terms(known, coordinates));
            depth = depth.wrapping_add(term.wrapping_sub(variable.min_term) as u64);
            range.run_length = range.run_length.min(gap);
            if known.periodic && self.is_within_row(d, period) {
                range.run_length = range.run_length.min(period.saturating_sub(depth));
            } else {
                range.extent = range.extent.min(gap);
            }
        }
        range
    }

    /// Returns the iteration of `axes` with the minimum origin or, if `highest`, the maximum.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn find_corner(&self, axes: &Axes, highest: bool) -> [i64; MAX_RANK] {
        core::array::from_fn(|d| {
            // Uses the step's sign, because a `u64` variable that crosses 2^63 does not compare
            // correctly.
            let is_increasing = (self.strides[d] >= 0) == (axes[d].step >= 0);
            if is_increasing == highest { axes[d].get_last() } else { axes[d].first }
        })
    }

    /// Returns the start and the end of a range that contains every element that the iterations of
    /// `axes` own.
    pub fn get_bounding_range(&self, known: StaticFootprint, axes: &Axes) -> (i64, i64) {
        let [min_origin, max_origin] =
            [false, true].map(|end| self.get_origin(known, self.find_corner(axes, end)));
        // If the origins wrapped around, they may be anywhere.
        if max_origin < min_origin {
            return (0, i64::MAX);
        }
        (min_origin, max_origin.saturating_add_unsigned(self.extent))
    }

    /// Whether runs of `known.run_length` cover the bounding range with no gaps.
    pub fn is_dense(&self, known: StaticFootprint) -> bool {
        let mut covered = known.run_length;
        let has_no_gap = |dimension: &Dimension| {
            core::mem::replace(&mut covered, dimension.stride.saturating_mul(dimension.count))
                == dimension.stride
        };
        self.run_length == known.run_length
            && self.repeat.count == 1
            && self.dimensions.iter().filter(|dimension| dimension.count > 1).all(has_no_gap)
    }

    /// Whether each iteration owns a single run.
    pub fn is_contiguous(&self) -> bool {
        self.repeat.count == 1
    }

    /// Whether `range` contains `start..start + len`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn owns(
        &self,
        known: StaticFootprint,
        range: OwnedRange,
        start: usize,
        len: usize,
    ) -> bool {
        let offset = (start as u64).wrapping_sub(range.origin as u64);
        let within =
            |offset: u64, run: u64| (offset < run) & (len as u64 <= run.wrapping_sub(offset));
        // The maximum is the second length, but constant-folds for `y[i]`. With one comparison, LLVM
        // can compute the iteration at which the test fails, and so vectorize a host loop.
        if within(offset, known.run_length.max(range.run_length)) | (len == 0) {
            return true;
        }
        known.periodic
            && within(offset, range.extent)
            && within(offset % self.repeat.stride.max(1), range.run_length)
    }

    /// Whether no iteration owns any element of `start..start + len`. With partial tiles, it is
    /// `false`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_unowned(&self, known: StaticFootprint, start: usize, len: usize) -> bool {
        if Self::HAS_PARTIAL_TILES {
            return false;
        }
        if start as i64 + len as i64 <= self.min_origin {
            return true;
        }
        // Decomposes `offset` by decreasing stride. The range must fit in the gap that contains
        // `start`.
        let mut offset = (start as u64).wrapping_sub(self.min_origin as u64);
        let (mut gap_end, mut repeat) = (u64::MAX, known.periodic && self.repeat.count > 1);
        let mut subtract_dimension = |dimension: Dimension| {
            if dimension.count > 1 {
                let value = (offset / dimension.stride.max(1)).min(dimension.count - 1);
                offset -= value * dimension.stride;
                gap_end -= value * dimension.stride;
                if value + 1 < dimension.count {
                    gap_end = dimension.stride;
                }
            }
        };
        for d in (0..known.rank).rev() {
            if repeat && self.repeat.stride > self.dimensions[d].stride {
                subtract_dimension(self.repeat);
                repeat = false;
            }
            subtract_dimension(self.dimensions[d]);
        }
        start as i64 >= self.min_origin
            && offset >= self.run_length
            && len as u64 <= gap_end - offset
    }
}

impl Variable {
    /// Returns this variable's term. Indexing by `level` would spill the terms from registers.
    #[inline(always)]
    fn select_term(self, [a, b, c, d]: [i64; MAX_RANK]) -> i64 {
        let only = |level: usize, term: i64| if self.level == level { term } else { 0 };
        only(0, a) | only(1, b) | only(2, c) | only(3, d)
    }
}

/// Returns the dimensions by increasing stride, with single-valued ones last, their nesting levels
/// and their spans. With partial tiles, strides may be equal, as in a matrix of one column; the
/// inner loop then comes first.
#[inline(always)]
fn sort_dimensions(
    strides: &[i64; MAX_RANK],
    axes: &Axes,
    has_partial_tiles: bool,
) -> ([Dimension; MAX_RANK], [usize; MAX_RANK], [u64; MAX_RANK]) {
    let mut levels = [0, 1, 2, 3];
    let mut dimensions: [Dimension; MAX_RANK] = core::array::from_fn(|d| Dimension {
        stride: strides[d].unsigned_abs().saturating_mul(axes[d].step.unsigned_abs()),
        count: axes[d].count,
    });
    // A constant stride is still constant here, so the device pass can bound its span.
    let mut spans: [u64; MAX_RANK] = core::array::from_fn(|d| dimensions[d].get_span());
    dimensions =
        core::array::from_fn(|d| if axes[d].count < 2 { Dimension::UNUSED } else { dimensions[d] });
    // A sorting network has constant indices, so a kernel keeps the dimensions in registers.
    let mut order = |a: usize, b: usize| {
        let is_outer = has_partial_tiles
            && dimensions[a].stride == dimensions[b].stride
            && levels[a] < levels[b];
        if dimensions[a].stride > dimensions[b].stride || is_outer {
            (dimensions[a], dimensions[b]) = (dimensions[b], dimensions[a]);
            (levels[a], levels[b]) = (levels[b], levels[a]);
            (spans[a], spans[b]) = (spans[b], spans[a]);
        }
    };
    order(0, 1);
    order(2, 3);
    order(0, 2);
    order(1, 3);
    order(1, 2);
    (dimensions, levels, spans)
}
