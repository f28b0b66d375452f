//! The launch ABI: the data that the host and every kernel share.

use super::output::OutputBuffer;
use core::mem::MaybeUninit;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicU32, AtomicU64};

/// The number of threads in a warp.
pub const WARP_SIZE: u32 = 32;

/// The maximum number of threads in a team, on every device.
pub const MAX_THREADS: u32 = 1024;

/// The maximum number of teams in a league, on every device.
pub const MAX_TEAMS: u32 = i32::MAX as u32;

/// The size of the lock table that guards atomic updates of types with no atomic instruction.
pub const LOCK_COUNT: usize = 4096;

/// The number of distributed arrays whose partition records need no allocation.
pub const PARTITION_WORD_COUNT: usize = 14;

/// The size of a block that holds teams of [`TeamScope::Lanes`].
pub const LANE_TEAMS_BLOCK_SIZE: u32 = 128;

/// The maximum number of blocks in a launch with [`TeamScope::Blocks`].
pub const MAX_COOPERATIVE_BLOCKS: usize = 192;

/// The number of [`StatusFlags::finished_blocks`]. All flags together fill one cache line of the host.
pub const MAX_FLAGGED_BLOCKS: usize = 12;

/// The memory through which a block passes a value to the other blocks of its team.
pub type BlockSlot = [MaybeUninit<u64>; 4];

/// Two slots for each block, which consecutive barriers use alternately.
pub type BlockSlots = [[BlockSlot; MAX_COOPERATIVE_BLOCKS]; 2];

/// The threads that form a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TeamScope {
    /// Consecutive lanes of one warp. Their number is a power of two.
    Lanes,
    /// One block.
    Block,
    /// This many blocks, at least 2. They wait for each other, so the launch must be cooperative.
    Blocks(u32),
}

/// The teams of a launch, which determine its grid and block dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchConfig {
    /// The number of teams. Teams of lanes fill whole blocks.
    pub team_count: u32,
    /// The threads per team that run iterations.
    pub thread_count: u32,
    /// The threads that form a team.
    pub team_scope: TeamScope,
}

impl LaunchConfig {
    /// Returns the number of threads in a block, which is a multiple of [`WARP_SIZE`].
    pub fn get_block_size(self) -> u32 {
        match self.team_scope {
            TeamScope::Lanes => LANE_TEAMS_BLOCK_SIZE,
            TeamScope::Block => self.thread_count.next_multiple_of(WARP_SIZE),
            TeamScope::Blocks(block_count) => self.thread_count / block_count,
        }
    }

    /// Returns the number of blocks.
    pub fn get_grid_size(self) -> u32 {
        match self.team_scope {
            TeamScope::Lanes => self.team_count / (LANE_TEAMS_BLOCK_SIZE / self.thread_count),
            TeamScope::Block => self.team_count,
            TeamScope::Blocks(block_count) => self.team_count * block_count,
        }
    }

    /// Whether all blocks must be resident at the same time.
    pub fn is_cooperative(self) -> bool {
        matches!(self.team_scope, TeamScope::Blocks(_))
    }
}

/// The start of every kernel's parameters.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct LaunchHeader {
    /// This launch's status, in pinned host memory.
    pub status: *mut LaunchStatus,
    /// This launch's counters, in device memory.
    pub counters: *mut LaunchCounters,
    /// The device's table of [`LOCK_COUNT`] locks.
    pub locks: *const AtomicU32,
    /// The device's slots. Its kernels run one at a time, so they can all use the same ones.
    pub block_slots: *mut BlockSlots,
    /// Unless it is null, a list with room for each iteration. Teams of lanes append the iterations
    /// that they [postpone](crate::team::postpone), and any other teams run only the listed ones.
    pub postponed_iterations: *mut u32,
    /// The buffer that the last block copies to the host before it signals completion.
    pub writeback: WritebackBuffer,
    /// [`LaunchConfig::team_scope`].
    pub team_scope: TeamScope,
    /// [`LaunchConfig::thread_count`].
    pub thread_count: u32,
    /// The length of `writeback`, in [`WritebackWord`]s.
    pub writeback_words: u16,
    /// Whether the last block sets [`StatusFlags::done`].
    pub signals_completion: bool,
    /// Whether the kernel writes arrays in host memory, so that `done` needs a release store.
    pub writes_host_memory: bool,
    /// Whether the blocks signal completion each by its own flag, which saves counting them.
    pub has_block_flags: bool,
}

impl LaunchHeader {
    /// Whether the last block must write host memory, order such writes, or reset barriers.
    #[inline(always)]
    pub fn needs_last_block(&self) -> bool {
        self.writeback_words > 0
            || self.writes_host_memory
            || matches!(self.team_scope, TeamScope::Blocks(_))
    }
}

/// Storage for the small arrays that a kernel writes, in both device and host memory.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WritebackBuffer {
    /// The copy that the kernel accesses.
    pub on_device: *mut WritebackWord,
    /// The copy that the host accesses.
    pub pinned: *mut WritebackWord,
}

/// The unit in which a thread copies a [`WritebackBuffer`].
pub type WritebackWord = MaybeUninit<u128>;

impl WritebackBuffer {
    /// An empty buffer.
    pub const NONE: Self = Self { on_device: null_mut(), pinned: null_mut() };
}

/// A launch's counters. They are zero before the launch and, unless it panicked, lost a
/// reservation or postponed an iteration, after it.
#[repr(C)]
#[derive(Debug)]
pub struct LaunchCounters {
    /// The number of blocks that have finished.
    pub finished_blocks: u32,
    /// Set by the first thread that panics.
    pub panicking: AtomicU32,
    /// Set by the thread that sets [`StatusFlags::lost_reservation`].
    pub has_lost_reservation: AtomicU32,
    /// The length of [`LaunchHeader::postponed_iterations`].
    pub postponed_count: AtomicU32,
    /// A checksum of the carries out of integer array sums. It is zero if no element overflowed.
    pub carries: AtomicU64,
    /// The partition records of the first distributed arrays.
    pub partition_words: [AtomicU64; PARTITION_WORD_COUNT],
    /// For each team of several blocks, how often one of them has arrived at a barrier.
    pub barrier_arrivals: [u32; MAX_COOPERATIVE_BLOCKS / 2],
}

/// The outcome of a launch, as the kernel reports it to the host.
#[repr(C)]
#[derive(Debug)]
pub struct LaunchStatus {
    /// The flags that the host polls.
    pub flags: StatusFlags,
    /// The first panic.
    pub panic: PanicRecord,
    /// The launch's output buffer. The host sets it only for a kernel that prints.
    pub output: *mut OutputBuffer,
}

/// Flags that a launch sets at most once each.
#[repr(C)]
#[derive(Debug)]
pub struct StatusFlags {
    /// Set when the kernel's results are complete.
    pub done: AtomicU32,
    /// Set when [`LaunchStatus::panic`] is complete.
    pub panicked: AtomicU32,
    /// Set if several iterations read an element that one of them has reserved for a write.
    pub lost_reservation: AtomicU32,
    /// Set if the kernel has appended to [`LaunchHeader::postponed_iterations`].
    pub postponed: AtomicU32,
    /// With [`LaunchHeader::has_block_flags`], each block sets one of these in place of `done`.
    pub finished_blocks: [AtomicU32; MAX_FLAGGED_BLOCKS],
}

/// The message and source location of a panic in a kernel.
#[repr(C)]
#[derive(Debug)]
pub struct PanicRecord {
    /// The source file, or empty if the panic is attributed to the region's directive.
    pub file: FixedString,
    /// The line in `file`.
    pub line: u32,
    /// The column in `line`.
    pub column: u32,
    /// The message's format string.
    pub message: FixedString,
    /// The arguments for the first `value_count` `{}` placeholders of `message`.
    pub values: [u64; 2],
    /// The number of valid elements in `values`.
    pub value_count: u32,
}

/// UTF-8 text of fixed capacity. Truncation may split a character.
#[repr(C)]
#[derive(Debug)]
pub struct FixedString {
    len: usize,
    bytes: [u8; 768],
}

impl FixedString {
    /// Stores `text`, truncated to the capacity.
    #[inline]
    pub fn set(&mut self, text: &[u8]) {
        self.len = text.len().min(self.bytes.len());
        for (to, &from) in self.bytes.iter_mut().zip(text) {
            // SAFETY: `to` is a mutable reference, so it is valid for writes. The volatile store
            // keeps this cold loop from being unrolled.
            unsafe { core::ptr::write_volatile(to, from) };
        }
    }

    /// Returns the stored bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}
