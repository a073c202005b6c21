//! Folds the extraction of a byte or half into the instruction that reads it, and a shift to the high half into the
//! instruction that feeds it. gfx8 to gfx10 have an encoding for this: sub-dword addressing.

use cranelift_entity::SecondaryMap;
use isa::{Accepts, Feature, Form, Generation, Opcode as O, Target, ValueType};

use crate::mir::{Bank, Function, Inst, Operand, Reg, RegFlags, VReg};

const WORD_0: u8 = 4;
const WORD_1: u8 = 5;
const DWORD: u8 = 6;

pub fn run(function: &mut Function, target: &Target) {
    if !target.supports_form(O::V_MOV_B32, Form::Sdwa) {
        return;
    }
    let readers = function.count_readers();
    let mut writer = SecondaryMap::<VReg, u32>::with_capacity(function.classes.len());
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let mut gone = vec![false; insts.len()];
        for at in 0..insts.len() {
            let (earlier, [inst, ..]) = insts.split_at_mut(at) else { continue };
            // The position of the instruction in this block that computes an operand for `inst` alone.
            let feeder = |earlier: &[Inst], operand: Operand| {
                let vreg = operand.reg()?.vreg().filter(|&vreg| readers[vreg] == 1)?;
                Some(writer[vreg] as usize)
                    .filter(|&at| earlier.get(at).is_some_and(|inst| inst.defs().next() == operand.reg()))
            };
            if let Some(from) = shifts_up(inst).and_then(|operand| feeder(earlier, operand))
                && !target.has(Feature::Gfx940Insts)
                && earlier[from].mods.dst_sel != WORD_1
                && convert(function, &mut earlier[from], target)
            {
                earlier[from].mods.dst_sel = WORD_1;
                earlier[from].operands[0] = inst.operands[0];
                inst.defs().filter_map(Reg::vreg).for_each(|vreg| writer[vreg] = from as u32);
                gone[at] = true;
                continue;
            }
            for source in 0..2.min(inst.operands.len().saturating_sub(1)) {
                let Some(from) = feeder(earlier, inst.operands[1 + source]) else { continue };
                let Some((whole, selector, signed)) = extraction(function, &earlier[from]) else { continue };
                let extends = |inst: &Inst| {
                    let info = inst.opcode().and_then(|opcode| opcode.info().operands().get(1 + source));
                    info.is_some_and(|info| !info.ty.is_float())
                };
                if (!signed || extends(inst)) && convert(function, inst, target) {
                    inst.operands[1 + source] = whole.into();
                    *[&mut inst.mods.src0_sel, &mut inst.mods.src1_sel][source] = selector;
                    inst.mods.sext |= u8::from(signed) << source;
                    gone[from] = true;
                }
            }
            inst.defs().filter_map(Reg::vreg).for_each(|vreg| writer[vreg] = at as u32);
        }
        let mut gone = gone.into_iter();
        insts.retain(|_| gone.next() == Some(false));
        function.blocks[block].insts = insts;
    }
}

fn shifts_up(inst: &Inst) -> Option<Operand> {
    (inst.is(O::V_LSHLREV_B32) && inst.form == Form::Plain && inst.operands[1] == Operand::Imm(16))
        .then(|| inst.operands[2])
}

/// The VGPR that an instruction takes a byte or half of, the selector for that, and whether it extends the sign.
fn extraction(function: &Function, inst: &Inst) -> Option<(Reg, u8, bool)> {
    use Operand::Imm;
    let opcode = inst.opcode().filter(|_| inst.form == Form::Plain)?;
    let (whole, offset, width) = match (opcode, inst.operands.get(1..)?) {
        (O::V_LSHRREV_B32 | O::V_ASHRREV_I32, &[Imm(offset), whole]) => (whole, offset, 32 - offset),
        (O::V_AND_B32, &[Imm(mask @ (0xff | 0xffff)), whole]) => (whole, 0, mask.count_ones().into()),
        (O::V_BFE_U32 | O::V_BFE_I32, &[whole, Imm(offset), Imm(width)]) => (whole, offset, width),
        _ => return None,
    };
    let selector = match (offset, width) {
        (0 | 8 | 16 | 24, 8) => offset as u8 / 8,
        (0, 16) => WORD_0,
        (16, 16) => WORD_1,
        _ => return None,
    };
    let whole = whole.reg().filter(|&reg| function.bank(reg) == Bank::Vector)?;
    Some((whole, selector, matches!(opcode, O::V_ASHRREV_I32 | O::V_BFE_I32)))
}

/// Gives an instruction the SDWA form, with whole dwords selected. Says whether it can have that.
fn convert(function: &Function, inst: &mut Inst, target: &Target) -> bool {
    let Some(opcode) = inst.opcode().filter(|&opcode| target.supports_form(opcode, Form::Sdwa)) else { return false };
    let (infos, is_first) = (opcode.info().operands(), target.generation() == Generation::Gfx8);
    let fits = |(info, operand): (&isa::OperandInfo, &Operand)| match *operand {
        _ if info.ty == ValueType::Mask || info.dwords != 1 => false,
        Operand::Reg(reg, _) => function.bank(reg) == Bank::Vector || !is_first && info.takes(Accepts::SGPR),
        Operand::Imm(bits) => !is_first && isa::is_inline_constant(bits, info.ty, target),
        _ => false,
    };
    let is_plain = matches!(inst.form, Form::Plain | Form::E64)
        && inst.mods.omod | inst.mods.op_sel == 0
        && !inst.has_operand(RegFlags::TIED);
    if is_plain && inst.flags.is_empty() && infos.iter().zip(&inst.operands).all(fits) {
        inst.form = Form::Sdwa;
        (inst.mods.dst_sel, inst.mods.src0_sel) = (DWORD, DWORD);
        inst.mods.src1_sel = if infos.len() > 2 { DWORD } else { 0 };
    }
    inst.form == Form::Sdwa
}
