//! Instructions as bits. A field that awaits a relocation holds zero.

use super::immediate::{float, is_scaled, logical};
use super::instruction::{Instruction, Sink, Target};
use super::row::{Field, Kind, mode};
use crate::code::{Buffer, Part, Relocation, RelocationKind};

impl Sink for Buffer {
    #[inline]
    fn put(&mut self, instruction: &Instruction) {
        if let Target::Symbol(symbol, part, addend) = instruction.target {
            let (offset, kind) = (self.bytes.len() as u32, RelocationKind::AArch64(part));
            self.relocations.push(Relocation { offset, kind, symbol, addend: addend.into() });
        }
        self.bytes.extend_from_slice(&encode(instruction).to_le_bytes());
    }
}

#[inline]
pub(super) fn encode(instruction: &Instruction) -> u32 {
    let Instruction { op, width, regs, imm, .. } = *instruction;
    let (row, detail, number) = (op.row(), u32::from(instruction.detail), imm as u32);
    let size = row.sizes[width.ilog2() as usize];
    let mut word = row.bits | size.unwrap_or_else(|| panic!("no {op:?} of width {width}"));
    if row.orders[0] != 0 {
        word |= (detail & 1) * row.orders[0] + (detail >> 1) * row.orders[1];
    }
    let mut regs = regs.into_iter().map(|reg| u32::from(reg.0 & 31));
    let mut reg = || regs.next().expect("four registers at most");
    let last_bit = u32::from(width) * 8 - 1;
    let bit_field = |rotation: u32, end: u32| (rotation & last_bit) << 16 | end << 10;
    for &field in row.fields {
        word |= match field {
            Field::Reg(Kind::OtherFloat(type_at), at) => {
                reg() << at | [3, 0, 1][detail.ilog2() as usize - 1] << type_at
            }
            Field::Reg(Kind::Lane, at) => reg() << at | number << (17 + width.ilog2()),
            Field::Reg(_, at) => reg() << at,
            Field::Twice(_) => reg() * (1 << 5 | 1 << 16),
            Field::Shifted => reg() << 16 | detail << 22 | number << 10,
            Field::Extended => reg() << 16 | detail << 13 | number << 10,
            Field::Arithmetic => match instruction.target {
                Target::Symbol(_, Part::TlsHigh, _) => 1 << 22,
                _ if number > 0xfff => 1 << 22 | number >> 2,
                _ => number << 10,
            },
            Field::Logical => logical(imm as u64, width).expect("a logical immediate") << 10,
            Field::Quarter => number << 5 | (detail / 16) << 21,
            Field::Number { at, .. } => number << at,
            Field::LeftCount => bit_field(number.wrapping_neg(), last_bit - number),
            Field::RightCount => bit_field(number, last_bit),
            Field::LaneLeftCount => (last_bit + 1 + number) << 16,
            Field::LaneRightCount => (2 * (last_bit + 1) - number) << 16,
            Field::Extracted => bit_field(detail, detail + number - 1),
            Field::Inserted => bit_field(detail.wrapping_neg(), number - 1),
            Field::FloatNumber => u32::from(float(imm as u64, width).expect("a short float")) << 13,
            Field::LaneByte => (number >> 5) << 16 | (number & 31) << 5,
            Field::Cond(at) => detail << at,
            Field::InvertedCond => (detail ^ 1) << 12,
            Field::Bit => (detail >> 5) << 31 | (detail & 31) << 19,
            Field::Memory => reg() << 5 | memory(instruction, reg()),
            Field::PairMemory => {
                let mode = if instruction.mode == mode::PLAIN { 2 } else { instruction.mode };
                reg() << 5 | u32::from(mode) << 23 | ((imm >> width.ilog2()) as u32 & 0x7f) << 15
            }
            Field::Base => reg() << 5,
            Field::Distance { .. } if matches!(instruction.target, Target::Symbol(..)) => 0,
            Field::Distance { bits, at } => (number >> 2 & ((1 << bits) - 1)) << at,
            Field::Page | Field::Text(_) => 0,
        };
    }
    word
}

#[inline]
fn memory(access: &Instruction, index: u32) -> u32 {
    let (offset, mode) = (access.imm, u32::from(access.mode));
    if access.scale != 0 {
        0x0020_0800 | index << 16 | mode << 13 | u32::from(access.scale > 1) << 12
    } else if access.mode == mode::PLAIN && is_scaled(offset, access.width) {
        1 << 24 | (offset as u32 >> access.width.ilog2()) << 10
    } else {
        assert!((-256..256).contains(&offset), "an offset that fits its instruction");
        (offset as u32 & 0x1ff) << 12 | mode << 10
    }
}
