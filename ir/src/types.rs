//! Types. Scalars are encoded in their id; the rest live in a table that all threads share.

use std::fmt;
use std::sync::{Mutex, OnceLock, PoisonError};

use hashbrown::HashTable;

use crate::hash::hash_of;
use crate::layout::Alignments;
use crate::{Align, DataLayout, Error, Name, Result, keywords};

keywords! {
    pub enum FloatKind {
        Half = "half",
        BFloat = "bfloat",
        Single = "float",
        Double = "double",
        X87 = "x86_fp80",
        Quad = "fp128",
        DoubleDouble = "ppc_fp128",
    }
}

impl FloatKind {
    #[inline]
    pub const fn bits(self) -> u32 {
        [16, 16, 32, 64, 80, 128, 128][self as usize]
    }
}

keywords! {
    /// The types that have no structure and no size.
    pub enum Marker {
        Void = "void",
        Label = "label",
        Metadata = "metadata",
        Token = "token",
        X86Amx = "x86_amx",
    }
}

/// Equal types have equal ids. The top byte is a tag and the rest its payload.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Type(u32);

const MARKER: u32 = 0;
const INT: u32 = 1 << 24;
const FLOAT: u32 = 2 << 24;
const POINTER: u32 = 3 << 24;
const COMPOSITE: u32 = 1 << 31;
const PAYLOAD: u32 = (1 << 24) - 1;

impl Type {
    pub const VOID: Self = Self::marker(Marker::Void);
    pub const LABEL: Self = Self::marker(Marker::Label);
    pub const METADATA: Self = Self::marker(Marker::Metadata);
    pub const TOKEN: Self = Self::marker(Marker::Token);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const F32: Self = Self::float(FloatKind::Single);
    pub const F64: Self = Self::float(FloatKind::Double);
    pub const PTR: Self = Self::pointer(0);

    pub(crate) const MAX_ADDRESS_SPACE: u32 = PAYLOAD;

    #[inline]
    pub const fn marker(marker: Marker) -> Self {
        Self(MARKER | marker as u32)
    }

    #[inline]
    pub const fn int(bits: u32) -> Self {
        debug_assert!(bits > 0 && bits <= PAYLOAD);
        Self(INT | bits)
    }

    #[inline]
    pub const fn float(kind: FloatKind) -> Self {
        Self(FLOAT | kind as u32)
    }

    #[inline]
    pub const fn pointer(address_space: u32) -> Self {
        debug_assert!(address_space <= Self::MAX_ADDRESS_SPACE);
        Self(POINTER | address_space)
    }

    #[inline]
    fn payload(self, tag: u32) -> Option<u32> {
        (self.0 & !PAYLOAD == tag).then_some(self.0 & PAYLOAD)
    }

    #[inline]
    pub fn int_bits(self) -> Option<u32> {
        self.payload(INT)
    }

    #[inline]
    pub fn float_kind(self) -> Option<FloatKind> {
        self.payload(FLOAT).map(|kind| FloatKind::ALL[kind as usize])
    }

    #[inline]
    pub fn address_space(self) -> Option<u32> {
        self.payload(POINTER)
    }

    #[inline]
    pub fn is_int(self) -> bool {
        self.payload(INT).is_some()
    }

    #[inline]
    pub fn is_float(self) -> bool {
        self.payload(FLOAT).is_some()
    }

    #[inline]
    pub fn is_pointer(self) -> bool {
        self.payload(POINTER).is_some()
    }

    /// An integer, a float or a pointer.
    #[inline]
    pub fn is_scalar(self) -> bool {
        (INT..COMPOSITE).contains(&self.0)
    }

    #[inline]
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    #[inline]
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Type#{:x}", self.0)
    }
}

/// A type taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind<'a> {
    Marker(Marker),
    Int(u32),
    Float(FloatKind),
    Pointer(u32),
    Vector {
        element: Type,
        lanes: u32,
    },
    ScalableVector {
        element: Type,
        min_lanes: u32,
    },
    Array {
        element: Type,
        len: u64,
    },
    /// A literal struct, or a named one that has a body.
    Struct {
        fields: &'a [Type],
        packed: bool,
    },
    /// A named struct without a body.
    Opaque,
    Function {
        returns: Type,
        params: &'a [Type],
        variadic: bool,
    },
    Target {
        name: Name,
        types: &'a [Type],
        integers: &'a [u32],
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The distance between array elements.
    pub size: u64,
    /// The bytes that a store may write.
    pub store_size: u64,
    pub align: Align,
    pub preferred_align: Align,
}

impl Layout {
    #[inline]
    fn new(store_size: u64, align: Alignments) -> Self {
        let size = align.abi.round_up(store_size);
        Self { size, store_size, align: align.abi, preferred_align: align.preferred }
    }
}

struct Body {
    /// The kind, with its lists left empty: they are the next two fields.
    kind: TypeKind<'static>,
    types: Box<[Type]>,
    integers: Box<[u32]>,
    layout: Option<Layout>,
    offsets: Box<[u64]>,
    depth: u32,
}

struct Composite {
    /// Identified structs have one, which is empty for the numbered ones.
    name: Option<Box<[u8]>>,
    body: OnceLock<Body>,
}

/// A module's composite types. Layouts are computed as types are made, so no query recurses.
pub struct Types {
    data_layout: DataLayout,
    composites: boxcar::Vec<Composite>,
    literals: Mutex<HashTable<Type>>,
}

impl Types {
    /// Walks over a type may recurse, because nesting ends here.
    pub const MAX_DEPTH: u32 = 256;
    pub const MAX_SIZE: u64 = 1 << 61;

    pub fn new(data_layout: DataLayout) -> Self {
        Self { data_layout, composites: boxcar::Vec::new(), literals: Mutex::default() }
    }

    #[inline]
    pub fn data_layout(&self) -> &DataLayout {
        &self.data_layout
    }

    /// The id of a literal type. A named struct that it holds by value must be defined first.
    pub fn intern(&self, kind: TypeKind<'_>) -> Result<Type> {
        match kind {
            TypeKind::Marker(marker) => return Ok(Type::marker(marker)),
            TypeKind::Int(bits) => return Ok(Type::int(bits)),
            TypeKind::Float(kind) => return Ok(Type::float(kind)),
            TypeKind::Pointer(space) => return Ok(Type::pointer(space)),
            _ => {}
        }
        let hash = hash_of(&kind);
        let mut literals = self.literals.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = literals.find(hash, |&ty| self.kind(ty) == kind) {
            return Ok(known);
        }
        let ty = self.add(Composite { name: None, body: self.body(kind)?.into() });
        literals.insert_unique(hash, ty, |&ty| hash_of(&self.kind(ty)));
        Ok(ty)
    }

    /// A new identified struct, opaque until it is defined.
    pub(crate) fn declare_struct(&self, name: &[u8]) -> Type {
        self.add(Composite { name: Some(name.into()), body: OnceLock::new() })
    }

    pub(crate) fn define_struct(&self, ty: Type, fields: &[Type], packed: bool) -> Result<()> {
        let body = self.body(TypeKind::Struct { fields, packed })?;
        let composite = self.composite(ty).expect("an identified struct");
        composite.body.set(body).map_err(|_| Error::new("a type is defined twice"))
    }

    /// The name of an identified struct.
    pub(crate) fn struct_name(&self, ty: Type) -> Option<&[u8]> {
        self.composite(ty)?.name.as_deref()
    }

    #[inline(always)]
    pub fn kind(&self, ty: Type) -> TypeKind<'_> {
        let payload = ty.0 & PAYLOAD;
        match ty.0 & !PAYLOAD {
            MARKER => TypeKind::Marker(Marker::ALL[payload as usize]),
            INT => TypeKind::Int(payload),
            FLOAT => TypeKind::Float(FloatKind::ALL[payload as usize]),
            POINTER => TypeKind::Pointer(payload),
            _ => self.body_of(ty).map_or(TypeKind::Opaque, |body| {
                with_lists(body.kind, &body.types, &body.integers)
            }),
        }
    }

    /// `None` for a type without a fixed size.
    #[inline]
    pub fn layout(&self, ty: Type) -> Option<Layout> {
        let (bits, align) = if let Some(bits) = ty.int_bits() {
            (bits, self.data_layout.integer(bits))
        } else if let Some(space) = ty.address_space() {
            let &(_, bits, align) = self.data_layout.pointer(space);
            (bits, align)
        } else if let Some(kind) = ty.float_kind() {
            (kind.bits(), self.data_layout.float(kind.bits()))
        } else {
            return self.body_of(ty)?.layout;
        };
        Some(Layout::new(bits.div_ceil(8).into(), align))
    }

    /// The byte offsets of a sized struct's fields.
    #[inline]
    pub fn field_offsets(&self, ty: Type) -> &[u64] {
        self.body_of(ty).map_or(&[], |body| &body.offsets)
    }

    /// The type of a struct's field, or of an array's or a vector's element.
    #[inline]
    pub fn member(&self, ty: Type, index: u64) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Struct { fields, .. } => fields.get(index as usize).copied(),
            TypeKind::Array { element, .. }
            | TypeKind::Vector { element, .. }
            | TypeKind::ScalableVector { element, .. } => Some(element),
            _ => None,
        }
    }

    /// The number of a struct's fields, an array's elements or a fixed vector's lanes.
    #[inline]
    pub fn member_count(&self, ty: Type) -> Option<u64> {
        match self.kind(ty) {
            TypeKind::Struct { fields, .. } => Some(fields.len() as u64),
            TypeKind::Array { len, .. } => Some(len),
            TypeKind::Vector { lanes, .. } => Some(lanes.into()),
            _ => None,
        }
    }

    /// The element type and the lanes of a fixed vector.
    #[inline]
    pub fn as_vector(&self, ty: Type) -> Option<(Type, u32)> {
        match self.body_of(ty)?.kind {
            TypeKind::Vector { element, lanes } => Some((element, lanes)),
            _ => None,
        }
    }

    /// A vector's element type, or the type itself.
    #[inline]
    pub fn scalar(&self, ty: Type) -> Type {
        match self.body_of(ty).map(|body| body.kind) {
            Some(TypeKind::Vector { element, .. } | TypeKind::ScalableVector { element, .. }) => {
                element
            }
            _ => ty,
        }
    }

    /// The width of a scalar or of a fixed vector.
    #[inline]
    pub fn bits(&self, ty: Type) -> Option<u64> {
        match self.kind(ty) {
            TypeKind::Int(bits) => Some(bits.into()),
            TypeKind::Float(kind) => Some(kind.bits().into()),
            TypeKind::Pointer(space) => Some(self.data_layout.pointer_bits(space).into()),
            TypeKind::Vector { element, lanes } => Some(self.bits(element)? * u64::from(lanes)),
            _ => None,
        }
    }

    fn add(&self, composite: Composite) -> Type {
        Type(COMPOSITE | self.composites.push(composite) as u32)
    }

    #[inline]
    fn composite(&self, ty: Type) -> Option<&Composite> {
        (ty.0 >= COMPOSITE).then(|| &self.composites[(ty.0 - COMPOSITE) as usize])
    }

    #[inline]
    fn body_of(&self, ty: Type) -> Option<&Body> {
        self.composite(ty)?.body.get()
    }

    fn body(&self, kind: TypeKind<'_>) -> Result<Body> {
        let (inner, types, integers): (Type, &[Type], &[u32]) = match kind {
            TypeKind::Vector { element, .. }
            | TypeKind::ScalableVector { element, .. }
            | TypeKind::Array { element, .. } => (element, &[], &[]),
            TypeKind::Struct { fields, .. } => (Type::VOID, fields, &[]),
            TypeKind::Function { returns, params, .. } => (returns, params, &[]),
            TypeKind::Target { types, integers, .. } => (Type::VOID, types, integers),
            _ => (Type::VOID, &[], &[]),
        };
        let depth_of = |&ty: &Type| self.body_of(ty).map_or(0, |body| body.depth);
        let depth = 1 + types.iter().chain([&inner]).map(depth_of).max().unwrap_or(0);
        if depth > Self::MAX_DEPTH {
            return Err(Error::new(format!("types nest more than {} deep", Self::MAX_DEPTH)));
        }
        let mut offsets = Vec::new();
        let layout = self.lay_out(kind, &mut offsets);
        if layout.is_some_and(|layout| layout.store_size > Self::MAX_SIZE) {
            return Err(Error::new("a type is larger than 2^61 bytes"));
        }
        let (kind, types, integers) = (with_lists(kind, &[], &[]), types.into(), integers.into());
        Ok(Body { kind, types, integers, layout, offsets: offsets.into(), depth })
    }

    /// Sizes saturate just past the limit, for the caller to refuse.
    fn lay_out(&self, kind: TypeKind<'_>, offsets: &mut Vec<u64>) -> Option<Layout> {
        let capped = |size: u64| size.min(Self::MAX_SIZE + 1);
        match kind {
            TypeKind::Vector { element, lanes } => {
                let bits = self.bits(element)? * u64::from(lanes);
                Some(Layout::new(bits.div_ceil(8), self.data_layout.vector(bits)))
            }
            TypeKind::Array { element, len } => {
                let element = self.layout(element)?;
                let size = capped(element.size.saturating_mul(len));
                Some(Layout { size, store_size: size, ..element })
            }
            TypeKind::Struct { fields, packed } => {
                let (mut size, mut align) = (0, Align::ONE);
                for &field in fields {
                    let field = self.layout(field)?;
                    let field_align = if packed { Align::ONE } else { field.align };
                    offsets.push(field_align.round_up(size));
                    size = capped(field_align.round_up(size) + field.size);
                    align = align.max(field_align);
                }
                let floor = self.data_layout.aggregate;
                let abi = if packed { Align::ONE } else { align.max(floor.abi) };
                let preferred = abi.max(floor.preferred);
                Some(Layout::new(align.round_up(size), Alignments { abi, preferred }))
            }
            _ => None,
        }
    }
}

#[inline(always)]
fn with_lists<'a>(kind: TypeKind<'_>, types: &'a [Type], integers: &'a [u32]) -> TypeKind<'a> {
    use TypeKind::*;
    match kind {
        Struct { packed, .. } => Struct { fields: types, packed },
        Function { returns, variadic, .. } => Function { returns, params: types, variadic },
        Target { name, .. } => Target { name, types, integers },
        Vector { element, lanes } => Vector { element, lanes },
        ScalableVector { element, min_lanes } => ScalableVector { element, min_lanes },
        Array { element, len } => Array { element, len },
        Marker(marker) => Marker(marker),
        Int(bits) => Int(bits),
        Float(kind) => Float(kind),
        Pointer(space) => Pointer(space),
        Opaque => Opaque,
    }
}
