//! Chooses how the write rule is enforced for an array. A partition costs nothing, but panics on any
//! access outside an iteration's range. So it is chosen only where that would be a conflict.

use super::{IndexEvaluator, Polynomial, Site, has_varying, is_multiple};
use crate::analysis::Use;

/// A dependence over more iterations than this may span more than the loop has.
const MAX_DEPENDENCE_DISTANCE: i64 = 8;

#[derive(Clone, Copy, Default)]
pub enum Classification<'t> {
    /// Each iteration owns the range that the footprint gives it.
    Partition,
    /// Each access claims the element's tag.
    #[default]
    Tags,
    /// This access names a row that iterations share.
    SharedRow(&'t Use<'t>),
    /// Several iterations execute this write with the same index.
    SameElement(&'t Use<'t>),
    /// This access reaches what another iteration writes.
    Dependence(&'t Use<'t>),
}

/// Returns the classification of `write`, unless it fits a partition with `strides`.
pub fn classify_write<'t>(
    write: &Site<'t>,
    (sites, strides): (&[Site<'t>], &[Polynomial]),
    evaluator: &IndexEvaluator<'_, '_>,
) -> Option<Classification<'t>> {
    let (nest, own_strides) = (evaluator.nest, write.get_strides(strides.len()));
    // A block may have only one team or thread, and a barrier may separate its accesses.
    let is_certain =
        |site: &Site<'_>| site.is_unconditional && site.get_width().is_some() && !nest.is_block();
    let if_certain = |is_conflict: bool, conflict| {
        Some(if is_conflict && is_certain(write) { conflict } else { Classification::Tags })
    };
    if own_strides.iter().any(Polynomial::is_zero) {
        return if_certain(true, Classification::SameElement(write.usage));
    }
    if own_strides != *strides || !evaluator.all_varyings(&write.first, |own| own.is_counter) {
        return Some(Classification::Tags);
    }
    let has_step =
        |index: usize| nest.levels.get(index).is_some_and(|level| level.iterator.has_step());
    for (_, stride) in strides.iter().enumerate().filter(|&(index, _)| !has_step(index)) {
        if write.get_varying_strides().any(|(step, _)| step == *stride) {
            return if_certain(
                stride.as_literal().is_some(),
                Classification::SameElement(write.usage),
            );
        }
        // Only the condition can keep apart sections that are longer than the stride.
        let gap = write.get_width().map(|width| stride - &(width + &1.into()));
        if !write.is_unconditional
            && !stride.is_negative()
            && gap.is_some_and(|gap| gap.is_negative())
        {
            return Some(Classification::Tags);
        }
        let distances = (1..=MAX_DEPENDENCE_DISTANCE).flat_map(|distance| [distance, -distance]);
        let dependent =
            Vec::from_iter(distances.map(|distance| &write.first + &stride.scale(distance)));
        if let Some(other) = sites.iter().find(|other| dependent.contains(&other.first)) {
            return if_certain(is_certain(other), Classification::Dependence(other.usage));
        }
    }
    None
}

/// Whether one period describes all `steps`: they are multiples of one, and no stride is between two.
pub fn has_one_period(steps: &[Polynomial], strides: &[Polynomial]) -> bool {
    let is_within_run = |step: &&Polynomial| strides.iter().all(|stride| is_multiple(stride, step));
    let periods = Vec::from_iter(steps.iter().filter(|step| !is_within_run(step)));
    let is_between = |stride| {
        (1..periods.len())
            .contains(&periods.iter().filter(|step| is_multiple(stride, step)).count())
    };
    let is_unit = |unit: &&Polynomial| periods.iter().all(|step| is_multiple(step, unit));
    periods.is_empty() || periods.iter().any(is_unit) && !strides.iter().any(is_between)
}

/// Whether every iteration writes all of one run, so that each read of that run by another conflicts.
pub fn fills_run(writes: &[&Site<'_>], evaluator: &IndexEvaluator<'_, '_>) -> bool {
    let offsets = Vec::from_iter(writes.iter().map(|site| site.get_offsets(evaluator)));
    let is_positive = |value: Polynomial| value.as_literal().is_some_and(|value| value > 0);
    let mut starts = offsets.iter().filter(|own| {
        !offsets.iter().any(|other| {
            let adjoins = |max| is_positive(&(max - &own.min) + &2.into());
            is_positive(&own.min - &other.min) && other.max.as_ref().is_some_and(adjoins)
        })
    });
    let is_dense = |site: &&Site<'_>| {
        let mut strides = site.get_varying_strides();
        site.is_unconditional
            && strides.all(|(stride, _)| stride.is_unit() || stride.scale(-1).is_unit())
    };
    let first = starts.next().map(|start| &start.min);
    writes.iter().all(is_dense)
        && offsets.iter().all(|offsets| offsets.max.is_some())
        && starts.all(|start| Some(&start.min) == first)
}

/// Whether `read` keeps to the row or the column of `write`, as in a recurrence.
pub fn follows_write(
    read: &Site<'_>,
    write: &Site<'_>,
    steps: &[Polynomial],
    evaluator: &IndexEvaluator<'_, '_>,
) -> bool {
    let strides = write.get_strides(evaluator.nest.get_rank());
    let is_along_step = |value: &Polynomial| {
        steps.iter().any(|step| is_multiple(value, step))
            && !strides.iter().any(|stride| !stride.is_unit() && is_multiple(value, stride))
    };
    let is_along_row = |value: &Polynomial| {
        let is_shorter = |stride: &Polynomial| {
            stride.as_literal().is_none_or(|stride| stride.abs() > value.get_literal_term().abs())
        };
        steps.is_empty()
            && has_varying(&write.first)
            && value.as_literal().is_some()
            && strides.iter().all(is_shorter)
    };
    let is_own_stride = |(stride, index): (Polynomial, usize)| {
        is_along_step(&stride)
            || evaluator.varyings[index].is_counter
                && write
                    .get_varying_strides()
                    .any(|(own, _)| is_multiple(&stride, &own) && is_multiple(&own, &stride))
    };
    let distance = (&read.first - &write.first).get_invariant_part();
    read.get_strides(strides.len()) == strides
        && read.get_varying_strides().all(is_own_stride)
        && (distance.is_zero() || is_along_step(&distance) || is_along_row(&distance))
}
