//! Writes IR as text that LLVM 22 reads.
//!
//! Each function, variable and metadata node is written by any thread, as a [`Text`] with holes
//! where it needs the number of a node or of an attribute group. Numbers are then given in the
//! order of first use, so no id that depends on timing reaches the output.

mod constants;
mod dump;
mod globals;
mod instructions;
mod metadata;
mod numbering;
mod room;
mod types;
mod writer;

pub use dump::Dumper;
pub(crate) use types::type_name;
pub use writer::Text;

use rayon::prelude::*;

use self::instructions::LocalNames;
use self::numbering::Numbering;
use self::room::Room;
use self::types::TypeSpeller;
use self::writer::Writer;
use crate::analysis::Cfg;
use crate::store::Column;
use crate::verify::Verifier;
use crate::{Function, Global, GlobalId, GlobalKind, Module, ReadScratch, Result};

/// Reads, verifies and prints every body of a verified module, on the current rayon pool.
pub fn print_module(module: &Module) -> Result<String> {
    type Scratch = (Function, Cfg, Verifier, PrintScratch);
    let printer = Printer::new(module);
    let defined = printer.globals(GlobalKind::Function).filter(|it| it.1.definition.is_some());
    let ids: Vec<_> = defined.map(|(id, _)| id).collect();
    let bodies = in_parallel(&ids, |(function, cfg, verifier, scratch): &mut Scratch, &id| {
        module.read_body(id, function, &mut scratch.read)?;
        cfg.compute(function);
        verifier.function(module, function, cfg)?;
        printer.function(function, scratch)
    })?;
    printer.finish(ids.into_iter().zip(bodies))
}

/// A worker's memory for printing. It serves one module.
#[derive(Default)]
pub struct PrintScratch {
    names: LocalNames,
    constants: Function,
    read: ReadScratch,
}

/// Prints a module whose bodies may have been changed. Threads can share it.
pub struct Printer<'a> {
    module: &'a Module,
    types: TypeSpeller<'a>,
    /// Of the globals that have no name.
    global_numbers: Column<GlobalId, u32>,
}

const KINDS_IN_ORDER: [GlobalKind; 4] =
    [GlobalKind::Variable, GlobalKind::Alias, GlobalKind::IFunc, GlobalKind::Function];

impl<'a> Printer<'a> {
    pub fn new(module: &'a Module) -> Self {
        let global_numbers = Column::filled(module.globals.bound(), 0);
        let mut printer = Self {
            module,
            types: TypeSpeller::new(module, Room::for_module(module)),
            global_numbers,
        };
        let globals = KINDS_IN_ORDER.map(|kind| printer.globals(kind)).into_iter().flatten();
        for (number, (id, _)) in (0..).zip(globals.filter(|it| it.1.name.is_empty())) {
            printer.global_numbers[id] = number;
        }
        printer
    }

    /// The definition of a function.
    pub fn function(&self, function: &Function, scratch: &mut PrintScratch) -> Result<Text> {
        let mut names = std::mem::take(&mut scratch.names);
        names.assign(self.module, function)?;
        let mut writer = Writer::new(self, function, &names);
        writer.definition(scratch);
        let text = writer.finish();
        scratch.names = names;
        text
    }

    /// The whole module. A defined function that is not among `bodies` is left out.
    pub fn finish(&self, bodies: impl IntoIterator<Item = (GlobalId, Text)>) -> Result<String> {
        let mut texts = Column::default();
        (0..self.module.globals.bound()).for_each(|_| texts.push(None));
        bodies.into_iter().for_each(|(id, text)| texts[id] = Some(text));
        // Intrinsics are declared anew, as their calls now spell them.
        let others: Vec<_> = (self.module.globals.iter())
            .filter(|(_, global)| {
                global.kind != GlobalKind::Function
                    || global.definition.is_none() && !global.name.starts_with(b"llvm.")
            })
            .map(|(id, _)| id)
            .collect();
        let written = in_parallel(&others, |scratch, &id| self.write(|it| it.global(id, scratch)))?;
        others.into_iter().zip(written).for_each(|(id, text)| texts[id] = Some(text));

        let mut printed = Column::default();
        texts.as_slice().iter().for_each(|text| printed.push(text.is_some()));
        let mut parts = vec![self.write(|writer| writer.preamble())?];
        for kind in KINDS_IN_ORDER {
            let first = parts.len();
            parts.extend(self.globals(kind).filter_map(|(id, _)| texts[id].take()));
            if kind != GlobalKind::Function && parts.len() > first {
                parts.insert(first, self.write(|writer| writer.put("\n"))?);
            }
        }
        Numbering::new(self, printed).join(parts)
    }

    fn globals(&self, kind: GlobalKind) -> impl Iterator<Item = (GlobalId, &'a Global)> + use<'a> {
        self.module.globals.iter().filter(move |(_, global)| global.kind == kind)
    }

    /// Writes something that is in no body.
    fn write(&self, write: impl FnOnce(&mut Writer<'_>)) -> Result<Text> {
        thread_local!(static NO_BODY: (Function, LocalNames) = Default::default());
        NO_BODY.with(|(function, names)| {
            let mut writer = Writer::new(self, function, names);
            write(&mut writer);
            writer.finish()
        })
    }
}

/// Maps `items`, and fails as the first of them does.
fn in_parallel<T: Sync, S: Default, R: Send>(
    items: &[T],
    map: impl Fn(&mut S, &T) -> Result<R> + Sync + Send,
) -> Result<Vec<R>> {
    let results: Vec<_> = items.par_iter().with_min_len(16).map_init(S::default, map).collect();
    results.into_iter().collect()
}
