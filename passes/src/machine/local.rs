//! The allocator for `-O0`: one backward pass, with no analysis.
//!
//! Blocks are visited last to first, so every use of a value is seen before its definition. A value
//! takes a register at its last use and gives it up at its definition. When the register is wanted
//! for something else, or the top of the block is reached, the value is reloaded at that point,
//! and its definition will store it. Block parameters live in slots. A value that stays in its
//! block shares a slot with others.

use std::collections::VecDeque;

use stoac_ir::machine::{
    Anchor, Constraint, Head, Inst, MachineFunction, Opcode, Operand, PReg, RegClass, RegSet, Role,
    StackSlot, VReg,
};
use stoac_ir::profile::Counter;
use stoac_ir::store::{Column, Span};
use stoac_ir::{Align, Block, Loc, Result};

use super::registers::{Registers, Wish, only, out_of_registers};
use super::{Context, moves};

#[derive(Clone, Copy, Default)]
struct Value {
    /// Where the code that follows expects it.
    reg: PReg,
    is_parameter: bool,
    /// How many reloads there were once its own first was made; 0 without any.
    first_reload: u32,
    slot: StackSlot,
}

#[derive(Default)]
pub struct Scratch {
    values: Column<VReg, Value>,
    /// The current block's instructions, last first.
    reversed: Vec<Inst>,
    /// They get their slots at the end.
    reloads: Vec<(Inst, VReg)>,
    /// By the logarithm of their size, each with the number of reloads when it fell free.
    free_slots: [VecDeque<(StackSlot, u32)>; 8],
    arguments: Vec<VReg>,
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let (function, scratch) = (&mut *context.function, &mut context.scratch.local);
    scratch.values.refill(function.vregs.bound(), Value::default());
    scratch.reloads.clear();
    scratch.free_slots.iter_mut().for_each(VecDeque::clear);
    for &block in &function.layout {
        for &param in function.params_of(block) {
            scratch.values[param].is_parameter = true;
        }
    }
    let mut allocator = Allocator {
        function,
        scratch,
        registers: context.registers,
        stack_align: context.target.stack_align(),
        holders: [VReg::NONE; 64],
        occupied: RegSet::EMPTY,
        written: RegSet::EMPTY,
        loc: Loc::default(),
        spills: 0,
        reloads_in_later_blocks: 0,
    };
    for position in (0..allocator.function.layout.len()).rev() {
        allocator.block(allocator.function.layout[position])?;
    }
    for index in 0..allocator.scratch.reloads.len() {
        let (inst, vreg) = allocator.scratch.reloads[index];
        allocator.function.insts.address[inst].anchor = Anchor::Slot(allocator.own_slot(vreg));
    }
    let Allocator { function, scratch, written, spills, .. } = allocator;
    for &block in &function.layout {
        function.blocks.params[block] = Span::EMPTY;
    }
    function.frame.written |= written;
    context.profile.count(Counter::Spills, spills);
    context.profile.count(Counter::Reloads, scratch.reloads.len());
    Ok(())
}

/// Whether any register of its class will do for an operand.
#[inline]
fn is_free(operand: Operand) -> bool {
    operand.vreg.is_some()
        && operand.constraint == Constraint::Class
        && operand.role != Role::EarlyDef
}

struct Allocator<'a> {
    function: &'a mut MachineFunction,
    scratch: &'a mut Scratch,
    registers: Registers,
    stack_align: Align,
    holders: [VReg; 64],
    occupied: RegSet,
    written: RegSet,
    loc: Loc,
    spills: usize,
    reloads_in_later_blocks: u32,
}

impl Allocator<'_> {
    fn block(&mut self, block: Block) -> Result<()> {
        self.reloads_in_later_blocks = self.scratch.reloads.len() as u32;
        for index in self.function.blocks.insts[block].range().rev() {
            let inst = self.function.sequence.as_slice()[index];
            self.loc = self.function.insts.loc[inst];
            let head = self.function.insts.head[inst];
            match head.opcode {
                Opcode::JUMP => self.jump(inst, self.function.succs_of(block)[0])?,
                Opcode::RECEIVE => {
                    let operands = self.function.operands_of(inst);
                    let mut others = self.occupied;
                    for reg in operands.iter().map(|operand| self.scratch.values[operand.vreg].reg)
                    {
                        if reg != PReg::NONE {
                            others.remove(reg);
                        }
                    }
                    self.load_on_entry(others);
                    self.inst(inst)?;
                }
                _ => match *self.function.operands_of(inst) {
                    [only] if head.clobbers == 0 && is_free(only) => self.lone(inst, only)?,
                    _ => self.inst(inst)?,
                },
            }
        }
        self.load_on_entry(self.occupied);
        let insts = self.scratch.reversed.drain(..).rev();
        self.function.blocks.insts[block] = self.function.sequence.collect(insts);
        Ok(())
    }

    fn load_on_entry(&mut self, regs: RegSet) {
        regs.iter().for_each(|reg| self.evict(reg));
    }

    /// Stores the arguments. One that is itself a parameter is copied before any store.
    fn jump(&mut self, jump: Inst, target: Block) -> Result<()> {
        self.scratch.reversed.push(jump);
        let arguments = std::mem::take(&mut self.function.insts.operands[jump]);
        self.scratch.arguments.clear();
        for index in 0..arguments.len() {
            let param = self.function.params_of(target)[index];
            let mut source = self.function.operands[arguments][index].vreg;
            if self.scratch.values[source].is_parameter && arguments.len() > 1 {
                source = self.function.vregs.push(self.function.vregs.row(source));
                self.scratch.values.push(Value::default());
            }
            self.scratch.arguments.push(source);
            let anchor = Anchor::Slot(self.own_slot(param));
            let head = Head::pseudo(Opcode::SPILL, self.width(param));
            let store = moves::add(self.function, head, &[Operand::read(source)], anchor, self.loc);
            self.spills += 1;
            self.inst(store)?;
        }
        for index in 0..arguments.len() {
            let source = self.function.operands[arguments][index].vreg;
            let saved = self.scratch.arguments[index];
            if saved != source {
                let head = Head::pseudo(Opcode::COPY, self.width(source));
                let operands = [Operand::def(saved), Operand::read(source)];
                let copy = moves::add(self.function, head, &operands, Anchor::None, self.loc);
                self.inst(copy)?;
            }
        }
        Ok(())
    }

    /// An instruction with one free operand, as half of them are: the accesses of variables.
    #[inline]
    fn lone(&mut self, inst: Inst, operand: Operand) -> Result<()> {
        let mut reg = self.scratch.values[operand.vreg].reg;
        if reg == PReg::NONE {
            reg = self.take(self.function.vregs.class[operand.vreg], RegSet::EMPTY)?;
            self.hold(reg, operand.vreg);
        }
        self.function.operands_mut(inst)[0].reg = reg;
        if operand.is_def() {
            self.release(operand.vreg);
            self.written.insert(reg);
            self.store(operand.vreg, reg);
        }
        self.scratch.reversed.push(inst);
        Ok(())
    }

    #[inline]
    fn inst(&mut self, inst: Inst) -> Result<()> {
        let head = self.function.insts.head[inst];
        let mut plain = head.clobbers == 0;
        let mut defs = 0;
        for operand in self.function.operands_of(inst) {
            defs += usize::from(operand.is_def());
            plain &= operand.role != Role::EarlyDef
                && matches!(operand.constraint, Constraint::Class | Constraint::Tied(_));
        }
        if plain && defs <= 1 { self.plain(inst, head) } else { self.constrained(inst) }
    }

    /// An instruction with at most one definition, and no constraint but a tie.
    #[inline]
    fn plain(&mut self, inst: Inst, head: Head) -> Result<()> {
        let span = self.function.insts.operands[inst];
        let (mut locked, mut result, mut tie) = (RegSet::EMPTY, PReg::NONE, None);
        let mut def = VReg::NONE;
        for index in span.range() {
            let operand = self.function.operands.as_slice()[index];
            if operand.vreg.is_none() {
                continue;
            }
            let class = self.function.vregs.class[operand.vreg];
            let mut reg = self.scratch.values[operand.vreg].reg;
            if operand.is_def() {
                if let Constraint::Tied(source) = operand.constraint {
                    let source = span.start as usize + usize::from(source);
                    let vreg = self.function.operands.as_slice()[source].vreg;
                    if self.function.vregs.class[vreg] != class {
                        return self.constrained(inst);
                    }
                    tie = Some((source, vreg));
                }
                if reg == PReg::NONE {
                    reg = self.take(class, RegSet::EMPTY)?;
                }
                self.release(operand.vreg);
                (def, result) = (operand.vreg, reg);
                self.written.insert(reg);
                if tie.is_some() {
                    locked.insert(reg);
                }
            } else if tie
                .is_some_and(|(at, vreg)| at == index || vreg == operand.vreg && reg == PReg::NONE)
            {
                reg = result;
            } else {
                if reg == PReg::NONE {
                    let free = self.registers.of(class) - self.occupied - locked;
                    let follows_result = result != PReg::NONE && free.contains(result);
                    reg = if follows_result { result } else { self.take(class, locked)? };
                    self.hold(reg, operand.vreg);
                }
                locked.insert(reg);
            }
            self.function.operands.as_mut_slice()[index].reg = reg;
        }
        self.store(def, result);
        if head.opcode != Opcode::COPY || self.function.operands[span][1].reg != result {
            self.scratch.reversed.push(inst);
        }
        if let Some((_, source)) = tie {
            self.deliver(source, result);
        }
        Ok(())
    }

    /// Any other instruction: all its registers are fixed first.
    fn constrained(&mut self, inst: Inst) -> Result<()> {
        let is_loose = |operand: &Operand| {
            operand.vreg.is_some() && !matches!(operand.constraint, Constraint::Fixed(_))
        };
        if self.function.operands_of(inst).iter().any(is_loose) {
            self.pin_operands(inst)?;
        }
        let (mut defined, mut kept) = (RegSet::EMPTY, RegSet::EMPTY);
        let mut touched = self.function.clobbers(inst);
        self.written |= touched;
        for operand in self.function.operands_mut(inst) {
            let Constraint::Fixed(reg) = operand.constraint else { continue };
            operand.reg = reg;
            if self.scratch.values[operand.vreg].reg == reg {
                if operand.is_def() {
                    kept.insert(reg);
                }
            } else {
                touched.insert(reg);
            }
            if operand.is_def() {
                defined.insert(reg);
            }
        }
        self.written |= defined;
        let span = self.function.insts.operands[inst];
        for reg in (((touched | defined) - kept) & self.occupied).iter() {
            let holder = self.holders[usize::from(reg.0)];
            let defines_holder = |operand: &Operand| operand.is_def() && operand.vreg == holder;
            if defined.contains(reg) || !self.function.operands[span].iter().any(defines_holder) {
                self.evict(reg);
            }
        }
        for index in span.range() {
            let operand = self.function.operands.as_slice()[index];
            if operand.is_def() && operand.vreg.is_some() {
                let expected = self.scratch.values[operand.vreg].reg;
                if expected != PReg::NONE && expected != operand.reg {
                    self.copy(expected, operand.reg, operand.vreg);
                }
                self.release(operand.vreg);
                self.store(operand.vreg, operand.reg);
            }
        }
        self.scratch.reversed.push(inst);
        for index in span.range() {
            let operand = self.function.operands.as_slice()[index];
            if !operand.is_def() && operand.vreg.is_some() {
                self.deliver(operand.vreg, operand.reg);
            }
        }
        Ok(())
    }

    /// Gives every operand a `Fixed` register: its value's own, or else an empty one, if it can.
    fn pin_operands(&mut self, inst: Inst) -> Result<()> {
        let (registers, clobbers) = (&self.registers, self.function.clobbers(inst));
        let mut wishes = registers.wishes(self.function, inst);
        let first = |wish: &Wish, free| registers.first(wish.class, free);
        let convenient = |wish: &Wish, free: RegSet| {
            let vreg = self.function.operands_of(inst)[wish.operands[0]].vreg;
            let own = Some(self.scratch.values[vreg].reg);
            own.filter(|&own| own != PReg::NONE && free.contains(own))
                .or_else(|| first(wish, free - self.occupied))
                .or_else(|| first(wish, free))
        };
        if registers.grant(&mut wishes, clobbers, convenient).is_err() {
            registers.grant(&mut wishes, clobbers, first)?;
        }
        for wish in &wishes {
            for index in wish.operands {
                self.function.operands_mut(inst)[index].constraint = Constraint::Fixed(wish.reg);
            }
        }
        Ok(())
    }

    /// Arranges for `vreg` to be in `reg`, which holds nothing else.
    #[inline]
    fn deliver(&mut self, vreg: VReg, reg: PReg) {
        let home = self.scratch.values[vreg].reg;
        if home == PReg::NONE {
            self.hold(reg, vreg);
            if !self.registers.of(self.function.vregs.class[vreg]).contains(reg) {
                self.evict(reg);
            }
        } else if home != reg {
            self.copy(reg, home, vreg);
        }
    }

    /// An empty register that is not `locked`.
    #[inline]
    fn take(&mut self, class: RegClass, locked: RegSet) -> Result<PReg> {
        let allowed = self.registers.allocatable - locked;
        if let Some(reg) = self.registers.first(class, allowed - self.occupied) {
            return Ok(reg);
        }
        self.vacate(class, allowed)
    }

    #[inline(never)]
    fn vacate(&mut self, class: RegClass, allowed: RegSet) -> Result<PReg> {
        // The oldest value is likely to be the one that would wait longest.
        let candidates = (self.registers.of(class) & allowed).iter();
        let victim = candidates.min_by_key(|reg| self.holders[usize::from(reg.0)]);
        let reg = victim.ok_or_else(out_of_registers)?;
        self.evict(reg);
        Ok(reg)
    }

    #[inline]
    fn hold(&mut self, reg: PReg, vreg: VReg) {
        self.holders[usize::from(reg.0)] = vreg;
        self.scratch.values[vreg].reg = reg;
        self.occupied.insert(reg);
    }

    #[inline]
    fn release(&mut self, vreg: VReg) {
        let reg = std::mem::take(&mut self.scratch.values[vreg].reg);
        if reg != PReg::NONE {
            self.occupied = self.occupied - only(reg);
        }
    }

    fn evict(&mut self, reg: PReg) {
        let vreg = self.holders[usize::from(reg.0)];
        let reload = moves::reload(self.function, reg, StackSlot::NONE, self.width(vreg), self.loc);
        self.scratch.reversed.push(reload);
        self.scratch.reloads.push((reload, vreg));
        let value = &mut self.scratch.values[vreg];
        if value.first_reload == 0 {
            value.first_reload = self.scratch.reloads.len() as u32;
        }
        self.written.insert(reg);
        self.release(vreg);
    }

    fn copy(&mut self, to: PReg, from: PReg, vreg: VReg) {
        let copy = moves::copy(self.function, to, from, self.width(vreg), self.loc);
        self.scratch.reversed.push(copy);
        self.written.insert(to);
    }

    /// Stores a new value, if anything reloads it.
    #[inline]
    fn store(&mut self, vreg: VReg, reg: PReg) {
        if self.scratch.values[vreg].first_reload != 0 {
            self.spill(vreg, reg);
        }
    }

    #[inline(never)]
    fn spill(&mut self, vreg: VReg, reg: PReg) {
        let value = self.scratch.values[vreg];
        let width = self.width(vreg);
        let size = width.ilog2() as usize;
        let is_local = value.first_reload > self.reloads_in_later_blocks;
        let shares = is_local && !self.function.frame.needs.returns_twice;
        let is_vacant = |&mut (_, since): &mut _| shares && since < value.first_reload;
        if let Some((slot, _)) = self.scratch.free_slots[size].pop_front_if(is_vacant) {
            self.scratch.values[vreg].slot = slot;
        }
        let slot = self.own_slot(vreg);
        if shares {
            self.scratch.free_slots[size].push_back((slot, self.scratch.reloads.len() as u32));
        }
        let store = moves::spill(self.function, slot, reg, width, self.loc);
        self.scratch.reversed.push(store);
        self.spills += 1;
    }

    fn own_slot(&mut self, vreg: VReg) -> StackSlot {
        if self.scratch.values[vreg].slot.is_none() {
            let slot = moves::new_slot(self.function, self.width(vreg), self.stack_align);
            self.scratch.values[vreg].slot = slot;
        }
        self.scratch.values[vreg].slot
    }

    #[inline]
    fn width(&self, vreg: VReg) -> u8 {
        moves::width_for(self.function.vregs.bytes[vreg])
    }
}
