//! 32-bit ARM: ARMv7-A in ARM state, without floating-point registers.
//!
//! `select` makes machine instructions, which are rows of `table` or macros. `lower` expands them
//! into single instructions, and `encode` and `print` write those from the same rows.

mod encode;
mod frame;
mod inline;
mod isa;
mod lower;
mod operand;
mod print;
pub(crate) mod registers;
mod select;
mod table;
#[cfg(test)]
mod tests;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Arm {
    /// No code uses NEON, but LLVM passes vectors otherwise when it may.
    has_neon: bool,
    /// What `-mattr` says of that, whatever a function says.
    forced_neon: Option<bool>,
}

impl Arm {
    /// Applies a function's list, such as `+neon,-thumb-mode`.
    fn with(self, features: &str) -> Self {
        let has_neon = self.forced_neon.or(says_neon(features)).unwrap_or(false);
        Self { has_neon: has_neon && !is_soft(features), ..self }
    }
}

fn is_soft(features: &str) -> bool {
    features.split(',').any(|it| it == "+soft-float")
}

fn says_neon(features: &str) -> Option<bool> {
    let last = features.split(',').rfind(|&it| matches!(it, "+neon" | "-neon" | "-fpregs"));
    if is_soft(features) { Some(false) } else { last.map(|it| it == "+neon") }
}
