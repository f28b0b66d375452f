//! Types, values and constants.

use super::enums::{TypeKind, ValueKind};
use super::ffi::{self, Raw};
use super::handle::{Type, Value};

impl Type {
    fn kind(self) -> Option<TypeKind> {
        TypeKind::decode(ffi::GetTypeKind(self))
    }

    /// The type's name in an intrinsic's (`f32`, `f64`, `i128`), if it is one of those scalar types.
    pub fn intrinsic_suffix(self) -> Option<String> {
        match self.kind()? {
            TypeKind::Float => Some("f32".into()),
            TypeKind::Double => Some("f64".into()),
            TypeKind::Integer => Some(format!("i{}", ffi::GetIntTypeWidth(self))),
            TypeKind::Vector => None,
        }
    }

    /// The width of an integer type.
    pub fn bit_width(self) -> Option<u32> {
        (self.kind() == Some(TypeKind::Integer)).then(|| ffi::GetIntTypeWidth(self))
    }

    /// The number of elements of a vector type.
    pub fn element_count(self) -> Option<u32> {
        (self.kind() == Some(TypeKind::Vector)).then(|| ffi::GetVectorSize(self))
    }

    /// A vector's element, or the type itself.
    pub fn scalar_type(self) -> Type {
        if self.element_count().is_some() { ffi::GetElementType(self) } else { self }
    }

    /// Returns a constant of this integer type.
    pub fn const_int(self, value: u64) -> Value {
        ffi::ConstInt(self, value, 0)
    }

    pub fn const_float(self, value: f64) -> Value {
        ffi::ConstReal(self, value)
    }

    /// The type of a function that returns this one.
    pub fn function_type(self, parameters: &[Type]) -> Type {
        ffi::FunctionType(self, parameters.as_ptr(), parameters.len() as u32, 0)
    }

    pub fn undef(self) -> Value {
        ffi::GetUndef(self)
    }
}

impl Value {
    pub(super) fn context(self) -> Raw {
        ffi::GetTypeContext(self.ty())
    }

    pub fn ty(self) -> Type {
        ffi::TypeOf(self)
    }

    pub fn kind(self) -> ValueKind {
        ValueKind::decode(ffi::GetValueKind(self)).unwrap_or(ValueKind::Other)
    }

    pub fn name(self) -> String {
        let mut len = 0;
        ffi::copy_text(ffi::GetValueName2(self, &mut len), len)
    }

    pub fn set_name(self, name: &str) {
        ffi::SetValueName2(self, name.as_ptr(), name.len());
    }

    pub fn operand(self, index: u32) -> Value {
        assert!(index < ffi::GetNumOperands(self));
        ffi::GetOperand(self, index).expect("the operand is set")
    }

    /// The operands of an instruction or a constant.
    pub fn operands(self) -> Vec<Value> {
        (0..ffi::GetNumOperands(self)).filter_map(|index| ffi::GetOperand(self, index)).collect()
    }

    pub fn set_operand(self, index: u32, operand: Value) {
        assert!(index < ffi::GetNumOperands(self));
        ffi::SetOperand(self, index, operand);
    }

    /// The users of this instruction, block or global, once for each use.
    pub fn users(self) -> Vec<Value> {
        let (mut users, mut usage) = (Vec::new(), ffi::GetFirstUse(self));
        while !usage.is_null() {
            users.push(ffi::GetUser(usage));
            usage = ffi::GetNextUse(usage);
        }
        users
    }

    pub fn is_used(self) -> bool {
        !ffi::GetFirstUse(self).is_null()
    }

    pub fn replace_uses_with(self, new: Value) {
        assert!(self.ty() == new.ty());
        ffi::ReplaceAllUsesWith(self, new);
    }

    /// Whether this is a constant of all zeros.
    pub fn is_null(self) -> bool {
        ffi::IsNull(self) != 0
    }

    /// The value of a constant integer of up to 64 bits.
    pub fn as_integer(self) -> Option<u64> {
        // A vector splat may have the same kind.
        let is_scalar = || self.ty().bit_width().is_some_and(|bits| bits <= 64);
        (self.kind() == ValueKind::Integer && is_scalar()).then(|| ffi::ConstIntGetZExtValue(self))
    }

    /// Like [`Self::as_integer`], with the sign extended.
    pub fn as_signed_integer(self) -> Option<i64> {
        let (value, unused_bits) = (self.as_integer()?, 64 - self.ty().bit_width()?);
        Some((value as i64) << unused_bits >> unused_bits)
    }

    /// The value of a constant float.
    pub fn as_float(self) -> Option<f64> {
        (self.kind() == ValueKind::Float).then(|| ffi::ConstRealGetDouble(self, &mut 0))
    }

    /// The bytes of a constant array of numbers.
    pub fn as_data(self) -> Option<Vec<u8>> {
        let mut len = 0;
        (self.kind() == ValueKind::Data)
            .then(|| ffi::copy_bytes(ffi::GetAsString(self, &mut len), len))
    }

    /// The text of inline assembly.
    pub fn as_assembly(self) -> Option<String> {
        let mut len = 0;
        (self.kind() == ValueKind::Assembly)
            .then(|| ffi::copy_text(ffi::GetInlineAsmAsmString(self, &mut len), len))
    }

    /// Whether inline assembly does more than compute its results.
    pub fn has_side_effects(self) -> bool {
        assert!(self.kind() == ValueKind::Assembly);
        ffi::GetInlineAsmHasSideEffects(self) != 0
    }
}
