//! The language-specific data area of the Itanium ABI, which tells a personality where each call
//! lands and what the pad there is for.
//!
//! After a header come the call sites, the chains of actions, the types in reverse order, and the
//! filters' lists of types. A call that has no entry ends the program if it unwinds.

use gimli::constants::{DW_EH_PE_omit, DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_uleb128};
use gimli::leb128::write::{Leb128, uleb128_size};
use stoac_ir::machine::{Clause, Handler};
use stoac_ir::{Align, GlobalId};

use super::{INDIRECT, personality};
use crate::Plan;
use crate::code::{CallSite, EncodedFunction};
use crate::piece::{Class, Field, Piece, Ref};

#[derive(Default)]
struct Actions {
    records: Vec<u8>,
    filters: Vec<u8>,
    /// ARM's filters are lists of the types themselves, a word each, in place of `filters`.
    wide_filters: Option<Vec<u32>>,
}

impl Actions {
    /// One more than the offset of the handler's first record; 0 for a mere cleanup.
    fn add(&mut self, handler: &Handler) -> u64 {
        if handler.clauses.is_empty() {
            return 0;
        }
        let first = self.records.len() as u64 + 1;
        let mut remaining = handler.clauses.len() + usize::from(handler.cleanup);
        for clause in handler.clauses.iter().map(Some).chain(handler.cleanup.then_some(None)) {
            let selector = match clause {
                None => 0,
                Some(&Clause::Catch(ty)) => ty.into(),
                Some(Clause::Filter(types)) if let Some(words) = &mut self.wide_filters => {
                    let selector = -1 - words.len() as i64;
                    words.extend(types.iter().chain(&[0]));
                    selector
                }
                Some(Clause::Filter(types)) => {
                    let selector = -1 - self.filters.len() as i64;
                    for &ty in types.iter().chain(&[0]) {
                        self.filters.extend(Leb128::unsigned(ty.into()).bytes());
                    }
                    selector
                }
            };
            remaining -= 1;
            self.records.extend(Leb128::signed(selector).bytes());
            // The distance from this byte to the next record, which follows at once.
            self.records.push(u8::from(remaining != 0));
        }
        first
    }
}

/// Returns the table's address, if the function needs one and it has a chunk of its own.
pub(crate) fn add_exception_table(
    plan: &Plan,
    piece: &mut Piece,
    code: &EncodedFunction,
) -> Option<Ref> {
    personality(plan, code)?;
    let is_indexed = plan.target.has_unwind_index();
    let mut actions = Actions { wide_filters: is_indexed.then(Vec::new), ..Actions::default() };
    let firsts: Vec<u64> = code.exceptions.handlers.iter().map(|it| actions.add(it)).collect();
    let action = |site: &CallSite| site.landing.map_or(0, |it| firsts[it.handler as usize]);
    let runs = code.call_sites.chunk_by(|one, next| one.landing == next.landing);
    let sites = runs.map(|run| CallSite { end: run[run.len() - 1].end, ..run[0] });
    let offsets = |site: &CallSite| {
        [site.start, site.end - site.start, site.landing.map_or(0, |it| it.pad)].map(u64::from)
    };

    // In text the offsets are not known yet, so they have a fixed size.
    let encoding = if plan.is_text() { DW_EH_PE_udata4 } else { DW_EH_PE_uleb128 };
    let site_size = |site: CallSite| {
        let size = if plan.is_text() { 12 } else { offsets(&site).map(uleb128_size).iter().sum() };
        size + uleb128_size(action(&site))
    };
    let sites_size: usize = sites.clone().map(site_size).sum();
    let types = &code.exceptions.types;

    let id = piece.id;
    // On ARM and on Windows it goes on from the steps that undo the prologue.
    let table = (piece.last().placement.class != Class::UnwindSteps)
        .then(|| piece.open(plan.placement_beside(id, Class::ExceptionTable), Align::of_size(4)));
    piece.put(&[DW_EH_PE_omit.0]);
    if actions.records.is_empty() {
        piece.put(&[DW_EH_PE_omit.0]);
    } else {
        let rest = 1 + uleb128_size(sites_size as u64) + sites_size + 4 * types.len();
        let size = |records: &[u8]| (rest + records.len()) as u64;
        let is_aligned = |size| (2 + uleb128_size(size) as u64 + size).is_multiple_of(4);
        while is_indexed && !is_aligned(size(&actions.records)) {
            actions.records.push(0);
        }
        // ARM's personalities assume a size, and libc++abi's checks that none is stated.
        piece.put(&[if is_indexed { INDIRECT & !DW_EH_PE_sdata4.0 } else { INDIRECT }]);
        piece.put_uleb(size(&actions.records));
    }
    piece.put(&[encoding.0]);
    piece.put_uleb(sites_size as u64);
    for site in sites {
        if plan.is_text() {
            let (entry, start) = (Ref::Chunk(id, 0), Ref::Code(id, site.start));
            let pad = site.landing.map_or(entry, |it| Ref::Code(id, it.pad));
            for (to, from) in [(start, entry), (Ref::Code(id, site.end), start), (pad, entry)] {
                piece.put_field(Field::Data(4), to, Some(from), 0);
            }
        } else {
            offsets(&site).into_iter().for_each(|offset| piece.put_uleb(offset));
        }
        piece.put_uleb(action(&site));
    }
    if !actions.records.is_empty() {
        piece.put(&actions.records);
        let filtered = actions.wide_filters.iter().flatten().map(|&selector| {
            selector.checked_sub(1).map_or(GlobalId::NONE, |index| types[index as usize])
        });
        for ty in types.iter().copied().rev().chain(filtered) {
            match ty.get().map(|ty| Ref::Pointer(plan.symbols.canonical(ty))) {
                Some(pointer) => {
                    piece.needs.push(pointer);
                    piece.put_relative(pointer);
                }
                None => piece.put(&[0; 4]),
            }
        }
        piece.put(&actions.filters);
    }
    table
}
