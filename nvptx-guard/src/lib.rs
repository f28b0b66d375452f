//! The precondition of a specialized kernel, which the device pass writes and the host evaluates.
//!
//! A specialized kernel omits bounds checks, computes indices in 32 bits and divides by
//! multiplication. Its [`Guard`] is the kernel's integer arithmetic as a data-flow graph. Interval
//! arithmetic on that graph, with the parameters of one launch, bounds every value in every thread,
//! and so proves whether the specialized kernel behaves as the general one. A guard of another
//! [kind](GuardKind) proves that a kernel cannot panic.

mod divisor;
mod graph;
mod interval;
mod text;

pub use divisor::Divisor;
pub use graph::{Node, Operation, compute_intervals};
pub use interval::{Interval, Predicate};
pub use text::GuardKind;

use std::collections::BTreeSet;

/// The maximum size of a kernel's parameter, in bytes.
pub const MAX_PARAMETER_BYTES: usize = 4096;

/// The alignment of [`Guard::aligned_arrays`] in bytes, which is that of the widest access.
pub const ARRAY_ALIGNMENT: u64 = 16;

/// The precondition of a specialized kernel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Guard {
    /// The data-flow graph. Its inputs come first, so that a launch reads no other node.
    pub nodes: Vec<Node>,
    /// The index of a node, and an interval that must contain all of its values.
    pub requirements: Vec<(usize, Interval)>,
    /// The indices of the nodes that the kernel divides by. Its parameter has a [`Divisor`] for
    /// each, at [`Divisor::get_offset`].
    pub divisors: Vec<usize>,
    /// The rows and the columns of iterations that a thread runs together, or zeros if the kernel
    /// has no tiles.
    pub tile_shape: [u64; 2],
    /// Whether the kernel runs teams, and so has chosen its loads for the driver's own register limit.
    pub has_teams: bool,
    /// Whether no inner loop of a team accesses neighboring elements that only that team uses, so
    /// that a team gains nothing from having several lanes.
    pub has_only_strided_rows: bool,
    /// The offset in the parameter of each pointer that must be a multiple of [`ARRAY_ALIGNMENT`].
    pub aligned_arrays: Vec<usize>,
    /// If the kernel also omits checks that intervals cannot prove: what those depend on. An earlier
    /// launch with the same inputs and dimensions must have passed them.
    pub check_inputs: Option<CheckInputs>,
}

/// The parts of a kernel's parameter that decide the outcomes of some checks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckInputs {
    /// The offset and the size of each field, in bytes.
    pub fields: BTreeSet<(usize, usize)>,
    /// The offset of each pointer to a read-only array whose elements matter too.
    pub arrays: BTreeSet<usize>,
    /// The offset of each pointer to an array that is mapped for writing, and is never written.
    pub unwritten_arrays: BTreeSet<usize>,
    /// Whether these and the trip counts decide the claims of the write check, whichever threads run
    /// the iterations. They then hold for any grid, and on the host.
    pub are_thread_independent: bool,
    /// Whether some writes depend on other inputs too. The earlier launch must then have shown that
    /// no other iteration reads the elements that their iterations reserve.
    pub needs_reservations: bool,
}

/// The dimensions of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Dimensions {
    /// The number of blocks.
    pub grid_size: u32,
    /// The number of threads in a block.
    pub block_size: u32,
}

impl Guard {
    /// Returns all values of a launch that the result of [`Self::evaluate`] depends on.
    pub fn read_inputs(&self, parameter: &[u8], dimensions: Dimensions) -> Vec<i64> {
        let inputs = self.nodes.iter().map_while(|node| node.read_input(parameter, dimensions));
        let get_misalignment =
            |&offset: &usize| i64::from(parameter[offset]) % ARRAY_ALIGNMENT as i64;
        inputs.chain(self.aligned_arrays.iter().map(get_misalignment)).collect()
    }

    /// Returns the kernel's divisors, or `None` if the precondition may not hold for `inputs`.
    pub fn evaluate(&self, inputs: &[i64]) -> Option<Vec<Divisor>> {
        let (inputs, misalignments) = inputs.split_at(inputs.len() - self.aligned_arrays.len());
        if misalignments.iter().any(|&bytes| bytes != 0) {
            return None;
        }
        let mut inputs = inputs.iter().map(|&value| Interval::exact(value));
        let get_input = |node: &Node| if node.is_input() { inputs.next() } else { None };
        let overrides: Vec<_> = self.nodes.iter().map(get_input).collect();
        let intervals = compute_intervals(&self.nodes, &overrides);
        if !self.requirements.iter().all(|&(node, allowed)| allowed.contains(intervals[node])) {
            return None;
        }
        let to_divisor = |&node: &usize| match intervals[node] {
            // No thread executes the division, which for a divisor of zero would be undefined.
            interval if Interval::exact(0).contains(interval) => Divisor::new(1),
            interval => Divisor::new(interval.as_exact()?),
        };
        self.divisors.iter().map(to_divisor).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{Dimensions, Guard};

    #[test]
    fn guard_with_a_misaligned_array_fails() {
        let guard = Guard { aligned_arrays: vec![8], ..Guard::default() };
        for (address, is_aligned) in [(0x1000u64, true), (0x10f0, true), (0x1008, false)] {
            let parameter = [3, address].map(u64::to_le_bytes).concat();
            let inputs = guard.read_inputs(&parameter, Dimensions { grid_size: 1, block_size: 1 });
            assert_eq!(guard.evaluate(&inputs).is_some(), is_aligned, "{address:x}");
        }
    }
}
