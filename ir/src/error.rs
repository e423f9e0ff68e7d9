//! Faults of the input. A bug of the compiler is a panic instead.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A byte offset into IR text, or nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin(pub(crate) u32);

impl Origin {
    pub const UNKNOWN: Self = Self(0);

    #[inline]
    pub fn at(offset: usize) -> Self {
        Self(offset as u32 + 1)
    }

    pub fn offset(self) -> Option<usize> {
        (self.0 as usize).checked_sub(1)
    }
}

/// Starts the message of a refusal of valid input, so that it stays one when more is appended.
const UNSUPPORTED: &str = "unsupported: ";
/// Likewise, for a fault of the machine.
const SYSTEM: &str = "system failure: ";

/// Why a module is malformed or unsupported. Boxed, so that a `Result` stays small.
#[derive(Clone, Debug)]
pub struct Error(Box<(String, Origin)>);

impl Error {
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new((message.into(), Origin::UNKNOWN)))
    }

    /// Refuses valid input, naming what it needs.
    #[cold]
    pub fn unsupported(what: impl fmt::Display) -> Self {
        Self::new(format!("{UNSUPPORTED}{what}"))
    }

    /// For when the input may be fine, and the machine fails us.
    #[cold]
    pub fn system(what: impl fmt::Display) -> Self {
        Self::new(format!("{SYSTEM}{what}"))
    }

    /// Places the error, unless it already has a place.
    #[cold]
    pub fn at(mut self, origin: Origin) -> Self {
        if self.0.1 == Origin::UNKNOWN {
            self.0.1 = origin;
        }
        self
    }

    pub fn is_unsupported(&self) -> bool {
        self.message().starts_with(UNSUPPORTED)
    }

    pub fn is_system(&self) -> bool {
        self.message().starts_with(SYSTEM)
    }

    pub fn message(&self) -> &str {
        &self.0.0
    }

    pub fn origin(&self) -> Origin {
        self.0.1
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.message())
    }
}

impl std::error::Error for Error {}
