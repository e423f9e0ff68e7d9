//! Reads the members of an archive one at a time, and writes an archive with an index.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Cursor};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember};
use object::ReadCache;
use object::read::archive::{self, ArchiveFile};

use super::inputs::{has_ir_name, is_bitcode, renamed};
use crate::cli::files;

pub struct Archive {
    kind: ArchiveKind,
    pub members: Vec<Member>,
}

pub struct Member {
    pub name: PathBuf,
    pub is_ir: bool,
    pub size: u64,
    /// The archive, or the file that a thin archive names.
    pub file: PathBuf,
    /// Of that file, when it was listed.
    version: files::Version,
    offset: u64,
}

pub fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::archive::MAGIC) || bytes.starts_with(&object::archive::THIN_MAGIC)
}

pub fn list(path: &Path) -> io::Result<Archive> {
    let damaged = |cause: &dyn ToString| {
        io::Error::other(format!("the archive is damaged: {}", cause.to_string()))
    };
    let file = File::open(path)?;
    let (version, data) = (files::version(&file.metadata()?), ReadCache::new(&file));
    let archive = ArchiveFile::parse(&data).map_err(|error| damaged(&error))?;
    let mut members = Vec::new();
    for found in archive.members() {
        let found = found.map_err(|error| damaged(&error))?;
        let (name, (offset, size)) =
            (Path::new(OsStr::from_bytes(found.name())), found.file_range());
        let mut member =
            Member { name: name.into(), is_ir: false, size, file: path.into(), version, offset };
        if found.is_thin() {
            member.file = path.parent().unwrap_or(path).join(name);
            let named = |error| io::Error::other(format!("{}: {error}", member.file.display()));
            member.version = files::version(&fs::metadata(&member.file).map_err(named)?);
            (member.offset, member.size) = (0, member.version.0);
        } else if offset.saturating_add(size) > version.0 {
            return Err(damaged(&"it is cut short"));
        }
        member.is_ir = has_ir_name(name) || is_bitcode(&member.read_up_to(4)?);
        members.push(member);
    }
    let kind = match archive.kind() {
        archive::ArchiveKind::Bsd | archive::ArchiveKind::Bsd64 => ArchiveKind::Darwin,
        archive::ArchiveKind::Coff => ArchiveKind::Coff,
        _ => ArchiveKind::Gnu,
    };
    Ok(Archive { kind, members })
}

impl Member {
    pub fn read(&self) -> io::Result<Vec<u8>> {
        if self.size > files::MAX_INPUT_BYTES {
            return Err(files::too_large());
        }
        self.read_up_to(self.size)
    }

    fn read_up_to(&self, size: u64) -> io::Result<Vec<u8>> {
        let (file, mut bytes) = (File::open(&self.file)?, vec![0; size.min(self.size) as usize]);
        let read = file.read_exact_at(&mut bytes, self.offset);
        if files::version(&file.metadata()?) != self.version {
            return Err(files::changed());
        }
        read.map(|()| bytes)
    }
}

impl Archive {
    /// This archive with `objects` in the place of its IR, by the members' positions. IR without
    /// an object is left out, and whatever is not IR is copied.
    pub fn rebuild(&self, objects: Vec<Option<Vec<u8>>>) -> io::Result<Vec<u8>> {
        let mut members = Vec::new();
        for (member, object) in self.members.iter().zip(objects) {
            let (name, bytes) = match object {
                Some(object) => (renamed(&member.name, "o"), object),
                None if member.is_ir => continue,
                None => (member.name.clone(), member.read()?),
            };
            let name = name.file_name().unwrap_or_default().to_string_lossy().into_owned();
            members.push(NewArchiveMember::new(bytes, &DEFAULT_OBJECT_READER, name));
        }
        let mut out = Cursor::new(Vec::new());
        ar_archive_writer::write_archive_to_stream(&mut out, &members, self.kind, false, None)?;
        Ok(out.into_inner())
    }
}
