//! x86: one instruction table, and the encoder, printer and machine passes that read it.

mod emit;
mod encode;
mod family;
mod features;
mod fold;
mod form;
mod frame;
mod frequent;
mod inline;
mod instruction;
mod intel;
mod isa;
mod op;
mod peephole;
mod print;
mod registers;
mod row;
mod select;
mod table;
#[cfg(test)]
mod tests;

pub use features::Features;
pub use form::{Cond, Form, segment};
pub use table::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Bits32,
    Bits64,
}

impl Mode {
    #[inline]
    pub fn pointer_bytes(self) -> u8 {
        match self {
            Self::Bits32 => 4,
            Self::Bits64 => 8,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct X86 {
    pub mode: Mode,
    pub is_darwin: bool,
    /// Those of a function that names no processor.
    pub features: Features,
    /// What `-mattr` turns on and off, whatever a function says.
    pub added: Features,
    pub removed: Features,
}
