//! Hardware instructions, as the encoder and the printer both see them: a row with physical
//! registers and a resolved address. One machine instruction gives none, one or a few of them.

use stoac_ir::machine::{Address, Inst, MachineFunction, Opcode, Operand, PReg, Traits};

use super::expand::expand;
use super::immediate::fits_pair;
use super::registers::{ZERO, is_vector};
use super::row::{Facts, Field, mode};
use super::table::Op;
use crate::code::{Part, Position, Symbol};

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Target {
    #[default]
    None,
    Symbol(Symbol, Part, i32),
    /// In text only.
    Block(Position),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub op: Op,
    pub width: u8,
    pub detail: u8,
    /// In the order of the row's fields. Those of an address are its base and its index.
    pub regs: [PReg; 4],
    /// The offset, if there is an address.
    pub imm: i64,
    /// As in [`Address`].
    pub scale: u8,
    pub mode: u8,
    pub target: Target,
}

/// The encoder or the printer.
pub(super) trait Sink {
    fn put(&mut self, instruction: &Instruction);

    /// A line for the assembler that makes no code.
    fn directive(&mut self, _text: impl FnOnce() -> String) {}
}

impl Instruction {
    #[inline]
    pub fn new<const N: usize>(op: Op, width: u8, regs: [PReg; N], imm: i64) -> Self {
        let regs = std::array::from_fn(|index| regs.get(index).copied().unwrap_or(ZERO));
        Self { op, width, detail: 0, regs, imm, scale: 0, mode: mode::PLAIN, target: Target::None }
    }

    #[inline]
    pub fn with(self, detail: u8) -> Self {
        Self { detail, ..self }
    }

    pub fn of(self, symbol: Symbol, part: Part, addend: i32) -> Self {
        Self { target: Target::Symbol(symbol, part, addend), ..self }
    }
}

/// The row that loads or stores one register of either bank.
#[inline]
pub(super) fn mover(is_load: bool, is_vector: bool) -> Op {
    [[Op::Str, Op::StrFloat], [Op::Ldr, Op::LdrFloat]][usize::from(is_load)][usize::from(is_vector)]
}

#[inline]
pub(super) fn pair_mover(is_load: bool, is_vector: bool) -> Op {
    [[Op::Stp, Op::StpFloat], [Op::Ldp, Op::LdpFloat]][usize::from(is_load)][usize::from(is_vector)]
}

#[inline]
pub(super) fn lower(function: &MachineFunction, inst: Inst, sink: &mut impl Sink) {
    let (head, operands) = (function.insts.head[inst], function.operands_of(inst));
    let op = match (Op::of(head), head.opcode) {
        (Some(op), _) => op,
        (None, Opcode::COPY) => {
            let (to, from) = (operands[0].reg, operands[1].reg);
            if to != from {
                let op = if is_vector(to) { Op::MovVector } else { Op::Mov };
                sink.put(&Instruction::new(op, head.width.max(4), [to, from], 0));
            }
            return;
        }
        (None, opcode) => mover(opcode == Opcode::RELOAD, is_vector(operands[0].reg)),
    };
    let (row, address) = (op.row(), function.insts.address[inst]);
    let mut instruction =
        Instruction::new(op, head.width, [], function.insts.imm[inst]).with(head.detail);
    let skipped = match row.facts.contains(Facts::MODIFIES) {
        _ if head.traits.contains(Traits::CALL) => operands.partition_point(|it| it.is_def()),
        modifies => usize::from(modifies),
    };
    let (mut count, mut rest) = (0, &operands[skipped..]);
    while count < instruction.regs.len() {
        if head.form >> count & 1 == 0 {
            let [Operand { reg, .. }, others @ ..] = rest else { break };
            (instruction.regs[count], rest) = (*reg, others);
        }
        count += 1;
    }
    if row.facts.contains(Facts::EXPANDS) {
        return expand(function, &instruction, address, sink);
    }
    match row.fields.last() {
        Some(Field::Memory) => sink.put(&addressed(function, instruction, address, 1)),
        Some(Field::PairMemory) => pair(&addressed(function, instruction, address, 2), sink),
        _ => {
            if let Some(symbol) = Symbol::of(function, address.anchor) {
                let part = match op {
                    Op::Adrp => Part::Page,
                    Op::B => Part::Jump,
                    _ => Part::Call,
                };
                instruction = instruction.of(symbol, part, address.offset);
            } else if row.orders[0] != 0 && op != Op::Cas {
                instruction.regs.swap(0, 1);
            }
            sink.put(&instruction);
        }
    }
}

/// The base is the register at index `base`.
#[inline]
fn addressed(
    function: &MachineFunction,
    mut access: Instruction,
    address: Address,
    base: usize,
) -> Instruction {
    (access.imm, access.scale, access.mode) = (address.offset.into(), address.scale, address.mode);
    if let Some((reg, offset)) = function.frame.locate(address.anchor) {
        access.regs[base] = reg;
        access.imm += i64::from(offset);
    } else if let Some(symbol) = Symbol::of(function, address.anchor) {
        access.imm = 0;
        return access.of(symbol, Part::LowOfAccess(access.width), address.offset);
    }
    access
}

/// A pair that its offset in the frame does not suit becomes two accesses.
fn pair(both: &Instruction, sink: &mut impl Sink) {
    if fits_pair(both.imm, both.width) {
        return sink.put(both);
    }
    let ([first, second, base, _], width) = (both.regs, both.width);
    let op = mover(matches!(both.op, Op::Ldp | Op::LdpFloat), is_vector(first));
    let low = Instruction::new(op, width, [first, base], both.imm);
    let high = Instruction::new(op, width, [second, base], both.imm + i64::from(width));
    for half in if first == base { [high, low] } else { [low, high] } {
        sink.put(&half);
    }
}
