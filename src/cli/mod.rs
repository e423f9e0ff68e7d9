//! The `stoac` program: flags in, files and messages out.

mod batch;
mod cache;
mod cargo;
mod cc;
mod commands;
mod compiler;
mod content;
mod diagnostic;
mod files;
mod flags;
mod mapping;
mod programs;
mod report;
mod single;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use files::{STANDARD_STREAM, is_standard_stream};

/// The status when the input or the command line is at fault, or is unsupported.
const REFUSED: u8 = 1;
/// The status after a bug of ours, as for any Rust program.
const BUG: u8 = 101;

/// Why the program fails.
struct Stop {
    status: u8,
    message: String,
}

impl Stop {
    const PREFIX: &str = "stoac: error: ";

    fn refuse(cause: impl AsRef<str>) -> Self {
        let message = format!("{}{}\n", Self::PREFIX, cause.as_ref().trim_end());
        Self { status: REFUSED, message }
    }

    fn at_file(verb: &str, name: &str, error: &io::Error) -> Self {
        Self::refuse(format!("cannot {verb} {}: {error}", diagnostic::printable(name)))
    }

    /// [`Stop::at_file`], for `map_err`.
    fn cannot(verb: &str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::at_file(verb, &path.to_string_lossy(), &error)
    }

    /// For a failure that has been reported.
    fn silently(status: u8) -> Self {
        Self { status, message: String::new() }
    }
}

impl From<crate::Error> for Stop {
    fn from(error: crate::Error) -> Self {
        Self::refuse(error.message())
    }
}

/// Runs the `stoac` program on the process's arguments. Call it once, before anything else: it
/// takes over make's jobserver, and leaves memory to the system.
pub fn main() -> ExitCode {
    diagnostic::record_panics();
    programs::find_jobserver();
    let outcome = diagnostic::guarded("stoac", || commands::run(std::env::args_os()));
    let Err(Stop { status, message }) = outcome else { return ExitCode::SUCCESS };
    report(&message);
    status.into()
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Stop> {
    let name = if is_standard_stream(path) { "<stdout>".into() } else { path.to_string_lossy() };
    files::write(path, bytes).map_err(|error| Stop::at_file("write", &name, &error))
}

fn print(text: &str) -> Result<(), Stop> {
    write(Path::new(STANDARD_STREAM), text.as_bytes())
}

/// Unlike `eprint!`, this does not panic when standard error is closed.
fn report(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

fn warning(text: &str) -> String {
    format!("stoac: warning: {}\n", diagnostic::printable(text))
}
