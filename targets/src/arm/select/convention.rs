//! The base AAPCS, as LLVM applies it to the leaves of IR types: everything travels in words.

use stoac_ir::machine::{Anchor, PReg, RegSet};
use stoac_ir::{Align, Attr, CallConv, FloatKind, Type};
use stoac_isel::{
    Assignment, Builder, Leaf, Location, Node, Op, Pointer, Shape, Ty, Val, VectorPassing,
};

use crate::arm::registers::{ARGUMENTS, CALLER_SAVED, IP};

const AAPCS: CallConv = CallConv(67);
const COUNT: u8 = ARGUMENTS.len() as u8;

pub(super) fn clobbers(convention: CallConv) -> Option<RegSet> {
    (convention.is_portable() || convention == AAPCS).then_some(CALLER_SAVED)
}

/// A lane of several words takes a power of two of them.
pub(super) fn vector_passing(element: Type, lane_bits: u32) -> VectorPassing {
    match lane_bits {
        _ if element == Type::I1 => VectorPassing::Lanes,
        65.. if element.is_int() => VectorPassing::Promoted(lane_bits.next_power_of_two()),
        _ => VectorPassing::Whole,
    }
}

/// Whether a leaf starts in an even register, or at a multiple of 8. LLVM asks for an alignment of
/// exactly 8, which leaves `fp128` out, and caps that of vectors.
#[inline]
fn is_doubleword(shape: Shape) -> bool {
    match shape {
        Shape::Int(bits) => bits > 32,
        Shape::Float(kind) => kind == FloatKind::Double,
        Shape::Vector { element, lanes } => lane_bits(element) * lanes > 32,
        _ => false,
    }
}

#[inline]
fn lane_bits(element: Type) -> u32 {
    element.int_bits().or(element.float_kind().map(FloatKind::bits)).unwrap_or(32)
}

/// With NEON, a vector that fills its registers travels as its image in memory. Without, each
/// narrow lane has a word.
#[inline]
fn words(leaf: &Leaf, has_neon: bool) -> usize {
    if let (true, Shape::Vector { element, lanes }) = (has_neon, leaf.shape)
        && let bits @ (8 | 16) = lane_bits(element)
        && lanes.is_power_of_two()
        && lanes * bits >= 64
    {
        return (lanes * bits / 32) as usize;
    }
    leaf.parts.len()
}

#[inline]
fn next_register(assignment: &mut Assignment) -> Option<Location> {
    let &reg = ARGUMENTS.get(usize::from(assignment.ints))?;
    assignment.ints += 1;
    Some(Location::Register(Ty::I32, reg))
}

pub(super) fn assign_argument(assignment: &mut Assignment, leaf: &Leaf, has_neon: bool) {
    if let Some((size, align)) = leaf.by_value {
        return assign_copy(assignment, size, (align.bytes() as u32).max(4));
    }
    if leaf.attrs.has(Attr::Nest) && leaf.parts == [Ty::I32] {
        return assignment.locations.push(Location::Register(Ty::I32, IP));
    }
    let mut align = 4;
    if is_doubleword(leaf.shape) {
        (assignment.ints, align) = (assignment.ints.next_multiple_of(2), 8);
    }
    for _ in 0..words(leaf, has_neon) {
        let location = next_register(assignment)
            .unwrap_or_else(|| Location::Stack(Ty::I32, assignment.reserve(4, align)));
        assignment.locations.push(location);
        align = 4;
    }
}

/// A `byval` argument starts in the registers that are left, and goes on among the stack arguments.
fn assign_copy(assignment: &mut Assignment, size: u32, align: u32) {
    assignment.ints += (u32::from(COUNT - assignment.ints) % (align / 4)) as u8;
    let mut rest = size.next_multiple_of(4);
    if rest == 0 && next_register(assignment).is_some() {
        return assignment.locations.push(Location::Copy(0));
    }
    while let Some(location) = next_register(assignment) {
        assignment.locations.push(location);
        rest -= 4;
        if rest == 0 {
            return;
        }
    }
    let offset = assignment.reserve(rest.max(4), align);
    assignment.locations.push(Location::Copy(offset));
}

pub(super) fn assign_result(assignment: &mut Assignment, leaf: &Leaf, has_neon: bool) -> bool {
    (0..words(leaf, has_neon)).all(|_| {
        let location = next_register(assignment);
        assignment.locations.extend(location);
        location.is_some()
    })
}

/// A tail call needs a register for its target that no argument takes and no epilogue restores.
/// A variadic one may pass on all four.
pub(super) fn spares_a_register(call: &Assignment) -> bool {
    (call.ints < COUNT && !call.variadic)
        || !call.locations.contains(&Location::Register(Ty::I32, IP))
}

/// The registers after those of the named arguments.
pub(super) fn spare(named: &Assignment) -> &'static [PReg] {
    &ARGUMENTS[named.ints.into()..]
}

/// Puts the registers just below the stack arguments, so that a `va_list` is one pointer. Gives
/// its first value.
pub(super) fn save_variadic(builder: &mut Builder, named: &Assignment, registers: &[Node]) -> Node {
    let (incoming, bytes) = (builder.anchor(Anchor::Incoming), 4 * registers.len() as u32);
    builder.machine.frame.needs.homed_bytes = bytes.next_multiple_of(8);
    let offset = i64::from(named.stack_bytes) - i64::from(bytes);
    let first = Pointer { offset, ..Pointer::new(incoming, Align::of_size(4)) };
    for (index, &register) in (0..).zip(registers) {
        builder.store_node(register, first.plus(4 * index));
    }
    builder.address_of(first)
}

pub(super) fn next_variadic(builder: &mut Builder, list: Node, ty: Type) -> Option<Val> {
    let shape = Some(builder.shape(ty)).filter(|_| ty.is_scalar())?;
    let list = Pointer::new(list, Align::ONE);
    let mut address = builder.load_node(Ty::I32, list);
    if is_doubleword(shape) {
        address = builder.offset(address, 7);
        address = builder.binary_imm(Op::And, address, !7);
    }
    let next = builder.offset(address, i64::from(builder.bits(ty).div_ceil(32)) * 4);
    builder.store_node(next, list);
    Some(builder.load(ty, Pointer::new(address, Align::of_size(4))))
}
