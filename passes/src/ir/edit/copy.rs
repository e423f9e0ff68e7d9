//! Copying a body into another function, to inline it.

use smallvec::SmallVec;
use stoac_ir::store::{Column, Span};
use stoac_ir::{Block, Function, Loc, Location, Opcode, TagList, Value};

use super::Editor;

/// What the values and blocks of the source are in the copy.
#[derive(Default)]
pub struct Copier {
    pub values: Column<Value, Value>,
    pub blocks: Column<Block, Block>,
    locations: Vec<Loc>,
    tag_lists: Vec<TagList>,
    /// The copied instructions. Until `finish`, their operands are those of the source.
    copies: Vec<Value>,
    pending: Vec<Value>,
}

impl Copier {
    pub fn start(&mut self, from: &Function) {
        self.values.refill(from.values.bound(), Value::NONE);
        self.blocks.refill(from.blocks.bound(), Block::NONE);
        self.locations.clear();
        self.tag_lists.clear();
        self.copies.clear();
    }

    /// Appends a copy of `inst` to `block`. A phi's blocks are still those of the source.
    #[inline]
    pub fn import(
        &mut self,
        from: &Function,
        inst: Value,
        to: &mut Editor,
        block: Block,
        relocate: impl FnOnce(Location) -> Location,
    ) -> Value {
        let mut row = from.values.row(inst);
        to.has_debug_records |= row.op.is_debug();
        row.args = to.operands.add(from.args(inst));
        if row.op == Opcode::Phi {
            row.imm = to.block_lists.add(from.incoming_blocks(inst)).to_bits();
        }
        if let Some(&location) = from.location(row.notes.loc) {
            let copy = || to.add_location(relocate(location));
            row.notes.loc = remembered(&mut self.locations, row.notes.loc.0, copy);
        }
        if row.notes.tags.is_some() {
            let copy = || to.add_tags(from.tags(inst));
            row.notes.tags = remembered(&mut self.tag_lists, row.notes.tags.0, copy);
        }
        let copy = to.values.push(row);
        to.append(block, copy);
        self.values[inst] = copy;
        self.copies.push(copy);
        copy
    }

    /// Gives the copies their operands.
    pub fn finish(&mut self, from: &Function, to: &mut Function) {
        for index in 0..self.copies.len() {
            let copy = self.copies[index];
            for at in to.values.args[copy].range() {
                let value = self.value(from, to.operands.as_slice()[at], to);
                to.operands.as_mut_slice()[at] = value;
            }
        }
    }

    /// The copy of a value. Constants are copied when they are first wanted, and an instruction
    /// that was left out is poison.
    #[inline]
    pub fn value(&mut self, from: &Function, value: Value, to: &mut Function) -> Value {
        self.values[value].get().unwrap_or_else(|| self.constant(from, value, to))
    }

    fn constant(&mut self, from: &Function, root: Value, to: &mut Function) -> Value {
        if !from.is_constant(root) {
            return to.literal(Opcode::Poison, from.ty(root), 0);
        }
        self.pending.push(root);
        while let Some(&constant) = self.pending.last() {
            let (args, waiting) = (from.args(constant), self.pending.len());
            self.pending.extend(args.iter().filter(|&&arg| self.values[arg].is_none()));
            if self.pending.len() > waiting {
                continue;
            }
            self.pending.pop();
            let (op, ty, imm) = (from.op(constant), from.ty(constant), from.imm::<u64>(constant));
            self.values[constant] = if op == Opcode::Bytes {
                to.const_bytes(ty, &from.bytes[Span::from_bits(imm)])
            } else {
                let args: SmallVec<[Value; 4]> = args.iter().map(|&arg| self.values[arg]).collect();
                to.constant(op, ty, from.flags(constant), &args, imm)
            };
        }
        self.values[root]
    }
}

#[inline]
fn remembered<T: Copy + Default + Eq>(known: &mut Vec<T>, id: u32, make: impl FnOnce() -> T) -> T {
    let index = id as usize;
    if known.len() <= index {
        known.resize(index + 1, T::default());
    }
    if known[index] == T::default() {
        known[index] = make();
    }
    known[index]
}
