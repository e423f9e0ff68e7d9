//! The cache: when it answers, and what it survives.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use super::batch::column;
use super::{Folder, MODULE, assert_has, quiet_success};
use crate::tools::{output, text};

impl Folder {
    /// Whether the one module of a batch came from the cache.
    fn hits(&self, line: &str) -> bool {
        let (status, _, report) = self.batch(&format!("{line} --out-dir out --cache-dir cache"));
        assert_eq!(status, 0, "{line}");
        column(&report, "status") == json!(["cached"])
    }

    fn entries(&self) -> Vec<String> {
        let files = self.files("cache").into_iter().filter(|name| !name.ends_with("usage"));
        files.map(|name| format!("cache/{name}")).collect()
    }
}

#[test]
fn the_key_is_the_content_and_the_flags_that_matter() {
    let folder = Folder::new(MODULE);
    for line in [
        "build in.ll",
        "build in.ll -O0",
        "build in.ll -mattr=+popcnt",
        "build in.ll -function-sections",
        "build in.ll -function-sections=false",
        "llc in.ll",
    ] {
        assert!(!folder.hits(line) && folder.hits(line), "{line}");
    }
    folder.write("moved/other.ll", MODULE);
    assert!(folder.hits("build moved/other.ll -j3 --quiet"));
    assert_eq!(folder.read("out/other.o"), folder.bytes("build in.ll -o -"));
    folder.write("in.ll", &MODULE.replace("i32 5", "i32 6"));
    assert!(!folder.hits("build in.ll"));
    assert!(!folder.hits("build in.ll -stats") && !folder.hits("build in.ll -stats"));
}

#[test]
fn a_module_that_is_named_after_its_file_is_cached_with_that_name() {
    let folder = Folder::new(MODULE);
    for name in ["a.ll", "b.ll", "moved/a.ll"] {
        folder.write(name, MODULE.split_once('\n').unwrap().1);
    }
    assert!(!folder.hits("build a.ll") && !folder.hits("build b.ll"));
    assert!(folder.hits("build moved/a.ll") && folder.hits("build b.ll"));
    assert_eq!(folder.read("out/b.o"), folder.bytes("build b.ll -o -"));
}

#[test]
fn another_build_of_stoac_has_other_entries() {
    let folder = Folder::new(MODULE);
    let mut program = fs::read(crate::tools::stoac().get_program()).unwrap();
    // The note's header is its type, 3, and its owner. Without a note, the whole file counts.
    if let Some(at) = memchr::memmem::find(&program[..4096], b"\x03\0\0\0GNU\0") {
        program[at + 8] ^= 1;
    }
    program.push(0);
    fs::write(folder.path("bytes"), program).unwrap();
    assert!(!folder.hits("build in.ll"));
    folder.shell("install bytes other && ./other build in.ll --cache-dir cache");
    assert_eq!(folder.entries().len(), 2);
}

#[test]
fn a_module_whose_assembly_reads_a_file_is_not_cached() {
    for module in [
        r#"module asm ".incbin \22data\22""#,
        r#"define void @f() { call void asm sideeffect ".INCBIN \22data\22", ""() ret void }"#,
    ] {
        let folder = Folder::new(module);
        for data in ["the first data", "the second data"] {
            folder.write("data", data);
            assert!(!folder.hits("build in.ll"));
            assert_has(&text(&folder.read("out/in.o")), data);
        }
    }
}

#[test]
fn another_assembler_matters_only_to_a_module_with_assembly() {
    let folder = Folder::new(MODULE);
    folder.write("asm.ll", "module asm \".byte 1\"");
    folder.shell("mkdir bin && ln -s \"$(command -v as)\" bin/as");
    let statuses = |path: &str| {
        let line = "build in.ll asm.ll --out-dir out --cache-dir cache --report -";
        let report = folder.shell(&format!("PATH={path} \"$STOAC\" {line}"));
        column(&serde_json::from_str(&report).unwrap(), "status")
    };
    assert_eq!(statuses("\"$PATH\""), json!(["compiled", "compiled"]));
    assert_eq!(statuses("\"$PATH\""), json!(["cached", "cached"]));
    assert_eq!(statuses("bin:\"$PATH\""), json!(["cached", "compiled"]));
}

#[test]
fn the_environment_names_the_cache_for_one_module_too() {
    let folder = Folder::new(MODULE);
    let run =
        |line: &str| quiet_success(output(folder.command(line).env("STOAC_CACHE_DIR", "cache")));
    run("build in.ll --cache-dir=");
    assert!(!folder.path("cache").exists());
    run("build in.ll");
    assert!(folder.hits("build in.ll"));
}

#[test]
fn a_damaged_entry_is_rebuilt() {
    let folder = Folder::new(MODULE);
    let object = folder.bytes("build in.ll -o - --cache-dir cache");
    let entry = folder.entries().remove(0);
    let whole = folder.read(&entry);
    let mut flipped = whole.clone();
    flipped[100] ^= 1;
    for damaged in [&flipped, &whole[..whole.len() - 1], &whole[..5], &[]] {
        fs::write(folder.path(&entry), damaged).unwrap();
        assert!(!folder.hits("build in.ll"));
        assert_eq!(folder.read("out/in.o"), object);
        assert_eq!(folder.read(&entry), whole);
    }
}

#[test]
fn a_cache_that_cannot_be_written_costs_a_warning() {
    let folder = Folder::new(MODULE);
    let ran = folder.run("build in.ll --cache-dir in.ll");
    assert!(ran.status.success() && folder.path("in.o").exists());
    assert_has(&text(&ran.stderr), "warning: cannot write the cache");
}

#[test]
fn runs_that_race_and_are_killed_leave_a_cache_that_is_right_and_within_its_limit() {
    let folder = Folder::new(MODULE);
    for number in 0..120 {
        folder
            .write(&format!("src/{number}.ll"), &MODULE.replace("i32 5", &format!("i32 {number}")));
    }
    folder.write("cache/v2/of a later release", "");
    let line = |out: &str| {
        format!("build -O0 src --out-dir {out} --cache-dir cache --cache-size 256K --quiet")
    };
    let start = |out: &str| folder.command(&line(out)).stdin(Stdio::null()).spawn().unwrap();
    let survivors = ["a", "b"].map(start);
    for written in [1, 20, 60] {
        let out = format!("killed{written}");
        let mut victim = start(&out);
        while folder.files(&out).len() < written && victim.try_wait().unwrap().is_none() {}
        victim.kill().unwrap();
        victim.wait().unwrap();
    }
    assert!(survivors.into_iter().all(|mut run| run.wait().unwrap().success()));
    folder.bytes(&line("c"));

    folder.bytes("build -O0 src --out-dir plain --quiet");
    folder.shell("diff -r plain a && diff -r plain b && diff -r plain c");
    let entries = folder.entries().into_iter().filter(|name| name.len() > 64).count();
    assert!((16..=256 / 4).contains(&entries), "{entries}");
    assert!(folder.path("cache/v2/of a later release").exists());
}
