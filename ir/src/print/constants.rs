//! Operands: the names of local values, and constants.

use super::instructions::label_spelling;
use super::writer::{Identifier, Quoted, Typed, Writer, put};
use crate::read::upgrade::is_removed_expression;
use crate::{Error, FloatKind, GlobalId, Indexing, InlineAsmId, Opcode, Type, TypeKind, Value};

const MAX_DEPTH: u32 = 256;

impl Writer<'_> {
    pub fn value(&mut self, value: Value) {
        let function = self.function;
        if !function.is_constant(value) {
            self.put("%");
            return self.value_name(value);
        }
        if self.depth == MAX_DEPTH {
            self.fault.get_or_insert_with(|| Error::unsupported("printing a constant so deep"));
        }
        if self.fault.is_none() && self.printer.types.room.holds(&self.text.string) {
            self.depth += 1;
            self.constant(value, function.op(value), function.ty(value));
            self.depth -= 1;
        }
    }

    fn constant(&mut self, value: Value, op: Opcode, ty: Type) {
        let (function, args) = (self.function, self.function.args(value));
        match op {
            Opcode::Int | Opcode::Float => self.scalar(ty, function.imm::<u64>(value).into()),
            Opcode::Bytes => self.bytes(ty, function.bytes_of(value)),
            Opcode::Zero if ty.is_pointer() => self.put("null"),
            Opcode::Zero if ty == Type::TOKEN => self.put("none"),
            Opcode::Zero | Opcode::Undef | Opcode::Poison => self.put(op.keyword()),
            Opcode::Aggregate => {
                let (open, close) = match self.module.types.kind(ty) {
                    TypeKind::Array { .. } => ("[", "]"),
                    TypeKind::Vector { .. } => ("<", ">"),
                    TypeKind::Struct { packed: true, .. } => ("<{ ", " }>"),
                    _ => ("{ ", " }"),
                };
                self.put(open);
                self.typed_list(args);
                self.put(close);
            }
            Opcode::Splat => put!(self, "splat (", Typed(args[0]), ")"),
            Opcode::Global => self.put(function.imm::<GlobalId>(value)),
            Opcode::BlockAddress => {
                let label = label_spelling(self.module, function.imm(value));
                put!(self, "blockaddress(", args[0], ", %", Identifier(&label), ")");
            }
            Opcode::DsoLocalEquivalent | Opcode::NoCfi => put!(self, op.keyword(), " ", args[0]),
            Opcode::Metadata => self.inline_node(function.imm(value)),
            Opcode::InlineAsm => {
                let asm = &self.module.inline_asms[function.imm::<InlineAsmId>(value)];
                put!(self, "asm ", asm.side_effects.then_some("sideeffect "));
                self.put(asm.align_stack.then_some("alignstack "));
                self.put(asm.intel_syntax.then_some("inteldialect "));
                self.put(asm.unwinds.then_some("unwind "));
                put!(self, Quoted(&asm.template), ", ", Quoted(&asm.constraints));
            }
            _ if is_removed_expression(op) => {
                let what = format!("printing a constant '{op}', which LLVM 22 does not have");
                self.fault = Some(Error::unsupported(what));
            }
            _ => {
                self.put(op.keyword());
                self.flags(value);
                let indexing = (op == Opcode::Gep).then(|| function.imm::<Indexing>(value));
                if let Some(range) = indexing.and_then(|it| it.in_range.get()) {
                    put!(
                        self,
                        " inrange(",
                        &*String::from_utf8_lossy(&self.module.names[range]),
                        ")"
                    );
                }
                put!(self, " (", indexing.map(|it| (it.source, ", ")));
                self.typed_list(args);
                put!(self, op.is_cast().then_some((" to ", ty)), ")");
            }
        }
    }

    pub fn typed_list(&mut self, values: &[Value]) {
        self.list(values, |writer, &value| writer.put(Typed(value)));
    }

    fn bytes(&mut self, ty: Type, bytes: &[u8]) {
        let little_endian =
            |bytes: &[u8]| bytes.iter().rfold(0, |sum, &it| sum << 8 | u128::from(it));
        match self.module.types.kind(ty) {
            TypeKind::Array { element: Type::I8, .. } => put!(self, "c", Quoted(bytes)),
            TypeKind::Array { element, len } => {
                self.put("[");
                let size = (bytes.len() / len.max(1) as usize).max(1);
                self.list(bytes.chunks(size), |writer, bytes| {
                    put!(writer, element, " ");
                    writer.scalar(element, little_endian(bytes));
                });
                self.put("]");
            }
            TypeKind::Int(129..) => {
                self.put("u0x");
                bytes.iter().rev().for_each(|byte| self.put(format_args!("{byte:02X}")));
            }
            _ => self.scalar(ty, little_endian(bytes)),
        }
    }

    /// An integer or a float of up to 128 bits.
    pub fn scalar(&mut self, ty: Type, bits: u128) {
        let Some(kind) = ty.float_kind() else {
            let unused = 128 - ty.int_bits().unwrap_or(128);
            return match (bits << unused).cast_signed() >> unused {
                value if ty == Type::I1 => self.put(if value == 0 { "false" } else { "true" }),
                value if let Ok(small) = u64::try_from(value) => self.put(small),
                value => self.put(format_args!("{value}")),
            };
        };
        match kind {
            FloatKind::Half => self.put(format_args!("0xH{bits:04X}")),
            FloatKind::BFloat => self.put(format_args!("0xR{bits:04X}")),
            FloatKind::Single => self.double(widen(bits as u32)),
            FloatKind::Double => self.double(bits as u64),
            FloatKind::X87 => self.put(format_args!("0xK{bits:020X}")),
            // The low word comes first.
            FloatKind::Quad => self.put(format_args!("0xL{:032X}", bits.rotate_left(64))),
            FloatKind::DoubleDouble => self.put(format_args!("0xM{:032X}", bits.rotate_left(64))),
        }
    }

    /// In decimal if six digits are exact, as LLVM does it.
    fn double(&mut self, bits: u64) {
        let short = format!("{:.5e}", f64::from_bits(bits));
        if short.parse().map(f64::to_bits) == Ok(bits)
            && let Some((digits, exponent)) = short.split_once('e')
            && let Ok(exponent) = exponent.parse::<i32>()
        {
            self.put(format_args!("{digits}0e{exponent:+03}"));
        } else {
            self.put(format_args!("0x{bits:X}"));
        }
    }
}

/// The double that a float is written as. A NaN keeps its payload.
fn widen(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    if !value.is_nan() {
        return f64::from(value).to_bits();
    }
    u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29
}
