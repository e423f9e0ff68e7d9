//! Decides which nodes join another: a load its user, an operation the store that puts its result
//! back, and a load or a store its neighbour.
//!
//! The *guest* then runs where its *host* does, which is later. That is right unless the host
//! depends on the guest by some other way, through values or through chains. Without optimisation
//! there are no chains, and nothing folds across an effect.
//!
//! A host is only a permission. If the target's pattern does not take the guest in, the guest is
//! emitted in its own place.

mod chain;
mod pair;
mod reach;

use smallvec::SmallVec;
use stoac_ir::profile::{Counter, Profile};
use stoac_ir::store::Span;

use crate::{Abilities, Capabilities, Dag, Head, Node, Op, Request, Ty};
pub(crate) use chain::Chains;
pub use reach::Search;

#[derive(Default)]
pub(crate) struct Scratch {
    pub chains: Chains,
    reach: reach::Reachability,
}

impl Scratch {
    pub fn new(search: Search) -> Self {
        Self { chains: Chains::default(), reach: reach::Reachability::new(search) }
    }
}

pub(crate) fn run(
    dag: &mut Dag,
    request: &Request,
    caps: &Capabilities,
    scratch: &mut Scratch,
    profile: &mut Profile,
) {
    let started = profile.start();
    dag.count_uses();
    if request.options.optimize {
        let Scratch { chains, reach } = scratch;
        chains.reset(dag, request.options.alias_analysis);
        reach.reset(dag);
        let mut folder = Folder { dag, request, caps, chains, reach, profile, stretch: 0, end: 0 };
        for index in 0..folder.dag.blocks.len() {
            folder.block(index);
        }
    } else {
        fold_adjacent(dag, caps);
    }
    profile.finish("fold", started);
}

/// The operands of `node` that may become its guests: plain loads that nothing else uses.
#[inline(always)]
fn loads_of(dag: &Dag, caps: &Capabilities, node: Node) -> [Node; 2] {
    if !caps.can(dag.op(node), Abilities::LOADS) {
        return [Node::NONE; 2];
    }
    let [left, right, ..] = dag.args(node);
    [right, left].map(|arg| {
        let head = dag.head(arg);
        if head.op == Op::Load && head.is_plain() && dag.uses[arg].all == 1 && dag.is_single(arg) {
            arg
        } else {
            Node::NONE
        }
    })
}

/// The operation whose result a store puts back where its operand was loaded from.
#[inline]
fn modification(dag: &Dag, caps: &Capabilities, store: Node) -> Option<Node> {
    let operation = dag.args(store)[1];
    let is_candidate = dag.head(store).is_plain()
        && caps.can(dag.op(operation), Abilities::MODIFIES)
        && dag.uses[operation].all == 1
        && dag.ty(operation).is_int();
    (is_candidate && dag.modified_operand(store, operation).is_some()).then_some(operation)
}

impl Dag {
    /// Which operand of `operation` is a guest that loads what `store` overwrites.
    pub(crate) fn modified_operand(&self, store: Node, operation: Node) -> Option<usize> {
        let place = |access| (self.args(access)[0], self.imm(access), self.head(access).code);
        let is_modified = |&load: &Node| {
            self.op(load) == Op::Load && self.host[load] == operation && place(load) == place(store)
        };
        self.args(operation)[..1 + usize::from(self.op(operation).commutes())]
            .iter()
            .position(is_modified)
    }
}

fn fold_adjacent(dag: &mut Dag, caps: &Capabilities) {
    let mut last_effect = Node::NONE;
    for position in 0..dag.order.mark() {
        let node = dag.order.as_slice()[position];
        let head = dag.head(node);
        if !head.has_effect() && (head.op == Op::Load || dag.uses[node].all == 0) {
            continue;
        }
        for load in loads_of(dag, caps, node) {
            if load > last_effect {
                dag.host[load] = node;
            }
        }
        if head.op == Op::Store
            && let Some(operation) = modification(dag, caps, node).filter(|&it| it > last_effect)
        {
            dag.host[operation] = node;
        }
        if head.has_effect() {
            last_effect = node;
        }
    }
}

struct Folder<'a> {
    dag: &'a mut Dag,
    request: &'a Request<'a>,
    caps: &'a Capabilities,
    chains: &'a mut chain::Chains,
    reach: &'a mut reach::Reachability,
    profile: &'a mut Profile,
    /// The position just after the last barrier. Nothing before it can become a guest.
    stretch: u32,
    /// The next free position.
    end: u32,
}

impl Folder<'_> {
    /// Rewrites a block's order without its dead nodes.
    ///
    /// The step of a block's parameter waits for its first use. Accesses reach past the step to the
    /// parameter itself, and if those come first, the two can share a register.
    fn block(&mut self, index: usize) {
        const WAITING: usize = 8;
        let nodes = self.dag.blocks[index].nodes;
        (self.stretch, self.end) = (nodes.start, nodes.start);
        let mut waiting = SmallVec::<[Node; WAITING]>::new();
        for position in nodes.range() {
            let node = self.dag.order.as_slice()[position];
            let (head, args) = (self.dag.head(node), self.dag.args(node));
            if self.dag.uses[node].all == 0 && !head.has_effect() {
                continue;
            }
            let is_step = head.op == Op::Add
                && [args[0], args[1]].map(|arg| self.dag.op(arg)) == [Op::Register, Op::Const];
            if is_step && waiting.len() < WAITING {
                waiting.push(node);
                continue;
            }
            waiting.retain(|&mut step| {
                let is_due = head.op > Op::Store || args.contains(&step);
                if is_due {
                    self.schedule(step);
                }
                !is_due
            });
            self.schedule(node);
        }
        self.dag.blocks[index].nodes = Span::between(nodes.start as usize, self.end as usize);
    }

    /// Puts a node next in the order, and folds what it can into it.
    fn schedule(&mut self, node: Node) {
        let head = self.dag.head(node);
        self.reach.place(self.dag, node, self.end);
        self.end += 1;
        let is_access = matches!(head.op, Op::Load | Op::Store) && head.is_plain();
        let is_barrier = head.has_effect() && !is_access;
        let loads = loads_of(self.dag, self.caps, node);
        if is_access {
            self.chains.add_access(self.dag, self.request.module, node, self.profile);
        } else if is_barrier {
            self.chains.add_barrier(self.dag, node, loads != [Node::NONE; 2], self.profile);
        }
        for load in loads.into_iter().filter_map(Node::get) {
            self.join(load, node);
        }
        if is_barrier {
            self.stretch = self.end;
        } else if head.op == Op::Store {
            match modification(self.dag, self.caps, node) {
                Some(operation) => _ = self.join(operation, node),
                None => while self.widen(node) {},
            }
        }
        if is_access && self.caps.pairs.contains(self.dag.ty(node)) {
            self.pair(node);
        }
    }

    fn join(&mut self, guest: Node, host: Node) -> bool {
        self.reach.position(guest) >= self.stretch.max(1)
            && self.reach.join(self.dag, self.chains, (guest, host), self.profile)
    }

    /// Merges a recent store of a constant into this one, if the two are halves of a wider one.
    fn widen(&mut self, store: Node) -> bool {
        if self.dag.op(self.dag.args(store)[1]) != Op::Const {
            return false;
        }
        let merger =
            self.chains.recent().find_map(|other| Some((other, self.merger(other, store)?)));
        let Some((other, (ty, low, bits))) = merger.filter(|merger| self.join(merger.0, store))
        else {
            return false;
        };
        let value = if ty.is_vector() { self.dag.zero(ty) } else { self.dag.constant(ty, bits) };
        self.dag.nodes.head[store] = Head { ty, ..self.dag.head(low) };
        (self.dag.nodes.imm[store], self.dag.nodes.args[store][1]) = (self.dag.imm(low), value);
        self.dag.nodes.head[other].op = Op::Merged;
        self.chains.absorb(self.dag, other, store);
        self.profile.count(Counter::StoresMerged, 1);
        true
    }

    /// The type and the bits of one store that does the work of two, and the lower of the two.
    fn merger(&self, other: Node, store: Node) -> Option<(Ty, Node, u64)> {
        let dag = &*self.dag;
        let [low, high] = if (dag.imm(other) as i64) < dag.imm(store) as i64 {
            [other, store]
        } else {
            [store, other]
        };
        let (half, [base, low_value, ..]) = (dag.head(low), dag.args(low));
        let is_neighbour = dag.op(other) == Op::Store
            && dag.is_single(other)
            && (base, half.ty.bytes(), half.code)
                == (dag.args(high)[0], dag.ty(high).bytes(), dag.head(high).code)
            && dag.imm(low).wrapping_add(half.ty.bytes().into()) == dag.imm(high);
        let low_bits = dag.as_const(low_value).filter(|_| is_neighbour)?;
        let (high_bits, width) = (dag.as_const(dag.args(high)[1])?, 2 * half.ty.bits());
        if width > self.caps.word.bits() {
            let ty = if width == 64 { Ty::F64 } else { Ty::V2I64 };
            return (self.caps.vectors && low_bits | high_bits == 0).then_some((ty, low, 0));
        }
        let (ty, bits) = (Ty::holding(width), high_bits << half.ty.bits() | low_bits);
        i32::try_from(ty.signed(bits)).is_ok().then_some((ty, low, bits))
    }
}
