//! Executes a kernel on the CPU before and after a transformation, and compares the results.

use crate::llvm::Jit;
use crate::markers::{
    LOAD_IF_PREFIX, MULTIPLY_HIGH, MULTIPLY_HIGH_WIDE, PREFETCH, PREVENT_LOAD_SINKING,
};
use nvptx_guard::{Dimensions, Divisor, Guard, GuardKind};
use std::mem::{offset_of, transmute};
use std::{ptr, slice};

/// The parameter of a test kernel, which reads `x` and may read and write `y`.
#[repr(C)]
struct Params {
    x: *const u8,
    y: *mut u8,
    x_len: u64,
    y_len: u64,
    start: u64,
    stride: u64,
    /// The check that failed, its index and its length. All zero if none did.
    panic: [u64; 3],
    divisors: [Divisor; 16],
}

/// The size of the parameter of a general kernel.
pub const ARGUMENT_BYTES: usize = offset_of!(Params, divisors);

/// The layout of the elements of `x` and `y`.
#[derive(Clone, Copy)]
pub struct ArrayLayout {
    pub element_bytes: usize,
    pub alignment: usize,
}

/// How many executions ended in each way.
#[derive(Debug, Default)]
pub struct Coverage {
    pub returned: usize,
    pub panicked: usize,
    /// The transformed kernel did not run, because its guard failed.
    pub rejected: usize,
}

/// An accessible range between two inaccessible ones, so that an access out of bounds faults.
struct GuardedMemory(*mut u8);

impl GuardedMemory {
    /// The size of each range: a multiple of every page size.
    const BYTES: usize = 1 << 16;

    fn new() -> Self {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: this maps new memory, and changes the protection of only its middle third.
        unsafe {
            let start = libc::mmap(ptr::null_mut(), 3 * Self::BYTES, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(start, libc::MAP_FAILED);
            let protection = libc::PROT_READ | libc::PROT_WRITE;
            assert_eq!(libc::mprotect(start.add(Self::BYTES), Self::BYTES, protection), 0);
            Self(start.cast())
        }
    }

    /// Returns `len` elements with fixed contents, next to the upper guard or to the lower one.
    fn create_array(&mut self, layout: ArrayLayout, len: u64, is_upper: bool) -> &mut [u8] {
        let bytes = len as usize * layout.element_bytes;
        let offset =
            if is_upper { Self::BYTES - bytes.next_multiple_of(layout.alignment) } else { 0 };
        // SAFETY: the middle third is readable and writable, and borrowed through `self`.
        let memory = unsafe { slice::from_raw_parts_mut(self.0.add(Self::BYTES), Self::BYTES) };
        let array = &mut memory[offset..][..bytes];
        fastrand::Rng::with_seed(len).fill(array);
        array
    }
}

impl Drop for GuardedMemory {
    fn drop(&mut self) {
        // SAFETY: `new` mapped this range, and no borrow of it remains.
        unsafe { libc::munmap(self.0.cast(), 3 * Self::BYTES) };
    }
}

/// Returns `ir` for the CPU: the array markers are identities, and a panic is recorded and returns.
fn retarget_to_cpu(ir: &str) -> String {
    let is_replaced = |line: &str| {
        line.starts_with("// ")
            || line.starts_with("target ")
            // These have no effect on a result.
            || line.contains(PREFETCH)
            || line.contains(PREVENT_LOAD_SINKING)
            || line.starts_with("declare ") && line.contains("@nvptx.")
    };
    let lines: Vec<_> = ir.lines().filter(|line| !is_replaced(line)).collect();
    let panic_offset = offset_of!(Params, panic);
    let [narrow_product, wide_product] =
        [(MULTIPLY_HIGH, 32), (MULTIPLY_HIGH_WIDE, 64)].map(|(name, bits)| {
            format!(
                "define i{bits} @{name}(i{bits} %left, i{bits} %right) {{
  %wide_left = zext i{bits} %left to i128
  %wide_right = zext i{bits} %right to i128
  %product = mul i128 %wide_left, %wide_right
  %shifted = lshr i128 %product, {bits}
  %high = trunc i128 %shifted to i{bits}
  ret i{bits} %high
}}"
            )
        });
    let predicated_loads = [8, 16, 32, 64].map(|bits| {
        format!(
            "define i{bits} @{LOAD_IF_PREFIX}{bits}(ptr %address, i1 %predicate) {{
  %zero = alloca i64
  store i64 0, ptr %zero
  %source = select i1 %predicate, ptr %address, ptr %zero
  %result = load i{bits}, ptr %source, align 1
  ret i{bits} %result
}}"
        )
    });
    let predicated_loads = predicated_loads.join("\n");
    let code = lines.join("\n").replace("  unreachable", "  ret void");
    code.replace("@nvptx.panic(", "@record_panic(ptr %params, ")
        + &format!(
            "
define ptr addrspace(1) @nvptx.read_only(ptr addrspace(1) %p) {{ ret ptr addrspace(1) %p }}
define ptr addrspace(1) @nvptx.no_alias(ptr addrspace(1) %p) {{ ret ptr addrspace(1) %p }}
define i64 @nvptx.assume_below(i64 %index, i64) {{ ret i64 %index }}
{narrow_product}
{wide_product}
{predicated_loads}
define void @record_panic(ptr %params, ptr, ptr, i64 %check, i32, i64 %index, i64 %len) {{
  %with_check = insertvalue [3 x i64] poison, i64 %check, 0
  %with_index = insertvalue [3 x i64] %with_check, i64 %index, 1
  %panic = insertvalue [3 x i64] %with_index, i64 %len, 2
  %field = getelementptr i8, ptr %params, i64 {panic_offset}
  store [3 x i64] %panic, ptr %field
  ret void
}}"
        )
}

/// Returns `ir` with a `@kernel` that runs the original once for each position of a tile of
/// `shape`, in order, until one panics.
fn serialize_tile(ir: &str, [rows, columns]: [u64; 2]) -> String {
    if rows == 0 {
        return ir.into();
    }
    let iteration = ir
        .replace("@kernel(ptr %params", "@iteration(ptr %params, i64 %tile.row, i64 %tile.column")
        .replace("call i64 @nvptx.tile_offset(i32 0)", "freeze i64 %tile.row")
        .replace("call i64 @nvptx.tile_offset(i32 1)", "freeze i64 %tile.column")
        .replace("call void @nvptx.begin_tile()", "")
        .replace("call void @nvptx.end_tile()", "");
    let (panic_offset, count) = (offset_of!(Params, panic), rows * columns);
    format!(
        "{iteration}
define void @kernel(ptr %params) {{
entry:
  %field = getelementptr i8, ptr %params, i64 {panic_offset}
  br label %loop
loop:
  %position = phi i64 [ 0, %entry ], [ %next, %loop ]
  %row = udiv i64 %position, {columns}
  %column = urem i64 %position, {columns}
  call void @iteration(ptr %params, i64 %row, i64 %column)
  %next = add i64 %position, 1
  %check = load i64, ptr %field
  %has_panicked = icmp ne i64 %check, 0
  %is_last = icmp eq i64 %next, {count}
  %is_done = or i1 %has_panicked, %is_last
  br i1 %is_done, label %exit, label %loop
exit:
  ret void
}}"
    )
}

/// Evaluates `guard` for the integer fields of [`Params`].
fn evaluate_guard(guard: &Guard, integers: [u64; 4]) -> Option<[Divisor; 16]> {
    let mut parameter = vec![0; offset_of!(Params, x_len)];
    parameter.extend(integers.into_iter().flat_map(u64::to_le_bytes));
    let inputs = guard.read_inputs(&parameter, Dimensions { grid_size: 1, block_size: 1 });
    let divisors = guard.evaluate(&inputs)?;
    Some(std::array::from_fn(|index| divisors.get(index).copied().unwrap_or_default()))
}

/// Asserts that the `@kernel`s of the two modules report the same panic or else write the same `y`,
/// for arguments that put their indices in bounds, out of bounds, and near each integer limit.
/// If `transformed` starts with a guard, it runs only for the arguments that pass it.
pub fn assert_equivalent(original: &str, transformed: &str, layout: ArrayLayout) -> Coverage {
    const LIMITS: [u64; 7] =
        [(1 << 31) - 2, 1 << 31, (1 << 32) - 1, (1 << 32) + 3, 1 << 63, u64::MAX - 2, u64::MAX];
    let guard = Guard::parse(transformed, GuardKind::Validity).unwrap_or_default();
    let jits = [&serialize_tile(original, guard.tile_shape), transformed]
        .map(|ir| Jit::new(&retarget_to_cpu(ir)));
    // SAFETY: a test kernel has this signature, and `jits` outlives the pointers.
    let kernels = jits.each_ref().map(|jit| unsafe {
        transmute::<*const (), unsafe extern "C" fn(*mut Params)>(
            jit.get_function_address("kernel"),
        )
    });

    let (mut x_memory, mut y_memory) = (GuardedMemory::new(), GuardedMemory::new());
    let (mut random, mut coverage) = (fastrand::Rng::with_seed(1), Coverage::default());
    for _ in 0..2000 {
        let mut choose = |end| match random.u8(..8) {
            0 => LIMITS[random.usize(..LIMITS.len())],
            _ => random.u64(..end),
        };
        let (start, stride) = (choose(32), choose(8));
        let (x_len, y_len, is_upper) = (random.u64(..64), random.u64(..64), random.bool());
        let Some(divisors) = evaluate_guard(&guard, [x_len, y_len, start, stride]) else {
            coverage.rejected += 1;
            continue;
        };
        let mut run = |kernel: unsafe extern "C" fn(*mut Params)| {
            let x = x_memory.create_array(layout, x_len, is_upper).as_ptr();
            let y = y_memory.create_array(layout, y_len, is_upper);
            let mut params = Params {
                x,
                y: y.as_mut_ptr(),
                x_len,
                y_len,
                start,
                stride,
                panic: [0; 3],
                divisors,
            };
            // SAFETY: a test kernel checks its indices against the lengths in `params`.
            unsafe { kernel(&mut params) };
            // A panic leaves the contents of `y` unspecified.
            if params.panic == [0; 3] { Ok(y.to_vec()) } else { Err(params.panic) }
        };
        let expected = run(kernels[0]);
        // Such a kernel only runs with inputs that have passed.
        if guard.check_inputs.is_some() && expected.is_err() {
            coverage.rejected += 1;
            continue;
        }
        let actual = run(kernels[1]);
        assert_eq!(
            actual, expected,
            "start = {start}, stride = {stride}, x_len = {x_len}, y_len = {y_len}\n\
             {original}\n{transformed}"
        );
        *if expected.is_ok() { &mut coverage.returned } else { &mut coverage.panicked } += 1;
    }
    coverage
}
