//! Gives a region's copy of a borrowing closure the types of the original. Each is inferred on its own,
//! so a literal in the copy could otherwise default to `i32` or `f64`.

use super::read::Read;
use crate::abi::portable::{Portable, Repeatable};
use crate::iteration::{ExecutionMode, Point};
use core::marker::PhantomData;

/// A closure from the tuple `Parameters` to `Output`.
pub trait Callable<Parameters, Output> {}

macro_rules! impl_callable {
    ($($First:ident $($Rest:ident)*)?) => {
        impl<F: FnOnce($($First, $($Rest),*)?) -> R, R, $($First, $($Rest),*)?>
            Callable<($($First, $($Rest,)*)?), R> for F {}
        $(impl_callable!($($Rest)*);)?
    };
}
impl_callable!(P0 P1 P2 P3 P4 P5 P6 P7 P8 P9 P10 P11 P12 P13 P14 P15);

/// The types of a closure's parameters and result. It has no size, and is its own capture.
pub struct Signature<Parameters, Output>(PhantomData<fn() -> (Parameters, Output)>);

impl<P, R> Signature<P, R> {
    /// Returns the signature of `_original`.
    #[inline(always)]
    pub fn from_closure(_original: &impl Callable<P, R>) -> Self {
        Self(PhantomData)
    }

    /// Returns `copy`, which must have these types.
    #[inline(always)]
    pub fn apply_to<F: Callable<P, R>>(self, copy: F) -> F {
        copy
    }
}

impl<P, R> Clone for Signature<P, R> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, R> Copy for Signature<P, R> {}
impl<P, R> Portable for Signature<P, R> {}
#[diagnostic::do_not_recommend]
impl<P, R> Repeatable for Signature<P, R> {}

impl<P, R> Read for Signature<P, R> {
    type Target = Self;
    type State = ();

    #[inline(always)]
    fn begin_thread(&self, _: ExecutionMode) {}

    #[inline(always)]
    unsafe fn get_target<'v>(&'v self, (): &'v mut (), _: Point) -> &'v Self {
        self
    }
}
