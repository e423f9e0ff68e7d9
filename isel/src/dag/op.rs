//! What a node does.

use stoac_ir::{FloatPredicate, IntPredicate};

/// Comments give the operands where they are not the obvious one or two. The order of the groups
/// matters to the predicates below.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    // Constants. They are in no block, and are made anew for each use.
    #[default]
    Undef,
    /// An integer or a float. Immediate: its bits, zero-extended.
    Const,
    /// See [`Dag::vector_bits`](super::Dag::vector_bits).
    VectorConst,
    /// See [`Dag::place`](super::Dag::place).
    Address,

    // Other nodes that are in no block.
    /// A block's parameter or a transfer's output. Immediate: its virtual register.
    Register,
    /// The parts of a value that no one register holds. Never an operand of a block's node.
    List,
    /// Joins chains. It and `List` have a span of the DAG's lists as their immediate.
    TokenFactor,

    // Nodes that read the register of their operand as another type, and need no code.
    Trunc,
    AnyExt,
    /// From one type of the float bank to another.
    Retype,

    // Pure operations.
    Add,
    Mul,
    And,
    Or,
    Xor,
    MulHighS,
    MulHighU,
    SMin,
    SMax,
    UMin,
    UMax,
    Sub,
    UDiv,
    SDiv,
    URem,
    SRem,
    /// A count is of any integer type. That of a shift is below the width, and those of rotations
    /// and funnel shifts are taken modulo the width.
    Shl,
    LShr,
    AShr,
    RotL,
    RotR,
    /// `[high, low, count]`.
    FunnelL,
    FunnelR,
    Abs,
    Ctpop,
    /// For this and the next, the immediate is 1 if the operand is not 0.
    Ctlz,
    Cttz,
    Bswap,
    BitReverse,
    ZExt,
    SExt,
    /// Between an integer and a float of one size.
    Bitcast,
    FAdd,
    FMul,
    FSub,
    FDiv,
    FNeg,
    FAbs,
    Sqrt,
    /// `[factor, factor, addend]`.
    Fma,
    Floor,
    Ceil,
    RoundToZero,
    /// In the current rounding mode.
    RoundToInt,
    /// From a float to a double, or back.
    FResize,
    /// A target has these four at the type of the integer.
    SIntToFloat,
    UIntToFloat,
    FloatToSInt,
    FloatToUInt,
    /// `[left, right]`: an `I8` that is 1 if the condition holds, or else 0. A target has it at
    /// the type of the operands, and then `Select` and `Branch` compare that type too.
    Compare,
    /// `[left, right, if_true, if_false]`.
    Select,

    // Pure operations that only vectors have. Most of those above apply to each lane of vectors
    // too; a shift then has a count in each lane, and a conversion keeps the width of lanes, except
    // that `FResize`, which a target has at its result's type, reads or gives the low two floats.
    /// `[scalar]`.
    Splat,
    /// `[vector, scalar]`. Immediate: the lane. The vector is often `Undef`.
    InsertLane,
    /// Immediate: the lane. A target has it at the type of its operand, as it has all of those
    /// from here to `LanesAbove`.
    ExtractLane,
    /// An `I32` of the top bit of each lane.
    SignBits,
    /// The low half of the lanes at twice their width, or the high half if the immediate is 1.
    WidenSigned,
    WidenUnsigned,
    /// The lanes of both operands at half their width, for lanes of all ones or all zeros.
    NarrowMasks,
    /// These four give integer lanes of all ones or all zeros. Floats compare as ordered, and
    /// integers as signed, except in the last.
    LanesEqual,
    LanesGreater,
    LanesAtLeast,
    LanesAbove,
    /// `[mask, if_true, if_false]`, for a mask whose lanes are all ones or all zeros.
    Blend,
    /// `left & !right`.
    AndNot,
    /// `[vector, count]`. The count is an `I32`, and a constant one is below the lanes' width.
    ShlAll,
    LShrAll,
    AShrAll,
    SAddSat,
    UAddSat,
    SSubSat,
    USubSat,

    // Other pure operations.
    FramePointer,
    /// One of the target's own, named by the head's code.
    Native,
    /// A store that has been merged into a later one.
    Merged,
    /// `[base]`. This and the next three access `base + immediate`, in the segment that the head's
    /// code names.
    Load,

    // Effects. All but a plain store are barriers to the motion of others.
    /// `[base, value]`.
    Store,
    /// `[base, expected, replacement]`: the value that was there.
    CmpXchg,
    /// `[base]`.
    Prefetch,
    /// `[address, value]`: the value that was there. Immediate: an `RmwOp`.
    AtomicRmw,
    Fence,
    /// As `Native`.
    NativeEffect,
    /// The lowest address of the stack, the room for outgoing arguments aside.
    StackTop,
    SetStackTop,
    /// As `SetStackTop`, to a lower address, with probes if the frame needs them.
    GrowStack,
    Trap,
    DebugTrap,
    /// The next three have a [`Transfer`](super::Transfer), and so do the last three terminators.
    Receive,
    /// `[address]` or nothing: an instruction whose operands the transfer constrains.
    Constrained,
    /// `[callee]`.
    Call,

    // Terminators. Their successors are those of the machine block.
    /// Immediate: the span of the arguments, in the DAG's lists.
    Jump,
    /// `[left, right]`: to the first successor if the condition holds.
    Branch,
    /// `[index]`, of a pointer's width. Immediate: the table's number.
    JumpTable,
    JumpIndirect,
    Unreachable,
    Invoke,
    TailCall,
    Return,
}

impl Op {
    pub const COUNT: usize = Self::Return as usize + 1;

    #[inline]
    pub fn is_constant(self) -> bool {
        self <= Self::Address
    }

    #[inline]
    pub fn is_free(self) -> bool {
        (Self::Trunc..=Self::Retype).contains(&self)
    }

    #[inline]
    pub fn commutes(self) -> bool {
        (Self::Add..=Self::UMax).contains(&self)
    }

    #[inline]
    pub fn is_shift(self) -> bool {
        (Self::Shl..=Self::RotR).contains(&self)
    }

    #[inline]
    pub fn is_for_vectors(self) -> bool {
        (Self::Splat..=Self::USubSat).contains(&self)
    }

    #[inline]
    pub fn has_effect(self) -> bool {
        self >= Self::Store
    }

    #[inline]
    pub(crate) fn has_transfer(self) -> bool {
        (Self::Receive..=Self::Call).contains(&self) || self >= Self::Invoke
    }
}

/// What `Compare`, `Select` and `Branch` ask of their first two operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Condition {
    #[default]
    Eq,
    Ne,
    Ult,
    Uge,
    Ugt,
    Ule,
    Slt,
    Sge,
    Sgt,
    Sle,
    /// The operands have no set bit in common.
    NoneSet,
    AnySet,
    /// The operation overflows.
    SAddOverflow,
    SSubOverflow,
    SMulOverflow,
    UAddOverflow,
    UMulOverflow,
    /// In a node, never `False` or `True`.
    Float(FloatPredicate),
}

impl Condition {
    #[inline]
    pub fn of(predicate: IntPredicate) -> Self {
        use Condition::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle][predicate as usize]
    }

    /// Overflow has no opposite.
    #[inline]
    pub fn inverted(self) -> Option<Self> {
        use Condition::*;
        const OPPOSITES: [[Condition; 2]; 6] =
            [[Eq, Ne], [Ult, Uge], [Ugt, Ule], [Slt, Sge], [Sgt, Sle], [NoneSet, AnySet]];
        match self {
            Float(predicate) => Some(Float(FloatPredicate::ALL[15 - predicate as usize])),
            _ => {
                let pair = OPPOSITES.iter().find(|pair| pair.contains(&self))?;
                Some(pair[usize::from(pair[0] == self)])
            }
        }
    }

    /// The same question with the operands exchanged.
    #[inline]
    pub fn swapped(self) -> Option<Self> {
        use Condition::*;
        Some(match self {
            Ult => Ugt,
            Ugt => Ult,
            Ule => Uge,
            Uge => Ule,
            Slt => Sgt,
            Sgt => Slt,
            Sle => Sge,
            Sge => Sle,
            SSubOverflow => return None,
            Float(predicate) => {
                let bits = predicate as usize;
                Float(FloatPredicate::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1])
            }
            symmetric => symmetric,
        })
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        use Condition::*;
        matches!(self, Slt | Sge | Sgt | Sle | SAddOverflow | SSubOverflow | SMulOverflow)
    }

    #[inline]
    pub(crate) fn is_overflow(self) -> bool {
        use Condition::*;
        matches!(self, SAddOverflow | SSubOverflow | SMulOverflow | UAddOverflow | UMulOverflow)
    }

    /// The unsigned form of an ordering.
    pub fn unsigned(self) -> Self {
        use Condition::*;
        match self {
            Slt => Ult,
            Sge => Uge,
            Sgt => Ugt,
            Sle => Ule,
            other => other,
        }
    }
}
