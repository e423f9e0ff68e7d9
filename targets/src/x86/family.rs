//! The shapes that several rows of the table share.

use stoac_ir::machine::Traits;

use super::Features;
use super::Form::{self, *};
use super::row::Access::{self, Modify, Read, Write};
use super::row::Kind::{self, Int, IntOf, Lane, Pointer, Vector, Widened};
use super::row::{Facts, Imm, Layout, Row, bits};

pub const ARITHMETIC: Facts = Facts::WRITES_FLAGS.union(Facts::TESTS_RESULT);
pub const LOGIC: Facts = ARITHMETIC.union(Facts::CLEARS_CARRY_AND_OVERFLOW);
pub const CONDITIONAL: Facts = Facts::CONDITIONAL.union(Facts::READS_FLAGS);
pub const LEAVES: Traits = Traits::TERMINATOR.union(Traits::LEAVES);

/// A whole vector register, or 16 aligned bytes of memory.
pub const XMM: Kind = Vector(16);

const fn prefix(byte: u32) -> u32 {
    byte << bits::PREFIX_SHIFT
}

pub const fn bare(name: &'static str, opcode: u32) -> Row {
    Row::new(name, Read).form(Bare, Layout::Plain, opcode)
}

/// No operands, and a last byte where ModRM would be.
pub const fn fixed(name: &'static str, opcode: u32, last: u8) -> Row {
    Row::new(name, Read).form(Bare, Layout::Tail(last), opcode)
}

pub const fn expands(form: Form, access: Access) -> Row {
    Row::new("", access).kinds(Pointer, Pointer).form(form, Layout::Plain, 0).is(Facts::EXPANDS)
}

/// One of the eight classic operations, by its number.
pub const fn alu(name: &'static str, access: Access, number: u32, facts: Facts) -> Row {
    let row = Row::new(name, access).ints().rm(number * 8 + 3).mr(number * 8 + 1);
    row.immediate(0x81, number, Imm::Shortest).accumulator(number as u8 * 8 + 5).is(facts)
}

pub const fn unary(name: &'static str, access: Access, opcode: u32, extension: u32) -> Row {
    Row::new(name, access).ints().unary(opcode, extension)
}

pub const fn extend(name: &'static str, from: u8, opcode: u32) -> Row {
    Row::new(name, Write).ints_from(from * 2).kinds(Int, IntOf(from)).rm(opcode)
}

pub const fn shift(name: &'static str, extension: u32) -> Row {
    let row = Row::new(name, Modify).ints().immediate(0xc1, extension, Imm::Count);
    row.group(&[RC, MC], 0xd3, extension, Imm::None).writes_flags()
}

pub const fn double_shift(name: &'static str, opcode: u32) -> Row {
    let row = Row::new(name, Modify).ints_from(2).mri(opcode).writes_flags();
    row.forms(&[RRC, MRC], Layout::RM_REG, bits::of(opcode + 1), Imm::None)
}

/// In memory, a register's bit number reaches beyond the operand.
pub const fn bit_test(name: &'static str, access: Access, number: u32) -> Row {
    let row = Row::new(name, access).ints_from(2).mr(0x0f83 + number * 8);
    row.immediate(0x0fba, number, Imm::Byte).writes_flags().is(Facts::NO_FOLD)
}

pub const fn bit_count(name: &'static str, opcode: u32) -> Row {
    Row::new(name, Write).ints_from(2).rm(opcode).writes_flags()
}

const fn bmi(name: &'static str, needs: Features) -> Row {
    Row::new(name, Write).ints_from(4).needs(needs)
}

/// The last operand may be memory.
pub const fn bmi_rrm(name: &'static str, opcode: u32, needs: Features) -> Row {
    bmi(name, needs).vex(&[RRR, RRM], Layout::fields(0, 2, 1), bits::of(opcode), Imm::None)
}

/// The middle operand may be memory.
pub const fn bmi_rmr(name: &'static str, opcode: u32, needs: Features) -> Row {
    bmi(name, needs).vex(&[RRR, RMR], Layout::fields(0, 1, 2), bits::of(opcode), Imm::None)
}

pub const fn string(name: &'static str, opcode: u32) -> Row {
    bare(name, opcode).widths(&[(1, "b", 0), (4, "l", 1), (8, "q", 1 | bits::REX_W)])
}

pub const fn indirect(name: &'static str, extension: u32) -> Row {
    Row::new(name, Read).kinds(Pointer, Pointer).unary(0xff, extension).is(Facts::RELAXABLE)
}

pub const fn call() -> Row {
    indirect("call", 2).form(S, Layout::Plain, 0xe8).writes_flags().traits(Traits::CALL)
}

pub const fn prefetch(name: &'static str, opcode: u32, extension: u32) -> Row {
    Row::new(name, Read).memory(opcode, extension)
}

pub const fn vector(name: &'static str, access: Access) -> Row {
    Row::new(name, access).kinds(XMM, XMM)
}

/// A two-address operation on whole vectors.
pub const fn binary(name: &'static str, opcode: u32) -> Row {
    vector(name, Modify).rm(opcode)
}

/// An operation that only writes its destination, and reads `bytes` of its source.
pub const fn convert(name: &'static str, opcode: u32, bytes: u8) -> Row {
    Row::new(name, Write).kinds(XMM, Vector(bytes)).rm(opcode)
}

/// On one float or double.
pub const fn scalar(name: &'static str, access: Access) -> Row {
    let widths = [(4, "ss", prefix(0xf3)), (8, "sd", prefix(0xf2))];
    Row::new(name, access).kinds(Lane, Lane).widths(&widths)
}

/// On four floats or two doubles.
pub const fn packed(name: &'static str, access: Access) -> Row {
    vector(name, access).widths(&[(4, "ps", 0), (8, "pd", prefix(0x66))])
}

/// The same, in the opcodes of SSE3.
pub const fn horizontal(name: &'static str, opcode: u32) -> Row {
    let widths = [(4, "ps", prefix(0xf2)), (8, "pd", prefix(0x66))];
    binary(name, opcode).widths(&widths).needs(Features::SSE3)
}

/// The same, in the opcodes of SSE4.1.
pub const fn packed41(name: &'static str, access: Access) -> Row {
    vector(name, access).widths(&[(4, "ps", 0), (8, "pd", 1)]).needs(Features::SSE41)
}

pub const fn scalar_compare(name: &'static str, opcode: u32) -> Row {
    scalar(name, Read).widths(&[(4, "ss", 0), (8, "sd", prefix(0x66))]).rm(opcode).writes_flags()
}

pub const fn from_int(name: &'static str, opcode: u32) -> Row {
    Row::new(name, Write).ints_from(4).kinds(XMM, Int).rm(opcode).is(Facts::MERGES)
}

pub const fn to_int(name: &'static str, opcode: u32, bytes: u8) -> Row {
    Row::new(name, Write).ints_from(4).kinds(Int, Vector(bytes)).rm(opcode)
}

pub const fn across_banks(to: Kind, from: Kind) -> Row {
    Row::new("mov", Write).kinds(to, from).widths(&[(4, "d", 0), (8, "q", bits::REX_W)])
}

pub const fn fma(name: &'static str, opcode: u32) -> Row {
    let row = scalar(name, Modify).widths(&[(4, "ss", 0), (8, "sd", bits::REX_W)]);
    row.vex(&[RRR, RRM], Layout::fields(0, 2, 1), bits::of(opcode), Imm::None).needs(Features::FMA)
}

/// Integer lanes of 1, 2, 4 and 8 bytes, each with its opcode after the prefix `66`, or with 0.
const fn named_lanes(row: Row, suffixes: [&'static str; 4], opcodes: [u32; 4]) -> Row {
    let (mut widths, mut count, mut index) = ([(0, "", 0); 4], 0, 0);
    while index < 4 {
        if opcodes[index] != 0 {
            widths[count] = (1 << index, suffixes[index], bits::of(opcodes[index]) | prefix(0x66));
            count += 1;
        }
        index += 1;
    }
    row.widths(widths.split_at(count).0)
}

const LANES: [&str; 4] = ["b", "w", "d", "q"];

pub const fn lanes(name: &'static str, opcodes: [u32; 4]) -> Row {
    named_lanes(binary(name, 0), LANES, opcodes)
}

pub const fn unary_lanes(name: &'static str, opcodes: [u32; 4]) -> Row {
    named_lanes(convert(name, 0, 16), LANES, opcodes)
}

pub const fn unpack(name: &'static str, opcodes: [u32; 4]) -> Row {
    named_lanes(binary(name, 0), ["bw", "wd", "dq", "qdq"], opcodes)
}

pub const fn pack(name: &'static str, words: u32, doublewords: u32) -> Row {
    named_lanes(binary(name, 0), ["", "wb", "dw", ""], [0, words, doublewords, 0])
}

/// By an immediate, or by the low half of a vector.
pub const fn lane_shift(name: &'static str, opcode: u32, extension: u32, widest: u8) -> Row {
    let widths = [(2, "w", 0), (4, "d", 1), (8, "q", 2)];
    let row = binary(name, opcode).group(&[RI], 0x660f71, extension, Imm::Byte);
    row.widths(widths.split_at(widest.ilog2() as usize).0)
}

pub const fn lane_insert() -> Row {
    let (word, doubleword) = (bits::of(0x660fc4), bits::of(0x660f3a22));
    let widths = [
        (1, "b", bits::of(0x660f3a20)),
        (2, "w", word),
        (4, "d", doubleword),
        (8, "q", doubleword | bits::REX_W),
    ];
    let row = Row::new("pinsr", Modify).kinds(XMM, Widened).rmi(0).widths(&widths);
    row.needs_at(&[1, 4, 8], Features::SSE41)
}

pub const fn lane_extract() -> Row {
    let widths = [(1, "b", 0), (4, "d", 2), (8, "q", 2 | bits::REX_W)];
    let row = Row::new("pextr", Write).kinds(Widened, XMM).mri(0x660f3a14).widths(&widths);
    row.needs(Features::SSE41)
}

pub const fn string_compare(name: &'static str, opcode: u32) -> Row {
    vector(name, Read).rmi(opcode).writes_flags().needs(Features::SSE42)
}

/// An x87 access to memory: each width with its suffix, opcode and extension.
pub const fn x87<const N: usize>(
    name: &'static str,
    codes: [(u8, &'static str, u32, u32); N],
) -> Row {
    let (mut widths, mut index) = ([(0, "", 0); N], 0);
    while index < N {
        let (width, suffix, opcode, extension) = codes[index];
        widths[index] = (width, suffix, bits::extended(opcode, extension));
        index += 1;
    }
    Row::new(name, Read).memory(0, 0).widths(&widths).is(Facts::SUFFIX_IS_SIZE)
}
