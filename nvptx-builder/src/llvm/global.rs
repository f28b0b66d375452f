//! Functions and global variables.

use super::enums::{CallingConvention, Linkage, ValueKind};
use super::ffi;
use super::handle::{Block, SHARED_ADDRESS_SPACE, Type, Value, collect_list};
use super::module::Module;
use std::ptr::null_mut;

const FUNCTION_INDEX: u32 = u32::MAX;
const FIRST_PARAMETER_INDEX: u32 = 1;

/// Returns 0 if `name` is a string attribute.
fn get_attribute_kind(name: &str) -> u32 {
    ffi::GetEnumAttributeKindForName(name.as_ptr(), name.len())
}

impl Value {
    pub fn is_declaration(self) -> bool {
        ffi::IsDeclaration(self) != 0
    }

    /// A function's signature, or the type of a variable's contents.
    pub fn value_type(self) -> Type {
        ffi::GlobalGetValueType(self)
    }

    /// Whether other modules cannot see this global.
    pub fn is_local(self) -> bool {
        matches!(Linkage::decode(ffi::GetLinkage(self)), Some(Linkage::Internal | Linkage::Private))
    }

    pub fn set_linkage(self, linkage: Linkage) {
        ffi::SetVisibility(self, 0);
        ffi::SetLinkage(self, linkage.encode());
    }

    /// Removes the section and the comdat, which apply only to the host's linker.
    pub fn clear_section_and_comdat(self) {
        ffi::SetSection(self, c"".as_ptr());
        ffi::SetComdat(self, null_mut());
    }

    pub fn delete_variable(self) {
        assert!(self.kind() == ValueKind::Variable);
        ffi::DeleteGlobal(self);
    }

    pub fn aliasee(self) -> Value {
        ffi::AliasGetAliasee(self)
    }

    /// The contents of a variable that never changes.
    pub fn constant_contents(self) -> Option<Value> {
        (self.kind() == ValueKind::Variable && self.is_constant())
            .then(|| ffi::GetInitializer(self))?
    }

    pub fn is_constant(self) -> bool {
        ffi::IsGlobalConstant(self) != 0
    }

    pub fn is_thread_local(self) -> bool {
        ffi::IsThreadLocal(self) != 0
    }

    /// Makes this variable a declaration.
    pub fn remove_initializer(self) {
        ffi::SetInitializer(self, None);
        self.set_linkage(Linkage::External);
    }

    /// Whether this variable is in the address space that host code uses.
    pub fn is_generic(self) -> bool {
        self.ty() == ffi::PointerTypeInContext(self.context(), 0)
    }

    /// Whether this variable is in shared memory.
    pub fn is_shared(self) -> bool {
        self.ty() == ffi::PointerTypeInContext(self.context(), SHARED_ADDRESS_SPACE)
    }

    pub fn first_parameter(self) -> Option<Value> {
        ffi::GetFirstParam(self)
    }

    pub fn blocks(self) -> Vec<Block> {
        collect_list(ffi::GetFirstBasicBlock(self), ffi::GetNextBasicBlock)
    }

    pub fn instructions(self) -> Vec<Value> {
        self.blocks().into_iter().map(Block::instructions).collect::<Vec<_>>().concat()
    }

    pub fn append_block(self) -> Block {
        ffi::AppendBasicBlockInContext(self.context(), self, c"".as_ptr())
    }

    /// The direct calls of this function.
    pub fn calls(self) -> Vec<Value> {
        let mut users = self.users();
        users.retain(|user| user.callee() == Some(self));
        users
    }

    pub fn clear_personality(self) {
        ffi::SetPersonalityFn(self, None);
    }

    pub fn has_attribute(self, name: &str) -> bool {
        let attribute = match get_attribute_kind(name) {
            0 => ffi::GetStringAttributeAtIndex(
                self,
                FUNCTION_INDEX,
                name.as_ptr(),
                name.len() as u32,
            ),
            kind => ffi::GetEnumAttributeAtIndex(self, FUNCTION_INDEX, kind),
        };
        !attribute.is_null()
    }

    pub fn add_attribute(self, name: &str) {
        self.add_attribute_at(FUNCTION_INDEX, name, 0);
    }

    /// Gives this function the enum attribute `name` of `source`, with its value.
    pub fn copy_attribute(self, source: Value, name: &str) {
        let attribute =
            ffi::GetEnumAttributeAtIndex(source, FUNCTION_INDEX, get_attribute_kind(name));
        assert!(!attribute.is_null(), "`{}` has no attribute `{name}`", source.name());
        ffi::AddAttributeAtIndex(self, FUNCTION_INDEX, attribute);
    }

    pub fn remove_attribute(self, name: &str) {
        match get_attribute_kind(name) {
            0 => ffi::RemoveStringAttributeAtIndex(
                self,
                FUNCTION_INDEX,
                name.as_ptr(),
                name.len() as u32,
            ),
            kind => ffi::RemoveEnumAttributeAtIndex(self, FUNCTION_INDEX, kind),
        }
    }

    /// The `align` attribute of a call's pointer `argument`, in bytes.
    pub fn argument_alignment(self, argument: u32) -> u64 {
        let index = FIRST_PARAMETER_INDEX + argument;
        let align = ffi::GetCallSiteEnumAttribute(self, index, get_attribute_kind("align"));
        if align.is_null() { 1 } else { ffi::GetEnumAttributeValue(align) }
    }

    /// Adds a function attribute to a call site.
    pub fn add_call_attribute(self, name: &str) {
        let attribute = ffi::CreateEnumAttribute(self.context(), get_attribute_kind(name), 0);
        ffi::AddCallSiteAttribute(self, FUNCTION_INDEX, attribute);
    }

    /// Removes a function attribute from a call site.
    pub fn remove_call_attribute(self, name: &str) {
        ffi::RemoveCallSiteEnumAttribute(self, FUNCTION_INDEX, get_attribute_kind(name));
    }

    /// Removes the attributes and metadata of a load or a call that may hold only after a check.
    pub fn drop_ub_implying_attributes(self) {
        for kind in ["noundef", "range", "nonnull", "align", "dereferenceable"] {
            self.set_metadata(kind, None);
        }
        if self.callee().is_some() {
            // The result is at index 0.
            for index in 0..=ffi::GetNumArgOperands(self) {
                ffi::RemoveCallSiteEnumAttribute(self, index, get_attribute_kind("noundef"));
            }
        }
    }

    /// Whether a function's result depends on its arguments alone, and it has no effects.
    pub fn is_pure(self) -> bool {
        let memory =
            ffi::GetEnumAttributeAtIndex(self, FUNCTION_INDEX, get_attribute_kind("memory"));
        !memory.is_null()
            && ffi::GetEnumAttributeValue(memory) == 0
            && !self.has_attribute("convergent")
    }

    fn add_attribute_at(self, index: u32, name: &str, value: u64) {
        let (context, len) = (self.context(), name.len() as u32);
        let attribute = match get_attribute_kind(name) {
            0 => ffi::CreateStringAttribute(context, name.as_ptr(), len, "".as_ptr(), 0),
            kind => ffi::CreateEnumAttribute(context, kind, value),
        };
        ffi::AddAttributeAtIndex(self, index, attribute);
    }
}

impl Module<'_> {
    /// Sets the number of bytes that `kernel` takes by value.
    pub fn set_parameter_size(&self, kernel: Value, bytes: u64) {
        let (context, kind) = (self.context, get_attribute_kind("byval"));
        let by_value = ffi::CreateTypeAttribute(context.raw, kind, context.byte_array_type(bytes));
        ffi::AddAttributeAtIndex(kernel, FIRST_PARAMETER_INDEX, by_value);
    }

    /// Makes `function` an entry point whose pointer parameter is `bytes` bytes, passed by value
    /// and read in place.
    pub fn make_kernel(&self, function: Value, bytes: u64, align: u64) {
        let context = self.context;
        ffi::SetFunctionCallConv(function, CallingConvention::PtxKernel.encode());
        self.set_parameter_size(function, bytes);
        function.add_attribute_at(FIRST_PARAMETER_INDEX, "align", align);
        // LLVM infers `readnone` if the kernel reads its parameter only through the marker.
        let inferred = get_attribute_kind("readnone");
        ffi::RemoveEnumAttributeAtIndex(function, FIRST_PARAMETER_INDEX, inferred);
        function.add_attribute_at(FIRST_PARAMETER_INDEX, "readonly", 0);
        if ffi::get_version().is_some_and(|version| version.major >= 22) {
            return function.add_attribute_at(FIRST_PARAMETER_INDEX, "nvvm.grid_constant", 0);
        }
        let first = context.tuple(&[context.constant_node(context.int_type(32).const_int(1))]);
        let annotation = [context.constant_node(function), context.string("grid_constant"), first];
        let annotation = context.tuple(&annotation).as_value();
        ffi::AddNamedMetadataOperand(self.raw, c"nvvm.annotations".as_ptr(), annotation);
    }
}
