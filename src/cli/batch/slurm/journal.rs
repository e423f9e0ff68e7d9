//! The record of what tasks have done: files with a line of JSON for each unit.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use blake3::Hash;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::cli::batch::{Entry, Unit, archive};
use crate::cli::files;

pub const EXTENSION: &str = "jsonl";
/// Holds the records of earlier submissions that are still of use.
const KEPT: &str = "kept.jsonl";
const SUBMISSION_PREFIX: &str = "job-";

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// Of the unit in its shard.
    pub position: usize,
    /// A unit that has this stamp now needs no work. `None` if a module failed.
    pub stamp: Option<String>,
    pub modules: Vec<Entry>,
}

/// Stands for how a unit is compiled, and for the names, sizes and times of what it reads.
pub struct Stamp(Hash);

impl Stamp {
    pub fn of_input(recipe: &Hash, unit: &Unit) -> Self {
        // A thin archive stays the same when its members change.
        let archive = unit.is_archive.then(|| archive::list(&unit.input).ok()).flatten();
        let members = archive.iter().flat_map(|it| &it.members).map(|member| &member.file);
        let others = members.filter(|&file| *file != unit.input).map(|file| last_change(file));
        let facts =
            format!("{:?}", (&unit.input, last_change(&unit.input), Vec::from_iter(others)));
        Self(blake3::keyed_hash(recipe.as_bytes(), facts.as_bytes()))
    }

    /// Adds the output as it is now, if it is there.
    pub fn with_output(&self, unit: &Unit) -> Option<String> {
        let output = match &unit.output {
            Some(path) => Some((path, files::version_at(path)?)),
            None => None,
        };
        Some(blake3::keyed_hash(self.0.as_bytes(), format!("{output:?}").as_bytes()).to_string())
    }
}

/// Tools that copy or unpack files often set the time of modification, but none can set this one.
fn last_change(path: &Path) -> Option<(files::Version, i64, i64)> {
    fs::metadata(path).ok().map(|file| (files::version(&file), file.ctime(), file.ctime_nsec()))
}

pub struct Journal(Mutex<File>);

impl Journal {
    pub fn create(path: &Path) -> io::Result<Self> {
        File::create(path).map(Mutex::new).map(Self)
    }

    pub fn add(&self, record: &Record) -> io::Result<()> {
        self.0.lock().expect("no holder panics").write_all(line(record).as_bytes())
    }
}

fn line(record: &Record) -> String {
    serde_json::to_string(record).expect("plain data") + "\n"
}

/// What is missing or damaged, such as the last line of a task that was killed, is work not done.
pub fn read(path: &Path) -> Vec<Record> {
    let text = fs::read(path).unwrap_or_default();
    text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

pub fn read_all(state: &Path) -> Vec<Record> {
    let files = WalkDir::new(state).into_iter().flatten().map(|entry| entry.into_path());
    let journals = files.filter(|path| path.extension().is_some_and(|it| it == EXTENSION));
    journals.flat_map(|path| read(&path)).collect()
}

/// Keeps these records, and removes the folders of earlier submissions. Their tasks then write
/// nothing more.
pub fn replace_all<'a>(state: &Path, records: impl Iterator<Item = &'a Record>) -> io::Result<()> {
    files::write(&state.join(KEPT), String::from_iter(records.map(line)).as_bytes())?;
    for entry in fs::read_dir(state)?.flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(SUBMISSION_PREFIX.as_bytes()) {
            // NFS keeps a file that a running task has open. A later run will remove it.
            _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}

pub fn new_submission(state: &Path) -> io::Result<PathBuf> {
    tempfile::Builder::new().prefix(SUBMISSION_PREFIX).tempdir_in(state).map(|it| it.keep())
}
