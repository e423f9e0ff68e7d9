//! The optimising register allocator: a global plan, and a local sweep that follows it.
//!
//! 1. [`liveness`] gives every value its live range, with holes.
//! 2. [`mod@coalesce`] joins values that should share a register into webs.
//! 3. [`plan`] hands out registers, to the heaviest webs first. A web that fits nowhere is split:
//!    it keeps a register between the calls and loops that want it ([`survey`]).
//! 4. [`sweep`] walks the code forwards, knowing what each register holds. It meets the operands'
//!    constraints, and spills, reloads and rematerializes as late as it can. [`edges`] makes the
//!    predecessors of a join agree.
//!
//! The plan is only advice, and the sweep is right whatever it says. So every search before the
//! sweep can stop when its [`Fuel`] runs out, and the time is near-linear.

mod choice;
mod coalesce;
mod edges;
mod liveness;
mod occupancy;
mod operands;
mod parallel;
mod plan;
mod slots;
mod survey;
mod sweep;

use stoac_ir::Result;
use stoac_ir::analysis::{Cfg, Loops};

use super::wrap::Wrapping;
use super::{Context, Registers};

#[derive(Default)]
pub struct Scratch {
    liveness: liveness::Liveness,
    webs: coalesce::Webs,
    plan: plan::Plan,
    sweep: sweep::Scratch,
}

pub fn coalesce(context: &mut Context<'_>) -> Result<()> {
    keep_apart(context)?;
    let Scratch { liveness, webs, .. } = &mut context.scratch.allocate;
    webs.join_all(context.function, &context.registers, liveness, context.profile);
    Ok(())
}

/// Makes each value a web of its own.
pub fn keep_apart(context: &mut Context<'_>) -> Result<()> {
    let super::Scratch { cfg, loops, allocate, .. } = &mut *context.scratch;
    allocate.liveness.compute(context.function, cfg, loops);
    allocate.webs.reset(context.function, &context.registers, &allocate.liveness);
    Ok(())
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let super::Scratch { cfg, loops, wrapping, allocate, .. } = &mut *context.scratch;
    let Scratch { liveness, webs, plan, sweep } = allocate;
    let facts = Facts { registers: &context.registers, cfg, loops, wrapping, liveness, webs };
    plan.make(context.function, facts, context.profile);
    sweep::run(context.function, context.target, facts, plan, sweep, context.profile)
}

/// What is known before planning.
#[derive(Clone, Copy)]
struct Facts<'a> {
    registers: &'a Registers,
    cfg: &'a Cfg,
    loops: &'a Loops,
    wrapping: &'a Wrapping,
    liveness: &'a liveness::Liveness,
    webs: &'a coalesce::Webs,
}

/// The cost of an instruction that runs at `frequency`: its time, and something for its size.
/// Estimates fall off quickly behind a few branches, so the size also keeps them in check.
#[inline]
fn cost(frequency: f32) -> f32 {
    frequency + (0.08 + 64.0 * frequency).min(0.3)
}

/// Steps that a search may still take. Each search adds a little, so small ones always finish.
#[derive(Clone, Copy, Default)]
struct Fuel(usize);

impl Fuel {
    /// `rate` steps for each of a function's instructions, but fewer past the size of the largest
    /// that people write. In generated code of that size, thousands of values are in memory anyway.
    fn for_function(insts: usize, rate: usize) -> Self {
        const LARGE: usize = 1 << 15;
        Self(rate * (insts.min(LARGE) + insts.saturating_sub(LARGE) / 16))
    }

    #[inline]
    fn add(&mut self, steps: usize) {
        self.0 += steps;
    }

    #[inline]
    fn burn(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.checked_sub(steps)?;
        Some(())
    }
}
