//! Instructions as bytes. Among equal encodings it picks the one that assemblers do.

use stoac_ir::GlobalId;
use stoac_ir::machine::{PReg, Via};

use super::instruction::{GOT, Instruction, Memory, Sink};
use super::registers::{RAX, RBP, RSP};
use super::row::{Facts, Imm, Layout, NO_PLACE, bits};
use super::{Form, Mode, Op, segment};
use crate::code::{Buffer, Relocation, RelocationKind, Symbol};

pub(super) const REX: u8 = 0x40;
pub(super) const REX_W: u8 = 8;
pub(super) const REX_R: u8 = 4;
const REX_X: u8 = 2;
pub(super) const REX_B: u8 = 1;
/// What an opcode gains when its immediate is a signed byte.
pub(super) const SHORT_IMMEDIATE: u8 = 2;

pub(super) struct Encoder<'a> {
    pub mode: Mode,
    pub buffer: &'a mut Buffer,
}

/// One instruction's bytes, with room to write past their end, which spares branches.
struct Bytes {
    bytes: [u8; 24],
    len: usize,
}

impl Bytes {
    #[inline]
    fn push_if(&mut self, wanted: bool, byte: u8) {
        self.bytes[self.len & 15] = byte;
        self.len += usize::from(wanted);
    }

    #[inline]
    fn push(&mut self, byte: u8) {
        self.push_if(true, byte);
    }

    #[inline]
    fn push_int(&mut self, value: i64, bytes: u8) {
        self.bytes[self.len & 15..][..8].copy_from_slice(&value.to_le_bytes());
        self.len += usize::from(bytes);
    }
}

#[inline]
fn low_bits(reg: PReg) -> u8 {
    reg.0 & 7
}

/// `bit` if the register needs a prefix to be named.
#[inline]
fn extension(reg: PReg, bit: u8) -> u8 {
    if reg != PReg::NONE && reg.0 & 8 != 0 { bit } else { 0 }
}

impl Sink for Encoder<'_> {
    fn instruction(&mut self, instruction: &Instruction) {
        let Instruction { op, form, ref regs, ref memory, .. } = *instruction;
        let (code, variant) = instruction.encoding();
        let mut bits = code.bits.wrapping_add(variant.bits);
        if op.row().facts.contains(Facts::CONDITIONAL) {
            bits += u32::from(instruction.cond);
        }
        let imm = instruction.immediate(code.imm);
        let mut layout = code.layout;
        let imm_bytes = match code.imm {
            Imm::None => 0,
            kind => size_immediate(instruction, kind, imm, &mut bits, &mut layout),
        };

        if self.mode == Mode::Bits32 {
            shorten_for_32_bits(instruction, &mut bits, &mut layout);
        }

        let mut rex = if bits & bits::REX_W != 0 { REX_W } else { 0 };
        let mut extra = PReg(0);
        match layout {
            Layout::Plain | Layout::Tail(_) => {}
            Layout::InOpcode => {
                bits = bits & !7 | u32::from(low_bits(regs[0]));
                rex |= extension(regs[0], REX_B) | self.byte_rex(instruction, 0);
            }
            Layout::ModRm { reg, rm, vvvv } => {
                extra = regs[usize::from(vvvv & 3)];
                if reg != NO_PLACE {
                    rex |= extension(regs[usize::from(reg & 3)], REX_R);
                    rex |= self.byte_rex(instruction, reg);
                }
                rex |= if form.has_memory() {
                    extension(memory.base, REX_B) | extension(memory.index, REX_X)
                } else {
                    extension(regs[usize::from(rm & 3)], REX_B) | self.byte_rex(instruction, rm)
                };
            }
        }
        let is_vex = bits & bits::VEX != 0;
        debug_assert!(
            self.mode == Mode::Bits64 || rex == 0 || is_vex && rex == REX_W,
            "{op:?} needs 64-bit mode"
        );

        let mut out = Bytes { bytes: [0; 24], len: 0 };
        out.push_if(memory.segment != 0, if memory.segment == segment::FS { 0x64 } else { 0x65 });
        opcode(&mut out, bits, rex, extra);
        match layout {
            Layout::Tail(byte) => out.push(byte),
            Layout::ModRm { reg, rm, .. } => {
                let field = low_bits(regs[usize::from(reg & 3)]);
                let field = (field | (bits >> bits::EXTENSION_SHIFT) as u8 & 7) << 3;
                if form.has_memory() {
                    self.address(&mut out, instruction, field, rex, imm_bytes);
                } else {
                    out.push(0xc0 | field | low_bits(regs[usize::from(rm & 3)]));
                }
            }
            _ if form == Form::S => {
                // In 32-bit mode a stub needs the base, which only `Via::Plt` has been given.
                let may_use_stub = self.mode == Mode::Bits64 || memory.via == Via::Plt;
                let kind =
                    if may_use_stub { RelocationKind::Call } else { RelocationKind::Relative };
                self.field(&mut out, memory, kind, 4, 4);
            }
            _ if form.has_memory() => {
                self.field(&mut out, memory, RelocationKind::Absolute32, 4, 0)
            }
            _ if form == Form::RS => {
                let (width, wide) = (instruction.width, instruction.width == 8);
                let kind =
                    if wide { RelocationKind::Absolute64 } else { RelocationKind::Absolute32 };
                self.field(&mut out, memory, kind, width, 0);
            }
            _ => {}
        }
        out.push_int(imm, imm_bytes);

        // A copy of constant size is a single store.
        let end = self.buffer.bytes.len() + out.len;
        self.buffer.bytes.extend_from_slice(&out.bytes[..16]);
        self.buffer.bytes.truncate(end);
    }

    fn verbatim(&mut self, bytes: &[u8], _: &str) {
        self.buffer.bytes.extend_from_slice(bytes);
    }

    fn base_label(&mut self, function: GlobalId) {
        self.relocate(RelocationKind::BaseLabel, Symbol::Global(function), 0);
    }

    fn add_got(&mut self, reg: PReg) {
        let opcode: &[u8] = if reg == RAX { &[0x05] } else { &[0x81, 0xc0 | reg.0] };
        self.buffer.bytes.extend_from_slice(opcode);
        self.relocate(RelocationKind::GotBase, GOT, 1 + opcode.len() as i64);
        self.buffer.bytes.extend_from_slice(&[0; 4]);
    }
}

/// The size of the immediate, after a change to the shortest opcode that can hold it.
#[inline]
fn size_immediate(
    instruction: &Instruction,
    kind: Imm,
    imm: i64,
    bits: &mut u32,
    layout: &mut Layout,
) -> u8 {
    let width = instruction.width;
    match kind {
        Imm::None => 0,
        Imm::Count if imm == 1 => {
            *bits += 0x10;
            0
        }
        Imm::Byte | Imm::Count => 1,
        Imm::Word => 2,
        Imm::Full => width,
        Imm::Shortest if width > 1 && i8::try_from(imm).is_ok() => {
            *bits += u32::from(SHORT_IMMEDIATE);
            1
        }
        Imm::Shortest | Imm::Capped => {
            let accumulator = instruction.op.row().accumulator;
            if accumulator != 0 && instruction.form == Form::RI && instruction.regs[0] == RAX {
                *bits = *bits & !0xff | u32::from(accumulator - u8::from(width == 1));
                *layout = Layout::Plain;
            }
            width.min(4)
        }
    }
}

/// The opcodes that 64-bit mode has given another use.
fn shorten_for_32_bits(instruction: &Instruction, bits: &mut u32, layout: &mut Layout) {
    let Instruction { op, form, width, regs, ref memory, .. } = *instruction;
    let is_fixed = !memory.has_registers() && matches!(memory.via, Via::Direct | Via::Absolute);
    let (opcode, short) = match (op, form) {
        (Op::Inc, Form::R) if width > 1 => (0x40, Layout::InOpcode),
        (Op::Dec, Form::R) if width > 1 => (0x48, Layout::InOpcode),
        (Op::Mov | Op::Movzx32, Form::RM) if is_fixed && regs[0] == RAX => (0xa1, Layout::Plain),
        (Op::Mov, Form::MR) if is_fixed && regs[1] == RAX => (0xa3, Layout::Plain),
        _ => return,
    };
    *bits = (*bits & bits::WORD) | (opcode - u32::from(op == Op::Mov && width == 1));
    *layout = short;
}

/// The prefixes and the opcode. `extra` is the register of a VEX prefix.
#[inline]
fn opcode(out: &mut Bytes, bits: u32, rex: u8, extra: PReg) {
    let (prefix, map) = ((bits >> bits::PREFIX_SHIFT) as u8, (bits >> bits::MAP_SHIFT) as u8);
    if bits & (bits::VEX | bits::WORD | bits::LOCK) == 0 && prefix == 0 && map <= 1 {
        // Most instructions have no more than these.
        out.push_if(rex != 0, REX | rex);
        out.push_if(map != 0, 0x0f);
    } else if bits & bits::VEX != 0 {
        let prefix = [0, 0x66, 0xf3, 0xf2].iter().take_while(|&&known| known != prefix).count();
        out.push(0xc4);
        out.push(!rex << 5 | map);
        out.push((rex & REX_W) << 4 | (!extra.0 & 15) << 3 | prefix as u8);
    } else {
        out.push_if(bits & bits::WORD != 0, 0x66);
        out.push_if(bits & bits::LOCK != 0, 0xf0);
        out.push_if(prefix != 0, prefix);
        out.push_if(rex != 0, REX | rex);
        out.push_if(map != 0, 0x0f);
        out.push_if(map > 1, if map == 2 { 0x38 } else { 0x3a });
    }
    out.push(bits as u8);
}

impl Encoder<'_> {
    /// For a field that comes next.
    fn relocate(&mut self, kind: RelocationKind, symbol: Symbol, addend: i64) {
        let offset = self.buffer.bytes.len() as u32;
        self.buffer.relocations.push(Relocation { offset, kind, symbol, addend });
    }

    /// Without a prefix, the numbers of `spl` to `dil` mean `ah` to `bh`.
    #[inline]
    fn byte_rex(&self, instruction: &Instruction, place: u8) -> u8 {
        let place = usize::from(place & 3);
        let bytes = || {
            instruction
                .op
                .row()
                .kind(place)
                .register_bytes(instruction.width, self.mode.pointer_bytes())
        };
        if (4..8).contains(&instruction.regs[place].0) && bytes() == 1 { REX } else { 0 }
    }

    /// ModRM around `field`, and the SIB byte and the displacement that it calls for.
    #[inline]
    fn address(&mut self, out: &mut Bytes, instruction: &Instruction, field: u8, rex: u8, imm: u8) {
        const SIB: u8 = 4;
        const NO_INDEX: u8 = 4;
        const NO_BASE: u8 = 5;
        let memory = &instruction.memory;
        let Memory { base, index, offset, .. } = *memory;
        if memory.is_rip_relative(self.mode) {
            out.push(field | NO_BASE);
            return self.field(out, memory, relative_kind(instruction, rex), 4, 4 + imm);
        }
        assert!(index != RSP, "the stack pointer cannot be an index");
        let (displacement, mode_bits) = match offset {
            _ if base == PReg::NONE => (4, 0),
            _ if memory.symbol.is_some() => (4, 0x80),
            0 if low_bits(base) != low_bits(RBP) => (0, 0),
            -128..128 => (1, 0x40),
            _ => (4, 0x80),
        };
        let base_bits = if base == PReg::NONE { NO_BASE } else { low_bits(base) };
        if index != PReg::NONE {
            out.push(mode_bits | field | SIB);
            out.push((memory.scale.trailing_zeros() as u8) << 6 | low_bits(index) << 3 | base_bits);
        } else if base_bits == SIB || (base == PReg::NONE && self.mode == Mode::Bits64) {
            out.push(mode_bits | field | SIB);
            out.push(NO_INDEX << 3 | base_bits);
        } else {
            out.push(mode_bits | field | base_bits);
        }
        let kind = match memory.via {
            Via::TlsOffset => RelocationKind::TlsOffset,
            Via::TlsBlockOffset => RelocationKind::TlsBlockOffset,
            _ if self.mode == Mode::Bits64 => RelocationKind::Absolute32Signed,
            Via::Direct | Via::Absolute => RelocationKind::Absolute32,
            Via::FromGot => RelocationKind::FromGot,
            Via::FromLabel => RelocationKind::FromLabel,
            _ => relative_kind(instruction, rex),
        };
        self.field(out, memory, kind, displacement, 0);
    }

    /// A field that holds the symbol and the offset, less `bias`.
    #[inline]
    fn field(&mut self, out: &mut Bytes, of: &Memory, kind: RelocationKind, bytes: u8, bias: u8) {
        let Some(symbol) = of.symbol else { return out.push_int(of.offset.into(), bytes) };
        let offset = (self.buffer.bytes.len() + out.len) as u32;
        let addend = i64::from(of.offset) - i64::from(bias);
        self.buffer.relocations.push(Relocation { offset, kind, symbol, addend });
        out.push_int(0, bytes);
    }
}

fn relative_kind(instruction: &Instruction, rex: u8) -> RelocationKind {
    let relaxable = instruction.op.row().facts.contains(Facts::RELAXABLE)
        && instruction.memory.offset == 0
        && (instruction.form == Form::M || instruction.form == Form::RM && instruction.width >= 4);
    match instruction.memory.via {
        Via::Got if relaxable && rex != 0 => RelocationKind::GotRelaxableRex,
        Via::Got if relaxable => RelocationKind::GotRelaxable,
        Via::Got => RelocationKind::Got,
        Via::Plt => RelocationKind::Call,
        Via::TlsGeneral => RelocationKind::TlsGeneral,
        Via::TlsModule => RelocationKind::TlsModule,
        Via::TlsGot => RelocationKind::TlsGot,
        _ => RelocationKind::Relative,
    }
}
