//! Recognizes a loop whose variable steps by one from a start to an end, and computes its trip count.

use super::conditions::{get_predicate, is_supported, match_logical};
use super::evaluate::{evaluate, find_comparison, fold};
use super::simple_loop::Loop;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::expander::{ExpressionExpander, Polynomial};
use crate::llvm::{Block, Builder, Opcode, Value};
use nvptx_guard::Predicate;

/// The sum of two such lengths does not overflow.
const MAX_CLIPPED_LENGTH: i64 = i32::MAX as i64;

/// A comparison that holds while the loop's variable has not passed `end`.
#[derive(Clone, Copy)]
pub struct Test {
    pub end: Value,
    /// It has the variable as its left operand.
    predicate: Predicate,
}

pub struct RangeLoop<'a> {
    pub simple_loop: Loop<'a>,
    pub variable: Value,
    pub start: Value,
    /// 1 or -1.
    pub step: i64,
    comparison: Value,
    pub test: Test,
    /// The variable in which an inclusive range records that it has reached its end.
    pub flag: Option<Value>,
}

impl Test {
    /// Returns the test of `variable` that passes if `comparison` has the value `passes_if`.
    fn new(comparison: Value, passes_if: bool, variable: Value) -> Option<Self> {
        let predicate = get_predicate(comparison)?;
        let predicate = if passes_if { predicate } else { predicate.invert() };
        match comparison.operands()[..] {
            [left, end] if left == variable => Some(Self { end, predicate }),
            [end, right] if right == variable => {
                Some(Self { end, predicate: predicate.swap_operands() })
            }
            _ => None,
        }
    }

    pub fn is_signed(self) -> bool {
        use Predicate::*;
        matches!(
            self.predicate,
            SignedLess | SignedLessOrEqual | SignedGreater | SignedGreaterOrEqual
        )
    }

    /// Returns the distance from `end` to the first value that fails, for a variable that changes by `step`.
    fn get_limit_offset(self, step: i64) -> Option<i64> {
        use Predicate::*;
        match (step, self.predicate) {
            (1, SignedLess | UnsignedLess) | (-1, SignedGreater | UnsignedGreater) => Some(0),
            (1, SignedLessOrEqual | UnsignedLessOrEqual) => Some(1),
            (-1, SignedGreaterOrEqual | UnsignedGreaterOrEqual) => Some(-1),
            _ => None,
        }
    }

    /// Returns that value.
    fn expand_limit(self, step: i64, expander: &mut ExpressionExpander) -> Option<Polynomial> {
        let offset = self.get_limit_offset(step)?;
        Some(&expander.expand(self.end, self.end.ty().bit_width()?) + &offset.into())
    }
}

impl<'a> RangeLoop<'a> {
    pub fn find(flow: &'a ControlFlow, header: Block) -> Option<Self> {
        let simple_loop = Loop::new(flow, header)?;
        let Loop { condition, continues_if, .. } = simple_loop;
        let operands = match match_logical(condition) {
            Some((_, other)) => vec![condition.operand(0), other],
            None => vec![condition],
        };
        let phis = header.list_phis();
        let mut candidates =
            operands.iter().flat_map(|&operand| phis.iter().map(move |&phi| (operand, phi)));
        let (comparison, variable, test, step) = candidates.find_map(|(comparison, phi)| {
            let (test, next) =
                (Test::new(comparison, continues_if, phi)?, simple_loop.get_values(phi)[1]);
            let is_step = is_supported(phi)
                && phi.ty().bit_width() >= Some(8)
                && next.opcode() == Opcode::Add
                && next.operand(0) == phi;
            let step = is_step
                .then(|| next.operand(1))?
                .as_signed_integer()
                .filter(|step| matches!(step, 1 | -1))?;
            (!simple_loop.is_inside(test.end)).then_some((comparison, phi, test, step))
        })?;
        let start = simple_loop.get_values(variable)[0];
        let mut range = Self { simple_loop, variable, start, step, comparison, test, flag: None };
        test.get_limit_offset(step)?;
        if comparison != condition {
            let is_flag = |&phi: &Value| range.check_flag(phi).is_some();
            range.flag = Some(phis.iter().copied().find(is_flag)?);
        }
        Some(range)
    }

    /// Succeeds if the loop's condition is its test and that `flag` is 0, and each iteration sets
    /// `flag` if the next value of the variable fails that test or wraps around.
    fn check_flag(&self, flag: Value) -> Option<()> {
        let Loop { condition, continues_if, .. } = self.simple_loop;
        let [initial, next_flag] = self.simple_loop.get_values(flag);
        let last_test = find_comparison(next_flag).filter(|_| initial.is_null())?;
        let outcomes = [0, 1].map(|outcome| fold(next_flag, (last_test, outcome)));
        let passes_if =
            [[Some(1), Some(0)], [Some(0), Some(1)]].iter().position(|o| *o == outcomes)? == 0;
        let test = Test::new(last_test, passes_if, self.variable)?;
        let mut expander = self.create_expander();
        let limit = self.test.expand_limit(self.step, &mut expander)?;
        let difference = &limit - &expander.expand(test.end, self.get_width());
        let is_conjunction =
            [(0, true), (0, false), (1, true)].into_iter().all(|(value, passes)| {
                let passed = Some(u64::from(passes == continues_if));
                let mut known = [(flag, Some(value)), (self.comparison, passed)].into();
                let continues = value == 0 && passes;
                evaluate(condition, &mut known) == Some(u64::from(continues == continues_if))
            });
        (is_conjunction
            && test.get_limit_offset(self.step) == Some(0)
            && test.is_signed() == self.test.is_signed()
            && !self.simple_loop.is_inside(test.end)
            && self.truncate(difference).as_literal() == Some(self.step))
        .then_some(())
    }

    pub fn create_expander(&self) -> ExpressionExpander {
        ExpressionExpander::new(self.simple_loop.header)
    }

    fn get_width(&self) -> u32 {
        self.variable.ty().bit_width().expect("the variable is an integer")
    }

    fn truncate(&self, polynomial: Polynomial) -> Polynomial {
        polynomial.truncate(self.get_width())
    }

    /// Returns the trip count, modulo the variable's width, if the start passes the test.
    pub fn expand_length(&self, expander: &mut ExpressionExpander) -> Polynomial {
        let limit =
            self.test.expand_limit(self.step, expander).expect("`find` has checked the test");
        self.truncate((&limit - &expander.expand(self.start, self.get_width())).scale(self.step))
    }

    /// Returns a constant maximum of the trip count, which may follow from a `min` and a `max` that
    /// clip the range. `length` is the result of [`Self::expand_length`].
    pub fn find_max_length(
        &self,
        length: &Polynomial,
        expander: &mut ExpressionExpander,
    ) -> Option<i64> {
        let bits = self.get_width();
        // A variable that may equal its type's limit passes every test, unless the loop has a flag.
        if self.flag.is_none() && self.test.get_limit_offset(self.step) != Some(0) {
            return None;
        } else if self.step < 0 || length.as_literal().is_some() {
            return length.as_literal();
        }
        let sign = if self.test.is_signed() { 's' } else { 'u' };
        let list_limits = |value: Value, name: &str| match value.callee_name() {
            Some(callee) if callee.starts_with(&format!("llvm.{sign}{name}.")) => {
                vec![value.operand(0), value.operand(1)]
            }
            _ => vec![value],
        };
        // Each limit of the start has the constant that a saturating subtraction takes from it.
        let mut starts =
            Vec::from_iter(list_limits(self.start, "max").into_iter().map(|limit| (limit, 0)));
        if let [minuend, subtrahend] = list_limits(self.start, "sub.sat")[..]
            && !self.test.is_signed()
        {
            let subtrahend = subtrahend
                .as_signed_integer()
                .filter(|value| (0..=MAX_CLIPPED_LENGTH).contains(value));
            starts.extend(subtrahend.map(|subtrahend| (minuend, subtrahend)));
        }
        let ends = list_limits(self.test.end, "min");
        let mut pairs = ends.iter().flat_map(|&end| starts.iter().map(move |&start| (end, start)));
        pairs.find_map(|(end, (start, subtrahend))| {
            let limit = Test { end, ..self.test }.expand_limit(1, expander)?;
            let length = self.truncate(&limit - &expander.expand(start, bits)).as_literal()?;
            // An inclusive range over all values of its type has the length 0.
            (1..=MAX_CLIPPED_LENGTH).contains(&length).then_some(length + subtrahend)
        })
    }

    /// Emits, ahead of the loop, whether it has any iteration.
    pub fn emit_first_test(&self) -> Value {
        let builder = Builder::before(self.simple_loop.entry.terminator());
        let comparison = builder.copy_instruction(self.comparison);
        comparison.map_operands(|operand| (operand == self.variable).then_some(self.start));
        self.emit_passes(&builder, comparison)
    }

    /// Emits whether `condition`, which is the loop's or a part of that, allows an iteration.
    pub fn emit_passes(&self, builder: &Builder, condition: Value) -> Value {
        if self.simple_loop.continues_if { condition } else { builder.not(condition) }
    }
}
