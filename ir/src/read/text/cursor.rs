//! Tokens, read straight from the bytes. Between calls a cursor rests on the first byte of a token.

use std::borrow::Cow;
use std::fmt;

use memchr::{memchr, memchr2, memchr3, memmem};

use super::MAX_NESTING;
use crate::{Error, Origin, Result};

const WORD: u8 = 1;
const NAME: u8 = 2;
const TRIVIA: u8 = 4;

/// What web pages, word processors and the joining of files leave between tokens.
const ODD_SPACES: &[&[u8]] = &[
    "\u{a0}".as_bytes(),
    // The same no-break space, in Latin-1.
    b"\xa0",
    "\u{2007}".as_bytes(),
    "\u{202f}".as_bytes(),
    "\u{200b}".as_bytes(),
    "\u{feff}".as_bytes(),
    b"\x0c",
];

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => WORD | NAME,
            b'-' | b'$' | b'.' => NAME,
            b' ' | b'\t' | b'\n' | b'\r' | b';' | b'/' => TRIVIA,
            // The first bytes of `ODD_SPACES`.
            0x0c | 0xa0 | 0xc2 | 0xe2 | 0xef => TRIVIA,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline(always)]
pub fn is_name_byte(byte: u8) -> bool {
    CLASSES[byte as usize] & NAME != 0
}

/// What follows a sigil.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symbol<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl fmt::Display for Symbol<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(text) => write!(out, "{}", String::from_utf8_lossy(text).escape_debug()),
        }
    }
}

/// `text` starts where the file does, so that positions are origins, but may end earlier.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a [u8],
    pub pos: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a [u8], pos: usize) -> Self {
        let mut cursor = Self { text, pos };
        cursor.advance(0);
        cursor
    }

    /// Zero past the end.
    #[inline(always)]
    pub fn byte_at(&self, pos: usize) -> u8 {
        self.text.get(pos).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.byte_at(self.pos)
    }

    #[inline(always)]
    pub fn peek_second(&self) -> u8 {
        self.byte_at(self.pos + 1)
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        self.text.get(self.pos..).unwrap_or_default()
    }

    #[inline]
    pub fn at_end(&self) -> bool {
        self.pos >= self.text.len()
    }

    /// Passes a token of `len` bytes, and the space and comments after it.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.resume_at(self.pos + len);
    }

    #[inline(always)]
    pub fn resume_at(&mut self, mut pos: usize) {
        let mut byte = self.byte_at(pos);
        if byte == b' ' {
            pos += 1;
            byte = self.byte_at(pos);
        }
        self.pos = if CLASSES[byte as usize] & TRIVIA == 0 { pos } else { self.after_trivia(pos) };
    }

    #[inline(never)]
    fn after_trivia(&self, mut pos: usize) -> usize {
        const SPACES: u64 = u64::from_le_bytes([b' '; 8]);
        loop {
            let rest = self.text.get(pos..).unwrap_or_default();
            pos += match rest {
                // The common case: a line break and the printer's indentation.
                [b'\n', b' ', b' ', next, ..] if CLASSES[*next as usize] & TRIVIA == 0 => {
                    return pos + 3;
                }
                [b' ', ..] => rest.first_chunk().map_or(1, |bytes| {
                    (u64::from_le_bytes(*bytes) ^ SPACES).trailing_zeros() as usize / 8
                }),
                [b'\t' | b'\n' | b'\r', ..] => 1,
                [b';', ..] => line_length(rest),
                [b'/' | 0x0c | 0x80.., ..] if let Some(len) = rare_trivia_length(rest) => len,
                _ => return pos,
            };
        }
    }

    /// Like [`Self::advance`], for a token that usually ends an instruction's line.
    #[inline(always)]
    pub fn advance_past_line(&mut self, len: usize) {
        match self.text.get(self.pos + len..) {
            Some([b'\n', b' ', b' ', b'%' | b'a'..=b'z', ..]) => self.pos += len + 3,
            _ => self.advance(len),
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_token(&[byte])) }
    }

    #[inline(always)]
    pub fn at_word<const N: usize>(&self, word: &[u8; N]) -> bool {
        self.rest().first_chunk() == Some(word)
            && CLASSES[self.byte_at(self.pos + N) as usize] & WORD == 0
    }

    #[inline(always)]
    pub fn eat_word<const N: usize>(&mut self, word: &[u8; N]) -> bool {
        let found = self.at_word(word);
        if found {
            self.advance(N);
        }
        found
    }

    /// Like [`Self::eat_word`], for text that ends in punctuation.
    #[inline(always)]
    pub fn eat_text<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        let found = self.rest().first_chunk() == Some(text);
        if found {
            self.advance(N);
        }
        found
    }

    #[inline(always)]
    pub fn expect_word<const N: usize>(&mut self, word: &[u8; N]) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word)) }
    }

    #[inline(always)]
    fn run(&self, from: usize, class: u8) -> &'a [u8] {
        let rest = self.text.get(from..).unwrap_or_default();
        let len = rest.iter().position(|&byte| CLASSES[byte as usize] & class == 0);
        &rest[..len.unwrap_or(rest.len())]
    }

    /// The name bytes at `from`. Mangled names are long, so this tests eight at a time.
    #[inline]
    fn long_name(&self, from: usize) -> &'a [u8] {
        let rest = self.text.get(from..).unwrap_or_default();
        let is_name =
            |chunk: &&[u8; 8]| chunk.iter().fold(NAME, |all, &it| all & CLASSES[it as usize]) != 0;
        let whole = 8 * rest.as_chunks().0.iter().take_while(is_name).count();
        &rest[..whole + self.run(from + whole, NAME).len()]
    }

    /// Empty if no word is next.
    #[inline(always)]
    pub fn peek_word(&self) -> &'a [u8] {
        self.run(self.pos, WORD)
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    /// Reads the next word if `meaning` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let found = meaning(word)?;
        self.advance(word.len());
        Some(found)
    }

    /// The value and the end of the digits at `pos`. There are at most 19, so the value fits.
    #[inline(always)]
    pub fn digits_at(&self, pos: usize) -> Option<(u64, usize)> {
        let (mut value, mut end) = (0u64, pos);
        while let digit @ 0..=9 = self.byte_at(end).wrapping_sub(b'0') {
            value = value.wrapping_mul(10).wrapping_add(digit.into());
            end += 1;
        }
        ((end - pos).wrapping_sub(1) < 19).then_some((value, end))
    }

    #[inline(always)]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let (value, end) = match self.digits_at(self.pos) {
            Some(short) => short,
            None => self.long_number()?,
        };
        let value = T::try_from(value).map_err(|_| self.error("this number is too large"))?;
        self.resume_at(end);
        Ok(value)
    }

    #[cold]
    fn long_number(&self) -> Result<(u64, usize)> {
        if !self.peek().is_ascii_digit() {
            return Err(self.expected("a number"));
        }
        let word = self.peek_word();
        let value = String::from_utf8_lossy(word).parse();
        Ok((value.map_err(|_| self.error("this number is too large"))?, self.pos + word.len()))
    }

    /// A number in parentheses.
    pub fn argument<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.expect(b'(')?;
        let value = self.number()?;
        self.expect(b')')?;
        Ok(value)
    }

    /// The text between quotes, with its escapes still in it.
    #[inline]
    pub fn raw_string(&mut self) -> Result<&'a [u8]> {
        let [b'"', rest @ ..] = self.rest() else { return Err(self.expected("a string")) };
        let len = memchr(b'"', rest).ok_or_else(|| self.error("this string never ends"))?;
        self.advance(len + 2);
        Ok(&rest[..len])
    }

    #[inline]
    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        self.raw_string().map(unescape)
    }

    /// Reads a sigil and the name or number after it.
    #[inline(always)]
    pub fn symbol(&mut self) -> Result<Symbol<'a>> {
        self.symbol_at(self.pos + 1)
    }

    #[inline(always)]
    pub fn symbol_at(&mut self, pos: usize) -> Result<Symbol<'a>> {
        if let Some((number, end)) = self.digits_at(pos)
            && let Ok(number) = u32::try_from(number)
            && !is_name_byte(self.byte_at(end))
        {
            self.resume_at(end);
            return Ok(Symbol::Number(number));
        }
        self.name_at(pos).map(Symbol::Text)
    }

    fn name_at(&mut self, pos: usize) -> Result<Cow<'a, [u8]>> {
        let name = self.long_name(pos);
        if !name.iter().all(u8::is_ascii_digit) {
            self.resume_at(pos + name.len());
            return Ok(name.into());
        }
        if !name.is_empty() {
            return Err(self.error("this number is too large"));
        }
        self.pos = pos;
        let name = if self.peek() == b'"' { self.string()? } else { name.into() };
        if name.is_empty() || name.contains(&0) {
            return Err(error_at(pos, "expected a name, which has no null byte"));
        }
        Ok(name)
    }

    /// Whether a block's label is next.
    #[inline]
    pub fn at_label(&self) -> bool {
        let len = match self.rest() {
            [b'"', rest @ ..] => memchr(b'"', rest).map_or(0, |len| len + 2),
            _ => self.run(self.pos, NAME).len(),
        };
        self.byte_at(self.pos + len) == b':'
    }

    /// Reads `!name`, leaving its escapes in it.
    #[inline]
    pub fn metadata_name(&mut self) -> &'a [u8] {
        let (start, mut end) = (self.pos + 1, self.pos + 1);
        while is_name_byte(self.byte_at(end)) || self.byte_at(end) == b'\\' {
            end += 1;
        }
        self.resume_at(end);
        self.text.get(start..end).unwrap_or_default()
    }

    /// Whether only space stands before this token on its line.
    pub fn starts_line(&self) -> bool {
        let mut before = &self.text[..self.pos];
        loop {
            before = match before {
                [] | [.., b'\n' | b'\r'] => return true,
                [rest @ .., b' ' | b'\t'] => rest,
                _ => match ODD_SPACES.iter().find_map(|space| before.strip_suffix(*space)) {
                    Some(rest) => rest,
                    None => return false,
                },
            };
        }
    }

    /// Passes the bracket that is next, and all up to its partner. Returns the text between them.
    pub fn skip_group(&mut self) -> Result<&'a [u8]> {
        let (open, close) = match self.peek() {
            b'(' => (b'(', b')'),
            b'[' => (b'[', b']'),
            b'{' => (b'{', b'}'),
            b'<' => (b'<', b'>'),
            _ => return Err(self.expected("an opening bracket")),
        };
        let unclosed =
            || self.error(format!("the file ends before this '{}' closes", open as char));
        let (mut pos, mut depth) = (self.pos + 1, 1);
        // The search for opening brackets and for `/*` runs ahead, in steps, of that for the rest.
        const STEP: usize = 1024;
        let mut searched = pos;
        loop {
            let stop = pos + memchr3(close, b'"', b';', &self.text[pos..]).ok_or_else(unclosed)?;
            searched = searched.max(pos);
            pos = stop + 1;
            while searched < stop {
                let ahead = &self.text[searched..self.text.len().min(stop + STEP)];
                searched += memchr2(open, b'/', ahead).unwrap_or(ahead.len());
                match &self.text[searched..] {
                    _ if searched >= stop => {}
                    comment @ [b'/', b'*', ..] => {
                        let len = rare_trivia_length(comment);
                        searched += len.ok_or_else(|| endless_comment(searched))?;
                        pos = pos.max(searched);
                    }
                    [b'/', ..] => searched += 1,
                    _ if depth == MAX_NESTING => return Err(too_deep(searched)),
                    _ => (searched, depth) = (searched + 1, depth + 1),
                }
            }
            // What stopped the search lay in a comment.
            if pos > stop + 1 {
                continue;
            }
            let rest = &self.text[pos..];
            match self.text[stop] {
                b'"' => pos += memchr(b'"', rest).ok_or_else(unclosed)? + 1,
                b';' => pos += line_length(rest),
                _ if depth > 1 => depth -= 1,
                _ => {
                    let inner = &self.text[self.pos + 1..stop];
                    self.resume_at(pos);
                    return Ok(inner);
                }
            }
        }
    }

    /// Passes one token, or one group in brackets.
    pub fn skip_token(&mut self) -> Result<()> {
        match self.peek() {
            b'"' => self.raw_string().map(drop),
            b'/' if self.peek_second() == b'*' => Err(endless_comment(self.pos)),
            b'(' | b'[' | b'{' | b'<' => self.skip_group().map(drop),
            b'@' | b'%' | b'$' if self.peek_second() == b'"' => self.symbol().map(drop),
            b'@' => {
                self.advance(1 + self.long_name(self.pos + 1).len());
                Ok(())
            }
            b'!' => {
                self.metadata_name();
                Ok(())
            }
            first => {
                let joins = is_name_byte(first) || matches!(first, b'%' | b'#' | b'^' | b'+');
                self.advance(1 + if joins { self.run(self.pos + 1, NAME).len() } else { 0 });
                Ok(())
            }
        }
    }

    /// Passes the group that is next, and returns what is in it, with one space between tokens
    /// wherever the text has any space or comment.
    pub fn tidy_group(&mut self) -> Result<String> {
        let start = self.pos + 1;
        let end = start + self.skip_group()?.len();
        let (mut inner, mut tidy) = (Cursor::new(&self.text[..end], start), String::new());
        while !inner.at_end() {
            let rest = inner.rest();
            let len = if let [b'"', string @ ..] = rest { memchr(b'"', string) } else { None };
            let piece = &rest[..len.map_or(1, |len| len + 2)];
            tidy += &String::from_utf8_lossy(piece);
            inner.advance(piece.len());
            let is_spaced = !inner.at_end() && inner.rest().len() < rest.len() - piece.len();
            tidy.extend(is_spaced.then_some(' '));
        }
        Ok(tidy)
    }

    /// Where `word` stands as a token of its own, from here on.
    pub fn find_words(&self, word: &[u8]) -> Vec<usize> {
        let mut hits = self.find_text(word);
        hits.retain(|&hit| {
            let before = self.byte_at(hit.wrapping_sub(1));
            let after = self.byte_at(hit + word.len());
            let joined = is_name_byte(before) || matches!(before, b'@' | b'%' | b'!');
            !joined && !is_name_byte(after) && after != b':'
        });
        hits
    }

    /// Where `needle` starts outside strings and comments, from here on.
    pub fn find_text(&self, needle: &[u8]) -> Vec<usize> {
        let (finder, mut found, mut pos) = (memmem::Finder::new(needle), Vec::new(), self.pos);
        let mut hits = finder.find_iter(self.rest()).map(|hit| self.pos + hit).peekable();
        while hits.peek().is_some() {
            let rest = &self.text[pos..];
            let stop = pos + memchr3(b'"', b';', b'/', rest).unwrap_or(rest.len());
            while let Some(hit) = hits.next_if(|&hit| hit < stop) {
                found.extend((hit >= pos).then_some(hit));
            }
            let rest = &self.text[stop..];
            let len = match rest {
                [b'"', inner @ ..] => memchr(b'"', inner).map(|len| len + 2),
                [b'/', b'*', ..] => rare_trivia_length(rest),
                [b'/', ..] => Some(1),
                _ => Some(line_length(rest)),
            };
            pos = stop + len.unwrap_or(rest.len());
        }
        found
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        error_at(self.pos, message)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        const SHOWN: usize = 40;
        if self.at_end() {
            let last = self.text.trim_ascii_end().len();
            return error_at(last, format!("expected {what}, but the definition ends here"));
        }
        if self.rest().starts_with(b"/*") {
            return endless_comment(self.pos);
        }
        let token = &self.rest()[..1 + self.run(self.pos + 1, NAME).len().min(SHOWN)];
        let token = if token[0].is_ascii_punctuation() && token.len() == 1 {
            (token[0] as char).to_string()
        } else {
            token.escape_ascii().to_string()
        };
        self.error(format!("expected {what}, found '{token}'"))
    }

    #[cold]
    fn expected_token(&self, token: &[u8]) -> Error {
        self.expected(&format!("'{}'", String::from_utf8_lossy(token)))
    }
}

#[inline]
fn line_length(text: &[u8]) -> usize {
    memchr2(b'\n', b'\r', text).unwrap_or(text.len())
}

/// Of the `/* */` comment or the odd space that `text` starts with. A comment must end.
#[cold]
fn rare_trivia_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'/', b'*', inner @ ..] => memmem::find(inner, b"*/").map(|len| len + 4),
        _ => ODD_SPACES.iter().find(|space| text.starts_with(space)).map(|space| space.len()),
    }
}

#[cold]
fn endless_comment(pos: usize) -> Error {
    error_at(pos, "this comment never ends")
}

#[cold]
pub fn error_at(pos: usize, message: impl Into<String>) -> Error {
    Error::new(message).at(Origin::at(pos))
}

#[cold]
pub fn too_deep(pos: usize) -> Error {
    error_at(pos, format!("this nests more than {MAX_NESTING} deep"))
}

/// Resolves `\\` and `\XX`. Any other backslash stands for itself.
pub fn unescape(mut text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\\') {
        return text.into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    let digit = |byte: &u8| (*byte as char).to_digit(16);
    while let [first, rest @ ..] = text {
        let (byte, len) = match (first, rest) {
            (b'\\', [b'\\', ..]) => (b'\\', 2),
            (b'\\', [high, low, ..]) if let Some((high, low)) = digit(high).zip(digit(low)) => {
                ((high * 16 + low) as u8, 3)
            }
            _ => (*first, 1),
        };
        bytes.push(byte);
        text = &text[len..];
    }
    bytes.into()
}
