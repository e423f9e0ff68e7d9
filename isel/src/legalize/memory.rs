//! Loads and stores of any type.

use stoac_ir::machine::{Anchor, SlotKind, StackSlotRow, Via};
use stoac_ir::{Align, Ordering, Type};

use super::{Extension, Shape};
use crate::dag::{Head, operands};
use crate::{Builder, Node, Op, Ty, Val};

/// An address, and how it is to be accessed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pointer {
    pub base: Node,
    pub offset: i64,
    pub align: Align,
    pub volatile: bool,
    pub ordering: Ordering,
    /// See [`Target::segment`](crate::Target::segment).
    pub segment: u16,
}

impl Pointer {
    #[inline]
    pub fn new(base: Node, align: Align) -> Self {
        Self { base, align, ..Self::default() }
    }

    #[inline]
    pub fn plus(self, bytes: u64) -> Self {
        Self {
            offset: self.offset.wrapping_add(bytes as i64),
            align: self.align.at_offset(bytes),
            ..self
        }
    }
}

impl Builder<'_> {
    /// The address of a new slot of the frame.
    pub fn slot(&mut self, size: u32, align: Align, kind: SlotKind) -> Node {
        let frame = &mut self.machine.frame;
        if align > self.caps.stack_align {
            frame.needs.realign = frame.needs.realign.max(Some(align));
        }
        let slot = frame.slots.push(StackSlotRow { size, align, kind, offset: 0 });
        self.anchor(Anchor::Slot(slot))
    }

    #[inline]
    pub fn anchor(&mut self, anchor: Anchor) -> Node {
        self.dag.address(self.caps.word, anchor, Via::Direct)
    }

    /// Room in the frame, aligned for any access that fits it.
    pub fn temporary(&mut self, bytes: u32) -> Pointer {
        let natural = Align::of_size(u64::from(bytes).next_power_of_two());
        let align = natural.min(self.caps.stack_align);
        Pointer::new(self.slot(bytes, align, SlotKind::Local), align)
    }

    /// The address as one node.
    pub fn address_of(&mut self, pointer: Pointer) -> Node {
        self.offset(pointer.base, pointer.offset)
    }

    /// A node that accesses memory. `rest` are its operands after the base.
    #[inline(always)]
    pub fn access(&mut self, op: Op, ty: Ty, at: Pointer, rest: [Node; 2]) -> Node {
        let (base, more) = self.dag.split_offset(at.base);
        // Half the range leaves targets room to add to the offset.
        let (base, offset) = match at.offset.checked_add(more) {
            Some(offset) if offset.unsigned_abs() < 1 << 30 => (base, offset),
            _ => (self.address_of(at), 0),
        };
        let Pointer { align, volatile, ordering, segment: code, .. } = at;
        let head = Head { align, volatile, ordering, code, ..Head::new(op, ty) };
        self.dag.append(head, operands([base, rest[0], rest[1]]), offset as u64)
    }

    #[inline(never)]
    pub fn load_node(&mut self, ty: Ty, from: Pointer) -> Node {
        self.access(Op::Load, ty, from, [Node::NONE; 2])
    }

    #[inline(never)]
    pub fn store_node(&mut self, value: Node, to: Pointer) {
        // A float's bits need no register of their own, and no room among the constants.
        let int = || Ty::holding(self.dag.ty(value).bits());
        let value = match self.dag.op(value) {
            Op::Const if int() <= self.caps.word => self.reinterpret(value, int()),
            Op::Bitcast => self.dag.args(value)[0],
            Op::Undef if !to.volatile && to.ordering == Ordering::NotAtomic => return,
            _ => value,
        };
        self.access(Op::Store, self.dag.ty(value), to, [value, Node::NONE]);
    }

    #[inline]
    pub fn load(&mut self, ty: Type, from: Pointer) -> Val {
        match self.exact(ty) {
            Some(exact) => Val { ty, node: self.load_node(exact, from) },
            None => self.load_in_parts(ty, from),
        }
    }

    #[inline]
    pub fn store(&mut self, value: Val, to: Pointer) {
        match self.exact(value.ty) {
            Some(_) => self.store_node(value.node, to),
            None => self.store_in_parts(value, to),
        }
    }

    /// Where a member lies. `None` for lanes that are not whole bytes.
    pub(crate) fn member_offset(&self, ty: Type, index: u32) -> Option<u64> {
        let (types, member) = (&self.module.types, self.member_type(ty, index));
        let stride = match self.shape(ty) {
            Shape::Vector { .. } => {
                self.bits(member).is_multiple_of(8).then(|| self.bits(member) / 8)?.into()
            }
            _ if let Some(&offset) = types.field_offsets(ty).get(index as usize) => {
                return Some(offset);
            }
            _ => types.layout(member)?.size,
        };
        Some(stride * u64::from(index))
    }

    fn has_addressable_members(&self, ty: Type) -> bool {
        match self.shape(ty) {
            Shape::Aggregate | Shape::Void => true,
            Shape::Vector { .. } => self.member_offset(ty, 0).is_some(),
            _ => false,
        }
    }

    fn load_in_parts(&mut self, ty: Type, from: Pointer) -> Val {
        if let Some(packing) = self.packing(ty).filter(|packing| !packing.is_mask) {
            return self.load_packed(ty, packing, from);
        }
        if self.has_addressable_members(ty) {
            return self.compose(ty, |this, index, member| {
                let offset = this.member_offset(ty, index).expect("a sized member");
                this.load(member, from.plus(offset))
            });
        }
        let bits = self.bits(ty);
        let (bytes, mut done) = (bits.div_ceil(8), 0);
        let whole = self.assemble(Type::int(bytes * 8), &mut |this, part| {
            let mut word = this.dag.zero(part);
            for (offset, piece) in cut((bytes - done).min(part.bytes().into())) {
                let piece = this.load_node(piece, from.plus((done + offset).into()));
                let piece = this.convert(piece, part, Op::ZExt);
                let piece = this.binary_imm(Op::Shl, piece, (offset * 8).into());
                word = this.binary(Op::Or, word, piece);
            }
            done += u32::from(part.bytes());
            word
        });
        let exact = self.resize(whole, Type::int(bits), Extension::Zero);
        self.with_bits(exact, ty)
    }

    fn store_in_parts(&mut self, value: Val, to: Pointer) {
        if let Some(packing) = self.packing(value.ty).filter(|packing| !packing.is_mask) {
            return self.store_packed(value, packing, to);
        }
        if self.has_addressable_members(value.ty) {
            for index in 0..self.member_count(value.ty) {
                let offset = self.member_offset(value.ty, index).expect("a sized member");
                let member = self.member(value, index);
                self.store(member, to.plus(offset));
            }
            return;
        }
        let (bits, mut done) = (self.bits_of(value), 0);
        let bytes = self.bits(bits.ty).div_ceil(8);
        for word in self.parts(bits) {
            let size = u32::from(self.dag.ty(word).bytes());
            for (offset, piece) in cut((bytes - done).min(size)) {
                let lowered = self.binary_imm(Op::LShr, word, (offset * 8).into());
                let piece = self.convert(lowered, piece, Op::AnyExt);
                self.store_node(piece, to.plus((done + offset).into()));
            }
            done += size;
        }
    }
}

/// Up to 8 bytes as integers with their offsets, the widest first.
fn cut(bytes: u32) -> impl Iterator<Item = (u32, Ty)> {
    let sizes = [8, 4, 2, 1].into_iter().filter(move |size| bytes & size != 0);
    sizes.map(move |size| (bytes & !(2 * size - 1), Ty::holding(size * 8)))
}
