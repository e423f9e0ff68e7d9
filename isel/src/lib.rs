//! Instruction selection: from one function's IR to machine IR, through a DAG.
//!
//! 1. `build` walks the IR once. It speaks to `legalize`, which takes any operation at any type
//!    down to those that the target has, and that speaks to `combine`, which simplifies each node
//!    as it is made.
//! 2. `fold` decides which loads and stores join another node, from chains and reachability.
//! 3. `select` walks the DAG backwards, and has the target emit what is wanted.
//!
//! A [`Target`] supplies tables, a calling convention and patterns. This crate is internal to
//! stoac, and its API may change in any release.

mod build;
mod combine;
mod dag;
mod fold;
pub mod inspect;
mod legalize;
mod print;
mod select;
mod target;

pub use build::{Builder, Choice, check_callee};
pub use dag::*;
pub use fold::Search;
pub use legalize::{Extension, Operation, Packing, Pointer, Shape, Shuffle, Val};
pub use select::{Selector, Sum};
pub use target::*;

use std::collections::hash_map::Entry;

use stoac_ir::analysis::Cfg;
use stoac_ir::hash::HashMap;
use stoac_ir::machine::MachineFunction;
use stoac_ir::profile::{Counter, Profile};
use stoac_ir::{AttrSetId, Function, Module, Result};

/// Where the code may be loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relocation {
    /// At a fixed address.
    Static,
    /// Anywhere, as part of an executable.
    Pie,
    /// Anywhere, as part of a shared library too.
    Pic,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// `-O1` and up.
    pub optimize: bool,
    /// Loosens the chains between memory accesses that cannot overlap.
    pub alias_analysis: bool,
    pub relocation: Relocation,
}

/// A verified function to select instructions for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub options: Options,
}

/// A worker's memory, reused from one function to the next. It serves one module.
#[derive(Default)]
pub struct Scratch {
    dag: Dag,
    /// What each set of function attributes asks for.
    settings: HashMap<AttrSetId, (Capabilities, build::Wishes)>,
    build: build::Scratch,
    fold: fold::Scratch,
    select: select::Scratch,
}

impl Scratch {
    pub fn new(search: Search) -> Self {
        Self { fold: fold::Scratch::new(search), ..Self::default() }
    }
}

/// Replaces the content of `machine` with the instructions of the requested function. Its blocks
/// stay empty if the profile's inspector stops at the DAG.
pub fn select<T: Target>(
    target: &T,
    request: &Request,
    scratch: &mut Scratch,
    machine: &mut MachineFunction,
    profile: &mut Profile,
) -> Result<()> {
    let Scratch { dag, settings, build, fold, select } = scratch;
    let (module, global) = (request.module, &request.module.globals[request.function.id]);
    let (caps, wishes) = match settings.entry(module.attr_lists[global.attrs].function) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => {
            let attrs = &module.attr_sets[*new.key()];
            let at = |error: stoac_ir::Error| error.at(global.origin);
            new.insert((
                target.capabilities(attrs).map_err(at)?,
                build::Wishes::of(attrs).map_err(at)?,
            ))
        }
    };
    machine.reset(request.function.id);
    dag.reset(request.options.optimize);

    let started = profile.start();
    Builder::new(target, request, caps, *wishes, dag, machine, build).run()?;
    profile.count(Counter::DagNodes, dag.nodes.bound() - 1);
    profile.count(Counter::JumpTables, machine.jump_tables.len());
    profile.finish("build the DAG", started);

    if !profile.is_inspected() {
        fold::run(dag, request, caps, fold, profile);
    } else if inspect::fold(dag, machine, request, caps, fold, profile).is_break() {
        return Ok(());
    }

    let started = profile.start();
    Selector::new(target, request, caps, dag, machine, select, profile).run(target);
    profile.finish("select", started);
    Ok(())
}
