//! Runs a batch as a Slurm job array. The nodes must share the inputs, the outputs and stoac.
//!
//! Each submission gets a folder, with a task file for each shard. A task adds a line to its
//! [`journal`] for each unit that it finishes, so whatever is killed, what is done is known. Slurm
//! is only asked to wait: a shard is lost if its journal lacks a unit.

mod journal;

use std::collections::HashMap;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};

use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};

use super::outcome::{Entry, Status};
use super::{Unit, Work, shard};
use crate::cli::compiler::{Compiler, Memory};
use crate::cli::diagnostic::{Fault, printable};
use crate::cli::flags::{self, Arguments, Request};
use crate::cli::{Stop, cache, programs, report, write};
use crate::threads::{Caller, Threads};
use journal::{Journal, Record, Stamp};

pub const TASK_COMMAND: &str = "slurm-task";

/// Another format gets another folder, so that no release reads or removes what it does not know.
const STATE_FOLDER: &str = ".stoac-slurm/v1";
/// Slurm starts about one task a second on each processor, so a task should take several.
const SHARD_BYTES: u64 = 128 << 20;
/// Slurm's default for the highest index in an array.
const MAX_DEFAULT_SHARDS: u64 = 1000;

/// All that a task needs. Paths need not be UTF-8.
#[derive(Serialize, Deserialize)]
struct Task {
    folder: OsString,
    command: flags::Command,
    words: Vec<OsString>,
    /// Inputs and outputs.
    units: Vec<(OsString, Option<OsString>)>,
}

/// Returns an entry for each module, in the order of `units`.
pub(in crate::cli) fn run(
    arguments: &Arguments,
    out_dir: &Path,
    units: Vec<Unit>,
) -> Result<Vec<Entry>, Stop> {
    let state =
        path::absolute(out_dir.join(STATE_FOLDER)).map_err(Stop::cannot("find", out_dir))?;
    let _lock = lock(&state)?;
    let recipe = cache::recipe(arguments)?;
    let earlier = journal::read_all(&state).into_iter();
    let mut earlier: HashMap<_, _> =
        earlier.filter_map(|it| Some((it.stamp.clone()?, it))).collect();

    let (mut records, mut missing) = (HashMap::new(), Vec::new());
    for unit in &units {
        match Stamp::of_input(&recipe, unit).with_output(unit).and_then(|it| earlier.remove(&it)) {
            Some(mut record) => {
                record.modules.iter_mut().for_each(|entry| entry.status = Status::Kept);
                records.insert(unit.clone(), record);
            }
            None => missing.push(unit.clone()),
        }
    }
    journal::replace_all(&state, records.values()).map_err(Stop::cannot("write", &state))?;
    if !missing.is_empty() {
        records.extend(submit(arguments, &state, missing)?);
    }
    let entries = units.iter().flat_map(|unit| match records.get(unit) {
        Some(record) => record.modules.clone(),
        None => vec![Entry::new(unit)],
    });
    Ok(entries.collect())
}

fn lock(state: &Path) -> Result<File, Stop> {
    let file = fs::create_dir_all(state).and_then(|()| File::create(state.join("lock")));
    let file = file.map_err(Stop::cannot("write", state))?;
    // Some clusters' file systems have no locks. Two runs at once then only repeat work.
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(Stop::refuse("another -slurm run is using this -out-dir"))
        }
        _ => Ok(file),
    }
}

/// Returns the records of the units that were finished.
fn submit(
    arguments: &Arguments,
    state: &Path,
    units: Vec<Unit>,
) -> Result<Vec<(Unit, Record)>, Stop> {
    let size: u64 = units.iter().map(Unit::weight).sum();
    let count = match arguments.batch.shards {
        0 => size.div_ceil(SHARD_BYTES).min(MAX_DEFAULT_SHARDS) as usize,
        given => given,
    };
    let shards = shard::split(units, count);
    let folder = journal::new_submission(state).map_err(Stop::cannot("write", state))?;
    let file = |number: usize, extension| folder.join(format!("{number}.{extension}"));
    for (number, units) in (1..).zip(&shards) {
        let task = serde_json::to_vec(&Task::new(arguments, units)?).expect("plain data");
        write(&file(number, "task"), &task)?;
    }

    let job = sbatch(arguments, &folder, shards.len())?;
    let mut records = Vec::new();
    for (number, units) in (1..).zip(&shards) {
        let found = journal::read(&file(number, journal::EXTENSION)).into_iter();
        let mut found: HashMap<_, _> = found.map(|record| (record.position, record)).collect();
        if found.len() < units.len() {
            let log = printable(&file(number, "log").to_string_lossy());
            let lost = format!(
                "shard {number}/{} (job {job}_{number}) was lost, with {} of its {} files not \
                 done; see {log}, and run this command again",
                shards.len(),
                units.len() - found.len(),
                units.len(),
            );
            report(&Stop::refuse(lost).message);
        }
        let record = |(at, unit): (_, &Unit)| Some((unit.clone(), found.remove(&at)?));
        records.extend(units.iter().enumerate().filter_map(record));
    }
    Ok(records)
}

/// Submits the array and waits for it. Returns its id.
fn sbatch(arguments: &Arguments, folder: &Path, count: usize) -> Result<String, Stop> {
    let script = folder.join("task.sh");
    let text = format!("#!/bin/sh\nexec \"$1\" {TASK_COMMAND} \"$2/$SLURM_ARRAY_TASK_ID.task\"\n");
    write(&script, text.as_bytes())?;

    let mut command = Command::new("sbatch");
    command.args(["--job-name=stoac", "--nodes=1", "--ntasks=1"]);
    command.arg("--output").arg(log_pattern(folder)?);
    if arguments.threads != 0 {
        command.arg(format!("--cpus-per-task={}", arguments.threads));
    }
    command.arg(format!("--array=1-{count}")).args(&arguments.batch.sbatch_flags);
    command.args(["--parsable", "--wait"]);
    command.arg(&script).arg(programs::this_program()?).arg(folder);
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| programs::cannot_run(&command, error))?;

    let mut lines =
        BufReader::new(child.stdout.take().expect("a pipe")).lines().map_while(Result::ok);
    let id = |line: String| line.split(';').next()?.trim().parse::<u64>().ok();
    let job = lines.find_map(id).map(|job| job.to_string());
    if let Some(job) = job.as_ref().filter(|_| !arguments.batch.quiet) {
        report(&format!("stoac: submitted Slurm job {job}, an array of {count}\n"));
    }
    lines.for_each(drop);
    let status = child.wait().map_err(|error| programs::cannot_run(&command, error))?;
    job.ok_or_else(|| Stop::refuse(format!("sbatch submitted no job ({status})")))
}

/// Slurm expands `%` anywhere in the path of a log, and after a backslash nowhere.
fn log_pattern(folder: &Path) -> Result<OsString, Stop> {
    let folder = folder.as_os_str().as_bytes();
    if folder.contains(&b'\\') {
        return Err(Stop::refuse(
            "Slurm cannot write logs to a folder with a backslash in its path",
        ));
    }
    let escaped = Vec::from_iter(folder.split(|&byte| byte == b'%')).join(&b"%%"[..]);
    Ok(OsString::from_vec([&escaped[..], b"/%a.log"].concat()))
}

impl Task {
    fn new(arguments: &Arguments, units: &[Unit]) -> Result<Self, Stop> {
        let mut words = arguments.settings.clone();
        words.push(format!("-j{}", arguments.threads).into());
        words.extend(arguments.cache_size.map(|size| format!("-cache-size={size}").into()));
        words.extend(arguments.cache_dir.iter().flat_map(|it| ["-cache-dir".into(), it.into()]));
        let paths = |unit: &Unit| (unit.input.clone().into(), unit.output.clone().map(Into::into));
        Ok(Self {
            folder: env::current_dir().map_err(Stop::cannot("find", Path::new(".")))?.into(),
            command: arguments.command,
            words,
            units: units.iter().map(paths).collect(),
        })
    }
}

/// Runs on a node, and is given a task file.
pub(in crate::cli) fn run_task(words: Vec<OsString>) -> Result<(), Stop> {
    let misused = || Stop::refuse(format!("{TASK_COMMAND} is for `stoac build -slurm` to run"));
    let [file] = &words[..] else { return Err(misused()) };
    let file = Path::new(file);
    let task = fs::read(file).and_then(|text| Ok(serde_json::from_slice::<Task>(&text)?));
    let Task { folder, command, words, units } = task.map_err(Stop::cannot("read", file))?;
    let Request::Run(arguments) = flags::parse(command, words.into_iter()).map_err(Stop::refuse)?
    else {
        return Err(misused());
    };
    let path = file.with_extension(journal::EXTENSION);
    let journal = Journal::create(&path).map_err(Stop::cannot("write", &path))?;
    env::set_current_dir(&folder).map_err(Stop::cannot("enter", folder.as_ref()))?;

    let (compiler, recipe) = (Compiler::new(&arguments, Memory::Free)?, cache::recipe(&arguments)?);
    let units = Vec::from_iter(units.into_iter().map(|(input, output)| Unit {
        output: output.map(PathBuf::from),
        ..Unit::new(input.into())
    }));
    // Taken first, so that an input that changes from now on is compiled again.
    let stamps = Vec::from_iter(units.iter().map(|unit| Stamp::of_input(&recipe, unit)));
    let finished = |position: usize, modules: &[Entry]| {
        let succeeded = modules.iter().all(|entry| entry.error.is_none());
        let stamp = stamps[position].with_output(&units[position]).filter(|_| succeeded);
        if let Err(error) = journal.add(&Record { position, stamp, modules: modules.into() }) {
            report(&Stop::cannot("write", &path)(error).message);
        }
    };
    // A later run removes the task file, and its outputs must not be replaced with ours.
    let is_wanted = || {
        let superseded = |_| Fault::system(Stop::refuse("a later run has taken this task's place"));
        fs::metadata(file).map_err(superseded)
    };
    let compile = |source: &_, name: &_| {
        let compiled = is_wanted().and_then(|_| compiler.compile(source, name))?;
        is_wanted().map(|_| compiled)
    };
    let work = Work { compile: &compile, finished: &finished, progress: ProgressBar::hidden() };
    // Slurm need not confine a task to the processors that it grants.
    let granted = env::var("SLURM_CPUS_ON_NODE").ok().and_then(|count| count.parse().ok());
    let threads = if arguments.threads == 0 { granted.unwrap_or(0) } else { arguments.threads };
    let entries = Threads::new(threads, None).run(Caller::Works, None, || work.run(&units))?;
    super::show_faults(&entries).and(compiler.publish())
}
