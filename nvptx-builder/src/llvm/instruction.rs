//! Blocks and instructions.

use super::enums::{
    BinaryOperator, FastMathFlag, FloatPredicate, Opcode, Ordering, Predicate, ValueKind,
};
use super::ffi;
use super::handle::{Block, Type, Value, collect_list};

impl Block {
    /// The source block of each incoming edge.
    pub fn predecessors(self) -> Vec<Block> {
        ffi::BasicBlockAsValue(self).users().into_iter().map(Value::block).collect()
    }

    pub fn function(self) -> Value {
        ffi::GetBasicBlockParent(self)
    }

    pub fn instructions(self) -> Vec<Value> {
        collect_list(ffi::GetFirstInstruction(self), ffi::GetNextInstruction)
    }

    /// All instructions but the terminator.
    pub fn body(self) -> Vec<Value> {
        let mut instructions = self.instructions();
        instructions.pop();
        instructions
    }

    pub fn list_phis(self) -> Vec<Value> {
        self.instructions().into_iter().take_while(|i| i.opcode() == Opcode::Phi).collect()
    }

    pub fn first_non_phi(self) -> Value {
        let first = self.instructions().into_iter().find(|i| i.opcode() != Opcode::Phi);
        first.expect("a block ends in a terminator")
    }

    pub fn terminator(self) -> Value {
        ffi::GetLastInstruction(self).expect("a block ends in a terminator")
    }

    pub fn successors(self) -> Vec<Block> {
        let terminator = self.terminator();
        (0..ffi::GetNumSuccessors(terminator)).map(|i| ffi::GetSuccessor(terminator, i)).collect()
    }

    /// If this block ends in a `switch`, the value that selects each successor but the first, which is
    /// the default.
    pub fn list_switch_cases(self) -> Option<Vec<Value>> {
        let switch = Some(self.terminator()).filter(|&last| !ffi::IsASwitchInst(last).is_null())?;
        let indices = 1..ffi::GetNumSuccessors(switch);
        Some(indices.map(|index| ffi::GetSwitchCaseValue(switch, index)).collect())
    }
}

/// Returns `None` if the access is not atomic. An unknown ordering counts as the strongest.
fn decode_ordering(number: u32) -> Option<Ordering> {
    match Ordering::decode(number).unwrap_or(Ordering::SeqCst) {
        Ordering::NotAtomic => None,
        Ordering::Unordered => Some(Ordering::Relaxed),
        ordering => Some(ordering),
    }
}

impl Value {
    /// The operation of an instruction or a constant expression.
    pub fn opcode(self) -> Opcode {
        let raw = match self.kind() {
            ValueKind::Instruction => ffi::GetInstructionOpcode(self),
            ValueKind::Expression => ffi::GetConstOpcode(self),
            _ => return Opcode::Other,
        };
        Opcode::decode(raw).unwrap_or(Opcode::Other)
    }

    pub fn binary_operator(self) -> Option<BinaryOperator> {
        (self.kind() == ValueKind::Instruction)
            .then(|| BinaryOperator::decode(ffi::GetInstructionOpcode(self)))?
    }

    pub fn block(self) -> Block {
        ffi::GetInstructionParent(self)
    }

    /// The parent function, if this is an instruction.
    pub fn enclosing_function(self) -> Option<Value> {
        (self.kind() == ValueKind::Instruction).then(|| self.block().function())
    }

    pub fn next_instruction(self) -> Option<Value> {
        ffi::GetNextInstruction(self)
    }

    pub fn erase(self) {
        ffi::InstructionEraseFromParent(self);
    }

    /// Replaces all uses of this instruction with `new`, and erases it.
    pub fn replace_with(self, new: Value) {
        self.replace_uses_with(new);
        self.erase();
    }

    /// The called value, if this is a call.
    pub fn callee(self) -> Option<Value> {
        (self.opcode() == Opcode::Call).then(|| ffi::GetCalledValue(self))
    }

    /// The callee's name, if this is a direct call.
    pub fn callee_name(self) -> Option<String> {
        self.callee().filter(|callee| callee.kind() == ValueKind::Function).map(Value::name)
    }

    pub fn arguments(self) -> Vec<Value> {
        (0..ffi::GetNumArgOperands(self)).map(|index| self.operand(index)).collect()
    }

    /// The address that a load, store or atomic operation accesses.
    pub fn address(self) -> Option<Value> {
        match self.opcode() {
            Opcode::Load | Opcode::CompareExchange | Opcode::ReadModifyWrite => {
                Some(self.operand(0))
            }
            Opcode::Store => Some(self.operand(1)),
            _ => None,
        }
    }

    /// Whether this is a load or a store that is neither volatile nor atomic.
    pub fn is_simple_access(self) -> bool {
        matches!(self.opcode(), Opcode::Load | Opcode::Store)
            && ffi::GetVolatile(self) == 0
            && self.ordering().is_none()
    }

    pub fn clear_volatile(self) {
        ffi::SetVolatile(self, 0);
    }

    /// The alignment of an access or a variable, in bytes.
    pub fn alignment(self) -> u32 {
        ffi::GetAlignment(self)
    }

    pub fn set_alignment(self, bytes: u32) {
        ffi::SetAlignment(self, bytes);
    }

    /// An atomic operation's ordering; for a compare-exchange, one that covers both outcomes.
    pub fn ordering(self) -> Option<Ordering> {
        use Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
        match self.opcode() {
            Opcode::Load | Opcode::Store | Opcode::Fence | Opcode::ReadModifyWrite => {
                decode_ordering(ffi::GetOrdering(self))
            }
            Opcode::CompareExchange => {
                let success = decode_ordering(ffi::GetCmpXchgSuccessOrdering(self))?;
                Some(match (success, decode_ordering(ffi::GetCmpXchgFailureOrdering(self))?) {
                    (_, SeqCst) => SeqCst,
                    (Relaxed, Acquire) => Acquire,
                    (Release, Acquire) => AcqRel,
                    _ => success,
                })
            }
            _ => None,
        }
    }

    /// Whether this atomic operation only constrains the compiler.
    pub fn is_single_threaded(self) -> bool {
        ffi::IsAtomicSingleThread(self) != 0
    }

    /// Makes this atomic access relaxed, and atomic only among the threads of `scope`.
    pub fn set_relaxed(self, scope: &str) {
        if self.opcode() == Opcode::CompareExchange {
            ffi::SetCmpXchgSuccessOrdering(self, Ordering::Relaxed.encode());
            ffi::SetCmpXchgFailureOrdering(self, Ordering::Relaxed.encode());
        } else {
            ffi::SetOrdering(self, Ordering::Relaxed.encode());
        }
        let scope = ffi::GetSyncScopeID(self.context(), scope.as_ptr(), scope.len());
        ffi::SetAtomicSyncScopeID(self, scope);
    }

    /// Lets this float operation become part of a fused multiply-add.
    pub fn allow_contraction(self) {
        ffi::SetFastMathFlags(self, ffi::GetFastMathFlags(self) | FastMathFlag::Contract.encode());
    }

    /// Asserts that the operands of this `or` share no bit, which makes it an addition.
    pub fn set_disjoint(self) {
        ffi::SetIsDisjoint(self, 1);
    }

    /// Asserts that this value does not overflow as a signed integer, if its operation can.
    pub fn set_no_signed_wrap(self) {
        use Opcode::*;
        if self.kind() == ValueKind::Instruction
            && matches!(self.opcode(), Add | Subtract | Multiply | ShiftLeft)
        {
            ffi::SetNSW(self, 1);
        }
    }

    pub fn is_in_bounds(self) -> bool {
        self.opcode() == Opcode::GetElementPtr && ffi::IsInBounds(self) != 0
    }

    pub fn is_disjoint(self) -> bool {
        self.opcode() == Opcode::Or && ffi::GetIsDisjoint(self) != 0
    }

    pub fn predicate(self) -> Option<Predicate> {
        (self.opcode() == Opcode::Compare)
            .then(|| Predicate::decode(ffi::GetICmpPredicate(self)))?
    }

    pub fn float_predicate(self) -> Option<FloatPredicate> {
        // For any other instruction, LLVM returns the predicate `false`.
        (self.opcode() == Opcode::Pure)
            .then(|| FloatPredicate::decode(ffi::GetFCmpPredicate(self)))?
    }

    /// The condition, if this is a conditional branch.
    pub fn condition(self) -> Option<Value> {
        let is_conditional = self.opcode() == Opcode::Branch && ffi::GetNumSuccessors(self) == 2;
        is_conditional.then(|| ffi::GetCondition(self))
    }

    pub fn set_condition(self, condition: Value) {
        assert!(self.condition().is_some());
        ffi::SetCondition(self, condition);
    }

    /// The blocks in which `user` uses this value. For a phi, those are the incoming blocks.
    pub fn find_use_blocks(self, user: Value) -> Vec<Block> {
        if user.opcode() != Opcode::Phi {
            return vec![user.block()];
        }
        let edges = user.incoming().into_iter().filter(|&(value, _)| value == self);
        edges.map(|(_, from)| from).collect()
    }

    /// The value and the source block of each edge of a phi.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        let edges = (0..).zip(self.operands());
        edges.map(|(edge, value)| (value, ffi::GetIncomingBlock(self, edge))).collect()
    }

    /// Replaces each operand for which `replace` returns a value.
    pub fn map_operands(self, mut replace: impl FnMut(Value) -> Option<Value>) {
        for (index, operand) in (0..).zip(self.operands()) {
            if let Some(new) = replace(operand) {
                self.set_operand(index, new);
            }
        }
    }

    pub fn add_incoming(self, value: Value, from: Block) {
        ffi::AddIncoming(self, &value, &from, 1);
    }

    /// The source element type of a `getelementptr`.
    pub fn indexed_type(self) -> Type {
        assert!(self.opcode() == Opcode::GetElementPtr);
        ffi::GetGEPSourceElementType(self)
    }

    /// This pointer as a base and a number of bytes, looking through constant byte offsets.
    pub fn base_and_offset(self) -> (Value, u64) {
        if self.opcode() == Opcode::GetElementPtr
            && self.indexed_type() == ffi::IntTypeInContext(self.context(), 8)
            && let Some(step) = self.operand(1).as_integer()
        {
            let (base, offset) = self.operand(0).base_and_offset();
            return (base, offset.wrapping_add(step));
        }
        (self, 0)
    }
}
