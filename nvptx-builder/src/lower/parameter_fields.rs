//! Labels fields of a kernel's parameter in its PTX, as `// parameter OFFSET` or `// flag OFFSET`.
//!
//! A label ends the line before the source operand of a `mov`. A loader that knows the field's value
//! can put it there, and the driver then compiles the kernel for that value.

use crate::analysis::origins::{get_parameter_offset, is_parameter};
use crate::llvm::{Builder, Module, Value};
use crate::markers::DECLARE_LAUNCH_FLAG;

/// Removes the declarations of launch flags, and returns the offsets of those in the parameter.
pub fn take_flag_offsets(module: &Module, kernel: Value) -> Vec<usize> {
    let take_offset = |call: Value| {
        let (base, offset) = call.operand(0).base_and_offset();
        call.erase();
        is_parameter(base, kernel).then_some(offset as usize)
    };
    module.calls_of(DECLARE_LAUNCH_FLAG).into_iter().filter_map(take_offset).collect()
}

pub fn label_flags(module: &Module, kernel: Value, offsets: &[usize]) {
    label_loads(module.builtin("label_launch_flag"), kernel, 8, |offset| offsets.contains(&offset));
}

/// Labels every 32-bit field.
pub fn label_fields(module: &Module, kernel: Value) {
    label_loads(module.builtin("label_parameter_field"), kernel, 32, |_| true);
}

/// Passes each load of `bits` bits from the parameter through `label`, if `is_selected(offset)`.
fn label_loads(label: Value, kernel: Value, bits: u32, is_selected: impl Fn(usize) -> bool) {
    for load in kernel.instructions().into_iter().filter(|load| load.ty().bit_width() == Some(bits))
    {
        let offset = get_parameter_offset(load, kernel).filter(|&offset| is_selected(offset));
        let Some((offset, next)) = offset.zip(load.next_instruction()) else { continue };
        let builder = Builder::before(next);
        let arguments = [load.ty().undef(), builder.int_type(32).const_int(offset as u64)];
        let labeled = builder.call(label, &arguments);
        load.replace_uses_with(labeled);
        labeled.set_operand(0, load);
    }
}
