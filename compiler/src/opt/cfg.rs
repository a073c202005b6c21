//! Simplifies control flow: branches on constants, blocks with one way in, and phis that choose nothing.

use std::mem::take;

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::{Block, BlockData, Dominators, Function, Inst, Op, Value, reverse_postorder};

/// Gives whether a phi went away, after which more may fold.
pub fn simplify_cfg(function: &mut Function) -> bool {
    if function.layout.len() == 1 {
        return false;
    }
    decide_branches(function);
    let changed = remove_trivial_phis(function);
    merge_chains(function);
    changed
}

fn decide_branches(function: &mut Function) {
    let (mut untaken, mut targets) = (SecondaryMap::<Block, Option<Block>>::new(), EntitySet::new());
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        if let Some(target) = decide_branch(function, block) {
            untaken[block] = Some(target);
            targets.insert(target);
        }
    }
    if !targets.is_empty() {
        targets.iter().for_each(|target| function.retain_preds(target, |pred| untaken[pred] != Some(target)));
        function.remove_unreachable_blocks();
    }
}

/// Gives the target that a branch on a constant has lost.
fn decide_branch(function: &mut Function, block: Block) -> Option<Block> {
    let branch = function.terminator(block);
    if function[branch].op != Op::CondBr {
        return None;
    }
    let untaken = match function[function[branch].args[0]].op {
        Op::Const(truth) => truth as usize,
        // Leaving is the choice that cannot make an endless loop.
        Op::Undef => usize::from(function[block].succs[0] > block),
        _ => return None,
    };
    function[branch].op = Op::Br;
    function[branch].args.clear();
    Some(function[block].succs.remove(untaken))
}

fn remove_trivial_phis(function: &mut Function) -> bool {
    let mut replacements = SecondaryMap::<Value, Option<Value>>::new();
    let resolve = |replacements: &SecondaryMap<Value, Option<Value>>, value| {
        std::iter::successors(Some(value), |&value| replacements[value]).last().unwrap_or(value)
    };
    let mut pending: Vec<Value> = function.layout.iter().flat_map(|&block| function.phis(block)).copied().collect();
    let mut changed = false;
    // Each round sees through one more level of loops.
    for _ in 0..8 {
        let before = pending.len();
        pending.retain(|&phi| {
            let mut others =
                function[phi].args.iter().map(|&arg| resolve(&replacements, arg)).filter(|&arg| arg != phi);
            let only = others.next().filter(|&first| others.all(|other| other == first));
            replacements[phi] = only;
            only.is_none()
        });
        if pending.len() == before {
            break;
        }
        changed = true;
    }
    if changed {
        for &block in &function.layout {
            function.blocks[block].insts.retain(|&value| replacements[value].is_none());
        }
        function.map_operands(|value| resolve(&replacements, value));
    }
    changed
}

/// Appends each block to its only predecessor, if that has no other successor.
fn merge_chains(function: &mut Function) {
    let follower = |function: &Function, block: Block| match function[block].succs[..] {
        [next] if function[next].preds.len() == 1 && function.phis(next).is_empty() => Some(next),
        _ => None,
    };
    if !function.layout.iter().any(|&block| follower(function, block).is_some()) {
        return;
    }
    let mut heads = SecondaryMap::<Block, Option<Block>>::new();
    // In this order the first block of a chain comes first, so no instruction moves twice.
    for block in reverse_postorder(function) {
        while let Some(next) = follower(function, block) {
            let merged = take(&mut function[next]);
            heads[next] = Some(block);
            let data = &mut function[block];
            data.insts.pop();
            data.insts.extend(merged.insts);
            data.succs = merged.succs;
        }
    }
    function.layout.retain(|&block| heads[block].is_none());
    for &block in &function.layout {
        function.blocks[block].preds.iter_mut().for_each(|pred| *pred = heads[*pred].unwrap_or(*pred));
    }
}

/// Lets a branch go straight past a block that does nothing but rename registers, which saves an arm of the branch.
pub fn skip_empty_blocks(function: &mut Function) {
    let is_empty = |function: &Function, block: Block| {
        let BlockData { insts, preds, succs, .. } = &function[block];
        (preds.len(), succs.len()) == (1, 1) && insts[..insts.len() - 1].iter().all(|&value| is_free(&function[value]))
    };
    if !function.layout.iter().any(|&block| is_empty(function, block)) {
        return;
    }
    let (dominators, mut skipped) = (Dominators::new(function), EntitySet::new());
    for &join in dominators.order() {
        // The blocks around a loop's header are where its invariants and copies go.
        if !function[join].preds.iter().all(|&pred| dominators.precedes(pred, join)) {
            continue;
        }
        for position in 0..function[join].preds.len() {
            let block = function[join].preds[position];
            let Some(&pred) = function[block].preds.first().filter(|_| is_empty(function, block)) else { continue };
            if !function[pred].succs.contains(&join) {
                let mut moved = take(&mut function[block]).insts;
                moved.pop();
                let end = function[pred].insts.len() - 1;
                function[pred].insts.splice(end..end, moved);
                function.replace_succ(pred, block, join);
                function[join].preds[position] = pred;
                skipped.insert(block);
            }
        }
    }
    function.layout.retain(|&block| !skipped.contains(block));
}

fn is_free(inst: &Inst) -> bool {
    let moves_registers = matches!(inst.op, Op::ExtractElement | Op::BuildVector | Op::Trunc);
    matches!(inst.op, Op::Bitcast) || moves_registers && inst.ty.element_bits().is_multiple_of(32)
}
