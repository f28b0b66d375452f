//! Estimates which elements of a written array each iteration owns. `omp_device::ownership` checks
//! every access against the estimate.

mod classification;
pub mod index;
mod partial_tile;
pub mod site;
mod symbol;

use super::collect_distinct;
use super::uses::{Access, Use};
use crate::ir::{BARRIERS, DirectiveKind, RegionKind};
pub use classification::Classification;
use classification::{classify_write, fills_run, follows_write, has_one_period};
use index::{IndexEvaluator, Subscript};
use partial_tile::may_have_partial_tiles;
use site::EvaluatedUse;
use site::Site;
use std::collections::{BTreeSet, HashSet};
pub use symbol::*;
use syn::Expr;

/// The longest run whose upload is skipped: `WriteOnlyArray` has one bit for each element.
const MAX_OVERWRITTEN_RUN: u64 = 128;
/// How many definitions the proof that two indices differ follows.
const MAX_DEFINITION_DEPTH: usize = 8;

/// The fields of `omp_device::ownership`'s `StaticFootprint` and `Footprint`, and their sources.
#[derive(Default)]
pub struct Footprint<'t> {
    pub classification: Classification<'t>,
    /// How many of the array's subscripts form one index.
    pub depth: usize,
    /// The expression of each invariant symbol.
    pub invariants: Vec<Expr>,
    pub strides: Vec<Polynomial>,
    pub offsets: Vec<(Polynomial, Option<Polynomial>)>,
    pub steps: Vec<Polynomial>,
    /// 0 if tiles may be partial.
    pub run_length: u64,
    pub reads_elsewhere: bool,
    /// Whether each iteration assigns its whole run and reads none of it.
    pub overwrites: bool,
}

impl<'t> Footprint<'t> {
    /// Builds the footprint of `uses`, which are of one array. At least `min_depth` subscripts form
    /// one index. If only a clause says that the array is written, each use counts as a write.
    pub fn new(
        uses: &[&'t Use<'t>],
        min_depth: usize,
        needs_tags: bool,
        mut evaluator: IndexEvaluator<'_, 't>,
    ) -> Self {
        let rank = evaluator.nest.get_rank();
        let (is_write_hidden, mut accesses) =
            (!uses.iter().any(|usage| usage.is_write()), Vec::new());
        for &usage in uses.iter().filter(|usage| usage.is_element()) {
            let subscripts = usage.path.subscripts.iter();
            let values = subscripts.map(|index| evaluator.evaluate_subscript(index)).collect();
            accesses.push((usage, values, is_write_hidden || usage.is_write()));
        }
        let depth = choose_depth(&accesses, min_depth, rank);
        let mut sites =
            Vec::from_iter(accesses.iter().map(|access| Site::new(access, depth, &evaluator)));
        let assigned_count = count_assigned(&sites, depth, &evaluator);
        let mut seen = HashSet::new();
        sites.retain(|site| {
            let flags = [site.is_write, site.is_well_formed, site.is_unconditional];
            seen.insert((site.first.clone(), site.reach.clone(), flags))
        });
        let column_depth = find_column_depth(&accesses, depth);
        let tag_depth = choose_tag_depth(&accesses, column_depth.unwrap_or(depth), &evaluator);
        let with_classification =
            |classification| Self { classification, depth: tag_depth, ..Self::default() };
        if let Some(site) = sites.iter().find(|site| !site.is_well_formed) {
            return with_classification(Classification::SharedRow(site.usage));
        } else if needs_tags
            || column_depth.is_some()
            || uses.iter().any(|usage| usage.is_lookup())
            || !sites.iter().any(|site| site.is_write)
        {
            return with_classification(Classification::Tags);
        }

        let (writes, reads): (Vec<_>, Vec<_>) = sites.iter().partition(|site| site.is_write);
        let strides = writes[0].get_strides(rank);
        if let Some(classification) =
            writes.iter().find_map(|write| classify_write(write, (&sites, &strides), &evaluator))
        {
            return with_classification(classification);
        }
        let literal_strides = strides.iter().filter_map(Polynomial::as_literal);
        let min_stride = literal_strides.map(i64::unsigned_abs).min();
        // An iteration that owns what it reads, as in `y[2 * i] += y[2 * i + 1]`, needs no more.
        let all = Vec::from_iter(&sites);
        let owns_reads = rank == 1 && find_run_length(&all, min_stride).is_some();
        let writes = if owns_reads { all } else { writes };

        let write_offsets = writes.iter().map(|site| site.get_offsets(&evaluator));
        let mut offsets = Vec::from_iter(write_offsets.map(|offsets| (offsets.min, offsets.max)));
        if offsets.iter().any(|(_, max)| max.is_none()) {
            // An iteration then owns everything up to the next one's start, including its reads.
            let parallel_reads = reads.iter().filter(|read| read.get_strides(rank) == strides);
            let read_offsets = parallel_reads.map(|read| read.get_offsets(&evaluator));
            let known = read_offsets.filter(|read| read.is_min_known);
            offsets.extend(known.map(|read| (read.min, None)));
        }
        offsets.dedup();

        let steps = find_steps(&writes, min_stride);
        let run_length = find_run_length(&writes, min_stride);
        let overwrites =
            run_length == Some(assigned_count) && assigned_count <= MAX_OVERWRITTEN_RUN;
        let has_partial_tiles =
            !overwrites && may_have_partial_tiles(&writes, &steps, &mut evaluator);
        let written = writes.iter().map(|write| (&write.first, write.get_width()));
        let (written, mut other_reads) = (HashSet::<_>::from_iter(written), reads);
        other_reads.retain(|read| !written.contains(&(&read.first, read.get_width())));
        let is_conditional = writes.iter().any(|site| !site.is_unconditional);
        let is_mirrored = |site: &&Site<'_>| {
            site.first
                .get_variables()
                .into_iter()
                .any(|variable| site.first.get_coefficient(variable).is_negative())
        };
        let is_recurrence = |read: &&Site<'_>| {
            writes.iter().any(|write| follows_write(read, write, &steps, &evaluator))
        };
        let are_reads_exact = other_reads.iter().all(is_recurrence)
            || steps.is_empty() && fills_run(&writes, &evaluator);
        // A barrier lets a thread take over the elements of another.
        let may_exchange = evaluator.hoister.region.directive.kind == DirectiveKind::Parallel
            && (!other_reads.is_empty()
                || !steps.is_empty() && evaluator.nest.effects.calls_any(&BARRIERS));
        let is_exact = are_reads_exact
            && !may_exchange
            && has_one_period(&steps, &strides)
            && !(has_partial_tiles && (!other_reads.is_empty() || writes.iter().any(is_mirrored)))
            && !(is_conditional
                && !has_partial_tiles
                && steps.iter().any(|step| evaluator.is_tested(step)));
        if !is_exact {
            return with_classification(Classification::Tags);
        }
        Self {
            classification: Classification::Partition,
            depth,
            invariants: evaluator.invariants,
            strides,
            offsets,
            steps,
            run_length: if has_partial_tiles { 0 } else { run_length.unwrap_or(1) },
            reads_elsewhere: !other_reads.is_empty(),
            overwrites,
        }
    }

    pub fn has_tags(&self) -> bool {
        matches!(self.classification, Classification::Tags)
    }

    /// Returns the minimum offset, if all offsets are literals.
    pub fn get_base(&self) -> Option<i64> {
        self.offsets.iter().map(|(min, _)| min.as_literal()).min().flatten()
    }

    /// Returns the indices of the invariants without which the footprint cannot be evaluated.
    pub fn get_required_invariants(&self) -> Vec<usize> {
        let offsets = self.offsets.iter().flat_map(|(min, max)| max.iter().chain([min]));
        let polynomials = self.strides.iter().chain(&self.steps).chain(offsets);
        Vec::from_iter(BTreeSet::from_iter(polynomials.flat_map(get_invariants)))
    }
}

/// Returns the indices of the invariant symbols in `polynomial`.
fn get_invariants(polynomial: &Polynomial) -> impl Iterator<Item = usize> {
    polynomial.get_factors().filter_map(|symbol| match symbol {
        Symbol::Invariant(index) => Some(index),
        _ => None,
    })
}

/// Returns how many subscripts form one index: up to the last that a parallel counter varies.
fn choose_depth(accesses: &[EvaluatedUse<'_>], min_depth: usize, rank: usize) -> usize {
    let get_depth = |subscripts: &[Subscript]| {
        let points = Vec::from_iter(subscripts.iter().map_while(Subscript::as_point));
        let last = points.iter().rposition(|point| point.iter().any(has_parallel));
        let is_parallel_section = matches!(subscripts.get(points.len()), Some(Subscript::Range(start, _)) if has_parallel(start));
        last.or(is_parallel_section.then_some(points.len())).map_or(1, |index| index + 1)
    };
    let writes = accesses.iter().filter(|(.., is_write)| *is_write);
    let depth = writes.map(|(_, subscripts, _)| get_depth(subscripts)).fold(min_depth, usize::max);
    // Rows need not be arrays `[T; N]` if each iteration keeps to its own, as in `a[i][i]`.
    let is_fixed = |point: &[Polynomial]| !point.iter().any(has_varying);
    let has_stride = |index: &Polynomial| get_stride(index, 0).as_literal().unwrap_or(0) != 0;
    let selects_own_row = |depth: &usize| {
        let Some(row @ [.., last]) = accesses[0].1.get(..*depth) else { return false };
        accesses.iter().all(|(_, subscripts, _)| subscripts.starts_with(row))
            && row.iter().all(|subscript| subscript.as_point().is_some_and(is_fixed))
            && last.as_point().is_some_and(|point| point.iter().any(has_stride))
    };
    (min_depth..depth).filter(|_| rank == 1).find(selects_own_row).unwrap_or(depth)
}

/// Returns the number of leading subscripts that are points in all `accesses`.
fn count_common_subscripts(accesses: &[EvaluatedUse<'_>]) -> usize {
    let counts = accesses
        .iter()
        .map(|(_, subscripts, _)| subscripts.iter().map_while(Subscript::as_point).count());
    counts.min().unwrap_or(0)
}

/// Returns the last subscript after `min_depth`, counted from 1, that may separate a write from an access of
/// another iteration's row, as in `a[i][j] -= a[j][k]`. An invariant row, such as a pivot's, counts as unwritten.
fn find_column_depth(accesses: &[EvaluatedUse<'_>], min_depth: usize) -> Option<usize> {
    let is_varying = |subscript: &Subscript| {
        subscript.as_point().is_some_and(|point| !point.iter().all(Polynomial::is_invariant))
    };
    let separates = |&depth: &usize| {
        let split = accesses.iter().map(|(_, subscripts, is_write)| {
            (&subscripts[..depth - 1], &subscripts[depth - 1], *is_write)
        });
        let (writes, all) =
            (collect_distinct(split.clone().filter(|access| access.2)), collect_distinct(split));
        all.iter().filter(|(row, ..)| row.iter().any(is_varying)).any(|(row, column, _)| {
            writes.iter().any(|write| write.0 != *row && write.1 != *column)
        })
    };
    (min_depth + 1..=count_common_subscripts(accesses)).rfind(separates)
}

/// Returns how many subscripts select an element that has a tag. That is more than `min_depth` if
/// iterations may use different elements of one row.
fn choose_tag_depth(
    accesses: &[EvaluatedUse<'_>],
    min_depth: usize,
    evaluator: &IndexEvaluator<'_, '_>,
) -> usize {
    let is_row_shared = evaluator.hoister.region.kind == RegionKind::Teams
        || accesses.iter().any(|(_, subscripts, _)| {
            subscripts[0] != accesses[0].1[0]
                && matches!(&subscripts[0], Subscript::Point(row) if row.iter().any(has_parallel))
        });
    let selects = |index: &Polynomial| match is_row_shared {
        true => !index.is_invariant(),
        false => !evaluator.all_varyings(index, |varying| varying.is_counter),
    };
    let is_selecting = |depth: &usize| {
        let mut writes = accesses.iter().filter(|(.., is_write)| *is_write);
        writes.any(|(_, subscripts, _)| {
            subscripts[depth - 1].as_point().is_some_and(|point| point.iter().any(selects))
        })
    };
    (min_depth + 1..=count_common_subscripts(accesses)).rfind(is_selecting).unwrap_or(min_depth)
}

/// Returns how many distinct elements every iteration assigns, or 0 if it does more than assign.
/// The kernel checks the count, so an estimate that is too high would panic in a correct program.
fn count_assigned(sites: &[Site<'_>], depth: usize, evaluator: &IndexEvaluator<'_, '_>) -> u64 {
    let (nest, region) = (evaluator.nest, evaluator.hoister.id);
    let is_assignment = |Site { usage, .. }: &Site<'_>| {
        usage.access == Access::Assign
            && usage.path.is_whole_element
            && usage.path.subscripts.len() == depth
            && usage.region == Some(region)
            && !usage.is_in_unknown_macro
            && !evaluator.info.tree.may_be_shadowed(&usage.path.place)
    };
    if !nest.executes_every_statement() || !sites.iter().all(is_assignment) {
        return 0;
    }
    let unconditional = sites.iter().filter(|site| site.usage.is_assigned_by(nest.body));
    let is_exact = |index: &&Expr| evaluator.is_exact(index, MAX_DEFINITION_DEPTH);
    let exact = unconditional.clone().filter(|site| {
        !nest.effects.calls_unknown_macro && site.usage.path.subscripts.iter().all(is_exact)
    });
    let offsets = exact.filter_map(|site| (&site.first - &sites[0].first).as_literal());
    HashSet::<i64>::from_iter(offsets).len().max(unconditional.count().min(1)) as u64
}

/// Returns the length of a run that holds all `sites`, if it is a literal within `min_stride`.
fn find_run_length(sites: &[&Site<'_>], min_stride: Option<u64>) -> Option<u64> {
    let get_offset =
        |site: &&Site<'_>| (&site.first - &sites[0].first).as_literal().filter(|_| site.is_fixed());
    let offsets: Vec<_> = sites.iter().map(get_offset).collect::<Option<_>>()?;
    let len = offsets.iter().max()?.abs_diff(*offsets.iter().min()?).checked_add(1)?;
    (len <= min_stride.unwrap_or(1)).then_some(len)
}

/// Returns the periods at which the run of `writes` may repeat: the strides of inner loops, and
/// the distances between the writes that start a run.
fn find_steps(writes: &[&Site<'_>], min_stride: Option<u64>) -> Vec<Polynomial> {
    let is_within_run = |step: &Polynomial| {
        step.as_literal().is_some_and(|step| step.unsigned_abs() < min_stride.unwrap_or(0).max(2))
    };
    let offsets = Vec::from_iter(writes.iter().map(|site| site.first.get_invariant_part()));
    let is_successor = |later: &Polynomial, earlier: &Polynomial| {
        let distance = later - earlier;
        is_within_run(&distance) && distance.get_literal_term() > 0
    };
    let is_start = |offset: &&Polynomial| !offsets.iter().any(|other| is_successor(offset, other));
    let starts = Vec::from_iter(offsets.iter().filter(is_start));
    let (mut distances, period) = (Vec::new(), min_stride.unwrap_or(1) as i64);
    for &start in &starts {
        // A single write may be in the column of a later element of another run: `n + 2 * i + 1`.
        let is_single = !offsets.iter().any(|other| is_successor(other, start));
        distances.extend(starts.iter().map(|&other| {
            let shift = (start - other).get_literal_term().checked_rem_euclid(period);
            let aligned = other + &shift.unwrap_or(0).into();
            start - if is_single && offsets.contains(&aligned) { &aligned } else { other }
        }));
    }
    let inner = writes.iter().flat_map(|site| site.get_varying_strides()).map(|(stride, _)| stride);
    let candidates = inner.chain(distances.into_iter().filter(|distance| !distance.is_negative()));
    let mut seen = HashSet::new();
    candidates.filter(|step| !is_within_run(step) && seen.insert(step.clone())).collect()
}
