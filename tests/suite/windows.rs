//! Code for Windows on AArch64. `tests/windows/program.cpp` is linked by lld-link, half of it
//! compiled by clang, and run under qemu by `loader.c`, which also unwinds by its tables.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::tools::{Checked, optional, stoac, succeed, text};

const TRIPLE: &str = "aarch64-w64-windows-gnu";
const TOOLS: [&str; 6] = [
    "clang-22",
    "llvm-mc-22",
    "lld-link-22",
    "llvm-dlltool-22",
    "aarch64-linux-gnu-gcc",
    "qemu-aarch64",
];
const HALVES: [&[&str]; 2] =
    [&["-DOWN=first", "-DOTHER=second", "-DENTRY"], &["-DOWN=second", "-DOTHER=first"]];
const CHECKS: usize = 26;

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/windows").join(name)
}

fn run(folder: &Path, mut command: Command, arguments: &str) -> Checked<String> {
    succeed(command.current_dir(folder).args(arguments.split(' ')))
        .map(|output| text(&output.stdout))
}

fn link_and_run(level: &str, flags: &str, folder: &Path) -> Checked {
    let tool = |name, arguments: &str| run(folder, Command::new(name), arguments);
    for (half, names) in HALVES.iter().enumerate() {
        let clang = |output: &str| {
            let mut clang = Command::new("clang-22");
            clang.arg(source("program.cpp")).args(*names);
            run(
                folder,
                clang,
                &format!("--target={TRIPLE} -w -fno-threadsafe-statics {level} {flags} {output}"),
            )
        };
        clang(&format!("-c -o peer{half}.o"))?;
        clang("-S -emit-llvm -o half.ll")?;
        let llc = format!("llc -verify-machineinstrs {level} half.ll");
        run(folder, stoac(), &format!("{llc} -filetype=obj -o object{half}.o"))?;
        run(folder, stoac(), &format!("{llc} -o half.s"))?;
        tool("llvm-mc-22", &format!("-triple={TRIPLE} -filetype=obj half.s -o text{half}.o"))?;
    }
    for objects in
        ["object0.o object1.o", "text0.o text1.o", "object0.o peer1.o", "peer0.o object1.o"]
    {
        let options =
            "-lldmingw -entry:start -subsystem:console -nodefaultlib -debug:dwarf -out:program.exe";
        tool("lld-link-22", &format!("{options} {objects} loader.lib"))?;
        let printed = tool("qemu-aarch64", "./loader program.exe")
            .map_err(|fault| format!("{objects}: {fault}"))?;
        if printed != "ok\n".repeat(CHECKS) {
            return Err(format!("{level} {objects}:\n{printed}"));
        }
        if flags == "-g" {
            tool("llvm-dwarfdump-22", "--verify program.exe")?;
        }
    }
    Ok(())
}

#[test]
fn programs_run_and_unwind() -> Checked {
    if !TOOLS.iter().all(|name| optional(name).is_some()) {
        return Ok(());
    }
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let mut gcc = Command::new("aarch64-linux-gnu-gcc");
    gcc.arg(source("loader.c"));
    run(folder, gcc, "-O1 -static -ffixed-x18 -o loader")?;
    let exports = "LIBRARY loader.dll\nEXPORTS\nreport\nraise\n__chkstk\nprobed_units DATA\n";
    fs::write(folder.join("loader.def"), exports).unwrap();
    run(folder, Command::new("llvm-dlltool-22"), "-m arm64 -d loader.def -l loader.lib")?;
    link_and_run("-O0", "-g", folder)?;
    link_and_run("-O2", "-g0", folder)
}

#[test]
fn an_object_may_have_more_sections_and_relocations_than_16_bits_count() -> Checked {
    const COUNT: usize = 66_000;
    let Some(linker) = optional("lld-link-22") else { return Ok(()) };
    let variable =
        |n| format!("$v{n:05} = comdat any\n@v{n:05} = linkonce_odr global i64 1{n:05}, comdat\n");
    let pointers: Vec<_> = (0..COUNT).map(|n| format!("ptr @v{n:05}")).collect();
    let module = (0..COUNT).map(variable).collect::<String>()
        + &format!("@all = global [{COUNT} x ptr] [{}], section \"all\"\n", pointers.join(", "));
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    fs::write(folder.join("many.ll"), module).unwrap();
    run(folder, stoac(), &format!("llc -mtriple={TRIPLE} -filetype=obj many.ll -o many.o"))?;
    run(folder, linker, "-dll -noentry -base:0x10000 -include:all -out:many.dll many.o")?;

    // The linker sorts the variables by name, so their addresses rise by 8 throughout.
    let image = fs::read(folder.join("many.dll")).unwrap();
    let words: Vec<_> = image.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    let longest = |step| words.chunk_by(|a, b| b.wrapping_sub(*a) == step).map(<[_]>::len).max();
    assert_eq!((longest(1), longest(8)), (Some(COUNT), Some(COUNT)));
    Ok(())
}

#[test]
fn objects_with_only_weak_symbols_and_one_file_name_link() -> Checked {
    let Some(linker) = optional("lld-link-22") else { return Ok(()) };
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    for name in ["a", "b"] {
        let module = format!("source_filename = \"{name}/hook.c\"\n@hook = weak global i8 1");
        fs::write(folder.join("in.ll"), module).unwrap();
        run(folder, stoac(), &format!("llc -mtriple={TRIPLE} -filetype=obj in.ll -o {name}.o"))?;
    }
    run(folder, linker, "-lldmingw -dll -noentry -include:hook -out:both.dll a.o b.o").map(drop)
}
