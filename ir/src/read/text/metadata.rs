//! Metadata nodes, and references to them.

use std::sync::PoisonError;

use super::cursor::{Cursor, error_at, unescape};
use super::index::Index;
use super::parser::Parser;
use super::{number, scan};
use crate::{
    Field, LazyNode, Meta, MetaKind, MetaNode, MetaValue, Name, NamedMetadata, Result, Tag, Type,
    dwarf_names,
};

type Operands = Vec<(Field, MetaValue)>;

/// Whether the module's debug information is older than LLVM 4.0, whose layout today's extends.
pub fn has_old_debug_info(index: &Index, named: &[NamedMetadata]) -> bool {
    let is_old_unit = |&unit: &Meta| {
        let Some(mut cursor) = index.node_cursor(unit) else { return false };
        if !cursor.eat_word(b"!DICompileUnit") {
            return true;
        }
        let fields = cursor.tidy_group().unwrap_or_default();
        fields.contains(" emissionKind: 1") || fields.contains(" subprograms: !")
    };
    named.iter().any(|list| match &*list.name {
        b"llvm.dbg.cu" => list.nodes.iter().any(is_old_unit),
        b"llvm.dbg.sp" | b"llvm.dbg.gv" => true,
        _ => false,
    })
}

impl Index {
    /// A cursor at the `!` of a numbered node.
    fn node_cursor(&self, node: Meta) -> Option<Cursor<'_>> {
        let mut cursor = Cursor { text: self.text(), pos: self.node_position(node)? };
        cursor.eat_word(b"distinct");
        Some(cursor)
    }

    pub fn node_starts_with(&self, node: Meta, text: &[u8]) -> bool {
        self.node_cursor(node).is_some_and(|cursor| cursor.rest().starts_with(text))
    }
}

impl Parser<'_> {
    /// Reads `!n`, or passes a node that is spelled out and leaves it to be decoded later.
    #[inline]
    pub fn node_reference(&mut self) -> Result<Meta> {
        if self.peek() == b'm' {
            self.eat_word(b"metadata");
        }
        if self.peek() != b'!' || !self.peek_second().is_ascii_digit() {
            return self.inline_node();
        }
        let start = self.pos;
        self.pos += 1;
        let number = self.number()?;
        let undefined = || error_at(start, format!("use of the undefined metadata !{number}"));
        self.index.numbered_node(number).ok_or_else(undefined)
    }

    fn inline_node(&mut self) -> Result<Meta> {
        let start = self.pos;
        if self.eat_text(b"!DIExpression()") {
            return Ok(self.shared_node(b"!DIExpression()", || LazyNode::at(start as u64)));
        }
        let is_distinct = self.at_word(b"distinct");
        scan::skip_node(&mut self.cursor)?;
        let (text, node) =
            (self.text[start..self.pos].trim_ascii_end(), LazyNode::at(start as u64));
        Ok(if is_distinct {
            self.module.metadata.add(node)
        } else {
            self.shared_node(text, || node)
        })
    }

    /// The one id of all the inline nodes that are spelled as `text`.
    fn shared_node(&mut self, text: &[u8], node: impl FnOnce() -> LazyNode) -> Meta {
        if let Some(&known) = self.caches.inline_nodes.get(text) {
            return known;
        }
        let mut shared = self.index.inline_nodes.lock().unwrap_or_else(PoisonError::into_inner);
        let id = *shared.entry(text.into()).or_insert_with(|| self.module.metadata.add(node()));
        self.caches.inline_nodes.insert(text.into(), id);
        id
    }

    /// Reads what follows the type `metadata` in a call.
    pub fn metadata_argument(&mut self) -> Result<Meta> {
        let start = self.pos;
        Ok(match self.operand()? {
            MetaValue::Node(node) => node,
            value => {
                let (kind, operands) = (MetaKind::Wrapper, [(Field::Positional, value)].into());
                let text = &self.text[start..self.pos];
                self.shared_node(text, || MetaNode { kind, distinct: false, operands }.into())
            }
        })
    }

    #[inline]
    pub fn attachment_kind(&mut self) -> Result<Name> {
        if self.eat_text(b"!dbg ") {
            return Ok(Name::DBG);
        } else if self.eat_text(b"!tbaa ") {
            return Ok(Name::TBAA);
        } else if self.peek() != b'!'
            || !self.peek_second().is_ascii_alphabetic() && !b"_.$-\\".contains(&self.peek_second())
        {
            return Err(self.expected("a metadata attachment"));
        }
        let name = unescape(self.metadata_name());
        Ok(self.intern_name(&name))
    }

    /// `None` for one that is dropped.
    pub fn global_attachment(&mut self) -> Result<Option<Tag>> {
        let tag = Tag { kind: self.attachment_kind()?, node: self.node_reference()? };
        Ok((tag.kind != Name::DBG || !self.index.drops_debug_info).then_some(tag))
    }

    pub fn node(&mut self) -> Result<MetaNode> {
        self.eat_word(b"metadata");
        let (distinct, start) = (self.eat_word(b"distinct"), self.pos);
        let (mut operands, mut first) = (Operands::new(), true);
        let kind = match self.metadata_name() {
            b"" => MetaKind::Tuple,
            name => MetaKind::from_bytes(name).ok_or_else(|| {
                error_at(start, format!("unknown kind of metadata !{}", name.escape_ascii()))
            })?,
        };
        let (open, close) = if kind == MetaKind::Tuple { (b'{', b'}') } else { (b'(', b')') };
        self.expect(open)?;
        while self.next_item(&mut first, close)? {
            match kind {
                MetaKind::Tuple => operands.push((Field::Positional, self.operand()?)),
                MetaKind::Expression => operands.push((Field::Positional, self.number_field()?)),
                _ => self.field(&mut operands)?,
            }
        }
        if kind == MetaKind::Subprogram {
            upgrade_subprogram(&mut operands);
        }
        Ok(MetaNode { kind, distinct, operands: operands.into() })
    }

    /// An operand of a tuple.
    fn operand(&mut self) -> Result<MetaValue> {
        self.eat_word(b"metadata");
        if self.eat_word(b"null") {
            return Ok(MetaValue::Null);
        } else if self.peek() == b'!' && self.peek_second() == b'"' {
            self.pos += 1;
            return Ok(MetaValue::String(self.string()?.into()));
        } else if self.peek() == b'!' || self.at_word(b"distinct") {
            return self.node_reference().map(MetaValue::Node);
        }
        let ty = self.ty()?;
        Ok(match ty.int_bits() {
            Some(bits @ ..=64) if self.at_number() => MetaValue::Int(ty, self.integer(bits)?),
            Some(1) if self.eat_word(b"true") => MetaValue::Int(Type::I1, 1),
            Some(1) if self.eat_word(b"false") => MetaValue::Int(Type::I1, 0),
            _ if self.peek() == b'@' => {
                let (start, symbol) = (self.pos, self.symbol()?);
                let undefined =
                    || error_at(start, format!("use of the undefined global @{symbol}"));
                MetaValue::Global(self.index.global(self.module, &symbol).ok_or_else(undefined)?)
            }
            _ => MetaValue::Constant(self.deferred_constant(ty)?),
        })
    }

    fn field(&mut self, operands: &mut Operands) -> Result<()> {
        let known = |word: &[u8]| match word {
            b"variables" => Some(Field::RetainedNodes),
            _ => Field::from_bytes(word),
        };
        if self.eat_word(b"gnuPubnames") {
            self.expect(b':')?;
            let is_gnu = self.word() == b"true";
            operands.extend(is_gnu.then_some((Field::NameTableKind, MetaValue::Number(1))));
            return Ok(());
        }
        let field = self.keyword(known).ok_or_else(|| self.expected("a field's name"))?;
        self.expect(b':')?;
        let value = match self.peek() {
            b'"' => MetaValue::String(self.string()?.into()),
            b'0'..=b'9' | b'-' | b'A'..=b'Z' => self.number_field()?,
            _ if self.eat_word(b"true") => MetaValue::Bool(true),
            _ if self.eat_word(b"false") => MetaValue::Bool(false),
            _ if field == Field::Operands && self.eat(b'{') => {
                let (mut members, mut first) = (Operands::new(), true);
                while self.next_item(&mut first, b'}')? {
                    members.push((Field::Positional, self.operand()?));
                }
                let tuple = MetaNode { operands: members.into(), ..MetaNode::default() };
                MetaValue::Node(self.module.metadata.add(tuple))
            }
            _ => self.operand()?,
        };
        operands.push((field, value));
        Ok(())
    }

    /// Numbers and names of numbers, joined by `|`.
    fn number_field(&mut self) -> Result<MetaValue> {
        let mut value = 0;
        loop {
            value |= if self.peek().is_ascii_uppercase() {
                let number = self.keyword(dwarf_names::number);
                number.ok_or_else(|| self.expected("a known DWARF name or flag"))?.into()
            } else {
                // The enumerators of `u128` keep their bits.
                let literal = number::literal(self.rest());
                let text = std::str::from_utf8(literal).unwrap_or_default();
                let number = text.parse::<i128>().or(text.parse().map(u128::cast_signed));
                let number = number.map_err(|_| self.expected("a number of up to 128 bits"))?;
                self.advance(literal.len());
                number
            };
            if !self.eat(b'|') {
                return Ok(MetaValue::Number(value));
            }
        }
    }
}

/// Until LLVM 8, each of a subprogram's flags was a field.
fn upgrade_subprogram(operands: &mut Operands) {
    const LOCAL: i128 = 1 << 2;
    const DEFINITION: i128 = 1 << 3;
    const OPTIMIZED: i128 = 1 << 4;
    let mut flags = DEFINITION;
    operands.retain(|(field, value)| {
        let is_set = i128::from(*value == MetaValue::Bool(true));
        match (field, value) {
            (Field::IsLocal, _) => flags |= LOCAL * is_set,
            (Field::IsOptimized, _) => flags |= OPTIMIZED * is_set,
            (Field::IsDefinition, _) => flags = flags & !DEFINITION | (DEFINITION * is_set),
            (Field::Virtuality, MetaValue::Number(virtuality)) => flags |= virtuality & 3,
            _ => return true,
        }
        false
    });
    if !operands.iter().any(|operand| operand.0 == Field::SpFlags) {
        operands.push((Field::SpFlags, MetaValue::Number(flags)));
    }
}
