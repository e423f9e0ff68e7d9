//! The loop forest, and an order of the blocks that keeps every loop contiguous.
//!
//! A loop's header is the target of a retreating edge, and its body is what reaches that edge
//! from the header's subtree of the depth-first search. An irreducible region is a loop too, with
//! side entrances. Blocks are visited in postorder, and finished loops collapse into their headers
//! by union-find. An edge is filed only when its source is visited, so each is followed once and
//! the time is near-linear for any nesting.

use std::ops::Range;

use super::{Cfg, FlowGraph};
use crate::store::{Column, Id, Span};
use crate::{Block, define_id};

define_id! {
    /// `NONE` stands for the whole function. A loop's id is lower than those of the loops around it.
    pub struct Loop;
}

#[derive(Clone, Copy, Default)]
struct Facts {
    header: Block,
    parent: Loop,
    /// In `Loops::order`.
    blocks: Span,
    /// The lowest position in reverse postorder with an edge to a block other than the header.
    first_source: u32,
    irreducible: bool,
}

#[derive(Clone, Default)]
pub struct Loops {
    loops: Column<Loop, Facts>,
    innermost: Column<Block, Loop>,
    order: Vec<Block>,
    position: Column<Block, u32>,
    /// Union-find links towards the header of the outermost loop found so far.
    collapsed: Column<Block, Block>,
    /// For a collapsed block, the head of its list in `filed`.
    sources: Column<Block, u32>,
    filed: Vec<(Block, u32)>,
    pending: Vec<Block>,
}

impl Loops {
    pub fn compute(&mut self, graph: &impl FlowGraph, cfg: &Cfg) {
        let bound = graph.block_bound();
        let all = Span::between(0, cfg.order().len());
        self.loops.refill(1, Facts { header: graph.entry(), blocks: all, ..Facts::default() });
        self.innermost.refill(bound, Loop::NONE);
        self.position.refill(bound, u32::MAX);
        if cfg.order().iter().any(|&block| cfg.has_back_edge(block)) {
            self.find_loops(graph, cfg);
        }
        self.arrange(cfg);
    }

    fn find_loops(&mut self, graph: &impl FlowGraph, cfg: &Cfg) {
        self.collapsed.refill(graph.block_bound(), Block::NONE);
        self.sources.refill(graph.block_bound(), 0);
        self.filed.clear();
        self.filed.push((Block::NONE, 0));
        for &block in cfg.order().iter().rev() {
            for &succ in graph.succs(block) {
                if cfg.position(succ) > cfg.position(block) {
                    let target = self.representative(succ);
                    self.filed.push((block, self.sources[target]));
                    self.sources[target] = self.filed.len() as u32 - 1;
                }
            }
            if cfg.has_back_edge(block) {
                self.collapse(cfg, block);
            }
        }
    }

    fn collapse(&mut self, cfg: &Cfg, header: Block) {
        let id = Loop::from_index(self.bound());
        let position = cfg.position(header);
        let mut facts = Facts { header, first_source: position, ..Facts::default() };
        facts.blocks.len = 1;
        self.innermost[header] = id;
        self.pending.extend(cfg.preds(header).iter().filter(|&&p| cfg.position(p) > position));
        while let Some(block) = self.pending.pop() {
            let member = self.representative(block);
            if member == header {
                continue;
            }
            self.collapsed[member] = header;
            facts.first_source = facts.first_source.min(cfg.position(cfg.preds(member)[0]));
            if let Some(inner) = self.innermost[member].get() {
                let inner = &mut self.loops[inner];
                inner.parent = id;
                facts.blocks.len += inner.blocks.len;
                facts.first_source = facts.first_source.min(inner.first_source);
            } else {
                self.innermost[member] = id;
                facts.blocks.len += 1;
            }
            let mut link = self.sources[member];
            while link != 0 {
                let (source, next) = self.filed[link as usize];
                self.pending.push(source);
                link = next;
            }
        }
        facts.irreducible = facts.first_source < position;
        self.loops.push(facts);
    }

    fn representative(&mut self, mut block: Block) -> Block {
        while let Some(next) = self.collapsed[block].get() {
            let Some(further) = self.collapsed[next].get() else { return next };
            self.collapsed[block] = further;
            block = further;
        }
        block
    }

    /// A header reserves room for its loop. Each span is rebuilt as its blocks arrive.
    fn arrange(&mut self, cfg: &Cfg) {
        self.order.resize(cfg.order().len(), Block::NONE);
        self.loops[Loop::NONE].blocks.len = 0;
        for &block in cfg.order() {
            let id = self.innermost[block];
            if self.is_header(block) {
                let Facts { parent, blocks, .. } = self.loops[id];
                let outer = self.loops[parent];
                self.loops[parent].blocks.len += blocks.len;
                self.loops[id].blocks = Span { start: outer.blocks.range().end as u32, len: 0 };
            }
            let position = self.loops[id].blocks.range().end;
            self.loops[id].blocks.len += 1;
            self.order[position] = block;
            self.position[block] = position as u32;
        }
    }

    /// The reachable blocks. Each loop is contiguous, with its header first, and only the edges
    /// from a loop to its header lead backwards.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// A reachable block's index in [`Loops::order`].
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.position[block]
    }

    /// The length that a column over the loops needs.
    #[inline]
    pub fn bound(&self) -> usize {
        self.loops.as_slice().len()
    }

    /// Every loop, each before those around it.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (1..self.bound()).map(Loop::from_index)
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Loop {
        self.innermost[block]
    }

    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.innermost[block].get().is_some_and(|id| self.header(id) == block)
    }

    #[inline]
    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    #[inline]
    pub fn parent(&self, id: Loop) -> Loop {
        self.loops[id].parent
    }

    /// Whether the loop can be entered elsewhere than at its header.
    #[inline]
    pub fn is_irreducible(&self, id: Loop) -> bool {
        self.loops[id].irreducible
    }

    /// The loop's place in [`Loops::order`].
    #[inline]
    pub fn range(&self, id: Loop) -> Range<usize> {
        self.loops[id].blocks.range()
    }

    /// The loop's blocks, those of inner loops included.
    #[inline]
    pub fn blocks(&self, id: Loop) -> &[Block] {
        &self.order[self.range(id)]
    }

    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.range(id).contains(&(self.position[block] as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::cfg::Graph;

    /// The blocks that `start` reaches without leaving `within`.
    fn reached(graph: &Graph, start: Block, within: &[Block]) -> Vec<Block> {
        let (mut seen, mut pending) = (Vec::new(), graph.succs(start).to_vec());
        while let Some(block) = pending.pop() {
            if within.contains(&block) && !seen.contains(&block) {
                seen.push(block);
                pending.extend(graph.succs(block));
            }
        }
        seen
    }

    #[test]
    fn loops_of_random_graphs_are_the_nested_cycles() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut cfg, mut loops) = (Cfg::default(), Loops::default());
        for _ in 0..2000 {
            let bound = random.u32(3..14);
            let succs = |_| (0..random.u32(1..4)).map(|_| Block(random.u32(2..bound))).collect();
            let graph = Graph((0..bound).map(succs).collect());
            cfg.compute(&graph);
            loops.compute(&graph, &cfg);
            assert_eq!(loops.order().len(), cfg.order().len());
            for &block in cfg.order() {
                assert!(loops.contains(loops.innermost(block), block));
                for &succ in graph.succs(block) {
                    let forward = loops.position(succ) > loops.position(block);
                    let latch =
                        loops.is_header(succ) && loops.contains(loops.innermost(succ), block);
                    assert_ne!(forward, latch);
                }
            }
            for id in loops.ids() {
                let body = loops.blocks(id);
                assert_eq!(body[0], loops.header(id));
                assert!(body.iter().all(|&block| reached(&graph, block, body).len() == body.len()));
                let side_entrance = |&block| cfg.preds(block).iter().any(|p| !body.contains(p));
                assert_eq!(loops.is_irreducible(id), body[1..].iter().any(side_entrance));
            }
        }
    }
}
