//! Does a job of `clang -cc1` that makes code: clang up to the IR, and stoac from there.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::jobs::{INTEL_SYNTAX, Job};
use super::refusals;
use crate::cli::compiler::{Compiler, Memory};
use crate::cli::content::Content;
use crate::cli::diagnostic::{Fault, Kind};
use crate::cli::{Stop, programs, report, write};
use crate::threads::{Caller, Threads};

/// What the back end must know, and the IR does not say: flags of `-cc1`, and ours.
const FORWARDED: &[(&str, &str)] = &[
    ("-S", "-filetype=asm"),
    ("-ffunction-sections", "-function-sections"),
    ("-fdata-sections", "-data-sections"),
];

/// The starts of flags whose work is done by passes of LLVM's, not by the front end.
const INSTRUMENTING: &[&str] = &[
    "-coverage-data-file",
    "-coverage-notes-file",
    "-finstrument-function",
    "-fmemory-profile",
    "-fpass-plugin",
    "-fprofile-arcs",
    "-fprofile-instrument=",
    "-fsanitize",
];

/// Has AddressSanitizer tie its tables to variables by `!associated`, which is refused. Without it
/// the linker only keeps unused variables.
const STRIPS_SANITIZED_GLOBALS: &str = "-fsanitize-address-globals-dead-stripping";

pub const NO_PASSES: &str = "-disable-llvm-passes";

/// Where the front end leaves its IR.
pub fn first_bitcode(scratch: &Path) -> PathBuf {
    scratch.join("first.bc")
}

pub(in crate::cli) fn run(job: &Job, scratch: &Path) -> Result<(), Stop> {
    let job = &job.without(STRIPS_SANITIZED_GLOBALS);
    // At -O0 clang runs only the passes that the language or a flag requires: `always_inline`,
    // coroutines and instrumentation. Above that stoac inlines, and the rest is rarely needed.
    let is_raw = level(job) != "-O0";
    let front_end = job.with_result("-emit-llvm-bc", &first_bitcode(scratch));
    programs::run(front_end.command().args(is_raw.then_some(NO_PASSES)))?;
    finish(job, is_raw, scratch)
}

/// Goes on from the [`first_bitcode`], which `is_raw` if none of LLVM's passes has seen it.
pub(in crate::cli) fn finish(job: &Job, is_raw: bool, scratch: &Path) -> Result<(), Stop> {
    let may_fall_back = programs::may_fall_back()?;
    let name = job.0.last().map(|input| input.to_string_lossy()).unwrap_or_default();
    let read = |path: &Path| {
        fs::read(path).map(Content::Copied).map(Arc::new).map_err(Stop::cannot("read", path))
    };
    let mut source = read(&first_bitcode(scratch))?;
    let rest = job.with_bitcode_input(&first_bitcode(scratch));

    let is_instrumented = INSTRUMENTING.iter().any(|flag| job.has_prefix(flag));
    if is_raw && (is_instrumented || memchr::memmem::find(&source, b"llvm.coro.").is_some()) {
        let lowered = scratch.join("lowered.bc");
        programs::run(rest.with_result("-emit-llvm-bc", &lowered).command().arg("-O0"))?;
        source = read(&lowered)?;
    }

    let arguments = programs::build_arguments(&flags(job))?;
    let compiler = Compiler::new(&arguments, Memory::Free)?;
    let compile = || match refusals::find(job, &source) {
        Some(what) => Err(Fault::new(&stoac_ir::Error::unsupported(what).into(), &name, b"")),
        None => compiler.compile(&source, &name),
    };
    let threads = Threads::new(arguments.threads, Some(source.len() as u64));
    match threads.run(Caller::Waits, programs::jobserver(), compile)? {
        Ok(compiled) => {
            write(job.output().expect("clang names every output").as_ref(), &compiled.bytes)?;
            compiler.publish()
        }
        Err(fault) if may_fall_back && fault.is_refusal() => {
            report(&programs::fallback_warning(&name, &fault.message));
            // Instrumentation must not be added twice.
            programs::run(rest.command().args((!is_raw).then_some(NO_PASSES)))
        }
        Err(mut fault) => {
            if fault.kind == Kind::Unsupported {
                fault.rendered += &programs::fallback_hint();
            }
            Err(fault.into())
        }
    }
}

fn level(job: &Job) -> &'static str {
    let given = job.0.iter().rev().find_map(|word| word.to_str()?.strip_prefix("-O"));
    match given {
        None | Some("0") => "-O0",
        Some("" | "1" | "g") => "-O1",
        Some("s" | "z") => "-Os",
        Some("2") => "-O2",
        Some(_) => "-O3",
    }
}

fn flags(job: &Job) -> Vec<&'static str> {
    let forwarded = FORWARDED.iter().filter(|flag| job.has(flag.0)).map(|flag| flag.1);
    let is_static = job.value("-mrelocation-model").is_some_and(|model| model == "static");
    let is_intel = job.has("-S") && job.has(INTEL_SYNTAX);
    let others =
        [is_static.then_some("-relocation-model=static"), is_intel.then_some(INTEL_SYNTAX)];
    forwarded.chain(others.into_iter().flatten()).chain([level(job)]).collect()
}
