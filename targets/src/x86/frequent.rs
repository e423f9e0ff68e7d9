//! A short way to encode the few rows that make up nine tenths of a 64-bit function, when they have
//! no prefix but REX and no address but a register and an offset.
//!
//! Builds with assertions hold each of its results against the full encoder's.

use stoac_ir::machine::{Address, Anchor, Inst, MachineFunction, Opcode, Operand, PReg, Via};

use super::encode::{REX, REX_B, REX_R, REX_W, SHORT_IMMEDIATE};
use super::registers::{RBP, RSP, is_xmm};
use super::row::bits;
use super::{Form, Op};
use crate::code::{Buffer, Relocation, RelocationKind, Symbol};

/// Up to eight bytes, the first one lowest.
#[derive(Clone, Copy, Default)]
struct Bytes {
    bits: u64,
    len: u32,
}

impl Bytes {
    /// `bits` has no more than `len` bytes.
    #[inline(always)]
    fn then(self, bits: impl Into<u64>, len: u32) -> Self {
        Self { bits: self.bits | bits.into() << (8 * self.len), len: self.len + len }
    }

    /// `wide` is `REX_W` or 0. `reg` and `rm` are the registers of those fields of ModRM.
    #[inline(always)]
    fn opcode(opcode: u8, wide: u8, reg: PReg, rm: PReg) -> Self {
        let rex = wide | ((reg.0 >> 3) * REX_R) | ((rm.0 >> 3) * REX_B);
        let prefix = if rex == 0 { Self::default() } else { Self::default().then(REX | rex, 1) };
        prefix.then(opcode, 1)
    }

    #[inline(always)]
    fn with_register(opcode: u8, wide: u8, reg: PReg, rm: PReg) -> Self {
        Self::opcode(opcode, wide, reg, rm).then(0xc0 | (reg.0 & 7) << 3 | rm.0 & 7, 1)
    }

    #[inline(always)]
    fn with_memory(opcode: u8, wide: u8, reg: PReg, (base, offset): (PReg, i32)) -> Self {
        const ONLY_BASE: u8 = 0x24;
        let (mode, displacement, len) = match offset {
            0 if base.0 & 7 != RBP.0 => (0, 0, 0),
            -128..128 => (0x40, u32::from(offset as u8), 1),
            _ => (0x80, offset as u32, 4),
        };
        let head =
            Self::opcode(opcode, wide, reg, base).then(mode | (reg.0 & 7) << 3 | base.0 & 7, 1);
        let head = if base.0 & 7 == RSP.0 { head.then(ONLY_BASE, 1) } else { head };
        head.then(displacement, len)
    }
}

/// Writes `inst` as the full encoder would, or else nothing.
#[inline(always)]
pub(super) fn encode(function: &MachineFunction, inst: Inst, buffer: &mut Buffer) -> Option<()> {
    let (head, operands) = (function.insts.head[inst], function.operands_of(inst));
    let first = operands.first().map_or(PReg(0), |operand| operand.reg);
    if is_xmm(first) || !matches!(head.width, 4 | 8) {
        return None;
    }
    let wide = if head.width == 8 { REX_W } else { 0 };
    let is = |op: Op, form: Form| (head.opcode.0, head.form) == (op as u16, form as u8);
    let opcode = |op: Op, form: Form| op.row().code(form).map_or(0, |code| code.bits as u8);
    let (address, imm) = (|| function.insts.address[inst], || function.insts.imm[inst]);

    let accesses = if is(Op::Mov, Form::RM) || head.opcode == Opcode::RELOAD {
        Some(opcode(Op::Mov, Form::RM))
    } else if is(Op::Mov, Form::MR) || head.opcode == Opcode::SPILL {
        Some(opcode(Op::Mov, Form::MR))
    } else {
        is(Op::Lea, Form::RM).then(|| opcode(Op::Lea, Form::RM))
    };
    let bytes = if let Some(opcode) = accesses {
        Bytes::with_memory(opcode, wide, first, base_and_offset(function, address(), operands)?)
    } else if is(Op::Call, Form::S) || is(Op::Invoke, Form::S) {
        let (offset, addend) = (buffer.bytes.len() as u32 + 1, i64::from(address().offset) - 4);
        let symbol = Symbol::of(function, address().anchor)?;
        buffer.relocations.push(Relocation { offset, kind: RelocationKind::Call, symbol, addend });
        Bytes::default().then(opcode(Op::Call, Form::S), 5)
    } else if is(Op::Mov, Form::RR) || (head.opcode == Opcode::COPY && first != operands[1].reg) {
        Bytes::with_register(opcode(Op::Mov, Form::RR), wide, operands[1].reg, first)
    } else if is(Op::Mov, Form::RI) && wide == 0 {
        Bytes::opcode(opcode(Op::Mov, Form::RI) & !7 | first.0 & 7, 0, PReg(0), first)
            .then(imm() as u32, 4)
    } else if is(Op::Push, Form::R) || is(Op::Pop, Form::R) {
        Bytes::opcode(opcode(Op::of(head)?, Form::R) | first.0 & 7, 0, PReg(0), first)
    } else if is(Op::Ret, Form::Bare) {
        Bytes::default().then(opcode(Op::Ret, Form::Bare), 1)
    } else if is(Op::Add, Form::RI) || is(Op::Sub, Form::RI) || is(Op::Cmp, Form::RI) {
        let (code, imm) = (Op::of(head)?.row().code(Form::RI)?, i8::try_from(imm()).ok()?);
        let extension = PReg((code.bits >> bits::EXTENSION_SHIFT) as u8 & 7);
        Bytes::with_register(code.bits as u8 + SHORT_IMMEDIATE, wide, extension, first)
            .then(imm as u8, 1)
    } else {
        return None;
    };
    // A copy of constant size is a single store.
    let end = buffer.bytes.len() + bytes.len as usize;
    buffer.bytes.extend_from_slice(&bytes.bits.to_le_bytes());
    buffer.bytes.truncate(end);
    Some(())
}

/// `None` if there is more to the address.
#[inline(always)]
fn base_and_offset(
    function: &MachineFunction,
    address: Address,
    operands: &[Operand],
) -> Option<(PReg, i32)> {
    let (base, offset) = match address {
        Address { scale: 1.., .. } | Address { mode: 1.., .. } => return None,
        Address { has_base: false, anchor, .. } => function.frame.locate(anchor)?,
        Address { anchor: Anchor::None, via: Via::Direct, .. } => (operands.last()?.reg, 0),
        _ => return None,
    };
    Some((base, address.offset.wrapping_add(offset)))
}
