//! Unwind data: DWARF call frame information, and the tables that personalities read.

mod ehabi;
mod frame;
mod seh;
mod table;

pub(crate) use ehabi::{add_handler_data, add_index_directives, add_index_entry};
pub(crate) use frame::{add_debug_entry, add_directives, add_frame_entry};
pub(crate) use seh::{add_seh_directives, add_seh_entry, add_seh_handler_data};
pub(crate) use table::add_exception_table;

use gimli::constants::{DW_EH_PE_indirect, DW_EH_PE_pcrel, DW_EH_PE_sdata4};
use stoac_ir::hash::HashSet;
use stoac_ir::{Align, GlobalId};

use crate::Plan;
use crate::code::EncodedFunction;
use crate::piece::{Class, Field, Group, Piece, Placement, Ref};
use crate::target::Format;

/// Addresses are stored as distances, and those of other modules' symbols through a pointer, so
/// that the tables are read-only in every kind of program.
const RELATIVE: u8 = DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0;
const INDIRECT: u8 = DW_EH_PE_indirect.0 | RELATIVE;

/// The personality that a function needs: none, unless it is custom or a call has a landing pad.
fn personality(plan: &Plan, code: &EncodedFunction) -> Option<GlobalId> {
    let acts = code.exceptions.is_custom || code.call_sites.iter().any(|it| it.landing.is_some());
    code.exceptions.personality.get().filter(|_| acts).map(|id| plan.symbols.canonical(id))
}

fn personality_pointer(plan: &Plan, personality: GlobalId) -> Ref {
    if plan.module.globals[personality].linkage.is_local() || plan.target.format() == Format::MachO
    {
        Ref::Pointer(personality)
    } else {
        Ref::Personality(personality)
    }
}

/// What the other pieces [need](Piece::needs). It must come before them.
pub(crate) fn shared_piece(plan: &Plan, pieces: &[Piece]) -> Piece {
    let (mut shared, mut known) = (Piece::default(), HashSet::default());
    let size = plan.target.pointer_size();
    for &need in pieces.iter().flat_map(|piece| &piece.needs).filter(|&&need| known.insert(need)) {
        let (id, placement) = match need {
            Ref::UnwindHeader(personality) => {
                frame::add_header(plan, &mut shared, personality);
                continue;
            }
            Ref::Personality(id) => {
                (id, Placement { group: Some(Group::Personality(id)), ..Class::Data.into() })
            }
            // Mach-O has a section for these, which its linker fills.
            Ref::Pointer(_) if plan.target.format() == Format::MachO => continue,
            Ref::Pointer(id) => (id, Class::Relocated.into()),
            _ => unreachable!("{need:?} is not shared"),
        };
        shared.open_named(need, placement, Align::of_size(size.into()));
        shared.put_field(Field::Data(size), Ref::Global(id), None, 0);
    }
    shared
}
