//! A function as machine code. Instructions are written once, without jumps and padding, and are
//! copied to their final places when relaxation has sized those.

use stoac_ir::machine::{FrameEvent, Inst, MachineFunction};
use stoac_ir::profile::{Counter, Profile};
use stoac_ir::{Align, Block, Error, Result};

use super::relax::{Filler, Mark, Relaxation, Site};
use super::walk::{Writer, walk};
use super::{Emitter, EncodedFunction, Jump, Position, Relocation};

/// A worker's memory for encoding, reused from one function to the next.
#[derive(Default)]
pub struct Scratch(Buffer);

#[derive(Default)]
pub(crate) struct Buffer {
    pub bytes: Vec<u8>,
    /// With offsets into `bytes`.
    pub relocations: Vec<Relocation>,
    relaxation: Relaxation,
    events: Vec<(Position, FrameEvent)>,
    instructions: usize,
}

pub(crate) fn encode<E: Emitter>(
    emitter: &E,
    function: &MachineFunction,
    watched: &[u32],
    Scratch(buffer): &mut Scratch,
    profile: &mut Profile,
) -> Result<EncodedFunction> {
    buffer.reset(function.blocks.bound());
    let mut result = walk(emitter, function, watched, buffer);
    let reaches = buffer.relaxation.run(E::JUMP_FORMS);
    let relaxation = &buffer.relaxation;
    let size = buffer.bytes.len() as u64 + relaxation.growth(relaxation.sites.len());
    if !reaches || i32::try_from(size).is_err() {
        return Err(Error::unsupported(format_args!("a function of {size} bytes of code")));
    }
    // Unwind data will follow the code, and should not make it move.
    let unwind_room = 32 + 4 * buffer.events.len() + 8 * result.call_sites.len();
    result.bytes.reserve_exact(size as usize + unwind_room);
    let relaxed = buffer.fill_sites(emitter, &mut result.bytes);
    result.relocations = buffer.moved_relocations();
    result.frame_events = buffer.events.clone();
    result.map_positions(|mark| relaxation.offset(mark) as Position);
    profile.count(Counter::MachineInstructions, buffer.instructions);
    profile.count(Counter::BranchesRelaxed, relaxed);
    Ok(result)
}

/// The form of each jump, in code order.
pub(super) fn jump_forms<E: Emitter>(emitter: &E, function: &MachineFunction) -> Vec<u8> {
    let mut buffer = Buffer::default();
    buffer.reset(function.blocks.bound());
    walk(emitter, function, &[], &mut buffer);
    // If some jump has no form that reaches, the assembler says so.
    buffer.relaxation.run(E::JUMP_FORMS);
    let forms = buffer.relaxation.sites.iter().filter_map(|site| match site.filler {
        Filler::Jump { form, .. } => Some(form),
        Filler::Padding(_) => None,
    });
    forms.collect()
}

impl Buffer {
    fn reset(&mut self, blocks: usize) {
        self.bytes.clear();
        self.relocations.clear();
        self.relaxation.sites.clear();
        self.relaxation.marks.clear();
        self.relaxation.marks.resize(blocks, Mark::default());
        self.events.clear();
        self.instructions = 0;
    }

    #[inline]
    fn here(&self) -> Mark {
        Mark { offset: self.bytes.len() as u32, sites: self.relaxation.sites.len() as u32 }
    }

    #[inline]
    fn new_mark(&mut self) -> Position {
        let mark = self.here();
        self.relaxation.marks.push(mark);
        self.relaxation.marks.len() as Position - 1
    }

    #[inline]
    fn add_site(&mut self, filler: Filler) {
        self.relaxation.sites.push(Site { offset: self.bytes.len() as u32, filler });
    }

    /// Writes the final code, and counts the jumps that needed a longer form.
    fn fill_sites(&self, emitter: &impl Emitter, out: &mut Vec<u8>) -> usize {
        let relaxation = &self.relaxation;
        let (mut copied, mut relaxed) = (0, 0);
        for (index, site) in relaxation.sites.iter().enumerate() {
            out.extend_from_slice(&self.bytes[copied..site.offset as usize]);
            copied = site.offset as usize;
            let end = copied + relaxation.growth(index + 1) as usize;
            match site.filler {
                Filler::Padding(_) => emitter.pad(end - out.len(), out),
                Filler::Jump { jump, target, form } => {
                    let distance = relaxation.distance(index, target) as i32;
                    emitter.encode_jump(jump, form.into(), distance, out);
                    relaxed += usize::from(form > 0);
                }
            }
            debug_assert_eq!(out.len(), end);
        }
        out.extend_from_slice(&self.bytes[copied..]);
        relaxed
    }

    fn moved_relocations(&self) -> Vec<Relocation> {
        let (sites, mut before) = (&self.relaxation.sites, 0);
        let moved = self.relocations.iter().map(|&relocation| {
            while sites.get(before).is_some_and(|site| site.offset <= relocation.offset) {
                before += 1;
            }
            let offset = relocation.offset + self.relaxation.growth(before) as u32;
            Relocation { offset, ..relocation }
        });
        moved.collect()
    }
}

impl<E: Emitter> Writer<E> for Buffer {
    #[inline]
    fn block(&mut self, block: Block, align: Align) {
        if align > Align::ONE {
            self.add_site(Filler::Padding(align));
        }
        self.relaxation.marks[block.0 as usize] = self.here();
    }

    #[inline]
    fn mark(&mut self) -> Position {
        self.new_mark()
    }

    #[inline(always)]
    fn inst(&mut self, emitter: &E, function: &MachineFunction, inst: Inst) {
        self.instructions += 1;
        emitter.encode_inst(function, inst, self);
    }

    #[inline]
    fn jump(&mut self, _: &E, jump: Jump, target: Block) {
        self.instructions += 1;
        self.add_site(Filler::Jump { jump, target: target.0, form: 0 });
    }

    fn event(&mut self, event: FrameEvent) {
        let position = self.new_mark();
        self.events.push((position, event));
    }

    fn verbatim(&mut self, align: Align, code: &[u8]) {
        if align > Align::ONE {
            self.add_site(Filler::Padding(align));
        }
        self.bytes.extend_from_slice(code);
    }

    fn trap(&mut self) {
        self.bytes.extend_from_slice(E::TRAP.0);
    }
}
