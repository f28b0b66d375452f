//! A reduction of each run of equal keys.

use omp_device::Plain;
use omp_device::algorithm::scan::ScanCapture;
use omp_device::algorithm::scan::runs::{RunPrefix, RunVariables, iterate_indices};
use omp_device::array::Container;
use omp_device::capture::read::{ArrayRead, ByValue, INDEXED_DIRECTLY, ReadCapture};
use omp_device::execute::region::{EndOfIteration, Region};
use omp_device::iter::space::IterationSpace;
use omp_device::schedule::clauses::Clauses;
use omp_runtime::algorithm::append::Appendable;
use omp_runtime::algorithm::scan;
use omp_runtime::data::buffer::Buffer;
use omp_runtime::host::CallSiteStats;

/// Returns the elements of `container`, which a region has mapped.
#[inline(always)]
fn get_elements<C: Container + ?Sized>(container: &C) -> &[C::Item] {
    // SAFETY: a region's view of a container points to all its elements, and is borrowed.
    unsafe { &*container.borrow_array().as_raw_slice() }
}

/// Combines the values of each run of equal keys, on the default device. Returns the runs' keys and
/// totals, in order. To group equal keys that are not adjacent, call
/// [`sort_pairs`](crate::sort_pairs) first.
///
/// `combine` must be associative, and gets the earlier value first. The result has the same bits in
/// every run. A run's key is that of its last element.
///
/// ```
/// #[omp::offload]
/// fn main() {
///     let (keys, totals) = omp::reduce_by_key(&[7, 7, 2, 7], &[1.0, 2.0, 4.0, 8.0], |a, b| a + b);
///     assert_eq!(keys, [7, 2, 7]);
///     assert_eq!(totals, [3.0, 4.0, 8.0]);
/// }
/// ```
///
/// # Panics
/// If the inputs differ in length, or `combine` panics.
#[track_caller]
pub fn reduce_by_key<K: Plain + PartialEq, V: Plain>(
    keys: &(impl Container<Item = K> + ?Sized),
    values: &(impl Container<Item = V> + ?Sized),
    combine: impl Fn(V, V) -> V + Plain,
) -> (Buffer<K>, Buffer<V>) {
    static STATS: CallSiteStats = CallSiteStats::new();
    let (key_count, value_count) =
        (keys.borrow_array().to_raw().len, values.borrow_array().to_raw().len);
    assert!(
        key_count == value_count,
        "`reduce_by_key` has {key_count} keys and {value_count} values"
    );
    let (mut run_keys, mut run_totals) = (Buffer::new(), Buffer::new());
    let (mut key_guard, mut total_guard) =
        (run_keys.as_array_to_append(), run_totals.as_array_to_append());
    let mut open_run = RunPrefix::new(combine);
    let outputs = RunVariables::new(&mut key_guard, &mut total_guard, &mut open_run);
    let inputs = (
        ReadCapture::new(ArrayRead::<_, INDEXED_DIRECTLY>::new(keys), ByValue),
        ReadCapture::new(ArrayRead::<_, INDEXED_DIRECTLY>::new(values), ByValue),
    );
    let region = Region::new(
        crate::transform_reduce::LibraryLoop,
        IterationSpace::new((), iterate_indices(key_count)),
        (ScanCapture::<_, ()>::new(outputs), inputs),
        #[inline(always)]
        |((), (index, has_successor)), ((term, _), (keys, values))| {
            let keys = get_elements(&keys.read_only_without_map_tofrom);
            let (key, is_last) = (keys[index], !has_successor && index + 1 == keys.len());
            // With no branch around it, the load starts together with the others.
            // SAFETY: unless `index` is the last one, its successor is in bounds too.
            let next_key = unsafe { *keys.get_unchecked(index + usize::from(!is_last)) };
            term.last_key = (is_last | (key != next_key)).then_some(key);
            term.value = Some(get_elements(&values.read_only_without_map_tofrom)[index]);
            EndOfIteration
        },
    );
    if key_count > 0 {
        scan::run_target(region, Clauses::NONE, &STATS);
    }
    key_guard.commit();
    total_guard.commit();
    (run_keys, run_totals)
}
