//! x86's part of inline assembly: its constraint codes, and how it writes operands.

use stoac_ir::machine::{PReg, RegClass};
use stoac_ir::{InlineAsm, Intrinsic};
use stoac_isel::Choice;

use super::registers::{BYTE_CLASS, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP, is_xmm, name, xmm};
use super::{Mode, segment};
use crate::inline::{Assembler, Dialect, Printed, Syntax};

/// The registers of i386. The first four have a second byte with a name.
const LEGACY: [PReg; 7] = [RAX, RCX, RDX, RBX, RSI, RDI, RBP];
const HIGH_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];

#[rustfmt::skip]
const CONDITIONS: [&str; 14] =
    ["a", "ae", "b", "be", "c", "e", "g", "ge", "l", "le", "o", "p", "s", "z"];

pub(super) fn constraint(mode: Mode, code: &[u8]) -> Option<Choice> {
    Some(match code {
        b"a" => Choice::Fixed(RAX),
        b"b" => Choice::Fixed(RBX),
        b"c" => Choice::Fixed(RCX),
        b"d" => Choice::Fixed(RDX),
        b"S" => Choice::Fixed(RSI),
        b"D" => Choice::Fixed(RDI),
        b"A" => Choice::Pair([RAX, RDX]),
        b"q" if mode == Mode::Bits64 => Choice::Class(RegClass::INT),
        b"q" => Choice::Class(BYTE_CLASS),
        b"l" => Choice::Class(RegClass::INT),
        b"Q" => Choice::OneOf(&LEGACY[..HIGH_BYTES.len()]),
        b"R" => Choice::OneOf(&LEGACY),
        b"x" | b"v" | b"Yi" | b"Yt" | b"Y2" => Choice::Class(RegClass::FLOAT),
        b"Yz" => Choice::Fixed(xmm(0)),
        b"f" => Choice::Stacked(None),
        b"t" => Choice::Stacked(Some(0)),
        b"u" => Choice::Stacked(Some(1)),
        b"I" => Choice::Immediate(|it| (0..32).contains(&it)),
        b"J" => Choice::Immediate(|it| (0..64).contains(&it)),
        b"K" => Choice::Immediate(|it| i8::try_from(it).is_ok()),
        b"L" => Choice::Immediate(|it| [0xff, 0xffff, 0xffff_ffff].contains(&it)),
        b"M" => Choice::Immediate(|it| (0..4).contains(&it)),
        b"N" => Choice::Immediate(|it| u8::try_from(it).is_ok()),
        b"O" => Choice::Immediate(|it| (0..128).contains(&it)),
        b"e" => Choice::Immediate(|it| i32::try_from(it).is_ok()),
        b"Z" => Choice::Immediate(|it| u32::try_from(it).is_ok()),
        b"Ws" => Choice::Symbol,
        [b'{', inner @ .., b'}'] => named(&str::from_utf8(inner).ok()?.to_ascii_lowercase())?,
        _ => return None,
    })
}

fn named(text: &str) -> Option<Choice> {
    if let Some(condition) = text.strip_prefix("@cc") {
        let is_known = CONDITIONS.contains(&condition.strip_prefix('n').unwrap_or(condition));
        return is_known.then(|| Choice::Flag(format!("\tset{condition} ${{?:b}}")));
    }
    match text.as_bytes() {
        b"st" => Some(Choice::Stacked(Some(0))),
        &[b's', b't', b'(', depth @ b'0'..=b'7', b')'] => Some(Choice::Stacked(Some(depth - b'0'))),
        [b'x'..=b'z', b'm', b'm', ..] => {
            text[3..].parse().ok().filter(|&it| it < 16).map(|it| Choice::Fixed(xmm(it)))
        }
        _ if let Some(index) = HIGH_BYTES.iter().position(|&high| high == text) => {
            Some(Choice::Part(LEGACY[index]))
        }
        _ => {
            let is_named = |&reg: &PReg| [1, 2, 4, 8].iter().any(|&it| name(reg, it) == text);
            (0..16).map(PReg).find(is_named).map(Choice::Fixed)
        }
    }
}

/// The buffer of `setjmp` holds the frame pointer, the address to go on at, and the stack pointer.
pub(super) fn intrinsic(mode: Mode, id: Intrinsic) -> InlineAsm {
    let word = mode.pointer_bytes();
    let [ax, bp, sp] = [RAX, RBP, RSP].map(|reg| name(reg, word));
    let (template, mut constraints) = match id {
        Intrinsic::EhSjljSetjmp => (
            format!(
                "mov %{bp}, ($1); mov %{sp}, {}($1); {}; mov %{ax}, {word}($1)\n\
                 xor $0, $0; jmp 2f; 1: mov $$1, $0; 2:",
                2 * word,
                match mode {
                    Mode::Bits64 => "lea 1f(%rip), %rax",
                    Mode::Bits32 => "call 3f; 3: pop %eax; add $$1f-3b, %eax",
                }
            ),
            "=&{ax},{dx},~{memory}".to_string(),
        ),
        Intrinsic::EhSjljLongjmp => (
            format!("mov ($0), %{bp}; mov {}($0), %{sp}; jmp *{word}($0)", 2 * word),
            "{dx}".to_string(),
        ),
        _ => (String::new(), "~{memory}".to_string()),
    };
    if id != Intrinsic::EhSjljLongjmp {
        let clobbered = (0..32).map(PReg).filter(|reg| ![RBP, RSP].contains(reg));
        constraints.extend(clobbered.map(|reg| format!(",~{{{}}}", name(reg, 8))));
    }
    let [template, constraints] = [template, constraints].map(|text| text.into_bytes().into());
    InlineAsm { template, constraints, side_effects: true, ..InlineAsm::default() }
}

pub(super) static BITS_64: Dialect = Dialect {
    comments: &["#", "//"],
    align: ".balign",
    preamble: "",
    switches: &[],
    known: &[("nop", &[0x90]), ("int3", &[0xcc]), ("pause", &[0xf3, 0x90]), ("ud2", &[0x0f, 0x0b])],
    operand: |printed, modifier, syntax| operand(Mode::Bits64, printed, modifier, syntax),
    assembler: Assembler {
        gnu_names: &["x86_64-linux-gnu-as"],
        hosts: &["x86_64"],
        gnu_flags: &["--64"],
        llvm_flags: &["-triple=x86_64-linux-gnu"],
    },
};

pub(super) static BITS_32: Dialect = Dialect {
    operand: |printed, modifier, syntax| operand(Mode::Bits32, printed, modifier, syntax),
    assembler: Assembler {
        gnu_names: &["i686-linux-gnu-as", "x86_64-linux-gnu-as"],
        hosts: &["x86", "x86_64"],
        gnu_flags: &["--32"],
        llvm_flags: &["-triple=i686-linux-gnu"],
    },
    ..BITS_64
};

pub(super) static DARWIN: Dialect = Dialect {
    align: ".p2align",
    assembler: Assembler {
        gnu_names: &[],
        hosts: &[],
        gnu_flags: &[],
        // With a version, it tells the linker which functions keep their `__eh_frame` entries.
        llvm_flags: &["-triple=i386-apple-macosx10.7"],
    },
    ..BITS_32
};

fn operand(mode: Mode, printed: Printed, modifier: u8, syntax: Syntax) -> Option<String> {
    let (is_intel, word) = (syntax == Syntax::Intel, mode.pointer_bytes());
    let prefix = if is_intel || modifier == b'V' { "" } else { "%" };
    let is_width = matches!(modifier, 0 | b'b' | b'h' | b'w' | b'k' | b'q');
    Some(match (printed, modifier) {
        (Printed::Register { regs: [reg, _], .. }, _) if is_xmm(reg) => {
            let letter = match modifier {
                0 | b'x' | b'V' => 'x',
                b't' => 'y',
                b'g' => 'z',
                _ => return None,
            };
            format!("{prefix}{letter}{}", &name(reg, 16)[1..])
        }
        (Printed::Register { regs: [base, _], .. }, b'a') => {
            return operand(mode, Printed::Memory { base, offset: 0, mode: 0 }, 0, syntax);
        }
        (Printed::Register { regs: [reg, _], bytes }, _) => {
            let text = match modifier {
                0 | b'A' | b'P' => name(reg, bytes.min(word)),
                b'b' => name(reg, 1),
                b'h' => HIGH_BYTES[LEGACY[..HIGH_BYTES.len()].iter().position(|&it| it == reg)?],
                b'w' => name(reg, 2),
                b'k' => name(reg, 4),
                b'q' | b'V' => name(reg, word),
                _ => return None,
            };
            format!("{}{prefix}{text}", if modifier == b'A' { "*" } else { "" })
        }
        (Printed::Stacked(depth), 0) => format!("{prefix}st({depth})"),
        (Printed::Memory { base, offset, mode }, _) if is_width || b"HPa".contains(&modifier) => {
            let offset = i64::from(offset) + if modifier == b'H' { 8 } else { 0 };
            let segment = match mode {
                0 => String::new(),
                _ => format!("{prefix}{}:", if mode == segment::FS { "fs" } else { "gs" }),
            };
            match (name(base, word), is_intel) {
                (base, true) => format!("{segment}[{base}{offset:+}]"),
                (base, false) if offset == 0 => format!("{segment}(%{base})"),
                (base, false) => format!("{segment}{offset}(%{base})"),
            }
        }
        (Printed::Immediate(value), b'a' | b'P') => value.to_string(),
        (Printed::Immediate(value), _) if is_width => {
            format!("{}{value}", if is_intel { "" } else { "$" })
        }
        (Printed::Symbol(symbol), b'a') if mode == Mode::Bits64 => match is_intel {
            true => format!("[rip+{symbol}]"),
            false => format!("{symbol}(%rip)"),
        },
        (Printed::Symbol(symbol) | Printed::Label(symbol), b'a' | b'p' | b'P') => symbol.into(),
        (Printed::Symbol(symbol), _) if is_width => {
            format!("{}{symbol}", if is_intel { "offset " } else { "$" })
        }
        _ => return None,
    })
}
