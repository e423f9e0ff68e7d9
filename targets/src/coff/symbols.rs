//! The symbol table: each section with the key of its comdat, then the other symbols.
//!
//! An instruction has little room for an addend, so all that code refers to has a symbol.

use stoac_ir::hash::{HashMap, hash_of};
use stoac_ir::store::Column;
use stoac_ir::{GlobalId, GlobalKind, Linkage, Result};

use super::sections::{IMPORT_PREFIX, POINTER_PREFIX, Sections};
use crate::Plan;
use crate::code::RelocationKind;
use crate::layout::{Place, SectionId};
use crate::piece::{Field, Piece, Ref};

/// Storage classes.
const EXTERNAL: u8 = 2;
const STATIC: u8 = 3;
const WEAK_EXTERNAL: u8 = 105;

const FUNCTION_TYPE: u16 = 0x20;
const ABSOLUTE: Place = Place { section: SectionId(u32::MAX), offset: 0 };

/// A comdat's ways of selection.
const NO_DUPLICATES: u8 = 1;
const ANY: u8 = 2;
const ASSOCIATIVE: u8 = 5;

pub(super) struct SymbolTable {
    pub bytes: Vec<u8>,
    /// It starts with room for its size.
    pub strings: Vec<u8>,
    pub count: u32,
    /// Section numbers have 32 bits.
    is_big: bool,
    of_section: Column<SectionId, u32>,
    of_ref: HashMap<Ref, u32>,
    of_runtime: HashMap<&'static str, u32>,
}

impl SymbolTable {
    /// The symbol for a relocation, and what to add to it.
    pub fn locate(
        &self,
        sections: &Sections,
        piece: &Piece,
        target: Ref,
        here: Place,
    ) -> (u32, u64) {
        if let Ref::Runtime(index) = target {
            return (self.of_runtime[piece.runtime[index as usize]], 0);
        }
        self.of_ref.get(&target).map_or_else(
            || {
                let place = sections.layout.place(target, here).expect("a symbol or a place");
                (
                    self.of_section[place.section],
                    if target == Ref::DebugStrings { 0 } else { place.offset },
                )
            },
            |&symbol| (symbol, 0),
        )
    }

    /// The offset of a new entry among the strings.
    pub fn add_string(&mut self, name: &[u8]) -> u32 {
        let start = self.strings.len() as u32;
        self.strings.extend_from_slice(name);
        self.strings.push(0);
        start
    }

    /// `extra` is the content of an auxiliary record, if there is one.
    fn push(&mut self, name: &[u8], place: Place, (kind, class): (u16, u8), extra: &[u8]) -> u32 {
        let (index, size) = (self.count, if self.is_big { 20 } else { 18 });
        let mut field = [0; 8];
        match field.get_mut(..name.len()) {
            Some(short) => short.copy_from_slice(name),
            None => field[4..].copy_from_slice(&self.add_string(name).to_le_bytes()),
        }
        self.bytes.extend(field);
        self.bytes.extend((place.offset as u32).to_le_bytes());
        self.bytes.extend(&place.section.0.to_le_bytes()[..size - 16]);
        self.bytes.extend(kind.to_le_bytes());
        self.bytes.extend([class, u8::from(!extra.is_empty())]);
        self.bytes.extend(extra);
        self.count += 1 + u32::from(!extra.is_empty());
        self.bytes.resize(self.count as usize * size, 0);
        index
    }
}

struct Builder<'a> {
    plan: &'a Plan<'a>,
    sections: &'a Sections<'a>,
    table: SymbolTable,
    /// Makes the names of weak symbols' defaults differ from those in other objects.
    object_name: &'a [u8],
}

pub(super) fn build(
    plan: &Plan,
    sections: &Sections,
    pieces: &[Piece],
    is_big: bool,
) -> Result<SymbolTable> {
    let table = SymbolTable {
        bytes: Vec::new(),
        strings: vec![0; 4],
        count: 0,
        is_big,
        of_section: Column::filled(1, 0),
        of_ref: HashMap::default(),
        of_runtime: HashMap::default(),
    };
    let defined = pieces.iter().filter_map(|piece| piece.id.get());
    let is_strong = |&id: &GlobalId| {
        let global = &plan.module.globals[id];
        global.linkage == Linkage::External && global.comdat.is_none()
    };
    // No other object of a link has the same strong symbol.
    let object_name = &match defined.clone().find(is_strong) {
        Some(id) => plan.symbols.name(id).to_vec(),
        None => {
            let names: Vec<_> = defined.clone().map(|id| plan.symbols.name(id)).collect();
            format!("{:016x}", hash_of(&(&plan.module.source_filename, names))).into_bytes()
        }
    };
    let mut builder = Builder { plan, sections, table, object_name };
    sections.ids().try_for_each(|id| builder.add_section(id))?;
    defined.into_iter().try_for_each(|id| builder.add(Ref::Global(id)))?;
    for piece in pieces {
        for fixup in &piece.fixups {
            let is_in_code = matches!(fixup.field, Field::Code(RelocationKind::AArch64(_)));
            match fixup.target {
                Ref::Runtime(index) => builder.add_runtime(piece.runtime[index as usize]),
                target if is_in_code || matches!(target, Ref::Global(_)) => builder.add(target)?,
                _ => {}
            }
        }
    }
    Ok(builder.table)
}

impl Builder<'_> {
    fn add_section(&mut self, id: SectionId) -> Result<()> {
        let comdat = self.sections.comdats[id];
        let (selection, leader) = match comdat {
            None => (0, 0),
            Some(comdat) if comdat.leader != id => (ASSOCIATIVE, comdat.leader.0),
            Some(comdat) => (if comdat.is_deduplicated { ANY } else { NO_DUPLICATES }, 0),
        };
        // The size, counts and a checksum that linkers do without, and then the comdat.
        let mut extra = [0; 18];
        extra[..4].copy_from_slice(&(self.sections.layout.extents[id].size as u32).to_le_bytes());
        let [a, b, c, d] = leader.to_le_bytes();
        extra[12..].copy_from_slice(&[a, b, selection, 0, c, d]);
        let start = Place { section: id, offset: 0 };
        let symbol = self.table.push(&self.sections.list[id].name, start, (0, STATIC), &extra);
        self.table.of_section.push(symbol);
        comdat.filter(|it| it.leader == id).map_or(Ok(()), |it| self.add(it.key))
    }

    fn add_runtime(&mut self, name: &'static str) {
        if !self.table.of_runtime.contains_key(name) {
            let symbol = self.table.push(name.as_bytes(), Place::default(), (0, EXTERNAL), &[]);
            self.table.of_runtime.insert(name, symbol);
        }
    }

    fn add(&mut self, target: Ref) -> Result<()> {
        if self.table.of_ref.contains_key(&target) {
            return Ok(());
        }
        let place = self.sections.layout.place(target, Place::default()).unwrap_or_default();
        let named = |prefix: &[u8], id| [prefix, self.plan.symbols.name(id)].concat();
        let symbol = match target {
            Ref::Global(id) => self.add_global(id, place)?,
            Ref::Import(id) => {
                self.table.push(&named(IMPORT_PREFIX, id), place, (0, EXTERNAL), &[])
            }
            Ref::Personality(id) => {
                self.table.push(&named(POINTER_PREFIX, id), place, (0, EXTERNAL), &[])
            }
            _ => self.table.push(b"$L", place, (0, STATIC), &[]),
        };
        self.table.of_ref.insert(target, symbol);
        Ok(())
    }

    fn add_global(&mut self, id: GlobalId, mut place: Place) -> Result<u32> {
        /// The default serves unless another object defines the symbol.
        const SEARCH_ALIAS: u32 = 3;
        let (global, name) = (&self.plan.module.globals[id], self.sections.layout.symbol_name(id)?);
        let definition = self.sections.layout.definition(id);
        let is_function = definition.is_some_and(|it| it.kind == GlobalKind::Function);
        let kind = if is_function { FUNCTION_TYPE } else { 0 };
        if self.sections.is_weak(self.plan, id) {
            let default = [b".weak.", name, b".default.", self.object_name].concat();
            let place = if definition.is_some() { place } else { ABSOLUTE };
            let default = self.table.push(&default, place, (kind, EXTERNAL), &[]);
            let extra = [default, SEARCH_ALIAS].map(u32::to_le_bytes);
            return Ok(self.table.push(
                name,
                Place::default(),
                (kind, WEAK_EXTERNAL),
                extra.as_flattened(),
            ));
        }
        // A common symbol is an undefined one with a size.
        if let Some(common) = definition.filter(|it| it.place.section.is_none()) {
            place.offset = common.size.max(1);
            if u32::try_from(place.offset).is_err() {
                return Err(self.sections.layout.blame(id, super::too_large()));
            }
        }
        let class = if global.linkage.is_local() { STATIC } else { EXTERNAL };
        Ok(self.table.push(name, place, (kind, class), &[]))
    }
}
