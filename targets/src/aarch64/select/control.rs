//! Calls, returns, indirect jumps, and the stack.

use stoac_ir::machine::{Address, Anchor, Head, Operand, PReg, Role, VReg, Via};
use stoac_ir::{DllStorage, Linkage};
use stoac_isel::{Node, Op, Ty};

use super::{A, Patterns};
use crate::aarch64::frame::STACK_ALIGN;
use crate::aarch64::registers::{FP, SP, x};
use crate::aarch64::row::Extend;

/// No argument is in it, and an epilogue leaves it alone.
const TAIL_CALLEE: PReg = x(16);

impl Patterns<'_, '_> {
    pub(super) fn control(&mut self, node: Node, is_windows: bool) {
        let first = self.dag.args(node)[0];
        let outgoing = || self.machine.frame.needs.outgoing_room(STACK_ALIGN) as i64;
        match self.dag.op(node) {
            Op::Call => self.call([A::Bl, A::Blr], node, is_windows),
            Op::Invoke => self.call([A::Invoke, A::InvokeBlr], node, is_windows),
            Op::TailCall => self.call([A::B, A::TailBr], node, is_windows),
            Op::Receive => self.receive(node),
            Op::Return => self.transfer(A::Ret.head(8), node, &[], Address::default()),
            Op::Constrained => {
                let symbol = self.dag.place(first).map(|place| Address::at(place.anchor, 0));
                self.transfer(self.dag.transfer(node).head, node, &[], symbol.unwrap_or_default());
            }
            Op::JumpIndirect => self.apply(A::Br.head(8), VReg::NONE, [first], 0),
            Op::JumpTable => self.jump_table(node),
            Op::StackTop => self.read_register(node, SP, outgoing()),
            Op::FramePointer => self.read_register(node, FP, 0),
            op @ (Op::SetStackTop | Op::GrowStack) => {
                let (below, mut top) = (-outgoing(), self.reg(first));
                if below != 0 {
                    top = self.computed(A::Offset.head(8), Ty::I64, &[top], below);
                }
                if op == Op::GrowStack && (is_windows || self.machine.frame.needs.probes) {
                    self.put(A::ProbeStack.head(8), VReg::NONE, &[top], 0);
                } else {
                    let head = Head { traits: Default::default(), ..A::MovSp.head(8) };
                    self.emit(head, &[Operand::physical(SP, Role::Def), Operand::read(top)], 0);
                }
            }
            Op::Prefetch => {
                // To keep in the cache that the locality suggests, or to stream through the first.
                let hint = [1, 4, 2, 0][usize::from(self.dag.head(node).code)];
                let address = self.exact_address(first, self.dag.imm(node) as i64);
                self.put(A::Prfm.head(8), VReg::NONE, &[address], hint);
            }
            Op::Trap => _ = self.put(A::Brk.head(4), VReg::NONE, &[], 1),
            Op::DebugTrap => _ = self.put(A::Brk.head(4), VReg::NONE, &[], 0xf000),
            op => unreachable!("AArch64 has no {op:?}"),
        }
    }

    /// Adds to a register that is not allocated.
    fn read_register(&mut self, node: Node, reg: PReg, offset: i64) {
        let operands = [Operand::def(self.reg(node)), Operand::physical(reg, Role::Use)];
        self.emit(A::Offset.head(8), &operands, offset);
    }

    #[inline]
    fn transfer(&mut self, head: Head, node: Node, between: &[Operand], address: Address) {
        let (transfer, operands) = (self.dag.transfer(node), self.transfer_operands(node, between));
        let head = self.transfer_head(node, head);
        self.emit_at(head, &operands, transfer.imm, address);
    }

    #[inline]
    fn call(&mut self, [direct, indirect]: [A; 2], node: Node, is_windows: bool) {
        let callee = self.dag.args(node)[0];
        let is_function = |anchor| match anchor {
            // Windows has no stubs for these, so they are called through their pointers.
            Anchor::Global(id) if is_windows => {
                let global = &self.module.globals[id];
                global.dll_storage != Some(DllStorage::Import)
                    && global.linkage != Linkage::ExternWeak
            }
            _ => matches!(anchor, Anchor::Global(_) | Anchor::Runtime(_)),
        };
        let place = self.dag.place(callee).filter(|it| matches!(it.via, Via::Direct | Via::Got));
        if let Some(place) = place.filter(|it| is_function(it.anchor) && it.offset == 0) {
            return self.transfer(direct.head(8), node, &[], Address::at(place.anchor, 0));
        }
        let target = Operand::read(self.reg(callee));
        let target = if indirect == A::TailBr { target.fixed(TAIL_CALLEE) } else { target };
        self.transfer(indirect.head(8), node, &[target], Address::default());
    }

    /// The entries are distances from the table.
    fn jump_table(&mut self, node: Node) {
        let index = self.dag.args(node)[0];
        let (index, table, distance) = (self.reg(index), self.temp(Ty::I64), self.temp(Ty::I64));
        let start = Address::at(Anchor::JumpTable(self.dag.imm(node) as u32), 0);
        self.put_at(A::Address.head(8), table, &[], 0, start);
        let entry = Address { has_base: true, scale: 4, mode: Extend::NONE, ..Address::default() };
        self.put_at(A::Ldrsw.head(4), distance, &[table, index], 0, entry);
        let target = self.computed(A::Add.head(8), Ty::I64, &[table, distance], 0);
        self.put(A::Br.head(8), VReg::NONE, &[target], 0);
    }

    /// The second operand only names the variable.
    pub(super) fn add_thread_offset(&mut self, node: Node) {
        let [block, variable, ..] = self.dag.args(node);
        let address = Address::at(self.dag.place(variable).expect("a variable").anchor, 0);
        let (to, block) = (self.reg(node), self.reg(block));
        self.put_at(A::AddThreadOffset.head(8), to, &[block], 0, address);
    }
}
