//! The functions of LLVM's C API that the pass uses, named without the `LLVM` prefix.

use super::handle::{Block, Metadata, Type, Value};
use crate::loader;
use std::ffi::{c_char, c_void};
use std::fmt;
use std::sync::OnceLock;

/// A handle that has no methods of its own.
pub type Raw = *mut c_void;
type Text = *const c_char;
type Bytes = *const u8;
type Bool = i32;

macro_rules! api {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        struct Api {
            $($name: unsafe extern "C" fn($($type),*) $(-> $result)?,)*
        }

        static API: OnceLock<Api> = OnceLock::new();

        /// Resolves every function in this process, or returns the name of a missing one.
        pub fn load() -> Result<(), &'static str> {
            let api = Api {$($name: {
                let name = concat!("LLVM", stringify!($name));
                // SAFETY: the field's type is the function's signature in LLVM's headers.
                unsafe { loader::find_function(name) }.ok_or(name)?
            },)*};
            API.get_or_init(|| api);
            Ok(())
        }

        $(
            #[allow(non_snake_case, clippy::too_many_arguments)]
            pub fn $name($($argument: $type),*) $(-> $result)? {
                let Some(api) = API.get() else { panic!("LLVM is not loaded") };
                // SAFETY: only the parent module calls this. It passes buffers with their own
                // lengths, and handles under the rule in its documentation.
                unsafe { (api.$name)($($argument),*) }
            }
        )*
    };
}

api! {
    fn InitializeNVPTXTargetInfo();
    fn InitializeNVPTXTarget();
    fn InitializeNVPTXTargetMC();
    fn InitializeNVPTXAsmPrinter();
    fn ParseCommandLineOptions(count: i32, options: *const Text, overview: Text);
    fn DisposeMessage(message: Text);
    fn GetErrorMessage(error: Raw) -> Text;

    fn ContextCreate() -> Raw;
    fn ContextDispose(context: Raw);
    fn ContextSetDiscardValueNames(context: Raw, discard: Bool);
    fn ContextSetDiagnosticHandler(context: Raw, handler: extern "C" fn(Raw, Raw), state: Raw);
    fn GetDiagInfoSeverity(diagnostic: Raw) -> u32;
    fn GetDiagInfoDescription(diagnostic: Raw) -> Text;

    fn GetTargetFromTriple(triple: Text, target: *mut Raw, error: *mut Text) -> Bool;
    fn CreateTargetMachine(
        target: Raw, triple: Text, cpu: Text, features: Text, level: u32, reloc: u32, model: u32
    ) -> Raw;
    fn DisposeTargetMachine(machine: Raw);
    fn CreateTargetDataLayout(machine: Raw) -> Raw;
    fn DisposeTargetData(layout: Raw);
    fn ABISizeOfType(layout: Raw, ty: Type) -> u64;
    fn TargetMachineEmitToMemoryBuffer(
        machine: Raw, module: Raw, kind: u32, error: *mut Text, buffer: *mut Raw
    ) -> Bool;
    fn CreatePassBuilderOptions() -> Raw;
    fn DisposePassBuilderOptions(options: Raw);
    fn PassBuilderOptionsSetLoopVectorization(options: Raw, on: Bool);
    fn PassBuilderOptionsSetLoopInterleaving(options: Raw, on: Bool);
    fn RunPasses(module: Raw, passes: Text, machine: Raw, options: Raw) -> Raw;
    fn RunPassesOnFunction(function: Value, passes: Text, machine: Raw, options: Raw) -> Raw;

    fn CreateMemoryBufferWithMemoryRangeCopy(bytes: Bytes, len: usize, name: Text) -> Raw;
    fn DisposeMemoryBuffer(buffer: Raw);
    fn GetBufferStart(buffer: Raw) -> Bytes;
    fn GetBufferSize(buffer: Raw) -> usize;

    fn ParseIRInContext(context: Raw, buffer: Raw, module: *mut Raw, error: *mut Text) -> Bool;
    fn GetBitcodeModuleInContext(
        context: Raw, buffer: Raw, module: *mut Raw, error: *mut Text
    ) -> Bool;
    fn WriteBitcodeToMemoryBuffer(module: Raw) -> Raw;
    fn VerifyModule(module: Raw, action: u32, error: *mut Text) -> Bool;
    fn CloneModule(module: Raw) -> Raw;
    fn DisposeModule(module: Raw);
    fn LinkModules2(into: Raw, from: Raw) -> Bool;
    fn SetTarget(module: Raw, triple: Text);
    fn CopyStringRepOfTargetData(layout: Raw) -> Text;
    fn SetDataLayout(module: Raw, layout: Text);
    fn SetModuleDataLayout(module: Raw, layout: Raw);
    fn SetModuleInlineAsm2(module: Raw, text: Bytes, len: usize);
    fn StripModuleDebugInfo(module: Raw) -> Bool;
    fn AddNamedMetadataOperand(module: Raw, name: Text, node: Value);
    fn GetFirstFunction(module: Raw) -> Option<Value>;
    fn GetNextFunction(function: Value) -> Option<Value>;
    fn GetFirstGlobal(module: Raw) -> Option<Value>;
    fn GetNextGlobal(global: Value) -> Option<Value>;
    fn GetFirstGlobalAlias(module: Raw) -> Option<Value>;
    fn GetNextGlobalAlias(alias: Value) -> Option<Value>;
    fn AliasGetAliasee(alias: Value) -> Value;
    fn GetNamedFunctionWithLength(module: Raw, name: Bytes, len: usize) -> Option<Value>;
    fn AddFunction(module: Raw, name: Text, ty: Type) -> Value;
    fn AddGlobalInAddressSpace(module: Raw, ty: Type, name: Text, space: u32) -> Value;
    fn DeleteGlobal(global: Value);

    fn TypeOf(value: Value) -> Type;
    fn GetTypeContext(ty: Type) -> Raw;
    fn GetTypeKind(ty: Type) -> u32;
    fn GetIntTypeWidth(ty: Type) -> u32;
    fn GetVectorSize(ty: Type) -> u32;
    fn GetElementType(ty: Type) -> Type;
    fn IntTypeInContext(context: Raw, bits: u32) -> Type;
    fn PointerTypeInContext(context: Raw, space: u32) -> Type;
    fn ArrayType2(element: Type, len: u64) -> Type;
    fn VoidTypeInContext(context: Raw) -> Type;
    fn FunctionType(result: Type, parameters: *const Type, count: u32, variadic: Bool) -> Type;
    fn ConstInt(ty: Type, value: u64, signed: Bool) -> Value;
    fn ConstStringInContext2(context: Raw, text: Bytes, len: usize, bare: Bool) -> Value;
    fn ConstPointerCast(value: Value, ty: Type) -> Value;
    fn GetUndef(ty: Type) -> Value;

    fn GetValueKind(value: Value) -> u32;
    fn GetValueName2(value: Value, len: *mut usize) -> Bytes;
    fn SetValueName2(value: Value, name: Bytes, len: usize);
    fn GetNumOperands(value: Value) -> u32;
    fn GetOperand(value: Value, index: u32) -> Option<Value>;
    fn SetOperand(value: Value, index: u32, operand: Value);
    fn GetFirstUse(value: Value) -> Raw;
    fn GetNextUse(usage: Raw) -> Raw;
    fn GetUser(usage: Raw) -> Value;
    fn ReplaceAllUsesWith(old: Value, new: Value);
    fn IsNull(value: Value) -> Bool;
    fn ConstIntGetZExtValue(value: Value) -> u64;
    fn ConstReal(ty: Type, value: f64) -> Value;
    fn ConstRealGetDouble(value: Value, inexact: *mut Bool) -> f64;
    fn GetConstOpcode(value: Value) -> u32;
    fn GetAsString(value: Value, len: *mut usize) -> Bytes;
    fn GetInlineAsmHasSideEffects(value: Value) -> Bool;
    fn GetInlineAsmAsmString(value: Value, len: *mut usize) -> Bytes;

    fn IsDeclaration(global: Value) -> Bool;
    fn GlobalGetValueType(global: Value) -> Type;
    fn GetLinkage(global: Value) -> u32;
    fn SetLinkage(global: Value, linkage: u32);
    fn SetVisibility(global: Value, visibility: u32);
    fn SetSection(global: Value, section: Text);
    fn SetComdat(global: Value, comdat: Raw);
    fn SetAlignment(value: Value, bytes: u32);
    fn GetInitializer(global: Value) -> Option<Value>;
    fn SetInitializer(global: Value, value: Option<Value>);
    fn IsGlobalConstant(global: Value) -> Bool;
    fn SetGlobalConstant(global: Value, constant: Bool);
    fn IsThreadLocal(global: Value) -> Bool;

    fn GetFirstParam(function: Value) -> Option<Value>;
    fn SetPersonalityFn(function: Value, personality: Option<Value>);
    fn GetFunctionCallConv(function: Value) -> u32;
    fn SetFunctionCallConv(function: Value, convention: u32);
    fn GetEnumAttributeKindForName(name: Bytes, len: usize) -> u32;
    fn CreateEnumAttribute(context: Raw, kind: u32, value: u64) -> Raw;
    fn CreateTypeAttribute(context: Raw, kind: u32, ty: Type) -> Raw;
    fn CreateStringAttribute(context: Raw, key: Bytes, len: u32, value: Bytes, size: u32) -> Raw;
    fn AddAttributeAtIndex(function: Value, index: u32, attribute: Raw);
    fn GetEnumAttributeAtIndex(function: Value, index: u32, kind: u32) -> Raw;
    fn GetStringAttributeAtIndex(function: Value, index: u32, key: Bytes, len: u32) -> Raw;
    fn RemoveEnumAttributeAtIndex(function: Value, index: u32, kind: u32);
    fn RemoveStringAttributeAtIndex(function: Value, index: u32, key: Bytes, len: u32);

    fn GetFirstBasicBlock(function: Value) -> Option<Block>;
    fn GetNextBasicBlock(block: Block) -> Option<Block>;
    fn AppendBasicBlockInContext(context: Raw, function: Value, name: Text) -> Block;
    fn BasicBlockAsValue(block: Block) -> Value;
    fn GetBasicBlockParent(block: Block) -> Value;
    fn GetFirstInstruction(block: Block) -> Option<Value>;
    fn GetLastInstruction(block: Block) -> Option<Value>;
    fn GetNextInstruction(instruction: Value) -> Option<Value>;
    fn GetInstructionParent(instruction: Value) -> Block;
    fn GetInstructionOpcode(instruction: Value) -> u32;
    fn InstructionEraseFromParent(instruction: Value);
    fn InstructionRemoveFromParent(instruction: Value);
    fn GetNumSuccessors(terminator: Value) -> u32;
    fn GetCondition(branch: Value) -> Value;
    fn SetCondition(branch: Value, condition: Value);
    fn GetSuccessor(terminator: Value, index: u32) -> Block;
    fn SetSuccessor(terminator: Value, index: u32, to: Block);
    fn MoveBasicBlockBefore(block: Block, before: Block);
    fn GetIncomingBlock(phi: Value, index: u32) -> Block;
    fn GetICmpPredicate(comparison: Value) -> u32;
    fn GetFCmpPredicate(comparison: Value) -> u32;
    fn GetIsDisjoint(instruction: Value) -> Bool;
    fn IsASwitchInst(value: Value) -> Raw;
    fn SetNSW(instruction: Value, has_flag: Bool);
    fn IsInBounds(gep: Value) -> Bool;
    fn InstructionClone(instruction: Value) -> Value;
    fn GetCalledValue(call: Value) -> Value;
    fn GetNumArgOperands(call: Value) -> u32;
    fn GetVolatile(access: Value) -> Bool;
    fn SetVolatile(access: Value, volatile: Bool);
    fn GetAlignment(access: Value) -> u32;
    fn GetCallSiteEnumAttribute(call: Value, index: u32, kind: u32) -> Raw;
    fn AddCallSiteAttribute(call: Value, index: u32, attribute: Raw);
    fn RemoveCallSiteEnumAttribute(call: Value, index: u32, kind: u32);
    fn GetEnumAttributeValue(attribute: Raw) -> u64;
    fn GetOrdering(access: Value) -> u32;
    fn SetOrdering(access: Value, ordering: u32);
    fn GetCmpXchgSuccessOrdering(access: Value) -> u32;
    fn GetCmpXchgFailureOrdering(access: Value) -> u32;
    fn SetCmpXchgSuccessOrdering(access: Value, ordering: u32);
    fn SetCmpXchgFailureOrdering(access: Value, ordering: u32);
    fn IsAtomicSingleThread(access: Value) -> Bool;
    fn GetSyncScopeID(context: Raw, name: Bytes, len: usize) -> u32;
    fn SetAtomicSyncScopeID(access: Value, scope: u32);
    fn GetFastMathFlags(instruction: Value) -> u32;
    fn SetFastMathFlags(instruction: Value, flags: u32);
    fn GetGEPSourceElementType(gep: Value) -> Type;
    fn AddIncoming(phi: Value, values: *const Value, blocks: *const Block, count: u32);

    fn CreateBuilderInContext(context: Raw) -> Raw;
    fn DisposeBuilder(builder: Raw);
    fn PositionBuilderBefore(builder: Raw, instruction: Value);
    fn PositionBuilderAtEnd(builder: Raw, block: Block);
    fn SetCurrentDebugLocation2(builder: Raw, location: Option<Metadata>);
    fn InsertIntoBuilder(builder: Raw, instruction: Value);
    fn BuildCall2(
        builder: Raw, ty: Type, callee: Value, arguments: *const Value, count: u32, name: Text
    ) -> Value;
    fn BuildGEP2(
        builder: Raw, ty: Type, base: Value, indices: *const Value, count: u32, name: Text
    ) -> Value;
    fn BuildAlloca(builder: Raw, ty: Type, name: Text) -> Value;
    fn BuildLoad2(builder: Raw, ty: Type, address: Value, name: Text) -> Value;
    fn BuildStore(builder: Raw, value: Value, address: Value) -> Value;
    fn BuildFMul(builder: Raw, left: Value, right: Value, name: Text) -> Value;
    fn BuildAnd(builder: Raw, left: Value, right: Value, name: Text) -> Value;
    fn SetIsDisjoint(instruction: Value, disjoint: Bool);
    fn BuildPhi(builder: Raw, ty: Type, name: Text) -> Value;
    fn BuildBr(builder: Raw, to: Block) -> Value;
    fn BuildCondBr(builder: Raw, condition: Value, then: Block, otherwise: Block) -> Value;
    fn BuildAdd(builder: Raw, left: Value, right: Value, name: Text) -> Value;
    fn BuildSub(builder: Raw, left: Value, right: Value, name: Text) -> Value;
    fn BuildMul(builder: Raw, left: Value, right: Value, name: Text) -> Value;
    fn BuildBinOp(builder: Raw, opcode: u32, left: Value, right: Value, name: Text) -> Value;
    fn BuildNot(builder: Raw, value: Value, name: Text) -> Value;
    fn BuildFreeze(builder: Raw, value: Value, name: Text) -> Value;
    fn BuildBitCast(builder: Raw, value: Value, ty: Type, name: Text) -> Value;
    fn BuildIntCast2(builder: Raw, value: Value, ty: Type, signed: Bool, name: Text) -> Value;
    fn BuildICmp(builder: Raw, predicate: u32, left: Value, right: Value, name: Text) -> Value;
    fn BuildSelect(builder: Raw, test: Value, then: Value, otherwise: Value, name: Text) -> Value;
    fn BuildUnreachable(builder: Raw) -> Value;
    fn BuildIntToPtr(builder: Raw, integer: Value, ty: Type, name: Text) -> Value;
    fn BuildPointerCast(builder: Raw, pointer: Value, ty: Type, name: Text) -> Value;
    fn BuildExtractValue(builder: Raw, aggregate: Value, index: u32, name: Text) -> Value;
    fn BuildExtractElement(builder: Raw, vector: Value, index: Value, name: Text) -> Value;
    fn BuildInsertElement(builder: Raw, vector: Value, new: Value, at: Value, name: Text) -> Value;

    fn GetMDKindIDInContext(context: Raw, name: Bytes, len: u32) -> u32;
    fn GetMetadata(instruction: Value, kind: u32) -> Option<Value>;
    fn SetMetadata(instruction: Value, kind: u32, node: Option<Value>);
    fn MDStringInContext2(context: Raw, text: Bytes, len: usize) -> Metadata;
    fn MDNodeInContext2(context: Raw, operands: *const Metadata, count: usize) -> Metadata;
    fn MetadataAsValue(context: Raw, metadata: Metadata) -> Value;
    fn ValueAsMetadata(value: Value) -> Metadata;
    fn GetMDNodeNumOperands(node: Value) -> u32;
    fn GetMDNodeOperands(node: Value, operands: *mut Option<Value>);
    fn GetMDString(node: Value, len: *mut u32) -> Bytes;
    fn GetMetadataKind(metadata: Metadata) -> u32;
    fn GetSubprogram(function: Value) -> Option<Metadata>;
    fn InstructionGetDebugLoc(instruction: Value) -> Option<Metadata>;
    fn DIBuilderCreateDebugLocation(
        context: Raw, line: u32, column: u32, scope: Metadata, inlined_at: Option<Metadata>
    ) -> Metadata;
    fn DILocationGetLine(location: Metadata) -> u32;
    fn DILocationGetColumn(location: Metadata) -> u32;
    fn DILocationGetScope(location: Metadata) -> Metadata;
    fn DILocationGetInlinedAt(location: Metadata) -> Option<Metadata>;
    fn DIScopeGetFile(scope: Metadata) -> Option<Metadata>;
    fn DIFileGetFilename(file: Metadata, len: *mut u32) -> Bytes;
    fn DIFileGetDirectory(file: Metadata, len: *mut u32) -> Bytes;
    fn CreateDIBuilder(module: Raw) -> Raw;
    fn DisposeDIBuilder(builder: Raw);
    fn DIBuilderCreateFile(
        builder: Raw, name: Bytes, name_len: usize, directory: Bytes, directory_len: usize
    ) -> Metadata;
    fn ReplaceMDNodeOperandWith(node: Value, index: u32, operand: Metadata);
    fn DISubprogramGetLine(subprogram: Metadata) -> u32;
    fn DITypeGetSizeInBits(ty: Metadata) -> u64;
    fn GetDINodeTag(node: Metadata) -> u16;
}

/// A version of LLVM.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "LLVM {}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// Returns `None` if no library in this process exports LLVM's C API. It needs no [`load`].
pub fn get_version() -> Option<Version> {
    type GetVersion = extern "C" fn(&mut u32, &mut u32, &mut u32);
    // SAFETY: `GetVersion` is the function's signature in LLVM's headers.
    let function: GetVersion = unsafe { loader::find_function("LLVMGetVersion") }?;
    let mut version = Version::default();
    function(&mut version.major, &mut version.minor, &mut version.patch);
    Some(version)
}

/// Copies `bytes` into a new memory buffer.
pub fn create_buffer(bytes: &[u8]) -> Raw {
    CreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr(), bytes.len(), c"".as_ptr())
}

/// Copies `len` bytes that LLVM returned.
pub fn copy_bytes(start: Bytes, len: usize) -> Vec<u8> {
    if len == 0 {
        return Vec::new();
    }
    // SAFETY: LLVM returned this pointer with this length.
    unsafe { std::slice::from_raw_parts(start, len) }.to_vec()
}

/// Copies `len` bytes of text that LLVM returned.
pub fn copy_text(start: Bytes, len: usize) -> String {
    String::from_utf8_lossy(&copy_bytes(start, len)).into_owned()
}

/// Copies and frees a C string that LLVM allocated.
pub fn take_message(message: Text) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: LLVM's messages end in a NUL, and this one is freed only below.
    let copy = unsafe { std::ffi::CStr::from_ptr(message) }.to_string_lossy().into_owned();
    DisposeMessage(message);
    copy
}

/// Returns the value that selects successor `index` of `switch`. LLVM 22 added this function, and no
/// longer has these values among the operands.
#[allow(non_snake_case)]
pub fn GetSwitchCaseValue(switch: Value, index: u32) -> Value {
    type Signature = extern "C" fn(Value, u32) -> Value;
    // SAFETY: that is the function's signature in LLVM's headers.
    match unsafe { loader::find_function::<Signature>("LLVMGetSwitchCaseValue") } {
        Some(get_case_value) => get_case_value(switch, index),
        None => GetOperand(switch, 2 * index).expect("each case has two operands"),
    }
}
