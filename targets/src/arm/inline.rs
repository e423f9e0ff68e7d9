//! ARM's part of inline assembly: its constraint codes, and how it writes operands.

use stoac_ir::machine::{PReg, RegClass};
use stoac_isel::Choice;

use super::operand::is_immediate;
use super::registers::{
    FP, IP, KEPT_FLOATS, LR, R0, R1, R2, R3, R4, R5, R6, R7, R8, R9, R10, REGISTERS, name,
};
use crate::inline::{Assembler, Dialect, Printed, Syntax};

/// A value of two words takes an even register and the next, as `ldrd` and `ldrexd` need.
pub(super) const PAIRS: &[[PReg; 2]] = &[[R0, R1], [R2, R3], [R4, R5], [R8, R9], [R6, R7]];

const ALIASES: [(&str, PReg); 5] = [("sb", R9), ("sl", R10), ("fp", FP), ("ip", IP), ("r14", LR)];

pub(super) fn constraint(code: &[u8]) -> Option<Choice> {
    Some(match code {
        b"l" => Choice::Class(RegClass::INT),
        b"I" => Choice::Immediate(|it| is_immediate(it as u32)),
        b"J" => Choice::Immediate(|it| (-4095..=4095).contains(&it)),
        b"K" => Choice::Immediate(|it| is_immediate(!it as u32)),
        b"L" => Choice::Immediate(|it| is_immediate(it.wrapping_neg() as u32)),
        b"M" => Choice::Immediate(|it| (0..=32).contains(&it) || (it as u32).is_power_of_two()),
        b"j" => Choice::Immediate(|it| u16::try_from(it).is_ok()),
        b"Q" | [b'U', b'm' | b'n' | b'q' | b's' | b't' | b'v' | b'y'] => Choice::Memory,
        [b'{', inner @ .., b'}'] if is_kept_float(inner) => Choice::Part(KEPT_FLOATS),
        [b'{', inner @ .., b'}'] => {
            let is_named = |text: &str| text.as_bytes().eq_ignore_ascii_case(inner);
            let alias = ALIASES.iter().find(|alias| is_named(alias.0)).map(|alias| alias.1);
            let own = REGISTERS.names.iter().position(|name| is_named(name));
            let reg = alias.or(own.map(|number| PReg(number as u8)))?;
            PAIRS
                .iter()
                .find(|pair| pair[0] == reg)
                .map_or(Choice::Fixed(reg), |&it| Choice::Pair(it))
        }
        _ => return None,
    })
}

fn is_kept_float(name: &[u8]) -> bool {
    let Some((letter, digits)) = name.split_first() else { return false };
    let number = str::from_utf8(digits).ok().and_then(|it| it.parse::<u8>().ok());
    matches!(
        (letter.to_ascii_lowercase(), number),
        (b's', Some(16..32)) | (b'd', Some(8..16)) | (b'q', Some(4..8))
    )
}

pub(super) static DIALECT: Dialect = Dialect {
    comments: &["@", "//"],
    align: ".p2align",
    preamble: "\t.syntax\tunified\n\t.arm\n",
    switches: &[".thumb", ".force_thumb", ".code", ".syntax"],
    known: &[("nop", &[0x00, 0xf0, 0x20, 0xe3])],
    operand,
    assembler: Assembler {
        gnu_names: &["arm-linux-gnueabi-as"],
        hosts: &["arm"],
        gnu_flags: &["-march=armv7-a"],
        llvm_flags: &["-triple=armv7-linux-gnueabi"],
    },
};

fn operand(printed: Printed, modifier: u8, _: Syntax) -> Option<String> {
    Some(match (printed, modifier) {
        (Printed::Register { regs: [low, _], .. }, 0 | b'Q') => name(low).into(),
        (Printed::Register { regs: [low, high], .. }, b'H' | b'R') if low != high => {
            name(high).into()
        }
        (Printed::Register { regs: [base, _], .. }, b'a')
        | (Printed::Memory { base, offset: 0, .. }, 0 | b'a') => format!("[{}]", name(base)),
        (Printed::Memory { base, offset: 0, .. }, b'm') => name(base).into(),
        (Printed::Immediate(value), 0) => format!("#{value}"),
        (Printed::Immediate(value), b'a') => value.to_string(),
        (Printed::Immediate(value), b'B') => (!value).to_string(),
        (Printed::Immediate(value), b'L') => (value & 0xffff).to_string(),
        (Printed::Symbol(symbol), 0) => symbol.into(),
        _ => return None,
    })
}
