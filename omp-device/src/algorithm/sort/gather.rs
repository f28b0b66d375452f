//! Moves large values once, to the order of indices that a sort has moved in their place.

use crate::Plain;
use crate::algorithm::kernel::Kernel;
use crate::collective::Scope;
use crate::collective::block::Block;
use core::mem::MaybeUninit;

/// The number of words that a thread loads together.
const WORDS_PER_THREAD: usize = 4;

/// Sets `destination[i]` to `source[indices[i]]`. The grid has [`Self::count_blocks`] blocks.
#[derive(Clone, Copy)]
pub struct GatherValues<V> {
    /// The values in their old order.
    pub source: *const V,
    /// An array that overlaps no other.
    pub destination: *mut V,
    /// A permutation of `0..len`.
    pub indices: *const usize,
    /// The length of each array.
    pub len: usize,
}

impl<V: Plain> GatherValues<V> {
    /// Consecutive threads move consecutive words of this size, so that their accesses coalesce.
    const WORD_BYTES: usize = if align_of::<V>() < 8 { align_of::<V>() } else { 8 };
    const TILE_WORDS: usize = Self::BLOCK_SIZE as usize * WORDS_PER_THREAD;

    /// Returns the size of the grid.
    pub fn count_blocks(&self) -> usize {
        (self.len * size_of::<V>() / Self::WORD_BYTES).div_ceil(Self::TILE_WORDS)
    }

    /// # Safety
    /// As for [`Kernel::run_thread`], and `Word` has [`Self::WORD_BYTES`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn move_words<Word: Copy>(&self) {
        let words_per_value = size_of::<V>() / size_of::<Word>();
        let first = Block.get_group_index() as usize * Self::TILE_WORDS + Block.get_rank() as usize;
        let get_position = |item: usize| first + item * Self::BLOCK_SIZE as usize;
        let (word_count, mut words) =
            (self.len * words_per_value, [MaybeUninit::<Word>::uninit(); WORDS_PER_THREAD]);
        // SAFETY: each position and each index is in bounds, and only this thread has these positions.
        unsafe {
            unroll!(WORDS_PER_THREAD, |item| {
                // With no branch, all loads start together.
                let position = get_position(item).min(word_count - 1);
                let value = self.source.add(self.indices.add(position / words_per_value).read());
                words[item] =
                    value.cast::<MaybeUninit<Word>>().add(position % words_per_value).read();
            });
            unroll!(WORDS_PER_THREAD, |item| if get_position(item) < word_count {
                self.destination
                    .cast::<MaybeUninit<Word>>()
                    .add(get_position(item))
                    .write(words[item]);
            });
        }
    }
}

impl<V: Plain> Kernel for GatherValues<V> {
    const BLOCK_SIZE: u32 = 256;
    const MAY_FOLLOW_PANIC: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_thread(&self) {
        // SAFETY: the preconditions are the same, and each word has the matched size.
        unsafe {
            match Self::WORD_BYTES {
                1 => self.move_words::<u8>(),
                2 => self.move_words::<u16>(),
                4 => self.move_words::<u32>(),
                _ => self.move_words::<u64>(),
            }
        }
    }
}
