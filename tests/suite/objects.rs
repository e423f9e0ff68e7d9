//! What objects hold, and that assemblers make the same of our assembly text.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use object::read::elf::ElfFile64;
use object::{
    Object, ObjectComdat, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionFlags, SymbolKind, elf,
};
use tempfile::TempDir;

use crate::tools::{Target, optional, stoac, succeed};

type Symbols = BTreeMap<String, String>;

const FLAGS: [(elf::SectionFlags, char); 7] = [
    (elf::SHF_ALLOC, 'a'),
    (elf::SHF_WRITE, 'w'),
    (elf::SHF_EXECINSTR, 'x'),
    (elf::SHF_MERGE, 'M'),
    (elf::SHF_STRINGS, 'S'),
    (elf::SHF_TLS, 'T'),
    (elf::SHF_GNU_RETAIN, 'R'),
];

const KINDS: [(elf::SymbolType, &str); 5] = [
    (elf::STT_NOTYPE, "notype"),
    (elf::STT_OBJECT, "object"),
    (elf::STT_FUNC, "func"),
    (elf::STT_TLS, "tls"),
    (elf::STT_GNU_IFUNC, "gnu_ifunc"),
];

/// For each named symbol: its binding, type and visibility; its section, that section's flags and
/// group; and for a variable its size, its first bytes and its relocations.
fn symbols(path: &Path) -> Symbols {
    let bytes = fs::read(path).unwrap();
    let file = ElfFile64::<object::Endianness>::parse(&*bytes).unwrap();
    let name = |bytes: object::Result<&[u8]>| bytes.unwrap().escape_ascii().to_string();
    let groups: BTreeMap<_, _> = (file.comdats())
        .flat_map(|group| {
            group.sections().map(move |section| (section.0, name(group.name_bytes())))
        })
        .collect();
    let mut symbols = Symbols::new();
    for symbol in file.symbols() {
        let key = name(symbol.name_bytes());
        if matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File) || key.starts_with(".L")
        {
            continue;
        }
        let raw = symbol.elf_symbol();
        let binding = ["local", "global", "weak"][usize::from(raw.st_bind().0)];
        let kind = KINDS.iter().find(|kind| kind.0 == raw.st_type()).unwrap().1;
        let visibility = ["default", "", "hidden", "protected"][usize::from(raw.st_visibility().0)];
        let mut line = format!("{binding} {kind} {visibility}");
        let Some(section) = symbol.section_index().map(|it| file.section_by_index(it).unwrap())
        else {
            let place = if symbol.is_common() { "common" } else { "undefined" };
            symbols.insert(key, format!("{line} {place} {}", symbol.size()));
            continue;
        };
        let SectionFlags::Elf { sh_flags, .. } = section.flags() else { unreachable!() };
        let flags: String =
            FLAGS.iter().filter(|it| sh_flags.0 & it.0.0 != 0).map(|it| it.1).collect();
        write!(line, " {} {flags}", name(section.name_bytes())).unwrap();
        groups
            .get(&section.index().0)
            .iter()
            .for_each(|group| write!(line, " in {group}").unwrap());
        if symbol.kind() != SymbolKind::Text {
            let range = symbol.address()..symbol.address() + symbol.size();
            let data = section.data().unwrap().get(range.start as usize..range.end as usize);
            write!(line, " {}:", symbol.size()).unwrap();
            data.into_iter()
                .flatten()
                .take(16)
                .for_each(|byte| write!(line, "{byte:02x}").unwrap());
            for (offset, relocation) in section.relocations().filter(|it| range.contains(&it.0)) {
                let (RelocationTarget::Symbol(target), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                else {
                    unreachable!()
                };
                let target = file.symbol_by_index(target).unwrap();
                let (target, start) = match target.section_index().filter(|_| target.is_local()) {
                    Some(it) => {
                        (name(file.section_by_index(it).unwrap().name_bytes()), target.address())
                    }
                    None => (name(target.name_bytes()), 0),
                };
                let addend = relocation.addend() + start as i64;
                write!(line, " {}={}({target}{addend:+})", offset - range.start, r_type.0).unwrap();
            }
        }
        symbols.insert(key, line);
    }
    symbols
}

/// The symbols of the object, which GNU as and llvm-mc must give too.
fn compile(module: &str, flags: &[&str]) -> Symbols {
    compile_with(module, flags, None)
}

/// With an `objection`, llvm-mc must fail with that instead.
fn compile_with(module: &str, flags: &[&str], objection: Option<&str>) -> Symbols {
    let folder = TempDir::new().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("in.ll"), module).unwrap();
    for file_type in ["-filetype=obj", "-filetype=asm"] {
        succeed(stoac().args(["llc", file_type]).args(flags).arg(path("in.ll"))).unwrap();
    }
    let ours = symbols(&path("in.o"));
    let x86_64 = Target::runnable().into_iter().find(|target| target.name == "x86_64");
    let gnu = x86_64.map(|target| (target.cc(), ["-c", "-xassembler"], None));
    let llvm_flags = ["-filetype=obj", "-triple=x86_64-linux-gnu"];
    let llvm = optional("llvm-mc-22").map(|it| (it, llvm_flags, objection));
    for (mut assembler, flags, objection) in gnu.into_iter().chain(llvm) {
        let ran = succeed(assembler.args(flags).arg(path("in.s")).arg("-o").arg(path("theirs.o")));
        if let Some(objection) = objection {
            assert!(ran.unwrap_err().contains(objection));
            continue;
        }
        ran.unwrap();
        let theirs = symbols(&path("theirs.o"));
        for name in ours.keys().chain(theirs.keys()).filter(|&name| name != "_GLOBAL_OFFSET_TABLE_")
        {
            assert_eq!(ours.get(name), theirs.get(name), "{name}, from {assembler:?}");
        }
    }
    ours
}

/// Checks the lines `; name = description` of a file. A description of `none` forbids the symbol.
fn check(name: &str, flags: &[&str]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/objects").join(name);
    let module = fs::read_to_string(path).unwrap();
    let symbols = compile(&module, flags);
    let expected = module.lines().filter_map(|line| line.strip_prefix("; ")?.split_once(" = "));
    let found = |name| symbols.get(name).map_or("none", String::as_str);
    let wrong: Vec<_> = expected
        .filter(|&(name, line)| found(name) != line)
        .map(|it| (it.0, found(it.0)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn symbols_have_their_linkage_and_section() {
    check("symbols.ll", &[]);
}

#[test]
fn initializers_have_their_bytes_and_relocations() {
    check("initializers.ll", &[]);
}

#[test]
fn each_global_can_have_its_own_section() {
    check("sections.ll", &["-function-sections", "-data-sections"]);
}

#[test]
fn odd_names_survive_in_assembly_text() {
    check("names.ll", &[]);
}

#[test]
fn llvm_mc_refuses_the_names_that_only_gnu_as_gets_right() {
    for module in [
        r#"@"a,b" = weak global ptr @"a,b""#,
        r#"@a = global i8 1, section "quote\22 backslash\5C newline\0A""#,
        "$\"q\\22\" = comdat any\n@\"q\\22\" = linkonce_odr global i8 1, comdat, section \"s\"",
    ] {
        assert_eq!(compile_with(module, &[], Some("needs GNU as")).len(), 1);
    }
}

#[test]
fn only_an_object_holds_a_symbol_with_a_newline() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("in.ll");
    fs::write(&path, r#"@"a\0Ab" = global i8 1"#).unwrap();
    succeed(stoac().args(["llc", "-filetype=obj"]).arg(&path)).unwrap();
    assert!(symbols(&path.with_extension("o")).contains_key(r"a\nb"));
    let refusal = succeed(stoac().arg("llc").arg(&path)).unwrap_err();
    assert!(refusal.contains("a name that assembly text cannot hold"), "{refusal}");
}

#[test]
fn section_numbers_go_beyond_16_bits() {
    let count = 33_000;
    let variable = |n| format!("$v{n} = comdat any\n@v{n} = linkonce_odr global ptr @v0, comdat\n");
    let symbols = compile(&(0..count).map(variable).collect::<String>(), &[]);
    assert_eq!(symbols.len(), count);
    let last = "weak object default .data.v32999 aw in v32999 8:0000000000000000 0=1(v0+0)";
    assert_eq!(symbols["v32999"], last);
}
