//! ARM as the pipeline, the machine passes and the shared code layer see it.

use smallvec::smallvec;
use stoac_ir::machine::{Head, Inst, MachineFunction, RegisterFile};
use stoac_ir::profile::Profile;
use stoac_ir::{Align, Error, Result};
use stoac_isel::Request;
use stoac_passes::machine::{MachineTarget, ShortOffsets};

use super::encode::{Encoder, encode};
use super::lower::{Last, PC_AHEAD, lower};
use super::operand::Cond;
use super::print::Printer;
use super::registers::{DWARF, REGISTERS};
use super::table::{Macro, Op};
use super::{Arm, frame, inline, select};
use crate::code::{
    self, Buffer, DwarfFrame, Emitter, EncodedFunction, Isa, Jump, JumpForm, Jumps, Listing,
    Position, Spelling,
};
use crate::inline::Dialect;

impl Arm {
    /// From `-mcpu` and `-mattr`, either of which may be empty.
    pub(crate) fn new(cpu: &str, features: &str) -> Result<Self> {
        if !matches!(cpu, "" | "generic" | "krait") && !cpu.starts_with("cortex-a") {
            return Err(Error::unsupported(format!("the processor '{cpu}'")));
        }
        select::check_features(features)?;
        Ok(Self { has_neon: false, forced_neon: super::says_neon(features) })
    }
}

impl MachineTarget for Arm {
    fn registers(&self) -> &'static RegisterFile {
        &REGISTERS
    }

    fn stack_align(&self) -> Align {
        frame::STACK_ALIGN
    }

    fn opcode_name(&self, head: Head) -> String {
        let name = match Macro::of(head) {
            Some(op) => format!("{op:?}"),
            None => format!("{:?}", Op::of(head).expect("a row of the table")),
        };
        match Cond::from_number(head.detail) {
            Cond::Always => name,
            cond => format!("{name}/{cond:?}"),
        }
    }

    fn insert_prologue(&self, function: &mut MachineFunction) -> Result<()> {
        frame::insert_prologue(function)
    }

    fn shrink_wraps(&self) -> bool {
        true
    }

    fn peephole(&self, function: &mut MachineFunction) {
        frame::merge_returns(function);
    }

    fn short_offsets(&self) -> Option<&dyn ShortOffsets> {
        Some(self)
    }
}

impl Isa for Arm {
    fn select(
        &self,
        request: &Request,
        scratch: &mut stoac_isel::Scratch,
        function: &mut MachineFunction,
        profile: &mut Profile,
    ) -> Result<()> {
        let module = request.module;
        let attrs = module.function_attrs(module.globals[request.function.id].attrs);
        let features = String::from_utf8_lossy(attrs.string("target-features").unwrap_or_default());
        stoac_isel::select(&self.with(&features), request, scratch, function, profile)?;
        frame::prepare(function)
    }

    fn encode(
        &self,
        function: &MachineFunction,
        watched: &[u32],
        scratch: &mut code::Scratch,
        profile: &mut Profile,
    ) -> Result<EncodedFunction> {
        code::encode(self, function, watched, scratch, profile)
    }

    fn print(
        &self,
        function: &MachineFunction,
        watched: &[u32],
        spelling: &dyn Spelling,
    ) -> EncodedFunction {
        code::print(self, function, watched, self.dwarf(), spelling)
    }

    fn dialect(&self) -> &'static Dialect {
        &inline::DIALECT
    }

    fn dwarf(&self) -> &'static DwarfFrame {
        &DWARF
    }
}

const BRANCH_REACH: u32 = 1 << 25;

const fn jump(cond: Cond) -> Jump {
    Jump { kind: 0, detail: cond as u32 }
}

impl Emitter for Arm {
    const FUNCTION_ALIGN: Align = Align::of_size(4);
    const JUMP_FORMS: &'static [&'static [JumpForm]] = &[&[JumpForm {
        bytes: 4,
        backward: BRANCH_REACH - PC_AHEAD as u32,
        forward: BRANCH_REACH,
    }]];
    const ALWAYS: Jump = jump(Cond::Always);
    const TRAP: (&'static [u8], &'static str) = (&[0xfe, 0xde, 0xff, 0xe7], "udf\t#65006");

    #[inline]
    fn conditional(&self, function: &MachineFunction, inst: Inst, last: usize) -> Option<Jumps> {
        let head = function.insts.head[inst];
        let cond = (Macro::of(head)? == Macro::Branch).then(|| Cond::from_number(head.detail))?;
        Some(smallvec![(jump(if last == 1 { cond } else { cond.inverted() }), 1 - last)])
    }

    #[inline]
    fn encode_inst(&self, function: &MachineFunction, inst: Inst, buffer: &mut Buffer) {
        lower(function, inst, &mut Encoder(buffer));
    }

    fn print_inst(&self, function: &MachineFunction, inst: Inst, listing: &mut Listing) {
        lower(function, inst, &mut Printer(listing));
    }

    #[inline]
    fn encode_jump(&self, jump: Jump, _: usize, distance: i32, out: &mut Vec<u8>) {
        out.extend(encode(
            Cond::from_number(jump.detail as u8),
            Op::B,
            &[],
            Last::Distance(distance),
        ));
    }

    fn print_jump(&self, jump: Jump, target: Position, listing: &mut Listing) {
        let suffix = Cond::from_number(jump.detail as u8).suffix();
        listing.put("\tb").put(suffix).put("\t").position(target).put("\n");
    }

    fn pad(&self, bytes: usize, out: &mut Vec<u8>) {
        out.extend(std::iter::repeat_n(Op::Nop.row().bits.to_le_bytes(), bytes / 4).flatten());
    }
}
