//! Calls, returns, indirect jumps, and the stack.

use stoac_ir::machine::{Address, Anchor, Constraint, Head, Operand, Role, Traits, VReg, Via};
use stoac_isel::{Node, Op};

use super::Patterns;
use super::operand::{Memory, Source};
use crate::x86::registers::{R11, RBP, TAIL_CALL_CLASS};
use crate::x86::{Form, Op as X};

impl Patterns<'_, '_> {
    pub(super) fn control(&mut self, node: Node) {
        let (first, word) = (self.dag.args(node)[0], self.caps.word.bytes());
        match self.dag.op(node) {
            Op::Call => self.call(X::Call, node),
            Op::Invoke => self.call(X::Invoke, node),
            Op::TailCall => self.call(X::TailCall, node),
            Op::Receive => self.receive(node),
            Op::Return => {
                let (operands, popped) =
                    (self.transfer_operands(node, &[]), self.dag.transfer(node).imm);
                self.emit(
                    X::Ret.head(if popped == 0 { Form::Bare } else { Form::I }, word),
                    &operands,
                    popped,
                );
            }
            Op::Constrained => {
                let head = self.dag.transfer(node).head;
                let memory = match first.get() {
                    None => Memory::default(),
                    // Its four registers may leave only one.
                    Some(at) if word == 4 && X::of(head) == Some(X::LockCmpxchgPair) => {
                        Memory::indexed(self.reg(at), VReg::NONE, 0)
                    }
                    Some(at) => self.memory(at, 0),
                };
                self.transfer(head, node, &[], memory);
            }
            Op::JumpIndirect => {
                let target = self.register_or_memory(first);
                self.emit_between(X::JumpIndirect, word, (&[], &[]), target);
            }
            Op::JumpTable => self.jump_table(node),
            Op::StackTop => {
                let to = Operand::def(self.reg(node));
                self.emit(X::StackTop.head(Form::R, word), &[to], 0);
            }
            op @ (Op::SetStackTop | Op::GrowStack) => {
                let top = [Operand::read(self.reg(first))];
                if op == Op::GrowStack && self.machine.frame.needs.probes {
                    self.emit(X::ProbeStack.head(Form::R, word), &top, 0);
                }
                self.emit(X::SetStackTop.head(Form::R, word), &top, 0);
            }
            Op::FramePointer => {
                let operands = [Operand::def(self.reg(node)), Operand::physical(RBP, Role::Use)];
                self.emit(X::Mov.head(Form::RR, word), &operands, 0);
            }
            Op::Trap => _ = self.emit(X::Ud2.head(Form::Bare, word), &[], 0),
            Op::DebugTrap => _ = self.emit(X::Int3.head(Form::Bare, word), &[], 0),
            op => unreachable!("x86 has no {op:?}"),
        }
    }

    #[inline]
    fn transfer(&mut self, head: Head, node: Node, between: &[Operand], memory: Memory) {
        let (transfer, operands) = (self.dag.transfer(node), self.transfer_operands(node, between));
        let head = self.transfer_head(node, head);
        let imm = transfer.imm | i64::from(transfer.popped) << 32;
        self.emit_memory(head, &operands, imm, memory);
    }

    #[inline]
    fn call(&mut self, op: X, node: Node) {
        let (callee, word) = (self.dag.args(node)[0], self.caps.word.bytes());
        let is_symbol = |anchor| matches!(anchor, Anchor::Global(_) | Anchor::Runtime(_));
        let is_plain = |via| matches!(via, Via::Direct | Via::Got);
        if let Some(place) = self
            .dag
            .place(callee)
            .filter(|it| is_symbol(it.anchor) && is_plain(it.via) && it.offset == 0)
        {
            let via = if place.via == Via::Got { Via::Plt } else { Via::Direct };
            let address = Address { via, ..Address::at(place.anchor, 0) };
            return self.transfer(
                op.head(Form::S, word),
                node,
                &[],
                Memory { address, ..Memory::default() },
            );
        }
        if let Some(memory) = self.loaded(callee) {
            return self.transfer(op.head(Form::M, word), node, &[], memory);
        }
        let target = Operand::read(self.reg(callee));
        let target = match (op, word) {
            // No argument is in r11, and an epilogue leaves it alone.
            (X::TailCall, 8) => target.fixed(R11),
            (X::TailCall, _) => {
                Operand { constraint: Constraint::Subset(TAIL_CALL_CLASS), ..target }
            }
            _ => target,
        };
        self.transfer(op.head(Form::R, word), node, &[target], Memory::default());
    }

    /// The entries are distances from the table.
    fn jump_table(&mut self, node: Node) {
        let (ty, index) = (self.caps.word, self.dag.args(node)[0]);
        let index = self.reg(index);
        let (table, distance) = (self.temp(ty), self.temp(ty));
        let anchor = Anchor::JumpTable(self.dag.imm(node) as u32);
        let inst = self.write(X::Lea, ty.bytes(), table, Source::Memory(Memory::at(anchor)));
        self.mark(inst, Traits::REMATERIALIZABLE);
        let load = if ty.bytes() == 8 { X::Movsx32 } else { X::Mov };
        self.write(load, ty.bytes(), distance, Source::Memory(Memory::indexed(table, index, 4)));
        let target = self.modified(X::Add, ty, ty.bytes(), distance, Source::Register(table));
        self.emit_between(X::JumpIndirect, ty.bytes(), (&[], &[]), Source::Register(target));
    }
}
