//! The dominator tree, by Semi-NCA.
//!
//! Semidominators come from a forest with path compression. A block's immediate dominator is then
//! the nearest ancestor of its depth-first parent that is not below its semidominator; skew-binary
//! jump pointers find it in logarithmic time, so the worst case is O(edges log blocks).
//! Numbering the finished tree in preorder makes a dominance query one comparison.

use super::{Cfg, FlowGraph};
use crate::Block;
use crate::store::{Column, Span};

#[derive(Clone, Copy, Default)]
struct Node {
    parent: Block,
    /// The block and all that it dominates, in `preorder`. Empty for an unreachable block.
    subtree: Span,
}

/// A block during construction. Every link is a depth-first number.
#[derive(Clone, Copy, Default)]
struct Vertex {
    block: Block,
    /// The depth-first parent at first, and the immediate dominator in the end.
    dominator: u32,
    semi: u32,
    /// An ancestor in the compressed forest, and the least `semi` on the way to it.
    ancestor: u32,
    least: u32,
    /// A dominator further up.
    jump: u32,
    depth: u32,
}

#[derive(Clone, Default)]
pub struct Dominators {
    nodes: Column<Block, Node>,
    preorder: Vec<Block>,
    numbers: Column<Block, u32>,
    vertices: Vec<Vertex>,
    /// Blocks to visit, each with the number of the block that leads to it.
    pending: Vec<(Block, u32)>,
    path: Vec<u32>,
}

impl Dominators {
    /// `cfg` must be that of `graph`.
    pub fn compute(&mut self, graph: &impl FlowGraph, cfg: &Cfg) {
        self.number_depth_first(graph);
        self.find_semidominators(cfg);
        self.nodes.refill(graph.block_bound(), Node::default());
        self.find_dominators();
        self.number_tree(cfg);
    }

    /// Whether every path to `block` passes `dominator`. False if either is unreachable.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (outer, inner) = (self.nodes[dominator].subtree, self.nodes[block].subtree);
        !inner.is_empty() && inner.start.wrapping_sub(outer.start) < outer.len
    }

    /// The immediate dominator; `NONE` for the entry and for unreachable blocks.
    #[inline]
    pub fn parent(&self, block: Block) -> Block {
        self.nodes[block].parent
    }

    /// The reachable blocks, each followed by all that it dominates.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The part of [`Dominators::preorder`] that `block` dominates.
    #[inline]
    pub fn subtree(&self, block: Block) -> Span {
        self.nodes[block].subtree
    }

    fn number_depth_first(&mut self, graph: &impl FlowGraph) {
        const UNSEEN: u32 = u32::MAX;
        self.numbers.refill(graph.block_bound(), UNSEEN);
        self.vertices.clear();
        self.pending.push((graph.entry(), 0));
        while let Some((block, parent)) = self.pending.pop() {
            if self.numbers[block] == UNSEEN {
                let number = self.vertices.len() as u32;
                self.numbers[block] = number;
                let vertex =
                    Vertex { block, dominator: parent, ancestor: parent, ..Vertex::default() };
                self.vertices.push(vertex);
                self.pending.extend(graph.succs(block).iter().map(|&succ| (succ, number)));
            }
        }
    }

    fn find_semidominators(&mut self, cfg: &Cfg) {
        for current in (1..self.vertices.len()).rev() {
            let mut semi = u32::MAX;
            for &pred in cfg.preds(self.vertices[current].block) {
                semi = semi.min(self.least_semi(self.numbers[pred], current as u32));
            }
            (self.vertices[current].semi, self.vertices[current].least) = (semi, semi);
        }
    }

    /// The best semidominator that an edge from `pred` offers. Vertices above `current` are done.
    #[inline]
    fn least_semi(&mut self, pred: u32, current: u32) -> u32 {
        if pred <= current {
            return pred;
        }
        let mut top = pred;
        while self.vertices[top as usize].ancestor > current {
            self.path.push(top);
            top = self.vertices[top as usize].ancestor;
        }
        let Vertex { ancestor, mut least, .. } = self.vertices[top as usize];
        while let Some(below) = self.path.pop() {
            let vertex = &mut self.vertices[below as usize];
            least = least.min(vertex.least);
            (vertex.ancestor, vertex.least) = (ancestor, least);
        }
        least
    }

    fn find_dominators(&mut self) {
        let vertices = &mut self.vertices[..];
        for current in 1..vertices.len() {
            let Vertex { block, mut dominator, semi, .. } = vertices[current];
            while dominator > semi {
                let above = &vertices[dominator as usize];
                dominator = if above.jump >= semi { above.jump } else { above.dominator };
            }
            let parent = vertices[dominator as usize];
            let near = vertices[parent.jump as usize];
            let far = vertices[near.jump as usize];
            let even = parent.depth - near.depth == near.depth - far.depth;
            let (jump, depth) = (if even { near.jump } else { dominator }, parent.depth + 1);
            vertices[current] = Vertex { block, dominator, jump, depth, ..Vertex::default() };
            self.nodes[block] = Node { parent: parent.block, ..Node::default() };
        }
    }

    fn number_tree(&mut self, cfg: &Cfg) {
        let (nodes, order) = (&mut self.nodes, cfg.order());
        for &block in order.iter().rev() {
            nodes[block].subtree.len += 1;
            let Node { parent, subtree } = nodes[block];
            if parent.is_some() {
                nodes[parent].subtree.len += subtree.len;
            }
        }
        self.preorder.resize(order.len(), Block::NONE);
        // From here on, `numbers` holds where each block's next child starts in the preorder.
        for &block in order {
            let Node { parent, subtree } = nodes[block];
            let mut start = 0;
            if parent.is_some() {
                start = self.numbers[parent];
                self.numbers[parent] += subtree.len;
            }
            nodes[block].subtree.start = start;
            self.numbers[block] = start + 1;
            self.preorder[start as usize] = block;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::cfg::Graph;

    fn reachable_avoiding(graph: &Graph, avoided: Block) -> Vec<bool> {
        let (mut seen, mut pending) = (vec![false; graph.block_bound()], vec![graph.entry()]);
        while let Some(block) = pending.pop() {
            if block != avoided && !std::mem::replace(&mut seen[block.0 as usize], true) {
                pending.extend(graph.succs(block));
            }
        }
        seen
    }

    #[test]
    fn a_dominator_is_a_block_that_no_path_avoids() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut cfg, mut tree) = (Cfg::default(), Dominators::default());
        for _ in 0..1500 {
            let count = rng.u32(1..40);
            let mut graph = Graph(vec![Vec::new()]);
            for block in 1..=count {
                let mut succs: Vec<_> = (0..rng.u32(0..2)).map(|_| rng.u32(1..=count)).collect();
                succs.extend((0..rng.u32(1..3)).map(|_| count.min(block + rng.u32(1..4))));
                rng.shuffle(&mut succs);
                graph.0.push(succs.into_iter().map(Block).collect());
            }
            cfg.compute(&graph);
            tree.compute(&graph, &cfg);
            for above in (1..=count).map(Block) {
                let has_parent = cfg.is_reachable(above) && above != graph.entry();
                assert_eq!(tree.parent(above).is_some(), has_parent);
                let avoiding = reachable_avoiding(&graph, above);
                for below in (1..=count).map(Block) {
                    let expected = cfg.is_reachable(below) && !avoiding[below.0 as usize];
                    assert_eq!(tree.dominates(above, below), expected);
                    assert_eq!(
                        tree.preorder()[tree.subtree(above).range()].contains(&below),
                        expected
                    );
                    // The nearest dominator is the one whose own dominators are all the others.
                    if tree.parent(below) == above {
                        let is_above = |it| it != below && tree.dominates(it, below);
                        let mut all = (1..=count).map(Block);
                        assert!(all.all(|it| is_above(it) == tree.dominates(it, above)));
                    }
                }
            }
        }
    }
}
