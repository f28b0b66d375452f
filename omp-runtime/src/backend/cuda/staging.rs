//! Large copies between pageable host memory and the device.
//!
//! DMA requires pinned memory, and one core cannot copy at the bus's bandwidth. So a transfer goes
//! through a ring of pinned slots, one segment at a time. Several threads copy the chunks of one
//! segment while earlier segments are in DMA. Only a segment's first and last chunk call the
//! driver.

use super::driver::{self, Context, check_result};
use super::library::call_driver;
use crate::backend::host_copy::{self, CHUNK_BYTES, PinnedCopy};
use crate::backend::{CopyRange, MemoryKind};
use crate::trace::Direction;
use crate::{lock, wait};
use cudarc::driver::sys;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// A smaller copy gains nothing from several threads.
pub(super) const MIN_STAGED_BYTES: usize = 512 << 10;
const SLOT_COUNT: usize = 8;
/// Smaller segments start DMA sooner, and larger ones use the bus better.
const SEGMENT_BYTES: Range<usize> = 256 << 10..4 << 20;

/// The ring, which is allocated on first use and serves one transfer at a time.
#[derive(Default)]
pub(super) struct Staging(Mutex<Option<Ring>>);

struct Ring {
    memory: *mut u8,
    /// For each slot, an event that is recorded after its last DMA.
    events: [sys::CUevent; SLOT_COUNT],
}

impl Ring {
    fn new() -> Option<Self> {
        let events = driver::create_events()?;
        let memory = driver::allocate(MemoryKind::Pinned, SLOT_COUNT * SEGMENT_BYTES.end)?.as_ptr();
        Some(Self { memory, events })
    }
}

/// What the ranges of one staged copy have in common.
#[derive(Clone, Copy)]
pub(super) struct CopyRequest {
    pub(super) context: Context,
    pub(super) stream: sys::CUstream,
    pub(super) direction: Direction,
}

/// The progress of one slot. Each `_end` is one past the last segment that reached that state.
#[derive(Default)]
#[repr(align(64))]
struct SlotState {
    /// The slot's previous DMA has finished, so the host may copy the segment.
    acquired_end: AtomicUsize,
    /// The host has copied the segment, and has enqueued the slot's next DMA.
    released_end: AtomicUsize,
    copied_bytes: AtomicUsize,
}

/// A request in progress.
struct Transfer<'a> {
    request: CopyRequest,
    ring: &'a Ring,
    /// The ranges in pieces of at most `segment_bytes`. Chunks are numbered as if each had that size.
    segments: Vec<CopyRange>,
    segment_bytes: usize,
    total_bytes: usize,
    slots: [SlotState; SLOT_COUNT],
    /// Set by a thread that panics, so that the others stop waiting for it.
    has_failed: AtomicBool,
}

// SAFETY: the driver's handles may be used from any thread, and chunks do not overlap.
unsafe impl Sync for Transfer<'_> {}

impl Staging {
    /// Copies `ranges`, or returns `false` if they are too small or the ring cannot be allocated. An upload
    /// has read its source on return, but its DMA may be pending.
    ///
    /// # Safety
    /// Each range is valid at both addresses, and no destination overlaps another range.
    pub(super) unsafe fn copy(&self, request: CopyRequest, ranges: &[CopyRange]) -> bool {
        let total_bytes: usize = ranges.iter().map(|range| range.byte_count).sum();
        if total_bytes < MIN_STAGED_BYTES {
            return false;
        }
        let _guard = request.context.make_current();
        let mut ring = lock(&self.0);
        if ring.is_none() {
            *ring = Ring::new();
        }
        let Some(ring) = &*ring else { return false };
        let segment_bytes = (total_bytes / SLOT_COUNT)
            .clamp(SEGMENT_BYTES.start, SEGMENT_BYTES.end)
            .next_multiple_of(CHUNK_BYTES);
        let segments =
            Vec::from_iter(ranges.iter().flat_map(|&range| split_range(range, segment_bytes)));
        let padded_bytes = segments.len() * segment_bytes;
        let (slots, has_failed) = Default::default();
        let transfer =
            Transfer { request, ring, segments, segment_bytes, total_bytes, slots, has_failed };
        if request.direction == Direction::Download {
            // SAFETY: the request is valid, and the lock keeps other transfers out of the slots.
            (0..SLOT_COUNT).for_each(|segment| unsafe { transfer.enqueue_dma(segment) });
        }
        let thread_count = total_bytes.div_ceil(2 * CHUNK_BYTES).min(host_copy::MAX_THREADS);
        host_copy::distribute_chunks(padded_bytes, thread_count, CHUNK_BYTES, &|| {}, |chunk| {
            // SAFETY: the request is valid, and `distribute_chunks` yields each chunk once.
            unsafe { transfer.copy_chunk(chunk) }
        });
        true
    }
}

fn split_range(range: CopyRange, segment_bytes: usize) -> impl Iterator<Item = CopyRange> {
    (0..range.byte_count).step_by(segment_bytes).map(move |offset| CopyRange {
        host: range.host.wrapping_add(offset),
        device: range.device.wrapping_add(offset),
        byte_count: segment_bytes.min(range.byte_count - offset),
    })
}

impl Transfer<'_> {
    /// Returns the copy between `segment` and its slot.
    fn locate_segment(&self, segment: usize) -> PinnedCopy {
        let CopyRange { host, byte_count, .. } = self.segments[segment];
        let pinned = self.ring.memory.wrapping_add(segment % SLOT_COUNT * SEGMENT_BYTES.end);
        PinnedCopy { direction: self.request.direction, host, pinned, byte_count }
    }

    /// Enqueues the copy between the device and the slot of `segment`, if that exists.
    ///
    /// # Safety
    /// The request is valid, and no host thread is accessing the slot.
    unsafe fn enqueue_dma(&self, segment: usize) {
        let Some(range) = self.segments.get(segment) else { return };
        let (CopyRequest { context, stream, .. }, device) = (self.request, range.device as u64);
        let PinnedCopy { direction, pinned, byte_count, .. } = self.locate_segment(segment);
        let _guard = context.make_current();
        // SAFETY: the segment lies within both the request and its slot.
        unsafe {
            check_result(match direction {
                Direction::Download => {
                    call_driver!(cuMemcpyDtoHAsync_v2(pinned.cast(), device, byte_count, stream))
                }
                _ => call_driver!(cuMemcpyHtoDAsync_v2(device, pinned.cast(), byte_count, stream)),
            });
            check_result(call_driver!(cuEventRecord(
                self.ring.events[segment % SLOT_COUNT],
                stream
            )));
        }
    }

    fn wait_until(&self, condition: impl FnMut() -> bool) {
        wait::wait_until(condition, || {
            assert!(
                !self.has_failed.load(Ordering::Relaxed),
                "a staged copy failed on another thread"
            )
        });
    }

    /// Waits for the previous DMA of the slot of `segment`, and then admits the copying threads.
    fn acquire_slot(&self, segment: usize) {
        let (slot, event) =
            (&self.slots[segment % SLOT_COUNT], self.ring.events[segment % SLOT_COUNT]);
        self.wait_until(|| slot.released_end.load(Ordering::Acquire) + SLOT_COUNT > segment);
        let _guard = self.request.context.make_current();
        // SAFETY: the ring's events are never destroyed.
        self.wait_until(|| driver::is_complete(unsafe { call_driver!(cuEventQuery(event)) }));
        slot.copied_bytes.store(0, Ordering::Relaxed);
        slot.acquired_end.store(segment + 1, Ordering::Release);
    }

    /// Copies `chunk` of the request between the host and its slot.
    ///
    /// # Safety
    /// The request is valid, and this is called once for each chunk.
    unsafe fn copy_chunk(&self, chunk: Range<usize>) {
        struct FailureGuard<'a>(&'a AtomicBool);
        impl Drop for FailureGuard<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let (segment, offset) =
            (chunk.start / self.segment_bytes, chunk.start % self.segment_bytes);
        let (slot, copy) = (&self.slots[segment % SLOT_COUNT], self.locate_segment(segment));
        let chunk = offset..copy.byte_count.min(offset + chunk.len());
        if chunk.is_empty() {
            return;
        }
        // `thread::panicking` is no test of failure: `target_data` downloads while it unwinds.
        let guard = FailureGuard(&self.has_failed);
        if offset == 0 {
            self.acquire_slot(segment);
        }
        self.wait_until(|| slot.acquired_end.load(Ordering::Acquire) > segment);
        // SAFETY: no DMA uses an acquired slot, and only this thread copies `chunk`.
        unsafe { copy.copy_range(chunk.clone(), self.total_bytes) };
        if slot.copied_bytes.fetch_add(chunk.len(), Ordering::AcqRel) + chunk.len()
            == copy.byte_count
        {
            let is_download = copy.direction == Direction::Download;
            // SAFETY: every chunk of the segment has been copied.
            unsafe { self.enqueue_dma(if is_download { segment + SLOT_COUNT } else { segment }) };
            slot.released_end.store(segment + 1, Ordering::Release);
        }
        std::mem::forget(guard);
    }
}
