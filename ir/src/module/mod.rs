//! What the functions of a module share. Bodies, initializers and metadata nodes keep their place
//! in the input, and are decoded when they are wanted.

mod attributes;
mod global;
mod memory;
mod metadata;

pub use attributes::*;
pub use global::*;
pub use memory::*;
pub use metadata::*;

use std::any::Any;
use std::sync::Arc;

use crate::{DataLayout, Function, Interner, Names, Result, Type, Types, Value, define_id};

/// The bytes of an input file.
pub type Source = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// The `target triple` and `target datalayout` of a module, where it has them.
#[derive(Clone, Debug, Default)]
pub struct TargetHeader {
    pub triple: Option<String>,
    pub data_layout: Option<String>,
}

pub struct ReadOptions<'a> {
    /// Picks the layout that types are measured with.
    pub data_layout: &'a (dyn Fn(&TargetHeader) -> Result<DataLayout> + Sync),
    /// Keeps the names of values and blocks, for printing.
    pub keep_names: bool,
}

define_id! {
    pub struct InlineAsmId;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub template: Box<[u8]>,
    pub constraints: Box<[u8]>,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_syntax: bool,
    pub unwinds: bool,
}

/// A worker's memory for decoding. It serves one module, whose reader decides what it holds.
#[derive(Default)]
pub struct ReadScratch(Option<Box<dyn Any + Send>>);

impl ReadScratch {
    pub fn get<T: Any + Send + Default>(&mut self) -> &mut T {
        let state = self.0.get_or_insert_with(|| Box::new(T::default()));
        state.downcast_mut().expect("scratch serves one module")
    }
}

/// The part of a reader that stays with its module. Any number of threads may call it at once.
pub trait Decoder: Send + Sync {
    /// Fills `function`, which is empty, with the body of `function.id`.
    fn body(
        &self,
        module: &Module,
        function: &mut Function,
        scratch: &mut ReadScratch,
    ) -> Result<()>;

    /// Adds a constant from outside any body to `function`.
    fn constant(
        &self,
        module: &Module,
        constant: Deferred,
        function: &mut Function,
        scratch: &mut ReadScratch,
    ) -> Result<Value>;

    fn metadata(&self, module: &Module, node: Deferred) -> Result<MetaNode>;

    /// How the input spells the value or block that it defines at `origin`, without the `%`.
    fn name_at(&self, _origin: crate::Origin) -> Option<&[u8]> {
        None
    }
}

pub struct Module {
    /// The size of the file, in bytes.
    pub(crate) input_len: usize,
    pub source_filename: Option<Box<[u8]>>,
    pub target: TargetHeader,
    /// The `module asm` lines, each ended by a newline.
    pub assembly: Vec<u8>,
    pub types: Types,
    /// The identified structs, in input order.
    pub struct_types: Vec<Type>,
    pub globals: Globals,
    pub comdats: Vec<Comdat>,
    pub names: Names,
    pub attr_sets: Interner<AttrSetId, AttrSet>,
    pub attr_lists: Interner<AttrListId, AttrList>,
    pub inline_asms: Interner<InlineAsmId, InlineAsm>,
    pub metadata: Metadata,
    pub decoder: Box<dyn Decoder>,
}

impl Module {
    pub fn new(target: TargetHeader, layout: DataLayout, decoder: Box<dyn Decoder>) -> Self {
        Self {
            input_len: 0,
            source_filename: None,
            target,
            assembly: Vec::new(),
            types: Types::new(layout),
            struct_types: Vec::new(),
            globals: Globals::default(),
            comdats: Vec::new(),
            names: Names::default(),
            attr_sets: Interner::default(),
            attr_lists: Interner::default(),
            inline_asms: Interner::default(),
            metadata: Metadata::default(),
            decoder,
        }
    }

    /// Replaces the content of `function` with the body of the defined function `id`.
    pub fn read_body(
        &self,
        id: GlobalId,
        function: &mut Function,
        scratch: &mut ReadScratch,
    ) -> Result<()> {
        function.reset(id);
        function.attachments.extend_from_slice(&self.globals[id].tags);
        self.decoder.body(self, function, scratch)
    }

    /// Adds an initializer, an aliasee, a personality or the like to the constants of `function`.
    pub fn read_constant(
        &self,
        constant: Deferred,
        function: &mut Function,
        scratch: &mut ReadScratch,
    ) -> Result<Value> {
        self.decoder.constant(self, constant, function, scratch)
    }

    /// The function attributes of a function or of a call.
    #[inline]
    pub fn function_attrs(&self, list: AttrListId) -> &AttrSet {
        &self.attr_sets[self.attr_lists[list].function]
    }

    #[inline]
    pub fn comdat(&self, id: ComdatId) -> Option<&Comdat> {
        self.comdats.get((id.0 as usize).wrapping_sub(1))
    }
}
