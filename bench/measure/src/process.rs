//! Running other programs, and learning what they cost.
//!
//! A measured command is started by a fresh copy of this program. Linux counts the parent's memory
//! into a child's peak, so the parent must be small; and its limits pass to that one child alone.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::libc::SIGXCPU;
use nix::sys::resource::{Resource, UsageWho, getrlimit, getrusage, setrlimit};
use nix::sys::time::TimeValLike;
use serde::{Deserialize, Serialize};

use crate::record::digest;

/// What a compiler or its code did wrong, in one line. It is recorded, and the run goes on.
pub type Failure = String;

const MAX_MESSAGE: usize = 200;
const MAX_OUTPUT_MEBIBYTES: usize = 256;
/// A cache would answer in stoac's place, and make's jobserver would hold back its threads.
const HIDDEN_VARIABLES: [&str; 4] = ["STOAC_CACHE_DIR", "CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"];

#[derive(Clone, Copy, clap::Args)]
pub struct Limits {
    pub cpu_seconds: u64,
    /// For a command that waits for ever. It is far longer, so that a busy machine fails nothing.
    pub elapsed_seconds: u64,
    pub address_space: u64,
}

#[derive(clap::Args)]
pub struct Launch {
    #[command(flatten)]
    limits: Limits,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

#[derive(Serialize, Deserialize)]
pub struct Finished {
    pub status: i32,
    /// The digest of the standard output.
    pub output: String,
    pub errors: String,
    pub cpu_seconds: f64,
    pub elapsed_seconds: f64,
    pub peak_bytes: f64,
}

impl Launch {
    /// Runs the command, and tells [`measure`] how it went.
    pub fn report(&self) -> Result<String> {
        Ok(serde_json::to_string(&self.run()?)?)
    }

    fn run(&self) -> Result<Result<Finished, Failure>> {
        let Limits { cpu_seconds, elapsed_seconds, address_space } = self.limits;
        for (resource, limit) in [
            (Resource::RLIMIT_CPU, cpu_seconds),
            (Resource::RLIMIT_AS, address_space),
            (Resource::RLIMIT_CORE, 0),
        ] {
            let (soft, hard) = getrlimit(resource)?;
            setrlimit(resource, limit.min(soft), hard)?;
        }
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let started = Instant::now();
        let mut child = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
        let streams = [collect(child.stdout.take()), collect(child.stderr.take())];
        let patience = || Duration::from_secs(elapsed_seconds).saturating_sub(started.elapsed());
        let [Ok(output), Ok(errors)] = streams.map(|it| it.recv_timeout(patience())) else {
            child.kill().and_then(|()| child.wait())?;
            return Ok(Err(format!("not ended after {elapsed_seconds} s")));
        };
        let (output, errors, ending) = (output?, errors?, child.wait()?);
        let elapsed = started.elapsed();
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
        if output.len().max(errors.len()) == MAX_OUTPUT_MEBIBYTES << 20 {
            return Ok(Err(format!("over {MAX_OUTPUT_MEBIBYTES} MiB of output")));
        }
        let errors = String::from_utf8_lossy(&errors).into_owned();
        Ok(match ending.code() {
            Some(status) => Ok(Finished {
                status,
                output: digest(&output),
                errors,
                cpu_seconds: (usage.user_time() + usage.system_time()).num_microseconds() as f64
                    / 1e6,
                elapsed_seconds: elapsed.as_micros() as f64 / 1e6,
                peak_bytes: usage.max_rss() as f64 * 1024.0,
            }),
            None if ending.signal() == Some(SIGXCPU) => Err(format!("over {cpu_seconds} s")),
            None => Err(explain(ending.to_string(), &errors)),
        })
    }
}

/// Reads a pipe to its end or to the limit, and then closes it, which ends a writer that goes on.
fn collect(pipe: Option<impl Read + Send + 'static>) -> Receiver<io::Result<Vec<u8>>> {
    let mut pipe = pipe.expect("a pipe").take((MAX_OUTPUT_MEBIBYTES << 20) as u64);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = sender.send(pipe.read_to_end(&mut bytes).map(|_| bytes));
    });
    receiver
}

fn explain(ending: String, errors: &str) -> Failure {
    match errors.lines().find(|line| !line.trim().is_empty()) {
        Some(line) => format!("{ending}: {}", line.chars().take(MAX_MESSAGE).collect::<String>()),
        None => ending,
    }
}

impl Finished {
    pub fn successfully(self) -> Result<Self, Failure> {
        match self.status {
            0 => Ok(self),
            status => Err(explain(format!("status {status}"), &self.errors)),
        }
    }
}

/// It is a failure not to start, to pass a limit or to be killed. Any status is a result.
pub fn measure(command: &Command, limits: Limits) -> Result<Finished, Failure> {
    let launch = || -> Result<_> {
        // This stays the same program, even if cargo replaces its file during a run.
        let mut launcher = Command::new("/proc/self/exe");
        let limits = [limits.cpu_seconds, limits.elapsed_seconds, limits.address_space];
        launcher.arg("launch").args(limits.map(|it| it.to_string()));
        HIDDEN_VARIABLES.iter().for_each(|name| _ = launcher.env_remove(name));
        launcher.arg("--").arg(command.get_program()).args(command.get_args());
        launcher.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
        Ok(serde_json::from_str(&output_of(launcher.stderr(Stdio::inherit()))?)?)
    };
    launch().unwrap_or_else(|_| Err(format!("cannot start {}", command.get_program().display())))
}

/// Runs a command that must succeed, and gives what it printed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot start {name}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{name} failed ({})\n{}", output.status, errors.trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
