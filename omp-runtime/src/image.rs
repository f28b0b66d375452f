//! The kernels that the device pass embedded in this process.

pub use inventory;
pub use omp_device::gpu::primitives::is_gpu;
pub use omp_device::print::{print_to_stderr, print_to_stdout};

use crate::lock;
use nvptx_guard::{Guard, GuardKind};
use omp_device::execute::kernel::Signature;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

/// The device pass's output for one crate.
#[derive(Debug)]
pub struct Image {
    /// The kernels that the crate instantiates.
    pub kernels: &'static [CompiledKernel],
    /// Why the crate has no kernels, if the pass could not run.
    pub skipped: Option<&'static str>,
}

/// One kernel, as a PTX module of its own, so that the driver compiles only what runs.
#[derive(Debug)]
pub struct CompiledKernel {
    /// A hash of the kernel's `TypeId`.
    pub type_id: u64,
    /// The kernel's `type_name`, which holds the region's position.
    pub type_name: &'static str,
    /// The size of its parameter.
    pub argument_bytes: usize,
    /// The stack that a thread needs beyond the kernel's own frame, if its calls may recurse; else
    /// 0.
    pub stack_bytes: usize,
    /// Whether an iteration is known to be a few instructions.
    pub has_few_instructions: bool,
    /// Whether an iteration is known to have a long loop, also in a callee.
    pub has_inner_loop: bool,
    /// Whether it may call a print macro.
    pub prints: bool,
    /// The name of the module's entry point.
    pub entry: &'static str,
    /// The module.
    pub ptx: &'static str,
}

inventory::collect!(Image);

/// Registers a crate's [`Image`], and exports `$anchor` from the same object for `keep_image!`.
///
/// It declares the same items whatever the kernels are, so that the device pass's compilation of
/// the crate numbers the user's items alike. Cargo rebuilds the crate when `$variable` changes.
#[macro_export]
macro_rules! register_image {
    (
        $anchor:tt, $variable:tt, $skipped:expr,
        $([$id:tt, $name:tt, $argument_bytes:tt, $stack_bytes:tt, $has_few_instructions:tt, $has_inner_loop:tt,
           $prints:tt, $entry:tt, $ptx:tt])*
    ) => {
        const _: () = {
            let _ = ::core::option_env!($variable);
            #[unsafe(export_name = $anchor)]
            static ANCHOR: u8 = 0;
            // The device pass finds these functions only if the crate instantiates them.
            static _PRINT_HANDLERS: [fn(::core::fmt::Arguments<'_>); 2] =
                [$crate::image::print_to_stdout, $crate::image::print_to_stderr];
            $crate::image::inventory::submit! {
                $crate::image::Image {
                    kernels: &[$($crate::image::CompiledKernel {
                        type_id: $id,
                        type_name: $name,
                        argument_bytes: $argument_bytes,
                        stack_bytes: $stack_bytes,
                        has_few_instructions: $has_few_instructions,
                        has_inner_loop: $has_inner_loop,
                        prints: $prints,
                        entry: $entry,
                        ptx: $ptx,
                    }),*],
                    skipped: $skipped,
                }
            }
        };
    };
}

/// Refers to the image that exports `$anchor`, which keeps it in the binary: a C linker takes from
/// a static library only the objects that something refers to.
#[macro_export]
macro_rules! keep_image {
    ($anchor:tt) => {
        if !$crate::image::is_gpu() {
            unsafe extern "C" {
                #[link_name = $anchor]
                safe static ANCHOR: u8;
            }
            ::core::hint::black_box(&raw const ANCHOR);
        }
    };
}

/// Returns every kernel in this process.
pub fn list_kernels() -> impl Iterator<Item = &'static CompiledKernel> {
    inventory::iter::<Image>.into_iter().flat_map(|image| image.kernels)
}

/// Returns the kernels that match `signature`.
fn list_versions(signature: &Signature) -> impl Iterator<Item = &'static CompiledKernel> {
    list_kernels().filter(|kernel| {
        (kernel.type_id, kernel.argument_bytes, kernel.type_name)
            == (signature.type_id, signature.argument_bytes, signature.type_name)
    })
}

/// Returns the specialized kernels that match `signature`, each with its guard.
pub(crate) fn list_specialized_kernels(
    signature: &Signature,
) -> impl Iterator<Item = (&'static CompiledKernel, Guard)> {
    list_versions(signature)
        .filter_map(|kernel| Some((kernel, Guard::parse(kernel.ptx, GuardKind::Validity)?)))
}

/// Returns the general kernel that matches `signature`, or why there is none. A generic or inline
/// region's kernel is in the image of the crate that instantiates it.
pub(crate) fn find_kernel(signature: &Signature) -> Result<&'static CompiledKernel, String> {
    list_versions(signature)
        .find(|kernel| GuardKind::Validity.find_line(kernel.ptx).is_none())
        .ok_or_else(|| {
            let reason = inventory::iter::<Image>.into_iter().find_map(|image| image.skipped);
            let advice = "put `#[omp::offload]` on any one function of the crate that calls it";
            format!("its kernel is not in the binary: {}", reason.unwrap_or(advice))
        })
}

/// The target regions that have run on the host.
static HOST_FALLBACKS: Mutex<Vec<Signature>> = Mutex::new(Vec::new());

/// Records that a target region runs on the host. `recorded_type_id` caches the call site's last
/// recorded region, so that repeated calls take no lock.
pub(crate) fn record_host_fallback(signature: Signature, recorded_type_id: &AtomicU64) {
    if recorded_type_id.load(Ordering::Relaxed) != signature.type_id {
        recorded_type_id.store(signature.type_id, Ordering::Relaxed);
        let mut fallbacks = lock(&HOST_FALLBACKS);
        if !fallbacks.iter().any(|other| other.type_id == signature.type_id) {
            fallbacks.push(signature);
        }
    }
}

/// Counts the target regions that have run on the host and have no kernel in this process. Tests
/// use it to check, with no GPU, that a build would use one.
pub fn count_missing_kernels() -> usize {
    lock(&HOST_FALLBACKS).iter().filter(|signature| find_kernel(signature).is_err()).count()
}
