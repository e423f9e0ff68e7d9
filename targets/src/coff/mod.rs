//! COFF objects for Windows on AArch64, as MinGW's toolchains use them.
//!
//! The file has its header, the section headers, each section's bytes and relocations, the symbols
//! and the strings. With more sections than 16 bits can number, it takes the "bigobj" form.

pub(crate) mod sections;
mod symbols;
pub(crate) mod text;

use rayon::prelude::*;
use stoac_ir::store::Column;
use stoac_ir::{Error, Result};

use self::sections::{Kind, Sections};
use self::symbols::SymbolTable;
use crate::Plan;
use crate::code::{Part, RelocationKind};
use crate::image::Image;
use crate::layout::{Place, Resolved, SectionId};
use crate::piece::{Class, Field, Piece};

const MACHINE_ARM64: u16 = 0xaa64;
const MAX_SMALL_SECTIONS: usize = 0xfeff;
const BIGOBJ_CLASS: u128 = 0xb8dc_a46a_f6fa_20af_4ba9_baee_d1ba_a1c7;
const SECTION_HEADER_BYTES: usize = 40;

/// An offset, a symbol and a type.
type Relocation = [u8; 10];

#[cold]
fn too_large() -> Error {
    Error::unsupported("an object file of more than 4 GiB")
}

pub(crate) fn write(plan: &Plan, mut pieces: Vec<Piece>) -> Result<Vec<u8>> {
    pieces.extend(sections::directives(plan, &pieces)?);
    let sections = Sections::new(plan, &pieces)?;
    let count = sections.ids().count();
    let is_big = count > MAX_SMALL_SECTIONS;
    let mut symbols = symbols::build(plan, &sections, &pieces, is_big)?;
    let relocate = |(index, piece)| relocate(&sections, &symbols, index, piece);
    let found: Vec<_> = pieces.par_iter_mut().enumerate().map(relocate).collect();
    let mut relocations = Column::<SectionId, Vec<Relocation>>::filled(count + 1, Vec::new());
    for list in found {
        list?.into_iter().for_each(|(section, relocation)| relocations[section].push(relocation));
    }

    let mut headers = Vec::new();
    let mut end = (file_header(is_big, 0, 0, 0).len() + count * SECTION_HEADER_BYTES) as u64;
    let mut offsets = Column::filled(1, [0; 2]);
    for id in sections.ids() {
        let size = sections.layout.extents[id].size;
        let stored = if sections.list[id].kind == Kind::Zero { 0 } else { size };
        // A count that does not fit its field is in a first relocation, which counts itself.
        let list = &mut relocations[id];
        if list.len() >= u16::MAX.into() {
            list.insert(0, relocation(list.len() as u32 + 1, 0, 0));
        }
        offsets.push([end, end + stored]);
        let starts = [(stored != 0, end), (!list.is_empty(), end + stored)]
            .map(|(is, at)| if is { at } else { 0 });
        section_header(&mut headers, &sections, &mut symbols, id, starts, list.len());
        end += stored + list.as_flattened().len() as u64;
        if (size | end) >> 32 != 0 {
            return Err(too_large());
        }
    }
    let strings_size = symbols.strings.len() as u32;
    symbols.strings[..4].copy_from_slice(&strings_size.to_le_bytes());
    headers.splice(..0, file_header(is_big, count as u32, end as u32, symbols.count));

    let mut image = Image::default();
    image.copy(0, &headers);
    for (index, piece) in pieces.iter().enumerate() {
        for (chunk, place) in piece.chunks.iter().zip(sections.layout.places(index)) {
            image.copy(offsets[place.section][0] + place.offset, piece.bytes_of(chunk));
        }
    }
    sections.ids().for_each(|id| image.copy(offsets[id][1], relocations[id].as_flattened()));
    image.copy(end, &symbols.bytes);
    image.copy(end + symbols.bytes.len() as u64, &symbols.strings);
    image.finish()
}

fn file_header(is_big: bool, sections: u32, symbols_at: u32, symbols: u32) -> Vec<u8> {
    let machine = u32::from(MACHINE_ARM64);
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    if !is_big {
        return words(&[machine | sections << 16, 0, symbols_at, symbols, 0]);
    }
    // A signature that no machine has, and version 2.
    let start = words(&[0xffff_0000, 2 | machine << 16, 0]);
    [start, BIGOBJ_CLASS.to_le_bytes().into(), words(&[0, 0, 0, 0, sections, symbols_at, symbols])]
        .concat()
}

/// `starts` are those of the bytes and of the relocations.
fn section_header(
    out: &mut Vec<u8>,
    sections: &Sections,
    symbols: &mut SymbolTable,
    id: SectionId,
    starts: [u64; 2],
    relocations: usize,
) {
    const COMDAT: u32 = 0x1000;
    const MANY_RELOCATIONS: u32 = 0x0100_0000;
    let (section, extent) = (&sections.list[id], sections.layout.extents[id]);
    let mut name = section.name.to_vec();
    if name.len() > 8 || name.starts_with(b"/") {
        name = long_name(symbols.add_string(&name));
    }
    name.resize(8, 0);
    // What it holds, in the low bits, and how it is mapped, in the high ones.
    let mut flags = match section.kind {
        Kind::Code => 0x6000_0020,
        Kind::ReadOnly => 0x4000_0040,
        Kind::Data => 0xc000_0040,
        Kind::Zero => 0xc000_0080,
        Kind::Debug => 0x4200_0040,
        Kind::Directives => 0x0000_0a00,
    };
    flags |= (u32::from(extent.align.log2()) + 1) << 20;
    flags |= if section.group.is_some() { COMDAT } else { 0 };
    flags |= if relocations > u16::MAX.into() { MANY_RELOCATIONS } else { 0 };
    let count = relocations.min(u16::MAX.into()) as u32;
    let words = [0, 0, extent.size as u32, starts[0] as u32, starts[1] as u32, 0, count, flags];
    out.extend(name.into_iter().chain(words.into_iter().flat_map(u32::to_le_bytes)));
}

/// The offset of a section's name among the strings: in decimal if that fits, and else in base 64.
fn long_name(offset: u32) -> Vec<u8> {
    const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if offset < 10_000_000 {
        return format!("/{offset}").into_bytes();
    }
    let digits = (0..6).rev().map(|place| DIGITS[(offset >> (6 * place)) as usize % 64]);
    b"//".iter().copied().chain(digits).collect()
}

fn relocation(offset: u32, symbol: u32, kind: u16) -> Relocation {
    let bits = u128::from(offset) | u128::from(symbol) << 32 | u128::from(kind) << 64;
    *bits.to_le_bytes().first_chunk().expect("ten of sixteen bytes")
}

/// Fills in the fields whose values are known and the addends of the rest, which it lists.
fn relocate(
    sections: &Sections,
    symbols: &SymbolTable,
    index: usize,
    piece: &mut Piece,
) -> Result<Vec<(SectionId, Relocation)>> {
    let (layout, mut out) = (&sections.layout, Vec::with_capacity(piece.fixups.len()));
    for (chunk, &place) in piece.chunks.iter().zip(layout.places(index)) {
        for fixup in &piece.fixups[chunk.fixups.range()] {
            let blame = |error| layout.blame(piece.id, error);
            let bits = match layout.resolve(fixup, place).map_err(blame)? {
                Resolved::Number(number) => number,
                Resolved::Relocation { relative, addend } => {
                    let here: Place = place.plus(fixup.offset.into());
                    let (symbol, offset) = symbols.locate(sections, piece, fixup.target, here);
                    let addend = addend.wrapping_add(offset as i64);
                    let (kind, bits) =
                        relocation_for(fixup.field, chunk.placement.class, relative, addend)
                            .ok_or_else(|| blame(inexpressible()))?;
                    out.push((here.section, relocation(here.offset as u32, symbol, kind)));
                    bits
                }
            };
            let field = &mut piece.bytes[(chunk.bytes.start + fixup.offset) as usize..]
                [..fixup.field.size()];
            field.iter_mut().zip(bits.to_le_bytes()).for_each(|(byte, more)| *byte |= more);
        }
    }
    Ok(out)
}

#[cold]
fn inexpressible() -> Error {
    Error::unsupported("an address that no relocation can express")
}

/// The type of relocation for a field, and the bits that hold its addend.
fn relocation_for(field: Field, class: Class, relative: bool, addend: i64) -> Option<(u16, i64)> {
    use object::pe::*;
    let low = addend & 0xfff;
    let (kind, bits) = match field {
        Field::Data(4) | Field::Stub if relative => (IMAGE_REL_ARM64_REL32, addend + 4),
        Field::Data(4) if matches!(class, Class::Debug(_)) => (IMAGE_REL_ARM64_SECREL, addend),
        Field::Data(4) => (IMAGE_REL_ARM64_ADDR32, addend),
        Field::Data(8) if !relative => (IMAGE_REL_ARM64_ADDR64, addend),
        Field::Code(RelocationKind::ImageOffset) => (IMAGE_REL_ARM64_ADDR32NB, addend),
        Field::Code(RelocationKind::AArch64(part)) => match part {
            Part::Call | Part::Jump => (IMAGE_REL_ARM64_BRANCH26, 0),
            Part::Page => (IMAGE_REL_ARM64_PAGEBASE_REL21, (addend & 3) << 29 | (addend >> 2) << 5),
            Part::Low => (IMAGE_REL_ARM64_PAGEOFFSET_12A, low << 10),
            Part::LowOfAccess(width) => {
                (IMAGE_REL_ARM64_PAGEOFFSET_12L, low >> width.ilog2() << 10)
            }
            Part::TlsHigh => (IMAGE_REL_ARM64_SECREL_HIGH12A, 0),
            Part::TlsLow => (IMAGE_REL_ARM64_SECREL_LOW12A, 0),
            _ => return None,
        },
        _ => return None,
    };
    Some((kind.0, bits))
}
