//! Two hardware faults whose cure is a fixed sequence around one instruction.

use isa::{Feature, Opcode, Reg, Target};

use crate::ir::CallingConv;
use crate::late::dataflow::{Additions, insert};
use crate::mir::{self, Function, Inst, Operand};

pub fn run(function: &mut Function, target: &Target) {
    if target.has(Feature::Gfx90aInsts) && !target.has(Feature::Gfx940Insts) {
        move_shift_amounts(function);
    }
    if target.has(Feature::RequiredExportPriority)
        && !matches!(function.convention, CallingConv::Kernel | CallingConv::Cs)
    {
        yield_after_exports(function);
    }
}

fn registers(inst: &Inst) -> impl Iterator<Item = Reg> {
    inst.operands.iter().filter_map(|operand| operand.reg()?.physical())
}

/// On gfx90a a 64-bit shift also reads the VGPR after its amount, and goes wrong if the wave does not own that. The
/// last pair of VGPRs then trades places with a low one for the moment.
fn move_shift_amounts(function: &mut Function) {
    let vgprs = function.insts().flat_map(registers).filter(|reg| reg.is_vgpr());
    let Some(count) = vgprs.map(|reg| reg.index() + u16::from(reg.size)).max().filter(|count| count % 8 == 0) else {
        return;
    };
    let (last_pair, mut additions) = (Reg::vgpr(count - 2, 2), Additions::new());
    for block in function.blocks.values_mut() {
        for (at, inst) in block.insts.iter_mut().enumerate() {
            let is_shift =
                matches!(inst.opcode(), Some(Opcode::V_LSHLREV_B64 | Opcode::V_LSHRREV_B64 | Opcode::V_ASHRREV_I64));
            if !is_shift || inst.operands[1].reg() != Some(last_pair.part(1, 1).into()) {
                continue;
            }
            let mut pairs = (0..3).map(|pair| Reg::vgpr(2 * pair, 2));
            let spare =
                pairs.find(|&pair| !registers(inst).any(|reg| reg.overlaps(pair))).expect("a shift has two pairs");
            for operand in &mut inst.operands {
                if let Operand::Reg(mir::Reg::Physical(reg), _) = operand
                    && reg.overlaps(last_pair)
                {
                    reg.unit = reg.unit - last_pair.unit + spare.unit;
                }
            }
            let swap = |half| {
                let (a, b) = (spare.part(half, 1), last_pair.part(half, 1));
                Inst::new(
                    Opcode::V_SWAP_B32,
                    &[Operand::def(a), b.into(), Operand::implicit(a), Operand::implicit_def(b)],
                )
            };
            // A load may be on its way to the spare pair.
            let wait = Inst::new(Opcode::S_WAITCNT, &[Operand::Imm(0)]);
            additions.extend([(at, wait), (at, swap(0)), (at, swap(1)), (at + 1, swap(0)), (at + 1, swap(1))]);
        }
        insert(&mut block.insts, &mut additions);
    }
}

/// On gfx1150 a shader that exports runs at priority 2, and drops to 0 until each run of exports has gone out.
fn yield_after_exports(function: &mut Function) {
    let with = |opcode, value| Inst::new(opcode, &[Operand::Imm(value)]);
    let (mut additions, mut exports) = (Additions::new(), function.frame.has_calls);
    for block in function.blocks.values_mut() {
        for at in (1..=block.insts.len()).filter(|&at| block.insts[at - 1].is(Opcode::EXP)) {
            let is_next = |opcode| block.insts.get(at).is_some_and(|next| next.is(opcode));
            exports = true;
            if !is_next(Opcode::EXP) && !is_next(Opcode::S_SETPRIO) {
                let goes_on = !is_next(Opcode::S_ENDPGM);
                let wait = goes_on.then(|| Inst::new(Opcode::S_WAITCNT_EXPCNT, &[Reg::NULL.into(), Operand::Imm(0)]));
                let pause = [with(Opcode::S_NOP, 0), with(Opcode::S_NOP, 0)];
                let sequence = [with(Opcode::S_SETPRIO, 0)].into_iter().chain(wait).chain(pause);
                additions.extend(sequence.chain(goes_on.then(|| with(Opcode::S_SETPRIO, 2))).map(|inst| (at, inst)));
            }
        }
        insert(&mut block.insts, &mut additions);
    }
    let entry = function.entry();
    let insts = &mut function.blocks[entry].insts;
    if exports && function.convention.is_entry() && !insts.first().is_some_and(|first| first.is(Opcode::S_SETPRIO)) {
        insts.insert(0, with(Opcode::S_SETPRIO, 2));
    }
}
