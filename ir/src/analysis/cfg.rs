//! The reachable blocks in reverse postorder, and their predecessors.

use crate::store::{Column, Span};
use crate::{Block, Function};

/// Blocks and the edges between them.
pub trait FlowGraph {
    fn entry(&self) -> Block;
    /// The length that a column over the blocks needs.
    fn block_bound(&self) -> usize;
    fn succs(&self, block: Block) -> &[Block];
}

impl FlowGraph for Function {
    fn entry(&self) -> Block {
        self.entry()
    }

    fn block_bound(&self) -> usize {
        self.blocks.bound()
    }

    #[inline]
    fn succs(&self, block: Block) -> &[Block] {
        self.succs(block)
    }
}

/// The successors of each block.
#[cfg(test)]
pub(super) struct Graph(pub Vec<Vec<Block>>);

#[cfg(test)]
impl FlowGraph for Graph {
    fn entry(&self) -> Block {
        Block(1)
    }

    fn block_bound(&self) -> usize {
        self.0.len()
    }

    fn succs(&self, block: Block) -> &[Block] {
        &self.0[block.0 as usize]
    }
}

const UNREACHABLE: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Cfg {
    order: Vec<Block>,
    position: Column<Block, u32>,
    pred_lists: Column<Block, Span>,
    preds: Vec<Block>,
    /// Blocks being visited, each with the number of its successors that are left.
    stack: Vec<(Block, u32)>,
}

impl Cfg {
    pub fn compute(&mut self, graph: &impl FlowGraph) {
        self.order.clear();
        self.position.refill(graph.block_bound(), UNREACHABLE);
        self.pred_lists.refill(graph.block_bound(), Span::EMPTY);
        self.discover(graph, graph.entry());
        // Taking successors last to first puts them first to last in the order.
        while let Some((block, left)) = self.stack.last_mut() {
            if *left == 0 {
                self.order.push(*block);
                self.stack.pop();
                continue;
            }
            *left -= 1;
            let succ = graph.succs(*block)[*left as usize];
            self.pred_lists[succ].len += 1;
            if !self.is_reachable(succ) {
                self.discover(graph, succ);
            }
        }
        self.order.reverse();

        let mut edges = 0;
        for (position, &block) in (0..).zip(&self.order) {
            self.position[block] = position;
            let count = self.pred_lists[block].len;
            self.pred_lists[block] = Span { start: edges, len: 0 };
            edges += count;
        }
        self.preds.resize(edges as usize, Block::NONE);
        for &block in &self.order {
            for &succ in graph.succs(block) {
                let list = &mut self.pred_lists[succ];
                self.preds[list.range().end] = block;
                list.len += 1;
            }
        }
    }

    #[inline]
    fn discover(&mut self, graph: &impl FlowGraph, block: Block) {
        self.position[block] = 0;
        self.stack.push((block, graph.succs(block).len() as u32));
    }

    /// The reachable blocks in reverse postorder, so each comes after those that dominate it.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block] != UNREACHABLE
    }

    /// A reachable block's index in [`Cfg::order`].
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.position[block]
    }

    /// The reachable predecessors, one per edge, in reverse postorder.
    #[inline]
    pub fn preds(&self, block: Block) -> &[Block] {
        &self.preds[self.pred_lists[block].range()]
    }

    /// Whether an edge comes to `block` from itself or from later in the order. Every cycle has
    /// such a block, and it is the header of a loop.
    #[inline]
    pub fn has_back_edge(&self, block: Block) -> bool {
        self.preds(block).last().is_some_and(|&pred| self.position(pred) >= self.position(block))
    }
}
