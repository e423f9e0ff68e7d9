//! Inline assembly: one instruction whose operands are constrained as the statement asks.
//!
//! A clobbered register is an early definition that nothing reads, so that no operand gets it.
//! A `callbr` ends its block and cannot define values. Its outputs are in fixed registers, which a
//! block on each edge receives and stores, and each use of the result loads it.

mod choose;
mod constraints;

pub use constraints::Choice;

use smallvec::SmallVec;
use stoac_ir::machine::{
    self, AsmOperand, Assembly, BlockKind, Operand, PReg, RegClass, RegSet, RegisterFile, Role,
    Traits,
};
use stoac_ir::{Align, Attr, CallSite, Error, InlineAsm, Name, Opcode, Result, Type, Value};

use self::choose::{Item, Spot};
use self::constraints::{Constraint, Direction};
use super::passing::Passed;
use crate::dag::{Head, Operands};
use crate::legalize::Parts;
use crate::{Builder, Extension, Location, Node, Op, Shape, Transfer, Ty, Val};

/// With two registers each and every register clobbered, their indices still fit a byte.
const MAX_OPERANDS: usize = 90;

/// An instruction's register operands, as they are collected.
#[derive(Default)]
struct Statement {
    defs: Vec<Operand>,
    uses: Vec<(Node, machine::Constraint)>,
    /// By item: the nodes of an output's registers.
    outputs: Vec<Parts>,
    /// The items on the stack of registers, the top first.
    stacked_inputs: Vec<usize>,
    stacked_outputs: Vec<usize>,
    /// How many of those inputs the template leaves there.
    leftovers: usize,
}

fn malformed() -> Error {
    Error::new("the constraints of inline assembly do not match its operands")
}

impl Builder<'_> {
    /// Translates a call as the statement `asm`, which is its callee or stands for that.
    pub(super) fn inline_assembly(&mut self, inst: Value, asm: &InlineAsm) -> Result<()> {
        let function = self.function;
        let file = self.target.assembly_registers();
        if asm.unwinds {
            return Err(Error::unsupported("inline assembly that unwinds"));
        }
        let constraints = constraints::parse(&asm.constraints).ok_or_else(malformed)?;
        let mut items = self.items(inst, &constraints)?;
        let (clobbers, popped) = self.clobbered(&constraints, file);
        let branches = function.op(inst) == Opcode::CallBr;
        self.choose_spots(&mut items, file)?;
        self.check_discarded(inst, &items)?;
        self.pick_registers(&mut items, clobbers, branches, file)?;

        let mut statement = Statement::default();
        self.stack_inputs(&mut items, popped, &mut statement)?;
        let assembly = self.gather(asm, &items, clobbers, &mut statement)?;
        let needs = &mut self.machine.frame.needs;
        needs.makes_calls |= asm.align_stack;
        needs.no_red_zone |= !asm.template.is_empty();
        let traits = if branches { Traits::UNIQUE | Traits::TERMINATOR } else { Traits::UNIQUE };
        let transfer = Transfer {
            inputs: self.dag.inputs.add(&statement.uses),
            outputs: self.dag.outputs.add(&statement.defs),
            head: machine::Head { traits, ..machine::Head::pseudo(machine::Opcode::ASSEMBLY, 0) },
            imm: self.machine.assemblies.len() as i64,
            ..Transfer::default()
        };
        self.machine.assemblies.push(Assembly { origin: function.origin(inst), ..assembly });
        if branches {
            return self.branch_from_assembly(inst, &items, statement, transfer);
        }
        self.perform(Op::Constrained, Node::NONE, transfer);
        let result = self.take_outputs(function.ty(inst), &items, &statement)?;
        self.define(inst, result);
        self.finish_plain_invoke(inst)
    }

    /// Pairs the constraints with the call's results, arguments and labels.
    fn items<'c>(
        &mut self,
        inst: Value,
        constraints: &'c [Constraint<'c>],
    ) -> Result<Vec<Item<'c>>> {
        let (function, module) = (self.function, self.module);
        let attrs = &module.attr_lists[function.imm::<CallSite>(inst).attrs];
        let operands = constraints.iter().filter(|it| it.direction != Direction::Clobber);
        let is_result = |it: &&Constraint| it.direction == Direction::Output && !it.is_indirect;
        let (ty, result_count) = (function.ty(inst), operands.clone().filter(is_result).count());
        let mut results = match result_count {
            0 if ty == Type::VOID => Vec::new(),
            1 => vec![ty],
            2.. if self.shape(ty) == Shape::Aggregate
                && self.member_count(ty) as usize == result_count =>
            {
                (0..result_count as u32).rev().map(|at| self.member_type(ty, at)).collect()
            }
            _ => return Err(malformed()),
        };
        if operands.clone().count() > MAX_OPERANDS {
            return Err(Error::unsupported(format_args!(
                "inline assembly with over {MAX_OPERANDS} operands"
            )));
        }
        let succs =
            if function.op(inst) == Opcode::CallBr { function.succs(self.source) } else { &[] };
        let (mut arguments, mut labels) =
            (function.args(inst)[1..].iter().enumerate(), 1..succs.len());
        let label = |index: usize| Spot::Constant(AsmOperand::Successor(index as u32));
        let mut items = Vec::new();
        for constraint in operands {
            let (argument, ty, spot) = (Value::NONE, Type::PTR, Spot::Memory);
            let mut item = Item { constraint, argument, ty, spot, partner: None };
            if constraint.direction == Direction::Label {
                item.spot = label(labels.next().ok_or_else(malformed)?);
            } else if is_result(&constraint) {
                item.ty = results.pop().expect("a type for each result");
            } else {
                let (index, &argument) = arguments.next().ok_or_else(malformed)?;
                (item.argument, item.ty) = (argument, function.ty(argument));
                if constraint.is_indirect {
                    item.ty.address_space().ok_or_else(malformed)?;
                    let element = module.attr_sets[attrs.param(index)].type_of(Attr::ElementType);
                    item.ty = element.unwrap_or(Type::VOID);
                }
                // Before LLVM 15, labels were passed as the addresses of their blocks.
                if function.op(argument) == Opcode::BlockAddress {
                    let name: Name = function.imm(argument);
                    let is_named = |&index: &usize| function.blocks.label[succs[index]] == name;
                    item.spot = (1..succs.len()).find(is_named).map_or(item.spot, label);
                }
            }
            items.push(item);
        }
        if arguments.next().is_some() { Err(malformed()) } else { Ok(items) }
    }

    /// The registers that are clobbered, and a bit for each such place on the stack of registers.
    /// A name that the target does not know is of nothing that holds a value here.
    fn clobbered(&mut self, constraints: &[Constraint], file: &RegisterFile) -> (RegSet, u8) {
        let (mut registers, mut stacked) = (RegSet::EMPTY, 0);
        for clobber in constraints.iter().filter(|it| it.direction == Direction::Clobber) {
            match self.target.constraint(clobber.codes(0)[0]) {
                Some(Choice::Fixed(reg) | Choice::Part(reg) | Choice::Pair([reg, _]))
                | Some(Choice::Reserved(reg)) => registers.insert(reg),
                Some(Choice::Stacked(Some(depth))) => stacked |= 1 << depth,
                _ => {}
            }
        }
        let allocated = RegSet::of(file.classes[0]) | RegSet::of(file.classes[1]);
        // A link register holds no value, and still has to be saved.
        self.machine.frame.written |= registers - allocated;
        (registers & allocated, stacked)
    }

    /// Fails if the function reads a result that is left in a reserved register.
    fn check_discarded(&mut self, inst: Value, items: &[Item]) -> Result<()> {
        let results = items.iter().filter(|item| item.is_result());
        let is_alone = results.clone().count() == 1;
        for (member, item) in results.enumerate() {
            let members = if is_alone { u128::MAX } else { 1 << member };
            if matches!(item.spot, Spot::Discarded(_)) && self.used_members(inst) & members != 0 {
                return Err(Error::unsupported(format_args!(
                    "a use of the result '{}' of inline assembly",
                    item.constraint.text.escape_ascii()
                )));
            }
        }
        Ok(())
    }

    /// A bit for each member of a statement's result that is extracted, or all if it is used whole.
    fn used_members(&mut self, statement: Value) -> u128 {
        let (function, used) = (self.function, &mut self.scratch.used_members);
        if used.is_empty() {
            // An entry shows that the function has been searched.
            used.insert(statement, 0);
            let insts = self.cfg.order().iter().flat_map(|&block| function.insts(block));
            for user in insts.filter(|&user| !function.op(user).is_debug()) {
                let args = function.args(user);
                let members = match function.op(user) {
                    Opcode::ExtractValue => {
                        1u128.unbounded_shl(function.imm::<u64>(args[1]) as u32)
                    }
                    _ => u128::MAX,
                };
                for &call in args.iter().filter(|&&arg| function.op(arg).is_call()) {
                    *used.entry(call).or_default() |= members;
                }
            }
        }
        used.get(&statement).copied().unwrap_or(0)
    }

    /// Pushes the inputs that go on the stack of registers. The template pops those that are tied
    /// or `popped`, and pushes the outputs.
    fn stack_inputs(&mut self, items: &mut [Item], popped: u8, into: &mut Statement) -> Result<()> {
        const DEPTH: usize = 8;
        for (is_output, order) in
            [(false, &mut into.stacked_inputs), (true, &mut into.stacked_outputs)]
        {
            let depth_of = |(index, item): (usize, &Item)| match item.spot {
                Spot::Stacked(depth) if item.is_output() == is_output => {
                    Some((depth.unwrap_or(u8::MAX), index))
                }
                _ => None,
            };
            let mut wanted: Vec<_> = items.iter().enumerate().filter_map(depth_of).collect();
            wanted.sort_unstable();
            for (depth, (wanted, index)) in (0..).zip(wanted) {
                if ![depth, u8::MAX].contains(&wanted) || order.len() == DEPTH {
                    return Err(Error::new("operands on the x87's stack must be at its top"));
                }
                let stays =
                    items[index].partner.is_none() && (wanted != depth || popped >> depth & 1 == 0);
                into.leftovers += usize::from(!is_output && stays);
                items[index].spot = Spot::Stacked(Some(depth));
                order.push(index);
            }
        }
        for &index in into.stacked_inputs.iter().rev() {
            let value = self.input_value(&items[index])?;
            self.target.give_result(self, value);
        }
        Ok(())
    }

    /// Makes the inputs' nodes and the outputs' registers.
    fn gather(
        &mut self,
        asm: &InlineAsm,
        items: &[Item],
        clobbers: RegSet,
        into: &mut Statement,
    ) -> Result<Assembly> {
        let fixed_in = |is_output| {
            let side = items.iter().filter(|item| item.is_output() == is_output);
            side.fold(RegSet::EMPTY, |set, item| set | RegSet::of(item.fixed()))
        };
        let (read, written) = (fixed_in(false), fixed_in(true));
        self.entry.named_by_assembly |= read | written | clobbers;
        let role = |is_early: bool, fixed: Option<&PReg>| {
            let is_read = fixed.is_some_and(|&reg| read.contains(reg));
            if is_early && !is_read { Role::EarlyDef } else { Role::Def }
        };
        let mut template = asm.template.to_vec();
        let mut first_defs = Vec::new();
        for (index, item) in items.iter().enumerate() {
            first_defs.push(into.defs.len());
            let mut nodes = Parts::new();
            let (ty, count) = match &item.spot {
                &Spot::Registers { class, .. } if item.is_output() => self.carrier(item.ty, class),
                Spot::Flag(text) => {
                    template.push(b'\n');
                    template.extend(text.replace('?', &index.to_string()).bytes());
                    (Ty::I8, 1)
                }
                &Spot::Discarded(reg) => {
                    self.machine.frame.written.insert(reg);
                    into.defs.push(Operand::physical(reg, Role::Def));
                    (Ty::None, 0)
                }
                _ => (Ty::None, 0),
            };
            for part in 0..count {
                let ((node, vreg), fixed) = (self.register(ty), item.fixed().get(part));
                let (role, constraint) = (role(item.constraint.is_early, fixed), limit(item, part));
                into.defs.push(Operand { role, constraint, ..Operand::def(vreg) });
                nodes.push(node);
            }
            into.outputs.push(nodes);
        }
        for reg in (clobbers - written).iter() {
            let file = self.target.assembly_registers();
            let ty = if file.classes[0].contains(&reg) { self.caps.word } else { Ty::F64 };
            let def = Operand::def(self.register(ty).1).fixed(reg);
            into.defs.push(Operand { role: role(true, Some(&reg)), ..def });
        }

        let mut operands = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let next_use = into.defs.len() + into.uses.len();
            let registers = |first: usize, count: usize, bits: u32| AsmOperand::Register {
                first: first as u8,
                last: (first + count - 1) as u8,
                bytes: bits.div_ceil(8).next_power_of_two() as u8,
            };
            let bits = self.operand_bits(item.ty).unwrap_or(8);
            operands.push(match item.spot {
                Spot::Constant(operand) => operand,
                Spot::Stacked(depth) => AsmOperand::Stacked(depth.expect("a place on the stack")),
                Spot::Memory | Spot::Address => self.memory_operand(item, next_use as u8, into)?,
                Spot::Registers { class, .. } if !item.is_output() => {
                    let value = self.input_value(item)?;
                    let nodes = self.fill_registers(value, class);
                    for (part, &node) in nodes.iter().enumerate() {
                        into.uses.push((node, limit(item, part)));
                        if let Some(output) = item.partner.filter(|_| item.fixed().is_empty()) {
                            let def = &mut into.defs[first_defs[output] + part];
                            *def = def.tied((next_use + part) as u8);
                        }
                    }
                    registers(next_use, nodes.len(), bits)
                }
                Spot::Discarded(_) => registers(first_defs[index], 1, bits),
                _ => registers(first_defs[index], into.outputs[index].len(), bits),
            });
        }
        Ok(Assembly { template, intel_syntax: asm.intel_syntax, operands, ..Assembly::default() })
    }

    fn memory_operand(
        &mut self,
        item: &Item,
        base: u8,
        into: &mut Statement,
    ) -> Result<AsmOperand> {
        let value = self.value(item.argument)?;
        let pointer = if item.constraint.is_indirect || matches!(item.spot, Spot::Address) {
            self.pointer(value, Align::ONE)?
        } else {
            let copy = self.room_for(value.ty)?;
            self.store(value, copy);
            copy
        };
        let is_reached = pointer.segment == 0 && self.target.assembly_reaches_frame();
        Ok(match self.dag.place(pointer.base) {
            Some(place) if place.anchor.is_in_frame() && is_reached => {
                AsmOperand::Frame(place.anchor, place.offset)
            }
            _ => {
                into.uses.push((pointer.base, machine::Constraint::Class));
                AsmOperand::Memory { base, mode: pointer.segment as u8 }
            }
        })
    }

    fn input_value(&mut self, item: &Item) -> Result<Val> {
        let value = self.value(item.argument)?;
        if !item.constraint.is_indirect {
            return Ok(value);
        }
        self.check_type(item.ty)?;
        let from = self.pointer(value, Align::ONE)?;
        Ok(self.load(item.ty, from))
    }

    /// The type and the number of the registers that hold a value.
    fn carrier(&self, ty: Type, class: RegClass) -> (Ty, usize) {
        let count = self.register_count(ty, class).expect("a value that fits");
        let part = match (self.operand_bits(ty).expect("a size"), self.is_float_class(class)) {
            (bits, false) => Ty::holding(bits).min(self.caps.word),
            (..=32, true) => Ty::F32,
            (..=64, true) => Ty::F64,
            _ => Ty::V2I64,
        };
        (part, count)
    }

    /// How a value is passed in registers of a class: its own type may have to become an integer.
    fn passage(&self, ty: Type, class: RegClass) -> (Passed, SmallVec<[Location; 2]>) {
        let ((part, count), bits) =
            (self.carrier(ty, class), self.operand_bits(ty).expect("a size"));
        let ty = match self.shape(ty) {
            Shape::Int(_) | Shape::Float(_) => ty,
            Shape::Vector { .. } if bits == 128 && part.is_vector() => ty,
            _ => Type::int(bits),
        };
        let passed = Passed { ty, extension: Extension::Any, by_value: None, locations: 0..count };
        (passed, SmallVec::from_elem(Location::Register(part, PReg::NONE), count))
    }

    fn fill_registers(&mut self, value: Val, class: RegClass) -> Parts {
        let (passed, locations) = self.passage(value.ty, class);
        let value = self.recast(value, passed.ty);
        self.pack(value, &passed, &locations)
    }

    /// As a `bitcast`, for small aggregates too.
    fn recast(&mut self, value: Val, ty: Type) -> Val {
        if value.ty == ty {
            return value;
        }
        if ![value.ty, ty].iter().any(|&ty| self.shape(ty) == Shape::Aggregate) {
            return self.bitcast(value, ty);
        }
        let image = self.temporary(16);
        self.store(value, image);
        self.load(ty, image)
    }

    /// Stores the indirect outputs, and joins the others.
    fn take_outputs(&mut self, ty: Type, items: &[Item], statement: &Statement) -> Result<Val> {
        let mut values = vec![None; items.len()];
        for &index in &statement.stacked_outputs {
            values[index] = Some(self.target.take_result(self, items[index].ty));
        }
        for _ in 0..statement.leftovers {
            self.target.take_result(self, Type::F64);
        }
        let mut results = Vec::new();
        for ((item, nodes), popped) in items.iter().zip(&statement.outputs).zip(values) {
            let value = match (&item.spot, popped) {
                (_, Some(value)) => value,
                (Spot::Discarded(_), _) => self.zero(item.ty),
                _ if nodes.is_empty() => continue,
                (&Spot::Registers { class, .. }, _) => {
                    self.check_type(item.ty)?;
                    let (passed, locations) = self.passage(item.ty, class);
                    let value = self.unpack(nodes, &passed, &locations);
                    self.recast(value, item.ty)
                }
                _ => self.resize(self.val(nodes[0]), item.ty, Extension::Zero),
            };
            if item.constraint.is_indirect {
                let address = self.value(item.argument)?;
                let to = self.pointer(address, Align::ONE)?;
                self.store(value, to);
            } else {
                results.push(value);
            }
        }
        Ok(match *results {
            [] => Val::default(),
            [only] => only,
            _ => self.compose(ty, |_, index, _| results[index as usize]),
        })
    }

    fn branch_from_assembly(
        &mut self,
        inst: Value,
        items: &[Item],
        mut statement: Statement,
        transfer: Transfer,
    ) -> Result<()> {
        if items.iter().any(|item| matches!(item.spot, Spot::Flag(_))) {
            return Err(Error::unsupported("a flag as an output of callbr"));
        }
        let (ty, succs) = (self.function.ty(inst), self.function.succs(self.source));
        let edges: Vec<_> = succs.iter().map(|_| self.new_block_of(BlockKind::Pinned)).collect();
        let ways = edges.iter().enumerate().map(|(at, &edge)| (edge, if at == 0 { 8 } else { 1 }));
        let index = self.keep(transfer);
        self.close(Head::new(Op::Constrained, Ty::None), Operands::default(), index, ways);
        let home = if ty == Type::VOID { None } else { Some(self.new_home(inst)?) };
        for (&edge, &succ) in edges.iter().zip(succs) {
            self.open(edge);
            let mut received = self.new_transfer();
            for (item, nodes) in items.iter().zip(&mut statement.outputs) {
                for (node, &reg) in nodes.iter_mut().zip(item.fixed()) {
                    *node = self.output(&mut received, self.dag.ty(*node), reg);
                }
            }
            self.perform(Op::Receive, Node::NONE, received);
            let result = self.take_outputs(ty, items, &statement)?;
            home.inspect(|&home| self.store(result, home));
            self.follow_edge(succ, &[])?;
        }
        Ok(())
    }

    /// Fails if a statement names a register that the frame has turned out to need.
    pub(super) fn check_assembly_registers(&self) -> Result<()> {
        let named = self.entry.named_by_assembly;
        if named.is_empty() {
            return Ok(());
        }
        let file = self.target.assembly_registers();
        let frame = &self.machine.frame;
        let reserved = [
            (frame.needs_frame_pointer(), file.frame_pointer),
            (frame.needs_base_pointer(), file.base_pointer),
        ];
        match reserved.iter().find(|&&(is_needed, reg)| is_needed && named.contains(reg)) {
            Some(&(_, reg)) if !frame.needs.naked => Err(Error::unsupported(format_args!(
                "inline assembly that takes {} from a function whose frame needs it",
                file.names[usize::from(reg.0)]
            ))),
            _ => Ok(()),
        }
    }
}

/// What the allocator is told of one of an item's registers.
fn limit(item: &Item, part: usize) -> machine::Constraint {
    match (&item.spot, item.fixed().get(part)) {
        (_, Some(&reg)) => machine::Constraint::Fixed(reg),
        (&Spot::Registers { class, .. }, _) if class.0 > RegClass::FLOAT.0 => {
            machine::Constraint::Subset(class)
        }
        _ => machine::Constraint::Class,
    }
}
