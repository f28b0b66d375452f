//! Teams, their serial code and inner loops, nesting, and `parallel_for` on the host.

#[path = "../common/mod.rs"]
mod common;

mod barrier;
mod blocks;
mod distribute;
mod host;
mod long_rows;
mod nesting;
mod partition;
mod reduced_locals;
mod scopes;
mod solvers;
mod team_memory;
mod team_size;
mod triangular;

/// One thread, a partial warp, a full warp plus a partial one, and the maximum team size.
const TEAM_SIZES: [usize; 4] = [1, 7, 33, 1024];
