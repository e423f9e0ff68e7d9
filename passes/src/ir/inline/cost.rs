//! What a callee would add to its caller, in about the number of machine instructions.

use smallvec::SmallVec;
use stoac_ir::store::Column;
use stoac_ir::{
    Attr, Block, Deferred, Flags, Function, GlobalId, Intrinsic, Module, Opcode, Value,
};

use crate::ir::address::{is_static_alloca, object_of, object_size};
use crate::ir::effects::{Call, is_pure};
use crate::ir::fold::{Operation, fold};
use crate::ir::{Copier, Editor, instructions};

/// For the registers that a call clobbers, and for the call itself.
const CALL_PENALTY: u32 = 5;

/// What callers need to know of a function.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub size: u32,
    /// The work of copying it: its instructions and their operands, free or not.
    pub(super) bulk: usize,
    /// The bytes of its static allocas.
    pub frame: u64,
    /// Through how many levels of callers large bodies have moved to get here.
    pub depth: u8,
    pub can_be_inlined: bool,
    /// The constant, and the function that it names. It may be that of an inlined callee.
    pub personality: Option<(Deferred, Option<GlobalId>)>,
    needs_personality: bool,
}

impl Summary {
    pub fn measure(&mut self, module: &Module, f: &Function) {
        use Opcode::{
            Alloca, CallBr, CatchSwitch, CleanupPad, IndirectBr, Invoke, LandingPad, Resume,
        };
        (self.size, self.bulk, self.frame, self.needs_personality) = (0, 0, 0, false);
        self.can_be_inlined = f.layout.iter().all(|&block| f.blocks.label[block].is_none());
        for inst in instructions(f) {
            self.size = self.size.saturating_add(weight(f, inst));
            self.bulk += 1 + if f.op(inst).is_debug() { 0 } else { f.args(inst).len() };
            self.can_be_inlined &= match f.op(inst) {
                Alloca => {
                    self.frame =
                        self.frame.saturating_add(object_size(module, f, inst).unwrap_or(0));
                    is_static_alloca(f, inst) && f.flags(inst).is_empty()
                }
                Opcode::Call | Invoke => can_move(module, f, inst),
                LandingPad | Resume => {
                    self.needs_personality = true;
                    true
                }
                IndirectBr | CallBr | CatchSwitch | CleanupPad => false,
                _ => true,
            };
        }
    }

    /// The personality that a caller must share.
    pub(super) fn needed_personality(&self) -> Option<(Deferred, Option<GlobalId>)> {
        self.personality.filter(|_| self.needs_personality)
    }

    pub(super) fn absorb(&mut self, callee: &Self, is_large: bool) {
        self.depth = self.depth.max(callee.depth.saturating_add(is_large.into()));
        self.personality = self.personality.or(callee.needed_personality());
    }
}

/// Whether a call means the same in another function's frame.
fn can_move(module: &Module, f: &Function, call: Value) -> bool {
    use Intrinsic::*;
    match f.intrinsic(call) {
        Some(VaStart | ReturnAddress | AddressOfReturnAddress | FrameAddress | EhDwarfCfa) => false,
        Some(EhUnwindInit | EhSjljSetjmp | EhSjljLongjmp) => false,
        Some(Other) => {
            let name = &module.names[f.imm::<stoac_ir::IntrinsicRef>(f.args(call)[0]).name];
            [&b"llvm.local"[..], b"llvm.coro.", b"llvm.eh.", b"llvm.gc"]
                .iter()
                .all(|it| !name.starts_with(it))
        }
        Some(_) => true,
        None => {
            let site = Call::of(module, f, call);
            let is_pinned = site.has(Attr::ReturnsTwice) || site.has(Attr::NoDuplicate);
            !is_pinned
                && !f.flags(call).contains(Flags::MUST_TAIL)
                && f.as_global(f.args(call)[0]) != Some(f.id)
        }
    }
}

#[inline]
pub fn weight(f: &Function, inst: Value) -> u32 {
    use Opcode::*;
    let args = f.args(inst);
    match f.op(inst) {
        Phi | Alloca | Trunc | PtrToInt | IntToPtr | Bitcast | Freeze | ExtractValue
        | InsertValue => 0,
        Ret | Unreachable | DebugDeclare | DebugValue | DebugLabel => 0,
        Gep => args[1..].iter().filter(|&&index| f.op(index) != Int).count() as u32,
        Br | Switch => args.len() as u32,
        Opcode::Call | Invoke => match f.intrinsic(inst) {
            Some(id) if id >= stoac_ir::Intrinsic::Expect => 0,
            Some(id) if is_pure(id) => 1,
            Some(_) => args.len() as u32 - 1,
            None => CALL_PENALTY + args.len() as u32,
        },
        _ => 1,
    }
}

/// Whether the arguments of a call can make any of the callee's instructions free.
pub fn may_shrink(f: &Editor, call: Value) -> bool {
    f.args(call)[1..].iter().any(|&arg| f.is_constant(arg) || is_local(f, arg))
}

fn is_local(f: &Editor, pointer: Value) -> bool {
    f.op(object_of(f, pointer)) == Opcode::Alloca
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Exits {
    /// The block has not been looked at yet.
    #[default]
    Unknown,
    /// It never runs.
    None,
    Only(Block),
    All,
}

/// A callee under the arguments of one call.
#[derive(Default)]
pub struct Preview {
    /// Knows the parameters, and the instructions that fold away.
    pub copier: Copier,
    is_reached: Column<Block, bool>,
    exits: Column<Block, Exits>,
    /// Whether a pointer is at a fixed place in an alloca of the caller, which SROA may remove.
    is_local: Column<Value, bool>,
    is_misled: bool,
}

impl Preview {
    /// Whether the copy would cost at most `allowance`. The callee's blocks are in reverse postorder.
    pub fn fits(
        &mut self,
        module: &Module,
        f: &mut Editor,
        call: Value,
        callee: &Function,
        allowance: u32,
    ) -> bool {
        self.copier.start(callee);
        self.is_local.refill(callee.values.bound(), false);
        self.is_reached.refill(callee.blocks.bound(), false);
        self.exits.refill(callee.blocks.bound(), Exits::Unknown);
        let site = Call::of(module, f, call);
        for (index, &param) in callee.params.iter().enumerate() {
            let arg = f.args(call)[index + 1];
            // An argument that is passed by value stands for a copy, which is made later.
            if !site.param_has(index, Attr::ByVal) {
                self.copier.values[param] = arg;
            }
            self.is_local[param] = is_local(f, arg);
        }
        self.is_reached[callee.entry()] = true;
        self.is_misled = false;
        let mut cost = 0u32;
        for &block in &callee.layout {
            if !self.is_reached[block] {
                self.exits[block] = Exits::None;
                continue;
            }
            for inst in callee.insts(block) {
                if !self.is_free(module, f, callee, inst) {
                    cost = cost.saturating_add(weight(callee, inst));
                }
            }
            if cost > allowance || self.is_misled {
                return false;
            }
        }
        true
    }

    pub fn is_reached(&self, block: Block) -> bool {
        self.is_reached[block]
    }

    /// The successor that a reached block always takes.
    pub fn only_exit(&self, block: Block) -> Option<Block> {
        match self.exits[block] {
            Exits::Only(target) => Some(target),
            _ => None,
        }
    }

    fn is_free(&mut self, module: &Module, f: &mut Editor, callee: &Function, inst: Value) -> bool {
        let (op, args) = (callee.op(inst), callee.args(inst));
        match op {
            Opcode::Load | Opcode::Store => return self.is_local[args[args.len() - 1]],
            Opcode::Gep if weight(callee, inst) == 0 => {
                self.is_local[inst] = self.is_local[args[0]]
            }
            _ if op.is_terminator() => return self.follow(f, callee, inst),
            _ => {}
        }
        let known = match op {
            Opcode::Phi => self.only_input(f, callee, inst),
            _ if op < Opcode::Alloca
                && args.iter().all(|&arg| self.is_constant(f, callee, arg)) =>
            {
                let args: SmallVec<[Value; 4]> =
                    args.iter().map(|&arg| self.copier.value(callee, arg, f)).collect();
                fold(module, f, Operation::of(callee, inst), &args)
            }
            _ => None,
        };
        self.copier.values[inst] = known.unwrap_or_default();
        known.is_some()
    }

    #[inline]
    fn is_constant(&self, f: &Editor, callee: &Function, value: Value) -> bool {
        callee.is_constant(value) || f.is_constant(self.copier.values[value])
    }

    /// The constant that a phi has on every edge that may be taken.
    fn only_input(&mut self, f: &mut Editor, callee: &Function, phi: Value) -> Option<Value> {
        let (block, mut only) = (callee.block_of(phi), None);
        for (&input, &pred) in callee.args(phi).iter().zip(callee.incoming_blocks(phi)) {
            match self.exits[pred] {
                Exits::None => continue,
                Exits::Only(target) if target != block => continue,
                _ if !self.is_constant(f, callee, input) => return None,
                _ => {}
            }
            let value = self.copier.value(callee, input, f);
            if *only.get_or_insert(value) != value {
                return None;
            }
        }
        only
    }

    /// Marks the successors that may be taken. True if the choice is known.
    fn follow(&mut self, f: &mut Editor, callee: &Function, terminator: Value) -> bool {
        let (block, args) = (callee.block_of(terminator), callee.args(terminator));
        let known = args.first().and_then(|&condition| f.as_uint(self.copier.values[condition]));
        let taken = match (callee.op(terminator), known) {
            (Opcode::Br, Some(bit)) => Some(usize::from(bit == 0)),
            (Opcode::Switch, Some(_)) => Some(
                args[1..]
                    .iter()
                    .position(|&case| callee.as_uint(case) == known)
                    .map_or(0, |at| at + 1),
            ),
            _ => None,
        };
        let succs = callee.succs(block);
        self.exits[block] = taken.map_or(Exits::All, |index| Exits::Only(succs[index]));
        for &succ in taken.map_or(succs, |index| &succs[index..=index]) {
            // In an irreducible loop, a block that was passed over can be reached after all.
            self.is_misled |= self.exits[succ] == Exits::None;
            self.is_reached[succ] = true;
        }
        taken.is_some()
    }
}
