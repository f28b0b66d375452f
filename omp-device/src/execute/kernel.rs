//! The kernel entry point, which is the same generic function for every region.

// Every unsafe call here relies on the precondition of `entry`: the runtime has prepared, mapped
// and planned the region, and all threads of the grid run the kernel with the same parameters.
#![allow(unsafe_op_in_unsafe_fn)]

use super::region::{Body, Region};
use super::worksharing::ThreadGroup;
use crate::abi::launch::{LaunchHeader, TeamScope, WritebackBuffer};
use crate::capture::Capture;
use crate::collective::block::Block;
use crate::collective::{Scope, Team, block_group, grid};
use crate::context;
use crate::gpu::primitives::{self, SampleIteration};
use crate::gpu::{get_header, panic};
use crate::iter::space::{OuterLoops, Row};
use crate::iter::{IndexedIterator, IterationIndex};
use crate::iteration::{Checked, ExecutionMode};
use crate::reduce::array;
use crate::schedule::directive::{Directive, RegionKind};
use crate::team::state::TeamState;
use core::any::{TypeId, type_name};
use core::hash::{Hash, Hasher};

/// A kernel's parameters: the header, followed by the region or, if that is large, a pointer to it.
#[repr(C)]
pub struct KernelParams<R> {
    /// The part that does not depend on the region.
    pub header: LaunchHeader,
    /// The region.
    pub region: R,
}

/// Identifies a kernel in both the host and the device compilation of a crate.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// A hash of the `TypeId` of the body and the [`KernelVariant`].
    pub type_id: u64,
    /// The type name of the region and the variant, so that a mismatch gives a missing kernel and
    /// never a wrong one.
    pub type_name: &'static str,
    /// The size of the kernel's [`KernelParams`].
    pub argument_bytes: usize,
    /// The kernel's host-compiled entry point, if [it has one](Directive::INSTANTIATES_KERNELS).
    pub entry: Option<unsafe extern "C-unwind" fn(*const u8)>,
}

/// One way to execute a region of type `R`. Each variant is a separate kernel with the same
/// parameters, so a launch can choose among them at no cost to the kernel.
pub trait KernelVariant<R>: 'static {
    /// Whether a launch of `R` could choose this variant. If not, it is never compiled for `R`.
    const IS_APPLICABLE: bool;

    /// Runs the calling thread's part of `region`.
    ///
    /// # Safety
    /// The region is prepared, mapped and planned, the variant supports the launch's team scope, and
    /// every thread of the grid makes this call.
    unsafe fn run_kernel(region: &R);
}

/// Whether each [`TeamScope`] has a kernel of its own, which needs about half the registers of one
/// for all scopes. A debug build saves the time to compile them.
const HAS_SCOPE_VARIANTS: bool = !cfg!(debug_assertions);

/// The variant that every region has. It supports each scope that has no other variant.
pub struct DefaultVariant;

/// The variant for [`TeamScope::Lanes`].
pub struct LaneTeams;

/// The variant for [`TeamScope::Blocks`].
pub struct MultiBlockTeams;

impl<D: Directive, O: OuterLoops, S: IndexedIterator, A: Capture, B: Body<O, S, A> + 'static>
    KernelVariant<Region<D, O, S, A, B>> for DefaultVariant
{
    const IS_APPLICABLE: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_kernel(region: &Region<D, O, S, A, B>) {
        let reads_scope =
            const { D::INFO.allows_any_scope(A::REQUIREMENTS) && !HAS_SCOPE_VARIANTS };
        region.run_kernel(if reads_scope { get_header().team_scope } else { TeamScope::Block });
    }
}

impl<D: Directive, O: OuterLoops, S: IndexedIterator, A: Capture, B: Body<O, S, A> + 'static>
    KernelVariant<Region<D, O, S, A, B>> for LaneTeams
{
    const IS_APPLICABLE: bool = HAS_SCOPE_VARIANTS
        && D::INFO.allows_any_scope(A::REQUIREMENTS)
        && D::INFO.allows_lane_teams(A::REQUIREMENTS);

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_kernel(region: &Region<D, O, S, A, B>) {
        region.run_kernel(TeamScope::Lanes);
    }
}

impl<D: Directive, O: OuterLoops, S: IndexedIterator, A: Capture, B: Body<O, S, A> + 'static>
    KernelVariant<Region<D, O, S, A, B>> for MultiBlockTeams
{
    const IS_APPLICABLE: bool = HAS_SCOPE_VARIANTS && D::INFO.allows_any_scope(A::REQUIREMENTS);

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_kernel(region: &Region<D, O, S, A, B>) {
        if let TeamScope::Blocks(block_count) = get_header().team_scope {
            region.run_kernel(TeamScope::Blocks(block_count));
        }
    }
}

impl<D: Directive, O: OuterLoops, S: IndexedIterator, A: Capture, B: Body<O, S, A> + 'static>
    Region<D, O, S, A, B>
{
    /// Whether the region fits in the 4 KiB of kernel parameters that every GPU allows.
    pub const IS_INLINE: bool = size_of::<KernelParams<Self>>() <= 4096 && align_of::<Self>() <= 16;

    /// Whether the blocks count themselves even if the host does not ask for a completion signal.
    pub const ALWAYS_SIGNALS: bool = D::INFO.has_epilogue(A::REQUIREMENTS);

    const ARGUMENT_BYTES: usize = if Self::IS_INLINE {
        size_of::<KernelParams<Self>>()
    } else {
        size_of::<KernelParams<*const Self>>()
    };

    /// Returns the signature of the region's kernel for teams of `scope`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get_signature_for_scope(scope: TeamScope) -> Signature {
        let variant = match scope {
            TeamScope::Lanes if const { <LaneTeams as KernelVariant<Self>>::IS_APPLICABLE } => {
                Self::get_variant_signature::<LaneTeams>()
            }
            TeamScope::Blocks(_) if const { <MultiBlockTeams as KernelVariant<Self>>::IS_APPLICABLE } => {
                Self::get_variant_signature::<MultiBlockTeams>()
            }
            _ => Self::get_variant_signature::<DefaultVariant>(),
        };
        variant.expect("the variant is applicable")
    }

    /// Returns the signature of the region's kernel for `V`, if that variant applies. A call also
    /// makes the device pass compile that kernel.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get_variant_signature<V: KernelVariant<Self>>() -> Option<Signature> {
        const {
            assert!(
                size_of::<B>() == 0,
                "the region uses a variable that the macro did not capture"
            )
        };
        // In a `const` block, the branch that is not taken instantiates nothing.
        let entry = const {
            match V::IS_APPLICABLE && D::INSTANTIATES_KERNELS {
                true => Some(Self::entry::<V> as _),
                false => None,
            }
        };
        let (type_id, type_name) = Self::identify_kernel::<V>();
        let argument_bytes = Self::ARGUMENT_BYTES;
        V::IS_APPLICABLE.then_some(Signature { type_id, type_name, argument_bytes, entry })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn identify_kernel<V: 'static>() -> (u64, &'static str) {
        (hash_type_id(TypeId::of::<(B, V)>()), type_name::<(Self, V)>())
    }

    #[inline(never)]
    unsafe extern "C-unwind" fn entry<V: KernelVariant<Self>>(params: *const u8) {
        let ((id, name), info) = (Self::identify_kernel::<V>(), D::INFO);
        primitives::declare_kernel(
            id,
            name,
            info.line,
            Self::ARGUMENT_BYTES,
            16,
            info.fp_contract,
            matches!(info.kind, RegionKind::Teams),
            const {
                if D::INFO.has_no_inner_loop {
                    Some(Self::run_sample_iteration as SampleIteration)
                } else {
                    None
                }
            },
            panic::report_panic,
        );
        let region = if Self::IS_INLINE {
            &(*params.cast::<KernelParams<Self>>()).region
        } else {
            &*(*params.cast::<KernelParams<*const Self>>()).region
        };
        V::run_kernel(region);
    }

    /// Runs one iteration. The device pass only counts this function's instructions, because a body
    /// with no visible loop may still call a function that has one.
    #[inline(never)]
    unsafe extern "C-unwind" fn run_sample_iteration(
        region: *const u8,
        state: *mut u8,
        linear_index: u64,
    ) {
        let (region, index) =
            (&*region.cast::<Self>(), (Row::default(), IterationIndex::new(linear_index)));
        region.run_iteration(&region.space, &mut *state.cast(), index, Checked::Nothing);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_teams(&self, scope: TeamScope) {
        let state = TeamState::new(Team::locate(scope));
        state.install();
        context::set_serial_code();
        let teams = ThreadGroup { thread_index: 0, ..ThreadGroup::for_league(state.team, 1) };
        self.run_worksharing_loop(ExecutionMode::Teams, teams);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_kernel(&self, scope: TeamScope) {
        if const { matches!(D::INFO.kind, RegionKind::Teams) } {
            self.run_teams(scope);
        } else {
            let threads = get_header().thread_count;
            match D::INFO.kind {
                RegionKind::Threads => context::set_parallel_region(threads, true),
                _ => context::set_serial_code(),
            }
            self.run_worksharing_loop(
                ExecutionMode::League,
                ThreadGroup::for_league(Block, threads),
            );
        }
        self.finish_kernel(scope);
    }

    /// Ends the reductions and signals completion, in the last block to get here.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn finish_kernel(&self, scope: TeamScope) {
        if !Self::ALWAYS_SIGNALS && !get_header().signals_completion {
            return;
        }
        if !Self::ALWAYS_SIGNALS && !get_header().needs_last_block() {
            grid::signal_block();
        } else if grid::finish_block() {
            if const { D::INFO.allows_any_scope(A::REQUIREMENTS) }
                && let TeamScope::Blocks(count) = scope
            {
                block_group::reset_barriers(Block.get_group_count() / count.max(1));
            }
            self.captures.end_league();
            copy_writeback_buffer();
            // Orders the block's writes before the leader's store of `done`, which releases them.
            Block.sync();
            if Block.is_leader() {
                if const {
                    A::REQUIREMENTS.array_reduction_element_bytes > 0
                        || D::INFO.may_overflow_team_arrays(A::REQUIREMENTS)
                } {
                    array::check_carries();
                }
                let done = (*get_header().status).flags.done.as_ptr();
                match (get_header().signals_completion, get_header().writes_host_memory) {
                    (true, true) => primitives::signal_host(done, 1),
                    (true, false) => done.write_volatile(1),
                    (false, _) => {}
                }
            }
        }
    }
}

/// Copies the writeback buffer to pinned host memory, which is faster than a transfer after the
/// kernel.
///
/// # Safety
/// Every thread of the last block calls this.
#[inline(always)]
unsafe fn copy_writeback_buffer() {
    let (WritebackBuffer { on_device, pinned }, words) =
        (get_header().writeback, get_header().writeback_words.into());
    if words > 0 {
        // Orders the writes of `end_league` before the reads below.
        Block.sync();
        for word in Block.distribute_indices(words) {
            pinned.add(word).write(on_device.add(word).read());
        }
    }
}

/// Hashes `id` in a way that the device pass can constant-fold.
#[inline(always)]
pub(crate) fn hash_type_id(id: TypeId) -> u64 {
    struct Bits(u64);

    impl Hasher for Bits {
        #[inline(always)]
        fn finish(&self) -> u64 {
            self.0
        }

        #[inline(always)]
        fn write(&mut self, bytes: &[u8]) {
            bytes.iter().for_each(|&byte| self.0 = self.0.rotate_left(8) ^ u64::from(byte));
        }

        #[inline(always)]
        fn write_u64(&mut self, bits: u64) {
            self.0 ^= bits;
        }
    }

    let mut bits = Bits(0);
    id.hash(&mut bits);
    bits.finish()
}
