//! Writing the files that users keep.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// A regular file, which need not exist yet, in a folder that does.
pub struct Destination {
    pub path: PathBuf,
    pub folder: PathBuf,
}

impl Destination {
    /// Through a symbolic link, it is the target that is written.
    pub fn new(path: &Path) -> Result<Self> {
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        ensure!(!path.is_symlink(), "it is a link to a file that does not exist");
        ensure!(path.is_file() || !path.exists(), "it is not a regular file");
        let folder = path.parent().context("it is not a file")?.to_owned();
        fs::create_dir_all(&folder)?;
        Ok(Self { path, folder })
    }

    /// In one step, so that the file is whole whenever the program stops or the disk fills.
    pub fn replace(&self, text: &str) -> io::Result<()> {
        let usual = Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(usual).tempfile_in(&self.folder)?;
        file.write_all(text.as_bytes())?;
        if let Ok(older) = fs::metadata(&self.path) {
            file.as_file().set_permissions(older.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        Ok(())
    }
}
