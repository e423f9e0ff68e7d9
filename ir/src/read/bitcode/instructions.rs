//! The records of instructions, calls aside. Most leave their result's type to be worked out.

use super::globals::alignment;
use super::stream::{Fields, signed};
use super::types::pointer_in;
use super::values::Builder;
use super::{calls, damaged, look_up, operators, unknown};
use crate::store::Span;
use crate::{
    Access, Align, Allocation, Error, Flags, Name, Opcode, Ordering, Result, RmwOp, Type, TypeKind,
    Value,
};

const BINARY: u64 = 2;
const CAST: u64 = 3;
const EXTRACT_ELEMENT: u64 = 6;
const INSERT_ELEMENT: u64 = 7;
const SHUFFLE: u64 = 8;
const RET: u64 = 10;
const BR: u64 = 11;
const SWITCH: u64 = 12;
const UNREACHABLE: u64 = 15;
const PHI: u64 = 16;
const ALLOCA: u64 = 19;
const LOAD: u64 = 20;
const VA_ARG: u64 = 23;
const EXTRACT_VALUE: u64 = 26;
const INSERT_VALUE: u64 = 27;
const COMPARE: u64 = 28;
const SELECT: u64 = 29;
const INDIRECT_BR: u64 = 31;
const FENCE: u64 = 36;
const RESUME: u64 = 39;
const ATOMIC_LOAD: u64 = 41;
const GEP: u64 = 43;
const STORE: u64 = 44;
const ATOMIC_STORE: u64 = 45;
const CMPXCHG: u64 = 46;
const LANDING_PAD: u64 = 47;
const CLEANUP_RET: u64 = 48;
const CATCH_RET: u64 = 49;
const CATCH_PAD: u64 = 50;
const CLEANUP_PAD: u64 = 51;
const CATCH_SWITCH: u64 = 52;
const NEGATE: u64 = 56;
const FREEZE: u64 = 58;
const ATOMIC_RMW: u64 = 59;

const NO_FLAGS: Flags = Flags::empty();

#[inline]
fn flag_if(field: u64, flag: Flags) -> Flags {
    if field != 0 { flag } else { NO_FLAGS }
}

#[inline(always)]
fn required_alignment(field: u64) -> Result<Align> {
    alignment(field)?.ok_or_else(|| damaged("an access to memory has no alignment"))
}

fn ordering(field: u64) -> Result<Ordering> {
    look_up(Ordering::ALL, field, "atomic ordering")
}

#[cold]
fn mistyped(op: Opcode) -> Error {
    damaged(format_args!("an operand of '{op}' has the wrong type"))
}

impl Builder<'_> {
    /// The most frequent instructions are read here, so that they cost no further call.
    #[inline(always)]
    pub fn instruction(&mut self, code: u64, mut fields: Fields<'_>) -> Result<()> {
        let fields = &mut fields;
        match code {
            LOAD | ATOMIC_LOAD => {
                let pointer = self.operand(fields)?;
                let ty = self.reader.ty(fields.next()?)?;
                let (access, flags) = self.access(fields, code == ATOMIC_LOAD)?;
                self.emit(Opcode::Load, ty, flags, &[pointer], access)
            }
            STORE | ATOMIC_STORE => {
                let (pointer, value) = (self.operand(fields)?, self.operand(fields)?);
                let (access, flags) = self.access(fields, code == ATOMIC_STORE)?;
                self.emit(Opcode::Store, Type::VOID, flags, &[value, pointer], access)
            }
            GEP => self.gep(fields),
            BINARY => {
                let (args, ty) = self.pair(fields)?;
                let on_floats = !ty.is_int() && self.module.types.scalar(ty).is_float();
                let op = operators::binary(fields.next()?, on_floats)?;
                self.emit(op, ty, operators::flags(op, fields.optional()), &args, 0)
            }
            CAST => {
                let (value, [ty, op]) = (self.operand(fields)?, fields.array()?);
                let (ty, op) = (self.reader.ty(ty)?, operators::cast(op)?);
                self.emit(op, ty, operators::flags(op, fields.optional()), &[value], 0)
            }
            COMPARE => {
                let (args, compared) = self.pair(fields)?;
                let (op, predicate) = operators::comparison(fields.next()?)?;
                let ty = self.shaped_like(compared, Type::I1)?;
                self.emit(op, ty, operators::flags(op, fields.optional()), &args, predicate)
            }
            BR => {
                let targets = fields.take(if fields.0.len() == 1 { 1 } else { 2 })?;
                if targets.len() == 1 {
                    self.emit(Opcode::Br, Type::VOID, NO_FLAGS, &[], 0)?;
                } else {
                    let condition = self.operand_of(fields, Type::I1)?;
                    self.emit(Opcode::Br, Type::VOID, NO_FLAGS, &[condition], 0)?;
                }
                self.end_block(targets.iter().copied())
            }
            PHI => self.phi(fields),
            calls::CALL => self.call(fields),
            _ => self.rarer_instruction(code, fields),
        }
    }

    #[inline(never)]
    fn rarer_instruction(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<()> {
        match code {
            ALLOCA => self.alloca(fields),
            SELECT => {
                let ([if_true, if_false], ty) = self.pair(fields)?;
                let args = [self.operand(fields)?, if_true, if_false];
                self.emit(
                    Opcode::Select,
                    ty,
                    operators::flags(Opcode::Select, fields.optional()),
                    &args,
                    0,
                )
            }
            NEGATE | FREEZE => {
                let op = if code == NEGATE { Opcode::FNeg } else { Opcode::Freeze };
                let (value, _operator) = (self.operand(fields)?, fields.optional());
                self.emit(
                    op,
                    self.function.ty(value),
                    operators::flags(op, fields.optional()),
                    &[value],
                    0,
                )
            }
            EXTRACT_VALUE => self.member_access(Opcode::ExtractValue, fields),
            INSERT_VALUE => self.member_access(Opcode::InsertValue, fields),
            EXTRACT_ELEMENT => {
                let args = [self.operand(fields)?, self.operand(fields)?];
                self.emit(Opcode::ExtractElement, self.lane_type(args[0]), NO_FLAGS, &args, 0)
            }
            INSERT_ELEMENT => {
                let vector = self.operand(fields)?;
                let args = [
                    vector,
                    self.operand_of(fields, self.lane_type(vector))?,
                    self.operand(fields)?,
                ];
                self.emit(Opcode::InsertElement, self.function.ty(vector), NO_FLAGS, &args, 0)
            }
            SHUFFLE => {
                let (([left, right], _), mask) = (self.pair(fields)?, self.operand(fields)?);
                let ty = self.shaped_like(self.function.ty(mask), self.lane_type(left))?;
                self.emit(Opcode::ShuffleVector, ty, NO_FLAGS, &[left, right, mask], 0)
            }
            VA_ARG => {
                let list = self.typed_operand(fields)?;
                self.emit(Opcode::VaArg, self.reader.ty(fields.next()?)?, NO_FLAGS, &[list], 0)
            }
            FENCE => {
                let access = self.atomic(fields)?;
                self.emit(Opcode::Fence, Type::VOID, NO_FLAGS, &[], access)
            }
            CMPXCHG => self.compare_exchange(fields),
            ATOMIC_RMW => {
                let args = [self.operand(fields)?, self.operand(fields)?];
                let rmw = look_up(RmwOp::ALL, fields.next()?, "atomic operation")?;
                let (flags, atomic) =
                    (flag_if(fields.next()?, Flags::VOLATILE), self.atomic(fields)?);
                let access = Access { rmw, align: required_alignment(fields.next()?)?, ..atomic };
                self.emit(Opcode::AtomicRmw, self.function.ty(args[1]), flags, &args, access)
            }
            RET | RESUME => {
                let op = if code == RET { Opcode::Ret } else { Opcode::Resume };
                let value = if fields.is_empty() { None } else { Some(self.operand(fields)?) };
                self.terminate(op, value.as_slice(), &[])
            }
            SWITCH => self.switch(fields),
            INDIRECT_BR => {
                let address = self.typed_operand(fields)?;
                self.terminate(Opcode::IndirectBr, &[address], fields.0)
            }
            UNREACHABLE => self.terminate(Opcode::Unreachable, &[], &[]),
            LANDING_PAD => self.landing_pad(fields),
            CLEANUP_RET..=CATCH_SWITCH => self.funclet(code, fields),
            _ => self
                .call_like(code, fields)
                .unwrap_or_else(|| Err(unknown("instruction record", code))),
        }
    }

    /// Two operands of one type, and that type.
    #[inline(always)]
    fn pair(&mut self, fields: &mut Fields<'_>) -> Result<([Value; 2], Type)> {
        let left = self.operand(fields)?;
        let ty = self.function.ty(left);
        Ok(([left, self.operand_of(fields, ty)?], ty))
    }

    /// An operand that comes after its type.
    fn typed_operand(&mut self, fields: &mut Fields<'_>) -> Result<Value> {
        let ty = self.reader.ty(fields.next()?)?;
        self.operand_of(fields, ty)
    }

    fn lane_type(&self, vector: Value) -> Type {
        self.module.types.scalar(self.function.ty(vector))
    }

    /// `element`, in as many lanes as `shape` has if that is a vector.
    #[inline]
    fn shaped_like(&self, shape: Type, element: Type) -> Result<Type> {
        let types = &self.module.types;
        if shape.is_scalar() || !element.is_scalar() {
            return Ok(element);
        }
        match types.kind(shape) {
            TypeKind::Vector { lanes, .. } => types.intern(TypeKind::Vector { element, lanes }),
            TypeKind::ScalableVector { min_lanes, .. } => {
                types.intern(TypeKind::ScalableVector { element, min_lanes })
            }
            _ => Ok(element),
        }
    }

    /// Gives the current block the successors with these numbers, and moves on to the next block.
    #[inline]
    pub fn end_block(&mut self, targets: impl Iterator<Item = u64>) -> Result<()> {
        self.function.blocks.succs[self.block] = self.block_list(targets)?;
        self.block.0 += 1;
        Ok(())
    }

    #[inline(always)]
    fn block_list(&mut self, numbers: impl Iterator<Item = u64>) -> Result<Span> {
        let mark = self.function.block_lists.mark();
        for number in numbers {
            let block = self.block_at(number)?;
            self.function.block_lists.push(block);
        }
        Ok(self.function.block_lists.since(mark))
    }

    fn terminate(&mut self, op: Opcode, args: &[Value], targets: &[u64]) -> Result<()> {
        self.emit(op, Type::VOID, NO_FLAGS, args, 0)?;
        self.end_block(targets.iter().copied())
    }

    /// The last fields of a load or a store.
    #[inline(always)]
    fn access(&self, fields: &mut Fields<'_>, is_atomic: bool) -> Result<(Access, Flags)> {
        let [align, volatile] = fields.array()?;
        let atomic = if is_atomic { self.atomic(fields)? } else { Access::default() };
        Ok((
            Access { align: required_alignment(align)?, ..atomic },
            flag_if(volatile, Flags::VOLATILE),
        ))
    }

    /// An ordering and its scope.
    fn atomic(&self, fields: &mut Fields<'_>) -> Result<Access> {
        let ordering = ordering(fields.next()?)?;
        let scope = match fields.next()? {
            0 => Name::SINGLE_THREAD,
            1 => Name::NONE,
            scope => look_up(&self.reader.sync_scopes, scope, "synchronization scope")?,
        };
        Ok(Access { ordering, scope, ..Access::default() })
    }

    fn compare_exchange(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let (pointer, ([expected, replacement], ty)) = (self.operand(fields)?, self.pair(fields)?);
        if !ty.is_scalar() {
            return Err(mistyped(Opcode::CmpXchg));
        }
        let (volatile, atomic, [failure, weak, align]) =
            (fields.next()?, self.atomic(fields)?, fields.array()?);
        let access = Access {
            failure_ordering: ordering(failure)?,
            align: required_alignment(align)?,
            ..atomic
        };
        let flags = flag_if(volatile, Flags::VOLATILE) | flag_if(weak, Flags::WEAK);
        let ty = self
            .module
            .types
            .intern(TypeKind::Struct { fields: &[ty, Type::I1], packed: false })?;
        self.emit(Opcode::CmpXchg, ty, flags, &[pointer, expected, replacement], access)
    }

    fn alloca(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let [ty, count_type, count, bits] = fields.array()?;
        let count = self.value(count, self.reader.ty(count_type)?)?;
        let align = required_alignment(bits & 31 | (bits >> 8 & 7) << 5)?;
        let flags = flag_if(bits & 32, Flags::IN_ALLOCA) | flag_if(bits & 128, Flags::SWIFT_ERROR);
        let allocation = Allocation { ty: self.reader.ty(ty)?, align };
        self.emit(Opcode::Alloca, pointer_in(fields.optional())?, flags, &[count], allocation)
    }

    #[inline(always)]
    fn gep(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let [flags, source] = fields.array()?;
        let (flags, source) = (operators::flags(Opcode::Gep, flags), self.reader.ty(source)?);
        self.with_args(|this, args| {
            args.push(this.operand(fields)?);
            let mut ty = this.function.ty(args[0]);
            while !fields.is_empty() {
                let index = this.operand(fields)?;
                ty = this.shaped_like(this.function.ty(index), ty)?;
                args.push(index);
            }
            this.emit(Opcode::Gep, ty, flags, args, source)
        })
    }

    fn phi(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let ty = self.reader.ty(fields.next()?)?;
        let (edges, flags) = fields.0.as_chunks();
        let flags = operators::flags(Opcode::Phi, Fields(flags).optional());
        let blocks = self.block_list(edges.iter().map(|&[_, block]| block))?;
        self.with_args(|this, args| {
            for &[value, _] in edges {
                args.push(this.value(this.relative(signed(value) as u64), ty)?);
            }
            this.emit(Opcode::Phi, ty, flags, args, blocks)
        })
    }

    fn switch(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let (value, default) = (self.typed_operand(fields)?, fields.next()?);
        let cases = fields.0.as_chunks().0;
        self.with_args(|this, args| {
            args.push(value);
            for &[case, _] in cases {
                args.push(this.known(case)?);
            }
            this.emit(Opcode::Switch, Type::VOID, NO_FLAGS, args, 0)
        })?;
        self.end_block([default].into_iter().chain(cases.iter().map(|&[_, block]| block)))
    }

    /// `extractvalue` and `insertvalue`.
    fn member_access(&mut self, op: Opcode, fields: &mut Fields<'_>) -> Result<()> {
        self.with_args(|this, args| {
            args.push(this.operand(fields)?);
            if op == Opcode::InsertValue {
                args.push(this.operand(fields)?);
            }
            let whole = this.function.ty(args[0]);
            let mut member = whole;
            for &index in fields.0 {
                member = this.module.types.member(member, index).ok_or_else(|| mistyped(op))?;
                args.push(this.function.const_int(Type::I32, index as i64));
            }
            this.emit(op, if op == Opcode::InsertValue { whole } else { member }, NO_FLAGS, args, 0)
        })
    }

    fn landing_pad(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let [ty, cleanup, clauses] = fields.array()?;
        self.with_args(|this, args| {
            for _ in 0..clauses {
                let _catch_or_filter = fields.next()?;
                args.push(this.operand(fields)?);
            }
            this.emit(
                Opcode::LandingPad,
                this.reader.ty(ty)?,
                flag_if(cleanup, Flags::CLEANUP),
                args,
                0,
            )
        })
    }

    /// The instructions of funclet exceptions, which all start with a pad.
    fn funclet(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<()> {
        let pad = self.operand_of(fields, Type::TOKEN)?;
        match code {
            CLEANUP_RET => self.terminate(Opcode::CleanupRet, &[pad], fields.0),
            CATCH_RET => self.terminate(Opcode::CatchRet, &[pad], fields.take(1)?),
            CATCH_PAD | CLEANUP_PAD => self.with_args(|this, args| {
                args.push(pad);
                for _ in 0..fields.next()? {
                    args.push(this.operand(fields)?);
                }
                let op = if code == CATCH_PAD { Opcode::CatchPad } else { Opcode::CleanupPad };
                this.emit(op, Type::TOKEN, NO_FLAGS, args, 0)
            }),
            _ => {
                let handlers = fields.counted()?;
                let flags = flag_if(fields.0.len() as u64, Flags::UNWINDS);
                self.emit(Opcode::CatchSwitch, Type::TOKEN, flags, &[pad], 0)?;
                self.end_block(handlers.iter().chain(fields.0.first()).copied())
            }
        }
    }
}
