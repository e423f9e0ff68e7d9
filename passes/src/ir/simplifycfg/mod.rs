//! Simplifying control flow.
//!
//! Each step is one linear sweep over a tidy function, and says whether it changed anything. One
//! step makes work for another, so they take turns for a bounded number of rounds.

mod blocks;
mod chains;
mod speculate;
mod tables;
mod tails;
mod terminators;

use stoac_ir::analysis::Cfg;
use stoac_ir::store::Column;
use stoac_ir::{Block, Function, Module, Opcode, Value};

use super::{Context, Editor, instructions};

const MAX_ROUNDS: u32 = 4;
/// An input of a phi is found by a search, so blocks with more predecessors are left alone.
const MAX_INPUTS: usize = 128;

#[derive(Default)]
pub struct Scratch {
    /// The block that takes another's place.
    heirs: Column<Block, Block>,
    /// Whether the sweep has changed what a block holds, or who enters it.
    is_changed: Column<Block, bool>,
    /// Empty until the sweep wants them.
    uses: Column<Value, u32>,
}

/// One step's view. `cfg` is the function as the step found it.
struct Sweep<'a> {
    module: &'a Module,
    f: &'a mut Editor,
    cfg: &'a Cfg,
    scratch: &'a mut Scratch,
}

type Step = fn(&mut Sweep) -> bool;

const CLEAN_UP: [Step; 3] = [terminators::simplify, blocks::merge, blocks::bypass];

/// Only removes what is plainly needless.
pub fn clean_up(cx: &mut Context) {
    run_steps(cx, &CLEAN_UP);
}

pub fn run(cx: &mut Context) {
    let [simplify, merge, bypass] = CLEAN_UP;
    let steps =
        [simplify, merge, chains::join, tails::sink, speculate::flatten, tables::compute, bypass];
    run_steps(cx, &steps);
}

fn run_steps(cx: &mut Context, steps: &[Step]) {
    let mut idle = 0;
    for step in steps.iter().cycle().take(steps.len() * MAX_ROUNDS as usize) {
        let scratch = &mut cx.scratch.simplifycfg;
        scratch.is_changed.refill(cx.f.blocks.bound(), false);
        scratch.uses.truncate(0);
        let cfg = cx.analyses.cfg(&cx.f);
        if step(&mut Sweep { module: cx.module, f: &mut cx.f, cfg, scratch }) {
            cx.tidy();
            idle = 0;
        } else {
            idle += 1;
        }
        if idle == steps.len() {
            break;
        }
    }
}

impl Sweep<'_> {
    /// How often a value was used when the sweep first asked.
    fn uses(&mut self, value: Value) -> u32 {
        let (f, uses) = (&*self.f, &mut self.scratch.uses);
        if uses.as_slice().is_empty() {
            uses.refill(f.values.bound(), 0);
            for user in instructions(f).filter(|&inst| !f.op(inst).is_debug()) {
                f.args(user).iter().for_each(|&arg| uses[f.resolve(arg)] += 1);
            }
        }
        uses.get(value).copied().unwrap_or(u32::MAX)
    }

    /// Whether `block` has one edge into it, and may be removed.
    fn has_one_entrance(&self, block: Block) -> bool {
        self.cfg.preds(block).len() == 1 && !self.f.is_address_taken(block)
    }

    fn has_wide_phis(&self, block: Block) -> bool {
        self.f.phis(block).next().is_some_and(|phi| self.f.args(phi).len() > MAX_INPUTS)
    }
}

/// A block's instructions without its debug records.
fn real_insts(f: &Function, block: Block) -> impl Iterator<Item = Value> + '_ {
    f.insts(block).filter(|&inst| !f.op(inst).is_debug())
}

/// Where a block goes, if it ends in an unconditional branch.
#[inline]
fn jump_target(f: &Function, block: Block) -> Option<Block> {
    match *f.succs(block) {
        [target] if f.op(f.terminator(block)) == Opcode::Br => Some(target),
        _ => None,
    }
}

/// Where a block goes, if it does nothing else.
fn empty_jump_target(f: &Function, block: Block) -> Option<Block> {
    jump_target(f, block).filter(|_| real_insts(f, block).next() == Some(f.terminator(block)))
}
