//! The flags that look inside the compiler.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use stoac_ir::inspect::{PassInfo, Requests};
use stoac_isel::Search;

use super::{ALL, Arguments, BACK_END, Command, Flag, Form, choice, set};
use crate::cli::files::{beside, is_standard_stream};
use crate::pipeline::inspection::{all_passes, back_end_passes, find_pass};
use crate::pipeline::{FileType, Options};

pub(super) const FLAGS: &[Flag] = &[
    Flag {
        name: "stats",
        commands: ALL,
        help: "Report what each stage did",
        form: Form::Switch(|to, on| to.options.stats = on),
    },
    Flag {
        name: "time-passes",
        commands: ALL,
        help: "Report the time of each stage",
        form: Form::Switch(|to, on| to.options.time_stages = on),
    },
    Flag {
        name: "stats-json",
        commands: ALL,
        help: "Report the counts, and the times of -time-passes, as JSON",
        form: Form::Switch(|to, on| to.options.inspection.json = on),
    },
    Flag {
        name: "info-output-file",
        commands: ALL,
        help: "Append those reports to this file",
        form: Form::Value("FILE", |to, value| {
            set(&mut to.options.inspection.report_file, Some(value.into()))
        }),
    },
    Flag {
        name: "time-trace",
        commands: ALL,
        help: "Write a trace for Perfetto to OUTPUT.time-trace",
        form: Form::Switch(|to, on| to.options.inspection.trace = on),
    },
    Flag {
        name: "time-trace-file",
        commands: ALL,
        help: "Write that trace to this file",
        form: Form::Value("FILE", |to, value| {
            to.options.inspection.trace = true;
            set(&mut to.options.inspection.trace_file, Some(value.into()))
        }),
    },
    Flag {
        name: "print-before",
        commands: ALL,
        help: "Print each function before these passes",
        form: Form::Value("A,B", |to, value| {
            add_passes(&mut requests(to).print_before.names, value, |_| true)
        }),
    },
    Flag {
        name: "print-after",
        commands: ALL,
        help: "Print each function after these passes",
        form: Form::Value("A,B", |to, value| {
            add_passes(&mut requests(to).print_after.names, value, |_| true)
        }),
    },
    Flag {
        name: "print-before-all",
        commands: ALL,
        help: "Print each function before every pass",
        form: Form::Switch(|to, on| requests(to).print_before.all = on),
    },
    Flag {
        name: "print-after-all",
        commands: ALL,
        help: "Print each function after every pass",
        form: Form::Switch(|to, on| requests(to).print_after.all = on),
    },
    Flag {
        name: "filter-print-funcs",
        commands: ALL,
        help: "Print and draw only these functions",
        form: Form::Value("F,G", |to, value| {
            let names = value.as_bytes().split(|&byte| byte == b',');
            requests(to).functions.extend(names.filter(|it| !it.is_empty()).map(Vec::from));
            Ok(())
        }),
    },
    Flag {
        name: "stop-after",
        commands: ALL,
        help: "Write what this pass leaves, in place of the usual output",
        form: Form::Value("PASS[,N]", |to, value| {
            let value = value.to_string_lossy();
            let (name, instance) = value.split_once(',').unwrap_or((&value, "0"));
            let name = pass(name, |_| true)?;
            let instance = instance.parse().map_err(|_| "a pass, and a number after a comma")?;
            set(&mut to.options.inspection.stop_after, Some((name, instance)))
        }),
    },
    Flag {
        name: "dot-cfg",
        commands: ALL,
        help: "Draw each function's control flow, in .FUNCTION.dot",
        form: Form::Switch(|to, on| requests(to).draws_cfg = on),
    },
    Flag {
        name: "cfg-dot-filename-prefix",
        commands: ALL,
        help: "Name those files P.FUNCTION.dot",
        form: Form::Value("P", |to, value| {
            set(&mut to.options.inspection.cfg_prefix, Some(value.into()))
        }),
    },
    Flag {
        name: "dot-dag",
        commands: BACK_END,
        help: "Draw each function's DAG, in dag.FUNCTION.dot",
        form: Form::Switch(|to, on| requests(to).draws_dag = on),
    },
    Flag {
        name: "dag-dot-filename-prefix",
        commands: BACK_END,
        help: "Name those files P.FUNCTION.dot",
        form: Form::Value("P", |to, value| {
            set(&mut to.options.inspection.dag_prefix, Some(value.into()))
        }),
    },
    Flag {
        name: "disable-pass",
        commands: ALL,
        help: "Do not run these passes",
        form: Form::Value("A,B", |to, value| {
            add_passes(&mut requests(to).disabled, value, |pass| pass.is_optional)
        }),
    },
    Flag {
        name: "opt-bisect-limit",
        commands: ALL,
        help: "Number the optional passes, and run the first N; -1 runs all",
        form: Form::Value("N", |to, value| {
            let limit = if value == "-1" { Ok(u64::MAX) } else { value.to_string_lossy().parse() };
            set(&mut requests(to).bisect_limit, Some(limit.map_err(|_| "a number from -1 up")?))
        }),
    },
    Flag {
        name: "reachability",
        commands: BACK_END,
        help: "How to find out if a fold makes a cycle (default table)",
        form: Form::Value("table|walk", |to, value| {
            let searches = [("table", Search::Table), ("walk", Search::Walk)];
            set(&mut to.options.inspection.reachability, choice(value, &searches)?)
        }),
    },
];

fn requests(arguments: &mut Arguments) -> &mut Requests {
    &mut arguments.options.inspection.requests
}

/// The proper name of a pass that `suits` the flag.
fn pass(name: &str, suits: fn(&PassInfo) -> bool) -> Result<&'static str, String> {
    find_pass(name).filter(suits).map(|pass| pass.name).ok_or_else(|| {
        let names: Vec<_> = all_passes().filter(suits).map(|pass| pass.name).collect();
        format!("one of {}", names.join(", "))
    })
}

fn add_passes(
    list: &mut Vec<&'static str>,
    value: &OsStr,
    suits: fn(&PassInfo) -> bool,
) -> Result<(), String> {
    value
        .to_string_lossy()
        .split(',')
        .try_for_each(|name| pass(name, suits).map(|it| list.push(it)))
}

/// Works out what depends on several flags, once the pipeline and the input are known.
pub(super) fn settle(
    options: &mut Options,
    command: Command,
    input: Option<&Path>,
    output: Option<&Path>,
) -> Result<(), String> {
    options.stats |= options.inspection.json;
    cut_short(command, options)?;
    let inspection = &mut options.inspection;
    inspection.requests.takes_graphs = options.passes.draws();

    let extension = if options.output.file_type == FileType::Assembly { "s" } else { "o" };
    let named_by_input =
        input.filter(|input| command != Command::Opt && !is_standard_stream(input));
    let output = output.map(PathBuf::from).or(named_by_input.map(|it| beside(it, extension)));
    let output = output.filter(|it| options.output.file_type != FileType::Null && !is_special(it));
    let usual = output.as_deref().unwrap_or("out".as_ref()).with_added_extension("time-trace");
    let named = inspection.trace_file.take();
    inspection.trace_file = inspection.trace.then(|| named.unwrap_or(usual));

    let mut taken = vec![("input", input), ("output", output.as_deref())];
    for (flag, role, file) in [
        ("time-trace", "trace", inspection.trace_file.as_deref()),
        ("info-output", "report", inspection.report_file.as_deref()),
    ] {
        let Some(own) = file.and_then(identity) else { continue };
        let is_it = |other: Option<&Path>| other.and_then(identity).as_ref() == Some(&own);
        if let Some((other, _)) = taken.iter().find(|other| is_it(other.1)) {
            return Err(format!("-{flag}-file would write over the {other}; name another file"));
        }
        // A batch has more inputs than the one that is known here.
        if own.is_file() && own.extension().is_some_and(|it| it == "ll" || it == "bc") {
            return Err(format!("-{flag}-file would write over a module; name another file"));
        }
        taken.push((role, file));
    }
    Ok(())
}

/// Such as `-`, a pipe or `/dev/null`.
fn is_special(path: &Path) -> bool {
    is_standard_stream(path) || path.exists() && !path.is_file()
}

/// What two names of one regular file have in common, whether or not it exists yet.
fn identity(path: &Path) -> Option<PathBuf> {
    path.canonicalize().or_else(|_| path::absolute(path)).ok().filter(|_| !is_special(path))
}

/// Applies `-stop-after`.
fn cut_short(command: Command, options: &mut Options) -> Result<(), String> {
    let Some((name, instance)) = options.inspection.stop_after else { return Ok(()) };
    let found = if back_end_passes().any(|pass| pass.name == name) {
        options.inspection.requests.stop_after = Some(name);
        let uses = usize::from(command != Command::Opt);
        if instance < uses { Ok(()) } else { Err(uses) }
    } else {
        options.passes.stop_after(name, instance)
    };
    if options.output.file_type == FileType::Object {
        options.output.file_type = FileType::Assembly;
    }
    found.map_err(|uses| match uses {
        0 => format!("-stop-after names {name}, which this command does not run"),
        _ => format!("-stop-after names use {instance} of {name}, but its last is {}", uses - 1),
    })
}
