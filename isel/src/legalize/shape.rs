//! How values of each type are held in registers, and taking them apart and together.

use smallvec::SmallVec;
use stoac_ir::{Error, FloatKind, Result, Type, TypeKind};

use crate::{Builder, Node, Op, Ty, Val};

/// The most scalars in one value. Walks over a type cost this much at most.
pub(crate) const MAX_LEAVES: u64 = 4096;
/// Multiplication takes code that is quadratic in the width.
const MAX_INT_BITS: u32 = 16384;

pub(crate) type Parts = SmallVec<[Node; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// No bits at all.
    Void,
    /// An integer or a pointer, of this many bits.
    Int(u32),
    Float(FloatKind),
    Vector {
        element: Type,
        lanes: u32,
    },
    Aggregate,
}

impl Builder<'_> {
    #[inline]
    pub fn shape(&self, ty: Type) -> Shape {
        if let Some(bits) = ty.int_bits() {
            return Shape::Int(bits);
        }
        if ty == Type::PTR {
            return Shape::Int(self.caps.word.bits());
        }
        let types = &self.module.types;
        match types.kind(ty) {
            TypeKind::Pointer(space) => Shape::Int(types.data_layout().pointer_bits(space)),
            TypeKind::Float(kind) => Shape::Float(kind),
            TypeKind::Vector { element, lanes } => Shape::Vector { element, lanes },
            TypeKind::Struct { .. } | TypeKind::Array { .. } => Shape::Aggregate,
            _ => Shape::Void,
        }
    }

    /// The type of the register that a value fills exactly.
    #[inline]
    pub fn exact(&self, ty: Type) -> Option<Ty> {
        match ty {
            Type::PTR => Some(self.caps.word),
            Type::I32 => Some(Ty::I32),
            Type::I64 if self.caps.word == Ty::I64 => Some(Ty::I64),
            Type::I8 => Some(Ty::I8),
            Type::I16 => Some(Ty::I16),
            Type::F64 if self.caps.hard_float => Some(Ty::F64),
            Type::F32 if self.caps.hard_float => Some(Ty::F32),
            _ => None,
        }
    }

    /// The width of a scalar or a vector.
    #[inline]
    pub fn bits(&self, ty: Type) -> u32 {
        match self.shape(ty) {
            Shape::Int(bits) => bits,
            _ => self.module.types.bits(ty).expect("a scalar or a vector") as u32,
        }
    }

    /// The integer type of a pointer's width.
    #[inline]
    pub fn word_type(&self) -> Type {
        Type::int(self.caps.word.bits())
    }

    /// The width of the registers that hold an integer.
    #[inline]
    pub(crate) fn padded_bits(&self, bits: u32) -> u32 {
        let word = self.caps.word.bits();
        if bits <= word { Ty::holding(bits).bits() } else { bits.next_multiple_of(word) }
    }

    /// An integer node as a value.
    #[inline]
    pub fn val(&self, node: Node) -> Val {
        Val { ty: Type::int(self.dag.ty(node).bits()), node }
    }

    /// Refuses a type whose values cannot be held.
    #[inline]
    pub(crate) fn check_type(&mut self, ty: Type) -> Result<()> {
        if ty == Type::VOID || ty == Type::I1 || self.exact(ty).is_some() {
            return Ok(());
        }
        if self.count_leaves(ty)? > MAX_LEAVES {
            return Err(Error::unsupported(format_args!("a value of over {MAX_LEAVES} scalars")));
        }
        Ok(())
    }

    /// An empty aggregate counts as one, so that the count bounds any walk.
    pub(crate) fn count_leaves(&mut self, ty: Type) -> Result<u64> {
        if let Some(&known) = self.scratch.leaf_counts.get(&ty) {
            return Ok(known);
        }
        let count = match self.module.types.kind(ty) {
            TypeKind::Int(bits) if bits > MAX_INT_BITS => {
                return Err(Error::unsupported(format_args!(
                    "integers of over {MAX_INT_BITS} bits"
                )));
            }
            TypeKind::Int(bits) => bits.div_ceil(64).into(),
            TypeKind::Float(FloatKind::DoubleDouble) => {
                return Err(Error::unsupported("ppc_fp128"));
            }
            TypeKind::ScalableVector { .. } => return Err(Error::unsupported("scalable vectors")),
            TypeKind::Target { .. } => return Err(Error::unsupported("target extension types")),
            TypeKind::Marker(stoac_ir::Marker::X86Amx) => {
                return Err(Error::unsupported("x86_amx"));
            }
            TypeKind::Vector { element, lanes } => self.count_leaves(element)? * u64::from(lanes),
            TypeKind::Array { element, len } => self.count_leaves(element)?.saturating_mul(len),
            TypeKind::Struct { fields, .. } => fields.iter().try_fold(0u64, |sum, &field| {
                self.count_leaves(field).map(|count| sum.saturating_add(count))
            })?,
            _ => 1,
        };
        let count = count.clamp(1, MAX_LEAVES + 1);
        self.scratch.leaf_counts.insert(ty, count);
        Ok(count)
    }

    /// The number of an aggregate's members, or of a vector's lanes.
    pub fn member_count(&self, ty: Type) -> u32 {
        self.module.types.member_count(ty).unwrap_or(0) as u32
    }

    pub fn member_type(&self, ty: Type, index: u32) -> Type {
        self.module.types.member(ty, index.into()).expect("a member of the type")
    }

    /// A member of an aggregate, or a lane of a vector.
    pub fn member(&mut self, whole: Val, index: u32) -> Val {
        if let Some(packing) = self.packing(whole.ty) {
            return self.packed_lane(whole, packing, index);
        }
        Val {
            ty: self.member_type(whole.ty, index),
            node: self.dag.list(whole.node)[index as usize],
        }
    }

    /// An aggregate or a vector, from each member's index and type.
    pub fn compose(&mut self, ty: Type, mut make: impl FnMut(&mut Self, u32, Type) -> Val) -> Val {
        let members: Parts = (0..self.member_count(ty))
            .map(|index| make(self, index, self.member_type(ty, index)).node)
            .collect();
        match self.packing(ty) {
            Some(packing) => self.pack_lanes(ty, packing, &members),
            None => self.list(ty, &members),
        }
    }

    pub(crate) fn list(&mut self, ty: Type, members: &[Node]) -> Val {
        Val { ty, node: self.dag.list_of(Op::List, members) }
    }

    /// The registers of a value, in order.
    #[inline]
    pub fn parts(&self, value: Val) -> Parts {
        let mut parts = Parts::new();
        self.add_parts(value.node, &mut parts);
        parts
    }

    #[inline]
    pub(crate) fn add_parts(&self, node: Node, parts: &mut Parts) {
        if self.dag.op(node) != Op::List {
            return parts.push(node);
        }
        for &member in self.dag.list(node) {
            self.add_parts(member, parts);
        }
    }

    /// The type and the number of the registers of a scalar.
    pub(crate) fn scalar_parts(&self, ty: Type) -> (Ty, u32) {
        let word = self.caps.word;
        match self.exact(ty) {
            Some(exact) => (exact, 1),
            None => match self.bits(ty) {
                bits if bits <= word.bits() => (Ty::holding(bits), 1),
                bits => (word, bits.div_ceil(word.bits())),
            },
        }
    }

    /// The types of the registers of a scalar or a vector.
    pub(crate) fn part_types(&self, ty: Type) -> SmallVec<[Ty; 8]> {
        if let Some(packing) = self.packing(ty) {
            return SmallVec::from_elem(packing.ty, packing.registers() as usize);
        }
        let (scalar, lanes) = self.module.types.as_vector(ty).unwrap_or((ty, 1));
        let (part, count) = self.scalar_parts(scalar);
        SmallVec::from_elem(part, (count * lanes) as usize)
    }

    /// A value of type `ty`, from a node for each of its registers in order.
    pub fn assemble(&mut self, ty: Type, part: &mut dyn FnMut(&mut Self, Ty) -> Node) -> Val {
        if let Some(exact) = self.exact(ty) {
            return Val { ty, node: part(self, exact) };
        }
        let (part_type, count) = match self.packing(ty) {
            Some(packing) => (packing.ty, packing.registers()),
            None if ty.is_scalar() => self.scalar_parts(ty),
            None => return self.compose(ty, |this, _, member| this.assemble(member, part)),
        };
        let parts: Parts = (0..count).map(|_| part(self, part_type)).collect();
        self.scalar_of(ty, &parts)
    }

    /// A scalar or a packed vector, from its registers.
    pub fn scalar_of(&mut self, ty: Type, parts: &[Node]) -> Val {
        match *parts {
            [node] => Val { ty, node },
            _ => self.list(ty, parts),
        }
    }

    pub fn zero(&mut self, ty: Type) -> Val {
        self.assemble(ty, &mut |this, part| this.dag.zero(part))
    }

    /// Any value of the type. One that does not fill its registers must still be extended.
    pub fn undef(&mut self, ty: Type) -> Val {
        match self.exact(ty) {
            Some(exact) => Val { ty, node: self.dag.undef(exact) },
            None if let Some(packing) = self.packing(ty) => match packing.is_mask {
                true => self.zero(ty),
                false => self.assemble(ty, &mut |this, part| this.dag.undef(part)),
            },
            None if ty.is_scalar() => self.zero(ty),
            None => self.compose(ty, |this, _, member| this.undef(member)),
        }
    }

    /// An integer or a pointer: `value`, truncated or sign-extended.
    #[inline]
    pub fn constant(&mut self, ty: Type, value: i64) -> Val {
        match self.exact(ty) {
            Some(exact) => Val { ty, node: self.dag.constant(exact, value as u64) },
            None => self.scalar_from(ty, |bit| (value >> bit.min(63)) as u64),
        }
    }

    /// A constant scalar, from a function that gives 64 of its bits from any one on.
    pub(crate) fn scalar_from(&mut self, ty: Type, bits_from: impl Fn(u32) -> u64) -> Val {
        let (bits, mut next) = (self.bits(ty), 0);
        self.assemble(ty, &mut |this, part| {
            let value = bits_from(next) & crate::low_bits((bits - next).min(64));
            next += part.bits();
            this.dag.constant(part, value)
        })
    }

    /// The value of a constant integer that has no bits beyond its first register.
    pub(crate) fn small_constant(&self, value: Val) -> Option<u64> {
        let parts = self.parts(value);
        let is_small = parts[1..].iter().all(|&part| self.dag.as_const(part) == Some(0));
        self.dag.as_const(parts[0]).filter(|_| is_small)
    }

    /// An integer with only this bit set.
    pub(crate) fn single_bit(&mut self, ty: Type, bit: u32) -> Val {
        self.scalar_from(ty, |from| {
            bit.checked_sub(from).and_then(|at| 1u64.checked_shl(at)).unwrap_or(0)
        })
    }
}
