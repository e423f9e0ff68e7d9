//! The operations that are, or once were, constant expressions as well as instructions.

use super::cursor::error_at;
use super::parser::ValueParser;
use crate::{
    Flags, FloatPredicate, Immediate, Indexing, IntPredicate, Opcode, Result, Type, TypeKind,
};

pub fn is_operation(op: Opcode) -> bool {
    (Opcode::Add..=Opcode::ShuffleVector).contains(&op) && op != Opcode::Phi
}

/// The flags that may be written after an opcode.
#[inline(always)]
fn allowed_flags(op: Opcode) -> Flags {
    use Opcode::*;
    match op {
        Add | Sub | Mul | Shl | Trunc => Flags::NUW | Flags::NSW,
        UDiv | SDiv | LShr | AShr => Flags::EXACT,
        Or => Flags::DISJOINT,
        ZExt | UiToFp => Flags::NNEG,
        ICmp => Flags::SAME_SIGN,
        Gep => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
        FAdd | FSub | FMul | FDiv | FRem | FNeg | FpTrunc | FpExt | FCmp | Select | Phi | Call => {
            Flags::FAST
        }
        _ => Flags::empty(),
    }
}

impl ValueParser<'_> {
    #[inline]
    pub fn flags(&mut self, op: Opcode) -> Result<Flags> {
        let mut flags = Flags::empty();
        loop {
            flags |= match self.peek() {
                b'i' if self.eat_word(b"inbounds") => Flags::INBOUNDS | Flags::NUSW,
                b'n' if self.eat_word(b"nuw") => Flags::NUW,
                b'n' if self.eat_word(b"nsw") => Flags::NSW,
                b'n' if self.eat_word(b"nneg") => Flags::NNEG,
                b'n' if self.eat_word(b"nusw") => Flags::NUSW,
                b'n' if self.eat_word(b"nnan") => Flags::NO_NANS,
                b'n' if self.eat_word(b"ninf") => Flags::NO_INFS,
                b'n' if self.eat_word(b"nsz") => Flags::NO_SIGNED_ZEROS,
                b'e' if self.eat_word(b"exact") => Flags::EXACT,
                b'd' if self.eat_word(b"disjoint") => Flags::DISJOINT,
                b's' if self.eat_word(b"samesign") => Flags::SAME_SIGN,
                b'f' if self.eat_word(b"fast") => Flags::FAST,
                b'r' if self.eat_word(b"reassoc") => Flags::REASSOC,
                b'a' if self.eat_word(b"arcp") => Flags::RECIPROCAL,
                b'a' if self.eat_word(b"afn") => Flags::APPROXIMATE,
                b'c' if self.eat_word(b"contract") => Flags::CONTRACT,
                _ if flags.is_empty() || allowed_flags(op).contains(flags) => return Ok(flags),
                _ => return Err(self.error(format!("'{op}' does not take these flags"))),
            }
        }
    }

    /// Reads a comma, and returns whether something other than an attachment follows it.
    #[inline(always)]
    pub fn more(&mut self) -> bool {
        self.eat(b',') && self.peek() != b'!'
    }

    /// Reads what follows `op`, and pushes the operands.
    /// Returns the opcode, which may have been upgraded, the type, the flags and the immediate.
    #[inline(always)]
    pub fn operation<const CONSTANT: bool>(
        &mut self,
        mut op: Opcode,
    ) -> Result<(Opcode, Type, Flags, u64)> {
        let flags = self.flags(op)?;
        let mut imm = match op {
            Opcode::ICmp => self.keyword(IntPredicate::from_bytes).map(Immediate::pack),
            Opcode::FCmp => self.keyword(FloatPredicate::from_bytes).map(Immediate::pack),
            _ => Some(0),
        }
        .ok_or_else(|| self.expected("a predicate"))?;
        let mut in_range = None;
        if CONSTANT {
            if op == Opcode::Gep && self.eat_word(b"inrange") {
                in_range = Some(self.range()?);
            }
            self.expect(b'(')?;
        }
        let ty = match op {
            Opcode::Gep => {
                let (ty, source) = self.address_computation()?;
                imm = Indexing::new(&self.module.names, source, in_range).pack();
                ty
            }
            _ if op.is_cast() => {
                self.push_typed_value()?;
                self.expect_word(b"to")?;
                self.ty()?
            }
            _ if op.is_binary() || matches!(op, Opcode::ICmp | Opcode::FCmp) => {
                let ty = self.push_typed_value()?;
                self.expect(b',')?;
                if CONSTANT {
                    self.push_typed_value()?;
                } else {
                    self.push_value(ty)?;
                }
                // Until LLVM 2.6, these three served floats too.
                if op <= Opcode::Mul && !ty.is_int() && self.module.types.scalar(ty).is_float() {
                    op = Opcode::ALL[op as usize - Opcode::Add as usize + Opcode::FAdd as usize];
                }
                if op.is_binary() { ty } else { self.with_shape_of(ty, Type::I1)? }
            }
            _ => self.other_operation(op)?,
        };
        if CONSTANT {
            self.expect(b')')?;
        }
        Ok((op, ty, flags, imm))
    }

    /// Reads `(start, end)`.
    fn range(&mut self) -> Result<(i128, i128)> {
        let pos = self.pos;
        self.expect(b'(')?;
        let start = self.integer(64)?.cast_signed();
        self.expect(b',')?;
        let end = self.integer(64)?.cast_signed();
        self.expect(b')')?;
        if start >= end {
            return Err(error_at(pos, "a range must end after its start"));
        }
        Ok((start.into(), end.into()))
    }

    fn push_next_typed_value(&mut self) -> Result<Type> {
        self.expect(b',')?;
        self.push_typed_value()
    }

    pub fn other_operation(&mut self, op: Opcode) -> Result<Type> {
        let (start, first) = (self.pos, self.push_typed_value()?);
        let element = self.module.types.scalar(first);
        match op {
            Opcode::Select => {
                self.push_next_typed_value().and_then(|_| self.push_next_typed_value())
            }
            Opcode::ExtractValue => self.member_indices(first),
            Opcode::InsertValue => {
                self.push_next_typed_value()?;
                self.member_indices(first).map(|_| first)
            }
            Opcode::FNeg | Opcode::Freeze => Ok(first),
            _ if element == first => Err(error_at(start, format!("'{op}' needs a vector"))),
            Opcode::ExtractElement => self.push_next_typed_value().map(|_| element),
            _ => {
                self.push_next_typed_value()?;
                let last = self.push_next_typed_value()?;
                if op == Opcode::ShuffleVector {
                    self.with_shape_of(last, element)
                } else {
                    Ok(first)
                }
            }
        }
    }

    /// Pushes the indices of an `extractvalue` or an `insertvalue`, and returns the member's type.
    fn member_indices(&mut self, mut ty: Type) -> Result<Type> {
        self.expect(b',')?;
        loop {
            let (start, index) = (self.pos, self.number::<u32>()?);
            ty = match self.module.types.kind(ty) {
                TypeKind::Struct { fields, .. } if let Some(&it) = fields.get(index as usize) => it,
                TypeKind::Array { element, len } if u64::from(index) < len => element,
                _ => {
                    return Err(error_at(
                        start,
                        format!("{} has no member {index}", self.show(ty)),
                    ));
                }
            };
            self.lists.operands.push(self.function.const_int(Type::I32, index.into()));
            if !self.more() {
                return Ok(ty);
            }
        }
    }

    /// Reads `T, ptr`, or the `T*` that stood for both until LLVM 3.7. Returns both types.
    #[inline(always)]
    pub fn element_and_pointer(&mut self) -> Result<(Type, Type)> {
        let first = self.ty()?;
        if self.eat(b',') {
            self.states_types = true;
            return Ok((first, self.ty()?));
        }
        match self.pointee {
            Type::VOID => Err(self.expected("','")),
            pointee => Ok((pointee, first)),
        }
    }

    /// Returns the types of a `getelementptr`'s result and of its source element.
    fn address_computation(&mut self) -> Result<(Type, Type)> {
        let (source, mut result) = self.element_and_pointer()?;
        self.push_value(result)?;
        while self.more() {
            // Until LLVM 19 this marked an index. Dropping it only makes more programs defined.
            self.eat_word(b"inrange");
            let index = self.push_typed_value()?;
            result = self.with_shape_of(index, result)?;
        }
        Ok((result, source))
    }
}
