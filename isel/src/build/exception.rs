//! Invokes and landing pads.
//!
//! Each invoke unwinds into a block of its own, which receives the exception and the selector and
//! passes them on as the landing pad's last two parameters.

use stoac_ir::hash::HashMap;
use stoac_ir::machine::{BlockKind, Clause, Handler};
use stoac_ir::{Block, Error, Flags, Function, GlobalId, Opcode, ReadScratch, Result, Type, Value};

use super::call::Ending;
use crate::{Builder, Extension, Node, Op, Shape, Ty, Val};

/// The starts of the names of the personalities that do nothing in a frame without landing pads.
const KNOWN_PERSONALITIES: &[&str] = &[
    "__gxx_personality_",
    "__gcc_personality_",
    "__objc_personality_",
    "__gnat_eh_personality",
    "__C_specific_handler",
    "__CxxFrameHandler",
];
/// Rust's is one too, and its name may be mangled.
const RUST_PERSONALITY: &[u8] = b"rust_eh_personality";

#[derive(Default)]
pub(super) struct Scratch {
    /// Selector values, for the function's list of types.
    selectors: HashMap<GlobalId, u32>,
    constants: Function,
    reading: ReadScratch,
}

impl Builder<'_> {
    pub(super) fn invoke_ending(&mut self) -> Result<Ending> {
        let pad = self.function.succs(self.source)[1];
        if self.scratch.blocks[pad].handler == 0 {
            let handler = self.handler(pad)?;
            self.machine.exceptions.handlers.push(handler);
            self.scratch.blocks[pad].handler = self.machine.exceptions.handlers.len() as u32;
        }
        let handler = self.scratch.blocks[pad].handler - 1;
        Ok(Ending::Invoke { pad: self.new_block_of(BlockKind::Pinned), handler })
    }

    /// Leaves the block that an invoke returns into, and fills the one that it unwinds into.
    pub(super) fn finish_invoke(&mut self, pad: Block) -> Result<()> {
        let succs = self.function.succs(self.source);
        self.follow_edge(succs[0], &[])?;
        self.open(pad);
        let ([exception, selector], mut transfer) =
            (self.target.exception_registers(), self.new_transfer());
        let received = [(self.caps.word, exception), (Ty::I32, selector)].map(|(ty, reg)| {
            let node = self.output(&mut transfer, ty, reg);
            self.val(node)
        });
        self.perform(Op::Receive, Node::NONE, transfer);
        self.follow_edge(succs[1], &received)
    }

    /// Goes on from a call that cannot unwind, if it is an invoke.
    pub(super) fn finish_plain_invoke(&mut self, inst: Value) -> Result<()> {
        if self.function.op(inst) != Opcode::Invoke {
            return Ok(());
        }
        // The edge to the pad stays, never taken, as the order of the blocks relies on it.
        let (succs, [normal, pad]) =
            (self.function.succs(self.source), [(); 2].map(|()| self.new_block()));
        let always = self.dag.constant(Ty::I8, 1);
        self.branch(always, (normal, u32::MAX >> 12), (pad, 1));
        self.open(normal);
        self.follow_edge(succs[0], &[])?;
        self.open(pad);
        let nothing = [Type::PTR, Type::I32].map(|ty| self.zero(ty));
        self.follow_edge(succs[1], &nothing)
    }

    fn handler(&mut self, pad: Block) -> Result<Handler> {
        let function = self.function;
        let inst = function.insts(pad).find(|&inst| function.op(inst) == Opcode::LandingPad);
        let inst = inst.ok_or_else(|| Error::unsupported("funclet exceptions"))?;
        if self.machine.exceptions.personality.is_none() {
            let missing = "a function with a landing pad needs a personality function";
            let personality = self.personality()?.ok_or_else(|| Error::new(missing))?;
            if self.module.globals[personality].name.ends_with(b"_sj0") {
                return Err(Error::unsupported("exceptions by setjmp and longjmp"));
            }
            self.machine.exceptions.personality = personality;
        }
        let mut clauses = Vec::new();
        for &clause in function.args(inst) {
            let ty = function.ty(clause);
            clauses.push(match function.op(clause) {
                _ if ty.is_scalar() => Clause::Catch(self.selector(clause)?),
                Opcode::Aggregate => Clause::Filter(
                    function
                        .args(clause)
                        .iter()
                        .map(|&it| self.selector(it))
                        .collect::<Result<_>>()?,
                ),
                _ if self.member_count(ty) == 0 => Clause::Filter(Vec::new()),
                _ => Clause::Filter(vec![self.selector_of(GlobalId::NONE)]),
            });
        }
        Ok(Handler { clauses, cleanup: function.flags(inst).contains(Flags::CLEANUP) })
    }

    fn personality(&mut self) -> Result<Option<GlobalId>> {
        let Some(deferred) = self.module.globals[self.function.id].personality else {
            return Ok(None);
        };
        let Scratch { constants, reading, .. } = &mut self.scratch.exceptions;
        constants.reset(self.function.id);
        let value = self.module.read_constant(deferred, constants, reading)?;
        Ok(named_global(constants, value).and_then(GlobalId::get))
    }

    /// Once the body is built: keeps a personality that may act without any landing pad.
    pub(super) fn keep_custom_personality(&mut self) -> Result<()> {
        let id = match self.machine.exceptions.personality.get() {
            None => self.personality()?,
            found => found,
        };
        let Some(id) = id else { return Ok(()) };
        let name = &self.module.globals[id].name;
        let is_known = KNOWN_PERSONALITIES.iter().any(|known| name.starts_with(known.as_bytes()));
        if !is_known && !name.ends_with(RUST_PERSONALITY) {
            (self.machine.exceptions.personality, self.machine.exceptions.is_custom) = (id, true);
        }
        Ok(())
    }

    /// The selector value of a type's description.
    pub(super) fn selector(&mut self, description: Value) -> Result<u32> {
        let id = named_global(self.function, description);
        Ok(self.selector_of(
            id.ok_or_else(|| Error::unsupported("an exception type that is no global"))?,
        ))
    }

    fn selector_of(&mut self, id: GlobalId) -> u32 {
        let (types, selectors) =
            (&mut self.machine.exceptions.types, &mut self.scratch.exceptions.selectors);
        if types.is_empty() {
            super::forget(selectors);
        }
        *selectors.entry(id).or_insert_with(|| {
            types.push(id);
            types.len() as u32
        })
    }

    pub(super) fn landing_pad(&mut self, ty: Type) -> Val {
        let received = [Type::PTR, Type::I32].map(|ty| self.parameter(ty));
        let is_integer = |index| matches!(self.shape(self.member_type(ty, index)), Shape::Int(_));
        if self.member_count(ty) != 2 || !(is_integer(0) && is_integer(1)) {
            return self.refuse(ty, "a landing pad that gives no pair of a pointer and a selector");
        }
        self.compose(ty, |this, index, ty| {
            this.resize(received[index as usize], ty, Extension::Zero)
        })
    }

    pub(super) fn resume(&mut self, exception: Value) -> Result<()> {
        let exception = self.value(exception)?;
        let pointer =
            self.parts(exception).first().copied().filter(|&it| self.dag.ty(it) == self.caps.word);
        let pointer = pointer.ok_or_else(|| Error::unsupported("a resume of no pointer"))?;
        let personality = self.machine.exceptions.personality.get();
        let personality = personality.map_or(&[][..], |id| &self.module.globals[id].name);
        self.call_runtime(
            self.target.resume_function(personality),
            Type::VOID,
            &[self.val(pointer)],
        );
        self.close_unreachable();
        Ok(())
    }
}

/// The global that a constant names, or `NONE` for a null pointer.
fn named_global(function: &Function, mut value: Value) -> Option<GlobalId> {
    while matches!(function.op(value), Opcode::Bitcast | Opcode::AddrSpaceCast)
        && function.is_constant(value)
    {
        value = function.args(value)[0];
    }
    if function.op(value) == Opcode::Zero {
        Some(GlobalId::NONE)
    } else {
        function.as_global(value)
    }
}
