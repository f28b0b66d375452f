//! Unroll-and-jam: runs a tile of independent iterations in one thread, with their inner loops fused.
//!
//! The code between the markers `begin_tile` and `end_tile` is one iteration, at the position that
//! `tile_offset` returns. Along an axis on which only checks branch, the iterations all follow
//! one path. Each instruction is then repeated in place for each position that it depends on, and
//! one that depends only on the row is shared by the columns. No iteration's arithmetic changes.

use super::predication::match_predicated_load;
use crate::analysis::cfg::find_reachable;
use crate::analysis::checks::{find_panic_blocks, get_check};
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::cost::count_instructions;
use crate::analysis::effects::{is_invariant_load, is_side_effect_free};
use crate::analysis::expander::{ExpressionExpander, Polynomial};
use crate::analysis::origins::{Array, find_array};
use crate::llvm::{Block, Builder, Module, Opcode, Value};
use crate::markers::{BEGIN_TILE, END_TILE, TILE_OFFSET};
use std::collections::{HashMap, HashSet};

/// The rows and the columns of a tile.
pub type Shape = [u64; 2];

/// The candidates, smallest first.
const SHAPES: [Shape; 5] = [[4, 1], [1, 4], [8, 1], [4, 4], MAX_SHAPE];
pub const MAX_SHAPE: Shape = [8, 4];
/// A larger tile needs more registers and a larger loop, so it must cost at most this fraction.
const MAX_COST_RATIO: f64 = 0.8;
/// The trip count that the cost model assumes for an inner loop.
const ASSUMED_TRIP_COUNT: f64 = 16.0;
/// The limits on the registers that are live throughout an inner loop of a tile, and on its
/// instructions before unrolling.
const MAX_REGISTER_COUNT: u64 = 48;
const MAX_INSTRUCTION_COUNT: u64 = 1000;

// The bits of a value's dependence on the position in the tile.
const AXES: [u8; 2] = [1, 2];
/// The value differs by more than one between neighboring columns, and so between threads.
const STRIDED: u8 = 4;

/// The address `base + offset + row * stride` of a load, in bytes.
struct RowAddress {
    base: Value,
    offset: Polynomial,
    stride: Polynomial,
}

/// The code of one iteration.
pub struct TileBody {
    flow: ControlFlow,
    panic_blocks: HashSet<Block>,
    markers: [Value; 2],
    /// In reverse postorder, without the markers and the panic blocks.
    instructions: Vec<Value>,
    dependences: HashMap<Value, u8>,
    /// The axes along which iterations can be fused.
    axes: u8,
}

impl TileBody {
    /// Returns `None` unless `kernel` has a tile whose iterations can be fused.
    pub fn find(module: &Module, kernel: Value) -> Option<Self> {
        let calls = [BEGIN_TILE, END_TILE].map(|name| module.calls_of(name));
        let (&[begin], &[end]) = (&calls[0][..], &calls[1][..]) else { return None };
        if [begin, end].iter().any(|marker| marker.block().function() != kernel) {
            return None;
        }
        let (flow, panic_blocks) = (ControlFlow::new(kernel)?, find_panic_blocks(kernel, kernel));
        let mut blocks = HashSet::new();
        if begin.block() != end.block() {
            blocks = find_reachable(begin.block(), end.block());
        }
        if !blocks.insert(begin.block()) || !flow.is_reachable(end.block()) {
            return None;
        }
        blocks.insert(end.block());
        blocks.retain(|block| !panic_blocks.contains(block));
        let interior = flow.blocks.iter().filter(|&&b| blocks.contains(&b) && b != end.block());
        if !blocks
            .iter()
            .all(|&block| flow.is_reachable(block) && flow.dominates(begin.block(), block))
        {
            return None;
        }
        let instructions = interior
            .chain([&end.block()])
            .flat_map(|block| block.instructions())
            .collect::<Vec<_>>();
        let instructions: Vec<_> = instructions
            .into_iter()
            .skip_while(|&i| i != begin)
            .skip(1)
            .take_while(|&i| i != end)
            .collect();
        let dependences = find_dependences(&instructions);
        let mut axes = AXES[0] | AXES[1];
        for &instruction in &instructions {
            let block = instruction.block();
            if instruction.opcode() == Opcode::Store {
                // A loop that is not a nest has one row, which no store depends on.
                axes &= dependences.get(&instruction.operand(1)).unwrap_or(&0);
            } else if instruction == block.terminator() && get_check(block, &panic_blocks).is_none()
            {
                axes &= !dependences[&instruction];
            }
        }
        let body =
            Self { flow, panic_blocks, markers: [begin, end], instructions, dependences, axes };
        let members: HashSet<_> = body.instructions.iter().copied().collect();
        body.instructions.iter().all(|&i| body.is_repeatable(i, &members, kernel)).then_some(body)
    }

    fn get_dependence(&self, value: Value) -> u8 {
        self.dependences.get(&value).copied().unwrap_or(0)
    }

    fn is_repeatable(&self, instruction: Value, members: &HashSet<Value>, kernel: Value) -> bool {
        let is_uniform = self.get_dependence(instruction) & self.axes == 0;
        // A panic takes the values of the position that failed its check.
        let follows_one_check = |user: Value| match user.opcode() {
            Opcode::Phi => {
                let sources = instruction.find_use_blocks(user);
                sources.iter().all(|source| !self.panic_blocks.contains(source))
            }
            _ => match user.block().predecessors()[..] {
                [source] => !self.panic_blocks.contains(&source),
                _ => false,
            },
        };
        let is_valid_user = |&user: &Value| match self.panic_blocks.contains(&user.block()) {
            true => is_uniform || user.block().successors().is_empty() && follows_one_check(user),
            false => members.contains(&user),
        };
        let is_valid = match instruction.opcode() {
            Opcode::Load => instruction.is_simple_access(),
            // Other memory, such as the stack, may be shared by the iterations of a thread.
            Opcode::Store => {
                instruction.is_simple_access()
                    && matches!(find_array(instruction.operand(1), kernel), Some(Array::NoAlias(_)))
            }
            Opcode::Call => {
                get_offset_axis(instruction).is_some()
                    || instruction.callee().is_some_and(is_side_effect_free)
            }
            Opcode::Alloca
            | Opcode::Fence
            | Opcode::CompareExchange
            | Opcode::ReadModifyWrite
            | Opcode::Unreachable
            | Opcode::Other => false,
            _ => true,
        };
        is_valid && instruction.users().iter().all(is_valid_user)
    }

    /// Returns the shape with the lowest cost, unless that is a single iteration.
    pub fn choose_shape(&self, module: &Module) -> Option<Shape> {
        self.instructions.iter().find(|instruction| instruction.opcode() == Opcode::Store)?;
        let (depths, addresses) = (self.find_loop_depths(), self.find_row_addresses(module));
        let mut best = (None, self.estimate_cost(&depths, &addresses, [1, 1]));
        for shape in SHAPES {
            let cost = self.estimate_cost(&depths, &addresses, shape);
            if self.allows_shape(shape)
                && cost < MAX_COST_RATIO * best.1
                && self.fits_limits(module, shape)
            {
                best = (Some(shape), cost);
            }
        }
        best.0
    }

    pub fn allows_shape(&self, shape: Shape) -> bool {
        (0..2).all(|axis| shape[axis] == 1 || self.axes & AXES[axis] != 0)
    }

    fn count_copies(&self, instruction: Value, shape: Shape) -> u64 {
        let dependence = self.get_dependence(instruction);
        (0..2).filter(|&axis| dependence & AXES[axis] != 0).map(|axis| shape[axis]).product()
    }

    /// Returns the number of inner loops around each instruction, once LLVM has hoisted invariants.
    fn find_loop_depths(&self) -> HashMap<Value, u32> {
        let mut depths = HashMap::new();
        for &instruction in &self.instructions {
            let mut depth =
                self.flow.count_inner_loops(instruction.block(), self.markers[0].block());
            let is_access = instruction.address().is_some() && !is_invariant_load(instruction);
            if instruction.opcode() != Opcode::Phi && !is_access {
                let operands = instruction.operands().into_iter();
                depth =
                    depth.min(operands.filter_map(|o| depths.get(&o).copied()).max().unwrap_or(0));
            }
            depths.insert(instruction, depth);
        }
        depths
    }

    /// Returns the read-only loads whose addresses are linear in the row.
    fn find_row_addresses(&self, module: &Module) -> HashMap<Value, RowAddress> {
        let mut expander = ExpressionExpander::new(self.markers[0].block());
        let mut to_address = |load: Value| {
            let (base, offset) = expander.expand_address(module, load.operand(0));
            let mut leaves = offset.get_factors();
            let mut leaves = leaves
                .by_ref()
                .filter(|&leaf| self.get_dependence(expander.get_value(leaf)) & AXES[0] != 0);
            let row = leaves.next().filter(|&row| leaves.all(|leaf| leaf == row))?;
            get_offset_axis(expander.get_value(row))?;
            Some((
                load,
                RowAddress { base, stride: offset.get_coefficient(row), offset: offset.clone() },
            ))
        };
        self.instructions
            .iter()
            .filter(|&&i| is_invariant_load(i))
            .filter_map(|&i| to_address(i))
            .collect()
    }

    /// Returns the issue slots of one iteration of a tile of `shape`.
    fn estimate_cost(
        &self,
        depths: &HashMap<Value, u32>,
        addresses: &HashMap<Value, RowAddress>,
        shape: Shape,
    ) -> f64 {
        let mut loaded = HashSet::new();
        let get_cost = |&instruction: &Value| {
            let mut copy_count = self.count_copies(instruction, shape);
            // The rows of a stencil load many of the same elements.
            if let Some(RowAddress { base, offset, stride }) = addresses.get(&instruction) {
                let is_new =
                    |&row: &u64| loaded.insert((*base, offset + &stride.scale(row as i64)));
                copy_count = copy_count / shape[0] * (0..shape[0]).filter(is_new).count() as u64;
            }
            let predicated_address = match_predicated_load(instruction).map(|[address, _]| address);
            let slots = match predicated_address.or(instruction.address()) {
                // Each thread of a warp accesses a cache line of its own.
                Some(address) if self.get_dependence(address) & STRIDED != 0 => 64,
                Some(_) => 4,
                None => count_instructions(instruction),
            };
            let trip_count = ASSUMED_TRIP_COUNT.powi(depths[&instruction] as i32);
            (slots * copy_count) as f64 * trip_count
        };
        self.instructions.iter().map(get_cost).sum::<f64>() / (shape[0] * shape[1]) as f64
    }

    fn fits_limits(&self, module: &Module, shape: Shape) -> bool {
        let count_copied = |&i: &Value| self.count_copies(i, shape) * count_instructions(i);
        let count_registers = |&value: &Value| {
            // An integer is probably an index, and will have 32 bits.
            let bytes =
                value.ty().bit_width().map_or_else(|| module.context.size_of(value.ty()), |_| 4);
            self.count_copies(value, shape) * bytes.div_ceil(4)
        };
        let count_live_registers = |header: Block| {
            let body = self.flow.get_loop(header)?;
            let is_live = |value: &&Value| {
                let is_used_later = |user: &Value| {
                    !self.panic_blocks.contains(&user.block())
                        && (body.contains(&user.block())
                            || self.flow.dominates(header, user.block()))
                };
                match value.block() == header {
                    true => value.opcode() == Opcode::Phi,
                    false => {
                        self.flow.dominates(value.block(), header)
                            && value.users().iter().any(is_used_later)
                    }
                }
            };
            Some(self.instructions.iter().filter(is_live).map(count_registers).sum::<u64>())
        };
        let mut register_counts = self.flow.blocks.iter().copied().filter_map(count_live_registers);
        self.instructions.iter().map(count_copied).sum::<u64>() <= MAX_INSTRUCTION_COUNT
            && register_counts.all(|count| count <= MAX_REGISTER_COUNT)
    }

    /// Repeats the instructions for each position in `shape`, and removes the markers.
    pub fn fuse_iterations(self, shape: Shape) {
        let mut varying = self.instructions.clone();
        varying.retain(|&instruction| self.count_copies(instruction, shape) > 1);
        let (checks, varying): (Vec<_>, Vec<_>) =
            varying.into_iter().partition(|i| i.opcode() == Opcode::Branch);
        let positions: Vec<Shape> =
            (0..shape[0]).flat_map(|row| (0..shape[1]).map(move |column| [row, column])).collect();
        // The position whose copy of `value` serves `position`.
        let project = |value, position: Shape| {
            [0, 1].map(|axis| {
                if self.get_dependence(value) & AXES[axis] == 0 { 0 } else { position[axis] }
            })
        };
        let (mut copies, mut clones) = (HashMap::new(), Vec::new());
        for &instruction in &varying {
            for &position in positions.iter().filter(|&&p| project(instruction, p) == p) {
                let copy = match get_offset_axis(instruction) {
                    Some(axis) => instruction.ty().const_int(position[axis]),
                    None => {
                        clones.push((
                            Builder::before(instruction).copy_instruction(instruction),
                            position,
                        ));
                        clones[clones.len() - 1].0
                    }
                };
                copies.insert((instruction, position), copy);
            }
        }
        let get_copy = |value, position| copies.get(&(value, project(value, position))).copied();
        for (clone, position) in clones {
            clone.map_operands(|operand| get_copy(operand, position));
        }
        // A shared load runs if any of its positions needs it.
        for &load in &self.instructions {
            let Some([_, predicate]) = match_predicated_load(load) else { continue };
            for &position in positions.iter().filter(|&&p| project(load, p) == p) {
                let copy = get_copy(load, position).unwrap_or(load);
                let sharing = positions.iter().filter(|&&other| project(load, other) == position);
                let predicates =
                    sharing.map(|&other| get_copy(predicate, other).unwrap_or(predicate));
                let builder = Builder::before(copy);
                let any = predicates.reduce(|a, b| builder.binary(Opcode::Or, a, b));
                copy.set_operand(1, any.expect("a position projects to itself"));
            }
        }
        for check in checks {
            let (condition, passes_if) =
                get_check(check.block(), &self.panic_blocks).expect("only checks vary");
            let mut conditions = positions.clone();
            conditions.retain(|&position| project(condition, position) == position);
            let get_condition =
                |position| get_copy(condition, position).expect("the condition varies");
            let panic_block = check.block().successors()[usize::from(passes_if)];
            // Selects the value at the first position that fails.
            let select_failed = |operand, insertion_point| {
                let (builder, mut selected) =
                    (Builder::before(insertion_point), get_copy(operand, [0; 2])?);
                for &position in conditions.iter().rev() {
                    let mut arms = [get_copy(operand, position)?, selected];
                    arms.rotate_left(passes_if.into());
                    selected = builder.select(get_condition(position), arms[0], arms[1]);
                }
                Some(selected)
            };
            for user in panic_block.instructions() {
                if user.opcode() != Opcode::Phi {
                    user.map_operands(|operand| select_failed(operand, user));
                    continue;
                }
                for (edge, (operand, source)) in (0..).zip(user.incoming()) {
                    if source == check.block() {
                        user.set_operand(edge, select_failed(operand, check).unwrap_or(operand));
                    }
                }
            }
            let (builder, opcode) =
                (Builder::before(check), if passes_if { Opcode::And } else { Opcode::Or });
            let combined = conditions
                .into_iter()
                .map(get_condition)
                .reduce(|a, b| builder.binary(opcode, a, b));
            check.set_condition(combined.expect("a tile has a position"));
        }
        // The remaining users are the originals, and the panic blocks of uniform checks.
        for &instruction in varying.iter().filter(|instruction| instruction.is_used()) {
            instruction.replace_uses_with(copies[&(instruction, [0; 2])]);
        }
        varying.into_iter().chain(self.markers).for_each(Value::erase);
    }
}

fn get_offset_axis(instruction: Value) -> Option<usize> {
    instruction.callee_name().filter(|name| name == TILE_OFFSET)?;
    instruction.operand(0).as_integer().map(|axis| axis as usize)
}

fn find_dependences(instructions: &[Value]) -> HashMap<Value, u8> {
    let (mut dependences, mut is_changed) = (HashMap::new(), true);
    while std::mem::take(&mut is_changed) {
        for &instruction in instructions {
            // Positions share a predicated load if they share its address.
            let address = match_predicated_load(instruction).map(|[address, _]| vec![address]);
            let is_load = address.is_some() || instruction.opcode() == Opcode::Load;
            let operands = address.unwrap_or_else(|| instruction.operands()).into_iter();
            let inherited = operands.filter_map(|o| dependences.get(&o)).fold(0, |a, b| a | b);
            let dependence = match (get_offset_axis(instruction), instruction.opcode()) {
                (Some(axis), _) => AXES[axis],
                // The offset is scaled to the distance between a tile's columns.
                (_, Opcode::ShiftLeft) if get_offset_axis(instruction.operand(0)).is_some() => {
                    inherited
                }
                (_, opcode)
                    if inherited & AXES[1] != 0
                        && (is_load || matches!(opcode, Opcode::Multiply | Opcode::ShiftLeft)) =>
                {
                    inherited | STRIDED
                }
                _ => inherited,
            };
            is_changed |= dependences.insert(instruction, dependence) != Some(dependence);
        }
    }
    dependences
}
