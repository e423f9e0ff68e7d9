//! Constant folding: the value of an operation whose operands are all constants.
//!
//! A result may be more defined than the operation: an overflow that flags make poison wraps, and
//! an `undef` operand counts as zero.

pub mod float;
mod globals;
mod int;

pub use globals::Initializers;
pub use int::{Int, overflow_operation};

use smallvec::SmallVec;
use stoac_ir::{
    Flags, Function, GlobalKind, Immediate, IntPredicate, Intrinsic, IntrinsicRef, Linkage, Module,
    Opcode, Type, Types, Value,
};

use super::address::{constant_offset, index_type};
use super::effects::is_pure;

/// Aggregates and vectors with more members are not taken apart.
const MAX_MEMBERS: u64 = 64;

/// An instruction without its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub op: Opcode,
    pub ty: Type,
    pub imm: u64,
}

impl Operation {
    #[inline]
    pub fn of(function: &Function, inst: Value) -> Self {
        Self { op: function.op(inst), ty: function.ty(inst), imm: function.imm(inst) }
    }
}

/// The result of an instruction whose operands are constants.
#[inline]
pub fn fold_instruction(module: &Module, f: &mut Function, inst: Value) -> Option<Value> {
    let args = f.args(inst);
    if !is_foldable(f, inst) || !args.iter().all(|&arg| f.is_constant(arg)) {
        return None;
    }
    let args = SmallVec::<[Value; 4]>::from(args);
    fold(module, f, Operation::of(f, inst), &args)
}

/// Whether constant operands could make `inst` a constant.
#[inline]
pub fn is_foldable(f: &Function, inst: Value) -> bool {
    match f.op(inst) {
        Opcode::Phi => false,
        Opcode::Call => f.intrinsic(inst).is_some_and(is_pure),
        op => (Opcode::Add..=Opcode::ShuffleVector).contains(&op),
    }
}

/// Whether a poison operand is taken to make the result poison. Not for the operations that join
/// the parts of a word: those were apart in memory, where poison in one did not harm the others.
#[inline]
pub fn spreads_poison(op: Opcode) -> bool {
    !matches!(op, Opcode::And | Opcode::Or | Opcode::ZExt)
}

/// The result of `operation` on `args`, which are constants.
pub fn fold(
    module: &Module,
    f: &mut Function,
    operation: Operation,
    args: &[Value],
) -> Option<Value> {
    let Operation { op, ty, imm } = operation;
    let types = &module.types;
    match op {
        Opcode::Select => match f.op(args[0]) {
            Opcode::Poison | Opcode::Undef => Some(args[2]),
            _ => Some(args[if f.as_uint(args[0])? == 1 { 1 } else { 2 }]),
        },
        Opcode::Freeze => match f.op(args[0]) {
            Opcode::Poison | Opcode::Undef => Some(f.const_zero(ty)),
            Opcode::Int | Opcode::Float | Opcode::Bytes | Opcode::Zero | Opcode::Global => {
                Some(args[0])
            }
            _ => None,
        },
        Opcode::ExtractValue | Opcode::ExtractElement => args[1..]
            .iter()
            .try_fold(args[0], |whole, &index| member(types, f, whole, f.as_uint(index)?)),
        Opcode::InsertValue | Opcode::InsertElement if args.len() == 3 => {
            let at = f.as_uint(args[2]).filter(|&at| Some(at) < types.member_count(ty))?;
            compose(types, f, ty, |f, index| match index == at {
                true => Some(args[1]),
                false => member(types, f, args[0], index),
            })
        }
        Opcode::ShuffleVector => {
            let (element, lanes) = types.as_vector(f.ty(args[0]))?;
            compose(types, f, ty, |f, lane| {
                let selector = member(types, f, args[2], lane)?;
                let Some(from) = f.as_uint(selector) else {
                    return Some(f.literal(Opcode::Poison, element, 0));
                };
                let lanes = u64::from(lanes);
                member(types, f, args[usize::from(from >= lanes)], from % lanes)
            })
        }
        Opcode::Gep if ty.is_pointer() => {
            let offset = constant_offset(types, f, Type::unpack(imm), &args[1..])?;
            Some(displaced(types, f, args[0], offset))
        }
        Opcode::Call if f.op(args[0]) == Opcode::Intrinsic => {
            intrinsic(f, f.imm::<IntrinsicRef>(args[0]).id, ty, &args[1..])
        }
        Opcode::Bitcast if !(ty.is_scalar() && f.ty(args[0]).is_scalar()) => match f.op(args[0]) {
            same @ (Opcode::Undef | Opcode::Poison) => Some(f.literal(same, ty, 0)),
            _ => is_zero(f, args[0]).then(|| f.const_zero(ty)),
        },
        _ if !(Opcode::Add..=Opcode::FCmp).contains(&op) => None,
        _ if ty.is_scalar() => scalar(module, f, operation, args),
        _ => {
            let operation = Operation { ty: types.as_vector(ty)?.0, ..operation };
            compose(types, f, ty, |f, lane| {
                let lanes = args.iter().map(|&vector| member(types, f, vector, lane));
                let lanes = lanes.collect::<Option<SmallVec<[Value; 2]>>>()?;
                scalar(module, f, operation, &lanes)
            })
        }
    }
}

fn scalar(
    module: &Module,
    f: &mut Function,
    operation: Operation,
    args: &[Value],
) -> Option<Value> {
    let Operation { op, ty, imm } = operation;
    if spreads_poison(op) && args.iter().any(|&arg| f.op(arg) == Opcode::Poison) {
        return Some(f.literal(Opcode::Poison, ty, 0));
    }
    let (first, from) = (args[0], f.ty(args[0]));
    match (op, f.op(first)) {
        (Opcode::Trunc | Opcode::Bitcast | Opcode::PtrToInt | Opcode::IntToPtr, Opcode::Undef) => {
            return Some(f.literal(Opcode::Undef, ty, 0));
        }
        (Opcode::Bitcast, _) if from == ty => return Some(first),
        (Opcode::ICmp, _) if from.is_pointer() => {
            let result = compare_pointers(module, f, IntPredicate::unpack(imm), first, args[1])?;
            return Some(f.const_int(ty, result.into()));
        }
        (Opcode::PtrToInt | Opcode::PtrToAddr, _) => {
            let address = absolute_address(&module.types, f, first)?;
            return Some(Int::new(address.value, int::scalar_bits(ty)?).constant(f, ty));
        }
        (Opcode::IntToPtr, Opcode::Int) if is_zero(f, first) => return Some(f.const_zero(ty)),
        (Opcode::IntToPtr, Opcode::Int) => {
            return Some(f.constant(op, ty, Flags::empty(), args, 0));
        }
        _ => {}
    }
    let (a, b) = (Int::read(f, first)?, Int::read(f, args[args.len() - 1])?);
    let bits = int::scalar_bits(ty)?;
    let value = match op {
        _ if (Opcode::Add..=Opcode::Xor).contains(&op) => match a.binary(op, b) {
            Some(result) => result.value,
            None => return Some(f.literal(Opcode::Poison, ty, 0)),
        },
        _ if op.is_binary() => float::binary(op, ty.float_kind()?, a.value, b.value)?,
        Opcode::FNeg => a.value ^ float::sign_bit(ty.float_kind()?)?,
        Opcode::Trunc | Opcode::ZExt | Opcode::Bitcast => a.value,
        Opcode::SExt => a.signed() as u128,
        Opcode::FpTrunc | Opcode::FpExt => {
            float::convert(from.float_kind()?, ty.float_kind()?, a.value)?.0
        }
        Opcode::FpToUi | Opcode::FpToSi => {
            float::to_int(from.float_kind()?, a.value, op == Opcode::FpToSi, bits)?
        }
        Opcode::UiToFp | Opcode::SiToFp => {
            float::from_int(ty.float_kind()?, a, op == Opcode::SiToFp)?
        }
        Opcode::ICmp => a.compare(IntPredicate::unpack(imm), b).into(),
        Opcode::FCmp => {
            float::compare(Immediate::unpack(imm), from.float_kind()?, a.value, b.value)?.into()
        }
        _ => return None,
    };
    Some(Int::new(value, bits).constant(f, ty))
}

fn intrinsic(f: &mut Function, id: Intrinsic, ty: Type, args: &[Value]) -> Option<Value> {
    let ints = args.iter().map(|&arg| Int::read(f, arg)).collect::<Option<SmallVec<[Int; 3]>>>()?;
    if let Some((op, signed)) = overflow_operation(id) {
        let (result, overflows) = ints[0].overflowing(op, signed, ints[1]);
        let pair = [result.constant(f, f.ty(args[0])), f.const_int(Type::I1, overflows.into())];
        return Some(f.constant(Opcode::Aggregate, ty, Flags::empty(), &pair, 0));
    }
    let bits = int::scalar_bits(ty)?;
    let result = match ty.float_kind() {
        Some(kind) => Int::new(float::intrinsic(id, kind, &ints)?, bits),
        None if id == Intrinsic::IsConstant => Int::new(1, bits),
        None => Int::intrinsic(id, &ints, bits)?,
    };
    Some(result.constant(f, ty))
}

/// A pointer constant as a base and a byte offset.
pub fn split_pointer(types: &Types, f: &Function, pointer: Value) -> (Value, i64) {
    let offset = (f.op(pointer) == Opcode::Gep)
        .then(|| constant_offset(types, f, f.imm(pointer), &f.args(pointer)[1..]));
    offset.flatten().map_or((pointer, 0), |offset| (f.args(pointer)[0], offset))
}

/// The constant that is `offset` bytes past `pointer`.
pub fn displaced(types: &Types, f: &mut Function, pointer: Value, offset: i64) -> Value {
    let (ty, (base, start)) = (f.ty(pointer), split_pointer(types, f, pointer));
    let offset = f.const_int(index_type(types, ty), start.wrapping_add(offset));
    if is_zero(f, offset) || matches!(f.op(base), Opcode::Poison | Opcode::Undef) {
        return base;
    }
    f.constant(Opcode::Gep, ty, Flags::empty(), &[base, offset], Type::I8)
}

/// The address of a pointer that is made from a number.
fn absolute_address(types: &Types, f: &Function, pointer: Value) -> Option<Int> {
    let (base, offset) = split_pointer(types, f, pointer);
    let start = match f.op(base) {
        Opcode::Zero | Opcode::Undef => 0,
        Opcode::IntToPtr => f.as_uint(f.args(base)[0])?,
        _ => return None,
    };
    let bits = int::scalar_bits(index_type(types, f.ty(pointer))).filter(|&bits| bits <= 64)?;
    Some(Int::new(start.wrapping_add_signed(offset).into(), bits))
}

fn compare_pointers(
    module: &Module,
    f: &Function,
    predicate: IntPredicate,
    left: Value,
    right: Value,
) -> Option<bool> {
    let types = &module.types;
    let addresses = [left, right].map(|pointer| absolute_address(types, f, pointer));
    if let [Some(left), Some(right)] = addresses {
        return Some(left.compare(predicate, right));
    }
    let [a, b] = [left, right].map(|pointer| split_pointer(types, f, pointer));
    // A global that surely exists, if the pointer is inside it.
    let inside = |(base, offset): (Value, i64)| {
        let global = &module.globals[f.as_global(base)?];
        let size = match global.kind {
            GlobalKind::Variable => types.layout(global.ty)?.size,
            GlobalKind::Function => 1,
            _ => return None,
        };
        let exists = global.linkage != Linkage::ExternWeak && global.address_space == 0;
        (exists && (offset as u64) < size).then_some(global)
    };
    let has_own_address = |pointer| {
        inside(pointer).is_some_and(|global| {
            let replaceable =
                matches!(global.linkage, Linkage::Weak | Linkage::LinkOnce | Linkage::Common);
            global.unnamed_addr != Some(stoac_ir::UnnamedAddr::Global) && !replaceable
        })
    };
    let differ = if a.0 == b.0 {
        a.1 != b.1
    } else {
        let null_and_global = |null, other| is_zero(f, null) && inside(other).is_some();
        let apart = null_and_global(left, b) || null_and_global(right, a);
        (apart || has_own_address(a) && has_own_address(b)).then_some(true)?
    };
    predicate.is_equality().then_some(differ == (predicate == IntPredicate::Ne))
}

/// Whether `value` is a constant with no bit set.
#[inline]
pub fn is_zero(f: &Function, value: Value) -> bool {
    match f.op(value) {
        Opcode::Zero => true,
        Opcode::Int | Opcode::Float => f.imm::<u64>(value) == 0,
        Opcode::Bytes => f.ty(value).is_scalar() && f.bytes_of(value).iter().all(|&byte| byte == 0),
        _ => false,
    }
}

/// A field, an element or a lane of a constant.
pub fn member(types: &Types, f: &mut Function, whole: Value, index: u64) -> Option<Value> {
    let ty = types.member(f.ty(whole), index)?;
    if index >= types.member_count(f.ty(whole))? {
        return None;
    }
    match f.op(whole) {
        Opcode::Zero => Some(f.const_zero(ty)),
        same @ (Opcode::Undef | Opcode::Poison) => Some(f.literal(same, ty, 0)),
        Opcode::Aggregate => Some(f.args(whole)[index as usize]),
        Opcode::Splat => Some(f.args(whole)[0]),
        Opcode::Bytes => {
            let bits = int::scalar_bits(ty)?;
            let bytes = f.bytes_of(whole).chunks(bits as usize / 8).nth(index as usize)?;
            Some(Int::new(int::from_little_endian(bytes), bits).constant(f, ty))
        }
        _ => None,
    }
}

/// The aggregate or vector constant with the given members.
fn compose(
    types: &Types,
    f: &mut Function,
    ty: Type,
    mut member: impl FnMut(&mut Function, u64) -> Option<Value>,
) -> Option<Value> {
    let count = types.member_count(ty).filter(|&count| count <= MAX_MEMBERS)?;
    let members = (0..count).map(|index| member(f, index));
    let members = members.collect::<Option<SmallVec<[Value; 16]>>>()?;
    Some(if members.iter().all(|&member| is_zero(f, member)) {
        f.const_zero(ty)
    } else if types.as_vector(ty).is_some() && members.iter().all(|&lane| lane == members[0]) {
        match f.op(members[0]) {
            same @ (Opcode::Undef | Opcode::Poison) => f.literal(same, ty, 0),
            _ => f.constant(Opcode::Splat, ty, Flags::empty(), &members[..1], 0),
        }
    } else {
        f.constant(Opcode::Aggregate, ty, Flags::empty(), &members, 0)
    })
}
