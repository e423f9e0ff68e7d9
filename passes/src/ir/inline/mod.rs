//! The inliner. Callees are already optimised when their callers look at them.
//!
//! Each call is [previewed](cost) with its constant arguments, and if what is left of the callee
//! is small enough, only that is [copied](splice). A call in a copy is looked at again only if
//! inlining made it direct.
//!
//! Growth is linear: an ordinary call adds at most a fixed amount of code, and the body of a
//! function with one call moves up only a fixed number of levels. `alwaysinline` can multiply
//! code, so it stops at a limit on the size of the caller.

mod cost;
mod legality;
mod splice;

use stoac_ir::analysis::Cfg;
use stoac_ir::profile::Counter;
use stoac_ir::store::Column;
use stoac_ir::{Attr, Block, Function, Global, GlobalId, Linkage, Module, Opcode, Value};

use super::call_graph::Node;
use super::effects::Call;
use super::{Context, Editor, Walk, attributes};
pub use cost::{Summary, weight};

/// What a callee may cost, in the units of [`cost`].
const ORDINARY: u32 = 45;
const HINTED: u32 = 65;
const COLD: u32 = 6;
const ONLY_CALL: u32 = 2000;
const ONLY_CALL_HERE: u32 = 200;
/// How many levels the body of a function with one call may move up.
const MAX_DEPTH: u8 = 8;
/// How much a callee may shrink under its arguments, for a preview to be worth making.
const MAX_SHRINKAGE: u32 = 6;
/// The bulk that a callee may have for each unit of its allowance. Phis, casts and debug records
/// cost nothing to run, but copying any number of them to every caller would be quadratic.
const MAX_BULK: usize = 24;
/// The numbers of values at which a caller takes no more callees, and not even forced ones.
const FULL: usize = 60_000;
const OVERFULL: usize = 1_000_000;
/// The frames that a callee may add to any caller, and to a recursive one.
const MAX_FRAME: u64 = 4096;
const MAX_RECURSIVE_FRAME: u64 = 512;
const MAX_ROUNDS: usize = 4;

#[derive(Default)]
pub struct Scratch {
    preview: cost::Preview,
    splicer: splice::Splicer,
    is_cold: Column<Block, bool>,
    /// The last one that was unpacked. A worker lives for one sweep, in which it does not change.
    callee: Function,
}

/// Whether calls to a function of this size may turn out to be inlined.
pub fn is_candidate(module: &Module, id: GlobalId, size: u32, node: Node) -> bool {
    let attrs = module.function_attrs(module.globals[id].attrs);
    !attrs.has(Attr::NoInline)
        && (node.has_one_call || size <= 2 * HINTED || attrs.has(Attr::AlwaysInline))
}

/// Whether a function with one call should be inlined there, whatever its cost.
pub fn should_move(global: &Global, size: u32) -> bool {
    match global.linkage {
        // Other modules may each take a copy too.
        Linkage::LinkOnceOdr => size <= ONLY_CALL_HERE,
        linkage => linkage.is_local() && size <= ONLY_CALL,
    }
}

/// Whether the current function will most likely be inlined at its only call.
pub fn is_expected_to_move(cx: &Context) -> bool {
    let attrs = cx.module.function_attrs(cx.module.globals[cx.f.id].attrs);
    cx.graph.node(cx.f.id).has_one_call
        && cx.summary.can_be_inlined
        && cx.summary.depth < MAX_DEPTH
        && cx.summary.frame <= MAX_FRAME
        && cx.f.values.slots.live_count() <= ONLY_CALL as usize
        && !attrs.has(Attr::NoInline)
        && !attrs.has(Attr::Cold)
}

pub fn run(cx: &mut Context) {
    inline(cx, cx.is_optimized());
}

/// Inlines only what `alwaysinline` asks for.
pub fn run_forced(cx: &mut Context) {
    inline(cx, false);
}

fn inline(cx: &mut Context, by_cost: bool) {
    // After the first round, the calls that became direct, in order.
    let mut only: Option<Vec<Value>> = None;
    let full = FULL + cx.f.values.bound();
    for _ in 0..MAX_ROUNDS {
        let cfg = cx.analyses.cfg(&cx.f);
        find_cold_blocks(&cx.f, cfg, &mut cx.scratch.inline.is_cold);
        let blocks = cfg.order().to_vec();
        cx.scratch.inline.splicer.start(&cx.f);
        for block in blocks {
            inline_in_block(cx, block, by_cost && cx.f.values.bound() < full, only.as_deref());
        }
        let direct = cx.scratch.inline.splicer.finish(&mut cx.f);
        cx.tidy();
        if direct.is_empty() {
            break;
        }
        only = Some(direct);
    }
    if by_cost {
        attributes::annotate_calls(cx);
    }
}

/// Those that run only while unwinding, and those that lead nowhere but to a throw or an abort.
fn find_cold_blocks(f: &Editor, cfg: &Cfg, is_cold: &mut Column<Block, bool>) {
    is_cold.refill(f.blocks.bound(), false);
    for &block in cfg.order()[1..].iter().rev() {
        is_cold[block] = match f.op(f.terminator(block)) {
            Opcode::Unreachable => true,
            Opcode::Invoke => is_cold[f.succs(block)[0]],
            Opcode::Br => f.succs(block).iter().all(|&succ| is_cold[succ]),
            _ => false,
        };
    }
    for &block in &cfg.order()[1..] {
        is_cold[block] |= f.is_pad(block) || cfg.preds(block).iter().all(|&pred| is_cold[pred]);
    }
}

fn inline_in_block(cx: &mut Context, block: Block, by_cost: bool, only: Option<&[Value]>) {
    let (succs, mut walk) = (cx.f.blocks.succs[block], Walk::of(&cx.f, block));
    let is_cold = cx.scratch.inline.is_cold[block];
    // The first inlined call cuts the block. What follows it is then put back, one by one, at the
    // end of the code so far.
    let mut tail = None;
    while let Some(inst) = walk.next(&cx.f) {
        if let Some(tail) = tail {
            splice::put_back(&mut cx.f, inst, tail, succs);
        }
        if matches!(cx.f.op(inst), Opcode::Call | Opcode::Invoke)
            && only.is_none_or(|only| only.binary_search(&inst).is_ok())
        {
            tail = try_call(cx, inst, by_cost, is_cold).or(tail);
        }
    }
    if let Some(tail) = tail {
        cx.scratch.inline.splicer.note_exit(block, tail);
    }
}

/// The block in which the code goes on, if the call was inlined.
fn try_call(cx: &mut Context, call: Value, by_cost: bool, is_cold: bool) -> Option<Block> {
    let Context { module, f, program, graph, summary, .. } = cx;
    f.refresh(call);
    let id = f.as_global(f.args(call)[0])?;
    let definition = graph.finished(program, f.id, id)?;
    let (body, facts) = (definition.body.as_ref()?, &definition.summary);
    let site = Call::of(module, f, call);
    if !facts.can_be_inlined || site.has(Attr::NoInline) || f.values.bound() > OVERFULL {
        return None;
    }

    let is_forced = site.has(Attr::AlwaysInline);
    let own = module.function_attrs(module.globals[f.id].attrs);
    let allowance = if is_forced {
        u32::MAX
    } else if !by_cost
        || facts.frame > if graph.node(f.id).is_recursive { MAX_RECURSIVE_FRAME } else { MAX_FRAME }
    {
        return None;
    } else if graph.node(id).has_one_call && facts.depth < MAX_DEPTH && !site.has(Attr::Cold) {
        ONLY_CALL
    } else if is_cold || site.has(Attr::Cold) || own.has(Attr::MinSize) || own.has(Attr::OptSize) {
        COLD
    } else if site.has(Attr::InlineHint) {
        HINTED
    } else {
        ORDINARY
    };
    let allowance = allowance.saturating_add(cost::weight(f, call));
    if facts.size / MAX_SHRINKAGE > allowance
        || facts.bulk / MAX_BULK > allowance as usize
        || facts.size > allowance && !cost::may_shrink(f, call)
        || !legality::allows(module, f, summary, call, id, facts)
    {
        return None;
    }
    let Scratch { preview, splicer, callee, .. } = &mut cx.scratch.inline;
    if callee.id != id {
        body.unpack(callee);
    }
    if !preview.fits(module, f, call, callee, allowance) {
        return None;
    }
    summary.absorb(facts, facts.size > HINTED);
    cx.profile.count(Counter::CallsInlined, 1);
    Some(splicer.splice(module, f, call, callee, preview))
}
