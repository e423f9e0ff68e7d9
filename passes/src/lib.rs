//! Passes: plain functions over one function's columns, listed in a table that runs them.
//!
//! - [`ir`] is the optimiser. [`ir::optimize`] runs a [`ir::Pipeline`] over a whole module.
//! - [`machine`] takes one function from selection to encoding, and allocates its registers.
//!
//! Neither half uses the other. `docs/adding-a-pass.md` shows how to add to each.
//!
//! This crate knows a target only through [`machine::MachineTarget`]. It is internal to stoac,
//! and its API may change in any release.

pub mod ir;
pub mod machine;
