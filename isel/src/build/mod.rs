//! Builds the DAG, and the machine function's blocks and frame, in one walk over the IR.

mod address;
mod assembly;
mod atomic;
mod blocks;
mod branch;
mod bulk;
mod call;
mod constant;
mod entry;
mod exception;
mod instruction;
mod intrinsic;
mod large;
mod library;
mod passing;
mod phi;
mod switch;
mod vector;
mod wishes;

pub use assembly::Choice;
pub(crate) use wishes::Wishes;
pub use wishes::check_callee;

use std::fmt::Display;

use bitvec::vec::BitVec;
use stoac_ir::analysis::Cfg;
use stoac_ir::hash::HashMap;
use stoac_ir::machine::{MachineFunction, VReg, VRegRow};
use stoac_ir::store::{Column, Id};
use stoac_ir::{Block, Error, Function, Module, Result, Type, Value};

use crate::dag::{Head, Operands};
use crate::{Capabilities, Dag, Node, Op, Options, Request, Target, Ty, Val};

#[derive(Default)]
pub(crate) struct Scratch {
    /// The nodes of instructions, of parameters and of the constants that suit any block.
    nodes: Column<Value, Node>,
    /// Those of the other constants, which are good for one block.
    local_constants: HashMap<Value, Node>,
    /// The values that are kept in the frame: large aggregates, and the results of `callbr`.
    homes: HashMap<Value, crate::Pointer>,
    /// Which values have a use, and which a second one. Empty until they are wanted.
    is_used: BitVec,
    is_shared: BitVec,
    /// For the results of calls, a bit for each member that has a use. Empty until it is wanted.
    used_members: HashMap<Value, u128>,
    blocks: Column<Block, blocks::Facts>,
    edges: Vec<blocks::Edge>,
    phis: phi::Inputs,
    switch: switch::Scratch,
    exceptions: exception::Scratch,
    runtime: HashMap<&'static str, Node>,
    /// The registers that a mask was converted from.
    pub(crate) mask_origins: HashMap<(Type, Node), Node>,
    pub(crate) leaf_counts: HashMap<Type, u64>,
}

pub struct Builder<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub options: Options,
    pub caps: &'a Capabilities,
    pub dag: &'a mut Dag,
    pub machine: &'a mut MachineFunction,
    pub(crate) target: &'a dyn Target,
    pub(crate) scratch: &'a mut Scratch,
    cfg: &'a Cfg,
    wishes: Wishes,
    entry: entry::Entry,
    /// The block of the IR that is being translated.
    source: Block,
    /// How deep the constant that is being translated lies within another.
    depth: u32,
    refusal: Option<Error>,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(
        target: &'a dyn Target,
        request: &Request<'a>,
        caps: &'a Capabilities,
        wishes: Wishes,
        dag: &'a mut Dag,
        machine: &'a mut MachineFunction,
        scratch: &'a mut Scratch,
    ) -> Self {
        let Request { module, function, cfg, options } = *request;
        scratch.nodes.refill(function.values.bound(), Node::NONE);
        scratch.is_used.clear();
        scratch.edges.clear();
        forget(&mut scratch.local_constants);
        forget(&mut scratch.homes);
        forget(&mut scratch.used_members);
        forget(&mut scratch.runtime);
        forget(&mut scratch.mask_origins);
        Self {
            module,
            function,
            options,
            caps,
            dag,
            machine,
            target,
            scratch,
            cfg,
            wishes,
            entry: entry::Entry::default(),
            source: function.entry(),
            depth: 0,
            refusal: None,
        }
    }

    pub(crate) fn run(&mut self) -> Result<()> {
        let function = self.function;
        self.prepare_blocks();
        self.open(function.entry());
        let entered = self.enter().and_then(|()| self.check_refusal());
        entered.map_err(|error| error.at(self.module.globals[function.id].origin))?;
        for (index, &block) in self.cfg.order().iter().enumerate() {
            if index != 0 && !self.begin(block) {
                continue;
            }
            for inst in function.insts(block) {
                self.dag.loc = function.values.notes[inst].loc;
                if self.plain_access(function, inst).is_some() {
                    continue;
                }
                let built = self.instruction(inst).and_then(|()| self.check_refusal());
                built.map_err(|error| error.at(function.origin(inst)))?;
                if !self.is_open() {
                    break;
                }
            }
        }
        self.finish_frame();
        let finished =
            self.keep_custom_personality().and_then(|()| self.check_assembly_registers());
        finished.map_err(|error| error.at(self.module.globals[function.id].origin))
    }

    /// Makes the function fail as unsupported. Until it does, the value that this gives will serve.
    #[cold]
    pub fn refuse(&mut self, ty: Type, what: impl Display) -> Val {
        self.refusal.get_or_insert_with(|| Error::unsupported(what));
        self.zero(ty)
    }

    #[inline]
    fn check_refusal(&mut self) -> Result<()> {
        self.refusal.take().map_or(Ok(()), Err)
    }

    #[inline]
    fn define(&mut self, inst: Value, value: Val) {
        self.scratch.nodes[inst] = value.node;
    }

    fn is_used(&mut self, inst: Value) -> bool {
        self.find_uses();
        self.scratch.is_used[inst.index()]
    }

    fn is_shared(&mut self, inst: Value) -> bool {
        self.find_uses();
        self.scratch.is_shared[inst.index()]
    }

    fn find_uses(&mut self) {
        let (function, Scratch { is_used, is_shared, .. }) = (self.function, &mut *self.scratch);
        if !is_used.is_empty() {
            return;
        }
        is_used.resize(function.values.bound(), false);
        is_shared.clone_from(is_used);
        let insts = self.cfg.order().iter().flat_map(|&block| function.insts(block));
        for user in insts.filter(|&user| !function.op(user).is_debug()) {
            for arg in function.args(user) {
                is_shared.set(arg.index(), is_used.replace(arg.index(), true));
            }
        }
    }

    /// A node for a new virtual register, which the caller has something define.
    #[inline]
    pub fn register(&mut self, ty: Ty) -> (Node, VReg) {
        let vreg = self.machine.vregs.push(VRegRow { class: ty.class(), bytes: ty.bytes() });
        (self.dag.floating(Head::new(Op::Register, ty), Operands::default(), vreg.0.into()), vreg)
    }

    /// A node with an effect, as it is given.
    pub fn effect<const N: usize>(&mut self, op: Op, ty: Ty, args: [Node; N]) -> Node {
        self.dag.append(Head::new(op, ty), crate::operands(args), 0)
    }
}

/// Empties a table in time proportional to its last use.
fn forget<K, V>(table: &mut HashMap<K, V>) {
    if table.capacity() > 64 + 8 * table.len() {
        *table = HashMap::default();
    }
    table.clear();
}
