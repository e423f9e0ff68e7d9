//! Today's text, however it is saved, cut up or damaged.

use std::fmt::Write;

use crate::{SAMPLES, assert_same_lines, refusal, reprint};

const PLAIN: &str = "
define i8 @next(i8 %n) {
start:
  %more = add i8 %n, 1 ; a comment
  ret i8 %more
}
";

#[test]
fn printed_text_reads_back_unchanged() {
    for sample in SAMPLES {
        assert_same_lines(&reprint(sample).unwrap(), sample);
    }
}

#[test]
fn line_ends_and_kinds_of_space_do_not_matter() {
    let variants = [
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace('\n', "\r"),
        PLAIN.replace(' ', "\u{a0}"),
        PLAIN.replace(' ', " /* aside */\t"),
        PLAIN.replace("; a comment", "").replace('\n', " "),
        format!("\u{feff}{PLAIN}"),
        PLAIN.replace('\n', "\n\u{feff}\u{200b}\x0c").replace(' ', "\u{202f}"),
    ];
    for variant in variants {
        assert_eq!(reprint(variant).unwrap(), reprint(PLAIN).unwrap());
    }
}

/// Replaces the spaces that are in no string.
fn respaced(text: &str, space: &[u8]) -> Vec<u8> {
    let mut in_string = false;
    let replace = |byte: &u8| {
        in_string ^= *byte == b'"';
        if *byte == b' ' && !in_string { space.to_vec() } else { vec![*byte] }
    };
    text.as_bytes().iter().flat_map(replace).collect()
}

#[test]
fn any_space_or_comment_can_stand_between_any_tokens() {
    let spaces: [&[u8]; 8] = [
        b"\xa0",
        b"\xc2\xa0",
        b"\r\n",
        b"; \xff\0 \" /* { ( blockaddress\n",
        b"/* ; */",
        b"/* \" */",
        b"/*/ { [ ( < **//**/",
        b"/* } ] ) > malloc blockaddress(@f, %gone)\ndefine \n*/",
    ];
    for (sample, space) in SAMPLES.into_iter().flat_map(|it| spaces.map(|space| (it, space))) {
        let printed = reprint(respaced(sample, space));
        let printed = printed.unwrap_or_else(|error| panic!("{error}: {}", space.escape_ascii()));
        assert_same_lines(&printed, sample);
    }
}

#[test]
fn a_string_holds_no_comment() {
    let printed = reprint(r#"declare void @f() allockind( "a;  /*" /* " */ )"#).unwrap();
    assert!(printed.contains(r#"allockind("a;  /*")"#), "{printed}");
}

#[test]
fn a_comment_must_end() {
    for text in ["/* @g", "@g = global i8 0 /* @h", "!0 = !{} /*", "define void @f() { /* }"] {
        assert_eq!(refusal(text).1, "this comment never ends");
    }
}

#[test]
fn what_is_not_ir_is_named() {
    let marked = |mark: &str| PLAIN.replace('\n', &format!("\n{mark}")).into_bytes();
    let cases = [
        (marked(" 12 "), "line number"),
        (marked("+"), "patch"),
        (format!("```llvm{PLAIN}```").into_bytes(), "Markdown"),
        (PLAIN.encode_utf16().flat_map(u16::to_le_bytes).collect(), "UTF-16"),
        (b"\x7fELF\x02".to_vec(), "object file"),
        (b"#include <stdio.h>\n".to_vec(), "source code"),
        (b"/* Colours. */ enum colour { RED };".to_vec(), "source code"),
        (b"\t.arch armv8-a".to_vec(), "assembly"),
        (b"<!DOCTYPE html>".to_vec(), "web page"),
        (b"\x89PNG\r\n\x1a\n\0".to_vec(), "binary file"),
        (PLAIN.chars().flat_map(|it| u32::from(it).to_le_bytes()).collect(), "UTF-32"),
        (marked("\u{a0}12\u{a0}"), "line number"),
        (PLAIN.replace("  ret", "4 ret").into_bytes(), "line number"),
        (PLAIN.replace("  ret", "+  ret").into_bytes(), "patch"),
        (format!("{PLAIN}-@g = global i8 0\n+@g = global i8 1").into_bytes(), "patch"),
        (PLAIN.replace("start:", "<<<<<<< ours\n").into_bytes(), "merge conflict"),
        ("source_filename = \u{201c}a\u{201d}".into(), "typographic quote"),
        ("@g = constant [3 x i8] c\"a\u{a0}b\"".into(), "no-break space"),
    ];
    for (input, cause) in cases {
        let (_, message) = refusal(input);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_plain_mistake_is_not_blamed_on_pasting() {
    let cases = [
        ("define void @f() {\n ret\n1: ret void }", "expected a type"),
        ("/*\n- a list\n*/ @g = global i8 0, volatile", "expected a property"),
        ("@g = global\n double\n-1.0,\n double", "expected a property"),
    ];
    for (input, cause) in cases {
        let (_, message) = refusal(input);
        assert!(message.starts_with(cause), "{message}");
    }
}

/// Each type is twice the last, and has no name of its own in the output.
#[test]
fn types_that_share_their_parts_are_not_spelled_out_for_ever() {
    let double = |n| format!("%{} = type [0 x {{ %{n}, %{n} }}]\n", n + 1);
    let first = format!("%{0} = type {{}}\n%0 = type [0 x %{0}]\n", "long".repeat(50));
    let types = first + &(0..60).map(double).collect::<String>();
    let (_, message) = refusal(format!("{types}@g = global %60 1"));
    assert!(message.ends_with("...") && message.len() < 300, "{message}");
    let (_, message) = refusal(format!("{types}@g = external global %60"));
    assert!(message.contains("larger than the input"), "{message}");
}

#[test]
fn nesting_and_sizes_are_limited() {
    let nested =
        |open: &str, inner, close: &str| [open.repeat(9999), close.repeat(9999)].join(inner);
    let chain: String = (0..999).map(|n| format!("%{n} = type {{ %{} }}\n", n + 1)).collect();
    let cases = [
        (format!("@g = external global {}", nested("{ ", "i8", " }")), "deep"),
        (format!("@g = global i8 {}", nested("add (i8 1, i8 ", "1", ")")), "deep"),
        (format!("!0 = {}", nested("!{", "", "}")), "deep"),
        (chain + "%999 = type {}", "deep"),
        (format!("target datalayout = \"e{}\"", "-i8:8".repeat(256)), "256 rules"),
        ("@g = external global i65537".into(), "65536 bits"),
        ("@g = external global <65537 x i8>".into(), "65536 lanes"),
        ("@g = external global [4294967296 x [4294967296 x i8]]".into(), "2^61"),
    ];
    for (input, limit) in cases {
        let (_, message) = refusal(input);
        assert!(message.contains(limit), "{message}");
    }
}

#[test]
fn a_taken_block_has_one_name_throughout_the_module() {
    let printed = reprint(
        "@table = constant ptr blockaddress(@f, %1)
         define void @f() { br label %1\n 1: ret void }",
    )
    .unwrap();
    assert!(printed.contains("blockaddress(@f, %taken.1)") && printed.contains("\ntaken.1:\n"));
}

/// The strings hold lines that look like places where the text can be cut.
#[test]
fn any_number_of_threads_reads_and_prints_the_same() {
    let mut text = String::new();
    for n in 0..1500 {
        let decoy = "\ndefine void @decoy() {\n!1 = !{}\n@x = ".repeat(n % 7);
        writeln!(text, "@s{n} = constant [{} x i8] c\"{decoy}\"", decoy.len()).unwrap();
        writeln!(text, "define void @f{n}() \"k\"=\"{}\" {{", n % 9).unwrap();
        writeln!(text, "  alloca [{n} x i8], !a !{{!\"{}\"}}, !b !{n}\n  ret void\n}}", n % 5)
            .unwrap();
        writeln!(text, "!{n} = !{{!{}}}", n / 2).unwrap();
    }
    let with = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| reprint(&*text).unwrap())
    };
    let alone = with(1);
    assert_eq!(alone.matches("\ndefine").count(), 1500);
    assert!(alone == with(2) && alone == with(7));
}

#[test]
fn damaged_text_is_refused_or_prints_as_valid_ir() {
    let mut random = fastrand::Rng::with_seed(1);
    for sample in SAMPLES {
        let words: Vec<_> = sample.split_inclusive([' ', '\n', '(', ',']).collect();
        for _ in 0..1500 {
            let mut damaged = words.clone();
            let (at, other) = (random.usize(..words.len()), words[random.usize(..words.len())]);
            match random.u8(..8) {
                0 => damaged.truncate(at),
                1 => damaged[at] = "",
                2 => damaged.insert(at, other),
                _ => damaged[at] = other,
            }
            if let Ok(printed) = reprint(damaged.concat()) {
                reprint(&*printed).unwrap_or_else(|error| panic!("{error} in {printed}"));
            }
        }
    }
}
