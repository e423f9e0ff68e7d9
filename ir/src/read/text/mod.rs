//! The reader of IR text, for LLVM 2.0 to 22.
//!
//! [`scan`] finds the top-level entities, and [`index`] reads those that bodies depend on: types,
//! attribute groups and the headers of globals. Bodies, initializers and metadata nodes are parsed
//! later, by any thread, through [`Decoder`].
//!
//! There are three layers of parser, each of which dereferences to the one below: a
//! [`Cursor`] reads tokens, a [`Parser`] whatever needs only the module, and a
//! [`ValueParser`] whatever goes into a function. They recurse at most [`MAX_NESTING`] deep.

mod attributes;
mod body;
mod call;
mod constant;
mod cursor;
mod debug;
mod header;
mod index;
mod instruction;
mod legacy;
mod locals;
mod metadata;
mod mistakes;
mod number;
mod operation;
mod parser;
mod scan;
mod types;

use cursor::Cursor;
use index::Index;
use parser::{Caches, Parser, Scratch, ValueParser};

use super::upgrade;
use crate::{
    Decoder, Deferred, Error, Function, MetaNode, Module, Origin, ReadOptions, ReadScratch, Result,
    Source, Value,
};

/// Of types, constants and inline metadata, taken together.
const MAX_NESTING: u32 = 256;
/// Positions are 32 bits wide.
const MAX_TEXT_BYTES: usize = u32::MAX as usize - 1;

pub fn read(source: Source, options: &ReadOptions) -> Result<Module> {
    let text = (*source).as_ref();
    if text.len() > MAX_TEXT_BYTES {
        return Err(Error::new("IR text is limited to 4 GiB"));
    }
    mistakes::check_encoding(text)?;
    let start = Cursor::new(text, 0);
    scan::outline(start)
        .and_then(|outline| index::read(&source, &outline, options))
        .map_err(|error| mistakes::explain(start, error))
}

impl Decoder for Index {
    fn body(
        &self,
        module: &Module,
        function: &mut Function,
        scratch: &mut ReadScratch,
    ) -> Result<()> {
        let body = module.globals[function.id].definition.expect("a defined function");
        let (brace, parameters) = (body.position >> 32, body.position as u32);
        let cursor = self.cursor(parameters as usize, body.size);
        ValueParser::new(cursor, module, self, function, scratch.get::<Scratch>())
            .body(brace as usize)
            .map_err(|error| mistakes::explain_in_body(cursor, error))
    }

    fn constant(
        &self,
        module: &Module,
        constant: Deferred,
        function: &mut Function,
        scratch: &mut ReadScratch,
    ) -> Result<Value> {
        let cursor = self.cursor(constant.position as usize, constant.size);
        let old_type = self.old_structor_lists.get(&constant.position).copied();
        let mut parser = ValueParser::new(cursor, module, self, function, scratch.get::<Scratch>());
        let value = parser.constant(old_type.unwrap_or(constant.ty))?;
        parser.finish()?;
        Ok(match old_type {
            Some(_) => upgrade::structor_list(&module.types, function, value, constant.ty),
            None => value,
        })
    }

    fn metadata(&self, module: &Module, node: Deferred) -> Result<MetaNode> {
        let cursor = Cursor { text: self.text(), pos: node.position as usize };
        Parser::new(cursor, module, self, &mut Caches::default()).node()
    }

    fn name_at(&self, origin: Origin) -> Option<&[u8]> {
        let (text, start) = (self.text(), origin.offset()?);
        let mut cursor = Cursor { text, pos: start };
        let start =
            if cursor.at_label() { start } else { start + usize::from(cursor.peek() == b'%') };
        cursor.symbol_at(start).ok()?;
        matches!(cursor.peek(), b'=' | b':').then(|| text[start..cursor.pos].trim_ascii_end())
    }
}
