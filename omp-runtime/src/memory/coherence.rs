//! Tracks where each byte of an array is valid: on the host, on devices, or only as a fill value.
//! Bytes are transferred on demand.

use super::fill::{fill_device, fill_host};
use crate::backend::Stream;
use crate::device::Device;
use crate::device::pool::{Allocation, OutOfMemory};
use crate::device::queue::Queue;
use crate::lock;
use crate::trace::{self, Direction};
use omp_device::abi::mapping::RawArray;
use rangemap::RangeSet;
use smallvec::SmallVec;
use std::alloc::{self, Layout};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

/// The latency of a small transfer, as the bytes that the bus moves in that time.
const TRANSFER_COST_BYTES: usize = 256 << 10;
/// The cost of tracking a small write on the host, in the same unit.
const HOST_WRITE_COST_BYTES: usize = 4 << 10;

/// The size of the largest source that a copy adds to a device's memory.
const MAX_UPLOADED_SOURCE_BYTES: usize = 64 << 20;

/// Whether `operation_count` operations of `cost_bytes` each cost more than copying `total_bytes`.
/// Switching at that point costs at most twice the optimum. The first 16 operations are always
/// allowed, so that a small array's halo is transferred like a large one's.
fn should_copy_whole(operation_count: usize, cost_bytes: usize, total_bytes: usize) -> bool {
    operation_count > 16 + total_bytes / cost_bytes
}

/// The host's memory for an array.
#[derive(Clone, Copy)]
pub(crate) struct HostMemory {
    pub(crate) start: *mut u8,
    /// The size of the allocation, or `None` if it is borrowed.
    pub(crate) owned_bytes: Option<usize>,
}

impl HostMemory {
    fn allocate(layout: Layout) -> Self {
        let start = match layout.size() {
            0 => std::ptr::without_provenance_mut(layout.align()),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc::alloc(layout) },
        };
        if start.is_null() {
            alloc::handle_alloc_error(layout);
        }
        Self { start, owned_bytes: Some(layout.size()) }
    }
}

/// A device's copy of an array.
struct Replica {
    device: &'static Device,
    allocation: Allocation,
    valid_ranges: RangeSet<usize>,
    /// Changes whenever the allocation's contents may, to a value that no array has had.
    version: u64,
}

fn create_version() -> u64 {
    static LAST_VERSION: AtomicU64 = AtomicU64::new(0);
    LAST_VERSION.fetch_add(1, Ordering::Relaxed) + 1
}

struct State {
    host: Option<HostMemory>,
    /// Whether the host's memory was initialised when the array was created.
    is_host_initialized: bool,
    host_valid_ranges: RangeSet<usize>,
    /// Like [`Replica::version`]. It is assigned on request, and any write removes it.
    host_version: Option<u64>,
    replicas: Vec<Replica>,
    /// The value of each element that is valid in no memory.
    fill_value: Vec<MaybeUninit<u8>>,
    /// The queue of the `nowait` regions that last wrote the array.
    writer_queue: Option<Arc<Queue>>,
    /// The number of partial downloads since a device last used the array.
    download_count: usize,
    /// The number of partial writes by the host since then.
    host_write_count: usize,
}

impl State {
    fn find_replica(&self, device: &Device) -> Option<usize> {
        self.replicas.iter().position(|replica| replica.device.index == device.index)
    }

    /// Returns a device on which some of the array is valid.
    fn find_valid_device(&self) -> Option<&'static Device> {
        self.replicas
            .iter()
            .find(|replica| !replica.valid_ranges.is_empty())
            .map(|replica| replica.device)
    }

    /// Invalidates `range` on every device, and frees the replicas that have no valid bytes left.
    /// Every write of `range` calls this.
    fn invalidate_replicas(&mut self, range: &Range<usize>) {
        self.host_version = None;
        self.replicas.iter_mut().for_each(|replica| replica.valid_ranges.remove(range.clone()));
        self.replicas.retain(|replica| !replica.valid_ranges.is_empty());
    }
}

/// The coherence state of one array. All ranges are in bytes.
pub(crate) struct CoherenceState {
    /// The layout of each allocation, which includes any spare capacity.
    layout: Layout,
    /// The size of the elements. The spare capacity after them counts as valid on the host only.
    byte_count: AtomicUsize,
    /// The array's offset in each device allocation.
    alignment_offset: usize,
    /// The host's memory while all of it is valid, so that a read takes no lock. Otherwise null.
    valid_host_memory: AtomicPtr<u8>,
    /// Whether there is also no replica and no host version, so that a write takes no lock.
    is_host_exclusive: AtomicBool,
    state: Mutex<State>,
}

// SAFETY: the elements are `Send + Sync`, and a download writes only invalid bytes, to which no reference
// exists.
unsafe impl Send for CoherenceState {}
// SAFETY: as for `Send`.
unsafe impl Sync for CoherenceState {}

type Ranges = SmallVec<[Range<usize>; 2]>;

/// Returns the parts of `range` that are not in `set`.
fn find_gaps(set: &RangeSet<usize>, range: &Range<usize>) -> Ranges {
    if range.is_empty() || contains_range(set, range) {
        Ranges::new()
    } else {
        set.gaps(range).collect()
    }
}

/// Whether `range`, which is not empty, is within `set`.
fn contains_range(set: &RangeSet<usize>, range: &Range<usize>) -> bool {
    set.get(&range.start).is_some_and(|other| range.end <= other.end)
}

/// Returns the parts of `range` that are in `set`.
fn find_overlaps(set: &RangeSet<usize>, range: &Range<usize>) -> Ranges {
    let clip = |other: &Range<usize>| other.start.max(range.start)..other.end.min(range.end);
    set.overlapping(range).map(clip).filter(|overlap| !overlap.is_empty()).collect()
}

/// Like `RangeSet::insert`, but accepts an empty `range`.
fn insert_range(set: &mut RangeSet<usize>, range: Range<usize>) {
    if !range.is_empty() {
        set.insert(range);
    }
}

impl CoherenceState {
    /// Tracks an array that is valid in `host`, or that has no value until it is filled or copied
    /// to. On a device it starts `alignment_offset` bytes past an aligned address.
    pub(crate) fn new(layout: Layout, host: Option<HostMemory>, alignment_offset: usize) -> Self {
        let mut host_valid_ranges = RangeSet::new();
        insert_range(&mut host_valid_ranges, 0..host.map_or(0, |_| layout.size()));
        let state = Mutex::new(State {
            host,
            is_host_initialized: host.is_some(),
            host_valid_ranges,
            host_version: None,
            replicas: Vec::new(),
            fill_value: Vec::new(),
            writer_queue: None,
            download_count: 0,
            host_write_count: 0,
        });
        let (valid_host_memory, is_host_exclusive) = Default::default();
        let byte_count = layout.size().into();
        Self { layout, byte_count, alignment_offset, valid_host_memory, is_host_exclusive, state }
    }

    /// Returns the state of `array`, if it belongs to a `Buffer`.
    ///
    /// # Safety
    /// That buffer is borrowed for `'a`.
    pub(crate) unsafe fn from_raw_array<'a>(array: &RawArray) -> Option<&'a Self> {
        // SAFETY: only `Buffer` sets a handle, which points to its state, and it is borrowed.
        array.buffer_handle.map(|handle| unsafe { handle.cast().as_ref() })
    }

    fn get_full_range(&self) -> Range<usize> {
        0..self.byte_count.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn get_capacity(&self) -> usize {
        self.layout.size()
    }

    /// Changes the array's size, within its capacity. Requires exclusive access.
    #[inline]
    pub(crate) fn set_byte_count(&self, byte_count: usize) {
        self.byte_count.store(byte_count, Ordering::Relaxed);
    }

    /// Turns the bytes from `start` into spare capacity. Requires exclusive access.
    #[track_caller]
    pub(crate) fn discard_bytes(&self, start: usize) {
        let (state, spare) =
            (&mut *self.lock_after_pending_writes(None), start..self.layout.size());
        if !spare.is_empty() {
            state.invalidate_replicas(&spare);
            state.host_valid_ranges.insert(spare);
        }
    }

    /// Locks the state, and waits for pending writes unless they are in `own_queue`.
    #[track_caller]
    fn lock_after_pending_writes(&self, own_queue: Option<&Arc<Queue>>) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        let is_foreign = |queue: &mut _| own_queue.is_none_or(|own| !Arc::ptr_eq(own, queue));
        if let Some(queue) = state.writer_queue.take_if(is_foreign) {
            queue.wait_for_tasks();
        }
        state
    }

    /// Returns the host's memory, if it has any.
    pub(crate) fn get_host_memory(&self) -> Option<HostMemory> {
        lock(&self.state).host
    }

    /// Returns the host's memory. If that is newly allocated, it is not touched.
    pub(crate) fn reserve_host_memory(&self) -> *mut u8 {
        lock(&self.state).host.get_or_insert_with(|| HostMemory::allocate(self.layout)).start
    }

    /// Returns the host's memory, if all of it can be accessed with no transfer or state change.
    #[inline]
    pub(crate) fn try_acquire_on_host(&self, is_write: bool) -> Option<*mut u8> {
        let start = self.valid_host_memory.load(Ordering::Acquire);
        (!start.is_null() && (!is_write || self.is_host_exclusive.load(Ordering::Relaxed)))
            .then_some(start)
    }

    /// Makes `range` valid on the host, and returns the host's memory. `is_write` invalidates the
    /// range elsewhere, and requires exclusive access to the array.
    #[track_caller]
    pub(crate) fn acquire_on_host(&self, range: Range<usize>, is_write: bool) -> *mut u8 {
        match self.try_acquire_on_host(is_write) {
            Some(start) => start,
            None => self.update_host(range.clone(), if is_write { range } else { 0..0 }),
        }
    }

    /// Replaces `range` on the host, without downloading its old contents.
    ///
    /// # Safety
    /// `range` is within the array, to which the caller has exclusive access, and `source` is
    /// readable for `range.len()` bytes.
    #[track_caller]
    pub(crate) unsafe fn overwrite_on_host(&self, range: Range<usize>, source: *const u8) {
        let start = self.update_host(0..0, range.clone());
        // SAFETY: both ranges are valid, and exclusive access rules out an overlap.
        unsafe { start.add(range.start).copy_from_nonoverlapping(source, range.len()) };
        insert_range(&mut lock(&self.state).host_valid_ranges, range);
    }

    /// Makes `read` valid on the host and `written` invalid elsewhere. Returns the host's memory.
    #[track_caller]
    fn update_host(&self, mut read: Range<usize>, mut written: Range<usize>) -> *mut u8 {
        let (state, size) = (&mut *self.lock_after_pending_writes(None), self.get_full_range().end);
        state.download_count += usize::from(!find_gaps(&state.host_valid_ranges, &read).is_empty());
        state.host_write_count += usize::from(!written.is_empty() && !state.replicas.is_empty());
        if !written.is_empty()
            && should_copy_whole(state.host_write_count, HOST_WRITE_COST_BYTES, size)
        {
            (read, written) = (self.get_full_range(), self.get_full_range());
        } else if should_copy_whole(state.download_count, TRANSFER_COST_BYTES, size) {
            read = self.get_full_range();
        }
        let start = self.download_range(state, read);
        if !written.is_empty() {
            state.invalidate_replicas(&written);
        }
        if find_gaps(&state.host_valid_ranges, &self.get_full_range()).is_empty() {
            let is_exclusive = state.replicas.is_empty() && state.host_version.is_none();
            self.is_host_exclusive.store(is_exclusive, Ordering::Relaxed);
            self.valid_host_memory.store(start, Ordering::Release);
        }
        start
    }

    /// Makes `range` valid on the host, from replicas or the fill value. Returns the host's memory.
    fn download_range(&self, state: &mut State, range: Range<usize>) -> *mut u8 {
        let start = state.host.get_or_insert_with(|| HostMemory::allocate(self.layout)).start;
        // SAFETY: each range is within the array, and invalid on the host, so no reference to it
        // exists. Ranges are whole elements.
        unsafe {
            for replica in &state.replicas {
                let gaps = find_gaps(&state.host_valid_ranges, &range);
                for bytes in gaps.iter().flat_map(|gap| find_overlaps(&replica.valid_ranges, gap)) {
                    let source = self.get_device_address(replica).wrapping_add(bytes.start);
                    replica.device.download(start.add(bytes.start), source, bytes.len());
                    state.host_valid_ranges.insert(bytes);
                }
            }
            for gap in find_gaps(&state.host_valid_ranges, &range) {
                fill_host(&state.fill_value, start.add(gap.start), gap.len());
                state.host_valid_ranges.insert(gap);
            }
        }
        start
    }

    fn get_device_address(&self, replica: &Replica) -> *mut u8 {
        replica.allocation.as_ptr().wrapping_add(self.alignment_offset)
    }

    /// Makes `range` valid on `device`, and returns the array's address there.
    #[track_caller]
    pub(crate) fn acquire_on_device(
        &self,
        device: &'static Device,
        range: Range<usize>,
    ) -> Result<*mut u8, OutOfMemory> {
        let state =
            &mut *self.lock_after_pending_writes(Queue::find_for_thread(device.index).as_ref());
        self.is_host_exclusive.store(false, Ordering::Relaxed);
        (state.download_count, state.host_write_count) = (0, 0);
        let index = match state.find_replica(device) {
            Some(index) => index,
            None => {
                let allocation = device
                    .allocate(self.alignment_offset + self.layout.size(), self.layout.align())?;
                let (valid_ranges, version) = (RangeSet::new(), create_version());
                state.replicas.push(Replica { device, allocation, valid_ranges, version });
                state.replicas.len() - 1
            }
        };
        let start = self.get_device_address(&state.replicas[index]);
        let mut gaps = find_gaps(&state.replicas[index].valid_ranges, &range);
        if let [first, .., last] = &gaps[..]
            && should_copy_whole(gaps.len(), TRANSFER_COST_BYTES, last.end - first.start)
        {
            gaps = std::iter::once(first.start..last.end).collect();
            self.download_range(state, gaps[0].clone());
        }
        let direction = match state.replicas[index].valid_ranges.is_empty() {
            true => Direction::Upload,
            false => Direction::PartialUpload,
        };
        for gap in gaps {
            // Bytes that are on another device go through the host.
            let replicas = state.replicas.iter();
            let remote: Ranges =
                replicas.flat_map(|replica| find_overlaps(&replica.valid_ranges, &gap)).collect();
            remote.into_iter().for_each(|bytes| _ = self.download_range(state, bytes));
            let host_ranges = find_overlaps(&state.host_valid_ranges, &gap);
            // SAFETY: each range is whole elements within the array, and within both allocations.
            unsafe {
                for (bytes, host) in host_ranges.into_iter().zip(state.host.iter().cycle()) {
                    let source = host.start.add(bytes.start);
                    trace::trace_transfer(direction, device.index, source, bytes.len(), || {
                        device.backend.upload(start.wrapping_add(bytes.start), source, bytes.len())
                    });
                }
                for bytes in find_gaps(&state.host_valid_ranges, &gap) {
                    fill_device(
                        device,
                        &state.fill_value,
                        start.wrapping_add(bytes.start),
                        bytes.len(),
                    );
                }
            }
            state.replicas[index].valid_ranges.insert(gap);
            state.replicas[index].version = create_version();
        }
        Ok(start)
    }

    /// Returns the version of the array's contents on `device`, if it has memory there.
    pub(crate) fn get_version(&self, device: &Device) -> Option<u64> {
        let state = lock(&self.state);
        state.find_replica(device).map(|index| state.replicas[index].version)
    }

    /// Returns the version of the array's contents, as the host sees them.
    pub(crate) fn get_host_version(&self) -> u64 {
        let mut state = lock(&self.state);
        self.is_host_exclusive.store(false, Ordering::Relaxed);
        *state.host_version.get_or_insert_with(create_version)
    }

    /// Records that `device` has written `range`, or will do so in a task of `queue`. Unless
    /// `is_complete`, only the bytes that were already valid there hold values.
    pub(crate) fn record_device_write(
        &self,
        device: &Device,
        range: Range<usize>,
        is_complete: bool,
        queue: Option<&Arc<Queue>>,
    ) {
        let state = &mut *lock(&self.state);
        self.valid_host_memory.store(null_mut(), Ordering::Relaxed);
        let Some(index) = state.find_replica(device) else { return };
        // A solver's launches write what is already valid only on their device.
        if let [only] = &mut state.replicas[..]
            && contains_range(&only.valid_ranges, &range)
            && !state.host_valid_ranges.overlaps(&range)
        {
            (only.version, state.host_version) = (create_version(), None);
            state.writer_queue = queue.cloned().or(state.writer_queue.take());
            return;
        }
        let mut written = state.replicas.swap_remove(index);
        written.version = create_version();
        if is_complete {
            insert_range(&mut written.valid_ranges, range.clone());
        }
        for bytes in find_overlaps(&written.valid_ranges, &range) {
            state.invalidate_replicas(&bytes);
            state.host_valid_ranges.remove(bytes);
        }
        state.replicas.push(written);
        state.writer_queue = queue.cloned().or(state.writer_queue.take());
    }

    /// Sets every element to `element`, without touching memory. Requires exclusive access.
    pub(crate) fn fill(&self, element: &[MaybeUninit<u8>]) {
        let state = &mut *lock(&self.state);
        self.valid_host_memory.store(null_mut(), Ordering::Relaxed);
        state.host_version = None;
        element.clone_into(&mut state.fill_value);
        state.host_valid_ranges.clear();
        insert_range(&mut state.host_valid_ranges, self.get_full_range().end..self.layout.size());
        state.replicas.iter_mut().for_each(|replica| replica.valid_ranges.clear());
    }

    /// Copies `source`, an array of the same size, within a device if either array is there.
    /// Requires exclusive access to `self`.
    #[track_caller]
    pub(crate) fn copy_from(&self, source: &Self) -> Result<(), OutOfMemory> {
        let own_device = lock(&self.state)
            .find_valid_device()
            .filter(|_| self.layout.size() <= MAX_UPLOADED_SOURCE_BYTES);
        let state = lock(&source.state);
        let (range, queue) = (self.get_full_range(), state.writer_queue.clone());
        let source_device = state.find_valid_device();
        let is_fill = source_device.is_none()
            && queue.is_none()
            && find_overlaps(&state.host_valid_ranges, &range).is_empty();
        // A source that resets the array repeatedly is then uploaded once.
        match source_device.or(own_device) {
            _ if is_fill => self.fill(&state.fill_value),
            None => {
                drop(state);
                let source = source.acquire_on_host(range.clone(), false);
                // SAFETY: both arrays have this size, and the caller has exclusive access to
                // `self`.
                unsafe { self.overwrite_on_host(range, source) };
            }
            Some(device) => {
                drop(state);
                let source = source.acquire_on_device(device, range.clone())?;
                let destination = self.acquire_on_device(device, 0..0)?;
                // SAFETY: both arrays have this size on `device`.
                unsafe { device.backend.copy(destination, source, range.len(), Stream::Compute) };
                self.record_device_write(device, range, true, queue.as_ref());
            }
        }
        Ok(())
    }

    /// Drops the replicas and declares the host's memory valid, if that was ever initialised.
    /// Requires exclusive access.
    pub(crate) fn discard_replicas(&self) {
        let state = &mut *lock(&self.state);
        if state.is_host_initialized {
            state.replicas.clear();
            state.host_version = None;
            insert_range(&mut state.host_valid_ranges, self.get_full_range());
        }
    }

    /// Takes the queue of the pending writes, which the caller must then wait for.
    pub(crate) fn take_writer_queue(&self) -> Option<Arc<Queue>> {
        lock(&self.state).writer_queue.take()
    }

    /// Takes the host's memory, if it is owned. The array must not be used afterwards.
    pub(crate) fn take_host_memory(&self) -> Option<HostMemory> {
        lock(&self.state).host.take_if(|host| host.owned_bytes.is_some())
    }
}

impl Drop for CoherenceState {
    fn drop(&mut self) {
        if let Some(HostMemory { start, owned_bytes: Some(size @ 1..) }) = self.take_host_memory() {
            // SAFETY: a `Vec` or `HostMemory::allocate` allocated the memory with this layout.
            unsafe {
                alloc::dealloc(start, Layout::from_size_align_unchecked(size, self.layout.align()))
            };
        }
    }
}
