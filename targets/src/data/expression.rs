//! Reduces a constant expression to a number, plus one address and less another.
//!
//! Expressions may share operands, so results are remembered, and the time is linear.

use stoac_ir::hash::HashMap;
use stoac_ir::{Error, Function, IntPredicate, Name, Opcode, Result, Type, TypeKind, Value};

use super::initializer::layout;
use crate::Plan;
use crate::piece::Ref;

const MAX_DEPTH: u32 = 256;

/// `number + target - base`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sum {
    /// Zero-extended from the width of the expression's type.
    pub number: u128,
    pub target: Option<Ref>,
    pub base: Option<Ref>,
    /// The target is a function for which its stub will do.
    pub stub: bool,
    /// Only this many low bits are right: the linker cannot widen an address.
    exact_bits: Option<u32>,
}

impl Sum {
    pub fn signed(self, bits: u32) -> i128 {
        (self.number << (128 - bits)) as i128 >> (128 - bits)
    }

    fn is_number(self) -> bool {
        self.target.is_none() && self.base.is_none() && self.exact_bits.is_none()
    }

    fn negated(self) -> Self {
        Self {
            number: self.number.wrapping_neg(),
            target: self.base,
            base: self.target,
            stub: false,
            ..self
        }
    }

    fn plus(mut self, mut other: Self) -> Option<Self> {
        if self.target == other.base {
            (self.target, other.base) = (None, None);
        }
        if self.base == other.target {
            (self.base, other.target) = (None, None);
        }
        let either = |one: Option<Ref>, other| one.and(other).is_none().then(|| one.or(other));
        Some(Self {
            number: self.number.wrapping_add(other.number),
            target: either(self.target, other.target)?,
            base: either(self.base, other.base)?,
            stub: self.stub || other.stub,
            exact_bits: self.exact_bits.into_iter().chain(other.exact_bits).min(),
        })
    }
}

impl From<u128> for Sum {
    fn from(number: u128) -> Self {
        Self { number, ..Self::default() }
    }
}

pub(super) struct Evaluator<'a> {
    plan: &'a Plan<'a>,
    constants: &'a Function,
    known: HashMap<(Value, u32), Sum>,
    depth: u32,
}

impl<'a> Evaluator<'a> {
    pub fn new(plan: &'a Plan, constants: &'a Function) -> Self {
        Self { plan, constants, known: HashMap::default(), depth: 0 }
    }

    /// One lane of a vector that lists its lanes. Any other value stands for itself.
    pub fn member(&self, value: Value, lane: u32) -> Value {
        let members = self.constants.args(value);
        match self.constants.op(value) {
            Opcode::Aggregate => members.get(lane as usize).copied().unwrap_or(value),
            Opcode::Splat => members[0],
            _ => value,
        }
    }

    /// How a difference names `target`.
    pub fn relative(&self, target: Ref) -> Ref {
        if let Ref::Global(id) = target { self.plan.relative_ref(id) } else { target }
    }

    /// A scalar, or one lane of a vector.
    pub fn evaluate(&mut self, value: Value, lane: u32) -> Result<Sum> {
        Some(self.reduce(value, lane)?)
            .filter(|sum| sum.exact_bits.is_none())
            .ok_or_else(|| Error::unsupported("an address that is widened, as no relocation can"))
    }

    fn reduce(&mut self, value: Value, lane: u32) -> Result<Sum> {
        let constants = self.constants;
        let ty = self.plan.module.types.scalar(constants.ty(value));
        if !ty.is_scalar() {
            return Err(Error::unsupported("a constant expression over aggregates"));
        }
        let value = self.member(value, lane);
        let global = |value| {
            let id = constants.as_global(value).map(|id| self.plan.symbols.canonical(id));
            id.ok_or_else(|| Error::unsupported("the address of an intrinsic"))
        };
        let taken = |value| {
            let id = global(value)?;
            self.plan.restrictions.check_address(id).map(|()| Ref::Global(id))
        };
        let address = |target, stub| Ok(Sum { target: Some(target), stub, ..Sum::default() });
        let (op, args) = (constants.op(value), constants.args(value));
        match op {
            Opcode::Zero | Opcode::Undef | Opcode::Poison => return Ok(Sum::default()),
            Opcode::Int | Opcode::Float => {
                return Ok(u128::from(constants.imm::<u64>(value)).into());
            }
            Opcode::Global | Opcode::Intrinsic => return address(taken(value)?, false),
            Opcode::NoCfi => return address(taken(args[0])?, false),
            Opcode::DsoLocalEquivalent => return address(taken(args[0])?, true),
            Opcode::BlockAddress => {
                return address(Ref::Label(global(args[0])?, constants.imm::<Name>(value)), false);
            }
            _ => {}
        }
        if let Some(&sum) = self.known.get(&(value, lane)) {
            return Ok(sum);
        }
        if self.depth == MAX_DEPTH {
            return Err(Error::unsupported("a constant expression nested more than 256 deep"));
        }
        let bits = self.bits(value)?;
        self.depth += 1;
        let sum = self.operation(value, bits, lane);
        self.depth -= 1;
        let mut sum = sum?.ok_or_else(|| {
            Error::unsupported(format_args!("a constant '{op}' that no relocation can express"))
        })?;
        sum.number &= u128::MAX >> (128 - bits);
        sum.exact_bits = sum.exact_bits.filter(|&exact| exact < bits);
        self.known.insert((value, lane), sum);
        Ok(sum)
    }

    /// The width of a scalar or of a vector's lanes.
    fn bits(&self, value: Value) -> Result<u32> {
        let types = &self.plan.module.types;
        match types.bits(types.scalar(self.constants.ty(value))) {
            Some(bits @ ..=128) => Ok(bits as u32),
            _ => Err(Error::unsupported("a constant expression of more than 128 bits")),
        }
    }

    fn operation(&mut self, value: Value, bits: u32, lane: u32) -> Result<Option<Sum>> {
        let constants = self.constants;
        let (op, args) = (constants.op(value), constants.args(value));
        if op == Opcode::Bytes {
            let bytes = constants.bytes_of(value).iter().rev();
            return Ok(Some(bytes.fold(0, |number, &byte| number << 8 | u128::from(byte)).into()));
        }
        let Some(&first) = args.first() else { return Ok(None) };
        let (left, from) = (self.reduce(first, lane)?, self.bits(first)?);
        Ok(match op {
            Opcode::Gep => self.offset(value, lane)?.and_then(|offset| left.plus(offset)),
            Opcode::Bitcast => (from == bits).then_some(left),
            Opcode::SExt => left.is_number().then(|| (left.signed(from) as u128).into()),
            // The linker checks that an address fits a narrower field.
            Opcode::Trunc
            | Opcode::ZExt
            | Opcode::PtrToInt
            | Opcode::PtrToAddr
            | Opcode::IntToPtr
            | Opcode::AddrSpaceCast => {
                let widened = (bits > from && !left.is_number()).then_some(from);
                Some(Sum { exact_bits: left.exact_bits.or(widened), ..left })
            }
            Opcode::Add => left.plus(self.reduce(args[1], lane)?),
            Opcode::Sub => left.plus(self.reduce(args[1], lane)?.negated()),
            Opcode::Select if left.is_number() => {
                Some(self.evaluate(args[if left.number != 0 { 1 } else { 2 }], lane)?)
            }
            _ if op.is_binary() || op == Opcode::ICmp => {
                let right = self.evaluate(args[1], lane)?;
                let number = match op {
                    _ if !left.is_number() || !right.is_number() => None,
                    Opcode::ICmp => Some(compare(constants.imm(value), left, right, from).into()),
                    _ => arithmetic(op, left, right, bits),
                };
                number.map(Sum::from)
            }
            _ => None,
        })
    }

    /// What a `getelementptr` adds to its pointer.
    fn offset(&mut self, gep: Value, lane: u32) -> Result<Option<Sum>> {
        let types = &self.plan.module.types;
        let (mut ty, mut offset) = (self.constants.imm::<Type>(gep), Sum::default());
        for (position, &operand) in self.constants.args(gep)[1..].iter().enumerate() {
            let (index, bits) = (self.evaluate(operand, lane)?, self.bits(operand)?);
            let mut step = None;
            if position != 0 {
                if let TypeKind::Struct { .. } = types.kind(ty) {
                    step = types.field_offsets(ty).get(index.number as usize).copied();
                }
                let Some(member) = types.member(ty, step.map_or(0, |_| index.number as u64)) else {
                    return Ok(None);
                };
                ty = member;
            }
            let stride = layout(self.plan, ty)?.size;
            let step = match step {
                Some(field) => u128::from(field).into(),
                None if index.is_number() => {
                    (index.signed(bits).wrapping_mul(stride.into()) as u128).into()
                }
                None if stride == 1 && bits == self.bits(gep)? => index,
                None => return Ok(None),
            };
            let Some(sum) = offset.plus(step) else { return Ok(None) };
            offset = sum;
        }
        Ok(Some(offset))
    }
}

/// Where the result is poison, any number will do.
fn arithmetic(op: Opcode, left: Sum, right: Sum, bits: u32) -> Option<u128> {
    let (a, b, shift) = (left.number, right.number, right.number as u32);
    let (signed_a, signed_b) = (left.signed(bits), right.signed(bits));
    Some(match op {
        Opcode::Mul => a.wrapping_mul(b),
        Opcode::UDiv => a.checked_div(b).unwrap_or(0),
        Opcode::URem => a.checked_rem(b).unwrap_or(0),
        Opcode::SDiv => signed_a.checked_div(signed_b).unwrap_or(0) as u128,
        Opcode::SRem => signed_a.checked_rem(signed_b).unwrap_or(0) as u128,
        Opcode::Shl => a.wrapping_shl(shift),
        Opcode::LShr => a.wrapping_shr(shift),
        Opcode::AShr => signed_a.wrapping_shr(shift) as u128,
        Opcode::And => a & b,
        Opcode::Or => a | b,
        Opcode::Xor => a ^ b,
        _ => return None,
    })
}

fn compare(predicate: IntPredicate, left: Sum, right: Sum, bits: u32) -> bool {
    predicate.accepts(match predicate.is_signed() {
        true => left.signed(bits).cmp(&right.signed(bits)),
        false => left.number.cmp(&right.number),
    })
}
