//! The data that every stage of stoac shares, and the ways in and out of it.
//!
//! - [`store`] is the one layout behind IR, DAG nodes and machine instructions.
//! - [`Module`] holds what functions share; a [`Function`] is one body, read on demand.
//! - [`machine`] is machine IR as plain data.
//! - [`analysis`] works on the control flow of either.
//! - [`read`] takes text or bitcode in, [`verify`] checks it, and [`mod@print`] writes it as text.
//! - [`profile`] and [`inspect`] are how every stage is counted, timed and watched.
//!
//! This crate knows no target. It is internal to stoac, and its API may change in any release.

pub mod analysis;
mod constant;
pub mod dot;
mod dwarf_names;
mod error;
mod function;
pub mod hash;
pub mod inspect;
mod instruction;
mod interner;
mod intrinsic;
mod keyword;
mod layout;
pub mod machine;
mod module;
mod packed;
mod predicate;
pub mod print;
pub mod profile;
pub mod read;
pub mod store;
mod types;
pub mod verify;

pub use error::{Error, Origin, Result};
pub use function::*;
pub use instruction::*;
pub use interner::{Interner, Name, Names};
pub use intrinsic::Intrinsic;
pub use layout::{Align, DataLayout};
pub use module::*;
pub use packed::{Packed, Packer};
pub use types::*;
