//! Integers of several words.

use smallvec::SmallVec;
use stoac_ir::Type;

use super::{Extension, Parts};
use crate::{Builder, Condition, Node, Op, Val, low_bits};

/// The code of a product grows with the square of the words, so past this many it is a loop.
const MAX_UNROLLED_WORDS: usize = 16;

impl Builder<'_> {
    /// An operation on two integers of whole words.
    pub(super) fn wide(&mut self, op: Op, left: Val, right: Val) -> Val {
        let (lefts, rights) = (self.parts(left), self.parts(right));
        let words = match op {
            Op::And | Op::Or | Op::Xor => lefts
                .iter()
                .zip(rights)
                .map(|(&left, right)| self.binary(op, left, right))
                .collect(),
            Op::Add | Op::Sub => self.add_words(op, &lefts, &rights),
            Op::Mul if lefts.len() > MAX_UNROLLED_WORDS => {
                return self.multiply_in_loop(left, right);
            }
            Op::Mul => self.multiply_words(&lefts, &rights),
            Op::Shl | Op::LShr | Op::AShr => self.shift_words(op, lefts, rights[0]),
            _ => unreachable!("{op:?} expands before it is split"),
        };
        self.list(left.ty, &words)
    }

    fn add_words(&mut self, op: Op, lefts: &[Node], rights: &[Node]) -> Parts {
        let mut carry = self.dag.zero(self.caps.word);
        let step = |this: &mut Self, left, right| {
            let result = this.binary(op, left, right);
            let (lower, higher) = if op == Op::Add { (result, left) } else { (left, right) };
            let carries = match [left, right].map(|word| this.dag.as_const(word)) {
                [_, Some(0)] => this.dag.zero(crate::Ty::I8),
                _ => this.comparison(Condition::Ult, lower, higher),
            };
            (result, carries)
        };
        let words = lefts.iter().zip(rights).map(|(&left, &right)| {
            let (partial, first) = step(self, left, right);
            let (word, second) = step(self, partial, carry);
            let either = self.binary(Op::Or, first, second);
            carry = self.convert(either, self.caps.word, Op::ZExt);
            word
        });
        words.collect()
    }

    fn multiply_words(&mut self, lefts: &[Node], rights: &[Node]) -> Parts {
        let sign = u64::from(self.caps.word.bits() - 1);
        let is_extended = |words: &[Node]| {
            words.len() == 2 && self.dag.with_const(words[1], Op::AShr) == Some((words[0], sign))
        };
        if is_extended(lefts) && is_extended(rights) {
            return [Op::Mul, Op::MulHighS]
                .iter()
                .map(|&op| self.binary(op, lefts[0], rights[0]))
                .collect();
        }
        let zero = self.dag.zero(self.caps.word);
        let mut total = Parts::from_elem(zero, lefts.len());
        for (at, &right) in rights.iter().enumerate() {
            for (op, at) in [(Op::Mul, at), (Op::MulHighU, at + 1)] {
                if self.dag.as_const(right) == Some(0) {
                    continue;
                }
                let factors = &lefts[..lefts.len() - at];
                let row: Parts = factors.iter().map(|&left| self.binary(op, left, right)).collect();
                let sum = self.add_words(Op::Add, &row, &total[at..]);
                total[at..].copy_from_slice(&sum);
            }
        }
        total
    }

    /// Horner's rule, from the top word of `right` down.
    fn multiply_in_loop(&mut self, left: Val, right: Val) -> Val {
        let (ty, lefts, zero) = (left.ty, self.parts(left), self.dag.zero(self.caps.word));
        let start = [self.zero(ty), right, self.constant(Type::I32, lefts.len() as i64)];
        let [product, ..] = self.repeat(start, |this, [total, rest, steps]| {
            let (mut total, mut rest) = (this.parts(total), this.parts(rest));
            total.rotate_right(1);
            rest.rotate_right(1);
            total[0] = zero;
            let row = this.multiply_words(&lefts, &[std::mem::replace(&mut rest[0], zero)]);
            let total = this.add_words(Op::Add, &row, &total);
            let steps = this.int_imm(Op::Sub, steps, 1);
            let next = [this.list(ty, &total), this.list(ty, &rest), steps];
            (next, this.compare_imm(Condition::Ne, steps, 0))
        });
        product
    }

    /// Moves whole words by each high bit of the count, and then bits by the low ones.
    fn shift_words(&mut self, op: Op, mut words: Parts, count: Node) -> Parts {
        let word = self.caps.word;
        let top = words[words.len() - 1];
        let fill = match op {
            Op::AShr => self.binary_imm(Op::AShr, top, u64::from(word.bits() - 1)),
            _ => self.dag.zero(word),
        };
        // From here on, bits move from each word to the one before it.
        if op == Op::Shl {
            words.reverse();
        }
        let last = words.len() - 1;
        let within = self.binary_imm(Op::And, count, u64::from(word.bits() - 1));
        for index in 0..last {
            let (this, next) = (self.val(words[index]), self.val(words[index + 1]));
            let within = self.val(within);
            words[index] = match op {
                Op::Shl => self.funnel(Op::FunnelL, this, next, within).node,
                _ => self.funnel(Op::FunnelR, next, this, within).node,
            };
        }
        words[last] = self.binary(op, words[last], within);
        for step in (0..).map(|log| 1usize << log).take_while(|&step| step <= last) {
            let bit = self.binary_imm(Op::And, count, step as u64 * u64::from(word.bits()));
            let zero = self.dag.zero(word);
            let moves = self.comparison(Condition::Ne, bit, zero);
            for index in 0..=last {
                let moved = words.get(index + step).copied().unwrap_or(fill);
                words[index] = self.choose(moves, moved, words[index]);
            }
        }
        if op == Op::Shl {
            words.reverse();
        }
        words
    }

    pub(super) fn compare_wide(&mut self, condition: Condition, left: Val, right: Val) -> Val {
        let pairs: SmallVec<[_; 4]> = self.parts(left).into_iter().zip(self.parts(right)).collect();
        let (&(top_left, top_right), lower) = pairs.split_last().expect("several words");
        let is_with_zero = pairs.iter().all(|&(_, right)| self.dag.as_const(right) == Some(0));
        let node = match condition {
            Condition::Eq | Condition::Ne => {
                let zero = self.dag.zero(self.caps.word);
                let differences = pairs.iter().fold(zero, |all, &(left, right)| {
                    let difference = self.binary(Op::Xor, left, right);
                    self.binary(Op::Or, all, difference)
                });
                self.comparison(condition, differences, zero)
            }
            Condition::Slt | Condition::Sge if is_with_zero => {
                self.comparison(condition, top_left, top_right)
            }
            _ => {
                let mut answer = self.comparison(condition.unsigned(), lower[0].0, lower[0].1);
                for (index, &(left, right)) in pairs.iter().enumerate().skip(1) {
                    let condition =
                        if index == lower.len() { condition } else { condition.unsigned() };
                    let here = self.comparison(condition, left, right);
                    let is_tied = self.comparison(Condition::Eq, left, right);
                    answer = self.choose(is_tied, answer, here);
                }
                answer
            }
        };
        Val { ty: Type::I1, node }
    }

    /// At least one of the two types has several words.
    pub(super) fn resize_wide(&mut self, value: Val, ty: Type, extension: Extension) -> Val {
        let (word, word_type) = (self.caps.word, self.word_type());
        let (from, to) = (self.bits(value.ty), self.bits(ty));
        let mut words = self.parts(value);
        if to <= word.bits() {
            return self.resize(self.val(words[0]), ty, extension);
        }
        let top = words.len() - 1;
        let is_signed = extension == Extension::Sign && to > from;
        let top_type = Type::int(from - top as u32 * word.bits());
        if top == 0 {
            let lone = Val { ty: top_type, node: words[0] };
            words[0] = self.resize(lone, word_type, Extension::of(is_signed)).node;
        } else if is_signed {
            let unused = u64::from(word.bits() - self.bits(top_type));
            let raised = self.binary_imm(Op::Shl, words[top], unused);
            words[top] = self.binary_imm(Op::AShr, raised, unused);
        }
        let fill = match is_signed {
            true => self.sign_mask(self.val(words[top])).node,
            false => self.dag.zero(word),
        };
        words.resize(to.div_ceil(word.bits()) as usize, fill);
        if (is_signed || to < from) && to % word.bits() != 0 {
            let last = words.len() - 1;
            words[last] = self.binary_imm(Op::And, words[last], low_bits(to % word.bits()));
        }
        self.list(ty, &words)
    }
}
