//! Fits small loops into the instruction cache of gfx10.3 and gfx11.
//!
//! The prefetcher keeps four lines of 64 bytes, by default one behind the program counter and two ahead. An aligned
//! loop of up to two lines then never misses, and one of three does not if the prefetcher is told to keep two behind.

use cranelift_entity::SecondaryMap;
use isa::{Feature, Generation, Opcode, Target};
use rustc_hash::FxHashSet;

use super::class::Class;
use crate::emit::size_of;
use crate::flow::Loops;
use crate::mir::{Block, Function, Inst, Operand};

const LINE: u32 = 64;

pub fn align(function: &mut Function, target: &Target, loops: &Loops<Block>) {
    if !matches!(target.generation(), Generation::Gfx10 | Generation::Gfx11) || target.has(Feature::InstFwdPrefetchBug)
    {
        return;
    }
    let mut sizes = SecondaryMap::<Block, u32>::new();
    for &block in loops.order().iter().rev() {
        let Some(header) = loops.innermost(block) else { continue };
        let insts = &function.blocks[block].insts;
        let fits = sizes[header] as usize + 4 * insts.len() <= 4 * LINE as usize;
        let size =
            if fits { insts.iter().map(|inst| size_of(inst, function, target).min(4 * LINE)).sum() } else { 4 * LINE };
        sizes[header] = (sizes[header] + size).min(4 * LINE);
        if let Some(outer) = loops.enclosing(block).filter(|_| block == header) {
            sizes[outer] += sizes[header];
        }
    }
    let mut done = FxHashSet::default();
    for at in 1..function.layout.len() {
        let top = function.layout[at];
        let Some(header) = loops.innermost(top).filter(|&header| done.insert(header)) else { continue };
        if (LINE + 1..=3 * LINE).contains(&sizes[header]) {
            function.blocks[top].align = LINE;
            if sizes[header] > 2 * LINE && loops.enclosing(header).is_none_or(|outer| sizes[outer] > 3 * LINE) {
                keep_two_lines_behind(function, target, loops, header);
            }
        }
    }
}

fn keep_two_lines_behind(function: &mut Function, target: &Target, loops: &Loops<Block>, header: Block) {
    let blocks = body(loops, header);
    let targets = blocks.iter().flat_map(|&block| &function.blocks[block].successors);
    let exits: Vec<_> = targets.copied().filter(|block| !blocks.contains(block)).collect();
    let (Some(preheader), &[exit]) = (preheader(function, loops, header), &exits[..]) else { return };
    let set = |mode| Inst::new(Opcode::S_INST_PREFETCH, &[Operand::Imm(mode)]);
    let insts = &mut function.blocks[preheader].insts;
    let end = end_of_work(insts, target);
    if !insts[..end].last().is_some_and(|last| last.is(Opcode::S_INST_PREFETCH)) {
        insts.insert(end, set(1));
    }
    let insts = &mut function.blocks[exit].insts;
    if !insts.first().is_some_and(|first| first.is(Opcode::S_INST_PREFETCH)) {
        insts.insert(0, set(2));
    }
}

/// The index of the first of the branches that end a block.
pub fn end_of_work(insts: &[Inst], target: &Target) -> usize {
    insts.len() - insts.iter().rev().take_while(|inst| Class::of(inst, target).contains(Class::BRANCH)).count()
}

/// The one block that enters a loop, if it leads nowhere else.
pub fn preheader(function: &Function, loops: &Loops<Block>, header: Block) -> Option<Block> {
    let mut entries = loops.preds(header).iter().copied().filter(|&pred| loops.rank(pred) < loops.rank(header));
    let only = entries.next().filter(|_| loops.is_header(header) && entries.next().is_none())?;
    (function.blocks[only].successors.len() == 1).then_some(only)
}

/// The blocks of a loop.
pub fn body(loops: &Loops<Block>, header: Block) -> Vec<Block> {
    let (mut blocks, mut seen) = (vec![header], FxHashSet::default());
    let mut pending: Vec<_> = loops.latches(header).collect();
    while let Some(block) = pending.pop() {
        if loops.rank(block) > loops.rank(header) && seen.insert(block) {
            blocks.push(block);
            pending.extend(loops.preds(block));
        }
    }
    blocks
}
