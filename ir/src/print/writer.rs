//! The text being written, and the small pieces that go into it.

use std::fmt::Write;

use super::instructions::LocalNames;
use super::types::{escaped, identifier, is_name_byte, number, quoted};
use super::{PrintScratch, Printer};
use crate::verify::verify_constants;
use crate::{
    Attr, AttrSet, AttrSetId, AttrValue, CallConv, Deferred, Error, Function, GlobalId, Location,
    Meta, Module, Name, Result, Tag, Type, Value,
};

/// Something that gets its number once the whole module is written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Hole {
    Node(Meta),
    Location(Location),
    Attributes(AttrSetId),
}

/// A part of a printed module.
#[derive(Default)]
pub struct Text {
    pub(super) string: String,
    pub(super) holes: Vec<(usize, Hole)>,
    /// The declarations of the intrinsics that it calls.
    pub(super) intrinsics: Vec<String>,
}

pub(super) struct Writer<'a> {
    pub printer: &'a Printer<'a>,
    pub module: &'a Module,
    pub function: &'a Function,
    pub names: &'a LocalNames,
    pub text: Text,
    /// How many constants are open.
    pub depth: u32,
    /// The first error. What is written after it does not matter.
    pub fault: Option<Error>,
}

/// Writes each of its arguments, which are [`Piece`]s.
macro_rules! put {
    ($writer:expr, $($piece:expr),+ $(,)?) => {{
        $(let piece = $piece; $writer.put(piece);)+
    }};
}
pub(super) use put;

impl<'a> Writer<'a> {
    pub fn new(printer: &'a Printer<'a>, function: &'a Function, names: &'a LocalNames) -> Self {
        let (module, text) = (printer.module, Text::default());
        Self { printer, module, function, names, text, depth: 0, fault: None }
    }

    pub fn finish(self) -> Result<Text> {
        let fits = self.printer.types.room.take(&self.text.string);
        self.fault.map_or(fits, Err).map(|()| self.text)
    }

    pub fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = self.fault.get_or_insert(error)).ok()
    }

    #[inline]
    pub fn put(&mut self, piece: impl Piece) {
        piece.write(self);
    }

    /// Writes `items` with commas between them.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            self.put((index > 0).then_some(", "));
            each(self, item);
        }
    }

    /// Decodes a constant from outside any body, and writes it without its type.
    /// The definition of a global is verified as such.
    pub fn deferred(
        &mut self,
        constant: Deferred,
        of: Option<GlobalId>,
        scratch: &mut PrintScratch,
    ) {
        let PrintScratch { constants, read, .. } = scratch;
        constants.reset(of.unwrap_or_default());
        let value = self.module.read_constant(constant, constants, read).and_then(|value| {
            match of {
                Some(id) => crate::verify::verify_initializer(self.module, id, constants, value),
                None => verify_constants(self.module, constants),
            }
            .map(|()| value)
        });
        let Some(value) = self.check(value) else { return };
        let mut inner = Writer::new(self.printer, constants, self.names);
        inner.put(value);
        let text = inner.finish();
        if let Some(text) = self.check(text) {
            self.put(&*text.string);
        }
    }

    /// Writes each attribute after a space.
    pub fn attributes(&mut self, set: &AttrSet, in_group: bool) {
        for (attr, value) in set.keywords() {
            put!(self, " ", attr.keyword());
            match value {
                None => {}
                Some(&AttrValue::Bytes(bytes)) => match attr {
                    Attr::Align | Attr::AlignStack if in_group => put!(self, "=", bytes),
                    Attr::Align => put!(self, " ", bytes),
                    _ => put!(self, "(", bytes, ")"),
                },
                Some(&AttrValue::Type(ty)) => put!(self, "(", ty, ")"),
                Some(AttrValue::Text(text)) => put!(self, "(", &**text, ")"),
            }
        }
        for attr in set.strings() {
            put!(self, " ", Quoted(&attr.key));
            self.put((!attr.value.is_empty()).then_some(("=", Quoted(&attr.value))));
        }
    }

    /// Writes each attachment after `separator`.
    pub fn tags(&mut self, separator: &str, tags: &[Tag]) {
        for tag in tags {
            put!(self, separator, MetadataName(&self.module.names[tag.kind]), " ", tag.node);
        }
    }
}

pub(super) trait Piece {
    fn write(self, writer: &mut Writer<'_>);
}

impl<T: Piece> Piece for Option<T> {
    fn write(self, writer: &mut Writer<'_>) {
        self.into_iter().for_each(|piece| piece.write(writer));
    }
}

impl<T: Piece, U: Piece> Piece for (T, U) {
    fn write(self, writer: &mut Writer<'_>) {
        put!(writer, self.0, self.1);
    }
}

/// A value after its type.
#[derive(Clone, Copy)]
pub(super) struct Typed(pub Value);
/// A keyword after a space.
pub(super) struct Word(pub &'static str);
pub(super) struct Quoted<'a>(pub &'a [u8]);
/// A name without its sigil.
pub(super) struct Identifier<'a>(pub &'a [u8]);
pub(super) struct MetadataName<'a>(pub &'a [u8]);
/// Written after a space, unless it is the default.
pub(super) struct AddressSpace(pub u32);
/// The attributes of a function or of a call, as a group's number after a space.
pub(super) struct Group(pub AttrSetId);

/// Implements [`Piece`] from closure-like bodies.
macro_rules! pieces {
    ($($ty:ty: |$piece:pat_param, $writer:ident| $write:expr;)+) => {$(
        impl Piece for $ty {
            #[inline]
            fn write(self, $writer: &mut Writer<'_>) {
                let $piece = self;
                $write
            }
        }
    )+};
}

pieces! {
    &str: |text, writer| writer.text.string.push_str(text);
    std::fmt::Arguments<'_>: |text, writer| _ = writer.text.string.write_fmt(text);
    u64: |value, writer| number(&mut writer.text.string, value);
    u32: |value, writer| writer.put(u64::from(value));
    Type: |ty, writer| writer.printer.types.write(&mut writer.text.string, ty);
    Value: |value, writer| writer.value(value);
    crate::Block: |block, writer| { writer.put("%"); writer.block_name(block) };
    Typed: |Typed(value), writer| put!(writer, writer.function.ty(value), " ", value);
    Word: |Word(word), writer| put!(writer, " ", word);
    Quoted<'_>: |Quoted(text), writer| quoted(&mut writer.text.string, text);
    Name: |name, writer| put!(writer, Quoted(&writer.module.names[name]));
    Identifier<'_>: |Identifier(name), writer| identifier(&mut writer.text.string, name);
    Hole: |hole, writer| writer.text.holes.push((writer.text.string.len(), hole));
    Meta: |node, writer| put!(writer, "!", Hole::Node(node));
    Location: |location, writer| put!(writer, "!", Hole::Location(location));
    Group: |Group(set), writer| writer.put(set.get().map(|set| (" #", Hole::Attributes(set))));
    AttrSetId: |set, writer| if set.is_some() {
        writer.attributes(&writer.module.attr_sets[set], false);
    };
    AddressSpace: |AddressSpace(space), writer| if space != 0 {
        put!(writer, " addrspace(", space, ")");
    };
    GlobalId: |id, writer| match &*writer.module.globals[id].name {
        [] => put!(writer, "@", writer.printer.global_numbers[id]),
        name => put!(writer, "@", Identifier(name)),
    };
    CallConv: |convention, writer| if convention != CallConv::C {
        match CallConv::KEYWORDS.iter().find(|known| known.1 == convention) {
            Some(known) => writer.put(Word(known.0)),
            None => put!(writer, " cc", u32::from(convention.0)),
        }
    };
    MetadataName<'_>: |MetadataName(name), writer| {
        let (first, rest) = name.split_at(name.len().min(1));
        writer.put("!");
        escaped(&mut writer.text.string, first, |byte| is_name_byte(byte) && !byte.is_ascii_digit());
        escaped(&mut writer.text.string, rest, is_name_byte);
    };
}
