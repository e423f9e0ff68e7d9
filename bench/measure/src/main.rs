//! Measures a `stoac` executable beside other compilers. `docs/benchmarks.md` is the manual.

mod compare;
mod compilers;
mod corpus;
mod export;
mod files;
mod growth;
mod history;
mod measure;
mod page;
mod process;
mod programs;
mod provenance;
mod record;
mod run;
mod samples;
mod shapes;
mod sources;
mod summary;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand};

use crate::compare::Verdict;
use crate::history::History;
use crate::shapes::SHAPES;

/// Measures stoac beside other compilers, and keeps a history and a dashboard.
///
/// The status is 1 for a regression or for a failure of stoac, and 2 for any other error.
#[derive(Parser)]
struct Arguments {
    /// The history [default: bench/results/history.json]
    #[arg(long, global = true, value_name = "FILE")]
    history: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Measure, add the run to the history, and write the page
    Run(run::Options),
    /// List the runs of the history
    List,
    /// Tell what changed between two runs, beyond noise
    Compare {
        /// A run's number, label or commit [default: the last before NEW with anything in common]
        old: Option<String>,
        /// Likewise [default: the last run]
        new: Option<String>,
        /// The least change that counts, in place of each metric's own
        #[arg(long, value_name = "PERCENT", value_parser = percentage)]
        threshold: Option<f64>,
    },
    /// Print a run as input for github-action-benchmark's `customSmallerIsBetter`
    Export {
        /// A run's number, label or commit [default: the last run]
        run: Option<String>,
    },
    /// Write the page, as index.html beside the history
    Page,
    /// Print a generated module
    Shape {
        #[arg(value_parser = PossibleValuesParser::new(SHAPES.iter().map(|shape| shape.name)))]
        name: String,
        #[arg(value_parser = clap::value_parser!(u32).range(..=10_000_000))]
        instructions: u32,
    },
    #[command(hide = true)]
    Launch(process::Launch),
}

fn percentage(text: &str) -> Result<f64> {
    let percent: f64 = text.trim_end_matches('%').parse()?;
    ensure!(percent.is_finite() && percent >= 0.0, "it must be 0 or more");
    Ok(percent / 100.0)
}

/// The checkout that this program was built in.
fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("bench/measure")
}

fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the output"),
    }
}

/// Gives false if the news is bad.
fn execute(Arguments { history, command }: Arguments) -> Result<bool> {
    let path = &history.unwrap_or_else(|| repository().join("bench/results/history.json"));
    match command {
        Command::Run(options) => return run::run(&options, path),
        Command::List => print(&summary::runs(&History::read(path)?.runs))?,
        Command::Compare { old, new, threshold } => {
            let history = History::read(path)?;
            let new = history.find(new.as_deref())?;
            let old = match old {
                Some(name) => history.find_another(&name, new)?,
                None => compare::baseline(&history.runs, new).context("there is no earlier run")?,
            };
            let comparison = compare::compare(&history.runs[old], &history.runs[new], threshold);
            print(&summary::comparison(&history.runs, [old, new], &comparison))?;
            ensure!(comparison.has_evidence(), "the runs have nothing in common to compare");
            return Ok(comparison.count(Verdict::Regression) == 0);
        }
        Command::Export { run } => {
            let history = History::read(path)?;
            print(&export::export(&history.runs[history.find(run.as_deref())?]))?;
        }
        Command::Page => page::write(path)?,
        Command::Shape { name, instructions } => {
            let shape = SHAPES.iter().find(|shape| shape.name == name).expect("a listed name");
            print(&shape.generate(instructions as usize).text)?;
        }
        Command::Launch(launch) => print(&launch.report()?)?,
    }
    Ok(true)
}

fn main() -> ExitCode {
    match execute(Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
