//! What an assembler adds to the things that an object depends on.

use std::{env, fs};

use blake3::{Hash, Hasher};
use stoac_ir::Module;

use crate::cli::files;

/// The directives that read a file, which no key could name.
const READING: [&[u8]; 2] = [b".incbin", b".include"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assembly {
    None,
    SelfContained,
    ReadsFiles,
}

impl Assembly {
    /// Of a module whose bodies have been read.
    pub fn of(module: &Module) -> Self {
        let templates = module.inline_asms.values().map(|it| &*it.template);
        templates.map(Self::of_text).fold(Self::of_text(&module.assembly), Self::max)
    }

    fn of_text(text: &[u8]) -> Self {
        let text = text.trim_ascii().to_ascii_lowercase();
        if READING.iter().any(|directive| memchr::memmem::find(&text, directive).is_some()) {
            return Self::ReadsFiles;
        }
        if text.is_empty() { Self::None } else { Self::SelfContained }
    }
}

/// Stands for the assemblers on the `PATH`, in the order in which they are found.
pub fn assemblers() -> Hash {
    let mut hasher = Hasher::new();
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        // An empty entry is the current folder.
        let entries = fs::read_dir(folder.join(".")).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut names = Vec::from_iter(
            names.filter(|it| it == "as" || it.ends_with("-as") || it.starts_with("llvm-mc")),
        );
        names.sort_unstable();
        for name in names {
            let version = files::version_at(&folder.join(&name));
            hasher.update(format!("{name:?}{version:?}").as_bytes());
        }
    }
    hasher.finalize()
}
