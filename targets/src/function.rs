//! A function's piece: its code, its constants, its jump tables and its unwind data.
//!
//! The chunks come in that order, so that code can name a constant or a table by its number.

use stoac_ir::machine::{FrameEvent, MachineFunction};
use stoac_ir::profile::Profile;
use stoac_ir::{Align, Attr, DllStorage, Function, GlobalId, Result};

use crate::assembly::FunctionSpelling;
use crate::code::{EncodedFunction, Symbol};
use crate::debug::Subject;
use crate::piece::{Class, Field, Fixup, Piece, Ref};
use crate::target::Format;
use crate::{Plan, Scratch, inline, unwind};

/// Finds what the symbols of one function's code refer to.
#[derive(Clone, Copy)]
pub(crate) struct Resolver<'a> {
    pub plan: &'a Plan<'a>,
    pub id: GlobalId,
    constants: u32,
}

impl Resolver<'_> {
    /// Fails with the name of a function of the runtime that the module does not mention.
    pub fn resolve(self, symbol: Symbol) -> Result<Ref, &'static str> {
        Ok(match symbol {
            Symbol::Global(id) => self.plan.relative_ref(id),
            Symbol::Pointer(id) if self.plan.target.format() == Format::MachO => {
                Ref::Pointer(id.get().map_or(id, |id| self.plan.symbols.canonical(id)))
            }
            Symbol::Pointer(id) => match self.plan.module.globals[id].dll_storage {
                Some(DllStorage::Import) => Ref::Import(self.plan.symbols.canonical(id)),
                _ => Ref::Personality(self.plan.symbols.canonical(id)),
            },
            Symbol::Runtime(name) => {
                self.plan.relative_ref(self.plan.symbols.find_c(name).ok_or(name)?)
            }
            Symbol::Label(function, label) => Ref::Label(function, label),
            Symbol::Constant(index) => Ref::Chunk(self.id, 1 + index),
            Symbol::JumpTable(index) => Ref::Chunk(self.id, 1 + self.constants + index),
        })
    }

    /// What a fixup of `piece` calls a symbol.
    pub fn reference(self, piece: &mut Piece, symbol: Symbol) -> Ref {
        self.resolve(symbol).unwrap_or_else(|name| {
            // The runtime has a few hundred functions, which bounds this search.
            let known = piece.runtime.iter().position(|&known| known == name);
            Ref::Runtime(known.unwrap_or_else(|| {
                piece.runtime.push(name);
                piece.runtime.len() - 1
            }) as u32)
        })
    }
}

/// As [`encode`], for a function with inline assembly.
pub(crate) fn encode_with_assembly(
    plan: &Plan,
    function: &Function,
    machine: &mut MachineFunction,
    scratch: &mut Scratch,
    profile: &mut Profile,
) -> Result<Piece> {
    let resolver = Resolver { plan, id: machine.id, constants: machine.constants.len() as u32 };
    let spelling = FunctionSpelling { resolver, unwinds: false, mentions: Default::default() };
    let waiting = inline::prepare(plan, function, machine, &spelling)?;
    if waiting.is_some() {
        return Ok(Piece { waiting, ..Piece::default() });
    }
    let mut piece = encode(plan, function, machine, scratch, profile)?;
    piece.mentions.extend(spelling.mentions.into_inner());
    Ok(piece)
}

pub(crate) fn encode(
    plan: &Plan,
    function: &Function,
    machine: &MachineFunction,
    scratch: &mut Scratch,
    profile: &mut Profile,
) -> Result<Piece> {
    let (id, isa) = (machine.id, plan.target.isa());
    let global = &plan.module.globals[id];
    let attrs = plan.module.function_attrs(global.attrs);
    let subject = Subject::new(plan, function, machine)?;
    let watched = subject.as_ref().map_or(&[][..], |subject| &subject.watched);
    let may_throw =
        attrs.has(Attr::UwTable) || !attrs.has(Attr::NoUnwind) || global.personality.is_some();
    let is_windows = plan.target.format() == Format::Coff;
    let unwinds =
        !is_windows && (subject.is_some() || (may_throw && !plan.target.has_unwind_index()));
    let resolver = Resolver { plan, id, constants: machine.constants.len() as u32 };
    let spelling = FunctionSpelling { resolver, unwinds, mentions: Default::default() };
    let mut code = if plan.is_text() {
        isa.print(machine, watched, &spelling)
    } else {
        isa.encode(machine, watched, &mut scratch.code, profile)?
    };

    let mut piece = Piece { id, size: code.bytes.len() as u64, ..Piece::default() };
    piece.debug = subject.map(|subject| subject.describe(&code).map(Box::new)).transpose()?;
    let align = global.align.map_or(code.align, |align| align.max(code.align));
    piece.open(plan.placement(id, Class::Code, global.section), align);
    piece.last().bytes.len = code.bytes.len() as u32;
    piece.bytes = std::mem::take(&mut code.bytes);
    piece.labels = std::mem::take(&mut code.labels);
    add_relocations(&mut piece, &code, resolver);
    piece.mentions = spelling.mentions.into_inner();
    if unwinds && plan.is_text() {
        // The assembler makes unwind data from directives, and needs only the table's name.
        let table = Ref::Chunk(id, 1 + resolver.constants + code.jump_tables.len() as u32);
        unwind::add_directives(plan, &mut piece, &code, table);
    }
    if is_windows {
        return add_windows_tables(plan, &mut piece, &code).map(|()| piece);
    }
    if plan.target.has_unwind_index() {
        let events = may_throw.then_some(&machine.frame.events[..]);
        add_indexed_tables(resolver, &mut piece, &code, events, unwinds);
        return Ok(piece);
    }
    add_tables(plan, &mut piece, &code);
    let table = unwind::add_exception_table(plan, &mut piece, &code);
    if unwinds && !plan.is_text() {
        unwind::add_frame_entry(plan, &mut piece, &code, table);
    }
    Ok(piece)
}

/// The rest of a piece for Windows, where every function with a frame can be unwound.
fn add_windows_tables(plan: &Plan, piece: &mut Piece, code: &EncodedFunction) -> Result<()> {
    let targets = piece.fixups.iter().map(|fixup| &fixup.target).chain(&piece.mentions);
    piece.needs.extend(targets.filter(|it| matches!(it, Ref::Personality(_))).copied());
    let has_frame = !code.unwind_codes.is_empty();
    if has_frame && plan.is_text() {
        unwind::add_seh_directives(plan, piece, code);
    }
    add_tables(plan, piece, code);
    match (has_frame, plan.is_text()) {
        (true, true) => unwind::add_seh_handler_data(plan, piece, code),
        (true, false) => unwind::add_seh_entry(plan, piece, code)?,
        _ => {}
    }
    Ok(())
}

/// The rest of a piece for ARM. `events` are `None` if no exception passes through the function.
fn add_indexed_tables(
    resolver: Resolver,
    piece: &mut Piece,
    code: &EncodedFunction,
    events: Option<&[FrameEvent]>,
    is_described: bool,
) {
    let plan = resolver.plan;
    if plan.is_text() {
        unwind::add_index_directives(plan, piece, code, events);
        add_tables(plan, piece, code);
        return unwind::add_handler_data(plan, piece, code);
    }
    add_tables(plan, piece, code);
    unwind::add_index_entry(resolver, piece, code, events);
    if is_described {
        unwind::add_debug_entry(plan, piece, code);
    }
}

fn add_relocations(piece: &mut Piece, code: &EncodedFunction, resolver: Resolver) {
    // Unwind data has a few of its own.
    piece.fixups.reserve_exact(code.relocations.len() + 3 + code.exceptions.types.len());
    for relocation in &code.relocations {
        let target = resolver.reference(piece, relocation.symbol);
        piece.add_fixup(Fixup {
            offset: relocation.offset,
            field: Field::Code(relocation.kind),
            target,
            base: None,
            addend: relocation.addend,
        });
    }
}

fn add_tables(plan: &Plan, piece: &mut Piece, code: &EncodedFunction) {
    for constant in &code.constants {
        piece.open(Class::Literals { size: constant.bytes }, Align::of_size(constant.bytes.into()));
        piece.put(&constant.bits.to_le_bytes()[..constant.bytes.into()]);
    }
    for targets in &code.jump_tables {
        let table = piece.open(plan.placement_beside(piece.id, Class::ReadOnly), Align::of_size(4));
        for &target in targets {
            piece.put_field(Field::Data(4), Ref::Code(piece.id, target), Some(table), 0);
        }
    }
}
