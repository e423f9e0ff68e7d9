//! The optimiser: passes over IR, the table that names them, and the sweeps that run them.
//!
//! A function pass takes a `Context`. It finds its function tidy: every block is reachable
//! (but for those that only a `blockaddress` keeps), every phi has one input for each edge, and
//! no operand is forwarded. It need not leave it so; see `edit`.

mod address;
mod alias;
mod analyses;
mod attributes;
mod call_graph;
mod conditions;
mod copies;
mod dce;
mod debug;
mod dse;
mod edit;
mod effects;
mod fold;
mod globals;
mod gvn;
mod hints;
mod inline;
mod inspect;
mod instcombine;
mod intrinsics;
mod jump_threading;
mod known_bits;
mod levels;
mod lists;
mod loops;
mod mem2reg;
mod pattern;
mod pipeline;
mod program;
mod range;
mod references;
mod sccp;
mod simplifycfg;
mod sroa;
mod table;
mod tail_calls;
mod tasks;
mod tbaa;
#[cfg(test)]
mod tests;
mod weights;
mod worker;

use stoac_ir::print::Dumper;
use stoac_ir::profile::Profile;
use stoac_ir::{Attr, Module};

use analyses::{Analyses, Uses, instructions};
use edit::{At, Copier, Editor, Walk};
pub use pipeline::Pipeline;
pub use program::{Options, optimize};
pub use tasks::Fault;

/// What a function pass works on. Each worker has one, which serves many functions.
struct Context<'a> {
    module: &'a Module,
    program: &'a program::Program,
    /// Empty unless the sweep takes callees first.
    graph: &'a call_graph::CallGraph,
    f: Editor,
    /// What the function's callers will be told.
    summary: inline::Summary,
    inferred: Option<attributes::Inferred>,
    analyses: Analyses,
    scratch: Scratch,
    profile: Profile,
    dumper: Dumper<'a>,
}

/// The memory that the passes reuse.
#[derive(Default)]
struct Scratch {
    uses: Uses,
    aliases: alias::Aliases,
    initializers: fold::Initializers,
    copies: copies::Scratch,
    dce: dce::Scratch,
    dse: dse::Scratch,
    gvn: gvn::Scratch,
    instcombine: instcombine::Scratch,
    jump_threading: jump_threading::Scratch,
    sccp: sccp::Scratch,
    simplifycfg: simplifycfg::Scratch,
    mem2reg: mem2reg::Scratch,
    sroa: sroa::Scratch,
    inline: inline::Scratch,
    attributes: attributes::Scratch,
    loops: loops::Scratch,
}

impl Context<'_> {
    fn is_optimized(&self) -> bool {
        let attrs = self.module.function_attrs(self.module.globals[self.f.id].attrs);
        !attrs.has(Attr::OptNone) && !attrs.has(Attr::Naked)
    }

    #[inline]
    fn run(&mut self, name: &'static str, pass: fn(&mut Context)) {
        let started = self.profile.start();
        pass(self);
        self.tidy();
        self.profile.finish(name, started);
    }

    fn tidy(&mut self) {
        self.analyses.tidy(&mut self.f);
    }
}
