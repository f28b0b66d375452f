//! Lowers the markers for the kernel's parameter and for static shared memory.

use crate::error::Result;
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::markers::{KERNEL_PARAMS, STATIC_SHARED_MEMORY};
use std::collections::HashMap;

fn get_parameter(kernel: Value) -> Value {
    kernel.first_parameter().expect("a kernel has a parameter")
}

/// Replaces the parameter markers in `kernel` itself by its parameter, which is in constant memory.
pub fn forward_kernel_params(module: &Module, kernel: Value) {
    let mut calls = module.calls_of(KERNEL_PARAMS);
    calls.retain(|call| call.block().function() == kernel);
    calls.into_iter().for_each(|call| call.replace_with(get_parameter(kernel)));
}

/// Replaces every parameter marker. Out-of-line functions load the address from shared memory.
pub fn lower_kernel_params(module: &Module, kernel: Value) -> Result<()> {
    forward_kernel_params(module, kernel);
    module.run_passes("globaldce")?;
    if let Some(marker) = module.function(KERNEL_PARAMS) {
        let [store, load] =
            ["store_params_address", "load_params_address"].map(|name| module.builtin(name));
        for call in marker.calls() {
            call.replace_with(Builder::before(call).call(load, &[]));
        }
        Builder::before(kernel.instructions()[0]).call(store, &[get_parameter(kernel)]);
    }
    Ok(())
}

/// Passes each address in the parameter through an integer to the users that the back end cannot move
/// to the parameter's address space. It crashes on those, such as a comparison with null.
pub fn hide_parameter_addresses(kernel: Value) {
    let mut addresses = vec![get_parameter(kernel)];
    while let Some(address) = addresses.pop() {
        for user in address.users() {
            match user.opcode() {
                Opcode::GetElementPtr | Opcode::AddressSpaceCast => addresses.push(user),
                Opcode::Compare | Opcode::Freeze => {
                    let builder = Builder::before(user);
                    let integer = builder.cast_pointer(address, builder.int_type(64));
                    let hidden = builder.integer_to_pointer(integer, address.ty());
                    let positions = (0..).zip(user.operands()).filter(|&(_, own)| own == address);
                    positions.for_each(|(position, _)| user.set_operand(position, hidden));
                }
                _ => {}
            }
        }
    }
}

/// Creates one shared variable for each distinct list of constant arguments to the marker.
pub fn allocate_shared_memory(module: &Module) {
    let mut variables = HashMap::new();
    for call in module.calls_of(STATIC_SHARED_MEMORY) {
        let constants: Option<Vec<_>> = call.arguments().iter().map(|a| a.as_integer()).collect();
        if let Some(&[id, bytes, align]) = constants.as_deref() {
            let add_variable = || module.add_shared(bytes.max(1), align as u32);
            call.replace_with(*variables.entry((id, bytes, align)).or_insert_with(add_variable));
        }
    }
}
