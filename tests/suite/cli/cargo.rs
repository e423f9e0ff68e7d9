//! `stoac cargo`, on a project with every kind of target.

use super::{Folder, MODULE, assert_has};
use crate::tools::optional;

const CARGO: &str = "unset CARGO_TARGET_DIR; cd 'a project' && \"$STOAC\" cargo";

const PROJECT: &[(&str, &str)] = &[
    (
        "Cargo.toml",
        "[package]\nname = 'shapes'\nedition = '2024'
        [lib]\ncrate-type = ['lib', 'staticlib']
        [dependencies]\nseven = { path = 'seven' }
        [profile.release]\nlto = true
        [workspace]",
    ),
    (
        ".cargo/config.toml",
        "[build]\nrustflags = '--cfg own_flag'\nrustdocflags = '--cfg own_flag'",
    ),
    ("build.rs", "fn main() { println!(\"cargo::rustc-env=SIDES=4\") }"),
    ("seven/Cargo.toml", "[package]\nname = 'seven'\nedition = '2024'\n[lib]\nproc-macro = true"),
    (
        "seven/src/lib.rs",
        "use proc_macro::TokenStream;
        #[proc_macro] pub fn seven(_: TokenStream) -> TokenStream { \"7\".parse().unwrap() }",
    ),
    (
        "src/lib.rs",
        "/// ```
        /// assert_eq!(shapes::around(1), 28);
        /// ```
        #[cfg(own_flag)] #[unsafe(no_mangle)] #[inline(never)]
        pub extern \"C\" fn around(size: u32) -> u32 {
            env!(\"SIDES\").parse::<u32>().unwrap() * seven::seven!() * size
        }
        #[test] #[should_panic] fn unwinds() { vec![1][around(1) as usize]; }",
    ),
    (
        "src/main.rs",
        "fn main() { print!(\"{} {:?}\", shapes::around(2), std::env::args().nth(1)) }",
    ),
];

fn project(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new(MODULE);
    files.iter().for_each(|(name, content)| folder.write(&format!("a project/{name}"), content));
    folder
}

#[test]
fn build_test_and_run() {
    let folder = project(PROJECT);
    let tested =
        folder.shell(&format!("STOAC_FLAGS=-stats; export STOAC_FLAGS; {CARGO} test 2>&1"));
    assert_has(&tested, "test unwinds - should panic ... ok");
    assert_has(&tested, "around (line 1) ... ok");
    assert_has(&tested, "Number of machine instructions encoded");

    let run = format!("{CARGO} run --release -- --target-dir 2>&1");
    assert!(folder.shell(&run).ends_with("56 Some(\"--target-dir\")"));
    assert!(!folder.shell(&run).contains("Compiling"));
    assert_eq!(folder.shell("ls 'a project/target'"), "CACHEDIR.TAG\nstoac\n");

    folder.write("user.c", "int around(int); int main() { return around(1) != 28; }");
    folder.shell("cc user.c 'a project/target/stoac/release/libshapes.a' && ./a.out");
    // LLVM's back end would have signed the object.
    folder.shell("ar x 'a project/target/stoac/release/libshapes.rlib'");
    let objects = Vec::from_iter(folder.names().into_iter().filter(|it| it.ends_with(".rcgu.o")));
    assert!(!objects.is_empty());
    for object in objects.iter().map(|name| folder.read(name)) {
        assert!(object.starts_with(b"\x7fELF"));
        assert!(memchr::memmem::find(&object, b"rustc version").is_none());
    }
}

#[test]
fn the_fallback_is_off_until_asked_for_and_says_so() {
    let folder = project(&[
        ("Cargo.toml", "[package]\nname = 'large'\nedition = '2024'\n[workspace]"),
        (".cargo/config.toml", "build.rustflags = ['-Ccode-model=large']"),
        ("src/main.rs", "fn main() { print!(\"ran\") }"),
    ]);
    let refusal = folder.shell(&format!("{CARGO} run 2>&1; test $? = 101"));
    assert_has(&refusal, "unsupported: a code model");
    assert_has(&refusal, "STOAC_FALLBACK=1");

    let Some(_) = optional("clang-22") else { return };
    let settings = "export STOAC_FALLBACK=1 STOAC_CLANG=clang-22";
    let ran = folder.shell(&format!("{settings}; {CARGO} run 2>&1"));
    assert_has(&ran, "falling back to LLVM");
    assert!(ran.ends_with("ran"));
    assert_has(&folder.shell(&format!("{CARGO} run 2>&1; test $? = 101")), "unsupported: ");
}

#[test]
fn a_relative_cache_is_one_folder_for_all_packages() {
    let folder = project(&[
        ("Cargo.toml", "[package]\nname = 'a'\n[dependencies]\nb.path = '../b'\n[workspace]"),
        ("src/lib.rs", ""),
        ("../b/Cargo.toml", "[package]\nname = 'b'"),
        ("../b/src/lib.rs", "pub static B: u8 = 1;"),
    ]);
    folder.shell(&format!("export STOAC_CACHE_DIR=cache; {CARGO} build"));
    assert!(folder.path("a project/cache").exists() && !folder.path("b/cache").exists());
}
