//! Variable arguments.
//!
//! In AAPCS64 a `va_list` holds the address of the next stack argument, the ends of the save areas
//! of the general and of the vector registers, and the negative offset of the next argument in each.
//! On Windows it is one address: the general registers are saved just below the stack arguments.

use smallvec::SmallVec;
use stoac_ir::machine::{Anchor, PReg, SlotKind};
use stoac_ir::{Align, FloatKind, Type};
use stoac_isel::{
    Assignment, Builder, Condition, Extension, Location, Node, Op, Pointer, Shape, Ty, Val,
};

use super::convention::{REGISTERS, RESULT_ADDRESS};
use crate::aarch64::AArch64;
use crate::aarch64::frame::STACK_ALIGN;
use crate::aarch64::registers::{v, x};

pub(super) const LIST_BYTES: u32 = 32;

/// The fields of a list for one bank of registers.
struct Bank {
    end: u64,
    offset: u64,
    step: u8,
}

const INTS: Bank = Bank { end: 8, offset: 24, step: 8 };
const FLOATS: Bank = Bank { end: 16, offset: 28, step: 16 };

impl Bank {
    fn spare_bytes(&self, taken: u8) -> i64 {
        ((REGISTERS - taken) * self.step).into()
    }
}

impl AArch64 {
    /// In the order of the save area. x8 comes last: a thunk passes it on, and nothing saves it.
    pub(super) fn spare_registers(&self, named: &Assignment) -> SmallVec<[(Ty, PReg); 16]> {
        let floats = (named.floats..REGISTERS).map(|number| (Ty::V2I64, v(number)));
        let ints = (named.ints..REGISTERS).map(|number| (Ty::I64, x(number)));
        let is_named = named.locations.contains(&Location::Register(Ty::I64, RESULT_ADDRESS));
        floats.chain(ints).chain((!is_named).then_some((Ty::I64, RESULT_ADDRESS))).collect()
    }

    /// Gives the start of the save area.
    pub(super) fn save_spare(
        &self,
        builder: &mut Builder,
        named: &Assignment,
        spare: &[Node],
    ) -> Node {
        let ints = INTS.spare_bytes(named.ints);
        let mut at = if self.is_windows {
            builder.machine.frame.needs.homed_bytes = ints as u32;
            Pointer { offset: -ints, ..Pointer::new(builder.anchor(Anchor::Incoming), Align::ONE) }
        } else {
            let bytes = (ints + FLOATS.spare_bytes(named.floats)).max(1) as u32;
            Pointer::new(builder.slot(bytes, STACK_ALIGN, SlotKind::Local), STACK_ALIGN)
        };
        let start = builder.address_of(at);
        // Windows saves no vector register, and no system saves x8.
        let floats = usize::from(REGISTERS - named.floats);
        let first = if self.is_windows { floats } else { 0 };
        for &register in &spare[first..floats + usize::from(REGISTERS - named.ints)] {
            builder.store_node(register, at);
            at = at.plus(builder.dag.ty(register).bytes().into());
        }
        start
    }

    pub(super) fn start_list(
        &self,
        builder: &mut Builder,
        named: &Assignment,
        area: Node,
        list: Node,
    ) {
        let (list, incoming) = (Pointer::new(list, Align::ONE), builder.anchor(Anchor::Incoming));
        let stack = builder.offset(incoming, named.stack_bytes.into());
        if self.is_windows {
            return builder.store_node(if named.ints < REGISTERS { area } else { stack }, list);
        }
        builder.store_node(stack, list);
        let mut end = area;
        for (bank, taken) in [(FLOATS, named.floats), (INTS, named.ints)] {
            end = builder.offset(end, bank.spare_bytes(taken));
            builder.store_node(end, list.plus(bank.end));
            let offset = builder.dag.constant(Ty::I32, -bank.spare_bytes(taken) as u64);
            builder.store_node(offset, list.plus(bank.offset));
        }
    }

    pub(super) fn next_in_list(&self, builder: &mut Builder, list: Node, ty: Type) -> Option<Val> {
        let bank = match builder.shape(ty) {
            Shape::Int(..=64) => INTS,
            Shape::Float(kind) if kind <= FloatKind::Double => FLOATS,
            _ => return None,
        };
        let list = Pointer::new(list, Align::ONE);
        let stack = builder.load(Type::I64, list);
        let (mut address, mut next_stack) = (stack, builder.int_imm(Op::Add, stack, 8));
        if !self.is_windows {
            let offset = builder.load(Type::I32, list.plus(bank.offset));
            let end = builder.load(Type::I64, list.plus(bank.end));
            let is_saved = builder.compare_imm(Condition::Slt, offset, 0);
            let distance = builder.resize(offset, Type::I64, Extension::Sign);
            let saved = builder.int(Op::Add, end, distance);
            let next_offset = builder.int_imm(Op::Add, offset, bank.step.into());
            let next_offset = builder.select(is_saved, next_offset, offset);
            builder.store(next_offset, list.plus(bank.offset));
            address = builder.select(is_saved, saved, stack);
            next_stack = builder.select(is_saved, stack, next_stack);
        }
        builder.store(next_stack, list);
        Some(builder.load(ty, Pointer::new(address.node, Align::ONE)))
    }
}
