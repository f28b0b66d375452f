//! The run-time write check of a team's inner loops.
//!
//! An inner loop may write a view of any array that its region writes, and cannot allocate. So the
//! region gives each such array 64-bit tags beforehand, which an access finds by its address. The
//! teams share the tags of a mapped array: the region's own check already keeps each written element
//! to one team.

use super::{SerialCode, TeamArray};
use crate::abi::mapping::{Access, LaunchAllocator, Mapper, RawArray, TaggedMemory};
use crate::abi::portable::Portable;
use crate::array::Array;
use crate::capture::tagged::TagSource;
use crate::capture::{Capture, CaptureRequirements, CaptureView, ReductionHooks};
use crate::context::is_on_device;
use crate::gpu::primitives;
use crate::iteration::{Axes, ExecutionMode, Point};
use crate::ownership::AccessCheck;
use crate::ownership::tags::{ArrayLabel, Claimant, TagArray, TagRange, claim_elements};
use core::alloc::Layout;
use core::mem::ManuallyDrop;
use core::ops::Range;
use core::sync::atomic::AtomicU64;
use std::vec::Vec;

/// A set of arrays that have tags.
pub trait TagTable: Copy {
    /// Returns the memory that contains `address`.
    fn find_memory(self, address: usize) -> Option<TaggedMemory>;
}

impl TagTable for () {
    #[inline(always)]
    fn find_memory(self, _: usize) -> Option<TaggedMemory> {
        None
    }
}

impl TagTable for TaggedMemory {
    #[inline(always)]
    fn find_memory(self, address: usize) -> Option<TaggedMemory> {
        (self.start..self.end).contains(&address).then_some(self)
    }
}

impl TagTable for &[TaggedMemory] {
    #[inline(always)]
    fn find_memory(self, address: usize) -> Option<TaggedMemory> {
        self.iter().find_map(|memory| memory.find_memory(address))
    }
}

impl<A: TagTable, B: TagTable> TagTable for (A, B) {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn find_memory(self, address: usize) -> Option<TaggedMemory> {
        self.0.find_memory(address).or_else(|| self.1.find_memory(address))
    }
}

/// The tags of a team-local array, for one iteration of the region.
pub struct TeamLocalTags {
    /// The array's entry in a [`TagTable`].
    pub memory: TaggedMemory,
    /// Empty on a device, which has the tags in shared memory.
    host_tags: ManuallyDrop<Vec<u64>>,
}

impl TeamLocalTags {
    /// Creates the tags of `array`. `id` identifies their shared memory.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new<T>(array: Array<'_, T>, id: u64) -> Self {
        let (start, byte_count) = (array.data.addr(), array.len * size_of::<T>());
        let (len, mut host_tags) = (byte_count / align_of::<T>(), ManuallyDrop::new(Vec::new()));
        let tags = if is_on_device() {
            let tags = primitives::get_static_shared_memory(id, 8 * len, 8).cast::<u64>();
            // SAFETY: the shared memory has `len` words.
            TeamArray::new(unsafe { Array::new(tags, len, None) }).fill(0);
            tags
        } else {
            host_tags.resize(len, 0);
            host_tags.as_mut_ptr()
        };
        Self {
            memory: TaggedMemory { start, end: start + byte_count, tags: tags.cast() },
            host_tags,
        }
    }
}

impl Drop for TeamLocalTags {
    #[inline(always)]
    fn drop(&mut self) {
        if !primitives::is_gpu() {
            drop(core::mem::take(&mut *self.host_tags));
        }
    }
}

/// The capture that gives tags to all arrays that a teams region writes. Its view is their table.
#[derive(Default)]
pub struct MappedTags(Option<*const [TaggedMemory]>);

impl Portable for MappedTags {}
impl ReductionHooks<()> for MappedTags {}

impl<'v> CaptureView<'v> for MappedTags {
    type View = &'v [TaggedMemory];
}

// SAFETY: the view is only read.
unsafe impl Capture for MappedTags {
    type State = ();
    type StackStorage = ();
    const REQUIREMENTS: CaptureRequirements =
        CaptureRequirements { has_inner_tags: true, ..CaptureRequirements::NONE };

    fn map(&mut self, mapper: &mut dyn Mapper, _: &Axes) {
        let table = mapper.get_tagged_memory().to_vec();
        // SAFETY: `table` is valid for its layout.
        let copy =
            unsafe { mapper.allocate_table(table.as_ptr().cast(), Layout::for_value(&*table)) };
        self.0 = Some(core::ptr::slice_from_raw_parts(copy.cast(), table.len()));
    }

    #[inline(always)]
    unsafe fn begin_thread(&self, _: ExecutionMode, _: *mut ()) {}

    #[inline(always)]
    unsafe fn get_view<'v>(&'v self, (): &'v mut (), _: Point) -> &'v [TaggedMemory] {
        // SAFETY: the table stays valid until the loop has finished.
        self.0.map_or(&[], |table| unsafe { &*table })
    }
}

/// A mapper that allocates tags for each written array, and otherwise forwards to another.
pub(crate) struct TaggingMapper<'a> {
    pub(crate) inner: &'a mut dyn Mapper,
    pub(crate) table: Vec<TaggedMemory>,
}

impl Mapper for TaggingMapper<'_> {
    unsafe fn map_array(&mut self, array: RawArray, access: Access) -> *mut u8 {
        let (range, is_written) = (access.range.clone(), !access.write_range.is_empty());
        // SAFETY: the precondition is the same.
        let data = unsafe { self.inner.map_array(array, access) };
        if is_written {
            let locate = |index: usize| data.wrapping_add(index * array.element.size()).addr();
            self.record_unmapped_writes(locate(range.start)..locate(range.end), array.element);
        }
        data
    }

    fn allocate_tags(
        &mut self,
        label: &ArrayLabel,
        element_count: usize,
        value_count: u64,
    ) -> TagArray {
        self.inner.allocate_tags(label, element_count, value_count)
    }

    unsafe fn allocate_table(&mut self, source: *const u8, layout: Layout) -> *mut u8 {
        // SAFETY: the precondition is the same.
        unsafe { self.inner.allocate_table(source, layout) }
    }

    fn record_unmapped_writes(&mut self, Range { start, end }: Range<usize>, element: Layout) {
        let layout = Layout::array::<AtomicU64>((end - start) / element.align());
        let layout = layout.expect("the size of an array's tags overflows `isize`");
        // SAFETY: the source is null.
        let tags = unsafe { self.inner.allocate_table(core::ptr::null(), layout) }.cast();
        self.table.push(TaggedMemory { start, end, tags });
    }

    fn get_tagged_memory(&self) -> &[TaggedMemory] {
        &self.table
    }

    fn get_allocator(&mut self) -> Option<&mut dyn LaunchAllocator> {
        self.inner.get_allocator()
    }
}

/// The tags of one inner loop.
#[derive(Clone, Copy)]
pub struct InnerTags<T> {
    table: T,
    range: TagRange,
}

impl<T: TagTable> InnerTags<T> {
    /// Starts a loop of `serial_code`, over an array of `table`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(table: T, serial_code: &SerialCode) -> Self {
        Self {
            table,
            range: TagRange { start: serial_code.reserve_tags(Self::MAX_VALUE_COUNT), len: 0 },
        }
    }
}

// SAFETY: each iteration claims with its own index, in a range that no earlier loop of the team has.
unsafe impl<T: TagTable> TagSource for InnerTags<T> {
    type Check = InnerTagCheck<T>;
    const MAX_VALUE_COUNT: u64 = 1 << 38;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_range_mut(&mut self) -> &mut TagRange {
        &mut self.range
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get_check(
        &self,
        label: &'static ArrayLabel,
        iteration: u64,
        _: ExecutionMode,
    ) -> Self::Check {
        InnerTagCheck { table: self.table, claimant: Claimant::new(self.range, iteration), label }
    }
}

/// Claims the tags of an [`InnerTags`] for one iteration.
#[derive(Clone, Copy)]
pub struct InnerTagCheck<T> {
    table: T,
    claimant: Claimant,
    label: &'static ArrayLabel,
}

impl<Table: TagTable> AccessCheck for InnerTagCheck<Table> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_access<T>(&self, address: *const T, elements: Range<usize>, write: bool) {
        let byte_count = elements.len().wrapping_mul(size_of::<T>());
        // The region has tagged all that it may write, so nothing writes any other memory.
        let Some(memory) = self.table.find_memory(address.addr()).filter(|_| byte_count > 0) else {
            return assert!(
                !write || byte_count == 0,
                "an inner loop writes an array that has no tags"
            );
        };
        assert!(
            byte_count <= memory.end - address.addr(),
            "an inner loop accesses two arrays as one"
        );
        let first_tag = memory.tags.wrapping_add((address.addr() - memory.start) / align_of::<T>());
        let tags = (first_tag, size_of::<T>() / align_of::<T>());
        // SAFETY: the elements are within `memory`, and `InnerTags::new` reserved the range.
        unsafe { claim_elements(tags, elements, (self.claimant, write), self.label) }
    }
}
