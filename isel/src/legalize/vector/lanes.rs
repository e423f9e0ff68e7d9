//! Putting scalars into vector registers, and taking them out.
//!
//! A lane that was put in earlier in the block is found again, so work that goes lane by lane stays
//! in scalar registers, and the vectors between its steps are dead.

use smallvec::SmallVec;
use stoac_ir::Type;

use super::Packing;
use crate::dag::{Head, operands};
use crate::legalize::Parts;
use crate::{Builder, Extension, Node, Op, Ty, Val};

impl Builder<'_> {
    /// A vector, without a change of its type.
    pub(super) fn untyped(&self, vector: Node) -> Node {
        let inner = self.dag.matching(vector, Op::Retype).map(|args| args[0]);
        inner.filter(|&inner| self.dag.ty(inner).is_vector()).unwrap_or(vector)
    }

    /// Reads a vector as another type of vector.
    pub fn retype(&mut self, vector: Node, to: Ty) -> Node {
        if self.dag.ty(vector) == to { vector } else { self.reinterpret(self.untyped(vector), to) }
    }

    pub fn as_vector_const(&self, vector: Node) -> Option<u128> {
        (self.dag.op(vector) == Op::VectorConst).then(|| self.dag.vector_bits(vector))
    }

    /// A constant, from the bits of each lane.
    pub fn constant_lanes(&mut self, ty: Ty, lane: impl Fn(u32) -> u64) -> Node {
        let (width, mask) = (ty.lane().bits(), ty.lane().mask());
        let lanes = (0..ty.lanes()).map(|at| u128::from(lane(at) & mask) << (at * width));
        self.dag.vector_constant(ty, lanes.sum())
    }

    /// A constant of the type of `like`, with these bits in each lane.
    pub fn uniform(&mut self, like: Node, bits: u64) -> Node {
        self.constant_lanes(self.dag.ty(like), |_| bits)
    }

    pub(crate) fn broadcast(&mut self, scalar: Node) -> Node {
        let ty = self.dag.ty(scalar).vector();
        match self.dag.op(scalar) {
            Op::Const => {
                let bits = self.dag.imm(scalar);
                self.constant_lanes(ty, |_| bits)
            }
            Op::Undef => self.dag.undef(ty),
            _ => self.node(Op::Splat, ty, [scalar]),
        }
    }

    /// A lane that needs no reading of the register.
    pub(super) fn known_lane(&mut self, mut vector: Node, lane: Ty, index: u32) -> Option<Node> {
        if lane == Ty::I8
            && !self.caps.has(Op::InsertLane, Ty::V16I8)
            && self.dag.op(self.untyped(vector)) != Op::Splat
        {
            let pair = self.known_lane(vector, Ty::I16, index / 2)?;
            return Some(self.byte_of_pair(pair, index));
        }
        for _ in 0..=lane.vector().lanes() {
            vector = self.untyped(vector);
            let (head, [first, second, ..]) = (self.dag.head(vector), self.dag.args(vector));
            match head.op {
                Op::Undef => return Some(self.dag.undef(lane)),
                Op::VectorConst => {
                    let bits = self.dag.vector_bits(vector) >> (index * lane.bits());
                    return Some(self.dag.constant(lane, bits as u64));
                }
                _ if vector < self.dag.open.first || head.ty.lane().bits() != lane.bits() => break,
                Op::Splat => return Some(self.reinterpret(first, lane)),
                Op::InsertLane if self.dag.imm(vector) == index.into() => {
                    return Some(self.reinterpret(second, lane));
                }
                Op::InsertLane => vector = first,
                _ => break,
            }
        }
        None
    }

    /// A lane of a register, whose lanes are taken to be of type `lane`.
    pub fn extract(&mut self, vector: Node, lane: Ty, index: u32) -> Node {
        if let Some(known) = self.known_lane(vector, lane, index) {
            return known;
        }
        if lane == Ty::I8 && !self.caps.has(Op::ExtractLane, Ty::V16I8) {
            let pair = self.extract(vector, Ty::I16, index / 2);
            return self.byte_of_pair(pair, index);
        }
        let vector = self.retype(vector, lane.vector());
        if lane.is_float() && index == 0 {
            return self.node(Op::Retype, lane, [vector]);
        }
        self.dag.pure(Head::new(Op::ExtractLane, lane), operands([vector]), index.into())
    }

    /// Replaces a lane of a register, whose lanes are taken to be of the type of `scalar`.
    pub fn insert(&mut self, vector: Node, scalar: Node, index: u32) -> Node {
        let (ty, lane) = (self.dag.ty(vector), self.dag.ty(scalar));
        if self.dag.op(scalar) == Op::Undef {
            return vector;
        }
        if let Some(bits) = self.dag.as_const(scalar)
            && self.dag.op(vector).is_constant()
        {
            let (old, shift) = (self.as_vector_const(vector).unwrap_or(0), index * lane.bits());
            let kept = old & !(u128::from(lane.mask()) << shift);
            return self.dag.vector_constant(ty, kept | u128::from(bits) << shift);
        }
        if lane == Ty::I8 && !self.caps.has(Op::InsertLane, Ty::V16I8) {
            let pair = self.pair_with_byte(vector, scalar, index);
            return self.insert(vector, pair, index / 2);
        }
        let mut base = self.retype(vector, lane.vector());
        if self.dag.op(base) == Op::InsertLane
            && self.dag.imm(base) == index.into()
            && base >= self.dag.open.first
        {
            base = self.dag.args(base)[0];
        }
        let head = Head::new(Op::InsertLane, lane.vector());
        let inserted = self.dag.pure(head, operands([base, scalar]), index.into());
        self.retype(inserted, ty)
    }

    /// The byte at `index`, from the lane of 16 bits around it.
    fn byte_of_pair(&mut self, pair: Node, index: u32) -> Node {
        let pair = self.convert(pair, Ty::I32, Op::AnyExt);
        let lowered = self.binary_imm(Op::LShr, pair, (index % 2 * 8).into());
        self.convert(lowered, Ty::I8, Op::AnyExt)
    }

    /// The lane of 16 bits around the byte at `index`, with `byte` in its place.
    fn pair_with_byte(&mut self, vector: Node, byte: Node, index: u32) -> Node {
        let (old, shift) = (self.extract(vector, Ty::I16, index / 2), u64::from(index % 2 * 8));
        if self.dag.op(old) == Op::Undef && shift == 0 {
            return self.convert(byte, Ty::I16, Op::ZExt);
        }
        let [old, byte] = [(old, Op::AnyExt), (byte, Op::ZExt)]
            .map(|(node, widen)| self.convert(node, Ty::I32, widen));
        let kept = self.binary_imm(Op::And, old, 0xff00 >> shift);
        let placed = self.binary_imm(Op::Shl, byte, shift);
        let pair = self.binary(Op::Or, kept, placed);
        self.convert(pair, Ty::I16, Op::AnyExt)
    }

    /// Registers that hold scalars of one type, in order.
    pub(super) fn pack_scalars(&mut self, scalars: &[Node]) -> Parts {
        let ty = self.dag.ty(scalars[0]).vector();
        scalars.chunks(ty.lanes() as usize).map(|lanes| self.pack_register(ty, lanes)).collect()
    }

    fn pack_register(&mut self, ty: Ty, lanes: &[Node]) -> Node {
        if lanes.len() > 1 && lanes.iter().all(|&lane| lane == lanes[0]) {
            return self.broadcast(lanes[0]);
        }
        // Padding repeats the constants, so that a short uniform vector is a uniform register.
        let constants: SmallVec<[_; 16]> = lanes.iter().map(|&it| self.dag.as_const(it)).collect();
        let start = match constants.iter().any(Option::is_some) {
            true => self.constant_lanes(ty, |at| constants[at as usize % lanes.len()].unwrap_or(0)),
            false => self.dag.undef(ty),
        };
        (0..).zip(lanes).fold(start, |vector, (index, &lane)| match constants[index as usize] {
            Some(_) => vector,
            None => self.insert(vector, lane, index),
        })
    }

    /// The scalar registers that fill one lane.
    fn lane_pieces(&mut self, packing: Packing, lane: Val) -> Parts {
        if !packing.is_mask {
            return self.parts(lane);
        }
        let bit = self.freeze(lane);
        let filled = self.resize(bit, Type::int(packing.ty.lane().bits()), Extension::Sign);
        self.parts(filled)
    }

    /// A packed vector, from the nodes of its lanes.
    pub(in crate::legalize) fn pack_lanes(
        &mut self,
        ty: Type,
        packing: Packing,
        lanes: &[Node],
    ) -> Val {
        let (element, mut pieces) = (self.member_type(ty, 0), SmallVec::<[Node; 16]>::new());
        // Equal lanes must give equal pieces, to be seen as a splat.
        for run in lanes.chunk_by(|a, b| a == b) {
            let lane = self.lane_pieces(packing, Val { ty: element, node: run[0] });
            run.iter().for_each(|_| pieces.extend_from_slice(&lane));
        }
        let registers = self.pack_scalars(&pieces);
        self.vector_of(ty, &registers)
    }

    pub(in crate::legalize) fn packed_lane(
        &mut self,
        vector: Val,
        packing: Packing,
        index: u32,
    ) -> Val {
        if packing.is_mask {
            return self.mask_lane(vector, index);
        }
        let (ty, lanes) = (self.member_type(vector.ty, 0), packing.ty.lanes());
        let register = self.register_of(vector, index / lanes);
        let (piece, count) = self.scalar_parts(ty);
        let pieces: Parts = (0..count)
            .map(|at| self.extract(register, piece, index % lanes * count + at))
            .collect();
        self.scalar_of(ty, &pieces)
    }

    pub(super) fn register_of(&self, vector: Val, index: u32) -> Node {
        match self.dag.op(vector.node) {
            Op::List => self.dag.list(vector.node)[index as usize],
            _ => vector.node,
        }
    }

    pub(super) fn with_packed_lane(
        &mut self,
        vector: Val,
        packing: Packing,
        lane: Val,
        index: u32,
    ) -> Val {
        let (mut registers, pieces) = (self.parts(vector), self.lane_pieces(packing, lane));
        let register = &mut registers[(index / packing.ty.lanes()) as usize];
        for (at, &piece) in (index % packing.ty.lanes() * pieces.len() as u32..).zip(&pieces) {
            *register = self.insert(*register, piece, at);
        }
        self.scalar_of(vector.ty, &registers)
    }

    /// Fixes the lanes that are undefined, which would otherwise be found to be so at each use.
    pub(in crate::legalize) fn freeze_packed(&mut self, vector: Val) -> Val {
        let given = self.parts(vector);
        let fix = |&register: &Node| match self.dag.op(self.untyped(register)) {
            Op::Undef => self.dag.zero(self.dag.ty(register)),
            Op::InsertLane => {
                let ints = self.retype(register, Ty::V4I32);
                self.node(Op::Or, Ty::V4I32, [ints, ints])
            }
            _ => register,
        };
        let registers: Parts = given.iter().map(fix).collect();
        if registers == given { vector } else { self.vector_of(vector.ty, &registers) }
    }
}
