//! Simplifies control flow: branches on constants, blocks with one way in, and phis that choose nothing.

use std::mem::take;

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, Function, Op, Value};

/// Gives whether a phi went away, after which more may fold.
pub fn simplify_cfg(function: &mut Function) -> bool {
    if function.layout.len() == 1 {
        return false;
    }
    let layout = function.layout.clone();
    if layout.iter().filter(|&&block| decide_branch(function, block)).count() > 0 {
        function.remove_unreachable_blocks();
    }
    let changed = remove_trivial_phis(function);
    merge_chains(function);
    changed
}

fn decide_branch(function: &mut Function, block: Block) -> bool {
    let branch = function.terminator(block);
    if function[branch].op != Op::CondBr {
        return false;
    }
    let untaken = match function[function[branch].args[0]].op {
        Op::Const(truth) => truth as usize,
        // Leaving is the choice that cannot make an endless loop.
        Op::Undef => usize::from(function[block].succs[0] > block),
        _ => return false,
    };
    let untaken = function[block].succs.remove(untaken);
    function.remove_pred(untaken, block);
    function[branch].op = Op::Br;
    function[branch].args.clear();
    true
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
    for block in function.layout.clone() {
        while let [next] = function[block].succs[..]
            && function[next].preds[..] == [block]
            && function.phis(next).is_empty()
            && next != block
        {
            let merged = take(&mut function[next]);
            merged.succs.iter().for_each(|&succ| function.replace_pred(succ, next, block));
            let data = &mut function[block];
            data.insts.pop();
            data.insts.extend(merged.insts);
            data.succs = merged.succs;
        }
    }
    function.layout.retain(|&block| !function.blocks[block].insts.is_empty());
}
