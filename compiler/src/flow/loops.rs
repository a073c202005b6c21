//! Reverse postorder, predecessors and natural loops, for the blocks of either IR.
//!
//! A loop is named by its header. Loops are found innermost first, by walking back from each edge that goes against
//! reverse postorder and stepping over the loops already found, so the time is nearly linear at any depth.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::{ir, mir};

/// The loop forest of the blocks that the entry reaches.
pub struct Loops<B> {
    order: Vec<B>,
    nodes: Vec<Node<B>>,
    is_reducible: bool,
}

#[derive(Clone)]
struct Node<B> {
    /// The position in reverse postorder; `u32::MAX` if unreachable.
    rank: u32,
    preds: SmallVec<B, 2>,
    /// The innermost loop around the block, leaving aside the one that it heads.
    enclosing: Option<B>,
    is_header: bool,
    depth: u32,
    /// A loop and those inside it are `first..first + size` in a preorder walk of the forest.
    first: u32,
    size: u32,
}

impl Loops<ir::Block> {
    /// The loops of an IR function.
    pub fn of_ir(function: &ir::Function) -> Self {
        Self::new(function.blocks.len(), function.entry(), |block| &function[block].succs)
    }
}

impl Loops<mir::Block> {
    /// The loops of a machine function.
    pub fn of_mir(function: &mir::Function) -> Self {
        Self::new(function.blocks.len(), function.entry(), |block| &function.blocks[block].successors)
    }
}

impl<B: EntityRef> Loops<B> {
    fn new<'a>(blocks: usize, entry: B, succs: impl Fn(B) -> &'a [B]) -> Self
    where
        B: 'a,
    {
        let node = Node {
            rank: u32::MAX,
            preds: SmallVec::new(),
            enclosing: None,
            is_header: false,
            depth: 0,
            first: 0,
            size: 1,
        };
        let order = ir::reverse_postorder_of(blocks, entry, &succs);
        let mut loops = Loops { order, nodes: vec![node; blocks], is_reducible: true };
        for (rank, &block) in (0..).zip(&loops.order) {
            loops.nodes[block.index()].rank = rank;
            succs(block).iter().for_each(|succ| loops.nodes[succ.index()].preds.push(block));
        }
        let mut outermost: Vec<B> = (0..blocks).map(B::new).collect();
        for rank in (0..loops.order.len()).rev() {
            loops.collect_body(loops.order[rank], &mut outermost);
        }
        loops.number();
        loops
    }

    /// Finds the depths, and numbers the blocks so that those of a loop follow its header.
    fn number(&mut self) {
        let mut roots = 0;
        for &block in self.order.iter().rev() {
            let Node { enclosing, size, .. } = self.nodes[block.index()];
            let total = enclosing.map_or(&mut roots, |header| &mut self.nodes[header.index()].size);
            *total += size;
            self.nodes[block.index()].first = *total - size;
        }
        for &block in &self.order {
            let outer = self.nodes[block.index()].enclosing.map(|header| &self.nodes[header.index()]);
            let (first, depth) = outer.map_or((0, 0), |outer| (outer.first, outer.depth));
            let node = &mut self.nodes[block.index()];
            (node.first, node.depth) = (first + node.first, depth + u32::from(node.is_header));
        }
    }

    /// `outermost` is a union-find forest that leads from a block to the outermost header found for it so far.
    fn collect_body(&mut self, header: B, outermost: &mut [B]) {
        let mut pending: SmallVec<B, 8> = self.latches(header).collect();
        self.nodes[header.index()].is_header = !pending.is_empty();
        while let Some(mut block) = pending.pop() {
            while outermost[block.index()] != block {
                outermost[block.index()] = outermost[outermost[block.index()].index()];
                block = outermost[block.index()];
            }
            if self.rank(block) < self.rank(header) {
                self.is_reducible = false;
            } else if block != header {
                outermost[block.index()] = header;
                self.nodes[block.index()].enclosing = Some(header);
                self.preds(block).iter().for_each(|&pred| pending.push(pred));
            }
        }
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[B] {
        &self.order
    }

    /// The position of a block in [`Self::order`], or `u32::MAX`.
    pub fn rank(&self, block: B) -> u32 {
        self.nodes[block.index()].rank
    }

    /// Whether the entry reaches `block`.
    pub fn is_reachable(&self, block: B) -> bool {
        self.rank(block) != u32::MAX
    }

    /// The reachable predecessors, in reverse postorder.
    pub fn preds(&self, block: B) -> &[B] {
        &self.nodes[block.index()].preds
    }

    /// The predecessors whose edges to `header` are back edges.
    pub fn latches(&self, header: B) -> impl Iterator<Item = B> {
        self.preds(header).iter().copied().filter(move |&pred| self.rank(pred) >= self.rank(header))
    }

    /// Whether every cycle is entered at one block only. If not, the loops found are only a rough guide.
    pub fn is_reducible(&self) -> bool {
        self.is_reducible
    }

    /// Whether a back edge leads to `block`.
    pub fn is_header(&self, block: B) -> bool {
        self.nodes[block.index()].is_header
    }

    /// The header of the innermost loop that contains `block`.
    pub fn innermost(&self, block: B) -> Option<B> {
        if self.is_header(block) { Some(block) } else { self.enclosing(block) }
    }

    /// The header of the innermost loop around `block`, leaving aside the one that it heads.
    pub fn enclosing(&self, block: B) -> Option<B> {
        self.nodes[block.index()].enclosing
    }

    /// How many loops contain `block`.
    pub fn depth(&self, block: B) -> u32 {
        self.nodes[block.index()].depth
    }

    /// The headers of the loops that contain `block`, innermost first.
    pub fn around(&self, block: B) -> impl Iterator<Item = B> {
        std::iter::successors(self.innermost(block), |&header| self.enclosing(header))
    }

    /// Whether the loop of `header` contains `block`.
    pub fn contains(&self, header: B, block: B) -> bool {
        let (outer, inner) = (&self.nodes[header.index()], &self.nodes[block.index()]);
        outer.is_header && inner.depth > 0 && inner.first.wrapping_sub(outer.first) < outer.size
    }

    /// The loops that contain `from` but not `to`, innermost first.
    pub fn left(&self, from: B, to: B) -> impl Iterator<Item = B> {
        self.around(from).take_while(move |&header| !self.contains(header, to))
    }
}
