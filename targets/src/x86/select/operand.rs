//! Operands: addresses, immediates and constants, and emitting a row in the form that they ask for.

use smallvec::SmallVec;
use stoac_ir::machine::{Address, Anchor, Head, Inst, Operand, Traits, VReg, Via};
use stoac_isel::{Node, Op, Place, Relocation, Sum, Ty};

use super::Patterns;
use crate::x86::{Form, Op as X};

/// An index may be shifted by 0 to 3.
pub(super) const SHIFTS: u8 = 0b1111;

/// The small code model keeps symbols at least this far from the ends of their range.
const SYMBOL_REACH: u64 = 1 << 24;

#[derive(Clone, Copy, Default)]
pub(super) struct Memory {
    pub address: Address,
    pub base: VReg,
    pub index: VReg,
}

impl Memory {
    pub fn at(anchor: Anchor) -> Self {
        Self { address: Address::at(anchor, 0), ..Self::default() }
    }

    pub fn indexed(base: VReg, index: VReg, scale: u8) -> Self {
        Self { address: Address { has_base: true, scale, ..Address::default() }, base, index }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Register(VReg),
    Immediate(i64),
    Memory(Memory),
}

impl Patterns<'_, '_> {
    /// The address of a load, a store or the like.
    #[inline(always)]
    pub(super) fn accessed(&mut self, access: Node) -> Memory {
        let (base, offset) = (self.dag.args(access)[0], self.dag.imm(access) as i64);
        let mut memory = match self.dag.place(base) {
            Some(Place { anchor: slot @ Anchor::Slot(_), offset: within, .. }) => {
                let address = Address::at(slot, within.wrapping_add(offset as i32));
                Memory { address, ..Memory::default() }
            }
            _ => self.memory(base, offset),
        };
        memory.address.mode = self.dag.head(access).code as u8;
        memory
    }

    #[inline(never)]
    pub(super) fn memory(&mut self, base: Node, offset: i64) -> Memory {
        self.memory_of(self.address_terms(base, offset, SHIFTS))
    }

    #[inline(always)]
    pub(super) fn memory_of(&mut self, sum: Sum) -> Memory {
        let mut memory = Memory::default();
        memory.address.offset = sum.offset as i32;
        if sum.index.is_some() {
            (memory.index, memory.address.scale) = (self.reg(sum.index), 1 << sum.shift);
        }
        match self.displacement(sum) {
            Some(Address { anchor, offset, via, .. }) => {
                memory.address = Address { anchor, offset, via, ..memory.address };
            }
            None => (memory.base, memory.address.has_base) = (self.reg(sum.base), true),
        }
        memory
    }

    /// The base and the offset together, if they need no register.
    #[inline(always)]
    fn displacement(&self, sum: Sum) -> Option<Address> {
        if sum.base.is_none() {
            return Some(Address::at(Anchor::None, sum.offset as i32));
        }
        let Some(place) = self.dag.place(sum.base) else {
            let total = self.dag.as_signed(sum.base)?.checked_add(sum.offset)?;
            return Some(Address::at(Anchor::None, total.try_into().ok()?));
        };
        let offset = sum.offset + i64::from(place.offset);
        let via = match place.via {
            _ if place.anchor.is_in_frame() => Via::Direct,
            _ if offset.unsigned_abs() >= SYMBOL_REACH => return None,
            Via::Got => return None,
            Via::Direct if sum.index.is_some() => {
                let is_fixed = self.options.relocation == Relocation::Static;
                (is_fixed || self.caps.word == Ty::I32).then_some(Via::Absolute)?
            }
            via => via,
        };
        Some(Address { via, ..Address::at(place.anchor, offset as i32) })
    }

    /// The address that the current node may load an operand from.
    #[inline]
    pub(super) fn loaded(&mut self, operand: Node) -> Option<Memory> {
        self.can_load(operand).then(|| {
            self.count_folded_load();
            self.accessed(operand)
        })
    }

    #[inline]
    pub(super) fn immediate(&self, operand: Node) -> Option<i64> {
        let fits = |&value: &i64| i32::try_from(value).is_ok() && self.dag.ty(operand).is_int();
        self.dag.as_signed(operand).filter(fits)
    }

    #[inline]
    pub(super) fn register_or_immediate(&mut self, operand: Node) -> Source {
        match self.immediate(operand) {
            Some(value) => Source::Immediate(value),
            None => Source::Register(self.reg(operand)),
        }
    }

    /// For a row that reads exactly the operand's bytes.
    #[inline]
    pub(super) fn register_or_memory(&mut self, operand: Node) -> Source {
        let ty = self.dag.ty(operand);
        if let Some(bits @ 1..) = self.dag.as_const(operand).filter(|_| ty.is_float()) {
            return Source::Memory(Memory::at(self.pool(bits.into(), ty.bytes())));
        }
        match self.loaded(operand) {
            Some(memory) => Source::Memory(memory),
            None => Source::Register(self.reg(operand)),
        }
    }

    /// Emits an instruction whose last operands are those of an address.
    #[inline(always)]
    pub(super) fn emit_memory(
        &mut self,
        head: Head,
        operands: &[Operand],
        imm: i64,
        memory: Memory,
    ) -> Inst {
        let inst = self.emit_at(head, operands, imm, memory.address);
        for vreg in [memory.base, memory.index] {
            if vreg.is_some() {
                self.machine.operands.push(Operand::read(vreg));
                self.machine.insts.operands[inst].len += 1;
            }
        }
        inst
    }

    /// Emits a row of two explicit operands. `first` stands for the one that is a register.
    #[inline]
    pub(super) fn emit_source(
        &mut self,
        op: X,
        width: u8,
        first: &[Operand],
        source: Source,
    ) -> Inst {
        match source {
            Source::Immediate(imm) => self.emit(op.head(Form::RI, width), first, imm),
            Source::Memory(memory) => self.emit_memory(op.head(Form::RM, width), first, 0, memory),
            Source::Register(vreg) => {
                let inst = self.emit(op.head(Form::RR, width), first, 0);
                self.machine.operands.push(Operand::read(vreg));
                self.machine.insts.operands[inst].len += 1;
                inst
            }
        }
    }

    /// `to = left op right`, by a two-address row.
    #[inline]
    pub(super) fn modify(&mut self, op: X, width: u8, to: VReg, left: VReg, right: Source) -> Inst {
        self.emit_source(op, width, &[Operand::def(to).tied(1), Operand::read(left)], right)
    }

    /// The same into a new register.
    pub(super) fn modified(&mut self, op: X, ty: Ty, width: u8, left: VReg, right: Source) -> VReg {
        let to = self.temp(ty);
        self.modify(op, width, to, left, right);
        to
    }

    /// `to = op from`, by a row that only writes.
    #[inline]
    pub(super) fn write(&mut self, op: X, width: u8, to: VReg, from: Source) -> Inst {
        self.emit_source(op, width, &[Operand::def(to)], from)
    }

    /// Emits a row of one explicit operand, between implicit definitions and implicit uses.
    pub(super) fn emit_between(
        &mut self,
        op: X,
        width: u8,
        (defs, uses): (&[Operand], &[Operand]),
        source: Source,
    ) -> Inst {
        let mut operands = SmallVec::<[Operand; 6]>::from_slice(defs);
        if let Source::Register(vreg) = source {
            operands.push(Operand::read(vreg));
        }
        operands.extend_from_slice(uses);
        match source {
            Source::Memory(memory) => {
                self.emit_memory(op.head(Form::M, width), &operands, 0, memory)
            }
            _ => self.emit(op.head(Form::R, width), &operands, 0),
        }
    }

    #[inline]
    pub(super) fn mark(&mut self, inst: Inst, traits: Traits) {
        self.machine.insts.head[inst].traits |= traits;
    }

    pub(super) fn number(&mut self, ty: Ty, value: i64) -> VReg {
        let vreg = self.temp(ty);
        self.write(X::Mov, ty.bytes().max(4), vreg, Source::Immediate(value));
        vreg
    }

    pub(super) fn constant(&mut self, constant: Node, to: VReg) {
        let (ty, word) = (self.dag.ty(constant), self.caps.word.bytes());
        let inst = match (self.dag.op(constant), self.dag.place(constant)) {
            (_, Some(place)) => {
                let address = Address { via: place.via, ..Address::at(place.anchor, place.offset) };
                let is_number =
                    self.options.relocation == Relocation::Static && !place.anchor.is_in_frame();
                let (head, via) = match place.via {
                    Via::Got => (X::Mov.head(Form::RM, word), Via::Got),
                    Via::Direct if is_number => (X::MovAddress.head(Form::RS, 4), Via::Absolute),
                    via => (X::Lea.head(Form::RM, word), via),
                };
                self.emit_at(head, &[Operand::def(to)], 0, Address { via, ..address })
            }
            (Op::Const, _) if ty.is_int() => self.write(
                X::Mov,
                ty.bytes().max(4),
                to,
                Source::Immediate(self.dag.imm(constant) as i64),
            ),
            (op, _) => match if op == Op::Const {
                self.dag.imm(constant).into()
            } else {
                self.dag.vector_bits(constant)
            } {
                0 => self.emit(X::ZeroVector.head(Form::R, 16), &[Operand::def(to)], 0),
                u128::MAX => self.emit(X::OnesVector.head(Form::R, 16), &[Operand::def(to)], 0),
                bits => {
                    let data = Memory::at(self.pool(bits, ty.bytes()));
                    let op = if ty.is_vector() { X::Movaps } else { X::MovScalar };
                    self.write(op, ty.bytes(), to, Source::Memory(data))
                }
            },
        };
        self.mark(inst, Traits::PURE | Traits::REMATERIALIZABLE);
    }
}
