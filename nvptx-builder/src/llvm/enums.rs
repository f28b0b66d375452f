//! The enums of LLVM's C API, whose numbers change between LLVM versions.
//!
//! Each variant lists probes: instructions in textual IR that exhibit it. [`load`] parses them with
//! the LLVM in this process and records the number that the C API reports for each.

use super::ffi::{self, Raw};
use super::handle::Value;
use crate::error::{Error, Result};
use std::fmt::Debug;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

/// The numbers of one enum. A variant may have several.
struct Numbering<T> {
    /// Indexed by the C API's number.
    variants: Vec<Option<T>>,
}

impl<T: Copy + Debug + PartialEq> Numbering<T> {
    /// Fails if LLVM rejects a probe, or gives one number to two variants.
    fn probe(context: Raw, probes: &[(T, &str)], read_number: fn(Value) -> u32) -> Result<Self> {
        let mut variants = Vec::new();
        for &(variant, instruction) in probes {
            let number = read_number(parse_probe(context, instruction)?) as usize;
            variants.resize(variants.len().max(number + 1), None);
            if let Some(other) = variants[number].replace(variant).filter(|&v| v != variant) {
                return Err(Error::new(format!(
                    "LLVM's C API reports {number} for both {other:?} and {variant:?}"
                )));
            }
        }
        Ok(Self { variants })
    }
}

/// Returns `instruction`, parsed as the first of a function. `context` owns its module.
fn parse_probe(context: Raw, instruction: &str) -> Result<Value> {
    let text = format!(
        "define void @probe(i32 %int, float %float, ptr %ptr, i1 %bool, <2 x i32> %vector) {{
           {instruction}
           unreachable
         next:
           unreachable
         }}
         @variable = global i32 0
         @internal = internal global i32 0
         @private = private global i32 0
         @linkonce = linkonce_odr global i32 0
         declare ptx_kernel void @kernel()
         !0 = !{{}}
         !1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !0)"
    );
    let (mut module, mut error) = (null_mut(), null());
    if ffi::ParseIRInContext(context, ffi::create_buffer(text.as_bytes()), &mut module, &mut error)
        != 0
    {
        return Err(Error::new(format!(
            "cannot parse `{instruction}`: {}",
            ffi::take_message(error)
        )));
    }
    ffi::GetFirstFunction(module)
        .and_then(ffi::GetFirstBasicBlock)
        .and_then(ffi::GetFirstInstruction)
        .ok_or_else(|| Error::new(format!("`{instruction}` parsed to no instruction")))
}

fn get_first_operand(instruction: Value) -> Value {
    ffi::GetOperand(instruction, 0).expect("the probe has an operand")
}

/// Returns the kind of the first operand of the tuple that is attached as `!probe`.
fn read_metadata_kind(instruction: Value) -> u32 {
    let context = ffi::GetTypeContext(ffi::TypeOf(instruction));
    let kind = ffi::GetMDKindIDInContext(context, b"probe".as_ptr(), 5);
    let tuple = ffi::GetMetadata(instruction, kind).expect("the probe has `!probe` metadata");
    ffi::GetMetadataKind(ffi::ValueAsMetadata(get_first_operand(tuple)))
}

/// Declares enums as `enum Name: READER, TEMPLATE { Variant: "probe" "probe", }`. `TEMPLATE` turns a
/// probe into an instruction, from which `READER` gets the number.
macro_rules! probed_enums {
    ($(
        $(#[$doc:meta])*
        enum $name:ident: $read_number:expr, $prefix:literal _ $suffix:literal {
            $($(#[$variant_doc:meta])* $variant:ident: $($probe:literal)*,)*
        }
    )*) => {
        #[allow(non_snake_case)]
        struct Numberings {
            $($name: Numbering<$name>,)*
        }

        fn probe_all(context: Raw) -> Result<Numberings> {
            Ok(Numberings {$(
                $name: Numbering::probe(
                    context,
                    &[$($(($name::$variant, concat!($prefix, $probe, $suffix)),)*)*],
                    $read_number,
                )?,
            )*})
        }

        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub enum $name {
                $($(#[$variant_doc])* $variant,)*
            }

            #[allow(dead_code, reason = "some enums cross the C API in one direction only")]
            impl $name {
                /// Returns `None` if no probe had this `number`.
                pub(super) fn decode(number: u32) -> Option<Self> {
                    *get_numberings().$name.variants.get(number as usize)?
                }

                pub(super) fn encode(self) -> u32 {
                    let variants = &get_numberings().$name.variants;
                    let number = variants.iter().position(|&variant| variant == Some(self));
                    number.expect("the variant has a probe") as u32
                }
            }
        )*
    };
}

static NUMBERINGS: OnceLock<Numberings> = OnceLock::new();

fn get_numberings() -> &'static Numberings {
    NUMBERINGS.get().expect("`enums::load` has run")
}

/// Derives the number of every variant in this module.
pub fn load() -> Result<()> {
    let context = ffi::ContextCreate();
    let numberings = probe_all(context);
    ffi::ContextDispose(context);
    let _ = NUMBERINGS.set(numberings?);
    Ok(())
}

impl Opcode {
    /// Whether this is an integer division or remainder, which is undefined for some operands.
    pub fn is_division(self) -> bool {
        use Opcode::*;
        matches!(self, UnsignedDivide | SignedDivide | UnsignedRemainder | SignedRemainder)
    }
}

probed_enums! {
    /// The kinds of value that the device pass distinguishes.
    enum ValueKind: |probe| ffi::GetValueKind(get_first_operand(probe)), "" _ "" {
        Function: "freeze ptr @probe",
        Variable: "freeze ptr @variable",
        Expression: "freeze ptr inttoptr (i64 1 to ptr)",
        Aggregate: "freeze [1 x ptr] [ptr @probe]" "freeze { ptr } { ptr @probe }"
            "freeze <1 x ptr> <ptr @probe>",
        Undefined: "freeze i32 undef" "freeze i32 poison",
        Data: "freeze [2 x i8] c\"ab\"",
        Integer: "freeze i32 1",
        Float: "freeze float 1.0",
        Assembly: "call void asm \"\", \"\"()",
        Instruction: "%result = freeze i32 %result",
        Other: "freeze i32 %int" "freeze ptr null" "freeze { i32 } zeroinitializer",
    }

    /// The kinds of type that the device pass distinguishes.
    enum TypeKind: |probe| ffi::GetTypeKind(ffi::TypeOf(probe)), "freeze " _ " poison" {
        Float: "float",
        Double: "double",
        Integer: "i32",
        Vector: "<2 x i32>",
    }

    /// The operations that the device pass distinguishes.
    enum Opcode: ffi::GetInstructionOpcode, "" _ "" {
        Branch: "br label %next" "br i1 %bool, label %next, label %next",
        Unreachable: "unreachable",
        Add: "add i32 %int, %int",
        Subtract: "sub i32 %int, %int",
        Multiply: "mul i32 %int, %int",
        ShiftLeft: "shl i32 %int, %int",
        LogicalShiftRight: "lshr i32 %int, %int",
        ArithmeticShiftRight: "ashr i32 %int, %int",
        Truncate: "trunc i32 %int to i8",
        ZeroExtend: "zext i32 %int to i64",
        SignExtend: "sext i32 %int to i64",
        /// A comparison of integers or of pointers.
        Compare: "icmp eq i32 %int, %int",
        /// A float operation that can be part of a fused multiply-add.
        Fusible: "fadd float %float, %float" "fsub float %float, %float"
            "fmul float %float, %float",
        FloatDivision: "fdiv float %float, %float",
        FloatRemainder: "frem float %float, %float",
        UnsignedDivide: "udiv i32 %int, %int",
        SignedDivide: "sdiv i32 %int, %int",
        UnsignedRemainder: "urem i32 %int, %int",
        SignedRemainder: "srem i32 %int, %int",
        FloatToUnsigned: "fptoui float %float to i32",
        FloatToSigned: "fptosi float %float to i32",
        UnsignedToFloat: "uitofp i32 %int to float",
        SignedToFloat: "sitofp i32 %int to float",
        IntegerToPointer: "inttoptr i32 %int to ptr",
        AddressSpaceCast: "addrspacecast ptr %ptr to ptr addrspace(1)",
        GetElementPtr: "getelementptr i8, ptr %ptr, i32 %int",
        Select: "select i1 %bool, i32 %int, i32 %int",
        And: "and i32 %int, %int",
        Or: "or i32 %int, %int",
        Xor: "xor i32 %int, %int",
        Freeze: "freeze i32 %int",
        /// Any other operation that only computes a value from its operands.
        Pure: "fneg float %float" "fcmp oeq float %float, %float"
            "fptrunc float %float to half" "fpext float %float to double"
            "ptrtoint ptr %ptr to i64" "bitcast i32 %int to float"
            "extractelement <2 x i32> %vector, i32 0"
            "insertelement <2 x i32> %vector, i32 %int, i32 0"
            "shufflevector <2 x i32> %vector, <2 x i32> %vector, <2 x i32> zeroinitializer"
            "extractvalue { i32 } poison, 0" "insertvalue { i32 } poison, i32 %int, 0",
        Phi: "phi i32 [ %int, %next ]",
        Call: "call void %ptr()",
        Alloca: "alloca i32",
        Load: "load i32, ptr %ptr",
        Store: "store i32 %int, ptr %ptr",
        Fence: "fence seq_cst",
        CompareExchange: "cmpxchg ptr %ptr, i32 %int, i32 %int monotonic monotonic",
        ReadModifyWrite: "atomicrmw add ptr %ptr, i32 %int monotonic",
        /// Also any opcode with no probe. No pass moves it, or moves anything across it.
        Other: "ret void" "switch i32 %int, label %next []",
    }

    /// The binary operators that have an atomic instruction.
    enum BinaryOperator: ffi::GetInstructionOpcode, "" _ "" {
        Add: "add i32 %int, %int",
        Subtract: "sub i32 %int, %int",
        And: "and i32 %int, %int",
        Or: "or i32 %int, %int",
        Xor: "xor i32 %int, %int",
        FloatAdd: "fadd float %float, %float",
        FloatSubtract: "fsub float %float, %float",
    }

    /// The integer comparisons.
    enum Predicate: ffi::GetICmpPredicate, "icmp " _ " i32 %int, %int" {
        Equal: "eq",
        NotEqual: "ne",
        UnsignedGreater: "ugt",
        UnsignedGreaterOrEqual: "uge",
        UnsignedLess: "ult",
        UnsignedLessOrEqual: "ule",
        SignedGreater: "sgt",
        SignedGreaterOrEqual: "sge",
        SignedLess: "slt",
        SignedLessOrEqual: "sle",
    }

    /// The float comparisons that order their operands, whichever result they give for NaN.
    enum FloatPredicate: ffi::GetFCmpPredicate, "fcmp " _ " float %float, %float" {
        Greater: "ogt" "ugt",
        GreaterOrEqual: "oge" "uge",
        Less: "olt" "ult",
        LessOrEqual: "ole" "ule",
    }

    /// The memory ordering of an access or a fence.
    enum Ordering: ffi::GetOrdering, "" _ "" {
        NotAtomic: "load i32, ptr %ptr",
        Unordered: "load atomic i32, ptr %ptr unordered, align 4",
        Relaxed: "load atomic i32, ptr %ptr monotonic, align 4",
        Acquire: "fence acquire",
        Release: "fence release",
        AcqRel: "fence acq_rel",
        SeqCst: "fence seq_cst",
    }

    /// The linkages that the device pass distinguishes.
    enum Linkage: |probe| ffi::GetLinkage(get_first_operand(probe)), "freeze ptr " _ "" {
        /// Kept even if nothing uses it.
        External: "@variable",
        /// Visible to other modules, but linked and kept only where it is used.
        LinkOnce: "@linkonce",
        Internal: "@internal",
        Private: "@private",
    }

    /// The calling conventions that the device pass sets.
    enum CallingConvention:
        |probe| ffi::GetFunctionCallConv(get_first_operand(probe)), "freeze ptr " _ ""
    {
        PtxKernel: "@kernel",
    }

    /// The fast-math flags that the device pass sets.
    enum FastMathFlag: ffi::GetFastMathFlags, "fadd " _ " float %float, %float" {
        Contract: "contract",
    }

    /// The kinds of metadata that the device pass distinguishes.
    enum NodeKind: read_metadata_kind, "freeze i32 %int, !probe !{" _ "}" {
        String: "!\"text\"",
        Tuple: "!0",
        /// A type made from another, or a field.
        DerivedType: "!DIDerivedType(tag: DW_TAG_pointer_type, baseType: null)",
        CompositeType: "!DICompositeType(tag: DW_TAG_structure_type)",
        Subprogram: "!DISubprogram(isDefinition: false, type: !DISubroutineType(types: !0))",
        LexicalBlock: "!DILexicalBlock(scope: !0)"
            "!DILexicalBlockFile(scope: !0, discriminator: 0)",
        CompileUnit: "!1",
        Namespace: "!DINamespace(scope: null)",
        TypeParameter: "!DITemplateTypeParameter(type: null)",
        Other: "!DIFile(filename: \"\", directory: \"\")" "!DIBasicType()",
    }
}
