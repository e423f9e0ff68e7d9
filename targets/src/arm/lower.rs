//! Expands a machine instruction into the processor's, for the encoder and the printer alike.
//!
//! There are no literal pools, so a function may have any size. Numbers and direct addresses are
//! made by `movw` and `movt`. ELF has table entries and thread-local offsets only as whole words:
//! such a word lies in the code, just after the load that reads it and a branch around it.

use stoac_ir::machine::{Address, Inst, MachineFunction, Opcode, Operand, PReg, RegSet, Via};

use super::frame::outgoing_bytes;
use super::operand::{Cond, Form, Shift, is_immediate, pieces, unpack};
use super::registers::{LR, PC, SP};
use super::table::{Macro, Op, Tail};
use crate::code::{RelocationKind, Symbol};

/// How far ahead of an instruction `pc` reads.
pub(super) const PC_AHEAD: i32 = 8;

#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub kind: RelocationKind,
    pub symbol: Symbol,
    pub addend: i32,
}

/// The value of a row's [`Tail`].
#[derive(Clone, Copy)]
pub(super) enum Last {
    Nothing,
    Number(u32),
    Shifted(PReg, Shift, u8),
    Counted(PReg, Shift, PReg),
    Offset(PReg, i32),
    /// A base, an index, and how far that is shifted left.
    Indexed(PReg, PReg, u8),
    Bits {
        lowest: u8,
        width: u8,
    },
    Registers(RegSet),
    /// From the start of the branch.
    Distance(i32),
    Symbol(Reference),
}

fn plain(reg: PReg) -> Last {
    Last::Shifted(reg, Shift::Lsl, 0)
}

pub(super) trait Sink {
    fn put_if(&mut self, cond: Cond, op: Op, regs: &[PReg], last: Last);

    /// A word of data among the instructions.
    fn word(&mut self, reference: Reference);

    #[inline]
    fn put(&mut self, op: Op, regs: &[PReg], last: Last) {
        self.put_if(Cond::Always, op, regs, last);
    }
}

/// The row that a target instruction, a spill or a reload is.
#[inline]
pub(super) fn row_of(function: &MachineFunction, inst: Inst) -> Option<Op> {
    let head = function.insts.head[inst];
    match head.opcode {
        Opcode::SPILL => Some(Op::Str),
        Opcode::RELOAD => Some(Op::Ldr),
        _ => Op::of(head),
    }
}

#[inline]
pub(super) fn lower(function: &MachineFunction, inst: Inst, sink: &mut impl Sink) {
    let (head, operands) = (function.insts.head[inst], function.operands_of(inst));
    let mut lowering = Lowering { function, inst, operands, sink };
    match (row_of(function, inst), Macro::of(head)) {
        (Some(op), _) => lowering.single(op),
        (_, Some(known)) => lowering.expand(known),
        _ => {
            assert_eq!(head.opcode, Opcode::COPY);
            lowering.add(operands[0].reg, operands[1].reg, 0);
        }
    }
}

struct Lowering<'a, S> {
    function: &'a MachineFunction,
    inst: Inst,
    operands: &'a [Operand],
    sink: &'a mut S,
}

impl<S: Sink> Lowering<'_, S> {
    #[inline]
    fn regs<const N: usize>(&self) -> [PReg; N] {
        std::array::from_fn(|index| self.operands[index].reg)
    }

    #[inline]
    fn single(&mut self, op: Op) {
        let (head, imm) = (self.function.insts.head[self.inst], self.function.insts.imm[self.inst]);
        let cond =
            if head.opcode.is_pseudo() { Cond::Always } else { Cond::from_number(head.detail) };
        let kept = usize::from(cond != Cond::Always);
        let regs: [PReg; 4] = std::array::from_fn(|index| {
            let index = if index == 0 { 0 } else { index + kept };
            self.operands.get(index).map_or(PReg::NONE, |operand| operand.reg)
        });
        let (regs, rest) = regs.split_at(op.row().registers.len());
        let [first, second] = unpack(imm);
        let shift = || Shift::ALL[usize::from(first)];
        let last = match op.row().tail {
            Tail::Nothing => Last::Nothing,
            Tail::Flexible => match Form::from_number(head.form) {
                Form::Plain => Last::Shifted(rest[0], shift(), second),
                Form::Immediate => Last::Number(imm as u32),
                Form::Counted => Last::Counted(rest[0], shift(), rest[1]),
            },
            Tail::Memory | Tail::NearMemory => self.memory(),
            Tail::BitsByWidth | Tail::BitsByEnd => Last::Bits { lowest: first, width: second },
            Tail::Registers => Last::Registers(RegSet(imm as u64)),
            Tail::Half | Tail::Exclusive | Tail::Target => unreachable!("only macros use {op:?}"),
        };
        self.sink.put_if(cond, op, regs, last);
    }

    /// An address in the frame has no registers of its own.
    #[inline]
    fn memory(&self) -> Last {
        let address = self.function.insts.address[self.inst];
        match self.operands[self.operands.len() - address.registers()..] {
            [base, index] => Last::Indexed(base.reg, index.reg, address.scale.ilog2() as u8),
            [base] => Last::Offset(base.reg, address.offset),
            _ => {
                let (base, start) = self.function.frame.locate(address.anchor).expect("a base");
                Last::Offset(base, start + address.offset)
            }
        }
    }

    fn expand(&mut self, known: Macro) {
        let insts = &self.function.insts;
        let (head, imm) = (insts.head[self.inst], insts.imm[self.inst]);
        let outgoing = || outgoing_bytes(&self.function.frame) as i32;
        match known {
            Macro::Number => self.number(self.operands[0].reg, imm as u32),
            Macro::Address => self.address(self.operands[0].reg, insts.address[self.inst]),
            Macro::Set => {
                let to = self.regs::<1>();
                self.sink.put(Op::Mov, &to, Last::Number(0));
                self.sink.put_if(Cond::from_number(head.detail), Op::Mov, &to, Last::Number(1));
            }
            Macro::Call | Macro::Invoke => self.call(Op::Bl, RelocationKind::ArmCall, Op::Blx),
            Macro::TailCall => self.call(Op::B, RelocationKind::ArmJump, Op::Bx),
            Macro::Return if imm == 0 => self.sink.put(Op::Bx, &[LR], Last::Nothing),
            Macro::Return => self.sink.put(Op::Pop, &[], Last::Registers(RegSet(imm as u64))),
            Macro::JumpIndirect => self.sink.put(Op::Bx, &self.regs::<1>(), Last::Nothing),
            Macro::JumpRelative => {
                let [table, distance] = self.regs();
                self.sink.put(Op::Add, &[PC, table], plain(distance));
            }
            Macro::StackTop => self.add(self.operands[0].reg, SP, outgoing()),
            Macro::SetStackTop => self.add(SP, self.operands[0].reg, -outgoing()),
            Macro::CompareExchange if head.width == 8 => self.exchange_pair(),
            Macro::CompareExchange => self.exchange(head.width),
            Macro::Modify => self.modify(Op::ALL[imm as usize], head.width),
            Macro::LoadPair => {
                let [low, high, at] = self.regs();
                self.sink.put(Op::Ldrexd, &[low, high], Last::Offset(at, 0));
            }
            Macro::Branch => unreachable!("the shared layer writes branches"),
        }
    }

    #[inline]
    fn number(&mut self, to: PReg, value: u32) {
        if is_immediate(value) {
            return self.sink.put(Op::Mov, &[to], Last::Number(value));
        }
        if is_immediate(!value) {
            return self.sink.put(Op::Mvn, &[to], Last::Number(!value));
        }
        self.sink.put(Op::Movw, &[to], Last::Number(value & 0xffff));
        if value > 0xffff {
            self.sink.put(Op::Movt, &[to], Last::Number(value >> 16));
        }
    }

    #[inline]
    fn add(&mut self, to: PReg, mut from: PReg, offset: i32) {
        if offset == 0 && to != from {
            self.sink.put(Op::Mov, &[to], plain(from));
        }
        for piece in pieces(offset.unsigned_abs()) {
            let op = if offset < 0 { Op::Sub } else { Op::Add };
            self.sink.put(op, &[to, from], Last::Number(piece));
            from = to;
        }
    }

    fn address(&mut self, to: PReg, address: Address) {
        use RelocationKind::*;
        /// The halves of an address hold their addend, in 16 signed bits. It is even, as the
        /// linker sets the low bit of the sum for a function in Thumb state.
        const ADDEND_MASK: i32 = 0x3ffe;
        let Some(symbol) = Symbol::of(self.function, address.anchor) else {
            let Last::Offset(base, offset) = self.memory() else { unreachable!("no index") };
            return self.add(to, base, offset);
        };
        let held = address.offset & ADDEND_MASK;
        let half = |kind, addend| Last::Symbol(Reference { kind, symbol, addend });
        let (kind, finish) = match address.via {
            Via::Direct => {
                self.sink.put(Op::Movw, &[to], half(ArmLowRelative, held - 8 - PC_AHEAD));
                self.sink.put(Op::Movt, &[to], half(ArmHighRelative, held - 4 - PC_AHEAD));
                self.sink.put(Op::Add, &[to, PC], plain(to));
                return self.add(to, to, address.offset - held);
            }
            Via::Absolute => {
                self.sink.put(Op::Movw, &[to], half(ArmLow, held));
                self.sink.put(Op::Movt, &[to], half(ArmHigh, held));
                return self.add(to, to, address.offset - held);
            }
            Via::Got => (Got, Some(Op::Ldr)),
            Via::TlsGot => (TlsGot, Some(Op::Ldr)),
            Via::TlsGeneral => (TlsGeneral, Some(Op::Add)),
            Via::TlsOffset => (TlsOffset, None),
            via => unreachable!("ARM has no address via {via:?}"),
        };
        self.sink.put(Op::Ldr, &[to], Last::Offset(PC, 0));
        self.sink.put(Op::B, &[], Last::Distance(8));
        self.sink.word(Reference { kind, symbol, addend: finish.map_or(0, |_| -4 - PC_AHEAD) });
        match finish {
            Some(Op::Ldr) => self.sink.put(Op::Ldr, &[to], Last::Indexed(PC, to, 0)),
            Some(op) => self.sink.put(op, &[to, PC], plain(to)),
            None => {}
        }
    }

    #[inline]
    fn call(&mut self, direct: Op, kind: RelocationKind, indirect: Op) {
        match Symbol::of(self.function, self.function.insts.address[self.inst].anchor) {
            Some(symbol) => {
                let target = Reference { kind, symbol, addend: -PC_AHEAD };
                self.sink.put(direct, &[], Last::Symbol(target));
            }
            None => {
                let target = self.operands.iter().find(|it| !it.is_def()).expect("a callee");
                self.sink.put(indirect, &[target.reg], Last::Nothing);
            }
        }
    }

    // The loops around exclusive accesses are whole here: a spill inside one could fail it for ever.

    fn exchange(&mut self, width: u8) {
        let ([old, status, at, expected, new], (load, store)) = (self.regs(), exclusive(width));
        self.sink.put(load, &[old], Last::Offset(at, 0));
        self.sink.put(Op::Cmp, &[old], plain(expected));
        self.store_if_equal(store, &[status, new], at, 2);
    }

    fn exchange_pair(&mut self) {
        let [low, high, status, at, expected_low, expected_high, new_low, new_high] = self.regs();
        self.sink.put(Op::Ldrexd, &[low, high], Last::Offset(at, 0));
        self.sink.put(Op::Cmp, &[low], plain(expected_low));
        self.sink.put_if(Cond::Eq, Op::Cmp, &[high], plain(expected_high));
        self.store_if_equal(Op::Strexd, &[status, new_low, new_high], at, 3);
    }

    fn modify(&mut self, op: Op, width: u8) {
        let ([old, status, new, at, operand], (load, store)) = (self.regs(), exclusive(width));
        self.sink.put(load, &[old], Last::Offset(at, 0));
        self.sink.put(op, &[new, old][..op.row().registers.len()], plain(operand));
        self.store_or_retry(store, &[status, new], at, 2);
    }

    fn store_if_equal(&mut self, store: Op, regs: &[PReg], at: PReg, written: i32) {
        self.sink.put_if(Cond::Ne, Op::B, &[], Last::Distance(16));
        self.store_or_retry(store, regs, at, written + 1);
    }

    /// Ends a loop of which so many instructions are `written`. The status is the first register.
    fn store_or_retry(&mut self, store: Op, regs: &[PReg], at: PReg, written: i32) {
        self.sink.put(store, regs, Last::Offset(at, 0));
        self.sink.put(Op::Cmp, &regs[..1], Last::Number(0));
        self.sink.put_if(Cond::Ne, Op::B, &[], Last::Distance(-4 * (written + 2)));
    }
}

fn exclusive(width: u8) -> (Op, Op) {
    match width {
        1 => (Op::Ldrexb, Op::Strexb),
        2 => (Op::Ldrexh, Op::Strexh),
        _ => (Op::Ldrex, Op::Strex),
    }
}
