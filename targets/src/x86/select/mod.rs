//! Instruction selection for x86: what the processor has, its conventions, and its patterns.
//!
//! Here `Op` is an operation of the DAG, and `X` a row of the instruction table.

mod capabilities;
mod control;
mod convention;
mod convention32;
mod darwin;
mod flags;
mod float;
mod integer;
mod memory;
mod narrow;
mod operand;
mod system;
mod variadic;
mod vector;
mod x87;

use smallvec::SmallVec;
use stoac_ir::machine::{Anchor, MachineFunction, PReg, RegSet, RegisterFile, VReg};
use stoac_ir::profile::Profile;
use stoac_ir::{
    AttrSet, CallConv, Global, GlobalId, GlobalKind, InlineAsm, Intrinsic, Linkage, Result, RmwOp,
    Type,
};
use stoac_isel::{
    Assignment, Builder, Capabilities, Choice, Leaf, Node, Op, Operation, Relocation, Request,
    Scratch, Selector, Shuffle, Target, Ty, Val, VectorPassing,
};
use stoac_passes::machine::MachineTarget;

use super::registers::{RAX, RDX};
use super::{Features, Mode, X86, segment};

pub(super) fn run(
    target: &X86,
    request: &Request,
    scratch: &mut Scratch,
    function: &mut MachineFunction,
    profile: &mut Profile,
) -> Result<()> {
    stoac_isel::select(target, request, scratch, function, profile)?;
    if target.is_narrow() { narrow::run(request, target.is_darwin, function) } else { Ok(()) }
}

impl X86 {
    #[inline]
    fn is_narrow(&self) -> bool {
        self.mode == Mode::Bits32
    }
}

type Patterns<'s, 'a> = crate::code::Patterns<'s, 'a, X86>;

#[inline]
fn has(caps: &Capabilities, features: Features) -> bool {
    Features::from_bits_retain(caps.features as u32).contains(features)
}

impl Target for X86 {
    fn capabilities(&self, attrs: &AttrSet) -> Result<Capabilities> {
        capabilities::of(self, attrs)
    }

    fn clobbers(&self, convention: CallConv) -> Option<RegSet> {
        if self.is_narrow() {
            convention32::clobbers(convention)
        } else {
            convention::clobbers(convention)
        }
    }

    fn vector_passing(&self, element: Type, lane_bits: u32, lanes: u32) -> VectorPassing {
        convention::vector_passing(element, lane_bits, lanes)
    }

    fn assign_argument(&self, assignment: &mut Assignment, leaf: &Leaf) {
        match self.mode {
            Mode::Bits64 => convention::assign_argument(assignment, leaf),
            Mode::Bits32 => convention32::assign_argument(assignment, leaf, self.is_darwin),
        }
    }

    fn assign_result(&self, assignment: &mut Assignment, leaf: &Leaf) -> bool {
        match self.mode {
            Mode::Bits64 => convention::assign_result(assignment, leaf),
            Mode::Bits32 => convention32::assign_result(assignment, leaf),
        }
    }

    fn can_jump(&self, call: &Assignment) -> bool {
        !self.is_narrow() || convention32::spares_a_register(call)
    }

    /// On i386 a jump cannot use a stub, and so would have the loader bind its target at once.
    fn can_jump_to(&self, callee: &Global, relocation: Relocation) -> bool {
        !self.is_narrow() || self.is_darwin || self.is_near(callee, relocation)
    }

    fn result_address_register(&self, _: &AttrSet) -> Option<PReg> {
        Some(RAX)
    }

    fn hidden_argument(
        &self,
        builder: &mut Builder,
        call: &Assignment,
        _: Node,
    ) -> Option<(Node, PReg)> {
        (call.variadic && !self.is_narrow())
            .then(|| (builder.dag.constant(Ty::I32, call.floats.into()), RAX))
    }

    fn give_result(&self, builder: &mut Builder, result: Val) {
        x87::push(builder, result);
    }

    fn take_result(&self, builder: &mut Builder, ty: Type) -> Val {
        x87::pop(builder, ty)
    }

    fn variadic_registers(&self, named: &Assignment) -> SmallVec<[(Ty, PReg); 16]> {
        variadic::spare(named).filter(|_| !self.is_narrow()).map(|(ty, reg, _)| (ty, reg)).collect()
    }

    fn save_variadic(&self, builder: &mut Builder, named: &Assignment, registers: &[Node]) -> Node {
        match self.mode {
            Mode::Bits64 => variadic::save(builder, named, registers),
            Mode::Bits32 => builder.anchor(Anchor::Incoming),
        }
    }

    fn start_variadic(&self, builder: &mut Builder, named: &Assignment, saved: Node, list: Node) {
        match self.mode {
            Mode::Bits64 => variadic::start(builder, named, saved, list),
            Mode::Bits32 => convention32::start_variadic(builder, named, saved, list),
        }
    }

    fn next_variadic(&self, builder: &mut Builder, list: Node, ty: Type) -> Option<Val> {
        match self.mode {
            Mode::Bits64 => variadic::next(builder, list, ty),
            Mode::Bits32 => convention32::next_variadic(builder, list, ty),
        }
    }

    fn variadic_list_bytes(&self) -> u32 {
        if self.is_narrow() { 4 } else { variadic::LIST_BYTES }
    }

    fn exception_registers(&self) -> [PReg; 2] {
        [RAX, RDX]
    }

    fn is_near(&self, global: &Global, relocation: Relocation) -> bool {
        match self.mode {
            Mode::Bits64 => stoac_isel::is_in_this_library(global),
            _ if relocation == Relocation::Static => true,
            // A distance from a label needs a definition in this very object.
            _ if self.is_darwin => {
                let is_strong = global.linkage.is_local() || global.linkage == Linkage::External;
                is_strong && global.is_emitted()
            }
            // Even a local ifunc is called through a stub.
            _ => stoac_isel::is_in_this_library(global) && global.kind != GlobalKind::IFunc,
        }
    }

    fn thread_local_address(&self, builder: &mut Builder, global: GlobalId) -> Node {
        match self.is_darwin {
            true => system::described_address(builder, global),
            false => system::thread_local_address(builder, global),
        }
    }

    fn stack_guard(&self, builder: &mut Builder) -> Option<Node> {
        (!self.is_darwin).then(|| system::stack_guard(builder))
    }

    fn segment(&self, address_space: u32) -> Option<u16> {
        match address_space {
            256 => Some(segment::GS.into()),
            257 => Some(segment::FS.into()),
            258 => None,
            _ => Some(0),
        }
    }

    fn has_atomic(&self, op: RmwOp, result_is_used: bool) -> bool {
        matches!(op, RmwOp::Xchg | RmwOp::Add | RmwOp::Sub)
            || (!result_is_used && matches!(op, RmwOp::And | RmwOp::Or | RmwOp::Xor))
    }

    fn exchange_pair(
        &self,
        builder: &mut Builder,
        at: Node,
        expected: Val,
        new: Val,
    ) -> Option<Val> {
        let exists = self.is_narrow() || has(builder.caps, Features::CX16);
        exists.then(|| system::exchange_pair(builder, at, expected, new))
    }

    fn load_pair(&self, builder: &mut Builder, at: Node) -> Option<Val> {
        self.is_narrow().then(|| system::load_pair(builder, at))
    }

    fn lower_float(
        &self,
        builder: &mut Builder,
        operation: Operation,
        result: Type,
        args: &[Val],
    ) -> Option<Val> {
        let half =
            self.is_darwin.then(|| darwin::convert_half(builder, operation, result, args[0]));
        half.flatten().or_else(|| x87::lower(builder, operation, result, args))
    }

    fn runtime_name(&self, name: &'static str) -> &'static str {
        if self.is_darwin { darwin::runtime_name(name) } else { name }
    }

    fn lower_lanes(&self, builder: &mut Builder, op: Op, ty: Ty, args: [Node; 2]) -> Option<Node> {
        vector::lower(builder, op, ty, args)
    }

    fn shuffle(
        &self,
        builder: &mut Builder,
        left: Node,
        right: Node,
        picks: Shuffle,
    ) -> Option<Node> {
        vector::shuffle(builder, left, right, picks)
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
        system::intrinsic(builder, name, result, args)
            .or_else(|| vector::intrinsic(builder, name, result, args))
    }

    fn assembly_registers(&self) -> &'static RegisterFile {
        MachineTarget::registers(self)
    }

    fn constraint(&self, code: &[u8]) -> Option<Choice> {
        super::inline::constraint(self.mode, code)
    }

    fn intrinsic_assembly(&self, id: Intrinsic) -> Option<InlineAsm> {
        Some(super::inline::intrinsic(self.mode, id))
    }

    fn assembly_reaches_frame(&self) -> bool {
        true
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
            Op::CmpXchg | Op::Prefetch | Op::AtomicRmw | Op::Fence => patterns.atomic(node),
            op if op.is_for_vectors() || op == Op::Native => patterns.vector(node),
            op if op <= Op::FloatToUInt && patterns.dag.ty(node).is_vector() => {
                patterns.vector(node)
            }
            op if (Op::Add..=Op::SExt).contains(&op) => patterns.integer(node),
            op if (Op::Bitcast..=Op::FloatToUInt).contains(&op) => patterns.float(node),
            _ => patterns.control(node),
        }
    }

    fn materialize(&self, selector: &mut Selector, constant: Node, to: VReg) {
        Patterns::new(selector).constant(constant, to);
    }
}
