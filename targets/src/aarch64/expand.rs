//! The rows that stand for several instructions.

use stoac_ir::machine::{Address, Anchor, MachineFunction, PReg, Via};

use super::frame::{Note, PAGE_BYTES};
use super::immediate::logical;
use super::instruction::{Instruction, Sink};
use super::registers::{LR, SCRATCH, SP, ZERO, x};
use super::row::{Cond, Extend, order};
use super::table::Op;
use crate::code::{Part, Symbol};

pub(super) fn expand(
    function: &MachineFunction,
    whole: &Instruction,
    address: Address,
    sink: &mut impl Sink,
) {
    let ([to, from, ..], width) = (whole.regs, whole.width);
    let symbol = || Symbol::of(function, address.anchor).expect("a symbol");
    let mut put = |op, width, regs: [PReg; 2], part| {
        sink.put(&Instruction::new(op, width, regs, 0).of(symbol(), part, address.offset));
    };
    match whole.op {
        Op::Constant => constant(to, whole.imm as u64, width, sink),
        Op::Address if let Some((base, offset)) = function.frame.locate(address.anchor) => {
            add_offset(to, base, i64::from(offset) + i64::from(address.offset), sink);
        }
        Op::Address
            if let (1, Via::Got, Anchor::Global(id)) =
                (whole.detail, address.via, address.anchor) =>
        {
            let pointer = Symbol::Pointer(id);
            sink.put(&Instruction::new(Op::Adrp, 8, [to], 0).of(pointer, Part::Page, 0));
            sink.put(&Instruction::new(Op::Ldr, 8, [to, to], 0).of(
                pointer,
                Part::LowOfAccess(8),
                0,
            ));
        }
        Op::Address => {
            let (page, op, low) = match address.via {
                Via::Got if whole.detail == 0 => (Part::GotPage, Op::Ldr, Part::GotLow),
                Via::TlsGot => (Part::TlsGotPage, Op::Ldr, Part::TlsGotLow),
                _ => (Part::Page, Op::AddImm, Part::Low),
            };
            put(Op::Adrp, 8, [to, ZERO], page);
            put(op, 8, [to, to], low);
        }
        Op::LoadConstant => {
            put(Op::Adrp, 8, [SCRATCH, ZERO], Part::Page);
            put(Op::LdrFloat, width, [to, SCRATCH], Part::LowOfAccess(width));
        }
        Op::Offset => add_offset(to, from, whole.imm, sink),
        Op::AddThreadOffset => {
            put(Op::AddImm, 8, [to, from], Part::TlsHigh);
            put(Op::AddImm, 8, [to, to], Part::TlsLow);
        }
        Op::TlsDescriptor => {
            put(Op::Adrp, 8, [x(0), ZERO], Part::DescriptorPage);
            put(Op::Ldr, 8, [x(1), x(0)], Part::DescriptorLoad);
            put(Op::AddImm, 8, [x(0), x(0)], Part::DescriptorAdd);
            put(Op::Blr, 8, [x(1), ZERO], Part::DescriptorCall);
        }
        Op::ProbeStack => probe_stack(to, sink),
        Op::ExclusiveModify => exclusive_modify(whole, sink),
        Op::ExclusiveExchange => exclusive_exchange(whole, sink),
        Op::ExclusiveExchangePair => exclusive_exchange_pair(sink),
        Op::AtomicLoadPair => {
            // The first load only orders the second after earlier stores.
            sink.put(&Instruction::new(Op::Ldar, 8, [x(1), x(0)], 0));
            sink.put(&Instruction::new(Op::Ldp, 8, [x(0), x(1), x(0)], 0));
            sink.put(&Instruction::new(Op::DmbLoads, 4, [], 0));
        }
        Op::StripSignature => {
            /// Does nothing on a processor without pointer authentication.
            const XPACLRI: i64 = 7;
            sink.put(&Instruction::new(Op::Mov, 8, [LR, from], 0));
            sink.put(&Instruction::new(Op::Hint, 4, [], XPACLRI));
            sink.put(&Instruction::new(Op::Mov, 8, [to, LR], 0));
        }
        Op::UnwindNote => sink.directive(|| Note::directive(&function.frame, whole.imm)),
        op => unreachable!("{op:?} does not expand"),
    }
}

/// Sets the quarters that differ from the commoner of 0 and 0xffff, unless one `orr` will do.
pub(super) fn constant(to: PReg, value: u64, width: u8, sink: &mut impl Sink) {
    let width = if value >> 32 == 0 { 4 } else { width };
    let quarters = || (0..width / 2).map(|index| (16 * index, (value >> (16 * index)) as u16));
    let count = |filler| quarters().filter(|quarter| quarter.1 != filler).count();
    let (first, filler) = if count(0xffff) < count(0) { (Op::Movn, 0xffff) } else { (Op::Movz, 0) };
    if count(filler) > 1 && logical(value, width).is_some() {
        return sink.put(&Instruction::new(Op::OrrImm, width, [to, ZERO], value as i64));
    }
    let mut rest = quarters().filter(|quarter| quarter.1 != filler);
    let (shift, quarter) = rest.next().unwrap_or((0, filler));
    sink.put(&Instruction::new(first, width, [to], (quarter ^ filler).into()).with(shift));
    for (shift, quarter) in rest {
        sink.put(&Instruction::new(Op::Movk, width, [to], quarter.into()).with(shift));
    }
}

fn add_offset(to: PReg, mut from: PReg, offset: i64, sink: &mut impl Sink) {
    let mut left = offset.abs();
    if offset == 0 && to != from {
        let op = if to == SP || from == SP { Op::MovSp } else { Op::Mov };
        sink.put(&Instruction::new(op, 8, [to, from], 0));
    } else if left >> 24 != 0 {
        constant(SCRATCH, offset as u64, 8, sink);
        return sink
            .put(&Instruction::new(Op::AddExt, 8, [to, from, SCRATCH], 0).with(Extend::NONE));
    }
    while left != 0 {
        let step = if left > 0xfff { left & !0xfff } else { left };
        let op = if offset < 0 { Op::SubImm } else { Op::AddImm };
        sink.put(&Instruction::new(op, 8, [to, from], step));
        (from, left) = (to, left - step);
    }
}

/// A branch over so many instructions, from its own start.
fn branch(cond: Cond, instructions: i64) -> Instruction {
    Instruction::new(Op::Bcond, 4, [], 4 * instructions).with(cond as u8)
}

/// Ends an exclusive loop of so many instructions before this one.
fn retry(instructions: i64) -> Instruction {
    Instruction::new(Op::Cbnz, 4, [SCRATCH], -4 * instructions)
}

fn probe_stack(target: PReg, sink: &mut impl Sink) {
    let touch = Instruction::new(Op::Ldr, 8, [ZERO, SP], 0);
    for instruction in [
        touch,
        Instruction::new(Op::SubImm, 8, [SP, SP], PAGE_BYTES.into()),
        Instruction::new(Op::CmpExt, 8, [SP, target], 0).with(Extend::NONE),
        branch(Cond::Hi, -3),
        Instruction::new(Op::MovSp, 8, [SP, target], 0),
        touch,
    ] {
        sink.put(&instruction);
    }
}

/// The exclusive load and store that give an operation its ordering.
fn exclusives(whole: &Instruction, [old, new, base]: [PReg; 3]) -> [Instruction; 2] {
    let load = if whole.detail & order::ACQUIRE != 0 { Op::Ldaxr } else { Op::Ldxr };
    let store = if whole.detail & order::RELEASE != 0 { Op::Stlxr } else { Op::Stxr };
    [
        Instruction::new(load, whole.width, [old, base], 0),
        Instruction::new(store, whole.width, [SCRATCH, new, base], 0),
    ]
}

fn exclusive_modify(whole: &Instruction, sink: &mut impl Sink) {
    let ([old, new, operand, base], width) = (whole.regs, whole.width.max(4));
    let op = match Op::ALL[whole.imm as usize] {
        Op::Ldadd => Op::Add,
        Op::Ldclr => Op::Bic,
        Op::Ldeor => Op::Eor,
        _ => Op::Orr,
    };
    let kept = if whole.imm == Op::Swp as i64 { ZERO } else { old };
    let [load, store] = exclusives(whole, [old, new, base]);
    for instruction in [load, Instruction::new(op, width, [new, kept, operand], 0), store, retry(3)]
    {
        sink.put(&instruction);
    }
}

fn exclusive_exchange(whole: &Instruction, sink: &mut impl Sink) {
    let ([old, expected, new, base], width) = (whole.regs, whole.width);
    let [load, store] = exclusives(whole, [old, new, base]);
    let compare = Instruction::new(Op::CmpExt, width.max(4), [old, expected], 0);
    let compare = compare.with(Extend::of(width, false));
    for instruction in [load, compare, branch(Cond::Ne, 3), store, retry(4)] {
        sink.put(&instruction);
    }
}

/// A pair has been read atomically only once a store succeeds, so a mismatch stores it back.
fn exclusive_exchange_pair(sink: &mut impl Sink) {
    let [expected_low, expected_high, new_low, new_high, base, low, high, chosen] =
        std::array::from_fn(|number| x(number as u8));
    let new = Instruction::new;
    for instruction in [
        new(Op::Ldaxp, 8, [low, high, base, ZERO], 0),
        new(Op::Cmp, 8, [low, expected_low, ZERO, ZERO], 0),
        new(Op::CmpIfEqual, 8, [high, expected_high, ZERO, ZERO], 0),
        new(Op::Csel, 8, [chosen, new_low, low, ZERO], 0).with(Cond::Eq as u8),
        new(Op::Csel, 8, [x(8), new_high, high, ZERO], 0).with(Cond::Eq as u8),
        new(Op::Stlxp, 8, [SCRATCH, chosen, x(8), base], 0),
        retry(6),
        new(Op::Mov, 8, [x(0), low, ZERO, ZERO], 0),
        new(Op::Mov, 8, [x(1), high, ZERO, ZERO], 0),
    ] {
        sink.put(&instruction);
    }
}
