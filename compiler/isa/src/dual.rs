//! VOPD: two vector operations in one instruction.

use crate::layout::{Control, Variant};
use crate::plan::{Extent, Plan};
use crate::tables::{self, Cell};
use crate::{Feature, Form, Format, Generation, Inst, Modifiers, Opcode, Operand, Target};

/// The number of each operation, and its names on gfx11 and gfx12 after `v_dual_`.
const OPERATIONS: [(Opcode, u16, [&str; 2]); 17] = [
    (Opcode::V_FMAC_F32, 0, ["fmac_f32"; 2]),
    (Opcode::V_FMAAK_F32, 1, ["fmaak_f32"; 2]),
    (Opcode::V_FMAMK_F32, 2, ["fmamk_f32"; 2]),
    (Opcode::V_MUL_F32, 3, ["mul_f32"; 2]),
    (Opcode::V_ADD_F32, 4, ["add_f32"; 2]),
    (Opcode::V_SUB_F32, 5, ["sub_f32"; 2]),
    (Opcode::V_SUBREV_F32, 6, ["subrev_f32"; 2]),
    (Opcode::V_MUL_LEGACY_F32, 7, ["mul_dx9_zero_f32"; 2]),
    (Opcode::V_MOV_B32, 8, ["mov_b32"; 2]),
    (Opcode::V_CNDMASK_B32, 9, ["cndmask_b32"; 2]),
    (Opcode::V_MAX_F32, 10, ["max_f32", "max_num_f32"]),
    (Opcode::V_MIN_F32, 11, ["min_f32", "min_num_f32"]),
    (Opcode::V_DOT2C_F32_F16, 12, ["dot2acc_f32_f16"; 2]),
    (Opcode::V_DOT2C_F32_BF16, 13, ["dot2acc_f32_bf16"; 2]),
    (Opcode::V_ADD_U32, 16, ["add_nc_u32"; 2]),
    (Opcode::V_LSHLREV_B32, 17, ["lshlrev_b32"; 2]),
    (Opcode::V_AND_B32, 18, ["and_b32"; 2]),
];

pub(crate) const PREFIX: &str = "v_dual_";

fn column(target: &Target) -> usize {
    (target.generation() >= Generation::Gfx12).into()
}

/// The name of an operation after [`PREFIX`].
pub(crate) fn name(opcode: Opcode, target: &Target) -> &'static str {
    OPERATIONS.iter().find(|row| row.0 == opcode).map_or("", |(.., names)| names[column(target)])
}

pub(crate) fn by_name(name: &[u8], target: &Target) -> Option<Opcode> {
    let name = name.strip_prefix(PREFIX.as_bytes())?;
    OPERATIONS.iter().find(|(.., names)| names[column(target)].as_bytes() == name).map(|row| row.0)
}

pub(crate) fn by_code(code: u32) -> Option<Opcode> {
    OPERATIONS.iter().find(|row| u32::from(row.1) == code).map(|row| row.0)
}

/// The plan of one half, which is [`Variant::DualX`] or [`Variant::DualY`].
pub(crate) fn plan(opcode: Opcode, variant: Variant, target: &Target) -> Option<Plan> {
    let layout = tables::layout(Format::Vop2, variant, target).filter(|_| target.has(Feature::Wave32))?;
    let &(_, code, _) = OPERATIONS.iter().find(|row| row.0 == opcode)?;
    if u32::from(code) >> layout[Control::Op].width() != 0 {
        return None;
    }
    let mut plan = Plan::with_layout(Cell::unnamed(opcode.info(), code), layout, target)?;
    plan.describe(target, &Modifiers::default(), Extent::default());
    Some(plan)
}

pub(crate) fn plans(first: Opcode, second: Opcode, target: &Target) -> Option<[Plan; 2]> {
    Some([plan(first, Variant::DualX, target)?, plan(second, Variant::DualY, target)?])
}

/// The plan and the operands of each half.
pub(crate) fn split<'a>(inst: &'a Inst, target: &Target) -> Option<[(Plan, &'a [Operand]); 2]> {
    let Form::Dual(second) = inst.form else { return None };
    let [first, second] = plans(inst.opcode, second, target)?;
    let (own, other) = inst.operands.split_at_checked(first.slots().len())?;
    Some([(first, own), (second, other)])
}
