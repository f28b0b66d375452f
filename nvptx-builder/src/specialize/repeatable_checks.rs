//! Finds the checks whose outcomes repeat whenever a launch's integer inputs do.
//!
//! The backward slice of such a check reads only the kernel's parameter, constants and read-only
//! arrays. After one launch has passed it, a launch with the same fields and arrays may omit it.

use super::reservations::IS_WRITE_OPERAND;
use crate::analysis::control_dependence::find_control_dependences;
use crate::analysis::effects::is_side_effect_free;
use crate::analysis::origins::{find_underlying_objects, get_parameter_offset};
use crate::llvm::{Block, Module, Opcode, Value, ValueKind};
use crate::markers::{MATH_ATTRIBUTE, NEEDS_CLAIM, READ_ONLY, TILE_OFFSET};
use nvptx_guard::CheckInputs;
use std::collections::{HashMap, HashSet};

/// Returns those of `checks` whose outcomes repeat, and what they read. `blocks` are the reachable
/// blocks of the kernel that raise no panic, and each check is the terminator of one, with its passing value.
pub fn find_repeatable_checks(
    module: &Module,
    blocks: &[Block],
    checks: &[(Value, bool)],
) -> (Vec<(Value, bool)>, CheckInputs) {
    let Some(mut slice) = checks.first().and_then(|_| Slice::new(module, blocks)) else {
        return Default::default();
    };
    let is_repeatable = |&(branch, _): &(Value, bool)| {
        slice.try_add(vec![branch, branch.condition().expect("a check has a condition")])
    };
    let checks = checks.iter().copied().filter(is_repeatable).collect();
    (checks, slice.inputs)
}

/// Returns what decides whether each of `claims` executes and which elements it names, if that repeats.
pub fn find_inputs(module: &Module, blocks: &[Block], claims: &[Value]) -> Option<CheckInputs> {
    let mut slice = Slice::new(module, blocks)?;
    let roots = claims.iter().flat_map(|&claim| {
        [claim, claim.operand(1), claim.operand(2), claim.operand(IS_WRITE_OPERAND)]
    });
    slice.try_add(roots.collect()).then_some(slice.inputs)
}

struct Slice<'a> {
    module: &'a Module<'a>,
    dependences: HashMap<Block, Vec<Block>>,
    /// The blocks that choose between successors other than by a check.
    branches: HashSet<Block>,
    instructions: HashSet<Value>,
    inputs: CheckInputs,
}

impl<'a> Slice<'a> {
    fn new(module: &'a Module<'a>, blocks: &[Block]) -> Option<Self> {
        let dependences = find_control_dependences(blocks)?;
        let branches = dependences.values().flatten().copied().collect();
        let (instructions, inputs) = Default::default();
        Some(Self { module, dependences, branches, instructions, inputs })
    }

    /// Adds all that the values in `worklist` depend on and returns `true`, if all of that repeats.
    fn try_add(&mut self, mut worklist: Vec<Value>) -> bool {
        let (mut added, mut inputs) = (HashSet::new(), self.inputs.clone());
        while let Some(value) = worklist.pop() {
            if value.kind() != ValueKind::Instruction
                || self.instructions.contains(&value)
                || !added.insert(value)
            {
                continue;
            }
            let block = value.block();
            worklist.extend(
                self.dependences
                    .get(&block)
                    .into_iter()
                    .flatten()
                    .map(|branch| branch.terminator()),
            );
            if value == block.terminator() {
                // If another check fails, the launch records nothing.
                if self.branches.contains(&block) {
                    worklist.extend(value.operands());
                }
                continue;
            }
            // A claim's address varies between launches, and does not matter.
            if value.callee_name().as_deref() == Some(NEEDS_CLAIM) {
                continue;
            }
            if self.record_inputs(value, &mut inputs).is_none() {
                return false;
            }
            worklist.extend(value.operands());
            if value.opcode() == Opcode::Phi {
                worklist.extend(value.incoming().into_iter().map(|(_, from)| from.terminator()));
            }
        }
        self.instructions.extend(added);
        self.inputs = inputs;
        true
    }

    /// Adds what `instruction` reads to `inputs`. Returns `None` if its result may not repeat.
    fn record_inputs(&self, instruction: Value, inputs: &mut CheckInputs) -> Option<()> {
        let kernel = instruction.block().function();
        match instruction.opcode() {
            Opcode::Load if instruction.is_simple_access() => {
                if let Some(offset) = get_parameter_offset(instruction, kernel) {
                    let bytes = self.module.context.size_of(instruction.ty()) as usize;
                    inputs.fields.insert((offset, bytes));
                    return Some(());
                }
                for object in find_underlying_objects(instruction.operand(0)) {
                    // A struct's array has no marker. If the kernel writes it, its version changes.
                    if let Some(offset) = get_parameter_offset(object, kernel) {
                        inputs.arrays.insert(offset);
                    } else if object.kind() != ValueKind::Variable || !object.is_constant() {
                        object.callee_name().filter(|name| name == READ_ONLY)?;
                        let [pointer] = find_underlying_objects(object.operand(0))[..] else {
                            return None;
                        };
                        inputs.arrays.insert(get_parameter_offset(pointer, kernel)?);
                    }
                }
                Some(())
            }
            Opcode::Call => {
                let callee =
                    instruction.callee().filter(|callee| callee.kind() == ValueKind::Function)?;
                let is_pure = is_side_effect_free(callee)
                    && callee.is_declaration()
                    && !callee.has_attribute(MATH_ATTRIBUTE);
                (is_pure || callee.name() == TILE_OFFSET).then_some(())
            }
            // Two compilations of a kernel may fuse different float operations.
            Opcode::Fusible
            | Opcode::Load
            | Opcode::Alloca
            | Opcode::CompareExchange
            | Opcode::ReadModifyWrite
            | Opcode::Other => None,
            _ => Some(()),
        }
    }
}
