//! Moves a kernel's `f64` constants to constant memory.
//!
//! An instruction's immediate operand holds only the high word of an `f64`. ptxas builds any other
//! constant with two moves, and loads one from constant memory with a single instruction.

use crate::llvm::{Builder, Module, Opcode, Value};

/// With fewer uses, the cache miss at the start of each launch would cost more than the moves.
const MIN_USE_COUNT: usize = 8;

pub fn pool_constants(module: &Module) {
    let is_arithmetic = |instruction: &Value| {
        instruction.opcode() == Opcode::Fusible
            || instruction.callee_name().as_deref() == Some("llvm.fma.f64")
    };
    let mut instructions = module.instructions();
    instructions.retain(is_arithmetic);
    let operands = instructions.iter().flat_map(|instruction| instruction.operands());
    let mut pool: Vec<_> = operands.filter_map(get_wide_bits).collect();
    if pool.len() < MIN_USE_COUNT {
        return;
    }
    pool.sort_unstable();
    pool.dedup();
    let bytes: Vec<_> = pool.iter().flat_map(|bits| bits.to_le_bytes()).collect();
    let table = module.add_to_constant_memory(&bytes, 8);
    for instruction in instructions {
        instruction.map_operands(|operand| {
            let index = pool.binary_search(&get_wide_bits(operand)?).expect("it was collected");
            let builder = Builder::before(instruction);
            Some(builder.load(operand.ty(), builder.ptr_add_const(table, 8 * index as u64), 8))
        });
    }
}

/// Returns the bits of `value`, if it is a constant `f64` whose low word is not 0.
fn get_wide_bits(value: Value) -> Option<u64> {
    value.ty().intrinsic_suffix().filter(|suffix| suffix == "f64")?;
    value.as_float().filter(|x| !x.is_nan()).map(f64::to_bits).filter(|&bits| bits as u32 != 0)
}
