//! The operations that an AArch64 processor has.

use stoac_ir::{AttrSet, Error, FloatKind, Result};
use stoac_isel::Op::*;
use stoac_isel::{Abilities, Capabilities, Op, Ty, TySet};

use super::vector;
use crate::aarch64::frame::STACK_ALIGN;
use crate::aarch64::{AArch64, Features};

const NATIVE: &[(&[Op], TySet)] = &[
    (&[Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr], TySet::INTS),
    (
        &[UDiv, SDiv, RotL, RotR, Abs, Ctlz, Cttz, Ctpop, BitReverse, Compare, Prefetch],
        TySet::WORDS,
    ),
    (&[Bswap], TySet::INTS.without(Ty::I8)),
    (&[MulHighS, MulHighU], TySet::of(&[Ty::I64])),
    (&[SIntToFloat, UIntToFloat, FloatToSInt, FloatToUInt], TySet::WORDS),
    (&[FAdd, FSub, FMul, FDiv, FNeg, FAbs, Sqrt, Fma], TySet::FLOATS),
    (&[Floor, Ceil, RoundToZero, RoundToInt], TySet::FLOATS),
];

/// Each promises something that the code would silently lack.
const REFUSED: &[&str] = &[
    "aarch64-jump-table-hardening",
    "aarch64_in_za",
    "aarch64_in_zt0",
    "aarch64_inout_za",
    "aarch64_inout_zt0",
    "aarch64_new_za",
    "aarch64_new_zt0",
    "aarch64_out_za",
    "aarch64_out_zt0",
    "aarch64_preserves_za",
    "aarch64_preserves_zt0",
    "aarch64_pstate_sm_body",
    "aarch64_pstate_sm_compatible",
    "aarch64_pstate_sm_enabled",
    "aarch64_za_state_agnostic",
    "branch-target-enforcement",
    "ptrauth-indirect-gotos",
    "ptrauth-returns",
    "sign-return-address",
];

pub(super) fn of(target: &AArch64, attrs: &AttrSet) -> Result<Capabilities> {
    let is_on = |key: &&str| attrs.string(key).is_some_and(|it| !matches!(it, b"none" | b"false"));
    if let Some(key) = REFUSED.iter().copied().find(is_on) {
        return Err(Error::unsupported(format_args!("the function attribute '{key}'")));
    }
    let features = String::from_utf8_lossy(attrs.string("target-features").unwrap_or_default());
    let mut caps = Capabilities::new(Ty::I64, STACK_ALIGN);
    (caps.hard_float, caps.vectors, caps.overflow) = (true, true, TySet::WORDS);
    caps.long_double = if target.is_windows { FloatKind::Double } else { FloatKind::Quad };
    caps.features = ((Features::empty().with(&features)? - target.removed) | target.added).bits();
    caps.pairs = TySet::WORDS.and(TySet::FLOATS).and(TySet::VECTORS);
    for &(ops, types) in NATIVE {
        caps.add(ops, types);
    }
    vector::declare(&mut caps);
    caps.allow(&[ZExt, SExt, Bitcast], Abilities::LOADS);
    Ok(caps)
}
