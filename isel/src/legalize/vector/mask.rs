//! Packed vectors of `i1`.
//!
//! A mask's value has lanes as wide as fill one register, and no narrower than a byte, so that it
//! has one form at phis and in aggregates. A comparison makes lanes as wide as its operands', which
//! is mostly what the next operation wants too. So that form is remembered beside the value, and if
//! all users take it, the conversion is dead.

use stoac_ir::{Intrinsic, Type};

use super::Shuffle;
use super::cast::Fill;
use crate::legalize::Parts;
use crate::{Builder, Extension, Node, Op, Operation, Ty, Val};

impl Builder<'_> {
    /// A mask, from registers with lanes of any width.
    pub(crate) fn mask_of(&mut self, ty: Type, registers: &[Node]) -> Val {
        let packing = self.packing(ty).expect("a mask");
        let resized = self.resize_lanes(registers.into(), packing.lanes, packing.ty, Fill::Mask);
        let mask = self.vector_of(ty, &resized);
        if self.dag.ty(registers[0]) != packing.ty && !self.dag.op(mask.node).is_constant() {
            let original = self.scalar_of(ty, registers).node;
            self.scratch.mask_origins.insert((ty, mask.node), original);
        }
        mask
    }

    /// The mask with the lanes that it was made with.
    fn original(&self, mask: Val) -> Val {
        let original = self.scratch.mask_origins.get(&(mask.ty, mask.node));
        original.map_or(mask, |&node| Val { node, ..mask })
    }

    /// A mask's registers, with the lanes of an integer vector.
    pub(super) fn mask_at(&mut self, mask: Val, ty: Ty) -> Parts {
        if self.dag.ty(self.register_of(mask, 0)) == ty {
            return self.parts(mask);
        }
        let registers = self.parts(self.original(mask));
        self.resize_lanes(registers, self.member_count(mask.ty), ty, Fill::Mask)
    }

    pub(super) fn mask_lane(&mut self, mask: Val, index: u32) -> Val {
        let original = self.original(mask);
        let ty = self.dag.ty(self.register_of(original, 0));
        let (register, piece) =
            (self.register_of(original, index / ty.lanes()), ty.lane().min(self.caps.word));
        let lane =
            self.extract(register, piece, index % ty.lanes() * (ty.lane().bits() / piece.bits()));
        self.resize(self.val(lane), Type::I1, Extension::Any)
    }

    pub(super) fn apply_to_masks(
        &mut self,
        operation: Operation,
        ty: Type,
        args: &[Val],
    ) -> Option<Val> {
        use Intrinsic::{SMax, SMin, UMax, UMin};
        let op = match operation {
            Operation::Select => Op::Blend,
            Operation::Int(Op::Add | Op::Sub | Op::Xor) => Op::Xor,
            Operation::Int(Op::Mul | Op::And) | Operation::Intrinsic(UMin | SMax) => Op::And,
            Operation::Int(Op::Or) | Operation::Intrinsic(UMax | SMin) => Op::Or,
            _ => return None,
        };
        let lanes = self.dag.ty(self.register_of(self.original(args[0]), 0));
        let operands: Vec<Parts> = args.iter().map(|&arg| self.mask_at(arg, lanes)).collect();
        let registers = (0..operands[0].len()).map(|at| match op {
            Op::Blend => self.blend(operands[0][at], operands[1][at], operands[2][at]),
            _ => self.lanewise(op, operands[0][at], operands[1][at]),
        });
        let registers: Parts = registers.collect();
        Some(self.mask_of(ty, &registers))
    }

    /// The integer with a bit for each lane.
    pub(super) fn bits_of_mask(&mut self, mask: Val) -> Val {
        let (lanes, mut registers) = (self.member_count(mask.ty), self.parts(self.original(mask)));
        let mut ty = self.dag.ty(registers[0]);
        let is_direct =
            |ty| self.caps.has(Op::SignBits, ty) || !self.caps.has(Op::SignBits, Ty::V16I8);
        while ty != Ty::V16I8 && (lanes > ty.lanes() || !is_direct(ty)) {
            ty = Ty::holding(ty.lane().bits() / 2).vector();
        }
        registers = self.resize_lanes(registers, lanes, ty, Fill::Mask);
        let word = if lanes <= 32 { Ty::I32 } else { self.caps.word };
        let words = registers.chunks(word.bits() as usize / 16).map(|registers| {
            (0..).zip(registers).fold(self.dag.zero(word), |low, (index, &register)| {
                let bits = self.bits_of_lanes(register, lanes);
                let bits = self.convert(bits, word, Op::ZExt);
                let placed = self.binary_imm(Op::Shl, bits, 16 * index);
                self.binary(Op::Or, low, placed)
            })
        });
        let words: Parts = words.collect();
        let whole = self.scalar_of(Type::int(words.len() as u32 * word.bits()), &words);
        self.resize(whole, Type::int(lanes), Extension::Any)
    }

    /// An integer with a bit for each of a register's first `lanes`.
    fn bits_of_lanes(&mut self, mask: Node, lanes: u32) -> Node {
        let (ty, [left, right, ..]) = (self.dag.ty(mask), self.dag.args(mask));
        if self.caps.has(Op::SignBits, ty) {
            let tests_sign = self.dag.op(mask) == Op::LanesGreater
                && self.dag.ty(left) == ty
                && self.as_vector_const(left) == Some(0);
            return self.node(Op::SignBits, Ty::I32, [if tests_sign { right } else { mask }]);
        }
        let per_sum = ty.lanes().min(8);
        let weights = self.constant_lanes(ty, |at| u64::from(at < lanes) << (at % per_sum));
        let mut bits = self.lanewise(Op::And, mask, weights);
        if ty == Ty::V16I8 {
            let paired = self.permute(bits, bits, Shuffle::of(1, |at| Some(at / 2 + at % 2 * 8)));
            bits = self.retype(paired, Ty::V8I16);
        }
        let sum = self.reduce_register(Op::Add, bits, per_sum).expect("a sum");
        self.extract(sum, self.dag.ty(sum).lane().min(Ty::I32), 0)
    }

    pub(super) fn mask_with_bits(&mut self, bits: Val, ty: Type) -> Val {
        let (lanes, words) = (self.member_count(ty), self.parts(bits));
        let vector = if lanes <= 4 { Ty::V4I32 } else { Ty::V8I16 };
        let weights = self.constant_lanes(vector, |at| 1 << at);
        let registers = (0..lanes).step_by(vector.lanes() as usize).map(|start| {
            let own = self.extract_bits(&words, start, vector.lanes().min(lanes - start));
            let own = self.convert(own, vector.lane(), Op::AnyExt);
            let copies = self.broadcast(own);
            let picked = self.lanewise(Op::And, copies, weights);
            self.lanewise(Op::LanesEqual, picked, weights)
        });
        let registers: Parts = registers.collect();
        self.mask_of(ty, &registers)
    }
}
