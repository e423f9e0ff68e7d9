//! Calls, tail calls, and calls of the runtime.

use std::cell::LazyCell;

use smallvec::SmallVec;
use stoac_ir::machine::{Anchor, BlockKind, RegSet, SlotKind};
use stoac_ir::{
    Align, Attr, AttrList, AttrSet, AttrSetId, Block, CallConv, CallSite, Error, Flags, Function,
    InlineAsmId, Intrinsic, Linkage, Module, Opcode, Result, Type, TypeKind, Value,
};

use super::passing::{Passed, Plan, RESULT_ADDRESS, affects_passing, pieces};
use crate::dag::{Head, operands};
use crate::{Assignment, Builder, Leaf, Location, Node, Op, Pointer, Transfer, Ty, Val};

#[derive(Clone, Copy)]
struct Call<'a> {
    callee: Node,
    convention: CallConv,
    args: &'a [(Val, &'a AttrSet)],
    /// The number of named parameters of a variadic callee.
    variadic_after: Option<u32>,
    result: (Type, &'a AttrSet),
    ending: Ending,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Returns,
    /// It may take the place of the function's return, or it must.
    MayLeave,
    MustLeave,
    /// It returns into a new block, and unwinds into `pad`.
    Invoke {
        pad: Block,
        handler: u32,
    },
}

/// Whether a call is one of a function of type `ty`.
fn has_type(module: &Module, function: &Function, call: Value, ty: Type) -> bool {
    let TypeKind::Function { returns, params, variadic } = module.types.kind(ty) else {
        return false;
    };
    let (args, variadic_after) =
        (&function.args(call)[1..], function.imm::<CallSite>(call).variadic_after);
    let named = &args[..variadic_after.map_or(args.len(), |count| count as usize)];
    (function.ty(call), variadic_after.is_some()) == (returns, variadic)
        && named.iter().map(|&arg| function.ty(arg)).eq(params.iter().copied())
}

impl Builder<'_> {
    pub(super) fn call_instruction(&mut self, inst: Value) -> Result<()> {
        let (function, module) = (self.function, self.module);
        let (&callee, args) = function.args(inst).split_first().expect("a callee");
        let is_invoke = function.op(inst) == Opcode::Invoke;
        match function.op(callee) {
            Opcode::Intrinsic => {
                return self.intrinsic(inst).and_then(|()| self.finish_plain_invoke(inst));
            }
            Opcode::InlineAsm => {
                let asm = &module.inline_asms[function.imm::<InlineAsmId>(callee)];
                return self.inline_assembly(inst, asm);
            }
            _ => {}
        }
        let site: CallSite = function.imm(inst);
        let attrs = &module.attr_lists[site.attrs];
        if let Some(bundle) = attrs.bundles.first() {
            let name = String::from_utf8_lossy(&module.names[bundle.tag]);
            return Err(Error::unsupported(format_args!(
                "the operand bundle '{}'",
                name.escape_debug()
            )));
        }
        // A direct call also has the attributes of its callee, unless it is of another type.
        let global = function.as_global(callee).map(|id| &module.globals[id]);
        if global.is_none() {
            super::check_callee(&module.attr_sets[attrs.function])?;
        }
        let declared = global.map_or(attrs, |global| &module.attr_lists[global.attrs]);
        let is_miscast =
            LazyCell::new(|| global.is_some_and(|it| !has_type(module, function, inst, it.ty)));
        let pick = |own: AttrSetId, other: AttrSetId| match &module.attr_sets[own] {
            attrs if own == other || affects_passing(attrs) => attrs,
            attrs if affects_passing(&module.attr_sets[other]) => {
                if *is_miscast {
                    attrs
                } else {
                    &module.attr_sets[other]
                }
            }
            attrs if attrs.has(Attr::AlignStack) => attrs,
            _ => &module.attr_sets[other],
        };
        let mut values = SmallVec::<[(Val, &AttrSet); 8]>::new();
        for (index, &arg) in args.iter().enumerate() {
            values.push((self.value(arg)?, pick(attrs.param(index), declared.param(index))));
        }
        if [attrs, declared]
            .iter()
            .any(|list| module.attr_sets[list.function].has(Attr::ReturnsTwice))
        {
            self.machine.frame.needs.returns_twice = true;
        }
        let result = (function.ty(inst), pick(attrs.result, declared.result));
        if self.caps.passes_wide_vectors {
            let mut types = values.iter().map(|value| value.0.ty).chain([result.0]);
            types.try_for_each(|ty| self.check_wide_vectors(function.as_global(callee), ty))?;
        }
        if self.options.optimize
            && !is_invoke
            && let (Some(callee), &[left, right, size]) = (function.as_global(callee), &*values)
            && let Some(value) =
                self.inline_comparison((callee, attrs), [left.0, right.0, size.0], result.0)
        {
            self.define(inst, value);
            return Ok(());
        }
        let callee = self
            .value(callee)
            .map(|address| self.cast(Opcode::AddrSpaceCast, address, Type::PTR))?
            .node;
        let ending =
            if is_invoke { self.invoke_ending()? } else { self.call_ending(inst, attrs, result.1) };
        let (convention, variadic_after) = (attrs.convention, site.variadic_after);
        let value =
            self.call(Call { callee, convention, args: &values, variadic_after, result, ending })?;
        self.define(inst, value);
        match ending {
            Ending::Invoke { pad, .. } => self.finish_invoke(pad),
            _ => Ok(()),
        }
    }

    #[inline]
    fn call_ending(&mut self, inst: Value, attrs: &AttrList, result: &AttrSet) -> Ending {
        let flags = self.function.flags(inst);
        if flags.contains(Flags::MUST_TAIL) {
            return Ending::MustLeave;
        }
        if !flags.contains(Flags::TAIL) || !self.options.optimize || !self.wishes.tail_calls {
            return Ending::Returns;
        }
        let own = &self.module.attr_lists[self.module.globals[self.function.id].attrs];
        let own_result = &self.module.attr_sets[own.result];
        // Linkers may turn a call of an undefined weak function into nothing, but not a jump.
        let callee = self.function.as_global(self.function.args(inst)[0]);
        let callee = callee.map(|id| &self.module.globals[id]);
        let may_leave = self.is_returned(inst)
            && callee.is_none_or(|it| it.linkage != Linkage::ExternWeak)
            && callee.is_none_or(|it| self.target.can_jump_to(it, self.options.relocation))
            && self.entry.guard.is_none()
            && self.entry.result_address.is_none()
            && self.target.clobbers(attrs.convention) == self.target.clobbers(own.convention)
            && [Attr::SignExt, Attr::ZeroExt, Attr::InReg]
                .iter()
                .all(|&it| result.has(it) || !own_result.has(it));
        if may_leave { Ending::MayLeave } else { Ending::Returns }
    }

    /// Whether all that follows a call is the return of its result, here or in the next block.
    fn is_returned(&mut self, call: Value) -> bool {
        // Few blocks have more markers between the two.
        const BUDGET: usize = 16;
        let function = self.function;
        let (mut inst, mut result, mut has_jumped) =
            (function.values.place[call].next, call, false);
        let mut steps = 0;
        while steps < BUDGET {
            match (function.op(inst), function.args(inst)) {
                (Opcode::Ret, []) => return true,
                (Opcode::Ret, &[returned]) => return returned == result,
                (Opcode::Br, []) if !has_jumped => {
                    let next = function.succs(self.source)[0];
                    let inputs = self.scratch.phis.on_edge(self.source, next);
                    let carrier =
                        function.phis(next).zip(inputs).take(BUDGET).find(|pair| *pair.1 == call);
                    (result, has_jumped) = (carrier.map_or(call, |pair| pair.0), true);
                    inst = function.blocks.first[next];
                    continue;
                }
                (opcode, _) if opcode == Opcode::Phi || opcode.is_debug() => {}
                _ if function.intrinsic(inst) == Some(Intrinsic::LifetimeEnd) => {}
                _ => return false,
            }
            (inst, steps) = (function.values.place[inst].next, steps + 1);
        }
        false
    }

    /// Calls a C function of libgcc or of the C library.
    pub fn call_runtime(&mut self, name: &'static str, result: Type, args: &[Val]) -> Val {
        let plain = &self.module.attr_sets[AttrSetId::NONE];
        let args: SmallVec<[_; 6]> = args.iter().map(|&arg| (arg, plain)).collect();
        let call = Call {
            callee: self.runtime_symbol(name),
            convention: CallConv::C,
            args: &args,
            variadic_after: None,
            result: (result, plain),
            ending: Ending::Returns,
        };
        self.call(call).expect("a plain call")
    }

    fn call(&mut self, call: Call) -> Result<Val> {
        let clobbers = self.clobbers(call.convention)?;
        self.call_in_registers(&call, clobbers)
            .map_or_else(|| self.call_by_plan(call, clobbers), Ok)
    }

    #[inline(never)]
    fn call_by_plan(&mut self, call: Call, clobbers: RegSet) -> Result<Val> {
        let Call { convention, result: (ty, result_attrs), .. } = call;
        let mut plan = Plan::new(convention, call.variadic_after.is_some());
        let mut leaves = SmallVec::new();
        let results = self.plan_results(convention, ty, result_attrs);
        let result_address = match (&results, call.ending, self.entry.result_address.get()) {
            (Some(_), ..) => None,
            (None, Ending::MustLeave, Some(own)) => Some(own),
            (None, ..) => {
                let layout = self.module.types.layout(ty).expect("a sized result");
                Some(self.slot(layout.size as u32, layout.preferred_align, SlotKind::Local))
            }
        };
        if let Some(node) = result_address {
            self.plan_argument(&mut plan, Type::PTR, &RESULT_ADDRESS, true)?;
            leaves.push(Val { ty: Type::PTR, node });
        }
        for (index, &(value, attrs)) in (0..).zip(call.args) {
            let is_named = call.variadic_after.is_none_or(|named| index < named);
            self.plan_argument(&mut plan, value.ty, attrs, is_named)?;
            self.add_leaves(value, &mut leaves);
        }

        let leaves_function = self.can_leave(&call, &plan, results.as_ref())?;
        let area = if leaves_function { Anchor::Incoming } else { Anchor::Outgoing };
        let transfer = self.pass_arguments(&plan, &leaves, area, &call);
        if leaves_function {
            let index = self.keep(transfer);
            self.close(Head::new(Op::TailCall, Ty::None), operands([call.callee]), index, []);
            return Ok(Val::default());
        }
        let (op, operand, mut transfer) =
            self.hand_over(&call, &plan.assignment, Transfer { clobbers, ..transfer });
        let Some(results) = results else {
            self.perform(op, operand, transfer);
            let address = result_address.expect("room for the results");
            return Ok(self.load(ty, Pointer::new(address, Align::ONE)));
        };
        let outputs = self.outputs(&mut transfer, &results);
        self.perform(op, operand, transfer);
        let take = |leaf: &Passed| match results.locations(leaf) {
            [Location::Special] => self.target.take_result(self, leaf.ty),
            lanes @ [.., Location::Special] => {
                self.compose(leaf.ty, |this, lane, ty| match lanes[lane as usize] {
                    Location::Special => this.target.take_result(this, ty),
                    _ => Val { ty, node: outputs[leaf.locations.start + lane as usize] },
                })
            }
            locations => self.unpack(&outputs[leaf.locations.clone()], leaf, locations),
        };
        let leaves: SmallVec<[Val; 2]> = results.leaves.iter().map(take).collect();
        Ok(self.join_leaves(ty, &mut leaves.into_iter()))
    }

    /// A short way for most calls: each argument, and any result, fills one register.
    #[inline]
    fn call_in_registers(&mut self, call: &Call, clobbers: RegSet) -> Option<Val> {
        let leaves_function = matches!(call.ending, Ending::MayLeave | Ending::MustLeave);
        if leaves_function || call.variadic_after.is_some() {
            return None;
        }
        let (target, ty) = (self.target, call.result.0);
        let start = || Assignment { convention: call.convention, ..Assignment::default() };
        let mut arguments = start();
        for &(value, attrs) in call.args {
            self.lone_register(&mut arguments, (value.ty, attrs), |assignment, leaf| {
                target.assign_argument(assignment, leaf);
                true
            })?;
        }
        let assign = |assignment: &mut _, leaf: &Leaf| target.assign_result(assignment, leaf);
        let result = match ty {
            Type::VOID => None,
            _ => Some(self.lone_register(&mut start(), call.result, assign)?),
        };

        let hidden = target.hidden_argument(self, &arguments, call.callee);
        let mut transfer = Transfer { clobbers, ..self.new_transfer() };
        for (&(value, _), &location) in call.args.iter().zip(&arguments.locations) {
            let Location::Register(_, reg) = location else { unreachable!("checked above") };
            self.input(&mut transfer, value.node, reg);
        }
        if let Some((node, reg)) = hidden {
            self.input(&mut transfer, node, reg);
        }
        let (op, operand, mut transfer) = self.hand_over(call, &arguments, transfer);
        let node = result.map(|(ty, reg)| self.output(&mut transfer, ty, reg));
        self.perform(op, operand, transfer);
        Some(node.map_or(Val::default(), |node| Val { ty, node }))
    }

    /// Gives what is left to perform of a call that comes back, once that has its outputs: the call
    /// itself, or for an invoke, which is made here, the receiving of its results.
    #[inline(always)]
    fn hand_over(
        &mut self,
        call: &Call,
        arguments: &Assignment,
        transfer: Transfer,
    ) -> (Op, Node, Transfer) {
        let (needs, popped) = (&mut self.machine.frame.needs, arguments.popped);
        needs.makes_calls = true;
        needs.outgoing_bytes = needs.outgoing_bytes.max(arguments.stack_bytes);
        let Ending::Invoke { pad, handler } = call.ending else {
            return (Op::Call, call.callee, Transfer { popped, ..transfer });
        };
        let normal = self.new_block_of(BlockKind::Pinned);
        let index = self.keep(Transfer { imm: handler.into(), popped, ..transfer });
        let ways = [(normal, u32::MAX >> 12), (pad, 1)];
        self.close(Head::new(Op::Invoke, Ty::None), operands([call.callee]), index, ways);
        self.open(normal);
        (Op::Receive, Node::NONE, Transfer { popped, ..self.new_transfer() })
    }

    pub(super) fn clobbers(&self, convention: CallConv) -> Result<RegSet> {
        self.target.clobbers(convention).ok_or_else(|| {
            let known = CallConv::KEYWORDS.iter().find(|known| known.1 == convention);
            let name = known.map_or_else(|| format!("cc {}", convention.0), |known| known.0.into());
            Error::unsupported(format_args!("the calling convention '{name}'"))
        })
    }

    fn can_leave(&self, call: &Call, plan: &Plan, results: Option<&Plan>) -> Result<bool> {
        let is_special = |plan: &Plan| plan.assignment.locations.contains(&Location::Special);
        let own_results = || {
            let (attrs, returns, _) = self.signature();
            self.plan_results(attrs.convention, returns, &self.module.attr_sets[attrs.result])
        };
        match call.ending {
            Ending::MayLeave => Ok(plan.assignment.stack_bytes == 0
                && self.entry.named.popped == 0
                && results.is_some_and(|results| !is_special(results))
                && own_results().is_some_and(|results| !is_special(&results))
                && self.target.can_jump(&plan.assignment)),
            Ending::MustLeave if !self.target.can_jump(&plan.assignment) => {
                Err(Error::unsupported("a musttail call with arguments in every free register"))
            }
            Ending::MustLeave
                if plan.assignment.variadic
                    && call.variadic_after != Some(call.args.len() as u32) =>
            {
                Err(Error::unsupported("a musttail call with variable arguments of its own"))
            }
            Ending::MustLeave if plan.assignment.stack_bytes > self.entry.named.stack_bytes => {
                Err(Error::unsupported("a musttail call with more stack arguments than its caller"))
            }
            ending => Ok(ending == Ending::MustLeave),
        }
    }

    /// Stores the stack arguments in `area`, and starts a transfer with the others.
    fn pass_arguments(
        &mut self,
        plan: &Plan,
        leaves: &[Val],
        area: Anchor,
        call: &Call,
    ) -> Transfer {
        let (mut nodes, mut copies) = (SmallVec::<[Node; 8]>::new(), Vec::new());
        for (&value, leaf) in leaves.iter().zip(&plan.leaves) {
            let locations = plan.locations(leaf);
            let Some((size, align)) = leaf.by_value else {
                nodes.extend_from_slice(&self.pack(value, leaf, locations));
                continue;
            };
            let mut source = Pointer::new(value.node, align);
            // The source may be among the arguments that are about to be overwritten, and whole
            // registers may reach beyond it.
            if area == Anchor::Incoming
                || (!matches!(locations, [Location::Copy(_)]) && size % 4 != 0)
            {
                let copy = self.temporary(size.next_multiple_of(8));
                self.copy_inline(copy, source, size.into());
                source = copy;
            }
            for (location, (offset, ty)) in locations.iter().zip(pieces(locations)) {
                nodes.push(match *location {
                    Location::Copy(at) => {
                        copies.push((at, source.plus(offset), u64::from(size) - offset));
                        Node::NONE
                    }
                    _ => self.load_node(ty, source.plus(offset)),
                });
            }
            if align > self.caps.stack_align {
                self.machine.frame.needs.realign =
                    self.machine.frame.needs.realign.max(Some(align));
            }
        }
        let mut forwarded = Vec::new();
        let hidden = if plan.assignment.variadic && call.ending == Ending::MustLeave {
            // The variable arguments stay where the function's own caller has put them.
            forwarded.clone_from(&self.entry.variadic_registers);
            let floats = forwarded.iter().filter(|it| !self.dag.ty(it.0).is_int()).count() as u8;
            let all =
                Assignment { floats: plan.assignment.floats + floats, ..plan.assignment.clone() };
            self.target.hidden_argument(self, &all, call.callee)
        } else {
            self.target.hidden_argument(self, &plan.assignment, call.callee)
        };
        for (at, source, size) in copies {
            let to = self.stack_argument(area, at);
            self.copy_inline(to, source, size);
        }
        let mut transfer = self.new_transfer();
        for (&node, &location) in nodes.iter().zip(&plan.assignment.locations) {
            match location {
                Location::Register(_, reg) => self.input(&mut transfer, node, reg),
                Location::Stack(_, offset) => {
                    let to = self.stack_argument(area, offset);
                    self.store_node(node, to);
                }
                _ => {}
            }
        }
        for (node, reg) in forwarded.into_iter().chain(hidden) {
            self.input(&mut transfer, node, reg);
        }
        transfer
    }

    /// A node for each location: an output of the transfer for a register, and else `NONE`.
    #[inline]
    pub(super) fn outputs(&mut self, transfer: &mut Transfer, plan: &Plan) -> SmallVec<[Node; 8]> {
        let output = |location: &Location| match *location {
            Location::Register(ty, reg) => self.output(transfer, ty, reg),
            _ => Node::NONE,
        };
        plan.assignment.locations.iter().map(output).collect()
    }
}
