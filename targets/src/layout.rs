//! Gives every chunk its offset in a section, and works out what that leaves for the linker.
//!
//! Chunks keep the order of their pieces. In assembly text the size of code is not known, so
//! offsets into code mean nothing there; which section a thing is in still does.

use stoac_ir::hash::HashMap;
use stoac_ir::store::Column;
use stoac_ir::{Align, Error, GlobalId, GlobalKind, Linkage, Result, define_id};

use crate::Plan;
use crate::code::RelocationKind;
use crate::piece::{Class, Field, Fixup, Piece, Placement, Ref};
use crate::target::Format;

define_id! {
    /// Numbered from 1 in order of first use.
    pub(crate) struct SectionId;
}

/// A section of 2^60 bytes is more than any system can map.
const MAX_SECTION_BITS: u8 = 60;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    /// `NONE` for a common symbol.
    pub section: SectionId,
    pub offset: u64,
}

impl Place {
    pub fn plus(self, offset: u64) -> Self {
        Self { offset: self.offset.wrapping_add(offset), ..self }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
    pub size: u64,
    pub align: Align,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Definition {
    pub place: Place,
    pub size: u64,
    /// The variable or the function that the symbol is in: itself, unless it is an alias.
    pub base: GlobalId,
    /// An alias has the kind of what it leads to.
    pub kind: GlobalKind,
    /// The position of the base's piece.
    pub piece: u32,
    /// The linker may merge the base with an equal constant, and so move it within its section.
    pub is_mergeable: bool,
}

/// What becomes of a fixup.
pub(crate) enum Resolved {
    Number(i64),
    /// The linker fills in `target + addend`, less the field's address if `relative`.
    Relocation {
        relative: bool,
        addend: i64,
    },
}

pub(crate) struct Layout<'a> {
    plan: &'a Plan<'a>,
    pub extents: Column<SectionId, Extent>,
    /// Of all chunks.
    places: Vec<Place>,
    /// Where each piece's chunks start in `places`.
    first_chunks: Vec<usize>,
    definitions: Column<GlobalId, Option<Definition>>,
    /// Labels, and chunks that have a name.
    named: HashMap<Ref, Place>,
}

impl<'a> Layout<'a> {
    pub fn new(
        plan: &'a Plan,
        pieces: &[Piece],
        mut section_of: impl FnMut(Placement) -> Result<SectionId>,
    ) -> Result<Self> {
        let mut layout = Self {
            plan,
            extents: Column::filled(1, Extent::default()),
            places: Vec::with_capacity(2 * pieces.len()),
            first_chunks: Vec::with_capacity(pieces.len() + 1),
            definitions: Column::filled(plan.module.globals.bound(), None),
            named: HashMap::default(),
        };
        for (index, piece) in pieces.iter().enumerate() {
            let first = layout.places.len();
            layout.first_chunks.push(first);
            for chunk in &piece.chunks {
                let place = match chunk.placement.class {
                    Class::Common => Ok(Place::default()),
                    _ => section_of(chunk.placement)
                        .and_then(|section| layout.append(section, chunk.align, chunk.size())),
                };
                let place = place.map_err(|error| layout.blame(piece.id, error))?;
                layout.places.push(place);
                layout.named.extend(chunk.name.map(|name| (name, place)));
            }
            if let (Some(id), Some(&place)) = (piece.id.get(), layout.places.get(first)) {
                let kind = plan.module.globals[id].kind;
                let (size, base) = (piece.size, id);
                let class = piece.chunks[0].placement.class;
                let is_mergeable = plan.target.format() == Format::Elf
                    && matches!(class, Class::Strings { .. } | Class::Literals { .. });
                layout.definitions[id] =
                    Some(Definition { place, size, base, kind, piece: index as u32, is_mergeable });
                for &(label, position) in &piece.labels {
                    layout.named.insert(Ref::Label(id, label), place.plus(position.into()));
                }
            }
        }
        layout.first_chunks.push(layout.places.len());
        layout.define_aliases(pieces)?;
        Ok(layout)
    }

    fn append(&mut self, section: SectionId, align: Align, size: u64) -> Result<Place> {
        self.extents.grow(section.0 as usize + 1, Extent::default());
        let extent = &mut self.extents[section];
        let offset = align.round_up(extent.size);
        *extent = Extent { size: offset + size, align: extent.align.max(align) };
        let bits = MAX_SECTION_BITS.min(8 * self.plan.target.pointer_size());
        if extent.size.max(align.bytes()) >> bits != 0 {
            return Err(Error::unsupported(format!("a section of 2^{bits} bytes or more")));
        }
        Ok(Place { section, offset })
    }

    /// Follows each chain of aliases once.
    fn define_aliases(&mut self, pieces: &[Piece]) -> Result<()> {
        let aliases = pieces.iter().filter_map(|it| Some((it.id, (it.alias?, it.size))));
        let mut pending: HashMap<_, _> = aliases.clone().collect();
        let mut chain = Vec::new();
        for (first, _) in aliases {
            let mut id = first;
            while let Some(((target, offset), size)) = pending.remove(&id) {
                chain.push((id, offset, size));
                id = target;
            }
            let Some(mut definition) = self.definitions[id].filter(|it| it.place.section.is_some())
            else {
                return Err(self.blame(first, Error::new("an alias that leads to no definition")));
            };
            for (id, offset, size) in chain.drain(..).rev() {
                definition.place = definition.place.plus(offset as u64);
                if definition.kind == GlobalKind::Variable || offset != 0 {
                    definition.size = size;
                }
                if self.plan.module.globals[id].kind == GlobalKind::IFunc {
                    definition.kind = GlobalKind::IFunc;
                }
                self.definitions[id] = Some(definition);
            }
        }
        Ok(())
    }

    /// Says which global a fault is in.
    pub fn blame(&self, id: GlobalId, error: Error) -> Error {
        let Some(global) = id.get().map(|id| &self.plan.module.globals[id]) else { return error };
        Error::new(format!("{error} in {}", global.display_name())).at(global.origin)
    }

    /// A global's name for an object's table of strings, in which a zero byte ends it.
    pub fn symbol_name(&self, id: GlobalId) -> Result<&'a [u8]> {
        let name = self.plan.symbols.name(id);
        if name.contains(&0) {
            return Err(self.blame(id, Error::new("a name with a zero byte")));
        }
        Ok(name)
    }

    /// Those of the chunks of the piece at this position.
    pub fn places(&self, piece: usize) -> &[Place] {
        &self.places[self.first_chunks[piece]..self.first_chunks[piece + 1]]
    }

    pub fn definition(&self, id: GlobalId) -> Option<Definition> {
        self.definitions[id]
    }

    /// How far a defined global is from the start of its base.
    pub fn alias_offset(&self, id: GlobalId) -> i64 {
        let alias = self.definitions[id].expect("a defined global");
        let base = self.definitions[alias.base].expect("a base is defined");
        alias.place.offset.wrapping_sub(base.place.offset) as i64
    }

    /// `None` unless this module defines `target` in a section.
    pub fn place(&self, target: Ref, here: Place) -> Option<Place> {
        let place = match target {
            Ref::Here => here,
            Ref::Runtime(_) => return None,
            Ref::Global(id) | Ref::Own(id) => self.definitions[id]?.place,
            Ref::Chunk(id, index) => {
                self.places(self.definitions[id]?.piece as usize)[index as usize]
            }
            Ref::Code(id, position) => self.definitions[id]?.place.plus(position.into()),
            Ref::CodeEnd(id) => self.definitions[id].map(|it| it.place.plus(it.size))?,
            _ => *self.named.get(&target)?,
        };
        place.section.is_some().then_some(place)
    }

    /// `chunk` is where the fixup's chunk is.
    pub fn resolve(&self, fixup: &Fixup, chunk: Place) -> Result<Resolved> {
        let here = chunk.plus(fixup.offset.into());
        if matches!(fixup.target, Ref::Label(..)) && self.place(fixup.target, here).is_none() {
            return Err(Error::unsupported("the address of a block that is not in the output"));
        }
        let relative = Field::Code(RelocationKind::Relative);
        let (base, in_data) = match fixup.base {
            Some(base) => (self.place(base, here), true),
            None if [relative, Field::Code(RelocationKind::Call)].contains(&fixup.field) => {
                (Some(here), false)
            }
            None => return Ok(Resolved::Relocation { relative: false, addend: fixup.addend }),
        };
        let distance = |to: Place, from: Place| {
            fixup.addend.wrapping_add(to.offset.wrapping_sub(from.offset) as i64)
        };
        let target = self.is_final(fixup.target, in_data).then(|| self.place(fixup.target, here));
        match (target.flatten(), base) {
            (Some(target), Some(base)) if target.section == base.section => {
                self.check_distance(fixup)?;
                Ok(Resolved::Number(distance(target, base)))
            }
            (_, Some(base)) if base.section == here.section => {
                Ok(Resolved::Relocation { relative: true, addend: distance(here, base) })
            }
            _ => Err(Error::unsupported("a difference of addresses in other sections")),
        }
    }

    /// Refuses a distance within a section that the linker could change.
    fn check_distance(&self, fixup: &Fixup) -> Result<()> {
        let mergeable = |end| match end {
            Ref::Global(id) | Ref::Own(id) => {
                self.definitions[id].filter(|it| it.is_mergeable).map(|it| it.base)
            }
            _ => None,
        };
        match fixup.base.and_then(mergeable) {
            base @ Some(_) if base != mergeable(fixup.target) => {
                Err(Error::unsupported("a difference of constants that the linker may merge"))
            }
            _ => Ok(()),
        }
    }

    /// Whether `target` means what is at its place in this module. A difference in data cannot
    /// follow a symbol to another library, but does follow a weak one to another object.
    fn is_final(&self, target: Ref, in_data: bool) -> bool {
        let Ref::Global(id) = target else { return true };
        let linkage = self.plan.module.globals[id].linkage;
        (linkage.is_local() || in_data && linkage == Linkage::External)
            && self.definitions[id].is_some_and(|it| it.kind != GlobalKind::IFunc)
    }
}
