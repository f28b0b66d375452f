//! The names that the macro assigns a meaning to, since it cannot see signatures.
//!
//! A user's function may have one of these names. So memory safety never rests on this table: what
//! follows from a name is checked by rustc or at run time.

use super::{AccessPath, is_range, strip_parens};
use syn::{Expr, ExprMethodCall};

/// Names that are separated by whitespace.
pub struct NameSet(&'static str);

impl NameSet {
    pub fn contains(&self, name: &(impl PartialEq<str> + ?Sized)) -> bool {
        self.0.split_whitespace().any(|known| name == known)
    }
}

/// The functions of `omp` whose result depends on the calling thread or team.
pub const THREAD_QUERIES: NameSet = NameSet(
    "get_thread_num get_team_num get_num_threads get_num_teams get_max_threads get_level \
     get_active_level in_parallel is_initial_device",
);
/// The methods of ndarray that depend on the gaps between elements.
pub const STRIDE_QUERIES: NameSet = NameSet("strides stride_of");
pub const OWNED_ARRAYS: NameSet =
    NameSet("Vec Box String Array Array1 Array2 Array3 Array4 ArrayBuffer");
/// The methods of ndarray that iterate over views. Each has a `_mut` form.
pub const SUBVIEW_ITERATORS: NameSet = NameSet("rows columns lanes outer_iter axis_iter");
/// The methods that borrow the part of an array at one index.
pub const LOOKUPS: NameSet = NameSet("get get_mut row row_mut column column_mut");
pub const ADDRESS_COMPARISONS: NameSet = NameSet("eq addr_eq");
pub const BARRIERS: NameSet = NameSet("barrier");
pub const SWAPS: NameSet = NameSet("swap");
pub const SIZE_QUERIES: NameSet = NameSet("size_of_val align_of_val");
pub const INTEGER_TYPES: NameSet = NameSet("u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize");
/// The functions and methods that convert or unwrap an integer without changing its value.
pub const CONVERSIONS: NameSet =
    NameSet("from try_from into try_into unwrap expect cast_unsigned cast_signed");
/// The iterator methods that contain a loop.
pub const ITERATOR_CONSUMERS: NameSet = NameSet(
    "sum product fold rfold try_fold reduce for_each count any all position rposition find find_map \
     min_by max_by min_by_key max_by_key",
);
/// These consume an iterator if they have no argument.
pub const EXTREMUM_METHODS: NameSet = NameSet("min max");
/// The slice methods that a team's serial code can call on a section of a shared array.
pub const TEAM_SLICE_METHODS: NameSet = NameSet("fill copy_from_slice iter_mut");
pub const ITEM_ADAPTORS: NameSet = NameSet("map filter filter_map");
pub const PRINT_MACROS: NameSet = NameSet("print println eprint eprintln");
pub const DEBUG_MACROS: NameSet = NameSet("dbg");
/// The macros of std whose arguments are not code.
pub const LITERAL_MACROS: NameSet = NameSet("stringify cfg concat env option_env");
/// The macros of std and `omp` that evaluate their arguments as expressions and declare no variable.
pub const EXPRESSION_MACROS: NameSet = NameSet(
    "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne panic unreachable \
     todo unimplemented matches print println eprint eprintln format format_args write writeln \
     vec dbg target_update",
);
/// The functions and methods that are known not to be associative and commutative.
pub const NON_COMBINERS: NameSet = NameSet(
    "sub div rem rem_euclid div_euclid pow powi powf clamp abs_diff midpoint checked_sub \
     checked_div mul_add wrapping_sub saturating_add saturating_sub saturating_mul",
);
pub const SUM_FUNCTIONS: NameSet = NameSet("add wrapping_add checked_add");
pub const PRODUCT_FUNCTIONS: NameSet = NameSet("mul wrapping_mul checked_mul");
/// The combiners whose behaviour on primitives is known, so that they need no run-time check.
pub const STANDARD_COMBINERS: NameSet = NameSet("min max wrapping_add wrapping_mul");
/// The methods that write one of std's atomics.
pub const ATOMIC_WRITERS: NameSet = NameSet(
    "store swap compare_exchange compare_exchange_weak update try_update fetch_add fetch_sub \
     fetch_and fetch_nand fetch_or fetch_xor fetch_not fetch_min fetch_max fetch_update",
);
pub const MIN_FUNCTIONS: NameSet = NameSet("min minimum min_by min_by_key");
pub const MAX_FUNCTIONS: NameSet = NameSet("max maximum max_by max_by_key");

const SIZE_METHODS: NameSet = NameSet("len is_empty dim nrows ncols shape ndim");
const UNARY_ARITHMETIC: NameSet =
    NameSet("abs ceil clone floor ilog2 into isqrt next_power_of_two round sqrt try_into unwrap");
const BINARY_ARITHMETIC: NameSet =
    NameSet("abs_diff clamp div_ceil expect max min next_multiple_of pow");
const MEMORY_ORDERINGS: NameSet = NameSet("Relaxed Acquire Release AcqRel SeqCst");
const SLICE_WRITERS: NameSet = NameSet(
    "iter_mut indexed_iter_mut chunks_mut chunks_exact_mut split_at_mut get_mut first_mut last_mut as_mut_slice \
     fill fill_with copy_from_slice clone_from_slice copy_within swap_with_slice sort sort_by \
     sort_unstable sort_unstable_by sort_unstable_by_key row_mut column_mut",
);

/// Whether `call` queries the size of a slice or an ndarray.
pub fn is_size_method(call: &ExprMethodCall) -> bool {
    SIZE_METHODS.contains(&call.method)
}

/// Whether `call` queries the size of a slice.
pub fn is_length_method(call: &ExprMethodCall) -> bool {
    call.args.is_empty() && (call.method == "len" || call.method == "is_empty")
}

/// Whether `call` has the name and the arity of one of std's arithmetic or conversion methods.
pub fn is_arithmetic_method(call: &ExprMethodCall) -> bool {
    let name = call.method.to_string();
    if call.args.is_empty() { UNARY_ARITHMETIC } else { BINARY_ARITHMETIC }.contains(&name)
        || ["checked_", "saturating_", "wrapping_"].iter().any(|prefix| name.starts_with(prefix))
}

/// Whether `call` is a method of std's atomics, whose last argument is a memory ordering.
pub fn is_atomic_method(call: &ExprMethodCall) -> bool {
    let Some(Expr::Path(last)) = call.args.last() else { return false };
    call.method.to_string().starts_with("fetch_")
        || last.path.segments.last().is_some_and(|last| MEMORY_ORDERINGS.contains(&last.ident))
}

/// Whether `call` writes its receiver: a slice or an element.
pub fn is_writing_method(call: &ExprMethodCall) -> bool {
    let is_element =
        matches!(strip_parens(&call.receiver), Expr::Index(element) if !is_range(&element.index));
    let is_indexed =
        || AccessPath::from_expr(&call.receiver).is_some_and(|path| !path.subscripts.is_empty());
    match call.method.to_string().as_str() {
        // Atomics also have a `swap`, and `Ordering` has a `reverse`.
        "swap" | "reverse" => !is_element && !is_atomic_method(call),
        name if SLICE_WRITERS.contains(name) => true,
        name => (name.ends_with("_mut") || name.ends_with("_assign")) && is_indexed(),
    }
}

/// Whether `expr` is `vec![..]`, or a call of a function of `Vec`.
pub fn is_vec_constructor(expr: &Expr) -> bool {
    let Expr::Call(call) = strip_parens(expr) else { return false };
    match &*call.func {
        Expr::Macro(callee) => callee.mac.path.is_ident("vec"),
        Expr::Path(callee) => callee.path.segments[0].ident == "Vec",
        _ => false,
    }
}
