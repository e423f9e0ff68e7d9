//! Metadata nodes, decoded on first use.

use std::sync::OnceLock;

use crate::{Deferred, Error, GlobalId, Module, Name, Result, Type, define_id, keywords};

define_id! {
    /// A metadata node. Threads add nodes too, so ids are never ordered or emitted.
    pub struct Meta;
}

/// A metadata attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag {
    pub kind: Name,
    pub node: Meta,
}

keywords! {
    pub enum MetaKind {
        Tuple = "<tuple>",
        /// A lone string or constant that is passed to an intrinsic: its one operand.
        Wrapper = "<wrapper>",
        AssignId = "DIAssignID",
        BasicType = "DIBasicType",
        CommonBlock = "DICommonBlock",
        CompileUnit = "DICompileUnit",
        CompositeType = "DICompositeType",
        DerivedType = "DIDerivedType",
        Enumerator = "DIEnumerator",
        Expression = "DIExpression",
        File = "DIFile",
        FixedPointType = "DIFixedPointType",
        GenericSubrange = "DIGenericSubrange",
        GlobalVariable = "DIGlobalVariable",
        GlobalVariableExpression = "DIGlobalVariableExpression",
        ImportedEntity = "DIImportedEntity",
        Label = "DILabel",
        LexicalBlock = "DILexicalBlock",
        LexicalBlockFile = "DILexicalBlockFile",
        LocalVariable = "DILocalVariable",
        Location = "DILocation",
        Macro = "DIMacro",
        MacroFile = "DIMacroFile",
        Module = "DIModule",
        Namespace = "DINamespace",
        ObjcProperty = "DIObjCProperty",
        StringType = "DIStringType",
        Subprogram = "DISubprogram",
        Subrange = "DISubrange",
        SubrangeType = "DISubrangeType",
        SubroutineType = "DISubroutineType",
        TemplateTypeParameter = "DITemplateTypeParameter",
        TemplateValueParameter = "DITemplateValueParameter",
        Generic = "GenericDINode",
    }
}

keywords! {
    /// The label of an operand of a specialized node.
    pub enum Field {
        /// The operands of tuples and expressions have none.
        Positional = "<positional>",
        Align = "align",
        Allocated = "allocated",
        Annotations = "annotations",
        ApiNotes = "apinotes",
        Arg = "arg",
        Associated = "associated",
        AtomGroup = "atomGroup",
        AtomRank = "atomRank",
        Attributes = "attributes",
        BaseType = "baseType",
        Bias = "bias",
        BitStride = "bitStride",
        Cc = "cc",
        Checksum = "checksum",
        ChecksumKind = "checksumkind",
        Column = "column",
        ConfigMacros = "configMacros",
        ContainingType = "containingType",
        CoroSuspendIdx = "coroSuspendIdx",
        Count = "count",
        DataLocation = "dataLocation",
        DataSize = "dataSize",
        DebugInfoForProfiling = "debugInfoForProfiling",
        Declaration = "declaration",
        Defaulted = "defaulted",
        Denominator = "denominator",
        Directory = "directory",
        Discriminator = "discriminator",
        DwarfAddressSpace = "dwarfAddressSpace",
        DwoId = "dwoId",
        Elements = "elements",
        EmissionKind = "emissionKind",
        Encoding = "encoding",
        Entity = "entity",
        EnumKind = "enumKind",
        Enums = "enums",
        ExportSymbols = "exportSymbols",
        Expr = "expr",
        ExtraData = "extraData",
        Factor = "factor",
        File = "file",
        Filename = "filename",
        Flags = "flags",
        Getter = "getter",
        Globals = "globals",
        Header = "header",
        Identifier = "identifier",
        Imports = "imports",
        IncludePath = "includePath",
        InlinedAt = "inlinedAt",
        IsArtificial = "isArtificial",
        IsDecl = "isDecl",
        IsDefinition = "isDefinition",
        IsImplicitCode = "isImplicitCode",
        IsLocal = "isLocal",
        IsOptimized = "isOptimized",
        IsUnsigned = "isUnsigned",
        KeyInstructions = "keyInstructions",
        Kind = "kind",
        Language = "language",
        Line = "line",
        LinkageName = "linkageName",
        LowerBound = "lowerBound",
        Macros = "macros",
        Name = "name",
        NameTableKind = "nameTableKind",
        Nodes = "nodes",
        NumExtraInhabitants = "num_extra_inhabitants",
        Numerator = "numerator",
        Offset = "offset",
        Operands = "operands",
        Producer = "producer",
        PtrAuthAuthenticatesNullValues = "ptrAuthAuthenticatesNullValues",
        PtrAuthExtraDiscriminator = "ptrAuthExtraDiscriminator",
        PtrAuthIsAddressDiscriminated = "ptrAuthIsAddressDiscriminated",
        PtrAuthIsaPointer = "ptrAuthIsaPointer",
        PtrAuthKey = "ptrAuthKey",
        RangesBaseAddress = "rangesBaseAddress",
        Rank = "rank",
        RetainedNodes = "retainedNodes",
        RetainedTypes = "retainedTypes",
        RuntimeLang = "runtimeLang",
        RuntimeVersion = "runtimeVersion",
        Scope = "scope",
        ScopeLine = "scopeLine",
        Sdk = "sdk",
        Setter = "setter",
        Size = "size",
        Source = "source",
        SourceLanguageName = "sourceLanguageName",
        SourceLanguageVersion = "sourceLanguageVersion",
        SpFlags = "spFlags",
        Specification = "specification",
        SplitDebugFilename = "splitDebugFilename",
        SplitDebugInlining = "splitDebugInlining",
        Stride = "stride",
        StringLength = "stringLength",
        StringLengthExpression = "stringLengthExpression",
        StringLocationExpression = "stringLocationExpression",
        Sysroot = "sysroot",
        Tag = "tag",
        TargetFuncName = "targetFuncName",
        TemplateParams = "templateParams",
        ThisAdjustment = "thisAdjustment",
        ThrownTypes = "thrownTypes",
        Type = "type",
        Types = "types",
        Unit = "unit",
        UpperBound = "upperBound",
        Value = "value",
        Var = "var",
        VirtualIndex = "virtualIndex",
        Virtuality = "virtuality",
        VtableHolder = "vtableHolder",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MetaValue {
    Null,
    Node(Meta),
    String(Box<[u8]>),
    /// A bare number. Names such as `DW_TAG_member` and `DIFlagPrototyped` are read as numbers.
    Number(i128),
    Bool(bool),
    /// An integer constant of up to 64 bits, zero-extended.
    Int(Type, u64),
    Global(GlobalId),
    /// Any other constant.
    Constant(Deferred),
}

/// Fields have the names and the meaning of LLVM 22's text. One left out has its default value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MetaNode {
    pub kind: MetaKind,
    pub distinct: bool,
    pub operands: Box<[(Field, MetaValue)]>,
}

impl MetaNode {
    pub fn field(&self, field: Field) -> Option<&MetaValue> {
        self.operands.iter().find(|operand| operand.0 == field).map(|operand| &operand.1)
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = &MetaValue> {
        self.operands.iter().map(|operand| &operand.1)
    }
}

#[derive(Clone, Debug)]
pub struct NamedMetadata {
    pub name: Box<[u8]>,
    pub nodes: Vec<Meta>,
}

/// A node's place in the input, and the node itself once it has been wanted.
#[derive(Default)]
pub struct LazyNode {
    position: Option<std::num::NonZeroU64>,
    node: OnceLock<Box<MetaNode>>,
}

impl LazyNode {
    /// `position` is what the decoder will be given.
    pub fn at(position: u64) -> Self {
        Self { position: std::num::NonZeroU64::new(position + 1), node: OnceLock::new() }
    }
}

impl From<MetaNode> for LazyNode {
    fn from(node: MetaNode) -> Self {
        Self { position: None, node: Box::new(node).into() }
    }
}

#[derive(Default)]
pub struct Metadata {
    /// The nodes that the reader indexed up front: `Meta(1)` onwards.
    pub indexed: Vec<LazyNode>,
    /// The nodes that were added later, which are numbered after those.
    added: boxcar::Vec<LazyNode>,
    pub named: Vec<NamedMetadata>,
}

impl Metadata {
    pub fn add(&self, node: impl Into<LazyNode>) -> Meta {
        Meta((self.indexed.len() + self.added.push(node.into()) + 1) as u32)
    }

    pub fn named(&self, name: &str) -> &[Meta] {
        let list = self.named.iter().find(|list| *list.name == *name.as_bytes());
        list.map_or(&[], |list| &list.nodes)
    }

    fn lazy(&self, id: Meta) -> Option<&LazyNode> {
        let index = (id.0 as usize).checked_sub(1)?;
        self.indexed.get(index).or_else(|| self.added.get(index - self.indexed.len()))
    }
}

impl Module {
    pub fn node(&self, id: Meta) -> Result<&MetaNode> {
        let undefined = || Error::new("use of an undefined metadata node");
        let lazy = self.metadata.lazy(id).ok_or_else(undefined)?;
        if let Some(node) = lazy.node.get() {
            return Ok(node);
        }
        let position = lazy.position.ok_or_else(undefined)?.get() - 1;
        let node = self.decoder.metadata(self, Deferred { position, ..Deferred::default() })?;
        Ok(lazy.node.get_or_init(|| Box::new(node)))
    }

    /// The value of an entry of `!llvm.module.flags`.
    pub fn flag(&self, key: &str) -> Result<Option<&MetaValue>> {
        for &entry in self.metadata.named("llvm.module.flags") {
            if let [_, (_, MetaValue::String(name)), (_, value)] = &*self.node(entry)?.operands
                && **name == *key.as_bytes()
            {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    pub fn int_flag(&self, key: &str) -> Result<Option<u64>> {
        Ok(match self.flag(key)? {
            Some(&MetaValue::Int(_, value)) => Some(value),
            _ => None,
        })
    }
}
