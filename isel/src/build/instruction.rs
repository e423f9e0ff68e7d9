//! What each instruction of the IR becomes.

use smallvec::SmallVec;
use stoac_ir::{Access, Error, Flags, Function, Opcode, Ordering, Result, Type, Value};

use crate::{Builder, Condition, Node, Op, Operation, Pointer, Val};

/// The binary operations, in the order of their opcodes.
#[rustfmt::skip]
const BINARY: [Operation; 18] = {
    use Op::*;
    use Operation::{Float, Int, Remainder};
    [
        Int(Add), Int(Sub), Int(Mul), Int(UDiv), Int(SDiv), Int(URem), Int(SRem),
        Int(Shl), Int(LShr), Int(AShr), Int(And), Int(Or), Int(Xor),
        Float(FAdd), Float(FSub), Float(FMul), Float(FDiv), Remainder,
    ]
};

impl Builder<'_> {
    /// A short way for half of all instructions: loads and stores of one register, whose operands
    /// have their nodes.
    #[inline(always)]
    pub(super) fn plain_access(&mut self, function: &Function, inst: Value) -> Option<()> {
        let (address, stored) = match (function.op(inst), function.args(inst)) {
            (Opcode::Load, &[address]) => (address, None),
            (Opcode::Store, &[stored, address]) => (address, Some(stored)),
            _ => return None,
        };
        let Access { align, ordering, .. } = function.imm(inst);
        if ordering != Ordering::NotAtomic || function.ty(address) != Type::PTR {
            return None;
        }
        let volatile = function.flags(inst).contains(Flags::VOLATILE);
        let at = Pointer { volatile, ..Pointer::new(self.scratch.nodes[address].get()?, align) };
        let ty = self.exact(function.ty(stored.unwrap_or(inst)))?;
        match stored {
            Some(stored) => self.store_node(self.scratch.nodes[stored].get()?, at),
            None => self.scratch.nodes[inst] = self.access(Op::Load, ty, at, [Node::NONE; 2]),
        }
        Some(())
    }

    #[inline(never)]
    pub(super) fn instruction(&mut self, inst: Value) -> Result<()> {
        let function = self.function;
        let (opcode, ty, args) = (function.op(inst), function.ty(inst), function.args(inst));
        let moved = match opcode {
            Opcode::Store | Opcode::ExtractValue => function.ty(args[0]),
            _ => ty,
        };
        if !moved.is_scalar() && moved != Type::VOID && self.large_aggregate(inst)? {
            return Ok(());
        }
        self.check_type(ty)?;
        let value = match opcode {
            Opcode::Load => match self.accessed(inst, args[0])? {
                from if from.ordering == Ordering::NotAtomic => self.load(ty, from),
                from => self.atomic_load(ty, from),
            },
            Opcode::Store => {
                let value = self.value(args[0])?;
                match self.accessed(inst, args[1])? {
                    to if to.ordering == Ordering::NotAtomic => self.store(value, to),
                    to => self.atomic_store(value, to),
                }
                return Ok(());
            }
            Opcode::Alloca => self.allocate(inst)?,
            Opcode::Phi => self.parameter(ty),
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => return self.call_instruction(inst),
            Opcode::Br => {
                return match *args {
                    [flag] => self.conditional_branch(inst, flag),
                    _ => self.follow_edge(function.succs(self.source)[0], &[]),
                };
            }
            Opcode::Switch => return self.switch(inst),
            Opcode::IndirectBr => return self.indirect_branch(args[0]),
            Opcode::Ret => return self.leave(args.first().copied()),
            Opcode::Resume => return self.resume(args[0]),
            Opcode::Unreachable => {
                self.close_unreachable();
                return Ok(());
            }
            Opcode::LandingPad => self.landing_pad(ty),
            Opcode::AtomicRmw => self.atomic_modify(inst)?,
            Opcode::CmpXchg => self.atomic_exchange(inst)?,
            Opcode::Fence => {
                self.fence(function.imm(inst));
                return Ok(());
            }
            Opcode::VaArg => {
                let list = self.value(args[0])?.node;
                let next = self.target.next_variadic(self, list, ty);
                next.ok_or_else(|| Error::unsupported("va_arg of this type"))?
            }
            Opcode::DebugDeclare | Opcode::DebugValue | Opcode::DebugLabel => return Ok(()),
            _ => self.expression(inst)?,
        };
        self.define(inst, value);
        Ok(())
    }

    /// An instruction or a constant that only computes.
    pub(super) fn expression(&mut self, inst: Value) -> Result<Val> {
        let function = self.function;
        let (opcode, ty, args) = (function.op(inst), function.ty(inst), function.args(inst));
        let operation = match opcode {
            Opcode::Gep => return self.element_address(inst),
            Opcode::ICmp => Operation::Compare(Condition::of(function.imm(inst))),
            Opcode::FCmp => Operation::Compare(Condition::Float(function.imm(inst))),
            _ if opcode.is_binary() => BINARY[opcode as usize - Opcode::Add as usize],
            Opcode::Bitcast => return self.value(args[0]).map(|value| self.bitcast(value, ty)),
            _ if opcode.is_cast() => Operation::Cast(opcode),
            Opcode::FNeg => Operation::Float(Op::FNeg),
            Opcode::Select => Operation::Select,
            Opcode::Freeze => Operation::Freeze,
            _ => return self.rearrangement(inst),
        };
        let mut values = [Val::default(); 3];
        for (value, &arg) in values.iter_mut().zip(args) {
            *value = self.value(arg)?;
        }
        let flags = function.flags(inst);
        Ok(match operation {
            Operation::Int(op @ (Op::UDiv | Op::SDiv))
                if flags.contains(Flags::EXACT) && ty.is_int() =>
            {
                self.divide_exactly(op, values[0], values[1])
            }
            // A sum can be part of an address.
            Operation::Int(Op::Or)
                if flags.contains(Flags::DISJOINT) && self.exact(ty).is_some() =>
            {
                self.int(Op::Add, values[0], values[1])
            }
            _ => self.apply(operation, ty, &values[..args.len()]),
        })
    }

    /// The instructions that move members and lanes.
    fn rearrangement(&mut self, inst: Value) -> Result<Val> {
        let function = self.function;
        let (opcode, ty, args) = (function.op(inst), function.ty(inst), function.args(inst));
        let index = |&arg: &Value| function.imm::<u64>(arg) as u32;
        Ok(match opcode {
            Opcode::ExtractValue => {
                let whole = self.value(args[0])?;
                args[1..].iter().fold(whole, |whole, arg| self.member(whole, index(arg)))
            }
            Opcode::InsertValue => {
                let mut path = SmallVec::<[(Val, u32); 2]>::new();
                let mut whole = self.value(args[0])?;
                for at in args[2..].iter().map(index) {
                    path.push((whole, at));
                    whole = self.member(whole, at);
                }
                path.into_iter().rev().fold(self.value(args[1])?, |new, (whole, at)| {
                    let pick = |this: &mut Self, index, _| {
                        if index == at { new } else { this.member(whole, index) }
                    };
                    self.compose(whole.ty, pick)
                })
            }
            Opcode::ExtractElement => {
                let (vector, index) = (self.value(args[0])?, self.value(args[1])?);
                self.extract_lane(vector, index)
            }
            Opcode::InsertElement => {
                let (vector, value, index) =
                    (self.value(args[0])?, self.value(args[1])?, self.value(args[2])?);
                self.insert_lane(vector, value, index)
            }
            Opcode::ShuffleVector => {
                let (left, right) = (self.value(args[0])?, self.value(args[1])?);
                let mask: SmallVec<[_; 16]> = (0..self.member_count(ty))
                    .map(|lane| self.constant_lane(args[2], lane))
                    .collect();
                self.shuffle(ty, left, right, &mask)
            }
            _ => return Err(Error::unsupported(format_args!("funclet exceptions ('{opcode}')"))),
        })
    }

    /// A lane of a constant vector of indices, unless it is undefined.
    pub(super) fn constant_lane(&self, vector: Value, lane: u32) -> Option<u32> {
        let function = self.function;
        let scalar = match function.op(vector) {
            Opcode::Zero => return Some(0),
            Opcode::Splat => function.args(vector)[0],
            Opcode::Aggregate => function.args(vector)[lane as usize],
            _ => return None,
        };
        function.as_uint(scalar).map(|index| index as u32)
    }
}
