//! The `run` command: choosing what to measure, and keeping the results.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;

use crate::compilers::{Kind, Toolbox, build_stoac};
use crate::corpus::{CORPUS, FrontEnd};
use crate::measure::Expected;
use crate::programs::{Origin, Program};
use crate::record::{Case, Mode, Run, STOAC};
use crate::shapes::{SHAPES, Shape};
use crate::sources::Sources;
use crate::{growth, history, measure, page, print, programs, provenance, summary};

const ROUNDS: u32 = 7;
const QUICK_ROUNDS: u32 = 3;
const SIZES: &[usize] = &[1_000, 4_000, 16_000, 64_000, 256_000];
const QUICK_SIZES: &[usize] = SIZES.split_at(3).0;

#[derive(clap::Args)]
pub struct Options {
    /// Only small programs and sizes, few rounds, and no peers on the shapes
    #[arg(long)]
    quick: bool,
    /// Measure this executable [default: a release build of the checkout]
    #[arg(long, value_name = "FILE")]
    stoac: Option<PathBuf>,
    /// The commit that --stoac was built from
    #[arg(long, requires = "stoac")]
    commit: Option<String>,
    /// A name for the run
    #[arg(long)]
    label: Option<String>,
    /// Also measure each .ll and .bc file in this folder
    #[arg(long, value_name = "FOLDER")]
    modules: Vec<PathBuf>,
    /// Only these programs and shapes, or the groups `corpus`, `modules` and `shapes`
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    only: Vec<String>,
    /// Only these modes
    #[arg(long, value_delimiter = ',')]
    modes: Vec<Mode>,
    /// How often each program is compiled and run [default: 7, or 3 with --quick]
    #[arg(long, value_parser = clap::value_parser!(u32).range(3..))]
    rounds: Option<u32>,
    /// Take llc, clang, llvm-link and tpde-llc from this folder, not from the PATH
    #[arg(long, value_name = "FOLDER")]
    tools: Option<PathBuf>,
    /// Neither link nor run any compiled code
    #[arg(long)]
    compile_only: bool,
    /// Do not write the page
    #[arg(long)]
    no_page: bool,
}

/// Gives false if stoac failed at anything.
pub fn run(options: &Options, history: &Path) -> Result<bool> {
    let (mut programs, shapes) = options.choose()?;
    // A history that cannot be read or written is better found before the measuring than after.
    history::append(history, &[])?;
    let (stoac, commit) = match &options.stoac {
        Some(path) => {
            (path.clone(), options.commit.as_deref().map(provenance::commit).transpose()?)
        }
        None => (build_stoac()?, provenance::checkout()),
    };
    let toolbox = Toolbox::find(&stoac, options.tools.as_deref())?;
    let front_end = front_end(&toolbox, &mut programs)?;
    ensure!(!programs.is_empty() || !shapes.is_empty(), "there is nothing to measure");

    let tools = toolbox.compilers.iter().map(|it| (it.name().into(), it.version.clone()));
    let mut run = Run {
        time: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        label: options.label.clone(),
        commit,
        machine: provenance::machine(),
        tools: tools.collect(),
        cases: Vec::new(),
        growth: Vec::new(),
    };
    let (settings, modes) = (options.program_settings(run.machine.cores), options.modes());
    for program in &programs {
        run.cases.extend(cases(&toolbox, front_end.as_ref(), &settings, program, &modes)?);
    }
    for shape in shapes {
        eprintln!("{}: measuring its growth", shape.name);
        run.growth.extend(growth::curves(&toolbox, &options.growth_settings(), shape, &modes)?);
    }

    // If the disk has filled, the figures are at least seen.
    let kept = history::append(history, std::slice::from_ref(&run));
    kept.and(print(&summary::results(&run)))?;
    if !options.no_page {
        page::write(history)?;
    }
    Ok(run.failures().all(|(compiler, ..)| compiler != STOAC))
}

/// What the corpus needs, if any of it is wanted. Without clang, it is taken out of `programs`.
fn front_end<'a>(
    toolbox: &'a Toolbox,
    programs: &mut Vec<Program>,
) -> Result<Option<FrontEnd<'a>>> {
    let is_users = |program: &Program| matches!(program.origin, Origin::File(_));
    if programs.iter().all(is_users) {
        return Ok(None);
    }
    let (Some(clang), Some(llvm_link)) = (toolbox.get(Kind::Clang), &toolbox.llvm_link) else {
        eprintln!("the corpus is left out: making its IR needs clang and llvm-link");
        programs.retain(is_users);
        return Ok(None);
    };
    Ok(Some(FrontEnd { clang, llvm_link, sources: Sources::fetch()? }))
}

fn cases(
    toolbox: &Toolbox,
    front_end: Option<&FrontEnd>,
    settings: &measure::Settings,
    Program { name, origin }: &Program,
    modes: &[Mode],
) -> Result<Vec<Case>> {
    // One expectation for all modes, so that they check each other where there is no peer.
    let mut expected = match origin {
        Origin::Corpus(_) => Expected::Success,
        Origin::File(_) => Expected::Unknown,
    };
    let case = |&mode: &Mode| {
        let module = match origin {
            Origin::Corpus(library) => front_end.expect("a front end").module(library, mode)?,
            Origin::File(path) => path.clone(),
        };
        eprintln!("{} {mode}: measuring", summary::printable(name));
        measure::case(toolbox, settings, name, mode, &module, &mut expected)
    };
    modes.iter().map(case).collect()
}

impl Options {
    fn choose(&self) -> Result<(Vec<Program>, Vec<&'static Shape>)> {
        let mut programs: Vec<_> = CORPUS
            .iter()
            .map(|it| Program { name: it.name.into(), origin: Origin::Corpus(it) })
            .collect();
        for folder in &self.modules {
            programs.extend(programs::in_folder(folder)?);
        }
        let mut known = BTreeSet::from(["corpus", "modules", "shapes"]);
        for name in programs.iter().map(|it| &*it.name).chain(SHAPES.iter().map(|it| it.name)) {
            ensure!(known.insert(name), "two modules are called {name:?}; rename a folder");
        }
        if let Some(name) = self.only.iter().find(|name| !known.contains(name.as_str())) {
            bail!("nothing is called {name:?}; the names are {known:?}");
        }

        let is_named = |name: &str| self.only.iter().any(|it| it == name);
        let has_group = |group| self.only.is_empty() || is_named(group);
        programs.retain(|program| {
            is_named(&program.name)
                || match program.origin {
                    Origin::Corpus(library) => {
                        has_group("corpus") && (library.is_small || !self.quick)
                    }
                    Origin::File(_) => has_group("modules"),
                }
        });
        let shapes = SHAPES.iter().filter(|shape| is_named(shape.name) || has_group("shapes"));
        Ok((programs, shapes.collect()))
    }

    fn modes(&self) -> Vec<Mode> {
        let is_chosen = |mode: &Mode| self.modes.is_empty() || self.modes.contains(mode);
        Mode::value_variants().iter().copied().filter(is_chosen).collect()
    }

    fn program_settings(&self, cores: u32) -> measure::Settings {
        let doubled = |&threads: &u32| (threads < cores).then(|| cores.min(2 * threads));
        measure::Settings {
            rounds: self.rounds.unwrap_or(if self.quick { QUICK_ROUNDS } else { ROUNDS }),
            threads: std::iter::successors(Some(1), doubled).collect(),
            runs_programs: !self.compile_only,
        }
    }

    fn growth_settings(&self) -> growth::Settings {
        growth::Settings {
            sizes: if self.quick { QUICK_SIZES } else { SIZES },
            has_peers: !self.quick,
            runs_programs: !self.compile_only,
        }
    }
}
