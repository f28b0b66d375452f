//! Chooses among a region's kernels at each launch: the one that omits repeated checks, the
//! specialized one and the general one, in that order.

use super::cached_guard::{CachedGuard, Evaluation};
use super::compile;
use super::launch_constants::{LaunchConstants, LaunchFlags, TeamConstants};
use crate::backend::Kernel;
use crate::backend::check_history::CheckHistory;
use crate::image::{self, CompiledKernel};
use crate::{append_bytes, lock};
use nvptx_guard::{Dimensions, Divisor, Guard, GuardKind};
use omp_device::abi::launch::LaunchConfig;
use omp_device::execute::kernel::Signature;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

/// What a [`Kernel`]'s handle points to.
struct Versions {
    unchecked: Option<GuardedVersion>,
    specialized: Option<GuardedVersion>,
    general: Version,
}

/// One kernel, which the driver compiles when a launch first needs it.
struct Version {
    source: &'static CompiledKernel,
    /// Whether a launch uses a compilation for its own [`TeamConstants`].
    uses_team_constants: bool,
    flags: LaunchFlags,
    /// See [`compile::load_kernel`].
    prefers_full_block: bool,
    /// The latest last.
    compilations: Mutex<Vec<(LaunchConstants, Kernel)>>,
    max_shared_bytes: i32,
    no_panic_guard: Option<CachedGuard>,
}

struct GuardedVersion {
    version: Version,
    guard: CachedGuard,
}

/// Loads a kernel for blocks of at least `min_block_size` threads and at most `max_shared_bytes`.
pub(super) fn load_kernel(
    signature: &Signature,
    min_block_size: u32,
    max_shared_bytes: i32,
) -> Result<Kernel, String> {
    let to_version = |source: &'static CompiledKernel, guard: Option<&Guard>| Version {
        source,
        uses_team_constants: guard.is_some_and(|guard| guard.has_teams),
        flags: LaunchFlags::parse(source.ptx),
        prefers_full_block: guard.is_some_and(|guard| !guard.has_teams),
        compilations: Mutex::default(),
        max_shared_bytes,
        no_panic_guard: Guard::parse(source.ptx, GuardKind::NoPanic).map(CachedGuard::new),
    };
    let general = to_version(image::find_kernel(signature)?, None);
    let [unchecked, specialized] = [true, false].map(|omits_checks| {
        let mut kernels = image::list_specialized_kernels(signature);
        let (source, guard) =
            kernels.find(|(_, guard)| guard.check_inputs.is_some() == omits_checks)?;
        Some(GuardedVersion {
            version: to_version(source, Some(&guard)),
            guard: CachedGuard::new(guard),
        })
    });
    // The version that most launches are expected to use decides every launch's configuration.
    let expected = specialized.as_ref().or(unchecked.as_ref());
    let kernel = expected
        .map_or(&general, |guarded| &guarded.version)
        .load(min_block_size, LaunchConstants::default())?;
    let guard = expected.map(|guarded| &guarded.guard.guard);
    let tile_iterations = guard.map_or(0, |guard| guard.tile_shape.iter().product());
    let has_only_strided_rows = guard.is_some_and(|guard| guard.has_only_strided_rows);
    // A kernel stays loaded for the rest of the process.
    let check_inputs =
        unchecked.as_ref().and_then(|guarded| guarded.guard.guard.check_inputs.clone());
    let check_history = check_inputs.map(|inputs| &*Box::leak(Box::new(CheckHistory::new(inputs))));
    let handle =
        Box::into_raw(Box::new(Versions { unchecked, specialized, general })).expose_provenance();
    Ok(Kernel { handle, tile_iterations, has_only_strided_rows, check_history, ..kernel })
}

/// The version that a launch runs.
pub(super) struct Selection {
    version: &'static Version,
    /// The result of its guard, if it has one.
    evaluation: Option<Arc<Evaluation>>,
    config: LaunchConfig,
    /// The general kernel's parameter.
    parameter: Vec<u8>,
}

fn get_dimensions(config: LaunchConfig) -> Dimensions {
    Dimensions { grid_size: config.get_grid_size(), block_size: config.get_block_size() }
}

impl Selection {
    /// # Safety
    /// [`load_kernel`] returned `kernel`, and `params` points to its parameter.
    pub(super) unsafe fn new(kernel: Kernel, config: LaunchConfig, params: *const u8) -> Self {
        // SAFETY: the handle is the address of a `Versions` that is never freed.
        let versions = unsafe { &*std::ptr::with_exposed_provenance::<Versions>(kernel.handle) };
        let mut parameter = Vec::new();
        // SAFETY: `params` has that many bytes.
        unsafe { append_bytes(&mut parameter, params, versions.general.source.argument_bytes) };
        let unchecked = versions.unchecked.as_ref().filter(|_| kernel.omits_checks);
        let selected = unchecked.into_iter().chain(&versions.specialized).find_map(|guarded| {
            Some((&guarded.version, guarded.guard.evaluate(&parameter, get_dimensions(config))?))
        });
        let (version, evaluation) = selected.unzip();
        Self { version: version.unwrap_or(&versions.general), evaluation, config, parameter }
    }

    /// See [`Backend::identify_infallible_launch`](crate::backend::Backend::identify_infallible_launch).
    pub(super) fn identify_if_infallible(&self) -> Option<u64> {
        let guard = self.version.no_panic_guard.as_ref()?;
        let proof = guard.evaluate(&self.parameter, get_dimensions(self.config))?;
        let sizes = (&proof.inputs, self.evaluation.as_ref().map(|evaluation| &evaluation.inputs));
        Some(FxBuildHasher.hash_one((std::ptr::from_ref(self.version), sizes)))
    }

    /// Returns the driver's handle of the kernel, and its parameter. The device's context must be current.
    pub(super) fn load_kernel(self) -> (usize, Vec<u8>) {
        let Self { version, evaluation, config, mut parameter } = self;
        if let Some(divisors) =
            evaluation.as_ref().and_then(|evaluation| evaluation.divisors.as_ref())
        {
            Divisor::append_all(divisors, &mut parameter);
        }
        let constants = LaunchConstants {
            teams: version.uses_team_constants.then(|| TeamConstants::new(config)),
            flags: version.flags.read_values(&parameter, config),
        };
        let loaded = version.load(config.get_block_size(), constants);
        let loaded =
            loaded.unwrap_or_else(|error| panic!("a target region cannot run on the GPU: {error}"));
        (loaded.handle, parameter)
    }
}

impl Version {
    /// Returns the kernel, compiled for blocks of `block_size` threads and for `constants`.
    fn load(&self, block_size: u32, constants: LaunchConstants) -> Result<Kernel, String> {
        let mut compilations = lock(&self.compilations);
        let latest = compilations.iter().rfind(|(other, _)| *other == constants);
        if let Some(&(_, kernel)) = latest.filter(|(_, kernel)| kernel.max_block_size >= block_size)
        {
            return Ok(kernel);
        }
        let CompiledKernel { ptx, entry, .. } = *self.source;
        let ptx = constants.substitute(ptx, entry, &self.flags);
        let kernel = compile::load_kernel(
            self.source,
            &ptx,
            block_size,
            self.max_shared_bytes,
            self.prefers_full_block,
        )?;
        compilations.push((constants, kernel));
        Ok(kernel)
    }
}
