//! The one walk over a function's layout, for bytes and for text. It decides what falls through,
//! and notes the positions that the module's tables need.

use smallvec::SmallVec;
use stoac_ir::machine::{FrameEvent, Inst, MachineFunction, Opcode, Traits};
use stoac_ir::store::Column;
use stoac_ir::{Align, Block, Loc};

use super::{Buffer, CallSite, EncodedFunction, Jump, JumpForm, Landing, Listing, Position};

/// Jumps in order, each with the index of the successor that it goes to.
pub(crate) type Jumps = SmallVec<[(Jump, usize); 2]>;

/// What this layer needs of an instruction set.
pub(crate) trait Emitter {
    const FUNCTION_ALIGN: Align;
    /// The encodings of each [`Jump::kind`], by rising size and reach.
    const JUMP_FORMS: &'static [&'static [JumpForm]];
    /// Otherwise text must say which form each jump has.
    const ASSEMBLER_RELAXES: bool = true;
    const ALWAYS: Jump;
    /// An instruction that traps, as bytes and as text.
    const TRAP: (&'static [u8], &'static str);

    /// If `inst` is a conditional branch: jumps that leave only the way to successor `last`.
    fn conditional(&self, function: &MachineFunction, inst: Inst, last: usize) -> Option<Jumps>;

    /// Gets target instructions, copies, spills and reloads, and no conditional branch.
    fn encode_inst(&self, function: &MachineFunction, inst: Inst, buffer: &mut Buffer);
    fn print_inst(&self, function: &MachineFunction, inst: Inst, listing: &mut Listing);

    /// `distance` is from the jump's first byte, and within the form's reach.
    fn encode_jump(&self, jump: Jump, form: usize, distance: i32, out: &mut Vec<u8>);
    fn print_jump(&self, jump: Jump, target: Position, listing: &mut Listing);

    /// Appends `bytes` of code that does nothing.
    fn pad(&self, bytes: usize, out: &mut Vec<u8>);
}

/// Where the walk's findings go. A block's position is its number.
pub(super) trait Writer<E: Emitter> {
    fn block(&mut self, block: Block, align: Align);
    /// A new position, after all that was written.
    fn mark(&mut self) -> Position;
    fn inst(&mut self, emitter: &E, function: &MachineFunction, inst: Inst);
    fn jump(&mut self, emitter: &E, jump: Jump, target: Block);
    fn event(&mut self, event: FrameEvent);
    fn trap(&mut self);
    /// A run of inline assembly.
    fn verbatim(&mut self, align: Align, code: &[u8]);
}

/// Gives everything but the code, its relocations and its frame events.
pub(super) fn walk<E: Emitter>(
    emitter: &E,
    function: &MachineFunction,
    watched: &[u32],
    writer: &mut impl Writer<E>,
) -> EncodedFunction {
    let result = EncodedFunction { align: E::FUNCTION_ALIGN, ..tables(function) };
    let mut walk = Walk {
        emitter,
        function,
        writer,
        result,
        watched,
        count: 0,
        loc: Loc::NONE,
        leaving: false,
    };
    for (index, &block) in function.layout.iter().enumerate() {
        walk.block(block, function.layout.get(index + 1).copied());
    }
    walk.step();
    walk.result
}

fn tables(function: &MachineFunction) -> EncodedFunction {
    let mut result = EncodedFunction {
        id: function.id,
        constants: function.constants.clone(),
        exceptions: function.exceptions.clone(),
        ..EncodedFunction::default()
    };
    if function.labels.is_empty() && function.jump_tables.is_empty() {
        return result;
    }
    // Control never reaches a block that has left the layout, so any position serves for it.
    let mut position = Column::<Block, _>::filled(function.blocks.bound(), function.layout[0].0);
    for &block in &function.layout {
        position[block] = block.0;
    }
    result.labels.extend(function.labels.iter().map(|&(name, block)| (name, position[block])));
    result.jump_tables.extend(function.jump_tables.iter().map(|table| {
        let succs = function.succs_of(table.block);
        table.entries.iter().map(|&entry| position[succs[entry as usize]]).collect()
    }));
    result
}

struct Walk<'a, E, W> {
    emitter: &'a E,
    function: &'a MachineFunction,
    writer: &'a mut W,
    result: EncodedFunction,
    /// Those that are still to come.
    watched: &'a [u32],
    /// How many instructions have been passed.
    count: u32,
    loc: Loc,
    /// An epilogue has begun. It ends with its block, whatever the layout puts next.
    leaving: bool,
}

impl<E: Emitter, W: Writer<E>> Walk<'_, E, W> {
    fn block(&mut self, block: Block, next: Option<Block>) {
        let function = self.function;
        if std::mem::take(&mut self.leaving) {
            self.writer.event(FrameEvent::Resumed);
        }
        let align = function.blocks.align[block];
        self.result.align = self.result.align.max(align);
        self.writer.block(block, align);
        let (&terminator, body) = function.insts_of(block).split_last().expect("a terminator");
        if self.loc.is_some() {
            // Code without a location must not pass for a part of whatever block lies before it.
            body.iter()
                .find(|&&it| function.insts.loc[it].is_some())
                .inspect(|&&it| self.locate(it));
        }
        for &inst in body {
            self.step();
            match function.insts.head[inst].opcode {
                Opcode::UNDEF | Opcode::RECEIVE => {}
                Opcode::FRAME_EVENT => {
                    let event = function.frame.events[function.insts.imm[inst] as usize];
                    self.leaving |= event == FrameEvent::Leaving;
                    self.writer.event(event);
                }
                Opcode::ASSEMBLY => self.assembly(inst),
                _ => self.inst(inst, None),
            }
        }
        self.step();
        self.terminator(block, terminator, next);
    }

    /// Counts the next instruction, and notes its position if it is watched.
    #[inline]
    fn step(&mut self) {
        if self.watched.first() == Some(&self.count) {
            self.watched = &self.watched[1..];
            self.result.watched.push(self.writer.mark());
        }
        self.count += 1;
    }

    #[inline(always)]
    fn inst(&mut self, inst: Inst, landing: Option<Landing>) {
        let function = self.function;
        self.locate(inst);
        let is_site = function.exceptions.personality.is_some()
            && function.insts.head[inst].traits.contains(Traits::CALL);
        let start = is_site.then(|| self.writer.mark());
        self.writer.inst(self.emitter, function, inst);
        if let Some(start) = start {
            self.result.call_sites.push(CallSite { start, end: self.writer.mark(), landing });
        }
    }

    /// Keeps the encoder from being inlined a second time.
    #[inline(never)]
    fn last_inst(&mut self, inst: Inst, landing: Option<Landing>) {
        self.inst(inst, landing);
    }

    fn assembly(&mut self, inst: Inst) {
        self.locate(inst);
        for (align, code) in &self.function.assemblies[self.function.insts.imm[inst] as usize].code
        {
            self.result.align = self.result.align.max(*align);
            self.writer.verbatim(*align, code);
        }
    }

    #[inline]
    fn locate(&mut self, inst: Inst) {
        let loc = self.function.insts.loc[inst];
        if loc != self.loc && loc.is_some() {
            self.loc = loc;
            self.result.locations.push((self.writer.mark(), loc));
        }
    }

    fn terminator(&mut self, block: Block, inst: Inst, next: Option<Block>) {
        let function = self.function;
        let (head, succs) = (function.insts.head[inst], function.succs_of(block));
        let rest = match head.opcode {
            Opcode::JUMP => succs[0],
            // A label or a return address at the very end would belong to the next function.
            Opcode::UNREACHABLE if next.is_none() => return self.writer.trap(),
            Opcode::UNREACHABLE => return,
            Opcode::ASSEMBLY => {
                self.assembly(inst);
                succs[0]
            }
            _ if head.traits.contains(Traits::CALL) => {
                let handler = function.insts.imm[inst] as u32;
                self.last_inst(inst, Some(Landing { pad: succs[1].0, handler }));
                succs[0]
            }
            _ => match self.conditional(block, inst, next) {
                Some(rest) => rest,
                None => return self.last_inst(inst, None),
            },
        };
        if Some(rest) != next {
            self.locate(inst);
            self.writer.jump(self.emitter, E::ALWAYS, rest);
        }
    }

    /// Writes the conditional jumps of a branch, and gives the successor that is left.
    fn conditional(&mut self, block: Block, inst: Inst, next: Option<Block>) -> Option<Block> {
        let succs = self.function.succs_of(block);
        let last = succs.iter().take(2).position(|&succ| Some(succ) == next).unwrap_or_else(|| {
            usize::from(matches!(self.function.weights_of(block), [yes, no] if yes >= no))
        });
        let jumps = self.emitter.conditional(self.function, inst, last)?;
        if succs.first() != succs.last() {
            self.locate(inst);
            for (jump, succ) in jumps {
                self.writer.jump(self.emitter, jump, succs[succ]);
            }
        }
        Some(succs[last])
    }
}
