//! The passes between selection and encoding.

mod allocate;
mod check;
mod frame;
mod frequency;
mod hoist;
pub mod inspect;
mod layout;
mod local;
mod moves;
mod registers;
mod scavenge;
mod target;
#[cfg(test)]
mod tests;
mod wrap;

use stoac_ir::Result;
use stoac_ir::analysis::{Cfg, Loops};
use stoac_ir::machine::MachineFunction;
use stoac_ir::profile::Profile;

use registers::Registers;
pub use target::{MachineTarget, ShortOffsets};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub optimize: bool,
    /// Checks selection's output and the allocation, and panics at a fault.
    pub verify: bool,
}

/// A worker's memory for the machine passes.
#[derive(Default)]
pub struct Scratch {
    cfg: Cfg,
    loops: Loops,
    frequency: frequency::Scratch,
    hoist: hoist::Scratch,
    wrapping: wrap::Wrapping,
    allocate: allocate::Scratch,
    local: local::Scratch,
    frame: frame::Scratch,
    scavenge: scavenge::Scratch,
    layout: layout::Scratch,
    /// The function as selection made it, for the checker.
    original: MachineFunction,
}

/// What every pass works on.
struct Context<'a> {
    function: &'a mut MachineFunction,
    target: &'a dyn MachineTarget,
    registers: Registers,
    optimize: bool,
    scratch: &'a mut Scratch,
    profile: &'a mut Profile,
}

type Work = fn(&mut Context<'_>) -> Result<()>;

struct Pass {
    /// What flags call it. Rows with one name are the parts, or the kinds, of one pass.
    name: &'static str,
    /// What its time is counted as.
    stage: &'static str,
    when: fn(Options) -> bool,
    run: Work,
    role: Role,
}

#[derive(Clone, Copy)]
enum Role {
    Required,
    /// It may be turned off, along with its later parts. This is then done in its place.
    Optional(Option<Work>),
    /// It changes nothing, and flags do not know it.
    Check,
}

const ALWAYS: fn(Options) -> bool = |_| true;
const OPTIMIZING: fn(Options) -> bool = |options| options.optimize;

const fn required(name: &'static str, when: fn(Options) -> bool, run: Work) -> Pass {
    Pass { name, stage: name, when, run, role: Role::Required }
}

const fn optional(name: &'static str, when: fn(Options) -> bool, run: Work) -> Pass {
    Pass { role: Role::Optional(None), ..required(name, when, run) }
}

const fn checking(name: &'static str, run: Work) -> Pass {
    Pass { role: Role::Check, ..required(name, |options| options.verify, run) }
}

impl Pass {
    const fn timed_as(self, stage: &'static str) -> Self {
        Self { stage, ..self }
    }

    const fn or_else(self, instead: Work) -> Self {
        Self { role: Role::Optional(Some(instead)), ..self }
    }
}

const PIPELINE: &[Pass] = &[
    checking("check selection", check::selection),
    required("frequencies", OPTIMIZING, frequency::run),
    optional("hoist-constants", OPTIMIZING, hoist::run).timed_as("hoist constants"),
    optional("shrink-wrap", OPTIMIZING, wrap::propose),
    checking("check allocation", check::remember),
    optional("coalesce", OPTIMIZING, allocate::coalesce).or_else(allocate::keep_apart),
    required("allocate", OPTIMIZING, allocate::run),
    required("allocate", |options| !options.optimize, local::run).timed_as("allocate locally"),
    checking("check allocation", check::allocation),
    required("shrink-wrap", OPTIMIZING, wrap::settle),
    required("reserve-slot", ALWAYS, scavenge::reserve).timed_as("reserve emergency slot"),
    required("frame", ALWAYS, frame::run),
    required("scavenge", ALWAYS, scavenge::run),
    optional("forward-jumps", ALWAYS, layout::forward_jumps).timed_as("forward jumps"),
    optional("block-layout", OPTIMIZING, layout::arrange).timed_as("block layout"),
    optional("peephole", OPTIMIZING, peephole),
];

/// Takes `function` from selection's SSA form to code that is ready to encode.
pub fn run(
    function: &mut MachineFunction,
    target: &dyn MachineTarget,
    options: Options,
    scratch: &mut Scratch,
    profile: &mut Profile,
) -> Result<()> {
    let mut context = Context::new(function, target, options, scratch, profile);
    let mut passes = PIPELINE.iter().filter(|pass| (pass.when)(options));
    passes.try_for_each(|pass| context.run(pass.stage, pass.run))
}

impl<'a> Context<'a> {
    #[inline]
    fn new(
        function: &'a mut MachineFunction,
        target: &'a dyn MachineTarget,
        options: Options,
        scratch: &'a mut Scratch,
        profile: &'a mut Profile,
    ) -> Self {
        let registers = Registers::new(target.registers(), &function.frame);
        scratch.wrapping.cancel();
        Self { function, target, registers, optimize: options.optimize, scratch, profile }
    }

    #[inline]
    fn run(&mut self, stage: &'static str, work: Work) -> Result<()> {
        let started = self.profile.start();
        work(self)?;
        self.profile.finish(stage, started);
        Ok(())
    }
}

fn peephole(context: &mut Context<'_>) -> Result<()> {
    context.target.peephole(context.function);
    Ok(())
}
