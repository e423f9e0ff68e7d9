//! What the history keeps of a run. Users store these, so a field may be added only as an optional
//! one, and any other change needs a new `history::VERSION`.

use std::collections::BTreeMap;
use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::samples::Samples;

/// The name under which our own results are kept.
pub const STOAC: &str = "stoac";

#[derive(Serialize, Deserialize)]
pub struct Run {
    /// When it began, in RFC 3339.
    pub time: String,
    pub label: Option<String>,
    pub commit: Option<Commit>,
    pub machine: Machine,
    /// The version of each compiler, by its name.
    pub tools: BTreeMap<String, String>,
    pub cases: Vec<Case>,
    pub growth: Vec<Curve>,
}

#[derive(Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    /// Whether tracked files differed from the commit.
    pub modified: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Machine {
    pub processor: String,
    pub cores: u32,
    pub memory_bytes: u64,
    pub system: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum Mode {
    /// The back end, on unoptimised IR
    O0,
    /// The back end, on optimised IR
    O2,
    /// The optimiser and the back end, on a front end's raw IR
    #[serde(rename = "build")]
    #[value(name = "build")]
    Build,
}

impl Mode {
    /// The part of LLVM that does the same job.
    pub fn peer(self) -> &'static str {
        if self == Self::Build { "clang" } else { "llc" }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no mode is hidden").get_name())
    }
}

/// One program in one mode.
#[derive(Serialize, Deserialize)]
pub struct Case {
    pub program: String,
    pub mode: Mode,
    /// The digest of the module. Results for different modules are not compared.
    pub input: String,
    /// By compiler.
    pub results: BTreeMap<String, Results>,
}

/// A compiler that failed has no measurements.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    pub metrics: BTreeMap<Metric, Samples>,
    /// Median seconds, by the names that `-time-passes` gives.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub stages: BTreeMap<String, f64>,
    /// Elapsed seconds, by the number of threads.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub threads: BTreeMap<u32, Samples>,
}

/// In seconds or in bytes. Less is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// CPU time, on one thread.
    CompileTime,
    /// Of the compile, with a thread for each core.
    ElapsedTime,
    /// Of the compile, on one thread.
    PeakMemory,
    CodeSize,
    /// CPU time of the compiled program.
    RunTime,
}

impl Metric {
    pub const ALL: [Self; 5] =
        [Self::CompileTime, Self::ElapsedTime, Self::PeakMemory, Self::CodeSize, Self::RunTime];

    pub fn name(self) -> &'static str {
        match self {
            Self::CompileTime => "compile time",
            Self::ElapsedTime => "elapsed time",
            Self::PeakMemory => "peak memory",
            Self::CodeSize => "code size",
            Self::RunTime => "run time",
        }
    }

    pub fn is_time(self) -> bool {
        !matches!(self, Self::PeakMemory | Self::CodeSize)
    }

    /// The unit that people read it in, and how many of those a second or a byte is.
    pub fn unit(self) -> (&'static str, f64) {
        match self {
            Self::PeakMemory => ("MiB", 1.0 / (1024.0 * 1024.0)),
            Self::CodeSize => ("KiB", 1.0 / 1024.0),
            _ => ("ms", 1000.0),
        }
    }
}

/// How one compiler's time grows with the size of one shape.
#[derive(Serialize, Deserialize)]
pub struct Curve {
    pub shape: String,
    pub mode: Mode,
    pub compiler: String,
    /// CPU seconds on one thread, by the number of instructions.
    pub points: BTreeMap<u64, Samples>,
    /// What ended the curve early.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

impl Run {
    pub fn own_curves(&self) -> impl Iterator<Item = &Curve> {
        self.growth.iter().filter(|curve| curve.compiler == STOAC)
    }

    /// Each failure as its compiler, program or shape, mode and cause.
    pub fn failures(&self) -> impl Iterator<Item = (&str, &str, Mode, &str)> {
        let of_cases = self.cases.iter().flat_map(|case| {
            let results = case.results.iter();
            results
                .map(|(compiler, results)| (compiler, &case.program, case.mode, &results.failure))
        });
        let of_curves =
            self.growth.iter().map(|it| (&it.compiler, &it.shape, it.mode, &it.failure));
        of_cases.chain(of_curves).filter_map(|(compiler, subject, mode, failure)| {
            Some((compiler.as_str(), subject.as_str(), mode, failure.as_deref()?))
        })
    }
}

/// Tells files apart. It is no defence against one that was made to match.
pub fn digest(bytes: &[u8]) -> String {
    format!("{:08x}-{}", crc32fast::hash(bytes), bytes.len())
}
