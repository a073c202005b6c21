//! Gives each cycle a single entry.
//!
//! Every edge to an entry of the cycle is led through one new header, which sends each lane on to where it was bound.
//! No code is duplicated.

use cranelift_entity::EntitySet;

use super::Loops;
use super::routes::Router;
use crate::ir::{Block, Dominators, Function, Op};

/// Makes a function reducible, outermost cycles first.
pub fn run(function: &mut Function) {
    loop {
        let loops = Loops::of_ir(function);
        if loops.is_reducible() {
            return;
        }
        let dominators = Dominators::new(function);
        let is_bypassed = |&header: &Block| loops.latches(header).any(|latch| !dominators.dominates(header, latch));
        let Some(first) = loops.order().iter().copied().find(is_bypassed) else { return };
        let entries = entries(function, &loops, first);
        let mut router = Router::new(function);
        let edges = entries.iter().flat_map(|&entry| router.detach(entry)).collect();
        let mut edge = router.merge(edges, |block| loops.rank(block));
        for (position, &entry) in entries[..entries.len() - 1].iter().enumerate() {
            if position > 0 {
                edge = router.merge(vec![edge], |block| loops.rank(block));
            }
            let condition = router.test(&edge, entry, true);
            router.branch(edge.from, Op::CondBr, condition);
            router.deliver(&mut edge, 0, entry);
            edge.index = 1;
        }
        router.connect(edge, entries[entries.len() - 1]);
    }
}

/// The blocks at which the largest cycle that starts at `first` can be entered.
fn entries(function: &Function, loops: &Loops<Block>, first: Block) -> Vec<Block> {
    let reach = |forwards: bool| {
        let (mut seen, mut pending) = (EntitySet::new(), vec![first]);
        while let Some(block) = pending.pop() {
            if loops.rank(block) >= loops.rank(first) && seen.insert(block) {
                pending.extend_from_slice(if forwards { &function[block].succs } else { loops.preds(block) });
            }
        }
        seen
    };
    let (after, before) = (reach(true), reach(false));
    let is_inside = |block: Block| after.contains(block) && before.contains(block);
    let is_entry = |&block: &Block| is_inside(block) && !loops.preds(block).iter().all(|&pred| is_inside(pred));
    loops.order().iter().copied().filter(is_entry).collect()
}
