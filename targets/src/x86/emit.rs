//! x86 for the shared code layer: jumps, padding, and the way to the encoder and the printer.

use smallvec::smallvec;
use stoac_ir::Align;
use stoac_ir::machine::{Inst, MachineFunction};

use super::encode::Encoder;
use super::instruction::lower;
use super::print::Printer;
use super::{Cond, Mode, Op, X86, frequent};
use crate::code::{Buffer, Emitter, Jump, JumpForm, Jumps, Listing, Position, Relocation};

const UNCONDITIONAL: u8 = 0;
const CONDITIONAL: u8 = 1;

const SHORT: JumpForm = JumpForm { bytes: 2, backward: 126, forward: 129 };

const fn near(bytes: u8) -> JumpForm {
    JumpForm { bytes, backward: i32::MAX as u32 - bytes as u32, forward: i32::MAX as u32 }
}

/// The recommended instructions that do nothing, of 1 to 10 bytes.
const NOPS: [&[u8]; 10] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

impl Emitter for X86 {
    const FUNCTION_ALIGN: Align = Align::of_size(16);
    const JUMP_FORMS: &'static [&'static [JumpForm]] = &[&[SHORT, near(5)], &[SHORT, near(6)]];
    const ALWAYS: Jump = Jump { kind: UNCONDITIONAL, detail: 0 };
    const TRAP: (&'static [u8], &'static str) = (&[0xcc], "int3");

    #[inline]
    fn conditional(&self, function: &MachineFunction, inst: Inst, last: usize) -> Option<Jumps> {
        let head = function.insts.head[inst];
        if Op::of(head) != Some(Op::Branch) {
            return None;
        }
        let on = |cond: Cond| Jump { kind: CONDITIONAL, detail: cond as u32 };
        let (cond, other) = (Cond::from_number(head.detail), 1 - last);
        let cond = if other == 0 { cond } else { cond.inverted() };
        Some(match cond {
            Cond::FloatEq => smallvec![(on(Cond::Ne), last), (on(Cond::Np), other)],
            Cond::FloatNe => smallvec![(on(Cond::Ne), other), (on(Cond::P), other)],
            cond => smallvec![(on(cond), other)],
        })
    }

    #[inline(always)]
    fn encode_inst(&self, function: &MachineFunction, inst: Inst, buffer: &mut Buffer) {
        let (mode, start) = (self.mode, buffer.bytes.len());
        let encode = |buffer: &mut _| lower(mode, function, inst, &mut Encoder { mode, buffer });
        if mode == Mode::Bits32 || frequent::encode(function, inst, buffer).is_none() {
            encode(buffer);
        } else if cfg!(debug_assertions) {
            let mut expected = Buffer::default();
            encode(&mut expected);
            assert_eq!(buffer.bytes[start..], expected.bytes);
            if let Some(&Relocation { offset, .. }) = expected.relocations.first() {
                let moved = Relocation { offset: offset + start as u32, ..expected.relocations[0] };
                assert_eq!(buffer.relocations.last(), Some(&moved));
            }
        }
    }

    fn print_inst(&self, function: &MachineFunction, inst: Inst, listing: &mut Listing) {
        lower(
            self.mode,
            function,
            inst,
            &mut Printer { mode: self.mode, is_darwin: self.is_darwin, listing },
        );
    }

    #[inline]
    fn encode_jump(&self, jump: Jump, form: usize, distance: i32, out: &mut Vec<u8>) {
        let from_end = distance - i32::from(Self::JUMP_FORMS[usize::from(jump.kind)][form].bytes);
        let ([a, b, c, d], cond) = (from_end.to_le_bytes(), jump.detail as u8);
        match (jump.kind, form) {
            (UNCONDITIONAL, 0) => out.extend_from_slice(&[0xeb, a]),
            (UNCONDITIONAL, _) => out.extend_from_slice(&[0xe9, a, b, c, d]),
            (_, 0) => out.extend_from_slice(&[0x70 + cond, a]),
            (_, _) => out.extend_from_slice(&[0x0f, 0x80 + cond, a, b, c, d]),
        }
    }

    fn print_jump(&self, jump: Jump, target: Position, listing: &mut Listing) {
        match jump.kind {
            UNCONDITIONAL => listing.put("\tjmp"),
            _ => listing.put("\tj").put(Cond::from_number(jump.detail as u8).name()),
        };
        listing.put("\t").position(target).put("\n");
    }

    fn pad(&self, mut bytes: usize, out: &mut Vec<u8>) {
        while bytes > 0 {
            let nop = NOPS[bytes.min(NOPS.len()) - 1];
            out.extend_from_slice(nop);
            bytes -= nop.len();
        }
    }
}
