//! Finds whether the lanes of a team access neighboring elements.
//!
//! If they do not, a warp's accesses coalesce best where each lane is a team of its own.

use crate::analysis::control_flow::ControlFlow;
use crate::analysis::effects::is_side_effect_free;
use crate::llvm::{Opcode, Value, ValueKind};
use crate::markers::ASSUME_BELOW;
use std::collections::HashMap;

/// The smallest constant factor that puts consecutive iterations in different cache lines.
const MIN_FAR_FACTOR: u64 = 128;

/// How a value differs between consecutive iterations of a team's inner loop.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stride {
    #[default]
    Zero,
    /// It is small, or depends on data.
    Near,
    /// It has a large constant or a variable as a factor, such as the length of a row.
    Far,
}

#[derive(Clone, Copy, Default)]
struct Dependence {
    stride: Stride,
    /// Whether the value depends on the team's iteration.
    varies_by_team: bool,
}

/// Whether the kernel has inner parallel loops, and each of their accesses is either the same for all
/// teams or all lanes, or has a long stride.
pub fn has_only_strided_rows(flow: &ControlFlow) -> bool {
    let mut counters = Vec::new();
    let mut dependences = HashMap::<Value, Dependence>::new();
    // Definitions precede their uses in this order. Only a serial loop's own counter is missed.
    for instruction in flow.blocks.iter().flat_map(|block| block.instructions()) {
        let get_dependence = |value| dependences.get(&value).copied().unwrap_or_default();
        let operands = Vec::from_iter(instruction.operands().into_iter().map(get_dependence));
        let mut own = Dependence {
            stride: operands.iter().map(|operand| operand.stride).max().unwrap_or_default(),
            varies_by_team: operands.iter().any(|operand| operand.varies_by_team),
        };
        // A function that is not inlined may access anything that its arguments point to.
        let is_opaque = |callee: Value| {
            callee.kind() != ValueKind::Function
                || !callee.is_declaration() && !is_side_effect_free(callee)
        };
        let address = instruction.address().map(get_dependence);
        if address.is_some_and(|address| address.stride == Stride::Near && address.varies_by_team)
            || own.stride != Stride::Zero && instruction.callee().is_some_and(is_opaque)
        {
            return false;
        }
        match instruction.opcode() {
            Opcode::Call if instruction.callee_name().as_deref() == Some(ASSUME_BELOW) => {
                let is_inner = counters
                    .first()
                    .is_some_and(|&outer| flow.dominates(outer, instruction.block()));
                let stride = if is_inner { Stride::Near } else { Stride::Zero };
                own = Dependence { stride, varies_by_team: !is_inner };
                counters.push(instruction.block());
            }
            Opcode::Multiply | Opcode::ShiftLeft
                if own.stride != Stride::Zero
                    && get_factor(instruction).is_none_or(|factor| factor >= MIN_FAR_FACTOR) =>
            {
                own.stride = Stride::Far;
            }
            Opcode::Load => own.stride = own.stride.min(Stride::Near),
            _ => {}
        }
        dependences.insert(instruction, own);
    }
    counters.len() > 1
}

/// Returns the constant that a multiplication or a left shift scales by.
fn get_factor(instruction: Value) -> Option<u64> {
    let constant = instruction.operand(1).as_integer()?;
    match instruction.opcode() {
        Opcode::ShiftLeft => 1u64.checked_shl(constant as u32),
        _ => Some(constant),
    }
}
