//! Constants.

use super::cursor::{Symbol, error_at, unescape};
use super::mistakes;
use super::parser::ValueParser;
use crate::read::upgrade;
use crate::{Flags, Name, Opcode, Result, Type, TypeKind, Value};

impl ValueParser<'_> {
    /// A constant, of which no part may be a local value.
    #[inline]
    pub fn constant(&mut self, ty: Type) -> Result<Value> {
        match (self.peek(), ty.int_bits()) {
            (b'0'..=b'9' | b'-', Some(bits @ ..=64)) => {
                let value = self.integer(bits)?;
                Ok(self.function.literal(Opcode::Int, ty, value))
            }
            (b'@', _) => {
                let (start, symbol) = (self.pos, self.symbol()?);
                self.global(start, &symbol, ty)
            }
            _ => self.other_constant(ty),
        }
    }

    pub fn global(&mut self, start: usize, symbol: &Symbol<'_>, ty: Type) -> Result<Value> {
        let Some(id) = self.index.global(self.module, symbol) else {
            return Err(error_at(start, format!("use of the undefined global @{symbol}")));
        };
        let own = Type::pointer(self.module.globals[id].address_space);
        if own != ty {
            return Err(self.wrong_type(start, &format!("@{symbol}"), own, ty));
        }
        Ok(self.function.literal(Opcode::Global, ty, id))
    }

    #[cold]
    pub fn wrong_type(&self, pos: usize, what: &str, own: Type, wanted: Type) -> crate::Error {
        let (own, wanted) = (self.show(own), self.show(wanted));
        error_at(pos, format!("{what} has type {own}, but is used as {wanted}"))
    }

    #[cold]
    fn mismatch(&self, pos: usize, ty: Type) -> crate::Error {
        error_at(pos, format!("this is not a constant of type {}", self.show(ty)))
    }

    #[inline(never)]
    fn other_constant(&mut self, ty: Type) -> Result<Value> {
        let start = self.pos;
        if self.at_number() {
            return self.number_constant(ty);
        }
        let (op, imm, fits) = match self.peek() {
            b'n' if self.eat_word(b"null") => (Opcode::Zero, 0, ty.is_pointer()),
            b'n' if self.eat_word(b"none") => (Opcode::Zero, 0, ty == Type::TOKEN),
            b't' if self.eat_word(b"true") => (Opcode::Int, 1, ty == Type::I1),
            b'f' if self.eat_word(b"false") => (Opcode::Int, 0, ty == Type::I1),
            b'u' if self.eat_word(b"undef") => (Opcode::Undef, 0, self.has_values(ty)),
            b'p' if self.eat_word(b"poison") => (Opcode::Poison, 0, self.has_values(ty)),
            b'z' if self.has_values(ty) && self.eat_word(b"zeroinitializer") => {
                return Ok(self.function.const_zero(ty));
            }
            b'c' if self.peek_second() == b'"' => return self.string_constant(ty),
            _ => {
                self.descend()?;
                let value = match self.peek() {
                    b'[' | b'{' | b'<' => self.aggregate(ty),
                    _ => self.worded_constant(ty),
                };
                self.depth -= 1;
                return value;
            }
        };
        if fits { Ok(self.function.literal(op, ty, imm)) } else { Err(self.mismatch(start, ty)) }
    }

    fn has_values(&self, ty: Type) -> bool {
        ty.is_scalar()
            || !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA)
                && !matches!(self.module.types.kind(ty), TypeKind::Function { .. })
    }

    fn number_constant(&mut self, ty: Type) -> Result<Value> {
        Ok(match self.module.types.kind(ty) {
            TypeKind::Int(bits @ ..=64) => {
                let value = self.integer(bits)?;
                self.function.literal(Opcode::Int, ty, value)
            }
            TypeKind::Int(bits) => {
                let words = self.wide_integer(bits)?;
                let bytes: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
                self.function.const_bytes(ty, &bytes[..bits.div_ceil(8) as usize])
            }
            TypeKind::Float(kind) => match (self.float(kind)?, kind.bits() as usize) {
                (value, ..=64) => self.function.literal(Opcode::Float, ty, value as u64),
                (value, bits) => self.function.const_bytes(ty, &value.to_le_bytes()[..bits / 8]),
            },
            _ => return Err(self.mismatch(self.pos, ty)),
        })
    }

    fn string_constant(&mut self, ty: Type) -> Result<Value> {
        let start = self.pos;
        self.pos += 1;
        let written = self.raw_string()?;
        let bytes = unescape(written);
        if self.module.types.kind(ty)
            != (TypeKind::Array { element: Type::I8, len: bytes.len() as u64 })
        {
            let why = mistakes::why_longer(written);
            let (len, ty) = (bytes.len(), self.show(ty));
            return Err(error_at(
                start,
                format!("this string has {len} bytes, but its type is {ty}{why}"),
            ));
        }
        Ok(match bytes.is_empty() {
            true => self.function.const_zero(ty),
            false => self.function.const_bytes(ty, &bytes),
        })
    }

    fn aggregate(&mut self, ty: Type) -> Result<Value> {
        let (start, kind) = (self.pos, self.module.types.kind(ty));
        let (opens, closes, len): (&[u8], &[u8], u64) = match kind {
            TypeKind::Array { element, len } => match self.array_of_numbers(ty, element, len) {
                Some(array) => return Ok(array),
                None => (b"[", b"]", len),
            },
            TypeKind::Vector { lanes, .. } => (b"<", b">", lanes.into()),
            TypeKind::Struct { fields, packed: false } => (b"{", b"}", fields.len() as u64),
            TypeKind::Struct { fields, packed: true } => (b"<{", b"}>", fields.len() as u64),
            _ => return Err(self.mismatch(start, ty)),
        };
        if !opens.iter().all(|&byte| self.eat(byte)) {
            return Err(self.mismatch(start, ty));
        }
        let (mark, mut first, mut count) = (self.lists.operands.len(), true, 0);
        while self.next_item(&mut first, closes[0])? {
            let (pos, written) = (self.pos, self.ty()?);
            match self.module.types.member(ty, count) {
                Some(member) if member != written => {
                    return Err(self.wrong_type(pos, "this member", written, member));
                }
                _ => self.push_value(written)?,
            }
            count += 1;
        }
        closes[1..].iter().try_for_each(|&byte| self.expect(byte))?;
        if count != len {
            return Err(error_at(
                start,
                format!("this has {count} members, but its type has {len}"),
            ));
        }
        let mut op = if len == 0 { Opcode::Zero } else { Opcode::Aggregate };
        if let (TypeKind::Vector { .. }, [first, rest @ ..]) = (kind, &self.lists.operands[mark..])
            && matches!(self.function.op(*first), Opcode::Int | Opcode::Float | Opcode::Bytes)
            && rest.iter().all(|lane| lane == first)
        {
            op = Opcode::Splat;
            self.lists.operands.truncate(mark + 1);
        }
        Ok(self.listed_constant(mark, op, ty, Flags::empty(), 0))
    }

    /// Reads a well-formed array that holds only plain numbers, or reads nothing.
    fn array_of_numbers(&mut self, ty: Type, element: Type, len: u64) -> Option<Value> {
        let bits = element.int_bits().or(element.float_kind().map(|kind| kind.bits()));
        let bits = bits.filter(|bits| len > 0 && matches!(bits, 8 | 16 | 32 | 64))?;
        let (parser, bytes) = (&mut self.parser, &mut self.lists.bytes);
        let before = parser.cursor;
        bytes.clear();
        let is_plain = (0..len).all(|position| {
            if !parser.eat(if position == 0 { b'[' } else { b',' })
                || parser.ty().ok() != Some(element)
            {
                return false;
            }
            let value = match element.float_kind() {
                Some(kind) => parser.float(kind).map(|value| value as u64),
                None => parser.integer(bits),
            };
            bytes.extend(value.as_ref().unwrap_or(&0).to_le_bytes());
            bytes.truncate(bytes.len() - 8 + bits as usize / 8);
            value.is_ok()
        });
        if is_plain && parser.eat(b']') {
            return Some(self.function.const_bytes(ty, bytes));
        }
        (parser.cursor, parser.pointee) = (before, Type::VOID);
        None
    }

    fn listed_constant(
        &mut self,
        mark: usize,
        op: Opcode,
        ty: Type,
        flags: Flags,
        imm: u64,
    ) -> Value {
        let value = self.function.constant(op, ty, flags, &self.lists.operands[mark..], imm);
        self.lists.operands.truncate(mark);
        value
    }

    fn worded_constant(&mut self, ty: Type) -> Result<Value> {
        let (before, mark) = (self.cursor, self.lists.operands.len());
        let op = self.keyword(Opcode::from_bytes).unwrap_or_default();
        let (op, own, flags, imm) = match op {
            Opcode::Splat => {
                self.expect(b'(')?;
                let element = self.push_typed_value()?;
                self.expect(b')')?;
                if ty == element || self.module.types.scalar(ty) != element {
                    return Err(self.mismatch(before.pos, ty));
                }
                (op, ty, Flags::empty(), 0)
            }
            Opcode::BlockAddress => {
                self.expect(b'(')?;
                let own = self.push_global(ty)?;
                self.expect(b',')?;
                let label = self.taken_label(own)?;
                self.expect(b')')?;
                (op, ty, Flags::empty(), label.0.into())
            }
            Opcode::DsoLocalEquivalent | Opcode::NoCfi => {
                self.push_global(ty)?;
                (op, ty, Flags::empty(), 0)
            }
            _ if super::operation::is_operation(op) => self.operation::<true>(op)?,
            _ if before.at_word(b"ptrauth") => {
                return Err(before.error("unsupported: ptrauth constants"));
            }
            _ => return Err(before.expected("a value")),
        };
        if own != ty {
            return Err(self.wrong_type(before.pos, "this expression", own, ty));
        }
        // Typed pointers needed casts that now do nothing.
        if op == Opcode::Bitcast
            && let Some(operand) = self.lists.operands.pop_if(|it| self.function.ty(*it) == ty)
        {
            return Ok(operand);
        }
        self.has_removed_expressions |= upgrade::is_removed_expression(op);
        Ok(self.listed_constant(mark, op, ty, flags, imm))
    }

    fn push_global(&mut self, ty: Type) -> Result<Value> {
        if self.peek() != b'@' {
            return Err(self.expected("a global"));
        }
        let global = self.constant(ty)?;
        self.lists.operands.push(global);
        Ok(global)
    }

    /// Reads the label of a `blockaddress`. The body of `function` checks that it has that block.
    fn taken_label(&mut self, function: Value) -> Result<Name> {
        let function = &self.module.globals[self.function.imm::<crate::GlobalId>(function)];
        if function.kind != crate::GlobalKind::Function || function.definition.is_none() {
            return Err(self.error(format!("{} has no blocks", function.display_name())));
        }
        if self.peek() != b'%' {
            return Err(self.expected("a label"));
        }
        let symbol = self.symbol()?;
        Ok(self.label_name(&symbol))
    }

    pub fn label_name(&mut self, symbol: &Symbol<'_>) -> Name {
        match symbol {
            Symbol::Number(number) => self.intern_name(number.to_string().as_bytes()),
            // No name has a null byte, so this keeps `%"1"` apart from `%1`.
            Symbol::Text(text) if text.iter().all(u8::is_ascii_digit) => {
                self.intern_name(&[text, &b"\0"[..]].concat())
            }
            Symbol::Text(text) => self.intern_name(text),
        }
    }
}
