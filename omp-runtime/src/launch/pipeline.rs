//! Runs a long loop over host arrays in chunks, to overlap the host's copies, the transfers in each
//! direction and the kernel.
//!
//! The arrays are allocated whole on the device. Each chunk passes through one slot of pinned
//! memory, in both directions.

use super::arrays::Transfer;
use super::config::LaunchSetup;
use super::team_size::LoopInfo;
use crate::backend::host_copy::{self, PinnedCopy};
use crate::backend::{ALIGNMENT, Stream};
use crate::device::completion::Completion;
use crate::device::pool::Allocation;
use crate::device::queue;
use crate::memory::to_byte_range;
use crate::trace::{self, Direction};
use omp_device::abi::launch::LaunchHeader;
use omp_device::abi::mapping::{Access, Mapper, RawArray};
use std::alloc::Layout;
use std::ops::Range;
use std::sync::MutexGuard;

/// The host fills one slot and drains another, while the device uses two.
const SLOT_COUNT: usize = 4;
/// A smaller chunk's DMA would take less time than its driver calls.
const CHUNK_BYTES: Range<usize> = 4 << 20..12 << 20;
/// The extra space is for ranges that overlap the next chunk's.
const SLOT_BYTES: usize = CHUNK_BYTES.end + (1 << 20);
/// With fewer chunks, the first and the last, which overlap nothing, take most of the time.
const MIN_CHUNK_COUNT: usize = 4;

/// A region of any type, of which a range of iterations can run.
pub(super) trait ChunkableRegion {
    /// Passes the arrays of `iterations` to `mapper`. The region is unmapped, and is not modified.
    fn visit_arrays(&self, iterations: Range<u64>, mapper: &mut dyn Mapper);

    /// Calls `launch` with the kernel's parameter for `iterations` of a mapped region.
    fn with_kernel_params(
        &self,
        iterations: Range<u64>,
        worker_count: u64,
        header: LaunchHeader,
        launch: &dyn Fn(*const u8),
    );
}

/// The bytes of one array that a chunk transfers.
struct CopyRequest {
    host: *mut u8,
    device: *mut u8,
    slot_offset: usize,
    byte_count: usize,
}

#[derive(Default)]
struct Chunk {
    iterations: Range<u64>,
    uploads: Vec<CopyRequest>,
    downloads: Vec<CopyRequest>,
    slot_bytes: usize,
}

/// Builds a chunk's copies from the ranges that a region maps.
struct ChunkPlanner<'a> {
    chunk: Chunk,
    /// For each iteration-local array that is still to be mapped, its transfer if it is pipelined.
    transfers: std::slice::Iter<'a, Option<&'a Transfer>>,
}

impl Mapper for ChunkPlanner<'_> {
    unsafe fn map_array(&mut self, array: RawArray, access: Access) -> *mut u8 {
        if access.is_iteration_local
            && let Some(transfer) =
                self.transfers.next().expect("each chunk maps the same arrays as the whole loop")
        {
            let mapped = to_byte_range(access.range, array.element.size());
            let written = to_byte_range(access.write_range, array.element.size());
            let base = self.chunk.slot_bytes;
            let make_request = |bytes: &Range<usize>| {
                let host = array.data.wrapping_add(bytes.start);
                CopyRequest {
                    host,
                    device: transfer.translate_address(host, bytes.len()),
                    slot_offset: base + bytes.start - mapped.start,
                    byte_count: bytes.len(),
                }
            };
            let needs_upload = transfer.needs_upload && !mapped.is_empty();
            self.chunk.uploads.extend(needs_upload.then(|| make_request(&mapped)));
            self.chunk.downloads.extend((!written.is_empty()).then(|| make_request(&written)));
            self.chunk.slot_bytes = (base + mapped.len()).next_multiple_of(ALIGNMENT);
        }
        array.data
    }
}

/// The chunks of a loop, and the memory to run them.
pub(super) struct Pipeline {
    /// The setup for one chunk.
    setup: LaunchSetup,
    dynamic_shared_bytes: usize,
    chunks: Vec<Chunk>,
    slots: MutexGuard<'static, Option<Allocation>>,
    /// One for each slot.
    completions: Vec<Completion>,
}

impl Pipeline {
    /// Splits `region` into chunks, unless one launch with `whole` is better. `transfers` has an
    /// entry for each iteration-local array, in mapping order.
    #[track_caller]
    pub(super) fn new(
        region: &dyn ChunkableRegion,
        whole: &LaunchSetup,
        dynamic_shared_bytes: usize,
        transfers: &[Option<&Transfer>],
    ) -> Option<Self> {
        let total_bytes: usize =
            transfers.iter().flatten().map(|transfer| transfer.byte_count).sum();
        if total_bytes < MIN_CHUNK_COUNT * CHUNK_BYTES.start {
            return None;
        }
        let (device, count) = (whole.device, whole.loop_info.iteration_count);
        let chunk_bytes =
            (total_bytes / (2 * MIN_CHUNK_COUNT)).clamp(CHUNK_BYTES.start, CHUNK_BYTES.end);
        let chunk_length = count.div_ceil(total_bytes.div_ceil(chunk_bytes) as u64);
        let loop_info = LoopInfo { iteration_count: chunk_length, ..whole.loop_info };
        let setup =
            LaunchSetup::new(device, whole.kernel, loop_info, whole.clauses, whole.flexible_team);
        // A chunk's kernel has no epilogue, in which a cooperative launch resets its barriers.
        if !setup.saturates_device() || setup.config.is_cooperative() {
            return None;
        }
        let plan_chunk = |start: u64| {
            let iterations = start..count.min(start + chunk_length);
            let mut planner = ChunkPlanner { chunk: Chunk::default(), transfers: transfers.iter() };
            region.visit_arrays(iterations.clone(), &mut planner);
            Some(Chunk { iterations, ..planner.chunk })
                .filter(|chunk| chunk.slot_bytes <= SLOT_BYTES)
        };
        let chunks =
            (0..count).step_by(chunk_length as usize).map(plan_chunk).collect::<Option<_>>()?;

        // An earlier loop's panic invalidates the results, and these are downloaded as they arrive.
        queue::wait_for_device_tasks(device.index);
        // If another thread has the slots, it keeps the bus busy while this thread's kernel runs.
        let mut slots = device.pipeline_slots.try_lock().ok()?;
        if slots.is_none() {
            let layout = Layout::from_size_align(SLOT_COUNT * SLOT_BYTES, ALIGNMENT).ok()?;
            *slots = Some(device.pinned_pool.allocate(layout).ok()?);
        }
        let completions =
            (0..SLOT_COUNT).map(|_| Completion::new(device).ok()).collect::<Option<_>>()?;
        Some(Self { setup, dynamic_shared_bytes, chunks, slots, completions })
    }

    /// Runs the chunks of `mapped_region` up to the first panic, whose message it returns.
    ///
    /// # Safety
    /// The arrays are still borrowed, and those that are not pipelined have been uploaded.
    pub(super) unsafe fn run_chunks(
        self,
        mapped_region: &dyn ChunkableRegion,
    ) -> Result<(), String> {
        // The upload stream may overtake earlier kernels that used the same device memory.
        self.completions[0].wait_for_compute_stream();
        let (mut outcome, mut end) = (Ok(()), self.chunks.len());
        for step in 0..end + SLOT_COUNT - 1 {
            let [to_fill, to_launch, to_drain] = [0, 1, SLOT_COUNT - 1]
                .map(|lag| step.checked_sub(lag).filter(|&index| index < end));
            if let Some(index) = to_drain {
                outcome = outcome
                    .and(self.completions[index % SLOT_COUNT].wait_for_kernel(false).map(drop));
            }
            if outcome.is_err() {
                // Only the chunks that have been launched are left to wait for.
                end = end.min(step - 1);
                continue;
            }
            let copies = [(to_fill, Direction::Upload), (to_drain, Direction::Download)]
                .into_iter()
                .filter_map(|(index, direction)| Some(self.list_host_copies(index?, direction)));
            // SAFETY: the arrays are borrowed, the device is using neither of the two slots, and
            // the previous step filled the slot of `to_launch`.
            unsafe {
                host_copy::run_copies(
                    self.setup.device.index,
                    &Vec::from_iter(copies.flatten()),
                    &|| {
                        to_launch.inspect(|&index| self.enqueue_chunk(index, mapped_region));
                    },
                );
            }
        }
        self.completions.into_iter().for_each(Completion::recycle);
        outcome
    }

    fn get_slot_address(&self, chunk_index: usize, request: &CopyRequest) -> *mut u8 {
        let slots = self.slots.as_ref().expect("`Pipeline::new` allocates the slots");
        slots.as_ptr().wrapping_add(chunk_index % SLOT_COUNT * SLOT_BYTES + request.slot_offset)
    }

    /// Returns the copies between the host's arrays and the chunk's slot.
    fn list_host_copies(
        &self,
        chunk_index: usize,
        direction: Direction,
    ) -> impl Iterator<Item = PinnedCopy> {
        let Chunk { uploads, downloads, .. } = &self.chunks[chunk_index];
        let requests = if direction == Direction::Download { downloads } else { uploads };
        requests.iter().map(move |request| PinnedCopy {
            direction,
            host: request.host,
            pinned: self.get_slot_address(chunk_index, request),
            byte_count: request.byte_count,
        })
    }

    /// Enqueues a chunk's uploads from its slot, its kernel, and its downloads to its slot.
    ///
    /// # Safety
    /// The chunk's slot is filled, and `mapped_region` is the region that was split.
    unsafe fn enqueue_chunk(&self, chunk_index: usize, mapped_region: &dyn ChunkableRegion) {
        let Chunk { iterations, uploads, downloads, .. } = &self.chunks[chunk_index];
        let LaunchSetup { device, kernel, config, .. } = self.setup;
        let completion = &self.completions[chunk_index % SLOT_COUNT];
        let (worker_count, header) = (self.setup.count_workers(), completion.make_header(config));
        // SAFETY: each request is within its slot and its device array, and `params` is the
        // parameter of this region's kernel.
        unsafe {
            for request in uploads {
                let source = self.get_slot_address(chunk_index, request);
                device.backend.copy(request.device, source, request.byte_count, Stream::Upload);
            }
            mapped_region.with_kernel_params(iterations.clone(), worker_count, header, &|params| {
                trace::trace_launch(device.index, config, true, || {
                    device.backend.launch_kernel(kernel, config, self.dynamic_shared_bytes, params)
                })
            });
            for request in downloads {
                let destination = self.get_slot_address(chunk_index, request);
                device.backend.copy(
                    destination,
                    request.device,
                    request.byte_count,
                    Stream::Download,
                );
            }
        }
        completion.enqueue_signal(Stream::Download);
    }
}
