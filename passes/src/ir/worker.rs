//! One thread's part in a sweep: it takes a definition, runs the passes, and stores the result.

use stoac_ir::analysis::Cfg;
use stoac_ir::print::Dumper;
use stoac_ir::profile::Profile;
use stoac_ir::verify::{Verifier, verify_constants, verify_initializer};
use stoac_ir::{Function, GlobalId, GlobalKind, Module, Packer, ReadScratch, Result};

use super::call_graph::CallGraph;
use super::levels::When;
use super::pipeline::Step;
use super::program::{Definition, Program, Sweep};
use super::table::Work;
use super::{Context, inline, inspect, references};

pub struct Worker<'a> {
    cx: Context<'a>,
    sweep: Sweep<'a>,
    read: ReadScratch,
    verifier: Verifier,
    packer: Packer,
    scanner: references::Scanner,
    /// The constants from outside a body, and then its copy for the verifier.
    spare: Function,
}

impl<'a> Worker<'a> {
    pub fn new(
        module: &'a Module,
        program: &'a Program,
        graph: &'a CallGraph,
        sweep: Sweep<'a>,
        profile: Profile,
    ) -> Self {
        let (f, analyses, scratch, summary, inferred) = Default::default();
        let dumper = Dumper::new(module);
        let cx = Context {
            module,
            program,
            graph,
            f,
            summary,
            inferred,
            analyses,
            scratch,
            profile,
            dumper,
        };
        let (read, verifier, packer, scanner, spare) = Default::default();
        Self { cx, sweep, read, verifier, packer, scanner, spare }
    }

    pub fn into_profile(self) -> Profile {
        self.cx.profile
    }

    pub fn run(&mut self, id: GlobalId) -> Result<()> {
        let mut definition = std::mem::take(&mut *self.cx.program.write(id));
        if self.sweep.is_first {
            self.read_constants(id, &mut definition)?;
        }
        let global = &self.cx.module.globals[id];
        if global.kind == GlobalKind::Function && global.definition.is_some() {
            let entered = self.cx.profile.enter(self.cx.module, id);
            match definition.body.take() {
                Some(body) => {
                    body.unpack(&mut self.cx.f);
                    self.cx.f.restart();
                }
                None => self.read_body(id)?,
            }
            self.cx.summary = definition.summary;
            self.run_passes(&mut definition.was_skipped);
            self.store(&mut definition);
            self.cx.profile.leave(self.cx.module, id, entered);
        }
        *self.cx.program.write(id) = definition;
        Ok(())
    }

    fn read_constants(&mut self, id: GlobalId, definition: &mut Definition) -> Result<()> {
        let (module, constants) = (self.cx.module, &mut self.spare);
        let global = &module.globals[id];
        constants.reset(id);
        if let Some(personality) = global.personality {
            let value = module.read_constant(personality, constants, &mut self.read)?;
            definition.summary.personality = Some((personality, constants.as_global(value)));
        }
        for constant in global.rare.iter().flat_map(|rare| [rare.prefix, rare.prologue]).flatten() {
            module.read_constant(constant, constants, &mut self.read)?;
        }
        match global.definition.filter(|_| global.kind != GlobalKind::Function) {
            Some(initializer) => {
                let value = module.read_constant(initializer, constants, &mut self.read)?;
                verify_initializer(module, id, constants, value)?;
            }
            None => verify_constants(module, constants)?,
        }
        definition.from_constants.extend(references::of_constants(constants));
        definition.from_constants.extend(references::of_association(module, global)?);
        Ok(())
    }

    fn read_body(&mut self, id: GlobalId) -> Result<()> {
        let Context { module, f, analyses, profile, .. } = &mut self.cx;
        let started = profile.start();
        module.read_body(id, f, &mut self.read)?;
        f.restart();
        profile.finish("read", started);
        let started = profile.start();
        self.verifier.function(module, f, analyses.cfg(f))?;
        profile.finish("verify", started);
        Ok(())
    }

    fn run_passes(&mut self, was_skipped: &mut bool) {
        self.cx.tidy();
        let is_optimized = self.cx.is_optimized();
        let (before, is_left_behind) = (self.cx.profile.totals(), *was_skipped);
        for &Step { pass, when } in self.sweep.steps {
            let is_due = match when {
                When::Always => true,
                When::After(events) => events
                    .iter()
                    .any(|&event| self.cx.profile.total(event) > before[event as usize]),
                When::Staying => {
                    *was_skipped = inline::is_expected_to_move(&self.cx);
                    !*was_skipped
                }
                When::LeftBehind => is_left_behind,
            };
            if !is_due || !is_optimized && !pass.is_required {
                continue;
            }
            let (Work::Function(run) | Work::BottomUp(run)) = pass.work else { continue };
            match self.cx.profile.is_inspected() {
                true => inspect::run_on_function(&mut self.cx, pass, run),
                false => self.cx.run(pass.name, run),
            }
            if self.sweep.options.verify_each
                && let Err(error) = self.verify()
            {
                panic!("{} broke the function: {error}", pass.name);
            }
        }
    }

    fn verify(&mut self) -> Result<()> {
        let (f, mut cfg) = (&mut self.cx.f, Cfg::default());
        for inst in super::instructions(f) {
            assert!(
                f.args(inst).iter().all(|&arg| !f.is_erased(arg)),
                "{} uses an erased value",
                f.op(inst)
            );
        }
        self.packer.pack(f, None).unpack(&mut self.spare);
        cfg.compute(&self.spare);
        let has_personality = self.cx.summary.personality.is_some();
        self.verifier.changed_function(self.cx.module, &self.spare, &cfg, has_personality)
    }

    fn store(&mut self, definition: &mut Definition) {
        let Context { module, f, analyses, summary, inferred, profile, .. } = &mut self.cx;
        let (started, cfg) = (profile.start(), analyses.cfg(f));
        definition.body = Some(self.packer.pack(f, self.sweep.sorts_blocks.then_some(cfg)));
        definition.from_body = self.scanner.of_body(f, self.packer.constants(), cfg.order());
        summary.measure(module, f);
        (definition.summary, definition.inferred) = (*summary, inferred.take());
        profile.finish("store", started);
    }
}
