//! Decides where a region runs. The macro's expansion calls one of the public functions.

use crate::device::Device;
use crate::host::{self, CallSiteStats};
use crate::launch::{self, Job, team_size};
use crate::settings::{TargetOffload, get_settings};
use crate::{device, image, lock, trace};
use omp_device::abi::launch::{MAX_TEAMS, TeamScope};
use omp_device::capture::Capture;
use omp_device::context::{self, Context, SerializedRegionGuard};
use omp_device::execute::region::{Body, Region};
use omp_device::gpu::primitives;
use omp_device::iter::IndexedIterator;
use omp_device::iter::space::OuterLoops;
use omp_device::schedule::clauses::Clauses;
use omp_device::schedule::directive::{Directive, RegionKind};
use omp_device::team::{SerialCode, barrier};
use std::panic::Location;
use std::sync::Mutex;

/// Runs a target region: on a device, on the host's threads, or serially inside another.
#[cfg_attr(not(debug_assertions), inline)]
#[track_caller]
pub fn run_target<D, O, S, A, B>(
    mut region: Region<D, O, S, A, B>,
    mut clauses: Clauses,
    stats: &CallSiteStats,
) where
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A> + 'static,
{
    if primitives::is_gpu() || context::get_current().team_size.is_some() {
        return run_nested_target(region);
    }
    if !try_offload(&mut region, &mut clauses) {
        image::record_host_fallback(
            Job::get_signature(&region, TeamScope::Block),
            &stats.recorded_type_id,
        );
        let timer = trace::HostRegionTimer::start();
        let history = host::find_check_history(&region);
        host::run_on_host(region, &clauses, None, stats, history);
        timer.finish();
    }
}

/// Replaces [`run_target`] in the device pass's compilation of a crate, which never runs. It
/// instantiates what a device may execute, and not the launch or the host's loops.
#[cfg_attr(not(debug_assertions), inline)]
#[track_caller]
pub fn instantiate_target<D, O, S, A, B>(
    region: Region<D, O, S, A, B>,
    _: Clauses,
    _: &CallSiteStats,
) where
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A> + 'static,
{
    if primitives::is_gpu() {
        return run_nested_target(region);
    }
    // The call instantiates the kernels of all scopes.
    std::hint::black_box(Job::get_signature(&region, std::hint::black_box(TeamScope::Block)));
}

#[cfg_attr(not(debug_assertions), inline)]
#[track_caller]
fn run_nested_target<
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A>,
>(
    region: Region<D, O, S, A, B>,
) {
    // The body of a teams region must be executed by every thread of a team.
    assert!(
        D::INFO.kind != RegionKind::Teams,
        "a teams region cannot run inside another target region"
    );
    run_serially(region);
}

/// Runs a `parallel_for` that no region of its own function encloses.
#[cfg_attr(not(debug_assertions), inline)]
#[track_caller]
pub fn run_parallel_for<D, O, S, A, B>(
    region: Region<D, O, S, A, B>,
    clauses: Clauses,
    stats: &CallSiteStats,
) where
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A>,
{
    if !primitives::is_gpu() {
        let outer = context::get_current();
        if outer.level == 0 && outer.team_size.is_none() {
            trace::set_call_site(Location::caller());
            return host::run_on_host(region, &clauses, Some(outer), stats, None);
        }
    }
    run_serially(region);
}

/// Runs a `parallel_for` of a `target` block with flexible teams. On the host it uses all threads.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn run_in_target_block<D, O, S, A, B>(
    region: Region<D, O, S, A, B>,
    serial_code: &SerialCode,
    clauses: Clauses,
    stats: &CallSiteStats,
) where
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A>,
{
    if !primitives::is_gpu() {
        let outer = context::get_current();
        if outer.team_uses_pool {
            return host::run_on_host(region, &clauses, Some(outer), stats, None);
        }
    }
    region.run_inner(serial_code, clauses, false);
}

/// Runs a `parallel` block of a team's serial code.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn run_inner_block<D, O, S, A, B>(
    mut region: Region<D, O, S, A, B>,
    serial_code: &SerialCode,
    clauses: Clauses,
) where
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A>,
{
    if context::is_on_device() {
        return region.run_inner(serial_code, clauses, false);
    }
    region.prepare_in_host_team(&clauses, false);
    // SAFETY: the region is prepared, and the enclosing one mapped its arrays.
    unsafe { host::run_block_threads(&region, context::get_current(), 1) }
}

/// Implements `omp::barrier`.
#[inline]
#[track_caller]
pub fn wait_at_barrier() {
    let Context { is_in_loop, num_threads, .. } = context::get_current();
    assert!(
        !is_in_loop,
        "`omp::barrier()` is in a parallel loop, whose iterations cannot wait for each other: \
         use a `parallel` block, or end the loop and start another"
    );
    match (num_threads, context::is_on_device()) {
        (1, _) => {}
        (_, true) => barrier::wait_for_block(num_threads),
        (_, false) => host::parallel_block::wait_at_barrier(false),
    }
}

/// Checks that every thread of a block of several has passed the last barrier in the block's own code.
#[inline]
#[track_caller]
pub fn confirm_barrier() {
    match context::is_on_device() {
        true => barrier::confirm_barrier(context::get_current().thread_num),
        false => host::parallel_block::wait_at_barrier(true),
    }
}

#[cfg_attr(not(debug_assertions), inline)]
#[track_caller]
fn run_serially<D: Directive, O: OuterLoops, S: IndexedIterator, A: Capture, B: Body<O, S, A>>(
    mut region: Region<D, O, S, A, B>,
) {
    let _level = (D::INFO.kind == RegionKind::Threads)
        .then(|| SerializedRegionGuard::enter(!D::INFO.is_block));
    // SAFETY: `run_nested_loop` prepares and maps the region.
    host::run_nested_loop(&mut region, |region| unsafe { region.run_serially() });
}

/// Work that a device can run.
pub(crate) trait Offload {
    /// Runs the work on `device`, or returns why its kernel cannot be loaded there.
    #[track_caller]
    fn run_on(&mut self, device: &'static Device, clauses: &Clauses) -> Result<(), String>;
}

impl<J: Job> Offload for J {
    fn run_on(&mut self, device: &'static Device, clauses: &Clauses) -> Result<(), String> {
        launch::run_on_device(self, device, clauses)
    }
}

/// Applies the settings to `clauses`, and runs `work` on a device. Returns `false` if it must run on
/// the host instead.
#[track_caller]
pub(crate) fn try_offload(work: &mut dyn Offload, clauses: &mut Clauses) -> bool {
    trace::set_call_site(Location::caller());
    let settings = get_settings();
    team_size::apply_limits(clauses);
    clauses.num_teams = clauses.num_teams.or(settings.num_teams);
    if let Some(team_count) = clauses.num_teams.filter(|&count| count > MAX_TEAMS.into()) {
        panic!("a region can have at most {MAX_TEAMS} teams, not {team_count}");
    }

    let Some(index) = device::select_device(clauses) else { return false };
    let reason = match device::count_devices() {
        Ok(_) => match device::open_device(index) {
            Ok(device) => match work.run_on(device, clauses) {
                Ok(()) => return true,
                Err(reason) => reason,
            },
            Err(reason) => reason.into(),
        },
        Err(error) if !error.should_warn && settings.target_offload == TargetOffload::Default => {
            return false;
        }
        Err(error) => error.reason.clone(),
    };
    if settings.target_offload == TargetOffload::Mandatory {
        panic!("OMP_TARGET_OFFLOAD is mandatory, and the region cannot run on a device: {reason}");
    }
    static REPORTED_REASONS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let mut reported_reasons = lock(&REPORTED_REASONS);
    if !reported_reasons.contains(&reason) {
        eprintln!("omp: warning: the region at {} runs on the host: {reason}", Location::caller());
        reported_reasons.push(reason);
    }
    false
}
