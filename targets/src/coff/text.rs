//! Assembly text for COFF, as llvm-mc reads it. Pieces are printed in parallel.

use rayon::prelude::*;
use stoac_ir::{GlobalId, GlobalKind, Linkage, Result};

use super::sections::{self, Kind, Sections};
use crate::Plan;
use crate::assembly::{check_name, put, spell, write_data, write_word};
use crate::layout::{Place, Resolved, SectionId};
use crate::piece::{Chunk, Class, Fixup, Piece, Ref};

struct Printer<'a> {
    plan: &'a Plan<'a>,
    sections: Sections<'a>,
}

pub(crate) fn write(plan: &Plan, mut pieces: Vec<Piece>) -> Result<Vec<u8>> {
    pieces.extend(sections::directives(plan, &pieces)?);
    let printer = Printer { plan, sections: Sections::new(plan, &pieces)? };
    let print = |(index, piece): (usize, &Piece)| {
        printer.piece(index, piece).map_err(|error| printer.sections.layout.blame(piece.id, error))
    };
    let parts: Vec<_> = pieces.par_iter().enumerate().map(print).collect();
    let mut out = plan.module.assembly.to_vec();
    for part in parts {
        out.extend(part?);
    }
    for (id, global) in plan.module.globals.iter() {
        if global.linkage == Linkage::ExternWeak {
            printer.line(&mut out, ".weak", Ref::Global(id), "");
        }
    }
    Ok(out)
}

impl Printer<'_> {
    fn piece(&self, index: usize, piece: &Piece) -> Result<Vec<u8>> {
        let (id, places) = (piece.id, self.sections.layout.places(index));
        let mut text = Vec::with_capacity(piece.bytes.len() + 256);
        let out = &mut text;
        for target in piece.targets() {
            if let Ref::Global(id) | Ref::Import(id) | Ref::Personality(id) = target {
                check_name(self.plan, id)?;
            }
        }
        if id.is_some() {
            self.attributes(out, id, piece)?;
        }
        let is_function = piece.chunks.first().is_some_and(|it| it.placement.class == Class::Code);
        for (number, (chunk, &place)) in (0..).zip(piece.chunks.iter().zip(places)) {
            if place.section.is_none() {
                let size = format!(",{},{}", piece.size.max(1), chunk.align.log2());
                self.line(out, ".comm", Ref::Global(id), &size);
                continue;
            }
            if chunk.placement.class == Class::UnwindSteps {
                // The assembler finds the section from that of the code.
                self.section(out, places[0].section)?;
                out.extend_from_slice(b"\t.seh_handlerdata\n");
                self.data(out, piece, chunk, place)?;
                self.section(out, places[0].section)?;
                out.extend_from_slice(b"\t.seh_endproc\n");
                continue;
            }
            self.section(out, place.section)?;
            put!(out, "\t.p2align\t{}\n", chunk.align.log2());
            if let Some(name @ Ref::Personality(_)) = chunk.name {
                self.line(out, ".globl", name, "");
            }
            let labels = [
                chunk.name.filter(|&name| name != Ref::DebugStrings),
                (id.is_some() && number == 0).then_some(Ref::Global(id)),
                is_function.then_some(Ref::Chunk(id, number)),
            ];
            labels.into_iter().flatten().for_each(|label| self.label(out, label));
            if chunk.placement.class == Class::Code {
                out.extend_from_slice(piece.bytes_of(chunk));
                self.label(out, Ref::CodeEnd(id));
            } else {
                self.data(out, piece, chunk, place)?;
            }
        }
        Ok(text)
    }

    fn section(&self, out: &mut Vec<u8>, id: SectionId) -> Result<()> {
        let section = &self.sections.list[id];
        out.extend_from_slice(b"\t.section\t");
        write_word(out, &section.name)?;
        let flags = match section.kind {
            Kind::Code => "xr",
            Kind::ReadOnly | Kind::Debug => "dr",
            Kind::Data => "dw",
            Kind::Zero => "bw",
            Kind::Directives => "yni",
        };
        put!(out, ",\"{flags}\"");
        if let Some(comdat) = self.sections.comdats[id] {
            let own = if comdat.is_deduplicated { "discard" } else { "one_only" };
            put!(out, ",{},", if comdat.leader == id { own } else { "associative" });
            spell(self.plan, out, comdat.key);
        }
        out.push(b'\n');
        Ok(())
    }

    fn data(&self, out: &mut Vec<u8>, piece: &Piece, chunk: &Chunk, place: Place) -> Result<()> {
        write_data(out, piece, chunk, |out, fixup: &Fixup| {
            let class = chunk.placement.class;
            if let Resolved::Relocation { relative, .. } =
                self.sections.layout.resolve(fixup, place)?
            {
                super::relocation_for(fixup.field, class, relative, 0)
                    .ok_or_else(super::inexpressible)?;
            }
            let directive = match fixup.field.size().checked_ilog2() {
                Some(2) if fixup.base.is_none() && matches!(class, Class::Debug(_)) => ".secrel32",
                Some(log2) => [".byte", ".short", ".long", ".quad"][log2 as usize],
                None => ".uleb128",
            };
            put!(out, "\t{directive}\t");
            spell(self.plan, out, fixup.target);
            if let Some(base) = fixup.base {
                out.push(b'-');
                spell(self.plan, out, base);
            }
            put!(out, "{:+}\n", fixup.addend);
            Ok(())
        })
    }

    /// Says what kind of symbol a piece defines. An alias is defined here too.
    fn attributes(&self, out: &mut Vec<u8>, id: GlobalId, piece: &Piece) -> Result<()> {
        check_name(self.plan, id)?;
        let (layout, name) = (&self.sections.layout, Ref::Global(id));
        let definition = layout.definition(id).expect("a piece defines its global");
        let linkage = self.plan.module.globals[id].linkage;
        if definition.kind == GlobalKind::Function && linkage != Linkage::Private {
            let class = if linkage.is_local() { 3 } else { 2 };
            self.line(out, ".def", name, &format!("; .scl {class}; .type 32; .endef"));
        }
        if self.sections.is_weak(self.plan, id) {
            self.line(out, ".weak", name, "");
        } else if !linkage.is_local() {
            self.line(out, ".globl", name, "");
        }
        if piece.alias.is_some() {
            out.extend_from_slice(b"\t.set\t");
            spell(self.plan, out, name);
            out.push(b',');
            spell(self.plan, out, Ref::Global(definition.base));
            put!(out, "{:+}\n", layout.alias_offset(id));
        }
        Ok(())
    }

    fn line(&self, out: &mut Vec<u8>, directive: &str, operand: Ref, rest: &str) {
        put!(out, "\t{directive}\t");
        spell(self.plan, out, operand);
        put!(out, "{rest}\n");
    }

    fn label(&self, out: &mut Vec<u8>, label: Ref) {
        spell(self.plan, out, label);
        out.extend_from_slice(b":\n");
    }
}
