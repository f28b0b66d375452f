//! Parallel loops: what they iterate over, capture and write, and how they panic.

#[path = "../common/mod.rs"]
mod common;

mod adaptors;
mod advice;
mod atomic_borrows;
mod atomic_capture;
mod atomic_fields;
mod atomics;
mod body;
mod captures;
mod clauses;
mod conditional;
mod float_indices;
mod fragments;
mod in_place;
mod inner_loops;
mod iterators;
mod loads;
mod names;
mod panics;
mod proxies;
mod races;
mod repeated_checks;
mod row_lengths;
mod stencils;
mod strided_writes;
mod tiles;
mod transfers;
mod windows;
mod writes;
