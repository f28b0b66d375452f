//! Maps the arrays of a loop that runs on the host.

use crate::memory::coherence::CoherenceState;
use crate::memory::to_byte_range;
use crate::tags::HostTags;
use crate::trace;
use omp_device::abi::mapping::{Access, Mapper, RawArray};
use omp_device::capture::Capture;
use omp_device::execute::region::{Body, Region};
use omp_device::gpu::primitives;
use omp_device::iter::IndexedIterator;
use omp_device::iter::space::OuterLoops;
use omp_device::ownership::tags::{ArrayLabel, TagArray};
use omp_device::schedule::directive::Directive;
use std::alloc::Layout;

/// Makes `Buffer`s valid on the host, and owns the loop's temporary memory.
#[derive(Default)]
pub(crate) struct HostMapper {
    omits_checks: bool,
    /// The `Buffer`s that are mapped for writing and are not written, so they keep their versions.
    unwritten_buffers: Vec<*const CoherenceState>,
    tags: Vec<HostTags>,
    tables: Vec<Vec<u64>>,
}

impl HostMapper {
    /// `omits_checks` is for a loop that cannot have a conflict.
    pub(super) fn new(omits_checks: bool, unwritten_buffers: Vec<*const CoherenceState>) -> Self {
        Self { omits_checks, unwritten_buffers, ..Self::default() }
    }
}

/// Prepares and maps a loop that runs on one thread inside another, and passes it to `run`. On a GPU,
/// the enclosing region has mapped its arrays.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn run_nested_loop<
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A>,
>(
    region: &mut Region<D, O, S, A, B>,
    run: impl FnOnce(&mut Region<D, O, S, A, B>),
) {
    region.prepare(1);
    if primitives::is_gpu() {
        return run(region);
    }
    let mut mapper = HostMapper::new(true, Vec::new());
    region.map(&mut mapper);
    run(region);
}

impl Mapper for HostMapper {
    unsafe fn map_array(&mut self, array: RawArray, access: Access) -> *mut u8 {
        // SAFETY: `Mapper` requires that the array stays borrowed until the loop has finished.
        let Some(coherence) = (unsafe { CoherenceState::from_raw_array(&array) }) else {
            return array.data;
        };
        let size = array.element.size();
        let start = coherence.acquire_on_host(to_byte_range(access.range, size), false);
        if !access.write_range.is_empty()
            && !self.unwritten_buffers.contains(&std::ptr::from_ref(coherence))
        {
            coherence.acquire_on_host(to_byte_range(access.write_range, size), true);
        }
        start
    }

    fn allocate_tags(
        &mut self,
        label: &ArrayLabel,
        element_count: usize,
        value_count: u64,
    ) -> TagArray {
        if self.omits_checks {
            return TagArray::NONE;
        }
        trace::trace_write_check(label, element_count);
        let (owner, tags) = HostTags::allocate(element_count, value_count);
        self.tags.push(owner);
        tags
    }

    unsafe fn allocate_table(&mut self, source: *const u8, layout: Layout) -> *mut u8 {
        assert!(layout.align() <= align_of::<u64>());
        let mut words = vec![0u64; layout.size().div_ceil(size_of::<u64>())];
        let table = words.as_mut_ptr().cast::<u8>();
        if !source.is_null() {
            // SAFETY: both have that size. `words` is only dropped, so it may hold padding bytes.
            unsafe { table.copy_from_nonoverlapping(source, layout.size()) };
        }
        self.tables.push(words);
        table
    }
}
