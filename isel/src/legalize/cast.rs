//! Casts that keep or move bits.

use stoac_ir::{Opcode, Type};

use super::{Extension, Parts, Shape};
use crate::{Builder, Node, Op, Operation, Ty, Val};

/// Microsoft's signed 32-bit pointers.
const SIGNED_POINTERS: u32 = 270;

impl Builder<'_> {
    /// A cast of a scalar.
    #[inline]
    pub fn cast(&mut self, opcode: Opcode, value: Val, ty: Type) -> Val {
        use Opcode::*;
        match opcode {
            Trunc | ZExt | PtrToInt | PtrToAddr | IntToPtr => {
                self.resize(value, ty, Extension::Zero)
            }
            SExt => self.resize(value, ty, Extension::Sign),
            AddrSpaceCast => {
                let is_signed = value.ty.address_space() == Some(SIGNED_POINTERS);
                self.resize(value, ty, Extension::of(is_signed))
            }
            Bitcast => self.bitcast(value, ty),
            _ => self.float(Operation::Cast(opcode), ty, &[value]),
        }
    }

    /// Between any two scalars or vectors of one width.
    pub fn bitcast(&mut self, value: Val, ty: Type) -> Val {
        match (self.shape(value.ty), self.shape(ty)) {
            _ if value.ty == ty => value,
            _ if let Some(cast) = self.bitcast_packed(value, ty) => cast,
            (Shape::Vector { lanes: from, .. }, Shape::Vector { lanes: to, .. }) if from == to => {
                self.compose(ty, |this, index, element| {
                    let lane = this.member(value, index);
                    this.bitcast(lane, element)
                })
            }
            _ => {
                let bits = self.bits_of(value);
                self.with_bits(bits, ty)
            }
        }
    }

    /// The integer with the bits of a scalar or of a vector.
    pub fn bits_of(&mut self, value: Val) -> Val {
        let ty = Type::int(self.bits(value.ty));
        match (self.shape(value.ty), self.exact(value.ty)) {
            _ if let Some(packing) = self.packing(value.ty) => self.bits_of_packed(value, packing),
            (Shape::Vector { lanes, .. }, _) => self.join_lanes(value, lanes, ty),
            (Shape::Float(_), Some(float)) => match (self.exact(ty), self.dag.as_const(value.node))
            {
                (Some(int), _) => Val { ty, node: self.reinterpret(value.node, int) },
                (None, Some(bits)) => self.constant(ty, bits as i64),
                (None, None) => self.through_memory(value, ty, float.bytes().into()),
            },
            _ => Val { ty, ..value },
        }
    }

    /// The scalar or the vector with the bits of an integer.
    pub(crate) fn with_bits(&mut self, bits: Val, ty: Type) -> Val {
        match (self.shape(ty), self.exact(ty)) {
            _ if let Some(packing) = self.packing(ty) => self.packed_with_bits(bits, ty, packing),
            (Shape::Vector { element, .. }, _) => self.split_lanes(bits, element, ty),
            (Shape::Float(_), Some(float)) => match *self.parts(bits) {
                [whole] => Val { ty, node: self.reinterpret(whole, float) },
                [low, high]
                    if let (Some(low), Some(high)) =
                        (self.dag.as_const(low), self.dag.as_const(high)) =>
                {
                    Val { ty, node: self.dag.constant(float, high << 32 | low) }
                }
                _ => self.through_memory(bits, ty, float.bytes().into()),
            },
            _ => Val { ty, ..bits },
        }
    }

    fn through_memory(&mut self, value: Val, ty: Type, bytes: u32) -> Val {
        let place = self.temporary(bytes);
        self.store(value, place);
        self.load(ty, place)
    }

    /// The registers of a scalar as an integer, each with the number of bits that it holds.
    fn pieces(&self, bits: u32) -> impl Iterator<Item = u32> + use<> {
        let word = self.caps.word.bits();
        (0..bits).step_by(word as usize).map(move |done| word.min(bits - done))
    }

    fn join_lanes(&mut self, vector: Val, lanes: u32, ty: Type) -> Val {
        let (part, count) = self.scalar_parts(ty);
        let part = part.max(Ty::I32);
        let mut words = Parts::from_elem(self.dag.zero(part), count as usize);
        let mut position = 0;
        for index in 0..lanes {
            let lane = self.member(vector, index);
            let lane = self.bits_of(lane);
            for (piece, bits) in self.parts(lane).into_iter().zip(self.pieces(self.bits(lane.ty))) {
                let (at, shift) = ((position / part.bits()) as usize, position % part.bits());
                // Poison in one lane may have bits beyond it, but then the whole is poison too.
                let piece = self.convert(piece, part, Op::ZExt);
                let low = self.binary_imm(Op::Shl, piece, shift.into());
                words[at] = self.binary(Op::Or, words[at], low);
                if shift + bits > part.bits() {
                    words[at + 1] = self.binary_imm(Op::LShr, piece, (part.bits() - shift).into());
                }
                position += bits;
            }
        }
        if count == 1 {
            words[0] = self.convert(words[0], self.scalar_parts(ty).0, Op::ZExt);
        }
        self.scalar_of(ty, &words)
    }

    fn split_lanes(&mut self, bits: Val, element: Type, ty: Type) -> Val {
        let (words, lane_type) = (self.parts(bits), Type::int(self.bits(element)));
        let (part, mut position) = (self.scalar_parts(lane_type).0, 0);
        self.compose(ty, |this, _, _| {
            let pieces = this.pieces(this.bits(element)).map(|bits| {
                let piece = this.extract_bits(&words, position, bits);
                position += bits;
                this.convert(piece, part, Op::ZExt)
            });
            let pieces: Parts = pieces.collect();
            let lane = this.scalar_of(lane_type, &pieces);
            this.with_bits(lane, element)
        })
    }

    /// At most a word of bits from anywhere among `words`.
    pub(super) fn extract_bits(&mut self, words: &[Node], position: u32, bits: u32) -> Node {
        let size = self.dag.ty(words[0]).bits();
        let (at, shift) = ((position / size) as usize, position % size);
        let mut piece = self.int_imm(Op::LShr, self.val(words[at]), shift.into());
        if shift + bits > size {
            let rest = self.int_imm(Op::Shl, self.val(words[at + 1]), (size - shift).into());
            piece = self.int(Op::Or, piece, rest);
        }
        self.resize(piece, Type::int(bits), Extension::Zero).node
    }
}
