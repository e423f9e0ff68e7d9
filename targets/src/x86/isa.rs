//! x86 as the pipeline and the machine passes see it.

use stoac_ir::machine::{Head, Inst, MachineFunction, PReg, RegisterFile, StackSlot};
use stoac_ir::profile::Profile;
use stoac_ir::{AttrSet, Error, Result};
use stoac_isel::{Request, Target};
use stoac_passes::machine::MachineTarget;

use super::intel;
use super::registers::{DWARF, DWARF_32, DWARF_DARWIN, REGISTERS, REGISTERS_32};
use super::row::Facts;
use super::{Cond, Features, Form, Mode, Op, X86, fold, frame, inline, peephole, select};
use crate::code::{self, DwarfFrame, EncodedFunction, Isa, Spelling};
use crate::inline::{Dialect, Syntax};

impl X86 {
    /// From `-mcpu` and `-mattr`, either of which may be empty.
    pub(crate) fn new(mode: Mode, cpu: &str, features: &str) -> Result<Self> {
        let of_cpu = if cpu.is_empty() { Some(Features::BASELINE) } else { Features::of_cpu(cpu) };
        let of_cpu = of_cpu.ok_or_else(|| Error::unsupported(format!("the processor '{cpu}'")))?;
        Features::check(mode, features)?;
        let (added, removed) = (Features::empty().with(features), !Features::all().with(features));
        Ok(Self { mode, is_darwin: false, features: of_cpu, added, removed })
    }
}

impl MachineTarget for X86 {
    fn registers(&self) -> &'static RegisterFile {
        if self.mode == Mode::Bits64 { &REGISTERS } else { &REGISTERS_32 }
    }

    fn opcode_name(&self, head: Head) -> String {
        let op = Op::of(head).expect("a row of the table");
        match op.row().facts.contains(Facts::CONDITIONAL) {
            true => format!("{op:?}/{:?}", Cond::from_number(head.detail)),
            false => format!("{op:?}/{:?}", Form::from_number(head.form)),
        }
    }

    fn can_fold_reload(&self, function: &MachineFunction, inst: Inst, operand: usize) -> bool {
        fold::folded_form(self.mode, function, inst, operand).is_some()
    }

    fn fold_reload(
        &self,
        function: &mut MachineFunction,
        inst: Inst,
        operand: usize,
        slot: StackSlot,
    ) {
        fold::fold_reload(self.mode, function, inst, operand, slot);
    }

    fn insert_prologue(&self, function: &mut MachineFunction) -> Result<()> {
        frame::insert_prologue(self, function)
    }

    fn shrink_wraps(&self) -> bool {
        self.mode == super::Mode::Bits64
    }

    fn peephole(&self, function: &mut MachineFunction) {
        peephole::run(self.mode, function);
    }
}

impl Isa for X86 {
    fn select(
        &self,
        request: &Request,
        scratch: &mut stoac_isel::Scratch,
        function: &mut MachineFunction,
        profile: &mut Profile,
    ) -> Result<()> {
        select::run(self, request, scratch, function, profile)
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
        match spelling.syntax() {
            Syntax::Usual => code::print(self, function, watched, self.dwarf(), spelling),
            Syntax::Intel => intel::print(self, function, watched, spelling),
        }
    }

    fn dialect(&self) -> &'static Dialect {
        match self.mode {
            Mode::Bits64 => &inline::BITS_64,
            Mode::Bits32 if self.is_darwin => &inline::DARWIN,
            Mode::Bits32 => &inline::BITS_32,
        }
    }

    fn shared_vector_bits(&self, attrs: &AttrSet) -> Option<u32> {
        let caps = self.capabilities(attrs).ok()?;
        caps.passes_wide_vectors.then_some(caps.shared_vector_bits)
    }

    fn dwarf(&self) -> &'static DwarfFrame {
        match self.mode {
            Mode::Bits64 => &DWARF,
            Mode::Bits32 if self.is_darwin => &DWARF_DARWIN,
            Mode::Bits32 => &DWARF_32,
        }
    }

    fn debug_number(&self, reg: PReg) -> u16 {
        if self.is_darwin { &DWARF_32 } else { self.dwarf() }.number(reg)
    }
}
