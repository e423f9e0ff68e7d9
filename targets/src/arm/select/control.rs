//! Calls, returns, indirect jumps, and the stack.

use stoac_ir::Ordering;
use stoac_ir::machine::{Address, Anchor, Constraint, Head, Operand, Role, Traits, Via};
use stoac_isel::{Dag, Node, Op, Ty};

use super::Patterns;
use crate::arm::operand::Form;
use crate::arm::registers::{FP, IP, R0, R1, R2, R3};
use crate::arm::table::{Macro, Op as A};

/// The symbol that a call can name. The linker adds a stub if it is in another library.
#[inline]
fn direct_callee(dag: &Dag, callee: Node) -> Option<Anchor> {
    let place = dag.place(callee)?;
    let is_symbol = matches!(place.anchor, Anchor::Global(_) | Anchor::Runtime(_));
    (is_symbol && matches!(place.via, Via::Direct | Via::Got) && place.offset == 0)
        .then_some(place.anchor)
}

impl Patterns<'_, '_> {
    pub(super) fn control(&mut self, node: Node) {
        let (head, first) = (self.dag.head(node), self.dag.args(node)[0]);
        match head.op {
            Op::Call => self.call(Macro::Call, node),
            Op::Invoke => self.call(Macro::Invoke, node),
            Op::TailCall => self.call(Macro::TailCall, node),
            Op::Receive => self.receive(node),
            Op::Return => self.transfer(Macro::Return.head(), node, &[], Anchor::None),
            Op::Constrained => self.transfer(self.dag.transfer(node).head, node, &[], Anchor::None),
            Op::JumpIndirect => self.consume(Macro::JumpIndirect, first),
            Op::JumpTable => self.jump_table(node),
            Op::StackTop => {
                let to = Operand::def(self.reg(node));
                self.emit(Macro::StackTop.head(), &[to], 0);
            }
            Op::SetStackTop | Op::GrowStack => self.consume(Macro::SetStackTop, first),
            Op::FramePointer => {
                let operands = [Operand::def(self.reg(node)), Operand::physical(FP, Role::Use)];
                self.emit(A::Mov.head(Form::Plain), &operands, 0);
            }
            Op::Native => {
                let to = self.reg(node);
                self.compute(A::ThreadPointer, to, &[], 0);
            }
            Op::Fence => self.barrier_if(head.ordering != Ordering::NotAtomic),
            Op::Prefetch => self.access(A::Pld, Traits::empty(), node, None),
            Op::Trap => _ = self.emit(A::Udf.head(Form::Plain), &[], 0),
            Op::DebugTrap => _ = self.emit(A::Bkpt.head(Form::Plain), &[], 0),
            op => unreachable!("ARM has no {op:?}"),
        }
    }

    fn consume(&mut self, known: Macro, value: Node) {
        let value = Operand::read(self.reg(value));
        self.emit(known.head(), &[value], 0);
    }

    #[inline]
    fn transfer(&mut self, head: Head, node: Node, between: &[Operand], anchor: Anchor) {
        let (transfer, operands) = (self.dag.transfer(node), self.transfer_operands(node, between));
        let head = self.transfer_head(node, head);
        self.emit_at(head, &operands, transfer.imm, Address::at(anchor, 0));
    }

    #[inline]
    fn call(&mut self, known: Macro, node: Node) {
        let callee = self.dag.args(node)[0];
        if let Some(symbol) = direct_callee(self.dag, callee) {
            return self.transfer(known.head(), node, &[], symbol);
        }
        let mut target = Operand::read(self.reg(callee));
        if known == Macro::TailCall {
            let inputs = &self.dag.inputs[self.dag.transfer(node).inputs];
            let is_free = |&reg: &_| inputs.iter().all(|input| input.1 != Constraint::Fixed(reg));
            target = target.fixed([IP, R3, R2, R1, R0].into_iter().find(is_free).expect("a spare"));
        }
        self.transfer(known.head(), node, &[target], Anchor::None);
    }

    /// The entries are distances from the table.
    fn jump_table(&mut self, node: Node) {
        let [index, ..] = self.dag.args(node);
        let index = self.reg(index);
        let (table, distance) = (self.temp(Ty::I32), self.temp(Ty::I32));
        self.locate(table, Anchor::JumpTable(self.dag.imm(node) as u32), Via::Direct, 0);
        let operands = [Operand::def(distance), Operand::read(table), Operand::read(index)];
        let entry = Address { has_base: true, scale: 4, ..Address::default() };
        self.emit_at(A::Ldr.head(Form::Plain), &operands, 0, entry);
        self.emit(Macro::JumpRelative.head(), &[table, distance].map(Operand::read), 0);
    }
}
