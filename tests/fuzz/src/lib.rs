//! What the two fuzz targets share.

use stoac::{ErrorKind, Level, Options};

const TRIPLES: [&str; 6] = [
    "x86_64-linux-gnu",
    "i686-linux-gnu",
    "aarch64-linux-gnu",
    "armv7-linux-gnueabi",
    "aarch64-w64-windows-gnu",
    "i386-apple-darwin",
];

/// Keeps inline assembly from the system's assembler, which is slow, and is not under test.
pub fn hide_assemblers() {
    // SAFETY: libFuzzer initializes a target before any thread is started.
    unsafe { std::env::set_var("PATH", "/dev/null") }
}

/// Whether the input has the magic number of bitcode, or that of its wrapper.
pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(b"BC\xc0\xde") || input.starts_with(b"\xde\xc0\x17\x0b")
}

/// Compiles as `llc -O0`, `llc -O2` and `build -O2` do, and panics on a bug of the compiler.
///
/// The length picks the target, so that an input is a plain module, which `stoac` can be run on.
pub fn compile(input: &[u8]) {
    let triple = TRIPLES[input.len() % TRIPLES.len()];
    for (level, optimize_ir) in [(Level::O0, false), (Level::O2, false), (Level::O2, true)] {
        let options = Options::new().threads(1).triple(triple).level(level);
        let Err(error) = stoac::compile(input, &options.optimize_ir(optimize_ir)) else { continue };
        assert!(error.kind() != ErrorKind::Internal, "{error}");
        if error.kind() == ErrorKind::Invalid {
            return;
        }
    }
}
