//! Mach-O objects for i386.
//!
//! An object's sections share one range of addresses, and a field holds what it would if they
//! stayed there. A *scattered* relocation names its target by an address, whatever is added to it.

mod sections;
pub(crate) mod text;

use object::LittleEndian;
use object::macho::*;
use object::write::macho::{
    DysymtabCommand, Encoder, MachHeader, Nlist, SectionHeader, SegmentCommand, SymtabCommand,
};
use stoac_ir::hash::HashMap;
use stoac_ir::store::Column;
use stoac_ir::{Error, Global, GlobalId, Linkage, Result, Visibility};

use self::sections::{POINTERS, Sections, UNWIND};
use crate::Plan;
use crate::code::RelocationKind::{BaseLabel, Call, FromLabel, Relative, TlsGot};
use crate::image::Image;
use crate::layout::{Layout, Place, SectionId};
use crate::piece::{Class, Field, Fixup, Piece, Ref, referenced};

/// A scattered relocation has 24 bits for the offset of its field.
const SCATTERED_REACH: u64 = 1 << 24;
/// The logarithm of every field's size.
const LENGTH: u8 = 2;

/// Whether the linker chooses among definitions.
fn is_weak(global: &Global) -> bool {
    !global.linkage.is_local() && ![Linkage::External, Linkage::Common].contains(&global.linkage)
}

fn is_local(plan: &Plan, target: Ref) -> bool {
    matches!(target, Ref::Global(id) if plan.module.globals[id].linkage.is_local())
}

/// What a relocation that is not scattered leads to.
enum Named {
    Symbol(u32),
    Section(SectionId),
}

/// Refuses a field that no relocation expresses.
fn check_field(layout: &Layout, fixup: &Fixup) -> Result<()> {
    let is_placed = |end| end == Ref::Here || layout.place(end, Place::default()).is_some();
    if fixup.field.size() != 4 && fixup.field != Field::Uleb {
        Err(Error::unsupported("an address of other than 32 bits in Mach-O"))
    } else if fixup.base.is_some_and(|base| !is_placed(base) || !is_placed(fixup.target)) {
        Err(Error::unsupported("a difference with an undefined symbol in Mach-O"))
    } else if matches!(fixup.target, Ref::Label(..)) && !is_placed(fixup.target) {
        Err(Error::unsupported("the address of a block that is not in the output"))
    } else {
        Ok(())
    }
}

/// The section of debug information that a field holds an offset into, if it does.
fn debug_offset(layout: &Layout, sections: &Sections, fixup: &Fixup) -> Option<Place> {
    let place = layout.place(fixup.target, Place::default()).filter(|_| fixup.base.is_none())?;
    let offset = if fixup.target == Ref::DebugStrings { 0 } else { place.offset };
    sections[place.section].is_debug().then_some(Place { offset, ..place })
}

struct Object<'a> {
    plan: &'a Plan<'a>,
    encoder: Encoder<LittleEndian>,
    sections: Sections<'a>,
    layout: Layout<'a>,
    addresses: Column<SectionId, u64>,
    symbols: Vec<u8>,
    strings: Vec<u8>,
    of_global: Column<GlobalId, u32>,
    of_runtime: HashMap<&'static str, u32>,
    /// The symbol of each non-lazy pointer.
    indirect: Vec<u8>,
    relocations: Column<SectionId, Vec<u8>>,
}

pub(crate) fn write(plan: &Plan, mut pieces: Vec<Piece>) -> Result<Vec<u8>> {
    let (sections, layout) = sections::lay_out(plan, &mut pieces)?;
    let count = sections.as_slice().len();
    let mut object = Object {
        plan,
        encoder: Encoder::new(LittleEndian, false),
        sections,
        layout,
        addresses: Column::filled(count, 0),
        symbols: Vec::new(),
        strings: vec![0],
        of_global: Column::filled(plan.module.globals.bound(), 0),
        of_runtime: HashMap::default(),
        indirect: Vec::new(),
        relocations: Column::filled(count, Vec::new()),
    };
    // The file holds no zeros, so they come last.
    let (stored, zeros): (Vec<_>, Vec<_>) =
        object.ids().partition(|&id| !object.sections[id].is_zeros());
    let mut end = 0;
    let ends = [stored, zeros].map(|ids| {
        for id in ids {
            object.addresses[id] = object.layout.extents[id].align.round_up(end);
            end = object.addresses[id] + object.layout.extents[id].size;
        }
        end
    });
    let groups = object.add_symbols(&pieces)?;
    for (index, piece) in pieces.iter_mut().enumerate() {
        object.relocate(index, piece).map_err(|error| object.layout.blame(piece.id, error))?;
    }
    if end >= 1 << 31 {
        return Err(Error::unsupported("a Mach-O object of 2 GiB or more"));
    }
    object.assemble(&pieces, ends, groups)
}

impl Object<'_> {
    fn ids(&self) -> impl Iterator<Item = SectionId> + use<> {
        (1..self.sections.as_slice().len() as u32).map(SectionId)
    }

    fn address(&self, place: Place) -> u32 {
        self.addresses[place.section].wrapping_add(place.offset) as u32
    }

    fn symbol_count(&self) -> u32 {
        (self.symbols.len() as u64 / self.encoder.nlist_size()) as u32
    }

    /// `flags` are the symbol's type and its description. Without a section, the offset is its value.
    fn add_symbol(&mut self, name: &[&[u8]], flags: (u8, u16), place: Place) -> u32 {
        let (n_sect, kind, n_value) = match place.section.get() {
            Some(section) => (section.0 as u8, N_SECT.0, self.address(place).into()),
            None => (0, N_UNDF.0, place.offset),
        };
        let (n_strx, n_type) = (self.strings.len() as u32, SymbolFlags(flags.0 | kind));
        self.strings.extend(name.iter().copied().flatten().chain(&[0]));
        let symbol = Nlist { n_strx, n_type, n_sect, n_desc: SymbolDesc(flags.1), n_value };
        self.encoder.nlist(&mut self.symbols, &symbol);
        self.symbol_count() - 1
    }

    /// Adds the local symbols, the exported ones and the undefined ones, and gives where each end.
    fn add_symbols(&mut self, pieces: &[Piece]) -> Result<[u32; 3]> {
        // Without a symbol, a table would be a part of what precedes it, which the linker may drop.
        for (index, piece) in pieces.iter().enumerate().filter(|it| it.1.id.is_some()) {
            for number in 1..piece.chunks.len() {
                let place = self.layout.places(index)[number];
                if self.sections[place.section] != UNWIND {
                    let name = format!("l$c{}_{number}", piece.id.0);
                    self.add_symbol(&[name.as_bytes()], (0, 0), place);
                }
            }
        }
        let (plan, used, mut ends) = (self.plan, referenced(self.plan.module, pieces), [0; 3]);
        for (group, end) in ends.iter_mut().enumerate() {
            for (id, global) in plan.module.globals.iter() {
                let own_group = match self.layout.definition(id) {
                    None if !used[id] => continue,
                    Some(it) if it.place.section.is_some() => {
                        usize::from(!global.linkage.is_local())
                    }
                    _ => 2,
                };
                if own_group == group {
                    self.add_global(id, global, pieces)?;
                }
            }
            *end = self.symbol_count();
        }
        for piece in pieces {
            for fixup in &piece.fixups {
                if let Ref::Runtime(index) = fixup.target
                    && let name = piece.runtime[index as usize]
                    && !self.of_runtime.contains_key(name)
                {
                    let symbol =
                        self.add_symbol(&[b"_", name.as_bytes()], (N_EXT.0, 0), Place::default());
                    self.of_runtime.insert(name, symbol);
                }
            }
        }
        Ok([ends[0], ends[1], self.symbol_count()])
    }

    fn add_global(&mut self, id: GlobalId, global: &Global, pieces: &[Piece]) -> Result<()> {
        let (name, definition) = (self.layout.symbol_name(id)?, self.layout.definition(id));
        let (description, place) = match definition {
            None if global.linkage == Linkage::ExternWeak => (N_WEAK_REF.0, Place::default()),
            None => (0, Place::default()),
            Some(common) if common.place.section.is_none() => {
                let chunk = &pieces[common.piece as usize].chunks[0];
                (u16::from(chunk.align.log2()) << 8, common.place.plus(chunk.size()))
            }
            Some(it) => (if is_weak(global) { N_WEAK_DEF.0 } else { 0 }, it.place),
        };
        let scope = match global.visibility {
            _ if global.linkage.is_local() => 0,
            Visibility::Hidden if definition.is_some() => N_EXT.0 | N_PEXT.0,
            _ => N_EXT.0,
        };
        let prefix: &[u8] = if global.linkage == Linkage::Private { b"l" } else { b"" };
        self.of_global[id] = self.add_symbol(&[prefix, name], (scope, description), place);
        Ok(())
    }

    fn relocate(&mut self, index: usize, piece: &mut Piece) -> Result<()> {
        let mut label = Place::default();
        for (number, chunk) in piece.chunks.iter().enumerate() {
            let place = self.layout.places(index)[number];
            for fixup in &piece.fixups[chunk.fixups.range()] {
                let here = place.plus(fixup.offset.into());
                if fixup.field == Field::Code(BaseLabel) {
                    label = here;
                    continue;
                }
                check_field(&self.layout, fixup)?;
                let value = self.field(fixup, &piece.runtime, here, label)?;
                let at = (chunk.bytes.start + fixup.offset) as usize;
                piece.bytes[at..][..4].copy_from_slice(&value.to_le_bytes());
            }
        }
        Ok(())
    }

    /// Adds what the linker must know of a field, and gives its content.
    fn field(&mut self, fixup: &Fixup, runtime: &[&str], here: Place, label: Place) -> Result<u32> {
        let (section, addend) = (self.sections[here.section], fixup.addend as u32);
        let target = self.layout.place(fixup.target, here);
        let (symbol, may_move) = match fixup.target {
            Ref::Global(id) => (self.of_global[id], is_weak(&self.plan.module.globals[id])),
            Ref::Runtime(index) => (self.of_runtime[runtime[index as usize]], false),
            _ => (0, false),
        };
        if section == POINTERS {
            // The loader binds no local symbol, so a pointer to one is relocated like any data.
            let is_local = is_local(self.plan, fixup.target);
            let entry = if is_local { INDIRECT_SYMBOL_LOCAL } else { IndirectSymbol(symbol) };
            self.encoder.indirect_symbol(&mut self.indirect, entry);
            if !is_local {
                return Ok(0);
            }
        } else if let Some(place) = debug_offset(&self.layout, &self.sections, fixup) {
            return Ok((place.offset as u32).wrapping_add(addend));
        } else if fixup.field == Field::Code(TlsGot) {
            self.relocation(here, GENERIC_RELOC_TLV, true, Named::Symbol(symbol));
            return Ok((here.offset + 4 - label.offset) as u32);
        }
        let base = match fixup.base {
            None if fixup.field == Field::Code(FromLabel) => Some(label),
            base => base.and_then(|base| self.layout.place(base, here)),
        };
        if let Some(base) = base {
            let target =
                target.ok_or_else(|| Error::unsupported("a distance to another object"))?;
            let [to, from] = [target, base].map(|place| self.address(place));
            // The linker reads unwind tables by their content, and debuggers read the object itself.
            let is_personality = matches!(fixup.target, Ref::Pointer(_));
            if (section != UNWIND || is_personality) && !section.is_debug() {
                self.scatter(here, GENERIC_RELOC_LOCAL_SECTDIFF, to)?;
                self.scatter(Place { offset: 0, ..here }, GENERIC_RELOC_PAIR, from)?;
            }
            return Ok(to.wrapping_sub(from).wrapping_add(addend));
        }
        let (r_pcrel, target) =
            (matches!(fixup.field, Field::Code(Call | Relative)), target.filter(|_| !may_move));
        let address = target.map_or(0, |place| self.address(place));
        if target.is_some() && !r_pcrel && addend != 0 {
            self.scatter(here, GENERIC_RELOC_VANILLA, address)?;
        } else {
            let named = target.map_or(Named::Symbol(symbol), |it| Named::Section(it.section));
            self.relocation(here, GENERIC_RELOC_VANILLA, r_pcrel, named);
        }
        Ok(address.wrapping_add(addend).wrapping_sub(if r_pcrel { self.address(here) } else { 0 }))
    }

    fn relocation(&mut self, here: Place, r_type: RelocationType, r_pcrel: bool, named: Named) {
        let (r_symbolnum, r_extern) = match named {
            Named::Symbol(symbol) => (symbol, true),
            Named::Section(section) => (section.0, false),
        };
        let r_address = here.offset as u32;
        let info =
            RelocationInfo { r_address, r_symbolnum, r_pcrel, r_length: LENGTH, r_extern, r_type };
        self.encoder.relocation(&mut self.relocations[here.section], &info);
    }

    fn scatter(&mut self, here: Place, r_type: RelocationType, r_value: u32) -> Result<()> {
        if here.offset >= SCATTERED_REACH {
            return Err(Error::unsupported("an address beyond 16 MiB of a Mach-O section"));
        }
        let r_address = here.offset as u32;
        let info = ScatteredRelocationInfo {
            r_address,
            r_type,
            r_length: LENGTH,
            r_pcrel: false,
            r_value,
        };
        let bytes = info.relocation(LittleEndian);
        self.relocations[here.section].extend_from_slice(object::bytes_of(&bytes));
        Ok(())
    }

    /// `ends` are those of the sections in the file, and of all.
    fn assemble(&self, pieces: &[Piece], ends: [u64; 2], groups: [u32; 3]) -> Result<Vec<u8>> {
        let (encoder, nsects) = (self.encoder, self.ids().count() as u32);
        let commands = encoder.segment_command_size(nsects)
            + encoder.symtab_command_size()
            + encoder.dysymtab_command_size();
        let (start, mut head) = (encoder.mach_header_size() + commands, Vec::new());
        let header = MachHeader {
            cputype: CPU_TYPE_X86,
            cpusubtype: CpuSubtype(CPU_SUBTYPE_I386_ALL.0),
            filetype: MH_OBJECT,
            ncmds: 3,
            sizeofcmds: commands as u32,
            flags: FileFlags(0),
        };
        encoder.mach_header(&mut head, &header);
        let any_access = VmProt(VM_PROT_READ.0 | VM_PROT_WRITE.0 | VM_PROT_EXECUTE.0);
        let segment = SegmentCommand {
            segname: [0; 16],
            vmaddr: 0,
            vmsize: ends[1],
            fileoff: start,
            filesize: ends[0],
            maxprot: any_access,
            initprot: any_access,
            nsects,
            flags: SegmentFlags(0),
        };
        encoder.segment_command(&mut head, &segment);

        let (mut image, mut end) = (Image::default(), (start + ends[0]).next_multiple_of(4));
        let mut append = |bytes| {
            image.copy(end, bytes);
            end += bytes.len() as u64;
            if bytes.is_empty() { 0 } else { (end - bytes.len() as u64) as u32 }
        };
        let padded = |name: &str| std::array::from_fn(|at| *name.as_bytes().get(at).unwrap_or(&0));
        for id in self.ids() {
            let (section, extent) = (self.sections[id], self.layout.extents[id]);
            let header = SectionHeader {
                sectname: padded(section.name),
                segname: padded(section.segment),
                addr: self.addresses[id],
                size: extent.size,
                offset: if section.is_zeros() { 0 } else { (start + self.addresses[id]) as u32 },
                align: extent.align.log2().into(),
                reloff: append(&self.relocations[id][..]),
                nreloc: (self.relocations[id].len() as u64 / encoder.relocation_size()) as u32,
                flags: SectionFlags(section.flags),
                reserved1: 0,
                reserved2: 0,
                reserved3: 0,
            };
            encoder.section_header(&mut head, &header);
        }
        let [locals, defined, nsyms] = groups;
        let dynamic = DysymtabCommand {
            nlocalsym: locals,
            iextdefsym: locals,
            nextdefsym: defined - locals,
            iundefsym: defined,
            nundefsym: nsyms - defined,
            indirectsymoff: append(&self.indirect[..]),
            nindirectsyms: (self.indirect.len() as u64 / encoder.indirect_symbol_size()) as u32,
            ..DysymtabCommand::default()
        };
        let (symoff, stroff) = (append(&self.symbols[..]), append(&self.strings[..]));
        let strsize = self.strings.len() as u32;
        encoder.symtab_command(&mut head, &SymtabCommand { symoff, nsyms, stroff, strsize });
        encoder.dysymtab_command(&mut head, &dynamic);
        image.copy(0, &head);
        for (index, piece) in pieces.iter().enumerate() {
            for (chunk, &place) in piece.chunks.iter().zip(self.layout.places(index)) {
                if chunk.placement.class != Class::Common {
                    image.copy(start + u64::from(self.address(place)), piece.bytes_of(chunk));
                }
            }
        }
        image.finish()
    }
}
