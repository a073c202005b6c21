//! Moves the constants and copies that selection put into an innermost loop to the block before it.
//!
//! Each one then holds a register throughout the loop, so only so many move. Under a divergent branch inside the loop
//! a vector instruction writes fewer lanes than before the loop, so moving it loses none.

use cranelift_entity::SecondaryMap;
use isa::{Form, Opcode, Target};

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
    if !loops.is_reducible() || !loops.order().iter().any(|&block| loops.is_header(block)) {
        return;
    }
    let mut home = SecondaryMap::<VReg, Option<Block>>::new();
    home.resize(function.classes.len());
    let mut spent = SecondaryMap::<Block, u8>::new();
    for &block in loops.order() {
        let header = loops.innermost(block);
        let way_out = header.and_then(|header| Some((header, preheader(function, &loops, header)?)));
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let leaves = |inst: &mut Inst| {
            let to = way_out.filter(|_| is_from_selection(inst)).and_then(|(header, before)| {
                let is_outside =
                    |reg: Reg| reg.vreg().and_then(|vreg| home[vreg]).is_some_and(|home| !loops.contains(header, home));
                let class = function.classes[sole_result(inst)?];
                let moves = !class.lane_mask && spent[header] + class.size <= BUDGET && inst.uses().all(is_outside);
                moves.then(|| spent[header] += class.size).map(|()| before)
            });
            inst.defs().filter_map(Reg::vreg).for_each(|vreg| home[vreg] = to.or(Some(block)));
            to.is_some()
        };
        let hoisted: Vec<Inst> = insts.extract_if(.., leaves).collect();
        function.blocks[block].insts = insts;
        if let Some((_, before)) = way_out {
            let end = function.blocks[before].body_len();
            function.blocks[before].insts.splice(end..end, hoisted);
        }
    }
}

/// A move, or the maximum of a value and itself, which quiets a NaN.
fn is_from_selection(inst: &Inst) -> bool {
    let is_maximum =
        [Opcode::V_MAX_F16, Opcode::V_MAX_F32, Opcode::V_MAX_F64].into_iter().any(|opcode| inst.is(opcode));
    inst.is(Pseudo::Copy)
        || inst.is(Pseudo::Tuple)
        || is_maximum && matches!(inst.form, Form::Plain | Form::E64) && inst.operands[1] == inst.operands[2]
}

/// The one block from which a loop is entered, if it leads nowhere else.
fn preheader(function: &Function, loops: &Loops<Block>, header: Block) -> Option<Block> {
    let mut outside = loops.preds(header).iter().copied().filter(|&pred| !loops.contains(header, pred));
    outside.next().filter(|&pred| outside.next().is_none() && function.blocks[pred].successors.len() == 1)
}
