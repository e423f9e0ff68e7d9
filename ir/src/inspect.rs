//! Watches and steers the passes, for `-print-after`, `-opt-bisect-limit` and their like.
//!
//! An [`Inspector`] travels in the [`Profile`](crate::profile::Profile), and there is none unless a
//! flag asks for it. One that writes or numbers anything has the drivers take the definitions one
//! by one, in a fixed order, so that threads change nothing.

use std::fmt::Write;
use std::sync::Arc;

use crate::{GlobalId, Module};

/// Leaves room for a prefix and an extension in a file name of 255 bytes.
const MAX_STEM_BYTES: usize = 180;

/// A pass, as flags know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassInfo {
    pub name: &'static str,
    /// Whether the code is still right without it.
    pub is_optional: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct PassSet {
    pub all: bool,
    pub names: Vec<&'static str>,
}

impl PassSet {
    fn contains(&self, pass: &str) -> bool {
        self.all || self.names.contains(&pass)
    }
}

/// What an inspector is asked to do.
#[derive(Clone, Default, PartialEq)]
pub struct Requests {
    pub print_before: PassSet,
    pub print_after: PassSet,
    /// The functions to print and to draw. Empty for all.
    pub functions: Vec<Vec<u8>>,
    pub disabled: Vec<&'static str>,
    /// How many optional passes may run.
    pub bisect_limit: Option<u64>,
    /// A pass of the back end. A pipeline of IR passes is cut short instead.
    pub stop_after: Option<&'static str>,
    /// Of each function, as the IR passes leave it.
    pub draws_cfg: bool,
    pub draws_dag: bool,
    /// The pipeline has a pass that draws.
    pub takes_graphs: bool,
}

/// What a function looks like at some point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Ir,
    Dag,
    Machine,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GraphKind {
    Cfg,
    Dag,
}

#[derive(Clone)]
pub struct Graph {
    pub kind: GraphKind,
    /// The function's name, fit to be part of a file's.
    pub stem: String,
    pub text: String,
}

#[derive(Clone)]
pub struct Inspector {
    requests: Arc<Requests>,
    /// What the passes are working on.
    subject: Subject,
    /// How many optional passes have been met.
    numbered: u64,
    /// For standard error.
    pub log: String,
    pub graphs: Vec<Graph>,
    /// The functions as the last pass left them, if compiling stops early.
    pub remains: String,
}

#[derive(Clone, Default)]
struct Subject {
    title: String,
    stem: String,
    is_shown: bool,
}

/// How far an inspector had come.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    numbered: u64,
    log: usize,
    graphs: usize,
}

impl Inspector {
    pub fn new(requests: Arc<Requests>) -> Self {
        let (subject, numbered, log, graphs, remains) = Default::default();
        Self { requests, subject, numbered, log, graphs, remains }
    }

    pub fn requests(&self) -> &Arc<Requests> {
        &self.requests
    }

    /// Whether it does more than turn passes off by name.
    pub fn needs_order(&self) -> bool {
        *self.requests
            != Requests { disabled: self.requests.disabled.clone(), ..Requests::default() }
    }

    /// Makes a global the subject of the passes to come.
    pub fn enter(&mut self, module: &Module, id: GlobalId) {
        self.subject = Subject {
            title: one_line(&name_of(module, id)),
            stem: file_stem(&module.globals[id].name, id),
            is_shown: self.shows(module, id),
        };
    }

    pub fn enter_module(&mut self) {
        self.subject = Subject { title: "[module]".into(), stem: String::new(), is_shown: true };
    }

    /// Whether a function passes the filter.
    pub fn shows(&self, module: &Module, id: GlobalId) -> bool {
        let (wanted, name) = (&self.requests.functions, &*module.globals[id].name);
        wanted.is_empty() || wanted.iter().any(|it| it == name)
    }

    /// Whether an optional pass may run now. Each question takes the next number.
    pub fn allows(&mut self, pass: &str) -> bool {
        if self.requests.disabled.contains(&pass) {
            return false;
        }
        let Some(limit) = self.requests.bisect_limit else { return true };
        self.numbered += 1;
        let (number, title) = (self.numbered, &self.subject.title);
        let not = if number > limit { "NOT " } else { "" };
        _ = writeln!(self.log, "BISECT: {not}running pass ({number}) {pass} on {title}");
        number <= limit
    }

    pub fn before(&mut self, pass: &str, level: Level, dump: impl FnOnce(&Self) -> String) {
        if self.subject.is_shown && self.requests.print_before.contains(pass) {
            self.record("Before", pass, level, &dump(self));
        }
    }

    pub fn after(&mut self, pass: &str, level: Level, dump: impl FnOnce(&Self) -> String) {
        if self.subject.is_shown && self.requests.print_after.contains(pass) {
            self.record("After", pass, level, &dump(self));
        }
    }

    /// Whether the function goes no further than `pass`. It is then added to the remains.
    pub fn stops(&mut self, pass: &str, level: Level, dump: impl FnOnce(&Self) -> String) -> bool {
        let stops = self.requests.stop_after == Some(pass);
        if stops {
            self.remains += &self.framed(level, &dump(self));
        }
        stops
    }

    /// `draw` is given the graph's title.
    pub fn draw(&mut self, kind: GraphKind, draw: impl FnOnce(&str) -> String) {
        if self.subject.is_shown {
            let (stem, text) = (self.subject.stem.clone(), draw(&self.subject.title));
            self.graphs.push(Graph { kind, stem, text });
        }
    }

    /// The headings are those that tools look for in LLVM's dumps.
    fn record(&mut self, moment: &str, pass: &str, level: Level, dump: &str) {
        let (start, end) = if level == Level::Ir { (';', "") } else { ('#', ":") };
        let title = &self.subject.title;
        _ = writeln!(self.log, "{start} *** IR Dump {moment} {pass} on {title} ***{end}");
        self.log += &self.framed(level, dump);
    }

    fn framed(&self, level: Level, dump: &str) -> String {
        let [opening, closing] = match level {
            Level::Ir => return format!("{dump}\n"),
            Level::Dag => ["DAG"; 2],
            Level::Machine => ["Machine code", "machine code"],
        };
        let title = &self.subject.title;
        format!(
            "# {opening} for function {title}:\n{dump}# End {closing} for function {title}.\n\n"
        )
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.log += &other.log;
        self.graphs.extend_from_slice(&other.graphs);
    }

    pub(crate) fn progress(&self) -> Progress {
        Progress { numbered: self.numbered, log: self.log.len(), graphs: self.graphs.len() }
    }

    pub(crate) fn rewind(&mut self, to: Progress) {
        self.numbered = to.numbered;
        self.log.truncate(to.log);
        self.graphs.truncate(to.graphs);
    }
}

/// A global's name as text. A byte that is not UTF-8 is spelled as in IR, like `\FF`.
pub(crate) fn name_of(module: &Module, id: GlobalId) -> String {
    let mut text = String::new();
    for chunk in module.globals[id].name.utf8_chunks() {
        text += chunk.valid();
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\{byte:02X}"));
    }
    if text.is_empty() { format!("<unnamed {}>", id.0) } else { text }
}

/// Spells control characters as IR does.
pub(crate) fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() {
            true => character.to_string().bytes().for_each(|it| _ = write!(line, "\\{it:02X}")),
            false => line.push(character),
        }
    }
    line
}

/// No two globals of a module have the same stem, and none leads to another folder.
fn file_stem(name: &[u8], id: GlobalId) -> String {
    let mut stem = String::new();
    for &byte in name {
        match byte.is_ascii_alphanumeric() || b"_.-".contains(&byte) {
            true => stem.push(byte.into()),
            false => _ = write!(stem, "%{byte:02X}"),
        }
    }
    if stem.is_empty() || stem.len() > MAX_STEM_BYTES {
        stem.truncate(MAX_STEM_BYTES);
        _ = write!(stem, "+{}", id.0);
    }
    stem
}
