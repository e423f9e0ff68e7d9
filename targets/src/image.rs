//! Puts a file together in parallel, from runs of bytes at known offsets.
//!
//! The memory starts as zeros that the system has not yet backed, so gaps cost none of it.

use rayon::prelude::*;
use stoac_ir::{Error, Result};

const MAX_SIZE: u64 = 1 << 32;
/// An alignment or an array of zeros takes a few bytes of input, however large it is.
const MAX_FILLER: u64 = 512 << 20;
/// How much of the file one task fills.
const STRIPE: usize = 1 << 17;

#[derive(Clone, Copy)]
enum Content<'a> {
    Bytes(&'a [u8]),
    Repeated(u8),
}

#[derive(Default)]
pub(crate) struct Image<'a> {
    /// Start, end and content. They do not overlap, and none is empty.
    runs: Vec<(u64, u64, Content<'a>)>,
    /// The size of the runs that are copied. The rest of the file is filler.
    copied: u64,
}

impl<'a> Image<'a> {
    pub fn copy(&mut self, offset: u64, bytes: &'a [u8]) {
        if !bytes.is_empty() {
            self.runs.push((offset, offset + bytes.len() as u64, Content::Bytes(bytes)));
            self.copied += bytes.len() as u64;
        }
    }

    pub fn fill(&mut self, offset: u64, count: u64, byte: u8) {
        if count != 0 {
            self.runs.push((offset, offset + count, Content::Repeated(byte)));
        }
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let size = self.runs.iter().map(|run| run.1).max().unwrap_or(0);
        if size > self.copied + MAX_FILLER {
            return Err(Error::unsupported(format_args!(
                "an object file that stores more than {} MiB of zeros and padding",
                MAX_FILLER >> 20
            )));
        } else if size > MAX_SIZE {
            return Err(Error::unsupported("an output of more than 4 GiB"));
        }
        let mut file = vec![0; size as usize];
        let mut runs_of = vec![Vec::new(); file.len().div_ceil(STRIPE)];
        for run in &self.runs {
            let stripes = run.0 as usize / STRIPE..(run.1 as usize).div_ceil(STRIPE);
            runs_of[stripes].iter_mut().for_each(|runs| runs.push(run));
        }
        file.par_chunks_mut(STRIPE).zip(runs_of).enumerate().for_each(|(index, (stripe, runs))| {
            let low = (index * STRIPE) as u64;
            let high = low + stripe.len() as u64;
            for &(start, end, content) in runs {
                let (from, to) = (start.max(low), end.min(high));
                let out = &mut stripe[(from - low) as usize..(to - low) as usize];
                match content {
                    Content::Bytes(bytes) => {
                        out.copy_from_slice(&bytes[(from - start) as usize..][..out.len()]);
                    }
                    Content::Repeated(byte) => out.fill(byte),
                }
            }
        });
        Ok(file)
    }
}
