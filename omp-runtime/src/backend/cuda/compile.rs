//! JIT-compiles a kernel's PTX in the current context, and chooses its register limit.

use super::driver::{self, query_value, to_result};
use super::library::call_driver;
use crate::backend::Kernel;
use crate::image::CompiledKernel;
use cudarc::driver::sys::{self, CUfunction_attribute as Attribute};
use omp_device::abi::launch::MAX_THREADS;
use std::ffi::{CStr, CString, c_void};

/// A multiprocessor with fewer resident threads cannot hide the latency of memory.
const MIN_RESIDENT_THREADS: u32 = 512;
/// How many bytes per thread a kernel may spill to reach [`MIN_RESIDENT_THREADS`].
const MAX_SPILL_BYTES: usize = 256;
/// How many it may spill to fit a full block.
const SMALL_SPILL_BYTES: usize = 32;

/// Loads `ptx`, a form of `source`, for blocks of at least `min_block_size` threads and at most
/// `max_shared_bytes`. The result's handle is the driver's.
///
/// With no limit, the driver often aims for 32 to 48 registers, and serializes a loop's loads to fit
/// them. `prefers_full_block` gives it the 64 that a full block allows, unless the kernel needs more.
pub(super) fn load_kernel(
    source: &CompiledKernel,
    ptx: &str,
    min_block_size: u32,
    max_shared_bytes: i32,
    prefers_full_block: bool,
) -> Result<Kernel, String> {
    // A multiprocessor has 65,536 registers in four partitions, allocated in multiples of eight.
    let compile_for_block = |block_size: u32| {
        let max_registers = 65_536 / block_size.next_multiple_of(128) as usize / 8 * 8;
        Compilation::new(ptx, source.entry, Some(max_registers))
    };
    // Formatting code takes seconds to compile, and would always be compiled again with a limit.
    if source.prints {
        let compilation = compile_for_block(min_block_size.max(MIN_RESIDENT_THREADS))?;
        return compilation.into_kernel(source, max_shared_bytes);
    }
    let preferred = prefers_full_block.then(|| compile_for_block(MAX_THREADS)).transpose()?;
    let mut compilation = match preferred {
        Some(preferred) if preferred.frame_bytes <= SMALL_SPILL_BYTES => preferred,
        _ => {
            let unlimited = Compilation::new(ptx, source.entry, None)?;
            let max_frame_bytes = unlimited.frame_bytes + SMALL_SPILL_BYTES;
            preferred.filter(|limited| limited.frame_bytes <= max_frame_bytes).unwrap_or(unlimited)
        }
    };
    if compilation.max_block_size < min_block_size {
        compilation = compile_for_block(min_block_size)?;
    } else if compilation.max_block_size < MIN_RESIDENT_THREADS {
        let limited = compile_for_block(MIN_RESIDENT_THREADS)?;
        if limited.frame_bytes <= compilation.frame_bytes + MAX_SPILL_BYTES {
            compilation = limited;
        }
    }
    compilation.into_kernel(source, max_shared_bytes)
}

/// A loaded module, which is unloaded on drop.
struct Module(sys::CUmodule);

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: none of the module's kernels has been launched. A later call reports any error.
        let _ = unsafe { call_driver!(cuModuleUnload(self.0)) };
    }
}

/// A kernel compiled with one register limit.
struct Compilation {
    module: Module,
    function: sys::CUfunction,
    max_block_size: u32,
    /// The size of the kernel's stack frame.
    frame_bytes: usize,
}

impl Compilation {
    fn new(ptx: &str, entry: &str, max_registers: Option<usize>) -> Result<Self, String> {
        use sys::CUjit_option::*;
        let to_c_string = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let (ptx, entry) = (to_c_string(ptx)?, to_c_string(entry)?);
        let mut log = [0u8; 2048];
        let mut options =
            [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_MAX_REGISTERS];
        let mut values = [
            log.as_mut_ptr().cast(),
            (log.len() - 1) as *mut c_void,
            max_registers.unwrap_or(0) as *mut c_void,
        ];
        let option_count = 2 + u32::from(max_registers.is_some());
        // SAFETY: each option matches its value, the last byte of `log` stays zero, and each query
        // writes its output on success.
        unsafe {
            let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
            let module = query_value(|out| {
                call_driver!(cuModuleLoadDataEx(
                    out,
                    ptx.as_ptr().cast(),
                    option_count,
                    options,
                    values
                ))
            })
            .map(Module)
            .map_err(|error| {
                let log = CStr::from_ptr(log.as_ptr().cast()).to_string_lossy();
                format!("the driver cannot compile its kernel: {error} {}", log.trim())
            })?;
            let function = query_value(|out| {
                call_driver!(cuModuleGetFunction(out, module.0, entry.as_ptr()))
            })?;
            let get_attribute = |attribute| {
                query_value(|out| call_driver!(cuFuncGetAttribute(out, attribute, function)))
            };
            Ok(Self {
                module,
                function,
                max_block_size: get_attribute(Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?
                    as u32,
                frame_bytes: get_attribute(Attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize,
            })
        }
    }

    /// Prepares the kernel for launches. It stays loaded for the rest of the process.
    fn into_kernel(self, source: &CompiledKernel, max_shared_bytes: i32) -> Result<Kernel, String> {
        let Self { module, function, max_block_size, frame_bytes } = self;
        if source.stack_bytes > 0 {
            let stack_bytes = frame_bytes + source.stack_bytes;
            driver::reserve_stack(stack_bytes).map_err(|error| {
                format!("cannot reserve {stack_bytes} bytes of stack for its recursion: {error}")
            })?;
        }
        let sample_block_size = max_block_size.min(128);
        // SAFETY: the function's module is loaded, and each query writes its output on success.
        let (max_dynamic_bytes, resident_blocks) = unsafe {
            let attribute = Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
            let static_bytes =
                query_value(|out| call_driver!(cuFuncGetAttribute(out, attribute, function)))?;
            let max_dynamic_bytes = max_shared_bytes - (static_bytes + 127) / 128 * 128;
            let attribute = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            to_result(call_driver!(cuFuncSetAttribute(function, attribute, max_dynamic_bytes)))?;
            let resident_blocks = query_value(|out| {
                let block_size = sample_block_size as i32;
                call_driver!(cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    out, function, block_size, 0
                ))
            })?;
            (max_dynamic_bytes, resident_blocks)
        };
        std::mem::forget(module);
        Ok(Kernel {
            handle: function as usize,
            max_block_size,
            max_dynamic_shared_bytes: max_dynamic_bytes as usize,
            resident_threads: resident_blocks as u32 * sample_block_size,
            has_few_instructions: source.has_few_instructions,
            has_inner_loop: source.has_inner_loop,
            prints: source.prints,
            tile_iterations: 0,
            has_only_strided_rows: false,
            check_history: None,
            omits_checks: false,
        })
    }
}
