//! The stages that one definition goes through, and the memory that they reuse.

use stoac_ir::analysis::Cfg;
use stoac_ir::inspect::{GraphKind, Inspector, Level};
use stoac_ir::machine::MachineFunction;
use stoac_ir::print::{Dumper, PrintScratch, Printer, Text};
use stoac_ir::profile::{Counter, Profile};
use stoac_ir::verify::{Verifier, verify_initializer};
use stoac_ir::{Attr, Function, GlobalId, GlobalKind, Module, ReadScratch, Result, Value};
use stoac_isel::inspect::{BUILD, FOLD, SELECT};
use stoac_passes::machine;
use stoac_targets::{Piece, Plan, Target};

use super::Options;

/// What is fixed for a whole module before its code is made.
#[derive(Clone, Copy)]
pub struct BackEnd<'a> {
    pub target: &'a Target,
    pub plan: &'a Plan<'a>,
}

/// One thread's state. It holds one definition at a time, and the next one overwrites it.
pub struct Worker<'a> {
    module: &'a Module,
    options: &'a Options,
    pub profile: Profile,
    /// A body, or the constants of an initializer.
    function: Function,
    cfg: Cfg,
    machine: MachineFunction,
    scratch: Scratch,
    dumper: Dumper<'a>,
}

#[derive(Default)]
struct Scratch {
    read: ReadScratch,
    verifier: Verifier,
    select: stoac_isel::Scratch,
    machine: machine::Scratch,
    encode: stoac_targets::Scratch,
    print: PrintScratch,
}

/// What a worker has read.
pub enum Definition {
    Body,
    /// The initializer of a variable, or the target of an alias or an ifunc.
    Constant(Value),
}

impl<'a> Worker<'a> {
    pub fn new(module: &'a Module, options: &'a Options, profile: Profile) -> Self {
        let select = stoac_isel::Scratch::new(options.inspection.reachability);
        Self {
            module,
            options,
            profile,
            function: Function::default(),
            cfg: Cfg::default(),
            machine: MachineFunction::default(),
            scratch: Scratch { select, ..Scratch::default() },
            dumper: Dumper::new(module),
        }
    }

    /// Takes a definition through every stage. One that is not emitted is only verified, and
    /// one that an inspector stops gives no piece either.
    pub fn compile(&mut self, id: GlobalId, back_end: BackEnd) -> Result<Option<Piece>> {
        let definition = self.read(id)?;
        if !self.module.globals[id].is_emitted() {
            return Ok(None);
        }
        match definition {
            Definition::Body => self.compile_body(back_end),
            Definition::Constant(value) => self.timed("encode data", |this| {
                back_end.plan.global(id, &this.function, value).map(Some)
            }),
        }
    }

    /// The text of a function. Any other definition is only verified.
    pub fn print(&mut self, id: GlobalId, printer: &Printer) -> Result<Option<(GlobalId, Text)>> {
        let Definition::Body = self.read(id)? else { return Ok(None) };
        let text =
            self.timed("print", |this| printer.function(&this.function, &mut this.scratch.print))?;
        Ok(Some((id, text)))
    }

    /// Decodes and verifies a definition.
    pub fn read(&mut self, id: GlobalId) -> Result<Definition> {
        let (module, global) = (self.module, &self.module.globals[id]);
        let Some(constant) = global.definition.filter(|_| global.kind != GlobalKind::Function)
        else {
            return self.read_body(id).map(|()| Definition::Body);
        };
        self.timed("read data", |this| {
            this.function.reset(id);
            let value =
                module.read_constant(constant, &mut this.function, &mut this.scratch.read)?;
            verify_initializer(module, id, &this.function, value)?;
            Ok(Definition::Constant(value))
        })
    }

    fn read_body(&mut self, id: GlobalId) -> Result<()> {
        let module = self.module;
        self.timed("read", |this| {
            module.read_body(id, &mut this.function, &mut this.scratch.read)
        })?;
        if self.options.stats {
            let insts = self.function.layout.iter().flat_map(|&block| self.function.insts(block));
            self.profile.count(Counter::Instructions, insts.count());
            self.profile.count(Counter::Functions, 1);
        }
        self.timed("verify", |this| {
            this.cfg.compute(&this.function);
            // The optimiser has verified the input, and this is its own work.
            if !this.options.passes.is_empty() && !cfg!(debug_assertions) {
                return Ok(());
            }
            this.scratch.verifier.function(module, &this.function, &this.cfg)
        })?;
        if self.options.inspection.requests.draws_cfg {
            let draw = |title: &str| self.dumper.graph(&self.function, title);
            self.profile.inspector().draw(GraphKind::Cfg, draw);
        }
        Ok(())
    }

    fn compile_body(&mut self, BackEnd { target, plan }: BackEnd) -> Result<Option<Piece>> {
        let Self { module, options, profile, function, cfg, machine, scratch, dumper } = self;
        let attrs = module.function_attrs(module.globals[function.id].attrs);
        let optimize = options.optimize && !attrs.has(Attr::OptNone);
        let isa = target.isa();

        if !optimize {
            plan.keep_variables(function)?;
        }
        let alias_analysis = optimize && options.alias_analysis;
        let select =
            stoac_isel::Options { optimize, alias_analysis, relocation: plan.relocation() };
        let request = stoac_isel::Request { module, function, cfg, options: select };
        if profile.is_inspected() {
            profile.inspector().before(BUILD.name, Level::Ir, |_| dumper.text(function));
        }
        isa.select(&request, &mut scratch.select, machine, profile)?;

        let passes = machine::Options { optimize, verify: options.verify_machine_code };
        let memory = &mut scratch.machine;
        if !profile.is_inspected() {
            machine::run(machine, isa, passes, memory, profile)?;
        } else if ends_at_selection(profile.inspector(), machine, target, module)
            || machine::inspect::run(machine, isa, module, passes, memory, profile)?.is_break()
        {
            return Ok(None);
        }

        let started = profile.start();
        let piece = plan.function(function, machine, &mut scratch.encode, profile)?;
        profile.finish("encode", started);
        Ok(Some(piece))
    }

    fn timed<T>(&mut self, stage: &'static str, work: impl FnOnce(&mut Self) -> T) -> T {
        let started = self.profile.start();
        let result = work(self);
        self.profile.finish(stage, started);
        result
    }
}

/// Shows an inspector what selection has made. True if the function goes no further.
fn ends_at_selection(
    inspector: &mut Inspector,
    function: &MachineFunction,
    target: &Target,
    module: &Module,
) -> bool {
    if [BUILD, FOLD].iter().any(|pass| inspector.requests().stop_after == Some(pass.name)) {
        return true;
    }
    let dump = |_: &Inspector| machine::inspect::dump(function, target.isa(), module);
    inspector.after(SELECT.name, Level::Machine, dump);
    inspector.stops(SELECT.name, Level::Machine, dump)
}
