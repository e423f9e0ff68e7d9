//! Runs a pipeline over a module.
//!
//! Neighbouring function passes make one sweep: a worker takes a body through all of them while
//! it is hot in the cache, and stores it packed. In the end the module's decoder is replaced
//! by one that unpacks them, so the printer and the back end read them like any input.

use std::sync::{Arc, OnceLock, RwLock, RwLockReadGuard, RwLockWriteGuard};

use stoac_ir::profile::Profile;
use stoac_ir::store::Column;
use stoac_ir::{
    Decoder, Deferred, Function, GlobalId, MetaNode, Module, Packed, ReadScratch, Result, Value,
};

use super::attributes::Inferred;
use super::call_graph::CallGraph;
use super::inline::Summary;
use super::pipeline::Step;
use super::references::Reference;
use super::table::Work;
use super::tasks::{Fault, Tasks};
use super::worker::Worker;
use super::{Pipeline, inspect};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Verifies a function after each pass, and panics at a fault.
    pub verify_each: bool,
}

/// What the optimiser holds for a global.
#[derive(Default)]
pub struct Definition {
    pub body: Option<Packed>,
    pub from_body: Vec<Reference>,
    /// From an initializer, an aliasee, a personality or the like.
    pub from_constants: Vec<Reference>,
    pub summary: Summary,
    pub inferred: Option<Inferred>,
    /// Whether passes were skipped because it was expected to be inlined.
    pub was_skipped: bool,
}

impl Definition {
    pub fn references(&self) -> impl Iterator<Item = Reference> {
        let personality = self.summary.personality.and_then(|it| it.1).map(Reference::opaque);
        self.from_body.iter().chain(&self.from_constants).copied().chain(personality)
    }
}

/// A task writes only its own definition, and reads only those of the tasks that it waited for.
#[derive(Default)]
pub struct Program(Column<GlobalId, RwLock<Definition>>);

impl Program {
    pub fn read(&self, id: GlobalId) -> RwLockReadGuard<'_, Definition> {
        self.0[id].read().expect("no writer panics")
    }

    pub fn write(&self, id: GlobalId) -> RwLockWriteGuard<'_, Definition> {
        self.0[id].write().expect("no writer panics")
    }

    pub fn get_mut(&mut self, id: GlobalId) -> &mut Definition {
        self.0[id].get_mut().expect("no writer panics")
    }
}

/// The function passes that run together.
#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    pub steps: &'a [Step],
    /// Whether the definitions are still in the input.
    pub is_first: bool,
    /// Whether bodies are stored in reverse postorder, as the inliner needs them.
    pub sorts_blocks: bool,
    pub options: Options,
}

/// Reads and verifies every definition, and runs the passes.
pub fn optimize(
    module: &mut Module,
    pipeline: &Pipeline,
    options: Options,
    profile: &mut Profile,
) -> Result<(), Fault> {
    let mut program = Program::default();
    (0..module.globals.bound()).for_each(|_| program.0.push(RwLock::default()));
    let is_bottom_up = |step: &Step| matches!(step.pass.work, Work::BottomUp(_));
    let sorts_blocks = pipeline.steps.iter().any(is_bottom_up);
    let (mut rest, mut is_first) = (&pipeline.steps[..], true);
    while is_first || !rest.is_empty() {
        if !is_first && let Work::Module(run) = rest[0].pass.work {
            let pass = rest[0].pass;
            let timed = |module: &mut Module, program: &mut Program, profile: &mut Profile| {
                let started = profile.start();
                run(module, program, profile);
                profile.finish(pass.name, started);
            };
            match profile.is_inspected() {
                true => inspect::run_on_module(module, &mut program, profile, pass, timed),
                false => timed(module, &mut program, profile),
            }
            rest = &rest[1..];
            continue;
        }
        // The call graph comes from the references that an earlier sweep found.
        let ends = |step: &Step| {
            matches!(step.pass.work, Work::Module(_)) || is_first && is_bottom_up(step)
        };
        let steps;
        (steps, rest) = rest.split_at(rest.iter().position(ends).unwrap_or(rest.len()));
        let sweep = Sweep { steps, is_first, sorts_blocks, options };
        sweep.run(module, &mut program, steps.iter().any(is_bottom_up), profile)?;
        is_first = false;
    }
    let input = Arc::new(OnceLock::new());
    let decoder = Box::new(Optimized { program, input: input.clone() });
    input.get_or_init(|| std::mem::replace(&mut module.decoder, decoder));
    Ok(())
}

impl Sweep<'_> {
    fn run(
        self,
        module: &mut Module,
        program: &mut Program,
        bottom_up: bool,
        profile: &mut Profile,
    ) -> Result<(), Fault> {
        let started = profile.start();
        let (mut tasks, mut graph) = (Tasks::new(module.globals.bound()), CallGraph::default());
        if bottom_up {
            graph = CallGraph::new(module, program, &mut tasks);
        } else {
            for (id, global) in module.globals.iter() {
                let stored = program.get_mut(id);
                let size = match self.is_first {
                    true => global.definition.map(|it| it.size).or(global.rare.as_ref().map(|_| 0)),
                    false => stored.body.as_ref().map(|_| stored.summary.size),
                };
                size.inspect(|&size| tasks.add(id, size as usize, []));
            }
        }
        profile.finish("schedule", started);

        let new_worker = |profile| Worker::new(module, program, &graph, self, profile);
        if profile.needs_order() {
            let mut worker = new_worker(std::mem::take(profile));
            let outcome = tasks.run_in_order(|id| worker.run(id));
            *profile = worker.into_profile();
            outcome?;
        } else {
            let workers = tasks.run(|| new_worker(profile.fork()), Worker::run)?;
            workers.into_iter().for_each(|worker| profile.merge(&worker.into_profile()));
        }

        let mut lists = stoac_ir::hash::HashMap::default();
        for id in (1..module.globals.bound() as u32).map(GlobalId).filter(|_| bottom_up) {
            let (definition, old) = (program.get_mut(id), module.globals[id].attrs);
            if let Some((constant, _)) = definition.summary.personality {
                module.globals[id].personality = Some(constant);
            }
            if let Some(inferred) = definition.inferred.take() {
                let attrs =
                    *lists.entry((old, inferred)).or_insert_with(|| inferred.apply(module, old));
                module.globals[id].attrs = attrs;
            }
        }
        Ok(())
    }
}

/// Gives the optimised bodies, and leaves the rest to the input's decoder.
struct Optimized {
    program: Program,
    input: Arc<OnceLock<Box<dyn Decoder>>>,
}

impl Decoder for Optimized {
    fn body(&self, _: &Module, function: &mut Function, _: &mut ReadScratch) -> Result<()> {
        let definition = self.program.read(function.id);
        definition.body.as_ref().expect("every body is stored").unpack(function);
        Ok(())
    }

    fn constant(
        &self,
        module: &Module,
        constant: Deferred,
        function: &mut Function,
        scratch: &mut ReadScratch,
    ) -> Result<Value> {
        self.input.wait().constant(module, constant, function, scratch)
    }

    fn metadata(&self, module: &Module, node: Deferred) -> Result<MetaNode> {
        self.input.wait().metadata(module, node)
    }
}
