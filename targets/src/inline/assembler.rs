//! Runs an assembler from the `PATH`.
//!
//! GNU as goes first, as it starts many times faster. Templates are written for LLVM's syntax,
//! though, so llvm-mc gets what GNU as does not take.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::process::Command;

use stoac_ir::{Error, Result};

/// Distributions install llvm-mc with its version in the name, and the plain one may be older.
const LLVM_VERSIONS: RangeInclusive<u32> = 14..=30;
const LINES_SHOWN: usize = 3;

/// How to ask the two assemblers for a target's code.
pub(crate) struct Assembler {
    /// The names of GNU as for this target on any host.
    pub gnu_names: &'static [&'static str],
    /// The hosts on which plain `as` serves, as [`std::env::consts::ARCH`] names them.
    pub hosts: &'static [&'static str],
    pub gnu_flags: &'static [&'static str],
    pub llvm_flags: &'static [&'static str],
}

impl Assembler {
    /// The object file.
    pub fn run(&self, source: &[u8]) -> Result<Vec<u8>> {
        self.try_each(source).unwrap_or_else(|error| {
            Err(Error::system(format!(
                "cannot run an assembler for the module's assembly: {error}"
            )))
        })
    }

    fn try_each(&self, source: &[u8]) -> io::Result<Result<Vec<u8>>> {
        let directory = tempfile::tempdir()?;
        let (input, output) = (directory.path().join("in.s"), directory.path().join("out.o"));
        fs::write(&input, source)?;
        let is_native = cfg!(target_os = "linux") && self.hosts.contains(&std::env::consts::ARCH);
        let gnu = self.gnu_names.iter().copied().chain(is_native.then_some("as")).map(String::from);
        let llvm = LLVM_VERSIONS.rev().map(|version| format!("llvm-mc-{version}"));
        let kinds: [(Vec<_>, _); 2] = [
            (gnu.collect(), self.gnu_flags.to_vec()),
            (
                llvm.chain(["llvm-mc".into()]).collect(),
                [self.llvm_flags, &["-filetype=obj"]].concat(),
            ),
        ];
        let mut refusal = Error::unsupported("assembly, without GNU as or llvm-mc on the PATH");
        for (names, flags) in kinds {
            for name in names {
                let mut command = Command::new(&name);
                command.args(&flags).arg("-o").arg(&output).stdin(File::open(&input)?);
                let outcome = match command.output() {
                    Err(error) if error.kind() == ErrorKind::NotFound => continue,
                    outcome => outcome?,
                };
                if outcome.status.success() {
                    return fs::read(&output).map(Ok);
                }
                let complaints = String::from_utf8_lossy(&outcome.stderr);
                let is_error = |line: &&str| line.to_lowercase().contains("error");
                let lines: Vec<_> = complaints.lines().filter(is_error).take(LINES_SHOWN).collect();
                let reasons = lines.join("; ");
                refusal = Error::new(format!("{name} rejects the module's assembly: {reasons}"));
                break;
            }
        }
        Ok(Err(refusal))
    }
}
