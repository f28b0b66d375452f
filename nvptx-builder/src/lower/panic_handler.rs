//! Gives each function one copy of the panic handler.
//!
//! While LLVM optimizes, a panic is a call of an opaque marker, which adds little to the size that
//! limits unrolling.

use super::entry;
use crate::error::{Error, Result};
use crate::llvm::{Builder, Linkage, Module, Type, Value, ValueKind};
use crate::markers::PANIC;
use crate::symbol;

const HANDLER_SYMBOL: &str = "nvptx.handler";
const NO_OPTIMIZATION_ATTRIBUTES: [&str; 2] = ["noinline", "optnone"];

#[derive(Clone, Copy)]
pub struct PanicHandler {
    signature: Type,
}

/// Returns the handler that `kernel` declares, followed by the other codegen units' copies of it.
pub fn find_handler_copies(module: &Module, kernel: Value) -> Result<Vec<Value>> {
    module.run_function_passes(kernel, "sroa")?;
    let argument = entry::find_declaration(module, kernel)?.arguments().pop();
    let handler = argument
        .filter(|handler| handler.kind() == ValueKind::Function && !handler.is_declaration())
        .ok_or_else(|| Error::new("a kernel's panic handler must be an inline function"))?;
    let path = symbol::demangle(&handler.name());
    let copies = module.functions().into_iter().filter(|&function| {
        function != handler
            && function.value_type() == handler.value_type()
            && symbol::demangle(&function.name()) == path
    });
    Ok([handler].into_iter().chain(copies).collect())
}

impl PanicHandler {
    /// Replaces all uses of the handler that `kernel` declares by the marker, and keeps its body.
    pub fn detach(module: &Module, kernel: Value) -> Result<Self> {
        let copies = find_handler_copies(module, kernel)?;
        let function = copies[0];
        let handler = Self { signature: function.value_type() };
        copies.iter().for_each(|copy| copy.replace_uses_with(handler.declare_marker(module)));
        function.set_name(HANDLER_SYMBOL);
        function.set_linkage(Linkage::External);
        Ok(handler)
    }

    pub fn function(&self, module: &Module) -> Value {
        module.builtin(HANDLER_SYMBOL)
    }

    /// Unrolling the handler's loops would raise the register count of the whole kernel.
    pub fn disable_optimization(&self, module: &Module) {
        let handler = self.function(module);
        NO_OPTIMIZATION_ATTRIBUTES.into_iter().for_each(|name| handler.add_attribute(name));
    }

    pub fn declare_marker(&self, module: &Module) -> Value {
        let marker = module.declare(PANIC, self.signature);
        ["noreturn", "nounwind", "cold"].into_iter().for_each(|name| marker.add_attribute(name));
        marker
    }

    /// Replaces each function's marker calls by branches to one inlined call of the handler.
    pub fn attach(self, module: &Module) -> Result<()> {
        let handler = self.function(module);
        for function in module.functions() {
            let mut panics = function.instructions();
            panics.retain(|call| call.callee_name().as_deref() == Some(PANIC));
            if function == handler {
                // The handler cannot report its own failure.
                let exit = module.declare("llvm.nvvm.exit", module.context.void_function_type(&[]));
                for panic in panics {
                    Builder::before(panic).call(exit, &[]);
                    panic.erase();
                }
            } else if !panics.is_empty() {
                merge_panics(module, &panics, handler);
            }
        }
        NO_OPTIMIZATION_ATTRIBUTES.into_iter().for_each(|name| handler.remove_attribute(name));
        handler.add_attribute("alwaysinline");
        handler.set_linkage(Linkage::Internal);
        module.run_passes("always-inline")
    }
}

/// `panics` are the marker calls of one function.
fn merge_panics(module: &Module, panics: &[Value], handler: Value) {
    let handler_block = panics[0].block().function().append_block();
    let builder = Builder::at_end(handler_block);
    let phis: Vec<_> = panics[0].arguments().iter().map(|value| builder.phi(value.ty())).collect();
    builder.call(handler, &phis);
    builder.unreachable();
    for &panic in panics {
        let block = panic.block();
        phis.iter().zip(panic.arguments()).for_each(|(phi, value)| phi.add_incoming(value, block));
        let builder = Builder::before(panic);
        builder.call(module.builtin("prevent_block_merging"), &[]);
        builder.branch(handler_block);
        block.terminator().erase();
        panic.erase();
    }
}
