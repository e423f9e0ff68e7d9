//! `llc`, `build` and `opt` on one module.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::batch::Unit;
use super::compiler::{Compiler, Memory};
use super::files::{self, Input, STANDARD_STREAM, is_standard_stream};
use super::flags::{Arguments, Command};
use super::{Stop, programs, write};
use crate::pipeline::FileType;
use crate::threads::{Caller, Threads};

pub(super) fn run(arguments: &Arguments) -> Result<(), Stop> {
    let compiler = Compiler::new(arguments, Memory::Leak)?;
    let path = arguments.inputs.first().map_or(Path::new(STANDARD_STREAM), PathBuf::as_path);
    let name = if is_standard_stream(path) { "<stdin>".into() } else { path.to_string_lossy() };
    let output = output_path(arguments, path)?;

    let unreadable = |error: io::Error| {
        let is_batch = path.is_dir() || name.starts_with('@');
        let error = match is_batch && arguments.command != Command::Opt {
            true => io::Error::other("a folder or an @list needs -out-dir"),
            false => error,
        };
        Stop::at_file("read", &name, &error)
    };
    let input = Input::open(path).map_err(unreadable)?;
    if arguments.command != Command::Opt && Unit::if_ir(path).is_some_and(|it| it.is_archive) {
        return Err(unreadable(io::Error::other("an archive needs -out-dir")));
    }
    let replaces_input = output.as_ref().is_some_and(|output| input.is_at(output));
    if replaces_input && arguments.command != Command::Opt {
        return Err(Stop::refuse("the output would replace the input; name another with -o"));
    }

    let threads = Threads::new(arguments.threads, input.size());
    threads.run(Caller::Works, programs::jobserver(), || {
        let source = ManuallyDrop::new(Arc::new(input.read().map_err(unreadable)?));
        let compiled = ManuallyDrop::new(compiler.compile(&source, &name)?);
        output.map_or(Ok(()), |output| write(&output, &compiled.bytes))
    })??;
    compiler.publish()
}

/// Where the output goes, if there is one.
fn output_path(arguments: &Arguments, input: &Path) -> Result<Option<PathBuf>, Stop> {
    let extension = match (arguments.command, arguments.options.output.file_type) {
        (Command::Opt, _) if arguments.disable_output => return Ok(None),
        (Command::Opt, _) if arguments.text => None,
        (Command::Opt, _) => {
            return Err(Stop::refuse("unsupported: bitcode output; pass -S to write IR as text"));
        }
        (_, FileType::Null) => return Ok(None),
        (_, FileType::Assembly) => Some("s"),
        (_, FileType::Object) => Some("o"),
    };
    let path = arguments.output.clone().unwrap_or_else(|| match extension {
        Some(extension) if !is_standard_stream(input) => files::beside(input, extension),
        _ => STANDARD_STREAM.into(),
    });
    if extension == Some("o") && is_standard_stream(&path) && io::stdout().is_terminal() {
        return Err(Stop::refuse("an object file is not for a terminal; name a file with -o"));
    }
    Ok(Some(path))
}
