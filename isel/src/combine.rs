//! Makes the nodes of integer operations, each as simple as a look at its operands allows.
//!
//! Constants go to the right. A rule makes only nodes that every target has, or asks first, and it
//! calls on others only with operands that lie deeper, so a node costs a bounded amount of work.

use stoac_ir::machine::Via;

use crate::Builder;
use crate::dag::{Condition, Head, Node, Op, Ty, low_bits, operands};

/// How far [`Builder::possible_bits`] looks.
const KNOWN_BITS_DEPTH: u32 = 3;

/// A condition with its operands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Question {
    pub condition: Condition,
    pub left: Node,
    pub right: Node,
}

impl Builder<'_> {
    /// A pure node as it is given.
    #[inline]
    pub fn node<const N: usize>(&mut self, op: Op, ty: Ty, args: [Node; N]) -> Node {
        self.dag.pure(Head::new(op, ty), operands(args), 0)
    }

    /// An operand that is the same at each use. Users may do an operation again for themselves,
    /// and must agree on the result once it has been frozen.
    #[inline]
    pub(crate) fn settled(&mut self, operand: Node) -> Node {
        if self.dag.op(operand) == Op::Undef {
            self.dag.zero(self.dag.ty(operand))
        } else {
            operand
        }
    }

    /// An operation that the target has at the type of `left`.
    #[inline]
    pub fn binary(&mut self, op: Op, left: Node, right: Node) -> Node {
        let (ty, left, right) = (self.dag.ty(left), self.settled(left), self.settled(right));
        let is_swapped = op.commutes() && self.dag.op(left) == Op::Const;
        let (left, right) = if is_swapped { (right, left) } else { (left, right) };
        let simpler = match self.dag.as_const(right) {
            Some(constant) => self.with_constant(op, ty, left, constant),
            None => None,
        };
        simpler.unwrap_or_else(|| self.node(op, ty, [left, right]))
    }

    #[inline]
    pub fn binary_imm(&mut self, op: Op, left: Node, right: u64) -> Node {
        let (ty, left) = (self.dag.ty(left), self.settled(left));
        self.with_constant(op, ty, left, right & ty.mask()).unwrap_or_else(|| {
            let right = self.dag.constant(ty, right);
            self.node(op, ty, [left, right])
        })
    }

    #[inline]
    pub fn offset(&mut self, base: Node, offset: i64) -> Node {
        if offset == 0 { base } else { self.binary_imm(Op::Add, base, offset as u64) }
    }

    fn with_constant(&mut self, op: Op, ty: Ty, left: Node, right: u64) -> Option<Node> {
        if let Some(left) = self.dag.as_const(left) {
            return evaluate(op, ty, left, right).map(|result| self.dag.constant(ty, result));
        }
        Some(match op {
            Op::Add | Op::Or | Op::Xor if right == 0 => left,
            Op::Add => return self.add_constant(ty, left, right),
            Op::Sub => self.binary_imm(Op::Add, left, right.wrapping_neg()),
            Op::Mul | Op::And if right == 0 => self.dag.constant(ty, 0),
            Op::Mul if right.is_power_of_two() => {
                self.binary_imm(Op::Shl, left, right.trailing_zeros().into())
            }
            // A shift and an addition do the odd factor, and an address may do the rest.
            Op::Mul
                if right.is_multiple_of(2)
                    && matches!(right >> right.trailing_zeros(), 3 | 5 | 9)
                    && self.options.optimize =>
            {
                let odd = self.binary_imm(Op::Mul, left, right >> right.trailing_zeros());
                self.binary_imm(Op::Shl, odd, right.trailing_zeros().into())
            }
            Op::And if self.possible_bits(left, KNOWN_BITS_DEPTH) & !right == 0 => left,
            Op::Xor if right == 1 && self.dag.op(left) == Op::Compare => {
                let head = self.dag.head(left);
                let head = Head { condition: head.condition.inverted()?, ..head };
                self.dag.pure(head, self.dag.args(left), 0)
            }
            Op::Shl | Op::LShr | Op::AShr if right >= ty.bits().into() => self.dag.constant(ty, 0),
            _ if op.is_shift() && right == 0 => left,
            Op::Shl => return self.shift_left(ty, left, right),
            _ => return None,
        })
    }

    fn add_constant(&mut self, ty: Ty, left: Node, right: u64) -> Option<Node> {
        let (base, earlier) = self.dag.split_offset(left);
        let total = ty.signed(right.wrapping_add(earlier as u64));
        if total == 0 {
            return Some(base);
        }
        if self.takes_offset(base, total) {
            return Some(self.dag.displaced(base, total as i32));
        }
        // A sum from another block is in a register, and its operand may no longer be.
        let is_cheap = |offset: i64| i32::try_from(offset).is_ok();
        let merges = base != left && left >= self.dag.open.first && is_cheap(total);
        merges.then(|| {
            let total = self.dag.constant(ty, total as u64);
            self.node(Op::Add, ty, [base, total])
        })
    }

    /// Whether `base` is an address that can carry the offset.
    #[inline]
    fn takes_offset(&self, base: Node, offset: i64) -> bool {
        // Object formats limit addends, the tightest to 21 bits.
        const REACH: std::ops::Range<i64> = 0..1 << 20;
        self.dag.place(base).is_some_and(|place| {
            place.via == Via::Direct && place.offset == 0 && REACH.contains(&offset)
        })
    }

    fn shift_left(&mut self, ty: Ty, left: Node, count: u64) -> Option<Node> {
        let (inner, earlier) = self.dag.with_const(left, Op::Shl)?;
        (left >= self.dag.open.first && count + earlier < ty.bits().into()).then(|| {
            let total = self.dag.constant(ty, count + earlier);
            self.node(Op::Shl, ty, [inner, total])
        })
    }

    /// Changes an integer's type. `widen` is the extension to use if the new one is wider.
    #[inline]
    pub fn convert(&mut self, value: Node, to: Ty, widen: Op) -> Node {
        let from = self.dag.ty(value);
        if from == to {
            return value;
        }
        let (op, inner) = (self.dag.op(value), self.dag.args(value)[0]);
        let wanted = if to < from { Op::Trunc } else { widen };
        match (wanted, op) {
            (Op::SExt, Op::Const) => self.dag.constant(to, from.signed(self.dag.imm(value)) as u64),
            (_, Op::Const | Op::Undef) => self.dag.constant(to, self.dag.imm(value)),
            (Op::Trunc, Op::Trunc) | (Op::AnyExt, Op::Trunc) => self.convert(inner, to, Op::AnyExt),
            (Op::Trunc, Op::ZExt | Op::SExt | Op::AnyExt) if value >= self.dag.open.first => {
                self.convert(inner, to, op)
            }
            (Op::ZExt | Op::SExt, Op::ZExt) | (Op::SExt, Op::SExt)
                if value >= self.dag.open.first =>
            {
                self.node(op, to, [inner])
            }
            (Op::ZExt, Op::Trunc) if self.possible_bits(inner, KNOWN_BITS_DEPTH) <= from.mask() => {
                match self.dag.ty(inner) {
                    same if same == to => inner,
                    wider if wider > to => self.node(Op::Trunc, to, [inner]),
                    _ => self.node(Op::ZExt, to, [inner]),
                }
            }
            _ => self.node(wanted, to, [value]),
        }
    }

    /// Reads the bits of a node as another type of the same size.
    pub fn reinterpret(&mut self, value: Node, to: Ty) -> Node {
        let (from, inner) = (self.dag.ty(value), self.dag.args(value)[0]);
        match self.dag.op(value) {
            _ if from == to => value,
            Op::Const => self.dag.constant(to, self.dag.imm(value)),
            Op::Undef => self.dag.undef(to),
            Op::VectorConst => self.dag.vector_constant(to, self.dag.vector_bits(value)),
            Op::Bitcast | Op::Retype if self.dag.ty(inner) == to => inner,
            _ if from.class() == to.class() => self.node(Op::Retype, to, [value]),
            _ => self.node(Op::Bitcast, to, [value]),
        }
    }

    /// A comparison that the target has, as an `I8` of 0 or 1.
    pub fn comparison(&mut self, condition: Condition, left: Node, right: Node) -> Node {
        let (left, right) = (self.settled(left), self.settled(right));
        let mut question = Question { condition, left, right };
        if self.dag.op(left) == Op::Const
            && let Some(condition) = condition.swapped()
        {
            question = Question { condition, left: right, right: left };
        }
        if let Some(constant) = self.dag.as_const(question.right)
            && let Some(answer) = self.compare_with_constant(&mut question, constant)
        {
            return answer;
        }
        let head = Head { condition: question.condition, ..Head::new(Op::Compare, Ty::I8) };
        self.dag.pure(head, operands([question.left, question.right]), 0)
    }

    /// Answers the question, or else may make it simpler.
    fn compare_with_constant(&mut self, question: &mut Question, constant: u64) -> Option<Node> {
        use Condition::*;
        let (left, ty) = (question.left, self.dag.ty(question.left));
        if let Some(known) = self.dag.as_const(left) {
            let holds = decide(question.condition, ty, known, constant)?;
            return Some(self.dag.constant(Ty::I8, holds.into()));
        }
        // Comparisons with zero have shorter forms.
        let with_zero = match (question.condition, ty.is_int().then(|| ty.signed(constant))?) {
            (Sgt, -1) => Some(Sge),
            (Slt, 1) => Some(Sle),
            (Ult, 1) | (Ule, 0) => Some(Eq),
            (Ugt, 0) => Some(Ne),
            (same, 0) => Some(same),
            _ => None,
        };
        question.condition = with_zero?;
        if constant != 0 {
            question.right = self.dag.constant(ty, 0);
        }
        let is_equal = matches!(question.condition, Eq | Ne).then_some(question.condition == Eq)?;
        let [inner, other, ..] = self.dag.args(left);
        match self.dag.op(left) {
            Op::ZExt if self.dag.op(inner) == Op::Compare => {
                return Some(self.binary_imm(Op::Xor, inner, is_equal.into()));
            }
            Op::Xor if left >= self.dag.open.first => {
                (question.left, question.right) = (inner, other)
            }
            Op::And if left >= self.dag.open.first => {
                let condition = if is_equal { NoneSet } else { AnySet };
                *question = Question { condition, left: inner, right: other };
            }
            _ => {}
        }
        None
    }

    /// The question whose answer is the `i1` in `flag`.
    pub(crate) fn question(&mut self, flag: Node) -> Question {
        if let Some([left, right, ..]) = self.dag.matching(flag, Op::Compare) {
            return Question { condition: self.dag.head(flag).condition, left, right };
        }
        let (flag, condition) = match self.dag.with_const(flag, Op::Xor) {
            Some((inner, 1)) => (inner, Condition::NoneSet),
            _ => (flag, Condition::AnySet),
        };
        let flag = match self.dag.with_const(flag, Op::And) {
            Some((inner, 1)) => inner,
            _ => flag,
        };
        let ty = if self.caps.has(Op::Compare, Ty::I8) { Ty::I8 } else { Ty::I32 };
        let left = self.convert(flag, ty, Op::AnyExt);
        Question { condition, left, right: self.dag.constant(ty, 1) }
    }

    /// Picks one of two nodes by the `i1` in `flag`.
    pub fn choose(&mut self, flag: Node, if_true: Node, if_false: Node) -> Node {
        if let Some(known) = self.dag.as_const(flag) {
            return if known & 1 != 0 { if_true } else { if_false };
        }
        if if_true == if_false || self.dag.op(if_false) == Op::Undef {
            return if_true;
        }
        let ty = self.dag.ty(if_true);
        if let (Some(yes), Some(no)) = (self.dag.as_const(if_true), self.dag.as_const(if_false))
            && ty.is_int()
            && yes.abs_diff(no) == 1
        {
            let is_higher = self.binary_imm(Op::Xor, flag, (yes < no).into());
            let step = self.convert(is_higher, ty, Op::ZExt);
            return self.binary_imm(Op::Add, step, yes.min(no));
        }
        let Question { condition, left, right } = self.question(flag);
        let head = Head { condition, ..Head::new(Op::Select, ty) };
        self.dag.pure(head, [left, right, if_true, if_false], 0)
    }

    /// The bits of an integer that are not known to be 0.
    fn possible_bits(&self, node: Node, depth: u32) -> u64 {
        let (head, [left, right, ..]) = (self.dag.head(node), self.dag.args(node));
        let of = |operand| self.possible_bits(operand, depth - 1);
        let possible = match head.op {
            Op::Const => self.dag.imm(node),
            Op::Compare => 1,
            Op::Ctpop => low_bits(7),
            Op::SignBits => low_bits(self.dag.ty(left).lanes()),
            _ if depth == 0 => u64::MAX,
            Op::ZExt | Op::Trunc => of(left),
            Op::And => of(left) & of(right),
            Op::Or | Op::Xor => of(left) | of(right),
            Op::LShr => self.dag.as_const(right).map_or(u64::MAX, |count| of(left) >> (count & 63)),
            _ => u64::MAX,
        };
        possible & head.ty.mask()
    }
}

fn evaluate(op: Op, ty: Ty, left: u64, right: u64) -> Option<u64> {
    let count = (right < ty.bits().into()).then_some(right);
    Some(match op {
        Op::Add => left.wrapping_add(right),
        Op::Sub => left.wrapping_sub(right),
        Op::Mul => left.wrapping_mul(right),
        Op::MulHighU => ((u128::from(left) * u128::from(right)) >> ty.bits()) as u64,
        Op::And => left & right,
        Op::Or => left | right,
        Op::Xor => left ^ right,
        Op::Shl => count.map_or(0, |count| left << count),
        Op::LShr => count.map_or(0, |count| left >> count),
        Op::AShr => count.map_or(0, |count| (ty.signed(left) >> count) as u64),
        _ => return None,
    })
}

fn decide(condition: Condition, ty: Ty, left: u64, right: u64) -> Option<bool> {
    use Condition::*;
    let order = if condition.is_signed() {
        ty.signed(left).cmp(&ty.signed(right))
    } else {
        left.cmp(&right)
    };
    Some(match condition {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ult | Slt => order.is_lt(),
        Uge | Sge => order.is_ge(),
        Ugt | Sgt => order.is_gt(),
        Ule | Sle => order.is_le(),
        _ => return None,
    })
}
