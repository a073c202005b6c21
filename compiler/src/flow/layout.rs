//! Tidies the branches of allocated code, and orders its blocks so that most of them fall through.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use isa::{Opcode as O, Opcode, Target};

use super::Loops;
use super::exec::{ANDN2_SAVEEXEC, OR_SAVEEXEC, XOR, on_masks};
use crate::mir::{Block, BlockData, Function, Inst, Operand, Pseudo};
use crate::schedule::Timing;

/// Removes needless blocks and branches. Afterwards a block may fall through to the next.
pub fn run(function: &mut Function, target: &Target) {
    if function.layout.len() == 1 {
        return;
    }
    bypass_empty_blocks(function);
    merge_chains(function);
    order_blocks(function);
    return_last(function);
    for position in 0..function.layout.len() {
        let next = function.layout.get(position + 1).copied();
        let data = &mut function.blocks[function.layout[position]];
        fall_through(data, next);
        fuse_else(data, target);
    }
}

fn bypass_empty_blocks(function: &mut Function) {
    let mut forwards: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    // Later blocks go first, so that a chain of them is resolved in one step and a cycle is left alone.
    for &block in function.layout[1..].iter().rev() {
        if let [only] = &function.blocks[block].insts[..] {
            forwards[block] = only.target().map(|next| forwards[next].unwrap_or(next)).filter(|&next| next != block);
        }
    }
    for &block in &function.layout {
        let data = &mut function.blocks[block];
        data.retarget(|to| forwards[to].unwrap_or(to));
        if data.successors.len() == 2 && data.successors[0] == data.successors[1] {
            data.successors.pop();
            data.insts.remove(data.insts.len() - 2);
        }
    }
}

/// Joins each block that has one successor with it, if nothing else leads there.
fn merge_chains(function: &mut Function) {
    let loops = Loops::of_mir(function);
    for &block in loops.order() {
        while let [next] = function.blocks[block].successors[..]
            && loops.preds(next).len() == 1
        {
            let BlockData { insts, successors, .. } = std::mem::take(&mut function.blocks[next]);
            let data = &mut function.blocks[block];
            data.insts.pop();
            data.insts.extend(insts);
            data.successors = successors;
        }
    }
}

/// Places each block after all that lead forward to it and finishes each loop before leaving it, going on where
/// possible with a successor of the block just placed.
fn order_blocks(function: &mut Function) {
    let loops = Loops::of_mir(function);
    let mut waiting = SecondaryMap::new();
    loops.order().iter().for_each(|&block| waiting[block] = loops.preds(block).len() - loops.latches(block).count());
    function.layout.clear();
    let mut ready = BinaryHeap::from([(0, 0, Reverse(0), loops.order()[0])]);
    while let Some((.., block)) = ready.pop() {
        function.layout.push(block);
        for &next in function.blocks[block].successors.iter().filter(|&&next| loops.rank(next) > loops.rank(block)) {
            waiting[next] -= 1;
            if waiting[next] == 0 {
                let depth = loops.depth(next) - u32::from(loops.is_header(next));
                ready.push((depth, function.layout.len(), Reverse(loops.rank(next)), next));
            }
        }
    }
}

/// A shader with results ends by falling into the code that is put after it, which only its last block can do.
fn return_last(function: &mut Function) {
    let returns = |data: &BlockData| data.insts.last().is_some_and(|inst| inst.is(Pseudo::Return));
    let others = &function.layout[..function.layout.len() - 1];
    if !function.convention.is_shader() || !others.iter().any(|&block| returns(&function.blocks[block])) {
        return;
    }
    let end = function.blocks.push(BlockData::default());
    for &block in &function.layout {
        let data = &mut function.blocks[block];
        if returns(data) {
            let last = data.insts.pop();
            data.insts.push(Inst::branch(O::S_BRANCH, end));
            data.successors.push(end);
            function.blocks[end].insts = last.into_iter().collect();
        }
    }
    function.layout.push(end);
}

const OPPOSITES: [[Opcode; 2]; 3] = [
    [O::S_CBRANCH_SCC0, O::S_CBRANCH_SCC1],
    [O::S_CBRANCH_VCCZ, O::S_CBRANCH_VCCNZ],
    [O::S_CBRANCH_EXECZ, O::S_CBRANCH_EXECNZ],
];

fn fall_through(data: &mut BlockData, next: Option<Block>) {
    let Some(jump) = data.insts.last().and_then(Inst::target) else { return };
    if let [.., conditional, _] = &mut data.insts[..]
        && conditional.target().is_some_and(|to| Some(to) == next)
        && let Some(&[a, b]) = OPPOSITES.iter().find(|pair| pair.iter().any(|&opcode| conditional.is(opcode)))
    {
        conditional.op = if conditional.is(a) { b } else { a }.into();
        conditional.operands[0] = Operand::Block(jump);
    } else if Some(jump) != next {
        return;
    }
    data.insts.pop();
}

/// Where nothing runs between two arms, one instruction switches from the first to the second.
fn fuse_else(data: &mut BlockData, target: &Target) {
    let is_any = |inst: &Inst, opcodes: [Opcode; 2]| opcodes.iter().any(|&opcode| inst.is(opcode));
    let exec = target.exec();
    let is_switch = |pair: &[Inst]| {
        is_any(&pair[0], OR_SAVEEXEC)
            && is_any(&pair[1], XOR)
            && pair[1].operands[..] == [Operand::def(exec), exec.into(), pair[0].reg(0).into()]
    };
    if let Some(at) = data.insts.windows(2).position(is_switch) {
        data.insts[at] = on_masks(target, ANDN2_SAVEEXEC, &data.insts[at].operands);
        data.insts.remove(at + 1);
    }
}

/// Removes each branch over code that is harmless with no lanes active, and takes no longer than the branch would.
/// Runs after waits are inserted.
pub fn remove_skips(function: &mut Function, target: &Target) {
    for position in (0..function.layout.len()).rev() {
        let block = function.layout[position];
        let Some(skip) = function.blocks[block].insts.last().filter(|inst| inst.is(O::S_CBRANCH_EXECZ)) else {
            continue;
        };
        let (to, later) = (skip.target(), &function.layout[position + 1..]);
        let mut allowance = Timing::of(function, target, skip).latency + 1;
        let mut is_cheap = |inst: &Inst| {
            let rest = allowance.checked_sub(Timing::of(function, target, inst).latency);
            allowance = rest.unwrap_or(0);
            rest.is_some() && inst.is_harmless_without_lanes()
        };
        let is_passable = |&next: &Block| {
            let data = &function.blocks[next];
            Some(next) != to && !data.successors.is_empty() && data.insts.iter().all(&mut is_cheap)
        };
        let passed = later.iter().copied().take_while(is_passable).count();
        if later.get(passed).copied() == to && passed > 0 {
            function.blocks[block].insts.pop();
            function.blocks[block].successors.retain(|next| Some(*next) != to);
        }
    }
}
