//! Many modules in one run.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{Folder, MODULE, assert_has, many_functions};
use crate::tools::{optional, output, text};

/// Defines `@name`, which returns `value`.
fn returning(name: &str, value: usize) -> String {
    format!("define i32 @{name}() {{\n  ret i32 {value}\n}}\n")
}

impl Folder {
    /// The status, the messages and the report of a batch.
    pub(super) fn batch(&self, line: &str) -> (i32, String, Value) {
        let ran = self.run(&format!("{line} --report -"));
        let report = serde_json::from_slice(&ran.stdout).unwrap_or_default();
        (ran.status.code().unwrap(), text(&ran.stderr), report)
    }
}

pub fn column(report: &Value, field: &str) -> Value {
    report["modules"].as_array().unwrap().iter().map(|module| module[field].clone()).collect()
}

#[test]
fn files_folders_and_lists_give_what_single_runs_do() {
    let folder = Folder::new(&many_functions(|_| "%x"));
    for name in ["src/a.ll", "src/deep/er/a.ll", "other/listed one.ll", "other/b.txt"] {
        folder.write(name, &returning("f", name.len()));
    }
    folder.write("src/notes.txt", "not IR");
    symlink("..", folder.path("src/deep/loop")).unwrap();
    symlink("nowhere", folder.path("src/dangling")).unwrap();
    folder.write("list", "\u{feff}other/listed one.ll\r\n\r\nother/b.txt");

    for threads in [1, 3] {
        let ran = folder.run(&format!("build in.ll src @list --out-dir src/out -j{threads}"));
        assert!(ran.status.success());
        assert!(text(&ran.stderr).starts_with("stoac: 5 modules ("));
        assert!(text(&ran.stderr).ends_with(": 5 compiled\n"));
        let outputs = ["a.o", "b.txt.o", "deep/er/a.o", "in.o", "listed one.o"];
        assert_eq!(folder.files("src/out"), outputs);
        assert_eq!(folder.read("src/out/in.o"), folder.bytes("build in.ll -o -"));
        assert_eq!(folder.read("src/out/deep/er/a.o"), folder.bytes("build src/deep/er/a.ll -o -"));
    }
    assert_eq!(folder.piped("llc @- --out-dir text --quiet", "in.ll\n"), b"");
    assert_eq!(folder.read("text/in.s"), folder.bytes("llc in.ll -o -"));
}

#[test]
fn a_bad_module_costs_only_itself_and_the_report_says_why() {
    let folder = Folder::new(MODULE);
    folder.write("bad.ll", &MODULE.replace("ret i32 %new", "ret i32 %gone"));
    folder.write("mips \"\x1b.ll", "target triple = \"mips\"");
    folder.write("list", "mips \"\x1b.ll\nabsent.ll\nin.ll");
    folder.write("out/bad.o", "older");
    let (status, messages, report) = folder.batch("build bad.ll @list --out-dir out");

    assert_eq!(status, 1);
    assert_eq!(folder.files("out"), ["bad.o", "in.o"]);
    assert_eq!(folder.read("out/bad.o"), b"older");
    assert!(messages.starts_with("bad.ll:9:11: error: ") && !messages.contains('\x1b'));
    assert_has(&messages, "cannot read absent.ll");
    assert!(messages.ends_with(": 1 compiled, 3 failed\n"), "{messages}");

    assert_eq!((&report["format"], &report["version"]), (&json!("stoac-report"), &json!(1)));
    assert_eq!(column(&report, "input"), json!(["bad.ll", "mips \"\x1b.ll", "absent.ll", "in.ll"]));
    assert_eq!(column(&report, "status"), json!(["failed", "failed", "failed", "compiled"]));
    let errors = column(&report, "error");
    assert_eq!([0, 1, 2].map(|at| &errors[at]["kind"]), ["invalid", "unsupported", "system"]);
    assert_eq!([&errors[0]["line"], &errors[0]["column"]], [9, 11]);
    let good = &report["modules"][3];
    assert_eq!(good["input_bytes"], MODULE.len());
    assert_eq!(good["output_bytes"], folder.read("out/in.o").len());
    assert!(good["seconds"]["compile"].as_f64().unwrap() > 0.0);
}

#[test]
fn an_output_that_cannot_be_written_costs_only_itself() {
    let folder = Folder::new(MODULE);
    folder.write("b.ll", MODULE);
    folder.write("out/in.o/in the way", "");
    let (status, messages, report) = folder.batch("build in.ll b.ll --out-dir out");
    assert_eq!((status, column(&report, "status")), (1, json!(["failed", "compiled"])));
    assert_has(&messages, "cannot write out/in.o");
}

#[test]
fn a_module_is_not_blamed_for_a_missing_assembler_or_temporary_folder() {
    let folder = Folder::new("module asm \"a: ret\"");
    for (variable, kind) in [("PATH", "unsupported"), ("TMPDIR", "system")] {
        let mut command = folder.command("build in.ll --out-dir out --report -");
        let ran = output(command.env(variable, folder.path("absent")));
        let report = serde_json::from_slice(&ran.stdout).unwrap();
        assert_eq!(column(&report, "error")[0]["kind"], kind);
    }
}

#[test]
fn mistakes_are_refused_before_anything_is_written() {
    let folder = Folder::new(MODULE);
    for name in ["a/x.ll", "b/x.ll", "c/x.ll", "c/x.bc", "d/x.o/y.ll", "none/x.c", "object.o"] {
        folder.write(name, MODULE);
    }
    folder.write("wide", "i\0n\0");
    folder.write("list", "in.ll\ra/x.ll\r");
    folder.shell("ar qc ir.a in.ll");
    let before = folder.files("");
    for (line, cause) in [
        ("in.ll a/x.ll b/x.ll --out-dir out", "a/x.ll and b/x.ll would both be written to out/x.o"),
        ("in.ll a b --out-dir out", "would both be written"),
        ("in.ll c --out-dir out", "would both be written"),
        ("a d --out-dir out", "where d/x.o/y.ll needs a folder"),
        ("in.ll object.o --out-dir .", "would replace an input"),
        ("in.ll --out-dir out --report in.ll", "would replace an input"),
        ("@list --out-dir out --report list", "would replace an input"),
        ("@list --out-dir out --report ./out/x.o", "the report ./out/x.o is an output too"),
        ("in.ll --out-dir out --report absent/r.json", "a folder that does not exist"),
        ("in.ll --out-dir out --report out", "is a folder"),
        ("in.ll a --out-dir out --base-dir a", "in.ll is not below"),
        ("none --out-dir out", "found no IR"),
        ("in.ll @absent --out-dir out", "cannot read the list absent"),
        ("@wide --out-dir out", "UTF-16"),
        ("in.ll - --out-dir out", "standard input"),
        ("--out-dir out", "needs files"),
        ("a", "needs -out-dir"),
        ("ir.a", "needs -out-dir"),
        ("in.ll --report r.json", "needs -out-dir"),
        ("in.ll --out-dir out -o x", "do not go together"),
        ("in.ll --out-dir out --shard 0/2", "K from 1 to N"),
        ("in.ll --out-dir out --shard 3/2", "K from 1 to N"),
        ("in.ll --out-dir out --shards 2", "needs -slurm"),
    ] {
        assert_has(&folder.refusal(&format!("build {line}")), cause);
        assert!(folder.files("") == before && !folder.path("out").exists(), "{line}");
    }
    folder.bytes("build a/x.ll ./a/../b --out-dir out --base-dir . --quiet");
    assert_eq!(folder.files("out"), ["a/x.o", "b/x.o"]);
    folder.bytes("build in.ll --out-dir new/out --report new/out/r.json --quiet");
    assert_eq!(folder.files("new"), ["out/in.o", "out/r.json"]);
}

#[test]
fn an_unchanged_output_is_still_newer_than_its_input() {
    let folder = Folder::new(MODULE);
    folder.bytes("build in.ll --out-dir out --quiet");
    let object = fs::File::open(folder.path("out/in.o")).unwrap();
    object.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    folder.bytes("build in.ll --out-dir out --quiet");
    let time = |name| fs::metadata(folder.path(name)).unwrap().modified().unwrap();
    assert!(time("out/in.o") >= time("in.ll"));
}

#[test]
fn an_archive_of_ir_becomes_an_archive_that_links() {
    let folder = Folder::new(MODULE);
    folder.write("one/same.ll", &returning("one", 1));
    folder.write("two/same.ll", &returning("two", 20));
    folder.write("native.c", "int three(void) { return 300; }");
    folder.write(
        "main.c",
        "int one(), two(), three(), printf(const char *, ...);
        int main() { printf(\"%d\", one() + two() + three()); }",
    );
    let members = "one/same.ll native.o two/same.ll";
    folder.shell(&format!(
        "cc -c native.c main.c && mkdir lib && ar qc lib/libnative.a native.o &&
        ar qc lib/libfat.a {members} && ar qcT lib/libthin.a {members}"
    ));
    let (status, _, report) = folder.batch("build lib --out-dir out");
    assert_eq!(status, 0);
    assert_eq!(folder.files("out"), ["libfat.a", "libthin.a"]);
    assert_eq!(report["modules"][1]["member"], "same.ll");
    for archive in ["out/libfat.a", "out/libthin.a"] {
        assert_eq!(folder.shell(&format!("ar t {archive}")), "same.o\nnative.o\nsame.o\n");
        assert_eq!(folder.shell(&format!("cc main.o {archive} -o main && ./main")), "321");
    }

    folder.write("bad.ll", "define");
    folder.shell("ar qc mixed.a bad.ll in.ll && head -c 150 mixed.a > cut.a");
    let (status, messages, _) = folder.batch("build mixed.a cut.a lib/libnative.a --out-dir out");
    assert_eq!((status, &*folder.shell("ar t out/mixed.a")), (1, "in.o\n"));
    for cause in ["mixed.a(bad.ll):1:", "cut.a: the archive is damaged", "holds no LLVM IR"] {
        assert_has(&messages, cause);
    }
}

#[test]
fn shards_cover_the_batch_once() {
    let folder = Folder::new(MODULE);
    for number in 0..10 {
        folder.write(&format!("src/{number}.ll"), &(MODULE.to_owned() + &" ".repeat(number * 900)));
    }
    let mut all = Vec::new();
    for number in 1..=3 {
        let (status, _, report) =
            folder.batch(&format!("build src --out-dir {number} --shard {number}/3"));
        assert_eq!((status, &report["shard"]), (0, &json!(format!("{number}/3"))));
        let share = folder.files(&number.to_string());
        assert!((3..=4).contains(&share.len()));
        all.extend(share);
    }
    all.sort();
    assert!(all.into_iter().eq((0..10).map(|number| format!("{number}.o"))));
    let (status, _, report) = folder.batch("build src --out-dir empty --shard 11/11");
    assert_eq!((status, &report["summary"]["modules"]), (0, &json!(0)));
}

/// The most threads that a batch of four has while it waits for its input, which comes through
/// pipes. One more than its workers asks for tokens.
fn threads_under(jobserver: &jobserver::Client, expected: usize) -> usize {
    let folder = Folder::new(MODULE);
    folder.shell("mkfifo a.ll");
    let mut command = folder.command("build a.ll --out-dir out -j4 --quiet");
    jobserver.configure_make(&mut command);
    let mut child = command.stdin(Stdio::null()).spawn().unwrap();
    let mut input = fs::File::create(folder.path("a.ll")).unwrap();
    let threads = || fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count();
    for _ in (0..3000).take_while(|_| threads() < expected) {
        std::thread::sleep(Duration::from_millis(10));
    }
    let seen = threads();
    std::io::Write::write_all(&mut input, MODULE.as_bytes()).unwrap();
    drop(input);
    assert!(child.wait().unwrap().success() && folder.path("out/a.o").exists());
    seen
}

#[test]
fn a_thread_starts_for_each_token_and_the_tokens_come_back() {
    for (tokens, workers) in [(0, 1), (2, 3), (9, 4)] {
        let jobserver = jobserver::Client::new(tokens).unwrap();
        assert_eq!(threads_under(&jobserver, workers + 1), workers + 1);
        assert_eq!(jobserver.available().unwrap(), tokens);
    }
}

#[test]
fn a_jobserver_that_make_keeps_to_itself_is_reported() {
    let folder = Folder::new(MODULE);
    let mut command = folder.command("build in.ll --out-dir out");
    let ran = output(command.env("MAKEFLAGS", "-j4 --jobserver-auth=-2,-2"));
    assert!(ran.status.success());
    assert_has(&text(&ran.stderr), "using one thread");
}

#[test]
fn a_terminal_shows_progress() {
    let Some(_) = optional("script") else { return };
    let folder = Folder::new(MODULE);
    let shown =
        folder.shell("TERM=xterm script -qec '\"$STOAC\" build in.ll --out-dir out' /dev/null");
    assert_has(&shown, "100% ");
    assert_has(&shown, "1 compiled");
}
