//! Names the cause when a file is not plain IR text.

use super::cursor::{Cursor, error_at};
use crate::{Error, Result};

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"\x7fELF", "an ELF object file or program"),
    (b"\xcf\xfa\xed\xfe", "a Mach-O object file or program"),
    (b"\xce\xfa\xed\xfe", "a Mach-O object file or program"),
    (b"\xca\xfe\xba\xbe", "a universal Mach-O file"),
    (b"\x64\x86", "a COFF object file"),
    (b"\x64\xaa", "a COFF object file"),
    (b"\x4c\x01", "a COFF object file"),
    (b"MZ", "a Windows program"),
    (b"\0asm", "a WebAssembly module"),
    (b"!<arch>\n", "an archive of object files"),
    (b"!<thin>\n", "an archive of object files"),
    (b"rust\0", "a Rust metadata file"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"\xfd7zXZ\0", "an xz archive"),
    (b"\x28\xb5\x2f\xfd", "a zstd archive"),
    (b"BZh", "a bzip2 archive"),
    (b"PK\x03\x04", "a zip archive"),
];

const PATCH: &str = "this looks like a patch; apply it, or remove the '+' and '-' marks";
const PATCH_STARTS: &[&str] = &["+", "-", "@@ ", "diff ", "Index: ", "From ", "commit "];
/// What follows the mark on a changed line, and cannot follow a number's sign.
const MARKED_STARTS: &[&str] = &[" ", "\t", "@", "%", "!", "}", "define ", "declare "];
/// Preprocessor lines, comments, and the words that open a file of C, C++ or Rust.
const SOURCE_STARTS: &str = "# // auto bool char class const double enum extern float fn impl \
    inline int long mod namespace pub short signed size_t static struct template trait typedef \
    uint union unsigned use using void volatile";
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();

/// Refuses a file that is not text in an encoding that the reader knows.
pub fn check_encoding(text: &[u8]) -> Result<()> {
    if let Some((_, what)) = SIGNATURES.iter().find(|known| text.starts_with(known.0)) {
        return Err(Error::new(format!("this is {what}, not LLVM IR")));
    }
    match text {
        [0xff, 0xfe, 0, 0, ..]
        | [0, 0, 0xfe, 0xff, ..]
        | [1..=127, 0, 0, 0, 1..=127, 0, 0, 0, ..] => {
            Err(Error::new("this file is in UTF-32; save it as UTF-8"))
        }
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [1..=127, 0, 1..=127, 0, ..]
        | [0, 1..=127, 0, 1..=127, ..] => {
            Err(Error::new("this file is in UTF-16; save it as UTF-8"))
        }
        _ => Ok(()),
    }
}

/// Replaces an error in the outline of `file` with its likely cause, if the text shows one.
#[cold]
pub fn explain(file: Cursor<'_>, error: Error) -> Error {
    let Some(at) = unexpected_token(file, &error) else { return patch_mark(file).unwrap_or(error) };
    let kind = (at.pos == file.pos).then(|| kind_of_file(at)).flatten();
    match kind.or_else(|| paste_mark(at)) {
        Some(cause) => at.error(cause),
        None => patch_mark(file).unwrap_or(error),
    }
}

/// The same for an error in `body`, where a line may start with a number that is a label.
#[cold]
pub fn explain_in_body(body: Cursor<'_>, error: Error) -> Error {
    let at = unexpected_token(body, &error).filter(|at| !at.at_label());
    let pasted = at.and_then(|at| Some(at.error(paste_mark(at)?)));
    pasted.or_else(|| patch_mark(body)).unwrap_or(error)
}

/// What to add to the error for a string whose length is not that of its type.
#[cold]
pub fn why_longer(string: &[u8]) -> &'static str {
    if memchr::memmem::find(string, NO_BREAK_SPACE).is_some() {
        "; it holds a no-break space, which takes two"
    } else if memchr::memmem::find(string, b"\r\n").is_some() {
        "; it holds a CRLF line end, which takes two"
    } else {
        ""
    }
}

fn unexpected_token<'a>(within: Cursor<'a>, error: &Error) -> Option<Cursor<'a>> {
    let at = Cursor { pos: error.origin().offset()?, ..within };
    (error.message().starts_with("expected") && !at.at_end()).then_some(at)
}

fn starts_with(text: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start.as_bytes()))
}

/// What a file is that starts with this token.
fn kind_of_file(first: Cursor<'_>) -> Option<&'static str> {
    let text = first.rest();
    Some(match text {
        [b'.', b'a'..=b'z', ..] => "this looks like assembly, not LLVM IR",
        [b'<', b'!' | b'h', ..] => "this looks like a web page, not LLVM IR; save the raw file",
        _ if SOURCE_STARTS.split(' ').any(|start| text.starts_with(start.as_bytes())) => {
            "this looks like source code, not LLVM IR; 'clang -S -emit-llvm' makes IR from C and C++"
        }
        _ if text.iter().take(256).any(|&byte| byte == 0) => {
            "this is a binary file, and not LLVM bitcode"
        }
        _ => return None,
    })
}

/// What copying and pasting has left at this token.
fn paste_mark(at: Cursor<'_>) -> Option<&'static str> {
    let text = at.rest();
    Some(match text {
        _ if starts_with(text, &["\u{201c}", "\u{201d}"]) => {
            "this is a typographic quote; use a plain one"
        }
        _ if !at.starts_line() => return None,
        [b'0'..=b'9', ..] => "this line starts with a line number; remove the line numbers",
        _ if starts_with(text, PATCH_STARTS) => PATCH,
        _ if text.starts_with(b"```") => "this is a Markdown code fence; remove it",
        _ if text.starts_with(b"<<<<<<< ") => "this is a merge conflict; resolve it",
        _ => return None,
    })
}

/// The first changed line of a patch that has no header. Such lines also cause errors elsewhere,
/// as when a line and its replacement define one name.
fn patch_mark(within: Cursor<'_>) -> Option<Error> {
    let marks = [b"\n+", b"\n-"].into_iter().flat_map(|mark| within.find_text(mark));
    let first = marks.filter(|&pos| starts_with(&within.text[pos + 2..], MARKED_STARTS)).min()?;
    Some(error_at(first + 1, PATCH))
}
