//! `stoac cc` and `stoac c++`, beside clang.

use std::os::unix::fs::symlink;

use super::{Folder, MODULE, assert_has};
use crate::tools::{optional, output, stoac, text};

const MAIN: &str = "#include <stdio.h>
#include \"twice.h\"
int main(void) { printf(\"%s %d\", WORD, twice(21)); }";

/// `cc` and `c++` in it are stoac's, and `clang` is the reference.
fn project() -> Option<Folder> {
    optional("clang-22")?;
    let folder = Folder::new(MODULE);
    folder.write("main.c", MAIN);
    folder.write("twice.h", "#ifndef WORD\n#define WORD \"plain\"\n#endif\nint twice(int);");
    folder.write("twice.c", "int twice(int x) { return 2 * x; }");
    for name in ["cc", "c++"] {
        symlink(stoac().get_program(), folder.path(name)).unwrap();
    }
    Some(folder)
}

/// Runs a line of the shell with clang 22 as the front end.
#[track_caller]
fn sh(folder: &Folder, line: &str) -> String {
    folder.shell(&format!("export STOAC_CLANG=clang-22; {line}"))
}

/// LLVM's back end signs what it makes.
fn is_llvms(folder: &Folder, file: &str) -> bool {
    memchr::memmem::find(&folder.read(file), b"clang version").is_some()
}

#[test]
fn one_command_compiles_assembles_and_links() {
    let Some(folder) = project() else { return };
    folder.write("data.S", "#define N 7\n.data\n.globl seven\nseven: .long N\n");
    let line = r#"mkdir tmp; TMPDIR=tmp ./cc -O2 -flto -DWORD='"a \\ $b"' main.c twice.c data.S \
        -Wa,--noexecstack -o program && ./program"#;
    assert_eq!(sh(&folder, line), "a \\ $b 42");
    assert!(!is_llvms(&folder, "program"));
    assert_eq!(sh(&folder, "ls -A tmp"), "");

    let line = "./cc -S -fno-pic twice.c && ./cc -c -fno-pic twice.s main.c &&
        ./cc -no-pie main.o twice.o && ./a.out";
    assert_eq!(sh(&folder, line), "plain 42");
    assert!(!is_llvms(&folder, "a.out"));
    let line = "./cc -O1 -fPIC -shared -x c - -o libtwice.so < twice.c &&
        ./cc main.o -no-pie -L. -ltwice && LD_LIBRARY_PATH=. ./a.out";
    assert_eq!(sh(&folder, line), "plain 42");
}

#[test]
fn what_makes_no_code_is_clangs() {
    let Some(folder) = project() else { return };
    for flags in ["-E main.c", "-MM main.c", "-S -emit-llvm twice.c -o -", "-dumpmachine"] {
        assert_eq!(
            sh(&folder, &format!("./cc {flags}")),
            sh(&folder, &format!("clang-22 {flags}"))
        );
    }
    assert_has(sh(&folder, "./cc --version").lines().next().unwrap(), "clang version 22");
}

#[test]
fn dependency_files_are_clangs_and_the_object_is_the_same_by_either_route() {
    let Some(folder) = project() else { return };
    for (flags, file) in [
        ("-MMD -O2 -g -ffunction-sections", "'o $.d'"),
        ("-MD -MP -MT rule -MF deps -fno-pic", "deps"),
    ] {
        let compile = |compiler| {
            sh(
                &folder,
                &format!("{compiler} {flags} -c main.c -o 'o $.o' && cat {file} && rm {file}"),
            )
        };
        let expected = compile("clang-22");
        assert!(is_llvms(&folder, "o $.o"));
        assert_eq!(compile("./cc"), expected);
        let by_shortcut = folder.read("o $.o");
        assert_eq!(compile("./cc -x c"), expected);
        assert_eq!(folder.read("o $.o"), by_shortcut);
        let has = |name: &[u8]| memchr::memmem::find(&by_shortcut, name).is_some();
        assert_eq!(has(b".text.main"), flags.contains("-ffunction-sections"));
    }
}

#[test]
fn the_object_is_the_same_when_clang_logs_no_job() {
    let Some(folder) = project() else { return };
    let flags = "-O2 -ffunction-sections -fno-pic -c main.c";
    sh(&folder, &format!("./cc {flags} -o plain.o"));

    let folders = String::from_iter((0..100).map(|number| format!(" -I{number:0>1000}")));
    folder.write("folders", &folders.replace("00", "0/"));
    assert_eq!(sh(&folder, &format!("./cc $(cat folders) {flags} -o long.o")), "");
    assert_eq!(folder.read("long.o"), folder.read("plain.o"));

    folder.write("script", "#!/bin/sh\nunset CC_PRINT_OPTIONS\nexec clang-22 \"$@\"");
    sh(&folder, &format!("install script quiet && STOAC_CLANG=./quiet ./cc {flags} -o quiet.o"));
    assert_eq!(folder.read("quiet.o"), folder.read("plain.o"));
}

#[test]
fn intel_syntax_is_written_and_never_misread() {
    let Some(folder) = project() else { return };
    let flags = "--target=x86_64-linux-gnu -masm=intel";
    assert_has(&sh(&folder, &format!("./cc {flags} -O2 -S twice.c -o -")), "eax, ");
    for (assembly, is_refused) in [
        ("f:push 1", true),
        (".globl f; f: ret", true),
        (".globl f\\n# a comment\\nf:", false),
        (".intel_syntax noprefix; f: push 1", false),
    ] {
        folder.write("outside.c", &format!("asm(\"{assembly}\");"));
        let line = format!("./cc {flags} -c outside.c 2>&1; test $? = {}", u8::from(is_refused));
        assert_eq!(sh(&folder, &line).contains("unsupported: -masm=intel"), is_refused);
    }
}

#[test]
fn a_flag_for_the_back_end_is_refused_only_where_it_would_be_lost() {
    let Some(folder) = project() else { return };
    for flags in ["--target=aarch64-w64-mingw32", "-flto -fwhole-program-vtables"] {
        assert_eq!(sh(&folder, &format!("./cc -O2 {flags} -c twice.c 2>&1")), "");
    }
    for flags in
        ["-fcs-profile-generate", "-ftrap-function=f", "--target=armv7-linux -fdwarf-exceptions"]
    {
        let refusal = sh(&folder, &format!("./cc -O2 {flags} -c twice.c 2>&1; test $? = 1"));
        assert_has(&refusal, "unsupported: -f");
    }
}

#[test]
fn cxx_has_exceptions_and_coroutines() {
    let Some(folder) = project() else { return };
    folder.write(
        "main.cc",
        "#include <coroutine>
        extern \"C\" int printf(const char *, ...);
        struct Task { struct promise_type {
          Task get_return_object() { return {}; }
          std::suspend_never initial_suspend() { return {}; }
          std::suspend_never final_suspend() noexcept { return {}; }
          void return_void() {}
          void unhandled_exception() { try { throw; } catch (int n) { printf(\"%d\", n); } }
        }; };
        std::coroutine_handle<> waiting;
        struct Pause : std::suspend_always {
          void await_suspend(std::coroutine_handle<> it) { waiting = it; }
        };
        Task later(int n) { co_await Pause(); throw n; }
        int main() { later(2); printf(\"1\"); waiting.resume(); }",
    );
    for level in ["-O0", "-O2"] {
        assert_eq!(sh(&folder, &format!("./c++ -std=c++20 {level} main.cc && ./a.out")), "12");
        assert!(!is_llvms(&folder, "a.out"));
    }
}

#[test]
fn instrumentation_is_not_lost() {
    let Some(folder) = project() else { return };
    let code = sh(&folder, "./cc -O2 -finstrument-functions -S twice.c -o -");
    assert_eq!(code.matches("__cyg_profile_func_enter").count(), 1);
    folder.write("table.c", "int table[4]; int at(int index) { return table[index]; }");
    for level in ["-O0", "-O2"] {
        let code = sh(&folder, &format!("./cc {level} -fsanitize=address -S table.c -o -"));
        assert_has(&code, "__asan_report_load4");
        assert_has(&code, "__asan_register_globals");
    }
}

#[test]
fn errors_and_warnings_reach_the_user() {
    let Some(folder) = project() else { return };
    folder.write("bad.c", "int f(void) { return gone; }");
    let failure = |flags: &str| sh(&folder, &format!("./cc {flags} 2>&1; test $? = 1"));
    assert_has(&failure("-c bad.c -o bad.o"), "bad.c:1:22: error: ");
    assert_eq!(failure("bad.c main.c -o program").matches("error: ").count(), 1);
    assert_has(&failure("-c bad.c twice.c"), "bad.c:1:22: error: ");
    assert_has(&failure("-c twice.c -fno-such-flag-at-all"), "unknown argument");
    assert_has(&failure("-c absent.c"), "absent.c");
    let made = |name| folder.path(name).exists();
    assert!(made("twice.o") && !made("bad.o") && !made("program"));
    assert_has(&sh(&folder, "./cc -c twice.c -lm 2>&1"), "warning: -lm");
}

#[test]
fn the_fallback_is_off_until_asked_for_and_says_so() {
    let Some(folder) = project() else { return };
    for flags in ["-O2 -mcmodel=large", "-fno-use-init-array"] {
        let line = format!("./cc {flags} -c twice.c -o twice.o 2>&1");
        let refusal = sh(&folder, &format!("rm -f twice.o; {line}; test $? = 1"));
        assert!(refusal.starts_with("twice.c: error: unsupported: "), "{refusal}");
        assert!(!folder.path("twice.o").exists());
        let warning = sh(&folder, &format!("STOAC_FALLBACK=1 {line}"));
        assert!(warning.starts_with("stoac: warning: twice.c: falling back to LLVM"), "{warning}");
        assert!(is_llvms(&folder, "twice.o"));
    }
    assert_eq!(sh(&folder, "STOAC_FALLBACK=1 ./cc main.c twice.o 2>&1 && ./a.out"), "plain 42");
}

#[test]
fn clang_is_found_by_its_version_or_asked_for() {
    let folder = Folder::new(MODULE);
    let run = |name: &str, value: &str| output(folder.command("cc -dumpversion").env(name, value));
    let here = folder.path("").display().to_string();
    symlink(stoac().get_program(), folder.path("clang")).unwrap();
    assert_has(&text(&run("PATH", &here).stderr), "apt install clang");
    assert_has(&text(&run("STOAC_CLANG", "./absent").stderr), "STOAC_CLANG is \"./absent\"");
    symlink("/bin/echo", folder.path("clang-19")).unwrap();
    assert_eq!(text(&run("PATH", &here).stdout), "-dumpversion\n");
}
