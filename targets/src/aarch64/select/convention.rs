//! AAPCS64, as LLVM applies it to the leaves of IR types.

use stoac_ir::machine::{PReg, RegSet};
use stoac_ir::{Attr, CallConv, FloatKind, Type};
use stoac_isel::{Assignment, Leaf, Location, Shape, Ty, VectorPassing};

use crate::aarch64::registers::{CALLER_SAVED, v, x};

/// In each bank, for arguments and for results.
pub(super) const REGISTERS: u8 = 8;
pub(super) const RESULT_ADDRESS: PReg = x(8);
const STATIC_CHAIN: PReg = x(15);

pub(super) fn clobbers(convention: CallConv) -> Option<RegSet> {
    convention.is_portable().then_some(CALLER_SAVED)
}

/// Integer lanes grow until they fill 8 bytes.
pub(super) fn vector_passing(element: Type, lane_bits: u32, lanes: u32) -> VectorPassing {
    let is_plain = matches!(lane_bits, 8 | 16 | 32 | 64);
    let promoted = lane_bits.next_power_of_two().max(8).max(64 / lanes);
    match lanes.next_power_of_two() * lane_bits {
        _ if lane_bits > 128 && lanes > 1 => VectorPassing::Promoted(lane_bits.next_power_of_two()),
        _ if lane_bits > 64 || (lanes == 1 && !is_plain) => VectorPassing::Lanes,
        64 | 128 if is_plain => VectorPassing::Whole,
        // These are in the low halves of a register each.
        _ if lane_bits == 64 && !element.is_float() => VectorPassing::Whole,
        _ if !lanes.is_power_of_two() => VectorPassing::Lanes,
        bits if is_plain && (bits > 128 || lanes == 1 || !element.is_int()) => VectorPassing::Whole,
        _ if lanes * promoted > 128 => VectorPassing::Lanes,
        _ => VectorPassing::Promoted(promoted),
    }
}

/// The type and the number of the registers that a leaf travels in.
#[inline]
fn pieces(leaf: &Leaf) -> (Ty, u32) {
    let is_extended = || leaf.attrs.has(Attr::ZeroExt) || leaf.attrs.has(Attr::SignExt);
    match (leaf.shape, leaf.parts[0]) {
        (Shape::Int(..32), _) if is_extended() => (Ty::I32, 1),
        (Shape::Float(FloatKind::Quad | FloatKind::X87), _) => (Ty::V2I64, 1),
        (Shape::Float(FloatKind::Half | FloatKind::BFloat), _) => (Ty::F32, 1),
        (Shape::Vector { lanes, .. }, part) if lanes * part.lane().bits() <= 64 => (Ty::F64, 1),
        (Shape::Vector { lanes, .. }, Ty::V2I64) if !lanes.is_power_of_two() => (Ty::F64, lanes),
        (_, part) => (part, leaf.parts.len() as u32),
    }
}

#[inline]
fn taken(assignment: &mut Assignment, ty: Ty) -> &mut u8 {
    if ty.is_int() { &mut assignment.ints } else { &mut assignment.floats }
}

#[inline]
fn take_register(assignment: &mut Assignment, ty: Ty) -> bool {
    let number = *taken(assignment, ty);
    if number < REGISTERS {
        *taken(assignment, ty) += 1;
        let reg = if ty.is_int() { x(number) } else { v(number) };
        assignment.locations.push(Location::Register(ty, reg));
    }
    number < REGISTERS
}

pub(super) fn assign_argument(assignment: &mut Assignment, leaf: &Leaf, is_windows: bool) {
    if let Some((size, align)) = leaf.by_value {
        let offset =
            assignment.reserve(size.max(1).next_multiple_of(8), (align.bytes() as u32).max(8));
        return assignment.locations.push(Location::Copy(offset));
    }
    let (mut ty, count) = pieces(leaf);
    // With `inreg`, the address of the result is an argument like any other.
    let is_result = leaf.attrs.has(Attr::StructRet) && !leaf.attrs.has(Attr::InReg);
    for (applies, reg) in [(is_result, RESULT_ADDRESS), (leaf.attrs.has(Attr::Nest), STATIC_CHAIN)]
    {
        if applies && leaf.parts == [Ty::I64] && leaf.count == 1 {
            return assignment.locations.push(Location::Register(ty, reg));
        }
    }
    let is_float = matches!(leaf.shape, Shape::Float(_)) && ty.is_float();
    if is_windows && assignment.variadic && is_float {
        ty = Ty::holding(ty.bits());
    }

    // An array of words, floats or vectors is all in registers or all on the stack, without gaps.
    let is_block = leaf.is_in_array && (ty == Ty::I64 || !ty.is_int());
    // A value of several words starts at an even register, or at a multiple of 16 bytes.
    let is_split = ty == Ty::I64 && leaf.lane.map_or(count > 1, |lane| lane == 0);
    let next = taken(assignment, ty);
    if is_block && leaf.index == 0 && u32::from(*next) + leaf.count * count > REGISTERS.into() {
        *next = REGISTERS;
    } else if is_split && !is_block {
        *next = next.next_multiple_of(2);
    }
    for piece in 0..count {
        if take_register(assignment, ty) {
            continue;
        }
        let ty = if is_float && !ty.is_int() { leaf.parts[0] } else { ty };
        let size = u32::from(ty.bytes());
        let asked =
            || leaf.attrs.align_of(Attr::AlignStack).map_or(0, |it| it.bytes().min(16) as u32);
        let align = match (is_block, leaf.index + piece) {
            (true, 1..) => size,
            _ if is_split && piece == 0 => 16,
            (true, 0) => size.max(8).max(asked()),
            _ => size.max(8),
        };
        let offset = assignment.reserve(if is_block { size } else { size.max(8) }, align);
        assignment.locations.push(Location::Stack(ty, offset));
    }
    if leaf.index + 1 == leaf.count {
        assignment.reserve(0, 8);
    }
}

pub(super) fn assign_result(assignment: &mut Assignment, leaf: &Leaf) -> bool {
    let (ty, count) = pieces(leaf);
    (0..count).all(|_| take_register(assignment, ty))
}
