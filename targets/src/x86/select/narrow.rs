//! Fits selected instructions to 32-bit mode, in one sweep, so that no pattern has to.
//!
//! Only four registers have a low byte there, and no address is relative to the instruction.
//! Position-independent code finds symbols from a *base*: a value that the entry computes, and that
//! is allocated like any other. It is the global offset table in ELF, and a label on Darwin.

use stoac_ir::machine::{
    Address, Anchor, AsmOperand, Constraint, Inst, InstRow, MachineFunction, Opcode, Operand,
    RegClass, Traits, VReg, VRegRow, Via,
};
use stoac_ir::{Error, GlobalId, Module, Result};
use stoac_isel::{Relocation, Request};

use crate::code::STACK_GUARD;
use crate::prologue::statements;
use crate::x86::registers::{BYTE_CLASS, RBX, TAIL_CALL_CLASS};
use crate::x86::row::Access;
use crate::x86::{Form, Op};

const WORD: u8 = 4;

struct Sweep<'a> {
    function: &'a mut MachineFunction,
    module: &'a Module,
    is_static: bool,
    is_darwin: bool,
    base: VReg,
}

pub(super) fn run(
    request: &Request,
    is_darwin: bool,
    function: &mut MachineFunction,
) -> Result<()> {
    constrain_assembly_bytes(function);
    // A value may be spilled from any register, so it is always moved whole.
    for bytes in function.vregs.bytes.as_mut_slice() {
        *bytes = WORD.max(*bytes);
    }
    let is_static = request.options.relocation == Relocation::Static;
    let mut sweep =
        Sweep { function, module: request.module, is_static, is_darwin, base: VReg::NONE };
    for index in 0..sweep.function.sequence.as_slice().len() {
        let inst = sweep.function.sequence.as_slice()[index];
        let head = &mut sweep.function.insts.head[inst];
        if head.opcode == Opcode::COPY {
            head.width = WORD.max(head.width);
        }
        let Some(op) = Op::of(*head) else { continue };
        if op == Op::Ret && u16::try_from(sweep.function.insts.imm[inst]).is_err() {
            return Err(Error::unsupported("a function that pops 64 KiB of arguments"));
        }
        sweep.constrain_bytes(inst, op);
        sweep.reach_symbol(inst, op);
    }
    if sweep.base.is_some() && sweep.function.frame.needs.naked {
        return Err(Error::unsupported(
            "a naked function that needs a position-independent address",
        ));
    }
    sweep.define_base();
    Ok(())
}

/// A template names the low byte of an operand of that size, and of one that receives a flag.
fn constrain_assembly_bytes(function: &mut MachineFunction) {
    let mut narrow = Vec::new();
    for (inst, statement) in statements(function) {
        let operands = function.operands_of(inst);
        for &operand in &statement.operands {
            let AsmOperand::Register { first, bytes, .. } = operand else { continue };
            let own = operands[usize::from(first)];
            let is_byte = bytes == 1 || (own.is_def() && function.vregs.bytes[own.vreg] == 1);
            if is_byte && function.vregs.class[own.vreg] == RegClass::INT {
                let index =
                    if let Constraint::Tied(input) = own.constraint { input } else { first };
                narrow.push((inst, usize::from(index)));
            }
        }
    }
    for (inst, index) in narrow {
        require_low_byte(&mut function.operands_mut(inst)[index]);
    }
}

fn require_low_byte(operand: &mut Operand) {
    if operand.constraint == Constraint::Class {
        operand.constraint = Constraint::Subset(BYTE_CLASS);
    }
}

impl Sweep<'_> {
    fn constrain_bytes(&mut self, inst: Inst, op: Op) {
        let (head, row) = (self.function.insts.head[inst], op.row());
        let operands = self.function.operands_mut(inst);
        let mut uses = operands.iter().take_while(|operand| operand.is_def()).count()..;
        let letters = Form::from_number(head.form).letters().iter().enumerate();
        for (place, _) in letters.filter(|letter| *letter.1 == b'R') {
            let is_result = place == 0 && row.access == Access::Write;
            let operand = &mut operands[if is_result { 0 } else { uses.next().expect("a use") }];
            if row.kind(place).register_bytes(head.width, WORD) == 1 {
                require_low_byte(operand);
            }
        }
    }

    fn reach_symbol(&mut self, inst: Inst, op: Op) {
        let address = self.function.insts.address[inst];
        if address.anchor == Anchor::None || address.anchor.is_in_frame() {
            return;
        }
        let is_call = Form::from_number(self.function.insts.head[inst].form) == Form::S;
        match address.via {
            Via::TlsOffset | Via::TlsBlockOffset => {}
            Via::TlsGeneral | Via::TlsModule => self.pass_base(inst),
            Via::TlsGot => self.add_base(inst, address),
            Via::Direct if is_call => {}
            Via::Plt if self.is_static || self.is_darwin => {
                self.function.insts.address[inst].via = Via::Direct;
            }
            // The epilogue restores the register that a stub wants the base in.
            Via::Plt if op == Op::TailCall => {
                self.function.insts.head[inst].form = Form::M as u8;
                self.add_base(inst, Address { via: Via::Got, ..address });
                let base = self.function.operands_mut(inst).last_mut().expect("the base");
                base.constraint = Constraint::Subset(TAIL_CALL_CLASS);
            }
            Via::Plt => self.pass_base(inst),
            Via::Got if self.is_static => {
                self.function.insts.head[inst] = Op::MovAddress.head(Form::RS, WORD);
                self.function.insts.address[inst].via = Via::Absolute;
            }
            Via::Got if self.is_darwin => {
                let anchor = Anchor::Pointer(self.pointee(address.anchor));
                self.add_base(inst, Address { anchor, via: Via::FromLabel, ..address });
            }
            Via::Got => self.add_base(inst, address),
            _ if self.is_static => {}
            _ if self.is_darwin => self.add_base(inst, Address { via: Via::FromLabel, ..address }),
            _ => self.add_base(inst, Address { via: Via::FromGot, ..address }),
        }
    }

    /// The guard is the runtime's only symbol that is not just called.
    fn pointee(&self, anchor: Anchor) -> GlobalId {
        match anchor {
            Anchor::Global(id) => id,
            Anchor::Runtime(at) if self.function.runtime_symbols[at as usize] == STACK_GUARD => {
                self.module.globals.find(STACK_GUARD.as_bytes()).unwrap_or_default()
            }
            _ => unreachable!("a pointer to {anchor:?}"),
        }
    }

    fn base(&mut self) -> Operand {
        if self.base.is_none() {
            self.base = self.function.vregs.push(VRegRow { class: RegClass::INT, bytes: WORD });
        }
        Operand::read(self.base)
    }

    /// Gives an instruction this address, with the base added.
    fn add_base(&mut self, inst: Inst, address: Address) {
        debug_assert!(!address.has_base);
        let base = self.base();
        self.insert(inst, address.registers(), base);
        self.function.insts.address[inst] = Address { has_base: true, ..address };
        self.function.insts.head[inst].traits -= Traits::REMATERIALIZABLE;
    }

    /// A stub of the procedure linkage table finds the global offset table in `ebx`.
    fn pass_base(&mut self, inst: Inst) {
        let base = self.base().fixed(RBX);
        self.insert(inst, 0, base);
    }

    /// Adds an operand before the last `following` ones.
    fn insert(&mut self, inst: Inst, following: usize, operand: Operand) {
        let function = &mut *self.function;
        let start = function.operands.mark();
        for index in function.insts.operands[inst].range() {
            function.operands.push(function.operands.as_slice()[index]);
        }
        function.operands.push(operand);
        function.insts.operands[inst] = function.operands.since(start);
        let operands = function.operands_mut(inst);
        let place = operands.len() - 1 - following;
        operands[place..].rotate_right(1);
    }

    /// Computes the base, once the arguments have been received.
    fn define_base(&mut self) {
        let Some(base) = self.base.get() else { return };
        let function = &mut *self.function;
        let op = if self.is_darwin { Op::LabelBase } else { Op::GotBase };
        let (head, operands) =
            (op.head(Form::R, WORD), function.operands.add(&[Operand::def(base)]));
        let definition = function.insts.push(InstRow { head, operands, ..InstRow::default() });
        let entry = function.layout[0];
        let (old, start) = (function.blocks.insts[entry], function.sequence.mark());
        for at in 0..old.len() {
            function.sequence.push(function.sequence[old][at]);
            if at == 0 {
                function.sequence.push(definition);
            }
        }
        function.blocks.insts[entry] = function.sequence.since(start);
    }
}
