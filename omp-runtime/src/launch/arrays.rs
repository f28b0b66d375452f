//! Maps a launch's arrays to the device, and transfers them in each direction.

use super::packed::PackedArray;
use super::upload_batch::UploadBatches;
use crate::backend::CopyRange;
use crate::backend::host_copy::{self, PinnedCopy};
use crate::backend::{ALIGNMENT, Stream};
use crate::device::Device;
use crate::device::pool::{Allocation, OutOfMemory, Pool};
use crate::device::queue::Queue;
use crate::memory::coherence::CoherenceState;
use crate::memory::present_table::{self, Section};
use crate::memory::to_byte_range;
use crate::trace::{self, Direction};
use omp_device::abi::launch::{WritebackBuffer, WritebackWord};
use omp_device::abi::mapping::{Access, RawArray, RawStridedArray, may_have_padding};
use smallvec::SmallVec;
use std::alloc::Layout;
use std::ops::Range;
use std::ptr::{from_ref, null};
use std::sync::Arc;

/// A kernel that touches each element once accesses an array up to this size in pinned memory,
/// which is quicker than a separate transfer.
const MAX_ZERO_COPY_BYTES: usize = 512 << 10;
/// The most read-only arrays that a launch remembers, so that mapping many rows takes linear time.
const MAX_SHARED_COPIES: usize = 8;
const WRITEBACK_BYTES: usize = 64 << 10;

/// The mapped range of a host array, and its copy for this launch.
pub(super) struct Transfer {
    host: *mut u8,
    copy: *mut u8,
    pub(super) byte_count: usize,
    /// Whether the kernel needs the range's initial contents.
    pub(super) needs_upload: bool,
    /// The bytes that the kernel may write, relative to `host`.
    download_range: Range<usize>,
    mode: TransferMode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TransferMode {
    /// The copy is in pinned memory.
    Pinned,
    /// The copy is in device memory, and is transferred at once.
    Whole,
    /// The copy is in device memory, and a pipeline transfers it in chunks.
    Pipelined,
}

impl Transfer {
    /// Returns the address of the copy of `byte_count` bytes at `host`.
    ///
    /// # Panics
    /// If those bytes are not within the mapped range.
    pub(super) fn translate_address(&self, host: *mut u8, byte_count: usize) -> *mut u8 {
        let (offset, mapped_bytes) = (host.addr().wrapping_sub(self.host.addr()), self.byte_count);
        assert!(
            offset <= mapped_bytes && byte_count <= mapped_bytes - offset,
            "chunk at byte offset {offset} with length {byte_count} exceeds the mapped range of \
             {mapped_bytes} bytes"
        );
        self.copy.wrapping_add(offset)
    }

    /// Returns the host address, the copy's address and the length of what moves in `direction`.
    fn locate_bytes(&self, direction: Direction) -> (*mut u8, *mut u8, usize) {
        let range = match direction {
            Direction::Download => self.download_range.clone(),
            _ => 0..if self.needs_upload { self.byte_count } else { 0 },
        };
        (self.host.wrapping_add(range.start), self.copy.wrapping_add(range.start), range.len())
    }
}

/// The arrays of one launch.
pub(super) struct MappedArrays {
    device: &'static Device,
    /// Whether the kernel may access arrays in pinned memory.
    allows_zero_copy: bool,
    allocations: SmallVec<[Allocation; 6]>,
    transfers: SmallVec<[Transfer; 3]>,
    batches: UploadBatches,
    /// For each iteration-local array in mapping order, its index in `transfers`, if it is copied
    /// to device memory.
    local_transfer_indices: SmallVec<[Option<usize>; 4]>,
    /// Small arrays that the kernel writes. They are uploaded together, and the kernel copies them
    /// back together.
    pub(super) writeback: WritebackBuffer,
    pub(super) writeback_words: u16,
    packed_arrays: Vec<PackedArray>,
    /// Keeps the arrays that were found in the present table allocated.
    present_arrays: SmallVec<[Arc<CoherenceState>; 2]>,
    /// Each `Buffer` that the kernel writes, with the byte range.
    written_buffers: SmallVec<[(*const CoherenceState, Range<usize>); 2]>,
    /// The device address of each array's element 0, and its state if it outlives the launch.
    addresses: SmallVec<[(*mut u8, *const CoherenceState); 8]>,
    /// The host addresses of arrays that any iteration may read, each with the address of its copy.
    shared_copies: SmallVec<[(Range<usize>, *mut u8); MAX_SHARED_COPIES]>,
    /// Whether fewer iterations would need less memory.
    pub(super) can_stream: bool,
}

impl MappedArrays {
    pub(super) fn new(device: &'static Device, allows_zero_copy: bool) -> Self {
        Self {
            device,
            allows_zero_copy,
            allocations: SmallVec::new(),
            transfers: SmallVec::new(),
            batches: UploadBatches::default(),
            local_transfer_indices: SmallVec::new(),
            writeback: WritebackBuffer::NONE,
            writeback_words: 0,
            packed_arrays: Vec::new(),
            present_arrays: SmallVec::new(),
            written_buffers: SmallVec::new(),
            addresses: SmallVec::new(),
            shared_copies: SmallVec::new(),
            can_stream: false,
        }
    }

    /// Allocates memory from `pool` that lives as long as `self`.
    pub(super) fn allocate(
        &mut self,
        pool: &'static Pool,
        layout: Layout,
    ) -> Result<*mut u8, OutOfMemory> {
        let allocation = pool.allocate(layout)?;
        let address = allocation.as_ptr();
        self.allocations.push(allocation);
        Ok(address)
    }

    /// Returns the device address of element 0 of `array`, of which only `access.range` is valid.
    ///
    /// # Safety
    /// `array` stays borrowed, exclusively if `access` writes, until the loop has finished.
    #[track_caller]
    pub(super) unsafe fn map_array(
        &mut self,
        array: RawArray,
        access: Access,
    ) -> Result<*mut u8, OutOfMemory> {
        let (is_local, index) = (access.is_iteration_local, self.transfers.len());
        // SAFETY: `array` stays borrowed, by this function's precondition.
        let (buffer, present_count) =
            (unsafe { CoherenceState::from_raw_array(&array) }, self.present_arrays.len());
        let maps_first = access.range.start == 0;
        // SAFETY: as above.
        let address = unsafe {
            match buffer.is_none() && access.write_range.is_empty() {
                true => self.share_array(array, access),
                false => self.allocate_array(array, access),
            }
        };
        // Unless it is mapped, element 0 may have an address inside another array.
        let present = self.present_arrays.get(present_count).filter(|_| maps_first);
        let state = buffer.or(present.map(|array| &**array));
        self.addresses
            .extend(address.ok().map(|address| (address, state.map_or(null(), from_ref))));
        if is_local {
            let transfer = self.transfers.get(index);
            let is_on_device =
                transfer.is_some_and(|transfer| transfer.mode == TransferMode::Whole);
            self.local_transfer_indices.push(is_on_device.then_some(index));
        }
        address
    }

    /// Like [`Self::allocate_array`] for a host array that is only read. A loop may iterate over an array
    /// that it also captures, and then needs one copy, whose elements have one address each.
    ///
    /// # Safety
    /// `array` stays borrowed until the loop has finished.
    #[track_caller]
    unsafe fn share_array(
        &mut self,
        array: RawArray,
        access: Access,
    ) -> Result<*mut u8, OutOfMemory> {
        let (is_local, bytes) =
            (access.is_iteration_local, to_byte_range(access.range.clone(), array.element.size()));
        let host = array.data.addr() + bytes.start..array.data.addr() + bytes.end;
        let shared = self.shared_copies.iter().find_map(|(range, copy)| {
            let address = copy.wrapping_add(host.start.checked_sub(range.start)?);
            let is_aligned =
                !array.element.size().is_multiple_of(16) || address.addr().is_multiple_of(16);
            (host.end <= range.end && is_aligned).then(|| address.wrapping_sub(bytes.start))
        });
        if let Some(address) = shared.filter(|_| is_local) {
            return Ok(address);
        }
        // SAFETY: `array` stays borrowed.
        let address = unsafe { self.allocate_array(array, access) }?;
        if !is_local && self.shared_copies.len() < MAX_SHARED_COPIES {
            self.shared_copies.push((host, address.wrapping_add(bytes.start)));
        }
        Ok(address)
    }

    /// Like [`Self::map_array`], but packs the elements in row-major order.
    ///
    /// # Safety
    /// `array` stays borrowed, exclusively if `access` writes, until the loop has finished.
    pub(super) unsafe fn map_packed(
        &mut self,
        array: RawStridedArray,
        access: Access,
    ) -> Result<*mut u8, OutOfMemory> {
        // SAFETY: `array` stays borrowed, and `self` keeps its packed copy as long.
        unsafe {
            let mut packed = PackedArray::gather(array, &access);
            let array = packed.as_raw_array();
            self.packed_arrays.push(packed);
            let address = self.allocate_array(array, access)?;
            self.addresses.push((address, null()));
            Ok(address)
        }
    }

    /// Returns the address of a read-only device copy of `source`.
    ///
    /// # Safety
    /// `source` is readable for `layout.size()` bytes.
    pub(super) unsafe fn upload_constant(
        &mut self,
        source: *const u8,
        layout: Layout,
    ) -> Result<*mut u8, OutOfMemory> {
        // SAFETY: `source` is readable, and `address` is device memory of the same size.
        unsafe {
            if UploadBatches::accepts_layout(layout) {
                return self.batches.append_array(self.device, source, layout);
            }
            let address = self.allocate(&self.device.device_pool, layout)?;
            self.device.backend.upload(address, source, layout.size());
            Ok(address)
        }
    }

    /// Returns the version of the array whose element 0 is at `address`, if only one is, and it stays
    /// on the device.
    ///
    /// # Safety
    /// The mapped arrays are still borrowed.
    pub(super) unsafe fn get_version(&self, address: *const u8) -> Option<u64> {
        let mut matches = self.addresses.iter().filter(|(other, _)| other.cast_const() == address);
        let state = matches.next()?.1;
        // SAFETY: a state belongs to a borrowed `Buffer`, or is in `present_arrays`.
        let version = unsafe { state.as_ref() }?.get_version(self.device);
        version.filter(|_| matches.all(|&(_, other)| other == state))
    }

    /// Records that the kernel does not write the `Buffer` whose element 0 is at `address`.
    pub(super) fn mark_unwritten(&mut self, address: *const u8) {
        for (_, state) in self.addresses.iter().filter(|(other, _)| other.cast_const() == address) {
            self.written_buffers.retain(|(buffer, _)| buffer != state);
        }
    }

    /// Returns the transfer of each iteration-local array, if that is copied to device memory.
    pub(super) fn get_local_transfers(&self) -> SmallVec<[Option<&Transfer>; 4]> {
        self.local_transfer_indices
            .iter()
            .map(|index| index.map(|index| &self.transfers[index]))
            .collect()
    }

    /// Leaves the transfers of [`Self::get_local_transfers`] to a pipeline.
    pub(super) fn mark_local_transfers_pipelined(&mut self) {
        for &index in self.local_transfer_indices.iter().flatten() {
            self.transfers[index].mode = TransferMode::Pipelined;
        }
    }

    /// Finds or allocates device-accessible memory for `access.range` of `array`, and returns the
    /// address that element 0 would have.
    ///
    /// # Safety
    /// `array` stays borrowed, exclusively if `access` writes, until the loop has finished.
    #[track_caller]
    unsafe fn allocate_array(
        &mut self,
        array: RawArray,
        access: Access,
    ) -> Result<*mut u8, OutOfMemory> {
        let (size, align, device) = (array.element.size(), array.element.align(), self.device);
        let mapped = to_byte_range(access.range, size);
        let written = to_byte_range(access.write_range, size);
        // SAFETY: the array stays borrowed until the loop has finished.
        if let Some(buffer) = unsafe { CoherenceState::from_raw_array(&array) } {
            let address =
                buffer.acquire_on_device(device, if access.overwrites { 0..0 } else { mapped })?;
            if !written.is_empty() {
                self.written_buffers.push((buffer, written));
            }
            return Ok(address);
        }
        if mapped.is_empty() {
            return Ok(std::ptr::without_provenance_mut(align.max(ALIGNMENT)));
        }
        let (host, byte_count) = (array.data.wrapping_add(mapped.start), mapped.len());
        if let Some(Section { array, bytes }) =
            present_table::find_section(&(host.addr()..host.addr() + byte_count))
            && let Ok(address) = array.acquire_on_device(device, bytes.clone())
            && (size % 16 != 0 || (address.addr() + bytes.start) % 16 == 0)
        {
            self.present_arrays.push(array);
            return Ok(address.wrapping_add(bytes.start).wrapping_sub(mapped.start));
        }
        self.can_stream |= access.is_iteration_local;

        // Keeps the address of element 0 aligned, wherever the mapped range starts.
        let alignment_offset = mapped.start % ALIGNMENT;
        let layout = Layout::from_size_align(alignment_offset + byte_count, align.max(16))
            .expect("an existing array's size does not overflow `isize`");
        let is_zero_copy =
            self.allows_zero_copy && access.is_iteration_local && byte_count <= MAX_ZERO_COPY_BYTES;
        let zero_copy = is_zero_copy.then(|| self.allocate(&device.pinned_pool, layout).ok());
        let pinned = match zero_copy.flatten() {
            Some(address) => Some([address; 2]),
            None if !written.is_empty() => self.allocate_writeback(layout),
            None if alignment_offset == 0 && UploadBatches::accepts_layout(layout) => {
                let address = trace::trace_transfer(
                    Direction::Upload,
                    device.index,
                    host,
                    byte_count,
                    || {
                        // SAFETY: the mapped range is within the array, and has the size of
                        // `layout`.
                        unsafe { self.batches.append_array(device, host, layout) }
                    },
                );
                return Ok(address?.wrapping_sub(mapped.start));
            }
            None => None,
        };
        let [copy, kernel_address] = match pinned {
            Some(addresses) => addresses,
            None => [self.allocate(&device.device_pool, layout)?; 2],
        }
        .map(|address| address.wrapping_add(alignment_offset));
        if access.overwrites && pinned.is_none() && may_have_padding(array.element) {
            // SAFETY: `copy` is device memory of `byte_count` bytes.
            unsafe { device.backend.write_zeros(copy, byte_count) };
        }
        self.transfers.push(Transfer {
            host,
            copy,
            byte_count,
            needs_upload: !access.overwrites,
            download_range: written.start.saturating_sub(mapped.start)
                ..written.end.saturating_sub(mapped.start),
            mode: if pinned.is_some() { TransferMode::Pinned } else { TransferMode::Whole },
        });
        Ok(kernel_address.wrapping_sub(mapped.start))
    }

    /// Allocates `layout` in the writeback buffer, if it fits. Returns its pinned address and its
    /// device address.
    fn allocate_writeback(&mut self, layout: Layout) -> Option<[*mut u8; 2]> {
        let offset = self.get_writeback_bytes().next_multiple_of(ALIGNMENT);
        if offset + layout.size() > WRITEBACK_BYTES || layout.align() > ALIGNMENT {
            return None;
        }
        if offset == 0 {
            let layout = Layout::from_size_align(WRITEBACK_BYTES, ALIGNMENT).ok()?;
            let pinned = self.device.pinned_pool.allocate(layout).ok()?;
            self.writeback.on_device = self.allocate(&self.device.device_pool, layout).ok()?.cast();
            self.writeback.pinned = pinned.as_ptr().cast();
            self.allocations.push(pinned);
        }
        self.writeback_words = (offset + layout.size()).div_ceil(size_of::<WritebackWord>()) as u16;
        let WritebackBuffer { pinned, on_device } = self.writeback;
        Some([pinned, on_device].map(|base| base.cast::<u8>().wrapping_add(offset)))
    }

    fn get_writeback_bytes(&self) -> usize {
        usize::from(self.writeback_words) * size_of::<WritebackWord>()
    }

    /// Enqueues a copy of the writeback buffer, if there is one, in `direction`.
    pub(super) fn enqueue_writeback_copy(&self, direction: Direction) {
        let WritebackBuffer { pinned, on_device } = self.writeback;
        let (destination, source) = match direction {
            Direction::Download => (pinned.cast(), on_device.cast()),
            _ => (on_device.cast(), pinned.cast()),
        };
        if let byte_count @ 1.. = self.get_writeback_bytes() {
            // SAFETY: both allocations have that size, and live until the launch has finished.
            unsafe { self.device.backend.copy(destination, source, byte_count, Stream::Compute) };
        }
    }

    /// Performs every unpipelined transfer in `direction`.
    ///
    /// # Safety
    /// The host's arrays are still borrowed, and no kernel is accessing their copies.
    unsafe fn run_transfers(&self, direction: Direction) {
        let select_transfers = |mode| {
            let transfers = self.transfers.iter().filter(move |transfer| transfer.mode == mode);
            transfers
                .map(|transfer| transfer.locate_bytes(direction))
                .filter(|&(.., length)| length > 0)
        };
        let copies: SmallVec<[_; 4]> = select_transfers(TransferMode::Pinned)
            .map(|(host, pinned, byte_count)| PinnedCopy { direction, host, pinned, byte_count })
            .collect();
        let ranges: SmallVec<[_; 4]> = select_transfers(TransferMode::Whole)
            .map(|(host, device, byte_count)| CopyRange { host, device, byte_count })
            .collect();
        // SAFETY: each range is within a borrowed array and within its copy, and each array that is
        // written is borrowed exclusively.
        unsafe {
            host_copy::run_copies(self.device.index, &copies, &|| {});
            self.device.copy_ranges(&ranges, direction);
        }
    }

    /// Uploads the host's arrays, once all of them have been allocated.
    ///
    /// # Safety
    /// The arrays are still borrowed, and the kernel has not been launched.
    pub(super) unsafe fn upload_arrays(&mut self) {
        self.batches.upload_pending(self.device);
        // SAFETY: the arrays are borrowed, and the kernel has not been launched.
        unsafe { self.run_transfers(Direction::Upload) };
        self.enqueue_writeback_copy(Direction::Upload);
    }

    /// Downloads what the kernel wrote to the host's arrays.
    ///
    /// # Safety
    /// The arrays are still borrowed, and the kernel has finished without a panic.
    pub(super) unsafe fn download_arrays(&self) {
        // SAFETY: the arrays are borrowed, the kernel has finished, and each packed copy is
        // downloaded before it is scattered.
        unsafe {
            self.run_transfers(Direction::Download);
            self.packed_arrays.iter().for_each(|packed| packed.scatter());
        }
    }

    /// Whether the launch accesses pinned memory that it has allocated.
    pub(super) fn uses_pinned_memory(&self) -> bool {
        self.transfers.iter().any(|transfer| transfer.mode == TransferMode::Pinned)
    }

    /// Whether the kernel writes an array whose copy is in pinned memory.
    pub(super) fn writes_pinned_memory(&self) -> bool {
        self.transfers.iter().any(|transfer| {
            transfer.mode == TransferMode::Pinned && !transfer.download_range.is_empty()
        })
    }

    /// Whether the host must wait for the kernel, to download what it wrote.
    pub(super) fn has_downloads(&self) -> bool {
        self.transfers.iter().any(|transfer| !transfer.download_range.is_empty())
    }

    /// Calls [`CoherenceState::record_device_write`] for each `Buffer` that the kernel writes.
    ///
    /// # Safety
    /// Those buffers are still borrowed.
    pub(super) unsafe fn record_buffer_writes(
        &self,
        is_complete: bool,
        queue: Option<&Arc<Queue>>,
    ) {
        for (buffer, bytes) in &self.written_buffers {
            // SAFETY: the buffer that owns this state is still borrowed.
            unsafe { &**buffer }.record_device_write(
                self.device,
                bytes.clone(),
                is_complete,
                queue,
            );
        }
    }
}
