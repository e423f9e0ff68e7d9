//! Bitcode, through to an object file.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use stoac_fuzz::{compile, hide_assemblers, is_bitcode};

fuzz_target!(init: hide_assemblers(), |input: &[u8]| -> Corpus {
    if is_bitcode(input) {
        compile(input);
        Corpus::Keep
    } else {
        Corpus::Reject
    }
});
