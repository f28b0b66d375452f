//! Remembers the inputs with which a kernel has passed the checks of its loaded indices.

use super::grid_tuner::GridTuner;
use crate::{append_bytes, lock};
use nvptx_guard::CheckInputs;
use std::collections::VecDeque;
use std::sync::Mutex;

/// Enough for the levels of a multigrid solver, or the colors of a mesh.
const MAX_KEY_COUNT: usize = 32;

/// The values of a launch that decide the outcomes of its checks.
#[derive(Debug, PartialEq)]
pub(crate) struct CheckKey(Vec<u8>);

#[derive(Debug)]
pub(crate) struct CheckHistory {
    inputs: CheckInputs,
    /// The latest first.
    passed_keys: Mutex<VecDeque<(CheckKey, GridTuner)>>,
}

impl CheckHistory {
    pub(crate) fn new(inputs: CheckInputs) -> Self {
        Self { inputs, passed_keys: Mutex::default() }
    }

    /// Returns a launch's key, or `None` if `get_version` knows no version for an array's address.
    /// `sizes` are those of the launch that `params` does not hold.
    ///
    /// # Safety
    /// `params` points to the parameter of this history's kernel.
    pub(crate) unsafe fn read_key(
        &self,
        params: *const u8,
        sizes: &[u64],
        get_version: impl Fn(*const u8) -> Option<u64>,
    ) -> Option<CheckKey> {
        let mut key = Vec::with_capacity(
            8 * (sizes.len() + self.inputs.arrays.len() + self.inputs.fields.len()),
        );
        // SAFETY: the kernel loads each of these from its parameter.
        unsafe {
            for &offset in &self.inputs.arrays {
                let address = params.add(offset).cast::<*const u8>().read_unaligned();
                key.extend(get_version(address)?.to_le_bytes());
            }
            for &(offset, byte_count) in &self.inputs.fields {
                append_bytes(&mut key, params.add(offset), byte_count);
            }
        }
        key.extend(sizes.iter().flat_map(|size| size.to_le_bytes()));
        Some(CheckKey(key))
    }

    /// Returns the addresses of the arrays that a launch maps for writing and does not write.
    ///
    /// # Safety
    /// `params` points to the parameter of this history's kernel.
    pub(crate) unsafe fn list_unwritten_arrays(
        &self,
        params: *const u8,
    ) -> impl Iterator<Item = *const u8> {
        // SAFETY: the kernel loads each of these from its parameter.
        self.inputs
            .unwritten_arrays
            .iter()
            .map(move |&offset| unsafe { params.add(offset).cast::<*const u8>().read_unaligned() })
    }

    pub(crate) fn has_passed(&self, key: &CheckKey) -> bool {
        lock(&self.passed_keys).iter().any(|(other, _)| other == key)
    }

    /// Applies `update` to the tuner of the launches with `key`, if they have passed and would do the
    /// same with any grid.
    pub(crate) fn with_tuner<R>(
        &self,
        key: &CheckKey,
        update: impl FnOnce(&mut GridTuner) -> R,
    ) -> Option<R> {
        let mut keys = lock(&self.passed_keys);
        let (_, tuner) = keys.iter_mut().find(|(other, _)| other == key)?;
        self.inputs.are_thread_independent.then(|| update(tuner))
    }

    /// Whether a launch in which an iteration read another's reserved element does not count as a pass.
    pub(crate) fn needs_reservations(&self) -> bool {
        self.inputs.needs_reservations
    }

    /// Records that a launch with `key` has finished without a panic.
    pub(crate) fn record_pass(&self, key: CheckKey) {
        let mut keys = lock(&self.passed_keys);
        keys.push_front((key, GridTuner::NEW));
        keys.truncate(MAX_KEY_COUNT);
    }
}
