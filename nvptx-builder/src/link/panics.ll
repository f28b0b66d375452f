; The GPU definitions of the standard library's panic entry points. Any other is linked from `core`,
; and calls one of these. "PATH#n" is another signature that PATH has had.

; The kernel's panic handler: location, message, its length, the value count, and two values.
declare void @nvptx.panic(ptr, ptr, i64, i32, i64, i64) noreturn nounwind cold

; A panic whose message `lower/panic_messages.rs` computes once these arguments are constants: location,
; a prefix and its length, a suffix and its length, and then `fmt::Arguments` in either form.
declare void @nvptx.panic.template(ptr, ptr, i64, ptr, i64, ptr, ptr) noreturn nounwind cold nomerge
declare void @nvptx.panic.pieces(ptr, ptr, i64, ptr, i64, ptr, i64, i64) noreturn nounwind cold nomerge

@index = private constant [54 x i8] c"index out of bounds: the len is {} but the index is {}"
@start = private constant [56 x i8] c"range start index {} out of range for slice of length {}"
@end = private constant [54 x i8] c"range end index {} out of range for slice of length {}"
@order = private constant [39 x i8] c"slice index starts at {} but ends at {}"
@equal = private constant [32 x i8] c"assertion `left == right` failed"
@unequal = private constant [32 x i8] c"assertion `left != right` failed"
@operands = private constant [22 x i8] c"\0A  left: {}\0A right: {}"
@error = private constant [4 x i8] c": {}"
@ndarray = private constant [28 x i8] c"ndarray: index out of bounds"
@misaligned = private constant [74 x i8] c"misaligned pointer dereference: address must be a multiple of {} but is {}"
@aborted = private constant [7 x i8] c"aborted"

define void @"as:core::panicking::panic"(ptr %text, i64 %len, ptr %location) noreturn {
  call void @nvptx.panic(ptr %location, ptr %text, i64 %len, i32 0, i64 0, i64 0)
  unreachable
}

define void @"as:core::panicking::panic_nounwind"(ptr %text, i64 %len) noreturn {
  call void @"as:core::panicking::panic"(ptr %text, i64 %len, ptr null)
  unreachable
}

define void @"as:std::panicking::begin_panic"(ptr %text, i64 %len, ptr %location) noreturn {
  call void @"as:core::panicking::panic"(ptr %text, i64 %len, ptr %location)
  unreachable
}

define void @"as:core::option::expect_failed"(ptr %text, i64 %len, ptr %location) noreturn {
  call void @"as:core::panicking::panic"(ptr %text, i64 %len, ptr %location)
  unreachable
}

define void @"as:core::result::unwrap_failed"(ptr %text, i64 %len, ptr %error, ptr %vtable, ptr %location) noreturn {
  call void @nvptx.panic.template(ptr %location, ptr %text, i64 %len, ptr @error, i64 4, ptr null, ptr null)
  unreachable
}

; A dev build calls this at each dereference of a raw pointer. `core`'s would link its formatting code.
define void @"as:core::panicking::panic_misaligned_pointer_dereference"(i64 %alignment, i64 %address, ptr %location) noreturn {
  call void @nvptx.panic(ptr %location, ptr @misaligned, i64 74, i32 2, i64 %alignment, i64 %address)
  unreachable
}

define void @"as:llvm.trap"() noreturn {
  call void @"as:core::panicking::panic"(ptr @aborted, i64 7, ptr null)
  unreachable
}

define void @"as:std::process::abort"() noreturn {
  call void @"as:llvm.trap"()
  unreachable
}

; Indices and ranges

; All of ndarray's indexing is generic but for this, and a dependency's rlib holds no bitcode.
define void @"as:ndarray::arraytraits::array_out_of_bounds"() noreturn {
  call void @"as:core::panicking::panic"(ptr @ndarray, i64 28, ptr null)
  unreachable
}

define void @"as:core::panicking::panic_bounds_check"(i64 %index, i64 %len, ptr %location) noreturn {
  call void @nvptx.panic(ptr %location, ptr @index, i64 54, i32 2, i64 %len, i64 %index)
  unreachable
}

define void @"as:core::slice::index::slice_start_index_len_fail"(i64 %start, i64 %len, ptr %location) noreturn {
  call void @nvptx.panic(ptr %location, ptr @start, i64 56, i32 2, i64 %start, i64 %len)
  unreachable
}

define void @"as:core::slice::index::slice_end_index_len_fail"(i64 %end, i64 %len, ptr %location) noreturn {
  call void @nvptx.panic(ptr %location, ptr @end, i64 54, i32 2, i64 %end, i64 %len)
  unreachable
}

define void @"as:core::slice::index::slice_index_order_fail"(i64 %start, i64 %end, ptr %location) noreturn {
  call void @nvptx.panic(ptr %location, ptr @order, i64 39, i32 2, i64 %start, i64 %end)
  unreachable
}

define void @"as:core::slice::index::slice_index_fail"(i64 %start, i64 %end, i64 %len, ptr %location) noreturn {
  %starts_outside = icmp ugt i64 %start, %len
  br i1 %starts_outside, label %bad_start, label %good_start
bad_start:
  call void @"as:core::slice::index::slice_start_index_len_fail"(i64 %start, i64 %len, ptr %location)
  unreachable
good_start:
  %backwards = icmp ugt i64 %start, %end
  br i1 %backwards, label %bad_order, label %bad_end
bad_order:
  call void @"as:core::slice::index::slice_index_order_fail"(i64 %start, i64 %end, ptr %location)
  unreachable
bad_end:
  call void @"as:core::slice::index::slice_end_index_len_fail"(i64 %end, i64 %len, ptr %location)
  unreachable
}

; Formatted messages, where `fmt::Arguments` is a template and a pointer to the arguments

define void @"as:core::panicking::panic_fmt"(ptr %template, ptr %arguments, ptr %location) noreturn {
  call void @nvptx.panic.template(ptr %location, ptr null, i64 0, ptr null, i64 0, ptr %template, ptr %arguments)
  unreachable
}

define void @"as:core::panicking::panic_nounwind_fmt"(ptr %template, ptr %arguments, i1 %no_backtrace, ptr %location) noreturn {
  call void @"as:core::panicking::panic_fmt"(ptr %template, ptr %arguments, ptr %location)
  unreachable
}

define void @"as:core::panicking::assert_failed"(i8 %kind, ptr %left, ptr %right, ptr %template, ptr %arguments, ptr %location) noreturn {
  %prefix = call ptr @get_assertion_prefix(i8 %kind)
  call void @nvptx.panic.template(ptr %location, ptr %prefix, i64 32, ptr @operands, i64 22, ptr %template, ptr %arguments)
  unreachable
}

define private ptr @get_assertion_prefix(i8 %kind) {
  %is_unequal = icmp eq i8 %kind, 1
  %prefix = select i1 %is_unequal, ptr @unequal, ptr @equal
  ret ptr %prefix
}

; Formatted messages, where `fmt::Arguments` starts with a slice of strings and one of arguments

define void @"as:core::panicking::panic_fmt#2"(ptr %message, ptr %location) noreturn {
  call void @panic_with_pieces(ptr %location, ptr null, i64 0, ptr null, i64 0, ptr %message)
  unreachable
}

define void @"as:core::panicking::panic_nounwind_fmt#2"(ptr %message, i1 %no_backtrace, ptr %location) noreturn {
  call void @"as:core::panicking::panic_fmt#2"(ptr %message, ptr %location)
  unreachable
}

define void @"as:core::panicking::assert_failed#2"(i8 %kind, ptr %left, ptr %right, ptr %message, ptr %location) noreturn {
  %prefix = call ptr @get_assertion_prefix(i8 %kind)
  call void @panic_with_pieces(ptr %location, ptr %prefix, i64 32, ptr @operands, i64 22, ptr %message)
  unreachable
}

define private void @panic_with_pieces(ptr %location, ptr %prefix, i64 %prefix_len, ptr %suffix, i64 %suffix_len, ptr %message) noreturn {
  %pieces_len.address = getelementptr i8, ptr %message, i64 8
  %arguments_len.address = getelementptr i8, ptr %message, i64 24
  %pieces = load ptr, ptr %message
  %pieces_len = load i64, ptr %pieces_len.address
  %arguments_len = load i64, ptr %arguments_len.address
  call void @nvptx.panic.pieces(ptr %location, ptr %prefix, i64 %prefix_len, ptr %suffix, i64 %suffix_len, ptr %pieces, i64 %pieces_len, i64 %arguments_len)
  unreachable
}
