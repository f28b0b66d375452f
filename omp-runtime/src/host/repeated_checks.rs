//! Omits the write check of a target region on the host, once the same inputs have passed it. The
//! device pass has found those inputs for the region's unchecked kernel.

use super::HostMapper;
use crate::backend::check_history::{CheckHistory, CheckKey};
use crate::memory::coherence::CoherenceState;
use crate::{image, lock, trace};
use nvptx_guard::CheckInputs;
use omp_device::abi::launch::TeamScope;
use omp_device::abi::mapping::{Access, Mapper, RawArray};
use omp_device::capture::Capture;
use omp_device::execute::kernel::{KernelParams, Signature};
use omp_device::execute::region::{Body, Region};
use omp_device::iter::IndexedIterator;
use omp_device::iter::space::OuterLoops;
use omp_device::schedule::directive::Directive;
use std::alloc::Layout;
use std::collections::BTreeMap;
use std::mem::{ManuallyDrop, offset_of};
use std::sync::Mutex;

/// Returns the history of a target region's runs on the host, if its write check can be omitted.
pub(crate) fn find_check_history<D, O, S, A, B>(
    _: &Region<D, O, S, A, B>,
) -> Option<&'static CheckHistory>
where
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A> + 'static,
{
    if const { !A::REQUIREMENTS.has_tags || !Region::<D, O, S, A, B>::IS_INLINE } {
        return None;
    }
    let signature = Region::<D, O, S, A, B>::get_signature_for_scope(TeamScope::Block);
    load_history(&signature, offset_of!(KernelParams<Region<D, O, S, A, B>>, region))
}

/// The history's offsets are relative to the region, which is at `region_offset` in the kernel's parameter.
fn load_history(signature: &Signature, region_offset: usize) -> Option<&'static CheckHistory> {
    static HISTORIES: Mutex<BTreeMap<u64, Option<&CheckHistory>>> = Mutex::new(BTreeMap::new());
    *lock(&HISTORIES).entry(signature.type_id).or_insert_with(|| {
        let mut kernels = image::list_specialized_kernels(signature);
        let inputs = kernels.find_map(|(_, guard)| guard.check_inputs)?;
        // Fields of the header only assign iterations to threads.
        let rebase = |offset: &usize| offset.checked_sub(region_offset);
        let fields =
            inputs.fields.iter().filter_map(|(offset, size)| Some((rebase(offset)?, *size)));
        let inputs = CheckInputs {
            fields: fields.collect(),
            arrays: inputs.arrays.iter().map(rebase).collect::<Option<_>>()?,
            unwritten_arrays: inputs.unwritten_arrays.iter().filter_map(rebase).collect(),
            ..inputs
        };
        // The host's claims reserve nothing.
        (inputs.are_thread_independent && !inputs.needs_reservations)
            .then(|| &*Box::leak(Box::new(CheckHistory::new(inputs))))
    })
}

/// Maps a copy of a region only to read its key, so it counts no array as written.
#[derive(Default)]
struct KeyMapper {
    inner: HostMapper,
    /// The state of each `Buffer`, with the address that the copy has for it.
    buffers: Vec<(*const u8, *const CoherenceState)>,
}

impl KeyMapper {
    fn find_buffer(&self, address: *const u8) -> Option<*const CoherenceState> {
        self.buffers.iter().find(|(other, _)| *other == address).map(|&(_, state)| state)
    }
}

impl Mapper for KeyMapper {
    unsafe fn map_array(&mut self, array: RawArray, access: Access) -> *mut u8 {
        // SAFETY: `Mapper` requires that the array is borrowed.
        let (start, state) = unsafe {
            let access = Access { write_range: 0..0, ..access };
            (self.inner.map_array(array, access), CoherenceState::from_raw_array(&array))
        };
        let Some(state) = state else { return start };
        // The top bit distinguishes the `Buffer` from a view of its memory, which has other strides.
        let address = start.map_addr(|address| address ^ (1 << (usize::BITS - 1)));
        self.buffers.push((address, state));
        address
    }

    unsafe fn allocate_table(&mut self, source: *const u8, layout: Layout) -> *mut u8 {
        // SAFETY: the precondition is the same.
        unsafe { self.inner.allocate_table(source, layout) }
    }
}

/// Maps the prepared `region`, with tags unless `history` has its inputs. Returns the mapper, and the
/// key to record once the loop has finished.
pub(super) fn map_region<D, O, S, A, B>(
    region: &mut Region<D, O, S, A, B>,
    history: Option<&CheckHistory>,
) -> (HostMapper, Option<CheckKey>)
where
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A>,
{
    let (mut mapper, mut key) = (HostMapper::default(), None);
    if const { A::REQUIREMENTS.has_tags }
        && let Some(history) = history
    {
        let mut key_mapper = KeyMapper::default();
        let trip_counts = region.space.get_axes().map(|axis| axis.count);
        // SAFETY: a region owns no resources, and the copy never runs. `find_check_history` returned
        // the history for this type, and `region` keeps its arrays borrowed.
        let unwritten_buffers = unsafe {
            let mut copy = ManuallyDrop::new(std::ptr::read(region));
            copy.map(&mut key_mapper);
            let bytes = (&raw const copy).cast();
            let find_buffer = |address| key_mapper.find_buffer(address);
            let get_version = |address| Some((*find_buffer(address)?).get_host_version());
            key = history.read_key(bytes, &trip_counts, get_version);
            history.list_unwritten_arrays(bytes).filter_map(find_buffer).collect()
        };
        let has_passed = key.take_if(|key| history.has_passed(key)).is_some();
        if has_passed {
            trace::trace_omitted_checks();
        }
        mapper = HostMapper::new(has_passed, unwritten_buffers);
    }
    region.map(&mut mapper);
    (mapper, key)
}
