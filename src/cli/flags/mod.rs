//! The commands and their flags. Tables drive both parsing and `--help`.
//!
//! Spelling follows LLVM's tools: one dash or two, `-flag=value` or `-flag value`, and
//! `-switch=false`. The last use of a flag wins.

mod help;
mod inspect;
mod running;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use stoac_targets::Syntax;

use crate::pipeline::{self, FileType, Pipeline, Relocation};
pub use running::{BatchFlags, byte_count};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Command {
    Llc,
    #[default]
    Build,
    Opt,
}

impl Command {
    pub fn name(self) -> &'static str {
        match self {
            Self::Llc => "llc",
            Self::Build => "build",
            Self::Opt => "opt",
        }
    }
}

/// What the command line asks for.
pub enum Request {
    Print(String),
    Run(Box<Arguments>),
}

#[derive(Default)]
pub struct Arguments {
    pub command: Command,
    /// Outside a batch there is at most one, and none or `-` is standard input.
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    /// 0 leaves the choice to the program.
    pub threads: usize,
    pub cache_dir: Option<PathBuf>,
    pub cache_size: Option<u64>,
    pub batch: BatchFlags,
    pub text: bool,
    pub disable_output: bool,
    pub options: pipeline::Options,
    /// Each use of a flag that could change the output, as `-name=value`. The cache's key is made
    /// of these, so a new flag is in it unless it is in [`running::FLAGS`].
    pub settings: Vec<OsString>,
    /// Whether a flag looks at the compiler's work, which a cache would skip.
    pub inspects: bool,
    level: u8,
    pass_lists: Vec<String>,
    help: bool,
    version: bool,
}

type Setter = fn(&mut Arguments, &OsStr) -> Result<(), String>;

enum Form {
    Switch(fn(&mut Arguments, bool)),
    /// Takes a value, which the help calls by this name.
    Value(&'static str, Setter),
    /// Takes a value, which may also follow the name directly, as in `-O2`.
    Joined(&'static str, Setter),
}

struct Flag {
    name: &'static str,
    commands: &'static [Command],
    help: &'static str,
    form: Form,
}

const ALL: &[Command] = &[Command::Llc, Command::Build, Command::Opt];
const BACK_END: &[Command] = &[Command::Llc, Command::Build];
const OPTIMIZER: &[Command] = &[Command::Build, Command::Opt];
const LLC: &[Command] = &[Command::Llc];
const OPT: &[Command] = &[Command::Opt];

const FLAGS: &[Flag] = &[
    Flag {
        name: "O",
        commands: ALL,
        help: "Optimisation level, 0 to 3, s or z (default 2, but 0 for opt)",
        form: Form::Joined("N", |to, value| {
            let levels = [("0", 0), ("1", 1), ("2", 2), ("3", 3), ("s", 1), ("z", 1)];
            set(&mut to.level, choice(value, &levels)?)
        }),
    },
    Flag {
        name: "passes",
        commands: OPT,
        help: "Run these passes, before those of -O; -PASS adds one",
        form: Form::Value("A,B", |to, value| {
            to.pass_lists.push(text(value)?);
            Ok(())
        }),
    },
    Flag {
        name: "verify-each",
        commands: OPTIMIZER,
        help: "Verify each function after each pass",
        form: Form::Switch(|to, on| to.options.verify_each = on),
    },
    Flag {
        name: "filetype",
        commands: BACK_END,
        help: "Assembly text, an object file, or nothing",
        form: Form::Value("asm|obj|null", |to, value| {
            let types =
                [("asm", FileType::Assembly), ("obj", FileType::Object), ("null", FileType::Null)];
            set(&mut to.options.output.file_type, choice(value, &types)?)
        }),
    },
    Flag {
        name: "x86-asm-syntax",
        commands: BACK_END,
        help: "The syntax of x86 assembly text (default att)",
        form: Form::Value("att|intel", |to, value| {
            let syntaxes = [("att", Syntax::Usual), ("intel", Syntax::Intel)];
            set(&mut to.options.output.syntax, choice(value, &syntaxes)?)
        }),
    },
    Flag {
        name: "mtriple",
        commands: ALL,
        help: "Use this target triple, not the module's",
        form: Form::Value("TRIPLE", |to, value| set(&mut to.options.triple, Some(text(value)?))),
    },
    Flag {
        name: "march",
        commands: BACK_END,
        help: "Replace the triple's architecture",
        form: Form::Value("ARCH", |to, value| set(&mut to.options.arch, Some(text(value)?))),
    },
    Flag {
        name: "mcpu",
        commands: BACK_END,
        help: "The processor, for functions that name none",
        form: Form::Value("CPU", |to, value| set(&mut to.options.cpu, text(value)?)),
    },
    Flag {
        name: "mattr",
        commands: BACK_END,
        help: "Turn processor features on or off; may be repeated",
        form: Form::Value("+A,-B", |to, value| {
            to.options.features.push(text(value)?);
            Ok(())
        }),
    },
    Flag {
        name: "relocation-model",
        commands: BACK_END,
        help: "Code for a fixed address, or for any (default pic)",
        form: Form::Value("static|pic", |to, value| {
            let (fixed, anywhere) = (Relocation::Static, Relocation::Pic);
            let models = [("static", fixed), ("pic", anywhere), ("dynamic-no-pic", anywhere)];
            set(&mut to.options.output.relocation, Some(choice(value, &models)?))
        }),
    },
    Flag {
        name: "function-sections",
        commands: BACK_END,
        help: "Give each function its own section",
        form: Form::Switch(|to, on| to.options.output.function_sections = on),
    },
    Flag {
        name: "data-sections",
        commands: BACK_END,
        help: "Give each variable its own section",
        form: Form::Switch(|to, on| to.options.output.data_sections = on),
    },
    Flag {
        name: "combiner-alias-analysis",
        commands: BACK_END,
        help: "Reorder memory accesses that cannot overlap (default on)",
        form: Form::Switch(|to, on| to.options.alias_analysis = on),
    },
    Flag {
        name: "verify-machineinstrs",
        commands: BACK_END,
        help: "Check the machine code and its register allocation",
        form: Form::Switch(|to, on| to.options.verify_machine_code = on),
    },
    Flag {
        name: "S",
        commands: OPT,
        help: "Write IR as text",
        form: Form::Switch(|to, on| to.text = on),
    },
    Flag {
        name: "disable-output",
        commands: OPT,
        help: "Write nothing",
        form: Form::Switch(|to, on| to.disable_output = on),
    },
    Flag {
        name: "asm-verbose",
        commands: LLC,
        help: "Accepted for llc's sake; it has no effect",
        form: Form::Switch(|_, _| ()),
    },
    Flag {
        name: "fast-isel",
        commands: LLC,
        help: "Accepted for llc's sake; it has no effect",
        form: Form::Switch(|_, _| ()),
    },
    Flag {
        name: "code-model",
        commands: LLC,
        help: "The only code model",
        form: Form::Value("small", |_, value| choice(value, &[("small", ())])),
    },
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Compiling,
    Running,
    Inspecting,
}

fn flags() -> impl Iterator<Item = (Role, &'static Flag)> {
    let tables = [
        (Role::Compiling, FLAGS),
        (Role::Running, running::FLAGS),
        (Role::Inspecting, inspect::FLAGS),
    ];
    tables.into_iter().flat_map(|(role, table)| table.iter().map(move |flag| (role, flag)))
}

fn set<T>(field: &mut T, value: T) -> Result<(), String> {
    *field = value;
    Ok(())
}

fn text(value: &OsStr) -> Result<String, String> {
    value.to_str().map(String::from).ok_or_else(|| "UTF-8 text".into())
}

fn number(value: &OsStr, most: usize) -> Result<usize, String> {
    let number = value.to_str().and_then(|digits| digits.parse().ok());
    number.filter(|&number| number <= most).ok_or_else(|| format!("a number from 0 to {most}"))
}

fn choice<T: Copy>(value: &OsStr, choices: &[(&str, T)]) -> Result<T, String> {
    choices.iter().find(|choice| choice.0 == value).map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        format!("one of {}", names.join(", "))
    })
}

fn truth(value: &OsStr) -> Result<bool, String> {
    let truths = [("true", true), ("false", false), ("1", true), ("0", false)];
    choice(&value.to_ascii_lowercase(), &truths)
}

/// Finds the flag that a word names, and the value that the word includes.
fn find_flag(word: &[u8]) -> Option<(Role, &'static Flag, Option<&OsStr>)> {
    let word = word.strip_prefix(b"--").unwrap_or(&word[1..]);
    let word = if word == b"h" { b"help" } else { word };
    flags().find_map(|(role, flag)| match word.strip_prefix(flag.name.as_bytes())? {
        [] => Some((role, flag, None)),
        [b'=', value @ ..] => Some((role, flag, Some(OsStr::from_bytes(value)))),
        value @ ([_] | [b'0'..=b'9', ..]) if matches!(flag.form, Form::Joined(..)) => {
            Some((role, flag, Some(OsStr::from_bytes(value))))
        }
        _ => None,
    })
}

/// The pass that a word such as `-mem2reg` names.
fn legacy_pass(word: &OsStr) -> Option<&str> {
    let name = word.to_str()?.strip_prefix('-')?;
    Some(name.strip_prefix('-').unwrap_or(name)).filter(|name| Pipeline::knows(name))
}

/// Reads the words that follow the command's name.
pub fn parse(
    command: Command,
    mut words: impl Iterator<Item = OsString>,
) -> Result<Request, String> {
    let name = command.name();
    let level = if command == Command::Opt { 0 } else { 2 };
    let mut arguments = Arguments { command, level, ..Arguments::default() };
    if command == Command::Llc {
        arguments.options.output.file_type = FileType::Assembly;
    }
    let mut inputs = Vec::new();
    while let Some(word) = words.next() {
        match word.as_bytes() {
            b"--" => inputs.extend(words.by_ref()),
            _ if command == Command::Opt
                && let Some(pass) = legacy_pass(&word) =>
            {
                arguments.pass_lists.push(pass.into());
            }
            bytes @ [b'-', _, ..] => {
                let (role, flag, value) = find_flag(bytes)
                    .filter(|(_, flag, _)| flag.commands.contains(&command))
                    .ok_or_else(|| format!("unknown flag {word:?}; see `stoac {name} --help`"))?;
                let value = flag.apply(&mut arguments, value, &mut words)?;
                arguments.inspects |= role == Role::Inspecting;
                if role != Role::Running {
                    let setting = [format!("-{}=", flag.name).into(), value];
                    arguments.settings.push(OsString::from_iter(setting));
                }
            }
            _ => inputs.push(word),
        }
    }

    if arguments.help {
        return Ok(Request::Print(help::help(command)));
    }
    if arguments.version {
        return Ok(Request::Print(help::version(command)));
    }
    arguments.inputs = inputs.into_iter().map(PathBuf::from).collect();
    running::check(&arguments)?;
    let Arguments { options, level, pass_lists, .. } = &mut arguments;
    options.optimize = *level > 0;
    for list in pass_lists {
        options.passes.add(list).map_err(|error| error.to_string())?;
    }
    if command != Command::Llc {
        options.passes.add_level(*level);
    }
    let Arguments { options, inputs, output, .. } = &mut arguments;
    inspect::settle(options, command, inputs.first().map(PathBuf::as_path), output.as_deref())?;
    arguments.inspects |= arguments.options.is_inspected();
    Ok(Request::Run(Box::new(arguments)))
}

impl Flag {
    /// Returns the value, wherever it came from.
    fn apply(
        &self,
        arguments: &mut Arguments,
        value: Option<&OsStr>,
        rest: &mut impl Iterator<Item = OsString>,
    ) -> Result<OsString, String> {
        let name = self.name;
        let wrong = |value: &OsStr, wanted| format!("-{name} takes {wanted}, not {value:?}");
        match self.form {
            Form::Switch(switch) => {
                let value = value.unwrap_or("true".as_ref());
                switch(arguments, truth(value).map_err(|wanted| wrong(value, wanted))?);
                Ok(value.into())
            }
            Form::Value(_, setter) | Form::Joined(_, setter) => {
                let value = value.map(OsString::from).or_else(|| rest.next());
                let value = value.ok_or_else(|| format!("-{name} needs a value"))?;
                setter(arguments, &value).map_err(|wanted| wrong(&value, wanted))?;
                Ok(value)
            }
        }
    }
}
