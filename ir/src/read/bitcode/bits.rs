//! Fixed and variable-width numbers, and the abbreviations that arrange them into records.
//!
//! Bits come from unaligned 64-bit loads. Bits past the end of the file read as zero, so callers
//! check their position once per record, and check each count before they trust it.

use super::damaged;
use crate::Result;

/// How many bits of a load are left after the shift by up to 7.
const WINDOW: u32 = 57;
/// Literal fields take no input, so this keeps the work in proportion to the file.
const MAX_ABBREV_OPERANDS: u64 = 64;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[derive(Clone, Copy)]
pub struct Bits<'a> {
    pub bytes: &'a [u8],
    /// In bits from the start of `bytes`.
    pub position: usize,
}

/// A literal, fixed or variable-width field, in a form that reads all three without a branch.
#[derive(Clone, Copy, Default)]
struct Scalar {
    literal: u64,
    mask: u32,
    /// The bit that says another chunk follows, if the width is variable.
    more: u32,
    width: u32,
}

impl Scalar {
    const VBR6: Self = Self::vbr(6);

    const fn fixed(width: u32) -> Self {
        Self { literal: 0, mask: ((1u64 << width) - 1) as u32, more: 0, width }
    }

    const fn vbr(width: u32) -> Self {
        Self { more: 1 << (width - 1), ..Self::fixed(width) }
    }
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Scalar),
    Char6,
    /// Read as two fields: the blob's byte offset and its length.
    Blob,
}

/// The shape of a record.
pub struct Abbrev {
    code: Scalar,
    fields: Box<[Scalar]>,
    tail: Tail,
}

impl Abbrev {
    /// The shape of the records that have no abbreviation.
    pub fn plain() -> Self {
        Self { code: Scalar::VBR6, fields: Box::default(), tail: Tail::Array(Scalar::VBR6) }
    }
}

impl Bits<'_> {
    #[inline(always)]
    fn peek(&self) -> u64 {
        let at = self.position / 8;
        let word = match self.bytes.get(at..at + 8) {
            Some(word) => u64::from_le_bytes(word.try_into().expect("eight bytes")),
            None => last_word(self.bytes, at),
        };
        word >> (self.position % 8)
    }

    /// `width` is at most 32.
    #[inline(always)]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += width as usize;
        value
    }

    #[inline(always)]
    pub fn vbr(&mut self, width: u32) -> u64 {
        self.scalar(&Scalar::vbr(width))
    }

    pub fn align_to_word(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    #[inline(always)]
    fn scalar(&mut self, field: &Scalar) -> u64 {
        let mut window = Window::at(*self);
        let value = window.scalar(field);
        self.position = window.position();
        value
    }

    /// The length of a list whose items take at least `width` bits each and stop by `end`.
    #[inline(always)]
    fn count(&mut self, width: u32, end: usize) -> Result<usize> {
        let count = self.vbr(6);
        checked_count(count, width, self.position, end)
    }

    #[inline(always)]
    pub fn code(&mut self, abbrev: &Abbrev) -> u64 {
        if abbrev.code.width == 0 { abbrev.code.literal } else { self.scalar(&abbrev.code) }
    }

    /// Replaces `out` with the fields that follow a record's code.
    #[inline(always)]
    pub fn fields(&mut self, abbrev: &Abbrev, end: usize, out: &mut Vec<u64>) -> Result<()> {
        let (mut window, head) = (Window::at(*self), abbrev.fields.len());
        out.resize(head, 0);
        for (out, field) in out.iter_mut().zip(&abbrev.fields) {
            *out = window.scalar(field);
        }
        match &abbrev.tail {
            Tail::None => {}
            // Most records are plain, and a known width makes their loop much shorter.
            Tail::Array(Scalar { more: 32, .. }) => {
                window.list(6, end, out)?.iter_mut().for_each(|out| *out = window.vbr6());
            }
            Tail::Array(item) => {
                for out in window.list(item.width, end, out)? {
                    *out = window.scalar(item);
                }
            }
            Tail::Char6 => {
                for out in window.list(6, end, out)? {
                    *out = CHAR6[window.chunk(6) as usize % 64].into();
                }
            }
            Tail::Blob => {
                self.position = window.position();
                return self.blob(end).map(|blob| out.extend(blob));
            }
        }
        self.position = window.position();
        Ok(())
    }

    /// Passes over the fields that follow a record's code.
    #[inline(always)]
    pub fn skip_fields(&mut self, abbrev: &Abbrev, end: usize) -> Result<()> {
        for field in &abbrev.fields {
            self.scalar(field);
        }
        match abbrev.tail {
            Tail::None => {}
            Tail::Array(Scalar { more: 32, .. }) => {
                let count = self.count(6, end)?;
                self.skip_vbr6(count);
            }
            Tail::Array(Scalar { more: 0, width, .. }) => {
                let count = self.count(width, end)?;
                self.position += count * width as usize;
            }
            Tail::Array(item) => {
                for _ in 0..self.count(item.width, end)? {
                    self.scalar(&item);
                }
            }
            Tail::Char6 => {
                let count = self.count(6, end)?;
                self.position += count * 6;
            }
            Tail::Blob => _ = self.blob(end)?,
        }
        Ok(())
    }

    /// Counts the chunks that end a number, nine chunks at a time.
    #[inline(always)]
    fn skip_vbr6(&mut self, mut count: usize) {
        const LOW_BITS: u64 = 0o01_01_01_01_01_01_01_01_01;
        while count > 0 {
            let mut ends = !self.peek() >> 5 & LOW_BITS;
            let ended = (ends.wrapping_mul(LOW_BITS) >> 48 & 63) as usize;
            if ended >= count {
                (1..count).for_each(|_| ends &= ends - 1);
                self.position += ends.trailing_zeros() as usize + 6;
                return;
            }
            self.position += 54;
            count -= ended;
        }
    }

    #[inline(always)]
    fn blob(&mut self, end: usize) -> Result<[u64; 2]> {
        let len = self.count(8, end)?;
        self.align_to_word();
        let start = self.position / 8;
        self.position += len * 8;
        self.align_to_word();
        Ok([start as u64, len as u64])
    }

    /// Reads the definition of an abbreviation.
    pub fn abbrev(&mut self) -> Result<Abbrev> {
        const ARRAY: u64 = 3;
        const CHAR6: u64 = 4;
        const BLOB: u64 = 5;
        let malformed = || damaged("an abbreviation is malformed");
        let mut left = self.vbr(5);
        if left > MAX_ABBREV_OPERANDS {
            return Err(malformed());
        }
        let (mut fields, mut tail) = (Vec::new(), Tail::None);
        while left > 0 {
            left -= 1;
            match self.abbrev_operand() {
                Ok(field) => fields.push(field),
                Err(BLOB) if left == 0 => tail = Tail::Blob,
                Err(ARRAY) if left == 1 => {
                    left = 0;
                    tail = match self.abbrev_operand() {
                        Ok(item) if item.width > 0 => Tail::Array(item),
                        Err(CHAR6) => Tail::Char6,
                        _ => return Err(malformed()),
                    };
                }
                Err(_) => return Err(malformed()),
            }
        }
        let (&code, fields) = fields.split_first().ok_or_else(malformed)?;
        Ok(Abbrev { code, fields: fields.into(), tail })
    }

    /// A scalar, or else the number of the encoding.
    fn abbrev_operand(&mut self) -> Result<Scalar, u64> {
        const FIXED: u64 = 1;
        const VBR: u64 = 2;
        if self.fixed(1) == 1 {
            return Ok(Scalar { literal: self.vbr(8), ..Scalar::default() });
        }
        let encoding = self.fixed(3);
        if encoding != FIXED && encoding != VBR {
            return Err(encoding);
        }
        match (encoding, self.vbr(5)) {
            (_, 0) => Ok(Scalar::default()),
            (FIXED, width @ ..=32) => Ok(Scalar::fixed(width as u32)),
            (VBR, width @ 2..=32) => Ok(Scalar::vbr(width as u32)),
            _ => Err(encoding),
        }
    }
}

/// Reads as many fields from one load as it holds.
struct Window<'a> {
    /// Where the load's bits end.
    after: Bits<'a>,
    /// Those that are left, and how many they are.
    word: u64,
    left: u32,
}

impl<'a> Window<'a> {
    #[inline(always)]
    fn at(bits: Bits<'a>) -> Self {
        let after = Bits { position: bits.position + WINDOW as usize, ..bits };
        Self { after, word: bits.peek(), left: WINDOW }
    }

    #[inline(always)]
    fn position(&self) -> usize {
        self.after.position - self.left as usize
    }

    /// The next `width` bits, with others above them.
    #[inline(always)]
    fn chunk(&mut self, width: u32) -> u64 {
        if self.left < width {
            *self = Self::at(Bits { position: self.position(), ..self.after });
        }
        let chunk = self.word;
        (self.word, self.left) = (chunk >> width, self.left - width);
        chunk
    }

    /// A number that is longer than 64 bits ends there.
    #[inline(always)]
    fn scalar(&mut self, field: &Scalar) -> u64 {
        let (more, width) = (u64::from(field.more), field.width);
        let mut chunk = self.chunk(width);
        if chunk & more == 0 {
            return chunk & u64::from(field.mask) | field.literal;
        }
        let (mut value, mut shift) = (chunk & (more - 1), width - 1);
        loop {
            chunk = self.chunk(width);
            value |= (chunk & (more - 1)) << shift;
            shift += width - 1;
            if chunk & more == 0 || shift >= 64 {
                return value;
            }
        }
    }

    /// An item of a plain record. Its bits past the 64th are garbage.
    #[inline(always)]
    fn vbr6(&mut self) -> u64 {
        let mut chunk = self.chunk(6);
        let (mut value, mut shift) = (chunk & 31, 0u32);
        while chunk & 32 != 0 {
            (chunk, shift) = (self.chunk(6), shift.wrapping_add(5));
            value |= (chunk & 31).wrapping_shl(shift);
        }
        value
    }

    /// Reads the length of a list, and makes room for its items at the end of `out`.
    #[inline(always)]
    fn list<'o>(&mut self, width: u32, end: usize, out: &'o mut Vec<u64>) -> Result<&'o mut [u64]> {
        let (count, start) = (self.scalar(&Scalar::VBR6), out.len());
        out.resize(start + checked_count(count, width, self.position(), end)?, 0);
        Ok(&mut out[start..])
    }
}

#[inline(always)]
fn checked_count(count: u64, width: u32, start: usize, end: usize) -> Result<usize> {
    if count >> 48 != 0 || start + count as usize * width as usize > end {
        return Err(damaged("a record runs past its block"));
    }
    Ok(count as usize)
}

#[cold]
fn last_word(bytes: &[u8], at: usize) -> u64 {
    bytes.get(at..).unwrap_or_default().iter().rev().fold(0, |word, &byte| word << 8 | byte as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Writer {
        bytes: Vec<u8>,
        position: usize,
    }

    impl Writer {
        fn fixed(&mut self, width: u32, value: u64) -> &mut Self {
            for bit in 0..width {
                self.bytes.resize(self.position / 8 + 1, 0);
                self.bytes[self.position / 8] |= ((value >> bit & 1) as u8) << (self.position % 8);
                self.position += 1;
            }
            self
        }

        fn vbr(&mut self, width: u32, mut value: u64) -> &mut Self {
            while value >> (width - 1) != 0 {
                self.fixed(width - 1, value).fixed(1, 1);
                value >>= width - 1;
            }
            self.fixed(width, value)
        }

        fn literal(&mut self, value: u64) -> &mut Self {
            self.fixed(1, 1).vbr(8, value)
        }

        fn encoding(&mut self, encoding: u64) -> &mut Self {
            self.fixed(1, 0).fixed(3, encoding)
        }

        fn bits(&self) -> Bits<'_> {
            Bits { bytes: &self.bytes, position: 0 }
        }
    }

    /// Reads one record, and checks that skipping it stops at the same place.
    fn record(bits: &mut Bits<'_>, abbrev: &Abbrev) -> Result<(u64, Vec<u64>)> {
        let (code, end) = (bits.code(abbrev), bits.bytes.len() * 8);
        let (mut skipping, mut fields) = (*bits, Vec::new());
        let skipped = skipping.skip_fields(abbrev, end);
        bits.fields(abbrev, end, &mut fields)?;
        assert!(skipped.is_ok() && skipping.position == bits.position);
        Ok((code, fields))
    }

    fn any_number(random: &mut fastrand::Rng) -> u64 {
        random.u64(..) >> random.u32(..64)
    }

    #[test]
    fn numbers_of_every_width_read_back_at_every_offset() {
        let mut random = fastrand::Rng::with_seed(1);
        let numbers: Vec<_> =
            (0..5000).map(|_| (random.u32(2..=32), any_number(&mut random))).collect();
        let mut writer = Writer::default();
        for &(width, value) in &numbers {
            writer.fixed(width, value).vbr(width, value);
        }
        let mut bits = writer.bits();
        for (width, value) in numbers {
            assert_eq!((bits.fixed(width), bits.vbr(width)), (value % (1 << width), value));
        }
        assert_eq!(bits.position, writer.position);
    }

    #[test]
    fn plain_records_read_back() {
        let mut random = fastrand::Rng::with_seed(2);
        for len in (0..40).cycle().take(400) {
            let largest = random.u32(..64);
            let fields: Vec<_> = (0..len).map(|_| any_number(&mut random) >> largest).collect();
            let mut writer = Writer::default();
            fields.iter().fold(writer.vbr(6, 77).vbr(6, len), |out, &field| out.vbr(6, field));
            assert_eq!(record(&mut writer.bits(), &Abbrev::plain()).unwrap(), (77, fields));
        }
    }

    #[test]
    fn an_abbreviation_shapes_its_records() {
        let mut writer = Writer::default();
        writer.vbr(5, 6).literal(9).literal(1 << 40).encoding(1).vbr(5, 3).encoding(2).vbr(5, 4);
        writer.encoding(3).encoding(4);
        writer.fixed(3, 5).vbr(4, 1000).vbr(6, 2).fixed(6, 26).fixed(6, 63);
        let mut bits = writer.bits();
        let abbrev = bits.abbrev().unwrap();
        let fields = vec![1 << 40, 5, 1000, 'A' as u64, '_' as u64];
        assert_eq!(record(&mut bits, &abbrev).unwrap(), (9, fields));
    }

    #[test]
    fn a_blob_starts_and_ends_on_a_word() {
        let mut writer = Writer::default();
        writer.vbr(5, 2).literal(1).encoding(5).vbr(6, 3).fixed(8, 0).fixed(32, 0x636261);
        let mut bits = writer.bits();
        let abbrev = bits.abbrev().unwrap();
        assert_eq!((record(&mut bits, &abbrev).unwrap(), bits.position), ((1, vec![4, 3]), 64));
    }

    #[test]
    fn counts_that_the_input_cannot_hold_are_refused() {
        for count in [3, 1 << 40, u64::MAX] {
            let mut writer = Writer::default();
            writer.vbr(6, 1).vbr(6, count);
            assert!(record(&mut writer.bits(), &Abbrev::plain()).is_err());
        }
        let mut array_of_literals = Writer::default();
        array_of_literals.vbr(5, 3).literal(1).encoding(3).literal(0);
        assert!(array_of_literals.bits().abbrev().is_err());
    }
}
