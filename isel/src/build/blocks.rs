//! Machine blocks, and the edges between them.
//!
//! A block of the IR begins the machine block of the same number, and may go on in others. Only a
//! jump passes arguments, so any other edge to a block with phis gets a block of its own.

use stoac_ir::machine::{BlockKind, BlockRow, Constraint, Operand, PReg};
use stoac_ir::{Attr, Block, CallSite, Opcode, Result, Type};

use crate::combine::Question;
use crate::dag::{BlockNodes, Head, Operands, operands};
use crate::legalize::Parts;
use crate::{Builder, Node, Op, Transfer, Ty, Val};

/// A successor, and how likely it is beside its siblings.
pub(super) type Way = (Block, u32);

/// What is known of a block of the IR.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    /// An edge into it has been made.
    pub is_reached: bool,
    /// It leads to a trap, an exception or a cold call.
    pub is_cold: bool,
    /// The latest source of an edge into it, and the machine block where that edge goes.
    pub edge: (Block, Block),
    /// How many blocks branch to its address, and the last of them.
    pub indirect_sources: u32,
    pub last_indirect_source: Block,
    /// Where they go if they are several, and the slots that carry its phis then.
    pub shared_entry: Block,
    pub shared_slots: Node,
    /// For a landing pad, one more than its handler's index.
    pub handler: u32,
}

/// A block for an edge, which is filled once its source is closed.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub block: Block,
    pub to: Block,
}

impl Builder<'_> {
    pub(super) fn prepare_blocks(&mut self) {
        let function = self.function;
        self.scratch.blocks.refill(function.blocks.bound(), Facts::default());
        for _ in function.blocks.slots.ids() {
            self.machine.blocks.push(BlockRow::default());
        }
        self.scratch.phis.collect(function, self.cfg);
        if self.options.optimize && self.cfg.order().len() > 1 {
            self.find_cold_blocks();
        }
        if function.blocks.label.as_slice().iter().any(|label| label.is_some()) {
            self.find_indirect_sources();
        }
    }

    fn find_cold_blocks(&mut self) {
        let (function, module) = (self.function, self.module);
        let is_cold = |attrs| module.function_attrs(attrs).has(Attr::Cold);
        let is_cold_call = |inst| {
            let callee = || function.as_global(function.args(inst)[0]);
            function.op(inst).is_call()
                && (is_cold(function.imm::<CallSite>(inst).attrs)
                    || callee().is_some_and(|it| is_cold(module.globals[it].attrs)))
        };
        for &block in self.cfg.order().iter().rev() {
            let (last, succs) = (function.op(function.terminator(block)), function.succs(block));
            let succs = if last == Opcode::Invoke { &succs[..1] } else { succs };
            let ends_badly =
                last != Opcode::Ret && succs.iter().all(|&succ| self.scratch.blocks[succ].is_cold);
            self.scratch.blocks[block].is_cold =
                ends_badly || function.insts(block).any(is_cold_call);
        }
    }

    /// Opens a block of the IR, unless every edge into it has proved needless.
    pub(super) fn begin(&mut self, block: Block) -> bool {
        if !self.scratch.blocks[block].is_reached {
            return false;
        }
        self.source = block;
        self.open(block);
        if self.cfg.has_back_edge(block) {
            self.dag.open.first_of_region = self.dag.open.first;
        }
        true
    }

    pub fn new_block(&mut self) -> Block {
        self.new_block_of(BlockKind::Plain)
    }

    pub(super) fn new_block_of(&mut self, kind: BlockKind) -> Block {
        self.machine.blocks.push(BlockRow { kind, ..BlockRow::default() })
    }

    /// Starts a block. Those that dominate it must have been opened before.
    pub fn open(&mut self, block: Block) {
        debug_assert!(!self.is_open());
        let nodes = self.dag.order.since(self.dag.order.mark());
        self.dag.open = BlockNodes { block, nodes, first: self.dag.next_id(), ..self.dag.open };
        self.machine.layout.push(block);
        self.machine.blocks.params[block] = self.machine.params.since(self.machine.params.mark());
    }

    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.dag.open.block.is_some()
    }

    /// Adds a parameter to the open block.
    pub fn parameter(&mut self, ty: Type) -> Val {
        self.assemble(ty, &mut |this, part| {
            let (node, vreg) = this.register(part);
            this.machine.params.push(vreg);
            this.machine.blocks.params[this.dag.open.block].len += 1;
            node
        })
    }

    /// Ends the open block with a terminator.
    #[inline]
    pub fn close(
        &mut self,
        head: Head,
        args: Operands,
        imm: u64,
        ways: impl IntoIterator<Item = Way>,
    ) {
        self.dag.append(head, args, imm);
        let nodes = self.dag.order.since(self.dag.open.nodes.start as usize);
        self.dag.blocks.push(BlockNodes { nodes, ..self.dag.open });
        self.machine.set_succs(std::mem::take(&mut self.dag.open.block), ways);
    }

    pub(crate) fn close_unreachable(&mut self) {
        self.close(Head::new(Op::Unreachable, Ty::None), Operands::default(), 0, []);
    }

    pub fn jump(&mut self, to: Block, args: &[Val]) {
        let mut parts = Parts::new();
        args.iter().for_each(|arg| self.add_parts(arg.node, &mut parts));
        let args = self.dag.lists.add(&parts).to_bits();
        self.close(Head::new(Op::Jump, Ty::None), Operands::default(), args, [(to, 1)]);
    }

    /// Branches on an `i1` to blocks without parameters.
    pub fn branch(&mut self, flag: Node, yes: Way, no: Way) {
        if yes.0 == no.0 {
            return self.jump(yes.0, &[]);
        }
        let Question { condition, left, right } = self.question(flag);
        let head = Head { condition, ..Head::new(Op::Branch, Ty::None) };
        self.close(head, operands([left, right]), 0, [yes, no]);
    }

    /// A loop that runs at least once. `body` gives the next values, and whether to go on.
    pub fn repeat<const N: usize>(
        &mut self,
        start: [Val; N],
        body: impl FnOnce(&mut Self, [Val; N]) -> ([Val; N], Val),
    ) -> [Val; N] {
        let [head, again, done] = std::array::from_fn(|_| self.new_block());
        self.jump(head, &start);
        self.open(head);
        let params = start.map(|value| self.parameter(value.ty));
        let (next, goes_on) = body(self, params);
        self.branch(goes_on.node, (again, 1), (done, 1));
        self.open(again);
        self.jump(head, &next);
        self.open(done);
        next
    }

    /// The block without parameters that stands for the edge from the current block of the IR.
    pub(super) fn edge(&mut self, to: Block) -> Block {
        let (source, known) = self.scratch.blocks[to].edge;
        if source == self.source {
            return known;
        }
        let has_phis = self.function.op(self.function.blocks.first[to]) == Opcode::Phi;
        let block = if has_phis { self.own_edge(to, BlockKind::Plain) } else { to };
        let facts = &mut self.scratch.blocks[to];
        (facts.edge, facts.is_reached) = ((self.source, block), true);
        block
    }

    pub(super) fn own_edge(&mut self, to: Block, kind: BlockKind) -> Block {
        let block = self.new_block_of(kind);
        self.scratch.edges.push(Edge { block, to });
        block
    }

    pub(super) fn fill_edges(&mut self) -> Result<()> {
        for index in 0..self.scratch.edges.len() {
            let Edge { block, to } = self.scratch.edges[index];
            self.open(block);
            self.follow_edge(to, &[])?;
        }
        self.scratch.edges.clear();
        Ok(())
    }

    /// Jumps from the current block of the IR, with the inputs of the phis and then `more`.
    pub(super) fn follow_edge(&mut self, to: Block, more: &[Val]) -> Result<()> {
        let mut args = self.phi_inputs(to)?;
        args.extend_from_slice(more);
        self.scratch.blocks[to].is_reached = true;
        self.jump(to, &args);
        Ok(())
    }

    /// Starts a transfer, whose operands [`Builder::input`] and [`Builder::output`] then add.
    pub fn new_transfer(&mut self) -> Transfer {
        let dag = &*self.dag;
        let (inputs, outputs) =
            (dag.inputs.since(dag.inputs.mark()), dag.outputs.since(dag.outputs.mark()));
        Transfer { inputs, outputs, ..Transfer::default() }
    }

    #[inline]
    pub fn input(&mut self, transfer: &mut Transfer, node: Node, reg: PReg) {
        self.dag.inputs.push((node, Constraint::Fixed(reg)));
        transfer.inputs.len += 1;
    }

    #[inline]
    pub fn output(&mut self, transfer: &mut Transfer, ty: Ty, reg: PReg) -> Node {
        let (node, vreg) = self.register(ty);
        self.dag.outputs.push(Operand::def(vreg).fixed(reg));
        transfer.outputs.len += 1;
        node
    }

    /// The immediate of a node with this transfer.
    pub(super) fn keep(&mut self, transfer: Transfer) -> u64 {
        self.dag.transfers.push(transfer);
        self.dag.transfers.len() as u64 - 1
    }

    /// Adds a node that has a transfer, and is no terminator.
    pub fn perform(&mut self, op: Op, operand: Node, transfer: Transfer) {
        let index = self.keep(transfer);
        self.dag.append(Head::new(op, Ty::None), operands([operand]), index);
    }
}
