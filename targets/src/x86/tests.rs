//! Walks the instruction table: an assembler must turn the printer's text into the encoder's bytes
//! and relocations, for every form and width, with the registers and addresses that are special.

use object::{Object, ObjectSection};
use stoac_ir::machine::{
    Address, Anchor, Head, InstRow, MachineFunction, Operand, PReg, Role, Traits, Via,
};

use super::registers::{RBP, RBX, RSP, xmm};
use super::row::{Access, Facts, Kind, bits};
use super::{Form, Mode, Op, X86, segment};
use crate::code::reference::{self, Compared, Plain, SYMBOL};
use crate::code::{Isa, Position, Spelling, Symbol};
use crate::elf::machine::x86_64_relocation;
use crate::inline::Syntax;
use crate::piece::Field;

const IMMEDIATES: [i64; 10] = [0, 1, 2, -1, 127, 128, -128, -129, 0x7fff_ffff, -0x8000_0000];
const WIDE_IMMEDIATES: [i64; 4] = [0xffff_ffff, 0x1_0000_0000, -0x8000_0001, i64::MIN];

/// An address with its base and its index.
type Memory = (Address, Vec<PReg>);

/// One block with every case.
struct Cases {
    mode: Mode,
    function: MachineFunction,
    random: fastrand::Rng,
}

impl Cases {
    fn new(mode: Mode) -> Self {
        let mut cases =
            Self { mode, function: Default::default(), random: fastrand::Rng::with_seed(1) };
        let addresses = addresses(mode);
        // These have labels.
        let left_out = [Op::Branch, Op::CallNext, Op::LabelBase, Op::GotBase, Op::AddGot];
        for &op in Op::ALL.iter().filter(|op| !left_out.contains(op)) {
            for &form in Form::ALL {
                let widths = [1, 2, 4, 8, 16].into_iter().filter(|&it| exists(mode, op, form, it));
                widths.for_each(|width| cases.add_all(op, form, width, &addresses));
            }
        }
        cases
    }

    fn add_all(&mut self, op: Op, form: Form, width: u8, addresses: &[Memory]) {
        let symbol = |via| (Address { via, ..Address::at(SYMBOL, 0) }, Vec::new());
        match (op, form) {
            (Op::TlsCall, _) => {
                for via in [Via::TlsGeneral, Via::TlsModule] {
                    self.add(op, form, width, 0, 0, &symbol(via));
                }
            }
            (_, Form::S) => self.add(op, form, width, 0, 0, &symbol(Via::Plt)),
            (_, Form::RS) => {
                (0..16).for_each(|it| self.add(op, form, width, it, 0, &symbol(Via::Absolute)))
            }
            // These two show every way to encode an address, and an immediate after it.
            (Op::Mov, Form::RM | Form::MI) => {
                addresses.iter().for_each(|memory| self.add(op, form, width, 1, 5, memory));
            }
            _ => {}
        }
        if form.letters().contains(&b'S') {
            return;
        }
        let none = Memory::default();
        let wide = if (op, form) == (Op::Mov, Form::RI) { &WIDE_IMMEDIATES[..] } else { &[] };
        let immediates = IMMEDIATES.iter().chain(wide);
        let cases =
            (0..16).map(|first| (first, 3)).chain(immediates.flat_map(|&it| [(0, it), (9, it)]));
        for (first, imm) in cases {
            let memory = &addresses[self.random.usize(..addresses.len())];
            self.add(op, form, width, first, imm, if form.has_memory() { memory } else { &none });
        }
        if op.row().facts.contains(Facts::RELAXABLE)
            && form.has_memory()
            && self.mode == Mode::Bits64
        {
            (0..16).for_each(|first| self.add(op, form, width, first, 0, &symbol(Via::Got)));
        }
    }

    /// The first register has the number `first`, and the others are random.
    fn add(&mut self, op: Op, form: Form, width: u8, first: u8, imm: i64, memory: &Memory) {
        let (row, mut operands) = (op.row(), Vec::new());
        for place in (0..form.letters().len()).filter(|&place| form.letters()[place] == b'R') {
            let number = if place == 0 { first } else { self.random.u8(..16) };
            let reg = self.register(row.kind(place), width, number);
            if place == 0 && row.access != Access::Read {
                operands.push(Operand::physical(reg, Role::Def));
            }
            if place != 0 || row.access != Access::Write {
                operands.push(Operand::physical(reg, Role::Use));
            }
        }
        operands.extend(memory.1.iter().map(|&reg| Operand::physical(reg, Role::Use)));
        let detail = if row.facts.contains(Facts::CONDITIONAL) { self.random.u8(..16) } else { 0 };
        let head = Head { detail, traits: Traits::empty(), ..op.head(form, width) };
        let (function, address) = (&mut self.function, memory.0);
        let operands = function.operands.add(&operands);
        let inst =
            function.insts.push(InstRow { head, operands, imm, address, ..InstRow::default() });
        function.sequence.push(inst);
    }

    fn register(&self, kind: Kind, width: u8, number: u8) -> PReg {
        let bytes = kind.register_bytes(width, self.mode.pointer_bytes());
        let number = match self.mode {
            Mode::Bits64 => number,
            Mode::Bits32 => number % if bytes == 1 { 4 } else { 8 },
        };
        if matches!(kind, Kind::Lane | Kind::Vector(_)) { xmm(number) } else { PReg(number) }
    }
}

fn exists(mode: Mode, op: Op, form: Form, width: u8) -> bool {
    let (Some(code), Some(variant)) = (op.row().code(form), op.row().variant(width)) else {
        return false;
    };
    // A row that ignores its width is tried once.
    let is_repeat = width != 4 && op.row().variant(1).is_some() && op.row().variant(16).is_some();
    let needs_long_mode =
        code.bits.wrapping_add(variant.bits) & bits::REX_W != 0 || op == Op::TlsCall;
    !is_repeat && (mode == Mode::Bits64 || !needs_long_mode)
}

fn addresses(mode: Mode) -> Vec<Memory> {
    let registers = || (0..2 * mode.pointer_bytes()).map(PReg);
    let indexed =
        |has_base, scale, offset| Address { has_base, scale, ..Address::at(Anchor::None, offset) };
    let mut all = Vec::new();
    for base in registers() {
        let offsets = [0, 1, -128, 127, 128, -129, i32::MIN];
        all.extend(offsets.map(|offset| (indexed(true, 0, offset), vec![base])));
        for index in registers().filter(|&index| index != RSP) {
            let (scale, offset) =
                (1 << ((base.0 + index.0) % 4), [0, 8, 300][usize::from(index.0 % 3)]);
            all.push((indexed(true, scale, offset), vec![base, index]));
        }
    }
    all.extend(registers().filter(|&it| it != RSP).map(|it| (indexed(false, 4, 16), vec![it])));
    all.push((Address { mode: segment::FS, ..indexed(false, 0, 40) }, vec![]));
    all.push((Address { mode: segment::GS, ..indexed(true, 0, 0) }, vec![RBP]));
    let symbolic = |via, offset| Address { via, ..Address::at(SYMBOL, offset) };
    all.extend([0, 8, -8].map(|offset| (symbolic(Via::Direct, offset), vec![])));
    all.push((Address { scale: 8, ..symbolic(Via::Absolute, 4) }, vec![RBX]));
    all.push((Address { has_base: true, ..symbolic(Via::Absolute, 0) }, vec![RSP]));
    if mode == Mode::Bits64 {
        all.push((Address { mode: segment::FS, ..symbolic(Via::TlsOffset, 0) }, vec![]));
        all.push((Address { has_base: true, ..symbolic(Via::TlsBlockOffset, 4) }, vec![RBX]));
    } else {
        let based = |via, offset| (Address { has_base: true, ..symbolic(via, offset) }, vec![RBX]);
        all.extend([based(Via::FromGot, -4), based(Via::TlsOffset, 4)]);
    }
    all
}

fn compare(mode: Mode, triple: &str) -> Option<Compared> {
    let (isa, function) = (X86::new(mode, "", "").unwrap(), Cases::new(mode).function);
    assert!(function.insts.bound() > 20_000);
    reference::compare(&isa, function, triple, mode == Mode::Bits64)
}

#[test]
fn the_table_agrees_with_llvm_in_64_bit_mode() {
    let Some(Compared { ours, file, .. }) = compare(Mode::Bits64, "x86_64-linux-gnu") else {
        return;
    };
    let object = object::File::parse(&*file).unwrap();
    let theirs: Vec<_> = object.section_by_name(".text").unwrap().relocations().collect();
    assert_eq!(ours.relocations.len(), theirs.len());
    for (ours, (offset, theirs)) in ours.relocations.iter().zip(theirs) {
        let flags = object::RelocationFlags::Elf {
            r_type: x86_64_relocation(Field::Code(ours.kind), false),
        };
        assert_eq!(
            (ours.offset.into(), flags, ours.addend),
            (offset, theirs.flags(), theirs.addend())
        );
    }
}

#[test]
fn the_table_agrees_with_llvm_in_32_bit_mode() {
    compare(Mode::Bits32, "i686-linux-gnu");
}

/// Each assembler must make the same object from either syntax.
fn compare_syntaxes(mode: Mode, triple: &str, gnu_flag: &str) {
    let isa = X86::new(mode, "", "").unwrap();
    let function = reference::in_one_block(Cases::new(mode).function);
    let [usual, intel] = [&Plain as &dyn Spelling, &PlainIntel]
        .map(|spelling| isa.print(&function, &[], spelling).bytes);
    assert_eq!(intel.iter().filter(|&&byte| byte == b'%').count(), 0);
    let assemblers: [&dyn Fn(&[u8]) -> _; 2] =
        [&|text| reference::assemble(triple, text), &|text| {
            reference::assemble_with("x86_64-linux-gnu-as", &[gnu_flag], text)
        }];
    for assemble in assemblers {
        let Some((expected, actual)) = assemble(&usual).zip(assemble(&intel)) else { continue };
        let difference = expected.iter().zip(&actual).position(|(left, right)| left != right);
        assert_eq!((difference, expected.len()), (None, actual.len()));
    }
}

struct PlainIntel;

impl Spelling for PlainIntel {
    fn symbol(&self, out: &mut Vec<u8>, symbol: Symbol) {
        Plain.symbol(out, symbol);
    }

    fn position(&self, out: &mut Vec<u8>, position: Position) {
        Plain.position(out, position);
    }

    fn wants_cfi(&self) -> bool {
        false
    }

    fn syntax(&self) -> Syntax {
        Syntax::Intel
    }
}

#[test]
fn intel_syntax_means_the_same_in_64_bit_mode() {
    compare_syntaxes(Mode::Bits64, "x86_64-linux-gnu", "--64");
}

#[test]
fn intel_syntax_means_the_same_in_32_bit_mode() {
    compare_syntaxes(Mode::Bits32, "i686-linux-gnu", "--32");
}
