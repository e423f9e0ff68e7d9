//! Instruction selection for AArch64: what the processor has, its conventions, and its patterns.
//!
//! Here `Op` is an operation of the DAG, and `A` a row of the instruction table.

mod atomic;
mod capabilities;
mod control;
mod convention;
mod flags;
mod float;
mod integer;
mod memory;
mod operand;
mod system;
mod variadic;
mod vector;

use smallvec::SmallVec;
use stoac_ir::machine::{PReg, RegSet, RegisterFile, VReg};
use stoac_ir::{Attr, AttrSet, CallConv, GlobalId, InlineAsm, Intrinsic, Result, RmwOp, Type};
use stoac_isel::{
    Assignment, Builder, Capabilities, Choice, Head, Leaf, Node, Op, Operation, Selector, Shuffle,
    Target, Ty, Val, VectorPassing, operands,
};

use super::registers::{REGISTERS, x};
use super::table::Op as A;
use super::{AArch64, Features};

type Patterns<'s, 'a> = crate::code::Patterns<'s, 'a, AArch64>;

fn has(caps: &Capabilities, features: Features) -> bool {
    Features::from_bits_retain(caps.features).contains(features)
}

/// The instruction of a `Native` or a `NativeEffect` node, whose operands are its sources.
#[derive(Clone, Copy)]
struct Native {
    op: A,
    width: u8,
    detail: u8,
    imm: u8,
}

impl Native {
    fn new(op: A, width: u8) -> Self {
        Self { op, width, detail: 0, imm: 0 }
    }

    fn head(self, op: Op, ty: Ty) -> (Head, u64) {
        let packed = u32::from_le_bytes([self.width, self.detail, self.imm, 0]);
        (Head { code: self.op as u16, ..Head::new(op, ty) }, packed.into())
    }

    fn value<const N: usize>(self, builder: &mut Builder, ty: Ty, args: [Node; N]) -> Node {
        let (head, imm) = self.head(Op::Native, ty);
        builder.dag.pure(head, operands(args), imm)
    }

    fn effect(self, builder: &mut Builder, ty: Ty) -> Node {
        let (head, imm) = self.head(Op::NativeEffect, ty);
        builder.dag.append(head, operands([]), imm)
    }
}

impl Patterns<'_, '_> {
    fn native(&mut self, node: Node) {
        let (head, [width, detail, imm, ..]) =
            (self.dag.head(node), self.dag.imm(node).to_le_bytes());
        let op = A::ALL[usize::from(head.code)];
        if op == A::AddThreadOffset {
            return self.add_thread_offset(node);
        }
        let to = if head.ty == Ty::None { VReg::NONE } else { self.reg(node) };
        let sources = self.sources(node);
        self.put(op.with(width, detail), to, &sources, imm.into());
    }
}

impl Target for AArch64 {
    fn capabilities(&self, attrs: &AttrSet) -> Result<Capabilities> {
        capabilities::of(self, attrs)
    }

    fn clobbers(&self, convention: CallConv) -> Option<RegSet> {
        convention::clobbers(convention)
    }

    fn vector_passing(&self, element: Type, lane_bits: u32, lanes: u32) -> VectorPassing {
        convention::vector_passing(element, lane_bits, lanes)
    }

    fn assign_argument(&self, assignment: &mut Assignment, leaf: &Leaf) {
        convention::assign_argument(assignment, leaf, self.is_windows);
    }

    fn assign_result(&self, assignment: &mut Assignment, leaf: &Leaf) -> bool {
        convention::assign_result(assignment, leaf)
    }

    fn result_address_register(&self, attrs: &AttrSet) -> Option<PReg> {
        (self.is_windows && attrs.has(Attr::InReg)).then_some(x(0))
    }

    fn variadic_registers(&self, named: &Assignment) -> SmallVec<[(Ty, PReg); 16]> {
        self.spare_registers(named)
    }

    fn save_variadic(&self, builder: &mut Builder, named: &Assignment, registers: &[Node]) -> Node {
        self.save_spare(builder, named, registers)
    }

    fn start_variadic(&self, builder: &mut Builder, named: &Assignment, saved: Node, list: Node) {
        self.start_list(builder, named, saved, list);
    }

    fn next_variadic(&self, builder: &mut Builder, list: Node, ty: Type) -> Option<Val> {
        self.next_in_list(builder, list, ty)
    }

    fn variadic_list_bytes(&self) -> u32 {
        if self.is_windows { 8 } else { variadic::LIST_BYTES }
    }

    fn exception_registers(&self) -> [PReg; 2] {
        [x(0), x(1)]
    }

    fn thread_local_address(&self, builder: &mut Builder, global: GlobalId) -> Node {
        match self.is_windows {
            true => system::windows_thread_local(builder, global),
            false => system::elf_thread_local(builder, global),
        }
    }

    fn segment(&self, _: u32) -> Option<u16> {
        Some(0)
    }

    fn has_atomic(&self, op: RmwOp, _: bool) -> bool {
        use RmwOp::*;
        matches!(op, Xchg | Add | Sub | And | Or | Xor)
    }

    fn exchange_pair(
        &self,
        builder: &mut Builder,
        at: Node,
        expected: Val,
        new: Val,
    ) -> Option<Val> {
        Some(atomic::exchange_pair(builder, at, expected, new))
    }

    fn load_pair(&self, builder: &mut Builder, at: Node) -> Option<Val> {
        has(builder.caps, Features::LSE2).then(|| atomic::load_pair(builder, at))
    }

    fn lower_float(
        &self,
        builder: &mut Builder,
        operation: Operation,
        result: Type,
        args: &[Val],
    ) -> Option<Val> {
        float::lower(builder, operation, result, args)
    }

    fn shuffle(
        &self,
        builder: &mut Builder,
        left: Node,
        right: Node,
        shuffle: Shuffle,
    ) -> Option<Node> {
        Some(vector::shuffle(builder, [left, right], shuffle))
    }

    fn reduce_lanes(&self, builder: &mut Builder, op: Op, vector: Node) -> Option<Node> {
        vector::reduce(builder, op, vector)
    }

    fn lower_intrinsic(
        &self,
        builder: &mut Builder,
        name: &[u8],
        result: Type,
        args: &[Val],
    ) -> Option<Val> {
        system::intrinsic(builder, name, result, args, self.is_windows)
    }

    fn assembly_registers(&self) -> &'static RegisterFile {
        &REGISTERS
    }

    fn constraint(&self, code: &[u8]) -> Option<Choice> {
        super::inline::constraint(code)
    }

    fn intrinsic_assembly(&self, id: Intrinsic) -> Option<InlineAsm> {
        (id == Intrinsic::EhUnwindInit).then(super::inline::save_all)
    }

    #[inline]
    fn select(&self, selector: &mut Selector, node: Node) {
        let mut patterns = Patterns::new(selector);
        let head = patterns.dag.head(node);
        match head.op {
            Op::Load | Op::Store if patterns.is_paired_away(node) => {}
            Op::Load => patterns.load(node),
            Op::Store => patterns.store(node),
            Op::Compare => patterns.compare(node),
            Op::Select => patterns.choose(node),
            Op::Branch => patterns.branch(node),
            Op::Native | Op::NativeEffect => patterns.native(node),
            Op::CmpXchg | Op::AtomicRmw | Op::Fence => patterns.atomic(node),
            op if op.is_for_vectors() || head.ty.is_vector() => patterns.vector(node),
            op if (Op::Add..=Op::SExt).contains(&op) => patterns.integer(node),
            op if (Op::Bitcast..=Op::FloatToUInt).contains(&op) => patterns.float(node),
            _ => patterns.control(node, self.is_windows),
        }
    }

    fn materialize(&self, selector: &mut Selector, constant: Node, to: VReg) {
        Patterns::new(selector).constant(constant, to, self.is_windows);
    }
}
