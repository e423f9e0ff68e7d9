//! The records of the module block: variables, functions, aliases, ifuncs and what they name.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::container::{Batch, Outline};
use super::stream::{Fields, slice, text};
use super::types::{is_member, pointer_in};
use super::{Body, Budget, Reader, Symbol, damaged, look_up, unknown};
use crate::read::upgrade;
use crate::{
    Align, AttrList, AttrListId, CallConv, Comdat, ComdatId, ComdatKind, Deferred, DllStorage,
    Global, GlobalKind, Globals, Linkage, Module, Name, RareProperties, Result, TlsModel, Type,
    TypeKind, UnnamedAddr, Visibility,
};

const ASSEMBLY: u64 = 4;
const SECTION_NAME: u64 = 5;
const VARIABLE: u64 = 7;
const FUNCTION: u64 = 8;
const GC_NAME: u64 = 11;
const COMDAT: u64 = 12;
const SYMBOL_TABLE_OFFSET: u64 = 13;
const ALIAS: u64 = 14;
const SOURCE_FILENAME: u64 = 16;
const HASH: u64 = 17;
const IFUNC: u64 = 18;

const SANITIZER_KEYWORDS: [&str; 4] =
    ["no_sanitize_address", "no_sanitize_hwaddress", "sanitize_memtag", "sanitize_address_dyninit"];
/// Every global can name the same one, which is hashed each time.
const MAX_PARTITION_BYTES: usize = 4096;
const CODE_MODELS: [&str; 6] = ["", "tiny", "small", "kernel", "medium", "large"];

/// One more than the logarithm, or zero for none.
#[inline(always)]
pub fn alignment(field: u64) -> Result<Option<Align>> {
    match field {
        0 => Ok(None),
        1..=33 => Ok(Some(Align::from_log2(field as u8 - 1))),
        _ => Err(unknown("alignment", field)),
    }
}

/// The entry of `table` that `field` counts from one, or none for zero.
fn optional<T: Copy>(table: &[T], field: u64, what: &'static str) -> Result<Option<T>> {
    field.checked_sub(1).map(|index| look_up(table, index, what)).transpose()
}

fn linkage(field: u64) -> Result<Linkage> {
    Ok(match field {
        0 => Linkage::External,
        2 => Linkage::Appending,
        3 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        9 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        16 => Linkage::Weak,
        17 => Linkage::WeakOdr,
        18 => Linkage::LinkOnce,
        19 => Linkage::LinkOnceOdr,
        _ => return Err(unknown("linkage", field)),
    })
}

/// The properties of a global, in the order of its record.
#[derive(Clone, Copy)]
enum Property {
    /// The address space, above a bit that says the type is explicit and one for `constant`.
    SpaceAndConstant,
    AddressSpace,
    Initializer,
    Aliasee,
    Convention,
    IsDeclaration,
    Attributes,
    Linkage,
    Alignment,
    Section,
    Visibility,
    Tls,
    UnnamedAddr,
    ExternallyInitialized,
    DllStorage,
    Comdat,
    DsoLocal,
    /// Takes two fields.
    Partition,
    Sanitizer,
    CodeModel,
    Gc,
    Prologue,
    Prefix,
    Personality,
}

#[rustfmt::skip]
fn properties(code: u64) -> Option<(GlobalKind, &'static [Property])> {
    use Property::*;
    Some(match code {
        VARIABLE => (GlobalKind::Variable, &[
            SpaceAndConstant, Initializer, Linkage, Alignment, Section, Visibility, Tls,
            UnnamedAddr, ExternallyInitialized, DllStorage, Comdat, Attributes, DsoLocal, Partition,
            Sanitizer, CodeModel,
        ]),
        FUNCTION => (GlobalKind::Function, &[
            Convention, IsDeclaration, Linkage, Attributes, Alignment, Section, Visibility, Gc,
            UnnamedAddr, Prologue, DllStorage, Comdat, Prefix, Personality, DsoLocal, AddressSpace,
            Partition,
        ]),
        ALIAS => (GlobalKind::Alias, &[
            AddressSpace, Aliasee, Linkage, Visibility, DllStorage, Tls, UnnamedAddr, DsoLocal,
            Partition,
        ]),
        IFUNC => (GlobalKind::IFunc, &[
            AddressSpace, Aliasee, Linkage, Visibility, DsoLocal, Partition,
        ]),
        _ => return None,
    })
}

/// The tables that the records of globals refer to.
struct GlobalReader<'a> {
    reader: &'a Reader,
    strings: &'a [u8],
    sections: Vec<Name>,
    collectors: Vec<Name>,
    /// The type of the address of each global, by value id.
    address_types: Vec<Type>,
}

impl Reader {
    /// Globals are made in parallel, and only numbered and entered in turn.
    pub(super) fn read_globals(
        &mut self,
        module: &mut Module,
        outline: &Outline,
        budget: &mut Budget,
    ) -> Result<()> {
        let [start, len] = outline.string_table;
        let mut tables = GlobalReader {
            reader: self,
            strings: self.stream.blob(start, len)?,
            sections: Vec::new(),
            collectors: Vec::new(),
            address_types: Vec::new(),
        };
        for (code, record) in outline.records() {
            tables.note(module, code, record, budget)?;
        }
        let read_batch = |batch: &Batch| -> Result<Vec<Global>> {
            let read =
                |(code, record)| Some(tables.global(module, properties(code)?, Fields(record)));
            batch.records().filter_map(read).collect()
        };
        let batches: Vec<_> = outline.batches.par_iter().map(read_batch).collect();

        let address_types = tables.address_types;
        module.globals = Globals::with_capacity(address_types.len());
        for batch in batches {
            for global in batch? {
                let address = address_types[self.symbols.len()];
                let symbol = self.enter(module, outline, global, address)?;
                self.symbols.push(symbol);
            }
        }
        if self.bodies.len() != outline.bodies.len() {
            return Err(damaged("a body belongs to no function"));
        }
        Ok(())
    }

    /// A defined function takes the next body in the file.
    fn enter(
        &mut self,
        module: &mut Module,
        outline: &Outline,
        mut global: Global,
        address: Type,
    ) -> Result<Symbol> {
        match (global.kind, &mut global.definition) {
            (GlobalKind::Function, Some(body)) => {
                let (position, symbol) = (self.bodies.len(), self.symbols.len() as u64);
                let block =
                    *outline.bodies.get(position).ok_or_else(|| damaged("a body is missing"))?;
                self.bodies.push(Body { block, symbol, metadata: OnceLock::new() });
                (body.position, body.size) =
                    (position as u64, ((block.end - block.start) / 8) as u32);
            }
            (GlobalKind::Function, None) if global.name.starts_with(b"llvm.") => {
                return upgrade::callee(&module.names, &global.name).map(Symbol::Callee);
            }
            _ => {}
        }
        Ok(Symbol::Global(module.globals.add(global)?, address))
    }

    #[inline]
    pub(super) fn attr_list(&self, number: u64) -> Result<AttrListId> {
        look_up(&self.attr_lists, number, "attribute list")
    }
}

pub fn with_convention(module: &Module, attrs: AttrListId, convention: u64) -> AttrListId {
    if convention == 0 {
        return attrs;
    }
    let convention = CallConv(convention as u16);
    module.attr_lists.intern(AttrList { convention, ..module.attr_lists[attrs].clone() })
}

impl<'a> GlobalReader<'a> {
    /// Reads a record that is not a global's, or notes a global's address space.
    fn note(
        &mut self,
        module: &mut Module,
        code: u64,
        record: &[u64],
        budget: &mut Budget,
    ) -> Result<()> {
        let field = |at: usize| record.get(at).copied().unwrap_or(0);
        if matches!(code, VARIABLE | FUNCTION | ALIAS | IFUNC | COMDAT) {
            budget.spend(field(1) as usize)?;
        }
        match code {
            VARIABLE => self.address_types.push(pointer_in(field(3) >> 2)?),
            FUNCTION => self.address_types.push(pointer_in(field(18))?),
            ALIAS | IFUNC => self.address_types.push(pointer_in(field(3))?),
            ASSEMBLY => {
                let assembly = &mut module.assembly;
                assembly.extend(text(record));
                assembly.extend(assembly.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
            }
            SOURCE_FILENAME => module.source_filename = Some(text(record)),
            SECTION_NAME => self.sections.push(module.names.intern(&text(record))),
            GC_NAME => self.collectors.push(module.names.intern(&text(record))),
            COMDAT => {
                let [start, len, kind] = Fields(record).array()?;
                let kind = look_up(ComdatKind::ALL, kind.wrapping_sub(1), "kind of comdat")?;
                module.comdats.push(Comdat { name: self.string(start, len)?.into(), kind });
            }
            SYMBOL_TABLE_OFFSET | HASH => {}
            _ => return Err(unknown("module record", code)),
        }
        Ok(())
    }

    fn string(&self, start: u64, len: u64) -> Result<&'a [u8]> {
        slice(self.strings, start, len)
    }

    /// The constant whose value id is one less than `field`.
    fn constant(&self, field: u64) -> Result<Option<Deferred>> {
        let Some(id) = field.checked_sub(1) else { return Ok(None) };
        Ok(Some(match self.address_types.get(id as usize) {
            Some(&ty) => Deferred { position: id, size: 0, ty },
            None => self.reader.constants.deferred(id, self.address_types.len())?,
        }))
    }

    fn global(
        &self,
        module: &Module,
        (kind, properties): (GlobalKind, &[Property]),
        mut fields: Fields<'_>,
    ) -> Result<Global> {
        const UNNAMED_ADDRS: &[UnnamedAddr] = &[UnnamedAddr::Global, UnnamedAddr::Local];
        let [start, len, ty] = fields.array()?;
        let (name, ty) = (self.string(start, len)?, self.reader.ty(ty)?);
        let mut global = Global { name: name.into(), kind, ty, ..Global::default() };
        let (mut convention, mut dso_local) = (0, false);
        fn rare(global: &mut Global) -> &mut RareProperties {
            global.rare.get_or_insert_default()
        }
        for property in properties {
            let field = fields.optional();
            match property {
                Property::IsDeclaration if field == 0 => {
                    global.definition = Some(Deferred::default())
                }
                Property::Aliasee => global.definition = self.constant(field.saturating_add(1))?,
                Property::Partition => match self.string(field, fields.optional())? {
                    [] => {}
                    name if name.len() > MAX_PARTITION_BYTES => {
                        return Err(damaged("a partition's name is too long"));
                    }
                    name => rare(&mut global).partition = module.names.intern(name),
                },
                // Zero is the default of all the others.
                _ if field == 0 => {}
                Property::IsDeclaration => {}
                Property::SpaceAndConstant => {
                    (global.address_space, global.constant) = ((field >> 2) as u32, field & 1 != 0);
                }
                Property::AddressSpace => global.address_space = field as u32,
                Property::Initializer => global.definition = self.constant(field)?,
                Property::Convention => convention = field,
                Property::Attributes => global.attrs = self.reader.attr_list(field)?,
                Property::Linkage => global.linkage = linkage(field)?,
                Property::Alignment => global.align = alignment(field)?,
                Property::Section => {
                    global.section = look_up(&self.sections, field - 1, "section")?
                }
                Property::Visibility => {
                    global.visibility = look_up(Visibility::ALL, field, "visibility")?
                }
                Property::Tls => global.tls = optional(TlsModel::ALL, field, "TLS model")?,
                Property::UnnamedAddr => {
                    global.unnamed_addr = optional(UNNAMED_ADDRS, field, "unnamed_addr")?
                }
                Property::ExternallyInitialized => global.externally_initialized = true,
                Property::DllStorage => {
                    global.dll_storage = optional(DllStorage::ALL, field, "DLL storage")?
                }
                Property::Comdat if field > module.comdats.len() as u64 => {
                    return Err(unknown("comdat", field));
                }
                Property::Comdat => global.comdat = ComdatId(field as u32),
                Property::DsoLocal => dso_local = true,
                Property::Sanitizer => {
                    let set =
                        (0..).zip(SANITIZER_KEYWORDS).filter(|(bit, _)| field >> bit & 1 != 0);
                    rare(&mut global).sanitizer = set.map(|(_, keyword)| keyword).collect();
                }
                Property::CodeModel => {
                    let model = look_up(&CODE_MODELS, field, "code model")?;
                    rare(&mut global).code_model = module.names.intern(model.as_bytes());
                }
                Property::Gc => {
                    rare(&mut global).gc = look_up(&self.collectors, field - 1, "collector")?
                }
                Property::Prologue => rare(&mut global).prologue = self.constant(field)?,
                Property::Prefix => rare(&mut global).prefix = self.constant(field)?,
                Property::Personality => global.personality = self.constant(field)?,
            }
        }
        // Text leaves out a `dso_local` that follows from the rest.
        global.dso_local = dso_local && !global.is_dso_local();
        global.attrs = with_convention(module, global.attrs, convention);

        let (shape, defined_as) = (module.types.kind(ty), global.definition.map(|it| it.ty));
        let is_well_formed = match kind {
            GlobalKind::Function => matches!(shape, TypeKind::Function { .. }),
            GlobalKind::Variable => is_member(shape) && defined_as.is_none_or(|it| it == ty),
            GlobalKind::Alias | GlobalKind::IFunc => defined_as.is_some_and(Type::is_pointer),
        };
        if !is_well_formed {
            return Err(damaged(format_args!("{} has the wrong type", global.display_name())));
        }
        Ok(global)
    }
}
