//! The System V calling convention, as LLVM applies it to the leaves of IR types.

use stoac_ir::machine::{PReg, RegSet};
use stoac_ir::{Attr, CallConv, FloatKind, Type};
use stoac_isel::{Assignment, Leaf, Location, Shape, Ty, VectorPassing};

use crate::x86::registers::{CALLER_SAVED, R8, R9, R10, RAX, RCX, RDI, RDX, RSI, xmm};

pub(super) const INT_ARGUMENTS: [PReg; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub(super) const FLOAT_ARGUMENTS: u8 = 8;
const INT_RESULTS: [PReg; 3] = [RAX, RDX, RCX];
const FLOAT_RESULTS: [PReg; 4] = [xmm(0), xmm(1), xmm(2), xmm(3)];

const SYSTEM_V: CallConv = CallConv(78);

pub(super) fn clobbers(convention: CallConv) -> Option<RegSet> {
    (convention.is_portable() || convention == SYSTEM_V).then_some(CALLER_SAVED)
}

/// A vector stays whole only if a step of widening, of promotion or of halving makes it registers.
pub(super) fn vector_passing(element: Type, lane_bits: u32, lanes: u32) -> VectorPassing {
    let (is_regular, roomy) = (lanes.is_power_of_two(), lanes.next_power_of_two());
    match lane_bits {
        _ if lanes == 1 => VectorPassing::Lanes,
        129.. => VectorPassing::Promoted(lane_bits.next_power_of_two()),
        16 if element.is_float() => VectorPassing::Whole,
        8 | 16 | 32 | 64 if is_regular || roomy * lane_bits == 128 => VectorPassing::Whole,
        _ if is_regular && lanes <= 16 && lanes * lane_bits < 128 => {
            VectorPassing::Promoted(128 / lanes)
        }
        _ => VectorPassing::Lanes,
    }
}

/// What a leaf travels in.
enum Class {
    /// Its own parts.
    Parts,
    /// This many registers of one type.
    Pieces(Ty, u32),
    X87,
}

#[inline]
fn classify(leaf: &Leaf) -> Class {
    let (scalar, lanes) = match leaf.shape {
        Shape::Int(_) => return Class::Parts,
        Shape::Vector { element, lanes } => (element, lanes),
        _ => (leaf.ty, 1),
    };
    let lane_bits = scalar.int_bits().or(scalar.float_kind().map(FloatKind::bits)).unwrap_or(64);
    // An odd number of lanes is rounded up only if that makes exactly one register.
    let is_taken_apart = !lanes.is_power_of_two() && lanes.next_power_of_two() * lane_bits != 128;
    match scalar.float_kind() {
        Some(FloatKind::Single) if is_taken_apart => Class::Pieces(Ty::F32, lanes),
        Some(FloatKind::Double) if is_taken_apart => Class::Pieces(Ty::F64, lanes),
        None if is_taken_apart && [8, 16, 32, 64].contains(&lane_bits) => {
            Class::Pieces(Ty::holding(lane_bits), lanes)
        }
        Some(FloatKind::X87) if lanes == 1 => Class::X87,
        _ if lanes > 1 && lane_bits <= 64 => {
            Class::Pieces(Ty::V2I64, (lanes * lane_bits).div_ceil(128))
        }
        Some(FloatKind::Quad) => Class::Pieces(Ty::V2I64, lanes),
        Some(FloatKind::Half | FloatKind::BFloat) => Class::Pieces(Ty::F32, 1),
        _ => Class::Parts,
    }
}

/// Callees that clang compiles rely on the extension of narrow integers to 32 bits.
#[inline]
pub(super) fn carrier(leaf: &Leaf, part: Ty) -> Ty {
    let is_extended =
        part < Ty::I32 && (leaf.attrs.has(Attr::ZeroExt) || leaf.attrs.has(Attr::SignExt));
    if is_extended { Ty::I32 } else { part }
}

pub(super) fn assign_argument(assignment: &mut Assignment, leaf: &Leaf) {
    if let Some((size, align)) = leaf.by_value {
        let offset =
            assignment.reserve(size.max(1).next_multiple_of(8), (align.bytes() as u32).max(8));
        return assignment.locations.push(Location::Copy(offset));
    }
    if leaf.attrs.has(Attr::Nest) && leaf.parts == [Ty::I64] {
        return assignment.locations.push(Location::Register(Ty::I64, R10));
    }
    // The halves of an i128 stay together, unless it is a member of an aggregate.
    let is_i128 = leaf.whole.int_bits() == Some(128);
    match classify(leaf) {
        Class::Pieces(ty, count) => (0..count).for_each(|_| place_argument(assignment, ty)),
        Class::Parts if !is_i128 || usize::from(assignment.ints) + 2 <= INT_ARGUMENTS.len() => {
            leaf.parts.iter().for_each(|&part| place_argument(assignment, carrier(leaf, part)));
        }
        _ => {
            let offset = assignment.reserve(16, 16);
            assignment
                .locations
                .extend([offset, offset + 8].map(|at| Location::Stack(Ty::I64, at)));
        }
    }
}

#[inline]
fn place_argument(assignment: &mut Assignment, ty: Ty) {
    let (taken, free) = match ty.is_int() {
        true => (assignment.ints, INT_ARGUMENTS.get(usize::from(assignment.ints)).copied()),
        false => (
            assignment.floats,
            (assignment.floats < FLOAT_ARGUMENTS).then(|| xmm(assignment.floats)),
        ),
    };
    let bytes = u32::from(ty.bytes().max(8));
    let location = match free {
        Some(reg) => {
            *if ty.is_int() { &mut assignment.ints } else { &mut assignment.floats } = taken + 1;
            Location::Register(ty, reg)
        }
        None => Location::Stack(ty, assignment.reserve(bytes, bytes)),
    };
    assignment.locations.push(location);
}

pub(super) fn assign_result(assignment: &mut Assignment, leaf: &Leaf) -> bool {
    let is_vector = matches!(leaf.shape, Shape::Vector { lanes: 2.., .. });
    let is_half = matches!(leaf.shape, Shape::Float(FloatKind::Half | FloatKind::BFloat));
    let mut place = |ty: Ty| {
        let floats = if is_half || (is_vector && ty.is_vector()) { 4 } else { 2 };
        let (taken, free) = match ty.is_int() {
            true => (&mut assignment.ints, &INT_RESULTS[..]),
            false => (&mut assignment.floats, &FLOAT_RESULTS[..floats]),
        };
        let Some(&reg) = free.get(usize::from(*taken)) else {
            // Floats and doubles go on to the x87's stack.
            return ty.is_float() && !is_half && place_on_x87(assignment);
        };
        *taken += 1;
        assignment.locations.push(Location::Register(ty, reg));
        true
    };
    match classify(leaf) {
        Class::Parts => leaf.parts.iter().all(|&part| place(carrier(leaf, part))),
        Class::Pieces(ty, count) => (0..count).all(|_| place(ty)),
        Class::X87 => place_on_x87(assignment),
    }
}

fn place_on_x87(assignment: &mut Assignment) -> bool {
    assignment.locations.push(Location::Special);
    assignment.specials += 1;
    assignment.specials <= 2
}
