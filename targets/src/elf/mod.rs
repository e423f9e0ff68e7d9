//! ELF objects.
//!
//! The sections are numbered: groups, then content, then relocations, then the tables. One serial
//! pass over chunks and symbols fixes every offset; fixups and bytes are handled in parallel.

pub(crate) mod attributes;
pub(crate) mod machine;
pub(crate) mod sections;
mod symbols;

pub(crate) use machine::machine;

use object::LittleEndian;
use object::elf::*;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader};
use rayon::prelude::*;
use smallvec::SmallVec;
use stoac_ir::hash::HashMap;
use stoac_ir::store::Column;
use stoac_ir::{Align, Error, GlobalId, Result};

use self::sections::{Section, is_deduplicated};
use self::symbols::SymbolTable;
use crate::Plan;
use crate::image::Image;
use crate::layout::{Layout, Place, Resolved, SectionId};
use crate::piece::{Class, Group, Piece};
use crate::target::Arch;

/// Linkers read sections wherever they are in the file, so larger alignments would only waste it.
const MAX_FILE_ALIGN: Align = Align::of_size(64);

struct Object<'a> {
    plan: &'a Plan<'a>,
    encoder: Encoder<LittleEndian>,
    sections: Column<SectionId, Section<'a>>,
    layout: Layout<'a>,
    groups: Vec<(Group, SmallVec<[SectionId; 4]>)>,
}

/// The encoded relocations of one piece.
#[derive(Default)]
struct Relocations {
    bytes: Vec<u8>,
    /// Where those of each chunk end.
    ends: SmallVec<[usize; 4]>,
}

impl Relocations {
    fn of_chunks(&self) -> impl Iterator<Item = &[u8]> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.bytes[start..end])
    }
}

/// The section headers, and the room in the file for what they describe.
struct Headers {
    list: Vec<SectionHeader>,
    end: u64,
}

impl Headers {
    /// Returns the section's offset.
    fn add(&mut self, header: SectionHeader) -> u64 {
        let offset = Align::of_size(header.sh_addralign).min(MAX_FILE_ALIGN).round_up(self.end);
        if header.sh_type != SHT_NOBITS {
            self.end = offset.saturating_add(header.sh_size).min(u64::MAX / 2);
        }
        self.list.push(SectionHeader { sh_offset: offset, ..header });
        offset
    }

    fn next_index(&self) -> u32 {
        self.list.len() as u32 + 1
    }
}

/// The names of the sections that every object has, at the start of its one string table.
const FIXED_NAMES: [&str; 5] = [".group", ".note.GNU-stack", ".symtab", ".symtab_shndx", ".strtab"];

pub(crate) fn write(plan: &Plan, mut pieces: Vec<Piece>) -> Result<Vec<u8>> {
    if plan.target.arch() == Arch::Arm {
        pieces.push(attributes::piece(plan)?);
    }
    let (sections, layout) = sections::lay_out(plan, &pieces)?;
    let encoder = Encoder::new(LittleEndian, plan.target.pointer_size() == 8, machine(plan).number);
    let object = Object { plan, encoder, groups: groups(&sections), sections, layout };

    let mut strings = vec![0];
    let fixed_names = FIXED_NAMES.map(|name| {
        strings.extend(name.bytes().chain([0]));
        (strings.len() - name.len() - 1) as u32
    });
    let (section_names, global_names) = object.name_sections(&mut strings);
    let symbols = symbols::build(&object, &pieces, &mut strings, &global_names)?;
    let relocate = |(index, piece)| object.relocate(&symbols, index, piece);
    let relocations: Vec<_> = pieces.par_iter_mut().enumerate().map(relocate).collect();
    let relocations = relocations.into_iter().collect::<Result<Vec<_>>>()?;
    let tables = Tables { symbols, strings, fixed_names, section_names };
    let file = object.assemble(&pieces, &relocations, &tables);
    (pieces, relocations).into_par_iter().for_each(drop);
    file
}

struct Tables {
    symbols: SymbolTable,
    strings: Vec<u8>,
    fixed_names: [u32; FIXED_NAMES.len()],
    /// Each is that of the section's relocations, which ends with that of the section.
    section_names: Column<SectionId, u32>,
}

fn groups(sections: &Column<SectionId, Section>) -> Vec<(Group, SmallVec<[SectionId; 4]>)> {
    let (mut groups, mut positions) = (Vec::new(), HashMap::default());
    for (id, section) in (0..).map(SectionId).zip(sections.as_slice()) {
        let Some(group) = section.group else { continue };
        let position = *positions.entry(group).or_insert_with(|| {
            groups.push((group, SmallVec::new()));
            groups.len() - 1
        });
        groups[position].1.push(id);
    }
    groups
}

impl Object<'_> {
    fn ids(&self) -> impl Iterator<Item = SectionId> + use<> {
        (1..self.sections.as_slice().len() as u32).map(SectionId)
    }

    /// The number of a section's header.
    fn index(&self, section: SectionId) -> u32 {
        self.groups.len() as u32 + section.0
    }

    fn relocations_prefix(&self) -> &'static [u8] {
        if machine(self.plan).has_addends { b".rela" } else { b".rel" }
    }

    fn is_merged(&self, place: Place) -> bool {
        self.sections[place.section].has(SHF_MERGE)
    }

    /// Adds `.rela.text.f` once, to serve as `.text.f` and as `f` too.
    fn name_sections(&self, out: &mut Vec<u8>) -> (Column<SectionId, u32>, Column<GlobalId, u32>) {
        let mut of_section = Column::filled(1, 0);
        let mut of_global = Column::filled(self.plan.module.globals.bound(), 0);
        for section in self.ids().map(|id| &self.sections[id]) {
            of_section.push(out.len() as u32);
            out.extend_from_slice(self.relocations_prefix());
            of_global[section.owner] = (out.len() + section.stem.len() + 1) as u32;
            section.write_name(self.plan, out);
            out.push(0);
        }
        (of_section, of_global)
    }

    /// Fills in the fields whose values are known, and encodes relocations for the rest.
    fn relocate(
        &self,
        symbols: &SymbolTable,
        index: usize,
        piece: &mut Piece,
    ) -> Result<Relocations> {
        let (mut out, machine) = (Relocations::default(), machine(self.plan));
        out.bytes.reserve(piece.fixups.len() * self.encoder.rel_size(machine.has_addends) as usize);
        let blame = |error| self.layout.blame(piece.id, error);
        for (chunk, &place) in piece.chunks.iter().zip(self.layout.places(index)) {
            for fixup in &piece.fixups[chunk.fixups.range()] {
                let number = match self.layout.resolve(fixup, place).map_err(blame)? {
                    Resolved::Number(number) => number,
                    Resolved::Relocation { relative, addend } => {
                        let here = place.plus(fixup.offset.into());
                        let (r_sym, offset) = symbols.locate(self, &piece.runtime, fixup, here);
                        let r_type =
                            (machine.relocation)(fixup.field, relative).ok_or_else(|| {
                                blame(Error::unsupported(
                                    "an address that no relocation can express",
                                ))
                            })?;
                        let r_addend = addend.wrapping_add(offset as i64);
                        let relocation = Rel { r_offset: here.offset, r_sym, r_type, r_addend };
                        self.encoder.relocation(&mut out.bytes, machine.has_addends, &relocation);
                        if machine.has_addends || fixup.field.holds_addend() {
                            continue;
                        }
                        r_addend
                    }
                };
                let (at, size) = (chunk.bytes.start + fixup.offset, fixup.field.size());
                piece.bytes[at as usize..][..size].copy_from_slice(&number.to_le_bytes()[..size]);
            }
            out.ends.push(out.bytes.len());
        }
        Ok(out)
    }

    fn assemble(
        &self,
        pieces: &[Piece],
        relocations: &[Relocations],
        tables: &Tables,
    ) -> Result<Vec<u8>> {
        let encoder = self.encoder;
        let mut relocation_sizes = Column::filled(self.sections.as_slice().len(), 0);
        for (index, relocations) in relocations.iter().enumerate() {
            for (place, bytes) in self.layout.places(index).iter().zip(relocations.of_chunks()) {
                relocation_sizes[place.section] += bytes.len() as u64;
            }
        }
        // The header of each section's relocations, or 0.
        let mut next = self.index(SectionId(self.sections.as_slice().len() as u32));
        let mut relocation_indices = Column::filled(1, 0);
        for id in self.ids() {
            relocation_indices.push(if relocation_sizes[id] == 0 { 0 } else { next });
            next += u32::from(relocation_sizes[id] != 0);
        }
        let symbols_index = next;

        let list = Vec::with_capacity(symbols_index as usize + FIXED_NAMES.len());
        let mut headers = Headers { list, end: encoder.file_header_size() };
        let groups = self.add_groups(&mut headers, tables, &relocation_indices, symbols_index);
        let mut offsets = Column::filled(1, 0);
        for id in self.ids() {
            let (section, extent) = (&self.sections[id], self.layout.extents[id]);
            offsets.push(headers.add(SectionHeader {
                sh_name: tables.section_names[id] + self.relocations_prefix().len() as u32,
                sh_type: section.kind,
                sh_flags: section.flags,
                sh_size: extent.size,
                sh_link: section.link.get().map_or(0, |code| self.index(code)),
                sh_addralign: extent.align.bytes(),
                sh_entsize: section.entry_size.into(),
                ..SectionHeader::default()
            }));
        }
        let mut relocation_offsets = Column::filled(offsets.as_slice().len(), 0);
        for id in self.ids().filter(|&id| relocation_sizes[id] != 0) {
            relocation_offsets[id] = headers.add(SectionHeader {
                sh_name: tables.section_names[id],
                sh_flags: SHF_INFO_LINK | self.sections[id].flags & SHF_GROUP,
                sh_size: relocation_sizes[id],
                sh_link: symbols_index,
                sh_info: self.index(id),
                ..encoder.relocation_section_header(machine(self.plan).has_addends)
            });
        }
        let symbols = self.add_tables(&mut headers, tables);
        let [file_header, section_headers] = self.encode_headers(&mut headers, tables);

        let mut image = Image::default();
        for (offset, bytes) in [&file_header, &groups, &section_headers].into_iter().chain(&symbols)
        {
            image.copy(*offset, bytes);
        }
        image.copy(headers.list[headers.list.len() - 1].sh_offset, &tables.strings);
        let mut code_ends = Column::filled(offsets.as_slice().len(), 0);
        for (index, (piece, relocations)) in pieces.iter().zip(relocations).enumerate() {
            let chunks = piece.chunks.iter().zip(self.layout.places(index));
            for ((chunk, &Place { section, offset }), entries) in
                chunks.zip(relocations.of_chunks())
            {
                if chunk.placement.class == Class::Code {
                    let end = std::mem::replace(&mut code_ends[section], offset + chunk.size());
                    image.fill(offsets[section] + end, offset - end, machine(self.plan).trap);
                } else {
                    code_ends[section] = offset + chunk.size();
                }
                image.copy(offsets[section] + offset, piece.bytes_of(chunk));
                image.copy(relocation_offsets[section], entries);
                relocation_offsets[section] += entries.len() as u64;
            }
        }
        image.finish()
    }

    /// Returns the content of all the groups, and its offset.
    fn add_groups(
        &self,
        headers: &mut Headers,
        tables: &Tables,
        relocation_indices: &Column<SectionId, u32>,
        symbols_index: u32,
    ) -> (u64, Vec<u8>) {
        let (offset, mut bytes) = (headers.end, Vec::new());
        for ((group, members), &signature) in self.groups.iter().zip(&tables.symbols.signatures) {
            let start = bytes.len();
            let flags = if is_deduplicated(self.plan, *group) { GRP_COMDAT.0 } else { 0 };
            let indices = members.iter().flat_map(|&id| [self.index(id), relocation_indices[id]]);
            bytes.extend(flags.to_le_bytes());
            bytes.extend(indices.filter(|&index| index != 0).flat_map(u32::to_le_bytes));
            headers.add(SectionHeader {
                sh_name: tables.fixed_names[0],
                sh_size: (bytes.len() - start) as u64,
                sh_link: symbols_index,
                sh_info: signature,
                ..self.encoder.comdat_section_header()
            });
        }
        (offset, bytes)
    }

    /// Adds the last sections, the strings at the very end. Returns the symbols and their section
    /// numbers, which are kept apart when they do not fit 16 bits, each with its offset.
    fn add_tables(&self, headers: &mut Headers, tables: &Tables) -> [(u64, Vec<u8>); 2] {
        let [_, stack_name, symbols_name, numbers_name, strings_name] = tables.fixed_names;
        let (encoder, symbols_index) = (self.encoder, headers.next_index());
        let extended = symbols_index >= u32::from(SHN_LORESERVE);
        let (mut symbols, mut numbers) = (Vec::new(), Vec::new());
        symbols.reserve(tables.symbols.entries.len() * encoder.sym_size() as usize);
        for symbol in &tables.symbols.entries {
            let number = encoder.symbol(&mut symbols, symbol).unwrap_or(0);
            numbers.extend(extended.then(|| number.to_le_bytes()).iter().flatten());
        }
        let strings_index = symbols_index + 2 + u32::from(extended);
        let mut add = |sh_name, bytes: &[u8], header| {
            headers.add(SectionHeader { sh_name, sh_size: bytes.len() as u64, ..header })
        };
        let header = encoder.symtab_section_header(strings_index, tables.symbols.locals);
        let symbols_offset = add(symbols_name, &symbols, header);
        let header = encoder.symtab_shndx_section_header(symbols_index);
        let numbers_offset = if extended { add(numbers_name, &numbers, header) } else { 0 };
        // Its presence says that the stack need not be executable.
        let header = SectionHeader { sh_type: SHT_PROGBITS, sh_addralign: 1, ..Default::default() };
        add(stack_name, &[], header);
        add(strings_name, &tables.strings, encoder.strtab_section_header());
        [(symbols_offset, symbols), (numbers_offset, numbers)]
    }

    /// The file header and the section headers, each with its offset.
    fn encode_headers(&self, headers: &mut Headers, tables: &Tables) -> [(u64, Vec<u8>); 2] {
        let layout = FileHeaderLayout {
            e_shoff: Align::of_size(self.encoder.address_size()).round_up(headers.end),
            section_num: headers.next_index(),
            shstrtab_index: headers.next_index() - 1,
            ..FileHeaderLayout::default()
        };
        let extended = self.sections.as_slice().iter().any(|section| section.has(SHF_GNU_RETAIN))
            || tables.symbols.entries.iter().any(|it| it.st_info.st_type() == STT_GNU_IFUNC);
        let header = FileHeader {
            os_abi: if extended { ELFOSABI_GNU } else { ELFOSABI_NONE },
            e_type: ET_REL,
            e_machine: machine(self.plan).number,
            e_flags: machine(self.plan).flags,
            ..FileHeader::default()
        };
        let (mut first, mut last) = (Vec::new(), Vec::new());
        self.encoder.file_header(&mut first, &header, &layout).expect("there are no segments");
        last.reserve(layout.section_num as usize * self.encoder.section_header_size() as usize);
        self.encoder.null_section_header(&mut last, &layout);
        headers.list.iter().for_each(|header| self.encoder.section_header(&mut last, header));
        [(0, first), (layout.e_shoff, last)]
    }
}
