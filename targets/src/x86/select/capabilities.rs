//! The operations that an x86 processor has.

use stoac_ir::{Align, AttrSet, Error, FloatKind, Result};
use stoac_isel::Op::*;
use stoac_isel::{Abilities, Capabilities, Op, Ty, TySet};

use crate::x86::{Features, X86};

const ALWAYS: Features = Features::empty();

const NATIVE: &[(&[Op], TySet, Features)] = &[
    (&[Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr, RotL, RotR, Compare], TySet::INTS, ALWAYS),
    (
        &[UDiv, SDiv, URem, SRem, FunnelL, FunnelR, Ctlz, Cttz, Bswap, Prefetch],
        TySet::WORDS,
        ALWAYS,
    ),
    (&[SIntToFloat, FloatToSInt], TySet::WORDS, ALWAYS),
    (&[Ctpop], TySet::WORDS, Features::POPCNT),
    (&[FAdd, FSub, FMul, FDiv, FNeg, FAbs, Sqrt], TySet::FLOATS, ALWAYS),
    (&[Floor, Ceil, RoundToZero, RoundToInt], TySet::FLOATS, Features::SSE41),
    (&[Fma], TySet::FLOATS, Features::FMA),
];

const LOADING: &[Op] = &[
    Mul,
    MulHighS,
    MulHighU,
    UDiv,
    SDiv,
    URem,
    SRem,
    ZExt,
    SExt,
    Bitcast,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FResize,
    SIntToFloat,
    FloatToSInt,
    Compare,
    Select,
    Branch,
    Call,
    Invoke,
    JumpIndirect,
    Splat,
    InsertLane,
    LanesEqual,
    LanesGreater,
];
const MODIFYING: &[Op] = &[Add, Sub, And, Or, Xor];

pub(super) fn of(target: &X86, attrs: &AttrSet) -> Result<Capabilities> {
    let text = |key| attrs.string(key).map(String::from_utf8_lossy);
    // A processor that we do not know has at least what its list of features says.
    let of_cpu = text("target-cpu").and_then(|name| Features::of_cpu(&name));
    let wanted = text("target-features").unwrap_or_default();
    let features =
        (of_cpu.unwrap_or(target.features).with(&wanted) - target.removed) | target.added;
    if !features.contains(Features::SSE2) || text("use-soft-float").is_some_and(|it| it == "true") {
        return Err(Error::unsupported("x86 without SSE2"));
    }
    Features::check(target.mode, &wanted)?;
    let word = Ty::holding(u32::from(target.mode.pointer_bytes()) * 8);
    let mut caps = Capabilities::new(word, Align::of_size(16));
    (caps.hard_float, caps.vectors, caps.long_double) = (true, true, FloatKind::X87);
    (caps.overflow, caps.features) = (TySet::WORDS, features.bits().into());
    for &(ops, types, _) in NATIVE.iter().filter(|row| features.contains(row.2)) {
        caps.add(ops, types);
    }
    caps.add(&[MulHighS, MulHighU], TySet::of(&[word]));
    super::vector::declare(&mut caps, features);
    if word == Ty::I32
        && !target.added.contains(Features::SSE2)
        && text("target-cpu").is_some_and(|cpu| Features::lack_sse2(&cpu, &wanted))
    {
        (caps.passes_wide_vectors, caps.shared_vector_bits) = (true, 0);
    }
    caps.allow(LOADING, Abilities::LOADS);
    caps.allow(MODIFYING, Abilities::LOADS | Abilities::MODIFIES);
    Ok(caps)
}
