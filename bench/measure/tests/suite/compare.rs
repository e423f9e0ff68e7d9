//! What counts as a change.

use serde_json::{Value, json};

use crate::fixtures::{Workspace, made_up_run, rounds};

fn run(seconds: f64, peer_seconds: f64) -> Value {
    made_up_run(&["lua"], seconds, peer_seconds)
}

fn edited(mut run: Value, pointer: &str, value: Value) -> Value {
    *run.pointer_mut(pointer).unwrap() = value;
    run
}

/// Compares with a run in which stoac took 0.1 s, and its peers 2 s.
#[track_caller]
fn expect(status: i32, new: Value, words: &str) {
    let text = Workspace::with_runs(&[run(0.1, 2.0), new]).expect(status, &["compare"]);
    assert!(text.contains(words), "{text}");
}

#[test]
fn a_change_must_pass_the_threshold_and_the_spread() {
    expect(0, run(0.104, 2.0), "0 worse, 0 better, 0 unsure, 11 within noise, 0 not compared");
    expect(1, run(0.11, 2.0), "compile time  100.0 ms → 110.0 ms, +10.0%");
    expect(0, run(0.09, 2.0), "0 worse, 2 better");
    let metrics = "/cases/0/results/stoac/metrics";
    let noisy = json!([0.1, 0.16, 0.09, 0.13, 0.12]);
    expect(0, edited(run(0.1, 2.0), &format!("{metrics}/compile_time"), noisy), "0 worse");
    expect(1, edited(run(0.1, 2.0), &format!("{metrics}/code_size"), json!([41984])), "+2.5%");
}

#[test]
fn noise_does_not_hide_a_slowdown() {
    let taking = |times: &[f64]| {
        let mut run = edited(run(0.1, 2.0), "/cases/0/results/llc/metrics", json!({}));
        run["cases"][0]["results"]["stoac"]["metrics"]["compile_time"] = json!(times);
        run
    };
    expect(1, taking(&[0.12, 0.121, 0.4, 0.119, 0.12, 0.122, 0.118]), "+20.4%");
    expect(0, taking(&[0.15, 0.2, 0.3]), "unsure  lua  O0  compile time");
}

#[test]
fn one_more_huge_page_is_no_regression() {
    let using = |mebibytes: f64| {
        let memory = rounds(mebibytes * 1024.0 * 1024.0);
        edited(run(0.1, 2.0), "/cases/0/results/stoac/metrics/peak_memory", memory)
    };
    expect(0, using(10.0), "11 within noise");
    expect(1, using(12.0), "8.0 MiB → 12.0 MiB");
}

#[test]
fn what_is_no_longer_measured_is_counted() {
    expect(0, edited(run(0.1, 2.0), "/cases", json!([])), "1 within noise, 10 not compared");
}

#[test]
fn a_run_of_other_programs_is_passed_over() {
    let unrelated = edited(made_up_run(&["zlib"], 0.1, 2.0), "/growth", json!([]));
    let workspace = Workspace::with_runs(&[run(0.1, 2.0), unrelated, run(0.2, 2.0)]);
    assert!(workspace.expect(1, &["compare"]).starts_with("old  1 "));
}

#[test]
fn no_run_is_compared_with_itself() {
    let changed = edited(run(0.2, 2.0), "/commit/modified", json!(true));
    let workspace = Workspace::with_runs(&[run(0.1, 2.0), changed]);
    workspace.expect(1, &["compare", "012345"]);
    assert!(workspace.expect(2, &["compare", "2"]).contains("with itself"));
}

#[test]
fn a_slow_day_is_no_regression_and_neither_is_a_faster_peer() {
    expect(0, run(0.15, 3.0), "0 worse");
    expect(0, run(0.1, 1.0), "0 worse");
    // A new version of the peer says nothing of the day.
    expect(1, edited(run(0.15, 3.0), "/tools/llc", json!("23")), "1 worse");
}

#[test]
fn another_machine_is_judged_by_its_peers() {
    let elsewhere = |run| edited(run, "/machine/processor", json!("Another"));
    expect(0, elsewhere(run(0.3, 6.0)), "0 worse");
    expect(0, elsewhere(run(0.1, 1.7)), "0 worse");
    expect(1, elsewhere(run(0.1, 1.0)), "+100.0%");
    expect(0, edited(elsewhere(run(0.3, 2.0)), "/tools", json!({})), "7 not compared");
}

#[test]
fn only_the_same_input_is_compared() {
    expect(1, edited(run(0.2, 2.0), "/cases/0/input", json!("other")), "1 worse");
    let unrelated = edited(made_up_run(&["zlib"], 0.1, 2.0), "/growth", json!([]));
    expect(2, unrelated, "nothing in common");
}

#[test]
fn a_shape_that_grows_faster_or_fails_sooner_is_a_regression() {
    expect(1, edited(run(0.1, 2.0), "/growth/0/points/4000", rounds(0.16)), "goto_maze");
    let mut failing = run(0.1, 2.0);
    failing["growth"][0]["failure"] = json!("over 20 s");
    // The old run never tried the size that fails.
    expect(0, failing.clone(), "0 worse");
    expect(1, edited(failing, "/growth/0/points", json!({"1000": rounds(0.01)})), "now fails");
}

#[test]
fn runs_are_found_by_number_label_or_commit() {
    let labelled = edited(run(0.2, 2.0), "/label", json!("slow"));
    let last = edited(run(0.1, 2.0), "/commit/id", json!("fedcba9876543210"));
    let workspace = Workspace::with_runs(&[run(0.1, 2.0), labelled, last]);
    workspace.expect(1, &["compare", "1", "slow"]);
    workspace.expect(1, &["compare", "fedcba", "012345"]);
    workspace.expect(0, &["compare", "1"]);
    assert!(workspace.expect(2, &["compare", "4"]).contains("no run has"));
    assert!(
        workspace
            .expect(0, &["list"])
            .contains("2  2026-01-02T03:04:05Z  slow  012345678 A change")
    );
}
