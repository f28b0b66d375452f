//! Whether a team's loop over `x[$INDEX]` accesses neighboring elements.

use super::{create_context, parse_kernel};
use crate::analysis::control_flow::ControlFlow;
use crate::specialize::has_only_strided_rows;

fn is_strided(factor: &str, term: &str, length: &str) -> bool {
    let context = create_context();
    let source = format!(
        "define void @kernel(ptr %params) {{
         entry:
           $LOAD_PARAMS
           %row = call i64 @nvptx.assume_below(i64 %start, i64 %y_len)
           br label %inner
         inner:
           %column = call i64 @nvptx.assume_below(i64 %start, i64 %x_len)
           %product = mul i64 {factor}, {length}
           %index = add i64 %product, {term}
           %address = getelementptr i32, ptr %x, i64 %index
           %element = load i32, ptr %address
           ret void
         }}"
    );
    let (_module, kernel) = parse_kernel(&context, &source);
    has_only_strided_rows(&ControlFlow::new(kernel).unwrap())
}

#[test]
fn only_a_long_stride_of_the_inner_counter_is_strided() {
    assert!(is_strided("%column", "%row", "%stride"));
    assert!(is_strided("%column", "%row", "1000"));
    assert!(!is_strided("%column", "%row", "3"));
    assert!(!is_strided("%row", "%column", "%stride"));
}
