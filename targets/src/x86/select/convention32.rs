//! The calling conventions of i386, as LLVM applies them to the leaves of IR types.
//!
//! A `va_list` is the address of the next argument.

use stoac_ir::machine::{PReg, RegSet};
use stoac_ir::{Align, Attr, CallConv, FloatKind, Type};
use stoac_isel::{Assignment, Builder, Leaf, Location, Node, Op, Pointer, Shape, Ty, Val};

use super::convention::carrier;
use crate::x86::registers::{CALLER_SAVED_32, RAX, RCX, RDX, xmm};

const STDCALL: CallConv = CallConv(64);
const FASTCALL: CallConv = CallConv(65);
/// Of the functions that find C++'s thread-local variables on Darwin. In this mode it is C's.
const FAST_TLS: CallConv = CallConv(17);

const INTS: [PReg; 3] = [RAX, RDX, RCX];
const FAST_INTS: [PReg; 2] = [RCX, RDX];
const WORD: u32 = 4;

pub(super) fn clobbers(convention: CallConv) -> Option<RegSet> {
    (convention.is_portable() || [STDCALL, FASTCALL, FAST_TLS].contains(&convention))
        .then_some(CALLER_SAVED_32)
}

/// What a leaf travels in.
enum Class {
    /// Its own parts, which are integers.
    Ints,
    /// Four words that stay together in memory.
    Quad,
    Float(Ty),
    /// A float of 16 bits.
    Half,
    X87,
    /// This many vector registers.
    Vectors(u32),
    /// This many scalars, for an odd number of lanes that does not round up to one register.
    Lanes(Ty, u32),
}

fn classify(leaf: &Leaf) -> Class {
    let (scalar, lanes) = match leaf.shape {
        _ if leaf.whole.int_bits() == Some(128) => return Class::Quad,
        Shape::Vector { element, lanes } => (element, lanes),
        _ => (leaf.ty, 1),
    };
    let lane_bits = scalar.int_bits().or(scalar.float_kind().map(FloatKind::bits)).unwrap_or(32);
    let is_taken_apart = !lanes.is_power_of_two() && lanes.next_power_of_two() * lane_bits != 128;
    match scalar.float_kind() {
        Some(FloatKind::Single) if is_taken_apart => Class::Lanes(Ty::F32, lanes),
        Some(FloatKind::Double) if is_taken_apart => Class::Lanes(Ty::F64, lanes),
        None if is_taken_apart && lane_bits <= 64 => {
            Class::Lanes(Ty::holding(lane_bits.min(32)), lanes * lane_bits.div_ceil(32))
        }
        _ if lanes > 1 && lane_bits <= 64 => Class::Vectors((lanes * lane_bits).div_ceil(128)),
        _ if lanes > 1 => Class::Ints,
        Some(FloatKind::X87) => Class::X87,
        Some(FloatKind::Quad) if leaf.whole == leaf.ty => Class::Quad,
        Some(_) if lane_bits == 16 => Class::Half,
        Some(_) if lane_bits <= 64 => Class::Float(if lane_bits == 32 { Ty::F32 } else { Ty::F64 }),
        _ => Class::Ints,
    }
}

/// Adds the next of `regs`, if one is left.
fn take_int(assignment: &mut Assignment, ty: Ty, regs: &[PReg]) -> bool {
    let free = regs.get(usize::from(assignment.ints));
    assignment.ints += u8::from(free.is_some());
    assignment.locations.extend(free.map(|&reg| Location::Register(ty, reg)));
    free.is_some()
}

/// Adds the next of the first `count` vector registers, if one is left.
fn take_vector(assignment: &mut Assignment, ty: Ty, count: u8) -> bool {
    let free = (assignment.floats < count).then(|| xmm(assignment.floats));
    assignment.floats += u8::from(free.is_some());
    assignment.locations.extend(free.map(|reg| Location::Register(ty, reg)));
    free.is_some()
}

/// Adds parts that lie next to each other on the stack.
fn push(assignment: &mut Assignment, parts: &[Ty], align: u32) {
    let step = u32::from(parts[0].bytes()).max(WORD);
    let start = assignment.reserve((step * parts.len() as u32).next_multiple_of(align), align);
    let locations = (0..).zip(parts).map(|(index, &ty)| Location::Stack(ty, start + index * step));
    assignment.locations.extend(locations);
}

pub(super) fn assign_argument(assignment: &mut Assignment, leaf: &Leaf, is_darwin: bool) {
    let (convention, is_first) = (assignment.convention, assignment.locations.is_empty());
    if let Some((size, align)) = leaf.by_value {
        let align = (align.bytes() as u32).max(WORD);
        let offset = assignment.reserve(size.max(1).next_multiple_of(WORD), align);
        assignment.locations.push(Location::Copy(offset));
    } else {
        place_argument(assignment, leaf, is_darwin);
    }
    // With `inreg` it is not popped, even where variable arguments put it on the stack.
    let is_result_address = leaf.attrs.has(Attr::StructRet) && !leaf.attrs.has(Attr::InReg);
    if [STDCALL, FASTCALL].contains(&convention) && !assignment.variadic {
        assignment.popped = assignment.stack_bytes;
    } else if is_first && is_result_address && convention != CallConv::FAST {
        assignment.popped = assignment.stack_bytes.min(WORD);
    }
}

fn place_argument(assignment: &mut Assignment, leaf: &Leaf, is_darwin: bool) {
    let (convention, in_reg) = (assignment.convention, leaf.attrs.has(Attr::InReg));
    let is_fast = convention == CallConv::FAST;
    let vectors = if assignment.variadic { 0 } else { 3 + u8::from(is_darwin) };
    let floats = |are_wanted: bool| if are_wanted { vectors.min(3) } else { 0 };
    let chain = if is_fast || convention == FASTCALL { RAX } else { RCX };
    let place_scalar = |assignment: &mut Assignment, ty: Ty| {
        let regs = match convention {
            _ if is_fast => &FAST_INTS[..],
            FASTCALL if in_reg => &FAST_INTS[..],
            // A static chain has the last one.
            _ if in_reg && !assignment.variadic => {
                &INTS[..INTS.len() - usize::from(assignment.specials)]
            }
            _ => &[],
        };
        let is_placed = match ty.is_int() {
            true => take_int(assignment, ty, regs),
            false => take_vector(assignment, ty, floats(in_reg || is_fast)),
        };
        if !is_placed {
            push(assignment, &[ty], if is_fast { WORD.max(ty.bytes().into()) } else { WORD });
        }
    };
    match classify(leaf) {
        Class::Ints
            if leaf.attrs.has(Attr::Nest)
                && leaf.parts == [Ty::I32]
                && usize::from(assignment.ints) < INTS.len() =>
        {
            assignment.specials = 1;
            assignment.locations.push(Location::Register(Ty::I32, chain));
        }
        Class::Ints => {
            leaf.parts.iter().for_each(|&it| place_scalar(assignment, carrier(leaf, it)))
        }
        Class::Quad if is_fast || convention == FASTCALL => {
            leaf.parts.iter().for_each(|&word| place_scalar(assignment, word))
        }
        Class::Quad => push(assignment, leaf.parts, 16),
        Class::X87 => {
            push(assignment, leaf.parts, WORD);
            // Darwin pads it to 16 bytes, and yet aligns it only to a word.
            assignment.stack_bytes += if is_darwin { WORD } else { 0 };
        }
        Class::Float(ty) => place_scalar(assignment, ty),
        Class::Lanes(ty, count) => (0..count).for_each(|_| place_scalar(assignment, ty)),
        Class::Half => {
            if !take_vector(assignment, Ty::F32, floats(in_reg)) {
                push(assignment, leaf.parts, WORD);
            }
        }
        Class::Vectors(count) => {
            for _ in 0..count {
                if !take_vector(assignment, Ty::V2I64, vectors) {
                    push(assignment, &[Ty::V2I64], 16);
                }
            }
        }
    }
}

pub(super) fn assign_result(assignment: &mut Assignment, leaf: &Leaf) -> bool {
    let in_vectors = assignment.convention == CallConv::FAST || leaf.attrs.has(Attr::InReg);
    match classify(leaf) {
        Class::Ints | Class::Quad => {
            leaf.parts.iter().all(|&part| take_int(assignment, carrier(leaf, part), &INTS))
        }
        Class::Float(ty) if in_vectors => take_vector(assignment, ty, 3),
        Class::Lanes(ty, count) if ty.is_int() => {
            (0..count).all(|_| take_int(assignment, ty, &INTS))
        }
        Class::Lanes(ty, count) => in_vectors && (0..count).all(|_| take_vector(assignment, ty, 3)),
        Class::Half => take_vector(assignment, Ty::F32, 4),
        Class::Vectors(count) => (0..count).all(|_| take_vector(assignment, Ty::V2I64, 4)),
        Class::Float(_) | Class::X87 => {
            assignment.locations.push(Location::Special);
            assignment.specials += 1;
            assignment.specials <= 2
        }
    }
}

/// Whether the arguments leave a register that an epilogue does not restore, for a jump's target.
pub(super) fn spares_a_register(call: &Assignment) -> bool {
    usize::from(call.ints + call.specials) < INTS.len()
}

pub(super) fn start_variadic(
    builder: &mut Builder,
    named: &Assignment,
    incoming: Node,
    list: Node,
) {
    let first = builder.offset(incoming, named.stack_bytes.into());
    builder.store_node(first, Pointer::new(list, Align::ONE));
}

pub(super) fn next_variadic(builder: &mut Builder, list: Node, ty: Type) -> Option<Val> {
    let list = Pointer::new(list, Align::ONE);
    let layout = builder.module.types.layout(ty).filter(|_| ty.is_scalar())?;
    let mut address = builder.load(Type::I32, list);
    // Darwin aligns a long double to 16 bytes, but not as an argument.
    if let align @ 8.. = layout.align.bytes() as i64
        && ty.float_kind() != Some(FloatKind::X87)
    {
        let above = builder.int_imm(Op::Add, address, align - 1);
        address = builder.int_imm(Op::And, above, -align);
    }
    let next = builder.int_imm(Op::Add, address, layout.size.next_multiple_of(WORD.into()) as i64);
    builder.store(next, list);
    Some(builder.load(ty, Pointer::new(address.node, Align::ONE)))
}
