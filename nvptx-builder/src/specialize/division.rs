//! Divides by a value that a launch or a loop does not change, through multiplication by its reciprocal.

use crate::analysis::control_flow::ControlFlow;
use crate::llvm::{Block, Builder, Module, Opcode, Predicate, Value, ValueKind};
use crate::markers::{MULTIPLY_HIGH, MULTIPLY_HIGH_WIDE};
use nvptx_guard::Divisor;
use std::mem::offset_of;

/// The operands of a division whose magnitudes the guard proves to be below 2³¹.
#[derive(Clone, Copy, PartialEq)]
pub enum NarrowOperands {
    Both,
    Divisor,
    Neither,
}

/// A division or remainder of 32 or 64 bits, whose divisor the guard proves to be positive.
pub struct Division {
    pub instruction: Value,
    /// The index in the guard's divisors.
    pub divisor_index: usize,
    pub narrow_operands: NarrowOperands,
}

impl Division {
    /// `argument_bytes` is the size of the general kernel's parameter.
    pub fn apply(&self, module: &Module, argument_bytes: usize) {
        let (instruction, opcode) = (self.instruction, self.instruction.opcode());
        let builder = Builder::before(instruction);
        let offset = Divisor::get_offset(argument_bytes, self.divisor_index);
        let emitter = Emitter { module, builder: &builder, instruction };
        let load_reciprocal = || emitter.load_field(offset + offset_of!(Divisor, reciprocal), 64);
        let dividend = match self.narrow_operands {
            NarrowOperands::Both => builder.truncate(instruction.operand(0), builder.int_type(32)),
            _ => instruction.operand(0),
        };
        let is_signed = matches!(opcode, Opcode::SignedDivide | Opcode::SignedRemainder);
        let is_negative = is_signed
            .then(|| builder.compare(dividend, Predicate::SignedLess, dividend.ty().const_int(0)));
        let apply_sign = |value: Value| match is_negative {
            Some(is_negative) => {
                builder.select(is_negative, builder.subtract(value.ty().const_int(0), value), value)
            }
            None => value,
        };
        let (quotient, remainder) = match self.narrow_operands {
            NarrowOperands::Both => emitter.divide_narrow(apply_sign(dividend), offset),
            NarrowOperands::Divisor => {
                emitter.divide_wide(apply_sign(dividend), load_reciprocal(), 32)
            }
            NarrowOperands::Neither => {
                emitter.divide_wide(apply_sign(dividend), load_reciprocal(), 64)
            }
        };
        let is_quotient = matches!(opcode, Opcode::UnsignedDivide | Opcode::SignedDivide);
        let result = apply_sign(if is_quotient { quotient } else { remainder });
        instruction.replace_with(builder.extend_sign(result, instruction.ty()));
    }
}

/// Calls [`hoist_reciprocal`] in each of `blocks`, which come with the number of inner loops around them.
pub fn hoist_reciprocals(module: &Module, flow: &ControlFlow, blocks: &[(Block, u32)]) {
    for &(block, depth) in blocks.iter().filter(|&&(_, depth)| depth > 0) {
        for instruction in block.instructions() {
            hoist_reciprocal(module, flow, instruction, depth);
        }
    }
}

pub fn is_wide_unsigned_division(instruction: Value) -> bool {
    matches!(instruction.opcode(), Opcode::UnsignedDivide | Opcode::UnsignedRemainder)
        && instruction.ty().bit_width() == Some(64)
}

/// If `instruction` is an unsigned 64-bit division, computes its divisor's reciprocal ahead of as many of
/// the `loop_count` innermost loops around it as do not change that.
fn hoist_reciprocal(
    module: &Module,
    flow: &ControlFlow,
    instruction: Value,
    loop_count: u32,
) -> Option<()> {
    let (opcode, block) = (instruction.opcode(), instruction.block());
    let divisor = is_wide_unsigned_division(instruction).then(|| instruction.operand(1))?;
    (divisor.kind() == ValueKind::Instruction).then_some(())?;
    let loops = flow.iterate_enclosing_loops(block).take(loop_count as usize);
    let (header, _) = loops.take_while(|(_, blocks)| !blocks.contains(&divisor.block())).last()?;

    // The loop has yet to check the divisor, and may not use it at all.
    let builder = Builder::before(flow.get_immediate_dominator(header)?.terminator());
    let (frozen, [one, max]) =
        (builder.freeze(divisor), [1, u64::MAX].map(|n| divisor.ty().const_int(n)));
    let nonzero =
        builder.select(builder.compare(frozen, Predicate::UnsignedLess, one), one, frozen);
    let reciprocal = builder.binary(Opcode::UnsignedDivide, max, nonzero);

    let emitter = Emitter { module, builder: &Builder::before(instruction), instruction };
    let (quotient, remainder) = emitter.divide_wide(instruction.operand(0), reciprocal, 64);
    instruction.replace_with(if opcode == Opcode::UnsignedDivide { quotient } else { remainder });
    Some(())
}

struct Emitter<'a> {
    module: &'a Module<'a>,
    builder: &'a Builder,
    instruction: Value,
}

impl Emitter<'_> {
    fn load_field(&self, offset: usize, bits: u32) -> Value {
        let kernel = self.instruction.block().function();
        let parameter = kernel.first_parameter().expect("a kernel has a parameter");
        let address = self.builder.ptr_add_const(parameter, offset as u64);
        self.builder.load(self.builder.int_type(bits), address, (bits / 8).into())
    }

    fn multiply_high(&self, name: &str, left: Value, right: Value) -> Value {
        let signature = left.ty().function_type(&[left.ty(); 2]);
        self.builder.call(self.module.declare_speculatable(name, signature), &[left, right])
    }

    /// Returns the quotient and the remainder of an `i32` below 2³¹. The kernel's parameter has the
    /// [`Divisor`] at `offset`.
    fn divide_narrow(&self, dividend: Value, offset: usize) -> (Value, Value) {
        let builder = self.builder;
        let multiplier = self.load_field(offset + offset_of!(Divisor, multiplier), 32);
        let high = self.multiply_high(MULTIPLY_HIGH, builder.add(dividend, dividend), multiplier);
        let shift = self.load_field(offset + offset_of!(Divisor, shift), 32);
        let quotient = builder.binary(Opcode::LogicalShiftRight, high, shift);
        let negated = self.load_field(offset + offset_of!(Divisor, negated), 32);
        (quotient, builder.add(dividend, builder.multiply(quotient, negated)))
    }

    /// Returns the quotient and the remainder of any unsigned `dividend`, by Barrett reduction. The
    /// remainder has `remainder_bits`, which must hold twice the divisor, or else the dividend.
    fn divide_wide(
        &self,
        dividend: Value,
        reciprocal: Value,
        remainder_bits: u32,
    ) -> (Value, Value) {
        let (builder, int64) = (self.builder, self.builder.int_type(64));
        let extended = builder.zero_extend(dividend, int64);
        // This is the quotient, or one less.
        let estimate = self.multiply_high(MULTIPLY_HIGH_WIDE, extended, reciprocal);
        let [low_dividend, low_estimate, divisor] =
            [dividend, estimate, self.instruction.operand(1)]
                .map(|value| builder.truncate(value, builder.int_type(remainder_bits)));
        let excess = builder.subtract(low_dividend, builder.multiply(low_estimate, divisor));
        let is_short = builder.compare(excess, Predicate::UnsignedGreaterOrEqual, divisor);
        let quotient = builder.add(estimate, builder.zero_extend(is_short, int64));
        let remainder = builder.select(is_short, builder.subtract(excess, divisor), excess);
        (builder.truncate(quotient, dividend.ty()), remainder)
    }
}
