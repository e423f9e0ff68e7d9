//! One function's body: the world that a pass works on.
//!
//! Parameters, constants and instructions are all values of one store. Instructions are linked
//! into blocks; constants are in none, and equal constants have one id.

use hashbrown::HashTable;

use crate::store::{Pool, Span};
use crate::{
    Flags, GlobalId, Immediate, Intrinsic, IntrinsicRef, Meta, Name, Opcode, Origin, Tag, Type,
    define_id, define_store,
};

define_id! {
    /// A parameter, a constant or an instruction.
    pub struct Value;
}

define_id! {
    /// A basic block, of IR or of machine IR.
    pub struct Block;
}

define_id! {
    /// One of a function's source locations.
    pub struct Loc;
}

define_id! {
    /// One of a function's lists of metadata attachments.
    pub struct TagList;
}

/// Where an instruction stands. All `NONE` for parameters and constants.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub block: Block,
    pub prev: Value,
    pub next: Value,
}

/// What is known of an instruction besides its meaning.
#[derive(Clone, Copy, Debug, Default)]
pub struct Notes {
    pub origin: Origin,
    pub loc: Loc,
    pub tags: TagList,
}

/// A decoded `DILocation`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    pub line: u32,
    pub column: u32,
    pub scope: Meta,
    /// The `DILocation` node of the call that this was inlined into.
    pub inlined_at: Meta,
}

define_store! {
    pub struct Values[Value] of ValueRow {
        op: Opcode,
        ty: Type,
        flags: Flags,
        args: Span,
        imm: u64,
        place: Place,
        notes: Notes,
    }
}

define_store! {
    pub struct Blocks[Block] of BlockRow {
        first: Value,
        last: Value,
        /// The terminator's targets, in `block_lists`, repeats included.
        succs: Span,
        /// What `blockaddress` calls this block; `NONE` unless its address is taken.
        label: Name,
        origin: Origin,
    }
}

/// A function body, or the constants of one initializer. Workers reuse one for many functions.
#[derive(Clone, Default)]
pub struct Function {
    /// The global that this is the body of.
    pub id: GlobalId,
    pub values: Values,
    pub blocks: Blocks,
    pub params: Vec<Value>,
    /// The function's own metadata attachments, `!dbg` included.
    pub attachments: Vec<Tag>,
    /// The blocks in their printed order; the entry is first.
    pub layout: Vec<Block>,
    pub operands: Pool<Value>,
    pub block_lists: Pool<Block>,
    pub bytes: Pool<u8>,
    /// Names from the input, in `bytes`, when the reader was asked to keep them.
    pub value_names: Vec<(Value, Span)>,
    pub block_names: Vec<(Block, Span)>,
    pub(crate) locations: Vec<Location>,
    pub(crate) tag_lists: Vec<Span>,
    pub(crate) tags: Pool<Tag>,
    pub(crate) constants: HashTable<Value>,
}

impl Function {
    /// Empties the function, in time proportional to its last use.
    pub fn reset(&mut self, id: GlobalId) {
        self.id = id;
        if self.constants.capacity() > 64 + 16 * self.values.bound() {
            self.constants = HashTable::new();
        }
        self.constants.clear();
        self.values.reset();
        self.blocks.reset();
        self.params.clear();
        self.attachments.clear();
        self.layout.clear();
        self.operands.clear();
        self.block_lists.clear();
        self.bytes.clear();
        self.value_names.clear();
        self.block_names.clear();
        self.locations.clear();
        self.tag_lists.clear();
        self.tags.clear();
    }

    #[inline]
    pub fn op(&self, value: Value) -> Opcode {
        self.values.op[value]
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values.ty[value]
    }

    #[inline]
    pub fn flags(&self, value: Value) -> Flags {
        self.values.flags[value]
    }

    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        &self.operands[self.values.args[value]]
    }

    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        &mut self.operands[self.values.args[value]]
    }

    /// The immediate, as the type that [`Opcode`] documents.
    #[inline]
    pub fn imm<T: Immediate>(&self, value: Value) -> T {
        T::unpack(self.values.imm[value])
    }

    /// `NONE` for parameters and constants.
    #[inline]
    pub fn block_of(&self, value: Value) -> Block {
        self.values.place[value].block
    }

    #[inline]
    pub fn origin(&self, value: Value) -> Origin {
        self.values.notes[value].origin
    }

    #[inline]
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        std::iter::successors(self.blocks.first[block].get(), |&inst| {
            self.values.place[inst].next.get()
        })
    }

    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        self.insts(block).take_while(|&inst| self.op(inst) == Opcode::Phi)
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.blocks.last[block]
    }

    #[inline]
    pub fn succs(&self, block: Block) -> &[Block] {
        &self.block_lists[self.blocks.succs[block]]
    }

    /// The blocks that a phi's operands come from.
    #[inline]
    pub fn incoming_blocks(&self, phi: Value) -> &[Block] {
        &self.block_lists[self.imm::<Span>(phi)]
    }

    /// The intrinsic that a call-like instruction calls.
    #[inline]
    pub fn intrinsic(&self, inst: Value) -> Option<Intrinsic> {
        let callee = *self.args(inst).first().filter(|_| self.op(inst).is_call())?;
        (self.op(callee) == Opcode::Intrinsic).then(|| self.imm::<IntrinsicRef>(callee).id)
    }

    #[inline]
    pub fn location(&self, loc: Loc) -> Option<&Location> {
        self.locations.get((loc.0 as usize).wrapping_sub(1))
    }

    #[inline]
    pub fn add_location(&mut self, location: Location) -> Loc {
        self.locations.push(location);
        Loc(self.locations.len() as u32)
    }

    /// An instruction's metadata attachments, `!dbg` aside.
    #[inline]
    pub fn tags(&self, inst: Value) -> &[Tag] {
        let list = self.values.notes[inst].tags.0 as usize;
        self.tag_lists.get(list.wrapping_sub(1)).map_or(&[], |&list| &self.tags[list])
    }

    #[inline]
    pub fn tag(&self, inst: Value, kind: Name) -> Option<Meta> {
        self.tags(inst).iter().find(|tag| tag.kind == kind).map(|tag| tag.node)
    }

    #[inline]
    pub fn add_tags(&mut self, tags: &[Tag]) -> TagList {
        self.tag_lists.push(self.tags.add(tags));
        TagList(self.tag_lists.len() as u32)
    }

    pub(crate) fn add_param(&mut self, ty: Type) -> Value {
        let imm = self.params.len() as u64;
        let param =
            self.values.push(ValueRow { op: Opcode::Param, ty, imm, ..ValueRow::default() });
        self.params.push(param);
        param
    }

    /// A new empty block, which is not yet in the layout.
    #[inline]
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockRow::default())
    }

    /// Links an instruction that is in no block just before `next`.
    #[inline]
    pub fn insert_before(&mut self, next: Value, inst: Value) {
        let Place { block, prev, .. } = self.values.place[next];
        self.values.place[inst] = Place { block, prev, next };
        self.values.place[next].prev = inst;
        match prev.get() {
            Some(prev) => self.values.place[prev].next = inst,
            None => self.blocks.first[block] = inst,
        }
    }

    /// Links an instruction that is in no block to the end of `block`.
    #[inline]
    pub fn append(&mut self, block: Block, inst: Value) {
        let prev = std::mem::replace(&mut self.blocks.last[block], inst);
        self.values.place[inst] = Place { block, prev, next: Value::NONE };
        match prev.get() {
            Some(prev) => self.values.place[prev].next = inst,
            None => self.blocks.first[block] = inst,
        }
    }
}
