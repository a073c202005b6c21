//! The dominator tree, changed so that it nests as source code does.
//!
//! What follows a loop is often dominated by a block inside it. Here such a block is a child of the loop's header
//! instead, so the subtree of any other block of the loop lies wholly within the loop.

use cranelift_entity::SecondaryMap;

use super::Loops;
use crate::ir::{Block, Dominators, Function};

/// A function's loops and tree.
pub struct Nest<'a> {
    pub loops: &'a Loops<Block>,
    parents: SecondaryMap<Block, Option<Block>>,
}

impl<'a> Nest<'a> {
    pub fn new(function: &Function, loops: &'a Loops<Block>) -> Self {
        let dominators = Dominators::new(function);
        let mut parents = SecondaryMap::new();
        for &block in loops.order() {
            parents[block] = dominators.parent(block).map(|above| loops.left(above, block).last().unwrap_or(above));
        }
        Nest { loops, parents }
    }

    /// `None` for the entry.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block]
    }
}
