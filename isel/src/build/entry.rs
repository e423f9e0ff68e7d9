//! A function's two ends: receiving its parameters, and returning.

use smallvec::SmallVec;
use stoac_ir::machine::{Anchor, Home, PReg, RegSet, SlotKind};
use stoac_ir::{
    Align, Attr, AttrList, CallConv, Error, Name, Opcode, Result, Type, TypeKind, Value,
};

use super::passing::{Passed, Plan, RESULT_ADDRESS, pieces};
use super::wishes::{FramePointer, Protection};
use crate::dag::{Head, Operands};
use crate::legalize::Parts;
use crate::{Assignment, Builder, Condition, Location, Node, Op, Pointer, Ty, Val};

/// What the entry leaves for the rest of the function.
#[derive(Default)]
pub(super) struct Entry {
    /// The convention's state after the named parameters.
    pub named: Assignment,
    /// The registers that may hold variable arguments, for a `musttail` call to pass on.
    pub variadic_registers: Vec<(Node, PReg)>,
    /// What the target made of the registers of the variable arguments.
    pub saved_variadic: Node,
    /// The `sret` parameter, or the hidden one.
    pub result_address: Node,
    /// Where the function gives that back, if it does.
    pub result_address_register: Option<PReg>,
    /// The slot of the stack protector's guard.
    pub guard: Option<Pointer>,
    /// The function has debug information.
    pub is_described: bool,
    /// The registers that inline assembly asks for or clobbers.
    pub named_by_assembly: RegSet,
}

impl<'a> Builder<'a> {
    pub(super) fn signature(&self) -> (&'a AttrList, Type, bool) {
        let (module, global) = (self.module, &self.module.globals[self.function.id]);
        let TypeKind::Function { returns, variadic, .. } = module.types.kind(global.ty) else {
            unreachable!("a function has a function type")
        };
        (&module.attr_lists[global.attrs], returns, variadic)
    }

    pub(super) fn enter(&mut self) -> Result<()> {
        let (function, module) = (self.function, self.module);
        let (attrs, returns, variadic) = self.signature();
        if let Some(rare) = &module.globals[function.id].rare
            && (rare.gc.is_some() || rare.prefix.is_some() || rare.prologue.is_some())
        {
            return Err(Error::unsupported("a function with 'gc', 'prefix' or 'prologue'"));
        }
        self.clobbers(attrs.convention)?;
        // Our own callers expect no more of these than of a C function, but others do.
        let saves_more = [CallConv::COLD, CallConv::PRESERVE_MOST].contains(&attrs.convention);
        if saves_more && !module.globals[function.id].linkage.is_local() {
            return Err(Error::unsupported("an exported function with coldcc or preserve_mostcc"));
        }
        self.check_type(returns)?;
        if self.caps.passes_wide_vectors {
            for ty in function.params.iter().map(|&param| function.ty(param)).chain([returns]) {
                self.check_type(ty)?;
                self.check_wide_vectors(Some(function.id), ty)?;
            }
        }
        self.entry.is_described = function.attachments.iter().any(|tag| tag.kind == Name::DBG);
        let mut plan = Plan::new(attrs.convention, variadic);
        let is_hidden =
            self.plan_results(attrs.convention, returns, &module.attr_sets[attrs.result]).is_none();
        if is_hidden {
            self.plan_argument(&mut plan, Type::PTR, &RESULT_ADDRESS, true)?;
        }
        let mut first_leaves = SmallVec::<[usize; 8]>::new();
        for (index, &param) in function.params.iter().enumerate() {
            self.check_type(function.ty(param))?;
            first_leaves.push(plan.leaves.len());
            self.plan_argument(
                &mut plan,
                function.ty(param),
                &module.attr_sets[attrs.param(index)],
                true,
            )?;
        }

        let mut transfer = self.new_transfer();
        let mut nodes = self.outputs(&mut transfer, &plan);
        let spare = if variadic {
            self.target.variadic_registers(&plan.assignment)
        } else {
            SmallVec::new()
        };
        self.entry.variadic_registers =
            spare.into_iter().map(|(ty, reg)| (self.output(&mut transfer, ty, reg), reg)).collect();
        let spare: Parts = self.entry.variadic_registers.iter().map(|it| it.0).collect();
        self.perform(Op::Receive, Node::NONE, transfer);
        if variadic && !self.wishes.naked {
            self.entry.saved_variadic = self.target.save_variadic(self, &plan.assignment, &spare);
        }
        for (node, location) in nodes.iter_mut().zip(&plan.assignment.locations) {
            if let Location::Stack(ty, offset) = *location {
                let from = self.stack_argument(Anchor::Incoming, offset);
                *node = self.load_node(ty, from);
            }
        }
        let receive = |leaf: &Passed| {
            self.receive(&nodes[leaf.locations.clone()], leaf, plan.locations(leaf))
        };
        let mut leaves =
            plan.leaves.iter().map(receive).collect::<SmallVec<[Val; 8]>>().into_iter();
        if is_hidden {
            self.entry.result_address = leaves.next().expect("the hidden parameter").node;
            self.entry.result_address_register =
                self.target.result_address_register(&RESULT_ADDRESS);
        }
        for (index, &param) in function.params.iter().enumerate() {
            let value = self.join_leaves(function.ty(param), &mut leaves);
            self.define(param, value);
            let param_attrs = &module.attr_sets[attrs.param(index)];
            if param_attrs.has(Attr::StructRet) {
                self.entry.result_address = value.node;
                self.entry.result_address_register =
                    self.target.result_address_register(param_attrs);
            }
            if self.entry.is_described && value.ty.is_scalar() {
                let leaf = &plan.leaves[first_leaves[index]];
                match *plan.locations(leaf) {
                    _ if leaf.by_value.is_some() => self.note_home(param, value.node),
                    [Location::Register(_, reg)] => {
                        self.machine.homes.push((param, Home::Arrives(reg)))
                    }
                    _ => {}
                }
            }
        }
        self.entry.named = plan.assignment;
        self.place_guard();
        Ok(())
    }

    #[inline]
    fn receive(&mut self, nodes: &[Node], leaf: &Passed, locations: &[Location]) -> Val {
        let Some((size, align)) = leaf.by_value else {
            return self.unpack(nodes, leaf, locations);
        };
        if let [Location::Copy(offset)] = *locations {
            let place = self.stack_argument(Anchor::Incoming, offset);
            return Val { ty: leaf.ty, node: self.address_of(place) };
        }
        let whole =
            Pointer::new(self.slot(size.next_multiple_of(8).max(1), align, SlotKind::Local), align);
        for ((&node, location), (offset, _)) in nodes.iter().zip(locations).zip(pieces(locations)) {
            match *location {
                Location::Copy(at) => {
                    let rest = self.stack_argument(Anchor::Incoming, at);
                    self.copy_inline(whole.plus(offset), rest, u64::from(size) - offset);
                }
                _ => self.store_node(node, whole.plus(offset)),
            }
        }
        Val { ty: leaf.ty, node: whole.base }
    }

    pub(super) fn leave(&mut self, value: Option<Value>) -> Result<()> {
        let (attrs, returns, _) = self.signature();
        let value = value.map(|value| self.value(value)).transpose()?;
        self.check_guard();
        let (mut leaves, mut inputs) = (SmallVec::new(), SmallVec::<[_; 4]>::new());
        match (
            value,
            self.plan_results(attrs.convention, returns, &self.module.attr_sets[attrs.result]),
        ) {
            (None, _) => {}
            (Some(value), None) => {
                self.store(value, Pointer::new(self.entry.result_address, Align::ONE))
            }
            (Some(value), Some(plan)) => {
                self.add_leaves(value, &mut leaves);
                for (&value, leaf) in leaves.iter().zip(&plan.leaves).rev() {
                    match plan.locations(leaf) {
                        [Location::Special] => self.target.give_result(self, value),
                        lanes @ [.., Location::Special] => {
                            for (index, &location) in lanes.iter().enumerate().rev() {
                                let lane = self.member(value, index as u32);
                                match location {
                                    Location::Special => self.target.give_result(self, lane),
                                    _ => inputs.push((lane.node, location)),
                                }
                            }
                        }
                        locations => inputs.extend(
                            self.pack(value, leaf, locations)
                                .into_iter()
                                .zip(locations.iter().copied()),
                        ),
                    }
                }
            }
        }
        let mut transfer = self.new_transfer();
        transfer.imm = self.entry.named.popped.into();
        if let Some(reg) = self.entry.result_address_register.filter(|_| inputs.is_empty()) {
            self.input(&mut transfer, self.entry.result_address, reg);
        }
        for (node, location) in inputs {
            let Location::Register(_, reg) = location else {
                unreachable!("results are in registers")
            };
            self.input(&mut transfer, node, reg);
        }
        let index = self.keep(transfer);
        self.close(Head::new(Op::Return, Ty::None), Operands::default(), index, []);
        Ok(())
    }

    fn guard_value(&mut self) -> Node {
        self.target.stack_guard(self).unwrap_or_else(|| {
            let guard = Pointer::new(self.runtime_symbol("__stack_chk_guard"), Align::ONE);
            self.load_node(self.caps.word, Pointer { volatile: true, ..guard })
        })
    }

    fn place_guard(&mut self) {
        let function = self.function;
        let mut insts = self.cfg.order().iter().flat_map(|&block| function.insts(block));
        let is_wanted = match self.wishes.protection {
            Protection::Never => false,
            Protection::Always => true,
            _ => insts.any(|inst| function.op(inst) == Opcode::Alloca && self.is_protected(inst)),
        };
        if is_wanted && !self.wishes.naked {
            let (bytes, value) = (self.caps.word.bytes(), self.guard_value());
            let align = Align::of_size(bytes.into());
            let slot = Pointer::new(self.slot(bytes.into(), align, SlotKind::Guard), align);
            self.entry.guard = Some(Pointer { volatile: true, ..slot });
            self.store_node(value, slot);
        }
    }

    fn check_guard(&mut self) {
        let Some(slot) = self.entry.guard else { return };
        let (found, expected) = (self.load_node(self.caps.word, slot), self.guard_value());
        let is_intact = self.comparison(Condition::Eq, found, expected);
        let (intact, smashed) = (self.new_block(), self.new_block());
        self.branch(is_intact, (intact, u32::MAX >> 12), (smashed, 1));
        self.open(smashed);
        self.call_runtime("__stack_chk_fail", Type::VOID, &[]);
        self.close_unreachable();
        self.open(intact);
    }

    pub(super) fn finish_frame(&mut self) {
        let (wishes, needs) = (self.wishes, &mut self.machine.frame.needs);
        needs.frame_pointer |= match wishes.frame_pointer {
            FramePointer::Optional => false,
            FramePointer::IfItCalls => needs.makes_calls,
            FramePointer::Always => true,
        };
        needs.realign =
            needs.realign.max(wishes.realign.map(|align| align.max(self.caps.stack_align)));
        needs.probes |= wishes.probes;
        needs.no_red_zone |= wishes.no_red_zone;
        needs.naked = wishes.naked;
    }
}
