//! AArch64: one instruction table, and the encoder, printer, frames and patterns that read it.

mod emit;
mod encode;
mod expand;
mod frame;
mod immediate;
mod inline;
mod instruction;
mod isa;
mod print;
mod registers;
mod row;
mod select;
mod table;
#[cfg(test)]
mod tests;

use stoac_ir::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) struct AArch64 {
    is_windows: bool,
    /// What `-mattr` turns on and off, whatever a function says.
    added: Features,
    removed: Features,
}

impl AArch64 {
    /// From `-mattr`. Every processor runs the code for ARMv8.0, so `-mcpu` changes nothing.
    pub fn new(is_windows: bool, features: &str) -> Result<Self> {
        let (added, removed) =
            (Features::empty().with(features)?, !Features::all().with(features)?);
        Ok(Self { is_windows, added, removed })
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    struct Features: u64 {
        /// Atomic operations are single instructions.
        const LSE = 1;
        /// They are calls of the runtime, which knows whether the processor has LSE.
        const OUTLINE_ATOMICS = 1 << 1;
        /// An aligned `ldp` is atomic.
        const LSE2 = 1 << 2;
    }
}

impl Features {
    /// Applies a list such as `+lse,-outline-atomics`, and refuses what our code would not honour.
    fn with(mut self, list: &str) -> Result<Self> {
        for word in list.split(',') {
            let is_refused = match word {
                "-neon" | "-fp-armv8" | "+strict-align" | "+execute-only" | "+tagged-globals" => {
                    true
                }
                "+fix-cortex-a53-835769" => true,
                "+reserve-x18" => false,
                _ => ["+reserve-", "+call-saved-", "+tpidr-el", "+tpidrro", "+harden-sls-"]
                    .iter()
                    .any(|start| word.starts_with(start)),
            };
            if is_refused {
                return Err(Error::unsupported(format_args!("the feature '{word}'")));
            }
            let feature = match word.trim_start_matches(['+', '-']) {
                "lse" => Self::LSE,
                "lse2" | "v8.4a" => Self::LSE2,
                "outline-atomics" => Self::OUTLINE_ATOMICS,
                _ => continue,
            };
            self.set(feature, !word.starts_with('-'));
        }
        Ok(self)
    }
}
