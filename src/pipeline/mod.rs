//! Takes one module through the stages, on the current rayon pool.
//!
//! The reader indexes the module. Then each definition goes from its bytes to its piece of the
//! output on one [`Worker`], while it is hot in that core's cache, and only the piece is kept.

mod failure;
pub mod inspection;
mod queue;
mod worker;

use stoac_ir::print::Printer;
use stoac_ir::profile::Profile;
use stoac_ir::read::read_module;
use stoac_ir::verify::verify_module;
use stoac_ir::{DataLayout, GlobalId, Module, ReadOptions, Result, Source, TargetHeader};
pub use stoac_isel::Relocation;
pub use stoac_passes::ir::Pipeline;
pub use stoac_targets::{FileType, OutputOptions};
use stoac_targets::{Plan, Syntax, Target, TargetRequest};

pub use failure::{Cause, Failure, guard};
use inspection::Inspection;
use queue::for_each_definition;
use worker::{BackEnd, Worker};

pub struct Options {
    /// `-O1` and up.
    pub optimize: bool,
    pub passes: Pipeline,
    pub verify_each: bool,
    pub triple: Option<String>,
    pub arch: Option<String>,
    pub cpu: String,
    pub features: Vec<String>,
    pub output: OutputOptions,
    pub alias_analysis: bool,
    pub verify_machine_code: bool,
    pub stats: bool,
    pub time_stages: bool,
    pub inspection: Inspection,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            optimize: true,
            passes: Pipeline::default(),
            verify_each: false,
            triple: None,
            arch: None,
            cpu: String::new(),
            features: Vec::new(),
            output: OutputOptions::default(),
            alias_analysis: true,
            verify_machine_code: false,
            stats: false,
            time_stages: false,
            inspection: Inspection::default(),
        }
    }
}

impl Options {
    /// An empty record of what these options ask to see.
    pub fn new_profile(&self) -> Profile {
        let timer =
            if self.inspection.trace { Profile::traced() } else { Profile::new(self.time_stages) };
        timer.with_inspector(self.inspection.inspector())
    }

    /// Whether the compile itself is watched or steered, so that no stored output can stand for it.
    pub fn is_inspected(&self) -> bool {
        self.stats || self.time_stages || self.inspection != Inspection::default()
    }

    fn target(&self, header: &TargetHeader) -> Result<Target> {
        Target::new(TargetRequest {
            triple: self.triple.as_deref().or(header.triple.as_deref()),
            arch: self.arch.as_deref(),
            cpu: &self.cpu,
            features: &self.features.join(","),
        })
    }
}

/// What a module is read for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// [`compile`]. Types are measured as the target measures them.
    Compile,
    /// [`print()`] or [`check`]. Names are kept, and a module with a data layout may have any target.
    Print,
}

/// Indexes a module and checks its globals. Bodies and initializers are left for the workers.
pub fn read(
    source: Source,
    purpose: Purpose,
    options: &Options,
    profile: &mut Profile,
) -> Result<Module> {
    let started = profile.start();
    let data_layout = |header: &TargetHeader| match &header.data_layout {
        Some(own) if purpose == Purpose::Print && !own.is_empty() => DataLayout::parse(own),
        _ => DataLayout::parse(options.target(header)?.data_layout()),
    };
    let keep_names = purpose == Purpose::Print || options.inspection.shows_ir();
    let mut module = read_module(source, &ReadOptions { data_layout: &data_layout, keep_names })?;
    if options.triple.is_some() {
        module.target.triple.clone_from(&options.triple);
    }
    verify_module(&module)?;
    profile.finish("index", started);
    Ok(module)
}

/// Runs the passes, if there are any. The module then gives the bodies that they made.
pub fn optimize(
    module: &mut Module,
    options: &Options,
    profile: &mut Profile,
) -> Result<(), Failure> {
    if options.passes.is_empty() {
        return Ok(());
    }
    let how = stoac_passes::ir::Options { verify_each: options.verify_each };
    stoac_passes::ir::optimize(module, &options.passes, how, profile).map_err(|fault| {
        fault.cause.map_or_else(Failure::bug, Failure::from).within(&module.globals[fault.global])
    })
}

/// Returns the object file or the assembly text, or else what `-stop-after` leaves.
pub fn compile(
    module: &Module,
    options: &Options,
    profile: &mut Profile,
) -> Result<Vec<u8>, Failure> {
    if options.inspection.stops_at_ir() {
        return print(module, options, profile).map(String::into_bytes);
    }
    let (target, start) = (options.target(&module.target)?, profile.checkpoint());
    if let Some(file) = write(module, &target, options.output, options, profile)? {
        return Ok(file);
    }
    profile.rewind(start);
    let as_text =
        OutputOptions { file_type: FileType::Assembly, syntax: Syntax::Usual, ..options.output };
    let text = write(module, &target, as_text, options, profile)?.expect("text for any assembly");
    let started = profile.start();
    let file = target.assemble(&text)?;
    profile.finish("assemble", started);
    Ok(file)
}

/// `None` for an object that only an assembler can make.
fn write(
    module: &Module,
    target: &Target,
    output: OutputOptions,
    options: &Options,
    profile: &mut Profile,
) -> Result<Option<Vec<u8>>, Failure> {
    let plan = Plan::new(module, target, output)?;
    if plan.needs_text() {
        return Ok(None);
    }
    let back_end = BackEnd { target, plan: &plan };
    let pieces = on_workers(module, options, profile, |worker, id| worker.compile(id, back_end))?;
    if options.inspection.stop_after.is_some() {
        return Ok(Some(std::mem::take(&mut profile.inspector().remains).into_bytes()));
    }

    let started = profile.start();
    let file = plan.finish(pieces)?;
    profile.finish("write", started);
    Ok(file)
}

/// Returns the module as text.
pub fn print(module: &Module, options: &Options, profile: &mut Profile) -> Result<String, Failure> {
    let printer = Printer::new(module);
    let bodies = on_workers(module, options, profile, |worker, id| worker.print(id, &printer))?;

    let started = profile.start();
    let text = printer.finish(bodies)?;
    profile.finish("write", started);
    Ok(text)
}

/// Does what [`print()`] does, short of printing.
pub fn check(module: &Module, options: &Options, profile: &mut Profile) -> Result<(), Failure> {
    on_workers(module, options, profile, |worker, id| worker.read(id).map(|_| None::<()>)).map(drop)
}

/// Calls `work` on each definition. Returns what it gives, in input order.
fn on_workers<'a, T: Send>(
    module: &'a Module,
    options: &'a Options,
    profile: &mut Profile,
    work: impl Fn(&mut Worker<'a>, GlobalId) -> Result<Option<T>> + Sync,
) -> Result<Vec<T>, Failure> {
    let work = |worker: &mut Worker<'a>, id| {
        let entered = worker.profile.enter(module, id);
        let result = work(worker, id);
        worker.profile.leave(module, id, entered);
        result
    };
    if profile.needs_order() {
        let mut worker = Worker::new(module, options, std::mem::take(profile));
        let results = (module.globals.iter().filter(|it| it.1.definition.is_some()))
            .map(|(id, global)| guard(|| work(&mut worker, id)).map_err(|it| it.within(global)))
            .filter_map(Result::transpose)
            .collect();
        *profile = worker.profile;
        return results;
    }
    let new_worker = || Worker::new(module, options, profile.fork());
    let (results, workers) = for_each_definition(module, new_worker, work)?;
    for worker in &workers {
        profile.merge(&worker.profile);
    }
    Ok(results)
}
