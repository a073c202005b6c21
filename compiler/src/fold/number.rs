//! Shares equal instructions within a block.
//!
//! The IR has been numbered already, so what repeats is what selection added: constants, copies to the vector
//! registers, tuples and masks. Sharing those between blocks would cost more in registers than it saves.

use std::hash::BuildHasher;

use cranelift_entity::SecondaryMap;
use isa::{Target, Traits};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::mir::{Bank, Function, Inst, InstFlags, Op, Operand, Pseudo, Reg, VReg};

pub fn run(function: &mut Function, _: &Target) {
    let (mut earlier, mut has_twins) = (SecondaryMap::<VReg, Option<VReg>>::new(), false);
    let longest = function.blocks.values().map(|block| block.insts.len()).max().unwrap_or(0);
    let mut seen = FxHashMap::<u64, usize>::with_capacity_and_hasher(longest.min(1024), FxBuildHasher);
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        let mut kept = 0;
        seen.clear();
        for index in 0..insts.len() {
            if has_twins {
                rename(&mut insts[index], &earlier);
            }
            let inst = &insts[index];
            // Writing a constant to an AGPR is cheaper than copying it from another.
            let is_shared =
                |&result: &VReg| function.classes[result].bank != Bank::Accum || !inst.is_move_of_constant();
            if let Some(result) = sole_result(inst).filter(is_shared) {
                let class = function.classes[result];
                let first = *seen.entry(FxBuildHasher.hash_one((inst.op, class, &inst.operands[1..]))).or_insert(kept);
                let twin = insts[..kept].get(first).filter(|twin| {
                    (twin.op, twin.form, &twin.operands[1..], twin.mods)
                        == (inst.op, inst.form, &inst.operands[1..], inst.mods)
                });
                if let Some(twin) = twin.and_then(sole_result).filter(|&twin| function.classes[twin] == class) {
                    (earlier[result], has_twins) = (Some(twin), true);
                    continue;
                }
            } else if inst.flags.contains(InstFlags::SIDE_EFFECTS) && !inst.is(Pseudo::Fence) {
                // It may change the rounding mode or the active lanes, or clobber many registers.
                seen.clear();
            }
            if kept != index {
                insts.swap(kept, index);
            }
            kept += 1;
        }
        insts.truncate(kept);
    }
    if has_twins && function.layout.len() > 1 {
        function.blocks.values_mut().flat_map(|block| &mut block.insts).for_each(|inst| rename(inst, &earlier));
    }
}

/// The result of an instruction that depends on its virtual operands alone and writes nothing else.
pub fn sole_result(inst: &Inst) -> Option<VReg> {
    let is_plain = match inst.op {
        Op::Pseudo(pseudo) => matches!(pseudo, Pseudo::Copy | Pseudo::Tuple),
        Op::Isa(opcode) => {
            opcode.info().format.is_valu()
                && !opcode.info().is(Traits::READS_VCC | Traits::READS_M0 | Traits::WRITES_EXEC)
        }
    };
    let (result, inputs) =
        inst.operands.split_first().filter(|_| is_plain && !inst.flags.contains(InstFlags::SIDE_EFFECTS))?;
    let is_input = |operand: &Operand| !operand.is_def() && operand.reg().and_then(Reg::physical).is_none();
    result.reg()?.vreg().filter(|_| inputs.iter().all(is_input))
}

fn rename(inst: &mut Inst, earlier: &SecondaryMap<VReg, Option<VReg>>) {
    for operand in &mut inst.operands {
        if let Operand::Reg(Reg::Virtual { vreg, .. }, _) = operand {
            *vreg = earlier[*vreg].unwrap_or(*vreg);
        }
    }
}
