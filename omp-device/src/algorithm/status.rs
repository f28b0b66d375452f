//! Passes values between the running blocks of a launch, with no fence and no memory to clear.
//!
//! Each 32-bit word is stored together with the launch's epoch in one 64-bit store, as in NCCL's LL
//! protocol. What earlier launches left has another epoch.

use crate::collective::words::Words;
use crate::gpu::{get_header, primitives};
use core::mem::{MaybeUninit, transmute};
use core::sync::atomic::Ordering;

/// A data word and its epoch.
type TaggedWord = [MaybeUninit<u32>; 2];

/// How often a thread polls a slot for each time that it polls the panic flag.
const POLLS_PER_PANIC_CHECK: u32 = 64;

/// An array of slots in device memory, each of which is published at most once in a launch.
#[derive(Clone, Copy, Debug)]
pub struct StatusSlots {
    /// The memory, none of whose words has `epoch` before the launch.
    pub words: *mut MaybeUninit<u64>,
    /// The launch's tag.
    pub epoch: u32,
}

impl StatusSlots {
    /// An array with no slots.
    pub const NONE: Self = Self { words: core::ptr::null_mut(), epoch: 0 };

    /// Returns the number of words in a slot for a `T`.
    pub const fn count_words<T>() -> usize {
        if size_of::<T>() == 0 { 1 } else { size_of::<T>().div_ceil(4) }
    }

    /// Stores `value` in `slot`.
    ///
    /// # Safety
    /// The array has that slot for a `T`, and no other thread publishes it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn publish<T: Copy>(self, slot: usize, value: T) {
        let (mut words, word_count) = (Words(MaybeUninit::new(value)), Self::count_words::<T>());
        for index in 0..word_count {
            let word =
                if size_of::<T>() == 0 { MaybeUninit::new(0) } else { *words.get_word_mut(index) };
            let tagged_word: TaggedWord = [word, MaybeUninit::new(self.epoch)];
            // SAFETY: the word is within the slot, and this thread is its only writer.
            unsafe {
                let address = self.words.add(slot * word_count + index);
                address.write_volatile(transmute::<TaggedWord, MaybeUninit<u64>>(tagged_word));
            }
        }
    }

    /// Waits for the value in `slot`. The caller exits if a thread of the grid has panicked.
    ///
    /// # Safety
    /// The array has that slot for a `T`, which a block that has started publishes or panics.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn wait_for_value<T: Copy>(self, slot: usize) -> T {
        let (mut words, word_count) = (Words(MaybeUninit::<T>::uninit()), Self::count_words::<T>());
        let mut poll_count = 0u32;
        // SAFETY: each word is within the slot and has an initialized epoch. Words with this
        // launch's epoch form the `T` that was published. The counters are valid during the launch.
        unsafe {
            loop {
                let mut is_ready = true;
                for index in 0..word_count {
                    let bits = self.words.add(slot * word_count + index).read_volatile();
                    let [word, epoch] = transmute::<MaybeUninit<u64>, TaggedWord>(bits);
                    is_ready &= epoch.assume_init() == self.epoch;
                    if size_of::<T>() > 0 {
                        *words.get_word_mut(index) = word;
                    }
                }
                if is_ready {
                    return words.0.assume_init();
                }
                poll_count = poll_count.wrapping_add(1);
                if !primitives::is_gpu() {
                    primitives::sleep_nanoseconds(1);
                } else if poll_count.is_multiple_of(POLLS_PER_PANIC_CHECK)
                    && (*get_header().counters).panicking.load(Ordering::Relaxed) != 0
                {
                    primitives::exit_thread();
                }
            }
        }
    }
}
