//! Rewrites 64-bit index arithmetic in 32 bits.
//!
//! Each instruction is rewritten alone, between a truncation and an extension. LLVM then cancels the
//! conversions between neighbors.

use super::float_limits::is_conversion;
use crate::llvm::{Builder, Module, Opcode, Predicate, Value, ValueKind};
use crate::markers::ASSUME_BELOW;

const SATURATING_SUBTRACT: &str = "llvm.usub.sat.i64";

/// An instruction whose result the guard proves to fit in 32 bits.
pub struct Narrowing {
    pub instruction: Value,
    /// Whether the guard also proves that for the operands that [`classify`] returns.
    pub operands_fit: bool,
    /// Whether the values fit in a `u32`, as a loaded index does, and not in an `i32`.
    pub is_unsigned: bool,
}

/// The operands for which an operation on their low 32 bits gives the low 32 bits of the result.
#[derive(Clone, Copy, PartialEq)]
pub enum OperandRange {
    Any,
    Signed,
    NonNegative,
}

/// If `instruction` can be narrowed, returns the operands that have a range, and that range.
pub fn classify(instruction: Value) -> Option<(Vec<Value>, OperandRange)> {
    use Opcode::*;
    let opcode = instruction.opcode();
    let bits = if matches!(opcode, Compare | UnsignedToFloat) {
        instruction.operand(0)
    } else {
        instruction
    }
    .ty()
    .bit_width()?;
    if bits != 64 && !(bits == 32 && opcode.is_division()) {
        return None;
    }
    let is_small_shift = || instruction.operand(1).as_integer().is_some_and(|shift| shift < 31);
    let range = match opcode {
        Phi | Select => return Some((Vec::new(), OperandRange::Any)),
        UnsignedToFloat => return Some((instruction.operands(), OperandRange::NonNegative)),
        Call if instruction.callee_name()? == ASSUME_BELOW || is_conversion(instruction) => {
            return Some((Vec::new(), OperandRange::Any));
        }
        Add | Subtract | Multiply | And | Or | Xor => OperandRange::Any,
        ShiftLeft if is_small_shift() => OperandRange::Any,
        ArithmeticShiftRight if is_small_shift() => OperandRange::Signed,
        LogicalShiftRight if is_small_shift() => OperandRange::NonNegative,
        // Sign extension preserves the unsigned order too.
        Compare | SignedDivide | SignedRemainder => OperandRange::Signed,
        Call if get_narrow_intrinsic(instruction).is_some() => OperandRange::Signed,
        Call if instruction.callee_name()? == SATURATING_SUBTRACT => OperandRange::NonNegative,
        UnsignedDivide | UnsignedRemainder => OperandRange::NonNegative,
        _ => return None,
    };
    Some((vec![instruction.operand(0), instruction.operand(1)], range))
}

fn get_narrow_intrinsic(call: Value) -> Option<String> {
    let name = call.callee_name()?;
    let stem = name.strip_suffix(".i64")?;
    ["llvm.smin", "llvm.smax", "llvm.umin", "llvm.umax"]
        .contains(&stem)
        .then(|| format!("{stem}.i32"))
}

impl Narrowing {
    pub fn apply(&self, module: &Module) {
        let (instruction, int32) = (self.instruction, module.context.int_type(32));
        let (builder, opcode) = (Builder::before(instruction), instruction.opcode());
        let operand = |index| builder.truncate(instruction.operand(index), int32);
        let narrow = match opcode {
            Opcode::Phi => narrow_phi(module, instruction),
            Opcode::UnsignedToFloat => {
                return instruction
                    .set_operand(0, builder.zero_extend(operand(0), instruction.operand(0).ty()));
            }
            Opcode::Compare => {
                let predicate = instruction.predicate().expect("a comparison has a predicate");
                let predicate = if self.is_unsigned { to_unsigned(predicate) } else { predicate };
                return instruction.replace_with(builder.compare(
                    operand(0),
                    predicate,
                    operand(1),
                ));
            }
            Opcode::Select => builder.select(instruction.operand(0), operand(1), operand(2)),
            // The analysis bounds only a result that cannot be negative.
            Opcode::Call if is_conversion(instruction) => {
                let float = instruction.operand(0);
                let name = instruction.callee_name().expect("a conversion is an intrinsic");
                let name = name.replace("fptosi", "fptoui").replace(".i64.", ".i32.");
                builder.call(module.declare(&name, int32.function_type(&[float.ty()])), &[float])
            }
            Opcode::Call => {
                let call = |name: &str, operands: [Value; 2]| {
                    builder.call(module.declare(name, int32.function_type(&[int32; 2])), &operands)
                };
                match get_narrow_intrinsic(instruction) {
                    Some(name) => call(&name, [operand(0), operand(1)]),
                    None if instruction.callee_name().as_deref() == Some(ASSUME_BELOW) => {
                        operand(0)
                    }
                    None => {
                        let difference = builder.subtract(operand(0), operand(1));
                        difference.set_no_signed_wrap();
                        call("llvm.smax.i32", [difference, int32.const_int(0)])
                    }
                }
            }
            _ => {
                // The analysis took a disjoint `or` for the addition that it stands for.
                let opcode = if instruction.is_disjoint() { Opcode::Add } else { opcode };
                let result = builder.binary(opcode, operand(0), operand(1));
                if self.operands_fit && !self.is_unsigned {
                    result.set_no_signed_wrap();
                }
                result
            }
        };
        let builder = match opcode {
            Opcode::Phi => Builder::before(instruction.block().first_non_phi()),
            _ => builder,
        };
        let extend = if self.is_unsigned { Builder::zero_extend } else { Builder::extend_sign };
        instruction.replace_with(extend(&builder, narrow, instruction.ty()));
    }
}

/// Whether the low bits of `value` are those of an operation on its operands' low bits.
pub fn is_modular(value: Value) -> bool {
    value.kind() == ValueKind::Instruction
        && value.opcode() != Opcode::Phi
        && classify(value)
            .is_some_and(|(operands, range)| range == OperandRange::Any && !operands.is_empty())
}

/// Recomputes operand `position` of `address`, which fits in an `i32`, from the low bits of its terms.
pub fn narrow_index(address: Value, position: u32) {
    fn emit_low_bits(builder: &Builder, value: Value, depth: u32) -> Value {
        if depth == 0 || !is_modular(value) {
            return builder.truncate(value, builder.int_type(32));
        }
        let [left, right] = [0, 1].map(|i| emit_low_bits(builder, value.operand(i), depth - 1));
        builder.binary(value.opcode(), left, right)
    }
    const MAX_DEPTH: u32 = 6;
    let (builder, index) = (Builder::before(address), address.operand(position));
    let narrow = emit_low_bits(&builder, index, MAX_DEPTH);
    address.set_operand(position, builder.extend_sign(narrow, index.ty()));
}

fn to_unsigned(predicate: Predicate) -> Predicate {
    match predicate {
        Predicate::SignedLess => Predicate::UnsignedLess,
        Predicate::SignedLessOrEqual => Predicate::UnsignedLessOrEqual,
        Predicate::SignedGreater => Predicate::UnsignedGreater,
        Predicate::SignedGreaterOrEqual => Predicate::UnsignedGreaterOrEqual,
        _ => predicate,
    }
}

/// Returns a phi of the low 32 bits of the values of `phi`.
fn narrow_phi(module: &Module, phi: Value) -> Value {
    let int32 = module.context.int_type(32);
    let narrow = Builder::before(phi).phi(int32);
    let incoming = phi.incoming();
    for (edge, &(value, from)) in incoming.iter().enumerate() {
        // The edges from one block must have one value.
        let value = match incoming[..edge].iter().position(|&(_, other)| other == from) {
            Some(first) => narrow.operand(first as u32),
            None => Builder::before(from.terminator()).truncate(value, int32),
        };
        narrow.add_incoming(value, from);
    }
    narrow
}
