//! Walks the instruction table: an assembler must turn the printer's text into the encoder's bytes
//! and relocations, for every row and width.

use object::{Object, ObjectSection};
use stoac_ir::machine::{
    Address, Anchor, Head, InstRow, MachineFunction, Operand, PReg, Role, Traits, Via,
};
use stoac_ir::profile::Profile;

use super::AArch64;
use super::immediate::{float, logical};
use super::registers::{SP, v, x};
use super::row::{Extend, Facts, Field, Kind, mode};
use super::table::Op;
use crate::code::reference::{Plain, SYMBOL, assemble, in_one_block};
use crate::code::{Isa, Scratch};
use crate::elf::machine::aarch64_relocation;

const CASES_PER_WIDTH: usize = 40;

/// One block with every case.
struct Cases {
    function: MachineFunction,
    random: fastrand::Rng,
}

impl Cases {
    fn new() -> Self {
        let mut cases = Self { function: Default::default(), random: fastrand::Rng::with_seed(1) };
        for &op in Op::ALL.iter().filter(|op| !op.row().facts.contains(Facts::EXPANDS)) {
            for width in [1, 2, 4, 8, 16].into_iter().filter(|&width| op.has(width)) {
                (0..CASES_PER_WIDTH).for_each(|_| cases.add_random(op, width));
            }
        }
        cases.add_expansions();
        Self { function: in_one_block(cases.function), ..cases }
    }

    fn add(&mut self, head: Head, regs: &[PReg], imm: i64, address: Address) {
        let operands = regs.iter().map(|&reg| Operand::physical(reg, Role::Use));
        let (head, operands) =
            (Head { traits: Traits::empty(), ..head }, self.function.operands.collect(operands));
        let inst = self.function.insts.push(InstRow {
            head,
            operands,
            imm,
            address,
            ..InstRow::default()
        });
        self.function.sequence.push(inst);
    }

    fn add_random(&mut self, op: Op, width: u8) {
        let (row, random, bits) = (op.row(), &mut self.random, width * 8);
        // Some instructions are unpredictable if two of their registers are the same.
        let mut numbers: Vec<u8> = (0..31).collect();
        random.shuffle(&mut numbers);
        let mut next = |bank: fn(u8) -> PReg| bank(numbers.pop().unwrap());
        let (mut regs, mut detail, mut imm, mut address) = (Vec::new(), 0, 0, Address::default());
        if row.orders[0] != 0 {
            detail = random.u8(..4);
        }
        for &field in row.fields {
            match field {
                Field::Reg(Kind::Int | Kind::W | Kind::X, _) | Field::Twice(Kind::Int) => {
                    regs.push(next(x))
                }
                Field::Shifted | Field::Extended | Field::Base => regs.push(next(x)),
                Field::Reg(..) | Field::Twice(_) => regs.push(next(v)),
                _ => {}
            }
            match field {
                Field::Reg(Kind::OtherFloat(_), _) if op == Op::Fcvt => {
                    detail = [4, 8, 2][width.ilog2() as usize - 1]
                }
                Field::Reg(Kind::OtherFloat(_), _) => detail = 4 << random.u8(..2),
                Field::Reg(Kind::Lane, _) => imm = random.u8(..16 / width).into(),
                Field::Shifted => (detail, imm) = (random.u8(..3), random.u8(..bits).into()),
                Field::Extended => {
                    let from = 1 << random.u32(..=width.ilog2());
                    (detail, imm) = (Extend::of(from, random.bool()), random.i64(0..5));
                }
                Field::Arithmetic => imm = random.i64(1..4096) << (12 * random.u8(..2)),
                Field::Logical => {
                    let period = 2 << random.u32(..bits.ilog2());
                    let repeats = u64::MAX / (u64::MAX >> (64 - period));
                    imm = (repeats * ((1 << random.u32(1..period)) - 1))
                        .rotate_left(random.u32(..64)) as i64;
                }
                Field::Quarter => {
                    (detail, imm) = (16 * random.u8(..width / 2), random.u16(..).into())
                }
                Field::Number { bits, .. } => imm = random.i64(0..1 << bits),
                Field::LeftCount
                | Field::RightCount
                | Field::LaneLeftCount
                | Field::LaneRightCount => {
                    imm = random.u8(1..bits).into();
                }
                Field::Extracted | Field::Inserted => {
                    detail = random.u8(..bits);
                    imm = random.u8(1..=bits - detail).into();
                }
                Field::FloatNumber => {
                    let size =
                        f32::from(random.u8(16..32)) * f32::from(1u8 << random.u8(..8)) / 128.0;
                    let value = if random.bool() { size } else { -size };
                    imm = if width == 4 {
                        value.to_bits().into()
                    } else {
                        f64::from(value).to_bits() as i64
                    };
                }
                Field::LaneByte => imm = random.u8(..).into(),
                Field::Cond(_) | Field::InvertedCond => detail = random.u8(..14),
                Field::Bit => detail = bits - 1 - random.u8(..32),
                Field::Distance { bits: 26, .. } | Field::Page => address = Address::at(SYMBOL, 0),
                Field::Distance { .. } => imm = 4 * random.i64(-8..8),
                Field::Memory | Field::PairMemory => {
                    regs.push(if random.u8(..4) == 0 { SP } else { next(x) });
                    address = random_address(random, field, width);
                    regs.extend((address.scale != 0).then(|| next(x)));
                }
                _ => {}
            }
        }
        // With no stack pointer, this name means another row.
        if op == Op::MovSp {
            regs[random.usize(..2)] = SP;
        }
        if row.facts.contains(Facts::MODIFIES) {
            regs.insert(0, regs[0]);
        }
        self.add(op.with(width, detail), &regs, imm, address);
    }

    fn add_expansions(&mut self) {
        let (regs, none) = ([x(3), x(4), x(5), x(6)], Address::default());
        for _ in 0..200 {
            let quarter =
                |_| [0, 0xffff, self.random.u16(..)][self.random.usize(..3)].to_le_bytes();
            let value = i64::from_le_bytes([0; 4].map(quarter).as_flattened().try_into().unwrap());
            self.add(Op::Constant.head(8), &regs[..1], value, none);
            let offset = i64::from(self.random.i32(..) >> self.random.u8(..32));
            self.add(Op::Offset.head(8), &[SP, x(9)], offset, none);
        }
        for via in [Via::Direct, Via::Got, Via::TlsGot] {
            self.add(Op::Address.head(8), &regs[..1], 0, Address { via, ..Address::at(SYMBOL, 0) });
        }
        self.add(Op::LoadConstant.head(16), &[v(2)], 0, Address::at(SYMBOL, 0));
        for op in [
            Op::AddThreadOffset,
            Op::TlsDescriptor,
            Op::ProbeStack,
            Op::ExclusiveExchangePair,
            Op::AtomicLoadPair,
            Op::StripSignature,
        ] {
            self.add(op.head(8), &regs[..2], 0, Address::at(SYMBOL, 0));
        }
        for (order, width) in (0..).zip([1, 2, 4, 8]) {
            self.add(Op::ExclusiveExchange.with(width, order), &regs, 0, none);
            self.add(Op::ExclusiveModify.with(width, order), &regs, Op::Ldclr as i64, none);
        }
    }
}

fn random_address(random: &mut fastrand::Rng, field: Field, width: u8) -> Address {
    let based =
        |offset, mode| Address { has_base: true, mode, ..Address::at(Anchor::None, offset) };
    let (size, moving) =
        (i32::from(width), [mode::PLAIN, mode::PRE, mode::POST][random.usize(..3)]);
    match random.u8(..4) {
        _ if field == Field::PairMemory => based(random.i32(-64..64) * size, moving),
        0 => based(random.i32(-256..256), moving),
        1 => based(random.i32(0..4096) * size, mode::PLAIN),
        2 => Address { anchor: SYMBOL, ..based(size, mode::PLAIN) },
        _ => {
            let extend =
                [Extend::NONE, Extend::of(4, false), Extend::of(4, true)][random.usize(..3)];
            Address { scale: if random.bool() { 1 } else { width }, ..based(0, extend) }
        }
    }
}

#[test]
fn the_table_agrees_with_llvm() {
    let (isa, function) = (AArch64::new(false, "").unwrap(), Cases::new().function);
    let watched: Vec<u32> = (0..function.insts.bound() as u32).collect();
    assert!(watched.len() > 20_000);
    let ours = isa.encode(&function, &watched, &mut Scratch::default(), &mut Profile::default());
    let (ours, text) = (ours.unwrap(), isa.print(&function, &watched, &Plain).bytes);
    let Some(file) = assemble("aarch64-linux-gnu", &text) else { return };
    let object = object::File::parse(&*file).unwrap();
    let section = object.section_by_name(".text").unwrap();
    let theirs = section.data().unwrap();
    let lines = std::str::from_utf8(&text).unwrap().split(".L").skip(2);
    let mut faults = Vec::new();
    for (bounds, line) in ours.watched.windows(2).zip(lines) {
        let range = bounds[0] as usize..bounds[1] as usize;
        let (ours, theirs) = (&ours.bytes[range.clone()], &theirs[range]);
        faults
            .extend((ours != theirs).then(|| format!("{line}is {theirs:02x?}, not {ours:02x?}\n")));
    }
    assert!(
        faults.is_empty(),
        "{}",
        faults.into_iter().step_by(CASES_PER_WIDTH / 2).collect::<String>()
    );
    assert_eq!(
        (ours.bytes.len(), ours.relocations.len()),
        (theirs.len(), section.relocations().count())
    );
    for (ours, (offset, theirs)) in ours.relocations.iter().zip(section.relocations()) {
        let r_type = aarch64_relocation(crate::piece::Field::Code(ours.kind), false).unwrap();
        let flags = object::RelocationFlags::Elf { r_type };
        assert_eq!(
            (ours.offset.into(), flags, ours.addend),
            (offset, theirs.flags(), theirs.addend())
        );
    }
}

#[test]
fn numbers_without_an_encoding_are_declined() {
    assert_eq!([0, u64::MAX, 0b101, 0x1234, 0xff00_ff01].map(|it| logical(it, 8)), [None; 5]);
    assert_eq!(logical(0xffff_ffff, 4), None);
    assert_eq!([0.0, 0.1, 32.0, 0.0625, 1.03125].map(|it: f64| float(it.to_bits(), 8)), [None; 5]);
}
