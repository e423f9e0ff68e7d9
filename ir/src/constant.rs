//! Constants: making them so that equal ones share an id, and reading them back.

use crate::hash::hash_of;
use crate::store::{Pool, Span};
use crate::{Flags, Function, GlobalId, Immediate, Opcode, Type, Value, ValueRow, Values};

/// What makes a constant itself. `Bytes` constants are told apart by content, not by span.
#[derive(PartialEq, Eq)]
struct Key<'a> {
    head: (Opcode, Type, Flags, u64),
    args: &'a [Value],
    bytes: &'a [u8],
}

impl Key<'_> {
    #[inline]
    fn hash(&self) -> u64 {
        let (op, ty, _, imm) = self.head;
        match (self.args, self.bytes) {
            ([], []) => literal_hash(op, ty, imm),
            lists => hash_of(&(self.head, lists)),
        }
    }
}

#[inline]
fn literal_hash(op: Opcode, ty: Type, imm: u64) -> u64 {
    hash_of(&(ty.to_bits() ^ (op as u32) << 16, imm))
}

#[inline]
fn key_of<'a>(values: &Values, args: &'a Pool<Value>, bytes: &'a Pool<u8>, id: Value) -> Key<'a> {
    let (op, imm) = (values.op[id], values.imm[id]);
    let (imm, bytes) =
        if op == Opcode::Bytes { (0, &bytes[Span::from_bits(imm)]) } else { (imm, &[][..]) };
    Key { head: (op, values.ty[id], values.flags[id], imm), args: &args[values.args[id]], bytes }
}

impl Function {
    /// A constant or a constant expression. Use [`Function::const_bytes`] for `Bytes`.
    #[inline]
    pub fn constant(
        &mut self,
        op: Opcode,
        ty: Type,
        flags: Flags,
        args: &[Value],
        imm: impl Immediate,
    ) -> Value {
        self.intern(Key { head: (op, ty, flags, imm.pack()), args, bytes: &[] })
    }

    /// A constant with no operands.
    #[inline]
    pub fn literal(&mut self, op: Opcode, ty: Type, imm: impl Immediate) -> Value {
        self.intern_literal(op, ty, imm.pack())
    }

    /// Most constants are of this kind, so they skip the lists of a [`Key`].
    fn intern_literal(&mut self, op: Opcode, ty: Type, imm: u64) -> Value {
        let Self { constants, values, operands, bytes, .. } = self;
        let hash = literal_hash(op, ty, imm);
        let is_same =
            |&id: &Value| values.imm[id] == imm && values.ty[id] == ty && values.op[id] == op;
        if let Some(&known) = constants.find(hash, is_same) {
            return known;
        }
        let id = values.push(ValueRow { op, ty, imm, ..ValueRow::default() });
        constants.insert_unique(hash, id, |&id| key_of(values, operands, bytes, id).hash());
        id
    }

    pub fn const_bytes(&mut self, ty: Type, bytes: &[u8]) -> Value {
        self.intern(Key { head: (Opcode::Bytes, ty, Flags::empty(), 0), args: &[], bytes })
    }

    /// An integer of any width: `value`, truncated or sign-extended.
    #[inline]
    pub fn const_int(&mut self, ty: Type, value: i64) -> Value {
        let bits = ty.int_bits().expect("an integer type");
        if bits <= 64 {
            return self.literal(Opcode::Int, ty, value as u64 & u64::MAX >> (64 - bits));
        }
        let mut bytes = vec![(value >> 63) as u8; bits.div_ceil(8) as usize];
        bytes[..8].copy_from_slice(&value.to_le_bytes());
        bytes[(bits as usize - 1) / 8] &= u8::MAX >> (bits.wrapping_neg() % 8);
        self.const_bytes(ty, &bytes)
    }

    /// The all-zero value of any type.
    pub fn const_zero(&mut self, ty: Type) -> Value {
        match ty.float_kind().map(|kind| kind.bits() as usize) {
            Some(..=64) => self.literal(Opcode::Float, ty, 0),
            Some(bits) => self.const_bytes(ty, &[0; 16][..bits / 8]),
            None if ty.is_int() => self.const_int(ty, 0),
            None => self.literal(Opcode::Zero, ty, 0),
        }
    }

    #[inline]
    pub fn is_constant(&self, value: Value) -> bool {
        self.block_of(value).is_none() && self.op(value) > Opcode::Param
    }

    /// The zero-extended value of an integer constant of up to 64 bits.
    #[inline]
    pub fn as_uint(&self, value: Value) -> Option<u64> {
        (self.op(value) == Opcode::Int).then(|| self.imm(value))
    }

    /// The sign-extended value of an integer constant of up to 64 bits.
    #[inline]
    pub fn as_sint(&self, value: Value) -> Option<i64> {
        let (bits, unused) = (self.as_uint(value)?, 64 - self.ty(value).int_bits()?);
        Some((bits << unused) as i64 >> unused)
    }

    #[inline]
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        (self.op(value) == Opcode::Global).then(|| self.imm(value))
    }

    /// The content of a `Bytes` constant.
    #[inline]
    pub fn bytes_of(&self, value: Value) -> &[u8] {
        &self.bytes[self.imm::<Span>(value)]
    }

    /// Makes a constant that is known to have no equal the one that later requests get.
    #[inline]
    pub(crate) fn remember_constant(&mut self, constant: Value) {
        let Self { constants, values, operands, bytes, .. } = self;
        let hash = |&id: &Value| key_of(values, operands, bytes, id).hash();
        constants.insert_unique(hash(&constant), constant, hash);
    }

    #[inline]
    fn intern(&mut self, key: Key<'_>) -> Value {
        let Self { constants, values, operands, bytes, .. } = self;
        let hash = key.hash();
        if let Some(&known) = constants.find(hash, |&id| key_of(values, operands, bytes, id) == key)
        {
            return known;
        }
        let (op, ty, flags, imm) = key.head;
        let imm = if op == Opcode::Bytes { bytes.add(key.bytes).to_bits() } else { imm };
        let args = operands.add(key.args);
        let id = values.push(ValueRow { op, ty, flags, args, imm, ..ValueRow::default() });
        constants.insert_unique(hash, id, |&id| key_of(values, operands, bytes, id).hash());
        id
    }
}
