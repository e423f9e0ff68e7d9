//! Metadata blocks: an index of where each item is, and the decoding of one node.
//!
//! Ids run through the module's strings, its records, and then the strings and records of one
//! function. A function's index is made when its body is first read, and is kept, so that its
//! nodes can be decoded later and are the same nodes each time.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use super::attributes::wide_number;
use super::bits::Bits;
use super::layouts::{Form, layout};
use super::stream::{Entry, Extent, Fields, Stream, Visited, slice, text};
use super::{Reader, Symbol, damaged, inflated, unknown};
use crate::{
    Error, Field, LazyNode, Location, Meta, MetaKind, MetaNode, MetaValue, Module, NamedMetadata,
    Result, Tag,
};

pub const VALUE: u64 = 2;
const TUPLE: u64 = 3;
const NAME: u64 = 4;
const DISTINCT_TUPLE: u64 = 5;
const LOCATION: u64 = 7;
const NAMED_NODES: u64 = 10;
const GENERIC: u64 = 12;
const EXPRESSION: u64 = 29;
const STRINGS: u64 = 35;
const GLOBAL_ATTACHMENT: u64 = 36;
const INDEX_OFFSET: u64 = 38;
const INDEX: u64 = 39;
pub const ARG_LIST: u64 = 46;

/// Where the items of one metadata block are.
#[derive(Default)]
pub struct MetaIndex {
    block: Visited,
    /// The byte offset of each string, and then of the end of the last.
    strings: Vec<usize>,
    /// The bit position of each record.
    records: Vec<usize>,
    /// In a function's block, the node that each record has become.
    nodes: Box<[OnceLock<Meta>]>,
}

impl MetaIndex {
    /// `other` gets the records that are not items.
    fn read(
        stream: &Stream,
        block: Extent,
        fields: &mut Vec<u64>,
        mut other: impl FnMut(&Self, u64, &[u64]) -> Result<()>,
    ) -> Result<Self> {
        let is_item = |code| {
            !matches!(code, NAME | NAMED_NODES | STRINGS | GLOBAL_ATTACHMENT | INDEX_OFFSET | INDEX)
        };
        let (mut index, mut records, mut origin) = (Self::default(), stream.enter(block), 0);
        loop {
            match records.next_if(|code| !is_item(code), fields)? {
                (Entry::End, _) => return Ok(Self { block: records.finish(), ..index }),
                (Entry::Block(_), _) => {}
                (Entry::Record(code), position) if is_item(code) => index.records.push(position),
                (Entry::Record(STRINGS), _) => index.strings = string_offsets(stream, fields)?,
                (Entry::Record(INDEX_OFFSET), _) => {
                    let [low, high] = Fields(fields).array()?;
                    origin = records.position();
                    records.skip(high << 32 | low);
                }
                (Entry::Record(INDEX), _) => index.records.extend(fields.iter().map(|&step| {
                    origin = origin.saturating_add(step as usize).min(block.end);
                    origin
                })),
                (Entry::Record(code), _) => other(&index, code, fields)?,
            }
        }
    }

    pub fn of_function(stream: &Stream, block: Extent, fields: &mut Vec<u64>) -> Result<Self> {
        let index = Self::read(stream, block, fields, |_, _, _| Ok(()))?;
        Ok(Self { nodes: vec![OnceLock::new(); index.records.len()].into(), ..index })
    }

    #[inline]
    fn string_count(&self) -> usize {
        self.strings.len().saturating_sub(1)
    }

    /// The node with this id in the module's block.
    fn module_node(&self, id: u64) -> Result<Meta> {
        let index = (id as usize).wrapping_sub(self.string_count());
        (index < self.records.len()).then(|| Meta(index as u32 + 1)).ok_or_else(|| not_a_node(id))
    }
}

/// The blob holds the lengths, and then the strings.
fn string_offsets(stream: &Stream, record: &[u64]) -> Result<Vec<usize>> {
    let [count, lengths_size, start, len] = Fields(record).array()?;
    let bytes = slice(stream.blob(start, len)?, 0, lengths_size)?;
    if count > lengths_size * 8 / 6 {
        return Err(damaged("the metadata strings are cut short"));
    }
    let (mut lengths, mut offset) = (Bits { bytes, position: 0 }, (start + lengths_size) as usize);
    let mut offsets = vec![offset];
    offsets.extend((0..count).map(|_| {
        offset = offset.saturating_add(lengths.vbr(6) as usize);
        offset
    }));
    if offset > (start + len) as usize {
        return Err(damaged("the metadata strings are cut short"));
    }
    Ok(offsets)
}

#[cold]
fn not_a_node(id: u64) -> Error {
    unknown("metadata node", id)
}

impl Reader {
    /// Indexes the module's metadata, and gives it its named metadata and its globals theirs.
    pub(super) fn read_metadata(&self, module: &mut Module, block: Extent) -> Result<MetaIndex> {
        let mut name = Box::default();
        let index =
            MetaIndex::read(&self.stream, block, &mut Vec::new(), |index, code, record| {
                let mut fields = Fields(record);
                match code {
                    NAME => name = text(record),
                    NAMED_NODES => module.metadata.named.push(NamedMetadata {
                        name: std::mem::take(&mut name),
                        nodes: record
                            .iter()
                            .map(|&id| index.module_node(id))
                            .collect::<Result<_>>()?,
                    }),
                    _ => {
                        if let Some(&Symbol::Global(id, _)) =
                            self.symbols.get(fields.next()? as usize)
                        {
                            let tags = self.tags(fields.0, |id| index.module_node(id));
                            module.globals[id].tags = tags.collect::<Result<_>>()?;
                        }
                    }
                }
                Ok(())
            })?;
        module.metadata.indexed = (0..index.records.len() as u64).map(LazyNode::at).collect();
        Ok(index)
    }

    /// Each node has its own copy of a string, which the file can name again in a few bits.
    #[inline]
    fn copy(&self, string: &[u8]) -> Result<Box<[u8]>> {
        const SHORT: usize = 256;
        let limit = || (16 << 20) + 64 * self.stream.bytes().len();
        if string.len() > SHORT && self.copied_bytes.fetch_add(string.len(), Relaxed) > limit() {
            return Err(inflated());
        }
        Ok(string.into())
    }

    /// Attachments, from pairs of a kind and a node.
    pub(super) fn tags(
        &self,
        pairs: &[u64],
        node: impl Fn(u64) -> Result<Meta>,
    ) -> impl Iterator<Item = Result<Tag>> {
        pairs.as_chunks().0.iter().map(move |&[kind, id]| {
            let kind = *self.tag_kinds.get(&kind).ok_or_else(|| unknown("metadata kind", kind))?;
            Ok(Tag { kind, node: node(id)? })
        })
    }

    /// Decodes the node at a position from [`MetaScope::node`] or [`Reader::read_metadata`].
    pub(super) fn decode_node(&self, module: &Module, position: u64) -> Result<MetaNode> {
        let body = (position >> 32).checked_sub(1).map(|body| body as usize);
        let local = body.and_then(|body| Some((body, self.bodies[body].metadata.get()?)));
        let scope = MetaScope { reader: self, module, local };
        let index = local.map_or(&self.metadata, |local| local.1);
        let mut fields = Vec::with_capacity(32);
        let code = scope.read(index, position as u32 as usize, &mut fields)?;
        scope.decode(code, &fields)
    }
}

enum Item<'a> {
    String(&'a [u8]),
    Record(&'a MetaIndex, usize),
}

/// The metadata that ids can name in one place.
#[derive(Clone, Copy)]
pub struct MetaScope<'a> {
    pub reader: &'a Reader,
    pub module: &'a Module,
    /// The number of a body, and its index.
    pub local: Option<(usize, &'a MetaIndex)>,
}

impl<'a> MetaScope<'a> {
    #[inline]
    fn item(&self, id: u64) -> Result<Item<'a>> {
        let (mut index, mut at) = (&self.reader.metadata, id as usize);
        if let Some(rest) = at.checked_sub(index.string_count() + index.records.len()) {
            (index, at) = (self.local.ok_or_else(|| not_a_node(id))?.1, rest);
        }
        match at.checked_sub(index.string_count()) {
            None => {
                let string = index.strings[at]..index.strings[at + 1];
                Ok(Item::String(&self.reader.stream.bytes()[string]))
            }
            Some(at) if at < index.records.len() => Ok(Item::Record(index, at)),
            Some(_) => Err(not_a_node(id)),
        }
    }

    fn read(&self, index: &MetaIndex, at: usize, fields: &mut Vec<u64>) -> Result<u64> {
        self.reader.stream.record_at(&index.block, index.records[at], fields)
    }

    /// Reads the record with this id, and returns its code.
    pub fn record(&self, id: u64, fields: &mut Vec<u64>) -> Result<u64> {
        match self.item(id)? {
            Item::Record(index, at) => self.read(index, at, fields),
            Item::String(_) => Err(not_a_node(id)),
        }
    }

    #[inline]
    pub fn node(&self, id: u64) -> Result<Meta> {
        match self.item(id)? {
            Item::Record(index, at) => Ok(self.node_at(index, at)),
            Item::String(_) => Err(not_a_node(id)),
        }
    }

    #[inline]
    fn node_at(&self, index: &MetaIndex, at: usize) -> Meta {
        match (index.nodes.get(at), self.local) {
            (Some(node), Some((body, _))) => *node.get_or_init(|| {
                self.module.metadata.add(LazyNode::at((body as u64 + 1) << 32 | at as u64))
            }),
            _ => Meta(at as u32 + 1),
        }
    }

    /// The node whose id is one less than `field`, or `NONE`.
    #[inline]
    pub fn optional_node(&self, field: u64) -> Result<Meta> {
        field.checked_sub(1).map_or(Ok(Meta::NONE), |id| self.node(id))
    }

    /// What a call passes as an argument of type `metadata`.
    pub fn argument(&self, id: u64) -> Result<Meta> {
        Ok(match self.operand(id)? {
            MetaValue::Node(node) => node,
            value => self.module.metadata.add(wrapper(value)),
        })
    }

    pub fn location(&self, id: u64, fields: &mut Vec<u64>) -> Result<Location> {
        let (LOCATION, &[_, line, column, scope, inlined_at, ..]) =
            (self.record(id, fields)?, &fields[..])
        else {
            return Err(damaged("a debug record has no location"));
        };
        let (scope, inlined_at) = (self.node(scope)?, self.optional_node(inlined_at)?);
        Ok(Location { line: line as u32, column: column as u32, scope, inlined_at })
    }

    fn operand(&self, id: u64) -> Result<MetaValue> {
        let (index, at) = match self.item(id)? {
            Item::String(string) => return self.reader.copy(string).map(MetaValue::String),
            Item::Record(index, at) => (index, at),
        };
        if self.reader.stream.code_at(&index.block, index.records[at])? != VALUE {
            return Ok(MetaValue::Node(self.node_at(index, at)));
        }
        let mut fields = Vec::new();
        self.read(index, at, &mut fields)?;
        let [_type, value] = Fields(&fields).array()?;
        self.reader.metadata_constant(value, &mut fields)
    }

    fn optional_operand(&self, field: u64) -> Result<MetaValue> {
        field.checked_sub(1).map_or(Ok(MetaValue::Null), |id| self.operand(id))
    }

    fn decode(&self, code: u64, record: &[u64]) -> Result<MetaNode> {
        let mut fields = Fields(record);
        if code == TUPLE || code == DISTINCT_TUPLE {
            let mut operands = Vec::with_capacity(record.len());
            for &field in record {
                operands.push((Field::Positional, self.optional_operand(field)?));
            }
            let (distinct, operands) = (code == DISTINCT_TUPLE, operands.into());
            return Ok(MetaNode { kind: MetaKind::Tuple, distinct, operands });
        }
        let head = fields.next()?;
        let (kind, operands) = match code {
            VALUE => {
                return Ok(wrapper(
                    self.reader.metadata_constant(fields.next()?, &mut Vec::new())?,
                ));
            }
            EXPRESSION => {
                let number = |&field: &u64| (Field::Positional, MetaValue::Number(field.into()));
                (MetaKind::Expression, fields.0.iter().map(number).collect())
            }
            GENERIC => return Err(Error::unsupported("GenericDINode in bitcode")),
            _ => {
                let (kind, rows) = layout(code).ok_or_else(|| unknown("kind of metadata", code))?;
                let mut operands = Vec::with_capacity(rows.len());
                for &(label, at, form) in rows {
                    let value = record.get(at).map(|&field| self.field(form, field, head));
                    operands.extend(value.transpose()?.flatten().map(|value| (label, value)));
                }
                add_wide_numbers(kind, record, &mut operands)?;
                (kind, operands.into())
            }
        };
        Ok(MetaNode { kind, distinct: head & 1 != 0, operands })
    }

    /// `None` for a field that is left out. `head` is the record's first field.
    #[inline]
    fn field(&self, form: Form, field: u64, head: u64) -> Result<Option<MetaValue>> {
        let number = |value: u64| MetaValue::Number(value.into());
        let nonzero = |value: u64| (value != 0).then(|| number(value));
        Ok(match form {
            Form::Unless(default) => (field != default).then(|| number(field)),
            Form::Required => Some(number(field)),
            Form::Signed => (field != 0).then(|| MetaValue::Number((field as i32).into())),
            Form::PlusOne => field.checked_sub(1).map(number),
            Form::Bits(lowest, count) => nonzero(field >> lowest & ((1 << count) - 1)),
            Form::Bit(bit) => (field >> bit & 1 != 0).then_some(MetaValue::Bool(true)),
            Form::OptOut => (field == 0).then_some(MetaValue::Bool(false)),
            Form::RequiredBool => Some(MetaValue::Bool(field != 0)),
            Form::LanguageIf(named) => {
                ((field >> 63 != 0) == named).then(|| number(field & 0xffff))
            }
            Form::Id => Some(self.operand(field)?),
            Form::Extent(bit) if head >> bit & 1 == 0 => nonzero(field),
            Form::Ref | Form::Bound | Form::Extent(_) if field == 0 => None,
            Form::RequiredString if field == 0 => Some(MetaValue::String(Box::default())),
            Form::Ref | Form::RequiredRef | Form::RequiredString => {
                Some(self.optional_operand(field)?)
            }
            Form::Bound | Form::Extent(_) => match (form, self.operand(field - 1)?) {
                (Form::Extent(_), MetaValue::Int(_, value)) => nonzero(value),
                (_, MetaValue::Int(ty, value)) => {
                    let unused = ty.int_bits().map_or(0, |bits| 64 - bits);
                    Some(MetaValue::Number(((value << unused) as i64 >> unused).into()))
                }
                (_, value) => Some(value),
            },
        })
    }
}

fn wrapper(value: MetaValue) -> MetaNode {
    MetaNode {
        kind: MetaKind::Wrapper,
        distinct: false,
        operands: [(Field::Positional, value)].into(),
    }
}

/// Two kinds of record end in integers of any width.
fn add_wide_numbers(
    kind: MetaKind,
    record: &[u64],
    out: &mut Vec<(Field, MetaValue)>,
) -> Result<()> {
    let mut fields = Fields(record);
    match kind {
        MetaKind::Enumerator => {
            let [head, bits, _name] = fields.array()?;
            let unsigned = head & 2 != 0;
            let value = wide_number(fields.0, if unsigned { 128 } else { bits });
            out.push((Field::Value, MetaValue::Number(value)));
            out.extend(unsigned.then_some((Field::IsUnsigned, MetaValue::Bool(true))));
        }
        MetaKind::FixedPointType => {
            fields.take(9)?;
            for label in [Field::Numerator, Field::Denominator] {
                let shape = fields.next()?;
                let value = wide_number(fields.take(shape >> 32)?, shape & 0xffff_ffff);
                out.extend((value != 0).then_some((label, MetaValue::Number(value))));
            }
        }
        _ => {}
    }
    Ok(())
}
