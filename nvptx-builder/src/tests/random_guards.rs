//! Executes random loop nests before and after specialization, for the launches that pass the guard.

use super::execute::{ARGUMENT_BYTES, ArrayLayout, assert_equivalent};
use super::{create_context, parse_kernel};
use crate::markers::LOAD_IF_PREFIX;
use crate::optimize::alias_scopes::annotate_accesses;
use crate::specialize::{Outcome, Specialization, specialize_kernel};
use fastrand::Rng;
use nvptx_guard::GuardKind;
use std::fmt::Write;

const PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];

/// Generates IR that keeps its variables in memory, as rustc does.
struct NestGenerator {
    random: Rng,
    allocas: String,
    body: String,
    name_count: usize,
    /// The integers that dominate the end of `body`.
    values: Vec<String>,
}

impl NestGenerator {
    fn create_name(&mut self) -> String {
        self.name_count += 1;
        format!("v{}", self.name_count)
    }

    fn append(&mut self, line: String) {
        writeln!(self.body, "{line}").unwrap();
    }

    /// Appends `instruction`, and returns the name of its result.
    fn emit(&mut self, instruction: String) -> String {
        let name = self.create_name();
        self.append(format!("%{name} = {instruction}"));
        format!("%{name}")
    }

    fn emit_variable(&mut self, ty: &str, initial: &str) -> String {
        let name = self.create_name();
        writeln!(self.allocas, "%{name} = alloca {ty}").unwrap();
        self.append(format!("store {ty} {initial}, ptr %{name}"));
        format!("%{name}")
    }

    /// Branches to `otherwise` unless `condition` holds.
    fn emit_branch(&mut self, condition: &str, otherwise: &str) {
        let then = self.create_name();
        self.append(format!("br i1 {condition}, label %{then}, label %{otherwise}\n{then}:"));
    }

    fn emit_check(&mut self, index: &str, predicate: &str, limit: &str) {
        let condition = self.emit(format!("icmp {predicate} i64 {index}, {limit}"));
        let (pass, fail, id) = (self.create_name(), self.create_name(), self.name_count);
        self.append(format!(
            "br i1 {condition}, label %{pass}, label %{fail}\n{fail}:
             call void @nvptx.panic(ptr null, ptr null, i64 {id}, i32 2, i64 {index}, i64 {limit})
             unreachable\n{pass}:"
        ));
    }

    fn emit_comparison(&mut self, left: &str) -> String {
        if self.random.u8(..8) == 0 {
            let other = self.emit_expression(0);
            let signs = self.emit(format!("or i64 {left}, {other}"));
            return self.emit(format!("icmp sgt i64 {signs}, -1"));
        }
        let (predicate, right) = (PREDICATES[self.random.usize(..10)], self.emit_expression(0));
        self.emit(format!("icmp {predicate} i64 {left}, {right}"))
    }

    fn emit_expression(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.random.u8(..8) {
                0 | 1 => self.random.i64(-2..6).to_string(),
                2 => "%stride".into(),
                _ => self.random.choice(&self.values).unwrap().clone(),
            };
        }
        let [left, right] = [depth - 1, self.random.u32(..depth)].map(|d| self.emit_expression(d));
        let kind = self.random.u8(..11);
        let mut choose = |names: &[&'static str]| *self.random.choice(names).unwrap();
        let instruction = match kind {
            0..4 => format!(
                "{} i64 {left}, {right}",
                choose(&["add", "add", "sub", "mul", "and", "or", "xor"])
            ),
            4 => format!(
                "{} i64 {left}, {}",
                choose(&["shl", "lshr", "ashr"]),
                choose(&["1", "2", "30"])
            ),
            5 => {
                let name = choose(&["smin", "smax", "umin", "umax", "usub.sat", "uadd.sat"]);
                format!("call i64 @llvm.{name}.i64(i64 {left}, i64 {right})")
            }
            6 => {
                let (ty, extension) = (choose(&["i8", "i32"]), choose(&["sext", "zext"]));
                format!(
                    "{extension} {ty} {} to i64",
                    self.emit(format!("trunc i64 {left} to {ty}"))
                )
            }
            7 => format!("select i1 {}, i64 {left}, i64 {right}", self.emit_comparison(&left)),
            // The divisor may vary between threads, and not in a loop.
            8 => {
                let opcode = choose(&["udiv", "urem"]);
                let divisor = self.random.choice(&self.values).unwrap().clone();
                self.emit_check(&divisor, "ne", "0");
                format!("{opcode} i64 {left}, {divisor}")
            }
            _ => {
                let (opcode, divisor) =
                    (choose(&["udiv", "urem", "sdiv", "srem"]), choose(&["%stride", "%x_len"]));
                self.emit_check(divisor, "sgt", "0");
                if self.random.u8(..4) > 0 {
                    format!("{opcode} i64 {left}, {divisor}")
                } else {
                    // The check keeps the divisor's low word positive.
                    self.emit_check(divisor, "slt", "2147483648");
                    let [left, divisor] =
                        [&*left, divisor].map(|x| self.emit(format!("trunc i64 {x} to i32")));
                    format!(
                        "zext i32 {} to i64",
                        self.emit(format!("{opcode} i32 {left}, {divisor}"))
                    )
                }
            }
        };
        self.emit(instruction)
    }

    /// Loads an element of `x`, and returns it.
    fn emit_load(&mut self) -> String {
        let depth = self.random.u32(..4);
        let index = self.emit_expression(depth);
        self.emit_check(&index, "ult", "%x_len");
        let address = self.emit(format!("getelementptr inbounds i64, ptr %x, i64 {index}"));
        self.emit(format!("load i64, ptr {address}"))
    }

    /// Adds a loaded integer to `values`. It is small in half of all runs, whatever its width.
    fn emit_loaded_value(&mut self) {
        let (element, ty) = (self.emit_load(), self.random.choice(["i32", "i32", "i63"]).unwrap());
        let is_small = self.emit(format!("icmp slt i64 {element}, 0"));
        let small = self.emit(format!("and i64 {element}, 15"));
        let selected = self.emit(format!("select i1 {is_small}, i64 {small}, i64 {element}"));
        let narrow = self.emit(format!("trunc i64 {selected} to {ty}"));
        let extension = self.random.choice(["sext", "zext", "zext"]).unwrap();
        let value = self.emit(format!("{extension} {ty} {narrow} to i64"));
        self.values.push(value);
    }

    /// Adds an element of `x` and an expression to `%sum`.
    fn emit_access(&mut self) {
        let (element, term) = (self.emit_load(), self.emit_expression(2));
        let element = self.emit(format!("add i64 {element}, {term}"));
        let sum = self.emit("load i64, ptr %sum".into());
        let scaled = self.emit(format!("mul i64 {sum}, 3"));
        let sum = self.emit(format!("add i64 {scaled}, {element}"));
        self.append(format!("store i64 {sum}, ptr %sum"));
    }

    /// Returns the ends of a range of at most `count` steps, which may wrap around or be clipped.
    fn emit_range(&mut self, count: &str, sign: char) -> [String; 2] {
        let depth = self.random.u32(..2);
        let (first, limit) = (self.emit_expression(depth), self.emit_expression(0));
        let end = self.emit(format!("add i64 {first}, {count}"));
        let kind = self.random.u8(..6);
        let mut call = |name: &str, left: &str, right: &str| {
            self.emit(format!("call i64 @llvm.{sign}{name}.i64(i64 {left}, i64 {right})"))
        };
        match kind {
            0 => [call("max", &first, &limit), end],
            1 if sign == 'u' => [call("sub.sat", &first, "1"), call("min", &end, &limit)],
            1 => [first, call("min", &end, &limit)],
            _ => [first, end],
        }
    }

    /// Emits the header of a loop of a few iterations that exits to `exit`, and returns its label.
    fn emit_loop_header(&mut self, exit: &str) -> String {
        let (sign, count) = (if self.random.bool() { 's' } else { 'u' }, self.emit_expression(0));
        // A loop is unrolled if its maximum trip count is small.
        let mask = if self.random.u8(..3) == 0 { 9 } else { 3 };
        let count = self.emit(format!("and i64 {count}, {mask}"));
        let ([mut first, mut end], kind) = (self.emit_range(&count, sign), self.random.u8(..4));
        let (beyond, step) = if kind == 2 { ('l', -1) } else { ('g', 1) };
        if step < 0 {
            std::mem::swap(&mut first, &mut end);
        }
        let (variable, remaining) =
            (self.emit_variable("i64", &first), self.emit_variable("i64", &count));
        let (flag, header) = (self.emit_variable("i1", "false"), self.create_name());
        self.append(format!("br label %{header}\n{header}:"));
        let value = self.emit(format!("load i64, ptr {variable}"));
        let next = match kind {
            // `first..end`
            0 => {
                let condition = self.emit(format!("icmp {sign}lt i64 {value}, {end}"));
                self.emit_branch(&condition, exit);
                self.emit(format!("add i64 {value}, 1"))
            }
            // `first..=end`, or its reverse
            1 | 2 => {
                let is_exhausted = self.emit(format!("load i1, ptr {flag}"));
                let is_beyond = self.emit(format!("icmp {sign}{beyond}t i64 {value}, {end}"));
                let is_done =
                    self.emit(format!("select i1 {is_exhausted}, i1 true, i1 {is_beyond}"));
                let condition = self.emit(format!("xor i1 {is_done}, true"));
                self.emit_branch(&condition, exit);
                let is_last = self.emit(format!("icmp {sign}{beyond}e i64 {value}, {end}"));
                self.append(format!("store i1 {is_last}, ptr {flag}"));
                let step = self.emit(format!("select i1 {is_last}, i64 0, i64 {step}"));
                self.emit(format!("add i64 {value}, {step}"))
            }
            // `step_by(stride)`
            _ => {
                let count = self.emit(format!("load i64, ptr {remaining}"));
                let condition = self.emit(format!("icmp ne i64 {count}, 0"));
                self.emit_branch(&condition, exit);
                let count = self.emit(format!("add i64 {count}, -1"));
                self.append(format!("store i64 {count}, ptr {remaining}"));
                self.emit(format!("add i64 {value}, %stride"))
            }
        };
        self.append(format!("store i64 {next}, ptr {variable}"));
        self.values.push(value);
        header
    }

    fn emit_statement(&mut self, depth: u32) {
        if self.random.u8(..4) == 0 {
            self.emit_loaded_value();
        }
        if depth == 0 {
            return self.emit_access();
        }
        let (exit, value_count) = (self.create_name(), self.values.len());
        let target = if self.random.bool() {
            self.emit_loop_header(&exit)
        } else {
            let value = self.emit_expression(1);
            let condition = self.emit_comparison(&value);
            self.emit_branch(&condition, &exit);
            self.values.push(value);
            exit.clone()
        };
        self.emit_statement(depth - 1);
        self.append(format!("br label %{target}\n{exit}:"));
        self.values.truncate(value_count);
    }
}

fn generate_kernel(seed: u64) -> String {
    let (allocas, body) = Default::default();
    let values = vec!["%i".into(), "%shifted".into()];
    let mut generator =
        NestGenerator { random: Rng::with_seed(seed), allocas, body, name_count: 0, values };
    // Only a region with an inner loop is specialized.
    let header = generator.emit_loop_header("latch");
    generator.emit_statement(seed as u32 % 3);
    generator.append(format!("br label %{header}"));
    let NestGenerator { allocas, body, .. } = generator;
    format!(
        "define void @kernel(ptr %params) {{
entry:
  %sum = alloca i64
  {allocas}
  $LOAD_PARAMS
  %count = lshr i64 %y_len, 3
  br label %loop
loop:
  %number = phi i64 [ 0, %entry ], [ %next, %latch ]
  %is_inside = icmp ult i64 %number, %count
  br i1 %is_inside, label %iteration, label %exit
iteration:
  %i = call i64 @nvptx.assume_below(i64 %number, i64 %count)
  %shifted = add i64 %start, %i
  store i64 1, ptr %sum
  {body}
latch:
  %result = load i64, ptr %sum
  %address = getelementptr inbounds i64, ptr %y, i64 %i
  store i64 %result, ptr %address
  %next = add i64 %number, 1
  br label %loop
exit:
  ret void
}}"
    )
}

#[test]
fn specialization_preserves_results_and_panics() {
    const KERNEL_COUNT: u64 = 150;
    let context = create_context();
    let (mut specialized_count, mut predicated_count, mut returned, mut rejected) = (0, 0, 0, 0);
    for seed in 0..KERNEL_COUNT {
        let (module, kernel) = parse_kernel(&context, &generate_kernel(seed));
        module.run_passes("sroa").unwrap();
        annotate_accesses(&module, kernel, "test");
        let original = module.to_text();
        let specialization = specialize_kernel(
            &module,
            kernel,
            ARGUMENT_BYTES,
            (seed % 4 == 0).then(Default::default),
        );
        let Outcome::Specialized(Specialization { guard, .. }) = specialization.unwrap() else {
            continue;
        };
        module.verify().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        predicated_count += u64::from(module.to_text().contains(LOAD_IF_PREFIX));
        // `-O3` exploits any flag that is wrong.
        module.run_passes("default<O3>").unwrap();
        let layout = ArrayLayout { element_bytes: 8, alignment: 8 };
        let coverage = assert_equivalent(
            &original,
            &guard.prepend_to(&module.to_text(), GuardKind::Validity),
            layout,
        );
        specialized_count += 1;
        (returned, rejected) = (returned + coverage.returned, rejected + coverage.rejected);
    }
    assert!(predicated_count > KERNEL_COUNT / 20, "{predicated_count} kernels were predicated");
    assert!(specialized_count > KERNEL_COUNT / 3, "{specialized_count} kernels were specialized");
    assert!(
        returned.min(rejected) > 25_000,
        "{returned} runs returned, and {rejected} failed the guard"
    );
}
