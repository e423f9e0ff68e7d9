//! `stoac cargo`: cargo, with stoac in the place of LLVM's optimiser and back end.
//!
//! With `-Clinker-plugin-lto`, stable rustc writes bitcode wherever it would write an object. Cargo
//! is given links to this program as its wrappers of rustc and rustdoc, which add that flag. The
//! bitcode of a library is compiled as soon as rustc has written it, and that of a program by a
//! third link, which rustc runs as its linker.
//!
//! `RUSTFLAGS` would be simpler, but it hides the project's own flags, and with `--target` it
//! misses build scripts.

mod convert;
mod wrappers;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use super::{Stop, cache, commands, print, programs, write};
pub(super) use wrappers::{link, rustc, rustdoc};

/// The names of the links, after `stoac-`.
pub const RUSTC: &str = "rustc-wrapper";
pub const RUSTDOC: &str = "rustdoc-wrapper";
pub const LINKER: &str = "link-wrapper";

/// The folder of the links. Its name stands for this build of stoac and its settings.
const LINKS_VARIABLE: &str = "STOAC_CARGO_LINKS";
const RUSTDOC_VARIABLE: &str = "STOAC_CARGO_RUSTDOC";

/// Tells backup programs to leave a folder out. Cargo writes one only in folders that it creates.
const CACHE_TAG: (&str, &str) = ("CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n");

const HELP: &str = "\
Usage: stoac cargo build|test|run|... [CARGO'S FLAGS]

Everything is built in the folder `stoac` of the usual target folder, unless --target-dir names one.

Environment:
  STOAC_FALLBACK   With 1, clang compiles what stoac refuses, with a warning
  STOAC_FLAGS      More flags of `stoac build`, for each module
  STOAC_CACHE_DIR  Keep objects here, and reuse them
";

pub(super) fn run(words: Vec<OsString>) -> Result<(), Stop> {
    if words.is_empty() || words == ["--help"] || words == ["-h"] {
        return print(&format!("{}.\n\n{HELP}", commands::summary("cargo")));
    }
    let mut cargo = Command::new("cargo");
    let own = words.split(|word| word == "--").next().unwrap_or_default();
    if own.iter().any(|word| ["--help", "-h", "--version", "-V"].iter().any(|flag| word == flag)) {
        return Err(programs::hand_over(cargo.args(&words)));
    }
    let folder = match value(own, "--target-dir") {
        Some(given) => path::absolute(given).map_err(Stop::cannot("find", given.as_ref()))?,
        None => {
            let usual = usual_target_folder(own)?;
            create_target_folder(&usual)?;
            usual.join("stoac")
        }
    };
    create_target_folder(&folder)?;
    let links = make_links(&folder)?;
    let rustdoc = env::var_os("RUSTDOC").unwrap_or("rustdoc".into());
    // Under another `stoac cargo`, this is one of the links already.
    if Path::new(&rustdoc).file_name() != link_in(&links, RUSTDOC).file_name() {
        cargo.env(RUSTDOC_VARIABLE, rustdoc);
    }
    // Cargo runs rustc in the folder of each package, even of one from a registry.
    let setting = |name| env::var_os(name).map(|value| (name, value));
    let clang = setting(programs::CLANG_VARIABLE).filter(|it| it.1.as_bytes().contains(&b'/'));
    let paths = clang.into_iter().chain(setting(cache::FOLDER_VARIABLE));
    cargo.envs(paths.filter_map(|(name, path)| Some((name, path::absolute(path).ok()?))));
    cargo.env("CARGO_TARGET_DIR", &folder).env("CARGO_BUILD_BUILD_DIR", &folder);
    cargo.env("RUSTC_WRAPPER", link_in(&links, RUSTC)).env("RUSTDOC", link_in(&links, RUSTDOC));
    Err(programs::hand_over(cargo.env(LINKS_VARIABLE, &links).args(&words)))
}

/// The values of `--flag=VALUE` and `--flag VALUE`.
fn values<'a>(words: &'a [OsString], flag: &str) -> impl Iterator<Item = &'a OsStr> {
    words.iter().enumerate().filter_map(move |(at, word)| {
        match word.as_bytes().strip_prefix(flag.as_bytes())? {
            [] => words.get(at + 1).map(OsString::as_os_str),
            [b'=', value @ ..] => Some(OsStr::from_bytes(value)),
            _ => None,
        }
    })
}

fn value<'a>(words: &'a [OsString], flag: &str) -> Option<&'a OsStr> {
    values(words, flag).last()
}

fn usual_target_folder(words: &[OsString]) -> Result<PathBuf, Stop> {
    #[derive(serde::Deserialize)]
    struct Metadata {
        target_directory: PathBuf,
    }

    let mut cargo = Command::new("cargo");
    cargo.args(words.first().filter(|toolchain| toolchain.as_bytes().starts_with(b"+")));
    cargo.args(["metadata", "--format-version=1", "--no-deps", "--quiet"]);
    if let Some(manifest) = value(words, "--manifest-path") {
        cargo.arg("--manifest-path").arg(manifest);
    }
    let output = cargo.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| programs::cannot_run(&cargo, error))?;
    programs::check(&cargo, output.status)?;
    let metadata = serde_json::from_slice::<Metadata>(&output.stdout).map_err(io::Error::from);
    Ok(metadata.map_err(Stop::cannot("understand", Path::new("cargo metadata")))?.target_directory)
}

fn create_target_folder(folder: &Path) -> Result<(), Stop> {
    if folder.exists() {
        return Ok(());
    }
    fs::create_dir_all(folder).map_err(Stop::cannot("create", folder))?;
    write(&folder.join(CACHE_TAG.0), CACHE_TAG.1.as_bytes())
}

fn make_links(target_folder: &Path) -> Result<PathBuf, Stop> {
    let (program, recipe) =
        (programs::this_program()?, cache::recipe(&*programs::build_arguments(&[])?)?);
    // What LLVM compiled must not outlast the permission for it.
    let facts = [&[u8::from(programs::may_fall_back()?)], program.as_os_str().as_bytes()].concat();
    let name = blake3::keyed_hash(recipe.as_bytes(), &facts).to_hex();
    let folder = target_folder.join(".stoac").join(&name[..16]);
    fs::create_dir_all(&folder).map_err(Stop::cannot("create", &folder))?;
    for link in [RUSTC, RUSTDOC, LINKER].map(|name| link_in(&folder, name)) {
        match std::os::unix::fs::symlink(&program, &link) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => made.map_err(Stop::cannot("create", &link))?,
        }
    }
    Ok(folder)
}

fn link_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("stoac-{name}"))
}
