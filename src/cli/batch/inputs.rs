//! Finds a batch's inputs, names their outputs, and refuses names that clash.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Component, Path, PathBuf};

use walkdir::WalkDir;

use super::archive;
use crate::cli::Stop;
use crate::cli::diagnostic::printable;
use crate::cli::files::{self, Input, identity_at, is_standard_stream};
use crate::cli::flags::Arguments;
use crate::pipeline::FileType;

/// What even an empty file costs, as a number of input bytes.
const FILE_BYTES: u64 = 4 << 10;

/// A file to compile: one module, or an archive of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    pub input: PathBuf,
    pub output: Option<PathBuf>,
    pub size: u64,
    pub is_archive: bool,
}

impl Unit {
    /// With no output yet. A file that cannot be read fails later, on its own.
    pub fn new(input: PathBuf) -> Self {
        let file = fs::metadata(&input).ok().filter(|file| file.is_file());
        let is_archive = file.is_some()
            && !has_ir_name(&input)
            && first_bytes(&input).is_ok_and(|bytes| archive::has_magic(&bytes));
        Self { size: file.map_or(0, |file| file.len()), is_archive, input, output: None }
    }

    /// The file as a unit, if it is an object, an archive or the like that holds IR.
    pub fn if_ir(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        ["ll", "bc", "o", "a", "rlib"].iter().find(|&&known| known == extension)?;
        let unit = Self::new(path.into());
        // What is damaged or unreadable is taken, so that it is reported.
        let holds_ir = match unit.is_archive {
            true => archive::list(path).map_or(true, |it| it.members.iter().any(|it| it.is_ir)),
            false if has_ir_name(path) => true,
            false => unit.size > 0 && first_bytes(path).map_or(true, |bytes| is_bitcode(&bytes)),
        };
        holds_ir.then_some(unit)
    }

    pub fn weight(&self) -> u64 {
        self.size + FILE_BYTES
    }
}

pub fn has_ir_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "ll" || extension == "bc")
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

fn first_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(8).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// In the order of the command line, and a folder's files by name.
pub(in crate::cli) fn find(arguments: &Arguments, out_dir: &Path) -> Result<Vec<Unit>, Stop> {
    let mut units = Vec::new();
    for path in expand_lists(&arguments.inputs)? {
        let is_folder = path.is_dir();
        let found = if is_folder { walk(&path, out_dir)? } else { vec![Unit::new(path.clone())] };
        let own_base = if is_folder { &path } else { path.parent().unwrap_or(&path) };
        for mut unit in found {
            let name = match &arguments.batch.base_dir {
                Some(base) => below(base, &unit.input)?,
                None => unit.input.strip_prefix(own_base).unwrap_or(&unit.input).into(),
            };
            let name = output_name(&unit, &name, arguments.options.output.file_type)?;
            unit.output = name.map(|name| out_dir.join(name));
            units.push(unit);
        }
    }
    if units.is_empty() {
        return Err(Stop::refuse("found no IR: no .ll or .bc file, and no archive of bitcode"));
    }
    check_outputs(&units)?;
    if let Some(report) = arguments.batch.report.as_ref().filter(|it| !is_standard_stream(it)) {
        check_report(report, &arguments.inputs, &units, out_dir)?;
    }
    Ok(units)
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

fn list_name(word: &Path) -> Option<&Path> {
    word.as_os_str().as_bytes().strip_prefix(b"@").map(|name| OsStr::from_bytes(name).as_ref())
}

/// Replaces each `@FILE` with the paths on its lines.
fn expand_lists(words: &[PathBuf]) -> Result<Vec<PathBuf>, Stop> {
    let mut paths = Vec::new();
    for word in words {
        let Some(list) = list_name(word) else {
            paths.push(word.clone());
            continue;
        };
        let text = read_list(list).map_err(Stop::cannot("read the list", list))?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let lines = text.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
        paths.extend(lines.filter(|line| !line.is_empty()).map(|it| OsStr::from_bytes(it).into()));
    }
    if paths.iter().any(|path| is_standard_stream(path)) {
        return Err(Stop::refuse("a batch cannot compile standard input; @- reads a list from it"));
    }
    Ok(paths)
}

fn read_list(list: &Path) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    Input::open(list)?.into_reader().read_to_end(&mut text)?;
    match text.contains(&0) {
        true => Err(io::Error::other("it has zero bytes; it needs a path a line, and not UTF-16")),
        false => Ok(text),
    }
}

/// Follows links, and leaves out the folder of outputs.
fn walk(folder: &Path, out_dir: &Path) -> Result<Vec<Unit>, Stop> {
    let outputs = identity_at(out_dir);
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_type().is_dir() || identity_at(entry.path()) != outputs
    });
    let mut units = Vec::new();
    for entry in entries {
        match entry {
            Ok(entry) if entry.file_type().is_file() => units.extend(Unit::if_ir(entry.path())),
            Ok(_) => {}
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => match error.path().map(Path::to_owned) {
                // A link that leads nowhere.
                Some(path) if !path.is_dir() => units.extend(Unit::if_ir(&path)),
                path => {
                    return Err(Stop::cannot("read", &path.unwrap_or(folder.into()))(error.into()));
                }
            },
        }
    }
    Ok(units)
}

/// Absolute, and without `.` or `..`.
fn plain(path: &Path) -> Result<PathBuf, Stop> {
    let mut plain = PathBuf::new();
    for part in path::absolute(path).map_err(Stop::cannot("find", path))?.components() {
        if part == Component::ParentDir { _ = plain.pop() } else { plain.push(part) }
    }
    Ok(plain)
}

/// The path from `base` down to `input`, by their spelling: a link in `base` may lead anywhere.
fn below(base: &Path, input: &Path) -> Result<PathBuf, Stop> {
    plain(input)?.strip_prefix(plain(base)?).map(PathBuf::from).map_err(|_| {
        Stop::refuse(format!("{} is not below the -base-dir {}", shown(input), shown(base)))
    })
}

fn output_name(unit: &Unit, name: &Path, file_type: FileType) -> Result<Option<PathBuf>, Stop> {
    let extension = match (file_type, unit.is_archive) {
        (FileType::Null, _) => return Ok(None),
        (FileType::Object, true) => return Ok(Some(name.into())),
        (FileType::Assembly, true) => {
            let input = shown(&unit.input);
            return Err(Stop::refuse(format!("the archive {input} needs -filetype=obj")));
        }
        (FileType::Object, false) => "o",
        (FileType::Assembly, false) => "s",
    };
    Ok(Some(renamed(name, extension)))
}

/// Bitcode often goes by the name of an object already.
pub fn renamed(name: &Path, extension: &str) -> PathBuf {
    match name.extension() {
        Some(known) if known == "o" => name.with_extension(extension),
        _ => files::beside(name, extension),
    }
}

/// A report that cannot be written would otherwise show only when all the work is done.
fn check_report(
    report: &Path,
    words: &[PathBuf],
    units: &[Unit],
    out_dir: &Path,
) -> Result<(), Stop> {
    let (place, out_place) = (plain(report)?, plain(out_dir)?);
    let is_created = |path: &Path| out_place.starts_with(path);
    let has_folder = report.with_file_name(".").is_dir() || place.parent().is_some_and(is_created);

    let lists = words.iter().filter_map(|word| list_name(word));
    let mut inputs = lists.chain(units.iter().map(|unit| &*unit.input));
    let older = identity_at(report).filter(|_| report.is_file());
    let as_output = place.strip_prefix(&out_place).ok().map(|name| out_dir.join(name));
    let mut outputs = units.iter().filter_map(|unit| unit.output.as_ref());
    let mistakes = [
        (report.is_dir() || is_created(&place), "is a folder"),
        (!has_folder, "is in a folder that does not exist"),
        (older.is_some() && inputs.any(|it| identity_at(it) == older), "would replace an input"),
        (as_output.is_some_and(|own| outputs.any(|it| it.starts_with(&own))), "is an output too"),
    ];
    let refusal = |cause| Stop::refuse(format!("the report {} {cause}", shown(report)));
    mistakes.iter().find(|mistake| mistake.0).map_or(Ok(()), |mistake| Err(refusal(mistake.1)))
}

fn check_outputs(units: &[Unit]) -> Result<(), Stop> {
    let inputs: HashSet<_> = units.iter().filter_map(|unit| identity_at(&unit.input)).collect();
    let outputs = units.iter().filter_map(|unit| Some((unit.output.as_deref()?, &*unit.input)));

    let mut writers = HashMap::new();
    for (output, input) in outputs.clone() {
        if identity_at(output).is_some_and(|file| inputs.contains(&file)) {
            return Err(Stop::refuse(format!(
                "the output {} would replace an input",
                shown(output)
            )));
        }
        if let Some(first) = writers.insert(output, input) {
            let [first, input, output] = [first, input, output].map(shown);
            return Err(Stop::refuse(format!(
                "{first} and {input} would both be written to {output}; \
                 -base-dir keeps the folders of inputs"
            )));
        }
    }
    for (output, input) in outputs {
        if let Some((file, other)) =
            output.ancestors().skip(1).find_map(|it| writers.get_key_value(it))
        {
            let [other, file, input] = [*other, *file, input].map(shown);
            return Err(Stop::refuse(format!(
                "{other} would be written to {file}, where {input} needs a folder"
            )));
        }
    }
    Ok(())
}
