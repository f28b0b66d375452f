//! Selects the capture for a variable that a loop reads, by autoref specialization on its type.

use super::atomic::{SingleStdAtomic, StdAtomic, StdAtomics};
use super::deep_copy::{DeepCopy, DeepCopyRead, DeepCopySliceRead, NestedDeepCopy};
use super::read::{
    ArrayRead, Borrowed, ByReference, ByValue, FixedArrayRead, InnerValue, LocalValue,
    MappedArrayRead, ReadCapture, SharedArrayRead, Value,
};
use super::signature::Signature;
use crate::array::Container;
use crate::array::storage::{ArrayStorage, AsArrayStorage};
use crate::gpu::primitives;
use crate::specialize;
use crate::team::{Replicated, TeamArray, TeamCell};
use core::ops::Deref;
use std::boxed::Box;
use std::sync::Arc;

/// Dereferences up to two pointers. Smart pointers are dereferenced only if `TARGET`, meaning in a
/// target region: on the host, the body can use the pointer itself.
pub struct DerefProbe<'a, T: ?Sized, const TARGET: bool>(pub &'a T);

/// A pointer that [`DerefProbe`] dereferences.
#[diagnostic::on_unimplemented(
    message = "the region writes the target of this `{Self}`, so it cannot also use the `{Self}` itself",
    label = "dereference it here too, with `*`"
)]
pub trait Pointer<const TARGET: bool>: Deref {}

/// Compiles only for a [`Pointer`], which has no methods that could shadow its target's.
pub fn require_pointer(_: &impl Pointer<true>) {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized, const TARGET: bool> Pointer<TARGET> for &T {}
#[diagnostic::do_not_recommend]
impl<T: ?Sized, const TARGET: bool> Pointer<TARGET> for &mut T {}
#[diagnostic::do_not_recommend]
impl<T> Pointer<true> for Box<T> {}
#[diagnostic::do_not_recommend]
impl<T: ?Sized> Pointer<true> for Arc<T> {}

/// Selects the capture of a value that an outermost loop reads. See [`ArrayRead`] for `USE`, and
/// [`DerefProbe`] for `TARGET`.
pub struct OuterProbe<'a, T: ?Sized, const USE: u8, const TARGET: bool>(pub &'a T);

/// Selects the capture of a value that a team's inner loop reads. If it is `LOCAL` to the team,
/// each thread has its own copy, so it must have no interior mutability.
pub struct InnerProbe<'a, T: ?Sized, const LOCAL: bool>(pub &'a T);

/// Selects the whole capture of a value that both a team's inner loop and its region only read.
pub struct MappedProbe<'a, T: ?Sized>(pub &'a T);

specialize!(DerefTwice: ['a, P: Pointer<T, Target: Pointer<T> + 'a>, const T: bool] &&DerefProbe<'a, P, T>,
    omp_deref(self) -> (&'a <P::Target as Deref>::Target, ByReference) { (self.0, ByReference) });
specialize!(DerefOnce: ['a, P: Pointer<T>, const T: bool] &DerefProbe<'a, P, T>,
    omp_deref(self) -> (&'a P::Target, ByReference) { (self.0, ByReference) });
specialize!(NoDeref: ['a, P: ?Sized, const T: bool] DerefProbe<'a, P, T>,
    omp_deref(self) -> (&'a P, ByValue) { (self.0, ByValue) });

specialize!(AsDeepCopy<Strategy>: ['a, T: NestedDeepCopy<Strategy>, Strategy, const U: u8, const D: bool] &&&&&&&OuterProbe<'a, T, U, D>,
    omp_capture(self) -> DeepCopyRead<'a, T, Strategy> { DeepCopyRead::new(self.0) });
specialize!(AsDeepCopySlice<Strategy>: ['a, T: DeepCopy<Strategy>, Strategy, const U: u8, const D: bool] &&&&&&OuterProbe<'a, [T], U, D>,
    omp_capture(self) -> DeepCopySliceRead<'a, T, Strategy> { DeepCopySliceRead::new(self.0) });
specialize!(AsStdAtomics: ['a, C: Container<Item: StdAtomic> + AsRef<[C::Item]> + ?Sized, const U: u8, const D: bool] &&&&&OuterProbe<'a, C, U, D>,
    omp_capture(self) -> StdAtomics<'a, C> { StdAtomics(MappedArrayRead::new(self.0)) });
specialize!(AsStdAtomic: ['a, T: StdAtomic, const U: u8, const D: bool] &&&&OuterProbe<'a, T, U, D>,
    omp_capture(self) -> SingleStdAtomic<'a, T> { SingleStdAtomic(core::slice::from_ref(self.0).borrow_array()) });
specialize!(AsSignature: [P, R, const U: u8, const D: bool] &&&&OuterProbe<'_, Signature<P, R>, U, D>,
    omp_capture(self) -> Signature<P, R> { *self.0 });
specialize!(AsFixedArrayRead: ['a, T: Copy + Sync, const N: usize, const U: u8, const D: bool] &&&OuterProbe<'a, [T; N], U, D>,
    omp_capture(self) -> FixedArrayRead<'a, T, N, U> { FixedArrayRead::new(self.0) });
specialize!(AsArrayRead: ['a, C: Container<Item: Sync> + ?Sized, const U: u8, const D: bool] &&OuterProbe<'a, C, U, D>,
    omp_capture(self) -> ArrayRead<'a, C, U> { ArrayRead(self.0.borrow_array(), self.0.get_capacity()) });
specialize!(AsValue: [T: Copy + Sync, const U: u8] &OuterProbe<'_, T, U, true>,
    omp_capture(self) -> Value<T> { Value(*self.0) });
specialize!(AsLocalValue: ['a, T: Copy + Sync, const U: u8] &OuterProbe<'a, T, U, false>,
    omp_capture(self) -> LocalValue<'a, T> { LocalValue::new(self.0) });

specialize!(AsSharedArrayRead: [S: ArrayStorage, const LOCAL: bool] &InnerProbe<'_, TeamArray<S>, LOCAL>,
    omp_capture(self) -> SharedArrayRead<S> { SharedArrayRead { storage: self.0.as_array_for_omp(), is_replicated: self.0.is_replicated_for_omp() } });

// A reference to the view coerces to a slice, as the user's reference would.
specialize!(SharedArrayIndirection: [S: ArrayStorage, const LOCAL: bool] &InnerProbe<'_, TeamArray<S>, LOCAL>,
    omp_indirection(self) -> ByReference { ByReference });
specialize!(InnerIndirection: [T: ?Sized, const LOCAL: bool] InnerProbe<'_, T, LOCAL>,
    omp_indirection(self) -> ByValue { ByValue });

specialize!(AsCell: ['a, T: Sync] &InnerProbe<'a, TeamCell<'_, T>, true>,
    omp_capture(self) -> Value<&'a T> { Value(self.0) });

specialize!(AsMappedArray: ['a, C: Container<Item: Sync> + AsRef<[C::Item]> + ?Sized] &&MappedProbe<'a, C>,
    omp_capture(self) -> ReadCapture<MappedArrayRead<'a, C>, C, ByValue> { ReadCapture::new(MappedArrayRead::new(self.0), ByValue) });
specialize!(AsMappedArrayReference: ['a, C: Container<Item: Sync> + AsRef<[C::Item]> + ?Sized] &&MappedProbe<'a, &C>,
    omp_capture(self) -> ReadCapture<MappedArrayRead<'a, C>, C, ByReference> { ReadCapture::new(MappedArrayRead::new(*self.0), ByReference) });
specialize!(AsMappedValue: ['a, T: Copy + Sync] &MappedProbe<'a, T>,
    omp_capture(self) -> ReadCapture<InnerValue<'a, T>, T, ByValue> { ReadCapture::new(InnerValue::new(self.0), ByValue) });

/// Rejects a team-local reference to std's atomics, which would otherwise be accepted as `Copy`.
#[allow(missing_docs)]
pub trait RejectTeamLocalAtomics<'a, T: ?Sized> {
    fn omp_capture(&self) -> Value<&'a T>
    where
        T: Replicated,
    {
        unreachable!("no atomic is `Copy`")
    }
}

impl<'a, T: StdAtomic> RejectTeamLocalAtomics<'a, T> for &InnerProbe<'a, &T, true> {}
impl<'a, T: StdAtomic> RejectTeamLocalAtomics<'a, [T]> for &InnerProbe<'a, &[T], true> {}
impl<'a, T: StdAtomic, const N: usize> RejectTeamLocalAtomics<'a, [T; N]>
    for &InnerProbe<'a, &[T; N], true>
{
}

// The fallback cases are inherent methods, so that the error names the unsatisfied bound.
impl<'a, T: ?Sized, const USE: u8, const TARGET: bool> OuterProbe<'a, T, USE, TARGET> {
    /// Captures the value by reference.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn omp_capture(&self) -> Borrowed<'a, T>
    where
        T: Sync,
    {
        Borrowed(self.0)
    }
}

impl<'a, T> InnerProbe<'a, T, true> {
    /// Captures the value.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn omp_capture(&self) -> InnerValue<'a, T>
    where
        T: Replicated,
    {
        if primitives::is_gpu() {
            primitives::assert_no_interior_mutability::<T>();
        }
        InnerValue::new(self.0)
    }
}

impl<'a, T: ?Sized> InnerProbe<'a, T, false> {
    /// Captures the value by reference.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn omp_capture(&self) -> Borrowed<'a, T>
    where
        T: Sync,
    {
        Borrowed(self.0)
    }
}

impl<'a, T: ?Sized> MappedProbe<'a, T> {
    /// Captures the value by reference.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn omp_capture(&self) -> ReadCapture<Borrowed<'a, T>, T, ByValue>
    where
        T: Sync,
    {
        ReadCapture::new(Borrowed(self.0), ByValue)
    }
}
