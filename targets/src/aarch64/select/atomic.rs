//! Atomic operations: by LSE if the processor has it, else by the runtime's functions that ask the
//! processor, if the function wishes so, and else by loops of exclusive accesses.

use stoac_ir::machine::{Address, Anchor, Head, Operand, RegSet, VReg};
use stoac_ir::{Ordering, RmwOp, Type};
use stoac_isel::{Builder, Node, Op, Transfer, Ty, Val};

use super::operand::width_of;
use super::{A, Patterns, has};
use crate::aarch64::Features;
use crate::aarch64::registers::{CALLER_SAVED, x};
use crate::aarch64::row::order;

/// A function of the runtime for each width and each [`order`].
macro_rules! outlined {
    ($name:literal) => {
        [outlined!($name, 1), outlined!($name, 2), outlined!($name, 4), outlined!($name, 8)]
    };
    ($name:literal, $width:literal) => {
        [
            concat!("__aarch64_", $name, $width, "_relax"),
            concat!("__aarch64_", $name, $width, "_acq"),
            concat!("__aarch64_", $name, $width, "_rel"),
            concat!("__aarch64_", $name, $width, "_acq_rel"),
        ]
    };
}

fn outlined(op: A) -> &'static [[&'static str; 4]; 4] {
    match op {
        A::Cas => &outlined!("cas"),
        A::Swp => &outlined!("swp"),
        A::Ldadd => &outlined!("ldadd"),
        A::Ldclr => &outlined!("ldclr"),
        A::Ldeor => &outlined!("ldeor"),
        _ => &outlined!("ldset"),
    }
}

pub(super) fn exchange_pair(builder: &mut Builder, at: Node, expected: Val, new: Val) -> Val {
    let (op, clobbers) = if has(builder.caps, Features::LSE) {
        (A::Casp, RegSet::EMPTY)
    } else if has(builder.caps, Features::OUTLINE_ATOMICS) {
        let args = [expected, new, builder.val(at)];
        return builder.call_runtime("__aarch64_cas16_acq_rel", new.ty, &args);
    } else {
        (A::ExclusiveExchangePair, RegSet::of(&[x(5), x(6), x(7), x(8)]))
    };
    let head = op.with(8, order::ACQUIRE | order::RELEASE);
    let mut transfer = Transfer { head, clobbers, ..builder.new_transfer() };
    let inputs = builder.parts(expected).into_iter().chain(builder.parts(new)).chain([at]);
    for (number, input) in (0..).zip(inputs) {
        builder.input(&mut transfer, input, x(number));
    }
    let old = [x(0), x(1)].map(|reg| builder.output(&mut transfer, Ty::I64, reg));
    builder.perform(Op::Constrained, Node::NONE, transfer);
    builder.scalar_of(new.ty, &old)
}

/// Unlike an exchange, this can read memory that is not writable.
pub(super) fn load_pair(builder: &mut Builder, at: Node) -> Val {
    let mut transfer = Transfer { head: A::AtomicLoadPair.head(8), ..builder.new_transfer() };
    builder.input(&mut transfer, at, x(0));
    let halves = [x(0), x(1)].map(|reg| builder.output(&mut transfer, Ty::I64, reg));
    builder.perform(Op::Constrained, Node::NONE, transfer);
    builder.scalar_of(Type::int(128), &halves)
}

impl Patterns<'_, '_> {
    pub(super) fn atomic(&mut self, node: Node) {
        let (head, [base, first, second, _]) = (self.dag.head(node), self.dag.args(node));
        let order = match head.ordering {
            Ordering::Acquire => order::ACQUIRE,
            Ordering::Release => order::RELEASE,
            Ordering::AcqRel | Ordering::SeqCst => order::ACQUIRE | order::RELEASE,
            _ => 0,
        };
        if head.op == Op::Fence {
            if order != 0 {
                let op = if order == order::ACQUIRE { A::DmbLoads } else { A::Dmb };
                self.put(op.head(4), VReg::NONE, &[], 0);
            }
            return;
        }
        let (old, value) = (self.reg(node), self.reg(first));
        if head.op == Op::CmpXchg {
            let sources =
                [value, self.reg(second), self.exact_address(base, self.dag.imm(node) as i64)];
            return self.perform_atomic(A::Cas.with(head.ty.bytes(), order), old, &sources);
        }
        let (op, prepares) = match RmwOp::ALL[self.dag.imm(node) as usize] {
            RmwOp::Xchg => (A::Swp, None),
            RmwOp::Add => (A::Ldadd, None),
            RmwOp::Sub => (A::Ldadd, Some(A::Neg)),
            RmwOp::And => (A::Ldclr, Some(A::Mvn)),
            RmwOp::Or => (A::Ldset, None),
            _ => (A::Ldeor, None),
        };
        let width = width_of(head.ty);
        let value =
            prepares.map_or(value, |op| self.computed(op.head(width), head.ty, &[value], 0));
        let sources = [value, self.reg(base)];
        self.perform_atomic(op.with(head.ty.bytes(), order), old, &sources);
    }

    /// Does what a row of LSE does.
    fn perform_atomic(&mut self, lse: Head, old: VReg, sources: &[VReg]) {
        let op = A::of(lse).expect("a row");
        let reads = sources.iter().map(|&source| Operand::read(source));
        if has(self.caps, Features::LSE) {
            self.put(lse, old, sources, 0);
        } else if has(self.caps, Features::OUTLINE_ATOMICS) {
            let mut operands = vec![Operand::def(old).fixed(x(0))];
            operands.extend((0..).zip(reads).map(|(number, it)| it.fixed(x(number))));
            let callee = Anchor::Runtime(self.machine.runtime_symbols.len() as u32);
            let name = outlined(op)[lse.width.ilog2() as usize][usize::from(lse.detail)];
            self.machine.runtime_symbols.push(name);
            self.machine.frame.needs.makes_calls = true;
            let head = Head { clobbers: self.machine.clobber_set(CALLER_SAVED), ..A::Bl.head(8) };
            self.emit_at(head, &operands, 0, Address::at(callee, 0));
        } else {
            let mut operands = vec![Operand::early_def(old)];
            operands.extend((op != A::Cas).then(|| Operand::early_def(self.temp(Ty::I64))));
            operands.extend(reads);
            let looped = if op == A::Cas { A::ExclusiveExchange } else { A::ExclusiveModify };
            self.emit(looped.with(lse.width, lse.detail), &operands, op as i64);
        }
    }
}
