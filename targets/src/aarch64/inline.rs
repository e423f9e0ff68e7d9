//! AArch64's part of inline assembly: its constraint codes, and how it writes operands.

use stoac_ir::InlineAsm;
use stoac_ir::machine::{Constraint, MachineFunction, PReg, RegClass, RegSet};
use stoac_isel::Choice;

use super::immediate::{is_arithmetic, logical};
use super::registers::{CALLEE_SAVED, FP, LR, REGISTERS, WIDE_CLASS, is_vector, v, x};
use super::row::Cond;
use crate::inline::{Assembler, Dialect, Printed, Syntax};
use crate::prologue::statements;

/// Some instructions have room for only the first 16 vector registers, or the first 8.
const LOW_VECTORS: [PReg; 16] = super::registers::run(&[(v(0), v(15))]);

/// One `mov` makes it.
fn is_movable(value: u64, width: u8) -> bool {
    let mask = u64::MAX >> (64 - 8 * width);
    let is_quarter = |value: u64| (0..4).any(|index| value & mask & !(0xffff << (16 * index)) == 0);
    is_quarter(value) || is_quarter(!value) || logical(value, width).is_some()
}

pub(super) fn constraint(code: &[u8]) -> Option<Choice> {
    Some(match code {
        b"w" => Choice::Class(RegClass::FLOAT),
        b"x" => Choice::OneOf(&LOW_VECTORS),
        b"y" => Choice::OneOf(&LOW_VECTORS[..8]),
        b"Q" => Choice::Memory,
        b"S" => Choice::Symbol,
        b"I" => Choice::Immediate(is_arithmetic),
        b"J" => Choice::Immediate(|it| is_arithmetic(it.wrapping_neg())),
        b"K" => Choice::Immediate(|it| logical(it as u64, 4).is_some()),
        b"L" => Choice::Immediate(|it| logical(it as u64, 8).is_some()),
        b"M" => Choice::Immediate(|it| is_movable(it as u64, 4)),
        b"N" => Choice::Immediate(|it| is_movable(it as u64, 8)),
        // The template wants a register, and any that holds zero is as good as `xzr`.
        b"Z" | b"z" => Choice::Class(RegClass::INT),
        [b'{', inner @ .., b'}'] => named(&str::from_utf8(inner).ok()?.to_ascii_lowercase())?,
        _ => return None,
    })
}

fn named(text: &str) -> Option<Choice> {
    if let Some(condition) = text.strip_prefix("@cc") {
        let is_known = Cond::NAMES.contains(&condition) || matches!(condition, "cs" | "cc");
        return is_known.then(|| Choice::Flag(format!("\tcset ${{?:w}}, {condition}")));
    }
    let reg = match text.split_at_checked(1)? {
        ("l", "r") => LR,
        ("f", "p") => FP,
        ("x" | "w" | "r", number) => x(number.parse().ok().filter(|&it| it < 31)?),
        ("z" | "v" | "q" | "d" | "s" | "h" | "b", number) => {
            v(number.parse().ok().filter(|&it| it < 32)?)
        }
        _ => return None,
    };
    let is_allocated = REGISTERS.classes.iter().any(|class| class.contains(&reg));
    Some(if is_allocated { Choice::Fixed(reg) } else { Choice::Reserved(reg) })
}

/// A statement can put 16 bytes in a register of which calls keep only 8, and the value may stay
/// there. So this function's calls count as destroying all of such a register.
pub(super) fn distrust_half_saved(function: &mut MachineFunction) {
    let mut halved = RegSet::EMPTY;
    for operand in statements(function).flat_map(|(inst, _)| function.operands_of(inst)) {
        if let Constraint::Fixed(reg) = operand.constraint
            && function.vregs.class[operand.vreg] == WIDE_CLASS
            && CALLEE_SAVED.contains(reg)
        {
            halved.insert(reg);
        }
    }
    function.clobber_sets.iter_mut().for_each(|set| *set |= halved);
}

/// `llvm.eh.unwind.init`, which has the prologue save every register.
pub(super) fn save_all() -> InlineAsm {
    let names =
        CALLEE_SAVED.iter().map(|reg| format!("~{{{}}}", REGISTERS.names[usize::from(reg.0)]));
    let constraints = names.collect::<Vec<_>>().join(",").into_bytes().into();
    InlineAsm { constraints, side_effects: true, ..InlineAsm::default() }
}

pub(super) static LINUX: Dialect = Dialect {
    comments: &["//"],
    align: ".p2align",
    preamble: "",
    switches: &[],
    known: &[
        ("nop", &0xd503_201f_u32.to_le_bytes()),
        ("yield", &0xd503_203f_u32.to_le_bytes()),
        ("isb", &0xd503_3fdf_u32.to_le_bytes()),
    ],
    operand,
    assembler: Assembler {
        gnu_names: &["aarch64-linux-gnu-as"],
        hosts: &["aarch64"],
        // A function may have any extension, and its templates do not say which.
        gnu_flags: &["-march=all"],
        llvm_flags: &["-triple=aarch64-linux-gnu", "-mattr=+all"],
    },
};

pub(super) static WINDOWS: Dialect = Dialect {
    assembler: Assembler {
        gnu_names: &[],
        hosts: &[],
        gnu_flags: &[],
        llvm_flags: &["-triple=aarch64-w64-windows-gnu", "-mattr=+all"],
    },
    ..LINUX
};

fn operand(printed: Printed, modifier: u8, _: Syntax) -> Option<String> {
    Some(match (printed, modifier) {
        (Printed::Register { regs: [reg, high], .. }, _) => match (modifier, is_vector(reg)) {
            (0, true) => format!("v{}", reg.0 & 31),
            (0, false) => format!("x{}", reg.0),
            (b'H', false) => format!("x{}", high.0),
            (b'a', false) => format!("[x{}]", reg.0),
            (b'w' | b'x', false) | (b'b' | b'h' | b's' | b'd' | b'q' | b'z', true) => {
                format!("{}{}", char::from(modifier), reg.0 & 31)
            }
            _ => return None,
        },
        (Printed::Memory { base, .. }, 0 | b'a') => format!("[x{}]", base.0),
        (Printed::Immediate(0), b'w' | b'x') => format!("{}zr", char::from(modifier)),
        (Printed::Immediate(value), 0 | b'w' | b'x') => value.to_string(),
        (Printed::Symbol(symbol), 0) => symbol.into(),
        _ => return None,
    })
}
