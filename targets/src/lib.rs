//! Instruction sets and object formats.
//!
//! A [`Plan`] turns each global of a module into a [`Piece`], on any thread. Pieces know no object
//! format; the plan then lays them out and writes them as an object or as assembly text.
//!
//! 1. `x86`, `aarch64` and `arm` select and encode instructions, with the help of `code`,
//!    `prologue` and `inline`. A [`Target`] chooses among them.
//! 2. `function` and `data` make pieces, to which `unwind` and `debug` add their tables.
//! 3. `layout` gives each chunk its place. `elf`, `coff` and `macho` then write the file, and
//!    `assembly` the text for ELF.
//!
//! `docs/adding-a-target.md` shows how to add to these. This crate is internal to stoac, and its
//! API may change in any release.

mod aarch64;
mod arm;
mod assembly;
mod code;
mod coff;
mod data;
mod debug;
mod elf;
mod function;
mod image;
mod inline;
mod layout;
mod macho;
mod piece;
mod plan;
mod prologue;
mod restrictions;
mod symbols;
mod target;
mod unwind;
mod x86;

pub use inline::Syntax;
pub use piece::Piece;
pub use plan::{FileType, OutputOptions, Plan, Scratch};
pub use target::{Target, TargetRequest};
