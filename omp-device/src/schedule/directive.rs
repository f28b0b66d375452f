//! The compile-time description of a directive.

use crate::capture::CaptureRequirements;

/// What a region's iterations are distributed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    /// All threads of all teams.
    Threads,
    /// Teams that contain parallel loops or blocks.
    Teams,
    /// Teams that contain nothing parallel, and so need one thread each.
    SingleThreadTeams,
    /// The threads of a team that is already running.
    Inner,
}

/// The properties of a directive that the macro determines.
#[derive(Clone, Copy, Debug)]
pub struct DirectiveInfo {
    /// The directive's source line.
    pub line: u32,
    /// What the iterations are distributed over.
    pub kind: RegionKind,
    /// Whether the directive is on a block, which each thread or team runs once.
    pub is_block: bool,
    /// Whether the body contains no loop, which makes it worth unrolling.
    pub has_no_inner_loop: bool,
    /// Whether the innermost loop variable indexes every reduced array.
    pub is_column_reduction: bool,
    /// Whether a `schedule` clause gives a chunk size.
    pub has_chunk_size: bool,
    /// Whether the directive has a `num_teams` clause.
    pub has_num_teams: bool,
    /// Whether teams may have any [scope](crate::abi::launch::TeamScope). Team memory and a
    /// `parallel` block, among others, need teams of one block.
    pub has_flexible_teams: bool,
    /// `fp(contract)`.
    pub fp_contract: bool,
    /// Whether inner reductions check integers for overflow.
    pub checks_overflow: bool,
}

impl DirectiveInfo {
    /// Whether a device's teams may have any scope, in a region with these `requirements`.
    pub const fn allows_any_scope(self, requirements: CaptureRequirements) -> bool {
        self.has_flexible_teams && !requirements.has_shared_locals
    }

    /// Whether an inner loop may overflow an array that the region itself does not reduce.
    pub const fn may_overflow_team_arrays(self, requirements: CaptureRequirements) -> bool {
        matches!(self.kind, RegionKind::Teams)
            && self.checks_overflow
            && (!self.has_flexible_teams || requirements.reduced_local_bytes > 0)
    }

    /// Whether the last block has work even if the host does not ask for a completion signal: to finish
    /// reductions, check those of inner loops for overflow, or reset the records of distributed arrays.
    pub const fn has_epilogue(self, requirements: CaptureRequirements) -> bool {
        requirements.has_reduction
            || requirements.has_distributed_writes
            || self.may_overflow_team_arrays(requirements)
    }

    /// Whether each iteration has a block of its own, unless a setting limits the number of teams.
    pub const fn has_block_per_iteration(self, requirements: CaptureRequirements) -> bool {
        matches!(self.kind, RegionKind::Teams)
            && !(self.is_block || self.has_num_teams || self.has_chunk_size)
            && !(self.allows_any_scope(requirements) || self.has_epilogue(requirements))
    }

    /// Whether flexible teams may be smaller than a block, in a region with these `requirements`.
    pub const fn allows_lane_teams(self, requirements: CaptureRequirements) -> bool {
        !self.is_block && requirements.array_reduction_element_bytes == 0
    }

    /// Whether a team of lanes may [postpone](crate::team::postpone) its iteration, and so end early.
    pub const fn allows_postponement(self, requirements: CaptureRequirements) -> bool {
        self.allows_any_scope(requirements)
            && !(self.is_block || self.has_chunk_size || self.has_epilogue(requirements))
    }
}

/// A marker type that the macro declares for each directive. Its name contains the directive's line
/// and column.
pub trait Directive: 'static {
    /// The directive's properties.
    const INFO: DirectiveInfo;

    /// Whether the region's kernels are instantiated, which takes much of its compile time. Only the
    /// device pass and the emulator use them.
    const INSTANTIATES_KERNELS: bool = true;
}
