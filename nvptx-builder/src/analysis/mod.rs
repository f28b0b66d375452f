//! Read-only queries on LLVM IR, which the passes share.

pub mod call_graph;
pub mod cfg;
pub mod cfg_region;
pub mod checks;
pub mod constants;
pub mod control_dependence;
pub mod control_flow;
pub mod cost;
pub mod effects;
pub mod expander;
pub mod field_updates;
pub mod origins;
