//! Constants: located once, and made in each function that uses them.
//!
//! A record may name any other constant, later ones too. Making one walks its operands with an
//! explicit stack, and reads each record at most twice: to find its operands, and to build it.

use super::attributes::read_range;
use super::container::block;
use super::stream::{Entry, Extent, Fields, Visited, signed, text};
use super::types::is_member;
use super::values::Builder;
use super::{Reader, Symbol, damaged, operators, unknown};
use crate::read::upgrade::{self, Callee};
use crate::{
    Deferred, Error, Flags, FloatKind, GlobalKind, Immediate, Indexing, InlineAsm, MetaValue,
    Module, Name, Opcode, Result, Type, TypeKind, Value,
};

const SET_TYPE: u64 = 1;
const NULL: u64 = 2;
const UNDEF: u64 = 3;
const INTEGER: u64 = 4;
const WIDE_INTEGER: u64 = 5;
const FLOAT: u64 = 6;
const AGGREGATE: u64 = 7;
const STRING: u64 = 8;
const C_STRING: u64 = 9;
const BINARY: u64 = 10;
const CAST: u64 = 11;
const OLD_GEP: u64 = 12;
const SELECT: u64 = 13;
const EXTRACT_ELEMENT: u64 = 14;
const INSERT_ELEMENT: u64 = 15;
const SHUFFLE: u64 = 16;
const COMPARE: u64 = 17;
const RESIZING_SHUFFLE: u64 = 19;
const OLD_INBOUNDS_GEP: u64 = 20;
const BLOCK_ADDRESS: u64 = 21;
const DATA: u64 = 22;
const OLD_INRANGE_GEP: u64 = 24;
const NEGATE: u64 = 25;
const POISON: u64 = 26;
const DSO_LOCAL_EQUIVALENT: u64 = 27;
const NO_CFI: u64 = 29;
const INLINE_ASM: u64 = 30;
const INRANGE_GEP: u64 = 31;
const GEP: u64 = 32;
const PTRAUTH: u64 = 33;
const PTRAUTH_2: u64 = 34;

/// Stands in the table for a constant that waits for its operands.
const WAITING: Value = Value(u32::MAX);

/// The value id of a function, and the number of a block in it whose address is taken.
pub type TakenBlock = [u64; 2];

/// Where the constants of one block are.
#[derive(Default)]
pub struct ConstantIndex {
    block: Visited,
    /// The bit position and the type of each.
    entries: Vec<(usize, Type)>,
    end: usize,
}

impl ConstantIndex {
    /// `visit` gets each constant, with its fields if they are `wanted`.
    #[inline(always)]
    fn read(
        &mut self,
        reader: &Reader,
        block: Extent,
        fields: &mut Vec<u64>,
        wanted: impl Fn(u64) -> bool,
        mut visit: impl FnMut(u64, Type, &[u64]) -> Result<()>,
    ) -> Result<()> {
        let (mut records, mut ty) = (reader.stream.enter(block), Type::I32);
        loop {
            match records.next_if(|code| code == SET_TYPE || wanted(code), fields)? {
                (Entry::Record(SET_TYPE), _) => ty = reader.ty(Fields(fields).next()?)?,
                (Entry::Record(code), position) => {
                    self.entries.push((position, ty));
                    visit(code, ty, fields)?;
                }
                (Entry::Block(_), _) => {}
                (Entry::End, _) => break,
            }
        }
        (self.block, self.end) = (records.finish(), block.end);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// The constant with a value id, where the first one's is `first`.
    pub fn deferred(&self, id: u64, first: usize) -> Result<Deferred> {
        let at = (id as usize).wrapping_sub(first);
        let &(start, ty) = self.entries.get(at).ok_or_else(|| unknown("constant", id))?;
        let end = self.entries.get(at + 1).map_or(self.end, |next| next.0);
        Ok(Deferred { position: id, size: ((end - start) / 8) as u32, ty })
    }
}

fn taken_block(record: &[u64]) -> Result<TakenBlock> {
    Fields(record).array().map(|[_type, function, block]| [function, block])
}

/// What `blockaddress` calls the block with this number.
pub fn block_label(module: &Module, number: u64) -> Name {
    module.names.intern(format!("taken.{number}").as_bytes())
}

/// The low `bits` bits of a signed field.
#[inline]
fn truncated(field: u64, bits: u32) -> u64 {
    signed(field) as u64 & u64::MAX >> (64 - bits)
}

#[cold]
fn malformed() -> Error {
    damaged("a constant does not fit its type")
}

impl Reader {
    pub(super) fn locate_constants(
        &self,
        block: Extent,
    ) -> Result<(ConstantIndex, Vec<TakenBlock>)> {
        let (mut index, mut taken) = (ConstantIndex::default(), Vec::new());
        index.read(
            self,
            block,
            &mut Vec::new(),
            |code| code == BLOCK_ADDRESS,
            |code, _, record| {
                if code == BLOCK_ADDRESS {
                    taken.push(taken_block(record)?);
                }
                Ok(())
            },
        )?;
        taken.sort_unstable();
        Ok((index, taken))
    }

    /// The block addresses among the constants of all bodies, which are searched once.
    pub(super) fn taken_in_bodies(&self) -> Result<&[TakenBlock]> {
        let search = || {
            let (mut taken, mut fields) = (Vec::new(), Vec::new());
            for body in &self.bodies {
                // The constants directly follow the record that counts the blocks.
                let mut records = self.stream.enter(body.block);
                records.next(&mut fields)?;
                if let Entry::Block(constants) = records.next(&mut fields)?
                    && constants.id == block::CONSTANTS
                {
                    taken.extend(self.locate_constants(constants)?.1);
                }
            }
            taken.sort_unstable();
            Ok(taken)
        };
        self.taken_in_bodies.get_or_init(search).as_deref().map_err(Error::clone)
    }

    /// One of the module's values, as an operand of a metadata node.
    pub(super) fn metadata_constant(&self, id: u64, fields: &mut Vec<u64>) -> Result<MetaValue> {
        match self.symbols.get(id as usize) {
            Some(&Symbol::Global(global, _)) => return Ok(MetaValue::Global(global)),
            Some(Symbol::Callee(_)) => return Ok(MetaValue::Null),
            None => {}
        }
        let constant = self.constants.deferred(id, self.symbols.len())?;
        if let Some(bits @ ..=64) = constant.ty.int_bits() {
            let position = self.constants.entries[id as usize - self.symbols.len()].0;
            match (self.stream.record_at(&self.constants.block, position, fields)?, &fields[..]) {
                (NULL, _) => return Ok(MetaValue::Int(constant.ty, 0)),
                (INTEGER, &[field]) => {
                    return Ok(MetaValue::Int(constant.ty, truncated(field, bits)));
                }
                _ => {}
            }
        }
        Ok(MetaValue::Constant(constant))
    }
}

/// A constant with operands, which are given by their value ids.
struct Compound<'a> {
    op: Opcode,
    flags: Flags,
    imm: u64,
    operands: Operands<'a>,
}

enum Operands<'a> {
    List(&'a [u64]),
    /// Each comes after its type.
    Typed(&'a [u64]),
    Three([u64; 3]),
}

impl Operands<'_> {
    fn ids(&self) -> impl Iterator<Item = u64> {
        let (fields, stride) = match self {
            Self::List(ids) => (*ids, 1),
            Self::Typed(pairs) => (*pairs, 2),
            Self::Three(ids) => (&ids[..], 1),
        };
        fields.iter().copied().skip(stride - 1).step_by(stride)
    }
}

impl Builder<'_> {
    /// Gives ids to a body's own constants. Returns the block addresses among them.
    pub fn local_constants(
        &mut self,
        block: Extent,
        fields: &mut Vec<u64>,
    ) -> Result<Vec<TakenBlock>> {
        let (mut index, mut taken) = (std::mem::take(&mut self.scratch.constants), Vec::new());
        index.read(
            self.reader,
            block,
            fields,
            |_| true,
            |code, ty, record| {
                if code == BLOCK_ADDRESS {
                    taken.push(taken_block(record)?);
                }
                let value = self.leaf(code, ty, record)?;
                self.define(value);
                Ok(())
            },
        )?;
        self.scratch.constants = index;
        Ok(taken)
    }

    /// Makes the global or the constant with this id, and the ones in it.
    #[inline(never)]
    pub fn materialize(&mut self, root: usize) -> Result<Value> {
        if root < self.reader.symbols.len() {
            return self.symbol(root);
        }
        let mut fields = std::mem::take(&mut self.scratch.inner_record);
        self.scratch.waiting.push(root);
        while let Some(&id) = self.scratch.waiting.last() {
            if matches!(self.scratch.values[id], Value::NONE | WAITING) {
                self.scratch.made.push(id);
                self.scratch.values[id] = WAITING;
                self.scratch.values[id] = self.constant(id, &mut fields)?;
            }
            if self.scratch.values[id] != WAITING {
                self.scratch.waiting.pop();
            }
        }
        self.scratch.inner_record = fields;
        Ok(self.scratch.values[root])
    }

    #[inline]
    fn symbol(&mut self, id: usize) -> Result<Value> {
        let value = match self.reader.symbols[id] {
            Symbol::Global(global, ty) => self.function.literal(Opcode::Global, ty, global),
            Symbol::Callee(Callee::Intrinsic(it)) => {
                self.function.literal(Opcode::Intrinsic, Type::PTR, it)
            }
            Symbol::Callee(_) => return Err(damaged("a debug intrinsic is used as a value")),
        };
        self.scratch.made.push(id);
        self.scratch.values[id] = value;
        Ok(value)
    }

    /// The constant with this id, or `WAITING` once its missing operands are on the stack.
    fn constant(&mut self, id: usize, fields: &mut Vec<u64>) -> Result<Value> {
        let (reader, symbols) = (self.reader, self.reader.symbols.len());
        let first_local = symbols + reader.constants.len() + self.params;
        let (index, at) = match id.checked_sub(first_local) {
            Some(at) => (&self.scratch.constants, at),
            None => (&reader.constants, id - symbols),
        };
        let (position, ty) = index.entries[at];
        let code = reader.stream.record_at(&index.block, position, fields)?;
        if let Some(leaf) = self.leaf(code, ty, fields)?.get() {
            return Ok(leaf);
        }
        let compound = self.compound(code, ty, fields)?;
        let locals = if id < first_local {
            0..0
        } else {
            first_local..first_local + self.scratch.constants.len()
        };
        let depth = self.scratch.waiting.len();
        self.scratch.members.clear();
        for operand in compound.operands.ids() {
            let at = operand as usize;
            if at >= symbols + reader.constants.len() && !locals.contains(&at) {
                return Err(unknown("constant", operand));
            }
            match self.scratch.values[at] {
                WAITING => return Err(damaged("a constant contains itself")),
                Value::NONE if at < symbols => {
                    let symbol = self.symbol(at)?;
                    self.scratch.members.push(symbol);
                }
                Value::NONE => self.scratch.waiting.push(at),
                value => self.scratch.members.push(value),
            }
        }
        if self.scratch.waiting.len() > depth { Ok(WAITING) } else { self.assemble(&compound, ty) }
    }

    /// A constant that names no other, or else `NONE`.
    #[inline(always)]
    fn leaf(&mut self, code: u64, ty: Type, record: &[u64]) -> Result<Value> {
        match (code, record, ty.int_bits()) {
            (INTEGER, &[field], Some(bits @ ..=64)) => {
                Ok(self.function.literal(Opcode::Int, ty, truncated(field, bits)))
            }
            _ => self.other_leaf(code, ty, record),
        }
    }

    fn other_leaf(&mut self, code: u64, ty: Type, record: &[u64]) -> Result<Value> {
        let kind = self.module.types.kind(ty);
        if !is_member(kind) && ty != Type::TOKEN {
            return Err(malformed());
        }
        Ok(match code {
            NULL => self.function.const_zero(ty),
            UNDEF => self.function.literal(Opcode::Undef, ty, 0),
            POISON => self.function.literal(Opcode::Poison, ty, 0),
            INTEGER | WIDE_INTEGER | FLOAT => {
                let lane = self.module.types.scalar(ty);
                let number = if code == FLOAT {
                    self.float(lane, record)?
                } else {
                    self.integer(lane, record)?
                };
                if lane == ty { number } else { self.splat(ty, number) }
            }
            STRING | C_STRING | DATA => self.data(ty, kind, record, code == C_STRING)?,
            INLINE_ASM if ty.is_pointer() => {
                let mut fields = Fields(record);
                let [_type, bits] = fields.array()?;
                let asm = self.module.inline_asms.intern(InlineAsm {
                    template: text(fields.counted()?),
                    constraints: text(fields.counted()?),
                    side_effects: bits & 1 != 0,
                    align_stack: bits & 2 != 0,
                    intel_syntax: bits & 4 != 0,
                    unwinds: bits & 8 != 0,
                });
                self.function.literal(Opcode::InlineAsm, ty, asm)
            }
            _ => Value::NONE,
        })
    }

    fn splat(&mut self, ty: Type, lane: Value) -> Value {
        self.function.constant(Opcode::Splat, ty, Flags::empty(), &[lane], 0)
    }

    /// The words come lowest first, without those at the top that are zero.
    fn integer(&mut self, ty: Type, words: &[u64]) -> Result<Value> {
        let (Some(bits), [low, ..]) = (ty.int_bits(), words) else { return Err(malformed()) };
        if bits <= 64 {
            return Ok(self.function.literal(Opcode::Int, ty, truncated(*low, bits)));
        }
        let bytes = &mut self.scratch.bytes;
        bytes.clear();
        bytes.extend(words.iter().flat_map(|&word| signed(word).to_le_bytes()));
        bytes.resize(bits.div_ceil(8) as usize, 0);
        bytes[(bits as usize - 1) / 8] &= u8::MAX >> (bits.wrapping_neg() % 8);
        Ok(self.function.const_bytes(ty, bytes))
    }

    fn float(&mut self, ty: Type, words: &[u64]) -> Result<Value> {
        let kind = ty.float_kind().ok_or_else(malformed)?;
        let bits = match (kind.bits(), words) {
            (width @ ..=64, &[bits]) => {
                return Ok(self.function.literal(
                    Opcode::Float,
                    ty,
                    bits & u64::MAX >> (64 - width),
                ));
            }
            (_, &[high, low]) if kind == FloatKind::X87 => {
                u128::from(high) << 16 | u128::from(low as u16)
            }
            (128, &[low, high]) => u128::from(high) << 64 | u128::from(low),
            _ => return Err(malformed()),
        };
        Ok(self.function.const_bytes(ty, &bits.to_le_bytes()[..kind.bits() as usize / 8]))
    }

    /// An array or a vector of plain numbers. `terminated` says that a last zero is left out.
    fn data(
        &mut self,
        ty: Type,
        kind: TypeKind<'_>,
        items: &[u64],
        terminated: bool,
    ) -> Result<Value> {
        let (element, len) = match kind {
            TypeKind::Array { element, len } => (element, len),
            TypeKind::Vector { element, lanes } if !terminated => (element, lanes.into()),
            _ => return Err(malformed()),
        };
        let bits = element.int_bits().or(element.float_kind().map(FloatKind::bits));
        let Some(bits @ (8 | 16 | 32 | 64)) = bits else { return Err(malformed()) };
        if items.len() as u64 + u64::from(terminated) != len {
            return Err(malformed());
        }
        if let TypeKind::Vector { .. } = kind {
            let op = if element.is_int() { Opcode::Int } else { Opcode::Float };
            let lane = |item| self.function.literal(op, element, item & u64::MAX >> (64 - bits));
            self.scratch.members.clear();
            self.scratch.members.extend(items.iter().map(lane));
            return Ok(self.aggregate(ty));
        }
        let (bytes, size) = (&mut self.scratch.bytes, bits as usize / 8);
        bytes.clear();
        match size {
            1 => bytes.extend(items.iter().map(|&item| item as u8)),
            _ => bytes
                .extend(items.iter().flat_map(|item| item.to_le_bytes().into_iter().take(size))),
        }
        bytes.resize(len as usize * size, 0);
        Ok(self.function.const_bytes(ty, bytes))
    }

    /// The aggregate of `scratch.members`.
    fn aggregate(&mut self, ty: Type) -> Value {
        if let [first, rest @ ..] = &self.scratch.members[..]
            && self.module.types.as_vector(ty).is_some()
            && matches!(self.function.op(*first), Opcode::Int | Opcode::Float | Opcode::Bytes)
            && rest.iter().all(|lane| lane == first)
        {
            return self.splat(ty, *first);
        }
        self.function.constant(Opcode::Aggregate, ty, Flags::empty(), &self.scratch.members, 0)
    }

    fn compound<'r>(&self, code: u64, ty: Type, record: &'r [u64]) -> Result<Compound<'r>> {
        use Operands::{List, Three, Typed};
        let mut fields = Fields(record);
        let (op, operands, imm) = match code {
            AGGREGATE => (Opcode::Aggregate, List(record), 0),
            BINARY => {
                let op =
                    operators::binary(fields.next()?, self.module.types.scalar(ty).is_float())?;
                let operands = List(fields.take(2)?);
                return Ok(Compound {
                    op,
                    flags: operators::flags(op, fields.optional()),
                    imm: 0,
                    operands,
                });
            }
            NEGATE => (Opcode::FNeg, Typed(fields.take(2)?), 0),
            CAST => (operators::cast(fields.next()?)?, Typed(fields.take(2)?), 0),
            OLD_GEP | OLD_INBOUNDS_GEP | OLD_INRANGE_GEP | INRANGE_GEP | GEP => {
                let source = self.reader.ty(fields.next()?)?;
                let flags = match code {
                    OLD_GEP | OLD_INBOUNDS_GEP => u64::from(code == OLD_INBOUNDS_GEP),
                    OLD_INRANGE_GEP => fields.next()? & 1,
                    _ => fields.next()?,
                };
                let in_range = match code {
                    INRANGE_GEP => fields.next().and_then(|bits| read_range(&mut fields, bits))?,
                    _ => None,
                };
                let in_range = in_range.filter(|(start, end)| start < end);
                let imm = Indexing::new(&self.module.names, source, in_range).pack();
                let (op, operands) = (Opcode::Gep, Typed(fields.0));
                return Ok(Compound { op, flags: operators::flags(op, flags), imm, operands });
            }
            SELECT => (Opcode::Select, List(fields.take(3)?), 0),
            EXTRACT_ELEMENT => (Opcode::ExtractElement, Typed(fields.take(4)?), 0),
            INSERT_ELEMENT => {
                let [vector, element, _type, index] = fields.array()?;
                (Opcode::InsertElement, Three([vector, element, index]), 0)
            }
            SHUFFLE | RESIZING_SHUFFLE => {
                fields.take((code == RESIZING_SHUFFLE).into())?;
                (Opcode::ShuffleVector, List(fields.take(3)?), 0)
            }
            COMPARE => {
                let operands = &fields.take(3)?[1..];
                let (op, predicate) = operators::comparison(fields.next()?)?;
                (op, List(operands), predicate)
            }
            BLOCK_ADDRESS => {
                let function = Typed(fields.take(2)?);
                (Opcode::BlockAddress, function, block_label(self.module, fields.next()?).0.into())
            }
            DSO_LOCAL_EQUIVALENT => (Opcode::DsoLocalEquivalent, Typed(fields.take(2)?), 0),
            NO_CFI => (Opcode::NoCfi, Typed(fields.take(2)?), 0),
            PTRAUTH | PTRAUTH_2 => return Err(Error::unsupported("ptrauth constants")),
            _ => return Err(unknown("kind of constant", code)),
        };
        Ok(Compound { op, flags: Flags::empty(), imm, operands })
    }

    /// Builds a constant whose operands are in `scratch.members`.
    fn assemble(&mut self, compound: &Compound<'_>, ty: Type) -> Result<Value> {
        let (function, types, members) =
            (&*self.function, &self.module.types, &self.scratch.members);
        let all_are = |wanted: Type| members.iter().all(|&member| function.ty(member) == wanted);
        let global = || {
            members
                .first()
                .and_then(|&it| function.as_global(it))
                .map(|id| &self.module.globals[id])
        };
        let is_well_formed = match (compound.op, types.kind(ty)) {
            (Opcode::Aggregate, TypeKind::Struct { fields, .. }) => {
                members.iter().map(|&member| function.ty(member)).eq(fields.iter().copied())
            }
            (Opcode::Aggregate, TypeKind::Array { element, len }) => {
                members.len() as u64 == len && all_are(element)
            }
            (Opcode::Aggregate, TypeKind::Vector { element, lanes }) => {
                members.len() == lanes as usize && all_are(element)
            }
            (Opcode::Aggregate, _) => false,
            (Opcode::BlockAddress, _) => {
                all_are(ty)
                    && global().is_some_and(|it| {
                        it.kind == GlobalKind::Function && it.definition.is_some()
                    })
            }
            (Opcode::DsoLocalEquivalent | Opcode::NoCfi, _) => all_are(ty) && global().is_some(),
            // Typed pointers leave casts that mean nothing today.
            (Opcode::Bitcast, _) if all_are(ty) => return Ok(members[0]),
            _ => !members.is_empty(),
        };
        self.has_removed_expressions |= upgrade::is_removed_expression(compound.op);
        match compound.op {
            _ if !is_well_formed => Err(malformed()),
            Opcode::Aggregate => Ok(self.aggregate(ty)),
            op => Ok(self.function.constant(op, ty, compound.flags, members, compound.imm)),
        }
    }
}
