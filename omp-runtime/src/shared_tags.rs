//! Makes the emulator warn of a data race under `unsafe(shared(..))`.

use omp_device::abi::mapping::Mapper;
use omp_device::capture::tagged::TagSource;
use omp_device::gpu::primitives;
use omp_device::iteration::ExecutionMode;
use omp_device::ownership::AccessCheck;
use omp_device::ownership::tags::*;
use std::collections::HashSet;
use std::ops::Range;
use std::panic::Location;
use std::sync::{LazyLock, Mutex};

/// The tags of an array under `unsafe(shared(..))`. Only an emulated device has any.
#[derive(Clone, Copy)]
pub struct SharedTags(TagArray);

impl SharedTags {
    /// The tags before they are mapped.
    pub const NONE: Self = Self(TagArray::NONE);
}

// SAFETY: the user's `unsafe` clause excludes data races.
unsafe impl TagSource for SharedTags {
    type Check = WarningCheck;
    const CLAIMS_ON_GPU: bool = false;

    #[inline(always)]
    fn get_range_mut(&mut self) -> &mut TagRange {
        &mut self.0.range
    }

    #[inline(always)]
    fn reserve_values(&mut self, iteration_count: u64) {
        if cfg!(feature = "emulator") && iteration_count <= MAX_CHECKED_ITERATIONS {
            self.0.reserve_values(iteration_count);
        }
    }

    fn map(&mut self, mapper: &mut dyn Mapper, label: &'static ArrayLabel, element_count: usize) {
        let is_emulated = crate::settings::get_settings().emulated_devices > 0;
        if is_emulated && self.0.range.len > 0 && mapper.get_allocator().is_some() {
            self.0.map(mapper, label, element_count);
        }
    }

    #[inline(always)]
    fn get_check(
        &self,
        label: &'static ArrayLabel,
        iteration: u64,
        _: ExecutionMode,
    ) -> WarningCheck {
        WarningCheck { array: self.0, iteration, label }
    }
}

/// Claims the tags of [`SharedTags`] for one iteration, and only warns of a conflict.
#[derive(Clone, Copy)]
pub struct WarningCheck {
    array: TagArray,
    iteration: u64,
    label: &'static ArrayLabel,
}

impl AccessCheck for WarningCheck {
    #[inline(always)]
    fn check_access<T>(&self, _: *const T, elements: Range<usize>, write: bool) {
        if cfg!(feature = "emulator") && !self.array.tags.is_null() && !primitives::is_gpu() {
            warn_of_conflict(*self, elements, write);
        }
    }
}

#[cold]
#[track_caller]
fn warn_of_conflict(
    WarningCheck { array, iteration, label }: WarningCheck,
    mut elements: Range<usize>,
    write: bool,
) {
    static REPORTED: LazyLock<Mutex<HashSet<&Location<'_>>>> = LazyLock::new(Mutex::default);
    let (claimant, location) = (Claimant::new(array.range, iteration), Location::caller());
    let conflict = elements.find(|&index| {
        // SAFETY: the array has a tag for each element.
        unsafe { &*array.tags.add(index) }.try_claim(claimant, write) == ClaimResult::Conflict
    });
    if let Some(index) = conflict.filter(|_| crate::lock(&REPORTED).insert(location)) {
        let name = label.name;
        eprintln!("omp: warning: two iterations race on element {index} of `{name}` at {location}");
    }
}
