//! What a job of clang's asks of the back end, that the IR does not say and that stoac cannot do.

use std::ffi::OsStr;
use std::sync::Arc;

use super::jobs::{INTEL_SYNTAX, Job};
use crate::cli::content::Content;
use crate::pipeline::{self, Options, Purpose};

/// The starts of flags of `-cc1`, and the users' spelling.
const FLAGS: &[(&str, &str)] = &[
    ("-femulated-tls", "-femulated-tls"),
    ("-fno-zero-initialized-in-bss", "-fno-zero-initialized-in-bss"),
    ("-stack-usage-file", "-fstack-usage"),
    ("-fstack-size-section", "-fstack-size-section"),
    ("-fembed-bitcode", "-fembed-bitcode"),
    ("-fbasic-block-", "sections or maps of basic blocks"),
    ("-exception-model=sjlj", "-fsjlj-exceptions"),
    ("-fprofile-instrument=csllvm", "-fcs-profile-generate"),
    ("-ftrap-function", "-ftrap-function"),
    ("-fjmc", "-fjmc"),
];

/// Runs on the current pool.
pub fn find(job: &Job, bitcode: &Arc<Content>) -> Option<&'static str> {
    let value = |flag| job.value(flag).and_then(OsStr::to_str).unwrap_or_default();
    let (model, triple) = (value("-mrelocation-model"), value("-triple"));
    let is_windows = triple.contains("-windows");
    let has_own_unwinding = is_windows || triple.starts_with("arm");
    let others = [
        (job.has("-fno-use-init-array") && !is_windows, "-fno-use-init-array"),
        (job.has("-exception-model=dwarf") && has_own_unwinding, "-fdwarf-exceptions"),
        (model.contains("ropi") || model.contains("rwpi"), "-fropi and -frwpi"),
        (
            job.has(INTEL_SYNTAX) && has_unmarked_instruction(&module_assembly(bitcode)),
            "-masm=intel for assembly outside a function; start that with `.intel_syntax noprefix`",
        ),
    ];
    let flags = FLAGS.iter().map(|&(flag, spelling)| (job.has_prefix(flag), spelling));
    flags.chain(others).find(|it| it.0).map(|it| it.1)
}

/// Empty for a module that cannot be read, which the compile then reports.
fn module_assembly(bitcode: &Arc<Content>) -> String {
    let options = &Options::default();
    let read =
        || pipeline::read(bitcode.clone(), Purpose::Compile, options, &mut options.new_profile());
    let assembly = pipeline::guard(read).map(|module| module.assembly).unwrap_or_default();
    String::from_utf8_lossy(&assembly).into()
}

/// Whether an instruction comes before any directive that names its syntax. Releases of clang
/// differ in how they read it.
fn has_unmarked_instruction(assembly: &str) -> bool {
    let assembly = assembly.replace(':', ": ");
    let lines = assembly.lines().filter(|line| !line.trim_start().starts_with(['#', '/']));
    let statements = lines.flat_map(|line| line.split(';'));
    let mnemonics = statements.filter_map(|it| it.split_whitespace().find(|it| !it.ends_with(':')));
    mnemonics
        .take_while(|&word| word != ".intel_syntax" && word != ".att_syntax")
        .any(|word| !word.starts_with('.'))
}
