//! What selection asks of a target: tables of what it has, a calling convention, and patterns.

use smallvec::SmallVec;
use stoac_ir::machine::{PReg, RegSet, RegisterFile, VReg};
use stoac_ir::{
    Align, AttrSet, CallConv, FloatKind, Global, GlobalId, InlineAsm, Intrinsic, Linkage, Result,
    RmwOp, Type,
};

use crate::{
    Builder, Choice, Node, Op, Operation, Relocation, Selector, Shape, Shuffle, Ty, TySet, Val,
};

/// What a processor has. Every target has, at `I32` and at its word: the plain arithmetic, logic
/// and shifts, `Compare` and `Select`; at its word, `MulHighS` and `MulHighU`; and at each type of
/// its registers, constants, `Load`, `Store`, `Select`, the extensions and `Bitcast`.
#[derive(Clone, Debug)]
pub struct Capabilities {
    /// The type of pointers, and the widest of the integer registers.
    pub word: Ty,
    /// Floats and doubles have registers of their own.
    pub hard_float: bool,
    /// There are registers of 16 bytes. `legalize/vector` says what it takes to compute in them.
    pub vectors: bool,
    /// Other compilers pass the vectors of over `shared_vector_bits` otherwise than selection does.
    pub passes_wide_vectors: bool,
    pub shared_vector_bits: u32,
    pub long_double: FloatKind,
    pub stack_align: Align,
    /// The types at which `Compare` knows the overflow conditions.
    pub overflow: TySet,
    /// The types of which one instruction loads or stores two neighbours.
    pub pairs: TySet,
    /// The runtime's functions for a remainder return the quotient first.
    pub paired_division: bool,
    /// The processor's extensions, in the target's own encoding.
    pub features: u64,
    natives: [TySet; Op::COUNT],
    abilities: [Abilities; Op::COUNT],
}

bitflags::bitflags! {
    /// How an operation can reach memory by itself.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Abilities: u8 {
        /// One of its first two operands may be loaded.
        const LOADS = 1;
        /// Its result may replace the operand that was loaded.
        const MODIFIES = 1 << 1;
    }
}

impl Capabilities {
    /// A processor with nothing but integer registers.
    pub fn new(word: Ty, stack_align: Align) -> Self {
        Self {
            word,
            hard_float: false,
            vectors: false,
            passes_wide_vectors: false,
            shared_vector_bits: 128,
            long_double: FloatKind::Double,
            stack_align,
            overflow: TySet::EMPTY,
            pairs: TySet::EMPTY,
            paired_division: false,
            features: 0,
            natives: [TySet::EMPTY; Op::COUNT],
            abilities: [Abilities::empty(); Op::COUNT],
        }
    }

    /// Declares operations at some types. Integers wider than the word are left out.
    pub fn add(&mut self, ops: &[Op], types: TySet) {
        let types = if self.word == Ty::I32 { types.without(Ty::I64) } else { types };
        for &op in ops {
            self.natives[op as usize] = self.natives[op as usize].and(types);
        }
    }

    pub fn allow(&mut self, ops: &[Op], abilities: Abilities) {
        for &op in ops {
            self.abilities[op as usize] |= abilities;
        }
    }

    #[inline]
    pub fn has(&self, op: Op, ty: Ty) -> bool {
        self.natives[op as usize].contains(ty)
    }

    #[inline]
    pub fn can(&self, op: Op, ability: Abilities) -> bool {
        self.abilities[op as usize].contains(ability)
    }
}

/// A scalar or a vector that a call passes or returns: a whole value, or a leaf of an aggregate.
#[derive(Clone, Copy)]
pub struct Leaf<'a> {
    pub ty: Type,
    pub shape: Shape,
    /// The types of the registers that hold it within a function.
    pub parts: &'a [Ty],
    pub attrs: &'a AttrSet,
    /// The type of the whole argument, and which of how many leaves of it this is.
    pub whole: Type,
    pub index: u32,
    pub count: u32,
    /// The whole is an array, and all its leaves have one type.
    pub is_in_array: bool,
    /// Which lane it is, if it is one of several that travel apart.
    pub lane: Option<u32>,
    /// It is not among the variable arguments.
    pub named: bool,
    /// The size and the alignment of what a `byval` pointer stands for.
    pub by_value: Option<(u32, Align)>,
}

/// Where a piece of a leaf travels. If a leaf has as many pieces as parts, each part is extended or
/// reinterpreted to its piece's type. If not, the pieces cut up the leaf's image in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(Ty, PReg),
    /// At this offset among the stack arguments.
    Stack(Ty, u32),
    /// All that is left of a `byval` argument, from this offset on.
    Copy(u32),
    /// A whole result, or a last lane of a vector with a location for each. It is moved by
    /// [`Target::give_result`] and [`Target::take_result`].
    Special,
}

/// What a calling convention sees of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorPassing {
    /// One leaf. A vector of `i1` cannot be passed so.
    Whole,
    /// One leaf with integer lanes of this many bits, of which the new ones hold anything.
    Promoted(u32),
    /// A leaf for each lane.
    Lanes,
}

/// The progress of a calling convention through a call's arguments, or through its results.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    pub convention: CallConv,
    pub variadic: bool,
    /// How many registers of each bank are taken.
    pub ints: u8,
    pub floats: u8,
    pub specials: u8,
    pub stack_bytes: u32,
    /// The bytes of stack arguments that the callee pops.
    pub popped: u32,
    pub locations: SmallVec<[Location; 8]>,
}

impl Assignment {
    /// Takes room among the stack arguments, and gives its offset.
    pub fn reserve(&mut self, bytes: u32, align: u32) -> u32 {
        let offset = self.stack_bytes.next_multiple_of(align);
        self.stack_bytes = offset + bytes;
        offset
    }
}

/// A weak symbol's null address is out of reach of code that may be loaded anywhere.
#[inline]
pub fn is_in_this_library(global: &Global) -> bool {
    global.is_dso_local() && global.linkage != Linkage::ExternWeak
}

/// Methods that return an `Option` may decline, and shared code then expands or refuses.
pub trait Target {
    /// `attrs` are a function's.
    fn capabilities(&self, attrs: &AttrSet) -> Result<Capabilities>;

    // The calling convention.

    /// What a call destroys; `None` for a convention that the target does not have.
    fn clobbers(&self, convention: CallConv) -> Option<RegSet>;

    fn vector_passing(&self, element: Type, _lane_bits: u32, _lanes: u32) -> VectorPassing {
        if element == Type::I1 { VectorPassing::Lanes } else { VectorPassing::Whole }
    }

    /// Adds the locations of the next argument.
    fn assign_argument(&self, assignment: &mut Assignment, leaf: &Leaf);

    /// Adds the locations of the next result. If it does not fit, all results go through memory.
    fn assign_result(&self, assignment: &mut Assignment, leaf: &Leaf) -> bool;

    /// The register in which a function gives back an `sret` parameter with these attributes.
    fn result_address_register(&self, _: &AttrSet) -> Option<PReg> {
        None
    }

    /// A register and a value that a call passes besides its arguments.
    fn hidden_argument(
        &self,
        _: &mut Builder,
        _call: &Assignment,
        _callee: Node,
    ) -> Option<(Node, PReg)> {
        None
    }

    /// Whether a call with these arguments can be a jump.
    fn can_jump(&self, _call: &Assignment) -> bool {
        true
    }

    /// Whether a call of this function should become a jump, where it need not.
    fn can_jump_to(&self, _callee: &Global, _: Relocation) -> bool {
        true
    }

    /// Moves a result to its [`Location::Special`]. The last one is given first.
    fn give_result(&self, _: &mut Builder, _result: Val) {
        unreachable!("the convention has no special locations")
    }

    fn take_result(&self, _: &mut Builder, _: Type) -> Val {
        unreachable!("the convention has no special locations")
    }

    /// The registers that may hold variable arguments, after those of the named ones, and any
    /// others that a `musttail` call must pass on.
    fn variadic_registers(&self, named: &Assignment) -> SmallVec<[(Ty, PReg); 16]>;

    /// Saves those registers on entry, and gives a value for [`Target::start_variadic`].
    fn save_variadic(&self, builder: &mut Builder, named: &Assignment, registers: &[Node]) -> Node;

    fn start_variadic(&self, builder: &mut Builder, named: &Assignment, saved: Node, list: Node);

    /// The `va_arg` instruction.
    fn next_variadic(&self, builder: &mut Builder, list: Node, ty: Type) -> Option<Val>;

    fn variadic_list_bytes(&self) -> u32;

    /// Where the unwinder leaves the exception and the selector.
    fn exception_registers(&self) -> [PReg; 2];

    /// What `resume` calls with the exception.
    fn resume_function(&self, _personality: &[u8]) -> &'static str {
        "_Unwind_Resume"
    }

    // Lowering that differs between targets.

    /// Whether code reaches a global without a pointer that the loader fills in.
    fn is_near(&self, global: &Global, _: Relocation) -> bool {
        is_in_this_library(global)
    }

    fn thread_local_address(&self, builder: &mut Builder, global: GlobalId) -> Node;

    /// The value that the stack protector puts in a frame, unless `__stack_chk_guard` holds it.
    fn stack_guard(&self, _: &mut Builder) -> Option<Node> {
        None
    }

    /// The code of the accesses to an address space other than 0.
    fn segment(&self, _address_space: u32) -> Option<u16> {
        None
    }

    /// Whether `AtomicRmw` can do this, at the widths up to the word.
    fn has_atomic(&self, op: RmwOp, result_is_used: bool) -> bool;

    /// A compare-and-exchange of two words, which gives the old value.
    fn exchange_pair(&self, _: &mut Builder, _at: Node, _expected: Val, _new: Val) -> Option<Val> {
        None
    }

    /// An atomic load of two words, if that needs no compare-and-exchange.
    fn load_pair(&self, _: &mut Builder, _at: Node) -> Option<Val> {
        None
    }

    /// An operation on floats that no node does, before it becomes a call.
    fn lower_float(&self, _: &mut Builder, _: Operation, _result: Type, _: &[Val]) -> Option<Val> {
        None
    }

    /// An operation on vectors that the target has not declared, from other nodes. The type is the
    /// first operand's, or the result's for a conversion. One between lanes of 32 and of 64 bits
    /// reads or gives the low two of the former.
    fn lower_lanes(&self, _: &mut Builder, _: Op, _: Ty, _operands: [Node; 2]) -> Option<Node> {
        None
    }

    /// A vector of any type with the chosen bytes. The shuffle reads `left`, and does some work.
    fn shuffle(&self, _: &mut Builder, _left: Node, _right: Node, _: Shuffle) -> Option<Node> {
        None
    }

    /// A vector of any type whose first lane combines all the integer lanes of another.
    fn reduce_lanes(&self, _: &mut Builder, _: Op, _vector: Node) -> Option<Node> {
        None
    }

    /// An intrinsic of the target's own, or one that shared code leaves to it. `name` has no `llvm.`.
    /// A read of a register is named as in `read_register x18`.
    fn lower_intrinsic(&self, _: &mut Builder, name: &[u8], result: Type, _: &[Val])
    -> Option<Val>;

    /// The target's name for a function of libgcc or of the C library.
    fn runtime_name(&self, name: &'static str) -> &'static str {
        name
    }

    // Inline assembly.

    fn assembly_registers(&self) -> &'static RegisterFile;

    /// The registers that may hold an operand of two words, unless any two may.
    fn assembly_pairs(&self) -> &'static [[PReg; 2]] {
        &[]
    }

    /// The meaning of a constraint's code, such as `x`, `Yz` or `{eax}`, unless all targets share it.
    fn constraint(&self, _code: &[u8]) -> Option<Choice> {
        None
    }

    /// Whether a memory operand can have any offset from the frame's base register.
    fn assembly_reaches_frame(&self) -> bool {
        false
    }

    /// A statement that does `eh.unwind.init`, `eh.sjlj.setjmp` or `eh.sjlj.longjmp`, in a
    /// function with a frame pointer.
    fn intrinsic_assembly(&self, _: Intrinsic) -> Option<InlineAsm> {
        None
    }

    // Patterns.

    /// Emits the instructions of a node that has an effect or whose value is wanted.
    fn select(&self, selector: &mut Selector, node: Node);

    /// Emits instructions that put a constant in `to`, and leave the flags alone.
    fn materialize(&self, selector: &mut Selector, constant: Node, to: VReg);
}
