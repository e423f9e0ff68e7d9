//! Bitcode, as LLVM's assembler makes it from text.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use stoac_ir::ReadOptions;
use stoac_ir::read::read_module;

use crate::{SAMPLES, assert_same_lines, refusal, reprint};

/// `None`, except in CI, if that release is not installed.
fn assemble(release: u32, text: &str) -> Option<Vec<u8>> {
    let tool = format!("llvm-as-{release}");
    let Ok(mut child) = Command::new(&tool).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()
    else {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{tool} is missing");
        eprintln!("skipped: {tool} is missing");
        return None;
    };
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{tool} refuses {text}");
    Some(output.stdout)
}

#[test]
fn bitcode_prints_as_the_text_that_it_was_made_from() {
    // Bitcode lists types in the order of their use.
    let without_types = |text: &str| -> String {
        text.split_inclusive('\n').filter(|line| !line.contains(" = type ")).collect()
    };
    for sample in SAMPLES {
        let Some(bitcode) = assemble(22, sample) else { return };
        assert_same_lines(&without_types(&reprint(bitcode).unwrap()), &without_types(sample));
    }
}

#[test]
fn old_bitcode_is_upgraded_as_old_text_is() {
    let text = r#"source_filename = "old"
        @g = global i32 0
        declare i8 @read(i8* nocapture) argmemonly readonly
        define i64 @f(i8* %p) {
          %v = call i8 @read(i8* bitcast (i32* @g to i8*))
          ret i64 lshr (i64 ptrtoint (i32* @g to i64), i64 3)
        }"#;
    let Some(bitcode) = assemble(14, text) else { return };
    assert_same_lines(&reprint(bitcode).unwrap(), &reprint(text).unwrap());
}

#[test]
fn a_wrapper_is_looked_through() {
    let Some(bitcode) = assemble(22, SAMPLES[2]) else { return };
    let header = [0x0b17_c0de, 0, 20, bitcode.len() as u32, 7].map(u32::to_le_bytes);
    assert_eq!(reprint([header.as_flattened(), &bitcode].concat()).unwrap(), SAMPLES[2]);
}

#[test]
fn a_string_cannot_be_named_until_memory_runs_out() {
    let node = |n| format!("!{n} = distinct !{{!\"{}\"}}\n", "long".repeat(1 << 13));
    let names: Vec<_> = (0..640).map(|n| format!("!{n}")).collect();
    let text =
        format!("!all = !{{{}}}\n", names.join(", ")) + &(0..640).map(node).collect::<String>();
    let Some(bitcode) = assemble(22, &text) else { return };
    let data_layout = |_: &_| Ok(Default::default());
    let options = ReadOptions { data_layout: &data_layout, keep_names: false };
    let module = read_module(Arc::new(bitcode), &options).unwrap();
    let fault = module.metadata.named[0].nodes.iter().find_map(|&id| module.node(id).err());
    assert!(fault.unwrap().message().contains("far more than it holds"));
}

#[test]
fn damaged_bitcode_never_panics() {
    let mut random = fastrand::Rng::with_seed(2);
    for sample in SAMPLES {
        let Some(bitcode) = assemble(22, sample) else { return };
        assert!(refusal(&bitcode[..bitcode.len() / 2]).1.starts_with("damaged bitcode"));
        for _ in 0..3000 {
            let mut damaged = bitcode.clone();
            damaged[random.usize(4..bitcode.len())] ^= 1 << random.u8(..8);
            _ = reprint(damaged);
        }
    }
}
