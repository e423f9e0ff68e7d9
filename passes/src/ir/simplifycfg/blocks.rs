//! Blocks that need not be: those that continue their only predecessor, and those that only jump.
//!
//! Edges and phis are renamed in one pass at the end, because a switch or a phi may be very wide.

use smallvec::SmallVec;
use stoac_ir::{Block, Opcode, Value};

use super::{MAX_INPUTS, Sweep, jump_target, real_insts};
use crate::ir::{At, Walk};

pub fn merge(sweep: &mut Sweep) -> bool {
    let version = sweep.f.flow_version();
    sweep.scratch.heirs.refill(sweep.f.blocks.bound(), Block::NONE);
    for &head in sweep.cfg.order() {
        while let Some(tail) = jump_target(sweep.f, head).filter(|&it| sweep.has_one_entrance(it)) {
            let f = &mut *sweep.f;
            f.erase(f.terminator(head));
            let mut walk = Walk::of(f, tail);
            while let Some(inst) = walk.next(f) {
                match f.op(inst) {
                    Opcode::Phi => f.replace(inst, f.args(inst)[0]),
                    _ => f.move_to(inst, At::End(head)),
                }
            }
            f.blocks.succs[head] = f.blocks.succs[tail];
            f.erase_block(tail);
            sweep.scratch.heirs[tail] = head;
        }
    }
    if sweep.f.flow_version() == version {
        return false;
    }
    for &block in sweep.cfg.order() {
        let mut phis = Walk::of(sweep.f, block);
        while let Some(phi) = phis.next_phi(sweep.f) {
            for pred in sweep.f.incoming_blocks_mut(phi) {
                *pred = sweep.scratch.heirs[*pred].get().unwrap_or(*pred);
            }
        }
    }
    true
}

/// Sends the edges into a block that only jumps straight to its target.
pub fn bypass(sweep: &mut Sweep) -> bool {
    let mut changed = false;
    sweep.scratch.heirs.refill(sweep.f.blocks.bound(), Block::NONE);
    // Targets come first, so a chain of such blocks goes in one sweep.
    for &block in sweep.cfg.order()[1..].iter().rev() {
        if let Some(target) = sweep.bypassed(block) {
            sweep.scratch.heirs[block] = target;
            sweep.scratch.is_changed[target] = true;
            changed = true;
        }
    }
    for &block in sweep.cfg.order().iter().filter(|_| changed) {
        for index in 0..sweep.f.succs(block).len() {
            if let Some(target) = sweep.scratch.heirs[sweep.f.succs(block)[index]].get() {
                sweep.f.set_succ(block, index, target);
            }
        }
    }
    changed
}

impl Sweep<'_> {
    /// If `block` can be passed by, gives its target's phis their new inputs and returns the target.
    fn bypassed(&mut self, block: Block) -> Option<Block> {
        let (f, preds) = (&*self.f, self.cfg.preds(block));
        let first_target = jump_target(f, block)?;
        let target = self.scratch.heirs[first_target].get().unwrap_or(first_target);
        let is_empty = real_insts(f, block).find(|&inst| f.op(inst) != Opcode::Phi)
            == Some(f.terminator(block));
        let is_plain = |&pred: &Block| {
            matches!(f.op(f.terminator(pred)), Opcode::Br | Opcode::Switch | Opcode::Invoke)
        };
        if !is_empty
            || f.is_address_taken(block)
            || self.cfg.has_back_edge(block)
            || !preds.iter().all(is_plain)
        {
            return None;
        }
        let Some(first_phi) = f.phis(target).next() else {
            return f.phis(block).next().is_none().then_some(target);
        };
        // A loop keeps its one way in and its one way back.
        if self.cfg.has_back_edge(target) || f.args(first_phi).len() + preds.len() > MAX_INPUTS {
            return None;
        }
        let input = |phi: Value, pred: Block| match f.input_from(phi, block) {
            own if f.block_of(own) == block => f.input_from(own, pred),
            input => input,
        };
        // A predecessor that enters the target already must bring it the same values.
        let agrees = |&pred: &Block| {
            f.input_index(first_phi, pred).is_none()
                || f.phis(target).all(|phi| f.input_from(phi, pred) == input(phi, pred))
        };
        if !preds.iter().all(agrees) {
            return None;
        }
        let inputs = f.phis(target).flat_map(|phi| preds.iter().map(move |&pred| (phi, pred)));
        let inputs: SmallVec<[_; 16]> =
            inputs.map(|(phi, pred)| (phi, input(phi, pred), pred)).collect();
        if !self.phis_only_feed(block, target) {
            return None;
        }
        inputs.into_iter().for_each(|(phi, value, pred)| self.f.add_input(phi, value, pred));
        Some(target)
    }

    /// Whether the phis of `block` are used by nothing but the phis of `target`, on that edge.
    fn phis_only_feed(&mut self, block: Block, target: Block) -> bool {
        if self.f.phis(block).next().is_none() {
            return true;
        }
        if self.scratch.is_changed[target] {
            return false;
        }
        let f = &*self.f;
        let passed =
            f.phis(target).filter(|&phi| f.block_of(f.input_from(phi, block)) == block).count();
        let (mut phis, mut uses) = (Walk::of(f, block), 0);
        while let Some(phi) = phis.next_phi(self.f) {
            uses += self.uses(phi) as usize;
        }
        uses == passed
    }
}
