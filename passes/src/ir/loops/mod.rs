//! Passes over loops, and the shape that they share.

pub mod hoist;
pub mod rotate;
pub mod unroll;

use smallvec::SmallVec;
use stoac_ir::analysis::{Cfg, Loop, Loops};
use stoac_ir::store::Column;
use stoac_ir::{Attr, Block, Module, Opcode, Type, Value};

use super::effects::Call;
use super::{At, Context, Editor, Walk};

#[derive(Default)]
pub struct Scratch {
    /// For a header, the preheader that is being made.
    preheaders: Column<Block, Block>,
    /// What a value is in the copy that is being made.
    copies: Column<Value, Value>,
    hoist: hoist::Scratch,
}

/// The only block outside the loop that leads into it, if it leads nowhere else.
fn preheader(f: &Editor, cfg: &Cfg, loops: &Loops, id: Loop) -> Option<Block> {
    match *cfg.preds(loops.header(id)) {
        [first, second, ..] if !loops.is_irreducible(id) && loops.contains(id, second) => {
            Some(first).filter(|&it| f.op(f.terminator(it)) == Opcode::Br && f.succs(it).len() == 1)
        }
        _ => None,
    }
}

pub fn simplify(cx: &mut Context) {
    add_preheaders(cx);
}

/// Gives a preheader to each loop that can have one. False if there are no loops.
fn add_preheaders(cx: &mut Context) -> bool {
    let (f, made) = (&mut cx.f, &mut cx.scratch.loops.preheaders);
    if !has_cycle(cx.analyses.cfg(f)) {
        return false;
    }
    let (cfg, _, loops) = cx.analyses.loops(f);
    made.refill(f.blocks.bound(), Block::NONE);
    for id in loops.ids() {
        let header = loops.header(id);
        let preds = cfg.preds(header);
        let entries = &preds[..preds.partition_point(|&pred| !loops.contains(id, pred))];
        let can_move = |&pred: &Block| {
            !matches!(f.op(f.terminator(pred)), Opcode::IndirectBr | Opcode::CallBr)
        };
        if preheader(f, cfg, loops, id).is_none()
            && !loops.is_irreducible(id)
            && !f.is_pad(header)
            && entries.iter().all(can_move)
        {
            made[header] = f.new_block();
            f.jump(made[header], header);
            move_inputs(f, header, made[header], |pred| !loops.contains(id, pred));
        }
    }
    for &block in cfg.order() {
        for index in 0..f.succs(block).len() {
            let succ = f.succs(block)[index];
            if made[succ].is_some() && !loops.contains(loops.innermost(succ), block) {
                f.set_succ(block, index, made[succ]);
            }
        }
    }
    cx.tidy();
    true
}

pub fn has_cycle(cfg: &Cfg) -> bool {
    cfg.order().iter().any(|&block| cfg.has_back_edge(block))
}

/// Makes the inputs that `block` has from the chosen predecessors come through `through`.
fn move_inputs(f: &mut Editor, block: Block, through: Block, is_chosen: impl Fn(Block) -> bool) {
    let mut phis = Walk::of(f, block);
    while let Some(phi) = phis.next_phi(f) {
        let (mut values, mut preds) =
            (SmallVec::<[Value; 4]>::new(), SmallVec::<[Block; 4]>::new());
        f.retain_inputs(phi, |pred, value| {
            let moves = is_chosen(pred);
            if moves {
                values.push(value);
                preds.push(pred);
            }
            !moves
        });
        let is_same =
            values.iter().all(|&value| value == values[0]) && f.op(values[0]) != Opcode::Invoke;
        let value =
            if is_same { values[0] } else { f.insert_phi(through, f.ty(phi), &values, &preds) };
        f.add_input(phi, value, through);
    }
}

/// Whether two copies of an instruction, on different paths, do what the one did.
fn can_duplicate(module: &Module, f: &Editor, inst: Value) -> bool {
    match f.op(inst) {
        _ if f.ty(inst) == Type::TOKEN => false,
        Opcode::Call => {
            let call = Call::of(module, f, inst);
            // A template may define a label, and the scopes that a declaration opens are its own.
            f.op(f.args(inst)[0]) != Opcode::InlineAsm
                && f.intrinsic(inst) != Some(stoac_ir::Intrinsic::NoAliasScopeDecl)
                && ![Attr::NoDuplicate, Attr::Convergent, Attr::ReturnsTwice]
                    .iter()
                    .any(|&it| call.has(it))
        }
        Opcode::Alloca | Opcode::LandingPad => false,
        op => !op.is_terminator() || matches!(op, Opcode::Br | Opcode::Switch),
    }
}

/// Duplicates an instruction, with its operands replaced by their `copies`, where they have one.
fn duplicate(f: &mut Editor, inst: Value, at: At, copies: &mut Column<Value, Value>) -> Value {
    let copy = f.duplicate(inst, at);
    if f.op(inst) != Opcode::Phi {
        f.args_mut(copy).iter_mut().for_each(|arg| *arg = copy_of(copies, *arg));
    }
    copies[inst] = copy;
    copy
}

#[inline]
fn copy_of(copies: &Column<Value, Value>, value: Value) -> Value {
    copies.get(value).and_then(|copy| copy.get()).unwrap_or(value)
}
