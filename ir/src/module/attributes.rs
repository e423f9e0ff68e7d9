//! Attributes of functions, parameters and calls.

use crate::{Align, MemoryEffects, Name, Type, define_id, keywords};

keywords! {
    pub enum Attr {
        Align = "align",
        AlignStack = "alignstack",
        AllocAlign = "allocalign",
        AllocKind = "allockind",
        AllocPtr = "allocptr",
        AllocSize = "allocsize",
        AlwaysInline = "alwaysinline",
        Builtin = "builtin",
        ByRef = "byref",
        ByVal = "byval",
        Captures = "captures",
        Cold = "cold",
        Convergent = "convergent",
        CoroElideSafe = "coro_elide_safe",
        CoroOnlyDestroyWhenComplete = "coro_only_destroy_when_complete",
        DeadOnReturn = "dead_on_return",
        DeadOnUnwind = "dead_on_unwind",
        Dereferenceable = "dereferenceable",
        DereferenceableOrNull = "dereferenceable_or_null",
        DisableSanitizerInstrumentation = "disable_sanitizer_instrumentation",
        ElementType = "elementtype",
        FnRetThunkExtern = "fn_ret_thunk_extern",
        Hot = "hot",
        HybridPatchable = "hybrid_patchable",
        ImmArg = "immarg",
        InAlloca = "inalloca",
        Initializes = "initializes",
        InlineHint = "inlinehint",
        InReg = "inreg",
        JumpTable = "jumptable",
        Memory = "memory",
        MinSize = "minsize",
        MustProgress = "mustprogress",
        Naked = "naked",
        Nest = "nest",
        NoAlias = "noalias",
        NoBuiltin = "nobuiltin",
        NoCallback = "nocallback",
        NoCfCheck = "nocf_check",
        NoCreateUndefOrPoison = "nocreateundeforpoison",
        NoDivergenceSource = "nodivergencesource",
        NoDuplicate = "noduplicate",
        NoExt = "noext",
        NoFpClass = "nofpclass",
        NoFree = "nofree",
        NoImplicitFloat = "noimplicitfloat",
        NoInline = "noinline",
        NoMerge = "nomerge",
        NonLazyBind = "nonlazybind",
        NonNull = "nonnull",
        NoProfile = "noprofile",
        NoRecurse = "norecurse",
        NoRedZone = "noredzone",
        NoReturn = "noreturn",
        NoSanitizeBounds = "nosanitize_bounds",
        NoSanitizeCoverage = "nosanitize_coverage",
        NoSync = "nosync",
        NoUndef = "noundef",
        NoUnwind = "nounwind",
        NullPointerIsValid = "null_pointer_is_valid",
        OptDebug = "optdebug",
        OptForFuzzing = "optforfuzzing",
        OptNone = "optnone",
        OptSize = "optsize",
        Preallocated = "preallocated",
        PresplitCoroutine = "presplitcoroutine",
        Range = "range",
        ReadNone = "readnone",
        ReadOnly = "readonly",
        Returned = "returned",
        ReturnsTwice = "returns_twice",
        SafeStack = "safestack",
        SanitizeAddress = "sanitize_address",
        SanitizeAllocToken = "sanitize_alloc_token",
        SanitizeHwaddress = "sanitize_hwaddress",
        SanitizeMemory = "sanitize_memory",
        SanitizeMemtag = "sanitize_memtag",
        SanitizeNumericalStability = "sanitize_numerical_stability",
        SanitizeRealtime = "sanitize_realtime",
        SanitizeRealtimeBlocking = "sanitize_realtime_blocking",
        SanitizeThread = "sanitize_thread",
        SanitizeType = "sanitize_type",
        ShadowCallStack = "shadowcallstack",
        SignExt = "signext",
        SkipProfile = "skipprofile",
        Speculatable = "speculatable",
        SpeculativeLoadHardening = "speculative_load_hardening",
        StructRet = "sret",
        Ssp = "ssp",
        SspReq = "sspreq",
        SspStrong = "sspstrong",
        StrictFp = "strictfp",
        SwiftAsync = "swiftasync",
        SwiftError = "swifterror",
        SwiftSelf = "swiftself",
        UwTable = "uwtable",
        VscaleRange = "vscale_range",
        WillReturn = "willreturn",
        Writable = "writable",
        WriteOnly = "writeonly",
        ZeroExt = "zeroext",
    }
}

const _: () = assert!(Attr::ALL.len() <= 128);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AttrValue {
    /// Of `align`, `alignstack` and the two `dereferenceable`s.
    Bytes(u64),
    Type(Type),
    /// What stands between the parentheses, in LLVM 22's syntax.
    Text(Box<str>),
}

/// A `"key"="value"` attribute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StringAttr {
    pub key: Box<[u8]>,
    pub value: Box<[u8]>,
}

/// The attributes in one position.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrSet {
    present: u128,
    /// The `memory` attribute, decoded.
    memory: MemoryEffects,
    values: Vec<(Attr, AttrValue)>,
    strings: Vec<StringAttr>,
}

impl AttrSet {
    #[inline]
    pub fn has(&self, attr: Attr) -> bool {
        self.present >> attr as u32 & 1 != 0
    }

    pub fn insert(&mut self, attr: Attr, value: Option<AttrValue>) {
        self.remove(attr);
        self.present |= 1 << attr as u32;
        if let (Attr::Memory, Some(AttrValue::Text(text))) = (attr, &value) {
            self.memory = MemoryEffects::parse(text);
        }
        if let Some(value) = value {
            let at = self.values.partition_point(|known| known.0 < attr);
            self.values.insert(at, (attr, value));
        }
    }

    pub fn remove(&mut self, attr: Attr) {
        self.present &= !(1 << attr as u32);
        self.values.retain(|known| known.0 != attr);
        if attr == Attr::Memory {
            self.memory = MemoryEffects::ANY;
        }
    }

    #[inline]
    pub fn memory(&self) -> MemoryEffects {
        self.memory
    }

    pub(crate) fn insert_string(&mut self, attr: StringAttr) {
        match self.strings.binary_search_by(|known| known.key.cmp(&attr.key)) {
            Ok(at) => self.strings[at] = attr,
            Err(at) => self.strings.insert(at, attr),
        }
    }

    pub fn value(&self, attr: Attr) -> Option<&AttrValue> {
        self.values.iter().find(|known| known.0 == attr).map(|known| &known.1)
    }

    pub fn type_of(&self, attr: Attr) -> Option<Type> {
        match self.value(attr)? {
            AttrValue::Type(ty) => Some(*ty),
            _ => None,
        }
    }

    pub fn align_of(&self, attr: Attr) -> Option<Align> {
        match self.value(attr)? {
            AttrValue::Bytes(bytes) => Align::new(*bytes),
            _ => None,
        }
    }

    pub fn string(&self, key: &str) -> Option<&[u8]> {
        self.strings.iter().find(|known| *known.key == *key.as_bytes()).map(|known| &*known.value)
    }

    pub fn keywords(&self) -> impl Iterator<Item = (Attr, Option<&AttrValue>)> {
        Attr::ALL.iter().filter(|&&attr| self.has(attr)).map(|&attr| (attr, self.value(attr)))
    }

    pub fn strings(&self) -> &[StringAttr] {
        &self.strings
    }
}

define_id! {
    /// An interned [`AttrSet`]. `NONE` is the empty set.
    pub struct AttrSetId;
}

define_id! {
    /// An interned [`AttrList`]. `NONE` is a C call with no attributes.
    pub struct AttrListId;
}

/// A calling convention, by LLVM's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallConv(pub u16);

impl CallConv {
    pub const C: Self = Self(0);
    pub const FAST: Self = Self(8);
    pub const COLD: Self = Self(9);
    pub const PRESERVE_MOST: Self = Self(14);

    /// Whether every target has it, as C's convention or one very like it.
    #[inline]
    pub fn is_portable(self) -> bool {
        matches!(self, Self::C | Self::FAST | Self::COLD | Self::PRESERVE_MOST)
    }

    /// Those of our targets that have a name. The rest are written as `cc` and a number.
    pub const KEYWORDS: &[(&str, Self)] = &[
        ("ccc", Self(0)),
        ("fastcc", Self(8)),
        ("coldcc", Self(9)),
        ("ghccc", Self(10)),
        ("anyregcc", Self(13)),
        ("preserve_mostcc", Self(14)),
        ("preserve_allcc", Self(15)),
        ("swiftcc", Self(16)),
        ("cxx_fast_tlscc", Self(17)),
        ("tailcc", Self(18)),
        ("cfguard_checkcc", Self(19)),
        ("swifttailcc", Self(20)),
        ("preserve_nonecc", Self(21)),
        ("x86_stdcallcc", Self(64)),
        ("x86_fastcallcc", Self(65)),
        ("arm_apcscc", Self(66)),
        ("arm_aapcscc", Self(67)),
        ("arm_aapcs_vfpcc", Self(68)),
        ("x86_thiscallcc", Self(70)),
        ("intel_ocl_bicc", Self(77)),
        ("x86_64_sysvcc", Self(78)),
        ("win64cc", Self(79)),
        ("x86_vectorcallcc", Self(80)),
        ("x86_intrcc", Self(83)),
        ("x86_regcallcc", Self(92)),
        ("aarch64_vector_pcs", Self(97)),
        ("aarch64_sve_vector_pcs", Self(98)),
        ("aarch64_sme_preservemost_from_x0", Self(102)),
        ("aarch64_sme_preservemost_from_x2", Self(103)),
        ("graalcc", Self(107)),
        ("aarch64_sme_preservemost_from_x1", Self(111)),
    ];
}

/// A run of a call's last operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bundle {
    pub tag: Name,
    pub operands: u32,
}

/// Everything that a function or a call states besides its types.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrList {
    pub convention: CallConv,
    pub function: AttrSetId,
    pub result: AttrSetId,
    /// Trailing parameters without attributes may be left out.
    pub params: Box<[AttrSetId]>,
    pub bundles: Box<[Bundle]>,
}

impl AttrList {
    #[inline]
    pub fn param(&self, index: usize) -> AttrSetId {
        self.params.get(index).copied().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn bundle_operands(&self) -> usize {
        self.bundles.iter().map(|bundle| bundle.operands as usize).sum()
    }
}
