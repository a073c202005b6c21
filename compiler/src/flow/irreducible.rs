//! Gives each cycle a single entry.
//!
//! Every edge to an entry of the cycle is led through one new header, which sends each lane on to where it was bound.
//! No code is duplicated.

use rustc_hash::FxHashSet;

use super::Loops;
use super::routes::Router;
use crate::ir::{Block, Dominators, Function, Op};

/// Makes a function reducible, outermost cycles first, and gives its loops afterwards.
pub fn run(function: &mut Function, mut loops: Loops<Block>) -> Loops<Block> {
    loop {
        if loops.is_reducible() {
            return loops;
        }
        let dominators = Dominators::new(function);
        let is_bypassed = |&header: &Block| loops.latches(header).any(|latch| !dominators.dominates(header, latch));
        let (mut router, mut changed) = (Router::new(function), FxHashSet::default());
        for first in loops.order().iter().copied().filter(is_bypassed) {
            // A cycle inside one that has been changed waits for the next round.
            if !changed.contains(&first) {
                let cycle = largest_cycle(router.function, &loops, first);
                unify_entries(&mut router, &loops, &cycle);
                changed.extend(cycle);
            }
        }
        if changed.is_empty() {
            return loops;
        }
        loops = Loops::of_ir(function);
    }
}

/// The blocks of the largest cycle that starts at `first`.
fn largest_cycle(function: &Function, loops: &Loops<Block>, first: Block) -> FxHashSet<Block> {
    let (mut before, mut pending) = (FxHashSet::default(), vec![first]);
    while let Some(block) = pending.pop() {
        if loops.rank(block) >= loops.rank(first) && before.insert(block) {
            pending.extend_from_slice(loops.preds(block));
        }
    }
    let (mut cycle, mut pending) = (FxHashSet::default(), vec![first]);
    while let Some(block) = pending.pop() {
        if before.contains(&block) && cycle.insert(block) {
            pending.extend_from_slice(&function[block].succs);
        }
    }
    cycle
}

fn unify_entries(router: &mut Router, loops: &Loops<Block>, cycle: &FxHashSet<Block>) {
    let is_entry = |&block: &Block| !loops.preds(block).iter().all(|pred| cycle.contains(pred));
    let mut entries: Vec<Block> = cycle.iter().copied().filter(is_entry).collect();
    entries.sort_unstable_by_key(|&entry| loops.rank(entry));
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
