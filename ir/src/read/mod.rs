//! The readers. Each indexes a module, and leaves a [`Decoder`](crate::Decoder) in it for the rest.

mod bitcode;
mod text;
pub mod upgrade;

use crate::{Module, ReadOptions, Result, Source};

const MAX_INT_BITS: u32 = 1 << 16;
const MAX_LANES: u32 = 1 << 16;

/// Reads a module's header, types and globals, on the current rayon pool.
pub fn read_module(source: Source, options: &ReadOptions) -> Result<Module> {
    let input = (*source).as_ref();
    let read = if bitcode::has_magic(input) { bitcode::read } else { text::read };
    Ok(Module { input_len: input.len(), ..read(source.clone(), options)? })
}
