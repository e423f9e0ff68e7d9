//! Sizes and alignments of scalar types, from a `target datalayout` string.

use crate::{Error, Result};

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    pub const ONE: Self = Self(0);
    const MAX_LOG2: u32 = 32;

    /// `None` unless `bytes` is a power of two that LLVM allows.
    pub fn new(bytes: u64) -> Option<Self> {
        (bytes.is_power_of_two() && bytes.ilog2() <= Self::MAX_LOG2).then(|| Self::of_size(bytes))
    }

    /// The smallest alignment that is at least `bytes`.
    #[inline]
    pub const fn of_size(bytes: u64) -> Self {
        Self(bytes.next_power_of_two().trailing_zeros() as u8)
    }

    #[inline]
    pub const fn from_log2(log2: u8) -> Self {
        Self(log2)
    }

    #[inline]
    pub const fn log2(self) -> u8 {
        self.0
    }

    #[inline]
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    #[inline]
    pub const fn round_up(self, size: u64) -> u64 {
        size.wrapping_add(self.bytes() - 1) & !(self.bytes() - 1)
    }

    /// What is known of an address `offset` bytes past one with this alignment.
    #[inline]
    pub fn at_offset(self, offset: u64) -> Self {
        Self(self.0.min(offset.trailing_zeros() as u8))
    }
}

/// The alignment that the ABI demands of a type, and the one preferred for a lone variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Alignments {
    pub abi: Align,
    pub preferred: Align,
}

impl Alignments {
    const fn bytes(abi: u64, preferred: u64) -> Self {
        Self { abi: Align::of_size(abi), preferred: Align::of_size(preferred) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    pub big_endian: bool,
    /// By address space; space 0 comes first and serves those that are not listed.
    pointers: Vec<(u32, u32, Alignments)>,
    /// These three are sorted by width in bits.
    integers: Vec<(u32, Alignments)>,
    floats: Vec<(u32, Alignments)>,
    vectors: Vec<(u32, Alignments)>,
    pub(crate) aggregate: Alignments,
}

impl Default for DataLayout {
    fn default() -> Self {
        let natural = |bits: u32| (bits, Alignments::bytes(bits as u64 / 8, bits as u64 / 8));
        Self {
            big_endian: false,
            pointers: vec![(0, 64, Alignments::bytes(8, 8))],
            integers: vec![natural(8), natural(16), natural(32), (64, Alignments::bytes(4, 8))],
            floats: [16, 32, 64, 128].map(natural).into(),
            vectors: [64, 128].map(natural).into(),
            aggregate: Alignments::bytes(1, 8),
        }
    }
}

impl DataLayout {
    pub fn parse(text: &str) -> Result<Self> {
        // Tables are searched from end to end.
        const MAX_RULES: usize = 256;
        if text.split('-').count() > MAX_RULES {
            return Err(Error::new(format!("a data layout has at most {MAX_RULES} rules")));
        }
        let mut layout = Self::default();
        for rule in text.split('-').filter(|rule| !rule.is_empty()) {
            layout
                .apply(rule)
                .ok_or_else(|| Error::new(format!("malformed data layout rule '{rule}'")))?;
        }
        Ok(layout)
    }

    fn apply(&mut self, rule: &str) -> Option<()> {
        let (kind, rest) = rule.split_at_checked(1)?;
        let mut numbers =
            rest.split(':').map(|n| if n.is_empty() { Some(0) } else { n.parse::<u32>().ok() });
        match kind {
            "e" | "E" => self.big_endian = kind == "E",
            "p" => {
                // Letters before the address space mark pointers as unstable or external.
                let space = rest.split(':').next()?.trim_start_matches(char::is_alphabetic);
                let space = if space.is_empty() { 0 } else { space.parse().ok()? };
                let bits = numbers.nth(1)?.filter(|bits| (1..=1 << 16).contains(bits))?;
                self.pointers.retain(|known| known.0 != space);
                self.pointers.push((space, bits, alignments(numbers)?));
                self.pointers.sort_by_key(|known| known.0);
            }
            "i" | "f" | "v" => {
                let table = match kind {
                    "i" => &mut self.integers,
                    "f" => &mut self.floats,
                    _ => &mut self.vectors,
                };
                let bits = numbers.next()??;
                table.retain(|known| known.0 != bits);
                table.push((bits, alignments(numbers)?));
                table.sort_by_key(|known| known.0);
            }
            "a" => self.aggregate = alignments(numbers.skip(1))?,
            "m" | "n" | "s" | "A" | "F" | "G" | "P" | "S" => {}
            _ => return None,
        }
        Some(())
    }

    #[inline]
    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).1
    }

    #[inline]
    pub(crate) fn pointer(&self, address_space: u32) -> &(u32, u32, Alignments) {
        self.pointers.iter().find(|known| known.0 == address_space).unwrap_or(&self.pointers[0])
    }

    /// A width with no rule takes that of the next wider one, or else of the widest.
    #[inline]
    pub(crate) fn integer(&self, bits: u32) -> Alignments {
        let widest = &self.integers[self.integers.len() - 1];
        self.integers.iter().find(|known| known.0 >= bits).unwrap_or(widest).1
    }

    pub(crate) fn float(&self, bits: u32) -> Alignments {
        exact_or_natural(&self.floats, bits.into())
    }

    pub(crate) fn vector(&self, bits: u64) -> Alignments {
        exact_or_natural(&self.vectors, bits)
    }
}

fn alignments(mut bits: impl Iterator<Item = Option<u32>>) -> Option<Alignments> {
    let from_bits = |bits: u32| Align::new(u64::from(bits / 8).max(1));
    let abi = from_bits(bits.next()??)?;
    let preferred = bits.next().map_or(Some(abi), |bits| from_bits(bits?))?;
    Some(Alignments { abi, preferred: preferred.max(abi) })
}

fn exact_or_natural(table: &[(u32, Alignments)], bits: u64) -> Alignments {
    let natural = Alignments::bytes(bits.div_ceil(8), bits.div_ceil(8));
    table.iter().find(|known| u64::from(known.0) == bits).map_or(natural, |known| known.1)
}
