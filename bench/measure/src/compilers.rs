//! The compilers that are measured: finding them, and their command lines.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::output_of;
use crate::record::{Mode, STOAC, digest};
use crate::repository;

/// The newest LLVM whose bitcode stoac reads comes first. Debian gives each version a suffix.
const LLVM_SUFFIXES: &[&str] = &["-22", "-21", "-20", "-19", "-18", "-17", "-16", "-15", "", "-14"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Llc,
    Clang,
    Tpde,
    Stoac,
}

pub struct Compiler {
    pub kind: Kind,
    pub path: PathBuf,
    pub version: String,
}

impl Compiler {
    fn new(kind: Kind, path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let contents =
            || fs::read(&path).with_context(|| format!("cannot read {}", path.display()));
        let banner = || output_of(Command::new(&path).arg("--version"));
        let version = match kind {
            // Its version does not tell two builds apart.
            Kind::Stoac => format!("{} ({})", banner()?.trim(), digest(&contents()?)),
            // It has no flag for its version.
            Kind::Tpde => digest(&contents()?),
            Kind::Llc | Kind::Clang => {
                let banner = banner()?;
                banner.lines().find(|line| line.contains("version")).unwrap_or("").trim().into()
            }
        };
        Ok(Self { kind, path, version })
    }

    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Llc => "llc",
            Kind::Clang => "clang",
            Kind::Tpde => "tpde-llc",
            Kind::Stoac => STOAC,
        }
    }

    /// `None` for a job that it does not do.
    fn flags(&self, mode: Mode) -> Option<&'static [&'static str]> {
        Some(match (self.kind, mode) {
            (Kind::Llc, Mode::O0) => &["-O0", "-filetype=obj", "-relocation-model=pic"],
            (Kind::Llc, Mode::O2) => &["-O2", "-filetype=obj", "-relocation-model=pic"],
            (Kind::Clang, Mode::Build) => &["-O2", "-c", "-fPIE", "-w", "-x", "ir"],
            (Kind::Tpde, Mode::O0 | Mode::O2) => &[],
            (Kind::Stoac, Mode::O0) => &["llc", "-O0", "-filetype=obj", "-j1"],
            (Kind::Stoac, Mode::O2) => &["llc", "-O2", "-filetype=obj", "-j1"],
            (Kind::Stoac, Mode::Build) => &["build", "-O2", "-j1"],
            _ => return None,
        })
    }

    /// Compiles on one thread, unless a later `-j` says otherwise.
    pub fn command(&self, mode: Mode, module: &Path, object: &Path) -> Command {
        let mut command = Command::new(&self.path);
        command.args(self.flags(mode).expect("a job of its own")).arg(module).arg("-o").arg(object);
        command
    }
}

pub struct Toolbox {
    /// Those that are installed. stoac is last, so that a peer's output is the one to agree with.
    pub compilers: Vec<Compiler>,
    pub llvm_link: Option<PathBuf>,
}

impl Toolbox {
    /// Looks for the peers in `folder`, or else on the `PATH`.
    pub fn find(stoac: &Path, folder: Option<&Path>) -> Result<Self> {
        let folders: Vec<_> = match folder {
            Some(folder) => vec![
                folder
                    .canonicalize()
                    .with_context(|| format!("cannot open {}", folder.display()))?,
            ],
            None => env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect(),
        };
        let find = |name: &str| folders.iter().map(|it| it.join(name)).find(|it| it.is_file());
        // All must be of one version, as each reads what another wrote.
        let newest = |name| LLVM_SUFFIXES.iter().find(|it| find(&format!("{name}{it}")).is_some());
        let suffix = newest("clang").or_else(|| newest("llc")).unwrap_or(&"");
        let peers = [
            (Kind::Llc, format!("llc{suffix}")),
            (Kind::Clang, format!("clang{suffix}")),
            (Kind::Tpde, "tpde-llc".into()),
        ];
        let mut compilers = Vec::new();
        for (kind, name) in peers {
            match find(&name) {
                Some(path) => compilers.push(Compiler::new(kind, &path)?),
                None => eprintln!("{name} is left out: it was not found"),
            }
        }
        compilers.push(Compiler::new(Kind::Stoac, stoac)?);
        Ok(Self { compilers, llvm_link: find(&format!("llvm-link{suffix}")) })
    }

    pub fn get(&self, kind: Kind) -> Option<&Compiler> {
        self.compilers.iter().find(|compiler| compiler.kind == kind)
    }

    pub fn for_mode(&self, mode: Mode) -> impl Iterator<Item = &Compiler> {
        self.compilers.iter().filter(move |compiler| compiler.flags(mode).is_some())
    }
}

/// Builds the checkout's own compiler, and gives its path.
pub fn build_stoac() -> Result<PathBuf> {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--bin", STOAC, "--message-format=json-render-diagnostics"]);
    let messages = output_of(cargo.current_dir(repository()).stderr(Stdio::inherit()))?;
    let executable =
        |line| Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.into());
    messages.lines().rev().find_map(executable).context("cargo built no executable")
}

/// Links an object with the C library.
pub fn link_command(object: &Path, program: &Path) -> Command {
    let mut command = Command::new("cc");
    command.arg(object).arg("-o").arg(program).args(["-lm", "-pthread", "-ldl"]);
    command
}
