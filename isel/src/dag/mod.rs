//! One function's DAG: every block's nodes in one store.
//!
//! A node's operands have lower ids than it has, and a block's nodes have consecutive ids. So
//! "in this block" is a comparison, and one backward sweep finds all that is dead.

mod op;
mod ty;

pub use op::{Condition, Op};
pub use ty::{Ty, TySet, low_bits};

use stoac_ir::hash::{HashMap, hash_of};
use stoac_ir::machine::{self, Anchor, Constraint, Operand, RegSet, Via};
use stoac_ir::store::{Column, Id, Pool, Span};
use stoac_ir::{Align, Block, Loc, Ordering, define_id, define_store};

define_id! {
    pub struct Node;
}

/// The small facts about a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub op: Op,
    /// Of the result, or of what is stored.
    pub ty: Ty,
    pub condition: Condition,
    pub align: Align,
    pub ordering: Ordering,
    pub volatile: bool,
    /// The target defines its meaning.
    pub code: u16,
}

const _: () = assert!(size_of::<Head>() == 8);

impl Head {
    #[inline]
    pub fn new(op: Op, ty: Ty) -> Self {
        Self { op, ty, ..Self::default() }
    }

    /// An access that may be moved, merged or dropped.
    #[inline]
    pub fn is_plain(self) -> bool {
        !self.volatile && self.ordering == Ordering::NotAtomic
    }

    /// It runs even if nothing uses it.
    #[inline]
    pub fn has_effect(self) -> bool {
        self.op.has_effect() || !self.is_plain()
    }
}

pub type Operands = [Node; 4];

/// Pads a short list of operands.
#[inline(always)]
pub fn operands<const N: usize>(given: [Node; N]) -> Operands {
    std::array::from_fn(|index| given.get(index).copied().unwrap_or_default())
}

define_store! {
    pub struct Nodes[Node] of NodeRow {
        head: Head,
        args: Operands,
        imm: u64,
        loc: Loc,
    }
}

/// What an `Address` node names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub anchor: Anchor,
    /// `Direct`, or `Got` when the address is to be read from there.
    pub via: Via,
    pub offset: i32,
}

/// The registers that a call, a return or the like reads, writes and destroys.
#[derive(Clone, Copy, Debug, Default)]
pub struct Transfer {
    /// In [`Dag::inputs`].
    pub inputs: Span,
    /// In [`Dag::outputs`].
    pub outputs: Span,
    pub clobbers: RegSet,
    /// The instruction of a `Constrained` node.
    pub head: machine::Head,
    /// The instruction's immediate: an invoke's handler, or the bytes that a return pops.
    pub imm: i64,
    /// The bytes of arguments that the callee pops.
    pub popped: u32,
}

/// The nodes of one machine block.
#[derive(Clone, Copy, Debug, Default)]
pub struct BlockNodes {
    pub block: Block,
    /// In [`Dag::order`].
    pub nodes: Span,
    pub first: Node,
    /// The first node since the last loop header. Later ones run at least as often as this block.
    pub first_of_region: Node,
}

const RECENT_SLOTS: usize = 1024;

#[derive(Default)]
pub struct Dag {
    pub nodes: Nodes,
    pub blocks: Vec<BlockNodes>,
    /// The schedule: source order, except where a fold has moved a node.
    pub order: Pool<Node>,
    pub lists: Pool<Node>,
    pub transfers: Vec<Transfer>,
    pub inputs: Pool<(Node, Constraint)>,
    pub outputs: Pool<Operand>,
    pub uses: Column<Node, Uses>,
    /// The node that may do this one's work along with its own.
    pub host: Column<Node, Node>,
    /// The block being built, and the source location of new nodes.
    pub(crate) open: BlockNodes,
    pub(crate) loc: Loc,
    anchors: Vec<(Anchor, Via)>,
    vectors: Vec<u128>,
    vector_nodes: HashMap<(Ty, u128), Node>,
    /// A direct-mapped cache for hash-consing. It is never cleared: an entry that is left from
    /// another function names a node that does not hash to it, and so matches nothing.
    recent: Vec<Node>,
    shares: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Uses {
    pub all: u32,
    /// As the base of a load or a store.
    pub as_address: u32,
}

impl Dag {
    /// With `shares`, equal pure nodes of a block are made once.
    pub(crate) fn reset(&mut self, shares: bool) {
        self.nodes.reset();
        self.blocks.clear();
        self.order.clear();
        self.lists.clear();
        self.transfers.clear();
        self.inputs.clear();
        self.outputs.clear();
        self.anchors.clear();
        self.vectors.clear();
        if !self.vector_nodes.is_empty() {
            self.vector_nodes = HashMap::default();
        }
        self.recent.resize(RECENT_SLOTS, Node::NONE);
        (self.open, self.loc, self.shares) = (BlockNodes::default(), Loc::NONE, shares);
    }

    #[inline]
    pub fn head(&self, node: Node) -> Head {
        self.nodes.head[node]
    }

    #[inline]
    pub fn op(&self, node: Node) -> Op {
        self.nodes.head[node].op
    }

    #[inline]
    pub fn ty(&self, node: Node) -> Ty {
        self.nodes.head[node].ty
    }

    #[inline]
    pub fn args(&self, node: Node) -> Operands {
        self.nodes.args[node]
    }

    #[inline]
    pub fn imm(&self, node: Node) -> u64 {
        self.nodes.imm[node]
    }

    /// The node whose register `node` shares.
    #[inline]
    pub fn source(&self, mut node: Node) -> Node {
        while self.op(node).is_free() {
            node = self.args(node)[0];
        }
        node
    }

    /// The bits of a scalar constant.
    #[inline]
    pub fn as_const(&self, node: Node) -> Option<u64> {
        (self.op(node) == Op::Const).then(|| self.imm(node))
    }

    #[inline]
    pub fn as_signed(&self, node: Node) -> Option<i64> {
        self.as_const(node).map(|bits| self.ty(node).signed(bits))
    }

    /// The operands of `op`, if that is what `node` does.
    #[inline]
    pub fn matching(&self, node: Node, op: Op) -> Option<Operands> {
        (self.op(node) == op).then(|| self.args(node))
    }

    /// The first operand and the constant second one of `op`.
    #[inline]
    pub fn with_const(&self, node: Node, op: Op) -> Option<(Node, u64)> {
        let [left, right, ..] = self.matching(node, op)?;
        Some((left, self.as_const(right)?))
    }

    #[inline]
    pub fn list(&self, node: Node) -> &[Node] {
        &self.lists[Span::from_bits(self.imm(node))]
    }

    #[inline]
    pub fn transfer(&self, node: Node) -> Transfer {
        self.transfers[self.imm(node) as usize]
    }

    pub fn vector_bits(&self, node: Node) -> u128 {
        self.vectors[self.imm(node) as usize]
    }

    #[inline]
    pub fn place(&self, node: Node) -> Option<Place> {
        (self.op(node) == Op::Address).then(|| {
            let imm = self.imm(node);
            let (anchor, via) = self.anchors[(imm >> 32) as usize];
            Place { anchor, via, offset: imm as i32 }
        })
    }

    /// The id that the next node will have.
    #[inline]
    pub(crate) fn next_id(&self) -> Node {
        Node::from_index(self.nodes.bound())
    }

    /// A node in no block.
    #[inline(always)]
    pub(crate) fn floating(&mut self, head: Head, args: Operands, imm: u64) -> Node {
        self.nodes.push(NodeRow { head, args, imm, loc: self.loc })
    }

    /// A new node at the end of the open block.
    #[inline(always)]
    pub fn append(&mut self, head: Head, args: Operands, imm: u64) -> Node {
        let node = self.floating(head, args, imm);
        self.order.push(node);
        node
    }

    /// A pure node of the open block, which may be there already.
    #[inline]
    pub fn pure(&mut self, head: Head, args: Operands, imm: u64) -> Node {
        if !self.shares {
            return self.append(head, args, imm);
        }
        let slot = Self::slot(head, args, imm);
        self.recall(slot, self.open.first, head, args, imm).unwrap_or_else(|| {
            self.recent[slot] = self.append(head, args, imm);
            self.recent[slot]
        })
    }

    /// The pure node of the open block that is known to do this.
    pub(crate) fn existing(&self, head: Head, args: Operands) -> Option<Node> {
        self.recall(Self::slot(head, args, 0), self.open.first, head, args, 0)
            .filter(|_| self.shares)
    }

    /// An integer or a float of the low bits of `bits`.
    #[inline]
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Node {
        self.shared_constant(Head::new(Op::Const, ty), Operands::default(), bits & ty.mask())
    }

    pub(crate) fn vector_constant(&mut self, ty: Ty, bits: u128) -> Node {
        if let Some(&known) = self.vector_nodes.get(&(ty, bits)) {
            return known;
        }
        let head = Head::new(Op::VectorConst, ty);
        let node = self.floating(head, Operands::default(), self.vectors.len() as u64);
        self.vectors.push(bits);
        self.vector_nodes.insert((ty, bits), node);
        node
    }

    pub fn zero(&mut self, ty: Ty) -> Node {
        if ty.is_vector() { self.vector_constant(ty, 0) } else { self.constant(ty, 0) }
    }

    pub fn undef(&mut self, ty: Ty) -> Node {
        self.floating(Head::new(Op::Undef, ty), Operands::default(), 0)
    }

    pub fn address(&mut self, ty: Ty, anchor: Anchor, via: Via) -> Node {
        let imm = (self.anchors.len() as u64) << 32;
        self.anchors.push((anchor, via));
        self.floating(Head::new(Op::Address, ty), Operands::default(), imm)
    }

    /// `origin` is an address without an offset, which the result keeps as its operand.
    pub(crate) fn displaced(&mut self, origin: Node, offset: i32) -> Node {
        let imm = self.imm(origin) | u64::from(offset as u32);
        self.shared_constant(self.head(origin), operands([origin]), imm)
    }

    /// `node` as a base and a constant that is added to it.
    #[inline(always)]
    pub(crate) fn split_offset(&self, node: Node) -> (Node, i64) {
        let [left, right, ..] = self.args(node);
        match self.op(node) {
            Op::Address if left.is_some() => (left, (self.imm(node) as i32).into()),
            Op::Add => self.as_signed(right).map_or((node, 0), |offset| (left, offset)),
            _ => (node, 0),
        }
    }

    pub(crate) fn list_of(&mut self, op: Op, members: &[Node]) -> Node {
        let span = self.lists.add(members);
        self.floating(Head::new(op, Ty::None), Operands::default(), span.to_bits())
    }

    /// Counts the uses by live nodes, which leaves the dead ones with none.
    pub(crate) fn count_uses(&mut self) {
        self.uses.refill(self.nodes.bound(), Uses::default());
        self.host.refill(self.nodes.bound(), Node::NONE);
        // Slices of one length need one check of each index.
        let uses = self.uses.as_mut_slice();
        let heads = &self.nodes.head.as_slice()[..uses.len()];
        let all_args = &self.nodes.args.as_slice()[..uses.len()];
        for &node in self.order.as_slice().iter().rev() {
            let (head, args) = (heads[node.index()], all_args[node.index()]);
            if uses[node.index()].all == 0 && !head.has_effect() {
                continue;
            }
            let mut count = |arg: Node| uses[arg.index()].all += 1;
            args.into_iter().filter(|arg| arg.is_some()).for_each(&mut count);
            if matches!(head.op, Op::Load | Op::Store) {
                uses[args[0].index()].as_address += 1;
            } else if head.op == Op::Jump {
                self.lists[Span::from_bits(self.nodes.imm[node])].iter().copied().for_each(count);
            } else if head.op.has_transfer() {
                let inputs = self.transfers[self.nodes.imm[node] as usize].inputs;
                self.inputs[inputs].iter().for_each(|input| count(input.0));
            }
        }
    }

    #[inline]
    fn shared_constant(&mut self, head: Head, args: Operands, imm: u64) -> Node {
        if !self.shares {
            return self.floating(head, args, imm);
        }
        let slot = Self::slot(head, args, imm);
        self.recall(slot, Node(1), head, args, imm).unwrap_or_else(|| {
            self.recent[slot] = self.floating(head, args, imm);
            self.recent[slot]
        })
    }

    #[inline]
    fn slot(head: Head, args: Operands, imm: u64) -> usize {
        let [a, b, c, d] = args.map(|arg| arg.0);
        let small = (head.op as u32) << 8 | head.ty as u32;
        hash_of(&(small, a ^ c.rotate_left(16), b ^ d.rotate_left(16), imm)) as usize % RECENT_SLOTS
    }

    #[inline]
    fn recall(
        &self,
        slot: usize,
        from: Node,
        head: Head,
        args: Operands,
        imm: u64,
    ) -> Option<Node> {
        let node = self.recent[slot];
        let is_same = (from..self.next_id()).contains(&node)
            && (self.args(node), self.imm(node), self.head(node)) == (args, imm, head);
        is_same.then_some(node)
    }
}
