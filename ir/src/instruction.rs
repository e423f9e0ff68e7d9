//! What a value is: its opcode, its flags, and the details that are packed into its immediate.

use crate::{Align, AttrListId, Name, Type, keywords};

keywords! {
    /// Each comment gives the operands, then what the immediate holds.
    /// A terminator's successors are a column of its block.
    ///
    /// A constant expression has an instruction's opcode and is in no block.
    pub enum Opcode {
        /// A use that the reader has seen before its definition.
        Placeholder = "<placeholder>",
        /// Immediate: the position among the parameters.
        Param = "<param>",

        /// An integer of up to 64 bits. Immediate: its bits, zero-extended.
        Int = "<int>",
        /// A float of up to 64 bits. Immediate: its bits.
        Float = "<float>",
        /// A wider integer or float, or an array of i8 to i64 or of floats of up to 64 bits.
        /// Immediate: the span of its little-endian bytes, as many as the type's store size.
        Bytes = "<bytes>",
        /// A null pointer, `none`, or an all-zero aggregate or vector. Never an integer or a float.
        Zero = "zeroinitializer",
        Undef = "undef",
        Poison = "poison",
        /// The members of a struct, an array or a vector.
        Aggregate = "<aggregate>",
        /// `[scalar]`, in every lane.
        Splat = "splat",
        /// Immediate: a [`GlobalId`](crate::GlobalId).
        Global = "<global>",
        /// `[function]`. Immediate: the [`Name`] in that function's `label` column.
        BlockAddress = "blockaddress",
        /// `[global]`.
        DsoLocalEquivalent = "dso_local_equivalent",
        /// `[global]`.
        NoCfi = "no_cfi",
        /// A callee whose name starts with `llvm.`, declared or not. Immediate: an [`IntrinsicRef`].
        Intrinsic = "<intrinsic>",
        /// A callee. Immediate: an [`InlineAsmId`](crate::InlineAsmId).
        InlineAsm = "asm",
        /// An argument of type `metadata`. Immediate: a [`Meta`](crate::Meta).
        Metadata = "metadata",

        Add = "add",
        Sub = "sub",
        Mul = "mul",
        UDiv = "udiv",
        SDiv = "sdiv",
        URem = "urem",
        SRem = "srem",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        And = "and",
        Or = "or",
        Xor = "xor",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        FRem = "frem",
        FNeg = "fneg",

        Trunc = "trunc",
        ZExt = "zext",
        SExt = "sext",
        FpTrunc = "fptrunc",
        FpExt = "fpext",
        FpToUi = "fptoui",
        FpToSi = "fptosi",
        UiToFp = "uitofp",
        SiToFp = "sitofp",
        PtrToInt = "ptrtoint",
        PtrToAddr = "ptrtoaddr",
        IntToPtr = "inttoptr",
        Bitcast = "bitcast",
        AddrSpaceCast = "addrspacecast",

        /// `[left, right]`. Immediate: an [`IntPredicate`].
        ICmp = "icmp",
        /// `[left, right]`. Immediate: a [`FloatPredicate`].
        FCmp = "fcmp",
        /// `[condition, if_true, if_false]`.
        Select = "select",
        Freeze = "freeze",
        /// One operand per incoming edge. Immediate: the span of those edges' blocks.
        Phi = "phi",
        /// `[pointer, indices...]`. Immediate: the source element [`Type`]. That of a constant is
        /// also an `Indexing`.
        Gep = "getelementptr",
        /// `[aggregate, i32 indices...]`.
        ExtractValue = "extractvalue",
        /// `[aggregate, member, i32 indices...]`.
        InsertValue = "insertvalue",
        /// `[vector, index]`.
        ExtractElement = "extractelement",
        /// `[vector, element, index]`.
        InsertElement = "insertelement",
        /// `[left, right, mask]`.
        ShuffleVector = "shufflevector",

        /// `[count]`. Immediate: an [`Allocation`].
        Alloca = "alloca",
        /// `[pointer]`. This and the next four have an [`Access`] as their immediate.
        Load = "load",
        /// `[value, pointer]`.
        Store = "store",
        /// `[pointer, value]`.
        AtomicRmw = "atomicrmw",
        /// `[pointer, expected, replacement]`.
        CmpXchg = "cmpxchg",
        Fence = "fence",
        /// `[va_list]`.
        VaArg = "va_arg",
        /// `[callee, arguments..., bundle operands...]`. Immediate: a [`CallSite`].
        Call = "call",
        /// The clauses: one of array type is a filter, any other a catch.
        LandingPad = "landingpad",
        /// `[parent, arguments...]`.
        CatchPad = "catchpad",
        /// `[parent, arguments...]`.
        CleanupPad = "cleanuppad",
        /// `[address]`. This and the next hold a [`DebugVariable`], and are not real uses.
        DebugDeclare = "#dbg_declare",
        /// The values that the expression names; none when the variable has no value.
        DebugValue = "#dbg_value",
        /// Immediate: the `DILabel`'s [`Meta`](crate::Meta).
        DebugLabel = "#dbg_label",

        /// `[value]` or nothing.
        Ret = "ret",
        /// Nothing and one successor, or `[condition]` and the successors for true and false.
        Br = "br",
        /// `[value, cases...]`. Successors: the default, then one per case.
        Switch = "switch",
        /// `[address]`.
        IndirectBr = "indirectbr",
        /// As `Call`. Successors: normal, unwind.
        Invoke = "invoke",
        /// As `Call`. Successors: the default, then the indirect ones.
        CallBr = "callbr",
        /// `[exception]`.
        Resume = "resume",
        /// `[parent]`. Successors: the handlers, then the unwind block, if [`Flags::UNWINDS`].
        CatchSwitch = "catchswitch",
        /// `[pad]`.
        CatchRet = "catchret",
        /// `[pad]`. Without a successor it unwinds to the caller.
        CleanupRet = "cleanupret",
        Unreachable = "unreachable",
    }
}

impl Opcode {
    /// A constant that is not an expression.
    #[inline]
    pub fn is_literal(self) -> bool {
        (Self::Int..=Self::Metadata).contains(&self)
    }

    #[inline]
    pub fn is_binary(self) -> bool {
        (Self::Add..=Self::FRem).contains(&self)
    }

    #[inline]
    pub fn is_cast(self) -> bool {
        (Self::Trunc..=Self::AddrSpaceCast).contains(&self)
    }

    #[inline]
    pub fn is_debug(self) -> bool {
        (Self::DebugDeclare..=Self::DebugLabel).contains(&self)
    }

    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Invoke | Self::CallBr)
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        self >= Self::Ret
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const NUW = 1;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAME_SIGN = 1 << 5;
        const INBOUNDS = 1 << 6;
        const NUSW = 1 << 7;
        const REASSOC = 1 << 8;
        const NO_NANS = 1 << 9;
        const NO_INFS = 1 << 10;
        const NO_SIGNED_ZEROS = 1 << 11;
        const RECIPROCAL = 1 << 12;
        const CONTRACT = 1 << 13;
        const APPROXIMATE = 1 << 14;
        const FAST = 0x7f << 8;
        const VOLATILE = 1 << 15;
        const WEAK = 1 << 16;
        const TAIL = 1 << 17;
        const MUST_TAIL = 1 << 18;
        const NO_TAIL = 1 << 19;
        const CLEANUP = 1 << 20;
        const UNWINDS = 1 << 21;
        const IN_ALLOCA = 1 << 22;
        const SWIFT_ERROR = 1 << 23;
    }
}

keywords! {
    pub enum IntPredicate {
        Eq = "eq",
        Ne = "ne",
        Ugt = "ugt",
        Uge = "uge",
        Ult = "ult",
        Ule = "ule",
        Sgt = "sgt",
        Sge = "sge",
        Slt = "slt",
        Sle = "sle",
    }
}

keywords! {
    /// The discriminant's bits, from the lowest, accept equal, greater, less and unordered.
    pub enum FloatPredicate {
        False = "false",
        Oeq = "oeq",
        Ogt = "ogt",
        Oge = "oge",
        Olt = "olt",
        Ole = "ole",
        One = "one",
        Ord = "ord",
        Uno = "uno",
        Ueq = "ueq",
        Ugt = "ugt",
        Uge = "uge",
        Ult = "ult",
        Ule = "ule",
        Une = "une",
        True = "true",
    }
}

keywords! {
    pub enum Ordering {
        NotAtomic = "notatomic",
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
}

keywords! {
    pub enum RmwOp {
        Xchg = "xchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Nand = "nand",
        Or = "or",
        Xor = "xor",
        Max = "max",
        Min = "min",
        UMax = "umax",
        UMin = "umin",
        FAdd = "fadd",
        FSub = "fsub",
        FMax = "fmax",
        FMin = "fmin",
        UIncWrap = "uinc_wrap",
        UDecWrap = "udec_wrap",
        USubCond = "usub_cond",
        USubSat = "usub_sat",
        FMaximum = "fmaximum",
        FMinimum = "fminimum",
    }
}

/// A detail that fits a value's 64-bit immediate.
pub trait Immediate: Copy {
    fn pack(self) -> u64;
    fn unpack(bits: u64) -> Self;
}

/// Implements [`Immediate`] from two closure-like conversions.
macro_rules! immediate {
    ($($ty:ty: |$value:ident| $pack:expr, |$bits:ident| $unpack:expr;)+) => {$(
        impl Immediate for $ty {
            #[inline]
            fn pack(self) -> u64 {
                let $value = self;
                $pack
            }

            #[inline]
            fn unpack($bits: u64) -> Self {
                $unpack
            }
        }
    )+};
}

/// How memory is accessed. Readers fill in the alignment where the input leaves it out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub align: Align,
    pub ordering: Ordering,
    /// Of a `cmpxchg` that finds another value.
    pub failure_ordering: Ordering,
    pub rmw: RmwOp,
    /// `NONE` is the whole system.
    pub scope: Name,
}

impl Access {
    /// The ordering alone, which is cheaper than unpacking the whole immediate.
    #[inline]
    pub(crate) fn ordering_in(immediate: u64) -> Ordering {
        Ordering::ALL[immediate.to_le_bytes()[1] as usize]
    }
}

/// What a constant `getelementptr` states. Its immediate can be read as the [`Type`] alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Indexing {
    pub source: Type,
    /// The bounds of `inrange`, as they are printed, or `NONE`.
    pub in_range: Name,
}

impl Indexing {
    #[inline]
    pub fn new(names: &crate::Names, source: Type, bounds: Option<(i128, i128)>) -> Self {
        let spell = |(start, end)| names.intern(format!("{start}, {end}").as_bytes());
        Self { source, in_range: bounds.map_or(Name::NONE, spell) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub ty: Type,
    pub align: Align,
}

/// With the types of the call and of its arguments, this implies the callee's function type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallSite {
    pub attrs: AttrListId,
    /// The number of named parameters, if the callee is variadic.
    pub variadic_after: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntrinsicRef {
    pub id: crate::Intrinsic,
    /// The full name of an `Intrinsic::Other`. The rest are named by their id and their types.
    pub name: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugVariable {
    pub variable: crate::Meta,
    pub expression: crate::Meta,
}

#[inline]
fn halves(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline]
fn high(bits: u64) -> u32 {
    (bits >> 32) as u32
}

immediate! {
    u64: |value| value, |bits| bits;
    Type: |ty| ty.to_bits().into(), |bits| Self::from_bits(bits as u32);
    Name: |id| id.0.into(), |bits| Self(bits as u32);
    crate::GlobalId: |id| id.0.into(), |bits| Self(bits as u32);
    crate::InlineAsmId: |id| id.0.into(), |bits| Self(bits as u32);
    crate::Meta: |id| id.0.into(), |bits| Self(bits as u32);
    crate::store::Span: |span| span.to_bits(), |bits| Self::from_bits(bits);
    IntPredicate: |predicate| predicate as u64, |bits| Self::ALL[bits as usize];
    FloatPredicate: |predicate| predicate as u64, |bits| Self::ALL[bits as usize];
    Allocation:
        |it| halves(it.ty.to_bits(), it.align.log2().into()),
        |bits| Self { ty: Type::from_bits(bits as u32), align: Align::from_log2(high(bits) as u8) };
    Indexing:
        |it| halves(it.source.to_bits(), it.in_range.0),
        |bits| Self { source: Type::from_bits(bits as u32), in_range: Name(high(bits)) };
    CallSite:
        |it| halves(it.attrs.0, it.variadic_after.map_or(0, |named| named + 1)),
        |bits| Self { attrs: AttrListId(bits as u32), variadic_after: high(bits).checked_sub(1) };
    IntrinsicRef:
        |it| halves(it.id as u32, it.name.0),
        |bits| Self { id: crate::Intrinsic::ALL[bits as u32 as usize], name: Name(high(bits)) };
    DebugVariable:
        |it| halves(it.variable.0, it.expression.0),
        |bits| Self { variable: crate::Meta(bits as u32), expression: crate::Meta(high(bits)) };
    Access:
        |it| {
            let bytes = [it.align.log2(), it.ordering as u8, it.failure_ordering as u8, it.rmw as u8];
            halves(u32::from_le_bytes(bytes), it.scope.0)
        },
        |bits| {
            let [align, ordering, failure, rmw] = (bits as u32).to_le_bytes();
            Self {
                align: Align::from_log2(align),
                ordering: Ordering::ALL[ordering as usize],
                failure_ordering: Ordering::ALL[failure as usize],
                rmw: RmwOp::ALL[rmw as usize],
                scope: Name(high(bits)),
            }
        };
}
