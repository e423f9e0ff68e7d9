//! Keeping the history, and exporting from it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::process::Command;
use std::thread;

use serde_json::{Value, json};

use crate::fixtures::{Workspace, made_up_run};

fn add_a_run(workspace: &Workspace, status: i32) -> String {
    workspace.write("mine/a.ll", "");
    workspace.fake_compiler("stoac", "", "int f(void) { return 1; }");
    workspace.measure(status, &["--only=modules"])
}

#[test]
fn earlier_runs_stay_as_they_were_written() {
    let mut old = made_up_run(&["lua"], 0.125, 2.0);
    old["from_a_later_release"] = json!(true);
    let workspace = Workspace::with_runs(&[old]);
    let before = workspace.runs();
    // As an editor on Windows would save it.
    workspace.write("history.json", &format!("\u{feff}{}\r\n", workspace.read("history.json")));
    add_a_run(&workspace, 0);
    let after = workspace.runs();
    assert_eq!((after.len(), &after[0]), (2, &before[0]));
}

#[test]
fn a_file_that_cannot_be_read_is_refused_and_left_alone() {
    let mut no_samples = made_up_run(&["lua"], 0.1, 2.0);
    no_samples["growth"][0]["points"]["1000"] = json!([]);
    let no_samples = Workspace::with_runs(&[no_samples]).read("history.json");
    for (text, words) in [
        (
            r#"{"format": "stoac-benchmarks", "version": 2, "log": 7}"#,
            "needs a newer stoac-measure",
        ),
        (r#"{"format": "other", "version": 1, "runs": []}"#, "its format is \"other\""),
        (r#"{"format": "stoac-benchmarks", "version": 1, "runs": [{"#, "line 1"),
        (&no_samples, "a list of samples is empty"),
    ] {
        let workspace = Workspace::new();
        workspace.write("history.json", text);
        assert!(add_a_run(&workspace, 2).contains(words), "{words}");
        assert_eq!(workspace.read("history.json"), text);
    }
}

#[test]
fn runs_that_end_at_once_are_all_kept() {
    let workspace = Workspace::new();
    add_a_run(&workspace, 0);
    thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| workspace.measure(0, &["--only=modules"])));
    });
    assert_eq!(workspace.runs().len(), 5);
}

#[test]
fn a_shared_history_keeps_its_link_and_its_permissions() {
    let workspace = Workspace::new();
    let [link, shared] = ["history.json", "shared.json"].map(|it| workspace.path(it));
    symlink(&shared, &link).unwrap();
    assert!(add_a_run(&workspace, 2).contains("a file that does not exist"));
    workspace.write("shared.json", "");
    fs::set_permissions(&shared, Permissions::from_mode(0o666)).unwrap();
    add_a_run(&workspace, 0);
    assert!(link.is_symlink() && workspace.runs().len() == 1);
    assert_eq!(shared.metadata().unwrap().permissions().mode() & 0o777, 0o666);
}

#[test]
fn only_a_regular_file_is_replaced() {
    let workspace = Workspace::new();
    let pipe = workspace.path("history.json");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert!(add_a_run(&workspace, 2).contains("not a regular file"));
    assert!(pipe.metadata().unwrap().file_type().is_fifo());
}

#[test]
fn figures_that_cannot_be_kept_are_still_printed() {
    let workspace = Workspace::new();
    workspace.write("mine/a.ll", "");
    workspace.fake_compiler("stoac", "echo spoilt > history.json", "int f(void) { return 1; }");
    let text = workspace.measure(2, &["--only=modules"]);
    assert!(text.contains("compile time") && text.contains("cannot write the history"), "{text}");
}

#[test]
fn the_export_has_an_entry_for_each_metric() {
    let text = Workspace::with_runs(&[made_up_run(&["lua"], 0.1, 2.0)]).expect(0, &["export"]);
    let entries: Vec<Value> = serde_json::from_str(&text).unwrap();
    let first = json!({
        "name": "lua O0 compile time",
        "unit": "ms",
        "value": 100.0,
        "range": "± 1.000",
        "extra": "llc: 2000.0 ms",
    });
    assert_eq!((entries.len(), &entries[0]), (10, &first));
}
