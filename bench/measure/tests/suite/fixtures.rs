//! A folder to work in, stand-ins for compilers, and made-up histories.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// A program that a developer need not have. Without it a test is skipped, but fails in CI.
pub fn optional(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).map(|it| it.join(name)).find(|it| it.is_file());
    if found.is_none() {
        assert!(std::env::var_os("CI").is_none_or(|ci| ci != "true"), "CI needs {name}");
        // The test runner would hide what `eprintln!` prints.
        _ = writeln!(std::io::stderr(), "skipped: a test needs {name}");
    }
    found
}

pub struct Workspace(TempDir);

impl Workspace {
    pub fn new() -> Self {
        let this = Self(tempfile::tempdir().unwrap());
        for folder in ["tools", "mine"] {
            fs::create_dir(this.path(folder)).unwrap();
        }
        this
    }

    pub fn with_runs(runs: &[Value]) -> Self {
        let this = Self::new();
        let history = json!({"format": "stoac-benchmarks", "version": 1, "runs": runs});
        this.write("history.json", &history.to_string());
        this
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn runs(&self) -> Vec<Value> {
        let history: Value = serde_json::from_str(&self.read("history.json")).unwrap();
        history["runs"].as_array().unwrap().clone()
    }

    /// Gives the standard output and error of a command that must end with `status`, as a shell
    /// counts it.
    #[track_caller]
    pub fn expect(&self, status: i32, arguments: &[&str]) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stoac-measure"));
        command.env("TMPDIR", self.0.path()).env("STOAC_CACHE_DIR", self.path("cache"));
        command.current_dir(self.0.path()).arg("--history=history.json").args(arguments);
        let output = command.output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let ending = output.status.code().or(output.status.signal().map(|signal| 128 + signal));
        assert_eq!(ending, Some(status), "{text}");
        text
    }

    /// Measures `tools/stoac` on the folder `mine`, beside whatever else is in `tools`.
    #[track_caller]
    pub fn measure(&self, status: i32, more: &[&str]) -> String {
        let flags =
            "run --quick --no-page --stoac=tools/stoac --tools=tools --modules=mine --modes=O0";
        self.expect(status, &[&flags.split(' ').collect::<Vec<_>>(), more].concat())
    }

    /// A "compiler" that runs some shell code, and then gives an object that was made from C.
    pub fn fake_compiler(&self, name: &str, shell: &str, c_source: &str) {
        let [script, source, object] =
            ["", ".c", ".o"].map(|it| self.path(&format!("tools/{name}{it}")));
        fs::write(&source, c_source).unwrap();
        let compiled = Command::new("cc").arg("-c").arg(source).arg("-o").arg(object).status();
        assert!(compiled.unwrap().success());
        let text = format!(
            "#!/bin/sh\n[ \"$1\" = --version ] && exec echo '{name} version 1'\n{shell}\n\
             while [ \"$1\" != -o ]; do shift; done\nexec cp \"$0.o\" \"$2\"\n"
        );
        // A file that this process had open for writing could not be run while any thread forks.
        let mut install = Command::new("sh");
        install.args(["-c", "cat > \"$0\" && chmod +x \"$0\""]).arg(script).stdin(Stdio::piped());
        let mut child = install.spawn().unwrap();
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success());
    }
}

pub fn c_printing(text: &str) -> String {
    format!("int puts(const char *); int main(void) {{ puts({text:?}); }}")
}

/// Five rounds around `middle`, within 1% of it.
pub fn rounds(middle: f64) -> Value {
    json!([1.0, 0.99, 1.005, 1.01, 0.995].map(|factor| factor * middle))
}

/// A run in the first version of the format, which every release must read. stoac compiles each
/// program in `seconds`, and its peer in `peer_seconds`.
pub fn made_up_run(programs: &[&str], seconds: f64, peer_seconds: f64) -> Value {
    let metrics = |seconds: f64, run_time: f64| {
        json!({
            "compile_time": rounds(seconds),
            "elapsed_time": rounds(1.0),
            "peak_memory": rounds(8.0 * 1024.0 * 1024.0),
            "code_size": [40960.0],
            "run_time": rounds(run_time),
        })
    };
    let mut cases = Vec::new();
    for program in programs {
        for (mode, peer, run_time) in [("O0", "llc", 0.9), ("build", "clang", 0.3)] {
            let ours = json!({
                "metrics": metrics(seconds, run_time),
                "stages": {"read": seconds / 4.0, "allocate": seconds / 2.0},
                "threads": {"1": rounds(0.8), "2": rounds(0.5)},
            });
            let results =
                json!({"stoac": ours, peer: {"metrics": metrics(peer_seconds, run_time)}});
            cases.push(
                json!({"program": program, "mode": mode, "input": "0-1", "results": results}),
            );
        }
    }
    let points = json!({"1000": rounds(0.01), "4000": rounds(0.04)});
    json!({
        "time": "2026-01-02T03:04:05Z",
        "label": null,
        "commit": {"id": "0123456789abcdef", "subject": "A change", "modified": false},
        "machine": {"processor": "Some processor", "cores": 2, "memory_bytes": 1 << 30, "system": "Linux"},
        "tools": {"stoac": "1", "llc": "22", "clang": "22"},
        "cases": cases,
        "growth": [{"shape": "goto_maze", "mode": "O0", "compiler": "stoac", "points": points}],
    })
}
