//! Recognizes primitive numbers in generic code. Every type test here constant-folds.

use core::any::TypeId;
use core::mem::transmute_copy;

/// Whether `$T` is `$type`. The size test keeps most comparisons out of unoptimized code.
macro_rules! is_type {
    ($T:ty, $type:ty) => {
        (const { size_of::<$T>() == size_of::<$type>() }
            && TypeId::of::<$T>() == TypeId::of::<$type>())
    };
}

/// The kind of a primitive type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Number {
    Unsigned,
    Signed,
    Float,
    Bool,
}

/// Whether `T`, which need not be `'static`, is a number or a `bool`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_primitive<T>() -> bool {
    matches!(
        core::any::type_name::<T>(),
        "f32"
            | "f64"
            | "u8"
            | "u16"
            | "u32"
            | "u64"
            | "u128"
            | "usize"
            | "i8"
            | "i16"
            | "i32"
            | "i64"
            | "i128"
            | "isize"
            | "bool"
    )
}

/// Returns the kind of `T`, if it is a primitive.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn get_kind<T: 'static>() -> Option<Number> {
    macro_rules! recognize {
        ($($kind:ident: $($type:ty)*;)*) => {$($(
            if is_type!(T, $type) {
                return Some(Number::$kind);
            }
        )*)*};
    }
    recognize! {
        Float: f64 f32;
        Unsigned: usize u8 u16 u32 u64 u128;
        Signed: isize i8 i16 i32 i64 i128;
        Bool: bool;
    }
    None
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_integer<T: 'static>() -> bool {
    matches!(get_kind::<T>(), Some(Number::Unsigned | Number::Signed))
}

/// Whether `T` is a primitive or the usual pair of an arg-min, a number and an index. Two values of
/// such a type that tie in its order differ at most in the sign of a zero.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_primitive_key<T: 'static>() -> bool {
    macro_rules! is_pair {
        ($($value:ty)*) => {$(
            is_type!(T, ($value, usize)) || is_type!(T, ($value, u32)) || is_type!(T, ($value, i32))
                || is_type!(T, ($value, u64)) || is_type!(T, ($value, i64))
        )||*};
    }
    get_kind::<T>().is_some() || is_pair!(f64 f32 usize u32 i32 u64 i64)
}

/// Returns the primitive number that any value can be added to or, if `subtract`, subtracted from
/// without loss.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn get_neutral<T: Copy + 'static>(subtract: bool) -> Option<T> {
    let bits = match get_kind::<T>()? {
        Number::Bool => return None,
        // Adding to 0.0 would turn -0.0 into 0.0.
        Number::Float => get_sign_mask::<T>(),
        _ if subtract => u128::MAX,
        _ => 0,
    };
    // SAFETY: `T` is an integer or a float, for which any bit pattern is valid.
    Some(unsafe { from_bits(bits) })
}

/// Returns the mask of the sign bit of a primitive `T`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn get_sign_mask<T>() -> u128 {
    1u128.wrapping_shl((8 * size_of::<T>() as u32).wrapping_sub(1))
}

/// Returns the bits of `value`, zero-extended.
///
/// # Safety
/// `T` is a primitive.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) unsafe fn to_bits<T: Copy>(value: T) -> u128 {
    // SAFETY: the sizes match, and a primitive has no padding.
    unsafe {
        match size_of::<T>() {
            1 => transmute_copy::<T, u8>(&value).into(),
            2 => transmute_copy::<T, u16>(&value).into(),
            4 => transmute_copy::<T, u32>(&value).into(),
            8 => transmute_copy::<T, u64>(&value).into(),
            _ => transmute_copy(&value),
        }
    }
}

/// Returns the `T` whose representation is the low part of `bits`.
///
/// # Safety
/// `T` is a primitive, and those bits are a valid value of it.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) unsafe fn from_bits<T: Copy>(bits: u128) -> T {
    // SAFETY: the sizes match, and the bits are valid for `T`.
    unsafe {
        match size_of::<T>() {
            1 => transmute_copy(&(bits as u8)),
            2 => transmute_copy(&(bits as u16)),
            4 => transmute_copy(&(bits as u32)),
            8 => transmute_copy(&(bits as u64)),
            _ => transmute_copy(&bits),
        }
    }
}

/// Applies `operation` to the bits of `a` and `b`, wrapping, if they are primitive integers.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn apply_wrapping<T: Copy + 'static>(
    a: T,
    b: T,
    operation: impl FnOnce(u128, u128) -> u128,
) -> Option<T> {
    if !is_integer::<T>() {
        return None;
    }
    // SAFETY: `T` is an integer, for which any bit pattern is valid.
    Some(unsafe { from_bits(operation(to_bits(a), to_bits(b))) })
}

/// Whether `a + b`, or `a * b` if `is_product`, overflows. For other types than integers it is false.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn overflows<T: Copy + 'static>(a: T, b: T, is_product: bool) -> bool {
    macro_rules! check_types {
        ($($type:ty)*) => {$(
            if is_type!(T, $type) {
                // SAFETY: `T` is that type.
                let [a, b]: [$type; 2] = unsafe { [transmute_copy(&a), transmute_copy(&b)] };
                return if is_product { a.checked_mul(b) } else { a.checked_add(b) }.is_none();
            }
        )*};
    }
    check_types!(usize u8 u16 u32 u64 u128 isize i8 i16 i32 i64 i128);
    false
}

/// Whether `a < b`, for primitive integers. For other types it is false.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_less<T: Copy + 'static>(a: T, b: T) -> bool {
    let bias = if get_kind::<T>() == Some(Number::Signed) { get_sign_mask::<T>() } else { 0 };
    // SAFETY: `to_bits` runs only if `T` is an integer.
    is_integer::<T>() && unsafe { to_bits(a) ^ bias < to_bits(b) ^ bias }
}

/// Returns the absolute value of a primitive integer, and whether it is negative.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn get_magnitude<T: Copy + 'static>(value: T) -> Option<(u128, bool)> {
    let negated = apply_wrapping(value, value, |bits, _| bits.wrapping_neg())?;
    // SAFETY: `apply_wrapping` found an integer.
    let (bits, negated) = unsafe { (to_bits(value), to_bits(negated)) };
    let is_negative = get_kind::<T>() == Some(Number::Signed) && bits & get_sign_mask::<T>() != 0;
    Some((if is_negative { negated } else { bits }, is_negative))
}
