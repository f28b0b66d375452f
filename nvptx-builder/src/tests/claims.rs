//! Which inputs decide the claims of a scatter `y[index] = 0`, and of a conditional write.

use super::{create_context, parse_kernel};
use crate::specialize::{find_claim_inputs, pair_claims};
use nvptx_guard::CheckInputs;
use std::collections::BTreeSet;

/// Returns the inputs of a scatter whose index is `$SOURCE[i] ^ start`.
fn find_scatter_inputs(source: &str) -> Option<CheckInputs> {
    let context = create_context();
    let (module, kernel) =
        parse_kernel(&context, &include_str!("scatter.ll").replace("$SOURCE", source));
    find_claim_inputs(&module, kernel).unwrap()
}

#[test]
fn index_from_read_only_array_depends_on_its_elements_and_on_scalars() {
    let inputs = find_scatter_inputs("%x").unwrap();
    assert_eq!(inputs.arrays, BTreeSet::from([0]));
    assert!(inputs.fields.is_superset(&[(16, 8), (32, 8)].into()), "{inputs:?}");
    assert!(!inputs.fields.contains(&(8, 8)), "the address of `y` may change: {inputs:?}");
    assert!(inputs.unwritten_arrays.is_empty() && !inputs.needs_reservations);
}

#[test]
fn index_from_written_array_does_not_repeat() {
    assert_eq!(find_scatter_inputs("%y"), None);
}

#[test]
fn conditional_write_repeats_only_after_its_own_read_of_the_same_elements() {
    let find_inputs = |write: &str| {
        let (context, source) = (create_context(), include_str!("conditional_write.ll"));
        let (module, kernel) = parse_kernel(&context, &source.replace("$WRITE", write));
        pair_claims(&module, kernel);
        find_claim_inputs(&module, kernel).unwrap()
    };
    let inputs = find_inputs("ptr %target, i64 %index, i64 %end, i32 %number").unwrap();
    assert!(inputs.needs_reservations && inputs.fields.contains(&(32, 8)), "{inputs:?}");
    assert!(inputs.unwritten_arrays.is_empty());
    assert_eq!(find_inputs("ptr %target, i64 %index, i64 %y_len, i32 %number"), None);
    assert_eq!(find_inputs("ptr %target, i64 %index, i64 %end, i32 0"), None);
}
