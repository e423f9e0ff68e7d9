//! Instruction selection for ARM: what the processor has, its conventions, and its patterns.
//!
//! Here `Op` is an operation of the DAG, and `A` a row of the instruction table.

mod control;
mod convention;
mod flags;
mod integer;
mod memory;
mod operand;
mod runtime;
mod system;

use smallvec::SmallVec;
use stoac_ir::machine::{PReg, RegSet, RegisterFile, VReg};
use stoac_ir::{Align, AttrSet, CallConv, Error, GlobalId, Result, RmwOp, Type};
use stoac_isel::{
    Abilities, Assignment, Builder, Capabilities, Choice, Leaf, Node, Op, Selector, Target, Ty,
    TySet, Val, VectorPassing,
};

use super::frame::STACK_ALIGN;
use super::registers::{R0, R1, REGISTERS};
use super::{Arm, inline};

type Patterns<'s, 'a> = crate::code::Patterns<'s, 'a, Arm>;

/// The starts of features that ask for code which this target does not make.
const REFUSED_FEATURES: &[&str] = &[
    "+armv4",
    "+armv5",
    "+armv6",
    "+thumb-mode",
    "+strict-align",
    "+no-movt",
    "+execute-only",
    "+long-calls",
    "+reserve-",
    "+harden-sls-",
    "+read-tp-tpidrurw",
    "+read-tp-tpidrprw",
];

pub(super) fn check_features(features: &str) -> Result<()> {
    let is_refused = |name: &&str| REFUSED_FEATURES.iter().any(|start| name.starts_with(start));
    match features.split(',').find(is_refused) {
        Some(name) => {
            Err(Error::unsupported(format_args!("the feature '{}'", name.escape_debug())))
        }
        None => Ok(()),
    }
}

impl Target for Arm {
    fn capabilities(&self, attrs: &AttrSet) -> Result<Capabilities> {
        use Op::*;
        check_features(&String::from_utf8_lossy(
            attrs.string("target-features").unwrap_or_default(),
        ))?;
        let mut caps = Capabilities::new(Ty::I32, STACK_ALIGN);
        caps.add(&[Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr, Compare], TySet::INTS);
        caps.add(&[MulHighS, MulHighU, RotL, RotR, Ctlz, Cttz, BitReverse, Prefetch], TySet::WORDS);
        caps.add(&[Bswap], TySet::of(&[Ty::I16, Ty::I32]));
        caps.allow(&[ZExt, SExt], Abilities::LOADS);
        (caps.overflow, caps.paired_division) = (TySet::of(&[Ty::I32]), true);
        Ok(caps)
    }

    fn clobbers(&self, convention: CallConv) -> Option<RegSet> {
        convention::clobbers(convention)
    }

    fn vector_passing(&self, element: Type, lane_bits: u32, _: u32) -> VectorPassing {
        convention::vector_passing(element, lane_bits)
    }

    fn assign_argument(&self, assignment: &mut Assignment, leaf: &Leaf) {
        convention::assign_argument(assignment, leaf, self.has_neon);
    }

    fn assign_result(&self, assignment: &mut Assignment, leaf: &Leaf) -> bool {
        convention::assign_result(assignment, leaf, self.has_neon)
    }

    fn can_jump(&self, call: &Assignment) -> bool {
        convention::spares_a_register(call)
    }

    fn variadic_registers(&self, named: &Assignment) -> SmallVec<[(Ty, PReg); 16]> {
        convention::spare(named).iter().map(|&reg| (Ty::I32, reg)).collect()
    }

    fn save_variadic(&self, builder: &mut Builder, named: &Assignment, registers: &[Node]) -> Node {
        convention::save_variadic(builder, named, registers)
    }

    fn start_variadic(&self, builder: &mut Builder, _: &Assignment, first: Node, list: Node) {
        builder.store_node(first, stoac_isel::Pointer::new(list, Align::ONE));
    }

    fn next_variadic(&self, builder: &mut Builder, list: Node, ty: Type) -> Option<Val> {
        convention::next_variadic(builder, list, ty)
    }

    fn variadic_list_bytes(&self) -> u32 {
        4
    }

    fn exception_registers(&self) -> [PReg; 2] {
        [R0, R1]
    }

    fn resume_function(&self, personality: &[u8]) -> &'static str {
        runtime::resume_function(personality)
    }

    fn thread_local_address(&self, builder: &mut Builder, global: GlobalId) -> Node {
        system::thread_local_address(builder, global)
    }

    fn has_atomic(&self, op: RmwOp, _: bool) -> bool {
        memory::atomic_row(op).is_some()
    }

    fn exchange_pair(
        &self,
        builder: &mut Builder,
        at: Node,
        expected: Val,
        new: Val,
    ) -> Option<Val> {
        Some(system::exchange_pair(builder, at, expected, new))
    }

    fn load_pair(&self, builder: &mut Builder, at: Node) -> Option<Val> {
        Some(system::load_pair(builder, at))
    }

    fn lower_intrinsic(
        &self,
        builder: &mut Builder,
        name: &[u8],
        result: Type,
        args: &[Val],
    ) -> Option<Val> {
        system::intrinsic(builder, name, result, args)
    }

    fn runtime_name(&self, name: &'static str) -> &'static str {
        runtime::name(name)
    }

    fn assembly_registers(&self) -> &'static RegisterFile {
        &REGISTERS
    }

    fn assembly_pairs(&self) -> &'static [[PReg; 2]] {
        inline::PAIRS
    }

    fn constraint(&self, code: &[u8]) -> Option<Choice> {
        inline::constraint(code)
    }

    #[inline]
    fn select(&self, selector: &mut Selector, node: Node) {
        let mut patterns = Patterns::new(selector);
        match patterns.dag.op(node) {
            Op::Load => patterns.load(node),
            Op::Store => patterns.store(node),
            Op::Compare => patterns.compare(node),
            Op::Select => patterns.choose(node),
            Op::Branch => patterns.branch(node),
            Op::CmpXchg | Op::AtomicRmw => patterns.atomic(node),
            op if (Op::Add..=Op::SExt).contains(&op) => patterns.integer(node),
            _ => patterns.control(node),
        }
    }

    fn materialize(&self, selector: &mut Selector, constant: Node, to: VReg) {
        Patterns::new(selector).constant(constant, to);
    }
}
