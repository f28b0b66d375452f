//! Creates and moves instructions.

use super::enums::{Opcode, Predicate};
use super::ffi::{self, Raw};
use super::handle::{Block, Metadata, Type, Value};

/// An insertion point.
pub struct Builder {
    raw: Raw,
    context: Raw,
}

impl Builder {
    /// New instructions take the source location of `instruction`.
    pub fn before(instruction: Value) -> Self {
        let builder = Self::new(instruction.block());
        ffi::PositionBuilderBefore(builder.raw, instruction);
        builder.with_location(instruction.block(), ffi::InstructionGetDebugLoc(instruction))
    }

    pub fn at_end(block: Block) -> Self {
        let builder = Self::new(block);
        ffi::PositionBuilderAtEnd(builder.raw, block);
        builder.with_location(block, None)
    }

    fn new(block: Block) -> Self {
        let context = block.function().context();
        Self { raw: ffi::CreateBuilderInContext(context), context }
    }

    /// In a function with debug information, a call that may be inlined must have a location.
    fn with_location(self, block: Block, location: Option<Metadata>) -> Self {
        let create_line_zero = || {
            let scope = ffi::GetSubprogram(block.function())?;
            Some(ffi::DIBuilderCreateDebugLocation(self.context, 0, 0, scope, None))
        };
        ffi::SetCurrentDebugLocation2(self.raw, location.or_else(create_line_zero));
        self
    }

    /// Moves `instruction` to the insertion point, and keeps its source location.
    pub fn move_instruction(&self, instruction: Value) {
        ffi::SetCurrentDebugLocation2(self.raw, ffi::InstructionGetDebugLoc(instruction));
        ffi::InstructionRemoveFromParent(instruction);
        ffi::InsertIntoBuilder(self.raw, instruction);
    }

    /// Inserts a copy of `instruction`, with the same operands.
    pub fn copy_instruction(&self, instruction: Value) -> Value {
        let copy = ffi::InstructionClone(instruction);
        ffi::InsertIntoBuilder(self.raw, copy);
        copy
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let (ty, count) = (function.value_type(), arguments.len() as u32);
        ffi::BuildCall2(self.raw, ty, function, arguments.as_ptr(), count, c"".as_ptr())
    }

    /// Calls a scalar `function` on each element of `arguments`, to give a vector of type `result`.
    pub fn call_elementwise(&self, function: Value, arguments: &[Value], result: Type) -> Value {
        let Some(count) = result.element_count() else { return self.call(function, arguments) };
        (0..count).fold(result.undef(), |vector, index| {
            let index = ffi::IntTypeInContext(self.context, 32).const_int(index.into());
            let extract = |&vector| ffi::BuildExtractElement(self.raw, vector, index, c"".as_ptr());
            let element = self.call(function, &arguments.iter().map(extract).collect::<Vec<_>>());
            ffi::BuildInsertElement(self.raw, vector, element, index, c"".as_ptr())
        })
    }

    pub fn extract_value(&self, aggregate: Value, index: u32) -> Value {
        ffi::BuildExtractValue(self.raw, aggregate, index, c"".as_ptr())
    }

    /// The address `bytes` bytes after `base`.
    pub fn ptr_add_const(&self, base: Value, bytes: u64) -> Value {
        self.ptr_add(base, ffi::IntTypeInContext(self.context, 64).const_int(bytes))
    }

    /// As [`Self::ptr_add_const`], for an offset that need not be constant.
    pub fn ptr_add(&self, base: Value, bytes: Value) -> Value {
        let byte = ffi::IntTypeInContext(self.context, 8);
        ffi::BuildGEP2(self.raw, byte, base, &bytes, 1, c"".as_ptr())
    }

    pub fn alloca(&self, ty: Type) -> Value {
        ffi::BuildAlloca(self.raw, ty, c"".as_ptr())
    }

    pub fn load(&self, ty: Type, address: Value, align: u64) -> Value {
        let load = ffi::BuildLoad2(self.raw, ty, address, c"".as_ptr());
        ffi::SetAlignment(load, align as u32);
        load
    }

    pub fn store(&self, value: Value, address: Value, align: u64) {
        ffi::SetAlignment(ffi::BuildStore(self.raw, value, address), align as u32);
    }

    pub fn multiply_floats(&self, left: Value, right: Value) -> Value {
        ffi::BuildFMul(self.raw, left, right, c"".as_ptr())
    }

    pub fn and(&self, left: Value, right: Value) -> Value {
        ffi::BuildAnd(self.raw, left, right, c"".as_ptr())
    }

    pub fn add(&self, left: Value, right: Value) -> Value {
        ffi::BuildAdd(self.raw, left, right, c"".as_ptr())
    }

    pub fn subtract(&self, left: Value, right: Value) -> Value {
        ffi::BuildSub(self.raw, left, right, c"".as_ptr())
    }

    pub fn multiply(&self, left: Value, right: Value) -> Value {
        ffi::BuildMul(self.raw, left, right, c"".as_ptr())
    }

    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        ffi::BuildBinOp(self.raw, opcode.encode(), left, right, c"".as_ptr())
    }

    pub fn not(&self, value: Value) -> Value {
        ffi::BuildNot(self.raw, value, c"".as_ptr())
    }

    /// `value`, or some fixed value if it is poison.
    pub fn freeze(&self, value: Value) -> Value {
        match value.as_integer() {
            Some(_) => value,
            None => ffi::BuildFreeze(self.raw, value, c"".as_ptr()),
        }
    }

    /// The low bits of `value`, as many as `ty` has.
    pub fn truncate(&self, value: Value, ty: Type) -> Value {
        ffi::BuildIntCast2(self.raw, value, ty, 0, c"".as_ptr())
    }

    pub fn extend_sign(&self, value: Value, ty: Type) -> Value {
        ffi::BuildIntCast2(self.raw, value, ty, 1, c"".as_ptr())
    }

    pub fn zero_extend(&self, value: Value, ty: Type) -> Value {
        self.truncate(value, ty)
    }

    pub fn bit_cast(&self, value: Value, ty: Type) -> Value {
        ffi::BuildBitCast(self.raw, value, ty, c"".as_ptr())
    }

    pub fn cast_pointer(&self, pointer: Value, ty: Type) -> Value {
        ffi::BuildPointerCast(self.raw, pointer, ty, c"".as_ptr())
    }

    pub fn integer_to_pointer(&self, integer: Value, ty: Type) -> Value {
        ffi::BuildIntToPtr(self.raw, integer, ty, c"".as_ptr())
    }

    pub fn int_type(&self, bits: u32) -> Type {
        ffi::IntTypeInContext(self.context, bits)
    }

    pub fn compare(&self, left: Value, predicate: Predicate, right: Value) -> Value {
        ffi::BuildICmp(self.raw, predicate.encode(), left, right, c"".as_ptr())
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        ffi::BuildSelect(self.raw, condition, then, otherwise, c"".as_ptr())
    }

    pub fn phi(&self, ty: Type) -> Value {
        ffi::BuildPhi(self.raw, ty, c"".as_ptr())
    }

    pub fn branch(&self, to: Block) {
        ffi::BuildBr(self.raw, to);
    }

    pub fn branch_if(&self, condition: Value, then: Block, otherwise: Block) -> Value {
        ffi::BuildCondBr(self.raw, condition, then, otherwise)
    }

    pub fn unreachable(&self) {
        ffi::BuildUnreachable(self.raw);
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        ffi::DisposeBuilder(self.raw);
    }
}

impl Value {
    /// Replaces this phi by one whose edges from `sources` are a single edge from `from`. `merge`
    /// takes the value and the source of each of those edges, and returns the new edge's value.
    pub fn merge_incoming(
        self,
        sources: &[Block],
        from: Block,
        merge: impl FnOnce(&[(Value, Block)]) -> Value,
    ) {
        let (merged, others): (Vec<_>, Vec<_>) =
            self.incoming().into_iter().partition(|(_, source)| sources.contains(source));
        let phi = Builder::before(self).phi(self.ty());
        for (value, source) in others.into_iter().chain([(merge(&merged), from)]) {
            phi.add_incoming(value, source);
        }
        self.replace_with(phi);
    }
}

impl Block {
    /// Makes the edges from this block to `old` lead to `new`. It changes no phi.
    pub fn redirect_edges(self, old: Block, new: Block) {
        for (edge, _) in (0..).zip(self.successors()).filter(|&(_, to)| to == old) {
            ffi::SetSuccessor(self.terminator(), edge, new);
        }
    }
}

impl Value {
    /// Moves the instructions that precede this one in its block to a new block, redirects the
    /// incoming edges to that, and returns it. The caller must give the new block a terminator.
    pub fn split_block(self) -> Block {
        let (tail, head) = (self.block(), self.block().function().append_block());
        ffi::MoveBasicBlockBefore(head, tail);
        for from in tail.predecessors() {
            from.redirect_edges(tail, head);
        }
        let builder = Builder::at_end(head);
        let preceding = tail.instructions().into_iter().take_while(|&other| other != self);
        preceding.for_each(|instruction| builder.move_instruction(instruction));
        head
    }
}
