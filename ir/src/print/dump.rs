//! One function on its own, between passes: as text, or as a graph of its control flow.

use super::room::Room;
use super::types::number;
use super::writer::{Hole, Text};
use super::{PrintScratch, Printer};
use crate::dot::Dot;
use crate::hash::HashMap;
use crate::{Block, Error, Function, Module, Opcode};

/// Costs nothing until it is first used.
pub struct Dumper<'a> {
    module: &'a Module,
    tools: Option<Box<(Printer<'a>, PrintScratch)>>,
}

impl<'a> Dumper<'a> {
    pub fn new(module: &'a Module) -> Self {
        Self { module, tools: None }
    }

    /// Attribute groups and metadata nodes are numbered for this text alone.
    pub fn text(&mut self, function: &Function) -> String {
        let new = || Box::new((Printer::new(self.module), PrintScratch::default()));
        let (printer, scratch) = &mut **self.tools.get_or_insert_with(new);
        printer.types.room = Room::for_module(self.module);
        printer.function(function, scratch).map_or_else(apology, numbered)
    }

    /// A whole module that has these bodies.
    pub fn module<'b>(module: &Module, bodies: impl Iterator<Item = &'b Function>) -> String {
        let (printer, mut scratch) = (Printer::new(module), PrintScratch::default());
        let print = |body: &Function| Ok((body.id, printer.function(body, &mut scratch)?));
        let texts: Result<Vec<_>, _> = bodies.map(print).collect();
        texts.and_then(|texts| printer.finish(texts)).unwrap_or_else(apology)
    }

    pub fn graph(&mut self, function: &Function, title: &str) -> String {
        let text = self.text(function);
        // The header is one line, and only blocks have an empty line between them.
        let body = text.split_once('\n').and_then(|it| it.1.strip_suffix("\n}\n"));
        let mut labels = body.unwrap_or(&text).split("\n\n");
        let mut dot = Dot::new(&format!("Control flow of {title}"));
        let id = |block: Block| format!("b{}", block.0);
        for &block in &function.layout {
            dot.node(id(block), &format!("{}\n", labels.next().unwrap_or_default()), "");
        }
        for &block in &function.layout {
            for (index, &succ) in function.succs(block).iter().enumerate() {
                dot.edge(id(block), id(succ), &edge_label(function, block, index), "");
            }
        }
        dot.finish()
    }
}

/// Looking at a function must not make its compile fail.
fn apology(error: Error) -> String {
    format!("; cannot be printed: {error}\n")
}

fn numbered(text: Text) -> String {
    let (mut numbers, mut counts) = (HashMap::default(), [0, 0]);
    let (mut filled, mut copied) = (String::new(), "\n".len());
    for (at, hole) in text.holes {
        let count = &mut counts[usize::from(matches!(hole, Hole::Attributes(_)))];
        let next = || std::mem::replace(count, *count + 1);
        filled += &text.string[copied..at];
        number(&mut filled, *numbers.entry(hole).or_insert_with(next));
        copied = at;
    }
    filled + &text.string[copied..]
}

fn edge_label(function: &Function, block: Block, index: usize) -> String {
    let terminator = function.terminator(block);
    match (function.op(terminator), index) {
        (Opcode::Br, _) if function.succs(block).len() == 2 => ["true", "false"][index].into(),
        (Opcode::Invoke, _) => ["normal", "unwind"][index].into(),
        (Opcode::Switch, 0) => "default".into(),
        (Opcode::Switch, _) => {
            let case = function.as_sint(function.args(terminator)[index]);
            case.map_or_else(|| format!("case number {index}"), |value| value.to_string())
        }
        _ => String::new(),
    }
}
