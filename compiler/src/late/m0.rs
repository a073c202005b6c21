//! Drops the moves that give `m0` the constant that it already has. Selection sets it in every block that uses LDS.

use cranelift_entity::SecondaryMap;
use isa::{Opcode, Reg, Target};

use super::dataflow::{State, solve};
use crate::flow::Loops;
use crate::mir::{Block, Function, Inst, Operand, Pseudo};

/// The value of `m0`, if it is the same constant on every path.
#[derive(Clone, Copy, Default)]
struct Known(Option<i64>);

impl State for Known {
    fn join(&mut self, other: &Known) -> bool {
        self.0.take_if(|own| Some(*own) != other.0).is_some()
    }
}

impl Known {
    /// Says whether the instruction changes nothing.
    fn issue(&mut self, inst: &Inst) -> bool {
        if let Some(value) = constant(inst) {
            return self.0.replace(value) == Some(value);
        }
        if inst.is(Pseudo::Call) || inst.is(Pseudo::InlineAsm) || inst.writes().any(|reg| reg == Reg::M0.into()) {
            self.0 = None;
        }
        false
    }
}

fn constant(inst: &Inst) -> Option<i64> {
    let is_move = inst.is(Opcode::S_MOV_B32) && inst.operands[0] == Operand::def(Reg::M0);
    is_move.then(|| inst.operands[1].imm())?
}

pub fn run(function: &mut Function, _: &Target, loops: &Loops<Block>) {
    if function.layout.len() == 1 || function.insts().filter_map(constant).nth(1).is_none() {
        return;
    }
    let mut starts = SecondaryMap::<Block, Known>::new();
    solve(function, loops, Known(None), |function, block, known| {
        starts[block] = *known;
        function.blocks[block].insts.iter().for_each(|inst| _ = known.issue(inst));
    });
    for (block, data) in function.blocks.iter_mut() {
        let mut known = starts[block];
        data.insts.retain(|inst| !known.issue(inst));
    }
}
