//! Finds the array, if any, that an address points into.

use crate::llvm::{Opcode, Value, ValueKind};
use crate::markers::{ALIGNED, KERNEL_PARAMS, NO_ALIAS, NO_ALIAS_IN_LOOP, READ_ONLY};

/// An alias class of the kernel's arrays.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Array {
    /// All arrays that nothing writes.
    ReadOnly,
    /// One written array, identified by the access path from the kernel's parameter to its pointer.
    /// The marker call cannot identify it, because LLVM duplicates calls.
    NoAlias(String),
}

/// Returns the array of `address`, if all its underlying objects are the same one.
pub fn find_array(address: Value, kernel: Value) -> Option<Array> {
    let to_array = |object: Value| match &*object.callee_name()? {
        READ_ONLY => Some(Array::ReadOnly),
        NO_ALIAS => format_access_path(object.operand(0), kernel).map(Array::NoAlias),
        // Team memory or a swapped array. Those that a loop reads differ from those that it writes.
        NO_ALIAS_IN_LOOP => find_array(object.operand(0), kernel).or_else(|| {
            let is_written = object.operand(1).as_integer()? != 0;
            Some(Array::NoAlias(if is_written { "written in loop" } else { "read in loop" }.into()))
        }),
        _ => None,
    };
    let mut arrays = find_underlying_objects(address).into_iter().map(to_array);
    let first = arrays.next()?;
    if arrays.all(|other| other == first) { first } else { None }
}

/// Whether `address` is on the stack, in the parameter or in a global variable, and so in no array.
pub fn is_outside_arrays(address: Value, kernel: Value) -> bool {
    find_underlying_objects(address).into_iter().all(|object| {
        object.opcode() == Opcode::Alloca
            || object.kind() == ValueKind::Variable
            || is_parameter(object, kernel)
    })
}

/// Whether `value` is the address of the parameter of `kernel`.
pub fn is_parameter(value: Value, kernel: Value) -> bool {
    Some(value) == kernel.first_parameter() || value.callee_name().as_deref() == Some(KERNEL_PARAMS)
}

/// Returns the byte offset that `value` is loaded from, if it is a field of the parameter of `kernel`.
pub fn get_parameter_offset(value: Value, kernel: Value) -> Option<usize> {
    let (base, offset) =
        (value.opcode() == Opcode::Load).then(|| value.operand(0).base_and_offset())?;
    is_parameter(base, kernel).then_some(offset as usize)
}

/// Returns the pointers that `address` may be derived from.
pub fn find_underlying_objects(address: Value) -> Vec<Value> {
    let (mut worklist, mut visited_phis, mut objects) = (vec![address], Vec::new(), Vec::new());
    while let Some(pointer) = worklist.pop() {
        match pointer.opcode() {
            Opcode::GetElementPtr | Opcode::AddressSpaceCast | Opcode::Freeze => {
                worklist.push(pointer.operand(0));
            }
            Opcode::Call if pointer.callee_name().as_deref() == Some(ALIGNED) => {
                worklist.push(pointer.operand(0));
            }
            Opcode::Select => worklist.extend([pointer.operand(1), pointer.operand(2)]),
            Opcode::Phi if visited_phis.contains(&pointer) => {}
            Opcode::Phi => {
                visited_phis.push(pointer);
                worklist.extend(pointer.operands());
            }
            // Nothing is accessed through such a pointer, which is typically an iterator's `None`.
            _ if pointer.kind() == ValueKind::Undefined || pointer.is_null() => {}
            _ => objects.push(pointer),
        }
    }
    objects
}

/// Returns the offsets of the loads that lead from the kernel's parameter to `value`, as `[8][0]`.
fn format_access_path(value: Value, kernel: Value) -> Option<String> {
    match value.opcode() {
        Opcode::AddressSpaceCast | Opcode::IntegerToPointer | Opcode::Freeze => {
            format_access_path(value.operand(0), kernel)
        }
        Opcode::Load => {
            let (base, offset) = value.operand(0).base_and_offset();
            Some(format!("{}[{offset}]", format_access_path(base, kernel)?))
        }
        _ => is_parameter(value, kernel).then(String::new),
    }
}
