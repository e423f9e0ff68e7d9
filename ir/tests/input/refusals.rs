//! Invalid IR gets an error that says what is wrong, and where.

use crate::{refusal, reprint};

/// `|` separates lines. The body starts on line 2.
fn function(body: &str) -> String {
    let lines = body.replace('|', "\n");
    format!("define i32 @f(i32 %x, i1 %c, ptr %p) personality ptr @f {{ entry:\n{lines}\n}}")
}

#[track_caller]
fn assert_refused(text: &str, line: usize, cause: &str) {
    let found = refusal(text);
    assert!(found.0 == line && found.1.contains(cause), "{found:?} for {text}");
}

#[test]
fn invalid_bodies() {
    #[rustfmt::skip]
    let cases = [
        ("ret i32 %z", 2, "undefined value %z"),
        ("br label %gone", 2, "undefined label %gone"),
        ("%x = add i32 1, 2 | ret i32 %x", 2, "%x is defined twice"),
        ("%y = add i64 %x, 1 | ret i32 0", 2, "%x has type i32, but is used as i64"),
        ("%y = add i32 %x, 1", 3, "no terminator"),
        ("%y = add i32 %x, %y | ret i32 0", 2, "%y does not dominate"),
        ("br i1 %c, label %a, label %b | a: %7 = add i32 1, 1 | br label %b | b: ret i32 %7", 5, "%7 does not dominate"),
        ("%y = invoke i32 %p() to label %a unwind label %b | a: ret i32 %y | b: landingpad i8 cleanup | ret i32 %y", 5, "%y does not dominate"),
        ("br i1 %c, label %a, label %a | a: %y = phi i32 [ 1, %entry ] | ret i32 %y", 3, "%y lists 1 of its block's 2"),
        ("br i1 %c, label %a, label %a | a: %y = phi i32 [ 1, %entry ], [ 2, %entry ] | ret i32 %y", 3, "different values for %entry"),
        ("br label %a | a: %y = phi i32 [ 1, %a ] | ret i32 %y", 3, "entry for %a"),
        ("br label %a | a: fence acquire | %y = phi i32 [ 1, %entry ] | ret i32 %y", 4, "phis must come first"),
        ("br label %entry", 2, "entry block cannot have predecessors"),
        ("br label %a | a: landingpad i8 cleanup | ret i32 0", 2, "only unwinding"),
        ("switch i32 %x, label %a [ i32 1, label %a i32 1, label %a ] | a: ret i32 0", 2, "listed twice"),
        ("ret i1 %c", 2, "returns another type"),
        ("%y = zext i32 %x to i8 | ret i32 0", 2, "invalid zext (i32) -> i8"),
        ("%y = fadd i32 %x, %x | ret i32 0", 2, "floats"),
        ("store i32 1, i32 %x | ret i32 0", 2, "must be a pointer"),
        ("load atomic i32, ptr %p release, align 4 | ret i32 0", 2, "ordering"),
        ("getelementptr { i8 }, ptr %p, i32 0, i32 %x | ret i32 0", 2, "names a field"),
        ("shufflevector <1 x i8> undef, <1 x i8> undef, <1 x i32> <i32 2> | ret i32 0", 2, "picks lanes"),
        ("call i32 @llvm.ctlz.i32(i32 %x, i1 %c) | ret i32 0", 2, "immarg"),
        ("call i32 @llvm.smax.i32(i32 %x) | ret i32 0", 2, "do not fit the intrinsic"),
        ("%y = musttail call i32 %p() | ret i32 %x", 2, "musttail"),
        ("freeze <vscale x 2 x i8> undef | ret i32 0", 2, "unsupported"),
    ];
    for (body, line, cause) in cases {
        assert_refused(&function(body), line, cause);
    }
}

#[test]
fn invalid_globals() {
    let cases = [
        ("@g = global i8 0\n@g = global i8 0", 2, "@g is defined twice"),
        ("@g = global ptr @h", 1, "undefined global @h"),
        ("@g = global [2 x i8] [i8 1]", 1, "1 members"),
        ("@g = common global i8 1", 1, "must be zero"),
        ("%t = type { %t }", 1, "contains itself"),
        ("@a = alias i8, ptr @b\n@b = alias i8, ptr @a", 1, "cycle"),
        ("declare void @f(i8 byval(i8))", 1, "@f"),
        ("@g = global ptr getelementptr inrange(1, 1) (i8, ptr @g, i8 1)", 1, "after its start"),
        ("!n = !{!4}", 1, "undefined metadata !4"),
    ];
    for (text, line, cause) in cases {
        assert_refused(text, line, cause);
    }
}

#[test]
fn unreachable_code_may_use_anything() {
    let text =
        function("ret i32 0 | dead: %y = add i32 %z, 1 | %z = add i32 %y, 1 | br label %dead");
    assert!(reprint(text).unwrap().contains("%y = add i32 %z, 1"));
}
