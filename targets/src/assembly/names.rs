//! How assembly text names symbols and labels.
//!
//! The labels that are made here start with `.L$`, which no private symbol does. Mach-O has `L$`,
//! and `l$` for those that its linker must see.
//!
//! Assemblers take fewer names in an operand than in a declaration. So a symbol with an odd name
//! goes by a number, which in ELF a `.weakref` ties to the name that the linker sees.

use std::cell::RefCell;

use stoac_ir::{GlobalId, Linkage};

use super::put;
use crate::Plan;
use crate::code::{Position, Spelling, Symbol};
use crate::coff::sections::{IMPORT_PREFIX, POINTER_PREFIX};
use crate::elf::sections::{DEBUG_STRINGS, PERSONALITY_PREFIX};
use crate::function::Resolver;
use crate::inline::Syntax;
use crate::piece::Ref;
use crate::target::Format;

/// Whether a name can be an operand, between quotes if need be. Assemblers disagree on escapes
/// there, and take an `@` for the start of a modifier.
pub(super) fn is_writable(name: &[u8]) -> bool {
    name != b"." && !name.iter().any(|byte| byte.is_ascii_control() || b"\"\\@".contains(byte))
}

/// Even between quotes, GNU as takes `%rax` for a register, and ends its search for a modifier at
/// a comma or a semicolon.
fn is_writable_symbol(name: &[u8]) -> bool {
    is_writable(name) && !name.starts_with(b"%") && !name.iter().any(|byte| b",;".contains(byte))
}

/// Whether a declaration in ELF can hold a name. GNU as has no escape for a newline in one.
pub(super) fn is_declarable(name: &[u8]) -> bool {
    name != b"." && !name.iter().any(|byte| b"\0\n".contains(byte))
}

/// Whether operands name a symbol that the linker sees by a number.
pub(super) fn has_stand_in(plan: &Plan, id: GlobalId) -> bool {
    !plan.module.globals[id].linkage.is_local() && !is_writable_symbol(plan.symbols.name(id))
}

fn is_plain(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.$".contains(byte)
}

fn write_name(out: &mut Vec<u8>, prefix: &[u8], name: &[u8]) {
    let starts_well = !prefix.is_empty() || !matches!(name, [] | [b'0'..=b'9' | b'$', ..]);
    if starts_well && name.iter().all(is_plain) {
        return [prefix, name].iter().for_each(|part| out.extend_from_slice(part));
    }
    out.push(b'"');
    for &byte in prefix.iter().chain(name) {
        out.extend(b"\"\\".contains(&byte).then_some(b'\\'));
        out.push(byte);
    }
    out.push(b'"');
}

/// What starts the labels that only the assembler sees, and those of a thing of their own.
fn prefixes(plan: &Plan) -> (&'static str, &'static str) {
    if plan.target.format() == Format::MachO { ("L", "l") } else { (".L", ".L") }
}

fn write_global(plan: &Plan, out: &mut Vec<u8>, id: GlobalId) {
    let (name, global) = (plan.symbols.name(id), &plan.module.globals[id]);
    let (renamed, (_, kept)) = (name.len() != global.name.len(), prefixes(plan));
    match global.linkage {
        Linkage::Private if !renamed && name[0] != b'$' && is_writable_symbol(name) => {
            write_name(out, b".L", name);
        }
        Linkage::Private => put!(out, "{kept}$g{}", id.0),
        linkage if !is_writable_symbol(name) || linkage.is_local() && name.starts_with(b".L") => {
            put!(out, "{kept}$g{}", id.0);
        }
        _ => write_name(out, b"", name),
    }
}

/// As [`spell`], where ELF's text defines or describes a symbol.
pub(super) fn spell_declared(plan: &Plan, out: &mut Vec<u8>, target: Ref) {
    match target {
        Ref::Global(id) if has_stand_in(plan, id) => write_name(out, b"", plan.symbols.name(id)),
        _ => spell(plan, out, target),
    }
}

pub(crate) fn spell(plan: &Plan, out: &mut Vec<u8>, target: Ref) {
    let (local, kept) = prefixes(plan);
    match target {
        Ref::Global(id) => write_global(plan, out, id),
        Ref::Own(id) => put!(out, "{local}$own{}", id.0),
        Ref::Chunk(id, 0) => put!(out, "{local}$c{}_0", id.0),
        Ref::Chunk(id, index) => put!(out, "{kept}$c{}_{index}", id.0),
        Ref::Code(id, position) => put!(out, "{local}${}_{position}", id.0),
        Ref::CodeEnd(id) => put!(out, "{local}$end{}", id.0),
        Ref::Label(id, label) => {
            put!(out, "{local}$b{}_", id.0);
            for &byte in &plan.module.names[label] {
                match byte {
                    b'$' => out.extend_from_slice(b"$24"),
                    _ if is_plain(&byte) => out.push(byte),
                    _ => put!(out, "${byte:02x}"),
                }
            }
        }
        Ref::Here => out.push(b'.'),
        Ref::Pointer(id) => put!(out, "{local}$ptr{}", id.0),
        Ref::Import(id) => write_name(out, IMPORT_PREFIX, plan.symbols.name(id)),
        Ref::Personality(id) if plan.target.format() == Format::Coff => {
            write_name(out, POINTER_PREFIX, plan.symbols.name(id));
        }
        Ref::Personality(id) => write_name(out, PERSONALITY_PREFIX, plan.symbols.name(id)),
        Ref::UnitStart(unit, section) => put!(out, "{local}$start{unit}{}", section.name()),
        Ref::UnitEnd(unit, section) => put!(out, "{local}$end{unit}{}", section.name()),
        Ref::DebugStrings => out.extend_from_slice(DEBUG_STRINGS.as_bytes()),
        Ref::Runtime(_) | Ref::UnwindHeader(_) => unreachable!("text has no {target:?}"),
    }
}

/// A string, with the escapes that every assembler knows.
pub(super) fn write_string(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b' '..=b'~' => out.push(byte),
            _ => out.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        }
    }
    out.push(b'"');
}

pub(crate) struct FunctionSpelling<'a> {
    pub resolver: Resolver<'a>,
    pub unwinds: bool,
    /// What has been spelled so far.
    pub mentions: RefCell<Vec<Ref>>,
}

impl Spelling for FunctionSpelling<'_> {
    fn symbol(&self, out: &mut Vec<u8>, symbol: Symbol) {
        match self.resolver.resolve(symbol) {
            Ok(target) => {
                self.mentions.borrow_mut().push(target);
                spell(self.resolver.plan, out, target);
            }
            Err(runtime) => {
                write_name(out, self.resolver.plan.target.symbol_prefix(), runtime.as_bytes())
            }
        }
    }

    fn position(&self, out: &mut Vec<u8>, position: Position) {
        spell(self.resolver.plan, out, Ref::Code(self.resolver.id, position));
    }

    fn wants_cfi(&self) -> bool {
        self.unwinds
    }

    fn syntax(&self) -> Syntax {
        self.resolver.plan.syntax()
    }
}
