//! Measures one program in one mode, with every compiler that has the mode.
//!
//! A first, untimed compile warms the caches and makes the code that is run. Then the compilers
//! take turns, in an order that is reversed each round, so that a drift in the machine's speed
//! meets all alike.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use object::{Object, ObjectSection, ObjectSymbol, SectionKind};

use crate::compilers::{Compiler, Kind, Toolbox, link_command};
use crate::process::{Failure, Finished, Limits, measure};
use crate::record::{Case, Metric, Mode, Results, digest};
use crate::samples::Samples;
use crate::summary::printable;

const COMPILE_LIMITS: Limits =
    Limits { cpu_seconds: 1800, elapsed_seconds: 3600, address_space: u64::MAX };
const RUN_LIMITS: Limits =
    Limits { cpu_seconds: 120, elapsed_seconds: 600, address_space: u64::MAX };
/// A program may print its own name, so that is the same whoever compiles it.
const PROGRAM: &str = "./program";

pub struct Settings {
    pub rounds: u32,
    /// In rising order, from 1.
    pub threads: Vec<u32>,
    pub runs_programs: bool,
}

/// How a program ends, and the digest of what it prints.
#[derive(PartialEq)]
pub struct Behaviour {
    pub status: i32,
    pub output: String,
}

/// What a program must do, whoever compiles it.
pub enum Expected {
    /// Whatever the first compiler's code does.
    Unknown,
    /// The same, and it must succeed.
    Success,
    /// A user's module that does not link, crashes or varies, through no fault of stoac's.
    NotRun,
    Like {
        behaviour: Behaviour,
        source: String,
    },
}

/// One compiler's files for one module.
pub struct Job<'a> {
    pub compiler: &'a Compiler,
    pub mode: Mode,
    module: &'a Path,
    folder: PathBuf,
}

impl<'a> Job<'a> {
    pub fn new(
        compiler: &'a Compiler,
        mode: Mode,
        module: &'a Path,
        scratch: &Path,
    ) -> Result<Self> {
        let folder = scratch.join(compiler.name());
        fs::create_dir_all(&folder)?;
        Ok(Self { compiler, mode, module, folder })
    }

    fn object(&self) -> PathBuf {
        self.folder.join("program.o")
    }

    pub fn compile(&self, flags: &[&str], limits: Limits) -> Result<Finished, Failure> {
        let mut command = self.compiler.command(self.mode, self.module, &self.object());
        measure(command.args(flags), limits)?.successfully()
    }

    pub fn link(&self) -> Result<(), Failure> {
        let linked =
            measure(&link_command(&self.object(), &self.folder.join(PROGRAM)), COMPILE_LIMITS);
        linked.and_then(Finished::successfully).map(drop).map_err(|it| format!("linking: {it}"))
    }

    /// Gives the program's CPU time.
    pub fn run(&self, expected: &mut Expected) -> Result<f64, Failure> {
        let mut finished = measure(Command::new(PROGRAM).current_dir(&self.folder), RUN_LIMITS);
        if matches!(expected, Expected::Success) {
            finished = finished.and_then(Finished::successfully);
        }
        let Finished { status, output, cpu_seconds, .. } =
            finished.map_err(|it| format!("its code: {it}"))?;
        let seen = Behaviour { status, output };
        match expected {
            Expected::Like { behaviour, .. } if *behaviour == seen => {}
            Expected::Like { source, .. } => {
                return Err(format!("the output or status of its code differs from {source}"));
            }
            _ => {
                let source = format!("that of {} in mode {}", self.compiler.name(), self.mode);
                *expected = Expected::Like { behaviour: seen, source };
            }
        }
        Ok(cpu_seconds)
    }

    /// The size of the object's code, and whether it defines `main`.
    fn inspect(&self) -> Result<(u64, bool)> {
        let bytes = fs::read(self.object())?;
        let file = object::File::parse(&*bytes)?;
        let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
        let has_main = file.symbol_by_name("main").is_some_and(|main| main.is_definition());
        Ok((code.map(|section| section.size()).sum(), has_main))
    }
}

struct Entrant<'a> {
    job: Job<'a>,
    is_linked: bool,
    results: Results,
    stages: BTreeMap<String, Samples>,
}

impl Entrant<'_> {
    /// Takes a step, unless an earlier one failed.
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<(), Failure>) {
        if self.results.failure.is_none()
            && let Err(failure) = step(self)
        {
            self.results = Results { failure: Some(failure), ..Results::default() };
            self.stages.clear();
        }
    }

    fn record(&mut self, metric: Metric, value: f64) {
        Samples::add(&mut self.results.metrics, metric, value);
    }

    fn prepare(&mut self, settings: &Settings, expected: &mut Expected) -> Result<(), Failure> {
        self.job.compile(&[], COMPILE_LIMITS)?;
        let (size, has_main) = self.job.inspect().map_err(|it| format!("its object: {it}"))?;
        self.record(Metric::CodeSize, size as f64);
        if !has_main || !settings.runs_programs || matches!(expected, Expected::NotRun) {
            return Ok(());
        }
        let (is_first, linked) = (matches!(expected, Expected::Unknown), self.job.link());
        // A user's module may be one of several that make a program, or need arguments.
        let is_excused = is_first && (linked.is_err() || self.job.compiler.kind != Kind::Stoac);
        // A second run shows whether it always does the same.
        let mut runs = 0..if is_first { 2 } else { 1 };
        match linked.and_then(|()| runs.try_for_each(|_| self.job.run(expected).map(drop))) {
            Err(failure) if is_excused => {
                let compiler = self.job.compiler.name();
                eprintln!("  the code is not run; with {compiler}, {}", printable(&failure));
                *expected = Expected::NotRun;
                Ok(())
            }
            outcome => {
                self.is_linked = true;
                outcome
            }
        }
    }

    fn take_turn(&mut self, settings: &Settings, expected: &mut Expected) -> Result<(), Failure> {
        let alone = self.job.compile(&[], COMPILE_LIMITS)?;
        self.record(Metric::CompileTime, alone.cpu_seconds);
        self.record(Metric::PeakMemory, alone.peak_bytes);
        let mut elapsed = alone.elapsed_seconds;
        if self.job.compiler.kind == Kind::Stoac {
            for &threads in &settings.threads {
                if threads > 1 {
                    let flag = format!("-j{threads}");
                    elapsed = self.job.compile(&[&flag], COMPILE_LIMITS)?.elapsed_seconds;
                }
                Samples::add(&mut self.results.threads, threads, elapsed);
            }
            // Reading the clock costs time, so this is a compile of its own.
            let report = self.job.compile(&["-time-passes"], COMPILE_LIMITS)?.errors;
            for (stage, seconds) in report.lines().filter_map(stage_time) {
                Samples::add(&mut self.stages, stage.to_owned(), seconds);
            }
        }
        self.record(Metric::ElapsedTime, elapsed);
        if self.is_linked {
            let seconds = self.job.run(expected)?;
            self.record(Metric::RunTime, seconds);
        }
        Ok(())
    }
}

/// Reads a row of `-time-passes`, such as `0.0046 ( 69.6%)  build the DAG`.
fn stage_time(row: &str) -> Option<(&str, f64)> {
    let (times, stage) = row.split_once("%)")?;
    let seconds = times.split_once('(')?.0.trim().parse().ok()?;
    Some((stage.trim(), seconds)).filter(|&(stage, _)| stage != "Total")
}

pub fn case(
    toolbox: &Toolbox,
    settings: &Settings,
    program: &str,
    mode: Mode,
    module: &Path,
    expected: &mut Expected,
) -> Result<Case> {
    let input = fs::read(module).with_context(|| format!("cannot read {}", module.display()))?;
    let scratch = tempfile::tempdir()?;
    let mut entrants = Vec::new();
    for compiler in toolbox.for_mode(mode) {
        let job = Job::new(compiler, mode, module, scratch.path())?;
        let (results, stages) = Default::default();
        let mut entrant = Entrant { job, is_linked: false, results, stages };
        entrant.attempt(|entrant| entrant.prepare(settings, expected));
        entrants.push(entrant);
    }
    for _ in 0..settings.rounds {
        for entrant in &mut entrants {
            entrant.attempt(|entrant| entrant.take_turn(settings, expected));
        }
        entrants.reverse();
    }
    let results = entrants.into_iter().map(|Entrant { job, results, stages, .. }| {
        let stages = stages.into_iter().map(|(stage, times)| (stage, times.median())).collect();
        (job.compiler.name().to_owned(), Results { stages, ..results })
    });
    Ok(Case { program: program.into(), mode, input: digest(&input), results: results.collect() })
}
