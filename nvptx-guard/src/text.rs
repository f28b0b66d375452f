//! The text form of a guard: one line of integers, which is a comment in the kernel's PTX.

use crate::{CheckInputs, Guard, Interval, Node, Operation, Predicate};

/// What follows for a launch if a guard holds.
#[derive(Clone, Copy, Debug)]
pub enum GuardKind {
    /// The kernel is valid. Only a specialized kernel has such a guard.
    Validity,
    /// The kernel cannot panic.
    NoPanic,
}

impl GuardKind {
    fn get_prefix(self) -> &'static str {
        match self {
            Self::Validity => "// guard:",
            Self::NoPanic => "// no panic:",
        }
    }

    /// Returns the rest of the line that has this guard, among the comments that `ptx` starts with.
    pub fn find_line(self, ptx: &str) -> Option<&str> {
        let mut comments = ptx.lines().take_while(|line| line.starts_with("// "));
        comments.find_map(|line| line.strip_prefix(self.get_prefix()))
    }
}

impl Operation {
    /// Returns every operation. An operation's code is its position.
    pub(crate) fn list_all() -> Vec<Self> {
        use Operation::*;
        let mut operations = vec![Range, Parameter, GridSize, BlockSize, Phi, Union, Filter];
        operations.extend([Convert, ZeroExtend, Add, Subtract, Multiply, And, Or, Xor]);
        operations.extend([UnsignedDivide, UnsignedRemainder, SignedDivide, SignedRemainder]);
        operations.extend([ShiftLeft, LogicalShiftRight, ArithmeticShiftRight]);
        operations.extend(Predicate::ALL.into_iter().flat_map(|p| [Assume(p), Compare(p)]));
        operations
    }
}

impl Guard {
    /// Returns `ptx` with this guard as its first line.
    pub fn prepend_to(&self, ptx: &str, kind: GuardKind) -> String {
        let operations = Operation::list_all();
        let [rows, columns] = self.tile_shape;
        let mut numbers = vec![rows as i64, columns as i64, self.nodes.len() as i64];
        for &Node { operation, bits, operands: [left, right] } in &self.nodes {
            let code = operations.iter().position(|&other| other == operation);
            let code = code.expect("`list_all` has every operation");
            numbers.extend([code as i64, bits.into(), left, right]);
        }
        numbers.push(self.requirements.len() as i64);
        numbers.extend(self.requirements.iter().flat_map(|(i, x)| [*i as i64, x.min, x.max]));
        numbers.push(self.aligned_arrays.len() as i64);
        numbers.extend(self.aligned_arrays.iter().map(|&offset| offset as i64));
        numbers.extend([self.has_teams, self.has_only_strided_rows].map(i64::from));
        numbers.push(self.check_inputs.is_some().into());
        if let Some(inputs @ CheckInputs { fields, arrays, unwritten_arrays, .. }) =
            &self.check_inputs
        {
            numbers
                .extend([inputs.are_thread_independent, inputs.needs_reservations].map(i64::from));
            let fields_text = fields.iter().flat_map(|&(offset, bytes)| [offset, bytes]);
            let counts = [fields.len(), arrays.len(), unwritten_arrays.len()].into_iter();
            let offsets = arrays.iter().chain(unwritten_arrays).copied();
            numbers.extend(counts.chain(fields_text).chain(offsets).map(|x| x as i64));
        }
        numbers.extend(self.divisors.iter().map(|&node| node as i64));
        let numbers: Vec<_> = numbers.iter().map(i64::to_string).collect();
        format!("{} {}\n{ptx}", kind.get_prefix(), numbers.join(" "))
    }

    /// Returns the guard of `kind` that `ptx` has, if it has one.
    pub fn parse(ptx: &str, kind: GuardKind) -> Option<Self> {
        let mut words = kind.find_line(ptx)?.split_ascii_whitespace();
        let mut read_number = || words.next()?.parse::<i64>().ok();
        let operations = Operation::list_all();
        let tile_shape = [read_number()? as u64, read_number()? as u64];
        let mut guard = Self { tile_shape, ..Self::default() };
        for _ in 0..read_number()? {
            let operation = *operations.get(read_number()? as usize)?;
            let (bits, operands) = (read_number()? as u32, [read_number()?, read_number()?]);
            guard.nodes.push(Node { operation, bits, operands });
        }
        for _ in 0..read_number()? {
            let (node, min, max) = (read_number()? as usize, read_number()?, read_number()?);
            guard.requirements.push((node, Interval { min, max }));
        }
        for _ in 0..read_number()? {
            guard.aligned_arrays.push(read_number()? as usize);
        }
        (guard.has_teams, guard.has_only_strided_rows) = (read_number()? != 0, read_number()? != 0);
        if read_number()? != 0 {
            let (are_thread_independent, needs_reservations) =
                (read_number()? != 0, read_number()? != 0);
            let mut read_size = || read_number().map(|number| number as usize);
            let (field_count, array_count, unwritten_count) =
                (read_size()?, read_size()?, read_size()?);
            let fields =
                (0..field_count).map(|_| read_size().zip(read_size())).collect::<Option<_>>()?;
            let arrays = (0..array_count).map(|_| read_size()).collect::<Option<_>>()?;
            let unwritten_arrays =
                (0..unwritten_count).map(|_| read_size()).collect::<Option<_>>()?;
            guard.check_inputs = Some(CheckInputs {
                fields,
                arrays,
                unwritten_arrays,
                are_thread_independent,
                needs_reservations,
            });
        }
        guard.divisors.extend(std::iter::from_fn(read_number).map(|node| node as usize));
        Some(guard)
    }
}

#[cfg(test)]
mod tests {
    use crate::{CheckInputs, Guard, GuardKind, Interval, Node, Operation};

    #[test]
    fn guard_round_trips_through_ptx() {
        let to_node = |operation| Node { operation, bits: 32, operands: [i64::MIN, 3] };
        let guard = Guard {
            nodes: Operation::list_all().into_iter().map(to_node).collect(),
            requirements: vec![(4, Interval::full(32)), (2, Interval::exact(-1))],
            divisors: vec![7, 1],
            tile_shape: [8, 4],
            has_teams: true,
            has_only_strided_rows: false,
            aligned_arrays: vec![16, 40],
            check_inputs: Some(CheckInputs {
                fields: [(0, 8), (24, 4)].into(),
                arrays: [0].into(),
                unwritten_arrays: [8, 48].into(),
                are_thread_independent: true,
                needs_reservations: false,
            }),
        };
        let ptx = Guard::default().prepend_to("1 2 3\n", GuardKind::NoPanic);
        assert_eq!(Guard::parse(&ptx, GuardKind::Validity), None);
        let ptx = guard.prepend_to(&ptx, GuardKind::Validity);
        assert_eq!(Guard::parse(&ptx, GuardKind::Validity), Some(guard));
        assert_eq!(Guard::parse(&ptx, GuardKind::NoPanic), Some(Guard::default()));
    }
}
