//! Moves values into and out of the locations that a calling convention gives them.

use std::sync::LazyLock;

use smallvec::{SmallVec, smallvec};
use stoac_ir::machine::{Anchor, PReg};
use stoac_ir::{Align, Attr, AttrSet, CallConv, Error, GlobalId, Opcode, Result, Type, TypeKind};

use crate::legalize::Parts;
use crate::{
    Assignment, Builder, Extension, Leaf, Location, Node, Op, Operation, Pointer, Shape, Ty, Val,
    VectorPassing,
};

/// These change where an argument goes, in ways that no target here has.
const REFUSED: [Attr; 5] =
    [Attr::InAlloca, Attr::Preallocated, Attr::SwiftAsync, Attr::SwiftError, Attr::SwiftSelf];

#[inline]
pub(super) fn affects_passing(attrs: &AttrSet) -> bool {
    use Attr::{ByVal, InReg, Nest, SignExt, StructRet, ZeroExt};
    [ByVal, InReg, Nest, SignExt, StructRet, ZeroExt]
        .iter()
        .chain(&REFUSED)
        .any(|&attr| attrs.has(attr))
}

/// The attributes of the hidden pointer to results that do not fit their registers.
pub(super) static RESULT_ADDRESS: LazyLock<AttrSet> = LazyLock::new(|| {
    let mut attrs = AttrSet::default();
    attrs.insert(Attr::StructRet, None);
    attrs
});

/// A leaf of an argument or of a result, with its place among an assignment's locations.
#[derive(Clone)]
pub(super) struct Passed {
    pub ty: Type,
    pub extension: Extension,
    pub by_value: Option<(u32, Align)>,
    pub locations: std::ops::Range<usize>,
}

/// Where all of a call's arguments go, or all of its results.
pub(super) struct Plan {
    pub assignment: Assignment,
    pub leaves: SmallVec<[Passed; 6]>,
}

impl Plan {
    #[inline]
    pub fn new(convention: CallConv, variadic: bool) -> Self {
        let assignment = Assignment { convention, variadic, ..Assignment::default() };
        Self { assignment, leaves: SmallVec::new() }
    }

    #[inline]
    pub fn locations(&self, leaf: &Passed) -> &[Location] {
        &self.assignment.locations[leaf.locations.clone()]
    }
}

impl Builder<'_> {
    /// The type of the one leaf that a value travels as, or `None` if its members travel apart.
    #[inline]
    fn as_leaf(&self, ty: Type) -> Option<Type> {
        match self.shape(ty) {
            Shape::Void | Shape::Aggregate => None,
            Shape::Vector { element, lanes } => {
                match self.target.vector_passing(element, self.bits(element), lanes) {
                    VectorPassing::Whole => Some(ty),
                    VectorPassing::Promoted(bits) => Some(self.vector_type(Type::int(bits), lanes)),
                    VectorPassing::Lanes => None,
                }
            }
            _ => Some(ty),
        }
    }

    /// The scalars and vectors of a type, in order, each with its [`Leaf::lane`].
    fn leaf_types(&self, ty: Type, leaves: &mut SmallVec<[(Type, Option<u32>); 4]>) {
        match (self.as_leaf(ty), self.shape(ty)) {
            (Some(leaf), _) => leaves.push((leaf, None)),
            (None, Shape::Vector { element, lanes: lanes @ 2.. }) => {
                leaves.extend((0..lanes).map(|lane| (element, Some(lane))));
            }
            _ => (0..self.member_count(ty))
                .for_each(|at| self.leaf_types(self.member_type(ty, at), leaves)),
        }
    }

    #[inline]
    pub(super) fn add_leaves(&mut self, value: Val, leaves: &mut SmallVec<[Val; 8]>) {
        match self.as_leaf(value.ty) {
            None => {
                for index in 0..self.member_count(value.ty) {
                    let member = self.member(value, index);
                    self.add_leaves(member, leaves);
                }
            }
            Some(leaf) if leaf == value.ty => leaves.push(value),
            Some(leaf) => leaves.push(self.apply(Operation::Cast(Opcode::SExt), leaf, &[value])),
        }
    }

    pub(super) fn join_leaves(&mut self, ty: Type, leaves: &mut dyn Iterator<Item = Val>) -> Val {
        match self.as_leaf(ty).map(|_| leaves.next().expect("a value for each leaf")) {
            None if ty == Type::VOID => Val::default(),
            None => self.compose(ty, |this, _, member| this.join_leaves(member, leaves)),
            Some(leaf) if leaf.ty == ty => leaf,
            Some(promoted) => self.apply(Operation::Cast(Opcode::Trunc), ty, &[promoted]),
        }
    }

    /// Refuses to pass a value that code from elsewhere would look for in other places.
    /// The calls of a local function are all ours, and agree with it.
    pub(super) fn check_wide_vectors(&self, callee: Option<GlobalId>, ty: Type) -> Result<()> {
        let is_local = |id| self.module.globals[id].linkage.is_local();
        let shared = self.caps.shared_vector_bits;
        match self.shape(ty) {
            _ if callee.is_some_and(is_local) => Ok(()),
            Shape::Aggregate => (0..self.member_count(ty))
                .try_for_each(|at| self.check_wide_vectors(callee, self.member_type(ty, at))),
            Shape::Vector { element, lanes }
                if self.bits(element) <= 64
                    && lanes.next_power_of_two() * self.bits(element).max(8) > shared =>
            {
                Err(Error::unsupported(match shared {
                    0 => "passing a vector for a processor without SSE2",
                    _ => "passing a vector in ymm or zmm registers",
                }))
            }
            _ => Ok(()),
        }
    }

    /// Adds a value's leaves to a plan, as long as `assign` finds them a place.
    #[inline]
    fn plan(
        &self,
        plan: &mut Plan,
        whole: Leaf,
        assign: impl Fn(&mut Assignment, &Leaf) -> bool,
    ) -> bool {
        let extension = match whole.attrs {
            attrs if attrs.has(Attr::SignExt) => Extension::Sign,
            attrs if attrs.has(Attr::ZeroExt) => Extension::Zero,
            _ => Extension::Any,
        };
        let mut add = |leaf: &Leaf| {
            let start = plan.assignment.locations.len();
            let fits = assign(&mut plan.assignment, leaf);
            let locations = start..plan.assignment.locations.len();
            plan.leaves.push(Passed { ty: leaf.ty, extension, by_value: leaf.by_value, locations });
            fits
        };
        if let Some(exact) = self.exact(whole.ty) {
            return add(&Leaf { parts: &[exact], ..whole });
        }
        let mut types = SmallVec::new();
        self.leaf_types(whole.ty, &mut types);
        let is_in_array = matches!(self.module.types.kind(whole.ty), TypeKind::Array { .. })
            && types.iter().all(|leaf| self.shape(leaf.0) == self.shape(types[0].0));
        (0..).zip(&types).all(|(index, &(ty, lane))| {
            let (shape, parts) = (self.shape(ty), &self.part_types(ty));
            add(&Leaf {
                ty,
                shape,
                parts,
                index,
                count: types.len() as u32,
                is_in_array,
                lane,
                ..whole
            })
        })
    }

    #[inline]
    fn whole<'b>(&self, ty: Type, attrs: &'b AttrSet) -> Leaf<'b> {
        let shape = self.shape(ty);
        Leaf {
            ty,
            shape,
            parts: &[],
            attrs,
            whole: ty,
            index: 0,
            count: 1,
            is_in_array: false,
            lane: None,
            named: true,
            by_value: None,
        }
    }

    #[inline]
    pub(super) fn plan_argument(
        &mut self,
        plan: &mut Plan,
        ty: Type,
        attrs: &AttrSet,
        named: bool,
    ) -> Result<()> {
        if let Some(attr) = REFUSED.iter().find(|&&attr| attrs.has(attr)) {
            return Err(Error::unsupported(format_args!("the attribute '{attr}'")));
        }
        if attrs.has(Attr::ByVal) && ty != Type::PTR {
            return Err(Error::unsupported("'byval' in another address space"));
        }
        let by_value =
            if attrs.has(Attr::ByVal) { Some(self.by_value(attrs, plan)?) } else { None };
        self.plan(plan, Leaf { named, by_value, ..self.whole(ty, attrs) }, |assignment, leaf| {
            self.target.assign_argument(assignment, leaf);
            true
        });
        Ok(())
    }

    /// Has `assign` place a value, and gives its register if that is one and the value fills it.
    #[inline(always)]
    pub(super) fn lone_register(
        &self,
        assignment: &mut Assignment,
        (ty, attrs): (Type, &AttrSet),
        assign: impl Fn(&mut Assignment, &Leaf) -> bool,
    ) -> Option<(Ty, PReg)> {
        let (exact, start) = (self.exact(ty)?, assignment.locations.len());
        let is_plain = !attrs.has(Attr::ByVal) && !REFUSED.iter().any(|&attr| attrs.has(attr));
        let fits =
            is_plain && assign(assignment, &Leaf { parts: &[exact], ..self.whole(ty, attrs) });
        match assignment.locations[start..] {
            [Location::Register(ty, reg)] if fits && ty == exact => Some((ty, reg)),
            _ => None,
        }
    }

    fn by_value(&self, attrs: &AttrSet, plan: &Plan) -> Result<(u32, Align)> {
        const MAX_BYTES: u64 = 1 << 30;
        let layout = attrs.type_of(Attr::ByVal).and_then(|ty| self.module.types.layout(ty));
        let layout = layout.ok_or_else(|| Error::new("'byval' needs a sized type"))?;
        let align = attrs
            .align_of(Attr::AlignStack)
            .or(attrs.align_of(Attr::Align))
            .unwrap_or(layout.align);
        if layout.size + align.bytes() + u64::from(plan.assignment.stack_bytes) > MAX_BYTES {
            return Err(Error::unsupported("over 1 GiB of arguments"));
        }
        Ok((layout.size as u32, align))
    }

    /// `None` if the results go through memory.
    #[inline]
    pub(super) fn plan_results(
        &self,
        convention: CallConv,
        ty: Type,
        attrs: &AttrSet,
    ) -> Option<Plan> {
        let mut plan = Plan::new(convention, false);
        let assign = |assignment: &mut _, leaf: &Leaf| self.target.assign_result(assignment, leaf);
        (ty == Type::VOID || self.plan(&mut plan, self.whole(ty, attrs), assign)).then_some(plan)
    }

    /// A node for each register or stack location of a leaf.
    #[inline]
    pub(super) fn pack(&mut self, value: Val, leaf: &Passed, locations: &[Location]) -> Parts {
        if let [only] = locations
            && Some(type_at(only)) == self.exact(value.ty)
        {
            return smallvec![value.node];
        }
        let value = match (self.shape(value.ty), locations) {
            (Shape::Int(bits), [only])
                if type_at(only).is_int() && bits <= type_at(only).bits() =>
            {
                self.resize(value, Type::int(type_at(only).bits()), leaf.extension)
            }
            (Shape::Int(bits), _) if leaf.extension == Extension::Sign => {
                self.resize(value, Type::int(self.padded_bits(bits)), Extension::Sign)
            }
            _ => value,
        };
        let parts = self.parts(value);
        if parts.len() == locations.len() {
            return parts
                .into_iter()
                .zip(locations)
                .map(|(part, to)| self.coerce(part, type_at(to)))
                .collect();
        }
        let image = self.image(value.ty, locations);
        self.store(value, image);
        pieces(locations).map(|(offset, ty)| self.load_node(ty, image.plus(offset))).collect()
    }

    /// A leaf, from a node for each of its locations.
    #[inline]
    pub(super) fn unpack(&mut self, nodes: &[Node], leaf: &Passed, locations: &[Location]) -> Val {
        let ty = leaf.ty;
        if let ([node], Some(exact)) = (nodes, self.exact(ty)) {
            return Val { ty, node: self.coerce(*node, exact) };
        }
        if self.part_types(ty).len() != nodes.len() {
            let image = self.image(ty, locations);
            for (&node, (offset, _)) in nodes.iter().zip(pieces(locations)) {
                self.store_node(node, image.plus(offset));
            }
            return self.load(ty, image);
        }
        let mut nodes = nodes.iter();
        let value =
            self.assemble(ty, &mut |this, part| this.coerce(*nodes.next().expect("a part"), part));
        match self.shape(ty) {
            Shape::Int(..=32) if leaf.extension == Extension::Zero => value,
            // The bits beyond its width are anything, as poison's are.
            Shape::Float(kind) => {
                Val { ty, ..self.freeze(Val { ty: Type::int(kind.bits()), ..value }) }
            }
            _ => self.freeze(value),
        }
    }

    fn image(&mut self, ty: Type, locations: &[Location]) -> Pointer {
        let bytes: u32 = locations.iter().map(|it| u32::from(type_at(it).bytes())).sum();
        self.temporary(bytes.max(self.bits(ty).div_ceil(8)))
    }

    /// Keeps a node's low bits in a register of another type.
    #[inline]
    fn coerce(&mut self, node: Node, to: Ty) -> Node {
        let from = self.dag.ty(node);
        if from == to {
            return node;
        }
        if !from.is_int() && !to.is_int() {
            return self.node(Op::Retype, to, [node]);
        }
        let int = self.reinterpret(node, Ty::holding(from.bits()));
        let resized = self.convert(int, Ty::holding(to.bits()), Op::AnyExt);
        self.reinterpret(resized, to)
    }

    pub(super) fn stack_argument(&mut self, area: Anchor, offset: u32) -> Pointer {
        Pointer::new(self.anchor(area), self.caps.stack_align).plus(offset.into())
    }
}

#[inline]
fn type_at(location: &Location) -> Ty {
    match *location {
        Location::Register(ty, _) | Location::Stack(ty, _) => ty,
        _ => Ty::None,
    }
}

/// The offset and the type of each location within a leaf's image in memory.
pub(super) fn pieces(locations: &[Location]) -> impl Iterator<Item = (u64, Ty)> {
    locations.iter().map(type_at).scan(0, |offset, ty| {
        Some((std::mem::replace(offset, *offset + u64::from(ty.bytes())), ty))
    })
}
