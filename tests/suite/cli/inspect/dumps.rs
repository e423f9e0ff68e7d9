//! `-print-before`, `-print-after` and `-stop-after`.

use super::{PROGRAM, awkward_names};
use crate::cli::{Folder, MODULE, assert_has, many_functions};
use crate::tools::{TARGETS, text};

/// Such as `After sroa on main`.
fn headings(log: &str) -> Vec<&str> {
    let dumps = log.lines().filter_map(|line| line.split_once("*** IR Dump "));
    dumps.map(|it| it.1.split(" ***").next().unwrap()).collect()
}

#[test]
fn ir_is_printed_around_a_pass() {
    let folder = Folder::new(PROGRAM);
    let flags = "-print-before=scalarrepl -print-after=sroa,globaldce -filter-print-funcs=sum";
    let log = folder.log(&format!("opt -disable-output -passes=sroa,dce,globaldce {flags} in.ll"));
    assert_eq!(
        headings(&log),
        ["Before sroa on sum", "After sroa on sum", "After globaldce on [module]"]
    );
    let (before, after) = log.split_once("After sroa").unwrap();
    assert_has(before, "  %slot = alloca i32");
    assert!(after.contains(" = phi i32") && !after.contains("alloca") && !after.contains("@main"));
}

#[test]
fn a_module_pass_prints_the_module() {
    let folder = Folder::new(PROGRAM);
    let (module, log) = folder.both("opt -S -passes=globaldce -print-after-all in.ll");
    assert_eq!(log, format!("; *** IR Dump After globaldce on [module] ***\n{module}\n"));
}

#[test]
fn the_back_end_prints_ir_then_the_dag_then_machine_ir() {
    let folder = Folder::new(MODULE);
    let dump = |flag| folder.log(&format!("llc -filetype=null {flag} in.ll"));
    assert_has(&dump("-print-before=build-dag"), "  %new = add i32 %old, %step\n");
    let (built, folded) = (dump("-print-before=fold"), dump("-print-after=fold"));
    assert!(built.contains("Load.i32 Got(@total)") && !built.contains("folds into"), "{built}");
    assert_has(&folded, "Load.i32 Got(@total) ; folds into t");
    assert_has(&dump("-print-after=select"), "receive =v1(rdi)\n");
    assert_has(&dump("-print-after=greedy"), "receive =v1%rdi\n");
}

#[test]
fn every_pass_is_printed_on_every_target_and_the_code_stays_the_same() {
    let folder = Folder::new(PROGRAM);
    for (target, level) in TARGETS.iter().flat_map(|it| [(it, "-O0"), (it, "-O2")]) {
        let line = format!("build {level} -mtriple={} -filetype=asm -o - in.ll", target.triple);
        let (code, log) = folder.both(&format!("{line} -print-before-all -print-after-all"));
        assert_eq!(code, folder.text(&line));
        let headings = headings(&log);
        for pair in headings.chunks(2) {
            assert_eq!(pair[0].strip_prefix("Before"), pair[1].strip_prefix("After"));
        }
        for pass in ["build-dag", "fold", "select", "allocate", "frame", "forward-jumps"] {
            assert!(headings.contains(&&*format!("After {pass} on sum")), "{pass}");
        }
        assert_eq!(headings.contains(&"After inline on main"), level == "-O2");
    }
}

#[test]
fn threads_change_nothing_that_is_printed() {
    let folder = Folder::new(&many_functions(|_| "%x"));
    let flags = "-O1 -print-after=gvn,fold,allocate -opt-bisect-limit=3000 -stop-after=frame -o -";
    let [one, many] = ["-j1", "-j5"].map(|it| folder.both(&format!("build {flags} {it} in.ll")));
    assert!(one == many && one.1.contains("NOT running"));
    let in_order = (0..200).map(|index| format!("After gvn on f{index}"));
    assert!(headings(&one.1)[..200].iter().copied().eq(in_order));
}

#[test]
fn a_failed_compile_shows_how_far_it_came() {
    let folder = Folder::new(&format!("{MODULE}define void @bad() {{ br label %nowhere }}"));
    for line in ["llc -print-after=select in.ll", "build -print-after=sroa in.ll"] {
        let log = folder.refusal(line);
        assert!(log.find(" on count ***").unwrap() < log.find("error: ").unwrap(), "{log}");
    }
}

#[test]
fn a_module_that_is_compiled_twice_for_its_assembly_is_printed_once() {
    let call = "define void @f() {\n  call void asm \"call elsewhere\", \"\"()\n  ret void\n}";
    let log = Folder::new(call).log("llc -O0 -filetype=obj -opt-bisect-limit=1 -stats in.ll");
    assert_eq!(log.matches("fold on f").count(), 1, "{log}");
    assert_has(&log, "BISECT: running pass (1) fold on f\n");
    assert_has(&log, "\n1 read     - Number of functions read");
}

#[test]
fn a_heading_is_one_line() {
    let log = Folder::new(&awkward_names()).log("llc -filetype=null -print-after=select in.ll");
    let names = ["say \"hi\"", "two\\0Alines\\", "café\\FF"];
    assert_eq!(headings(&log)[..3], names.map(|name| format!("After select on {name}")));
}

#[test]
fn stopping_after_an_ir_pass_gives_a_module() {
    let folder = Folder::new(PROGRAM);
    let expected = folder.text("opt -S -passes=lower-expect,drop-alias-scopes,sroa in.ll");
    assert_eq!(folder.text("opt -S -O2 -stop-after=sroa in.ll"), expected);
    assert_eq!(folder.text("build -stop-after=sroa,0 -o - in.ll"), expected);
    assert_has(&expected, "call i32 @twice");
    folder.bytes("build -stop-after=sroa,1 in.ll");
    assert!(!text(&folder.read("in.s")).contains("call i32 @twice"));
}

#[test]
fn stopping_in_the_back_end_gives_what_would_be_printed_there() {
    let folder = Folder::new(PROGRAM);
    for (target, level) in TARGETS.iter().flat_map(|it| [(it, "-O0"), (it, "-O2")]) {
        for pass in ["build-dag", "fold", "select", "allocate", "forward-jumps"] {
            let line = format!("llc {level} -mtriple={} -o - in.ll", target.triple);
            let log = folder.log(&format!("{line} -print-after={pass}"));
            let dumps: String =
                log.split_inclusive('\n').filter(|it| !it.contains("***")).collect();
            assert_has(&dumps, " for function main:\n");
            assert_eq!(folder.text(&format!("{line} -stop-after={pass}")), dumps);
        }
    }
    let times = folder.log("llc -stop-after=fold -time-passes in.ll");
    assert!(times.contains("fold\n") && !times.contains("select"), "{times}");
}

#[test]
fn mistakes_in_naming_passes_are_refused() {
    let folder = Folder::new(MODULE);
    for (line, message) in [
        ("llc -print-after=select,selekt", "takes one of always-inline, dce, "),
        ("llc -stop-after=sroa", "sroa, which this command does not run"),
        ("opt -S -stop-after=select", "select, which this command does not run"),
        ("build -stop-after=sroa,99", "use 99 of sroa, but its last is "),
        ("build -stop-after=sroa,gvn", "a number after a comma"),
        ("llc -disable-pass=allocate", "peephole, not \"allocate\""),
        ("llc -opt-bisect-limit=-2", "a number from -1 up"),
    ] {
        assert_has(&folder.refusal(&format!("{line} in.ll")), message);
    }
    assert_eq!(folder.names(), ["in.ll"]);
}
