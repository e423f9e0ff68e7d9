//! `stoac cc` and `stoac c++`: clang's command line, with stoac in the place of LLVM's optimiser
//! and back end.
//!
//! Clang is asked what it would run. We run those [`jobs`] ourselves, but stop each one that would
//! make code at its IR, and finish it in [`generate`]. So flags, default names, dependency files,
//! assembling and linking are all as clang has them.

mod generate;
mod jobs;
mod refusals;
mod shortcut;

use std::ffi::OsString;
use std::process::Command;

use super::commands::{self, VERSION};
use super::{Stop, print, programs, report};
use jobs::{Job, Plan};
use shortcut::Shortcut;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

const HELP: &str = "\
The flags are clang's. Use it as CC and CXX:

  make CC='stoac cc' CXX='stoac c++'

Environment:
  STOAC_CLANG      The clang to run (default: clang or clang-NN on the PATH)
  STOAC_FALLBACK   With 1, LLVM compiles what stoac refuses, with a warning
  STOAC_FLAGS      More flags of `stoac build`, for each module
  STOAC_CACHE_DIR  Keep objects here, and reuse them
";

pub(super) fn run(language: Language, words: Vec<OsString>) -> Result<(), Stop> {
    let name = if language == Language::C { "cc" } else { "c++" };
    if words == ["--help"] || words == ["-h"] {
        let summary = commands::summary(name);
        return print(&format!("{summary}.\n\nUsage: stoac {name} [FLAGS] FILE...\n\n{HELP}"));
    }
    let program = programs::find_clang()?;
    let clang = || {
        let mut command = Command::new(&program);
        command.args((language == Language::Cxx).then_some("--driver-mode=g++"));
        command
    };
    if words == ["--version"] {
        // Build systems know the dialect by clang's first line.
        programs::run(clang().args(&words))?;
        return print(&format!("Back end: {VERSION}\n"));
    }
    if words.iter().any(|word| word == "-###") {
        return Err(programs::hand_over(clang().args(&words)));
    }

    let scratch = programs::temporary_folder()?;
    if let Some(shortcut) = Shortcut::find(&words) {
        return shortcut.run(clang, scratch.path());
    }
    let plan = Plan::new(clang, &words, scratch.path())?;
    if !plan.jobs.iter().any(Job::makes_code) {
        drop(scratch);
        return Err(programs::hand_over(clang().args(&words)));
    }
    if words.iter().any(|word| word.as_encoded_bytes().starts_with(b"-MJ")) {
        return Err(Stop::refuse("unsupported: -MJ, which only clang's own driver can write"));
    }
    report(&plan.messages);

    // As clang does, go on after a failure with whatever does not need its output.
    let (mut status, mut lacking) = (None, Vec::new());
    for job in &plan.jobs {
        if lacking.iter().any(|&output| job.has(output)) {
            lacking.extend(job.output());
            continue;
        }
        let outcome = match job.makes_code() {
            true => generate::run(job, scratch.path()),
            false => programs::run(&mut job.command()),
        };
        if let Err(stop) = outcome {
            report(&stop.message);
            status = status.max(Some(stop.status));
            lacking.extend(job.output().filter(|&output| output != "-"));
        }
    }
    status.map_or(Ok(()), |status| Err(Stop::silently(status)))
}
