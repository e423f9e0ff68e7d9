//! Assembly text for ELF, as both GNU as and llvm-mc read it, but for a few odd names.
//! Pieces are printed in parallel.

mod names;

pub(crate) use names::{FunctionSpelling, spell};

use object::elf::*;
use rayon::prelude::*;
use stoac_ir::hash::{HashMap, HashSet};
use stoac_ir::store::Column;
use stoac_ir::{Error, GlobalId, GlobalKind, Linkage, Result, Visibility};

use self::names::{has_stand_in, is_declarable, is_writable, spell_declared, write_string};
use crate::Plan;
use crate::code::RelocationKind;
use crate::elf::sections::{self, Section, group_name, is_deduplicated};
use crate::elf::{attributes, machine};
use crate::image::Image;
use crate::layout::{Layout, Place, Resolved, SectionId};
use crate::piece::{Chunk, Class, Field, Fixup, Piece, Ref, referenced};
use crate::target::Arch;

/// Formats to a `Vec<u8>`.
macro_rules! put {
    ($out:expr, $($format:tt)+) => {
        std::io::Write::write_fmt($out, format_args!($($format)+)).expect("memory takes any bytes")
    };
}
pub(crate) use put;

const BYTES_PER_LINE: usize = 64;

/// Goes before a line that llvm-mc would silently take for something else.
const NEEDS_GNU: &[u8] =
    b"\t.ifndef\t.gasversion.\n\t.error\t\"this name needs GNU as\"\n\t.endif\n";

/// Goes before a section of ARM's code that has the name of another. GNU as would give the two
/// one unwind index.
const NEEDS_LLVM: &[u8] =
    b"\t.ifdef\t.gasversion.\n\t.error\t\"two code sections of one name need llvm-mc\"\n\t.endif\n";

struct Printer<'a> {
    plan: &'a Plan<'a>,
    sections: Column<SectionId, Section<'a>>,
    layout: Layout<'a>,
    /// The sections that have the name of an earlier one, and so need a number.
    namesakes: HashSet<SectionId>,
}

pub(crate) fn write(plan: &Plan, pieces: &[Piece]) -> Result<Vec<u8>> {
    let (sections, layout) = sections::lay_out(plan, pieces)?;
    let printer = Printer { plan, namesakes: namesakes(&sections), sections, layout };
    let mut head = b"\t.file\t".to_vec();
    write_string(&mut head, plan.source_name());
    head.push(b'\n');
    if plan.target.arch() == Arch::Arm {
        head.extend(attributes::directives(plan)?.bytes());
    }
    if !plan.module.assembly.is_empty() {
        head.extend_from_slice(&plan.module.assembly);
        put!(&mut head, "\t.text\n{}", plan.target.isa().dialect().preamble);
    }
    let mut parts = vec![Ok(head)];
    parts.par_extend(pieces.par_iter().enumerate().map(|(index, it)| printer.piece(index, it)));
    parts.push(printer.declarations(pieces));
    let sign = machine(plan).type_sign;
    parts.push(Ok(format!("\t.section\t.note.GNU-stack,\"\",{sign}progbits\n").into()));

    let parts = parts.into_iter().collect::<Result<Vec<_>>>()?;
    let (mut image, mut offset) = (Image::default(), 0);
    for part in &parts {
        image.copy(offset, part);
        offset += part.len() as u64;
    }
    image.finish()
}

fn namesakes(sections: &Column<SectionId, Section>) -> HashSet<SectionId> {
    // The assembler starts with these three sections.
    let predefined = [(".text", SHF_EXECINSTR), (".data", SHF_WRITE), (".bss", SHF_WRITE)];
    let mut first: HashMap<_, _> =
        predefined.iter().map(|it| ((it.0.as_bytes(), None), SHF_ALLOC | it.1)).collect();
    let (mut seen, mut namesakes) = (HashSet::default(), HashSet::default());
    for (id, section) in (0..).map(SectionId).zip(sections.as_slice()) {
        let key = (&*section.stem, section.group);
        if section.owner.is_none()
            && (*first.entry(key).or_insert(section.flags) != section.flags || !seen.insert(key))
        {
            namesakes.insert(id);
        }
    }
    namesakes
}

impl Printer<'_> {
    fn piece(&self, index: usize, piece: &Piece) -> Result<Vec<u8>> {
        let mut out = Vec::with_capacity(piece.bytes.len() + 256);
        let printed = self.chunks(&mut out, index, piece).and_then(|()| match piece.id.get() {
            Some(id) => self.attributes(&mut out, id, piece),
            None => Ok(()),
        });
        printed.map(|()| out).map_err(|error| self.layout.blame(piece.id, error))
    }

    fn chunks(&self, out: &mut Vec<u8>, index: usize, piece: &Piece) -> Result<()> {
        let (id, mut section) = (piece.id, SectionId::NONE);
        for (number, (chunk, &place)) in
            (0..).zip(piece.chunks.iter().zip(self.layout.places(index)))
        {
            if place.section.is_none() {
                self.directive(out, ".comm", Ref::Global(id));
                put!(out, ",{},{}\n", piece.size.max(1), chunk.align.bytes());
                continue;
            }
            if chunk.placement.class == Class::UnwindSteps {
                // The assembler finds the section from that of the code, and returns there.
                self.section(out, self.layout.places(index)[0].section)?;
                out.extend_from_slice(b"\t.handlerdata\n");
                self.data(out, piece, chunk, place)?;
                out.extend_from_slice(b"\t.p2align\t2\n\t.fnend\n");
                continue;
            }
            if std::mem::replace(&mut section, place.section) != place.section {
                self.section(out, section)?;
            }
            if chunk.align.log2() != 0 {
                put!(out, "\t.p2align\t{}\n", chunk.align.log2());
            }
            let is_code = chunk.placement.class == Class::Code;
            if let Some(name @ Ref::Personality(_)) = chunk.name {
                for (directive, rest) in [(".weak", ""), (".hidden", ""), (".type", ",@object")] {
                    self.directive(out, directive, name);
                    put!(out, "{rest}\n");
                }
            }
            let defines = id.is_some() && number == 0;
            let in_function = id.is_some() && piece.chunks[0].placement.class == Class::Code;
            let labels = [
                chunk.name.filter(|&name| name != Ref::DebugStrings),
                defines.then_some(Ref::Global(id)),
                (defines && self.plan.binds_locally(id)).then_some(Ref::Own(id)),
                (in_function || defines && has_stand_in(self.plan, id))
                    .then_some(Ref::Chunk(id, number)),
            ];
            labels.into_iter().flatten().for_each(|label| self.label(out, label));
            if is_code {
                out.extend_from_slice(piece.bytes_of(chunk));
                self.label(out, Ref::CodeEnd(id));
            } else {
                self.data(out, piece, chunk, place)?;
            }
        }
        Ok(())
    }

    fn section(&self, out: &mut Vec<u8>, id: SectionId) -> Result<()> {
        let section = &self.sections[id];
        let mut name = Vec::new();
        section.write_name(self.plan, &mut name);
        let numbered = section.owner.is_some() && !is_writable(&name);
        let name = if numbered { &*section.stem } else { &name };
        let group = section.group.map(|group| group_name(self.plan, group));
        if needs_escapes(name) || group.as_deref().is_some_and(needs_escapes) {
            out.extend_from_slice(NEEDS_GNU);
        }
        let has_namesake = self.namesakes.contains(&id) || numbered && group.is_none();
        if has_namesake && section.has(SHF_EXECINSTR) && self.plan.target.has_unwind_index() {
            out.extend_from_slice(NEEDS_LLVM);
        }
        out.extend_from_slice(b"\t.section\t");
        write_escaped_word(out, name)?;
        let letters = [
            (SHF_ALLOC, b'a'),
            (SHF_EXECINSTR, b'x'),
            (SHF_WRITE, b'w'),
            (SHF_MERGE, b'M'),
            (SHF_STRINGS, b'S'),
            (SHF_TLS, b'T'),
            (SHF_GROUP, b'G'),
            (SHF_GNU_RETAIN, b'R'),
        ];
        out.extend_from_slice(b",\"");
        out.extend(letters.iter().filter(|it| section.has(it.0)).map(|it| it.1));
        let kind = match section.kind {
            SHT_NOBITS => "nobits",
            SHT_NOTE => "note",
            SHT_INIT_ARRAY => "init_array",
            SHT_FINI_ARRAY => "fini_array",
            SHT_PREINIT_ARRAY => "preinit_array",
            _ => "progbits",
        };
        put!(out, "\",{}{kind}", machine(self.plan).type_sign);
        if section.entry_size != 0 {
            put!(out, ",{}", section.entry_size);
        }
        if let Some((group, name)) = section.group.zip(group) {
            out.push(b',');
            write_escaped_word(out, &name)?;
            if is_deduplicated(self.plan, group) {
                out.extend_from_slice(b",comdat");
            }
        }
        if numbered || self.namesakes.contains(&id) {
            put!(out, ",unique,{}", id.0);
        }
        out.push(b'\n');
        Ok(())
    }

    fn data(&self, out: &mut Vec<u8>, piece: &Piece, chunk: &Chunk, place: Place) -> Result<()> {
        write_data(out, piece, chunk, |out, fixup| self.field(out, fixup, place))
    }

    fn field(&self, out: &mut Vec<u8>, fixup: &Fixup, chunk: Place) -> Result<()> {
        let resolved = self.layout.resolve(fixup, chunk)?;
        if let (Field::Stub, Resolved::Relocation { addend, .. }) = (fixup.field, resolved)
            && let Some(relocation) = machine(self.plan).stub_relocation
        {
            put!(out, "\t.reloc\t., {relocation}, ");
            spell(self.plan, out, fixup.target);
            put!(out, "{addend:+}\n\t.long\t0\n");
            return Ok(());
        }
        let directive = match fixup.field.size().checked_ilog2() {
            Some(log2) => [".byte", ".short", ".long", ".quad"][log2 as usize],
            None => ".uleb128",
        };
        put!(out, "\t{directive}\t");
        spell(self.plan, out, fixup.target);
        if fixup.field == Field::Code(RelocationKind::TlsBlockOffset) {
            out.extend(machine(self.plan).block_offset_suffix.bytes());
        }
        if let Some(base) = fixup.base {
            out.push(b'-');
            spell(self.plan, out, base);
        }
        if fixup.addend != 0 {
            put!(out, "{:+}", fixup.addend);
        }
        out.push(b'\n');
        Ok(())
    }

    /// Says what kind of symbol a piece defines. An alias is defined here too.
    fn attributes(&self, out: &mut Vec<u8>, id: GlobalId, piece: &Piece) -> Result<()> {
        let definition = self.layout.definition(id).expect("a piece defines its global");
        let base = self.layout.definition(definition.base).expect("a base is defined");
        if piece.alias.is_some() {
            let offset = self.layout.alias_offset(id);
            let own = self.plan.binds_locally(id).then_some(Ref::Own(id));
            let base_label = match has_stand_in(self.plan, definition.base) {
                true => Ref::Chunk(definition.base, 0),
                false => Ref::Global(definition.base),
            };
            for name in own.into_iter().chain([Ref::Global(id)]) {
                self.directive(out, ".set", name);
                out.push(b',');
                spell(self.plan, out, base_label);
                put!(out, "{offset:+}\n");
            }
        }
        let binding = match self.plan.module.globals[id].linkage {
            Linkage::Private | Linkage::Internal => None,
            _ if definition.place.section.is_none() => return self.binding(out, id, None),
            Linkage::External => Some(".globl"),
            _ => Some(".weak"),
        };
        self.binding(out, id, binding)?;
        let kind = match definition.kind {
            GlobalKind::Function => "function",
            GlobalKind::IFunc => "gnu_indirect_function",
            _ => "object",
        };
        self.directive(out, ".type", Ref::Global(id));
        put!(out, ",{}{kind}\n", machine(self.plan).type_sign);
        self.directive(out, ".size", Ref::Global(id));
        if base.kind == GlobalKind::Function {
            for (sign, label) in [(b',', Ref::CodeEnd(base.base)), (b'-', Ref::Chunk(base.base, 0))]
            {
                out.push(sign);
                spell(self.plan, out, label);
            }
            out.push(b'\n');
        } else {
            put!(out, ",{}\n", definition.size);
        }
        Ok(())
    }

    /// The attributes of the symbols that are used here and defined elsewhere, and the stand-ins.
    fn declarations(&self, pieces: &[Piece]) -> Result<Vec<u8>> {
        let used = referenced(self.plan.module, pieces);
        let mut out = Vec::new();
        for (id, global) in self.plan.module.globals.iter().filter(|it| used[it.0]) {
            let (is_defined, stands_in) =
                (self.layout.definition(id).is_some(), has_stand_in(self.plan, id));
            if !is_defined {
                let binding = match global.linkage {
                    Linkage::ExternWeak => Some(".weak"),
                    _ => stands_in.then_some(".globl"),
                };
                self.binding(&mut out, id, binding).map_err(|it| self.layout.blame(id, it))?;
                if global.tls.is_some() {
                    self.directive(&mut out, ".type", Ref::Global(id));
                    put!(&mut out, ",{}tls_object\n", machine(self.plan).type_sign);
                }
            }
            if stands_in {
                // To llvm-mc it would mean this definition, even if the linker chooses another.
                out.extend_from_slice(if is_defined { NEEDS_GNU } else { b"" });
                out.extend_from_slice(b"\t.weakref\t");
                spell(self.plan, &mut out, Ref::Global(id));
                out.push(b',');
                spell_declared(self.plan, &mut out, Ref::Global(id));
                out.push(b'\n');
            }
        }
        Ok(out)
    }

    fn binding(&self, out: &mut Vec<u8>, id: GlobalId, binding: Option<&str>) -> Result<()> {
        let global = &self.plan.module.globals[id];
        if !global.linkage.is_local() && !is_declarable(self.plan.symbols.name(id)) {
            return Err(unwritable());
        }
        let visibility = match global.visibility {
            Visibility::Default => None,
            Visibility::Hidden => Some(".hidden"),
            Visibility::Protected => Some(".protected"),
        };
        for directive in binding.into_iter().chain(visibility) {
            self.directive(out, directive, Ref::Global(id));
            out.push(b'\n');
        }
        Ok(())
    }

    /// Starts a line with a directive and the symbol that it is about.
    fn directive(&self, out: &mut Vec<u8>, directive: &str, operand: Ref) {
        out.push(b'\t');
        out.extend_from_slice(directive.as_bytes());
        out.push(b'\t');
        spell_declared(self.plan, out, operand);
    }

    fn label(&self, out: &mut Vec<u8>, label: Ref) {
        spell_declared(self.plan, out, label);
        out.extend_from_slice(b":\n");
    }
}

/// Refuses a symbol that needs a stand-in, for the formats that have none.
pub(crate) fn check_name(plan: &Plan, id: GlobalId) -> Result<()> {
    if has_stand_in(plan, id) { Err(unwritable()) } else { Ok(()) }
}

/// A chunk's bytes and zeros, with its fields as `field` writes them.
pub(crate) fn write_data(
    out: &mut Vec<u8>,
    piece: &Piece,
    chunk: &Chunk,
    field: impl Fn(&mut Vec<u8>, &Fixup) -> Result<()>,
) -> Result<()> {
    let (bytes, mut done) = (piece.bytes_of(chunk), 0);
    for fixup in piece.fixups_of(chunk) {
        write_bytes(out, &bytes[done..fixup.offset as usize]);
        field(out, fixup)?;
        done = fixup.offset as usize + fixup.field.size();
    }
    write_bytes(out, &bytes[done..]);
    if chunk.zeros != 0 {
        put!(out, "\t.zero\t{}\n", chunk.zeros);
    }
    Ok(())
}

fn unwritable() -> Error {
    Error::unsupported("a name that assembly text cannot hold (an object file can)")
}

/// The name of a section or of a group.
pub(crate) fn write_word(out: &mut Vec<u8>, name: &[u8]) -> Result<()> {
    if !is_writable(name) {
        return Err(unwritable());
    }
    let plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte));
    let quote: &[u8] = if plain && !matches!(name, [] | [b'0'..=b'9', ..]) { b"" } else { b"\"" };
    [quote, name, quote].iter().for_each(|part| out.extend_from_slice(part));
    Ok(())
}

fn needs_escapes(name: &[u8]) -> bool {
    name.iter().any(|byte| byte.is_ascii_control() || b"\"\\".contains(byte))
}

/// As [`write_word`], for ELF, where GNU as reads such a name as a string.
fn write_escaped_word(out: &mut Vec<u8>, name: &[u8]) -> Result<()> {
    match name {
        _ if name.contains(&0) => return Err(unwritable()),
        _ if needs_escapes(name) => write_string(out, name),
        _ if is_writable(name) => write_word(out, name)?,
        _ => out.extend([b"\"", name, b"\""].concat()),
    }
    Ok(())
}

fn write_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    for line in bytes.chunks(BYTES_PER_LINE) {
        out.extend_from_slice(b"\t.ascii\t");
        write_string(out, line);
        out.push(b'\n');
    }
}
