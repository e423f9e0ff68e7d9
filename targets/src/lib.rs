//! Instruction sets and object formats.
//!
//! A [`Plan`] turns each global of a module into a [`Piece`], on any thread. Pieces know no object
//! format; the plan then lays them out and writes them as an object or as assembly text.

mod aarch64;
mod arm;
mod assembly;
pub mod code;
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
pub mod x86;

pub use inline::Syntax;
pub use piece::Piece;
pub use plan::{FileType, OutputOptions, Plan, Scratch};
pub use target::{Target, TargetRequest};
