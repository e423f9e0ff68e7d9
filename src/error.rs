//! Why a module was not compiled, in a form that outlives its source.

use std::fmt;

use crate::pipeline::{Cause, Failure};

/// Why a module was not compiled.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    location: Option<Location>,
}

/// Who can mend an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is not valid IR, or its assembly cannot be assembled.
    Invalid,
    /// The input or the options need something that stoac lacks. LLVM may compile it.
    Unsupported,
    /// The system did not provide something, such as a thread or a temporary file.
    System,
    /// A bug in stoac. Other modules can still be compiled.
    Internal,
}

/// A place in IR text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// Counts from 1.
    pub line: usize,
    /// Counts bytes, from 1.
    pub column: usize,
}

impl Location {
    pub(crate) fn new(source: &[u8], offset: usize) -> Self {
        let before = &source[..offset.min(source.len())];
        let start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        let line = 1 + memchr::memchr_iter(b'\n', before).count();
        Self { line, column: before.len() - start + 1 }
    }
}

impl Error {
    pub(crate) fn new(failure: &Failure, source: &[u8]) -> Self {
        let (kind, cause, offset) = match &failure.cause {
            Cause::Input(error) => {
                let kind = match error {
                    _ if error.is_unsupported() => ErrorKind::Unsupported,
                    _ if error.is_system() => ErrorKind::System,
                    _ => ErrorKind::Invalid,
                };
                (kind, error.message(), error.origin().offset())
            }
            Cause::Bug(message) => (ErrorKind::Internal, &**message, None),
        };
        let message = match &failure.global {
            Some(name) => format!("in {name}: {cause}"),
            None => cause.into(),
        };
        Self { kind, message, location: offset.map(|offset| Location::new(source, offset)) }
    }

    pub(crate) fn system(message: String) -> Self {
        Self { kind: ErrorKind::System, message, location: None }
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause, for people. Its wording may change, and it may quote the input.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The place in IR text. An error in bitcode has none, and its message names the function.
    pub fn location(&self) -> Option<Location> {
        self.location
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Location { line, column }) = self.location {
            write!(out, "{line}:{column}: ")?;
        }
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
