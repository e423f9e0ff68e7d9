//! The bytes of a module.
//!
//! They are usually a copy, which no other process can change or take away. A copy of a huge file
//! would be nearly half of the compile's memory, so that file is a [`Mapping`].

use std::io;
use std::ops::Deref;

use super::mapping::Mapping;

pub enum Content {
    Copied(Vec<u8>),
    Mapped(Mapping),
}

impl Content {
    /// Fails if the bytes may have changed since they were first seen.
    pub fn check(&self) -> io::Result<()> {
        match self {
            Self::Copied(_) => Ok(()),
            Self::Mapped(mapping) => mapping.check(),
        }
    }
}

impl Deref for Content {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Copied(bytes) => bytes,
            Self::Mapped(mapping) => mapping.bytes(),
        }
    }
}

impl AsRef<[u8]> for Content {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
