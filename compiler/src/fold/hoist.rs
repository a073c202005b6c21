//! Moves the constants and copies that selection put into an innermost loop to the block before it.
//!
//! Each one then holds a register throughout the loop, so only so many move. Under a divergent branch inside the loop
//! a vector instruction writes fewer lanes than before the loop, so moving it loses none.

use cranelift_entity::SecondaryMap;
use isa::Target;

use super::number::sole_result;
use crate::flow::Loops;
use crate::mir::{Block, Function, Inst, Pseudo, Reg, VReg};

/// The most dwords that one loop's hoisted values occupy.
const BUDGET: u8 = 8;

pub fn run(function: &mut Function, _: &Target) {
    if function.layout.len() < 2 {
        return;
    }
    let loops = Loops::of_mir(function);
    let mut home = SecondaryMap::<VReg, Option<Block>>::new();
    let mut spent = SecondaryMap::<Block, u8>::new();
    for &block in loops.order() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let header = loops.innermost(block).filter(|_| loops.is_reducible());
        let before = header.and_then(|header| preheader(function, &loops, header));
        if let Some((header, before)) = header.zip(before) {
            for inst in insts {
                let is_outside =
                    |reg: Reg| reg.vreg().and_then(|vreg| home[vreg]).is_some_and(|home| !loops.contains(header, home));
                let result = sole_result(&inst)
                    .filter(|_| (inst.is(Pseudo::Copy) || inst.is(Pseudo::Tuple)) && inst.uses().all(is_outside));
                let class = result
                    .map(|vreg| function.classes[vreg])
                    .filter(|class| !class.lane_mask && spent[header] + class.size <= BUDGET);
                let to = if class.is_some() { before } else { block };
                spent[header] += class.map_or(0, |class| class.size);
                inst.defs().filter_map(Reg::vreg).for_each(|vreg| home[vreg] = Some(to));
                let insts = &mut function.blocks[to].insts;
                insts.insert(insts.len() - usize::from(class.is_some()), inst);
            }
        } else {
            insts.iter().flat_map(Inst::defs).filter_map(Reg::vreg).for_each(|vreg| home[vreg] = Some(block));
            function.blocks[block].insts = insts;
        }
    }
}

/// The one block from which a loop is entered, if it leads nowhere else.
fn preheader(function: &Function, loops: &Loops<Block>, header: Block) -> Option<Block> {
    let mut outside = loops.preds(header).iter().copied().filter(|&pred| !loops.contains(header, pred));
    outside.next().filter(|&pred| outside.next().is_none() && function.blocks[pred].successors.len() == 1)
}
