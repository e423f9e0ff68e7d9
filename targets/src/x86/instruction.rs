//! Hardware instructions, as the encoder and the printer both see them: a row with physical
//! registers and a resolved address. One machine instruction gives none, one or a few of them.

use stoac_ir::GlobalId;
use stoac_ir::machine::{Address, Inst, MachineFunction, Opcode, Operand, PReg, Traits, Via};

use super::frame::{PAGE_BYTES, outgoing_bytes};
use super::registers::{RAX, RBX, RDI, RSP, is_xmm};
use super::row::{Access, Code, Facts, Imm, Variant};
use super::{Form, Mode, Op};
use crate::code::Symbol;

pub(super) const GOT: Symbol = Symbol::Runtime("_GLOBAL_OFFSET_TABLE_");

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub op: Op,
    pub form: Form,
    pub width: u8,
    pub cond: u8,
    /// By the form's letters. The last one is always register 0, for fields without a letter.
    pub regs: [PReg; 4],
    pub imm: i64,
    pub memory: Memory,
}

/// `segment:symbol + offset + base + index * scale`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Memory {
    pub symbol: Option<Symbol>,
    pub via: Via,
    pub offset: i32,
    pub base: PReg,
    pub index: PReg,
    pub scale: u8,
    pub segment: u8,
}

/// The encoder or the printer.
pub(super) trait Sink {
    fn instruction(&mut self, instruction: &Instruction);

    /// Something that has no row: its bytes, and its whole lines of text.
    fn verbatim(&mut self, bytes: &[u8], text: &str);

    /// Marks the place that `Via::FromLabel` counts from in this function.
    fn base_label(&mut self, function: GlobalId);

    /// Turns the address of the byte before this instruction into that of the global offset table.
    fn add_got(&mut self, reg: PReg);
}

impl Instruction {
    #[inline]
    fn new(op: Op, form: Form, width: u8, first: PReg, second: PReg) -> Self {
        let regs = [first, second, PReg(0), PReg(0)];
        Self { op, form, width, cond: 0, regs, imm: 0, memory: Memory::default() }
    }

    #[inline]
    fn at(op: Op, form: Form, width: u8, reg: PReg, memory: Memory) -> Self {
        Self { memory, ..Self::new(op, form, width, reg, reg) }
    }

    #[inline]
    pub fn encoding(&self) -> (&'static Code, &'static Variant) {
        let row = self.op.row();
        match (row.code(self.form), row.variant(self.width)) {
            (Some(code), Some(variant)) => (code, variant),
            _ => panic!("no {:?} {:?} of width {}", self.op, self.form, self.width),
        }
    }

    /// The immediate as the instruction reads it.
    #[inline]
    pub fn immediate(&self, kind: Imm) -> i64 {
        match (kind, self.width) {
            (Imm::None, _) => 0,
            (Imm::Byte | Imm::Count, _) => self.imm & 0xff,
            (Imm::Word, _) => self.imm & 0xffff,
            (_, 1) => (self.imm as i8).into(),
            (_, 2) => (self.imm as i16).into(),
            (_, 4) => (self.imm as i32).into(),
            (Imm::Full, _) => self.imm,
            _ => i32::try_from(self.imm).expect("an immediate of 32 signed bits").into(),
        }
    }
}

impl Memory {
    fn based(base: PReg, offset: i32) -> Self {
        Self { base, offset, ..Self::default() }
    }

    /// `operands` ends in the address's registers.
    #[inline(always)]
    fn of(function: &MachineFunction, address: Address, operands: &[Operand]) -> Self {
        let registers = &operands[operands.len() - address.registers()..];
        let mut memory = Self {
            symbol: Symbol::of(function, address.anchor),
            via: address.via,
            offset: address.offset,
            base: if address.has_base { registers[0].reg } else { PReg::NONE },
            index: if address.scale != 0 { registers[registers.len() - 1].reg } else { PReg::NONE },
            scale: address.scale,
            segment: address.mode,
        };
        let Some((base, offset)) = function.frame.locate(address.anchor) else { return memory };
        if address.has_base {
            assert!(address.scale == 0, "an address in the frame has room for one register");
            (memory.index, memory.scale) = (memory.base, 1);
        }
        // Only an access far outside its slot, which is never executed, can overflow.
        Self { base, offset: memory.offset.wrapping_add(offset), ..memory }
    }

    pub fn has_registers(&self) -> bool {
        self.base != PReg::NONE || self.index != PReg::NONE
    }

    #[inline]
    pub fn is_rip_relative(&self, mode: Mode) -> bool {
        let relative = self.symbol.is_some()
            && mode == Mode::Bits64
            && !matches!(self.via, Via::Absolute | Via::TlsBlockOffset | Via::TlsOffset);
        assert!(!(relative && self.has_registers()), "registers in an address relative to rip");
        relative
    }
}

#[inline(never)]
pub(super) fn lower(mode: Mode, function: &MachineFunction, inst: Inst, sink: &mut impl Sink) {
    let (head, operands) = (function.insts.head[inst], function.operands_of(inst));
    let memory = || Memory::of(function, function.insts.address[inst], operands);
    let Some(op) = Op::of(head) else {
        let (reg, width) = (operands[0].reg, head.width);
        return sink.instruction(&match head.opcode {
            Opcode::COPY if reg == operands[1].reg => return,
            Opcode::COPY => {
                debug_assert_eq!(is_xmm(reg), is_xmm(operands[1].reg));
                let op = if is_xmm(reg) { Op::Movaps } else { Op::Mov };
                Instruction::new(op, Form::RR, width.max(4), reg, operands[1].reg)
            }
            Opcode::SPILL => Instruction::at(mover(reg, width), Form::MR, width, reg, memory()),
            Opcode::RELOAD => {
                // Extending spares the wait for the register's old value.
                let (op, width) = match width {
                    1 if !is_xmm(reg) => (Op::Movzx8, 4),
                    2 if !is_xmm(reg) => (Op::Movzx16, 4),
                    _ => (mover(reg, width), width),
                };
                Instruction::at(op, Form::RM, width, reg, memory())
            }
            opcode => unreachable!("{opcode:?} has no code"),
        });
    };

    let (row, form) = (op.row(), Form::from_number(head.form));
    let mut instruction = Instruction::new(op, form, head.width, PReg(0), PReg(0));
    instruction.cond = head.detail;
    instruction.imm = function.insts.imm[inst];
    let mut next_use = operands.iter().take_while(|operand| operand.is_def()).count();
    for (place, letter) in form.letters().iter().enumerate() {
        match letter {
            b'R' if place == 0 && row.access == Access::Write => {
                instruction.regs[0] = operands[0].reg;
            }
            b'R' => {
                instruction.regs[place] = operands[next_use].reg;
                next_use += 1;
            }
            b'M' | b'S' => instruction.memory = memory(),
            _ => {}
        }
    }
    debug_assert!(
        row.access != Access::Modify
            || form.letters()[0] != b'R'
            || operands[0].reg == instruction.regs[0],
        "{op:?} is a two-address instruction"
    );

    if row.facts.intersects(Facts::EXPANDS | Facts::MERGES) {
        return expand(mode, function, &instruction, sink);
    }
    if (op, form, head.width) == (Op::Mov, Form::RI, 8) {
        if u32::try_from(instruction.imm).is_ok() {
            instruction.width = 4;
        } else if i32::try_from(instruction.imm).is_ok() {
            instruction.op = Op::MovSigned;
        }
    }
    sink.instruction(&instruction);
    if mode == Mode::Bits32
        && head.traits.contains(Traits::CALL)
        && let popped @ 1.. = instruction.imm >> 32
    {
        let lower_again = Instruction::new(Op::Sub, Form::RI, 4, RSP, RSP);
        sink.instruction(&Instruction { imm: popped, ..lower_again });
    }
}

/// The row that moves `width` bytes between `reg` and memory.
#[inline]
fn mover(reg: PReg, width: u8) -> Op {
    match width {
        _ if !is_xmm(reg) => Op::Mov,
        16 => Op::Movups,
        _ => Op::MovScalar,
    }
}

fn expand(mode: Mode, function: &MachineFunction, whole: &Instruction, sink: &mut impl Sink) {
    let (reg, pointer) = (whole.regs[0], mode.pointer_bytes());
    let lea = |to, from| Instruction::at(Op::Lea, Form::RM, pointer, to, from);
    let outgoing = || outgoing_bytes(&function.frame) as i32;
    match whole.op {
        Op::StackTop => sink.instruction(&lea(reg, Memory::based(RSP, outgoing()))),
        Op::SetStackTop => sink.instruction(&lea(RSP, Memory::based(reg, -outgoing()))),
        Op::ProbeStack => probe_stack(mode, reg, sink),
        Op::CallNext => sink.verbatim(&[0xe8, 0, 0, 0, 0], "\tcall\t1f\n1:\n"),
        Op::LabelBase | Op::GotBase => {
            if whole.op == Op::LabelBase {
                sink.base_label(function.id);
            }
            sink.instruction(&Instruction::new(Op::Pop, Form::R, pointer, reg, reg));
        }
        Op::AddGot => sink.add_got(reg),
        Op::TlsCall if mode == Mode::Bits32 => {
            let argument = match whole.memory.via {
                Via::TlsGeneral => Memory { index: RBX, scale: 1, ..whole.memory },
                _ => Memory { base: RBX, ..whole.memory },
            };
            sink.instruction(&lea(RAX, argument));
            let symbol = Some(Symbol::Runtime("___tls_get_addr"));
            let callee = Memory { symbol, via: Via::Plt, ..Memory::default() };
            sink.instruction(&Instruction::at(Op::Call, Form::S, pointer, reg, callee));
        }
        Op::TlsCall => {
            // The linker replaces the general sequence with one of 16 bytes, hence the prefixes.
            let padded = whole.memory.via == Via::TlsGeneral;
            if padded {
                sink.verbatim(&[0x66], "\t.byte\t0x66\n");
            }
            sink.instruction(&lea(RDI, whole.memory));
            if padded {
                sink.verbatim(&[0x66, 0x66, 0x48], "\t.byte\t0x66, 0x66, 0x48\n");
            }
            let symbol = Some(Symbol::Runtime("__tls_get_addr"));
            let callee = Memory { symbol, via: Via::Plt, ..Memory::default() };
            sink.instruction(&Instruction::at(Op::Call, Form::S, pointer, reg, callee));
        }
        op => {
            assert!(op.row().facts.contains(Facts::MERGES), "{op:?} has no code of its own");
            if whole.form.has_memory() || whole.regs[1] != reg {
                sink.instruction(&Instruction::new(Op::ZeroVector, Form::R, 16, reg, reg));
            }
            sink.instruction(whole);
        }
    }
}

/// Steps the stack pointer down a page at a time, reading as it goes, until it is `target`.
fn probe_stack(mode: Mode, target: PReg, sink: &mut impl Sink) {
    let pointer = mode.pointer_bytes();
    let touch = Instruction::at(Op::Test, Form::MR, pointer, RSP, Memory::based(RSP, 0));
    let step = Instruction::new(Op::Sub, Form::RI, pointer, RSP, RSP);
    let loop_bytes: i8 = if mode == Mode::Bits64 { 16 } else { 13 };
    sink.verbatim(&[], "1:\n");
    sink.instruction(&touch);
    sink.instruction(&Instruction { imm: PAGE_BYTES.into(), ..step });
    sink.instruction(&Instruction::new(Op::Cmp, Form::RR, pointer, RSP, target));
    sink.verbatim(&[0x77, -loop_bytes as u8], "\tja\t1b\n");
    sink.instruction(&Instruction::new(Op::Mov, Form::RR, pointer, RSP, target));
    sink.instruction(&touch);
}
