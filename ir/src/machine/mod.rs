//! Machine IR: target instructions over virtual registers, in SSA form with block parameters.
//!
//! What selection promises, and later stages rely on:
//! - Every block ends in one terminator, and its targets are the block's `succs`, without repeats.
//!   No branch names a block or falls through: the encoder decides that from the layout.
//! - Only [`Opcode::JUMP`] passes arguments, so an edge into a block with parameters is never
//!   critical. Any other edge may be split, unless its target [is pinned](BlockKind).
//! - A flags producer and its consumers are adjacent. Copies, spills, reloads and rematerialized
//!   instructions leave the flags alone, so they may come between.
//!
//! After allocation every operand has its physical register, and blocks have no parameters.

mod assembly;
mod frame;
mod inst;
mod print;
mod register;

pub use assembly::*;
pub use frame::*;
pub use inst::*;
pub use print::Vocabulary;
pub use register::*;

use crate::analysis::FlowGraph;
use crate::store::{Pool, Span};
use crate::{Align, Block, GlobalId, Loc, Name, Value, define_id, define_store};

define_id! {
    /// A machine instruction.
    pub struct Inst;
}

define_store! {
    pub struct Insts[Inst] of InstRow {
        head: Head,
        operands: Span,
        imm: i64,
        address: Address,
        loc: Loc,
    }
}

define_store! {
    pub struct VRegs[VReg] of VRegRow {
        class: RegClass,
        /// How many low bytes matter: what a copy or a spill must keep.
        bytes: u8,
    }
}

impl VRegs {
    /// Whether the instruction that defines `vreg` can write any register of its bank. A narrower
    /// class for a vector only says which registers a call keeps whole.
    #[inline]
    pub fn is_made_anywhere(&self, vreg: VReg) -> bool {
        matches!(self.class[vreg], RegClass::INT | RegClass::FLOAT) || self.bytes[vreg] == 16
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BlockKind {
    #[default]
    Plain,
    /// Entered from its one predecessor by the return or the unwinding of an invoke, or through
    /// its address. Code for that edge goes into the block, after any [`Opcode::RECEIVE`].
    Pinned,
    /// Entered through its address from several blocks, so its edges cannot hold code. It has no
    /// parameters, and whatever is live into it arrives in spill slots.
    SharedTarget,
}

define_store! {
    pub struct Blocks[Block] of BlockRow {
        /// In `sequence`. A pass that inserts instructions writes a new list.
        insts: Span,
        /// In `params`.
        params: Span,
        /// In `succs` and `weights`.
        succs: Span,
        kind: BlockKind,
        /// Expected executions for each entry of the function.
        frequency: f32,
        align: Align,
    }
}

/// The table behind an indirect branch.
#[derive(Clone, Debug)]
pub struct JumpTable {
    /// A block that branches through the table.
    pub block: Block,
    /// Indices into that block's successors.
    pub entries: Vec<u32>,
}

/// Read-only data that one function needs, such as a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub bits: u128,
    /// The size, a power of two, which is the alignment too.
    pub bytes: u8,
}

/// What a landing pad is entered for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Handler {
    pub clauses: Vec<Clause>,
    pub cleanup: bool,
}

/// Types are selector values: positions from 1 in [`Exceptions::types`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clause {
    Catch(u32),
    Filter(Vec<u32>),
}

#[derive(Clone, Debug, Default)]
pub struct Exceptions {
    /// `NONE` for a function that needs none.
    pub personality: GlobalId,
    /// The personality is no known language's, so it may act on a frame without landing pads too.
    pub is_custom: bool,
    /// Type descriptions; `NONE` catches everything.
    pub types: Vec<GlobalId>,
    /// An invoke's immediate is an index of this.
    pub handlers: Vec<Handler>,
}

/// Where a debugger finds an IR value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// The value is this address in the frame: a static `alloca`, or a `byval` parameter.
    Frame(Anchor, i32),
    /// The value is a parameter that arrives whole in this register.
    Arrives(PReg),
}

/// One function's machine IR. Workers reuse one for many functions.
#[derive(Clone, Default)]
pub struct MachineFunction {
    pub id: GlobalId,
    pub insts: Insts,
    pub blocks: Blocks,
    pub vregs: VRegs,
    /// The live blocks, the entry first. Selection puts each after those that dominate it.
    pub layout: Vec<Block>,
    pub sequence: Pool<Inst>,
    pub operands: Pool<Operand>,
    pub params: Pool<VReg>,
    pub succs: Pool<Block>,
    /// How likely each edge is beside its siblings, loops aside.
    pub weights: Pool<u32>,
    /// The sets that [`Head::clobbers`] numbers from 1.
    pub clobber_sets: Vec<RegSet>,
    pub frame: Frame,
    pub constants: Vec<Constant>,
    pub jump_tables: Vec<JumpTable>,
    /// The names behind [`Anchor::Runtime`].
    pub runtime_symbols: Vec<&'static str>,
    /// The block addresses behind [`Anchor::Label`], of this function or of another.
    pub label_refs: Vec<(GlobalId, Name)>,
    /// This function's blocks whose address is taken.
    pub labels: Vec<(Name, Block)>,
    pub exceptions: Exceptions,
    /// The statements behind [`Opcode::ASSEMBLY`].
    pub assemblies: Vec<Assembly>,
    /// For debug information, in any order. Selection may leave it empty if the function has no
    /// `!dbg`. It makes no code for `#dbg_` records, and gives each instruction the `loc` of the
    /// IR that it comes from; what only receives the parameters has none.
    pub homes: Vec<(Value, Home)>,
}

impl MachineFunction {
    pub fn reset(&mut self, id: GlobalId) {
        self.id = id;
        self.insts.reset();
        self.blocks.reset();
        self.vregs.reset();
        self.layout.clear();
        self.sequence.clear();
        self.operands.clear();
        self.params.clear();
        self.succs.clear();
        self.weights.clear();
        self.clobber_sets.clear();
        self.frame.reset();
        self.constants.clear();
        self.jump_tables.clear();
        self.runtime_symbols.clear();
        self.label_refs.clear();
        self.labels.clear();
        self.assemblies.clear();
        self.homes.clear();
        self.exceptions = Exceptions::default();
    }

    #[inline]
    pub fn insts_of(&self, block: Block) -> &[Inst] {
        &self.sequence[self.blocks.insts[block]]
    }

    #[inline]
    pub fn operands_of(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.insts.operands[inst]]
    }

    #[inline]
    pub fn operands_mut(&mut self, inst: Inst) -> &mut [Operand] {
        &mut self.operands[self.insts.operands[inst]]
    }

    #[inline]
    pub fn params_of(&self, block: Block) -> &[VReg] {
        &self.params[self.blocks.params[block]]
    }

    #[inline]
    pub fn succs_of(&self, block: Block) -> &[Block] {
        &self.succs[self.blocks.succs[block]]
    }

    #[inline]
    pub fn weights_of(&self, block: Block) -> &[u32] {
        &self.weights[self.blocks.succs[block]]
    }

    #[inline]
    pub fn set_succs(&mut self, block: Block, edges: impl IntoIterator<Item = (Block, u32)>) {
        let start = self.succs.mark();
        for (succ, weight) in edges {
            self.succs.push(succ);
            self.weights.push(weight);
        }
        self.blocks.succs[block] = self.succs.since(start);
    }

    /// The registers that `inst` destroys after it has read its uses. Only its `Fixed`
    /// definitions may be among them.
    #[inline]
    pub fn clobbers(&self, inst: Inst) -> RegSet {
        let set = self.insts.head[inst].clobbers as usize;
        self.clobber_sets.get(set.wrapping_sub(1)).copied().unwrap_or_default()
    }

    /// The number for [`Head::clobbers`].
    pub fn clobber_set(&mut self, set: RegSet) -> u16 {
        let known = self.clobber_sets.iter().position(|&known| known == set);
        let index = known.unwrap_or_else(|| {
            self.clobber_sets.push(set);
            self.clobber_sets.len() - 1
        });
        u16::try_from(index + 1).expect("a function has few clobber sets")
    }
}

impl FlowGraph for MachineFunction {
    fn entry(&self) -> Block {
        self.layout[0]
    }

    fn block_bound(&self) -> usize {
        self.blocks.bound()
    }

    #[inline]
    fn succs(&self, block: Block) -> &[Block] {
        self.succs_of(block)
    }
}
