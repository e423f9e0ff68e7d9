//! The numbers of operators and flags, which instructions and constant expressions share.

use super::{look_up, unknown};
use crate::Opcode::{self, *};
use crate::{Flags, FloatPredicate, Immediate, IntPredicate, Result};

/// Integer and float operators share their numbers.
#[inline]
pub fn binary(number: u64, on_floats: bool) -> Result<Opcode> {
    const INTEGER: &[Opcode] =
        &[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor];
    match (on_floats, look_up(INTEGER, number, "operator")?) {
        (false, op) => Ok(op),
        (true, Add) => Ok(FAdd),
        (true, Sub) => Ok(FSub),
        (true, Mul) => Ok(FMul),
        (true, SDiv) => Ok(FDiv),
        (true, SRem) => Ok(FRem),
        (true, _) => Err(unknown("float operator", number)),
    }
}

#[inline]
pub fn cast(number: u64) -> Result<Opcode> {
    #[rustfmt::skip]
    const CASTS: &[Opcode] = &[
        Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, IntToPtr,
        Bitcast, AddrSpaceCast, PtrToAddr,
    ];
    look_up(CASTS, number, "cast")
}

/// A comparison and its immediate.
#[inline]
pub fn comparison(predicate: u64) -> Result<(Opcode, u64)> {
    Ok(match predicate.checked_sub(32) {
        Some(integer) => (ICmp, look_up(IntPredicate::ALL, integer, "predicate")?.pack()),
        None => (FCmp, look_up(FloatPredicate::ALL, predicate, "predicate")?.pack()),
    })
}

/// The flags that `bits` stand for on `op`.
#[inline(always)]
pub fn flags(op: Opcode, bits: u64) -> Flags {
    if bits == 0 {
        return Flags::empty();
    }
    let meanings: &[Flags] = match op {
        Add | Sub | Mul | Shl | Trunc => &[Flags::NUW, Flags::NSW],
        UDiv | SDiv | LShr | AShr => &[Flags::EXACT],
        Or => &[Flags::DISJOINT],
        ZExt | UiToFp => &[Flags::NNEG],
        ICmp => &[Flags::SAME_SIGN],
        Gep => const { &[Flags::INBOUNDS.union(Flags::NUSW), Flags::NUSW, Flags::NUW] },
        FAdd | FSub | FMul | FDiv | FRem | FNeg | FCmp | FpTrunc | FpExt | Select | Phi | Call => {
            &[
                Flags::FAST,
                Flags::NO_NANS,
                Flags::NO_INFS,
                Flags::NO_SIGNED_ZEROS,
                Flags::RECIPROCAL,
                Flags::CONTRACT,
                Flags::APPROXIMATE,
                Flags::REASSOC,
            ]
        }
        _ => &[],
    };
    (0..).zip(meanings).filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, &flag)| flag).collect()
}
