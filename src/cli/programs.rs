//! What stoac needs to work among other programs: their jobserver, and ways to run them.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::OnceLock;

use jobserver::{Client, FromEnvError, FromEnvErrorKind};
use tempfile::TempDir;

use super::flags::{self, Arguments, Request};
use super::{Stop, files};

pub const CLANG_VARIABLE: &str = "STOAC_CLANG";
const FALLBACK_VARIABLE: &str = "STOAC_FALLBACK";
const FLAGS_VARIABLE: &str = "STOAC_FLAGS";

/// The releases whose bitcode can be read. Distributions put the number in the name.
const CLANG_VERSIONS: std::ops::RangeInclusive<u32> = 14..=22;

static JOBSERVER: OnceLock<Result<Client, FromEnvError>> = OnceLock::new();

/// Must come before the program opens any file.
pub fn find_jobserver() {
    // SAFETY: the descriptors that the environment names must not be ones that this process opened,
    // and it has opened none. They are checked to be pipes, and are duplicated, never closed.
    #[allow(unsafe_code)]
    JOBSERVER.get_or_init(|| unsafe { Client::from_env_ext(true) }.client);
}

pub fn jobserver() -> Option<&'static Client> {
    JOBSERVER.get()?.as_ref().ok()
}

/// Whether make has a jobserver, but keeps it from this command.
pub fn is_jobserver_withheld() -> bool {
    use FromEnvErrorKind::{CannotOpenFd, NegativeFd, NotAPipe};
    let error = JOBSERVER.get().and_then(|found| found.as_ref().err());
    error.is_some_and(|error| matches!(error.kind(), CannotOpenFd | NegativeFd | NotAPipe))
}

pub(super) fn this_program() -> Result<PathBuf, Stop> {
    env::current_exe().map_err(Stop::cannot("find", Path::new("stoac itself")))
}

pub(super) fn temporary_folder() -> Result<TempDir, Stop> {
    TempDir::with_prefix("stoac-").map_err(Stop::cannot("write in", &env::temp_dir()))
}

pub(super) fn find_clang() -> Result<PathBuf, Stop> {
    let chosen = env::var_os(CLANG_VARIABLE).filter(|name| !name.is_empty());
    let usual = CLANG_VERSIONS.rev().map(|version| format!("clang-{version}").into());
    let names = match &chosen {
        Some(name) => vec![name.clone()],
        None => [OsString::from("clang")].into_iter().chain(usual).collect(),
    };
    let folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let places = names.iter().flat_map(|name| match name.as_encoded_bytes().contains(&b'/') {
        true => vec![PathBuf::from(name)],
        false => folders.iter().map(|folder| folder.join(name)).collect(),
    });
    // A link to stoac in clang's place would run itself without end.
    let own = files::identity_at(&this_program()?);
    let is_other = |file: fs::Metadata| file.is_file() && Some(files::identity(&file)) != own;
    places.into_iter().find(|path| fs::metadata(path).is_ok_and(is_other)).ok_or_else(|| {
        let (first, last) = CLANG_VERSIONS.into_inner();
        Stop::refuse(match chosen {
            Some(name) => format!("{CLANG_VARIABLE} is {name:?}, but there is no such clang"),
            None => format!(
                "clang is not on the PATH. Install clang {first} to {last}, as with \
                 `apt install clang` or `dnf install clang`, or name it in {CLANG_VARIABLE}"
            ),
        })
    })
}

/// Whether the user lets LLVM compile what stoac refuses.
pub(super) fn may_fall_back() -> Result<bool, Stop> {
    let value = env::var_os(FALLBACK_VARIABLE).unwrap_or_default();
    match value.to_str() {
        Some("" | "0") => Ok(false),
        Some("1") => Ok(true),
        _ => Err(Stop::refuse(format!("{FALLBACK_VARIABLE} takes 0 or 1, not {value:?}"))),
    }
}

pub fn fallback_warning(name: &str, cause: &str) -> String {
    super::warning(&format!("{name}: falling back to LLVM, as {FALLBACK_VARIABLE} allows: {cause}"))
}

pub fn fallback_hint() -> String {
    format!("stoac: note: with {FALLBACK_VARIABLE}=1, LLVM compiles what stoac refuses\n")
}

/// The arguments of `stoac build`, for a command whose own flags are another program's.
pub(super) fn build_arguments(flags: &[&str]) -> Result<Box<Arguments>, Stop> {
    let extra = env::var_os(FLAGS_VARIABLE).unwrap_or_default();
    let extra = extra.to_string_lossy();
    let words = flags.iter().copied().chain(extra.split_whitespace()).map(OsString::from);
    match flags::parse(flags::Command::Build, words) {
        Ok(Request::Run(it))
            if it.inputs.is_empty() && it.output.is_none() && it.batch.out_dir.is_none() =>
        {
            Ok(it)
        }
        Ok(_) => Err(Stop::refuse(format!("{FLAGS_VARIABLE} may only say how to compile"))),
        Err(cause) => Err(Stop::refuse(format!("in {FLAGS_VARIABLE}: {cause}"))),
    }
}

pub(super) fn cannot_run(command: &Command, error: io::Error) -> Stop {
    Stop::cannot("run", command.get_program().as_ref())(error)
}

/// Runs a program that reports its own failure.
pub(super) fn run(command: &mut Command) -> Result<(), Stop> {
    let status = command.status().map_err(|error| cannot_run(command, error))?;
    check(command, status)
}

pub(super) fn check(command: &Command, status: ExitStatus) -> Result<(), Stop> {
    match status.code() {
        Some(0) => Ok(()),
        Some(code) => Err(Stop::silently(code as u8)),
        None => Err(Stop::refuse(format!("{} died of {status}", command.get_program().display()))),
    }
}

/// Replaces this process, or says why not.
pub(super) fn hand_over(command: &mut Command) -> Stop {
    let error = command.exec();
    cannot_run(command, error)
}
