//! The file of runs: one JSON document, with a run on each line.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::files::Destination;
use crate::record::Run;

const FORMAT: &str = "stoac-benchmarks";
const VERSION: u64 = 1;

/// What every version has.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Deserialize)]
struct Body<R> {
    runs: Vec<R>,
}

#[derive(Default)]
pub struct History {
    pub runs: Vec<Run>,
    /// The same runs as they were written, with any fields that a later release added.
    stored: Vec<Box<RawValue>>,
}

impl History {
    /// A file that is missing or blank is an empty history.
    pub fn read(path: &Path) -> Result<Self> {
        let history = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            text => text.map_err(Into::into).and_then(|text| Self::parse(&text)),
        };
        history.with_context(|| format!("cannot read the history {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let Header { format, version } = serde_json::from_str(text)?;
        ensure!(format == FORMAT, "its format is {format:?}, not {FORMAT:?}");
        ensure!(version <= VERSION, "it has version {version}, and needs a newer stoac-measure");
        Ok(Self {
            runs: serde_json::from_str::<Body<_>>(text)?.runs,
            stored: serde_json::from_str::<Body<_>>(text)?.runs,
        })
    }

    /// The index of the run with this name, or of the last run.
    pub fn find(&self, name: Option<&str>) -> Result<usize> {
        let Some(name) = name else {
            return self.runs.len().checked_sub(1).context("the history has no runs");
        };
        self.named(name).pop().with_context(|| {
            format!("no run has the number, label or commit {name:?}; `list` shows them")
        })
    }

    /// Runs share a commit or a label, and one that is compared with itself always passes.
    pub fn find_another(&self, name: &str, taken: usize) -> Result<usize> {
        self.find(Some(name))?;
        let other = self.named(name).into_iter().rfind(|&index| index != taken);
        other.with_context(|| format!("run {} would be compared with itself", taken + 1))
    }

    /// The index of the run with this number, or else of all with this label or commit.
    fn named(&self, name: &str) -> Vec<usize> {
        let is_named = |run: &Run| {
            run.label.as_deref() == Some(name)
                || name.len() >= 4 && run.commit.as_ref().is_some_and(|it| it.id.starts_with(name))
        };
        match name.parse() {
            Ok(number) if (1..=self.runs.len()).contains(&number) => vec![number - 1],
            _ => (0..self.runs.len()).filter(|&index| is_named(&self.runs[index])).collect(),
        }
    }
}

pub fn append(path: &Path, runs: &[Run]) -> Result<()> {
    let append = || -> Result<()> {
        let file = Destination::new(path)?;
        // Two runs may end at once. The folder is locked, as the file does not stay the same one.
        let lock = File::open(&file.folder)?;
        lock.lock()?;

        let mut lines: Vec<_> =
            History::read(&file.path)?.stored.iter().map(|it| it.to_string()).collect();
        for run in runs {
            lines.push(serde_json::to_string(run)?);
        }
        let runs = lines.join(",\n");
        Ok(file.replace(&format!(
            "{{\"format\": \"{FORMAT}\", \"version\": {VERSION}, \"runs\": [\n{runs}\n]}}\n"
        ))?)
    };
    append().with_context(|| format!("cannot write the history {}", path.display()))
}
