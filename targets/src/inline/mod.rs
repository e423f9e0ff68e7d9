//! Inline assembly, once its operands have their registers.
//!
//! Each template is expanded to text. For an object file it then takes the first of three ways:
//! 1. If it holds only comments, alignment and a few known instructions, it is encoded here.
//! 2. Its function waits. All such templates of the module go to an assembler at once, each in a
//!    section of its own, and the bytes are spliced in.
//! 3. If one of them is more than bytes, because it names or defines a symbol, leaves its section
//!    or on Arm holds data, the whole module is compiled to text, and that is assembled.

mod assembler;
mod native;
mod template;

pub(crate) use assembler::Assembler;
pub(crate) use template::Printed;

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use rayon::prelude::*;
use stoac_ir::machine::{MachineFunction, Opcode};
use stoac_ir::profile::Profile;
use stoac_ir::{Align, Error, Function, Result};

use crate::code::Spelling;
use crate::{Piece, Plan, Scratch, function};

/// How a target's assembly is written.
pub struct Dialect {
    /// What starts a comment that ends with the line.
    pub(crate) comments: &'static [&'static str],
    /// What `.align` means: `.balign` or `.p2align`.
    pub(crate) align: &'static str,
    /// Puts an assembler in the state that our code and each template start in.
    pub(crate) preamble: &'static str,
    /// The directives that leave that state. Returning to it may pad, so it is done only after them.
    pub(crate) switches: &'static [&'static str],
    /// Instructions without operands that need no assembler.
    pub(crate) known: &'static [(&'static str, &'static [u8])],
    /// Writes an operand with a modifier, or with 0. `None` if the two do not go together.
    pub(crate) operand: fn(Printed, u8, Syntax) -> Option<String>,
    pub(crate) assembler: Assembler,
}

impl Dialect {
    fn reset_after(&self, template: &[u8]) -> &'static str {
        let has = |word: &&str| {
            template.windows(word.len()).any(|it| it.eq_ignore_ascii_case(word.as_bytes()))
        };
        if self.switches.iter().any(has) { self.preamble } else { "" }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    #[default]
    Usual,
    Intel,
}

impl Syntax {
    /// The line that makes an assembler for x86 read it.
    pub(crate) fn directive(self) -> &'static str {
        match self {
            Self::Usual => "\t.att_syntax\n",
            Self::Intel => "\t.intel_syntax noprefix\n",
        }
    }
}

/// A function that cannot be encoded until its templates are assembled.
pub(crate) struct Waiting {
    function: Function,
    machine: MachineFunction,
    /// Indices of `machine.assemblies`, with their text.
    templates: Vec<(usize, Vec<u8>)>,
}

/// Gives the function's statements their code, except for those that must wait.
pub(crate) fn prepare(
    plan: &Plan,
    function: &Function,
    machine: &mut MachineFunction,
    spelling: &dyn Spelling,
) -> Result<Option<Box<Waiting>>> {
    let dialect = plan.target.isa().dialect();
    let mut statements = Vec::new();
    for &block in &machine.layout {
        let is_statement = |&&inst: &&_| machine.insts.head[inst].opcode == Opcode::ASSEMBLY;
        for &inst in machine.insts_of(block).iter().filter(is_statement) {
            let index = machine.insts.imm[inst] as usize;
            let uid = index * plan.module.globals.bound() + machine.id.0 as usize;
            let site = template::Site { dialect, spelling, machine, block, inst, uid };
            statements.push((index, site.expand(&machine.assemblies[index])?));
        }
    }
    // A template may use the macros of an earlier one.
    statements.sort_unstable_by_key(|statement| statement.0);
    let mut templates = Vec::new();
    for (index, text) in statements {
        let assembly = &mut machine.assemblies[index];
        let native = if plan.is_text() { None } else { native::encode(dialect, &text) };
        let own = if assembly.intel_syntax { Syntax::Intel } else { Syntax::Usual };
        let [before, after] = match [own, plan.syntax()] {
            [Syntax::Usual, Syntax::Usual] => [""; 2],
            both => both.map(Syntax::directive),
        };
        let [before, after, reset] = [before, after, dialect.reset_after(&text)].map(str::as_bytes);
        let lines = || [before, b"\t", &text, b"\n", after, reset].concat();
        match native {
            Some(code) => assembly.code = code,
            None if text.is_empty() => {}
            None if plan.is_text() => {
                assembly.code = vec![(Align::ONE, lines())];
            }
            None => templates.push((index, lines())),
        }
    }
    if templates.is_empty() || !plan.is_object() {
        return Ok(None);
    }
    Ok(Some(Box::new(Waiting { function: function.clone(), machine: machine.clone(), templates })))
}

const SECTION_PREFIX: &str = ".text.inline.";
/// Follows each template. What an assembler puts after it, such as literals, cannot be spliced.
const END_MARK: &str = "the end.";
/// The padding before a template is made of instructions, which are kept in memory.
const MAX_ALIGN: Align = Align::of_size(1 << 16);

/// Encodes the functions that wait. False if the module has to go through text instead.
pub(crate) fn splice(plan: &Plan, pieces: &mut [Piece]) -> Result<bool> {
    let templates = pieces.iter().flat_map(|piece| &piece.waiting).flat_map(|it| &it.templates);
    let count = templates.clone().count();
    if count == 0 {
        return Ok(true);
    }
    let mut source = plan.target.isa().dialect().preamble.as_bytes().to_vec();
    for (number, (_, text)) in templates.enumerate() {
        source.extend(format!("\t.section\t{SECTION_PREFIX}{number},\"ax\"\n").bytes());
        source.extend(text);
        source.extend(format!("\t.ascii\t\"{END_MARK}\"\n").bytes());
    }
    // A template may be right only among the rest of its function, so a failure is not final.
    let object = plan.target.assemble(&source).ok();
    let Some(codes) = object.and_then(|object| plain_code(&object, count)) else {
        return Ok(false);
    };
    if codes.iter().any(|code| code.0 > MAX_ALIGN) {
        return Err(Error::unsupported("an alignment of over 64 KiB in inline assembly"));
    }
    let mut codes = codes.into_iter();
    for waiting in pieces.iter_mut().flat_map(|piece| &mut piece.waiting) {
        for ((index, _), code) in waiting.templates.drain(..).zip(&mut codes) {
            waiting.machine.assemblies[index].code = vec![code];
        }
    }
    let encode = |piece: &mut Piece| -> Result<()> {
        if let Some(waiting) = piece.waiting.take() {
            let (scratch, profile) = (&mut Scratch::default(), &mut Profile::new(false));
            *piece = function::encode(plan, &waiting.function, &waiting.machine, scratch, profile)?;
        }
        Ok(())
    };
    let results: Vec<_> = pieces.par_iter_mut().map(encode).collect();
    results.into_iter().collect::<Result<()>>().map(|()| true)
}

/// The bytes of each template, if there is nothing else to the object.
fn plain_code(object: &[u8], count: usize) -> Option<Vec<(Align, Vec<u8>)>> {
    /// What assemblers add by themselves.
    const UNASKED: [&str; 5] =
        [".symtab", ".strtab", ".shstrtab", ".note.gnu.property", ".ARM.attributes"];
    let file = object::File::parse(object).ok()?;
    // Arm's mapping symbols tell code from data. Linkers patch errata in all that is not marked as
    // data, so only the end mark may lose its symbol.
    let is_idle = |symbol: object::Symbol| match symbol.name() {
        Ok("$a" | "$x") => true,
        Ok("$d") => (symbol.section_index().and_then(|it| file.section_by_index(it).ok()))
            .is_some_and(|section| symbol.address() + END_MARK.len() as u64 >= section.size()),
        _ => symbol.kind() == SymbolKind::Section,
    };
    let mut codes = Vec::with_capacity(count);
    for section in file.sections() {
        let name = section.name().ok()?;
        if name.starts_with(SECTION_PREFIX) {
            let bytes = section.data().ok()?.strip_suffix(END_MARK.as_bytes())?;
            codes.push((Align::of_size(section.align().max(1)), bytes.to_vec()));
        } else if !(UNASKED.iter().any(|unasked| name.starts_with(unasked))
            || (section.size() == 0 && matches!(name, ".text" | ".data" | ".bss")))
        {
            // Relocations end here too: they have sections of their own.
            return None;
        }
    }
    (codes.len() == count && file.symbols().all(is_idle)).then_some(codes)
}
