//! The instruction table: one row for each instruction, from which come the encoder's bits, the
//! printer's text and the traits that passes see.
//!
//! An instruction's operands are its registers in the order of its row's fields, and then those of
//! its address. A register that a set bit of the head's form stands for is the zero register, and
//! has no operand. A call's results come before all these, and its arguments after.

use stoac_ir::machine::{Head, Opcode, Traits};

use super::row::Field::*;
use super::row::Kind::*;
use super::row::{Facts, Field, Kind, Row, Sizes};
use crate::code::table;

impl Op {
    #[inline]
    pub fn head(self, width: u8) -> Head {
        debug_assert!(self.has(width), "no {self:?} of width {width}");
        Head { opcode: Opcode(self as u16), width, traits: self.row().traits, ..Head::default() }
    }

    #[inline]
    pub fn with(self, width: u8, detail: u8) -> Head {
        Head { detail, ..self.head(width) }
    }

    pub fn has(self, width: u8) -> bool {
        self.row().sizes[width.ilog2() as usize].is_some()
    }
}

const fn words(four: u32, eight: u32) -> Sizes {
    [None, None, Some(four), Some(eight), None]
}

/// The widths from `first` to `last` bytes, with their logarithm from bit `at` on.
const fn by_log(first: u8, last: u8, at: u32) -> Sizes {
    let (mut sizes, mut log) = ([None; 5], first.ilog2());
    while log <= last.ilog2() {
        sizes[log as usize] = Some(log << at);
        log += 1;
    }
    sizes
}

const ANY: Sizes = [Some(0); 5];
const ANY_LANES: Sizes = [Some(0), Some(0), Some(0), Some(0), None];
const WIDENED: Sizes = [Some(8 << 16), Some(16 << 16), Some(32 << 16), None, None];
const LONG: Sizes = [None, None, None, Some(0), None];
const INTS: Sizes = words(0, 1 << 31);
const BIT_FIELDS: Sizes = words(0, 1 << 31 | 1 << 22);
const FLOATS: Sizes = words(0, 1 << 22);
const ACCESSES: Sizes = by_log(1, 8, 30);
const FLOAT_ACCESSES: Sizes = [Some(0), Some(1 << 30), Some(2 << 30), Some(3 << 30), Some(1 << 23)];
const FLOAT_PAIRS: Sizes = [None, None, Some(0), Some(1 << 30), Some(2 << 30)];
/// A lane's size as the lowest set bit of a field that holds its index too.
const LANE_SIZES: Sizes = [Some(1 << 16), Some(1 << 17), Some(1 << 18), Some(1 << 19), None];

const EXTRACTED_SIZES: Sizes =
    [LANE_SIZES[0], LANE_SIZES[1], LANE_SIZES[2], Some(1 << 19 | 1 << 30), None];
const SINGLES: Sizes = [None, None, Some(1 << 22), None, None];

const fn d(kind: Kind) -> Field {
    Reg(kind, 0)
}

const fn n(kind: Kind) -> Field {
    Reg(kind, 5)
}

const fn m(kind: Kind) -> Field {
    Reg(kind, 16)
}

const fn a(kind: Kind) -> Field {
    Reg(kind, 10)
}

/// Defines functions that make a row from its name and its bits.
macro_rules! families {
    ($($name:ident: $sizes:expr, [$($field:expr),*] $(.$method:ident($($arg:expr),*))*;)+) => {
        $(const fn $name(name: &'static str, bits: u32) -> Row {
            Row::new(name, bits, $sizes, const { &[$($field),*] })$(.$method($($arg),*))*
        })+
    };
}

const LEAVES: Traits = Traits::TERMINATOR.union(Traits::LEAVES);
const INVOKES: Traits = Traits::TERMINATOR.union(Traits::CALL);
const FAR: Field = Distance { bits: 26, at: 0 };
const NEAR: Field = Distance { bits: 19, at: 5 };

families! {
    bare: ANY, [].effect();
    unary: INTS, [d(Int), n(Int)];
    binary: INTS, [d(Int), n(Int), m(Int)];
    ternary: INTS, [d(Int), n(Int), m(Int), a(Int)];
    shifted: INTS, [d(Int), n(Int), Shifted];
    shifted_alone: INTS, [d(Int), Shifted];
    extended: INTS, [d(Int), n(Int), Extended];
    arithmetic: INTS, [d(Int), n(Int), Arithmetic];
    logical: INTS, [d(Int), n(Int), Logical];
    compare_shifted: INTS, [n(Int), Shifted].effect();
    compare_extended: INTS, [n(Int), Extended].effect();
    compare_number: INTS, [n(Int), Arithmetic].effect();
    quarter: INTS, [d(Int), Quarter];
    right_shift: BIT_FIELDS, [d(Int), n(Int), RightCount];
    extracts: BIT_FIELDS, [d(Int), n(Int), Extracted];
    inserts: BIT_FIELDS, [d(Int), n(Int), Inserted];
    sign_extends: BIT_FIELDS, [d(Int), n(W)];
    long_product: LONG, [d(X), n(W), m(W)];
    long_sum: LONG, [d(X), n(W), m(W), a(X)];
    high_product: LONG, [d(X), n(X), m(X)];
    chooses: INTS, [d(Int), n(Int), m(Int), Cond(12)].effect();
    sets: INTS, [d(Int), InvertedCond].effect();
    access: ACCESSES, [d(Int), Memory].effect().is(Facts::SUFFIXED);
    float_access: FLOAT_ACCESSES, [d(Float), Memory].effect();
    pair: INTS, [d(Int), a(Int), PairMemory].effect();
    float_pair: FLOAT_PAIRS, [d(Float), a(Float), PairMemory].effect();
    exclusive: ACCESSES, [d(Int), Base].effect().is(Facts::SUFFIXED);
    exclusive_store: ACCESSES, [m(W), d(Int), Base].effect().is(Facts::SUFFIXED);
    atomic: ACCESSES, [m(Int), d(Int), Base].ordered(23, 22);
    to_label: ANY, [FAR];
    to_register: ANY, [n(X)];
    on_zero: INTS, [d(Int), NEAR].acts(Traits::TERMINATOR);
    on_bit: words(0, 0), [d(Int), Bit, Distance { bits: 14, at: 5 }].acts(Traits::TERMINATOR);
    float_unary: FLOATS, [d(Float), n(Float)];
    float_binary: FLOATS, [d(Float), n(Float), m(Float)];
    float_ternary: FLOATS, [d(Float), n(Float), m(Float), a(Float)];
    to_float: INTS, [d(OtherFloat(22)), n(Int)];
    from_float: INTS, [d(Int), n(OtherFloat(22))];
    bytewise: ANY, [d(Bytes), n(Bytes), m(Bytes)];
    bytes_unary: ANY, [d(Bytes), n(Bytes)];
    lanes: by_log(1, 8, 22), [d(Lanes), n(Lanes), m(Lanes)];
    lanes_unary: by_log(1, 8, 22), [d(Lanes), n(Lanes)];
    float_lanes: FLOATS, [d(Lanes), n(Lanes), m(Lanes)];
    float_lanes_unary: FLOATS, [d(Lanes), n(Lanes)];
    lanes_right: ANY_LANES, [d(Lanes), n(Lanes), LaneRightCount];
    widens_low: WIDENED, [d(WideLanes), n(HalfLanes)];
    widens_high: WIDENED, [d(WideLanes), n(Lanes)];
    reduces: by_log(1, 4, 22), [d(Float), n(Lanes)];
    looks_up: ANY, [d(Bytes), n(Table), m(Bytes)];
}

table! {
    /// A row of the instruction table. The width of a vector row is that of a lane.
    pub enum Op;

    // Moves.

    Mov = Row::new("mov", 0x2a00_03e0, INTS, &[d(Int), m(Int)]);
    MovSp = unary("mov", 0x1100_0000);
    Movz = quarter("movz", 0x5280_0000);
    Movn = quarter("movn", 0x1280_0000);
    Movk = quarter("movk", 0x7280_0000).is(Facts::MODIFIES);
    Adrp = Row::new("adrp", 0x9000_0000, LONG, &[d(X), Page]).constant();

    // Arithmetic and logic.

    Add = shifted("add", 0x0b00_0000);
    Sub = shifted("sub", 0x4b00_0000);
    Neg = shifted_alone("neg", 0x4b00_03e0);
    AddExt = extended("add", 0x0b20_0000);
    SubExt = extended("sub", 0x4b20_0000);
    AddImm = arithmetic("add", 0x1100_0000);
    SubImm = arithmetic("sub", 0x5100_0000);
    And = shifted("and", 0x0a00_0000);
    Orr = shifted("orr", 0x2a00_0000);
    Eor = shifted("eor", 0x4a00_0000);
    Bic = shifted("bic", 0x0a20_0000);
    Orn = shifted("orn", 0x2a20_0000);
    Eon = shifted("eon", 0x4a20_0000);
    Mvn = shifted_alone("mvn", 0x2a20_03e0);
    AndImm = logical("and", 0x1200_0000);
    OrrImm = logical("orr", 0x3200_0000);
    EorImm = logical("eor", 0x5200_0000);
    Mul = binary("mul", 0x1b00_7c00);
    Madd = ternary("madd", 0x1b00_0000);
    Msub = ternary("msub", 0x1b00_8000);
    Smull = long_product("smull", 0x9b20_7c00);
    Umull = long_product("umull", 0x9ba0_7c00);
    Smaddl = long_sum("smaddl", 0x9b20_0000);
    Umaddl = long_sum("umaddl", 0x9ba0_0000);
    Smulh = high_product("smulh", 0x9b40_7c00);
    Umulh = high_product("umulh", 0x9bc0_7c00);
    Udiv = binary("udiv", 0x1ac0_0800);
    Sdiv = binary("sdiv", 0x1ac0_0c00);

    // Shifts and bit fields.

    Lsl = binary("lsl", 0x1ac0_2000);
    Lsr = binary("lsr", 0x1ac0_2400);
    Asr = binary("asr", 0x1ac0_2800);
    Ror = binary("ror", 0x1ac0_2c00);
    LslImm = Row::new("lsl", 0x5300_0000, BIT_FIELDS, &[d(Int), n(Int), LeftCount]);
    LsrImm = right_shift("lsr", 0x5300_0000);
    AsrImm = right_shift("asr", 0x1300_0000);
    RorImm = Row::new("ror", 0x1380_0000, BIT_FIELDS, &[d(Int), Twice(Int), Number { bits: 5, at: 10 }]);
    Ubfx = extracts("ubfx", 0x5300_0000);
    Sbfx = extracts("sbfx", 0x1300_0000);
    Ubfiz = inserts("ubfiz", 0x5300_0000);
    Sbfiz = inserts("sbfiz", 0x1300_0000);
    Sxtb = sign_extends("sxtb", 0x1300_1c00);
    Sxth = sign_extends("sxth", 0x1300_3c00);
    Sxtw = Row::new("sxtw", 0x9340_7c00, LONG, &[d(X), n(W)]);
    Clz = unary("clz", 0x5ac0_1000);
    Rbit = unary("rbit", 0x5ac0_0000);
    Rev = Row::new("rev", 0x5ac0_0800, words(0, 1 << 31 | 1 << 10), &[d(Int), n(Int)]);
    Rev16 = unary("rev16", 0x5ac0_0400);

    // Flags.

    Cmp = compare_shifted("cmp", 0x6b00_001f);
    Cmn = compare_shifted("cmn", 0x2b00_001f);
    Tst = compare_shifted("tst", 0x6a00_001f);
    CmpExt = compare_extended("cmp", 0x6b20_001f);
    CmnExt = compare_extended("cmn", 0x2b20_001f);
    CmpImm = compare_number("cmp", 0x7100_001f);
    CmnImm = compare_number("cmn", 0x3100_001f);
    TstImm = Row::new("tst", 0x7200_001f, INTS, &[n(Int), Logical]).effect();
    /// Compares if the flags say "equal", and else keeps them from saying so.
    CmpIfEqual = Row::new("ccmp", 0x7a40_0000, INTS, &[n(Int), m(Int), Text("#0, eq")]).effect();
    Csel = chooses("csel", 0x1a80_0000);
    Csinc = chooses("csinc", 0x1a80_0400);
    Csinv = chooses("csinv", 0x5a80_0000);
    Csneg = chooses("csneg", 0x5a80_0400);
    Cset = sets("cset", 0x1a9f_07e0);
    Csetm = sets("csetm", 0x5a9f_03e0);

    // Memory. The width is that of the access.

    Ldr = access("ldr", 0x3840_0000);
    Str = access("str", 0x3800_0000);
    LdrsW = Row::new("ldrs", 0x38c0_0000, by_log(1, 2, 30), &[d(W), Memory]).effect().is(Facts::SUFFIXED);
    LdrsX = Row::new("ldrs", 0x3880_0000, by_log(1, 2, 30), &[d(X), Memory]).effect().is(Facts::SUFFIXED);
    Ldrsw = Row::new("ldrsw", 0x3880_0000, by_log(4, 4, 30), &[d(X), Memory]).effect();
    LdrFloat = float_access("ldr", 0x3c40_0000);
    StrFloat = float_access("str", 0x3c00_0000);
    Ldp = pair("ldp", 0x2840_0000);
    Stp = pair("stp", 0x2800_0000);
    LdpFloat = float_pair("ldp", 0x2c40_0000);
    StpFloat = float_pair("stp", 0x2c00_0000);
    Prfm = Row::new("prfm", 0xf980_0000, ANY, &[Number { bits: 3, at: 0 }, Base]).effect();

    // Atomics.

    Ldar = exclusive("ldar", 0x08df_fc00);
    Stlr = exclusive("stlr", 0x089f_fc00);
    Ldxr = exclusive("ldxr", 0x085f_7c00);
    Ldaxr = exclusive("ldaxr", 0x085f_fc00);
    Stxr = exclusive_store("stxr", 0x0800_7c00);
    Stlxr = exclusive_store("stlxr", 0x0800_fc00);
    Ldaxp = Row::new("ldaxp", 0xc87f_8000, LONG, &[d(X), a(X), Base]).effect();
    Stlxp = Row::new("stlxp", 0xc820_8000, LONG, &[m(W), d(X), a(X), Base]).effect();
    Cas = atomic("cas", 0x08a0_7c00).ordered(22, 15).is(Facts::MODIFIES);
    /// Its registers are fixed.
    Casp = Row::new("casp", 0x4820_7c82, LONG, &[Text("x0, x1, x2, x3, [x4]")]).ordered(22, 15);
    /// These five are encoded with the operand before the result, unlike their operands' order.
    Swp = atomic("swp", 0x3820_8000);
    Ldadd = atomic("ldadd", 0x3820_0000);
    Ldclr = atomic("ldclr", 0x3820_1000);
    Ldeor = atomic("ldeor", 0x3820_2000);
    Ldset = atomic("ldset", 0x3820_3000);
    Dmb = Row::new("dmb", 0xd503_3bbf, ANY, &[Text("ish")]).effect();
    DmbLoads = Row::new("dmb", 0xd503_39bf, ANY, &[Text("ishld")]).effect();

    // Control. A conditional branch is followed by its opposite.

    B = to_label("b", 0x1400_0000).acts(LEAVES);
    Bl = to_label("bl", 0x9400_0000).acts(Traits::CALL);
    Invoke = to_label("bl", 0x9400_0000).acts(INVOKES);
    Br = to_register("br", 0xd61f_0000).acts(Traits::TERMINATOR.union(Traits::INDIRECT));
    TailBr = to_register("br", 0xd61f_0000).acts(LEAVES);
    Blr = to_register("blr", 0xd63f_0000).acts(Traits::CALL);
    InvokeBlr = to_register("blr", 0xd63f_0000).acts(INVOKES);
    Ret = bare("ret", 0xd65f_03c0).acts(LEAVES);
    Bcond = Row::new("b.", 0x5400_0000, ANY, &[Cond(0), NEAR]).acts(Traits::TERMINATOR);
    Cbz = on_zero("cbz", 0x3400_0000);
    Cbnz = on_zero("cbnz", 0x3500_0000);
    Tbz = on_bit("tbz", 0x3600_0000);
    Tbnz = on_bit("tbnz", 0x3700_0000);

    // The system.

    Nop = bare("nop", 0xd503_201f);
    Hint = Row::new("hint", 0xd503_201f, ANY, &[Number { bits: 7, at: 5 }]).effect();
    Isb = bare("isb", 0xd503_3fdf);
    Dsb = Row::new("dsb", 0xd503_3f9f, ANY, &[Text("sy")]).effect();
    MovPlatform = Row::new("mov", 0xaa12_03e0, LONG, &[d(X), Text("x18")]);
    Brk = Row::new("brk", 0xd420_0000, ANY, &[Number { bits: 16, at: 5 }]).effect();
    ThreadPointer = Row::new("mrs", 0xd53b_d040, LONG, &[d(X), Text("TPIDR_EL0")]);
    ReadCounter = Row::new("mrs", 0xd53b_e040, LONG, &[d(X), Text("CNTVCT_EL0")]).effect();

    // Floats.

    FmovImm = Row::new("fmov", 0x1e20_1000, FLOATS, &[d(Float), FloatNumber]).constant();
    FmovToInt = Row::new("fmov", 0x1e26_0000, BIT_FIELDS, &[d(Int), n(Float)]);
    FmovFromInt = Row::new("fmov", 0x1e27_0000, BIT_FIELDS, &[d(Float), n(Int)]);
    Fabs = float_unary("fabs", 0x1e20_c000);
    Fneg = float_unary("fneg", 0x1e21_4000);
    Fsqrt = float_unary("fsqrt", 0x1e21_c000);
    Frintn = float_unary("frintn", 0x1e24_4000);
    Frintp = float_unary("frintp", 0x1e24_c000);
    Frintm = float_unary("frintm", 0x1e25_4000);
    Frintz = float_unary("frintz", 0x1e25_c000);
    Frinta = float_unary("frinta", 0x1e26_4000);
    Frintx = float_unary("frintx", 0x1e27_4000);
    Frinti = float_unary("frinti", 0x1e27_c000);
    Fmul = float_binary("fmul", 0x1e20_0800);
    Fdiv = float_binary("fdiv", 0x1e20_1800);
    Fadd = float_binary("fadd", 0x1e20_2800);
    Fsub = float_binary("fsub", 0x1e20_3800);
    Fmax = float_binary("fmax", 0x1e20_4800);
    Fmin = float_binary("fmin", 0x1e20_5800);
    Fmaxnm = float_binary("fmaxnm", 0x1e20_6800);
    Fminnm = float_binary("fminnm", 0x1e20_7800);
    Fmadd = float_ternary("fmadd", 0x1f00_0000);
    Fmsub = float_ternary("fmsub", 0x1f00_8000);
    Fnmsub = float_ternary("fnmsub", 0x1f20_8000);
    Fcmp = Row::new("fcmp", 0x1e20_2000, FLOATS, &[n(Float), m(Float)]).effect();
    FcmpZero = Row::new("fcmp", 0x1e20_2008, FLOATS, &[n(Float), Text("#0.0")]).effect();
    /// After `Fcmp` of the same operands, makes "unordered" read as "equal".
    FcmpUnorderedEqual = Row::new("fccmp", 0x1e20_7404, FLOATS, &[n(Float), m(Float), Text("#4, vc")]).effect();
    Fcsel = Row::new("fcsel", 0x1e20_0c00, FLOATS, &[d(Float), n(Float), m(Float), Cond(12)]).effect();
    /// The width is the operand's.
    Fcvt = Row::new("fcvt", 0x1e22_4000, [None, Some(3 << 22), Some(0), Some(1 << 22), None], &[d(OtherFloat(15)), n(Float)]);
    /// The width of these conversions is the integer's.
    Scvtf = to_float("scvtf", 0x1e22_0000);
    Ucvtf = to_float("ucvtf", 0x1e23_0000);
    Fcvtzs = from_float("fcvtzs", 0x1e38_0000);
    Fcvtzu = from_float("fcvtzu", 0x1e39_0000);
    Fcvtas = from_float("fcvtas", 0x1e24_0000);

    // Vectors.

    MovVector = Row::new("mov", 0x4ea0_1c00, ANY, &[d(Bytes), Twice(Bytes)]);
    ZeroVector = Row::new("movi", 0x6f00_e400, LONG, &[d(Lanes), Text("#0")]).constant();
    Movi = Row::new("movi", 0x4f00_e400, ANY, &[d(Bytes), LaneByte]).constant();
    Dup = Row::new("dup", 0x4e00_0c00, LANE_SIZES, &[d(Lanes), n(Int)]);
    DupLane = Row::new("dup", 0x4e00_0400, LANE_SIZES, &[d(Lanes), n(Lane)]);
    Ins = Row::new("mov", 0x4e00_1c00, LANE_SIZES, &[d(Lane), n(Int)]).is(Facts::MODIFIES);
    InsFloat = Row::new("mov", 0x6e00_0400, LANE_SIZES, &[d(Lane), n(FirstLane)]).is(Facts::MODIFIES);
    Umov = Row::new("umov", 0x0e00_3c00, EXTRACTED_SIZES, &[d(Int), n(Lane)]);
    MovLane = Row::new("mov", 0x5e00_0400, LANE_SIZES, &[d(Float), n(Lane)]);
    AndVector = bytewise("and", 0x4e20_1c00);
    BicVector = bytewise("bic", 0x4e60_1c00);
    OrrVector = bytewise("orr", 0x4ea0_1c00);
    EorVector = bytewise("eor", 0x6e20_1c00);
    MvnVector = bytes_unary("mvn", 0x6e20_5800);
    Cnt = bytes_unary("cnt", 0x4e20_5800);
    RbitVector = bytes_unary("rbit", 0x6e60_5800);
    Bsl = bytewise("bsl", 0x6e60_1c00).is(Facts::MODIFIES);
    AddVector = lanes("add", 0x4e20_8400);
    SubVector = lanes("sub", 0x6e20_8400);
    MulVector = lanes("mul", 0x4e20_9c00).up_to(4);
    Smax = lanes("smax", 0x4e20_6400).up_to(4);
    Smin = lanes("smin", 0x4e20_6c00).up_to(4);
    Umax = lanes("umax", 0x6e20_6400).up_to(4);
    Umin = lanes("umin", 0x6e20_6c00).up_to(4);
    Sqadd = lanes("sqadd", 0x4e20_0c00);
    Uqadd = lanes("uqadd", 0x6e20_0c00);
    Sqsub = lanes("sqsub", 0x4e20_2c00);
    Uqsub = lanes("uqsub", 0x6e20_2c00);
    Cmeq = lanes("cmeq", 0x6e20_8c00);
    Cmgt = lanes("cmgt", 0x4e20_3400);
    Cmge = lanes("cmge", 0x4e20_3c00);
    Cmhi = lanes("cmhi", 0x6e20_3400);
    /// These two shift to the right by a negative count.
    Sshl = lanes("sshl", 0x4e20_4400);
    Ushl = lanes("ushl", 0x6e20_4400);
    AbsVector = lanes_unary("abs", 0x4e20_b800);
    NegVector = lanes_unary("neg", 0x6e20_b800);
    ClzVector = lanes_unary("clz", 0x6e20_4800).up_to(4);
    Shl = Row::new("shl", 0x4f00_5400, ANY_LANES, &[d(Lanes), n(Lanes), LaneLeftCount]);
    Ushr = lanes_right("ushr", 0x6f00_0400);
    Sshr = lanes_right("sshr", 0x4f00_0400);
    /// Where lanes change their size, the width is that of the narrower ones.
    Sxtl = widens_low("sxtl", 0x0f00_a400);
    Sxtl2 = widens_high("sxtl2", 0x4f00_a400);
    Uxtl = widens_low("uxtl", 0x2f00_a400);
    Uxtl2 = widens_high("uxtl2", 0x6f00_a400);
    Fcvtl = Row::new("fcvtl", 0x0e21_7800, SINGLES, &[d(WideLanes), n(HalfLanes)]);
    Fcvtn = Row::new("fcvtn", 0x0e21_6800, SINGLES, &[d(HalfLanes), n(WideLanes)]);
    Uzp1 = lanes("uzp1", 0x4e00_1800);
    Uzp2 = lanes("uzp2", 0x4e00_5800);
    Trn1 = lanes("trn1", 0x4e00_2800);
    Trn2 = lanes("trn2", 0x4e00_6800);
    Zip1 = lanes("zip1", 0x4e00_3800);
    Zip2 = lanes("zip2", 0x4e00_7800);
    Rev16Vector = lanes_unary("rev16", 0x4e20_1800).up_to(1);
    Rev32Vector = lanes_unary("rev32", 0x6e20_0800).up_to(2);
    Rev64Vector = lanes_unary("rev64", 0x4e20_0800).up_to(4);
    Ext = Row::new("ext", 0x6e00_0000, ANY, &[d(Bytes), n(Bytes), m(Bytes), Number { bits: 4, at: 11 }]);
    Tbl = looks_up("tbl", 0x4e00_0000);
    Tbx = looks_up("tbx", 0x4e00_1000).is(Facts::MODIFIES);
    Addv = reduces("addv", 0x4e31_b800);
    Smaxv = reduces("smaxv", 0x4e30_a800);
    Sminv = reduces("sminv", 0x4e31_a800);
    Umaxv = reduces("umaxv", 0x6e30_a800);
    Uminv = reduces("uminv", 0x6e31_a800);
    FaddVector = float_lanes("fadd", 0x4e20_d400);
    FsubVector = float_lanes("fsub", 0x4ea0_d400);
    FmulVector = float_lanes("fmul", 0x6e20_dc00);
    FdivVector = float_lanes("fdiv", 0x6e20_fc00);
    Fmla = float_lanes("fmla", 0x4e20_cc00).is(Facts::MODIFIES);
    Fcmeq = float_lanes("fcmeq", 0x4e20_e400);
    Fcmge = float_lanes("fcmge", 0x6e20_e400);
    Fcmgt = float_lanes("fcmgt", 0x6ea0_e400);
    FabsVector = float_lanes_unary("fabs", 0x4ea0_f800);
    FnegVector = float_lanes_unary("fneg", 0x6ea0_f800);
    FsqrtVector = float_lanes_unary("fsqrt", 0x6ea1_f800);
    FrintmVector = float_lanes_unary("frintm", 0x4e21_9800);
    FrintpVector = float_lanes_unary("frintp", 0x4ea1_8800);
    FrintzVector = float_lanes_unary("frintz", 0x4ea1_9800);
    FrintxVector = float_lanes_unary("frintx", 0x6e21_9800);
    ScvtfVector = float_lanes_unary("scvtf", 0x4e21_d800);
    UcvtfVector = float_lanes_unary("ucvtf", 0x6e21_d800);
    FcvtzsVector = float_lanes_unary("fcvtzs", 0x4ea1_b800);
    FcvtzuVector = float_lanes_unary("fcvtzu", 0x6ea1_b800);
    CntHalf = Row::new("cnt", 0x0e20_5800, by_log(1, 1, 22), &[d(HalfLanes), n(HalfLanes)]);
    AddvHalf = Row::new("addv", 0x0e31_b800, by_log(1, 2, 22), &[d(Float), n(HalfLanes)]);

    // Rows that stand for several instructions.

    /// `[def]`: the immediate.
    Constant = Row::expands().constant();
    /// `[def]`: the address, which has no registers. For an entry of a table, what that holds.
    /// The detail is 1 on Windows, which has a pointer for each global in place of a table.
    Address = Row::expands().constant();
    /// `[def]`: what is at the address, which is that of a constant.
    LoadConstant = Row::expands().constant();
    /// `[def, use]`: adds an immediate of any size. Either may be the stack pointer.
    Offset = Row::expands();
    /// `[def, use]`: adds the offset of the address's variable within thread-local storage.
    AddThreadOffset = Row::expands();
    /// Leaves that offset in x0, and destroys x1 and the link.
    TlsDescriptor = Row::expands().effect();
    /// `[use]`: lowers the stack pointer to this, touching each page. It destroys the flags.
    ProbeStack = Row::expands().effect();
    /// `[early def, early def, operand, base]`: does what the LSE row in the immediate does.
    ExclusiveModify = Row::expands().effect();
    /// `[early def, expected, replacement, base]`.
    ExclusiveExchange = Row::expands().effect();
    /// What `Casp` does, destroying x5 to x8 and the flags.
    ExclusiveExchangePair = Row::expands().effect();
    /// With LSE2: loads x0 and x1 from the address in x0, in the strongest order.
    AtomicLoadPair = Row::expands().effect();
    /// `[def, use]`: takes any signature off a return address. It destroys the link.
    StripSignature = Row::expands().effect();
    /// In assembly text for Windows, the [`Note`](super::frame::Note) in the immediate.
    UnwindNote = Row::expands().effect();
}
