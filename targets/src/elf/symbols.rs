//! The symbol table: the file, a symbol for each section, other local symbols, then the rest.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use object::elf::*;
use object::write::elf::Sym;
use rayon::prelude::*;
use stoac_ir::hash::HashMap;
use stoac_ir::store::Column;
use stoac_ir::{Error, Global, GlobalId, GlobalKind, Linkage, Result, Visibility};

use super::Object;
use super::sections::group_name;
use crate::code::RelocationKind;
use crate::layout::{Definition, Place, SectionId};
use crate::piece::{Class, Field, Fixup, Group, Piece, Ref};
use crate::target::Arch;

/// Starts the names that linkers leave out of their output.
const PRIVATE_PREFIX: &[u8] = b".L";

/// How fixups use a global: at all, by its place, and in a way that needs a symbol.
const BY_NAME: u8 = 1;
const BY_PLACE: u8 = 2;
const BY_TABLE: u8 = 4;

pub(super) struct SymbolTable {
    pub entries: Vec<Sym>,
    pub locals: u32,
    /// The symbol of each global, or 0.
    of_global: Column<GlobalId, u32>,
    /// The symbols of other things that cannot be named by a section and an offset.
    of_ref: HashMap<Ref, u32>,
    of_runtime: HashMap<&'static str, u32>,
    /// The symbol that gives each group its name.
    pub signatures: Vec<u32>,
}

impl SymbolTable {
    /// The symbol for a relocation, and what to add to it.
    pub fn locate(
        &self,
        object: &Object,
        runtime: &[&str],
        &Fixup { target, field, .. }: &Fixup,
        here: Place,
    ) -> (u32, u64) {
        let place = || object.layout.place(target, here).expect("a symbol or a place");
        match target {
            Ref::Global(id) if self.of_global[id] != 0 => (self.of_global[id], 0),
            Ref::Runtime(index) => (self.of_runtime[runtime[index as usize]], 0),
            Ref::Personality(_) => (self.of_ref[&target], 0),
            _ if field.holds_addend() => (self.of_ref[&target], 0),
            Ref::DebugStrings => (1 + place().section.0, 0),
            // The linker finds a merged entry by the symbol alone, and adds the addend later.
            _ => match place() {
                place if object.is_merged(place) => (self.of_ref[&target], 0),
                place => (1 + place.section.0, place.offset),
            },
        }
    }
}

pub(super) struct Builder<'a> {
    object: &'a Object<'a>,
    strings: &'a mut Vec<u8>,
    /// Where the strings hold a global's name already, as the end of its section's; or 0.
    names: &'a Column<GlobalId, u32>,
    table: SymbolTable,
}

pub(super) fn build(
    object: &Object,
    pieces: &[Piece],
    strings: &mut Vec<u8>,
    names: &Column<GlobalId, u32>,
) -> Result<SymbolTable> {
    let globals = &object.plan.module.globals;
    let table = SymbolTable {
        entries: Vec::with_capacity(object.sections.as_slice().len() + globals.bound()),
        locals: 0,
        of_global: Column::filled(globals.bound(), 0),
        of_ref: HashMap::default(),
        of_runtime: HashMap::default(),
        signatures: vec![0; object.groups.len()],
    };
    let uses = uses(pieces, globals.bound());
    let mut builder = Builder { object, strings, names, table };
    builder.add_locals(pieces, &uses)?;
    builder.table.locals = builder.table.entries.len() as u32;
    builder.add_globals(pieces, &uses)?;
    // A relocation of a 32-bit object has 24 bits for the number of its symbol.
    if object.plan.target.pointer_size() == 4 && builder.table.entries.len() > 1 << 24 {
        return Err(Error::unsupported("over 2^24 symbols in a 32-bit object"));
    }
    Ok(builder.table)
}

fn uses(pieces: &[Piece], bound: usize) -> Vec<u8> {
    use RelocationKind::{Got, GotRelaxable, GotRelaxableRex};
    let uses: Vec<AtomicU8> = (0..bound).map(|_| AtomicU8::new(0)).collect();
    pieces.par_iter().flat_map_iter(|piece| &piece.fixups).for_each(|fixup| {
        let (id, how) = match (fixup.target, fixup.field) {
            (Ref::Global(id), Field::Code(Got | GotRelaxable | GotRelaxableRex)) => (id, BY_TABLE),
            (Ref::Global(id), _) => (id, BY_NAME),
            (Ref::Own(id), _) => (id, BY_PLACE),
            _ => return,
        };
        if uses[id.0 as usize].load(Relaxed) & how == 0 {
            uses[id.0 as usize].fetch_or(how, Relaxed);
        }
    });
    uses.into_iter().map(AtomicU8::into_inner).collect()
}

fn entry(name: u32, binding: SymbolBind, kind: SymbolType) -> Sym {
    Sym {
        section: None,
        st_name: name,
        st_info: SymbolInfo::new(binding, kind),
        st_other: SymbolOther::default(),
        st_shndx: SHN_UNDEF,
        st_value: 0,
        st_size: 0,
    }
}

impl Builder<'_> {
    fn add_locals(&mut self, pieces: &[Piece], uses: &[u8]) -> Result<()> {
        let (object, module) = (self.object, self.object.plan.module);
        self.push(entry(0, STB_LOCAL, STT_NOTYPE));
        let file = self.name(&[object.plan.source_name()]);
        self.push(Sym { st_shndx: SHN_ABS, ..entry(file, STB_LOCAL, STT_FILE) });
        for section in (1..object.sections.as_slice().len() as u32).map(SectionId) {
            self.push_at(entry(0, STB_LOCAL, STT_SECTION), Place { section, offset: 0 });
        }

        let anonymous = self.name(&[PRIVATE_PREFIX, b"constant"]);
        for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.id.is_some()) {
            for (chunk, &place) in (0..).zip(object.layout.places(index)).skip(1) {
                if object.is_merged(place) {
                    let symbol = self.push_at(entry(anonymous, STB_LOCAL, STT_NOTYPE), place);
                    self.table.of_ref.insert(Ref::Chunk(piece.id, chunk), symbol);
                }
            }
        }
        for (id, global) in module.globals.iter() {
            let Some(definition) = object.layout.definition(id) else { continue };
            let (used, merged) = (uses[id.0 as usize], object.is_merged(definition.place));
            let special = merged || global.tls.is_some() || definition.kind == GlobalKind::IFunc;
            let needed = used & BY_TABLE != 0 || used != 0 && special;
            if global.linkage == Linkage::Internal || global.linkage == Linkage::Private && needed {
                self.add_global(id, global, Some(definition), pieces)?;
            } else if used & BY_PLACE != 0 && merged {
                let symbol =
                    self.push_at(entry(anonymous, STB_LOCAL, STT_NOTYPE), definition.place);
                self.table.of_ref.insert(Ref::Own(id), symbol);
            }
        }
        if object.plan.target.arch() == Arch::Arm {
            self.add_arm_locals(pieces, anonymous);
        }
        if object.plan.target.arch() == Arch::AArch64 {
            // Linkers look for the patterns of processors' errata only in what this marks as code.
            let code = self.name(&[b"$x"]);
            for section in object.ids().filter(|&id| object.sections[id].has(SHF_EXECINSTR)) {
                self.push_at(entry(code, STB_LOCAL, STT_NOTYPE), Place { section, offset: 0 });
            }
        }
        // A group that is not named after a global has a symbol in its own section.
        for (index, &(group, _)) in object.groups.iter().enumerate() {
            if matches!(group, Group::Comdat(_)) && self.namesake(group, index).is_none() {
                let name = self.name(&[&group_name(object.plan, group)]);
                let section = Some(1 + index as u32);
                self.table.signatures[index] =
                    self.push(Sym { section, ..entry(name, STB_LOCAL, STT_NOTYPE) });
            }
        }
        Ok(())
    }

    /// Adds the symbols that tell code from the words among it, and those that instructions need
    /// for targets without a name.
    fn add_arm_locals(&mut self, pieces: &[Piece], anonymous: u32) {
        let layout = &self.object.layout;
        let local = |name| entry(name, STB_LOCAL, STT_NOTYPE);
        let [code, data] = [b"$a", b"$d"].map(|name| self.name(&[name]));
        for (index, piece) in pieces.iter().enumerate() {
            let Some(chunk) = piece.chunks.first().filter(|it| it.placement.class == Class::Code)
            else {
                continue;
            };
            let start = layout.places(index)[0];
            self.push_at(local(code), start);
            for &Fixup { offset, field, target, .. } in piece.fixups_of(chunk) {
                let here = start.plus(offset.into());
                let has_symbol = match target {
                    Ref::Global(id) => {
                        self.table.of_global[id] != 0
                            || self.object.plan.module.globals[id].linkage != Linkage::Private
                    }
                    _ => self.table.of_ref.contains_key(&target),
                };
                if !field.holds_addend() {
                    self.push_at(local(data), here);
                    self.push_at(local(code), here.plus(4));
                } else if let Some(place) = layout.place(target, here).filter(|_| !has_symbol) {
                    let symbol = self.push_at(local(anonymous), place);
                    self.table.of_ref.insert(target, symbol);
                }
            }
        }
    }

    fn add_globals(&mut self, pieces: &[Piece], uses: &[u8]) -> Result<()> {
        let object = self.object;
        for (id, global) in object.plan.module.globals.iter() {
            let definition = object.layout.definition(id);
            let used = uses[id.0 as usize] != 0;
            if definition.map_or(used, |_| !global.linkage.is_local()) {
                self.add_global(id, global, definition, pieces)?;
            }
        }
        for &name in pieces.iter().flat_map(|piece| &piece.runtime) {
            if !self.table.of_runtime.contains_key(name) {
                let string = self.name(&[name.as_bytes()]);
                let symbol = self.push(entry(string, STB_GLOBAL, STT_NOTYPE));
                self.table.of_runtime.insert(name, symbol);
            }
        }
        for (index, &(group, _)) in object.groups.iter().enumerate() {
            if let Group::Personality(id) = group {
                let name = self.name(&[&group_name(object.plan, group)]);
                let pointer = Sym {
                    st_other: SymbolOther::default().with_visibility(STV_HIDDEN),
                    st_size: object.plan.target.pointer_size().into(),
                    ..entry(name, STB_WEAK, STT_OBJECT)
                };
                let place = object.layout.place(Ref::Personality(id), Place::default());
                let symbol = self.push_at(pointer, place.expect("the group holds the pointer"));
                self.table.of_ref.insert(Ref::Personality(id), symbol);
                self.table.signatures[index] = symbol;
            } else if let Some(id) = self.namesake(group, index) {
                self.table.signatures[index] = self.table.of_global[id];
            }
        }
        Ok(())
    }

    /// The defined global that has the name of the group at `index`.
    fn namesake(&self, group: Group, index: usize) -> Option<GlobalId> {
        let (object, symbols) = (self.object, &self.object.plan.symbols);
        let name = group_name(object.plan, group);
        let owner = object.sections[object.groups[index].1[0]].owner.get().filter(|&id| {
            symbols.name(id) == &*name && object.plan.module.globals[id].linkage != Linkage::Private
        });
        owner.or_else(|| symbols.find(&name)).filter(|&id| object.layout.definition(id).is_some())
    }

    fn add_global(
        &mut self,
        id: GlobalId,
        global: &Global,
        definition: Option<Definition>,
        pieces: &[Piece],
    ) -> Result<()> {
        let name = self.object.layout.symbol_name(id)?;
        let name = match self.names[id] {
            _ if global.linkage == Linkage::Private => self.name(&[PRIVATE_PREFIX, name]),
            0 => self.name(&[name]),
            known => known,
        };
        let chunk = definition.map(|it| &pieces[it.piece as usize].chunks[0]);
        let common = chunk.filter(|chunk| chunk.placement.class == Class::Common);
        let binding = match global.linkage {
            _ if definition.is_none() && global.linkage != Linkage::ExternWeak => STB_GLOBAL,
            Linkage::Private | Linkage::Internal => STB_LOCAL,
            Linkage::External => STB_GLOBAL,
            Linkage::Common if common.is_some() => STB_GLOBAL,
            _ => STB_WEAK,
        };
        let base = definition.map_or(global, |it| &self.object.plan.module.globals[it.base]);
        let kind = match definition.map(|it| it.kind) {
            _ if base.tls.is_some() => STT_TLS,
            None => STT_NOTYPE,
            Some(GlobalKind::Function) => STT_FUNC,
            Some(GlobalKind::IFunc) => STT_GNU_IFUNC,
            Some(_) => STT_OBJECT,
        };
        let visibility = match global.visibility {
            Visibility::Default => STV_DEFAULT,
            Visibility::Hidden => STV_HIDDEN,
            Visibility::Protected => STV_PROTECTED,
        };
        let symbol = Sym {
            st_other: SymbolOther::default().with_visibility(visibility),
            st_size: definition.map_or(0, |it| it.size),
            ..entry(name, binding, kind)
        };
        self.table.of_global[id] = match (common, definition) {
            (Some(chunk), _) => {
                let (st_value, st_size) = (chunk.align.bytes(), symbol.st_size.max(1));
                self.push(Sym { st_shndx: SHN_COMMON, st_value, st_size, ..symbol })
            }
            (None, Some(definition)) => self.push_at(symbol, definition.place),
            (None, None) => self.push(symbol),
        };
        Ok(())
    }

    fn name(&mut self, parts: &[&[u8]]) -> u32 {
        let start = self.strings.len() as u32;
        parts.iter().for_each(|part| self.strings.extend_from_slice(part));
        self.strings.push(0);
        start
    }

    fn push(&mut self, symbol: Sym) -> u32 {
        self.table.entries.push(symbol);
        self.table.entries.len() as u32 - 1
    }

    fn push_at(&mut self, symbol: Sym, place: Place) -> u32 {
        let section = Some(self.object.index(place.section));
        self.push(Sym { section, st_value: place.offset, ..symbol })
    }
}
