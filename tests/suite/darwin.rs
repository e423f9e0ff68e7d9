//! Runs Mach-O objects under qemu, with the loader in `tests/darwin`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::tools::{Checked, Target, optional, stoac, succeed, text};

struct Loader(TempDir, &'static Target);

impl Loader {
    fn build() -> Option<Self> {
        let linux = Target::runnable().into_iter().find(|it| it.name == "i686")?;
        optional("llvm-mc-22")?;
        let loader = Self(TempDir::new().unwrap(), linux);
        succeed(linux.cc().args(["tests/darwin/loader.c", "-o"]).arg(loader.path("loader")))
            .unwrap();
        Some(loader)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Compiles a module to an object, directly and through text, and runs both.
    fn check(&self, module: &Path, flag: &str, expected: &str) -> Checked<[PathBuf; 2]> {
        let [direct, listing, assembled] = ["a.o", "b.s", "b.o"].map(|name| self.path(name));
        for (output, kind) in [(&direct, "-filetype=obj"), (&listing, "-filetype=asm")] {
            let llc = ["llc", flag, kind, "-verify-machineinstrs", "-o"];
            succeed(stoac().args(llc).arg(output).arg(module))?;
        }
        let mut assemble = Command::new("llvm-mc-22");
        assemble.args(["-triple=i386-apple-darwin", "-filetype=obj"]).arg(&listing);
        succeed(assemble.arg("-o").arg(&assembled))?;
        for object in [&direct, &assembled] {
            let ran = succeed(self.1.run(&self.path("loader")).arg(object))?;
            assert_eq!(text(&ran.stdout), expected, "{flag} {object:?}");
        }
        Ok([direct, assembled])
    }
}

#[test]
fn every_kind_of_address_is_reached() -> Checked {
    let Some(loader) = Loader::build() else { return Ok(()) };
    for flag in ["-O0", "-O2", "-relocation-model=static"] {
        loader.check("tests/darwin/program.ll".as_ref(), flag, "654321 0 7.5 2.5\n")?;
    }
    Ok(())
}

#[test]
fn exceptions_thread_locals_and_assembly_run_with_debug_information() -> Checked {
    const PRINTED: &str =
        "left 0\n11\nleft 1\n22\nleft 2\n-3\nleft 3\n0\nfirst 5 5\nfirst 5 5\nmain 6 5\n8\n";
    let Some(loader) = optional("clang-22").and_then(|_| Loader::build()) else { return Ok(()) };
    let module = loader.path("runtime.ll");
    for (level, flags, llc_flag) in [
        ("-O0", "-gdwarf-4", "-O0"),
        ("-O2", "-gdwarf-5", "-O2"),
        ("-O2", "-g -DWITH_ASSEMBLY", "-O2"),
        ("-O2", "-g", "-relocation-model=static"),
    ] {
        let mut clang = Command::new("clang-22");
        clang.args(["--target=i386-apple-darwin11", "-S", "-emit-llvm", level]);
        succeed(
            clang.args(flags.split(' ')).arg("tests/darwin/runtime.cpp").arg("-o").arg(&module),
        )?;
        for object in loader.check(&module, llc_flag, PRINTED)? {
            let dump = |flag| succeed(Command::new("llvm-dwarfdump-22").arg(flag).arg(&object));
            dump("--verify")?;
            assert!(text(&dump("--name=handle")?.stdout).contains("runtime.cpp"), "{flags}");
        }
    }
    Ok(())
}

#[test]
fn debug_information_and_unwind_tables_suit_apples_tools() -> Checked {
    const SOURCE: &str = "double sink;
        __attribute__((noinline)) static void keep(double in_register) { sink = in_register; }
        __attribute__((optnone)) void f(double x) { int local = x; keep(local); }";
    let (Some(mut clang), Some(mut dump)) = (optional("clang-22"), optional("llvm-dwarfdump-22"))
    else {
        return Ok(());
    };
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("in.c"), SOURCE).unwrap();
    let flags = "--target=i386-apple-darwin11 -O2 -g -S -emit-llvm in.c";
    succeed(clang.current_dir(&folder).args(flags.split(' ')))?;
    let llc = || {
        let mut llc = stoac();
        llc.current_dir(&folder).args(["llc", "-O2", "in.ll"]);
        llc
    };
    succeed(llc().arg("-filetype=obj"))?;
    let dumped = succeed(dump.current_dir(&folder).args(["--debug-info", "--eh-frame", "in.o"]))?;
    let (dumped, listing) = (text(&dumped.stdout), text(&succeed(llc().args(["-o", "-"]))?.stdout));

    // Only the unwind tables exchange the numbers of esp and ebp.
    assert!(dumped.contains("XMM0") && dumped.contains("DW_OP_breg5 EBP-"), "{dumped}");
    // A repeated rule keeps the linker from deriving a compact entry.
    assert_eq!(dumped.matches("DW_CFA_offset: EIP -4").count(), 2, "{dumped}");
    assert_eq!(listing.matches(".cfi_startproc\n\t.cfi_offset 8, -4").count(), 2);
    Ok(())
}
