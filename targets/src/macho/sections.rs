//! The Mach-O section for each placement, in objects and in assembly text alike.

use object::macho::*;
use stoac_ir::hash::HashSet;
use stoac_ir::store::Column;
use stoac_ir::{Align, Error, GlobalKind, Result};

use crate::Plan;
use crate::code::STACK_GUARD;
use crate::layout::{Layout, SectionId};
use crate::piece::{Class, Field, Piece, Placement, Ref};

/// A symbol has one byte for the number of its section.
const MAX_SECTIONS: usize = 255;
const MAX_NAME_BYTES: usize = 16;
/// The most that Apple's linker honours.
const MAX_ALIGN: Align = Align::of_size(1 << 15);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Section<'a> {
    pub segment: &'a str,
    pub name: &'a str,
    /// The type and the attributes, as a header and as a directive have them.
    pub flags: u32,
    pub words: &'static str,
}

pub(super) type Sections<'a> = Column<SectionId, Section<'a>>;

impl Section<'_> {
    /// The file holds none of its bytes.
    pub fn is_zeros(self) -> bool {
        self == ZEROS || self == THREAD_ZEROS
    }

    pub fn is_debug(self) -> bool {
        self.flags == S_ATTR_DEBUG.0
    }
}

const fn section(
    segment: &'static str,
    name: &'static str,
    flags: u32,
    words: &'static str,
) -> Section<'static> {
    Section { segment, name, flags, words }
}

const CODE: u32 = S_ATTR_PURE_INSTRUCTIONS.0 | S_ATTR_SOME_INSTRUCTIONS.0;
const FRAMES: u32 =
    S_COALESCED.0 as u32 | S_ATTR_NO_TOC.0 | S_ATTR_STRIP_STATIC_SYMS.0 | S_ATTR_LIVE_SUPPORT.0;

const TEXT: Section = section("__TEXT", "__text", CODE, ",regular,pure_instructions");
const CONSTANTS: Section = section("__TEXT", "__const", 0, "");
const RELOCATED: Section = section("__DATA", "__const", 0, "");
const DATA: Section = section("__DATA", "__data", 0, "");
const STARTS: Section =
    section("__DATA", "__mod_init_func", S_MOD_INIT_FUNC_POINTERS.0 as u32, ",mod_init_funcs");
const ENDS: Section =
    section("__DATA", "__mod_term_func", S_MOD_TERM_FUNC_POINTERS.0 as u32, ",mod_term_funcs");
const HANDLERS: Section = section("__TEXT", "__gcc_except_tab", 0, "");
const THREAD_DATA: Section =
    section("__DATA", "__thread_data", S_THREAD_LOCAL_REGULAR.0 as u32, ",thread_local_regular");
const THREAD_ZEROS: Section =
    section("__DATA", "__thread_bss", S_THREAD_LOCAL_ZEROFILL.0 as u32, "");
const DESCRIPTORS: Section = section(
    "__DATA",
    "__thread_vars",
    S_THREAD_LOCAL_VARIABLES.0 as u32,
    ",thread_local_variables",
);
pub(super) const ZEROS: Section = section("__DATA", "__bss", S_ZEROFILL.0 as u32, "");
pub(super) const UNWIND: Section = section("__TEXT", "__eh_frame", FRAMES, "");
pub(super) const POINTERS: Section = section(
    "__IMPORT",
    "__pointers",
    S_NON_LAZY_SYMBOL_POINTERS.0 as u32,
    ",non_lazy_symbol_pointers",
);

/// Those that a module may ask for by name, and those that it may not.
const KNOWN: [Section; 7] = [TEXT, CONSTANTS, RELOCATED, DATA, STARTS, ENDS, HANDLERS];
const RESERVED: [Section; 6] = [ZEROS, UNWIND, POINTERS, THREAD_DATA, THREAD_ZEROS, DESCRIPTORS];

const DEBUG_NAMES: [&str; 8] = [
    "__debug_abbrev",
    "__debug_info",
    "__debug_line",
    "__debug_loc",
    "__debug_loclists",
    "__debug_ranges",
    "__debug_rnglists",
    "__debug_str",
];

/// What a descriptor calls until the loader has set it up.
const BOOTSTRAP: &str = "_tlv_bootstrap";

/// Adds the non-lazy pointers as the last piece, and places everything.
pub(super) fn lay_out<'a>(
    plan: &'a Plan,
    pieces: &mut Vec<Piece>,
) -> Result<(Sections<'a>, Layout<'a>)> {
    if !plan.linker_options()?.is_empty() {
        return Err(Error::unsupported("!llvm.linker.options in Mach-O"));
    }
    pieces.iter_mut().try_for_each(|piece| prepare(plan, piece))?;
    pieces.push(pointers(plan, pieces));
    let mut sections = Column::<SectionId, _>::filled(1, Section::default());
    let layout = Layout::new(plan, pieces, |placement| {
        let (wanted, count) = (describe(plan, placement)?, sections.as_slice().len());
        let is_same = |it: &Section| (it.segment, it.name) == (wanted.segment, wanted.name);
        let index = sections.as_slice().iter().position(is_same).unwrap_or(count);
        if index > MAX_SECTIONS {
            return Err(Error::unsupported("more than 255 sections in Mach-O"));
        } else if index == count {
            sections.push(wanted);
        }
        Ok(SectionId(index as u32))
    })?;
    // The linker would cut the aliasee there, and drop the rest if it chose another definition.
    for id in pieces.iter().filter(|piece| piece.alias.is_some()).map(|piece| piece.id) {
        if super::is_weak(&plan.module.globals[id]) && layout.alias_offset(id) != 0 {
            let refusal = Error::unsupported("a weak alias with an offset in Mach-O");
            return Err(layout.blame(id, refusal));
        }
    }
    Ok((sections, layout))
}

fn prepare(plan: &Plan, piece: &mut Piece) -> Result<()> {
    let global = piece.id.get().map(|id| &plan.module.globals[id]);
    let refuse = |what| Err(Error::unsupported(format_args!("{what} in Mach-O")));
    if global.is_some_and(|it| it.kind == GlobalKind::IFunc) {
        return refuse("an ifunc");
    } else if piece.chunks.iter().any(|chunk| chunk.align > MAX_ALIGN) {
        return refuse("an alignment of over 32 KiB");
    }
    let Some(global) = global else {
        // Priorities hold only within an object.
        piece.chunks.sort_by_key(|chunk| match chunk.placement.class {
            Class::Constructors { priority } | Class::Destructors { priority } => priority,
            _ => 0,
        });
        return Ok(());
    };
    // The linker tells things apart by their addresses, and merges no zeros.
    if let Some(chunk) = piece.chunks.first_mut() {
        chunk.zeros += u64::from(chunk.size() == 0);
        if chunk.placement.class == Class::Zero && super::is_weak(global) {
            chunk.placement.class = Class::Data;
        }
    }
    match piece.alias {
        _ if global.tls.is_none() => {}
        None if global.section.is_none() => add_descriptor(piece),
        None => return refuse("a thread-local variable with a section"),
        Some((_, 0)) => {}
        Some(_) => return refuse("an alias into a thread-local variable"),
    }
    Ok(())
}

/// Makes the piece's symbol name three words: a function, its key, and where the first value is.
fn add_descriptor(piece: &mut Piece) {
    piece.runtime.push(BOOTSTRAP);
    piece.open(Class::ThreadDescriptor, Align::of_size(4));
    piece.put_field(Field::Data(4), Ref::Runtime(piece.runtime.len() as u32 - 1), None, 0);
    piece.put(&[0; 4]);
    piece.put_field(Field::Data(4), Ref::Chunk(piece.id, 1), None, 0);
    piece.chunks.rotate_right(1);
}

fn pointers(plan: &Plan, pieces: &[Piece]) -> Piece {
    let (mut piece, mut known) = (Piece::default(), HashSet::default());
    piece.runtime.push(STACK_GUARD);
    for user in pieces {
        let named = user.mentions.iter().chain(&user.needs).copied();
        for target in user.fixups.iter().map(|it| it.target).chain(named) {
            if let Ref::Pointer(id) = target
                && known.insert(id)
            {
                let guard = || plan.symbols.find_c(STACK_GUARD);
                let pointee = id.get().or_else(guard).map_or(Ref::Runtime(0), Ref::Global);
                piece.open_named(target, Class::Imports, Align::of_size(4));
                piece.put_field(Field::Data(4), pointee, None, 0);
            }
        }
    }
    piece
}

fn describe<'a>(plan: &'a Plan, placement: Placement) -> Result<Section<'a>> {
    let usual = match placement.class {
        Class::Code => TEXT,
        Class::ReadOnly | Class::Strings { .. } | Class::Literals { .. } => CONSTANTS,
        Class::Relocated => RELOCATED,
        Class::Data => DATA,
        Class::Zero => ZEROS,
        Class::Constructors { .. } => STARTS,
        Class::Destructors { .. } => ENDS,
        Class::Unwind => UNWIND,
        Class::Imports => POINTERS,
        Class::ExceptionTable => HANDLERS,
        Class::ThreadData => THREAD_DATA,
        Class::ThreadZero => THREAD_ZEROS,
        Class::ThreadDescriptor => DESCRIPTORS,
        Class::Debug(id) => {
            let name = DEBUG_NAMES.iter().find(|name| name[2..] == id.name()[1..]);
            section("__DWARF", name.expect("a section of ours"), S_ATTR_DEBUG.0, ",regular,debug")
        }
        class => unreachable!("Mach-O has no section for {class:?}"),
    };
    let Some(name) = placement.name.get() else { return Ok(usual) };
    let text = String::from_utf8_lossy(&plan.module.names[name]);
    let unknown = || Error::unsupported(format!("the Mach-O section '{}'", text.escape_debug()));
    let is_name = |word: &str| {
        (1..=MAX_NAME_BYTES).contains(&word.len())
            && !word.starts_with(|it: char| it.is_ascii_digit())
            && word.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
    };
    let whole = str::from_utf8(&plan.module.names[name]).map_err(|_| unknown())?;
    let words: Vec<_> = whole.split(',').map(str::trim).collect();
    let ([segment, name]
    | [segment, name, "regular"]
    | [segment, name, "regular", "pure_instructions"]) = words[..]
    else {
        return Err(unknown());
    };
    let plain = if usual == TEXT { TEXT } else { DATA };
    match KNOWN.into_iter().chain(RESERVED).find(|it| (it.segment, it.name) == (segment, name)) {
        Some(known) if KNOWN.contains(&known) => Ok(known),
        None if is_name(segment) && is_name(name) && segment != "__DWARF" => {
            Ok(Section { segment, name, ..plain })
        }
        _ => Err(unknown()),
    }
}
