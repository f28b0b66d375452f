//! Erases a region's type, so that the rest of `launch` is compiled once.

use super::allocator::{DeferredResults, LaunchResources};
use super::config::LaunchSetup;
use super::execute;
use super::pipeline::ChunkableRegion;
use super::team_size::LoopInfo;
use crate::device::pool::OutOfMemory;
use omp_device::abi::launch::{LaunchHeader, TeamScope};
use omp_device::abi::mapping::{LaunchAllocator, Mapper};
use omp_device::capture::Capture;
use omp_device::execute::kernel::{KernelParams, Signature};
use omp_device::execute::region::{Body, Region};
use omp_device::iter::IndexedIterator;
use omp_device::iter::space::OuterLoops;
use omp_device::schedule::directive::Directive;
use omp_device::schedule::plan::LinearSchedule;
use std::alloc::Layout;
use std::mem::ManuallyDrop;
use std::ops::Range;

/// The part of a streamed loop that one launch runs.
pub(crate) struct StreamChunk {
    pub(super) iterations: Range<u64>,
    /// The whole loop's schedule and the chunk's position in it, if accumulators are saved.
    pub(super) position: Option<(LinearSchedule, u64)>,
}

/// A target region of any type.
pub(crate) trait Job {
    /// Returns the signature of the kernel variant for teams of `scope`.
    fn get_signature(&self, scope: TeamScope) -> Signature;

    fn get_loop_info(&self) -> LoopInfo;

    /// Whether a `collapse` clause joins several loops.
    fn is_collapsed(&self) -> bool;

    /// See [`Region::prepare`].
    #[track_caller]
    fn prepare(&mut self, team_count: u64);

    /// See [`Region::get_linear_schedule`].
    fn get_linear_schedule(&self, setup: &LaunchSetup) -> LinearSchedule;

    /// Runs the whole loop, or runs `chunk` and leaves its reduction results in `resources`.
    #[track_caller]
    fn launch(
        &self,
        chunk: Option<StreamChunk>,
        resources: &mut LaunchResources,
    ) -> Result<(), OutOfMemory>;

    /// Adds a chunk's results to the reduction variables.
    ///
    /// # Safety
    /// `results` is from a launch of this job that finished without a panic.
    unsafe fn collect_results(&self, results: &DeferredResults);
}

impl<D: Directive, O: OuterLoops, S: IndexedIterator, A: Capture, B: Body<O, S, A> + 'static> Job
    for Region<D, O, S, A, B>
{
    fn get_signature(&self, scope: TeamScope) -> Signature {
        Self::get_signature_for_scope(scope)
    }

    fn get_loop_info(&self) -> LoopInfo {
        let mut loop_info = LoopInfo {
            directive: D::INFO,
            tuning: Self::TUNING,
            requirements: A::REQUIREMENTS,
            iteration_count: self.space.count(),
        };
        self.captures.visit_shared_arrays(&mut |array| loop_info.add_shared_array(array));
        loop_info
    }

    fn is_collapsed(&self) -> bool {
        O::RANK > usize::from(D::INFO.is_column_reduction)
    }

    fn prepare(&mut self, team_count: u64) {
        Region::prepare(self, team_count);
    }

    fn get_linear_schedule(&self, setup: &LaunchSetup) -> LinearSchedule {
        Region::get_linear_schedule(self, setup.count_workers(), setup.clauses.chunk_size)
    }

    fn launch(
        &self,
        chunk: Option<StreamChunk>,
        resources: &mut LaunchResources,
    ) -> Result<(), OutOfMemory> {
        let is_whole = chunk.is_none();
        let position = chunk.as_ref().and_then(|chunk| chunk.position);
        let mut region = copy_region(self, chunk.map(|chunk| chunk.iterations));
        region.map(resources);
        // The pipeline keeps no reduction results.
        if const {
            Self::IS_INLINE && O::RANK == 0 && !A::REQUIREMENTS.has_reduction && !D::INFO.is_block
        } && is_whole
            && let Some(pipeline) = execute::plan_pipeline(resources, self)
        {
            // SAFETY: `self` keeps the mapped arrays borrowed.
            unsafe { execute::run_pipeline(resources, pipeline, &*region) };
            return Ok(());
        }

        let worker_count = resources.setup.count_workers();
        match position {
            Some((schedule, position)) if const { A::REQUIREMENTS.scalar_reduction_bytes > 0 } => {
                region.plan_resumed_loop(worker_count, schedule, position)
            }
            _ => region.plan_loop(worker_count, resources.setup.clauses.chunk_size),
        }
        let header = execute::make_header(resources, Self::ALWAYS_SIGNALS, region.space.count());
        let mut params = KernelParams { header, region };
        let get_block_signature = || Self::get_signature_for_scope(TeamScope::Block);
        let region_bytes = (&raw const params.region).cast();
        // SAFETY: each `KernelParams` has the layout that `IS_INLINE` selects in the kernel, `self`
        // keeps the mapped arrays borrowed, and `run_kernel` returns only if there was no panic.
        unsafe {
            if Self::IS_INLINE {
                execute::run_kernel(resources, (&raw mut params).cast(), get_block_signature)?;
            } else {
                let region = resources.upload_constant(region_bytes, Layout::new::<Self>());
                let mut params = KernelParams { header, region };
                execute::run_kernel(resources, (&raw mut params).cast(), get_block_signature)?;
            }
            match is_whole {
                true => Region::collect_results(self, &params.region),
                false => resources.save_region(region_bytes, size_of::<Self>()),
            }
        }
        Ok(())
    }

    unsafe fn collect_results(&self, results: &DeferredResults) {
        // SAFETY: `launch` saved the bytes of the launched `Self`, whose kernel has finished.
        unsafe {
            let launched = results.region.as_ptr().cast::<ManuallyDrop<Self>>().read_unaligned();
            Region::collect_results(self, &launched);
        }
    }
}

impl<D: Directive, O: OuterLoops, S: IndexedIterator, A: Capture, B: Body<O, S, A>> ChunkableRegion
    for Region<D, O, S, A, B>
{
    fn visit_arrays(&self, iterations: Range<u64>, mapper: &mut dyn Mapper) {
        copy_region(self, Some(iterations)).map(mapper);
    }

    fn with_kernel_params(
        &self,
        iterations: Range<u64>,
        worker_count: u64,
        header: LaunchHeader,
        launch: &dyn Fn(*const u8),
    ) {
        let mut region = copy_region(self, Some(iterations));
        region.plan_loop(worker_count, None);
        launch(std::ptr::from_ref(&KernelParams { header, region }).cast());
    }
}

/// Returns a bitwise copy of `region`, narrowed to `iterations` if those are given.
fn copy_region<D, O, S: IndexedIterator, A, B>(
    region: &Region<D, O, S, A, B>,
    iterations: Option<Range<u64>>,
) -> ManuallyDrop<Region<D, O, S, A, B>> {
    // SAFETY: a region owns no resources, and the copy is never dropped.
    let mut copy = ManuallyDrop::new(unsafe { std::ptr::read(region) });
    if let Some(iterations) = iterations {
        copy.space.columns.narrow(iterations);
    }
    copy
}
