//! Common tails: what every predecessor of a block does last is done once, in the block.

use smallvec::SmallVec;
use stoac_ir::Opcode::*;
use stoac_ir::{Attr, Block, Intrinsic, Value};

use super::{MAX_INPUTS, Sweep, jump_target};
use crate::ir::Editor;
use crate::ir::effects::Call as CallFacts;
use crate::ir::fold::Operation;

const MAX_LENGTH: usize = 8;

pub fn sink(sweep: &mut Sweep) -> bool {
    let mut changed = false;
    for &join in sweep.cfg.order() {
        let preds = sweep.cfg.preds(join);
        let all_jump = || preds.iter().all(|&pred| jump_target(sweep.f, pred).is_some());
        if (2..=MAX_INPUTS).contains(&preds.len()) && !sweep.cfg.has_back_edge(join) && all_jump() {
            changed |= (0..MAX_LENGTH).map_while(|_| sweep.sink_last(join)).count() > 0;
        }
    }
    changed
}

fn last_action(f: &Editor, block: Block) -> Option<Value> {
    let mut before = std::iter::successors(f.prev(f.terminator(block)), |&inst| f.prev(inst));
    before.find(|&inst| !f.op(inst).is_debug())
}

impl Sweep<'_> {
    /// Sinks like stores, or like calls without a result, that differ in at most one operand.
    fn sink_last(&mut self, join: Block) -> Option<()> {
        let (f, preds) = (&*self.f, self.cfg.preds(join));
        let first = last_action(f, preds[0]).filter(|&inst| f.ty(inst) == stoac_ir::Type::VOID)?;
        let is_alike = |&inst: &Value| {
            Operation::of(f, inst) == Operation::of(f, first)
                && f.flags(inst) == f.flags(first)
                && f.args(inst).len() == f.args(first).len()
        };
        let insts = preds.iter().map(|&pred| last_action(f, pred).filter(is_alike));
        let insts = insts.collect::<Option<SmallVec<[Value; 4]>>>()?;
        let differs = |&at: &usize| insts.iter().any(|&inst| f.args(inst)[at] != f.args(first)[at]);
        let mut differing = (0..f.args(first).len()).filter(differs);
        let (varying, None) = (differing.next(), differing.next()) else { return None };
        let may_vary = match f.op(first) {
            Store => varying != Some(1),
            Call if f.intrinsic(first) == Some(Intrinsic::LifetimeEnd) => varying.is_none(),
            Call if f.as_global(f.args(first)[0]).is_some() => {
                let call = CallFacts::of(self.module, f, first);
                let is_pinned = [Attr::NoMerge, Attr::Convergent, Attr::ReturnsTwice]
                    .iter()
                    .any(|&it| call.has(it));
                let is_number = |at: usize| !f.ty(f.args(first)[at]).is_pointer();
                !is_pinned && !call.has_bundles() && varying.is_none_or(is_number)
            }
            _ => false,
        };
        let inputs = varying
            .map(|at| insts.iter().map(|&inst| f.args(inst)[at]).collect::<SmallVec<[_; 4]>>());
        let is_uniform = |inputs: &SmallVec<[Value; 4]>| {
            inputs.iter().all(|&input| f.ty(input) == f.ty(inputs[0]) && f.ty(input).is_scalar())
        };
        if !may_vary || !inputs.as_ref().is_none_or(is_uniform) {
            return None;
        }
        let at = self.f.after_phis(join);
        if let (Some(position), Some(inputs)) = (varying, inputs) {
            let phi = self.f.insert_phi(join, self.f.ty(inputs[0]), &inputs, preds);
            self.f.args_mut(first)[position] = phi;
        }
        if insts.iter().any(|&inst| self.f.tags(inst) != self.f.tags(first)) {
            self.f.retain_tags(first, |_| false);
        }
        self.f.move_to(first, at);
        // It stands for several lines now, so it belongs to none of them.
        if let Some(&location) = self.f.location(self.f.values.notes[first].loc) {
            self.f.values.notes[first].loc =
                self.f.add_location(stoac_ir::Location { line: 0, column: 0, ..location });
        }
        insts[1..].iter().for_each(|&inst| self.f.erase(inst));
        Some(())
    }
}
