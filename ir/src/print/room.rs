//! A bound on the length of printed text.
//!
//! Types and constants share their parts, and the text spells a part out at each use. So a few
//! lines of input can stand for more text than any disk holds.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Error, Module, Result};

const BASE_BYTES: usize = 16 << 20;
/// A call takes a few bytes of bitcode, and its callee's name may take a thousand of text.
const BYTES_PER_INPUT_BYTE: usize = 256;

/// How many more bytes all threads together may write. Once there are none, it stays so.
pub(super) struct Room(AtomicUsize);

impl Room {
    pub fn new(bytes: usize) -> Self {
        Self(bytes.into())
    }

    pub fn for_module(module: &Module) -> Self {
        Self::new(BASE_BYTES + BYTES_PER_INPUT_BYTE * module.input_len)
    }

    /// Whether more may be added to an unfinished text.
    #[inline]
    pub fn holds(&self, text: &str) -> bool {
        let holds = text.len() < self.0.load(Relaxed);
        if !holds {
            self.0.store(0, Relaxed);
        }
        holds
    }

    /// Counts a finished text. This fails for any that was cut short.
    pub fn take(&self, text: &str) -> Result<()> {
        let before = self.0.update(Relaxed, Relaxed, |left| left.saturating_sub(text.len()));
        if text.len() < before {
            return Ok(());
        }
        Err(Error::unsupported(
            "printing types or constants whose text is vastly larger than the input",
        ))
    }
}
