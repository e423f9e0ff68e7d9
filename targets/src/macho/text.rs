//! Assembly text for Mach-O.

use rayon::prelude::*;
use stoac_ir::{GlobalId, Linkage, Result, Visibility};

use super::sections::{self, POINTERS, Section, Sections, ZEROS};
use super::{check_field, debug_offset, is_local, is_weak};
use crate::Plan;
use crate::assembly::{check_name, put, spell, write_data};
use crate::layout::{Layout, Place, SectionId};
use crate::piece::{Chunk, Class, Field, Fixup, Piece, Ref, referenced};

struct Printer<'a> {
    plan: &'a Plan<'a>,
    sections: Sections<'a>,
    layout: Layout<'a>,
}

pub(crate) fn write(plan: &Plan, mut pieces: Vec<Piece>) -> Result<Vec<u8>> {
    let (sections, layout) = sections::lay_out(plan, &mut pieces)?;
    let printer = Printer { plan, sections, layout };
    let print = |(index, piece): (_, &Piece)| {
        printer.piece(index, piece).map_err(|error| printer.layout.blame(piece.id, error))
    };
    let parts: Vec<_> = pieces.par_iter().enumerate().map(print).collect();
    let mut out = plan.module.assembly.to_vec();
    out.push(b'\n');
    for (id, section) in printer.sections.as_slice().iter().enumerate().filter(|it| it.1.is_debug())
    {
        let Section { segment, name, words, .. } = section;
        put!(&mut out, "\t.section\t{segment},{name}{words}\nL$section{id}:\n");
    }
    for part in parts {
        out.extend(part?);
    }
    let used = referenced(plan.module, &pieces);
    for (id, global) in plan.module.globals.iter() {
        let is_defined = printer.layout.definition(id).is_some();
        if global.linkage.is_local() || !(is_defined || used[id]) {
            continue;
        }
        check_name(plan, id).map_err(|error| printer.layout.blame(id, error))?;
        let directives = [
            (".globl", is_defined),
            (".private_extern", is_defined && global.visibility == Visibility::Hidden),
            (".weak_definition", is_defined && is_weak(global)),
            (".weak_reference", global.linkage == Linkage::ExternWeak),
        ];
        for (directive, _) in directives.iter().filter(|it| it.1) {
            printer.line(&mut out, &format!("\t{directive}\t"), Ref::Global(id), "\n");
        }
    }
    Ok(out)
}

impl Printer<'_> {
    fn piece(&self, index: usize, piece: &Piece) -> Result<Vec<u8>> {
        let (id, mut out) = (piece.id, Vec::with_capacity(piece.bytes.len() + 256));
        if piece.alias.is_some() {
            self.alias(&mut out, id);
        }
        for (number, (chunk, &place)) in
            (0..).zip(piece.chunks.iter().zip(self.layout.places(index)))
        {
            let section = self.sections[place.section.get().unwrap_or(SectionId(0))];
            let Section { segment, name, words, .. } = section;
            if place.section.is_none() || section.is_zeros() {
                let (start, name) = match section {
                    ZEROS => ("\t.zerofill\t__DATA,__bss,", Ref::Global(id)),
                    _ if place.section.is_none() => ("\t.comm\t", Ref::Global(id)),
                    _ => ("\t.tbss\t", Ref::Chunk(id, number)),
                };
                let end = format!(",{},{}\n", chunk.size(), chunk.align.log2());
                self.line(&mut out, start, name, &end);
                continue;
            }
            put!(&mut out, "\t.section\t{segment},{name}{words}\n");
            put!(&mut out, "\t.p2align\t{}\n", chunk.align.log2());
            let labels = [
                chunk.name.filter(|&name| name != Ref::DebugStrings),
                (id.is_some() && number == 0).then_some(Ref::Global(id)),
                id.is_some().then_some(Ref::Chunk(id, number)),
            ];
            labels.into_iter().flatten().for_each(|label| self.line(&mut out, "", label, ":\n"));
            if chunk.placement.class == Class::Code {
                out.extend_from_slice(piece.bytes_of(chunk));
                self.line(&mut out, "", Ref::CodeEnd(id), ":\n");
            } else if section == POINTERS {
                let target = piece.fixups_of(chunk)[0].target;
                self.operand(&mut out, "\t.indirect_symbol\t", piece, target);
                match is_local(self.plan, target) {
                    true => self.line(&mut out, "\n\t.long\t", target, "\n"),
                    false => out.extend_from_slice(b"\n\t.long\t0\n"),
                }
            } else {
                self.data(&mut out, piece, chunk, place)?;
            }
        }
        Ok(out)
    }

    fn alias(&self, out: &mut Vec<u8>, id: GlobalId) {
        let alias = self.layout.definition(id).expect("a piece defines its global");
        let offset = self.layout.alias_offset(id);
        self.line(out, "\t.set\t", Ref::Global(id), ",");
        self.line(out, "", Ref::Global(alias.base), &format!("{offset:+}\n"));
    }

    fn data(&self, out: &mut Vec<u8>, piece: &Piece, chunk: &Chunk, place: Place) -> Result<()> {
        write_data(out, piece, chunk, |out, fixup| {
            check_field(&self.layout, fixup)?;
            self.field(out, piece, fixup, place.plus(fixup.offset.into()));
            Ok(())
        })
    }

    fn field(&self, out: &mut Vec<u8>, piece: &Piece, fixup: &Fixup, here: Place) {
        if fixup.target == Ref::DebugStrings {
            return put!(out, "\t.long\t{}\n", fixup.addend);
        }
        let section = debug_offset(&self.layout, &self.sections, fixup).map(|it| it.section.0);
        let is_distance = fixup.base.is_some() || section.is_some();
        // The assembler gives no relocation to a distance that has a name.
        let name =
            (is_distance && fixup.field != Field::Uleb && self.sections[here.section].is_debug())
                .then(|| format!("L$set{}_{}", here.section.0, here.offset));
        let start = match &name {
            Some(name) => &format!("\t.set\t{name},"),
            None if fixup.field == Field::Uleb => "\t.uleb128\t",
            None => "\t.long\t",
        };
        self.operand(out, start, piece, fixup.target);
        fixup.base.into_iter().for_each(|base| self.line(out, "-", base, ""));
        section.into_iter().for_each(|id| put!(out, "-L$section{id}"));
        put!(out, "{:+}\n", fixup.addend);
        name.into_iter().for_each(|name| put!(out, "\t.long\t{name}\n"));
    }

    fn operand(&self, out: &mut Vec<u8>, before: &str, piece: &Piece, target: Ref) {
        match target {
            Ref::Runtime(index) => put!(out, "{before}_{}", piece.runtime[index as usize]),
            _ => self.line(out, before, target, ""),
        }
    }

    fn line(&self, out: &mut Vec<u8>, before: &str, target: Ref, after: &str) {
        out.extend_from_slice(before.as_bytes());
        spell(self.plan, out, target);
        out.extend_from_slice(after.as_bytes());
    }
}
