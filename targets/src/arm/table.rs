//! The instructions: one row each, for the encoder, the printer and the machine passes.

use stoac_ir::machine::{Head, Opcode, Traits};

use self::Tail::*;
use super::operand::{Cond, Form};
use crate::code::table;

/// What follows a row's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tail {
    Nothing,
    /// A rotated byte, or a register that may be shifted.
    Flexible,
    /// Sixteen bits of a number or of an address.
    Half,
    /// A base with an offset of 12 bits, or with an index that may be scaled.
    Memory,
    /// A base with an offset of 8 bits, or with an index.
    NearMemory,
    /// A base alone.
    Exclusive,
    /// A run of bits, encoded by its length or by its last bit.
    BitsByWidth,
    BitsByEnd,
    Registers,
    Target,
}

/// The position of a register that is printed but not encoded: the odd one of a pair.
pub(super) const IMPLIED: u8 = u8::MAX;

pub(super) struct Row {
    pub name: &'static str,
    /// With the condition "always", unless the instruction has none.
    pub bits: u32,
    /// The lowest bit of each register's field, in the order of the text.
    pub registers: &'static [u8],
    pub tail: Tail,
    /// Fixed text before and after the operands.
    pub affixes: [&'static str; 2],
    pub traits: Traits,
}

const fn row(name: &'static str, bits: u32, registers: &'static [u8], tail: Tail) -> Row {
    Row { name, bits, registers, tail, affixes: ["", ""], traits: Traits::empty() }
}

impl Row {
    const fn pure(self) -> Self {
        Self { traits: Traits::PURE, ..self }
    }

    const fn between(self, before: &'static str, after: &'static str) -> Self {
        Self { affixes: [before, after], ..self }
    }
}

const fn binary(name: &'static str, number: u32) -> Row {
    row(name, 0xe000_0000 | number << 21, &[12, 16], Flexible)
}

const fn test(name: &'static str, number: u32) -> Row {
    row(name, 0xe010_0000 | number << 21, &[16], Flexible)
}

const fn unary(name: &'static str, bits: u32) -> Row {
    row(name, bits, &[12, 0], Nothing).pure()
}

const fn fixed(name: &'static str, operands: &'static str, bits: u32) -> Row {
    row(name, bits, &[], Nothing).between(operands, "")
}

table! {
    /// A row of the instruction table.
    pub(super) enum Op;

    And = binary("and", 0).pure();
    Eor = binary("eor", 1).pure();
    Sub = binary("sub", 2).pure();
    Rsb = binary("rsb", 3).pure();
    Add = binary("add", 4).pure();
    Adc = binary("adc", 5);
    Sbc = binary("sbc", 6);
    Orr = binary("orr", 12).pure();
    Bic = binary("bic", 14).pure();
    Tst = test("tst", 8);
    Cmp = test("cmp", 10);
    Cmn = test("cmn", 11);
    Mov = row("mov", 0xe1a0_0000, &[12], Flexible).pure();
    Mvn = row("mvn", 0xe1e0_0000, &[12], Flexible).pure();
    Movw = row("movw", 0xe300_0000, &[12], Half);
    Movt = row("movt", 0xe340_0000, &[12], Half);

    Mul = row("mul", 0xe000_0090, &[16, 0, 8], Nothing).pure();
    Mla = row("mla", 0xe020_0090, &[16, 0, 8, 12], Nothing).pure();
    Mls = row("mls", 0xe060_0090, &[16, 0, 8, 12], Nothing).pure();
    Umull = row("umull", 0xe080_0090, &[12, 16, 0, 8], Nothing).pure();
    Smull = row("smull", 0xe0c0_0090, &[12, 16, 0, 8], Nothing).pure();

    Clz = unary("clz", 0xe16f_0f10);
    Rbit = unary("rbit", 0xe6ff_0f30);
    Rev = unary("rev", 0xe6bf_0f30);
    Rev16 = unary("rev16", 0xe6bf_0fb0);
    Uxtb = unary("uxtb", 0xe6ef_0070);
    Uxth = unary("uxth", 0xe6ff_0070);
    Sxtb = unary("sxtb", 0xe6af_0070);
    Sxth = unary("sxth", 0xe6bf_0070);
    Ubfx = row("ubfx", 0xe7e0_0050, &[12, 0], BitsByWidth).pure();
    Sbfx = row("sbfx", 0xe7a0_0050, &[12, 0], BitsByWidth).pure();
    Bfc = row("bfc", 0xe7c0_001f, &[12], BitsByEnd);

    Ldr = row("ldr", 0xe510_0000, &[12], Memory);
    Ldrb = row("ldrb", 0xe550_0000, &[12], Memory);
    Ldrh = row("ldrh", 0xe110_00b0, &[12], NearMemory);
    Ldrsb = row("ldrsb", 0xe110_00d0, &[12], NearMemory);
    Ldrsh = row("ldrsh", 0xe110_00f0, &[12], NearMemory);
    Str = row("str", 0xe500_0000, &[12], Memory);
    Strb = row("strb", 0xe540_0000, &[12], Memory);
    Strh = row("strh", 0xe100_00b0, &[12], NearMemory);
    Pld = row("pld", 0xf550_f000, &[], Memory);
    Push = row("push", 0xe92d_0000, &[], Registers);
    Pop = row("pop", 0xe8bd_0000, &[], Registers);

    Ldrexb = row("ldrexb", 0xe1d0_0f9f, &[12], Exclusive);
    Ldrexh = row("ldrexh", 0xe1f0_0f9f, &[12], Exclusive);
    Ldrex = row("ldrex", 0xe190_0f9f, &[12], Exclusive);
    Ldrexd = row("ldrexd", 0xe1b0_0f9f, &[12, IMPLIED], Exclusive);
    Strexb = row("strexb", 0xe1c0_0f90, &[12, 0], Exclusive);
    Strexh = row("strexh", 0xe1e0_0f90, &[12, 0], Exclusive);
    Strex = row("strex", 0xe180_0f90, &[12, 0], Exclusive);
    Strexd = row("strexd", 0xe1a0_0f90, &[12, 0, IMPLIED], Exclusive);
    Dmb = fixed("dmb", "ish", 0xf57f_f05b);

    B = row("b", 0xea00_0000, &[], Target);
    Bl = row("bl", 0xeb00_0000, &[], Target);
    Bx = row("bx", 0xe12f_ff10, &[0], Nothing);
    Blx = row("blx", 0xe12f_ff30, &[0], Nothing);

    ThreadPointer = row("mrc", 0xee1d_0f70, &[12], Nothing).between("p15, 0, ", ", c13, c0, 3").pure();
    Nop = fixed("nop", "", 0xe320_f000);
    Udf = fixed("udf", "#65006", 0xe7ff_defe);
    Bkpt = fixed("bkpt", "#0", 0xe120_0070);
}

const fn head(opcode: u16, traits: Traits) -> Head {
    let (form, detail) = (Form::Plain as u8, Cond::Always as u8);
    Head { opcode: Opcode(opcode), form, width: 4, detail, traits, clobbers: 0 }
}

impl Op {
    /// Operands are in the order of the text. The immediate holds a number, a shift, a run of bits
    /// or a set of registers.
    #[inline]
    pub fn head(self, form: Form) -> Head {
        Head { form: form as u8, ..head(self as u16, self.row().traits) }
    }

    /// A conditional instruction has one more operand after its definition, tied to it: the value
    /// that is kept if the condition fails.
    #[inline]
    pub fn head_if(self, form: Form, cond: Cond) -> Head {
        Head { detail: cond as u8, traits: Traits::empty(), ..self.head(form) }
    }

    /// The largest offset of a load or a store, either way. It is a mask of low bits.
    #[inline]
    pub fn reach(self) -> i64 {
        if self.row().tail == Memory { 0xfff } else { 0xff }
    }
}

/// Machine instructions that are not just one row. Comments give their operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Macro {
    /// `[def]`: any immediate.
    Number,
    /// `[def]` or `[def, base]`: any address.
    Address,
    /// `[def]`: 1 if the condition holds, or else 0.
    Set,
    Branch,
    /// These three go to their address, or else to their first use.
    Call,
    Invoke,
    TailCall,
    /// The immediate is the set of registers to pop, `pc` among them, or else 0.
    Return,
    /// `[target]`.
    JumpIndirect,
    /// `[table, distance]`.
    JumpRelative,
    /// `[def]` and `[use]`: the stack pointer, the room for outgoing arguments aside.
    StackTop,
    SetStackTop,
    /// `[old, status, address, expected, new]`, where the three values are pairs at width 8.
    CompareExchange,
    /// `[old, status, new, address, operand]`. The immediate is the row that makes `new`.
    Modify,
    /// `[low, high, address]`.
    LoadPair,
}

impl Macro {
    const FIRST: u16 = 0x100;
    #[rustfmt::skip]
    const ALL: [Self; 15] = {
        use Macro::*;
        [
            Number, Address, Set, Branch, Call, Invoke, TailCall, Return, JumpIndirect,
            JumpRelative, StackTop, SetStackTop, CompareExchange, Modify, LoadPair,
        ]
    };

    #[inline]
    pub fn of(head: Head) -> Option<Self> {
        Self::ALL.get(usize::from(head.opcode.0.wrapping_sub(Self::FIRST))).copied()
    }

    #[inline]
    pub fn head(self) -> Head {
        let traits = match self {
            Self::Number | Self::Address => Traits::PURE | Traits::REMATERIALIZABLE,
            Self::Branch => Traits::TERMINATOR,
            Self::Call => Traits::CALL,
            Self::Invoke => Traits::CALL | Traits::TERMINATOR,
            Self::TailCall | Self::Return => Traits::TERMINATOR | Traits::LEAVES,
            Self::JumpIndirect | Self::JumpRelative => Traits::TERMINATOR | Traits::INDIRECT,
            Self::StackTop | Self::SetStackTop => Traits::UNIQUE,
            _ => Traits::empty(),
        };
        head(Self::FIRST + self as u16, traits)
    }

    #[inline]
    pub fn head_if(self, cond: Cond) -> Head {
        Head { detail: cond as u8, ..self.head() }
    }
}
