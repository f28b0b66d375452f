//! Metadata and debug information.

use super::enums::NodeKind;
use super::ffi::{self, Raw};
use super::handle::{Metadata, Value, collect_list};
use super::module::{Context, Module};
use crate::error::Result;
use std::collections::HashSet;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node {
    raw: Metadata,
    context: Raw,
}

/// A source location and its function.
#[derive(Clone)]
pub struct Frame {
    pub symbol: String,
    pub crate_name: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Context {
    pub fn string(&self, text: &str) -> Node {
        let raw = ffi::MDStringInContext2(self.raw, text.as_ptr(), text.len());
        Node { raw, context: self.raw }
    }

    pub fn tuple(&self, operands: &[Node]) -> Node {
        let operands: Vec<_> = operands.iter().map(|node| node.raw).collect();
        let raw = ffi::MDNodeInContext2(self.raw, operands.as_ptr(), operands.len());
        Node { raw, context: self.raw }
    }

    pub fn constant_node(&self, constant: Value) -> Node {
        Node::of(constant)
    }

    /// Records that the conditional `branch` almost always leads to its successor `index`.
    pub fn set_likely_successor(&self, branch: Value, index: usize) {
        let [first, second] = [0, 1].map(|successor| {
            let weight = if successor == index { 2000 } else { 1 };
            self.constant_node(self.int_type(32).const_int(weight))
        });
        branch.set_metadata(
            "prof",
            Some(self.tuple(&[self.string("branch_weights"), first, second])),
        );
    }
}

impl Node {
    // Every scope and type starts with its file, its parent and its name.
    const FILE: usize = 0;
    const PARENT: usize = 1;
    const NAME: usize = 2;
    const LINKAGE_NAME: usize = 3;

    fn of(value: Value) -> Self {
        Self { raw: ffi::ValueAsMetadata(value), context: value.context() }
    }

    pub(super) fn as_value(self) -> Value {
        ffi::MetadataAsValue(self.context, self.raw)
    }

    pub fn kind(self) -> NodeKind {
        NodeKind::decode(ffi::GetMetadataKind(self.raw)).unwrap_or(NodeKind::Other)
    }

    fn operand_slots(self) -> Vec<Option<Node>> {
        let node = self.as_value();
        let mut slots = vec![None; ffi::GetMDNodeNumOperands(node) as usize];
        ffi::GetMDNodeOperands(node, slots.as_mut_ptr());
        slots.into_iter().map(|slot| slot.map(Node::of)).collect()
    }

    fn operand_at(self, index: usize) -> Option<Node> {
        *self.operand_slots().get(index)?
    }

    fn text_at(self, index: usize) -> Option<String> {
        let text = self.operand_at(index).filter(|node| node.kind() == NodeKind::String)?;
        let mut len = 0;
        Some(ffi::copy_text(ffi::GetMDString(text.as_value(), &mut len), len as usize))
    }

    /// The operands that are set.
    pub fn operands(self) -> Vec<Node> {
        self.operand_slots().into_iter().flatten().collect()
    }

    /// The operands of a type or a field that follow its name. Their order depends on LLVM's version.
    pub fn type_operands(self) -> Vec<Node> {
        self.operand_slots().into_iter().skip(Self::NAME + 1).flatten().collect()
    }

    /// The name of a scope, a type or a field.
    pub fn name(self) -> Option<String> {
        self.text_at(Self::NAME)
    }

    /// The DWARF tag of a type or a field.
    pub fn tag(self) -> u16 {
        ffi::GetDINodeTag(self.raw)
    }

    /// The size of a type or a field.
    pub fn size_in_bits(self) -> u64 {
        ffi::DITypeGetSizeInBits(self.raw)
    }

    pub fn is_type(self) -> bool {
        matches!(self.kind(), NodeKind::DerivedType | NodeKind::CompositeType)
    }

    /// The first type argument of a subprogram, unless it is a primitive type.
    pub fn type_argument(self) -> Option<Node> {
        let lists = self.operands().into_iter().filter(|node| node.kind() == NodeKind::Tuple);
        let mut parameters = lists.flat_map(Node::operands);
        let parameter = parameters.find(|node| node.kind() == NodeKind::TypeParameter)?;
        parameter.operands().into_iter().find(|node| node.is_type())
    }

    /// This scope and its ancestors.
    fn scopes(self) -> impl Iterator<Item = Node> {
        let parent = |scope: &Node| {
            scope
                .operand_at(Self::PARENT)
                .filter(|s| !matches!(s.kind(), NodeKind::CompileUnit | NodeKind::Other))
        };
        std::iter::successors(Some(self), parent)
    }

    /// The crate that declares a scope or a type.
    pub fn crate_name(self) -> Option<String> {
        self.scopes().filter(|scope| scope.kind() == NodeKind::Namespace).last()?.name()
    }

    fn to_frame(self, line: u32, column: u32) -> Frame {
        let function = self.scopes().find(|scope| scope.kind() == NodeKind::Subprogram);
        let mut len = 0;
        let file = ffi::DIScopeGetFile(self.raw)
            .map(|file| ffi::copy_text(ffi::DIFileGetFilename(file, &mut len), len as usize));
        let symbol = function.and_then(|f| f.text_at(Self::LINKAGE_NAME).or_else(|| f.name()));
        Frame {
            symbol: symbol.unwrap_or_default(),
            crate_name: self.crate_name().unwrap_or_default(),
            file: file.unwrap_or_default(),
            line,
            column,
        }
    }
}

impl Module<'_> {
    /// Keeps only the debug information that maps code to lines. That excludes the checksums of
    /// the source files, with which any edit would change every kernel.
    pub fn keep_line_tables(&self) -> Result<()> {
        self.run_passes("strip-nonlinetable-debuginfo")?;
        let context = self.context.raw;
        let mut scopes = HashSet::new();
        for function in self.functions() {
            let mut function_scopes: Vec<_> = ffi::GetSubprogram(function).into_iter().collect();
            for instruction in function.instructions() {
                let mut location = ffi::InstructionGetDebugLoc(instruction);
                while let Some(current) = location {
                    let scope = ffi::DILocationGetScope(current);
                    function_scopes.extend((!function_scopes.ends_with(&[scope])).then_some(scope));
                    location = ffi::DILocationGetInlinedAt(current);
                }
            }
            scopes.extend(function_scopes);
        }
        let builder = ffi::CreateDIBuilder(self.raw);
        for &scope in &scopes {
            let Some(file) = ffi::DIScopeGetFile(scope) else { continue };
            let [name, directory] = [ffi::DIFileGetFilename, ffi::DIFileGetDirectory].map(|part| {
                let mut len = 0;
                // PTX has no way to escape these.
                let needs_escape = |c: char| c == '"' || c == '\\' || c.is_control();
                ffi::copy_text(part(file, &mut len), len as usize).replace(needs_escape, "?")
            });
            let file_without_checksum = ffi::DIBuilderCreateFile(
                builder,
                name.as_ptr(),
                name.len(),
                directory.as_ptr(),
                directory.len(),
            );
            // In a line table, a function's parent is its file.
            for slot in [Node::FILE, Node::PARENT] {
                ffi::ReplaceMDNodeOperandWith(
                    ffi::MetadataAsValue(context, scope),
                    slot as u32,
                    file_without_checksum,
                );
            }
        }
        ffi::DisposeDIBuilder(builder);
        self.use_line_directives(scopes)
    }

    /// Moves `subprograms` to one compile unit of the emission kind `DebugDirectivesOnly`. Any other
    /// kind makes the driver compile for a debugger, and only textual IR can name this one.
    fn use_line_directives(&self, subprograms: HashSet<Metadata>) -> Result<()> {
        let template = self.context.parse_ir(
            r#"define void @template() { ret void, !unit !0 }
               !0 = distinct !DICompileUnit(language: DW_LANG_Rust, isOptimized: true,
                   file: !DIFile(filename: "kernel", directory: ""), emissionKind: DebugDirectivesOnly)"#,
        )?;
        let unit = template.instructions()[0].metadata("unit").expect("the template has `!unit`");
        for raw in subprograms {
            let subprogram = Node { raw, context: self.context.raw };
            let is_unit =
                |slot: &Option<Node>| slot.is_some_and(|node| node.kind() == NodeKind::CompileUnit);
            if let Some(index) = subprogram.operand_slots().iter().position(is_unit) {
                ffi::ReplaceMDNodeOperandWith(subprogram.as_value(), index as u32, unit.raw);
            }
        }
        ffi::AddNamedMetadataOperand(self.raw, c"llvm.dbg.cu".as_ptr(), unit.as_value());
        self.run_passes("strip-dead-debug-info")
    }
}

impl Value {
    fn metadata_kind(self, name: &str) -> u32 {
        ffi::GetMDKindIDInContext(self.context(), name.as_ptr(), name.len() as u32)
    }

    pub fn metadata(self, kind: &str) -> Option<Node> {
        ffi::GetMetadata(self, self.metadata_kind(kind)).map(Node::of)
    }

    pub fn set_metadata(self, kind: &str, node: Option<Node>) {
        ffi::SetMetadata(self, self.metadata_kind(kind), node.map(Node::as_value));
    }

    /// A function's debug information.
    pub fn subprogram(self) -> Option<Node> {
        ffi::GetSubprogram(self).map(|raw| Node { raw, context: self.context() })
    }

    /// The debug information of the function that an instruction was written in.
    pub fn scope(self) -> Option<Node> {
        let raw = ffi::DILocationGetScope(ffi::InstructionGetDebugLoc(self)?);
        Node { raw, context: self.context() }.scopes().find(|s| s.kind() == NodeKind::Subprogram)
    }

    /// The location of a function's definition.
    pub fn definition_frame(self) -> Option<Frame> {
        self.subprogram().map(|node| node.to_frame(ffi::DISubprogramGetLine(node.raw), 0))
    }

    /// An instruction's location, followed by each call site that it was inlined at.
    pub fn inline_frames(self) -> Vec<Frame> {
        let frame = |location| {
            let scope = Node { raw: ffi::DILocationGetScope(location), context: self.context() };
            scope.to_frame(ffi::DILocationGetLine(location), ffi::DILocationGetColumn(location))
        };
        let locations =
            collect_list(ffi::InstructionGetDebugLoc(self), ffi::DILocationGetInlinedAt);
        locations.into_iter().map(frame).collect()
    }
}
