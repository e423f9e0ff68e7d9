//! What is decided for a whole module before its functions are compiled.

use stoac_ir::hash::HashSet;
use stoac_ir::machine::MachineFunction;
use stoac_ir::profile::Profile;
use stoac_ir::{
    ComdatKind, Error, Function, Global, GlobalId, GlobalKind, Linkage, MetaValue, Module, Name,
    Result, Value, Visibility,
};
use stoac_isel::Relocation;

use crate::debug::{self, Debug};
use crate::piece::{Class, Group, Piece, Placement, Ref};
use crate::restrictions::Restrictions;
use crate::symbols::Symbols;
use crate::target::{Arch, Format};
use crate::{Syntax, Target, assembly, code, coff, data, elf, function, inline, macho, unwind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileType {
    #[default]
    Object,
    Assembly,
    /// Everything is compiled and encoded, and the file is empty.
    Null,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct OutputOptions {
    pub file_type: FileType,
    /// `-relocation-model`: `Static` or `Pic`. The module's flags decide the rest.
    pub relocation: Option<Relocation>,
    pub function_sections: bool,
    pub data_sections: bool,
    /// Of assembly text for x86.
    pub syntax: Syntax,
}

/// A worker's memory, reused from one piece to the next.
#[derive(Default)]
pub struct Scratch {
    pub(crate) code: code::Scratch,
}

/// Turns the globals of one module into pieces, on any thread, and the pieces into a file.
pub struct Plan<'a> {
    pub(crate) module: &'a Module,
    pub(crate) target: &'a Target,
    pub(crate) symbols: Symbols<'a>,
    pub(crate) debug: Option<Debug>,
    options: OutputOptions,
    relocation: Relocation,
    /// The members of `llvm.used`.
    retained: HashSet<GlobalId>,
    pub(crate) restrictions: Restrictions<'a>,
    /// Attachments that change what the linker does with a section.
    linker_tags: [Name; 2],
}

/// The value of the module flag "Code Model" for programs within 2 GiB.
const SMALL_CODE_MODEL: u64 = 1;

/// Module flags that ask, unless they are 0, for something that the code would silently lack.
const REFUSED_FLAGS: &[&str] = &[
    "NumRegisterParameters",
    "branch-target-enforcement",
    "cf-protection-branch",
    "cf-protection-return",
    "cfguard",
    "function_return_thunk_extern",
    "guarded-control-stack",
    "kcfi",
    "override-stack-alignment",
    "sign-return-address",
    "stack-protector-guard",
    "stack-protector-guard-offset",
    "stack-protector-guard-reg",
    "stack-protector-guard-symbol",
];

impl<'a> Plan<'a> {
    pub fn new(module: &'a Module, target: &'a Target, options: OutputOptions) -> Result<Self> {
        if module.int_flag("Code Model")?.is_some_and(|model| model != SMALL_CODE_MODEL) {
            return Err(Error::unsupported("a code model other than the small one"));
        }
        for flag in REFUSED_FLAGS {
            if module.flag(flag)?.is_some() && module.int_flag(flag)? != Some(0) {
                return Err(Error::unsupported(format_args!("the module flag '{flag}'")));
            }
        }
        let executable = module.int_flag("PIE Level")?.is_some_and(|level| level != 0);
        let relocation = match options.relocation {
            None | Some(Relocation::Pic) if executable => Relocation::Pie,
            given => given.unwrap_or(Relocation::Pic),
        };
        let is_text = options.file_type == FileType::Assembly;
        Ok(Self {
            module,
            target,
            symbols: Symbols::new(module, target.symbol_prefix())?,
            debug: Debug::new(module, target.pointer_size(), is_text)?,
            options,
            relocation,
            retained: data::retained(module)?,
            restrictions: Restrictions::new(module, target),
            linker_tags: [module.names.intern(b"associated"), module.names.intern(b"exclude")],
        })
    }

    /// What instruction selection must be given.
    pub fn relocation(&self) -> Relocation {
        self.relocation
    }

    /// Before a function is selected without optimisation: makes sure that a debugger can find
    /// all its variables. Blocks and edges stay as they are.
    pub fn keep_variables(&self, function: &mut Function) -> Result<()> {
        if self.debug.is_some() { debug::keep_addresses(self.module, function) } else { Ok(()) }
    }

    /// Encodes a function whose frame and block layout are final.
    pub fn function(
        &self,
        function: &Function,
        machine: &mut MachineFunction,
        scratch: &mut Scratch,
        profile: &mut Profile,
    ) -> Result<Piece> {
        self.restrictions.check_function(function, machine)?;
        self.piece(function.id, || match machine.assemblies.is_empty() {
            true => function::encode(self, function, machine, scratch, profile),
            false => function::encode_with_assembly(self, function, machine, scratch, profile),
        })
    }

    /// Encodes a variable, an alias or an ifunc that [is emitted](Global::is_emitted),
    /// `llvm.used` and the like included. Its verified `definition` is in `constants`.
    pub fn global(&self, id: GlobalId, constants: &Function, definition: Value) -> Result<Piece> {
        self.piece(id, || data::encode(self, id, constants, definition))
    }

    /// The file, from the pieces of all emitted globals in source order. Runs on the current
    /// thread pool. `None` for an object whose assembly is more than bytes to splice in: the module
    /// must then be compiled to text, for [`Target::assemble`].
    pub fn finish(&self, mut pieces: Vec<Piece>) -> Result<Option<Vec<u8>>> {
        if self.needs_text() || !inline::splice(self, &mut pieces)? {
            return Ok(None);
        }
        if let Some(debug) = &self.debug {
            debug.finish(self, &mut pieces)?;
        }
        pieces.insert(0, unwind::shared_piece(self, &pieces));
        match (self.options.file_type, self.target.format()) {
            (FileType::Null, _) => Ok(Vec::new()),
            (FileType::Assembly, Format::Coff) => coff::text::write(self, pieces),
            (FileType::Object, Format::Coff) => coff::write(self, pieces),
            (FileType::Assembly, Format::MachO) => macho::text::write(self, pieces),
            (FileType::Object, Format::MachO) => macho::write(self, pieces),
            (FileType::Assembly, Format::Elf) => assembly::write(self, &pieces),
            (FileType::Object, Format::Elf) => elf::write(self, pieces),
        }
        .map(Some)
    }

    /// Whether it is known from the start that [`Plan::finish`] will give no file.
    pub fn needs_text(&self) -> bool {
        self.is_object() && !self.module.assembly.trim_ascii().is_empty()
    }

    fn piece(&self, id: GlobalId, encode: impl FnOnce() -> Result<Piece>) -> Result<Piece> {
        let global = &self.module.globals[id];
        let piece = match self.unsupported_property(global) {
            Some(what) => Err(Error::unsupported(format!("{what} on {}", global.display_name()))),
            None => encode(),
        };
        piece.map_err(|error| error.at(global.origin))
    }

    fn unsupported_property(&self, global: &Global) -> Option<&'static str> {
        let rare = global.rare.as_deref();
        let selection = self.module.comdat(global.comdat).map(|comdat| comdat.kind);
        let found = [
            (rare.is_some_and(|it| it.prefix.is_some()), "prefix data"),
            (rare.is_some_and(|it| it.prologue.is_some()), "prologue data"),
            (rare.is_some_and(|it| it.partition.is_some()), "a partition"),
            (
                rare.is_some_and(|it| {
                    it.code_model.is_some() && self.module.names[it.code_model] != *b"small"
                }),
                "a code model other than the small one",
            ),
            (
                global.tags.iter().any(|tag| self.linker_tags.contains(&tag.kind)),
                "!associated or !exclude",
            ),
            (
                !matches!(selection, None | Some(ComdatKind::Any | ComdatKind::NoDeduplicate)),
                "a comdat that is selected by size or content",
            ),
        ];
        found.iter().find(|it| it.0).map(|it| it.1)
    }

    /// The name of the file that the module was made from, without its directory.
    pub(crate) fn source_name(&self) -> &[u8] {
        let path = self.module.source_filename.as_deref().unwrap_or(b"<stdin>");
        path.rsplit(|&byte| byte == b'/' || byte == 0).next().unwrap_or_default()
    }

    /// The words of `!llvm.linker.options`.
    pub(crate) fn linker_options(&self) -> Result<Vec<&'a [u8]>> {
        let mut words = Vec::new();
        for &option in self.module.metadata.named("llvm.linker.options") {
            for word in self.module.node(option)?.values() {
                let MetaValue::String(word) = word else {
                    return Err(Error::new("a linker option that is no string"));
                };
                words.push(&**word);
            }
        }
        Ok(words)
    }

    pub(crate) fn is_text(&self) -> bool {
        self.options.file_type == FileType::Assembly
    }

    /// What the code of functions is written in.
    pub(crate) fn syntax(&self) -> Syntax {
        let has_choice = self.is_text() && matches!(self.target.arch(), Arch::X86_64 | Arch::I386);
        if has_choice { self.options.syntax } else { Syntax::Usual }
    }

    pub(crate) fn is_object(&self) -> bool {
        self.options.file_type == FileType::Object
    }

    /// Where a global goes, given what it holds and the section that it asks for.
    pub(crate) fn placement(&self, id: GlobalId, class: Class, name: Name) -> Placement {
        let apart = match class {
            Class::Common => return class.into(),
            Class::Code => self.options.function_sections,
            Class::Strings { .. } | Class::Literals { .. } => false,
            _ => self.options.data_sections,
        };
        let (group, retained) = (self.group(id), self.retained.contains(&id));
        let owned = name.is_none() && (apart || retained || group.is_some());
        Placement { class, name, owner: if owned { id } else { GlobalId::NONE }, group, retained }
    }

    /// Where a table goes that must be dropped with its function.
    pub(crate) fn placement_beside(&self, function: GlobalId, class: Class) -> Placement {
        let group = self.group(function);
        let owned = self.options.function_sections || group.is_some();
        Placement { owner: if owned { function } else { GlobalId::NONE }, group, ..class.into() }
    }

    pub(crate) fn group(&self, id: GlobalId) -> Option<Group> {
        self.module.globals[id].comdat.get().map(Group::Comdat)
    }

    /// Whether code takes for granted that it reaches this very definition, although the symbol
    /// is one that another library could preempt.
    pub(crate) fn binds_locally(&self, id: GlobalId) -> bool {
        let global = &self.module.globals[id];
        self.relocation == Relocation::Pic
            && self.target.format() == Format::Elf
            && global.dso_local
            && global.is_emitted()
            && (global.linkage, global.visibility) == (Linkage::External, Visibility::Default)
            && global.kind != GlobalKind::IFunc
            && global.tls.is_none()
            && self.module.comdat(global.comdat).is_none_or(|it| it.kind != ComdatKind::Any)
    }

    /// How a position-independent field names a global.
    pub(crate) fn relative_ref(&self, id: GlobalId) -> Ref {
        let id = self.symbols.canonical(id);
        if self.binds_locally(id) { Ref::Own(id) } else { Ref::Global(id) }
    }
}
