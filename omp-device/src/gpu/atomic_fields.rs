//! Atomic updates that the device pass has split into one hardware operation for each field.
//!
//! Only the IR shows what a user's operator computes, so the pass classifies each update function.
//! The updates of one array form a *group*, named by a type. On a CPU no update is split.

use super::atomic::Atomic;
use super::primitives;
use core::any::type_name;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

/// An update of one field by an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operation {
    Add,
    And,
    Or,
    Xor,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    FloatAdd,
    FloatMin,
    FloatMax,
    Store,
}

impl Operation {
    /// The codes are those of nvptx-builder's `analysis/field_updates.rs`.
    #[inline(always)]
    fn decode(code: u32) -> Option<Self> {
        use Operation::*;
        Some(match code {
            1 => Add,
            2 => And,
            3 => Or,
            4 => Xor,
            5 => SignedMin,
            6 => SignedMax,
            7 => UnsignedMin,
            8 => UnsignedMax,
            9 => FloatAdd,
            10 => FloatMin,
            11 => FloatMax,
            12 => Store,
            _ => return None,
        })
    }
}

/// The bits of a 4-byte or 8-byte field.
trait Bits: Copy + PartialEq {
    /// Returns the operand with which `operation` changes no value.
    fn get_identity(operation: Operation) -> Self;

    /// Returns `self` updated by `operand`.
    fn combine(self, operation: Operation, operand: Self) -> Self;

    /// Updates `field` by `operand` atomically.
    ///
    /// # Safety
    /// `field` is valid and aligned, and all concurrent accesses to it are atomic and of its size.
    unsafe fn update(field: *mut Self, operation: Operation, operand: Self);
}

macro_rules! impl_bits {
    ($($Unsigned:ident $Signed:ident $Float:ident $AtomicUnsigned:ident $AtomicSigned:ident;)*) => {$(
        impl Bits for $Unsigned {
            #[inline(always)]
            fn get_identity(operation: Operation) -> Self {
                use Operation::*;
                match operation {
                    Add | Or | Xor | UnsignedMax | Store => 0,
                    // For floats, the NaN that every number replaces in an integer comparison.
                    And | UnsignedMin | FloatMax => Self::MAX,
                    SignedMin | FloatMin => $Signed::MAX as Self,
                    SignedMax | FloatAdd => $Signed::MIN as Self,
                }
            }

            #[inline(always)]
            fn combine(self, operation: Operation, operand: Self) -> Self {
                use Operation::*;
                let (a, b) = ($Float::from_bits(self), $Float::from_bits(operand));
                let (signed_a, signed_b) = (self as $Signed, operand as $Signed);
                let select = |is_replaced| if is_replaced { operand } else { self };
                let select_float = |is_better: bool| select(!b.is_nan() & (a.is_nan() | is_better));
                match operation {
                    Add => self.wrapping_add(operand),
                    And => self & operand,
                    Or => self | operand,
                    Xor => self ^ operand,
                    SignedMin => select(signed_b < signed_a),
                    SignedMax => select(signed_b > signed_a),
                    UnsignedMin => select(operand < self),
                    UnsignedMax => select(operand > self),
                    FloatAdd => (a + b).to_bits(),
                    // Of two zeros, the negative one is the smaller.
                    FloatMin => select_float((b < a) | (b == a) & (signed_b < signed_a)),
                    FloatMax => select_float((b > a) | (b == a) & (signed_b > signed_a)),
                    Store => operand,
                }
            }

            #[inline(always)]
            unsafe fn update(field: *mut Self, operation: Operation, operand: Self) {
                use Operation::*;
                // SAFETY: `field` is valid, and only accessed atomically.
                let (unsigned, signed, float) = unsafe {
                    (
                        $AtomicUnsigned::from_ptr(field),
                        $AtomicSigned::from_ptr(field.cast()),
                        Atomic::<$Float>::new(field.cast()),
                    )
                };
                let apply =
                    |old: Self| Some(old.combine(operation, operand)).filter(|&new| new != old);
                let is_complete = match operation {
                    Add => { unsigned.fetch_add(operand, Relaxed); true }
                    Xor => { unsigned.fetch_xor(operand, Relaxed); true }
                    Store => { unsigned.store(operand, Relaxed); true }
                    FloatAdd => float.add_float($Float::from_bits(operand)),
                    // The others are idempotent. Most such updates of a contended field change
                    // nothing, and loads do not contend.
                    _ if apply(unsigned.load(Relaxed)).is_none() => true,
                    And => { unsigned.fetch_and(operand, Relaxed); true }
                    Or => { unsigned.fetch_or(operand, Relaxed); true }
                    SignedMin => { signed.fetch_min(operand as $Signed, Relaxed); true }
                    SignedMax => { signed.fetch_max(operand as $Signed, Relaxed); true }
                    UnsignedMin => { unsigned.fetch_min(operand, Relaxed); true }
                    UnsignedMax => { unsigned.fetch_max(operand, Relaxed); true }
                    // Against a positive operand floats are ordered as signed integers, and against
                    // a negative one in reverse as unsigned integers. That order keeps a NaN of one
                    // sign, which the loop below then replaces.
                    FloatMin | FloatMax => {
                        let is_max = operation == FloatMax;
                        let old = match (is_max, operand as $Signed >= 0) {
                            (true, true) => signed.fetch_max(operand as $Signed, Relaxed) as Self,
                            (false, true) => signed.fetch_min(operand as $Signed, Relaxed) as Self,
                            (true, false) => unsigned.fetch_min(operand, Relaxed),
                            (false, false) => unsigned.fetch_max(operand, Relaxed),
                        };
                        !$Float::from_bits(old).is_nan() | ((old as $Signed >= 0) != is_max)
                    }
                };
                if !is_complete {
                    let _ = unsigned.fetch_update(Relaxed, Relaxed, apply);
                }
            }
        }
    )*};
}

impl_bits! {
    u32 i32 f32 AtomicU32 AtomicI32;
    u64 i64 f64 AtomicU64 AtomicI64;
}

/// The function that the device pass calls for each field of a split update.
#[inline(always)]
unsafe extern "C-unwind" fn update_field(field: *mut u8, code: u32, bytes: u32, operand: u64) {
    let Some(operation) = Operation::decode(code) else { return };
    // SAFETY: the pass has checked the field's alignment, and that its group uses no lock.
    unsafe {
        match bytes {
            4 => u32::update(field.cast(), operation, operand as u32),
            _ => u64::update(field.cast(), operation, operand),
        }
    }
}

/// Applies `update` to `target` with one atomic operation for each field and returns `true`, if
/// that is equivalent to applying it atomically. Otherwise returns `false` and changes nothing.
///
/// # Safety
/// `target` is valid. Every concurrent update of it first calls this with the same `Group`, and uses
/// an [`Atomic`] if the call returns `false`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) unsafe fn try_update_fields<Group: 'static, T: 'static, F: Fn(&mut T)>(
    target: *mut T,
    update: &F,
) -> bool {
    #[inline(always)]
    fn call_update<T, F: Fn(&mut T)>(target: &mut T, update: &F) {
        update(target);
    }
    // SAFETY: `call_update` takes these two pointers, and `update_field` meets its contract.
    primitives::is_gpu()
        && unsafe {
            primitives::try_split_update(
                type_name::<(Group, T)>(),
                size_of::<T>(),
                super::atomic::is_lock_free::<T>(),
                call_update::<T, F> as *const (),
                target.cast(),
                core::ptr::from_ref(update).cast(),
                update_field,
            )
        }
}

/// The one operation that a group applies to each field, if all its updates are split and commute.
/// They can then be accumulated in a copy of the array, and applied later.
///
/// It has four bits for each 4-byte word of an element: an [`Operation`], 0 if no update writes the
/// word, or [`Self::HIGH_WORD`]. An element above [`Self::MAX_BYTES`] repeats one field.
#[derive(Clone, Copy)]
pub(crate) struct FieldOperations(pub(crate) u64);

impl FieldOperations {
    /// The second word of an 8-byte field.
    const HIGH_WORD: u32 = 15;
    const MAX_BYTES: usize = 64;

    /// Returns the operations of `Group`. The result is a constant on a GPU, and `None` on a CPU.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn for_group<Group: 'static, T: 'static>() -> Option<Self> {
        if !primitives::is_gpu() {
            return None;
        }
        let words = primitives::get_field_operations(type_name::<(Group, T)>());
        (words != 0).then_some(Self(words))
    }

    /// Returns the size of a *period*: the part of a `T` that [`Self::visit_fields`] covers.
    #[inline(always)]
    pub(crate) const fn get_period_bytes<T>() -> usize {
        match (size_of::<T>(), align_of::<T>()) {
            (bytes @ 1..=Self::MAX_BYTES, _) => bytes,
            (_, align @ ..8) => align,
            _ => 8,
        }
    }

    /// Calls `visit` with the byte offset of each updated field in one period of a `T`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn visit_fields<T>(self, mut visit: impl FnMut(usize, Field)) {
        let get_code = |word: usize| self.0.checked_shr(4 * word as u32).unwrap_or(0) as u32 & 15;
        // LLVM would not unroll a loop, whose body is large until the operation is constant.
        macro_rules! visit_words {
            ($($word:literal)*) => {$(
                if const { $word < Self::get_period_bytes::<T>() / 4 }
                    && let Some(operation) = Operation::decode(get_code($word))
                {
                    let is_wide = get_code($word + 1) == Self::HIGH_WORD;
                    visit(4 * $word, Field { operation, is_wide });
                }
            )*};
        }
        visit_words!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }

    /// Reads `source` with one atomic load for each updated field, because a lock would not exclude
    /// split updates. The fields of the result may include different updates.
    ///
    /// # Safety
    /// `source` is valid, and only updates of the group of `self` write it concurrently.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn load_fields<T>(self, source: *mut T) -> T {
        let (mut value, period_bytes) = (MaybeUninit::<T>::uninit(), Self::get_period_bytes::<T>());
        // SAFETY: each offset is inside a `T`, and the pass has checked each field's alignment. No
        // update writes the bytes between fields. Every byte of `value` is copied.
        unsafe {
            for period in 0..size_of::<T>() / period_bytes {
                let [source, copy] = [source, value.as_mut_ptr()]
                    .map(|element| element.cast::<u8>().add(period * period_bytes));
                let copy_bytes = |start: usize, end: usize| {
                    copy.add(start).copy_from_nonoverlapping(source.add(start), end - start);
                };
                let mut copied_bytes = 0;
                self.visit_fields::<T>(|offset, field| {
                    copy_bytes(copied_bytes, offset);
                    copied_bytes = offset + field.copy_value(source.add(offset), copy.add(offset));
                });
                copy_bytes(copied_bytes, period_bytes);
            }
            value.assume_init()
        }
    }
}

/// The operation and the size of one field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    operation: Operation,
    /// Whether it has 8 bytes, and not 4.
    is_wide: bool,
}

impl Field {
    /// Stores the identity of the operation at `copy`.
    ///
    /// # Safety
    /// `copy` is valid and aligned for the field, and no other thread accesses it.
    #[inline(always)]
    pub(crate) unsafe fn write_identity(self, copy: *mut u8) {
        // SAFETY: `copy` is valid for the field's size.
        unsafe {
            match self.is_wide {
                false => copy.cast::<u32>().write(u32::get_identity(self.operation)),
                true => copy.cast::<u64>().write(u64::get_identity(self.operation)),
            }
        }
    }

    /// Loads `source` atomically, stores it at `copy`, and returns its size in bytes.
    ///
    /// # Safety
    /// Both pointers are valid and aligned for the field. `source` is only written atomically, and
    /// no other thread accesses `copy`.
    #[inline(always)]
    unsafe fn copy_value(self, source: *mut u8, copy: *mut u8) -> usize {
        // SAFETY: both pointers are valid and aligned for the field's size.
        unsafe {
            match self.is_wide {
                false => copy.cast::<u32>().write(AtomicU32::from_ptr(source.cast()).load(Relaxed)),
                true => copy.cast::<u64>().write(AtomicU64::from_ptr(source.cast()).load(Relaxed)),
            }
        }
        if self.is_wide { 8 } else { 4 }
    }

    /// Combines `copies`, and applies the result to `target` atomically.
    ///
    /// # Safety
    /// Each pointer is valid and aligned for the field. No thread writes `copies`, and `target` is
    /// only accessed atomically.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn merge_copies(
        self,
        copies: impl Iterator<Item = *mut u8>,
        target: *mut u8,
    ) {
        #[cfg_attr(not(debug_assertions), inline(always))]
        unsafe fn merge<B: Bits>(
            operation: Operation,
            copies: impl Iterator<Item = *mut u8>,
            target: *mut u8,
        ) {
            let identity = B::get_identity(operation);
            // SAFETY: the preconditions are those of `merge_copies`, and `B` has the field's size.
            unsafe {
                let values = copies.map(|copy| copy.cast::<B>().read());
                let total = values.fold(identity, |total, value| total.combine(operation, value));
                if total != identity {
                    B::update(target.cast(), operation, total);
                }
            }
        }
        // SAFETY: the preconditions are the caller's.
        unsafe {
            match self.is_wide {
                false => merge::<u32>(self.operation, copies, target),
                true => merge::<u64>(self.operation, copies, target),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Operation::*;
    use super::*;
    use std::vec::Vec;

    /// Zeros, subnormals, infinities and NaNs of both signs, and some normal values.
    fn list_samples() -> impl Iterator<Item = f32> + Clone {
        let magnitudes = [0.0, f32::from_bits(1), 1.5, 2.0, f32::MAX, f32::INFINITY, f32::NAN];
        magnitudes.into_iter().flat_map(|value| [value, -value])
    }

    fn update_bits<B: Bits>(mut field: B, operation: Operation, operand: B) -> B {
        // SAFETY: `field` is a local variable.
        unsafe { B::update(&raw mut field, operation, operand) };
        field
    }

    #[test]
    fn integer_update_of_any_operands_matches_std() {
        for a in list_samples().map(f32::to_bits) {
            for b in list_samples().map(f32::to_bits) {
                let (signed_a, signed_b) = (a as i32, b as i32);
                for (operation, expected) in [
                    (Add, a.wrapping_add(b)),
                    (And, a & b),
                    (Or, a | b),
                    (Xor, a ^ b),
                    (SignedMin, signed_a.min(signed_b) as u32),
                    (SignedMax, signed_a.max(signed_b) as u32),
                    (UnsignedMin, a.min(b)),
                    (UnsignedMax, a.max(b)),
                    (Store, b),
                ] {
                    let widen = |bits| u64::from(bits) << 32;
                    assert_eq!(a.combine(operation, b), expected, "{operation:?}");
                    assert_eq!(update_bits(a, operation, b), expected, "{operation:?}");
                    assert_eq!(update_bits(widen(a), operation, widen(b)), widen(expected));
                }
            }
        }
    }

    #[test]
    fn float_update_with_special_values_matches_std() {
        for a in list_samples() {
            for b in list_samples() {
                let (wide_a, wide_b) = (f64::from(a), f64::from(b));
                for (operation, expected, wide_expected) in [
                    (FloatAdd, a + b, wide_a + wide_b),
                    (FloatMin, a.min(b), wide_a.min(wide_b)),
                    (FloatMax, a.max(b), wide_a.max(wide_b)),
                ] {
                    let narrow = f32::from_bits(update_bits(a.to_bits(), operation, b.to_bits()));
                    let wide = update_bits(wide_a.to_bits(), operation, wide_b.to_bits());
                    let is_same = |x: f64, y: f64| x == y || x.is_nan() && y.is_nan();
                    assert!(is_same(narrow.into(), expected.into()), "{operation:?} of {a}, {b}");
                    assert!(is_same(f64::from_bits(wide), wide_expected), "{operation:?} {a}, {b}");
                }
            }
        }
    }

    #[test]
    fn merge_of_one_updated_copy_equals_the_direct_update() {
        for operation in (1..16).filter_map(Operation::decode).filter(|&other| other != Store) {
            let field = Field { operation, is_wide: false };
            let numbers = list_samples().filter(|value| !value.is_nan()).map(f32::to_bits);
            for (initial, operand) in numbers.clone().zip(numbers.skip(3)) {
                let (mut copies, mut target) = ([7u32; 3], initial);
                let pointers = copies.each_mut().map(|copy| core::ptr::from_mut(copy).cast::<u8>());
                // SAFETY: every pointer is to a local `u32`.
                unsafe {
                    pointers.into_iter().for_each(|copy| field.write_identity(copy));
                    u32::update(pointers[1].cast(), operation, operand);
                    field.merge_copies(pointers.into_iter(), (&raw mut target).cast());
                }
                assert_eq!(target, update_bits(initial, operation, operand), "{operation:?}");
            }
        }
    }

    #[test]
    fn field_load_with_gaps_or_periods_copies_the_whole_element() {
        let mut short: [u64; 4] = core::array::from_fn(|index| u64::MAX / (index as u64 + 7));
        let mut long: [u32; 21] = core::array::from_fn(|index| u32::MAX / (index as u32 + 7));
        // SAFETY: both elements are local variables.
        unsafe {
            for words in [0x10f9, 0xf3_0000, 0x10, 0xf1f1_f1f1] {
                assert_eq!(FieldOperations(words).load_fields(&raw mut short), short, "{words:x}");
            }
            assert_eq!(FieldOperations(u64::MAX / 15).load_fields(&raw mut long), long);
        }
    }

    #[test]
    fn field_list_skips_unwritten_and_high_words() {
        let mut fields = Vec::new();
        FieldOperations(0x10f9)
            .visit_fields::<[u64; 2]>(|offset, field| fields.push((offset, field)));
        let field = |operation, is_wide| Field { operation, is_wide };
        assert_eq!(fields, [(0, field(FloatAdd, true)), (12, field(Add, false))]);
    }
}
