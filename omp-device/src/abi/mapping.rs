//! The device-independent interface through which a capture requests memory from the runtime.

use super::launch::LaunchConfig;
use crate::ownership::tags::{ArrayLabel, TagArray};
use core::alloc::Layout;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::AtomicU64;

/// An opaque pointer to the runtime's coherence state for a `Buffer`. `None` for any other array.
pub type BufferHandle = Option<NonNull<()>>;

/// A type-erased contiguous host array.
#[derive(Clone, Copy, Debug)]
pub struct RawArray {
    /// The address of element 0. Not meaningful if `buffer_handle` is set.
    pub data: *mut u8,
    /// The number of elements.
    pub len: usize,
    /// The layout of one element.
    pub element: Layout,
    /// Set if the array is a `Buffer`.
    pub buffer_handle: BufferHandle,
}

/// Whether a store of a value with layout `element` may leave padding bytes unwritten. Memory for
/// such values is zeroed first, so that compute-sanitizer does not report uninitialized copies.
pub fn may_have_padding(element: Layout) -> bool {
    element.size() > element.align()
}

/// A type-erased host array with arbitrary strides.
#[derive(Clone, Copy, Debug)]
pub struct RawStridedArray {
    /// The address of the element whose indices are all 0.
    pub origin: *mut u8,
    /// The layout of one element.
    pub element: Layout,
    /// The length of each axis, outermost first. Unused axes have length 1.
    pub shape: [usize; Self::AXES],
    /// The stride of each axis, in elements.
    pub strides: [isize; Self::AXES],
}

impl RawStridedArray {
    /// The maximum number of axes.
    pub const AXES: usize = 6;
}

/// How a loop accesses an array. Ranges are in elements.
#[derive(Clone, Debug)]
pub struct Access {
    /// The elements that the loop may read or write.
    pub range: Range<usize>,
    /// The part of `range` that the loop may write.
    pub write_range: Range<usize>,
    /// Whether the loop writes all of `range` and reads none of it, so that no upload is needed.
    pub overwrites: bool,
    /// Whether each iteration accesses only its own elements, so that a subrange of the iterations
    /// needs only a subrange of the array.
    pub is_iteration_local: bool,
}

impl Access {
    /// Returns a read-only access to `range`.
    #[inline]
    pub fn read(range: Range<usize>) -> Self {
        Self {
            write_range: range.start..range.start,
            range,
            overwrites: false,
            is_iteration_local: false,
        }
    }

    /// Returns a read-write access to `range`.
    #[inline]
    pub fn update(range: Range<usize>) -> Self {
        Self { write_range: range.clone(), ..Self::read(range) }
    }
}

/// The 64-bit tags of the memory at `start..end`. There is one for each multiple of the elements'
/// alignment, since a loop may index the rows of an element.
#[derive(Clone, Copy)]
pub struct TaggedMemory {
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) tags: *const AtomicU64,
}

/// Makes arrays accessible where a loop will run.
pub trait Mapper {
    /// Maps `array`, and returns the mapped address of its element 0. Only `access.range` may be
    /// accessed. On a device, elements whose size is a multiple of 16 are 16-byte aligned.
    ///
    /// # Safety
    /// `array` stays borrowed, exclusively if `access` writes, until the loop has finished.
    unsafe fn map_array(&mut self, array: RawArray, access: Access) -> *mut u8;

    /// Returns `element_count` tags, with `value_count` values that none of them holds. They stay
    /// valid until the loop has finished.
    fn allocate_tags(
        &mut self,
        _label: &ArrayLabel,
        _element_count: usize,
        _value_count: u64,
    ) -> TagArray {
        TagArray::NONE
    }

    /// Allocates memory where the loop runs, until it has finished. It holds a read-only copy of
    /// `source` or, if that is null, zeros.
    ///
    /// # Safety
    /// `source` is null, or valid for reads of `layout.size()` bytes.
    unsafe fn allocate_table(&mut self, _source: *const u8, _layout: Layout) -> *mut u8 {
        core::ptr::null_mut()
    }

    /// Reports that the loop writes values of layout `element` at the addresses `bytes`, which
    /// [`Self::map_array`] has not returned.
    fn record_unmapped_writes(&mut self, _bytes: Range<usize>, _element: Layout) {}

    /// Returns the arrays that have been given tags for inner loops.
    fn get_tagged_memory(&self) -> &[TaggedMemory] {
        &[]
    }

    /// Returns the launch's allocator, or `None` if the loop runs on the host.
    fn get_allocator(&mut self) -> Option<&mut dyn LaunchAllocator> {
        None
    }
}

/// One accumulator for each thread that shares a loop, kept between the launches that stream it.
#[derive(Clone, Copy, Debug)]
pub struct SavedAccumulators {
    /// The array, indexed by the thread's rank, or by the team's if the teams share the loop.
    pub memory: *mut u8,
    /// Whether an earlier launch has stored the accumulators.
    pub loads: bool,
    /// Whether a later launch loads them, so that this one's result is incomplete.
    pub stores: bool,
}

impl SavedAccumulators {
    /// For a loop that runs in a single launch.
    pub const NONE: Self = Self { memory: core::ptr::null_mut(), loads: false, stores: false };
}

/// Allocates memory for one device launch. All of it stays valid until the kernel finishes.
pub trait LaunchAllocator {
    /// Returns the launch's grid and block dimensions.
    fn get_launch_config(&self) -> LaunchConfig;

    /// Returns a read-only device copy of `layout.size()` bytes, which are read during the call.
    ///
    /// # Safety
    /// `bytes` is valid for reads of `layout.size()` bytes.
    unsafe fn upload_constant(&mut self, bytes: *const u8, layout: Layout) -> *mut u8;

    /// Like [`Mapper::map_array`], but packs the elements of `array` in row-major order.
    ///
    /// # Safety
    /// `array` stays borrowed, exclusively if `access` writes, until the loop has finished.
    unsafe fn map_packed(&mut self, array: RawStridedArray, access: Access) -> *mut u8;

    /// Returns a device copy of `array`. Its changed elements are stored back atomically.
    ///
    /// # Safety
    /// The elements of `array` are std's atomics, and stay borrowed until the loop has finished.
    unsafe fn map_atomics(&mut self, array: RawArray) -> *mut u8;

    /// Allocates uninitialized device memory.
    fn allocate_scratch(&mut self, layout: Layout) -> *mut u8;

    /// Allocates zeroed device memory.
    fn allocate_zeroed(&mut self, layout: Layout) -> *mut u8;

    /// Allocates uninitialized pinned memory for a reduction's result, or returns `None` if out of
    /// memory. The launch is complete only when [the result is
    /// ready](crate::reduce::result_slot::is_result_ready).
    fn allocate_result(&mut self, layout: Layout) -> Option<*mut u8>;

    /// Returns where a reduction keeps accumulators of `layout` if the loop is streamed. A
    /// reduction that calls this gets the bits of a single launch. Any other gets one result from
    /// each launch, in iteration order.
    fn get_saved_accumulators(&mut self, layout: Layout) -> SavedAccumulators;

    /// Reserves up to `max_count` copies of `layout` in each block's dynamic shared memory. Returns
    /// their byte offset and their count, which is a power of two, or zero if none fits.
    fn reserve_shared_copies(&mut self, layout: Layout, max_count: usize) -> (usize, usize);

    /// Like [`Self::reserve_shared_copies`], for an array that the loop updates atomically. The
    /// count is zero if the loop is too short to amortize the copies.
    fn reserve_atomic_copies(&mut self, layout: Layout) -> (usize, usize);

    /// Reserves one copy of `layout` per thread in dynamic shared memory. Returns their byte
    /// offset, or `None` if they do not fit.
    fn reserve_per_thread_copies(&mut self, layout: Layout) -> Option<usize>;

    /// Returns the address of the launch's [`crate::abi::launch::LaunchCounters::carries`].
    fn get_carry_counter(&mut self) -> *const AtomicU64;

    /// Returns a zeroed word of device memory, which the kernel's last block must reset to zero.
    fn allocate_partition_word(&mut self) -> *const AtomicU64;
}
