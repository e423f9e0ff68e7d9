//! The reader of LLVM bitcode.
//!
//! One pass over the module block finds its parts, and passes over each nested block by its
//! length. Types, attributes and globals are then read; constants and metadata are only located.
//! A body is decoded when it is asked for, and takes from those the items that it uses.
//!
//! Every count is checked against the input that is left, so time and memory follow the file's
//! size. The rules for types and dominance are left to the verifier.

mod attributes;
mod bits;
mod body;
mod calls;
mod constants;
mod container;
mod globals;
mod instructions;
mod layouts;
mod metadata;
mod operators;
mod stream;
mod types;
mod values;

pub use container::has_magic;

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use self::constants::{ConstantIndex, TakenBlock};
use self::container::{Outline, block};
use self::metadata::MetaIndex;
use self::stream::{Extent, Fields, Stream, text};
use self::values::Builder;
use super::upgrade::Callee;
use crate::hash::HashMap;
use crate::{
    AttrListId, Decoder, Deferred, Error, Function, GlobalId, MetaNode, Module, Name, ReadOptions,
    ReadScratch, Result, Source, Type, Value,
};

/// What one of the first value ids names.
#[derive(Clone, Copy)]
enum Symbol {
    /// With the type of its address.
    Global(GlobalId, Type),
    Callee(Callee),
}

struct Body {
    block: Extent,
    /// The value id of the function.
    symbol: u64,
    metadata: OnceLock<MetaIndex>,
}

/// The tables that turn the numbers in records into the module's own ids.
#[derive(Default)]
struct Reader {
    stream: Stream,
    /// The release that wrote the file.
    llvm: u32,
    keep_names: bool,
    types: Vec<Type>,
    attr_lists: Vec<AttrListId>,
    tag_kinds: HashMap<u64, Name>,
    bundle_tags: Vec<Name>,
    sync_scopes: Vec<Name>,
    symbols: Vec<Symbol>,
    constants: ConstantIndex,
    metadata: MetaIndex,
    /// The bytes of long metadata strings that have been copied into nodes.
    copied_bytes: AtomicUsize,
    bodies: Vec<Body>,
    /// The block addresses among the module's constants, and among those of all bodies. Sorted.
    taken: Vec<TakenBlock>,
    taken_in_bodies: OnceLock<Result<Vec<TakenBlock>>>,
}

pub fn read(source: Source, options: &ReadOptions) -> Result<Module> {
    let mut stream = Stream::new(source);
    let outline = Outline::read(&mut stream)?;
    let layout = (options.data_layout)(&outline.target)?;
    // The reader is built from the module, and takes the place of this empty one at the end.
    let mut module = Module::new(outline.target.clone(), layout, Box::new(Reader::default()));
    let mut budget = Budget(8 * stream.bytes().len());
    let (llvm, keep_names) = (outline.llvm, options.keep_names);
    let mut reader = Reader { stream, llvm, keep_names, ..Reader::default() };

    if let Some(types) = outline.block(block::TYPES) {
        reader.types = types::read_types(&reader.stream, types, &mut module)?;
    }
    let attributes = [block::ATTRIBUTE_GROUPS, block::ATTRIBUTE_LISTS].map(|id| outline.block(id));
    let (attr_lists, constants) = rayon::join(
        || reader.read_attributes(&module, attributes, &mut budget),
        || outline.block(block::CONSTANTS).map(|block| reader.locate_constants(block)),
    );
    reader.attr_lists = attr_lists?;
    (reader.constants, reader.taken) = constants.transpose()?.unwrap_or_default();
    reader.read_names(&module, &outline)?;
    reader.read_globals(&mut module, &outline, &mut budget)?;
    if let Some(metadata) = outline.block(block::METADATA) {
        reader.metadata = reader.read_metadata(&mut module, metadata)?;
    }
    module.decoder = Box::new(reader);
    Ok(module)
}

impl Reader {
    /// Reads the names of metadata kinds, bundle tags and synchronization scopes.
    fn read_names(&mut self, module: &Module, outline: &Outline) -> Result<()> {
        let name = |fields: &[u64]| module.names.intern(&text(fields));
        if let Some(kinds) = outline.block(block::METADATA_KINDS) {
            self.stream.each_record(kinds, &mut Vec::new(), |_, record| {
                let mut fields = Fields(record);
                self.tag_kinds.insert(fields.next()?, name(fields.0));
                Ok(())
            })?;
        }
        let lists = [
            (block::BUNDLE_TAGS, &mut self.bundle_tags),
            (block::SYNC_SCOPES, &mut self.sync_scopes),
        ];
        for (id, names) in lists {
            let Some(block) = outline.block(id) else { continue };
            self.stream.each_record(block, &mut Vec::new(), |_, record| {
                names.push(name(record));
                Ok(())
            })?;
        }
        Ok(())
    }

    #[inline]
    fn ty(&self, id: u64) -> Result<Type> {
        look_up(&self.types, id, "type")
    }
}

impl Decoder for Reader {
    fn body(
        &self,
        module: &Module,
        function: &mut Function,
        scratch: &mut ReadScratch,
    ) -> Result<()> {
        let global = &module.globals[function.id];
        let body = global.definition.expect("a defined function").position as usize;
        let built = Builder::new(self, module, function, scratch.get()).body(body);
        built.map_err(|error| Error::new(format!("{error}, in {}", global.display_name())))
    }

    fn constant(
        &self,
        module: &Module,
        constant: Deferred,
        function: &mut Function,
        scratch: &mut ReadScratch,
    ) -> Result<Value> {
        Builder::new(self, module, function, scratch.get()).known(constant.position)
    }

    fn metadata(&self, module: &Module, node: Deferred) -> Result<MetaNode> {
        self.decode_node(module, node.position)
    }
}

/// How many more items may be made on the word of a number alone, such as the length of a name.
struct Budget(usize);

impl Budget {
    fn spend(&mut self, items: usize) -> Result<()> {
        let left = self.0.checked_sub(items);
        self.0 = left.ok_or_else(inflated)?;
        Ok(())
    }
}

#[inline(always)]
fn look_up<T: Copy>(table: &[T], number: u64, what: &'static str) -> Result<T> {
    table.get(number as usize).copied().ok_or_else(|| unknown(what, number))
}

#[cold]
fn damaged(why: impl fmt::Display) -> Error {
    Error::new(format!("damaged bitcode: {why}"))
}

#[cold]
fn inflated() -> Error {
    damaged("it describes far more than it holds")
}

#[cold]
fn unknown(what: &str, number: u64) -> Error {
    damaged(format_args!("unknown {what} {number}"))
}
