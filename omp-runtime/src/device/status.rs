//! The memory through which the blocks of a launch pass values to each other.

use super::Device;
use super::pool::{Allocation, OutOfMemory};
use crate::lock;
use omp_device::algorithm::status::StatusSlots;
use std::sync::Arc;

/// A device's status words. Its kernels run one at a time, so they can all use the same ones.
pub(super) struct StatusMemory {
    allocation: Arc<Allocation>,
    word_count: usize,
    last_epoch: u32,
}

impl Device {
    /// Returns `word_count` words with an unused epoch, which are valid while the allocation is
    /// held.
    pub(crate) fn reserve_status_slots(
        &'static self,
        word_count: usize,
    ) -> Result<(StatusSlots, Arc<Allocation>), OutOfMemory> {
        let mut memory = lock(&self.status_memory);
        memory.take_if(|memory| memory.word_count < word_count || memory.last_epoch == u32::MAX);
        let memory = match &mut *memory {
            Some(memory) => memory,
            empty => {
                let word_count = word_count.next_power_of_two();
                let allocation = Arc::new(self.allocate(8 * word_count, 8)?);
                // SAFETY: the allocation is device memory of that size.
                unsafe { self.backend.write_zeros(allocation.as_ptr(), 8 * word_count) };
                empty.insert(StatusMemory { allocation, word_count, last_epoch: 0 })
            }
        };
        memory.last_epoch += 1;
        let words = memory.allocation.as_ptr().cast();
        let slots = StatusSlots { words, epoch: memory.last_epoch };
        Ok((slots, Arc::clone(&memory.allocation)))
    }
}
