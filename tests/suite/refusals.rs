//! What is not supported is refused by name, with status 1.

use std::fs;

use tempfile::TempDir;

use crate::tools::{output, stoac, text};

/// A module, and what the message about it holds.
#[rustfmt::skip]
const MODULES: &[(&str, &str)] = &[
    ("define void @f(<vscale x 4 x i32> %v) { ret void }", "vscale"),
    ("define void @f(ppc_fp128 %v) { ret void }", "ppc_fp128"),
    ("define void @f([5000 x i8] %v) { ret void }", "over 4096 scalars"),
    ("define void @f() gc \"statepoint-example\" { ret void }", "'gc'"),
    ("define ghccc void @f() { ret void }", "ghccc"),
    ("define void @f(ptr swifterror %p) { ret void }", "swifterror"),
    ("define void @f() safestack { ret void }", "safestack"),
    ("define void @f() \"split-stack\" { ret void }", "split-stack"),
    ("define void @f() \"target-features\"=\"+retpoline-indirect-calls\" { ret void }", "retpoline"),
    ("define void @f() \"target-features\"=\"-sse2\" { ret void }", "without SSE2"),
    ("define void @f() \"patchable-function-prefix\"=\"2\" { ret void }", "patchable"),
    ("define void @f() \"xray-instruction-threshold\"=\"200\" { ret void }", "xray"),
    ("define void @f() \"stack-probe-size\"=\"1024\" { ret void }", "less than a page"),
    ("declare void @g() \"no_callee_saved_registers\" define void @f() { call void @g() ret void }", "no_callee_saved"),
    ("@p = global ptr @g define internal coldcc void @g() { ret void }", "the address of @g"),
    ("@a = alias void (), ptr @g define internal coldcc void @g() { ret void }", "the address of @g"),
    ("define internal preserve_mostcc ptr @g() { ret ptr @g }", "the address of @g"),
    ("define internal coldcc void @g(ptr %p) { call coldcc void @g(ptr @g) ret void }", "the address of @g"),
    ("define internal coldcc [1 x ptr] @g() { ret [1 x ptr] [ptr @g] }", "the address of @g"),
    ("define internal ptr @g(<8 x i32> %v) \"target-features\"=\"+avx\" { ret ptr @g }", "the address of @g"),
    ("@a = private unnamed_addr constant [3 x i8] c\"no\\00\" @b = private unnamed_addr constant [2 x i8] c\"o\\00\"
      @d = global i64 sub (i64 ptrtoint (ptr @b to i64), i64 ptrtoint (ptr @a to i64))", "may merge"),
    ("@g = global i8 0, code_model \"large\"", "code model"),
    ("!llvm.module.flags = !{!0} !0 = !{i32 1, !\"Code Model\", i32 4}", "code model"),
    ("!llvm.module.flags = !{!0} !0 = !{i32 1, !\"NumRegisterParameters\", i32 3}", "NumRegister"),
    ("!llvm.module.flags = !{!0} !0 = !{i32 8, !\"cf-protection-branch\", i32 1}", "cf-protection"),
    ("!llvm.module.flags = !{!0} !0 = !{i32 1, !\"stack-protector-guard\", !\"global\"}", "guard"),
    ("declare i32 @p(...) define void @f() personality ptr @p { invoke void @f() to label %a unwind label %b
      a: ret void b: %c = cleanuppad within none [] cleanupret from %c unwind to caller }", "funclet"),
];

/// The same for the instructions of a function with a parameter `i32 %x`.
#[rustfmt::skip]
const BODIES: &[(&str, &str)] = &[
    ("call void @f(i32 0) [ \"deopt\"() ]", "deopt"),
    ("call void (i64, i32, ...) @llvm.experimental.stackmap(i64 0, i32 0)", "stackmap"),
    ("call float @llvm.experimental.constrained.sqrt.f32(float 2.0, metadata !\"round.dynamic\", metadata !\"fpexcept.strict\")", "constrained.sqrt"),
    ("call void @llvm.trap() \"trap-func-name\"=\"die\"", "trap-func-name"),
    ("call void asm unwind \"nop\", \"\"()", "unwinds"),
    ("call void asm \"\", \"y\"(i32 %x)", "constraint 'y'"),
    ("call void asm \"\", \"i\"(i32 %x)", "constraint 'i'"),
    ("call void asm \"\", \"I\"(i32 32)", "constraint 'I'"),
    ("call void asm \"\", \"0\"(i32 %x)", "constraint '0'"),
    ("call void asm \"\", \"{rsp}\"(i32 %x)", "constraint '{rsp}'"),
    ("call void asm \"\", \"x\"(<8 x i32> zeroinitializer)", "constraint 'x'"),
    ("call void asm \"\", \"r,r\"(i32 %x)", "do not match"),
    ("call void asm \"\", \"=r\"()", "constraint '=r'"),
    ("call void asm \"\", \"a,{eax}\"(i32 %x, i32 1)", "one register"),
    ("call void asm \"\", \"Q,~{ax},~{bx},~{cx},~{dx}\"(i32 %x)", "more registers"),
    ("call void asm \"$1\", \"r\"(i32 %x)", "invalid operand '$1'"),
    ("call void asm \"${0:h}\", \"D\"(i32 %x)", "invalid operand '${0:h}'"),
    ("alloca i8, i32 %x call void asm \"\", \"~{rbp}\"()", "takes rbp"),
];

/// A triple, a module, and what the message holds.
#[rustfmt::skip]
const OTHER_TARGETS: &[(&str, &str, &str)] = &[
    ("i686-linux-gnu", "@v = global i32 0 define i32 @f() naked { %v = load i32, ptr @v ret i32 %v }", "naked"),
    ("i386-apple-darwin", "@v = global i16 0 @a = weak alias i8, getelementptr (i8, ptr @v, i32 1)", "weak alias"),
    ("i386-apple-darwin", "!llvm.linker.options = !{!0} !0 = !{!\"-lz\"}", "linker.options"),
    ("aarch64-linux-gnu", "define void @f() \"aarch64_inout_za\" { ret void }", "inout_za"),
    ("aarch64-linux-gnu", "define void @f() \"aarch64-jump-table-hardening\" { ret void }", "hardening"),
    ("aarch64-linux-gnu", "define void @f() \"target-features\"=\"+fix-cortex-a53-835769\" { ret void }", "835769"),
    ("aarch64-w64-windows-gnu", "@v = global i8 1, section \"s\" define void @f() section \"s\" { ret void }", "writable"),
    ("armv7-linux-gnueabi", "define void @f() \"target-features\"=\"+harden-sls-blr\" { ret void }", "harden-sls"),
    ("armv7-linux-gnueabi", "define void @f() \"target-features\"=\"+read-tp-tpidrurw\" { ret void }", "tpidrurw"),
];

const X86_64: &str = "x86_64-linux-gnu";

/// The message of a compilation without any assembler, unless it succeeds.
fn refusal(triple: &str, module: &str) -> Option<String> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("in.ll"), module.replace(" !0 =", "\n!0 =")).unwrap();
    let mut llc = stoac();
    llc.current_dir(&folder).env("PATH", folder.path());
    let ran = output(llc.args(["llc", "-mtriple", triple, "-filetype=obj", "in.ll"]));
    assert!(matches!(ran.status.code(), Some(0 | 1)), "{module}\n{}", text(&ran.stderr));
    (!ran.status.success()).then(|| text(&ran.stderr).lines().next().unwrap().into())
}

fn function(body: &str) -> String {
    format!("define void @f(i32 %x) {{\n{body}\nret void\n}}")
}

#[test]
fn what_is_unsupported_is_named() {
    let modules = MODULES.iter().map(|&(module, name)| (X86_64, module, name));
    let cases = (modules.chain(OTHER_TARGETS.iter().copied()))
        .map(|(triple, module, name)| (triple, module.replace(" define", "\ndefine"), name))
        .chain(BODIES.iter().map(|&(body, name)| (X86_64, function(body), name)));
    let fault = |(triple, module, name): (_, String, _)| match refusal(triple, &module) {
        Some(message) if message.contains(name) => None,
        message => Some(format!("{module}\nwanted {name:?}, got {message:?}\n")),
    };
    let faults: String = cases.filter_map(fault).collect();
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn only_real_templates_need_an_assembler() {
    let statement = |template| function(&format!("call void asm \"{template}\", \"r\"(i32 %x)"));
    for template in ["", "# $0", "/* ${0:q} */", ".p2align 5", "nop; int3"] {
        assert_eq!(refusal(X86_64, &statement(template)), None);
    }
    for module in [statement("inc $0"), "module asm \"a: ret\"".into()] {
        assert!(refusal(X86_64, &module).unwrap().contains("GNU as or llvm-mc on the PATH"));
    }
}
