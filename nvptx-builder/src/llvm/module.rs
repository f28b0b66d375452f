//! Contexts and modules: reading, linking, optimizing and emitting.

use super::enums::Linkage;
use super::ffi::{self, Raw};
use super::handle::{SHARED_ADDRESS_SPACE, Type, Value, collect_list, to_c_string};
use crate::error::{Error, Result};
use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut};

const TRIPLE: &CStr = c"nvptx64-nvidia-cuda";
/// Volta is the first with independent thread scheduling and a memory model.
const PROCESSOR: &CStr = c"sm_70";
/// PTX 7.7 is the first to read a kernel's parameter in place.
const FEATURES: &CStr = c"+ptx77";

type Reader = fn(Raw, Raw, *mut Raw, *mut *const c_char) -> i32;

thread_local! {
    static ERRORS: RefCell<String> = const { RefCell::new(String::new()) };
}

extern "C" fn record_diagnostic(diagnostic: Raw, _: Raw) {
    const ERROR: u32 = 0;
    if ffi::GetDiagInfoSeverity(diagnostic) == ERROR {
        let message = ffi::take_message(ffi::GetDiagInfoDescription(diagnostic));
        ERRORS.with_borrow_mut(|errors| errors.push_str(&message));
    }
}

/// Fails with `message` and the errors that LLVM's diagnostic handler has recorded, if `failed` or
/// if there are any.
fn check_status(failed: bool, message: String) -> Result<()> {
    let errors = ERRORS.take();
    if failed || !errors.is_empty() {
        return Err(Error::new(format!("LLVM: {message}{errors}")));
    }
    Ok(())
}

fn take_buffer(buffer: Raw) -> Vec<u8> {
    let bytes = ffi::copy_bytes(ffi::GetBufferStart(buffer), ffi::GetBufferSize(buffer));
    ffi::DisposeMemoryBuffer(buffer);
    bytes
}

/// An LLVM context with an NVPTX target machine, for use by one thread.
pub struct Context {
    pub(super) raw: Raw,
    machine: Raw,
    layout: Raw,
    options: Raw,
}

impl Context {
    pub fn new() -> Result<Self> {
        const AGGRESSIVE: u32 = 3;
        let (mut target, mut error) = (null_mut(), null());
        let failed = ffi::GetTargetFromTriple(TRIPLE.as_ptr(), &mut target, &mut error);
        check_status(failed != 0, ffi::take_message(error))?;
        let [triple, processor, features] = [TRIPLE, PROCESSOR, FEATURES].map(CStr::as_ptr);
        let machine =
            ffi::CreateTargetMachine(target, triple, processor, features, AGGRESSIVE, 0, 0);
        let options = ffi::CreatePassBuilderOptions();
        ffi::PassBuilderOptionsSetLoopVectorization(options, 0);
        ffi::PassBuilderOptionsSetLoopInterleaving(options, 0);
        let raw = ffi::ContextCreate();
        ffi::ContextSetDiscardValueNames(raw, 1);
        ffi::ContextSetDiagnosticHandler(raw, record_diagnostic, null_mut());
        Ok(Self { raw, machine, layout: ffi::CreateTargetDataLayout(machine), options })
    }

    /// Reads textual IR.
    pub fn parse_ir(&self, text: &str) -> Result<Module<'_>> {
        // Only the parser needs the names of instructions, and keeping them takes time.
        ffi::ContextSetDiscardValueNames(self.raw, 0);
        let module = self.read_module(ffi::ParseIRInContext, text.as_bytes());
        ffi::ContextSetDiscardValueNames(self.raw, 1);
        module
    }

    /// Reads bitcode.
    pub fn load_bitcode(&self, bitcode: &[u8]) -> Result<Module<'_>> {
        self.read_module(ffi::ParseIRInContext, bitcode)
    }

    /// Reads bitcode without its function bodies, which the linker materializes on demand.
    pub fn load_bitcode_lazily(&self, bitcode: &[u8]) -> Result<Module<'_>> {
        self.read_module(ffi::GetBitcodeModuleInContext, bitcode)
    }

    fn read_module(&self, reader: Reader, bytes: &[u8]) -> Result<Module<'_>> {
        let (mut raw, mut error) = (null_mut(), null());
        let failed = reader(self.raw, ffi::create_buffer(bytes), &mut raw, &mut error);
        check_status(failed != 0, ffi::take_message(error))?;
        ffi::SetTarget(raw, TRIPLE.as_ptr());
        ffi::SetModuleDataLayout(raw, self.layout);
        ffi::SetModuleInlineAsm2(raw, "".as_ptr(), 0);
        Ok(Module { raw, context: self })
    }

    pub fn int_type(&self, bits: u32) -> Type {
        ffi::IntTypeInContext(self.raw, bits)
    }

    pub fn pointer_type(&self) -> Type {
        ffi::PointerTypeInContext(self.raw, 0)
    }

    pub fn byte_array_type(&self, len: u64) -> Type {
        ffi::ArrayType2(self.int_type(8), len)
    }

    fn create_data(&self, bytes: &[u8]) -> Value {
        ffi::ConstStringInContext2(self.raw, bytes.as_ptr(), bytes.len(), 1)
    }

    /// The type of a function with no parameters and no result.
    pub fn void_function_type(&self, parameters: &[Type]) -> Type {
        ffi::VoidTypeInContext(self.raw).function_type(parameters)
    }

    pub fn size_of(&self, ty: Type) -> u64 {
        ffi::ABISizeOfType(self.layout, ty)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        ffi::DisposePassBuilderOptions(self.options);
        ffi::DisposeTargetData(self.layout);
        ffi::DisposeTargetMachine(self.machine);
        ffi::ContextDispose(self.raw);
    }
}

/// A module whose target is the GPU, whatever it was compiled for.
pub struct Module<'c> {
    pub(super) raw: Raw,
    pub context: &'c Context,
}

impl Module<'_> {
    pub fn functions(&self) -> Vec<Value> {
        collect_list(ffi::GetFirstFunction(self.raw), ffi::GetNextFunction)
    }

    pub fn variables(&self) -> Vec<Value> {
        collect_list(ffi::GetFirstGlobal(self.raw), ffi::GetNextGlobal)
    }

    pub fn aliases(&self) -> Vec<Value> {
        collect_list(ffi::GetFirstGlobalAlias(self.raw), ffi::GetNextGlobalAlias)
    }

    /// The functions, variables and aliases.
    pub fn globals(&self) -> Vec<Value> {
        [self.functions(), self.variables(), self.aliases()].concat()
    }

    /// The instructions of every function.
    pub fn instructions(&self) -> Vec<Value> {
        self.functions().into_iter().map(Value::instructions).collect::<Vec<_>>().concat()
    }

    pub fn function(&self, name: &str) -> Option<Value> {
        ffi::GetNamedFunctionWithLength(self.raw, name.as_ptr(), name.len())
    }

    /// The function `name`, which the device pass has added with external linkage.
    pub fn builtin(&self, name: &str) -> Value {
        self.function(name).unwrap_or_else(|| panic!("the module has no builtin function `{name}`"))
    }

    /// The calls of the function with this name, if there is one.
    pub fn calls_of(&self, name: &str) -> Vec<Value> {
        self.function(name).map_or_else(Vec::new, Value::calls)
    }

    /// The function with this name, declared with type `ty` if there is none yet.
    pub fn declare(&self, name: &str, ty: Type) -> Value {
        // An intrinsic gets its attributes only if it is created with its name.
        self.function(name)
            .unwrap_or_else(|| ffi::AddFunction(self.raw, to_c_string(name).as_ptr(), ty))
    }

    /// As [`Self::declare`], for a function of its arguments alone that may be called anywhere.
    pub fn declare_speculatable(&self, name: &str, ty: Type) -> Value {
        let function = self.declare(name, ty);
        // With no value, `memory` is `memory(none)`.
        for attribute in ["memory", "nounwind", "willreturn", "speculatable"] {
            function.add_attribute(attribute);
        }
        function
    }

    /// Adds a constant that holds `bytes`.
    pub fn add_constant(&self, bytes: &[u8], align: u32) -> Value {
        let constant = self.add_variable(self.context.create_data(bytes), 0, align);
        ffi::SetGlobalConstant(constant, 1);
        constant
    }

    /// Adds `bytes` to the GPU's constant memory, as a variable whose loads LLVM does not fold.
    pub fn add_to_constant_memory(&self, bytes: &[u8], align: u32) -> Value {
        const CONSTANT_ADDRESS_SPACE: u32 = 4;
        self.add_variable(self.context.create_data(bytes), CONSTANT_ADDRESS_SPACE, align)
    }

    /// Adds an uninitialized variable in shared memory, and returns its generic address.
    pub fn add_shared(&self, bytes: u64, align: u32) -> Value {
        let variable = self.add_variable(
            self.context.byte_array_type(bytes).undef(),
            SHARED_ADDRESS_SPACE,
            align,
        );
        ffi::ConstPointerCast(variable, self.context.pointer_type())
    }

    fn add_variable(&self, value: Value, space: u32, align: u32) -> Value {
        let variable = ffi::AddGlobalInAddressSpace(self.raw, value.ty(), c"".as_ptr(), space);
        ffi::SetInitializer(variable, Some(value));
        ffi::SetAlignment(variable, align);
        variable.set_linkage(Linkage::Internal);
        variable
    }

    /// Links the external definitions of `other`, and those of its others that are referenced.
    pub fn link(&self, other: Self) -> Result<()> {
        check_status(ffi::LinkModules2(self.raw, ManuallyDrop::new(other).raw) != 0, String::new())
    }

    /// Runs a pipeline, written as for `opt -passes`.
    pub fn run_passes(&self, passes: &str) -> Result<()> {
        let Context { machine, options, .. } = *self.context;
        check_pass_error(ffi::RunPasses(self.raw, to_c_string(passes).as_ptr(), machine, options))
    }

    /// Runs a pipeline of function passes on one function.
    pub fn run_function_passes(&self, function: Value, passes: &str) -> Result<()> {
        let (Context { machine, options, .. }, passes) = (self.context, to_c_string(passes));
        check_pass_error(ffi::RunPassesOnFunction(function, passes.as_ptr(), *machine, *options))
    }

    /// As [`Self::run_function_passes`], with LLVM's default cost model instead of the GPU's.
    pub fn run_generic_passes(&self, function: Value, passes: &str) -> Result<()> {
        let (options, passes) = (self.context.options, to_c_string(passes));
        check_pass_error(ffi::RunPassesOnFunction(function, passes.as_ptr(), null_mut(), options))
    }

    /// Tells LLVM's passes whether 64-bit integers are native, as the target says. They then widen
    /// arithmetic to save a conversion, although a GPU needs two registers and instructions for it.
    pub fn set_native_int64(&self, is_native: bool) {
        ffi::SetModuleDataLayout(self.raw, self.context.layout);
        if !is_native {
            let layout = ffi::take_message(ffi::CopyStringRepOfTargetData(self.context.layout));
            let layout = layout.replace("-n16:32:64", "-n16:32");
            ffi::SetDataLayout(self.raw, to_c_string(&layout).as_ptr());
        }
    }

    pub fn strip_debug_info(&self) {
        ffi::StripModuleDebugInfo(self.raw);
    }

    pub fn verify(&self) -> Result<()> {
        const RETURN_STATUS: u32 = 2;
        let mut error = null();
        let failed = ffi::VerifyModule(self.raw, RETURN_STATUS, &mut error);
        check_status(failed != 0, ffi::take_message(error))
    }

    pub fn to_bitcode(&self) -> Vec<u8> {
        take_buffer(ffi::WriteBitcodeToMemoryBuffer(self.raw))
    }

    pub fn into_ptx(self) -> Result<String> {
        const ASSEMBLY: u32 = 0;
        self.set_native_int64(true);
        let (machine, mut ptx, mut error) = (self.context.machine, null_mut(), null());
        let failed =
            ffi::TargetMachineEmitToMemoryBuffer(machine, self.raw, ASSEMBLY, &mut error, &mut ptx);
        check_status(failed != 0, ffi::take_message(error))?;
        Ok(String::from_utf8_lossy(&take_buffer(ptx)).into_owned())
    }
}

fn check_pass_error(error: Raw) -> Result<()> {
    if error.is_null() {
        return check_status(false, String::new());
    }
    check_status(true, ffi::take_message(ffi::GetErrorMessage(error)))
}

impl Clone for Module<'_> {
    fn clone(&self) -> Self {
        Self { raw: ffi::CloneModule(self.raw), context: self.context }
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        ffi::DisposeModule(self.raw);
    }
}
