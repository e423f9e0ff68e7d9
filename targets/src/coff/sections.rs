//! The COFF section for each placement, in objects and in assembly text alike.

use std::borrow::Cow;

use stoac_ir::hash::HashMap;
use stoac_ir::store::Column;
use stoac_ir::{
    Align, DllStorage, Error, Global, GlobalId, GlobalKind, Linkage, Result, Visibility,
};

use crate::Plan;
use crate::data::DEFAULT_PRIORITY;
use crate::elf::sections::{group_name, is_deduplicated};
use crate::layout::{Layout, SectionId};
use crate::piece::{Class, Group, Piece, Placement, Ref};

/// Starts the name of a [`Ref::Personality`], and of the pointer that the loader fills in.
pub(crate) const POINTER_PREFIX: &[u8] = b".refptr.";
pub(crate) const IMPORT_PREFIX: &[u8] = b"__imp_";

/// The most that a section's header can ask for.
const MAX_ALIGN: Align = Align::of_size(8192);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Code,
    ReadOnly,
    #[default]
    Data,
    Zero,
    Debug,
    /// Options for the linker.
    Directives,
}

impl Kind {
    /// That of a section which holds both.
    fn joined(self, other: Self) -> Result<Self> {
        match (self, other) {
            (Self::ReadOnly, kind) | (kind, Self::ReadOnly) => Ok(kind),
            _ if self == other => Ok(self),
            _ => Err(Error::unsupported("code and writable data in one section on Windows")),
        }
    }
}

/// How the linker chooses among the sections of several objects.
#[derive(Clone, Copy)]
pub(super) struct Comdat {
    /// The symbol that names the group, and the section that it is in. Any other section of the
    /// group is kept or dropped with that one.
    pub key: Ref,
    pub leader: SectionId,
    pub is_deduplicated: bool,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Section<'a> {
    pub name: Cow<'a, [u8]>,
    pub kind: Kind,
    pub group: Option<Group>,
}

pub(super) struct Sections<'a> {
    pub list: Column<SectionId, Section<'a>>,
    pub comdats: Column<SectionId, Option<Comdat>>,
    pub layout: Layout<'a>,
}

impl<'a> Sections<'a> {
    pub fn new(plan: &'a Plan, pieces: &[Piece]) -> Result<Self> {
        let mut list = Column::filled(1, Section::default());
        let (mut by_placement, mut by_name) = (HashMap::default(), HashMap::default());
        let layout = Layout::new(plan, pieces, |placement| {
            if let Some(&known) = by_placement.get(&placement) {
                return Ok(known);
            }
            // Linkers would part sections of one name that differ in what they permit.
            let section = describe(plan, placement);
            let is_plain = matches!(section.kind, Kind::Code | Kind::ReadOnly | Kind::Data);
            let key = Section {
                kind: if is_plain { Kind::Data } else { section.kind },
                ..section.clone()
            };
            let (kind, next) = (section.kind, SectionId(list.as_slice().len() as u32));
            let id = *by_name.entry(key).or_insert(next);
            if id == next {
                list.push(section);
            }
            list[id].kind = list[id].kind.joined(kind)?;
            by_placement.insert(placement, id);
            Ok(id)
        })?;
        for piece in pieces.iter().filter(|piece| piece.id.is_some()) {
            let fault = match plan.module.globals[piece.id].kind {
                GlobalKind::IFunc => "an ifunc on Windows",
                _ if piece.chunks.iter().any(|chunk| chunk.align > MAX_ALIGN) => {
                    "an alignment of over 8192 bytes on Windows"
                }
                _ => continue,
            };
            return Err(layout.blame(piece.id, Error::unsupported(fault)));
        }
        let mut comdats = Column::filled(0, None);
        for section in list.as_slice() {
            comdats
                .push(section.group.map(|group| comdat(plan, &layout, &list, group)).transpose()?);
        }
        Ok(Self { list, comdats, layout })
    }

    pub fn ids(&self) -> impl Iterator<Item = SectionId> + use<> {
        (1..self.list.as_slice().len() as u32).map(SectionId)
    }

    /// Whether the symbol of a global is one that another definition may replace.
    pub fn is_weak(&self, plan: &Plan, id: GlobalId) -> bool {
        let Global { linkage, kind, .. } = plan.module.globals[id];
        // A comdat makes the choice for its members, but not for a weak alias of one.
        let is_own = |comdat: Comdat| {
            kind != GlobalKind::Alias
                || comdat.key == Ref::Global(id)
                || matches!(linkage, Linkage::WeakOdr | Linkage::LinkOnceOdr)
        };
        match self.layout.definition(id).map(|it| it.place.section) {
            None => linkage == Linkage::ExternWeak,
            Some(SectionId::NONE) => false,
            Some(section) => {
                !linkage.is_local()
                    && linkage != Linkage::External
                    && !self.comdats[section].is_some_and(is_own)
            }
        }
    }
}

fn comdat(
    plan: &Plan,
    layout: &Layout,
    list: &Column<SectionId, Section>,
    group: Group,
) -> Result<Comdat> {
    let name = group_name(plan, group);
    let key = match group {
        Group::Personality(id) => Some(Ref::Personality(id)),
        Group::Comdat(_) => plan.module.globals.find(&name).map(Ref::Global),
    };
    let leader = key.and_then(|key| layout.place(key, Default::default())).map(|it| it.section);
    match key.zip(leader).filter(|&(_, leader)| list[leader].group == Some(group)) {
        Some((key, leader)) => {
            Ok(Comdat { key, leader, is_deduplicated: is_deduplicated(plan, group) })
        }
        None => {
            let name = name.escape_ascii();
            Err(Error::new(format!(
                "the comdat '{name}' has no member of that name, which COFF needs"
            )))
        }
    }
}

fn describe<'a>(plan: &'a Plan, placement: Placement) -> Section<'a> {
    let Placement { class, name, owner, group, .. } = placement;
    // The runtime calls these lists from their ends.
    let ranked = |name: &'static str, priority| match priority {
        DEFAULT_PRIORITY => Cow::from(name),
        _ => format!("{name}.{:05}", DEFAULT_PRIORITY - priority).into(),
    };
    let (stem, kind) = match class {
        Class::Code => (".text".into(), Kind::Code),
        Class::Data if !matches!(group, Some(Group::Personality(_))) => {
            (".data".into(), Kind::Data)
        }
        Class::Zero | Class::Common => (".bss".into(), Kind::Zero),
        Class::ThreadData | Class::ThreadZero => (".tls$".into(), Kind::Data),
        Class::Constructors { priority } => (ranked(".ctors", priority), Kind::Data),
        Class::Destructors { priority } => (ranked(".dtors", priority), Kind::Data),
        Class::UnwindIndex => (".pdata".into(), Kind::ReadOnly),
        Class::UnwindSteps => (".xdata".into(), Kind::ReadOnly),
        Class::Attributes => (".drectve".into(), Kind::Directives),
        Class::Debug(section) => (section.name().into(), Kind::Debug),
        _ => (".rdata".into(), Kind::ReadOnly),
    };
    let name = match (name.get(), owner.get(), stem) {
        (Some(name), ..) => plan.module.names[name].into(),
        (_, Some(owner), stem) => [stem.as_bytes(), b"$", plan.symbols.name(owner)].concat().into(),
        (_, _, stem) => stem.into_owned().into_bytes().into(),
    };
    Section { name, kind, group }
}

/// The module's own options, and what the linker is to export, to keep from its automatic exports,
/// and to align.
pub(super) fn directives(plan: &Plan, pieces: &[Piece]) -> Result<Option<Piece>> {
    let mut text = Vec::new();
    plan.linker_options()?.into_iter().for_each(|word| text.extend([b" ", word].concat()));
    for piece in pieces.iter().filter(|piece| piece.id.is_some()) {
        let (global, name) = (&plan.module.globals[piece.id], plan.symbols.name(piece.id));
        let mut add = |option: &str, rest: &str| {
            if name.iter().any(|byte| b"\"\0,".contains(byte)) {
                return Err(Error::unsupported("a name that the linker's options cannot hold")
                    .at(global.origin));
            }
            text.extend([b" -", option.as_bytes(), b":\"", name, b"\"", rest.as_bytes()].concat());
            Ok(())
        };
        if global.dll_storage == Some(DllStorage::Export) {
            let is_code =
                matches!(plan.module.types.kind(global.ty), stoac_ir::TypeKind::Function { .. });
            add("export", if is_code { "" } else { ",data" })?;
        } else if global.visibility == Visibility::Hidden {
            add("exclude-symbols", "")?;
        }
        if let Some(chunk) = piece.chunks.first().filter(|it| it.placement.class == Class::Common)
            && !plan.is_text()
        {
            add("aligncomm", &format!(",{}", chunk.align.log2()))?;
        }
    }
    Ok((!text.is_empty()).then(|| {
        let mut piece = Piece::default();
        piece.open(Class::Attributes, Align::ONE);
        piece.put(&text);
        piece
    }))
}
