//! Walks the DAG backwards, and has the target emit each node that is wanted.
//!
//! A node is wanted if it has an effect, or if a later one has asked for its register. So a pattern
//! takes an operand in by not asking, and nothing is emitted for a node that all its users take in.

mod sum;

pub use sum::Sum;

use smallvec::SmallVec;
use stoac_ir::machine::{
    self, Address, Inst, InstRow, MachineFunction, Opcode, Operand, VReg, VRegRow,
};
use stoac_ir::profile::{Counter, Profile};
use stoac_ir::store::Column;
use stoac_ir::{Loc, Module};

use crate::{BlockNodes, Capabilities, Dag, Node, Op, Options, Request, Target, Ty};

#[derive(Default)]
pub(crate) struct Scratch {
    vregs: Column<Node, VReg>,
    /// The current block's instructions, the last first.
    emitted: Vec<Inst>,
}

pub struct Selector<'a> {
    pub dag: &'a Dag,
    pub machine: &'a mut MachineFunction,
    pub module: &'a Module,
    pub options: Options,
    pub caps: &'a Capabilities,
    target: &'a dyn Target,
    scratch: &'a mut Scratch,
    profile: &'a mut Profile,
    block: BlockNodes,
    current: Node,
    loc: Loc,
}

impl<'a> Selector<'a> {
    pub(crate) fn new(
        target: &'a dyn Target,
        request: &Request<'a>,
        caps: &'a Capabilities,
        dag: &'a Dag,
        machine: &'a mut MachineFunction,
        scratch: &'a mut Scratch,
        profile: &'a mut Profile,
    ) -> Self {
        scratch.vregs.refill(dag.nodes.bound(), VReg::NONE);
        scratch.emitted.clear();
        Self {
            dag,
            machine,
            module: request.module,
            options: request.options,
            caps,
            target,
            scratch,
            profile,
            block: BlockNodes::default(),
            current: Node::NONE,
            loc: Loc::NONE,
        }
    }

    pub(crate) fn run(&mut self, target: &impl Target) {
        let dag = self.dag;
        for &block in dag.blocks.iter().rev() {
            self.block = block;
            for &node in dag.order[block.nodes].iter().rev() {
                let head = dag.head(node);
                if self.scratch.vregs[node].is_none() && !head.has_effect() {
                    continue;
                }
                (self.current, self.loc) = (node, dag.nodes.loc[node]);
                let start = self.scratch.emitted.len();
                match head.op {
                    Op::Jump => self.jump(node),
                    Op::Unreachable => {
                        _ = self.emit(machine::Head::pseudo(Opcode::UNREACHABLE, 0), &[], 0)
                    }
                    Op::Constrained if dag.transfer(node).head.opcode == Opcode::ASSEMBLY => {
                        let (transfer, operands) =
                            (dag.transfer(node), self.transfer_operands(node, &[]));
                        self.emit(transfer.head, &operands, transfer.imm);
                    }
                    _ => target.select(self, node),
                }
                if let several @ [_, _, ..] = &mut self.scratch.emitted[start..] {
                    several.reverse();
                }
            }
            self.machine.blocks.insts[block.block] =
                self.machine.sequence.collect(self.scratch.emitted.drain(..).rev());
        }
    }

    fn jump(&mut self, node: Node) {
        let args = self.dag.list(node).iter().map(|&arg| Operand::read(self.reg(arg)));
        let args: SmallVec<[Operand; 8]> = args.collect();
        self.emit(machine::Head::pseudo(Opcode::JUMP, 0), &args, 0);
    }

    #[inline]
    pub fn temp(&mut self, ty: Ty) -> VReg {
        self.machine.vregs.push(VRegRow { class: ty.class(), bytes: ty.bytes() })
    }

    /// The register of a node's value: to read an operand, or to define the current node.
    /// A constant is made on the spot.
    #[inline(always)]
    pub fn reg(&mut self, node: Node) -> VReg {
        let node = self.dag.source(node);
        let head = self.dag.head(node);
        if head.op == Op::Register {
            return VReg(self.dag.imm(node) as u32);
        }
        if head.op.is_constant() {
            return self.materialize(node);
        }
        if self.scratch.vregs[node].is_none() {
            self.scratch.vregs[node] = self.temp(head.ty);
        }
        self.scratch.vregs[node]
    }

    #[inline(never)]
    fn materialize(&mut self, constant: Node) -> VReg {
        let vreg = self.temp(self.dag.ty(constant));
        match self.dag.op(constant) {
            Op::Undef => {
                _ = self.emit(machine::Head::pseudo(Opcode::UNDEF, 0), &[Operand::def(vreg)], 0)
            }
            _ => self.target.materialize(self, constant, vreg),
        }
        vreg
    }

    /// Whether a later node has asked for this one's register.
    #[inline]
    pub fn is_wanted(&self, node: Node) -> bool {
        self.scratch.vregs[node].is_some()
    }

    /// Whether the current node may load its operand itself.
    #[inline]
    pub fn can_load(&self, operand: Node) -> bool {
        self.dag.op(operand) == Op::Load && self.dag.host[operand] == self.current
    }

    /// Notes that a pattern has taken a load in.
    #[inline]
    pub fn count_folded_load(&mut self) {
        self.profile.count(Counter::LoadsFolded, 1);
    }

    /// If the current node, a store, may change memory in place: the operation and its other operand.
    #[inline]
    pub fn modification(&self) -> Option<(Op, Node)> {
        let operation = self.dag.args(self.current)[1];
        if self.dag.host.get(operation) != Some(&self.current) {
            return None;
        }
        let loaded = self.dag.modified_operand(self.current, operation)?;
        Some((self.dag.op(operation), self.dag.args(operation)[1 - loaded]))
    }

    pub fn count_modification(&mut self) {
        self.profile.count(Counter::RmwFolded, 1);
    }

    /// Whether a pattern that takes a pure node in makes it needless, and does its work no more often.
    #[inline]
    pub fn can_absorb(&self, node: Node) -> bool {
        node >= self.block.first_of_region
            && self.dag.uses.get(node).is_some_and(|uses| uses.all == 1)
    }

    #[inline]
    pub fn is_in_block(&self, node: Node) -> bool {
        node >= self.block.first
    }

    #[inline]
    pub fn emit(&mut self, head: machine::Head, operands: &[Operand], imm: i64) -> Inst {
        self.emit_at(head, operands, imm, Address::default())
    }

    /// `operands` ends in the registers of the address.
    #[inline]
    pub fn emit_at(
        &mut self,
        head: machine::Head,
        operands: &[Operand],
        imm: i64,
        address: Address,
    ) -> Inst {
        let operands = self.machine.operands.add(operands);
        let inst = self.machine.insts.push(InstRow { head, operands, imm, address, loc: self.loc });
        self.scratch.emitted.push(inst);
        inst
    }

    #[inline]
    pub fn copy(&mut self, to: VReg, from: VReg) {
        let head = machine::Head::pseudo(Opcode::COPY, self.machine.vregs.bytes[to]);
        self.emit(head, &[Operand::def(to), Operand::read(from)], 0);
    }

    /// The register of a count, for a processor that takes it modulo 32, or 64 at width 8.
    pub fn shift_count(&mut self, mut count: Node, width: u8) -> VReg {
        let read = if width == 8 { 63 } else { 31 };
        for _ in 0..2 {
            count = self.dag.source(count);
            let is_masked =
                self.dag.with_const(count, Op::And).is_some_and(|(_, mask)| mask & read == read);
            if (is_masked || self.dag.op(count) == Op::ZExt) && self.is_in_block(count) {
                count = self.dag.args(count)[0];
            }
        }
        self.reg(count)
    }

    /// The register of a value that has no bits above its type, to be read as `wanted` bytes.
    #[inline]
    pub fn reg_extended(&mut self, value: Node, wanted: u8) -> VReg {
        // Spills and copies must keep those bits now.
        let value = self.reg(value);
        let bytes = &mut self.machine.vregs.bytes[value];
        *bytes = wanted.max(*bytes);
        value
    }

    /// Zero-extends such a value.
    #[inline]
    pub fn copy_extended(&mut self, to: VReg, value: Node) {
        let value = self.reg_extended(value, self.machine.vregs.bytes[to]);
        self.copy(to, value);
    }

    /// The outputs of a node's transfer, then `between`, then its inputs.
    #[inline(always)]
    pub fn transfer_operands(
        &mut self,
        node: Node,
        between: &[Operand],
    ) -> SmallVec<[Operand; 12]> {
        let (dag, transfer) = (self.dag, self.dag.transfer(node));
        let mut operands = SmallVec::new();
        // These lists are too short to repay a call of memcpy.
        dag.outputs[transfer.outputs].iter().chain(between).for_each(|&it| operands.push(it));
        for &(input, constraint) in &dag.inputs[transfer.inputs] {
            operands.push(Operand { constraint, ..Operand::read(self.reg(input)) });
        }
        operands
    }

    /// `head`, with the registers that a node's transfer destroys.
    #[inline(always)]
    pub fn transfer_head(&mut self, node: Node, head: machine::Head) -> machine::Head {
        let destroyed = self.dag.transfer(node).clobbers;
        let clobbers = if destroyed.is_empty() { 0 } else { self.machine.clobber_set(destroyed) };
        machine::Head { clobbers, ..head }
    }

    /// Emits what a `Receive` node needs on every target.
    pub fn receive(&mut self, node: Node) {
        let outputs = &self.dag.outputs[self.dag.transfer(node).outputs];
        self.emit(machine::Head::pseudo(Opcode::RECEIVE, 0), outputs, 0);
    }

    /// The anchor of read-only data with these bits.
    pub fn pool(&mut self, bits: u128, bytes: u8) -> machine::Anchor {
        // The linker merges the repeats that this short search misses.
        const SEARCHED: usize = 32;
        let (constants, wanted) = (&mut self.machine.constants, machine::Constant { bits, bytes });
        let known =
            constants.iter().enumerate().rev().take(SEARCHED).find(|known| *known.1 == wanted);
        let index = known.map(|known| known.0).unwrap_or_else(|| {
            constants.push(wanted);
            constants.len() - 1
        });
        machine::Anchor::Constant(index as u32)
    }
}
