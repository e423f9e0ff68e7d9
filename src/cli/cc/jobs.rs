//! The programs that clang would run for a command line, as `clang -###` lists them.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::cli::{REFUSED, Stop, programs};

/// What `-masm=intel` becomes. stoac has a flag of the same name.
pub const INTEL_SYNTAX: &str = "-x86-asm-syntax=intel";

pub struct Plan {
    pub jobs: Vec<Job>,
    /// What clang would have said while it planned.
    pub messages: String,
}

/// A program and its arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct Job(pub Vec<OsString>);

impl Plan {
    /// Temporary files get names in `scratch`.
    pub(in crate::cli) fn new(
        clang: impl Fn() -> Command,
        words: &[OsString],
        scratch: &Path,
    ) -> Result<Self, Stop> {
        let plan = Self::ask(clang(), words, scratch)?;
        if !plan.jobs.iter().any(|job| job.is_front_end() && job.has_prefix("-flto")) {
            return Ok(plan);
        }
        // Link-time optimisation would leave all code to the linker's LLVM.
        let mut words = words.to_vec();
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words.splice(end..end, ["-fno-lto".into(), "-fno-whole-program-vtables".into()]);
        Self::ask(clang(), &words, scratch)
    }

    fn ask(mut clang: Command, words: &[OsString], scratch: &Path) -> Result<Self, Stop> {
        let wants_colour = io::stderr().is_terminal()
            && std::env::var_os("NO_COLOR").is_none()
            && std::env::var_os("TERM").is_some_and(|terminal| terminal != "dumb");
        clang.arg("-###").args(wants_colour.then_some("-fcolor-diagnostics")).args(words);
        let output = clang.env("TMPDIR", scratch).stdin(Stdio::null()).output();
        let output = output.map_err(|error| programs::cannot_run(&clang, error))?;

        let (jobs, other_lines) = parse(&output.stderr);
        let said = |kinds: &[&str]| {
            let lines = other_lines.split_inclusive('\n');
            String::from_iter(lines.filter(|line| kinds.iter().any(|kind| line.contains(kind))))
        };
        // Before release 17, `-###` succeeds in spite of errors.
        let messages = said(&["error: ", "warning: ", "note: "]);
        if !said(&["error: "]).is_empty() {
            return Err(Stop { status: REFUSED, message: messages });
        }
        let everything = String::from_utf8_lossy(&output.stderr);
        programs::check(&clang, output.status).inspect_err(|_| crate::cli::report(&everything))?;
        let is_verbose = words.iter().any(|word| word == "-v" || word == "--verbose");
        Ok(Self { jobs, messages: if is_verbose { everything.into() } else { messages } })
    }
}

/// Returns the jobs, and the other lines. A job is a line of words, each after a blank and in
/// double quotes, in which a backslash escapes the next byte.
pub fn parse(mut text: &[u8]) -> (Vec<Job>, String) {
    let (mut jobs, mut others) = (Vec::new(), Vec::new());
    while !text.is_empty() {
        let mut words = Vec::new();
        while let Some(quoted) = text.strip_prefix(b" \"") {
            let (mut bytes, mut word) = (quoted.iter(), Vec::new());
            while let Some(&byte) = bytes.next().filter(|&&byte| byte != b'"') {
                word.extend(if byte == b'\\' { bytes.next() } else { Some(&byte) });
            }
            words.push(OsString::from_vec(word));
            text = bytes.as_slice();
        }
        let line;
        (line, text) = text.split_at(memchr::memchr(b'\n', text).map_or(text.len(), |at| at + 1));
        if words.is_empty() { others.extend_from_slice(line) } else { jobs.push(Job(words)) }
    }
    (jobs, String::from_utf8_lossy(&others).into())
}

impl Job {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]);
        command
    }

    pub fn has(&self, word: impl AsRef<OsStr>) -> bool {
        self.0.iter().any(|own| own == word.as_ref())
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.0.iter().any(|word| word.as_encoded_bytes().starts_with(prefix.as_bytes()))
    }

    /// The word after the last `flag`.
    pub fn value(&self, flag: &str) -> Option<&OsStr> {
        self.0.windows(2).rfind(|pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    pub fn output(&self) -> Option<&OsStr> {
        self.value("-o")
    }

    /// This job of the front end, with another action and another output.
    pub fn with_result(&self, action: &str, output: &Path) -> Self {
        let mut words = self.0.clone();
        let is_action =
            |word: &OsString| ["-emit-obj", "-emit-llvm-bc", "-S"].iter().any(|it| word == it);
        if let Some(old) = words.iter().position(is_action) {
            words[old] = action.into();
        }
        if let Some(flag) = words.iter().rposition(|word| word == "-o") {
            words[flag + 1] = output.into();
        }
        Self(words)
    }

    pub fn without(&self, flag: &str) -> Self {
        Self(self.0.iter().filter(|&word| word != flag).cloned().collect())
    }

    /// A job of the front end ends with `-x LANGUAGE FILE`.
    pub fn with_bitcode_input(&self, bitcode: &Path) -> Self {
        let flags = &self.0[..self.0.len().saturating_sub(2)];
        Self([flags, &["ir".into(), bitcode.into()]].concat())
    }

    pub fn is_front_end(&self) -> bool {
        self.0.get(1).is_some_and(|word| word == "-cc1")
    }

    /// Whether LLVM's back end would run in it.
    pub fn makes_code(&self) -> bool {
        let stops_at_ir = self.has("-emit-llvm") || self.has("-emit-llvm-bc");
        self.is_front_end() && (self.has("-emit-obj") || self.has("-S")) && !stops_at_ir
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_keep_their_quotes_blanks_and_line_ends() {
        let text =
            b"Target: x\n (in-process)\n \"cc\" \"-DA=\\\"\\$b\\\\\" \"\" \"c\n \\\"d\"\n \"ld\"";
        let job = |words: &[&str]| Job(words.iter().map(OsString::from).collect());
        let jobs = vec![job(&["cc", "-DA=\"$b\\", "", "c\n \"d"]), job(&["ld"])];
        assert_eq!(parse(text), (jobs, "Target: x\n (in-process)\n".into()));
    }
}
