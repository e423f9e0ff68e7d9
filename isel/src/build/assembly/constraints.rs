//! Reads the constraints of inline assembly.

use stoac_ir::machine::{PReg, RegClass};

/// What one code of a constraint allows.
#[derive(Clone, Debug)]
pub enum Choice {
    /// Any register of a class.
    Class(RegClass),
    /// One of a few registers of one bank.
    OneOf(&'static [PReg]),
    Fixed(PReg),
    /// A part of this register that can be clobbered, but can hold no operand.
    Part(PReg),
    /// A register that is never allocated. It can be clobbered, or be a result that is not read.
    Reserved(PReg),
    /// These two registers for a value of two words, or else the first.
    Pair([PReg; 2]),
    /// A place on a stack of float registers: this far from the top, or anywhere. Values get
    /// there and back as results in a [`Location::Special`](crate::Location::Special) do.
    Stacked(Option<u8>),
    /// A condition that the template leaves in the flags. This text, in which `?` stands for the
    /// operand's number, puts it in the low byte of an integer register.
    Flag(String),
    Memory,
    /// The value is an address, which is written as memory is.
    Address,
    /// A number that passes this test.
    Immediate(fn(i64) -> bool),
    Symbol,
    /// The register of the output with this number.
    Tied(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Output,
    Input,
    Label,
    Clobber,
}

pub(super) struct Constraint<'a> {
    pub text: &'a [u8],
    pub direction: Direction,
    /// The argument points to the operand.
    pub is_indirect: bool,
    pub is_early: bool,
    /// The codes of each alternative.
    pub alternatives: Vec<Vec<&'a [u8]>>,
}

impl Constraint<'_> {
    pub fn codes(&self, alternative: usize) -> &[&[u8]] {
        self.alternatives.get(alternative).unwrap_or(&self.alternatives[0])
    }
}

/// `None` if the text is malformed.
pub(super) fn parse(text: &[u8]) -> Option<Vec<Constraint<'_>>> {
    if text.is_empty() {
        return Some(Vec::new());
    }
    text.split(|&byte| byte == b',').map(parse_one).collect()
}

fn parse_one(text: &[u8]) -> Option<Constraint<'_>> {
    let (direction, mut rest) = match text {
        [b'=', rest @ ..] => (Direction::Output, rest),
        [b'!', rest @ ..] => (Direction::Label, rest),
        [b'~', rest @ ..] => (Direction::Clobber, rest),
        _ => (Direction::Input, text),
    };
    let alternatives = vec![Vec::new()];
    let mut parsed =
        Constraint { text, direction, is_indirect: false, is_early: false, alternatives };
    while let [first, tail @ ..] = rest {
        let code = match first {
            b'{' => 0..rest.iter().position(|&byte| byte == b'}')? + 1,
            b'0'..=b'9' => 0..rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
            b'^' => 1..3,
            b'@' => 2..2 + char::from(*tail.first()?).to_digit(10)? as usize,
            b'*' | b'&' | b'%' | b'|' => {
                parsed.is_indirect |= *first == b'*';
                parsed.is_early |= *first == b'&';
                parsed.alternatives.extend((*first == b'|').then(Vec::new));
                rest = tail;
                continue;
            }
            _ => 0..1,
        };
        parsed.alternatives.last_mut()?.push(rest.get(code.clone())?);
        rest = &rest[code.end..];
    }
    (!parsed.alternatives[0].is_empty()).then_some(parsed)
}

/// The codes that mean the same on every target.
pub(super) fn common(code: &[u8]) -> Vec<Choice> {
    let (number, register) = (Choice::Immediate(|_| true), Choice::Class(RegClass::INT));
    match code {
        b"r" => [register].into(),
        b"m" | b"o" | b"V" | b"<" | b">" => [Choice::Memory].into(),
        b"p" => [Choice::Address].into(),
        b"n" => [number].into(),
        b"s" => [Choice::Symbol].into(),
        b"i" => [number, Choice::Symbol].into(),
        b"g" | b"X" => [number, Choice::Symbol, register, Choice::Memory].into(),
        _ => {
            let output = str::from_utf8(code).ok().and_then(|digits| digits.parse().ok());
            output.map(Choice::Tied).into_iter().collect()
        }
    }
}
