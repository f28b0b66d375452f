//! Compile-time checks that a variable's proxy behaves like the variable itself.
//!
//! A region accesses the array behind a wrapper's `Deref`, so it would bypass the wrapper's own
//! `Index` or `len`. And copying a proxy does not copy the data. The probes here detect these cases
//! by autoref specialization, in code that is type-checked but never run. The macro declares the
//! probe for a method call, because only it knows the method's name.

use crate::array::unwrapped::Unwrapped;
use crate::specialize;
use core::ops::{Deref, DerefMut, Index};
use std::boxed::Box;

/// The result of a probe if the wrapper does not override the operation.
pub struct Inherited;

/// The result of a probe if the wrapper implements `Index` or `IntoIterator` itself.
pub struct Overridden;

/// A probe result that shows no override.
#[diagnostic::on_unimplemented(
    message = "this type overrides `Index`, `IntoIterator` or this method, but the region accesses its `Deref::Target` directly",
    label = "use the inner array, as in `a.data`, or borrow it before the region"
)]
pub trait IsInherited {}

#[diagnostic::do_not_recommend]
impl IsInherited for Inherited {}
#[diagnostic::do_not_recommend]
impl IsInherited for (Inherited, Inherited, Inherited) {}

/// Compiles only if the argument is [`IsInherited`].
pub fn require_inherited(_: impl IsInherited) {}

/// Produces an argument of any type for a probe. It is never called.
pub fn unreachable_value<T>() -> T {
    unreachable!("probes are only type-checked")
}

/// Selects the type to probe: `T` if it is a wrapper, and otherwise `Plain`, which overrides
/// nothing. The result is boxed, so that a method can take `self` by value or by reference.
///
/// `IS_LEN_METHOD` is set for `len` and `is_empty`, which a user's trait can define for an array
/// type that has no such inherent method.
pub struct WrapperProbe<'a, T: ?Sized, Plain, const IS_LEN_METHOD: bool>(pub &'a T, pub Plain);

specialize!(ArrayWithUserLen: [T, P, const N: usize] &&&&&WrapperProbe<'_, [T; N], P, true>,
    omp_wrapper(self) -> Box<[T; N]> { unreachable_value() });
specialize!(BoxWithUserLen: [T, P] &&&&WrapperProbe<'_, Box<[T]>, P, true>,
    omp_wrapper(self) -> Box<Box<[T]>> { unreachable_value() });
specialize!(NoWrapper: [T: Unwrapped + ?Sized, P, const M: bool] &&&WrapperProbe<'_, T, P, M>,
    omp_wrapper(self) -> Box<P> { unreachable_value() });
specialize!(OneWrapper: [W: Deref<Target: Unwrapped> + ?Sized, P, const M: bool] &&WrapperProbe<'_, W, P, M>,
    omp_wrapper(self) -> Box<W> { unreachable_value() });

/// The case that rejects a wrapper around another wrapper.
#[allow(missing_docs)]
pub trait ManyWrappers<W: ?Sized, P> {
    fn omp_wrapper(&self) -> Box<P>
    where
        W: Unwrapped,
    {
        unreachable_value()
    }
}

impl<W: Deref<Target: Deref> + ?Sized, P, const M: bool> ManyWrappers<W, P>
    for &WrapperProbe<'_, W, P, M>
{
}

// A type that is not an array has already caused an error.
specialize!(NoArray: [T: ?Sized, P, const M: bool] WrapperProbe<'_, T, P, M>,
    omp_wrapper(self) -> Box<P> { unreachable_value() });

/// Probes which traits the reference type `R` or its target implements.
pub struct RefProbe<R>(pub R);

specialize!(OwnIndex<Idx>: [W: Index<Idx> + ?Sized, Idx] &RefProbe<&W>,
    omp_index(self) -> Overridden { Overridden });
specialize!(NoIndex: [R] RefProbe<R>, omp_index(self) -> Inherited { Inherited });

specialize!(OwnIterator: [R: IntoIterator] &RefProbe<R>, omp_into_iter(self) -> Overridden { Overridden });
specialize!(NoIterator: [R] RefProbe<R>, omp_into_iter(self) -> Inherited { Inherited });

/// The result of a probe for a variable that `let` or `move` would copy.
pub struct Copied;

/// The result of a probe for a variable that `let` or `move` would move.
pub struct Moved;

// The probe holds references to the variable that is taken and to the part of it that is used.
specialize!(IsReference: [R: ?Sized, T] &&RefProbe<(&&mut R, T)>, omp_copy(self) -> Moved { Moved });
specialize!(IsCopy: [R, T: Copy] &RefProbe<(R, &T)>, omp_copy(self) -> Copied { Copied });
specialize!(IsNotCopy: [R] RefProbe<R>, omp_copy(self) -> Moved { Moved });

/// A probe result that shows a move.
#[diagnostic::on_unimplemented(
    message = "this would copy a variable that the region writes",
    label = "copied here",
    note = "in a closure, remove `move`; to copy an array, write `std::array::from_fn(|k| a[k])`"
)]
pub trait IsMoved {}

#[diagnostic::do_not_recommend]
impl IsMoved for Moved {}

/// Compiles only if the argument is [`IsMoved`].
pub fn require_moved(_: impl IsMoved) {}

/// The result of a probe for an array or a pointer to one, which a `Buffer` can replace entirely.
pub struct Direct;

/// The result of a probe for a wrapper, which has more state than its array.
pub struct Indirect;

specialize!(IsArray: [C: Unwrapped + ?Sized] &&RefProbe<&C>, omp_direct(self) -> Direct { Direct });
specialize!(IsWrapped: [W: DerefMut + ?Sized] &RefProbe<&W>, omp_direct(self) -> Indirect { Indirect });
// A type that is not an array has already caused an error.
specialize!(IsOther: [R] RefProbe<R>, omp_direct(self) -> Direct { Direct });

/// A probe result that shows no wrapper.
#[diagnostic::on_unimplemented(
    message = "`target_data` maps only the array inside this wrapper, so the block cannot use the wrapper itself",
    label = "borrow the array before the block, as in `let a = &mut a[..];`, and map that"
)]
pub trait IsDirect {}

#[diagnostic::do_not_recommend]
impl IsDirect for Direct {}

/// Compiles only if the argument is [`IsDirect`].
pub fn require_direct(_: impl IsDirect) {}

/// Type-checks only if `operand` mutates no variable. An update does not evaluate it as often as
/// the serial loop does. rustc prints this function's name in the error.
pub fn has_side_effect_so_put_it_in_a_let_first(_operand: impl Fn()) {}

/// A variable that a shared reference cannot mutate, other than atomically.
#[diagnostic::on_unimplemented(
    message = "this could mutate a `{Self}`, and the update would not evaluate it as often as the serial loop does",
    label = "put this expression in a `let` first"
)]
pub trait HasNoCell {}

#[diagnostic::do_not_recommend]
impl<T: Sync + ?Sized> HasNoCell for T {}

/// Type-checks only if such an operand cannot mutate `variable` through a cell.
pub fn require_no_cell(_variable: &(impl HasNoCell + ?Sized)) {}

/// The receiver of an adaptor in a loop's header.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` is not an iterator, so the region cannot apply this method to its items",
    label = "call `iter()` first, or call the method before the loop"
)]
pub trait IsIterator {}

#[diagnostic::do_not_recommend]
impl<I: Iterator + ?Sized> IsIterator for I {}

/// Type-checks only if the adaptors of `_receiver` are those of std.
pub fn require_iterator(_receiver: &(impl IsIterator + ?Sized)) {}

/// Compiles only if `_variable`, which is in scope at a scan's marker, has no destructor.
#[inline(always)]
pub fn require_no_destructor<T>(_variable: &T) {
    const {
        assert!(
            !core::mem::needs_drop::<T>(),
            "a guard cannot be held across `scan!`: declare it in a block on one side of the marker"
        );
    }
}
