//! Loads, stores, changes in place, and atomics.

use stoac_ir::machine::{Operand, Traits};
use stoac_ir::{Ordering, RmwOp};
use stoac_isel::{Node, Op, Ty};

use super::Patterns;
use super::integer::arithmetic;
use super::operand::{Memory, Source};
use crate::x86::registers::RAX;
use crate::x86::{Form, Op as X};

/// The row that moves a whole value between memory and a register.
#[inline]
fn mover(ty: Ty) -> X {
    match ty {
        _ if ty.is_int() => X::Mov,
        _ if ty.is_float() => X::MovScalar,
        _ => X::Movups,
    }
}

impl Patterns<'_, '_> {
    #[inline]
    pub(super) fn load(&mut self, node: Node) {
        let (head, to, memory) = (self.dag.head(node), self.reg(node), self.accessed(node));
        let op = match head.ty {
            Ty::I8 => X::Movzx8,
            Ty::I16 => X::Movzx16,
            ty => mover(ty),
        };
        let mut row = op.head(Form::RM, head.ty.bytes().max(4));
        row.traits.set(Traits::PURE, head.is_plain());
        self.emit_memory(row, &[Operand::def(to)], 0, memory);
    }

    #[inline]
    pub(super) fn store(&mut self, node: Node) {
        let (head, value) = (self.dag.head(node), self.dag.args(node)[1]);
        if head.ordering == Ordering::SeqCst {
            let memory = self.accessed(node);
            return self.exchange(X::Xchg, node, memory, false);
        }
        let (op, value) = match self.modification() {
            Some((op, operand)) => {
                self.count_modification();
                (arithmetic(op), operand)
            }
            None => (mover(head.ty), value),
        };
        let (source, memory) = (self.register_or_immediate(value), self.accessed(node));
        self.update(op, head.ty.bytes(), memory, source);
    }

    /// Emits a row whose first operand is memory.
    #[inline]
    pub(super) fn update(&mut self, op: X, width: u8, memory: Memory, source: Source) {
        match source {
            Source::Immediate(imm) => self.emit_memory(op.head(Form::MI, width), &[], imm, memory),
            Source::Register(vreg) => {
                self.emit_memory(op.head(Form::MR, width), &[Operand::read(vreg)], 0, memory)
            }
            Source::Memory(_) => unreachable!("an instruction has one address"),
        };
    }

    /// A row that swaps the node's second operand, or its negation, for what memory held.
    fn exchange(&mut self, op: X, node: Node, memory: Memory, negates: bool) {
        let (ty, value) = (self.dag.ty(node), self.dag.args(node)[1]);
        let mut value = self.reg(value);
        if negates {
            let (negated, width) = (self.temp(ty), ty.bytes().max(4));
            self.emit(
                X::Neg.head(Form::R, width),
                &[Operand::def(negated).tied(1), Operand::read(value)],
                0,
            );
            value = negated;
        }
        let operands = [Operand::def(self.reg(node)).tied(1), Operand::read(value)];
        self.emit_memory(op.head(Form::MR, ty.bytes()), &operands, 0, memory);
    }

    pub(super) fn atomic(&mut self, node: Node) {
        let (head, [base, first, second, _]) = (self.dag.head(node), self.dag.args(node));
        match head.op {
            // Only a store followed by a load can pass it.
            Op::Fence if head.ordering == Ordering::SeqCst => {
                _ = self.emit(X::Mfence.head(Form::Bare, 4), &[], 0)
            }
            Op::Fence => {}
            Op::Prefetch => {
                let op = [X::PrefetchNta, X::PrefetchT2, X::PrefetchT1, X::PrefetchT0]
                    [usize::from(head.code)];
                let memory = self.memory(base, self.dag.imm(node) as i64);
                self.emit_memory(op.head(Form::M, 1), &[], 0, memory);
            }
            Op::CmpXchg => {
                let [old, expected, new] = [node, first, second].map(|it| self.reg(it));
                let operands = [
                    Operand::def(old).fixed(RAX),
                    Operand::read(new),
                    Operand::read(expected).fixed(RAX),
                ];
                let memory = self.accessed(node);
                self.emit_memory(
                    X::LockCmpxchg.head(Form::MR, head.ty.bytes()),
                    &operands,
                    0,
                    memory,
                );
            }
            _ => {
                let (rmw, mut memory) =
                    (RmwOp::ALL[self.dag.imm(node) as usize], self.memory(base, 0));
                memory.address.mode = head.code as u8;
                let op = match rmw {
                    RmwOp::Xchg => return self.exchange(X::Xchg, node, memory, false),
                    _ if self.is_wanted(node) => {
                        return self.exchange(X::LockXadd, node, memory, rmw == RmwOp::Sub);
                    }
                    RmwOp::Add => X::LockAdd,
                    RmwOp::Sub => X::LockSub,
                    RmwOp::And => X::LockAnd,
                    RmwOp::Or => X::LockOr,
                    _ => X::LockXor,
                };
                let source = self.register_or_immediate(first);
                self.update(op, head.ty.bytes(), memory, source);
            }
        }
    }
}
