//! A body at rest: one run of words, at about a third of a [`Function`]'s size.
//!
//! Packing drops whatever is dead, and numbers the rest densely: parameters, then instructions
//! block by block, then constants, each after its operands. Links and tables are left out, and
//! unpacking makes them again.

use crate::analysis::Cfg;
use crate::store::{Column, Id, Span};
use crate::{
    Block, BlockRow, Flags, Function, GlobalId, Loc, Location, Meta, Name, Notes, Opcode, Origin,
    Place, Tag, TagList, Type, Value, ValueRow,
};

/// How many fields of a value are left out when they are zero.
const OPTIONAL: usize = 6;
/// A value's first word has its opcode, a bit for each of those fields, and its operand count.
const COUNT_SHIFT: usize = 8 + OPTIONAL;
/// From this count on, it follows in a word of its own.
const LONG: u32 = u32::MAX >> COUNT_SHIFT;

pub struct Packed {
    id: GlobalId,
    words: Box<[u32]>,
    bytes: Box<[u8]>,
}

/// A worker's memory for packing.
#[derive(Default)]
pub struct Packer {
    words: Vec<u32>,
    bytes: Vec<u8>,
    order: Vec<Block>,
    blocks: Column<Block, Block>,
    values: Numbering<Value>,
    first_constant: usize,
    locations: Numbering<Loc>,
    /// Each with a value that has it.
    tag_lists: Numbering<TagList, Value>,
    pending: Vec<Value>,
}

/// New numbers from 1, in the order in which they are asked for.
#[derive(Default)]
struct Numbering<K, T = K> {
    numbers: Column<K, u32>,
    members: Vec<T>,
}

impl<K: Id, T> Numbering<K, T> {
    fn reset(&mut self, bound: usize) {
        self.numbers.refill(bound, 0);
        self.members.clear();
    }

    #[inline]
    fn add(&mut self, id: K, member: T) -> u32 {
        self.members.push(member);
        self.numbers[id] = self.members.len() as u32;
        self.numbers[id]
    }

    /// `NONE` keeps its number.
    #[inline]
    fn number(&mut self, id: K, member: T) -> u32 {
        match self.numbers[id] {
            0 if id.index() != 0 => self.add(id, member),
            known => known,
        }
    }
}

impl Packer {
    /// With `sorted_by`, the blocks come back in its reverse postorder. A use of an instruction
    /// that is in no block becomes poison, which is the only thing that is added to `function`.
    pub fn pack(&mut self, function: &mut Function, sorted_by: Option<&Cfg>) -> Packed {
        let is_sorted = |&block: &Block| sorted_by.is_some_and(|cfg| cfg.is_reachable(block));
        self.order.clear();
        self.order.extend(sorted_by.map_or(&[][..], Cfg::order));
        self.order.extend(function.layout.iter().filter(|block| !is_sorted(block)));
        self.number(function);
        let function = &*function;
        self.words.clear();
        self.bytes.clear();
        self.put_tags(&function.attachments);
        self.put_list(function.params.iter().map(|&param| function.ty(param).to_bits()));
        self.words.push(self.order.len() as u32);
        let mut next = function.params.len();
        for index in 0..self.order.len() {
            let block = self.order[index];
            let end = self.values.numbers[function.terminator(block)];
            let (label, origin) = (function.blocks.label[block], function.blocks.origin[block]);
            self.words.extend([label.0, origin.0, end, function.succs(block).len() as u32]);
            self.put_blocks(function.succs(block));
            (next..end as usize).for_each(|at| self.put_value(function, self.values.members[at]));
            next = end as usize;
        }
        self.words.push(self.constants().len() as u32);
        for at in next..self.values.members.len() {
            self.put_value(function, self.values.members[at]);
        }
        self.put_notes(function);
        self.put_names(function);
        // So that the last value's optional fields can be read without a test.
        self.words.extend([0; OPTIONAL]);
        Packed { id: function.id, words: self.words[..].into(), bytes: self.bytes[..].into() }
    }

    /// Those that the last function uses, by their ids there, each after its operands.
    pub fn constants(&self) -> &[Value] {
        &self.values.members[self.first_constant..]
    }

    fn number(&mut self, function: &mut Function) {
        self.blocks.refill(function.blocks.bound(), Block::NONE);
        self.values.reset(function.values.bound());
        self.locations.reset(function.locations.len() + 1);
        self.tag_lists.reset(function.tag_lists.len() + 1);
        function.params.iter().for_each(|&param| _ = self.values.add(param, param));
        for (number, &block) in (1..).zip(&self.order) {
            self.blocks[block] = Block(number);
            function.insts(block).for_each(|inst| _ = self.values.add(inst, inst));
        }
        self.first_constant = self.values.members.len();
        for at in function.params.len()..self.first_constant {
            for operand in function.values.args[self.values.members[at]].range() {
                let value = function.operands.as_slice()[operand];
                if self.values.numbers[value] == 0 {
                    self.number_constant(function, value);
                }
            }
        }
    }

    fn number_constant(&mut self, function: &mut Function, value: Value) {
        let mut root = value;
        if !function.is_constant(value) {
            root = function.literal(Opcode::Poison, function.ty(value), 0);
            self.values.numbers.grow(function.values.bound(), 0);
        }
        self.pending.push(root);
        while let Some(&constant) = self.pending.last() {
            let (numbers, waiting) = (&self.values.numbers, self.pending.len());
            self.pending.extend(function.args(constant).iter().filter(|&&arg| numbers[arg] == 0));
            if self.pending.len() == waiting {
                self.pending.pop();
                self.values.number(constant, constant);
            }
        }
        self.values.numbers[value] = self.values.numbers[root];
    }

    #[inline]
    fn put_value(&mut self, function: &Function, value: Value) {
        let ValueRow { op, ty, flags, mut imm, notes, .. } = function.values.row(value);
        let args = function.args(value);
        if op == Opcode::Bytes {
            imm = self.add_bytes(function.bytes_of(value)).to_bits();
        } else if op == Opcode::Phi {
            imm = 0;
        }
        let (loc, tags) =
            (self.locations.number(notes.loc, notes.loc), self.tag_lists.number(notes.tags, value));
        let optional = [flags.bits(), imm as u32, (imm >> 32) as u32, notes.origin.0, loc, tags];
        let (mut row, mut len) = ([ty.to_bits(); 2 + OPTIONAL], 2);
        row[0] = op as u32 | (args.len() as u32).min(LONG) << COUNT_SHIFT;
        for (bit, field) in (8..).zip(optional) {
            row[len] = field;
            row[0] |= u32::from(field != 0) << bit;
            len += usize::from(field != 0);
        }
        // A copy of constant size needs no call.
        let end = self.words.len() + len;
        self.words.extend_from_slice(&row);
        self.words.truncate(end);
        if args.len() >= LONG as usize {
            self.words.push(args.len() as u32);
        }
        self.words.extend(args.iter().map(|&arg| self.values.numbers[arg]));
        if op == Opcode::Phi {
            self.put_blocks(function.incoming_blocks(value));
        }
    }

    fn put_notes(&mut self, function: &Function) {
        self.words.push(self.locations.members.len() as u32);
        for location in self.locations.members.iter().filter_map(|&loc| function.location(loc)) {
            let Location { line, column, scope, inlined_at } = *location;
            self.words.extend([line, column, scope.0, inlined_at.0]);
        }
        self.words.push(self.tag_lists.members.len() as u32);
        for index in 0..self.tag_lists.members.len() {
            self.put_tags(function.tags(self.tag_lists.members[index]));
        }
    }

    /// Each list ends with a zero.
    fn put_names(&mut self, function: &Function) {
        for &(value, name) in function.value_names.iter().filter(|it| !function.is_constant(it.0)) {
            let number = self.values.numbers[value];
            if number as usize <= self.first_constant {
                self.put_name(number, &function.bytes[name]);
            }
        }
        self.words.push(0);
        for &(block, name) in &function.block_names {
            self.put_name(self.blocks[block].0, &function.bytes[name]);
        }
        self.words.push(0);
    }

    fn put_name(&mut self, number: u32, name: &[u8]) {
        if number != 0 {
            let Span { start, len } = self.add_bytes(name);
            self.words.extend([number, start, len]);
        }
    }

    fn put_tags(&mut self, tags: &[Tag]) {
        self.words.push(tags.len() as u32);
        tags.iter().for_each(|tag| self.words.extend([tag.kind.0, tag.node.0]));
    }

    fn put_blocks(&mut self, blocks: &[Block]) {
        self.words.extend(blocks.iter().map(|&block| self.blocks[block].0));
    }

    fn put_list(&mut self, items: impl ExactSizeIterator<Item = u32>) {
        self.words.push(items.len() as u32);
        self.words.extend(items);
    }

    fn add_bytes(&mut self, bytes: &[u8]) -> Span {
        self.bytes.extend_from_slice(bytes);
        Span::between(self.bytes.len() - bytes.len(), self.bytes.len())
    }
}

impl Packed {
    /// Replaces the content of `function`.
    pub fn unpack(&self, function: &mut Function) {
        let mut words = Words(&self.words);
        function.reset(self.id);
        function.bytes.add(&self.bytes);
        function.attachments.extend(words.tags());
        for &ty in words.list(1) {
            function.add_param(Type::from_bits(ty));
        }
        for block in (1..=words.next()).map(Block) {
            let [label, origin, last] = words.array();
            let (first, last) = (Value::from_index(function.values.bound()), Value(last));
            let succs = function.block_lists.collect(words.list(1).iter().copied().map(Block));
            let (label, origin) = (Name(label), Origin(origin));
            function.blocks.push(BlockRow { first, last, succs, label, origin });
            function.layout.push(block);
            for inst in first.0..=last.0 {
                let prev = if inst == first.0 { Value::NONE } else { Value(inst - 1) };
                let next = if inst == last.0 { Value::NONE } else { Value(inst + 1) };
                words.value(function, Place { block, prev, next });
            }
        }
        for _ in 0..words.next() {
            let constant = words.value(function, Place::default());
            function.remember_constant(constant);
        }
        for &[line, column, scope, inlined_at] in words.list(4).as_chunks().0 {
            let (scope, inlined_at) = (Meta(scope), Meta(inlined_at));
            function.add_location(Location { line, column, scope, inlined_at });
        }
        for _ in 0..words.next() {
            let list = function.tags.collect(words.tags());
            function.tag_lists.push(list);
        }
        function.value_names.extend(words.names());
        function.block_names.extend(words.names());
    }
}

/// Those that are still to be read.
struct Words<'a>(&'a [u32]);

impl<'a> Words<'a> {
    #[inline]
    fn take(&mut self, count: usize) -> &'a [u32] {
        let taken;
        (taken, self.0) = self.0.split_at(count);
        taken
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> [u32; N] {
        self.take(N).try_into().expect("as many as were taken")
    }

    #[inline]
    fn next(&mut self) -> u32 {
        self.take(1)[0]
    }

    /// A count, and that many items of `width` words.
    #[inline]
    fn list(&mut self, width: usize) -> &'a [u32] {
        let count = self.next() as usize;
        self.take(count * width)
    }

    fn tags(&mut self) -> impl Iterator<Item = Tag> + use<'a> {
        let pairs = self.list(2).as_chunks().0.iter();
        pairs.map(|&[kind, node]| Tag { kind: Name(kind), node: Meta(node) })
    }

    fn names<K: Id>(&mut self) -> impl Iterator<Item = (K, Span)> {
        std::iter::from_fn(|| {
            let number = Some(self.next()).filter(|&number| number != 0)?;
            let [start, len] = self.array();
            Some((K::from_index(number as usize), Span { start, len }))
        })
    }

    #[inline]
    fn value(&mut self, function: &mut Function, place: Place) -> Value {
        let [head, ty] = self.array();
        let (ahead, mut len) = (&self.0[..OPTIONAL], 0);
        let [flags, low, high, origin, loc, tags]: [u32; OPTIONAL] = std::array::from_fn(|index| {
            let is_there = head >> (8 + index) & 1;
            let field = ahead[len] * is_there;
            len += is_there as usize;
            field
        });
        self.take(len);
        let count = if head >> COUNT_SHIFT == LONG { self.next() } else { head >> COUNT_SHIFT };
        let args = function.operands.collect(self.take(count as usize).iter().copied().map(Value));
        let op = Opcode::ALL[usize::from(head as u8)];
        let mut imm = u64::from(high) << 32 | u64::from(low);
        if op == Opcode::Phi {
            let blocks = self.take(count as usize).iter().copied().map(Block);
            imm = function.block_lists.collect(blocks).to_bits();
        }
        let (ty, flags) = (Type::from_bits(ty), Flags::from_bits_retain(flags));
        let notes = Notes { origin: Origin(origin), loc: Loc(loc), tags: TagList(tags) };
        function.values.push(ValueRow { op, ty, flags, args, imm, place, notes })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::print::Dumper;
    use crate::read::read_module;
    use crate::{DataLayout, ReadOptions, ReadScratch};

    /// The text of each function, before and after.
    fn repack(source: String, change: impl Fn(&mut Function)) -> Vec<[String; 2]> {
        let data_layout = |_: &_| DataLayout::parse("e-i64:64");
        let options = ReadOptions { data_layout: &data_layout, keep_names: true };
        let module = read_module(Arc::new(source), &options).unwrap();
        let (mut packer, mut scratch) = (Packer::default(), ReadScratch::default());
        let (mut function, mut copy) = (Function::default(), Function::default());
        let bodies = (module.globals.iter())
            .filter(|(_, it)| it.kind == crate::GlobalKind::Function && it.definition.is_some());
        let texts = bodies.map(|(id, _)| {
            module.read_body(id, &mut function, &mut scratch).unwrap();
            let before = Dumper::new(&module).text(&function);
            change(&mut function);
            packer.pack(&mut function, None).unpack(&mut copy);
            [before, Dumper::new(&module).text(&copy)]
        });
        texts.collect()
    }

    #[test]
    fn a_body_comes_back_as_it_was() {
        let lanes = vec!["ptr @wide"; LONG as usize].join(", ");
        let wide = format!(
            "define void @wide(ptr %p) {{ store [{LONG} x ptr] [{lanes}], ptr %p ret void }}"
        );
        let samples = [
            include_str!("../tests/input/instructions.ll").into(),
            include_str!("../tests/input/debug.ll").into(),
            wide,
        ];
        for texts in samples.map(|sample| repack(sample, |_| {})) {
            assert!(!texts.is_empty());
            texts.iter().for_each(|[before, after]| assert_eq!(before, after));
        }
    }

    #[test]
    fn a_use_of_what_is_left_out_becomes_poison() {
        let source = "define i8 @f(i8 %x) {
            entry: %sum = add i8 %gone, poison
                   ret i8 %sum
            dead:  %gone = add i8 %x, 1
                   ret i8 %gone
        }";
        let [_, after] = &repack(source.into(), |function| function.layout.truncate(1))[0];
        assert!(
            after.contains("%sum = add i8 poison, poison") && !after.contains("gone"),
            "{after}"
        );
    }
}
