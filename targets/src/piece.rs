//! What one global adds to the output, in terms that suit every object format and assembly text.
//!
//! A piece is a few chunks, each a run of bytes for one section, with fixups for the fields that
//! depend on where things end up.

use gimli::SectionId;
use gimli::leb128::write::Leb128;
use smallvec::SmallVec;
use stoac_ir::store::{Column, Span};
use stoac_ir::{Align, ComdatId, GlobalId, Module, Name};

use crate::code::{Position, RelocationKind};
use crate::debug::Description;
use crate::inline::Waiting;

/// What a chunk holds, from which each format derives a section.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    /// Machine code, or its assembly text.
    Code,
    ReadOnly,
    /// Strings that end at their first zero character. The linker merges equal ones.
    Strings {
        width: u8,
        align: Align,
    },
    /// Values of one size. The linker merges equal ones.
    Literals {
        size: u8,
    },
    /// Read-only once the loader has filled in its addresses.
    Relocated,
    #[default]
    Data,
    Zero,
    /// Zeros that the linker allocates, in no section.
    Common,
    /// Mach-O's non-lazy pointers.
    Imports,
    ThreadData,
    ThreadZero,
    /// What the symbol of a thread-local variable names in Mach-O.
    ThreadDescriptor,
    Constructors {
        priority: u16,
    },
    Destructors {
        priority: u16,
    },
    Unwind,
    ExceptionTable,
    /// ARM's index of the code with the same placement, and the entries that do not fit it.
    UnwindIndex,
    UnwindSteps,
    /// ARM's build attributes.
    Attributes,
    Debug(SectionId),
}

/// Sections that the linker keeps or drops together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Group {
    Comdat(ComdatId),
    /// That of a [`Ref::Personality`].
    Personality(GlobalId),
}

/// Chunks with equal placements share a section.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Placement {
    pub class: Class,
    /// The section that the module asks for.
    pub name: Name,
    /// The global that has the section to itself.
    pub owner: GlobalId,
    pub group: Option<Group>,
    /// The linker keeps the section even if nothing refers to it.
    pub retained: bool,
}

impl From<Class> for Placement {
    fn from(class: Class) -> Self {
        Self { class, ..Self::default() }
    }
}

/// An address that a fixup can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ref {
    /// Whichever definition the linker and the loader choose.
    Global(GlobalId),
    /// This module's definition, even if another library has one too.
    Own(GlobalId),
    /// An index of [`Piece::runtime`].
    Runtime(u32),
    /// A block whose address is taken.
    Label(GlobalId, Name),
    /// The start of a chunk of a global's piece. The first holds the global itself.
    Chunk(GlobalId, u32),
    Code(GlobalId, Position),
    CodeEnd(GlobalId),
    /// The field that is being filled.
    Here,
    /// What the unwind entries with this personality, or with none, have in common.
    UnwindHeader(GlobalId),
    /// A pointer to a global, for tables that must not need the loader.
    Pointer(GlobalId),
    /// The same, shared by all the objects of a link: for a personality, and for code on Windows.
    Personality(GlobalId),
    /// The pointer to a `dllimport` global, which its library's import table has.
    Import(GlobalId),
    /// The bounds of what a unit of debug information has in a section.
    UnitStart(u16, SectionId),
    UnitEnd(u16, SectionId),
    /// The section of debug strings. With an addend it names a string, wherever that is merged to.
    DebugStrings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Code(RelocationKind),
    /// An address or a difference, of this many bytes.
    Data(u8),
    /// A 32-bit difference in which a function's stub may stand for the function.
    Stub,
    /// In text, a difference as ULEB128, whose size is the assembler's affair.
    Uleb,
}

impl Field {
    pub fn holds_addend(self) -> bool {
        matches!(self, Self::Code(kind) if kind.holds_addend())
    }

    pub fn size(self) -> usize {
        match self {
            Self::Data(size) => size.into(),
            Self::Code(RelocationKind::Absolute64) => 8,
            Self::Code(_) | Self::Stub => 4,
            Self::Uleb => 0,
        }
    }
}

/// A field that is to hold `target - base + addend`, and holds zero until then.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fixup {
    /// Within the chunk.
    pub offset: u32,
    pub field: Field,
    pub target: Ref,
    pub base: Option<Ref>,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Chunk {
    pub placement: Placement,
    pub align: Align,
    pub bytes: Span,
    /// How many zeros follow the bytes.
    pub zeros: u64,
    /// By rising offset.
    pub fixups: Span,
    /// What other pieces call the chunk's start, if it belongs to no global.
    pub name: Option<Ref>,
}

impl Chunk {
    pub fn size(&self) -> u64 {
        u64::from(self.bytes.len) + self.zeros
    }
}

/// What one global adds to the output.
#[derive(Default)]
pub struct Piece {
    /// `NONE` if the piece defines no symbol.
    pub(crate) id: GlobalId,
    /// Of the symbol.
    pub(crate) size: u64,
    /// What an alias or an ifunc is defined as, with an offset.
    pub(crate) alias: Option<(GlobalId, i64)>,
    pub(crate) chunks: SmallVec<[Chunk; 2]>,
    pub(crate) bytes: Vec<u8>,
    pub(crate) fixups: Vec<Fixup>,
    pub(crate) labels: Vec<(Name, Position)>,
    /// The functions of the runtime that the piece calls and the module does not mention.
    pub(crate) runtime: Vec<&'static str>,
    /// What the assembly text of code refers to, in place of fixups.
    pub(crate) mentions: Vec<Ref>,
    /// The unwind headers and the pointers that the module must have for this piece.
    pub(crate) needs: SmallVec<[Ref; 1]>,
    pub(crate) debug: Option<Box<Description>>,
    /// In place of all else, until the function's inline assembly is assembled.
    pub(crate) waiting: Option<Box<Waiting>>,
}

/// The methods that add content do so at the end of the last chunk.
impl Piece {
    /// Starts a chunk, and returns its name.
    pub(crate) fn open(&mut self, placement: impl Into<Placement>, align: Align) -> Ref {
        self.chunks.push(Chunk {
            placement: placement.into(),
            align,
            bytes: Span::between(self.bytes.len(), self.bytes.len()),
            zeros: 0,
            fixups: Span::between(self.fixups.len(), self.fixups.len()),
            name: None,
        });
        Ref::Chunk(self.id, self.chunks.len() as u32 - 1)
    }

    pub(crate) fn open_named(&mut self, name: Ref, placement: impl Into<Placement>, align: Align) {
        self.open(placement, align);
        self.last().name = Some(name);
    }

    #[inline]
    pub(crate) fn last(&mut self) -> &mut Chunk {
        self.chunks.last_mut().expect("a chunk is open")
    }

    #[inline]
    pub(crate) fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.last().bytes.len += bytes.len() as u32;
    }

    /// Adds to the start of the text that is all that the piece holds.
    pub(crate) fn prepend(&mut self, text: &[u8]) {
        self.last().bytes.len += text.len() as u32;
        self.bytes.splice(..0, text.iter().copied());
    }

    pub(crate) fn put_uleb(&mut self, value: u64) {
        match value {
            ..0x80 => self.put(&[value as u8]),
            _ => self.put(Leb128::unsigned(value).bytes()),
        }
    }

    pub(crate) fn put_sleb(&mut self, value: i64) {
        self.put(Leb128::signed(value).bytes());
    }

    #[inline]
    pub(crate) fn put_field(&mut self, field: Field, target: Ref, base: Option<Ref>, addend: i64) {
        let offset = self.last().bytes.len;
        self.add_fixup(Fixup { offset, field, target, base, addend });
        self.put(&[0; 8][..field.size()]);
    }

    /// The 32-bit distance from the field to `target`.
    pub(crate) fn put_relative(&mut self, target: Ref) {
        self.put_field(Field::Data(4), target, Some(Ref::Here), 0);
    }

    pub(crate) fn add_fixup(&mut self, fixup: Fixup) {
        self.fixups.push(fixup);
        self.last().fixups.len += 1;
    }

    pub(crate) fn bytes_of(&self, chunk: &Chunk) -> &[u8] {
        &self.bytes[chunk.bytes.range()]
    }

    pub(crate) fn fixups_of(&self, chunk: &Chunk) -> &[Fixup] {
        &self.fixups[chunk.fixups.range()]
    }

    /// All that the piece refers to, as data or as text.
    pub(crate) fn targets(&self) -> impl Iterator<Item = Ref> {
        self.fixups.iter().map(|fixup| fixup.target).chain(self.mentions.iter().copied())
    }
}

/// Which of a module's globals some piece refers to.
pub(crate) fn referenced(module: &Module, pieces: &[Piece]) -> Column<GlobalId, bool> {
    let mut used = Column::filled(module.globals.bound(), false);
    for target in pieces.iter().flat_map(Piece::targets) {
        if let Ref::Global(id) = target {
            used[id] = true;
        }
    }
    used
}
