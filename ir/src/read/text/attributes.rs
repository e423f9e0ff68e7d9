//! Attributes and calling conventions.

use super::cursor::error_at;
use super::parser::Parser;
use crate::hash::hash_of;
use crate::read::upgrade::{self, OldMemory};
use crate::{
    Align, Attr, AttrList, AttrListId, AttrSet, AttrSetId, AttrValue, CallConv, Result, StringAttr,
    Type,
};

/// A word that starts an attribute, today or in the past.
#[derive(Clone, Copy)]
enum Word {
    Attr(Attr),
    NoCapture,
    Memory(OldMemory),
}

/// What a function or a call states, but for its parameters.
#[derive(Clone, Copy, Default, Hash, PartialEq)]
pub struct Signature {
    pub convention: CallConv,
    pub function: AttrSetId,
    pub result: AttrSetId,
}

impl Parser<'_> {
    #[inline]
    pub fn convention(&mut self) -> Result<CallConv> {
        if self.eat_word(b"fastcc") {
            return Ok(CallConv::FAST);
        }
        if matches!(
            self.rest(),
            [b'i', b'0'..=b'9', ..] | [b'v' | b'n', ..] | [b'p', b't', b'r', ..]
        ) {
            return Ok(CallConv::C);
        }
        if let [b'c', b'c', next, ..] = self.rest()
            && !next.is_ascii_lowercase()
        {
            self.advance(2);
            return self.number().map(CallConv);
        }
        let known =
            |word: &[u8]| CallConv::KEYWORDS.iter().find(|known| known.0.as_bytes() == word);
        Ok(self.keyword(known).map_or(CallConv::C, |known| known.1))
    }

    fn attribute_word(&mut self) -> Option<Word> {
        let (before, word) = (self.cursor, self.peek_word());
        let meaning = match word {
            b"nocapture" => Word::NoCapture,
            b"argmemonly" => Word::Memory(OldMemory::Arguments),
            b"inaccessiblememonly" => Word::Memory(OldMemory::Inaccessible),
            b"inaccessiblemem_or_argmemonly" => Word::Memory(OldMemory::InaccessibleOrArguments),
            b"address_safety" => Word::Attr(Attr::SanitizeAddress),
            b"zext" => Word::Attr(Attr::ZeroExt),
            b"sext" => Word::Attr(Attr::SignExt),
            _ => Word::Attr(Attr::from_bytes(word)?),
        };
        self.advance(word.len());
        // These two also start a constant expression, and an instruction.
        if matches!(word, b"zext" | b"sext") && (self.peek() == b'(' || before.starts_line()) {
            self.cursor = before;
            return None;
        }
        Some(meaning)
    }

    /// False for what most often follows a type or a call: a value, a common type, punctuation.
    #[inline(always)]
    fn may_be_attribute(&self) -> bool {
        match self.peek() {
            b'i' => self.peek_second() > b'9',
            b'p' => self.peek_second() != b't',
            b'v' => self.peek_second() != b'o',
            b'a'..=b'z' | b'"' => true,
            _ => false,
        }
    }

    pub fn skip_attributes(&mut self) -> Result<()> {
        while self.may_be_attribute() {
            if self.peek() == b'"' {
                self.string_attribute()?;
            } else if !self.eat_word(b"noundef") {
                match self.attribute_word() {
                    None => break,
                    Some(_) if self.peek() == b'(' => self.skip_group().map(drop)?,
                    Some(Word::Attr(Attr::Align)) => self.number::<u64>().map(drop)?,
                    Some(_) => {}
                }
            }
        }
        Ok(())
    }

    /// The attributes of a result, or those of a parameter whose type has just been read.
    #[inline(always)]
    pub fn value_attributes(&mut self) -> Result<AttrSetId> {
        if self.may_be_attribute() { self.cached_value_attributes() } else { Ok(AttrSetId::NONE) }
    }

    fn cached_value_attributes(&mut self) -> Result<AttrSetId> {
        let start = self.cursor;
        if self.eat_word(b"noundef") && !self.may_be_attribute() {
            if self.caches.noundef.is_none() {
                let mut set = AttrSet::default();
                set.insert(Attr::NoUndef, None);
                self.caches.noundef = self.module.attr_sets.intern(set);
            }
            return Ok(self.caches.noundef);
        }
        // Most lists stand before a name, and have been seen before.
        const LOOK_AHEAD: usize = 128;
        let ahead = &start.rest()[..start.rest().len().min(LOOK_AHEAD)];
        if self.pointee == Type::VOID
            && let Some(len) = memchr::memchr2(b'%', b'@', ahead)
            && let Some(&known) = self.caches.attr_sets.get(&ahead[..len])
        {
            self.pos = start.pos + len;
            return Ok(known);
        }
        self.skip_attributes()?;
        let text = &self.text[start.pos..self.pos];
        if text.is_empty() {
            return Ok(AttrSetId::NONE);
        }
        // A bare `byval` takes its meaning from the pointee, so its text is not enough.
        let (pointee, mut set) = (self.pointee, AttrSet::default());
        if let Some(&known) = self.caches.attr_sets.get(text).filter(|_| pointee == Type::VOID) {
            return Ok(known);
        }
        self.cursor = start;
        while self.attribute(&mut set, pointee, &mut OldMemory::Any)? {}
        let id = self.module.attr_sets.intern(set);
        if pointee == Type::VOID {
            self.caches.attr_sets.insert(text.into(), id);
        }
        Ok(id)
    }

    fn string_attribute(&mut self) -> Result<StringAttr> {
        let key = self.string()?.into();
        let value = if self.eat(b'=') { self.string()?.into() } else { Box::default() };
        Ok(StringAttr { key, value })
    }

    /// Adds the next attribute to `set`, or returns false if there is none.
    fn attribute(
        &mut self,
        set: &mut AttrSet,
        pointee: Type,
        memory: &mut OldMemory,
    ) -> Result<bool> {
        match self.attribute_word() {
            Some(Word::Attr(attr)) => match self.attribute_value(attr, pointee)? {
                // Once, zero meant that nothing was known.
                Some(AttrValue::Bytes(0)) => {}
                value => set.insert(attr, value),
            },
            Some(Word::NoCapture) => upgrade::no_capture(set),
            Some(Word::Memory(limit)) => *memory = limit,
            None if self.peek() == b'"' => set.insert_string(self.string_attribute()?),
            None => return Ok(false),
        }
        Ok(true)
    }

    fn attribute_value(&mut self, attr: Attr, pointee: Type) -> Result<Option<AttrValue>> {
        use Attr::*;
        let start = self.pos;
        Ok(Some(match attr {
            Align | AlignStack => {
                self.eat(b'=');
                let bytes = if self.peek() == b'(' { self.argument()? } else { self.number()? };
                AttrValue::Bytes(alignment(start, bytes)?.map_or(0, crate::Align::bytes))
            }
            Dereferenceable | DereferenceableOrNull => AttrValue::Bytes(self.argument()?),
            ByVal | StructRet | InAlloca if self.peek() != b'(' && pointee != Type::VOID => {
                AttrValue::Type(pointee)
            }
            ByVal | StructRet | InAlloca | ByRef | ElementType | Preallocated => {
                self.expect(b'(')?;
                let ty = self.ty()?;
                self.expect(b')')?;
                AttrValue::Type(ty)
            }
            UwTable | DeadOnReturn if self.peek() != b'(' => return Ok(None),
            AllocKind | AllocSize | Captures | DeadOnReturn | Initializes | Memory | NoFpClass
            | Range | UwTable | VscaleRange => {
                if self.peek() != b'(' {
                    return Err(self.expected("'('"));
                }
                AttrValue::Text(self.tidy_group()?.into())
            }
            _ => return Ok(None),
        }))
    }

    /// Reads `attributes #n = { ... }`.
    pub fn attribute_group(&mut self) -> Result<(u32, AttrSetId)> {
        self.word();
        self.expect(b'#')?;
        let number = self.number()?;
        self.expect(b'=')?;
        self.expect(b'{')?;
        let (mut set, mut memory) = (AttrSet::default(), OldMemory::Any);
        while self.attribute(&mut set, Type::VOID, &mut memory)? {}
        if !self.eat(b'}') {
            return Err(self.expected("an attribute"));
        }
        self.finish()?;
        upgrade::function_attributes(&mut set, memory);
        Ok((number, self.module.attr_sets.intern(set)))
    }

    /// Reads `#n`, if that is next. A group that is not defined is empty, as it is for LLVM.
    #[inline]
    fn group_reference(&mut self) -> Result<Option<AttrSetId>> {
        if self.peek() != b'#' || !self.peek_second().is_ascii_digit() {
            return Ok(None);
        }
        self.pos += 1;
        let number = self.number()?;
        Ok(Some(self.index.attr_groups.get(&number).copied().unwrap_or_default()))
    }

    /// Whether more than the one usual group follows a parameter list.
    #[inline]
    fn at_function_attribute(&mut self) -> bool {
        let before = self.cursor;
        let found = match self.rest() {
            [b'"', ..] | [b'#', b'0'..=b'9', ..] => true,
            [b'b', b'r', ..] | [b'c', b'a', b'l', ..] | [b's', b't', b'o', ..] => false,
            [b'a'..=b'z', ..] => !self.at_word(b"align") && self.attribute_word().is_some(),
            _ => false,
        };
        self.cursor = before;
        found
    }

    /// Reads the attributes after a parameter list.
    #[inline]
    pub fn function_attributes(&mut self, signature: &mut Signature) -> Result<()> {
        signature.function = self.group_reference()?.unwrap_or_default();
        if self.at_function_attribute() { self.more_function_attributes(signature) } else { Ok(()) }
    }

    fn more_function_attributes(&mut self, signature: &mut Signature) -> Result<()> {
        let sets = &self.module.attr_sets;
        let (mut set, mut memory) = (sets[signature.function].clone(), OldMemory::Any);
        while self.at_function_attribute() {
            if let Some(group) = self.group_reference()? {
                sets[group].keywords().for_each(|(attr, value)| set.insert(attr, value.cloned()));
                sets[group].strings().iter().for_each(|attr| set.insert_string(attr.clone()));
            } else {
                self.attribute(&mut set, Type::VOID, &mut memory)?;
            }
        }
        // Until LLVM 2.4, the attributes of the result stood here too.
        let mut result = sets[signature.result].clone();
        for attr in [Attr::ZeroExt, Attr::SignExt, Attr::InReg, Attr::NoAlias] {
            if set.has(attr) {
                set.remove(attr);
                result.insert(attr, None);
            }
        }
        upgrade::function_attributes(&mut set, memory);
        (signature.function, signature.result) = (sets.intern(set), sets.intern(result));
        Ok(())
    }

    /// The list of `signature` and of the parameter attributes that have been gathered.
    pub fn attribute_list(&mut self, signature: Signature) -> AttrListId {
        while self.caches.param_attrs.pop_if(|set| set.is_none()).is_some() {}
        let (lists, params) = (&self.module.attr_lists, &self.caches.param_attrs[..]);
        let key_of = |&id: &AttrListId| {
            let AttrList { convention, function, result, ref params, .. } = lists[id];
            (Signature { convention, function, result }, &params[..])
        };
        let hash = hash_of(&(signature, params));
        if let Some(&known) =
            self.caches.attr_lists.find(hash, |id| key_of(id) == (signature, params))
        {
            return known;
        }
        let Signature { convention, function, result } = signature;
        let (params, bundles) = (params.into(), Box::default());
        let id = lists.intern(AttrList { convention, function, result, params, bundles });
        self.caches.attr_lists.insert_unique(hash, id, |id| hash_of(&key_of(id)));
        id
    }

    /// Reads the number after `align`.
    #[inline(always)]
    pub fn alignment(&mut self) -> Result<Option<Align>> {
        alignment(self.pos, self.number()?)
    }
}

/// Zero once asked for the default.
#[inline(always)]
fn alignment(pos: usize, bytes: u64) -> Result<Option<Align>> {
    match Align::new(bytes) {
        None if bytes != 0 => Err(error_at(pos, "an alignment is a power of two, up to 2^32")),
        align => Ok(align),
    }
}
