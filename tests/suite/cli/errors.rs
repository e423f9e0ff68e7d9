//! The form of messages, and the statuses.

use super::{Folder, MODULE, assert_has, many_functions};

#[test]
fn an_error_gives_its_place_and_its_line() {
    let folder = Folder::new(&MODULE.replace("ret i32 %new", "ret i32 %gone"));
    for command in ["llc in.ll", "build in.ll", "opt -S in.ll", "opt -disable-output in.ll"] {
        let message = folder.refusal(command);
        let (first, rest) = message.split_once('\n').unwrap();
        assert!(first.starts_with("in.ll:9:11: error: ") && first.contains("%gone"), "{first}");
        assert_eq!(rest, "  ret i32 %gone\n          ^\n");
    }
}

#[test]
fn the_verifier_is_on() {
    let folder = Folder::new(&MODULE.replace("%old, %step", "%old, %new"));
    assert_has(&folder.refusal("llc in.ll"), "in.ll:7:");
}

#[test]
fn a_body_that_is_not_emitted_is_still_checked() {
    let module = MODULE.replace("define", "define available_externally");
    let folder = Folder::new(&module.replace("%old, %step", "%old, %new"));
    assert_has(&folder.refusal("llc in.ll"), "in.ll:7:");
}

#[test]
fn the_first_error_in_the_file_is_reported_at_any_thread_count() {
    let operand = |index| match index {
        ..60 => "%x",
        60 => "%first",
        _ => "%later",
    };
    let folder = Folder::new(&many_functions(operand));
    for threads in [1, 2, 8] {
        assert_has(&folder.refusal(&format!("llc in.ll -j{threads}")), "%first");
    }
}

#[test]
fn mistakes_in_the_command_line_are_named() {
    let folder = Folder::new(MODULE);
    for (line, cause) in [
        ("", "no command given"),
        ("in.ll", "unknown command \"in.ll\""),
        ("llc in.ll -fast", "unknown flag \"-fast\""),
        ("llc in.ll -S", "unknown flag \"-S\""),
        ("llc in.ll -o", "-o needs a value"),
        ("llc in.ll -O4", "-O takes one of 0, 1, 2, 3, s, z, not \"4\""),
        ("llc in.ll -j=many", "-j takes a number"),
        ("llc in.ll -filetype=exe", "one of asm, obj, null"),
        ("llc in.ll -stats=perhaps", "one of true, false"),
        ("llc in.ll other.ll", "expected one input"),
        ("llc absent.ll", "cannot read absent.ll"),
        ("llc .", "cannot read ."),
        ("llc in.ll -o absent/out.s", "cannot write absent/out.s: No such file or directory"),
        ("llc in.ll -o ./in.ll", "would replace the input"),
        ("opt in.ll", "-S"),
        ("opt -S in.ll -passes=dce,magic", "unknown pass \"magic\"; the passes are "),
        ("llc in.ll -mem2reg", "unknown flag"),
    ] {
        let message = folder.refusal(line);
        assert!(message.starts_with("stoac: error: "), "{message}");
        assert_has(message.lines().next().unwrap(), cause);
    }
    assert_eq!(folder.names(), ["in.ll"]);
    assert_eq!(folder.read("in.ll"), MODULE.as_bytes());
}

#[test]
fn a_message_cannot_control_the_terminal() {
    let folder = Folder::new("define void @f() {\n  call void @\"\x1b[2J\"()\n  ret void\n}\n");
    assert!(!folder.refusal("llc in.ll").contains('\x1b'));
}
