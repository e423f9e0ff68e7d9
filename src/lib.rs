//! A data-oriented compiler for LLVM IR.
//!
//! [`compile`] turns a module, as text or bitcode, into an object file in memory:
//!
//! ```
//! use stoac::{ErrorKind, Level, Options};
//!
//! let options = Options::new().level(Level::O2).triple("aarch64-linux-gnu");
//! let object = stoac::compile("define i32 @one() { ret i32 1 }", &options)?;
//! assert!(object.starts_with(b"\x7fELF"));
//!
//! let error = stoac::compile("define i32 @one() { ret i32 %x }", &options).unwrap_err();
//! assert_eq!(error.kind(), ErrorKind::Invalid);
//! assert_eq!(error.location().map(|at| (at.line, at.column)), Some((1, 29)));
//! # Ok::<(), stoac::Error>(())
//! ```
//!
//! The items on this page are the whole API. The `stoac-*` crates behind it have no stable one.

// `cli` is the program and `library` is the API. Each runs `pipeline` on a pool from `threads`.
mod cli;
mod error;
mod library;
mod pipeline;
mod threads;

// For `main.rs` alone. It is no part of the API.
#[doc(hidden)]
pub use cli::main;
pub use error::{Error, ErrorKind, Location};
pub use library::{Level, Options, compile};
