//! What became of each module: the errors, the summary and the JSON report.

use std::time::Duration;

use indicatif::HumanBytes;
use serde::{Deserialize, Serialize};

use super::Unit;
use crate::cli::diagnostic::Fault;
use crate::cli::flags::BatchFlags;
use crate::cli::{REFUSED, Stop, report, write};

/// Fields and values may be added within a version. It rises if one goes or changes its meaning.
const REPORT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub input: String,
    /// Its name in the archive `input`.
    pub member: Option<String>,
    pub output: Option<String>,
    pub status: Status,
    pub error: Option<Fault>,
    pub input_bytes: u64,
    pub output_bytes: u64,
    pub seconds: Seconds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Compiled,
    Cached,
    /// An earlier run on Slurm wrote it.
    Kept,
    Failed,
    /// Its task on Slurm ended without a word of it.
    Lost,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Seconds {
    pub read: f64,
    pub compile: f64,
    pub write: f64,
}

#[derive(Serialize)]
struct Report<'a> {
    format: &'static str,
    version: u32,
    stoac: &'static str,
    shard: Option<String>,
    summary: &'a Summary,
    modules: &'a [Entry],
}

#[derive(Serialize)]
struct Summary {
    modules: usize,
    compiled: usize,
    cached: usize,
    kept: usize,
    failed: usize,
    lost: usize,
    input_bytes: u64,
    output_bytes: u64,
    seconds: f64,
}

impl Entry {
    /// For a unit of which nothing has been heard.
    pub fn new(unit: &Unit) -> Self {
        Self {
            input: unit.input.to_string_lossy().into(),
            member: None,
            output: unit.output.as_ref().map(|path| path.to_string_lossy().into()),
            status: Status::Lost,
            error: None,
            input_bytes: unit.size,
            output_bytes: 0,
            seconds: Seconds::default(),
        }
    }

    /// As linkers name it.
    pub fn name(&self) -> String {
        let input = &self.input;
        self.member.as_ref().map_or_else(|| input.clone(), |member| format!("{input}({member})"))
    }

    pub fn fail(&mut self, fault: Fault) {
        (self.status, self.error, self.output_bytes) = (Status::Failed, Some(fault), 0);
    }
}

impl Summary {
    fn new(entries: &[Entry], elapsed: Duration) -> Self {
        let count = |status| entries.iter().filter(|entry| entry.status == status).count();
        Self {
            modules: entries.len(),
            compiled: count(Status::Compiled),
            cached: count(Status::Cached),
            kept: count(Status::Kept),
            failed: count(Status::Failed),
            lost: count(Status::Lost),
            input_bytes: entries.iter().map(|entry| entry.input_bytes).sum(),
            output_bytes: entries.iter().map(|entry| entry.output_bytes).sum(),
            seconds: elapsed.as_secs_f64(),
        }
    }

    fn line(&self) -> String {
        let Self { modules, compiled, seconds, .. } = self;
        let (plural, size) = (if *modules == 1 { "" } else { "s" }, HumanBytes(self.input_bytes));
        let others = [
            (self.cached, "from the cache"),
            (self.kept, "kept from an earlier run"),
            (self.failed, "failed"),
            (self.lost, "lost"),
        ];
        let others = others.iter().filter(|it| it.0 > 0).map(|(n, what)| format!(", {n} {what}"));
        let others = String::from_iter(others);
        let counts = format!("{compiled} compiled{others}");
        format!("stoac: {modules} module{plural} ({size}) in {seconds:.2} s: {counts}\n")
    }
}

/// Prints the errors, and fails with the worst status among them.
pub(in crate::cli) fn show_faults(entries: &[Entry]) -> Result<(), Stop> {
    let faults = entries.iter().filter_map(|entry| entry.error.as_ref());
    // The members of an archive that cannot be written all have the same fault.
    let mut messages = Vec::from_iter(faults.clone().map(|fault| &*fault.rendered));
    messages.dedup();
    report(&messages.concat());
    let lost = entries.iter().any(|entry| entry.status == Status::Lost).then_some(REFUSED);
    faults.map(Fault::status).chain(lost).max().map_or(Ok(()), |status| Err(Stop::silently(status)))
}

pub(in crate::cli) fn conclude(
    entries: &[Entry],
    flags: &BatchFlags,
    elapsed: Duration,
) -> Result<(), Stop> {
    let (verdict, summary) = (show_faults(entries), Summary::new(entries, elapsed));
    if !flags.quiet {
        report(&summary.line());
    }
    if let Some(path) = &flags.report {
        let report = Report {
            format: "stoac-report",
            version: REPORT_VERSION,
            stoac: env!("CARGO_PKG_VERSION"),
            shard: flags.shard.map(|shard| shard.to_string()),
            summary: &summary,
            modules: entries,
        };
        let text = serde_json::to_string_pretty(&report).expect("plain data") + "\n";
        let status = verdict.as_ref().map_or_else(|stop| stop.status, |()| REFUSED);
        write(path, text.as_bytes()).map_err(|stop| Stop { status, ..stop })?;
    }
    verdict
}
