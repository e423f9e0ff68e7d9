//! The command line, as a user meets it: flags, files, messages and statuses.

mod batch;
mod cache;
mod cargo;
mod cc;
mod errors;
mod files;
mod flags;
mod inspect;
mod links;
mod slurm;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

use crate::tools::{output, stoac, succeed, text};

const MODULE: &str = "\
source_filename = \"count.c\"

@total = global i32 5

define i32 @count(i32 %step) {
  %old = load i32, ptr @total
  %new = add i32 %old, %step
  store i32 %new, ptr @total
  ret i32 %new
}
";

/// A temporary folder that holds `in.ll`, and that commands run in.
struct Folder(TempDir);

impl Folder {
    fn new(module: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("in.ll", module);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|it| it.unwrap().file_name().display().to_string()));
        names.sort();
        names
    }

    /// The files below a folder, at any depth.
    fn files(&self, folder: &str) -> Vec<String> {
        let root = self.path(folder);
        let entries = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.map(|file| file.path().strip_prefix(&root).unwrap().display().to_string()).collect()
    }

    /// The standard output of a shell command that must succeed.
    #[track_caller]
    fn shell(&self, line: &str) -> String {
        let mut shell = Command::new("sh");
        shell.current_dir(&self.0).env("STOAC", stoac().get_program()).args(["-c", line]);
        text(&succeed(isolated(&mut shell)).unwrap().stdout)
    }

    /// `stoac` with the words of `line`.
    fn command(&self, line: &str) -> Command {
        let mut command = stoac();
        isolated(&mut command).current_dir(&self.0).args(line.split_whitespace());
        command
    }

    fn run(&self, line: &str) -> Output {
        output(&mut self.command(line))
    }

    /// The standard output of a command that must succeed quietly.
    #[track_caller]
    fn bytes(&self, line: &str) -> Vec<u8> {
        quiet_success(self.run(line))
    }

    #[track_caller]
    fn text(&self, line: &str) -> String {
        text(&self.bytes(line))
    }

    /// As [`Folder::bytes`], with `input` coming through a pipe.
    #[track_caller]
    fn piped(&self, line: &str, input: &str) -> Vec<u8> {
        let mut command = self.command(line);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        quiet_success(child.wait_with_output().unwrap())
    }

    /// The message of a command that must end with status 1 and no output.
    #[track_caller]
    fn refusal(&self, line: &str) -> String {
        let ran = self.run(line);
        let message = text(&ran.stderr);
        assert_eq!((ran.status.code(), &*text(&ran.stdout)), (Some(1), ""), "{line}: {message}");
        message
    }
}

/// Keeps the developer's own settings, and any jobserver above the tests, out of them.
fn isolated(command: &mut Command) -> &mut Command {
    let is_setting = |name: &str| name.starts_with("STOAC_") || name.ends_with("FLAGS");
    for (name, _) in std::env::vars_os().filter(|it| it.0.to_str().is_some_and(is_setting)) {
        command.env_remove(name);
    }
    command
}

#[track_caller]
fn quiet_success(ran: Output) -> Vec<u8> {
    assert_eq!((ran.status.code(), &*text(&ran.stderr)), (Some(0), ""));
    ran.stdout
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// Functions of very different sizes, with what workers could race to define: types, constants
/// and calls into the runtime. `operand` gives each function's first operand.
fn many_functions(operand: impl Fn(usize) -> &'static str) -> String {
    let mut random = fastrand::Rng::with_seed(7);
    let function = |index: usize| {
        let (first, steps) = (operand(index), 1 << random.u32(..9));
        let step = |n| format!("  %v{} = xor i64 %v{n}, {}\n", n + 1, n * index);
        let body: String = (0..steps).map(step).collect();
        let runtime = ["sdiv", "udiv", "srem", "urem"][random.usize(..4)];
        format!(
            "@g{index} = global ptr @f{index}
define double @f{index}(i64 %x, i128 %y, ptr %p) {{
  %v0 = add i64 {first}, 1
{body}  %field = getelementptr {{ [{index} x i8], i64 }}, ptr %p, i32 0, i32 1
  store i64 %v{steps}, ptr %field
  %square = mul i128 %y, %y
  %wide = {runtime} i128 %square, %y
  %narrow = trunc i128 %wide to i32
  %real = sitofp i32 %narrow to double
  %sum = fadd double %real, {index}.5
  ret double %sum
}}\n"
        )
    };
    (0..200).map(function).collect()
}
