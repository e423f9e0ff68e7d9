//! The spelling of types, names and strings.

use std::fmt::Write;

use super::room::Room;
use crate::hash::HashMap;
use crate::{FloatKind, Module, Type, TypeKind};

/// A type as messages show it: a long one loses its end.
pub fn type_name(module: &Module, ty: Type) -> String {
    const MAX_BYTES: usize = 200;
    let mut text = String::new();
    TypeSpeller::new(module, Room::new(MAX_BYTES)).write(&mut text, ty);
    if text.len() >= MAX_BYTES {
        text.replace_range(MAX_BYTES.., "...");
    }
    text
}

pub(super) struct TypeSpeller<'a> {
    module: &'a Module,
    /// The identified structs that have no name.
    numbers: HashMap<Type, u64>,
    /// Once this runs out, types are left unwritten.
    pub room: Room,
}

impl<'a> TypeSpeller<'a> {
    pub fn new(module: &'a Module, room: Room) -> Self {
        let unnamed = |ty: &Type| module.types.struct_name(*ty).is_some_and(<[u8]>::is_empty);
        let numbers = module.struct_types.iter().copied().filter(unnamed).zip(0..).collect();
        Self { module, numbers, room }
    }

    pub fn write(&self, out: &mut String, ty: Type) {
        if !ty.is_scalar() && !self.room.holds(out) {
            return;
        }
        match self.module.types.struct_name(ty) {
            Some([]) => {
                out.push('%');
                number(out, self.numbers.get(&ty).copied().unwrap_or(u64::MAX));
            }
            Some(name) => {
                out.push('%');
                identifier(out, name);
            }
            None => self.write_structure(out, ty),
        }
    }

    pub fn write_structure(&self, out: &mut String, ty: Type) {
        let mut sequence = |open, len, element, close| {
            out.push_str(open);
            number(out, len);
            out.push_str(" x ");
            self.write(out, element);
            out.push(close);
        };
        match self.module.types.kind(ty) {
            TypeKind::Vector { element, lanes } => sequence("<", lanes.into(), element, '>'),
            TypeKind::ScalableVector { element, min_lanes } => {
                sequence("<vscale x ", min_lanes.into(), element, '>');
            }
            TypeKind::Array { element, len } => sequence("[", len, element, ']'),
            TypeKind::Marker(marker) => out.push_str(marker.keyword()),
            TypeKind::Float(kind) => out.push_str(kind.keyword()),
            TypeKind::Opaque => out.push_str("opaque"),
            TypeKind::Int(bits) => {
                out.push('i');
                number(out, bits.into());
            }
            TypeKind::Pointer(0) => out.push_str("ptr"),
            TypeKind::Pointer(space) => _ = write!(out, "ptr addrspace({space})"),
            TypeKind::Struct { fields: [], packed } => {
                out.push_str(if packed { "<{}>" } else { "{}" });
            }
            TypeKind::Struct { fields, packed } => {
                out.push_str(if packed { "<{ " } else { "{ " });
                self.write_list(out, fields.iter().copied());
                out.push_str(if packed { " }>" } else { " }" });
            }
            TypeKind::Function { returns, params, variadic } => {
                self.write(out, returns);
                out.push(' ');
                self.write_params(out, params.iter().copied(), variadic);
            }
            TypeKind::Target { name, types, integers } => {
                out.push_str("target(");
                quoted(out, &self.module.names[name]);
                for &ty in types {
                    out.push_str(", ");
                    self.write(out, ty);
                }
                integers.iter().for_each(|integer| _ = write!(out, ", {integer}"));
                out.push(')');
            }
        }
    }

    /// As a suffix of an intrinsic's name.
    pub fn write_mangled(&self, out: &mut String, ty: Type) {
        let (prefix, count, element) = match self.module.types.kind(ty) {
            TypeKind::Int(bits) => ("i", bits.into(), None),
            TypeKind::Pointer(space) => ("p", space.into(), None),
            TypeKind::Float(FloatKind::BFloat) => ("bf", 16, None),
            TypeKind::Float(FloatKind::DoubleDouble) => ("ppcf", 128, None),
            TypeKind::Float(kind) => ("f", kind.bits().into(), None),
            TypeKind::Vector { element, lanes } => ("v", lanes.into(), Some(element)),
            TypeKind::Array { element, len } => ("a", len, Some(element)),
            // LLVM corrects a suffix, so that of a struct only has to be its own.
            _ => {
                out.push_str("s_");
                return self.write(out, ty);
            }
        };
        out.push_str(prefix);
        number(out, count);
        if let Some(element) = element {
            self.write_mangled(out, element);
        }
    }

    pub fn write_params(
        &self,
        out: &mut String,
        params: impl ExactSizeIterator<Item = Type>,
        variadic: bool,
    ) {
        let dots = if params.len() == 0 { "..." } else { ", ..." };
        out.push('(');
        self.write_list(out, params);
        out.push_str(if variadic { dots } else { "" });
        out.push(')');
    }

    fn write_list(&self, out: &mut String, types: impl Iterator<Item = Type>) {
        for (index, ty) in types.enumerate() {
            if !self.room.holds(out) {
                return;
            }
            out.push_str(if index == 0 { "" } else { ", " });
            self.write(out, ty);
        }
    }
}

pub(super) fn number(out: &mut String, value: u64) {
    _ = write!(out, "{value}");
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_')
}

/// A name without its sigil, in quotes if it needs them.
pub(super) fn identifier(out: &mut String, name: &[u8]) {
    let starts_well = name.first().is_some_and(|first| !first.is_ascii_digit());
    if starts_well && name.iter().copied().all(is_name_byte) {
        out.extend(name.iter().copied().map(char::from));
    } else {
        quoted(out, name);
    }
}

pub(super) fn quoted(out: &mut String, text: &[u8]) {
    out.push('"');
    escaped(out, text, |byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\');
    out.push('"');
}

pub(super) fn escaped(out: &mut String, text: &[u8], is_plain: impl Fn(u8) -> bool) {
    for &byte in text {
        if is_plain(byte) {
            out.push(byte.into());
        } else {
            _ = write!(out, "\\{byte:02X}");
        }
    }
}
