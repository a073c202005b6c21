//! Block orders and dominators.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Block, Function};

/// The blocks that the entry reaches, each before its successors except along back edges.
///
/// A branch's first target comes before its second where the graph leaves the choice.
pub fn reverse_postorder(function: &Function) -> Vec<Block> {
    reverse_postorder_of(function.blocks.len(), function.entry(), |block| &function[block].succs)
}

/// [`reverse_postorder`] for any graph of `blocks` nodes.
pub fn reverse_postorder_of<'a, B: EntityRef + 'a>(blocks: usize, entry: B, succs_of: impl Fn(B) -> &'a [B]) -> Vec<B> {
    if succs_of(entry).is_empty() {
        return vec![entry];
    }
    let mut seen = vec![false; blocks];
    let mut order = Vec::with_capacity(blocks);
    let mut stack = Vec::with_capacity(blocks);
    stack.push((entry, succs_of(entry).iter().rev()));
    seen[entry.index()] = true;
    while let Some((block, succs)) = stack.last_mut() {
        match succs.find(|succ| !seen[succ.index()]) {
            Some(&succ) => {
                seen[succ.index()] = true;
                stack.push((succ, succs_of(succ).iter().rev()));
            }
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

impl Function {
    /// Drops the blocks that the entry does not reach, with their edges.
    pub fn remove_unreachable_blocks(&mut self) {
        let order = reverse_postorder(self);
        if order.len() == self.layout.len() {
            return;
        }
        let mut reached = vec![false; self.blocks.len()];
        order.iter().for_each(|block| reached[block.index()] = true);
        for block in order {
            self.retain_preds(block, |pred| reached[pred.index()]);
        }
        self.layout.retain(|block| reached[block.index()]);
    }
}

/// The dominator tree, by Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm".
pub struct Dominators {
    order: Vec<Block>,
    nodes: SecondaryMap<Block, Node>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The position in reverse postorder, from 1; 0 if unreachable.
    rank: u32,
    parent: Option<Block>,
    /// The subtree is `first..first + size` in a preorder walk of the tree.
    first: u32,
    size: u32,
}

impl Dominators {
    /// Computes the tree of the blocks that the entry reaches.
    pub fn new(function: &Function) -> Self {
        let mut tree = Self { order: reverse_postorder(function), nodes: SecondaryMap::new() };
        tree.nodes.resize(function.blocks.len());
        for (rank, &block) in (1..).zip(&tree.order) {
            tree.nodes[block] = Node { rank, parent: None, first: 0, size: 1 };
        }
        // Unless an edge goes back to a block that does not dominate its source, the first pass is right.
        tree.refine(function);
        tree.number();
        let is_bypassed = |&block: &Block| {
            let bypasses =
                |&pred: &Block| tree.nodes[pred].rank > tree.nodes[block].rank && !tree.dominates(block, pred);
            function[block].preds.iter().any(bypasses)
        };
        if tree.order.iter().any(is_bypassed) {
            while tree.refine(function) {}
            tree.order.iter().for_each(|&block| (tree.nodes[block].first, tree.nodes[block].size) = (0, 1));
            tree.number();
        }
        tree
    }

    fn refine(&mut self, function: &Function) -> bool {
        let mut changed = false;
        for position in 1..self.order.len() {
            let block = self.order[position];
            let placed = |pred: &Block| self.nodes[*pred].rank == 1 || self.nodes[*pred].parent.is_some();
            let parent = function[block].preds.iter().rev().copied().filter(placed).reduce(|a, b| self.common(a, b));
            changed |= std::mem::replace(&mut self.nodes[block].parent, parent) != parent;
        }
        changed
    }

    fn number(&mut self) {
        for &block in self.order.iter().rev() {
            if let Node { parent: Some(parent), size, .. } = self.nodes[block] {
                self.nodes[block].first = self.nodes[parent].size;
                self.nodes[parent].size += size;
            }
        }
        for &block in &self.order {
            if let Some(parent) = self.nodes[block].parent {
                self.nodes[block].first += self.nodes[parent].first;
            }
        }
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// Whether `first` is before `second` in reverse postorder.
    pub fn precedes(&self, first: Block, second: Block) -> bool {
        self.nodes[first].rank < self.nodes[second].rank
    }

    /// The immediate dominator; `None` for the entry.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (outer, inner) = (self.nodes[dominator], self.nodes[block]);
        inner.first.wrapping_sub(outer.first) < outer.size
    }

    /// The nearest block that dominates both of two reachable blocks.
    pub fn common(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.nodes[a].rank > self.nodes[b].rank { &mut a } else { &mut b };
            *later = self.nodes[*later].parent.expect("only the entry has no dominator");
        }
        a
    }
}
