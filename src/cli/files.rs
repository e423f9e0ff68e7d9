//! Reads the input and writes the output. The path `-` is the standard stream.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;

use super::content::Content;
use super::mapping::Mapping;

/// Places in the input are 32-bit offsets.
pub const MAX_INPUT_BYTES: u64 = u32::MAX as u64 - 1;
/// A larger file is mapped.
const MAX_COPIED_BYTES: u64 = 256 << 20;
const READ_CHUNK_BYTES: usize = 2 << 20;
/// Linux follows no more than this many links either.
const MAX_LINKS: usize = 40;

pub const STANDARD_STREAM: &str = "-";

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == STANDARD_STREAM
}

/// The name that llc gives an output: `extension` replaces `.ll` or `.bc`, and follows any other.
pub fn beside(input: &Path, extension: &str) -> PathBuf {
    match input.extension() {
        Some(known) if known == "ll" || known == "bc" => input.with_extension(extension),
        _ => input.with_added_extension(extension),
    }
}

/// Tells a file from every other, under whatever name.
pub fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

pub fn identity_at(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|file| identity(&file))
}

/// Changes whenever the file is written, on any machine that sees it.
pub type Version = (u64, i64, i64);

pub fn version(file: &Metadata) -> Version {
    (file.len(), file.mtime(), file.mtime_nsec())
}

pub fn version_at(path: &Path) -> Option<Version> {
    fs::metadata(path).ok().map(|file| version(&file))
}

pub fn changed() -> io::Error {
    io::Error::other("it changed while it was being read")
}

pub fn too_large() -> io::Error {
    io::Error::other("it is larger than the limit of 4 GiB")
}

pub struct Input {
    file: File,
    metadata: Metadata,
    /// Known for a regular file that is read from its start.
    size: Option<u64>,
}

impl Input {
    pub fn open(path: &Path) -> io::Result<Self> {
        let standard = is_standard_stream(path);
        let file = if standard {
            io::stdin().as_fd().try_clone_to_owned()?.into()
        } else {
            File::open(path)?
        };
        let metadata = file.metadata()?;
        let size =
            (!standard && metadata.is_file() && metadata.len() > 0).then_some(metadata.len());
        Ok(Self { file, metadata, size })
    }

    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// Whether writing to `path` would replace this input.
    pub fn is_at(&self, path: &Path) -> bool {
        self.metadata.is_file()
            && !is_standard_stream(path)
            && identity_at(path) == Some(identity(&self.metadata))
    }

    /// For use outside a pool.
    pub fn into_reader(self) -> impl Read {
        self.file.take(MAX_INPUT_BYTES)
    }

    /// Runs on the current pool.
    pub fn read(self) -> io::Result<Content> {
        match self.size {
            Some(size) if size > MAX_INPUT_BYTES => Err(too_large()),
            Some(size)
                if size > MAX_COPIED_BYTES
                    && let Some(mapping) = Mapping::new(&self.file, &self.metadata)? =>
            {
                Ok(Content::Mapped(mapping))
            }
            _ => self.copy().map(Content::Copied),
        }
    }

    fn copy(self) -> io::Result<Vec<u8>> {
        let Some(size) = self.size else {
            let mut bytes = Vec::new();
            let size = self.file.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
            return if size as u64 > MAX_INPUT_BYTES { Err(too_large()) } else { Ok(bytes) };
        };
        let mut bytes = vec![0; size as usize];
        let read = bytes.par_chunks_mut(READ_CHUNK_BYTES).enumerate().try_for_each(|(n, chunk)| {
            self.file.read_exact_at(chunk, (n * READ_CHUNK_BYTES) as u64)
        });
        if version(&self.file.metadata()?) != version(&self.metadata) {
            return Err(changed());
        }
        read.map(|()| bytes)
    }
}

/// Writes a whole output. A regular file is replaced in one step, or not at all.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if is_standard_stream(path) {
        return File::from(io::stdout().as_fd().try_clone_to_owned()?).write_all(bytes);
    }
    let older = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        found => Some(found?),
    };
    let replaceable = older.as_ref().is_none_or(Metadata::is_file);
    let Some(path) = follow_links(path).filter(|_| replaceable) else {
        return fs::write(path, bytes);
    };
    let folder = path.parent().unwrap_or(&path);
    let mut file =
        tempfile::Builder::new().prefix(".stoac-").make_in(folder, |it| File::create_new(it))?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(older) = older {
        file.as_file().set_permissions(older.permissions())?;
    }
    file.persist(path)?;
    Ok(())
}

/// As [`write()`], but a file that already holds `bytes` only gets a new time. File systems are far
/// slower at replacing a file than at reading it.
pub fn refresh(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let is_current = fs::metadata(path)
        .is_ok_and(|it| it.is_file() && it.len() == bytes.len() as u64)
        && fs::read(path).is_ok_and(|older| older == bytes)
        && File::open(path).and_then(|file| file.set_modified(SystemTime::now())).is_ok();
    if is_current { Ok(()) } else { write(path, bytes) }
}

/// The name that a chain of symbolic links ends in, which need not exist. `None` when the chain
/// leads to an open descriptor, as `/dev/stdout` does.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Some(path) };
        if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            return None;
        }
        path.pop();
        path.push(target);
    }
    None
}
