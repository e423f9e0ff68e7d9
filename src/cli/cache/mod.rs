//! Remembers outputs by all that they depend on: the input, the flags and this build of stoac.
//! An entry ends with the assemblers that it is good for, as only its compile shows if they matter.

mod assembly;
mod store;

use std::env;
use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};

use blake3::{Hash, Hasher, OUT_LEN};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache, elf};
use stoac_ir::Module;

use super::flags::{Arguments, byte_count};
use super::{Stop, report, warning};
use assembly::Assembly;
use store::Store;

pub const FOLDER_VARIABLE: &str = "STOAC_CACHE_DIR";
const SIZE_VARIABLE: &str = "STOAC_CACHE_SIZE";
const DEFAULT_SIZE: u64 = 5 << 30;

const ANY_ASSEMBLERS: [u8; OUT_LEN] = [0; OUT_LEN];
static OWN_ASSEMBLERS: LazyLock<Hash> = LazyLock::new(assembly::assemblers);

pub struct Cache {
    store: Store,
    recipe: Hash,
    warned: Once,
}

/// Where the output of one input is, or would be.
pub struct Slot<'a> {
    cache: &'a Cache,
    key: Hash,
    /// For a module without a `source_filename`, whose output holds the name of its file.
    key_with_name: Hash,
}

impl Cache {
    /// The cache that the flags or the environment name, if any. Nothing is created yet.
    pub(super) fn open(arguments: &Arguments) -> Result<Option<Self>, Stop> {
        let folder =
            arguments.cache_dir.clone().or_else(|| env::var_os(FOLDER_VARIABLE).map(PathBuf::from));
        let Some(folder) = folder.filter(|folder| !folder.as_os_str().is_empty()) else {
            return Ok(None);
        };
        let size = match (arguments.cache_size, env::var_os(SIZE_VARIABLE)) {
            (Some(size), _) => size,
            (None, Some(text)) if !text.is_empty() => byte_count(&text).map_err(|wanted| {
                Stop::refuse(format!("{SIZE_VARIABLE} takes {wanted}, not {text:?}"))
            })?,
            (None, _) => DEFAULT_SIZE,
        };
        let (store, recipe) = (Store::new(&folder, size), recipe(arguments)?);
        Ok(Some(Self { store, recipe, warned: Once::new() }))
    }

    pub fn slot(&self, source: &[u8], name: &str) -> Slot<'_> {
        let key = blake3::keyed_hash(self.recipe.as_bytes(), source);
        Slot {
            cache: self,
            key,
            key_with_name: blake3::keyed_hash(key.as_bytes(), name.as_bytes()),
        }
    }
}

impl Slot<'_> {
    pub fn load(&self) -> Option<Vec<u8>> {
        let store = &self.cache.store;
        let mut output = store.load(&self.key).or_else(|| store.load(&self.key_with_name))?;
        let assemblers = output.split_off(output.len().checked_sub(OUT_LEN)?);
        (assemblers == ANY_ASSEMBLERS || *OWN_ASSEMBLERS == *assemblers).then_some(output)
    }

    /// A cache that cannot be written costs one warning, and not the build.
    pub fn store(&self, output: &[u8], module: &Module, depends_on_name: bool) {
        let assemblers = match Assembly::of(module) {
            Assembly::None => &ANY_ASSEMBLERS,
            Assembly::SelfContained => OWN_ASSEMBLERS.as_bytes(),
            Assembly::ReadsFiles => return,
        };
        let Cache { store, warned, .. } = self.cache;
        let key = if depends_on_name { &self.key_with_name } else { &self.key };
        if let Err(error) = store.save(key, &[output, assemblers].concat()) {
            let message = format!("cannot write the cache {}: {error}", store.folder().display());
            warned.call_once(|| report(&warning(&message)));
        }
    }
}

/// Stands for all that an output depends on, but the input.
pub(super) fn recipe(arguments: &Arguments) -> Result<Hash, Stop> {
    let program = Path::new("/proc/self/exe");
    let build = File::open(program).and_then(|file| build_id(&file));
    let mut hasher = Hasher::new();
    hasher.update(build.map_err(Stop::cannot("read", program))?.as_bytes());
    hasher.update(arguments.command.name().as_bytes());
    for setting in &arguments.settings {
        hasher.update(b"\0").update(setting.as_bytes());
    }
    Ok(hasher.finalize())
}

/// A hash of the program. Most linkers leave one in a note, which saves reading all of it.
fn build_id(mut program: &File) -> io::Result<Hash> {
    let from_note = || {
        let data = &ReadCache::new(program);
        let header = elf::FileHeader64::<Endianness>::parse(data).ok()?;
        let order = header.endian().ok()?;
        let segments = header.program_headers(order, data).ok()?;
        let notes = segments.iter().filter_map(|segment| segment.notes(order, data).ok()?);
        let id = notes.flat_map(|notes| notes.map_while(Result::ok)).find(|note| {
            note.name() == elf::ELF_NOTE_GNU && note.n_type(order) == elf::NT_GNU_BUILD_ID
        });
        id.map(|note| blake3::hash(note.desc()))
    };
    if let Some(id) = from_note() {
        return Ok(id);
    }
    program.rewind()?;
    Ok(Hasher::new().update_reader(program)?.finalize())
}
