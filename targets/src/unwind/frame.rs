//! `.eh_frame`: a header (CIE) for each personality, and an entry (FDE) for each function.
//!
//! Apple's linker replaces an entry with a compact form of the state at its end, which after an
//! epilogue is not that of the function's body. It keeps an entry that saves a register twice, so
//! in Mach-O the rule for the return address is repeated.

use gimli::constants::*;
use stoac_ir::machine::FrameEvent;
use stoac_ir::{Align, GlobalId};

use super::{INDIRECT, RELATIVE, personality, personality_pointer};
use crate::Plan;
use crate::assembly::spell;
use crate::code::{DwarfFrame, EncodedFunction};
use crate::piece::{Class, Field, Piece, Ref};
use crate::target::Format;

/// Records follow each other with no gap: a zero between two would end the section.
const RECORD_ALIGN: Align = Align::of_size(4);
/// Operands up to this fit the low bits of an opcode.
const INLINE_LIMIT: u32 = 0x3f;
const DEBUG_FRAME: Class = Class::Debug(gimli::SectionId::DebugFrame);

pub(super) fn add_header(plan: &Plan, piece: &mut Piece, personality: GlobalId) {
    const VERSION: u8 = 1;
    let dwarf = plan.target.isa().dwarf();
    let is_debug = plan.target.has_unwind_index();
    let (class, id, augmentation): (_, u32, &[u8]) = match personality.is_some() {
        _ if is_debug => (DEBUG_FRAME, u32::MAX, b"\0"),
        true => (Class::Unwind, 0, b"zPLR\0"),
        false => (Class::Unwind, 0, b"zR\0"),
    };
    piece.open_named(Ref::UnwindHeader(personality), class, RECORD_ALIGN);
    piece.put(&[0; 4]);
    piece.put(&id.to_le_bytes());
    piece.put(&[VERSION]);
    piece.put(augmentation);
    piece.put_uleb(dwarf.code_alignment.into());
    piece.put_sleb(dwarf.data_alignment.into());
    piece.put(&[dwarf.return_address as u8]);
    if personality.is_some() {
        piece.put(&[7, INDIRECT]);
        piece.put_relative(personality_pointer(plan, personality));
        piece.put(&[RELATIVE, RELATIVE]);
    } else if !is_debug {
        piece.put(&[1, RELATIVE]);
    }
    piece.put(&[DW_CFA_def_cfa.0]);
    piece.put_uleb(dwarf.number(dwarf.entry_base.0).into());
    piece.put_uleb(dwarf.entry_base.1.into());
    if let Some(depth) = dwarf.return_address_depth {
        put_saved(piece, dwarf, dwarf.return_address, depth);
        if plan.target.format() == Format::MachO {
            put_saved(piece, dwarf, dwarf.return_address, depth);
        }
    }
    close_record(piece);
}

/// `table` is the function's exception table.
pub(crate) fn add_frame_entry(
    plan: &Plan,
    piece: &mut Piece,
    code: &EncodedFunction,
    table: Option<Ref>,
) {
    let personality = personality(plan, code);
    let header = Ref::UnwindHeader(personality.unwrap_or_default());
    piece.needs.push(header);
    piece.needs.extend(personality.map(|id| personality_pointer(plan, id)));

    piece.open(Class::Unwind, RECORD_ALIGN);
    piece.put(&[0; 4]);
    piece.put_field(Field::Data(4), Ref::Here, Some(header), 0);
    piece.put_relative(Ref::Chunk(piece.id, 0));
    piece.put(&(piece.size as u32).to_le_bytes());
    match table {
        Some(table) => {
            piece.put(&[4]);
            piece.put_relative(table);
        }
        None => piece.put(&[0]),
    }
    put_events(piece, plan.target.isa().dwarf(), code);
    close_record(piece);
}

/// An entry of `.debug_frame`, for a 32-bit target whose exceptions do not use `.eh_frame`.
pub(crate) fn add_debug_entry(plan: &Plan, piece: &mut Piece, code: &EncodedFunction) {
    let header = Ref::UnwindHeader(GlobalId::NONE);
    piece.needs.push(header);
    piece.open(DEBUG_FRAME, RECORD_ALIGN);
    piece.put(&[0; 4]);
    piece.put_field(Field::Data(4), header, None, 0);
    piece.put_field(Field::Data(4), Ref::Chunk(piece.id, 0), None, 0);
    piece.put(&(piece.size as u32).to_le_bytes());
    put_events(piece, plan.target.isa().dwarf(), code);
    close_record(piece);
}

/// Encloses the text of a function, which is all that `piece` holds so far.
pub(crate) fn add_directives(plan: &Plan, piece: &mut Piece, code: &EncodedFunction, table: Ref) {
    let (mut text, dwarf) = (b"\t.cfi_startproc\n".to_vec(), plan.target.isa().dwarf());
    if let (Some(depth), Format::MachO) = (dwarf.return_address_depth, plan.target.format()) {
        text.extend(format!("\t.cfi_offset {}, -{depth}\n", dwarf.return_address).bytes());
    }
    if let Some(personality) = personality(plan, code).filter(|_| !plan.target.has_unwind_index()) {
        let pointer = personality_pointer(plan, personality);
        piece.needs.push(pointer);
        for (directive, encoding, target) in
            [("personality", INDIRECT, pointer), ("lsda", RELATIVE, table)]
        {
            text.extend(format!("\t.cfi_{directive} {encoding}, ").bytes());
            spell(plan, &mut text, target);
            text.push(b'\n');
        }
    }
    piece.prepend(&text);
    piece.put(b"\t.cfi_endproc\n");
}

fn put_events(piece: &mut Piece, dwarf: &DwarfFrame, code: &EncodedFunction) {
    let (mut position, mut base, mut remembered) = (0, dwarf.entry_base, dwarf.entry_base);
    for &(next, event) in &code.frame_events {
        // Past the last instruction nothing needs to be described.
        if u64::from(next) >= piece.size {
            break;
        }
        put_advance(piece, (next - position) / u32::from(dwarf.code_alignment));
        position = next;
        match event {
            FrameEvent::Base { reg, offset } => {
                if reg == base.0 {
                    piece.put(&[DW_CFA_def_cfa_offset.0]);
                } else {
                    piece.put(&[DW_CFA_def_cfa.0]);
                    piece.put_uleb(dwarf.number(reg).into());
                }
                piece.put_uleb(offset.into());
                base = (reg, offset);
            }
            FrameEvent::Saved { reg, depth } => put_saved(piece, dwarf, dwarf.number(reg), depth),
            FrameEvent::Restored { reg } => {
                put_rule(piece, [DW_CFA_restore, DW_CFA_restore_extended], dwarf.number(reg));
            }
            FrameEvent::Leaving => {
                piece.put(&[DW_CFA_remember_state.0]);
                remembered = base;
            }
            FrameEvent::Resumed => {
                piece.put(&[DW_CFA_restore_state.0]);
                base = remembered;
            }
        }
    }
}

fn put_advance(piece: &mut Piece, steps: u32) {
    let (opcode, size) = match steps {
        0 => return,
        1..=INLINE_LIMIT => return piece.put(&[DW_CFA_advance_loc.0 | steps as u8]),
        0x40..=0xff => (DW_CFA_advance_loc1.0, 1),
        0x100..=0xffff => (DW_CFA_advance_loc2.0, 2),
        _ => (DW_CFA_advance_loc4.0, 4),
    };
    piece.put(&[opcode]);
    piece.put(&steps.to_le_bytes()[..size]);
}

/// The start of a rule for a register, in the shorter of its two forms.
fn put_rule(piece: &mut Piece, [short, long]: [DwCfa; 2], register: u16) {
    if u32::from(register) <= INLINE_LIMIT {
        piece.put(&[short.0 | register as u8]);
    } else {
        piece.put(&[long.0]);
        piece.put_uleb(register.into());
    }
}

fn put_saved(piece: &mut Piece, dwarf: &DwarfFrame, register: u16, depth: u32) {
    put_rule(piece, [DW_CFA_offset, DW_CFA_offset_extended], register);
    piece.put_uleb((depth / u32::from(dwarf.data_alignment.unsigned_abs())).into());
}

/// Pads the last chunk, and fills in the length that it starts with.
fn close_record(piece: &mut Piece) {
    let padding = piece.last().bytes.len.wrapping_neg() % RECORD_ALIGN.bytes() as u32;
    piece.put(&[DW_CFA_nop.0; 4][..padding as usize]);
    let record = piece.last().bytes;
    piece.bytes[record.range()][..4].copy_from_slice(&(record.len - 4).to_le_bytes());
}
