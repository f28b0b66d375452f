//! A parallel reduction as a function call.

use omp_device::Plain;
use omp_device::array::Container;
use omp_device::capture::read::{ByValue, ReadCapture, Value};
use omp_device::execute::region::{EndOfIteration, Region};
use omp_device::iter::adaptors::{Converted, Copied, Zip, copied, zip};
use omp_device::iter::slice::{Iter, Shared};
use omp_device::iter::space::IterationSpace;
use omp_device::iter::{IndexedIterator, IntoIndexedIterator};
use omp_device::reduce::operator::Operator;
use omp_device::reduce::scalar::ScalarTotal;
use omp_device::reduce::{LoopKind, ReductionLoop};
use omp_device::schedule::clauses::Clauses;
use omp_device::schedule::directive::{Directive, DirectiveInfo, RegionKind};
use omp_runtime::dispatch;
use omp_runtime::host::CallSiteStats;

/// The inputs of [`transform_reduce`]: a reference to a slice, a `Vec`, an array or a
/// [`Buffer`](crate::Buffer), or a tuple of up to eight of those.
///
/// ```
/// #[omp::offload]
/// fn count_equal_pairs(inputs: impl omp::Inputs<Item = (u8, u8)>) -> usize {
///     omp::transform_reduce(inputs, 0, |a, b| a + b, |(x, y)| usize::from(x == y))
/// }
///
/// assert_eq!(count_equal_pairs((&[1, 2, 3], &vec![1, 0, 3])), 2);
/// ```
pub trait Inputs: Sized {
    /// One element of each input.
    type Item: Plain;
    #[doc(hidden)]
    type Iter: IndexedIterator;

    #[doc(hidden)]
    #[track_caller]
    fn into_indexed(self) -> Self::Iter;

    #[doc(hidden)]
    fn flatten_items(items: <Self::Iter as IndexedIterator>::Item) -> Self::Item;
}

type Elements<'a, T> = Converted<Iter<'a, T, Shared>, Copied>;

impl<'a, C: Container<Item: Plain> + ?Sized> Inputs for &'a C {
    type Item = C::Item;
    type Iter = Elements<'a, C::Item>;

    fn into_indexed(self) -> Self::Iter {
        copied(self.into_indexed_iter())
    }

    #[inline(always)]
    fn flatten_items(item: C::Item) -> C::Item {
        item
    }
}

/// Implements [`Inputs`] for a tuple and for each shorter one.
macro_rules! impl_inputs_for_tuples {
    ($Last:ident $last:ident) => {
        impl<$Last: Inputs> Inputs for ($Last,) {
            type Item = ($Last::Item,);
            type Iter = $Last::Iter;

            fn into_indexed(self) -> Self::Iter {
                self.0.into_indexed()
            }

            #[inline(always)]
            fn flatten_items(items: <Self::Iter as IndexedIterator>::Item) -> Self::Item {
                ($Last::flatten_items(items),)
            }
        }
    };
    ($First:ident $first:ident $($Rest:ident $rest:ident)+) => {
        impl<$First: Inputs, $($Rest: Inputs),+> Inputs for ($First, $($Rest),+) {
            type Item = ($First::Item, $($Rest::Item),+);
            type Iter = Zip<$First::Iter, <($($Rest,)+) as Inputs>::Iter>;

            fn into_indexed(self) -> Self::Iter {
                let ($first, $($rest),+) = self;
                let (first, rest) = ($first.into_indexed(), ($($rest,)+).into_indexed());
                let (a, b) = (first.count(), rest.count());
                assert!(a == b, "the inputs of `transform_reduce` have {a} and {b} elements");
                zip(first, rest)
            }

            #[inline(always)]
            fn flatten_items(($first, rest): <Self::Iter as IndexedIterator>::Item) -> Self::Item {
                let ($($rest,)+) = <($($Rest,)+)>::flatten_items(rest);
                ($First::flatten_items($first), $($rest),+)
            }
        }
        impl_inputs_for_tuples!($($Rest $rest)+);
    };
}
impl_inputs_for_tuples!(A a B b C c D d E e F f G g H h);

/// The operator that the arguments of [`transform_reduce`] define.
#[derive(Clone, Copy)]
struct ByClosure<R>(R);

impl<T: Plain, R: Fn(T, T) -> T + Plain> Operator<T> for ByClosure<R> {
    type OverflowState = ();
    const IS_USER_DEFINED: bool = true;

    #[inline(always)]
    fn get_identity(self, initial_value: impl FnOnce() -> T) -> T {
        initial_value()
    }

    #[inline(always)]
    fn combine(self, a: T, b: T) -> T {
        (self.0)(a, b)
    }
}

const OUTER_LOOP: ReductionLoop =
    ReductionLoop { kind: LoopKind::Outer, source_depths: [0, 1, 2, 3] };

/// The directive of a loop that a function of this crate runs.
pub(crate) struct LibraryLoop;

impl Directive for LibraryLoop {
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

/// Applies `transform` to the elements at each index of `inputs`, and combines the results with
/// `reduce`, on the default device.
///
/// `reduce` must be associative and commutative, and `identity` must be its identity
/// element. The result has the same bits in every run. Closures that capture must be `move`.
/// The calling crate needs [`#[omp::offload]`](macro@crate::offload) on any one of its functions,
/// which compiles the kernel.
///
/// ```
/// #[omp::offload]
/// fn dot(x: &[f64], y: &[f64]) -> f64 {
///     omp::transform_reduce((x, y), 0.0, |a, b| a + b, |(x, y)| x * y)
/// }
///
/// assert_eq!(dot(&[1.0, 2.0], &[3.0, 4.0]), 11.0);
/// ```
///
/// # Panics
/// If the inputs differ in length, or a closure panics.
#[track_caller]
pub fn transform_reduce<I, T, R, F>(inputs: I, identity: T, reduce: R, transform: F) -> T
where
    I: Inputs,
    T: Plain,
    R: Fn(T, T) -> T + Plain,
    F: Fn(I::Item) -> T + Plain,
{
    static STATS: CallSiteStats = CallSiteStats::new();
    let space = IterationSpace::new((), inputs.into_indexed());
    let mut result = identity;
    if !space.is_empty() {
        let mut total = ScalarTotal::new(&mut result, ByClosure(reduce));
        let captures =
            (ReadCapture::new(Value(transform), ByValue), total.as_capture::<false>(OUTER_LOOP));
        let region = Region::new(
            LibraryLoop,
            space,
            captures,
            #[inline(always)]
            |((), items), (transform, total)| {
                let transform = &transform.read_only_without_map_tofrom;
                let partial = &mut total.variable;
                partial.value =
                    (partial.operator.0)(partial.value, transform(I::flatten_items(items)));
                EndOfIteration
            },
        );
        dispatch::run_target(region, Clauses::NONE, &STATS);
        total.commit();
    }
    result
}
