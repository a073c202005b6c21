//! Chooses the shortest encoding of each instruction, now that its registers are known.

use isa::{Accepts, Form, Generation, Modifiers, Opcode as O, Opcode, Target, ValueType};

use crate::mir::{Function, Inst, InstFlags, Operand, Reg, RegFlags};

/// Scalar comparisons, and their forms with a 16-bit constant, signed then unsigned.
#[rustfmt::skip]
const COMPARISONS: [(Opcode, Option<Opcode>, Option<Opcode>); 10] = [
    (O::S_CMP_EQ_U32, Some(O::S_CMPK_EQ_I32), Some(O::S_CMPK_EQ_U32)),
    (O::S_CMP_LG_U32, Some(O::S_CMPK_LG_I32), Some(O::S_CMPK_LG_U32)),
    (O::S_CMP_GT_I32, Some(O::S_CMPK_GT_I32), None),
    (O::S_CMP_GE_I32, Some(O::S_CMPK_GE_I32), None),
    (O::S_CMP_LT_I32, Some(O::S_CMPK_LT_I32), None),
    (O::S_CMP_LE_I32, Some(O::S_CMPK_LE_I32), None),
    (O::S_CMP_GT_U32, None, Some(O::S_CMPK_GT_U32)),
    (O::S_CMP_GE_U32, None, Some(O::S_CMPK_GE_U32)),
    (O::S_CMP_LT_U32, None, Some(O::S_CMPK_LT_U32)),
    (O::S_CMP_LE_U32, None, Some(O::S_CMPK_LE_U32)),
];

pub fn run(function: &mut Function, target: &Target) {
    for index in 0..function.layout.len() {
        let block = function.layout[index];
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        for inst in insts.iter_mut().filter(|inst| !inst.flags.contains(InstFlags::GLUED)) {
            let Some(opcode) = inst.opcode() else { continue };
            if inst.form == Form::E64 || opcode == O::V_FMA_F32 || opcode == O::V_MAD_F32 {
                shorten(function, inst, opcode, target);
            } else if inst.form == Form::Plain {
                drop_literal(inst, opcode, target);
            }
        }
        function.blocks[block].insts = insts;
    }
}

/// Turns VOP3 into the 32-bit encoding.
fn shorten(function: &Function, inst: &mut Inst, opcode: Opcode, target: &Target) -> Option<()> {
    let accumulates = inst.form != Form::E64;
    let opcode = match opcode {
        _ if inst.mods != Modifiers::default() => return None,
        _ if !accumulates => opcode,
        _ if inst.operands[0].reg() != inst.operands[3].reg() => return None,
        O::V_FMA_F32 => O::V_FMAC_F32,
        _ => O::V_MAC_F32,
    };
    let infos = target.info(opcode).filter(|_| target.has_e32(opcode))?.operands();
    for (info, operand) in infos.iter().zip(&inst.operands) {
        let reg = operand.reg().and_then(Reg::physical);
        let is_out_of_reach = info.takes(Accepts::HALF)
            && target.generation() >= Generation::Gfx11
            && reg.is_some_and(|reg| reg.is_vgpr() && reg.index() >= 128);
        if is_out_of_reach || info.ty == ValueType::Mask && reg != Some(target.vcc()) {
            return None;
        }
    }
    let sources = infos.iter().take_while(|info| info.def).count()..infos.len();
    inst.op = function.short_opcode(opcode, &mut inst.operands[sources], target)?.into();
    inst.form = Form::Plain;
    if accumulates {
        inst.operands[3] = Operand::tied(inst.operands[3].reg()?);
    }
    Some(())
}

/// Replaces a 32-bit literal by an instruction that can make it from less.
fn drop_literal(inst: &mut Inst, opcode: Opcode, target: &Target) -> Option<()> {
    let is_inline = |bits: i32| isa::is_inline_constant(bits.into(), ValueType::B32, target);
    let explicit = inst.operands.iter().take_while(|operand| !operand.flags().contains(RegFlags::IMPLICIT)).count();
    let last = explicit.checked_sub(1)?;
    let bits = Some(inst.operands[last].imm()? as i32).filter(|&bits| !is_inline(bits))?;
    let (is_signed, is_unsigned) = (i16::try_from(bits).is_ok(), u16::try_from(bits).is_ok());
    let in_place = last == 2 && inst.operands[0].reg() == inst.operands[1].reg();
    let (short, constant) = match opcode {
        O::S_MOV_B32 if is_signed => (O::S_MOVK_I32, bits),
        O::S_MOV_B32 if is_inline(bits.reverse_bits()) => (O::S_BREV_B32, bits.reverse_bits()),
        O::V_MOV_B32 if is_inline(!bits) => (O::V_NOT_B32, !bits),
        O::V_MOV_B32 if is_inline(bits.reverse_bits()) => (O::V_BFREV_B32, bits.reverse_bits()),
        O::S_ADD_I32 if in_place && is_signed => (O::S_ADDK_I32, bits),
        O::S_MUL_I32 if in_place && is_signed => (O::S_MULK_I32, bits),
        O::S_AND_B32 if is_inline(!bits) => (O::S_ANDN2_B32, !bits),
        O::S_OR_B32 if is_inline(!bits) => (O::S_ORN2_B32, !bits),
        O::S_XOR_B32 if is_inline(!bits) => (O::S_XNOR_B32, !bits),
        _ => {
            let &(_, signed, unsigned) =
                COMPARISONS.iter().find(|row| row.0 == opcode && inst.operands[0].reg().is_some())?;
            (signed.filter(|_| is_signed).or(unsigned.filter(|_| is_unsigned))?, bits)
        }
    };
    if target.supports(short) {
        inst.op = short.into();
        inst.operands[last] = Operand::Imm(constant.into());
        if matches!(short, O::S_ADDK_I32 | O::S_MULK_I32) {
            inst.operands.swap(1, 2);
            inst.operands[2] = Operand::tied(inst.operands[2].reg()?);
        }
    }
    Some(())
}
