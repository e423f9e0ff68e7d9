//! Reruns of `-slurm`, with a script in the place of `sbatch`. `tests/builds/slurm.py` has a cluster.

use std::fs::{self, File};

use serde_json::{Value, json};

use super::batch::column;
use super::{Folder, MODULE};

/// Runs an array of one task.
const SBATCH: &str = r#"#!/bin/sh
shift $(($# - 3))
echo 1
SLURM_ARRAY_TASK_ID=1 exec /bin/sh "$@"
"#;

fn cluster() -> Folder {
    let folder = Folder::new(MODULE);
    folder.write("script", SBATCH);
    folder.shell("install -D script bin/sbatch");
    folder
}

/// Returns the statuses. `beside` is a command that runs meanwhile.
fn submit(folder: &Folder, input: &str, beside: &str) -> Value {
    let line = format!("build {input} --out-dir out --slurm --report -");
    let report = folder.shell(&format!("PATH=bin \"$STOAC\" {line} & {beside}; wait"));
    column(&serde_json::from_str(&report).unwrap(), "status")
}

#[test]
fn an_input_that_changes_under_the_same_size_and_time_is_compiled_again() {
    let folder = cluster();
    assert_eq!(submit(&folder, "in.ll", "true"), json!(["compiled"]));
    assert_eq!(submit(&folder, "in.ll", "true"), json!(["kept"]));

    let time = fs::metadata(folder.path("in.ll")).unwrap().modified().unwrap();
    folder.write("in.ll", &MODULE.replace("i32 5", "i32 6"));
    File::open(folder.path("in.ll")).unwrap().set_modified(time).unwrap();
    assert_eq!(submit(&folder, "in.ll", "true"), json!(["compiled"]));
    assert_eq!(folder.read("out/in.o"), folder.bytes("build in.ll -o -"));
}

#[test]
fn a_task_that_a_later_run_has_replaced_writes_nothing() {
    let folder = cluster();
    folder.shell("mkfifo slow.ll");
    // The pipe opens once the task is reading it. A later run begins by removing the task's file.
    let later = "{ rm out/.stoac-slurm/*/job-*/1.task; cat in.ll; } > slow.ll";
    assert_eq!(submit(&folder, "slow.ll", later), json!(["failed"]));
    assert!(!folder.path("out/slow.o").exists());
}
