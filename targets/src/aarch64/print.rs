//! Instructions as text for GNU as and llvm-mc.

use stoac_ir::machine::PReg;

use super::instruction::{Instruction, Sink, Target};
use super::registers::{SP, ZERO};
use super::row::{Cond, Extend, Facts, Field, Kind, Shift, mode};
use super::table::Op;
use crate::code::{Listing, Part, Symbol};

pub(super) struct Printer<'l, 'a> {
    pub listing: &'l mut Listing<'a>,
    pub is_windows: bool,
}

/// Where an operand begins, llvm-mc reads a register sooner than a symbol.
fn may_be_register(name: &[u8]) -> bool {
    const WORDS: [&str; 12] =
        ["sp", "wsp", "xzr", "wzr", "lr", "fp", "vg", "ffr", "nzcv", "fpcr", "fpmr", "fpsr"];
    let stem = name.split(|&byte| byte == b'.').next().unwrap_or_default();
    (stem.len() <= 5 && stem.last().is_some_and(u8::is_ascii_digit))
        || WORDS.iter().any(|word| stem.eq_ignore_ascii_case(word.as_bytes()))
}

impl Sink for Printer<'_, '_> {
    fn put(&mut self, instruction: &Instruction) {
        let (row, detail, width) = (instruction.op.row(), instruction.detail, instruction.width);
        let is_ordered = row.orders[0] != 0;
        if is_ordered {
            self.listing.put("\t.arch_extension\tlse\n");
        }
        if let Target::Symbol(symbol, Part::DescriptorCall, _) = instruction.target {
            self.listing.put("\t.tlsdesccall\t").symbol(symbol).put("\n");
        }
        self.listing.put("\t").put(row.name);
        let mut fields = row.fields;
        if instruction.op == Op::Bcond {
            self.listing.put(Cond::NAMES[usize::from(detail)]);
            fields = &fields[1..];
        } else if is_ordered {
            self.listing.put(["", "a", "l", "al"][usize::from(detail)]);
        }
        if row.facts.contains(Facts::SUFFIXED) && width < 4 {
            self.listing.put(if width == 1 { "b" } else { "h" });
        }
        let mut regs = instruction.regs.into_iter();
        for (index, &field) in fields.iter().enumerate() {
            self.listing.put(if index == 0 { "\t" } else { ", " });
            self.field(instruction, field, &mut || regs.next().expect("four registers at most"));
        }
        self.listing.put("\n");
    }

    fn directive(&mut self, text: impl FnOnce() -> String) {
        self.listing.put("\t").put(&text()).put("\n");
    }
}

impl<'a> Printer<'_, 'a> {
    fn field(&mut self, instruction: &Instruction, field: Field, reg: &mut dyn FnMut() -> PReg) {
        let Instruction { width, detail, imm, target, .. } = *instruction;
        match field {
            Field::Reg(Kind::OtherFloat(_), _) => self.register(reg(), Kind::Float, detail),
            Field::Reg(kind @ (Kind::Lane | Kind::FirstLane), _) => {
                let lane = if kind == Kind::Lane { imm } else { 0 };
                self.register(reg(), kind, width).put("[").number(lane).put("]")
            }
            Field::Reg(kind, _) | Field::Twice(kind) => self.register(reg(), kind, width),
            Field::Shifted if imm == 0 && detail == 0 => self.register(reg(), Kind::Int, width),
            Field::Shifted => {
                let name = Shift::NAMES[usize::from(detail)];
                self.register(reg(), Kind::Int, width).put(", ").put(name).put(" #").number(imm)
            }
            Field::Extended => {
                let (name, from) = (Extend::NAMES[usize::from(detail)], 1 << (detail & 3));
                self.register(reg(), Kind::Int, from).put(", ").put(name).put(" #").number(imm)
            }
            Field::Arithmetic | Field::Page | Field::Distance { .. }
                if let Target::Symbol(symbol, part, addend) = target =>
            {
                self.symbol(symbol, part, addend)
            }
            Field::Arithmetic if imm > 0xfff => self.number(imm >> 12).put(", lsl #12"),
            Field::Logical => {
                let bits = if width == 8 { imm as u64 } else { (imm as u32).into() };
                self.listing.put(&format!("#{bits:#x}"))
            }
            Field::Quarter if detail != 0 => self.number(imm).put(", lsl #").number(detail),
            Field::Extracted | Field::Inserted => self.number(detail.into()).put(", #").number(imm),
            Field::FloatNumber => {
                let single = f32::from_bits(imm as u32).into();
                let value = if width == 8 { f64::from_bits(imm as u64) } else { single };
                self.listing.put(&format!("#{value:?}"))
            }
            Field::Cond(_) | Field::InvertedCond => {
                self.listing.put(Cond::NAMES[usize::from(detail)])
            }
            Field::Bit => self.number(detail.into()),
            Field::Memory | Field::PairMemory => self.memory(instruction, reg(), reg),
            Field::Base => {
                self.listing.put("[");
                self.register(reg(), Kind::X, 8).put("]")
            }
            Field::Distance { .. } if let Target::Block(block) = target => {
                self.listing.position(block)
            }
            Field::Distance { .. } => {
                self.listing.put(if imm < 0 { "." } else { ".+" }).number(imm)
            }
            Field::Text(text) => self.listing.put(text),
            _ => self.number(imm),
        };
    }

    fn number(&mut self, number: i64) -> &mut Listing<'a> {
        self.listing.put("#").number(number)
    }

    fn register(&mut self, reg: PReg, kind: Kind, width: u8) -> &mut Listing<'a> {
        let log = width.ilog2() as usize;
        let (prefix, suffix) = match kind {
            Kind::X => ("x", ""),
            Kind::Int if width == 8 => ("x", ""),
            Kind::Int | Kind::W => ("w", ""),
            Kind::Float | Kind::OtherFloat(_) => (["b", "h", "s", "d", "q"][log], ""),
            Kind::Lanes => ("v", [".16b", ".8h", ".4s", ".2d"][log]),
            Kind::HalfLanes => ("v", [".8b", ".4h", ".2s", ".1d"][log]),
            Kind::WideLanes => ("v", [".8h", ".4s", ".2d"][log]),
            Kind::Bytes => ("v", ".16b"),
            Kind::Table => ("{v", ".16b}"),
            Kind::Lane | Kind::FirstLane => ("v", [".b", ".h", ".s", ".d"][log]),
        };
        match reg {
            SP => self.listing.put(if prefix == "w" { "wsp" } else { "sp" }),
            ZERO => self.listing.put(prefix).put("zr"),
            _ => self.listing.put(prefix).number(reg.0 & 31).put(suffix),
        }
    }

    fn memory(
        &mut self,
        access: &Instruction,
        base: PReg,
        index: &mut dyn FnMut() -> PReg,
    ) -> &mut Listing<'a> {
        self.listing.put("[");
        self.register(base, Kind::X, 8);
        if let Target::Symbol(symbol, part, addend) = access.target {
            self.listing.put(", ");
            return self.symbol(symbol, part, addend).put("]");
        }
        match (access.scale, access.mode) {
            (0, mode::POST) => self.listing.put("], #").number(access.imm),
            (0, mode::PRE) => self.listing.put(", #").number(access.imm).put("]!"),
            (0, _) if access.imm == 0 => self.listing.put("]"),
            (0, _) => self.listing.put(", #").number(access.imm).put("]"),
            (scale, extend) => {
                self.listing.put(", ");
                let out = self.register(index(), Kind::Int, 1 << (extend & 3));
                let out = match extend {
                    Extend::NONE if scale == 1 => out,
                    Extend::NONE => out.put(", lsl"),
                    _ => out.put(", ").put(Extend::NAMES[usize::from(extend)]),
                };
                if scale > 1 { out.put(" #").number(scale.ilog2()).put("]") } else { out.put("]") }
            }
        }
    }

    fn symbol(&mut self, symbol: Symbol, part: Part, addend: i32) -> &mut Listing<'a> {
        let modifier = match (part, self.is_windows) {
            (Part::Call | Part::Jump | Part::Page | Part::DescriptorCall, _) => "",
            (Part::Low | Part::LowOfAccess(_), _) => ":lo12:",
            (Part::GotPage, _) => ":got:",
            (Part::GotLow, _) => ":got_lo12:",
            (Part::TlsGotPage, _) => ":gottprel:",
            (Part::TlsGotLow, _) => ":gottprel_lo12:",
            (Part::TlsHigh, false) => ":tprel_hi12:",
            (Part::TlsLow, false) => ":tprel_lo12_nc:",
            (Part::TlsHigh, true) => ":secrel_hi12:",
            (Part::TlsLow, true) => ":secrel_lo12:",
            (Part::DescriptorPage, _) => ":tlsdesc:",
            (Part::DescriptorLoad | Part::DescriptorAdd, _) => ":tlsdesc_lo12:",
        };
        match modifier {
            "" => self.listing.guarded_symbol(symbol, may_be_register),
            _ => self.listing.put(modifier).symbol(symbol),
        };
        if addend != 0 {
            self.listing.put(if addend < 0 { "" } else { "+" }).number(addend);
        }
        self.listing
    }
}
