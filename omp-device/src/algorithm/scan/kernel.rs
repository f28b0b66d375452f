//! Runs a scan on a device: as one launch with a block for each tile, or on the block of a team.
//!
//! A warp has consecutive iterations, which it takes in *rounds* of one vector for each lane. Their
//! terms stay in registers while the block waits for the prefix of the earlier tiles.

// Every unsafe call relies on the region being prepared and mapped, on the whole block making the
// same call, and on each iteration belonging to one thread.
#![allow(unsafe_op_in_unsafe_fn)]

use super::look_back::{PART_COUNT, TileTree};
use super::serial::{Position, ScanState};
use super::{Iteration, ScanCapture, ScanRegion, ScanVariables, TileCounts};
use crate::abi::launch::{MAX_THREADS, TeamScope, WARP_SIZE};
use crate::algorithm::ordered::Prefix;
use crate::algorithm::status::StatusSlots;
use crate::algorithm::{SharedId, clamp, get_shared_array};
use crate::capture::{Capture, ReductionHooks};
use crate::collective::block::Block;
use crate::collective::warp::{WARP, get_lane_index};
use crate::collective::{Combine, Scope};
use crate::context;
use crate::execute::kernel::KernelVariant;
use crate::execute::region::Body;
use crate::gpu::{get_header, primitives};
use crate::iter::space::{IterationSpace, OuterLoops, Row};
use crate::iter::{IndexedIterator, IterationIndex};
use crate::iteration::{Checked, ExecutionMode};
use crate::schedule::clauses::Clauses;
use crate::schedule::directive::Directive;
use crate::team::SerialCode;
use crate::team::state::TeamState;
use core::mem::{ManuallyDrop, MaybeUninit};

/// The number of threads in a block of a scan's launch.
pub const BLOCK_SIZE: u32 = 256;
/// The most iterations in one launch. Twice their number fits in a `u32`, and their tiles in the
/// tree.
pub const MAX_LAUNCH_ITERATIONS: u64 = 1 << 30;

const WARP_COUNT: usize = (BLOCK_SIZE / WARP_SIZE) as usize;
const MAX_THREAD_ITERATIONS: usize = 32;
/// The registers, in bytes, that hold the pending iterations of a thread. A flag needs no
/// register for its prefix, so an append has more.
const PENDING_BYTES: usize = 96;
const PENDING_APPEND_BYTES: usize = 128;
const THREAD_ARRAY_BYTES: usize = 384;
const LINE_BYTES: usize = 128;
/// How much of the arrays lies between a prefetch and the loads of its block. It stays in the L2 cache.
const PREFETCH_BYTES: usize = 6 << 20;

/// The stack memory for [`count_array_elements`] values of `T`.
#[repr(C)]
union ThreadArray<T> {
    first: ManuallyDrop<T>,
    bytes: [u8; THREAD_ARRAY_BYTES],
}

const fn count_array_elements<T>() -> usize {
    clamp(THREAD_ARRAY_BYTES / clamp(size_of::<T>(), 1, usize::MAX), 1, MAX_THREAD_ITERATIONS)
}

/// The kernel of a loop that scans.
pub struct ScanKernel;

impl<D: Directive, O: OuterLoops, S: IndexedIterator, V: ScanVariables, L, A: Capture, B>
    KernelVariant<ScanRegion<D, O, S, V, L, A, B>> for ScanKernel
where
    B: Body<O, S, (ScanCapture<V, L>, A)> + 'static,
{
    const IS_APPLICABLE: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_kernel(region: &ScanRegion<D, O, S, V, L, A, B>) {
        region.run_tiles_of_block();
        region.finish_kernel(TeamScope::Block);
    }
}

impl<D: Directive, O: OuterLoops, S: IndexedIterator, V: ScanVariables, L, A: Capture, B>
    ScanRegion<D, O, S, V, L, A, B>
where
    B: Body<O, S, (ScanCapture<V, L>, A)>,
{
    const MAX_PENDING_COUNT: usize = match D::INFO.has_no_inner_loop {
        true => {
            let iteration_bytes = clamp(V::TERM_BYTES + size_of::<L>(), 4, usize::MAX);
            let capacity = clamp(
                count_array_elements::<V::Prefix>(),
                1,
                count_array_elements::<Iteration<V, L>>(),
            );
            let bytes =
                if V::APPENDED_BYTES.is_some() { PENDING_APPEND_BYTES } else { PENDING_BYTES };
            clamp(bytes / iteration_bytes, 1, capacity)
        }
        false => 1,
    };
    const SHORT_TILE_LEN: u32 = BLOCK_SIZE * Self::count_thread_items(false) as u32;
    const LONG_TILE_LEN: u32 = BLOCK_SIZE * Self::count_thread_items(true) as u32;
    const PREFETCH_TILE_COUNT: u32 = {
        let iteration_bytes = clamp(Self::REQUIREMENTS.iteration_bytes, 1, PREFETCH_BYTES);
        PREFETCH_BYTES.div_ceil(iteration_bytes * Self::LONG_TILE_LEN as usize) as u32
    };

    /// Returns the number of consecutive iterations that a thread has in one round of a tile.
    const fn get_vector_width(is_long: bool) -> usize {
        let max_width = 1 << Self::MAX_PENDING_COUNT.ilog2();
        if O::RANK > 0 || V::Prefix::SCANS_SINGLE_TERMS {
            1
        } else if is_long && V::APPENDED_BYTES.is_some() {
            // No store is a vector, so one round, with one scan of the warp, is the cheapest.
            max_width
        } else {
            clamp(Self::TUNING.vector_width as usize, 1, max_width)
        }
    }

    const fn count_rounds(is_long: bool) -> usize {
        if is_long { Self::MAX_PENDING_COUNT / Self::get_vector_width(true) } else { 1 }
    }

    const fn count_thread_items(is_long: bool) -> usize {
        Self::count_rounds(is_long) * Self::get_vector_width(is_long)
    }

    /// Divides a launch of `iteration_count` iterations into tiles. What does not fill a long tile,
    /// or needs its bounds checks, is in tiles of one round, since its loads run one at a time.
    pub fn plan_tiles(&self, iteration_count: u32) -> TileCounts {
        let is_in_bounds =
            !Self::USES_HOISTED_CHECKS || self.check_direct_access() >= Checked::Bounds;
        let long_count = if is_in_bounds { iteration_count / Self::LONG_TILE_LEN } else { 0 };
        let remainder = iteration_count - long_count * Self::LONG_TILE_LEN;
        let total = long_count + remainder.div_ceil(Self::SHORT_TILE_LEN);
        TileCounts { long_count, total }
    }

    /// Returns the number of status words that `tiles` need.
    pub fn count_status_words(tiles: TileCounts) -> usize {
        TileTree::count_slots(tiles.total) as usize * StatusSlots::count_words::<V::Prefix>()
    }

    /// Runs the block's tile. If the grid is smaller than the number of tiles, all of it is
    /// resident.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_tiles_of_block(&self) {
        context::set_parallel_region(BLOCK_SIZE, true);
        let columns = self.space.columns.annotate_access(ExecutionMode::League);
        let space = IterationSpace { rows: self.space.rows, columns };
        let mut stack_storage = MaybeUninit::uninit();
        let mut state =
            self.captures.begin_thread(ExecutionMode::League, stack_storage.as_mut_ptr());
        let ScanCapture { status, tiles, .. } = self.captures.0;
        let tree = TileTree { status, tile_count: tiles.total };
        let is_aligned = self.check_direct_access() == Checked::Alignment
            && columns.is_aligned(0, const { Self::get_vector_width(true) } as u64);
        let mut tile = Block.get_group_index();
        self.prefetch_later_tile(tile);
        loop {
            if tile >= tiles.long_count {
                self.run_tile::<false, false>(&space, &mut state, tree, tile);
            // Both forms give the same bits. A debug build saves the time to compile this one.
            } else if const { !cfg!(debug_assertions) && Self::get_vector_width(true) > 1 }
                && is_aligned
            {
                self.run_tile::<true, true>(&space, &mut state, tree, tile);
            } else {
                self.run_tile::<true, false>(&space, &mut state, tree, tile);
            }
            tile += Block.get_group_count();
            if primitives::is_gpu() || tile >= tree.tile_count {
                break;
            }
            // Orders this tile's reads of shared memory before the next one's writes.
            Block.sync();
        }
        self.captures.end_thread(state, ExecutionMode::League);
    }

    /// Starts moving the inputs of a tile after `tile` into the L2 cache. Device memory then stays
    /// busy while blocks wait for their prefixes, and no slow load delays all later tiles.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefetch_later_tile(&self, tile: u32) {
        let later_tile = tile + Self::PREFETCH_TILE_COUNT;
        let prefetch = |first: *const u8, element_bytes: usize| {
            let byte_count = Self::LONG_TILE_LEN as usize * element_bytes;
            for start in crate::strided(0, byte_count, BLOCK_SIZE as usize * LINE_BYTES) {
                let offset = start + Block.get_rank() as usize * LINE_BYTES;
                if offset < byte_count {
                    primitives::prefetch_line(first.wrapping_add(offset));
                }
            }
        };
        if later_tile < self.captures.0.tiles.long_count {
            self.visit_inputs((later_tile * Self::LONG_TILE_LEN).into(), &prefetch);
        }
    }

    /// Runs `tile`. If `IS_LONG`, it is complete and its direct accesses are in bounds.
    /// `IS_ALIGNED` is whether its vectors are aligned too.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_tile<const IS_LONG: bool, const IS_ALIGNED: bool>(
        &self,
        space: &IterationSpace<O, S>,
        state: &mut ScanState<V, L, A>,
        tree: TileTree,
        tile: u32,
    ) {
        let (capture, count) = (&self.captures.0, space.count() as u32);
        let width = const { Self::get_vector_width(IS_LONG) };
        let long_count = if IS_LONG { tile } else { capture.tiles.long_count };
        let round_count = const { Self::count_rounds(IS_LONG) };
        let (rank, lane_index) = (Block.get_rank(), get_lane_index());
        let first_vector = (long_count * (Self::LONG_TILE_LEN / BLOCK_SIZE / width as u32) + tile
            - long_count)
            * BLOCK_SIZE
            + (rank - lane_index) * round_count as u32
            + lane_index;
        let get_base = |item: usize| {
            (u64::from(first_vector) + (item / width) as u64 * u64::from(WARP_SIZE)) * width as u64
        };
        let get_index = |item: usize| get_base(item) + (item % width) as u64;
        let locate_item = |item: usize| -> Option<Position> {
            if !IS_LONG || !Self::USES_HOISTED_CHECKS {
                let exists = IS_LONG || get_index(item) < count.into();
                return exists.then(|| self.locate_iteration(get_index(item)));
            }
            let aligned_width = IS_ALIGNED.then_some(width as u64);
            let index = IterationIndex {
                base: get_base(item),
                offset: (item % width) as u64,
                aligned_width,
            };
            Some((
                (Row::default(), index),
                if IS_ALIGNED { Checked::Alignment } else { Checked::Bounds },
            ))
        };

        let mut storage =
            MaybeUninit::<(ThreadArray<Iteration<V, L>>, ThreadArray<V::Prefix>)>::uninit();
        let items = (&raw mut (*storage.as_mut_ptr()).0).cast::<Iteration<V, L>>();
        let vector_totals = (&raw mut (*storage.as_mut_ptr()).1).cast::<V::Prefix>();
        unroll!(Self::count_thread_items(IS_LONG), |item| {
            items.add(item).write(match locate_item(item) {
                Some(position) => self.run_input_phase(space, state, position),
                None => capture.begin_iteration(),
            });
        });
        let get_term = |item: usize| capture.variables.to_prefix(&(*items.add(item)).term);
        unroll!(Self::count_thread_items(IS_LONG), |item| {
            let (total, term) = (vector_totals.add(item / width), get_term(item));
            total.write(if item % width == 0 { term } else { total.read().combine(term) });
        });

        // Each vector's prefix in the warp replaces its total. A commutative total needs only one
        // reduction, so the later tiles get it first, and the rounds are scanned while it travels.
        // Single terms are scanned last, when each prefix is used at once and needs no register.
        let (identity, is_commutative) =
            (capture.variables.get_identity(), V::Prefix::accepts_any_bit_pattern());
        let is_scanned_last = is_commutative && V::Prefix::SCANS_SINGLE_TERMS;
        let mut warp_total = identity;
        if is_commutative {
            unroll!(Self::count_rounds(IS_LONG), |round| {
                warp_total = warp_total.combine(vector_totals.add(round).read());
            });
            self.publish_tile_total(tree, tile, WARP.all_reduce(warp_total));
        } else {
            primitives::prevent_load_sinking();
        }
        if !is_scanned_last {
            warp_total = identity;
            unroll!(Self::count_rounds(IS_LONG), |round| {
                let total = &mut *vector_totals.add(round);
                [*total, warp_total] = total.scan_lanes(warp_total);
            });
        }
        if !is_commutative {
            self.publish_tile_total(tree, tile, warp_total);
        }
        let mut carry = self.wait_for_warp_prefix(tree, tile);

        let mut prefix = carry;
        unroll!(Self::count_thread_items(IS_LONG), |item| {
            if item % width == 0 && is_scanned_last {
                [prefix, carry] = vector_totals.add(item / width).read().scan_lanes(carry);
            } else if item % width == 0 {
                prefix = carry.combine(vector_totals.add(item / width).read());
            }
            let prefixes = [prefix, prefix.combine(get_term(item))];
            prefix = prefixes[1];
            if let Some(position) = locate_item(item) {
                self.run_scan_phase(space, state, position, (items.add(item).read(), prefixes));
                let may_be_last = !IS_LONG || item + 1 == round_count * width;
                if may_be_last && get_index(item) + 1 == count.into() {
                    capture.result.send(prefix);
                }
            }
        });
    }

    /// Publishes the total of `tile`, of which the calling warp has `warp_total`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn publish_tile_total(&self, tree: TileTree, tile: u32, warp_total: V::Prefix) {
        let warp_totals = get_shared_array::<V::Prefix>(SharedId::WarpTotals, WARP_COUNT);
        if get_lane_index() == 0 {
            warp_totals.add((Block.get_rank() / WARP_SIZE) as usize).write(warp_total);
        }
        // Orders those writes before their reads.
        Block.sync();
        if Block.get_rank() == BLOCK_SIZE - 1 {
            let totals = (1..WARP_COUNT).map(|warp| warp_totals.add(warp).read());
            tree.publish_total(tile, totals.fold(warp_totals.read(), Combine::combine));
        }
    }

    /// Returns the prefix before the calling warp's iterations, after [`Self::publish_tile_total`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn wait_for_warp_prefix(&self, tree: TileTree, tile: u32) -> V::Prefix {
        let warp_totals = get_shared_array::<V::Prefix>(SharedId::WarpTotals, WARP_COUNT);
        let part_totals = get_shared_array::<V::Prefix>(SharedId::Offsets, PART_COUNT);
        let (capture, warp) = (&self.captures.0, (Block.get_rank() / WARP_SIZE) as usize);
        const { assert!(PART_COUNT == WARP_COUNT) };
        if let Some(total) = tree.combine_part(tile, warp as u32, capture.variables.get_identity())
        {
            part_totals.add(warp).write(total);
        }
        // Orders the writes of `part_totals` before their reads.
        Block.sync();
        let mut prefix = capture.initial;
        for part in (0..PART_COUNT).rev() {
            prefix = prefix.combine(part_totals.add(part).read());
        }
        for earlier_warp in 0..WARP_COUNT - 1 {
            if earlier_warp < warp {
                prefix = prefix.combine(warp_totals.add(earlier_warp).read());
            }
        }
        prefix
    }

    /// Runs the loop on this team, which is one block, or one thread of the host.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn scan_in_team(mut self, _: &SerialCode, clauses: Clauses) {
        self.prepare(1);
        if !context::is_on_device() {
            let _context = context::SerializedRegionGuard::enter(true);
            // SAFETY: the enclosing region mapped the arrays, and the loop is prepared.
            return unsafe { self.scan_serially() };
        }
        let thread_count = if clauses.parallel_if { get_header().thread_count } else { 1 };
        // Each barrier orders the team's earlier accesses before its later ones.
        TeamState::get().sync();
        context::set_parallel_region(thread_count, true);
        // SAFETY: serial code is uniform, so every thread of the block is here, with its own total.
        // The enclosing region mapped the arrays, and the loop is prepared.
        unsafe { self.run_block_steps(thread_count) };
        context::set_serial_code();
        TeamState::get().sync();
    }

    /// Runs the loop in steps of one iteration for each of the block's first `thread_count`
    /// threads.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_block_steps(&self, thread_count: u32) {
        let warp_totals =
            get_shared_array::<V::Prefix>(SharedId::WarpTotals, (MAX_THREADS / WARP_SIZE) as usize);
        let (capture, rank, count) = (&self.captures.0, Block.get_rank(), self.space.count());
        let mut stack_storage = MaybeUninit::uninit();
        let mut state =
            self.captures.begin_thread(ExecutionMode::Inner, stack_storage.as_mut_ptr());
        let mut total = capture.variables.get_total();
        for start in crate::strided(0, count as usize, thread_count as usize) {
            let index = start as u64 + u64::from(rank);
            let position =
                (rank < thread_count && index < count).then(|| self.locate_iteration(index));
            let iteration = match position {
                Some(position) => self.run_input_phase(&self.space, &mut state, position),
                None => capture.begin_iteration(),
            };
            let term = capture.variables.to_prefix(&iteration.term);
            let [in_warp, warp_total] = term.scan_lanes(capture.variables.get_identity());
            if get_lane_index() == 0 {
                warp_totals.add((rank / WARP_SIZE) as usize).write(warp_total);
            }
            // Orders those writes before their reads.
            Block.sync();
            let mut before = total;
            for warp in 0..Block.get_size() / WARP_SIZE {
                before = if warp == rank / WARP_SIZE { total } else { before };
                total = total.combine(warp_totals.add(warp as usize).read());
            }
            // Orders those reads before the next writes.
            Block.sync();
            if let Some(position) = position {
                let before = before.combine(in_warp);
                let prefixes = [before, before.combine(term)];
                self.run_scan_phase(&self.space, &mut state, position, (iteration, prefixes));
            }
        }
        self.captures.end_inner_thread(&ManuallyDrop::new(state), (), ());
        capture.variables.set_total(total);
    }
}
