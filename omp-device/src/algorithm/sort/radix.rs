//! A least-significant-digit radix sort with 8-bit digits, after Adinets and Merrill's Onesweep.
//!
//! [`CountDigits`] counts the digits of all passes. Each [`RadixPass`] then reads and writes the
//! rows once: a block ranks its tile, and looks back at earlier tiles for the offset of each digit.

// Each unsafe operation relies on the preconditions in its kernel's description. Each shared array
// is allocated for the indices that are used with it.
#![allow(unsafe_op_in_unsafe_fn)]

use super::Columns;
use super::key::{self, KeySource, get_digit};
use crate::abi::launch::WARP_SIZE;
use crate::algorithm::kernel::Kernel;
use crate::algorithm::ordered::scan_lanes_inclusively;
use crate::algorithm::{SharedId, clamp, get_shared_array};
use crate::collective::block::Block;
use crate::collective::warp::get_lane_index;
use crate::collective::{Combine, Scope};
use crate::gpu::primitives::{self, sync_threads_unchecked};
use crate::{Plain, strided};
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

/// The number of values of a digit.
pub const RADIX: usize = 256;
/// The size of the largest value that a pass moves. For a larger one it moves an index.
pub const MAX_VALUE_BYTES: usize = 8;
const MAX_PASSES: usize = 16;
const WARP_LEN: usize = WARP_SIZE as usize;
const MAX_ROWS_PER_THREAD: usize = 32;

/// The counters of one sort, which are zero before it. [`RADIX`] status words for each tile follow.
#[repr(C)]
pub struct RadixState {
    histograms: [[AtomicU64; RADIX]; MAX_PASSES],
    /// The number of tiles that each pass has started.
    tickets: [u32; MAX_PASSES],
    /// A bit for each pass in which all keys have the same digit.
    uniform_passes: AtomicU64,
}

// A status word has a count in its low bits, then a flag, and then one more than the pass's index.
const COUNT_BITS: u32 = 48;
/// Set if the count includes all earlier tiles and all lower digits.
const IS_PREFIX: u64 = 1 << COUNT_BITS;
/// The number of status words that a thread loads together.
const LOOK_BACK_WIDTH: usize = 4;

/// Fills the histograms of `state`. It also stores the keys if they are computed. The grid may have
/// any size.
#[derive(Clone, Copy)]
pub struct CountDigits<K, V, S> {
    /// The rows.
    pub data: Columns<K, V>,
    /// The number of rows, which is not 0.
    pub len: usize,
    /// Supplies the keys, which are primitive.
    pub source: S,
    /// Receives the index of each row, if a `V` is larger than [`MAX_VALUE_BYTES`].
    pub indices: *mut usize,
    /// The sort's counters.
    pub state: *mut RadixState,
}

/// The number of keys that a thread of [`CountDigits`] loads together.
pub const COUNTED_KEYS_PER_THREAD: usize = 8;

impl<K: Plain, V: Plain, S: KeySource<K, V>> Kernel for CountDigits<K, V, S> {
    const BLOCK_SIZE: u32 = 512;
    const MAY_FOLLOW_PANIC: bool = false;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_applicable() -> bool {
        key::is_primitive::<K>()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_thread(&self) {
        let (counter_count, block_size) = (size_of::<K>() * RADIX, Self::BLOCK_SIZE as usize);
        let counters = get_shared_array::<u32>(SharedId::Counters, counter_count);
        Block.distribute_indices(counter_count).for_each(|index| counters.add(index).write(0));
        // Orders the zeroing before the additions.
        Block.sync();
        let count_key = |index: usize, key: K| {
            if S::IS_COMPUTED {
                self.data.keys.add(index).write(key);
            }
            if size_of::<V>() > MAX_VALUE_BYTES {
                self.indices.add(index).write(index);
            }
            for pass in 0..size_of::<K>() {
                let counter = counters.add(pass * RADIX + get_digit(key, pass as u32));
                AtomicU32::from_ptr(counter).fetch_add(1, Relaxed);
            }
        };
        let tile_len = block_size * COUNTED_KEYS_PER_THREAD;
        let [tile, tile_count] = [Block.get_group_index(), Block.get_group_count()];
        let first = tile as usize * tile_len + Block.get_rank() as usize;
        for first in strided(first, self.len, tile_count as usize * tile_len) {
            if first + tile_len - block_size < self.len {
                let mut keys = [MaybeUninit::uninit(); COUNTED_KEYS_PER_THREAD];
                unroll!(COUNTED_KEYS_PER_THREAD, |item| {
                    keys[item].write(self.source.get_key(self.data, first + item * block_size));
                });
                unroll!(COUNTED_KEYS_PER_THREAD, |item| {
                    count_key(first + item * block_size, keys[item].assume_init());
                });
            } else {
                for index in strided(first, self.len, block_size) {
                    count_key(index, self.source.get_key(self.data, index));
                }
            }
        }
        // Orders the additions before the reads of their sums.
        Block.sync();
        for index in Block.distribute_indices(counter_count) {
            let (pass, count) = (index / RADIX, u64::from(counters.add(index).read()));
            let total = &(*self.state).histograms[pass % MAX_PASSES][index % RADIX];
            if count > 0 && total.fetch_add(count, Relaxed) + count == self.len as u64 {
                (*self.state).uniform_passes.fetch_or(1 << pass, Relaxed);
            }
        }
    }
}

/// Sorts the rows stably by one digit, from one of `columns` to the other. The grid has a block for
/// each tile, and [`CountDigits`] and the earlier passes have run. A `V` has at most [`MAX_VALUE_BYTES`].
///
/// After the last pass the rows are in `columns[0]`, unless a key has only one byte.
#[derive(Clone, Copy)]
pub struct RadixPass<K, V, const FOLLOWS_USER_CODE: bool> {
    /// The rows, whose keys are primitive, and scratch memory of the same size.
    pub columns: [Columns<K, V>; 2],
    /// The number of rows.
    pub len: usize,
    /// The index of the digit.
    pub pass: u32,
    /// The sort's counters.
    pub state: *mut RadixState,
}

#[derive(Clone, Copy)]
struct Count(u64);

impl Combine for Count {
    #[inline(always)]
    fn combine(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }

    #[inline(always)]
    fn accepts_any_bit_pattern() -> bool {
        true
    }
}

impl<K: Plain, V: Plain, const FOLLOWS_USER_CODE: bool> RadixPass<K, V, FOLLOWS_USER_CODE> {
    const THREAD_COUNT: usize = 384;
    const WARP_COUNT: usize = Self::THREAD_COUNT / WARP_LEN;
    /// The shared memory for one row, which holds its key and later its value.
    const SLOT_BYTES: usize =
        clamp(clamp(size_of::<V>(), size_of::<K>(), usize::MAX), 1, usize::MAX);
    const ROWS_PER_THREAD: usize = clamp((36 << 10) / Self::THREAD_COUNT / Self::SLOT_BYTES, 1, 20);
    /// The number of rows in a block's tile.
    pub const TILE_LEN: usize = Self::THREAD_COUNT * Self::ROWS_PER_THREAD;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_slots<T>() -> *mut MaybeUninit<T> {
        get_shared_array::<u128>(SharedId::Tile, (Self::TILE_LEN * Self::SLOT_BYTES).div_ceil(16))
            .cast()
    }

    /// Returns the index of the block's tile, and that of the pass.
    #[inline(always)]
    fn get_broadcast() -> *mut (u32, u32) {
        get_shared_array(SharedId::Broadcast, 1)
    }

    /// Returns the counter of `digit` for `warp`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_counter(warp: usize, digit: usize) -> *mut u16 {
        get_shared_array::<[u16; RADIX]>(SharedId::Counters, Self::WARP_COUNT)
            .wrapping_add(warp)
            .cast::<u16>()
            .wrapping_add(digit)
    }

    /// Returns the source and the destination of this pass, or `None` if it is skipped.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn select_columns(&self) -> Option<(Columns<K, V>, Columns<K, V>)> {
        let [data, scratch] = self.columns;
        if size_of::<K>() == 1 {
            return Some((data, scratch));
        }
        let mut passes = !(*self.state).uniform_passes.load(Relaxed) as u32;
        // An even number of passes ends in `data`, so the first uniform pass may have to run.
        if passes.count_ones() % 2 == 1 {
            passes |= passes.wrapping_add(1);
        }
        let is_reversed = (passes & ((1 << self.pass) - 1)).count_ones() % 2 == 1;
        let columns = if is_reversed { (scratch, data) } else { (data, scratch) };
        (passes >> self.pass & 1 == 1).then_some(columns)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn get_status<'a>(&self, tile: usize, digit: usize) -> &'a AtomicU64 {
        AtomicU64::from_ptr(self.state.add(1).cast::<u64>().add(tile * RADIX + digit))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn publish_count(&self, tile: usize, digit: usize, count: u64) {
        let tag = u64::from(self.pass + 1) << (COUNT_BITS + 1);
        self.get_status(tile, digit).store(tag | count, Relaxed);
    }

    /// Returns the output index of the first row of `tile` that has `digit`. `tile` is not 0.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn look_back(&self, mut tile: usize, digit: usize) -> u64 {
        let mut total = 0;
        loop {
            let mut words = [0; LOOK_BACK_WIDTH];
            unroll!(LOOK_BACK_WIDTH, |distance| {
                let earlier_tile = (tile as u32).saturating_sub(distance as u32 + 1);
                words[distance] = self.get_status(earlier_tile as usize, digit).load(Relaxed);
            });
            let (mut is_blocked, mut is_complete) = (false, false);
            unroll!(LOOK_BACK_WIDTH, |distance| {
                is_blocked |= (words[distance] >> (COUNT_BITS + 1)) as u32 != self.pass + 1;
                if !is_blocked && !is_complete {
                    (tile, total) = (tile - 1, total + words[distance] % IS_PREFIX);
                    is_complete = words[distance] & IS_PREFIX != 0;
                }
            });
            if is_complete {
                return total;
            } else if !primitives::is_gpu() {
                primitives::sleep_nanoseconds(1);
            }
        }
    }

    /// Turns the warps' counts into the slot of each warp's first row with each digit, and
    /// publishes the tile's counts. Thread `digit` gets that digit's count and its first slot. In
    /// tile 0 it also gets the digit's first output index.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn scan_counters(&self, tile: usize) -> (u64, u16, u64) {
        let warp_totals = get_shared_array::<u64>(SharedId::WarpTotals, RADIX / WARP_LEN);
        let digit = Block.get_rank() as usize;
        let (mut count, mut start) = (0, 0);
        if digit < RADIX {
            count = (0..Self::WARP_COUNT)
                .map(|warp| Self::get_counter(warp, digit).read() as u64)
                .sum();
            // One scan serves both sums: that of the tile has 16 bits.
            let mut term = count;
            if tile == 0 {
                term |= (*self.state).histograms[self.pass as usize % MAX_PASSES][digit]
                    .load(Relaxed)
                    << 16;
            } else {
                self.publish_count(tile, digit, count);
            }
            let Count(end) = scan_lanes_inclusively(Count(term));
            start = end - term;
            if get_lane_index() == WARP_SIZE - 1 {
                warp_totals.add(digit / WARP_LEN).write(end);
            }
        }
        // Orders the writes of `warp_totals` before the reads.
        sync_threads_unchecked();
        if digit < RADIX {
            for warp in 0..RADIX / WARP_LEN - 1 {
                start += if warp < digit / WARP_LEN { warp_totals.add(warp).read() } else { 0 };
            }
            if tile == 0 {
                self.publish_count(0, digit, IS_PREFIX | ((start >> 16) + count));
            }
            let mut slot = start as u16;
            for warp in 0..Self::WARP_COUNT {
                slot += Self::get_counter(warp, digit).replace(slot);
            }
        }
        (count, start as u16, start >> 16)
    }

    /// Moves the `len` rows of `tile`, which start at `source`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn move_tile<const IS_FULL: bool>(
        &self,
        tile: usize,
        len: u32,
        source: Columns<K, V>,
        destination: Columns<K, V>,
    ) {
        let (rank, lane_index) = (Block.get_rank(), get_lane_index());
        let warp = rank as usize / WARP_LEN;
        // A warp's rows are consecutive, and are ranked in order.
        let first_row = (rank - lane_index) * Self::ROWS_PER_THREAD as u32 + lane_index;
        let get_row = |item: usize| first_row + item as u32 * WARP_SIZE;
        let is_valid = |row: u32| IS_FULL || row < len;
        let own_rows = source.skip_rows(first_row as usize);

        // The padding is sorted last, and no tile reads the counts of the last one.
        let mut keys = [key::get_max_key::<K>(); MAX_ROWS_PER_THREAD];
        unroll!(Self::ROWS_PER_THREAD, |item| if is_valid(get_row(item)) {
            keys[item] = own_rows.keys.add(item * WARP_LEN).read();
        });
        let mut slots = [0; MAX_ROWS_PER_THREAD];
        unroll!(Self::ROWS_PER_THREAD, |item| {
            let digit = get_digit(keys[item], self.pass);
            let (peers, counter) =
                (primitives::match_byte(digit as u32), Self::get_counter(warp, digit));
            slots[item] =
                u32::from(counter.read()) + (peers & !(u32::MAX << lane_index)).count_ones();
            // Orders the peers' reads of the counter before the last one's write, and that before
            // the next reads.
            primitives::sync_lanes(u32::MAX);
            if peers >> lane_index == 1 {
                counter.write(slots[item] as u16 + 1);
            }
            primitives::sync_lanes(u32::MAX);
        });
        // Each barrier orders the writes of the counters before their reads.
        sync_threads_unchecked();
        let (count, first_slot, mut first_output) = self.scan_counters(tile);
        sync_threads_unchecked();

        // With a `pass` that the compiler cannot identify, it keeps no register for each key's
        // digit.
        let pass = Self::get_broadcast().read().1;
        unroll!(Self::ROWS_PER_THREAD, |item| {
            slots[item] += u32::from(Self::get_counter(warp, get_digit(keys[item], pass)).read());
        });
        unroll!(Self::ROWS_PER_THREAD, |item| {
            (*Self::get_slots::<K>().add(slots[item] as usize)).write(keys[item]);
        });
        let mut values = [MaybeUninit::<V>::uninit(); MAX_ROWS_PER_THREAD];
        unroll!(Self::ROWS_PER_THREAD, |item| if is_valid(get_row(item)) {
            values[item].write(own_rows.values.add(item * WARP_LEN).read());
        });
        // For each digit, the distance from a slot to its output index.
        let offsets = get_shared_array::<usize>(SharedId::Offsets, RADIX);
        if (rank as usize) < RADIX {
            if tile > 0 {
                first_output = self.look_back(tile, rank as usize);
                self.publish_count(tile, rank as usize, IS_PREFIX | (first_output + count));
            }
            offsets
                .add(rank as usize)
                .write((first_output as usize).wrapping_sub(first_slot.into()));
        }
        // Orders the writes of the keys and of `offsets` before their reads.
        sync_threads_unchecked();

        // Consecutive threads store consecutive slots, which are mostly adjacent in the output.
        let get_slot = |item: usize| rank as usize + item * Self::THREAD_COUNT;
        let mut digits = [0; MAX_ROWS_PER_THREAD];
        let locate_output = |item: usize, digit: usize| {
            destination.skip_rows(offsets.add(digit).read().wrapping_add(get_slot(item)))
        };
        unroll!(Self::ROWS_PER_THREAD, |item| {
            let key = Self::get_slots::<K>().add(get_slot(item)).read().assume_init();
            digits[item] = get_digit(key, self.pass);
            let output = locate_output(item, digits[item]);
            if is_valid(get_slot(item) as u32) {
                output.keys.write(key);
            }
        });
        if size_of::<V>() == 0 {
            return;
        }

        // Orders the reads of the keys before the writes that replace them.
        sync_threads_unchecked();
        unroll!(Self::ROWS_PER_THREAD, |item| {
            Self::get_slots::<V>().add(slots[item] as usize).write(values[item]);
        });
        // Orders those writes before their reads.
        sync_threads_unchecked();
        unroll!(Self::ROWS_PER_THREAD, |item| {
            let output = locate_output(item, digits[item]);
            let value = Self::get_slots::<V>().add(get_slot(item)).cast::<V>();
            if is_valid(get_slot(item) as u32) {
                output.values.write(value.read());
            }
        });
    }
}

impl<K: Plain, V: Plain, const FOLLOWS_USER_CODE: bool> Kernel
    for RadixPass<K, V, FOLLOWS_USER_CODE>
{
    const BLOCK_SIZE: u32 = Self::THREAD_COUNT as u32;
    const MIN_RESIDENT_THREADS: u32 = 768;
    const MAY_FOLLOW_PANIC: bool = FOLLOWS_USER_CODE;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_applicable() -> bool {
        key::is_primitive::<K>()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_thread(&self) {
        let columns = self.select_columns();
        // Tiles go to blocks in the order in which those start, so none waits for one that has not.
        if Block.is_leader() {
            let tickets = (&raw mut (*self.state).tickets).cast::<u32>();
            let tile = primitives::increment_relaxed(tickets.add(self.pass as usize));
            Self::get_broadcast().write((tile, self.pass));
        }
        let Some((source, destination)) = columns else { return };
        for digit in strided(get_lane_index() as usize, RADIX, WARP_LEN) {
            Self::get_counter(Block.get_rank() as usize / WARP_LEN, digit).write(0);
        }
        // Orders the writes of the tile's index and of the counters before their reads.
        sync_threads_unchecked();
        let tile = Self::get_broadcast().read().0 as usize;
        let start = tile * Self::TILE_LEN;
        let len = (self.len - start).min(Self::TILE_LEN) as u32;
        // A debug build saves the time to compile both forms.
        if const { !cfg!(debug_assertions) } && len as usize == Self::TILE_LEN {
            self.move_tile::<true>(tile, len, source.skip_rows(start), destination);
        } else {
            self.move_tile::<false>(tile, len, source.skip_rows(start), destination);
        }
    }
}
