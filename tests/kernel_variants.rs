//! The device pass compiles one kernel for each variant that applies to a region, and no other.

use omp::__private::{
    Directive, DirectiveInfo, EndOfIteration, IntoIndexedIterator, IterationSpace, Region,
    RegionKind, list_kernels,
};
use omp_device::capture::Capture;
use omp_device::execute::kernel::{DefaultVariant, KernelVariant, Signature};
use omp_device::execute::region::Body;
use omp_device::gpu::primitives::sleep_nanoseconds;
use omp_device::iter::IndexedIterator;
use omp_device::iter::space::OuterLoops;

struct TestDirective<const HAS_NO_INNER_LOOP: bool>;

impl<const HAS_NO_INNER_LOOP: bool> Directive for TestDirective<HAS_NO_INNER_LOOP> {
    const INFO: DirectiveInfo = DirectiveInfo {
        line: 1,
        kind: RegionKind::Threads,
        is_block: false,
        has_no_inner_loop: HAS_NO_INNER_LOOP,
        is_column_reduction: false,
        has_chunk_size: false,
        has_num_teams: false,
        has_flexible_teams: false,
        fp_contract: false,
        checks_overflow: false,
    };
}

/// Applies only to a region with an inner loop. Its PTX is recognisable by `nanosleep`.
struct SleepFirst;

impl<D: Directive, O, S, A, B> KernelVariant<Region<D, O, S, A, B>> for SleepFirst
where
    DefaultVariant: KernelVariant<Region<D, O, S, A, B>>,
{
    const IS_APPLICABLE: bool = !D::INFO.has_no_inner_loop;

    #[inline(always)]
    unsafe fn run_kernel(region: &Region<D, O, S, A, B>) {
        sleep_nanoseconds(100);
        // SAFETY: every variant has the same precondition.
        unsafe { DefaultVariant::run_kernel(region) }
    }
}

fn get_signatures<D, O, S, A, B>(_: Region<D, O, S, A, B>) -> [Option<Signature>; 2]
where
    D: Directive,
    O: OuterLoops,
    S: IndexedIterator,
    A: Capture,
    B: Body<O, S, A> + 'static,
{
    [
        Region::<D, O, S, A, B>::get_variant_signature::<DefaultVariant>(),
        Region::<D, O, S, A, B>::get_variant_signature::<SleepFirst>(),
    ]
}

/// For each variant that applies to a region of `directive`, returns whether its kernel sleeps.
fn inspect_variants(directive: impl Directive) -> [Option<bool>; 2] {
    let space = IterationSpace::new((), (0..10u32).into_indexed_iter());
    let signatures = get_signatures(Region::new(directive, space, (), |_, ()| EndOfIteration));
    signatures.map(|signature| {
        let Signature { type_id, type_name, .. } = signature?;
        let kernel = list_kernels().find(|kernel| kernel.type_id == type_id).unwrap();
        assert_eq!(kernel.type_name, type_name);
        Some(kernel.ptx.contains("nanosleep"))
    })
}

#[test]
#[omp::offload]
fn kernel_variant_is_compiled_only_where_applicable() {
    assert_eq!(inspect_variants(TestDirective::<false>), [Some(false), Some(true)]);
    assert_eq!(inspect_variants(TestDirective::<true>), [Some(false), None]);
    assert_eq!(list_kernels().count(), 3);
}
