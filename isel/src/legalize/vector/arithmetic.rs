//! Arithmetic on the lanes of one register, and its expansions.

use stoac_ir::Intrinsic;

use super::Shuffle;
use crate::legalize::bits::alternating;
use crate::legalize::math::op_of;
use crate::{Builder, Node, Op, Ty};

impl Builder<'_> {
    /// An operation that is native or has an expansion on every target.
    pub fn lanewise(&mut self, op: Op, left: Node, right: Node) -> Node {
        self.try_lanewise(op, left, right).expect("an operation that targets must have")
    }

    /// `right` is `NONE` for a unary operation.
    pub(super) fn try_lanewise(&mut self, op: Op, left: Node, right: Node) -> Option<Node> {
        let (ty, left) = (self.dag.ty(left), self.settled(left));
        let right = if right.is_some() { self.settled(right) } else { right };
        let is_swapped = op.commutes() && self.dag.op(left) == Op::VectorConst;
        let (left, right) = if is_swapped { (right, left) } else { (left, right) };
        if let Some(simpler) = self.simplify_lanes(op, left, right) {
            return Some(simpler);
        }
        if self.caps.has(op, ty) {
            let is_comparison = (Op::LanesEqual..=Op::LanesAbove).contains(&op);
            return Some(self.node(
                op,
                if is_comparison { ty.of_ints() } else { ty },
                [left, right],
            ));
        }
        self.target
            .lower_lanes(self, op, ty, [left, right])
            .or_else(|| self.expand_lanes(op, left, right))
    }

    fn simplify_lanes(&mut self, op: Op, left: Node, right: Node) -> Option<Node> {
        let ty = self.dag.ty(left);
        let constants = [left, right].map(|it| self.as_vector_const(it));
        Some(match (op, constants) {
            (Op::And, [Some(a), Some(b)]) => self.dag.vector_constant(ty, a & b),
            (Op::Xor, [Some(a), Some(b)]) => self.dag.vector_constant(ty, a ^ b),
            (Op::Add | Op::Sub | Op::Or | Op::Xor, [_, Some(0)]) => left,
            (Op::And, [_, Some(0)]) => right,
            (Op::And, [_, Some(u128::MAX)]) => left,
            (Op::Xor, [_, Some(u128::MAX)]) => self.complemented(left)?,
            (Op::And, _) if self.caps.has(Op::AndNot, ty) => {
                let (kept, opposite) = match self.complemented(left) {
                    Some(opposite) => (right, opposite),
                    None => (left, self.complemented(right)?),
                };
                self.node(Op::AndNot, ty, [kept, opposite])
            }
            (Op::Shl | Op::LShr | Op::AShr, _) => {
                let count = self.common_count(right)?;
                self.shift_all(op, left, count)
            }
            _ => return None,
        })
    }

    /// The count that all lanes of a shift are known to have, as an `I32`.
    fn common_count(&mut self, counts: Node) -> Option<Node> {
        let lane = self.dag.ty(counts).lane();
        if let Some([count, ..]) = self.dag.matching(counts, Op::Splat) {
            return Some(self.convert(count, Ty::I32, Op::ZExt));
        }
        let count = self.as_vector_const(counts)? as u64 & lane.mask();
        (self.uniform(counts, count) == counts)
            .then(|| self.dag.constant(Ty::I32, count % u64::from(lane.bits())))
    }

    /// `op` is `Shl`, `LShr` or `AShr`.
    pub fn shift_lanes(&mut self, op: Op, vector: Node, count: u32) -> Node {
        let count = self.dag.constant(Ty::I32, count.into());
        self.shift_all(op, vector, count)
    }

    fn shift_all(&mut self, op: Op, vector: Node, count: Node) -> Node {
        let ty = self.dag.ty(vector);
        let native = [Op::ShlAll, Op::LShrAll, Op::AShrAll][op as usize - Op::Shl as usize];
        let (bits, known) = (ty.lane().bits(), self.dag.as_const(count));
        if known == Some(0) {
            return vector;
        }
        if self.caps.has(native, ty) {
            return self.node(native, ty, [vector, count]);
        }
        if op == Op::AShr {
            let signs = self.lane_signs(vector);
            if known == Some((bits - 1).into()) {
                return signs;
            }
            let positive = self.lanewise(Op::Xor, vector, signs);
            let shifted = self.shift_all(Op::LShr, positive, count);
            return self.lanewise(Op::Xor, shifted, signs);
        }
        // Bytes shift in pairs, and lose the bits that came from their neighbours.
        let (pairs, ones) = (self.retype(vector, Ty::V8I16), self.dag.constant(Ty::I32, 0xff));
        let (shifted, kept) = (self.shift_all(op, pairs, count), self.binary(op, ones, count));
        let kept = self.convert(kept, Ty::I8, Op::AnyExt);
        let (shifted, kept) = (self.retype(shifted, ty), self.broadcast(kept));
        self.lanewise(Op::And, shifted, kept)
    }

    /// All ones in each lane that is negative as an integer.
    pub(crate) fn lane_signs(&mut self, vector: Node) -> Node {
        let vector = self.retype(vector, self.dag.ty(vector).of_ints());
        let zero = self.uniform(vector, 0);
        self.lanewise(Op::LanesGreater, zero, vector)
    }

    pub(super) fn lanewise_imm(&mut self, op: Op, left: Node, right: u64) -> Node {
        let right = self.uniform(left, right);
        self.lanewise(op, left, right)
    }

    fn expand_lanes(&mut self, op: Op, left: Node, right: Node) -> Option<Node> {
        let ty = self.dag.ty(left);
        let bits = ty.lane().bits();
        Some(match op {
            Op::LanesEqual | Op::LanesGreater | Op::LanesAbove => {
                self.expand_comparison(op, left, right)
            }
            Op::AndNot => {
                let opposite = self.complement(right);
                self.lanewise(Op::And, left, opposite)
            }
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => {
                let test = if op <= Op::SMax { Op::LanesGreater } else { Op::LanesAbove };
                let is_greater = self.lanewise(test, left, right);
                let arms =
                    if matches!(op, Op::SMax | Op::UMax) { [left, right] } else { [right, left] };
                self.blend(is_greater, arms[0], arms[1])
            }
            Op::Abs => {
                let signs = self.lane_signs(left);
                let flipped = self.lanewise(Op::Xor, left, signs);
                self.lanewise(Op::Sub, flipped, signs)
            }
            Op::SAddSat | Op::UAddSat | Op::SSubSat | Op::USubSat => {
                self.saturate_lanes(op, left, right)
            }
            Op::Mul if ty == Ty::V16I8 => self.multiply_bytes(left, right)?,
            Op::Shl if let Some(counts) = self.as_vector_const(right) => {
                let powers =
                    self.constant_lanes(ty, |at| 1 << ((counts >> (at * bits)) as u32 % bits));
                self.try_lanewise(Op::Mul, left, powers)?
            }
            // Each bit of a lane's count decides on one shift.
            Op::Shl | Op::LShr | Op::AShr if bits <= 16 => {
                (0..bits.ilog2()).fold(left, |so_far, bit| {
                    let picked = self.lanewise_imm(Op::And, right, 1 << bit);
                    let is_set = self.lanewise_imm(Op::LanesEqual, picked, 1 << bit);
                    let shifted = self.shift_lanes(op, so_far, 1 << bit);
                    self.blend(is_set, shifted, so_far)
                })
            }
            Op::Ctpop if bits <= 32 => (0..bits.ilog2()).fold(left, |sums, log| {
                let high = self.shift_lanes(Op::LShr, sums, 1 << log);
                let [low, high] =
                    [sums, high].map(|it| self.lanewise_imm(Op::And, it, alternating(log) as u64));
                self.lanewise(Op::Add, low, high)
            }),
            Op::Bswap => {
                let last = ty.lane().bytes() - 1;
                self.permute(left, left, Shuffle::of(1, |at| Some(at ^ last)))
            }
            _ => return None,
        })
    }

    fn multiply_bytes(&mut self, left: Node, right: Node) -> Option<Node> {
        let [left, right] = [left, right].map(|it| self.retype(it, Ty::V8I16));
        let (high_left, high_right) =
            (self.shift_lanes(Op::LShr, left, 8), self.lanewise_imm(Op::And, right, 0xff00));
        let high = self.try_lanewise(Op::Mul, high_left, high_right)?;
        let low = self.try_lanewise(Op::Mul, left, right)?;
        let low = self.lanewise_imm(Op::And, low, 0xff);
        let products = self.lanewise(Op::Or, low, high);
        Some(self.retype(products, Ty::V16I8))
    }

    fn saturate_lanes(&mut self, op: Op, left: Node, right: Node) -> Node {
        let adds = matches!(op, Op::SAddSat | Op::UAddSat);
        let wrapped = self.lanewise(if adds { Op::Add } else { Op::Sub }, left, right);
        match op {
            Op::UAddSat => {
                let carries = self.lanewise(Op::LanesAbove, left, wrapped);
                self.lanewise(Op::Or, wrapped, carries)
            }
            Op::USubSat => {
                let fits = self.lanewise(Op::LanesAbove, left, right);
                self.lanewise(Op::And, wrapped, fits)
            }
            // The result is below the left operand just when the right one should make it so.
            _ => {
                let is_lower = self.lanewise(Op::LanesGreater, left, wrapped);
                let should_be = if adds {
                    self.lane_signs(right)
                } else {
                    self.lanewise_imm(Op::LanesGreater, right, 0)
                };
                let overflows = self.lanewise(Op::Xor, is_lower, should_be);
                let limit =
                    self.lanewise_imm(Op::Xor, should_be, self.dag.ty(left).lane().mask() >> 1);
                self.blend(overflows, limit, wrapped)
            }
        }
    }

    pub(super) fn float_lanes(&mut self, op: Op, args: [Node; 3]) -> Option<Node> {
        let ty = self.dag.ty(args[0]);
        let (bitwise, mask) = match op {
            _ if self.caps.has(op, ty) => return Some(self.node(op, ty, args)),
            Op::FNeg => (Op::Xor, !(ty.lane().mask() >> 1)),
            Op::FAbs => (Op::And, ty.lane().mask() >> 1),
            _ => return None,
        };
        let bits = self.retype(args[0], ty.of_ints());
        Some(self.lanewise_imm(bitwise, bits, mask))
    }

    pub(super) fn intrinsic_of_lanes(&mut self, id: Intrinsic, args: [Node; 3]) -> Option<Node> {
        use Intrinsic::*;
        let ([first, second, third], ty) = (args, self.dag.ty(args[0]));
        let op = match id {
            Abs => Op::Abs,
            SMin => Op::SMin,
            SMax => Op::SMax,
            UMin => Op::UMin,
            UMax => Op::UMax,
            Bswap => Op::Bswap,
            BitReverse => Op::BitReverse,
            Ctpop => Op::Ctpop,
            Ctlz => Op::Ctlz,
            SAddSat => Op::SAddSat,
            UAddSat => Op::UAddSat,
            SSubSat => Op::SSubSat,
            USubSat => Op::USubSat,
            Fshl | Fshr => return self.funnel_lanes(id == Fshl, args),
            FMulAdd => {
                return self.float_lanes(Op::Fma, args).or_else(|| {
                    let product = self.float_lanes(Op::FMul, [first, second, Node::NONE])?;
                    let product = self.retype(product, ty);
                    self.float_lanes(Op::FAdd, [product, third, Node::NONE])
                });
            }
            CopySign => {
                let [size, sign] = [first, second].map(|it| self.retype(it, ty.of_ints()));
                let size = self.lanewise_imm(Op::And, size, ty.lane().mask() >> 1);
                let sign = self.lanewise_imm(Op::And, sign, !(ty.lane().mask() >> 1));
                return Some(self.lanewise(Op::Or, size, sign));
            }
            MinNum | MaxNum if ty.lane().is_float() => {
                let [larger, smaller] =
                    if id == MinNum { [first, second] } else { [second, first] };
                let is_beaten = self.lanewise(Op::LanesGreater, larger, smaller);
                let is_number = self.lanewise(Op::LanesEqual, first, first);
                let keeps_first = self.lanewise(Op::AndNot, is_number, is_beaten);
                return Some(self.blend(keeps_first, first, second));
            }
            _ => return self.float_lanes(op_of(id)?, args),
        };
        self.try_lanewise(op, first, second)
    }

    fn funnel_lanes(&mut self, is_left: bool, [high, low, counts]: [Node; 3]) -> Option<Node> {
        let last = u64::from(self.dag.ty(high).lane().bits() - 1);
        let (kept, away, other, towards) = match is_left {
            true => (high, Op::Shl, low, Op::LShr),
            false => (low, Op::LShr, high, Op::Shl),
        };
        let known = self.common_count(counts).and_then(|count| self.dag.as_const(count));
        let (kept, entering) = match known.map(|count| (count & last) as u32) {
            Some(0) => return Some(kept),
            Some(count) => (
                self.shift_lanes(away, kept, count),
                self.shift_lanes(towards, other, last as u32 + 1 - count),
            ),
            // In two steps, as one might be by the whole width.
            None => {
                let counts = self.lanewise_imm(Op::And, counts, last);
                let (rest, other) =
                    (self.lanewise_imm(Op::Xor, counts, last), self.shift_lanes(towards, other, 1));
                (self.try_lanewise(away, kept, counts)?, self.try_lanewise(towards, other, rest)?)
            }
        };
        Some(self.lanewise(Op::Or, kept, entering))
    }
}
