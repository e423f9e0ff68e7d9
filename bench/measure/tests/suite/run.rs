//! Measuring, with shell scripts in the place of compilers.

use crate::fixtures::{Workspace, c_printing};

const ONLY: &[&str] = &["--only=modules"];

fn with_a_module() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("mine/a.ll", "");
    workspace
}

/// Shell code that keeps a core busy.
fn busy(steps: u32) -> String {
    format!("i=0; while [ $i -lt {steps} ]; do i=$((i + 1)); done")
}

#[test]
fn a_slowed_build_is_flagged_and_the_same_build_is_not() {
    let workspace = with_a_module();
    workspace.fake_compiler("llc", &busy(2_000), "int f(void) { return 1; }");
    for steps in [2_000, 2_000, 60_000] {
        workspace.fake_compiler("stoac", &busy(steps), "int f(void) { return 1; }");
        workspace.measure(0, &["--only=modules", "--rounds=5"]);
    }
    // Other tests load the machine, and unevenly.
    let same = workspace.expect(0, &["compare", "1", "2", "--threshold=50"]);
    assert!(same.contains("0 worse"), "{same}");
    let slowed = workspace.expect(1, &["compare", "--threshold=50"]);
    assert!(slowed.contains("regression  mine/a.ll  O0  compile time"), "{slowed}");
}

#[test]
fn compilers_take_turns_and_everything_is_recorded() {
    let workspace = with_a_module();
    let log = |name| format!("echo {name} >> '{}'", workspace.path("log").display());
    let report = "   0.0300 ( 75.0%%)  build the DAG\\n   0.0400 (100.0%%)  Total\\n";
    let timing = format!("case \"$*\" in *-time-passes*) printf '{report}' >&2;; esac");
    workspace.fake_compiler("llc", &log("llc"), &c_printing("same"));
    workspace.fake_compiler("tpde-llc", &log("tpde"), &c_printing("same"));
    workspace.fake_compiler("stoac", &format!("{}\n{timing}", log("stoac")), &c_printing("same"));
    workspace.measure(0, &["--only=modules", "--label=first"]);

    let log = workspace.read("log");
    let mut turns: Vec<_> = log.lines().collect();
    turns.dedup();
    assert_eq!(turns.join(" "), "llc tpde stoac llc tpde stoac tpde llc tpde stoac");
    let run = &workspace.runs()[0];
    assert_eq!((&run["label"], &run["tools"]["llc"]), (&"first".into(), &"llc version 1".into()));
    let ours = &run["cases"][0]["results"]["stoac"];
    assert_eq!(ours["stages"], serde_json::json!({"build the DAG": 0.03}));
    for samples in
        ["compile_time", "elapsed_time", "peak_memory", "run_time"].map(|it| &ours["metrics"][it])
    {
        assert_eq!(samples.as_array().unwrap().len(), 3);
    }
    assert!(ours["metrics"]["code_size"][0].as_f64() > Some(0.0));
    assert!(ours["threads"][run["machine"]["cores"].to_string()].is_array());
}

#[test]
fn code_that_disagrees_with_the_peers_is_a_failure_and_a_regression() {
    let workspace = with_a_module();
    workspace.fake_compiler("llc", "", &c_printing("right"));
    workspace.fake_compiler("stoac", "", &c_printing("right"));
    workspace.measure(0, ONLY);
    workspace.fake_compiler("stoac", "", &c_printing("wrong"));
    assert!(workspace.measure(1, ONLY).contains("differs from that of llc in mode O0"));
    assert!(workspace.expect(1, &["compare"]).contains("now fails"));
    workspace.measure(0, &["--only=modules", "--compile-only"]);
}

#[test]
fn a_shape_must_print_its_known_result() {
    let workspace = with_a_module();
    workspace.fake_compiler("stoac", "", &c_printing("1"));
    assert!(workspace.measure(1, &["--only=reloads"]).contains("differs from the known result"));
}

#[test]
fn a_peer_may_refuse_a_module_and_a_module_need_not_link() {
    let workspace = with_a_module();
    let partial = "int elsewhere(void); int main(void) { return elsewhere(); }";
    workspace.fake_compiler("tpde-llc", "echo 'no vectors' >&2; exit 1", partial);
    workspace.fake_compiler("stoac", "", partial);
    let text = workspace.measure(0, ONLY);
    assert!(text.contains("status 1: no vectors") && text.contains("code is not run"), "{text}");
}

#[test]
fn stoac_is_not_blamed_for_what_a_program_does() {
    let with = |body: &str| {
        let workspace = with_a_module();
        let headers = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>";
        let source = format!("{headers}\nint main(int count, char **words) {{ {body} }}");
        ["llc", "stoac"].iter().for_each(|name| workspace.fake_compiler(name, "", &source));
        let text = workspace.measure(0, ONLY);
        let metrics = &workspace.runs()[0]["cases"][0]["results"]["stoac"]["metrics"];
        assert!(metrics["compile_time"].is_array(), "{text}");
        metrics["run_time"].is_array()
    };
    assert!(with(r#"printf("usage: %s FILE", words[0]); return 2;"#));
    assert!(!with("abort();"));
    assert!(!with(r#"printf("%d", getpid());"#));
}

#[test]
fn without_a_peer_a_crash_is_a_failure() {
    let workspace = with_a_module();
    workspace.fake_compiler("stoac", "", "void abort(void); int main(void) { abort(); }");
    let text = workspace.measure(1, ONLY);
    assert!(text.contains("SIGABRT") && text.contains("llc is left out"), "{text}");
}

#[test]
fn a_command_that_never_ends_is_stopped() {
    let launch = |line: &str| Workspace::new().expect(0, &Vec::from_iter(line.split(' ')));
    assert!(launch("launch 60 1 4000000000 -- sleep 600").contains("not ended after 1 s"));
    assert!(launch("launch 60 600 4000000000 -- yes").contains("over 256 MiB of output"));
}

#[test]
fn the_users_cache_does_not_answer_for_stoac() {
    let workspace = with_a_module();
    workspace.fake_compiler("stoac", "[ -z \"$STOAC_CACHE_DIR\" ] || exit 1", &c_printing("fine"));
    workspace.measure(0, ONLY);
}

#[test]
fn a_run_that_is_killed_loses_no_earlier_one() {
    let workspace = with_a_module();
    workspace.fake_compiler("stoac", "", &c_printing("fine"));
    workspace.measure(0, ONLY);
    let before = workspace.read("history.json");
    // The compiler's parent is the launcher, whose parent is the run that this test started.
    let kill = "kill -9 $(cut -d' ' -f4 /proc/$PPID/stat); exit";
    workspace.fake_compiler("stoac", kill, &c_printing("fine"));
    workspace.measure(128 + 9, ONLY);
    assert_eq!(workspace.read("history.json"), before);
}

#[test]
fn mistakes_are_named() {
    let workspace = Workspace::new();
    assert!(workspace.measure(2, ONLY).contains("mine has no .ll or .bc file"));
    workspace.write("mine/a.ll", "");
    assert!(workspace.measure(2, &["--only=lau"]).contains("nothing is called \"lau\""));
    assert!(workspace.measure(2, ONLY).contains("tools/stoac"));
    workspace.fake_compiler("stoac", "", &c_printing("fine"));
    assert!(workspace.measure(2, &["--only=corpus"]).contains("needs clang"));
}
