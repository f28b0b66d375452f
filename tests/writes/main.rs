//! Writes at indices that are not affine, which are checked while the loop runs.

#[allow(dead_code, reason = "shared with the other tests")]
#[path = "../data/child.rs"]
mod child;
#[path = "../common/mod.rs"]
mod common;

mod diagnostics;
mod patterns;
mod random;
mod repeated;
mod structs;
mod teams;
