//! Sparse conditional constant propagation: values are constant and blocks are dead until shown
//! otherwise, so constants are found that only dead edges would spoil.
//!
//! Sweeps in reverse postorder stand in for use lists, and repeat while a back edge brings news.
//! After a few, one last sweep assumes the worst of every back edge, so the time is linear.

use smallvec::SmallVec;
use stoac_ir::analysis::Cfg;
use stoac_ir::profile::Counter;
use stoac_ir::store::Column;
use stoac_ir::{Block, Module, Opcode, Value};

use super::conditions::taken_successor;
use super::effects::is_simple;
use super::fold::{Initializers, Operation, fold, is_foldable};
use super::{Context, Editor, Walk};

const HOPEFUL_SWEEPS: u32 = 4;

/// What is known of a value, or of the successor that a block takes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State<T> {
    Unseen,
    Always(T),
    Varying,
}

impl<T: Copy + Eq> State<T> {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unseen, state) | (state, Self::Unseen) => state,
            _ if self == other => self,
            _ => Self::Varying,
        }
    }
}

#[derive(Default)]
pub struct Scratch {
    values: Column<Value, State<Value>>,
    exits: Column<Block, State<Block>>,
}

struct Solver<'a> {
    module: &'a Module,
    f: &'a mut Editor,
    cfg: &'a Cfg,
    initializers: &'a mut Initializers,
    values: &'a mut Column<Value, State<Value>>,
    exits: &'a mut Column<Block, State<Block>>,
}

pub fn run(cx: &mut Context) {
    let (cfg, Scratch { values, exits }) = (cx.analyses.cfg(&cx.f), &mut cx.scratch.sccp);
    values.refill(cx.f.values.bound(), State::Unseen);
    exits.refill(cx.f.blocks.bound(), State::Unseen);
    let initializers = &mut cx.scratch.initializers;
    let mut solver = Solver { module: cx.module, f: &mut cx.f, cfg, initializers, values, exits };
    let is_settled = |_| {
        solver.sweep(false);
        solver.back_edges_agree()
    };
    if !(0..HOPEFUL_SWEEPS).any(is_settled) {
        solver.sweep(true);
    }
    cx.profile.count(Counter::ConstantsPropagated, solver.rewrite());
}

impl Solver<'_> {
    fn state(&self, value: Value) -> State<Value> {
        match self.f.op(value) {
            Opcode::Param => State::Varying,
            _ if self.f.block_of(value).is_none() => State::Always(value),
            _ => self.values[value],
        }
    }

    fn is_taken(&self, from: Block, to: Block) -> bool {
        self.exits[from] == State::Varying || self.exits[from] == State::Always(to)
    }

    fn is_entered(&self, block: Block) -> bool {
        block == self.f.entry()
            || self.cfg.preds(block).iter().any(|&pred| self.is_taken(pred, block))
    }

    fn sweep(&mut self, assumes_worst: bool) {
        for &block in self.cfg.order() {
            let gives_up = assumes_worst && self.cfg.has_back_edge(block);
            if !gives_up && !self.is_entered(block) {
                continue;
            }
            let mut walk = Walk::of(self.f, block);
            while let Some(inst) = walk.next(self.f) {
                if self.values[inst] != State::Varying {
                    let state = match self.f.op(inst) {
                        Opcode::Phi if gives_up => State::Varying,
                        Opcode::Phi => self.merge(inst),
                        _ => self.evaluate(inst),
                    };
                    self.values[inst] = self.values[inst].meet(state);
                }
            }
            let operand = self.f.args(self.f.terminator(block)).first();
            let exit = match operand.map(|&operand| self.state(operand)) {
                Some(State::Always(constant)) => taken_successor(self.f, block, constant),
                _ => None,
            };
            self.exits[block] = self.exits[block].meet(exit.map_or(State::Varying, State::Always));
        }
    }

    /// Whether another sweep would change nothing.
    fn back_edges_agree(&self) -> bool {
        let agrees = |phi: Value| self.values[phi].meet(self.merge(phi)) == self.values[phi];
        self.cfg.order().iter().filter(|&&block| self.cfg.has_back_edge(block)).all(|&block| {
            !self.is_entered(block)
                || self.exits[block] != State::Unseen && self.f.phis(block).all(agrees)
        })
    }

    fn merge(&self, phi: Value) -> State<Value> {
        let block = self.f.block_of(phi);
        let inputs = self.f.args(phi).iter().zip(self.f.incoming_blocks(phi));
        let live = inputs.filter(|input| self.is_taken(*input.1, block));
        live.fold(State::Unseen, |state, (&input, _)| state.meet(self.state(input)))
    }

    fn evaluate(&mut self, inst: Value) -> State<Value> {
        let op = self.f.op(inst);
        if !(is_foldable(self.f, inst) || op == Opcode::Load && is_simple(self.f, inst)) {
            return State::Varying;
        }
        let args = self.f.args(inst);
        if op == Opcode::Select
            && let State::Always(condition) = self.state(args[0])
            && let Some(condition) = self.f.as_uint(condition)
        {
            return self.state(args[2 - condition as usize]);
        }
        let mut constants = SmallVec::<[Value; 4]>::new();
        for &arg in args {
            match self.state(arg) {
                State::Always(constant) => constants.push(constant),
                _ => return State::Varying,
            }
        }
        let operation = Operation::of(self.f, inst);
        let result = match op {
            Opcode::Load => self.initializers.load(self.module, self.f, constants[0], operation.ty),
            _ => fold(self.module, self.f, operation, &constants),
        };
        result.map_or(State::Varying, State::Always)
    }

    fn rewrite(&mut self) -> usize {
        let mut replaced = 0;
        for &block in self.cfg.order() {
            let mut walk = Walk::of(self.f, block);
            while let Some(inst) = walk.next(self.f) {
                if let State::Always(constant) = self.values[inst] {
                    self.f.replace(inst, constant);
                    replaced += 1;
                }
            }
            if let State::Always(target) = self.exits[block] {
                self.f.jump(block, target);
            }
        }
        replaced
    }
}
